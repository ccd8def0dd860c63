//! Stream compaction: writes the ids that a mask of slots selects to a dense array.
#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use super::lanes::{LANES, load};
use crate::base::host::Output;
use crate::base::{bits, prefetch};

/// Values are written in groups of this many, so up to a group past the end is overwritten.
const STEP: usize = 8;

/// Writes the values that `mask` selects to `out`, from `at` on. It may overwrite what follows
/// them.
///
/// # Safety
/// `values` must be readable up to the mask's highest bit, and for `OVERREAD` bytes more. A mask of
/// 0 reads nothing, so its values may be gone.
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

/// The scalar version, which is faster when a vector holds four ids or fewer.
///
/// # Safety
/// The same as for `compress`, and `to` must have room for the selected values and `STEP` more.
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
/// The same as for `by_bits`.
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

/// A safe `compress` for the 16 values of a leaf.
#[inline(always)]
pub fn compress_leaf<S: Simd>(
    simd: S,
    values: &[u64; LANES],
    slots: u16,
    out: &mut Output<u64>,
    at: usize,
) {
    let Some(mut to) = out.room(at, LANES + STEP) else {
        return out.write(at, bits::ones(slots.into()).map(|slot| values[slot]));
    };
    if S::u64s::LEN != STEP {
        // SAFETY: the mask is within the values, and the room has a step to spare.
        return unsafe { by_bits(values.as_ptr(), slots.into(), to) };
    }
    // The host's buffer is probably not in the cache.
    prefetch::line(to.wrapping_add(128));
    for (values, chosen) in values.chunks_exact(STEP).zip(slots.to_le_bytes()) {
        let packed = S::u64s::from_slice(simd, values)
            .compress(S::mask64s::from_bitmask(simd, chosen.into()));
        // SAFETY: there is room for all values.
        unsafe { to.cast::<<S::u64s as SimdBase<S>>::Array>().write_unaligned(packed.to_array()) };
        to = to.wrapping_add(chosen.count_ones() as usize);
    }
}
