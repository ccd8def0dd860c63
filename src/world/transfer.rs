//! Exporting some entities, and importing them as spawns.

use super::file::{self, Contents};
use super::saving::each_set;
use super::stage::Request;
use super::{State, World};
use crate::base::bits;
use crate::base::id::Kind;
use crate::base::wire::{Reader, Writer, sound};
use crate::error::{At, Error, Fallible, Result, Warning};
use crate::host::{Bytes, Input, Output};
use crate::interest::Arrivals;
use crate::memory::{Buffer, Map};
use crate::schema::Translation;
use crate::storage::{ClusterId, Entity, Groups, Handles, Subset};

pub struct ImportSpec<'a> {
    pub bytes: &'a [u8],
    pub realm: u32,
    /// For each interest that the bytes have settings of, the one that takes them, or 0.
    pub interests: Input<'a, u32>,
    /// The stage that it is made on.
    pub stage: usize,
}

impl World {
    pub fn export(
        &mut self,
        handles: &mut Handles,
        interests: Input<u32>,
        bytes: Output<u8>,
    ) -> Result<u64> {
        let mut chosen = self.runtime.memory.scratch().buffer();
        for (index, id) in interests.iter().enumerate() {
            self.interest_at(index, id)?;
            chosen.push(id)?;
        }
        let groups = self.groups_of(handles)?;
        let used = self.ids_used_by(&groups)?;
        file::write(Writer::new(bytes, self.runtime.memory), Contents::Export, |out| {
            self.save_entities(out, Subset::Part(&groups), |id| used.get(id).is_some(), &chosen)
        })
    }

    fn interest_at(&self, index: usize, id: u32) -> Result<()> {
        let unknown = || Kind::Interest.unknown(At::element("desc.interests", index), id);
        self.state.interests.find(id).map(drop).ok_or_else(unknown)
    }

    fn groups_of(&self, handles: &mut Handles) -> Result<Buffer<(ClusterId, u64)>> {
        let (storage, memory) = (&self.state.storage, self.runtime.memory.scratch());
        let (mut locations, mut groups) = (memory.buffer(), memory.buffer());
        handles.check(&storage.records)?;
        for (index, at) in handles.alive(&storage.records) {
            let cluster = &storage[at.cluster()];
            let is_invalid =
                self.schema.archetype(cluster.archetype()).spatial.is_some_and(|spatial| {
                    let value = storage.value_bytes(self.schema.component(spatial.component), at);
                    value
                        .is_none_or(|value| spatial.field.read(Bytes::repeat(value, 1), 0).is_err())
                });
            let problem = match storage.is_committed(at) {
                false => Some("is not committed yet; commit first"),
                true => is_invalid.then_some(
                    "has an invalid shape in its spatial field; write a valid one first",
                ),
            };
            problem.map_or(Ok(()), |problem| {
                Err(Error::State { at: At::element("entities", index), problem })
            })?;
            locations.push(at)?;
        }
        locations.sort_unstable();
        let runs = locations.chunk_by(|a, b| a.cluster() == b.cluster());
        groups.extend(
            runs.map(|run| (run[0].cluster(), run.iter().fold(0, |slots, at| slots | at.bit()))),
        )?;
        Ok(groups)
    }

    /// The archetypes of some entities with all that those name, and their sets.
    fn ids_used_by(&self, groups: &[(ClusterId, u64)]) -> Fallible<Map<u32, ()>> {
        let (storage, mut used) = (&self.state.storage, Map::new(self.runtime.memory.scratch()));
        let mut last = None;
        for &(id, slots) in groups {
            let own = self.schema.archetype(storage[id].archetype());
            if last.replace(storage[id].archetype()) != Some(storage[id].archetype()) {
                let ids = own.ids.iter().chain(self.schema.archetype(own.base).ids.iter()).copied();
                let partitions = own.partitions.iter().map(|&(tag, _)| tag);
                ids.chain(partitions).chain([own.public]).try_for_each(|id| used.insert(id, ()))?;
            }
            let marks = storage.marks_of(id).filter(|(_, members)| members & slots != 0);
            marks.filter_map(|(mark, _)| mark.set()).try_for_each(|set| used.insert(set, ()))?;
        }
        Ok(used)
    }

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
            let stranger = world
                .add_groups(input, spec, &mut groups, &ids)
                .inspect_err(|_| before.put_back(world, spec))?;
            old.write(0, groups.handles());
            new.write(0, groups.new_handles(&world.state.storage));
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
    ) -> Result<Option<u64>> {
        let Self { schema, state, runtime, .. } = self;
        let State { storage, interests, events, set_members, .. } = state;
        let (memory, sets, mut rules) =
            (runtime.memory.scratch(), input.section()?, input.section()?);
        events.pledge_for(storage.records.in_use() + groups.entities, *set_members)?;
        storage.import(groups, spec.realm, schema, runtime.level)?;

        let mut members = memory.buffer();
        each_set(sets, ids, |set, input| {
            groups.each_member(input, |id, slots, _| {
                Ok(members.push((Kind::Set.id(set), id, slots))?)
            })
        })?;
        let requests = &mut runtime.stages.all()[spec.stage].requests;
        requests
            .reserve(members.len(), members.iter().map(|&(.., slots)| bits::count(slots)).sum())?;

        let count = rules.count(8)?;
        if spec.interests.len() > count {
            return Err(Error::argument(
                "desc.interest_count",
                "is more than the interests that the bytes have settings of",
            ));
        }
        let (mut renamed, mut stranger) = (Map::new(memory), None);
        if spec.interests.iter().any(|id| id != 0) {
            renamed.reserve(groups.entities)?;
            groups
                .handles()
                .zip(groups.new_handles(storage))
                .try_for_each(|(old, new)| renamed.insert(old, new))?;
            sound(renamed.len() == groups.entities, "a handle is there twice")?;
        }
        for id in spec.interests.iter() {
            let (settings, arrivals) =
                (rules.section()?, Arrivals { groups, renamed: Some(&renamed) });
            if let Ok(interest) = interests.get_mut(id) {
                stranger = stranger.or(interest.rules.load(
                    settings,
                    storage,
                    &mut interest.observers,
                    &arrivals,
                )?);
            }
        }
        for &(set, id, slots) in members.iter() {
            requests.record(Request::Add(set), bits::ones(slots).map(|slot| id.slot(slot)));
        }
        Ok(stranger)
    }
}

/// What it takes to undo an import.
struct Before {
    nursery: usize,
    span: usize,
    tables: usize,
    /// Of the classes of ranges, after their interest.
    bounds: Buffer<(u32, (f64, f64))>,
}

impl Before {
    fn of(World { state, runtime, .. }: &World, spec: &ImportSpec) -> Fallible<Self> {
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
            bounds,
        })
    }

    fn put_back(&self, World { state, .. }: &mut World, spec: &ImportSpec) {
        state.storage.withdraw(self.nursery, self.span);
        state.storage.tables.truncate(self.tables);
        for id in spec.interests.iter() {
            let Ok(interest) = state.interests.get_mut(id) else { continue };
            interest.rules.withdraw(&state.storage, &mut interest.observers);
            let bounds =
                self.bounds.iter().filter(|&&(own, _)| own == id).map(|&(_, bounds)| bounds);
            interest.rules.ranges.set_bounds(&state.storage, bounds);
        }
        state.storage.trim();
        state.settle_event_pledge();
    }
}
