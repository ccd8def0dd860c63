//! Spreading one schedule's load evenly over the ticks of each period.

use super::account::{Account, NO_PHASE};
use super::config::NEVER;
use crate::base::error::{Fallible, Result};
use crate::base::limits::{PERIOD, SLOTS};
use crate::base::memory::{DenseMap, Map, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};

/// The phases that one choice looks at.
const CHOICES: u32 = 64;

/// In place of a phase: all phases of a period together.
const ALL: u32 = u32::MAX;

/// Whether a period has several phases.
pub fn is_spread(period: u32) -> bool {
    period > 1 && period != NEVER
}

pub struct PhaseBalancer {
    /// By period and phase, the entities that run then.
    loads: Map<(u32, u32), u32>,
    /// By period, the phase that was last chosen.
    chosen: DenseMap<u32, u32>,
}

mirror!(PhaseBalancer { loads, chosen });

impl PhaseBalancer {
    pub fn new(memory: Memory) -> Self {
        Self { loads: Map::new(memory), chosen: DenseMap::new(memory) }
    }

    /// The loads follow from the accounts.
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

    /// Makes room for so many accounts to be added, or for one to be given a phase.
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

    /// Counts entities in the period and the phase of an account. Taking them away needs no room.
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

    /// The load of a phase, if all were even.
    fn share(&self, period: u32) -> u32 {
        self.load(period, ALL).div_ceil(period)
    }

    pub fn is_overloaded(&self, period: u32, phase: u16) -> bool {
        let share = self.share(period);
        self.load(period, phase.into()) > share + (share / 8).max(SLOTS as u32 / 2)
    }

    /// A phase for some entities that are counted in a period but have none: the one that they prefer if
    /// that has room. Otherwise neighbours get the same one until it is full, so that they run together.
    pub fn choose(&mut self, period: u32, entities: u32, preferred: u16) -> u16 {
        let (share, last) = (self.share(period), self.chosen.get(period).copied().unwrap_or(0));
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
