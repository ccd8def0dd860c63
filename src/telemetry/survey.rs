//! The statistics of one realm. The API's "clusters" are the leaves of the spatial index.

use glam::DVec3;

use crate::base::error::Fallible;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::sorting::SmallSort;
use crate::geometry::{Aabb, LANES, Lanes};
use crate::index::{Index, Work};
use crate::query::Space;
use crate::realms::{CellKey, Grid, Realm};
use crate::storage::{Chunk, Table};

/// Visits the shapes and the bounding box of each leaf of a realm.
pub(super) fn each_leaf(index: &Index, realm: u32, mut visit: impl FnMut(Lanes, Aabb)) {
    index.each_tree(realm, |tree| {
        let reader = tree.reader(tree.key.kind);
        tree.each_block(|block| {
            for lane in 0..block.len() {
                let leaf = reader.child(block, lane);
                visit(
                    reader.shapes(leaf).first(leaf.len()),
                    reader.boxes(block).primitive(lane).core,
                );
            }
        })
    });
}

/// The bounding box of all the leaves of a realm.
pub(super) fn bounds_of(index: &Index, realm: u32) -> Aabb {
    let mut all = Aabb::EMPTY;
    each_leaf(index, realm, |_, bounds| all = all.union(&bounds));
    all
}

/// The occupied cells of a realm, sorted by key, each with its entity count.
pub fn occupied_cells(
    index: &Index,
    (id, grid): (u32, &Grid),
    memory: Memory,
) -> Fallible<Buffer<(CellKey, usize)>> {
    let mut counts = DenseMap::new(memory.scratch());
    let mut outcome = Ok(());
    each_leaf(index, id, |shapes, _| {
        for key in (0..shapes.len()).map(|slot| grid.cell_of(&shapes.primitive(slot))) {
            outcome = outcome.and_then(|()| counts.get_or_add(key, || 0).map(|count| *count += 1));
        }
    });
    let mut cells = memory.scratch().buffer();
    outcome.and_then(|()| cells.extend_from_slice(&counts))?;
    cells.sort_small();
    Ok(cells)
}

/// What the tiers and schedules need from a grid.
pub struct Needs {
    pub cell_size: Option<f64>,
    pub has_checkerboard: bool,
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
    pub(super) grid: Grid,
    pub(super) needs: Needs,
}

impl Survey {
    pub fn new(
        space: Space,
        (id, realm): (u32, &Realm),
        needs: Needs,
        memory: Memory,
    ) -> Fallible<Self> {
        let Space { storage, index, .. } = space;
        // Dispatch changes an automatic cell size lazily, so report the size that it will choose.
        let grid = realm.grid.suited_to(needs.cell_size);
        let cells = occupied_cells(index, (id, &grid), memory)?;
        let entities = |is_wide: bool| {
            cells
                .iter()
                .filter(move |(key, _)| (key.level > 0) == is_wide)
                .map(|&(_, count)| count as u64)
                .sum::<u64>()
        };
        let chunks =
            storage.live_chunks(Table::is_positioned).filter(|&chunk| storage[chunk].realm == id);
        let rows = chunks.map(|chunk| {
            size_of::<Chunk>() + storage.table_of(chunk).block_bytes(storage[chunk].capacity())
        });
        let mut survey = Self {
            entities: entities(false) + entities(true),
            cells: cells.len() as u64,
            clusters: 0,
            most_crowded_cell: cells.iter().map(|&(_, count)| count).max().unwrap_or(0),
            clamped: 0,
            oversized: entities(true),
            bytes: (size_of::<Realm>() + rows.sum::<usize>()) as u64,
            migrations: realm.counts.upkeep.moves,
            repairs: realm.counts.upkeep.sorts,
            work: realm.counts.work(),
            grid,
            needs,
        };
        let inside = Aabb {
            lo: DVec3::select(grid.axes(), grid.bounds.lo, DVec3::MIN),
            hi: DVec3::select(grid.axes(), grid.bounds.hi, DVec3::MAX),
        };
        each_leaf(index, id, |shapes, _| {
            survey.clusters += 1;
            survey.clamped += (0..shapes.len())
                .filter(|&slot| !inside.contains(&Aabb::at(shapes.centre(slot))))
                .count() as u64;
        });
        index.each_tree(id, |tree| {
            tree.each_block(|block| survey.bytes += tree.bytes_of(block) as u64)
        });
        Ok(survey)
    }

    pub fn fill(&self) -> f64 {
        self.entities as f64 / (self.clusters.max(1) * LANES as u64) as f64
    }
}
