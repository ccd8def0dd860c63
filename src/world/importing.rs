//! Imports entities and observers. An import first spawns the entities, reads the rest and reserves
//! memory, all of which a `Checkpoint` can undo. The steps after that cannot fail.
//!
//! In a merge, an imported entity with the user id of an existing entity hands its values to that
//! entity as a change, and is then despawned.
#![allow(unsafe_code)]

use std::ops::Range;

use super::file;
use super::overwrites::PendingValues;
use super::realm_map::{RealmMap, RealmMapping};
use super::saving::{each_set, next_settings, read_plane};
use super::stage::{Change, Request, Requests};
use super::{State, World};
use crate::base::bits;
use crate::base::error::{Error, Fallible, Result, Warning};
use crate::base::host::{Input, Output};
use crate::base::id::IdKind;
use crate::base::memory::{Buffer, Map};
use crate::base::wire::{Reader, sound};
use crate::interest::{LoadedEntities, MigratingObservers};
use crate::schema::{ComponentId, Conversion, FilterSpec, Schema, Translation};
use crate::storage::{Entity, Filter, Location, Merger, SavedGroups, Storage, TableCursor};

pub struct ImportSpec<'a> {
    pub bytes: &'a [u8],
    pub conversions: &'a [Conversion<'a>],
    pub realms: RealmMap<'a>,
    /// For each interest in the bytes, the interest that receives its settings, or 0 for none. If
    /// this is empty, interests are matched in order of creation.
    pub interests: Input<'a, u32>,
    /// Whether settings with no matching interest are dropped. Otherwise they are an error.
    pub drops_unmatched: bool,
    pub merges: bool,
    /// The entities among which user ids are looked up.
    pub filter: FilterSpec<'a>,
    /// The stage that the call is made on.
    pub stage: usize,
}

/// Each interest that receives settings, with a reader for those settings.
type Matches<'a> = Buffer<(u32, Reader<'a>)>;

/// The observers that have been read for an interest, and are yet to be added.
struct Pending {
    interest: u32,
    observers: MigratingObservers,
}

/// The sections of an import, with their ids translated to this world's.
struct ParsedImport<'a> {
    ids: Translation,
    groups: SavedGroups<'a>,
    sets: Reader<'a>,
    matches: Matches<'a>,
    realms: RealmMapping,
}

impl World {
    /// `room` is called with the number of entities, and returns the outputs for their old and new
    /// handles.
    pub fn import<'a>(
        &mut self,
        spec: &ImportSpec,
        room: impl FnOnce(usize) -> Result<[Output<'a, Entity>; 2]>,
    ) -> Result<Option<Warning>> {
        let memory = self.runtime.memory.scratch();
        let mut merger = Merger::new(memory);
        let mut filter = Filter::new(memory);
        filter.assign(&self.schema, &spec.filter, std::iter::empty())?;
        self.registering(|world| {
            let mut parsed = world.parse_import(spec)?;
            world.state.storage.records.check_limit(parsed.groups.entities)?;
            let [mut old, mut new] = room(parsed.groups.entities)?;
            world.state.cover(&world.schema)?;
            let before = Checkpoint::of(world, spec.stage);
            let outcome = world.apply_import(spec, &mut parsed, &mut merger, &filter);
            let missing_observer = outcome.inspect_err(|_| before.roll_back(world, spec.stage))?;
            let spawned = parsed.groups.new_handles(&world.state.storage);
            old.write(0, parsed.groups.handles());
            new.write(0, spawned.map(|own| merger.target_of(own).unwrap_or(own)));
            Ok(missing_observer.map(|observer| Warning::NoObserver { observer }))
        })
    }

    fn parse_import<'a>(&mut self, spec: &ImportSpec<'a>) -> Result<ParsedImport<'a>> {
        let (_, mut input) = file::open(spec.bytes)?;
        let mut definitions = input.section()?;
        // Imported 2D fields lie in this world's plane.
        read_plane(&mut definitions)?;
        let memory = self.runtime.memory;
        let ids = self.schema.match_saved(definitions, spec.conversions)?;
        let groups =
            SavedGroups::read(input.section()?, &ids, spec.conversions, &mut self.schema, memory)?;
        let sets = input.section()?;
        let matches = self.match_interests(input.section()?, spec)?;
        let index = &self.state.realms;
        let stored = groups.realms(&self.schema).map(|(realm, _)| realm);
        let mut realms = RealmMapping::new(spec.realms, stored, index, memory.scratch())?;
        for (realm, is_positioned) in groups.realms(&self.schema) {
            let to = realms.decide(index, realm)?;
            if is_positioned {
                index.space("desc.realm", to)?;
            }
        }
        Ok(ParsedImport { ids, groups, sets, matches, realms })
    }

    fn match_interests<'a>(&self, mut input: Reader<'a>, spec: &ImportSpec) -> Result<Matches<'a>> {
        let listed = spec.interests;
        for (index, id) in listed.iter().enumerate().filter(|&(_, id)| id != 0) {
            self.interest_at(index, id)?;
            if listed.iter().take(index).any(|earlier| earlier == id) {
                return Err(Error::element("desc.interests", index, "is listed twice"));
            }
        }
        let count = input.count(8)?;
        if listed.len() > count {
            let problem = "is more than the interests that the bytes have settings of";
            return Err(Error::argument("desc.interest_count", problem));
        }
        let by_age = self.interests_by_age();
        let mut matches: Matches = self.runtime.memory.scratch().buffer();
        for position in 0..count {
            let (older, settings) = next_settings(&mut input, position)?;
            let taker = match listed.len() {
                0 => by_age.get(older).copied(),
                _ => listed.iter().nth(position),
            };
            match taker {
                // An export may list one interest twice.
                Some(id) if id == 0 || matches.iter().any(|&(earlier, _)| earlier == id) => {}
                Some(id) => matches.push((id, settings))?,
                None if spec.drops_unmatched || settings.is_blank() => {}
                None => return Err(Error::UnmatchedSettings { number: position + 1 }),
            }
        }
        Ok(matches)
    }

    /// Adds the entities and observers. Returns the first observer that a setting names and its
    /// interest lacks.
    fn apply_import(
        &mut self,
        spec: &ImportSpec,
        parsed: &mut ParsedImport,
        merger: &mut Merger,
        filter: &Filter,
    ) -> Result<Option<u64>> {
        let State { storage, events, .. } = &mut self.state;
        let first = storage.pending_chunks.len();
        events.raise_headroom(
            storage.records.in_use() + parsed.groups.entities,
            storage.sets.memberships(),
        )?;
        let new_realm = |realm| parsed.realms.get(realm);
        storage.import(&mut parsed.groups, new_realm, &self.schema)?;
        let (mut pending, missing_observer) = self.read_settings(parsed)?;

        let Self { schema, state: State { storage, interests, .. }, runtime, .. } = self;
        for it in pending.iter() {
            interests.get(it.interest)?.want_user_ids(&it.observers, merger)?;
        }
        merger.search(storage, filter, first, spec.merges)?;
        let mut kept_links = runtime.memory.scratch().buffer();
        for it in pending.iter() {
            let interest = interests.get_mut(it.interest)?;
            kept_links.push(interest.prepare_merge(
                storage,
                merger,
                it.observers.exceptions(),
            )?)?;
        }
        let stage = &mut runtime.stages.all()[spec.stage];
        let runs = || merger.pairs().chunk_by(|a, b| a.0.chunk() == b.0.chunk());
        let components = |storage: &Storage, pairs: &[(Location, Location)]| {
            &schema.archetype(storage[pairs[0].0.chunk()].archetype()).components
        };
        for pairs in runs() {
            stage.requests.record_merge(schema, storage, &runtime.pending_values, pairs)?;
        }
        let writes = runs().map(|pairs| components(storage, pairs).len()).sum();
        let values = runs().map(|pairs| components(storage, pairs).len() * pairs.len()).sum();
        stage.reserve_writes(storage, writes, values)?;
        stage.requests.record_sets(storage, parsed, merger)?;
        storage.load_lost_position(&mut parsed.sets, &parsed.groups, schema)?;
        parsed.sets.clone().finish()?;
        merger.reserve_lost_position(storage)?;

        // Nothing fails from here on.
        merger.copy_lost_position(storage);
        for pairs in runs() {
            for &id in components(storage, pairs).iter() {
                let value = |at| storage.value_bytes(schema.component(id), at);
                let values = pairs.iter().filter_map(|&(at, target)| Some((target, value(at)?)));
                // SAFETY: an import has the world to itself.
                unsafe {
                    stage.write_at_once(schema, storage, &runtime.pending_values, id, values)
                };
            }
        }
        for (_, interest) in interests.iter_mut() {
            merger
                .pairs()
                .iter()
                .for_each(|&(_, target)| interest.note_change(storage.entity_at(target).number()));
        }
        while let Some((Pending { interest, observers }, kept)) =
            pending.pop().zip(kept_links.pop())
        {
            let interest = interests.get_mut(interest)?;
            interest.merge(storage, merger, kept);
            interest.finish_migration(observers, storage, merger);
        }
        merger.pairs().iter().for_each(|&(imported, _)| storage.despawns.record(imported));
        Ok(missing_observer)
    }

    /// Loads the imported entities' interest settings, and reads the observers. Also returns the
    /// first observer that a setting names and its interest lacks.
    fn read_settings(
        &mut self,
        parsed: &mut ParsedImport,
    ) -> Result<(Buffer<Pending>, Option<u64>)> {
        let State { storage, realms, interests, .. } = &mut self.state;
        let ParsedImport { ids, groups, matches, realms: mapping, .. } = parsed;
        let memory = self.runtime.memory.scratch();
        let mut renamed = Map::new(memory);
        if !matches.is_empty() {
            renamed.reserve(groups.entities)?;
            for (old, new) in groups.handles().zip(groups.new_handles(storage)) {
                renamed.insert(old, new)?;
            }
            sound(renamed.len() == groups.entities, "a handle is there twice")?;
        }
        let arrivals = LoadedEntities { groups, renamed: Some(&renamed) };
        let mut pending = memory.buffer();
        let mut first_missing_observer = None;
        for (id, mut input) in matches.iter().cloned() {
            let interest = interests.get_mut(id)?;
            let missing_observer = interest.load_settings(&mut input, storage, &arrivals)?;
            let new_realm = |realm| mapping.decide(realms, realm);
            let observers = interest.read_migrating_observers(
                &mut input,
                ids,
                &self.schema,
                storage,
                new_realm,
                memory,
            )?;
            input.finish()?;
            first_missing_observer = first_missing_observer.or(missing_observer);
            pending.push(Pending { interest: id, observers })?;
        }
        Ok((pending, first_missing_observer))
    }
}

impl Requests {
    /// Records requests that add the imported entities, or the entities that they merge into, to
    /// their sets.
    fn record_sets(
        &mut self,
        storage: &Storage,
        parsed: &mut ParsedImport,
        merger: &Merger,
    ) -> Result<()> {
        let target = |at| {
            merger
                .target_of(storage.entity_at(at))
                .map_or(at, |target| storage.records.location(target))
        };
        each_set(&mut parsed.sets, &parsed.ids, |set, input| {
            parsed.groups.each_member(input, |id, slots, _| {
                let members = bits::ones(slots).map(|slot| target(id.slot(slot)));
                self.reserve(1, bits::count(slots))?;
                self.record(Request::Add(IdKind::Set.id(set)), members);
                Ok(())
            })
        })
    }

    /// Records requests that make existing entities match the imported entities that merge into
    /// them, and that remove them from their sets. Each pair is (imported, existing), and the
    /// imported entities share one chunk.
    fn record_merge(
        &mut self,
        schema: &Schema,
        storage: &Storage,
        pending: &PendingValues,
        pairs: &[(Location, Location)],
    ) -> Fallible {
        let chunk = &storage[pairs[0].0.chunk()];
        let own = schema.archetype(chunk.archetype());
        let base = schema.archetype(own.base);
        let mut list = |ids: &mut dyn Iterator<Item = u32>| -> Fallible<Range<usize>> {
            let start = self.ids.len();
            self.ids.extend(ids).map(|()| start..self.ids.len())
        };
        let change = Change {
            number: pending.add_change((0..schema.components.len() as u16).map(ComponentId)),
            archetype: Some(own.base),
            partitions: list(
                &mut storage.tables[chunk.table()].partitions.into_iter().filter(|&tag| tag != 0),
            )?,
            removed: list(&mut base.beyond(own))?,
            added: list(
                &mut own
                    .components
                    .iter()
                    .map(|id| id.public())
                    .chain(own.beyond(base).filter(|&id| schema.tags.find(id).is_some())),
            )?,
            columns: own.components.len(),
            values: self.bytes.len(),
        };
        for component in own.components.iter().map(|&id| schema.component(id)) {
            let mut values = pairs.iter().filter_map(|&(at, _)| storage.value_bytes(component, at));
            values.try_for_each(|value| self.bytes.extend_from_slice(value))?;
        }
        self.changes.push(change)?;
        for request in [Request::Change(self.changes.len() - 1), Request::Realm(chunk.realm)] {
            self.reserve(1, pairs.len())?;
            self.record(request, pairs.iter().map(|&(_, target)| target));
        }
        for targets in pairs.chunk_by(|a, b| a.1.chunk() == b.1.chunk()) {
            let id = targets[0].1.chunk();
            let slots = targets.iter().fold(0, |slots, (_, at)| slots | at.bit());
            for (set, members) in storage.sets_of(id, slots) {
                self.reserve(1, bits::count(members))?;
                self.record(
                    Request::Remove(set.public()),
                    bits::ones(members).map(|slot| id.slot(slot)),
                );
            }
        }
        Ok(())
    }
}

/// The sizes of the world before an import, for undoing it.
struct Checkpoint {
    pending_chunks: usize,
    span: usize,
    tables: TableCursor,
    requests: [usize; 3],
}

impl Checkpoint {
    fn of(World { state, runtime, .. }: &mut World, stage: usize) -> Self {
        Self {
            pending_chunks: state.storage.pending_chunks.len(),
            span: state.storage.records.span(),
            tables: state.storage.tables.seen(),
            requests: runtime.stages.all()[stage].requests.lengths(),
        }
    }

    fn roll_back(&self, World { state, runtime, .. }: &mut World, stage: usize) {
        runtime.stages.all()[stage].requests.truncate(self.requests);
        for (_, interest) in state.interests.iter_mut() {
            for &id in &state.storage.pending_chunks[self.pending_chunks..] {
                state.storage[id].entities().iter().for_each(|&entity| interest.erase(entity));
            }
        }
        state.storage.withdraw(self.pending_chunks, self.span);
        state.storage.tables.forget_since(self.tables);
        state.storage.trim();
        state.update_event_headroom();
    }
}
