//! Turning a mask of slots into a list of their ids.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use fearless_simd::{mask32x16, prelude::*, u32x8, u32x16};

use super::lanes::load;
use super::listing::{STEP, positions};
use crate::base::host::Output;
use crate::base::limits::SLOTS;
use crate::base::{bits, prefetch};

/// Writes the values that `mask` selects to `out`, from `at` on. It may overwrite what follows them.
///
/// # Safety
/// `values` must be readable up to the mask's highest bit, and for `OVERREAD` bytes more. A mask of 0
/// reads nothing, so its values may be gone.
#[inline(always)]
pub unsafe fn compress<S: Simd>(
    simd: S,
    values: *const u64,
    mask: u64,
    out: &mut Output<u64>,
    at: usize,
) {
    let count = bits::count(mask);
    // SAFETY: the caller's promise, and the room has a step to spare.
    unsafe {
        match out.room(at, count + STEP) {
            Some(to) if count > STEP && mask & mask.wrapping_add(1) == 0 => {
                to.cast::<u8>().copy_from(values.cast(), 8 * count);
            }
            Some(to) if S::u64s::LEN == STEP && count > 1 => by_vectors(simd, values, mask, to),
            Some(to) => by_bits(values, mask, to),
            None => {
                for (index, slot) in bits::ones(if at < out.len() { mask } else { 0 }).enumerate() {
                    out.set(at.saturating_add(index), *values.add(slot));
                }
            }
        }
    }
}

/// With vectors of four ids or fewer, this is the quicker way.
///
/// # Safety
/// That of `compress`, and `to` must have room for the chosen values and a step more.
#[inline(always)]
unsafe fn by_bits(values: *const u64, mut mask: u64, mut to: *mut u64) {
    let end = to.wrapping_add(bits::count(mask));
    while to < end {
        prefetch::line(to.wrapping_add(256));
        for _ in 0..STEP {
            // SAFETY: the slot is a bit of the mask, or 0 once those have run out.
            unsafe { to.write_unaligned(*values.add(mask.trailing_zeros() as usize % 64)) };
            (to, mask) = (to.wrapping_add(1), mask & mask.wrapping_sub(1));
        }
    }
}

/// # Safety
/// That of `by_bits`.
#[inline(always)]
unsafe fn by_vectors<S: Simd>(simd: S, mut values: *const u64, mut mask: u64, mut to: *mut u64) {
    let width = S::u64s::LEN;
    while mask != 0 {
        prefetch::line(to.wrapping_add(256));
        // Four at a time, because where a mask ends is hard to predict.
        for _ in 0..4 {
            let chosen = mask & bits::first(width);
            // SAFETY: a bit of the mask lies at most three vectors before `values`.
            unsafe {
                let vector: S::u64s = load(simd, values);
                let packed = vector.compress(S::mask64s::from_bitmask(simd, chosen));
                to.cast::<<S::u64s as SimdBase<S>>::Array>().write_unaligned(packed.to_array());
                (values, to) = (values.add(width), to.add(bits::count(chosen)));
            }
            mask >>= width;
        }
    }
}

/// The values that `compress_all` looks up in one loop.
const BATCH: usize = 256;

/// As `compress`, for one mask after another. It first lists where the values are and then fetches
/// them, so that no branch depends on a mask.
///
/// # Safety
/// That of `compress`, for each of them. Values are aligned, and `count` is the bits of all masks.
#[inline(always)]
pub unsafe fn compress_all<S: Simd, P: Copy>(
    simd: S,
    masks: &[(P, u64)],
    values: impl Fn(P) -> *const u64,
    out: &mut Output<u64>,
    mut at: usize,
    count: usize,
) {
    let Some(mut to) = out.room(at, count) else {
        for &(place, mask) in masks {
            // SAFETY: the caller's promise.
            unsafe { compress(simd, values(place), mask, out, at) };
            at = at.saturating_add(bits::count(mask));
        }
        return;
    };
    // Each is counted in values from `base`.
    let mut places = [MaybeUninit::<i32>::uninit(); BATCH + SLOTS + 2 * STEP];
    let first = places.as_mut_ptr().cast::<i32>();
    let (mut base, mut end) = (0usize, first);
    // SAFETY: the places up to `end` have been written, and lead to values that masks select. There
    // is room for those, and `places` has room for one more mask.
    unsafe {
        for &(place, mask) in masks {
            let values = values(place);
            let mut offset = values.expose_provenance().wrapping_sub(base).cast_signed() >> 3;
            let is_whole = mask & mask.wrapping_add(1) == 0 && mask >> 15 != 0;
            if offset.unsigned_abs() > 1 << 30 || end > first.add(BATCH) || is_whole {
                to = fetch(
                    base,
                    std::slice::from_raw_parts(first, end.offset_from_unsigned(first)),
                    to,
                );
                (base, offset, end) = (values.addr(), 0, first);
                if is_whole {
                    to.cast::<u8>().copy_from(values.cast(), 8 * bits::count(mask));
                    to = to.add(bits::count(mask));
                    continue;
                }
            }
            // The host's buffer is cold.
            let ahead = to.wrapping_add(end.offset_from_unsigned(first) + 128);
            (0..3).for_each(|line| prefetch::line(ahead.wrapping_add(8 * line)));
            if S::u64s::LEN == STEP {
                let mut numbers = u32x16::load_array(simd, std::array::from_fn(|slot| slot as u32))
                    + offset as u32;
                for step in 0..4 {
                    let chosen = mask >> (16 * step) & 0xffff;
                    let packed = numbers.compress(mask32x16::from_bitmask(simd, chosen));
                    end.cast::<[u32; 16]>().write_unaligned(packed.to_array());
                    (end, numbers) = (end.add(bits::count(chosen)), numbers + 16);
                }
                continue;
            }
            let mut offsets = u32x8::splat(simd, offset as u32);
            for byte in mask.to_le_bytes().map(u32::from) {
                end.cast::<[u32; STEP]>()
                    .write_unaligned((positions(simd, byte) + offsets).to_array());
                (end, offsets) = (end.add(byte.count_ones() as usize), offsets + STEP as u32);
            }
        }
        fetch(base, std::slice::from_raw_parts(first, end.offset_from_unsigned(first)), to);
    }
}

/// Copies values to `to`, and returns where they end.
///
/// # Safety
/// Each place must lead from `base` to a value whose provenance is exposed, and `to` must have room.
#[inline(never)]
unsafe fn fetch(base: usize, places: &[i32], mut to: *mut u64) -> *mut u64 {
    let (steps, rest) = places.as_chunks::<STEP>();
    let mut copy = |place: &i32| {
        let value =
            std::ptr::with_exposed_provenance::<u64>(base.wrapping_add_signed(8 * *place as isize));
        // SAFETY: the caller's promise.
        unsafe { to.write_unaligned(*value) };
        to = to.wrapping_add(1);
    };
    steps.iter().for_each(|step| step.iter().for_each(&mut copy));
    rest.iter().for_each(copy);
    to
}
