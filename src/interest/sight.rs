//! What an observer sees by position: rules 9 and 10, and the volume of a trigger.

use fearless_simd::{Simd, dispatch};
use glam::DVec3;

use super::neighbourhood::Neighbourhood;
use super::observers::{Trigger, TriggerVolume, Viewpoint};
use super::prepared::Prepared;
use super::reason::Judge;
use super::view::View;
use crate::base::bits;
use crate::error::Fallible;
use crate::geometry::{Aabb, Ball, Near, Sight, Volume, rounding};
use crate::query::Scope;
use crate::storage::{ClusterId, Filter, NO_REALM};

/// The most observers that share a walk.
const GROUP: usize = 12;

impl<'a> Judge<'a> {
    /// The slots of a cluster that no rule before the sixth decides.
    #[inline(always)]
    pub fn roots(&self, prepared: &Prepared, id: ClusterId) -> u64 {
        self.eligible(id) & !prepared.children.get(id)
    }

    /// The slots of a cluster that the observer's radius decides, if they pass the filter.
    #[inline(always)]
    fn ordinary(&self, prepared: &Prepared, id: ClusterId) -> u64 {
        self.rules.teammates(self.space.storage, id, self.observer.teams)
            & !prepared.children.get(id)
            & !prepared.ranged.get(id)
    }

    /// The slots of a cluster that are within a test's outer radius, and its inner one.
    #[inline(never)]
    fn sight(&self, id: ClusterId, mut test: Sight) -> (u64, u64) {
        let lanes = self.space.storage[id].lanes();
        (dispatch!(self.space.level, simd => lanes.scan(simd, &mut test)), test.take_inner())
    }

    /// A distance that covers all that a kernel finds within `radius` of a point.
    #[inline(always)]
    fn padded(&self, scope: &Scope, centre: DVec3, radius: f64) -> f64 {
        Ball { centre, radius }.padded(scope.realm.has_singles()).radius
    }

    #[inline(always)]
    fn search_radius(&self, scope: &Scope, prepared: &Prepared, centre: DVec3) -> f64 {
        self.padded(scope, centre, self.radius.max(prepared.common_range) + self.hysteresis)
    }

    #[inline(always)]
    fn region(&self, scope: &Scope, prepared: &Prepared, point: DVec3) -> Aabb {
        let mut region = Aabb::at(point).grown(self.search_radius(scope, prepared, point));
        if let Some(axis) = self.options.ignored_axis {
            (region.lo[axis], region.hi[axis]) = (f64::MIN, f64::MAX);
        }
        region
    }

    #[inline(always)]
    fn scope<'s>(&'s self, realm_id: u32, filter: &'s Filter) -> Option<Scope<'s>> {
        Some(Scope {
            space: self.space,
            realm_id,
            realm: self.space.index.realms.find(realm_id)?,
            filter,
        })
    }

    /// Rule 10, for one viewpoint. `next` gives the observers that are resolved after this one.
    #[inline(always)]
    pub fn look<S: Simd>(
        &self,
        simd: S,
        prepared: &Prepared,
        viewpoint: &Viewpoint,
        (nearby, next): (&mut Neighbourhood, impl Iterator<Item = Judge<'a>>),
        view: &mut View,
    ) -> Fallible {
        let Some(scope) = self.scope(viewpoint.realm, &self.options.filter) else { return Ok(()) };
        let (storage, point, axis) =
            (self.space.storage, viewpoint.point, self.options.ignored_axis);
        let region = self.region(&scope, prepared, point);
        let upcoming = next.take(GROUP - 1).map_while(|other| {
            let first =
                other.observer.viewpoints.first().filter(|first| first.realm == viewpoint.realm)?;
            Some(other.region(&scope, prepared, first.point))
        });
        nearby.cover(&scope, &region, upcoming)?;

        let (outer, frame) = (self.radius + self.hysteresis, &scope.realm.grid.frame);
        let slop = if scope.realm.has_singles() { rounding(point) } else { 0.0 };
        let rough = Near::new(
            frame,
            &Ball { centre: point, radius: self.padded(&scope, point, outer) },
            axis,
        );
        let enclosed = rough.enclosing(frame, self.radius, slop);
        // With a constant `None`, the usual kernel has no branch for the axis.
        let mut exact = Sight::new(point, self.radius, outer, None);
        let plain = self.observer.teams != 0
            && !self.rules.has_teams()
            && prepared.children.is_empty()
            && prepared.ranged.is_empty();
        for (clusters, boxes) in nearby.nearby.pages() {
            let near = boxes.scan(simd, &rough);
            let inside = near & boxes.scan(simd, &enclosed);
            for index in bits::ones(inside) {
                let (id, slots) = clusters[index];
                view.see(id, if plain { slots } else { slots & self.ordinary(prepared, id) });
            }
            for index in bits::ones(near & !inside) {
                let (id, slots) = clusters[index];
                let slots = if plain { slots } else { slots & self.ordinary(prepared, id) };
                let (within_outer, within_inner) = match axis {
                    None => (storage[id].lanes().scan(simd, &mut exact), exact.take_inner()),
                    Some(_) => self.sight(id, Sight::new(point, self.radius, outer, axis)),
                };
                let masks = view.touch(id);
                masks.now |= slots & (within_inner | masks.before & within_outer);
            }
            if !prepared.ranged.is_empty() {
                let searched = rough.reaching(frame, self.search_radius(&scope, prepared, point));
                for index in bits::ones(boxes.scan(simd, &searched)) {
                    self.look_at_ranged(&scope, prepared, point, clusters[index].0, view);
                }
            }
        }
        for &id in prepared.far_reaching.iter().filter(|&&id| storage[id].realm == viewpoint.realm)
        {
            self.look_at_ranged(&scope, prepared, point, id, view);
        }
        Ok(())
    }

    /// Rule 10, for the entities of a cluster that have a range of their own.
    #[inline(never)]
    fn look_at_ranged(
        &self,
        scope: &Scope,
        prepared: &Prepared,
        point: DVec3,
        id: ClusterId,
        view: &mut View,
    ) {
        let (cluster, axis) = (&self.space.storage[id], self.options.ignored_axis);
        if prepared.ranged.get(id) == 0 {
            return;
        }
        let (shortest, longest) = prepared.spans[id.index()];
        let gap =
            (0..3).filter(|&other| Some(other) != axis).map(|axis| cluster.bounds.gap(point)[axis]);
        if gap.fold(0.0, f64::max) > self.padded(scope, point, longest + self.hysteresis) {
            return;
        }
        let (possible, certain) =
            self.sight(id, Sight::new(point, shortest, longest + self.hysteresis, axis));
        let possible = possible & prepared.ranged.get(id) & self.roots(prepared, id);
        view.see(id, possible & certain);
        let masks = view.touch(id);
        for slot in bits::ones(possible & !masks.now) {
            let range = self.rules.ranges.get(cluster.entities()[slot]).map_or(0.0, |&range| range);
            let range = if masks.before >> slot & 1 != 0 { range + self.hysteresis } else { range };
            masks.now |=
                u64::from(self.passes(id.slot(slot), Sight::new(point, range, range, axis)))
                    << slot;
        }
    }

    /// Rule 9, where it lets an observer see.
    pub fn see_everything(&self, prepared: &Prepared, view: &mut View) {
        let (storage, index) = (self.space.storage, self.space.index);
        let see = |id| view.see(id, self.roots(prepared, id));
        if self.observer.realm == NO_REALM {
            storage.tables.iter().flat_map(|table| table.clusters()).copied().for_each(see);
        } else if let Some(realm) = index.realms.find(self.observer.realm) {
            index.each_cluster(realm, see);
        }
    }

    pub fn fill_trigger(
        &self,
        trigger: &Trigger,
        nearby: &mut Neighbourhood,
        view: &mut View,
    ) -> Fallible {
        match trigger.volume {
            TriggerVolume::Sphere(ball) => self.fill(&trigger.filter, ball, nearby, view),
            TriggerVolume::Box(bounds) => self.fill(&trigger.filter, bounds, nearby, view),
        }
    }

    fn fill(
        &self,
        filter: &Filter,
        volume: impl Volume,
        nearby: &mut Neighbourhood,
        view: &mut View,
    ) -> Fallible {
        let (storage, mut test) = (self.space.storage, volume.test());
        let Some(scope) = self.scope(self.observer.realm, filter) else { return Ok(()) };
        nearby.gather(&scope, &volume.padded(scope.realm.has_singles()).bounds())?;
        for &(id, slots) in nearby.nearby.clusters() {
            view.see(id, slots & dispatch!(self.space.level, simd => storage[id].lanes().scan(simd, &mut test)));
        }
        Ok(())
    }
}
