//! The ranges that entities have of their own. Each is also in a class of those within a factor of two,
//! so that a resolve can tell how far to search without looking at any.

use super::rules::update_marks;
use crate::base::bits;
use crate::error::{At, Result, length};
use crate::host::Input;
use crate::schema::MarkId;
use crate::storage::{Carries, Handles, Location, Storage};

#[derive(Clone, Copy)]
pub struct Class {
    pub mark: MarkId,
    /// Of the ranges that it has had since it was last empty.
    pub shortest: f64,
    pub longest: f64,
}

pub struct Ranges {
    /// The bits of each range.
    pub values: Option<MarkId>,
    classes: [Option<Class>; 64],
}

fn class_of(range: f64) -> usize {
    ((range.abs().to_bits() >> 52) as usize).saturating_sub(1023 - 16).min(63)
}

impl Ranges {
    pub const NONE: Self = Self { values: None, classes: [None; _] };

    pub fn marks(&self) -> impl Iterator<Item = MarkId> {
        self.classes.iter().flatten().map(|class| class.mark).chain(self.values)
    }

    /// The classes that have members, from the shortest on.
    pub fn classes(&self, storage: &Storage) -> impl DoubleEndedIterator<Item = Class> {
        self.classes
            .iter()
            .flatten()
            .copied()
            .filter(|class| storage.marks[class.mark].members() > 0)
    }

    pub fn set(
        &mut self,
        storage: &mut Storage,
        handles: &Handles,
        ranges: Input<f64>,
    ) -> Result<()> {
        ranges
            .iter()
            .enumerate()
            .try_for_each(|(index, range)| length(At::element("ranges", index), range).map(drop))?;
        let values = storage.marks.ready(&mut self.values, Carries::Values)?;
        for class in
            bits::ones(ranges.iter().fold(0, |classes, range| classes | 1 << class_of(range)))
        {
            let mark = storage
                .marks
                .ready(&mut self.classes[class].map(|class| class.mark), Carries::Nothing)?;
            self.classes[class].get_or_insert(Class { mark, shortest: 0.0, longest: 0.0 });
        }
        let classes = self.classes;
        let marks =
            |index| [Some(values), classes[class_of(ranges.get(index))].map(|class| class.mark)];
        Ok(update_marks(storage, handles, marks, |storage, index, at| {
            self.put(storage, at, Some(ranges.get(index)))
        })?)
    }

    /// Gives an entity a range, whose marks have been admitted, or takes its range away.
    pub fn put(&mut self, storage: &mut Storage, at: Location, range: Option<f64>) {
        let Some(values) = self.values else { return };
        let old = storage.marks[values].value(at).map(f64::from_bits);
        if let Some(class) = old.and_then(|old| self.classes[class_of(old)]) {
            storage.put_mark(class.mark, at, None);
        }
        storage.put_mark(values, at, range.map(f64::to_bits));
        if let Some(range) = range
            && let Some(class) = &mut self.classes[class_of(range)]
        {
            (class.shortest, class.longest) = match storage.marks[class.mark].members() {
                0 => (range, range),
                _ => (class.shortest.min(range), class.longest.max(range)),
            };
            storage.put_mark(class.mark, at, Some(0));
        }
    }
}
