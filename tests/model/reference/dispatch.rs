//! Tiers and schedules. Which cell an entity near a face is filed in, and which tick of its period
//! it runs on, are the engine's choice. So the model works out the periods that an entity may have,
//! and judges each plan by the promises: true elapsed time, once a tick, no starving, no haste, and the
//! checkerboard's separation.

use std::collections::{BTreeMap, BTreeSet};

use ambit::*;

use super::geometry::Shape;
use super::world::{Entity, World};
use super::{REFUSED, Verdict, is_extent};
use crate::terms::*;

/// How far past its cell's face an entity may be, in cells.
const SLACK: f64 = 0.125;

impl Grid {
    /// The axes that are not flat.
    pub fn axes(&self) -> impl Iterator<Item = usize> {
        (0..3).filter(|&axis| self.max[axis] - self.min[axis] > self.cell_size)
    }

    /// The least and the greatest distance that a box can have from the cell of an entity.
    fn distances(&self, shape: &Shape, [lo, hi]: [Vec3; 2]) -> [f64; 2] {
        let (mut least, mut greatest) = (0.0, 0.0);
        for axis in self.axes() {
            let (min, max, at) = (self.min[axis], self.max[axis], shape.centre()[axis]);
            let slack = SLACK * self.cell_size + shape.grain(axis);
            let reach = self.cell_size + slack;
            let from = if at - reach <= min { -INFINITY } else { at.min(max) - reach };
            let to = if at + reach >= max { INFINITY } else { at.max(min) + reach };
            least += (lo[axis] - to).max(from - hi[axis]).max(0.0).powi(2);
            greatest += ((lo[axis] - at).max(at - hi[axis]) + slack).max(0.0).powi(2);
        }
        [least, greatest].map(f64::sqrt)
    }
}

#[derive(Clone)]
pub struct Dispatch {
    pub tiers: Tiers,
    viewpoints: Vec<Query>,
    /// Each box's realm, corners and tier.
    painted: Vec<(u32, [Vec3; 2], u32)>,
    sleep: BTreeMap<u32, u32>,
}

impl Dispatch {
    pub fn new() -> Self {
        let tiers = Tiers { periods: vec![1], ..Tiers::default() };
        Self { tiers, viewpoints: Vec::new(), painted: Vec::new(), sleep: BTreeMap::new() }
    }

    /// Chooses the cell sizes that were left out, as `docs/dispatch.md` says.
    pub fn choose_cell_sizes(&self, world: &mut World, schedules: &mut BTreeMap<u32, Schedule>) {
        let distances = self.tiers.distances.iter().flatten().filter(|&&distance| distance > 0.0);
        let shortest = distances.copied().reduce(f64::min).unwrap_or(0.0);
        let reach = schedules.values().filter_map(|it| it.reach).fold(0.0, f64::max);
        for (_, grid) in world.realms.iter_mut().filter(|(id, _)| world.automatic.contains(id)) {
            let side = (0..3).map(|axis| grid.max[axis] - grid.min[axis]).fold(0.0, f64::max);
            let choices = [(shortest / 2.0).max(2.0 * reach), side / 64.0, 1.0];
            let size = choices.into_iter().find(|&size| size > 0.0).unwrap();
            let size = size.max(2.0 * side / f64::from(AMBIT_MAX_CELLS)).clamp(1e-100, 1e100);
            if std::mem::replace(&mut grid.cell_size, size) != size {
                schedules.values_mut().for_each(Schedule::disturb);
            }
        }
    }

    pub fn configure(&mut self, tiers: &Tiers) -> Verdict {
        let count = tiers.periods.len() as u32;
        let is_valid = tiers.default_tier < count
            && !tiers.periods.contains(&0)
            && tiers.distances.iter().flatten().all(|&distance| distance >= 0.0)
            && is_extent(tiers.hysteresis);
        let mut verdict = Verdict::requiring(is_valid, AMBIT_ERROR_ARGUMENT);
        verdict.require_or_any(self.painted.iter().all(|&(.., tier)| tier < count), REFUSED);
        if verdict.passes() {
            self.tiers = tiers.clone();
        }
        verdict
    }

    pub fn set_viewpoints(&mut self, world: &World, points: &Batch) -> Verdict {
        let verdict = world.judge_batch(points);
        if verdict.passes() {
            self.viewpoints = world.points(points, AMBIT_AXIS_NONE);
        }
        verdict
    }

    pub fn paint(&mut self, world: &World, boxes: &Batch, tiers: &[u32]) -> Verdict {
        let boxes = &world.in_plane(boxes);
        let mut verdict = world.judge_batch(boxes);
        let are_tiers = tiers.iter().all(|&tier| (tier as usize) < self.tiers.periods.len());
        verdict.require_or_any(are_tiers, REFUSED);
        if verdict.passes() {
            let painted = boxes.queries.iter().zip(tiers).map(|(query, &tier)| {
                let mut corners = boxes.corners(&boxes.level(query)).unwrap();
                if let Some(axis) = boxes.options.ignored_axis.checked_sub(AMBIT_AXIS_X) {
                    (corners[0][axis as usize], corners[1][axis as usize]) = (f64::MIN, f64::MAX);
                }
                (query.realm, corners, tier)
            });
            self.painted = painted.collect();
        }
        verdict
    }

    pub fn set_sleep(&mut self, world: &World, realm: u32, sleep: u32) -> Verdict {
        self.sleep.insert(realm, sleep);
        Verdict::requiring(world.realms.contains_key(&realm), AMBIT_ERROR_UNKNOWN)
    }

    /// Every period that the entity may have now.
    fn periods(&self, world: &World, entity: &Entity) -> Vec<u32> {
        let Tiers { periods, distances, default_tier, hysteresis } = &self.tiers;
        let realm = entity.place.realm;
        let viewpoints = self.viewpoints.iter().filter(|viewpoint| viewpoint.realm == realm);
        let is_asleep = match self.sleep.get(&realm).copied().unwrap_or(AMBIT_SLEEP_NEVER) {
            AMBIT_SLEEP_UNWATCHED => viewpoints.clone().next().is_none(),
            sleep => sleep == AMBIT_SLEEP_ALWAYS,
        };
        let shape = match entity.shape {
            _ if is_asleep => return vec![AMBIT_PERIOD_NEVER],
            None => return vec![*periods.iter().min().unwrap()],
            Some(shape) => shape,
        };
        let grid = &world.realms[&realm];
        let (mut possible, mut certain) = (Vec::new(), Vec::new());
        let mut claim = |tier: usize, corners: [Vec3; 2], distance: f64, hysteresis: f64| {
            let [least, greatest] = grid.distances(&shape, corners);
            // A wide entity is in a larger cell.
            let is_wide =
                grid.axes().any(|k| shape.width(k) + 2.0 * shape.grain(k) >= grid.cell_size);
            possible.extend((is_wide || least <= distance + hysteresis).then_some(periods[tier]));
            certain.extend((!is_wide && greatest <= distance).then_some(periods[tier]));
        };
        for viewpoint in viewpoints {
            for (tier, &distance) in distances.iter().flatten().enumerate() {
                claim(tier, [viewpoint.vectors[0]; 2], distance, *hysteresis);
            }
        }
        for &(_, corners, tier) in self.painted.iter().filter(|painted| painted.0 == realm) {
            claim(tier as usize, corners, 0.0, 0.0);
        }
        match certain.into_iter().min() {
            Some(slowest) => possible.retain(|&period| period <= slowest),
            None => possible.push(periods[*default_tier as usize]),
        }
        possible
    }
}

/// What a schedule owes one entity.
#[derive(Clone, Debug, Default)]
struct Account {
    /// The time that has certainly accrued since it last ran, and the time that may have.
    owed: [f64; 2],
    /// Ticks in a row that it has certainly waited, and its longest period since it last ran.
    waited: u32,
    longest: u32,
    /// Its runs since anything last changed, less what its shortest period accounts for.
    haste: f64,
}

/// After a change, an entity may run early on its own, with its new chunk, and to even out the load.
const EARLY_RUNS: f64 = 3.0;

#[derive(Clone)]
pub struct Schedule {
    pub selection: Selection,
    reach: Option<f64>,
    accounts: BTreeMap<u64, Account>,
}

impl Schedule {
    pub fn new(selection: Selection, reach: Option<f64>) -> Self {
        Self { selection, reach, accounts: BTreeMap::new() }
    }

    /// Entities or tiers have changed, which may make some run early.
    pub fn disturb(&mut self) {
        self.accounts.values_mut().for_each(|account| account.haste = 0.0);
    }

    /// Advances by one tick, and checks the engine's plan for it.
    pub fn judge(&mut self, world: &World, dispatch: &Dispatch, step: f64, phases: &[Vec<Job>]) {
        let mut ran = BTreeMap::new();
        for &(handle, elapsed) in phases.iter().flatten().flatten() {
            assert!(ran.insert(handle, elapsed).is_none(), "{handle:#x} ran twice");
        }
        let selected: BTreeSet<u64> =
            world.select(&self.selection).iter().map(|hit| hit.entity).collect();
        for (handle, entity) in world.committed() {
            let mut periods = match selected.contains(&handle) {
                true => dispatch.periods(world, entity),
                false => vec![AMBIT_PERIOD_NEVER],
            };
            let may_rest = periods.contains(&AMBIT_PERIOD_NEVER);
            periods.retain(|&period| period != AMBIT_PERIOD_NEVER);
            let slowest = periods.iter().copied().max();
            let account = self.accounts.entry(handle).or_default();
            account.owed[0] += if may_rest { 0.0 } else { step };
            account.owed[1] += if slowest.is_none() { 0.0 } else { step };
            account.waited = if may_rest { 0 } else { account.waited + 1 };
            account.longest = account.longest.max(slowest.unwrap_or(0));
            let earned = periods.iter().min().map_or(0.0, |&period| 1.0 / f64::from(period));
            account.haste = (account.haste - earned).max(0.0);
            let is_right = match ran.remove(&handle) {
                Some(elapsed) => {
                    let [least, most] = account.owed;
                    assert!(
                        least <= elapsed && elapsed <= most,
                        "{handle:#x} got {elapsed}: {account:?}"
                    );
                    *account = Account { haste: account.haste + 1.0, ..Account::default() };
                    assert!(
                        account.haste <= EARLY_RUNS,
                        "{handle:#x} runs too often for {periods:?}"
                    );
                    slowest.is_some()
                }
                None => may_rest || (account.waited < account.longest && slowest != Some(1)),
            };
            assert!(
                is_right,
                "{handle:#x} starved, or ran at rest: {account:?} {periods:?} {entity:?}"
            );
        }
        assert!(ran.is_empty(), "entities that are not committed ran: {ran:?}");
        match self.reach {
            Some(reach) => judge_checkerboard(world, reach, phases),
            None => assert!(phases.len() <= 1),
        }
    }
}

fn judge_checkerboard(world: &World, reach: f64, phases: &[Vec<Job>]) {
    let placed = |handle: u64| {
        let entity = &world.entities[&handle];
        entity.shape.map(|shape| (entity.place.realm, shape, &world.realms[&entity.place.realm]))
    };
    assert!(phases.len() <= 9, "{} phases are more than 8 colours and a serial one", phases.len());
    let bystanders = world.committed().filter_map(|(handle, _)| placed(handle));
    let bystanders: Vec<_> = bystanders
        .filter(|(_, shape, grid)| (0..3).all(|k| shape.width(k) <= grid.cell_size))
        .collect();
    for (number, jobs) in phases.iter().enumerate() {
        let mut members = Vec::new();
        for (job, &(handle, _)) in
            jobs.iter().enumerate().flat_map(|(n, job)| job.iter().map(move |e| (n, e)))
        {
            match placed(handle).filter(|(_, shape, grid)| {
                grid.axes().all(|k| shape.width(k) - 2.0 * shape.grain(k) <= grid.cell_size)
            }) {
                Some((realm, shape, _)) => members.push((job, realm, shape)),
                None => assert!(
                    number + 1 == phases.len() && jobs.len() == 1,
                    "{handle:#x} is not last"
                ),
            }
        }
        for (realm, shape, _) in bystanders.iter().filter(|_| jobs.len() > 1) {
            let mut near =
                members.iter().filter(|m| m.1 == *realm && m.2.separation(shape) <= reach);
            if let Some(one) = near.next() {
                let other = near.find(|other| other.0 != one.0);
                assert!(other.is_none(), "{shape:?} is within {reach} of {one:?} and {other:?}");
            }
        }
    }
}
