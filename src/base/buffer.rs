//! An array that offers no way to allocate without a chance to fail.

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

    /// Makes room for so many in all.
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

    /// Pushes into room that `reserve` made, in a step that must not fail.
    #[inline(always)]
    pub fn push_reserved(&mut self, value: T) {
        assert!(self.0.push_within_capacity(value).is_ok(), "room was not reserved");
    }

    /// Pushes without a branch on a condition that is hard to predict.
    #[inline(always)]
    pub fn push_if(&mut self, condition: bool, value: T) -> Fallible
    where
        T: Copy,
    {
        self.reserve(1)?;
        self.appender().push_if(condition, value);
        Ok(())
    }

    /// Pushes into reserved room, with its state in registers.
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
        // SAFETY: so many more have just been written.
        #[allow(unsafe_code)]
        unsafe {
            self.0.set_len(self.0.len() + values.len())
        };
        Ok(())
    }

    /// Becomes a copy of some elements that own memory, and keeps what its own have.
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

    /// Lengthens the buffer to at least `len`.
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
        // SAFETY: so many more have just been written.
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

    /// As `retain`, for the elements from a position on.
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

    /// Moves its elements and its memory to another buffer.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.memory()))
    }

    /// Empties the buffer and gives its memory back.
    pub fn release(&mut self) {
        *self = Self::new(self.memory());
    }

    /// Gives back its room past its elements and past `room`, unless that is no more than growing leaves.
    #[allow(unsafe_code)]
    #[inline(never)]
    pub fn shrink_to(&mut self, room: usize) {
        let room = room.max(self.len());
        if room == 0 {
            return self.release();
        } else if self.0.capacity() <= room + room / 3 {
            return;
        }
        let old = std::mem::replace(self, Self::new(self.memory()));
        let (first, len, capacity, memory) = old.0.into_raw_parts_with_alloc();
        // SAFETY: the block has the layout of `capacity` elements, and is rebuilt as whichever size it then has.
        self.0 = unsafe {
            let layout = |count| Layout::array::<T>(count).unwrap_unchecked();
            let shrunk =
                memory.shrink(NonNull::new_unchecked(first.cast()), layout(capacity), layout(room));
            let (first, capacity) =
                shrunk.map_or((first, capacity), |block| (block.as_ptr().cast(), room));
            allocator_api2::vec::Vec::from_raw_parts_in(first, len, capacity, memory)
        };
    }

    /// Takes in the elements that were written to its spare room.
    ///
    /// # Safety
    /// `end` must be within that room, and every element before it must have been written.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub unsafe fn end_at(&mut self, end: *mut T) {
        // SAFETY: the caller's promise.
        unsafe { self.0.set_len(end.offset_from_unsigned(self.0.as_ptr())) }
    }

    /// Moves the buffer's memory to an empty one, for a type that differs only in its lifetimes.
    #[allow(unsafe_code)]
    pub fn lend<U>(&mut self) -> Buffer<U> {
        const { assert!(size_of::<T>() == size_of::<U>() && align_of::<T>() == align_of::<U>()) };
        let mut old = std::mem::replace(self, Self::new(self.memory()));
        old.clear();
        let (first, _, capacity, memory) = old.0.into_raw_parts_with_alloc();
        // SAFETY: the block has the layout of so many of the other type, and holds none.
        Buffer(unsafe {
            allocator_api2::vec::Vec::from_raw_parts_in(first.cast(), 0, capacity, memory)
        })
    }

    /// The first element, without making a reference to any.
    pub fn as_raw(&self) -> *mut T {
        self.0.as_ptr().cast_mut()
    }
}

pub struct Appender<'a, T> {
    first: *mut T,
    len: usize,
    capacity: usize,
    buffer: &'a mut Buffer<T>,
}

#[allow(unsafe_code)]
/// A value that is not pushed is forgotten, not dropped.
impl<T> Appender<'_, T> {
    #[inline(always)]
    pub fn push_if(&mut self, condition: bool, value: T) {
        assert!(self.len < self.capacity, "room was not reserved");
        // SAFETY: the place is within the buffer's capacity.
        unsafe { self.first.add(self.len).write(value) };
        self.len += usize::from(condition);
    }

    /// Pushes the first of some values. There must be room for them all.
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

    /// As `push_if`, with no need for reserved room.
    #[inline(always)]
    pub fn grow_and_push_if(&mut self, condition: bool, value: T) -> Fallible {
        if self.len >= self.capacity {
            // SAFETY: as in `drop`.
            unsafe { self.buffer.0.set_len(self.len) };
            self.buffer.grow(1)?;
            (self.first, self.capacity) = (self.buffer.0.as_mut_ptr(), self.buffer.0.capacity());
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

/// Small buffers double. Large ones grow by a quarter, which bounds what they waste. Near the budget, they take only what
/// they need.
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
