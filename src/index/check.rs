//! The invariants of a settled index.

use fearless_simd::Level;

use super::forest::{Child, Forest, Place};
use super::{Index, bit};
use crate::base::error::{Result, ensure};
use crate::geometry::Aabb;

/// What a node records about everything below one child.
#[derive(Clone, Copy)]
struct Summary {
    bounds: Aabb,
    tables: u32,
    sets: u32,
    padding: f32,
}

impl Summary {
    const EVERYTHING: Self =
        Self { bounds: Aabb::EVERYTHING, tables: u32::MAX, sets: u32::MAX, padding: f32::INFINITY };

    fn covers(&self, other: &Self) -> bool {
        self.bounds.contains(&other.bounds)
            && other.tables & !self.tables == 0
            && other.sets & !self.sets == 0
            && other.padding <= self.padding
    }
}

impl Index {
    /// Checks every invariant, and returns the number of shapes.
    pub fn check(&self) -> Result<usize> {
        let mut total = 0;
        for forest in &self.forests {
            let mut blocks = 0;
            let mut leaves = 0;
            for tree in forest.trees.iter().flat_map(|(_, trees)| trees.iter().flatten()) {
                let mut rank = 0;
                let len =
                    self.check_node(forest, tree.top, tree.height, Summary::EVERYTHING, &mut rank)?;
                ensure(len == tree.len && len > 0, "a tree miscounts its shapes")?;
                let mut position = 0;
                let mut is_in_order = true;
                forest.each_region(tree.key, &mut |region| {
                    let node = &forest.nodes[region.block as usize];
                    is_in_order &= node.rank == position && node.key == tree.key;
                    leaves += usize::from(node.len);
                    position += 1;
                });
                ensure(is_in_order && position == rank, "a tree's planes and nodes disagree")?;
                ensure(rank as usize == tree.blocks, "a tree miscounts its blocks")?;
                blocks += tree.blocks;
                total += len;
            }
            ensure(blocks == forest.blocks, "a forest miscounts its blocks")?;
            ensure(leaves == forest.leaf_pool.in_use(), "a leaf is in no tree")?;
        }
        let placed = self.places.iter().filter(|&&place| place != Place::NONE).count();
        ensure(placed == total, "an entity has a place that it is not in").map(|()| total)
    }

    /// Returns the number of shapes under a node. `rank` counts the blocks visited.
    fn check_node(
        &self,
        forest: &Forest,
        child: Child,
        height: u8,
        above: Summary,
        rank: &mut u32,
    ) -> Result<usize> {
        let node = &forest.nodes[child.number()];
        ensure(
            node.is_in_use && child.len() == node.len.into(),
            "a node is not as its parent says",
        )?;
        if height == 0 {
            ensure(node.rank == *rank, "blocks are out of order")?;
            *rank += 1;
        }
        let mut len = 0;
        for (lane, below) in node.children().enumerate() {
            let summary = Summary {
                bounds: forest.boxes.get(child.number()).primitive(lane).core,
                tables: node.details.tables[lane],
                sets: node.details.sets[lane],
                padding: node.details.paddings[lane],
            };
            ensure(
                below.len() == 0 || above.covers(&summary),
                "a node does not cover its children",
            )?;
            len += match height {
                0 => self.check_leaf(forest, below, summary)?,
                _ => self.check_node(forest, below, height - 1, summary, rank)?,
            };
        }
        Ok(len)
    }

    fn check_leaf(&self, forest: &Forest, leaf: Child, above: Summary) -> Result<usize> {
        let first = forest.first_place(leaf);
        ensure(
            leaf.len() > 0 && forest.leaf_of(first) == leaf,
            "a leaf is empty, or is not where it says",
        )?;
        let shapes = forest.shapes(leaf).first(leaf.len());
        let bounds = fearless_simd::dispatch!(Level::baseline(), simd => shapes.bounds(simd));
        let bounds = forest.kind.round_box(&bounds);
        for place in (0..leaf.len()).map(|slot| first.at(slot)) {
            let item = forest.item(place);
            let own = Summary {
                bounds,
                tables: bit(item.tags.table),
                sets: item.tags.sets,
                padding: item.padding,
            };
            ensure(above.covers(&own), "a block does not cover a shape")?;
            ensure(self.place(item.number()) == Some(place), "an entity is not at its place")?;
        }
        Ok(leaf.len())
    }
}
