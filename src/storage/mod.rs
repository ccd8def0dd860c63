//! Entity storage: handles, tables, chunks and everything else that is kept per entity slot.
//!
//! A **table** holds the entities of one archetype in one combination of partitions. Each entity is
//! a **row**, and rows lie in **chunks** of up to 64 **slots**, so any subset of a chunk is a `u64`
//! mask. A `Location` is a chunk and a slot. Storage is not ordered by position; spatial lookups
//! belong to `index`.
//!
//! Entities change slots only in `moves`, during a commit or a load. Between commits, a `Location`
//! identifies an entity as reliably as its handle does.

mod access;
mod check;
mod chunk;
mod chunks;
mod despawns;
mod filter;
mod groups;
mod handle_batch;
mod handles;
mod history;
mod items;
mod journal;
mod location;
mod masks;
mod merger;
mod moves;
mod pages;
mod saving;
mod scatter;
mod selection;
mod sets;
mod spawning;
mod table;
mod values;

use std::ops::{Index, IndexMut};

pub use self::chunk::{Chunk, ChunkState};
use self::chunks::Chunks;
use self::despawns::Despawns;
pub use self::filter::{Clause, Filter, TableBits};
pub use self::groups::{Bucket, GroupKey, MoveBatch};
pub use self::handle_batch::Handles;
pub use self::handles::{Entity, Records};
pub use self::history::{
    Changes, Entry, Histories, History, Loading, PastProxy, PastTick, Present, Stamped, Stamping,
};
pub use self::journal::{Departure, Journal, JournalId};
pub use self::location::{ChunkId, Location};
pub use self::masks::MaskSet;
pub use self::merger::Merger;
pub use self::saving::{KeptShapes, SavedGroups, Subset, TableList};
pub use self::scatter::Scatter;
pub use self::selection::{ChunkBuffers, ChunkView, ChunkWriter, Selection, SelectionSpec};
use self::sets::{Flags, Sets};
pub use self::table::{Grouping, Table, TableCursor, TableId, Tables};
pub use self::values::HitColumn;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, DenseMap, Map, Memory};
use crate::base::mirror::mirror;
use crate::base::stamps::Stamps;
use crate::base::{bits, prefetch};

/// The realm of an unpositioned entity that is confined to none.
pub const NO_REALM: u32 = u32::MAX;

pub struct Storage {
    pub records: Records,
    pub tables: Tables,
    pub chunks: Chunks,
    /// The last chunk in the chain of each group.
    last_chunks: Map<GroupKey, ChunkId>,
    /// Tables whose chunk lists are far enough out of order for `sort_tables` to sort them.
    disordered: Buffer<TableId>,
    /// The chunks of entities that await their first commit, oldest first.
    pub pending_chunks: Buffer<ChunkId>,
    /// The newest pending chunk of each table and realm, which the next spawn fills first.
    newest: DenseMap<(TableId, u32), ChunkId>,
    /// Whether any pending chunk may hold reserved handles.
    pub any_reserved: bool,
    pub sets: Sets,
    pub flags: Flags,
    journals: Buffer<Journal>,
    pub despawns: Despawns,
    /// The entities that the current commit removes: the requested despawns, unclaimed reservations
    /// and the contents of destroyed realms.
    pub dying: MaskSet,
    /// When each chunk last changed in a way that a schedule must look at.
    pub changes: Stamps,
    /// The holes that the current batch of moves has left, until `compact` fills them.
    vacated: MaskSet,
    /// The number of committed entities that have a spatial field.
    pub positioned: usize,
    /// The number of committed entities that have no spatial field.
    pub unpositioned: usize,
    /// How many entities have ever been despawned.
    pub deaths: u64,
}

mirror!(Storage {
    records, tables, chunks as manual, last_chunks, disordered, pending_chunks, newest, any_reserved, sets, flags, journals, despawns, dying, changes, vacated, positioned, unpositioned, deaths,
});

impl Storage {
    pub fn new(memory: Memory) -> Self {
        Self {
            records: Records::new(memory),
            tables: Tables::new(memory),
            chunks: Chunks::new(memory),
            last_chunks: Map::new(memory),
            disordered: memory.buffer(),
            pending_chunks: memory.buffer(),
            newest: DenseMap::new(memory.scratch()),
            any_reserved: false,
            sets: Sets::new(memory),
            flags: Flags::new(memory),
            journals: memory.buffer(),
            despawns: Despawns::new(memory),
            dying: MaskSet::new(memory),
            changes: Stamps::new(memory),
            vacated: MaskSet::new(memory),
            positioned: 0,
            unpositioned: 0,
            deaths: 0,
        }
    }

    /// Grows every per-chunk array to `chunks` entries, so that despawns and moves never have to.
    fn cover(&mut self, chunks: usize) -> Fallible {
        if chunks <= self.chunks.len() {
            return Ok(());
        }
        let optional = self.flags.all_mut().into_iter().chain(self.sets.masks_mut());
        optional.filter(|set| set.has_room()).try_for_each(|set| set.cover(chunks))?;
        self.despawns.cover(chunks)?;
        self.dying.cover(chunks)?;
        self.vacated.cover(chunks)?;
        self.changes.cover(chunks)?;
        self.chunks.cover(chunks)
    }

    /// The location of an entity that a commit has made visible.
    #[inline]
    pub fn find_committed(&self, entity: Entity) -> Option<Location> {
        self.records.find(entity).filter(|&location| self.is_committed(location))
    }

    #[inline(always)]
    pub fn is_committed(&self, location: Location) -> bool {
        self.pending_chunks.is_empty() || self[location.chunk()].state() == ChunkState::Live
    }

    #[inline(always)]
    pub fn entity_at(&self, location: Location) -> Entity {
        self[location.chunk()].entities()[location.slot()]
    }

    #[inline(always)]
    pub fn user_id_at(&self, location: Location) -> u64 {
        self[location.chunk()].user_id(location.slot())
    }

    #[inline(always)]
    pub fn table_of(&self, id: ChunkId) -> &Table {
        &self.tables[self[id].table()]
    }

    /// Every slot of a chunk.
    pub fn locations(&self, id: ChunkId) -> impl Iterator<Item = Location> + use<> {
        bits::ones(self[id].mask()).map(move |slot| id.slot(slot))
    }

    /// The chunks of the committed entities, in the tables that `is_wanted` accepts.
    pub fn live_chunks(&self, is_wanted: impl Fn(&Table) -> bool) -> impl Iterator<Item = ChunkId> {
        let tables = self.tables.occupied().map(|id| &self.tables[id]);
        tables.filter(move |table| is_wanted(table)).flat_map(Table::chunks).copied()
    }

    /// Visits the chunks of a table, prefetching ahead.
    #[inline(always)]
    pub fn each_chunk(&self, table: TableId, mut visit: impl FnMut(ChunkId)) {
        let chunks = self.tables[table].chunks();
        for (position, &id) in chunks.iter().enumerate() {
            if let Some(&later) = chunks.get(position + 24) {
                prefetch::line(self.chunks.as_ptr().wrapping_add(later.index()));
            }
            visit(id);
        }
    }

    /// Frees the departure lists of journals and the pages for pending spawns, unless they are in
    /// use.
    pub fn trim(&mut self) {
        self.trim_journals();
        if self.pending_chunks.is_empty() {
            self.chunks.release_pending_pages();
        }
    }

    /// One more than the highest id of a chunk that is in use, or that a journal remembers.
    pub fn chunks_named(&self) -> usize {
        self.journals.iter().map(Journal::span).fold(self.chunks.span(), usize::max)
    }

    /// Shrinks the per-chunk arrays, and frees empty pages.
    pub fn drop_free_chunks(&mut self) {
        self.chunks.shrink_to(self.chunks_named());
        let count = self.chunks.len();
        for set in self.flags.all_mut().into_iter().chain([&mut self.dying, &mut self.vacated]) {
            set.truncate(count);
        }
        for set in self.sets.masks_mut() {
            set.truncate(if set.is_empty() { 0 } else { count });
        }
        self.despawns.truncate(count);
        self.changes.truncate(count);
    }
}

impl Index<ChunkId> for Storage {
    type Output = Chunk;

    #[inline(always)]
    fn index(&self, id: ChunkId) -> &Chunk {
        &self.chunks[id]
    }
}

impl IndexMut<ChunkId> for Storage {
    #[inline(always)]
    fn index_mut(&mut self, id: ChunkId) -> &mut Chunk {
        &mut self.chunks[id]
    }
}
