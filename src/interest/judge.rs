//! One observer, with all that the rules are applied with; and explanations.

use arrayvec::ArrayVec;
use fearless_simd::{Simd, dispatch};
use glam::DVec3;

use super::facts::Facts;
use super::observers::{Observer, Viewpoint};
use super::rules::Rules;
use super::ruling::{Forced, Reason};
use super::{Interest, Options};
use crate::error::{At, Error, Result};
use crate::geometry::{Distances, Measure};
use crate::limits::{SLOTS, VIEWPOINTS};
use crate::query::Space;
use crate::storage::{ClusterId, Entity, Location, NO_REALM};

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

pub struct Explanation {
    pub seen: bool,
    pub reason: Reason,
    pub distance: f64,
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

    pub fn explain(&self, space: Space, id: u64, entity: Entity) -> Result<Explanation> {
        let (storage, observer) = (space.storage, self.observers.known("observer".into(), id)?);
        let at = storage.records.get("entity".into(), entity)?;
        if !storage.is_committed(at) {
            return Err(Error::State {
                at: At::from("entity"),
                problem: "awaits its first commit",
            });
        }
        let viewpoints: ArrayVec<_, VIEWPOINTS> =
            observer.viewpoints.iter().map(|viewpoint| viewpoint.current(storage)).collect();
        let judge = Judge { viewpoints: &viewpoints, ..self.judge(space, observer) };
        let saw = |entity, at| self.saw(storage, observer, entity, at);
        let (reason, allowed) = match &observer.trigger {
            Some(trigger) => (judge.trigger_reason(trigger, at), judge.is_in_trigger(trigger, at)),
            None => judge.decide(entity, at, &saw),
        };
        let (seen, mut distances) = (saw(entity, at), [0.0; SLOTS]);
        dispatch!(space.level, simd => judge.measure(simd, at.cluster(), at.bit(), (&mut Distances::new(), &mut distances)));
        let reason = if allowed && !seen { Reason::Waiting } else { reason };
        Ok(Explanation { seen, reason, distance: distances[at.slot()] })
    }
}

impl Judge<'_> {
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

    /// The rule that decides on an entity by the present settings, and whether it lets it be seen.
    fn decide(
        &self,
        entity: Entity,
        at: Location,
        saw: &impl Fn(Entity, Location) -> bool,
    ) -> (Reason, bool) {
        let (parent, mut forced) =
            (self.rules.family.ancestors(self.space.storage, entity).next(), Forced::default());
        self.each_forced(self.exceptions(), |rule, other, _| {
            if other == at {
                forced.add(rule, at)
            }
        });
        // Only a resolve brings the mark for children up to date.
        let facts = Facts { children: parent.map_or(0, |_| at.bit()), ..self.facts(at.cluster()) };
        let (ruling, mut reason) = (self.rule(&facts, forced, at.bit()), Reason::Distance);
        ruling.each(at.bit(), |rule, _| reason = rule);
        let before = if saw(entity, at) { at.bit() } else { 0 };
        let points = self.points_in(facts.realm).filter(|_| reason == Reason::Distance);
        let in_range = points.fold(0, |seen, point| {
            let [inner, outer] = dispatch!(self.space.level, simd => self.in_own_ranges(simd, at.cluster(), facts.ranges, point));
            seen | inner | outer & before
        });
        let with_parent = reason == Reason::Parent
            && parent.is_some_and(|(parent, at)| self.decide(parent, at, saw).1);
        (reason, self.allowed(&ruling, in_range, if with_parent { at.bit() } else { 0 }) != 0)
    }

    /// Finds how far at least some slots of a cluster are from the nearest viewpoint in its realm.
    #[inline(always)]
    pub fn measure<S: Simd>(
        &self,
        simd: S,
        id: ClusterId,
        slots: u64,
        (spare, least): (&mut Distances, &mut [f64; SLOTS]),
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
