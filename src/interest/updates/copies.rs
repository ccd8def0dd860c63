//! Change detection for components that have no history. For each entity in any view,
//! `Clients::copies` has the last value seen, and written values are compared with it.

use crate::base::bits;
use crate::base::error::Fallible;
use crate::interest::Interest;
use crate::interest::clients::Clients;
use crate::interest::events::Direction;
use crate::schema::{ComponentId, Schema};
use crate::storage::{ChunkId, Storage};

use super::Updates;

/// A component of the updates that has no history.
#[derive(Clone, Copy)]
pub struct Copied {
    pub component: ComponentId,
    /// Its position among the components of the updates.
    pub position: usize,
    /// The offset in an entity's block of copies. A copy starts with a byte that says whether the
    /// entity has the component.
    pub offset: usize,
}

impl Clients {
    /// Makes room for the stamps and copies of every known entity. `span` is above every entity
    /// number in the world.
    pub fn cover_changes(&mut self, updates: &Updates, span: usize) -> Fallible {
        let end = self.known.end().min(span);
        self.stamps.cover(end)?;
        self.copies.cover(end.saturating_mul(updates.copy_bytes), || 0)
    }

    /// Replaces the copy of a known entity's value. Returns whether the value has changed.
    #[inline(always)]
    fn copy(
        &mut self,
        updates: &Updates,
        number: u32,
        copied: &Copied,
        value: Option<&[u8]>,
    ) -> bool {
        let start = number as usize * updates.copy_bytes + copied.offset;
        let Some([has_value, copy @ ..]) = self.copies.get_mut(start..) else { return false };
        let had_value = std::mem::replace(has_value, value.is_some().into()) != 0;
        let Some(value) = value else { return had_value };
        let copy = &mut copy[..value.len()];
        let differs = copy != value || !had_value;
        copy.copy_from_slice(value);
        differs
    }
}

impl Interest {
    /// Stamps each entity in the written `slots` of a chunk whose component differs from its copy.
    pub fn compare_written(
        &mut self,
        schema: &Schema,
        storage: &Storage,
        copied: &Copied,
        id: ChunkId,
        slots: u64,
    ) {
        let component = schema.component(copied.component);
        let Some(values) = storage.values(id, component) else { return };
        for slot in bits::ones(slots) {
            let number = storage[id].entities()[slot].number();
            let value = &values[slot * component.size()..][..component.size()];
            if self.clients.known.get(number).is_some()
                && self.clients.copy(&self.updates, number, copied, Some(value))
            {
                self.clients.stamps.stamp(number, copied.position);
            }
        }
    }

    /// Replaces the copies of an entity, if it is known. Returns a bit for each component that
    /// differed.
    fn copy_all(&mut self, schema: &Schema, storage: &Storage, number: u32) -> u32 {
        let at = self.clients.known.get(number).and(storage.records.find_by_index(number as usize));
        let Some(at) = at else { return 0 };
        self.updates.copied.iter().fold(0, |changed, copied| {
            let value = storage.value_bytes(schema.component(copied.component), at);
            let differs = self.clients.copy(&self.updates, number, copied, value);
            changed | (u32::from(differs) << copied.position)
        })
    }

    /// Stamps the components of an entity that differ from their copies.
    pub fn compare_copies(&mut self, schema: &Schema, storage: &Storage, number: u32) {
        let changed = self.copy_all(schema, storage, number);
        self.clients.stamps.stamp_each(number, changed);
    }

    /// The numbers that may have copies.
    fn copied_numbers(&self) -> std::ops::Range<u32> {
        0..self.clients.copies.len().checked_div(self.updates.copy_bytes).unwrap_or(0) as u32
    }

    /// Refreshes all copies without stamping any change.
    pub(in crate::interest) fn start_copies(&mut self, schema: &Schema, storage: &Storage) {
        self.copied_numbers().for_each(|number| _ = self.copy_all(schema, storage, number));
    }

    pub fn compare_all_copies(&mut self, schema: &Schema, storage: &Storage) {
        self.copied_numbers().for_each(|number| self.compare_copies(schema, storage, number));
    }

    /// After a resolve, refreshes the copies of the entities that have entered views. Remembered
    /// views add entities without events, so then all copies are refreshed.
    pub(in crate::interest) fn copy_newcomers(
        &mut self,
        schema: &Schema,
        storage: &Storage,
        has_remembered_views: bool,
    ) {
        if self.updates.copied.is_empty() {
            return;
        }
        // Differences must be stamped: the entity may have been written since the last commit, and
        // other observers may see it already.
        self.begin_stamps();
        if has_remembered_views {
            return self.compare_all_copies(schema, storage);
        }
        for position in 0..self.clients.events[Direction::Entered as usize].len() {
            let entered =
                self.clients.events[Direction::Entered as usize].get(position..position + 1);
            self.compare_copies(schema, storage, entered.entities[0].number());
        }
    }
}
