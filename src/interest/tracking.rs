//! The change record and the indexes that make resolves quick. All of it can be rebuilt from the
//! state, so no snapshot or save includes it.

use super::Interest;
use super::changes::{Change, Changes};
use super::ranges::Ranges;
use super::scene::Scene;
use super::steps::Costs;
use super::unbounded::{Reach, UnboundedEntities};
use super::viewpoint_index::ViewpointIndex;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Boxed, Buffer, Memory};

pub struct Tracking {
    pub changes: Changes,
    pub costs: Costs,
    /// Created by the first resolve.
    pub indexes: Option<Boxed<Indexes>>,
}

impl Tracking {
    pub fn new(memory: Memory) -> Self {
        Self { changes: Changes::new(memory), costs: Costs::default(), indexes: None }
    }

    pub fn blank(&self) -> Self {
        Self::new(self.changes.entities.memory())
    }

    /// Call this when the interest's radius changes, since `Ranges` leaves out the roots whose
    /// range equals it.
    pub fn note_new_radius(&mut self) {
        let ranges = self.indexes.as_ref().map(|indexes| &indexes.ranges);
        self.changes.is_everything |= ranges.is_some_and(|ranges| ranges.has_usual_ranges);
    }
}

pub struct Indexes {
    pub ranges: Ranges,
    pub unbounded: UnboundedEntities,
    pub viewpoint_index: ViewpointIndex,
    /// The positions of the viewers, in spatial order.
    pub order: Buffer<u32>,
}

impl Indexes {
    pub fn new(memory: Memory) -> Self {
        Self {
            ranges: Ranges::new(memory),
            unbounded: UnboundedEntities::new(memory),
            viewpoint_index: ViewpointIndex::new(memory),
            order: memory.buffer(),
        }
    }

    /// Brings `ranges` and `unbounded` up to the last commit.
    pub fn update(&mut self, scene: Scene) -> Fallible {
        let changes = &scene.interest.tracking.changes;
        if changes.is_everything {
            self.fill(scene)?;
        } else {
            for &(number, _) in changes.entities.iter().filter(|(_, change)| change.is_altered) {
                self.update_entity(scene, number)?;
            }
        }
        self.ranges.settle(scene, scene.space.level)
    }

    fn update_entity(&mut self, scene: Scene, number: u32) -> Fallible {
        let entity = scene.find(number);
        self.ranges.update(scene, number, entity.as_ref())?;
        self.unbounded.update(number, entity.and_then(|entity| Reach::of(scene, &entity)))
    }

    fn fill(&mut self, scene: Scene) -> Fallible {
        let Scene { space, interest } = scene;
        self.ranges.clear();
        self.unbounded.clear();
        for (number, settings) in interest.settings.iter() {
            if settings.range.is_some() || settings.is_global || settings.allies != 0 {
                self.update_entity(scene, number)?;
            }
        }
        interest.options.filter.each_chunk(
            space.storage,
            |table| !table.is_positioned(),
            |id, slots| {
                let numbers =
                    bits::ones(slots).map(|slot| space.storage[id].entities()[slot].number());
                numbers
                    .filter_map(|number| scene.find(number))
                    .try_for_each(|it| self.unbounded.update(it.number, Reach::of(scene, &it)))
            },
        )
    }
}

impl Interest {
    /// Extends the recorded changes to the descendants that they affect.
    pub(super) fn spread_changes(&mut self) -> Fallible {
        let changes = &mut self.tracking.changes;
        for position in 0..if self.family.is_empty() { 0 } else { changes.entities.len() } {
            let (number, Change { with_descendants, has_jumped, .. }) = changes.entities[position];
            if changes.is_everything || !(with_descendants || has_jumped) {
                continue;
            }
            self.family.each_descendant(number, &mut |descendant| {
                if with_descendants {
                    changes.add(descendant, Change::ALTERED);
                } else if self.settings.get(descendant).range.is_some() {
                    changes.add(descendant, Change::JUMPED);
                }
                Ok(!changes.is_everything)
            })?;
        }
        Ok(())
    }
}
