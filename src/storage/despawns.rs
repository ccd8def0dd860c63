//! The despawns that await a commit. Any thread can record one, and that takes no memory.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::location::{ClusterId, Location};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::Mirror;

pub struct Despawns {
    /// By cluster, and a bit for each of those that is not 0.
    masks: Buffer<AtomicU64>,
    occupied: Buffer<AtomicU64>,
    any: AtomicBool,
}

/// Setting bits costs far more than seeing that they are set.
#[inline(always)]
fn set(word: &AtomicU64, bits: u64) {
    if word.load(Relaxed) & bits != bits {
        word.fetch_or(bits, Relaxed);
    }
}

/// A copy is made only when none is recorded.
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

    pub(super) fn cover(&mut self, clusters: usize) -> Fallible {
        self.occupied.cover(clusters.div_ceil(64), AtomicU64::default)?;
        self.masks.cover(clusters, AtomicU64::default)
    }

    pub(super) fn truncate(&mut self, clusters: usize) {
        self.occupied.truncate(clusters.div_ceil(64));
        self.masks.truncate(clusters);
    }

    pub fn is_empty(&self) -> bool {
        !self.any.load(Relaxed)
    }

    #[inline(always)]
    pub fn record(&self, at: Location) {
        let id = at.cluster().index();
        set(&self.masks[id], at.bit());
        set(&self.occupied[id / 64], 1 << (id % 64));
        if self.is_empty() {
            self.any.store(true, Relaxed);
        }
    }

    pub fn contains(&self, at: Location) -> bool {
        self.masks[at.cluster().index()].load(Relaxed) & at.bit() != 0
    }

    pub fn iter(&self) -> impl Iterator<Item = (ClusterId, u64)> {
        let words = if self.is_empty() { &[] } else { &self.occupied[..] };
        let ids = (0..)
            .step_by(64)
            .zip(words)
            .flat_map(|(first, word)| bits::ones(word.load(Relaxed)).map(move |bit| first + bit));
        ids.map(|id| (ClusterId(id as u32), self.masks[id].load(Relaxed)))
    }

    pub fn clear(&mut self) {
        if !self.is_empty() {
            self.iter().for_each(|(id, _)| self.masks[id.index()].store(0, Relaxed));
            self.occupied.fill_with(AtomicU64::default);
            self.any = false.into();
        }
    }
}
