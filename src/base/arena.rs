//! Arrays that a call lends to the host, for the pointers in a description.
#![allow(unsafe_code)]

use super::error::Fallible;
use super::memory::{Buffer, Memory};

pub struct Arena {
    arrays: Buffer<Buffer<u64>>,
    lent: usize,
}

impl Arena {
    pub fn new(memory: Memory) -> Self {
        Self { arrays: memory.buffer(), lent: 0 }
    }

    /// Ends all arena, and keeps their memory for the next.
    pub fn reset(&mut self) -> &mut Self {
        self.lent = 0;
        self
    }

    /// A copy of some items that stays where it is until `recall`, or null if there are none; and their count.
    pub fn lend<T: Copy>(
        &mut self,
        items: impl IntoIterator<Item = T>,
    ) -> Fallible<(*const T, u32)> {
        const { assert!(align_of::<T>() <= align_of::<u64>()) };
        let memory = self.arrays.memory();
        self.arrays.cover(self.lent + 1, || memory.buffer())?;
        let (words, mut count) = (&mut self.arrays[self.lent], 0);
        self.lent += 1;
        for item in items {
            words.cover(((count + 1) * size_of::<T>()).div_ceil(8), || 0)?;
            // SAFETY: there is aligned room, and the words are never read as such.
            unsafe { words.as_raw().cast::<T>().add(count).write(item) };
            count += 1;
        }
        Ok((if count == 0 { std::ptr::null() } else { words.as_raw().cast() }, count as u32))
    }

    pub fn lend_one<T: Copy>(&mut self, item: T) -> Fallible<*const T> {
        Ok(self.lend([item])?.0)
    }
}
