//! The occupied grid cells, each with its entity count and tier. Only the entities of tables that
//! are grouped by tier or by tile are counted. An entity's cell is computed from its committed
//! shape, and is not stored.
//!
//! A **bucket** is the tier and tile that the rows of a chunk share. See `grouping`.

use fearless_simd::Level;

use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::base::revisions::Tracked;
use crate::geometry::Primitive;
use crate::index::{Index, Item, Moves};
use crate::realms::{CellKey, Realm, Realms};
use crate::storage::{Bucket, ChunkId, Location, Storage, Table, TableId, Tables};

pub const NO_TIER: u8 = u8::MAX;

/// The tile of an entity that is wider than a cell or has no position.
pub const NO_TILE: u64 = 1;
/// The tile of a bucket that is not grouped by tile.
const ANY_TILE: u64 = Bucket::NONE.tile;

/// The bits for each of a tile's three coordinates. The bit above them is always set, so no real
/// tile equals `NO_TILE` or `ANY_TILE`.
pub const TILE_BITS: u32 = 21;

#[derive(Clone, Copy)]
pub struct Cell {
    pub entities: u32,
    pub tier: u8,
    /// The tier by distance from the viewpoints, or `NO_TIER`.
    pub viewed: u8,
    /// The tier from the painted boxes, or `NO_TIER`.
    pub painted: u8,
    /// Whether the cell has yet to be assigned a tier. Until then, it has the tier of its first
    /// entity's chunk.
    pub is_new: bool,
    /// `viewed` is valid until `Tiers::travel` reaches this value.
    pub deadline: f64,
}

impl Cell {
    pub fn new(tier: u8) -> Self {
        Self { entities: 0, tier, viewed: NO_TIER, painted: NO_TIER, is_new: true, deadline: 0.0 }
    }
}

/// An entity that has moved to another cell.
#[derive(Clone, Copy)]
struct CellChange {
    number: u32,
    from: CellKey,
    to: CellKey,
}

pub struct Cells {
    /// By realm and key.
    pub(super) all: DenseMap<(u32, CellKey), Cell>,
    /// The total of the cells' entity counts.
    pub(super) entities: usize,
    /// The highest grid level that any cell has had.
    pub(super) coarsest: u8,
    /// Whether any cell may need a tier assigned.
    pub(super) has_new: bool,
    /// Whether any table is grouped by tier or by tile.
    pub(super) is_in_use: bool,
    /// Whether any such table is static.
    pub(super) has_statics: bool,
    /// Whether the counts and `Flags::misplaced` must be rebuilt. While this is set, commits do not
    /// update them.
    pub(super) is_stale: bool,
    /// The tile of each entity that a checkerboard may select, by entity number.
    tiles: Tracked<u64>,
    changes: Buffer<CellChange>,
}

mirror!(Cells {
    all,
    tiles,
    entities,
    coarsest,
    has_new,
    is_in_use,
    has_statics,
    is_stale,
    changes as scratch,
});

#[inline]
fn tile_of(realm: &Realm, key: CellKey) -> u64 {
    match key.level {
        0 => key
            .coordinates
            .iter()
            .rfold(1, |tile, &along| (tile << TILE_BITS) | u64::from(along >> realm.tile_shift)),
        _ => NO_TILE,
    }
}

/// The bucket of `table` for a cell in the given tier.
#[inline]
pub(super) fn bucket_of(table: &Table, realm: &Realm, key: CellKey, tier: u8) -> Bucket {
    Bucket {
        tile: if table.grouping.by_tile && table.is_large { tile_of(realm, key) } else { ANY_TILE },
        tier: if table.grouping.by_tier { tier } else { 0 },
    }
}

/// Sets or clears an entity's misplaced flag, given the bucket that it belongs in.
#[inline]
pub(super) fn refile(storage: &mut Storage, at: Location, bucket: Bucket) {
    if bucket != storage[at.chunk()].bucket {
        storage.flags.misplaced.insert(at);
    } else if storage.flags.misplaced.contains(at) {
        storage.flags.misplaced.remove(at);
    } else {
        return;
    }
    storage.changes.touch(at.chunk().index());
}

impl Cells {
    pub(super) fn new(memory: Memory) -> Self {
        Self {
            all: DenseMap::new(memory),
            entities: 0,
            coarsest: 0,
            has_new: false,
            is_in_use: false,
            has_statics: false,
            is_stale: false,
            tiles: Tracked::new(memory),
            changes: memory.scratch().buffer(),
        }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// Whether a commit must report arrivals, departures and moves.
    #[inline(always)]
    pub fn is_watching(&self) -> bool {
        self.is_in_use && !self.is_stale
    }

    /// The bucket of `table` for a shape. An unoccupied cell counts as being in the tier `usual`.
    #[inline]
    pub(super) fn bucket_at(
        &self,
        table: &Table,
        (id, realm): (u32, &Realm),
        shape: &Primitive,
        usual: u8,
    ) -> Bucket {
        let key = realm.grid.cell_of(shape);
        let cell = table.grouping.by_tier.then(|| self.all.get((id, key))).flatten();
        bucket_of(table, realm, key, cell.map_or(usual, |cell| cell.tier))
    }

    /// The bucket that a committed entity belongs in.
    pub(super) fn wanted(
        &self,
        storage: &Storage,
        index: &Index,
        realms: &Realms,
        at: Location,
    ) -> Bucket {
        let chunk = &storage[at.chunk()];
        let table = storage.table_of(at.chunk());
        match index.place(storage.entity_at(at).index()).filter(|_| table.grouping.is_by_place()) {
            Some(place) => self.bucket_at(
                table,
                (chunk.realm, realms.realm_of(chunk.realm)),
                &index.forest_of(place).shape(place),
                0,
            ),
            None => Bucket::NONE,
        }
    }

    /// Splits `slots` by the bucket that each entity belongs in, and visits each part. A bucket may
    /// be visited more than once.
    #[inline]
    pub(super) fn each_bucket(
        &self,
        space: crate::query::Space,
        id: ChunkId,
        slots: u64,
        mut visit: impl FnMut(Bucket, u64),
    ) {
        let misplaced = slots & space.storage.flags.misplaced.get(id);
        if slots != misplaced {
            visit(space.storage[id].bucket, slots & !misplaced);
        }
        for slot in bits::ones(misplaced) {
            visit(self.wanted(space.storage, space.index, space.realms, id.slot(slot)), 1 << slot);
        }
    }

    /// Splits `slots` by tile, and visits each part. A tile may be visited more than once. A
    /// checkerboard must select the chunk.
    #[inline(always)]
    pub(super) fn each_tile(
        &self,
        storage: &Storage,
        id: ChunkId,
        slots: u64,
        mut visit: impl FnMut(u64, u64),
    ) {
        let chunk = &storage[id];
        let mut rest = match chunk.bucket.tile {
            ANY_TILE => slots,
            _ => slots & storage.flags.misplaced.get(id),
        };
        if slots != rest {
            visit(chunk.bucket.tile, slots & !rest);
        }
        if rest == 0 {
            return;
        }
        let mut tiles = [ANY_TILE; SLOTS];
        bits::ones(rest).for_each(|slot| tiles[slot] = self.tiles[chunk.entities()[slot].index()]);
        while let Some(first) = bits::ones(rest).next() {
            let same = (0..SLOTS)
                .fold(0, |same, slot| same | (u64::from(tiles[slot] == tiles[first]) << slot));
            visit(tiles[first], same);
            rest &= !same;
        }
    }

    /// Clears the tiles. `enter` must then be called again for every entity.
    pub(super) fn forget_tiles(&mut self) {
        self.tiles.truncate(0);
    }

    /// Counts a committed entity in a cell.
    pub(super) fn enter(
        &mut self,
        storage: &mut Storage,
        realms: &Realms,
        at: Location,
        key: CellKey,
    ) -> Fallible {
        let chunk = &storage[at.chunk()];
        let table = storage.table_of(at.chunk());
        let realm = realms.realm_of(chunk.realm);
        let number = storage.entity_at(at).index();
        if table.grouping.by_tile {
            self.tiles.cover(number + 1, || ANY_TILE)?;
            if self.tiles[number] != tile_of(realm, key) {
                self.tiles[number] = tile_of(realm, key);
            }
        }
        let cell = self.all.get_or_add((chunk.realm, key), || Cell::new(chunk.bucket.tier))?;
        cell.entities += 1;
        self.entities += 1;
        self.coarsest = self.coarsest.max(key.level);
        self.has_new |= cell.is_new;
        let bucket = bucket_of(table, realm, key, cell.tier);
        storage.flags.misplaced.cover(storage.chunks.len())?;
        refile(storage, at, bucket);
        Ok(())
    }

    fn leave(&mut self, realm: u32, key: CellKey) {
        let cell = self.all.get_mut((realm, key)).expect("it has an entity");
        cell.entities -= 1;
        self.entities -= 1;
        if cell.entities == 0 {
            self.all.remove((realm, key));
        }
    }

    /// Counts an entity that has entered the index or changed its table. It must be in its new row.
    pub fn note_arrival(
        &mut self,
        storage: &mut Storage,
        realms: &Realms,
        at: Location,
        shape: &Primitive,
    ) {
        if !storage.table_of(at.chunk()).grouping.is_by_place() {
            storage.flags.misplaced.remove(at);
        } else if self.is_watching() {
            let key = realms.realm_of(storage[at.chunk()].realm).grid.cell_of(shape);
            self.is_stale |= self.enter(storage, realms, at, key).is_err();
        }
    }

    /// Stops counting an entity, given its old item in the index.
    pub fn note_departure(&mut self, tables: &Tables, realms: &Realms, item: &Item) {
        if self.is_watching() && tables[TableId(item.tags.table)].grouping.is_by_place() {
            self.leave(item.key.realm, realms.realm_of(item.key.realm).grid.cell_of(&item.shape));
        }
    }

    /// Records which of a leaf's moving shapes change cell. Call it before the shapes are stored,
    /// and call `apply_cell_changes` afterwards.
    #[inline]
    pub fn note_moves(&mut self, tables: &Tables, realms: &Realms, moves: &Moves, level: Level) {
        let Moves { forest, first, new, .. } = *moves;
        let grid = &realms.realm_of(forest.realm(first)).grid;
        for slot in bits::ones(moves.moved & grid.near_faces(level, new, moves.lengths)) {
            let place = first.at(slot);
            let from = grid.cell_of(&forest.shape(place));
            let to = grid.cell_of(&new.primitive(slot));
            if from != to && tables[TableId(forest.table(place))].grouping.is_by_place() {
                self.is_stale |= self
                    .changes
                    .push(CellChange { number: forest.entity(place) as u32, from, to })
                    .is_err();
            }
        }
    }

    pub fn apply_cell_changes(&mut self, storage: &mut Storage, realms: &Realms) {
        let mut changes = self.changes.take();
        // A new cell takes its tier from its first entity, so sort to be independent of the order
        // of leaves.
        changes.sort_unstable_by_key(|change| change.number);
        let location = |storage: &Storage, change: &CellChange| {
            storage.records.find_by_index(change.number as usize).expect("it is alive")
        };
        for change in changes.iter() {
            let at = location(storage, change);
            self.is_stale = self.is_stale || self.enter(storage, realms, at, change.to).is_err();
        }
        for change in changes.iter() {
            if !self.is_stale {
                self.leave(storage[location(storage, change).chunk()].realm, change.from);
            }
        }
        changes.clear();
        self.changes = changes;
    }
}
