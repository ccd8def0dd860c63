//! The clusters near some observers, with their boxes.

use fearless_simd::Simd;

use super::shortlist::{Scope, Shortlist};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{BoxPage, RoughBox, RoughProbe};
use crate::grid::Shelf;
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
    ) -> Fallible {
        self.clusters.clear();
        shortlist.each_shelf(scope, region, |shelf| {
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

    pub fn prefetch_shapes(&self, storage: &Storage) {
        self.clusters.iter().for_each(|&(id, _)| storage[id].prefetch_shapes());
    }
}
