//! A reference-counted pointer like `Arc`, which allocates through `Memory` and so can fail.
#![allow(unsafe_code)]

use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::error::Fallible;
use super::memory::{Boxed, Memory};

struct Counted<T> {
    owners: AtomicUsize,
    memory: Memory,
    value: T,
}

pub struct Shared<T>(NonNull<Counted<T>>);

// SAFETY: as for an `Arc`.
unsafe impl<T: Send + Sync> Send for Shared<T> {}
// SAFETY: as for an `Arc`.
unsafe impl<T: Send + Sync> Sync for Shared<T> {}

impl<T> Shared<T> {
    pub fn new(memory: Memory, value: T) -> Fallible<Self> {
        let boxed = memory.boxed(Counted { owners: 1.into(), memory, value })?;
        Ok(Self(NonNull::from(Boxed::leak(boxed))))
    }

    #[inline(always)]
    fn counted(&self) -> &Counted<T> {
        // SAFETY: the allocation lives while it has an owner.
        unsafe { self.0.as_ref() }
    }

    /// The value, if it has no other owner.
    pub fn get_mut(&mut self) -> Option<&mut T> {
        if self.counted().owners.load(Ordering::Acquire) > 1 {
            return None;
        }
        // SAFETY: this is the only owner, and it is borrowed mutably.
        Some(unsafe { &mut self.0.as_mut().value })
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        let owners = self.counted().owners.fetch_add(1, Ordering::Relaxed);
        if owners > isize::MAX as usize {
            // Only leaked clones can get here. A count that wrapped would free the value early.
            std::process::abort();
        }
        Self(self.0)
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.counted().value
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        if self.counted().owners.fetch_sub(1, Ordering::AcqRel) == 1 {
            let memory = self.counted().memory;
            // SAFETY: `new` leaked a box of that memory, and this was its last owner.
            drop(unsafe { Boxed::from_raw_in(self.0.as_ptr(), memory) });
        }
    }
}
