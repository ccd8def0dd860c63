//! The distances that a kernel measured, for up to 64 slots.

use fearless_simd::{f32x16, prelude::*};

use super::kind::Kind;
use super::real::{BothPrecisions, Real, Vector};
use crate::base::limits::SLOTS;

/// The distances that a test found, by slot.
pub struct Distances(BothPrecisions<SLOTS>);

impl Distances {
    pub fn new() -> Self {
        Self(BothPrecisions { single: [0.0; SLOTS], double: [0.0; SLOTS] })
    }

    #[inline(always)]
    pub fn get(&self, kind: Kind, slot: usize) -> f64 {
        // Adding 0 turns -0, which `max` leaves to the instruction set, into 0.
        0.0 + if kind.is_double() { self.0.double[slot] } else { self.0.single[slot].into() }
    }

    /// The first 16 distances, for a leaf in `float`.
    #[inline(always)]
    pub fn of_leaf<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::from_slice(simd, &self.0.single[..16]) + 0.0
    }

    pub fn set(&mut self, slot: usize, distance: f64) {
        (self.0.single[slot], self.0.double[slot]) = (distance as f32, distance);
    }

    #[inline(always)]
    pub(super) fn store<S: Simd, T: Real>(&mut self, at: usize, values: Vector<S, T>) {
        values.store_slice(&mut T::pick_mut(&mut self.0)[at..at + Vector::<S, T>::LEN]);
    }
}
