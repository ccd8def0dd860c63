//! Updates to a budget, one pair at a time.

use std::collections::BTreeSet;

use ambit::*;

use super::interest::{Interest, Observer, lineage};
use super::world::{Entity, World};
use super::{Verdict, is_extent};
use crate::terms::*;

pub(super) fn is_factor(number: f64) -> bool {
    (1e-9..=1e9).contains(&number)
}

impl Updates {
    pub(super) fn judge(&self, verdict: &mut Verdict) {
        verdict.require(self.owner_only & !self.all() == 0, AMBIT_ERROR_ARGUMENT);
        let are_distinct = BTreeSet::from_iter(&self.components).len() == self.components.len();
        let is_valid = self.costs.iter().all(|&(_, cost)| cost > 0)
            && is_extent(self.falloff)
            && (self.owner_factor == 0.0 || is_factor(self.owner_factor));
        verdict.require(are_distinct && is_valid, AMBIT_ERROR_ARGUMENT);
    }

    fn cost(&self, world: &World, entity: &Entity, unsent: u32) -> usize {
        let given = self
            .costs
            .iter()
            .find(|it| it.0 == entity.archetype)
            .map_or(self.default_cost, |it| it.1);
        let counts = |id: &u32| match self.components.iter().position(|own| own == id) {
            Some(bit) => unsent & (1 << bit) != 0,
            None => self.components.is_empty(),
        };
        let size =
            entity.values.iter().filter(|(id, _)| counts(id)).map(|(_, value)| value.len()).sum();
        let least = self.components.iter().map(|id| world.components[id].default.len()).min();
        if given > 0 { given as usize } else { least.unwrap_or(1).max(size) }
    }

    fn all(&self) -> u32 {
        (1 << self.components.len()) - 1
    }
}

impl InterestOptions {
    /// Those of the updates, with the mask of those for the owner only.
    pub(super) fn components(&self) -> Option<(Vec<u32>, u32)> {
        self.updates.as_ref().map(|updates| (updates.components.clone(), updates.owner_only))
    }
}

impl Interest {
    pub(super) fn is_owner_only(&self, component: u32) -> bool {
        let (components, owner_only) = self.options.components().unwrap_or_default();
        (0..components.len()).any(|bit| components[bit] == component && owner_only & 1 << bit != 0)
    }

    /// Whether an observer's lists lack some value.
    pub fn withholds(&self, observer: u64, entity: u64, component: u32) -> bool {
        self.is_owner_only(component)
            && self.observers[&observer].trigger.is_none()
            && self.owners.get(&entity) != Some(&observer)
    }

    pub(super) fn set_owner(&mut self, entity: u64, owner: u64) {
        let (_, owner_only) = self.options.components().unwrap_or_default();
        if self.owners.insert(entity, owner) != Some(owner) {
            self.sightings()
                .filter(|it| *it.0 == entity)
                .for_each(|(_, seen)| seen.sent &= !owner_only);
        }
    }

    pub(super) fn note_changes(&mut self, world: &World) {
        let (components, _) = self.options.components().unwrap_or_default();
        for (&entity, seen) in self.sightings() {
            for (bit, &component) in components.iter().enumerate() {
                seen.sent &= !(u32::from(world.changed.contains(&(entity, component))) << bit);
            }
        }
    }

    fn judge_recipients(&self, ids: &[u64]) -> Verdict {
        let mut verdict = Verdict::requiring(self.options.updates.is_some(), AMBIT_ERROR_STATE);
        ids.iter().for_each(|&id| self.require_observer(id, &mut verdict));
        verdict
    }

    /// `root` is the entity's own.
    fn gain(&self, world: &World, (id, observer): (u64, &Observer), entity: u64, root: u64) -> f32 {
        let (updates, root) = (self.options.updates.as_ref().unwrap(), &world.entities[&root]);
        let square = root.shape.filter(|_| !observer.viewpoints.is_empty()).map_or(0.0, |shape| {
            let points = observer
                .viewpoints
                .values()
                .filter_map(|it| it.at)
                .filter(|&(realm, _)| realm == root.place.realm);
            points
                .map(|(_, point)| shape.square(point, self.options.ignored_axis) as f32)
                .fold(f32::MAX, f32::min)
        });
        let falloff = if updates.falloff > 0.0 {
            updates.falloff
        } else {
            observer.scaled(observer.radius.unwrap_or(self.radius)) / 3.0
        };
        let scale = ((1.0 / (falloff * falloff)) as f32).min(f32::MAX);
        let owned = match updates.owner_factor {
            _ if self.owners.get(&entity) != Some(&id) => 1.0,
            0.0 => 4.0,
            factor => factor as f32,
        };
        self.weights.get(&entity).map_or(1.0, |&weight| weight as f32) * owned
            / (1.0 + square * scale).min(256.0)
    }

    /// Each observer's entities, with their masks.
    pub fn take_updates(
        &mut self,
        world: &World,
        ids: &[u64],
        budget: &Budget,
    ) -> (Verdict, Vec<Vec<(Hit, u32)>>) {
        let mut verdict = self.judge_recipients(ids);
        verdict.require(BTreeSet::from_iter(ids).len() == ids.len(), AMBIT_ERROR_ARGUMENT);
        let limit = |limits: &Option<Vec<u32>>, at: usize| {
            limits.as_ref().map_or(u64::MAX, |limits| limits[at].into())
        };
        let turns = verdict.applied(ids).into_iter();
        let lists = turns
            .map(|(at, id)| {
                self.take_turn(world, id, limit(&budget.counts, at), limit(&budget.sizes, at))
            })
            .collect();
        (verdict, lists)
    }

    fn take_turn(&mut self, world: &World, id: u64, count: u64, size: u64) -> Vec<(Hit, u32)> {
        let (updates, links) = (self.options.updates.clone().unwrap(), self.committed_links(world));
        for (entity, seen) in &mut self.observers.get_mut(&id).unwrap().seen {
            if updates.owner_only != 0 && (self.owners.get(entity) != Some(&id) || seen.is_undone) {
                seen.sent |= updates.owner_only;
                seen.priority = if seen.sent == updates.all() { 0.0 } else { seen.priority };
            }
        }
        let (observer, leader) =
            (&self.observers[&id], &self.observers[&self.leader(id).unwrap_or(id)]);
        let waiting = observer.seen.iter().filter(|(entity, seen)| {
            world.entities.contains_key(entity)
                && !seen.is_undone
                && (updates.all() == 0 || seen.sent != updates.all())
        });
        let mut queue = Vec::from_iter(waiting.map(|(&entity, seen)| {
            (
                seen.priority
                    + self.gain(
                        world,
                        (id, leader),
                        entity,
                        lineage(&links, entity).last().unwrap(),
                    ),
                entity,
            )
        }));
        queue.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (seen, mut taken, mut spent) =
            (&mut self.observers.get_mut(&id).unwrap().seen, Vec::new(), 0);
        for (rank, (priority, entity)) in (0..).zip(queue) {
            let seen = seen.get_mut(&entity).unwrap();
            spent += updates.cost(world, &world.entities[&entity], !seen.sent) as u64;
            seen.priority = priority;
            if rank < count && (rank == 0 || spent <= size) {
                taken.push((world.hit(entity), updates.all() & !seen.sent));
                (seen.priority, seen.sent) = (0.0, updates.all());
            }
        }
        taken
    }

    pub fn return_updates(&mut self, world: &World, entities: &[u64], ids: &[u64]) -> Verdict {
        let mut verdict = self.judge_recipients(ids);
        verdict.require(
            entities.iter().all(|entity| world.handles.contains(entity)),
            AMBIT_ERROR_ENTITY,
        );
        for (at, id) in verdict.applied(ids) {
            self.observers
                .get_mut(&id)
                .unwrap()
                .seen
                .entry(entities[at])
                .and_modify(|seen| seen.sent = 0);
        }
        verdict
    }
}
