//! Marks: sets of entities that follow them from slot to slot and drop them at despawn. The host's
//! sets are marks, and so are the yes-or-no settings of other layers.
//!
//! A mark has an entry for each cluster that it is in, and a cluster chains its entries. So a mark
//! costs in proportion to its members, and a move to the marks of its cluster. Setting a mark cannot
//! fail, because `admit_mark` has made the entry. `sweep_marks` drops those that are left empty.

use std::ops::Index;

use super::Storage;
use super::cluster::{ClusterId, Location};
use crate::error::Fallible;
use crate::memory::{Buffer, DenseMap, Memory};
use crate::schema::MarkId;

pub(super) const NO_MARK: MarkId = MarkId(u32::MAX);

#[derive(Clone, Copy)]
struct Entry {
    slots: u64,
    /// The slots that have been admitted since the last sweep.
    admitted: u64,
    /// The cluster's next mark.
    next: MarkId,
}

pub struct Mark {
    entries: DenseMap<ClusterId, Entry>,
    in_use: bool,
}

impl Mark {
    #[inline(always)]
    pub fn get(&self, id: ClusterId) -> u64 {
        self.entries.get(id).map_or(0, |entry| entry.slots)
    }

    #[inline(always)]
    pub fn contains(&self, location: Location) -> bool {
        self.get(location.cluster()) & location.bit() != 0
    }

    pub fn clusters(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (ClusterId, u64)> {
        self.entries.iter().map(|&(id, entry)| (id, entry.slots)).filter(|&(_, slots)| slots != 0)
    }
}

pub struct Marks(Buffer<Mark>);

impl Marks {
    pub(super) fn new(memory: Memory) -> Self {
        Self(memory.buffer())
    }

    pub fn create(&mut self) -> Fallible<MarkId> {
        let unused = self.0.iter().position(|mark| !mark.in_use).unwrap_or(self.0.len());
        let memory = self.0.memory();
        self.0.cover(unused + 1, || Mark { entries: DenseMap::new(memory), in_use: false })?;
        self.0[unused].in_use = true;
        Ok(MarkId(unused as u32))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (MarkId, &Mark)> {
        (0..).map(MarkId).zip(self.0.iter())
    }

    #[inline(always)]
    fn entry(&mut self, mark: MarkId, id: ClusterId) -> Option<&mut Entry> {
        self.0.get_mut(mark.0 as usize)?.entries.get_mut(id)
    }
}

impl Index<MarkId> for Marks {
    type Output = Mark;

    #[inline(always)]
    fn index(&self, mark: MarkId) -> &Mark {
        &self.0[mark.0 as usize]
    }
}

impl Storage {
    pub fn destroy_mark(&mut self, mark: MarkId) {
        while let Some(&(id, _)) = self.marks[mark].entries.last() {
            self.set_mark(mark, id, 0);
            self.sweep_marks(id);
        }
        let entries = DenseMap::new(self.marks.0.memory());
        self.marks.0[mark.0 as usize] = Mark { entries, in_use: false };
    }

    /// The marks of a cluster, each with its slots.
    pub fn marks_of(&self, id: ClusterId) -> impl Iterator<Item = (MarkId, u64)> {
        let mut next = self[id].first_mark;
        std::iter::from_fn(move || {
            let entry = self.marks.0.get(next.0 as usize)?.entries.get(id)?;
            Some((std::mem::replace(&mut next, entry.next), entry.slots))
        })
    }

    /// Makes sure that a mark can be set on some slots, until their cluster is swept.
    #[inline]
    pub fn admit_mark(&mut self, mark: MarkId, id: ClusterId, slots: u64) -> Fallible {
        let first = &mut self.clusters[id.index()].first_mark;
        let new = || Entry { slots: 0, admitted: 0, next: std::mem::replace(first, mark) };
        self.marks.0[mark.0 as usize].entries.get_or_add(id, new)?.admitted |= slots;
        Ok(())
    }

    /// Replaces a cluster's mask. Any new slots in it have been admitted.
    #[inline]
    pub fn set_mark(&mut self, mark: MarkId, id: ClusterId, slots: u64) {
        match self.marks.entry(mark, id) {
            Some(entry) => entry.slots = slots,
            None => assert!(slots == 0, "a mark was not admitted"),
        }
    }

    #[inline]
    pub fn put_mark(&mut self, mark: MarkId, location: Location, on: bool) {
        let others = self.marks[mark].get(location.cluster()) & !location.bit();
        self.set_mark(mark, location.cluster(), others | if on { location.bit() } else { 0 });
    }

    /// Drops the entries of a cluster that have no slot.
    #[inline]
    pub fn sweep_marks(&mut self, id: ClusterId) {
        let (mut kept, mut mark) = (NO_MARK, self[id].first_mark);
        while let Some(entry) = self.marks.entry(mark, id) {
            let next = entry.next;
            entry.admitted = 0;
            if entry.slots != 0 {
                kept = mark;
            } else {
                self.marks.0[mark.0 as usize].entries.remove(id);
                match self.marks.entry(kept, id) {
                    Some(before) => before.next = next,
                    None => self[id].first_mark = next,
                }
            }
            mark = next;
        }
    }

    /// Admits to a cluster the marks that an entity has, or may have when it moves there.
    #[inline(always)]
    pub(super) fn admit_marks_of(&mut self, from: Location, to: ClusterId) -> Fallible {
        let mut mark = self[from.cluster()].first_mark;
        while let Some(&mut entry) = self.marks.entry(mark, from.cluster()) {
            if (entry.slots | entry.admitted) & from.bit() != 0 {
                self.admit_mark(mark, to, 0)?;
            }
            mark = entry.next;
        }
        Ok(())
    }

    /// Takes every mark off a slot, and puts it on another if there is one.
    #[inline(always)]
    pub(super) fn carry_marks(&mut self, from: Location, to: Option<Location>) {
        self.invalid.carry(from, to);
        self.unrecorded.carry(from, to);
        let mut mark = self[from.cluster()].first_mark;
        while let Some(entry) = self.marks.entry(mark, from.cluster()) {
            let (next, is_on) = (entry.next, entry.slots & from.bit() != 0);
            entry.slots &= !from.bit();
            if let Some(to) = to.filter(|_| is_on) {
                self.put_mark(mark, to, true);
            }
            mark = next;
        }
    }
}
