//! The distance test for pairs of shapes, in scalar and SIMD versions. The formula is symmetric, so
//! the order of a pair does not matter.

#![allow(unsafe_code)]

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3};

use super::kernels::{Radius, dot};
use super::kind::{BOX, Kind, POINT, SPHERE, by_kind};
use super::lanes::{LANES, Lanes, Shapes};
use super::real::{BothPrecisions, Real, Vector, axes};
use super::shapes::{Primitive, RELATIVE_ERROR, rounding, surely_beyond};
use crate::base::bits;

/// Tests whether two surfaces are within `distance` of each other.
#[derive(Clone, Copy)]
pub struct PairTest {
    pub distance: f64,
    pub ignored: Option<usize>,
    radius: Radius,
    /// `distance` with a margin for rounding, for culling.
    reach: BothPrecisions<1>,
}

impl PairTest {
    pub fn new(distance: f64, ignored: Option<usize>) -> Self {
        let reach = BothPrecisions::rounded([surely_beyond(distance)]);
        Self { distance, ignored, radius: Radius::new(distance), reach }
    }

    /// The region that a `Near` probe must cover to find everything close to `primitive`. Set
    /// `is_rounded` if the primitive is in `double` and the tree to search is in `float`.
    #[inline(always)]
    pub fn around(&self, primitive: &Primitive, is_rounded: bool) -> Primitive {
        let slop = if is_rounded {
            rounding(primitive.core.lo) + rounding(primitive.core.hi)
        } else {
            0.0
        };
        Primitive {
            core: primitive.core.ignoring(self.ignored),
            radius: self.distance + primitive.radius + slop,
        }
    }

    /// The distance between two surfaces, in `double` if either shape is.
    #[inline]
    pub fn between(&self, a: &Primitive, b: &Primitive, double: bool) -> f64 {
        // A difference of two floats, rounded to `double` and then to `float`, is rounded
        // correctly.
        let mut gap = (a.core.lo - b.core.hi).max(b.core.lo - a.core.hi).max(DVec3::ZERO);
        self.ignored.into_iter().for_each(|axis| gap[axis] = 0.0);
        let distance = match double {
            true => gap.length_squared().min(f64::MAX).sqrt() - (a.radius + b.radius),
            false => {
                let gap: Vec3 = gap.as_vec3();
                (gap.length_squared().min(f32::MAX).sqrt() - (a.radius as f32 + b.radius as f32))
                    .into()
            }
        };
        if distance > 0.0 { distance } else { 0.0 }
    }

    /// The square of the gap between the cores of some shapes. They are points unless `are_boxes`.
    #[inline(always)]
    fn squared_gap<S: Simd, T: Real>(
        &self,
        simd: S,
        [a, b]: [&Shapes<Vector<S, T>>; 2],
        are_boxes: bool,
    ) -> Vector<S, T> {
        let zero = Vector::<S, T>::splat(simd, T::ZERO);
        let gap = axes!(|axis| match self.ignored == Some(axis) {
            true => zero,
            false if are_boxes => (a.lo[axis] - b.hi[axis]).max(b.lo[axis] - a.hi[axis]).max(zero),
            false => a.lo[axis] - b.lo[axis],
        });
        dot(gap, gap)
    }

    /// A mask of the 16 `shapes` that may be close to something in box `lane` of `boxes`, which
    /// must have the same precision.
    #[inline(always)]
    pub fn near_box<S: Simd>(&self, simd: S, shapes: Lanes, boxes: Lanes, lane: usize) -> u64 {
        // SAFETY: `by_kind!` picks `T` and `SHAPE` from the kind.
        unsafe { by_kind!(shapes.kind(), self.near_box_as(simd, shapes, boxes, lane)) }
    }

    /// # Safety
    /// `T` and `SHAPE` must match the kind of `lanes`.
    #[inline(always)]
    unsafe fn near_box_as<S: Simd, T: Real, const SHAPE: u8>(
        &self,
        simd: S,
        lanes: Lanes,
        boxes: Lanes,
        lane: usize,
    ) -> u64 {
        assert!(lanes.len() == LANES && boxes.kind() == lanes.kind().boxes() && lane < boxes.len());
        // SAFETY: the assert, and the caller's promise about the kind.
        let bounds = unsafe { boxes.splat::<S, T, BOX>(simd, lane) };
        let mut near = 0;
        for at in (0..LANES).step_by(Vector::<S, T>::LEN) {
            // SAFETY: the assert, and the caller's promise about the kind.
            let shapes = unsafe { lanes.load::<S, T, SHAPE>(simd, at) };
            let reach = shapes.radius * T::narrow(1.0 + RELATIVE_ERROR) + T::pick(&self.reach)[0];
            let square = self.squared_gap::<S, T>(simd, [&shapes, &bounds], true);
            near |= square.simd_le(reach * reach).to_bitmask() << at;
        }
        near
    }

    /// Calls `show` for each of `slots` in `own`, with a mask of the 16 `others` that are close to
    /// it.
    #[inline(always)]
    pub fn each_close<S: Simd>(
        &self,
        simd: S,
        own: Lanes,
        slots: u64,
        others: Lanes,
        mut show: impl FnMut(usize, u64),
    ) {
        assert!(others.len() == LANES && own.kind() != Kind::Unpositioned);
        assert!(slots & !bits::first(own.len()) == 0);
        if own.kind().is_double() == others.kind().is_double() {
            let show = &mut show;
            // SAFETY: `by_kind!` picks `T` and `SHAPE` from the kind. The rest was checked above.
            return unsafe {
                by_kind!(others.kind(), self.each_close_as(simd, own, slots, others, show))
            };
        }
        for slot in bits::ones(slots) {
            show(slot, self.close_in_double(&own.primitive(slot), others));
        }
    }

    #[inline(never)]
    fn close_in_double(&self, own: &Primitive, others: Lanes) -> u64 {
        let is_close = |slot| self.between(own, &others.primitive(slot), true) <= self.distance;
        bits::filter(bits::first(others.len()), is_close)
    }

    /// # Safety
    /// `T` and `SHAPE` must match the kind of `others`, which must have `LANES` shapes. `own` must
    /// have shapes of precision `T` in all of `slots`.
    #[inline(always)]
    unsafe fn each_close_as<S: Simd, T: Real, const SHAPE: u8>(
        &self,
        simd: S,
        own: Lanes,
        slots: u64,
        others: Lanes,
        show: &mut impl FnMut(usize, u64),
    ) {
        let is_box = own.kind().is_box();
        let is_sphere = !is_box && !own.kind().is_point();
        for slot in bits::ones(slots) {
            // SAFETY: each arm matches the shape, and the caller vouches for `T` and the slot.
            let a = unsafe {
                match (is_box, is_sphere) {
                    (true, _) => own.splat::<S, T, BOX>(simd, slot),
                    (_, true) => own.splat::<S, T, SPHERE>(simd, slot),
                    _ => own.splat::<S, T, POINT>(simd, slot),
                }
            };
            let mut close = 0;
            for at in (0..LANES).step_by(Vector::<S, T>::LEN) {
                // SAFETY: the caller's promise.
                let b = unsafe { others.load::<S, T, SHAPE>(simd, at) };
                let square = self.squared_gap::<S, T>(simd, [&a, &b], is_box || SHAPE == BOX);
                let both = Shapes { radius: a.radius + b.radius, ..b };
                close |= match is_sphere || SHAPE == SPHERE {
                    true => self.radius.holds::<S, T, SPHERE>(&both, square),
                    false => self.radius.holds::<S, T, BOX>(&both, square.min(T::MAX)),
                } << at;
            }
            show(slot, close);
        }
    }
}
