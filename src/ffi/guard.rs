//! The entry to a world: the thread rule, and turning errors and panics into statuses.
//!
//! An **endpoint** is a pointer that the host holds: the world itself or one of its stages. The
//! invariant is that an endpoint runs one call at a time, and that an exclusive call runs alone.
//!
//! Every call first sets its endpoint's `in_use` flag. A shared call then checks that the world's
//! `exclusive` flag is clear. An exclusive call sets that flag, and checks that no other endpoint
//! is in use. These operations are sequentially consistent, so when two calls collide, at least one
//! sees the other and returns `AMBIT_ERROR_BUSY`. Threads that make only shared calls write to no
//! common cache line.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_char};
use std::fmt::{Display, Write};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

use allocator_api2::boxed::Box;

use super::arguments::output;
use super::basics::*;
use crate::base::boundary::Boundary;
use crate::base::error::{Error, OutOfMemory, Result, Warning, ensure, within};
use crate::base::host::{Output, Text};
use crate::base::limits;
use crate::base::memory::{Boxed, Buffer, Memory, MemoryCounters};
use crate::world::{Settings, Stage, World};

const MESSAGE_BYTES: usize = 368;

// Shared calls read one `World` from several threads at once. They reach it through the host's raw
// pointers, so the compiler would not check `Sync` without this.
//
// `Send` cannot be checked in the same way. The host may move a world between threads, and some of
// its parts are not `Send` alone: they point into the world's pages, or share a page pool with its
// snapshots. The world always moves as a whole, and the flags order each call after the last. So
// nothing in a world may be tied to a thread, or share unsynchronised data with another world.
const _: () = {
    const fn assert_sync<T: Sync>() {}
    assert_sync::<World>();
    assert_sync::<Boundary>();
};

/// A world, or one of its stages.
#[repr(align(128))]
pub struct ambit_world {
    guarded: NonNull<GuardedWorld>,
    /// The index of its `Stage`; 0 for the world pointer itself.
    number: u32,
    in_use: AtomicBool,
    message: UnsafeCell<[u8; MESSAGE_BYTES]>,
}

/// What all endpoints of a world point to.
struct GuardedWorld {
    boundary: Boundary,
    /// Set while an exclusive call is running or trying to begin.
    exclusive: AtomicBool,
    /// Set after an internal error. The world then refuses every call but destroy.
    poisoned: AtomicBool,
    counters: NonNull<MemoryCounters>,
    world: UnsafeCell<World>,
    /// The world pointer and its stages. These are raw pointers because other threads may touch an
    /// endpoint's flag while an exclusive call is changing this list.
    endpoints: UnsafeCell<Buffer<NonNull<ambit_world>>>,
}

impl GuardedWorld {
    /// Call this only after gaining access, so that a panic in the previous call cannot be missed.
    fn check_not_poisoned(&self) -> Result<()> {
        ensure(!self.poisoned.load(Ordering::Relaxed), "an earlier call failed")
    }
}

/// The value of a successful call: nothing, or an optional warning.
pub(super) trait Success {
    fn warning(self) -> Option<Warning>;
}

impl Success for () {
    fn warning(self) -> Option<Warning> {
        None
    }
}

impl Success for Option<Warning> {
    fn warning(self) -> Option<Warning> {
        self
    }
}

fn status(error: &Error) -> i32 {
    use Error::*;
    match error {
        Argument { .. }
        | InvalidImport { .. }
        | InvalidConversion { .. }
        | Enumeration { .. }
        | EarlyTick { .. }
        | StructSize { .. }
        | Stride { .. }
        | Definition { .. } => AMBIT_ERROR_ARGUMENT,
        Entity { .. } => AMBIT_ERROR_ENTITY,
        Unknown { .. } | UnknownObserver { .. } | Unnamed { .. } | UnknownConverted { .. } => {
            AMBIT_ERROR_UNKNOWN
        }
        TooSmall { .. } => AMBIT_ERROR_TOO_SMALL,
        OutOfMemory | Thread => AMBIT_ERROR_MEMORY,
        Limit { .. } | TooLong { .. } | TooDeep { .. } => AMBIT_ERROR_LIMIT,
        Busy => AMBIT_ERROR_BUSY,
        State { .. }
        | Named { .. }
        | Undeclared { .. }
        | Removed { .. }
        | Uncommitted(_)
        | UnmatchedSettings { .. }
        | UnmappedRealm { .. }
        | KnownObserver { .. } => AMBIT_ERROR_STATE,
        History { .. }
        | NoHistory { .. }
        | NothingVersioned
        | Unborn { .. }
        | Moved { .. }
        | Forgotten { .. } => AMBIT_ERROR_HISTORY,
        NotASave | NotAWorld | CutShort { .. } | Overlong { .. } | Damaged(_) => AMBIT_ERROR_SAVE,
        Newer(_) => AMBIT_ERROR_VERSION,
        Changed { .. } | Lost { .. } | Unconverted { .. } => AMBIT_ERROR_SCHEMA,
        Internal(_) => AMBIT_ERROR_INTERNAL,
    }
}

#[cold]
fn write_message(message: Output<u8>, call: &str, what: &dyn Display) {
    let mut text = Text::new(message);
    // `Text` cuts off what does not fit, and never fails.
    let _ = write!(text, "{call}: {what}");
    text.finish();
}

/// The result of a call, without its generic success type.
type Outcome = Result<Option<Warning>>;

/// Runs `work`, catching any panic, and turns the result into a status and a message.
#[inline(always)]
fn run_to_status<S: Success>(
    boundary: &Boundary,
    call: &str,
    message: Output<u8>,
    work: impl FnOnce() -> Result<S>,
) -> i32 {
    let message = Cell::new(Some(message));
    let write_message = |what: &dyn Display| {
        message.take().map_or((), |message| write_message(message, call, what))
    };
    let caught = |panic| {
        write_message(&format_args!(
            "internal error: {panic}; this world can now only be destroyed"
        ));
        AMBIT_ERROR_INTERNAL
    };
    let work = || match work().map(S::warning) {
        Ok(None) => AMBIT_OK,
        Ok(Some(warning)) => {
            write_message(&warning);
            match warning {
                Warning::Skipped { .. } => AMBIT_WARNING_SKIPPED,
                Warning::InvalidShape { .. } => AMBIT_WARNING_INVALID_SHAPE,
                Warning::NoObserver { .. } => AMBIT_WARNING_NO_OBSERVER,
                Warning::Dropped { .. } => AMBIT_WARNING_DROPPED,
            }
        }
        Err(error) => {
            write_message(&error);
            status(&error)
        }
    };
    boundary.enter(work, caught)
}

/// Runs `ambit_world_create`, which has no world yet and so reports into the host's buffer.
pub(super) fn without_world(
    call: &str,
    message: Output<u8>,
    work: impl FnOnce(&Boundary) -> Result<()>,
) -> i32 {
    let Some(boundary) = Boundary::new() else {
        write_message(message, call, &"the system has no thread-local slot left");
        return AMBIT_ERROR_MEMORY;
    };
    run_to_status(&boundary, call, message, || work(&boundary))
}

/// Marks an endpoint as in use and runs `work`, which is given the number of its stage.
#[inline(always)]
unsafe fn enter<S: Success>(
    endpoint: *mut ambit_world,
    call: &str,
    work: impl FnOnce(&GuardedWorld, usize) -> Result<S>,
) -> i32 {
    // SAFETY: a pointer that is not null is a live world or stage.
    let Some(endpoint) = (unsafe { endpoint.as_ref() }) else { return AMBIT_ERROR_ARGUMENT };
    if endpoint.in_use.swap(true, Ordering::SeqCst) {
        return AMBIT_ERROR_BUSY;
    }
    // SAFETY: a world outlives its endpoints.
    let guarded = unsafe { endpoint.guarded.as_ref() };
    // SAFETY: only the call that has set `in_use` touches the message.
    let message = unsafe { Output::new(endpoint.message.get().cast(), MESSAGE_BYTES) };
    let status =
        run_to_status(&guarded.boundary, call, message, || work(guarded, endpoint.number as usize));
    if status == AMBIT_ERROR_INTERNAL {
        guarded.poisoned.store(true, Ordering::Relaxed);
    }
    endpoint.in_use.store(false, Ordering::Release);
    status
}

/// Runs a call that the header marks Shared. `call` is its name, for messages.
///
/// # Safety
/// `endpoint` must be null, or a live world or stage.
#[inline(always)]
pub(super) unsafe fn shared<S: Success>(
    endpoint: *mut ambit_world,
    call: &str,
    mut work: impl FnMut(&World, &mut Stage) -> Result<S>,
) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { run_shared(endpoint, call, &mut |world, stage| work(world, stage).map(S::warning)) }
}

/// Not generic or inlined, so that the library has one copy for all shared calls.
#[inline(never)]
unsafe fn run_shared(
    endpoint: *mut ambit_world,
    call: &str,
    work: &mut dyn FnMut(&World, &mut Stage) -> Outcome,
) -> i32 {
    // SAFETY: no exclusive call is running or can begin, and this stage is this call's alone.
    unsafe {
        enter(endpoint, call, |guarded, number| match guarded.exclusive.load(Ordering::SeqCst) {
            true => Err(Error::Busy),
            false => {
                guarded.check_not_poisoned()?;
                let world = &*guarded.world.get();
                work(world, &mut *world.runtime.stages.raw(number))
            }
        })
    }
}

/// Holds the world's `exclusive` flag, and proves that no other call is running.
struct ExclusiveAccess<'a> {
    guarded: &'a GuardedWorld,
    /// Whether the thread was already unwinding, as when a Rust host calls from a destructor.
    was_panicking: bool,
}

impl<'a> ExclusiveAccess<'a> {
    fn take(guarded: &'a GuardedWorld, own: usize) -> Result<Self> {
        if guarded.exclusive.swap(true, Ordering::SeqCst) {
            return Err(Error::Busy);
        }
        let access = Self { guarded, was_panicking: std::thread::panicking() };
        // SAFETY: only the holder of the flag changes the list, and each pointer in it is live.
        let mut endpoints =
            unsafe { (*guarded.endpoints.get()).iter().map(|endpoint| endpoint.as_ref()) };
        let collides = endpoints.any(|endpoint| {
            endpoint.number as usize != own && endpoint.in_use.load(Ordering::SeqCst)
        });
        if collides { Err(Error::Busy) } else { Ok(access) }
    }
}

impl Drop for ExclusiveAccess<'_> {
    fn drop(&mut self) {
        // A panic may have left the world half changed, so poison it before releasing the flag.
        let panicked = std::thread::panicking() && !self.was_panicking;
        self.guarded.poisoned.fetch_or(panicked, Ordering::Relaxed);
        self.guarded.exclusive.store(false, Ordering::SeqCst);
    }
}

/// Runs a call that the header marks Exclusive. `work` is also given the number of the stage that
/// the call is made on.
///
/// # Safety
/// `endpoint` must be null, or a live world or stage.
pub(super) unsafe fn exclusive<S: Success>(
    endpoint: *mut ambit_world,
    call: &str,
    mut work: impl FnMut(&mut World, usize) -> Result<S>,
) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { run_exclusive(endpoint, call, &mut |world, stage| work(world, stage).map(S::warning)) }
}

/// Not generic or inlined, so that the library has one copy for all exclusive calls.
#[inline(never)]
unsafe fn run_exclusive(
    endpoint: *mut ambit_world,
    call: &str,
    work: &mut dyn FnMut(&mut World, usize) -> Outcome,
) -> i32 {
    // SAFETY: no other call is running or can begin.
    unsafe {
        enter(endpoint, call, |guarded, number| {
            let _access = ExclusiveAccess::take(guarded, number)?;
            guarded.check_not_poisoned()?;
            let outcome = work(&mut *guarded.world.get(), number);
            // As for a panic, poison the world before another call can enter.
            if matches!(outcome, Err(Error::Internal(_))) {
                guarded.poisoned.store(true, Ordering::Relaxed);
            }
            outcome
        })
    }
}

/// Adds an endpoint and its `Stage`.
///
/// # Safety
/// The world must be live, and the caller must have exclusive use of it.
unsafe fn add_endpoint(guarded: NonNull<GuardedWorld>) -> Result<*mut ambit_world> {
    // SAFETY: the caller's promise.
    let runtime = unsafe { &mut (*guarded.as_ref().world.get()).runtime };
    // SAFETY: the caller's promise.
    let endpoints = unsafe { &mut *guarded.as_ref().endpoints.get() };
    within("the number of stages", endpoints.len(), limits::STAGES)?;
    endpoints.reserve(1)?;
    let number = endpoints.len() as u32;
    let endpoint = runtime.memory.boxed(ambit_world {
        guarded,
        number,
        in_use: false.into(),
        message: [0; _].into(),
    })?;
    runtime.stages.add()?;
    let endpoint = NonNull::from(Box::leak(endpoint));
    endpoints.push_reserved(endpoint);
    Ok(endpoint.as_ptr())
}

pub(super) fn create(
    settings: Settings,
    budget: u64,
    boundary: &Boundary,
) -> Result<*mut ambit_world> {
    let counters =
        NonNull::from(Box::leak(Box::try_new(MemoryCounters::default()).map_err(|_| OutOfMemory)?));
    // SAFETY: the counters are freed last, here or by `free`.
    let memory = unsafe { Memory::new(counters) };
    memory.set_budget(budget);
    let guarded = World::new(memory, settings, boundary.clone()).and_then(|world| {
        Ok(memory.boxed(GuardedWorld {
            boundary: boundary.clone(),
            exclusive: false.into(),
            poisoned: false.into(),
            counters,
            world: world.into(),
            endpoints: memory.buffer().into(),
        })?)
    });
    // SAFETY: nothing else points to the world yet. The counters are freed only after all that
    // uses them has been dropped.
    unsafe {
        let guarded = guarded.inspect_err(|_| drop(Box::from_raw(counters.as_ptr())))?;
        let guarded = NonNull::from(Box::leak(guarded));
        add_endpoint(guarded).inspect_err(|_| free(guarded))
    }
}

/// # Safety
/// The world must come from `create`, and no thread may be using it or use it later.
unsafe fn free(guarded: NonNull<GuardedWorld>) {
    // SAFETY: `create` and `add_endpoint` leaked these boxes, and the counters are freed last.
    unsafe {
        let memory = (*guarded.as_ref().world.get()).runtime.memory;
        let counters = guarded.as_ref().counters;
        for endpoint in (*guarded.as_ref().endpoints.get()).iter() {
            drop(Boxed::from_raw_in(endpoint.as_ptr(), memory));
        }
        drop(Boxed::from_raw_in(guarded.as_ptr(), memory));
        drop(Box::from_raw(counters.as_ptr()));
    }
}

pub(super) unsafe fn create_stage(endpoint: *mut ambit_world, stage: *mut *mut ambit_world) -> i32 {
    // SAFETY: the contract of every export, and no other call is running.
    unsafe {
        enter(endpoint, "ambit_stage_create", |guarded, number| {
            let _access = ExclusiveAccess::take(guarded, number)?;
            guarded.check_not_poisoned()?;
            let mut out = output("stage", stage, 1)?;
            out.set(0, add_endpoint((*endpoint).guarded)?);
            Ok(())
        })
    }
}

pub(super) unsafe fn destroy(endpoint: *mut ambit_world) -> i32 {
    const CALL: &str = "ambit_world_destroy";
    // SAFETY: a pointer that is not null is a live world or stage. Its message is ours while we
    // hold its flag, and the world is freed only with both flags held and no other call running.
    unsafe {
        let Some(own) = endpoint.as_ref() else { return AMBIT_OK };
        if own.in_use.swap(true, Ordering::SeqCst) {
            return AMBIT_ERROR_BUSY;
        }
        let guarded = own.guarded;
        let boundary = guarded.as_ref().boundary.clone();
        let message = Output::new(own.message.get().cast(), MESSAGE_BYTES);
        let status = run_to_status(&boundary, CALL, message, || match own.number {
            0 => ExclusiveAccess::take(guarded.as_ref(), 0).map(std::mem::forget),
            _ => Err(Error::argument("world", "is a stage, which dies with its world")),
        });
        if status != AMBIT_OK {
            own.in_use.store(false, Ordering::Release);
            return status;
        }
        run_to_status(&boundary, CALL, Output::unwanted(), || {
            free(guarded);
            Ok(())
        })
    }
}

pub(super) unsafe fn message(endpoint: *const ambit_world) -> *const c_char {
    const NULL_WORLD: &CStr = c"the world is null";
    // SAFETY: a pointer that is not null is a live world or stage.
    unsafe { endpoint.as_ref() }
        .map_or(NULL_WORLD.as_ptr(), |endpoint| endpoint.message.get().cast_const().cast())
}

#[cfg(test)]
mod tests {
    use std::ptr::{null, null_mut};

    use super::*;
    use crate::ffi::*;

    fn after_a_panic(workers: u32, work: impl Fn(&mut World)) -> String {
        let mut world = null_mut();
        // SAFETY: the pointers are valid, and the world is used by this thread alone.
        unsafe {
            let struct_size = size_of::<ambit_world_desc>() as u32;
            let desc = ambit_world_desc { struct_size, workers, ..std::mem::zeroed() };
            assert_eq!(ambit_world_create(&desc, &mut world), AMBIT_OK);
            let status = exclusive(world, "ambit_test", |world, _| {
                work(world);
                Ok(())
            });
            let text = CStr::from_ptr(ambit_world_message(world)).to_string_lossy().into_owned();
            let later = ambit_world_commit(world, null());
            assert_eq!(
                (status, later, ambit_world_destroy(world)),
                (AMBIT_ERROR_INTERNAL, AMBIT_ERROR_INTERNAL, AMBIT_OK)
            );
            text
        }
    }

    #[test]
    fn a_panic_is_a_status_and_the_world_then_refuses_all_but_destroy() {
        let (message, line) = (after_a_panic(0, |_| panic!("the cause")), line!());
        let expected = format!("ambit_test: internal error: the cause, at {}:{line};", file!());
        assert!(message.starts_with(&expected), "{message}");
    }

    #[test]
    fn a_long_text_is_cut_and_the_place_is_kept() {
        let message = after_a_panic(0, |_| panic!("{}", "é".repeat(999)));
        assert!(message.contains(&format!("éé, at {}:", file!())), "{message}");
    }

    #[test]
    fn a_panic_on_a_worker_is_caught_like_any_other() {
        let caller = std::thread::current().id();
        let both = std::sync::Barrier::new(2);
        let message = after_a_panic(2, |world| {
            world.runtime.workers.for_each(&mut [(); 2], 1, |_, _| {
                both.wait();
                assert!(std::thread::current().id() == caller, "on a worker");
            });
        });
        assert!(message.contains(&format!("on a worker, at {}:", file!())), "{message}");
    }
}
