//! What has changed since the last resolve, so that the next need only look at that.
//!
//! Noting a change never fails. When there are too many to list, or no memory, everything counts as changed.

use super::Interest;
use super::family::Summary;
use super::scene::RealmShape;
use super::settings::Settings;
use super::steps::Steps;
use crate::base::memory::{DenseMap, Memory};
use crate::index::Index;
use crate::query::Space;
use crate::storage::{Entity, TableId, Tables};

/// What has happened to the entities that have had one number.
#[derive(Clone, Copy, Default)]
pub struct Change {
    /// It has moved further than `Changes::travel` allows for.
    pub has_jumped: bool,
    /// Anything else that the rules go by has changed. That includes being born, and dying.
    pub is_altered: bool,
    /// Its descendants count as altered too.
    pub with_descendants: bool,
    /// Where it was before it first jumped, or where its root was when it died.
    pub was: Option<RealmShape>,
}

impl Change {
    pub const ALTERED: Self =
        Self { has_jumped: false, is_altered: true, with_descendants: false, was: None };
    pub const JUMPED: Self = Self { has_jumped: true, is_altered: false, ..Self::ALTERED };
    const WITH_DESCENDANTS: Self = Self { with_descendants: true, ..Self::ALTERED };
}

pub struct Changes {
    /// By the number of an entity. It means nothing if `is_everything`.
    pub entities: DenseMap<u32, Change>,
    /// No dynamic entity that has not jumped has moved further. A static one that moves always counts as a jump.
    pub travel: f64,
    pub is_everything: bool,
    /// Whether a commit has changed the index at all.
    pub is_index_changed: bool,
    /// Whether an eye or the hysteresis has been set.
    pub is_fog_stale: bool,
    /// The most entities that are worth listing.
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
    /// Something that the rules go by is about to change, for an entity.
    pub fn note_change(&mut self, number: u32) {
        if self.tracking.changes.is_everything {
            return;
        }
        self.tracking.changes.add(number, Change::WITH_DESCENDANTS);
        // Its ancestors may have been seen for its sake.
        if self.family.parent(number).is_some() && self.summary_of(number) != Summary::default() {
            for ancestor in self.family.ancestors(number) {
                self.tracking.changes.add(ancestor, Change::ALTERED);
            }
        }
    }

    /// An entity is to go to another table, in the same realm and the same tree of the index.
    pub fn note_new_table(&mut self, tables: &Tables, number: u32, from: TableId, to: TableId) {
        let filter = &self.options.filter;
        if filter.names_sets()
            || filter.passes_table(tables, from) != filter.passes_table(tables, to)
        {
            self.note_change(number);
        }
    }

    /// An entity is to join or leave a set.
    pub fn note_new_sets(&mut self, number: u32) {
        if self.options.filter.names_sets() {
            self.note_change(number);
        }
    }

    /// A commit has changed the index in some way.
    pub fn note_new_index(&mut self) {
        self.tracking.changes.is_index_changed = true;
    }

    /// Whether it needs to be told of steps.
    pub fn wants_steps(&self) -> bool {
        !self.tracking.changes.is_everything
    }

    /// A commit has given the index the shapes that were written.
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

    /// An entity dies in the commit under way, and is still in the index.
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

    /// Drops all that is set for an entity.
    pub fn erase(&mut self, entity: Entity) {
        self.fog.erase(entity.number());
        self.cut_links(entity.number());
        self.end_exceptions(entity);
        self.settings.put(entity.number(), Settings::DEFAULT);
    }
}
