//! The enter and leave events of the last resolve, in parallel arrays that the host reads in place.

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

/// The size of one event: a handle, a user id and a reason.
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
    /// Returns an empty list for each `Direction`.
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

    /// Makes room for `total` events.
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

    /// Shrinks the capacity to twice the length.
    pub fn shrink_room(&mut self) {
        let room = 2 * self.len();
        self.entities.shrink_to(room);
        self.user_ids.shrink_to(room);
        self.reasons.shrink_to(room);
    }

    /// Appends events and returns their range. Room must have been reserved.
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

    /// Appends the events that `save` wrote, and returns their range.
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
