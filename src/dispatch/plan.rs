//! The chunks that are due in one tick, cut into jobs and phases.

use glam::UVec3;

use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::grid::Grids;
use crate::storage::{Cluster, ClusterId, Storage};

/// A job takes in blocks until it has this many entities.
const JOB: usize = 1024;

/// The phase after the eight colours.
const SERIAL: u8 = 8;

/// The phase, the realm and the block of cells. Chunks that share one stay in one job.
type Square = (u8, u32, [u32; 3]);

#[derive(Clone, Copy)]
pub struct Due {
    pub cluster: ClusterId,
    pub slots: u64,
    /// Where its times start in `Plan::elapsed`.
    elapsed: u32,
}

pub struct Plan {
    pub due: Buffer<Due>,
    elapsed: Buffer<f64>,
    /// The latest runs of `elapsed` that hold one time, which all chunks with that time share.
    even: [(f64, u32); 8],
    /// For a checkerboard, the square of each chunk.
    squares: Buffer<(Square, Due)>,
    /// Positions in `due`, with its length last.
    pub job_starts: Buffer<u32>,
    /// Positions in `job_starts`, with the number of jobs last.
    pub phase_starts: Buffer<u32>,
    pub entities: u64,
}

impl Plan {
    pub(super) fn new(memory: Memory) -> Self {
        Self {
            due: memory.buffer(),
            elapsed: memory.buffer(),
            even: [(f64::NAN, 0); _],
            squares: memory.scratch().buffer(),
            job_starts: memory.buffer(),
            phase_starts: memory.buffer(),
            entities: 0,
        }
    }

    /// A plan is not part of the state.
    pub(super) fn blank(&self) -> Self {
        Self::new(self.due.memory())
    }

    /// Gives back what the host has no pointer to, once it has ended.
    pub(super) fn trim(&mut self, has_ended: bool) {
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
        (self.even, self.entities) = ([(f64::NAN, 0); _], 0);
    }

    /// Adds a chunk of `len` slots, and returns their times, which are all `time` for now.
    pub(super) fn add(
        &mut self,
        cluster: ClusterId,
        slots: u64,
        len: usize,
        time: f64,
    ) -> Fallible<&mut [f64]> {
        let start = self.elapsed.len();
        self.elapsed.cover(start + len, || time)?;
        self.due.push(Due { cluster, slots, elapsed: start as u32 })?;
        Ok(&mut self.elapsed[start..])
    }

    /// Adds a chunk whose entities all have one time.
    #[inline(always)]
    pub(super) fn add_even(&mut self, cluster: ClusterId, slots: u64, time: f64) -> Fallible {
        if let Some(&(_, elapsed)) = self.even.iter().find(|&&(shared, _)| shared == time) {
            return self.due.push(Due { cluster, slots, elapsed });
        }
        self.even.rotate_right(1);
        self.even[0] = (time, self.elapsed.len() as u32);
        self.add(cluster, slots, SLOTS, time).map(drop)
    }

    pub fn elapsed(&self, due: &Due) -> *const f64 {
        self.elapsed[due.elapsed as usize..].as_ptr()
    }

    #[inline(always)]
    pub(super) fn make_jobs(
        &mut self,
        storage: &Storage,
        grids: &Grids,
        reach: Option<f64>,
    ) -> Fallible {
        self.phase_starts.reserve(usize::from(SERIAL) + 2)?;
        self.job_starts.reserve(self.due.len() * SLOTS / JOB + usize::from(SERIAL) + 2)?;
        self.squares.clear();
        if let Some(reach) = reach {
            self.squares.extend(
                self.due.iter().map(|&due| (square(grids, &storage[due.cluster], reach), due)),
            )?;
            self.squares.sort_unstable_by_key(|&(square, due)| (square, due.cluster));
            self.due
                .iter_mut()
                .zip(self.squares.iter())
                .for_each(|(due, &(_, sorted))| *due = sorted);
        }
        let (mut entities, mut job_start) = (0, 0);
        for (position, due) in self.due.iter().enumerate() {
            let (new_phase, may_cut) = match self.squares.get(position.wrapping_sub(1)..=position) {
                Some([(last, _), (square, _)]) => (last.0 != square.0, last != square),
                _ => (position == 0, true),
            };
            if new_phase {
                self.phase_starts.push_reserved(self.job_starts.len() as u32);
            }
            if new_phase || may_cut && entities - job_start >= JOB {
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

/// Between two blocks of one colour lies a whole block. That must be wider than what can overhang
/// into it from both sides, twice the reach, and an entity in the middle.
fn square(grids: &Grids, cluster: &Cluster, reach: f64) -> Square {
    let is_unsorted = || grids.regridded.contains(&cluster.realm);
    if !cluster.is_positioned() || grids.key_of(cluster).level > 0 || is_unsorted() {
        return (SERIAL, 0, [0; 3]);
    }
    let realm = grids.realm_of(cluster.realm);
    let widest = if realm.has(|kind| !kind.is_point()) { 1.0 + 2.0 * realm.reach() } else { 0.0 };
    let cells = 2.0 * (reach * 1.001 / realm.grid.cell_size + realm.reach()) + widest;
    let block = grids.key_of(cluster).coordinates / (cells as u32).saturating_add(1);
    let colour = (block % 2).dot(UVec3::new(1, 2, 4));
    (colour as u8, cluster.realm, [block.z, block.y, block.x])
}
