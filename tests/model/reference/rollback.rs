//! A restore, after which clients still know what they were told.

use std::collections::BTreeMap;

use super::interest::{Inherited, Interest, Observer, Sighting};
use super::world::World;

impl Observer {
    /// A new observer that has been told what this one has.
    fn told(&self) -> Self {
        let Self { seen, inherited, entered, left, links, earlier_links, .. } = self.clone();
        Self { seen, inherited, entered, left, links, earlier_links, ..Self::default() }
    }

    /// A resolve has gone by without it.
    pub(super) fn set_aside(&mut self, world: &World) {
        for (entity, Sighting { user_id, is_undone, .. }) in std::mem::take(&mut self.seen) {
            let is_undone = is_undone || !world.entities.contains_key(&entity);
            self.inherited.push(Inherited { entity, user_id, is_undone });
        }
        self.entered.clear();
        self.left.clear();
    }
}

impl Interest {
    /// What it becomes in the world `next`, which has `earlier` in its place.
    pub fn rolled_back(&self, earlier: &Self, present: &World, next: &World) -> Self {
        let players = self.observers.iter().filter(|(_, observer)| observer.trigger.is_none());
        let told = players.chain(&self.absent).map(|(&id, observer)| (id, observer.told()));
        let mut new = Self {
            absent: BTreeMap::from_iter(told),
            links: self.links.clone(),
            ..earlier.clone()
        };
        let find = |entity, user_id| next.entities.get(&entity).filter(|it| it.user_id == user_id);
        for it in new.absent.values_mut().flat_map(|observer| &mut observer.inherited) {
            it.is_undone = find(it.entity, it.user_id).is_none();
        }
        let components = self.options.components();
        let owner_only = earlier.options.updates.as_ref().map_or(0, |it| it.owner_only);
        for (&entity, seen) in new.absent.values_mut().flat_map(|observer| &mut observer.seen) {
            let old = present.entities.get(&entity).filter(|_| !seen.is_undone);
            let new = find(entity, seen.user_id)
                .filter(|new| old.is_none_or(|old| old.archetype == new.archetype));
            seen.is_undone = new.is_none();
            for (bit, id) in components.iter().flat_map(|it| &it.0).enumerate() {
                let is_same = old.zip(new).is_some_and(|(old, new)| {
                    [&old.values, &old.committed_values]
                        .iter()
                        .all(|values| values.get(id) == new.values.get(id))
                });
                seen.sent &= !(u32::from(!is_same) << bit);
            }
            if earlier
                .owners
                .get(&entity)
                .is_some_and(|owner| self.owners.get(&entity) != Some(owner))
            {
                seen.sent &= !owner_only;
            }
            if components != earlier.options.components() {
                (seen.priority, seen.sent) = (0.0, 0);
            }
        }
        for (id, observer) in new.observers.iter_mut().filter(|(_, it)| it.trigger.is_none()) {
            let Observer { seen, inherited, entered, left, links, earlier_links, .. } =
                new.absent.remove(id).unwrap_or_default();
            *observer = Observer {
                seen,
                inherited,
                entered,
                left,
                links,
                earlier_links,
                ..observer.clone()
            };
        }
        new.restart_bands();
        new
    }
}
