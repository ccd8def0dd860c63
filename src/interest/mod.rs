//! Interest: what each observer sees, as a mask per nearby cluster.
//!
//! A resolve carries each observer's old masks over the moves in the journal, computes the new ones,
//! and reports the difference. Rules are more masks and short lists on top of that. It writes to
//! spare buffers and swaps them in at the end, so a failed resolve leaves the last one standing.

mod adjust;
mod events;
mod family;
mod lists;
mod neighbourhood;
mod observers;
mod prepared;
mod reason;
mod resolve;
mod rules;
mod sight;
mod view;

use arrayvec::ArrayVec;

pub use self::events::Change;
use self::events::Published;
pub use self::lists::{Census, List};
pub use self::observers::{ObserverSetting, Observers, TriggerShapes, TriggerVolume};
use self::prepared::Prepared;
use self::resolve::Scratch;
use self::rules::Rules;
pub use self::rules::{EntitySetting, Override};
use crate::error::{At, Error, Result, length, within};
use crate::host::{Input, Output};
use crate::limits::{self, BANDS};
use crate::memory::{Buffer, Memory};
use crate::schema::{FilterSpec, Schema};
use crate::storage::{Filter, Handles, JournalId, Storage};

pub struct InterestSpec<'a> {
    pub filter: FilterSpec<'a>,
    pub ignored_axis: Option<usize>,
    pub viewpointless_see: bool,
    pub enter_budget: usize,
    pub band_distances: Input<'a, f64>,
    pub band_periods: Input<'a, u32>,
}

struct Options {
    filter: Filter,
    ignored_axis: Option<usize>,
    viewpointless_see: bool,
    /// 0 for no cap.
    enter_budget: usize,
    /// Each distance with its period.
    bands: ArrayVec<(f64, u32), BANDS>,
}

impl Options {
    fn new(memory: Memory, schema: &Schema, spec: &InterestSpec) -> Result<Self> {
        within("desc.band_count", spec.band_periods.len(), BANDS)?;
        let mut bands = ArrayVec::<(f64, u32), BANDS>::new();
        for (index, (distance, period)) in
            spec.band_distances.iter().zip(spec.band_periods.iter()).enumerate()
        {
            if distance.is_nan()
                || distance < 0.0
                || bands.last().is_some_and(|&(last, _)| last >= distance)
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
            bands.push((distance, period));
        }
        let mut filter = Filter::new(memory);
        filter.assign(schema, &spec.filter, std::iter::empty())?;
        let InterestSpec { ignored_axis, viewpointless_see, enter_budget, .. } = *spec;
        Ok(Self { filter, ignored_axis, viewpointless_see, enter_budget, bands })
    }
}

pub struct Interest {
    memory: Memory,
    journal: JournalId,
    options: Options,
    pub radius: f64,
    hysteresis: f64,
    pub observers: Observers,
    rules: Rules,
    prepared: Prepared,
    /// What the last resolve found, by the worker that found it.
    published: Buffer<Published>,
    scratch: Scratch,
    resolves: u64,
    pub viewpointless_answers: u64,
}

impl Interest {
    pub fn new(
        memory: Memory,
        schema: &Schema,
        storage: &mut Storage,
        spec: &InterestSpec,
    ) -> Result<Self> {
        Ok(Self {
            memory,
            options: Options::new(memory, schema, spec)?,
            journal: storage.open_journal()?,
            radius: 96.0,
            hysteresis: 12.0,
            observers: Observers::new(memory),
            rules: Rules::new(memory),
            prepared: Prepared::new(memory.scratch()),
            published: memory.buffer(),
            scratch: Scratch::new(memory),
            resolves: 0,
            viewpointless_answers: 0,
        })
    }

    pub fn destroy(self, storage: &mut Storage) {
        storage.close_journal(self.journal);
        self.rules.destroy(storage);
    }

    pub fn configure(&mut self, schema: &Schema, spec: &InterestSpec) -> Result<()> {
        self.options = Options::new(self.memory, schema, spec)?;
        Ok(())
    }

    pub fn set_radius(&mut self, radius: f64, hysteresis: f64) -> Result<()> {
        (self.radius, self.hysteresis) =
            (length("radius", radius)?, length("hysteresis", hysteresis)?);
        Ok(())
    }

    pub fn set(
        &mut self,
        storage: &mut Storage,
        handles: &mut Handles,
        setting: EntitySetting,
    ) -> Result<()> {
        self.rules.set(storage, &mut self.observers, handles, setting)
    }

    pub fn forget(&mut self, ids: Input<u64>, mut known: Output<u8>) {
        for (index, id) in ids.iter().enumerate() {
            let observer = self.observers.remove(id);
            known.set(index, observer.is_some().into());
            observer.inspect(|observer| self.rules.disown_all(observer));
        }
    }

    pub fn trim(&mut self) {
        self.prepared = Prepared::new(self.memory.scratch());
        self.scratch = Scratch::new(self.memory);
    }
}
