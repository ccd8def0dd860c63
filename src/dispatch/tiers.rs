//! Tiers: the period of each cell, from viewpoints, painted boxes and the default.

use arrayvec::ArrayVec;
use glam::DVec3;

use crate::error::{At, Error, Fallible, Result, length, within};
use crate::geometry::Aabb;
use crate::geometry::batch::{Batch, Boxes, Points};
use crate::host::Input;
use crate::index::{CellId, Index, Sleep, cell_of};
use crate::limits::{self, TIERS};
use crate::memory::{Buffer, Memory};
use crate::storage::Cluster;

pub const NEVER: u32 = u32::MAX;
const UNCLAIMED: u8 = u8::MAX;

pub struct TiersSpec<'a> {
    pub periods: Input<'a, u32>,
    pub distances: Option<Input<'a, f64>>,
    pub default_tier: usize,
    pub hysteresis: f64,
}

/// What claimed a cell in one round of assigning tiers.
#[derive(Clone, Copy)]
struct Claim {
    round: u32,
    /// `Cell::serial`.
    serial: u32,
    tier: u8,
    /// The tier that viewpoints gave it, in this round and in the one before.
    viewed: u8,
    viewed_before: u8,
}

const NO_CLAIM: Claim =
    Claim { round: 0, serial: 0, tier: UNCLAIMED, viewed: UNCLAIMED, viewed_before: UNCLAIMED };

pub struct Tiers {
    periods: ArrayVec<u32, TIERS>,
    /// Empty if viewpoints claim nothing.
    distances: ArrayVec<f64, TIERS>,
    default: u8,
    hysteresis: f64,
    /// Each with its realm, sorted by that.
    viewpoints: Buffer<(u32, DVec3)>,
    painted: Buffer<(u32, Aabb, u8)>,
    any_sleepers: bool,
    /// By cell.
    claims: Buffer<Claim>,
    round: u32,
    /// The commit that the claims are for, unless a setting has changed since.
    assigned_at: Option<u64>,
}

impl Tiers {
    pub fn new(memory: Memory) -> Self {
        Self {
            periods: [1].into_iter().collect(),
            distances: ArrayVec::new(),
            default: 0,
            hysteresis: 0.0,
            viewpoints: memory.buffer(),
            painted: memory.buffer(),
            any_sleepers: false,
            claims: memory.buffer(),
            round: 1,
            assigned_at: None,
        }
    }

    pub fn configure(&mut self, spec: &TiersSpec) -> Result<()> {
        let count = spec.periods.len();
        within("the tiers in desc.count", count, TIERS)?;
        if count == 0 {
            return Err(Error::argument("desc.count", "is 0; there must be a tier"));
        } else if spec.default_tier >= count {
            return Err(Error::argument("desc.default_tier", "is not the index of a tier"));
        } else if self.painted.iter().any(|&(_, _, tier)| usize::from(tier) >= count) {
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
        let distances = distances
            .map(|(index, distance)| length(At::element("desc.distances", index), distance));
        (self.distances, self.hysteresis) =
            (distances.collect::<Result<_>>()?, length("desc.hysteresis", spec.hysteresis)?);
        self.periods = spec.periods.iter().collect();
        self.default = spec.default_tier as u8;
        // Claims for the old tiers hold for nothing, not even as hysteresis.
        self.claims.clear();
        self.assigned_at = None;
        Ok(())
    }

    pub fn set_viewpoints(&mut self, index: &Index, points: &Points) -> Result<()> {
        let count = points.realms.len();
        index.check_spaces(points.realms)?;
        (0..count).try_for_each(|at| points.get(at).map(drop))?;
        self.viewpoints.reserve(count.saturating_sub(self.viewpoints.len()))?;
        self.viewpoints.clear();
        self.viewpoints.extend((0..count).map(|at| (points.realms.get(at), points.checked(at))))?;
        self.viewpoints.sort_unstable_by_key(|&(realm, _)| realm);
        self.assigned_at = None;
        Ok(())
    }

    pub fn paint(&mut self, index: &Index, boxes: &Boxes, tiers: Input<u32>) -> Result<()> {
        index.check_spaces(boxes.realms)?;
        (0..tiers.len()).try_for_each(|at| boxes.get(at).map(drop))?;
        if let Some(at) = tiers.iter().position(|tier| tier as usize >= self.periods.len()) {
            return Err(Error::element(
                "tiers",
                at,
                "is not the index of a tier; configure the tiers first",
            ));
        }
        self.painted.reserve(tiers.len().saturating_sub(self.painted.len()))?;
        self.painted.clear();
        self.painted.extend(
            (0..tiers.len())
                .map(|at| (boxes.realms.get(at), boxes.checked(at), tiers.get(at) as u8)),
        )?;
        self.assigned_at = None;
        Ok(())
    }

    pub fn set_sleep(&mut self, index: &mut Index, realm: u32, sleep: Sleep) -> Result<()> {
        index.realms.get_mut(realm)?.sleep = sleep;
        self.any_sleepers |= sleep != Sleep::Never;
        Ok(())
    }

    /// Orders tiers from the most frequent on, and puts no tier last.
    fn rank(&self, tier: u8) -> (u32, u8) {
        (self.periods.get(usize::from(tier)).map_or(NEVER, |&period| period), tier)
    }

    /// Gives the cells their tiers, unless they have them for this commit already.
    pub fn assign(&mut self, index: &Index, commit: u64) -> Fallible {
        if self.assigned_at == Some(commit) {
            return Ok(());
        }
        let farthest =
            self.distances.iter().copied().reduce(f64::max).filter(|_| !self.viewpoints.is_empty());
        if farthest.is_some() || !self.painted.is_empty() {
            self.claims.cover(index.cells.span(), || NO_CLAIM)?;
        }
        self.round = self.round.wrapping_add(1).max(2);
        self.assigned_at = Some(commit);
        for position in 0..self.painted.len() {
            let (realm, bounds, tier) = self.painted[position];
            self.each_cell(index, (realm, &bounds), |this, claim, cell| {
                if cell.overlaps(&bounds) && this.rank(tier) < this.rank(claim.tier) {
                    claim.tier = tier;
                }
            });
        }
        for position in 0..farthest.map_or(0, |_| self.viewpoints.len()) {
            let (realm, point) = self.viewpoints[position];
            let region = Aabb::at(point).grown(farthest.unwrap_or(0.0) + self.hysteresis);
            self.each_cell(index, (realm, &region), |this, claim, cell| {
                this.view(claim, cell.gap(point).length())
            });
        }
        Ok(())
    }

    /// Lets each tier claim a cell at a distance from a viewpoint.
    fn view(&self, claim: &mut Claim, distance: f64) {
        for (tier, &within) in (0..).zip(&self.distances) {
            let held = self.rank(claim.viewed_before) <= self.rank(tier);
            if distance <= within + if held { self.hysteresis } else { 0.0 } {
                for best in [&mut claim.tier, &mut claim.viewed] {
                    if self.rank(tier) < self.rank(*best) {
                        *best = tier;
                    }
                }
            }
        }
    }

    /// Shows this round's claim on each occupied cell in or near a region, with the cell's bounds.
    fn each_cell(
        &mut self,
        index: &Index,
        (realm, region): (u32, &Aabb),
        visit: impl Fn(&Self, &mut Claim, Aabb),
    ) {
        let Some(realm) = index.realms.find(realm) else { return };
        realm.each_cell_in(region, |cell| {
            let (mut claim, serial) = (self.claims[cell.0 as usize], index.cells[cell].serial);
            if claim.round != self.round {
                let carries_on = claim.round == self.round - 1 && claim.serial == serial;
                let viewed_before = if carries_on { claim.viewed } else { UNCLAIMED };
                claim = Claim { round: self.round, serial, viewed_before, ..NO_CLAIM };
            }
            visit(self, &mut claim, realm.grid.cell_bounds(index.cells[cell].key));
            self.claims[cell.0 as usize] = claim;
        });
    }

    /// The tier that a cell was last given.
    #[inline(always)]
    pub fn of(&self, cell: CellId) -> usize {
        let claim = self
            .claims
            .get(cell.0 as usize)
            .filter(|claim| claim.round == self.round && claim.tier != UNCLAIMED);
        claim.map_or(self.default, |claim| claim.tier).into()
    }

    fn is_asleep(&self, index: &Index, realm: u32) -> bool {
        match index.realms.find(realm).map_or(Sleep::Never, |realm| realm.sleep) {
            Sleep::Never => false,
            Sleep::Unwatched => {
                self.viewpoints.binary_search_by_key(&realm, |&(realm, _)| realm).is_err()
            }
            Sleep::Always => true,
        }
    }

    #[inline(always)]
    pub fn period(&self, index: &Index, cluster: &Cluster) -> u32 {
        if self.any_sleepers && self.is_asleep(index, cluster.realm) {
            NEVER
        } else if cluster.is_positioned() {
            self.periods[self.of(cell_of(cluster))]
        } else {
            self.periods.iter().copied().fold(NEVER, u32::min)
        }
    }
}
