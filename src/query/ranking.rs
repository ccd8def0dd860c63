//! Sorts the hits of one query by distance, and then by handle.

use std::cmp::Ordering;

use fearless_simd::{f32x16, mask32x16, prelude::*, u32x16};

use super::answers::Answers;
use super::executor::Task;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{Distances, Kind, LANES};
use crate::index::{Index, Place};

/// Up to this many hits are sorted with SIMD.
const FEW: usize = 2 * LANES;

#[derive(Clone, Copy)]
struct Hit {
    distance: f64,
    at: Place,
}

impl Hit {
    fn compare(&self, other: &Self, index: &Index) -> Ordering {
        let entity = |hit: &Self| index.forest_of(hit.at).entity(hit.at);
        // Non-negative floats sort like their bits.
        let by_distance = self.distance.to_bits().cmp(&other.distance.to_bits());
        by_distance.then_with(|| entity(self).cmp(&entity(other)))
    }
}

/// A few hits in `float`, with room for those of one more leaf.
#[derive(Clone, Copy)]
struct Few {
    distances: [f32; FEW + LANES],
    places: [u32; FEW + LANES],
}

/// The hits so far. They are all in `few`, or all in `many`.
pub struct Ranking {
    /// A double buffer: `few[current]` is in use, and a sort writes to the other.
    few: [Few; 2],
    current: usize,
    len: usize,
    many: Buffer<Hit>,
}

impl Ranking {
    pub fn new(memory: Memory) -> Self {
        Self {
            few: [Few { distances: [0.0; _], places: [0; _] }; 2],
            current: 0,
            len: 0,
            many: memory.buffer(),
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len + self.many.len()
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.len = 0;
        self.many.clear();
    }

    /// Adds `slots` of the leaf that starts at `first`.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        kind: Kind,
        first: Place,
        slots: u64,
        distances: &Distances,
    ) -> Fallible {
        if kind.is_double() || !self.many.is_empty() || self.len > FEW {
            return self.add_to_many(kind, first, slots, distances);
        }
        let few = &mut self.few[self.current % 2];
        let chosen = mask32x16::from_bitmask(simd, slots);
        let places = u32x16::load_array(simd, std::array::from_fn(|slot| slot as u32)) + first.0;
        distances
            .of_leaf(simd)
            .compress(chosen)
            .store_slice(&mut few.distances[self.len..][..LANES]);
        places.compress(chosen).store_slice(&mut few.places[self.len..][..LANES]);
        self.len += bits::count(slots);
        Ok(())
    }

    #[inline(never)]
    fn add_to_many(
        &mut self,
        kind: Kind,
        first: Place,
        slots: u64,
        distances: &Distances,
    ) -> Fallible {
        self.spill()?;
        self.many.extend(
            bits::ones(slots)
                .map(|slot| Hit { distance: distances.get(kind, slot), at: first.at(slot) }),
        )
    }

    fn spill(&mut self) -> Fallible {
        let few = &self.few[self.current];
        let hits = few.distances.iter().zip(few.places).take(std::mem::take(&mut self.len));
        self.many
            .extend(hits.map(|(&distance, at)| Hit { distance: distance.into(), at: Place(at) }))
    }

    /// Sorts the hits and keeps the nearest `count`. Returns the distance to the last, or `None` if
    /// there are fewer.
    #[inline(always)]
    pub fn keep<S: Simd>(&mut self, simd: S, index: &Index, count: usize) -> Fallible<Option<f64>> {
        if !(self.many.is_empty() && self.len <= FEW && self.sort_few(simd)) {
            return self.keep_of_many(index, count);
        }
        self.len = self.len.min(count);
        Ok((self.len == count).then(|| self.few[self.current % 2].distances[count - 1].into()))
    }

    #[inline(never)]
    fn keep_of_many(&mut self, index: &Index, count: usize) -> Fallible<Option<f64>> {
        self.spill()?;
        if count < self.many.len() {
            self.many.select_nth_unstable_by(count - 1, |a, b| a.compare(b, index));
            self.many.truncate(count);
        }
        self.many.sort_unstable_by(|a, b| a.compare(b, index));
        Ok(self.many.get(count - 1).map(|hit| hit.distance))
    }

    /// A rank sort: each hit's position is the number of nearer hits. Returns false on a tie, which
    /// needs the handles.
    #[inline(always)]
    fn sort_few<S: Simd>(&mut self, simd: S) -> bool {
        if self.len <= 1 {
            return true;
        }
        let [first, second] = &mut self.few;
        let (from, to) = if self.current == 0 { (&*first, second) } else { (&*second, first) };
        let low = f32x16::from_slice(simd, &from.distances[..LANES]);
        let high = f32x16::from_slice(simd, &from.distances[LANES..FEW]);
        let all = bits::first(self.len);
        let mut taken = 0;
        for (&distance, &place) in from.distances[..self.len].iter().zip(&from.places) {
            let nearer =
                low.simd_lt(distance).to_bitmask() | (high.simd_lt(distance).to_bitmask() << LANES);
            let rank = bits::count(nearer & all) % FEW;
            to.distances[rank] = distance;
            to.places[rank] = place;
            taken |= 1 << rank;
        }
        self.current ^= usize::from(taken == all);
        taken == all
    }

    /// Appends the hits to `answers` as the result of `query`.
    #[inline(always)]
    pub fn close(&self, task: &Task, query: usize, answers: &mut Answers) -> Fallible {
        let few = &self.few[self.current % 2];
        answers.ranked.reserve(FEW + LANES)?;
        answers.ranked.appender().push_first(few.places.map(Place), self.len);
        answers.ranked.extend(self.many.iter().map(|hit| hit.at))?;
        if task.wants_distances {
            answers
                .distances
                .extend(few.distances[..self.len].iter().map(|&distance| distance.into()))?;
            answers.distances.extend(self.many.iter().map(|hit| hit.distance))?;
        }
        answers.close(query, self.len())
    }
}
