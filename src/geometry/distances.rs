//! What a kernel has measured for the slots of one cluster.

use fearless_simd::prelude::*;

use super::kind::Kind;
use super::real::{Both, Real, Vector};
use crate::base::bits;
use crate::base::limits::SLOTS;

/// The distances that a test found, by slot.
pub struct Distances(Both<SLOTS>);

impl Distances {
    pub fn new() -> Self {
        Self(Both { single: [0.0; SLOTS], double: [0.0; SLOTS] })
    }

    #[inline(always)]
    pub fn get(&self, kind: Kind, slot: usize) -> f64 {
        // Adding 0 turns -0, which `max` leaves to the instruction set, into 0.
        0.0 + if kind.is_double() { self.0.double[slot] } else { self.0.single[slot].into() }
    }

    pub fn set(&mut self, slot: usize, distance: f64) {
        (self.0.single[slot], self.0.double[slot]) = (distance as f32, distance);
    }

    /// Lowers each of some distances to the one in its slot.
    #[inline(always)]
    pub fn lower(&self, kind: Kind, least: &mut [f64]) {
        let lower = |least: &mut f64, other: f64| {
            *least = 0.0 + if other < *least { other } else { *least }
        };
        match kind.is_double() {
            true => {
                least.iter_mut().zip(&self.0.double).for_each(|(least, &other)| lower(least, other))
            }
            false => least
                .iter_mut()
                .zip(&self.0.single)
                .for_each(|(least, &other)| lower(least, other.into())),
        }
    }

    /// Rounds each to a `float`, for `singles`.
    #[inline(always)]
    pub fn narrow(&mut self, kind: Kind) {
        if kind.is_double() {
            self.0
                .single
                .iter_mut()
                .zip(&self.0.double)
                .for_each(|(single, &double)| *single = double as f32);
        }
    }

    #[inline(always)]
    pub fn singles(&mut self) -> &mut [f32; SLOTS] {
        &mut self.0.single
    }

    /// Of some slots, at least the `count` nearest and few others, if there are so many.
    #[inline(always)]
    pub fn nearest<S: Simd>(&self, simd: S, kind: Kind, slots: u64, count: usize) -> u64 {
        match kind.is_double() {
            true => self.nearest_as::<S, f64>(simd, slots, count),
            false => self.nearest_as::<S, f32>(simd, slots, count),
        }
    }

    #[inline(always)]
    fn nearest_as<S: Simd, T: Real>(&self, simd: S, mut slots: u64, count: usize) -> u64 {
        let (distances, width) = (T::pick(&self.0), Vector::<S, T>::LEN);
        let far = Vector::<S, T>::splat(simd, T::MAX);
        let (mut least, mut most) = (far, -far);
        for (step, some) in distances.chunks_exact(width).enumerate() {
            let some = Vector::<S, T>::from_slice(simd, some);
            let live =
                <Vector<S, T> as SimdBase<S>>::Mask::from_bitmask(simd, slots >> (step * width));
            (least, most) = (least.min(live.select(some, far)), most.max(live.select(some, -far)));
        }
        let (mut below, mut above) = (least.reduce_min().widen(), most.reduce_max().widen());
        // Halving an interval has no branch to guess, as a selection would.
        for _ in 0..4 {
            let (middle, mut within) = (below * 0.5 + above * 0.5, 0);
            for (step, some) in distances.chunks_exact(width).enumerate() {
                let some = Vector::<S, T>::from_slice(simd, some);
                within |= some.simd_le(T::narrow(middle)).to_bitmask() << (step * width);
            }
            let enough = bits::count(within & slots) >= count;
            (below, above, slots) = std::hint::select_unpredictable(
                enough,
                (below, middle, slots & within),
                (middle, above, slots),
            );
        }
        slots
    }

    #[inline(always)]
    pub(super) fn store<S: Simd, T: Real>(&mut self, at: usize, values: Vector<S, T>) {
        values.store_slice(&mut T::pick_mut(&mut self.0)[at..at + Vector::<S, T>::LEN]);
    }
}

/// A mask of the numbers that are at most a limit.
#[inline(always)]
pub fn at_most<S: Simd>(simd: S, numbers: &[f64; SLOTS], limit: f64) -> u64 {
    let mut mask = 0;
    for (step, some) in numbers.chunks_exact(S::f64s::LEN).enumerate() {
        mask |=
            S::f64s::from_slice(simd, some).simd_le(limit).to_bitmask() << (step * S::f64s::LEN);
    }
    mask
}
