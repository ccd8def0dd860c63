//! A sparse set and a bit set, both keyed by entity number, which is the index in a handle.

use super::error::Fallible;
use super::memory::{Buffer, Memory};
use super::mirror::{Mirror, mirror};
use super::prefetch;
use super::revisions::Tracked;

const NONE: u32 = u32::MAX;

/// A map from entity numbers to densely packed values. It also costs four bytes for every number up
/// to the highest that has had a value.
pub struct Sparse<T> {
    /// For each number, its index in `numbers` and `values`, or `NONE`.
    positions: Tracked<u32>,
    numbers: Tracked<u32>,
    values: Tracked<T>,
}

impl<T: Copy> Sparse<T> {
    pub fn new(memory: Memory) -> Self {
        Self {
            positions: Tracked::new(memory),
            numbers: Tracked::new(memory),
            values: Tracked::new(memory),
        }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// One more than the highest number that there is room for.
    pub fn end(&self) -> usize {
        self.positions.len()
    }

    #[inline(always)]
    pub fn get(&self, number: u32) -> Option<&T> {
        self.values.get(*self.positions.get(number as usize)? as usize)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, number: u32) -> Option<&mut T> {
        let position = *self.positions.get(number as usize).filter(|&&it| it != NONE)?;
        Some(&mut self.values[position as usize])
    }

    /// Prefetches the first of the two cache lines that `get` reads.
    #[inline(always)]
    pub fn prefetch_position(&self, number: u32) {
        prefetch::line(self.positions.as_ptr().wrapping_add(number as usize));
    }

    /// Prefetches the second line. This reads the first, so call `prefetch_position` earlier.
    #[inline(always)]
    pub fn prefetch_value(&self, number: u32) {
        let position = self
            .positions
            .get(number as usize)
            .filter(|&&it| it != NONE)
            .map_or(0, |&it| it as usize);
        prefetch::line(self.values.as_ptr().wrapping_add(position));
    }

    /// Makes room for `more` values, whose numbers are below `end`.
    pub fn reserve(&mut self, more: usize, end: usize) -> Fallible {
        if more > 0 {
            self.positions.cover(end, || NONE)?;
        }
        self.numbers.reserve(more)?;
        self.values.reserve(more)
    }

    /// The value of a number, added in reserved room if it is missing.
    #[inline(always)]
    pub fn get_or_add(&mut self, number: u32, value: impl FnOnce() -> T) -> &mut T {
        if self.positions[number as usize] == NONE {
            self.positions[number as usize] = self.values.len() as u32;
            self.numbers.push_reserved(number);
            self.values.push_reserved(value());
        }
        &mut self.values[self.positions[number as usize] as usize]
    }

    pub fn remove(&mut self, number: u32) -> Option<T> {
        let value = *self.get(number)?;
        let position = self.positions[number as usize];
        let last = self.len() - 1;
        self.values[position as usize] = self.values[last];
        self.numbers[position as usize] = self.numbers[last];
        self.positions[self.numbers[last] as usize] = position;
        self.positions[number as usize] = NONE;
        self.values.truncate(last);
        self.numbers.truncate(last);
        Some(value)
    }

    /// No result may depend on the order.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> + Clone {
        self.numbers.iter().copied().zip(self.values.iter())
    }

    /// No result may depend on the order.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (u32, &mut T)> {
        self.numbers.iter().copied().zip(self.values.range_mut(0..self.numbers.len()))
    }
}

impl<T: Copy> Mirror for Sparse<T> {
    fn blank(&self) -> Self {
        let Self { positions, numbers, values } = self;
        Self { positions: positions.blank(), numbers: numbers.blank(), values: values.blank() }
    }

    fn copy_from(&mut self, Self { positions, numbers, values }: &Self) -> Fallible {
        self.positions.copy_from(positions)?;
        self.numbers.copy_from(numbers)?;
        self.values.copy_from(values)
    }

    fn shrink(&mut self) {
        self.positions.truncate(self.numbers.iter().max().map_or(0, |&last| last as usize + 1));
        self.positions.shrink();
        self.numbers.shrink();
        self.values.shrink();
    }
}

/// A set of numbers, with a bit for each.
pub struct BitSet {
    words: Buffer<u64>,
}

mirror!(BitSet { words });

impl BitSet {
    pub fn new(memory: Memory) -> Self {
        Self { words: memory.buffer() }
    }

    /// Makes room for the numbers below `end`.
    pub fn cover(&mut self, end: usize) -> Fallible {
        self.words.cover(end.div_ceil(64), || 0)
    }

    #[inline(always)]
    pub fn contains(&self, number: u32) -> bool {
        self.words.get(number as usize / 64).is_some_and(|word| (word >> (number % 64)) & 1 != 0)
    }

    /// There must be room for the number.
    #[inline(always)]
    pub fn set(&mut self, number: u32, is_member: bool) {
        let word = &mut self.words[number as usize / 64];
        let bit = number % 64;
        *word = (*word & !(1 << bit)) | (u64::from(is_member) << bit);
    }

    /// Adds the members of `other`, for which there must be room.
    pub fn add_all(&mut self, other: &Self) {
        self.words.iter_mut().zip(other.words.iter()).for_each(|(own, more)| *own |= more);
    }

    /// In rising order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        let words = (0..).step_by(64).zip(self.words.iter());
        words.flat_map(|(first, &word)| super::bits::ones(word).map(move |bit| first + bit as u32))
    }

    /// The words, without trailing zeros.
    pub fn words(&self) -> &[u64] {
        &self.words[..self.words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1)]
    }

    pub fn from_words(words: Buffer<u64>) -> Self {
        Self { words }
    }

    pub fn clear(&mut self) {
        self.words.fill(0);
    }
}
