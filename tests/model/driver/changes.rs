//! The step that adds and removes components and tags, and converts.

use super::Driver;
use crate::terms::*;

impl Driver {
    pub(super) fn change(&mut self) {
        let (dice, world) = (&self.dice, &self.world);
        // Changes must often meet on one entity for their order to matter.
        let base = *dice.any(world.archetypes.keys()).unwrap();
        let is_narrow = dice.one_in(3);
        let handles = self.handles(self.terrain.population, |entity| match is_narrow {
            true => !entity.is_committed || entity.user_id == 1,
            false => entity.archetype == base,
        });
        let archetype = if dice.one_in(3) { self.id(world.archetypes.keys()) } else { 0 };
        let to = world.archetypes.get(&archetype).unwrap_or(&world.archetypes[&base]);
        let ids = || {
            let id = |_| match dice.below(5) {
                0 => self.id(&world.tags),
                1 => self.id(&to.components),
                _ => self.id(world.components.keys()),
            };
            Vec::from_iter((0..dice.pick(&[0, 0, 1, 1, 2])).map(id))
        };
        let mut change = Change { archetype, remove: ids(), add: ids(), ..Change::default() };
        change
            .partitions
            .extend(dice.any(&to.partitions).filter(|_| dice.one_in(4)).map(|it| it.0));
        let (placing, spoiled) = (self.placing(), 20 * handles.len().max(1));
        let wanted = |id: &u32| {
            dice.one_in(if to.field.is_some_and(|it| it.component == *id) { 3 } else { 12 })
        };
        for component in world.components.keys().copied().filter(wanted) {
            let value = |handle| {
                let was = world.entities.get(handle).and_then(|entity| entity.shape);
                let mut value = self.value(component, to.field, placing, was);
                if dice.one_in(spoiled) {
                    self.spoil(to.field, component, &mut value);
                }
                value
            };
            change.columns.push((component, handles.iter().map(value).collect()));
        }
        let verdict = self.world.change(&change, &handles);
        self.agree(self.host.change(&change, &handles), &verdict);
    }
}
