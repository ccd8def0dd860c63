//! A free list of indices, kept as a bit set. The lowest free index is always issued first, so
//! indices stay dense, and the next index does not depend on the order of earlier frees.

use super::bits;
use super::error::Fallible;
use super::memory::{Buffer, Memory};
use super::mirror::mirror;

pub struct FreeList {
    words: Buffer<u64>,
    /// All words before this index are zero.
    first_word: usize,
    count: usize,
}

mirror!(FreeList { words, first_word, count });

impl FreeList {
    pub fn new(memory: Memory) -> Self {
        Self { words: memory.buffer(), first_word: 0, count: 0 }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Makes room for the numbers below `end`.
    #[inline]
    pub fn cover(&mut self, end: usize) -> Fallible {
        self.words.cover(end.div_ceil(64), || 0)
    }

    /// Marks a number as free. `cover` must have made room for it.
    #[inline(always)]
    pub fn give(&mut self, number: usize) {
        self.words[number / 64] |= 1 << (number % 64);
        self.first_word = self.first_word.min(number / 64);
        self.count += 1;
    }

    /// Takes the lowest free number.
    #[inline(always)]
    pub fn take(&mut self) -> Option<usize> {
        self.count = self.count.checked_sub(1)?;
        while self.words[self.first_word] == 0 {
            self.first_word += 1;
        }
        let word = &mut self.words[self.first_word];
        let number = 64 * self.first_word + word.trailing_zeros() as usize;
        *word &= *word - 1;
        Some(number)
    }

    /// Takes a specific number, which must be free, and returns it.
    pub fn claim(&mut self, number: usize) -> usize {
        assert!((self.words[number / 64] >> (number % 64)) & 1 != 0);
        self.words[number / 64] ^= 1 << (number % 64);
        self.count -= 1;
        number
    }

    /// Forgets the numbers from `end` on.
    pub fn truncate(&mut self, end: usize) {
        self.words.truncate(end.div_ceil(64));
        if let Some(last) = self.words.get_mut(end / 64) {
            *last &= bits::first(end % 64);
        }
        self.count = self.words.iter().map(|&word| bits::count(word)).sum();
    }
}

#[test]
fn the_lowest_number_goes_first() {
    let mut free_list = FreeList::new(Memory::for_tests());
    free_list.cover(200).unwrap();
    [130, 5, 199, 64, 131].into_iter().for_each(|number| free_list.give(number));
    free_list.truncate(131);
    assert_eq!(Vec::from_iter(std::iter::from_fn(|| free_list.take())), [5, 64, 130]);
}
