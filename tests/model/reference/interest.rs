//! What an interest remembers, and the calls that change it. `rules` decides who sees what.

use std::collections::{BTreeMap, BTreeSet};

use ambit::*;

use super::rules::Sight;
use super::triggers::Surroundings;
use super::updates::is_factor;
use super::world::World;
use super::{REFUSED, Verdict, is_extent};
use crate::terms::*;

#[derive(Clone, Copy)]
pub(super) struct Viewpoint {
    pub follows: Option<u64>,
    /// Its realm and position, unless it is nowhere.
    pub at: Option<(u32, Vec3)>,
}

/// An entity in an observer's set.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sighting {
    pub user_id: u64,
    pub(super) sight: Sight,
    /// Whether a restore has undone it. Another entity may have its handle.
    pub(super) is_undone: bool,
    pub(super) band: usize,
    /// Resolves in a row that it has been in this band, and since it was last due.
    pub(super) steady: u32,
    pub(super) waited: u32,
    pub(super) has_been_due: bool,
    pub(super) priority: f32,
    /// The components that it has been sent as they are. Without any, it is 0.
    pub(super) sent: u32,
}

/// An entity that an observer saw in another world, or before a restore took that observer away.
#[derive(Clone, Copy)]
pub(super) struct Inherited {
    pub entity: u64,
    pub user_id: u64,
    pub is_undone: bool,
}

#[derive(Clone, Default)]
pub struct Observer {
    /// A batch of one, if this is a trigger.
    pub trigger: Option<Batch>,
    /// For a trigger that was forgotten, the resolves since.
    pub(super) forgotten_for: Option<u32>,
    pub(super) surroundings: Option<Surroundings>,
    pub(super) factor: Option<f64>,
    /// The observer that it spectates.
    pub(super) target: Option<u64>,
    pub(super) viewpoints: BTreeMap<u32, Viewpoint>,
    pub(super) had_viewpoint: bool,
    /// The user ids of what was hidden from it in another world, and has yet to arrive.
    pub(super) hidden_ids: Vec<u64>,
    pub(super) radius: Option<f64>,
    pub(super) hysteresis: Option<f64>,
    pub(super) teams: Option<u64>,
    pub(super) realm: Option<u32>,
    pub(super) overrides: BTreeMap<u64, u32>,
    pub seen: BTreeMap<u64, Sighting>,
    pub(super) inherited: Vec<Inherited>,
    pub entered: Vec<Event>,
    pub left: Vec<Event>,
    /// The links that counted at the last resolve that it was there for, and at the one before.
    pub(super) links: BTreeMap<u64, u64>,
    pub earlier_links: BTreeMap<u64, u64>,
}

#[derive(Clone, Default)]
pub struct Interest {
    pub options: InterestOptions,
    pub radius: f64,
    pub hysteresis: f64,
    pub observers: BTreeMap<u64, Observer>,
    /// Those that a restore has taken away. Only what they were told counts.
    pub absent: BTreeMap<u64, Observer>,
    pub viewpointless_answers: u64,
    pub(super) owners: BTreeMap<u64, u64>,
    pub(super) teams: BTreeMap<u64, u64>,
    pub(super) global: BTreeMap<u64, u8>,
    pub(super) private: BTreeMap<u64, u8>,
    pub(super) attached: BTreeMap<u64, u8>,
    pub(super) allies: BTreeMap<u64, u64>,
    pub(super) weights: BTreeMap<u64, f64>,
    pub(super) ranges: BTreeMap<u64, f64>,
    /// Each entity's sight radius and teams, and the teams that saw each at the last resolve.
    pub(super) eyes: BTreeMap<u64, (f64, u64)>,
    pub(super) seen_by: BTreeMap<u64, u64>,
    pub parents: BTreeMap<u64, u64>,
    /// The entities that were ever given a parent.
    pub(super) adopted: BTreeSet<u64>,
    /// The imported children whose parents stayed behind, with the user ids of those.
    pub(super) orphans: BTreeMap<u64, u64>,
    /// The children, in the order in which they were given their parents. Imported ones are left out.
    pub linked: Vec<u64>,
    /// Observers that have yet to be added, each with an imported entity that is hidden from it.
    pub(super) awaited: BTreeSet<(u64, u64)>,
    /// The links that counted at the last resolve.
    pub links: BTreeMap<u64, u64>,
}

/// An entity, then its parent, and so on.
pub fn lineage(parents: &BTreeMap<u64, u64>, entity: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(entity), |child| parents.get(child).copied())
}

impl Viewpoint {
    pub(super) fn catch_up(&mut self, world: &World) {
        self.follows =
            self.follows.filter(|&it| world.entities.contains_key(&it) && world.is_positioned(it));
        if let Some(entity) = self.follows.map(|handle| &world.entities[&handle]) {
            self.at = entity.shape.map(|shape| (entity.place.realm, shape.centre()));
        }
    }
}

impl Observer {
    fn is_spent(&self) -> bool {
        self.forgotten_for.is_some() && self.seen.is_empty()
    }
    pub(super) fn scaled(&self, length: f64) -> f64 {
        (length * self.factor.unwrap_or(1.0)).min(f64::MAX)
    }

    pub fn sees(&self, entity: u64) -> bool {
        self.seen.get(&entity).is_some_and(|seen| !seen.is_undone)
    }

    pub fn visible(&self) -> Vec<Hit> {
        let hit = |(&entity, seen): (&u64, &Sighting)| Hit {
            entity,
            user_id: seen.user_id,
            distance: 0.0,
        };
        self.seen.iter().map(hit).collect()
    }
}

impl Interest {
    /// It takes only those options that are for good.
    pub fn new(&InterestOptions { rewinds, has_sight, .. }: &InterestOptions) -> Self {
        let options = InterestOptions { rewinds, has_sight, ..InterestOptions::default() };
        Self { options, radius: 96.0, hysteresis: 12.0, ..Self::default() }
    }

    pub fn configure(&mut self, world: &World, options: &InterestOptions) -> Verdict {
        let mut verdict = world.judge_filter(&options.filter);
        let are_bands = options.bands.is_sorted_by(|a, b| a.0 < b.0)
            && options.bands.iter().all(|&(distance, period)| distance >= 0.0 && period > 0);
        verdict.require(are_bands, AMBIT_ERROR_ARGUMENT);
        options.updates.iter().for_each(|updates| updates.judge(&mut verdict));
        verdict.require(self.options.has_sight || !options.has_sight, AMBIT_ERROR_STATE);
        verdict.require(self.options.rewinds || !options.rewinds, AMBIT_ERROR_STATE);
        let (listed, _) = options.components().unwrap_or_default();
        let (old, _) = self.options.components().unwrap_or_default();
        let loses_a_secret = old.iter().any(|it| self.is_owner_only(*it) && !listed.contains(it));
        let clears = options.clears & AMBIT_CLEAR_OWNER_ONLY != 0;
        verdict.require(clears || !loses_a_secret, AMBIT_ERROR_STATE);
        if verdict.passes() {
            let mut options = options.clone();
            if let Some(updates) = &mut options.updates
                && !clears
            {
                for (bit, &component) in updates.components.iter().enumerate() {
                    updates.owner_only |= u32::from(self.is_owner_only(component)) << bit;
                }
            }
            if options.components() != self.options.components() {
                self.sightings().for_each(|(_, seen)| (seen.priority, seen.sent) = (0.0, 0));
            }
            if options.bands != self.options.bands {
                self.restart_bands();
            }
            let old = std::mem::replace(&mut self.options, options.clone());
            self.options.rewinds = old.rewinds;
            self.options.has_sight = old.has_sight;
            if options.filter == Filter::default() && options.clears & AMBIT_CLEAR_FILTER == 0 {
                self.options.filter = old.filter;
            }
            if options.viewpointless == 0 && options.clears & AMBIT_CLEAR_VIEWPOINTLESS == 0 {
                self.options.viewpointless = old.viewpointless;
            }
            if options.enter_budget == 0 && options.clears & AMBIT_CLEAR_ENTER_BUDGET == 0 {
                self.options.enter_budget = old.enter_budget;
            }
        }
        verdict
    }

    pub(super) fn sightings(&mut self) -> impl Iterator<Item = (&u64, &mut Sighting)> {
        self.observers
            .values_mut()
            .chain(self.absent.values_mut())
            .flat_map(|observer| &mut observer.seen)
    }

    pub(super) fn restart_bands(&mut self) {
        self.sightings()
            .for_each(|(_, s)| (s.band, s.steady, s.waited, s.has_been_due) = (0, 0, 0, false));
    }

    pub fn set_radius(&mut self, radius: f64, hysteresis: f64) -> Verdict {
        let is_valid = is_extent(radius) && is_extent(hysteresis);
        if is_valid {
            (self.radius, self.hysteresis) = (radius, hysteresis);
        }
        Verdict::requiring(is_valid, AMBIT_ERROR_ARGUMENT)
    }

    pub fn after_commit(&mut self, world: &World) {
        let lives = |handle: &u64| world.entities.contains_key(handle);
        self.parents.retain(|child, parent| lives(child) && lives(parent));
        self.owners.retain(|entity, _| lives(entity));
        self.seen_by.retain(|entity, _| lives(entity));
        self.awaited.retain(|(_, entity)| lives(entity));
        self.note_changes(world);
        for observer in self.observers.values_mut() {
            observer.overrides.retain(|entity, _| lives(entity));
            observer.viewpoints.values_mut().for_each(|viewpoint| viewpoint.catch_up(world));
        }
    }

    pub(super) fn require_observer(&self, id: u64, verdict: &mut Verdict) {
        match self.observers.get(&id) {
            Some(observer) => verdict.require_or_any(observer.trigger.is_none(), REFUSED),
            None => verdict.require(false, AMBIT_ERROR_UNKNOWN),
        }
    }

    /// Returns whether each was known.
    pub fn forget(&mut self, ids: &[u64]) -> Vec<bool> {
        self.owners.retain(|_, owner| !ids.contains(owner));
        self.absent.retain(|id, _| !ids.contains(id));
        let forget = |id: &u64| match self.observers.get_mut(id) {
            Some(Observer { trigger: Some(_), forgotten_for, .. }) => {
                let was_known = forgotten_for.is_none();
                forgotten_for.get_or_insert(0);
                was_known
            }
            _ => self.observers.remove(id).is_some(),
        };
        let known = ids.iter().map(forget).collect();
        let gone = Vec::from_iter(ids.iter().filter(|id| !self.observers.contains_key(id)));
        for (&id, observer) in &mut self.observers {
            observer.target =
                observer.target.map(|target| if gone.contains(&&target) { id } else { target });
        }
        known
    }

    /// The observer at the end of a chain of spectators, if it has an end.
    pub(super) fn leader(&self, id: u64) -> Option<u64> {
        let chain = std::iter::successors(Some(id), |id| self.observers.get(id)?.target);
        let last = chain.take(AMBIT_MAX_DEPTH as usize + 1).last()?;
        self.observers
            .get(&last)
            .filter(|it| it.target.is_none() && it.trigger.is_none())
            .map(|_| last)
    }

    /// Adds an observer, and hides from it what has come before it.
    pub(super) fn add_observer(&mut self, id: u64, mut observer: Observer) {
        let hidden = self.awaited.extract_if(.., |&(own, _)| own == id);
        observer.overrides.extend(hidden.map(|(_, entity)| (entity, AMBIT_OVERRIDE_HIDE)));
        self.absent.remove(&id);
        self.observers.insert(id, observer);
    }

    pub fn set_entities(
        &mut self,
        world: &World,
        handles: &[u64],
        setting: &EntitySetting,
    ) -> Verdict {
        let mut verdict = world.screen(handles);
        let is_sight = matches!(setting, EntitySetting::Sight(..));
        verdict.require(!is_sight || self.options.has_sight, AMBIT_ERROR_STATE);
        for at in 0..handles.len() {
            match setting {
                EntitySetting::Owners(ids) | EntitySetting::Overrides(_, ids) => {
                    self.require_observer(ids[at], &mut verdict);
                }
                EntitySetting::Parents(parents)
                    if parents[at] != 0 && !world.entities.contains_key(&parents[at]) =>
                {
                    verdict.reject(at, world.skips, AMBIT_ERROR_ENTITY);
                }
                EntitySetting::Ranges(ranges) | EntitySetting::Sight(ranges, _) => {
                    verdict.require(is_extent(ranges[at]), AMBIT_ERROR_ARGUMENT);
                }
                EntitySetting::Weights(weights) => {
                    verdict.require(is_factor(weights[at]), AMBIT_ERROR_ARGUMENT)
                }
                _ => {}
            }
        }
        if let EntitySetting::Parents(parents) = setting {
            self.link(handles, parents, &mut verdict);
            let adopted = handles.iter().zip(parents).filter(|&(child, &parent)| {
                verdict.passes() && parent != 0 && world.entities.contains_key(child)
            });
            self.adopted.extend(adopted.map(|(child, _)| child));
        }
        for (at, handle) in verdict.applied(handles) {
            match setting {
                EntitySetting::Owners(ids) => self.set_owner(handle, ids[at]),
                EntitySetting::Sight(radii, teams) => {
                    _ = self.eyes.insert(handle, (radii[at], teams[at]))
                }
                EntitySetting::Overrides(mode, ids) => {
                    let observer = self.observers.get_mut(&ids[at]).unwrap();
                    observer.overrides.insert(handle, *mode);
                    let user_id = world.entities[&handle].user_id;
                    observer.hidden_ids.retain(|&id| id != user_id || *mode == AMBIT_OVERRIDE_HIDE);
                }
                EntitySetting::Teams(teams) => _ = self.teams.insert(handle, teams[at]),
                EntitySetting::Global(flags) => {
                    self.global.insert(handle, flags[at]);
                    self.orphans.retain(|&orphan, _| orphan != handle || flags[at] == 0);
                }
                EntitySetting::Private(flags) => _ = self.private.insert(handle, flags[at]),
                EntitySetting::Attached(flags) => _ = self.attached.insert(handle, flags[at]),
                EntitySetting::Allies(teams) => _ = self.allies.insert(handle, teams[at]),
                EntitySetting::Weights(weights) => _ = self.weights.insert(handle, weights[at]),
                EntitySetting::Ranges(ranges) => _ = self.ranges.insert(handle, ranges[at]),
                EntitySetting::Unset(bits) => {
                    if bits & AMBIT_SETTING_RANGE != 0 {
                        self.ranges.remove(&handle);
                    }
                    if bits & AMBIT_SETTING_OWNER != 0 {
                        self.owners.remove(&handle);
                    }
                }
                EntitySetting::Parents(_) => _ = self.orphans.remove(&handle),
            }
        }
        verdict
    }

    fn link(&mut self, children: &[u64], parents: &[u64], verdict: &mut Verdict) {
        let mut links = self.parents.clone();
        let mut linked = self.linked.clone();
        for (at, child) in verdict.kept(children) {
            if links.remove(&child) != Some(parents[at]) {
                linked.retain(|&other| other != child);
                linked.push(child);
            }
            if lineage(&links, parents[at]).any(|ancestor| ancestor == child) {
                return verdict.require_or_any(false, REFUSED);
            }
            links.extend((parents[at] != 0).then_some((child, parents[at])));
            let fits =
                |&entity: &u64| lineage(&links, entity).count() <= AMBIT_MAX_DEPTH as usize + 1;
            verdict.require(links.keys().all(fits), AMBIT_ERROR_LIMIT);
        }
        if verdict.passes() {
            self.parents = links;
            self.linked = linked;
        }
    }

    fn judge_observers(&self, world: &World, ids: &[u64], setting: &ObserverSetting) -> Verdict {
        use ObserverSetting::*;
        let mut verdict = match setting {
            Trigger(batch) => world.judge_triggers(batch),
            Viewpoint(_, batch) => world.judge_batch(batch),
            Factors(factors) => Verdict::requiring(
                factors.iter().all(|&it| it == 0.0 || is_factor(it)),
                AMBIT_ERROR_ARGUMENT,
            ),
            Spectate(targets) => {
                let mut verdict = Verdict::default();
                targets.iter().for_each(|&target| self.require_observer(target, &mut verdict));
                verdict
            }
            Follow(_, handles) => {
                let mut verdict = world.screen(handles);
                for (_, handle) in verdict.kept(handles) {
                    verdict.require_or_any(world.is_positioned(handle), REFUSED);
                }
                verdict
            }
            Radii(numbers) | Hysteresis(numbers) => {
                Verdict::requiring(numbers.iter().copied().all(is_extent), AMBIT_ERROR_ARGUMENT)
            }
            Realms(realms) => {
                let are_known = realms.iter().all(|&realm| world.is_realm_or_none(realm));
                Verdict::requiring(are_known, AMBIT_ERROR_UNKNOWN)
            }
            _ => Verdict::default(),
        };
        for &id in ids {
            let is_trigger = self.observers.get(&id).map(|observer| observer.trigger.is_some());
            match setting {
                Add => verdict.require_or_any(
                    is_trigger != Some(true) || self.observers[&id].is_spent(),
                    REFUSED,
                ),
                Trigger(_) => verdict.require_or_any(is_trigger != Some(false), REFUSED),
                _ => self.require_observer(id, &mut verdict),
            }
        }
        verdict
    }

    pub fn set_observers(
        &mut self,
        world: &World,
        ids: &[u64],
        setting: &ObserverSetting,
    ) -> Verdict {
        let verdict = self.judge_observers(world, ids, setting);
        if matches!(setting, ObserverSetting::Follow(..)) && verdict.passes() {
            ids.iter().for_each(|id| self.observers.get_mut(id).unwrap().had_viewpoint = true);
        }
        for (at, id) in verdict.applied(ids) {
            if matches!(setting, ObserverSetting::Add)
                && self.observers.get(&id).is_none_or(Observer::is_spent)
            {
                let returning = self.absent.remove(&id).unwrap_or_default();
                self.add_observer(id, returning);
            }
            let observer = self.observers.entry(id).or_default();
            match setting {
                ObserverSetting::Add => {}
                ObserverSetting::Trigger(batch) => {
                    let queries = vec![batch.queries[at].clone()];
                    let is_active = observer.forgotten_for.take().is_none();
                    let keeps_filter = is_active
                        && batch.filter == Filter::default()
                        && !batch.options.clears_filter;
                    let kept = observer.trigger.take().filter(|_| keeps_filter);
                    let filter = kept.map_or(batch.filter.clone(), |old| old.filter);
                    observer.trigger = Some(Batch { queries, filter, ..world.in_plane(batch) });
                }
                ObserverSetting::Viewpoint(which, batch) => {
                    let point = &world.points(batch, self.options.ignored_axis)[at];
                    let at = Some((point.realm, point.vectors[0]));
                    observer.had_viewpoint = true;
                    observer.viewpoints.insert(*which, Viewpoint { follows: None, at });
                }
                ObserverSetting::Follow(which, handles) => {
                    let mut viewpoint = Viewpoint { follows: Some(handles[at]), at: None };
                    viewpoint.catch_up(world);
                    observer.viewpoints.insert(*which, viewpoint);
                }
                ObserverSetting::RemoveViewpoint(which) => _ = observer.viewpoints.remove(which),
                ObserverSetting::Radii(radii) => observer.radius = Some(radii[at]),
                ObserverSetting::Hysteresis(widths) => observer.hysteresis = Some(widths[at]),
                ObserverSetting::Teams(teams) => observer.teams = Some(teams[at]),
                ObserverSetting::Realms(realms) => {
                    observer.realm = Some(realms[at]).filter(|&realm| realm != AMBIT_REALM_NONE);
                }
                ObserverSetting::Factors(factors) => observer.factor = Some(factors[at]),
                ObserverSetting::Spectate(targets) => observer.target = Some(targets[at]),
                ObserverSetting::Unset(bits) => {
                    observer.target.take_if(|_| bits & AMBIT_SETTING_SPECTATING != 0);
                    if bits & AMBIT_SETTING_VIEWPOINTS != 0 {
                        observer.viewpoints.clear();
                        observer.had_viewpoint = false;
                    }
                    observer.teams.take_if(|_| bits & AMBIT_SETTING_TEAMS != 0);
                    observer.radius.take_if(|_| bits & AMBIT_SETTING_RADIUS != 0);
                    observer.hysteresis.take_if(|_| bits & AMBIT_SETTING_HYSTERESIS != 0);
                }
            }
        }
        verdict
    }

    /// Checks what the engine made due at the resolve just done. Which resolve of its period an
    /// entity gets is the engine's choice.
    pub fn judge_due(&mut self, id: u64, due: Vec<Hit>) {
        let observer = self.observers.get_mut(&id).unwrap();
        let bands = if observer.trigger.is_some() { &[] } else { &self.options.bands[..] };
        let longest = bands.iter().map(|&(_, period)| period).max().unwrap_or(1);
        let listed: BTreeSet<u64> = due.iter().map(|hit| hit.entity).collect();
        let mut visible = observer.visible();
        visible.retain(|hit| listed.contains(&hit.entity));
        assert_eq!(due, visible, "what is due to {id} is not a part of its set");
        for (entity, seen) in &mut observer.seen {
            let period = bands.get(seen.band).map_or(1, |&(_, period)| period);
            seen.waited += 1;
            if listed.contains(entity) {
                let is_exact =
                    seen.has_been_due && seen.steady > seen.waited && longest % period == 0;
                assert!(
                    !is_exact || seen.waited == period,
                    "{entity:#x} is early for {id}: {seen:?}"
                );
                (seen.waited, seen.has_been_due) = (0, true);
            }
            let is_late = seen.waited >= longest || seen.waited.min(seen.steady) >= period;
            assert!(!is_late, "{entity:#x} is late for {id} in {bands:?}: {seen:?}");
        }
    }
}
