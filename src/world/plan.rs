//! Boiling the recorded requests down to their net effect. Nothing here changes what a host can see.

use super::stage::{Request, Stage};
use crate::base::id::Kind;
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
    pub dying: MaskSet,
    /// The keys of `moves`.
    pub moving: MaskSet,
    pub moves: DenseMap<Location, Destination>,
    /// The new members of a set in a cluster.
    pub members: DenseMap<(u32, ClusterId), u64>,
}

pub fn mark_of(schema: &Schema, set: u32) -> MarkId {
    schema.sets[schema.sets.find(set).expect("a request's set was checked")]
}

impl Plan {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            runs: memory.buffer(),
            dying: MaskSet::new(memory),
            moving: MaskSet::new(memory),
            moves: DenseMap::new(memory),
            members: DenseMap::new(memory),
        }
    }

    /// Reads the requests of all stages in job order.
    pub fn read(
        &mut self,
        schema: &Schema,
        storage: &Storage,
        index: &Index,
        stages: &[Stage],
    ) -> Fallible {
        self.runs.clear();
        self.dying.clear();
        self.moving.clear();
        self.moves.clear();
        self.members.clear();
        self.dying.cover(storage.clusters.len())?;
        self.moving.cover(storage.clusters.len())?;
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
        for &id in storage.nursery.iter().filter(|_| storage.any_reserved) {
            let unspawned = |&at: &Location| storage.records.is_reserved(storage.entity_at(at));
            storage.locations(id).filter(unspawned).for_each(|at| self.dying.insert(at));
        }
        if !index.doomed.is_empty() {
            self.doom(storage, index);
        }
        Ok(())
    }

    fn apply(
        &mut self,
        schema: &Schema,
        storage: &Storage,
        request: Request,
        entities: &[Location],
    ) -> Fallible {
        match request {
            Request::Despawn => entities.iter().for_each(|&at| self.dying.insert(at)),
            Request::Partition(partition) => {
                for &at in entities {
                    let dimension =
                        schema.archetype(storage[at.cluster()].archetype).dimension(partition);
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
            partitions: storage.tables[cluster.table].partitions,
            realm: cluster.realm,
        })
    }

    /// Adds to `members` each set that a dying entity is in.
    pub fn include_sets_of_dying(&mut self, schema: &Schema, storage: &Storage) -> Fallible {
        for (id, dying) in self.dying.iter() {
            for (mark, members) in storage.marks_of(id).filter(|(_, slots)| slots & dying != 0) {
                if let Some(set) = schema.sets.iter().position(|&set| set == mark) {
                    self.members.get_or_add((Kind::Set.id(set), id), || members)?;
                }
            }
        }
        Ok(())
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
    fn doom(&mut self, storage: &Storage, index: &Index) {
        let mut condemn =
            |id: ClusterId| self.dying.add(id, storage[id].mask() & !self.moving.get(id));
        for &realm in index.doomed.iter() {
            index.each_cluster(index.realm_of(realm), &mut condemn);
        }
        let unfiled = storage.unpositioned_clusters().chain(storage.nursery.iter().copied());
        unfiled.filter(|&id| index.is_doomed(storage[id].realm)).for_each(condemn);
        for &(at, _) in
            self.moves.iter().filter(|(_, destination)| index.is_doomed(destination.realm))
        {
            self.dying.insert(at);
        }
    }
}
