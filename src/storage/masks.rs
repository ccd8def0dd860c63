//! Sets of slots as one mask per cluster, and values attached to slots.

use std::ops::Range;

use super::location::{ClusterId, Location};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;

/// A set of slots. A bit per cluster lets iteration pass over 64 empty clusters at a time.
pub struct MaskSet {
    masks: Buffer<u64>,
    occupied: Buffer<u64>,
    /// Clusters with a mask other than 0.
    clusters: usize,
}

mirror!(MaskSet { masks, occupied, clusters });

impl MaskSet {
    pub fn new(memory: Memory) -> Self {
        Self { masks: memory.buffer(), occupied: memory.buffer(), clusters: 0 }
    }

    /// Makes room for the slots of this many clusters. Only they can be changed.
    #[inline]
    pub fn cover(&mut self, clusters: usize) -> Fallible {
        self.occupied.cover(clusters.div_ceil(64), || 0)?;
        self.masks.cover(clusters, || 0)
    }

    /// Keeps room for only so many clusters, and gives the rest back.
    pub fn truncate(&mut self, clusters: usize) {
        (clusters..self.masks.len()).for_each(|id| self.set(ClusterId(id as u32), 0));
        self.masks.truncate(clusters);
        self.occupied.truncate(clusters.div_ceil(64));
        self.masks.shrink_to(0);
        self.occupied.shrink_to(0);
    }

    pub fn has_room(&self) -> bool {
        !self.masks.is_empty()
    }

    pub fn clusters(&self) -> usize {
        self.clusters
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.clusters == 0
    }

    #[inline(always)]
    pub fn get(&self, id: ClusterId) -> u64 {
        self.masks.get(id.index()).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn contains(&self, location: Location) -> bool {
        self.get(location.cluster()) & location.bit() != 0
    }

    #[inline(always)]
    pub fn set(&mut self, id: ClusterId, mask: u64) {
        let old = std::mem::replace(&mut self.masks[id.index()], mask);
        if (old == 0) != (mask == 0) {
            self.occupied[id.index() / 64] ^= 1 << (id.index() % 64);
            self.clusters = if old == 0 { self.clusters + 1 } else { self.clusters - 1 };
        }
    }

    #[inline(always)]
    pub fn add(&mut self, id: ClusterId, mask: u64) {
        self.set(id, self.masks[id.index()] | mask);
    }

    #[inline(always)]
    pub fn insert(&mut self, location: Location) {
        self.add(location.cluster(), location.bit());
    }

    #[inline(always)]
    pub fn remove(&mut self, location: Location) {
        self.carry(location, None);
    }

    /// If a slot is in the set, takes it out, and puts another in if there is one.
    #[inline(always)]
    pub(super) fn carry(&mut self, from: Location, to: Option<Location>) {
        if self.contains(from) {
            self.set(from.cluster(), self.get(from.cluster()) & !from.bit());
            to.into_iter().for_each(|to| self.insert(to));
        }
    }

    /// The clusters with a slot in the set, by rising id.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (ClusterId, u64)> + Clone {
        self.within(0..if self.is_empty() { 0 } else { self.masks.len() })
    }

    /// As `iter`, for a range of clusters that starts at a multiple of 64.
    #[inline(always)]
    pub fn within(&self, range: Range<usize>) -> impl Iterator<Item = (ClusterId, u64)> + Clone {
        let (mut word, end) = (range.start / 64, range.end.div_ceil(64).min(self.occupied.len()));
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
                Some((ClusterId(id as u32), self.masks[id]))
            },
        )
    }

    /// Takes the first cluster from about some id on out of the set, or else the first of all.
    pub fn take_from(&mut self, first: usize) -> Option<ClusterId> {
        let end = if self.is_empty() { 0 } else { self.masks.len() };
        let (id, _) = self.within(first / 64 * 64..end).chain(self.iter()).next()?;
        self.set(id, 0);
        Some(id)
    }

    pub fn locations(&self) -> impl Iterator<Item = Location> {
        self.iter().flat_map(|(id, mask)| bits::ones(mask).map(move |slot| id.slot(slot)))
    }

    /// Empties the set, and shows each cluster that was in it.
    #[inline(always)]
    pub fn drain(&mut self, mut each: impl FnMut(ClusterId, u64)) {
        let mut word = 0;
        while self.clusters > 0 {
            for bit in bits::ones(std::mem::take(&mut self.occupied[word])) {
                self.clusters -= 1;
                let id = word * 64 + bit;
                each(ClusterId(id as u32), std::mem::take(&mut self.masks[id]));
            }
            word += 1;
        }
    }

    pub fn clear(&mut self) {
        self.drain(|_, _| ());
    }
}

const END: u32 = u32::MAX;

/// Values attached to slots, chained by cluster.
pub struct SlotList<T> {
    /// By cluster: the slots that have a value, and the newest entry.
    heads: Buffer<(u64, u32)>,
    entries: Buffer<Entry<T>>,
}

struct Entry<T> {
    location: Location,
    next: u32,
    value: T,
}

impl<T> SlotList<T> {
    pub fn new(memory: Memory) -> Self {
        Self { heads: memory.buffer(), entries: memory.buffer() }
    }

    /// Makes room for `more` values among this many clusters.
    pub fn reserve(&mut self, clusters: usize, more: usize) -> Fallible {
        self.heads.cover(clusters, || (0, END))?;
        self.entries.reserve(more)
    }

    /// Attaches a value, for which there is room.
    #[inline(always)]
    pub fn attach(&mut self, location: Location, value: T) {
        let (mask, newest) = &mut self.heads[location.cluster().index()];
        *mask |= location.bit();
        let next = std::mem::replace(newest, self.entries.len() as u32);
        self.entries.push_reserved(Entry { location, next, value });
    }

    /// The values of some slots of a cluster.
    #[inline(always)]
    pub fn of(&self, id: ClusterId, slots: u64) -> impl Iterator<Item = (Location, &T)> {
        let (mask, newest) = self.heads.get(id.index()).copied().unwrap_or((0, END));
        let mut next = if mask & slots != 0 { newest } else { END };
        std::iter::from_fn(
            #[inline(always)]
            move || loop {
                let entry = self.entries.get(next as usize)?;
                next = entry.next;
                if entry.location.bit() & slots != 0 {
                    return Some((entry.location, &entry.value));
                }
            },
        )
    }

    pub fn clear(&mut self) {
        for entry in self.entries.iter() {
            self.heads[entry.location.cluster().index()] = (0, END);
        }
        self.entries.clear();
    }
}
