//! Containers that offer no way to allocate without a chance to fail, and no order that depends on
//! a hash.

use std::hash::Hash;
use std::ops::{Deref, DerefMut};

use rustc_hash::FxBuildHasher;

use super::error::{Fallible, OutOfMemory};
use super::memory::Memory;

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

    /// Small buffers double. Large ones grow by a quarter, which bounds what they waste. Near the
    /// budget, they take only what they need.
    #[cold]
    fn grow(&mut self, more: usize) -> Fallible {
        let needed = self.0.len().checked_add(more).ok_or(OutOfMemory)?;
        let capacity = self.0.capacity();
        let step = if self.bytes() < 1 << 18 { capacity } else { capacity / 4 };
        let wanted = needed.saturating_add(needed / 8).max(capacity + step);
        let wanted =
            wanted.min(needed.saturating_add(self.memory().slack() / size_of::<T>().max(1)));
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
        T: Copy,
    {
        self.reserve(values.len())?;
        self.0.extend_from_slice(values);
        Ok(())
    }

    /// Lengthens the buffer to at least `len`.
    #[inline]
    pub fn cover(&mut self, len: usize, fill: impl FnMut() -> T) -> Fallible {
        if len > self.0.len() {
            self.reserve(len - self.0.len())?;
            self.0.resize_with(len, fill);
        }
        Ok(())
    }

    pub fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    pub fn remove(&mut self, index: usize) -> T {
        self.0.remove(index)
    }

    pub fn swap_remove(&mut self, index: usize) -> T {
        self.0.swap_remove(index)
    }

    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.0.retain(keep);
    }

    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Empties the buffer and gives its memory back.
    pub fn release(&mut self) {
        *self = Self::new(self.memory());
    }

    /// The address after the last element, and for how many more it has room.
    #[inline(always)]
    pub fn spare(&mut self) -> (*mut T, usize) {
        (self.0.as_mut_ptr().wrapping_add(self.0.len()), self.0.capacity() - self.0.len())
    }

    /// Takes in the elements that were written to `spare` room.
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

/// A hash map. It cannot be iterated, because its order differs between platforms.
pub struct Map<K, V> {
    table: hashbrown::HashMap<K, V, FxBuildHasher, Memory>,
    /// Once a key has been removed, the most entries that leave the table half empty. A fuller one
    /// would grow at some later time, only to be rid of what removals leave behind.
    roomy_until: Option<usize>,
}

impl<K: Hash + Eq, V: Copy> Map<K, V> {
    pub fn new(memory: Memory) -> Self {
        Self { table: hashbrown::HashMap::with_hasher_in(FxBuildHasher, memory), roomy_until: None }
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn bytes(&self) -> usize {
        self.table.allocation_size()
    }

    #[inline(always)]
    pub fn get(&self, key: K) -> Option<V> {
        self.table.get(&key).copied()
    }

    #[inline]
    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        self.table.get_mut(&key)
    }

    pub fn reserve(&mut self, more: usize) -> Fallible {
        let needed = self.len().saturating_add(more);
        if self.roomy_until.is_some_and(|until| needed > until)
            && self.table.try_reserve(needed.saturating_add(more)).is_ok()
        {
            self.roomy_until = Some(self.table.capacity() / 2);
        }
        self.table.try_reserve(more).map_err(|_| OutOfMemory)
    }

    /// Cannot fail for a key that is present, or for which there is reserved room.
    pub fn insert(&mut self, key: K, value: V) -> Fallible {
        if let Some(present) = self.table.get_mut(&key) {
            *present = value;
        } else {
            self.reserve(1)?;
            self.table.insert(key, value);
        }
        Ok(())
    }

    pub fn remove(&mut self, key: K) -> Option<V> {
        self.roomy_until.get_or_insert(0);
        self.table.remove(&key)
    }

    pub fn clear(&mut self) {
        self.table.clear();
    }
}

/// A map whose entries lie in an array, in an order that only the calls made on it decide.
pub struct DenseMap<K, V> {
    positions: Map<K, u32>,
    entries: Buffer<(K, V)>,
}

impl<K: Hash + Eq + Copy, V> DenseMap<K, V> {
    pub fn new(memory: Memory) -> Self {
        Self { positions: Map::new(memory), entries: memory.buffer() }
    }

    pub fn memory(&self) -> Memory {
        self.entries.memory()
    }

    #[inline(always)]
    pub fn position(&self, key: K) -> Option<usize> {
        self.positions.get(key).map(|position| position as usize)
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        Some(&self.entries[self.position(key)?].1)
    }

    #[inline]
    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        let position = self.position(key)?;
        Some(self.at_mut(position))
    }

    #[inline]
    pub fn at_mut(&mut self, position: usize) -> &mut V {
        &mut self.entries[position].1
    }

    pub fn reserve(&mut self, more: usize) -> Fallible {
        self.positions.reserve(more)?;
        self.entries.reserve(more)
    }

    /// The position of a key, which is added if it is new.
    #[inline(always)]
    pub fn position_or_add(&mut self, key: K, value: impl FnOnce() -> V) -> Fallible<usize> {
        if let Some(position) = self.position(key) {
            return Ok(position);
        }
        self.entries.reserve(1)?;
        self.positions.insert(key, self.entries.len() as u32)?;
        self.entries.push_reserved((key, value()));
        Ok(self.entries.len() - 1)
    }

    #[inline]
    pub fn get_or_add(&mut self, key: K, value: impl FnOnce() -> V) -> Fallible<&mut V> {
        let position = self.position_or_add(key, value)?;
        Ok(self.at_mut(position))
    }

    /// Removes a key; the last entry takes its position.
    pub fn remove(&mut self, key: K) -> Option<V> {
        let position = self.positions.remove(key)?;
        let (_, value) = self.entries.swap_remove(position as usize);
        if let Some(&(moved, _)) = self.entries.get(position as usize) {
            *self.positions.get_mut(moved).expect("every entry has a position") = position;
        }
        Some(value)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(K, &mut V) -> bool) {
        for position in (0..self.entries.len()).rev() {
            let (key, value) = &mut self.entries[position];
            let key = *key;
            if !keep(key, value) {
                self.remove(key);
            }
        }
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (K, &mut V)> {
        self.entries.iter_mut().map(|(key, value)| (*key, value))
    }

    /// Costs in proportion to the entries, however large the map once was.
    pub fn clear(&mut self) {
        if self.entries.len() * 256 < self.positions.bytes() {
            for &(key, _) in self.entries.iter() {
                self.positions.remove(key);
            }
        } else {
            self.positions.clear();
        }
        self.entries.clear();
    }
}

impl<K, V> Deref for DenseMap<K, V> {
    type Target = [(K, V)];

    #[inline(always)]
    fn deref(&self) -> &[(K, V)] {
        &self.entries
    }
}
