//! Bounds-checked views of the host's arrays, which may be strided and unaligned.
//!
//! Creating a view from a raw pointer is the unsafe step, and `ffi` does it. An output array may be
//! uninitialised, so reading an output back is unsafe too.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::ptr::null_mut;

/// A read-only strided array whose element size is known only at run time.
#[derive(Clone, Copy)]
pub struct Bytes<'a> {
    first: *const u8,
    stride: usize,
    size: usize,
    len: usize,
    host: PhantomData<&'a [u8]>,
}

// SAFETY: the view only reads, and nothing writes to its bytes while it lives.
unsafe impl Sync for Bytes<'_> {}

impl<'a> Bytes<'a> {
    /// # Safety
    /// For `'a`, and for each `i` below `len`, the `size` bytes at `first + i * stride` must be
    /// readable, and must not be written to except through a `BytesOut` that is made from this
    /// view.
    pub unsafe fn new(first: *const u8, stride: usize, size: usize, len: usize) -> Self {
        Self { first, stride, size, len, host: PhantomData }
    }

    /// A view in which all `len` elements are `value`.
    pub fn repeat(value: &'a [u8], len: usize) -> Self {
        Self { first: value.as_ptr(), stride: 0, size: value.len(), len, host: PhantomData }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The address of an element, of which `size()` bytes can be read.
    #[inline(always)]
    pub fn element(&self, index: usize) -> *const u8 {
        assert!(index < self.len);
        self.first.wrapping_add(index * self.stride)
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &'a [u8] {
        // SAFETY: `element` checks the index, and nothing writes to the bytes during `'a`.
        unsafe { std::slice::from_raw_parts(self.element(index), self.size) }
    }

    /// The address of each element.
    #[inline(always)]
    pub fn elements(self) -> impl ExactSizeIterator<Item = *const u8> {
        (0..self.len).map(move |index| self.first.wrapping_add(index * self.stride))
    }

    /// Reads a number, or an array of them, from within an element.
    #[inline(always)]
    pub fn read<T: Plain>(&self, index: usize, offset: usize) -> T {
        assert!(offset.saturating_add(size_of::<T>()) <= self.size);
        // SAFETY: the bytes are within an element, and any bytes make a `T`.
        unsafe { self.element(index).add(offset).cast::<T>().read_unaligned() }
    }

    /// The address and total size in bytes, if there are no gaps between elements.
    pub fn as_packed(&self) -> Option<(*const u8, usize)> {
        (self.stride == self.size).then_some((self.first, self.len * self.size))
    }
}

/// # Safety
/// Every bit pattern must be a valid value of the type, and the type must have no padding.
pub unsafe trait Plain: Copy {}
// SAFETY: any bits are a number or a NaN.
unsafe impl Plain for f32 {}
// SAFETY: as above.
unsafe impl Plain for f64 {}
// SAFETY: an array has no padding.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// A read-only strided array of `T`.
#[derive(Clone, Copy)]
pub struct Input<'a, T>(Bytes<'a>, PhantomData<T>);

impl<'a, T: Plain> Input<'a, T> {
    pub fn bytes(self) -> Bytes<'a> {
        self.0
    }
}

impl<'a, T: Copy + 'a> Input<'a, T> {
    /// # Safety
    /// Each element of `bytes` must be a `T`.
    pub unsafe fn new(bytes: Bytes<'a>) -> Self {
        Self(bytes, PhantomData)
    }

    pub fn repeat(value: &'a T, len: usize) -> Self {
        let first = std::ptr::from_ref(value).cast();
        Self(Bytes { first, stride: 0, size: size_of::<T>(), len, host: PhantomData }, PhantomData)
    }

    pub fn of(values: &'a [T]) -> Self {
        Self(
            Bytes {
                stride: size_of::<T>(),
                first: values.as_ptr().cast(),
                size: size_of::<T>(),
                len: values.len(),
                host: PhantomData,
            },
            PhantomData,
        )
    }

    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether the stride is 0, so that all elements are the same value.
    pub fn is_uniform(&self) -> bool {
        self.0.stride == 0
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> T {
        // SAFETY: `element` checks the index, and each element is a `T`.
        unsafe { self.0.element(index).cast::<T>().read_unaligned() }
    }

    #[inline(always)]
    pub fn iter(self) -> impl ExactSizeIterator<Item = T> + Clone + 'a {
        (0..self.len()).map(move |index| self.get(index))
    }

    /// Like `iter`, for a packed array. The constant stride lets the compiler vectorise the loop.
    #[inline(always)]
    pub fn iter_packed(self) -> impl ExactSizeIterator<Item = T> + Clone + 'a {
        assert_eq!(self.0.stride, size_of::<T>());
        // SAFETY: the index is in range, and each element is a `T`.
        (0..self.len()).map(move |i| unsafe { self.0.first.cast::<T>().add(i).read_unaligned() })
    }
}

/// A writable strided array whose element size is known only at run time.
pub struct BytesOut<'a>(Bytes<'a>);

impl<'a> BytesOut<'a> {
    /// # Safety
    /// The elements of `bytes` must be writable too.
    pub unsafe fn new(bytes: Bytes<'a>) -> Self {
        Self(bytes)
    }

    pub fn size(&self) -> usize {
        self.0.size
    }

    /// The address of an element, of which `size()` bytes can be written.
    #[inline(always)]
    pub fn element(&mut self, index: usize) -> *mut u8 {
        self.0.element(index).cast_mut()
    }

    pub fn set(&mut self, index: usize, value: &[u8]) {
        assert_eq!(value.len(), self.size());
        // SAFETY: the element is writable and has the value's size.
        unsafe { self.element(index).copy_from(value.as_ptr(), value.len()) }
    }
}

/// A packed array to fill. Writes past the end are ignored, so a caller can go on counting the
/// results that do not fit.
pub struct Output<'a, T> {
    /// Null if the host does not want this output.
    first: *mut T,
    len: usize,
    host: PhantomData<&'a mut [T]>,
}

// SAFETY: no safe method reads or writes an element through a shared reference.
unsafe impl<T> Sync for Output<'_, T> {}

impl<'a, T: Copy> Output<'a, T> {
    /// # Safety
    /// Unless `first` is null, `len` elements must be writable there while the view lives.
    pub unsafe fn new(first: *mut T, len: usize) -> Self {
        Self { first, len: if first.is_null() { 0 } else { len }, host: PhantomData }
    }

    pub fn over(array: &'a mut [T]) -> Self {
        Self { first: array.as_mut_ptr(), len: array.len(), host: PhantomData }
    }

    pub fn unwanted() -> Self {
        Self { first: null_mut(), len: 0, host: PhantomData }
    }

    #[inline(always)]
    pub fn is_wanted(&self) -> bool {
        !self.first.is_null()
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, value: T) {
        if index < self.len {
            // SAFETY: the index is in range.
            unsafe { self.first.add(index).write_unaligned(value) }
        }
    }

    /// Prefetches an element.
    #[inline(always)]
    pub fn prefetch(&self, index: usize) {
        super::prefetch::line(self.first.wrapping_add(index));
    }

    /// Writes `values` from `start` on, and stops at the end of the array.
    #[inline(always)]
    pub fn write(&mut self, start: usize, values: impl Iterator<Item = T>) {
        let first = self.first;
        for (index, value) in (start..self.len).zip(values) {
            // SAFETY: the index is in range.
            unsafe { first.add(index).write_unaligned(value) }
        }
    }

    /// The address of element `start`, if `count` elements fit from there on.
    #[inline(always)]
    pub fn room(&mut self, start: usize, count: usize) -> Option<*mut T> {
        (start <= self.len && count <= self.len - start).then(|| self.first.wrapping_add(start))
    }

    /// Copies `values` to `start` if all of them fit. Otherwise writes nothing.
    #[inline(always)]
    pub fn copy(&mut self, start: usize, values: &[T]) {
        if let Some(to) = self.room(start, values.len()).filter(|_| !values.is_empty()) {
            // SAFETY: `room` checked the range.
            unsafe { to.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) }
        }
    }

    /// Reads back the first `len` elements, or the whole array if it is shorter.
    ///
    /// # Safety
    /// Those elements must have been written, and no `alias` may write to them while the result
    /// lives.
    pub unsafe fn as_input(&self, len: usize) -> Input<'_, T> {
        let first = self.first.cast_const().cast();
        let size = size_of::<T>();
        Input(
            Bytes { first, stride: size, size, len: len.min(self.len), host: PhantomData },
            PhantomData,
        )
    }

    /// This view if the host wants the output, and otherwise a view of `other`.
    pub fn or<'b>(&'b mut self, other: &'b mut [T]) -> Output<'b, T> {
        if self.is_wanted() { self.borrowed() } else { Output::over(other) }
    }

    /// Reborrows the view.
    #[inline(always)]
    pub fn borrowed(&mut self) -> Output<'_, T> {
        self.up_to(usize::MAX)
    }

    /// The part of the view from `start` on, which is empty if `start` is past the end.
    pub fn skip(&mut self, start: usize) -> Output<'_, T> {
        let start = start.min(self.len);
        Output { first: self.first.wrapping_add(start), len: self.len - start, host: PhantomData }
    }

    /// A second view of the same array, for another thread.
    ///
    /// # Safety
    /// Views that are in use at once must be written at different positions, and the result must
    /// not outlive the borrow that this view came from.
    pub unsafe fn alias(&self) -> Self {
        self.up_to(usize::MAX)
    }

    #[inline(always)]
    fn up_to(&self, end: usize) -> Self {
        Self { first: self.first, len: self.len.min(end), host: PhantomData }
    }
}

impl Output<'_, u8> {
    /// Reads back the first `len` bytes, if the array is that long.
    ///
    /// # Safety
    /// Those bytes must have been written.
    pub unsafe fn start(&mut self, len: usize) -> Option<&[u8]> {
        let first = self.room(0, len).filter(|first| !first.is_null())?;
        // SAFETY: the bytes are within the view, and the caller promises that they are initialised.
        Some(unsafe { std::slice::from_raw_parts(first, len) })
    }
}

/// Which kinds of id the host wants for each hit.
#[derive(Clone, Copy, Default)]
pub struct WantedIds {
    pub entities: bool,
    pub user_ids: bool,
}

impl WantedIds {
    pub const BOTH: Self = Self { entities: true, user_ids: true };
}

/// The host's buffers for lists of entities.
pub struct Results<'a> {
    pub entities: Output<'a, u64>,
    pub user_ids: Output<'a, u64>,
    pub distances: Output<'a, f64>,
    pub squared_distances: Output<'a, f64>,
    pub starts: Output<'a, u32>,
    pub counts: Output<'a, u32>,
}

impl Results<'_> {
    pub fn unwanted() -> Self {
        Self {
            entities: Output::unwanted(),
            user_ids: Output::unwanted(),
            distances: Output::unwanted(),
            squared_distances: Output::unwanted(),
            starts: Output::unwanted(),
            counts: Output::unwanted(),
        }
    }

    pub fn wants_distances(&self) -> bool {
        self.distances.is_wanted() || self.squared_distances.is_wanted()
    }

    #[inline(always)]
    pub fn wanted_ids(&self) -> WantedIds {
        WantedIds { entities: self.entities.is_wanted(), user_ids: self.user_ids.is_wanted() }
    }

    /// The length of the longest per-hit array.
    #[inline]
    pub fn capacity(&self) -> usize {
        let Self { entities, user_ids, distances, squared_distances, .. } = self;
        entities.len.max(user_ids.len).max(distances.len).max(squared_distances.len)
    }

    /// How many results fit in every wanted array. This is less than `capacity` while `entities` is
    /// an internal fallback buffer that has yet to grow.
    pub fn room(&self) -> usize {
        if self.entities.is_wanted() { self.entities.len } else { self.capacity() }
    }

    pub fn wants_lists(&self) -> bool {
        self.entities.is_wanted() || self.user_ids.is_wanted() || self.wants_distances()
    }

    #[inline]
    pub fn set(&mut self, at: u64, entity: u64, user_id: u64) {
        self.entities.set(index(at), entity);
        self.user_ids.set(index(at), user_id);
    }

    /// Records that a list lies from `start` to `end`.
    #[inline(always)]
    pub fn close(&mut self, list: usize, start: u64, end: u64) {
        self.starts.set(list, start as u32);
        self.counts.set(list, (end - start) as u32);
    }

    /// The same buffers, with the lists cut off at `end`.
    ///
    /// # Safety
    /// Parts that are in use at once must be written at different positions and for different lists.
    pub unsafe fn part(&self, end: u64) -> Self {
        Self {
            entities: self.entities.up_to(index(end)),
            user_ids: self.user_ids.up_to(index(end)),
            distances: self.distances.up_to(index(end)),
            squared_distances: self.squared_distances.up_to(index(end)),
            starts: self.starts.up_to(usize::MAX),
            counts: self.counts.up_to(usize::MAX),
        }
    }
}

/// Converts a position in the results to an index. On a 32-bit platform it saturates, which puts it
/// past the end of every buffer.
#[inline(always)]
pub fn index(position: u64) -> usize {
    position.try_into().unwrap_or(usize::MAX)
}

/// Writes NUL-terminated text to the host's buffer, and counts the bytes that do not fit.
pub struct Text<'a> {
    out: Output<'a, u8>,
    written: usize,
    needed: usize,
}

impl<'a> Text<'a> {
    pub fn new(out: Output<'a, u8>) -> Self {
        Self { out, written: 0, needed: 0 }
    }

    /// Writes the terminator, and returns the buffer size that the whole text needs.
    pub fn finish(mut self) -> usize {
        self.out.set(self.written, 0);
        self.needed.saturating_add(1)
    }
}

impl fmt::Write for Text<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.written == self.needed {
            let room = self.out.len().saturating_sub(self.written + 1);
            for &byte in &text.as_bytes()[..text.floor_char_boundary(room)] {
                self.out.set(self.written, byte);
                self.written += 1;
            }
        }
        self.needed = self.needed.saturating_add(text.len());
        Ok(())
    }
}
