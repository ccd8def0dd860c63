//! The state of a world: all that a snapshot holds, and that later results can depend on.

use super::events::Events;
use crate::base::error::{Fallible, Result};
use crate::base::id::{IdKind, Registry};
use crate::base::memory::Memory;
use crate::base::mirror::{Mirror, mirror};
use crate::dispatch::{Schedule, Tiers};
use crate::grid::Grids;
use crate::index::Index;
use crate::interest::Interest;
use crate::query::Space;
use crate::schema::Schema;
use crate::storage::{Histories, Storage};

pub struct State {
    pub storage: Storage,
    pub histories: Histories,
    pub index: Index,
    pub grids: Grids,
    pub interests: Registry<Interest>,
    pub tiers: Tiers,
    pub schedules: Registry<Schedule>,
    pub events: Events,
    /// The memberships of all sets.
    pub(super) set_members: usize,
}

mirror!(State {
    storage,
    histories,
    index,
    grids,
    interests,
    tiers,
    schedules,
    events,
    set_members
});

impl State {
    pub(super) fn new(memory: Memory) -> Result<Self> {
        Ok(Self {
            storage: Storage::new(memory),
            histories: Histories::new(memory),
            index: Index::new(memory),
            grids: Grids::new(memory)?,
            interests: Registry::new(IdKind::Interest, memory),
            tiers: Tiers::new(memory),
            schedules: Registry::new(IdKind::Schedule, memory),
            events: Events::new(memory),
            set_members: 0,
        })
    }

    /// The interests to change, beside the last commit that they go by.
    pub fn interests_and_space(
        &mut self,
        level: fearless_simd::Level,
    ) -> (&mut Registry<Interest>, Space<'_>) {
        let Self { storage, index, grids, interests, .. } = self;
        (interests, Space { storage, index, grids, level })
    }

    /// Makes room for the sets and the versioned components that it has yet to see.
    pub(super) fn cover(&mut self, schema: &Schema) -> Fallible {
        self.storage.marks.cover_sets(schema.sets.len())?;
        self.histories.cover(schema)
    }

    pub(super) fn count_set_members(&mut self, schema: &Schema) {
        self.set_members = schema.set_marks().map(|set| self.storage.marks[set].members()).sum();
    }

    pub(super) fn settle_event_pledge(&mut self) {
        self.events.settle_pledge(self.storage.records.in_use(), self.set_members);
    }

    /// Sets aside the room that despawns need, or none if it is not the world's own.
    pub(super) fn settle_pledges(&mut self, is_in_use: bool) {
        self.storage.pledge_journals(is_in_use);
        self.interests.iter_mut().for_each(|(_, interest)| interest.settle_pledge(is_in_use));
        if is_in_use { self.settle_event_pledge() } else { self.events.settle_pledge(0, 0) }
    }

    /// Gives back all memory that it can without moving an entity's components.
    pub(super) fn trim(&mut self) {
        self.storage.drop_free_clusters();
        self.grids.truncate(self.storage.clusters.len());
        if let Some(old) = self.grids.pack_cells(&mut self.storage) {
            self.tiers.pack(&old);
        }
        self.interests.iter_mut().for_each(|(_, interest)| interest.trim());
        self.index.pack();
        self.histories.trim();
        self.shrink();
    }

    pub fn check(&self) -> Result<()> {
        self.storage.check()?;
        self.check_index()?;
        self.grids.check(&self.storage)
    }
}
