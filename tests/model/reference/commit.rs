//! The commit: requests apply in job order, and events are the difference that they made.

use std::collections::{BTreeMap, BTreeSet};

use ambit::*;

use super::geometry::Shape;
use super::world::{Entity, Place, Recorded, World};
use crate::terms::*;

/// Every event of a commit with its kind, sorted.
pub type Events = Vec<(u32, Event)>;

impl World {
    pub fn commit(&mut self, tick: Option<u64>) -> Events {
        let before: BTreeMap<u64, Place> =
            self.committed().map(|(handle, entity)| (handle, entity.place.clone())).collect();
        let despawned = self.apply_requests();
        let mut events = Events::new();
        for (&handle, entity) in &self.entities {
            let after = (!despawned.contains(&handle)).then_some(&entity.place);
            for (kind, from, to) in changes(entity, before.get(&handle), after) {
                let user_id = entity.user_id;
                events.push((kind, Event { entity: handle, user_id, from, to, reason: 0 }));
            }
        }
        events.sort();

        self.entities.retain(|handle, _| !despawned.contains(handle));
        self.realms.retain(|realm, _| !self.doomed.contains(realm));
        self.reserved.clear();
        self.has_written = false;
        for entity in self.entities.values_mut() {
            entity.is_committed = true;
            if let Some(field) = &self.archetypes[&entity.archetype].field {
                let written = Shape::read(field, &entity.values[&field.component]);
                entity.is_invalid = written.is_none();
                entity.shape = written.or(entity.shape);
            }
        }
        if let Some(tick) = tick {
            self.take_snapshots(tick);
        }
        events
    }

    /// Returns the entities to despawn.
    fn apply_requests(&mut self) -> BTreeSet<u64> {
        let mut despawned = BTreeSet::new();
        self.requests.sort_by_key(|&(job, _)| job);
        for (_, recorded) in std::mem::take(&mut self.requests) {
            match recorded {
                Recorded::Of(handle, Request::Despawn) => _ = despawned.insert(handle),
                Recorded::Of(handle, request) => self.place(handle, request),
                Recorded::Clear(set) => {
                    self.entities
                        .values_mut()
                        .for_each(|entity| _ = entity.place.sets.remove(&set));
                }
            }
        }
        let stranded = self.entities.iter().filter(|(_, e)| self.doomed.contains(&e.place.realm));
        despawned.extend(stranded.map(|(handle, _)| handle));
        despawned
    }

    fn take_snapshots(&mut self, tick: u64) {
        self.tick = Some(tick);
        for (id, component) in self.components.iter().filter(|(_, c)| c.history > 0) {
            let values = self.entities.iter().filter_map(|(&handle, entity)| {
                entity.values.get(id).map(|value| (handle, value.clone()))
            });
            let kept = self.history.entry(*id).or_default();
            kept.push_back((tick, values.collect()));
            if kept.len() > component.history as usize {
                kept.pop_front();
            }
        }
    }
}

/// The kind, `from` and `to` of each event of one entity. Where it has no place, it is not visible.
fn changes(entity: &Entity, before: Option<&Place>, after: Option<&Place>) -> Vec<(u32, u32, u32)> {
    let mut changes = Vec::new();
    match (before, after) {
        (None, None) => {}
        (None, Some(_)) => changes.push((AMBIT_EVENT_SPAWNED, 0, entity.archetype)),
        (Some(_), None) => changes.push((AMBIT_EVENT_DESPAWNED, entity.archetype, 0)),
        (Some(before), Some(after)) => {
            let partitions = before.partitions.into_iter().zip(after.partitions);
            changes.extend(partitions.map(|(from, to)| (AMBIT_EVENT_PARTITION_MOVED, from, to)));
            changes.push((AMBIT_EVENT_REALM_MOVED, before.realm, after.realm));
            changes.retain(|(_, from, to)| from != to);
        }
    }
    let none = BTreeSet::new();
    let [before, after] = [before, after].map(|place| place.map_or(&none, |place| &place.sets));
    changes.extend(after.difference(before).map(|&set| (AMBIT_EVENT_SET_ENTERED, 0, set)));
    changes.extend(before.difference(after).map(|&set| (AMBIT_EVENT_SET_LEFT, set, 0)));
    changes
}
