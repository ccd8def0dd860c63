//! Sectors: balls that may ignore an axis, and that a cone may narrow.

use fearless_simd::{f32x8, prelude::*};
use glam::{DVec3, Vec3A};

use super::kernels::{Radius, dot, kernel, squared_gap};
use super::kind::BOX;
use super::lanes::{Lanes, Shapes, Test};
use super::real::{Both, Real, Vector, axes};
use super::rough::{EPSILON, Faces, Frame, RoughBox, RoughNear, RoughProbe};
use super::shapes::{Aabb, Ball, FAR};
use super::volume::Volume;

/// In radians, more than rounding can widen a cone by. It is so much because a cosine is flat near 0.
const SPREAD: f32 = 1.0 / 256.0;

#[derive(Clone, Copy)]
pub struct Cone {
    /// Of unit length.
    pub direction: DVec3,
    /// Of its half-angle.
    pub cosine: f64,
}

#[derive(Clone, Copy)]
pub struct Sector {
    pub ball: Ball,
    pub ignored: Option<usize>,
    pub cone: Option<Cone>,
}

impl Sector {
    #[inline(always)]
    pub fn reaching(self, radius: f64) -> Self {
        Self { ball: Ball { radius, ..self.ball }, ..self }
    }

    /// Those of some shapes whose centres are in its cone.
    #[inline(always)]
    pub fn in_cone<S: Simd>(&self, simd: S, lanes: Lanes, slots: u64) -> u64 {
        // Inlined, the test would be made ahead of a loop even for no cone, from bytes that valgrind knows are unset.
        #[inline(never)]
        fn scan<S: Simd>(simd: S, lanes: Lanes, sector: &Sector, cone: &Cone) -> u64 {
            let mut test = InCone::new(sector, cone);
            simd.vectorize(
                #[inline(always)]
                || lanes.scan(simd, &mut test),
            )
        }
        match &self.cone {
            Some(cone) if slots != 0 => slots & scan(simd, lanes, self, cone),
            _ => slots,
        }
    }
}

/// Shapes whose centres are in a cone.
#[derive(Clone, Copy)]
struct InCone {
    apex: Both<3>,
    direction: Both<3>,
    cosine: Both<1>,
    ignored: Option<usize>,
}

impl InCone {
    #[inline(always)]
    fn new(sector: &Sector, cone: &Cone) -> Self {
        Self {
            apex: Both::new(sector.ball.centre.into()),
            direction: Both::new(cone.direction.into()),
            cosine: Both::new([cone.cosine]),
            ignored: sector.ignored,
        }
    }
}

kernel!(InCone, |this, simd, shapes, _| {
    let offset = axes!(|axis| {
        let (lo, hi, half) = (shapes.lo[axis], shapes.hi[axis], T::narrow(0.5));
        match this.ignored == Some(axis) {
            true => Vector::<S, T>::splat(simd, T::ZERO),
            false if SHAPE == BOX => (lo * half + hi * half) - T::pick(&this.apex)[axis],
            false => lo - T::pick(&this.apex)[axis],
        }
    });
    let direction = axes!(|axis| Vector::<S, T>::splat(simd, T::pick(&this.direction)[axis]));
    let least = dot(offset, offset).sqrt() * T::pick(&this.cosine)[0];
    least.simd_le(dot(offset, direction)).to_bitmask()
});

/// Shapes that a sector finds.
#[derive(Clone, Copy)]
pub struct InSector {
    centre: Both<3>,
    radius: Radius,
    ignored: Option<usize>,
    cone: Option<InCone>,
}

impl InSector {
    #[inline(always)]
    fn new(sector: &Sector, radius: Radius) -> Self {
        let cone = sector.cone.as_ref().map(|cone| InCone::new(sector, cone));
        Self { centre: Both::new(sector.ball.centre.into()), radius, ignored: sector.ignored, cone }
    }
}

kernel!(InSector, |this, simd, shapes, at| {
    let gap = squared_gap::<S, T, SHAPE>(simd, shapes, &this.centre, this.ignored);
    let within = this.radius.holds::<S, T, SHAPE>(shapes, gap);
    match &mut this.cone {
        Some(cone) => within & cone.test::<S, T, SHAPE>(simd, shapes, at),
        None => within,
    }
});

impl Volume for Sector {
    type Test = InSector;
    type RoughProbe = Wedge;

    #[inline(always)]
    fn probe(&self, frame: &Frame) -> Wedge {
        let cone = self.cone.map(|Cone { direction, cosine }| {
            let (apex, moved) = frame.point(self.ball.centre);
            let rounding = super::rounding(self.ball.centre) + 1.0 / FAR;
            RoughCone {
                apex,
                weights: self.ignored.map_or(Vec3A::ONE, |axis| Vec3A::ONE - Vec3A::AXES[axis]),
                direction: direction.as_vec3a(),
                cosine: cosine as f32,
                sine: (1.0 - cosine * cosine).sqrt() as f32,
                slop: (moved + frame.length(2.0 * rounding)) as f32,
                farthest: (FAR * frame.scale).min(FAR) as f32,
            }
        });
        Wedge { near: RoughNear::new(frame, &self.ball, self.ignored), cone }
    }

    #[inline(always)]
    fn test(&self) -> InSector {
        InSector::new(self, Radius::new(self.ball.radius))
    }

    #[inline(always)]
    fn test_after(&self, other: &InSector) -> InSector {
        InSector::new(self, other.radius.changed_to(self.ball.radius))
    }

    #[inline(always)]
    fn padded(&self, rounded: bool) -> Self {
        Self { ball: self.ball.padded(rounded), ..*self }
    }

    #[inline(always)]
    fn bounds(&self) -> Aabb {
        self.ball.bounds().ignoring(self.ignored)
    }

    #[inline(always)]
    fn origin(&self) -> (DVec3, Option<usize>) {
        (self.ball.centre, self.ignored)
    }
}

#[derive(Clone, Copy)]
struct RoughCone {
    apex: Vec3A,
    /// 1 for each axis that counts, and 0 for one that is ignored.
    weights: Vec3A,
    direction: Vec3A,
    cosine: f32,
    sine: f32,
    slop: f32,
    /// Beyond this, squares may overflow.
    farthest: f32,
}

impl RoughCone {
    /// The boxes whose spheres lie wholly outside it. A NaN decides nothing.
    #[inline(always)]
    fn misses<S: Simd>(&self, simd: S, Faces { lo, hi }: &Faces<S>) -> u64 {
        let offset =
            axes!(|axis| ((lo[axis] + hi[axis]) * 0.5 - self.apex[axis]) * self.weights[axis]);
        let half = axes!(|axis| {
            let rounding = (lo[axis].abs() + hi[axis].abs()) * EPSILON;
            ((hi[axis] - lo[axis]) * 0.5 + rounding) * self.weights[axis]
        });
        let (square, radius) = (dot(offset, offset), dot(half, half).sqrt());
        let along = dot(offset, axes!(|axis| f32x8::splat(simd, self.direction[axis])));
        let (distance, across) = (square.sqrt(), (square - along * along).abs().sqrt());
        // Behind the apex, no point of the cone is nearer than that.
        let is_behind = (along * self.cosine + across * self.sine).simd_lt(0.0);
        let beside = across * self.cosine - along * self.sine;
        let gap = (is_behind & beside.simd_gt(0.0)).select(distance, beside);
        let most = radius + (distance + radius) * SPREAD + self.slop;
        (gap.simd_gt(most) & (distance + radius).simd_lt(self.farthest)).to_bitmask()
    }
}

/// The probe of a sector. A key is a squared distance.
#[derive(Clone, Copy)]
pub struct Wedge {
    near: RoughNear,
    cone: Option<RoughCone>,
}

impl Wedge {
    #[inline(always)]
    pub fn reach(&mut self, frame: &Frame, radius: f64) {
        self.near = self.near.reaching(frame, radius);
    }
}

impl RoughProbe for Wedge {
    const IS_ORDERED: bool = true;

    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, boxes: &Faces<S>) -> (u64, f32x8<S>) {
        match (self.near.test(simd, boxes), &self.cone) {
            ((near @ 1.., keys), Some(cone)) => (near & !cone.misses(simd, boxes), keys),
            (near, _) => near,
        }
    }

    #[inline(always)]
    fn limit(&self) -> f32 {
        self.near.limit()
    }

    #[inline(always)]
    fn bounds(&self) -> RoughBox {
        self.near.bounds()
    }
}
