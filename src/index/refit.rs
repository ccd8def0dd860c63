//! Refits boxes and summaries, from the changed leaves up to the roots.

use arrayvec::ArrayVec;
use fearless_simd::{Level, Simd, dispatch};

use super::bit;
use super::forest::{Child, Details, Forest, NO_PARENT, Node, Stale};
use super::shapes::ShapeArray;
use crate::base::bits;
use crate::base::workers::Workers;
use crate::geometry::{Aabb, LANES, LanesMut};

/// The nodes in one job, and the fewest stale blocks that are worth waking workers for.
const JOB: usize = 256;

/// `best_perimeter` follows a shrinking block only down to this multiple of its perimeter.
const LENIENCY: f32 = 1.15;

/// A leaf's perimeter is capped at this multiple of the median, so that one outlier does not hide
/// the growth of the others.
const WIDEST: f32 = 32.0;

/// The repair budget, in shapes, that each changed leaf earns.
const CREDIT: usize = 3;

#[inline(always)]
fn fit_boxes<S: Simd>(simd: S, shapes: &ShapeArray, block: &Node, stale: u16, mut boxes: LanesMut) {
    for lane in bits::ones(u64::from(stale) & bits::first(block.len.into())) {
        let leaf = Child(block.children[lane]);
        let core = shapes.get(leaf.number()).first(leaf.len()).bounds(simd);
        boxes.set_within_range(lane, &core);
    }
}

impl Details {
    /// Sets `lane` to the union of the bits, and the greatest padding, of the first `len` lanes of
    /// `child`.
    fn summarise(
        &mut self,
        lane: usize,
        child: &Self,
        len: usize,
        table_bits: impl Fn(u32) -> u32,
    ) {
        self.tables[lane] =
            child.tables[..len].iter().fold(0, |all, &table| all | table_bits(table));
        self.sets[lane] = child.sets[..len].iter().fold(0, |all, sets| all | sets);
        // Non-negative floats sort like their bits.
        let paddings = child.paddings[..len].iter().map(|padding| padding.to_bits());
        self.paddings[lane] = f32::from_bits(paddings.max().unwrap_or(0));
    }
}

impl Forest {
    pub(super) fn refit(&mut self, level: Level, workers: &Workers) {
        let blocks = self.stale_nodes.len();
        self.fit_leaves(level, workers);
        // Each node queues its parent, so a level is finished before the level above.
        let mut position = 0;
        while let Some(&number) = self.stale_nodes.get(position) {
            let stale = std::mem::take(&mut self.stale[number as usize]);
            if self.nodes[number as usize].is_in_use {
                if position < blocks {
                    self.review_block(number, stale, level);
                }
                self.update_parent(number, level);
            }
            position += 1;
        }
        self.stale_nodes.clear();
    }

    fn fit_leaves(&mut self, level: Level, workers: &Workers) {
        let Self { shapes, nodes, boxes, stale, stale_nodes, kind, .. } = self;
        let shapes = &*shapes;
        let nodes = &**nodes;
        let stale = &**stale;
        let fit = |block: usize, boxes: LanesMut| {
            dispatch!(level, simd => {
                fit_boxes(simd, shapes, &nodes[block], stale[block].boxes, boxes)
            })
        };
        if workers.count() == 1 || stale_nodes.len() < JOB {
            let blocks = stale_nodes.iter().map(|&block| block as usize);
            return blocks.for_each(|block| fit(block, boxes.get_mut(block)));
        }
        let stride = boxes.stride();
        workers.for_each(boxes.lines_mut(), JOB * stride, |first, lines| {
            for (block, lines) in (first / stride..).zip(lines.chunks_exact_mut(stride)) {
                if stale.get(block).is_some_and(|stale| stale.boxes != 0) {
                    fit(block, LanesMut::in_lines(lines, kind.boxes()));
                }
            }
        });
    }

    /// Recomputes a block's summaries and perimeter, and notes whether it needs repair.
    fn review_block(&mut self, block: u32, stale: Stale, level: Level) {
        let perimeters = self.perimeters(block, level);
        let node = &mut self.nodes[block as usize];
        let lanes = bits::first(node.len.into());
        for lane in bits::ones(u64::from(stale.details) & lanes) {
            let leaf = Child(node.children[lane]);
            node.details.summarise(lane, &self.details[leaf.number()], leaf.len(), bit);
        }
        node.perimeter = node.capped_sum(&perimeters);
        node.best_perimeter = node.best_perimeter.min(node.perimeter * LENIENCY);
        let key = node.key;
        let is_loose = node.is_loose();
        let is_thin = node.is_thin();
        let tree = self.tree_mut(key);
        tree.credit += CREDIT * bits::count(u64::from(stale.boxes) & lanes);
        tree.is_untidy |= is_loose || (is_thin && tree.blocks > 1);
    }

    /// The perimeter of each leaf of a block.
    pub(super) fn perimeters(&self, block: u32, level: Level) -> ArrayVec<f32, LANES> {
        let boxes = self.boxes.get(block as usize);
        let mut perimeters = ArrayVec::from(dispatch!(level, simd => boxes.perimeters(simd)));
        perimeters.truncate(self.nodes[block as usize].len.into());
        perimeters
    }

    /// Records the perimeters of a freshly sorted block, as the baseline for detecting growth.
    pub(super) fn measure_sorted(&mut self, block: u32, level: Level) {
        let node = &self.nodes[block as usize];
        let boxes = self.boxes.get_mut(block as usize);
        dispatch!(level, simd => fit_boxes(simd, &self.shapes, node, u16::MAX, boxes));
        let mut perimeters = self.perimeters(block, level);
        perimeters.sort_unstable_by(f32::total_cmp);
        let median = perimeters.get(perimeters.len().saturating_sub(1) / 2).copied().unwrap_or(0.0);
        self.set_leaf_perimeter(block, median);
        let has_wide_shapes = self.widest_allowed(block).is_some();
        let node = &mut self.nodes[block as usize];
        // A baseline of 0 makes the block loose, and its repair then moves the wide shapes out.
        node.best_perimeter = if has_wide_shapes { 0.0 } else { node.capped_sum(&perimeters) };
    }

    pub(super) fn set_leaf_perimeter(&mut self, block: u32, perimeter: f32) {
        let node = &mut self.nodes[block as usize];
        node.leaf_perimeter = perimeter;
        for leaf in node.children() {
            self.leaves[leaf.number()].longest_step = node.longest_step();
        }
    }

    /// The smallest box around the children of a node.
    pub(super) fn bounds(&self, node: u32, level: Level) -> Aabb {
        let boxes = self.boxes.get(node as usize).first(self.nodes[node as usize].len.into());
        dispatch!(level, simd => boxes.bounds(simd))
    }

    fn update_parent(&mut self, number: u32, level: Level) {
        let Node { parent, lane, key, len, .. } = self.nodes[number as usize];
        if self.tree(key).is_reshaped {
            // The upper nodes will be rebuilt anyway.
        } else if parent == NO_PARENT {
            self.tree_mut(key).top = Child::new(number, len.into());
        } else {
            self.set_child(parent, lane, number, level);
            self.mark_stale(parent, Stale::lane(lane));
        }
    }

    pub(super) fn set_child(&mut self, parent: u32, lane: u8, child: u32, level: Level) {
        let bounds = self.bounds(child, level);
        self.boxes.get_mut(parent as usize).set_within_range(lane.into(), &bounds);
        let Node { details, len, .. } = self.nodes[child as usize];
        let node = &mut self.nodes[parent as usize];
        node.children[usize::from(lane)] = Child::new(child, len.into()).0;
        node.details.summarise(lane.into(), &details, len.into(), |bits| bits);
    }
}

impl Node {
    fn capped_sum(&self, perimeters: &[f32]) -> f32 {
        let most =
            if self.leaf_perimeter > 0.0 { WIDEST * self.leaf_perimeter } else { f32::INFINITY };
        perimeters.iter().map(|perimeter| perimeter.min(most)).sum()
    }

    /// The longest move that is not a jump: about a third of the side of a flat, square leaf.
    pub fn longest_step(&self) -> f32 {
        self.leaf_perimeter / 6.0
    }
}
