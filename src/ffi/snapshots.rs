//! Snapshots and checksums.

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive};
use crate::base::error::Error;

/// Creates an empty snapshot and stores its id in `*snapshot`. A snapshot is a copy of the world's
/// state that is kept inside the world, as for rollback. Snapshots count towards the memory budget,
/// and no restore or load changes them. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_snapshot_create(
    world: *mut ambit_world,
    snapshot: *mut ambit_snapshot,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_snapshot_create", |world, _| {
            store_id("snapshot", snapshot, || world.create_snapshot())
        })
    }
}

/// Destroys a snapshot. Destroying it twice is harmless. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_snapshot_destroy(
    world: *mut ambit_world,
    snapshot: ambit_snapshot,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_snapshot_destroy", |world, _| world.destroy_snapshot(snapshot))
    }
}

/// Replaces a snapshot's contents with the world's state, copying only what differs. Call it
/// straight after a commit: it fails while a write, a chunk fetched for writing, a request, a spawn
/// or a reserved handle awaits a commit. If memory runs out, the snapshot is left empty. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_snapshot_take(
    world: *mut ambit_world,
    snapshot: ambit_snapshot,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe { exclusive(world, "ambit_snapshot_take", |world, _| world.take_snapshot(snapshot)) }
}

/// Puts the world back as it was when a snapshot was taken. The same calls then give the same
/// results, bit for bit, and issue the same handles and ids. The exception is what observers have
/// been told, which is rewound only in an interest with `AMBIT_INTEREST_REWINDS`.
///
/// Components, tags, archetypes and sets that were registered after the snapshot stay registered,
/// and are empty. Everything that awaits a commit is dropped, and all chunks, plans and event
/// arrays become invalid. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_snapshot_restore(
    world: *mut ambit_world,
    snapshot: ambit_snapshot,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe { exclusive(world, "ambit_snapshot_restore", |world, _| world.restore(snapshot)) }
}

/// Hashes only the values of `ambit_checksum_desc.components`. If that list is empty, no values are
/// hashed.
pub const AMBIT_CHECKSUM_COMPONENTS: u32 = 1;

/// Limits a checksum to some entities or components, to help find where two worlds differ.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_checksum_desc {
    /// `sizeof(ambit_checksum_desc)`.
    pub struct_size: u32,
    /// `AMBIT_CHECKSUM_` flags.
    pub flags: u32,
    /// Length of `components`.
    pub component_count: u32,
    /// Reserved; must be 0.
    pub reserved: u32,
    /// With `AMBIT_CHECKSUM_COMPONENTS`, the components whose values count.
    pub components: *const ambit_component,
    /// Optional: only the entities that pass it count.
    pub filter: *const ambit_filter,
}

/// Stores in `*checksum` a hash of the committed entities: their handles, user ids, archetypes,
/// partitions, sets, realms and the component bytes last written. It hashes what was registered by
/// name, so it does not depend on the order of registration, nor on the platform or the grid.
/// `desc` may be null. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_world_checksum(
    world: *mut ambit_world,
    desc: *const ambit_checksum_desc,
    checksum: *mut u64,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_world_checksum", |world, stage| {
            let desc = optional_descriptor("desc", desc)?;
            let mut out = output("checksum", checksum, 1)?;
            let is_narrowed = flags("desc.flags", desc.flags, AMBIT_CHECKSUM_COMPONENTS)? != 0;
            flags("desc.reserved", desc.reserved, 0)?;
            if !is_narrowed && desc.component_count != 0 {
                return Err(Error::argument(
                    "desc.components",
                    "needs the flag AMBIT_CHECKSUM_COMPONENTS",
                ));
            }
            let components = ids("desc.components", desc.components, desc.component_count)?;
            let components = is_narrowed.then_some(components);
            out.set(0, world.checksum(stage, &filter_spec(desc.filter)?, components)?);
            Ok(())
        })
    }
}
