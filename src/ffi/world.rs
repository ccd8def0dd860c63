//! Worlds, stages and commits.

use std::ffi::{c_char, c_void};

use super::arguments::*;
use super::guard::{self, ambit_world, exclusive, shared};
use crate::base::error::{Error, Result};
use crate::base::workers::Hook;
use crate::geometry::InstructionSet;
use crate::world::Settings;

/// The widest vector instructions that the processor has.
pub const AMBIT_SIMD_BEST: u32 = 0;
/// What every processor of the platform has: SSE2 on x86-64, NEON on arm64, scalar elsewhere.
pub const AMBIT_SIMD_BASELINE: u32 = 1;
/// At most SSE4.2. Ambit has no separate code for it, so this acts as `AMBIT_SIMD_BASELINE`.
pub const AMBIT_SIMD_SSE4_2: u32 = 2;
/// At most AVX2.
pub const AMBIT_SIMD_AVX2: u32 = 3;
/// At most AVX-512.
pub const AMBIT_SIMD_AVX512: u32 = 4;

/// A piece of Ambit's work, handed to the host's job system.
pub type ambit_task = Option<unsafe extern "C" fn(data: *mut c_void, index: u32)>;

/// The hook into the host's job system. It must call `task(data, i)` once for each `i` below
/// `count`, on any threads and in any order, and return when all have returned. Tasks never wait
/// for each other, so running them one after another is correct. The hook itself runs under the
/// floating-point state of the host's call.
pub type ambit_parallel_for = Option<
    unsafe extern "C" fn(context: *mut c_void, task: ambit_task, data: *mut c_void, count: u32),
>;

/// How to create a world. The defaults are one thread and no memory budget.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_world_desc {
    /// `sizeof(ambit_world_desc)`.
    pub struct_size: u32,
    /// An `AMBIT_SIMD_` value: the widest vector instructions to use. It changes speed, never
    /// results.
    pub simd: u32,
    /// Threads that share commits, query batches and interest, the calling one included. With 0
    /// or 1 Ambit starts no thread. Results are the same for every count.
    pub workers: u32,
    /// Bytes in `message`.
    pub message_capacity: u32,
    /// Optional. Receives a zero-terminated message if creation fails, truncated to fit.
    pub message: *mut c_char,
    /// Optional. Runs Ambit's tasks on the host's job system, so that Ambit starts no thread.
    /// `workers` must then be at least 2. The world keeps this and `context` until it is destroyed.
    pub parallel_for: ambit_parallel_for,
    /// Passed to `parallel_for`.
    pub context: *mut c_void,
    /// The most bytes that the world may hold, scratch memory included; 0 for no budget.
    pub memory_budget: u64,
}

/// Marks the commit as the tick `ambit_commit_desc.tick`. Versioned components record their values
/// at such commits.
pub const AMBIT_COMMIT_TICK: u32 = 1;

/// Options of one commit.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_commit_desc {
    /// `sizeof(ambit_commit_desc)`.
    pub struct_size: u32,
    /// `AMBIT_COMMIT_` flags.
    pub flags: u32,
    /// With `AMBIT_COMMIT_TICK`, the host's number for this tick, which must be greater than the
    /// last tick's. Otherwise 0.
    pub tick: u64,
}

/// What a world holds and where its time went. Times are sums since the world was created or
/// `ambit_telemetry_reset` was called.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_world_stats {
    /// `sizeof(ambit_world_stats)`.
    pub struct_size: u32,
    /// Threads that share the work, at least 1.
    pub workers: u32,
    /// The vector instructions in use, as static text: "AVX-512", "AVX2", "SSE4.2", "SSE2",
    /// "NEON", "SIMD128" or "scalar".
    pub instruction_set: *const c_char,
    /// Entities with a spatial field, as of the last commit.
    pub positioned_entities: u64,
    /// Entities without a spatial field, as of the last commit.
    pub unpositioned_entities: u64,
    /// Grid cells that are being tracked for tiers and checkerboards, in all realms.
    pub occupied_cells: u64,
    /// Heap bytes held, not counting `scratch_bytes`.
    pub bytes: u64,
    /// Heap bytes held for reuse between calls, most of which `ambit_world_trim` gives back.
    pub scratch_bytes: u64,
    /// Heap allocations made since the world was created.
    pub allocations: u64,
    /// Nanoseconds in commits.
    pub commit_nanoseconds: u64,
    /// Nanoseconds in queries, over all stages. Very small batches are timed by sampling.
    pub query_nanoseconds: u64,
    /// Nanoseconds in resolving interests.
    pub interest_nanoseconds: u64,
    /// Nanoseconds in advancing schedules.
    pub dispatch_nanoseconds: u64,
    /// How often the budget or the system has refused memory since the world was created. A replay
    /// is sure to give the same results only while this count does not rise.
    pub refusals: u64,
    /// The last tick that a commit was marked with, if `has_tick` is 1.
    pub tick: u64,
    /// 1 once a commit has been marked with a tick, otherwise 0.
    pub has_tick: u32,
    /// The `AMBIT_EVENT_` kinds that commits publish.
    pub event_kinds: u32,
}

fn settings(desc: &ambit_world_desc) -> Result<Settings> {
    use InstructionSet::*;
    if desc.parallel_for.is_some() && desc.workers < 2 {
        return Err(Error::argument("desc.workers", "must be at least 2 with parallel_for"));
    }
    Ok(Settings {
        ceiling: choice("desc.simd", desc.simd, &[Avx512, Baseline, Baseline, Avx2, Avx512])?,
        workers: desc.workers.max(1) as usize,
        // SAFETY: the host promises that its hook behaves as `ambit_parallel_for` says.
        hook: desc.parallel_for.map(|run| unsafe { Hook::new(run, desc.context) }),
    })
}

/// Creates a world and stores it in `*world`, or null on failure. `desc` may be null. Any thread.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_world_create(
    desc: *const ambit_world_desc,
    world: *mut *mut ambit_world,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        let desc = optional_descriptor("desc", desc);
        let message = match &desc {
            Ok(desc) => optional_output(desc.message.cast(), desc.message_capacity as usize),
            Err(_) => optional_output(std::ptr::null_mut(), 0),
        };
        guard::without_world("ambit_world_create", message, |boundary| {
            let mut out = output("world", world, 1)?;
            out.set(0, std::ptr::null_mut());
            let desc = desc?;
            out.set(0, guard::create(settings(&desc)?, desc.memory_budget, boundary)?);
            Ok(())
        })
    }
}

/// Destroys a world, its stages and everything that it created, and joins its threads. Passing null
/// does nothing, and passing a stage is an error. No other thread may begin a call on the world
/// from then on. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_world_destroy(world: *mut ambit_world) -> i32 {
    // SAFETY: the contract of every export.
    unsafe { guard::destroy(world) }
}

/// Returns the message of the last error or warning on this world or stage; never null. The world
/// owns the text, which lasts until the next call on the same pointer. Call it from the thread
/// that uses that pointer.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_world_message(world: *const ambit_world) -> *const c_char {
    // SAFETY: the contract of every export.
    unsafe { guard::message(world) }
}

/// Applies the recorded spawns, despawns, moves, changes and set requests, brings the spatial index
/// up to date with what was written, and publishes events. `desc` may be null. All chunk pointers
/// become invalid, even on failure. After a failure the last commit is intact and the requests stay
/// recorded. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_world_commit(
    world: *mut ambit_world,
    desc: *const ambit_commit_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_world_commit", |world, _| {
            let desc = optional_descriptor("desc", desc)?;
            let is_tick = flags("desc.flags", desc.flags, AMBIT_COMMIT_TICK)? != 0;
            if !is_tick && desc.tick != 0 {
                return Err(Error::argument("desc.tick", "needs the flag AMBIT_COMMIT_TICK"));
            }
            world.commit(is_tick.then_some(desc.tick))
        })
    }
}

/// Sets the most bytes that the world may hold; 0 removes the budget. Memory that is already held
/// is kept. Part of the budget is set aside for despawns, so despawning, and a commit that has only
/// despawns, always succeed. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_world_set_budget(world: *mut ambit_world, bytes: u64) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_world_set_budget", |world, _| {
            world.runtime.memory.set_budget(bytes);
            Ok(())
        })
    }
}

/// Frees scratch memory and the memory of despawned entities. Call it after loading or unloading a
/// level. Chunks stay valid: memory that can be freed only by moving living entities is freed at
/// the next commit. Trimming changes no later result. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_world_trim(world: *mut ambit_world) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_world_trim", |world, _| {
            world.trim();
            Ok(())
        })
    }
}

/// Fills `*stats`, whose `struct_size` the caller sets. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_world_get_stats(
    world: *mut ambit_world,
    stats: *mut ambit_world_stats,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_world_get_stats", |world, _| {
            report("stats", stats, |stats| {
                let usage = world.runtime.memory.usage();
                stats.workers = world.runtime.workers.count() as u32;
                stats.instruction_set = crate::geometry::name_of(world.runtime.level).as_ptr();
                stats.positioned_entities = world.state.storage.positioned as u64;
                stats.unpositioned_entities = world.state.storage.unpositioned as u64;
                stats.occupied_cells = world.state.tiers.cells.len() as u64;
                stats.bytes = (usage.total - usage.scratch) as u64;
                stats.scratch_bytes = usage.scratch as u64;
                stats.allocations = usage.allocations as u64;
                stats.commit_nanoseconds = world.runtime.times.commit;
                stats.query_nanoseconds =
                    world.runtime.stages.all().iter().map(|stage| stage.query_time).sum();
                stats.interest_nanoseconds = world.runtime.times.interest;
                stats.dispatch_nanoseconds = world.runtime.times.dispatch;
                stats.refusals = usage.refusals as u64;
                let tick = world.state.histories.last_tick();
                stats.tick = tick.unwrap_or(0);
                stats.has_tick = tick.is_some().into();
                stats.event_kinds = world.state.events.enabled;
                Ok(())
            })
        })
    }
}

/// Checks the world's internal invariants, in time proportional to its size. A broken invariant,
/// which means a fault in Ambit or a stray write by the host, gives `AMBIT_ERROR_INTERNAL`.
/// Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_world_check(world: *mut ambit_world) -> i32 {
    // SAFETY: the contract of every export.
    unsafe { exclusive(world, "ambit_world_check", |world, _| world.check()) }
}

/// Creates a stage, which is another pointer to the same world for another thread to use, and
/// stores it in `*stage`. Every function but `ambit_world_destroy` accepts a stage as its world. A
/// stage has its own message, scratch memory and recorded requests, and is destroyed with the
/// world. Queries made on a stage do not use the workers. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_stage_create(
    world: *mut ambit_world,
    stage: *mut *mut ambit_world,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe { guard::create_stage(world, stage) }
}

/// Sets the job number of the requests that this stage records from now on. A commit applies
/// requests in order of job number, and the requests of one job in the order made, so the result
/// does not depend on thread timing. Run each job on one stage, and do not reuse a number between
/// two commits. A commit sets every stage's job number back to 0. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_stage_set_job(stage: *mut ambit_world, job: u64) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(stage, "ambit_stage_set_job", |_, stage| {
            stage.requests.job = job;
            Ok(())
        })
    }
}
