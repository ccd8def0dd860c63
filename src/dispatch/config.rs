//! The tiers as the host configured them, and the rules for choosing between them. Wherever several
//! tiers apply to a cell, the tier with the shortest period wins.

use arrayvec::ArrayVec;

use super::cells::{Cell, NO_TIER};
use crate::base::error::{At, Error, Result, length, within};
use crate::base::host::Input;
use crate::base::limits::{self, TIERS};
use crate::base::sorting::SmallSort;
use crate::base::wire::{Reader, Writer, sound};

/// The period of a tier that never runs.
pub const NEVER: u32 = u32::MAX;

pub struct TiersSpec<'a> {
    pub periods: Input<'a, u32>,
    pub distances: Option<Input<'a, f64>>,
    pub default_tier: usize,
    pub hysteresis: f64,
}

#[derive(Clone)]
pub struct TierConfig {
    pub periods: ArrayVec<u32, TIERS>,
    /// Each tier with its distance from a viewpoint, sorted by period. Empty if the host gave no
    /// distances.
    pub ranges: ArrayVec<(u8, f64), TIERS>,
    pub default: u8,
    pub hysteresis: f64,
}

impl TierConfig {
    pub(super) fn plain() -> Self {
        Self {
            periods: [1].into_iter().collect(),
            ranges: ArrayVec::new(),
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
        let range = |(tier, distance)| {
            Ok((tier as u8, length(At::element("desc.distances", tier), distance)?))
        };
        let mut ranges: ArrayVec<_, _> = distances.map(range).collect::<Result<_>>()?;
        ranges.sort_small_by_key(|&(tier, _)| (spec.periods.get(tier.into()), tier));
        let hysteresis = length("desc.hysteresis", spec.hysteresis)?;
        Ok(Self {
            periods: spec.periods.iter().collect(),
            ranges,
            default: spec.default_tier as u8,
            hysteresis,
        })
    }

    /// The distances in the order of the tiers, if the host gave any.
    pub fn distances(&self) -> impl Iterator<Item = f64> {
        (0..TIERS as u8)
            .filter_map(|tier| Some(self.ranges.iter().find(|range| range.0 == tier)?.1))
    }

    pub(super) fn save(&self, out: &mut Writer) {
        let Self { periods, default, hysteresis, ranges: _ } = self;
        out.list(periods.iter().copied());
        out.list(self.distances());
        out.put((*default, *hysteresis));
    }

    pub(super) fn load(input: &mut Reader) -> Result<Self> {
        let periods = input.list()?;
        let distances = input.list()?;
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

    /// A sort key that puts shorter periods first, and `NO_TIER` last.
    #[inline(always)]
    pub(super) fn rank(&self, tier: u8) -> (u32, u8) {
        (self.periods.get(usize::from(tier)).map_or(NEVER, |&period| period), tier)
    }

    /// The distance beyond which a viewpoint has no effect on a cell.
    pub(super) fn reach(&self) -> f64 {
        self.ranges.iter().fold(0.0, |reach: f64, &(_, within)| reach.max(within)) + self.hysteresis
    }

    /// How far beyond `reach` a cell searches for viewpoints that may approach.
    pub(super) fn leeway(&self) -> f64 {
        (self.reach() / 2.0).min(1e100)
    }

    /// The tier of a cell at `distance` from the nearest viewpoint, or `NO_TIER`. `before` is the
    /// previous result, for hysteresis.
    pub(super) fn tier_at(&self, distance: f64, before: u8) -> u8 {
        let hysteresis =
            |tier| if self.rank(before) <= self.rank(tier) { self.hysteresis } else { 0.0 };
        let range = self
            .ranges
            .iter()
            .find(|&&(tier, within)| distance <= (within + hysteresis(tier)).min(f64::MAX));
        range.map_or(NO_TIER, |&(tier, _)| tier)
    }

    /// A cell's final tier: the more frequent of `painted` and `viewed`, or the default if it has
    /// neither.
    #[inline(always)]
    pub(super) fn tier_of(&self, cell: &Cell) -> u8 {
        match self.rank(cell.painted).min(self.rank(cell.viewed)) {
            (_, NO_TIER) => self.default,
            (_, tier) => tier,
        }
    }
}
