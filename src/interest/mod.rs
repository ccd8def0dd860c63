//! Interest: what each observer sees, as a mask per nearby cluster.
//!
//! A resolve carries each observer's old masks over the moves in the journal, gathers candidates, lets the
//! rules in `ruling` decide on them, and reports the difference. It writes to spare buffers and swaps them
//! in at the end, so a failed resolve leaves the last one standing.

mod allies;
mod bands;
mod beacons;
mod broods;
mod budget;
mod candidates;
mod descent;
mod emigrants;
mod events;
mod explanation;
mod facts;
mod family;
mod judge;
mod lists;
mod moves;
mod nearby;
mod neighbourhood;
mod observers;
mod options;
mod order;
mod prepared;
mod queue;
mod ranges;
mod reason;
mod resolve;
mod resolver;
mod rules;
mod ruling;
mod saving;
mod shortlist;
mod sight;
mod triggers;
mod updates;
mod view;

pub use self::emigrants::Emigrants;
pub use self::events::Change;
use self::events::Published;
pub use self::lists::{List, SightingScratch};
pub use self::observers::{Observer, ObserverSetting, Observers, TriggerShapes, TriggerVolume};
use self::options::Options;
pub use self::options::{Clears, InterestSpec};
use self::resolve::LEAVE_BYTES;
pub use self::resolve::Resolving;
use self::rules::Rules;
pub use self::rules::{EntitySetting, Flag, Override};
pub use self::saving::Arrivals;
pub use self::updates::{Budget, Taking, Updates, UpdatesSpec};
use crate::base::error::{Result, length};
use crate::base::host::{Input, Output};
use crate::base::memory::{Memory, Pledge};
use crate::base::mirror::mirror;
use crate::schema::Schema;
use crate::storage::{Handles, JournalId, Storage};

pub struct Interest {
    memory: Memory,
    journal: JournalId,
    pub options: Options,
    pub radius: f64,
    pub hysteresis: f64,
    pub observers: Observers,
    pub rules: Rules,
    pub updates: Updates,
    /// What the last resolve found, and room for the next.
    published: Published,
    spare: Published,
    /// Whether a trim has asked `published` to shrink once the host has no pointers into it.
    must_shrink: bool,
    /// Room for the resolve that reports a wave of despawns.
    pledge: Pledge,
    resolves: u64,
    pub viewpointless_answers: u64,
}

mirror!(Interest {
    memory, journal, options, radius, hysteresis, observers, rules, updates, published, spare as scratch,
    must_shrink as scratch, pledge, resolves, viewpointless_answers,
});

impl Interest {
    pub fn new(
        memory: Memory,
        schema: &Schema,
        storage: &mut Storage,
        spec: &InterestSpec,
    ) -> Result<Self> {
        let updates = Updates::new(memory, schema, spec.updates.as_ref())?;
        Ok(Self {
            memory,
            options: Options::new(memory, schema, spec)?,
            journal: storage.open_journal()?,
            radius: 96.0,
            hysteresis: 12.0,
            observers: Observers::new(memory),
            rules: Rules::new(memory),
            updates,
            published: Published::new(memory),
            spare: Published::new(memory),
            must_shrink: false,
            pledge: memory.pledge(),
            resolves: 0,
            viewpointless_answers: 0,
        })
    }

    pub fn destroy(self, storage: &mut Storage) {
        storage.close_journal(self.journal);
        self.rules.destroy(storage);
        self.updates.destroy(storage);
    }

    pub fn configure(
        &mut self,
        schema: &Schema,
        storage: &mut Storage,
        spec: &InterestSpec,
    ) -> Result<()> {
        let options = Options::new(self.memory, schema, spec)?;
        self.replace_updates(storage, Updates::new(self.memory, schema, spec.updates.as_ref())?)?;
        self.options.change(options, spec);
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
            let was_known = match self.observers.all.get_mut(id) {
                Some(Observer { trigger: Some(trigger), .. }) => trigger.forget(),
                _ => self.observers.remove(id).inspect(|it| self.rules.disown_all(it)).is_some(),
            };
            known.set(index, was_known.into());
        }
    }

    pub fn trim(&mut self, storage: &mut Storage) {
        self.rules.family.pack(storage);
        self.must_shrink = true;
    }

    pub fn settle_pledge(&mut self, storage: &Storage, is_in_use: bool) {
        self.pledge.set(if is_in_use {
            storage.journal(self.journal).watched() * LEAVE_BYTES
        } else {
            0
        });
    }
}
