//! Resolving triggers. Each trigger runs a query, and compares the result with what it held.
//! `prepare` does everything that can fail, and `publish` applies the results.

use std::ops::Range;

use glam::DVec3;

use super::{Placement, Trigger, TriggerState, TriggerVolume};
use crate::base::error::Fallible;
use crate::base::host::{Output, Results};
use crate::base::memory::{Buffer, Memory};
use crate::base::workers::Workers;
use crate::index::{Place, Work};
use crate::interest::events::{Event, Events};
use crate::interest::observers::{Observer, Observers};
use crate::interest::reason::Reason;
use crate::query::{Scope, SingleQuery, Space};
use crate::storage::Entity;

/// Triggers in a job.
const JOB: usize = 128;

/// One trigger's result in a resolve.
#[derive(Clone, Default)]
struct Outcome {
    /// A position in `Observers`.
    position: usize,
    worker: usize,
    /// By `Direction`, a range of that worker's events.
    events: [Range<usize>; 2],
    /// For a swept trigger, its placement and a range of that worker's surroundings.
    swept: Option<(Placement, Range<usize>)>,
}

#[repr(align(128))]
struct Worker {
    number: usize,
    list: Buffer<u32>,
    /// A query's output: handles, and user ids. `found` has them paired and sorted.
    ids: [Buffer<u64>; 2],
    found: Buffer<(Entity, u64)>,
    events: [Buffer<Event>; 2],
    surroundings: Buffer<(Entity, DVec3)>,
}

impl Worker {
    /// Sets `found` to the entities that overlap a placement.
    fn query(
        &mut self,
        space: Space,
        trigger: &Trigger,
        Placement { realm, volume }: Placement,
    ) -> Fallible {
        let scope = Scope::new(space.index, space.storage, &trigger.filter);
        let ignored = space.index.find(trigger.follows.0).unwrap_or(Place::NONE);
        let mut room = trigger.held.len().max(trigger.surroundings.entities.len()) + 64;
        let total = loop {
            self.ids.iter_mut().try_for_each(|ids| ids.cover(room, || 0))?;
            let [entities, user_ids] =
                self.ids.each_mut().map(|ids| Output::over(&mut ids[..room]));
            let out = &mut Results { entities, user_ids, ..Results::unwanted() };
            let work = &mut Work::default();
            let total =
                match volume {
                    TriggerVolume::Sphere(volume) => SingleQuery { scope, realm, volume, ignored }
                        .answer(space.level, &mut self.list, work, out),
                    TriggerVolume::Box(volume) => SingleQuery { scope, realm, volume, ignored }
                        .answer(space.level, &mut self.list, work, out),
                }? as usize;
            if total <= room {
                break total;
            }
            room = total;
        };
        let [entities, user_ids] = &self.ids;
        self.found.clear();
        self.found.extend(
            entities[..total]
                .iter()
                .zip(user_ids.iter())
                .map(|(&entity, &user_id)| (Entity(entity), user_id)),
        )?;
        self.found.sort_unstable_by_key(|&(entity, _)| entity);
        Ok(())
    }

    /// Like `query`, but adds the entities that have passed through. Returns the range of
    /// `surroundings` that it has appended.
    fn sweep(
        &mut self,
        space: Space,
        trigger: &Trigger,
        placement: Placement,
    ) -> Fallible<Range<usize>> {
        let start = self.surroundings.len();
        self.query(
            space,
            trigger,
            Placement { volume: placement.volume.grown(trigger.sweep), ..placement },
        )?;
        let centre =
            |entity: Entity| space.index.shape(entity.index()).expect("it was found").centre();
        self.surroundings.extend(self.found.iter().map(|&(entity, _)| (entity, centre(entity))))?;

        self.query(space, trigger, placement)?;
        self.found.extend(trigger.crossing_entities(space, placement))?;
        self.found.sort_unstable_by_key(|&(entity, _)| entity);
        self.found.dedup();
        Ok(start..self.surroundings.len())
    }

    fn resolve(&mut self, space: Space, observer: &Observer, outcome: &mut Outcome) -> Fallible {
        let trigger = observer.trigger.as_deref().expect("it is a trigger");
        let placement = trigger.placement(space.index, observer.realm);
        match placement {
            None => self.found.clear(),
            Some(placement) if trigger.sweep == 0.0 => self.query(space, trigger, placement)?,
            Some(placement) => {
                outcome.swept = Some((placement, self.sweep(space, trigger, placement)?))
            }
        }
        let [entered, left] = &mut self.events;
        let starts = [entered.len(), left.len()];
        let mut before = trigger.held.iter().peekable();
        let mut now = self.found.iter().peekable();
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
                    reason: trigger.reason(space, placement, entity),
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

    /// Finds the entities that enter and leave each trigger, and reserves room for them. It changes
    /// nothing that the host can see.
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
            if let Some(trigger) = observers
                .trigger_mut(position)
                .filter(|it| is_index_changed || it.is_changed || it.sweep > 0.0)
            {
                trigger.filter.learn(&space.storage.tables)?;
                self.outcomes.push(Outcome { position, ..Outcome::default() })?;
            }
        }
        let memory = self.workers.memory();
        let mut numbers = self.workers.len()..;
        self.workers.cover(workers.count().min(self.outcomes.len().div_ceil(JOB)), || Worker {
            number: numbers.next().unwrap_or_default(),
            list: memory.buffer(),
            ids: [memory.buffer(), memory.buffer()],
            found: memory.buffer(),
            events: [memory.buffer(), memory.buffer()],
            surroundings: memory.buffer(),
        })?;
        for worker in self.workers.iter_mut() {
            worker.events.iter_mut().for_each(Buffer::clear);
            worker.surroundings.clear();
        }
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
        for Outcome { position, events: [entered, left], swept, .. } in self.outcomes.iter() {
            let trigger = observers.trigger_mut(*position).expect("it is a trigger");
            trigger.held.reserve(entered.len().saturating_sub(left.len()))?;
            trigger
                .surroundings
                .entities
                .reserve_total(swept.as_ref().map_or(0, |(_, own)| own.len()))?;
        }
        Ok(())
    }

    /// Applies the results of `prepare`. Returns how many entities the triggers hold.
    pub fn publish(&self, observers: &mut Observers, events: &mut [Events; 2]) -> usize {
        events.iter_mut().for_each(Events::clear);
        let mut outcomes = self.outcomes.iter().peekable();
        let mut total = 0;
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
                trigger.surroundings.entities.clear();
                if let Some((Placement { realm, volume }, range)) = outcome.swept.clone() {
                    let entities = &self.workers[outcome.worker].surroundings[range];
                    trigger.surroundings.realm = realm;
                    trigger.surroundings.centre = volume.centre();
                    trigger
                        .surroundings
                        .entities
                        .extend_from_slice(entities)
                        .expect("room was reserved");
                }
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

    /// Advances a forgotten trigger's state after a resolve. Returns whether to keep the trigger.
    fn age(&mut self) -> bool {
        let stays = self.state != TriggerState::Emptied;
        if self.state == TriggerState::Forgotten {
            self.state = TriggerState::Emptied;
        }
        stays
    }
}
