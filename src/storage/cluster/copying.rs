//! Copying between blocks: entities that move, a cluster that is rehoused, and one that is mirrored.

use super::{Cluster, UNBORN};
use crate::schema::Column;
use crate::storage::Table;
use crate::storage::pages::Block;

impl Cluster {
    /// Copies `count` entities from each of some slots to this cluster, from `first` on: their ids, some
    /// columns, and perhaps their shapes.
    ///
    /// # Safety
    /// Unless only ids are copied, the clusters must be of one archetype, whose `columns` these are. All the
    /// slots must be within the capacities, and nothing else may be using the blocks.
    #[inline(always)]
    pub(in crate::storage) unsafe fn copy(
        &self,
        first: usize,
        sources: &[(&Self, usize)],
        columns: &[Column],
        shapes: bool,
        count: usize,
    ) {
        // One array of the head, which starts after `before` bytes per slot.
        let array = |before: usize, size: usize| {
            let at = |cluster: &Self, slot: usize| {
                cluster.head.as_ptr().wrapping_add(before * cluster.capacity() + slot * size)
            };
            let to = at(self, first);
            for (place, &(source, slot)) in sources.iter().enumerate() {
                // SAFETY: the caller's promise.
                unsafe { to.add(place * size * count).copy_from(at(source, slot), size * count) }
            }
        };
        array(0, 8);
        array(8, 8);
        for number in 0..if shapes { self.kind.arrays() } else { 0 } {
            match self.kind.is_double() {
                true => array(16 + 8 * number, 8),
                false => array(16 + 4 * number, 4),
            }
        }
        for &column in columns {
            let (to, size) = (self.value(column, first), column.size as usize * count);
            for (place, &(source, slot)) in sources.iter().enumerate() {
                // SAFETY: the caller's promise.
                unsafe { copy_value(source.value(column, slot), to.add(place * size), size) }
            }
        }
    }

    /// Copies, from the first slot of each pair to the second, the columns that their tables share.
    ///
    /// # Safety
    /// Each column must be its table's. Nothing else may be using the blocks.
    #[inline(always)]
    pub(in crate::storage) unsafe fn inherit(
        moves: &[[(&Self, usize); 2]],
        [from, to]: [&Table; 2],
        shared: impl Iterator<Item = [Column; 2]>,
    ) {
        let fits = |(cluster, slot): (&Self, usize), table: &Table| {
            slot < cluster.len() && cluster.archetype == table.archetype
        };
        assert!(moves.iter().all(|&[source, target]| fits(source, from) && fits(target, to)));
        let copy = |[other, own]: [Column; 2]| {
            for &[(source, from), (target, to)] in moves {
                // SAFETY: the caller's promise, and the assert.
                unsafe {
                    copy_value(source.value(other, from), target.value(own, to), own.size as usize)
                }
            }
        };
        shared.for_each(copy);
        for own in to.versioned.iter() {
            match from.versioned(own.component) {
                Some(other) => copy([other.links, own.links]),
                // SAFETY: as above.
                None => moves.iter().for_each(|&[_, (target, to)]| unsafe {
                    target.value(own.links, to).cast::<u64>().write_unaligned(UNBORN)
                }),
            }
        }
    }

    /// Moves the cluster to another block, and returns the old one.
    ///
    /// # Safety
    /// That of `new`.
    pub(in crate::storage) unsafe fn rehouse(&mut self, table: &Table, block: Block) -> Block {
        assert!(table.archetype == self.archetype && self.len <= block.capacity);
        // SAFETY: the assert, and the caller's promise.
        unsafe {
            Self::new(block, self.table, table, self.state).copy(
                0,
                &[(self, 0)],
                &table.columns,
                true,
                self.len(),
            )
        };
        let old = self.block();
        Block {
            head: self.head,
            columns: self.columns,
            page: self.page,
            page_slots: self.page_slots,
            first: self.first,
            capacity: self.capacity,
        } = block;
        old
    }

    /// Whether `mirror` can keep its block.
    #[inline(always)]
    pub(in crate::storage) fn is_housed_like(&self, source: &Self) -> bool {
        (self.state, self.archetype, self.capacity)
            == (source.state, source.archetype, source.capacity)
    }

    /// Becomes a copy of a cluster of a table. `fresh` is an edition that is not in use.
    #[inline(always)]
    pub(in crate::storage) fn mirror(&mut self, source: &Self, table: &Table, fresh: u64) {
        assert!(self.is_housed_like(source) && table.archetype == self.archetype);
        let Self {
            head: _,
            columns: _,
            capacity: _,
            kind: _,
            state: _,
            page_slots: _,
            first: _,
            page: _,
            archetype: _,
            edition: _,
            len,
            table: id,
            realm,
            watchers,
            position,
            first_mark,
            filing,
            bounds,
        } = *source;
        (self.len, self.table, self.realm, self.watchers) = (len, id, realm, watchers);
        (self.position, self.first_mark, self.filing, self.bounds) =
            (position, first_mark, filing, bounds);
        if self.edition.follow(&source.edition, fresh) {
            // SAFETY: the blocks are cut alike, and are not the same.
            unsafe {
                self.head
                    .copy_from_nonoverlapping(source.head, table.row.head_bytes(self.capacity()));
                for &column in table.columns.iter() {
                    self.value(column, 0).copy_from_nonoverlapping(
                        source.value(column, 0),
                        self.len() * column.size as usize,
                    );
                }
            }
        }
    }
}

/// Copies a value, without a call to `memcpy` for the usual sizes.
///
/// # Safety
/// That of `std::ptr::copy`.
#[inline(always)]
pub(in crate::storage) unsafe fn copy_value(from: *const u8, to: *mut u8, size: usize) {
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
