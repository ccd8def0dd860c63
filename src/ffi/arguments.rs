//! Turns the host's pointers into checked views. The `unsafe` functions here share one contract: a
//! pointer that is not null must be valid for what the header says of it, for as long as the
//! returned view is used. `argument` is always the C name to use in an error message.

use std::ffi::{c_char, c_void};

use crate::base::error::{Error, Result, Warning, within};
use crate::base::host::{Bytes, BytesOut, Input, Output};
use crate::base::limits;
use crate::storage::Handles;

use super::basics::*;
pub use super::descriptors::{descriptor, optional_descriptor, report, sized, write_back};
use crate::schema::{FilterSpec, Mode, SeenBy};

const _: () = {
    let limits = [
        (AMBIT_MAX_ENTITIES, limits::ENTITIES),
        (AMBIT_MAX_BATCH, limits::BATCH),
        (AMBIT_MAX_NAMES, limits::NAMES),
        (AMBIT_MAX_DERIVED, limits::DERIVED),
        (AMBIT_MAX_NAME_BYTES, limits::NAME_BYTES),
        (AMBIT_MAX_COMPONENT_BYTES, limits::COMPONENT_BYTES),
        (AMBIT_MAX_ALIGNMENT, limits::ALIGNMENT),
        (AMBIT_MAX_HISTORY, limits::HISTORY),
        (AMBIT_MAX_DIMENSIONS, limits::DIMENSIONS),
        (AMBIT_MAX_PARTITIONS, limits::PARTITIONS),
        (AMBIT_MAX_CHUNK, limits::SLOTS),
        (AMBIT_MAX_REALMS, limits::REALMS),
        (AMBIT_MAX_CELLS, limits::CELLS),
        (AMBIT_MAX_PLANES, limits::PLANES),
        (AMBIT_MAX_NEAREST, limits::NEAREST),
        (AMBIT_MAX_IGNORED, limits::IGNORED),
        (AMBIT_MAX_CONTACT_LISTS, limits::CONTACT_LISTS),
        (AMBIT_MAX_INTERESTS, limits::INTERESTS),
        (AMBIT_MAX_OBSERVERS, limits::OBSERVERS),
        (AMBIT_MAX_VIEWPOINTS, limits::VIEWPOINTS),
        (AMBIT_MAX_DEPTH, limits::DEPTH),
        (AMBIT_MAX_BANDS, limits::BANDS),
        (AMBIT_MAX_UPDATE_COMPONENTS, limits::UPDATE_COMPONENTS),
        (AMBIT_MAX_TIERS, limits::TIERS),
        (AMBIT_MAX_PERIOD, limits::PERIOD),
        (AMBIT_MAX_SCHEDULES, limits::SCHEDULES),
        (AMBIT_MAX_STAGES, limits::STAGES),
        (AMBIT_MAX_WORKERS, limits::WORKERS),
    ];
    let mut at = 0;
    while at < limits.len() {
        assert!(limits[at].0 as usize == limits[at].1);
        at += 1;
    }
};

fn null(argument: &'static str) -> Error {
    Error::argument(argument, "is null")
}

/// Checks the length of a batch against its limit.
#[inline(always)]
pub fn batch(count: u32) -> Result<usize> {
    within("the count of a batch", count as usize, limits::BATCH).map(|()| count as usize)
}

/// Decodes an enumeration whose values are the indices of `choices`.
#[inline(always)]
pub fn choice<T: Copy>(argument: &'static str, value: u32, choices: &[T]) -> Result<T> {
    choices.get(value as usize).copied().ok_or(Error::Enumeration { at: argument.into(), value })
}

/// Refuses any bit that is not in `known`.
#[inline(always)]
pub fn flags(argument: &'static str, value: u32, known: u32) -> Result<u32> {
    if value & !known == 0 {
        Ok(value)
    } else {
        Err(Error::Enumeration { at: argument.into(), value })
    }
}

/// Fails if an output buffer is too small.
pub fn fits(argument: &'static str, needed: u64, capacity: usize) -> Result<()> {
    if needed <= capacity as u64 {
        Ok(())
    } else {
        Err(Error::TooSmall { argument, capacity, needed })
    }
}

/// Runs `create` and stores its result in `*id`. The pointer is checked first, so that a null
/// pointer creates nothing.
pub unsafe fn store_id(
    argument: &'static str,
    id: *mut u32,
    create: impl FnOnce() -> Result<u32>,
) -> Result<()> {
    // SAFETY: see the top of the file.
    let mut out = unsafe { output(argument, id, 1)? };
    out.set(0, create()?);
    Ok(())
}

pub unsafe fn name<'a>(argument: &'static str, text: *const c_char) -> Result<&'a str> {
    if text.is_null() {
        return Err(null(argument));
    }
    // SAFETY: the text is readable up to its terminator.
    let bytes = unsafe {
        let len = (0..=limits::NAME_BYTES).take_while(|&at| *text.add(at) != 0).count();
        std::slice::from_raw_parts(text.cast::<u8>(), len)
    };
    within("the bytes of a name", bytes.len(), limits::NAME_BYTES)?;
    match str::from_utf8(bytes) {
        Ok("") => Err(Error::argument(argument, "is empty")),
        Ok(name) => Ok(name),
        Err(_) => Err(Error::argument(argument, "is not UTF-8")),
    }
}

/// An input array of `count` elements of `size` bytes each, with the header's rules for strides.
#[inline(always)]
pub unsafe fn bytes<'a>(
    argument: &'static str,
    first: *const c_void,
    stride: u32,
    size: usize,
    count: usize,
) -> Result<Bytes<'a>> {
    let step = match stride {
        0 => size,
        AMBIT_STRIDE_REPEAT => 0,
        _ if (stride as usize) < size => {
            return Err(Error::Stride { at: argument.into(), stride, size });
        }
        _ => stride as usize,
    };
    if first.is_null() && count > 0 {
        return Err(null(argument));
    }
    // SAFETY: see the top of the file.
    Ok(unsafe { Bytes::new(first.cast(), step, size, count) })
}

pub unsafe fn bytes_out<'a>(
    argument: &'static str,
    first: *mut c_void,
    stride: u32,
    size: usize,
    count: usize,
) -> Result<BytesOut<'a>> {
    if stride == AMBIT_STRIDE_REPEAT {
        return Err(Error::argument(
            argument,
            "has the stride AMBIT_STRIDE_REPEAT, which is for inputs only",
        ));
    }
    // SAFETY: see the top of the file.
    unsafe { Ok(BytesOut::new(bytes(argument, first, stride, size, count)?)) }
}

#[inline(always)]
pub unsafe fn strided<'a, T: Copy + 'a>(
    argument: &'static str,
    first: *const T,
    stride: u32,
    count: usize,
) -> Result<Input<'a, T>> {
    // SAFETY: see the top of the file.
    unsafe { Ok(Input::new(bytes(argument, first.cast(), stride, size_of::<T>(), count)?)) }
}

/// As `strided`, but if `first` is null, every element is `value`.
#[inline(always)]
pub unsafe fn strided_or<'a, T: Copy>(
    argument: &'static str,
    first: *const T,
    stride: u32,
    count: usize,
    value: &'a T,
) -> Result<Input<'a, T>> {
    if first.is_null() {
        return Ok(Input::repeat(value, count));
    }
    // SAFETY: see the top of the file.
    unsafe { strided(argument, first, stride, count) }
}

#[inline(always)]
pub unsafe fn packed<'a, T: Copy + 'a>(
    argument: &'static str,
    first: *const T,
    count: u32,
) -> Result<Input<'a, T>> {
    // SAFETY: see the top of the file.
    unsafe { strided(argument, first, 0, batch(count)?) }
}

/// A list in a descriptor, which may have at most `AMBIT_MAX_NAMES` elements.
#[inline(always)]
pub unsafe fn ids<'a, T: Copy + 'a>(
    argument: &'static str,
    first: *const T,
    count: u32,
) -> Result<Input<'a, T>> {
    if count as usize > limits::NAMES {
        return Err(Error::TooLong { argument, length: count, limit: limits::NAMES });
    }
    // SAFETY: see the top of the file.
    unsafe { packed(argument, first, count) }
}

/// An output array that ignores writes if `first` is null.
#[inline(always)]
pub unsafe fn optional_output<'a, T: Copy>(first: *mut T, count: usize) -> Output<'a, T> {
    // SAFETY: see the top of the file.
    unsafe { Output::new(first, count) }
}

#[inline(always)]
pub unsafe fn output<'a, T: Copy>(
    argument: &'static str,
    first: *mut T,
    count: usize,
) -> Result<Output<'a, T>> {
    if first.is_null() && count > 0 {
        return Err(null(argument));
    }
    // SAFETY: see the top of the file.
    Ok(unsafe { Output::new(first, count) })
}

/// Runs a call on a batch of handles, and warns if it skipped any.
#[inline(always)]
pub unsafe fn with_handles(
    entities: *const ambit_entity,
    count: u32,
    skipped: *mut u8,
    call: impl FnOnce(&mut Handles) -> Result<()>,
) -> Result<Option<Warning>> {
    // SAFETY: see the top of the file.
    let mut handles = unsafe {
        Handles::new(
            packed("entities", entities.cast(), count)?,
            Output::new(skipped, count as usize),
        )
    };
    call(&mut handles).map(|()| handles.warning())
}

pub fn mode(argument: &'static str, value: u32) -> Result<Option<Mode>> {
    choice(argument, value, &[None, Some(Mode::Dynamic), Some(Mode::Static)])
}

/// Reads a filter for any call but a query. Only queries may filter by fog of war.
pub unsafe fn filter_spec<'a>(filter: *const ambit_filter) -> Result<FilterSpec<'a>> {
    // SAFETY: the contract of every export.
    match unsafe { query_filter_spec(filter)? } {
        FilterSpec { seen_by: Some(_), .. } => {
            Err(Error::argument("filter.sight", "is for queries only; make it 0"))
        }
        spec => Ok(spec),
    }
}

pub unsafe fn query_filter_spec<'a>(filter: *const ambit_filter) -> Result<FilterSpec<'a>> {
    // SAFETY: the contract of every export.
    unsafe {
        let filter = optional_descriptor("filter", filter)?;
        flags("filter.reserved", filter.reserved, 0)?;
        Ok(FilterSpec {
            seen_by: match (filter.sight, filter.seen_by) {
                (0, 0) => None,
                (interest, teams) => Some(SeenBy { interest, teams }),
            },
            all_of: ids("filter.all_of", filter.all_of, filter.all_of_count)?,
            none_of: ids("filter.none_of", filter.none_of, filter.none_of_count)?,
            any_of: ids("filter.any_of", filter.any_of, filter.any_of_count)?,
            any_category: filter.any_category,
            no_category: filter.no_category,
            mode: mode("filter.mode", filter.mode)?,
        })
    }
}
