//! Spreading jobs whose results go one after another. Where those of a job go is known only once the jobs before it are
//! done, so workers first do a wave of jobs, and then deliver it.

use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::workers::Workers;

/// Jobs per worker in a wave. It bounds the scratch memory.
const WAVE: usize = 8;

/// The results of one job.
pub trait JobOutput: Send {
    fn new(memory: Memory) -> Self;

    /// Starts over. Past `room` results, it need only count them.
    fn reset(&mut self, room: u64);

    fn total(&self) -> u64;
}

/// Each with the position of its first result.
pub struct Waves<F>(Buffer<(u64, F)>);

/// A run of jobs, whose results go from `start` on into arrays of some capacity.
pub struct Jobs {
    pub count: usize,
    pub start: u64,
    pub capacity: usize,
}

impl<F: JobOutput> Waves<F> {
    pub fn new(memory: Memory) -> Self {
        Self(memory.buffer())
    }

    /// The results of a job that is done with no wave.
    #[inline(always)]
    pub fn single(&mut self) -> Fallible<&mut F> {
        let memory = self.0.memory();
        self.0.cover(1, || (0, F::new(memory)))?;
        Ok(&mut self.0[0].1)
    }

    /// `find` does a job with a worker's state, and `deliver` is told where its results start. Returns where they end.
    pub fn run<W: Send>(
        &mut self,
        workers: &Workers,
        states: &mut [W],
        jobs: Jobs,
        find: &(dyn Fn(&mut W, usize, &mut F) -> Fallible + Sync),
        deliver: &(dyn Fn(&F, u64) + Sync),
    ) -> Fallible<u64> {
        let size = if workers.count() == 1 { 1 } else { WAVE * workers.count() };
        let memory = self.0.memory();
        self.0.cover(size.min(jobs.count), || (0, F::new(memory)))?;
        let mut total = jobs.start;
        for first in (0..jobs.count).step_by(size) {
            let wave = &mut self.0[..size.min(jobs.count - first)];
            let room = (jobs.capacity as u64).saturating_sub(total);
            workers.spread(states, wave, 1, |state, job, own| {
                own[0].1.reset(room);
                find(state, first + job, &mut own[0].1)
            })?;
            for (start, found) in wave.iter_mut() {
                *start = total;
                total += found.total();
            }
            workers.for_each(wave, 1, |_, own| deliver(&own[0].1, own[0].0));
        }
        Ok(total)
    }
}
