//! Inserts shapes. Each descends the split planes to a block, which is split if it overflows. All
//! memory is reserved first, so an insertion cannot fail.

use arrayvec::ArrayVec;
use fearless_simd::{Level, dispatch};
use glam::DVec3;

use super::forest::{Child, Forest, Place, Stale};
use super::moving::Staging;
use super::repair::{LooseBlock, MOVES};
use super::tree::{Link, SplitPlane, Tree, TreeKey};
use super::{Index, Item};
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::revisions::Tracked;
use crate::geometry::split::{NumberedPoint, part_start, split, spread};
use crate::geometry::{Aabb, Kind, LANES, Near, Primitive};

/// The most shapes in a block.
pub(super) const BLOCK: usize = LANES * LANES;

/// How many shapes a new block gets. Like `LEAF_FILL`, it leaves room for later insertions.
const BLOCK_FILL: usize = 200;
pub(super) const LEAF_FILL: usize = LANES - 1;

/// A shape on its way to a block.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub centre: DVec3,
    pub key: TreeKey,
    /// Its position in the `Source`, or in `Scratch::residents` if the `RESIDENT` bit is set.
    pub number: u32,
}

const RESIDENT: u32 = 1 << 31;

/// Supplies the items to insert, by position.
pub trait Source {
    fn item(&self, number: usize) -> Item;

    /// Prefetches what `item` will read for these positions.
    fn prefetch(&self, _numbers: &[u32]) {}
}

impl Source for &[Item] {
    fn item(&self, number: usize) -> Item {
        self[number]
    }
}

pub(super) struct Scratch {
    expected: DenseMap<TreeKey, usize>,
    pub arrivals: Buffer<Arrival>,
    /// The former items of the block being rebuilt, followed by the new items of the block being
    /// filled.
    residents: Buffer<Item>,
    /// The former items of the block being rebuilt, together with all its arrivals.
    merged: Buffer<Arrival>,
    points: Buffer<NumberedPoint>,
    /// The nodes of one level, each with `Region::parted_at`.
    pub level: Buffer<(u32, u8)>,
    /// The entities that have jumped.
    pub jumped: Buffer<u32>,
    pub staging: [Staging; Kind::POSITIONED.len()],
    pub movers: Buffer<Item>,
    pub loose: Buffer<LooseBlock>,
    pub thin: Buffer<u32>,
}

impl Scratch {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            expected: DenseMap::new(memory),
            arrivals: memory.buffer(),
            residents: memory.buffer(),
            merged: memory.buffer(),
            points: memory.buffer(),
            level: memory.buffer(),
            jumped: memory.buffer(),
            staging: Kind::POSITIONED.map(|_| Staging::new(memory)),
            movers: memory.buffer(),
            loose: memory.buffer(),
            thin: memory.buffer(),
        }
    }

    pub fn blank(&self) -> Self {
        Self::new(self.jumped.memory())
    }

    /// Reserves room to insert `arrivals` shapes in a tree of `tree_len` shapes that will have at
    /// most `blocks` blocks.
    pub fn reserve(&mut self, arrivals: usize, tree_len: usize, blocks: usize) -> Fallible {
        let residents = tree_len.min(BLOCK);
        self.arrivals.reserve_total(arrivals.max(blocks))?;
        self.residents.reserve_total(residents + arrivals.min(BLOCK))?;
        self.merged.reserve_total(if residents > 0 { arrivals + residents } else { 0 })?;
        self.points.cover(2 * (arrivals + residents).min(BLOCK), NumberedPoint::default)?;
        self.level.reserve_total(blocks)
    }

    /// Reserves room for a tree's usual repairs, so that a game in a steady state does not allocate
    /// at its first repair.
    fn reserve_for_repairs(&mut self, tree_len: usize, blocks: usize) -> Fallible {
        self.reserve(tree_len.min(MOVES), tree_len, blocks)?;
        self.jumped.reserve_total(tree_len.min(BLOCK))?;
        self.movers.reserve_total(tree_len.min(BLOCK))?;
        self.loose.reserve_total(blocks)?;
        self.thin.reserve_total(blocks)
    }
}

impl Index {
    /// Reserves room for an `insert` of the given number of shapes in each tree. Entity numbers
    /// must be below `end`. Shapes may be moved and removed before the `insert`.
    pub fn reserve(
        &mut self,
        arrivals: impl Iterator<Item = (TreeKey, usize)>,
        end: usize,
    ) -> Fallible {
        self.make_room(arrivals, end)?;
        self.make_room_for_repairs()
    }

    /// Reserves room for repairs to the trees in the last call to `make_room`.
    fn make_room_for_repairs(&mut self) -> Fallible {
        for position in 0..self.scratch.expected.len() {
            let (key, _) = self.scratch.expected[position];
            if let Some(tree) = self.forests[key.kind as usize].find_tree(key) {
                self.scratch.reserve_for_repairs(tree.len, 2 * tree.blocks)?;
            }
        }
        Ok(())
    }

    fn make_room(
        &mut self,
        arrivals: impl Iterator<Item = (TreeKey, usize)>,
        end: usize,
    ) -> Fallible {
        let scratch = &mut self.scratch;
        scratch.expected.clear();
        let mut total = 0;
        for (key, count) in arrivals.filter(|&(_, count)| count > 0) {
            *scratch.expected.get_or_add(key, || 0)? += count;
            total += count;
        }
        if total == 0 {
            return Ok(());
        }
        self.places.cover(end, || Place::NONE)?;
        for forest in &mut self.forests {
            let mut realms = 0;
            let mut blocks = 0;
            let mut leaves = 0;
            for position in 0..scratch.expected.len() {
                let (key, count) = scratch.expected[position];
                if key.kind != forest.kind {
                    continue;
                }
                let (len, own_blocks) =
                    forest.find_tree(key).map_or((0, 0), |it| (it.len, it.blocks));
                // Any block that gains a shape may split, and its leaves may be filled less.
                let touched = own_blocks.min(count);
                let new_blocks = match touched {
                    0 => count.div_ceil(BLOCK_FILL),
                    _ => touched + count / (BLOCK / 2),
                };
                realms += usize::from(own_blocks == 0);
                blocks += new_blocks;
                leaves += count / LEAF_FILL + new_blocks + 3 * touched;
                scratch.reserve(total, len, own_blocks + new_blocks)?;
            }
            if blocks > 0 {
                forest.reserve(realms, blocks, leaves)?;
            }
        }
        Ok(())
    }

    /// Inserts `count` entities. Call `reserve` first.
    pub fn insert(&mut self, count: usize, source: &dyn Source, level: Level) {
        let mut arrivals = self.scratch.arrivals.take();
        for number in 0..count {
            let Item { key, shape, .. } = source.item(number);
            arrivals.push_reserved(Arrival { centre: shape.centre(), key, number: number as u32 });
        }
        arrivals.sort_unstable_by_key(|arrival| (arrival.key.rank(), arrival.number));
        for some in arrivals.chunk_by_mut(|a, b| a.key == b.key) {
            self.editor(some[0].key.kind, level).insert(some, source);
        }
        arrivals.clear();
        self.scratch.arrivals = arrivals;
    }

    /// Reserves room and inserts `items`. On failure, none is inserted.
    pub fn insert_all(&mut self, items: &[Item], level: Level) -> Fallible {
        self.reserve_for(items)?;
        self.make_room_for_repairs()?;
        self.insert(items.len(), &items, level);
        Ok(())
    }

    pub(super) fn reserve_for(&mut self, items: &[Item]) -> Fallible {
        let runs = items.chunk_by(|a, b| a.key == b.key).map(|run| (run[0].key, run.len()));
        let end = items.iter().map(|item| item.number() + 1).max();
        self.make_room(runs, end.unwrap_or(0))
    }
}

/// The borrows needed to change the trees of one forest.
pub(super) struct Editor<'a> {
    pub forest: &'a mut Forest,
    pub places: &'a mut Tracked<Place>,
    pub scratch: &'a mut Scratch,
    pub level: Level,
}

impl Editor<'_> {
    fn insert(&mut self, arrivals: &mut [Arrival], source: &dyn Source) {
        let key = arrivals[0].key;
        let root = match self.forest.find_tree(key) {
            Some(tree) => tree.root,
            None => {
                self.forest.add_tree(Tree::new(key, Link::Block(0)));
                Link::Block(self.forest.add_block(key))
            }
        };
        let root = self.insert_under(root, arrivals, source);
        let tree = self.forest.tree_mut(key);
        tree.root = root;
        tree.len += arrivals.len();
        tree.credit += arrivals.len();
    }

    /// Inserts below `link`, and returns the link that replaces it.
    fn insert_under(&mut self, link: Link, arrivals: &mut [Arrival], source: &dyn Source) -> Link {
        match link {
            _ if arrivals.is_empty() => link,
            Link::Block(block) => self.insert_in(block, arrivals, source),
            Link::Plane(number) => {
                let plane = self.forest.planes[number as usize];
                let mut below = 0;
                for position in 0..arrivals.len() {
                    let is_below = plane.is_below(arrivals[position].centre);
                    arrivals.swap(below, position);
                    below += usize::from(is_below);
                }
                let (lower, upper) = arrivals.split_at_mut(below);
                self.forest.planes[number as usize].sides = [
                    self.insert_under(plane.sides[0], lower, source),
                    self.insert_under(plane.sides[1], upper, source),
                ];
                link
            }
        }
    }

    fn insert_in(&mut self, block: u32, arrivals: &mut [Arrival], source: &dyn Source) -> Link {
        let count = self.forest.nodes[block as usize].count();
        if count == 0 {
            return self.fill_blocks(block, arrivals, source);
        } else if arrivals.len() > LANES || count + arrivals.len() > BLOCK {
            let was_loose = self.forest.nodes[block as usize].has_grown();
            let link = self.refill(block, arrivals, source);
            if was_loose {
                // Some of its shapes may belong in other blocks, which only a repair checks.
                self.forest.loosen(link);
            }
            return link;
        }
        let mut gaps = ArrayVec::<_, LANES>::new();
        // Measure first, because leaves added by the loop below have no boxes yet.
        gaps.extend(arrivals.iter().map(|arrival| self.gaps_to_leaves(block, arrival.centre)));
        for (arrival, gaps) in arrivals.iter().zip(gaps) {
            let leaves = self.forest.nodes[block as usize].children().zip(0..);
            let with_room = leaves.filter(|(leaf, _)| leaf.len() < LANES);
            let nearest = with_room.min_by_key(|&(_, lane)| gaps[usize::from(lane)].to_bits());
            let lane = nearest.map_or_else(|| self.forest.add_leaf(block), |(_, lane)| lane);
            self.forest.push(block, lane, &source.item(arrival.number as usize), self.places);
        }
        Link::Block(block)
    }

    /// The squared distance from `point` to each leaf of a block, or infinity for an unused lane.
    fn gaps_to_leaves(&self, block: u32, point: DVec3) -> [f32; LANES] {
        let probe = Near::new(&Primitive { core: Aabb::at(point), radius: 0.0 });
        let boxes = self.forest.boxes.get(block as usize);
        let node = &self.forest.nodes[block as usize];
        let mut gaps = [0.0; LANES];
        dispatch!(self.level, simd => {
            boxes.rate_boxes(simd, &probe, &node.details.paddings, &mut gaps)
        });
        gaps[node.len.into()..].fill(f32::INFINITY);
        gaps
    }

    /// Sorts the shapes of a block into new leaves. Two spare leaves must have been reserved.
    pub fn sort(&mut self, block: u32) {
        self.refill(block, &[], &[].as_slice());
    }

    fn refill(&mut self, block: u32, arrivals: &[Arrival], source: &dyn Source) -> Link {
        let mut merged = self.scratch.merged.take();
        for (number, place) in (RESIDENT..).zip(self.forest.places_in(block)) {
            let item = self.forest.item(place);
            merged.push_reserved(Arrival { centre: item.shape.centre(), key: item.key, number });
            self.scratch.residents.push_reserved(item);
        }
        arrivals.iter().for_each(|&arrival| merged.push_reserved(arrival));
        self.forest.free_leaves(block);
        let link = self.fill_blocks(block, &mut merged, source);
        merged.clear();
        self.scratch.merged = merged;
        self.scratch.residents.clear();
        link
    }

    /// Puts shapes in an empty block, and in as many new ones as they need.
    fn fill_blocks(&mut self, block: u32, arrivals: &mut [Arrival], source: &dyn Source) -> Link {
        let key = self.forest.nodes[block as usize].key;
        let parts = if arrivals.len() <= BLOCK { 1 } else { arrivals.len().div_ceil(BLOCK_FILL) };
        let mut unused = Some(block);
        self.divide(arrivals, parts, &mut |editor, part| {
            let block = unused.take().unwrap_or_else(|| editor.forest.add_block(key));
            editor.fill(block, part, source);
            block
        })
    }

    /// Splits `points` by planes into `parts` equal parts, and calls `block_for` to get the block
    /// of each. It splits by count, so it terminates even if all points coincide.
    pub fn divide(
        &mut self,
        points: &mut [Arrival],
        parts: usize,
        block_for: &mut dyn FnMut(&mut Self, &[Arrival]) -> u32,
    ) -> Link {
        if parts == 1 {
            return Link::Block(block_for(self, points));
        }
        let axis = spread(points.len(), |position| points[position].centre).max_position();
        let middle = part_start(points.len(), parts, parts / 2);
        points.select_nth_unstable_by(middle, |a, b| {
            a.centre.as_ref()[axis % 3].total_cmp(&b.centre.as_ref()[axis % 3])
        });
        let (lower, upper) = points.split_at_mut(middle);
        let last = lower.iter().map(|point| point.centre[axis]).fold(f64::MIN, f64::max);
        // Adding 0 turns -0, which `max` leaves to the platform, into 0.
        let at = last.midpoint(upper[0].centre[axis]) + 0.0;
        let sides = [
            self.divide(lower, parts / 2, block_for),
            self.divide(upper, parts - parts / 2, block_for),
        ];
        self.forest.add_plane(SplitPlane { axis: axis as u8, at, sides })
    }

    /// Sorts shapes into the leaves of an empty block.
    fn fill(&mut self, block: u32, arrivals: &[Arrival], source: &dyn Source) {
        let count = arrivals.len();
        let leaves = count.div_ceil(LEAF_FILL).min(LANES);
        let Scratch { points, residents, .. } = &mut *self.scratch;
        let (points, spare) = points[..2 * count].split_at_mut(count);
        let origin = origin_for(self.forest.kind, arrivals);
        let numbers = arrivals.iter().map(|arrival| arrival.number);
        source.prefetch(&ArrayVec::<_, BLOCK>::from_iter(
            numbers.filter(|number| number & RESIDENT == 0),
        ));
        let held = residents.len();
        for (point, &Arrival { centre, number, .. }) in points.iter_mut().zip(arrivals) {
            let position =
                if number & RESIDENT != 0 { number ^ RESIDENT } else { residents.len() as u32 };
            if number & RESIDENT == 0 {
                residents.push_reserved(source.item(number as usize));
            }
            *point = NumberedPoint::new(centre - origin, position);
        }
        split(points, leaves, spare);
        for leaf in 0..leaves {
            let lane = self.forest.add_leaf(block);
            for point in
                &points[part_start(count, leaves, leaf)..part_start(count, leaves, leaf + 1)]
            {
                self.forest.push(block, lane, &residents[point.number as usize], self.places);
            }
        }
        residents.truncate(held);
        self.forest.mark_stale(block, Stale::ALL);
        self.forest.measure_sorted(block, self.level);
    }
}

/// An origin near the arrivals, so that their offsets from it stay distinct in `float`.
fn origin_for(kind: Kind, arrivals: &[Arrival]) -> DVec3 {
    let [first, .., last] = arrivals else { return DVec3::ZERO };
    let [a, b, c] = [first.centre, arrivals[arrivals.len() / 2].centre, last.centre];
    // The median of three ignores a single outlier.
    if kind.is_double() { a.min(b).max(a.max(b).min(c)) } else { DVec3::ZERO }
}

impl Forest {
    /// Makes the blocks under `link` count as loose, so that they get repaired. They must already
    /// be marked stale.
    fn loosen(&mut self, link: Link) {
        match link {
            Link::Block(block) => self.nodes[block as usize].best_perimeter = 0.0,
            Link::Plane(plane) => {
                self.planes[plane as usize].sides.into_iter().for_each(|side| self.loosen(side))
            }
        }
    }
    /// The leaf that a place is in.
    pub(super) fn leaf_of(&self, place: Place) -> Child {
        Child(self.block_of(place).children[usize::from(self.leaves[place.leaf()].lane)])
    }
}
