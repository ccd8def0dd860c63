//! Gathers component values for a list of entities, such as the hits of a query.
#![allow(unsafe_code)]

use super::Storage;
use super::chunk::copy_value;
use super::handles::Entity;
use crate::base::host::{BytesOut, Input, Output};
use crate::schema::Component;

/// The host's buffers for one component.
pub struct HitColumn<'a> {
    pub values: BytesOut<'a>,
    pub missing: Output<'a, u8>,
}

impl HitColumn<'_> {
    /// Writes one value. For `None`, it writes zeros and marks the element as missing.
    #[inline(always)]
    pub fn set(&mut self, index: usize, value: Option<&[u8]>) {
        let size = self.values.size();
        let to = self.values.element(index);
        self.missing.set(index, value.is_none().into());
        // SAFETY: the element is writable, and has the value's size.
        unsafe {
            match value {
                Some(value) => copy_value(value[..size].as_ptr(), to, size),
                None => to.write_bytes(0, size),
            }
        }
    }
}

impl Storage {
    /// Writes the latest value of each entity to `column`. An entity that is dead or lacks the
    /// component is marked as missing.
    ///
    /// # Safety
    /// `component` must be from this storage's schema.
    pub unsafe fn gather(
        &self,
        component: &Component,
        entities: Input<u64>,
        column: &mut HitColumn,
    ) {
        self.each_value(
            component,
            entities.len(),
            |index| Entity(entities.get(index)),
            |index, found| {
                // SAFETY: this is a living entity's value, and the contract of `write` keeps writers
                // away while it is borrowed.
                let bytes = |(_, value)| unsafe {
                    std::slice::from_raw_parts(value as *const u8, component.size())
                };
                column.set(index, found.map(bytes));
            },
        );
    }
}
