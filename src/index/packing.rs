//! Compacts the index to free memory. Leaves, blocks and planes move to the lowest numbers, which
//! changes no result.

use fearless_simd::Level;

use super::Index;
use super::forest::{Child, Place};
use super::insertion::Editor;
use super::tree::Link;
use crate::base::error::Fallible;
use crate::geometry::Kind;

impl Index {
    /// Shrinks the arrays as far as possible. The index must be settled.
    pub fn pack(&mut self) {
        for kind in Kind::POSITIONED {
            // If there is no scratch memory, the forest is left as it is.
            let _ = self.editor(kind, Level::baseline()).pack();
        }
        let end = self.places.iter().rposition(|&place| place != Place::NONE);
        self.places.truncate(end.map_or(0, |last| last + 1));
        self.release_scratch();
    }

    /// Removes all shapes, and keeps the memory.
    pub fn clear(&mut self) {
        for forest in &mut self.forests {
            while let Some(tree) =
                forest.trees.last().and_then(|(_, trees)| trees.iter().flatten().next())
            {
                let key = tree.key;
                forest.each_region(key, &mut |region| {
                    for place in forest.places_in(region.block) {
                        self.places[forest.entity(place) as u32 as usize] = Place::NONE;
                    }
                });
                forest.ungroup(key);
                forest.remove_tree(key);
            }
            forest.unsettled.clear();
        }
    }
}

impl Editor<'_> {
    fn pack(&mut self) -> Fallible {
        let mut keys = self.scratch.level.memory().buffer();
        let trees = || self.forest.trees.iter().flat_map(|(_, trees)| trees.iter().flatten());
        keys.extend(trees().map(|tree| tree.key))?;
        self.scratch.level.reserve_total(trees().map(|tree| tree.blocks).max().unwrap_or(0))?;
        keys.iter().for_each(|&key| self.forest.ungroup(key));
        for &key in keys.iter() {
            let root = self.lower(self.forest.tree(key).root);
            self.forest.tree_mut(key).root = root;
        }
        keys.iter().for_each(|&key| self.group(key));
        self.finish_trees();

        let forest = &mut *self.forest;
        let leaves = forest.leaf_pool.in_use();
        forest.leaf_pool.truncate(leaves);
        forest.leaves.truncate(leaves);
        forest.shapes.truncate(leaves);
        forest.ids.iter_mut().for_each(|ids| ids.truncate(leaves));
        forest.details.truncate(leaves);
        let nodes = forest.blocks + forest.blocks / 2;
        forest.node_pool.truncate(nodes);
        forest.nodes.truncate(nodes);
        forest.boxes.truncate(nodes);
        forest.stale.truncate(nodes);
        forest.plane_pool.truncate(forest.blocks);
        forest.planes.truncate(forest.blocks);
        Ok(())
    }

    /// Moves everything under `link` to low numbers, and returns the link that replaces it.
    fn lower(&mut self, link: Link) -> Link {
        match link {
            Link::Block(block) => Link::Block(self.lower_block(block)),
            Link::Plane(old) => {
                let mut plane = self.forest.planes[old as usize];
                plane.sides = plane.sides.map(|side| self.lower(side));
                let new = self.forest.plane_pool.lower(old);
                self.forest.planes[new as usize] = plane;
                Link::Plane(new)
            }
        }
    }

    fn lower_block(&mut self, old: u32) -> u32 {
        let forest = &mut *self.forest;
        let block = forest.node_pool.lower(old);
        let mut node = forest.nodes[old as usize];
        forest.nodes[old as usize].is_in_use = false;
        forest.boxes.copy(old as usize, block as usize);
        for (lane, leaf) in node.children().enumerate() {
            let from = leaf.number();
            let to = forest.leaf_pool.lower(from as u32) as usize;
            if from != to {
                forest.leaves[to] = forest.leaves[from];
                forest.shapes.copy(from, to);
                forest.ids.iter_mut().for_each(|ids| ids[to] = ids[from]);
                forest.details[to] = forest.details[from];
            }
            forest.leaves[to].block = block;
            node.children[lane] = Child::new(to as u32, leaf.len()).0;
        }
        forest.nodes[block as usize] = node;
        for place in forest.places_in(block) {
            self.places[forest.entity(place) as u32 as usize] = place;
        }
        block
    }
}
