//! The ten rules, the enter budget and resolving, one pair at a time.

use std::collections::{BTreeMap, BTreeSet};

use ambit::*;

use super::interest::{Interest, Observer, Sighting, lineage};
use super::world::{Entity, World};
use crate::terms::*;

/// One observer's look at the last commit.
struct View<'a> {
    world: &'a World,
    interest: &'a Interest,
    observer: &'a Observer,
    links: &'a BTreeMap<u64, u64>,
    /// The entities that rule 2 holds for, and those that rule 3 holds for.
    owned: BTreeSet<u64>,
    shown: BTreeSet<u64>,
}

impl<'a> View<'a> {
    fn new(
        world: &'a World,
        interest: &'a Interest,
        links: &'a BTreeMap<u64, u64>,
        id: u64,
    ) -> Self {
        let observer = &interest.observers[&id];
        let view = Self {
            world,
            interest,
            observer,
            links,
            owned: BTreeSet::new(),
            shown: BTreeSet::new(),
        };
        let owned = interest
            .owners
            .iter()
            .filter(|&(&entity, &owner)| owner == id && !view.is_hidden(entity));
        let owned = owned.flat_map(|(&entity, _)| lineage(links, entity)).collect();
        let shown = observer
            .overrides
            .iter()
            .filter(|&(&entity, &mode)| mode == AMBIT_OVERRIDE_SHOW && !view.is_hidden(entity));
        let shown = shown.flat_map(|(&entity, _)| lineage(links, entity)).collect();
        Self { owned, shown, ..view }
    }

    fn is_hidden(&self, entity: u64) -> bool {
        lineage(self.links, entity)
            .any(|entity| self.observer.overrides.get(&entity) == Some(&AMBIT_OVERRIDE_HIDE))
    }

    fn root(&self, entity: u64) -> u64 {
        lineage(self.links, entity).last().unwrap()
    }

    fn viewpoints_in(&self, realm: u32) -> impl Iterator<Item = Vec3> {
        let placed = self.observer.viewpoints.values().filter_map(|viewpoint| viewpoint.at);
        placed.filter(move |(own, _)| *own == realm).map(|(_, point)| point)
    }

    fn distance(&self, handle: u64) -> f64 {
        let Entity { shape: Some(shape), place, .. } = &self.world.entities[&handle] else {
            return INFINITY;
        };
        let axis = self.interest.options.ignored_axis;
        self.viewpoints_in(place.realm).map(|at| shape.distance(at, axis)).fold(INFINITY, f64::min)
    }

    /// Whether the rules let the observer see an entity, and the first rule that applies.
    fn decide(&self, handle: u64) -> (bool, u32) {
        let Self { world, interest, observer, .. } = self;
        let entity = &world.entities[&handle];
        if let Some(trigger) = &observer.trigger {
            return self.decide_for_trigger(trigger, entity);
        }
        let realm = entity.place.realm;
        let teams = interest.teams.get(&handle).copied().unwrap_or(u64::MAX);
        let is_teammate = observer.teams.map_or(teams == u64::MAX, |own| own & teams != 0);
        let is_global = interest.global.get(&handle) == Some(&1);
        let is_stranded = entity.shape.is_none()
            && (entity.has_lost_a_position || interest.adopted.contains(&handle));
        let sees_everything =
            interest.options.viewpointless == AMBIT_VIEWPOINTLESS_ALL && !observer.had_viewpoint;
        // A viewpoint that is nowhere counts as being in a realm that holds nothing.
        let has_realms = !observer.viewpoints.is_empty() || observer.realm.is_some();
        let is_there = observer.realm == Some(realm) || self.viewpoints_in(realm).next().is_some();

        if self.is_hidden(handle) {
            (false, AMBIT_REASON_HIDDEN)
        } else if self.owned.contains(&handle) {
            (true, AMBIT_REASON_OWNED)
        } else if self.shown.contains(&handle) {
            (true, AMBIT_REASON_SHOWN)
        } else if !world.passes(&interest.options.filter, entity) || !is_teammate {
            (false, AMBIT_REASON_FILTERED)
        } else if interest.private.get(&handle) == Some(&1) {
            (false, AMBIT_REASON_PRIVATE)
        } else if let Some(&parent) = self.links.get(&handle) {
            (self.decide(parent).0, AMBIT_REASON_PARENT)
        } else if interest.attached.get(&handle) == Some(&1)
            || interest.orphans.contains_key(&handle)
            || is_stranded && !is_global
        {
            (false, AMBIT_REASON_DETACHED)
        } else if is_global || realm == AMBIT_REALM_NONE {
            (true, AMBIT_REASON_GLOBAL)
        } else if !is_there && (has_realms || entity.shape.is_none() && !sees_everything) {
            (false, AMBIT_REASON_REALM)
        } else if entity.shape.is_none() {
            (true, AMBIT_REASON_UNPOSITIONED)
        } else if observer.viewpoints.is_empty() {
            (sees_everything, AMBIT_REASON_NO_VIEWPOINT)
        } else if interest.allies.get(&handle).unwrap_or(&0) & observer.teams.unwrap_or(0) != 0 {
            (true, AMBIT_REASON_ALLY)
        } else {
            let own_range = interest.ranges.get(&handle).copied();
            let mut radius = own_range.or(observer.radius).unwrap_or(interest.radius);
            if observer.seen.contains_key(&handle) {
                radius += observer.hysteresis.unwrap_or(interest.hysteresis);
            }
            let axis = interest.options.ignored_axis;
            let is_near = |at| entity.shape.is_some_and(|shape| shape.is_within(radius, at, axis));
            (self.viewpoints_in(realm).any(is_near), AMBIT_REASON_DISTANCE)
        }
    }

    fn decide_for_trigger(&self, trigger: &Batch, entity: &Entity) -> (bool, u32) {
        let query = &trigger.queries[0];
        if self.observer.forgotten_for.is_some() {
            (false, AMBIT_REASON_FORGOTTEN)
        } else if !self.world.passes(&trigger.filter, entity) {
            (false, AMBIT_REASON_FILTERED)
        } else if entity.place.realm != query.realm {
            (false, AMBIT_REASON_REALM)
        } else {
            let overlaps = entity
                .shape
                .is_some_and(|shape| trigger.finds(&trigger.level(query), &shape).is_some());
            (overlaps, AMBIT_REASON_DISTANCE)
        }
    }

    /// Takes out of `allowed` the families that the enter budget holds back.
    fn hold_back(&self, allowed: &mut Vec<u64>) {
        let budget = self.interest.options.enter_budget as usize;
        if budget == 0 || self.observer.trigger.is_some() {
            return;
        }
        let is_new = |handle: &u64| !self.observer.seen.contains_key(handle);
        let mut families = BTreeMap::<u64, usize>::new();
        for root in allowed.iter().copied().filter(is_new).map(|handle| self.root(handle)) {
            let rule = self.decide(root).1;
            if is_new(&root)
                && matches!(
                    rule,
                    AMBIT_REASON_NO_VIEWPOINT | AMBIT_REASON_ALLY | AMBIT_REASON_DISTANCE
                )
            {
                *families.entry(root).or_default() += 1;
            }
        }
        let mut queue: Vec<_> =
            families.iter().map(|(&root, &n)| (self.distance(root), root, n)).collect();
        queue.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut spent = 0;
        for (_, root, size) in queue {
            if spent > 0 && spent + size > budget {
                break;
            }
            spent += size;
            families.remove(&root);
        }
        allowed.retain(|&handle| !families.contains_key(&self.root(handle)));
    }

    fn band(&self, handle: u64) -> usize {
        let (root, bands) = (self.root(handle), &self.interest.options.bands);
        if self.observer.viewpoints.is_empty() || self.world.entities[&root].shape.is_none() {
            return 0;
        }
        let distance = self.distance(root);
        let last = bands.len().saturating_sub(1);
        bands.iter().position(|&(limit, _)| distance <= limit).unwrap_or(last)
    }

    /// The new set, what entered and what left.
    fn resolve(&self) -> (BTreeMap<u64, Sighting>, Vec<Event>, Vec<Event>) {
        let all = self.world.committed().map(|(handle, _)| handle);
        let mut allowed: Vec<u64> = all.filter(|&handle| self.decide(handle).0).collect();
        self.hold_back(&mut allowed);
        let before = &self.observer.seen;
        let sighting = |handle: u64| {
            let earlier = before.get(&handle).copied().unwrap_or_default();
            let band = self.band(handle);
            let steady = if band == earlier.band { earlier.steady + 1 } else { 1 };
            (handle, Sighting { user_id: self.world.hit(handle).user_id, band, steady, ..earlier })
        };
        let now: BTreeMap<u64, Sighting> = allowed.into_iter().map(sighting).collect();
        let difference = |these: &BTreeMap<u64, Sighting>, those: &BTreeMap<u64, Sighting>| {
            let only = these.iter().filter(|(handle, _)| !those.contains_key(handle));
            only.map(|(&entity, seen)| {
                let lives = self.world.entities.contains_key(&entity);
                let reason = if lives { self.decide(entity).1 } else { AMBIT_REASON_DESPAWNED };
                Event { entity, user_id: seen.user_id, reason, ..Event::default() }
            })
            .collect()
        };
        let (entered, left) = (difference(&now, before), difference(before, &now));
        (now, entered, left)
    }
}

impl Interest {
    pub(super) fn committed_links(&self, world: &World) -> BTreeMap<u64, u64> {
        let mut links = self.parents.clone();
        links.retain(|child, parent| {
            [child, parent].iter().all(|e| world.entities[*e].is_committed)
        });
        links
    }

    pub fn resolve(&mut self, world: &World) {
        let links = self.committed_links(world);
        for id in self.observers.keys().copied().collect::<Vec<_>>() {
            let observer = self.observers.get_mut(&id).unwrap();
            let is_here = |(entity, _): &(u64, u64)| {
                world.entities.get(entity).is_some_and(|it| it.is_committed)
            };
            let (here, lost): (Vec<_>, Vec<_>) = observer.inherited.drain(..).partition(is_here);
            observer
                .seen
                .extend(here.into_iter().map(|(entity, user_id)| {
                    (entity, Sighting { user_id, ..Sighting::default() })
                }));
            let resolved = View::new(world, self, &links, id).resolve();
            let observer = self.observers.get_mut(&id).unwrap();
            (observer.seen, observer.entered, observer.left) = resolved;
            observer.left.extend(lost.into_iter().map(|(entity, user_id)| Event {
                entity,
                user_id,
                reason: AMBIT_REASON_DESPAWNED,
                ..Event::default()
            }));
            observer.left.sort();
            let is_viewpointless = observer.trigger.is_none() && !observer.had_viewpoint;
            observer.forgotten_for = observer.forgotten_for.map(|resolves| resolves + 1);
            self.viewpointless_answers += u64::from(is_viewpointless);
        }
        self.observers.retain(|_, observer| observer.forgotten_for < Some(2));
        self.earlier_links = std::mem::replace(&mut self.links, links);
    }

    pub fn explain(&self, world: &World, id: u64, entity: u64) -> Explanation {
        let links = self.committed_links(world);
        let view = View::new(world, self, &links, id);
        let (seen, (is_allowed, rule)) =
            (view.observer.seen.contains_key(&entity), view.decide(entity));
        let reason = if is_allowed && !seen { AMBIT_REASON_WAITING } else { rule };
        Explanation { seen, reason, distance: view.distance(entity) }
    }
}
