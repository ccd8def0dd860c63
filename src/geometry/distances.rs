//! What a kernel has measured for the slots of one cluster.

use fearless_simd::{f32x16, prelude::*};

use super::kind::Kind;
use super::real::{Both, Real, Vector};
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

    /// Those of a leaf in `float`.
    #[inline(always)]
    pub fn of_leaf<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::from_slice(simd, &self.0.single[..16]) + 0.0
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
