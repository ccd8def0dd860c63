//! Fog of war, by letting every eye look at every entity.

use std::collections::BTreeMap;

use ambit::*;

use super::interest::{Interest, lineage};
use super::world::World;
use crate::terms::*;

impl Filter {
    pub(super) fn lets_be_seen(&self, entity: u64) -> bool {
        self.fog.as_ref().is_none_or(|fog| fog.seen.as_ref().unwrap().contains(&entity))
    }
}

impl Interest {
    pub fn teams_that_see(&self, entity: u64) -> u64 {
        self.seen_by.get(&entity).copied().unwrap_or(0)
    }

    /// For a filter. `id` is its own.
    pub fn fog(&self, id: u32, teams: u64) -> Fog {
        let seen = self.seen_by.iter().filter(|&(_, own)| own & teams != 0).map(|(&it, _)| it);
        let seen = if self.options.has_sight { Ok(seen.collect()) } else { Err(AMBIT_ERROR_STATE) };
        Fog { interest: id, teams, seen }
    }

    pub(super) fn update_fog(&mut self, world: &World, links: &BTreeMap<u64, u64>) {
        let mut seen_by = BTreeMap::new();
        let eyes = Vec::from_iter(self.eyes.iter().filter_map(|(eye, &(radius, teams))| {
            let eye = world.entities.get(eye).filter(|_| self.options.has_sight)?;
            Some((eye.place.realm, eye.shape?.centre(), radius, teams))
        }));
        for (handle, entity) in world.committed() {
            let Some(shape) = entity.shape else { continue };
            let mut seeing = 0;
            for &(_, centre, radius, teams) in eyes.iter().filter(|eye| eye.0 == entity.place.realm)
            {
                let is_within = |radius| shape.is_within(radius, centre, self.options.ignored_axis);
                if is_within(radius) {
                    seeing |= teams;
                } else if is_within(radius + self.hysteresis) {
                    seeing |= teams & self.teams_that_see(handle);
                }
            }
            if lineage(links, handle).all(|it| self.exclusion(world, links, it).is_none()) {
                let teams = lineage(links, handle).map(|it| self.settings(it).teams);
                seen_by.insert(handle, teams.fold(seeing, |all, own| all & own));
            }
        }
        self.seen_by = seen_by;
    }
}
