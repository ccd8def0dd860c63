//! Update bands: which of the entities that an observer sees are due in this resolve.

use arrayvec::ArrayVec;

use crate::base::error::{At, Error, Result, within};
use crate::base::host::Input;
use crate::base::limits::{self, BANDS, SLOTS};
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::storage::Entity;

pub struct Bands {
    list: ArrayVec<(f64, u32), BANDS>,
    /// For each resolve of an entity's cycle, a bit for each band that is due. All are at its start, so
    /// changing bands cannot starve it.
    cycle: Buffer<u8>,
    /// How far into the cycle the resolve under way is.
    turn: u32,
}

mirror!(Bands { list, cycle, turn });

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
                .rfold(0, |due, &(_, period)| due << 1 | u8::from(turn.is_multiple_of(period)))
        };
        let mut cycle = memory.buffer();
        cycle.extend((0..periods.iter().max().unwrap_or(0)).map(due))?;
        Ok(Self { list, cycle, turn: 0 })
    }

    /// Each distance with its period.
    pub fn list(&self) -> &[(f64, u32)] {
        &self.list
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn begin(&mut self, resolves: u64) {
        self.turn = resolves.checked_rem(self.cycle.len() as u64).unwrap_or(0) as u32;
    }

    /// The distance at which each band but the last ends.
    #[inline(always)]
    pub fn limits(&self) -> impl DoubleEndedIterator<Item = f64> + ExactSizeIterator {
        self.list[..self.list.len().saturating_sub(1)].iter().map(|&(limit, _)| limit)
    }

    /// A bit for each band in which an entity is due in this resolve.
    #[inline(always)]
    pub fn turns(&self, entity: Entity) -> u8 {
        let phase = (entity.index() as u32).wrapping_add(self.turn);
        match self.cycle.len() {
            0 => 0,
            length if length.is_power_of_two() => self.cycle[phase as usize & (length - 1)],
            length => self.cycle[(phase % length as u32) as usize],
        }
    }

    pub fn all_turns(&self, entities: &[Entity]) -> [u8; SLOTS] {
        let mut all = [0; SLOTS];
        all.iter_mut().zip(entities).for_each(|(turns, &entity)| *turns = self.turns(entity));
        all
    }
}
