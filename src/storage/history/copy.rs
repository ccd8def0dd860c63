//! A copy: up to 64 entries of a history's log.
//!
//! ```text
//! | handles | older links | shapes | shapes at the next tick | values | set, members, set, members ... |
//! ```
//!
//! Only a copy from one cluster, whose spatial field is in the component, has shapes and sets.

use super::History;
use crate::base::bits;
use crate::error::Fallible;
use crate::geometry::{Kind, Lanes, RoughBox};
use crate::schema::MarkId;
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
    /// The least and the greatest of its older links.
    pub earliest: u64,
    pub latest: u64,
    /// Where its entities were, as a hint to where they are.
    pub slots: u64,
    pub cluster: u32,
    pub table: u32,
    pub realm: u32,
    /// At least how far any shape travels until the next tick.
    pub travel: f32,
    pub bounds: RoughBox,
    pub sets: u16,
    pub len: u8,
    pub kind: Kind,
    pub values: Values,
}

/// The parts of a copy.
pub(super) struct Parts<T> {
    pub entities: T,
    pub older: T,
    pub shapes: [T; 2],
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
        [len, len, shapes, shapes, values, 2 * usize::from(self.sets)]
    }
}

/// Room for a value that is put together from its shape.
pub type Spare = [u8; 48];

#[derive(Clone, Copy)]
pub struct Copied<'a> {
    pub(super) header: &'a Header,
    words: &'a [u64],
    size: usize,
}

impl<'a> Copied<'a> {
    /// A part, and all after it.
    #[inline(always)]
    fn from(&self, part: usize) -> &'a [u64] {
        let lengths = self.header.lengths(self.size);
        &self.words[(0..part).fold(0, |start, part| start + lengths[part])..]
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
        &self.words[..self.len()]
    }

    #[inline(always)]
    pub(super) fn older(&self) -> &'a [u64] {
        &self.from(1)[..self.len()]
    }

    /// The entries that are the first of their entities after some link.
    #[inline(always)]
    pub(super) fn first_after(&self, cut: u64) -> u64 {
        match self.header.latest < cut {
            true => bits::first(self.len()),
            false => {
                self.older().iter().rev().fold(0, |mask, &older| 2 * mask + u64::from(older < cut))
            }
        }
    }

    /// Its shapes, and once the next tick has come, where they were then.
    #[inline(always)]
    pub fn shapes(&self) -> [Lanes<'a>; 2] {
        let (len, kind) = (self.len(), self.header.kind);
        [Lanes::packed(self.from(2), len, kind), Lanes::packed(self.from(3), len, kind)]
    }

    /// At least how far any of them travels.
    #[inline(always)]
    pub fn travel(&self) -> f64 {
        self.header.travel.into()
    }

    pub(super) fn sets(&self) -> &'a [[u64; 2]] {
        self.from(5)[..2 * usize::from(self.header.sets)].as_chunks().0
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
        let header = &self.copies[number];
        Copied { header, words: self.words.from(header.words), size: self.size }
    }

    /// Makes room for a copy, and then for the births that are to come.
    #[inline]
    pub(super) fn reserve(&mut self, header: &Header) -> Fallible {
        self.copies.reserve(1 + self.births.div_ceil(64))?;
        self.words.reserve(header.lengths(self.size).iter().sum::<usize>() + 2 * self.births)
    }

    /// Appends a copy, for which there is room, and returns its number. It is filled through `parts`.
    #[inline]
    pub(super) fn append(&mut self, header: Header) -> u64 {
        self.copies.push_reserved(Header { words: self.words.end(), ..header });
        self.words.push_run(header.lengths(self.size).iter().sum());
        self.copies.end() - 1
    }

    #[inline(always)]
    pub(super) fn parts(&mut self, number: u64) -> Parts<&mut [u64]> {
        let (header, size) = (&self.copies[number], self.size);
        let mut words = self.words.run_mut(header.words, header.lengths(size).iter().sum());
        let [entities, older, from, to, values, sets] = header
            .lengths(size)
            .map(|length| words.split_off_mut(..length).expect("the lengths add up"));
        Parts { entities, older, shapes: [from, to], values, sets }
    }

    /// Notes the range of a copy's older links, once it is filled.
    #[inline]
    pub(super) fn seal(&mut self, number: u64) {
        // Links stay below 2^63, and vector instructions compare signed numbers.
        let links = self.copy(number).older().iter().map(|link| link.cast_signed());
        let (earliest, latest) =
            links.fold((i64::MAX, 0), |(least, most), link| (least.min(link), most.max(link)));
        let header = &mut self.copies[number];
        (header.earliest, header.latest) = (earliest.cast_unsigned(), latest.cast_unsigned());
    }
}
