//! Update bands: which of the entities that an observer sees are due to be sent after a resolve.
//!
//! A band is a distance with a period in resolves. Distances are measured when the host asks for a
//! due list, so bands cost a resolve nothing.

use arrayvec::ArrayVec;

use super::observers::Viewpoint;
use super::scene::Scene;
use crate::base::bits;
use crate::base::error::{At, Error, Result, within};
use crate::base::host::Input;
use crate::base::limits::{self, BANDS};
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::storage::Entity;

pub struct Bands {
    list: ArrayVec<(f64, u32), BANDS>,
    /// For each step of the cycle, a bit for each band that is due. Every band is due at step 0, so
    /// an entity that keeps changing bands cannot starve.
    cycle: Buffer<u8>,
}

mirror!(Bands { list, cycle });

impl Bands {
    pub fn new(memory: Memory, distances: Input<f64>, periods: Input<u32>) -> Result<Self> {
        within("desc.band_count", periods.len(), BANDS)?;
        let mut list = ArrayVec::<(f64, u32), BANDS>::new();
        for (index, (distance, period)) in distances.iter().zip(periods.iter()).enumerate() {
            if distance.is_nan()
                || distance < 0.0
                || list.last().is_some_and(|&(last, _)| last >= distance)
            {
                return Err(Error::element(
                    "desc.band_distances",
                    index,
                    "is negative, NaN, or not above the one before",
                ));
            } else if period == 0 {
                return Err(Error::argument(
                    At::element("desc.band_periods", index),
                    "is 0; use 1 for every resolve",
                ));
            }
            within("a period in desc.band_periods", period as usize, limits::PERIOD)?;
            list.push((distance, period));
        }
        let due = |turn: u32| {
            list.iter()
                .rfold(0, |due, &(_, period)| (due << 1) | u8::from(turn.is_multiple_of(period)))
        };
        let mut cycle = memory.buffer();
        cycle.extend((0..periods.iter().max().unwrap_or(0)).map(due))?;
        Ok(Self { list, cycle })
    }

    /// The distance and period of each band.
    pub fn list(&self) -> &[(f64, u32)] {
        &self.list
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Returns a bit for each band in which the entity is due. The entity's index sets its phase,
    /// which spreads the load.
    #[inline(always)]
    fn turns(&self, entity: Entity, resolves: u64) -> u8 {
        let phase = (entity.index() as u64 + resolves).wrapping_sub(1);
        match self.cycle.len() as u64 {
            length if length.is_power_of_two() => self.cycle[(phase & (length - 1)) as usize],
            length => self.cycle[(phase % length) as usize],
        }
    }

    /// Returns the band that contains a distance. The last band has no upper limit.
    #[inline(always)]
    fn at(&self, distance: f64) -> usize {
        self.list[..self.list.len() - 1].iter().filter(|&&(limit, _)| distance > limit).count()
    }
}

impl Scene<'_> {
    /// Whether a visible entity is due. The interest must have bands.
    #[inline]
    pub fn is_due(&self, entity: Entity, viewpoints: &[Viewpoint]) -> bool {
        let bands = &self.interest.options.bands;
        let clients = &self.interest.clients;
        let turns = bands.turns(entity, clients.resolves);
        if turns == 0 || u64::from(turns) == bits::first(bands.list.len()) {
            return turns != 0;
        }
        let is_measured = !viewpoints.is_empty() && !clients.gone.contains(entity.number());
        let place =
            self.space.index.place(self.root_of(entity.number()) as usize).filter(|_| is_measured);
        let mut distance = if place.is_some() { f64::INFINITY } else { 0.0 };
        self.each_gap(
            place,
            viewpoints,
            #[inline(always)]
            |gap| distance = distance.min(gap.distance()),
        );
        (turns >> bands.at(distance)) & 1 != 0
    }
}
