//! The formulas of `docs/exactness.md`, one shape at a time.

use std::ops::{Add, Div, Mul, Sub};

use ambit::*;

use super::is_extent;
use crate::terms::*;

/// The precision that a test runs in.
pub(super) trait Real:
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

pub(super) fn dot<T: Real>(a: [T; 3], b: [T; 3]) -> T {
    (a[0] * b[0] + a[1] * b[1]) + a[2] * b[2]
}

fn gap<T: Real>([lo, hi]: [[T; 3]; 2], point: [T; 3]) -> [T; 3] {
    per_axis(|axis| (lo[axis] - point[axis]).or_more(point[axis] - hi[axis]).or_more(T::ZERO))
}

/// The least and the greatest corner of a box, or nothing if it is invalid. Only an infinite number may make an
/// infinite face, which is then given as the largest number.
pub fn corners(
    (layout, boxing): (u32, Boxing),
    format: Format,
    [a, b]: [Vec3; 2],
) -> Option<[Vec3; 2]> {
    let (mut lo, mut hi) = ([0.0; 3], [0.0; 3]);
    for (axis, (a, b)) in a.into_iter().zip(b).enumerate() {
        let (mut faces, is_ordered) = match layout {
            AMBIT_LAYOUT_MIN_MAX => ([a, b], a <= b),
            AMBIT_LAYOUT_CENTRE_HALF => ([a - b, a + b].map(|face| format.number(face)), b >= 0.0),
            _ => ([a, format.number(a + b)], b >= 0.0),
        };
        faces.rotate_left(usize::from(!is_ordered));
        let overflows =
            a.is_finite() && b.is_finite() && faces.iter().any(|face| face.is_infinite());
        let is_somewhere = faces[0] < INFINITY && faces[1] > -INFINITY;
        if overflows || !is_somewhere || !is_ordered && !boxing.any_order {
            return None;
        }
        [lo[axis], hi[axis]] = faces.map(|face| face.clamp(f64::MIN, f64::MAX));
    }
    Some([lo, hi])
}

/// A vector with 0 along an `AMBIT_AXIS_` value.
pub fn level(vector: Vec3, ignored_axis: u32) -> Vec3 {
    per_axis(|axis| if AMBIT_AXIS_X + axis as u32 == ignored_axis { 0.0 } else { vector[axis] })
}

/// The two axes that are left by an `AMBIT_AXIS_` value.
pub fn other_axes(flat_axis: u32) -> Vec<usize> {
    (0..3).filter(|&axis| AMBIT_AXIS_X + axis as u32 != flat_axis).collect()
}

impl Grid {
    /// The `AMBIT_AXIS_` value of its shortest side, or z on a tie.
    pub fn flat_axis(&self) -> u32 {
        let side = |axis: usize| self.max[axis] - self.min[axis];
        let is_shortest = |&own: &u32| {
            other_axes(own)
                .into_iter()
                .all(|other| side((own - AMBIT_AXIS_X) as usize) < side(other))
        };
        [AMBIT_AXIS_X, AMBIT_AXIS_Y].into_iter().find(is_shortest).unwrap_or(AMBIT_AXIS_Z)
    }
}

/// A ray's direction, scaled without rounding, and with 0 along the axes that it is parallel to.
fn heading(direction: Vec3) -> Vec3 {
    let largest = direction.iter().fold(0.0, |largest, n| n.abs().max(largest));
    let scale = 2f64.powi(largest.log2().floor() as i32);
    per_axis(|axis| if unit(direction)[axis].abs() < 1e-30 { 0.0 } else { direction[axis] / scale })
}

pub fn unit(direction: Vec3) -> Vec3 {
    let largest = direction.iter().fold(0.0, |largest, n| n.abs().max(largest));
    let scaled = direction.map(|n| n / largest);
    scaled.map(|n| n / dot(scaled, scaled).sqrt())
}

impl Field {
    /// The axes that its vectors give.
    fn axes(&self, flat_axis: u32) -> Vec<usize> {
        other_axes(if self.format.axes == 2 { flat_axis } else { AMBIT_AXIS_NONE })
    }
}

/// An entity's shape. The corners of a point or a sphere are both its centre.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub form: Form,
    pub double: bool,
    pub corners: [Vec3; 2],
    pub radius: f64,
}

/// For a ray from 0.
fn ray_to_sphere(m: Vec3, radius: f64, d: Vec3) -> Option<f64> {
    let s = radius * radius;
    if dot(m, m) <= s {
        return Some(0.0);
    }
    let c = per_axis(|k| m[(k + 1) % 3] * d[(k + 2) % 3] - d[(k + 1) % 3] * m[(k + 2) % 3]);
    let h = s * dot(d, d) - dot(c, c);
    (h >= 0.0 && dot(m, d) >= 0.0).then(|| ((dot(m, d) - h.sqrt()) / dot(d, d).sqrt()).or_more(0.0))
}

/// For a ray from 0.
fn ray_to_box(lo: Vec3, hi: Vec3, d: Vec3) -> Option<f64> {
    let (mut enter, mut exit, mut distance) = (0.0, INFINITY, 0.0);
    for axis in 0..3 {
        if d[axis] != 0.0 {
            let (near, far) =
                if d[axis] > 0.0 { (lo[axis], hi[axis]) } else { (hi[axis], lo[axis]) };
            enter = enter.or_more(near / d[axis]);
            exit = exit.or_less(far / d[axis]);
            distance = distance.or_more(near * dot(d, d).sqrt() / d[axis]);
        } else if lo[axis] > 0.0 || hi[axis] < 0.0 {
            return None;
        }
    }
    (enter <= exit).then_some(distance)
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
    /// Reads the shape in a component's value, or nothing if it is invalid. A 2D one has 0 along the flat axis.
    pub fn read(field: &Field, value: &[u8], flat_axis: u32) -> Option<Self> {
        let Field { form, format, offset, boxing, .. } = *field;
        let vector = |start: usize| {
            let number =
                |axis| format.decode(&value[offset + start + axis * format.number_size()..]);
            let mut vector = [0.0; 3];
            for (position, axis) in field.axes(flat_axis).into_iter().enumerate() {
                vector[axis] = number(position);
            }
            vector.iter().all(|number| number.is_finite()).then_some(vector)
        };
        let radius = match form {
            Form::Sphere => format.decode(&value[field.radius_offset()..]),
            Form::FixedSphere(radius) => format.number(radius),
            _ => 0.0,
        };
        let corners = match form {
            Form::Box(layout) => corners(
                (layout, boxing),
                format,
                [vector(0)?, vector(boxing.second_offset(format))?],
            )?,
            _ => [vector(0)?; 2],
        };
        is_extent(radius).then_some(Self { form, double: format.double, corners, radius })
    }

    /// Puts it in a component's value.
    pub fn write(&self, field: &Field, value: &mut [u8], flat_axis: u32) {
        let Field { form, format, offset, boxing, .. } = *field;
        let mut put = |at: usize, numbers: &[f64]| {
            let bytes = format.encode(numbers);
            value[at..at + bytes.len()].copy_from_slice(&bytes);
        };
        let stored = |vector: Vec3| {
            Vec::from_iter(field.axes(flat_axis).into_iter().map(|axis| vector[axis]))
        };
        let [lo, hi] = self.corners;
        let [first, second] = match form {
            Form::Box(AMBIT_LAYOUT_CENTRE_HALF) => {
                [self.centre(), per_axis(|k| hi[k] * 0.5 - lo[k] * 0.5)]
            }
            Form::Box(AMBIT_LAYOUT_MIN_SIZE) => [lo, per_axis(|k| hi[k] - lo[k])],
            _ => [lo, hi],
        };
        put(offset, &stored(first));
        match form {
            Form::Sphere => put(field.radius_offset(), &[self.radius]),
            Form::Box(_) => put(offset + boxing.second_offset(format), &stored(second)),
            _ => {}
        }
    }

    /// Whether it covers the same space as another.
    pub fn is_at(&self, other: &Self) -> bool {
        (self.corners, self.radius) == (other.corners, other.radius)
    }

    pub fn centre(&self) -> Vec3 {
        let [lo, hi] = self.corners;
        // Halving a subnormal number would round it.
        if lo == hi { lo } else { per_axis(|axis| lo[axis] * 0.5 + hi[axis] * 0.5) }
    }

    pub fn level(&self, ignored_axis: u32) -> Self {
        Self { corners: self.corners.map(|corner| level(corner, ignored_axis)), ..*self }
    }

    pub fn is_box(&self) -> bool {
        matches!(self.form, Form::Box(_))
    }

    /// Whether its centre is in the cone of a query.
    pub fn is_in_cone(&self, cone: &Query) -> bool {
        cone.half_angle >= std::f64::consts::PI || precisely!(self.is_in_cone_in(cone))
    }

    /// The distance between the surfaces of a pair.
    pub fn distance_to(&self, other: &Self) -> f64 {
        let wider = Self { double: self.double || other.double, ..*self };
        precisely!(wider.distance_to_in(other))
    }

    /// Where it is a fraction of its way to another of its kind.
    pub fn towards(&self, next: &Self, fraction: f64, jump: f64) -> Self {
        let kind = |it: &Self| (it.form == Form::Point, it.is_box(), it.double);
        if kind(self) == kind(next) {
            precisely!(self.towards_in(next, fraction, jump))
        } else {
            *self
        }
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

    /// The square of the distance, as the priority of an update has it.
    pub fn square(&self, point: Vec3, ignored_axis: u32) -> f64 {
        precisely!(self.square_in(point, ignored_axis))
    }

    pub fn is_within(&self, radius: f64, point: Vec3, ignored_axis: u32) -> bool {
        precisely!(self.is_within_in(radius, point, ignored_axis))
    }

    pub fn overlaps(&self, corners: [Vec3; 2]) -> bool {
        precisely!(self.overlaps_in(corners))
    }

    /// For a box, it is as if the ray's radius left its edges sharp.
    pub fn ray_distance(&self, ray: &Query) -> Option<f64> {
        let origin = ray.vectors[0].map(|number| self.round(number));
        let [lo, hi] = self.corners.map(|corner| per_axis(|axis| corner[axis] - origin[axis]));
        let (heading, radius) = (heading(ray.vectors[1]), self.round(ray.radius));
        let distance = match self.form {
            Form::Box(_) => ray_to_box(lo.map(|n| n - radius), hi.map(|n| n + radius), heading),
            _ => ray_to_sphere(lo, radius + self.radius, heading),
        };
        distance
            .map(|distance| self.round(distance))
            .filter(|&distance| distance <= self.round(ray.length))
    }

    pub fn is_inside(&self, plane: [f64; 4]) -> bool {
        precisely!(self.is_inside_in(plane))
    }

    fn is_in_cone_in<T: Real>(&self, cone: &Query) -> bool {
        let ([lo, hi], half) = (self.corners_in::<T>(), T::of(0.5));
        let centre = per_axis(|k| if self.is_box() { lo[k] * half + hi[k] * half } else { lo[k] });
        let v = per_axis(|axis| centre[axis] - T::of(cone.vectors[0][axis]));
        dot(v, v).root() * T::of(cone.half_angle.cos()) <= dot(v, unit(cone.vectors[1]).map(T::of))
    }

    fn distance_to_in<T: Real>(&self, other: &Self) -> f64 {
        let ([lo, hi], [other_lo, other_hi]) = (self.corners_in::<T>(), other.corners_in::<T>());
        let g = per_axis(|k| (lo[k] - other_hi[k]).or_more(other_lo[k] - hi[k]).or_more(T::ZERO));
        let radii = T::of(self.radius) + T::of(other.radius);
        (dot(g, g).or_less(T::of(f64::MAX)).root() - radii).or_more(T::ZERO).wide()
    }

    fn towards_in<T: Real>(&self, next: &Self, fraction: f64, jump: f64) -> Self {
        let step = |from: f64, to: f64| T::of(to) - T::of(from);
        let [lo, hi] = [0, 1].map(|n| per_axis(|k| step(self.corners[n][k], next.corners[n][k])));
        let growth = T::of(step(self.radius, next.radius).wide().abs());
        if dot(lo, lo).or_more(dot(hi, hi)).root() + growth > T::of(jump.min(f64::MAX)) {
            return *self;
        }
        let blend = |from: f64, to: f64| (T::of(from) + step(from, to) * T::of(fraction)).wide();
        let [lo, hi] = [0, 1].map(|n| per_axis(|k| blend(self.corners[n][k], next.corners[n][k])));
        let corners = [lo, per_axis(|axis| hi[axis].max(lo[axis]))];
        Self { corners, radius: blend(self.radius, next.radius), ..*self }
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

    fn square_in<T: Real>(&self, point: Vec3, ignored_axis: u32) -> f64 {
        let distance = T::of(self.distance_in::<T>(point, ignored_axis));
        match self.form {
            Form::Point | Form::Box(_) => self.squared_gap::<T>(point, ignored_axis).wide(),
            _ => (distance * distance).wide(),
        }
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

    fn is_inside_in<T: Real>(&self, [x, y, z, d]: [f64; 4]) -> bool {
        let (normal, [lo, hi]) = ([x, y, z].map(T::of), self.corners_in::<T>());
        let corner = per_axis(|axis| if normal[axis] > T::ZERO { hi[axis] } else { lo[axis] });
        let length = T::of(dot([x, y, z], [x, y, z]).sqrt());
        (dot(normal, corner) + T::of(d)) + T::of(self.radius) * length >= T::ZERO
    }
}
