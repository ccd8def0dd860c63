//! What a trigger holds: all that passes its filter and overlaps its volume.

use fearless_simd::dispatch;

use super::judge::Judge;
use super::observers::{Life, Trigger, TriggerVolume};
use super::reason::Reason;
use super::resolver::Resolver;
use crate::base::error::Fallible;
use crate::geometry::{Lanes, Volume};
use crate::storage::Location;

impl Judge<'_> {
    fn overlapping(&self, trigger: &Trigger, lanes: Lanes) -> u64 {
        dispatch!(self.space.level, simd => match trigger.volume {
            TriggerVolume::Sphere(sector) => lanes.scan(simd, &mut sector.test()),
            TriggerVolume::Box(bounds) => lanes.scan(simd, &mut bounds.test()),
        })
    }

    pub fn fill_trigger(
        &self,
        trigger: &Trigger,
        Resolver { aside: nearby, view, .. }: &mut Resolver,
    ) -> Fallible {
        if trigger.life != Life::Active {
            return Ok(());
        }
        let Some(scope) = self.scope(self.observer.realm, &trigger.filter) else { return Ok(()) };
        let region = match trigger.volume {
            TriggerVolume::Sphere(sector) => sector.padded(scope.realm.has_singles()).bounds(),
            TriggerVolume::Box(bounds) => bounds.padded(scope.realm.has_singles()),
        };
        nearby.gather(&scope, &region)?;
        for &(id, slots) in nearby.nearby.clusters() {
            view.see(id, slots & self.overlapping(trigger, self.space.storage[id].lanes()));
        }
        Ok(())
    }

    pub fn trigger_reason(&self, trigger: &Trigger, at: Location) -> Reason {
        match trigger.filter.passes(self.space.storage, at) {
            _ if trigger.life != Life::Active => Reason::Forgotten,
            false => Reason::Filtered,
            true if self.space.storage[at.cluster()].realm != self.observer.realm => Reason::Realm,
            true => Reason::Distance,
        }
    }

    pub fn is_in_trigger(&self, trigger: &Trigger, at: Location) -> bool {
        let cluster = &self.space.storage[at.cluster()];
        self.trigger_reason(trigger, at) == Reason::Distance
            && cluster.is_positioned()
            && self.overlapping(trigger, cluster.lanes()) & at.bit() != 0
    }
}
