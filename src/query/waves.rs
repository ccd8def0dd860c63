//! Runs jobs in parallel, and lays their results end to end in job order. A job's output position
//! is known only when all earlier jobs have finished, so the workers compute a **wave** of jobs
//! into buffers, and then copy those out.

use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::workers::Workers;

/// Jobs per worker in a wave. It bounds the scratch memory.
const WAVE: usize = 8;

/// The results of one job.
pub trait JobOutput: Send {
    fn new(memory: Memory) -> Self;

    /// Clears the buffer. Results beyond the first `room` need only be counted.
    fn reset(&mut self, room: u64);

    fn total(&self) -> u64;
}

/// One buffer for each job of a wave, with the output position of its first result.
pub struct Waves<F>(Buffer<(u64, F)>);

/// How many jobs there are, where their results start, and the capacity of the output.
pub struct Jobs {
    pub count: usize,
    pub start: u64,
    pub capacity: usize,
}

impl<F: JobOutput> Waves<F> {
    pub fn new(memory: Memory) -> Self {
        Self(memory.buffer())
    }

    /// A buffer for a job that the caller runs itself.
    #[inline(always)]
    pub fn single(&mut self) -> Fallible<&mut F> {
        let memory = self.0.memory();
        self.0.cover(1, || (0, F::new(memory)))?;
        Ok(&mut self.0[0].1)
    }

    /// Runs all jobs, and returns where their results end. `find` runs one job with a worker's
    /// state. `deliver` copies one job's results out, given their start. No two jobs get
    /// overlapping ranges.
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
