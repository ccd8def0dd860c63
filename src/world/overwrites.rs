//! Orders writes and changes: if both give an entity's component a value, the later call wins.
//!
//! A write takes effect at once, but a change waits for the commit. So each write that may follow a
//! change is recorded, and the commit drops the values that it superseded. A change on the world
//! pointer also writes its values at once where the entity already has the component, so that code
//! which then updates a chunk in place starts from the new values.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::net_effect::NetEffect;
use super::stage::Stage;
use crate::base::error::Fallible;
use crate::base::host::{Bytes, Input, Output};
use crate::base::limits::NAMES;
use crate::base::memory::{Buffer, Memory};
use crate::schema::{ComponentId, Schema};
use crate::storage::{Handles, Location, Storage};

/// A summary of the uncommitted changes, shared by all stages. Relaxed atomics suffice, because the
/// host must itself order a change and a write of the same entity.
#[derive(Default)]
pub struct PendingValues {
    changes: AtomicU64,
    /// A bit for each component whose value a change may replace.
    components: [AtomicU64; NAMES / 64],
}

impl PendingValues {
    /// Registers a change that may replace the values of `components`, and returns its number.
    pub fn add_change(&self, components: impl Iterator<Item = ComponentId>) -> u64 {
        for id in components {
            self.components[usize::from(id.0) / 64].fetch_or(1 << (id.0 % 64), Relaxed);
        }
        self.changes.fetch_add(1, Relaxed)
    }

    #[inline]
    pub fn may_replace(&self, id: ComponentId) -> bool {
        self.components[usize::from(id.0) / 64].load(Relaxed) & (1 << (id.0 % 64)) != 0
    }
}

struct Write {
    component: ComponentId,
    /// The number of changes that were made before this write.
    changes: u64,
    entities: Range<usize>,
}

/// The writes of one stage that may follow a change.
pub struct Overwrites {
    writes: Buffer<Write>,
    entities: Buffer<Location>,
}

impl Overwrites {
    pub fn new(memory: Memory) -> Self {
        Self { writes: memory.buffer(), entities: memory.buffer() }
    }

    pub fn reserve(&mut self, writes: usize, entities: usize) -> Fallible {
        self.writes.reserve(writes)?;
        self.entities.reserve(entities)
    }

    /// Records a write in reserved room.
    pub fn record(
        &mut self,
        pending: &PendingValues,
        component: ComponentId,
        entities: impl Iterator<Item = Location>,
    ) {
        let start = self.entities.len();
        entities.for_each(|at| self.entities.push_reserved(at));
        self.writes.push_reserved(Write {
            component,
            changes: pending.changes.load(Relaxed),
            entities: start..self.entities.len(),
        });
    }

    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    pub fn clear(&mut self) {
        self.writes.clear();
        self.entities.clear();
    }
}

impl Stage {
    /// Makes room for `calls` calls of `write_at_once`, with `entities` entities in total.
    pub(super) fn reserve_writes(
        &mut self,
        storage: &Storage,
        calls: usize,
        entities: usize,
    ) -> Fallible {
        if entities == 0 {
            return Ok(());
        }
        self.written.cover(storage.chunks.len())?;
        self.requests.overwrites.reserve(calls, entities)
    }

    /// Writes the values of the latest change to the entities that already have the component.
    ///
    /// # Safety
    /// No other thread may be using the values that are overwritten, and `values` must not borrow
    /// them.
    pub(super) unsafe fn write_at_once<'a>(
        &mut self,
        schema: &Schema,
        storage: &Storage,
        pending: &PendingValues,
        id: ComponentId,
        values: impl Iterator<Item = (Location, &'a [u8])> + Clone,
    ) {
        let component = schema.component(id);
        let held =
            values.filter(|(at, _)| component.column(storage[at.chunk()].archetype()).is_some());
        if held.clone().next().is_none() {
            return;
        }
        for (at, value) in held.clone() {
            let entity = [storage.entity_at(at)];
            let handles = Handles::new(Input::of(&entity), Output::unwanted());
            let written = component.is_tracked().then_some(&mut self.written);
            // SAFETY: the caller's promise.
            unsafe { storage.write(component, &handles, Bytes::repeat(value, 1), written) };
        }
        self.written_components.extend(&[id]);
        self.requests.overwrites.record(pending, id, held.map(|(at, _)| at));
    }
}

impl NetEffect {
    /// Drops each assigned value that a later write superseded.
    pub(super) fn drop_overwritten(&mut self, Overwrites { writes, entities }: &Overwrites) {
        for write in writes.iter().take_while(|_| !self.converted.is_empty()) {
            for &at in entities[write.entities.clone()].iter() {
                if self.converted.contains(at)
                    && let Some(destination) = self.moves.get_mut(at)
                {
                    self.conversions.take_back(destination, write.component, write.changes);
                }
            }
        }
    }
}
