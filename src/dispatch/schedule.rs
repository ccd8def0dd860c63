//! A schedule: who is due, and how much time each is owed.
//!
//! Advancing first catches up with the clusters and cells that have changed, in steps that can each be
//! made again if memory runs out. It then looks only at the accounts whose tick has come.

use fearless_simd::{Level, dispatch};

use super::account::{Account, Balances, Clock, Owed, UNPLACED, keep};
use super::books::Books;
use super::plan::Plan;
use super::rota::{Rota, is_spread};
use super::tiers::{Revision, Tiers};
use crate::base::bits;
use crate::base::error::{Fallible, Result, is_length};
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};
use crate::grid::Grids;
use crate::schema::{Schema, Translation};
use crate::storage::{
    ClusterId, ClusterState, Departure, Entity, Journal, JournalId, Location, Selection, Storage,
};

pub struct Schedule {
    pub selection: Selection,
    pub reach: Option<f64>,
    journal: JournalId,
    clock: Clock,
    books: Books,
    balances: Balances,
    /// How many of those there were when the dead were last dropped.
    living_balances: usize,
    /// The entities that have moved and are owed something, by where they are, until they are in an account.
    arrivals: Buffer<(Location, Entity, Owed)>,
    rota: Rota,
    /// The clusters whose accounts may have no phase.
    unplaced: Buffer<ClusterId>,
    /// How far it has caught up with `Storage::changes`, and with the tiers.
    seen: (u64, Revision),
    /// The clusters to catch up with, and then the accounts to look at.
    agenda: Buffer<u32>,
    pub plan: Plan,
    /// The commit that the plan is for.
    pub planned_at: Option<u64>,
}

mirror!(Schedule {
    selection, reach, journal, clock, books, balances, living_balances, arrivals as scratch, rota, unplaced, seen,
    agenda as scratch, plan as apart, planned_at,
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
            books: Books::new(memory),
            balances: Balances::new(memory),
            living_balances: 0,
            arrivals: memory.scratch().buffer(),
            rota: Rota::new(memory),
            unplaced: memory.buffer(),
            seen: (storage.changes.now(), Revision::NONE),
            agenda: memory.scratch().buffer(),
            plan: Plan::new(memory),
            planned_at: None,
        })
    }

    pub fn destroy(self, storage: &mut Storage) {
        storage.close_journal(self.journal);
    }

    /// `commit` is the last one.
    pub fn trim_plan(&mut self, commit: u64) {
        self.plan.trim(self.planned_at != Some(commit));
    }

    pub fn save(&self, out: &mut Writer, storage: &Storage) -> Result<()> {
        let Self {
            selection,
            reach,
            journal,
            clock,
            books,
            balances,
            rota,
            unplaced,
            living_balances: _,
            arrivals: _,
            seen: _,
            agenda: _,
            plan: _,
            planned_at: _,
        } = self;
        selection.save(out);
        out.put((*reach, *clock));
        storage.journal(*journal).save(out)?;
        out.each(books.iter(), |out, account| account.save(out));
        let living =
            balances.iter().copied().filter(|&(entity, _)| storage.records.find(entity).is_some());
        out.sorted(living, |&(entity, _)| entity)?;
        out.list(unplaced.iter().copied());
        rota.save(out);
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
        for (entity, owed) in input.list::<(Entity, Owed)>()? {
            sound(
                owed.is_possible() && storage.records.find(entity).is_some(),
                "a schedule has an impossible balance",
            )?;
            schedule.balances.get_or_add(entity, || owed)?;
        }
        input.extend(&mut schedule.unplaced, Ok)?;
        schedule.rota.load_choices(input).map(|()| schedule)
    }

    fn load_accounts(&mut self, input: &mut Reader, journal: &Journal) -> Result<()> {
        let (problem, mut running) = ("a schedule's accounts and its journal disagree", 0);
        for _ in 0..input.count(62)? {
            let account = Account::load(input, self.clock)?;
            sound(
                self.books.position(account.cluster).is_none()
                    && journal.watches(account.cluster) == account.running,
                problem,
            )?;
            let position = self.books.add(account)?;
            self.books.set_alarm(position, account.alarm(self.clock));
            self.rota.reserve()?;
            self.rota.add(&account, bits::count(account.running) as i32);
            running += bits::count(account.running);
        }
        sound(running == journal.watched(), problem)
    }

    pub fn advance(
        &mut self,
        storage: &mut Storage,
        grids: &Grids,
        tiers: &Tiers,
        level: Level,
        step: f64,
        commit: u64,
    ) -> Fallible {
        self.planned_at = None;
        self.selection.filter.learn(&storage.tables)?;
        self.see_off(storage)?;
        let caught_up = self.catch_up(storage, grids, tiers);
        self.arrivals.iter().for_each(|&(_, entity, owed)| keep(&mut self.balances, entity, owed));
        storage.journal_mut(self.journal).clear();
        caught_up?;
        self.place()?;
        if self.clock.must_restart_for(step) {
            let (now, from) = (self.clock, self.clock.restarted());
            self.books.iter_mut().for_each(|account| account.carry(now, from, account.period));
            self.clock = from;
        }
        let now = self.clock.after(step);
        self.agenda.clear();
        dispatch!(level, _ => {
            let planned = self.make_plan(storage, grids, now, step);
            match planned {
                Ok(()) => self.settle(storage, now),
                Err(_) => self.agenda.iter().for_each(|&position| self.books.set_alarm(position as usize, now.tick)),
            }
            planned
        })?;
        self.planned_at = Some(commit);
        Ok(())
    }

    /// Takes the entities that have left their slots out of their accounts.
    fn see_off(&mut self, storage: &mut Storage) -> Fallible {
        let departures = storage.journal(self.journal).departures();
        self.arrivals.clear();
        self.arrivals.reserve(departures.len() + 1)?;
        self.balances.reserve(departures.len())?;
        departures.iter().for_each(|departure| storage.records.prefetch(departure.entity));
        let account_of =
            |books: &Books, id| books.position(id).expect("what is watched has an account");
        let mut arrivals = self.arrivals.appender();
        for &Departure { entity, from, .. } in departures {
            let position = account_of(&self.books, from.cluster());
            let owed =
                self.books[position].leave(self.clock, &mut self.balances, entity, from.slot());
            let now = storage.records.find(entity);
            arrivals.push_if(
                now.is_some() && owed != Owed::default(),
                (now.unwrap_or(from), entity, owed),
            );
        }
        drop(arrivals);
        self.arrivals.sort_unstable_by_key(|&(at, ..)| at);
        for (id, slots) in storage.journal(self.journal).clusters() {
            let position = account_of(&self.books, id);
            self.rota.add(&self.books[position], -(bits::count(slots) as i32));
            if self.books[position].running == 0 {
                self.books.remove(position);
            }
        }
        storage.journal_mut(self.journal).clear();
        Ok(())
    }

    fn catch_up(&mut self, storage: &mut Storage, grids: &Grids, tiers: &Tiers) -> Fallible {
        let (filter, agenda) = (&self.selection.filter, &mut self.agenda);
        agenda.clear();
        let passes = |&id: &usize| {
            filter.passes_all()
                || filter.passes_table(&storage.tables, storage.clusters[id].table())
        };
        agenda.extend(storage.changes.since(self.seen.0).filter(passes).map(|id| id as u32))?;
        tiers.each_change(self.seen.1, storage, grids, filter, |id| agenda.push(id.0))?;
        if self.seen.1 == Revision::NONE {
            agenda.extend(self.books.iter().map(|account| account.cluster.0))?;
        }
        // In this order, looking at a cluster that has not changed alters no result.
        agenda.sort_unstable();
        self.agenda.iter().for_each(|&id| storage[ClusterId(id)].prefetch());
        for position in 0..self.agenda.len() {
            let id = ClusterId(self.agenda[position]);
            if storage[id].state() == ClusterState::Live {
                self.update_account(storage, id, tiers.period(&storage[id]))?;
            }
        }
        self.seen = (storage.changes.now(), tiers.revision());
        if self.balances.len() > 2 * self.living_balances + 16 * SLOTS {
            self.balances.retain(|entity, _| storage.records.find(entity).is_some());
            self.living_balances = self.balances.len();
        }
        Ok(())
    }

    /// Gives the account of a cluster its selected slots, and a period.
    fn update_account(&mut self, storage: &mut Storage, id: ClusterId, period: u32) -> Fallible {
        let (slots, now) = (self.selection.all_slots(storage, id), self.clock);
        let position = self.books.position(id);
        let (running, old_period) =
            position.map_or((0, period), |at| (self.books[at].running, self.books[at].period));
        if (running, old_period) == (slots, period) {
            return Ok(());
        }
        let waiting = self.arrivals.len();
        let start = self.arrivals.partition_point(|&(at, ..)| at.cluster() < id);
        let mut arrivals = self.arrivals[start..]
            .iter_mut()
            .take_while(|(at, ..)| at.cluster() == id)
            .filter(|(at, ..)| slots & at.bit() != 0)
            .peekable();
        storage.journal_mut(self.journal).reserve_watch(bits::count(slots & !running))?;
        self.balances.reserve(waiting + bits::count(slots ^ running))?;
        self.rota.reserve()?;
        self.unplaced.reserve(1)?;
        let owed = arrivals.peek().map_or(Owed::default(), |(.., owed)| *owed);
        let position = position.map_or_else(|| self.books.add(Account::new(id, now, owed)), Ok)?;

        storage.watch(self.journal, id, slots);
        let (account, entities) = (&mut self.books[position], storage[id].entities());
        self.rota.add(account, -(bits::count(running) as i32));
        if account.period != period {
            account.carry(now, now, period);
            account.phase = UNPLACED;
            self.unplaced.push_reserved(id);
        }
        for slot in bits::ones(running & !slots) {
            let owed = account.leave(now, &mut self.balances, entities[slot], slot);
            keep(&mut self.balances, entities[slot], owed);
        }
        for (at, entity, owed) in arrivals {
            account.join(now, &mut self.balances, *entity, at.slot(), std::mem::take(owed));
        }
        for slot in bits::ones(slots & !account.running) {
            let owed =
                if self.balances.is_empty() { None } else { self.balances.remove(entities[slot]) };
            account.join(now, &mut self.balances, entities[slot], slot, owed.unwrap_or_default());
        }
        self.rota.add(account, bits::count(slots) as i32);
        let alarm = account.alarm(now);
        if slots == 0 {
            self.books.remove(position)
        } else {
            self.books.set_alarm(position, alarm)
        }
        Ok(())
    }

    /// Gives every account a phase.
    fn place(&mut self) -> Fallible {
        for &id in self.unplaced.iter() {
            let Some(position) = self.books.position(id) else { continue };
            let account = &mut self.books[position];
            if account.phase == UNPLACED && is_spread(account.period) {
                self.rota.reserve()?;
                let phase = self.rota.choose(
                    account.period,
                    account.running.count_ones(),
                    account.habit(self.clock),
                );
                self.rota.move_to(account, phase);
                let alarm = account.alarm(self.clock);
                self.books.set_alarm(position, alarm);
            }
        }
        self.unplaced.clear();
        Ok(())
    }

    #[inline(always)]
    fn make_plan(&mut self, storage: &Storage, grids: &Grids, now: Clock, step: f64) -> Fallible {
        let Self { plan, balances, .. } = self;
        plan.clear();
        self.books.ring(
            now.tick,
            &mut self.agenda,
            #[inline(always)]
            |account| {
                let (id, is_due) = (account.cluster, account.is_due(now));
                let time = |owed: Owed| {
                    if account.period == 1 { (owed.time + step).min(f64::MAX) } else { owed.time }
                };
                if is_due && account.odd == 0 {
                    plan.add_even(id, account.running, time(account.owed(now)))?;
                    return Ok(!account.is_steady());
                }
                let entities = storage[id].entities();
                let slots =
                    if is_due { account.running } else { account.overdue(now, balances, entities) };
                if slots != 0 {
                    let elapsed = plan.add(id, slots, entities.len(), time(account.owed(now)))?;
                    for slot in bits::ones(slots & account.odd) {
                        elapsed[slot] = time(account.owed_to(now, balances, entities[slot], slot));
                    }
                }
                Ok(true)
            },
        )?;
        plan.make_jobs(storage, grids, self.reach)
    }

    /// Counts the plan as having run.
    #[inline(always)]
    fn settle(&mut self, storage: &Storage, now: Clock) {
        let mut even = (0, 0);
        for position in self.agenda.iter().map(|&position| position as usize) {
            let account = &mut self.books[position];
            if account.is_due(now) {
                bits::ones(account.odd).for_each(|slot| {
                    _ = self.balances.remove(storage[account.cluster].entities()[slot])
                });
                account.settle(now);
                // An account that has just run can take any other phase.
                if account.period > 1 && even != (account.period, account.phase) {
                    if !self.rota.is_overloaded(account.period, account.phase) {
                        even = (account.period, account.phase);
                    } else if self.unplaced.push(account.cluster).is_ok() {
                        self.rota.move_to(account, UNPLACED);
                    }
                }
            } else {
                let entities = storage[account.cluster].entities();
                account.settle_odd(now, &mut self.balances, entities);
            }
            let alarm = account.alarm(now);
            self.books.set_alarm(position, alarm);
        }
        self.clock = now;
    }
}
