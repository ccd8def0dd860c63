//! Reading and writing components by handle.
//!
//! These functions take `&self`, because several stages call them in parallel. The burden is on the
//! writer: `write` is `unsafe`, and its caller must exclude every other access to the same values.
//! Readers can therefore assume that a value does not change while they borrow it.
#![allow(unsafe_code)]

use super::Storage;
use super::chunk::{Chunk, ChunkState, copy_value};
use super::handle_batch::Handles;
use super::handles::Entity;
use super::location::{ChunkId, Location};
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

    /// The values of a component in one chunk, if it is in use and has the component.
    #[inline(always)]
    pub fn values(&self, id: ChunkId, component: &Component) -> Option<&[u8]> {
        let chunk = Some(&self[id]).filter(|chunk| chunk.state() != ChunkState::Free)?;
        chunk.values(self.table_of(id), component)
    }

    /// The value of a living entity, if it has the component.
    #[inline(always)]
    pub fn value_bytes(&self, component: &Component, at: Location) -> Option<&[u8]> {
        let chunk = &self[at.chunk()];
        assert!(at.slot() < chunk.len());
        let column = chunk.checked_column(self.table_of(at.chunk()), component)?;
        // SAFETY: the slot is in use, the column is within the row, and the contract of `write`
        // keeps writers away while the value is borrowed.
        Some(unsafe {
            std::slice::from_raw_parts(chunk.value(column, at.slot()), component.size())
        })
    }

    /// Writes to the entities that are alive and have the component, and adds them to `written`,
    /// which must cover all chunks.
    ///
    /// # Safety
    /// `component` must be from this storage's schema. No other thread may be using the values,
    /// and no slice that includes one of them may be alive, even on this thread.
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
            handles.len(),
            |index| handles.entities.get(index),
            |index, found| {
                let Some((location, value)) = found else { return };
                // SAFETY: the entity is alive, both values have the component's size, and the
                // caller excludes any other access.
                unsafe { copy_value(values.element(index), value, component.size()) };
                let column = component.column(self[location.chunk()].archetype());
                self.chunks.note_write(location.chunk(), column.map_or(0, Chunk::part));
                if let Some(written) = &mut written {
                    written.insert(location);
                }
            },
        );
    }

    /// Calls `visit` for each of `len` entities, with its location and the address of its value, or
    /// with `None` if it is dead or lacks the component.
    ///
    /// Entities are handled in runs of 64. Records and values are prefetched one run ahead, and the
    /// loops are short so that the cache misses overlap.
    #[inline(always)]
    pub(super) fn each_value(
        &self,
        component: &Component,
        len: usize,
        entity: impl Fn(usize) -> Entity,
        mut visit: impl FnMut(usize, Option<(Location, *mut u8)>),
    ) {
        const RUN: usize = 64;
        let run = |number: usize| len.min(number * RUN)..len.min((number + 1) * RUN);
        let mut places = [[None; RUN]; 2];
        let mut values = [[std::ptr::null_mut(); RUN]; 2];
        for number in 0..=len.div_ceil(RUN) {
            let own = number % 2;
            let previous = (number + 1) % 2;
            run(number + 1).for_each(|index| self.records.prefetch(entity(index)));
            for (index, place) in run(number).zip(&mut places[own]) {
                *place = self.records.find(entity(index));
                place.inspect(|at| self[at.chunk()].prefetch());
            }
            let found = &mut values[own][..run(number).len()];
            for (value, place) in found.iter_mut().zip(&places[own]) {
                *value = place.and_then(|at| self.value(component, at)).unwrap_or_default();
            }
            for &mut value in found {
                // A value may reach into the next cache line.
                prefetch::line(value);
                prefetch::line(value.wrapping_add(component.size() - 1));
            }
            let waiting = number.checked_sub(1).map_or(0..0, run);
            for (index, (place, &value)) in
                waiting.zip(places[previous].iter().zip(&values[previous]))
            {
                visit(index, place.filter(|_| !value.is_null()).map(|at| (at, value)));
            }
        }
    }

    /// Reads from the entities that are alive and have the component.
    ///
    /// # Safety
    /// `component` must be from this storage's schema.
    pub unsafe fn read(&self, component: &Component, handles: &Handles, mut values: BytesOut) {
        assert_eq!(values.size(), component.size());
        self.each_value(
            component,
            handles.len(),
            |index| handles.entities.get(index),
            |index, found| {
                let Some((_, value)) = found else { return };
                // SAFETY: the entity is alive, and both values have the component's size.
                unsafe { copy_value(value, values.element(index), component.size()) }
            },
        );
    }
}
