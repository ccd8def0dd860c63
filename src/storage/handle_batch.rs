//! Validates a batch of handles that the host has passed to a call.

use super::{Entity, Location, Records};
use crate::base::error::{At, Error, Result, Warning};
use crate::base::host::{Input, Output};

/// A batch of handles from the host. A dead handle fails the call, unless the host supplied a
/// `skipped` array, in which case it is marked there.
pub struct Handles<'a> {
    pub entities: Input<'a, Entity>,
    skipped: Output<'a, u8>,
    first_skipped: Option<usize>,
}

impl<'a> Handles<'a> {
    pub fn new(entities: Input<'a, Entity>, skipped: Output<'a, u8>) -> Self {
        Self { entities, skipped, first_skipped: None }
    }

    pub fn len(&self) -> usize {
        self.entities.len()
    }

    pub fn warning(&self) -> Option<Warning> {
        self.first_skipped.map(|first| Warning::Skipped { first })
    }

    /// Skips an element if the host allows that, and otherwise refuses the call.
    pub fn skip(&mut self, index: usize, error: impl FnOnce() -> Error) -> Result<()> {
        if !self.skipped.is_wanted() {
            return Err(error());
        }
        self.skipped.set(index, 1);
        self.first_skipped = Some(self.first_skipped.map_or(index, |first| first.min(index)));
        Ok(())
    }

    /// Marks every element as not skipped.
    pub fn skip_none(&mut self) {
        (0..self.skipped.len()).for_each(|index| self.skipped.set(index, 0));
    }

    /// Makes sure that every handle is alive, or is skipped.
    #[inline]
    pub fn check(&mut self, records: &Records) -> Result<()> {
        let mut all_alive = true;
        for entity in self.entities.iter_packed() {
            all_alive &= records.find(entity).is_some();
        }
        if !all_alive {
            return self.check_each(records, false);
        }
        self.skip_none();
        Ok(())
    }

    /// Like `check`, for calls that remove something: a handle that was issued and is now dead is
    /// not an error.
    pub fn check_issued(&mut self, records: &Records) -> Result<()> {
        self.check_each(records, !self.skipped.is_wanted())
    }

    fn check_each(&mut self, records: &Records, dead_pass: bool) -> Result<()> {
        for (index, entity) in self.entities.iter_packed().enumerate() {
            self.skipped.set(index, 0);
            if records.find(entity).is_none() && !(dead_pass && records.was_issued(entity)) {
                self.skip(index, || records.refuse(At::element("entities", index), entity))?;
            }
        }
        Ok(())
    }

    /// The living entities, each with its index in the batch.
    #[inline(always)]
    pub fn alive<'r>(
        &self,
        records: &'r Records,
    ) -> impl Iterator<Item = (usize, Location)> + Clone + use<'a, 'r> {
        let entities = self.entities.iter_packed().enumerate();
        entities.filter_map(|(index, entity)| Some((index, records.find(entity)?)))
    }
}
