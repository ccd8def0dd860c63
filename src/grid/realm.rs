//! A realm: one grid, its levels, and the counts that telemetry reports.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::lattice::Grid;
use super::pyramid::Pyramid;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::geometry::{Kind, RoughBox};
use crate::index::{Upkeep, Work};

/// The classes of overhang, in cells. A cluster is in the first that its overhang is below.
const OVERHANGS: [f64; 6] = [1.0 / 16.0, 0.25, 9.0 / 16.0, 2.0, 16.0, f64::INFINITY];

#[inline(always)]
pub(super) fn overhang_class(overhang: f64) -> u8 {
    OVERHANGS[..OVERHANGS.len() - 1].iter().take_while(|&&limit| overhang >= limit).count() as u8
}

pub(super) struct GridLevel {
    pub pyramid: Pyramid,
    /// The clusters in each class of overhang.
    overhangs: [u32; OVERHANGS.len()],
    /// More than any cluster reaches past its cell, in cells.
    pub reach: f64,
}

mirror!(GridLevel { pyramid, overhangs, reach });

impl GridLevel {
    /// Gives one of its clusters another class of overhang.
    #[inline(always)]
    pub fn reclassify(&mut self, overhang: &mut u8, class: u8) {
        self.count(std::mem::replace(overhang, class), -1);
        self.count(class, 1);
    }

    pub fn new(memory: Memory, grid: &Grid, level: u8) -> Self {
        Self {
            pyramid: Pyramid::new(memory, grid.shifts, grid.last(level)),
            overhangs: [0; _],
            reach: OVERHANGS[0],
        }
    }

    /// Counts a cluster in a class of overhang, or no longer.
    pub fn count(&mut self, class: u8, change: i32) {
        let count = &mut self.overhangs[usize::from(class)];
        *count = count.wrapping_add_signed(change);
        self.reach = OVERHANGS[self.overhangs.iter().rposition(|&count| count > 0).unwrap_or(0)];
    }

    pub fn clusters(&self) -> usize {
        self.overhangs.iter().sum::<u32>() as usize
    }
}

/// What telemetry reports. It is not part of the state.
#[derive(Default)]
pub struct Counts {
    pub upkeep: Upkeep,
    work: Work<AtomicU64>,
}

impl Counts {
    fn blank(&self) -> Self {
        Self::default()
    }

    pub fn add(&self, work: &Work) {
        for (sum, &more) in self.work.each().into_iter().zip(work.each()) {
            sum.fetch_add(more, Relaxed);
        }
    }

    pub fn work(&self) -> Work {
        let [queries, hits, blocks, leaves, shapes] = self.work.each().map(|sum| sum.load(Relaxed));
        Work { queries, hits, blocks, leaves, shapes }
    }
}

pub struct Realm {
    pub grid: Grid,
    pub has_grid: bool,
    /// Up to the highest that has been used.
    pub(super) levels: Buffer<GridLevel>,
    /// Holds the bounds of every cluster. The patrol shrinks it.
    pub extent: RoughBox,
    /// Holds those that have changed or been patrolled since it last did.
    pub(super) surveyed: RoughBox,
    /// The round of the patrol in which it last did.
    pub(super) surveyed_in: u64,
    /// The clusters of each `Kind`.
    pub(super) kinds: [u32; Kind::POSITIONED.len()],
    pub(super) doomed: bool,
    pub counts: Counts,
}

mirror!(Realm { grid, has_grid, levels, extent, surveyed, surveyed_in, kinds, doomed, counts as apart });

impl Realm {
    pub(super) fn new(memory: Memory, grid: Option<Grid>) -> Self {
        Self {
            grid: grid.unwrap_or_else(Grid::missing),
            has_grid: grid.is_some(),
            levels: memory.buffer(),
            extent: RoughBox::EMPTY,
            surveyed: RoughBox::EMPTY,
            surveyed_in: 0,
            kinds: [0; _],
            doomed: false,
            counts: Counts::default(),
        }
    }

    #[inline]
    pub fn clusters(&self) -> usize {
        self.kinds.iter().sum::<u32>() as usize
    }

    #[inline]
    pub fn cells(&self) -> usize {
        self.levels.iter().map(|level| level.pyramid.len()).sum()
    }

    /// Whether any shape in it is of a kind that `is` accepts.
    #[inline(always)]
    pub fn has(&self, is: impl Fn(Kind) -> bool) -> bool {
        Kind::POSITIONED
            .into_iter()
            .zip(self.kinds)
            .fold(false, |any, (kind, count)| any | is(kind) & (count > 0))
    }

    /// Whether any shape in it is in `float`, and so rounds the numbers of a query.
    #[inline(always)]
    pub fn has_singles(&self) -> bool {
        self.has(|kind| !kind.is_double())
    }

    /// More than any shape on level 0 reaches past its cell, in cells.
    pub fn reach(&self) -> f64 {
        self.levels.first().map_or(0.0, |level| level.reach)
    }

    /// Heap bytes, without those of its cells and clusters.
    pub fn bytes(&self) -> usize {
        let pyramids = self.levels.iter().map(|level| level.pyramid.bytes());
        size_of::<Self>() + self.levels.bytes() + pyramids.sum::<usize>()
    }
}
