//! The five kinds of query, as a search of the past sees them. The past may have shapes in `float` whatever a
//! realm has now, so every probe allows for their rounding.

use fearless_simd::Simd;

use crate::geometry::{
    Aabb, Beam, Cast, Distances, Frame, Frustum, Kind, Lanes, Measure, Ray, RoughBox, RoughProbe,
    Sector, Volume, Wedge, rounding,
};
use crate::query::job::Job;

pub trait Quest {
    type RoughProbe: RoughProbe;

    /// Walls shorten a ray cheaply. A nearest query that began there could cover a world in which everything moves.
    const STARTS_IN_INDEX: bool = false;

    fn probe(&self) -> &Self::RoughProbe;

    /// Those of some shapes that it finds.
    fn test<S: Simd>(&mut self, simd: S, lanes: Lanes, slots: u64) -> u64;

    /// To a shape that the last test found.
    fn distance(&self, _: Kind, _slot: usize) -> f64 {
        0.0
    }

    /// No hit beyond a distance is wanted.
    fn end_at(&mut self, _: &Frame, _distance: f64) {}
}

/// A radius or nearest query.
pub struct Around<'a> {
    sector: Sector,
    probe: Wedge,
    measure: Measure<'a>,
    /// For a radius query.
    test: Option<<Sector as Volume>::Test>,
}

impl<'a> Around<'a> {
    pub fn new(job: &Job, sector: Sector, distances: &'a mut Distances, is_nearest: bool) -> Self {
        Self {
            sector,
            probe: sector.padded(true).probe(&job.scope.realm.grid.frame),
            measure: Measure::new(
                sector.ball.centre,
                sector.ball.radius,
                sector.ignored,
                distances,
            ),
            test: (!is_nearest).then(|| sector.test()),
        }
    }
}

impl Quest for Around<'_> {
    type RoughProbe = Wedge;

    #[inline(always)]
    fn probe(&self) -> &Wedge {
        &self.probe
    }

    #[inline(always)]
    fn test<S: Simd>(&mut self, simd: S, lanes: Lanes, slots: u64) -> u64 {
        let measured = lanes.scan(simd, &mut self.measure) & slots;
        match &mut self.test {
            Some(test) => lanes.scan(simd, test) & slots,
            None => self.sector.in_cone(simd, lanes, measured),
        }
    }

    #[inline(always)]
    fn distance(&self, kind: Kind, slot: usize) -> f64 {
        self.measure.distances.get(kind, slot)
    }

    fn end_at(&mut self, frame: &Frame, distance: f64) {
        self.probe.reach(frame, self.sector.reaching(distance).padded(true).ball.radius);
        self.measure.set_range(distance);
    }
}

/// A box query.
pub struct Inside(RoughBox, <Aabb as Volume>::Test);

impl Inside {
    pub fn new(job: &Job, bounds: Aabb) -> Self {
        Self(bounds.padded(true).probe(&job.scope.realm.grid.frame), bounds.test())
    }
}

impl Quest for Inside {
    type RoughProbe = RoughBox;

    #[inline(always)]
    fn probe(&self) -> &RoughBox {
        &self.0
    }

    #[inline(always)]
    fn test<S: Simd>(&mut self, simd: S, lanes: Lanes, slots: u64) -> u64 {
        lanes.scan(simd, &mut self.1) & slots
    }
}

pub struct Shot<'a>(Beam, Cast<'a>);

impl<'a> Shot<'a> {
    #[inline]
    pub fn new(job: &Job, ray: &'a Ray, distances: &'a mut Distances) -> Self {
        Self(
            Beam::new(&job.scope.realm.grid.frame, ray, rounding(ray.origin)),
            Cast::new(ray, distances),
        )
    }
}

impl Quest for Shot<'_> {
    type RoughProbe = Beam;
    const STARTS_IN_INDEX: bool = true;

    #[inline(always)]
    fn probe(&self) -> &Beam {
        &self.0
    }

    #[inline(always)]
    fn test<S: Simd>(&mut self, simd: S, lanes: Lanes, slots: u64) -> u64 {
        self.1.hits(simd, lanes, slots)
    }

    #[inline(always)]
    fn distance(&self, kind: Kind, slot: usize) -> f64 {
        self.1.distances.get(kind, slot)
    }

    #[inline(always)]
    fn end_at(&mut self, frame: &Frame, distance: f64) {
        self.0.end_at(frame, distance);
    }
}

pub struct Cull<'a>(pub &'a Frustum);

impl Quest for Cull<'_> {
    type RoughProbe = Frustum;

    #[inline(always)]
    fn probe(&self) -> &Frustum {
        self.0
    }

    #[inline(always)]
    fn test<S: Simd>(&mut self, simd: S, lanes: Lanes, slots: u64) -> u64 {
        self.0.holds(simd, lanes, slots, self.0.all_planes())
    }
}
