//! The host's tiers, and which of them a painted box or the viewpoints claim for a cell.

use arrayvec::ArrayVec;

use super::claims::Claim;
use super::viewpoints::Viewpoints;
use crate::base::error::{At, Error, Result, length, within};
use crate::base::host::Input;
use crate::base::limits::{self, TIERS};
use crate::base::wire::{Reader, Writer, sound};
use crate::geometry::Aabb;

pub const NEVER: u32 = u32::MAX;

pub struct TiersSpec<'a> {
    pub periods: Input<'a, u32>,
    pub distances: Option<Input<'a, f64>>,
    pub default_tier: usize,
    pub hysteresis: f64,
}

#[derive(Clone)]
pub struct Ladder {
    pub periods: ArrayVec<u32, TIERS>,
    /// The tiers that viewpoints claim, from the most frequent on, each with its distance.
    pub rungs: ArrayVec<(u8, f64), TIERS>,
    pub default: u8,
    pub hysteresis: f64,
}

impl Ladder {
    pub(super) fn plain() -> Self {
        Self {
            periods: [1].into_iter().collect(),
            rungs: ArrayVec::new(),
            default: 0,
            hysteresis: 0.0,
        }
    }

    pub(super) fn new(spec: &TiersSpec) -> Result<Self> {
        let count = spec.periods.len();
        within("the tiers in desc.count", count, TIERS)?;
        if count == 0 {
            return Err(Error::argument("desc.count", "is 0; there must be a tier"));
        } else if spec.default_tier >= count {
            return Err(Error::argument("desc.default_tier", "is not the index of a tier"));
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
        let hysteresis = length("desc.hysteresis", spec.hysteresis)?;
        Ok(Self {
            periods: spec.periods.iter().collect(),
            rungs,
            default: spec.default_tier as u8,
            hysteresis,
        })
    }

    /// By tier, if it has any.
    pub fn distances(&self) -> impl Iterator<Item = f64> {
        (0..TIERS as u8).filter_map(|tier| Some(self.rungs.iter().find(|rung| rung.0 == tier)?.1))
    }

    pub(super) fn save(&self, out: &mut Writer) {
        let Self { periods, default, hysteresis, rungs: _ } = self;
        out.list(periods.iter().copied());
        out.list(self.distances());
        out.put((*default, *hysteresis));
    }

    pub(super) fn load(input: &mut Reader) -> Result<Self> {
        let (periods, distances) = (input.list()?, input.list()?);
        sound(
            periods.len() <= TIERS && [0, periods.len()].contains(&distances.len()),
            "the tiers are invalid",
        )?;
        let (periods, distances): (ArrayVec<_, TIERS>, ArrayVec<_, TIERS>) =
            (periods.collect(), distances.collect());
        let (default, hysteresis): (u8, f64) = input.get()?;
        let spec = TiersSpec {
            periods: Input::of(&periods),
            distances: Some(Input::of(&distances)),
            default_tier: default.into(),
            hysteresis,
        };
        Self::new(&spec).map_err(|error| error.in_save("the tiers are invalid"))
    }

    /// Orders tiers from the most frequent on, and puts no tier last.
    #[inline(always)]
    pub(super) fn rank(&self, tier: u8) -> (u32, u8) {
        (self.periods.get(usize::from(tier)).map_or(NEVER, |&period| period), tier)
    }

    pub(super) fn paint(
        &self,
        claim: &mut Claim,
        cell: &Aabb,
        &(_, bounds, tier): &(u32, Aabb, u8),
    ) {
        if cell.overlaps(&bounds) && self.rank(tier) < self.rank(claim.tier) {
            claim.tier = tier;
        }
    }

    /// Gives a cell the most frequent tier that some viewpoint is near enough for.
    #[inline]
    pub(super) fn view(&self, claim: &mut Claim, realm: u32, cell: &Aabb, viewpoints: &Viewpoints) {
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
