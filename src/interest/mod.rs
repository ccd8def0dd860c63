//! Interest: what each observer sees, as a mask per nearby cluster.
//!
//! A resolve carries each observer's old masks over the moves in the journal, gathers candidates, lets the
//! rules in `ruling` decide on them, and reports the difference. It writes to spare buffers and swaps them
//! in at the end, so a failed resolve leaves the last one standing.

mod bands;
mod beacons;
mod broods;
mod budget;
mod candidates;
mod descent;
mod events;
mod facts;
mod family;
mod judge;
mod lists;
mod moves;
mod neighbourhood;
mod observers;
mod prepared;
mod ranges;
mod resolve;
mod rules;
mod ruling;
mod sight;
mod triggers;
mod view;

use self::bands::Bands;
pub use self::events::Change;
use self::events::Published;
pub use self::lists::{Census, List};
pub use self::observers::{ObserverSetting, Observers, TriggerShapes, TriggerVolume};
pub use self::resolve::Resolving;
use self::rules::Rules;
pub use self::rules::{EntitySetting, Override};
use crate::error::{Result, length};
use crate::host::{Input, Output};
use crate::memory::{Memory, Pledge};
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
    bands: Bands,
}

impl Options {
    fn new(memory: Memory, schema: &Schema, spec: &InterestSpec) -> Result<Self> {
        let bands = Bands::new(memory, spec.band_distances, spec.band_periods)?;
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
    /// What the last resolve found, and room for the next.
    published: Published,
    spare: Published,
    /// Room for the resolve that reports a wave of despawns.
    pledge: Pledge,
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
            published: Published::new(memory),
            spare: Published::new(memory),
            pledge: memory.pledge(),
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
        self.spare = Published::new(self.memory);
    }
}
