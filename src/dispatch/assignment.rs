//! Assigns each cell its tier, from the distance to the nearest viewpoint and from the painted
//! boxes.
//!
//! A cell's tier by distance cannot change until a viewpoint has moved as far as the cell is from
//! the nearest tier boundary. So a cell is measured again only when `Tiers::travel` reaches the
//! cell's deadline, or when a viewpoint appears or disappears nearby.

use fearless_simd::Level;
use glam::{BVec3, DVec3};

use super::Tiers;
use super::cells::{Cell, Cells, NO_TIER, bucket_of, refile};
use crate::base::error::Fallible;
use crate::geometry::{Aabb, Primitive};
use crate::index::{Index, Mobility};
use crate::realms::{CellKey, Grid, Realms};
use crate::storage::{Storage, TableId};

impl Cells {
    /// Visits at least the occupied cells that touch `region`, and subtracts the cost from the
    /// budget `look_ups`. If the budget is too small, visits none and returns false.
    fn each_in(
        &mut self,
        (realm, grid): (u32, &Grid),
        region: &Aabb,
        look_ups: &mut f64,
        mut visit: impl FnMut(CellKey, &mut Cell),
    ) -> bool {
        let (count, keys) = grid.cells_in(region, self.coarsest);
        *look_ups -= count;
        for key in keys.take_while(|_| *look_ups >= 0.0) {
            self.all.get_mut((realm, key)).into_iter().for_each(|cell| visit(key, cell));
        }
        *look_ups >= 0.0
    }
}

impl Tiers {
    /// Brings the tier of every cell up to date. Call `catch_up` first.
    pub fn assign(
        &mut self,
        storage: &mut Storage,
        index: &Index,
        realms: &Realms,
        level: Level,
    ) -> Fallible {
        let has_new_viewpoints = self.has_new_viewpoints;
        if has_new_viewpoints {
            self.follow_viewpoints(realms)?;
            self.has_new_viewpoints = false;
            self.is_sleep_stale = true;
        }
        // The flag stays set until every cell has its tier, so a call that fails is repeated.
        self.cells.has_new |= has_new_viewpoints || self.has_new_paint;
        if std::mem::take(&mut self.is_sleep_stale) {
            self.update_sleep(storage, realms);
        }
        if !self.cells.has_new || !self.goes_by_place() {
            return Ok(());
        }
        self.viewpoints
            .prepare(if self.config.ranges.is_empty() { &[] } else { &self.measured }, level)?;
        self.paint_cells(realms);
        for position in 0..self.cells.len() {
            let ((realm, key), mut cell) = self.cells.all[position];
            let is_due = cell.is_new || cell.deadline <= self.travel;
            if is_due {
                self.view(&mut cell, (realm, &realms.realm_of(realm).grid), key, level);
            }
            let tier = self.config.tier_of(&cell);
            if is_due || tier != cell.tier {
                *self.cells.all.at_mut(position) = Cell { tier, is_new: false, ..cell };
            }
            if tier != cell.tier {
                self.refile_cell(storage, index, realms, position, level);
            }
        }
        self.cells.has_new = false;
        Ok(())
    }

    /// Compares the viewpoints with their positions at the last advance. Short steps add to
    /// `travel`. A jump, or a viewpoint that comes or goes, expires the deadlines of the cells
    /// around it.
    fn follow_viewpoints(&mut self, realms: &Realms) -> Fallible {
        self.measured.reserve_total(self.points.len())?;
        let reach = self.config.reach();
        let leeway = self.config.leeway();
        let (mut longest, mut look_ups): (f64, _) = (0.0, 4.0 * self.cells.len() as f64);
        for position in 0..self.points.len().max(self.measured.len()) {
            let old = self.measured.get(position).copied();
            let new = self.points.get(position).map(|&(realm, point)| {
                let axes = realms.all.find(realm).map_or(BVec3::FALSE, |realm| realm.grid.axes());
                (realm, DVec3::select(axes, point, DVec3::ZERO))
            });
            let step = old
                .zip(new)
                .filter(|(old, new)| old.0 == new.0)
                .map(|(old, new)| old.1.distance(new.1));
            if let Some(step) = step.filter(|&step| step <= leeway / 8.0) {
                longest = longest.max(step);
            } else {
                for (id, point) in old.into_iter().chain(new) {
                    let Some(realm) = realms.all.find(id) else { continue };
                    let region = Aabb::at(point).grown(1.01 * (reach + leeway));
                    self.cells.each_in((id, &realm.grid), &region, &mut look_ups, |_, cell| {
                        cell.deadline = 0.0
                    });
                }
            }
            match (old, new) {
                (Some(_), Some(new)) => self.measured[position] = new,
                (None, Some(new)) => self.measured.push_reserved(new),
                _ => {}
            }
        }
        self.measured.truncate(self.points.len());
        self.travel += longest;
        // Expire every deadline if there were too many cells to look up, or if `travel` is so large
        // that adding short steps would lose them.
        if look_ups < 0.0 || self.travel > 1e6 * leeway {
            self.travel = 0.0;
            self.cells.all.iter_mut().for_each(|(_, cell)| cell.deadline = 0.0);
        }
        Ok(())
    }

    /// Sets a cell's tier by distance, and the deadline for measuring it again.
    fn view(&self, cell: &mut Cell, (realm, grid): (u32, &Grid), key: CellKey, level: Level) {
        let config = &self.config;
        let leeway = self.config.leeway();
        let distance =
            self.viewpoints.distance(realm, &grid.cell_bounds(key), config.reach() + leeway, level);
        cell.viewed = config.tier_at(distance, cell.viewed);
        // Vary the margin by cell, so that distant cells do not all expire on the same tick.
        let share = f64::from(8 + key.coordinates.iter().sum::<u32>() % 8) / 16.0;
        let edges =
            config.ranges.iter().flat_map(|&(_, within)| [within, within + config.hysteresis]);
        let margin = edges.fold(share * leeway, |margin, edge| margin.min((distance - edge).abs()));
        cell.deadline = self.travel + 0.999 * margin - 1e-6 * leeway - grid.rounding();
    }

    /// Applies the painted boxes to the new cells. Repaints every cell if the boxes have changed,
    /// or if that is cheaper.
    fn paint_cells(&mut self, realms: &Realms) {
        let Self { cells, boxes, config, .. } = self;
        let new = if boxes.is_empty() {
            0
        } else {
            cells.all.iter().filter(|(_, cell)| cell.is_new).count()
        };
        let repaints = std::mem::take(&mut self.has_new_paint)
            || new * boxes.len() > cells.len() + 8 * boxes.len();
        if !repaints && new == 0 {
            return;
        }
        let paint = |grid: &Grid, key, cell: &mut Cell, &(_, bounds, tier): &(u32, Aabb, u8)| {
            if grid.cell_bounds(key).overlaps(&bounds)
                && config.rank(tier) < config.rank(cell.painted)
            {
                cell.painted = tier;
            }
        };
        for ((realm, key), cell) in cells.all.iter_mut().filter(|(_, cell)| repaints || cell.is_new)
        {
            cell.painted = NO_TIER;
            for painted in
                boxes.iter().take_while(|_| !repaints).filter(|painted| painted.0 == realm)
            {
                paint(&realms.realm_of(realm).grid, key, cell, painted);
            }
        }
        for painted @ (id, bounds, _) in boxes.iter().take_while(|_| repaints) {
            let Some(grid) = realms.all.find(*id).map(|realm| &realm.grid) else { continue };
            if !cells.each_in((*id, grid), bounds, &mut (cells.len() as f64), |key, cell| {
                paint(grid, key, cell, painted)
            }) {
                let own = cells.all.iter_mut().filter(|((realm, _), _)| realm == id);
                own.for_each(|((_, key), cell)| paint(grid, key, cell, painted));
            }
        }
    }

    /// Updates the misplaced flags of the entities in a cell whose tier has changed.
    fn refile_cell(
        &self,
        storage: &mut Storage,
        index: &Index,
        realms: &Realms,
        position: usize,
        level: Level,
    ) {
        let ((id, key), Cell { tier, .. }) = self.cells.all[position];
        let realm = realms.realm_of(id);
        let near = Primitive { core: realm.grid.cell_bounds(key), radius: realm.grid.rounding() };
        index.each_near(
            level,
            id,
            near,
            &|tree| tree.mobility == Mobility::Dynamic || self.cells.has_statics,
            &mut |forest, place, _| {
                let table = &storage.tables[TableId(forest.table(place))];
                if table.grouping.is_by_place() && realm.grid.cell_of(&forest.shape(place)) == key {
                    let at = storage.records.location(crate::storage::Entity(forest.entity(place)));
                    refile(storage, at, bucket_of(table, realm, key, tier));
                }
            },
        );
    }
}
