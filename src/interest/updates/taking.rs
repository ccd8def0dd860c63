//! Taking the updates of a batch of observers, and handing some back.

use std::ops::Range;

use arrayvec::ArrayVec;
use fearless_simd::{Simd, dispatch, prelude::*, u32x16};

use super::Pair;
use super::gains::Gains;
use crate::base::bits;
use crate::base::error::{At, Error, Result};
use crate::base::host::{Input, Output, Results};
use crate::base::limits::VIEWPOINTS;
use crate::base::memory::{Buffer, Memory};
use crate::base::workers::Workers;
use crate::interest::Interest;
use crate::interest::judge::Judge;
use crate::interest::observers::Observer;
use crate::query::Space;
use crate::schema::Schema;
use crate::storage::{Entity, Location, MaskSet, Storage};

/// Observers in a job.
const JOB: usize = 64;

/// For each observer of a batch: the most entities, and the most bytes.
pub struct Budget<'a> {
    pub counts: Option<Input<'a, u32>>,
    pub bytes: Option<Input<'a, u32>>,
}

#[derive(Clone, Copy, Default)]
struct Update {
    entity: u64,
    user_id: u64,
    unsent: u32,
}

/// One observer's part of a call.
#[derive(Clone)]
struct Turn {
    /// Its index in the batch, and its position among the observers.
    index: usize,
    observer: usize,
    pairs: Range<usize>,
    /// It gets no more updates than this.
    most: usize,
    bytes: Option<u32>,
}

/// What a turn may change.
struct Share<'a> {
    index: usize,
    pairs: &'a mut [Pair],
    /// Room for its updates, which it cuts to those that it gets.
    updates: &'a mut [Update],
}

#[repr(align(128))]
struct Chooser {
    gains: Gains,
    /// The complement of a priority, and then the position of its pair.
    keys: Buffer<u64>,
    /// The last one found, which the next is likely to be near.
    threshold: u32,
}

/// The scratch memory that all interests of a world share. During a call it also holds the interest's pairs.
pub struct Taking {
    pairs: Buffer<Pair>,
    turns: Buffer<Turn>,
    is_taken: bool,
    shares: Buffer<Share<'static>>,
    updates: Buffer<Update>,
    choosers: Buffer<Chooser>,
    returned: MaskSet,
}

impl Taking {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            pairs: memory.buffer(),
            turns: memory.buffer(),
            is_taken: false,
            shares: memory.buffer(),
            updates: memory.buffer(),
            choosers: memory.buffer(),
            returned: MaskSet::new(memory),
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
        let Self { pairs, turns, updates, choosers, .. } = self;
        let most = turns.iter().map(|turn| turn.most as u64).sum();
        if !out.wants_lists() {
            return Err(Error::argument(
                "results",
                "has no array, and updates that are only counted would be lost",
            ));
        } else if most > out.room() as u64 {
            return Ok(most);
        }
        let observer = |turn: &Turn| &interest.observers[turn.observer].1;
        let (memory, count) = (choosers.memory(), workers.count().min(turns.len().div_ceil(JOB)));
        let longest = turns.iter().map(|turn| turn.pairs.len()).max().unwrap_or(0);
        let all_masks = turns.iter().map(|turn| observer(turn).outcome.seen.len()).sum();
        choosers.cover(count, || Chooser {
            gains: Gains::new(memory),
            keys: memory.buffer(),
            threshold: 1,
        })?;
        for chooser in &mut choosers[..count] {
            chooser.keys.reserve_total(longest)?;
            chooser.gains.reset(space.storage.clusters.len(), all_masks, longest)?;
        }
        updates.cover(most as usize, Update::default)?;
        self.shares.reserve(turns.len())?;

        let (mut shares, mut rest, mut room, mut end) =
            (self.shares.lend::<Share>(), &mut pairs[..], &mut updates[..], 0);
        for turn in turns.iter() {
            let skipped = turn.pairs.start.saturating_sub(end);
            let own =
                rest.split_off_mut(..skipped + turn.pairs.len()).expect("the turns are in order");
            end += own.len();
            shares.push_reserved(Share {
                index: turn.index,
                pairs: &mut own[skipped..],
                updates: room.split_off_mut(..turn.most).expect("there is room for all"),
            });
        }
        workers.spread(&mut choosers[..count], &mut shares, JOB, |chooser, first, shares| {
            dispatch!(space.level, simd => {
                for (turn, share) in turns[first..].iter().zip(shares) {
                    let viewpoints: ArrayVec<_, VIEWPOINTS> = observer(turn).viewpoints.iter().map(|it| it.current(space.storage)).collect();
                    let judge = Judge { viewpoints: &viewpoints, ..interest.judge(space, observer(turn)) };
                    chooser.gains.add(simd, &judge, share.pairs)?;
                    chooser.rank(simd, space.storage, turn.most);
                    chooser.choose(&judge, schema, turn.bytes, share);
                }
                Ok(())
            })
        })?;

        let (named, mut total) = (bits::first(interest.updates.components.len()) as u32, 0);
        shares.sort_unstable_by_key(|share| share.index);
        for Share { index, updates, .. } in shares.iter() {
            out.entities.write(total, updates.iter().map(|update| update.entity));
            out.user_ids.write(total, updates.iter().map(|update| update.user_id));
            masks.write(total, updates.iter().map(|update| update.unsent & named));
            out.close(*index, total as u64, (total + updates.len()) as u64);
            total += updates.len();
        }
        (self.shares, self.is_taken) = (shares.lend(), true);
        Ok(total as u64)
    }
}

impl Chooser {
    /// Sorts at least the `wanted` pairs of the highest priority into `keys`, if so many wait.
    #[inline(always)]
    fn rank<S: Simd>(&mut self, simd: S, storage: &Storage, wanted: usize) {
        self.keys.clear();
        let (priorities, locations) = (&*self.gains.numbers, &*self.gains.locations);
        self.threshold = threshold(priorities, wanted, self.threshold);
        let (steps, rest) = priorities.as_chunks::<16>();
        let mut add = |position: usize| {
            self.keys.push_reserved(u64::from(!priorities[position]) << 32 | position as u64)
        };
        for (first, four) in (0..).step_by(64).zip(steps.chunks(4)) {
            let mut high = 0;
            for (step, some) in four.iter().enumerate() {
                high |= u32x16::load_array_ref(simd, some).simd_ge(self.threshold).to_bitmask()
                    << (16 * step);
            }
            bits::ones(high).for_each(|lane| add(first + lane));
        }
        (priorities.len() - rest.len()..priorities.len())
            .filter(|&position| priorities[position] >= self.threshold)
            .for_each(add);
        for &key in self.keys.iter() {
            let at = Location(locations[key as u32 as usize]);
            storage[at.cluster()].prefetch_ids_of(at.slot());
        }
        self.keys.sort_unstable();
        for ties in self.keys.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|ties| ties.len() > 1)
        {
            ties.sort_unstable_by_key(|&key| {
                storage.entity_at(Location(locations[key as u32 as usize]))
            });
        }
    }

    /// Takes the ranked pairs, until one does not fit. The first always does.
    #[inline]
    fn choose(
        &self,
        judge: &Judge,
        schema: &Schema,
        bytes: Option<u32>,
        Share { pairs, updates: room, .. }: &mut Share,
    ) {
        let (storage, mut count, mut spent) = (judge.space.storage, 0, 0);
        for (update, position) in
            room.iter_mut().zip(self.keys.iter().map(|&key| key as u32 as usize))
        {
            let at = Location(self.gains.locations[position]);
            if let Some(bytes) = bytes {
                let archetype = storage[at.cluster()].archetype();
                spent += judge.interest.updates.cost(schema, archetype, pairs[position].unsent);
                if spent > bytes.into() && count > 0 {
                    break;
                }
            }
            let unsent = std::mem::replace(&mut pairs[position], Pair::SENT).unsent;
            (*update, count) = (
                Update { entity: storage.entity_at(at).0, user_id: storage.user_id_at(at), unsent },
                count + 1,
            );
        }
        *room = &mut std::mem::take(room)[..count];
    }
}

#[inline(always)]
fn reaching(priorities: &[u32], least: u32) -> usize {
    // Vector instructions compare signed numbers.
    priorities
        .iter()
        .map(|priority| u32::from(priority.cast_signed() >= least.cast_signed()))
        .sum::<u32>() as usize
}

/// A number above 0 that the `wanted` highest priorities reach, and few others. The search starts at a guess.
#[inline(always)]
fn threshold(priorities: &[u32], wanted: usize, guess: u32) -> u32 {
    // The bits of positive numbers are in their order, and this step is a few hundredths of one.
    let ([mut low, mut high], mut middle, mut step) =
        ([1, f32::INFINITY.to_bits()], guess, 1 << 18);
    let (enough, waiting) = (wanted + wanted / 4 + 8, reaching(priorities, 1));
    while waiting > enough && high - low > 1 {
        let count = reaching(priorities, middle);
        (low, high) = if count >= wanted { (middle, high) } else { (low, middle) };
        if (wanted..=enough).contains(&count) {
            break;
        }
        let half_way = low.midpoint(high);
        middle = if count >= wanted {
            half_way.min(low + step)
        } else {
            half_way.max(high.saturating_sub(step))
        };
        step = (4 * step).min(1 << 29);
    }
    low
}

impl Interest {
    /// The position of the observer at an index of a batch, which is no trigger.
    fn recipient(&self, ids: Input<u64>, index: usize) -> Result<(usize, &Observer)> {
        let (at, id) = (At::element("observers", index), ids.get(index));
        let position = self.observers.all.position(id).ok_or(Error::UnknownObserver { at, id })?;
        match &self.observers[position].1 {
            Observer { trigger: Some(_), .. } => {
                Err(Error::State { at, problem: "is a trigger, not an observer" })
            }
            observer => Ok((position, observer)),
        }
    }

    /// Checks a batch, and lends its pairs to `taking` until `end_taking`.
    pub fn begin_taking(
        &mut self,
        taking: &mut Taking,
        ids: Input<u64>,
        budget: &Budget,
        schema: &Schema,
    ) -> Result<()> {
        self.check_updates()?;
        let cheapest = self.updates.least_cost(schema);
        taking.turns.clear();
        taking.turns.reserve(ids.len())?;
        for index in 0..ids.len() {
            let (observer, Observer { outcome, .. }) = self.recipient(ids, index)?;
            let (pairs, bytes) =
                (outcome.pairs.clone(), budget.bytes.map(|bytes| bytes.get(index)));
            let limits = budget
                .counts
                .map(|counts| counts.get(index))
                .into_iter()
                .chain(bytes.map(|bytes| (bytes / cheapest).max(1)));
            let most = limits.fold(pairs.len(), |most, limit| most.min(limit as usize));
            taking.turns.push_reserved(Turn { index, observer, pairs, most, bytes });
        }
        // A resolve has put neighbours side by side.
        taking.turns.sort_unstable_by_key(|turn| (turn.pairs.start, turn.observer, turn.index));
        if let Some([_, again]) =
            taking.turns.windows(2).find(|two| two[0].observer == two[1].observer)
        {
            return Err(Error::element("observers", again.index, "is listed twice"));
        }
        std::mem::swap(&mut self.published.pairs, &mut taking.pairs);
        Ok(())
    }

    pub fn end_taking(&mut self, taking: &mut Taking) {
        std::mem::swap(&mut self.published.pairs, &mut taking.pairs);
        if std::mem::take(&mut taking.is_taken) {
            taking.turns.iter().for_each(|turn| {
                self.observers.all.at_mut(turn.observer).updated_at = self.updates.clock
            });
        }
    }

    /// Makes all components of some entities unsent, each for its observer, as far as that sees it.
    pub fn return_updates(
        &mut self,
        storage: &Storage,
        taking: &mut Taking,
        entities: Input<Entity>,
        ids: Input<u64>,
    ) -> Result<()> {
        self.check_updates()?;
        (0..ids.len()).try_for_each(|index| self.recipient(ids, index).map(drop))?;
        let (returned, journal) = (&mut taking.returned, storage.journal(self.journal));
        returned.cover(storage.clusters.len())?;
        for (index, entity) in entities.iter().enumerate() {
            storage.records.find(entity).into_iter().for_each(|at| returned.insert(at));
            if index + 1 < ids.len() && ids.get(index + 1) == ids.get(index) {
                continue;
            }
            let outcome = self.recipient(ids, index)?.1.outcome.clone();
            let mut pairs = &mut self.published.pairs[outcome.pairs];
            for &(id, slots) in &self.published.masks[outcome.seen] {
                let own = pairs.split_off_mut(..bits::count(slots)).expect("each slot has a pair");
                let moved = journal.of(id, slots).filter(|it| {
                    storage.records.find(it.entity).is_some_and(|at| returned.contains(at))
                });
                let found = moved
                    .fold(slots & returned.get(id) & !journal.departed(id), |found, it| {
                        found | it.from.bit()
                    });
                bits::ones(bits::gather(found, slots))
                    .for_each(|pair| own[pair].unsent = Pair::ENTERED.unsent);
            }
            returned.clear();
        }
        Ok(())
    }
}
