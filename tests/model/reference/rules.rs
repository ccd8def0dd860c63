//! The ten rules, the enter budget and resolving, one pair at a time.

use std::collections::{BTreeMap, BTreeSet};

use ambit::*;

use super::interest::{Inherited, Interest, Observer, Sighting, lineage};
use super::world::{Entity, World};
use crate::terms::*;

/// One observer's look at the last commit.
struct View<'a> {
    world: &'a World,
    interest: &'a Interest,
    id: u64,
    observer: &'a Observer,
    links: &'a BTreeMap<u64, u64>,
    /// The ancestors of what it owns, of what it is shown, and of its allies.
    above_owned: BTreeSet<u64>,
    above_shown: BTreeSet<u64>,
    above_allies: BTreeSet<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sight {
    #[default]
    Unseen,
    /// For a relative's sake only.
    Partial,
    Full,
}

fn seen_if(is_seen: bool) -> Sight {
    if is_seen { Sight::Full } else { Sight::Unseen }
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
            id,
            observer,
            links,
            above_owned: BTreeSet::new(),
            above_shown: BTreeSet::new(),
            above_allies: BTreeSet::new(),
        };
        let above = |holds: &dyn Fn(u64) -> bool| {
            let children = links.keys().filter(|&&child| holds(child) && !view.is_hidden(child));
            children.flat_map(|&child| lineage(links, child).skip(1)).collect()
        };
        Self {
            above_owned: above(&|child| interest.owners.get(&child) == Some(&id)),
            above_shown: above(&|child| {
                observer.overrides.get(&child) == Some(&AMBIT_OVERRIDE_SHOW)
            }),
            above_allies: above(&|child| view.is_allied_passenger(child)),
            ..view
        }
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

    /// Whether the rules let the observer see an entity, and the rule that decides.
    fn decide(&self, handle: u64) -> (bool, u32) {
        let (sight, reason) = self.sight(handle);
        (sight != Sight::Unseen, reason)
    }

    fn sight(&self, handle: u64) -> (Sight, u32) {
        if self.observer.trigger.is_some() {
            let (holds, reason) = self.observer.overlaps(self.world, handle, 0.0);
            return (seen_if(holds), reason);
        }
        let (own, reason) = self.own_sight(handle);
        let lifted = own.max(Sight::Partial);
        if self.above_owned.contains(&handle) {
            (lifted, AMBIT_REASON_OWNED)
        } else if self.above_shown.contains(&handle) && reason != AMBIT_REASON_OWNED {
            (lifted, AMBIT_REASON_SHOWN)
        } else if self.above_allies.contains(&handle) {
            let is_by_place =
                matches!(reason, AMBIT_REASON_PARENT | AMBIT_REASON_SIGHT | AMBIT_REASON_DISTANCE);
            (lifted, if is_by_place { AMBIT_REASON_ALLY } else { reason })
        } else {
            (own, reason)
        }
    }

    /// Rule 4.
    fn exclusion(&self, handle: u64) -> Option<u32> {
        let Self { world, interest, observer, .. } = self;
        let teams = interest.teams.get(&handle).copied().unwrap_or(u64::MAX);
        match observer.teams.map_or(teams == u64::MAX, |own| own & teams != 0) {
            true => interest.exclusion(world, self.links, handle),
            false => Some(AMBIT_REASON_FILTERED),
        }
    }

    fn is_ally(&self, handle: u64) -> bool {
        self.interest.allies.get(&handle).unwrap_or(&0) & self.observer.teams.unwrap_or(0) != 0
    }

    fn is_in(&self, realm: u32) -> bool {
        self.observer.realm == Some(realm) || self.viewpoints_in(realm).next().is_some()
    }

    /// A viewpoint that is nowhere counts as being in a realm that holds nothing.
    fn has_realms(&self) -> bool {
        !self.observer.viewpoints.is_empty() || self.observer.realm.is_some()
    }

    fn is_blind(&self) -> bool {
        self.observer.viewpoints.is_empty() && !self.interest.options.has_sight
    }

    fn sees_everything(&self) -> bool {
        self.interest.options.viewpointless == AMBIT_VIEWPOINTLESS_ALL
            && !self.observer.had_viewpoint
            && !self.interest.options.has_sight
    }

    fn is_allied_passenger(&self, child: u64) -> bool {
        let root = &self.world.entities[&self.root(child)];
        self.is_ally(child)
            && lineage(self.links, child).all(|it| self.exclusion(it).is_none())
            && root.shape.is_some()
            && !self.is_blind()
            && (self.is_in(root.place.realm) || !self.has_realms())
    }

    fn before(&self, handle: u64) -> Sight {
        self.observer
            .seen
            .get(&handle)
            .filter(|seen| !seen.is_undone)
            .map_or(Sight::Unseen, |seen| seen.sight)
    }

    fn is_within(&self, handle: u64, range: f64, was_seen: bool) -> bool {
        let Self { interest, observer, .. } = self;
        let mut range = observer.scaled(range);
        if was_seen {
            range += observer.hysteresis.unwrap_or(interest.hysteresis);
        }
        let (entity, axis) = (&self.world.entities[&handle], interest.options.ignored_axis);
        let is_near = |at| entity.shape.is_some_and(|shape| shape.is_within(range, at, axis));
        self.viewpoints_in(entity.place.realm).any(is_near)
    }

    fn sight_of_child(&self, child: u64, parent: u64) -> (Sight, u32) {
        if self.is_allied_passenger(child) {
            return (Sight::Full, AMBIT_REASON_ALLY);
        }
        let is_positioned = |handle| self.world.entities[&handle].shape.is_some();
        let inherited = self.sight(parent).0;
        if inherited == Sight::Unseen || (inherited == Sight::Partial && is_positioned(child)) {
            return (Sight::Unseen, AMBIT_REASON_PARENT);
        }
        let root = self.root(child);
        match self.interest.ranges.get(&child) {
            Some(&range) if is_positioned(root) && !self.sees_everything() => {
                let is_near = self.is_within(root, range, self.before(child) >= inherited);
                (inherited.min(seen_if(is_near)), AMBIT_REASON_DISTANCE)
            }
            _ => (inherited, AMBIT_REASON_PARENT),
        }
    }

    /// The first rule that applies to an entity, whatever its descendants are.
    fn own_sight(&self, handle: u64) -> (Sight, u32) {
        let Self { world, interest, observer, .. } = self;
        let entity = &world.entities[&handle];
        let realm = entity.place.realm;

        let (is_seen, reason) = if self.is_hidden(handle) {
            (false, AMBIT_REASON_HIDDEN)
        } else if interest.owners.get(&handle) == Some(&self.id) {
            (true, AMBIT_REASON_OWNED)
        } else if observer.overrides.get(&handle) == Some(&AMBIT_OVERRIDE_SHOW) {
            (true, AMBIT_REASON_SHOWN)
        } else if let Some(reason) = self.exclusion(handle) {
            (false, reason)
        } else if let Some(&parent) = self.links.get(&handle) {
            return self.sight_of_child(handle, parent);
        } else if interest.global.get(&handle) == Some(&1) || realm == AMBIT_REALM_NONE {
            (true, AMBIT_REASON_GLOBAL)
        } else if !self.is_in(realm)
            && (self.has_realms() || entity.shape.is_none() && !self.sees_everything())
        {
            (false, AMBIT_REASON_REALM)
        } else if entity.shape.is_none() {
            (true, AMBIT_REASON_UNPOSITIONED)
        } else if self.is_blind() {
            (self.sees_everything(), AMBIT_REASON_NO_VIEWPOINT)
        } else if self.is_ally(handle) {
            (true, AMBIT_REASON_ALLY)
        } else if interest.teams_that_see(handle) & observer.teams.unwrap_or(0) != 0 {
            (true, AMBIT_REASON_SIGHT)
        } else {
            let range = interest
                .ranges
                .get(&handle)
                .copied()
                .or(observer.radius)
                .unwrap_or(interest.radius);
            (
                self.is_within(handle, range, self.before(handle) == Sight::Full),
                AMBIT_REASON_DISTANCE,
            )
        };
        (seen_if(is_seen), reason)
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
                    AMBIT_REASON_NO_VIEWPOINT
                        | AMBIT_REASON_ALLY
                        | AMBIT_REASON_SIGHT
                        | AMBIT_REASON_DISTANCE
                )
            {
                *families.entry(root).or_default() += 1;
            }
        }
        let rank = |root: u64| {
            let weight = self.interest.settings(root).weight;
            (self.decide(root).1 != AMBIT_REASON_ALLY, self.distance(root) / weight, -weight)
        };
        let mut queue = Vec::from_iter(families.iter().map(|(&root, &n)| (rank(root), root, n)));
        queue.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap());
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

    /// What its observer is to see.
    fn allowed(&self) -> Vec<u64> {
        let all = self.world.committed().map(|(handle, _)| handle);
        let mut allowed: Vec<u64> = all.filter(|&handle| self.decide(handle).0).collect();
        self.hold_back(&mut allowed);
        allowed
    }

    /// For an observer that is to see some entities: its new set, what entered and what left.
    fn resolve(
        &self,
        before: &BTreeMap<u64, Sighting>,
        allowed: Vec<u64>,
        reason: impl Fn(u64) -> u32,
    ) -> (BTreeMap<u64, Sighting>, Vec<Event>, Vec<Event>) {
        let sighting = |handle: u64| {
            let earlier = before.get(&handle).copied().unwrap_or_default();
            let band = self.band(handle);
            let steady = if band == earlier.band { earlier.steady + 1 } else { 1 };
            (
                handle,
                Sighting {
                    user_id: self.world.hit(handle).user_id,
                    sight: self.sight(handle).0,
                    band,
                    steady,
                    ..earlier
                },
            )
        };
        let now: BTreeMap<u64, Sighting> = allowed.into_iter().map(sighting).collect();
        let difference = |these: &BTreeMap<u64, Sighting>, those: &BTreeMap<u64, Sighting>| {
            let only = these.iter().filter(|(handle, _)| !those.contains_key(handle));
            only.map(|(&entity, seen)| {
                let lives = self.world.entities.contains_key(&entity);
                let reason = if lives { reason(entity) } else { AMBIT_REASON_DESPAWNED };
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

    /// Why no observer sees an entity by its distance or its teams.
    pub(super) fn exclusion(
        &self,
        world: &World,
        links: &BTreeMap<u64, u64>,
        handle: u64,
    ) -> Option<u32> {
        let entity = &world.entities[&handle];
        let is_stranded = entity.shape.is_none()
            && (entity.has_lost_a_position || self.adopted.contains(&handle))
            && self.global.get(&handle) != Some(&1);
        let needs_a_parent = self.attached.get(&handle) == Some(&1)
            || self.orphans.contains_key(&handle)
            || is_stranded;
        if !world.passes(&self.options.filter, entity) {
            Some(AMBIT_REASON_FILTERED)
        } else if self.private.get(&handle) == Some(&1) {
            Some(AMBIT_REASON_PRIVATE)
        } else {
            (needs_a_parent && !links.contains_key(&handle)).then_some(AMBIT_REASON_DETACHED)
        }
    }

    /// `reported` has what the engine says that each trigger holds.
    pub fn resolve(&mut self, world: &World, reported: &BTreeMap<u64, BTreeSet<u64>>) {
        let links = self.committed_links(world);
        self.update_fog(world, &links);
        self.absent.values_mut().for_each(|observer| observer.set_aside(world));
        let mut all_lost = Vec::new();
        for observer in self.observers.values_mut() {
            let is_here = |it: &Inherited| {
                !it.is_undone && world.entities.get(&it.entity).is_some_and(|it| it.is_committed)
            };
            let (here, lost): (Vec<_>, Vec<_>) = observer.inherited.drain(..).partition(is_here);
            let undone = observer.seen.extract_if(.., |_, seen| seen.is_undone);
            let undone = undone.map(|(entity, seen)| (entity, seen.user_id));
            let lost = Vec::from_iter(lost.iter().map(|it| (it.entity, it.user_id)).chain(undone));
            for Inherited { entity, user_id, .. } in here {
                observer.seen.insert(
                    entity,
                    Sighting { user_id, sight: Sight::Full, ..Sighting::default() },
                );
            }
            all_lost.push(lost);
        }
        let all_resolved = Vec::from_iter(self.observers.iter().map(|(&id, observer)| {
            let view = View::new(world, self, &links, self.leader(id).unwrap_or(id));
            if observer.trigger.is_none() && self.leader(id).is_none() {
                return view.resolve(&observer.seen, Vec::new(), |_| AMBIT_REASON_NO_VIEWPOINT);
            }
            let crossers = observer.crossers(world, reported.get(&id).unwrap_or(&BTreeSet::new()));
            let allowed = [view.allowed(), crossers].concat();
            view.resolve(&observer.seen, allowed, |entity| view.decide(entity).1)
        }));
        for ((observer, resolved), lost) in
            self.observers.values_mut().zip(all_resolved).zip(all_lost)
        {
            observer.surroundings = observer.look_around(world);
            (observer.seen, observer.entered, observer.left) = resolved;
            observer.left.extend(lost.into_iter().map(|(entity, user_id)| Event {
                entity,
                user_id,
                reason: AMBIT_REASON_DESPAWNED,
                ..Event::default()
            }));
            observer.left.sort();
            observer.earlier_links = std::mem::replace(&mut observer.links, links.clone());
            let is_viewpointless = observer.trigger.is_none()
                && observer.target.is_none()
                && !observer.had_viewpoint
                && !self.options.has_sight;
            observer.forgotten_for = observer.forgotten_for.map(|resolves| resolves + 1);
            self.viewpointless_answers += u64::from(is_viewpointless);
        }
        self.observers.retain(|_, observer| observer.forgotten_for < Some(2));
        self.links = links;
    }

    pub fn explain(&self, world: &World, id: u64, entity: u64) -> Explanation {
        let links = self.committed_links(world);
        let (observer, leader) = (&self.observers[&id], self.leader(id));
        let seen = observer.sees(entity);
        if observer.trigger.is_none() && leader.is_none() {
            return Explanation { seen, reason: AMBIT_REASON_NO_VIEWPOINT, distance: INFINITY };
        }
        let view = View::new(world, self, &links, leader.unwrap_or(id));
        let (is_allowed, rule) = view.decide(entity);
        let reason = if is_allowed && !seen { AMBIT_REASON_WAITING } else { rule };
        Explanation { seen, reason, distance: view.distance(entity) }
    }
}
