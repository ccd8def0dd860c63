//! The two tree traversals. A **walk** is breadth-first, and lists every leaf that passes a probe.
//! A **search** is depth-first with a stack, takes the child with the least key first, and yields
//! one leaf at a time, so that the caller can narrow the probe.

use arrayvec::ArrayVec;
use fearless_simd::{f32x16, mask32x16, prelude::*, u32x16};

use super::forest::{Child, Forest, Node, Place};
use super::grouping::LEVELS;
use super::tree::{Tree, TreeKey};
use crate::base::error::Fallible;
use crate::base::host::WantedIds;
use crate::base::memory::Buffer;
use crate::base::{bits, prefetch};
use crate::geometry::{Form, Kind, LANES, Lanes, Line, Probe, outline, with_form};

/// Testing this many nodes in a row takes little longer than testing one.
const FEW: usize = 4;

/// Statistics of queries, for telemetry.
#[derive(Clone, Copy, Default)]
pub struct Work<T = u64> {
    pub queries: T,
    pub hits: T,
    /// The blocks entered. `leaves` counts the leaf boxes tested, and `shapes` the shapes tested.
    pub blocks: T,
    pub leaves: T,
    pub shapes: T,
}

impl<T> Work<T> {
    pub fn each(&self) -> [&T; 5] {
        [&self.queries, &self.hits, &self.blocks, &self.leaves, &self.shapes]
    }
}

impl Work {
    #[inline(always)]
    pub fn add(&mut self, more: &Self) {
        self.queries += more.queries;
        self.hits += more.hits;
        self.blocks += more.blocks;
        self.leaves += more.leaves;
        self.shapes += more.shapes;
    }
}

/// The summary bits that a node must have for any entity below it to pass a filter.
#[derive(Clone, Copy)]
pub struct NodeFilter {
    pub any_table: u32,
    pub all_sets: u32,
    /// A node needs at least one of these bits, unless this is 0.
    pub any_set: u32,
}

impl NodeFilter {
    /// A filter that passes at least everything that either passes.
    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        let both_need_one = self.any_set != 0 && other.any_set != 0;
        Self {
            any_table: self.any_table | other.any_table,
            all_sets: self.all_sets & other.all_sets,
            any_set: if both_need_one { self.any_set | other.any_set } else { 0 },
        }
    }

    /// The lanes whose set bits pass.
    #[inline(always)]
    pub fn lanes_with_sets<S: Simd>(&self, sets: u32x16<S>) -> u64 {
        let mut lanes = (sets & self.all_sets).simd_eq(self.all_sets).to_bitmask();
        if self.any_set != 0 {
            lanes &= !(sets & self.any_set).simd_eq(0).to_bitmask();
        }
        lanes
    }
}

/// A tree, as queries see it.
#[derive(Clone, Copy)]
pub struct TreeView<'a> {
    pub forest: &'a Forest,
    pub key: TreeKey,
    pub len: usize,
    top: Child,
    height: u8,
    pub node_filter: Option<NodeFilter>,
}

impl<'a> TreeView<'a> {
    #[inline(always)]
    pub(super) fn new(forest: &'a Forest, tree: &Tree) -> Self {
        Self {
            forest,
            key: tree.key,
            len: tree.len,
            top: tree.top,
            height: tree.height,
            node_filter: None,
        }
    }

    #[inline(always)]
    pub fn with_node_filter(self, node_filter: Option<NodeFilter>) -> Self {
        Self { node_filter, ..self }
    }

    /// A reader whose loops are specialised for `form`, which must match the tree's kind.
    #[inline(always)]
    pub fn reader<F: Form>(&self, form: F) -> TreeReader<'a, F> {
        let Forest { shapes, boxes, nodes, .. } = self.forest;
        TreeReader { tree: *self, form, shapes: shapes.lines(), boxes: boxes.lines(), nodes }
    }

    /// Calls `TreeReader::walk` out of line. A walk reads only boxes, so one copy for each
    /// precision serves all kinds of shape.
    #[inline(always)]
    fn walk<S: Simd>(
        &self,
        simd: S,
        probe: &impl Probe,
        levels: u8,
        most: usize,
        list: &mut Buffer<u32>,
        work: &mut Work,
    ) -> Fallible<Option<usize>> {
        outline(
            simd,
            #[inline(always)]
            move || {
                with_form!(S: self.key.kind.boxes(), |form| {
                    self.reader(form).walk(simd, probe, levels, most, list, work)
                })
            },
        )
    }

    /// Whether every shape has a padding of 0.
    pub fn is_still(&self) -> bool {
        let paddings = &self.forest.nodes[self.top.number()].details.paddings;
        paddings[..self.top.len()].iter().all(|&padding| padding == 0.0)
    }

    /// The bytes of a block and its leaves.
    pub fn bytes_of(&self, block: Child) -> usize {
        let [leaf, node] = self.forest.sizes();
        node + block.len() * leaf
    }

    /// Visits the blocks in walk order.
    pub fn each_block(&self, mut visit: impl FnMut(Child)) {
        self.forest.each_region(self.key, &mut |region| {
            visit(Child::new(region.block, self.forest.nodes[region.block as usize].len.into()))
        });
    }
}

/// Read access to a tree's arrays, specialised for its kind of shape by `F`.
#[derive(Clone, Copy)]
pub struct TreeReader<'a, F = Kind> {
    pub tree: TreeView<'a>,
    pub form: F,
    shapes: &'a [Line],
    boxes: &'a [Line],
    nodes: &'a [Node],
}

impl<'a, F: Form> TreeReader<'a, F> {
    /// All 16 shapes of a leaf, whether or not they are in use.
    #[inline(always)]
    pub fn shapes(&self, leaf: Child) -> Lanes<'a> {
        Lanes::in_lines(self.shapes, leaf.number(), self.form.kind())
    }

    /// Like `shapes`, for the leaf that holds `place`.
    #[inline(always)]
    pub fn shapes_at(&self, place: Place) -> Lanes<'a> {
        Lanes::in_lines(self.shapes, place.leaf(), self.form.kind())
    }

    /// All 16 child boxes of a node, whether or not they are in use.
    #[inline(always)]
    pub fn boxes(&self, node: Child) -> Lanes<'a> {
        Lanes::in_lines(self.boxes, node.number(), self.form.kind().boxes())
    }

    #[inline(always)]
    pub fn first_place(&self, leaf: Child) -> Place {
        Place::first(self.form.kind(), leaf)
    }

    #[inline(always)]
    pub fn child(&self, node: Child, lane: usize) -> Child {
        Child(self.nodes[node.number()].children[lane % LANES])
    }

    /// See `Node::order`.
    #[inline(always)]
    pub fn order(&self, block: Child, lane: usize) -> u32 {
        self.nodes[block.number()].order(lane)
    }

    #[inline(always)]
    pub fn prefetch(&self, leaf: Child, wanted: WantedIds) {
        self.prefetch_shapes(leaf);
        self.tree.forest.prefetch_ids(leaf.number(), wanted);
    }

    #[inline(always)]
    fn prefetch_shapes(&self, leaf: Child) {
        let count = Line::count_for(self.form.kind());
        let first = self.shapes.as_ptr().wrapping_add(leaf.number() * count);
        (0..count).for_each(|line| prefetch::line(first.wrapping_add(line)));
        if self.tree.node_filter.is_some() {
            prefetch::line(&self.tree.forest.details(leaf).tables);
        }
    }

    /// The children of a node that pass the node filter.
    #[inline(always)]
    pub fn filter_children<S: Simd>(&self, simd: S, node: Child) -> u64 {
        let Some(node_filter) = self.tree.node_filter else { return node.lanes() };
        let details = &self.nodes[node.number()].details;
        let tables = u32x16::load_array_ref(simd, &details.tables);
        let mut lanes = node.lanes() & !(tables & node_filter.any_table).simd_eq(0).to_bitmask();
        if node_filter.all_sets | node_filter.any_set != 0 {
            lanes &= node_filter.lanes_with_sets(u32x16::load_array_ref(simd, &details.sets));
        }
        lanes
    }

    /// The children of a node that pass both the node filter and `probe`. `keys` gets their sort
    /// keys.
    #[inline(always)]
    pub fn rate<S: Simd>(
        &self,
        simd: S,
        node: Child,
        probe: &impl Probe,
        keys: &mut [f32; LANES],
    ) -> u64 {
        let is_widened = probe.margin().is_some_and(|margin| margin.factor > 0.0);
        let paddings =
            if is_widened { &self.nodes[node.number()].details.paddings } else { &[0.0; _] };
        self.form.rate(simd, self.boxes(node), probe, paddings, keys)
            & self.filter_children(simd, node)
    }

    /// Lists the blocks that pass `probe`, in walk order. Returns `None` if any level has more than
    /// `most`.
    #[inline(always)]
    pub fn blocks<'l, S: Simd>(
        &self,
        simd: S,
        probe: &impl Probe,
        most: usize,
        list: &'l mut Buffer<u32>,
    ) -> Fallible<Option<&'l [u32]>> {
        let first =
            self.tree.walk(simd, probe, self.tree.height, most, list, &mut Work::default())?;
        Ok(first.map(|first| &list[first..]))
    }

    /// Like `blocks`, for leaves. Each element is the bits of a `Child`.
    #[inline(always)]
    pub fn leaves<'l, S: Simd>(
        &self,
        simd: S,
        probe: &impl Probe,
        most: usize,
        list: &'l mut Buffer<u32>,
        work: &mut Work,
    ) -> Fallible<Option<&'l [u32]>> {
        let first = self.tree.walk(simd, probe, self.tree.height + 1, most, list, work)?;
        Ok(first.map(|first| &list[first..]))
    }

    /// Descends `levels` levels breadth-first, so that the cache misses of a level overlap. Returns
    /// where the last level starts in `list`.
    #[inline(always)]
    fn walk<S: Simd>(
        &self,
        simd: S,
        probe: &impl Probe,
        levels: u8,
        most: usize,
        list: &mut Buffer<u32>,
        work: &mut Work,
    ) -> Fallible<Option<usize>> {
        let top = self.tree.top;
        // If the root has few children, skip its test and start with all of them.
        let first_level = u8::from(levels >= 3 && top.len() <= FEW);
        list.clear();
        list.reserve(LANES)?;
        match first_level {
            0 => list.push_reserved(top.0),
            _ => list.appender().push_first(self.nodes[top.number()].children, top.len()),
        }
        let mut first = 0;
        for level in first_level..levels {
            let count = list.len() - first;
            // When one vector tests a whole node, padding the level with empty nodes costs less
            // than a mispredicted loop exit.
            if S::f32s::LEN == LANES && level > first_level && self.tree.height >= 2 {
                let least = if level == self.tree.height { FEW } else { FEW / 2 };
                list.reserve(FEW)?;
                list.appender().push_first([Child::default().0; FEW], least.saturating_sub(count));
            }
            let end = list.len();
            list.reserve((end - first) * LANES)?;
            let mut appender = list.appender();
            let mut tested = 0;
            for position in first..end {
                let node = Child(appender.get(position));
                let lanes = self.rate(simd, node, probe, &mut [0.0; _]);
                let children = u32x16::load_array_ref(simd, &self.nodes[node.number()].children);
                let chosen = children.compress(mask32x16::from_bitmask(simd, lanes));
                appender.push_first(chosen.to_array(), bits::count(lanes));
                tested += node.len();
            }
            drop(appender);
            if level == self.tree.height {
                work.blocks += count as u64;
                work.leaves += tested as u64;
            }
            first = end;
            if list.len() - first > most {
                return Ok(None);
            }
        }
        Ok(Some(first))
    }

    #[inline(always)]
    pub fn search<'t, S: Simd>(
        &'t self,
        simd: S,
        stack: &'t mut TraversalStack<S>,
    ) -> Search<'t, 'a, S, F> {
        let top = StackEntry {
            node: self.tree.top,
            height: self.tree.height,
            keys: u32x16::splat(simd, DONE),
        };
        Search { tree: self, stack, current: top, is_new: true, work: Work::default() }
    }
}

/// A node, and the children that the search has yet to visit.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct StackEntry<S: Simd> {
    node: Child,
    /// The levels of nodes below it.
    height: u8,
    /// Each child's key as `float` bits, which sort like the key, or `DONE`. The lowest four bits
    /// hold the lane, which can only round a key down.
    keys: u32x16<S>,
}

/// The nodes that a search will return to.
pub type TraversalStack<S> = ArrayVec<StackEntry<S>, LEVELS>;

const LANE: u32 = LANES as u32 - 1;
const KEY: u32 = (u32::MAX >> 1) & !LANE;
const DONE: u32 = u32::MAX;

impl<S: Simd> StackEntry<S> {
    #[inline(always)]
    fn has_child_within(&self, limit: f32) -> bool {
        self.keys.simd_le(limit.to_bits() | LANE).to_bitmask() != 0
    }

    /// Removes the child with the least key, and returns its lane.
    #[inline(always)]
    fn take_least(&mut self, simd: S) -> usize {
        let least = self.keys.reduce_min();
        self.keys = self.keys.simd_eq(least).select(u32x16::splat(simd, DONE), self.keys);
        (least & LANE) as usize
    }
}

/// A search in progress. The caller may narrow the probe between calls to `next`.
pub struct Search<'t, 'a, S: Simd, F> {
    tree: &'t TreeReader<'a, F>,
    stack: &'t mut TraversalStack<S>,
    /// The node being visited. `is_new` is set until its children have been tested.
    current: StackEntry<S>,
    is_new: bool,
    /// The blocks and leaves tested so far.
    pub work: Work,
}

impl<S: Simd, F: Form> Search<'_, '_, S, F> {
    #[inline(always)]
    pub fn next(&mut self, simd: S, probe: &impl Probe) -> Option<Child> {
        let (block, lane) = self.next_in_block(simd, probe)?;
        Some(self.tree.child(block, lane))
    }

    /// Like `next`, but returns the leaf as its block and its lane there.
    #[inline(always)]
    pub fn next_in_block(&mut self, simd: S, probe: &impl Probe) -> Option<(Child, usize)> {
        loop {
            if std::mem::take(&mut self.is_new) {
                self.rate(simd, probe);
            }
            while !self.current.has_child_within(probe.limit()) {
                self.current = self.stack.pop()?;
            }
            let lane = self.current.take_least(simd);
            if self.current.height == 0 {
                return Some((self.current.node, lane));
            }
            let child = self.tree.child(self.current.node, lane);
            // Push the node only if it has children left, without a branch.
            let kept = self.stack.len() + usize::from(self.current.has_child_within(probe.limit()));
            self.stack.push(self.current);
            self.stack.truncate(kept);
            self.current.node = child;
            self.current.height -= 1;
            self.is_new = true;
        }
    }

    #[inline(always)]
    fn rate(&mut self, simd: S, probe: &impl Probe) {
        let StackEntry { node, height, .. } = self.current;
        prefetch::line(&self.tree.nodes[node.number()].children);
        let mut keys = [0.0; LANES];
        let passing = self.tree.rate(simd, node, probe, &mut keys);
        let lanes = u32x16::load_array(simd, std::array::from_fn(|lane| lane as u32));
        let keys = (f32x16::load_array(simd, keys).bitcast::<u32x16<S>>() & KEY) | lanes;
        self.current.keys =
            mask32x16::from_bitmask(simd, passing).select(keys, u32x16::splat(simd, DONE));
        self.work.blocks += u64::from(height == 0);
        self.work.leaves += if height == 0 { node.len() as u64 } else { 0 };
        // Prefetch for widened probes only. A query of the past seldom follows a nearby query that
        // has loaded the same leaves.
        let Some(margin) = probe.margin() else { return };
        for child in bits::ones(passing).map(|lane| self.tree.child(node, lane)) {
            let paddings = if height == 0 {
                self.tree.prefetch_shapes(child);
                &self.tree.tree.forest.details(child).paddings
            } else {
                self.tree.boxes(child).prefetch();
                prefetch::line(&self.tree.nodes[child.number()].children);
                &self.tree.nodes[child.number()].details.paddings
            };
            if margin.factor > 0.0 {
                prefetch::line(paddings);
            }
        }
    }
}
