//! Taking the updates of a batch of observers: `begin_take_updates` checks the batch,
//! `UpdateScratch::take` runs the turns on the workers, and `end_take_updates` must follow, even
//! after a failure.

use super::source::EntityCache;
use super::turn::{Prioritiser, TurnInputs, Update};
use crate::base::error::{Error, Result};
use crate::base::host::{Input, Output, Results};
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::sorting::SmallSort;
use crate::base::workers::Workers;
use crate::interest::Interest;
use crate::interest::clients::Viewer;
use crate::interest::scene::Scene;
use crate::query::Space;
use crate::schema::Schema;

/// Observers in a job.
const JOB: usize = 64;

/// An `EntityCache` pays off above this many pairs for each entity.
const OVERLAP: usize = 2;

/// For each observer of a batch, the limits on entities and on bytes.
pub struct Budget<'a> {
    pub counts: Option<Input<'a, u32>>,
    pub bytes: Option<Input<'a, u32>>,
}

/// One observer's part of a call.
#[derive(Clone, Copy)]
struct Turn {
    /// The observer's index in the batch. The next two fields are positions among the observers and
    /// the viewers.
    index: usize,
    observer: usize,
    viewer: usize,
    /// An upper bound on the updates that this turn takes.
    most: usize,
    bytes: Option<u32>,
}

/// A turn, with the memory that its worker may write.
struct TurnJob<'a> {
    turn: Turn,
    viewer: &'a mut Viewer,
    /// Room for the updates. The worker shortens it to those that were taken.
    updates: &'a mut [Update],
}

/// The scratch memory that all interests of a world share. During a call it also holds the
/// interest's viewers.
pub struct UpdateScratch {
    viewers: DenseMap<u64, Viewer>,
    /// In the order of the viewers.
    turns: Buffer<Turn>,
    jobs: Buffer<TurnJob<'static>>,
    updates: Buffer<Update>,
    prioritisers: Buffer<Prioritiser>,
    cache: EntityCache,
    pub(super) found: Buffer<u32>,
}

impl UpdateScratch {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            viewers: DenseMap::new(memory),
            turns: memory.buffer(),
            jobs: memory.buffer(),
            updates: memory.buffer(),
            prioritisers: memory.buffer(),
            cache: EntityCache::new(memory),
            found: memory.buffer(),
        }
    }

    /// Fills the result lists and returns their total length. If they might not fit, it takes
    /// nothing and returns the room that is needed.
    pub fn take(
        &mut self,
        interest: &Interest,
        space: Space,
        schema: &Schema,
        workers: &Workers,
        out: &mut Results,
        masks: &mut Output<u32>,
    ) -> Result<u64> {
        let Self { viewers, turns, updates, prioritisers, cache, .. } = self;
        let most = turns.iter().map(|turn| turn.most as u64).sum();
        if !out.wants_lists() {
            return Err(Error::argument(
                "results",
                "has no array, and updates that are only counted would be lost",
            ));
        } else if most > out.room() as u64 {
            return Ok(most);
        }
        let memory = prioritisers.memory();
        let count = workers.count().min(turns.len().div_ceil(JOB));
        let longest = turns.iter().map(|turn| viewers[turn.viewer].1.view.len()).max().unwrap_or(0);
        prioritisers.cover(count, || Prioritiser::new(memory))?;
        prioritisers[..count]
            .iter_mut()
            .try_for_each(|prioritiser| prioritiser.keys.reserve_total(longest))?;
        updates.cover(most as usize, Update::default)?;
        self.jobs.reserve(turns.len())?;
        let scene = Scene { space, interest };
        let pairs: usize = turns.iter().map(|turn| viewers[turn.viewer].1.pairs.len()).sum();
        // The observers usually had their last turns together, so the first one's time serves for
        // all.
        let cached = (pairs > OVERLAP * interest.clients.known.end())
            .then(|| cache.make(scene, viewers[turns[0].viewer].1.updated_at))
            .transpose()?;

        let mut jobs = self.jobs.lend::<TurnJob>();
        let mut rest = viewers.entries_mut().iter_mut().enumerate();
        let mut room = &mut updates[..];
        let mut next = 0;
        for &turn in turns.iter() {
            let (position, (_, viewer)) =
                rest.nth(turn.viewer - next).expect("the turns are in order");
            next = position + 1;
            jobs.push_reserved(TurnJob {
                turn,
                viewer,
                updates: room.split_off_mut(..turn.most).expect("there is room for all"),
            });
        }
        workers.spread(&mut prioritisers[..count], &mut jobs, JOB, |prioritiser, _, jobs| {
            for TurnJob { turn, viewer, updates } in jobs {
                let inputs = TurnInputs {
                    scene,
                    cached,
                    schema,
                    id: interest.observers[turn.observer].0,
                    observer: interest.observers.leader_or_self(turn.observer),
                };
                let count = prioritiser.take_turn(inputs, viewer, turn.bytes, updates);
                *updates = &mut std::mem::take(updates)[..count];
            }
            Ok(())
        })?;

        let named = interest.updates.named();
        let mut total = 0;
        jobs.sort_small_by_key(|job| job.turn.index);
        for TurnJob { turn, updates, .. } in jobs.iter() {
            out.entities.write(total, updates.iter().map(|update| update.entity));
            out.user_ids.write(total, updates.iter().map(|update| update.user_id));
            masks.write(total, updates.iter().map(|update| update.unsent & named));
            out.close(turn.index, total as u64, (total + updates.len()) as u64);
            total += updates.len();
        }
        self.jobs = jobs.lend();
        Ok(total as u64)
    }
}

impl Interest {
    /// Checks a batch, and lends the viewers to `scratch` until `end_take_updates`.
    pub fn begin_take_updates(
        &mut self,
        scratch: &mut UpdateScratch,
        space: Space,
        schema: &Schema,
        ids: Input<u64>,
        budget: &Budget,
    ) -> Result<()> {
        self.check_updates()?;
        self.observers.check(ids)?;
        let cheapest = self.updates.least_cost(schema);
        scratch.turns.clear();
        scratch.turns.reserve(ids.len())?;
        for (index, id) in ids.iter().enumerate() {
            let observer = self.observers.all.position(id).expect("it was checked");
            let viewer = self.clients.viewers.position_or_add(id, || Viewer::new(self.memory))?;
            let count = budget.counts.map(|it| it.get(index));
            let bytes = budget.bytes.map(|it| it.get(index));
            let limits = count.into_iter().chain(bytes.map(|bytes| (bytes / cheapest).max(1)));
            let most = limits.fold(self.clients.viewers[viewer].1.view.len(), |most, limit| {
                most.min(limit as usize)
            });
            scratch.turns.push_reserved(Turn { index, observer, viewer, most, bytes });
        }
        scratch.turns.sort_small_by_key(|turn| (turn.viewer, turn.index));
        if let Some([_, again]) =
            scratch.turns.windows(2).find(|two| two[0].viewer == two[1].viewer)
        {
            return Err(Error::element("observers", again.index, "is listed twice"));
        }
        self.prepare_updates(space, schema)?;
        self.list_woken(space, scratch)?;
        std::mem::swap(&mut self.clients.viewers, &mut scratch.viewers);
        Ok(())
    }

    pub fn end_take_updates(&mut self, scratch: &mut UpdateScratch) {
        std::mem::swap(&mut self.clients.viewers, &mut scratch.viewers);
    }
}
