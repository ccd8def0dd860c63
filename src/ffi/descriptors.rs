//! Structs that start with `struct_size`. The engine works on a copy in today's layout, and this is
//! the only code that reads or writes the host's, which may come from an older or a newer header.

use std::ptr::{from_mut, from_ref};

use super::*;
use crate::base::error::{Error, Result};

/// No descriptor will ever be larger, so a larger `struct_size` is one that was never set.
const LARGEST: usize = 4096;

/// # Safety
/// The struct must start with a `u32` for its size, and any bytes must be a value of it.
pub unsafe trait Descriptor: Copy {
    /// Its size in each release. No other size below today's is accepted, so no field is ever cut.
    const RELEASED: &[usize];
}

const fn field_size<S, F>(_: fn(&S) -> &F) -> usize {
    size_of::<F>()
}

/// Lists each struct with each field that it has ended with in a release. Having no tail padding, it
/// ended just there, whatever the size of a pointer.
macro_rules! descriptors {
    ($($type:ident: $($last:ident),*;)*) => {$(
        // SAFETY: `cargo xtask bindings --check` admits only numbers and pointers as fields.
        unsafe impl Descriptor for $type {
            const RELEASED: &[usize] = {
                assert!(std::mem::offset_of!($type, struct_size) == 0);
                &[$(std::mem::offset_of!($type, $last) + field_size(|it: &$type| &it.$last)),*]
            };
        }
    )*};
}

descriptors! {
    ambit_archetype_desc: categories;
    ambit_boxes: realms, options;
    ambit_budget: sizes;
    ambit_bytes: total;
    ambit_change_desc: partitions;
    ambit_checksum_desc: filter;
    ambit_chunks: total;
    ambit_commit_desc: tick;
    ambit_component_desc: default_value;
    ambit_descriptions: partitions;
    ambit_entity_settings: weights;
    ambit_events: to;
    ambit_explanation: distance;
    ambit_export_desc: observers;
    ambit_field_desc: radius, flags;
    ambit_filter: no_category, any_of;
    ambit_frusta: realms, options;
    ambit_grid_desc: cell_size;
    ambit_ids: total;
    ambit_import_desc: size;
    ambit_imported: total;
    ambit_interest_desc: band_periods, updates;
    ambit_interest_stats: viewpointless_answers;
    ambit_lines: total;
    ambit_load_desc: size;
    ambit_observer_settings: max;
    ambit_pairs: total;
    ambit_pairs_desc: distance;
    ambit_plan: entity_count;
    ambit_points: realms, options;
    ambit_query_options: jump;
    ambit_rays: radius, options;
    ambit_results: total, columns;
    ambit_schedule_desc: reach;
    ambit_selection: filter;
    ambit_spawn_desc: user_ids;
    ambit_spheres: radius, options;
    ambit_telemetry: entities_examined;
    ambit_text: total;
    ambit_tiers_desc: hysteresis;
    ambit_updates_desc: owner_factor;
    ambit_world_desc: memory_budget;
    ambit_world_stats: dispatch_nanoseconds, event_kinds;
}

/// The host's `struct_size`, if it is that of some header.
#[inline(always)]
unsafe fn struct_size<T: Descriptor>(argument: &'static str, host: *const T) -> Result<usize> {
    if host.is_null() {
        return Err(Error::argument(argument, "is null"));
    }
    // SAFETY: every descriptor begins with its size.
    let size = unsafe { host.cast::<u32>().read_unaligned() };
    if (size_of::<T>()..=LARGEST).contains(&(size as usize))
        || T::RELEASED.contains(&(size as usize))
    {
        return Ok(size as usize);
    }
    let problem = "which no version of the struct has; set it to the struct's sizeof";
    Err(Error::StructSize { argument, size, problem })
}

/// Apart, so that the usual copy keeps its constant size.
#[cold]
#[inline(never)]
unsafe fn copy_older(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: the caller has `size` bytes at both.
    unsafe { to.copy_from(from, size) }
}

/// Copies what two versions of a struct have in common, of which one has `size` bytes.
#[inline(always)]
unsafe fn copy_common<T: Descriptor>(from: *const T, to: *mut T, size: usize) {
    // SAFETY: neither struct is shorter than what is copied.
    unsafe {
        match size < size_of::<T>() {
            true => copy_older(from.cast(), to.cast(), size),
            false => to.write_unaligned(from.read_unaligned()),
        }
    }
}

/// A copy of a descriptor. The fields that an older header lacks are zero, and one from a newer
/// header passes if it uses nothing new.
#[inline(always)]
pub unsafe fn descriptor<T: Descriptor>(argument: &'static str, host: *const T) -> Result<T> {
    // SAFETY: `struct_size` bytes are readable, and any bytes make a descriptor.
    unsafe {
        let size = struct_size(argument, host)?;
        if (size_of::<T>()..size).any(|at| *host.cast::<u8>().add(at) != 0) {
            let problem = "and fields that this library does not know are set; update the library";
            return Err(Error::StructSize { argument, size: size as u32, problem });
        }
        let mut copy = std::mem::zeroed();
        copy_common(host, &mut copy, size);
        Ok(copy)
    }
}

/// As `descriptor`, with null for all zeros.
#[inline(always)]
pub unsafe fn optional_descriptor<T: Descriptor>(
    argument: &'static str,
    host: *const T,
) -> Result<T> {
    // SAFETY: zeros make a descriptor.
    unsafe { if host.is_null() { Ok(std::mem::zeroed()) } else { descriptor(argument, host) } }
}

/// Stores the changed copy that `descriptor` made of `host`, as far as the host's struct reaches.
#[inline(always)]
pub unsafe fn write_back<T: Descriptor>(host: *mut T, copy: T) {
    // SAFETY: the copy starts with the size of the host's struct, which is writable.
    unsafe { copy_common(&copy, host, from_ref(&copy).cast::<u32>().read() as usize) }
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

/// Fills a struct that only carries results. Fields from a newer header are set to zero.
#[inline(always)]
pub unsafe fn report<T: Descriptor>(
    argument: &'static str,
    host: *mut T,
    fill: impl FnOnce(&mut T) -> Result<()>,
) -> Result<()> {
    // SAFETY: `struct_size` bytes are writable, and zeros make a descriptor.
    unsafe {
        let size = struct_size(argument, host)?;
        let mut copy: T = std::mem::zeroed();
        fill(&mut copy)?;
        from_mut(&mut copy).cast::<u32>().write(size as u32);
        write_back(host, copy);
        if size > size_of::<T>() {
            host.add(1).cast::<u8>().write_bytes(0, size - size_of::<T>());
        }
    }
    Ok(())
}

#[cfg(test)]
#[path = "../../tests/robust/fenced.rs"]
mod fenced;

#[cfg(test)]
mod tests {
    use super::fenced::Fenced;
    use super::*;

    /// A struct that has been released twice, and has grown again since.
    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Grown {
        struct_size: u32,
        first: u32,
        second: [u32; 2],
        third: [u32; 2],
    }

    descriptors! { Grown: first, second; }

    /// The host's struct of `words` words, which all have one value, just before a guard page.
    fn host(words: usize, value: u32) -> Fenced {
        let words = [vec![4 * words as u32], vec![value; words - 1]].concat();
        Fenced::new(&Vec::from_iter(words.into_iter().flat_map(u32::to_ne_bytes)))
    }

    fn words(host: &Fenced) -> Vec<u32> {
        host.bytes().as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
    }

    fn read(host: &Fenced) -> Result<Grown> {
        // SAFETY: the struct is as long as it says.
        unsafe { descriptor("desc", host.first()) }
    }

    fn fill(host: &Fenced) -> Result<()> {
        // SAFETY: as above.
        unsafe {
            report("out", host.first::<Grown>(), |out| {
                (out.first, out.second, out.third) = (1, [2, 3], [4, 5]);
                Ok(())
            })
        }
    }

    #[test]
    fn the_fields_that_an_older_input_lacks_are_zero() {
        let fields = |words| read(&host(words, 7)).map(|it| (it.first, it.second, it.third)).ok();
        assert_eq!(fields(2), Some((7, [0, 0], [0, 0])));
        assert_eq!(fields(4), Some((7, [7, 7], [0, 0])));
        assert_eq!(fields(6), Some((7, [7, 7], [7, 7])));
    }

    #[test]
    fn a_newer_input_passes_only_if_it_uses_nothing_new() {
        assert!(read(&host(8, 0)).is_ok());
        assert!(read(&host(8, 7)).unwrap_err().to_string().contains("update the library"));
    }

    #[test]
    fn a_size_that_no_release_had_is_refused_and_nothing_is_written() {
        for count in [1, 3, 5] {
            let host = host(count, 7);
            for error in [read(&host).unwrap_err(), fill(&host).unwrap_err()] {
                assert!(error.to_string().contains(&format!("struct_size is {}", 4 * count)));
            }
            assert_eq!(words(&host)[1..], vec![7; count - 1]);
        }
    }

    #[test]
    fn an_output_gets_the_fields_that_it_has_and_keeps_its_size() {
        for count in [2, 4, 6, 8] {
            let host = host(count, 7);
            fill(&host).unwrap();
            assert_eq!(words(&host), [4 * count as u32, 1, 2, 3, 4, 5, 0, 0][..count]);
        }
    }

    #[test]
    fn a_result_is_written_back_only_to_a_struct_that_has_its_field() {
        for count in [2, 4, 6] {
            let host = host(count, 7);
            // SAFETY: the copy is of this struct.
            unsafe { write_back(host.first(), Grown { second: [2, 3], ..read(&host).unwrap() }) };
            assert_eq!(words(&host), [4 * count as u32, 7, 2, 3, 7, 7][..count]);
        }
    }
}
