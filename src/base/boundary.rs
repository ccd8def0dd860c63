//! The boundary between the host's code and Ambit's, which every call and every worker task
//! crosses. Inside, the floating-point state is the default, and a panic is caught and not printed.
//!
//! Only a panic hook learns the source location of a panic, and a Rust host that links Ambit
//! statically shares that hook. A thread-local slot therefore points at an `ActiveCall` while the
//! thread is inside Ambit, and the hook passes all other panics on. The slot and the hook are the
//! library's only global state.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::Cell;
use std::fmt::{self, Write};
use std::panic::{self, AssertUnwindSafe, Location, PanicHookInfo};
use std::ptr::{from_ref, null};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use arrayvec::ArrayString;

use super::float_state::FloatState;
use super::system::ThreadSlot;

/// The message and source location of a caught panic.
#[derive(Clone, Copy)]
pub struct Panic(ArrayString<256>);

impl Panic {
    fn new(payload: &dyn Any, place: Option<&Location>) -> Self {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let cause = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        let mut text = ArrayString::new();
        text.push_str(&cause[..cause.floor_char_boundary(150)]);
        if let Some(place) = place {
            let file = place.file();
            let file = &file[file.ceil_char_boundary(file.len().saturating_sub(80))..];
            // This cannot fail, because the message and the file name were cut to fit.
            let _ = write!(text, ", at {file}:{}", place.line());
        }
        Self(text)
    }

    /// Resumes unwinding on this thread.
    pub fn resume(self) -> ! {
        panic::resume_unwind(Box::new(self))
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

struct ActiveCall {
    host_state: FloatState,
    panic: Cell<Option<Panic>>,
}

/// The high half counts the live `Boundary` values. While there are any, the low half is their
/// thread-local slot.
static SHARED: AtomicU64 = AtomicU64::new(0);
const ONE_USER: u64 = 1 << 32;

/// A counted reference to the thread-local slot. Dropping the last reference closes the slot, so an
/// unloaded library leaves nothing behind.
pub struct Boundary(ThreadSlot);

impl Boundary {
    /// `None` if the system has no slot left.
    pub fn new() -> Option<Self> {
        install_hook();
        loop {
            if let Some(boundary) = Self::existing() {
                return Some(boundary);
            }
            let slot = ThreadSlot::open()?;
            if SHARED.compare_exchange(0, ONE_USER | u64::from(slot.0), SeqCst, SeqCst).is_ok() {
                return Some(Self(slot));
            }
            // SAFETY: another thread published its slot first, so no other code has seen this slot.
            unsafe { slot.close() };
        }
    }

    fn existing() -> Option<Self> {
        let join = |shared| (shared != 0).then_some(shared + ONE_USER);
        SHARED.fetch_update(SeqCst, SeqCst, join).ok().map(|shared| Self(ThreadSlot(shared as u32)))
    }

    #[inline(always)]
    fn mark(&self, call: *const ActiveCall) {
        // SAFETY: `self` keeps the slot open.
        unsafe { self.0.set(call.cast()) }
    }

    /// The call that this thread is running, or null if the thread is outside Ambit.
    fn active_call(&self) -> *const ActiveCall {
        // SAFETY: `self` keeps the slot open.
        unsafe { self.0.get().cast() }
    }

    /// Runs `work` inside the boundary. If `work` panics, returns the result of `caught`.
    #[inline(always)]
    pub fn enter<R>(&self, work: impl FnOnce() -> R, caught: impl FnOnce(Panic) -> R) -> R {
        let call = ActiveCall { host_state: FloatState::reset(), panic: Cell::new(None) };
        self.mark(from_ref(&call));
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| call_out_of_line(work)));
        self.mark(null());
        // SAFETY: all that remains is to report a panic and to return to the host.
        unsafe { call.host_state.restore() };
        outcome.unwrap_or_else(|payload| {
            let known = payload.downcast_ref().copied().or(call.panic.get());
            caught(known.unwrap_or_else(|| Panic::new(&*payload, None)))
        })
    }

    /// Steps outside the boundary to run `work`, which is either the host's code or calls `enter`.
    pub fn leave(&self, work: impl FnOnce()) {
        let call = self.active_call();
        self.mark(null());
        // SAFETY: the slot points at a call only while `enter` has that call on its stack.
        if let Some(call) = unsafe { call.as_ref() } {
            // SAFETY: `work` is the host's code, or resets the state by calling `enter`.
            unsafe { call.host_state.restore() };
        }
        call_out_of_line(work);
        FloatState::reset();
        self.mark(call);
    }
}

/// The compiler may move arithmetic across a change of the floating-point state, but it cannot move
/// arithmetic out of a function that is not inlined.
#[inline(never)]
fn call_out_of_line<R>(work: impl FnOnce() -> R) -> R {
    work()
}

impl Clone for Boundary {
    fn clone(&self) -> Self {
        SHARED.fetch_add(ONE_USER, SeqCst);
        Self(self.0)
    }
}

impl Drop for Boundary {
    fn drop(&mut self) {
        let is_last = |shared| shared < 2 * ONE_USER;
        let leave = |shared| Some(if is_last(shared) { 0 } else { shared - ONE_USER });
        if SHARED.fetch_update(SeqCst, SeqCst, leave).is_ok_and(is_last) {
            // SAFETY: this was the last reference, and `SHARED` is now 0, so no thread can take
            // another.
            unsafe { self.0.close() }
        }
    }
}

fn install_hook() {
    type Hook = Box<dyn Fn(&PanicHookInfo) + Send + Sync>;
    static HOSTS: OnceLock<Hook> = OnceLock::new();

    fn hook(info: &PanicHookInfo) {
        let call = Boundary::existing().map_or(null(), |boundary| boundary.active_call());
        // SAFETY: the slot points at a call only while `enter` has that call on its stack.
        match unsafe { call.as_ref() } {
            Some(inside) => inside.panic.set(Some(Panic::new(info.payload(), info.location()))),
            None => HOSTS.wait()(info),
        }
    }

    // A thread that is unwinding may not change the hook, so a later world installs it.
    if !std::thread::panicking() {
        // A function has no size, so boxing it allocates nothing.
        HOSTS.get_or_init(|| (panic::take_hook(), panic::set_hook(Box::new(hook))).0);
    }
}
