//! A list that grows at its end and is dropped from its start, in pages. An item keeps its number. A full page never
//! changes, so a snapshot shares it.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ops::{Index, Range};

use super::error::Fallible;
use super::memory::{Buffer, Memory};
use super::mirror::Mirror;
use super::shared::Shared;

type Page<T> = Shared<Buffer<T>>;

pub struct Log<T> {
    /// A page has `1 << shift` numbers.
    shift: u32,
    /// The number of the oldest item.
    first: u64,
    /// The number at which the first page starts.
    base: u64,
    full: Buffer<Page<T>>,
    open: Buffer<T>,
    /// The pages that `reserve` has set aside.
    ready: Buffer<Page<T>>,
    /// The unused pages of this log and of its copies.
    pool: Option<Shared<RefCell<Buffer<Page<T>>>>>,
}

// SAFETY: the pool is used only by methods that take `&mut self`. A log and its copies belong to one world, and a call
// that changes any of them has that world to itself.
unsafe impl<T: Sync> Sync for Log<T> {}

impl<T: Copy + Default> Log<T> {
    /// No item gets the number 0.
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

    /// No later item gets a lower number.
    #[inline(always)]
    pub fn end(&self) -> u64 {
        self.base + ((self.full.len() << self.shift) + self.open.len()) as u64
    }

    /// Those of all items, if they were pushed one by one.
    pub fn numbers(&self) -> Range<u64> {
        self.first..self.end()
    }

    /// An item, and those after it in its page.
    #[inline(always)]
    pub fn from(&self, number: u64) -> &[T] {
        let offset = (number - self.base) as usize;
        let page = self.full.get(offset >> self.shift).map_or(&self.open, |page| &**page);
        &page[offset & (self.page_len() - 1)..]
    }

    /// Makes room for runs that have so many items in all.
    #[inline(always)]
    pub fn reserve(&mut self, count: usize) -> Fallible {
        match self.open.len() + count <= self.page_len() {
            true => self.open.reserve(count),
            false => self.reserve_pages(1 + 2 * count / self.page_len()),
        }
    }

    #[cold]
    fn reserve_pages(&mut self, count: usize) -> Fallible {
        let (memory, page_len) = (self.open.memory(), self.page_len());
        self.open.reserve_total(page_len)?;
        self.full.reserve(count)?;
        self.ready.reserve_total(count)?;
        let pool =
            self.pool.take().map_or_else(|| Shared::new(memory, memory.buffer().into()), Ok)?;
        let pool = self.pool.insert(pool);
        while self.ready.len() < count {
            let unused = pool.borrow_mut().pop();
            let mut page = unused.map_or_else(|| Shared::new(memory, memory.buffer()), Ok)?;
            page.get_mut().expect("it is unused").reserve_total(page_len)?;
            self.ready.push_reserved(page);
        }
        Ok(())
    }

    /// Appends items that lie side by side, for which there is room. Returns the number of the first, and them to fill.
    #[inline(always)]
    pub fn push_run(&mut self, count: usize) -> (u64, &mut [T]) {
        if self.open.len() + count > self.page_len() {
            let mut page = self.ready.pop().expect("room was reserved");
            std::mem::swap(page.get_mut().expect("it is unused"), &mut self.open);
            self.full.push_reserved(page);
            self.open.clear();
        }
        let (number, start) = (self.end(), self.open.len());
        self.open.cover(start + count, T::default).expect("room was reserved");
        (number, &mut self.open[start..])
    }

    /// Returns its number.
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
        // A short log slides along in one page, and so never needs another.
        let dropped = (number - self.base) as usize;
        if self.full.is_empty() && 2 * dropped >= self.open.len() {
            self.open.copy_within(dropped.., 0);
            self.open.truncate(self.open.len() - dropped);
            self.base = number;
        }
    }

    /// Lets go of the full pages from a position on.
    fn release_from(&mut self, position: usize) {
        while self.full.len() > position {
            let mut page = self.full.swap_remove(self.full.len() - 1);
            if let Some(pool) = self.pool.as_ref().filter(|_| page.get_mut().is_some()) {
                // Without room in the pool, it is freed.
                let _ = pool.borrow_mut().push(page);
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
        // A short log's length goes up and down as it slides, but its room does not.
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
        self.pool.iter().for_each(|pool| pool.borrow_mut().release());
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
