//! The scalar distance from a point to one shape. Its results are bit-identical to the SIMD
//! kernels'.

use glam::DVec3;

use super::form::{Form, with_form};
use super::kind::Kind;
use super::lanes::Lanes;
use super::real::{Real, axes};
use super::shapes::Primitive;

/// Evaluates an expression with a type alias bound to the precision of a kind.
macro_rules! precisely {
    ($kind:expr, |$real:ident| $body:expr) => {
        if $kind.is_double() {
            type $real = f64;
            $body
        } else {
            type $real = f32;
            $body
        }
    };
}

/// A measured gap. Its numbers are exactly representable in the shape's precision.
#[derive(Clone, Copy)]
pub struct Gap {
    kind: Kind,
    /// The squared distance to the shape's core.
    square: f64,
    radius: f64,
}

impl Lanes<'_> {
    #[inline(always)]
    pub fn gap(self, slot: usize, point: DVec3, ignored: Option<usize>) -> Gap {
        with_form!(self.kind(), |form| {
            let kind = form.kind();
            Gap::new(kind, &self.known_as(kind).primitive(slot), point, ignored)
        })
    }
}

impl Gap {
    /// Measures from `point` to a shape of the given kind.
    #[inline(always)]
    pub fn new(kind: Kind, primitive: &Primitive, point: DVec3, ignored: Option<usize>) -> Self {
        let square = precisely!(kind, |T| {
            let [x, y, z] = axes!(|axis| {
                let centre = T::narrow(point[axis]);
                let mut nearest = <T as Real>::round(primitive.core.lo[axis]);
                if kind.is_box() {
                    let hi = <T as Real>::round(primitive.core.hi[axis]);
                    nearest = if centre > nearest { centre } else { nearest };
                    nearest = if nearest < hi { nearest } else { hi };
                }
                if ignored == Some(axis) { 0.0 } else { centre - nearest }
            });
            ((x * x + y * y) + z * z).widen()
        });
        Self { kind, square, radius: primitive.radius }
    }
    #[inline(always)]
    fn is_to_sphere(self) -> bool {
        !self.kind.is_point() && !self.kind.is_box()
    }

    /// The distance to the shape's surface, or 0 inside it.
    #[inline(always)]
    pub fn distance(self) -> f64 {
        precisely!(self.kind, |T| {
            let distance = <T as Real>::round(self.square).sqrt() - <T as Real>::round(self.radius);
            if distance > 0.0 { distance.widen() } else { 0.0 }
        })
    }

    /// The square of `distance`. Only spheres need a root for that.
    #[inline(always)]
    pub fn square(self) -> f64 {
        match self.is_to_sphere() {
            true => precisely!(self.kind, |T| (<T as Real>::round(self.distance())
                * <T as Real>::round(self.distance()))
            .widen()),
            false => self.square,
        }
    }

    /// Whether a radius query would find the shape.
    #[inline(always)]
    pub fn is_within(self, radius: f64) -> bool {
        precisely!(self.kind, |T| {
            let square = <T as Real>::round(self.square);
            let radius = T::narrow(radius);
            match self.is_to_sphere() {
                true => square.min(T::MAX).sqrt() - <T as Real>::round(self.radius) <= radius,
                false => square.sqrt() <= radius || (radius * radius).is_infinite(),
            }
        })
    }
}
