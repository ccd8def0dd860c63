//! Why one observer sees one entity, or does not.

use arrayvec::ArrayVec;
use fearless_simd::dispatch;

use super::Interest;
use super::facts::Facts;
use super::judge::Judge;
use super::reason::Reason;
use super::ruling::Forced;
use crate::base::error::{At, Error, Result};
use crate::base::limits::{SLOTS, VIEWPOINTS};
use crate::geometry::Distances;
use crate::query::Space;
use crate::storage::{Entity, Location};

pub struct Explanation {
    pub seen: bool,
    pub reason: Reason,
    pub distance: f64,
}

impl Interest {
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
        dispatch!(space.level, simd => judge.measure(simd, at.cluster(), at.bit(), &mut Distances::new(), &mut distances));
        let reason = if allowed && !seen { Reason::Waiting } else { reason };
        Ok(Explanation { seen, reason, distance: distances[at.slot()] })
    }
}

impl Judge<'_> {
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
}
