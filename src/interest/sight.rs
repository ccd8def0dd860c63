//! Finding the entities that are in range of a viewpoint, for rule 10.

use fearless_simd::{Simd, dispatch};
use glam::DVec3;

use super::judge::Judge;
use super::observers::Viewpoint;
use super::prepared::Prepared;
use super::resolver::Resolver;
use super::ruling::Single;
use super::shortlist::Scope;
use super::view::View;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::geometry::{
    Aabb, Ball, Both, Enclosed, Lanes, OwnRanges, RoughNear, RoughProbe, Sight, Volume, rounding,
};
use crate::storage::{ClusterId, Filter, Marked, Values};

/// The most observers that share a walk.
const GROUP: usize = 12;

impl<'a> Judge<'a> {
    #[inline(always)]
    pub fn scope<'s>(&'s self, realm_id: u32, filter: &'s Filter) -> Option<Scope<'s>> {
        Some(Scope {
            space: self.space,
            realm_id,
            realm: self.space.grids.realms.find(realm_id)?,
            filter,
        })
    }

    /// The shortest and the longest range that a search must allow for.
    #[inline(always)]
    fn ranges(&self, prepared: &Prepared) -> (f64, f64) {
        let (shortest, longest) = prepared.ranges.unwrap_or((self.radius, self.radius));
        (shortest.min(self.radius).min(prepared.beacons.shortest), longest.max(self.radius))
    }

    /// A ball that covers all that may stay in sight with a range.
    #[inline(always)]
    fn reach(&self, scope: &Scope, centre: DVec3, range: f64) -> Ball {
        Ball { centre, radius: range + self.hysteresis }.padded(scope.realm.has_singles())
    }

    #[inline(always)]
    fn region(&self, scope: &Scope, prepared: &Prepared, point: DVec3) -> Aabb {
        let mut region = self.reach(scope, point, self.ranges(prepared).1).bounds();
        if let Some(axis) = self.options.ignored_axis {
            (region.lo[axis], region.hi[axis]) = (f64::MIN, f64::MAX);
        }
        region
    }

    /// For shapes with ranges between two: the probe for boxes that may have one in sight, and that for
    /// boxes that are wholly in range.
    #[inline(always)]
    fn probes(
        &self,
        scope: &Scope,
        point: DVec3,
        (shortest, longest): (f64, f64),
    ) -> (RoughNear, Enclosed) {
        let frame = &scope.realm.grid.frame;
        let near =
            RoughNear::new(frame, &self.reach(scope, point, longest), self.options.ignored_axis);
        (
            near,
            near.enclosing(
                frame,
                shortest,
                if scope.realm.has_singles() { rounding(point) } else { 0.0 },
            ),
        )
    }

    /// The shapes that are near enough to enter, and those that are near enough to stay.
    #[inline(always)]
    fn in_ranges<S: Simd>(
        &self,
        simd: S,
        lanes: Lanes,
        point: DVec3,
        ranges: (&Values, u64),
        radius: f64,
    ) -> [u64; 2] {
        let (centre, ignored) = (Both::new(point.into()), self.options.ignored_axis);
        let mut test =
            OwnRanges { centre, ignored, ranges, radius, margin: self.hysteresis, inner: 0 };
        let outer = lanes.scan(simd, &mut test);
        [test.inner & outer, outer]
    }

    /// As `in_ranges`, for a cluster.
    #[inline(always)]
    pub fn in_own_ranges<S: Simd>(
        &self,
        simd: S,
        id: ClusterId,
        ranged: Marked,
        point: DVec3,
    ) -> [u64; 2] {
        let storage = self.space.storage;
        let values =
            self.rules.ranges.values.map_or(&[0; _], |mark| storage.marks[mark].values(ranged));
        self.in_ranges(simd, storage[id].lanes(), point, (values, ranged.slots), self.radius)
    }

    /// Adds to the view what is in range of one viewpoint and passes the filter. `next` gives the
    /// observers that are resolved after this one.
    #[inline(always)]
    pub fn look<S: Simd>(
        &self,
        simd: S,
        prepared: &Prepared,
        viewpoint: &Viewpoint,
        next: impl Iterator<Item = Judge<'a>>,
        resolver: &mut Resolver,
    ) -> Fallible {
        let Some(scope) = self.scope(viewpoint.realm, &self.options.filter) else { return Ok(()) };
        let (Resolver { nearby, aside, view, known, edge, .. }, point) =
            (resolver, viewpoint.point);
        let (nearby, sharers) =
            if std::ptr::eq(viewpoint, &self.viewpoints[0]) { (nearby, GROUP) } else { (aside, 1) };
        let upcoming = next.take(sharers - 1).map_while(|other| {
            let first = other.viewpoints.first().filter(|first| first.realm == viewpoint.realm)?;
            Some(other.region(&scope, prepared, first.point))
        });
        let is_new = nearby.cover(&scope, &self.region(&scope, prepared, point), upcoming)?;
        if is_new && (prepared.has_rules || prepared.ranges.is_some()) {
            known.learn(self, nearby.nearby.clusters())?;
        }

        let (near, enclosed) = self.probes(&scope, point, self.ranges(prepared));
        edge.clear();
        edge.reserve(nearby.nearby.clusters().len() + 1)?;
        let (mut pen, mut cut) = (view.pen(), edge.appender());
        for (clusters, boxes) in nearby.nearby.pages() {
            let (near, inside) = (boxes.scan(simd, &near), boxes.scan(simd, &enclosed));
            for lane in bits::ones(near) {
                let ((id, slots), is_inside) = (clusters[lane], inside >> lane & 1 != 0);
                pen.touch(id).now |= if is_inside { slots } else { 0 };
                cut.push_if(!is_inside, (id, slots));
            }
        }
        drop((pen, cut));

        // A radius that is no longer than any beacon's range finds none that is out of range.
        let has_ranges = prepared.ranges.is_some() || prepared.beacons.shortest < self.radius;
        if has_ranges || self.options.ignored_axis.is_some() {
            let mut usual = 0;
            for at in 0..edge.len() {
                let (id, slots) = edge[at];
                let ranged = if has_ranges { known.facts(self, id)?.ranges } else { Marked::NONE };
                if ranged.slots & slots == 0 && self.options.ignored_axis.is_none() {
                    (edge[usual], usual) = ((id, slots), usual + 1);
                    continue;
                }
                let ([inner, outer], masks) =
                    (self.in_own_ranges(simd, id, ranged, point), view.at(id));
                masks.now |= slots & (inner | outer & masks.before);
            }
            edge.truncate(usual);
        }
        self.look_at_edge(simd, edge, point, view);
        Ok(())
    }

    /// The usual case, which needs no square root.
    #[inline(always)]
    fn look_at_edge<S: Simd>(
        &self,
        simd: S,
        edge: &[(ClusterId, u64)],
        point: DVec3,
        view: &mut View,
    ) {
        let mut test = Sight::new(point, self.radius, self.radius + self.hysteresis);
        let clusters = &*self.space.storage.clusters;
        for &(id, slots) in edge {
            let (outer, masks) = (clusters[id.index()].lanes().scan(simd, &mut test), view.at(id));
            masks.now |= slots & (test.take_inner() | outer & masks.before);
        }
    }

    /// Adds the beacons that are in range of a viewpoint, unless an earlier rule decides on them.
    #[inline(never)]
    pub fn look_at_beacons(
        &self,
        prepared: &Prepared,
        &Viewpoint { realm, point, .. }: &Viewpoint,
        view: &mut View,
    ) {
        let Some(scope) = self.scope(realm, &self.options.filter) else { return };
        let (storage, mut pen, limits) =
            (self.space.storage, view.pen(), self.options.bands.limits());
        // What is beyond this, from the only viewpoint, is in the last band.
        let (last_band, limit) = (limits.len(), limits.last().unwrap_or(0.0));
        let banded = self
            .probes(
                &scope,
                point,
                (
                    0.0,
                    if self.viewpoints.len() > 1 && last_band > 0 { f64::INFINITY } else { limit },
                ),
            )
            .0;
        dispatch!(self.space.level, simd => {
            for groups in prepared.beacons.groups(realm).chunk_by(|a, b| a.class.mark == b.class.mark) {
                let (near, enclosed) = self.probes(&scope, point, (groups[0].class.shortest, groups[0].class.longest));
                let region = near.bounds();
                for group in groups.iter().filter(|group| !group.bounds.intersection(&region).is_empty()) {
                    let (members, boxes) = prepared.beacons.members(group);
                    let (near, mut inner) = (boxes.scan(simd, &near), boxes.scan(simd, &enclosed));
                    let (mut outer, far) = (near & inner, !boxes.scan(simd, &banded));
                    for lane in bits::ones(near & !inner) {
                        let (Single { at, .. }, range) = members[lane];
                        let lanes = storage[at.cluster()].lanes().only(at.slot());
                        let [enters, stays] = self.in_ranges(simd, lanes, point, (&[0; _], 0), range);
                        (inner, outer) = (inner | enters << lane, outer | stays << lane);
                    }
                    for lane in bits::ones(outer) {
                        let (beacon, _) = &members[lane];
                        let (id, slot) = (beacon.at.cluster(), beacon.at.slot());
                        let (is_open, masks) = (self.is_open(beacon, pen.forced(id)), pen.touch(id));
                        let seen = u64::from(is_open) & (inner >> lane | masks.before >> slot);
                        let settled = seen & far >> lane & u64::from(!beacon.is_parent);
                        masks.now |= seen << slot;
                        masks.settled |= settled << slot;
                        masks.due |= (settled & u64::from(beacon.turns >> last_band)) << slot;
                    }
                }
            }
        });
    }
}
