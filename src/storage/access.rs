//! Reading and writing components by handle.
//!
//! These take `&self`, because stages do them at once. The host keeps a write apart from every other
//! access to the same component of the same entity, and no reference to a value outlives a call.
#![allow(unsafe_code)]

use super::Storage;
use super::cluster::copy_value;
use super::handles::Handles;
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
        self.each_value(component, handles, |index, location, value| {
            // SAFETY: the entity is alive, both values have the component's size, and the caller keeps
            // other threads away.
            unsafe { copy_value(values.element(index), value, component.size()) };
            self[location.cluster()].note_write();
            if let Some(written) = &mut written {
                written.insert(location);
            }
        });
    }

    /// Shows the address of the value of each entity that is alive and has the component.
    #[inline(always)]
    fn each_value(
        &self,
        component: &Component,
        handles: &Handles,
        mut visit: impl FnMut(usize, Location, *mut u8),
    ) {
        prefetch::pipeline(
            &mut (),
            handles.alive(&self.records),
            |(), (_, at)| self[at.cluster()].prefetch(),
            |(), (_, at)| prefetch::line(self.value(component, at).unwrap_or_default()),
            |(), (index, at)| self.value(component, at).map_or((), |value| visit(index, at, value)),
        );
    }

    /// Reads from the entities that are alive and have the component.
    pub fn read(&self, component: &Component, handles: &Handles, mut values: BytesOut) {
        assert_eq!(values.size(), component.size());
        self.each_value(component, handles, |index, _, value| {
            // SAFETY: as in `write`.
            unsafe { copy_value(value, values.element(index), component.size()) }
        });
    }
}
