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

/// A special period for a tier: its entities never run, and no time accumulates for them.
pub const AMBIT_PERIOD_NEVER: u32 = 0xFFFFFFFF;

/// The tiers of a world. A tier is a rate at which schedules run entities, and each grid cell has
/// one tier. Tiers claim cells by distance from the points of `ambit_tiers_set_viewpoints`, or by
/// the boxes of `ambit_tiers_paint`. A cell takes the most frequent tier that claims it, or else
/// the default tier. Unpositioned entities run in the most frequent tier. A new world has one tier,
/// with a period of 1.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_tiers_desc {
    /// `sizeof(ambit_tiers_desc)`.
    pub struct_size: u32,
    /// Length of `periods`, and of `distances` if that is given; at least 1.
    pub count: u32,
    /// The index of the tier for cells that no tier claims.
    pub default_tier: u32,
    /// No flag is defined yet; must be 0.
    pub flags: u32,
    /// For each tier, the ticks from one run to the next, at least 1, or `AMBIT_PERIOD_NEVER`.
    pub periods: *const u32,
    /// Optional. Each tier claims the cells that come within its distance of a viewpoint, in world
    /// units along the axes that are not flat.
    pub distances: *const f64,
    /// In world units. An occupied cell that a tier has claimed by distance stays claimed until it
    /// is this much beyond the tier's distance.
    pub hysteresis: f64,
}

/// The realm never sleeps. The default.
pub const AMBIT_SLEEP_NEVER: u32 = 0;
/// The realm sleeps while none of the points of `ambit_tiers_set_viewpoints` is in it.
pub const AMBIT_SLEEP_UNWATCHED: u32 = 1;
/// The realm sleeps.
pub const AMBIT_SLEEP_ALWAYS: u32 = 2;

/// Divides each plan into phases, so that jobs that run at the same time are far apart in space;
/// see `ambit_schedule_desc.reach`.
pub const AMBIT_SCHEDULE_CHECKERBOARD: u32 = 1;

/// A schedule: a selection whose entities run as often as their tiers say.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_schedule_desc {
    /// `sizeof(ambit_schedule_desc)`.
    pub struct_size: u32,
    /// `AMBIT_SCHEDULE_` flags.
    pub flags: u32,
    /// The entities to run, and their columns. The selection is copied. If its realm is later
    /// destroyed, nothing runs.
    pub selection: *const ambit_selection,
    /// With `AMBIT_SCHEDULE_CHECKERBOARD`, how far a job may reach from its entities to touch
    /// others, in world units; otherwise 0. As of the last commit, no entity is within this
    /// distance of the entities of two jobs in the same phase. The guarantee excludes unpositioned
    /// entities and entities wider than a cell, which run in a last phase of one job.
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

/// Replaces the tiers. It fails while a box from `ambit_tiers_paint` names a tier that would no
/// longer exist. Like every tier setting, it takes effect when a schedule next advances. Exclusive.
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

/// Assigns tiers to regions, replacing all boxes from earlier calls. Each box claims the cells that
/// it touches for one tier. `tiers` has the index of that tier for each box. Exclusive.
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
            let boxes = boxes.view(boxes.batch_layout(world.plane())?)?;
            world.state.tiers.paint(&world.state.realms, &boxes, tiers)
        })
    }
}

/// Sets when a realm sleeps: an `AMBIT_SLEEP_` value. Schedules run none of the entities in a
/// sleeping realm, and no time accumulates for them. Queries and interests are not affected.
/// Exclusive.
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
                store_id("schedule", schedule, || world.create_schedule(spec, reach))
            })
        })
    }
}

/// Destroys a schedule. Destroying it twice is harmless. Exclusive.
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

/// Advances a schedule by one tick of length `step`, in the host's unit of time, and fills `*plan`
/// with the work that is due. The step is added to the elapsed time of every committed entity that
/// matches the selection and is in a tier that runs. Entities in the plan count as having run,
/// whether or not the host fetches their chunks. The previous plan becomes invalid even if memory
/// runs out, in which case no time is added. Exclusive.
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

/// Yields the chunks of `job_count` jobs of the current plan, starting at `first_job`. Each chunk
/// has the elapsed time of its entities. A commit makes the plan invalid. Shared.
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
