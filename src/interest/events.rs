//! What a resolve publishes: each observer's masks, and the events that lead to them.

use std::cmp::Reverse;
use std::ops::Range;

use super::Interest;
use super::reason::{Judge, Reason};
use super::view::{Masks, View};
use crate::base::bits;
use crate::error::{Fallible, Result};
use crate::memory::{Buffer, Memory};
use crate::storage::{Cluster, ClusterId, Entity};

#[derive(Clone, Copy)]
pub enum Change {
    Entered,
    Left,
}

/// Where an observer's part of a resolve is.
#[derive(Clone, Default)]
pub struct Outcome {
    pub worker: usize,
    /// Ranges of `Published::masks`.
    pub seen: Range<usize>,
    pub due: Range<usize>,
    /// Ranges of the event arrays, by `Change`.
    pub changes: [Range<usize>; 2],
}

/// One worker's part of a resolve.
pub struct Published {
    pub masks: Buffer<(ClusterId, u64)>,
    entities: Buffer<Entity>,
    user_ids: Buffer<u64>,
    reasons: Buffer<Reason>,
}

pub struct Changes<'a> {
    pub entities: &'a [Entity],
    pub user_ids: &'a [u64],
    pub reasons: &'a [Reason],
}

#[derive(Clone, Copy)]
pub struct Event {
    pub entity: Entity,
    pub user_id: u64,
    pub reason: Reason,
    /// `Family::depths`, once events are put in order.
    pub depths: (u8, u8),
}

impl Published {
    pub fn new(memory: Memory) -> Self {
        Self {
            masks: memory.buffer(),
            entities: memory.buffer(),
            user_ids: memory.buffer(),
            reasons: memory.buffer(),
        }
    }

    pub fn clear(&mut self) {
        self.masks.clear();
        self.entities.clear();
        self.user_ids.clear();
        self.reasons.clear();
    }

    #[inline]
    fn append(&mut self, events: &[Event]) -> Fallible<Range<usize>> {
        let start = self.entities.len();
        for event in events {
            self.entities.push(event.entity)?;
            self.user_ids.push(event.user_id)?;
            self.reasons.push(event.reason)?;
        }
        Ok(start..self.entities.len())
    }
}

impl Interest {
    #[inline]
    pub fn changes(&self, id: u64, change: Change) -> Result<Changes<'_>> {
        let outcome = &self.observers.known("observer".into(), id)?.outcome;
        let range = outcome.changes[change as usize].clone();
        Ok(self.published.get(outcome.worker).map_or(
            Changes { entities: &[], user_ids: &[], reasons: &[] },
            |all| Changes {
                entities: &all.entities[range.clone()],
                user_ids: &all.user_ids[range.clone()],
                reasons: &all.reasons[range],
            },
        ))
    }

    /// A range of the masks that the last resolve published for an observer.
    #[inline(always)]
    pub(super) fn masks(&self, outcome: &Outcome, range: &Range<usize>) -> &[(ClusterId, u64)] {
        self.published.get(outcome.worker).map_or(&[], |published| &published.masks[range.clone()])
    }
}

impl Judge<'_> {
    /// Publishes a finished view. `events` already holds the leaves of despawned entities.
    #[inline(always)]
    pub fn publish(
        &self,
        view: &View,
        (events, changed): (&mut [Buffer<Event>; 2], &mut Buffer<ClusterId>),
        resolves: u64,
        out: &mut Published,
    ) -> Fallible<Outcome> {
        let start = out.masks.len();
        changed.clear();
        out.masks.reserve(view.clusters.len())?;
        changed.reserve(view.clusters.len())?;
        let (mut seen, mut differing) = (out.masks.appender(), changed.appender());
        for &id in view.clusters.iter() {
            let masks = view.get(id);
            seen.push_if(masks.now != 0, (id, masks.now));
            differing.push_if(masks.now != masks.before, id);
        }
        drop((seen, differing));
        for &id in changed.iter() {
            let Masks { before, now, .. } = view.get(id);
            self.space.storage[id].prefetch_slot(&[], (before ^ now).trailing_zeros() as usize);
        }
        while let Some(id) = changed.pop() {
            let masks = view.get(id);
            for slot in bits::ones(masks.now ^ masks.before) {
                let (cluster, reason) =
                    (&self.space.storage[id], self.reason(id.slot(slot), view.forced(id)));
                let event = Event {
                    entity: cluster.entities()[slot],
                    user_id: cluster.user_id(slot),
                    reason,
                    depths: (0, 0),
                };
                events[(masks.before >> slot & 1) as usize].push(event)?;
            }
        }
        let [entered, left] = events;
        let family = &self.rules.family;
        if family.matters() {
            for event in entered.iter_mut().chain(left.iter_mut()) {
                event.depths = family.depths(event.entity);
            }
            entered.sort_unstable_by_key(|event| (event.depths.1, event.entity));
            left.sort_unstable_by_key(|event| (Reverse(event.depths), event.entity));
        }
        let seen = start..out.masks.len();
        let banded = !self.options.bands.is_empty() && self.observer.trigger.is_none();
        let due =
            if banded { self.publish_due(seen.clone(), resolves, out)? } else { seen.clone() };
        Ok(Outcome { worker: 0, seen, due, changes: [out.append(entered)?, out.append(left)?] })
    }

    fn publish_due(
        &self,
        seen: Range<usize>,
        resolves: u64,
        out: &mut Published,
    ) -> Fallible<Range<usize>> {
        let bands = &self.options.bands;
        // Every band is due at the start of an entity's cycle, so changing bands cannot starve it.
        let cycle = bands.iter().map(|&(_, period)| period).max().unwrap_or(1);
        let turn = (resolves % u64::from(cycle)) as u32;
        for position in seen.clone() {
            let (id, slots) = out.masks[position];
            let cluster = &self.space.storage[id];
            let measure = |cluster: &Cluster| {
                let measured = cluster.is_positioned() && !self.observer.viewpoints.is_empty();
                if measured { self.distances(cluster) } else { [0.0; _] }
            };
            let mut distances = measure(cluster);
            let mut due = 0;
            for slot in bits::ones(slots) {
                // A child's own position plays no part: it is in the band of its root.
                let (storage, entity) = (self.space.storage, cluster.entities()[slot]);
                let ancestors = self.rules.family.lineage(storage, entity, id.slot(slot)).skip(1);
                if let Some((_, root)) = ancestors.last() {
                    distances[slot] = measure(&storage[root.cluster()])[root.slot()];
                }
                let band = bands[..bands.len() - 1]
                    .iter()
                    .filter(|&&(within, _)| distances[slot] > within)
                    .count();
                let phase = (cluster.entities()[slot].index() as u32).wrapping_add(turn) % cycle;
                due |= u64::from(phase.is_multiple_of(bands[band].1)) << slot;
            }
            out.masks.push_if(due != 0, (id, due))?;
        }
        Ok(seen.end..out.masks.len())
    }
}
