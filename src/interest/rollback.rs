//! Restores and loads. They replace the world but keep what the observers were told, so that the
//! next resolve and updates can correct each client.
//!
//! `compare` runs before the world is replaced and may fail. `take_over` then cannot fail.

use super::Interest;
use crate::base::error::Fallible;
use crate::base::memory::Buffer;
use crate::schema::Schema;
use crate::storage::{Entity, Location, Storage};

/// The prefetch distance, in entities.
const AHEAD: u32 = 16;

/// How a known entity differs in the world that replaces this one.
#[derive(Clone, Copy)]
pub struct Difference {
    number: u32,
    /// A bit for each component of the updates whose value differs. `None` if the entity is not
    /// there.
    components: Option<u32>,
}

/// Finds an entity that a client knows. The user id must match too, since the new world may have
/// issued the same handle to another entity.
fn find(storage: &Storage, entity: Entity, user_id: u64) -> Option<Location> {
    storage.find_committed(entity).filter(|&at| storage.user_id_at(at) == user_id)
}

impl Interest {
    /// Lists the known entities that differ between the `present` storage and the `next`.
    pub fn compare(
        &self,
        schema: &Schema,
        present: &Storage,
        next: &Storage,
        differences: &mut Buffer<Difference>,
    ) -> Fallible {
        let kind = |storage: &Storage, at: Location| {
            schema.archetype(storage[at.chunk()].archetype()).public
        };
        let differing = |old: Location, new: Location| {
            let all = self.updates.components.iter().enumerate();
            all.fold(0, |mask, (bit, &id)| {
                let component = schema.component(id);
                let value = next.value_bytes(component, new);
                // A client may have been sent the current value or the committed one. For a
                // component without history, `compare_all_copies` checks the committed value.
                let is_same = value == present.value_bytes(component, old)
                    && (component.history == 0 || value == present.value_at_commit(old, id));
                mask | (u32::from(!is_same) << bit)
            })
        };
        // Entities with consecutive numbers usually have neighbouring rows.
        let all = &self.clients.known;
        for (number, known) in
            (0..all.end() as u32).filter_map(|number| Some((number, all.get(number)?)))
        {
            all.prefetch_value(number + AHEAD);
            let old =
                present.records.find(known.entity).filter(|_| !self.clients.gone.contains(number));
            let components = match (old, find(next, known.entity, known.user_id)) {
                (Some(old), Some(new)) if kind(present, old) == kind(next, new) => {
                    Some(differing(old, new))
                }
                (None, Some(_)) => Some(u32::MAX),
                _ => None,
            };
            differences.push_if(components != Some(0), Difference { number, components })?;
        }
        Ok(())
    }

    /// Takes the clients from the interest that this one replaces, and applies the differences that
    /// `old.compare` found.
    pub fn take_over(
        &mut self,
        old: &mut Self,
        schema: &Schema,
        storage: &Storage,
        differences: &[Difference],
    ) {
        std::mem::swap(&mut self.clients, &mut old.clients);
        let clients = &mut self.clients;
        if !self.updates.has_same_components(&old.updates) {
            clients.reset_changes();
        }
        clients.stamps.advance();
        for &Difference { number, components } in differences {
            clients.gone.set(number, components.is_none());
            clients.stamps.stamp_each(number, components.unwrap_or(0));
        }
        for (number, settings) in self.settings.iter().take_while(|_| self.updates.owner_only != 0)
        {
            if settings.owner.is_some() && settings.owner != old.settings.get(number).owner {
                clients.stamps.stamp_each(number, self.updates.owner_only);
            }
        }
        for remembered in clients.remembered_views.iter_mut().flat_map(|(_, all)| all.iter_mut()) {
            remembered.is_gone = find(storage, remembered.entity, remembered.user_id).is_none();
        }
        self.compare_all_copies(schema, storage);
    }

    /// Forces a full evaluation after a restore or a load. Reuses the tracking memory of the
    /// replaced interest, if there is one.
    pub fn reset_tracking(&mut self, old: Option<&mut Self>) {
        if let Some(old) = old {
            std::mem::swap(&mut self.tracking, &mut old.tracking);
        }
        self.tracking.changes.is_everything = true;
    }

    /// Drops all that the observers were told, including what a save recorded.
    pub fn forget_clients(&mut self) {
        self.clients = super::clients::Clients::new(self.memory);
    }

    pub fn has_observers(&self) -> bool {
        self.observers.iter().any(|(_, observer)| observer.trigger.is_none())
    }
}
