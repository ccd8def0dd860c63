//! Masks of up to 64 slots.

/// The positions of the set bits, rising.
#[inline(always)]
pub fn ones(mask: u64) -> Ones {
    Ones(mask)
}

#[derive(Clone)]
pub struct Ones(u64);

impl Iterator for Ones {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let position = self.0.trailing_zeros() as usize;
        self.0 &= self.0 - 1;
        Some(position)
    }
}

/// A mask of the lowest `count` bits, for a count of up to 64.
#[inline(always)]
pub fn first(count: usize) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

#[inline(always)]
pub fn count(mask: u64) -> usize {
    mask.count_ones() as usize
}

/// Packs the bits of `mask` that `among` selects into the low bits, like the `pext` instruction.
pub fn gather(mask: u64, among: u64) -> u64 {
    ones(among).enumerate().fold(0, |packed, (to, from)| packed | (((mask >> from) & 1) << to))
}

/// Keeps the set bits whose positions pass a test.
#[inline(always)]
pub fn filter(mask: u64, mut passes: impl FnMut(usize) -> bool) -> u64 {
    ones(mask).fold(0, |kept, position| kept | (u64::from(passes(position)) << position))
}
