//! Grids and realms.

use glam::DVec3;

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive, shared};
use crate::base::error::Result;
use crate::index::Grid;

/// The grid of a realm, in world units. It decides speed, never answers: what lies outside the
/// bounds is filed in the nearest edge cell. Bounds no thicker than a cell make that axis flat.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_grid_desc {
    /// `sizeof(ambit_grid_desc)`.
    pub struct_size: u32,
    /// No flag is defined yet: 0.
    pub flags: u32,
    /// The least corner of the bounds.
    pub min: [f64; 3],
    /// The greatest corner of the bounds.
    pub max: [f64; 3],
    /// The side of a cell. Aim for 400 to 1,600 entities in a typical occupied cell.
    pub cell_size: f64,
}

unsafe fn grid(desc: *const ambit_grid_desc) -> Result<Grid> {
    // SAFETY: the contract of every export.
    let desc = unsafe { descriptor("grid", desc)? };
    flags("grid.flags", desc.flags, 0)?;
    Grid::new(DVec3::from(desc.min), DVec3::from(desc.max), desc.cell_size)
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
            world.state.index.configure(self::grid(grid)?)
        })
    }
}

/// Gives a realm new bounds and a new cell size. All else stays: its id, its entities, and the observers,
/// triggers, tiers and schedules that name it. The next commit sorts the entities into the new cells. Until then
/// queries may be slow, tiers are rough, and a checkerboard has the whole realm in its last phase. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_realm_regrid(
    world: *mut ambit_world,
    realm: ambit_realm,
    grid: *const ambit_grid_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_realm_regrid", |world, _| world.regrid(realm, self::grid(grid)?))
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
            issue("realm", realm, || world.state.index.create_realm(self::grid(grid)?))
        })
    }
}

/// Asks the next commit to destroy a realm and to despawn what is in it after that commit's moves.
/// One that is already gone is harmless; realm 0 is refused. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_realm_destroy(world: *mut ambit_world, realm: ambit_realm) -> i32 {
    // SAFETY: the contract of every export.
    unsafe { exclusive(world, "ambit_realm_destroy", |world, _| world.state.index.doom(realm)) }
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
