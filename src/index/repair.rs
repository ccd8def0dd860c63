//! Keeps trees efficient as shapes move, arrive and leave. The work in one call is proportional to
//! how much has changed. It is budgeted in shapes, since a time budget would break determinism.

use arrayvec::ArrayVec;
use fearless_simd::Level;

use super::forest::{Forest, Node, Place};
use super::insertion::BLOCK;
use super::tree::{Region, TreeKey};
use super::{Index, Item};
use crate::base::error::Fallible;
use crate::base::workers::Workers;
use crate::geometry::split::spread;
use crate::geometry::{Aabb, Kind};

/// A block is **loose**, and is sorted into new leaves, once its perimeter has grown by this
/// factor.
const LOOSENESS: f32 = 1.3;

/// The factor for a tree in which nothing moves. It is higher, so that repairs stop when the
/// movement does.
const LOOSENESS_AT_REST: f32 = 2.0;

/// A block with fewer shapes is **thin**, and is merged into its neighbours.
const THIN: usize = 48;

/// A shape is **wide** if it exceeds both this multiple of its block's median width and a quarter
/// of the block's side.
const WIDE: f32 = 8.0;

/// Shapes are reinserted in batches of this size, which bounds the memory to reserve.
pub(super) const MOVES: usize = 64;

/// Counts of the repairs to a realm's trees.
#[derive(Clone, Copy, Default)]
pub struct Upkeep {
    /// Shapes that were reinserted.
    pub moves: u64,
    /// Blocks that were sorted again.
    pub sorts: u64,
}

type Report<'a> = &'a mut dyn FnMut(u32, Upkeep);

#[derive(Clone, Copy)]
pub(super) struct LooseBlock {
    region: Region,
    looseness: f32,
    position: usize,
}

impl Node {
    /// Whether sorting the block would make its leaves smaller or fewer, or refresh an outdated
    /// `leaf_perimeter`.
    pub(super) fn is_loose(&self) -> bool {
        self.has_grown() || self.is_very_loose()
    }

    fn is_very_loose(&self) -> bool {
        let has_shrunk = 4.0 * self.perimeter < self.leaf_perimeter * f32::from(self.len);
        let is_sparse = self.count() + 10 < 10 * usize::from(self.len);
        self.perimeter > LOOSENESS_AT_REST * self.best_perimeter || has_shrunk || is_sparse
    }

    pub(super) fn has_grown(&self) -> bool {
        self.perimeter > LOOSENESS * self.best_perimeter
    }

    pub(super) fn is_thin(&self) -> bool {
        self.count() < THIN
    }
}

impl Forest {
    /// The width limit for a block's shapes, or `None` if no shape exceeds it.
    pub(super) fn widest_allowed(&self, block: u32) -> Option<f64> {
        let node = &self.nodes[block as usize];
        if self.kind.is_point() || node.key.is_wide || node.len < 2 {
            return None;
        }
        let widths = self.places_in(block).map(|place| self.shape(place).width() as f32);
        let mut widths = ArrayVec::<f32, BLOCK>::from_iter(widths);
        let widest = widths.iter().copied().fold(0.0, f32::max);
        let narrowest = widths.iter().copied().fold(f32::INFINITY, f32::min);
        if widest <= WIDE * narrowest {
            return None;
        }
        let middle = widths.len() / 2;
        let median = *widths.select_nth_unstable_by(middle, f32::total_cmp).1;
        let centres = ArrayVec::<Place, BLOCK>::from_iter(self.places_in(block));
        let side =
            spread(centres.len(), |position| self.shape(centres[position]).centre()).max_element();
        let limit = (WIDE * median).max(side as f32 / 4.0);
        (widest > limit).then_some(limit.into())
    }
}

impl Index {
    /// Refits all boxes after changes, and does a budgeted share of the repairs. `report` receives
    /// each repair with its realm.
    pub fn settle(&mut self, level: Level, workers: &Workers, report: Report) {
        self.forests.iter_mut().for_each(|forest| forest.refit(level, workers));
        // A repair that runs out of memory is left to a later call.
        let _ = self.reinsert_jumped(level, report);
        for kind in Kind::POSITIONED {
            // Repairing a normal tree can add shapes to a wide tree. Doing all normal trees first
            // makes the result independent of the order of `unsettled`.
            for is_wide in [false, true] {
                let mut position = 0;
                while let Some(&key) = self.forests[kind as usize].unsettled.get(position) {
                    if key.is_wide == is_wide {
                        self.repair(key, level, report);
                    }
                    position += 1;
                }
            }
            self.editor(kind, level).finish_trees();
        }
    }

    fn reinsert_jumped(&mut self, level: Level, report: Report) -> Fallible {
        let mut jumped = self.scratch.jumped.take();
        jumped.sort_unstable();
        let mut last = None;
        jumped.retain(|&number| {
            last.replace(number) != Some(number) && self.needs_new_leaf(number as usize)
        });
        let outcome = jumped.chunks(MOVES).try_for_each(|numbers| {
            self.scratch.movers.clear();
            for &number in numbers {
                let place = self.places[number as usize];
                let forest = self.forest_of(place);
                let mut item = forest.item(place);
                item.key.is_wide &= !forest.is_too_narrow(place);
                self.scratch.movers.push(item)?;
            }
            self.reinsert_movers(level, report)
        });
        jumped.clear();
        self.scratch.jumped = jumped;
        outcome
    }

    /// Whether an entity that jumped needs another leaf. It does not if the rest of its leaf moved
    /// with it.
    fn needs_new_leaf(&self, number: usize) -> bool {
        let Some(place) = self.place(number) else { return false };
        let forest = self.forest_of(place);
        let leaf = forest.leaves[place.leaf()];
        let perimeter = forest
            .boxes
            .get(leaf.block as usize)
            .primitive(leaf.lane.into())
            .core
            .size()
            .element_sum();
        let block = forest.block_of(place);
        let has_left_its_leaf =
            perimeter > 2.0 * f64::from(block.leaf_perimeter) || forest.leaf_of(place).len() == 1;
        let has_other_leaves = block.len > 1 || forest.tree(block.key).blocks > 1;
        (has_left_its_leaf && has_other_leaves) || forest.is_too_narrow(place)
    }

    /// Reinserts `scratch.movers`, each into the tree that its key names.
    fn reinsert_movers(&mut self, level: Level, report: Report) -> Fallible {
        let movers = self.scratch.movers.take();
        let outcome = movers.chunks(MOVES).try_for_each(|items| {
            self.reserve_for(items)?;
            self.reinsert(items, level, report);
            Ok(())
        });
        self.scratch.movers = movers;
        outcome
    }

    /// Removes and inserts `items`. Room must have been reserved.
    fn reinsert(&mut self, items: &[Item], level: Level, report: Report) {
        for item in items {
            self.remove(item.number());
            report(item.key.realm, Upkeep { moves: 1, sorts: 0 });
        }
        self.refit(level);
        self.insert(items.len(), &items, level);
        self.refit(level);
        // Many shapes that arrive at one spot would grow a long chain of planes, so rebalance now.
        for &Item { key, shape, .. } in items {
            let forest = &self.forests[key.kind as usize];
            if forest.is_too_deep(key, forest.depth_at(key, shape.centre())) {
                self.editor(key.kind, level).balance(key);
            }
        }
    }

    /// Refits without repairs. This is enough if only paddings have changed.
    pub fn refit(&mut self, level: Level) {
        self.forests.iter_mut().for_each(|forest| forest.refit(level, &Workers::Alone));
    }

    fn repair(&mut self, key: TreeKey, level: Level, report: Report) {
        let tree = self.forests[key.kind as usize].tree_mut(key);
        if !std::mem::take(&mut tree.is_untidy) || tree.len == 0 {
            return;
        }
        // The base allowance lets repairs finish even if nothing changes any more.
        let credit = tree.credit + BLOCK + tree.len / 64;
        let is_at_rest = tree.credit == 0;
        let merged_all = self.merge_thin_blocks(key, level, report);
        let sorted_all = self.sort_loose_blocks(key, credit, level, report);
        let is_done = matches!((merged_all, sorted_all), (Ok(true), Ok(true)));
        let tree = self.forests[key.kind as usize].tree_mut(key);
        tree.can_wait = is_at_rest && is_done && !tree.is_untidy;
        tree.is_untidy |= !is_done || is_at_rest;
    }

    /// Merges thin blocks into their neighbours. Returns whether all were merged.
    fn merge_thin_blocks(&mut self, key: TreeKey, level: Level, report: Report) -> Fallible<bool> {
        let forest = &self.forests[key.kind as usize];
        let scratch = &mut self.scratch;
        let tree = forest.tree(key);
        scratch.thin.clear();
        scratch.thin.reserve(tree.blocks)?;
        let mut moves = 0;
        let mut is_done = true;
        forest.each_region(key, &mut |&Region { block, .. }| {
            let node = &forest.nodes[block as usize];
            if node.is_thin() && scratch.thin.len() + 1 < tree.blocks {
                if moves + node.count() <= BLOCK + tree.len / 64 {
                    moves += node.count();
                    scratch.thin.push_reserved(block);
                } else {
                    is_done = false;
                }
            }
        });
        if scratch.thin.is_empty() {
            return Ok(is_done);
        }
        let places = scratch.thin.iter().flat_map(|&block| forest.places_in(block));
        scratch.movers.clear();
        scratch.movers.extend(places.map(|place| forest.item(place)))?;
        scratch.reserve(0, 0, tree.blocks)?;
        let movers = scratch.movers.take();
        self.reserve_for(&movers)?;

        let forest = &mut self.forests[key.kind as usize];
        let thin = &self.scratch.thin;
        let mut rest = thin.iter().peekable();
        let root =
            forest.unlink(forest.tree(key).root, &mut |block| rest.next_if_eq(&&block).is_some());
        let tree = forest.tree_mut(key);
        tree.root = root.expect("a block is left");
        tree.is_reshaped = true;
        self.reinsert(&movers, level, report);
        self.scratch.movers = movers;
        let forest = &mut self.forests[key.kind as usize];
        self.scratch.thin.iter().for_each(|&block| forest.free_block(block));
        Ok(is_done)
    }

    /// Reinserts the misplaced shapes of the loosest blocks, and then sorts those blocks. Returns
    /// whether no loose block is left.
    fn sort_loose_blocks(
        &mut self,
        key: TreeKey,
        credit: usize,
        level: Level,
        report: Report,
    ) -> Fallible<bool> {
        let is_done = self.choose_loose_blocks(key, credit)?;
        let narrowest = self.list_misplaced(key)?;
        let outcome = self.reinsert_movers(level, report);
        let forest = &mut self.forests[key.kind as usize];
        let wide = TreeKey { is_wide: true, ..key };
        if narrowest.is_finite() && forest.find_tree(wide).is_some() {
            let tree = forest.tree_mut(wide);
            tree.narrowest = tree.narrowest.min(narrowest);
        }
        outcome?;
        let tree = *forest.tree(key);
        self.scratch.reserve(0, tree.len, tree.blocks)?;
        for position in 0..self.scratch.loose.len() {
            let block = self.scratch.loose[position].region.block;
            let mut editor = self.editor(key.kind, level);
            editor.forest.reserve(0, 0, 2)?;
            editor.sort(block);
            editor.forest.refit(level, &Workers::Alone);
            report(key.realm, Upkeep { moves: 0, sorts: 1 });
        }
        Ok(is_done)
    }

    /// Fills `scratch.loose` with the loosest blocks that `credit` pays for. Returns whether it
    /// pays for all.
    fn choose_loose_blocks(&mut self, key: TreeKey, credit: usize) -> Fallible<bool> {
        let forest = &self.forests[key.kind as usize];
        let loose = &mut self.scratch.loose;
        loose.clear();
        loose.reserve(forest.tree(key).blocks)?;
        let is_at_rest = forest.tree(key).credit == 0;
        forest.each_region(key, &mut |&region| {
            let node = &forest.nodes[region.block as usize];
            if node.is_very_loose() || (node.has_grown() && !is_at_rest) {
                let looseness = node.perimeter / node.best_perimeter.max(f32::MIN_POSITIVE);
                loose.push_reserved(LooseBlock { region, looseness, position: loose.len() });
            }
        });
        loose.sort_unstable_by(|a, b| {
            b.looseness.total_cmp(&a.looseness).then(a.position.cmp(&b.position))
        });
        let all = loose.len();
        let mut spent = 0;
        loose.retain(|it| {
            spent += forest.nodes[it.region.block as usize].count();
            spent <= credit
        });
        Ok(loose.len() == all)
    }

    /// Fills `scratch.movers` with the shapes of the chosen blocks that have left their region or
    /// are too wide. Returns the width below which a wide shape should move back.
    fn list_misplaced(&mut self, key: TreeKey) -> Fallible<f64> {
        let forest = &self.forests[key.kind as usize];
        let scratch = &mut self.scratch;
        let mut narrowest = f64::INFINITY;
        scratch.movers.clear();
        for LooseBlock { region, .. } in scratch.loose.iter() {
            let widest = forest.widest_allowed(region.block).unwrap_or(f64::INFINITY);
            narrowest = narrowest.min(widest / 2.0);
            for place in forest.places_in(region.block) {
                let shape = forest.shape(place);
                let is_wide = shape.width() > widest;
                if is_wide || !region.bounds.contains(&Aabb::at(shape.centre())) {
                    let mut item = forest.item(place);
                    item.key.is_wide |= is_wide;
                    scratch.movers.push(item)?;
                }
            }
        }
        Ok(narrowest)
    }
}
