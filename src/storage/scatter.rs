//! Writing one component of most entities. With the address of each cluster's column worked out
//! once, a write needs no look at its cluster.
#![allow(unsafe_code)]

use super::Storage;
use super::cluster::copy_value;
use super::handles::Entity;
use super::location::{ClusterId, Location};
use super::masks::MaskSet;
use crate::base::error::Fallible;
use crate::base::host::{Bytes, Input};
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::base::prefetch;
use crate::schema::Component;

/// How many writes before its turn a value is asked for. No batch here is shorter.
const AHEAD: usize = 24;

/// A stage's scratch memory for large writes.
pub struct Scatter {
    /// By cluster, the column, or null if the cluster lacks the component.
    targets: Buffer<*mut u8>,
    /// By cluster, whether the batch writes to it.
    touched: Buffer<bool>,
    locations: Buffer<Location>,
}

/// A batch whose entities are all alive and have the component.
pub struct Located<'a> {
    storage: &'a Storage,
    targets: &'a [*mut u8],
    touched: &'a mut [bool],
    locations: &'a [Location],
    size: usize,
}

impl Scatter {
    pub fn new(memory: Memory) -> Self {
        Self { targets: memory.buffer(), touched: memory.buffer(), locations: memory.buffer() }
    }

    /// `None` if the batch is too small to gain, or has an entity that cannot be written.
    pub fn locate<'a>(
        &'a mut self,
        storage: &'a Storage,
        component: &Component,
        entities: Input<Entity>,
    ) -> Fallible<Option<Located<'a>>> {
        if entities.len() < 2 * storage.clusters.len() + SLOTS {
            return Ok(None);
        }
        self.locations.cover(entities.len(), || ClusterId(0).slot(0))?;
        let locations = &mut self.locations[..entities.len()];
        if !storage.records.find_all(entities, locations) {
            return Ok(None);
        }
        self.targets.clear();
        self.targets.reserve(storage.clusters.len())?;
        self.touched.clear();
        self.touched.cover(storage.clusters.len(), || false)?;
        let mut any_lacks = false;
        for cluster in storage.clusters.iter() {
            let column =
                component.column(cluster.archetype()).map(|column| cluster.value(column, 0));
            any_lacks |= column.is_none();
            self.targets.push_reserved(column.unwrap_or_default());
        }
        let lacks =
            any_lacks && locations.iter().any(|at| self.targets[at.cluster().index()].is_null());
        Ok((!lacks).then_some(Located {
            storage,
            targets: &self.targets,
            touched: &mut self.touched,
            locations,
            size: component.size(),
        }))
    }
}

impl Located<'_> {
    /// As `Storage::write`.
    ///
    /// # Safety
    /// That of `Storage::write`.
    pub unsafe fn write(mut self, values: Bytes, written: Option<&mut MaskSet>) {
        assert!(values.size() == self.size && values.len() == self.locations.len());
        match self.size {
            12 => self.write_each(values, 12),
            16 => self.write_each(values, 16),
            size => self.write_each(values, size),
        }
        let clusters = self.storage.clusters.iter().zip(&*self.touched);
        clusters.filter(|(_, touched)| **touched).for_each(|(cluster, _)| cluster.note_write());
        let Some(written) = written else { return };
        // Past a quarter of the world, nearly every cluster that is written to is captured whole in any case.
        if self.locations.len() < self.storage.records.in_use() / 4 {
            return self.locations.iter().for_each(|&at| written.insert(at));
        }
        for (id, cluster) in (0..).map(ClusterId).zip(self.storage.clusters.iter()) {
            if self.touched[id.index()] {
                written.add(id, cluster.mask());
            }
        }
    }

    #[inline(always)]
    fn write_each(&mut self, values: Bytes, size: usize) {
        let (targets, touched) = (self.targets, &mut *self.touched);
        // SAFETY: `locate` found each location alive, in a cluster that has a target and the column.
        let target = |at: &Location| unsafe {
            targets.get_unchecked(at.cluster().index()).add(at.slot() * size)
        };
        let mut write = |at: &Location, value| {
            // SAFETY: as above.
            unsafe {
                *touched.get_unchecked_mut(at.cluster().index()) = true;
                copy_value(value, target(at), size);
            }
        };
        let (most, last) = self.locations.split_at(self.locations.len() - AHEAD);
        let mut values = values.elements();
        for ((at, later), value) in most.iter().zip(&self.locations[AHEAD..]).zip(&mut values) {
            prefetch::line(target(later));
            write(at, value);
        }
        last.iter().zip(values).for_each(|(at, value)| write(at, value));
    }
}
