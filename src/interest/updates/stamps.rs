//! When each entity's components last changed. A commit only stamps entities, so it costs nothing for each pair.
//!
//! An entity is **lively** for a few commits after a change. Its pairs stay listed meanwhile, even with nothing unsent. One
//! that changes while it is not lively is **woken**, and must find its observers.

use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::{bits, prefetch};

/// The commits for which an entity stays lively.
const ACTIVE_COMMITS: u64 = 16;

pub struct Stamps {
    /// By the number of an entity, a row with the clock at the last change of each component. What has none is in no view.
    rows: Buffer<u64>,
    width: usize,
    pub clock: u64,
    pub woken: Buffer<u32>,
    /// Whether more were woken than are listed.
    pub wakes_all: bool,
    /// Whether the components have been replaced, so that all pairs are to start over.
    pub is_reset: bool,
}

mirror!(Stamps { rows, width, clock, woken, wakes_all, is_reset });

impl Stamps {
    pub fn new(memory: Memory) -> Self {
        Self {
            rows: memory.buffer(),
            width: 0,
            clock: ACTIVE_COMMITS,
            woken: memory.buffer(),
            wakes_all: false,
            is_reset: true,
        }
    }

    pub fn reset(&mut self) {
        *self = Self { clock: self.clock, ..Self::new(self.rows.memory()) };
    }

    /// Ends a reset.
    pub fn start(&mut self, components: usize) {
        self.width = components;
        self.is_reset = false;
    }

    /// Makes room for the entities whose numbers are below `end`.
    pub fn cover(&mut self, end: usize) -> Fallible {
        self.rows.cover(end * self.width, || 0)
    }

    pub fn truncate(&mut self, end: usize) {
        self.rows.truncate(end * self.width);
    }

    /// Begins the stamps of a commit.
    pub fn advance(&mut self) {
        self.clock += 1;
    }

    #[inline(always)]
    fn row(&self, number: u32) -> &[u64] {
        self.rows
            .get(number as usize * self.width..(number as usize + 1) * self.width)
            .unwrap_or_default()
    }

    #[inline(always)]
    pub fn prefetch(&self, number: u32) {
        prefetch::line(self.rows.as_ptr().wrapping_add(number as usize * self.width));
    }

    #[inline(always)]
    pub fn is_active(&self, number: u32) -> bool {
        self.since(number, self.clock - ACTIVE_COMMITS) != 0
    }

    /// A bit for each component of an entity that has changed after some time.
    #[inline(always)]
    pub fn since(&self, number: u32, time: u64) -> u32 {
        self.row(number)
            .iter()
            .rev()
            .fold(0, |changed, &stamp| 2 * changed + u32::from(stamp > time))
    }

    /// As `stamp`, given a bit for each component.
    pub fn stamp_each(&mut self, number: u32, components: u32) {
        bits::ones(components.into()).for_each(|component| self.stamp(number, component));
    }

    /// A component of an entity has changed.
    #[inline(always)]
    pub fn stamp(&mut self, number: u32, component: usize) {
        let position = number as usize * self.width + component;
        let Some(&last) = self.rows.get(position).filter(|_| component < self.width) else {
            return;
        };
        if last <= self.clock - ACTIVE_COMMITS && !self.is_active(number) && !self.wakes_all {
            self.wakes_all = self.woken.len() > self.rows.len() || self.woken.push(number).is_err();
        }
        self.rows[position] = self.clock;
    }
}
