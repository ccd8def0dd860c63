//! The allocator through which a world gets all its heap memory. It counts bytes, enforces the
//! world's budget and reports failure.
//!
//! **Headroom** is a part of the budget that is kept free for committing despawns, so that a world
//! that has spent its budget can still shrink.
#![allow(unsafe_code)]

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use allocator_api2::alloc::{AllocError, Allocator, Global};

use super::error::{Fallible, OutOfMemory};
use super::mirror::Mirror;

pub use super::buffer::{Appender, Buffer};
pub use super::maps::{DenseMap, Map};

pub type Boxed<T> = allocator_api2::boxed::Box<T, Memory>;

/// The memory statistics and budget of one world.
#[derive(Default)]
pub struct MemoryCounters {
    total: AtomicUsize,
    scratch: AtomicUsize,
    allocations: AtomicUsize,
    refusals: AtomicUsize,
    revisions: AtomicU64,
    /// 0 for no budget.
    budget: AtomicUsize,
    /// The sum of every `Headroom`, in bytes.
    headroom: AtomicUsize,
    is_using_headroom: AtomicBool,
}

pub struct Usage {
    /// Bytes allocated, plus the headroom if there is a budget.
    pub total: usize,
    pub scratch: usize,
    pub allocations: usize,
    pub refusals: usize,
}

/// An allocator that charges a world's counters.
#[derive(Clone, Copy)]
pub struct Memory {
    counters: &'static MemoryCounters,
    is_scratch: bool,
}

impl Memory {
    /// # Safety
    /// The counters must stay at their address until the last use of this allocator and its copies.
    pub unsafe fn new(counters: NonNull<MemoryCounters>) -> Self {
        // SAFETY: the caller's promise, and the reference never leaves this type.
        let counters = unsafe { counters.as_ref() };
        counters.total.fetch_add(size_of::<MemoryCounters>(), Relaxed);
        Self { counters, is_scratch: false }
    }

    #[cfg(test)]
    pub fn for_tests() -> Self {
        static COUNTERS: std::sync::LazyLock<MemoryCounters> =
            std::sync::LazyLock::new(MemoryCounters::default);
        Self { counters: &COUNTERS, is_scratch: false }
    }

    /// The same allocator, with its allocations also counted as scratch memory.
    pub fn scratch(self) -> Self {
        Self { is_scratch: true, ..self }
    }

    pub fn buffer<T>(self) -> Buffer<T> {
        Buffer::new(self)
    }

    pub fn boxed<T>(self, value: T) -> Fallible<Boxed<T>> {
        Boxed::try_new_in(value, self).map_err(|_| OutOfMemory)
    }

    pub fn set_budget(self, bytes: u64) {
        self.counters.budget.store(bytes.try_into().unwrap_or(usize::MAX), Relaxed);
    }

    pub fn usage(self) -> Usage {
        let MemoryCounters { total, scratch, allocations, refusals, budget, headroom, .. } =
            self.counters;
        let [total, budget, headroom] = [total, budget, headroom].map(|bytes| bytes.load(Relaxed));
        Usage {
            total: total.max(budget.min(total.saturating_add(headroom))),
            scratch: scratch.load(Relaxed),
            allocations: allocations.load(Relaxed),
            refusals: refusals.load(Relaxed),
        }
    }

    /// A number that no `Revision` of this world has had.
    pub fn fresh_revision(self) -> u64 {
        self.counters.revisions.fetch_add(1, Relaxed) + 1
    }

    /// The seed for this world's hash maps. It is a heap address, which is constant for a world and
    /// unknown to whoever writes a save.
    pub fn seed(self) -> u64 {
        std::ptr::from_ref(self.counters).addr() as u64
    }

    pub(super) fn is_same_world(self, other: Self) -> bool {
        std::ptr::eq(self.counters, other.counters)
    }

    /// Counts a refused allocation, and returns `error`.
    #[cold]
    pub fn refuse<E>(self, error: E) -> E {
        self.counters.refusals.fetch_add(1, Relaxed);
        error
    }

    /// The most bytes that the world may hold at present.
    fn limit(self) -> usize {
        match self.counters.budget.load(Relaxed) {
            budget if budget == 0 || self.counters.is_using_headroom.load(Relaxed) => usize::MAX,
            budget => budget.saturating_sub(self.counters.headroom.load(Relaxed)),
        }
    }

    /// The most spare capacity, in bytes, that a growing container should take.
    pub(super) fn slack(self) -> usize {
        match self.counters.is_using_headroom.load(Relaxed)
            && self.counters.budget.load(Relaxed) != 0
        {
            true => 0,
            false => self.limit().saturating_sub(self.counters.total.load(Relaxed)) / 16,
        }
    }

    /// Runs `work` with the budget lifted. `work` must allocate no more than the headroom that was
    /// set aside for it, and no other thread may be using the world.
    pub fn use_headroom<R>(self, work: impl FnOnce() -> R) -> R {
        self.counters.is_using_headroom.store(true, Relaxed);
        let result = work();
        self.counters.is_using_headroom.store(false, Relaxed);
        result
    }

    pub fn headroom(self) -> Headroom {
        Headroom { memory: self, bytes: 0 }
    }

    /// Charges `bytes` for what `get` obtains, and refunds them if it fails.
    fn charge(
        self,
        bytes: usize,
        get: impl FnOnce() -> Result<NonNull<[u8]>, AllocError>,
    ) -> Result<NonNull<[u8]>, AllocError> {
        if bytes == 0 {
            return get();
        }
        let limit = self.limit();
        let add = |total: usize| total.checked_add(bytes).filter(|&sum| sum <= limit);
        self.counters
            .total
            .fetch_update(Relaxed, Relaxed, add)
            .map_err(|_| self.refuse(AllocError))?;
        if self.is_scratch {
            self.counters.scratch.fetch_add(bytes, Relaxed);
        }
        let block =
            get().inspect_err(|_| self.refund(bytes)).map_err(|error| self.refuse(error))?;
        self.counters.allocations.fetch_add(1, Relaxed);
        Ok(block)
    }

    fn refund(self, bytes: usize) {
        self.counters.total.fetch_sub(bytes, Relaxed);
        if self.is_scratch {
            self.counters.scratch.fetch_sub(bytes, Relaxed);
        }
    }
}

/// One owner's share of the headroom. Dropping it releases the share.
pub struct Headroom {
    memory: Memory,
    bytes: usize,
}

impl Headroom {
    /// Raises the share to at least `bytes`. Fails if the budget has no room.
    #[inline]
    pub fn raise_to(&mut self, bytes: usize) -> Fallible {
        if bytes > self.bytes {
            let held = self.memory.counters.total.load(Relaxed);
            if held.saturating_add(bytes - self.bytes) > self.memory.limit() {
                return Err(self.memory.refuse(OutOfMemory));
            }
            self.set(bytes);
        }
        Ok(())
    }

    /// Sets the share, even if that exceeds the budget.
    #[inline]
    pub fn set(&mut self, bytes: usize) {
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.bytes, bytes));
        if change != 0 {
            self.memory.counters.headroom.fetch_add(change, Relaxed);
        }
    }
}

/// A snapshot needs no headroom. A restore sets it anew.
impl Mirror for Headroom {
    fn blank(&self) -> Self {
        self.memory.headroom()
    }

    fn copy_from(&mut self, _: &Self) -> Fallible {
        Ok(())
    }

    fn shrink(&mut self) {}
}

impl Drop for Headroom {
    fn drop(&mut self) {
        self.set(0);
    }
}

// SAFETY: every block comes from the global allocator and goes back to it.
unsafe impl Allocator for Memory {
    #[inline(never)]
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        self.charge(layout.size(), || Global.allocate(layout))
    }

    #[inline(never)]
    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        self.refund(layout.size());
        // SAFETY: the caller's contract is that of the global allocator.
        unsafe { Global.deallocate(block, layout) }
    }

    #[inline(never)]
    unsafe fn grow(
        &self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<[u8]>, AllocError> {
        // SAFETY: the caller's contract is that of the global allocator.
        self.charge(new.size() - old.size(), || unsafe { Global.grow(block, old, new) })
    }

    #[inline(never)]
    unsafe fn shrink(
        &self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<[u8]>, AllocError> {
        // SAFETY: the caller's contract is that of the global allocator.
        let shrunk = unsafe { Global.shrink(block, old, new) }?;
        self.refund(old.size() - new.size());
        self.counters.allocations.fetch_add(usize::from(new.size() > 0), Relaxed);
        Ok(shrunk)
    }
}
