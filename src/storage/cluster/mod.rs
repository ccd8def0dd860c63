//! A cluster: up to 64 entities of one table in one cell, packed into the first slots of a block.
//!
//! All raw access to a block is in this module or goes through `value`. The fields that memory safety rests
//! on are private.
#![allow(unsafe_code)]

mod copying;
pub(super) mod links;
mod prefetching;
mod versions;

use std::ptr::NonNull;

use fearless_simd::Simd;

pub(super) use self::copying::copy_value;
pub(super) use self::links::UNBORN;
use super::handles::Entity;
use super::location::ClusterId;
use super::marks::NO_MARK;
use super::pages::Block;
use super::table::{Table, TableId};
use crate::base::bits;
use crate::base::editions::Edition;
use crate::base::host::{Bytes, Output, Results};
use crate::base::limits::SLOTS;
use crate::geometry::{self, Aabb, Kind, Lanes, LanesMut, Solid};
use crate::schema::{ArchetypeId, Column, Component, MarkId};

#[derive(Clone, Copy, PartialEq)]
pub enum ClusterState {
    Free,
    /// It holds spawns that no commit has seen.
    Nursery,
    Live,
}

/// The first cache line is all that queries and writes need.
#[repr(C, align(64))]
pub struct Cluster {
    head: NonNull<u8>,
    columns: NonNull<u8>,
    len: u8,
    capacity: u8,
    kind: Kind,
    state: ClusterState,
    page_slots: u16,
    first: u16,
    page: u32,
    table: TableId,
    pub realm: u32,
    archetype: ArchetypeId,
    /// The journals that may be watching it.
    pub(super) watchers: u16,
    /// Its position in its table's list.
    pub(super) position: u32,
    pub(super) first_mark: MarkId,
    /// Of all that its block holds.
    edition: Edition,
    pub filing: Filing,
    /// Holds every committed shape.
    pub bounds: Aabb,
}

/// What the index keeps in a cluster.
#[derive(Clone, Copy)]
pub struct Filing {
    /// The cell of a positioned cluster, and its position among the clusters there.
    pub cell: u32,
    pub lane: u32,
    /// The chain of unpositioned clusters that have room.
    pub next: ClusterId,
    pub previous: ClusterId,
    /// How large the bounds were when it was last sorted.
    pub sorted_size: f32,
    /// Entities that the moves being planned will add.
    pub incoming: u8,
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
    pub(super) fn vacant() -> Self {
        let Block { head, columns, page, page_slots, first, capacity } = Block::NONE;
        Self {
            head,
            columns,
            len: 0,
            capacity,
            kind: Kind::Unpositioned,
            state: ClusterState::Free,
            page_slots,
            first,
            page,
            table: TableId(0),
            realm: 0,
            archetype: ArchetypeId(0),
            watchers: 0,
            position: 0,
            first_mark: NO_MARK,
            edition: Edition::default(),
            filing: Filing {
                cell: 0,
                lane: 0,
                next: ClusterId::NONE,
                previous: ClusterId::NONE,
                sorted_size: 0.0,
                incoming: 0,
                overhang: 0,
                flags: 0,
            },
            bounds: Aabb::EMPTY,
        }
    }

    /// # Safety
    /// The block must have been cut for the table's rows, and be in no other cluster.
    pub(super) unsafe fn new(
        block: Block,
        id: TableId,
        table: &Table,
        state: ClusterState,
    ) -> Self {
        let Block { head, columns, page, page_slots, first, capacity } = block;
        let (kind, archetype) = (table.row.kind, table.archetype);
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
    pub fn state(&self) -> ClusterState {
        self.state
    }

    /// It means nothing for a free cluster.
    #[inline(always)]
    pub fn table(&self) -> TableId {
        self.table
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

    #[inline(always)]
    pub(super) fn set_len(&mut self, len: usize) {
        assert!(len <= self.capacity());
        self.edition.end();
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

    /// The handles and the user ids of a cluster that is not in the nursery, where a job may be
    /// storing one.
    #[inline(always)]
    pub fn ids(&self) -> [&[u64]; 2] {
        debug_assert!(self.state == ClusterState::Live);
        let firsts = [self.head.as_ptr().cast_const().cast(), self.user_ids()];
        // SAFETY: there are so many of each.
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

    /// The address of a component's value. It may be used if the column is one of this cluster's
    /// archetype and the slot is below `capacity`.
    #[inline(always)]
    pub fn value(&self, column: Column, slot: usize) -> *mut u8 {
        let array = column.prefix as usize * usize::from(self.page_slots);
        self.columns
            .as_ptr()
            .wrapping_add(array + (usize::from(self.first) + slot) * column.size as usize)
    }

    /// Must be called for each write through `value`.
    #[inline(always)]
    pub(super) fn note_write(&self) {
        self.edition.end();
    }

    /// The values of a component, if the archetype has it.
    #[inline(always)]
    pub fn values(&self, component: &Component) -> Option<&[u8]> {
        let column = component.column(self.archetype)?;
        // SAFETY: the column is this archetype's, and whoever writes through `&self` keeps readers away.
        Some(unsafe {
            std::slice::from_raw_parts(self.value(column, 0), self.len() * component.size())
        })
    }

    #[inline(always)]
    pub(super) fn values_mut(&mut self, component: &Component) -> Option<&mut [u8]> {
        let column = component.column(self.archetype)?;
        self.edition.end();
        // SAFETY: the column is this archetype's.
        Some(unsafe {
            std::slice::from_raw_parts_mut(self.value(column, 0), self.len() * component.size())
        })
    }

    /// The bytes of the handles and of the user ids, while no job is storing one.
    pub(super) fn id_bytes(&mut self) -> [&mut [u8]; 2] {
        let firsts = [self.head.as_ptr(), self.user_ids().cast_mut().cast()];
        // SAFETY: there are so many of each, and any bytes make an id.
        firsts.map(|first| unsafe { std::slice::from_raw_parts_mut(first, 8 * self.len()) })
    }

    /// The column that holds the spatial field, and the lanes that its shapes are committed to.
    #[inline(always)]
    fn spatial(&mut self, table: &Table) -> (geometry::Field, Bytes<'_>, LanesMut<'_>) {
        assert!(table.archetype == self.archetype);
        self.edition.end();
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

    /// Commits a shape that the spatial field no longer holds.
    pub(super) fn keep_shape(&mut self, table: &Table, slot: usize, solid: &Solid) {
        self.spatial(table).2.set(slot, solid);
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
}
