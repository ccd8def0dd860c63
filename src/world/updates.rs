//! The world's side of budgeted updates. A commit stamps the component values that it changes in
//! each interest, and the host then takes updates, or returns those that it could not deliver.
#![allow(unsafe_code)]

use super::stage::Stage;
use super::{Scratch, State, World, timed};
use crate::base::error::{Fallible, Result};
use crate::base::host::{Input, Output, Results};
use crate::base::{bits, prefetch};
use crate::interest::{Budget, UpdateScratch};
use crate::schema::ComponentSet;
use crate::storage::{ChunkState, Handles};

/// Writes updates to the results, and their component masks to the second output. Returns the
/// total.
pub type Take<'a> = &'a mut dyn FnMut(&mut Results, &mut Output<u32>) -> Result<u64>;

impl World {
    /// Turns on write tracking for each component without history that an interest sends updates
    /// of.
    pub(super) fn watch_components(&mut self) {
        let mut watched = ComponentSet::default();
        for (_, interest) in self.state.interests.iter() {
            interest.updates.copied.iter().for_each(|copied| watched.extend(&[copied.component]));
        }
        self.runtime.has_untracked_writes |= self.schema.watch(&watched);
    }

    /// Stamps the versioned values that the prepared commit changes. If the commit then fails, the
    /// values are merely sent once too often.
    pub(super) fn stamp_changes(&mut self) -> Fallible {
        let Self {
            schema,
            state: State { storage, interests, .. },
            scratch: Scratch { effect, converted, .. },
            runtime,
        } = self;
        converted.clear();
        if interests.iter().any(|(_, interest)| !interest.updates.copied.is_empty()) {
            converted
                .extend(effect.converted.locations().map(|at| storage.entity_at(at).number()))?;
        }
        let stages = &*runtime.stages.all();
        for (_, interest) in
            interests.iter_mut().filter(|(_, interest)| !interest.updates.components.is_empty())
        {
            interest.begin_stamps();
            let all = interest.updates.components.clone().into_iter().enumerate();
            for (position, component) in all.filter(|&(_, id)| schema.component(id).history > 0) {
                let is_written =
                    stages.iter().any(|stage| stage.written_components.contains(component));
                prefetch::pipeline(
                    storage,
                    stages[0].written.iter().take_while(|_| is_written),
                    |storage, (id, _)| storage[id].prefetch(),
                    |storage, (id, slots)| {
                        storage[id].prefetch_entities(slots);
                        storage[id].prefetch_versions(
                            &storage.tables[storage[id].table()],
                            component,
                            slots,
                        )
                    },
                    |storage, (id, slots)| {
                        if storage[id].state() == ChunkState::Live {
                            let converted = if effect.converted.is_empty() {
                                0
                            } else {
                                effect.converted.get(id)
                            };
                            let changed =
                                storage.changed_since_commit(id, component, slots & !converted);
                            bits::ones(changed).for_each(|slot| {
                                interest.stamp(storage[id].entities()[slot], position)
                            });
                        }
                    },
                );
                for (id, slots) in effect.converted.iter() {
                    let changed = bits::filter(slots, |slot| {
                        let at = id.slot(slot);
                        let own = schema.component(component);
                        let destination =
                            effect.moves.get(at).filter(|to| own.column(to.archetype).is_some());
                        let value = destination.and_then(|to| {
                            effect
                                .conversions
                                .value(schema, stages, to, component)
                                .or(storage.value_bytes(own, at))
                        });
                        value != storage.value_at_commit(at, component)
                    });
                    if storage.is_committed(id.slot(0)) {
                        bits::ones(changed).for_each(|slot| {
                            interest.stamp(storage[id].entities()[slot], position)
                        });
                    }
                }
            }
        }
        Ok(())
    }

    /// Stamps the written values of components that have no history, before any entity leaves its slot.
    pub(super) fn stamp_writes_without_history(&mut self) {
        let Self { schema, state: State { storage, interests, .. }, scratch, runtime } = self;
        let stages = &*runtime.stages.all();
        for (_, interest) in interests.iter_mut() {
            for copied in interest.updates.copied.clone() {
                let is_written =
                    stages.iter().any(|it| it.written_components.contains(copied.component));
                for (id, slots) in stages[0].written.iter().take_while(|_| is_written) {
                    let slots = slots & storage[id].mask() & !scratch.effect.converted.get(id);
                    interest.compare_written(schema, storage, &copied, id, slots);
                }
            }
        }
    }

    /// Stamps the values without history of converted entities, once they are in their new rows.
    pub(super) fn stamp_conversions_without_history(&mut self) {
        let State { storage, interests, .. } = &mut self.state;
        let has_untracked_writes = std::mem::take(&mut self.runtime.has_untracked_writes);
        for (_, interest) in interests.iter_mut() {
            if has_untracked_writes {
                interest.compare_all_copies(&self.schema, storage);
            }
            for &number in self.scratch.converted.iter() {
                interest.compare_copies(&self.schema, storage, number);
            }
        }
    }

    /// `deliver` gets a function that takes the updates. It may call that again with larger
    /// buffers.
    pub fn take_updates(
        &mut self,
        id: u32,
        stage: usize,
        observers: Input<u64>,
        budget: &Budget,
        deliver: impl FnOnce(&World, &mut Stage, Take) -> Result<()>,
    ) -> Result<()> {
        assert!(stage < self.runtime.stages.all().len());
        let (interests, space) = self.state.interests_and_space(self.runtime.level);
        interests.get_mut(id)?.begin_take_updates(
            &mut self.scratch.taking,
            space,
            &self.schema,
            observers,
            budget,
        )?;
        let mut taking =
            std::mem::replace(&mut self.scratch.taking, UpdateScratch::new(self.runtime.memory));
        let (outcome, time) = timed(1, || {
            let interest = self.state.interests.get(id)?;
            let workers = &self.runtime.workers;
            // SAFETY: the index was checked above. This call has the world to itself, and the
            // `&World` that `deliver` gets gives no access to a stage.
            let stage = unsafe { &mut *self.runtime.stages.raw(stage) };
            deliver(self, stage, &mut |out, masks| {
                taking.take(interest, self.space(), &self.schema, workers, out, masks)
            })
        });
        self.state.interests.get_mut(id)?.end_take_updates(&mut taking);
        self.scratch.taking = taking;
        self.runtime.times.interest += time;
        outcome
    }

    pub fn return_updates(
        &mut self,
        id: u32,
        handles: &mut Handles,
        observers: Input<u64>,
    ) -> Result<()> {
        let (interests, space) = self.state.interests_and_space(self.runtime.level);
        let interest = interests.get_mut(id)?;
        handles.check_issued(&space.storage.records)?;
        interest.return_updates(
            space,
            &self.schema,
            &mut self.scratch.taking,
            handles.entities,
            observers,
        )
    }
}
