//! Steps that take updates and hand them back.

use super::{Driver, assert_same};
use crate::terms::*;

impl Driver {
    pub(super) fn factor(&self) -> f64 {
        if self.dice.one_in(200) {
            self.dice.pick(&[-1.0, 1e10, f64::NAN])
        } else {
            self.dice.pick(&[1.0, 0.1, 3.0, 50.0, 1e-9, 1e9])
        }
    }

    pub(super) fn updates(&self) -> Updates {
        let dice = &self.dice;
        let are_all_versioned = dice.one_in(2);
        let chosen =
            self.world.components.iter().filter(|(_, it)| it.history > 0 || !are_all_versioned);
        let components =
            Vec::from_iter(chosen.map(|(&id, _)| id).take(dice.pick(&[0, 1, 9, 9, 9])));
        let named = (1 << (components.len() + usize::from(dice.one_in(50)))) - 1;
        let costs = dice
            .some(2, self.world.archetypes.keys())
            .into_iter()
            .map(|&id| (id, dice.below(60) as u32));
        Updates {
            components,
            owner_only: if dice.one_in(2) { dice.word() as u32 & named } else { 0 },
            costs: costs.collect(),
            default_cost: dice.pick(&[0, 7, 20]),
            falloff: if dice.one_in(2) { 0.0 } else { self.doubtful_range() },
            owner_factor: if dice.one_in(2) { 0.0 } else { self.factor() },
        }
    }

    /// One of the interests. Where a component has no history, a value that is written can count as changed before its
    /// commit. The model leaves that out, so this commits first.
    pub(super) fn settled_interest(&mut self) -> u32 {
        let id = self.interest();
        let mut components =
            self.interests[&id].options.updates.iter().flat_map(|it| &it.components);
        if components.any(|id| self.world.components[id].history == 0)
            && self.world.awaits_a_commit()
        {
            self.commit_as(None);
        }
        id
    }

    pub(super) fn take_updates(&mut self) {
        let id = self.settled_interest();
        let mut observers = Vec::from_iter(
            self.interests[&id]
                .observers
                .iter()
                .filter(|(_, it)| it.trigger.is_none() && !self.dice.one_in(4))
                .map(|(&id, _)| id),
        );
        observers.reverse();
        observers.extend(self.dice.one_in(20).then(|| self.observer(id)));
        let limits = |limits: &[u32]| {
            (!self.dice.one_in(3))
                .then(|| self.dice.column(observers.len(), || self.dice.pick(limits)))
        };
        let budget =
            Budget { counts: limits(&[0, 1, 3, 10, 40]), sizes: limits(&[0, 25, 100, 900]) };
        let (verdict, expected) =
            self.interests.get_mut(&id).unwrap().take_updates(&self.world, &observers, &budget);
        let found = self.agree(self.host.take_updates(id, &observers, &budget), &verdict);
        for ((found, expected), observer) in found.iter().flatten().zip(&expected).zip(&observers) {
            assert_same(found, expected, |(hit, _)| {
                format!("observer {observer}, {}", self.about(hit.entity))
            });
        }
        self.compare_deliveries_to(id, &observers);
    }

    /// For a call that gave a list to each of some observers.
    pub(super) fn compare_deliveries_to(&self, id: u32, observers: &[u64]) {
        self.host.deliveries.borrow_mut().retain(|it| {
            let is_withheld =
                self.interests[&id].withholds(observers[it.list], it.entity, it.component);
            assert!(!is_withheld || it.value.is_none(), "{it:?} is for the owner only");
            !is_withheld
        });
        self.compare_deliveries(|_| None);
    }

    pub(super) fn return_updates(&mut self) {
        let (id, mut entities, mut observers) = (self.settled_interest(), Vec::new(), Vec::new());
        for observer in (0..self.dice.below(4)).map(|_| self.observer(id)) {
            let seen = self.interests[&id]
                .observers
                .get(&observer)
                .into_iter()
                .flat_map(|it| it.seen.keys().copied());
            entities.extend(
                self.dice
                    .some(3, seen)
                    .into_iter()
                    .chain(self.dice.any(self.world.entities.keys().copied())),
            );
            observers.resize(entities.len(), observer);
        }
        let verdict =
            self.interests.get_mut(&id).unwrap().return_updates(&self.world, &entities, &observers);
        self.agree(self.host.return_updates(id, &entities, &observers), &verdict);
    }
}
