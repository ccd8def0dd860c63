//! Triggers. Each holds all that passes its filter and overlaps its volume, which a resolve finds by a query.

use std::ops::Range;

use fearless_simd::dispatch;

use super::events::{Event, Events};
use super::observers::{Observer, Observers};
use super::reason::Reason;
use crate::base::error::{At, Error, Fallible, Result};
use crate::base::host::{Input, Output, Results};
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::workers::Workers;
use crate::geometry::batch::{Batch, Boxes, Sectors};
use crate::geometry::{Aabb, Sector, Volume};
use crate::index::{Place, Work};
use crate::query::{Lone, Scope, Space};
use crate::schema::{FilterSpec, Schema};
use crate::storage::{Entity, Filter};

/// Triggers in a job.
const JOB: usize = 128;

#[derive(Clone, Copy)]
pub enum TriggerVolume {
    /// It has no cone.
    Sphere(Sector),
    Box(Aabb),
}

/// A trigger that is forgotten stays until the host has had the chance to read its leaves.
#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    Active,
    /// The next resolve gives its leaves.
    Forgotten,
    /// The last resolve gave them.
    Emptied,
}

pub struct Trigger {
    pub volume: TriggerVolume,
    pub filter: Filter,
    pub life: Life,
    /// The handles and user ids of what it held at the last resolve, in rising order.
    pub(super) held: Buffer<(Entity, u64)>,
    /// By `Direction`, its part of the interest's events for triggers.
    pub(super) events: [Range<usize>; 2],
    /// Whether the host has changed it since the last resolve.
    is_changed: bool,
}

mirror!(Trigger { volume, filter, life, held, events, is_changed });

impl Trigger {
    pub(super) fn new(memory: Memory, volume: TriggerVolume) -> Self {
        Self {
            volume,
            filter: Filter::new(memory),
            life: Life::Active,
            held: memory.buffer(),
            events: Default::default(),
            is_changed: true,
        }
    }

    /// Returns whether it had yet to be.
    pub(super) fn forget(&mut self) -> bool {
        let is_active = self.life == Life::Active;
        if is_active {
            self.life = Life::Forgotten;
            self.is_changed = true;
        }
        is_active
    }

    /// Whether it was forgotten and holds nothing, so that its id is free.
    pub(super) fn is_spent(&self) -> bool {
        self.life != Life::Active && self.held.is_empty()
    }

    pub(super) fn holds(&self, entity: Entity) -> bool {
        self.held.binary_search_by_key(&entity, |&(entity, _)| entity).is_ok()
    }

    /// Why it would not hold an entity, if that is not in its volume.
    fn reason(&self, space: Space, realm: u32, entity: Entity) -> Reason {
        match space.storage.records.find(entity) {
            None => Reason::Despawned,
            Some(_) if self.life != Life::Active => Reason::Forgotten,
            Some(at) if !self.filter.passes(space.storage, at) => Reason::Filtered,
            Some(at) if space.storage[at.chunk()].realm != realm => Reason::Realm,
            Some(_) => Reason::Distance,
        }
    }

    /// Whether it would hold a committed entity, and why.
    pub(super) fn judge(&self, space: Space, realm: u32, entity: Entity) -> (bool, Reason) {
        let reason = self.reason(space, realm, entity);
        let overlaps = |place: Place| {
            let shapes = space.index.forest_of(place).shapes_at(place);
            let found = dispatch!(fearless_simd::Level::baseline(), simd => match self.volume {
                TriggerVolume::Sphere(sector) => shapes.scan(simd, &mut sector.test()),
                TriggerVolume::Box(bounds) => shapes.scan(simd, &mut bounds.test()),
            });
            found >> place.slot() & 1 != 0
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

impl Observers {
    pub fn set_triggers(
        &mut self,
        space: Space,
        schema: &Schema,
        ids: Input<u64>,
        shapes: &TriggerShapes,
        spec: &FilterSpec,
        clears_filter: bool,
    ) -> Result<()> {
        space.realms.check_spaces(shapes.realms())?;
        (0..ids.len()).try_for_each(|index| shapes.get(index).map(drop))?;
        let memory = self.all.memory();
        schema.check_filter(spec)?;
        self.add_each(ids, |index, is_new, observer| {
            if is_new && observer.trigger.is_none() {
                observer.trigger = Some(memory.boxed(Trigger::new(memory, shapes.get(index)?))?);
            }
            let taken = Error::State {
                at: At::element("triggers", index),
                problem: "is an observer already",
            };
            Ok(observer.trigger.as_mut().ok_or(taken)?.filter.reserve_for(spec)?)
        })?;
        for (index, id) in ids.iter().enumerate() {
            let Some(Observer { trigger: Some(trigger), realm, .. }) = self.all.get_mut(id) else {
                continue;
            };
            *realm = shapes.realms().get(index);
            trigger.volume = shapes.get(index)?;
            trigger.is_changed = true;
            let is_new = std::mem::replace(&mut trigger.life, Life::Active) != Life::Active;
            if is_new || clears_filter || !spec.is_empty() {
                trigger.filter.assign(schema, spec, std::iter::empty())?;
            }
        }
        Ok(())
    }

    fn trigger_mut(&mut self, position: usize) -> Option<&mut Trigger> {
        self.all.at_mut(position).trigger.as_deref_mut()
    }
}

/// One trigger's part of a resolve.
#[derive(Clone, Default)]
struct Outcome {
    /// Among the observers.
    position: usize,
    worker: usize,
    /// By `Direction`, a range of that worker's events.
    events: [Range<usize>; 2],
}

#[repr(align(128))]
struct Worker {
    number: usize,
    list: Buffer<u32>,
    /// The handles and the user ids that a query has found, and the two together.
    ids: [Buffer<u64>; 2],
    found: Buffer<(Entity, u64)>,
    events: [Buffer<Event>; 2],
}

impl Worker {
    fn query(&mut self, space: Space, realm: u32, trigger: &Trigger) -> Fallible {
        let scope = Scope::new(space.index, space.storage, &trigger.filter);
        let mut room = trigger.held.len() + 64;
        let total = loop {
            self.ids.iter_mut().try_for_each(|ids| ids.cover(room, || 0))?;
            let [entities, user_ids] =
                self.ids.each_mut().map(|ids| Output::over(&mut ids[..room]));
            let out = &mut Results { entities, user_ids, ..Results::unwanted() };
            let (scratch, ignored) = ((&mut self.list, &mut Work::default()), Place::NONE);
            let total = match trigger.volume {
                TriggerVolume::Sphere(volume) => {
                    Lone { scope, realm, volume, ignored }.answer(space.level, scratch, out)
                }
                TriggerVolume::Box(volume) => {
                    Lone { scope, realm, volume, ignored }.answer(space.level, scratch, out)
                }
            }? as usize;
            if total <= room {
                break total;
            }
            room = total;
        };
        let [entities, user_ids] = &self.ids;
        self.found.extend(
            entities[..total]
                .iter()
                .zip(user_ids.iter())
                .map(|(&entity, &user_id)| (Entity(entity), user_id)),
        )?;
        self.found.sort_unstable_by_key(|&(entity, _)| entity);
        Ok(())
    }

    fn resolve(&mut self, space: Space, observer: &Observer, outcome: &mut Outcome) -> Fallible {
        let trigger = observer.trigger.as_deref().expect("it is a trigger");
        self.found.clear();
        if trigger.life == Life::Active {
            self.query(space, observer.realm, trigger)?;
        }
        let [entered, left] = &mut self.events;
        let starts = [entered.len(), left.len()];
        let (mut before, mut now) = (trigger.held.iter().peekable(), self.found.iter().peekable());
        while before.peek().is_some() || now.peek().is_some() {
            if before.peek() == now.peek() {
                before.next();
                now.next();
            } else if let Some(&(entity, user_id)) =
                before.next_if(|old| now.peek().is_none_or(|new| old < new))
            {
                left.push(Event {
                    entity,
                    user_id,
                    reason: trigger.reason(space, observer.realm, entity),
                })?;
            } else if let Some(&(entity, user_id)) = now.next() {
                entered.push(Event { entity, user_id, reason: Reason::Distance })?;
            }
        }
        outcome.worker = self.number;
        outcome.events = [starts[0]..entered.len(), starts[1]..left.len()];
        Ok(())
    }
}

/// The scratch memory for resolving triggers.
pub struct TriggerScratch {
    workers: Buffer<Worker>,
    outcomes: Buffer<Outcome>,
}

impl TriggerScratch {
    pub fn new(memory: Memory) -> Self {
        Self { workers: memory.buffer(), outcomes: memory.buffer() }
    }

    /// Finds what enters and leaves each trigger, and makes room for that. It changes nothing that a host can see.
    pub fn prepare(
        &mut self,
        observers: &mut Observers,
        events: &mut [Events; 2],
        is_index_changed: bool,
        space: Space,
        workers: &Workers,
    ) -> Fallible {
        self.outcomes.clear();
        for position in 0..observers.len() {
            if let Some(trigger) =
                observers.trigger_mut(position).filter(|it| is_index_changed || it.is_changed)
            {
                trigger.filter.learn(&space.storage.tables)?;
                self.outcomes.push(Outcome { position, ..Outcome::default() })?;
            }
        }
        let (memory, mut numbers) = (self.workers.memory(), self.workers.len()..);
        self.workers.cover(workers.count().min(self.outcomes.len().div_ceil(JOB)), || Worker {
            number: numbers.next().unwrap_or_default(),
            list: memory.buffer(),
            ids: [memory.buffer(), memory.buffer()],
            found: memory.buffer(),
            events: [memory.buffer(), memory.buffer()],
        })?;
        self.workers.iter_mut().flat_map(|worker| &mut worker.events).for_each(Buffer::clear);
        let all = &**observers;
        workers.spread(&mut self.workers, &mut self.outcomes, JOB, |worker, _, outcomes| {
            outcomes
                .iter_mut()
                .try_for_each(|outcome| worker.resolve(space, &all[outcome.position].1, outcome))
        })?;

        for (direction, events) in events.iter_mut().enumerate() {
            events
                .reserve(self.workers.iter().map(|worker| worker.events[direction].len()).sum())?;
        }
        for Outcome { position, events: [entered, left], .. } in self.outcomes.iter() {
            let held = &mut observers.trigger_mut(*position).expect("it is a trigger").held;
            held.reserve(entered.len().saturating_sub(left.len()))?;
        }
        Ok(())
    }

    /// Follows `prepare`. Returns how many entities the triggers hold.
    pub fn publish(&self, observers: &mut Observers, events: &mut [Events; 2]) -> usize {
        events.iter_mut().for_each(Events::clear);
        let (mut outcomes, mut total) = (self.outcomes.iter().peekable(), 0);
        for position in 0..observers.len() {
            let Some(trigger) = observers.trigger_mut(position) else { continue };
            trigger.events = Default::default();
            trigger.is_changed = false;
            if let Some(outcome) = outcomes.next_if(|outcome| outcome.position == position) {
                let own = |direction: usize| {
                    &self.workers[outcome.worker].events[direction]
                        [outcome.events[direction].clone()]
                };
                trigger.events = [0, 1]
                    .map(|direction| events[direction].append(own(direction).iter().copied()));
                trigger.apply(own(0), own(1));
            }
            total += trigger.held.len();
        }
        observers
            .all
            .retain(|_, observer| observer.trigger.as_deref_mut().is_none_or(Trigger::age));
        total
    }
}

impl Trigger {
    fn apply(&mut self, entered: &[Event], left: &[Event]) {
        if !left.is_empty() {
            let mut left = left.iter().peekable();
            self.held.retain(|&(entity, _)| left.next_if(|event| event.entity == entity).is_none());
        }
        if !entered.is_empty() {
            entered.iter().for_each(|event| self.held.push_reserved((event.entity, event.user_id)));
            self.held.sort_unstable_by_key(|&(entity, _)| entity);
        }
    }

    /// Follows a resolve. Returns whether it stays.
    fn age(&mut self) -> bool {
        let stays = self.life != Life::Emptied;
        if self.life == Life::Forgotten {
            self.life = Life::Emptied;
        }
        stays
    }
}
