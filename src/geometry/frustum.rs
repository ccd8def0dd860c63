//! Frusta: the exact test, and a conservative one for boxes.

use arrayvec::ArrayVec;
use fearless_simd::{f32x8, f64x4, prelude::*};
use glam::DVec4;

use super::batch::Frusta;
use super::kernels::{dot, kernel};
use super::kind::{BOX, SPHERE};
use super::lanes::{Lanes, Shapes, Test};
use super::polytope;
use super::real::{Both, Real, Vector, axes};
use super::rough::{EPSILON, Faces, Frame, RoughBox, RoughProbe, WIDTH};
use crate::base::bits;
use crate::base::limits::PLANES;

/// Covers products that underflow.
const TINY: f64 = 1e-37;

/// Covers the rounding of a plane's sum in `float`, here and in the kernel, relative to its terms.
const ERROR: f32 = 8.0 * EPSILON;

#[inline(always)]
fn narrow<S: Simd>(numbers: f64x4<S>, to: &mut [f32]) {
    numbers.narrow(numbers).split().0.store_slice(&mut to[..4]);
}

/// As a probe, it passes the boxes that are not wholly outside a plane.
pub struct Frustum {
    len: usize,
    /// The four numbers of each plane, and the length of its normal.
    exact: [Both<PLANES>; 5],
    /// The planes in a frame, one to a lane.
    normals: [[f32; PLANES]; 3],
    /// Their offsets, moved outwards and inwards by what rounding can do.
    outer: [f32; PLANES],
    inner: [f32; PLANES],
}

impl Frustum {
    pub fn new() -> Self {
        let (normals, outer, inner) = ([[0.0; _]; 3], [0.0; _], [0.0; _]);
        Self { len: 0, exact: [Both::new([0.0; _]); 5], normals, outer, inner }
    }

    /// `singles` says whether any shape is in `float`.
    #[inline(always)]
    pub fn set<S: Simd>(
        &mut self,
        simd: S,
        frame: &Frame,
        frusta: &Frusta,
        index: usize,
        singles: bool,
    ) {
        let error = if singles { ERROR.into() } else { 16.0 * f64::EPSILON };
        let (zero, rounding) = frame.zero();
        let zero = axes!(|axis| f64x4::splat(simd, zero[axis]));
        self.len = frusta.plane_count;
        for at in (0..self.len.min(PLANES)).step_by(4) {
            let mut numbers = [f64x4::splat(simd, 0.0); 4];
            for lane in 0..4 {
                let plane = frusta.plane(index, (at + lane).min(self.len - 1));
                for (numbers, number) in numbers.iter_mut().zip(plane.to_array()) {
                    numbers[lane] = number;
                }
            }
            let [x, y, z, offset] = numbers;
            let length = dot([x, y, z], [x, y, z]).sqrt();
            for (exact, numbers) in self.exact.iter_mut().zip([x, y, z, offset, length]) {
                numbers.store_slice(&mut exact.double[at..at + 4]);
                // Finite values stay finite.
                let held = numbers.min(f64::from(f32::MAX)).max(f64::from(f32::MIN));
                narrow(numbers.is_finite().select(held, numbers), &mut exact.single[at..]);
            }
            let shrink = f64x4::splat(simd, 1.0) / x.abs().max(y.abs()).max(z.abs()).max(TINY);
            let (normal, offset) = (axes!(|axis| numbers[axis] * shrink), offset * shrink);
            let terms = dot(axes!(|axis| normal[axis].abs()), axes!(|axis| zero[axis].abs()));
            let slack = (terms + offset.abs()) * error + rounding + shrink * TINY;
            let offset = (dot(normal, zero) + offset) * frame.scale;
            let slack = slack * frame.scale + offset.abs() * f64::from(ERROR) + 3.0 * frame.error;
            for (normal, to) in normal.into_iter().zip(&mut self.normals) {
                narrow(normal, &mut to[at..]);
            }
            narrow(offset + slack, &mut self.outer[at..]);
            narrow(offset - slack, &mut self.inner[at..]);
        }
    }

    /// Those of some shapes that it holds, if they are wholly inside all planes but the chosen ones.
    #[inline(always)]
    pub fn holds<S: Simd>(&self, simd: S, lanes: Lanes, slots: u64, chosen: u64) -> u64 {
        let slots = slots & lanes.scan(simd, &mut Inside { planes: &self.exact, chosen });
        match slots != 0 && !lanes.kind().is_point() && bits::count(chosen) > 1 {
            true => self.reached(lanes, slots, chosen),
            false => slots,
        }
    }

    #[inline(never)]
    fn reached(&self, lanes: Lanes, slots: u64, chosen: u64) -> u64 {
        let unit = |plane: usize| {
            let [x, y, z, offset, length] = self.exact.each_ref().map(|it| it.double[plane]);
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
        while at < self.len {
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
        bits::first(self.len)
    }
}

impl RoughProbe for Frustum {
    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, boxes: &Faces<S>) -> (u64, f32x8<S>) {
        let faces = axes!(|axis| {
            let (lo, hi) = (boxes.lo[axis], boxes.hi[axis]);
            [lo - lo.abs() * ERROR, hi + hi.abs() * ERROR]
        });
        let mut outside = fearless_simd::mask32x8::splat(simd, false);
        for plane in 0..self.len.min(PLANES) {
            let [x, y, z] = axes!(|axis| {
                let normal = f32x8::splat(simd, self.normals[axis][plane]);
                normal.simd_gt(0.0).select(faces[axis][1], faces[axis][0]) * normal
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
    planes: &'a [Both<PLANES>; 5],
    chosen: u64,
}

kernel!(Inside<'_>, |this, simd, shapes, _| {
    let mut inside = u64::MAX;
    for plane in bits::ones(this.chosen) {
        let number = |number: usize| T::pick(&this.planes[number])[plane % PLANES];
        let normal = axes!(|axis| Vector::<S, T>::splat(simd, number(axis)));
        let corner = axes!(|axis| match SHAPE == BOX && number(axis) > T::ZERO {
            true => shapes.hi[axis],
            false => shapes.lo[axis],
        });
        let mut height = dot(normal, corner) + number(3);
        if SHAPE == SPHERE {
            height += shapes.radius * number(4);
        }
        inside &= Vector::<S, T>::splat(simd, T::ZERO).simd_le(height).to_bitmask();
    }
    inside
});
