//! The eyes of one resolve, grouped by the leaves and blocks that hold them in the world's index.
//!
//! An eye keeps the lane that it has in its leaf, so the index's own shapes and boxes serve to test
//! 16 eyes at once.

use fearless_simd::{f32x16, mask32x16, prelude::*, u32x16};

use super::Eye;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::prefetch;
use crate::base::sparse::Sparse;
use crate::geometry::{Kind, LANES, surely_beyond};
use crate::index::{Child, Index, Place};

/// A 64-bit team mask for each of 16 lanes, stored as an array of low halves and an array of high
/// halves.
#[derive(Clone, Copy, Default)]
pub struct TeamLanes([[u32; LANES]; 2]);

impl TeamLanes {
    #[inline(always)]
    pub fn of(teams: [u64; LANES]) -> Self {
        Self([teams.map(|teams| teams as u32), teams.map(|teams| (teams >> 32) as u32)])
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> u64 {
        u64::from(self.0[0][lane % LANES]) | (u64::from(self.0[1][lane % LANES]) << 32)
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, teams: u64) {
        self.0[0][lane % LANES] = teams as u32;
        self.0[1][lane % LANES] = (teams >> 32) as u32;
    }

    /// Returns the lanes whose masks include `team`.
    #[inline(always)]
    pub fn with<S: Simd>(&self, simd: S, team: usize) -> u64 {
        let half = u32x16::load_array_ref(simd, &self.0[team / 32 % 2]);
        let bit = 1 << (team % 32);
        (half & bit).simd_eq(bit).to_bitmask()
    }

    /// Adds `team` to the masks of `lanes`.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, team: usize, lanes: u64) {
        let half = u32x16::load_array_ref(simd, &self.0[team / 32 % 2]);
        let added = mask32x16::from_bitmask(simd, lanes).select(half | (1 << (team % 32)), half);
        self.0[team / 32 % 2] = added.to_array();
    }

    /// Returns the lanes whose masks differ from those of `other`.
    #[inline(always)]
    pub fn differing<S: Simd>(&self, simd: S, other: &Self) -> u64 {
        let low = u32x16::load_array(simd, self.0[0]) ^ u32x16::load_array(simd, other.0[0]);
        let high = u32x16::load_array(simd, self.0[1]) ^ u32x16::load_array(simd, other.0[1]);
        (!(low | high).simd_eq(0)).to_bitmask()
    }
}

/// The teams and sight distances of 16 lanes. A lane is one eye of a leaf, or covers all the eyes
/// in one leaf of a block.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct SightLanes {
    pub teams: TeamLanes,
    /// For each lane, a squared distance beyond which it sees nothing.
    squares: [f32; LANES],
    pub all_teams: u64,
}

impl SightLanes {
    /// Returns the lanes that may see a target, given each lane's squared distance to it.
    #[inline(always)]
    pub fn reaching<S: Simd>(&self, simd: S, squares: [f32; LANES]) -> u64 {
        f32x16::load_array(simd, squares)
            .simd_le(f32x16::load_array(simd, self.squares))
            .to_bitmask()
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct EyeLeaf {
    pub sight: SightLanes,
    pub first: Place,
    pub radii: [f64; LANES],
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct EyeBlock {
    pub sight: SightLanes,
    /// By lane, a position in `Eyes::leaves`.
    pub leaves: [u32; LANES],
    pub block: Child,
    /// Any place in the block, which identifies its forest and realm.
    pub place: Place,
    /// The longest sight radius in the block, plus the hysteresis.
    pub reach: f64,
}

/// By forest and number, where a leaf or a block is in its list, or `NONE`.
type Positions = [Buffer<u32>; Kind::POSITIONED.len()];

const NONE: u32 = u32::MAX;

pub struct Eyes {
    pub leaves: Buffer<EyeLeaf>,
    pub blocks: Buffer<EyeBlock>,
    leaf_positions: Positions,
    block_positions: Positions,
}

impl Eyes {
    pub fn new(memory: Memory) -> Self {
        Self {
            leaves: memory.buffer(),
            blocks: memory.buffer(),
            leaf_positions: std::array::from_fn(|_| memory.buffer()),
            block_positions: std::array::from_fn(|_| memory.buffer()),
        }
    }

    /// The eyes in the leaf that starts at a place, if it has any.
    #[inline(always)]
    pub fn leaf_at(&self, first: Place) -> Option<&EyeLeaf> {
        let position = *self.leaf_positions[first.forest()].get(first.leaf())?;
        self.leaves.get(position as usize)
    }

    /// Prefetches the result of `leaf_at`.
    #[inline(always)]
    pub fn prefetch(&self, first: Place) {
        if let Some(leaf) = self.leaf_at(first) {
            prefetch::run(&raw const leaf.sight, size_of::<SightLanes>());
        }
    }

    fn clear(&mut self) {
        for &EyeLeaf { first, .. } in self.leaves.iter() {
            self.leaf_positions[first.forest()][first.leaf()] = NONE;
        }
        for &EyeBlock { block, place, .. } in self.blocks.iter() {
            self.block_positions[place.forest()][block.number()] = NONE;
        }
        self.leaves.clear();
        self.blocks.clear();
    }

    /// Rebuilds the leaves and blocks from all eyes that are in the index.
    #[inline(always)]
    pub fn sort(&mut self, all: &Sparse<Eye>, index: &Index, hysteresis: f64) -> Fallible {
        self.clear();
        for (number, eye) in all.iter() {
            let Some(place) = index.place(number as usize) else { continue };
            let position = match self.leaf_positions[place.forest()].get(place.leaf()) {
                Some(&position) if position != NONE => position,
                _ => self.add_leaf(place.first_of_leaf())?,
            };
            let leaf = &mut self.leaves[position as usize];
            leaf.radii[place.slot()] = eye.radius;
            leaf.sight.teams.set(place.slot(), eye.teams);
        }
        for position in 0..self.leaves.len() {
            self.add_to_block(position, index, hysteresis)?;
        }
        Ok(())
    }

    /// Adds an empty leaf and returns its position.
    #[inline(always)]
    fn add_leaf(&mut self, first: Place) -> Fallible<u32> {
        let positions = &mut self.leaf_positions[first.forest()];
        positions.cover(first.leaf() + 1, || NONE)?;
        self.leaves.push(EyeLeaf { sight: SightLanes::default(), radii: [0.0; _], first })?;
        positions[first.leaf()] = self.leaves.len() as u32 - 1;
        Ok(positions[first.leaf()])
    }

    /// Finishes the leaf at a position, and adds it to its block.
    #[inline(always)]
    fn add_to_block(&mut self, position: usize, index: &Index, hysteresis: f64) -> Fallible {
        let square = |radius: f64| {
            let reach = surely_beyond(radius + hysteresis);
            (reach * reach) as f32
        };
        let EyeLeaf { sight, radii, first } = &mut self.leaves[position];
        // Non-negative floats order like their bits, and integers are quicker to compare.
        let mut longest = 0;
        for (slot, radius) in radii.iter().enumerate() {
            sight.squares[slot] = square(*radius);
            sight.all_teams |= sight.teams.get(slot);
            longest = longest.max(radius.abs().to_bits());
        }
        let longest = f64::from_bits(longest);

        let (block, lane) = index.forest_of(*first).block_at(*first);
        let positions = &mut self.block_positions[first.forest()];
        positions.cover(block.number() + 1, || NONE)?;
        let known = &mut positions[block.number()];
        if *known == NONE {
            let sight = SightLanes::default();
            self.blocks.push(EyeBlock {
                sight,
                leaves: [0; _],
                block,
                place: *first,
                reach: 0.0,
            })?;
            *known = self.blocks.len() as u32 - 1;
        }
        let block = &mut self.blocks[*known as usize];
        block.leaves[lane] = position as u32;
        block.sight.teams.set(lane, sight.all_teams);
        block.sight.squares[lane] = square(longest);
        block.sight.all_teams |= sight.all_teams;
        block.reach = block.reach.max(longest + hysteresis);
        Ok(())
    }
}
