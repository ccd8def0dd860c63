//! Reading and writing components by handle.
//!
//! These take `&self`, because stages do them at once. The host keeps a write apart from every other
//! access to the same component of the same entity, and no reference to a value outlives a call.
#![allow(unsafe_code)]

use super::Storage;
use super::cluster::copy_value;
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
        let cluster = &self[location.cluster()];
        Some(cluster.value(component.column(cluster.archetype())?, location.slot()))
    }

    /// The value of a living entity, if it has the component.
    #[inline(always)]
    pub fn value_bytes(&self, component: &Component, at: Location) -> Option<&[u8]> {
        assert!(at.slot() < self[at.cluster()].len());
        // SAFETY: the slot is in use, and whoever writes to it through `&self` keeps readers away.
        Some(unsafe { std::slice::from_raw_parts(self.value(component, at)?, component.size()) })
    }

    /// Writes to the entities that are alive and have the component, and notes them in `written`,
    /// which covers all clusters.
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
                self[location.cluster()].note_write();
                if let Some(written) = &mut written {
                    written.insert(location);
                }
            },
        );
    }

    /// Shows where each entity is, and the address of its value, if it is alive and has the component. Each step is
    /// taken for a run of entities at a time, so that their cache misses overlap.
    #[inline(always)]
    pub(super) fn each_value(
        &self,
        component: &Component,
        (len, entity): (usize, impl Fn(usize) -> Entity),
        mut visit: impl FnMut(usize, Option<(Location, *mut u8)>),
    ) {
        const RUN: usize = 64;
        let (mut places, mut values) = ([None; RUN], [std::ptr::null_mut(); RUN]);
        for first in (0..len).step_by(RUN) {
            let places = &mut places[..RUN.min(len - first)];
            for (index, place) in (first..).zip(&mut *places) {
                *place = self.records.find(entity(index));
                place.inspect(|at| self[at.cluster()].prefetch());
            }
            for (index, (place, value)) in (first..).zip(places.iter().zip(&mut values)) {
                self.records.prefetch(entity((index + RUN).min(len - 1)));
                *value = place.and_then(|at| self.value(component, at)).unwrap_or_default();
                prefetch::line(*value);
            }
            for (index, (place, &value)) in (first..).zip(places.iter().zip(&values)) {
                visit(index, place.filter(|_| !value.is_null()).map(|at| (at, value)));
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
