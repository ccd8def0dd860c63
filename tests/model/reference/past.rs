//! The world as of an earlier tick, from a copy of all entities at each.

use ambit::*;

use super::Verdict;
use super::geometry::Shape;
use super::world::{Entity, Snapshot, World, value_in};
use crate::terms::*;

impl World {
    /// The component that holds an entity's spatial field, if that is versioned.
    pub(super) fn versioned_field(&self, entity: &Entity) -> Option<u32> {
        self.field_of(entity)
            .map(|field| field.component)
            .filter(|id| self.components[id].history > 0)
    }

    /// The snapshots from a tick on, or none if the component's history does not have the tick.
    fn since(&self, component: u32, tick: u64) -> Vec<&Snapshot> {
        let mut verdict = Verdict::default();
        let snapshots = self.history_from(component, tick, &mut verdict);
        if verdict.passes() { snapshots } else { Vec::new() }
    }

    fn any_since(&self, tick: u64) -> Vec<&Snapshot> {
        self.history.keys().map(|&id| self.since(id, tick)).max_by_key(Vec::len).unwrap_or_default()
    }

    /// Whether a query may be refused for its tick. If a filter only might pass an archetype's entities, as where it
    /// has never had any, either will do.
    pub fn may_refuse(&self, tick: u64) -> bool {
        let mut fields = self.archetypes.values().filter_map(|archetype| archetype.field);
        fields.any(|it| {
            self.components[&it.component].history > 0 && self.since(it.component, tick).is_empty()
        })
    }

    pub(super) fn judge_tick(&self, filter: &Filter, tick: u64, verdict: &mut Verdict) {
        verdict.require(!self.any_since(tick).is_empty(), AMBIT_ERROR_HISTORY);
        let is_forgotten =
            |entity| self.versioned_field(entity).is_some_and(|id| self.since(id, tick).is_empty());
        let mut passing =
            self.committed().map(|(_, entity)| entity).filter(|entity| self.passes(filter, entity));
        verdict.require(!self.may_refuse(tick) || !passing.any(is_forgotten), AMBIT_ERROR_HISTORY);
    }

    /// Whether the values of a component can be delivered with hits of a tick.
    pub fn can_deliver(&self, component: u32, tick: u64) -> bool {
        self.components[&component].history == 0 || !self.since(component, tick).is_empty()
    }

    /// The value that comes beside a hit.
    pub fn delivery(&self, entity: u64, component: u32, tick: Option<u64>) -> Option<&Vec<u8>> {
        match tick.filter(|_| self.components[&component].history > 0) {
            Some(tick) => value_in(self.since(component, tick)[0], entity, component),
            None => self.entities.get(&entity)?.values.get(&component),
        }
    }

    /// Each entity that a query of the past can find, as it finds it.
    pub(super) fn as_of(&self, query: &Query, jump: f64) -> Vec<(u64, &Entity, Shape)> {
        let snapshots = self.any_since(query.tick);
        let (then, next) = (&snapshots[0].1, snapshots.get(1).filter(|_| query.fraction > 0.0));
        let rewound = then.iter().filter_map(|(&handle, entity)| {
            let (component, shape) = (self.versioned_field(entity)?, entity.shape?);
            let later = next.and_then(|next| next.1.get(&handle)).filter(|later| {
                self.versioned_field(later) == Some(component)
                    && later.place.realm == entity.place.realm
            });
            let between = later
                .and_then(|later| later.shape)
                .map(|to| shape.towards(&to, query.fraction, jump));
            Some((handle, entity, between.unwrap_or(shape)))
        });
        let present = self.committed().filter(|(handle, entity)| match then.get(handle) {
            Some(earlier) => self.versioned_field(earlier).is_none(),
            None => !entity.was_born_versioned,
        });
        rewound
            .chain(present.filter_map(|(handle, entity)| Some((handle, entity, entity.shape?))))
            .collect()
    }
}
