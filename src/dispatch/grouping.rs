//! Keeps rows that run together in the same chunks. If tiers vary by place, each table that a
//! schedule selects is grouped by tier. A large table that a checkerboard selects is also grouped
//! by **tile**, which is a cube of cells.
//!
//! An entity whose tier or tile no longer matches its chunk is **misplaced** until a commit moves
//! it. Plans are correct for misplaced entities too, so moving them only saves time.

use super::cells::{TILE_BITS, refile};
use super::{Schedule, Tiers};
use crate::base::bits;
use crate::base::error::{Fallible, Result, ensure};
use crate::base::id::Registry;
use crate::base::sorting::SmallSort;
use crate::geometry::Primitive;
use crate::geometry::split::morton;
use crate::index::Index;
use crate::realms::{Grid, Realms};
use crate::schema::Mode;
use crate::storage::{
    Bucket, ChunkId, GroupKey, Grouping, MoveBatch, Storage, TableCursor, TableId,
};

/// A tile should hold at most this fraction of its realm's entities, clamped to `TILE_ENTITIES`.
/// Larger tiles would leave a phase too few jobs, and smaller tiles would split tables needlessly.
const TILE_SHARE: f64 = 1.0 / 8.0;
const TILE_ENTITIES: [f64; 2] = [1024.0, 4096.0];

/// A table becomes large at this many rows per occupied tile, and stops being large below half as
/// many.
const LARGE: usize = 32;

/// The number of commits between reviews of the tile size.
pub(super) const REVIEW: u16 = 256;

const _: () = assert!(crate::base::limits::CELLS <= 1 << TILE_BITS);

impl Tiers {
    /// Call when a schedule is created or destroyed, so that groupings and cell sizes are chosen
    /// again.
    pub fn note_new_schedules(&mut self) {
        self.classified = TableCursor::default();
        self.is_resized = false;
    }

    /// Gives a realm another grid.
    pub fn regrid(&mut self, realms: &mut Realms, id: u32, grid: Grid) {
        realms.realm_mut(id).set_grid(grid);
        self.cells.all.retain(|(realm, _), _| realm != id);
        self.cells.is_stale |= self.cells.is_in_use;
        self.reviewed = 0;
        self.has_new_viewpoints = true;
    }

    /// Returns `grid` with its automatic cell size, if the host left the size out. The size aims at
    /// half the shortest tier distance, and at least twice the longest reach.
    pub fn suit(&self, grid: &Grid, schedules: &Registry<Schedule>) -> Grid {
        grid.suited_to(self.wanted_cell_size(schedules))
    }

    pub fn wanted_cell_size(&self, schedules: &Registry<Schedule>) -> Option<f64> {
        let shortest = self.config.distances().filter(|&distance| distance > 0.0).reduce(f64::min);
        let reaches = schedules
            .iter()
            .filter_map(|(_, schedule)| schedule.reach)
            .filter(|&reach| reach > 0.0);
        reaches
            .map(|reach| 2.0 * reach)
            .chain(shortest.map(|distance| distance / 2.0))
            .reduce(f64::max)
    }

    /// Decides the grouping of each table that has not been classified yet.
    pub fn classify(&mut self, storage: &mut Storage, schedules: &Registry<Schedule>) {
        if !storage.tables.is_current(self.classified) {
            self.cells.is_in_use = false;
            self.cells.has_statics = false;
        }
        let goes_by_place = self.goes_by_place();
        while let Some((id, seen)) = storage.tables.next_unseen(self.classified) {
            self.classified = seen;
            let tables = &storage.tables;
            let mut grouping = Grouping::default();
            for (_, schedule) in schedules.iter().filter(|_| tables[id].is_positioned()) {
                if schedule.selection.filter.passes_table(tables, id) {
                    grouping.by_tier = goes_by_place;
                    grouping.by_tile |= schedule.reach.is_some();
                }
            }
            let table = &mut storage.tables[id];
            self.cells.is_in_use |= grouping.is_by_place();
            self.cells.has_statics |= grouping.is_by_place() && table.mode() == Some(Mode::Static);
            self.cells.is_stale |= std::mem::replace(&mut table.grouping, grouping) != grouping
                && !table.chunks().is_empty();
        }
    }

    /// Brings the cell sizes, cell counts, tiles and misplaced flags up to date with the last
    /// commit and the current settings.
    pub fn catch_up(
        &mut self,
        storage: &mut Storage,
        index: &Index,
        realms: &mut Realms,
        schedules: &Registry<Schedule>,
    ) -> Fallible {
        if !std::mem::replace(&mut self.is_resized, true) {
            for position in 0..realms.all.len() {
                let id = realms.all[position].0;
                let present = realms.all[position].1.grid;
                let grid = self.suit(&present, schedules);
                if grid.cell_size != present.cell_size {
                    self.regrid(realms, id, grid);
                }
            }
        }
        self.classify(storage, schedules);
        self.recount(storage, index, realms)?;
        if schedules.iter().all(|(_, schedule)| schedule.reach.is_none()) {
            self.reviewed = 0;
        } else if self.until_review == 0
            || !(self.reviewed / 2..=2 * self.reviewed).contains(&self.cells.entities)
        {
            let tiles = self.review_tiles(realms)?;
            self.recount(storage, index, realms)?;
            self.review_tables(storage, index, realms, tiles);
        }
        Ok(())
    }

    /// Counts the entities of all cells anew, if the counts are stale.
    fn recount(&mut self, storage: &mut Storage, index: &Index, realms: &Realms) -> Fallible {
        if !self.cells.is_stale {
            return Ok(());
        }
        self.revision += 1;
        self.cells.entities = 0;
        self.cells.forget_tiles();
        self.cells.all.iter_mut().for_each(|(_, cell)| cell.entities = 0);
        storage.flags.misplaced.clear();
        for id in (0..storage.chunks.span() as u32).map(ChunkId) {
            if storage[id].len() > 0 && storage.is_committed(id.slot(0)) {
                self.count_chunk(storage, index, realms, id)?;
            }
        }
        self.cells.all.retain(|_, cell| cell.entities > 0);
        self.cells.is_stale = false;
        Ok(())
    }

    fn count_chunk(
        &mut self,
        storage: &mut Storage,
        index: &Index,
        realms: &Realms,
        id: ChunkId,
    ) -> Fallible {
        if storage.table_of(id).grouping.is_by_place() {
            let grid = &realms.realm_of(storage[id].realm).grid;
            for at in storage.locations(id) {
                let place = index.place(storage.entity_at(at).index()).expect("it has a position");
                self.cells.enter(
                    storage,
                    realms,
                    at,
                    grid.cell_of(&index.forest_of(place).shape(place)),
                )?;
            }
        } else if storage[id].bucket != Bucket::NONE {
            storage.flags.misplaced.cover(storage.chunks.len())?;
            storage.locations(id).for_each(|at| refile(storage, at, Bucket::NONE));
        }
        Ok(())
    }

    /// Resizes the tiles of each realm in which they have become too crowded or too empty. Returns
    /// the number of occupied tiles.
    fn review_tiles(&mut self, realms: &mut Realms) -> Fallible<usize> {
        let cells = &mut self.cell_counts;
        cells.clear();
        let fine = self.cells.all.iter().filter(|((_, key), _)| key.level == 0);
        cells.extend(
            fine.map(|&((realm, key), cell)| {
                (realm, morton(key.coordinates.into()), cell.entities)
            }),
        )?;
        cells.sort_small();
        let mut occupied = 0;
        for own in cells.chunk_by(|a, b| a.0 == b.0) {
            let tiles =
                |shift: u8| own.chunk_by(move |a, b| a.1 >> (3 * shift) == b.1 >> (3 * shift));
            // The number of entities in an entity's tile, averaged over entities.
            let crowding = |shift: u8| {
                let counts = tiles(shift).map(|cells| {
                    cells.iter().map(|&(.., entities)| f64::from(entities)).sum::<f64>()
                });
                let (sum, squares) = counts.fold((0.0, 0.0), |(sum, squares), count| {
                    (sum + count, squares + count * count)
                });
                squares / sum
            };
            let realm = realms.realm_mut(own[0].0);
            let present = realm.tile_shift;
            let most = realm.grid.coordinate_bits();
            let entities: f64 = own.iter().map(|&(.., entities)| f64::from(entities)).sum();
            let limit = (TILE_SHARE * entities).clamp(TILE_ENTITIES[0], TILE_ENTITIES[1]);
            if crowding(present) > 1.5 * limit
                || (present < most && crowding(present + 1) < limit / 1.5)
            {
                realm.tile_shift = (0..=most).rfind(|&shift| crowding(shift) <= limit).unwrap_or(0);
                self.cells.is_stale |= realm.tile_shift != present;
            }
            occupied += tiles(realm.tile_shift).count();
        }
        self.reviewed = self.cells.entities;
        self.until_review = REVIEW;
        Ok(occupied)
    }

    /// Decides which tables are large enough to group by tile, given the number of occupied tiles.
    fn review_tables(&self, storage: &mut Storage, index: &Index, realms: &Realms, tiles: usize) {
        for id in (0..storage.tables.span() as u32).map(TableId) {
            let table = &storage.tables[id];
            let rows: usize = table.chunks().iter().map(|&chunk| storage[chunk].len()).sum();
            let is_large = rows >= tiles.max(1) * if table.is_large { LARGE / 2 } else { LARGE };
            if !table.grouping.by_tile || is_large == table.is_large {
                continue;
            }
            storage.tables[id].is_large = is_large;
            for position in 0..storage.tables[id].chunks().len() {
                for at in storage.locations(storage.tables[id].chunks()[position]) {
                    refile(storage, at, self.cells.wanted(storage, index, realms, at));
                }
            }
        }
    }

    /// The best guess at the group for an entity that is entering a table and realm. If the guess
    /// is wrong, the entity is flagged as misplaced later.
    #[inline]
    pub fn group_for(
        &self,
        storage: &Storage,
        realms: &Realms,
        table: TableId,
        realm: u32,
        shape: impl FnOnce() -> Option<Primitive>,
    ) -> GroupKey {
        let own = &storage.tables[table];
        let shape = own.grouping.is_by_place().then(shape).flatten();
        let bucket = shape.map(|shape| {
            self.cells.bucket_at(own, (realm, realms.realm_of(realm)), &shape, self.config.default)
        });
        GroupKey { table, realm, bucket: bucket.unwrap_or(Bucket::NONE) }
    }

    /// Moves the misplaced rows to their buckets, near the end of a commit. If memory is short,
    /// they stay misplaced.
    pub fn regroup(
        &mut self,
        storage: &mut Storage,
        index: &Index,
        realms: &mut Realms,
        schedules: &Registry<Schedule>,
        move_batch: &mut MoveBatch,
    ) {
        self.until_review = self.until_review.saturating_sub(1);
        if self.catch_up(storage, index, realms, schedules).is_err()
            || storage.flags.misplaced.is_empty()
        {
            return;
        }
        let sent = storage.flags.misplaced.iter().try_for_each(|(id, slots)| {
            bits::ones(slots).try_for_each(|slot| {
                let bucket = self.cells.wanted(storage, index, realms, id.slot(slot));
                move_batch.send(id, 1 << slot, GroupKey { bucket, ..storage[id].group() })
            })
        });
        if sent.and_then(|()| storage.place(move_batch)).is_err() {
            return storage.abandon(move_batch);
        }
        storage.flags.misplaced.clear();
        storage.transfer(move_batch);
        storage.compact();
    }

    pub fn check(&self, storage: &Storage, index: &Index, realms: &Realms) -> Result<()> {
        let mut entities = 0;
        for at in storage.live_chunks(|_| !self.cells.is_stale).flat_map(|id| storage.locations(id))
        {
            let chunk = &storage[at.chunk()];
            let is_misplaced = self.cells.wanted(storage, index, realms, at) != chunk.bucket;
            ensure(
                is_misplaced == storage.flags.misplaced.contains(at),
                "a row is misplaced unnoticed, or wrongly thought to be",
            )?;
            if let Some(item) = index
                .item(storage.entity_at(at).index())
                .filter(|_| storage.table_of(at.chunk()).grouping.is_by_place())
            {
                let key = realms.realm_of(chunk.realm).grid.cell_of(&item.shape);
                ensure(self.cells.all.get((chunk.realm, key)).is_some(), "an entity has no cell")?;
                entities += 1;
            }
        }
        let counted: usize = self.cells.all.iter().map(|(_, cell)| cell.entities as usize).sum();
        ensure(
            self.cells.is_stale || (entities == counted && entities == self.cells.entities),
            "the cells miscount their entities",
        )
    }
}
