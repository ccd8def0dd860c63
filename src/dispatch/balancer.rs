//! Balances a schedule's load over the ticks of each period. An account's **phase** is the value of
//! `tick % period` on which it runs, and the **load** of a phase is its number of entities.

use super::account::{Account, NO_PHASE};
use super::config::NEVER;
use crate::base::error::{Fallible, Result};
use crate::base::limits::{PERIOD, SLOTS};
use crate::base::memory::{DenseMap, Map, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};

/// The most phases that `choose` considers.
const CHOICES: u32 = 64;

/// A pseudo-phase, whose load is the total for a period.
const ALL: u32 = u32::MAX;

/// Whether a period has several phases.
pub fn is_spread(period: u32) -> bool {
    period > 1 && period != NEVER
}

pub struct PhaseBalancer {
    /// The load of each period and phase.
    loads: Map<(u32, u32), u32>,
    /// For each period, the phase that was chosen last.
    chosen: DenseMap<u32, u32>,
}

mirror!(PhaseBalancer { loads, chosen });

impl PhaseBalancer {
    pub fn new(memory: Memory) -> Self {
        Self { loads: Map::new(memory), chosen: DenseMap::new(memory) }
    }

    /// The loads are not saved, since a load rebuilds them from the accounts.
    pub fn save(&self, out: &mut Writer) {
        let Self { chosen, loads: _ } = self;
        out.list(chosen.iter().copied());
    }

    pub fn load_choices(&mut self, input: &mut Reader) -> Result<()> {
        input.list::<(u32, u32)>()?.try_for_each(|(period, phase)| {
            sound(phase < period && period <= PERIOD as u32, "a phase is past its period")?;
            Ok(self.chosen.get_or_add(period, || phase).map(drop)?)
        })
    }

    /// Makes room to add `accounts` accounts, or to give one account a phase.
    pub fn reserve(&mut self, accounts: usize) -> Fallible {
        self.loads.reserve(2 * accounts)?;
        self.chosen.reserve(1)
    }

    fn load(&self, period: u32, phase: u32) -> u32 {
        self.loads.get((period, phase)).unwrap_or(0)
    }

    fn put(&mut self, key: (u32, u32), value: u32) {
        match value {
            0 => _ = self.loads.remove(key),
            _ => self.loads.insert(key, value).expect("room was reserved"),
        }
    }

    /// Adds `change` entities to the loads of an account's period and phase. A negative change
    /// needs no room.
    #[inline]
    pub fn add(&mut self, account: &Account, change: i32) {
        if is_spread(account.period) && change != 0 {
            self.change((account.period, ALL), change);
            if account.phase != NO_PHASE {
                self.change((account.period, account.phase.into()), change);
            }
        }
    }

    fn change(&mut self, (period, phase): (u32, u32), change: i32) {
        self.put((period, phase), self.load(period, phase).wrapping_add_signed(change));
    }

    /// Gives an account another phase, or `NO_PHASE`.
    pub fn move_to(&mut self, account: &mut Account, phase: u16) {
        let count = account.running.count_ones() as i32;
        for (phase, change) in
            [(std::mem::replace(&mut account.phase, phase), -count), (phase, count)]
        {
            if phase != NO_PHASE {
                self.change((account.period, phase.into()), change);
            }
        }
    }

    /// The load that each phase would have if the period were perfectly balanced.
    fn share(&self, period: u32) -> u32 {
        self.load(period, ALL).div_ceil(period)
    }

    pub fn is_overloaded(&self, period: u32, phase: u16) -> bool {
        let share = self.share(period);
        self.load(period, phase.into()) > share + (share / 8).max(SLOTS as u32 / 2)
    }

    /// Chooses a phase for `entities` entities that already count towards the period's total.
    /// Returns `preferred` if that phase has room. Otherwise successive calls fill one phase before
    /// the next, so that neighbouring chunks run together.
    pub fn choose(&mut self, period: u32, entities: u32, preferred: u16) -> u16 {
        let share = self.share(period);
        let last = self.chosen.get(period).copied().unwrap_or(0);
        let has_room = |phase, most| {
            self.load(period, phase) == 0 || self.load(period, phase) + entities / 2 <= most
        };
        if has_room(preferred.into(), share + share / 16) {
            return preferred;
        }
        let phases = (last..last + CHOICES.min(period)).map(|phase| phase % period);
        let phase = phases.clone().find(|&phase| has_room(phase, share));
        let phase = phase
            .or_else(|| {
                [preferred.into()]
                    .into_iter()
                    .chain(phases)
                    .min_by_key(|&phase| self.load(period, phase))
            })
            .unwrap_or(0);
        *self.chosen.get_or_add(period, || phase).expect("room was reserved") = phase;
        phase as u16
    }
}
