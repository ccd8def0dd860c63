//! Runs jobs in parallel on the world's threads or the host's. Any worker may run any job, so a
//! job's result must not depend on the worker.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use super::boundary::Boundary;
use super::error::{Fallible, OutOfMemory, Result, within};
use super::limits;
use super::memory::Memory;
use super::threads::{Body, Threads};

type Task = Option<unsafe extern "C" fn(*mut c_void, u32)>;
type ParallelFor = unsafe extern "C" fn(*mut c_void, Task, *mut c_void, u32);

/// The host's job system.
pub struct Hook {
    parallel_for: ParallelFor,
    context: *mut c_void,
}

// SAFETY: the context is only handed back to the host, which accepts calls from any thread.
unsafe impl Sync for Hook {}

impl Hook {
    /// # Safety
    /// `parallel_for` must be callable from any thread with `context`. It must pass its third
    /// argument to each task unchanged, and return only when every task that it started has
    /// returned.
    pub unsafe fn new(parallel_for: ParallelFor, context: *mut c_void) -> Self {
        Self { parallel_for, context }
    }

    fn run(&self, count: usize, mut body: Body) {
        unsafe extern "C" fn task(body: *mut c_void, _index: u32) {
            // SAFETY: this is the pointer passed below, and `run` has not returned.
            unsafe { (*body.cast::<Body>())() }
        }
        // SAFETY: the contract of `new`.
        unsafe {
            (self.parallel_for)(self.context, Some(task), (&raw mut body).cast(), count as u32)
        }
    }
}

pub enum Workers {
    Alone,
    Own(Threads, Boundary),
    Hosted(Hook, usize, Boundary),
}

/// An array that threads share by taking disjoint parts.
struct SharedArray<T>(*mut T);

// SAFETY: each element goes to one thread.
unsafe impl<T: Send> Sync for SharedArray<T> {}

impl<T> SharedArray<T> {
    fn at(&self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

impl Workers {
    pub fn new(
        memory: Memory,
        count: usize,
        hook: Option<Hook>,
        boundary: Boundary,
    ) -> Result<Self> {
        within("desc.workers", count, limits::WORKERS)?;
        Ok(match hook {
            Some(hook) => Self::Hosted(hook, count, boundary),
            None if count > 1 => Self::Own(Threads::new(memory, count - 1)?, boundary),
            None => Self::Alone,
        })
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Alone => 1,
            Self::Own(threads, _) => threads.len() + 1,
            Self::Hosted(_, count, _) => *count,
        }
    }

    /// Runs `work` on up to `count` threads, this one among them.
    fn run(&self, count: usize, work: Body) {
        let (Self::Own(_, boundary) | Self::Hosted(_, _, boundary)) = self else { return work() };
        let first_panic = OnceLock::new();
        let body = || boundary.enter(work, |panic| _ = first_panic.set(panic));
        boundary.leave(|| match self {
            // SAFETY: `body` catches the panics of `work`, so it does not unwind.
            Self::Own(threads, _) => unsafe { threads.run(count - 1, &body) },
            Self::Hosted(hook, ..) => {
                hook.run(count, &body);
                // Do the work here if the hook ran no task. Otherwise this finds nothing to do.
                body();
            }
            Self::Alone => {}
        });
        if let Some(panic) = first_panic.into_inner() {
            panic.resume();
        }
    }

    /// Splits `items` into jobs of `size` items. `job` gets the worker's own element of `states`,
    /// the index of the job's first item, and the items. A panic in a job resumes on the calling
    /// thread.
    pub fn spread<W: Send, T: Send>(
        &self,
        states: &mut [W],
        items: &mut [T],
        size: usize,
        job: impl Fn(&mut W, usize, &mut [T]) -> Fallible + Sync,
    ) -> Fallible {
        let len = items.len();
        let jobs = items.len().div_ceil(size);
        let count = self.count().min(states.len()).min(jobs);
        if count <= 1 {
            let mut jobs = items.chunks_mut(size).enumerate();
            return jobs.try_for_each(|(index, items)| job(&mut states[0], index * size, items));
        }
        let states = SharedArray(states.as_mut_ptr());
        let items = SharedArray(items.as_mut_ptr());
        let next_state = AtomicUsize::new(0);
        let next_job = AtomicUsize::new(0);
        let failed = AtomicBool::new(false);
        let work = || {
            let state = next_state.fetch_add(1, Relaxed);
            while state < count && !failed.load(Relaxed) {
                let start = next_job.fetch_add(1, Relaxed).min(jobs) * size;
                if start >= len {
                    break;
                }
                // SAFETY: the counters give each state and each range of items to one thread, and
                // both are in range.
                let (state, items) = unsafe {
                    let items =
                        std::slice::from_raw_parts_mut(items.at(start), size.min(len - start));
                    (&mut *states.at(state), items)
                };
                failed.fetch_or(job(state, start, items).is_err(), Relaxed);
            }
        };
        self.run(count, &work);
        if failed.into_inner() { Err(OutOfMemory) } else { Ok(()) }
    }

    /// Like `spread`, for jobs that need no state and cannot fail.
    pub fn for_each<T: Send>(
        &self,
        items: &mut [T],
        size: usize,
        job: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let outcome = self.spread(&mut [(); limits::WORKERS], items, size, |_, start, items| {
            job(start, items);
            Ok(())
        });
        debug_assert!(outcome.is_ok());
    }
}

#[test]
fn a_job_may_spread_more_jobs_over_the_same_workers() {
    let workers = Workers::new(Memory::for_tests(), 3, None, Boundary::new().unwrap()).unwrap();
    let mut rows = [[0; 8]; 8];
    workers.for_each(&mut rows, 1, |_, row| {
        workers.for_each(&mut row[0], 1, |_, cell| cell[0] += 1);
    });
    assert_eq!(rows, [[1; 8]; 8]);
}
