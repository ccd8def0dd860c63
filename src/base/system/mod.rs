//! The operating system's threads, locks and thread-local slots. The `std` versions allocate on
//! some platforms and abort if that fails, and `std` threads keep glibc from unloading the library.
#![allow(unsafe_code)]

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod calls;

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

pub use self::calls::{Thread, ThreadSlot};

/// A mutex with a condition variable.
pub struct Monitor<T> {
    lock: calls::Lock,
    value: UnsafeCell<T>,
}

// SAFETY: the lock lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for Monitor<T> {}

/// Access to a monitor's value while its lock is held.
pub struct Guard<'a, T>(&'a Monitor<T>, OnThisThread);

type OnThisThread = PhantomData<*const ()>;

impl<T> Monitor<T> {
    /// # Safety
    /// The monitor must not move once it has been used, and a thread must not lock it twice.
    pub unsafe fn new(value: T) -> Self {
        Self { lock: calls::Lock::new(), value: value.into() }
    }

    pub fn lock(&self) -> Guard<'_, T> {
        self.lock.acquire();
        Guard(self, PhantomData)
    }

    /// Wakes every thread in `wait_until`.
    pub fn notify_all(&self) {
        self.lock.wake_all();
    }
}

impl<T> Guard<'_, T> {
    pub fn wait_until(&mut self, ready: impl Fn(&T) -> bool) {
        while !ready(self) {
            // SAFETY: this thread holds the lock.
            unsafe { self.0.lock.wait() }
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this thread holds the lock.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this thread holds the lock.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        // SAFETY: this thread holds the lock.
        unsafe { self.0.lock.release() }
    }
}

/// The main function of a thread. It must not unwind.
pub trait Serve: Sync {
    fn serve(&self);
}
