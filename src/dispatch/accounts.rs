//! All the accounts of a schedule. Each has an **alarm**: the next tick on which it must be
//! checked.

use std::ops::{Index, IndexMut};

use super::account::Account;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Map, Memory};
use crate::base::mirror::mirror;
use crate::base::{bits, prefetch};
use crate::storage::ChunkId;

const GROUP: usize = 64;

pub struct Accounts {
    accounts: Buffer<Account>,
    /// The index in `accounts` for each chunk and tier.
    positions: Map<(ChunkId, u8), u32>,
    alarms: Buffer<u64>,
    /// For each group of 64 accounts, a lower bound on its alarms.
    soonest: Buffer<u64>,
    /// Scratch for `visit_due`. For each group that may be due: its first index, the mask of its
    /// due accounts, and the earliest alarm of the other accounts.
    due: Buffer<(usize, u64, u64)>,
}

mirror!(Accounts { accounts, positions, alarms, soonest, due as scratch });

impl Accounts {
    pub fn new(memory: Memory) -> Self {
        Self {
            accounts: memory.buffer(),
            positions: Map::new(memory),
            alarms: memory.buffer(),
            soonest: memory.buffer(),
            due: memory.scratch().buffer(),
        }
    }

    #[inline]
    pub fn position(&self, key: (ChunkId, u8)) -> Option<usize> {
        self.positions.get(key).map(|position| position as usize)
    }

    /// The positions of a chunk's accounts.
    #[inline]
    pub fn of(&self, id: ChunkId) -> impl Iterator<Item = usize> {
        (0..crate::base::limits::TIERS as u8).filter_map(move |tier| self.position((id, tier)))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Account> {
        self.accounts.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Account> {
        self.accounts.iter_mut()
    }

    /// Makes room for `more` accounts.
    pub fn reserve(&mut self, more: usize) -> Fallible {
        self.accounts.reserve(more)?;
        self.alarms.reserve(more)?;
        self.soonest.reserve(more.min(1))?;
        self.positions.reserve(more)
    }

    /// Adds an account in reserved room, and returns its position.
    pub fn add(&mut self, account: Account) -> usize {
        let position = self.accounts.len();
        self.soonest.cover(position / GROUP + 1, || u64::MAX).expect("room was reserved");
        self.positions.insert(account.key(), position as u32).expect("room was reserved");
        self.accounts.push_reserved(account);
        self.alarms.push_reserved(u64::MAX);
        position
    }

    pub fn remove(&mut self, position: usize) {
        self.positions.remove(self.accounts.swap_remove(position).key());
        self.alarms.swap_remove(position);
        self.soonest.truncate(self.accounts.len().div_ceil(GROUP));
        if let Some(moved) = self.accounts.get(position) {
            *self.positions.get_mut(moved.key()).expect("every account has a position") =
                position as u32;
            self.set_alarm(position, self.alarms[position]);
        }
    }

    #[inline(always)]
    pub fn set_alarm(&mut self, position: usize, tick: u64) {
        self.alarms[position] = tick;
        self.soonest[position / GROUP] = self.soonest[position / GROUP].min(tick);
    }

    /// Calls `look` on each account whose alarm is due. If `look` returns true, the account's
    /// position is appended to `listed`, and the caller must call `set_alarm` for it. Otherwise the
    /// account stays due.
    #[inline(always)]
    pub fn visit_due(
        &mut self,
        tick: u64,
        listed: &mut Buffer<u32>,
        mut look: impl FnMut(&Account) -> Fallible<bool>,
    ) -> Fallible {
        self.due.clear();
        let groups = (0..).step_by(GROUP).zip(self.soonest.iter().zip(self.alarms.chunks(GROUP)));
        for (first, (_, alarms)) in groups.filter(|(_, (soonest, _))| **soonest <= tick) {
            let mut due = 0;
            let mut rest = u64::MAX;
            for (at, &alarm) in alarms.iter().enumerate() {
                due |= u64::from(alarm <= tick) << at;
                rest = rest.min(if alarm <= tick { u64::MAX } else { alarm });
            }
            bits::ones(due).take(8).for_each(|at| prefetch::line(&self.accounts[first + at]));
            self.due.push((first, due, rest))?;
        }
        for &(first, due, mut rest) in self.due.iter() {
            for position in bits::ones(due).map(|at| first + at) {
                let is_listed = look(&self.accounts[position])?;
                listed.push_if(is_listed, position as u32)?;
                rest = if is_listed { rest } else { tick };
            }
            self.soonest[first / GROUP] = rest;
        }
        Ok(())
    }
}

impl Index<usize> for Accounts {
    type Output = Account;

    #[inline(always)]
    fn index(&self, position: usize) -> &Account {
        &self.accounts[position]
    }
}

impl IndexMut<usize> for Accounts {
    #[inline(always)]
    fn index_mut(&mut self, position: usize) -> &mut Account {
        &mut self.accounts[position]
    }
}
