//! All pairs of entities that are close.
//!
//! The filters sort entities into classes, and a few **joins** of one class with itself or with others find each
//! pair once. A join cuts the clusters of its first class into tiles, which are its jobs.

mod delivery;
mod joining;

pub use self::delivery::{Offsets, PairOutputs};
use self::joining::{Join, Joiner};
use super::order::{Group, Order};
use super::tile::CLUSTERS;
use super::{Scope, Space};
use crate::base::bits;
use crate::base::error::{Fallible, Result, length};
use crate::base::memory::{Buffer, Memory};
use crate::base::workers::Workers;
use crate::geometry::{Aabb, Closeness, PairList};
use crate::schema::Mode;
use crate::storage::{ClusterId, Filter, Storage, Table};

/// The entities in a tile.
const TILE: usize = 12_288;

/// Tiles per worker between two meetings of the workers.
const WAVE: usize = 4;

pub struct PairSpec {
    pub realm: u32,
    pub distance: f64,
    pub ignored: Option<usize>,
    pub with_static: bool,
}

/// Some of the six classes: entities that pass only the first filter, both, or only the second, each moving or not.
#[derive(Clone, Copy, PartialEq)]
struct Classes {
    moving: u8,
    resting: u8,
}

const FIRST: u8 = 1;
const BOTH: u8 = 2;
const SECOND: u8 = 4;

/// The classes of each join.
const JOINS: [[Classes; 2]; 5] = {
    const fn of(moving: u8, resting: u8) -> Classes {
        Classes { moving, resting }
    }
    [
        [of(BOTH, 0), of(BOTH, 0)],
        [of(BOTH, 0), of(SECOND, BOTH | SECOND)],
        [of(0, BOTH), of(SECOND, 0)],
        [of(FIRST, 0), of(BOTH | SECOND, BOTH | SECOND)],
        [of(0, FIRST), of(BOTH | SECOND, 0)],
    ]
};

/// What tells the classes apart.
#[derive(Clone, Copy)]
struct Sorting<'a> {
    storage: &'a Storage,
    filters: [&'a Filter; 2],
    with_static: bool,
}

impl Sorting<'_> {
    /// The ways to pass the filters that some classes allow in a table.
    fn ways(&self, classes: Classes, table: &Table) -> u8 {
        match table.mode() {
            None => 0,
            Some(Mode::Static) if !self.with_static => classes.resting,
            Some(_) => classes.moving,
        }
    }

    fn slots(&self, classes: Classes, id: ClusterId) -> u64 {
        let (storage, cluster) = (self.storage, &self.storage[id]);
        let [first, second] = self.filters.map(|filter| filter.mask(storage, id, cluster));
        let (ways, masks) = (
            self.ways(classes, &storage.tables[cluster.table()]),
            [first & !second, first & second, second & !first],
        );
        bits::ones(ways.into()).fold(0, |slots, way| slots | masks[way])
    }

    /// At least the clusters that have some classes and pass one of the filters.
    fn most_clusters(&self, side: usize, classes: Classes) -> usize {
        let possible = if std::ptr::eq(self.filters[0], self.filters[1]) { BOTH } else { u8::MAX };
        self.filters[side]
            .most_clusters(self.storage, |table| self.ways(classes, table) & possible != 0)
    }
}

/// Where the pairs of a tile are in a worker's list, how many it counted, and where they go.
#[derive(Clone, Default)]
struct Receipt {
    worker: usize,
    listed: std::ops::Range<usize>,
    counted: u64,
    start: u64,
}

/// A stage's scratch memory for pairs.
pub struct Pairs {
    /// The clusters of a join's first classes, and by cluster, the tile that each of those is in.
    owners: Buffer<(ClusterId, u64)>,
    tiles: Buffer<u32>,
    order: Order,
    joiners: Buffer<Joiner>,
    receipts: Buffer<Receipt>,
}

impl Pairs {
    pub fn new(memory: Memory) -> Self {
        Self {
            owners: memory.buffer(),
            tiles: memory.buffer(),
            order: Order::new(memory),
            joiners: memory.buffer(),
            receipts: memory.buffer(),
        }
    }

    /// There are one or two filters. Returns the number of pairs.
    pub fn run(
        &mut self,
        space: Space,
        workers: &Workers,
        spec: &PairSpec,
        filters: &[Filter],
        out: &mut PairOutputs,
    ) -> Result<u64> {
        let realm = space.grids.space("desc.realm", spec.realm)?;
        let closeness = &Closeness::new(length("desc.distance", spec.distance)?, spec.ignored);
        let (storage, filters) = (space.storage, [&filters[0], &filters[filters.len() - 1]]);
        let mut sorting = Sorting { storage, filters, with_static: spec.with_static };
        // The filter that leaves less does the looking.
        let clusters = filters.map(|filter| filter.most_clusters(storage, Table::is_positioned));
        let is_swapped = clusters[1] < clusters[0];
        sorting.filters.rotate_left(is_swapped.into());
        while self.joiners.len() < workers.count() {
            self.joiners.push(Joiner::new(self.joiners.len(), self.joiners.memory()))?;
        }
        let scope = Scope { space, realm_id: spec.realm, realm, filter: sorting.filters[1] };
        let mut total = 0;
        for [own, others] in JOINS {
            if sorting.most_clusters(0, own) > 0 && sorting.most_clusters(1, others) > 0 {
                self.cut_into_tiles(&scope, &sorting, own)?;
                let Self { owners, tiles, order, joiners, receipts } = self;
                let join = Join {
                    scope,
                    sorting,
                    closeness,
                    others,
                    is_with_itself: own == others,
                    is_swapped,
                    owners,
                    tiles,
                    order,
                };
                total = match workers.count().min(order.parts.len()) {
                    0 | 1 => join.alone(&mut joiners[0], out, total)?,
                    _ => join.in_waves(workers, joiners, receipts, out, total)?,
                };
            }
        }
        Ok(total)
    }

    fn cut_into_tiles(&mut self, scope: &Scope, sorting: &Sorting, classes: Classes) -> Fallible {
        let (Self { owners, tiles, order, .. }, storage, mut entities) = (self, sorting.storage, 0);
        let most = sorting.most_clusters(0, classes);
        owners.clear();
        owners.reserve(most.min(scope.realm.clusters()) + 1)?;
        let mut offer = |id| {
            let slots =
                if storage[id].realm == scope.realm_id { sorting.slots(classes, id) } else { 0 };
            entities += bits::count(slots);
            owners.appender().push_if(slots != 0, (id, slots));
        };
        if scope.realm.clusters() < most {
            scope.space.grids.each_cluster(scope.realm, offer);
        } else {
            sorting.filters[0].each_cluster(
                storage,
                |table| sorting.ways(classes, table) != 0,
                |id, _| {
                    offer(id);
                    Ok(())
                },
            )?;
        }
        // A part may be half as large again.
        let size = (TILE as u64 * owners.len() as u64 / entities.max(1) as u64)
            .clamp(1, CLUSTERS as u64 * 2 / 3);
        order.sort(
            scope.space.grids,
            owners.len(),
            size as usize,
            |_| Group::of(scope.realm_id),
            true,
            |owner, realm| {
                Fallible::Ok(
                    realm.grid.frame.rough(&Aabb::at(storage[owners[owner].0].bounds.centre())),
                )
            },
        )?;
        tiles.cover(storage.clusters.len(), || 0)?;
        for (tile, (_, part)) in (0..).zip(order.parts.iter()) {
            part.clone().for_each(|position| tiles[owners[order.get(position)].0.index()] = tile);
        }
        Ok(())
    }
}

impl Join<'_> {
    /// Returns the total, given the one before this join.
    fn alone(&self, joiner: &mut Joiner, out: &mut PairOutputs, mut total: u64) -> Fallible<u64> {
        /// Pairs are delivered once there are so many, while they are in the cache.
        const DELIVERY: usize = 2048;
        let mut deliver = |list: &mut PairList| {
            out.write(self, list.names(), total);
            total += list.counted;
            list.clear();
            list.room = out.room_after(total);
        };
        joiner.list.clear();
        deliver(&mut joiner.list);
        for tile in 0..self.order.parts.len() {
            joiner.run(self, tile, &mut |list| {
                if list.len() >= DELIVERY {
                    deliver(list);
                }
            })?;
            deliver(&mut joiner.list);
        }
        Ok(total)
    }

    /// Where a tile's pairs go is known only once those before it are counted.
    fn in_waves(
        &self,
        workers: &Workers,
        joiners: &mut [Joiner],
        receipts: &mut Buffer<Receipt>,
        out: &mut PairOutputs,
        mut total: u64,
    ) -> Fallible<u64> {
        let (tiles, wave) = (self.order.parts.len(), WAVE * joiners.len());
        for first in (0..tiles).step_by(wave) {
            receipts.clear();
            receipts.cover(wave.min(tiles - first), Receipt::default)?;
            for joiner in joiners.iter_mut() {
                joiner.list.clear();
                joiner.list.room = out.room_after(total);
            }
            workers.spread(joiners, receipts, 1, |joiner, tile, receipt| {
                let (listed, counted) = (joiner.list.len(), joiner.list.counted);
                joiner.run(self, first + tile, &mut |_| ())?;
                let (listed, counted) = (listed..joiner.list.len(), joiner.list.counted - counted);
                receipt[0] = Receipt { worker: joiner.number, listed, counted, start: 0 };
                Ok(())
            })?;
            for receipt in receipts.iter_mut() {
                receipt.start = total;
                total += receipt.counted;
            }
            let (joiners, out) = (&*joiners, &*out);
            workers.for_each(receipts, 1, |_, receipt| {
                let Receipt { worker, ref listed, start, .. } = receipt[0];
                #[allow(unsafe_code)]
                // SAFETY: each tile has its own range of the outputs.
                let mut part = unsafe { out.part() };
                part.write(
                    self,
                    joiners[worker].list.names().map(|names| &names[listed.clone()]),
                    start,
                );
            });
        }
        Ok(total)
    }
}
