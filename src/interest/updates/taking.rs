//! Taking the updates of a batch of observers.

use super::facts::Digests;
use super::turn::{Chooser, Update};
use crate::base::error::{Error, Result};
use crate::base::host::{Input, Output, Results};
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::sorting::SmallSort;
use crate::base::workers::Workers;
use crate::interest::Interest;
use crate::interest::audience::Viewer;
use crate::interest::scene::Scene;
use crate::query::Space;
use crate::schema::Schema;
use crate::storage::Entity;

/// Observers in a job.
const JOB: usize = 64;

/// With so many pairs for each entity, it pays to make digests.
const OVERLAP: usize = 2;

/// For each observer of a batch: the most entities, and the most bytes.
pub struct Budget<'a> {
    pub counts: Option<Input<'a, u32>>,
    pub bytes: Option<Input<'a, u32>>,
}

/// One observer's part of a call.
#[derive(Clone, Copy)]
struct Turn {
    /// Its index in the batch, and its positions among the observers and the viewers.
    index: usize,
    observer: usize,
    viewer: usize,
    /// It gets no more updates than this.
    most: usize,
    bytes: Option<u32>,
}

/// A turn, with what it may change.
struct Share<'a> {
    turn: Turn,
    viewer: &'a mut Viewer,
    /// Room for its updates, which it cuts to those that it gets.
    updates: &'a mut [Update],
}

/// The scratch memory that all interests of a world share. During a call it also holds the interest's viewers.
pub struct Taking {
    viewers: DenseMap<u64, Viewer>,
    /// In the order of the viewers.
    turns: Buffer<Turn>,
    shares: Buffer<Share<'static>>,
    updates: Buffer<Update>,
    choosers: Buffer<Chooser>,
    digests: Digests,
    pub(super) found: Buffer<u32>,
    /// If some component is for the owner only: the results of the last call that went to another observer.
    pub unowned: Buffer<usize>,
}

impl Taking {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            viewers: DenseMap::new(memory),
            turns: memory.buffer(),
            shares: memory.buffer(),
            updates: memory.buffer(),
            choosers: memory.buffer(),
            digests: Digests::new(memory),
            found: memory.buffer(),
            unowned: memory.buffer(),
        }
    }

    /// Fills the lists, and returns their total. If they could be too long, it only returns how long.
    pub fn take(
        &mut self,
        interest: &Interest,
        space: Space,
        schema: &Schema,
        workers: &Workers,
        out: &mut Results,
        masks: &mut Output<u32>,
    ) -> Result<u64> {
        let Self { viewers, turns, updates, choosers, digests, .. } = self;
        let most = turns.iter().map(|turn| turn.most as u64).sum();
        if !out.wants_lists() {
            return Err(Error::argument(
                "results",
                "has no array, and updates that are only counted would be lost",
            ));
        } else if most > out.room() as u64 {
            return Ok(most);
        }
        let (memory, count) = (choosers.memory(), workers.count().min(turns.len().div_ceil(JOB)));
        let longest = turns.iter().map(|turn| viewers[turn.viewer].1.view.len()).max().unwrap_or(0);
        choosers.cover(count, || Chooser::new(memory))?;
        choosers[..count].iter_mut().try_for_each(|chooser| chooser.keys.reserve_total(longest))?;
        updates.cover(most as usize, Update::default)?;
        self.shares.reserve(turns.len())?;
        let has_secrets = interest.updates.owner_only != 0;
        self.unowned.clear();
        self.unowned.reserve(if has_secrets { most as usize } else { 0 })?;
        let scene = Scene { space, interest };
        let pairs: usize = turns.iter().map(|turn| viewers[turn.viewer].1.pairs.len()).sum();
        // Most often, all have had their last turns together.
        let digested = (pairs > OVERLAP * interest.audience.known.end())
            .then(|| digests.make(scene, viewers[turns[0].viewer].1.updated_at))
            .transpose()?;

        let mut shares = self.shares.lend::<Share>();
        let (mut rest, mut room) = (viewers.entries_mut().iter_mut().enumerate(), &mut updates[..]);
        let mut next = 0;
        for &turn in turns.iter() {
            let (position, (_, viewer)) =
                rest.nth(turn.viewer - next).expect("the turns are in order");
            next = position + 1;
            shares.push_reserved(Share {
                turn,
                viewer,
                updates: room.split_off_mut(..turn.most).expect("there is room for all"),
            });
        }
        workers.spread(&mut choosers[..count], &mut shares, JOB, |chooser, _, shares| {
            for Share { turn, viewer, updates } in shares {
                let count = chooser.take_turn(
                    (scene, digested),
                    schema,
                    (
                        interest.observers[turn.observer].0,
                        interest.observers.leader_or_self(turn.observer),
                    ),
                    viewer,
                    turn.bytes,
                    updates,
                );
                *updates = &mut std::mem::take(updates)[..count];
            }
            Ok(())
        })?;

        let (named, mut total) = (interest.updates.named(), 0);
        shares.sort_small_by_key(|share| share.turn.index);
        for Share { turn, updates, .. } in shares.iter() {
            out.entities.write(total, updates.iter().map(|update| update.entity));
            out.user_ids.write(total, updates.iter().map(|update| update.user_id));
            masks.write(total, updates.iter().map(|update| update.unsent & named));
            out.close(turn.index, total as u64, (total + updates.len()) as u64);
            if has_secrets {
                let recipient = Some(interest.observers[turn.observer].0);
                for (index, update) in (total..).zip(updates.iter()) {
                    if interest.settings.get(Entity(update.entity).number()).owner != recipient {
                        self.unowned.push_reserved(index);
                    }
                }
            }
            total += updates.len();
        }
        self.shares = shares.lend();
        Ok(total as u64)
    }
}

impl Interest {
    /// Checks a batch, and lends the viewers to `taking` until `end_taking`.
    pub fn begin_taking(
        &mut self,
        taking: &mut Taking,
        space: Space,
        schema: &Schema,
        ids: Input<u64>,
        budget: &Budget,
    ) -> Result<()> {
        self.check_updates()?;
        self.observers.check(ids)?;
        let cheapest = self.updates.least_cost(schema);
        taking.turns.clear();
        taking.turns.reserve(ids.len())?;
        for (index, id) in ids.iter().enumerate() {
            let observer = self.observers.all.position(id).expect("it was checked");
            let viewer = self.audience.viewers.position_or_add(id, || Viewer::new(self.memory))?;
            let (count, bytes) =
                (budget.counts.map(|it| it.get(index)), budget.bytes.map(|it| it.get(index)));
            let limits = count.into_iter().chain(bytes.map(|bytes| (bytes / cheapest).max(1)));
            let most = limits.fold(self.audience.viewers[viewer].1.view.len(), |most, limit| {
                most.min(limit as usize)
            });
            taking.turns.push_reserved(Turn { index, observer, viewer, most, bytes });
        }
        taking.turns.sort_small_by_key(|turn| (turn.viewer, turn.index));
        if let Some([_, again]) = taking.turns.windows(2).find(|two| two[0].viewer == two[1].viewer)
        {
            return Err(Error::element("observers", again.index, "is listed twice"));
        }
        self.prepare_updates(space, schema)?;
        self.list_woken(space, taking)?;
        std::mem::swap(&mut self.audience.viewers, &mut taking.viewers);
        Ok(())
    }

    pub fn end_taking(&mut self, taking: &mut Taking) {
        std::mem::swap(&mut self.audience.viewers, &mut taking.viewers);
    }
}
