//! Exports chosen entities and observers, in the format that `importing` reads.

use arrayvec::ArrayVec;

use super::World;
use super::file::{self, Contents};
use crate::base::error::{At, Error, Fallible, Result};
use crate::base::host::{Bytes, Input, Output};
use crate::base::id::IdKind;
use crate::base::limits::INTERESTS;
use crate::base::memory::{Buffer, Map};
use crate::base::sorting::SmallSort;
use crate::base::wire::Writer;
use crate::storage::{ChunkId, Handles, Location, Subset};

pub struct ExportSpec<'a> {
    /// The interests whose settings are exported. Empty means all.
    pub interests: Input<'a, u32>,
    pub observers: Input<'a, u64>,
    pub with_descendants: bool,
}

impl World {
    pub fn export(
        &mut self,
        handles: &mut Handles,
        spec: &ExportSpec,
        bytes: Output<u8>,
    ) -> Result<u64> {
        let mut chosen = self.runtime.memory.scratch().buffer();
        for (index, id) in spec.interests.iter().enumerate() {
            self.interest_at(index, id)?;
            chosen.push(id)?;
        }
        if chosen.is_empty() {
            chosen.extend(self.interests_by_age())?;
        }
        let observers = self.check_observers(&chosen, spec.observers)?;
        let groups = self.groups_of(handles, if spec.with_descendants { &chosen } else { &[] })?;
        let used = self.ids_used_by(&groups)?;
        file::write(Writer::new(bytes, self.runtime.memory), Contents::Export, |out| {
            self.save_entities(
                out,
                Subset::Part(&groups),
                |id| used.get(id).is_some(),
                &chosen,
                &observers,
            )
            .map(drop)
        })
    }

    /// The ids of all interests, oldest first.
    pub(super) fn interests_by_age(&self) -> ArrayVec<u32, INTERESTS> {
        let mut ids = ArrayVec::from_iter(self.state.interests.ids());
        ids.sort_unstable();
        ids
    }

    /// Whether several entities have the user id 0, which is the default.
    fn is_user_id_0_ambiguous(&self) -> bool {
        let storage = &self.state.storage;
        let chunks = storage.live_chunks(|_| true);
        let all = chunks.flat_map(|id| storage.locations(id));
        all.filter(|&at| storage.user_id_at(at) == 0).nth(1).is_some()
    }

    pub(super) fn interest_at(&self, index: usize, id: u32) -> Result<()> {
        let unknown = || IdKind::Interest.unknown(At::element("desc.interests", index), id);
        self.state.interests.find(id).map(drop).ok_or_else(unknown)
    }

    /// Checks that each observer exists in one of `interests` and can be exported. Returns the ids
    /// sorted, without duplicates.
    fn check_observers(&self, interests: &[u32], ids: Input<u64>) -> Result<Buffer<u64>> {
        let mut sorted = self.runtime.memory.scratch().buffer();
        for (index, id) in ids.iter().enumerate() {
            let at = At::element("desc.observers", index);
            let all = &self.state.interests;
            let mut known = interests
                .iter()
                .filter_map(|&interest| all.find(interest)?.observers.known(at, id).ok());
            if !known.any(|observer| observer.trigger.is_none()) {
                return Err(Error::UnknownObserver { at, id });
            }
            let mut interests = interests.iter().filter_map(|&interest| all.find(interest));
            if interests.any(|interest| interest.names_user_id_0(&self.state.storage, id))
                && self.is_user_id_0_ambiguous()
            {
                let problem = "sees or names an entity that was given no user id, so an import could not find it";
                return Err(Error::State { at, problem });
            }
            sorted.push(id)?;
        }
        sorted.sort_small();
        let mut last = None;
        sorted.retain(|&id| last.replace(id) != Some(id));
        Ok(sorted)
    }

    /// Why an entity cannot be exported, if it cannot.
    fn export_problem(&self, at: Location) -> Option<&'static str> {
        let storage = &self.state.storage;
        let is_invalid =
            self.schema.archetype(storage[at.chunk()].archetype()).spatial.is_some_and(|spatial| {
                let value = storage.value_bytes(self.schema.component(spatial.component), at);
                value.is_none_or(|value| spatial.field.read(Bytes::repeat(value, 1), 0).is_err())
            });
        match storage.is_committed(at) {
            false => Some("is not committed yet; commit first"),
            true => is_invalid
                .then_some("has an invalid shape in its spatial field; write a valid one first"),
        }
    }

    /// The entities to export, with their descendants in `interests`, as a slot mask for each
    /// chunk.
    fn groups_of(
        &self,
        handles: &mut Handles,
        interests: &[u32],
    ) -> Result<Buffer<(ChunkId, u64)>> {
        let storage = &self.state.storage;
        let memory = self.runtime.memory.scratch();
        let mut locations = memory.buffer();
        let mut groups = memory.buffer();
        handles.check(&storage.records)?;
        for (index, at) in handles.alive(&storage.records) {
            let refuse =
                |problem| Err(Error::State { at: At::element("entities", index), problem });
            self.export_problem(at).map_or(Ok(()), refuse)?;
            locations.push(at)?;
            let first = locations.len();
            for family in
                interests.iter().filter_map(|&id| Some(&self.state.interests.find(id)?.family))
            {
                family.each_descendant(storage.entity_at(at).number(), &mut |number| {
                    let at = storage.records.find_by_index(number as usize).expect("it is alive");
                    let is_committed = storage.is_committed(at);
                    locations.push_if(is_committed, at).map(|()| is_committed)
                })?;
            }
            if locations[first..].iter().any(|&at| self.export_problem(at).is_some()) {
                refuse(
                    "has a descendant with an invalid shape in its spatial field; write a valid one first",
                )?;
            }
        }
        locations.sort_unstable();
        let runs = locations.chunk_by(|a, b| a.chunk() == b.chunk());
        groups.extend(
            runs.map(|run| (run[0].chunk(), run.iter().fold(0, |slots, at| slots | at.bit()))),
        )?;
        Ok(groups)
    }

    /// The ids that an export must define: the entities' archetypes, with their components, tags
    /// and partitions, and the entities' sets.
    fn ids_used_by(&self, groups: &[(ChunkId, u64)]) -> Fallible<Map<u32, ()>> {
        let storage = &self.state.storage;
        let mut used = Map::new(self.runtime.memory.scratch());
        let mut last = None;
        for &(id, slots) in groups {
            let own = self.schema.archetype(storage[id].archetype());
            if last.replace(storage[id].archetype()) != Some(storage[id].archetype()) {
                let ids = own.ids.iter().chain(self.schema.archetype(own.base).ids.iter()).copied();
                let partitions = own.partitions.iter().map(|&(tag, _)| tag);
                ids.chain(partitions).chain([own.public]).try_for_each(|id| used.insert(id, ()))?;
            }
            storage.sets_of(id, slots).try_for_each(|(set, _)| used.insert(set.public(), ()))?;
        }
        Ok(used)
    }
}
