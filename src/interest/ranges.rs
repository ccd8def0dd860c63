//! The ranges that entities have of their own. Each is also in a class of those within a factor of two,
//! so that a resolve can tell how far to search without looking at any.

use super::rules::update_marks;
use crate::base::bits;
use crate::base::error::{At, Fallible, Result, is_length, length};
use crate::base::host::Input;
use crate::base::wire::{Reader, Writer, sound};
use crate::schema::MarkId;
use crate::storage::{Carries, Groups, Handles, Location, Storage, Subset};

#[derive(Clone, Copy)]
pub struct Class {
    pub mark: MarkId,
    /// Of the ranges that it has had since it was last empty.
    pub shortest: f64,
    pub longest: f64,
}

#[derive(Clone)]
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
            self.ready(storage, class)?;
        }
        let classes = self.classes;
        let marks =
            |index| [Some(values), classes[class_of(ranges.get(index))].map(|class| class.mark)];
        Ok(update_marks(storage, handles, marks, |storage, index, at| {
            self.put(storage, at, Some(ranges.get(index)))
        })?)
    }

    fn ready(&mut self, storage: &mut Storage, class: usize) -> Fallible<MarkId> {
        let mark = storage
            .marks
            .ready(&mut self.classes[class].map(|class| class.mark), Carries::Nothing)?;
        Ok(self.classes[class].get_or_insert(Class { mark, shortest: 0.0, longest: 0.0 }).mark)
    }

    pub fn get(&self, storage: &Storage, at: Location) -> Option<f64> {
        storage.marks[self.values?].value(at).map(f64::from_bits)
    }

    pub fn save(&self, out: &mut Writer, storage: &Storage, subset: Subset) {
        storage.save_members(
            out,
            self.classes(storage).map(|class| class.mark),
            subset,
            self.values,
        );
    }

    pub fn load(
        &mut self,
        input: &mut Reader,
        storage: &mut Storage,
        groups: &Groups,
    ) -> Result<()> {
        groups.each_member(input, |id, slots, input| {
            for at in bits::ones(slots).map(|slot| id.slot(slot)) {
                let range = input.get()?;
                sound(is_length(range), "a range is invalid")?;
                sound(self.get(storage, at).is_none(), "an entity has two ranges")?;
                for mark in [
                    storage.marks.ready(&mut self.values, Carries::Values)?,
                    self.ready(storage, class_of(range))?,
                ] {
                    storage.admit_mark(mark, id, 0)?;
                }
                self.put(storage, at, Some(range));
            }
            Ok(())
        })
    }

    /// The shortest and the longest range of each class that has members.
    pub fn bounds(&self, storage: &Storage) -> impl Iterator<Item = (f64, f64)> {
        self.classes(storage).map(|class| (class.shortest, class.longest))
    }

    /// Takes what `bounds` gave, when the classes had the same members.
    pub fn set_bounds(&mut self, storage: &Storage, bounds: impl Iterator<Item = (f64, f64)>) {
        let classes = self
            .classes
            .iter_mut()
            .flatten()
            .filter(|class| storage.marks[class.mark].members() > 0);
        classes.zip(bounds).for_each(|(class, bounds)| (class.shortest, class.longest) = bounds);
    }

    pub fn load_bounds(&mut self, input: &mut Reader, storage: &Storage) -> Result<()> {
        let saved = input.list::<(f64, f64)>()?;
        let holds = |(own, saved): ((f64, f64), (f64, f64))| {
            (0.0..=own.0).contains(&saved.0) && (own.1..=f64::MAX).contains(&saved.1)
        };
        let is_sound = saved.len() == self.classes(storage).count()
            && self.bounds(storage).zip(saved.clone()).all(holds);
        sound(is_sound, "a range is outside its class").map(|()| self.set_bounds(storage, saved))
    }

    /// Gives an entity a range, whose marks have been admitted, or takes its range away.
    pub fn put(&mut self, storage: &mut Storage, at: Location, range: Option<f64>) {
        let Some(values) = self.values else { return };
        if let Some(class) = self.get(storage, at).and_then(|old| self.classes[class_of(old)]) {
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
