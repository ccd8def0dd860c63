//! Rays: conservative tests for boxes and for runs of shapes. `sweep` decides on what they leave.

use fearless_simd::{f32x8, mask32x8, prelude::*};
use glam::{DVec3, Vec3A};

use super::distances::Distances;
use super::kernels::{dot, kernel};
use super::kind::{BOX, SPHERE};
use super::lanes::{Lanes, Shapes, Test};
use super::real::{Both, Real, Vector, axes};
use super::rough::{Faces, Frame, RoughBox, RoughProbe};
use super::shapes::{PARALLEL, RELATIVE_ERROR, Ray, surely_beyond};
use super::sweep::{touch_box, touch_sphere};
use crate::base::bits;

/// Passes the boxes that a ray may hit something in. A key is where it enters one. Rounding grows
/// with the distance, so the ray is widened to a thin cone, with two slopes along each axis.
pub struct Beam {
    origin: Vec3A,
    margin: Vec3A,
    /// The greater slope, and the lesser.
    slopes: [Vec3A; 2],
    inverses: [Vec3A; 2],
    limit: f32,
}

impl Beam {
    #[inline(always)]
    pub fn new(frame: &Frame, ray: &Ray, slop: f64) -> Self {
        let (origin, moved) = frame.point(ray.origin);
        let margin = (frame.length(surely_beyond(ray.radius + slop)) + 2.0 * moved) as f32;
        let mut margin = Vec3A::splat(margin);
        ray.ignored.into_iter().for_each(|axis| margin[axis] = f32::INFINITY);
        let (direction, spread) = (ray.direction.as_vec3a(), 2.0 * RELATIVE_ERROR as f32);
        let slopes = [spread, -spread].map(|spread| {
            let slope = direction + spread;
            Vec3A::select(slope.abs().cmplt(Vec3A::splat(1e-9)), Vec3A::splat(spread), slope)
        });
        let mut beam =
            Self { origin, margin, slopes, inverses: slopes.map(Vec3A::recip), limit: 0.0 };
        beam.end_at(frame, ray.length);
        beam
    }

    #[inline(always)]
    pub fn end_at(&mut self, frame: &Frame, distance: f64) {
        self.limit = frame.length(surely_beyond(distance)) as f32;
    }
}

impl RoughProbe for Beam {
    const IS_ORDERED: bool = true;

    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, boxes: &Faces<S>) -> (u64, f32x8<S>) {
        let (zero, far) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, f32::INFINITY));
        let (mut enter, mut leave) = (zero, f32x8::splat(simd, self.limit));
        for axis in 0..3 {
            let [greater, lesser] = self.inverses.map(|inverse| inverse[axis]);
            // Where the cone's upper edge passes the lower face, and its lower edge the upper one.
            let low = (boxes.lo[axis] - self.origin[axis] - self.margin[axis]) * greater;
            let high = (boxes.hi[axis] - self.origin[axis] + self.margin[axis]) * lesser;
            let (rises, falls): (mask32x8<S>, mask32x8<S>) =
                (zero.simd_lt(greater), zero.simd_gt(lesser));
            enter = enter.max(rises.select(low, zero)).max(falls.select(high, zero));
            leave = leave.min(rises.select(far, low)).min(falls.select(far, high));
        }
        (enter.simd_le(leave).to_bitmask(), enter)
    }

    #[inline(always)]
    fn limit(&self) -> f32 {
        self.limit
    }

    #[inline(always)]
    fn bounds(&self) -> RoughBox {
        let [most, least] = self.slopes.map(|slope| slope * self.limit);
        RoughBox {
            lo: self.origin + least.min(Vec3A::ZERO) - self.margin,
            hi: self.origin + most.max(Vec3A::ZERO) + self.margin,
        }
    }
}

/// Finds where a ray hits each shape.
pub struct Cast<'a> {
    ray: &'a Ray,
    origin: Both<3>,
    direction: Both<3>,
    /// The direction's inverse, or 0 along an axis that the ray is parallel to.
    inverse: Both<3>,
    radius_and_length: Both<2>,
    pub distances: &'a mut Distances,
}

impl<'a> Cast<'a> {
    #[inline(always)]
    pub fn new(ray: &'a Ray, distances: &'a mut Distances) -> Self {
        let (single, double) = (ray.direction.as_vec3a(), ray.direction);
        let inverse = Both::from_parts(
            Vec3A::select(
                single.abs().cmplt(Vec3A::splat(PARALLEL as f32)),
                Vec3A::ZERO,
                single.recip(),
            )
            .into(),
            DVec3::select(double.abs().cmplt(DVec3::splat(PARALLEL)), DVec3::ZERO, double.recip())
                .into(),
        );
        Self {
            ray,
            origin: Both::new(ray.origin.into()),
            direction: Both::from_parts(single.into(), double.into()),
            inverse,
            radius_and_length: Both::new([ray.radius, ray.length]),
            distances,
        }
    }

    /// Those of some shapes that it hits.
    #[inline(always)]
    pub fn hits<S: Simd>(&mut self, simd: S, lanes: Lanes, slots: u64) -> u64 {
        let candidates = lanes.scan(simd, self) & slots;
        if candidates == 0 { 0 } else { self.decide(lanes, candidates) }
    }

    #[inline(never)]
    fn decide(&mut self, lanes: Lanes, slots: u64) -> u64 {
        let kind = lanes.kind();
        let ray = Ray {
            origin: self.ray.origin.map(|number| kind.round(number)),
            radius: kind.round(self.ray.radius),
            length: kind.round(self.ray.length),
            ..*self.ray
        };
        bits::filter(slots, |slot| {
            let solid = lanes.solid(slot);
            let touch = match kind.is_box() {
                true => touch_box(&ray, &solid.core),
                false => touch_sphere(&ray, solid.core.lo, solid.radius),
            };
            touch.is_some_and(|distance| {
                let distance = kind.round(distance);
                self.distances.set(slot, distance);
                distance <= ray.length
            })
        })
    }
}

/// Covers the rounding of a few operations in `float`, relative to their terms.
const SLACK: f64 = 1e-6;

// The shapes that a ray may hit.
kernel!(Cast<'_>, |this, simd, shapes, _| {
    let [radius, length] = *T::pick(&this.radius_and_length);
    let inverse = T::pick(&this.inverse);
    let origin = axes!(|axis| Vector::<S, T>::splat(simd, T::pick(&this.origin)[axis]));
    let zero = Vector::<S, T>::splat(simd, T::ZERO);
    let length = Vector::<S, T>::splat(simd, length);
    let slack = T::narrow(SLACK);
    if SHAPE == BOX {
        let mut enter = zero;
        let mut leave = length;
        let mut hit = zero.simd_le(zero);
        for axis in 0..3 {
            let lo = shapes.lo[axis] - origin[axis];
            let hi = shapes.hi[axis] - origin[axis];
            let lo = (lo - radius) - (lo.abs() + radius) * slack;
            let hi = (hi + radius) + (hi.abs() + radius) * slack;
            if inverse[axis] != T::ZERO {
                let times = [lo * inverse[axis], hi * inverse[axis]];
                enter = enter.max(times[0].min(times[1]));
                leave = leave.min(times[0].max(times[1]));
            } else if this.ray.ignored != Some(axis) {
                hit &= lo.simd_le(zero) & zero.simd_le(hi);
            }
        }
        return (hit & enter.simd_le(leave)).to_bitmask();
    }
    let direction = axes!(|axis| Vector::<S, T>::splat(simd, T::pick(&this.direction)[axis]));
    let offset = axes!(|axis| match this.ray.ignored == Some(axis) {
        true => zero,
        false => shapes.lo[axis] - origin[axis],
    });
    let along = dot(offset, direction);
    let across = axes!(|axis| offset[axis] - direction[axis] * along);
    let radius = Vector::<S, T>::splat(simd, radius);
    let reach = if SHAPE == SPHERE { radius + shapes.radius } else { radius };
    let reach = reach + (reach + along.abs()) * slack * T::narrow(2.0) + T::narrow(1e-18);
    let is_beside = dot(across, across).simd_le(reach * reach);
    (is_beside & zero.simd_le(along + reach) & (along - reach).simd_le(length)).to_bitmask()
});
