//! The ids that a world issues. The top four bits hold the kind, so that one kind of id is never
//! taken for another.

use std::ops::{Deref, DerefMut};

use super::error::{At, Error, Fallible, Result, within};
use super::memory::{DenseMap, Memory};
use super::mirror::Mirror;
use super::wire::{Reader, Writer, sound};

const INDEX_BITS: u32 = 28;

#[derive(Clone, Copy, PartialEq)]
pub enum IdKind {
    Realm,
    Component,
    Tag,
    Archetype,
    Set,
    Interest,
    Schedule,
    Snapshot,
    Contacts,
}

impl IdKind {
    pub const ALL: [Self; 9] = {
        use IdKind::*;
        [Realm, Component, Tag, Archetype, Set, Interest, Schedule, Snapshot, Contacts]
    };

    /// The kind of an id, and its index.
    pub fn of(id: u32) -> Option<(Self, usize)> {
        Self::ALL.get((id >> INDEX_BITS) as usize).map(|&kind| (kind, (id - kind.id(0)) as usize))
    }

    pub fn id(self, index: usize) -> u32 {
        ((self as u32) << INDEX_BITS) | index as u32
    }

    /// The index of `id`, if it is of this kind and its index is below `issued`.
    #[inline]
    pub fn index(self, id: u32, issued: usize) -> Option<usize> {
        Some(id.wrapping_sub(self.id(0)) as usize).filter(|&index| index < issued)
    }

    #[inline(never)]
    pub fn name(self) -> &'static str {
        [
            "realm",
            "component",
            "tag",
            "archetype",
            "set",
            "interest",
            "schedule",
            "snapshot",
            "contact list",
        ][self as usize]
    }

    #[cold]
    #[inline(never)]
    pub fn unknown(self, at: impl Into<At>, id: u32) -> Error {
        Error::Unknown { at: at.into(), id, kind: self.name() }
    }
}

/// Objects of one kind that the host creates and destroys, by id. An id is never reissued, unless a
/// restore rewinds the count.
pub struct Registry<T> {
    kind: IdKind,
    issued: usize,
    items: DenseMap<u32, T>,
}

impl<T> Registry<T> {
    pub fn new(kind: IdKind, memory: Memory) -> Self {
        Self { kind, issued: 0, items: DenseMap::new(memory) }
    }

    /// Makes sure that the next `add` succeeds.
    pub fn prepare(&mut self) -> Result<()> {
        within("the number of ids ever issued", self.issued + 1, 1 << INDEX_BITS)?;
        Ok(self.items.reserve(1)?)
    }

    pub fn add(&mut self, item: T) -> Result<u32> {
        self.prepare()?;
        let id = self.kind.id(self.issued);
        self.items.position_or_add(id, || item)?;
        self.issued += 1;
        Ok(id)
    }

    /// Checks the first item before hashing, since most hosts have only one item of a kind.
    #[inline]
    pub fn position(&self, id: u32) -> Option<usize> {
        match self.items.first() {
            Some(&(first, _)) if first == id => Some(0),
            _ => self.items.position(id),
        }
    }

    #[inline]
    pub fn find(&self, id: u32) -> Option<&T> {
        Some(&self.items[self.position(id)?].1)
    }

    #[inline]
    pub fn get(&self, id: u32) -> Result<&T> {
        self.find(id).ok_or_else(|| self.kind.unknown(self.kind.name(), id))
    }

    #[inline]
    pub fn get_mut(&mut self, id: u32) -> Result<&mut T> {
        let position = self.position(id).ok_or_else(|| self.kind.unknown(self.kind.name(), id))?;
        Ok(self.items.at_mut(position))
    }

    pub fn ids(&self) -> impl Iterator<Item = u32> {
        self.items.iter().map(|&(id, _)| id)
    }

    /// Fails for an id that was never issued. The id of a destroyed item passes.
    pub fn check_issued(&self, id: u32) -> Result<()> {
        let unknown = || self.kind.unknown(self.kind.name(), id);
        self.kind.index(id, self.issued).map(drop).ok_or_else(unknown)
    }

    /// Writes the number of ids issued, and then each id with its item.
    pub fn save(
        &self,
        out: &mut Writer,
        mut each: impl FnMut(&mut Writer, &T) -> Result<()>,
    ) -> Result<()> {
        let Self { kind: _, issued, items } = self;
        out.put(*issued as u32);
        out.try_each(items.iter(), |out, (id, item)| {
            out.put(*id);
            each(out, item)
        })
    }

    /// Replaces all items with a list that `save` wrote. A list longer than `most` is refused.
    pub fn load(
        &mut self,
        input: &mut Reader,
        most: usize,
        mut each: impl FnMut(&mut Reader) -> Result<T>,
    ) -> Result<()> {
        self.items.clear();
        self.issued = input.get::<u32>()? as usize;
        let count = input.count(4)?;
        sound(self.issued <= 1 << INDEX_BITS && count <= most, "it has too many ids of a kind")?;
        for _ in 0..count {
            let id = input.get()?;
            sound(
                self.check_issued(id).is_ok() && self.find(id).is_none(),
                "an id is unknown or is there twice",
            )?;
            let item = each(input)?;
            self.items.position_or_add(id, || item)?;
        }
        Ok(())
    }
}

impl<T: Mirror> Mirror for Registry<T> {
    fn blank(&self) -> Self {
        Self::new(self.kind, self.memory())
    }

    fn copy_from(&mut self, Self { kind: _, issued, items }: &Self) -> Fallible {
        self.issued = *issued;
        self.items.copy_from(items)
    }

    fn shrink(&mut self) {
        self.items.shrink();
    }
}

impl<T> Deref for Registry<T> {
    type Target = DenseMap<u32, T>;

    fn deref(&self) -> &Self::Target {
        &self.items
    }
}

impl<T> DerefMut for Registry<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.items
    }
}
