//! Reading and writing components by handle.
//!
//! These take `&self`, because stages do them at once. The host keeps a write apart from every other
//! access to the same component of the same entity, and no reference to a value outlives a call.
#![allow(unsafe_code)]

use super::Storage;
use super::chunk::{Chunk, copy_value};
use super::handles::{Entity, Handles};
use super::location::Location;
use super::masks::MaskSet;
use crate::base::host::{Bytes, BytesOut};
use crate::base::prefetch;
use crate::schema::Component;

impl Storage {
    /// The address of a living entity's value, if it has the component.
    #[inline(always)]
    fn value(&self, component: &Component, location: Location) -> Option<*mut u8> {
        let chunk = &self[location.chunk()];
        Some(chunk.value(component.column(chunk.archetype())?, location.slot()))
    }

    /// The value of a living entity, if it has the component.
    #[inline(always)]
    pub fn value_bytes(&self, component: &Component, at: Location) -> Option<&[u8]> {
        assert!(at.slot() < self[at.chunk()].len());
        // SAFETY: the slot is in use, and whoever writes to it through `&self` keeps readers away.
        Some(unsafe { std::slice::from_raw_parts(self.value(component, at)?, component.size()) })
    }

    /// Writes to the entities that are alive and have the component, and notes them in `written`,
    /// which covers all chunks.
    ///
    /// # Safety
    /// No other thread may be using those values.
    pub unsafe fn write(
        &self,
        component: &Component,
        handles: &Handles,
        values: Bytes,
        mut written: Option<&mut MaskSet>,
    ) {
        assert_eq!(values.size(), component.size());
        self.each_value(
            component,
            (handles.len(), |index| handles.entities.get(index)),
            |index, found| {
                let Some((location, value)) = found else { return };
                // SAFETY: the entity is alive, both values have the component's size, and the caller keeps
                // other threads away.
                unsafe { copy_value(values.element(index), value, component.size()) };
                let column = component.column(self[location.chunk()].archetype());
                self.chunks.note_write(location.chunk(), column.map_or(0, Chunk::part));
                if let Some(written) = &mut written {
                    written.insert(location);
                }
            },
        );
    }

    /// Shows where each entity is, and the address of its value, if it is alive and has the component. Its record, its chunk
    /// and its value are each asked for some steps before they are needed, so that the cache misses overlap.
    #[inline(always)]
    pub(super) fn each_value(
        &self,
        component: &Component,
        (len, entity): (usize, impl Fn(usize) -> Entity),
        mut visit: impl FnMut(usize, Option<(Location, *mut u8)>),
    ) {
        const AHEAD: usize = 64;
        const RING: usize = 2 * AHEAD;
        let ahead = AHEAD.min(len);
        let (mut places, mut values) = ([None; RING], [std::ptr::null_mut(); RING]);
        for step in 0..len + 2 * ahead {
            if let Some(index) = step.checked_sub(2 * ahead) {
                let value = Some(values[index % RING]).filter(|value: &*mut u8| !value.is_null());
                visit(index, places[index % RING].zip(value));
            }
            if let Some(index) = step.checked_sub(ahead).filter(|&index| index < len) {
                values[index % RING] = places[index % RING]
                    .and_then(|at| self.value(component, at))
                    .unwrap_or_default();
                prefetch::line(values[index % RING]);
            }
            if step < len {
                self.records.prefetch(entity((step + AHEAD).min(len - 1)));
                places[step % RING] = self.records.find(entity(step));
                places[step % RING].inspect(|at| self[at.chunk()].prefetch());
            }
        }
    }

    /// Reads from the entities that are alive and have the component.
    pub fn read(&self, component: &Component, handles: &Handles, mut values: BytesOut) {
        assert_eq!(values.size(), component.size());
        self.each_value(
            component,
            (handles.len(), |index| handles.entities.get(index)),
            |index, found| {
                let Some((_, value)) = found else { return };
                // SAFETY: as in `write`.
                unsafe { copy_value(value, values.element(index), component.size()) }
            },
        );
    }
}
