//! Finds the nearest shape for each of many askers, as when every unit picks a target. The askers
//! in one leaf traverse the tree together as a packet, even if their filters and ranges differ.

use arrayvec::ArrayVec;
use fearless_simd::{mask32x16, prelude::*, u32x16};

use super::answers::Answers;
use super::askers::LeafAskers;
use super::executor::{Call, Scratch};
use super::picking::{Candidates, Picks};
use super::scope::{Scope, Trees};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::host::WantedIds;
use crate::geometry::batch::NearestPoints;
use crate::geometry::{
    Aabb, Form, LANES, Margin, Near, NearestPacket, Primitive, Widened, outline, with_form,
};
use crate::index::{Child, Index, NodeFilter, Place, TraversalStack, TreeReader, TreeView, Work};

/// The most leaves that a packet tests in one pass.
const MOST_AT_ONCE: usize = 32;

/// A cap on a packet's width, far below where squared distances overflow.
const WIDEST: f64 = 1e12;

pub struct Targeting<'a> {
    pub call: &'a Call<'a>,
    pub nearest_points: &'a NearestPoints<'a>,
    /// For each filter, whether it passes so few entities that they are all in the shortlist.
    pub are_rare: &'a [bool],
    /// If set, this pass answers the queries with rare filters from the shortlist. Otherwise it
    /// answers the other queries from the world's index.
    pub shortlist: Option<&'a Index>,
    pub wants_distances: bool,
}

/// The lanes of a packet that share one filter, and the tree as that filter narrows it.
struct FilterGroup<'a> {
    lanes: u32,
    scope: Scope<'a>,
    tree: TreeView<'a>,
    /// The result of `Scope::deciding_sets`.
    forbidden_sets: Option<u32>,
}

impl FilterGroup<'_> {
    /// The slots of a leaf that pass the filter. Unused slots may be set, so the caller masks them.
    #[inline(always)]
    fn slots<S: Simd>(&self, simd: S, leaf: Child) -> u64 {
        let Some(forbidden) = self.forbidden_sets else { return self.slots_by_scope(simd, leaf) };
        let Some(node_filter) = self.tree.node_filter else { return leaf.lanes() };
        let sets = u32x16::load_array_ref(simd, &self.tree.forest.details(leaf).sets);
        node_filter.lanes_with_sets(sets) & (sets & forbidden).simd_eq(0).to_bitmask()
    }

    #[inline(always)]
    fn slots_by_scope<S: Simd>(&self, simd: S, leaf: Child) -> u64 {
        outline(
            simd,
            #[inline(always)]
            move || self.scope.slots(simd, &self.tree, leaf),
        )
    }
}

/// The askers of one leaf that this pass answers.
struct AskerPacket {
    first: Place,
    lanes: u64,
    bounds: Aabb,
    /// The longest side of the box around the askers' centres, capped at `WIDEST`.
    width: f64,
    choices: [u32; LANES],
}

impl<'a> Targeting<'a> {
    pub fn index(&self) -> &'a Index {
        self.shortlist.unwrap_or(self.call.space.index)
    }

    /// Prefetches the askers' leaf, with the ids that the host wants.
    #[inline(always)]
    pub fn prefetch(&self, &LeafAskers { first, .. }: &LeafAskers, wanted: WantedIds) {
        self.call.space.index.forest_of(first).prefetch_for_query(first, wanted);
    }

    /// Answers the askers of one leaf. `trees` are the trees of their realm.
    #[inline(always)]
    pub fn answer<S: Simd>(
        &self,
        simd: S,
        leaf_askers: &LeafAskers,
        trees: &Trees<'a>,
        scratch: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible {
        let mut picks = Picks::new();
        scratch.candidates.start(MOST_AT_ONCE)?;
        let group = self.read(leaf_askers, &mut picks);
        if group.lanes == 0 {
            return Ok(());
        }
        for &tree in trees {
            let mut filter_groups = ArrayVec::new();
            self.divide(simd, &group, tree, &mut filter_groups);
            let node_filters =
                filter_groups.iter().map(|filter_group| filter_group.tree.node_filter);
            let Some(node_filter) =
                node_filters.reduce(|a, b| a.zip(b).map(|(a, b)| NodeFilter::or(a, b)))
            else {
                continue;
            };
            let mut packet = picks.packet(self.nearest_points.sector_options.ignored);
            with_form!(S: tree.key.kind, |form| {
                            let reader = tree.with_node_filter(node_filter).reader(form);
            let group = &group;
            let filter_groups = &*filter_groups;
                            PacketSearch { targeting: self, tree: &reader, group, filter_groups }
                                .run(simd, &mut packet, scratch)?
                        });
            picks.merge(simd, self.index(), tree.key.kind, &packet);
        }
        picks.close(
            simd,
            group.lanes,
            &leaf_askers.queries,
            self.wants_distances,
            &mut scratch.work,
            answers,
        )
    }

    #[inline(always)]
    fn read(
        &self,
        &LeafAskers { first, slots, ref queries, .. }: &LeafAskers,
        picks: &mut Picks,
    ) -> AskerPacket {
        let mut group =
            AskerPacket { first, lanes: 0, bounds: Aabb::EMPTY, width: 0.0, choices: [0; _] };
        let shapes = self.call.space.index.forest_of(first).shapes_at(first);
        for lane in bits::ones(slots.into()).map(|lane| lane % LANES) {
            let query = queries[lane] as usize;
            let centre = shapes.centre(lane);
            group.choices[lane] = self.call.choices.get(query);
            if self.are_rare[group.choices[lane] as usize] == self.shortlist.is_some() {
                group.lanes |= 1 << lane;
                group.bounds = group.bounds.union(&Aabb::at(centre));
                picks.ask(lane, centre, &self.nearest_points.ranges, query);
            }
        }
        group.width = group.bounds.size().max_element().min(WIDEST);
        group.bounds = group.bounds.ignoring(self.nearest_points.sector_options.ignored);
        group
    }

    /// Groups the lanes by filter, and drops the groups whose filter passes nothing in `tree`.
    #[inline(always)]
    fn divide<S: Simd>(
        &self,
        simd: S,
        AskerPacket { lanes, choices, .. }: &AskerPacket,
        tree: TreeView<'a>,
        filter_groups: &mut ArrayVec<FilterGroup<'a>, LANES>,
    ) {
        let mut left = *lanes;
        while let Some(lane) = bits::ones(left).next() {
            let lanes =
                left & u32x16::load_array_ref(simd, choices).simd_eq(choices[lane]).to_bitmask();
            let mut scope = self.call.scope(&self.call.filters[choices[lane] as usize]);
            scope.index = self.index();
            if let Some(tree) = scope.narrow(tree) {
                let forbidden_sets = scope.deciding_sets(&tree);
                filter_groups.push(FilterGroup {
                    lanes: lanes as u32,
                    scope,
                    tree,
                    forbidden_sets,
                });
            }
            left &= !lanes;
        }
    }
}

/// One packet's search of one tree.
struct PacketSearch<'a, F> {
    targeting: &'a Targeting<'a>,
    tree: &'a TreeReader<'a, F>,
    group: &'a AskerPacket,
    filter_groups: &'a [FilterGroup<'a>],
}

impl<F: Form> PacketSearch<'_, F> {
    /// Tests the askers' own leaf first, which usually shrinks their ranges. If all ranges are then
    /// short, one walk collects the remaining leaves. Otherwise a best-first search visits one leaf
    /// at a time, and each hit shortens the rest of the search.
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, packet: &mut NearestPacket, scratch: &mut Scratch) -> Fallible {
        let Scratch { list, candidates, work, .. } = scratch;
        let tree = self.tree;
        let group = self.group;
        let kind = self.tree.form.kind();
        let mut probe =
            Near::new(&Primitive { core: group.bounds, radius: packet.reach(simd, kind) });
        let own = self.own_leaf();
        if let Some(leaf) = own {
            self.visit(simd, (&[leaf.0], None, group.lanes), &probe, packet, (candidates, work));
        }
        let reach = packet.reach(simd, kind);
        probe.set_radius(reach);

        if reach <= group.width
            && let probe = Near::new(&Primitive { core: packet.bounds(simd, kind), radius: 0.0 })
            && let Some(leaves) = tree.leaves(simd, &probe, MOST_AT_ONCE, list, work)?
        {
            self.visit(simd, (leaves, own, group.lanes), &probe, packet, (candidates, work));
            return Ok(());
        }

        let mut stack = TraversalStack::new();
        let mut search = tree.search(simd, &mut stack);
        while let Some((block, lane)) = search.next_in_block(simd, &probe) {
            let leaf = tree.child(block, lane);
            let lanes = packet.near_box(simd, tree.boxes(block), lane) & group.lanes;
            if lanes != 0 {
                self.visit(simd, (&[leaf.0], own, lanes), &probe, packet, (candidates, work));
                probe.set_radius(packet.reach(simd, kind));
            }
        }
        work.add(&search.work);
        Ok(())
    }

    /// The askers' own leaf, if it is in this tree.
    #[inline(always)]
    fn own_leaf(&self) -> Option<Child> {
        let first = self.group.first;
        let forest = self.tree.tree.forest;
        let is_in_forest = std::ptr::eq(forest, self.targeting.call.space.index.forest_of(first));
        (is_in_forest && forest.tree_at(first).key == self.tree.tree.key).then(|| {
            let (block, lane) = forest.block_at(first);
            self.tree.child(block, lane)
        })
    }

    /// Tests `lanes` against the shapes in `leaves` that pass the probe. `met` is a leaf to skip,
    /// because it has been tested already.
    #[inline(always)]
    fn visit<S: Simd>(
        &self,
        simd: S,
        (leaves, met, lanes): (&[u32], Option<Child>, u64),
        probe: &Near,
        packet: &mut NearestPacket,
        (candidates, work): (&mut Candidates, &mut Work),
    ) {
        outline(
            simd,
            #[inline(always)]
            move || {
                for &leaf in leaves {
                    let lanes = if met.is_some_and(|met| met.0 == leaf) { 0 } else { lanes };
                    self.gather(simd, Child(leaf), lanes, probe, candidates, work);
                }
                candidates.visit(simd, &self.tree.tree, packet);
            },
        )
    }

    /// Queues the shapes of a leaf that pass the probe and that any of `lanes` may pick.
    #[inline(always)]
    fn gather<S: Simd>(
        &self,
        simd: S,
        leaf: Child,
        lanes: u64,
        probe: &Near,
        candidates: &mut Candidates,
        work: &mut Work,
    ) {
        let mut eligible = u32x16::splat(simd, 0);
        for filter_group in self.filter_groups {
            let passing = mask32x16::from_bitmask(simd, filter_group.slots(simd, leaf));
            eligible = passing.select(eligible | filter_group.lanes, eligible);
        }
        let rough = Widened(probe, Margin { most: 0.0, factor: 0.0 });
        let near = self.tree.shapes(leaf).rate_shapes(simd, &rough, &[0.0; _]) & leaf.lanes();
        eligible = eligible & lanes as u32 & !self.askers_in(simd, leaf, near);
        let slots = near & !eligible.simd_eq(0).to_bitmask();
        let count = candidates.add_leaf(simd, self.tree.first_place(leaf), slots, eligible);
        work.shapes += (count * bits::count(lanes)) as u64;
    }

    /// For each of `slots`, the bit of the lane in which that entity is the asker, or 0. This keeps
    /// an asker from picking itself.
    #[inline(always)]
    fn askers_in<S: Simd>(&self, simd: S, leaf: Child, slots: u64) -> u32x16<S> {
        let first = self.tree.first_place(leaf);
        if self.targeting.shortlist.is_none() {
            let diagonal = u32x16::load_array(simd, std::array::from_fn(|slot| 1 << slot));
            return diagonal & if first == self.group.first { u32::MAX } else { 0 };
        }
        let mut lanes = [0; LANES];
        for slot in bits::ones(slots) {
            let entity = self.tree.tree.forest.entity(first.at(slot));
            let own = self.targeting.call.space.index.find(entity);
            lanes[slot % LANES] = own.map_or(0, |own| own.bit_in(self.group.first) as u32);
        }
        u32x16::load_array(simd, lanes)
    }
}
