//! A chunk: up to 64 rows of one table, packed into the first slots of a block.
//!
//! All raw access to a block is in this module, or goes through the pointer from `Chunk::value`.
//! The chunk's pointers, length and capacity are private, because memory safety rests on them.
//! Methods that take a `Table` require the chunk's own table, and check its archetype.
#![allow(unsafe_code)]

mod copying;
pub(super) mod links;
mod versions;

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fearless_simd::Simd;

pub(super) use self::copying::copy_value;
pub(super) use self::links::UNBORN;
use super::groups::{Bucket, GroupKey};
use super::handles::Entity;
use super::location::ChunkId;
use super::pages::Block;
use super::table::{Table, TableId};
use crate::base::host::{Bytes, Results, WantedIds};
use crate::base::limits::SLOTS;
use crate::base::{bits, prefetch};
use crate::geometry::{self, Kind, LanesMut, Primitive};
use crate::schema::{ArchetypeId, Column, Component};

#[derive(Clone, Copy, PartialEq)]
pub enum ChunkState {
    Free,
    /// The chunk holds spawns that have not been committed.
    Pending,
    Live,
}

/// The header of a chunk, which fills one cache line. The rows are in its `Block`, whose fields are
/// stored inline to save padding.
#[repr(C, align(64))]
pub struct Chunk {
    head: NonNull<u8>,
    columns: NonNull<u8>,
    pub bucket: Bucket,
    len: u8,
    capacity: u8,
    kind: Kind,
    state: ChunkState,
    page_slots: u16,
    first: u16,
    page: u32,
    table: TableId,
    pub realm: u32,
    archetype: ArchetypeId,
    /// One bit for each journal that may be watching the chunk; see `JournalId::BITS`.
    pub(super) watchers: u16,
    /// Its position in its table's list.
    pub(super) position: u32,
    /// The previous chunk in its group's chain, which is full.
    pub(super) previous: ChunkId,
    /// One bit for each `Column::part` that has changed since a snapshot last updated the block's
    /// revisions.
    changed: AtomicU32,
}

const _: () = assert!(size_of::<Chunk>() == 64);

// SAFETY: a chunk is the only user of its block.
unsafe impl Send for Chunk {}
// SAFETY: writing to the block through a shared reference always takes `unsafe` code, whose caller
// must exclude any other access to the same bytes. `changed` is atomic.
unsafe impl Sync for Chunk {}

impl Chunk {
    pub(super) fn vacant() -> Self {
        let Block { head, columns, page, page_slots, first, capacity } = Block::NONE;
        Self {
            head,
            columns,
            bucket: Bucket::NONE,
            len: 0,
            capacity,
            kind: Kind::Unpositioned,
            state: ChunkState::Free,
            page_slots,
            first,
            page,
            table: TableId(0),
            realm: 0,
            archetype: ArchetypeId(0),
            watchers: 0,
            position: 0,
            previous: ChunkId::NONE,
            changed: u32::MAX.into(),
        }
    }

    /// # Safety
    /// The block must have been allocated for the table's rows, and belong to no other chunk.
    pub(super) unsafe fn new(block: Block, id: TableId, table: &Table, state: ChunkState) -> Self {
        let Block { head, columns, page, page_slots, first, capacity } = block;
        let kind = table.kind();
        let archetype = table.archetype;
        Self {
            head,
            columns,
            page,
            page_slots,
            first,
            capacity,
            kind,
            state,
            table: id,
            archetype,
            ..Self::vacant()
        }
    }

    pub(super) fn block(&self) -> Block {
        let Self { head, columns, page, page_slots, first, capacity, .. } = *self;
        Block { head, columns, page, page_slots, first, capacity }
    }

    #[inline(always)]
    pub fn state(&self) -> ChunkState {
        self.state
    }

    /// The chunk's table. The result is meaningless for a free chunk.
    #[inline(always)]
    pub fn table(&self) -> TableId {
        self.table
    }

    #[inline(always)]
    pub fn group(&self) -> GroupKey {
        GroupKey { table: self.table, realm: self.realm, bucket: self.bucket }
    }

    #[inline(always)]
    pub fn archetype(&self) -> ArchetypeId {
        self.archetype
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len.into()
    }

    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.capacity.into()
    }

    #[inline(always)]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    #[inline(always)]
    pub fn is_positioned(&self) -> bool {
        self.kind != Kind::Unpositioned
    }

    /// The slots in use.
    #[inline(always)]
    pub fn mask(&self) -> u64 {
        bits::first(self.len())
    }

    /// Sets the number of rows, and marks every part as changed for snapshots.
    #[inline(always)]
    pub(super) fn set_len(&mut self, len: usize) {
        assert!(len <= self.capacity());
        *self.changed.get_mut() = u32::MAX;
        self.len = len as u8;
    }

    #[inline(always)]
    pub fn entities(&self) -> &[Entity] {
        // SAFETY: a block begins with `capacity` handles, which change only while the storage is
        // borrowed exclusively.
        unsafe { std::slice::from_raw_parts(self.head.as_ptr().cast(), self.len()) }
    }

    #[inline(always)]
    pub fn user_ids(&self) -> *const u64 {
        self.head.as_ptr().cast::<u64>().wrapping_add(self.capacity())
    }

    #[inline(always)]
    pub fn user_id(&self, slot: usize) -> u64 {
        assert!(slot < self.len());
        // SAFETY: `capacity` user ids follow the handles.
        unsafe { *self.user_ids().add(slot) }
    }

    /// The handles and the user ids of a live chunk. It is not for pending chunks, where a job may
    /// be storing a user id.
    #[inline(always)]
    pub fn ids(&self) -> [&[u64]; 2] {
        debug_assert!(self.state == ChunkState::Live);
        let firsts = [self.head.as_ptr().cast_const().cast(), self.user_ids()];
        // SAFETY: the head has `capacity` initialised handles and as many user ids.
        firsts.map(|first| unsafe { std::slice::from_raw_parts(first, self.len()) })
    }

    #[inline(always)]
    pub(super) fn set_entity(&mut self, slot: usize, entity: Entity) {
        assert!(slot < self.len());
        // SAFETY: the slot is in range.
        unsafe { *self.head.as_ptr().cast::<Entity>().add(slot) = entity }
    }

    /// # Safety
    /// No other thread may be using the slot.
    #[inline(always)]
    pub(super) unsafe fn set_user_id(&self, slot: usize, user_id: u64) {
        assert!(slot < self.len());
        // SAFETY: the slot is in range, and is the caller's alone.
        unsafe { *self.user_ids().cast_mut().add(slot) = user_id }
    }

    /// The address of a component's value. It may be used if the column is one of this chunk's
    /// archetype and the slot is below `capacity`.
    #[inline(always)]
    pub fn value(&self, column: Column, slot: usize) -> *mut u8 {
        let array = column.prefix as usize * usize::from(self.page_slots);
        self.columns
            .as_ptr()
            .wrapping_add(array + (usize::from(self.first) + slot) * column.size as usize)
    }

    /// The bit of a column, for `Chunks::note_write`.
    #[inline(always)]
    pub fn part(column: Column) -> u32 {
        1 << (column.part.get() % 32)
    }

    /// Marks `parts` as changed, and returns whether any of them was unmarked. Only snapshots clear
    /// the marks, so in a world without snapshots this never stores.
    #[inline(always)]
    pub(super) fn note_write(&self, parts: u32) -> bool {
        let is_new = self.changed.load(Relaxed) & parts != parts;
        if is_new {
            self.changed.fetch_or(parts, Relaxed);
        }
        is_new
    }

    /// A component's column, if the archetype has it. Panics if the column would reach past the end
    /// of a row, which a component from another schema could.
    #[inline(always)]
    pub(super) fn checked_column(&self, table: &Table, component: &Component) -> Option<Column> {
        let column = component.column(self.archetype)?;
        assert!(table.archetype == self.archetype && table.contains_column(column));
        Some(column)
    }

    /// The values of a component, if the archetype has it.
    #[inline(always)]
    pub fn values(&self, table: &Table, component: &Component) -> Option<&[u8]> {
        let column = self.checked_column(table, component)?;
        // SAFETY: the column is within the row, and the contract of `Storage::write` keeps writers
        // away while it is borrowed.
        Some(unsafe {
            std::slice::from_raw_parts(self.value(column, 0), self.len() * component.size())
        })
    }

    #[inline(always)]
    pub(super) fn values_mut(&mut self, table: &Table, component: &Component) -> Option<&mut [u8]> {
        let column = self.checked_column(table, component)?;
        *self.changed.get_mut() |= Self::part(column);
        // SAFETY: the column is within the row, and the chunk is borrowed exclusively.
        Some(unsafe {
            std::slice::from_raw_parts_mut(self.value(column, 0), self.len() * component.size())
        })
    }

    /// The handles and the user ids, as bytes for a load to fill.
    pub(super) fn id_bytes(&mut self) -> [&mut [u8]; 2] {
        let firsts = [self.head.as_ptr(), self.user_ids().cast_mut().cast()];
        // SAFETY: the two arrays are disjoint and have `capacity` elements, and any bytes make an
        // id.
        firsts.map(|first| unsafe { std::slice::from_raw_parts_mut(first, 8 * self.len()) })
    }

    /// The spatial field, and the values that hold it.
    #[inline(always)]
    fn spatial<'a>(&'a self, table: &'a Table) -> (&'a geometry::Field, Bytes<'a>) {
        assert!(table.archetype == self.archetype);
        let spatial = table.spatial.as_ref().expect("the chunk is positioned");
        let size = spatial.column.size as usize;
        // SAFETY: the column is within the row, and the contract of `Storage::write` keeps writers
        // away while it is borrowed.
        (&spatial.field, unsafe {
            Bytes::new(self.value(spatial.column, 0), size, size, self.len())
        })
    }

    /// Reads the shape of every row into `lanes`. Returns false, with `lanes` only partly written,
    /// if any shape is invalid.
    #[inline(always)]
    pub fn read_shapes<S: Simd>(&self, simd: S, table: &Table, lanes: &mut LanesMut) -> bool {
        let (field, values) = self.spatial(table);
        assert!(lanes.len() == self.len() && lanes.kind() == self.kind);
        // SAFETY: the assert matches the lanes to the chunk, and the page has room for
        // `Field::OVERREAD` values after its last column.
        unsafe { field.capture(simd, values, lanes) }
    }

    /// The shape that the spatial field of one slot holds, unless it is invalid.
    #[inline(always)]
    pub fn read_shape(&self, table: &Table, slot: usize) -> Option<Primitive> {
        let (field, values) = self.spatial(table);
        field.read(values, slot).ok()
    }

    /// Writes the handles and user ids of the slots in `mask` to `results`, starting at index `at`.
    #[inline(always)]
    pub fn emit<S: Simd>(&self, simd: S, mask: u64, results: &mut Results, at: usize) {
        assert!(SLOTS - mask.leading_zeros() as usize <= self.len());
        // SAFETY: the mask is within the arrays, and the page has `OVERREAD` bytes after them. A
        // free chunk has no page, but its mask must be 0, for which `compress` reads nothing.
        unsafe {
            geometry::compress(simd, self.head.as_ptr().cast(), mask, &mut results.entities, at);
            geometry::compress(simd, self.user_ids(), mask, &mut results.user_ids, at);
        }
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch::line(self);
    }

    #[inline(always)]
    pub fn prefetch_ids(&self, WantedIds { entities, user_ids }: WantedIds) {
        prefetch::run(self.head.as_ptr(), usize::from(entities) * 8 * self.len());
        prefetch::run(self.user_ids(), usize::from(user_ids) * 8 * self.len());
    }

    /// Prefetches a column's values, from the lowest slot in `slots` to the highest.
    #[inline(always)]
    pub fn prefetch_values(&self, column: Column, slots: u64) {
        let slots = slots.trailing_zeros() as usize..SLOTS - slots.leading_zeros() as usize;
        let first = self.value(column, slots.start);
        for offset in (0..(slots.len() * column.size as usize).min(2048)).step_by(64) {
            prefetch::line(first.wrapping_add(offset));
        }
    }

    /// Prefetches the handles and the spatial fields of `slots`.
    #[inline(always)]
    pub fn prefetch_shapes(&self, table: &Table, slots: u64) {
        if let Some(spatial) = &table.spatial {
            self.prefetch_values(spatial.column, slots);
            self.prefetch_entities(slots);
        }
    }

    #[inline(always)]
    pub fn prefetch_entities(&self, slots: u64) {
        for slot in
            (slots.trailing_zeros() as usize..SLOTS - slots.leading_zeros() as usize).step_by(8)
        {
            prefetch::line(self.head.as_ptr().wrapping_add(8 * slot));
        }
    }

    /// Prefetches the ids and the given columns of one slot.
    #[inline(always)]
    pub fn prefetch_row(&self, columns: &[Column], slot: usize) {
        prefetch::line(self.head.as_ptr().wrapping_add(8 * slot));
        prefetch::line(self.user_ids().wrapping_add(slot));
        columns.iter().for_each(|&column| prefetch::line(self.value(column, slot)));
    }
}
