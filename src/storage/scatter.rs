//! The fast path for writing one component of many entities.
//!
//! It first computes the address of the column in every chunk, so that each write needs no access
//! to its `Chunk`. That pays off only when the batch is large compared with the number of chunks.
#![allow(unsafe_code)]

use super::Storage;
use super::chunk::{Chunk, copy_value};
use super::handles::Entity;
use super::location::{ChunkId, Location};
use super::masks::MaskSet;
use crate::base::error::Fallible;
use crate::base::host::{Bytes, Input};
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::base::prefetch;
use crate::schema::Component;

/// The prefetch distance, in writes. `locate` accepts no batch shorter than this.
const AHEAD: usize = 24;

/// A stage's scratch memory for large writes.
pub struct Scatter {
    /// For each chunk, the address of the column, or null if the chunk lacks the component.
    targets: Buffer<*mut u8>,
    /// By chunk, whether the batch writes to it.
    touched: Buffer<bool>,
    locations: Buffer<Location>,
}

/// A batch whose entities are all alive and have the component.
pub struct Located<'a> {
    storage: &'a Storage,
    targets: &'a [*mut u8],
    touched: &'a mut [bool],
    locations: &'a [Location],
    component: &'a Component,
}

impl Scatter {
    pub fn new(memory: Memory) -> Self {
        Self { targets: memory.buffer(), touched: memory.buffer(), locations: memory.buffer() }
    }

    /// Looks up the entities of a batch. Returns `None` if the batch is too small to benefit, or if
    /// any entity is dead or lacks the component.
    pub fn locate<'a>(
        &'a mut self,
        storage: &'a Storage,
        component: &'a Component,
        entities: Input<Entity>,
    ) -> Fallible<Option<Located<'a>>> {
        if entities.len() < 2 * storage.chunks.len() + SLOTS {
            return Ok(None);
        }
        self.locations.cover(entities.len(), || ChunkId(0).slot(0))?;
        let locations = &mut self.locations[..entities.len()];
        if !storage.records.find_all(entities, locations) {
            return Ok(None);
        }
        self.targets.clear();
        self.targets.reserve(storage.chunks.len())?;
        self.touched.clear();
        self.touched.cover(storage.chunks.len(), || false)?;
        let mut any_lacks = false;
        for chunk in storage.chunks.iter() {
            let column = component.column(chunk.archetype()).map(|column| chunk.value(column, 0));
            any_lacks |= column.is_none();
            self.targets.push_reserved(column.unwrap_or_default());
        }
        let lacks =
            any_lacks && locations.iter().any(|at| self.targets[at.chunk().index()].is_null());
        Ok((!lacks).then_some(Located {
            storage,
            targets: &self.targets,
            touched: &mut self.touched,
            locations,
            component,
        }))
    }
}

impl Located<'_> {
    /// Does the same as `Storage::write`.
    ///
    /// # Safety
    /// The same as for `Storage::write`.
    pub unsafe fn write(mut self, values: Bytes, written: Option<&mut MaskSet>) {
        assert!(values.size() == self.component.size() && values.len() == self.locations.len());
        // SAFETY: the assert makes each size the component's, and the caller promises the rest.
        unsafe {
            match values.size() {
                12 => self.write_each(values, 12),
                16 => self.write_each(values, 16),
                size => self.write_each(values, size),
            }
        }
        for (id, _) in (0..).map(ChunkId).zip(&*self.touched).filter(|(_, touched)| **touched) {
            let column = self.component.column(self.storage[id].archetype());
            self.storage.chunks.note_write(id, column.map_or(0, Chunk::part));
        }
        let Some(written) = written else { return };
        // A batch of a quarter of the world or more marks whole chunks, because the commit would
        // read nearly all of those chunks whole anyway.
        if self.locations.len() < self.storage.records.in_use() / 4 {
            return self.locations.iter().for_each(|&at| written.insert(at));
        }
        for (id, chunk) in (0..).map(ChunkId).zip(self.storage.chunks.iter()) {
            if self.touched[id.index()] {
                written.add(id, chunk.mask());
            }
        }
    }

    /// # Safety
    /// The same as for `write`. `size` must be the size of the component and of the values.
    #[inline(always)]
    unsafe fn write_each(&mut self, values: Bytes, size: usize) {
        let targets = self.targets;
        let touched = &mut *self.touched;
        // SAFETY: `locate` found each location alive, in a chunk that has a target and the column.
        let target = |at: &Location| unsafe {
            targets.get_unchecked(at.chunk().index()).add(at.slot() * size)
        };
        let mut write = |at: &Location, value| {
            // SAFETY: as above.
            unsafe {
                *touched.get_unchecked_mut(at.chunk().index()) = true;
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
