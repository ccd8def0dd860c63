//! The cells that hold an entity of a table that is grouped by place, each with its tier. An entity's cell follows from its
//! committed shape, so nothing is kept for the entity itself.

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

/// The tile of what is wider than a cell, and that of a bucket that is not grouped by tile.
pub const NO_TILE: u64 = 1;
const ANY_TILE: u64 = Bucket::NONE.tile;

/// The bits of each coordinate of a tile. Above the three is a bit that is always set.
pub const TILE_BITS: u32 = 21;

#[derive(Clone, Copy)]
pub struct Cell {
    pub entities: u32,
    pub tier: u8,
    /// The tiers that viewpoints and painted boxes claim for it.
    pub viewed: u8,
    pub painted: u8,
    /// Whether no claim has been looked for yet. Its tier is then that of its first entity's chunk.
    pub is_new: bool,
    /// The viewpoints' claim holds until they have travelled so far in all.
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
    /// The entities in all of them, and the highest level that any has had.
    pub(super) entities: usize,
    pub(super) coarsest: u8,
    /// Whether any may be new.
    pub(super) has_new: bool,
    /// Whether any table is grouped by place, and whether a static one is.
    pub(super) is_in_use: bool,
    pub(super) has_statics: bool,
    /// Whether the counts and `Flags::misplaced` must be made anew. Until then, nothing keeps them up.
    pub(super) is_stale: bool,
    /// By the number of an entity that a checkerboard may select, its tile.
    tiles: Tracked<u64>,
    changes: Buffer<CellChange>,
}

mirror!(Cells { all, tiles, entities, coarsest, has_new, is_in_use, has_statics, is_stale, changes as scratch });

#[inline]
fn tile_of(realm: &Realm, key: CellKey) -> u64 {
    match key.level {
        0 => key
            .coordinates
            .iter()
            .rfold(1, |tile, &along| tile << TILE_BITS | u64::from(along >> realm.tile_shift)),
        _ => NO_TILE,
    }
}

/// Where a table keeps the entities of a cell that is in some tier.
#[inline]
pub(super) fn bucket_of(table: &Table, realm: &Realm, key: CellKey, tier: u8) -> Bucket {
    Bucket {
        tile: if table.grouping.by_tile && table.is_large { tile_of(realm, key) } else { ANY_TILE },
        tier: if table.grouping.by_tier { tier } else { 0 },
    }
}

/// Notes the bucket that an entity belongs in.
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

    /// Whether it needs to be told of what a commit does.
    #[inline(always)]
    pub fn is_watching(&self) -> bool {
        self.is_in_use && !self.is_stale
    }

    /// The bucket for an entity of a table with some shape. A cell that holds nothing counts as being in `usual`.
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
        let (chunk, table) = (&storage[at.chunk()], storage.table_of(at.chunk()));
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

    /// Shows some slots of a chunk, by the buckets that they belong in. A bucket may repeat.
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

    /// Shows some slots of a chunk that a checkerboard selects, by their tiles. A tile may repeat.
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
                .fold(0, |same, slot| same | u64::from(tiles[slot] == tiles[first]) << slot);
            visit(tiles[first], same);
            rest &= !same;
        }
    }

    /// All must then enter again.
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
        let (chunk, table) = (&storage[at.chunk()], storage.table_of(at.chunk()));
        let (realm, number) = (realms.realm_of(chunk.realm), storage.entity_at(at).index());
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

    /// An entity is in its row, and has come into the index or has got another table.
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

    /// An entity is no longer what it was in the index.
    pub fn note_departure(&mut self, tables: &Tables, realms: &Realms, item: &Item) {
        if self.is_watching() && tables[TableId(item.tags.table)].grouping.is_by_place() {
            self.leave(item.key.realm, realms.realm_of(item.key.realm).grid.cell_of(&item.shape));
        }
    }

    /// The shapes of a leaf are about to move. `apply_cell_changes` must follow.
    #[inline]
    pub fn note_moves(&mut self, tables: &Tables, realms: &Realms, moves: &Moves, level: Level) {
        let Moves { forest, first, new, .. } = *moves;
        let grid = &realms.realm_of(forest.realm(first)).grid;
        for slot in bits::ones(moves.moved & grid.near_faces(level, new, moves.lengths)) {
            let place = first.at(slot);
            let (from, to) =
                (grid.cell_of(&forest.shape(place)), grid.cell_of(&new.primitive(slot)));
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
        // A new cell goes by its first entity, and the order of leaves must not matter.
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
