//! The calls that read the last resolve: events, visible and due lists, the observers of an entity,
//! and `explain`. None of them changes the interest.

use arrayvec::ArrayVec;

use super::Interest;
use super::events::{Direction, EventList};
use super::observers::Observer;
use super::reason::Reason;
use super::rules::Evaluator;
use super::scene::Scene;
use super::view::Visibility;
use crate::base::error::{At, Error, Result};
use crate::base::host::{Input, Results};
use crate::base::limits::VIEWPOINTS;
use crate::base::memory::{Buffer, Memory};
use crate::query::Space;
use crate::storage::{Entity, Handles};

#[derive(Clone, Copy, PartialEq)]
pub enum List {
    Visible,
    Due,
}

pub struct Explanation {
    pub seen: bool,
    pub reason: Reason,
    pub distance: f64,
}

/// A stage's scratch memory for finding who sees entities.
pub struct SightingScratch {
    /// The living entities of a batch, sorted, each with its index in the batch.
    asked: Buffer<(Entity, u32)>,
    /// An entity's index in the batch, and the position of an observer that sees it.
    sightings: Buffer<(u32, u32)>,
}

impl SightingScratch {
    pub fn new(memory: Memory) -> Self {
        Self { asked: memory.scratch().buffer(), sightings: memory.scratch().buffer() }
    }
}

impl Interest {
    #[inline]
    pub fn events(&self, id: u64, direction: Direction) -> Result<EventList<'_>> {
        let direction = direction as usize;
        Ok(match &self.observers.known("observer".into(), id)?.trigger {
            Some(trigger) => self.trigger_events[direction].get(trigger.events[direction].clone()),
            None => {
                let range =
                    self.clients.viewers.get(id).map(|viewer| viewer.events[direction].clone());
                self.clients.events[direction].get(range.unwrap_or_default())
            }
        })
    }

    /// The handles and user ids of what an observer sees, or a trigger holds.
    pub(super) fn seen_by<'a>(
        &'a self,
        id: u64,
        observer: &'a Observer,
    ) -> impl Iterator<Item = (Entity, u64)> {
        let held = observer.trigger.iter().flat_map(|trigger| trigger.held.iter().copied());
        let viewer = self.clients.viewers.get(id).filter(|_| observer.trigger.is_none());
        let numbers = viewer.into_iter().flat_map(|viewer| viewer.view.numbers());
        numbers
            .map(|number| self.clients.known(number))
            .map(|known| (known.entity, known.user_id))
            .chain(held)
    }

    fn count_seen_by(&self, id: u64, observer: &Observer) -> usize {
        match &observer.trigger {
            Some(trigger) => trigger.held.len(),
            None => self.clients.viewers.get(id).map_or(0, |viewer| viewer.view.len()),
        }
    }

    /// Whether an observer saw a living entity at the last resolve, or a trigger held it.
    fn saw(&self, id: u64, observer: &Observer, entity: Entity) -> bool {
        match &observer.trigger {
            Some(trigger) => trigger.holds(entity),
            None => self.clients.before(id).visibility(entity.number()) != Visibility::Unseen,
        }
    }

    /// Writes each observer's visible or due entities, and returns the total.
    pub fn list(
        &self,
        space: Space,
        ids: Input<u64>,
        list: List,
        out: &mut Results,
    ) -> Result<u64> {
        let observer =
            |index| self.observers.known(At::element("observers", index), ids.get(index));
        (0..ids.len()).try_for_each(|index| observer(index).map(drop))?;
        let scene = Scene { space, interest: self };
        let mut total = 0;
        for (index, id) in ids.iter().enumerate() {
            let observer = observer(index)?;
            let start = total;
            let has_bands =
                list == List::Due && !self.options.bands.is_empty() && observer.trigger.is_none();
            let position = self.observers.all.position(id).expect("it was checked");
            let viewpoints =
                self.observers.leader_or_self(position).current_viewpoints(space.index);
            self.seen_by(id, observer).for_each(|(entity, user_id)| {
                if !has_bands || scene.is_due(entity, &viewpoints) {
                    out.set(total, entity.0, user_id);
                    total += 1;
                }
            });
            out.close(index, start, total);
        }
        Ok(total)
    }

    /// For each entity of a batch, writes the observers that see it and the triggers that hold it.
    /// Their ids go in the results' user ids. Returns the total.
    pub fn list_observers(
        &self,
        space: Space,
        scratch: &mut SightingScratch,
        handles: &mut Handles,
        out: &mut Results,
    ) -> Result<u64> {
        let records = &space.storage.records;
        handles.check(records)?;
        let SightingScratch { asked, sightings } = scratch;
        asked.clear();
        asked.extend(
            handles.alive(records).map(|(index, _)| (handles.entities.get(index), index as u32)),
        )?;
        asked.sort_unstable();
        sightings.clear();
        for (position, (id, observer)) in (0..).zip(self.observers.iter()) {
            let mut add = |&(entity, index): &(Entity, u32)| {
                sightings.push_if(self.saw(*id, observer, entity), (index, position))
            };
            if asked.len() <= 4 * self.count_seen_by(*id, observer) {
                asked.iter().try_for_each(add)?;
                continue;
            }
            for (entity, _) in self.seen_by(*id, observer) {
                let from_its_first = &asked[asked.partition_point(|&(other, _)| other < entity)..];
                from_its_first
                    .iter()
                    .take_while(|&&(other, _)| other == entity)
                    .try_for_each(&mut add)?;
            }
        }
        sightings.sort_unstable();
        let mut total = 0;
        for (index, entity) in handles.entities.iter().enumerate() {
            let start = total;
            for &(_, position) in
                sightings[start..].iter().take_while(|&&(asked, _)| asked as usize == index)
            {
                out.set(total as u64, entity.0, self.observers[position as usize].0);
                total += 1;
            }
            out.close(index, start as u64, total as u64);
        }
        Ok(total as u64)
    }

    /// Reports whether an entity was seen at the last resolve, and which rule applies to it now.
    pub fn explain(&self, space: Space, id: u64, entity: Entity) -> Result<Explanation> {
        let position = self
            .observers
            .all
            .position(id)
            .ok_or(Error::UnknownObserver { at: "observer".into(), id })?;
        let observer = &self.observers[position].1;
        let leader = self.observers.leader(position);
        let deciding = &self.observers[leader.unwrap_or(position)];
        space.storage.records.get("entity".into(), entity)?;
        let scene = Scene { space, interest: self };
        let uncommitted =
            Error::State { at: At::from("entity"), problem: "awaits its first commit" };
        let info = scene.find(entity.number()).ok_or(uncommitted)?;
        let viewpoints: ArrayVec<_, VIEWPOINTS> = match leader {
            Some(_) => deciding.1.current_viewpoints(space.index),
            None => ArrayVec::new(),
        };
        let evaluator =
            Evaluator::new(scene, deciding, &viewpoints, self.clients.before(deciding.0));
        let (is_allowed, reason) = match &observer.trigger {
            Some(trigger) => trigger.evaluate(space, observer.realm, entity),
            None if leader.is_none() => (false, Reason::NoViewpoint),
            None => {
                let verdict = evaluator.evaluate(&info);
                (verdict.visibility != Visibility::Unseen, verdict.reason)
            }
        };
        let seen = self.saw(id, observer, entity);
        let reason = if is_allowed && !seen { Reason::Waiting } else { reason };
        Ok(Explanation { seen, reason, distance: evaluator.distance(&info) })
    }
}
