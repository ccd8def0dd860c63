//! Reduces the requests of all stages to their net effect: one destination for each entity, and one
//! new member mask for each set and chunk. Nothing here changes what the host can see.

use super::conversions::{Conversions, Destination, UNDECLARED};
use super::stage::{Request, Requests, Stage};
use crate::base::error::{Fallible, Warning};
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::sorting::SmallSort;
use crate::realms::Realms;
use crate::schema::{Schema, SetId};
use crate::storage::{ChunkId, Location, MaskSet, Storage};

pub struct NetEffect {
    /// The job, stage and index within the stage of each run of requests, for sorting.
    runs: Buffer<(u64, usize, usize)>,
    /// The keys of `moves`.
    pub moving: MaskSet,
    pub moves: DenseMap<Location, Destination>,
    /// The entities in `moves` that change their archetype or are assigned values.
    pub converted: MaskSet,
    pub conversions: Conversions,
    /// The entities with a versioned spatial field that change their table, realm or sets.
    pub versioned_moves: MaskSet,
    /// The subset of `versioned_moves` whose sets change, or whose shape will come from another
    /// component.
    pub versioned_regroups: MaskSet,
    /// The entities that lose their position.
    pub unplaced: MaskSet,
    pub warning: Option<Warning>,
    /// The new members of a set in a chunk.
    pub members: DenseMap<(u32, ChunkId), u64>,
}

pub fn set_id(schema: &Schema, set: u32) -> SetId {
    SetId::at(schema.sets.find(set).expect("a request's set was checked"))
}

impl NetEffect {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            runs: memory.buffer(),
            converted: MaskSet::new(memory),
            conversions: Conversions::new(memory),
            versioned_moves: MaskSet::new(memory),
            versioned_regroups: MaskSet::new(memory),
            unplaced: MaskSet::new(memory),
            warning: None,
            moving: MaskSet::new(memory),
            moves: DenseMap::new(memory),
            members: DenseMap::new(memory),
        }
    }

    /// Reads the requests of all stages in job order.
    pub fn read(
        &mut self,
        schema: &mut Schema,
        storage: &mut Storage,
        realms: &Realms,
        stages: &[Stage],
    ) -> Fallible {
        self.runs.clear();
        for set in [
            &mut self.moving,
            &mut self.converted,
            &mut self.versioned_moves,
            &mut self.versioned_regroups,
            &mut self.unplaced,
        ] {
            set.clear();
        }
        self.conversions.clear();
        self.warning = None;
        self.moves.clear();
        self.members.clear();

        for (number, stage) in stages.iter().enumerate() {
            self.runs.extend(
                stage
                    .requests
                    .runs
                    .iter()
                    .enumerate()
                    .map(|(position, run)| (run.job, number, position)),
            )?;
        }
        self.runs.sort_small();
        self.moving.cover(if self.runs.is_empty() { 0 } else { storage.chunks.len() })?;
        for position in 0..self.runs.len() {
            let (_, stage, position) = self.runs[position];
            self.apply(schema, storage, stage, &stages[stage].requests, position)?;
        }
        for stage in stages {
            self.drop_overwritten(&stage.requests.overwrites);
        }
        self.settle(schema, stages, storage, realms);
        let mut dying = std::mem::replace(&mut storage.dying, MaskSet::new(self.runs.memory()));
        dying.clear();
        storage.despawns.iter().for_each(|(id, slots)| dying.add(id, slots));
        for &id in storage.pending_chunks.iter().filter(|_| storage.any_reserved) {
            let unspawned = |&at: &Location| storage.records.is_reserved(storage.entity_at(at));
            storage.locations(id).filter(unspawned).for_each(|at| dying.insert(at));
        }
        if !realms.destroy_queue.is_empty() {
            self.despawn_in_doomed_realms(storage, realms, &mut dying);
        }
        storage.dying = dying;
        Ok(())
    }

    /// Whether there is any request other than a despawn.
    pub fn has_requests(&self) -> bool {
        !self.runs.is_empty()
    }

    fn apply(
        &mut self,
        schema: &mut Schema,
        storage: &Storage,
        stage: usize,
        requests: &Requests,
        run: usize,
    ) -> Fallible {
        let request = requests.runs[run].request;
        let entities = &requests.entities[requests.runs[run].entities.clone()];
        match request {
            Request::Change(change) => {
                self.change(schema, storage, stage, requests, &requests.changes[change], entities)?
            }
            Request::Partition(partition) => {
                for &at in entities {
                    let position = self.destination(storage, at)?;
                    let destination = self.moves.at_mut(position);
                    match schema.archetype(destination.archetype).dimension(partition) {
                        Some(dimension) => destination.partitions[dimension] = partition,
                        None => self.drop_request(storage, at, UNDECLARED),
                    }
                }
            }
            Request::Realm(realm) => {
                for &at in entities {
                    let position = self.destination(storage, at)?;
                    self.moves.at_mut(position).realm = realm;
                }
            }
            Request::Add(set) | Request::Remove(set) => {
                for neighbours in entities.chunk_by(|a, b| a.chunk() == b.chunk()) {
                    let slots = neighbours.iter().fold(0, |slots, at| slots | at.bit());
                    let members = self.members_of(schema, storage, set, neighbours[0].chunk())?;
                    *members = if request == Request::Add(set) {
                        *members | slots
                    } else {
                        *members & !slots
                    };
                }
            }
            Request::Clear(set) => {
                self.members
                    .iter_mut()
                    .filter(|&((other, _), _)| other == set)
                    .for_each(|(_, members)| *members = 0);
                for (id, _) in storage.sets[set_id(schema, set)].iter() {
                    *self.members_of(schema, storage, set, id)? = 0;
                }
            }
        }
        Ok(())
    }

    /// The position of an entity in `moves`. It is added if it is missing.
    #[inline(always)]
    pub(super) fn destination(&mut self, storage: &Storage, at: Location) -> Fallible<usize> {
        self.moving.insert(at);
        self.moves.position_or_add(at, || Destination::of(storage, at))
    }

    #[cold]
    pub(super) fn drop_request(&mut self, storage: &Storage, at: Location, problem: &'static str) {
        let handle = storage.entity_at(at).0;
        let user_id = storage.user_id_at(at);
        if let Warning::Dropped { count, .. } =
            self.warning.get_or_insert(Warning::Dropped { handle, user_id, problem, count: 0 })
        {
            *count += 1;
        }
    }

    fn members_of(
        &mut self,
        schema: &Schema,
        storage: &Storage,
        set: u32,
        id: ChunkId,
    ) -> Fallible<&mut u64> {
        self.members.get_or_add((set, id), || storage.sets[set_id(schema, set)].get(id))
    }

    /// Adds to `dying` every entity that would end up in a realm that is being destroyed.
    fn despawn_in_doomed_realms(&self, storage: &Storage, realms: &Realms, dying: &mut MaskSet) {
        let all = storage.live_chunks(|_| true).chain(storage.pending_chunks.iter().copied());
        for id in all.filter(|&id| realms.is_destroy_queued(storage[id].realm)) {
            dying.add(id, storage[id].mask() & !self.moving.get(id));
        }
        for &(at, _) in
            self.moves.iter().filter(|(_, destination)| realms.is_destroy_queued(destination.realm))
        {
            dying.insert(at);
        }
    }
}
