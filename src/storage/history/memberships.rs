//! The past set memberships of entities that have a versioned spatial field.
//!
//! A **record** of an entity's sets is added just before they change. So its sets at a past tick
//! are in its oldest record after that tick. If there is no such record, they are its current sets.

use crate::base::error::Fallible;
use crate::base::limits::NAMES;
use crate::base::log::Log;
use crate::base::memory::{Map, Memory};
use crate::base::mirror::mirror;
use crate::schema::SetId;
use crate::storage::Entity;

#[derive(Clone, Copy, Default)]
struct MembershipRecord {
    entity: u64,
    /// The number of the entity's previous record, or 0.
    older: u64,
    /// Where its sets are in `Memberships::sets`.
    first: u64,
    len: usize,
}

pub struct Memberships {
    records: Log<MembershipRecord>,
    sets: Log<u16>,
    newest: Map<Entity, u64>,
}

mirror!(Memberships { records, sets, newest });

impl Memberships {
    pub fn new(memory: Memory) -> Self {
        Self {
            records: Log::new(memory, 1),
            sets: Log::new(memory, NAMES),
            newest: Map::new(memory),
        }
    }

    pub fn numbers(&self) -> std::ops::Range<u64> {
        self.records.numbers()
    }

    /// The number of the next record.
    pub fn end(&self) -> u64 {
        self.records.end()
    }

    /// Records an entity's sets, unless it already has a record numbered `since` or later.
    pub fn record(
        &mut self,
        entity: Entity,
        sets: impl Iterator<Item = SetId> + Clone,
        since: u64,
    ) -> Fallible {
        let older = self.newest.get(entity).unwrap_or(0);
        let len = sets.clone().count();
        if older >= since {
            return Ok(());
        }
        self.records.reserve(1)?;
        self.sets.reserve(len)?;
        self.newest.insert(entity, self.records.end())?;
        let (first, room) = self.sets.push_run(len);
        room.iter_mut().zip(sets).for_each(|(to, set)| *to = set.0 as u16);
        self.records.push_reserved(MembershipRecord { entity: entity.0, older, first, len });
        Ok(())
    }

    pub fn get(&self, number: u64) -> (Entity, impl Iterator<Item = SetId> + Clone) {
        let MembershipRecord { entity, first, len, .. } = self.records[number];
        let sets = if len == 0 { &[] } else { &self.sets.from(first)[..len] };
        (Entity(entity), sets.iter().map(|&set| SetId(set.into())))
    }

    /// The number of an entity's oldest record that is numbered `since` or later.
    pub fn oldest(&self, entity: Entity, since: u64) -> Option<u64> {
        let newest = self.newest.get(entity).filter(|&number| number >= since);
        std::iter::successors(newest, |&number| {
            Some(self.records[number].older).filter(|&older| older >= since)
        })
        .last()
    }

    pub fn drop_before(&mut self, end: u64) {
        for number in self.numbers().start..end {
            let entity = Entity(self.records[number].entity);
            if self.newest.get(entity) == Some(number) {
                self.newest.remove(entity);
            }
        }
        self.sets.drop_before(if end < self.end() {
            self.records[end].first
        } else {
            self.sets.end()
        });
        self.records.drop_before(end);
    }
}
