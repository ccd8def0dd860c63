//! Grids and realms.

use glam::DVec3;

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive, shared};
use crate::base::error::Result;
use crate::geometry::Plane;
use crate::realms::Grid;
use crate::world::World;

/// 2D vectors give y and z.
pub const AMBIT_PLANE_YZ: u32 = 1;
/// 2D vectors give x and z.
pub const AMBIT_PLANE_XZ: u32 = 2;
/// 2D vectors give x and y.
pub const AMBIT_PLANE_XY: u32 = 4;

/// The grid of a realm, in world units. Only tiers and checkerboards use its cells. What lies outside the
/// bounds is in the nearest edge cell. Bounds no thicker than a cell make that axis flat.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_grid_desc {
    /// `sizeof(ambit_grid_desc)`.
    pub struct_size: u32,
    /// One `AMBIT_PLANE_` flag, or 0. The world's first grid sets the plane that all its 2D vectors lie in: this
    /// one, or else that of the grid's two longest sides, or x and y on a tie. A later grid cannot name another.
    pub flags: u32,
    /// The least corner of the bounds.
    pub min: [f64; 3],
    /// The greatest corner of the bounds.
    pub max: [f64; 3],
    /// The side of a cell. With 0, Ambit chooses one that suits the tiers and checkerboards.
    pub cell_size: f64,
}

pub(super) fn plane_flag(plane: Plane) -> u32 {
    [AMBIT_PLANE_YZ, AMBIT_PLANE_XZ, AMBIT_PLANE_XY][plane.normal()]
}

/// Lets `apply` give a realm the grid that a descriptor describes.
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

/// Gives realm 0 its grid, once. Exclusive.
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

/// Gives a realm new bounds and a new cell size. All else stays: its id, its entities, and the observers,
/// triggers, tiers and schedules that name it. It takes effect at the next advance of a schedule. Exclusive.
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

/// Creates an isolated space, usable at once, and stores its id in `*realm`. Ids are never
/// reissued, unless a restore or a load rewinds time. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_realm_create(
    world: *mut ambit_world,
    grid: *const ambit_grid_desc,
    realm: *mut ambit_realm,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_realm_create", |world, _| {
            issue("realm", realm, || {
                with_grid(world, grid, |world, grid| world.state.realms.create_realm(grid))
            })
        })
    }
}

/// Asks the next commit to destroy a realm and to despawn what is in it after that commit's moves.
/// One that is already gone is harmless; realm 0 is refused. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_realm_destroy(world: *mut ambit_world, realm: ambit_realm) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_realm_destroy", |world, _| world.state.realms.queue_destroy(realm))
    }
}

/// Asks the next commit to move entities to a realm, with their handles and coordinates. This
/// confines an unpositioned entity to the realm, and `AMBIT_REALM_NONE` releases it. Shared.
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
