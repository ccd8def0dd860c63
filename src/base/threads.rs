//! A world's own thread pool. Its threads are joined on drop and leave no thread-local state
//! behind, so the library can be unloaded.
#![allow(unsafe_code)]

use super::error::{Error, Result};
use super::memory::{Boxed, Buffer, Memory};
use super::system::{Monitor, Serve, Thread};

/// A function that runs jobs until none is left. Several threads call it at once.
pub type Body<'a> = &'a (dyn Fn() + Sync);

#[derive(Default)]
struct PoolState {
    body: Option<Body<'static>>,
    /// How many more threads may start on `body`.
    wanted: usize,
    running: usize,
    /// Whether a call of `Threads::run` is using the pool.
    is_busy: bool,
    stop: bool,
}

impl Serve for Monitor<PoolState> {
    fn serve(&self) {
        let mut state = self.lock();
        loop {
            state.wait_until(|state| state.stop || state.wanted > 0);
            let Some(body) = state.body.filter(|_| !state.stop) else { return };
            state.wanted -= 1;
            state.running += 1;
            drop(state);
            body();
            state = self.lock();
            state.running -= 1;
            if state.running == 0 && state.body.is_none() {
                self.notify_all();
            }
        }
    }
}

pub struct Threads {
    state: Boxed<Monitor<PoolState>>,
    threads: Buffer<Thread>,
    /// The id of the process that started the threads, to detect a fork.
    process: u32,
}

impl Threads {
    pub fn new(memory: Memory, threads: usize) -> Result<Self> {
        // SAFETY: the monitor is first used in the box, which it never leaves.
        let state = memory.boxed(unsafe { Monitor::new(PoolState::default()) })?;
        let mut own = Self { state, threads: memory.buffer(), process: std::process::id() };
        own.threads.reserve(threads)?;
        for _ in 0..threads {
            // SAFETY: the state is on the heap, and `drop` joins the thread before freeing it.
            let thread = unsafe { Thread::start(&raw const *own.state) };
            own.threads.push_reserved(thread.ok_or(Error::Thread)?);
        }
        Ok(own)
    }

    pub fn len(&self) -> usize {
        self.threads.len()
    }

    /// A forked child has none of the threads, and the lock may have been held at the fork.
    fn is_forked(&self) -> bool {
        std::process::id() != self.process
    }

    /// Runs `body` on this thread and on up to `helpers` others, and returns when all have
    /// finished. If the pool is already in use, only this thread runs it.
    ///
    /// # Safety
    /// `body` must not unwind.
    pub unsafe fn run(&self, helpers: usize, body: Body) {
        if self.is_forked() {
            return body();
        }
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.is_busy, true) {
            drop(state);
            return body();
        }
        // SAFETY: before this function returns, it clears `body` and waits for every thread to
        // leave it. `is_busy` keeps other calls out until then.
        state.body = Some(unsafe { std::mem::transmute::<Body, Body<'static>>(body) });
        state.wanted = helpers;
        drop(state);
        self.state.notify_all();
        body();
        let mut state = self.state.lock();
        state.body = None;
        state.wanted = 0;
        state.wait_until(|state| state.running == 0);
        state.is_busy = false;
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if self.is_forked() {
            return;
        }
        self.state.lock().stop = true;
        self.state.notify_all();
        while let Some(thread) = self.threads.pop() {
            thread.join();
        }
    }
}
