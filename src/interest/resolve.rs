//! A resolve: observers in spatial order, in jobs that do not depend on the number of workers.

use fearless_simd::{Level, Simd, dispatch};
use glam::DVec3;

use super::Interest;
use super::events::{Change, Event, Outcome, Published};
use super::neighbourhood::Neighbourhood;
use super::observers::Observer;
use super::reason::{Judge, Reason};

use super::view::View;
use crate::base::prefetch;
use crate::error::Fallible;
use crate::geometry::Aabb;
use crate::index::Index;
use crate::memory::{Buffer, Memory};
use crate::query::{Order, Space};
use crate::storage::{ClusterId, Entity, Location, NO_REALM, Storage};
use crate::workers::Workers;

/// Observers in a job.
const JOB: usize = 96;

/// Observers that are put side by side.
const NEIGHBOURS: usize = 6;

#[repr(align(128))]
struct Resolver {
    /// Its position among the resolvers.
    number: usize,
    view: View,
    nearby: Neighbourhood,
    /// By `Change`.
    events: [Buffer<Event>; 2],
    changed: Buffer<ClusterId>,
    roots: Buffer<(u64, Entity, Location)>,
    out: Published,
}

pub struct Scratch {
    order: Order,
    resolvers: Buffer<Resolver>,
    /// In the order's order.
    outcomes: Buffer<Outcome>,
}

impl Scratch {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self { order: Order::new(memory), resolvers: memory.buffer(), outcomes: memory.buffer() }
    }
}

impl Interest {
    pub fn resolve(
        &mut self,
        storage: &mut Storage,
        index: &Index,
        level: Level,
        workers: &Workers,
    ) -> Fallible {
        storage.locate_departures(self.journal);
        self.observers.move_followers(storage);
        self.rules.prune(storage, &mut self.observers);
        self.options.filter.learn(&storage.tables)?;
        self.prepared.update(storage, &mut self.rules, self.radius)?;
        let memory = self.memory;
        self.published.cover(workers.count(), || Published::new(memory))?;

        let mut scratch = std::mem::replace(&mut self.scratch, Scratch::new(memory));
        let outcome = self.resolve_all(Space { storage, index, level }, workers, &mut scratch);
        if outcome.is_ok() {
            for (published, resolver) in self.published.iter_mut().zip(scratch.resolvers.iter_mut())
            {
                std::mem::swap(published, &mut resolver.out);
            }
            for (position, outcome) in scratch.outcomes.iter().enumerate() {
                let observer = self.observers.0.at_mut(scratch.order.get(position));
                observer.outcome = outcome.clone();
                self.viewpointless_answers +=
                    u64::from(observer.viewpoints.is_empty() && observer.trigger.is_none());
            }
            self.rules.family.publish();
            self.resolves += 1;
            storage.clear_journal(self.journal);
        }
        self.scratch = scratch;
        outcome
    }

    fn resolve_all(&self, space: Space, workers: &Workers, scratch: &mut Scratch) -> Fallible {
        let Scratch { order, resolvers, outcomes } = scratch;
        let first = |position: usize| self.observers[position].1.viewpoints.first();
        order.sort(
            space.index,
            (self.observers.len(), NEIGHBOURS),
            (|position| first(position).map_or(0, |viewpoint| viewpoint.realm), false),
            |position, realm| {
                let point = first(position).map_or(DVec3::ZERO, |viewpoint| viewpoint.point);
                Fallible::Ok(realm.grid.frame.rough(&Aabb::at(point)))
            },
        )?;
        while resolvers.len() < workers.count() {
            let memory = resolvers.memory();
            resolvers.push(Resolver {
                number: resolvers.len(),
                view: View::new(memory),
                nearby: Neighbourhood::new(memory),
                events: [memory.buffer(), memory.buffer()],
                changed: memory.buffer(),
                roots: memory.buffer(),
                out: Published::new(self.memory),
            })?;
        }
        resolvers.iter_mut().for_each(|resolver| resolver.out.clear());
        outcomes.truncate(order.len());
        outcomes.cover(order.len(), Outcome::default)?;
        let order = &*order;
        workers.spread(resolvers, outcomes, JOB, |resolver, first, outcomes| {
            resolver.view.reset(space.storage.clusters.len())?;
            resolver.nearby.forget();
            let end = first + outcomes.len();
            let observer = |position| &self.observers[order.get(position)].1;
            let judge = |position| Judge { resolving: true, ..self.judge(space, observer(position)) };
            (first..end).for_each(|position| prefetch::run(observer(position), size_of::<Observer>()));
            for Observer { outcome, viewpoints, exceptions, .. } in (first..end).map(observer) {
                prefetch::line(viewpoints.as_ptr()); prefetch::run(exceptions.as_ptr(), exceptions.len().min(64) * size_of::<(Entity, u8)>());
                let seen = self.masks(outcome, &outcome.seen);
                prefetch::run(seen.as_ptr(), size_of_val(seen).min(1024));
            }
            dispatch!(space.level, simd => {
                for (position, outcome) in (first..).zip(outcomes) {
                    *outcome = self.resolve_one(simd, judge(position), (position + 1..end).map(judge), resolver)?;
                }
                Ok(())
            })
        })
    }

    #[inline(always)]
    fn resolve_one<'a, S: Simd>(
        &self,
        simd: S,
        judge: Judge<'a>,
        next: impl Iterator<Item = Judge<'a>> + Clone,
        resolver: &mut Resolver,
    ) -> Fallible<Outcome> {
        let Resolver { number, view, nearby, events, changed, roots, out } = resolver;
        let (observer, prepared) = (judge.observer, &self.prepared);
        observer
            .exceptions
            .iter()
            .for_each(|&(entity, _)| judge.space.storage.records.prefetch(entity));
        view.clear();
        events.iter_mut().for_each(Buffer::clear);
        self.carry_over(judge.space.storage, observer, view, &mut events[Change::Left as usize])?;
        if let Some(trigger) = &observer.trigger {
            judge.fill_trigger(trigger, nearby, view)?;
        } else {
            for viewpoint in observer.viewpoints.iter() {
                judge.look(simd, prepared, viewpoint, (nearby, next.clone()), view)?;
            }
            if observer.viewpoints.is_empty() && self.options.viewpointless_see {
                judge.see_everything(prepared, view);
            }
            self.see_without_distance(&judge, view);
            if !observer.exceptions.is_empty() {
                judge.apply_exceptions(prepared, view)?;
            }
            if !prepared.children.is_empty() {
                judge.see_children(prepared, view);
            }
            if self.options.enter_budget > 0 {
                judge.apply_budget(prepared, view, roots)?;
            }
        }
        Ok(Outcome {
            worker: *number,
            ..judge.publish(view, (events, changed), self.resolves, out)?
        })
    }

    /// Puts what an observer saw at the last resolve in the slots where it is now.
    #[inline(always)]
    fn carry_over(
        &self,
        storage: &Storage,
        observer: &Observer,
        view: &mut View,
        left: &mut Buffer<Event>,
    ) -> Fallible {
        let journal = storage.journal(self.journal);
        for &(id, slots) in self.masks(&observer.outcome, &observer.outcome.seen) {
            view.touch(id).before |= slots & !journal.mask(id);
            for (_, departure) in journal.of(id, slots) {
                match departure.now {
                    Some(now) => view.touch(now.cluster()).before |= now.bit(),
                    None => left.push(Event {
                        entity: departure.entity,
                        user_id: departure.user_id,
                        reason: Reason::Despawned,
                        depths: (0, 0),
                    })?,
                }
            }
        }
        Ok(())
    }

    /// Rules 6, 7 and 8.
    #[inline(always)]
    fn see_without_distance(&self, judge: &Judge, view: &mut View) {
        let prepared = &self.prepared;
        let mut see = |id, slots| view.see(id, slots & judge.roots(prepared, id));
        prepared.everywhere.iter().for_each(|&(id, slots)| see(id, slots));
        if judge.observer.viewpoints.is_empty() && judge.observer.realm == NO_REALM {
            prepared.confined.iter().for_each(|&(_, id)| see(id, u64::MAX));
        } else if !prepared.confined.is_empty() {
            judge
                .realms()
                .flat_map(|realm| prepared.confined_to(realm))
                .for_each(|id| see(id, u64::MAX));
        }
    }
}
