//! A world owns all the parts. Shared calls take `&World` and their own stage, and only record what
//! they want changed; exclusive calls take `&mut World`.

mod commit;
mod entities;
mod events;
mod plan;
mod reading;
mod services;
mod stage;
mod surge;

use fearless_simd::Level;

pub use self::entities::SpawnSpec;
pub use self::events::EventKind;
use self::events::Events;
use self::plan::Plan;
pub use self::reading::{Descriptions, SelectionSpec};
pub use self::stage::Stage;
use self::surge::Surge;
use crate::base::boundary::Boundary;
use crate::base::id::{Kind, Registry};
use crate::dispatch::{Schedule, Tiers};
use crate::error::{Error, Label, Result};
use crate::geometry::{self, InstructionSet};
use crate::index::{Index, Migration};
use crate::interest::{Interest, Resolving};
use crate::memory::Memory;
use crate::query::Space;
use crate::schema::{ArchetypeSpec, ComponentId, ComponentSpec, Schema};
use crate::storage::{Carries, Histories, Storage};
use crate::workers::{Hook, Workers};

pub struct Settings {
    pub ceiling: InstructionSet,
    pub workers: usize,
    pub hook: Option<Hook>,
}

/// Nanoseconds.
#[derive(Default)]
pub struct Times {
    pub commit: u64,
    pub interest: u64,
    pub dispatch: u64,
}

/// Runs `work`, and returns the nanoseconds that it took, times `weight`. With 0, no clock is read.
#[inline(always)]
fn timed<R>(weight: u64, work: impl FnOnce() -> R) -> (R, u64) {
    let start = (weight > 0).then(std::time::Instant::now);
    let result = work();
    (result, start.map_or(0, |start| start.elapsed().as_nanos() as u64 * weight))
}

pub struct World {
    pub memory: Memory,
    pub level: Level,
    pub workers: Workers,
    pub schema: Schema,
    pub storage: Storage,
    histories: Histories,
    pub index: Index,
    pub interests: Registry<Interest>,
    pub tiers: Tiers,
    pub schedules: Registry<Schedule>,
    pub events: Events,
    /// The memberships of all sets.
    set_members: usize,
    plan: Plan,
    resolving: Resolving,
    migration: Migration,
    surge: Surge,
    /// Commits begun, whether or not they succeeded.
    commits: u64,
    pub times: Times,
}

impl World {
    pub fn new(memory: Memory, settings: Settings, boundary: Boundary) -> Result<Self> {
        Ok(Self {
            memory,
            level: geometry::detect(settings.ceiling),
            workers: Workers::new(memory, settings.workers, settings.hook, boundary)?,
            schema: Schema::new(memory),
            storage: Storage::new(memory),
            histories: Histories::new(memory),
            index: Index::new(memory)?,
            interests: Registry::new(Kind::Interest, memory),
            tiers: Tiers::new(memory),
            schedules: Registry::new(Kind::Schedule, memory),
            events: Events::new(memory),
            set_members: 0,
            plan: Plan::new(memory),
            resolving: Resolving::new(memory),
            migration: Migration::new(memory),
            surge: Surge::default(),
            commits: 0,
            times: Times::default(),
        })
    }

    #[inline(always)]
    pub fn space(&self) -> Space<'_> {
        Space { storage: &self.storage, index: &self.index, level: self.level }
    }

    pub fn register_component(&mut self, spec: &ComponentSpec) -> Result<u32> {
        self.histories.reserve_one()?;
        let component = ComponentId(self.schema.components.len() as u16);
        let id = self.schema.add_component(spec)?;
        if spec.history > 0 {
            self.histories.add(component, spec.size, spec.history);
        }
        Ok(id)
    }

    pub fn register_set(&mut self, name: &str) -> Result<u32> {
        self.schema.add_set(name, || Ok(self.storage.marks.create(Carries::Nothing)?))
    }

    pub fn register_archetype(&mut self, spec: &ArchetypeSpec) -> Result<u32> {
        if spec.field.is_some() && !self.index.has_grid() {
            let problem = "has a spatial field, but the world has no grid; configure the grid first, or drop the spatial field";
            return Err(Error::Named { kind: "archetype", name: Label::new(spec.name), problem });
        }
        self.schema.add_archetype(spec)
    }

    pub fn enable_events(&mut self, kinds: u32) {
        self.events.enabled = kinds;
        self.settle_pledge();
    }

    fn settle_pledge(&mut self) {
        self.events.settle_pledge(self.storage.records.in_use(), self.set_members);
    }

    /// Gives back what commits keep for the next one.
    fn trim_commits(&mut self, stages: &mut [Stage]) {
        self.storage.trim();
        self.plan = Plan::new(self.memory);
        self.migration.trim();
        self.events.trim();
        stages.iter_mut().for_each(|stage| stage.requests.trim());
    }

    pub fn trim(&mut self, stages: &mut [Stage]) {
        self.trim_commits(stages);
        self.resolving = Resolving::new(self.memory);
        self.schedules.iter_mut().for_each(|(_, schedule)| schedule.trim());
        self.interests.iter_mut().for_each(|(_, interest)| interest.trim());
        stages.iter_mut().for_each(|stage| stage.trim(self.memory, &self.index));
    }

    pub fn check(&self) -> Result<()> {
        self.storage.check()?;
        self.index.check(&self.storage)
    }
}
