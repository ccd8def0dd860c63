//! Builds the nodes above a tree's blocks. They are derived from the split planes, so saves omit
//! them.

use glam::DVec3;

use super::forest::{Child, Forest, NO_PARENT};
use super::insertion::{Arrival, Editor};
use super::tree::{Link, TreeKey};
use crate::geometry::LANES;

/// The fewest children of a node, except for the last node of a level.
const FEWEST: usize = 4;

/// More than the levels of any tree.
pub(super) const LEVELS: usize = 16;

/// How many of the leading `nodes` get one parent. The group ends at the plane nearest the root
/// that leaves it at least `FEWEST` children.
fn group_size(nodes: &[(u32, u8)]) -> usize {
    if nodes.len() <= LANES {
        return nodes.len();
    }
    (FEWEST..=LANES).rev().min_by_key(|&size| nodes[size].1).unwrap_or(LANES)
}

impl Editor<'_> {
    /// Removes empty trees, and rebuilds the upper nodes of trees that gained or lost blocks.
    pub fn finish_trees(&mut self) {
        // Free all outdated nodes first, so that the pool has room for the new ones.
        for position in 0..self.forest.unsettled.len() {
            let key = self.forest.unsettled[position];
            let tree = self.forest.tree(key);
            if tree.is_reshaped || tree.len == 0 {
                self.forest.ungroup(key);
            }
        }
        let mut kept = 0;
        for position in 0..self.forest.unsettled.len() {
            let key = self.forest.unsettled[position];
            if self.forest.tree(key).len == 0 {
                self.forest.remove_tree(key);
                continue;
            } else if self.forest.tree(key).is_reshaped {
                self.balance(key);
                self.group(key);
            }
            let tree = self.forest.tree_mut(key);
            tree.credit = 0;
            let stays = !std::mem::take(&mut tree.can_wait) && tree.is_untidy;
            tree.is_listed = stays;
            self.forest.unsettled[kept] = key;
            kept += usize::from(stays);
        }
        self.forest.unsettled.truncate(kept);
    }

    /// Rebuilds the split planes if they have grown into a long chain, as they do behind a moving
    /// crowd. No shape changes block until its block is next sorted.
    pub fn balance(&mut self, key: TreeKey) {
        let tree = *self.forest.tree(key);
        let mut depth = 0;
        self.forest.each_region(key, &mut |region| depth = depth.max(region.depth));
        if !self.forest.is_too_deep(key, depth) {
            return;
        }
        let mut blocks = self.scratch.arrivals.take();
        self.forest.each_region(key, &mut |region| {
            let is_empty = self.forest.nodes[region.block as usize].len == 0;
            let centre = if is_empty {
                DVec3::ZERO
            } else {
                self.forest.bounds(region.block, self.level).centre()
            };
            blocks.push_reserved(Arrival { centre, key, number: region.block });
        });
        self.forest.unlink(tree.root, &mut |_| true);
        let count = blocks.len();
        let root = self.divide(&mut blocks, count, &mut |_, part| part[0].number);
        let tree = self.forest.tree_mut(key);
        tree.root = root;
        tree.is_reshaped = true;
        blocks.clear();
        self.scratch.arrivals = blocks;
    }

    /// Builds the upper nodes of an ungrouped tree, bottom up.
    pub fn group(&mut self, key: TreeKey) {
        let forest = &mut *self.forest;
        let level = &mut self.scratch.level;
        forest
            .each_region(key, &mut |region| level.push_reserved((region.block, region.parted_at)));
        for (rank, &(block, _)) in (0..).zip(level.iter()) {
            forest.nodes[block as usize].rank = rank;
        }
        let mut height = 0;
        while level.len() > 1 {
            let mut first = 0;
            let mut parents = 0;
            while first < level.len() {
                let end = first + group_size(&level[first..]);
                let parent = forest.add_node(key);
                for (lane, &(child, _)) in (0..).zip(&level[first..end]) {
                    forest.set_child(parent, lane, child, self.level);
                    forest.nodes[parent as usize].len += 1;
                    let child = &mut forest.nodes[child as usize];
                    child.parent = parent;
                    child.lane = lane;
                }
                level[parents] = (parent, level[first].1);
                parents += 1;
                first = end;
            }
            level.truncate(parents);
            height += 1;
        }
        let (top, _) = level.pop().expect("a tree has a block");
        forest.nodes[top as usize].parent = NO_PARENT;
        let top = Child::new(top, forest.nodes[top as usize].len.into());
        let tree = forest.tree_mut(key);
        tree.top = top;
        tree.height = height;
        tree.is_reshaped = false;
    }
}

impl Forest {
    /// Frees the nodes above a tree's blocks.
    pub(super) fn ungroup(&mut self, key: TreeKey) {
        let tree = self.tree_mut(key);
        let top = tree.top;
        let height = std::mem::take(&mut tree.height);
        self.free_above_blocks(top, height);
    }

    fn free_above_blocks(&mut self, node: Child, height: u8) {
        if height > 0 {
            for child in self.nodes[node.number()].children() {
                self.free_above_blocks(child, height - 1);
            }
            self.free_node(node.number() as u32);
        }
    }

    /// Frees the blocks, leaves and planes of a tree that has been ungrouped.
    pub(super) fn remove_tree(&mut self, key: TreeKey) {
        self.free_under(self.tree(key).root);
        let layers = self.trees.get_mut(key.realm).expect("the tree exists");
        layers[key.layer()] = None;
        if layers.iter().all(Option::is_none) {
            self.trees.remove(key.realm);
        }
    }

    fn free_under(&mut self, link: Link) {
        match link {
            Link::Block(block) => self.free_block(block),
            Link::Plane(plane) => {
                self.planes[plane as usize]
                    .sides
                    .into_iter()
                    .for_each(|side| self.free_under(side));
                self.plane_pool.give(plane);
            }
        }
    }
}
