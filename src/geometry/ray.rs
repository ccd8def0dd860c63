//! Conservative SIMD tests of a ray against boxes and shapes. `sweep` makes the exact test on the
//! shapes that pass.

use fearless_simd::prelude::*;

use super::distances::Distances;
use super::form::Form;
use super::kernels::{dot, kernel};
use super::kind::{BOX, SPHERE};
use super::lanes::{Lanes, Shapes, Test};
use super::probes::Probe;
use super::real::{BothPrecisions, Real, Vector, axes};
use super::shapes::{PARALLEL, RELATIVE_ERROR, Ray, surely_beyond};
use super::sweep::{touch_box, touch_sphere};
use crate::base::bits;

/// A slab test, which passes the boxes in which the ray may hit something. A key is the distance at
/// which it enters the box.
pub struct RayProbe {
    origin: BothPrecisions<3>,
    /// What each box is widened by.
    margin: BothPrecisions<3>,
    /// The direction's inverse, or the largest number along an axis that the ray is parallel to.
    inverse: BothPrecisions<3>,
    /// No hit further along is wanted.
    end: BothPrecisions<1>,
}

impl RayProbe {
    #[inline(always)]
    fn new(ray: &Ray) -> Self {
        let margin = axes!(|axis| match ray.ignored == Some(axis) {
            true => f64::INFINITY,
            false => surely_beyond(ray.radius),
        });
        let inverse = axes!(|axis| match ray.direction[axis].abs() < PARALLEL {
            true => f64::MAX,
            false => 1.0 / ray.direction[axis],
        });
        Self {
            origin: BothPrecisions::point(ray.origin),
            margin: BothPrecisions::rounded(margin),
            inverse: BothPrecisions::point(inverse.into()),
            end: BothPrecisions::rounded([surely_beyond(ray.length)]),
        }
    }
}

impl Probe for RayProbe {
    #[inline(always)]
    fn rate<S: Simd, T: Real>(&self, simd: S, boxes: &Shapes<Vector<S, T>>) -> (u64, Vector<S, T>) {
        let mut enter = Vector::<S, T>::splat(simd, T::ZERO);
        let mut leave = Vector::<S, T>::splat(simd, T::pick(&self.end)[0]);
        for axis in 0..3 {
            let [origin, margin, inverse] =
                [&self.origin, &self.margin, &self.inverse].map(|it| T::pick(it)[axis]);
            let low = (boxes.lo[axis] - origin - margin) * inverse;
            let high = (boxes.hi[axis] - origin + margin) * inverse;
            enter = enter.max(low.min(high));
            leave = leave.min(low.max(high));
        }
        let enter = enter * T::narrow(1.0 - RELATIVE_ERROR);
        (enter.simd_le(leave).to_bitmask(), enter)
    }

    #[inline(always)]
    fn limit(&self) -> f32 {
        f32::pick(&self.end)[0]
    }
}

/// Finds where a ray hits each shape.
pub struct RayCast<'a> {
    ray: &'a Ray,
    pub probe: RayProbe,
    direction: BothPrecisions<3>,
    radius: BothPrecisions<1>,
    pub distances: &'a mut Distances,
}

impl<'a> RayCast<'a> {
    #[inline(always)]
    pub fn new(ray: &'a Ray, distances: &'a mut Distances) -> Self {
        let direction = BothPrecisions::rounded(ray.direction.into());
        Self {
            ray,
            probe: RayProbe::new(ray),
            direction,
            radius: BothPrecisions::new([ray.radius]),
            distances,
        }
    }

    /// No hit beyond a distance is wanted.
    #[inline(always)]
    pub fn end_at(&mut self, distance: f64) {
        self.probe.end = BothPrecisions::rounded([surely_beyond(distance)]);
    }

    /// The `slots` whose shapes the ray hits. Their distances go to `distances`.
    #[inline(always)]
    pub fn hits<S: Simd>(&mut self, simd: S, form: impl Form, lanes: Lanes, slots: u64) -> u64 {
        let candidates = form.scan(simd, lanes, self) & slots;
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
            let primitive = lanes.primitive(slot);
            let touch = match kind.is_box() {
                true => touch_box(&ray, &primitive.core),
                false => touch_sphere(&ray, primitive.core.lo, primitive.radius),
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
kernel!(RayCast<'_>, |this, simd, shapes, _| {
    if SHAPE == BOX {
        return this.probe.rate::<S, T>(simd, shapes).0;
    }
    let origin = this.probe.origin.splat::<S, T>(simd);
    let zero = Vector::<S, T>::splat(simd, T::ZERO);
    let [radius, length] = [&this.radius, &this.probe.end].map(|number| T::pick(number)[0]);
    let slack = T::narrow(SLACK);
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
