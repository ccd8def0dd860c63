//! The world as of an earlier tick, from a copy of all entities at each.

use std::collections::BTreeMap;

use ambit::*;

use super::Verdict;
use super::geometry::Shape;
use super::world::{Entity, Snapshot, World, value_in};
use crate::terms::*;

/// An entity with a position that has left a realm, by dying or otherwise.
#[derive(Clone)]
pub(super) struct Departure {
    realm: u32,
    /// The component of its spatial field.
    component: u32,
    /// The last tick before it did what its history would have to know of.
    after: Option<u64>,
}

impl World {
    /// The snapshots from a tick on, or none if the component's history does not have the tick.
    fn since(&self, component: u32, tick: u64) -> Vec<&Snapshot> {
        let mut verdict = Verdict::default();
        let snapshots = self.history_from(component, tick, &mut verdict);
        if verdict.passes() { snapshots } else { Vec::new() }
    }

    fn any_since(&self, tick: u64) -> Vec<&Snapshot> {
        self.history.keys().map(|&id| self.since(id, tick)).max_by_key(Vec::len).unwrap_or_default()
    }

    /// The components whose histories have a tick.
    fn reaching(&self, tick: u64) -> Vec<u32> {
        self.history.keys().copied().filter(|&id| !self.since(id, tick).is_empty()).collect()
    }

    /// The component that holds an entity's spatial field, if that is one of some.
    fn field_among(&self, entity: &Entity, components: &[u32]) -> Option<u32> {
        self.field_of(entity).map(|field| field.component).filter(|id| components.contains(id))
    }

    /// Notes who has appeared, moved or left in a commit, given the entities before it.
    pub(super) fn note_motion(&mut self, before: &BTreeMap<u64, Entity>) {
        for (handle, was) in before {
            if !was.is_committed {
                let field = self.entities.get(handle).and_then(|entity| self.field_of(entity));
                let is_versioned =
                    field.is_some_and(|it| self.components[&it.component].history > 0);
                self.entities.entry(*handle).and_modify(|it| it.was_born_versioned = is_versioned);
            }
            let Some((old, field)) = was.shape.zip(self.field_of(was)) else { continue };
            let now = self.entities.get(handle).and_then(|it| Some((it.shape?, it.place.realm)));
            let stays = now.is_some_and(|(_, realm)| realm == was.place.realm);
            if !stays || now.is_some_and(|(new, _)| !old.is_at(&new)) {
                self.entities.entry(*handle).and_modify(|it| it.moved_after = self.tick);
            }
            if !stays {
                let component = field.component;
                let only_vanishes = now.is_none() && self.components[&component].history == 0;
                let after = if only_vanishes { was.moved_after } else { self.tick };
                self.departures.push(Departure { realm: was.place.realm, component, after });
            }
        }
    }

    /// The entities that a query admits and that have moved since its tick, each as it was then.
    fn movers<'a>(&'a self, batch: &Batch, query: &Query) -> Vec<Option<&'a Entity>> {
        let Some((tick, then)) = self.any_since(query.tick).first().map(|snapshot| &***snapshot)
        else {
            return Vec::new();
        };
        let has_moved = |(_, entity): &(u64, &Entity)| {
            entity.moved_after >= Some(*tick)
                && entity.shape.is_some()
                && entity.place.realm == query.realm
                && self.passes(batch.filter_of(query), entity)
        };
        self.committed().filter(has_moved).map(|(handle, _)| then.get(&handle)).collect()
    }

    pub(super) fn judge_tick(&self, batch: &Batch, query: &Query, verdict: &mut Verdict) {
        let reaching = self.reaching(query.tick);
        verdict.require(!reaching.is_empty(), AMBIT_ERROR_HISTORY);
        if !batch.options.takes_present_shapes {
            let is_known =
                |then: &Entity| then.shape.is_none() || self.field_among(then, &reaching).is_some();
            verdict.require(
                self.movers(batch, query).into_iter().flatten().all(is_known),
                AMBIT_ERROR_HISTORY,
            );
        }
    }

    /// Whether a query may be refused for an entity without a history that has moved, and that came or went since.
    pub fn may_refuse(&self, batch: &Batch, query: &Query) -> bool {
        let reaching = self.reaching(query.tick);
        let tick = self.any_since(query.tick).first().map(|snapshot| snapshot.0);
        let has_left = |it: &Departure| {
            it.realm == query.realm && it.after >= tick && !reaching.contains(&it.component)
        };
        let has_come = |then: &Option<&Entity>| then.is_none_or(|then| then.shape.is_none());
        !batch.options.takes_present_shapes
            && (self.departures.iter().any(has_left)
                || self.movers(batch, query).iter().any(has_come))
    }

    /// Whether the values of a component can be delivered with hits of a tick.
    pub fn can_deliver(&self, component: u32, tick: u64) -> bool {
        self.components[&component].history == 0 || !self.since(component, tick).is_empty()
    }

    /// The value that comes beside a hit. For one of the past, there is its query and the jump.
    pub fn delivery(
        &self,
        entity: u64,
        component: u32,
        past: Option<(&Query, f64)>,
    ) -> Option<Vec<u8>> {
        let Some((query, jump)) = past.filter(|_| self.components[&component].history > 0) else {
            return self.entities.get(&entity)?.values.get(&component).cloned();
        };
        let snapshots = self.since(component, query.tick);
        let mut value = value_in(snapshots[0], entity, component)?.clone();
        let then = &snapshots[0].1[&entity];
        if self.field_among(then, &[component]).is_some() {
            let tested = self.between(entity, &snapshots, query.fraction, jump)?;
            if !tested.is_at(&then.shape?) {
                tested.write(&self.field_of(then)?, &mut value, self.flat_axis);
            }
        }
        Some(value)
    }

    /// An entity's shape, a fraction of the way from the first of some snapshots to the second.
    fn between(
        &self,
        handle: u64,
        snapshots: &[&Snapshot],
        fraction: f64,
        jump: f64,
    ) -> Option<Shape> {
        let then = &snapshots[0].1[&handle];
        let (shape, component) = (then.shape?, self.field_of(then)?.component);
        let next = snapshots.get(1).filter(|_| fraction > 0.0).and_then(|next| next.1.get(&handle));
        let goes_on = |next: &&Entity| {
            self.field_among(next, &[component]).is_some() && next.place.realm == then.place.realm
        };
        let goal = next.filter(goes_on).and_then(|next| next.shape);
        Some(goal.map_or(shape, |goal| shape.towards(&goal, fraction, jump)))
    }

    /// Each entity that a query of the past can find, as it finds it.
    pub(super) fn as_of(&self, query: &Query, jump: f64) -> Vec<(u64, &Entity, Shape)> {
        let (snapshots, reaching) = (self.any_since(query.tick), self.reaching(query.tick));
        let then = &snapshots[0].1;
        let has_history = |entity| self.field_among(entity, &reaching).is_some();
        let rewound = then.iter().filter(|(_, entity)| has_history(entity)).filter_map(
            |(&handle, entity)| {
                Some((handle, entity, self.between(handle, &snapshots, query.fraction, jump)?))
            },
        );
        let present = self.committed().filter(|(handle, entity)| match then.get(handle) {
            Some(earlier) => !has_history(earlier),
            None => !entity.was_born_versioned,
        });
        let present = present.filter_map(|(handle, entity)| Some((handle, entity, entity.shape?)));
        rewound.chain(present).collect()
    }
}
