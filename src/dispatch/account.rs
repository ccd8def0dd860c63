//! An **account** tracks the time since the last run of the entities that share one chunk and one
//! tier in a schedule.
//!
//! It stores a reading of the schedule's clock, so it needs no update until it runs or changes. An
//! entity that joins with a different elapsed time is **out of step**. The difference is stored as
//! its **offset** until the account next runs, and the entity runs alone if it would otherwise wait
//! longer than its period.

use super::config::NEVER;
use crate::base::bits;
use crate::base::error::{Result, is_length};
use crate::base::limits::{PERIOD, TIERS};
use crate::base::memory::DenseMap;
use crate::base::wire::{Reader, Writer, sound, wire};
use crate::storage::{ChunkId, Entity};

/// A tick count and the total of the time steps. The total is a compensated sum, so the time
/// between two readings is as precise late in a game as early.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub tick: u64,
    sum: f64,
    error: f64,
}

wire!(Clock as (u64, f64, f64), |it| (it.tick, it.sum, it.error), |(tick, sum, error)| Self {
    tick,
    sum,
    error
});

impl Clock {
    pub fn is_possible(self) -> bool {
        self.tick < 1 << 62 && self.sum.is_finite() && self.error.is_finite()
    }

    pub fn after(self, step: f64) -> Self {
        let sum = self.sum + step;
        let taken = sum - self.sum;
        let error = self.error + ((self.sum - (sum - taken)) + (step - taken));
        Self { tick: self.tick + 1, sum, error }
    }

    /// Whether adding `step` would overflow the sum, or be lost to rounding.
    pub fn must_restart_for(self, step: f64) -> bool {
        !(self.sum + step).is_finite() || (step > 0.0 && step < self.sum * 1e-12)
    }

    pub fn restarted(self) -> Self {
        Self { tick: self.tick, ..Self::default() }
    }

    #[inline(always)]
    fn time_since(self, earlier: Self) -> f64 {
        let sum = self.sum - earlier.sum;
        sum + (((self.sum - sum) - earlier.sum) + (self.error - earlier.error))
    }
}

/// The time and the ticks since an entity last ran.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Elapsed {
    pub time: f64,
    pub ticks: i32,
}

wire!(Elapsed as (f64, i32), |it| (it.time, it.ticks), |(time, ticks)| Self { time, ticks });

impl Elapsed {
    pub fn is_possible(self) -> bool {
        self.time.is_finite() && self.ticks.unsigned_abs() as usize <= 16 * PERIOD
    }
}

/// For an entity that is out of step, its elapsed time minus its account's. For an entity in no
/// account, its whole elapsed time. Zero offsets are not stored.
pub type ElapsedOffsets = DenseMap<Entity, Elapsed>;

#[derive(Clone, Copy)]
pub struct Account {
    pub chunk: ChunkId,
    pub tier: u8,
    pub period: u32,
    /// The slots of the chunk that belong to this account. `out_of_step` is a subset.
    pub running: u64,
    pub out_of_step: u64,
    /// The elapsed time as of the clock reading `since`. `waited` is the elapsed ticks.
    carried: f64,
    waited: u16,
    /// The longest earlier period in which all the entities have waited since their last run.
    longest: u16,
    since: Clock,
    /// An upper bound on the offsets, in ticks, of the entities that are out of step.
    lead: u16,
    /// The account runs when `tick % period` equals this, unless it is `NO_PHASE`.
    pub phase: u16,
}

pub const NO_PHASE: u16 = u16::MAX;

fn short(ticks: i32) -> u16 {
    ticks.clamp(0, u16::MAX.into()) as u16
}

/// Stores an offset unless it is zero. `offsets` must have room, and no entry for the entity.
#[inline(always)]
pub fn store_offset(offsets: &mut ElapsedOffsets, entity: Entity, elapsed: Elapsed) {
    if elapsed != Elapsed::default() {
        offsets.get_or_add(entity, || elapsed).expect("room was reserved");
    }
}

impl Account {
    pub fn new((chunk, tier): (ChunkId, u8), now: Clock, Elapsed { time, ticks }: Elapsed) -> Self {
        Self {
            chunk,
            tier,
            period: NEVER,
            running: 0,
            out_of_step: 0,
            carried: time,
            waited: short(ticks),
            longest: 0,
            since: now,
            lead: 0,
            phase: NO_PHASE,
        }
    }

    #[inline(always)]
    pub fn key(&self) -> (ChunkId, u8) {
        (self.chunk, self.tier)
    }

    pub fn save(&self, out: &mut Writer) {
        let Self {
            chunk,
            tier,
            period,
            running,
            out_of_step,
            carried,
            waited,
            longest,
            since,
            phase,
            lead: _,
        } = *self;
        out.put((chunk, period, phase, running, out_of_step));
        out.put((carried, waited, longest, since));
        out.put(tier);
    }

    /// `lead` is not saved. It starts at its maximum, so the next advance checks any entities that
    /// are out of step.
    pub fn load(input: &mut Reader, now: Clock) -> Result<Self> {
        let (chunk, period, phase, running, out_of_step): (_, _, u16, u64, u64) = input.get()?;
        let (carried, waited, longest, since): (f64, u16, u16, Clock) = input.get()?;
        let tier = if input.format == 1 { 0 } else { input.get()? };
        let has_turns = match period {
            1 | NEVER => phase == NO_PHASE,
            _ => {
                let is_recent =
                    now.tick.checked_sub(since.tick).is_some_and(|ticks| ticks <= PERIOD as u64);
                (2..=PERIOD as u32).contains(&period)
                    && (phase == NO_PHASE || u32::from(phase) < period)
                    && is_recent
            }
        };
        let has_times = since.is_possible() && is_length(carried);
        sound(
            has_turns
                && has_times
                && usize::from(tier) < TIERS
                && running != 0
                && out_of_step & !running == 0,
            "a schedule has an impossible account",
        )?;
        Ok(Self {
            chunk,
            tier,
            period,
            running,
            out_of_step,
            carried,
            waited,
            longest,
            since,
            phase,
            lead: u16::MAX,
        })
    }

    /// The elapsed time of the entities that are in step. With a period of 1, the current tick is
    /// left out and the caller adds it, so such an account needs no update on each tick.
    #[inline(always)]
    #[expect(clippy::manual_clamp, reason = "`clamp` would let a NaN through")]
    pub fn elapsed(&self, now: Clock) -> Elapsed {
        match self.period {
            1 | NEVER => Elapsed { time: self.carried, ticks: self.waited.into() },
            _ => Elapsed {
                time: (self.carried + now.time_since(self.since)).min(f64::MAX).max(0.0),
                ticks: i32::from(self.waited) + (now.tick - self.since.tick) as i32,
            },
        }
    }

    /// Folds the time up to `now` into the account, and continues from the reading `from` with a
    /// new period.
    pub fn carry(&mut self, now: Clock, from: Clock, period: u32) {
        let Elapsed { time, ticks } = self.elapsed(now);
        if ticks > self.waited.into() {
            self.longest = self.max_wait() as u16;
        }
        self.carried = time;
        self.waited = short(ticks);
        self.since = from;
        self.period = period;
    }

    #[inline(always)]
    pub fn elapsed_of(
        &self,
        now: Clock,
        offsets: &ElapsedOffsets,
        entity: Entity,
        slot: usize,
    ) -> Elapsed {
        let shared = self.elapsed(now);
        let own = if (self.out_of_step >> slot) & 1 != 0 {
            offsets.get(entity).copied().unwrap_or_default()
        } else {
            Elapsed::default()
        };
        Elapsed {
            time: (shared.time + own.time).clamp(0.0, f64::MAX),
            ticks: shared.ticks + own.ticks,
        }
    }

    /// Removes an entity, and returns its elapsed time.
    #[inline(always)]
    pub fn leave(
        &mut self,
        now: Clock,
        offsets: &mut ElapsedOffsets,
        entity: Entity,
        slot: usize,
    ) -> Elapsed {
        let elapsed = self.elapsed_of(now, offsets, entity, slot);
        if (self.out_of_step >> slot) & 1 != 0 {
            offsets.remove(entity);
        }
        self.running &= !(1 << slot);
        self.out_of_step &= !(1 << slot);
        elapsed
    }

    /// Adds an entity with its elapsed time. `offsets` must have room for it.
    #[inline(always)]
    pub fn join(
        &mut self,
        now: Clock,
        offsets: &mut ElapsedOffsets,
        entity: Entity,
        slot: usize,
        elapsed: Elapsed,
    ) {
        let shared = self.elapsed(now);
        let difference =
            Elapsed { time: elapsed.time - shared.time, ticks: elapsed.ticks - shared.ticks };
        self.running |= 1 << slot;
        self.longest = 0;
        self.out_of_step |= u64::from(difference != Elapsed::default()) << slot;
        self.lead = self.lead.max(short(difference.ticks));
        store_offset(offsets, entity, difference);
    }

    /// Whether the account runs on every tick and carries nothing over, so that a run leaves it
    /// unchanged.
    #[inline(always)]
    pub fn is_steady(&self) -> bool {
        (self.period, self.out_of_step, self.carried, self.waited) == (1, 0, 0.0, 0)
    }

    /// The most ticks that may pass between runs.
    #[inline(always)]
    fn max_wait(&self) -> i32 {
        (self.period as i32).max(self.longest.into())
    }

    /// Whether the whole account runs on this tick.
    #[inline(always)]
    pub fn is_due(&self, now: Clock) -> bool {
        self.period == 1
            || self.elapsed(now).ticks >= self.max_wait()
            || now.tick % u64::from(self.period) == self.phase.into()
    }

    /// The next tick on which any entity of the account may be due.
    #[inline(always)]
    pub fn alarm(&self, now: Clock) -> u64 {
        let (period, waited) = match self.period {
            1 => return now.tick + 1,
            NEVER => return u64::MAX,
            period => (period as i32, self.elapsed(now).ticks),
        };
        let turn = i32::from(self.phase) - (now.tick % period as u64) as i32;
        let turn = if turn > 0 { turn } else { turn + period };
        let out_of_step =
            if self.out_of_step == 0 { turn } else { period - waited - i32::from(self.lead) };
        now.tick + turn.min(out_of_step).min(self.max_wait() - waited).max(1) as u64
    }

    /// The phase on which the account last ran.
    pub fn last_phase(&self, now: Clock) -> u16 {
        (now.tick as i64 - i64::from(self.elapsed(now).ticks)).rem_euclid(self.period.into()) as u16
    }

    /// The out-of-step slots that have waited a whole period.
    pub fn overdue(&self, now: Clock, offsets: &ElapsedOffsets, entities: &[Entity]) -> u64 {
        let is_up = |&slot: &usize| {
            self.elapsed_of(now, offsets, entities[slot], slot).ticks >= self.period as i32
        };
        bits::ones(self.out_of_step).filter(is_up).fold(0, |slots, slot| slots | (1 << slot))
    }

    /// Records that the whole account has run. The caller has removed its offsets.
    #[inline(always)]
    pub fn restart(&mut self, now: Clock) {
        self.out_of_step = 0;
        self.carried = 0.0;
        self.waited = 0;
        self.since = now;
        self.lead = 0;
        self.longest = 0;
    }

    /// Records that only the overdue entities have run, by setting their offsets so that their
    /// elapsed time is zero.
    pub fn restart_overdue(
        &mut self,
        now: Clock,
        offsets: &mut ElapsedOffsets,
        entities: &[Entity],
    ) {
        let Elapsed { time, ticks } = self.elapsed(now);
        let slots = self.overdue(now, offsets, entities);
        self.lead = 0;
        for slot in bits::ones(self.out_of_step) {
            let Some(own) = offsets.get_mut(entities[slot]) else { continue };
            if (slots >> slot) & 1 != 0 {
                *own = Elapsed { time: -time, ticks: -ticks };
            }
            self.lead = self.lead.max(short(own.ticks));
        }
    }
}

#[test]
fn a_late_tick_takes_exactly_its_step() {
    let mut clock = Clock::default();
    for step in [1.0 / 30.0, 0.05, 1e-3].into_iter().cycle().take(1_000_000) {
        let next = clock.after(step);
        assert_eq!(next.time_since(std::mem::replace(&mut clock, next)), step);
    }
}
