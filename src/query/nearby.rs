//! The clusters near some queries, with their boxes.

use fearless_simd::Simd;

use super::shortlist::{Scope, Shortlist};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::host::WantedIds;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{BoxPage, RoughBox, RoughProbe};
use crate::grid::{Shelf, Work};
use crate::storage::{ClusterId, Storage};

pub struct Nearby {
    /// Each with its slots that pass the filter.
    clusters: Buffer<(ClusterId, u64)>,
    /// Their boxes, 64 at a time.
    boxes: Buffer<[f32; 6 * SLOTS]>,
}

impl Nearby {
    pub fn new(memory: Memory) -> Self {
        Self { clusters: memory.buffer(), boxes: memory.buffer() }
    }

    /// Finds the clusters whose boxes overlap a region and that pass the filter.
    pub fn gather(
        &mut self,
        scope: &Scope,
        region: &RoughBox,
        shortlist: &mut Shortlist,
        work: &mut Work,
    ) -> Fallible {
        self.clusters.clear();
        shortlist.each_shelf(scope, region, work, |shelf| {
            fearless_simd::dispatch!(scope.space.level, simd => self.add(simd, scope, shelf, region))
        })
    }

    #[inline(always)]
    fn add<S: Simd>(
        &mut self,
        simd: S,
        scope: &Scope,
        shelf: Shelf,
        probe: &impl RoughProbe,
    ) -> Fallible {
        for (first, members) in (0..).step_by(SLOTS).zip(shelf.members.chunks(SLOTS)) {
            let page = shelf.page(first);
            let passed = page.scan(simd, probe);
            bits::ones(passed)
                .for_each(|lane| scope.space.storage[members[lane].id].prefetch_head());
            for lane in bits::ones(passed) {
                let slots = scope.slots(members[lane]);
                if slots != 0 {
                    self.push(members[lane].id, slots, &page.get(lane))?;
                }
            }
        }
        Ok(())
    }

    pub fn clear(&mut self) {
        self.clusters.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, id: ClusterId, slots: u64, bounds: &RoughBox) -> Fallible {
        let at = self.clusters.len();
        self.boxes.cover(at / SLOTS + 1, || [0.0; _])?;
        bounds.store(&mut self.boxes[at / SLOTS], SLOTS, at % SLOTS);
        self.clusters.push((id, slots))
    }

    #[inline(always)]
    pub fn clusters(&self) -> &[(ClusterId, u64)] {
        &self.clusters
    }

    /// The clusters and their boxes, 64 at a time.
    #[inline(always)]
    pub fn pages(&self) -> impl Iterator<Item = (&[(ClusterId, u64)], BoxPage<'_>)> {
        let pages = self.clusters.chunks(SLOTS).zip(self.boxes.iter());
        pages.map(|(clusters, faces)| {
            (clusters, BoxPage { faces, stride: SLOTS, len: clusters.len() })
        })
    }

    pub fn prefetch_ids(&self, storage: &Storage, wanted: WantedIds) {
        self.clusters.iter().for_each(|&(id, _)| storage[id].prefetch_ids(wanted));
    }

    pub fn prefetch_shapes(&self, storage: &Storage) {
        self.clusters.iter().for_each(|&(id, _)| storage[id].prefetch_shapes());
    }

    /// Gives each cluster new slots, by its position and its id, and drops those that are left with none.
    pub fn narrow(&mut self, slots: impl Fn(usize, ClusterId) -> u64) {
        let mut kept = 0;
        for at in 0..self.clusters.len() {
            let cluster = (self.clusters[at].0, slots(at, self.clusters[at].0));
            let page = BoxPage { faces: &self.boxes[at / SLOTS], stride: SLOTS, len: SLOTS };
            page.get(at % SLOTS).store(&mut self.boxes[kept / SLOTS], SLOTS, kept % SLOTS);
            (self.clusters[kept], kept) = (cluster, kept + usize::from(cluster.1 != 0));
        }
        self.clusters.truncate(kept);
    }
}
