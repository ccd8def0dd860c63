//! `ChunkId` identifies a chunk, and `Location` identifies one slot of a chunk.

use crate::base::wire::wire;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChunkId(pub u32);

wire!(ChunkId as u32, |id| id.0, Self);
wire!(Location as u32, |at| at.0, Self);

impl ChunkId {
    pub const NONE: Self = Self(u32::MAX);
    pub const LIMIT: usize = (1 << 26) - 1;

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub fn slot(self, slot: usize) -> Location {
        Location((self.0 << 6) | slot as u32)
    }

    /// Converts `NONE` to `None`.
    #[inline(always)]
    pub fn some(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }
}

/// A chunk id in the high 26 bits, and a slot in the low 6 bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(pub u32);

impl Location {
    #[inline(always)]
    pub fn chunk(self) -> ChunkId {
        ChunkId(self.0 >> 6)
    }

    #[inline(always)]
    pub fn slot(self) -> usize {
        self.0 as usize % 64
    }

    /// The bit for this slot in a mask of its chunk.
    #[inline(always)]
    pub fn bit(self) -> u64 {
        1 << self.slot()
    }
}
