//! The tests of distance and overlap, each written once for every shape, precision and vector width.

use arrayvec::ArrayVec;
use fearless_simd::prelude::*;
use glam::DVec3;

use super::distances::Distances;
use super::kind::{BOX, POINT, SPHERE};
use super::lanes::{Shapes, Test};
use super::real::{Both, Real, Vector, axes};
use super::shapes::{Aabb, Ball};
use crate::base::limits::{BANDS, SLOTS};

#[inline(always)]
pub(super) fn dot<S: Simd, V: SimdFloat<S>>(a: [V; 3], b: [V; 3]) -> V {
    (a[0] * b[0] + a[1] * b[1]) + a[2] * b[2]
}

/// The squared distance from a point to each shape's core, without an ignored axis.
#[inline(always)]
pub(super) fn squared_gap<S: Simd, T: Real, const SHAPE: u8>(
    simd: S,
    shapes: &Shapes<Vector<S, T>>,
    point: &Both<3>,
    ignored: Option<usize>,
) -> Vector<S, T> {
    let gap = axes!(|axis| {
        let centre = Vector::<S, T>::splat(simd, T::pick(point)[axis]);
        let (lo, hi) = (shapes.lo[axis], shapes.hi[axis]);
        match ignored == Some(axis) {
            true => Vector::<S, T>::splat(simd, T::ZERO),
            false => centre - if SHAPE == BOX { centre.max(lo).min(hi) } else { lo },
        }
    });
    dot(gap, gap)
}

/// A radius, and the greatest squared gap whose distance is within it.
#[derive(Clone, Copy)]
pub struct Radius(Both<2>);

impl Radius {
    #[inline(always)]
    pub fn new(radius: f64) -> Self {
        let single = f32::narrow(radius);
        Self(Both::from_parts(
            [single, single.greatest_square()],
            [radius, radius.greatest_square()],
        ))
    }

    /// As `new`. A batch often has one radius, whose square need not be found again.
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
    centre: Both<3>,
    radius: Radius,
}

impl Within {
    #[inline(always)]
    pub fn new(ball: &Ball) -> Self {
        Self { centre: Both::point(ball.centre), radius: Radius::new(ball.radius) }
    }

    #[inline(always)]
    pub fn moved_to(&self, ball: &Ball) -> Self {
        Self { centre: Both::point(ball.centre), radius: self.radius.changed_to(ball.radius) }
    }
}

kernel!(Within, |this, simd, shapes, _| {
    let gap = squared_gap::<S, T, SHAPE>(simd, shapes, &this.centre, None);
    this.radius.holds::<S, T, SHAPE>(shapes, gap)
});

/// Shapes within an outer radius, and in the same pass those within an inner one.
pub struct Sight {
    centre: Both<3>,
    radii: [Radius; 2],
    inner: u64,
}

impl Sight {
    #[inline(always)]
    pub fn new(centre: DVec3, inner: f64, outer: f64) -> Self {
        let radii = [Radius::new(inner), Radius::new(outer)];
        Self { centre: Both::new(centre.into()), radii, inner: 0 }
    }

    /// The shapes of the last scan that are within the inner radius, and bits past its end.
    #[inline(always)]
    pub fn take_inner(&mut self) -> u64 {
        std::mem::take(&mut self.inner)
    }
}

kernel!(Sight, |this, simd, shapes, at| {
    let gap = squared_gap::<S, T, SHAPE>(simd, shapes, &this.centre, None);
    this.inner |= this.radii[0].holds::<S, T, SHAPE>(shapes, gap) << at;
    this.radii[1].holds::<S, T, SHAPE>(shapes, gap)
});

/// As `Sight`, where some shapes have an inner radius of their own.
pub struct OwnRanges<'a> {
    pub centre: Both<3>,
    pub ignored: Option<usize>,
    /// The bits of a `double` for each slot, and the slots for which that counts.
    pub ranges: (&'a [u64; SLOTS], u64),
    pub radius: f64,
    /// From the inner radius to the outer.
    pub margin: f64,
    pub inner: u64,
}

kernel!(OwnRanges<'_>, |this, simd, shapes, at| {
    let gap = squared_gap::<S, T, SHAPE>(simd, shapes, &this.centre, this.ignored);
    let distance = gap.min(T::MAX).sqrt() - shapes.radius;
    let (ranges, own) = (&this.ranges.0[at..at + Vector::<S, T>::LEN], this.ranges.1 >> at);
    let mut within = [0; 2];
    for (within, margin) in within.iter_mut().zip([0.0, this.margin]) {
        let mut limits = distance;
        for (limit, &range) in limits.as_mut_slice().iter_mut().zip(ranges) {
            *limit = T::round(f64::from_bits(range) + margin);
        }
        let usual = distance.simd_le(T::round(this.radius + margin)).to_bitmask();
        *within = distance.simd_le(limits).to_bitmask() & own | usual & !own;
    }
    this.inner |= within[0] << at;
    within[1]
});

/// Finds the distance to each shape's surface, and passes those within a range.
pub struct Measure<'a> {
    centre: Both<3>,
    range: Both<1>,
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
        Self { centre: Both::point(from), range: Both::new([range]), ignored, distances }
    }

    #[inline(always)]
    pub fn set_range(&mut self, range: f64) {
        self.range = Both::new([range]);
    }
}

kernel!(Measure<'_>, |this, simd, shapes, at| {
    let mut distance = squared_gap::<S, T, SHAPE>(simd, shapes, &this.centre, this.ignored).sqrt();
    if SHAPE == SPHERE {
        distance = (distance - shapes.radius).max(Vector::<S, T>::splat(simd, T::ZERO));
    }
    this.distances.store::<S, T>(at, distance);
    distance.simd_le(T::pick(&this.range)[0]).to_bitmask()
});

/// Finds the shapes whose distance, as `Measure` has it, is within each of some limits.
pub struct Rings {
    centre: Both<3>,
    ignored: Option<usize>,
    limits: ArrayVec<Both<1>, BANDS>,
    /// By limit. Scans only add to it.
    pub within: [u64; BANDS],
}

impl Rings {
    #[inline(always)]
    pub fn new(limits: impl Iterator<Item = f64>, ignored: Option<usize>) -> Self {
        let rounded_down = |limit: f64| match limit as f32 {
            single if f64::from(single) > limit => Both::from_parts([single.next_down()], [limit]),
            single => Both::from_parts([single], [limit]),
        };
        let limits = limits.map(rounded_down).collect();
        Self { centre: Both::new([0.0; 3]), ignored, limits, within: [0; _] }
    }

    #[inline(always)]
    pub fn around(&mut self, centre: DVec3) -> &mut Self {
        self.centre = Both::new(centre.into());
        self
    }
}

kernel!(Rings, |this, simd, shapes, at| {
    let gap = squared_gap::<S, T, SHAPE>(simd, shapes, &this.centre, this.ignored);
    let distance = gap.sqrt() - shapes.radius;
    for (within, limit) in this.within.iter_mut().zip(&this.limits) {
        *within |= distance.simd_le(T::pick(limit)[0]).to_bitmask() << at;
    }
    0
});

/// Finds the square of the distance to each shape's surface. Only spheres need a root for that.
pub struct Squares<'a> {
    centre: Both<3>,
    ignored: Option<usize>,
    squares: &'a mut Distances,
}

impl<'a> Squares<'a> {
    #[inline(always)]
    pub fn new(from: DVec3, ignored: Option<usize>, squares: &'a mut Distances) -> Self {
        Self { centre: Both::new(from.into()), ignored, squares }
    }
}

kernel!(Squares<'_>, |this, simd, shapes, at| {
    let mut square = squared_gap::<S, T, SHAPE>(simd, shapes, &this.centre, this.ignored);
    if SHAPE == SPHERE {
        let distance = (square.sqrt() - shapes.radius).max(T::ZERO);
        square = distance * distance;
    }
    this.squares.store::<S, T>(at, square);
    0
});

/// Shapes that overlap a box.
#[derive(Clone, Copy)]
pub struct Overlaps {
    lo: Both<3>,
    hi: Both<3>,
}

impl Overlaps {
    #[inline(always)]
    pub fn new(Aabb { lo, hi }: &Aabb) -> Self {
        Self { lo: Both::point(*lo), hi: Both::point(*hi) }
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

/// Shapes that no longer belong where they are filed: their centre is outside a box, or their
/// half-size is outside a range.
pub struct Strays {
    lo: Both<3>,
    hi: Both<3>,
    sizes: Both<2>,
    counted: [bool; 3],
}

impl Strays {
    /// Size is measured along the `counted` axes.
    #[inline(always)]
    pub fn new(Aabb { lo, hi }: &Aabb, least: f64, most: f64, counted: [bool; 3]) -> Self {
        let (lo, hi) = (Both::new(lo.to_array()), Both::new(hi.to_array()));
        Self { lo, hi, sizes: Both::new([least, most]), counted }
    }
}

kernel!(Strays, |this, simd, shapes, _| {
    let (lo, hi) = (this.lo.splat::<S, T>(simd), this.hi.splat::<S, T>(simd));
    let half = Vector::<S, T>::splat(simd, T::narrow(0.5));
    let mut size = shapes.radius;
    let [x, y, z] = axes!(|axis| {
        let mut centre = shapes.lo[axis];
        if SHAPE == BOX {
            centre = centre * half + shapes.hi[axis] * half;
            if this.counted[axis] {
                size = size.max(shapes.hi[axis] - centre);
            }
        }
        centre.simd_lt(lo[axis]) | centre.simd_gt(hi[axis])
    });
    if SHAPE == POINT {
        return (x | y | z).to_bitmask();
    }
    let [least, most] = *T::pick(&this.sizes);
    (x | y | z | size.simd_lt(least) | size.simd_gt(most)).to_bitmask()
});
