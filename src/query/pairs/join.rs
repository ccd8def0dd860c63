//! The broad phase for pairs: finds each close pair between two trees, or within one, exactly once.

use fearless_simd::{Level, dispatch, mask32x16, prelude::*, u32x16};

use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::host::WantedIds;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{
    BOX, Form, Kind, LANES, Near, POINT, PairTest, Primitive, SPHERE, Single, is_legacy_simd,
    outline,
};
use crate::index::{Child, Index, Place, TreeReader, TreeView, Work};
use crate::query::nearby::{Nearby, NearbyLeaf};
use crate::query::scope::Scope;
use crate::query::waves::JobOutput;

/// Which entity of a pair must pass which filter.
#[derive(Clone, Copy, PartialEq)]
pub enum Roles {
    /// There is one filter.
    OneFilter,
    /// Either may pass the first, if the other passes the second.
    Either,
    /// The first tree is a shortlist of the entities that pass the filter of `side`. They may be in
    /// the second tree too.
    Listed { side: usize },
}

/// The pairs of one job.
pub struct PairList {
    /// The places of the first entities, and of the second.
    pub sides: [Buffer<u32>; 2],
    total: u64,
    room: u64,
}

impl JobOutput for PairList {
    fn new(memory: Memory) -> Self {
        Self { sides: [memory.buffer(), memory.buffer()], total: 0, room: 0 }
    }

    fn reset(&mut self, room: u64) {
        self.sides.iter_mut().for_each(Buffer::clear);
        self.total = 0;
        self.room = room;
    }

    fn total(&self) -> u64 {
        self.total
    }
}

/// The search for pairs between two trees, which may be the same tree.
pub struct Join<'a> {
    /// The index that holds the first entity of each pair, and the index that holds the second.
    pub indices: [&'a Index; 2],
    /// The outer tree, whose blocks are iterated, and the inner tree, which is searched.
    pub trees: [TreeView<'a>; 2],
    /// Each tree as narrowed by each filter, indexed `[tree][filter]`.
    narrowed: [[Option<TreeView<'a>>; 2]; 2],
    scopes: [Scope<'a>; 2],
    roles: Roles,
    is_with_itself: bool,
    pub pair_test: &'a PairTest,
}

impl<'a> Join<'a> {
    /// `indices` hold the two trees. Returns `None` if the filters allow no pair.
    pub fn new(
        mut indices: [&'a Index; 2],
        mut trees: [TreeView<'a>; 2],
        scopes: [Scope<'a>; 2],
        roles: Roles,
        pair_test: &'a PairTest,
    ) -> Option<Self> {
        let narrowed = trees.map(|tree| scopes.map(|scope| scope.narrow(tree)));
        let can_pair = |side: usize| narrowed[0][side].and(narrowed[1][1 - side]);
        match roles {
            Roles::OneFilter => trees = [narrowed[0][0]?, narrowed[1][0]?],
            Roles::Either => _ = can_pair(0).or(can_pair(1))?,
            Roles::Listed { side } => {
                trees[1] = can_pair(side)?;
                indices.rotate_left(side);
            }
        }
        let is_with_itself = !matches!(roles, Roles::Listed { .. }) && trees[0].key == trees[1].key;
        Some(Self { indices, trees, narrowed, scopes, roles, is_with_itself, pair_test })
    }

    /// For each filter, the slots that pass it in a leaf of `trees[tree]`.
    #[inline(always)]
    fn slots<S: Simd>(&self, simd: S, tree: usize, leaf: Child) -> [u16; 2] {
        let mut slots = [0; 2];
        let sides = if self.roles == Roles::OneFilter { 1 } else { 2 };
        for (side, slots) in slots.iter_mut().enumerate().take(sides) {
            if let Some(tree) = &self.narrowed[tree][side] {
                *slots = self.scopes[side].slots(simd, tree, leaf) as u16;
            }
        }
        slots
    }

    /// Lists the pairs between `slots` of the leaf `own` and the leaf `other`.
    #[inline(always)]
    fn visit<S: Simd>(
        &self,
        simd: S,
        [own_tree, other_tree]: &[TreeReader<impl Form>; 2],
        own: &NearbyLeaf,
        slots: u64,
        other: &NearbyLeaf,
        list: &mut PairList,
    ) -> Fallible {
        let is_same_leaf = self.is_with_itself && own.order == other.order;
        // `close[slot]` is the mask of close shapes in the other leaf. Most are empty, so they are
        // skipped through `paired`, without a branch.
        let mut close = [0; LANES];
        let mut paired = 0;
        self.pair_test.each_close(
            simd,
            own_tree.shapes(own.leaf),
            slots,
            other_tree.shapes(other.leaf),
            #[inline(always)]
            |slot, others| {
                let later = if is_same_leaf { !1 << slot } else { u64::MAX };
                let others = others & other.leaf.lanes() & later;
                close[slot % LANES] = others;
                paired |= u64::from(others != 0) << slot;
            },
        );
        if paired == 0 {
            return Ok(());
        }

        let [own_first, other_first] =
            [own_tree.first_place(own.leaf), other_tree.first_place(other.leaf)];
        let other_places =
            u32x16::load_array(simd, std::array::from_fn(|slot| slot as u32)) + other_first.0;
        let before = list.sides[0].len();
        for side in &mut list.sides {
            side.reserve(LANES * (LANES + 2))?;
        }
        let [firsts, seconds] = &mut list.sides;
        let (mut firsts, mut seconds) = (firsts.appender(), seconds.appender());
        for slot in bits::ones(paired) {
            let close = close[slot % LANES];
            let [forward, backward] = match self.roles {
                Roles::OneFilter => [close & u64::from(other.slots[0]), 0],
                _ => self.directions(own, own_first.at(slot), other, close),
            };
            let own_places = [own_first.at(slot).0; LANES];
            firsts.push_first(own_places, bits::count(forward));
            let chosen = other_places.compress(mask32x16::from_bitmask(simd, forward));
            seconds.push_first(chosen.to_array(), bits::count(forward));
            if backward != 0 {
                let chosen = other_places.compress(mask32x16::from_bitmask(simd, backward));
                firsts.push_first(chosen.to_array(), bits::count(backward));
                seconds.push_first(own_places, bits::count(backward));
            }
        }
        drop((firsts, seconds));
        let is_full = list.total >= list.room;
        list.total += (list.sides[0].len() - before) as u64;
        if is_full {
            list.sides.iter_mut().for_each(|side| side.truncate(before));
        }
        Ok(())
    }

    /// Splits `close` into the slots for which the entity at `at` is the first of the pair, and
    /// those for which it is the second.
    #[inline(always)]
    fn directions(&self, own: &NearbyLeaf, at: Place, other: &NearbyLeaf, close: u64) -> [u64; 2] {
        let partners = |side: usize| match (own.slots[side] >> at.slot()) & 1 {
            0 => 0,
            _ => close & u64::from(other.slots[1 - side]),
        };
        let mut both = [partners(0), partners(1)];
        let Roles::Listed { side } = self.roles else { return [both[0], both[1] & !both[0]] };
        // An entity that passes both filters finds itself, and two such entities find each other.
        // Keep only the pair in which the partner has the higher handle.
        let entity = self.trees[0].forest.entity(at);
        let forest = self.trees[1].forest;
        let first = self.trees[1].forest.first_place(other.leaf);
        both[side] &=
            !bits::filter(both[0] & both[1], |slot| forest.entity(first.at(slot)) <= entity);
        both[1 - side] = 0;
        both
    }

    #[inline(always)]
    fn probe(&self, primitive: &Primitive) -> Near {
        let is_rounded = self.trees[0].key.kind.is_double() && !self.trees[1].key.kind.is_double();
        Near::new(&self.pair_test.around(primitive, is_rounded))
    }
}

/// One worker's scratch memory for joins.
pub struct Joiner {
    list: Buffer<u32>,
    nearby: Nearby,
}

impl Joiner {
    pub fn new(memory: Memory) -> Self {
        Self { list: memory.buffer(), nearby: Nearby::new(memory) }
    }

    /// Lists the pairs for some blocks of the outer tree.
    pub fn join_blocks(
        &mut self,
        level: Level,
        join: &Join,
        blocks: &[Child],
        list: &mut PairList,
    ) -> Fallible {
        dispatch!(level, simd => self.join_by_kind(simd, join, blocks, list))
    }

    /// Picks a specialised loop if both trees have the same `float` kind.
    #[inline(always)]
    fn join_by_kind<S: Simd>(
        &mut self,
        simd: S,
        join: &Join,
        blocks: &[Child],
        list: &mut PairList,
    ) -> Fallible {
        let kinds = join.trees.map(|tree| tree.key.kind);
        match kinds {
            _ if is_legacy_simd::<S>() => self.join_as(simd, join, kinds, blocks, list),
            [Kind::Point32, Kind::Point32] => {
                self.join_as(simd, join, [Single::<POINT>; 2], blocks, list)
            }
            [Kind::Sphere32, Kind::Sphere32] => {
                self.join_as(simd, join, [Single::<SPHERE>; 2], blocks, list)
            }
            [Kind::Box32, Kind::Box32] => {
                self.join_as(simd, join, [Single::<BOX>; 2], blocks, list)
            }
            _ => self.join_as(simd, join, kinds, blocks, list),
        }
    }

    #[inline(always)]
    fn join_as<S: Simd>(
        &mut self,
        simd: S,
        join: &Join,
        forms: [impl Form; 2],
        blocks: &[Child],
        list: &mut PairList,
    ) -> Fallible {
        outline(
            simd,
            #[inline(always)]
            move || {
                let trees = [0, 1].map(|tree| join.trees[tree].reader(forms[tree]));
                for &block in blocks {
                    self.join_block(simd, join, &trees, block, list)?;
                }
                Ok(())
            },
        )
    }

    /// Lists the pairs for one block. Within one tree, a leaf is tested only against itself and
    /// later leaves.
    #[inline(always)]
    fn join_block<S: Simd>(
        &mut self,
        simd: S,
        join: &Join,
        trees: &[TreeReader<impl Form>; 2],
        block: Child,
        list: &mut PairList,
    ) -> Fallible {
        let tree = &trees[0];
        let lanes = tree.filter_children(simd, block);
        if lanes == 0 {
            return Ok(());
        }
        let is_gathered = self.gather(simd, join, trees, block)?;
        let mut earlier = 0;
        for lane in bits::ones(lanes) {
            let leaf = tree.child(block, lane);
            let own = NearbyLeaf {
                leaf,
                slots: join.slots(simd, 0, leaf),
                order: tree.order(block, lane),
            };
            if !is_gathered {
                self.join_each(simd, join, &own, list)?;
                continue;
            }
            let nearby = &self.nearby;
            while join.is_with_itself
                && nearby.leaves.get(earlier).is_some_and(|it| it.order < own.order)
            {
                earlier += 1;
            }
            for first in nearby.runs() {
                let near = nearby.passing(
                    trees[1].form,
                    first,
                    #[inline(always)]
                    |boxes| join.pair_test.near_box(simd, boxes, tree.boxes(block), lane),
                );
                for position in bits::ones(near & !bits::first(earlier.saturating_sub(first))) {
                    let (boxes, lane) = nearby.box_of(trees[1].form, first + position);
                    let near = join.pair_test.near_box(simd, tree.shapes(leaf), boxes, lane);
                    let slots = near & u64::from(own.slots[0] | own.slots[1]);
                    join.visit(simd, trees, &own, slots, &nearby.leaves[first + position], list)?;
                }
            }
        }
        Ok(())
    }

    /// Gathers the leaves near a block. Returns false if there are too many, or the precisions
    /// differ.
    #[inline(always)]
    fn gather<S: Simd>(
        &mut self,
        simd: S,
        join: &Join,
        [own, other]: &[TreeReader<impl Form>; 2],
        block: Child,
    ) -> Fallible<bool> {
        if own.form.kind().is_double() != other.form.kind().is_double() {
            return Ok(false);
        }
        let probe = join.probe(&Primitive {
            core: own.boxes(block).first(block.len()).bounds(simd),
            radius: 0.0,
        });
        let most = Nearby::most_for(2 * block.len());
        let Some(blocks) = other.blocks(simd, &probe, most / 4, &mut self.list)? else {
            return Ok(false);
        };
        let is_earlier =
            |&it: &u32| join.is_with_itself && other.order(Child(it), 0) < own.order(block, 0);
        self.nearby.gather(
            simd,
            (other, &blocks[blocks.partition_point(is_earlier)..]),
            &probe,
            most,
            &mut Work::default(),
            #[inline(always)]
            |leaf| {
                other.prefetch(leaf, WantedIds::default());
                join.slots(simd, 1, leaf)
            },
        )
    }

    /// The fallback when `gather` declines: each entity of a leaf walks the inner tree alone.
    #[inline(always)]
    fn join_each<S: Simd>(
        &mut self,
        simd: S,
        join: &Join,
        own: &NearbyLeaf,
        list: &mut PairList,
    ) -> Fallible {
        outline(
            simd,
            #[inline(always)]
            move || {
                let trees = &join.trees.map(|tree| tree.reader(tree.key.kind));
                let [own_tree, tree] = trees;
                for slot in bits::ones((own.slots[0] | own.slots[1]).into()) {
                    let probe = join.probe(&own_tree.shapes(own.leaf).primitive(slot));
                    for &block in
                        tree.blocks(simd, &probe, usize::MAX, &mut self.list)?.unwrap_or_default()
                    {
                        for lane in bits::ones(tree.rate(simd, Child(block), &probe, &mut [0.0; _]))
                        {
                            let leaf = tree.child(Child(block), lane);
                            let order = tree.order(Child(block), lane);
                            if !join.is_with_itself || order >= own.order {
                                let other =
                                    NearbyLeaf { leaf, slots: join.slots(simd, 1, leaf), order };
                                join.visit(simd, trees, own, 1 << slot, &other, list)?;
                            }
                        }
                    }
                }
                Ok(())
            },
        )
    }
}
