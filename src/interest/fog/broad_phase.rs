//! The fog's broad phase: for each block of entities in the world's index, the blocks of eyes that
//! may see into it.

use fearless_simd::Simd;

use super::eyes::Eyes;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{Kind, Near, Primitive};
use crate::index::{Child, Place, TreeReader};
use crate::query::Scope;

/// A block of entities, by its forest and its number there.
#[derive(Clone, Copy)]
struct BlockId {
    forest: usize,
    number: usize,
}

/// A block of entities that is within reach of at least one block of eyes.
#[derive(Clone, Copy)]
pub struct TargetBlock {
    /// The first place in the block's first leaf.
    pub first: Place,
    id: BlockId,
    /// The block's range of `BroadPhase::eyes`.
    start: u32,
    end: u32,
}

pub struct BroadPhase {
    pub targets: Buffer<TargetBlock>,
    /// Positions in `Eyes::blocks`, grouped by target block.
    pub eyes: Buffer<u32>,
    unsorted: Buffer<(BlockId, u32)>,
    /// Counting-sort state, indexed by forest and block number. It first counts a block's pairs,
    /// and then holds the next position to write. It is 0 for a block that is not a target.
    cursors: [Buffer<u32>; Kind::POSITIONED.len()],
}

impl TargetBlock {
    /// Returns this block's range of `BroadPhase::eyes`.
    pub fn eyes<'a>(&self, all: &'a [u32]) -> &'a [u32] {
        &all[self.start as usize..self.end as usize]
    }
}

impl BroadPhase {
    pub fn new(memory: Memory) -> Self {
        Self {
            targets: memory.buffer(),
            eyes: memory.buffer(),
            unsorted: memory.buffer(),
            cursors: std::array::from_fn(|_| memory.buffer()),
        }
    }

    #[inline(always)]
    pub fn list<S: Simd>(
        &mut self,
        simd: S,
        eyes: &Eyes,
        scope: Scope,
        ignored_axis: Option<usize>,
        scratch: &mut Buffer<u32>,
    ) -> Fallible {
        self.clear();
        for (position, eyes) in (0..).zip(eyes.blocks.iter()) {
            let forest = scope.index.forest_of(eyes.place);
            let bounds = forest.boxes(eyes.block).first(eyes.block.len()).bounds(simd);
            let core = bounds.with_rounding().ignoring(ignored_axis);
            let probe = Near::new(&Primitive { core, radius: eyes.reach });
            let mut trees = Default::default();
            scope.list_trees(forest.realm(eyes.place), &mut trees);
            for tree in trees.iter() {
                let tree = tree.reader(tree.key.kind);
                let blocks = tree.blocks(simd, &probe, usize::MAX, scratch)?;
                self.add(&tree, blocks.unwrap_or_default(), position)?;
            }
        }
        self.sort()
    }

    fn clear(&mut self) {
        for TargetBlock { id, .. } in self.targets.iter() {
            self.cursors[id.forest][id.number] = 0;
        }
        self.targets.clear();
        self.unsorted.clear();
    }

    /// Pairs one block of eyes with some blocks of a tree.
    fn add(&mut self, tree: &TreeReader, blocks: &[u32], eyes: u32) -> Fallible {
        let first_of = |block| tree.first_place(tree.child(block, 0));
        let Some(&any) = blocks.first() else { return Ok(()) };
        let forest = first_of(Child(any)).forest();
        let counts = &mut self.cursors[forest];
        self.unsorted.reserve(blocks.len())?;
        // A block that one repair has emptied stays in its tree until the next repair, and has no
        // first leaf.
        for block in blocks.iter().map(|&block| Child(block)).filter(|block| block.len() > 0) {
            let id = BlockId { forest, number: block.number() };
            counts.cover(id.number + 1, || 0)?;
            if counts[id.number] == 0 {
                self.targets.push(TargetBlock { first: first_of(block), id, start: 0, end: 0 })?;
            }
            counts[id.number] += 1;
            self.unsorted.push_reserved((id, eyes));
        }
        Ok(())
    }

    fn sort(&mut self) -> Fallible {
        self.eyes.cover(self.unsorted.len(), || 0)?;
        // This order keeps neighbouring blocks together, so they share cached data.
        self.targets.sort_unstable_by_key(|block| block.first.0);
        let mut next = 0;
        for TargetBlock { id, start, end, .. } in self.targets.iter_mut() {
            *start = next;
            next += std::mem::replace(&mut self.cursors[id.forest][id.number], next);
            *end = next;
        }
        for &(id, eyes) in self.unsorted.iter() {
            let cursor = &mut self.cursors[id.forest][id.number];
            self.eyes[*cursor as usize] = eyes;
            *cursor += 1;
        }
        Ok(())
    }
}
