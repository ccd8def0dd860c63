//! Raw copies between blocks: for rows that move, for a chunk that changes its capacity, and for
//! snapshots.

use std::sync::atomic::Ordering::Relaxed;

use super::{Chunk, UNBORN};
use crate::schema::Column;
use crate::storage::Table;
use crate::storage::pages::Block;

impl Chunk {
    /// Copies the ids and the given columns of `count` rows from `source`, which may be this chunk.
    ///
    /// # Safety
    /// Unless `columns` is empty, both chunks must have the archetype that the columns belong to.
    /// All slots must be within the capacities, and nothing else may be using the blocks.
    #[inline(always)]
    pub(in crate::storage) unsafe fn copy(
        &self,
        to: usize,
        source: &Self,
        from: usize,
        count: usize,
        columns: &[Column],
    ) {
        let ids = |chunk: &Self, slot| {
            [chunk.head.as_ptr(), chunk.user_ids().cast_mut().cast()]
                .map(|first| first.wrapping_add(8 * slot))
        };
        // SAFETY: the caller's promise.
        unsafe {
            for (from, to) in std::iter::zip(ids(source, from), ids(self, to)) {
                copy_value(from, to, 8 * count);
            }
            for &column in columns {
                copy_value(
                    source.value(column, from),
                    self.value(column, to),
                    column.size as usize * count,
                );
            }
        }
    }

    /// For each `[source, target]` pair of slots, copies the `shared` columns and the history
    /// links. A versioned component that the source lacks gets the link `UNBORN`.
    ///
    /// # Safety
    /// In each pair of `shared`, the first column must lie within the rows of `from`, the second
    /// within the rows of `to`, and both must have the same size. Nothing else may be using the
    /// blocks.
    #[inline(always)]
    pub(in crate::storage) unsafe fn copy_shared_columns(
        moves: &[[(&Self, usize); 2]],
        [from, to]: [&Table; 2],
        shared: impl Iterator<Item = [Column; 2]>,
    ) {
        let fits = |(chunk, slot): (&Self, usize), table: &Table| {
            slot < chunk.len() && chunk.archetype == table.archetype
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

    /// Moves the chunk to another block, and returns the old block.
    ///
    /// # Safety
    /// The same as for `Chunk::new`.
    pub(in crate::storage) unsafe fn move_to_block(
        &mut self,
        table: &Table,
        block: Block,
    ) -> Block {
        assert!(table.archetype == self.archetype && self.len <= block.capacity);
        // SAFETY: the assert, and the caller's promise.
        unsafe {
            Self::new(block, self.table, table, self.state).copy(
                0,
                self,
                0,
                self.len(),
                &table.columns,
            )
        };
        *self.changed.get_mut() = u32::MAX;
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

    /// Whether `mirror` can copy `source` into this chunk's present block.
    #[inline(always)]
    pub(in crate::storage) fn has_same_layout(&self, source: &Self) -> bool {
        (self.state, self.archetype, self.capacity)
            == (source.state, source.archetype, source.capacity)
    }

    /// The revision of each part.
    ///
    /// # Safety
    /// The chunk must be of that table, and no other thread may be using it.
    #[expect(clippy::mut_from_ref, reason = "a copy gives its source revisions")]
    unsafe fn revisions(&self, table: &Table) -> &mut [u64] {
        // SAFETY: the head has `parts` revisions after the user ids, and the caller has exclusive
        // access to them.
        unsafe {
            std::slice::from_raw_parts_mut(
                self.user_ids().cast_mut().add(self.capacity()),
                table.row.parts,
            )
        }
    }

    /// Copies `source`, skipping the parts whose revisions match. The parts of `source` that have
    /// changed get the revision `fresh`, which must never have been used before.
    ///
    /// # Safety
    /// No other thread may be using `source`, and both blocks must have been allocated for `table`.
    #[inline(always)]
    pub(in crate::storage) unsafe fn mirror(&mut self, source: &Self, table: &Table, fresh: u64) {
        assert!(self.has_same_layout(source) && table.archetype == self.archetype);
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
            changed: _,
            bucket,
            len,
            table: id,
            realm,
            watchers,
            position,
            previous,
        } = *source;
        self.bucket = bucket;
        self.len = len;
        self.table = id;
        self.realm = realm;
        self.watchers = watchers;
        self.position = position;
        self.previous = previous;

        let mut differing = std::mem::take(self.changed.get_mut());
        let changed = source.changed.load(Relaxed);
        source.changed.store(0, Relaxed);
        // SAFETY: the blocks are distinct and have the same layout, and the caller keeps other
        // threads away.
        unsafe {
            for (part, (own, theirs)) in
                self.revisions(table).iter_mut().zip(source.revisions(table)).enumerate()
            {
                if (changed >> part) & 1 != 0 {
                    *theirs = fresh;
                }
                differing |= u32::from(std::mem::replace(own, *theirs) != *theirs) << part;
            }
            if differing & 1 != 0 {
                self.copy(0, source, 0, self.len(), &[]);
            }
            for &column in
                table.columns.iter().filter(|&&column| differing & Self::part(column) != 0)
            {
                self.value(column, 0).copy_from_nonoverlapping(
                    source.value(column, 0),
                    self.len() * column.size as usize,
                );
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
