//! A cache of a stage's most recent query filters. A game uses the same filters each frame, and a
//! cached filter remembers which tables pass it.

use crate::base::error::Result;
use crate::base::memory::{Buffer, Memory};
use crate::schema::{FilterSpec, Schema};
use crate::storage::{Filter, Tables};

const KEPT: usize = 8;

pub struct RecentFilters {
    filters: Buffer<Filter>,
    /// The index of the filter to evict next.
    next: usize,
}

impl RecentFilters {
    pub fn new(memory: Memory) -> Self {
        Self { filters: memory.buffer(), next: 0 }
    }

    #[inline]
    pub fn get(&mut self, schema: &Schema, tables: &Tables, spec: &FilterSpec) -> Result<&Filter> {
        let position = match self.filters.iter().position(|filter| filter.is_described_by(spec)) {
            Some(position) => position,
            None => self.add(schema, spec)?,
        };
        self.filters[position].learn(tables)?;
        Ok(&self.filters[position])
    }

    fn add(&mut self, schema: &Schema, spec: &FilterSpec) -> Result<usize> {
        let position = self.next.min(self.filters.len());
        let memory = self.filters.memory();
        self.filters.cover(position + 1, || Filter::new(memory))?;
        if let Err(error) = self.filters[position].assign(schema, spec, std::iter::empty()) {
            self.filters.swap_remove(position);
            return Err(error);
        }
        self.next = (position + 1) % KEPT;
        Ok(position)
    }

    /// Clears each filter's results for tables. Call it when the tables are replaced.
    pub fn forget_verdicts(&mut self) {
        self.filters.iter_mut().for_each(Filter::forget_verdicts);
    }
}
