//! Tables. A table is the chunks of one archetype in one combination of partitions.
//!
//! A table is created when an entity first needs it, and reclaimed some time after its last entity
//! has left. No result depends on a table's id, or on which empty tables exist.

use std::ops::{Index, IndexMut};

use super::location::ChunkId;
use super::pages::RowLayout;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Map, Memory};
use crate::base::mirror::{Mirror, mirror};
use crate::geometry::Kind;
use crate::schema::{
    ArchetypeId, Column, ComponentId, Mode, Partitions, Schema, Spatial, Versioned,
};

/// The number of empty tables to tolerate before a sweep, since most are soon needed again.
const SPARE: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableId(pub u32);

/// How dispatch groups a table's rows, in addition to by realm.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Grouping {
    pub by_tier: bool,
    pub by_tile: bool,
}

impl Grouping {
    #[inline(always)]
    pub fn is_by_place(self) -> bool {
        self.by_tier | self.by_tile
    }
}

pub struct Table {
    pub archetype: ArchetypeId,
    pub partitions: Partitions,
    pub categories: u64,
    pub(super) spatial: Option<Spatial>,
    kind: Kind,
    pub(super) versioned: Buffer<Versioned>,
    /// The component that holds the spatial field, if that component has history.
    pub versioned_spatial: Option<ComponentId>,
    pub grouping: Grouping,
    /// Whether it has enough rows to fill chunks if they are grouped by tile.
    pub is_large: bool,
    pub(super) row: RowLayout,
    pub(super) columns: Buffer<Column>,
    /// The public ids of its archetype, components, tags and partitions, sorted. The list is empty
    /// if the table is not in use.
    pub(super) ids: Buffer<u32>,
    /// The chunks of its committed entities. They are kept roughly sorted by id, which is roughly
    /// their order in memory.
    pub(super) chunks: Buffer<ChunkId>,
    /// An estimate of how many of `chunks` are out of order.
    pub(super) disorder: usize,
    /// Its position in `Tables::occupied`, while it has chunks.
    position: u32,
    /// The number of its pending chunks.
    pub(super) pending_chunk_count: usize,
    /// The last tick before the table was last emptied. History may refer to the table for as long
    /// as it keeps that tick.
    emptied_after: Option<u64>,
}

mirror!(Table {
    archetype,
    partitions,
    categories,
    spatial,
    kind,
    versioned,
    versioned_spatial,
    grouping,
    is_large,
    row,
    columns,
    ids,
    chunks,
    disorder,
    position,
    pending_chunk_count,
    emptied_after
});

impl Table {
    fn unused(memory: Memory) -> Self {
        Self {
            archetype: ArchetypeId(0),
            partitions: [0; _],
            categories: 0,
            spatial: None,
            kind: Kind::Unpositioned,
            versioned: memory.buffer(),
            versioned_spatial: None,
            grouping: Grouping::default(),
            is_large: false,
            row: RowLayout { parts: 0, component_bytes: 0, spatial_bytes: 0 },
            columns: memory.buffer(),
            ids: memory.buffer(),
            chunks: memory.buffer(),
            disorder: 0,
            position: 0,
            pending_chunk_count: 0,
            emptied_after: None,
        }
    }

    fn new(
        memory: Memory,
        schema: &Schema,
        id: ArchetypeId,
        partitions: Partitions,
    ) -> Fallible<Self> {
        let archetype = schema.archetype(id);
        let mut it = Self {
            archetype: id,
            partitions,
            categories: archetype.categories,
            spatial: archetype.spatial,
            kind: archetype.kind(),
            versioned_spatial: archetype
                .spatial
                .map(|it| it.component)
                .filter(|&id| schema.component(id).history > 0),
            ..Self::unused(memory)
        };
        it.versioned.extend_from_slice(&archetype.versioned)?;
        it.columns.extend(archetype.columns.iter().map(|&(_, column)| column))?;
        it.columns.extend(archetype.versioned.iter().flat_map(|it| [it.shadows, it.links]))?;
        it.ids.extend(archetype.ids.iter().copied().chain(partitions).chain([archetype.public]))?;
        it.ids.sort_unstable();
        it.row = RowLayout {
            parts: (1 + it.columns.len()).min(Column::PARTS),
            component_bytes: it.columns.iter().map(|column| column.size as usize).sum(),
            spatial_bytes: archetype.spatial.map_or(0, |spatial| spatial.column.size as usize),
        };
        Ok(it)
    }

    fn is_in_use(&self) -> bool {
        !self.ids.is_empty()
    }

    /// Whether a column lies within this table's rows.
    #[inline(always)]
    pub(super) fn contains_column(&self, column: Column) -> bool {
        column.prefix as usize + column.size as usize <= self.row.component_bytes
    }

    pub fn has(&self, id: u32) -> bool {
        self.ids.binary_search(&id).is_ok()
    }

    /// The columns of a versioned component, if the table has the component.
    #[inline]
    pub(super) fn versioned(&self, component: ComponentId) -> Option<&Versioned> {
        self.versioned.iter().find(|it| it.component == component)
    }

    #[inline(always)]
    pub fn is_positioned(&self) -> bool {
        self.spatial.is_some()
    }

    #[inline(always)]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The component that holds its spatial field.
    #[inline(always)]
    pub fn spatial_component(&self) -> Option<ComponentId> {
        self.spatial.as_ref().map(|spatial| spatial.component)
    }

    pub fn mode(&self) -> Option<Mode> {
        self.spatial.map(|spatial| spatial.mode)
    }

    #[inline(always)]
    pub fn chunks(&self) -> &[ChunkId] {
        &self.chunks
    }

    pub fn block_bytes(&self, capacity: usize) -> usize {
        self.row.head_bytes(capacity) + capacity * self.row.component_bytes
    }
}

/// A position in the list of tables, for code that caches something per table and needs to find the
/// tables that are new.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct TableCursor {
    epoch: u64,
    count: usize,
}

pub struct Tables {
    all: Buffer<Table>,
    ids: Map<(ArchetypeId, Partitions), TableId>,
    /// The tables that exist, oldest first. A `TableCursor` is a position in this list.
    in_use: Buffer<TableId>,
    /// The free ids, with the lowest last. Its capacity covers every id.
    unused: Buffer<TableId>,
    /// The tables that have committed entities, in the order in which chunks are handed out and
    /// saved. Its capacity covers every id.
    occupied: Buffer<TableId>,
    /// Changes whenever tables are reclaimed, which invalidates every `TableCursor`.
    epoch: u64,
    /// The last tick.
    pub tick: Option<u64>,
    /// How many empty tables the last sweep had to keep, and the last tick at that time.
    kept: (usize, Option<u64>),
}

mirror!(Tables { all, ids, in_use, unused as room(Tables::span), occupied as room(Tables::span), epoch, tick, kept });

impl Tables {
    pub fn new(memory: Memory) -> Self {
        Self {
            all: memory.buffer(),
            ids: Map::new(memory),
            in_use: memory.buffer(),
            unused: memory.buffer(),
            occupied: memory.buffer(),
            epoch: memory.fresh_revision(),
            tick: None,
            kept: (0, None),
        }
    }

    /// One more than the highest id.
    pub fn span(&self) -> usize {
        self.all.len()
    }

    /// The tables that exist, in an order that no result may depend on.
    pub fn in_use(&self) -> impl Iterator<Item = TableId> {
        self.in_use.iter().copied()
    }

    #[inline(always)]
    pub fn occupied(&self) -> impl Iterator<Item = TableId> + Clone {
        self.occupied.iter().copied()
    }

    #[inline(always)]
    pub fn seen(&self) -> TableCursor {
        TableCursor { epoch: self.epoch, count: self.in_use.len() }
    }

    /// Whether the table ids that a cursor has passed still mean the same tables.
    #[inline(always)]
    pub fn is_current(&self, seen: TableCursor) -> bool {
        seen.epoch == self.epoch
    }

    /// The next table after a cursor, and the advanced cursor. A stale cursor starts over.
    #[inline]
    pub fn next_unseen(&self, seen: TableCursor) -> Option<(TableId, TableCursor)> {
        let count = if self.is_current(seen) { seen.count } else { 0 };
        Some((*self.in_use.get(count)?, TableCursor { epoch: self.epoch, count: count + 1 }))
    }

    pub fn find_or_add(
        &mut self,
        schema: &Schema,
        archetype: ArchetypeId,
        partitions: Partitions,
    ) -> Fallible<TableId> {
        let key = (archetype, partitions);
        if let Some(id) = self.ids.get(key) {
            return Ok(id);
        }
        let table = Table::new(self.all.memory(), schema, archetype, partitions)?;
        let id = self.unused.last().copied().unwrap_or(TableId(self.span() as u32));
        self.all.reserve(1)?;
        self.in_use.reserve(1)?;
        self.unused.reserve_total(self.span() + 1)?;
        self.occupied.reserve_total(self.span() + 1)?;
        self.ids.insert(key, id)?;
        self.in_use.push_reserved(id);
        match self.unused.pop() {
            Some(_) => self[id] = table,
            None => self.all.push_reserved(table),
        }
        Ok(id)
    }

    /// Lists a table as occupied, when it gets its first chunk.
    pub(super) fn occupy(&mut self, id: TableId) {
        self[id].position = self.occupied.len() as u32;
        self.occupied.push_reserved(id);
    }

    /// Removes a table from the occupied list, when it loses its last chunk.
    pub(super) fn vacate(&mut self, id: TableId) {
        let position = self[id].position;
        self.occupied.swap_remove(position as usize);
        if let Some(&moved) = self.occupied.get(position as usize) {
            self[moved].position = position;
        }
        self[id].disorder = 0;
        self[id].is_large = false;
        self.note_use(id);
    }

    /// Keeps a table from being reclaimed while history still has the current tick.
    pub(super) fn note_use(&mut self, id: TableId) {
        self[id].emptied_after = self.tick.filter(|_| self[id].is_positioned());
    }

    /// Whether enough tables are empty to make a sweep worthwhile. `oldest` is the oldest tick that
    /// history keeps.
    pub fn is_sweep_due(&self, oldest: Option<u64>) -> bool {
        let (kept, after) = self.kept;
        let kept = if is_remembered(after, oldest) { kept } else { 0 };
        self.in_use.len() - self.occupied.len() > SPARE + self.occupied.len() + 2 * kept
    }

    /// Reclaims the empty tables that history cannot name. Returns whether there were any.
    pub fn sweep(&mut self, oldest: Option<u64>) -> bool {
        let before = self.in_use.len();
        self.reclaim(|_, table| {
            table.chunks.is_empty()
                && table.pending_chunk_count == 0
                && !is_remembered(table.emptied_after, oldest)
        });
        self.kept = (self.in_use.len() - self.occupied.len(), self.tick);
        self.in_use.len() < before
    }

    /// Reclaims the tables that were created after a cursor. They must have no chunks.
    pub fn forget_since(&mut self, seen: TableCursor) {
        self.reclaim(|position, _| position >= seen.count);
    }

    fn reclaim(&mut self, should_remove: impl Fn(usize, &Table) -> bool) {
        let memory = self.all.memory();
        let before = self.in_use.len();
        let mut positions = 0..;
        self.in_use.retain(|id| {
            let table = &mut self.all[id.0 as usize];
            let stays = !should_remove(positions.next().unwrap_or_default(), table);
            if !stays {
                self.ids.remove((table.archetype, table.partitions));
                *table = Table::unused(memory);
            }
            stays
        });
        if self.in_use.len() < before {
            self.epoch = memory.fresh_revision();
            self.list_unused();
        }
    }

    fn list_unused(&mut self) {
        self.unused.clear();
        for id in (0..self.span()).rev().filter(|&id| !self.all[id].is_in_use()) {
            self.unused.push_reserved(TableId(id as u32));
        }
    }

    /// Drops the unused tables at the end of the array. Nothing may still refer to them.
    pub fn trim(&mut self) {
        self.all.truncate(self.all.iter().rposition(Table::is_in_use).map_or(0, |last| last + 1));
        self.list_unused();
        self.shrink();
    }
}

fn is_remembered(tick: Option<u64>, oldest: Option<u64>) -> bool {
    oldest.is_some() && tick >= oldest
}

impl Index<TableId> for Tables {
    type Output = Table;

    #[inline(always)]
    fn index(&self, id: TableId) -> &Table {
        &self.all[id.0 as usize]
    }
}

impl IndexMut<TableId> for Tables {
    #[inline(always)]
    fn index_mut(&mut self, id: TableId) -> &mut Table {
        &mut self.all[id.0 as usize]
    }
}
