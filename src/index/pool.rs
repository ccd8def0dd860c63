//! A free list of the numbers of a forest's leaves, nodes or planes.

use crate::base::error::{Fallible, OutOfMemory};
use crate::base::free_list::FreeList;
use crate::base::memory::Memory;
use crate::base::mirror::mirror;

/// The most leaves that a `Place` can address.
const LIMIT: usize = 1 << 25;

/// Hands out the lowest free number first.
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

    /// Grows to at least `len` numbers. `cover` is called first, to grow the arrays that they
    /// index.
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

    /// For compaction: swaps `number` for the lowest free one, unless it is already below
    /// `in_use()`.
    pub fn lower(&mut self, number: u32) -> u32 {
        if (number as usize) < self.in_use() {
            return number;
        }
        self.give(number);
        self.take()
    }

    /// Drops the numbers from `len` on, which must be free.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.free.truncate(self.len);
    }
}
