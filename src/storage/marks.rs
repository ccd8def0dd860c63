//! Marks: sets of entities that follow them from slot to slot and drop them at despawn. The host's
//! sets are marks, and so are the settings of other layers. A mark can carry a value for each entity.
//!
//! A mark has an entry for each cluster that it is in, and a cluster chains its entries. So a mark
//! costs in proportion to its members, and a move to the marks of its cluster. Setting a mark cannot
//! fail, because `admit_mark` has made the entry. `sweep_marks` drops those that are left empty.

use std::ops::Index;

use super::Storage;
use super::location::{ClusterId, Location};
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::base::{bits, prefetch};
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

/// By slot. Those of slots that lack the mark mean nothing.
pub type Values = [u64; SLOTS];

#[derive(Clone, Copy, PartialEq)]
pub enum Carries {
    Nothing,
    Values,
    /// Values, stored as a mask of slots for each of their bits. Bits that none has cost nothing.
    Bits,
    /// Values, and it lists those of entities that are despawned.
    Keys,
}

/// The slots of a cluster that have a mark, and where their values are until marks next change.
#[derive(Clone, Copy)]
pub struct Marked {
    pub slots: u64,
    position: u32,
}

impl Marked {
    pub const NONE: Self = Self { slots: 0, position: 0 };
}

pub struct Mark {
    entries: DenseMap<ClusterId, Entry>,
    /// One for each entry, if it carries any.
    values: Buffer<Values>,
    /// It has room for the keys of all members.
    lost: Buffer<u64>,
    members: usize,
    /// The bits that any value has had.
    bits: u64,
    /// `None` if it is not in use.
    carries: Option<Carries>,
}

mirror!(Mark { entries, values, lost as room(Mark::keys), members, bits, carries });

impl Mark {
    fn new(memory: Memory, carries: Option<Carries>) -> Self {
        Self {
            entries: DenseMap::new(memory),
            values: memory.buffer(),
            lost: memory.buffer(),
            members: 0,
            bits: 0,
            carries,
        }
    }

    fn keys(&self) -> usize {
        if self.carries == Some(Carries::Keys) { self.members + self.lost.len() } else { 0 }
    }

    fn has_values(&self) -> bool {
        self.carries != Some(Carries::Nothing)
    }

    /// At least the bits of all its values, if it carries `Bits`.
    pub fn bits(&self) -> u64 {
        self.bits
    }

    pub fn members(&self) -> usize {
        self.members
    }

    #[inline(always)]
    pub fn find(&self, id: ClusterId) -> Marked {
        let found = |position: usize| Marked {
            slots: self.entries[position].1.slots,
            position: position as u32,
        };
        self.entries.position(id).map_or(Marked::NONE, found)
    }

    #[inline(always)]
    pub fn values(&self, marked: Marked) -> &Values {
        self.values.get(marked.position as usize).unwrap_or(&[0; _])
    }

    /// The values of some slots of a cluster that have the mark.
    pub fn values_of(&self, id: ClusterId, slots: u64) -> impl Iterator<Item = u64> {
        let position = self.find(id).position as usize;
        bits::ones(slots).map(move |slot| self.read(position, slot))
    }

    #[inline]
    pub fn value(&self, at: Location) -> Option<u64> {
        let marked = self.find(at.cluster());
        (marked.slots & at.bit() != 0).then(|| self.read(marked.position as usize, at.slot()))
    }

    /// Those of some slots whose values have any of some bits. It carries `Bits`.
    #[inline(always)]
    pub fn having(&self, marked: Marked, any_of: u64) -> u64 {
        let masks = self.values(marked);
        bits::ones(any_of & self.bits).fold(0, |slots, bit| slots | masks[bit]) & marked.slots
    }

    #[inline(always)]
    pub fn prefetch(&self, marked: Marked) {
        let used = if self.carries == Some(Carries::Bits) { self.bits } else { marked.slots };
        let first = used.trailing_zeros() as usize;
        let values = self
            .values(marked)
            .get(first..SLOTS - used.leading_zeros() as usize)
            .unwrap_or_default();
        prefetch::run(values.as_ptr(), size_of_val(values));
    }

    #[inline(always)]
    fn read(&self, position: usize, slot: usize) -> u64 {
        match self.values.get(position) {
            Some(masks) if self.carries == Some(Carries::Bits) => {
                bits::ones(self.bits).fold(0, |value, bit| value | (masks[bit] >> slot & 1) << bit)
            }
            values => values.map_or(0, |values| values[slot]),
        }
    }

    #[inline(always)]
    fn write(&mut self, position: usize, slot: usize, value: u64) {
        match self.values.get_mut(position) {
            Some(masks) if self.carries == Some(Carries::Bits) => {
                self.bits |= value;
                bits::ones(self.bits).for_each(|bit| {
                    masks[bit] = masks[bit] & !(1 << slot) | (value >> bit & 1) << slot
                });
            }
            values => values.into_iter().for_each(|values| values[slot] = value),
        }
    }

    #[inline(always)]
    pub fn get(&self, id: ClusterId) -> u64 {
        self.entries.get(id).map_or(0, |entry| entry.slots)
    }

    pub fn clusters(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (ClusterId, u64)> + Clone {
        self.entries.iter().map(|&(id, entry)| (id, entry.slots)).filter(|&(_, slots)| slots != 0)
    }
}

/// Sets have the even ids, so that theirs are the same whatever is restored or loaded.
pub struct Marks {
    all: Buffer<Mark>,
    sets: usize,
}

mirror!(Marks { all, sets });

impl Marks {
    pub(super) fn new(memory: Memory) -> Self {
        Self { all: memory.buffer(), sets: 0 }
    }

    /// How many sets have their marks.
    #[inline(always)]
    pub fn sets(&self) -> usize {
        self.sets
    }

    fn open(&mut self, id: usize, carries: Carries) -> Fallible<MarkId> {
        let memory = self.all.memory();
        self.all.cover(id + 1, || Mark::new(memory, None))?;
        self.all[id].carries = Some(carries);
        Ok(MarkId(id as u32))
    }

    /// Makes sure that so many sets have their marks.
    pub fn cover_sets(&mut self, count: usize) -> Fallible {
        self.sets = count;
        (0..count).rev().try_for_each(|set| {
            self.open(MarkId::of_set(set).0 as usize, Carries::Nothing).map(drop)
        })
    }

    fn create(&mut self, carries: Carries) -> Fallible<MarkId> {
        let used = self.all.iter().skip(1).step_by(2).take_while(|mark| mark.carries.is_some());
        self.open(2 * used.count() + 1, carries)
    }

    /// A mark that is made on first use.
    pub fn ready(&mut self, mark: &mut Option<MarkId>, carries: Carries) -> Fallible<MarkId> {
        Ok(*mark.insert(mark.map_or_else(|| self.create(carries), Ok)?))
    }

    /// Makes room for the key of one more member.
    pub fn reserve_key(&mut self, mark: MarkId) -> Fallible {
        let mark = &mut self.all[mark.0 as usize];
        mark.lost.reserve(mark.members + 1)
    }

    /// Takes the key of an entity that has been despawned.
    pub fn take_lost(&mut self, mark: MarkId) -> Option<u64> {
        self.all[mark.0 as usize].lost.pop()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (MarkId, &Mark)> {
        (0..).map(MarkId).zip(self.all.iter())
    }

    #[inline(always)]
    fn entry(&mut self, mark: MarkId, id: ClusterId) -> Option<&mut Entry> {
        self.all.get_mut(mark.0 as usize)?.entries.get_mut(id)
    }
}

impl Index<MarkId> for Marks {
    type Output = Mark;

    #[inline(always)]
    fn index(&self, mark: MarkId) -> &Mark {
        &self.all[mark.0 as usize]
    }
}

impl Storage {
    /// `unplaced`, which is made on first use.
    pub fn unplaced_mark(&mut self) -> Fallible<MarkId> {
        self.marks.ready(&mut self.unplaced, Carries::Nothing)
    }

    pub fn has_lost_position(&self, at: Location) -> bool {
        self.unplaced.is_some_and(|mark| self.marks[mark].get(at.cluster()) & at.bit() != 0)
    }

    /// Takes every mark off a cluster, and lists no key as lost.
    pub(super) fn clear_marks(&mut self, id: ClusterId) {
        while self[id].first_mark != NO_MARK {
            self.set_mark(self[id].first_mark, id, 0);
            self.sweep_marks(id);
        }
    }

    /// The marks of a cluster, each with its slots.
    pub fn marks_of(&self, id: ClusterId) -> impl Iterator<Item = (MarkId, u64)> {
        let mut next = self[id].first_mark;
        std::iter::from_fn(move || {
            let entry = self.marks.all.get(next.0 as usize)?.entries.get(id)?;
            Some((std::mem::replace(&mut next, entry.next), entry.slots))
        })
    }

    /// Makes sure that a mark can be set on some slots, until their cluster is swept.
    #[inline]
    pub fn admit_mark(&mut self, mark: MarkId, id: ClusterId, slots: u64) -> Fallible {
        let (first, marked) =
            (&mut self.clusters[id.index()].first_mark, &mut self.marks.all[mark.0 as usize]);
        if let Some(entry) = marked.entries.get_mut(id) {
            entry.admitted |= slots;
            return Ok(());
        }
        marked.values.reserve(marked.has_values().into())?;
        marked.entries.get_or_add(id, || Entry {
            slots: 0,
            admitted: slots,
            next: std::mem::replace(first, mark),
        })?;
        if marked.has_values() {
            marked.values.push_reserved([0; _]);
        }
        Ok(())
    }

    /// Replaces a cluster's mask. Any new slots in it have been admitted.
    #[inline]
    pub fn set_mark(&mut self, mark: MarkId, id: ClusterId, slots: u64) {
        let mark = &mut self.marks.all[mark.0 as usize];
        let Some(entry) = mark.entries.get_mut(id) else {
            return assert!(slots == 0, "a mark was not admitted");
        };
        mark.members = mark.members + bits::count(slots)
            - bits::count(std::mem::replace(&mut entry.slots, slots));
    }

    /// Puts a mark on a slot that it has been admitted to, with its value if it carries any, or takes
    /// it off.
    #[inline]
    pub fn put_mark(&mut self, mark: MarkId, at: Location, value: Option<u64>) {
        let mark = &mut self.marks.all[mark.0 as usize];
        let Some(position) = mark.entries.position(at.cluster()) else {
            return assert!(value.is_none(), "a mark was not admitted");
        };
        let slots = &mut mark.entries.at_mut(position).slots;
        mark.members =
            mark.members + usize::from(value.is_some()) - usize::from(*slots & at.bit() != 0);
        *slots = *slots & !at.bit() | u64::from(value.is_some()) << at.slot();
        if let Some(value) = value {
            mark.write(position, at.slot(), value);
        }
    }

    /// As `put_mark`, with no need to admit or sweep. Taking a mark off cannot fail.
    pub fn mark(&mut self, mark: MarkId, at: Location, value: Option<u64>) -> Fallible {
        if value.is_some() {
            self.admit_mark(mark, at.cluster(), 0)?;
        }
        self.put_mark(mark, at, value);
        if value.is_none() {
            self.sweep_marks(at.cluster());
        }
        Ok(())
    }

    /// Puts a mark that carries `Values` on some slots, all with one value.
    #[inline]
    pub fn mark_all(&mut self, mark: MarkId, id: ClusterId, slots: u64, value: u64) -> Fallible {
        if slots != 0 {
            self.admit_mark(mark, id, 0)?;
            let marked = self.marks[mark].find(id);
            self.set_mark(mark, id, marked.slots | slots);
            let values = &mut self.marks.all[mark.0 as usize].values[marked.position as usize];
            match slots & slots.wrapping_add(1) {
                0 => values[..bits::count(slots)].fill(value),
                _ => bits::ones(slots).for_each(|slot| values[slot] = value),
            }
        }
        Ok(())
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
                let emptied = &mut self.marks.all[mark.0 as usize];
                if let Some(position) =
                    emptied.entries.position(id).filter(|_| emptied.has_values())
                {
                    emptied.values.swap_remove(position);
                }
                emptied.entries.remove(id);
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
        let mut next = self[from.cluster()].first_mark;
        while let Some(mark) = self.marks.all.get_mut(next.0 as usize) {
            let position =
                mark.entries.position(from.cluster()).expect("a chained mark has an entry");
            let entry = mark.entries.at_mut(position);
            let id = std::mem::replace(&mut next, entry.next);
            if entry.slots & from.bit() == 0 {
                continue;
            }
            entry.slots ^= from.bit();
            mark.members -= 1;
            let value = mark.read(position, from.slot());
            match to {
                Some(to) => self.put_mark(id, to, Some(value)),
                None if mark.carries == Some(Carries::Keys) => mark.lost.push_reserved(value),
                None => {}
            }
        }
    }
}
