//! A growable ring buffer. Each item has a sequence number that never changes, and the items of one
//! `push_run` are always contiguous.
//!
//! Once the ring has wrapped, its array looks like this:
//!
//! ```text
//! | wrap .. end |    room    | first .. wrap | unused |
//! ```

use std::ops::{Index, IndexMut, Range};

use super::error::Fallible;
use super::memory::Memory;
use super::mirror::Mirror;
use super::prefetch;
use super::revisions::Tracked;

/// The bytes that can be read past any item, for whole-vector loads.
pub const SLACK: usize = 256;

const UNWRAPPED: u64 = u64::MAX;

#[derive(Clone, Copy)]
struct Span {
    /// The number of the oldest item. `position` is its index in the array.
    first: u64,
    position: usize,
    /// The number of the item at index 0 once the ring has wrapped, or `UNWRAPPED`.
    wrap: u64,
    end: u64,
}

pub struct Ring<T> {
    items: Tracked<T>,
    span: Span,
}

impl<T: Copy + Default> Ring<T> {
    const SPARE: usize = SLACK / size_of::<T>();

    /// `first` is the number that the first item will get.
    pub fn new(memory: Memory, first: u64) -> Self {
        Self {
            items: Tracked::new(memory),
            span: Span { first, position: 0, wrap: UNWRAPPED, end: first },
        }
    }

    #[inline(always)]
    pub fn numbers(&self) -> Range<u64> {
        self.span.first..self.span.end
    }

    /// The number that the next item gets.
    #[inline(always)]
    pub fn end(&self) -> u64 {
        self.span.end
    }

    pub fn len(&self) -> usize {
        (self.span.end - self.span.first) as usize
    }

    #[inline(always)]
    fn position(&self, number: u64) -> usize {
        let Span { first, position, wrap, .. } = self.span;
        if number >= wrap { (number - wrap) as usize } else { position + (number - first) as usize }
    }

    /// Makes room for `count` more items. The room lasts until the next `drop_before`.
    #[inline]
    pub fn reserve(&mut self, count: usize) -> Fallible {
        let tail = self.position(self.span.end);
        let Span { position, wrap, end, .. } = self.span;
        let capacity = self.items.len().saturating_sub(Self::SPARE);
        if tail + count <= if wrap == UNWRAPPED { capacity } else { position } {
            Ok(())
        } else if wrap != UNWRAPPED {
            self.widen((tail + count - position).max(capacity / 8))
        } else if count <= position {
            self.span.wrap = end;
            Ok(())
        } else {
            self.items.cover(tail + count + Self::SPARE, T::default)
        }
    }

    /// Widens the gap of a wrapped ring by moving the older items up.
    #[cold]
    fn widen(&mut self, more: usize) -> Fallible {
        let Span { first, position, wrap, .. } = self.span;
        let older = (wrap - first) as usize;
        self.items.cover(position + older + more + Self::SPARE, T::default)?;
        self.items.range_mut(position..position + older + more).copy_within(..older, more);
        self.span.position += more;
        Ok(())
    }

    /// Appends `count` items in reserved room, and returns them to be filled in.
    #[inline(always)]
    pub fn push_run(&mut self, count: usize) -> &mut [T] {
        let tail = self.position(self.span.end);
        let Span { position, wrap, .. } = self.span;
        assert!(wrap == UNWRAPPED || tail + count <= position, "room was not reserved");
        self.span.end += count as u64;
        // A large ring has left the cache by the time that it wraps.
        prefetch::run(self.items.as_ptr().wrapping_add(tail + count), count * size_of::<T>());
        self.items.range_mut(tail..tail + count)
    }

    #[inline]
    pub fn push_reserved(&mut self, item: T) {
        self.push_run(1)[0] = item;
    }

    pub fn push(&mut self, item: T) -> Fallible {
        self.reserve(1).map(|()| self.push_reserved(item))
    }

    /// Drops the items before a number.
    pub fn drop_before(&mut self, number: u64) {
        let position = if number == self.span.end { 0 } else { self.position(number) };
        let wrap = if number >= self.span.wrap { UNWRAPPED } else { self.span.wrap };
        self.span = Span { first: number, position, wrap, ..self.span };
    }

    /// The array from an item on. Items beyond the end of its run are unspecified.
    #[inline(always)]
    pub fn from(&self, number: u64) -> &[T] {
        debug_assert!(self.numbers().contains(&number));
        &self.items[self.position(number)..]
    }

    #[inline(always)]
    pub fn run_mut(&mut self, number: u64, count: usize) -> &mut [T] {
        let position = self.position(number);
        self.items.range_mut(position..position + count)
    }
}

impl<T: Copy + Default> Index<u64> for Ring<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, number: u64) -> &T {
        &self.from(number)[0]
    }
}

impl<T: Copy + Default> IndexMut<u64> for Ring<T> {
    #[inline(always)]
    fn index_mut(&mut self, number: u64) -> &mut T {
        &mut self.run_mut(number, 1)[0]
    }
}

impl<T: Copy + Default> Mirror for Ring<T> {
    fn blank(&self) -> Self {
        Self {
            items: self.items.blank(),
            span: Span { first: 0, position: 0, wrap: UNWRAPPED, end: 0 },
        }
    }

    fn copy_from(&mut self, Self { items, span }: &Self) -> Fallible {
        self.span = *span;
        self.items.copy_from(items)
    }

    fn shrink(&mut self) {
        let Span { first, position, wrap, end } = self.span;
        let len = self.len();
        if 4 * len < 3 * self.items.len() {
            let older = (wrap.min(end) - first) as usize;
            self.items.range_mut(0..position + older).rotate_left(position);
            self.items.truncate(if len == 0 { 0 } else { len + Self::SPARE });
            self.span = Span { position: 0, wrap: UNWRAPPED, ..self.span };
        }
        self.items.shrink();
    }
}

#[test]
fn runs_stay_whole_as_a_ring_wraps_grows_and_shrinks() {
    let (mut ring, mut runs) =
        (Ring::<u64>::new(Memory::for_tests(), 5), std::collections::VecDeque::new());
    for step in 0..3000 {
        let (first, count) = (ring.end(), 1 + step * step % (1 + step / 7 % 90));
        ring.reserve(count).unwrap();
        ring.push_run(count).iter_mut().zip(first..).for_each(|(item, number)| *item = number);
        runs.push_back(first..ring.end());
        if runs.len() > 3 + step / 100 % 7 * 5 {
            ring.drop_before(runs.drain(..2).next_back().unwrap().end);
        }
        if step % 211 == 0 {
            ring.shrink();
        }
        for run in runs.iter().cloned() {
            let items = &ring.from(run.start)[..run.clone().count() + SLACK / 8];
            assert!(run.zip(items).all(|(number, &item)| number == item));
        }
    }
    assert!(ring.items.len() < 5000);
}
