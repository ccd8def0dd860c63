//! Exports and imports.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ambit::*;

use super::Verdict;
use super::interest::{Inherited, Interest, Observer, lineage};
use super::world::{Entity, Recorded, World};
use crate::terms::*;

pub struct Export {
    /// By their old handles.
    pub entities: BTreeMap<u64, Entity>,
    /// The interests that went with them, as they were then, each after how many of its world were older.
    pub interests: Vec<(usize, Interest)>,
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

    /// Whether one of its interests has anything to say.
    fn has_settings(&self, source: &Interest) -> bool {
        let is_set = |entity: &u64| {
            let is_overridden = |it: &Observer| {
                it.overrides.get(entity).is_some_and(|&mode| mode != AMBIT_OVERRIDE_NONE)
            };
            source.settings(*entity) != Interest::default().settings(*entity)
                || source.adopted.contains(entity)
                || source.orphans.contains_key(entity)
                || source
                    .awaited
                    .iter()
                    .any(|(id, own)| own == entity && !self.observers.contains(id))
                || source.observers.values().any(is_overridden)
        };
        self.entities.keys().any(is_set) || self.emigrants(source).next().is_some()
    }

    /// Each of its interests, with the one that takes its settings: 0 if the host drops them.
    fn matches(
        &self,
        interests: &BTreeMap<u32, Interest>,
        how: &Importing,
    ) -> Vec<(Option<u32>, &Interest)> {
        let taker = |position: usize, older: usize| match how.interests.len() {
            0 => interests.keys().nth(older).copied(),
            _ => how.interests.get(position).copied(),
        };
        let all = self.interests.iter().enumerate();
        all.map(|(position, (older, source))| (taker(position, *older), source)).collect()
    }

    /// Those of its interests whose settings are taken, each after the one that takes them.
    pub fn taken(
        &self,
        interests: &BTreeMap<u32, Interest>,
        how: &Importing,
    ) -> Vec<(u32, &Interest)> {
        let all = self.matches(interests, how).into_iter();
        all.filter_map(|(id, source)| Some((id.filter(|&id| id != 0)?, source))).collect()
    }

    pub fn realms_of_entities(&self) -> BTreeSet<u32> {
        let realms = self.entities.values().map(|entity| entity.place.realm);
        realms.filter(|&realm| realm != AMBIT_REALM_NONE).collect()
    }

    /// Those of its entities, and of the observers of some of its interests.
    pub fn realms<'a>(&self, sources: impl Iterator<Item = &'a Interest>) -> BTreeSet<u32> {
        let mut realms = self.realms_of_entities();
        for source in sources {
            for (_, observer) in self.emigrants(source) {
                realms.extend(observer.realm);
                realms.extend(observer.viewpoints.values().filter_map(|it| Some(it.at?.0)));
            }
        }
        realms
    }

    /// Where each realm goes, unless that would mix two or lose one.
    pub fn realm_map(
        &self,
        world: &World,
        interests: &BTreeMap<u32, Interest>,
        how: &Importing,
    ) -> Option<BTreeMap<u32, u32>> {
        let realms = self.realms(self.taken(interests, how).into_iter().map(|(_, source)| source));
        let own = self.realms_of_entities();
        let stays = own.iter().all(|realm| how.merges && world.realms.contains_key(realm));
        let new_realm = |realm: u32| match (how.realms.len(), own.len()) {
            (0, _) if stays && how.realm == 0 => world.realms.contains_key(&realm).then_some(realm),
            (0, 0 | 1) => Some(how.realm).filter(|_| realms.len() == 1),
            (0, _) => Some(realm).filter(|_| how.realm == 0 && world.realms.contains_key(&realm)),
            _ => how.realms.iter().find(|&&(from, _)| from == realm).map(|&(_, to)| to),
        };
        realms.iter().map(|&realm| Some((realm, new_realm(realm)?))).collect()
    }

    pub fn judge(
        &self,
        world: &World,
        interests: &BTreeMap<u32, Interest>,
        how: &Importing,
    ) -> Verdict {
        let mut verdict = world.judge_filter(&how.filter);
        let mut named = how.realms.iter().map(|&(_, to)| to).chain([how.realm]);
        verdict.require(named.all(|realm| world.is_realm_or_none(realm)), AMBIT_ERROR_UNKNOWN);
        verdict.require(self.realm_map(world, interests, how).is_some(), AMBIT_ERROR_STATE);
        let mut unmatched = self.matches(interests, how).into_iter().filter(|(id, _)| id.is_none());
        verdict.require(
            how.drops_unmatched || !unmatched.any(|(_, source)| self.has_settings(source)),
            AMBIT_ERROR_STATE,
        );
        let are_distinct =
            BTreeSet::from_iter(self.entities.values().map(|it| it.user_id).chain([0])).len()
                == self.entities.len() + 1;
        verdict.require(
            how.interests.len() <= self.interests.len() && (are_distinct || !how.merges),
            AMBIT_ERROR_ARGUMENT,
        );
        for (id, source) in &self.taken(interests, how) {
            let has_eyes = self.entities.keys().any(|&it| source.settings(it).sight.1 != 0);
            verdict.require(!has_eyes || interests[id].options.has_sight, AMBIT_ERROR_STATE);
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
        realms: &BTreeMap<u32, u32>,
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
                Entity {
                    is_committed: false,
                    shape: None,
                    is_invalid: false,
                    moved_after: None,
                    ..entity.clone()
                },
            );
            if entity.place.realm != AMBIT_REALM_NONE {
                entity.place.realm = realms[&entity.place.realm];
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
        self.record_change(heir, &Rc::new(change), 0, true);
        self.entities.get_mut(&heir).unwrap().has_lost_a_position |= entity.has_lost_a_position;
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

    /// Whether an observer follows, sees or has an exception for an entity whose user id is 0.
    pub fn names_user_id_0(&self, world: &World, id: u64) -> bool {
        let Some(observer) = self.observers.get(&id).filter(|it| it.trigger.is_none()) else {
            return false;
        };
        let is_named = |entity: &u64| {
            self.owners.get(entity) == Some(&id)
                || observer.overrides.get(entity).is_some_and(|&mode| mode != AMBIT_OVERRIDE_NONE)
                || observer.viewpoints.values().any(|it| it.follows == Some(*entity))
        };
        world.entities.iter().any(|(handle, entity)| entity.user_id == 0 && is_named(handle))
            || observer.seen.values().any(|seen| seen.user_id == 0)
            || observer.inherited.iter().any(|it| it.user_id == 0)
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
    pub fn import(
        &mut self,
        world: &World,
        export: &Export,
        source: &Self,
        renamed: &BTreeMap<u64, u64>,
    ) -> bool {
        let mut is_lacking = false;
        let mut kept_links = Vec::new();
        for (&old, &new) in renamed {
            let Settings {
                owner,
                teams,
                parent,
                global,
                private,
                attached,
                allies,
                weight,
                range,
                sight,
            } = source.settings(old);
            self.teams.insert(new, teams);
            self.eyes.insert(new, sight);
            self.global.insert(new, global);
            self.private.insert(new, private);
            self.attached.insert(new, attached);
            self.allies.insert(new, allies);
            self.weights.insert(new, weight);
            self.ranges.remove(&new);
            self.ranges.extend(range.map(|range| (new, range)));
            self.adopted.extend(source.adopted.contains(&old).then_some(new));
            self.linked.retain(|&child| child != new);
            let own_parent = self.parents.remove(&new);
            self.orphans.remove(&new);
            let left_behind =
                (parent != 0 && !renamed.contains_key(&parent)).then(|| export.user_ids[&parent]);
            if let Some(user_id) = left_behind.or(source.orphans.get(&old).copied()) {
                self.orphans.insert(new, user_id);
                let is_namesake = |own: &u64| world.entities[own].user_id == user_id;
                kept_links.extend(own_parent.filter(is_namesake).map(|own| (new, own)));
            }
            let mut hidden_from =
                Vec::from_iter(source.awaited.iter().filter(|it| it.1 == old).map(|it| it.0));
            hidden_from.retain(|id| !export.observers.contains(id));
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
                        if owner == Some(id) {
                            self.set_owner(new, id);
                        }
                    }
                    None => {
                        is_lacking |= mode == Some(AMBIT_OVERRIDE_SHOW) || owner == Some(id);
                        hidden_from.extend((mode == Some(AMBIT_OVERRIDE_HIDE)).then_some(id));
                    }
                }
            }
            for id in hidden_from {
                match self.observers.get_mut(&id).filter(|own| own.trigger.is_none()) {
                    Some(own) => _ = own.overrides.insert(new, AMBIT_OVERRIDE_HIDE),
                    None => _ = self.awaited.insert((id, new)),
                }
            }
        }
        for (child, parent) in kept_links {
            if lineage(&self.parents, parent).all(|ancestor| ancestor != child) {
                self.parents.insert(child, parent);
                self.orphans.remove(&child);
            }
        }
        is_lacking
    }

    /// Adds the observers that were exported from another. `named` has the entity for each user id.
    pub fn add_emigrants(
        &mut self,
        world: &World,
        (export, source): (&Export, &Self),
        realms: &BTreeMap<u32, u32>,
        named: &BTreeMap<u64, u64>,
    ) {
        let find = |old: &u64| named.get(&export.user_ids[old]).copied();
        for (id, old) in export.emigrants(source) {
            let mut viewpoints = old.viewpoints.clone();
            for viewpoint in viewpoints.values_mut() {
                viewpoint.at = viewpoint.at.map(|(realm, point)| (realms[&realm], point));
                viewpoint.follows = viewpoint.follows.as_ref().and_then(find);
                viewpoint.catch_up(world);
            }
            let seen = old
                .seen
                .values()
                .map(|it| it.user_id)
                .chain(old.inherited.iter().map(|it| it.user_id));
            let hidden = old.overrides.iter().filter(|&(_, &mode)| mode == AMBIT_OVERRIDE_HIDE);
            let hidden_ids = hidden.map(|(entity, _)| export.user_ids[entity]);
            let observer = Observer {
                had_viewpoint: old.had_viewpoint,
                hidden_ids: old.hidden_ids.iter().copied().chain(hidden_ids).collect(),
                viewpoints,
                radius: old.radius,
                factor: old.factor,
                target: old.target,
                hysteresis: old.hysteresis,
                teams: old.teams,
                realm: old.realm.map(|realm| realms[&realm]),
                overrides: old
                    .overrides
                    .iter()
                    .filter_map(|(entity, &mode)| Some((find(entity)?, mode)))
                    .collect(),
                inherited: seen
                    .map(|user_id| Inherited {
                        entity: named.get(&user_id).copied().unwrap_or(0),
                        user_id,
                        is_undone: false,
                    })
                    .collect(),
                ..Observer::default()
            };
            self.add_observer(id, observer);
            let owned = source.owners.iter().filter(|it| *it.1 == id).filter_map(|it| find(it.0));
            owned.for_each(|entity| self.set_owner(entity, id));
        }
        for observer in self.observers.values_mut() {
            let arrived = observer.hidden_ids.iter().filter_map(|user_id| named.get(user_id));
            observer.overrides.extend(arrived.map(|&entity| (entity, AMBIT_OVERRIDE_HIDE)));
        }
    }
}
