//! One observer, with all that the rules are applied with.

use fearless_simd::Simd;
use glam::DVec3;

use super::observers::{Observer, Viewpoint};
use super::rules::Rules;
use super::{Interest, Options};
use crate::base::limits::SLOTS;
use crate::geometry::{Distances, Measure};
use crate::query::Space;
use crate::storage::{ClusterId, NO_REALM};

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub space: Space<'a>,
    pub interest: &'a Interest,
    pub options: &'a Options,
    pub rules: &'a Rules,
    pub observer: &'a Observer,
    /// The observer's, as of the last commit.
    pub viewpoints: &'a [Viewpoint],
    pub radius: f64,
    pub hysteresis: f64,
}

impl Interest {
    #[inline(always)]
    pub(super) fn judge<'a>(&'a self, space: Space<'a>, observer: &'a Observer) -> Judge<'a> {
        Judge {
            space,
            interest: self,
            options: &self.options,
            rules: &self.rules,
            observer,
            viewpoints: &observer.viewpoints,
            radius: observer.radius.unwrap_or(self.radius),
            hysteresis: observer.hysteresis.unwrap_or(self.hysteresis),
        }
    }
}

impl Judge<'_> {
    /// Whether rule 9 lets it see all that has a position.
    #[inline(always)]
    pub fn sees_everything(&self) -> bool {
        self.options.viewpointless_see && !self.observer.had_viewpoint
    }

    /// The observer's realms, if it has any. They may repeat.
    #[inline(always)]
    pub fn realms(&self) -> impl Iterator<Item = u32> {
        let own = Some(self.observer.realm).filter(|&realm| realm != NO_REALM);
        self.viewpoints.iter().map(|viewpoint| viewpoint.realm).chain(own)
    }

    #[inline(always)]
    pub fn points_in(&self, realm: u32) -> impl Iterator<Item = DVec3> {
        self.viewpoints
            .iter()
            .filter(move |viewpoint| viewpoint.realm == realm)
            .map(|viewpoint| viewpoint.point)
    }

    /// Finds how far at least some slots of a cluster are from the nearest viewpoint in its realm.
    #[inline(always)]
    pub fn measure<S: Simd>(
        &self,
        simd: S,
        id: ClusterId,
        slots: u64,
        spare: &mut Distances,
        least: &mut [f64; SLOTS],
    ) {
        let cluster = &self.space.storage[id];
        let only = slots.is_power_of_two().then_some(slots.trailing_zeros() as usize);
        match only {
            Some(slot) => least[slot] = f64::INFINITY,
            None => least.fill(f64::INFINITY),
        }
        for point in self.points_in(cluster.realm).filter(|_| cluster.is_positioned()) {
            let lanes = only.map_or(cluster.lanes(), |slot| cluster.lanes().only(slot));
            lanes.scan(simd, &mut Measure::new(point, 0.0, self.options.ignored_axis, spare));
            match only {
                Some(slot) => spare.lower(lanes.kind(), &mut least[slot..=slot]),
                None => spare.lower(lanes.kind(), least),
            }
        }
    }
}
