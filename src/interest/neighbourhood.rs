//! The clusters near some observers. One walk serves as many of them as it pays to.

use glam::DVec3;

use super::nearby::Nearby;
use super::shortlist::{Scope, Shortlist};
use crate::base::error::Fallible;
use crate::base::memory::Memory;
use crate::geometry::Aabb;

pub struct Neighbourhood {
    pub nearby: Nearby,
    shortlist: Shortlist,
    /// The realm and the region that `cover` last gathered.
    covered: Option<(u32, Aabb)>,
}

impl Neighbourhood {
    pub fn new(memory: Memory) -> Self {
        Self { nearby: Nearby::new(memory), shortlist: Shortlist::new(memory), covered: None }
    }

    /// The world or the filter may have changed since the last `cover`.
    pub fn forget(&mut self) {
        self.covered = None;
    }

    /// Makes sure that the clusters of a region are among those gathered. A new walk also takes in
    /// `upcoming` regions of the same realm, for as long as one walk is cheaper than two. Returns
    /// whether there was one.
    #[inline(always)]
    pub fn cover(
        &mut self,
        scope: &Scope,
        region: &Aabb,
        upcoming: impl Iterator<Item = Aabb>,
    ) -> Fallible<bool> {
        if self
            .covered
            .is_some_and(|(id, covered)| id == scope.realm_id && covered.contains(region))
        {
            return Ok(false);
        }
        let grid = &scope.realm.grid;
        let weights = DVec3::select(grid.axes(), DVec3::ONE, DVec3::ZERO);
        // In proportion to the cells that a region touches.
        let cost = |region: &Aabb| {
            (region.size().min(DVec3::MAX) * weights + grid.cell_size).element_product()
        };
        let mut all = *region;
        for other in upcoming {
            if cost(&all.union(&other)) > cost(&all) + cost(region) {
                break;
            }
            all = all.union(&other);
        }
        self.gather(scope, &all)?;
        self.covered = Some((scope.realm_id, all));
        Ok(true)
    }

    #[inline(never)]
    pub fn gather(&mut self, scope: &Scope, region: &Aabb) -> Fallible {
        self.covered = None;
        self.nearby.gather(scope, &scope.realm.grid.frame.rough(region), &mut self.shortlist)?;
        self.nearby.prefetch_shapes(scope.space.storage);
        Ok(())
    }
}
