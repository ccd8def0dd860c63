//! Exports and imports.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ambit::*;

use super::Verdict;
use super::interest::{Interest, Observer, lineage};
use super::world::{Entity, Recorded, World};
use crate::terms::*;

pub struct Export {
    /// By their old handles.
    pub entities: BTreeMap<u64, Entity>,
    /// The interests that were named, as they were then.
    pub interests: Vec<Interest>,
    pub observers: Vec<u64>,
    /// Of all entities that were alive.
    pub user_ids: BTreeMap<u64, u64>,
}

impl Export {
    /// The observers that go with one of its interests.
    pub fn emigrants<'a>(
        &'a self,
        source: &'a Interest,
    ) -> impl Iterator<Item = (u64, &'a Observer)> {
        let goes = |(id, observer): &(&u64, &Observer)| {
            self.observers.contains(id) && observer.trigger.is_none()
        };
        source.observers.iter().filter(goes).map(|(&id, observer)| (id, observer))
    }

    pub fn judge(
        &self,
        world: &World,
        interests: &BTreeMap<u32, Interest>,
        how: &Importing,
    ) -> Verdict {
        let mut verdict = world.judge_filter(&how.filter);
        let is_placed = self.entities.values().any(|entity| entity.shape.is_some());
        verdict.require(
            world.is_realm_or_none(how.realm) && !(is_placed && how.realm == AMBIT_REALM_NONE),
            AMBIT_ERROR_UNKNOWN,
        );
        let are_distinct =
            BTreeSet::from_iter(self.entities.values().map(|it| it.user_id).chain([0])).len()
                == self.entities.len() + 1;
        verdict.require(
            how.interests.len() <= self.interests.len() && (are_distinct || !how.merges),
            AMBIT_ERROR_ARGUMENT,
        );
        for (id, source) in how.interests.iter().zip(&self.interests).filter(|(id, _)| **id != 0) {
            verdict.require(
                !self
                    .emigrants(source)
                    .any(|(observer, _)| interests[id].observers.contains_key(&observer)),
                AMBIT_ERROR_STATE,
            );
        }
        verdict
    }
}

impl World {
    /// `renamed` has the new handle for each old one. Returns the entity that each user id now stands for.
    pub fn import(
        &mut self,
        export: &Export,
        how: &Importing,
        renamed: &BTreeMap<u64, u64>,
    ) -> BTreeMap<u64, u64> {
        assert!(renamed.keys().eq(export.entities.keys()));
        let dying = self.requests.iter().filter_map(|it| {
            if let Recorded::Of(handle, Request::Despawn) = it.1 { Some(handle) } else { None }
        });
        let dying = BTreeSet::from_iter(dying);
        let candidates = self
            .entities
            .iter()
            .filter(|(handle, entity)| !dying.contains(handle) && self.passes(&how.filter, entity));
        let mut named =
            BTreeMap::from_iter(candidates.rev().map(|(&handle, entity)| (entity.user_id, handle)));
        let heir = |entity: &Entity| named.get(&entity.user_id).copied().filter(|_| how.merges);
        let new = Vec::from_iter(
            export
                .entities
                .iter()
                .filter(|(_, entity)| heir(entity).is_none())
                .map(|(old, _)| renamed[old]),
        );
        self.merged += renamed.len() - new.len();
        self.new_handles(&new);
        for (old, entity) in &export.entities {
            let (handle, mut entity) = (
                renamed[old],
                Entity { is_committed: false, shape: None, is_invalid: false, ..entity.clone() },
            );
            if entity.place.realm != AMBIT_REALM_NONE {
                entity.place.realm = how.realm;
            }
            let joins = std::mem::take(&mut entity.place.sets).into_iter().map(Request::Join);
            match heir(&entity) {
                Some(heir) => self.merge(&entity, heir, handle),
                None => _ = self.entities.insert(handle, entity),
            }
            self.requests.extend(joins.map(|join| (self.job, Recorded::Of(handle, join))));
        }
        let mut imported = Vec::from_iter(
            renamed.values().map(|&handle| (self.entities[&handle].user_id, handle)),
        );
        imported.sort();
        named.extend(imported.into_iter().rev());
        named
    }

    fn merge(&mut self, entity: &Entity, heir: u64, reported: u64) {
        assert_eq!(reported, heir, "an entity was merged into the wrong one");
        let base = &self.archetypes[&entity.archetype];
        let change = Change {
            archetype: entity.archetype,
            remove: base
                .components
                .iter()
                .chain(&base.tags)
                .copied()
                .filter(|id| !entity.ids().contains(id))
                .collect(),
            add: entity.tags.iter().copied().filter(|tag| !base.tags.contains(tag)).collect(),
            columns: entity.values.iter().map(|(&id, value)| (id, vec![value.clone()])).collect(),
            partitions: entity.place.partitions.into_iter().filter(|&tag| tag != 0).collect(),
        };
        self.requests.push((self.job, Recorded::Change(heir, Rc::new(change), 0)));
        let leaves = self.entities[&heir].place.sets.iter().copied().map(Request::Leave);
        self.requests.extend(
            leaves
                .chain([Request::Realm(entity.place.realm)])
                .map(|request| (self.job, Recorded::Of(heir, request))),
        );
    }
}

impl Interest {
    pub fn descendants(&self, world: &World, ancestors: &BTreeSet<u64>) -> Vec<u64> {
        let links = self.committed_links(world);
        links
            .keys()
            .copied()
            .filter(|&child| lineage(&links, child).any(|it| ancestors.contains(&it)))
            .collect()
    }

    /// What an observer owns, is shown or has hidden.
    pub fn exceptions(&self, id: u64) -> BTreeSet<u64> {
        let overridden = self.observers.get(&id).into_iter().flat_map(|it| it.overrides.keys());
        self.owners
            .iter()
            .filter(|it| *it.1 == id)
            .map(|it| it.0)
            .chain(overridden)
            .copied()
            .collect()
    }

    /// Takes the settings that imported entities had in another. Returns whether it lacks an observer for any.
    pub fn import(&mut self, export: &Export, source: &Self, renamed: &BTreeMap<u64, u64>) -> bool {
        let mut is_lacking = false;
        for (&old, &new) in renamed {
            let Settings { owner, teams, parent, global, private, attached, allies, weight, range } =
                source.settings(old);
            self.teams.insert(new, teams);
            self.global.insert(new, global);
            self.private.insert(new, private);
            self.attached.insert(new, attached);
            self.allies.insert(new, allies);
            self.weights.insert(new, weight);
            self.ranges.remove(&new);
            self.ranges.extend(range.map(|range| (new, range)));
            self.parents.remove(&new);
            self.parents.extend(renamed.get(&parent).map(|&parent| (new, parent)));
            for (&id, observer) in
                source.observers.iter().filter(|(id, _)| !export.observers.contains(id))
            {
                let mode = observer
                    .overrides
                    .get(&old)
                    .copied()
                    .filter(|&mode| mode != AMBIT_OVERRIDE_NONE);
                match self.observers.get_mut(&id).filter(|own| own.trigger.is_none()) {
                    Some(own) => {
                        own.overrides.extend(mode.map(|mode| (new, mode)));
                        self.owners.extend((owner == Some(id)).then_some((new, id)));
                    }
                    None => is_lacking |= mode.is_some() || owner == Some(id),
                }
            }
        }
        is_lacking
    }

    /// Adds the observers that were exported from another. `named` has the entity for each user id.
    pub fn add_emigrants(
        &mut self,
        world: &World,
        (export, source): (&Export, &Self),
        realm: u32,
        named: &BTreeMap<u64, u64>,
    ) {
        let (find, realm) = (
            |old: &u64| named.get(&export.user_ids[old]).copied(),
            Some(realm).filter(|&realm| realm != AMBIT_REALM_NONE),
        );
        for (id, old) in export.emigrants(source) {
            let mut viewpoints = old.viewpoints.clone();
            for viewpoint in viewpoints.values_mut() {
                viewpoint.at = realm.zip(viewpoint.at.map(|(_, point)| point));
                viewpoint.follows = viewpoint.follows.as_ref().and_then(find);
                viewpoint.catch_up(world);
            }
            let seen =
                old.seen.values().map(|it| it.user_id).chain(old.inherited.iter().map(|it| it.1));
            let observer = Observer {
                viewpoints,
                radius: old.radius,
                hysteresis: old.hysteresis,
                teams: old.teams,
                realm: old.realm.and(realm),
                overrides: old
                    .overrides
                    .iter()
                    .filter_map(|(entity, &mode)| Some((find(entity)?, mode)))
                    .collect(),
                inherited: seen
                    .map(|user_id| (named.get(&user_id).copied().unwrap_or(0), user_id))
                    .collect(),
                ..Observer::default()
            };
            self.observers.insert(id, observer);
            self.owners.extend(
                source
                    .owners
                    .iter()
                    .filter(|it| *it.1 == id)
                    .filter_map(|(entity, _)| Some((find(entity)?, id))),
            );
        }
    }
}
