//! Culling for incremental interest. Only a shape in one of two rings around a viewpoint can have
//! entered or left its view.
//!
//! ```text
//!   viewpoint                radius           radius + hysteresis
//!       o . . . . . . . . ====|. . . . . . . . . . . .|==== . . .
//!                        inner                        outer
//! ```
//!
//! Each ring is as wide as the viewpoint and the shapes may have moved. The rings only cull, so
//! they include a margin for rounding.

use fearless_simd::prelude::*;
use glam::DVec3;

use super::kernels::{dot, kernel, squared_gap};
use super::lanes::{LANES, Shapes, Test};
use super::probes::{Near, Probe};
use super::real::{BothPrecisions, Real, Vector, axes};
use super::shapes::{ABSOLUTE_ERROR, Aabb, Primitive, RELATIVE_ERROR};

/// The viewpoint and the parameters of its rings.
#[derive(Clone, Copy)]
pub struct Sightline {
    pub point: DVec3,
    pub ignored: Option<usize>,
    pub hysteresis: f64,
    /// The width of the rings. With `None`, the inner ring is the whole ball, and the outer ring is
    /// only its rim.
    pub width: Option<f64>,
}

/// As a probe, it passes the boxes that may have a shape in either ring.
pub struct Rings {
    near: Near,
    centre: BothPrecisions<3>,
    ignored: Option<usize>,
    /// The square of the distance within which there is no ring.
    hollow: BothPrecisions<1>,
    /// The start and end of the inner ring and of the outer ring, relative to a shape's view
    /// radius.
    edges: BothPrecisions<4>,
}

impl Rings {
    /// Rings for shapes whose view radii are between `shortest` and `longest`.
    #[inline(always)]
    pub fn new(
        Sightline { point, ignored, hysteresis, width }: Sightline,
        shortest: f64,
        longest: f64,
        is_double: bool,
    ) -> Self {
        // A kernel in `float` rounds the point too.
        let rounding = if is_double { f64::EPSILON } else { f32::EPSILON.into() };
        let slop = 4.0 * rounding * point.abs().max_element()
            + RELATIVE_ERROR * (longest + hysteresis + width.unwrap_or(0.0))
            + 4.0 * ABSOLUTE_ERROR;
        let (edges, reach) = match width {
            Some(width) => {
                let end = hysteresis + width + slop;
                ([-width - slop, slop, hysteresis - slop, end], end)
            }
            None => ([f64::NEG_INFINITY, slop, -slop, slop], slop),
        };
        let hollow = (shortest + edges[0] - slop).max(0.0);
        Self {
            near: Near::new(&Primitive {
                core: Aabb::at(point).ignoring(ignored),
                radius: longest + reach,
            }),
            centre: BothPrecisions::point(point),
            ignored,
            hollow: BothPrecisions::rounded([hollow * hollow]),
            edges: BothPrecisions::rounded(edges),
        }
    }
}

impl Probe for Rings {
    #[inline(always)]
    fn rate<S: Simd, T: Real>(&self, simd: S, boxes: &Shapes<Vector<S, T>>) -> (u64, Vector<S, T>) {
        let (near, keys) = self.near.rate::<S, T>(simd, boxes);
        let furthest = axes!(|axis| {
            let centre = T::pick(&self.centre)[axis];
            match self.ignored == Some(axis) {
                true => Vector::<S, T>::splat(simd, T::ZERO),
                false => (boxes.hi[axis] - centre).max(-boxes.lo[axis] + centre),
            }
        });
        let hollow = dot(furthest, furthest).simd_lt(T::pick(&self.hollow)[0]).to_bitmask();
        (near & !hollow, keys)
    }
}

/// Passes the shapes of a leaf that are in the inner ring, and notes those in the outer.
pub struct InRings<'a> {
    pub rings: &'a Rings,
    /// For each slot, the radius within which the shape enters the view.
    pub radii: &'a [f32; LANES],
    pub outer: u64,
}

kernel!(InRings<'_>, |this, simd, shapes, at| {
    let Rings { centre, ignored, edges, .. } = this.rings;
    let to_core = squared_gap::<S, T, SHAPE>(simd, shapes, centre, *ignored).min(T::MAX).sqrt();
    let mut radius = to_core;
    for (radius, &own) in radius.as_mut_slice().iter_mut().zip(&this.radii[at..]) {
        *radius = T::round(own.into());
    }
    let beyond = to_core - shapes.radius - radius;
    let error = shapes.radius * T::narrow(RELATIVE_ERROR);
    let (least, most) = (beyond - error, beyond + error);
    // An infinite radius gives a NaN, which counts as inside both rings.
    let [inner_start, inner_end, outer_start, outer_end] = *T::pick(edges);
    this.outer |= (!(most.simd_lt(outer_start) | least.simd_gt(outer_end))).to_bitmask() << at;
    (!(most.simd_lt(inner_start) | least.simd_gt(inner_end))).to_bitmask()
});
