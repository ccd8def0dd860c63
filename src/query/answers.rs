//! Collects the hits of one job, and copies them to the host's arrays. Hits that cannot fit there
//! are counted but not kept.

use fearless_simd::{Level, dispatch, mask32x16, prelude::*, u32x16};

use super::waves::JobOutput;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::host::{self, Output, Results};
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{LANES, compress_leaf};
use crate::index::{Index, Place};

/// The hits in one leaf, as a mask of its slots.
#[derive(Clone, Copy)]
pub struct Run {
    pub first: Place,
    pub slots: u16,
}

/// The hits of a job, query by query. Each kind of query fills just one of `runs` (unordered hits),
/// `ranked` (ordered hits) and `named`.
pub struct Answers {
    pub runs: Buffer<Run>,
    pub ranked: Buffer<Place>,
    /// Handles and user ids, for hits in the past, which may no longer be in the index.
    pub named: Buffer<[u64; 2]>,
    /// One for each hit, if the host wants them.
    pub distances: Buffer<f64>,
    /// The number of each query, and its count of hits.
    lists: Buffer<(u32, u32)>,
    total: u64,
    room: u64,
    /// The lengths of the four buffers above when `total` first exceeded `room`.
    full: Option<[usize; 4]>,
}

impl JobOutput for Answers {
    fn new(memory: Memory) -> Self {
        Self {
            runs: memory.buffer(),
            ranked: memory.buffer(),
            named: memory.buffer(),
            distances: memory.buffer(),
            lists: memory.buffer(),
            total: 0,
            room: 0,
            full: None,
        }
    }

    #[inline(always)]
    fn reset(&mut self, room: u64) {
        self.truncate([0; 4]);
        self.lists.clear();
        self.total = 0;
        self.room = room;
        self.full = None;
    }

    #[inline(always)]
    fn total(&self) -> u64 {
        self.total
    }
}

impl Answers {
    #[inline(always)]
    fn truncate(&mut self, [runs, ranked, named, distances]: [usize; 4]) {
        self.runs.truncate(runs);
        self.ranked.truncate(ranked);
        self.named.truncate(named);
        self.distances.truncate(distances);
    }

    /// The position of the next hit in `out`. It is exact only if all earlier jobs have finished.
    #[inline(always)]
    pub fn position_in(&self, out: &Results) -> usize {
        host::index((out.capacity() as u64).saturating_sub(self.room) + self.total)
    }

    /// Records that the last `hits` hits belong to `query`.
    #[inline(always)]
    pub fn close(&mut self, query: usize, hits: usize) -> Fallible {
        self.total += hits as u64;
        if self.total > self.room {
            let lengths =
                [self.runs.len(), self.ranked.len(), self.named.len(), self.distances.len()];
            let full = *self.full.get_or_insert(lengths);
            self.truncate(full);
        }
        self.lists.push((query as u32, hits as u32))
    }

    /// Closes the queries in `lanes`, each with one hit or `Place::NONE`, and returns the lanes
    /// that have a hit. It ignores `room`, since such a job has few hits.
    #[inline(always)]
    pub fn close_picks<S: Simd>(
        &mut self,
        simd: S,
        lanes: u64,
        queries: [u32; LANES],
        picks: [Place; LANES],
    ) -> Fallible<u64> {
        self.ranked.reserve(LANES)?;
        self.lists.reserve(LANES)?;
        let picks = u32x16::load_array(simd, picks.map(|place| place.0));
        let is_asked = mask32x16::from_bitmask(simd, lanes);
        let is_hit = is_asked & !picks.simd_eq(Place::NONE.0);
        let hits = bits::count(is_hit.to_bitmask());
        self.ranked.appender().push_first(picks.compress(is_hit).to_array().map(Place), hits);
        self.total += hits as u64;

        let queries = u32x16::load_array(simd, queries).compress(is_asked).to_array();
        let counts = is_hit.select(u32x16::splat(simd, 1), u32x16::splat(simd, 0));
        let counts = counts.compress(is_asked).to_array();
        let lists: [_; LANES] = std::array::from_fn(|at| (queries[at], counts[at]));
        self.lists.appender().push_first(lists, bits::count(lanes));
        Ok(is_hit.to_bitmask())
    }

    /// Writes the hits to `out` from `start` on. It may overwrite the elements after them.
    #[inline(always)]
    pub fn deliver(&self, index: &Index, level: Level, out: &mut Results, start: u64) {
        let mut end = start;
        for &(query, count) in self.lists.iter() {
            out.close(query as usize, end, end + u64::from(count));
            end += u64::from(count);
        }
        let start = host::index(start);
        for (column, out) in [&mut out.entities, &mut out.user_ids].into_iter().enumerate() {
            if start >= out.len() {
                continue;
            }
            let id = |&at: &Place| index.forest_of(at).ids(column)[at.leaf()].0[at.slot()];
            out.write(start, self.ranked.iter().map(id));
            out.write(start, self.named.iter().map(|ids| ids[column]));
            if !self.runs.is_empty() {
                dispatch!(level, simd => {
                    self.write_runs(simd, index, column, out.borrowed(), start)
                });
            }
        }
        out.distances.write(start, self.distances.iter().copied());
        out.squared_distances
            .write(start, self.distances.iter().map(|distance| distance * distance));
    }

    #[inline(always)]
    fn write_runs<S: Simd>(
        &self,
        simd: S,
        index: &Index,
        column: usize,
        mut out: Output<u64>,
        mut at: usize,
    ) {
        for &Run { first, slots } in self.runs.iter() {
            let ids = &index.forest_of(first).ids(column)[first.leaf()];
            compress_leaf(simd, &ids.0, slots, &mut out, at);
            at += slots.count_ones() as usize;
        }
    }
}
