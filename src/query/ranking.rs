//! The hits of one query that go in an order: by distance, and then by handle.

use std::cmp::Ordering;

use fearless_simd::{f32x16, prelude::*};

use super::answers::Answers;
use super::job::Job;
use super::tile::Run;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{Bins, Distances};
use crate::storage::{Location, Storage};

/// So many are sorted without a branch.
const FEW: usize = 32;

#[derive(Clone, Copy)]
struct Hit {
    distance: f64,
    at: Location,
}

impl Hit {
    #[inline(always)]
    fn compare(&self, other: &Self, storage: &Storage) -> Ordering {
        // The bits of a number that is not negative are in its order.
        let by_distance = self.distance.to_bits().cmp(&other.distance.to_bits());
        by_distance.then_with(|| storage.entity_at(self.at).cmp(&storage.entity_at(other.at)))
    }
}

pub struct Ranking(Buffer<Hit>);

impl Ranking {
    pub fn new(memory: Memory) -> Self {
        Self(memory.buffer())
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds some slots of a run that a test has just measured.
    #[inline(always)]
    pub fn add(
        &mut self,
        run: &Run,
        bins: &[Bins],
        slots: u64,
        distances: &Distances,
        ignored: Option<Location>,
    ) -> Fallible {
        self.0.reserve(SLOTS)?;
        let mut hits = self.0.appender();
        for slot in bits::ones(slots) {
            let at = run.location(slot, bins);
            hits.push_if(
                Some(at) != ignored,
                Hit { distance: distances.get(run.lanes.kind(), slot), at },
            );
        }
        Ok(())
    }

    /// Keeps only the first in the order, and returns its distance.
    #[inline(always)]
    pub fn keep_first(&mut self, storage: &Storage) -> Option<f64> {
        self.0[0] = *self.0.iter().min_by(|a, b| a.compare(b, storage))?;
        self.0.truncate(1);
        Some(self.0[0].distance)
    }

    /// Keeps the first `count`, in order, and returns the distance of the last if there are so many.
    #[inline(always)]
    pub fn keep<S: Simd>(&mut self, simd: S, storage: &Storage, count: usize) -> Option<f64> {
        if !(self.len() <= FEW && self.sort_few(simd)) {
            self.sort_first(storage, count);
        }
        self.0.truncate(count);
        self.0.get(count - 1).map(|hit| hit.distance)
    }

    fn sort_first(&mut self, storage: &Storage, count: usize) {
        if count < self.len() {
            self.0.select_nth_unstable_by(count, |a, b| a.compare(b, storage));
            self.0.truncate(count);
        }
        self.0.sort_unstable_by(|a, b| a.compare(b, storage));
    }

    /// Puts all in order, and drops those that were added twice.
    pub fn keep_all(&mut self, storage: &Storage) {
        self.sort_first(storage, usize::MAX);
        let mut last = None;
        self.0.retain(|hit| last.replace(hit.at) != Some(hit.at));
    }

    /// Sorts by counting, for each, those that are nearer. Gives up if two are about as near.
    #[inline(always)]
    fn sort_few<S: Simd>(&mut self, simd: S) -> bool {
        let (hits, mut keys) = (&mut *self.0, [f32::INFINITY; FEW]);
        for (key, hit) in keys.iter_mut().zip(&*hits) {
            *key = hit.distance as f32;
        }
        let (low, high) =
            (f32x16::from_slice(simd, &keys[..16]), f32x16::from_slice(simd, &keys[16..]));
        let (mut sorted, mut taken) = ([Hit { distance: 0.0, at: Location(0) }; FEW], 0);
        for (hit, &key) in hits.iter().zip(&keys) {
            let rank =
                bits::count(low.simd_lt(key).to_bitmask() | high.simd_lt(key).to_bitmask() << 16);
            sorted[rank % FEW] = *hit;
            taken |= 1 << rank;
        }
        let distinct = taken == bits::first(hits.len());
        if distinct {
            hits.copy_from_slice(&sorted[..hits.len()]);
        }
        distinct
    }

    /// Makes these a query's hits, in this order.
    #[inline(always)]
    pub fn close(&self, job: &Job, query: usize, answers: &mut Answers) -> Fallible {
        answers.ranked.extend(self.0.iter().map(|hit| hit.at))?;
        if job.wants_distances {
            answers.distances.extend(self.0.iter().map(|hit| hit.distance))?;
        }
        answers.close(query, self.len())
    }
}
