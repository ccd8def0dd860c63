//! Triggers. A trigger holds every entity that passes its filter and overlaps its volume. A resolve
//! finds them with a query, with no rules and no hysteresis.

mod resolving;
mod sweeping;

use std::ops::Range;

use fearless_simd::dispatch;
use glam::DVec3;

pub use self::resolving::TriggerScratch;
use self::sweeping::Surroundings;
use super::observers::{Observer, Observers};
use super::reason::Reason;
use crate::base::error::{At, Error, Result, length};
use crate::base::host::Input;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::geometry::batch::{Batch, Boxes, Sectors};
use crate::geometry::{Aabb, Ball, Sector, Volume};
use crate::index::{Index, Place};
use crate::query::Space;
use crate::schema::{FilterSpec, Schema};
use crate::storage::{Entity, Filter, NO_REALM};

#[derive(Clone, Copy)]
pub enum TriggerVolume {
    /// The sector never has a cone.
    Sphere(Sector),
    Box(Aabb),
}

impl TriggerVolume {
    fn moved_by(self, offset: DVec3) -> Self {
        // An infinite face stays infinite.
        let moved = |point: DVec3| {
            DVec3::select(
                point.abs().cmpeq(DVec3::MAX),
                point,
                (point + offset).clamp(DVec3::MIN, DVec3::MAX),
            )
        };
        match self {
            Self::Sphere(sector @ Sector { ball, .. }) => {
                Self::Sphere(Sector { ball: Ball { centre: moved(ball.centre), ..ball }, ..sector })
            }
            Self::Box(Aabb { lo, hi }) => Self::Box(Aabb { lo: moved(lo), hi: moved(hi) }),
        }
    }
}

/// Where a trigger is, as of the last commit.
#[derive(Clone, Copy)]
pub struct Placement {
    pub realm: u32,
    pub volume: TriggerVolume,
}

/// A forgotten trigger stays until the host has had the chance to read its leave events.
#[derive(Clone, Copy, PartialEq)]
pub enum TriggerState {
    Active,
    /// The next resolve reports that everything has left.
    Forgotten,
    /// The last resolve reported the leaves, and the next removes the trigger.
    Emptied,
}

pub struct Trigger {
    /// Relative to the centre of the followed entity, if there is one.
    pub volume: TriggerVolume,
    pub follows: Entity,
    /// The longest move that is swept, or 0 for none.
    pub sweep: f64,
    pub(super) surroundings: Surroundings,
    pub filter: Filter,
    pub state: TriggerState,
    /// The handles and user ids of the entities that it held at the last resolve, sorted.
    pub(super) held: Buffer<(Entity, u64)>,
    /// Its ranges of `Interest::trigger_events`, indexed by `Direction`.
    pub(super) events: [Range<usize>; 2],
    /// Whether the host has changed it since the last resolve.
    is_changed: bool,
}

mirror!(Trigger { volume, follows, sweep, surroundings, filter, state, held, events, is_changed });

impl Trigger {
    pub(super) fn new(memory: Memory, volume: TriggerVolume) -> Self {
        Self {
            volume,
            follows: Entity::NONE,
            sweep: 0.0,
            surroundings: Surroundings::new(memory),
            filter: Filter::new(memory),
            state: TriggerState::Active,
            held: memory.buffer(),
            events: Default::default(),
            is_changed: true,
        }
    }

    /// Marks the trigger as forgotten, and returns whether it was active.
    pub(super) fn forget(&mut self) -> bool {
        let is_active = self.state == TriggerState::Active;
        if is_active {
            self.state = TriggerState::Forgotten;
            self.is_changed = true;
        }
        is_active
    }

    /// Whether the trigger was forgotten and holds nothing, so that its id can be reused.
    pub(super) fn is_finished(&self) -> bool {
        self.state != TriggerState::Active && self.held.is_empty()
    }

    pub(super) fn holds(&self, entity: Entity) -> bool {
        self.held.binary_search_by_key(&entity, |&(entity, _)| entity).is_ok()
    }

    /// Returns `None` once the trigger is forgotten, and while the entity that it follows is not in
    /// the index. `realm` is used if it follows no entity.
    pub fn placement(&self, index: &Index, realm: u32) -> Option<Placement> {
        if self.state != TriggerState::Active {
            return None;
        } else if self.follows == Entity::NONE {
            return Some(Placement { realm, volume: self.volume });
        }
        let place = index.find(self.follows.0)?;
        let forest = index.forest_of(place);
        let volume = self.volume.moved_by(forest.shape(place).centre());
        Some(Placement { realm: forest.realm(place), volume })
    }

    /// The reason to give if the trigger does not hold an entity. `Distance` means that only the
    /// overlap test can exclude it.
    fn reason(&self, space: Space, placement: Option<Placement>, entity: Entity) -> Reason {
        let Some(at) = space.storage.records.find(entity) else { return Reason::Despawned };
        let Some(Placement { realm, .. }) = placement else { return Reason::Forgotten };
        if entity == self.follows || !self.filter.passes(space.storage, at) {
            Reason::Filtered
        } else if space.storage[at.chunk()].realm != realm {
            Reason::Realm
        } else {
            Reason::Distance
        }
    }

    /// Whether the trigger would hold a committed entity now, and why.
    pub(super) fn evaluate(&self, space: Space, realm: u32, entity: Entity) -> (bool, Reason) {
        let placement = self.placement(space.index, realm);
        let reason = self.reason(space, placement, entity);
        let Some(Placement { volume, .. }) = placement else { return (false, reason) };
        let overlaps = |place: Place| {
            let shapes = space.index.forest_of(place).shapes_at(place);
            let found = dispatch!(fearless_simd::Level::baseline(), simd => match volume {
                TriggerVolume::Sphere(sector) => shapes.scan(simd, &mut sector.test()),
                TriggerVolume::Box(bounds) => shapes.scan(simd, &mut bounds.test()),
            });
            (found >> place.slot()) & 1 != 0
        };
        (reason == Reason::Distance && space.index.find(entity.0).is_some_and(overlaps), reason)
    }
}

pub enum TriggerShapes<'a> {
    Spheres(&'a Sectors<'a>),
    Boxes(&'a Boxes<'a>),
}

impl TriggerShapes<'_> {
    fn get(&self, index: usize) -> Result<TriggerVolume> {
        match self {
            Self::Spheres(spheres) => spheres.get(index).map(TriggerVolume::Sphere),
            Self::Boxes(boxes) => boxes.get(index).map(TriggerVolume::Box),
        }
    }

    fn realms(&self) -> Input<'_, u32> {
        match self {
            Self::Spheres(spheres) => spheres.realms(),
            Self::Boxes(boxes) => boxes.realms(),
        }
    }
}

/// What a batch of triggers is set to.
pub struct TriggerSpec<'a> {
    pub shapes: TriggerShapes<'a>,
    pub follows: Option<Input<'a, Entity>>,
    pub sweep: f64,
    pub filter: FilterSpec<'a>,
    pub clears_filter: bool,
}

impl TriggerSpec<'_> {
    fn check(&self, space: Space, schema: &Schema) -> Result<()> {
        length("options.sweep", self.sweep)?;
        if self.follows.is_none() {
            space.realms.check_spaces(self.shapes.realms())?;
        }
        for (index, entity) in self.follows.iter().flat_map(|all| all.iter()).enumerate() {
            let at = At::element("options.askers", index);
            if !space.storage[space.storage.records.get(at, entity)?.chunk()].is_positioned() {
                return Err(Error::State { at, problem: "has no position to follow" });
            }
        }
        (0..self.shapes.realms().len()).try_for_each(|index| self.shapes.get(index).map(drop))?;
        schema.check_filter(&self.filter)
    }
}

impl Observers {
    pub fn set_triggers(
        &mut self,
        space: Space,
        schema: &Schema,
        ids: Input<u64>,
        spec: &TriggerSpec,
    ) -> Result<()> {
        spec.check(space, schema)?;
        let TriggerSpec { shapes, follows, filter, .. } = spec;
        let memory = self.all.memory();
        self.add_each(ids, |index, is_new, observer| {
            if is_new && observer.trigger.is_none() {
                observer.trigger = Some(memory.boxed(Trigger::new(memory, shapes.get(index)?))?);
            }
            let taken = Error::State {
                at: At::element("triggers", index),
                problem: "is an observer already",
            };
            Ok(observer.trigger.as_mut().ok_or(taken)?.filter.reserve_for(filter)?)
        })?;
        for (index, id) in ids.iter().enumerate() {
            let Some(Observer { trigger: Some(trigger), realm, .. }) = self.all.get_mut(id) else {
                continue;
            };
            *realm = if follows.is_some() { NO_REALM } else { shapes.realms().get(index) };
            trigger.follows = follows.map_or(Entity::NONE, |all| all.get(index));
            trigger.sweep = spec.sweep;
            trigger.volume = shapes.get(index)?;
            trigger.is_changed = true;
            let is_new =
                std::mem::replace(&mut trigger.state, TriggerState::Active) != TriggerState::Active;
            if is_new || spec.clears_filter || !filter.is_empty() {
                trigger.filter.assign(schema, filter, std::iter::empty())?;
            }
        }
        Ok(())
    }

    fn trigger_mut(&mut self, position: usize) -> Option<&mut Trigger> {
        self.all.at_mut(position).trigger.as_deref_mut()
    }
}
