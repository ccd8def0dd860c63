//! A schedule decides which of its selected entities are due on each tick, and how much time has
//! passed for each.
//!
//! `advance` first updates the accounts of the chunks that have changed, in steps that can be
//! retried if memory runs out. It then plans only the accounts whose alarms are due.

use arrayvec::ArrayVec;
use fearless_simd::{Level, dispatch};

use super::account::{Account, Clock, Elapsed, ElapsedOffsets, NO_PHASE, store_offset};
use super::accounts::Accounts;
use super::balancer::{PhaseBalancer, is_spread};
use super::plan::Plan;
use super::tiers::Tiers;
use crate::base::bits;
use crate::base::error::{Fallible, Result, is_length};
use crate::base::limits::{SLOTS, TIERS};
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};
use crate::index::Index;
use crate::query::Space;
use crate::realms::Realms;
use crate::schema::{Schema, Translation};
use crate::storage::{
    ChunkId, ChunkState, Departure, Entity, Journal, JournalId, Location, Selection, Storage,
};

pub struct Schedule {
    pub selection: Selection,
    /// For a checkerboard, how far from an entity its job may read or write.
    pub reach: Option<f64>,
    journal: JournalId,
    clock: Clock,
    accounts: Accounts,
    offsets: ElapsedOffsets,
    /// The length of `offsets` after dead entities were last removed from it.
    living_offsets: usize,
    /// During `advance`: the entities that have moved to another slot with some elapsed time,
    /// sorted by their new location.
    arrivals: Buffer<(Location, Entity, Elapsed)>,
    balancer: PhaseBalancer,
    /// The keys of the accounts that may still need a phase.
    phaseless: Buffer<(ChunkId, u8)>,
    /// The stamp of `Storage::changes` that the accounts are up to date with.
    seen_changes: u64,
    /// The `Tiers::revision` that the accounts are up to date with.
    seen_revision: u64,
    /// During `advance`: first the ids of the chunks to update, then the positions of the due
    /// accounts.
    worklist: Buffer<u32>,
    pub plan: Plan,
    /// The value of `Runtime::commits` for which `plan` is valid.
    pub planned_at: Option<u64>,
}

mirror!(Schedule {
    selection,
    reach,
    journal,
    clock,
    accounts,
    offsets,
    living_offsets,
    arrivals as scratch,
    balancer,
    phaseless as room(|it: &Schedule| it.accounts.iter().count()),
    seen_changes,
    seen_revision,
    worklist as scratch,
    plan as manual,
    planned_at,
});

impl Schedule {
    pub fn new(
        memory: Memory,
        storage: &mut Storage,
        selection: Selection,
        reach: Option<f64>,
    ) -> Fallible<Self> {
        Ok(Self {
            selection,
            reach,
            journal: storage.open_journal()?,
            clock: Clock::default(),
            accounts: Accounts::new(memory),
            offsets: ElapsedOffsets::new(memory),
            living_offsets: 0,
            arrivals: memory.scratch().buffer(),
            balancer: PhaseBalancer::new(memory),
            phaseless: memory.buffer(),
            seen_changes: storage.changes.now(),
            seen_revision: 0,
            worklist: memory.scratch().buffer(),
            plan: Plan::new(memory),
            planned_at: None,
        })
    }

    pub fn destroy(self, storage: &mut Storage) {
        storage.close_journal(self.journal);
    }

    /// `commit` is the current value of `Runtime::commits`.
    pub fn trim_plan(&mut self, commit: u64) {
        self.plan.trim(self.planned_at != Some(commit));
    }

    pub fn save(&self, out: &mut Writer, storage: &Storage) -> Result<()> {
        let Self {
            selection,
            reach,
            journal,
            clock,
            accounts,
            offsets,
            balancer,
            phaseless,
            living_offsets: _,
            arrivals: _,
            seen_changes: _,
            seen_revision: _,
            worklist: _,
            plan: _,
            planned_at: _,
        } = self;
        selection.save(out);
        out.put((*reach, *clock));
        storage.journal(*journal).save(out)?;
        out.each(accounts.iter(), |out, account| account.save(out));
        let living =
            offsets.iter().copied().filter(|&(entity, _)| storage.records.find(entity).is_some());
        out.sorted(living, |&(entity, _)| entity)?;
        out.list(phaseless.iter().copied());
        balancer.save(out);
        Ok(())
    }

    pub fn load(
        input: &mut Reader,
        ids: &Translation,
        schema: &Schema,
        storage: &mut Storage,
        memory: Memory,
    ) -> Result<Self> {
        let selection = Selection::load(input, ids, schema, memory)?;
        let (reach, clock): (Option<f64>, Clock) = input.get()?;
        sound(clock.is_possible() && reach.is_none_or(is_length), "a schedule is invalid")?;
        let mut schedule = Self { clock, ..Self::new(memory, storage, selection, reach)? };
        storage.load_journal(schedule.journal, input)?;
        schedule.load_accounts(input, storage.journal(schedule.journal))?;
        for (entity, elapsed) in input.list::<(Entity, Elapsed)>()? {
            sound(
                elapsed.is_possible() && storage.records.find(entity).is_some(),
                "a schedule has an impossible balance",
            )?;
            schedule.offsets.get_or_add(entity, || elapsed)?;
        }
        match input.format {
            1 => input.extend(&mut schedule.phaseless, |id| Ok((id, 0)))?,
            _ => input.extend(&mut schedule.phaseless, Ok)?,
        }
        schedule.balancer.load_choices(input).map(|()| schedule)
    }

    fn load_accounts(&mut self, input: &mut Reader, journal: &Journal) -> Result<()> {
        let problem = "a schedule's accounts and its journal disagree";
        let mut running = 0;
        for _ in 0..input.count(62)? {
            let account = Account::load(input, self.clock)?;
            let taken = self
                .accounts
                .of(account.chunk)
                .fold(0, |slots, position| slots | self.accounts[position].running);
            let is_free = account.running & (taken | !journal.watches(account.chunk)) == 0;
            sound(self.accounts.position(account.key()).is_none() && is_free, problem)?;
            self.accounts.reserve(1)?;
            let position = self.accounts.add(account);
            self.accounts.set_alarm(position, account.alarm(self.clock));
            self.balancer.reserve(1)?;
            self.balancer.add(&account, bits::count(account.running) as i32);
            running += bits::count(account.running);
        }
        sound(running == journal.watched(), problem)
    }

    pub fn advance(
        &mut self,
        (storage, index, realms): (&mut Storage, &Index, &Realms),
        tiers: &Tiers,
        level: Level,
        step: f64,
        commit: u64,
    ) -> Fallible {
        self.planned_at = None;
        self.selection.filter.learn(&storage.tables)?;
        self.remove_departed(storage)?;
        let caught_up = self.catch_up(storage, index, realms, level, tiers);
        self.arrivals
            .iter()
            .for_each(|&(_, entity, elapsed)| store_offset(&mut self.offsets, entity, elapsed));
        storage.journal_mut(self.journal).clear();
        caught_up?;
        self.assign_phases()?;
        if self.clock.must_restart_for(step) {
            let now = self.clock;
            let from = self.clock.restarted();
            self.accounts.iter_mut().for_each(|account| account.carry(now, from, account.period));
            self.clock = from;
        }
        let now = self.clock.after(step);
        self.worklist.clear();
        dispatch!(level, _ => {
            let planned = self.make_plan(Space { storage, index, realms, level }, tiers, now, step);
            match planned {
                Ok(()) => self.mark_as_run(storage, now),
                Err(_) => self.worklist.iter().for_each(|&position| self.accounts.set_alarm(position as usize, now.tick)),
            }
            planned
        })?;
        self.planned_at = Some(commit);
        Ok(())
    }

    /// Takes the entities that have left their slots out of their accounts.
    fn remove_departed(&mut self, storage: &mut Storage) -> Fallible {
        let departures = storage.journal(self.journal).departures();
        self.arrivals.clear();
        self.arrivals.reserve(departures.len() + 1)?;
        self.offsets.reserve(departures.len())?;
        departures.iter().for_each(|departure| storage.records.prefetch(departure.entity));
        let mut arrivals = self.arrivals.appender();
        for &Departure { entity, from } in departures {
            let position = self
                .accounts
                .of(from.chunk())
                .find(|&position| self.accounts[position].running & from.bit() != 0);
            let position = position.expect("what is watched has an account");
            let account = &mut self.accounts[position];
            let elapsed = account.leave(self.clock, &mut self.offsets, entity, from.slot());
            self.balancer.add(account, -1);
            if account.running == 0 {
                self.accounts.remove(position);
            }
            let now = storage.records.find(entity);
            arrivals.push_if(
                now.is_some() && elapsed != Elapsed::default(),
                (now.unwrap_or(from), entity, elapsed),
            );
        }
        drop(arrivals);
        self.arrivals.sort_unstable_by_key(|&(at, ..)| at);
        storage.journal_mut(self.journal).clear();
        Ok(())
    }

    fn catch_up(
        &mut self,
        storage: &mut Storage,
        index: &Index,
        realms: &Realms,
        level: Level,
        tiers: &Tiers,
    ) -> Fallible {
        let filter = &self.selection.filter;
        let worklist = &mut self.worklist;
        worklist.clear();
        if self.seen_revision == tiers.revision {
            let passes = |&id: &u32| {
                filter.passes_all()
                    || filter.passes_table(&storage.tables, storage[ChunkId(id)].table())
            };
            let changed = storage.changes.since(self.seen_changes).map(|id| id as u32);
            worklist.extend(
                changed
                    .filter(|&id| storage[ChunkId(id)].state() == ChunkState::Live)
                    .filter(passes),
            )?;
        } else {
            filter.each_chunk(storage, |_| true, |id, _| worklist.push(id.0))?;
            worklist.extend(self.accounts.iter().map(|account| account.chunk.0))?;
            // Sorted by id, the unchanged chunks in the list cannot affect the result.
            worklist.sort_unstable();
        }
        for position in 0..self.worklist.len() {
            let id = ChunkId(self.worklist[position]);
            let mut wanted = [0; TIERS];
            let slots = self.selection.all_slots(storage, id);
            tiers.cells.each_bucket(
                Space { storage, index, realms, level },
                id,
                slots,
                |bucket, slots| wanted[usize::from(bucket.tier) % TIERS] |= slots,
            );
            let periods = tiers.periods(&storage[id], storage.table_of(id));
            self.update_accounts(storage, id, &wanted, &periods)?;
        }
        self.seen_changes = storage.changes.now();
        self.seen_revision = tiers.revision;
        if self.offsets.len() > 2 * self.living_offsets + 16 * SLOTS {
            self.offsets.retain(|entity, _| storage.records.find(entity).is_some());
            self.living_offsets = self.offsets.len();
        }
        Ok(())
    }

    /// Makes a chunk's accounts match `wanted`, the selected slots of each tier, and `periods`.
    fn update_accounts(
        &mut self,
        storage: &mut Storage,
        id: ChunkId,
        wanted: &[u64; TIERS],
        periods: &[u32; TIERS],
    ) -> Fallible {
        let watched = storage.journal(self.journal).watches(id);
        let slots = wanted.iter().fold(0, |all, slots| all | slots);
        let mut running = [0; TIERS];
        let mut unaccounted = watched;
        let mut has_new_period = false;
        let mut accounts = self.accounts.of(id).map(|position| &self.accounts[position]);
        while let Some(account) = (unaccounted != 0).then(|| accounts.next()).flatten() {
            running[usize::from(account.tier)] = account.running;
            unaccounted &= !account.running;
            has_new_period |= account.period != periods[usize::from(account.tier)];
        }
        drop(accounts);
        if running == *wanted && !has_new_period {
            return Ok(());
        }
        let count = wanted.iter().filter(|&&slots| slots != 0).count();
        storage.journal_mut(self.journal).reserve_watch(bits::count(slots & !watched))?;
        self.offsets.reserve(self.arrivals.len() + bits::count(slots | watched))?;
        self.accounts.reserve(count)?;
        self.balancer.reserve(count)?;
        self.phaseless.reserve(count)?;

        storage.watch(self.journal, id, slots);
        let entities = storage[id].entities();
        for tier in (0..TIERS).filter(|&tier| running[tier] & !wanted[tier] != 0) {
            self.remove_slots((id, tier as u8), entities, running[tier] & !wanted[tier]);
        }
        for tier in (0..TIERS).filter(|&tier| wanted[tier] != 0) {
            self.add_slots(
                (id, tier as u8),
                entities,
                wanted[tier] & !running[tier],
                periods[tier],
            );
        }
        Ok(())
    }

    /// Takes slots out of an account. Their entities' elapsed times move to `offsets`.
    fn remove_slots(&mut self, key: (ChunkId, u8), entities: &[Entity], slots: u64) {
        let position = self.accounts.position(key).expect("it has those slots");
        let account = &mut self.accounts[position];
        self.balancer.add(account, -(bits::count(slots) as i32));
        for slot in bits::ones(slots) {
            let elapsed = account.leave(self.clock, &mut self.offsets, entities[slot], slot);
            store_offset(&mut self.offsets, entities[slot], elapsed);
        }
        if account.running == 0 {
            self.accounts.remove(position);
        }
    }

    /// Adds slots to an account and sets its period. A missing account is created in reserved room.
    fn add_slots(
        &mut self,
        key @ (id, _): (ChunkId, u8),
        entities: &[Entity],
        slots: u64,
        period: u32,
    ) {
        let now = self.clock;
        let mut next = self.arrivals.partition_point(|&(at, ..)| at.chunk() < id);
        let mut joining = ArrayVec::<(usize, Elapsed), SLOTS>::new();
        for slot in bits::ones(slots) {
            next +=
                self.arrivals[next..].iter().take_while(|&&(at, ..)| at < id.slot(slot)).count();
            let elapsed = match self.arrivals.get_mut(next) {
                Some((at, _, elapsed)) if *at == id.slot(slot) => std::mem::take(elapsed),
                _ if self.offsets.is_empty() => Elapsed::default(),
                _ => self.offsets.remove(entities[slot]).unwrap_or_default(),
            };
            joining.push((slot, elapsed));
        }
        let usual = joining.first().map_or(Elapsed::default(), |&(_, elapsed)| elapsed);
        let position = self
            .accounts
            .position(key)
            .unwrap_or_else(|| self.accounts.add(Account::new(key, now, usual)));
        let account = &mut self.accounts[position];
        if account.period != period {
            self.balancer.add(account, -(bits::count(account.running) as i32));
            account.carry(now, now, period);
            account.phase = NO_PHASE;
            self.balancer.add(account, bits::count(account.running) as i32);
            self.phaseless.push_reserved(key);
        }
        for (slot, elapsed) in joining {
            account.join(now, &mut self.offsets, entities[slot], slot, elapsed);
        }
        self.balancer.add(account, bits::count(slots) as i32);
        let alarm = account.alarm(now);
        self.accounts.set_alarm(position, alarm);
    }

    /// Gives a phase to each account that needs one.
    fn assign_phases(&mut self) -> Fallible {
        for &key in self.phaseless.iter() {
            let Some(position) = self.accounts.position(key) else { continue };
            let account = &mut self.accounts[position];
            if account.phase == NO_PHASE && is_spread(account.period) {
                self.balancer.reserve(1)?;
                let phase = self.balancer.choose(
                    account.period,
                    account.running.count_ones(),
                    account.last_phase(self.clock),
                );
                self.balancer.move_to(account, phase);
                let alarm = account.alarm(self.clock);
                self.accounts.set_alarm(position, alarm);
            }
        }
        self.phaseless.clear();
        Ok(())
    }

    #[inline(always)]
    fn make_plan(&mut self, space: Space, tiers: &Tiers, now: Clock, step: f64) -> Fallible {
        let storage = space.storage;
        let Self { plan, offsets, .. } = self;
        plan.clear();
        self.accounts.visit_due(
            now.tick,
            &mut self.worklist,
            #[inline(always)]
            |account| {
                let id = account.chunk;
                let is_due = account.is_due(now);
                let time = |elapsed: Elapsed| {
                    if account.period == 1 {
                        (elapsed.time + step).min(f64::MAX)
                    } else {
                        elapsed.time
                    }
                };
                if is_due && account.out_of_step == 0 {
                    plan.add_even(id, account.running, time(account.elapsed(now)))?;
                    return Ok(!account.is_steady());
                }
                let entities = storage[id].entities();
                let slots =
                    if is_due { account.running } else { account.overdue(now, offsets, entities) };
                if slots != 0 {
                    let elapsed =
                        plan.add(id, slots, entities.len(), time(account.elapsed(now)))?;
                    for slot in bits::ones(slots & account.out_of_step) {
                        elapsed[slot] =
                            time(account.elapsed_of(now, offsets, entities[slot], slot));
                    }
                }
                Ok(true)
            },
        )?;
        if let Some(reach) = self.reach {
            plan.sort_into_squares(space, &tiers.cells, reach)?;
        }
        plan.make_jobs()
    }

    /// Restarts the elapsed time of every entity in the plan, and moves the clock to `now`.
    #[inline(always)]
    fn mark_as_run(&mut self, storage: &Storage, now: Clock) {
        // The period and phase that were last found not to be overloaded.
        let mut even = (0, 0);
        for position in self.worklist.iter().map(|&position| position as usize) {
            let account = &mut self.accounts[position];
            if account.is_due(now) {
                bits::ones(account.out_of_step).for_each(|slot| {
                    _ = self.offsets.remove(storage[account.chunk].entities()[slot])
                });
                account.restart(now);
                // An account that has just run can change phase without delaying any entity.
                if account.period > 1 && even != (account.period, account.phase) {
                    if !self.balancer.is_overloaded(account.period, account.phase) {
                        even = (account.period, account.phase);
                    } else if self.phaseless.push(account.key()).is_ok() {
                        self.balancer.move_to(account, NO_PHASE);
                    }
                }
            } else {
                let entities = storage[account.chunk].entities();
                account.restart_overdue(now, &mut self.offsets, entities);
            }
            let alarm = account.alarm(now);
            self.accounts.set_alarm(position, alarm);
        }
        self.clock = now;
    }
}
