//! Visitors, which adapt each kind of query to a tree search. A visitor has a probe, which culls
//! boxes conservatively, and an exact test for shapes.

use fearless_simd::Simd;

use crate::geometry::{
    Aabb, Distances, Form, Frustum, Lanes, Measure, Near, Probe, RayCast, RayProbe, Sector,
    SectorProbe, Volume,
};

pub trait Visitor {
    type Probe: Probe;

    fn probe(&self) -> &Self::Probe;

    /// Returns the `slots` of a leaf whose shapes the query hits.
    fn test<S: Simd>(&mut self, simd: S, form: impl Form, shapes: Lanes, slots: u64) -> u64;

    /// The distances to the hits of the last `test`, if this visitor measures them.
    #[inline(always)]
    fn distances(&self) -> Option<&Distances> {
        None
    }

    /// Lets the visitor skip everything beyond a distance.
    #[inline(always)]
    fn end_at(&mut self, _distance: f64) {}
}

/// The visitor of a nearest query.
pub struct NearestVisitor<'a> {
    sector: &'a Sector,
    probe: SectorProbe,
    measure: Measure<'a>,
}

impl<'a> NearestVisitor<'a> {
    #[inline(always)]
    pub fn new(sector: &'a Sector, distances: &'a mut Distances) -> Self {
        let measure =
            Measure::new(sector.ball.centre, sector.ball.radius, sector.ignored, distances);
        Self { sector, probe: SectorProbe::new(sector), measure }
    }

    /// Skips shapes that are nearer than `distance`.
    #[inline(always)]
    pub fn beyond(mut self, distance: f64) -> Self {
        self.measure.set_least_range(distance);
        self
    }
}

impl Visitor for NearestVisitor<'_> {
    type Probe = SectorProbe;

    #[inline(always)]
    fn probe(&self) -> &SectorProbe {
        &self.probe
    }

    #[inline(always)]
    fn test<S: Simd>(&mut self, simd: S, form: impl Form, shapes: Lanes, slots: u64) -> u64 {
        self.sector.in_cone(simd, shapes, form.scan(simd, shapes, &mut self.measure) & slots)
    }

    #[inline(always)]
    fn distances(&self) -> Option<&Distances> {
        Some(self.measure.distances)
    }

    #[inline(always)]
    fn end_at(&mut self, distance: f64) {
        self.probe.near.set_radius(distance);
        self.measure.set_range(distance);
    }
}

/// The visitors of nearest, radius and box queries. They are one type so that the search of the
/// past is compiled once for all three.
pub enum ProximityVisitor<'a> {
    Nearest(NearestVisitor<'a>),
    /// The radius test differs from the nearest test only where squares overflow.
    Radius(NearestVisitor<'a>, <Sector as Volume>::Test),
    Box(SectorProbe, <Aabb as Volume>::Test),
}

impl<'a> ProximityVisitor<'a> {
    pub fn radius(sector: &'a Sector, distances: &'a mut Distances) -> Self {
        Self::Radius(NearestVisitor::new(sector, distances), sector.test())
    }

    pub fn in_box(bounds: &Aabb) -> Self {
        Self::Box(Near::new(&bounds.bounding_primitive()).into(), bounds.test())
    }
}

impl Visitor for ProximityVisitor<'_> {
    type Probe = SectorProbe;

    #[inline(always)]
    fn probe(&self) -> &SectorProbe {
        match self {
            Self::Nearest(around) | Self::Radius(around, _) => around.probe(),
            Self::Box(probe, _) => probe,
        }
    }

    #[inline(always)]
    fn test<S: Simd>(&mut self, simd: S, form: impl Form, shapes: Lanes, slots: u64) -> u64 {
        let (around, within) = match self {
            Self::Nearest(around) => (around, None),
            Self::Radius(around, test) => (around, Some(test)),
            Self::Box(_, test) => return form.scan(simd, shapes, test) & slots,
        };
        let in_range = form.scan(simd, shapes, &mut around.measure) & slots;
        match within {
            Some(test) => form.scan(simd, shapes, test) & slots,
            None => around.sector.in_cone(simd, shapes, in_range),
        }
    }

    #[inline(always)]
    fn distances(&self) -> Option<&Distances> {
        match self {
            Self::Nearest(around) | Self::Radius(around, _) => around.distances(),
            Self::Box(..) => None,
        }
    }

    #[inline(always)]
    fn end_at(&mut self, distance: f64) {
        if let Self::Nearest(around) = self {
            around.end_at(distance);
        }
    }
}

impl Visitor for RayCast<'_> {
    type Probe = RayProbe;

    #[inline(always)]
    fn probe(&self) -> &RayProbe {
        &self.probe
    }

    #[inline(always)]
    fn test<S: Simd>(&mut self, simd: S, form: impl Form, shapes: Lanes, slots: u64) -> u64 {
        self.hits(simd, form, shapes, slots)
    }

    #[inline(always)]
    fn distances(&self) -> Option<&Distances> {
        Some(self.distances)
    }

    #[inline(always)]
    fn end_at(&mut self, distance: f64) {
        RayCast::end_at(self, distance);
    }
}

impl Visitor for Frustum {
    type Probe = Self;

    #[inline(always)]
    fn probe(&self) -> &Self {
        self
    }

    #[inline(always)]
    fn test<S: Simd>(&mut self, simd: S, form: impl Form, shapes: Lanes, slots: u64) -> u64 {
        self.holds(simd, form, shapes, slots, self.all_planes())
    }
}
