//! The filters of a stage's last few queries. A game asks with the same ones each frame, and what they have learnt of
//! the tables then lasts.

use crate::base::error::Result;
use crate::base::memory::{Buffer, Memory};
use crate::schema::{FilterSpec, Schema};
use crate::storage::{Filter, Tables};

const KEPT: usize = 8;

pub struct RecentFilters {
    filters: Buffer<Filter>,
    /// The one that is replaced next.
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
        let (position, memory) = (self.next.min(self.filters.len()), self.filters.memory());
        self.filters.cover(position + 1, || Filter::new(memory))?;
        if let Err(error) = self.filters[position].assign(schema, spec, std::iter::empty()) {
            self.filters.swap_remove(position);
            return Err(error);
        }
        self.next = (position + 1) % KEPT;
        Ok(position)
    }

    /// Tables have been replaced.
    pub fn forget_verdicts(&mut self) {
        self.filters.iter_mut().for_each(Filter::forget_verdicts);
    }
}
