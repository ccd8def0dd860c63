//! A stage holds one thread's recorded requests, the slots that the thread wrote, and its scratch
//! memory. Stage 0 belongs to the world pointer.

use std::ops::Range;

use super::overwrites::Overwrites;
use super::recent_filters::RecentFilters;
use crate::base::arena::Arena;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::interest::SightingScratch;
use crate::query::{Pairs, Queries};
use crate::realms::Realms;
use crate::schema::{ArchetypeId, Column, ComponentSet};
use crate::storage::{Filter, Location, MaskSet, Scatter, Selection};

#[derive(Clone, Copy, PartialEq)]
pub enum Request {
    Partition(u32),
    Realm(u32),
    Add(u32),
    Remove(u32),
    Clear(u32),
    /// An index into `Requests::changes`.
    Change(usize),
}

/// A request to change the components, tags or archetype of some entities. The ranges refer to
/// `Requests::ids`.
pub struct Change {
    /// The position of this change among those of all stages, in call order.
    pub number: u64,
    pub archetype: Option<ArchetypeId>,
    pub partitions: Range<usize>,
    pub removed: Range<usize>,
    /// The first `columns` of these ids are components with values.
    pub added: Range<usize>,
    pub columns: usize,
    /// The offset of the values in `Requests::bytes`. They are stored column by column, with one
    /// value for each entity.
    pub values: usize,
}

/// One request, applied to a range of `Requests::entities`.
pub struct Run {
    pub job: u64,
    pub request: Request,
    pub entities: Range<usize>,
}

pub struct Requests {
    pub job: u64,
    pub(super) runs: Buffer<Run>,
    /// Locations stay valid, because no entity changes its slot before the commit that reads them.
    pub(super) entities: Buffer<Location>,
    pub(super) changes: Buffer<Change>,
    pub(super) ids: Buffer<u32>,
    pub(super) bytes: Buffer<u8>,
    pub(super) overwrites: Overwrites,
}

impl Requests {
    fn new(memory: Memory) -> Self {
        Self {
            job: 0,
            runs: memory.buffer(),
            entities: memory.buffer(),
            changes: memory.buffer(),
            ids: memory.buffer(),
            bytes: memory.buffer(),
            overwrites: Overwrites::new(memory),
        }
    }

    pub(super) fn reserve(&mut self, runs: usize, entities: usize) -> Fallible {
        self.runs.reserve(runs)?;
        self.entities.reserve(entities)
    }

    /// Records a request in reserved room. It extends the last run if that has the same job and
    /// request.
    #[inline(always)]
    pub(super) fn record(&mut self, request: Request, entities: impl Iterator<Item = Location>) {
        let start = self.entities.len();
        entities.for_each(|location| self.entities.push_reserved(location));
        match self.runs.last_mut() {
            Some(last) if (last.job, last.request) == (self.job, request) => {
                last.entities.end = self.entities.len()
            }
            _ => self.runs.push_reserved(Run {
                job: self.job,
                request,
                entities: start..self.entities.len(),
            }),
        }
    }

    pub(super) fn lengths(&self) -> [usize; 3] {
        [self.runs.len(), self.entities.len(), self.changes.len()]
    }

    /// Discards everything that was recorded since `lengths` returned these values.
    pub(super) fn truncate(&mut self, [runs, entities, changes]: [usize; 3]) {
        self.runs.truncate(runs);
        self.entities.truncate(entities);
        self.changes.truncate(changes);
        self.runs.last_mut().into_iter().for_each(|last| last.entities.end = entities);
    }

    pub(super) fn trim(&mut self) {
        if self.runs.is_empty() && self.overwrites.is_empty() {
            *self = Self { job: self.job, ..Self::new(self.runs.memory()) };
        }
    }

    pub(super) fn clear(&mut self) {
        self.job = 0;
        self.runs.clear();
        self.entities.clear();
        self.changes.clear();
        self.ids.clear();
        self.bytes.clear();
        self.overwrites.clear();
    }
}

/// Aligned so that two threads' stages share no cache line.
#[repr(align(128))]
pub struct Stage {
    /// Whether this is the world pointer itself.
    pub(super) is_root: bool,
    pub requests: Requests,
    /// Slots whose spatial or versioned components may have been written.
    pub(super) written: MaskSet,
    /// The components that may have been written.
    pub(super) written_components: ComponentSet,
    pub(super) scatter: Scatter,
    pub(super) filter: Filter,
    pub(super) recent_filters: RecentFilters,
    /// For a call that takes several filters.
    pub(super) filters: Buffer<Filter>,
    pub(super) selection: Selection,
    pub(super) columns: Buffer<Column>,
    pub(super) queries: Queries,
    pub(super) pairs: Pairs,
    pub(super) fallbacks: FallbackBuffers,
    pub sighting: SightingScratch,
    pub arena: Arena,
    pub query_time: u64,
    pub(super) small_batches: u64,
}

impl Stage {
    fn new(memory: Memory, is_root: bool) -> Self {
        let scratch = memory.scratch();
        Self {
            is_root,
            requests: Requests::new(scratch),
            written: MaskSet::new(scratch),
            written_components: ComponentSet::default(),
            scatter: Scatter::new(scratch),
            filter: Filter::new(scratch),
            recent_filters: RecentFilters::new(scratch),
            filters: scratch.buffer(),
            selection: Selection::new(scratch),
            columns: scratch.buffer(),
            queries: Queries::new(memory),
            pairs: Pairs::new(scratch),
            fallbacks: FallbackBuffers::new(scratch),
            sighting: SightingScratch::new(memory),
            arena: Arena::new(scratch),
            query_time: 0,
            small_batches: 0,
        }
    }

    /// Discards the recorded requests and writes.
    pub(super) fn clear(&mut self) {
        self.requests.clear();
        self.written.clear();
        self.written_components = ComponentSet::default();
    }

    /// Prepares for the state to be replaced. `realms` belongs to the old state.
    pub(super) fn start_over(&mut self, realms: &Realms) {
        self.clear();
        self.queries.flush_counts(realms);
        self.filter.forget_verdicts();
        self.recent_filters.forget_verdicts();
        self.filters.iter_mut().for_each(Filter::forget_verdicts);
        self.selection.filter.forget_verdicts();
    }

    pub(super) fn trim(&mut self, memory: Memory, realms: &Realms) {
        self.queries.flush_counts(realms);
        self.queries = Queries::new(memory);
        self.pairs = Pairs::new(memory.scratch());
        self.fallbacks = FallbackBuffers::new(memory.scratch());
        self.filters.release();
        self.recent_filters = RecentFilters::new(memory.scratch());
        self.sighting = SightingScratch::new(memory);
        self.arena = Arena::new(memory.scratch());
        self.scatter = Scatter::new(memory.scratch());
        if self.written.is_empty() {
            self.written = MaskSet::new(memory.scratch());
        }
    }
}

/// All the stages of a world. Each shared call has `&World` and mutates its own stage, so no method
/// here may return a reference to a stage from `&self`.
pub struct Stages(Buffer<Stage>);

// SAFETY: `&Stages` gives out only raw pointers, never a `&Stage`. The guard in `ffi` lets one call
// at a time use each stage. Keep every other method `&mut self`.
#[allow(unsafe_code)]
unsafe impl Sync for Stages {}

impl Stages {
    pub(super) fn new(memory: Memory) -> Self {
        Self(memory.buffer())
    }

    pub fn add(&mut self) -> Fallible {
        self.0.reserve(1)?;
        self.0.push_reserved(Stage::new(self.0.memory(), self.0.is_empty()));
        Ok(())
    }

    pub fn all(&mut self) -> &mut [Stage] {
        &mut self.0
    }

    /// The address of a stage. `number` is not checked.
    #[inline(always)]
    pub fn raw(&self, number: usize) -> *mut Stage {
        self.0.as_raw().wrapping_add(number)
    }
}

/// Internal buffers for handles, list starts and list counts. Gathering the values of hits needs
/// those, even when the host has not asked for them.
pub struct FallbackBuffers {
    pub entities: [Buffer<u64>; 2],
    pub lists: [Buffer<u32>; 2],
}

impl FallbackBuffers {
    pub fn new(memory: Memory) -> Self {
        Self {
            entities: [memory.buffer(), memory.buffer()],
            lists: [memory.buffer(), memory.buffer()],
        }
    }
}
