//! Asking for the parts of a cluster that are about to be used.

use super::Cluster;
use crate::base::host::WantedIds;
use crate::base::limits::SLOTS;
use crate::base::prefetch;
use crate::schema::{Column, ComponentId};
use crate::storage::Table;

impl Cluster {
    #[inline(always)]
    pub fn prefetch_head(&self) {
        prefetch::line(&self.head);
    }

    /// Asks for both cache lines of the cluster itself.
    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch::line(&self.head);
        prefetch::line(&self.bounds);
    }

    #[inline(always)]
    pub fn prefetch_shapes(&self) {
        self.lanes().prefetch();
    }

    /// Asks for what `emit` reads.
    #[inline(always)]
    pub fn prefetch_ids(&self, WantedIds { entities, user_ids }: WantedIds) {
        prefetch::run(self.head.as_ptr(), usize::from(entities) * 8 * self.len());
        prefetch::run(self.user_ids(), usize::from(user_ids) * 8 * self.len());
    }

    #[inline(always)]
    fn prefetch_shape(&self, slot: usize) {
        let size = if self.kind.is_double() { 8 } else { 4 };
        for array in 0..self.kind.arrays() {
            prefetch::line(self.shapes().wrapping_add((array * self.capacity() + slot) * size));
        }
    }

    /// Asks for the shapes in some slots, if it still has any.
    #[inline(always)]
    pub fn prefetch_shapes_of(&self, slots: u64) {
        let sixteens = (0..SLOTS).step_by(16).filter(|first| slots >> first & 0xFFFF != 0);
        sixteens.for_each(|first| self.prefetch_shape(first));
    }

    /// Asks for what capturing some slots reads and writes.
    #[inline(always)]
    pub fn prefetch_capture(&self, table: &Table, slots: u64) {
        let Some(spatial) = &table.spatial else { return };
        if slots.is_power_of_two() {
            let slot = slots.trailing_zeros() as usize;
            prefetch::line(self.value(spatial.column, slot));
            self.prefetch_shape(slot);
        } else {
            prefetch::run(
                self.value(spatial.column, 0),
                (self.len() * spatial.column.size as usize).min(2048),
            );
            self.prefetch_shapes();
        }
    }

    /// Asks for what history needs of some slots.
    #[inline(always)]
    pub fn prefetch_versions(&self, table: &Table, component: ComponentId, slots: u64) {
        let Some(columns) = table.versioned(component) else { return };
        let slots = slots.trailing_zeros() as usize..64 - slots.leading_zeros() as usize;
        for column in [columns.values, columns.shadows, columns.links] {
            prefetch::run(
                self.value(column, slots.start),
                (slots.len() * column.size as usize).min(2048),
            );
        }
    }

    #[inline(always)]
    pub fn prefetch_ids_of(&self, slot: usize) {
        prefetch::line(self.head.as_ptr().wrapping_add(8 * slot));
        prefetch::line(self.user_ids().wrapping_add(slot));
    }

    /// Asks for all that `copy` touches of a slot.
    #[inline(always)]
    pub fn prefetch_slot(&self, columns: &[Column], slot: usize) {
        self.prefetch_ids_of(slot);
        self.prefetch_shape(slot);
        columns.iter().for_each(|&column| prefetch::line(self.value(column, slot)));
    }
}
