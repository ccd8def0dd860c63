//! An append-only log, stored in pages and trimmed from its start. Each item has a sequence number
//! that never changes. A full page is immutable, so snapshots share it.
//!
//! Items are pushed in runs, and a run never spans two pages. The numbers that a run skips at the
//! end of a page are left unused.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ops::{Index, Range};
use std::sync::atomic::{AtomicBool, Ordering};

use super::error::Fallible;
use super::memory::{Buffer, Memory};
use super::mirror::Mirror;
use super::shared::Shared;

type Page<T> = Shared<Buffer<T>>;

pub struct Log<T> {
    /// Each page covers `1 << shift` sequence numbers.
    shift: u32,
    /// The number of the oldest item.
    first: u64,
    /// The number at which the first page starts.
    base: u64,
    full: Buffer<Page<T>>,
    /// The page that is being filled.
    open: Buffer<T>,
    /// The pages that `reserve` has set aside.
    ready: Buffer<Page<T>>,
    /// Spare pages, shared between this log and its copies.
    pool: Option<Shared<Pool<T>>>,
}

/// Spare pages behind a try-lock. A world never uses a pool from two threads at once, so the lock
/// is always free. It is there so that `Log` can soundly be `Sync`.
struct Pool<T> {
    is_locked: AtomicBool,
    pages: UnsafeCell<Buffer<Page<T>>>,
}

// SAFETY: the lock lets one thread at a time reach the pages.
unsafe impl<T: Send + Sync> Sync for Pool<T> {}

impl<T> Pool<T> {
    fn new(memory: Memory) -> Self {
        Self { is_locked: false.into(), pages: memory.buffer().into() }
    }

    /// Runs `work` on the pages, unless the pool is in use.
    fn try_with<R>(&self, work: impl FnOnce(&mut Buffer<Page<T>>) -> R) -> Option<R> {
        if self.is_locked.swap(true, Ordering::Acquire) {
            return None;
        }
        // SAFETY: this thread holds the lock.
        let result = work(unsafe { &mut *self.pages.get() });
        self.is_locked.store(false, Ordering::Release);
        Some(result)
    }
}

impl<T: Copy + Default> Log<T> {
    /// `longest_run` is the most items that one `push_run` will add. Numbers start at 1.
    pub fn new(memory: Memory, longest_run: usize) -> Self {
        let shift = (2 * longest_run).max(8192 / size_of::<T>()).next_power_of_two().ilog2();
        Self {
            shift,
            first: 1,
            base: 1,
            full: memory.buffer(),
            open: memory.buffer(),
            ready: memory.buffer(),
            pool: None,
        }
    }

    #[inline(always)]
    fn page_len(&self) -> usize {
        1 << self.shift
    }

    /// A lower bound on the number of the next item.
    #[inline(always)]
    pub fn end(&self) -> u64 {
        self.base + ((self.full.len() << self.shift) + self.open.len()) as u64
    }

    /// The numbers of all items. The range has no gaps if every run had one item.
    pub fn numbers(&self) -> Range<u64> {
        self.first..self.end()
    }

    /// The items from `number` to the end of its page.
    #[inline(always)]
    pub fn from(&self, number: u64) -> &[T] {
        let offset = (number - self.base) as usize;
        let page = self.full.get(offset >> self.shift).map_or(&self.open, |page| &**page);
        &page[offset & (self.page_len() - 1)..]
    }

    /// Makes room for runs that total `count` items.
    #[inline(always)]
    pub fn reserve(&mut self, count: usize) -> Fallible {
        match self.open.len() + count <= self.page_len() {
            true => self.open.reserve(count),
            false => self.reserve_pages(1 + 2 * count / self.page_len()),
        }
    }

    #[cold]
    fn reserve_pages(&mut self, count: usize) -> Fallible {
        let memory = self.open.memory();
        let page_len = self.page_len();
        self.open.reserve_total(page_len)?;
        self.full.reserve(count)?;
        self.ready.reserve_total(count)?;
        let pool = self.pool.take().map_or_else(|| Shared::new(memory, Pool::new(memory)), Ok)?;
        let pool = self.pool.insert(pool);
        while self.ready.len() < count {
            let unused = pool.try_with(Buffer::pop).flatten();
            let mut page = unused.map_or_else(|| Shared::new(memory, memory.buffer()), Ok)?;
            page.get_mut().expect("it is unused").reserve_total(page_len)?;
            self.ready.push_reserved(page);
        }
        Ok(())
    }

    /// Appends `count` contiguous items in reserved room. Returns the number of the first item, and
    /// the items to fill in.
    #[inline(always)]
    pub fn push_run(&mut self, count: usize) -> (u64, &mut [T]) {
        if self.open.len() + count > self.page_len() {
            let mut page = self.ready.pop().expect("room was reserved");
            std::mem::swap(page.get_mut().expect("it is unused"), &mut self.open);
            self.full.push_reserved(page);
            self.open.clear();
        }
        let number = self.end();
        let start = self.open.len();
        self.open.cover(start + count, T::default).expect("room was reserved");
        (number, &mut self.open[start..])
    }

    /// Appends one item in reserved room, and returns its number.
    #[inline(always)]
    pub fn push_reserved(&mut self, item: T) -> u64 {
        let (number, run) = self.push_run(1);
        run[0] = item;
        number
    }

    pub fn push(&mut self, item: T) -> Fallible<u64> {
        self.reserve(1).map(|()| self.push_reserved(item))
    }

    pub fn drop_before(&mut self, number: u64) {
        let pages = ((number - self.base) as usize >> self.shift).min(self.full.len());
        self.full.rotate_left(pages);
        self.release_from(self.full.len() - pages);
        self.base += (pages << self.shift) as u64;
        self.first = number;
        // A short log moves its items to the start of the open page, so it never needs a second
        // page.
        let dropped = (number - self.base) as usize;
        if self.full.is_empty() && 2 * dropped >= self.open.len() {
            self.open.copy_within(dropped.., 0);
            self.open.truncate(self.open.len() - dropped);
            self.base = number;
        }
    }

    /// Drops the full pages from `position` on. A page that no copy shares goes to the pool.
    fn release_from(&mut self, position: usize) {
        while self.full.len() > position {
            let mut page = self.full.swap_remove(self.full.len() - 1);
            if let Some(pool) = self.pool.as_ref().filter(|_| page.get_mut().is_some()) {
                // If the pool cannot take the page, the page is freed.
                pool.try_with(|pages| pages.push(page));
            }
        }
    }
}

impl<T: Copy + Default> Index<u64> for Log<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, number: u64) -> &T {
        &self.from(number)[0]
    }
}

impl<T: Copy + Default> Mirror for Log<T> {
    fn blank(&self) -> Self {
        Self::new(self.open.memory(), self.page_len() / 2)
    }

    fn copy_from(
        &mut self,
        Self { shift, first, base, full, open, pool, ready: _ }: &Self,
    ) -> Fallible {
        self.full.reserve_total(full.len())?;
        // Reserve the source's capacity. A short log's length varies from tick to tick, but its
        // capacity does not, so later copies need not allocate.
        self.open.reserve_total((open.bytes() / size_of::<T>()).min(1 << shift))?;
        if self.shift != *shift {
            self.ready.clear();
        }
        self.release_from(0);
        self.shift = *shift;
        self.first = *first;
        self.base = *base;
        self.pool = pool.clone().or(self.pool.take());
        self.full.extend_from_slice(full)?;
        self.open.copy_from(open)
    }

    fn shrink(&mut self) {
        self.full.shrink_to(0);
        self.open.shrink_to(0);
        self.ready.release();
        if let Some(pool) = &self.pool {
            pool.try_with(Buffer::release);
        }
    }
}

#[test]
fn a_copy_keeps_its_items_while_the_original_goes_on() {
    let mut log = Log::<u64>::new(Memory::for_tests(), 7);
    let (mut copy, mut runs) = (log.blank(), Vec::new());
    for count in (0..9000).map(|step| 1 + step % 7) {
        log.reserve(count).unwrap();
        let (number, run) = log.push_run(count);
        run.fill(number);
        runs.push((number, count));
        log.drop_before(runs[runs.len().saturating_sub(1000)].0);
        if runs.len() == 2000 {
            copy.copy_from(&log).unwrap();
        }
    }
    for (log, runs) in [(&copy, &runs[1000..2000]), (&log, &runs[8000..])] {
        assert!(
            runs.iter().all(|&(number, count)| log.from(number)[..count] == vec![number; count])
        );
    }
}
