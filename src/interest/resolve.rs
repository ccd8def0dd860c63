//! A resolve: observers in spatial order, in jobs that do not depend on the number of workers.

use fearless_simd::{Level, Simd, dispatch};
use glam::DVec3;

use super::Interest;
use super::events::{Change, Outcome, Published};
use super::judge::Judge;
use super::observers::Observer;
use super::order::{Group, Order};
use super::prepared::Prepared;
use super::resolver::Resolver;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::workers::Workers;
use crate::base::{bits, prefetch};
use crate::geometry::Aabb;
use crate::grid::Grids;
use crate::query::Space;
use crate::storage::Storage;

/// Observers in a job.
const JOB: usize = 96;

/// Observers that are put side by side.
const NEIGHBOURS: usize = 6;

/// What a resolve needs for an entity that has left its slot and one view.
pub const LEAVE_BYTES: usize = 21;

/// The scratch memory that all interests of a world share.
pub struct Resolving {
    prepared: Prepared,
    order: Order,
    resolvers: Buffer<Resolver>,
    /// In the order's order.
    outcomes: Buffer<Outcome>,
}

impl Resolving {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            prepared: Prepared::new(memory),
            order: Order::new(memory),
            resolvers: memory.buffer(),
            outcomes: memory.buffer(),
        }
    }
}

impl Interest {
    pub fn resolve(
        &mut self,
        storage: &mut Storage,
        grids: &Grids,
        level: Level,
        workers: &Workers,
        scratch: &mut Resolving,
    ) -> Fallible {
        self.pledge.set(0);
        let outcome = self.try_resolve(storage, grids, level, workers, scratch);
        self.settle_pledge(storage, true);
        outcome
    }

    fn try_resolve(
        &mut self,
        storage: &mut Storage,
        grids: &Grids,
        level: Level,
        workers: &Workers,
        scratch: &mut Resolving,
    ) -> Fallible {
        self.observers.move_followers(storage);
        self.rules.prune(storage, &mut self.observers);
        self.rules.family.prepare(storage)?;
        self.options.bands.begin(self.resolves);
        self.options.filter.learn(&storage.tables)?;
        let mut spare = std::mem::replace(&mut self.spare, Published::new(self.memory));
        let outcome =
            self.resolve_into(&mut spare, Space { storage, grids, level }, workers, scratch);
        self.spare = spare;
        outcome?;

        // The journal watches all that anybody sees.
        let all = &mut scratch.resolvers[0].view;
        all.reset(storage.clusters.len())?;
        let mut pen = all.pen();
        self.spare.masks.iter().for_each(|&(id, slots)| pen.touch(id).now |= slots);
        drop(pen);
        let watched = all.clusters.iter().map(|&id| (id, all.get(id).now));
        let slots = watched.clone().map(|(_, slots)| bits::count(slots)).sum();
        storage.journal_mut(self.journal).reserve_watches(all.clusters.len(), slots)?;
        storage.watch_only(self.journal, watched);

        std::mem::swap(&mut self.published, &mut self.spare);
        for (position, outcome) in scratch.outcomes.iter().enumerate() {
            let observer = self.observers.all.at_mut(scratch.order.get(position));
            observer.outcome = outcome.clone();
            observer.inherited.release();
            self.viewpointless_answers +=
                u64::from(!observer.had_viewpoint && observer.trigger.is_none());
        }
        self.observers.age_forgotten_triggers();
        self.rules.family.publish(storage);
        self.resolves += 1;
        if std::mem::take(&mut self.must_shrink) {
            self.spare.shrink_like(&self.published);
        }
        Ok(())
    }

    fn resolve_into(
        &self,
        all: &mut Published,
        space: Space,
        workers: &Workers,
        scratch: &mut Resolving,
    ) -> Fallible {
        let Resolving { prepared, order, resolvers, outcomes } = scratch;
        prepared.update(self, space, order)?;
        let place =
            |position: usize| self.observers[position].1.place().unwrap_or((0, DVec3::ZERO));
        order.sort(
            space.grids,
            self.observers.len(),
            NEIGHBOURS,
            |position| Group::of(place(position).0),
            false,
            |position, realm| Fallible::Ok(realm.grid.frame.rough(&Aabb::at(place(position).1))),
        )?;
        let (memory, count) =
            (resolvers.memory(), workers.count().min(order.len().div_ceil(JOB)).max(1));
        resolvers.cover(count, || Resolver::new(memory))?;
        outcomes.truncate(order.len());
        outcomes.cover(order.len(), Outcome::default)?;
        all.clear();
        for resolver in resolvers.iter_mut() {
            resolver.out.clear();
            resolver.jobs.clear();
            resolver.known.forget();
            resolver.broods.forget();
        }
        let (prepared, order) = (&*prepared, &*order);
        let mut run = |resolvers: &mut [Resolver]| {
            workers.spread(resolvers, outcomes, JOB, |resolver, first, outcomes| {
                resolver.jobs.push(first)?;
                self.resolve_job(
                    space,
                    prepared,
                    |at| &self.observers[order.get(first + at)].1,
                    outcomes,
                    resolver,
                )
            })
        };
        if let [only] = &mut resolvers[..count] {
            std::mem::swap(all, &mut only.out);
            let outcome = run(std::slice::from_mut(only));
            std::mem::swap(all, &mut only.out);
            return outcome;
        }
        run(&mut resolvers[..count])?;
        (0..).step_by(JOB).zip(outcomes.chunks_mut(JOB)).try_for_each(|(first, outcomes)| {
            let resolver =
                resolvers.iter().find(|resolver| resolver.jobs.binary_search(&first).is_ok());
            all.append(&resolver.expect("every job has run").out, outcomes)
        })
    }

    fn resolve_job<'a>(
        &'a self,
        space: Space<'a>,
        prepared: &Prepared,
        observer: impl Fn(usize) -> &'a Observer + Copy,
        outcomes: &mut [Outcome],
        resolver: &mut Resolver,
    ) -> Fallible {
        let (count, starts) =
            (outcomes.len(), resolver.out.changes.each_ref().map(|events| events.len()));
        resolver.view.reset(space.storage.clusters.len())?;
        resolver.nearby.forget();
        resolver.aside.forget();
        (0..count).for_each(|at| prefetch::run(observer(at), size_of::<Observer>()));
        let judge = move |at| self.judge(space, observer(at));
        for exceptions in (0..count).map(|at| &*observer(at).exceptions) {
            prefetch::run(exceptions.as_ptr(), size_of_val(exceptions).min(1024));
        }
        resolver.exceptions.clear();
        (0..count).rev().try_for_each(|at| resolver.exceptions.extend(judge(at).exceptions()))?;
        if !self.rules.family.is_empty() {
            // Most parents that they will see are where they saw several entities before.
            let seen = (0..count).flat_map(|at| self.masks(&observer(at).outcome.seen));
            let near = seen.filter(|(_, slots)| !slots.is_power_of_two()).map(|&(id, _)| id);
            resolver.broods.learn(self, space.storage, near)?;
        }

        dispatch!(space.level, simd => {
            for (at, outcome) in outcomes.iter_mut().enumerate() {
                if at + 2 < count {
                    let seen = self.masks(&observer(at + 2).outcome.seen);
                    prefetch::run(seen.as_ptr(), size_of_val(seen).min(1024));
                }
                let next = (at + 1..count).map(judge);
                *outcome = self.resolve_one(simd, prepared, judge(at), next, resolver)?;
            }
            Fallible::Ok(())
        })?;
        for (change, first) in [Change::Entered, Change::Left].into_iter().zip(starts) {
            let (events, family) = (&mut resolver.out.changes[change as usize], &self.rules.family);
            events.name(space.storage, first);
            for outcome in outcomes.iter().filter(|_| !family.is_empty()) {
                events.order(
                    outcome.changes[change as usize].clone(),
                    change,
                    family,
                    &mut resolver.sorted,
                )?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn resolve_one<'a, S: Simd>(
        &self,
        simd: S,
        prepared: &Prepared,
        judge: Judge<'a>,
        next: impl Iterator<Item = Judge<'a>> + Clone,
        resolver: &mut Resolver,
    ) -> Fallible<Outcome> {
        let ends = |out: &Published| [out.masks.len(), out.changes[0].len(), out.changes[1].len()];
        let [masks, entered, left] = ends(&resolver.out);
        resolver.view.clear();
        self.carry_over(judge.space.storage, prepared, judge.observer, resolver)?;
        match &judge.observer.trigger {
            Some(trigger) => judge.fill_trigger(trigger, resolver)?,
            None => judge.fill_view(simd, prepared, next, resolver)?,
        }
        judge.publish(prepared, resolver)?;
        let [seen_end, entered_end, left_end] = ends(&resolver.out);
        let mut due = masks..seen_end;
        if !self.options.bands.is_empty() && judge.observer.trigger.is_none() {
            let Resolver { view, out, .. } = resolver;
            let mut masks =
                view.clusters.iter().map(|&id| (id, view.get(id).now & view.get(id).due));
            let mut published = out.masks.appender();
            masks.try_for_each(|due| published.grow_and_push_if(due.1 != 0, due))?;
            drop(published);
            due = seen_end..resolver.out.masks.len();
        }
        let first = resolver.out.pairs.len();
        if self.updates.is_on() && judge.observer.trigger.is_none() {
            let (Resolver { carrier, out, .. }, before) = (&mut *resolver, &judge.observer.outcome);
            carrier.carry(
                &prepared.moves,
                self.masks(&before.seen),
                &self.published.pairs[before.pairs.clone()],
                &out.masks[masks..seen_end],
                &mut out.pairs,
                judge.space,
            )?;
        }
        Ok(Outcome {
            seen: masks..seen_end,
            due,
            pairs: first..resolver.out.pairs.len(),
            changes: [entered..entered_end, left..left_end],
        })
    }
}
