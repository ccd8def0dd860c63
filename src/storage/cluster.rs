//! A cluster: up to 64 entities of one table in one cell, packed into the first slots of a block.
//!
//! All raw access to a block is here or goes through `value`. The fields that memory safety rests
//! on are private.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use fearless_simd::Simd;
use glam::UVec3;

use super::handles::Entity;
use super::pages::Block;
use super::table::{Table, TableId};
use crate::base::{bits, prefetch};
use crate::geometry::{self, Aabb, Kind, Lanes, LanesMut, Solid};
use crate::host::{Bytes, Output, Results};
use crate::limits::SLOTS;
use crate::schema::{ArchetypeId, Column};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClusterId(pub u32);

impl ClusterId {
    pub const NONE: Self = Self(u32::MAX);
    pub const LIMIT: usize = (1 << 26) - 1;

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub fn slot(self, slot: usize) -> Location {
        Location(self.0 << 6 | slot as u32)
    }

    #[inline(always)]
    pub fn some(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

/// A slot of a cluster.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(pub(super) u32);

impl Location {
    #[inline(always)]
    pub fn cluster(self) -> ClusterId {
        ClusterId(self.0 >> 6)
    }

    #[inline(always)]
    pub fn slot(self) -> usize {
        self.0 as usize % 64
    }

    #[inline(always)]
    pub fn bit(self) -> u64 {
        1 << self.slot()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Free,
    /// It holds spawns that no commit has seen.
    Nursery,
    Live,
}

/// A cell of a realm's grid.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct CellKey {
    pub coordinates: UVec3,
    pub level: u8,
}

/// The first cache line is all that a query needs, and the second all that a write does.
#[repr(C, align(64))]
pub struct Cluster {
    /// Holds every committed shape.
    pub bounds: Aabb,
    head: NonNull<u8>,
    /// With `previous`, the index's chain of the clusters in one cell.
    pub next: ClusterId,
    len: u8,
    capacity: u8,
    kind: Kind,
    pub state: State,

    columns: NonNull<u8>,
    /// Bit `i` is set if a mark whose id is `i` modulo 64 may have a slot here.
    pub(super) mark_hint: u64,
    page_slots: u16,
    first: u16,
    block_index: u32,
    pub table: TableId,
    pub realm: u32,
    pub archetype: ArchetypeId,

    // The rest is kept for the index.
    level: u8,
    /// Entities that the moves being planned will add.
    pub incoming: u8,
    coordinates: UVec3,
    pub cell: u32,
    pub previous: ClusterId,
    /// How large the bounds were when the cell was last sorted.
    pub sorted_size: f32,
    pub overhang: u8,
    pub flags: u8,
}

const _: () = assert!(size_of::<Cluster>() == 128);

// SAFETY: a cluster is the only user of its block. Shared references write to it only through
// `value` and `set_user_id`, at slots that the host keeps apart. A vector load runs on into the next
// block's handles and user ids, which no worker stores. Only from a block of one slot would it reach
// further, so workers take that through `Lanes::isolated`.
unsafe impl Send for Cluster {}
// SAFETY: as above.
unsafe impl Sync for Cluster {}

impl Cluster {
    pub(super) fn new(block: Block, id: TableId, table: &Table, realm: u32, state: State) -> Self {
        Self {
            bounds: Aabb::EMPTY,
            head: block.head,
            next: ClusterId::NONE,
            len: 0,
            capacity: block.capacity,
            kind: table.row.kind,
            state,
            columns: block.columns,
            mark_hint: 0,
            page_slots: block.page_slots,
            first: block.first,
            block_index: block.index,
            table: id,
            realm,
            archetype: table.archetype,
            level: 0,
            incoming: 0,
            coordinates: UVec3::ZERO,
            cell: 0,
            previous: ClusterId::NONE,
            sorted_size: 0.0,
            overhang: 0,
            flags: 0,
        }
    }

    pub(super) fn block(&self) -> Block {
        let Self { head, columns, page_slots, first, capacity, .. } = *self;
        Block { head, columns, index: self.block_index, page_slots, first, capacity }
    }

    pub(super) fn free(&mut self) {
        (self.len, self.capacity, self.state) = (0, 0, State::Free);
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

    #[inline(always)]
    pub fn key(&self) -> CellKey {
        CellKey { coordinates: self.coordinates, level: self.level }
    }

    pub fn set_key(&mut self, key: CellKey) {
        (self.coordinates, self.level) = (key.coordinates, key.level);
    }

    #[inline(always)]
    pub(super) fn set_len(&mut self, len: usize) {
        assert!(len <= self.capacity());
        self.len = len as u8;
    }

    #[inline(always)]
    pub fn entities(&self) -> &[Entity] {
        // SAFETY: a block begins with `capacity` handles, which change only through `&mut self`.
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

    #[inline(always)]
    fn shapes(&self) -> *mut u8 {
        self.head.as_ptr().wrapping_add(16 * self.capacity())
    }

    /// The committed shapes.
    #[inline(always)]
    pub fn lanes(&self) -> Lanes<'_> {
        // SAFETY: the shapes follow the user ids, and the page has `OVERREAD` bytes after its last.
        unsafe { Lanes::new(self.shapes(), self.capacity(), self.len(), self.kind) }
    }

    #[inline(always)]
    pub fn solid(&self, slot: usize) -> Solid {
        self.lanes().solid(slot)
    }

    /// Asks for both cache lines of the cluster itself.
    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch::line(&self.bounds);
        prefetch::line(&self.columns);
    }

    #[inline(always)]
    pub fn prefetch_shapes(&self) {
        prefetch::run(self.shapes(), self.capacity() * self.kind.bytes());
    }

    /// Asks for what `emit` reads.
    #[inline(always)]
    pub fn prefetch_ids(&self, entities: bool, user_ids: bool) {
        prefetch::run(self.head.as_ptr(), usize::from(entities) * 8 * self.len());
        prefetch::run(self.user_ids(), usize::from(user_ids) * 8 * self.len());
    }

    /// Asks for the value that holds a slot's shape.
    #[inline(always)]
    fn prefetch_value(&self, table: &Table, slot: usize) {
        table.spatial.inspect(|spatial| prefetch::line(self.value(spatial.column, slot)));
    }

    /// Asks for what capturing some slots reads and writes.
    #[inline(always)]
    pub fn prefetch_capture(&self, table: &Table, slots: u64) {
        let Some(spatial) = &table.spatial else { return };
        if slots.is_power_of_two() {
            self.prefetch_value(table, slots.trailing_zeros() as usize);
        } else {
            prefetch::run(
                self.value(spatial.column, 0),
                (self.len() * spatial.column.size as usize).min(2048),
            );
        }
        self.prefetch_shapes();
    }

    /// Asks for all that `copy` touches of a slot.
    #[inline(always)]
    pub fn prefetch_slot(&self, columns: &[Column], slot: usize, shape: bool) {
        prefetch::line(self.head.as_ptr().wrapping_add(8 * slot));
        prefetch::line(self.user_ids().wrapping_add(slot));
        let size = if self.kind.is_double() { 8 } else { 4 };
        for array in 0..if shape { self.kind.arrays() } else { 0 } {
            prefetch::line(self.shapes().wrapping_add((array * self.capacity() + slot) * size));
        }
        columns.iter().for_each(|&column| prefetch::line(self.value(column, slot)));
    }

    /// The address of a component's value. It may be used if the column is one of this cluster's
    /// archetype and the slot is below `capacity`.
    #[inline(always)]
    pub fn value(&self, column: Column, slot: usize) -> *mut u8 {
        let array = column.prefix as usize * usize::from(self.page_slots);
        self.columns
            .as_ptr()
            .wrapping_add(array + (usize::from(self.first) + slot) * column.size as usize)
    }

    /// The column that holds the spatial field, and the lanes that its shapes are committed to.
    #[inline(always)]
    fn spatial(&mut self, table: &Table) -> (geometry::Field, Bytes<'_>, LanesMut<'_>) {
        assert!(table.archetype == self.archetype);
        let spatial = table.spatial.as_ref().expect("the cluster is positioned");
        let size = spatial.column.size as usize;
        // SAFETY: the column is this archetype's, and `&mut self` makes the lanes ours alone.
        unsafe {
            let values = Bytes::new(self.value(spatial.column, 0), size, size, self.len());
            (spatial.field, values, LanesMut::new(self.lanes()))
        }
    }

    /// Commits the shapes of all slots. Returns false, with only some done, if one is invalid.
    #[inline(always)]
    pub fn capture_all<S: Simd>(&mut self, simd: S, table: &Table) -> bool {
        let (field, values, mut lanes) = self.spatial(table);
        // SAFETY: the page has room for `Field::OVERREAD` values after its last column.
        unsafe { field.capture(simd, values, &mut lanes) }
    }

    /// Commits the shape of one slot and returns it, unless it is invalid.
    #[inline(always)]
    pub fn capture(&mut self, table: &Table, slot: usize) -> Option<Solid> {
        let (field, values, mut lanes) = self.spatial(table);
        let solid = field.read(values, slot).ok()?;
        lanes.set(slot, &solid);
        Some(solid)
    }

    /// Writes the handles and user ids of a mask of slots to the results, from `at` on.
    #[inline(always)]
    pub fn emit<S: Simd>(&self, simd: S, mask: u64, results: &mut Results, at: usize) {
        self.emit_column(simd, false, mask, &mut results.entities, at);
        self.emit_column(simd, true, mask, &mut results.user_ids, at);
    }

    /// As `emit`, for the user ids alone or for the handles alone.
    #[inline(always)]
    pub fn emit_column<S: Simd>(
        &self,
        simd: S,
        user_ids: bool,
        mask: u64,
        out: &mut Output<u64>,
        at: usize,
    ) {
        assert!(SLOTS - mask.leading_zeros() as usize <= self.len());
        let values = if user_ids { self.user_ids() } else { self.head.as_ptr().cast() };
        // SAFETY: the mask is within the array, and the page has `OVERREAD` bytes after it. A free
        // cluster, whose page may be gone, has no slot and so a mask of 0.
        unsafe { geometry::compress(simd, values, mask, out, at) }
    }

    /// Copies all that a block holds of `count` entities: from each slot, to a cluster and a slot.
    ///
    /// # Safety
    /// The clusters must be of one archetype, whose `columns` these are. `count` slots from each given
    /// one must be within the capacities, and nothing else may be using the blocks.
    #[inline(always)]
    pub(super) unsafe fn copy(
        &self,
        columns: &[Column],
        copies: &[(usize, &Self, usize)],
        count: usize,
    ) {
        // One array of the head, which starts after `before` bytes per slot.
        let array = |before: usize, size: usize| {
            let at = |cluster: &Self, slot: usize| {
                cluster.head.as_ptr().wrapping_add(before * cluster.capacity() + slot * size)
            };
            for &(from, target, to) in copies {
                // SAFETY: the caller's promise.
                unsafe { at(target, to).copy_from(at(self, from), size * count) }
            }
        };
        array(0, 8);
        array(8, 8);
        // After the nursery, capturing whole clusters anew is quicker than copying shapes.
        for number in 0..if self.state == State::Nursery { 0 } else { self.kind.arrays() } {
            match self.kind.is_double() {
                true => array(16 + 8 * number, 8),
                false => array(16 + 4 * number, 4),
            }
        }
        for &column in columns {
            for &(from, target, to) in copies {
                let (from, to) = (self.value(column, from), target.value(column, to));
                // SAFETY: the caller's promise.
                unsafe { copy_value(from, to, column.size as usize * count) }
            }
        }
    }

    /// Moves the cluster to another block of its table, and returns the old one.
    pub(super) fn rehouse(&mut self, table: &Table, block: Block) -> Block {
        assert!(table.archetype == self.archetype && self.len <= block.capacity);
        let (old, new) =
            (self.block(), Self::new(block, self.table, table, self.realm, self.state));
        // SAFETY: the asserts, and the new block is in no cluster yet.
        unsafe { self.copy(&table.columns, &[(0, &new, 0)], self.len()) };
        Block {
            head: self.head,
            columns: self.columns,
            index: self.block_index,
            page_slots: self.page_slots,
            first: self.first,
            capacity: self.capacity,
        } = block;
        old
    }
}

/// Copies a value, without a call to `memcpy` for the usual sizes.
///
/// # Safety
/// That of `std::ptr::copy`.
#[inline(always)]
pub(super) unsafe fn copy_value(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            12 => to.copy_from(from, 12),
            4 => to.copy_from(from, 4),
            8 => to.copy_from(from, 8),
            16 => to.copy_from(from, 16),
            24 => to.copy_from(from, 24),
            _ => to.copy_from(from, size),
        }
    }
}
