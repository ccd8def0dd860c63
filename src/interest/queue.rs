//! The roots that wait to enter one view, and finding the nearest of them without a sort.

use fearless_simd::Simd;

use crate::base::bits;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::at_most;
use crate::storage::{ClusterId, Entity, Location};

/// The roots in one cluster that would enter.
#[derive(Clone, Copy)]
pub struct Waiting {
    pub id: ClusterId,
    pub slots: u64,
    /// Their distance from the cluster's box, along the axis where that is greatest.
    pub gap: f64,
}

pub struct Queue {
    pub waiting: Buffer<Waiting>,
    /// For the first of those.
    pub distances: Buffer<[f64; SLOTS]>,
    /// The bits of a distance, which are in its order; and the root.
    pub contenders: Buffer<(u64, Entity, Location)>,
    pub unvisited: Buffer<Location>,
}

impl Queue {
    pub fn new(memory: Memory) -> Self {
        Self {
            waiting: memory.buffer(),
            distances: memory.buffer(),
            contenders: memory.buffer(),
            unvisited: memory.buffer(),
        }
    }

    /// The roots of a measured cluster that are within a distance.
    #[inline(always)]
    pub fn within<S: Simd>(&self, simd: S, position: usize, limit: f64) -> u64 {
        self.waiting[position].slots & at_most(simd, &self.distances[position], limit)
    }

    /// Of the measured roots, no more than `wanted` are within the first distance. At least so many are
    /// within the second, and few are between.
    #[inline(always)]
    pub fn bracket<S: Simd>(&self, simd: S, wanted: usize, guess: f64) -> [f64; 2] {
        let (mut limits, mut counts, mut middle) = ([-1.0, f64::INFINITY], [0, usize::MAX], guess);
        for _ in 0..16 {
            let mut count = 0;
            for position in 0..self.distances.len() {
                count += bits::count(self.within(simd, position, middle));
            }
            let side = usize::from(count >= wanted);
            (limits[side], counts[side]) = (middle, count);
            if counts[1] - counts[0] <= 8 {
                break;
            }
            middle = if counts[1] == usize::MAX {
                2.0 * middle
            } else {
                limits[0].max(0.0) * 0.5 + limits[1] * 0.5
            };
        }
        limits
    }
}
