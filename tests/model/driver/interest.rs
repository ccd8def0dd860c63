//! Steps that change, resolve and read interests.

use std::collections::BTreeMap;

use ambit::*;

use super::batches::POINTS;
use super::{Driver, assert_same, by_handle};
use crate::reference::Verdict;
use crate::reference::interest::{Interest, Observer, lineage};
use crate::terms::*;

/// Panics if an entity comes before one of its ancestors.
fn assert_parents_first(entities: impl Iterator<Item = u64>, links: &BTreeMap<u64, u64>) {
    let places: BTreeMap<u64, usize> = entities.zip(0..).collect();
    for (&entity, place) in &places {
        let is_in_order = |ancestor| places.get(&ancestor).is_none_or(|own| own <= place);
        assert!(
            lineage(links, entity).all(is_in_order),
            "{entity:#x} and its parent are out of order"
        );
    }
}

/// Panics unless siblings come in the order in which they were given their parent.
fn assert_oldest_first(entered: &[Event], interest: &Interest) {
    let mut latest = BTreeMap::new();
    for Event { entity, .. } in entered {
        let age = interest.linked.iter().position(|child| child == entity);
        if let Some((parent, age)) = interest.links.get(entity).zip(age) {
            assert!(
                latest.insert(parent, age) < Some(age),
                "{entity:#x} enters after a younger sibling"
            );
        }
    }
}

impl Driver {
    fn interest_options(&self) -> InterestOptions {
        let dice = &self.dice;
        let mut distance = 0.0;
        let band = |_| {
            distance += if dice.one_in(60) {
                -1.0
            } else {
                self.terrain.unit * (1 + dice.below(12)) as f64
            };
            (distance, if dice.one_in(80) { 0 } else { dice.pick(&[1, 2, 2, 3, 4, 4, 8]) })
        };
        let clears = [
            AMBIT_CLEAR_FILTER,
            AMBIT_CLEAR_VIEWPOINTLESS,
            AMBIT_CLEAR_ENTER_BUDGET,
            AMBIT_CLEAR_OWNER_ONLY,
        ];
        InterestOptions {
            clears: clears.into_iter().filter(|_| !dice.one_in(3)).sum(),
            rewinds: self.rewinds || self.world.entities.len().is_multiple_of(12),
            has_sight: dice.one_in(if self.interests.len() < 3 { 4 } else { 30 }),
            ignored_axis: self.ignored_axis(),
            viewpointless: dice.pick(&[AMBIT_VIEWPOINTLESS_ALL, AMBIT_VIEWPOINTLESS_NONE]),
            enter_budget: dice.pick(&[0, 0, 0, 0, 1, 4, 30]),
            filter: if dice.one_in(2) { self.filter() } else { Filter::default() },
            bands: (0..dice.pick(&[0, 0, 1, 3, 4])).map(band).collect(),
            updates: (!dice.one_in(4)).then(|| self.updates()),
        }
    }

    fn create_interest(&mut self, options: &InterestOptions) {
        let mut interest = Interest::new(options);
        let verdict = interest.configure(&self.world, options);
        let Some(id) = self.agree(self.host.create_interest(options), &verdict) else { return };
        self.interests.insert(self.world.new_id(id), interest);
        if !self.dice.one_in(8) {
            self.change_radius(id);
        }
        let observers: Vec<u64> =
            (0..self.dice.pick(&[2, 2, 5, 5, 5, 5, 5, 5, 5, 5, 8, 110])).collect();
        self.apply_to_observers(id, &observers, ObserverSetting::Add);
        let points = self.batch(POINTS, observers.len() - 1);
        self.apply_to_observers(id, &observers[1..], ObserverSetting::Viewpoint(0, points));
        if options.has_sight {
            let teams = self.dice.column(observers.len(), || self.mask());
            self.apply_to_observers(id, &observers, ObserverSetting::Teams(teams));
            let eyes = self.handles(60, |_| true);
            self.apply_to_entities(id, &eyes, self.sight(eyes.len()));
        }
    }

    fn sight(&self, count: usize) -> EntitySetting {
        let radius = || {
            if self.dice.one_in(20 * count.max(1)) { self.doubtful_range() } else { self.size(8) }
        };
        EntitySetting::Sight(
            self.dice.column(count, radius),
            self.dice.column(count, || self.mask()),
        )
    }

    /// Writes, commits and resolves, as a game does.
    pub(super) fn stir(&mut self) {
        self.write();
        self.commit();
        if !self.interests.is_empty() {
            self.resolve();
        }
    }

    /// One of the interests, of which the first is resolved most often.
    pub(super) fn interest(&mut self) -> u32 {
        if self.interests.is_empty() {
            let updates = self
                .world
                .components
                .iter()
                .filter(|(_, it)| it.history > 0)
                .map(|(&id, _)| id)
                .take(9)
                .collect();
            self.create_interest(&InterestOptions {
                updates: Some(Updates { components: updates, ..Updates::default() }),
                rewinds: self.rewinds,
                has_sight: self.dice.one_in(3),
                ..InterestOptions::default()
            });
        }
        let count = if self.dice.one_in(2) { 1 } else { self.interests.len() };
        *self.dice.any(self.interests.keys().take(count)).unwrap()
    }

    fn change_radius(&mut self, id: u32) {
        let (radius, hysteresis) = (self.doubtful_range(), self.size(5));
        let verdict = self.interests.get_mut(&id).unwrap().set_radius(radius, hysteresis);
        self.agree(self.host.set_radius(id, radius, hysteresis), &verdict);
    }

    pub(super) fn change_interests(&mut self) {
        let (id, options) = (self.interest(), self.interest_options());
        match self.dice.below(12) {
            0..2 if self.interests.len() < 3 => self.create_interest(&options),
            0 => {
                (0..2).for_each(|_| self.host.destroy_interest(id).unwrap());
                self.interests.remove(&id);
                self.agree(self.host.resolve(id), &Verdict::requiring(false, AMBIT_ERROR_UNKNOWN));
            }
            2..6 => self.change_radius(id),
            _ => {
                let verdict = self.interests.get_mut(&id).unwrap().configure(&self.world, &options);
                self.agree(self.host.configure_interest(id, &options), &verdict);
            }
        }
    }

    /// A known observer that is not a trigger, but now and then any id at all.
    pub(super) fn observer(&self, interest: u32) -> u64 {
        let observers = self.interests[&interest].observers.iter();
        let known = self.dice.any(observers.filter(|(_, observer)| observer.trigger.is_none()));
        known.filter(|_| !self.dice.one_in(100)).map_or_else(|| self.any_observer(), |(&id, _)| id)
    }

    fn any_observer(&self) -> u64 {
        if self.dice.one_in(4) { self.any_trigger() } else { self.dice.below(8) as u64 }
    }

    fn any_trigger(&self) -> u64 {
        if self.dice.one_in(30) { 7 } else { u64::MAX - self.dice.below(3) as u64 }
    }

    fn apply_to_observers(&mut self, id: u32, observers: &[u64], setting: ObserverSetting) {
        let interest = self.interests.get_mut(&id).unwrap();
        let verdict = interest.set_observers(&self.world, observers, &setting);
        self.agree(self.host.set_observers(id, observers, &setting), &verdict);
    }

    pub(super) fn set_observers(&mut self) {
        let id = self.interest();
        let (dice, count) = (&self.dice, self.dice.pick(&[0, 1, 1, 1, 1, 2, 3, 6]));
        let which = dice.pick(&[0, 0, 0, 0, 1, 2, AMBIT_MAX_VIEWPOINTS - 1]);
        let mut observers: Vec<u64> = (0..count).map(|_| self.observer(id)).collect();
        let setting = match dice.below(27) {
            22..24 => ObserverSetting::Factors(
                dice.column(count, || dice.pick(&[0.0, 0.5, 1.0, 1.3, 4.0, self.factor()])),
            ),
            24..27 => ObserverSetting::Spectate(dice.column(count, || self.observer(id))),
            0 => {
                let observers = [self.any_observer(), self.any_observer()];
                let known = self.interests.get_mut(&id).unwrap().forget(&observers);
                return assert_eq!(self.host.forget(id, &observers).unwrap(), known);
            }
            1..3 => {
                observers.fill_with(|| self.any_observer());
                ObserverSetting::Add
            }
            3..6 => {
                observers.fill_with(|| self.any_trigger());
                let kind = dice.pick(&[Kind::Radius, Kind::Box(dice.pick(&LAYOUTS))]);
                let mut batch = Batch { filter: self.filter(), ..self.level_batch(kind, count) };
                batch.options.clears_filter = dice.one_in(2);
                batch.options.sweep = dice.pick(&[0.0, self.size(40), self.doubtful_range()]);
                let followed = self.handles(6, |e| self.world.field_of(e).is_some());
                batch.options.has_askers = !followed.is_empty() && count > 0 && dice.one_in(2);
                batch
                    .queries
                    .iter_mut()
                    .zip(followed.iter().cycle())
                    .for_each(|(it, &entity)| it.asker = entity);
                ObserverSetting::Trigger(batch)
            }
            6..11 => ObserverSetting::Viewpoint(which, self.batch(POINTS, count)),
            11..15 => {
                let handles = self.handles(6, |e| self.world.field_of(e).is_some());
                observers.resize_with(handles.len(), || self.observer(id));
                ObserverSetting::Follow(which, handles)
            }
            15 => ObserverSetting::RemoveViewpoint(which),
            16..18 => ObserverSetting::Radii(dice.column(count, || self.doubtful_range())),
            18 => ObserverSetting::Hysteresis(dice.column(count, || self.doubtful_range())),
            19 => ObserverSetting::Teams(dice.column(count, || self.mask())),
            20 => ObserverSetting::Realms(dice.column(count, || self.realm_or_none())),
            _ => ObserverSetting::Unset((dice.below(4) + 16 * dice.below(8)) as u32),
        };
        self.apply_to_observers(id, &observers, setting);
    }

    pub(super) fn set_entities(&mut self) {
        let id = self.interest();
        let dice = &self.dice;
        // Settings must often meet in one family for the order of the rules to matter.
        let family: Vec<u64> =
            self.interests[&id].parents.iter().flat_map(|(&c, &p)| [c, p]).collect();
        let relative =
            |or: u64| if family.is_empty() || dice.one_in(2) { or } else { dice.pick(&family) };
        let mut handles = self.handles(if dice.one_in(6) { 200 } else { 12 }, |_| true);
        handles.iter_mut().take(6).for_each(|handle| *handle = relative(*handle));
        let count = handles.len();
        let observers = || dice.column(count, || self.observer(id));
        let setting = match dice.below(if self.interests[&id].options.has_sight {
            28
        } else {
            22 + usize::from(dice.one_in(5))
        }) {
            0..2 => EntitySetting::Owners(observers()),
            2..6 => EntitySetting::Overrides(dice.below(3) as u32, observers()),
            6..8 => EntitySetting::Teams(dice.column(count, || self.mask())),
            8..12 => {
                let parents = [self.handles(12, |_| true), vec![0]].concat();
                EntitySetting::Parents(dice.column(count, || match dice.one_in(count.max(1)) {
                    true => relative(dice.pick(&parents)),
                    false => dice.pick(&parents),
                }))
            }
            12 => EntitySetting::Global(dice.column(count, || dice.below(2) as u8)),
            13..15 => EntitySetting::Ranges(dice.column(count, || self.doubtful_range())),
            15 => EntitySetting::Private(dice.column(count, || dice.below(2) as u8)),
            16 => EntitySetting::Attached(dice.column(count, || dice.below(2) as u8)),
            17..19 => EntitySetting::Allies(dice.column(count, || self.mask())),
            19..21 => EntitySetting::Weights(dice.column(count, || self.factor())),
            21 => EntitySetting::Unset(dice.pick(&[1, 2, 3]) * AMBIT_SETTING_RANGE),
            _ => self.sight(count),
        };
        self.apply_to_entities(id, &handles, setting);
    }

    fn apply_to_entities(&mut self, id: u32, handles: &[u64], setting: EntitySetting) {
        let verdict =
            self.interests.get_mut(&id).unwrap().set_entities(&self.world, handles, &setting);
        self.agree(self.host.set_entities(id, handles, &setting), &verdict);
    }

    pub(super) fn resolve(&mut self) {
        let id = self.settled_interest();
        self.host.resolve(id).unwrap();
        let triggers = self.interests[&id].observers.iter().filter(|(_, it)| it.trigger.is_some());
        let held = |trigger| {
            Some(self.host.visible(id, &[trigger]).ok()?[0].iter().map(|it| it.entity).collect())
        };
        let reported =
            triggers.filter_map(|(&trigger, _)| Some((trigger, held(trigger)?))).collect();
        let interest = self.interests.get_mut(&id).unwrap();
        interest.resolve(&self.world, &reported);
        let observers: Vec<u64> = interest.observers.keys().copied().collect();
        self.compare_fog(id, &Vec::from_iter(self.world.entities.keys().copied()));
        self.compare_sets(id, &observers);
        let interest = &self.interests[&id];
        for (&observer, _) in interest.observers.iter().filter(|(_, it)| it.trigger.is_none()) {
            assert_oldest_first(&self.host.entered(id, observer).unwrap(), interest);
        }
        for (observer, due) in observers.iter().zip(self.host.due(id, &observers).unwrap()) {
            self.interests.get_mut(&id).unwrap().judge_due(*observer, by_handle(due));
        }
        self.compare_explanations(id);
    }

    fn compare_fog(&self, id: u32, handles: &[u64]) {
        let (interest, mut verdict) = (&self.interests[&id], self.world.screen(handles));
        verdict.require(interest.options.has_sight, AMBIT_ERROR_STATE);
        let found = self.agree(self.host.read_fog(id, handles), &verdict);
        for (&entity, found) in handles.iter().zip(found.unwrap_or_default()) {
            assert_eq!(
                found,
                interest.teams_that_see(entity),
                "the teams that see {}",
                self.about(entity)
            );
        }
    }

    fn compare_sets(&self, id: u32, observers: &[u64]) {
        let interest = &self.interests[&id];
        for (&observer, visible) in observers.iter().zip(self.host.visible(id, observers).unwrap())
        {
            let about = |entity: u64| {
                let is_committed = self.world.entities.get(&entity).is_some_and(|e| e.is_committed);
                let both = is_committed.then(|| {
                    (
                        self.host.explain(id, observer, entity),
                        interest.explain(&self.world, observer, entity),
                    )
                });
                format!("observer {observer}, {}\n  engine and model: {both:?}", self.about(entity))
            };
            let expected = &interest.observers[&observer];
            assert_same(&by_handle(visible), &expected.visible(), |hit| about(hit.entity));

            let entered = self.host.entered(id, observer).unwrap();
            let left = self.host.left(id, observer).unwrap();
            if expected.trigger.is_none() {
                assert_parents_first(entered.iter().map(|event| event.entity), &interest.links);
                assert_parents_first(left.iter().rev().map(|e| e.entity), &expected.earlier_links);
            }
            for (mut found, expected) in [(entered, &expected.entered), (left, &expected.left)] {
                found.sort();
                assert_same(&found, expected, |event| about(event.entity));
            }
        }
        self.compare_deliveries_to(id, observers);
    }

    fn compare_explanations(&self, id: u32) {
        let interest = &self.interests[&id];
        for (entity, _) in self.dice.some(self.world.entities.len() / 8 + 1, self.world.committed())
        {
            let Some(&observer) = self.dice.any(interest.observers.keys()) else { return };
            let found = self.host.explain(id, observer, entity).unwrap();
            let expected = interest.explain(&self.world, observer, entity);
            assert_eq!(found, expected, "observer {observer}, {}", self.about(entity));
        }
    }

    /// Reads what the last resolve found, whatever has happened since.
    pub(super) fn read_interest(&mut self) {
        let id = self.interest();
        let interest = &self.interests[&id];
        let observers = self.dice.some(2, interest.observers.keys().copied());
        self.compare_sets(id, &observers);
        for (observer, due) in observers.iter().zip(self.host.due(id, &observers).unwrap()) {
            let visible = interest.observers[observer].visible();
            assert!(
                due.iter().all(|hit| visible.contains(hit)),
                "what is due to {observer} is not a part of its set"
            );
        }
        self.compare_explanations(id);

        let handles = self.handles(100, |_| true);
        self.compare_fog(id, &handles);
        let verdict = self.world.screen(&handles);
        let lists = self.agree(self.host.who_sees(id, &handles), &verdict);
        for (&entity, found) in handles.iter().zip(lists.unwrap_or_default()) {
            let lives = self.world.entities.contains_key(&entity);
            let sees = |(_, observer): &(&u64, &Observer)| lives && observer.sees(entity);
            let hit = |(&user_id, _)| Hit { entity, user_id, distance: 0.0 };
            self.assert_same_hits(
                found,
                &interest.observers.iter().filter(sees).map(hit).collect::<Vec<_>>(),
            );
        }

        let stats = self.host.interest_stats(id);
        assert_eq!(stats.observers as usize, interest.observers.len());
        assert_eq!(stats.viewpointless_answers, interest.viewpointless_answers);
        let stranger = self.any_observer();
        let verdict =
            Verdict::requiring(interest.observers.contains_key(&stranger), AMBIT_ERROR_UNKNOWN);
        self.agree(self.host.entered(id, stranger), &verdict);
    }
}
