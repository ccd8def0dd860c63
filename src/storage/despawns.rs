//! The despawns that await a commit, as one atomic mask per chunk.
//!
//! The masks always cover every chunk, so any thread can record a despawn without allocating.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::location::{ChunkId, Location};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::Mirror;

pub struct Despawns {
    /// For each chunk, the slots to despawn.
    masks: Buffer<AtomicU64>,
    /// One bit per chunk, set if its mask is not 0.
    occupied: Buffer<AtomicU64>,
    any: AtomicBool,
}

/// Tests before it writes, because an atomic OR costs far more than a load.
#[inline(always)]
fn set(word: &AtomicU64, bits: u64) {
    if word.load(Relaxed) & bits != bits {
        word.fetch_or(bits, Relaxed);
    }
}

/// Snapshots are taken only while no despawn is waiting, so a copy is always empty.
impl Mirror for Despawns {
    fn blank(&self) -> Self {
        Self::new(self.masks.memory())
    }

    fn copy_from(&mut self, source: &Self) -> Fallible {
        self.clear();
        self.cover(source.masks.len())
    }

    fn shrink(&mut self) {
        self.masks.shrink_to(0);
        self.occupied.shrink_to(0);
    }
}

impl Despawns {
    pub(super) fn new(memory: Memory) -> Self {
        Self { masks: memory.buffer(), occupied: memory.buffer(), any: false.into() }
    }

    pub(super) fn cover(&mut self, chunks: usize) -> Fallible {
        self.occupied.cover(chunks.div_ceil(64), AtomicU64::default)?;
        self.masks.cover(chunks, AtomicU64::default)
    }

    pub(super) fn truncate(&mut self, chunks: usize) {
        self.occupied.truncate(chunks.div_ceil(64));
        self.masks.truncate(chunks);
    }

    pub fn is_empty(&self) -> bool {
        !self.any.load(Relaxed)
    }

    #[inline(always)]
    pub fn record(&self, at: Location) {
        let id = at.chunk().index();
        set(&self.masks[id], at.bit());
        set(&self.occupied[id / 64], 1 << (id % 64));
        if self.is_empty() {
            self.any.store(true, Relaxed);
        }
    }

    pub fn contains(&self, at: Location) -> bool {
        self.masks[at.chunk().index()].load(Relaxed) & at.bit() != 0
    }

    pub fn iter(&self) -> impl Iterator<Item = (ChunkId, u64)> {
        let words = if self.is_empty() { &[] } else { &self.occupied[..] };
        let ids = (0..)
            .step_by(64)
            .zip(words)
            .flat_map(|(first, word)| bits::ones(word.load(Relaxed)).map(move |bit| first + bit));
        ids.map(|id| (ChunkId(id as u32), self.masks[id].load(Relaxed)))
    }

    pub fn clear(&mut self) {
        if !self.is_empty() {
            self.iter().for_each(|(id, _)| self.masks[id.index()].store(0, Relaxed));
            self.occupied.fill_with(AtomicU64::default);
            self.any = false.into();
        }
    }
}
