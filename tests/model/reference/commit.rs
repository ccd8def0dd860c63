//! The commit: requests apply in job order, and events are the difference that they made.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ambit::*;

use super::changes::Changing;
use super::geometry::Shape;
use super::world::{Entity, Place, Recorded, World};
use crate::terms::*;

/// Every event of a commit with its kind, sorted.
pub type Events = Vec<(u32, Event)>;

/// What events tell of an entity.
struct Standing {
    archetype: u32,
    ids: BTreeSet<u32>,
    place: Place,
}

impl Standing {
    fn of(entity: &Entity) -> Self {
        Self { archetype: entity.archetype, ids: entity.ids(), place: entity.place.clone() }
    }
}

impl World {
    /// Also returns whether a request was dropped.
    pub fn commit(&mut self, tick: Option<u64>) -> (Events, bool) {
        let before: BTreeMap<u64, Standing> =
            self.entities.iter().map(|(&handle, entity)| (handle, Standing::of(entity))).collect();
        let entities_before = self.entities.clone();
        self.read_shapes();
        let (despawned, has_dropped) = self.apply_requests(&before);
        let mut events = Events::new();
        for (&handle, entity) in &self.entities {
            let after = (!despawned.contains(&handle)).then(|| Standing::of(entity));
            for (kind, from, to) in
                changes(before.get(&handle).filter(|_| entity.is_committed), after.as_ref())
            {
                let user_id = entity.user_id;
                events.push((kind, Event { entity: handle, user_id, from, to, reason: 0 }));
            }
        }
        events.sort();

        self.entities.retain(|handle, _| !despawned.contains(handle));
        self.note_motion(&entities_before);
        self.realms.retain(|realm, _| !self.doomed.contains(realm));
        self.reserved.clear();
        self.has_written = false;
        let mut entities = std::mem::take(&mut self.entities);
        for (handle, entity) in &mut entities {
            entity.is_committed = true;
            entity.has_lost_a_position |=
                entity.shape.is_none() && self.field_of(&entities_before[handle]).is_some();
        }
        self.changed.clear();
        for (&handle, entity) in &mut entities {
            let earlier = std::mem::replace(&mut entity.committed_values, entity.values.clone());
            let differing =
                self.components.keys().filter(|id| earlier.get(id) != entity.values.get(id));
            self.changed.extend(differing.map(|&id| (handle, id)));
        }
        (self.entities, self.merged) = (entities, 0);
        if let Some(tick) = tick {
            self.take_snapshots(tick);
        }
        (events, has_dropped)
    }

    fn read_shapes(&mut self) {
        let fields = Vec::from_iter(self.entities.values().map(|entity| self.field_of(entity)));
        for (entity, field) in self.entities.values_mut().zip(fields) {
            let written = field.and_then(|field| {
                Shape::read(&field, &entity.values[&field.component], self.flat_axis)
            });
            entity.is_invalid = field.is_some() && written.is_none();
            entity.shape = written.or(entity.shape);
        }
    }

    /// Returns the entities to despawn, and whether a request was dropped.
    fn apply_requests(&mut self, before: &BTreeMap<u64, Standing>) -> (BTreeSet<u64>, bool) {
        let (mut despawned, mut changing, mut all_apply) = (BTreeSet::new(), BTreeMap::new(), true);
        self.requests.sort_by_key(|&(job, _)| job);
        for (_, recorded) in std::mem::take(&mut self.requests) {
            match recorded {
                Recorded::Of(handle, Request::Despawn) => _ = despawned.insert(handle),
                Recorded::Of(handle, request) => all_apply &= self.place(handle, request),
                Recorded::Change(handle, change, at, written) => {
                    let changing = changing
                        .entry(handle)
                        .or_insert_with(|| Changing::new(&self.entities[&handle]));
                    all_apply &= self.apply_change(handle, (&change, at), &written, changing);
                }
                Recorded::Clear(set) => {
                    self.entities
                        .values_mut()
                        .for_each(|entity| _ = entity.place.sets.remove(&set));
                }
            }
        }
        for (handle, changing) in changing {
            all_apply &= self.settle_change(handle, changing, &before[&handle].place);
        }
        let stranded = self.entities.iter().filter(|(_, e)| self.doomed.contains(&e.place.realm));
        despawned.extend(stranded.map(|(handle, _)| handle));
        (despawned, !all_apply)
    }

    fn take_snapshots(&mut self, tick: u64) {
        self.tick = Some(tick);
        let snapshot = Rc::new((tick, self.entities.clone()));
        for (id, component) in self.components.iter().filter(|(_, c)| c.history > 0) {
            let kept = self.history.entry(*id).or_default();
            kept.push_back(snapshot.clone());
            if kept.len() > component.history as usize {
                kept.pop_front();
            }
        }
    }
}

/// The kind, `from` and `to` of each event of one entity. Where it has no standing, it is not visible.
fn changes(before: Option<&Standing>, after: Option<&Standing>) -> Vec<(u32, u32, u32)> {
    let mut changes = Vec::new();
    match (before, after) {
        (None, None) => {}
        (None, Some(after)) => changes.push((AMBIT_EVENT_SPAWNED, 0, after.archetype)),
        (Some(before), None) => changes.push((AMBIT_EVENT_DESPAWNED, before.archetype, 0)),
        (Some(before), Some(after)) => {
            let partitions = before.place.partitions.into_iter().zip(after.place.partitions);
            let partitions = partitions.filter(|_| before.archetype == after.archetype);
            changes.extend(partitions.map(|(from, to)| (AMBIT_EVENT_PARTITION_MOVED, from, to)));
            changes.push((AMBIT_EVENT_REALM_MOVED, before.place.realm, after.place.realm));
            changes.push((AMBIT_EVENT_CONVERTED, before.archetype, after.archetype));
            changes.retain(|(_, from, to)| from != to);
            changes.extend(after.ids.difference(&before.ids).map(|&id| (AMBIT_EVENT_ADDED, 0, id)));
            changes
                .extend(before.ids.difference(&after.ids).map(|&id| (AMBIT_EVENT_REMOVED, id, 0)));
        }
    }
    let none = BTreeSet::new();
    let [before, after] = [before, after].map(|it| it.map_or(&none, |it| &it.place.sets));
    changes.extend(after.difference(before).map(|&set| (AMBIT_EVENT_SET_ENTERED, 0, set)));
    changes.extend(before.difference(after).map(|&set| (AMBIT_EVENT_SET_LEFT, set, 0)));
    changes
}
