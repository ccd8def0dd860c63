//! `World` owns all the other parts, and has the calls that involve several of them.
//!
//! A shared call takes `&World` and its own `Stage`, and may run beside other shared calls. It
//! records structural changes as requests, which the next commit applies. An exclusive call takes
//! `&mut World`.

mod changes;
mod checksum;
mod commit;
mod conversions;
mod entities;
mod events;
mod exporting;
mod file;
mod importing;
mod indexing;
mod motion;
mod net_changes;
mod net_effect;
mod overwrites;
mod queries;
mod reading;
mod realm_map;
mod recent_filters;
mod reclaiming;
mod rollback;
mod saving;
mod services;
mod snapshots;
mod stage;
mod state;
mod updates;
mod values;

use fearless_simd::Level;

pub use self::changes::ChangeSpec;
pub use self::entities::{Columns, SpawnSpec};
pub use self::events::EventKind;
pub use self::exporting::ExportSpec;
pub use self::importing::ImportSpec;
use self::indexing::Indexing;
use self::net_effect::NetEffect;
use self::overwrites::PendingValues;
pub use self::queries::{Filters, QuerySpec};
pub use self::reading::Descriptions;
pub use self::realm_map::RealmMap;
use self::rollback::Rollback;
use self::snapshots::Snapshot;
pub use self::stage::Stage;
use self::stage::Stages;
pub use self::state::State;
pub use self::values::{HitColumns, ListContext};
use crate::base::boundary::Boundary;
use crate::base::error::{Error, Label, Result};
use crate::base::id::{IdKind, Registry};
use crate::base::memory::{Boxed, Buffer, Memory};
use crate::base::workers::{Hook, Workers};
use crate::geometry::{self, InstructionSet, Plane};
use crate::interest::{ResolveScratch, Steps, UpdateScratch};
use crate::query::{ContactScratch, Space};
use crate::realms::Grid;
use crate::schema::{ArchetypeSpec, ComponentSpec, Schema};
use crate::storage::MoveBatch;

pub struct Settings {
    pub ceiling: InstructionSet,
    pub workers: usize,
    pub hook: Option<Hook>,
}

/// Time spent, in nanoseconds.
#[derive(Default)]
pub struct Times {
    pub commit: u64,
    pub interest: u64,
    pub dispatch: u64,
}

/// Runs `work`, and returns its result and its duration in nanoseconds multiplied by `weight`. With
/// a weight of 0, the clock is not read.
#[inline(always)]
fn timed<R>(weight: u64, work: impl FnOnce() -> R) -> (R, u64) {
    let start = (weight > 0).then(std::time::Instant::now);
    let result = work();
    (result, start.map_or(0, |start| start.elapsed().as_nanos() as u64 * weight))
}

pub struct World {
    /// The schema is outside the state, so a restore does not change it.
    pub schema: Schema,
    pub state: State,
    scratch: Scratch,
    pub runtime: Runtime,
}

/// Working memory that is kept between calls to avoid allocating.
struct Scratch {
    effect: NetEffect,
    resolving: ResolveScratch,
    taking: UpdateScratch,
    move_batch: MoveBatch,
    indexing: Indexing,
    steps: Steps,
    /// The numbers of the entities that the current commit converts. It is filled only if an
    /// interest sends updates of a component without history.
    converted: Buffer<u32>,
    contacts: ContactScratch,
    rollback: Rollback,
    /// A restore copies into this state, and then swaps it with the world's.
    spare: Option<Boxed<State>>,
}

/// The parts of a world that snapshots and saves leave out, such as workers, stages and timers.
pub struct Runtime {
    pub memory: Memory,
    pub level: Level,
    pub workers: Workers,
    pub stages: Stages,
    pub snapshots: Registry<Snapshot>,
    pub times: Times,
    pending_values: PendingValues,
    /// Whether an interest has started to watch a component since the last commit, so that earlier
    /// writes to it went untracked.
    has_untracked_writes: bool,
    /// The number of derived archetypes after the last `reclaim`.
    derived_in_use: usize,
    /// Whether the first large commit has happened.
    is_loaded: bool,
    /// Whether a trim has asked the next commit to empty sparse pages.
    must_pack: bool,
    /// Whether a trim must be repeated once the schedules have read their journals.
    trim_waits: bool,
    /// Counts commit attempts, restores and loads. Each of those invalidates fetched chunks and
    /// plans.
    commits: u64,
}

impl World {
    pub fn new(memory: Memory, settings: Settings, boundary: Boundary) -> Result<Self> {
        Ok(Self {
            schema: Schema::new(memory),
            state: State::new(memory)?,
            scratch: Scratch {
                effect: NetEffect::new(memory),
                resolving: ResolveScratch::new(memory),
                taking: UpdateScratch::new(memory),
                move_batch: MoveBatch::new(memory),
                indexing: Indexing::new(memory),
                steps: Steps::new(memory.scratch()),
                converted: memory.scratch().buffer(),
                contacts: ContactScratch::new(memory),
                rollback: Rollback::new(memory),
                spare: None,
            },
            runtime: Runtime {
                memory,
                level: geometry::detect(settings.ceiling),
                workers: Workers::new(memory, settings.workers, settings.hook, boundary)?,
                stages: Stages::new(memory),
                snapshots: Registry::new(IdKind::Snapshot, memory),
                times: Times::default(),
                pending_values: PendingValues::default(),
                has_untracked_writes: false,
                derived_in_use: 0,
                is_loaded: false,
                must_pack: false,
                trim_waits: false,
                commits: 0,
            },
        })
    }

    #[inline(always)]
    pub fn space(&self) -> Space<'_> {
        let State { storage, index, realms, .. } = &self.state;
        Space { storage, index, realms, level: self.runtime.level }
    }

    /// The plane in which 2D vectors lie.
    #[inline(always)]
    pub fn plane(&self) -> Plane {
        self.space().plane()
    }

    /// The world's plane once `grid` is added. Fails if `named` conflicts with the current plane.
    pub fn plane_with(&self, grid: &Grid, named: Option<Plane>) -> Result<Plane> {
        let plane = self.state.realms.plane.or(named).unwrap_or(Plane::of(&grid.bounds));
        if named.is_some_and(|named| named != plane) {
            let problem = "names another plane than the world has had since its first grid";
            return Err(Error::State { at: "grid.flags".into(), problem });
        }
        Ok(plane)
    }

    pub fn set_plane(&mut self, plane: Plane) {
        self.state.realms.plane = Some(plane);
        self.schema.set_plane(plane);
    }

    /// Runs work that may add to the schema, and undoes the additions if it fails.
    fn registering<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let counts = self.schema.checkpoint();
        work(self).inspect_err(|_| {
            self.schema.rewind(counts);
            self.state.storage.sets.truncate(self.schema.sets.len());
            self.state.histories.rewind(&self.schema);
        })
    }

    fn register(&mut self, add: impl FnOnce(&mut Schema) -> Result<u32>) -> Result<u32> {
        self.registering(|world| {
            let id = add(&mut world.schema)?;
            Ok(world.state.cover(&world.schema).map(|()| id)?)
        })
    }

    pub fn register_component(&mut self, spec: &ComponentSpec) -> Result<u32> {
        self.register(|schema| schema.add_component(spec))
    }

    pub fn register_set(&mut self, name: &str) -> Result<u32> {
        self.register(|schema| schema.add_set(name))
    }

    pub fn register_archetype(&mut self, spec: &ArchetypeSpec) -> Result<u32> {
        if spec.field.is_some() && !self.state.realms.has_grid() {
            let problem = "has a spatial field, but the world has no grid; configure the grid first, or drop the spatial field";
            return Err(Error::Named { kind: "archetype", name: Label::new(spec.name), problem });
        }
        self.schema.add_archetype(spec)
    }

    pub fn enable_events(&mut self, kinds: u32) {
        self.state.events.enabled = kinds;
        self.state.update_event_headroom();
    }

    /// The ids of a kind that exist.
    pub fn ids(&self, kind: IdKind) -> impl Iterator<Item = u32> {
        let State { realms, interests, schedules, contacts, .. } = &self.state;
        let named = (0..self.schema.count(kind).unwrap_or(0)).map(move |index| kind.id(index));
        let others = realms
            .all
            .ids()
            .chain(interests.ids())
            .chain(schedules.ids())
            .chain(contacts.ids())
            .chain(self.runtime.snapshots.ids());
        named.chain(others.filter(move |&id| IdKind::of(id).is_some_and(|(own, _)| own == kind)))
    }

    /// Frees the scratch memory of commits.
    fn trim_commits(&mut self) {
        self.state.storage.trim();
        self.state.events.trim();
        self.scratch.effect = NetEffect::new(self.runtime.memory);
        self.scratch.move_batch = MoveBatch::new(self.runtime.memory);
        self.scratch.indexing = Indexing::new(self.runtime.memory);
        self.scratch.steps = Steps::new(self.runtime.memory.scratch());
        self.scratch.converted.release();
        self.state.index.release_scratch();
        self.runtime.stages.all().iter_mut().for_each(|stage| stage.requests.trim());
    }

    pub fn trim(&mut self) {
        self.trim_commits();
        self.reclaim();
        self.schema.trim();
        let Self { state, scratch, runtime, .. } = self;
        scratch.spare = None;
        scratch.rollback = Rollback::new(runtime.memory);
        runtime.stages.all().iter_mut().for_each(|stage| stage.trim(runtime.memory, &state.realms));
        runtime.snapshots.iter_mut().for_each(|(_, snapshot)| snapshot.trim());
        state.schedules.iter_mut().for_each(|(_, schedule)| schedule.trim_plan(runtime.commits));
        self.trim_state();
    }

    /// Trims the state. Memory that unread journals refer to must stay, so a later commit may
    /// repeat this.
    fn trim_state(&mut self) {
        let Self { state, scratch, runtime, .. } = self;
        state.trim();
        state.update_all_headroom(true);
        scratch.resolving = ResolveScratch::new(runtime.memory);
        scratch.taking = UpdateScratch::new(runtime.memory);
        scratch.contacts = ContactScratch::new(runtime.memory);
        runtime.must_pack = true;
        runtime.trim_waits = !state.storage.are_journals_read();
    }
}
