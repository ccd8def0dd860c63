//! `Buffer`, the growable array that Ambit uses in place of `Vec`. Every method that allocates
//! returns an error when memory is refused.

use std::alloc::Layout;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use allocator_api2::alloc::Allocator;

use super::error::{Fallible, OutOfMemory};
use super::memory::Memory;
use super::mirror::Mirror;

/// A growable array.
pub struct Buffer<T>(allocator_api2::vec::Vec<T, Memory>);

impl<T> Buffer<T> {
    pub fn new(memory: Memory) -> Self {
        Self(allocator_api2::vec::Vec::new_in(memory))
    }

    pub fn memory(&self) -> Memory {
        *self.0.allocator()
    }

    pub fn bytes(&self) -> usize {
        self.0.capacity() * size_of::<T>()
    }

    #[inline(always)]
    pub fn reserve(&mut self, more: usize) -> Fallible {
        if self.0.capacity() - self.0.len() >= more { Ok(()) } else { self.grow(more) }
    }

    /// Makes room for `total` elements, counting those already present.
    #[inline]
    pub fn reserve_total(&mut self, total: usize) -> Fallible {
        self.reserve(total.saturating_sub(self.len()))
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, more: usize) -> Fallible {
        let needed = self.0.len().checked_add(more).ok_or(OutOfMemory)?;
        let wanted = next_capacity(self.memory(), size_of::<T>(), self.0.capacity(), needed);
        self.0.try_reserve_exact(wanted - self.0.len()).map_err(|_| OutOfMemory)
    }

    #[inline(always)]
    pub fn push(&mut self, value: T) -> Fallible {
        self.reserve(1)?;
        self.push_reserved(value);
        Ok(())
    }

    /// Pushes into room that `reserve` made. Panics if there is none.
    #[inline(always)]
    pub fn push_reserved(&mut self, value: T) {
        assert!(self.0.push_within_capacity(value).is_ok(), "room was not reserved");
    }

    /// Pushes `value` if `condition` holds, without branching on the condition.
    #[inline(always)]
    pub fn push_if(&mut self, condition: bool, value: T) -> Fallible
    where
        T: Copy,
    {
        self.reserve(1)?;
        self.appender().push_if(condition, value);
        Ok(())
    }

    /// Returns a cursor for many pushes in a row, which can keep its pointer and length in
    /// registers.
    #[inline(always)]
    pub fn appender(&mut self) -> Appender<'_, T> {
        Appender {
            first: self.0.as_mut_ptr(),
            len: self.0.len(),
            capacity: self.0.capacity(),
            buffer: self,
        }
    }

    #[inline(always)]
    pub fn extend(&mut self, values: impl IntoIterator<Item = T>) -> Fallible {
        let mut appender = self.appender();
        for value in values {
            appender.grow_and_push_if(true, value)?;
        }
        Ok(())
    }

    pub fn extend_from_slice(&mut self, values: &[T]) -> Fallible
    where
        T: Clone,
    {
        self.reserve(values.len())?;
        self.0.spare_capacity_mut()[..values.len()].write_clone_of_slice(values);
        // SAFETY: the new elements have just been written.
        #[allow(unsafe_code)]
        unsafe {
            self.0.set_len(self.0.len() + values.len())
        };
        Ok(())
    }

    /// Copies `sources` over this buffer one element at a time, so that existing elements reuse
    /// their own allocations. `blank` creates the missing elements.
    #[inline]
    pub fn copy_each(
        &mut self,
        sources: &[T],
        blank: impl Fn(&T) -> T,
        mut copy: impl FnMut(&mut T, &T) -> Fallible,
    ) -> Fallible {
        self.truncate(sources.len());
        self.reserve_total(sources.len())?;
        sources[self.len()..].iter().for_each(|source| self.push_reserved(blank(source)));
        self.iter_mut().zip(sources).try_for_each(|(own, source)| copy(own, source))
    }

    /// Lengthens the buffer to at least `len`, with new elements from `fill`.
    #[inline]
    pub fn cover(&mut self, len: usize, fill: impl FnMut() -> T) -> Fallible {
        if len > self.0.len() { self.lengthen(len, fill) } else { Ok(()) }
    }

    #[inline(never)]
    fn lengthen(&mut self, len: usize, mut fill: impl FnMut() -> T) -> Fallible {
        let more = len - self.0.len();
        self.reserve(more)?;
        for place in &mut self.0.spare_capacity_mut()[..more] {
            place.write(fill());
        }
        // SAFETY: the new elements have just been written.
        #[allow(unsafe_code)]
        unsafe {
            self.0.set_len(len)
        };
        Ok(())
    }

    pub fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    pub fn swap_remove(&mut self, index: usize) -> T {
        self.0.swap_remove(index)
    }

    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.0.retain(keep);
    }

    /// Like `retain`, but leaves the elements before `start` alone.
    #[inline]
    pub fn retain_from(&mut self, start: usize, mut keep: impl FnMut(&T) -> bool)
    where
        T: Copy,
    {
        let mut kept = start;
        for position in start..self.len() {
            let value = self[position];
            self[kept] = value;
            kept += usize::from(keep(&value));
        }
        self.truncate(kept);
    }

    pub fn dedup(&mut self)
    where
        T: PartialEq,
    {
        self.0.dedup();
    }

    pub fn dedup_by_key<K: PartialEq>(&mut self, key: impl FnMut(&mut T) -> K) {
        self.0.dedup_by_key(key);
    }

    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Moves the contents and the allocation out, leaving an empty buffer.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.memory()))
    }

    /// Empties the buffer and frees its memory.
    pub fn release(&mut self) {
        *self = Self::new(self.memory());
    }

    /// Shrinks the capacity to `room`, or to the length if that is greater. Up to a third more is
    /// tolerated, since ordinary growth leaves spare capacity too.
    #[allow(unsafe_code)]
    #[inline(never)]
    pub fn shrink_to(&mut self, room: usize) {
        let room = room.max(self.len());
        if room == 0 {
            return self.release();
        } else if self.0.capacity() <= room.saturating_add(room / 3) {
            return;
        }
        let old = std::mem::replace(self, Self::new(self.memory()));
        let (first, len, capacity, memory) = old.0.into_raw_parts_with_alloc();
        // SAFETY: the block has the layout of `capacity` elements, and `room` is smaller. The
        // vector is rebuilt with the new block, or with the old block if shrinking fails.
        self.0 = unsafe {
            let layout = |count| Layout::array::<T>(count).unwrap_unchecked();
            let shrunk =
                memory.shrink(NonNull::new_unchecked(first.cast()), layout(capacity), layout(room));
            let (first, capacity) =
                shrunk.map_or((first, capacity), |block| (block.as_ptr().cast(), room));
            allocator_api2::vec::Vec::from_raw_parts_in(first, len, capacity, memory)
        };
    }

    /// Sets the length so that the buffer ends at `end`.
    ///
    /// # Safety
    /// `end` must be within the buffer's capacity, and every element before it must be initialised.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub unsafe fn end_at(&mut self, end: *mut T) {
        // SAFETY: the caller's promise.
        unsafe { self.0.set_len(end.offset_from_unsigned(self.0.as_ptr())) }
    }

    /// Moves the allocation to an empty buffer of another type with the same layout. This lets
    /// scratch memory be reused for a type that borrows from one call.
    #[allow(unsafe_code)]
    pub fn lend<U>(&mut self) -> Buffer<U> {
        const { assert!(size_of::<T>() == size_of::<U>() && align_of::<T>() == align_of::<U>()) };
        let mut old = std::mem::replace(self, Self::new(self.memory()));
        old.clear();
        let (first, _, capacity, memory) = old.0.into_raw_parts_with_alloc();
        // SAFETY: both types have the same size and alignment, and the block holds no elements.
        Buffer(unsafe {
            allocator_api2::vec::Vec::from_raw_parts_in(first.cast(), 0, capacity, memory)
        })
    }

    /// A pointer to the first element. No reference to an element is created.
    pub fn as_raw(&self) -> *mut T {
        self.0.as_ptr().cast_mut()
    }
}

/// A cursor that pushes onto a buffer, and updates the buffer's length when dropped. A value that
/// a conditional push skips is forgotten, not dropped.
pub struct Appender<'a, T> {
    first: *mut T,
    len: usize,
    capacity: usize,
    buffer: &'a mut Buffer<T>,
}

#[allow(unsafe_code)]
impl<T> Appender<'_, T> {
    #[inline(always)]
    pub fn push_if(&mut self, condition: bool, value: T) {
        assert!(self.len < self.capacity, "room was not reserved");
        // SAFETY: the place is within the buffer's capacity.
        unsafe { self.first.add(self.len).write(value) };
        self.len += usize::from(condition);
    }

    /// Pushes the first `count` of `values`. There must be room for all `N`.
    #[inline(always)]
    pub fn push_first<const N: usize>(&mut self, values: [T; N], count: usize) {
        assert!(count <= N && N <= self.capacity - self.len, "room was not reserved");
        // SAFETY: the places are within the buffer's capacity.
        unsafe { self.first.add(self.len).cast::<[T; N]>().write(values) };
        self.len += count;
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> T
    where
        T: Copy,
    {
        assert!(position < self.len);
        // SAFETY: every element below `len` was there before, or has been written.
        unsafe { *self.first.add(position) }
    }

    /// Like `push_if`, but grows the buffer if it is full.
    #[inline(always)]
    pub fn grow_and_push_if(&mut self, condition: bool, value: T) -> Fallible {
        if self.len >= self.capacity {
            // SAFETY: as in `drop`.
            unsafe { self.buffer.0.set_len(self.len) };
            self.buffer.grow(1)?;
            self.first = self.buffer.0.as_mut_ptr();
            self.capacity = self.buffer.0.capacity();
        }
        // SAFETY: the place is within the buffer's capacity.
        unsafe { self.first.add(self.len).write(value) };
        self.len += usize::from(condition);
        Ok(())
    }
}

#[allow(unsafe_code)]
impl<T> Drop for Appender<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: every element below `len` was there before, or has been written.
        unsafe { self.buffer.0.set_len(self.len) }
    }
}

/// Small buffers double. Large buffers grow by a quarter, which bounds their waste. Near the memory
/// budget, a buffer takes little more than it needs.
#[inline(never)]
fn next_capacity(memory: Memory, size: usize, capacity: usize, needed: usize) -> usize {
    let step = if capacity.saturating_mul(size) < 1 << 18 { capacity } else { capacity / 4 };
    let wanted = needed.saturating_add(needed / 8).max(capacity + step);
    wanted.min(needed.saturating_add(memory.slack() / size.max(1)))
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T: Mirror> Mirror for Buffer<T> {
    fn blank(&self) -> Self {
        Self::new(self.memory())
    }

    #[inline(never)]
    fn copy_from(&mut self, source: &Self) -> Fallible {
        T::copy_all(self, source)
    }

    fn shrink(&mut self) {
        self.iter_mut().for_each(T::shrink);
        self.shrink_to(0);
    }
}
