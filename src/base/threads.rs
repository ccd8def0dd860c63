//! A world's own threads. They are joined when dropped and leave no thread-local state behind, so
//! the library can be unloaded.
#![allow(unsafe_code)]

use super::error::{Error, Result};
use super::memory::{Boxed, Buffer, Memory};
use super::system::{Monitor, Serve, Thread};

/// Work that takes jobs until none is left. It does not unwind.
pub type Body<'a> = &'a (dyn Fn() + Sync);

#[derive(Default)]
struct Board {
    body: Option<Body<'static>>,
    /// Threads that may still join in.
    wanted: usize,
    running: usize,
    stop: bool,
}

impl Serve for Monitor<Board> {
    fn serve(&self) {
        let mut board = self.lock();
        loop {
            board.wait_until(|board| board.stop || board.wanted > 0);
            let Some(body) = board.body.filter(|_| !board.stop) else { return };
            board.wanted -= 1;
            board.running += 1;
            drop(board);
            body();
            board = self.lock();
            board.running -= 1;
            if board.running == 0 && board.body.is_none() {
                self.announce();
            }
        }
    }
}

pub struct Threads {
    board: Boxed<Monitor<Board>>,
    threads: Buffer<Thread>,
    /// The process that has the threads.
    process: u32,
}

impl Threads {
    pub fn new(memory: Memory, threads: usize) -> Result<Self> {
        // SAFETY: it is first used in the box, which it never leaves.
        let board = memory.boxed(unsafe { Monitor::new(Board::default()) })?;
        let mut own = Self { board, threads: memory.buffer(), process: std::process::id() };
        own.threads.reserve(threads)?;
        for _ in 0..threads {
            // SAFETY: the board is on the heap, and `drop` joins the thread before freeing it.
            let thread = unsafe { Thread::start(&raw const *own.board) };
            own.threads.push_reserved(thread.ok_or(Error::Thread)?);
        }
        Ok(own)
    }

    pub fn len(&self) -> usize {
        self.threads.len()
    }

    /// A forked child has none of the threads, and one of them may have held the lock.
    fn is_forked(&self) -> bool {
        std::process::id() != self.process
    }

    /// Runs `body` here and on up to `helpers` threads, and returns when all have left it.
    ///
    /// # Safety
    /// `body` must not unwind, and no other call of this may be running.
    pub unsafe fn run(&self, helpers: usize, body: Body) {
        if self.is_forked() {
            return body();
        }
        let mut board = self.board.lock();
        // SAFETY: the body is withdrawn, and every thread has left it, before this returns.
        board.body = Some(unsafe { std::mem::transmute::<Body, Body<'static>>(body) });
        board.wanted = helpers;
        drop(board);
        self.board.announce();
        body();
        let mut board = self.board.lock();
        (board.body, board.wanted) = (None, 0);
        board.wait_until(|board| board.running == 0);
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if self.is_forked() {
            return;
        }
        self.board.lock().stop = true;
        self.board.announce();
        while let Some(thread) = self.threads.pop() {
            thread.join();
        }
    }
}
