//! Single shapes in `double`, and the margins that make pruning with them conservative.

use glam::DVec3;

use super::real::Real;
use crate::base::wire::wire;

/// From about here on, squares overflow `float`, and pruning gives up.
pub const FAR: f64 = 1e18;

/// Covers the rounding of a kernel, relative to the distances in it.
pub const RELATIVE_ERROR: f64 = 4e-6;

/// Covers squares that underflow to 0.
pub const ABSOLUTE_ERROR: f64 = 1e-18;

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

/// How the host stores a box.
#[derive(Clone, Copy, PartialEq)]
pub struct BoxForm {
    pub layout: BoxLayout,
    /// Bytes from the first vector to the second.
    pub second: usize,
    /// Whether sizes may be negative, and corners swapped.
    pub any_order: bool,
}

const NOT_FINITE: &str = "is a box with a NaN or an infinity";

impl BoxForm {
    /// The box of two vectors, computed in their own precision, or what is wrong with them.
    #[inline]
    pub fn corners(self, a: DVec3, b: DVec3, double: bool) -> Result<Aabb, &'static str> {
        let bounds = self.ordered(a, b, double)?;
        if bounds.is_valid() { Ok(bounds) } else { Err(NOT_FINITE) }
    }

    /// Like `corners`, but an infinite number is allowed, and leaves that side unbounded.
    #[inline]
    pub fn open_corners(self, a: DVec3, b: DVec3, double: bool) -> Result<Aabb, &'static str> {
        let Aabb { lo, hi } = self.ordered(a, b, double)?;
        let overflows = (a.is_finite_mask() & b.is_finite_mask())
            & !(lo.is_finite_mask() & hi.is_finite_mask());
        match (lo.cmplt(DVec3::INFINITY) & hi.cmpgt(DVec3::NEG_INFINITY) & !overflows).all() {
            true => Ok(Aabb { lo, hi }.intersection(&Aabb::EVERYTHING)),
            false => Err("is a box that overflows, or that lies wholly at infinity"),
        }
    }

    #[inline(always)]
    fn ordered(self, a: DVec3, b: DVec3, double: bool) -> Result<Aabb, &'static str> {
        let (lo, hi, least) = match self.layout {
            BoxLayout::MinMax => (a, b, a),
            BoxLayout::CentreHalf => (a - b, a + b, DVec3::ZERO),
            BoxLayout::MinSize => (a, a + b, DVec3::ZERO),
        };
        // A sum of two floats, rounded to `double` and then to `float`, is rounded correctly.
        let round = |corner: DVec3| if double { corner } else { corner.as_vec3().as_dvec3() };
        let lo = round(lo);
        let hi = round(hi);
        let is_ordered = least.cmple(b);
        if a.is_nan() || b.is_nan() {
            Err(NOT_FINITE)
        } else if lo.is_nan() || hi.is_nan() {
            Err(
                "is a box in which one infinity is taken from another; give a query box that has no \
                 end either way in AMBIT_LAYOUT_MIN_MAX",
            )
        } else if is_ordered.all() || self.any_order {
            Ok(Aabb {
                lo: DVec3::select(is_ordered, lo, hi),
                hi: DVec3::select(is_ordered, hi, lo),
            })
        } else {
            Err("is an inverted box, with a negative size or swapped corners; if its layout is \
                 right, accept that with the flag AMBIT_BOX_ANY_ORDER")
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Aabb {
    pub lo: DVec3,
    pub hi: DVec3,
}

wire!(Aabb as [DVec3; 2], |it| [it.lo, it.hi], |[lo, hi]| Self { lo, hi });
wire!(Primitive as (Aabb, f64), |it| (it.core, it.radius), |(core, radius)| Self { core, radius });

impl Aabb {
    pub const EMPTY: Self = Self { lo: DVec3::MAX, hi: DVec3::MIN };
    pub const EVERYTHING: Self = Self { lo: DVec3::MIN, hi: DVec3::MAX };

    #[inline(always)]
    pub fn at(point: DVec3) -> Self {
        Self { lo: point, hi: point }
    }

    /// Whether it is finite and not inverted.
    #[inline(always)]
    pub fn is_valid(&self) -> bool {
        self.lo.is_finite() && self.hi.is_finite() && self.lo.cmple(self.hi).all()
    }

    /// The same box, unbounded along the ignored axis.
    #[inline(always)]
    pub fn ignoring(mut self, axis: Option<usize>) -> Self {
        if let Some(axis) = axis {
            (self.lo[axis], self.hi[axis]) = (f64::MIN, f64::MAX);
        }
        self
    }

    #[inline(always)]
    pub fn grown(&self, margin: f64) -> Self {
        Self { lo: self.lo - margin, hi: self.hi + margin }
    }

    /// Grows the box to cover the rounding of any point to `float`, into the box or out of it.
    #[inline(always)]
    pub fn with_rounding(&self) -> Self {
        let furthest = self.lo.abs().max(self.hi.abs()).max_element();
        if furthest < FAR {
            self.grown(furthest * f64::from(f32::EPSILON))
        } else {
            Self::EVERYTHING
        }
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

/// A point, a sphere or a box in one form: a **core** box, which may have no size, grown by a
/// radius.
#[derive(Clone, Copy, PartialEq)]
pub struct Primitive {
    pub core: Aabb,
    pub radius: f64,
}

impl Primitive {
    pub const ORIGIN: Self = Self { core: Aabb { lo: DVec3::ZERO, hi: DVec3::ZERO }, radius: 0.0 };

    /// Whether it is not inverted, and is finite in the given precision.
    pub fn is_valid(&self, double: bool) -> bool {
        let most = if double { f64::MAX } else { f32::MAX.into() };
        self.core.is_valid()
            && Aabb::at(DVec3::ZERO).grown(most).contains(&self.core)
            && (0.0..=most).contains(&self.radius)
    }

    #[inline]
    pub fn centre(&self) -> DVec3 {
        if self.core.lo == self.core.hi { self.core.lo } else { self.core.centre() }
    }

    /// Grows to hold another core and radius.
    #[inline(always)]
    pub fn include(&mut self, core: &Aabb, radius: f64) {
        self.core = self.core.union(core);
        self.radius = if radius > self.radius { radius } else { self.radius };
    }

    /// Its longest side.
    #[inline(always)]
    pub fn width(&self) -> f64 {
        self.core.size().max_element() + 2.0 * self.radius
    }

    /// The furthest that any face of its bounding box moves when it changes to `other`.
    #[inline(always)]
    pub fn step_to(&self, other: &Self) -> f64 {
        let corners =
            (other.core.lo - self.core.lo).abs().max((other.core.hi - self.core.hi).abs());
        corners.max_element() + (other.radius - self.radius).abs()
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

/// A direction component below this is treated as 0, so that its inverse cannot overflow.
pub(super) const PARALLEL: f64 = 1e-30;

#[derive(Clone, Copy)]
pub struct Ray {
    pub origin: DVec3,
    /// Of unit length.
    pub direction: DVec3,
    /// The host's direction, scaled by a power of two, which does not round it.
    pub heading: DVec3,
    pub length: f64,
    pub radius: f64,
    /// An axis to ignore. The direction is 0 along it.
    pub ignored: Option<usize>,
}
