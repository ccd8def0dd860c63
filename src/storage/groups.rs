//! Groups, and finding room in them for entities that move.
//!
//! A **group** is the rows of one table, realm and bucket. They lie in a chain of chunks, of which
//! all but the last are full. A `MoveBatch` collects the entities that are to change group, and
//! `Storage::place` allocates their room before any of them moves.

use super::{ChunkId, ChunkState, Location, Storage, TableId};
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::sorting::SmallSort;
use crate::base::wire::wire;

/// The tile and tier by which dispatch groups rows that run together. Storage only compares buckets
/// for equality.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
pub struct Bucket {
    pub tile: u64,
    pub tier: u8,
}

wire!(Bucket as (u64, u8), |it| (it.tile, it.tier), |(tile, tier)| Self { tile, tier });

impl Bucket {
    /// The bucket of every row in a table that dispatch does not group.
    pub const NONE: Self = Self { tile: 0, tier: 0 };
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GroupKey {
    pub table: TableId,
    pub realm: u32,
    pub bucket: Bucket,
}

/// The entities that are bound for one group.
#[derive(Clone, Copy)]
struct Arrivals {
    count: usize,
    /// The chunk that takes the next entity.
    chunk: ChunkId,
    /// How many more entities `chunk` takes.
    room: usize,
    /// The position in `MoveBatch::opened` of the chunk to use after `chunk`.
    later: usize,
}

/// Moves between groups that are planned, and then carried out, together.
pub struct MoveBatch {
    groups: DenseMap<GroupKey, Arrivals>,
    /// Each entity's location and destination. Until `Storage::place` has run, the destination is a
    /// position in `groups`, not a real chunk id.
    pub(super) moves: Buffer<(Location, ChunkId)>,
    /// The chunks that `Storage::place` has opened for this batch.
    opened: Buffer<ChunkId>,
    /// The number of committed entities that are despawned along with these moves.
    deaths: usize,
}

impl MoveBatch {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            groups: DenseMap::new(memory),
            moves: memory.buffer(),
            opened: memory.buffer(),
            deaths: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.moves.len()
    }

    pub fn expect_deaths(&mut self, count: usize) {
        self.deaths += count;
    }

    /// Sends some slots of a chunk to a group.
    #[inline]
    pub fn send(&mut self, id: ChunkId, slots: u64, to: GroupKey) -> Fallible {
        if slots == 0 {
            return Ok(());
        }
        let position = self.groups.position_or_add(to, || Arrivals {
            count: 0,
            chunk: ChunkId::NONE,
            room: 0,
            later: 0,
        })?;
        self.groups.at_mut(position).count += crate::base::bits::count(slots);
        self.moves.extend(
            crate::base::bits::ones(slots).map(|slot| (id.slot(slot), ChunkId(position as u32))),
        )
    }

    pub(super) fn clear(&mut self) {
        self.groups.clear();
        self.moves.clear();
        self.opened.clear();
        self.deaths = 0;
    }
}

impl Storage {
    /// Allocates room for every move of a batch, and assigns each move its chunk. If this fails, or
    /// the batch is not carried out, the caller must call `abandon`.
    pub fn place(&mut self, batch: &mut MoveBatch) -> Fallible {
        for position in 0..batch.groups.len() {
            let (group, Arrivals { count, .. }) = batch.groups[position];
            let chunk = self.last_chunks.get(group).unwrap_or(ChunkId::NONE);
            let room = chunk.some().map_or(0, |last| count.min(SLOTS - self[last].len()));
            if room > 0 && self[chunk].len() + room > self[chunk].capacity() {
                let slots = self[chunk].len() + room;
                self.chunks.resize(chunk, &self.tables, slots)?;
            }
            *batch.groups.at_mut(position) =
                Arrivals { count, chunk, room, later: batch.opened.len() };
            batch.opened.reserve((count - room).div_ceil(SLOTS))?;
            for first in (room..count).step_by(SLOTS) {
                // A group that has filled a chunk is likely to fill another.
                let slots = if chunk.some().is_some() { SLOTS } else { (count - first).min(SLOTS) };
                batch.opened.push_reserved(self.extend_group(group, slots)?);
            }
        }
        let mut departures = batch.deaths;
        for (from, to) in batch.moves.iter_mut() {
            let arrivals = batch.groups.at_mut(to.index());
            if arrivals.room == 0 {
                *arrivals = Arrivals {
                    chunk: batch.opened[arrivals.later],
                    room: SLOTS,
                    later: arrivals.later + 1,
                    ..*arrivals
                };
            }
            arrivals.room -= 1;
            *to = arrivals.chunk;
            departures += usize::from(self.is_committed(*from));
        }
        // Each departure leaves a hole, and filling the hole is a second departure.
        self.reserve_departures(2 * departures)
    }

    /// Cancels a batch before any entity has moved, and closes the chunks that `place` opened.
    pub fn abandon(&mut self, batch: &mut MoveBatch) {
        batch.opened.iter().rev().for_each(|&id| self.close(id));
        batch.clear();
    }

    /// Gives a group an empty chunk at its end.
    fn extend_group(&mut self, group: GroupKey, slots: usize) -> Fallible<ChunkId> {
        self.cover(self.chunks.in_use() + 1)?;
        self.reserve_link(group.table)?;
        let id = self.chunks.open(None, group.table, &self.tables, ChunkState::Live, slots)?;
        self[id].realm = group.realm;
        self[id].bucket = group.bucket;
        self.list_in_table(id);
        self.link_to_group(id);
        Ok(id)
    }

    /// Makes room for `list_in_table` and `link_to_group`.
    pub(super) fn reserve_link(&mut self, table: TableId) -> Fallible {
        self.tables[table].chunks.reserve(1)?;
        self.last_chunks.reserve(1)
    }

    pub(super) fn link_to_group(&mut self, id: ChunkId) {
        let group = self[id].group();
        self[id].previous = self.last_chunks.get(group).unwrap_or(ChunkId::NONE);
        self.last_chunks.insert(group, id).expect("room was reserved");
    }

    pub(super) fn list_in_table(&mut self, id: ChunkId) {
        let table = self[id].table();
        let list = &mut self.tables[table].chunks;
        self.chunks[id].position = list.len() as u32;
        list.push_reserved(id);
        if list.len() == 1 {
            self.tables.occupy(table);
        }
    }

    /// Counts the batch's new chunks that are out of order in their tables' lists. This is not part
    /// of `place`, because an abandoned batch must leave the counts unchanged.
    pub(super) fn count_disorder(&mut self, batch: &MoveBatch) {
        for &id in batch.opened.iter() {
            let table = self[id].table();
            if let Some(before) = self[id].position.checked_sub(1) {
                self.disorder(table, (self.tables[table].chunks[before as usize] > id).into());
            }
        }
    }

    /// Frees an empty chunk, which must be pending or be the last of its group.
    pub(super) fn close(&mut self, id: ChunkId) {
        let group @ GroupKey { table, .. } = self[id].group();
        let position = self[id].position;
        if self[id].state() == ChunkState::Pending {
            self.tables[table].pending_chunk_count -= 1;
            return self.chunks.close(id);
        }
        match self[id].previous.some() {
            Some(previous) => {
                *self.last_chunks.get_mut(group).expect("it has a last chunk") = previous
            }
            None => _ = self.last_chunks.remove(group),
        }
        let list = &mut self.tables[table].chunks;
        list.swap_remove(position as usize);
        if let Some(&moved) = list.get(position as usize) {
            self[moved].position = position;
            self.disorder(table, 1);
        } else if list.is_empty() {
            self.tables.vacate(table);
        }
        self.chunks.close(id);
    }

    /// Adds to a table's count of out-of-order chunks, and queues the table for sorting once the
    /// count is high. Sorting only improves speed, so a failure to queue it is ignored.
    fn disorder(&mut self, id: TableId, count: usize) {
        const LISTED: usize = usize::MAX;
        let table = &mut self.tables[id];
        if table.disorder != LISTED {
            table.disorder += count;
            if table.disorder > 8 + table.chunks.len() / 4 && self.disordered.push(id).is_ok() {
                table.disorder = LISTED;
            }
        }
    }

    /// Sorts the lists of chunks that have got out of order.
    pub fn sort_tables(&mut self) {
        while let Some(id) = self.disordered.pop() {
            let table = &mut self.tables[id];
            table.disorder = 0;
            table.chunks.sort_small();
            for (position, &id) in (0..).zip(table.chunks.iter()) {
                self.chunks[id].position = position;
            }
        }
    }
}
