//! The spatial index: a set of 16-wide bounding volume hierarchies (BVHs). It knows shapes and
//! entity numbers, and nothing of components.
//!
//! A **leaf** holds up to 16 shapes, one array per coordinate. A **node** holds the boxes of up to
//! 16 children in the same way, and a node whose children are leaves is a **block**. A **tree**
//! holds the static or the dynamic shapes of one kind in one realm, and a **forest** holds all
//! trees of one kind. Each tree also has a k-d tree of split **planes**, which picks the block for
//! a new shape. Walks and searches never read the planes.
//!
//! ```text
//!  planes: where a shape is put          nodes: where a query looks
//!              x < 40                              [ a b c ]
//!             /      \                            /    |    \
//!         z < 7       c                          a     b     c       blocks
//!         /   \                                 /|\   /|\   /|\
//!        a     b                                                     leaves
//! ```
//!
//! Each box contains everything below it, so the set of hits never depends on which leaf a shape is
//! in. Work that only improves a tree can therefore be skipped when memory is short. The order of
//! hits does depend on the tree's structure, but never on the numbers of its leaves and nodes.

mod check;
mod forest;
mod grouping;
mod insertion;
mod moving;
mod packing;
mod pool;
mod refit;
mod repair;
mod saving;
mod search;
mod shapes;
#[cfg(test)]
mod tests;
mod tree;

use fearless_simd::{Level, dispatch};

pub use self::forest::{Child, Forest, Place};
pub use self::insertion::Source;
use self::insertion::{Editor, Scratch};
pub use self::moving::{Mover, Moves, round_padding};
pub use self::pool::Pool;
pub use self::repair::Upkeep;
pub use self::search::{NodeFilter, TraversalStack, TreeReader, TreeView, Work};
pub use self::shapes::ShapeArray;
pub use self::tree::{Mobility, TreeKey};
use crate::base::memory::Memory;
use crate::base::mirror::mirror;
use crate::base::revisions::Tracked;
use crate::base::{bits, prefetch};
use crate::geometry::{Kind, Margin, Near, Primitive, Widened};

/// What a filter can ask about an entity.
#[derive(Clone, Copy, PartialEq, Default)]
pub struct Tags {
    pub table: u32,
    /// The `bit` of each set that the entity is in.
    pub sets: u32,
}

/// The width of a summary mask. Tables or sets beyond this many share bits.
pub const BITS: usize = 32;

/// The bit that stands for a table or a set in a summary.
#[inline(always)]
pub fn bit(number: u32) -> u32 {
    1 << (number % BITS as u32)
}

/// All that the index holds of one entity.
#[derive(Clone, Copy)]
pub struct Item {
    pub key: TreeKey,
    pub shape: Primitive,
    /// The handle. Its low 32 bits are the entity's number, which is unique in the index.
    pub entity: u64,
    pub user_id: u64,
    pub tags: Tags,
    /// A length by which a `Widened` probe grows the shape's box. Each node stores the greatest
    /// padding below it. History stores a bound on movement per tick here, and interest stores a
    /// range.
    pub padding: f32,
}

impl Item {
    pub fn number(&self) -> usize {
        self.entity as u32 as usize
    }
}

/// After any change, `settle` must be called before the next query.
pub struct Index {
    /// By kind of shape.
    forests: [Forest; Kind::POSITIONED.len()],
    /// The place of each entity, by its number.
    places: Tracked<Place>,
    scratch: Scratch,
}

mirror!(Index { forests as each, places, scratch as manual });

impl Index {
    pub fn new(memory: Memory) -> Self {
        Self {
            forests: Kind::POSITIONED.map(|kind| Forest::new(memory, kind)),
            places: Tracked::new(memory),
            scratch: Scratch::new(memory),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.forests.iter().all(|forest| forest.trees.is_empty())
    }

    #[inline(always)]
    pub fn forest_of(&self, place: Place) -> &Forest {
        &self.forests[place.forest()]
    }

    #[inline(always)]
    pub fn place(&self, number: usize) -> Option<Place> {
        self.places.get(number).copied().filter(|&place| place != Place::NONE)
    }

    #[inline(always)]
    pub fn prefetch_place(&self, number: usize) {
        prefetch::line(self.places.as_ptr().wrapping_add(number));
    }

    /// Prefetches an entity's shape and realm, if it is in the index.
    #[inline(always)]
    pub fn prefetch_shape(&self, number: usize) {
        if let Some(place) = self.place(number) {
            let forest = self.forest_of(place);
            prefetch::line(forest.leaves.as_ptr().wrapping_add(place.leaf()));
            forest.shapes.prefetch(place.leaf());
        }
    }

    #[inline(always)]
    pub fn prefetch_table(&self, number: usize) {
        if let Some(place) = self.place(number) {
            prefetch::line(&self.forest_of(place).details[place.leaf()].tables);
        }
    }

    /// Prefetches the parts of an entity's leaf that `remove` reads.
    #[inline(always)]
    pub fn prefetch_item(&self, number: usize) {
        self.prefetch_shape(number);
        if let Some(place) = self.place(number) {
            let forest = self.forest_of(place);
            prefetch::run(&forest.details[place.leaf()], 1);
            forest.ids.iter().for_each(|ids| prefetch::run(&ids[place.leaf()], 1));
        }
    }

    /// The place of a handle, or `None` if it is absent or its number has been reused.
    #[inline(always)]
    pub fn find(&self, entity: u64) -> Option<Place> {
        let place = self.place(entity as u32 as usize)?;
        (self.forest_of(place).entity(place) == entity).then_some(place)
    }

    #[inline]
    pub fn shape(&self, number: usize) -> Option<Primitive> {
        self.place(number).map(|place| self.forest_of(place).shape(place))
    }

    pub fn item(&self, number: usize) -> Option<Item> {
        self.place(number).map(|place| self.forest_of(place).item(place))
    }

    /// Visits the trees of a realm. In each precision boxes come first, since walls stop a ray
    /// soonest.
    #[inline(always)]
    pub fn each_tree<'a>(&'a self, realm: u32, mut visit: impl FnMut(TreeView<'a>)) {
        for forest in self.forests.iter().rev().filter(|forest| !forest.trees.is_empty()) {
            for tree in forest.trees.get(realm).into_iter().flatten().flatten() {
                visit(TreeView::new(forest, tree));
            }
        }
    }

    /// The trees of all realms.
    pub fn trees(&self) -> impl Iterator<Item = TreeView<'_>> {
        self.forests.iter().flat_map(|forest| {
            let trees = forest.trees.iter().flat_map(|(_, layers)| layers.iter().flatten());
            trees.map(|tree| TreeView::new(forest, tree))
        })
    }

    /// Visits a superset of the shapes within `near.radius` of `near.core`, in the realm's trees
    /// that `is_wanted` accepts. The search is best-first, and `visit` may lower the radius.
    pub fn each_near(
        &self,
        level: Level,
        realm: u32,
        mut near: Primitive,
        is_wanted: &dyn Fn(TreeKey) -> bool,
        visit: &mut dyn FnMut(&Forest, Place, &mut f64),
    ) {
        self.each_tree(realm, |tree| {
            if !is_wanted(tree.key) {
                return;
            }
            let reader = tree.reader(tree.key.kind);
            let mut probe = Near::new(&near);
            dispatch!(level, simd => {
                let mut stack = TraversalStack::new();
                let mut search = reader.search(simd, &mut stack);
                while let Some(leaf) = search.next(simd, &probe) {
                    let rough = Widened(&probe, Margin { most: 0.0, factor: 0.0 });
                    let passing = reader.shapes(leaf).rate_shapes(simd, &rough, &[0.0; _]);
                    let first = tree.forest.first_place(leaf);
                    for slot in bits::ones(passing & leaf.lanes()) {
                        visit(tree.forest, first.at(slot), &mut near.radius);
                    }
                    probe = Near::new(&near);
                }
            })
        });
    }

    pub fn set_tags(&mut self, number: usize, tags: Tags) {
        let place = self.places[number];
        self.forests[place.forest()].set_tags(place, tags);
    }

    /// Does nothing if the entity is not in the index.
    pub fn set_padding(&mut self, number: usize, padding: f32) {
        if let Some(place) = self.place(number) {
            self.forests[place.forest()].set_padding(place, padding);
        }
    }

    /// Removes an entity, if it is present. This never allocates.
    pub fn remove(&mut self, number: usize) {
        if let Some(place) = self.place(number) {
            self.forests[place.forest()].remove(place, &mut self.places);
        }
    }

    /// Like `remove`, and returns the removed item.
    pub fn take(&mut self, number: usize) -> Option<Item> {
        self.item(number).inspect(|_| self.remove(number))
    }

    fn editor(&mut self, kind: Kind, level: Level) -> Editor<'_> {
        Editor {
            forest: &mut self.forests[kind as usize],
            places: &mut self.places,
            scratch: &mut self.scratch,
            level,
        }
    }

    /// Frees the scratch memory.
    pub fn release_scratch(&mut self) {
        self.scratch = self.scratch.blank();
    }
}
