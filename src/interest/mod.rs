//! Interest management: for each observer, the set of entities that it sees.
//!
//! These terms are used throughout:
//!
//! - An entity's **number** is the index in its handle.
//! - An observer's **view** is the set of entity numbers that it sees.
//! - A **viewer** holds an observer's view and all else that its client has been told. Observers
//!   and viewers are in separate lists, so their positions can differ.
//! - A **pair** is one observer and one entity.
//! - A **leave** is the event of an entity leaving a view.
//!
//! | To learn | Read |
//! |---|---|
//! | Who sees what | `rules`, which reads `settings`, `exceptions` and `family` |
//! | What teams see | `fog` |
//! | What observers have been told | `clients` |
//! | How a resolve finds the few pairs that have changed | `changes`, and then `resolve` |
//! | What goes in a packet | `updates` |

mod bands;
mod changes;
mod clients;
mod events;
mod exceptions;
mod family;
mod fog;
mod lists;
mod merging;
mod observers;
mod options;
mod params;
mod ranges;
mod reason;
mod resolve;
mod rollback;
mod rules;
mod saving;
mod scene;
mod settings;
mod spectators;
mod steps;
mod tracking;
mod triggers;
mod unbounded;
mod updates;
mod view;
mod viewpoint_index;

use self::clients::Clients;
pub use self::events::Direction;
use self::events::Events;
pub use self::exceptions::Override;
use self::exceptions::Overriders;
use self::family::Family;
use self::fog::Fog;
pub use self::lists::{List, SightingScratch};
pub use self::observers::{Observer, ObserverSetting, Observers};
use self::options::Options;
pub use self::options::{Clears, InterestSpec};
pub use self::resolve::ResolveScratch;
pub use self::rollback::Difference;
pub use self::saving::{LoadedEntities, MigratingObservers};
use self::settings::AllSettings;
pub use self::settings::{EntitySetting, Flag};
pub use self::steps::Steps;
use self::tracking::Tracking;
pub use self::triggers::{TriggerShapes, TriggerSpec, TriggerVolume};
pub use self::updates::{Budget, UpdateScratch, Updates, UpdatesSpec};
use crate::base::error::{Error, Result, length};
use crate::base::host::{Input, Output};
use crate::base::memory::{Headroom, Map, Memory};
use crate::base::mirror::{Mirror, mirror};
use crate::schema::Schema;

/// The memory that a resolve needs to report one despawned entity leaving one view.
const LEAVE_BYTES: usize = 25;

/// One interest: its options, observers and entity settings, and the results of its last resolve.
pub struct Interest {
    memory: Memory,
    pub options: Options,
    pub updates: Updates,
    pub radius: f64,
    pub hysteresis: f64,
    /// Whether a restore also rewinds what the observers were told.
    pub rewinds: bool,
    /// Whether the interest has fog of war.
    pub has_sight: bool,
    pub fog: Fog,
    pub observers: Observers,
    pub settings: AllSettings,
    /// Keyed by the number of an entity that has overrides.
    overriders: Map<u32, Overriders>,
    pub family: Family,
    clients: Clients,
    trigger_events: [Events; 2],
    /// How many entities the triggers held at the last resolve.
    held: usize,
    tracking: Tracking,
    /// Set by a trim. The host may hold pointers into the events, so they shrink only at the next
    /// resolve.
    must_shrink: bool,
    /// Memory that the budget keeps free, so that a resolve can report a wave of despawns.
    headroom: Headroom,
    pub viewpointless_answers: u64,
}

mirror!(Interest {
    memory,
    options,
    updates,
    radius,
    hysteresis,
    rewinds,
    has_sight,
    fog,
    observers,
    settings,
    overriders,
    family,
    clients as when(|it: &Interest| it.rewinds),
    trigger_events as each,
    held,
    tracking as manual,
    must_shrink as scratch,
    headroom,
    viewpointless_answers,
});

impl Interest {
    pub fn new(memory: Memory, schema: &Schema, spec: &InterestSpec) -> Result<Self> {
        Ok(Self {
            memory,
            updates: Updates::new(memory, schema, spec.updates.as_ref())?,
            options: Options::new(memory, schema, spec)?,
            radius: 96.0,
            hysteresis: 12.0,
            rewinds: spec.rewinds,
            has_sight: spec.has_sight,
            fog: Fog::new(memory),
            observers: Observers::new(memory),
            settings: AllSettings::new(memory),
            overriders: Map::new(memory),
            family: Family::new(memory),
            clients: Clients::new(memory),
            trigger_events: Events::both(memory),
            held: 0,
            tracking: Tracking::new(memory),
            must_shrink: false,
            headroom: memory.headroom(),
            viewpointless_answers: 0,
        })
    }

    /// Replaces the options and the settings of the updates. A failure changes nothing.
    pub fn configure(&mut self, schema: &Schema, spec: &InterestSpec) -> Result<()> {
        if (spec.rewinds && !self.rewinds) || (spec.has_sight && !self.has_sight) {
            let problem = "has AMBIT_INTEREST_REWINDS or AMBIT_INTEREST_SIGHT, which an interest can be given only when it is created";
            return Err(Error::State { at: "desc.flags".into(), problem });
        }
        let options = Options::new(self.memory, schema, spec)?;
        let mut updates = Updates::new(self.memory, schema, spec.updates.as_ref())?;
        if !spec.clears.owner_only {
            updates.keep_owner_only(&self.updates)?;
        }
        if !updates.has_same_components(&self.updates) {
            self.clients.reset_changes();
        }
        self.updates = updates;
        self.tracking.changes.is_everything |= self.options.change(options, spec);
        Ok(())
    }

    pub fn set_radius(&mut self, radius: f64, hysteresis: f64) -> Result<()> {
        let radius = length("radius", radius)?;
        self.hysteresis = length("hysteresis", hysteresis)?;
        self.tracking.changes.is_fog_stale = true;
        if radius != self.radius {
            self.tracking.note_new_radius();
        }
        self.radius = radius;
        Ok(())
    }

    /// Removes observers and triggers, and writes to `known` whether each existed.
    pub fn forget(&mut self, ids: Input<u64>, mut known: Output<u8>) {
        for (index, id) in ids.iter().enumerate() {
            self.clients.forget(id);
            let was_known = match self.observers.all.get_mut(id) {
                Some(Observer { trigger: Some(trigger), .. }) => trigger.forget(),
                _ => {
                    self.end_exceptions_of(id);
                    self.observers.remove(id)
                }
            };
            known.set(index, was_known.into());
        }
    }

    /// Frees the memory that `Mirror::shrink` does not reach.
    pub fn trim(&mut self) {
        self.clients.viewers.iter_mut().for_each(|(_, viewer)| viewer.view.trim());
        let end =
            self.clients.known.iter().map(|(number, _)| number as usize + 1).max().unwrap_or(0);
        self.clients.stamps.truncate(end);
        self.clients.copies.truncate(end * self.updates.copy_bytes);
        self.fog.trim();
        self.clients.shrink();
        self.tracking = Tracking::new(self.memory);
        self.must_shrink = true;
    }

    pub fn update_headroom(&mut self, is_in_use: bool) {
        self.headroom.set(if is_in_use {
            (self.clients.known.len() + self.held) * LEAVE_BYTES
        } else {
            0
        });
    }
}
