//! Descriptors: the structs that start with `struct_size`. The size is checked before the rest is
//! read, and calls work on a copy, since the host's struct may be unaligned.

use std::ptr::from_mut;

use super::*;
use crate::base::error::{Error, Result};

/// # Safety
/// The struct must start with a `u32` for its size, and every bit pattern must be a valid value.
pub unsafe trait Descriptor: Copy {}

macro_rules! descriptors {
    ($($type:ident,)*) => {$(
        const _: () = assert!(std::mem::offset_of!($type, struct_size) == 0);
        // SAFETY: `cargo xtask bindings --check` admits only numbers and pointers as fields.
        unsafe impl Descriptor for $type {}
    )*};
}

descriptors! {
    ambit_archetype_desc,
    ambit_boxes,
    ambit_budget,
    ambit_bytes,
    ambit_change_desc,
    ambit_checksum_desc,
    ambit_chunks,
    ambit_commit_desc,
    ambit_component_desc,
    ambit_contact_events,
    ambit_descriptions,
    ambit_entity_settings,
    ambit_events,
    ambit_explanation,
    ambit_export_desc,
    ambit_field_desc,
    ambit_filter,
    ambit_frusta,
    ambit_grid_desc,
    ambit_ids,
    ambit_import_desc,
    ambit_imported,
    ambit_interest_desc,
    ambit_interest_stats,
    ambit_lines,
    ambit_load_desc,
    ambit_observer_settings,
    ambit_pairs,
    ambit_pairs_desc,
    ambit_plan,
    ambit_points,
    ambit_query_options,
    ambit_rays,
    ambit_results,
    ambit_schedule_desc,
    ambit_selection,
    ambit_spawn_desc,
    ambit_spheres,
    ambit_telemetry,
    ambit_text,
    ambit_tiers_desc,
    ambit_updates_desc,
    ambit_world_desc,
    ambit_world_stats,
}

/// Refuses a null pointer, or a `struct_size` that differs from the library's.
#[inline(always)]
unsafe fn check<T: Descriptor>(argument: &'static str, host: *const T) -> Result<()> {
    if host.is_null() {
        return Err(Error::argument(argument, "is null"));
    }
    // SAFETY: every descriptor begins with its size.
    let size = unsafe { host.cast::<u32>().read_unaligned() };
    if size as usize != size_of::<T>() {
        return Err(Error::StructSize { argument, size, expected: size_of::<T>() });
    }
    Ok(())
}

/// A copy of a descriptor.
#[inline(always)]
pub unsafe fn descriptor<T: Descriptor>(argument: &'static str, host: *const T) -> Result<T> {
    // SAFETY: `struct_size` bytes are readable, and any bytes make a descriptor.
    unsafe { check(argument, host).map(|()| host.read_unaligned()) }
}

/// As `descriptor`, but a null pointer gives a descriptor of all zeros.
#[inline(always)]
pub unsafe fn optional_descriptor<T: Descriptor>(
    argument: &'static str,
    host: *const T,
) -> Result<T> {
    // SAFETY: zeros make a descriptor.
    unsafe { if host.is_null() { Ok(std::mem::zeroed()) } else { descriptor(argument, host) } }
}

/// Copies a descriptor back to the host.
///
/// # Safety
/// `host` must be writable, and its size must have been checked, as `descriptor` does.
#[inline(always)]
pub unsafe fn write_back<T: Descriptor>(host: *mut T, copy: T) {
    // SAFETY: the host's struct has this size, and is writable.
    unsafe { host.write_unaligned(copy) }
}

/// A descriptor with only its size set.
pub fn sized<T: Descriptor>() -> T {
    // SAFETY: zeros make a descriptor, which starts with its size.
    unsafe {
        let mut blank: T = std::mem::zeroed();
        from_mut(&mut blank).cast::<u32>().write(size_of::<T>() as u32);
        blank
    }
}

/// Fills a descriptor that has only outputs. `fill` starts from zeros, and the host's struct is
/// written only if it succeeds.
#[inline(always)]
pub unsafe fn report<T: Descriptor>(
    argument: &'static str,
    host: *mut T,
    fill: impl FnOnce(&mut T) -> Result<()>,
) -> Result<()> {
    // SAFETY: `struct_size` bytes are writable.
    unsafe {
        check(argument, host)?;
        let mut copy = sized();
        fill(&mut copy)?;
        write_back(host, copy);
    }
    Ok(())
}
