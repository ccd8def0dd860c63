//! The tests of distance and overlap, each written once for every shape, precision and vector
//! width.

use fearless_simd::prelude::*;
use glam::DVec3;

use super::distances::Distances;
use super::kind::{BOX, SPHERE};
use super::lanes::{Shapes, Test};
use super::real::{BothPrecisions, Real, Vector, axes};
use super::shapes::{Aabb, Ball};

#[inline(always)]
pub(super) fn dot<S: Simd, V: SimdFloat<S>>(a: [V; 3], b: [V; 3]) -> V {
    (a[0] * b[0] + a[1] * b[1]) + a[2] * b[2]
}

/// The squared distance from a point to each shape's core, without an ignored axis.
#[inline(always)]
pub(super) fn squared_gap<S: Simd, T: Real, const SHAPE: u8>(
    simd: S,
    shapes: &Shapes<Vector<S, T>>,
    point: &BothPrecisions<3>,
    ignored: Option<usize>,
) -> Vector<S, T> {
    squared_gaps::<S, T, SHAPE>(simd, shapes, &point.splat::<S, T>(simd), ignored)
}

/// Like `squared_gap`, with a different point in each lane.
#[inline(always)]
pub(super) fn squared_gaps<S: Simd, T: Real, const SHAPE: u8>(
    simd: S,
    shapes: &Shapes<Vector<S, T>>,
    points: &[Vector<S, T>; 3],
    ignored: Option<usize>,
) -> Vector<S, T> {
    let gap = axes!(|axis| {
        let centre = points[axis];
        let lo = shapes.lo[axis];
        let hi = shapes.hi[axis];
        match ignored == Some(axis) {
            true => Vector::<S, T>::splat(simd, T::ZERO),
            false => centre - if SHAPE == BOX { centre.max(lo).min(hi) } else { lo },
        }
    });
    dot(gap, gap)
}

/// The distance to each shape's surface, given the squared gap to its core.
#[inline(always)]
pub(super) fn to_surface<S: Simd, T: Real, const SHAPE: u8>(
    simd: S,
    shapes: &Shapes<Vector<S, T>>,
    squared_gap: Vector<S, T>,
) -> Vector<S, T> {
    match SHAPE {
        SPHERE => (squared_gap.sqrt() - shapes.radius).max(Vector::<S, T>::splat(simd, T::ZERO)),
        _ => squared_gap.sqrt(),
    }
}

/// A radius, and the greatest squared gap whose distance is within it.
#[derive(Clone, Copy)]
pub struct Radius(BothPrecisions<2>);

impl Radius {
    #[inline(always)]
    pub fn new(radius: f64) -> Self {
        let single = f32::narrow(radius);
        Self(BothPrecisions::from_parts(
            [single, single.greatest_square()],
            [radius, radius.greatest_square()],
        ))
    }

    /// Like `new`, but reuses the square if the radius is unchanged, as it often is within a batch.
    #[inline(always)]
    pub fn changed_to(&self, radius: f64) -> Self {
        if f64::pick(&self.0)[0] == radius { *self } else { Self::new(radius) }
    }

    /// The shapes whose distance is at most the radius. Only spheres need a square root for that.
    #[inline(always)]
    pub(super) fn holds<S: Simd, T: Real, const SHAPE: u8>(
        &self,
        shapes: &Shapes<Vector<S, T>>,
        squared_gap: Vector<S, T>,
    ) -> u64 {
        let [radius, square] = *T::pick(&self.0);
        match SHAPE {
            SPHERE => (squared_gap.min(T::MAX).sqrt() - shapes.radius).simd_le(radius).to_bitmask(),
            _ => squared_gap.simd_le(square).to_bitmask(),
        }
    }
}

/// Implements `Test`, so that each kernel is only its formula.
macro_rules! kernel {
    ($test:ty, |$this:ident, $simd:ident, $shapes:ident, $at:pat_param| $body:block) => {
        impl Test for $test {
            #[inline(always)]
            fn test<S: Simd, T: Real, const SHAPE: u8>(
                &mut self,
                $simd: S,
                $shapes: &Shapes<Vector<S, T>>,
                $at: usize,
            ) -> u64 {
                let $this = self;
                $body
            }
        }
    };
}
pub(super) use kernel;

/// Shapes within a radius.
#[derive(Clone, Copy)]
pub struct Within {
    centre: BothPrecisions<3>,
    radius: Radius,
}

impl Within {
    #[inline(always)]
    pub fn new(ball: &Ball) -> Self {
        Self { centre: BothPrecisions::point(ball.centre), radius: Radius::new(ball.radius) }
    }

    #[inline(always)]
    pub fn moved_to(&self, ball: &Ball) -> Self {
        Self {
            centre: BothPrecisions::point(ball.centre),
            radius: self.radius.changed_to(ball.radius),
        }
    }
}

kernel!(Within, |this, simd, shapes, _| {
    let gap = squared_gap::<S, T, SHAPE>(simd, shapes, &this.centre, None);
    this.radius.holds::<S, T, SHAPE>(shapes, gap)
});

/// Finds the distance to each shape's surface, and passes those within a range.
pub struct Measure<'a> {
    centre: BothPrecisions<3>,
    range: BothPrecisions<1>,
    least_range: BothPrecisions<1>,
    ignored: Option<usize>,
    pub distances: &'a mut Distances,
}

impl<'a> Measure<'a> {
    #[inline(always)]
    pub fn new(
        from: DVec3,
        range: f64,
        ignored: Option<usize>,
        distances: &'a mut Distances,
    ) -> Self {
        let range = BothPrecisions::new([range]);
        let least_range = BothPrecisions::rounded([0.0]);
        Self { centre: BothPrecisions::point(from), range, least_range, ignored, distances }
    }

    #[inline(always)]
    pub fn set_least_range(&mut self, range: f64) {
        self.least_range = BothPrecisions::new([range]);
    }

    #[inline(always)]
    pub fn set_range(&mut self, range: f64) {
        self.range = BothPrecisions::new([range]);
    }
}

kernel!(Measure<'_>, |this, simd, shapes, at| {
    let gap = squared_gap::<S, T, SHAPE>(simd, shapes, &this.centre, this.ignored);
    let distance = to_surface::<S, T, SHAPE>(simd, shapes, gap);
    this.distances.store::<S, T>(at, distance);
    let [least, most] = [&this.least_range, &this.range].map(|range| T::pick(range)[0]);
    (distance.simd_ge(least) & distance.simd_le(most)).to_bitmask()
});

/// Passes the shapes within the first of two radii, and records those within the second in `kept`.
pub struct InSight {
    centre: BothPrecisions<3>,
    radii: BothPrecisions<2>,
    ignored: Option<usize>,
    pub kept: u64,
}

impl InSight {
    #[inline(always)]
    pub fn new(centre: DVec3, radii: [f64; 2], ignored: Option<usize>) -> Self {
        Self {
            centre: BothPrecisions::point(centre),
            radii: BothPrecisions::new(radii),
            ignored,
            kept: 0,
        }
    }
}

kernel!(InSight, |this, simd, shapes, at| {
    let gap = squared_gap::<S, T, SHAPE>(simd, shapes, &this.centre, this.ignored);
    // Cap a square that overflows, as `Radius` does.
    let to_core = gap.min(T::MAX).sqrt();
    let distance = if SHAPE == SPHERE { to_core - shapes.radius } else { to_core };
    let [shorter, longer] = *T::pick(&this.radii);
    this.kept |= distance.simd_le(longer).to_bitmask() << at;
    distance.simd_le(shorter).to_bitmask()
});

/// Shapes that overlap a box.
#[derive(Clone, Copy)]
pub struct Overlaps {
    lo: BothPrecisions<3>,
    hi: BothPrecisions<3>,
}

impl Overlaps {
    #[inline(always)]
    pub fn new(Aabb { lo, hi }: &Aabb) -> Self {
        Self { lo: BothPrecisions::point(*lo), hi: BothPrecisions::point(*hi) }
    }
}

kernel!(Overlaps, |this, simd, shapes, _| {
    let (lo, hi) = (this.lo.splat::<S, T>(simd), this.hi.splat::<S, T>(simd));
    if SHAPE == SPHERE {
        let gap = axes!(|axis| shapes.lo[axis] - shapes.lo[axis].max(lo[axis]).min(hi[axis]));
        return dot(gap, gap).simd_le(shapes.radius * shapes.radius).to_bitmask();
    }
    let [x, y, z] =
        axes!(|axis| lo[axis].simd_le(shapes.hi[axis]) & shapes.lo[axis].simd_le(hi[axis]));
    (x & y & z).to_bitmask()
});
