//! The numbers of the leaves, nodes or planes of a forest.

use crate::base::error::{Fallible, OutOfMemory};
use crate::base::free_list::FreeList;
use crate::base::memory::Memory;
use crate::base::mirror::mirror;

/// A `Place` has room for so many leaves.
const LIMIT: usize = 1 << 25;

/// The lowest free number goes first.
pub struct Pool {
    free: FreeList,
    len: usize,
}

mirror!(Pool { free, len });

impl Pool {
    pub fn new(memory: Memory) -> Self {
        Self { free: FreeList::new(memory), len: 0 }
    }

    pub fn in_use(&self) -> usize {
        self.len - self.free.count()
    }

    /// Makes it have at least `len` numbers. `cover` first makes the arrays that go by them so long.
    pub fn grow_to(&mut self, len: usize, cover: impl FnOnce(usize) -> Fallible) -> Fallible {
        if len <= self.len {
            return Ok(());
        } else if len > LIMIT {
            return Err(OutOfMemory);
        }
        cover(len)?;
        self.free.cover(len)?;
        (self.len..len).for_each(|number| self.free.give(number));
        self.len = len;
        Ok(())
    }

    pub fn take(&mut self) -> u32 {
        self.free.take().expect("room was reserved") as u32
    }

    pub fn give(&mut self, number: u32) {
        self.free.give(number as usize);
    }

    /// Exchanges a number for a lower one, unless it is among the first that `in_use` counts.
    pub fn lower(&mut self, number: u32) -> u32 {
        if (number as usize) < self.in_use() {
            return number;
        }
        self.give(number);
        self.take()
    }

    /// Forgets the numbers from `len` on, which are free.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.free.truncate(self.len);
    }
}
