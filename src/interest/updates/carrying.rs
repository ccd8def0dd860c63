//! Carrying an observer's pairs from one resolve to the next. They lie in the order of its masks and their bits,
//! which hardly changes, so most are copied in long runs.

use std::ops::Range;

use fearless_simd::dispatch;

use super::Pair;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::{bits, prefetch};
use crate::interest::events::slots_in;
use crate::interest::moves::{Landing, Moves};
use crate::query::Space;
use crate::storage::{ClusterId, Location};

type Masks<'a> = &'a [(ClusterId, u64)];

/// The slots of a cluster that an observer sees, and the position of their first pair.
#[derive(Clone, Copy, Default)]
struct Part {
    slots: u64,
    start: usize,
}

impl Part {
    /// The position of the first pair that is not among some low slots.
    #[inline(always)]
    fn after(self, low: u64) -> usize {
        self.start + bits::count(self.slots & low)
    }

    #[inline(always)]
    fn position(self, at: Location) -> Option<usize> {
        (self.slots & at.bit() != 0).then(|| self.after(at.bit() - 1))
    }
}

/// By cluster: an observer's part before, and now. All are empty between two observers.
pub struct Carrier(Buffer<[Part; 2]>);

impl Carrier {
    pub fn new(memory: Memory) -> Self {
        Self(memory.buffer())
    }

    /// Appends the pairs for some new masks.
    #[inline(never)]
    pub fn carry(
        &mut self,
        moves: &Moves,
        old_masks: Masks,
        old: &[Pair],
        masks: Masks,
        pairs: &mut Buffer<Pair>,
        space: Space,
    ) -> Fallible {
        self.0.cover(space.storage.clusters.len(), Default::default)?;
        dispatch!(space.level, _ => {
            let count = slots_in(masks);
            pairs.reserve(count)?;
            prefetch::run(old.as_ptr(), size_of_val(old));
            for (side, masks, mut start) in [(0, old_masks, 0), (1, masks, pairs.len())] {
                for &(id, slots) in masks {
                    self.0[id.index()][side] = Part { slots, start };
                    start += bits::count(slots);
                }
            }
            let outcome = self.copy_runs(moves, old, masks, pairs);
            if outcome.is_ok() {
                self.follow_moves(moves, old_masks, old, pairs);
            }
            old_masks.iter().chain(masks).for_each(|(id, _)| self.0[id.index()] = Default::default());
            outcome
        })
    }

    /// Copies the pairs of entities that are in the same slots, and makes new ones for the rest.
    #[inline(always)]
    fn copy_runs(
        &self,
        moves: &Moves,
        old: &[Pair],
        masks: Masks,
        pairs: &mut Buffer<Pair>,
    ) -> Fallible {
        let mut run = 0..0;
        let append = |run: &mut Range<usize>, more: Range<usize>, pairs: &mut Buffer<Pair>| {
            if more.start == run.end {
                run.end = more.end;
            } else if !more.is_empty() {
                pairs.extend_from_slice(&old[std::mem::replace(run, more)])?;
            }
            Fallible::Ok(())
        };
        for &(id, slots) in masks {
            let before = self.0[id.index()][0];
            let (kept, mut next) = (slots & before.slots & !moves.departed(id), before.start);
            for bit in bits::ones((slots | before.slots) & !kept).map(|slot| 1 << slot) {
                append(&mut run, next..before.after(bit - 1), pairs)?;
                next = before.after(bit | (bit - 1));
                if slots & bit != 0 {
                    pairs.extend_from_slice(&old[std::mem::replace(&mut run, next..next)])?;
                    pairs.push_reserved(Pair::ENTERED);
                }
            }
            append(&mut run, next..before.after(u64::MAX), pairs)?;
        }
        pairs.extend_from_slice(&old[run])
    }

    #[inline(always)]
    fn follow_moves(&self, moves: &Moves, old_masks: Masks, old: &[Pair], pairs: &mut [Pair]) {
        for &(id, slots) in old_masks {
            for from in bits::ones(slots & moves.departed(id)).map(|slot| id.slot(slot)) {
                if let Landing::Alive(to) = moves.landing(from)
                    && let Some(position) = self.0[to.cluster().index()][1].position(to)
                {
                    pairs[position] = old[self.0[id.index()][0].after(from.bit() - 1)];
                }
            }
        }
    }
}
