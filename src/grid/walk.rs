//! Finding clusters, by a walk over the cells of a region.

use super::Grids;
use super::cells::CellId;
use super::lattice::{CellRange, SLACK, volume};
use super::realm::Realm;
use crate::geometry::{Aabb, RoughBox};
use crate::storage::ClusterId;

impl Realm {
    /// The cells of a level that may have a cluster in a region, if any may.
    #[inline(always)]
    fn range(&self, region: &RoughBox, level: usize) -> Option<CellRange> {
        let (region, reach) = (region.intersection(&self.extent), self.levels[level].reach);
        let any = self.levels[level].pyramid.len() > 0 && !region.is_empty();
        any.then(|| self.grid.range(&region, level as u8, reach))
    }

    /// Shows every cell that has a cluster whose bounds overlap a region, and some others.
    #[inline(always)]
    pub fn walk(&self, region: &RoughBox, mut visit: impl FnMut(CellId)) {
        for (number, level) in self.levels.iter().enumerate() {
            if let Some(range) = self.range(region, number) {
                level.pyramid.each(range, &mut visit);
            }
        }
    }

    /// Shows every cell that itself overlaps a region, and some others.
    pub fn each_cell_in(&self, region: &Aabb, mut visit: impl FnMut(CellId)) {
        let region = self.grid.frame.rough(region);
        for (number, level) in (0..).zip(self.levels.iter()) {
            level.pyramid.each(self.grid.range(&region, number, SLACK), &mut visit);
        }
    }

    pub fn each_cell(&self, visit: impl FnMut(CellId)) {
        self.each_cell_in(&Aabb::EVERYTHING, visit);
    }

    /// The most cells that a walk over a region shows.
    pub fn cells_near(&self, region: &RoughBox) -> usize {
        let on_level = |level: usize| {
            let in_range = self.range(region, level).map_or(0, volume);
            in_range.min(self.levels[level].pyramid.len() as u64) as usize
        };
        (0..self.levels.len()).map(on_level).sum()
    }
}

impl Grids {
    pub fn each_cluster(&self, realm: &Realm, mut visit: impl FnMut(ClusterId)) {
        realm.each_cell(|cell| {
            self.cells.shelf(cell).members.iter().for_each(|member| visit(member.id))
        });
    }
}
