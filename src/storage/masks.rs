//! Sets of slots, stored as one `u64` mask per chunk.

use std::ops::Range;

use super::location::{ChunkId, Location};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::Mirror;

/// A set of slots anywhere in the world.
pub struct MaskSet {
    masks: Buffer<u64>,
    /// One bit per chunk, set if its mask is not 0, so iteration skips 64 empty chunks at a time.
    occupied: Buffer<u64>,
    /// The number of chunks whose mask is not 0.
    chunks: usize,
}

impl Mirror for MaskSet {
    fn blank(&self) -> Self {
        Self::new(self.masks.memory())
    }

    /// Copies a dense set as whole arrays, and a sparse set one occupied chunk at a time.
    fn copy_from(&mut self, source: &Self) -> Fallible {
        if source.chunks > source.masks.len() / 8 {
            self.occupied.reserve_total(source.occupied.len())?;
            self.masks.copy_from(&source.masks)?;
            self.chunks = source.chunks;
            return self.occupied.copy_from(&source.occupied);
        }
        self.clear();
        self.masks.truncate(source.masks.len());
        self.cover(source.masks.len())?;
        source.iter().for_each(|(id, slots)| self.set(id, slots));
        Ok(())
    }

    fn shrink(&mut self) {
        self.masks.shrink_to(0);
        self.occupied.shrink_to(0);
    }
}

impl MaskSet {
    pub fn new(memory: Memory) -> Self {
        Self { masks: memory.buffer(), occupied: memory.buffer(), chunks: 0 }
    }

    /// Makes room for the first `chunks` chunks. Setting the mask of any later chunk panics.
    #[inline]
    pub fn cover(&mut self, chunks: usize) -> Fallible {
        self.occupied.cover(chunks.div_ceil(64), || 0)?;
        self.masks.cover(chunks, || 0)
    }

    /// Drops the masks after the first `chunks`, and frees their memory.
    pub fn truncate(&mut self, chunks: usize) {
        (chunks..self.masks.len()).for_each(|id| self.set(ChunkId(id as u32), 0));
        self.masks.truncate(chunks);
        self.occupied.truncate(chunks.div_ceil(64));
        self.masks.shrink_to(0);
        self.occupied.shrink_to(0);
    }

    pub fn has_room(&self) -> bool {
        !self.masks.is_empty()
    }

    pub fn chunks(&self) -> usize {
        self.chunks
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.chunks == 0
    }

    #[inline(always)]
    pub fn get(&self, id: ChunkId) -> u64 {
        self.masks.get(id.index()).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn contains(&self, location: Location) -> bool {
        self.get(location.chunk()) & location.bit() != 0
    }

    #[inline(always)]
    pub fn set(&mut self, id: ChunkId, mask: u64) {
        let old = std::mem::replace(&mut self.masks[id.index()], mask);
        if (old == 0) != (mask == 0) {
            self.occupied[id.index() / 64] ^= 1 << (id.index() % 64);
            self.chunks = if old == 0 { self.chunks + 1 } else { self.chunks - 1 };
        }
    }

    #[inline(always)]
    pub fn add(&mut self, id: ChunkId, mask: u64) {
        self.set(id, self.masks[id.index()] | mask);
    }

    #[inline(always)]
    pub fn insert(&mut self, location: Location) {
        self.add(location.chunk(), location.bit());
    }

    #[inline(always)]
    pub fn remove(&mut self, location: Location) {
        self.carry(location, None, 1);
    }

    /// Moves the bits of `count` consecutive slots from `from` to `to`, or clears them if `to` is
    /// `None`.
    #[inline(always)]
    pub(super) fn carry(&mut self, from: Location, to: Option<Location>, count: usize) {
        let before = self.get(from.chunk());
        let carried = (before >> from.slot()) & bits::first(count);
        if carried != 0 {
            self.set(from.chunk(), before ^ (carried << from.slot()));
            to.into_iter().for_each(|to| self.add(to.chunk(), carried << to.slot()));
        }
    }

    /// The chunks with a slot in the set, by rising id.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (ChunkId, u64)> + Clone {
        self.within(0..if self.is_empty() { 0 } else { self.masks.len() })
    }

    /// As `iter`, for a range of chunks that starts at a multiple of 64.
    #[inline(always)]
    fn within(&self, range: Range<usize>) -> impl Iterator<Item = (ChunkId, u64)> + Clone {
        let mut word = range.start / 64;
        let end = range.end.div_ceil(64).min(self.occupied.len());
        let mut rest = 0u64;
        std::iter::from_fn(
            #[inline(always)]
            move || {
                while rest == 0 {
                    rest = *self.occupied[..end].get(word)?;
                    word += 1;
                }
                let id = (word - 1) * 64 + rest.trailing_zeros() as usize;
                rest &= rest - 1;
                Some((ChunkId(id as u32), self.masks[id]))
            },
        )
    }

    /// The first occupied chunk. The caller knows that there is none before the id `first`.
    pub(super) fn first_from(&self, first: usize) -> Option<ChunkId> {
        let end = if self.is_empty() { 0 } else { self.masks.len() };
        self.within(first / 64 * 64..end).next().map(|(id, _)| id)
    }

    pub fn locations(&self) -> impl Iterator<Item = Location> {
        self.iter().flat_map(|(id, mask)| bits::ones(mask).map(move |slot| id.slot(slot)))
    }

    /// Empties the set, calling `each` for every occupied chunk.
    #[inline(always)]
    pub fn drain(&mut self, mut each: impl FnMut(ChunkId, u64)) {
        let mut word = 0;
        while self.chunks > 0 {
            for bit in bits::ones(std::mem::take(&mut self.occupied[word])) {
                self.chunks -= 1;
                let id = word * 64 + bit;
                each(ChunkId(id as u32), std::mem::take(&mut self.masks[id]));
            }
            word += 1;
        }
    }

    pub fn clear(&mut self) {
        self.drain(|_, _| ());
    }
}
