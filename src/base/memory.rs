//! The one path by which a world gets heap memory: fallible, counted and held to a budget.
#![allow(unsafe_code)]

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use allocator_api2::alloc::{AllocError, Allocator, Global};

use super::error::{Fallible, OutOfMemory};

pub use super::containers::{Buffer, DenseMap, Map};

pub type Boxed<T> = allocator_api2::boxed::Box<T, Memory>;

/// The accounts of one world.
#[derive(Default)]
pub struct Ledger {
    total: AtomicUsize,
    scratch: AtomicUsize,
    allocations: AtomicUsize,
    /// 0 for no budget.
    budget: AtomicUsize,
}

pub struct Usage {
    pub total: usize,
    pub scratch: usize,
    pub allocations: usize,
}

/// An allocator that charges a world's ledger.
#[derive(Clone, Copy)]
pub struct Memory {
    ledger: &'static Ledger,
    is_scratch: bool,
}

impl Memory {
    /// # Safety
    /// The ledger must stay where it is until the last use of this allocator and of its copies.
    pub unsafe fn new(ledger: NonNull<Ledger>) -> Self {
        // SAFETY: the caller's promise, and the reference never leaves this type.
        let ledger = unsafe { ledger.as_ref() };
        ledger.total.fetch_add(size_of::<Ledger>(), Relaxed);
        Self { ledger, is_scratch: false }
    }

    #[cfg(test)]
    pub fn for_tests() -> Self {
        static LEDGER: std::sync::LazyLock<Ledger> = std::sync::LazyLock::new(Ledger::default);
        Self { ledger: &LEDGER, is_scratch: false }
    }

    /// The same allocator, for memory that holds nothing between calls.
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
        self.ledger.budget.store(bytes.try_into().unwrap_or(usize::MAX), Relaxed);
    }

    pub fn usage(self) -> Usage {
        let Ledger { total, scratch, allocations, .. } = self.ledger;
        Usage {
            total: total.load(Relaxed),
            scratch: scratch.load(Relaxed),
            allocations: allocations.load(Relaxed),
        }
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
        let budget = self.ledger.budget.load(Relaxed);
        let add =
            |total: usize| total.checked_add(bytes).filter(|&sum| budget == 0 || sum <= budget);
        self.ledger.total.fetch_update(Relaxed, Relaxed, add).map_err(|_| AllocError)?;
        if self.is_scratch {
            self.ledger.scratch.fetch_add(bytes, Relaxed);
        }
        let block = get().inspect_err(|_| self.refund(bytes))?;
        self.ledger.allocations.fetch_add(1, Relaxed);
        Ok(block)
    }

    fn refund(self, bytes: usize) {
        self.ledger.total.fetch_sub(bytes, Relaxed);
        if self.is_scratch {
            self.ledger.scratch.fetch_sub(bytes, Relaxed);
        }
    }
}

// SAFETY: every block comes from the global allocator and goes back to it.
unsafe impl Allocator for Memory {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        self.charge(layout.size(), || Global.allocate(layout))
    }

    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        self.refund(layout.size());
        // SAFETY: the caller's contract is that of the global allocator.
        unsafe { Global.deallocate(block, layout) }
    }

    unsafe fn grow(
        &self,
        block: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<[u8]>, AllocError> {
        // SAFETY: the caller's contract is that of the global allocator.
        self.charge(new.size() - old.size(), || unsafe { Global.grow(block, old, new) })
    }
}
