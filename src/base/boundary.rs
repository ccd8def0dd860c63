//! A thread's crossing from the host's code into Ambit's, for a call or for a worker's task. Inside,
//! the floating-point state is the default one, and a panic is caught and not printed.
//!
//! Only a panic hook learns the place of a panic, and a Rust host that links Ambit statically shares
//! that hook. So a thread-local slot points at the crossing while a thread is inside. The slot and
//! the hook are the library's only global state.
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

/// The text and the place of a caught panic.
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
            // Both were cut to fit.
            let _ = write!(text, ", at {file}:{}", place.line());
        }
        Self(text)
    }

    /// Goes on unwinding, on this thread.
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

/// The number of `Boundary` values in the high half, and while there is one, their slot in the low.
static SHARED: AtomicU64 = AtomicU64::new(0);
const ONE_USER: u64 = 1 << 32;

/// A share in the slot. The last one closes it, so that an unloaded library leaves nothing behind.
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
            // SAFETY: another thread was first, and nobody else knows of this slot.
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

    /// The crossing that this thread is inside of, or null.
    fn active_call(&self) -> *const ActiveCall {
        // SAFETY: `self` keeps the slot open.
        unsafe { self.0.get().cast() }
    }

    /// Runs Ambit's code on a thread that is outside.
    #[inline(always)]
    pub fn enter<R>(&self, work: impl FnOnce() -> R, caught: impl FnOnce(Panic) -> R) -> R {
        let call = ActiveCall { host_state: FloatState::reset(), panic: Cell::new(None) };
        self.mark(from_ref(&call));
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| call_out_of_line(work)));
        self.mark(null());
        call.host_state.restore();
        outcome.unwrap_or_else(|payload| {
            let known = payload.downcast_ref().copied().or(call.panic.get());
            caught(known.unwrap_or_else(|| Panic::new(&*payload, None)))
        })
    }

    /// Runs code that enters for itself, or is the host's, on a thread that is inside.
    pub fn leave(&self, work: impl FnOnce()) {
        let call = self.active_call();
        self.mark(null());
        // SAFETY: a crossing is marked only while `enter` runs.
        if let Some(call) = unsafe { call.as_ref() } {
            call.host_state.restore();
        }
        call_out_of_line(work);
        FloatState::reset();
        self.mark(call);
    }
}

/// The compiler would move arithmetic across a change of the floating-point state, but not a call.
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
            // SAFETY: no other share is left, and none can be taken.
            unsafe { self.0.close() }
        }
    }
}

fn install_hook() {
    type Hook = Box<dyn Fn(&PanicHookInfo) + Send + Sync>;
    static HOSTS: OnceLock<Hook> = OnceLock::new();

    fn hook(info: &PanicHookInfo) {
        let call = Boundary::existing().map_or(null(), |boundary| boundary.active_call());
        // SAFETY: a crossing is marked only while `enter` runs on this thread.
        match unsafe { call.as_ref() } {
            Some(inside) => inside.panic.set(Some(Panic::new(info.payload(), info.location()))),
            None => HOSTS.wait()(info),
        }
    }

    // A thread that is unwinding may not change the hook, so a later world does it.
    if !std::thread::panicking() {
        // A function has no size, so boxing it allocates nothing.
        HOSTS.get_or_init(|| (panic::take_hook(), panic::set_hook(Box::new(hook))).0);
    }
}
