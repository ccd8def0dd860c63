//! What a resolve publishes: each observer's masks and the events that lead to them, in flat arrays and in
//! the order of the jobs.

use std::ops::Range;

use super::Interest;
use super::family::Family;
use super::reason::Reason;
use super::updates::Pair;
use crate::base::bits;
use crate::base::error::{Error, Fallible, Result};
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};
use crate::storage::{ClusterId, Entity, Journal, Location, Storage};

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Entered,
    Left,
}

/// Where an observer's part of a resolve is.
#[derive(Clone, Default)]
pub struct Outcome {
    /// Ranges of `Published::masks`.
    pub seen: Range<usize>,
    pub due: Range<usize>,
    /// Of `Published::pairs`.
    pub pairs: Range<usize>,
    /// Ranges of `Published::changes`.
    pub changes: [Range<usize>; 2],
}

pub struct Events {
    /// Until `name`, this holds the location of each that is not despawned.
    entities: Buffer<Entity>,
    user_ids: Buffer<u64>,
    reasons: Buffer<Reason>,
}

pub struct Published {
    pub masks: Buffer<(ClusterId, u64)>,
    /// If updates are on, one for each slot that an observer sees.
    pub pairs: Buffer<Pair>,
    /// By `Change`.
    pub changes: [Events; 2],
}

mirror!(Events { entities as lent, user_ids as lent, reasons as lent });
mirror!(Published { masks, pairs, changes as each });

pub struct Changes<'a> {
    pub entities: &'a [Entity],
    pub user_ids: &'a [u64],
    pub reasons: &'a [Reason],
}

pub fn slots_in(masks: &[(ClusterId, u64)]) -> usize {
    masks.iter().map(|&(_, slots)| bits::count(slots)).sum()
}

/// An event, after what orders it.
pub type Sorted = ((u8, u8, (Entity, u64)), Entity, u64, Reason);

impl Events {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.entities.len()
    }

    #[inline(always)]
    pub fn reserve(&mut self, more: usize) -> Fallible {
        self.entities.reserve(more)?;
        self.user_ids.reserve(more)?;
        self.reasons.reserve(more)
    }

    #[inline(always)]
    pub fn push_reserved(&mut self, entity: Entity, user_id: u64, reason: Reason) {
        self.entities.push_reserved(entity);
        self.user_ids.push_reserved(user_id);
        self.reasons.push_reserved(reason);
    }

    /// Gives the events from some position on their ids. In a loop of their own, the cache misses overlap.
    pub fn name(&mut self, storage: &Storage, first: usize) {
        let events = self.entities[first..].iter_mut().zip(&mut self.user_ids[first..]);
        for ((entity, user_id), &reason) in events.zip(&self.reasons[first..]) {
            if reason != Reason::Despawned {
                let at = Location(entity.0 as u32);
                (*entity, *user_id) = (storage.entity_at(at), storage.user_id_at(at));
            }
        }
    }

    /// Puts parents before children if they enter, and after them if they leave. Siblings enter in the order in
    /// which they were given their parent.
    pub fn order(
        &mut self,
        range: Range<usize>,
        change: Change,
        family: &Family,
        sorted: &mut Buffer<Sorted>,
    ) -> Fallible {
        let was_relinked = change == Change::Left && family.has_changed();
        let may_be_child = |reason| {
            reason <= Reason::Parent
                || matches!(reason, Reason::Despawned | Reason::Private)
                || was_relinked
        };
        if range.len() < 2 || !self.reasons[range.clone()].iter().copied().any(may_be_child) {
            return Ok(());
        }
        sorted.clear();
        sorted.extend(range.clone().map(|at| {
            let (then, now) = if may_be_child(self.reasons[at]) {
                family.depths(self.entities[at])
            } else {
                (0, 0)
            };
            let key = match change {
                Change::Entered if now > 0 => (now, 0, family.birth_order(self.entities[at])),
                Change::Entered => (0, 0, (Entity::NONE, 0)),
                Change::Left => (!then, !now, (Entity::NONE, 0)),
            };
            (key, self.entities[at], self.user_ids[at], self.reasons[at])
        }))?;
        sorted.sort_unstable_by_key(|&(key, entity, ..)| (key, entity));
        for (at, &(_, entity, user_id, reason)) in range.zip(sorted.iter()) {
            (self.entities[at], self.user_ids[at], self.reasons[at]) = (entity, user_id, reason);
        }
        Ok(())
    }
}

impl Published {
    pub fn new(memory: Memory) -> Self {
        let events = |_| Events {
            entities: memory.buffer(),
            user_ids: memory.buffer(),
            reasons: memory.buffer(),
        };
        Self { masks: memory.buffer(), pairs: memory.buffer(), changes: [(); 2].map(events) }
    }

    /// Empties it, and keeps only the room for somewhat more than another holds.
    pub fn shrink_like(&mut self, other: &Self) {
        self.clear();
        self.masks.shrink_to(2 * other.masks.len());
        self.pairs.shrink_to(2 * other.pairs.len());
        for (own, room) in self.changes.iter_mut().zip(other.changes.iter().map(|it| 2 * it.len()))
        {
            own.entities.shrink_to(room);
            own.user_ids.shrink_to(room);
            own.reasons.shrink_to(room);
        }
    }

    pub fn clear(&mut self) {
        self.masks.clear();
        self.pairs.clear();
        for events in &mut self.changes {
            events.entities.clear();
            events.user_ids.clear();
            events.reasons.clear();
        }
    }

    pub fn save(&self, out: &mut Writer, Outcome { seen, due, pairs: own, changes }: &Outcome) {
        let Self { masks, pairs, changes: all } = self;
        out.list(masks[seen.clone()].iter().copied());
        out.list(pairs[own.clone()].iter().map(|&Pair { priority, unsent }| (priority, unsent)));
        out.put(due == seen);
        if due != seen {
            out.list(masks[due.clone()].iter().copied());
        }
        for (Events { entities, user_ids, reasons }, range) in all.iter().zip(changes) {
            out.list(range.clone().map(|at| (entities[at], user_ids[at], reasons[at] as u8)));
        }
    }

    /// Appends an outcome that `save` wrote.
    pub fn load(
        &mut self,
        input: &mut Reader,
        journal: &Journal,
        has_pairs: bool,
    ) -> Result<Outcome> {
        let mut ids = self.masks.memory().scratch().buffer();
        let mut masks = |input: &mut Reader| {
            let start = self.masks.len();
            input.extend(&mut self.masks, |(id, slots): (ClusterId, u64)| {
                sound(
                    slots != 0 && slots & !journal.watches(id) == 0,
                    "an observer sees what its journal does not watch",
                )?;
                Ok((id, slots))
            })?;
            ids.clear();
            ids.extend(self.masks[start..].iter().map(|&(id, _)| id))?;
            ids.sort_unstable();
            sound(ids.is_sorted_by(|a, b| a < b), "an observer sees a group twice")?;
            Result::<_>::Ok(start..self.masks.len())
        };
        let (seen, first) = (masks(input)?, self.pairs.len());
        input.extend(&mut self.pairs, |(priority, unsent): (f32, u32)| {
            sound(
                priority.to_bits() <= f32::MAX.to_bits() && (unsent != 0 || priority == 0.0),
                "a priority is invalid",
            )
            .map(|()| Pair { priority, unsent })
        })?;
        let due = if input.get()? { seen.clone() } else { masks(input)? };
        let (pairs, slots) = (first..self.pairs.len(), slots_in(&self.masks[seen.clone()]));
        sound(
            pairs.len() == if has_pairs { slots } else { 0 },
            "an observer miscounts its priorities",
        )?;
        let mut outcome = Outcome { seen, due, pairs, changes: Default::default() };
        for (events, range) in self.changes.iter_mut().zip(&mut outcome.changes) {
            let count = input.count(17)?;
            *range = events.len()..events.len() + count;
            events.reserve(count)?;
            for _ in 0..count {
                let ((entity, user_id), reason) = (input.get()?, input.choice(&Reason::BY_NUMBER)?);
                events.push_reserved(
                    entity,
                    user_id,
                    reason.ok_or(Error::Damaged("an event has no reason"))?,
                );
            }
        }
        Ok(outcome)
    }

    /// Appends a run of outcomes from another, and makes them point here.
    pub fn append(&mut self, other: &Self, outcomes: &mut [Outcome]) -> Fallible {
        let (Some(first), Some(last)) = (outcomes.first().cloned(), outcomes.last().cloned())
        else {
            return Ok(());
        };
        let moved = |range: &Range<usize>, from: usize, to: usize| {
            range.start - from + to..range.end - from + to
        };
        for outcome in outcomes {
            outcome.seen = moved(&outcome.seen, first.seen.start, self.masks.len());
            outcome.due = moved(&outcome.due, first.seen.start, self.masks.len());
            outcome.pairs = moved(&outcome.pairs, first.pairs.start, self.pairs.len());
            outcome.changes = [0, 1].map(|change| {
                moved(
                    &outcome.changes[change],
                    first.changes[change].start,
                    self.changes[change].len(),
                )
            });
        }
        for (change, (to, from)) in self.changes.iter_mut().zip(&other.changes).enumerate() {
            let range = first.changes[change].start..last.changes[change].end;
            to.entities.extend_from_slice(&from.entities[range.clone()])?;
            to.user_ids.extend_from_slice(&from.user_ids[range.clone()])?;
            to.reasons.extend_from_slice(&from.reasons[range])?;
        }
        self.pairs.extend_from_slice(&other.pairs[first.pairs.start..last.pairs.end])?;
        self.masks.extend_from_slice(&other.masks[first.seen.start..last.due.end])
    }
}

impl Interest {
    #[inline]
    pub fn changes(&self, id: u64, change: Change) -> Result<Changes<'_>> {
        let range =
            self.observers.known("observer".into(), id)?.outcome.changes[change as usize].clone();
        let all = &self.published.changes[change as usize];
        Ok(Changes {
            entities: &all.entities[range.clone()],
            user_ids: &all.user_ids[range.clone()],
            reasons: &all.reasons[range],
        })
    }

    /// A range of the masks that the last resolve published.
    #[inline(always)]
    pub(super) fn masks(&self, range: &Range<usize>) -> &[(ClusterId, u64)] {
        &self.published.masks[range.clone()]
    }
}
