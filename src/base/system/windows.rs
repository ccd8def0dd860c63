//! Windows threads, with the interface of `unix.rs`.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::ptr::{null, null_mut};

use windows_sys::Win32::System::Threading::*;

use super::Serve;

pub struct Thread(OwnedHandle);

impl Thread {
    /// # Safety
    /// `work` must stay where it is until the thread is joined.
    pub unsafe fn start<W: Serve>(work: *const W) -> Option<Self> {
        extern "system" fn main<W: Serve>(work: *mut c_void) -> u32 {
            // SAFETY: this is the pointer passed below.
            unsafe { (*work.cast::<W>()).serve() };
            0
        }
        // A stack of the program's default size may be too small for a worker.
        let (stack, flags) = (2 << 20, STACK_SIZE_PARAM_IS_A_RESERVATION);
        // SAFETY: the arguments are valid, and the handle is ours or null.
        unsafe {
            let handle = CreateThread(null(), stack, Some(main::<W>), work as _, flags, null_mut());
            HandleOrNull::from_raw_handle(handle).try_into().ok().map(Self)
        }
    }

    pub fn join(self) {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.0.as_raw_handle(), INFINITE) };
    }
}

pub struct Lock(UnsafeCell<SRWLOCK>, UnsafeCell<CONDITION_VARIABLE>);

impl Lock {
    pub fn new() -> Self {
        Self(SRWLOCK_INIT.into(), CONDITION_VARIABLE_INIT.into())
    }

    pub fn acquire(&self) {
        // SAFETY: the lock is initialised.
        unsafe { AcquireSRWLockExclusive(self.0.get()) };
    }

    /// # Safety
    /// This thread must hold the lock.
    pub unsafe fn release(&self) {
        // SAFETY: the caller holds the lock.
        unsafe { ReleaseSRWLockExclusive(self.0.get()) };
    }

    /// # Safety
    /// This thread must hold the lock.
    pub unsafe fn wait(&self) {
        // SAFETY: the caller holds the lock.
        unsafe { SleepConditionVariableSRW(self.1.get(), self.0.get(), INFINITE, 0) };
    }

    pub fn wake_all(&self) {
        // SAFETY: the condition is initialised.
        unsafe { WakeAllConditionVariable(self.1.get()) };
    }
}

/// A thread-local pointer, which starts as null on every thread.
#[derive(Clone, Copy)]
pub struct ThreadSlot(pub u32);

impl ThreadSlot {
    pub fn open() -> Option<Self> {
        // SAFETY: it has no arguments.
        Some(unsafe { TlsAlloc() }).filter(|&index| index != TLS_OUT_OF_INDEXES).map(Self)
    }

    /// # Safety
    /// The slot must be open, and must not be used again.
    pub unsafe fn close(self) {
        // SAFETY: the caller is the slot's last user.
        unsafe { TlsFree(self.0) };
    }

    /// # Safety
    /// The slot must be open.
    pub unsafe fn get(self) -> *const c_void {
        // SAFETY: the slot is open.
        unsafe { TlsGetValue(self.0) }
    }

    /// If the system is out of memory, the slot may stay null.
    ///
    /// # Safety
    /// The slot must be open.
    #[inline(always)]
    pub unsafe fn set(self, pointer: *const c_void) {
        // SAFETY: the slot is open.
        unsafe { TlsSetValue(self.0, pointer) };
    }
}
