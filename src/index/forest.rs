//! The arrays that hold all trees of one kind of shape, and the edits to a single slot. The used
//! slots of a leaf, and the used lanes of a node, are always the first ones.

use super::pool::Pool;
use super::shapes::ShapeArray;
use super::tree::{Mobility, SplitPlane, Tree, TreeKey};
use super::{Item, Tags, TreeView};
use crate::base::error::Fallible;
use crate::base::host::WantedIds;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::base::revisions::Tracked;
use crate::base::{bits, prefetch};
use crate::geometry::{Kind, LANES, Lanes, Primitive};

/// A reference to a leaf or a node: its number, above five bits that count its used lanes.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Child(pub u32);

impl Child {
    const LEN_BITS: u32 = 5;

    pub(super) fn new(number: u32, len: usize) -> Self {
        Self((number << Self::LEN_BITS) | len as u32)
    }

    #[inline(always)]
    pub fn number(self) -> usize {
        (self.0 >> Self::LEN_BITS) as usize
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.0 as usize % (1 << Self::LEN_BITS)
    }

    #[inline(always)]
    pub fn lanes(self) -> u64 {
        (1 << self.len()) - 1
    }
}

/// Where a shape is stored: 3 bits for the forest, 25 for the leaf and 4 for the slot.
#[derive(Clone, Copy, PartialEq)]
pub struct Place(pub u32);

impl Place {
    const FOREST_SHIFT: u32 = 29;
    pub const NONE: Self = Self(u32::MAX);

    #[inline(always)]
    pub fn first(kind: Kind, leaf: Child) -> Self {
        Self(((kind as u32) << Self::FOREST_SHIFT) | (leaf.number() * LANES) as u32)
    }

    #[inline(always)]
    pub fn forest(self) -> usize {
        (self.0 >> Self::FOREST_SHIFT) as usize
    }

    #[inline(always)]
    pub fn leaf(self) -> usize {
        let within_forest = self.0 % (1 << Self::FOREST_SHIFT);
        within_forest as usize / LANES
    }

    #[inline(always)]
    pub fn slot(self) -> usize {
        self.0 as usize % LANES
    }

    /// The place of `slot` in this leaf. `self` must be the leaf's first slot.
    #[inline(always)]
    pub fn at(self, slot: usize) -> Self {
        Self(self.0 | slot as u32)
    }

    #[inline(always)]
    pub fn first_of_leaf(self) -> Self {
        Self(self.0 - self.slot() as u32)
    }

    /// This place's slot as a mask if it is in the leaf that starts at `first`, and otherwise 0.
    #[inline(always)]
    pub fn bit_in(self, first: Self) -> u64 {
        let slot = self.0.wrapping_sub(first.0);
        u64::from(slot < LANES as u32) << (slot % LANES as u32)
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Ids(pub [u64; LANES]);

/// In a leaf, the table, set bits and padding of each slot. In a node, the union of the table bits,
/// the union of the set bits, and the greatest padding below each child.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Details {
    pub tables: [u32; LANES],
    pub sets: [u32; LANES],
    pub paddings: [f32; LANES],
}

/// A leaf's parent block, and copies of data that would otherwise need a look-up there.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub block: u32,
    pub lane: u8,
    /// This and the next two fields are copied from the tree's key.
    pub realm: u32,
    pub mobility: Mobility,
    pub is_wide: bool,
    /// A move longer than this is a **jump**, after which the shape may need another leaf.
    pub longest_step: f32,
}

impl Default for Leaf {
    fn default() -> Self {
        Self {
            block: 0,
            lane: 0,
            realm: 0,
            mobility: Mobility::Static,
            is_wide: false,
            longest_step: 0.0,
        }
    }
}

pub(super) const NO_PARENT: u32 = u32::MAX;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Node {
    pub children: [u32; LANES],
    pub details: Details,
    pub key: TreeKey,
    pub len: u8,
    pub is_in_use: bool,
    pub parent: u32,
    pub lane: u8,
    /// The block's position in its tree, in walk order. This and the fields below are for blocks
    /// only.
    pub rank: u32,
    /// The sum of its leaves' perimeters, where a box's **perimeter** is the sum of its three
    /// sides. `best_perimeter` is about the least value since the block was last sorted.
    pub perimeter: f32,
    pub best_perimeter: f32,
    /// The perimeter of the median leaf when the block was last sorted.
    pub leaf_perimeter: f32,
}

impl Node {
    /// The walk order of one of a block's leaves: a number that rises from leaf to leaf of the
    /// tree.
    #[inline(always)]
    pub fn order(&self, lane: usize) -> u32 {
        self.rank * LANES as u32 + lane as u32
    }
    fn new(key: TreeKey, is_in_use: bool) -> Self {
        Self {
            children: [0; _],
            details: Details::default(),
            key,
            len: 0,
            is_in_use,
            parent: NO_PARENT,
            lane: 0,
            rank: 0,
            perimeter: 0.0,
            best_perimeter: 0.0,
            leaf_perimeter: 0.0,
        }
    }

    pub fn children(&self) -> impl Iterator<Item = Child> + use<> {
        self.children.into_iter().take(self.len.into()).map(Child)
    }

    /// The number of shapes in a block.
    pub fn count(&self) -> usize {
        self.children().map(Child::len).sum()
    }
}

/// Masks of the children whose boxes, or whose details, a node must recompute.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Stale {
    pub boxes: u16,
    pub details: u16,
}

impl Stale {
    pub const ALL: Self = Self { boxes: u16::MAX, details: u16::MAX };

    pub fn lane(lane: u8) -> Self {
        Self { boxes: 1 << lane, details: 1 << lane }
    }
}

pub struct Forest {
    pub(super) kind: Kind,
    /// The trees of each realm, by `TreeKey::layer`.
    pub(super) trees: DenseMap<u32, [Option<Tree>; 4]>,
    /// The trees that have changed or still need repair.
    pub(super) unsettled: Buffer<TreeKey>,

    pub(super) leaf_pool: Pool,
    pub(super) leaves: Tracked<Leaf>,
    pub(super) shapes: ShapeArray,
    /// The handles and the user ids of each leaf.
    pub(super) ids: [Tracked<Ids>; 2],
    pub(super) details: Tracked<Details>,

    pub(super) node_pool: Pool,
    pub(super) nodes: Tracked<Node>,
    pub(super) boxes: ShapeArray,
    pub(super) stale: Buffer<Stale>,
    pub(super) stale_nodes: Buffer<u32>,

    pub(super) blocks: usize,
    pub(super) plane_pool: Pool,
    pub(super) planes: Buffer<SplitPlane>,
}

mirror!(Forest {
    kind,
    trees,
    unsettled as room(|it: &Forest| 4 * it.trees.len()),
    leaf_pool,
    leaves,
    shapes,
    ids as each,
    details,
    node_pool,
    nodes,
    boxes,
    stale,
    stale_nodes as room(|it: &Forest| it.stale.len()),
    blocks,
    plane_pool,
    planes,
});

impl Forest {
    #[inline(never)]
    pub(super) fn new(memory: Memory, kind: Kind) -> Self {
        Self {
            kind,
            trees: DenseMap::new(memory),
            unsettled: memory.buffer(),
            leaf_pool: Pool::new(memory),
            leaves: Tracked::new(memory),
            shapes: ShapeArray::new(memory, kind),
            ids: [Tracked::new(memory), Tracked::new(memory)],
            details: Tracked::new(memory),
            node_pool: Pool::new(memory),
            nodes: Tracked::new(memory),
            boxes: ShapeArray::new(memory, kind.boxes()),
            stale: memory.buffer(),
            stale_nodes: memory.buffer(),
            blocks: 0,
            plane_pool: Pool::new(memory),
            planes: memory.buffer(),
        }
    }

    /// The bytes of a leaf, and of a node.
    pub(super) fn sizes(&self) -> [usize; 2] {
        let leaf = size_of::<Leaf>() + 2 * size_of::<Ids>() + size_of::<Details>();
        [leaf + LANES * self.kind.bytes(), size_of::<Node>() + LANES * self.kind.boxes().bytes()]
    }

    /// Reserves room for this many more realms, blocks and leaves.
    pub(super) fn reserve(&mut self, realms: usize, blocks: usize, leaves: usize) -> Fallible {
        self.trees.reserve(realms)?;
        self.unsettled.reserve_total(4 * (self.trees.len() + realms))?;
        self.leaf_pool.grow_to(self.leaf_pool.in_use() + leaves, |len| {
            self.leaves.cover(len, Leaf::default)?;
            self.shapes.cover(len)?;
            self.ids.iter_mut().try_for_each(|ids| ids.cover(len, Ids::default))?;
            self.details.cover(len, Details::default)
        })?;
        let blocks = self.blocks + blocks;
        self.plane_pool.grow_to(blocks, |len| self.planes.cover(len, || SplitPlane::UNUSED))?;
        // However blocks are grouped, there is at most one node above them for every two.
        self.node_pool.grow_to(blocks + blocks / 2, |len| {
            let unused = Node::new(TreeKey::new(0, self.kind, Mobility::Static), false);
            self.nodes.cover(len, || unused)?;
            self.boxes.cover(len)?;
            self.stale_nodes.reserve_total(len)?;
            self.stale.cover(len, Stale::default)
        })
    }

    pub(super) fn find_tree(&self, key: TreeKey) -> Option<&Tree> {
        self.trees.get(key.realm)?[key.layer()].as_ref()
    }

    pub(super) fn tree(&self, key: TreeKey) -> &Tree {
        self.find_tree(key).expect("the tree exists")
    }

    /// Borrows a tree for a change, and lists it in `unsettled`.
    pub(super) fn tree_mut(&mut self, key: TreeKey) -> &mut Tree {
        let layers = self.trees.get_mut(key.realm);
        let tree = layers.and_then(|layers| layers[key.layer()].as_mut()).expect("the tree exists");
        if !std::mem::replace(&mut tree.is_listed, true) {
            self.unsettled.push_reserved(key);
        }
        tree
    }

    pub(super) fn add_tree(&mut self, tree: Tree) {
        let layers =
            self.trees.get_or_add(tree.key.realm, || [None; 4]).expect("room was reserved");
        layers[tree.key.layer()] = Some(tree);
    }

    pub(super) fn add_node(&mut self, key: TreeKey) -> u32 {
        let number = self.node_pool.take();
        self.nodes[number as usize] = Node::new(key, true);
        number
    }

    pub(super) fn free_node(&mut self, number: u32) {
        self.nodes[number as usize].is_in_use = false;
        self.node_pool.give(number);
    }

    pub(super) fn add_block(&mut self, key: TreeKey) -> u32 {
        self.blocks += 1;
        let tree = self.tree_mut(key);
        tree.blocks += 1;
        tree.is_reshaped = true;
        self.add_node(key)
    }

    pub(super) fn free_block(&mut self, block: u32) {
        self.blocks -= 1;
        let tree = self.tree_mut(self.nodes[block as usize].key);
        tree.blocks -= 1;
        tree.is_reshaped = true;
        self.free_leaves(block);
        self.free_node(block);
    }

    /// Gives a block an empty leaf, and returns its lane.
    pub(super) fn add_leaf(&mut self, block: u32) -> u8 {
        let leaf = self.leaf_pool.take();
        let node = &mut self.nodes[block as usize];
        let lane = node.len;
        node.len += 1;
        node.children[usize::from(lane)] = Child::new(leaf, 0).0;
        self.leaves[leaf as usize] = Leaf {
            block,
            lane,
            realm: node.key.realm,
            mobility: node.key.mobility,
            is_wide: node.key.is_wide,
            longest_step: node.longest_step(),
        };
        lane
    }

    pub(super) fn free_leaves(&mut self, block: u32) {
        let node = &mut self.nodes[block as usize];
        node.children().for_each(|leaf| self.leaf_pool.give(leaf.number() as u32));
        node.len = 0;
    }

    #[inline(always)]
    pub(super) fn mark_stale(&mut self, node: u32, more: Stale) {
        let stale = &mut self.stale[node as usize];
        if *stale == Stale::default() {
            self.stale_nodes.push_reserved(node);
        }
        stale.boxes |= more.boxes;
        stale.details |= more.details;
    }

    /// Appends an item to a leaf, which must have room.
    pub(super) fn push(&mut self, block: u32, lane: u8, item: &Item, places: &mut Tracked<Place>) {
        let child = &mut self.nodes[block as usize].children[usize::from(lane)];
        let leaf = Child(*child);
        *child += 1;
        self.put(self.first_place(leaf).at(leaf.len()), item, places);
        self.mark_stale(block, Stale::lane(lane));
    }

    fn put(&mut self, place: Place, item: &Item, places: &mut Tracked<Place>) {
        let (leaf, slot) = (place.leaf(), place.slot());
        self.shapes.get_mut(leaf).set(slot, &item.shape);
        self.ids[0][leaf].0[slot] = item.entity;
        self.ids[1][leaf].0[slot] = item.user_id;
        let details = &mut self.details[leaf];
        details.tables[slot] = item.tags.table;
        details.sets[slot] = item.tags.sets;
        details.paddings[slot] = item.padding;
        places[item.number()] = place;
    }

    fn copy_slot(&mut self, leaf: usize, from: usize, to: usize) {
        self.shapes.get_mut(leaf).copy_within(from, to);
        for ids in &mut self.ids {
            ids[leaf].0[to] = ids[leaf].0[from];
        }
        let details = &mut self.details[leaf];
        details.tables[to] = details.tables[from];
        details.sets[to] = details.sets[from];
        details.paddings[to] = details.paddings[from];
    }

    /// Swap-removes a shape from its leaf. If the leaf is then empty, swap-removes it from its
    /// block.
    pub(super) fn remove(&mut self, place: Place, places: &mut Tracked<Place>) {
        let Leaf { block, lane, .. } = self.leaves[place.leaf()];
        let number = self.entity(place) as u32 as usize;
        let node = &mut self.nodes[block as usize];
        let key = node.key;
        node.children[usize::from(lane)] -= 1;
        let leaf = Child(node.children[usize::from(lane)]);
        if leaf.len() == 0 {
            node.len -= 1;
            let last = node.children[usize::from(node.len)];
            node.children[usize::from(lane)] = last;
            self.leaves[Child(last).number()].lane = lane;
            self.leaf_pool.give(leaf.number() as u32);
        } else {
            self.copy_slot(leaf.number(), leaf.len(), place.slot());
            places[self.entity(place) as u32 as usize] = place;
        }
        places[number] = Place::NONE;
        self.mark_stale(block, Stale::lane(lane));
        self.tree_mut(key).len -= 1;
    }

    /// Whether a move of `length` is a jump for the shape at `place`.
    #[inline(always)]
    pub fn is_jump(&self, place: Place, length: f64) -> bool {
        length > self.leaves[place.leaf()].longest_step.into()
    }

    /// Whether a shape is in a wide tree that it has become too narrow for.
    #[inline(always)]
    pub(super) fn is_too_narrow(&self, place: Place) -> bool {
        self.leaves[place.leaf()].is_wide
            && self.shape(place).width() < self.tree(self.block_of(place).key).narrowest
    }

    pub(super) fn set_tags(&mut self, place: Place, tags: Tags) {
        let details = self.details_mut(place);
        details.tables[place.slot()] = tags.table;
        details.sets[place.slot()] = tags.sets;
    }

    pub(super) fn set_padding(&mut self, place: Place, padding: f32) {
        self.details_mut(place).paddings[place.slot()] = padding;
    }

    fn details_mut(&mut self, place: Place) -> &mut Details {
        let Leaf { block, lane, .. } = self.leaves[place.leaf()];
        self.mark_stale(block, Stale { boxes: 0, details: 1 << lane });
        &mut self.details[place.leaf()]
    }

    pub(super) fn block_of(&self, place: Place) -> &Node {
        &self.nodes[self.leaves[place.leaf()].block as usize]
    }

    /// The block that holds `place`, and the lane of its leaf there.
    #[inline(always)]
    pub fn block_at(&self, place: Place) -> (Child, usize) {
        let Leaf { block, lane, .. } = self.leaves[place.leaf()];
        (Child::new(block, self.nodes[block as usize].len.into()), lane.into())
    }

    pub fn tree_at(&self, place: Place) -> TreeView<'_> {
        TreeView::new(self, self.tree(self.block_of(place).key))
    }

    /// All 16 boxes of a node, whether or not they are in use.
    #[inline(always)]
    pub fn boxes(&self, node: Child) -> Lanes<'_> {
        self.boxes.get(node.number())
    }

    pub(super) fn places_in(&self, block: u32) -> impl Iterator<Item = Place> {
        let slots = |leaf: Child| {
            let first = self.first_place(leaf);
            bits::ones(leaf.lanes()).map(move |slot| first.at(slot))
        };
        self.nodes[block as usize].children().flat_map(slots)
    }

    pub fn item(&self, place: Place) -> Item {
        let (leaf, slot) = (place.leaf(), place.slot());
        let details = &self.details[leaf];
        Item {
            key: self.block_of(place).key,
            shape: self.shape(place),
            entity: self.entity(place),
            user_id: self.user_id(place),
            tags: Tags { table: details.tables[slot], sets: details.sets[slot] },
            padding: details.paddings[slot],
        }
    }

    #[inline(always)]
    pub fn first_place(&self, leaf: Child) -> Place {
        Place::first(self.kind, leaf)
    }

    /// All 16 slots of a leaf, whether or not they are in use.
    #[inline(always)]
    pub fn shapes(&self, leaf: Child) -> Lanes<'_> {
        self.shapes.get(leaf.number())
    }

    #[inline(always)]
    pub fn shapes_at(&self, place: Place) -> Lanes<'_> {
        self.shapes.get(place.leaf())
    }

    #[inline(always)]
    pub fn shape(&self, place: Place) -> Primitive {
        self.shapes_at(place).primitive(place.slot())
    }

    #[inline(always)]
    pub fn entity(&self, place: Place) -> u64 {
        self.ids[0][place.leaf()].0[place.slot()]
    }

    #[inline(always)]
    pub fn user_id(&self, place: Place) -> u64 {
        self.ids[1][place.leaf()].0[place.slot()]
    }

    #[inline(always)]
    pub fn table(&self, place: Place) -> u32 {
        self.details[place.leaf()].tables[place.slot()]
    }

    #[inline(always)]
    pub fn padding(&self, place: Place) -> f32 {
        self.details[place.leaf()].paddings[place.slot()]
    }

    #[inline(always)]
    pub fn realm(&self, place: Place) -> u32 {
        self.leaves[place.leaf()].realm
    }

    /// Prefetches what `Lanes::centre` reads for a `float` point or sphere.
    #[inline(always)]
    pub fn prefetch_centre(&self, place: Place) {
        let lines = self.shapes.lines().as_ptr();
        let first = lines.wrapping_add(place.leaf() * self.shapes.stride());
        (0..3).for_each(|axis| prefetch::line(first.wrapping_add(axis)));
    }

    /// Prefetches the shapes, the set bits and the wanted ids of the leaf that holds `place`.
    #[inline(always)]
    pub fn prefetch_for_query(&self, place: Place, wanted: WantedIds) {
        self.shapes.prefetch(place.leaf());
        prefetch::line(&self.details[place.leaf()].sets);
        self.prefetch_ids(place.leaf(), wanted);
    }

    #[inline(always)]
    pub(super) fn prefetch_ids(&self, leaf: usize, wanted: WantedIds) {
        for (ids, is_wanted) in self.ids.iter().zip([wanted.entities, wanted.user_ids]) {
            if is_wanted {
                let first = ids.as_ptr().wrapping_add(leaf).cast::<u64>();
                prefetch::line(first);
                prefetch::line(first.wrapping_add(8));
            }
        }
    }

    /// The `Node::order` of the leaf that holds `place`.
    #[inline(always)]
    pub fn order(&self, place: Place) -> u32 {
        let (block, lane) = self.block_at(place);
        self.nodes[block.number()].order(lane)
    }

    /// The ids of each leaf. Column 0 has handles, and column 1 has user ids.
    #[inline(always)]
    pub fn ids(&self, column: usize) -> &[Ids] {
        &self.ids[column]
    }

    #[inline(always)]
    pub fn details(&self, leaf: Child) -> &Details {
        &self.details[leaf.number()]
    }
}
