//! Grids and realms.

use glam::DVec3;

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive, shared};
use crate::base::error::Result;
use crate::geometry::Plane;
use crate::realms::Grid;
use crate::world::World;

/// A 2D vector holds y and z.
pub const AMBIT_PLANE_YZ: u32 = 1;
/// A 2D vector holds x and z.
pub const AMBIT_PLANE_XZ: u32 = 2;
/// A 2D vector holds x and y.
pub const AMBIT_PLANE_XY: u32 = 4;

/// The grid of a realm, in world units. Its cells are used by tiers and checkerboards, not by
/// queries. An entity outside the bounds belongs to the nearest edge cell. An axis is flat if the
/// bounds are no thicker than one cell along it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_grid_desc {
    /// `sizeof(ambit_grid_desc)`.
    pub struct_size: u32,
    /// One `AMBIT_PLANE_` flag, or 0. The world's first grid fixes the world's plane, in which all
    /// 2D vectors lie. With 0 that is the plane of the grid's two longest sides, or x and y on a
    /// tie. A later grid cannot name a different plane.
    pub flags: u32,
    /// The minimum corner of the bounds.
    pub min: [f64; 3],
    /// The maximum corner of the bounds.
    pub max: [f64; 3],
    /// The side of a cell. With 0, Ambit chooses a size that suits the tiers and checkerboards.
    pub cell_size: f64,
}

pub(super) fn plane_flag(plane: Plane) -> u32 {
    [AMBIT_PLANE_YZ, AMBIT_PLANE_XZ, AMBIT_PLANE_XY][plane.normal()]
}

/// Builds a grid from the host's descriptor and passes it to `apply`. The world's plane is set only
/// if that succeeds.
unsafe fn with_grid<R>(
    world: &mut World,
    desc: *const ambit_grid_desc,
    apply: impl FnOnce(&mut World, Grid) -> Result<R>,
) -> Result<R> {
    // SAFETY: the contract of every export.
    let desc = unsafe { descriptor("grid", desc)? };
    let named = Plane::ALL.into_iter().find(|&plane| plane_flag(plane) == desc.flags);
    flags("grid.flags", desc.flags, named.map_or(0, plane_flag))?;
    let grid = Grid::new(DVec3::from(desc.min), DVec3::from(desc.max), desc.cell_size)?;
    let plane = world.plane_with(&grid, named)?;
    let grid = world.state.tiers.suit(&grid, &world.state.schedules);
    apply(world, grid).inspect(|_| world.set_plane(plane))
}

/// Gives realm 0 its grid. It can be called only once; `ambit_realm_regrid` changes a grid.
/// Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_grid_configure(
    world: *mut ambit_world,
    grid: *const ambit_grid_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_grid_configure", |world, _| {
            with_grid(world, grid, |world, grid| world.state.realms.configure(grid))
        })
    }
}

/// Gives a realm new bounds and a new cell size, which take effect when a schedule next advances.
/// The realm keeps its id and its entities, and the observers, triggers, tiers and schedules that
/// refer to it keep working. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_realm_regrid(
    world: *mut ambit_world,
    realm: ambit_realm,
    grid: *const ambit_grid_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_realm_regrid", |world, _| {
            with_grid(world, grid, |world, grid| world.regrid(realm, grid))
        })
    }
}

/// Creates a realm, which is usable at once, and stores its id in `*realm`. Ids are never reissued,
/// unless a restore or a load rewinds time. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_realm_create(
    world: *mut ambit_world,
    grid: *const ambit_grid_desc,
    realm: *mut ambit_realm,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_realm_create", |world, _| {
            store_id("realm", realm, || {
                with_grid(world, grid, |world, grid| world.state.realms.create_realm(grid))
            })
        })
    }
}

/// Asks the next commit to destroy a realm, and to despawn the entities that are in it once that
/// commit's moves are applied. Destroying a realm twice is harmless. Realm 0 cannot be destroyed.
/// Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_realm_destroy(world: *mut ambit_world, realm: ambit_realm) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_realm_destroy", |world, _| world.state.realms.queue_destroy(realm))
    }
}

/// Asks the next commit to move entities to a realm. They keep their handles and coordinates.
/// Unpositioned entities can be moved too, and `AMBIT_REALM_NONE` takes them out of every realm.
/// Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_realm_move(
    world: *mut ambit_world,
    realm: ambit_realm,
    entities: *const ambit_entity,
    count: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_realm_move", |world, stage| {
            with_handles(entities, count, skipped, |handles| {
                world.move_to_realm(stage, realm, handles)
            })
        })
    }
}
