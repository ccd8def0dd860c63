//! Frusta: the exact test, and a conservative one for boxes.

use arrayvec::ArrayVec;
use fearless_simd::{f32x8, prelude::*};
use glam::{DVec4, Vec4Swizzles};

use super::kernels::{dot, kernel};
use super::kind::{BOX, SPHERE};
use super::lanes::{Lanes, Shapes, Test};
use super::polytope;
use super::real::{Both, Real, Vector, axes};
use super::rough::{EPSILON, Faces, Frame, Probe, RoughBox, WIDTH};
use crate::base::bits;
use crate::base::limits::PLANES;

/// Covers products that underflow.
const TINY: f64 = 1e-37;

/// Covers the rounding of a plane's sum in `float`, here and in the kernel, relative to its terms.
const ERROR: f32 = 8.0 * EPSILON;

/// As a probe, it passes the boxes that are not wholly outside a plane.
pub struct Frustum {
    exact: ArrayVec<Both<5>, PLANES>,
    /// The planes in a frame, one to a lane.
    normals: [[f32; PLANES]; 3],
    /// Their offsets, moved outwards and inwards by what rounding can do.
    outer: [f32; PLANES],
    inner: [f32; PLANES],
    /// Whether a shape must reach the space that is inside all planes.
    pub is_strict: bool,
}

impl Frustum {
    pub fn new() -> Self {
        let (normals, outer, inner) = ([[0.0; _]; 3], [0.0; _], [0.0; _]);
        Self { exact: ArrayVec::new(), normals, outer, inner, is_strict: false }
    }

    /// `singles` says whether any shape is in `float`.
    #[inline(always)]
    pub fn set(&mut self, frame: &Frame, planes: impl Iterator<Item = DVec4>, singles: bool) {
        let error = if singles { ERROR.into() } else { 16.0 * f64::EPSILON };
        let (zero, rounding) = frame.zero();
        self.exact.clear();
        for (lane, plane) in planes.enumerate() {
            let length = plane.xyz().length();
            self.exact.push(Both::new([plane.x, plane.y, plane.z, plane.w, length]));
            let shrink = 1.0 / plane.xyz().abs().max_element().max(TINY);
            let (normal, offset) = (plane.xyz() * shrink, plane.w * shrink);
            let slack =
                (normal.abs().dot(zero.abs()) + offset.abs()) * error + rounding + TINY * shrink;
            let offset = (normal.dot(zero) + offset) * frame.scale;
            let slack = slack * frame.scale + offset.abs() * f64::from(ERROR) + 3.0 * frame.error;
            (0..3).for_each(|axis| self.normals[axis][lane] = normal[axis] as f32);
            (self.outer[lane], self.inner[lane]) =
                ((offset + slack) as f32, (offset - slack) as f32);
        }
    }

    /// Those of some shapes that it holds, if they are wholly inside all planes but the chosen ones.
    #[inline(always)]
    pub fn holds<S: Simd>(&self, simd: S, lanes: Lanes, slots: u64, chosen: u64) -> u64 {
        let slots = slots & lanes.scan(simd, &mut Inside { planes: &self.exact, chosen });
        match self.is_strict && !lanes.kind().is_point() && bits::count(chosen) > 1 {
            true => self.reached(lanes, slots, chosen),
            false => slots,
        }
    }

    #[inline(never)]
    fn reached(&self, lanes: Lanes, slots: u64, chosen: u64) -> u64 {
        let unit = |plane: usize| {
            let [x, y, z, offset, length] = *f64::pick(&self.exact[plane]);
            DVec4::new(x, y, z, offset) / length
        };
        let planes: ArrayVec<_, PLANES> = bits::ones(chosen).map(unit).collect();
        bits::filter(slots, |slot| polytope::is_reached(&planes, &lanes.solid(slot)))
    }

    /// A mask of the planes that a box may not be wholly inside.
    #[inline(always)]
    pub fn cutting<S: Simd>(&self, simd: S, RoughBox { lo, hi }: RoughBox) -> u64 {
        let (lo, hi) = (lo - lo.abs() * ERROR, hi + hi.abs() * ERROR);
        let (mut inside, mut at) = (0, 0);
        while at < self.exact.len() {
            let [x, y, z] = axes!(|axis| {
                let normal = f32x8::from_slice(simd, &self.normals[axis][at..at + WIDTH]);
                normal
                    * normal
                        .simd_gt(0.0)
                        .select(f32x8::splat(simd, lo[axis]), f32x8::splat(simd, hi[axis]))
            });
            let height = x + y + z + f32x8::from_slice(simd, &self.inner[at..at + WIDTH]);
            inside |= (height.simd_gt(0.0) & height.is_finite()).to_bitmask() << at;
            at += WIDTH;
        }
        !inside & self.all_planes()
    }

    #[inline(always)]
    pub fn all_planes(&self) -> u64 {
        bits::first(self.exact.len())
    }
}

impl Probe for Frustum {
    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, boxes: &Faces<S>) -> (u64, f32x8<S>) {
        let faces = axes!(|axis| {
            let (lo, hi) = (boxes.lo[axis], boxes.hi[axis]);
            [lo - lo.abs() * ERROR, hi + hi.abs() * ERROR]
        });
        let mut outside = fearless_simd::mask32x8::splat(simd, false);
        for plane in 0..self.exact.len().min(PLANES) {
            let [x, y, z] = axes!(|axis| {
                let normal = self.normals[axis][plane];
                faces[axis][usize::from(normal > 0.0)] * normal
            });
            // An overflow to NaN decides nothing.
            outside |= (x + y + z).simd_lt(-self.outer[plane]);
        }
        ((!outside).to_bitmask(), f32x8::splat(simd, 0.0))
    }

    #[inline(always)]
    fn bounds(&self) -> RoughBox {
        RoughBox::EVERYTHING
    }
}

/// Shapes that are not wholly outside any of some planes.
struct Inside<'a> {
    planes: &'a [Both<5>],
    chosen: u64,
}

kernel!(Inside<'_>, |this, simd, shapes, _| {
    let mut inside = u64::MAX;
    for plane in bits::ones(this.chosen) {
        let plane = T::pick(&this.planes[plane]);
        let normal = axes!(|axis| Vector::<S, T>::splat(simd, plane[axis]));
        let corner = axes!(|axis| match SHAPE == BOX && plane[axis] > T::ZERO {
            true => shapes.hi[axis],
            false => shapes.lo[axis],
        });
        let mut height = dot(normal, corner) + plane[3];
        if SHAPE == SPHERE {
            height += shapes.radius * plane[4];
        }
        inside &= Vector::<S, T>::splat(simd, T::ZERO).simd_le(height).to_bitmask();
    }
    inside
});
