//! POSIX threads.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use super::Serve;

pub struct Thread(libc::pthread_t);

// SAFETY: any thread may join a thread.
unsafe impl Sync for Thread {}

impl Thread {
    /// # Safety
    /// `work` must stay where it is until the thread is joined.
    pub unsafe fn start<W: Serve>(work: *const W) -> Option<Self> {
        extern "C" fn main<W: Serve>(work: *mut c_void) -> *mut c_void {
            // SAFETY: this is the pointer passed below.
            unsafe { (*work.cast::<W>()).serve() };
            null_mut()
        }
        let mut id = MaybeUninit::uninit();
        // SAFETY: the arguments are valid, and success means that the id was written.
        unsafe {
            let status = libc::pthread_create(id.as_mut_ptr(), null(), main::<W>, work as _);
            (status == 0).then(|| Self(id.assume_init()))
        }
    }

    pub fn join(self) {
        // SAFETY: the thread is joinable, and this consumes its only handle.
        unsafe { libc::pthread_join(self.0, null_mut()) };
    }
}

/// A mutex and a condition variable. Neither holds a resource, so neither is destroyed. In a forked
/// child, destroying the condition variable would wait for threads that do not exist.
pub struct Lock(UnsafeCell<libc::pthread_mutex_t>, UnsafeCell<libc::pthread_cond_t>);

impl Lock {
    pub fn new() -> Self {
        Self(libc::PTHREAD_MUTEX_INITIALIZER.into(), libc::PTHREAD_COND_INITIALIZER.into())
    }

    pub fn acquire(&self) {
        // SAFETY: the mutex is initialised.
        unsafe { libc::pthread_mutex_lock(self.0.get()) };
    }

    /// # Safety
    /// This thread must hold the lock.
    pub unsafe fn release(&self) {
        // SAFETY: the caller holds the lock.
        unsafe { libc::pthread_mutex_unlock(self.0.get()) };
    }

    /// # Safety
    /// This thread must hold the lock.
    pub unsafe fn wait(&self) {
        // SAFETY: the caller holds the lock.
        unsafe { libc::pthread_cond_wait(self.1.get(), self.0.get()) };
    }

    pub fn wake_all(&self) {
        // SAFETY: the condition is initialised.
        unsafe { libc::pthread_cond_broadcast(self.1.get()) };
    }
}

/// A thread-local pointer, which starts as null on every thread.
#[derive(Clone, Copy)]
pub struct ThreadSlot(pub u32);

impl ThreadSlot {
    pub fn open() -> Option<Self> {
        let mut key = 0;
        // SAFETY: the key is writable.
        (unsafe { libc::pthread_key_create(&mut key, None) } == 0).then_some(Self(key as _))
    }

    /// # Safety
    /// The slot must be open, and must not be used again.
    pub unsafe fn close(self) {
        // SAFETY: the caller is the slot's last user.
        unsafe { libc::pthread_key_delete(self.0 as _) };
    }

    /// # Safety
    /// The slot must be open.
    pub unsafe fn get(self) -> *const c_void {
        // SAFETY: the slot is open.
        unsafe { libc::pthread_getspecific(self.0 as _) }
    }

    /// If the system is out of memory, the slot may stay null.
    ///
    /// # Safety
    /// The slot must be open.
    #[inline(always)]
    pub unsafe fn set(self, pointer: *const c_void) {
        // SAFETY: the slot is open.
        unsafe { libc::pthread_setspecific(self.0 as _, pointer) };
    }
}
