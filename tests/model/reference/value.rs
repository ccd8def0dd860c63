//! A world as a value. A snapshot or a save of the model is a clone, so only what stays out of one is
//! here, with the checksum as `docs/format.md` states it, and settings as they are read back.

use std::collections::BTreeMap;

use ambit::*;
use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

use super::interest::Interest;
use super::world::{Recorded, World};
use crate::terms::*;

impl World {
    pub fn awaits_a_commit(&self) -> bool {
        self.has_written
            || !self.reserved.is_empty()
            || self.entities.values().any(|entity| !entity.is_committed)
            || self.requests.iter().any(|(_, request)| !matches!(request, Recorded::Clear(_)))
            || self.doomed.iter().any(|realm| self.realms.contains_key(realm))
    }

    /// Becomes an earlier world, with all that has been registered since.
    pub fn rewind_to(&mut self, earlier: &Self) {
        let Self { components, tags, sets, archetypes, skips, .. } = std::mem::take(self);
        *self = Self { components, tags, sets, archetypes, skips, job: 0, ..earlier.clone() };
        self.ids.extend(
            self.components
                .keys()
                .chain(&self.tags)
                .chain(&self.sets)
                .chain(self.archetypes.keys()),
        );
    }

    /// The driver names each thing by its position among those of its kind.
    fn hash_of_name(&self, id: u32) -> u64 {
        let (components, archetypes) = (
            Vec::from_iter(self.components.keys().copied()),
            Vec::from_iter(self.archetypes.keys().copied()),
        );
        let kinds = (1..).zip([&components, &self.tags, &archetypes, &self.sets]);
        let mut found =
            kinds.filter_map(|(kind, ids)| Some((kind, ids.iter().position(|&own| own == id)?)));
        found.next().map_or(0, |(kind, position)| hash(position.to_string().as_bytes(), 0) ^ kind)
    }

    pub fn checksum(&self, filter: &Filter, components: Option<&[u32]>) -> u64 {
        let words = |words: &[u64], seed| {
            hash(&Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())), seed)
        };
        let names: BTreeMap<u32, u64> =
            self.ids.iter().chain(&[0]).map(|&id| (id, self.hash_of_name(id))).collect();
        let mut hashes = Vec::new();
        for (handle, entity) in self.committed().filter(|(_, entity)| self.passes(filter, entity)) {
            let own = self.archetypes[&entity.archetype].tags.iter().copied().collect();
            let place = entity
                .place
                .partitions
                .iter()
                .chain(entity.tags.symmetric_difference(&own))
                .fold(names[&entity.archetype], |sum, tag| sum.wrapping_add(names[tag]));
            let identity =
                words(&[handle, entity.user_id], words(&[place, entity.place.realm.into()], 0));
            let values = entity
                .values
                .iter()
                .filter(|(id, _)| components.is_none_or(|chosen| chosen.contains(id)));
            hashes.push(identity);
            hashes.extend(values.map(|(id, value)| hash(value, identity ^ names[id])));
            hashes.extend(entity.place.sets.iter().map(|set| words(&[identity], names[set])));
        }
        hashes.into_iter().fold(0, u64::wrapping_add)
    }
}

impl Interest {
    pub fn settings(&self, entity: u64) -> Settings {
        Settings {
            owner: self.owners.get(&entity).copied(),
            teams: self.teams.get(&entity).copied().unwrap_or(u64::MAX),
            parent: self.parents.get(&entity).copied().unwrap_or(0),
            global: self.global.get(&entity).copied().unwrap_or(0),
            private: self.private.get(&entity).copied().unwrap_or(0),
            attached: self.attached.get(&entity).copied().unwrap_or(0),
            allies: self.allies.get(&entity).copied().unwrap_or(0),
            weight: self.weights.get(&entity).copied().unwrap_or(1.0),
            range: self.ranges.get(&entity).copied(),
            sight: self.eyes.get(&entity).copied().filter(|eye| eye.1 != 0).unwrap_or((0.0, 0)),
        }
    }

    pub fn observer_settings(&self, id: u64) -> ObserverSettings {
        let observer = &self.observers[&id];
        let viewpoints = observer.viewpoints.iter().map(|(&number, viewpoint)| {
            (
                number,
                viewpoint.follows.unwrap_or(0),
                viewpoint.at.map_or(AMBIT_REALM_NONE, |(realm, _)| realm),
            )
        });
        let overrides = observer.overrides.iter().map(|(&entity, &mode)| (entity, mode));
        ObserverSettings {
            radius: observer.radius,
            hysteresis: observer.hysteresis,
            teams: observer.teams,
            had_viewpoint: observer.had_viewpoint,
            factor: observer.factor.unwrap_or(1.0),
            target: observer.target,
            motion: (
                observer.followed(),
                observer.trigger.as_ref().map_or(0.0, |it| it.options.sweep),
            ),
            realm: observer
                .trigger
                .as_ref()
                .filter(|_| observer.followed() == 0)
                .map(|batch| batch.queries[0].realm)
                .or(observer.realm)
                .unwrap_or(AMBIT_REALM_NONE),
            viewpoints: viewpoints.collect(),
            overrides: overrides.filter(|&(_, mode)| mode != AMBIT_OVERRIDE_NONE).collect(),
        }
    }
}
