//! A resolve, which brings every view up to the last commit. It evaluates only **candidates**: the
//! pairs of an observer and an entity whose verdicts may have changed.
//!
//! 1. `samples`: each observer is compared with its state at the last resolve. If it differs by
//!    more than a short move, it gets a **full evaluation**, in which everything that it sees or
//!    may see is a candidate, except what certainly stays. A full evaluation defines the right
//!    answer, and the other paths only save time.
//! 2. `dirty`: each changed entity becomes a candidate for the observers that it may affect.
//! 3. `candidates`: each observer adds the entities in two thin rings at the edge of its view.
//! 4. `evaluation`: the rules decide each candidate, and `budget` holds some back. `spectating`
//!    then gives spectators their leaders' results.
//! 5. `publishing`: all memory is reserved, and only then do the views and events change. A failed
//!    resolve therefore leaves the results of the last one in place.
//!
//! No result depends on how a pair was found.

mod budget;
mod candidates;
mod dirty;
mod evaluation;
mod publishing;
mod samples;
mod spectating;

use self::dirty::DirtyPairs;
use self::evaluation::{Outcome, Worker};
use self::publishing::Leave;
use self::samples::Samples;
use super::Interest;
use super::fog::FogScratch;
use super::rules::Evaluator;
use super::scene::Scene;
use super::steps::Costs;
use super::tracking::Indexes;
use super::triggers::TriggerScratch;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::workers::Workers;
use crate::query::Space;
use crate::schema::Schema;

/// Observers in a job.
const JOB: usize = 32;

/// Rough costs in nanoseconds: finding the observers near an entity, evaluating a pair, and looking
/// a pair up in a view.
const SEARCH_COST: f64 = 150.0;
const EVALUATE_COST: f64 = 25.0;
const LOOKUP_COST: f64 = 8.0;

/// This many changed entities never force a full evaluation, however small the world is.
const FEW_CHANGES: usize = 256;

/// The scratch memory that all interests of a world share.
pub struct ResolveScratch {
    samples: Samples,
    dirty: DirtyPairs,
    workers: Buffer<Worker>,
    /// In the order of `Indexes::order`.
    outcomes: Buffer<Outcome>,
    /// Indexed by viewer position, the position of its outcome.
    positions: Buffer<u32>,
    leaves: Buffer<Leave>,
    triggers: TriggerScratch,
    fog: FogScratch,
}

impl ResolveScratch {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            samples: Samples::new(memory),
            dirty: DirtyPairs::new(memory),
            workers: memory.buffer(),
            outcomes: memory.buffer(),
            positions: memory.buffer(),
            leaves: memory.buffer(),
            triggers: TriggerScratch::new(memory),
            fog: FogScratch::new(memory),
        }
    }
}

/// The read-only inputs that all observers of one resolve share.
#[derive(Clone, Copy)]
struct Context<'a> {
    scene: Scene<'a>,
    indexes: &'a Indexes,
    samples: &'a Samples,
}

impl<'a> Context<'a> {
    /// Returns an evaluator for the viewer at a position.
    #[inline(always)]
    fn evaluator(&self, viewer: usize) -> Evaluator<'a> {
        let Self { scene, samples, .. } = *self;
        let sample = &self.samples.all[viewer];
        let observer = &scene.interest.observers[sample.observer];
        let before = samples.before(scene.interest, viewer);
        Evaluator::new(scene, observer, samples.viewpoints_of(sample), before)
    }
}

impl Interest {
    /// Brings the fog, the views and the triggers up to the last commit, and writes the events.
    pub fn resolve(
        &mut self,
        space: Space,
        schema: &Schema,
        workers: &Workers,
        scratch: &mut ResolveScratch,
    ) -> Fallible {
        self.headroom.set(0);
        let outcome = self.try_resolve(space, schema, workers, scratch);
        if outcome.is_err() {
            self.fog.toggle(&scratch.fog.changes);
            // The indexes may be half updated.
            self.tracking.changes.is_everything = true;
        }
        scratch.fog.changes.clear();
        scratch.samples.remembered_views.clear();
        self.update_headroom(true);
        outcome
    }

    fn try_resolve(
        &mut self,
        space: Space,
        schema: &Schema,
        workers: &Workers,
        scratch: &mut ResolveScratch,
    ) -> Fallible {
        self.options.filter.learn(&space.storage.tables)?;
        self.spread_changes()?;
        self.update_fog(space, workers, &mut scratch.fog)?;
        self.prepare_updates(space, schema)?;
        self.take_samples(space, &mut scratch.samples)?;

        let taken = self.tracking.indexes.take();
        let mut indexes = taken.map_or_else(|| self.memory.boxed(Indexes::new(self.memory)), Ok)?;
        let outcome = scratch.evaluate_all(Scene { space, interest: self }, &mut indexes, workers);
        self.tracking.indexes = Some(indexes);
        outcome?;
        self.make_room(space, scratch)?;
        let is_index_changed =
            self.tracking.changes.is_everything || self.tracking.changes.is_index_changed;
        scratch.triggers.prepare(
            &mut self.observers,
            &mut self.trigger_events,
            is_index_changed,
            space,
            workers,
        )?;

        self.publish(space, workers, scratch);
        self.copy_newcomers(schema, space.storage, !scratch.samples.remembered_views.is_empty());
        self.held = scratch.triggers.publish(&mut self.observers, &mut self.trigger_events);
        if std::mem::take(&mut self.must_shrink) {
            self.clients
                .events
                .iter_mut()
                .chain(&mut self.trigger_events)
                .for_each(|events| events.shrink_room());
        }
        self.tracking.costs = self.estimate_costs(space, &scratch.samples);
        self.tracking
            .changes
            .start_over(FEW_CHANGES + (self.clients.pairs + space.storage.records.in_use()) / 4);
        Ok(())
    }

    fn estimate_costs(&self, space: Space, samples: &Samples) -> Costs {
        // Each observer has an overhead of about 16 pairs.
        let pairs = (self.clients.pairs + 16 * samples.all.len()) as f64;
        let radius = samples.all.iter().map(|sample| sample.params.radius).sum::<f64>()
            / samples.all.len().max(1) as f64;
        let viewers_of_each = self.clients.pairs as f64 / space.storage.positioned.max(1) as f64;
        Costs {
            jump: SEARCH_COST + 2.0 * EVALUATE_COST * viewers_of_each,
            // There are two rings, and each covers 2 × width ÷ radius of a view's area.
            width: 4.0 * LOOKUP_COST * pairs / radius.max(f64::MIN_POSITIVE),
            widest: EVALUATE_COST * pairs,
        }
    }

    /// Whether a full evaluation of every observer is needed, or is quicker than following the
    /// changes.
    fn has_much_changed(&self) -> bool {
        let changes = &self.tracking.changes;
        let costs = &self.tracking.costs;
        changes.is_everything
            || changes.entities.len().saturating_sub(FEW_CHANGES) as f64 * costs.jump > costs.widest
    }
}

impl ResolveScratch {
    /// Runs steps 2 to 4, which give every viewer an `Outcome`.
    fn evaluate_all(&mut self, scene: Scene, indexes: &mut Indexes, workers: &Workers) -> Fallible {
        let Self { samples, dirty, outcomes, .. } = self;
        let interest = scene.interest;
        indexes.update(scene)?;
        samples.sort(&mut indexes.order, interest.clients.resolves)?;
        let has_dirty_entities =
            !interest.tracking.changes.entities.is_empty() && !interest.has_much_changed();
        if has_dirty_entities || !interest.updates.components.is_empty() {
            indexes.viewpoint_index.update(
                samples.indexed_viewpoints(),
                interest.options.ignored_axis,
                scene.space.level,
            )?;
        }
        let context = Context { scene, indexes, samples };
        dirty.clear();
        if has_dirty_entities {
            dirty.mark_changed(context)?;
        }
        if !interest.has_much_changed() {
            dirty.mark_fog_changes(context, &self.fog.changes)?;
        }
        dirty.sort(samples.all.len())?;

        outcomes.clear();
        outcomes.extend(indexes.order.iter().map(|&viewer| Outcome::new(viewer)))?;
        let memory = outcomes.memory();
        let mut numbers = self.workers.len()..;
        let count = workers.count().min(outcomes.len().div_ceil(JOB));
        self.workers.cover(count, || Worker::new(memory, numbers.next().unwrap_or_default()))?;
        self.workers.iter_mut().for_each(Worker::clear);
        let dirty = &*dirty;
        workers.spread(&mut self.workers, outcomes, JOB, |worker, _, outcomes| {
            worker.run(context, dirty, outcomes)
        })?;

        self.positions.cover(outcomes.len(), || 0)?;
        for (position, outcome) in (0..).zip(outcomes.iter()) {
            self.positions[outcome.viewer] = position;
        }
        spectating::follow_leaders(context, &mut self.workers, outcomes, &self.positions)
    }
}
