//! A **copy** is the unit of the history log: the old states of up to 64 entities. It has a
//! `Header`, and these four arrays in the log's words:
//!
//! ```text
//! | handles | older links | values | kept shapes |
//! ```
//!
//! An entry's older link points to the same entity's previous entry. If the older links are
//! consecutive, as they are when a chunk keeps its rows, the header stores the first and the array
//! is omitted. A shape is normally read from its value. A **kept shape**, the last valid one, is
//! stored only for a value whose spatial field is invalid.

use super::History;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::host::Bytes;
use crate::base::limits::SLOTS;
use crate::geometry::{Aabb, Field, Primitive};
use crate::storage::chunk::copy_value;
use crate::storage::chunk::links::before;
use crate::storage::{Entity, TableId};

/// The words of a kept shape.
const SHAPE_WORDS: usize = 7;

#[derive(Clone, Copy, PartialEq, Default)]
pub(super) enum Contents {
    /// Its entities lacked the component.
    #[default]
    Nothing,
    Values,
    /// Values that hold the spatial fields of one table, in one realm.
    Shapes,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    /// The position of the copy's first word in `History::words`.
    pub words: u64,
    /// The least of its older links.
    pub earliest: u64,
    /// The positions that have a kept shape.
    pub invalid: u64,
    pub table: u32,
    pub realm: u32,
    pub len: u8,
    /// Whether the older links are consecutive, starting at `earliest`.
    pub is_run: bool,
    pub contents: Contents,
}

/// The parts of a copy, to be filled.
pub(super) struct Parts<'a> {
    pub entities: &'a mut [u64],
    pub older: &'a mut [u64],
    pub values: &'a mut [u8],
    pub kept: &'a mut [[u64; SHAPE_WORDS]],
}

pub(super) fn words_of(
    Primitive { core: Aabb { lo, hi }, radius }: Primitive,
) -> [u64; SHAPE_WORDS] {
    [lo.x, lo.y, lo.z, hi.x, hi.y, hi.z, radius].map(f64::to_bits)
}

impl Header {
    pub fn most_words(size: usize) -> usize {
        SLOTS * (2 + SHAPE_WORDS) + (SLOTS * size).div_ceil(8)
    }

    /// The table of the copy's entities, if the copy has shapes.
    #[inline(always)]
    pub fn table(&self) -> Option<TableId> {
        (self.contents == Contents::Shapes).then_some(TableId(self.table))
    }

    /// The length in words of each of the four arrays, for values of `size` bytes.
    #[inline(always)]
    fn lengths(&self, size: usize) -> [usize; 4] {
        let len = usize::from(self.len);
        let values = if self.contents == Contents::Nothing { 0 } else { (len * size).div_ceil(8) };
        [len, if self.is_run { 0 } else { len }, values, SHAPE_WORDS * bits::count(self.invalid)]
    }
}

/// Packs the items in `slots` into the start of `to`, and returns the rest of `to`.
#[inline(always)]
#[allow(unsafe_code)]
pub(super) fn pack<'a>(items: &[u8], size: usize, slots: u64, to: &'a mut [u8]) -> &'a mut [u8] {
    let (to, rest) = to.split_at_mut(size * bits::count(slots));
    let is_prefix = slots & slots.wrapping_add(1) == 0;
    if is_prefix {
        to.copy_from_slice(&items[..to.len()]);
        return rest;
    }
    for (to, slot) in to.chunks_exact_mut(size).zip(bits::ones(slots)) {
        // SAFETY: both slices are `size` bytes long.
        unsafe { copy_value(items[slot * size..][..size].as_ptr(), to.as_mut_ptr(), size) };
    }
    rest
}

/// Read access to one copy in a history's log.
#[derive(Clone, Copy)]
pub(super) struct CopyView<'a> {
    pub header: &'a Header,
    history: &'a History,
}

impl<'a> CopyView<'a> {
    #[inline(always)]
    fn part(&self, part: usize) -> &'a [u64] {
        let lengths = self.header.lengths(self.history.size);
        &self.history.words.from(self.header.words)[lengths[..part].iter().sum()..][..lengths[part]]
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.header.len.into()
    }

    #[inline(always)]
    pub fn entity(&self, position: usize) -> Entity {
        Entity(self.entities()[position])
    }

    #[inline(always)]
    pub fn entities(&self) -> &'a [u64] {
        self.part(0)
    }

    #[inline(always)]
    pub fn older(&self, position: usize) -> u64 {
        if self.header.is_run {
            self.header.earliest + position as u64
        } else {
            self.part(1)[position]
        }
    }

    /// The mask of the entries whose older link is below `cut`. Each is its entity's first entry at
    /// or after `cut`, provided that this copy is not before `cut`.
    #[inline(always)]
    pub fn first_after(&self, cut: u64) -> u64 {
        match self.header.is_run {
            true => {
                bits::first(cut.saturating_sub(self.header.earliest).min(self.len() as u64) as usize)
            }
            false => before(bytemuck::cast_slice(self.part(1)), cut),
        }
    }

    #[inline]
    pub fn value(&self, position: usize) -> Option<&'a [u8]> {
        let size = self.history.size;
        (self.header.contents != Contents::Nothing)
            .then(|| &bytemuck::cast_slice(self.part(2))[position * size..][..size])
    }

    /// The shape of one entry. `field` must be the spatial field of the copy's table.
    #[inline]
    pub fn shape(&self, position: usize, field: &Field) -> Primitive {
        if (self.header.invalid >> position) & 1 != 0 {
            let kept = self.part(3).as_chunks::<SHAPE_WORDS>().0
                [bits::count(self.header.invalid & bits::first(position))];
            let [a, b, c, d, e, f, radius] = kept.map(f64::from_bits);
            return Primitive { core: Aabb { lo: [a, b, c].into(), hi: [d, e, f].into() }, radius };
        }
        let shape =
            self.value(position).and_then(|value| field.read(Bytes::repeat(value, 1), 0).ok());
        shape.unwrap_or(Primitive::ORIGIN)
    }
}

impl History {
    #[inline(always)]
    pub(super) fn copy(&self, number: u64) -> CopyView<'_> {
        CopyView { header: &self.copies[number], history: self }
    }

    /// Makes room for one copy, and for the `births` entries that the commit may add after it.
    #[inline(always)]
    pub(super) fn reserve(&mut self, header: &Header) -> Fallible {
        self.copies.reserve(1 + self.births.div_ceil(SLOTS))?;
        self.words.reserve(header.lengths(self.size).iter().sum::<usize>() + 2 * self.births)
    }

    /// Appends a copy, and returns the link of its first entry. `reserve` must have been called.
    #[inline(always)]
    pub(super) fn append(&mut self, mut header: Header, fill: impl FnOnce(Parts)) -> u64 {
        let lengths @ [entities, older, values, _] = header.lengths(self.size);
        let (number, words) = self.words.push_run(lengths.iter().sum());
        let (entities, words) = words.split_at_mut(entities);
        let (older, words) = words.split_at_mut(older);
        let (values, kept) = words.split_at_mut(values);
        fill(Parts {
            entities,
            older,
            values: bytemuck::cast_slice_mut(values),
            kept: kept.as_chunks_mut().0,
        });
        header.words = number;
        if !header.is_run {
            // Links stay below 2^63, and vector instructions compare signed numbers.
            header.earliest = older
                .iter()
                .map(|link| link.cast_signed())
                .fold(i64::MAX, i64::min)
                .cast_unsigned();
        }
        64 * self.copies.push_reserved(header)
    }
}
