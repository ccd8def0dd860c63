//! A copy: up to 64 entries of a history's log.
//!
//! ```text
//! | handles | older links | shapes | shapes at the next tick | values | set, members, set, members ... |
//! ```
//!
//! Only a copy from one cluster, whose spatial field is in the component, has shapes and sets. If it has the same
//! entities as an earlier one, it is a **sequel** and lacks the first three parts: the earlier one has its handles, and at
//! the next tick its shapes. So a cluster that keeps moving adds only its new shapes to the log.

use super::History;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::ring::Ring;
use crate::geometry::{Kind, Lanes};
use crate::schema::MarkId;
use crate::storage::cluster::links::before;
use crate::storage::{ClusterId, Entity, TableId};

const _: () = assert!(crate::base::ring::SLACK >= crate::geometry::OVERREAD);

#[derive(Clone, Copy, PartialEq, Default)]
pub(super) enum Values {
    /// Its entities lacked the component.
    #[default]
    Absent,
    Stored,
    /// Each is the first numbers of its shape.
    InShapes,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    /// The number of its first word.
    pub words: u64,
    /// Where its handles and its shapes start.
    pub entities: u64,
    pub shapes: u64,
    pub is_sequel: bool,
    /// For a sequel, the first link of the copy that has its handles.
    pub original: u64,
    /// The least of its older links.
    pub earliest: u64,
    /// Where its entities were, as a hint to where they are.
    pub slots: u64,
    pub cluster: u32,
    pub table: u32,
    pub realm: u32,
    pub sets: u16,
    pub len: u8,
    pub kind: Kind,
    pub values: Values,
}

/// The parts of a copy.
pub(super) struct Parts<T> {
    pub entities: T,
    pub older: T,
    pub shapes: T,
    pub next_shapes: T,
    pub values: T,
    pub sets: T,
}

impl Header {
    pub fn has_shapes(&self) -> bool {
        self.kind != Kind::Unpositioned
    }

    pub fn cluster(&self) -> ClusterId {
        ClusterId(self.cluster)
    }

    /// The words of each part, for values of some size.
    #[inline(always)]
    fn lengths(&self, size: usize) -> [usize; 6] {
        let len = usize::from(self.len);
        let shapes = (len * self.kind.bytes()).div_ceil(8);
        let values = if self.values == Values::Stored { (len * size).div_ceil(8) } else { 0 };
        let owned = usize::from(!self.is_sequel);
        [owned * len, owned * len, owned * shapes, shapes, values, 2 * usize::from(self.sets)]
    }

    /// The number of a part's first word.
    #[inline(always)]
    fn start(&self, part: usize, size: usize) -> u64 {
        let lengths = self.lengths(size);
        (0..part).fold(self.words, |start, part| start + lengths[part] as u64)
    }
}

/// Copies the items in some slots side by side, and returns the rest of `to`.
#[inline(always)]
pub(super) fn pack<'a>(items: &[u8], size: usize, slots: u64, to: &'a mut [u8]) -> &'a mut [u8] {
    let (to, rest) = to.split_at_mut(size * bits::count(slots));
    let mut each = |size: usize| {
        for (to, slot) in to.chunks_exact_mut(size).zip(bits::ones(slots)) {
            to.copy_from_slice(&items[slot * size..][..size]);
        }
    };
    match size {
        _ if slots & slots.wrapping_add(1) == 0 => to.copy_from_slice(&items[..to.len()]),
        4 => each(4),
        8 => each(8),
        _ => each(size),
    }
    rest
}

/// Room for a value that is put together from its shape.
pub type Spare = [u8; 48];

#[derive(Clone, Copy)]
pub struct Copied<'a> {
    pub(super) header: &'a Header,
    words: &'a Ring<u64>,
    size: usize,
}

impl<'a> Copied<'a> {
    /// A part, and all after it.
    #[inline(always)]
    fn from(&self, part: usize) -> &'a [u64] {
        self.words.from(self.header.start(part, self.size))
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.header.len.into()
    }

    #[inline(always)]
    pub fn table(&self) -> TableId {
        TableId(self.header.table)
    }

    #[inline(always)]
    pub fn entity(&self, position: usize) -> Entity {
        Entity(self.entities()[position])
    }

    #[inline(always)]
    pub(super) fn entities(&self) -> &'a [u64] {
        &self.words.from(self.header.entities)[..self.len()]
    }

    #[inline(always)]
    pub(super) fn older(&self, position: usize) -> u64 {
        if self.header.is_sequel {
            self.header.earliest + position as u64
        } else {
            self.from(1)[position]
        }
    }

    /// The entries that are the first of their entities after some link.
    #[inline(always)]
    pub(super) fn first_after(&self, cut: u64) -> u64 {
        match self.header.is_sequel {
            true => bits::first(if self.header.earliest < cut { self.len() } else { 0 }),
            false => before(bytemuck::cast_slice(&self.from(1)[..self.len()]), cut),
        }
    }

    /// Its shapes, and once the next tick has come, where they were then.
    #[inline(always)]
    pub fn shapes(&self) -> [Lanes<'a>; 2] {
        let (len, kind) = (self.len(), self.header.kind);
        [
            Lanes::packed(self.words.from(self.header.shapes), len, kind),
            Lanes::packed(self.from(3), len, kind),
        ]
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        self.shapes()[0].prefetch();
    }

    pub(super) fn sets(&self) -> &'a [[u64; 2]] {
        match self.header.sets {
            0 => &[],
            sets => &self.from(5).as_chunks().0[..sets.into()],
        }
    }

    /// The entries that were in a set.
    pub fn members(&self, set: MarkId) -> u64 {
        self.sets().iter().find(|&&[own, _]| own == set.0.into()).map_or(0, |&[_, members]| members)
    }

    #[inline]
    pub(super) fn value<'s>(&self, position: usize, spare: &'s mut Spare) -> Option<&'s [u8]>
    where
        'a: 's,
    {
        match self.header.values {
            Values::Absent => None,
            Values::Stored => {
                Some(&bytemuck::cast_slice(self.from(4))[position * self.size..][..self.size])
            }
            Values::InShapes => {
                let (lanes, size) = (self.shapes()[0], self.header.kind.real_size());
                for (array, number) in spare[..self.size].chunks_exact_mut(size).enumerate() {
                    number.copy_from_slice(&lanes.array(array)[position * size..][..size]);
                }
                Some(&spare[..self.size])
            }
        }
    }
}

impl History {
    #[inline(always)]
    pub(super) fn copy(&self, number: u64) -> Copied<'_> {
        Copied { header: &self.copies[number], words: &self.words, size: self.size }
    }

    /// A header as a sequel, if the entries from some link on are all those of a copy that will last as long.
    #[inline(always)]
    pub(super) fn sequel(&self, header: Header, earliest: u64) -> Option<Header> {
        let earlier = self
            .copies
            .numbers()
            .contains(&(earliest / 64))
            .then(|| &self.copies[earliest / 64])?;
        let is_alike =
            (earlier.len, earlier.kind, earlier.realm) == (header.len, header.kind, header.realm);
        (is_alike && earliest.is_multiple_of(64) && earlier.entities >= self.newest()?.words).then(
            || Header {
                is_sequel: true,
                original: if earlier.is_sequel { earlier.original } else { earliest },
                earliest,
                entities: earlier.entities,
                shapes: earlier.start(3, self.size),
                ..header
            },
        )
    }

    /// Makes room for a copy, and then for the births that are to come.
    #[inline(always)]
    pub(super) fn reserve(&mut self, header: &Header) -> Fallible {
        self.copies.reserve(1 + self.births.div_ceil(64))?;
        self.words.reserve(header.lengths(self.size).iter().sum::<usize>() + 2 * self.births)
    }

    /// Appends a copy, for which there is room, and returns its number. It is filled through `parts`.
    #[inline(always)]
    pub(super) fn append(&mut self, mut header: Header) -> u64 {
        header.words = self.words.end();
        if !header.is_sequel {
            (header.entities, header.shapes) = (header.words, header.start(2, self.size));
        }
        self.copies.push_reserved(header);
        self.words.push_run(header.lengths(self.size).iter().sum());
        self.copies.end() - 1
    }

    #[inline(always)]
    pub(super) fn parts(&mut self, number: u64) -> Parts<&mut [u64]> {
        let (header, size) = (&self.copies[number], self.size);
        let mut words = self.words.run_mut(header.words, header.lengths(size).iter().sum());
        let [entities, older, from, to, values, sets] = header.lengths(size);
        let mut next = |length| words.split_off_mut(..length).expect("the lengths add up");
        Parts {
            entities: next(entities),
            older: next(older),
            shapes: next(from),
            next_shapes: next(to),
            values: next(values),
            sets: next(sets),
        }
    }

    /// Notes the least of a copy's older links, once it is filled.
    #[inline(always)]
    pub(super) fn seal(&mut self, number: u64) {
        // Links stay below 2^63, and vector instructions compare signed numbers.
        let links = self.copy(number).from(1)[..self.copy(number).len()]
            .iter()
            .map(|link| link.cast_signed());
        self.copies[number].earliest = links.fold(i64::MAX, i64::min).cast_unsigned();
    }
}
