//! The counts of one realm.

use glam::DVec3;

use crate::geometry::{Aabb, LANES, Lanes};
use crate::grid::Realm;
use crate::index::{Index, Work};
use crate::query::Space;
use crate::storage::Cluster;

/// A block is the cells under one node of the pyramid.
pub(super) const CELLS_IN_BLOCK: f64 = 64.0;

/// Shows the shapes and the box of each leaf of a realm.
pub(super) fn each_leaf(index: &Index, realm: u32, mut visit: impl FnMut(Lanes, Aabb)) {
    index.each_tree(realm, |tree| {
        let reader = tree.reader(tree.key.kind);
        tree.each_block(|block| {
            for lane in 0..block.len() {
                let leaf = reader.child(block, lane);
                visit(reader.shapes(leaf).first(leaf.len()), reader.boxes(block).solid(lane).core);
            }
        })
    });
}

/// The least box around the leaves of a realm.
pub(super) fn bounds_of(index: &Index, realm: u32) -> Aabb {
    let mut all = Aabb::EMPTY;
    each_leaf(index, realm, |_, bounds| all = all.union(&bounds));
    all
}

/// Entities, by the logarithm of how many share their place. A step is a quarter of a doubling.
pub(super) struct Crowding([u64; 4 * 32]);

impl Crowding {
    /// Counts the entities of one place.
    fn add(&mut self, entities: usize) {
        if let Some(step) = (entities as u128).pow(4).checked_ilog2() {
            self.0[step as usize] += entities as u64;
        }
    }

    /// How many share the place of the median entity.
    pub fn median(&self) -> f64 {
        let mut rest = self.0.iter().sum::<u64>().div_ceil(2);
        let reached = |&entities: &u64| {
            rest = rest.saturating_sub(entities);
            rest == 0
        };
        let step = self.0.iter().position(reached).unwrap_or(0);
        f64::from(1u32 << (step / 4)) * [1.09, 1.3, 1.54, 1.83][step % 4]
    }
}

/// The sum, over all entities, of the tables in their block.
#[derive(Default)]
struct Blocks(f64);

impl Blocks {
    /// Counts a block by the entities of each of its tables, and clears those.
    fn add(&mut self, tables: &mut [usize], crowding: &mut Crowding) {
        let entities: usize = tables.iter().sum();
        let squares: f64 = tables.iter().map(|&count| count as f64 * count as f64).sum();
        self.0 += entities as f64 * entities as f64 * entities as f64 / squares.max(1.0);
        crowding.add(entities);
        tables.fill(0);
    }
}

pub struct Survey {
    pub entities: u64,
    pub cells: u64,
    pub clusters: u64,
    pub most_crowded_cell: usize,
    pub clamped: u64,
    pub oversized: u64,
    pub bytes: u64,
    pub migrations: u64,
    pub repairs: u64,
    pub work: Work,
    pub(super) cell_size: f64,
    /// The axes along which entities are spread wider than a cell, or would be in a finer grid.
    pub(super) axes: usize,
    /// The longest side of the box around all entities.
    pub(super) span: f64,
    /// Where a place is one cell, and where it is one block of cells.
    pub(super) in_cells: Crowding,
    pub(super) in_blocks: Crowding,
    /// How many tables share the block of a typical entity, with small ones counting for less.
    pub(super) tables: f64,
}

impl Survey {
    pub fn new(space: Space, (id, realm): (u32, &Realm)) -> Self {
        let index = space.index;
        let size = bounds_of(index, id).size().max(DVec3::ZERO);
        let span = size.max_element();
        let spread = size.cmpgt(DVec3::splat(realm.grid.cell_size.min(span / 4.0)));
        let mut survey = Self {
            entities: 0,
            cells: 0,
            clusters: 0,
            most_crowded_cell: 0,
            clamped: 0,
            oversized: 0,
            bytes: realm.bytes() as u64,
            migrations: realm.counts.upkeep.moves,
            repairs: realm.counts.upkeep.sorts,
            work: realm.counts.work(),
            cell_size: realm.grid.cell_size,
            axes: spread.bitmask().count_ones().max(1) as usize,
            span,
            in_cells: Crowding([0; _]),
            in_blocks: Crowding([0; _]),
            tables: 1.0,
        };
        each_leaf(index, id, |_, _| survey.clusters += 1);
        index.each_tree(id, |tree| {
            tree.each_block(|block| survey.bytes += tree.bytes_of(block) as u64)
        });
        // A walk over all cells shows those of a node of the pyramid together.
        let (mut block, mut tables) = (None, [0; 256]);
        let mut blocks = Blocks::default();
        realm.each_cell(|cell| {
            let key = space.grids.cells[cell].key;
            let place = Some((key.level, realm.grid.node_of(key)));
            if std::mem::replace(&mut block, place) != place {
                blocks.add(&mut tables, &mut survey.in_blocks);
            }
            let mut in_cell = 0;
            for member in space.grids.cells.shelf(cell).members {
                let cluster = &space.storage[member.id];
                survey.count(space, realm, cluster);
                tables[member.table.0 as usize % tables.len()] += cluster.len();
                in_cell += cluster.len();
            }
            survey.in_cells.add(in_cell);
            survey.cells += 1;
            survey.bytes += space.grids.cells.bytes(cell) as u64;
            survey.most_crowded_cell = survey.most_crowded_cell.max(in_cell);
        });
        blocks.add(&mut tables, &mut survey.in_blocks);
        survey.tables = (blocks.0 / survey.entities as f64).max(1.0);
        survey
    }

    fn count(&mut self, space: Space, realm: &Realm, cluster: &Cluster) {
        let (grid, len) = (&realm.grid, cluster.len() as u64);
        self.entities += len;
        self.oversized += if space.grids.key_of(cluster).level > 0 { len } else { 0 };
        self.bytes += (size_of::<Cluster>()
            + space.storage.tables[cluster.table()].block_bytes(cluster.capacity()))
            as u64;
        let bounds = Aabb {
            lo: DVec3::select(grid.axes(), grid.bounds.lo, DVec3::MIN),
            hi: DVec3::select(grid.axes(), grid.bounds.hi, DVec3::MAX),
        };
        if !bounds.contains(&cluster.bounds) {
            let outside = (0..cluster.len())
                .filter(|&slot| !bounds.contains(&Aabb::at(cluster.solid(slot).centre())));
            self.clamped += outside.count() as u64;
        }
    }

    pub fn fill(&self) -> f64 {
        self.entities as f64 / (self.clusters.max(1) * LANES as u64) as f64
    }
}
