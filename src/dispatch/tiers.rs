//! Tiers: the period of each cell, from viewpoints, painted boxes and the default.

use arrayvec::ArrayVec;
use glam::DVec3;

use super::claims::{Claim, Claims, UNCLAIMED};
use super::viewpoints::Viewpoints;
use crate::base::stamps::Stamps;
use crate::error::{At, Error, Fallible, Result, length, within};
use crate::geometry::Aabb;
use crate::geometry::batch::{Batch, Boxes, Points};
use crate::host::Input;
use crate::index::{CellId, Index, cell_of};
use crate::limits::{self, TIERS};
use crate::memory::{Buffer, DenseMap, Memory};
use crate::storage::{Cluster, ClusterId, Filter, State, Storage};

pub const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum Sleep {
    Never,
    Unwatched,
    Always,
}

pub struct TiersSpec<'a> {
    pub periods: Input<'a, u32>,
    pub distances: Option<Input<'a, f64>>,
    pub default_tier: usize,
    pub hysteresis: f64,
}

/// How often the tiers have been configured, a realm has slept or woken, and a cell has changed.
#[derive(Clone, Copy)]
pub struct Revision {
    configured: u64,
    stirred: u64,
    cells: u64,
}

impl Revision {
    pub const NONE: Self = Self { configured: 0, stirred: 0, cells: 0 };
}

/// The host's settings.
struct Ladder {
    periods: ArrayVec<u32, TIERS>,
    /// The tiers that viewpoints claim, from the most frequent on, each with its distance.
    rungs: ArrayVec<(u8, f64), TIERS>,
    default: u8,
    hysteresis: f64,
}

pub struct Tiers {
    ladder: Ladder,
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

impl Ladder {
    /// Orders tiers from the most frequent on, and puts no tier last.
    #[inline(always)]
    fn rank(&self, tier: u8) -> (u32, u8) {
        (self.periods.get(usize::from(tier)).map_or(NEVER, |&period| period), tier)
    }

    fn paint(&self, claim: &mut Claim, cell: &Aabb, &(_, bounds, tier): &(u32, Aabb, u8)) {
        if cell.overlaps(&bounds) && self.rank(tier) < self.rank(claim.tier) {
            claim.tier = tier;
        }
    }

    /// Gives a cell the most frequent tier that some viewpoint is near enough for.
    #[inline]
    fn view(&self, claim: &mut Claim, (realm, cell): (u32, &Aabb), viewpoints: &Viewpoints) {
        let known = viewpoints.distance(claim.witness, realm, cell);
        for &(tier, within) in &self.rungs {
            let within = within
                + if self.rank(claim.before) <= self.rank(tier) { self.hysteresis } else { 0.0 };
            let witness = known.filter(|&distance| distance <= within).map(|_| claim.witness);
            if let Some(witness) = witness.or_else(|| viewpoints.find(realm, cell, within)) {
                (claim.tier, claim.witness) = (tier, witness);
                return;
            }
        }
    }
}

impl Tiers {
    pub fn new(memory: Memory) -> Self {
        Self {
            ladder: Ladder {
                periods: [1].into_iter().collect(),
                rungs: ArrayVec::new(),
                default: 0,
                hysteresis: 0.0,
            },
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
        let count = spec.periods.len();
        within("the tiers in desc.count", count, TIERS)?;
        if count == 0 {
            return Err(Error::argument("desc.count", "is 0; there must be a tier"));
        } else if spec.default_tier >= count {
            return Err(Error::argument("desc.default_tier", "is not the index of a tier"));
        } else if self.boxes.iter().any(|&(_, _, tier)| usize::from(tier) >= count) {
            let problem = "leaves out a tier that a box is painted with; paint anew first";
            return Err(Error::State { at: "desc.count".into(), problem });
        }
        for (index, period) in
            spec.periods.iter().enumerate().filter(|&(_, period)| period != NEVER)
        {
            if period == 0 {
                return Err(Error::element(
                    "desc.periods",
                    index,
                    "is 0; use 1 for every tick, or AMBIT_PERIOD_NEVER",
                ));
            }
            within("a period in desc.periods", period as usize, limits::PERIOD)?;
        }
        let distances = spec.distances.into_iter().flat_map(Input::iter).enumerate();
        let rung = |(tier, distance)| {
            Ok((tier as u8, length(At::element("desc.distances", tier), distance)?))
        };
        let mut rungs: ArrayVec<_, _> = distances.map(rung).collect::<Result<_>>()?;
        rungs.sort_unstable_by_key(|&(tier, _)| (spec.periods.get(tier.into()), tier));
        let (periods, default) = (spec.periods.iter().collect(), spec.default_tier as u8);
        self.ladder = Ladder {
            periods,
            rungs,
            default,
            hysteresis: length("desc.hysteresis", spec.hysteresis)?,
        };
        // Claims for the old tiers hold for nothing, not even as hysteresis.
        self.viewed.clear();
        self.painted.clear();
        self.revision.configured += 1;
        Ok(())
    }

    pub fn set_viewpoints(&mut self, index: &Index, points: &Points) -> Result<()> {
        let count = points.realms.len();
        index.check_spaces(points.realms)?;
        (0..count).try_for_each(|at| points.get(at).map(drop))?;
        let level = |at| {
            let realm = points.realms.get(at);
            (
                realm,
                DVec3::select(index.realm_of(realm).grid.axes(), points.checked(at), DVec3::ZERO),
            )
        };
        let changed = self.viewpoints.set((0..count).map(level))?;
        self.viewed.is_stale |= changed;
        self.may_stir |= changed;
        Ok(())
    }

    pub fn paint(&mut self, index: &Index, boxes: &Boxes, tiers: Input<u32>) -> Result<()> {
        index.check_spaces(boxes.realms)?;
        (0..tiers.len()).try_for_each(|at| boxes.get(at).map(drop))?;
        if let Some(at) = tiers.iter().position(|tier| tier as usize >= self.ladder.periods.len()) {
            return Err(Error::element(
                "tiers",
                at,
                "is not the index of a tier; configure the tiers first",
            ));
        }
        self.boxes.reserve(tiers.len().saturating_sub(self.boxes.len()))?;
        self.boxes.clear();
        self.boxes.extend(
            (0..tiers.len())
                .map(|at| (boxes.realms.get(at), boxes.checked(at), tiers.get(at) as u8)),
        )?;
        self.painted.is_stale = true;
        Ok(())
    }

    pub fn set_sleep(&mut self, index: &Index, realm: u32, sleep: Sleep) -> Result<()> {
        index.realms.get(realm)?;
        self.sleepers.get_or_add(realm, || (sleep, false))?.0 = sleep;
        self.may_stir = true;
        Ok(())
    }

    /// Brings the tiers of the cells up to date.
    pub fn assign(&mut self, storage: &Storage, index: &Index) -> Fallible {
        self.viewpoints.refresh()?;
        let views = !self.ladder.rungs.is_empty() && self.viewpoints.realms().next().is_some()
            || !self.viewed.is_empty();
        let paints = !self.boxes.is_empty() || !self.painted.is_empty();
        if views || paints || !self.sleepers.is_empty() {
            self.changes.cover(index.cells.span())?;
        }
        if views || paints {
            self.viewed.cover(index.cells.span())?;
            self.painted.cover(index.cells.span())?;
            self.claim_new_cells(storage, index);
            self.repaint(index);
            self.review(index);
        }
        if std::mem::take(&mut self.may_stir) {
            self.stir(index);
        }
        (self.seen, self.revision.cells) = (storage.changes.now(), self.changes.now());
        Ok(())
    }

    fn claim_new_cells(&mut self, storage: &Storage, index: &Index) {
        // Past this many tests, going by the boxes is quicker.
        let mut patience = index.cells.occupied() + 8 * self.boxes.len();
        let changed = storage.changes.since(self.seen).map(|id| &storage.clusters[id]);
        for cluster in
            changed.filter(|cluster| cluster.state == State::Live && cluster.is_positioned())
        {
            let (cell, realm) = (cell_of(cluster), cluster.realm);
            let bounds = || index.realm_of(realm).grid.cell_bounds(index.cells[cell].key);
            if !self.painted.is_stale && !self.painted.knows(&index.cells, cell) {
                let (claim, bounds) = (self.painted.open(&index.cells, cell).0, bounds());
                let boxes = self.boxes.iter().filter(|painted| painted.0 == realm);
                boxes.for_each(|painted| self.ladder.paint(claim, &bounds, painted));
                patience = patience.saturating_sub(self.boxes.len());
                self.painted.is_stale = patience == 0;
            }
            if !self.viewed.is_stale && !self.viewed.knows(&index.cells, cell) {
                self.ladder.view(
                    self.viewed.open(&index.cells, cell).0,
                    (realm, &bounds()),
                    &self.viewpoints,
                );
            }
        }
    }

    fn repaint(&mut self, index: &Index) {
        if !self.painted.is_stale {
            return;
        }
        self.painted.renew(&mut self.changes, |claims| {
            for painted in self.boxes.iter() {
                let Some(realm) = index.realms.find(painted.0) else { continue };
                realm.each_cell_in(&painted.1, |cell| {
                    self.ladder.paint(
                        claims.open(&index.cells, cell).0,
                        &realm.grid.cell_bounds(index.cells[cell].key),
                        painted,
                    );
                });
            }
        });
    }

    fn review(&mut self, index: &Index) {
        if !self.viewed.is_stale {
            return;
        }
        let Self { ladder, viewpoints, .. } = self;
        let reach = ladder.rungs.iter().fold(0.0, |reach, &(_, within)| within.max(reach))
            + ladder.hysteresis;
        self.viewed.renew(&mut self.changes, |claims| {
            for id in viewpoints.realms().filter(|_| !ladder.rungs.is_empty()) {
                let Some(realm) = index.realms.find(id) else { continue };
                let is_tight = |bounds: &Aabb, count| {
                    count >= realm.cells()
                        || bounds.size().max_element() <= 4.0 * (reach + realm.grid.cell_size)
                };
                viewpoints.each_box(id, &is_tight, &mut |bounds| {
                    realm.each_cell_in(&bounds.grown(reach), |cell| {
                        if let (claim, true) = claims.open(&index.cells, cell) {
                            ladder.view(
                                claim,
                                (id, &realm.grid.cell_bounds(index.cells[cell].key)),
                                viewpoints,
                            );
                        }
                    })
                });
            }
        });
    }

    /// Puts realms to sleep, and wakes them.
    fn stir(&mut self, index: &Index) {
        self.sleepers.retain(|id, (sleep, is_asleep)| {
            let Some(realm) = index.realms.find(id) else { return false };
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
        (storage, index): (&Storage, &Index),
        filter: &Filter,
        mut visit: impl FnMut(ClusterId) -> Fallible,
    ) -> Fallible {
        if since.configured != self.revision.configured {
            return filter.each_cluster(storage, |_| true, |id, _| visit(id));
        } else if since.stirred != self.revision.stirred {
            filter.each_cluster(storage, |table| table.spatial.is_none(), |id, _| visit(id))?;
        }
        let members = self
            .changes
            .since(since.cells)
            .flat_map(|cell| index.cells.members(CellId(cell as u32)));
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
