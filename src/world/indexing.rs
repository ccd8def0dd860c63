//! Telling the index what a commit does, and the trails of the entities that have a history.

use super::{State, World};
use crate::base::bits;
use crate::base::error::{Fallible, Result, ensure};
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{Form, with_form};
use crate::index::{Half, Item, TreeKey};
use crate::storage::{ClusterId, ClusterState, Entity, Location, Storage};

/// The entities whose items the commit under way adds or changes, other than by a write.
pub struct Indexing {
    /// Those that go to a tree that they are not in, and how many go to each.
    arriving: Buffer<Entity>,
    counts: Buffer<(TreeKey, usize)>,
    /// Those that stay in their trees, or leave them for none.
    changing: Buffer<Entity>,
}

impl Indexing {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self { arriving: memory.buffer(), counts: memory.buffer(), changing: memory.buffer() }
    }

    pub fn clear(&mut self) {
        self.arriving.clear();
        self.counts.clear();
        self.changing.clear();
    }

    /// Some entities of a cluster are to be in a tree, or in none.
    pub fn note(
        &mut self,
        storage: &Storage,
        id: ClusterId,
        slots: u64,
        to: Option<TreeKey>,
    ) -> Fallible {
        let cluster = &storage[id];
        let entities = bits::ones(slots).map(|slot| cluster.entities()[slot]);
        let from = storage.tables[cluster.table()].tree_in(cluster.realm);
        let from = from.filter(|_| cluster.state() == ClusterState::Live);
        match to {
            Some(key) if to != from => {
                self.counts.push((key, bits::count(slots)))?;
                self.arriving.extend(entities)
            }
            _ if from.is_some() => self.changing.extend(entities),
            _ => Ok(()),
        }
    }

    /// Some entities of a cluster join or leave a set.
    pub fn note_sets(&mut self, storage: &Storage, id: ClusterId, slots: u64) -> Fallible {
        self.note(storage, id, slots, None)
    }
}

impl World {
    pub(super) fn prepare_index(&mut self) -> Fallible {
        let State { storage, index, .. } = &mut self.state;
        index.reserve(self.scratch.indexing.counts.iter().copied(), storage.records.span())
    }

    /// Takes the dying out, and gives those that were written the shapes that have been committed. No entity has left its
    /// slot yet.
    pub(super) fn update_index(&mut self) {
        let State { storage, index, histories, interests, .. } = &mut self.state;
        let steps = &mut self.scratch.steps;
        let wants_steps = interests.iter().any(|(_, interest)| interest.wants_steps());
        let has_trails = histories.has_trails();
        let trails = &mut histories.trails;
        let is_traced =
            |id: ClusterId| has_trails && storage.tables[storage[id].table()].tracing.is_some();
        let is_indexed = |id: ClusterId| {
            storage[id].state() == ClusterState::Live && storage[id].is_positioned()
        };
        for at in storage.dying.locations().filter(|at| is_indexed(at.cluster())) {
            let entity = storage.entity_at(at);
            if let Some(item) = index.remove(entity.index()).filter(|_| is_traced(at.cluster())) {
                trails.leave_ghost(&item);
            }
            trails.forget(entity);
        }
        for at in self.scratch.effect.restless.locations().filter(|at| is_traced(at.cluster())) {
            index
                .item(storage.entity_at(at).index())
                .iter()
                .for_each(|item| trails.leave_ghost(item));
        }
        for (id, slots) in
            self.runtime.stages.all()[0].written.iter().filter(|&(id, _)| is_indexed(id))
        {
            let (cluster, is_traced) = (&storage[id], is_traced(id));
            let half = storage.tables[cluster.table()].half();
            with_form!(cluster.kind(), |form| {
                let shapes = cluster.lanes().known_as(form.kind());
                for slot in bits::ones(slots & cluster.mask() & !storage.dying.get(id)) {
                    let entity = cluster.entities()[slot];
                    let was = (wants_steps && half == Half::Static)
                        .then(|| index.item(entity.index()))
                        .flatten();
                    let Some(step) = index.update(entity.index(), shapes, slot) else { continue };
                    if wants_steps {
                        steps.add(entity.number(), &step, was.map(|item| item.shape));
                    }
                    if is_traced {
                        trails.note_step(index, entity, &step);
                    }
                }
            });
        }
        let has_deaths = !storage.dying.is_empty();
        let (interests, space) = self.state.interests_and_space(self.runtime.level);
        if has_deaths || !steps.is_empty() {
            interests.iter_mut().for_each(|(_, interest)| interest.note_steps(space, steps));
        }
        steps.clear();
    }

    /// Follows `Histories::finish`, once every entity is in its place.
    pub(super) fn finish_index(&mut self, is_tick: bool) {
        let State { storage, index, histories, grids, interests, .. } = &mut self.state;
        let Indexing { arriving, changing, .. } = &self.scratch.indexing;
        if !arriving.is_empty() || !changing.is_empty() {
            interests.iter_mut().for_each(|(_, interest)| interest.note_new_index());
        }
        let item = |entity: Entity| storage.item(storage.records.location(entity));
        for &entity in arriving.iter() {
            index.remove(entity.index());
            histories.trails.forget(entity);
        }
        for &entity in changing.iter() {
            match item(entity) {
                _ if index.place(entity.index()).is_none() => {}
                Some(Item { tags, .. }) => {
                    let at = storage.records.location(entity);
                    if index
                        .update(entity.index(), storage[at.cluster()].lanes(), at.slot())
                        .is_some()
                    {
                        interests
                            .iter_mut()
                            .for_each(|(_, interest)| interest.note_change(entity.number()));
                    }
                    index.set_tags(entity.index(), tags);
                }
                None => {
                    index.remove(entity.index());
                    histories.trails.forget(entity);
                }
            }
        }
        let level = self.runtime.level;
        index.insert(
            arriving.len(),
            &|number| item(arriving[number]).expect("it has a position"),
            level,
        );
        histories.finish_trails(storage, index, level, is_tick);
        index.settle(level, &self.runtime.workers, &mut |realm, upkeep| {
            grids.count_upkeep(realm, upkeep)
        });
    }
}

impl State {
    fn positioned(&self) -> impl Iterator<Item = Location> {
        let tables = self.storage.tables.iter().filter(|table| table.is_positioned());
        tables.flat_map(|table| table.clusters()).flat_map(|&id| self.storage.locations(id))
    }

    /// Files all entities in an empty index.
    pub(super) fn fill_index(&mut self, memory: Memory, level: fearless_simd::Level) -> Fallible {
        let mut all = memory.scratch().buffer();
        all.extend(self.positioned())?;
        let Self { storage, index, .. } = self;
        let item = |number: usize| storage.item(all[number]).expect("it has a position");
        index
            .reserve((0..all.len()).map(|number| (item(number).key, 1)), storage.records.span())?;
        index.insert(all.len(), &item, level);
        index.settle(level, &crate::base::workers::Workers::Alone, &mut |_, _| ());
        Ok(())
    }

    pub(super) fn check_index(&self) -> Result<()> {
        ensure(self.index.check()? == self.storage.positioned, "the index miscounts the entities")?;
        self.histories.trails.ghosts().check()?;
        self.positioned().filter_map(|at| self.storage.item(at)).try_for_each(|own| {
            let is_same = self.index.item(own.number()).is_some_and(|item| {
                item.key.is_like(own.key)
                    && (item.entity, item.user_id) == (own.entity, own.user_id)
                    && (item.shape, item.tags) == (own.shape, own.tags)
            });
            ensure(is_same, "the index has an entity other than it was committed")
        })
    }
}
