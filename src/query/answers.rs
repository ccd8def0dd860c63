//! The hits that one worker has found, and their way into the host's arrays.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};

use super::Space;
use super::tile::Place;

use crate::base::error::Fallible;
use crate::base::host::{self, Output, Results};
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{Bins, compress_all};
use crate::storage::{Location, Storage};

/// The answers that have yet to be delivered.
pub struct Answers {
    /// The hits of one query after another: as masks, or if they have an order, one by one.
    pub masks: Buffer<(Place, u64)>,
    pub ranked: Buffer<Location>,
    /// Or, for hits that may be in no cluster, their handles and user ids.
    pub named: Buffer<[u64; 2]>,
    /// One for each hit, if the host wants them.
    pub distances: Buffer<f64>,
    /// Each query with the number of its hits.
    lists: Buffer<(u32, u32)>,
    /// The hits of those queries.
    pub total: u64,
}

impl Answers {
    pub fn new(memory: Memory) -> Self {
        Self {
            masks: memory.buffer(),
            ranked: memory.buffer(),
            named: memory.buffer(),
            distances: memory.buffer(),
            lists: memory.buffer(),
            total: 0,
        }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.masks.clear();
        self.ranked.clear();
        self.named.clear();
        self.distances.clear();
        self.lists.clear();
        self.total = 0;
    }

    /// Ends a query's hits.
    #[inline(always)]
    pub fn close(&mut self, query: usize, hits: usize) -> Fallible {
        self.total += hits as u64;
        self.lists.push((query as u32, hits as u32))
    }

    /// Writes the ids and distances to some results, from `start` on.
    #[inline(always)]
    fn write(&self, space: &Space, bins: &[Bins], out: &mut Results, start: usize) {
        for (which, out) in [&mut out.entities, &mut out.user_ids].into_iter().enumerate() {
            if start < out.len() {
                let id = |at: &Location| space.storage[at.cluster()].ids()[which][at.slot()];
                out.write(start, self.ranked.iter().map(id));
                out.write(start, self.named.iter().map(|ids| ids[which]));
                if !self.masks.is_empty() {
                    dispatch!(space.level, simd => self.emit(simd, space.storage, bins, which, out, start));
                }
            }
        }
        write_distances(&self.distances, out, start);
    }

    #[inline(always)]
    fn emit<S: Simd>(
        &self,
        simd: S,
        storage: &Storage,
        bins: &[Bins],
        which: usize,
        out: &mut Output<u64>,
        at: usize,
    ) {
        let clusters = &*storage.clusters;
        #[allow(unsafe_code)]
        // SAFETY: each mask came from a scan of its place, and `total` is the sum of their bits. Pages
        // and bins have `OVERREAD` bytes after their ids.
        unsafe {
            compress_all(
                simd,
                &self.masks,
                #[inline(always)]
                |place| match place {
                    Place::Cluster(id) => clusters[id.index()].ids()[which].as_ptr(),
                    Place::Bins(kind, first) => {
                        bins[usize::from(kind)].ids(which, first as usize).as_ptr()
                    }
                },
                &mut out.borrowed(),
                at,
                host::index(self.total),
            )
        }
    }
}

#[inline(always)]
fn write_distances(distances: &[f64], out: &mut Results, start: usize) {
    out.distances.write(start, distances.iter().copied());
    out.squared_distances.write(start, distances.iter().map(|distance| distance * distance));
}

#[inline(always)]
fn close_lists(lists: &[(u32, u32)], out: &mut Results, mut start: u64) {
    for &(query, count) in lists {
        out.close(query as usize, start, start + u64::from(count));
        start += u64::from(count);
    }
}

/// Where answers go.
pub struct Outlet<'a, 'b> {
    target: Target<'a, 'b>,
    /// The hits that it has been given, and how many of them can reach the host.
    pub total: u64,
    room: u64,
}

enum Target<'a, 'b> {
    Host(&'a mut Results<'b>),
    /// With the results that it will be copied to.
    Spill(&'a mut Spill, &'a Results<'b>),
}

impl<'a, 'b> Outlet<'a, 'b> {
    #[inline(always)]
    pub fn to_host(out: &'a mut Results<'b>) -> Self {
        Self { total: 0, room: out.capacity() as u64, target: Target::Host(out) }
    }

    /// For results that have at least `delivered` hits before those of the spill.
    pub fn to_spill(spill: &'a mut Spill, out: &'a Results<'b>, delivered: u64) -> Self {
        let room = (out.capacity() as u64).saturating_sub(delivered);
        Self { total: spill.total, room, target: Target::Spill(spill, out) }
    }

    /// Takes all answers, and counts their hits. `bins` are those of the tile that they were found in.
    #[inline(always)]
    pub fn take(&mut self, space: &Space, answers: &mut Answers, bins: &[Bins]) -> Fallible<u64> {
        match &mut self.target {
            Target::Host(out) => {
                close_lists(&answers.lists, out, self.total);
                answers.write(space, bins, out, host::index(self.total));
            }
            Target::Spill(spill, out) => {
                spill.take(space, answers, bins, out, self.room)?;
            }
        }
        let hits = answers.total;
        self.total += hits;
        answers.clear();
        Ok(hits)
    }
}

/// Results of a worker's own, for while their place in the host's is not known.
pub struct Spill {
    entities: Buffer<u64>,
    user_ids: Buffer<u64>,
    distances: Buffer<f64>,
    lists: Buffer<(u32, u32)>,
    /// The hits that it holds, and those that were counted.
    kept: usize,
    total: u64,
}

/// A stretch of a spill.
#[derive(Clone, Default)]
pub struct Stretch {
    kept: Range<usize>,
    lists: Range<usize>,
    counted: Range<u64>,
}

impl Stretch {
    pub fn len(&self) -> u64 {
        self.counted.end - self.counted.start
    }
}

impl Spill {
    pub fn new(memory: Memory) -> Self {
        Self {
            entities: memory.buffer(),
            user_ids: memory.buffer(),
            distances: memory.buffer(),
            lists: memory.buffer(),
            kept: 0,
            total: 0,
        }
    }

    pub fn clear(&mut self) {
        self.lists.clear();
        (self.kept, self.total) = (0, 0);
    }

    /// It keeps no more than `most` hits.
    #[inline(never)]
    fn take(
        &mut self,
        space: &Space,
        answers: &Answers,
        bins: &[Bins],
        like: &Results,
        most: u64,
    ) -> Fallible {
        fn room<T: Copy + Default>(
            buffer: &mut Buffer<T>,
            wanted: bool,
            end: usize,
        ) -> Fallible<Output<'_, T>> {
            let end = if wanted { end } else { 0 };
            buffer.cover(end, T::default)?;
            Ok(Output::over(&mut buffer[..end]))
        }
        let end = host::index(most.min(self.total + answers.total));
        let mut out = Results {
            entities: room(&mut self.entities, like.entities.is_wanted(), end)?,
            user_ids: room(&mut self.user_ids, like.user_ids.is_wanted(), end)?,
            distances: room(&mut self.distances, like.wants_distances(), end)?,
            squared_distances: Output::unwanted(),
            starts: Output::unwanted(),
            counts: Output::unwanted(),
        };
        answers.write(space, bins, &mut out, self.kept);
        (self.kept, self.total) = (end, self.total + answers.total);
        self.lists.extend(answers.lists.iter().copied())
    }

    /// All that has come after an earlier stretch.
    pub fn since(&self, earlier: &Stretch) -> Stretch {
        Stretch {
            kept: earlier.kept.end..self.kept,
            lists: earlier.lists.end..self.lists.len(),
            counted: earlier.counted.end..self.total,
        }
    }

    /// Writes a stretch to the results, from `start` on.
    pub fn deliver(&self, stretch: &Stretch, out: &mut Results, start: u64) {
        close_lists(&self.lists[stretch.lists.clone()], out, start);
        let (start, kept) = (host::index(start), || stretch.kept.clone());
        out.entities.write(start, self.entities.get(kept()).unwrap_or_default().iter().copied());
        out.user_ids.write(start, self.user_ids.get(kept()).unwrap_or_default().iter().copied());
        write_distances(self.distances.get(kept()).unwrap_or_default(), out, start);
    }
}
