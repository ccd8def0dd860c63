//! The way into a world: who may enter when, and what becomes of errors and panics.
//!
//! A call first takes its own pointer's flag. A shared call then checks that the world's flag is
//! clear. An exclusive call takes the world's flag and checks that every other pointer's is clear.
//! All of these are sequentially consistent, so of two calls that collide at least one sees the
//! other, and threads that only make shared calls write to no common cache line.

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

/// A world, or one of its stages.
#[repr(align(128))]
pub struct ambit_world {
    shared: NonNull<Shared>,
    /// The position of its `Stage`.
    number: u32,
    in_use: AtomicBool,
    message: UnsafeCell<[u8; MESSAGE_BYTES]>,
}

struct Shared {
    boundary: Boundary,
    exclusive: AtomicBool,
    broken: AtomicBool,
    counters: NonNull<MemoryCounters>,
    world: UnsafeCell<World>,
    /// The world and its stages, as the host holds them. They are raw because its threads use them
    /// while an exclusive call has this list.
    endpoints: UnsafeCell<Buffer<NonNull<ambit_world>>>,
}

impl Shared {
    /// A call asks this once it has its turn, so that it cannot miss a panic in the call before.
    fn check_whole(&self) -> Result<()> {
        ensure(!self.broken.load(Ordering::Relaxed), "an earlier call failed")
    }
}

/// What a call that succeeds returns.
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
fn say(message: Output<u8>, call: &str, what: &dyn Display) {
    let mut text = Text::new(message);
    // `Text` cuts off what does not fit, and never fails.
    let _ = write!(text, "{call}: {what}");
    text.finish();
}

/// What comes of a call.
type Outcome = Result<Option<Warning>>;

/// Runs a call, and turns what comes of it into a status and a message.
#[inline(always)]
fn conclude<S: Success>(
    boundary: &Boundary,
    call: &str,
    message: Output<u8>,
    work: impl FnOnce() -> Result<S>,
) -> i32 {
    let message = Cell::new(Some(message));
    let say = |what: &dyn Display| message.take().map_or((), |message| say(message, call, what));
    let caught = |panic| {
        say(&format_args!("internal error: {panic}; this world can now only be destroyed"));
        AMBIT_ERROR_INTERNAL
    };
    let work = || match work().map(S::warning) {
        Ok(None) => AMBIT_OK,
        Ok(Some(warning)) => {
            say(&warning);
            match warning {
                Warning::Skipped { .. } => AMBIT_WARNING_SKIPPED,
                Warning::InvalidShape { .. } => AMBIT_WARNING_INVALID_SHAPE,
                Warning::NoObserver { .. } => AMBIT_WARNING_NO_OBSERVER,
                Warning::Dropped { .. } => AMBIT_WARNING_DROPPED,
            }
        }
        Err(error) => {
            say(&error);
            status(&error)
        }
    };
    boundary.enter(work, caught)
}

/// Runs the call that creates a world.
pub(super) fn worldless(
    call: &str,
    message: Output<u8>,
    work: impl FnOnce(&Boundary) -> Result<()>,
) -> i32 {
    let Some(boundary) = Boundary::new() else {
        say(message, call, &"the system has no thread-local slot left");
        return AMBIT_ERROR_MEMORY;
    };
    conclude(&boundary, call, message, || work(&boundary))
}

/// Takes a pointer's flag, and runs a call.
#[inline(always)]
unsafe fn enter<S: Success>(
    endpoint: *mut ambit_world,
    call: &str,
    work: impl FnOnce(&Shared, usize) -> Result<S>,
) -> i32 {
    // SAFETY: a pointer that is not null is a live world or stage.
    let Some(endpoint) = (unsafe { endpoint.as_ref() }) else { return AMBIT_ERROR_ARGUMENT };
    if endpoint.in_use.swap(true, Ordering::SeqCst) {
        return AMBIT_ERROR_BUSY;
    }
    // SAFETY: a world outlives its pointers, and the flag makes the message ours.
    let (shared, message) = unsafe {
        (endpoint.shared.as_ref(), Output::new(endpoint.message.get().cast(), MESSAGE_BYTES))
    };
    let status =
        conclude(&shared.boundary, call, message, || work(shared, endpoint.number as usize));
    if status == AMBIT_ERROR_INTERNAL {
        shared.broken.store(true, Ordering::Relaxed);
    }
    endpoint.in_use.store(false, Ordering::Release);
    status
}

#[inline(always)]
pub(super) unsafe fn shared<S: Success>(
    endpoint: *mut ambit_world,
    call: &str,
    mut work: impl FnMut(&World, &mut Stage) -> Result<S>,
) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { run_shared(endpoint, call, &mut |world, stage| work(world, stage).map(S::warning)) }
}

/// All shared calls have this one copy.
#[inline(never)]
unsafe fn run_shared(
    endpoint: *mut ambit_world,
    call: &str,
    work: &mut dyn FnMut(&World, &mut Stage) -> Outcome,
) -> i32 {
    // SAFETY: no exclusive call is running or can begin, and this stage is this call's alone.
    unsafe {
        enter(endpoint, call, |shared, number| match shared.exclusive.load(Ordering::SeqCst) {
            true => Err(Error::Busy),
            false => {
                shared.check_whole()?;
                let world = &*shared.world.get();
                work(world, &mut *world.runtime.stages.raw(number))
            }
        })
    }
}

/// Holds the world's flag, while no other call is running.
struct Alone<'a> {
    shared: &'a Shared,
    /// A Rust host may call from a destructor while it unwinds.
    was_panicking: bool,
}

impl<'a> Alone<'a> {
    fn take(shared: &'a Shared, own: usize) -> Result<Self> {
        if shared.exclusive.swap(true, Ordering::SeqCst) {
            return Err(Error::Busy);
        }
        let alone = Self { shared, was_panicking: std::thread::panicking() };
        // SAFETY: only the holder of the flag changes the list, and each pointer in it is live.
        let mut endpoints =
            unsafe { (*shared.endpoints.get()).iter().map(|endpoint| endpoint.as_ref()) };
        let collides = endpoints.any(|endpoint| {
            endpoint.number as usize != own && endpoint.in_use.load(Ordering::SeqCst)
        });
        if collides { Err(Error::Busy) } else { Ok(alone) }
    }
}

impl Drop for Alone<'_> {
    fn drop(&mut self) {
        // A world that a panic left half changed is closed before anyone else can enter.
        let panicked = std::thread::panicking() && !self.was_panicking;
        self.shared.broken.fetch_or(panicked, Ordering::Relaxed);
        self.shared.exclusive.store(false, Ordering::SeqCst);
    }
}

/// `work` is also given the number of the stage that the call is made on.
pub(super) unsafe fn exclusive<S: Success>(
    endpoint: *mut ambit_world,
    call: &str,
    mut work: impl FnMut(&mut World, usize) -> Result<S>,
) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { run_exclusive(endpoint, call, &mut |world, stage| work(world, stage).map(S::warning)) }
}

/// All exclusive calls have this one copy.
#[inline(never)]
unsafe fn run_exclusive(
    endpoint: *mut ambit_world,
    call: &str,
    work: &mut dyn FnMut(&mut World, usize) -> Outcome,
) -> i32 {
    // SAFETY: no other call is running or can begin.
    unsafe {
        enter(endpoint, call, |shared, number| {
            let _alone = Alone::take(shared, number)?;
            shared.check_whole()?;
            work(&mut *shared.world.get(), number)
        })
    }
}

/// Adds a pointer to a world, of which the caller has exclusive use.
unsafe fn add_endpoint(shared: NonNull<Shared>) -> Result<*mut ambit_world> {
    // SAFETY: the caller's promise.
    let (runtime, endpoints) = unsafe {
        (&mut (*shared.as_ref().world.get()).runtime, &mut *shared.as_ref().endpoints.get())
    };
    within("the number of stages", endpoints.len(), limits::STAGES)?;
    endpoints.reserve(1)?;
    let number = endpoints.len() as u32;
    let endpoint = runtime.memory.boxed(ambit_world {
        shared,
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
    let shared = World::new(memory, settings, boundary.clone()).and_then(|world| {
        Ok(memory.boxed(Shared {
            boundary: boundary.clone(),
            exclusive: false.into(),
            broken: false.into(),
            counters,
            world: world.into(),
            endpoints: memory.buffer().into(),
        })?)
    });
    // SAFETY: nothing else knows of the world yet, and on failure nothing is left that uses what is freed.
    unsafe {
        let shared = shared.inspect_err(|_| drop(Box::from_raw(counters.as_ptr())))?;
        let shared = NonNull::from(Box::leak(shared));
        add_endpoint(shared).inspect_err(|_| free(shared))
    }
}

/// Frees a world that no thread is using or will use.
unsafe fn free(shared: NonNull<Shared>) {
    // SAFETY: these are the boxes that `create` and `add_endpoint` leaked, and the counters go last.
    unsafe {
        let (memory, counters) =
            ((*shared.as_ref().world.get()).runtime.memory, shared.as_ref().counters);
        for endpoint in (*shared.as_ref().endpoints.get()).iter() {
            drop(Boxed::from_raw_in(endpoint.as_ptr(), memory));
        }
        drop(Boxed::from_raw_in(shared.as_ptr(), memory));
        drop(Box::from_raw(counters.as_ptr()));
    }
}

pub(super) unsafe fn create_stage(endpoint: *mut ambit_world, stage: *mut *mut ambit_world) -> i32 {
    // SAFETY: the contract of every export, and no other call is running.
    unsafe {
        enter(endpoint, "ambit_stage_create", |shared, number| {
            let _alone = Alone::take(shared, number)?;
            shared.check_whole()?;
            let mut out = output("stage", stage, 1)?;
            out.set(0, add_endpoint((*endpoint).shared)?);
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
        let shared = own.shared;
        let boundary = shared.as_ref().boundary.clone();
        let message = Output::new(own.message.get().cast(), MESSAGE_BYTES);
        let status = conclude(&boundary, CALL, message, || match own.number {
            0 => Alone::take(shared.as_ref(), 0).map(std::mem::forget),
            _ => Err(Error::argument("world", "is a stage, which dies with its world")),
        });
        if status != AMBIT_OK {
            own.in_use.store(false, Ordering::Release);
            return status;
        }
        conclude(&boundary, CALL, Output::unwanted(), || {
            free(shared);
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
        let (caller, both) = (std::thread::current().id(), std::sync::Barrier::new(2));
        let message = after_a_panic(2, |world| {
            world.runtime.workers.for_each(&mut [(); 2], 1, |_, _| {
                both.wait();
                assert!(std::thread::current().id() == caller, "on a worker");
            });
        });
        assert!(message.contains(&format!("on a worker, at {}:", file!())), "{message}");
    }
}
