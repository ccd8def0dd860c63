//! Keeps the record of what each observer was told across a restore or a load, because the
//! observers' clients do not roll back.

use super::State;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::interest::Difference;
use crate::schema::Schema;

pub struct Rollback {
    differences: Buffer<Difference>,
    /// Each interest that keeps its record, with the end of its range in `differences`.
    ends: Buffer<(u32, usize)>,
}

impl Rollback {
    pub fn new(memory: Memory) -> Self {
        Self { differences: memory.scratch().buffer(), ends: memory.scratch().buffer() }
    }

    /// Finds how `next` differs from what the observers of `present` know. This is the step that
    /// can fail.
    pub fn compare(&mut self, schema: &Schema, present: &State, next: &State) -> Fallible {
        self.differences.clear();
        self.ends.clear();
        for (id, old) in present.interests.iter() {
            if next.interests.find(*id).is_some_and(|new| !new.rewinds) {
                old.compare(schema, &present.storage, &next.storage, &mut self.differences)?;
                self.ends.push((*id, self.differences.len()))?;
            }
        }
        Ok(())
    }

    /// Moves the records from `present` to `next`. Call `compare` first.
    pub fn keep_clients(&self, schema: &Schema, present: &mut State, next: &mut State) {
        let mut start = 0;
        for &(id, end) in self.ends.iter() {
            if let (Ok(old), Ok(new)) = (present.interests.get_mut(id), next.interests.get_mut(id))
            {
                new.take_over(old, schema, &next.storage, &self.differences[start..end]);
            }
            start = end;
        }
        for (id, new) in next.interests.iter_mut() {
            if !new.rewinds && present.interests.find(id).is_none() {
                new.forget_clients();
            }
        }
    }
}
