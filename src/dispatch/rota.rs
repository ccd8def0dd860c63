//! Spreading one schedule's load evenly over the ticks of each period.

use super::account::{Account, UNPLACED};
use super::tiers::NEVER;
use crate::error::Fallible;
use crate::limits::SLOTS;
use crate::memory::{Map, Memory};

/// The phases that one choice looks at.
const CHOICES: u32 = 64;

/// In place of a phase: all phases of a period together, and the one that was last chosen.
const ALL: u32 = u32::MAX;
const LAST: u32 = u32::MAX - 1;

/// Whether a period has several phases.
pub fn is_spread(period: u32) -> bool {
    period > 1 && period != NEVER
}

/// By period and phase, the entities that run then.
pub struct Rota(Map<(u32, u32), u32>);

impl Rota {
    pub fn new(memory: Memory) -> Self {
        Self(Map::new(memory))
    }

    /// Makes room for one account to be added, or given a phase.
    pub fn reserve(&mut self) -> Fallible {
        self.0.reserve(2)
    }

    fn load(&self, period: u32, phase: u32) -> u32 {
        self.0.get((period, phase)).unwrap_or(0)
    }

    fn put(&mut self, key: (u32, u32), value: u32) {
        match value {
            0 => _ = self.0.remove(key),
            _ => self.0.insert(key, value).expect("room was reserved"),
        }
    }

    /// Counts entities in the period and the phase of an account. Taking them away needs no room.
    #[inline]
    pub fn add(&mut self, account: &Account, change: i32) {
        if is_spread(account.period) && change != 0 {
            self.change((account.period, ALL), change);
            if account.phase != UNPLACED {
                self.change((account.period, account.phase.into()), change);
            }
        }
    }

    fn change(&mut self, (period, phase): (u32, u32), change: i32) {
        self.put((period, phase), self.load(period, phase).wrapping_add_signed(change));
    }

    /// Gives an account another phase, or `UNPLACED`.
    pub fn move_to(&mut self, account: &mut Account, phase: u16) {
        let count = account.running.count_ones() as i32;
        for (phase, change) in
            [(std::mem::replace(&mut account.phase, phase), -count), (phase, count)]
        {
            if phase != UNPLACED {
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
        let (share, last) = (self.share(period), self.load(period, LAST));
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
        self.put((period, LAST), phase);
        phase as u16
    }
}
