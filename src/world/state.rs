//! The state of a world: everything that a later result can depend on. A snapshot is a copy of it.

use super::events::Events;
use crate::base::error::{Fallible, Result};
use crate::base::id::{IdKind, Registry};
use crate::base::memory::Memory;
use crate::base::mirror::{Mirror, mirror};
use crate::dispatch::{Schedule, Tiers};
use crate::index::Index;
use crate::interest::Interest;
use crate::query::{Contacts, Space};
use crate::realms::Realms;
use crate::schema::Schema;
use crate::storage::{Histories, Storage};

pub struct State {
    pub storage: Storage,
    pub histories: Histories,
    pub index: Index,
    pub realms: Realms,
    pub interests: Registry<Interest>,
    pub contacts: Registry<Contacts>,
    pub tiers: Tiers,
    pub schedules: Registry<Schedule>,
    pub events: Events,
}

mirror!(State { storage, histories, index, realms, interests, contacts, tiers, schedules, events });

impl State {
    pub(super) fn new(memory: Memory) -> Result<Self> {
        Ok(Self {
            storage: Storage::new(memory),
            histories: Histories::new(memory),
            index: Index::new(memory),
            realms: Realms::new(memory)?,
            interests: Registry::new(IdKind::Interest, memory),
            contacts: Registry::new(IdKind::Contacts, memory),
            tiers: Tiers::new(memory),
            schedules: Registry::new(IdKind::Schedule, memory),
            events: Events::new(memory),
        })
    }

    /// Borrows the interests mutably, together with a view of the last commit.
    pub fn interests_and_space(
        &mut self,
        level: fearless_simd::Level,
    ) -> (&mut Registry<Interest>, Space<'_>) {
        let Self { storage, index, realms, interests, .. } = self;
        (interests, Space { storage, index, realms, level })
    }

    /// Makes room for the sets and versioned components that were registered since the last call.
    pub(super) fn cover(&mut self, schema: &Schema) -> Fallible {
        self.storage.sets.cover(schema.sets.len())?;
        self.histories.cover(schema)
    }

    pub(super) fn update_event_headroom(&mut self) {
        self.events.update_headroom(self.storage.records.in_use(), self.storage.sets.memberships());
    }

    /// Sets the headroom for despawns. A state that is not in use releases its headroom.
    pub(super) fn update_all_headroom(&mut self, is_in_use: bool) {
        self.storage.update_journal_headroom(is_in_use);
        self.interests.iter_mut().for_each(|(_, interest)| interest.update_headroom(is_in_use));
        if is_in_use { self.update_event_headroom() } else { self.events.update_headroom(0, 0) }
    }

    /// Frees all the memory that can be freed without moving any entity's components.
    pub(super) fn trim(&mut self) {
        self.storage.drop_free_chunks();
        self.tiers.trim();
        self.interests.iter_mut().for_each(|(_, interest)| interest.trim());
        self.index.pack();
        self.histories.trim();
        // A proxy that has outlived its tick may refer to any table.
        if self.histories.past_index.proxies().is_empty() {
            self.storage.tables.trim();
        }
        self.shrink();
    }

    pub(super) fn check(&self, has_writes: bool) -> Result<()> {
        self.storage.check()?;
        self.check_index(has_writes)?;
        self.tiers.check(&self.storage, &self.index, &self.realms)
    }
}
