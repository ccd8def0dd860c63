//! Importing entities and observers. The entities are spawned, and all else is read and given room. Only then does
//! anything happen that could not be undone.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::file;
use super::saving::each_set;
use super::stage::{Change, Request, Requests};
use super::{State, World};
use crate::base::bits;
use crate::base::error::{Error, Fallible, Result, Warning};
use crate::base::host::{Input, Output};
use crate::base::id::IdKind;
use crate::base::limits::{INTERESTS, NAMES};
use crate::base::memory::{Buffer, Map};
use crate::base::wire::{Reader, sound};
use crate::interest::{Arrivals, Emigrants};
use crate::schema::{FilterSpec, Schema, Translation};
use crate::storage::{Entity, Filter, Groups, Location, Merger, Storage};

pub struct ImportSpec<'a> {
    pub bytes: &'a [u8],
    pub realm: u32,
    /// For each interest that the bytes have settings of, the one that takes them, or 0.
    pub interests: Input<'a, u32>,
    pub merges: bool,
    /// The entities among which user ids are looked up.
    pub filter: FilterSpec<'a>,
    /// The stage that it is made on.
    pub stage: usize,
}

/// The observers that are bound for each interest, and the first that an interest lacks for a setting.
type Settings = (Buffer<(u32, Emigrants)>, Option<u64>);

impl World {
    /// `room` is told how many entities there are, and returns where to put their old and new handles.
    pub fn import<'a>(
        &mut self,
        spec: &ImportSpec,
        room: impl FnOnce(usize) -> Result<[Output<'a, Entity>; 2]>,
    ) -> Result<Option<Warning>> {
        self.state.index.check_realm_or_none("desc.realm", spec.realm)?;
        let named = || spec.interests.iter().enumerate().filter(|&(_, id)| id != 0);
        for (index, id) in named() {
            self.interest_at(index, id)?;
            if spec.interests.iter().take(index).any(|earlier| earlier == id) {
                return Err(Error::element("desc.interests", index, "is listed twice"));
            }
        }
        let (mut merger, mut filter) = (
            Merger::new(self.runtime.memory.scratch()),
            Filter::new(self.runtime.memory.scratch()),
        );
        filter.assign(&self.schema, &spec.filter, std::iter::empty())?;
        let (_, mut input) = file::open(spec.bytes)?;
        self.registering(|world| {
            let ids = world.schema.adopt(input.section()?)?;
            let mut groups =
                Groups::read(input.section()?, &ids, &mut world.schema, world.runtime.memory)?;
            if groups.any_positioned(&world.schema) {
                world.state.index.space("desc.realm", spec.realm)?;
            }
            world.state.storage.records.check_limit(groups.entities)?;
            let [mut old, mut new] = room(groups.entities)?;
            world.state.cover(&world.schema)?;
            let before = Before::of(world, spec)?;
            let outcome = world.add_groups(input, spec, &mut groups, &ids, &mut merger, &filter);
            merger
                .pairs()
                .iter()
                .for_each(|(_, heir)| world.state.storage.sweep_marks(heir.cluster()));
            let stranger = outcome.inspect_err(|_| before.put_back(world, spec))?;
            old.write(0, groups.handles());
            new.write(
                0,
                groups.new_handles(&world.state.storage).map(|own| merger.heir(own).unwrap_or(own)),
            );
            Ok(stranger.map(|observer| Warning::NoObserver { observer }))
        })
    }

    /// Returns the first observer that an interest lacks.
    fn add_groups(
        &mut self,
        mut input: Reader,
        spec: &ImportSpec,
        groups: &mut Groups,
        ids: &Translation,
        merger: &mut Merger,
        filter: &Filter,
    ) -> Result<Option<u64>> {
        let (State { storage, events, set_members, .. }, sets, rules) =
            (&mut self.state, input.section()?, input.section()?);
        let first = storage.nursery.len();
        events.pledge_for(storage.records.in_use() + groups.entities, *set_members)?;
        storage.import(groups, spec.realm, &self.schema, self.runtime.level)?;
        let (mut emigrants, stranger) = self.read_settings(rules, spec, groups, ids)?;

        let Self { schema, state: State { storage, interests, .. }, runtime, .. } = self;
        emigrants.iter().try_for_each(|(_, emigrants)| emigrants.want_all(merger))?;
        merger.search(storage, filter, first, spec.merges)?;
        for (id, emigrants) in emigrants.iter() {
            let interest = interests.get_mut(*id)?;
            interest.rules.prepare_merge(
                storage,
                &mut interest.observers,
                merger,
                emigrants.exceptions(),
            )?;
        }
        let requests = &mut runtime.stages.all()[spec.stage].requests;
        for pairs in merger.pairs().chunk_by(|a, b| a.0.cluster() == b.0.cluster()) {
            requests.record_merge(schema, storage, pairs)?;
        }
        each_set(sets, ids, |set, input| {
            groups.each_member(input, |id, slots, _| {
                let heir = |at| {
                    merger
                        .heir(storage.entity_at(at))
                        .map_or(at, |heir| storage.records.location(heir))
                };
                requests.reserve(1, bits::count(slots))?;
                requests.record(
                    Request::Add(IdKind::Set.id(set)),
                    bits::ones(slots).map(|slot| heir(id.slot(slot))),
                );
                Ok(())
            })
        })?;

        while let Some((id, emigrants)) = emigrants.pop() {
            let interest = interests.get_mut(id)?;
            interest.rules.merge(storage, &mut interest.observers, merger);
            interest.settle(emigrants, storage, merger);
        }
        merger.pairs().iter().for_each(|&(imported, _)| storage.despawns.record(imported));
        Ok(stranger)
    }

    /// Gives the imported entities their settings, and reads the observers.
    fn read_settings(
        &mut self,
        mut rules: Reader,
        spec: &ImportSpec,
        groups: &Groups,
        ids: &Translation,
    ) -> Result<Settings> {
        let (State { storage, interests, .. }, memory) =
            (&mut self.state, self.runtime.memory.scratch());
        if spec.interests.len() > rules.count(8)? {
            return Err(Error::argument(
                "desc.interest_count",
                "is more than the interests that the bytes have settings of",
            ));
        }
        let (mut renamed, mut emigrants, mut stranger) = (Map::new(memory), memory.buffer(), None);
        if spec.interests.iter().any(|id| id != 0) {
            renamed.reserve(groups.entities)?;
            groups
                .handles()
                .zip(groups.new_handles(storage))
                .try_for_each(|(old, new)| renamed.insert(old, new))?;
            sound(renamed.len() == groups.entities, "a handle is there twice")?;
        }
        for id in spec.interests.iter() {
            let (mut input, arrivals) =
                (rules.section()?, Arrivals { groups, renamed: Some(&renamed) });
            if let Ok(interest) = interests.get_mut(id) {
                stranger = stranger.or(interest.rules.load(
                    &mut input,
                    storage,
                    &mut interest.observers,
                    &arrivals,
                )?);
                emigrants.push((
                    id,
                    interest.read_emigrants(
                        &mut input,
                        ids,
                        &self.schema,
                        storage,
                        spec.realm,
                        memory,
                    )?,
                ))?;
                input.finish()?;
            }
        }
        Ok((emigrants, stranger))
    }
}

impl Requests {
    /// Asks that the heirs of some imported entities of one cluster become as those are, in no set.
    fn record_merge(
        &mut self,
        schema: &Schema,
        storage: &Storage,
        pairs: &[(Location, Location)],
    ) -> Fallible {
        let cluster = &storage[pairs[0].0.cluster()];
        let own = schema.archetype(cluster.archetype());
        let base = schema.archetype(own.base);
        let mut list = |ids: &mut dyn Iterator<Item = u32>| -> Fallible<Range<usize>> {
            let start = self.ids.len();
            self.ids.extend(ids).map(|()| start..self.ids.len())
        };
        let change = Change {
            archetype: Some(own.base),
            partitions: list(
                &mut storage.tables[cluster.table()].partitions.into_iter().filter(|&tag| tag != 0),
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
        for request in [Request::Change(self.changes.len() - 1), Request::Realm(cluster.realm)] {
            self.reserve(1, pairs.len())?;
            self.record(request, pairs.iter().map(|&(_, heir)| heir));
        }
        for heirs in pairs.chunk_by(|a, b| a.1.cluster() == b.1.cluster()) {
            let (id, slots) =
                (heirs[0].1.cluster(), heirs.iter().fold(0, |slots, (_, at)| slots | at.bit()));
            let mut sets = ArrayVec::<_, NAMES>::from_iter(
                storage
                    .marks_of(id)
                    .filter_map(|(mark, members)| Some((mark.set()?, members & slots))),
            );
            // The order of a cluster's marks is not part of the state.
            sets.sort_unstable();
            for &(set, members) in sets.iter().filter(|(_, members)| *members != 0) {
                self.reserve(1, bits::count(members))?;
                self.record(Request::Remove(set), bits::ones(members).map(|slot| id.slot(slot)));
            }
        }
        Ok(())
    }
}

/// What it takes to undo an import.
struct Before {
    nursery: usize,
    span: usize,
    tables: usize,
    requests: [usize; 3],
    /// Of the family of each interest.
    progress: ArrayVec<usize, INTERESTS>,
    /// Of the classes of ranges, after their interest.
    bounds: Buffer<(u32, (f64, f64))>,
}

impl Before {
    fn of(World { state, runtime, .. }: &mut World, spec: &ImportSpec) -> Fallible<Self> {
        let (storage, mut bounds) = (&state.storage, runtime.memory.scratch().buffer());
        for (id, interest) in
            spec.interests.iter().filter_map(|id| Some((id, state.interests.find(id)?)))
        {
            bounds.extend(interest.rules.ranges.bounds(storage).map(|bounds| (id, bounds)))?;
        }
        Ok(Self {
            nursery: storage.nursery.len(),
            span: storage.records.span(),
            tables: storage.tables.len(),
            requests: runtime.stages.all()[spec.stage].requests.lengths(),
            progress: spec
                .interests
                .iter()
                .filter_map(|id| Some(state.interests.find(id)?.rules.family.progress()))
                .collect(),
            bounds,
        })
    }

    fn put_back(&self, World { state, runtime, .. }: &mut World, spec: &ImportSpec) {
        runtime.stages.all()[spec.stage].requests.truncate(self.requests);
        state.storage.withdraw(self.nursery, self.span);
        state.storage.tables.truncate(self.tables);
        for (id, &progress) in spec.interests.iter().filter(|&id| id != 0).zip(&self.progress) {
            let Ok(interest) = state.interests.get_mut(id) else { continue };
            interest.rules.withdraw(&mut state.storage, &mut interest.observers, progress);
            let bounds =
                self.bounds.iter().filter(|&&(own, _)| own == id).map(|&(_, bounds)| bounds);
            interest.rules.ranges.set_bounds(&state.storage, bounds);
        }
        state.storage.trim();
        state.settle_event_pledge();
    }
}
