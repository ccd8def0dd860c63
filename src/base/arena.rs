//! Storage for the arrays that a call returns by pointer inside a descriptor. An array stays at its
//! address until the next `reset`.
#![allow(unsafe_code)]

use super::error::Fallible;
use super::memory::{Buffer, Memory};

pub struct Arena {
    arrays: Buffer<Buffer<u64>>,
    /// How many of `arrays` are in use.
    lent: usize,
}

impl Arena {
    pub fn new(memory: Memory) -> Self {
        Self { arrays: memory.buffer(), lent: 0 }
    }

    /// Invalidates every array, and keeps the memory for reuse.
    pub fn reset(&mut self) -> &mut Self {
        self.lent = 0;
        self
    }

    /// Copies `items` into the arena. Returns the address of the copy, or null if it is empty, and
    /// its length.
    pub fn lend<T: Copy>(
        &mut self,
        items: impl IntoIterator<Item = T>,
    ) -> Fallible<(*const T, u32)> {
        const { assert!(align_of::<T>() <= align_of::<u64>()) };
        let memory = self.arrays.memory();
        self.arrays.cover(self.lent + 1, || memory.buffer())?;
        let words = &mut self.arrays[self.lent];
        let mut count = 0;
        self.lent += 1;
        for item in items {
            words.cover(((count + 1) * size_of::<T>()).div_ceil(8), || 0)?;
            // SAFETY: `cover` made room for the item, and `T` needs no more alignment than a word.
            // The words are never read as `u64`, so padding in `T` is harmless.
            unsafe { words.as_raw().cast::<T>().add(count).write(item) };
            count += 1;
        }
        Ok((if count == 0 { std::ptr::null() } else { words.as_raw().cast() }, count as u32))
    }

    pub fn lend_one<T: Copy>(&mut self, item: T) -> Fallible<*const T> {
        Ok(self.lend([item])?.0)
    }
}
