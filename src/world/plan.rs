//! Boiling the recorded requests down to their net effect. Nothing here changes what a host can see.

use super::stage::{Request, Stage};

use crate::error::Fallible;
use crate::index::Index;
use crate::memory::{Buffer, DenseMap, Memory};
use crate::schema::{MarkId, Partitions, Schema};
use crate::storage::{ClusterId, Location, MaskSet, Storage};

/// Where an entity is asked to be.
#[derive(Clone, Copy)]
pub struct Destination {
    pub partitions: Partitions,
    pub realm: u32,
}

pub struct Plan {
    /// The job, the stage and the position there of each run of requests.
    runs: Buffer<(u64, usize, usize)>,

    /// The keys of `moves`.
    pub moving: MaskSet,
    pub moves: DenseMap<Location, Destination>,
    /// The new members of a set in a cluster.
    pub members: DenseMap<(u32, ClusterId), u64>,
}

pub fn mark_of(schema: &Schema, set: u32) -> MarkId {
    MarkId::of_set(schema.sets.find(set).expect("a request's set was checked"))
}

impl Plan {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            runs: memory.buffer(),

            moving: MaskSet::new(memory),
            moves: DenseMap::new(memory),
            members: DenseMap::new(memory),
        }
    }

    /// Reads the requests of all stages in job order.
    pub fn read(
        &mut self,
        schema: &Schema,
        storage: &mut Storage,
        index: &Index,
        stages: &[Stage],
    ) -> Fallible {
        self.runs.clear();

        self.moving.clear();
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
        self.runs.sort_unstable();
        self.moving.cover(if self.runs.is_empty() { 0 } else { storage.clusters.len() })?;
        for position in 0..self.runs.len() {
            let (_, stage, position) = self.runs[position];
            let run = &stages[stage].requests.runs[position];
            self.apply(
                schema,
                storage,
                run.request,
                &stages[stage].requests.entities[run.entities.clone()],
            )?;
        }
        let mut dying = std::mem::replace(&mut storage.dying, MaskSet::new(self.runs.memory()));
        dying.clear();
        storage.despawns.iter().for_each(|(id, slots)| dying.add(id, slots));
        for &id in storage.nursery.iter().filter(|_| storage.any_reserved) {
            let unspawned = |&at: &Location| storage.records.is_reserved(storage.entity_at(at));
            storage.locations(id).filter(unspawned).for_each(|at| dying.insert(at));
        }
        if !index.doomed.is_empty() {
            self.doom(storage, index, &mut dying);
        }
        storage.dying = dying;
        Ok(())
    }

    /// Whether any entity is asked to do anything but die.
    pub fn has_requests(&self) -> bool {
        !self.runs.is_empty()
    }

    fn apply(
        &mut self,
        schema: &Schema,
        storage: &Storage,
        request: Request,
        entities: &[Location],
    ) -> Fallible {
        match request {
            Request::Partition(partition) => {
                for &at in entities {
                    let dimension =
                        schema.archetype(storage[at.cluster()].archetype()).dimension(partition);
                    self.destination(storage, at)?.partitions
                        [dimension.expect("the partition was checked")] = partition;
                }
            }
            Request::Realm(realm) => {
                for &at in entities {
                    self.destination(storage, at)?.realm = realm;
                }
            }
            Request::Add(set) | Request::Remove(set) => {
                for neighbours in entities.chunk_by(|a, b| a.cluster() == b.cluster()) {
                    let slots = neighbours.iter().fold(0, |slots, at| slots | at.bit());
                    let members = self.members_of(schema, storage, set, neighbours[0].cluster())?;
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
                for (id, _) in storage.marks[mark_of(schema, set)].iter() {
                    *self.members_of(schema, storage, set, id)? = 0;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn destination(&mut self, storage: &Storage, at: Location) -> Fallible<&mut Destination> {
        let cluster = &storage[at.cluster()];
        self.moving.insert(at);
        self.moves.get_or_add(at, || Destination {
            partitions: storage.tables[cluster.table()].partitions,
            realm: cluster.realm,
        })
    }

    fn members_of(
        &mut self,
        schema: &Schema,
        storage: &Storage,
        set: u32,
        id: ClusterId,
    ) -> Fallible<&mut u64> {
        self.members.get_or_add((set, id), || storage.marks[mark_of(schema, set)].get(id))
    }

    /// Condemns what is in a doomed realm after the moves.
    fn doom(&self, storage: &Storage, index: &Index, dying: &mut MaskSet) {
        let mut condemn = |id: ClusterId| dying.add(id, storage[id].mask() & !self.moving.get(id));
        for &realm in index.doomed.iter() {
            index.each_cluster(index.realm_of(realm), &mut condemn);
        }
        let unfiled = storage.unpositioned_clusters().chain(storage.nursery.iter().copied());
        unfiled.filter(|&id| index.is_doomed(storage[id].realm)).for_each(condemn);
        for &(at, _) in
            self.moves.iter().filter(|(_, destination)| index.is_doomed(destination.realm))
        {
            dying.insert(at);
        }
    }
}
