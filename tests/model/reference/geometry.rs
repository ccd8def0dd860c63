//! The formulas of `docs/exactness.md`, one shape at a time.

use std::ops::{Add, Div, Mul, Sub};

use ambit::*;

use super::is_extent;
use crate::terms::*;

/// The precision that a test runs in.
trait Real:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    const ZERO: Self;
    fn of(number: f64) -> Self;
    fn wide(self) -> f64;

    /// A `double` has so many more digits than a `float` that rounding twice does no harm here.
    fn root(self) -> Self {
        Self::of(self.wide().sqrt())
    }

    fn or_more(self, other: Self) -> Self {
        if other > self { other } else { self }
    }

    fn or_less(self, other: Self) -> Self {
        if other < self { other } else { self }
    }
}

impl Real for f32 {
    const ZERO: Self = 0.0;

    fn of(number: f64) -> Self {
        if number.is_finite() { (number as f32).clamp(f32::MIN, f32::MAX) } else { number as f32 }
    }

    fn wide(self) -> f64 {
        self.into()
    }
}

impl Real for f64 {
    const ZERO: Self = 0.0;

    fn of(number: f64) -> Self {
        number
    }

    fn wide(self) -> f64 {
        self
    }
}

fn dot<T: Real>(a: [T; 3], b: [T; 3]) -> T {
    (a[0] * b[0] + a[1] * b[1]) + a[2] * b[2]
}

fn gap<T: Real>([lo, hi]: [[T; 3]; 2], point: [T; 3]) -> [T; 3] {
    per_axis(|axis| (lo[axis] - point[axis]).or_more(point[axis] - hi[axis]).or_more(T::ZERO))
}

/// The least and the greatest corner of a box, or nothing if it is invalid.
pub fn corners(layout: u32, format: Format, [a, b]: [Vec3; 2]) -> Option<[Vec3; 2]> {
    let sum = format.vector(per_axis(|axis| a[axis] + b[axis]));
    let [lo, hi] = match layout {
        AMBIT_LAYOUT_MIN_MAX => [a, b],
        AMBIT_LAYOUT_CENTRE_HALF => [format.vector(per_axis(|axis| a[axis] - b[axis])), sum],
        _ => [a, sum],
    };
    let is_valid = |axis: usize| {
        let has_size = layout == AMBIT_LAYOUT_MIN_MAX || b[axis] >= 0.0;
        has_size && lo[axis].is_finite() && hi[axis].is_finite() && lo[axis] <= hi[axis]
    };
    (0..3).all(is_valid).then_some([lo, hi])
}

/// An entity's shape. The corners of a point or a sphere are both its centre.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    form: Form,
    double: bool,
    pub corners: [Vec3; 2],
    pub radius: f64,
}

/// Runs a generic method in the shape's own precision.
macro_rules! precisely {
    ($shape:ident.$method:ident($($argument:expr),*)) => {
        match $shape.double {
            true => $shape.$method::<f64>($($argument),*),
            false => $shape.$method::<f32>($($argument),*),
        }
    };
}

impl Shape {
    /// Reads the shape in a component's value, or nothing if it is invalid.
    pub fn read(field: &Field, value: &[u8]) -> Option<Self> {
        let Field { form, format, offset, .. } = *field;
        let number = |n: usize| format.decode(&value[offset + n * format.number_size()..]);
        let vector = |n: usize| {
            per_axis(|axis| if axis < format.axes { number(n * format.axes + axis) } else { 0.0 })
        };
        let radius = match form {
            Form::Sphere => format.decode(&value[field.radius_offset()..]),
            Form::FixedSphere(radius) => format.number(radius),
            _ => 0.0,
        };
        let corners = match form {
            Form::Box(layout) => corners(layout, format, [vector(0), vector(1)])?,
            _ => corners(AMBIT_LAYOUT_MIN_MAX, format, [vector(0); 2])?,
        };
        is_extent(radius).then_some(Self { form, double: format.double, corners, radius })
    }

    pub fn centre(&self) -> Vec3 {
        per_axis(|axis| self.corners[0][axis] * 0.5 + self.corners[1][axis] * 0.5)
    }

    pub fn width(&self, axis: usize) -> f64 {
        self.corners[1][axis] - self.corners[0][axis] + 2.0 * self.radius
    }

    /// At least the gap between neighbouring numbers at the shape's place on an axis.
    pub fn grain(&self, axis: usize) -> f64 {
        let epsilon = if self.double { f64::EPSILON } else { f32::EPSILON.into() };
        (self.centre()[axis].abs() + self.width(axis)) * epsilon
    }

    /// The distance between two surfaces, which is negative where spheres overlap.
    pub fn separation(&self, other: &Self) -> f64 {
        let ([lo, hi], [other_lo, other_hi]) = (self.corners, other.corners);
        let gap = per_axis(|k| (lo[k] - other_hi[k]).max(other_lo[k] - hi[k]).max(0.0));
        dot(gap, gap).sqrt() - self.radius - other.radius
    }

    /// Rounds a number of a query to the shape's precision.
    pub fn round(&self, number: f64) -> f64 {
        if self.double { number } else { f32::of(number).into() }
    }

    /// `ignored_axis` is an `AMBIT_AXIS_` value.
    pub fn distance(&self, point: Vec3, ignored_axis: u32) -> f64 {
        precisely!(self.distance_in(point, ignored_axis))
    }

    pub fn is_within(&self, radius: f64, point: Vec3, ignored_axis: u32) -> bool {
        precisely!(self.is_within_in(radius, point, ignored_axis))
    }

    pub fn overlaps(&self, corners: [Vec3; 2]) -> bool {
        precisely!(self.overlaps_in(corners))
    }

    pub fn ray_distance(&self, ray: &Query) -> Option<f64> {
        let [origin, direction] = ray.vectors;
        let largest = direction.iter().fold(0.0, |largest, n| n.abs().max(largest));
        let scaled = direction.map(|n| n / largest);
        let unit = scaled.map(|n| n / dot(scaled, scaled).sqrt());
        let distance = match self.form {
            Form::Box(_) => precisely!(self.ray_to_box(origin, unit, ray.radius)),
            _ => precisely!(self.ray_to_sphere(origin, unit, ray.radius)),
        };
        distance.filter(|&distance| distance <= self.round(ray.length))
    }

    pub fn is_inside(&self, plane: [f64; 4]) -> bool {
        precisely!(self.is_inside_in(plane))
    }

    fn corners_in<T: Real>(&self) -> [[T; 3]; 2] {
        self.corners.map(|corner| corner.map(T::of))
    }

    fn squared_gap<T: Real>(&self, point: Vec3, ignored_axis: u32) -> T {
        let mut gap = gap(self.corners_in(), point.map(T::of));
        if ignored_axis != AMBIT_AXIS_NONE {
            gap[(ignored_axis - AMBIT_AXIS_X) as usize] = T::ZERO;
        }
        dot(gap, gap)
    }

    fn distance_in<T: Real>(&self, point: Vec3, ignored_axis: u32) -> f64 {
        let to_centre = self.squared_gap::<T>(point, ignored_axis).root();
        (to_centre - T::of(self.radius)).or_more(T::ZERO).wide()
    }

    fn is_within_in<T: Real>(&self, radius: f64, point: Vec3, ignored_axis: u32) -> bool {
        let (radius, squared) = (T::of(radius), self.squared_gap::<T>(point, ignored_axis));
        let distance = self.distance_in::<T>(point, ignored_axis);
        let overflows = |square: T| square.wide().is_infinite();
        match self.form {
            Form::Point | Form::Box(_) => distance <= radius.wide() || overflows(radius * radius),
            _ if overflows(squared) => T::of(f64::MAX).root() - T::of(self.radius) <= radius,
            _ => distance <= radius.wide(),
        }
    }

    fn overlaps_in<T: Real>(&self, corners: [Vec3; 2]) -> bool {
        let [lo, hi] = corners.map(|corner| corner.map(T::of));
        let [own_lo, own_hi] = self.corners_in::<T>();
        if matches!(self.form, Form::Point | Form::Box(_)) {
            return (0..3).all(|axis| lo[axis] <= own_hi[axis] && own_lo[axis] <= hi[axis]);
        }
        let (gap, radius) = (gap([lo, hi], own_lo), T::of(self.radius));
        dot(gap, gap) <= radius * radius
    }

    fn ray_to_sphere<T: Real>(&self, origin: Vec3, unit: Vec3, radius: f64) -> Option<f64> {
        let d = unit.map(T::of);
        let m = per_axis(|axis| T::of(self.corners[0][axis]) - T::of(origin[axis]));
        let reach = T::of(radius) + T::of(self.radius);
        let (s, b) = (reach * reach, dot(m, d));
        let e = per_axis(|axis| m[axis] - d[axis] * b);
        if dot(m, m) <= s {
            return Some(0.0);
        }
        let hits = dot(e, e) <= s && b >= T::ZERO;
        hits.then(|| (b - (s - dot(e, e)).root()).or_more(T::ZERO).wide())
    }

    fn ray_to_box<T: Real>(&self, origin: Vec3, unit: Vec3, radius: f64) -> Option<f64> {
        let [lo, hi] = self.corners_in::<T>();
        let (mut enter, mut exit) = (T::ZERO, T::of(INFINITY));
        for axis in 0..3 {
            let (o, d, r) = (T::of(origin[axis]), T::of(unit[axis]), T::of(radius));
            let (a, b) = ((lo[axis] - o) - r, (hi[axis] - o) + r);
            if d.or_more(T::ZERO - d) >= T::of(1e-30) {
                let [a, b] = [a, b].map(|side| side * (T::of(1.0) / d));
                (enter, exit) = (enter.or_more(a.or_less(b)), exit.or_less(a.or_more(b)));
            } else if a > T::ZERO || b < T::ZERO {
                return None;
            }
        }
        (enter <= exit).then(|| enter.wide())
    }

    fn is_inside_in<T: Real>(&self, [x, y, z, d]: [f64; 4]) -> bool {
        let (normal, [lo, hi]) = ([x, y, z].map(T::of), self.corners_in::<T>());
        let corner = per_axis(|axis| if normal[axis] > T::ZERO { hi[axis] } else { lo[axis] });
        let length = T::of(dot([x, y, z], [x, y, z]).sqrt());
        (dot(normal, corner) + T::of(d)) + T::of(self.radius) * length >= T::ZERO
    }
}
