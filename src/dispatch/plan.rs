//! The plan for one tick: the chunks that are due, cut into jobs, with the jobs grouped into
//! phases. The jobs of one phase may run in parallel.
//!
//! A checkerboard divides space into **squares** of eight colours, and has a phase for each colour.
//! A plan without a checkerboard has at most one phase.

use super::cells::{Cells, NO_TILE, TILE_BITS};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::query::Space;
use crate::storage::ChunkId;

/// A job is filled with chunks, or whole squares, until it has this many entities.
const JOB: usize = 1024;

/// The phase after the eight colours, for entities that have no tile. It is a single job.
const SERIAL: u8 = 8;

/// A square of a checkerboard, which is a cube of tiles. All its entities are in one job.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Square {
    phase: u8,
    realm: u32,
    coordinates: u64,
}

#[derive(Clone, Copy)]
pub struct Due {
    pub chunk: ChunkId,
    pub slots: u64,
    /// The index in `Plan::elapsed` of the time for slot 0.
    elapsed: u32,
}

pub struct Plan {
    pub due: Buffer<Due>,
    elapsed: Buffer<f64>,
    /// A cache of recent runs in `elapsed` that repeat one time, each with its start. Chunks with
    /// the same time share a run.
    even: [(f64, u32); 8],
    /// For a checkerboard: the due chunks split by tile, each with its square's index in `cursors`.
    parts: Buffer<(usize, Due)>,
    /// A counting sort's state: first each square's number of parts, then its next index in `due`.
    cursors: DenseMap<Square, usize>,
    /// The squares in sorted order, each with the index in `due` of its first part.
    squares: Buffer<(Square, usize)>,
    /// The index in `due` at which each job starts, followed by the length of `due`.
    pub job_starts: Buffer<u32>,
    /// The index in `job_starts` at which each phase starts, followed by the number of jobs.
    pub phase_starts: Buffer<u32>,
    pub entities: u64,
}

impl Plan {
    pub(super) fn new(memory: Memory) -> Self {
        Self {
            due: memory.buffer(),
            elapsed: memory.buffer(),
            even: [(f64::NAN, 0); _],
            parts: memory.scratch().buffer(),
            cursors: DenseMap::new(memory.scratch()),
            squares: memory.scratch().buffer(),
            job_starts: memory.buffer(),
            phase_starts: memory.buffer(),
            entities: 0,
        }
    }

    /// An empty plan, for `mirror!`. Snapshots do not copy plans.
    pub(super) fn blank(&self) -> Self {
        Self::new(self.due.memory())
    }

    /// Frees scratch memory. If the plan has expired, also frees its lists of chunks and jobs.
    pub(super) fn trim(&mut self, has_ended: bool) {
        self.parts.release();
        self.cursors = DenseMap::new(self.cursors.memory());
        self.squares.release();
        if has_ended {
            self.due.release();
            self.job_starts.release();
        }
    }

    pub(super) fn clear(&mut self) {
        self.due.clear();
        self.elapsed.clear();
        self.job_starts.clear();
        self.phase_starts.clear();
        self.squares.clear();
        self.even = [(f64::NAN, 0); _];
        self.entities = 0;
    }

    /// Adds a chunk of `len` slots. Returns their elapsed times, which all start as `time`.
    pub(super) fn add(
        &mut self,
        chunk: ChunkId,
        slots: u64,
        len: usize,
        time: f64,
    ) -> Fallible<&mut [f64]> {
        let start = self.elapsed.len();
        self.elapsed.cover(start + len, || time)?;
        self.due.push(Due { chunk, slots, elapsed: start as u32 })?;
        Ok(&mut self.elapsed[start..])
    }

    /// Adds a chunk whose entities all have the same elapsed time.
    #[inline(always)]
    pub(super) fn add_even(&mut self, chunk: ChunkId, slots: u64, time: f64) -> Fallible {
        if let Some(&(_, elapsed)) = self.even.iter().find(|&&(shared, _)| shared == time) {
            return self.due.push(Due { chunk, slots, elapsed });
        }
        self.even.rotate_right(1);
        self.even[0] = (time, self.elapsed.len() as u32);
        self.add(chunk, slots, SLOTS, time).map(drop)
    }

    pub fn elapsed(&self, due: &Due) -> *const f64 {
        self.elapsed[due.elapsed as usize..].as_ptr()
    }

    /// Sorts `due` by square. A chunk with entities in several tiles is listed once for each tile.
    #[inline(always)]
    pub(super) fn sort_into_squares(
        &mut self,
        space: Space,
        cells: &Cells,
        reach: f64,
    ) -> Fallible {
        self.split_by_tiles(space, cells, reach)?;
        self.squares.extend(
            self.cursors.iter().enumerate().map(|(position, &(square, _))| (square, position)),
        )?;
        self.squares.sort_unstable();
        let mut end = 0;
        for (_, position) in self.squares.iter_mut() {
            let count = std::mem::replace(self.cursors.at_mut(*position), end);
            *position = end;
            end += count;
        }
        self.due.cover(end, || Due { chunk: ChunkId::NONE, slots: 0, elapsed: 0 })?;
        for &(square, due) in self.parts.iter() {
            let cursor = self.cursors.at_mut(square);
            self.due[*cursor] = due;
            *cursor += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn split_by_tiles(&mut self, space: Space, cells: &Cells, reach: f64) -> Fallible {
        let Self { due, parts, cursors, .. } = self;
        parts.clear();
        cursors.clear();
        let mut layout: Option<(u32, u64)> = None;
        for &due in due.iter() {
            let chunk = &space.storage[due.chunk];
            if chunk.is_positioned() && layout.is_none_or(|(realm, _)| realm != chunk.realm) {
                layout = Some((chunk.realm, tiles_in_a_square(space, chunk.realm, reach)));
            }
            parts.reserve(bits::count(due.slots))?;
            cursors.reserve(bits::count(due.slots))?;
            let mut add = |tile, slots| {
                let square = cursors
                    .position_or_add(square_of(layout, tile), || 0)
                    .expect("room was reserved");
                *cursors.at_mut(square) += 1;
                parts.push_reserved((square, Due { slots, ..due }));
            };
            match chunk.is_positioned() {
                true => cells.each_tile(space.storage, due.chunk, due.slots, add),
                false => add(NO_TILE, due.slots),
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn make_jobs(&mut self) -> Fallible {
        self.phase_starts.reserve(usize::from(SERIAL) + 2)?;
        self.job_starts.reserve(self.due.len() * SLOTS / JOB + usize::from(SERIAL) + 2)?;
        let mut entities = 0;
        let mut job_start = 0;
        let mut squares = self.squares.iter().peekable();
        let mut phase = None;
        for (position, due) in self.due.iter().enumerate() {
            let square = squares.next_if(|&&(_, start)| start == position);
            let may_cut = square.is_some() || self.squares.is_empty();
            let own_phase = square.map_or(0, |(square, _)| square.phase);
            let new_phase = may_cut && phase.replace(own_phase) != Some(own_phase);
            if new_phase {
                self.phase_starts.push_reserved(self.job_starts.len() as u32);
            }
            if new_phase || (may_cut && entities - job_start >= JOB) {
                self.job_starts.push_reserved(position as u32);
                job_start = entities;
            }
            entities += bits::count(due.slots);
        }
        self.entities = entities as u64;
        self.phase_starts.push_reserved(self.job_starts.len() as u32);
        self.job_starts.push_reserved(self.due.len() as u32);
        Ok(())
    }
}

/// The width of a square, in tiles. A whole square lies between two squares of one colour. It must
/// be wider than twice the reach, plus the shapes that overhang it from both sides, plus an entity
/// in the middle.
fn tiles_in_a_square(space: Space, id: u32, reach: f64) -> u64 {
    let realm = space.realms.realm_of(id);
    let mut has_solids = false;
    space.index.each_tree(id, |tree| has_solids |= !tree.key.kind.is_point());
    let cells = 2.0 * reach * 1.001 / realm.grid.cell_size
        + if has_solids { 2.0 } else { 0.0 }
        + 1.0 / 16.0;
    (u64::from(cells as u32) >> realm.tile_shift) + 1
}

/// `layout` is a realm with its `tiles_in_a_square`.
#[inline]
fn square_of(layout: Option<(u32, u64)>, tile: u64) -> Square {
    let Some((realm, tiles)) = layout.filter(|_| tile != NO_TILE) else {
        return Square { phase: SERIAL, realm: 0, coordinates: 0 };
    };
    let mut square = Square { phase: 0, realm, coordinates: 0 };
    for axis in 0..3 {
        let along = (tile >> (axis * TILE_BITS)) & bits::first(TILE_BITS as usize);
        let along = if tiles == 1 { along } else { along / tiles };
        square.phase |= (along as u8 % 2) << axis;
        square.coordinates |= along << (axis * TILE_BITS);
    }
    square
}
