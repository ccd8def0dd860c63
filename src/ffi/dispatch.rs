//! Tiers and schedules.

use super::arguments::*;
use super::basics::*;
use super::batches::no_options;
use super::chunks::*;
use super::guard::{ambit_world, exclusive, shared};
use super::shapes::*;
use crate::base::error::Error;
use crate::dispatch::Sleep;
use crate::dispatch::TiersSpec;

/// As the period of a tier: it never runs, and no time accrues in it.
pub const AMBIT_PERIOD_NEVER: u32 = 0xFFFFFFFF;

/// The tiers of a world. A cell takes the most frequent tier that claims it, or else the default.
/// Unpositioned entities run in the most frequent tier. Until this is set there is one tier, with
/// a period of 1.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_tiers_desc {
    /// `sizeof(ambit_tiers_desc)`.
    pub struct_size: u32,
    /// Length of `periods`, and of `distances` if that is given; at least 1.
    pub count: u32,
    /// The index of the tier of cells that nothing claims.
    pub default_tier: u32,
    /// No flag is defined yet: 0.
    pub flags: u32,
    /// For each tier, the ticks from one run to the next, at least 1, or `AMBIT_PERIOD_NEVER`.
    pub periods: *const u32,
    /// Optional. Each tier claims the cells that come within its distance of a viewpoint, in world
    /// units along the axes that are not flat.
    pub distances: *const f64,
    /// An occupied cell keeps a viewpoint's claim until it is this much further away.
    pub hysteresis: f64,
}

/// The realm runs by its tiers. The default.
pub const AMBIT_SLEEP_NEVER: u32 = 0;
/// The realm sleeps while it has no tier viewpoint.
pub const AMBIT_SLEEP_UNWATCHED: u32 = 1;
/// The realm sleeps.
pub const AMBIT_SLEEP_ALWAYS: u32 = 2;

/// `ambit_schedule_desc.reach` is set: jobs come in checkerboard phases.
pub const AMBIT_SCHEDULE_CHECKERBOARD: u32 = 1;

/// A schedule: a selection whose entities run as often as their tiers say.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_schedule_desc {
    /// `sizeof(ambit_schedule_desc)`.
    pub struct_size: u32,
    /// `AMBIT_SCHEDULE_` flags.
    pub flags: u32,
    /// What runs. It is copied. If it names a realm that is later destroyed, nothing runs.
    pub selection: *const ambit_selection,
    /// In world units. As of the last commit, no entity is within this distance of the entities of
    /// two jobs of one phase. Unpositioned entities and those wider than a cell are outside that
    /// guarantee, and make up a last phase of one job.
    pub reach: f64,
}

/// The work of one tick of a schedule. Run the phases in order, and the jobs of a phase in any
/// order or at once. Without a checkerboard there is at most one phase. The caller sets
/// `struct_size`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_plan {
    /// `sizeof(ambit_plan)`.
    pub struct_size: u32,
    /// Phases, none of them empty.
    pub phase_count: u32,
    /// Jobs in all phases, numbered from 0.
    pub job_count: u32,
    /// Chunks in all jobs.
    pub chunk_count: u32,
    /// `phase_count + 1` job numbers: phase `p` has the jobs from element `p` up to element
    /// `p + 1`. The world owns them, until the schedule next advances.
    pub phase_starts: *const u32,
    /// Entities that are due.
    pub entity_count: u64,
}

/// Replaces the tiers. It is refused while a painted box names a tier that would no longer exist.
/// Like every tier setting, it takes effect when a schedule next advances. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_tiers_configure(
    world: *mut ambit_world,
    desc: *const ambit_tiers_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_tiers_configure", |world, _| {
            let desc = descriptor("desc", desc)?;
            flags("desc.flags", desc.flags, 0)?;
            world.state.tiers.configure(&TiersSpec {
                periods: packed("desc.periods", desc.periods, desc.count)?,
                distances: match desc.distances.is_null() {
                    true => None,
                    false => Some(packed("desc.distances", desc.distances, desc.count)?),
                },
                default_tier: desc.default_tier as usize,
                hysteresis: desc.hysteresis,
            })
        })
    }
}

/// Replaces all the viewpoints that tiers measure distance from. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_tiers_set_viewpoints(
    world: *mut ambit_world,
    points: *const ambit_points,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_tiers_set_viewpoints", |world, _| {
            let points = descriptor("points", points)?;
            let points = points.view(world.plane())?;
            world.state.tiers.set_viewpoints(&world.state.realms, &points)
        })
    }
}

/// Replaces all painted boxes. Each claims the cells that it touches for the tier whose index
/// `tiers` gives. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_tiers_paint(
    world: *mut ambit_world,
    boxes: *const ambit_boxes,
    tiers: *const u32,
    stride: u32,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_tiers_paint", |world, _| {
            let boxes = descriptor("boxes", boxes)?;
            let tiers = strided("tiers", tiers, stride, batch(boxes.count)?)?;
            no_options(boxes.options)?;
            let boxes = boxes.view(boxes.shape(world.plane())?)?;
            world.state.tiers.paint(&world.state.realms, &boxes, tiers)
        })
    }
}

/// Says when a realm sleeps: an `AMBIT_SLEEP_` value. In a sleeping realm nothing is due and no time
/// accrues; queries and interest work as ever. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_realm_set_sleep(
    world: *mut ambit_world,
    realm: ambit_realm,
    sleep: u32,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_realm_set_sleep", |world, _| {
            let sleep = choice("sleep", sleep, &[Sleep::Never, Sleep::Unwatched, Sleep::Always])?;
            world.state.tiers.set_sleep(&world.state.realms, realm, sleep)
        })
    }
}

/// Creates a schedule and stores its id in `*schedule`. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_schedule_create(
    world: *mut ambit_world,
    desc: *const ambit_schedule_desc,
    schedule: *mut ambit_schedule,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_schedule_create", |world, _| {
            let desc = descriptor("desc", desc)?;
            let checkerboard = flags("desc.flags", desc.flags, AMBIT_SCHEDULE_CHECKERBOARD)? != 0;
            if !checkerboard && desc.reach != 0.0 {
                let problem = "needs the flag AMBIT_SCHEDULE_CHECKERBOARD";
                return Err(Error::argument("desc.reach", problem));
            }
            with_selection(desc.selection, |spec| {
                let reach = checkerboard.then_some(desc.reach);
                issue("schedule", schedule, || world.create_schedule(spec, reach))
            })
        })
    }
}

/// Destroys a schedule. One that is already gone is harmless. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_schedule_destroy(
    world: *mut ambit_world,
    schedule: ambit_schedule,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_schedule_destroy", |world, _| world.destroy_schedule(schedule))
    }
}

/// Advances a schedule by one tick of length `step`, in the host's unit of time, and fills `*plan`.
/// Every committed entity that matches the selection, in a tier that runs, accrues the step. Those
/// that are due count as having run from here on. The last plan ends here, even if memory runs out;
/// no time accrues then. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_schedule_advance(
    world: *mut ambit_world,
    schedule: ambit_schedule,
    step: f64,
    plan: *mut ambit_plan,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_schedule_advance", |world, _| {
            report("plan", plan, |out| {
                let plan = world.advance(schedule, step)?;
                out.phase_count = plan.phase_starts.len() as u32 - 1;
                out.job_count = plan.job_starts.len() as u32 - 1;
                out.chunk_count = plan.due.len() as u32;
                out.phase_starts = plan.phase_starts.as_ptr();
                out.entity_count = plan.entities;
                Ok(())
            })
        })
    }
}

/// Yields the chunks of `job_count` jobs of the present plan, from `first_job` on, each with the
/// time that has elapsed for its entities. A commit ends the plan. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_schedule_get_chunks(
    world: *mut ambit_world,
    schedule: ambit_schedule,
    first_job: u32,
    job_count: u32,
    chunks: *mut ambit_chunks,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_schedule_get_chunks", |world, stage| {
            let schedule = world.state.schedules.get(schedule)?;
            with_chunks(chunks, schedule.selection.columns.len(), |out| {
                world.due_chunks(stage, schedule, first_job as usize, job_count as usize, out)
            })
        })
    }
}
