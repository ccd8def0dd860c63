//! What has entered and left at the last resolve, in flat arrays that the host reads.

use std::ops::Range;

use super::reason::Reason;
use crate::base::error::{Error, Fallible, Result};
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer};
use crate::storage::Entity;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Entered,
    Left,
}

#[derive(Clone, Copy)]
pub struct Event {
    pub entity: Entity,
    pub user_id: u64,
    pub reason: Reason,
}

/// The bytes of an event in `Events`.
pub const EVENT_BYTES: usize = 17;

pub struct Events {
    entities: Buffer<Entity>,
    user_ids: Buffer<u64>,
    reasons: Buffer<Reason>,
}

mirror!(Events { entities as lent, user_ids as lent, reasons as lent });

pub struct EventList<'a> {
    pub entities: &'a [Entity],
    pub user_ids: &'a [u64],
    pub reasons: &'a [Reason],
}

impl Events {
    /// One for each `Direction`.
    pub fn both(memory: Memory) -> [Self; 2] {
        [(); 2].map(|()| Self {
            entities: memory.buffer(),
            user_ids: memory.buffer(),
            reasons: memory.buffer(),
        })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.entities.len()
    }

    pub fn get(&self, range: Range<usize>) -> EventList<'_> {
        EventList {
            entities: &self.entities[range.clone()],
            user_ids: &self.user_ids[range.clone()],
            reasons: &self.reasons[range],
        }
    }

    /// Makes room for so many in all.
    pub fn reserve(&mut self, total: usize) -> Fallible {
        self.entities.reserve_total(total)?;
        self.user_ids.reserve_total(total)?;
        self.reasons.reserve_total(total)
    }

    pub fn clear(&mut self) {
        self.entities.clear();
        self.user_ids.clear();
        self.reasons.clear();
    }

    /// Keeps only the room for somewhat more than it holds.
    pub fn shrink_room(&mut self) {
        let room = 2 * self.len();
        self.entities.shrink_to(room);
        self.user_ids.shrink_to(room);
        self.reasons.shrink_to(room);
    }

    /// Appends some for which there is room, and returns where they are.
    #[inline(always)]
    pub fn append(&mut self, events: impl Iterator<Item = Event>) -> Range<usize> {
        let start = self.len();
        for Event { entity, user_id, reason } in events {
            self.entities.push_reserved(entity);
            self.user_ids.push_reserved(user_id);
            self.reasons.push_reserved(reason);
        }
        start..self.len()
    }

    pub fn save(&self, out: &mut Writer, range: Range<usize>) {
        out.list(range.map(|at| (self.entities[at], self.user_ids[at], self.reasons[at] as u8)));
    }

    /// Appends what `save` wrote, and returns where it is.
    pub fn load(&mut self, input: &mut Reader) -> Result<Range<usize>> {
        let start = self.len();
        let count = input.count(EVENT_BYTES)?;
        self.reserve(start + count)?;
        for _ in 0..count {
            let (entity, user_id) = input.get()?;
            let reason = input
                .choice(&Reason::BY_NUMBER)?
                .ok_or(Error::Damaged("an event has no reason"))?;
            self.append(std::iter::once(Event { entity, user_id, reason }));
        }
        Ok(start..self.len())
    }
}
