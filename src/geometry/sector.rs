//! Sectors: balls that may ignore an axis, and that a cone may narrow.

use fearless_simd::prelude::*;
use glam::DVec3;

use super::kernels::{Radius, dot, kernel, squared_gap};
use super::kind::BOX;
use super::lanes::{Lanes, Shapes, Test};
use super::outlining::outline;
use super::probes::{Near, Probe};
use super::real::{BothPrecisions, Real, Vector, axes};
use super::shapes::{Aabb, Ball, FAR, Primitive};
use super::volume::Volume;

/// A bound, in radians, on how much rounding can widen a cone. It is large because the cosine is
/// flat near 0.
const SPREAD: f64 = 1.0 / 256.0;

#[derive(Clone, Copy)]
pub struct Cone {
    /// The axis, of unit length.
    pub direction: DVec3,
    /// The cosine of the half-angle.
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

    /// The `slots` whose centres are inside the cone, or all of them if there is no cone.
    #[inline(always)]
    pub fn in_cone<S: Simd>(&self, simd: S, lanes: Lanes, slots: u64) -> u64 {
        // This must stay out of line. Otherwise the compiler hoists the test's setup out of the
        // caller's loop even when there is no cone, and valgrind reports the read of unset bytes.
        #[inline(always)]
        fn scan<S: Simd>(simd: S, lanes: Lanes, sector: &Sector, cone: &Cone) -> u64 {
            outline(
                simd,
                #[inline(always)]
                move || {
                    let mut test = InCone::new(sector, cone);
                    lanes.scan(simd, &mut test)
                },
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
    apex: BothPrecisions<3>,
    direction: BothPrecisions<3>,
    cosine: BothPrecisions<1>,
    ignored: Option<usize>,
}

impl InCone {
    #[inline(always)]
    fn new(sector: &Sector, cone: &Cone) -> Self {
        Self {
            apex: BothPrecisions::point(sector.ball.centre),
            direction: BothPrecisions::rounded(cone.direction.into()),
            cosine: BothPrecisions::rounded([cone.cosine]),
            ignored: sector.ignored,
        }
    }
}

kernel!(InCone, |this, simd, shapes, _| {
    let offset = axes!(|axis| {
        let lo = shapes.lo[axis];
        let hi = shapes.hi[axis];
        let half = T::narrow(0.5);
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
    centre: BothPrecisions<3>,
    radius: Radius,
    ignored: Option<usize>,
    cone: Option<InCone>,
}

impl InSector {
    #[inline(always)]
    fn new(sector: &Sector, radius: Radius) -> Self {
        let cone = sector.cone.as_ref().map(|cone| InCone::new(sector, cone));
        Self {
            centre: BothPrecisions::point(sector.ball.centre),
            radius,
            ignored: sector.ignored,
            cone,
        }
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
    #[inline(always)]
    fn bounding_primitive(&self) -> Primitive {
        Primitive {
            core: Aabb::at(self.ball.centre).ignoring(self.ignored),
            radius: self.ball.radius,
        }
    }

    #[inline(always)]
    fn probe(&self) -> impl Probe {
        SectorProbe::new(self)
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
    fn origin(&self) -> (DVec3, Option<usize>) {
        (self.ball.centre, self.ignored)
    }
}

/// The probe of a sector. A key is a squared distance.
pub struct SectorProbe {
    pub near: Near,
    /// The cone, and the sine of its half-angle.
    cone: Option<(InCone, BothPrecisions<1>)>,
}

impl SectorProbe {
    #[inline(always)]
    pub fn new(sector: &Sector) -> Self {
        let sine =
            |cone: &Cone| BothPrecisions::rounded([(1.0 - cone.cosine * cone.cosine).sqrt()]);
        let cone = sector.cone.as_ref().map(|cone| (InCone::new(sector, cone), sine(cone)));
        Self { near: Near::new(&sector.bounding_primitive()), cone }
    }
}

impl From<Near> for SectorProbe {
    fn from(near: Near) -> Self {
        Self { near, cone: None }
    }
}

impl InCone {
    /// The boxes whose bounding spheres are wholly outside the cone. A NaN culls nothing.
    #[inline(always)]
    fn misses<S: Simd, T: Real>(&self, simd: S, sine: T, boxes: &Shapes<Vector<S, T>>) -> u64 {
        let zero = Vector::<S, T>::splat(simd, T::ZERO);
        let half = T::narrow(0.5);
        let offset = axes!(|axis| match self.ignored == Some(axis) {
            true => zero,
            false => (boxes.lo[axis] * half + boxes.hi[axis] * half) - T::pick(&self.apex)[axis],
        });
        let half_size = axes!(|axis| {
            let (lo, hi) = (boxes.lo[axis], boxes.hi[axis]);
            match self.ignored == Some(axis) {
                true => zero,
                false => {
                    (hi - lo) * half + (lo.abs() + hi.abs()) * T::narrow(2.0 * T::EPSILON.widen())
                }
            }
        });
        let square = dot(offset, offset);
        let radius = dot(half_size, half_size).sqrt();
        let along = dot(offset, self.direction.splat::<S, T>(simd));
        let distance = square.sqrt();
        let across = (square - along * along).abs().sqrt();
        let cosine = T::pick(&self.cosine)[0];
        // For a point behind the apex, the apex is the nearest point of the cone.
        let is_behind = (along * cosine + across * sine).simd_lt(zero);
        let beside = across * cosine - along * sine;
        let gap = (is_behind & beside.simd_gt(zero)).select(distance, beside);
        let most = radius + (distance + radius) * T::narrow(SPREAD) + T::narrow(2.0 / FAR);
        // Beyond `FAR`, squares may overflow.
        (gap.simd_gt(most) & (distance + radius).simd_lt(T::narrow(FAR))).to_bitmask()
    }
}

impl Probe for SectorProbe {
    #[inline(always)]
    fn rate<S: Simd, T: Real>(&self, simd: S, boxes: &Shapes<Vector<S, T>>) -> (u64, Vector<S, T>) {
        match (self.near.rate::<S, T>(simd, boxes), &self.cone) {
            ((near @ 1.., keys), Some((cone, sine))) => {
                (near & !cone.misses::<S, T>(simd, T::pick(sine)[0], boxes), keys)
            }
            (near, _) => near,
        }
    }

    #[inline(always)]
    fn limit(&self) -> f32 {
        self.near.limit()
    }
}
