//! The record of what has changed since the last resolve, so that the next resolve can skip the
//! rest.
//!
//! Recording a change never fails. When there are too many changes to list, or no memory,
//! `is_everything` is set and the next resolve evaluates everything.

use super::Interest;
use super::family::Summary;
use super::scene::RealmShape;
use super::settings::Settings;
use super::steps::Steps;
use crate::base::memory::{DenseMap, Memory};
use crate::index::Index;
use crate::query::Space;
use crate::storage::{Entity, TableId, Tables};

/// What has happened to one entity number since the last resolve. The number may have passed from a
/// dead entity to a new one.
#[derive(Clone, Copy, Default)]
pub struct Change {
    /// The entity has moved further than `Changes::travel` allows for.
    pub has_jumped: bool,
    /// Some other input to the rules has changed. Spawning and despawning both count.
    pub is_altered: bool,
    /// The entity's descendants count as altered too.
    pub with_descendants: bool,
    /// Where the entity was before its first jump, or where its root was when it died.
    pub was: Option<RealmShape>,
}

impl Change {
    pub const ALTERED: Self =
        Self { has_jumped: false, is_altered: true, with_descendants: false, was: None };
    pub const JUMPED: Self = Self { has_jumped: true, is_altered: false, ..Self::ALTERED };
    const WITH_DESCENDANTS: Self = Self { with_descendants: true, ..Self::ALTERED };
}

pub struct Changes {
    /// Keyed by entity number. Incomplete if `is_everything` is set.
    pub entities: DenseMap<u32, Change>,
    /// An upper bound on how far any dynamic entity has moved, not counting jumps. Any move of a
    /// static entity counts as a jump.
    pub travel: f64,
    pub is_everything: bool,
    /// Whether a commit has changed the index at all.
    pub is_index_changed: bool,
    /// Whether an entity's sight or the interest's hysteresis has been set.
    pub is_fog_stale: bool,
    /// Beyond this many changed entities, `is_everything` is set.
    limit: usize,
}

impl Changes {
    pub fn new(memory: Memory) -> Self {
        Self {
            entities: DenseMap::new(memory),
            travel: 0.0,
            is_everything: true,
            is_index_changed: true,
            is_fog_stale: false,
            limit: 0,
        }
    }

    pub fn start_over(&mut self, limit: usize) {
        self.entities.clear();
        self.travel = 0.0;
        self.is_everything = false;
        self.is_index_changed = false;
        self.is_fog_stale = false;
        self.limit = limit;
    }

    pub fn may_move_fog(&self) -> bool {
        self.is_everything
            || self.is_index_changed
            || self.is_fog_stale
            || !self.entities.is_empty()
    }

    pub fn add(&mut self, number: u32, more: Change) {
        self.is_everything |= self.entities.len() >= self.limit;
        if self.is_everything {
            return;
        }
        match self.entities.get_or_add(number, Change::default) {
            Ok(change) => {
                change.has_jumped |= more.has_jumped;
                change.is_altered |= more.is_altered;
                change.with_descendants |= more.with_descendants;
                change.was = change.was.or(more.was);
            }
            Err(_) => self.is_everything = true,
        }
    }
}

impl Interest {
    /// Call this before changing anything about an entity that the rules read.
    pub fn note_change(&mut self, number: u32) {
        if self.tracking.changes.is_everything {
            return;
        }
        self.tracking.changes.add(number, Change::WITH_DESCENDANTS);
        // An observer may have seen the ancestors only because of this entity.
        if self.family.parent(number).is_some() && self.summary_of(number) != Summary::default() {
            for ancestor in self.family.ancestors(number) {
                self.tracking.changes.add(ancestor, Change::ALTERED);
            }
        }
    }

    /// Call this before an entity moves to another table but stays in its realm and its tree of the
    /// index.
    pub fn note_new_table(&mut self, tables: &Tables, number: u32, from: TableId, to: TableId) {
        let filter = &self.options.filter;
        if filter.names_sets()
            || filter.passes_table(tables, from) != filter.passes_table(tables, to)
        {
            self.note_change(number);
        }
    }

    /// Call this before an entity joins or leaves a set.
    pub fn note_new_sets(&mut self, number: u32) {
        if self.options.filter.names_sets() {
            self.note_change(number);
        }
    }

    /// Records that a commit has changed the index.
    pub fn note_new_index(&mut self) {
        self.tracking.changes.is_index_changed = true;
    }

    /// Whether a commit needs to measure `Steps` for this interest.
    pub fn wants_steps(&self) -> bool {
        !self.tracking.changes.is_everything
    }

    /// Records a commit's moves, after the index has been given the new shapes.
    pub fn note_steps(&mut self, index: &Index, steps: &Steps) {
        self.note_new_index();
        let tracking = &mut self.tracking;
        tracking.changes.is_everything |= !steps.is_complete();
        if tracking.changes.is_everything {
            return;
        }
        if let Some(indexes) = &mut tracking.indexes {
            indexes.ranges.note_moves(steps, index);
        }
        let changes = &mut tracking.changes;
        changes.travel +=
            steps.each_longer(steps.best_cut(&tracking.costs), index, |number, was| {
                changes.add(number, Change { was: Some(was), ..Change::JUMPED })
            });
    }

    /// Records a despawn during a commit. The entity must still be in the index.
    pub fn note_death(&mut self, space: Space, entity: Entity) {
        let number = entity.number();
        if !self.tracking.changes.is_everything {
            let root = self.family.ancestors(number).last().unwrap_or(number);
            self.tracking
                .changes
                .add(number, Change { was: space.realm_shape(root), ..Change::ALTERED });
        }
        self.clients.note_death(number);
        self.erase(entity);
    }

    /// Drops an entity's sight, family links, exceptions and settings.
    pub fn erase(&mut self, entity: Entity) {
        self.fog.erase(entity.number());
        self.cut_links(entity.number());
        self.end_exceptions(entity);
        self.settings.put(entity.number(), Settings::DEFAULT);
    }
}
