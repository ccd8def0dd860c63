//! Turning masks of slots into a list of numbers, with no branch that depends on a mask.
#![allow(unsafe_code)]

use fearless_simd::{mask32x8, prelude::*, u32x8};

use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::Buffer;

/// The numbers that one step writes, wanted or not.
pub(super) const STEP: usize = 8;

/// The positions of the bits of each byte.
#[repr(align(64))]
struct Positions([[u32; STEP]; 256]);

static POSITIONS: Positions = {
    let (mut table, mut byte) = ([[0; STEP]; 256], 0);
    while byte < 256 {
        let (mut rest, mut count) = (byte as u32, 0);
        while rest != 0 {
            table[byte][count] = rest.trailing_zeros();
            (rest, count) = (rest & (rest - 1), count + 1);
        }
        byte += 1;
    }
    Positions(table)
};

/// Appends to a list, with its state in registers.
pub struct Lister<'a> {
    to: *mut u32,
    /// From before here, there is room for the numbers of any lanes.
    limit: *mut u32,
    list: &'a mut Buffer<u32>,
}

impl<'a> Lister<'a> {
    #[inline(always)]
    pub fn new(list: &'a mut Buffer<u32>) -> Self {
        let (to, room) = list.spare();
        Self { to, limit: to.wrapping_add(room.saturating_sub(SLOTS + STEP)), list }
    }

    #[inline(always)]
    fn make_room(&mut self) -> Fallible {
        if self.to >= self.limit {
            // SAFETY: every number before `to` has been written.
            unsafe { self.list.end_at(self.to) };
            self.list.reserve(2 * SLOTS)?;
            let (to, room) = self.list.spare();
            (self.to, self.limit) = (to, to.wrapping_add(room - SLOTS - STEP));
        }
        Ok(())
    }

    /// Writes a step, and keeps as many of its numbers as a byte has bits.
    ///
    /// # Safety
    /// Since `make_room`, no more than `SLOTS` numbers may have been kept.
    #[inline(always)]
    unsafe fn write<S: Simd>(&mut self, numbers: u32x8<S>, byte: u32) {
        // SAFETY: the caller's promise.
        unsafe { self.to.cast::<[u32; STEP]>().write_unaligned(numbers.to_array()) };
        self.to = self.to.wrapping_add(byte.count_ones() as usize);
    }

    #[inline(always)]
    pub fn push(&mut self, number: u32) -> Fallible {
        self.make_room()?;
        // SAFETY: there is room.
        unsafe { self.to.write(number) };
        self.to = self.to.wrapping_add(1);
        Ok(())
    }

    /// Appends `first + slot` for some of the first `len` slots.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, slots: u64, len: usize, first: u32) -> Fallible {
        self.make_room()?;
        let mut first = u32x8::splat(simd, first);
        for at in (0..len.min(SLOTS)).step_by(STEP) {
            let byte = (slots >> at) as u8;
            // SAFETY: there are `SLOTS` slots.
            unsafe { self.write(positions(simd, byte.into()) + first, byte.into()) };
            first += STEP as u32;
        }
        Ok(())
    }

    /// Appends the numbers in some of the first `len` slots.
    #[inline(always)]
    pub fn pick<S: Simd>(
        &mut self,
        simd: S,
        slots: u64,
        len: usize,
        numbers: &[u32; SLOTS],
    ) -> Fallible {
        self.make_room()?;
        for (step, numbers) in numbers.chunks_exact(STEP).take(len.div_ceil(STEP)).enumerate() {
            let byte = (slots >> (step * STEP)) as u8;
            let picked = u32x8::from_slice(simd, numbers)
                .compress(mask32x8::from_bitmask(simd, byte.into()));
            // SAFETY: there are `SLOTS` slots.
            unsafe { self.write(picked, byte.into()) };
        }
        Ok(())
    }
}

impl Drop for Lister<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: every number before `to` has been written.
        unsafe { self.list.end_at(self.to) }
    }
}

#[inline(always)]
pub(super) fn positions<S: Simd>(simd: S, byte: u32) -> u32x8<S> {
    u32x8::load_array_ref(simd, &POSITIONS.0[byte as usize % 256])
}
