//! Change tracking that lets a snapshot copy only what has changed.
#![allow(unsafe_code)]

use std::ops::{Deref, Index, IndexMut, Range};
use std::slice::SliceIndex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::error::Fallible;
use super::memory::{Buffer, Memory};
use super::mirror::Mirror;

/// Identifies the contents of a block of data within one world. Two blocks with the same nonzero
/// revision are equal. A write resets the revision to 0, and the next copy assigns a new number.
#[derive(Default)]
pub struct Revision(AtomicU64);

impl Revision {
    /// Call before changing the contents. In a world without snapshots, this only reads.
    #[inline(always)]
    pub fn invalidate(&self) {
        if self.0.load(Relaxed) != 0 {
            self.0.store(0, Relaxed);
        }
    }

    /// Whether the two blocks are known to be equal.
    #[inline(always)]
    pub fn is_same(&self, other: &Self) -> bool {
        self.0.load(Relaxed) != 0 && self.0.load(Relaxed) == other.0.load(Relaxed)
    }

    /// Adopts the revision of `source`, first giving it `fresh` if it has none. Returns whether the
    /// caller must copy the contents.
    #[inline(always)]
    pub fn follow(&mut self, source: &Self, fresh: u64) -> bool {
        if source.0.load(Relaxed) == 0 {
            source.0.store(fresh, Relaxed);
        }
        let revision = source.0.load(Relaxed);
        std::mem::replace(self.0.get_mut(), revision) != revision
    }
}

/// A type that can be copied bytewise, even if it is not `Copy` because it holds atomics.
///
/// # Safety
/// The type must own no resource, and a copy of its bytes must be a valid value. Code that writes
/// to a value through a shared reference must not run while a `Tracked` copies that value.
pub unsafe trait Flat {}
// SAFETY: `Copy` guarantees this.
unsafe impl<T: Copy> Flat for T {}

/// An array with a revision for each stretch of about 4 KB. Mutable access invalidates the
/// revision, and `copy_from` skips the stretches whose revisions match.
pub struct Tracked<T> {
    items: Buffer<T>,
    revisions: Buffer<Revision>,
}

impl<T> Tracked<T> {
    const STRETCH: usize = (4096 / size_of::<T>()).next_power_of_two();

    pub fn new(memory: Memory) -> Self {
        Self { items: memory.buffer(), revisions: memory.buffer() }
    }

    #[inline]
    pub fn reserve(&mut self, more: usize) -> Fallible {
        self.items.reserve(more)?;
        self.revisions.cover((self.len() + more).div_ceil(Self::STRETCH), Revision::default)
    }

    #[inline(always)]
    pub fn push_reserved(&mut self, value: T) {
        self.revisions[self.len() / Self::STRETCH].invalidate();
        self.items.push_reserved(value);
    }

    /// Lengthens the array to at least `len`.
    pub fn cover(&mut self, len: usize, fill: impl FnMut() -> T) -> Fallible {
        if len > self.len() {
            self.reserve(len - self.len())?;
            self.invalidate_range(self.len()..len);
        }
        self.items.cover(len, fill)
    }

    pub fn truncate(&mut self, len: usize) {
        self.invalidate_range(len.min(self.len())..self.len());
        self.items.truncate(len);
    }

    #[inline(always)]
    pub fn range_mut(&mut self, range: Range<usize>) -> &mut [T] {
        self.invalidate_range(range.clone());
        &mut self.items[range]
    }

    #[inline(always)]
    fn invalidate_range(&self, Range { start, end }: Range<usize>) {
        let mut stretch = start / Self::STRETCH;
        while stretch * Self::STRETCH < end {
            self.revisions[stretch].invalidate();
            stretch += 1;
        }
    }
}

impl<T> Deref for Tracked<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T, I: SliceIndex<[T]>> Index<I> for Tracked<T> {
    type Output = I::Output;

    #[inline(always)]
    fn index(&self, index: I) -> &I::Output {
        &self.items[index]
    }
}

impl<T> IndexMut<usize> for Tracked<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        self.revisions[index / Self::STRETCH].invalidate();
        &mut self.items[index]
    }
}

impl<T: Flat> Mirror for Tracked<T> {
    fn blank(&self) -> Self {
        Self::new(self.items.memory())
    }

    #[inline(never)]
    fn copy_from(&mut self, source: &Self) -> Fallible {
        // Revisions of different worlds can be equal by chance.
        assert!(self.items.memory().is_same_world(source.items.memory()));
        self.reserve(source.len().saturating_sub(self.len()))?;
        let first = self.items.as_raw();
        let fresh = self.items.memory().fresh_revision();
        let stretches = source.chunks(Self::STRETCH).zip(source.revisions.iter());
        let mut revisions = self.revisions.iter_mut();
        for (number, ((items, theirs), own)) in stretches.zip(&mut revisions).enumerate() {
            if own.follow(theirs, fresh) {
                // SAFETY: `reserve` made room for the whole source, and `T` is `Flat`.
                unsafe {
                    first
                        .add(number * Self::STRETCH)
                        .copy_from_nonoverlapping(items.as_ptr(), items.len())
                }
            }
        }
        revisions.for_each(|beyond| beyond.invalidate());
        // SAFETY: each stretch was either copied just now, or has the revision of its source, and
        // so already holds the same items.
        unsafe { self.items.end_at(first.add(source.len())) };
        Ok(())
    }

    #[inline(never)]
    fn shrink(&mut self) {
        self.revisions.truncate(self.len().div_ceil(Self::STRETCH));
        self.revisions.shrink_to(0);
        self.items.shrink_to(0);
    }
}

#[test]
fn a_copy_takes_the_stretches_that_differ_and_no_others() {
    let mut original = Tracked::<u32>::new(Memory::for_tests());
    let mut copy = original.blank();
    original.cover(2500, || 1).unwrap();
    copy.copy_from(&original).unwrap();
    copy.items[0] = 7;
    (copy[1100], original[2100]) = (2, 3);
    original.cover(4000, || 4).unwrap();
    copy.copy_from(&original).unwrap();
    assert_eq!((copy[0], &copy[1..]), (7, &original[1..]));
    for len in [1500, 3000] {
        original.truncate(len);
        original.cover(len, || 5).unwrap();
        copy.copy_from(&original).unwrap();
        assert_eq!(copy[1..], original[1..]);
    }
}
