//! Single shapes in `double`, and the margins that make pruning with them conservative.

use glam::DVec3;

use super::kernels::{Overlaps, Within};
use super::lanes::{Real, Test};
use super::rough::{Frame, Near, Probe, RoughBox};
use crate::base::wire::wire;

/// From about here on, squares overflow `float`, and pruning gives up.
pub const FAR: f64 = 1e18;

/// Covers the rounding of a kernel, relative to the distances in it.
pub const RELATIVE_ERROR: f64 = 4e-6;

/// Covers squares that underflow to 0.
const ABSOLUTE_ERROR: f64 = 1e-18;

/// A distance beyond which no kernel finds anything within `distance`.
#[inline(always)]
pub fn surely_beyond(distance: f64) -> f64 {
    if distance < FAR { distance * (1.0 + RELATIVE_ERROR) + ABSOLUTE_ERROR } else { f64::INFINITY }
}

/// A bound on how far rounding to `float` moves a point.
#[inline(always)]
pub fn rounding(point: DVec3) -> f64 {
    let moved = |value: f64| (value - f32::narrow(value).widen()).abs();
    moved(point.x) + moved(point.y) + moved(point.z)
}

/// How the host stores a vector.
#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub axes: usize,
    pub double: bool,
}

impl Format {
    pub fn real_size(self) -> usize {
        if self.double { 8 } else { 4 }
    }

    pub fn vector_size(self) -> usize {
        self.axes * self.real_size()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum BoxLayout {
    MinMax,
    CentreHalf,
    MinSize,
}

impl BoxLayout {
    /// The box of two vectors, computed in their own precision, or what is wrong with them.
    #[inline]
    pub fn corners(self, a: DVec3, b: DVec3, double: bool) -> Result<Aabb, &'static str> {
        let (lo, hi, ordered) = match self {
            Self::MinMax => (a, b, a.cmple(b)),
            Self::CentreHalf => (a - b, a + b, b.cmpge(DVec3::ZERO)),
            Self::MinSize => (a, a + b, b.cmpge(DVec3::ZERO)),
        };
        // A sum of two floats, rounded to `double` and then to `float`, is rounded correctly.
        let round = |corner: DVec3| if double { corner } else { corner.as_vec3().as_dvec3() };
        let (lo, hi) = (round(lo), round(hi));
        match (lo.is_finite() && hi.is_finite(), ordered.all()) {
            (false, _) => Err("is a box with a NaN or an infinity"),
            (true, false) => Err("is an inverted box; check its layout"),
            (true, true) => Ok(Aabb { lo, hi }),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Aabb {
    pub lo: DVec3,
    pub hi: DVec3,
}

wire!(Aabb as [DVec3; 2], |it| [it.lo, it.hi], |[lo, hi]| Self { lo, hi });
wire!(Solid as (Aabb, f64), |it| (it.core, it.radius), |(core, radius)| Self { core, radius });

impl Aabb {
    pub const EMPTY: Self = Self { lo: DVec3::MAX, hi: DVec3::MIN };
    pub const EVERYTHING: Self = Self { lo: DVec3::MIN, hi: DVec3::MAX };

    #[inline(always)]
    pub fn at(point: DVec3) -> Self {
        Self { lo: point, hi: point }
    }

    #[inline(always)]
    pub fn grown(&self, margin: f64) -> Self {
        Self { lo: self.lo - margin, hi: self.hi + margin }
    }

    #[inline(always)]
    pub fn union(&self, other: &Self) -> Self {
        Self { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi) }
    }

    #[inline(always)]
    pub fn intersection(&self, other: &Self) -> Self {
        Self { lo: self.lo.max(other.lo), hi: self.hi.min(other.hi) }
    }

    #[inline(always)]
    pub fn overlaps(&self, other: &Self) -> bool {
        (self.lo.cmple(other.hi) & other.lo.cmple(self.hi)).all()
    }

    #[inline(always)]
    pub fn contains(&self, other: &Self) -> bool {
        (self.lo.cmple(other.lo) & other.hi.cmple(self.hi)).all()
    }

    #[inline(always)]
    pub fn centre(&self) -> DVec3 {
        self.lo * 0.5 + self.hi * 0.5
    }

    #[inline(always)]
    pub fn size(&self) -> DVec3 {
        self.hi - self.lo
    }

    /// More than `around_spheres` can have added to a face.
    #[inline(always)]
    pub fn rounding(&self) -> f64 {
        let largest = self.lo.abs().max(self.hi.abs()).max_element();
        4.0 * (largest * f64::from(f32::EPSILON)
            + self.size().max_element() * RELATIVE_ERROR
            + ABSOLUTE_ERROR)
    }

    /// The distance from a point along each axis.
    #[inline(always)]
    pub fn gap(&self, point: DVec3) -> DVec3 {
        (self.lo - point).max(point - self.hi).max(DVec3::ZERO)
    }
}

#[derive(Clone, Copy)]
pub struct Ball {
    pub centre: DVec3,
    pub radius: f64,
}

/// A point, a sphere or a box: a box, perhaps of no size, grown by a radius.
#[derive(Clone, Copy, PartialEq)]
pub struct Solid {
    pub core: Aabb,
    pub radius: f64,
}

impl Solid {
    pub const ORIGIN: Self = Self { core: Aabb { lo: DVec3::ZERO, hi: DVec3::ZERO }, radius: 0.0 };

    /// Whether it is finite and not inverted, in a precision.
    pub fn is_valid(&self, double: bool) -> bool {
        let most = if double { f64::MAX } else { f32::MAX.into() };
        BoxLayout::MinMax.corners(self.core.lo, self.core.hi, double).is_ok()
            && (0.0..=most).contains(&self.radius)
    }

    #[inline]
    pub fn centre(&self) -> DVec3 {
        if self.core.lo == self.core.hi { self.core.lo } else { self.core.centre() }
    }

    #[inline]
    pub fn half_size(&self) -> DVec3 {
        self.core.hi * 0.5 - self.core.lo * 0.5 + self.radius
    }
}

/// Widens the box of some spheres for its own rounding, and for that of the kernels.
#[inline(always)]
pub fn around_spheres(rounded: Aabb, largest_radius: f64, double: bool) -> Aabb {
    let epsilon = if double { f64::EPSILON } else { f32::EPSILON.into() };
    let margin = surely_beyond(largest_radius) - largest_radius;
    let lo = rounded.lo - rounded.lo.abs() * (2.0 * epsilon) - margin;
    let hi = rounded.hi + rounded.hi.abs() * (2.0 * epsilon) + margin;
    Aabb { lo, hi }.intersection(&Aabb::EVERYTHING)
}

/// A volume that shapes are tested for overlap with.
pub trait Volume: Copy + Sync {
    type Test: Test + Copy;
    type Probe: Probe;

    fn test(&self) -> Self::Test;

    /// As `test`, taking over what it can from that of another.
    #[inline(always)]
    fn test_after(&self, _: &Self::Test) -> Self::Test {
        self.test()
    }

    /// The rough test of a volume that has been padded.
    fn probe(&self, frame: &Frame) -> Self::Probe;

    /// The same, from the rough box of that volume.
    fn probe_in(frame: &Frame, bounds: &RoughBox) -> Self::Probe;

    /// A volume that overlaps the bounds of every shape that this one's test accepts. `rounded`
    /// says whether a `float` field might round its numbers.
    fn padded(&self, rounded: bool) -> Self;

    fn bounds(&self) -> Aabb;

    /// The point that distances are measured from.
    fn centre(&self) -> DVec3;
}

impl Volume for Ball {
    type Test = Within;
    type Probe = Near;

    #[inline(always)]
    fn probe(&self, frame: &Frame) -> Near {
        Near::new(frame, self, None)
    }

    #[inline(always)]
    fn probe_in(frame: &Frame, bounds: &RoughBox) -> Near {
        Near::inside(frame, bounds)
    }

    #[inline(always)]
    fn test(&self) -> Within {
        Within::new(self)
    }

    #[inline(always)]
    fn test_after(&self, other: &Within) -> Within {
        other.moved_to(self)
    }

    #[inline(always)]
    fn padded(&self, rounded: bool) -> Self {
        let slop = if rounded { rounding(self.centre) } else { 0.0 };
        Self { centre: self.centre, radius: surely_beyond(self.radius + slop) }
    }

    #[inline(always)]
    fn bounds(&self) -> Aabb {
        Aabb::at(self.centre).grown(self.radius)
    }

    #[inline(always)]
    fn centre(&self) -> DVec3 {
        self.centre
    }
}

impl Volume for Aabb {
    type Test = Overlaps;
    type Probe = RoughBox;

    #[inline(always)]
    fn probe(&self, frame: &Frame) -> RoughBox {
        frame.rough(self)
    }

    #[inline(always)]
    fn probe_in(_: &Frame, bounds: &RoughBox) -> RoughBox {
        *bounds
    }

    #[inline(always)]
    fn test(&self) -> Overlaps {
        Overlaps::new(self)
    }

    #[inline(always)]
    fn padded(&self, rounded: bool) -> Self {
        let round = |corner: DVec3| corner.map(|value| f32::narrow(value).widen());
        let float = if rounded { Self { lo: round(self.lo), hi: round(self.hi) } } else { *self };
        self.union(&float).grown(ABSOLUTE_ERROR)
    }

    #[inline(always)]
    fn bounds(&self) -> Aabb {
        *self
    }

    #[inline(always)]
    fn centre(&self) -> DVec3 {
        Aabb::centre(self)
    }
}
