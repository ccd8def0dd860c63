//! When each entity's components last changed. A commit stamps only entities, so its cost does not
//! depend on how many observers see them.
//!
//! An entity is **active** for a few commits after a change, and its pairs stay listed meanwhile,
//! even with nothing unsent. An inactive entity that changes is **woken**, and its observers must
//! be found to list its pairs again.

use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::{bits, prefetch};

/// How many steps of the clock an entity stays active after a change.
const ACTIVE_COMMITS: u64 = 16;

pub struct Stamps {
    /// For each entity number, a row of `width` stamps: the clock at each component's last change.
    /// An entity beyond the end is in no view.
    rows: Buffer<u64>,
    width: usize,
    pub clock: u64,
    pub woken: Buffer<u32>,
    /// Set when `woken` could not list every entity, so that all pairs must be listed.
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

    /// A bit for each of an entity's components that has changed after `time`.
    #[inline(always)]
    pub fn since(&self, number: u32, time: u64) -> u32 {
        self.row(number)
            .iter()
            .rev()
            .fold(0, |changed, &stamp| 2 * changed + u32::from(stamp > time))
    }

    /// Like `stamp`, for a mask of components.
    pub fn stamp_each(&mut self, number: u32, components: u32) {
        bits::ones(components.into()).for_each(|component| self.stamp(number, component));
    }

    /// Records that an entity's component has changed, and wakes the entity if it was inactive.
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
