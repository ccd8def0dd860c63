//! Tiers: the period of each cell, from viewpoints, painted boxes and the default.

use glam::{BVec3, DVec3};

use super::claims::{Claims, UNCLAIMED};
use super::ladder::{Ladder, NEVER, TiersSpec};
use super::viewpoints::Viewpoints;
use crate::base::error::{Error, Fallible, Result};
use crate::base::host::Input;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::base::stamps::Stamps;
use crate::base::wire::{Reader, Writer, sound};
use crate::geometry::Aabb;
use crate::geometry::batch::{Batch, Boxes, Points};
use crate::grid::{CellId, Cells, Grids, cell_of};
use crate::storage::{Cluster, ClusterId, ClusterState, Filter, Storage};

#[derive(Clone, Copy, PartialEq)]
pub enum Sleep {
    Never,
    Unwatched,
    Always,
}

/// How often the tiers have been configured, a realm has slept or woken, and a cell has changed.
#[derive(Clone, Copy, PartialEq)]
pub struct Revision {
    configured: u64,
    stirred: u64,
    cells: u64,
}

impl Revision {
    pub const NONE: Self = Self { configured: 0, stirred: 0, cells: 0 };
}

fn flattened(
    points: &[(u32, DVec3)],
    grids: &Grids,
) -> impl ExactSizeIterator<Item = (u32, DVec3)> {
    let axes = |id| grids.realms.find(id).map_or(BVec3::FALSE, |realm| realm.grid.axes());
    points
        .iter()
        .map(move |&(realm, point)| (realm, DVec3::select(axes(realm), point, DVec3::ZERO)))
}

pub struct Tiers {
    ladder: Ladder,
    /// As the host gave them, and without their coordinates along flat axes.
    points: Buffer<(u32, DVec3)>,
    viewpoints: Viewpoints,
    boxes: Buffer<(u32, Aabb, u8)>,
    viewed: Claims,
    painted: Claims,
    /// The realms that may sleep or do, each with its setting and whether it does.
    sleepers: DenseMap<u32, (Sleep, bool)>,
    may_stir: bool,
    /// When each cell last changed its period.
    changes: Stamps,
    revision: Revision,
    /// How far it has caught up with `Storage::changes`.
    seen: u64,
}

mirror!(Tiers {
    ladder,
    points,
    viewpoints,
    boxes,
    viewed,
    painted,
    sleepers,
    may_stir,
    changes,
    revision,
    seen
});

impl Tiers {
    pub fn new(memory: Memory) -> Self {
        Self {
            ladder: Ladder::plain(),
            points: memory.buffer(),
            viewpoints: Viewpoints::new(memory),
            boxes: memory.buffer(),
            viewed: Claims::new(memory),
            painted: Claims::new(memory),
            sleepers: DenseMap::new(memory),
            may_stir: false,
            changes: Stamps::new(memory),
            revision: Revision { configured: 1, ..Revision::NONE },
            seen: 0,
        }
    }

    pub fn configure(&mut self, spec: &TiersSpec) -> Result<()> {
        let ladder = Ladder::new(spec)?;
        if self.boxes.iter().any(|&(_, _, tier)| usize::from(tier) >= ladder.periods.len()) {
            let problem = "leaves out a tier that a box is painted with; paint anew first";
            return Err(Error::State { at: "desc.count".into(), problem });
        }
        self.ladder = ladder;
        // Claims for the old tiers hold for nothing, not even as hysteresis.
        self.viewed.clear();
        self.painted.clear();
        self.revision.configured += 1;
        Ok(())
    }

    pub fn set_viewpoints(&mut self, grids: &Grids, points: &Points) -> Result<()> {
        let count = points.realms.len();
        grids.check_spaces(points.realms)?;
        (0..count).try_for_each(|at| points.get(at).map(drop))?;
        self.points.reserve_total(count)?;
        self.viewpoints.reserve(count)?;
        self.points.clear();
        self.points.extend((0..count).map(|at| (points.realms.get(at), points.checked(at))))?;
        let changed = self.viewpoints.set(flattened(&self.points, grids))?;
        self.viewed.is_stale |= changed;
        self.may_stir |= changed;
        Ok(())
    }

    /// A realm has got another grid.
    pub fn follow_grids(&mut self, grids: &Grids) {
        self.viewpoints.set(flattened(&self.points, grids)).expect("there are as many as before");
        (self.viewed.is_stale, self.painted.is_stale) = (true, true);
    }

    pub fn paint(&mut self, grids: &Grids, boxes: &Boxes, tiers: Input<u32>) -> Result<()> {
        grids.check_spaces(boxes.realms)?;
        (0..tiers.len()).try_for_each(|at| boxes.get(at).map(drop))?;
        if let Some(at) = tiers.iter().position(|tier| tier as usize >= self.ladder.periods.len()) {
            return Err(Error::element(
                "tiers",
                at,
                "is not the index of a tier; configure the tiers first",
            ));
        }
        self.boxes.reserve_total(tiers.len())?;
        self.boxes.clear();
        self.boxes.extend(
            (0..tiers.len())
                .map(|at| (boxes.realms.get(at), boxes.checked(at), tiers.get(at) as u8)),
        )?;
        self.painted.is_stale = true;
        Ok(())
    }

    pub fn set_sleep(&mut self, grids: &Grids, realm: u32, sleep: Sleep) -> Result<()> {
        grids.realms.get(realm)?;
        self.sleepers.get_or_add(realm, || (sleep, false))?.0 = sleep;
        self.may_stir = true;
        Ok(())
    }

    pub fn ladder(&self) -> &Ladder {
        &self.ladder
    }

    pub fn viewpoints(&self) -> &[(u32, DVec3)] {
        &self.points
    }

    /// Each with its realm and its tier.
    pub fn boxes(&self) -> &[(u32, Aabb, u8)] {
        &self.boxes
    }

    pub fn sleep(&self, realm: u32) -> Sleep {
        self.sleepers.get(realm).map_or(Sleep::Never, |&(sleep, _)| sleep)
    }

    /// Of the claims, only those of viewpoints are kept, because hysteresis goes by them.
    pub fn save(&self, out: &mut Writer, grids: &Grids) {
        let Self {
            ladder,
            points,
            viewpoints: _,
            boxes,
            viewed,
            sleepers: _,
            painted: _,
            may_stir: _,
            changes: _,
            revision: _,
            seen: _,
        } = self;
        ladder.save(out);
        out.list(points.iter().copied());
        out.list(boxes.iter().copied());
        grids.realms.iter().for_each(|&(id, _)| out.put(self.sleep(id) as u8));
        grids.each_cell(|cell| out.put(viewed.known_tier(&grids.cells, cell)));
    }

    /// Fills new tiers.
    pub fn load(&mut self, input: &mut Reader, grids: &Grids) -> Result<()> {
        self.ladder = Ladder::load(input)?;
        let is_tier = |tier: u8| usize::from(tier) < self.ladder.periods.len();
        let points = input.list::<(u32, DVec3)>()?;
        sound(points.clone().all(|(_, point)| point.is_finite()), "a viewpoint is invalid")?;
        self.points.extend(points)?;
        self.viewpoints.set(flattened(&self.points, grids))?;
        input.extend(&mut self.boxes, |(realm, bounds, tier): (u32, Aabb, u8)| {
            let is_valid = is_tier(tier) && bounds.is_valid();
            sound(is_valid, "a painted box is invalid").map(|()| (realm, bounds, tier))
        })?;
        for &(id, _) in grids.realms.iter() {
            if let Some(sleep) =
                input.choice(&[None, Some(Sleep::Unwatched), Some(Sleep::Always)])?
            {
                self.sleepers.get_or_add(id, || (sleep, false))?;
            }
        }
        let mut tiers = input.bytes(grids.cells.occupied())?.iter().copied();
        sound(
            tiers.clone().all(|tier| tier == UNCLAIMED || is_tier(tier)),
            "a cell has an unknown tier",
        )?;
        if tiers.clone().any(is_tier) {
            self.viewed.cover(grids.cells.span())?;
            grids.each_cell(|cell| {
                self.viewed.open(&grids.cells, cell).0.tier = tiers.next().unwrap_or(UNCLAIMED)
            });
        }
        (self.viewed.is_stale, self.painted.is_stale, self.may_stir) = (true, true, true);
        Ok(())
    }

    /// Follows `Grids::pack_cells`. Schedules will look at all their clusters again.
    pub fn pack(&mut self, old: &Cells) {
        self.viewed.pack(old);
        self.painted.pack(old);
        self.changes.truncate(0);
        self.revision.configured += 1;
    }

    /// Brings the tiers of the cells up to date.
    pub fn assign(&mut self, storage: &Storage, grids: &Grids) -> Fallible {
        self.viewpoints.refresh()?;
        let views = !self.ladder.rungs.is_empty() && self.viewpoints.realms().next().is_some()
            || !self.viewed.is_empty();
        let paints = !self.boxes.is_empty() || !self.painted.is_empty();
        if views || paints || !self.sleepers.is_empty() {
            self.changes.cover(grids.cells.span())?;
        }
        if views || paints {
            self.viewed.cover(grids.cells.span())?;
            self.painted.cover(grids.cells.span())?;
            self.claim_new_cells(storage, grids);
            self.repaint(grids);
            self.review(grids);
        }
        if std::mem::take(&mut self.may_stir) {
            self.stir(grids);
        }
        (self.seen, self.revision.cells) = (storage.changes.now(), self.changes.now());
        Ok(())
    }

    fn claim_new_cells(&mut self, storage: &Storage, grids: &Grids) {
        // Past this many tests, going by the boxes is quicker.
        let mut patience = grids.cells.occupied() + 8 * self.boxes.len();
        let changed = storage.changes.since(self.seen).map(|id| &storage.clusters[id]);
        for cluster in changed
            .filter(|cluster| cluster.state() == ClusterState::Live && cluster.is_positioned())
        {
            let (cell, realm) = (cell_of(cluster), cluster.realm);
            let bounds = || grids.realm_of(realm).grid.cell_bounds(grids.cells[cell].key);
            if !self.painted.is_stale && !self.painted.knows(&grids.cells, cell) {
                let (claim, bounds) = (self.painted.open(&grids.cells, cell).0, bounds());
                let boxes = self.boxes.iter().filter(|painted| painted.0 == realm);
                boxes.for_each(|painted| self.ladder.paint(claim, &bounds, painted));
                patience = patience.saturating_sub(self.boxes.len());
                self.painted.is_stale = patience == 0;
            }
            if !self.viewed.is_stale && !self.viewed.knows(&grids.cells, cell) {
                self.ladder.view(
                    self.viewed.open(&grids.cells, cell).0,
                    realm,
                    &bounds(),
                    &self.viewpoints,
                );
            }
        }
    }

    fn repaint(&mut self, grids: &Grids) {
        if !self.painted.is_stale {
            return;
        }
        self.painted.renew(&mut self.changes, |claims| {
            for painted in self.boxes.iter() {
                let Some(realm) = grids.realms.find(painted.0) else { continue };
                realm.each_cell_in(&painted.1, |cell| {
                    self.ladder.paint(
                        claims.open(&grids.cells, cell).0,
                        &realm.grid.cell_bounds(grids.cells[cell].key),
                        painted,
                    );
                });
            }
        });
    }

    fn review(&mut self, grids: &Grids) {
        if !self.viewed.is_stale {
            return;
        }
        let Self { ladder, viewpoints, .. } = self;
        let reach = ladder.rungs.iter().fold(0.0, |reach, &(_, within)| within.max(reach))
            + ladder.hysteresis;
        self.viewed.renew(&mut self.changes, |claims| {
            for id in viewpoints.realms().filter(|_| !ladder.rungs.is_empty()) {
                let Some(realm) = grids.realms.find(id) else { continue };
                let is_tight = |bounds: &Aabb, count| {
                    count >= realm.cells()
                        || bounds.size().max_element() <= 4.0 * (reach + realm.grid.cell_size)
                };
                viewpoints.each_box(id, &is_tight, &mut |bounds| {
                    realm.each_cell_in(&bounds.grown(reach), |cell| {
                        if let (claim, true) = claims.open(&grids.cells, cell) {
                            ladder.view(
                                claim,
                                id,
                                &realm.grid.cell_bounds(grids.cells[cell].key),
                                viewpoints,
                            );
                        }
                    })
                });
            }
        });
    }

    /// Puts realms to sleep, and wakes them.
    fn stir(&mut self, grids: &Grids) {
        self.sleepers.retain(|id, (sleep, is_asleep)| {
            let Some(realm) = grids.realms.find(id) else { return false };
            let sleeps = *sleep == Sleep::Always
                || *sleep == Sleep::Unwatched && !self.viewpoints.any_in(id);
            if std::mem::replace(is_asleep, sleeps) != sleeps {
                realm.each_cell(|cell| self.changes.touch(cell.0 as usize));
                self.revision.stirred += 1;
            }
            *sleep != Sleep::Never
        });
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// Shows the clusters that pass a filter and may have changed their periods since some revision.
    pub fn each_change(
        &self,
        since: Revision,
        storage: &Storage,
        grids: &Grids,
        filter: &Filter,
        mut visit: impl FnMut(ClusterId) -> Fallible,
    ) -> Fallible {
        if since.configured != self.revision.configured {
            return filter.each_cluster(storage, |_| true, |id, _| visit(id));
        } else if since.stirred != self.revision.stirred {
            filter.each_cluster(storage, |table| !table.is_positioned(), |id, _| visit(id))?;
        }
        let members = self
            .changes
            .since(since.cells)
            .flat_map(|cell| grids.cells.members(CellId(cell as u32)));
        members
            .filter(|member| filter.passes_table(&storage.tables, member.table))
            .try_for_each(|member| visit(member.id))
    }

    /// The tier that a cell was last given.
    #[inline(always)]
    pub fn of(&self, cell: CellId) -> usize {
        match self
            .ladder
            .rank(self.painted.tier(cell))
            .min(self.ladder.rank(self.viewed.tier(cell)))
        {
            (_, UNCLAIMED) => self.ladder.default.into(),
            (_, tier) => tier.into(),
        }
    }

    #[inline(always)]
    pub fn period(&self, cluster: &Cluster) -> u32 {
        if self.sleepers.get(cluster.realm).is_some_and(|&(_, is_asleep)| is_asleep) {
            NEVER
        } else if cluster.is_positioned() {
            self.ladder.periods[self.of(cell_of(cluster))]
        } else {
            self.ladder.periods.iter().copied().fold(NEVER, u32::min)
        }
    }
}
