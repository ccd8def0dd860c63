//! Pairs of shapes: the one symmetric formula, a shape at a time and as a kernel.

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3};

use super::kernels::{Radius, dot, kernel};
use super::kind::{BOX, Kind, SPHERE};
use super::lanes::{Lanes, Shapes, Test};
use super::real::{Both, Real, Vector, axes};
use super::shapes::{Aabb, Solid, surely_beyond};
use crate::base::bits;

/// How near two surfaces must be.
#[derive(Clone, Copy)]
pub struct Closeness {
    pub distance: f64,
    pub ignored: Option<usize>,
    radius: Radius,
}

/// The first shapes of some pairs, and whether they may have a radius and a size.
#[derive(Clone, Copy)]
pub(super) struct Side<'a, V> {
    pub shapes: &'a Shapes<V>,
    pub is_round: bool,
    pub is_box: bool,
}

impl Closeness {
    pub fn new(distance: f64, ignored: Option<usize>) -> Self {
        Self { distance, ignored, radius: Radius::new(distance) }
    }

    #[inline(always)]
    pub(super) fn with_every_axis(&self) -> Self {
        Self { ignored: None, ..*self }
    }

    /// Overlaps the bounds of every shape that is close to one within a box.
    #[inline(always)]
    pub fn around(&self, bounds: &Aabb, radius: f64) -> Aabb {
        bounds.grown(surely_beyond(self.distance + radius)).ignoring(self.ignored)
    }

    /// The distance between two surfaces, in `double` if either shape is.
    #[inline]
    pub fn between(&self, a: &Solid, b: &Solid, double: bool) -> f64 {
        // A difference of two floats, rounded to `double` and then to `float`, is rounded correctly.
        let mut gap = (a.core.lo - b.core.hi).max(b.core.lo - a.core.hi).max(DVec3::ZERO);
        self.ignored.into_iter().for_each(|axis| gap[axis] = 0.0);
        let distance = match double {
            true => gap.length_squared().min(f64::MAX).sqrt() - (a.radius + b.radius),
            false => {
                let gap: Vec3 = gap.as_vec3();
                (gap.length_squared().min(f32::MAX).sqrt() - (a.radius as f32 + b.radius as f32))
                    .into()
            }
        };
        if distance > 0.0 { distance } else { 0.0 }
    }

    /// The shapes of `b` that are close to those of `a`, which have a radius only if `is_round`, and two corners
    /// only if `is_box`.
    #[inline(always)]
    pub(super) fn holds<S: Simd, T: Real, const SHAPE: u8>(
        &self,
        simd: S,
        Side { shapes: a, is_round, is_box }: Side<Vector<S, T>>,
        b: &Shapes<Vector<S, T>>,
    ) -> u64 {
        let zero = Vector::<S, T>::splat(simd, T::ZERO);
        let gap = axes!(|axis| match self.ignored == Some(axis) {
            true => zero,
            false if is_box || SHAPE == BOX =>
                (a.lo[axis] - b.hi[axis]).max(b.lo[axis] - a.hi[axis]).max(zero),
            false => a.lo[axis] - b.lo[axis],
        });
        let both = Shapes { radius: a.radius + b.radius, ..*b };
        match is_round || SHAPE == SPHERE {
            true => self.radius.holds::<S, T, SPHERE>(&both, dot(gap, gap)),
            false => self.radius.holds::<S, T, BOX>(&both, dot(gap, gap)),
        }
    }
}

/// Finds the shapes that are close to one.
pub struct Touching<'a> {
    closeness: &'a Closeness,
    solid: Solid,
    kind: Kind,
    lo: Both<3>,
    hi: Both<3>,
    radius: Both<1>,
}

impl<'a> Touching<'a> {
    #[inline(always)]
    pub fn new(closeness: &'a Closeness, solid: Solid, kind: Kind) -> Self {
        let Solid { core: Aabb { lo, hi }, radius } = solid;
        Self {
            closeness,
            solid,
            kind,
            lo: Both::new(lo.to_array()),
            hi: Both::new(hi.to_array()),
            radius: Both::new([radius]),
        }
    }

    /// Overlaps the bounds of every shape that it finds.
    #[inline(always)]
    pub fn region(&self) -> Aabb {
        self.closeness.around(&self.solid.core, self.solid.radius)
    }

    /// Those of some shapes that it finds.
    #[inline(always)]
    pub fn among<S: Simd>(&mut self, simd: S, lanes: Lanes, slots: u64) -> u64 {
        match self.kind.is_double() && !lanes.kind().is_double() {
            true => self.among_singles(lanes, slots & bits::first(lanes.len())),
            false => lanes.scan(simd, self) & slots,
        }
    }

    /// The kernel would round this shape.
    #[inline(never)]
    fn among_singles(&self, lanes: Lanes, slots: u64) -> u64 {
        bits::filter(slots, |slot| {
            self.closeness.between(&self.solid, &lanes.solid(slot), true) <= self.closeness.distance
        })
    }
}

kernel!(Touching<'_>, |this, simd, shapes, _| {
    let own = Shapes {
        lo: this.lo.splat::<S, T>(simd),
        hi: this.hi.splat::<S, T>(simd),
        radius: Vector::<S, T>::splat(simd, T::pick(&this.radius)[0]),
    };
    let own = Side { shapes: &own, is_round: this.solid.radius > 0.0, is_box: true };
    this.closeness.holds::<S, T, SHAPE>(simd, own, shapes)
});
