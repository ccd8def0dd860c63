//! The chunks that are due in one tick, cut into jobs and phases.

use glam::UVec3;

use crate::base::bits;
use crate::error::Fallible;
use crate::index::Index;
use crate::memory::{Buffer, Memory};
use crate::storage::{Cluster, ClusterId, Storage};

/// A job takes in blocks until it has this many entities.
const JOB: usize = 1024;

/// The phase after the eight colours.
const SERIAL: u8 = 8;

/// The phase, the realm and the block of cells. Chunks that share one stay in one job.
type Square = (u8, u32, [u32; 3]);

pub struct Due {
    pub cluster: ClusterId,
    pub slots: u64,
    /// Where its times start in `Plan::elapsed`.
    elapsed: u32,
    square: Square,
}

pub struct Plan {
    pub due: Buffer<Due>,
    elapsed: Buffer<f64>,
    /// Runs of `elapsed` that hold one time, which all chunks with that time share.
    even: [(f64, u32, usize); 2],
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
            even: Default::default(),
            job_starts: memory.buffer(),
            phase_starts: memory.buffer(),
            entities: 0,
        }
    }

    /// Empties the plan, and makes room for everything to be due.
    pub(super) fn reset(&mut self, storage: &Storage) -> Fallible {
        self.due.clear();
        self.elapsed.clear();
        self.job_starts.clear();
        self.phase_starts.clear();
        (self.even, self.entities) = Default::default();
        let entities = storage.positioned + storage.unpositioned;
        self.due.reserve(storage.clusters.len())?;
        self.elapsed.reserve(entities)?;
        self.phase_starts.reserve(usize::from(SERIAL) + 2)?;
        self.job_starts.reserve(entities / JOB + usize::from(SERIAL) + 2)
    }

    #[inline(always)]
    fn push(&mut self, cluster: ClusterId, slots: u64, elapsed: u32) {
        self.entities += bits::count(slots) as u64;
        self.due.push_reserved(Due { cluster, slots, elapsed, square: Square::default() });
    }

    /// Adds a chunk of `len` slots, and returns their times, which are all `time` for now.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        cluster: ClusterId,
        slots: u64,
        len: usize,
        time: f64,
    ) -> &mut [f64] {
        let start = self.elapsed.len();
        self.push(cluster, slots, start as u32);
        self.elapsed.cover(start + len, || time).expect("there is room for every entity");
        &mut self.elapsed[start..]
    }

    /// Adds a chunk whose entities all have one time.
    #[inline(always)]
    pub(super) fn add_even(&mut self, cluster: ClusterId, slots: u64, len: usize, time: f64) {
        match self.even.iter().find(|&&(shared, _, length)| shared == time && len <= length) {
            Some(&(_, start, _)) => self.push(cluster, slots, start),
            None => {
                let other = self.even[usize::from(self.even[0].0 == time)];
                self.even = [(time, self.elapsed.len() as u32, len), other];
                self.add(cluster, slots, len, time);
            }
        }
    }

    pub fn elapsed(&self, due: &Due) -> *const f64 {
        self.elapsed[due.elapsed as usize..].as_ptr()
    }

    pub(super) fn make_jobs(&mut self, storage: &Storage, index: &Index, reach: Option<f64>) {
        if let Some(reach) = reach {
            for due in self.due.iter_mut() {
                due.square = square(index, &storage[due.cluster], reach);
            }
            self.due.sort_unstable_by_key(|due| (due.square, due.cluster));
        }
        let (mut last, mut entities) = (None::<Square>, 0);
        for (position, due) in (0..).zip(self.due.iter()) {
            let new_phase = last.is_none_or(|last| last.0 != due.square.0);
            let may_cut = reach.is_none() || last != Some(due.square);
            if new_phase {
                self.phase_starts.push_reserved(self.job_starts.len() as u32);
            }
            if new_phase || may_cut && entities >= JOB {
                self.job_starts.push_reserved(position);
                entities = 0;
            }
            entities += bits::count(due.slots);
            last = Some(due.square);
        }
        self.phase_starts.push_reserved(self.job_starts.len() as u32);
        self.job_starts.push_reserved(self.due.len() as u32);
    }
}

/// Between two blocks of one colour lies a whole block. That must be wider than what can overhang
/// into it from both sides, twice the reach, and an entity in the middle.
fn square(index: &Index, cluster: &Cluster, reach: f64) -> Square {
    if !cluster.is_positioned() || index.key_of(cluster).level > 0 {
        return (SERIAL, 0, [0; 3]);
    }
    let realm = index.realm_of(cluster.realm);
    let widest = if realm.has(|kind| !kind.is_point()) { 1.0 + 2.0 * realm.reach() } else { 0.0 };
    let cells = 2.0 * (reach * 1.001 / realm.grid.cell_size + realm.reach()) + widest;
    let block = index.key_of(cluster).coordinates / (cells as u32).saturating_add(1);
    let colour = (block % 2).dot(UVec3::new(1, 2, 4));
    (colour as u8, cluster.realm, [block.z, block.y, block.x])
}
