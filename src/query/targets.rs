//! The one nearest shape for each of many entities, as when every unit picks a target. The askers of one leaf share a
//! search, whatever their filters and ranges.

use arrayvec::ArrayVec;
use fearless_simd::{mask32x16, prelude::*, u32x16};

use super::answers::Answers;
use super::askers::Neighbours;
use super::batch::Call;
use super::picking::Picks;
use super::scope::{Scope, Trees};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::geometry::batch::Lookouts;
use crate::geometry::{Aabb, Form, LANES, Margin, Near, Solid, Squad, Widened, with_form};
use crate::index::{Child, Forks, Index, Place, Reader, Sieve, TreeView, Work};

pub struct Targeting<'a> {
    pub call: &'a Call<'a>,
    pub lookouts: &'a Lookouts<'a>,
    /// By filter, whether so little passes it that a shortlist has all that.
    pub are_rare: &'a [bool],
    /// With this, it answers the queries whose filters are rare. Without, it answers the others from the world's index.
    pub shortlist: Option<&'a Index>,
    pub wants_distances: bool,
}

/// The askers of a group that have one filter, as that leaves a tree.
struct Party<'a> {
    lanes: u32,
    scope: Scope<'a>,
    tree: TreeView<'a>,
}

/// Those of some neighbours that it answers.
struct Group {
    first: Place,
    lanes: u64,
    bounds: Aabb,
    choices: [u32; LANES],
}

impl<'a> Targeting<'a> {
    pub fn index(&self) -> &'a Index {
        self.shortlist.unwrap_or(self.call.space.index)
    }

    /// `trees` are those of their realm.
    #[inline(always)]
    pub fn answer<S: Simd>(
        &self,
        simd: S,
        (neighbours, trees): (&Neighbours, &Trees<'a>),
        work: &mut Work,
        answers: &mut Answers,
    ) -> Fallible {
        let mut picks = Picks::new();
        let group = self.read(neighbours, &mut picks);
        for &tree in trees {
            let mut parties = ArrayVec::new();
            self.divide(simd, &group, tree, &mut parties);
            let sieves = parties.iter().map(|party| party.tree.sieve);
            let Some(sieve) = sieves.reduce(|a, b| a.zip(b).map(|(a, b)| Sieve::or(a, b))) else {
                continue;
            };
            let mut squad = picks.squad(self.lookouts.outlook.ignored);
            with_form!(tree.key.kind, |form| {
                let reader = tree.with_sieve(sieve).reader(form);
                self.search(simd, &reader, (&group, &parties), &mut squad, work)
            });
            picks.merge(simd, self.index(), tree.key.kind, &squad);
        }
        picks.close((group.lanes, &neighbours.queries), self.wants_distances, work, answers)
    }

    #[inline(always)]
    fn read(
        &self,
        &Neighbours { first, slots, ref queries, .. }: &Neighbours,
        picks: &mut Picks,
    ) -> Group {
        let mut group = Group { first, lanes: 0, bounds: Aabb::EMPTY, choices: [0; _] };
        let shapes = self.call.space.index.forest_of(first).shapes_at(first);
        for lane in bits::ones(slots.into()).map(|lane| lane % LANES) {
            let (query, centre) = (queries[lane] as usize, shapes.centre(lane));
            group.choices[lane] = self.call.choices.get(query);
            if self.are_rare[group.choices[lane] as usize] == self.shortlist.is_some() {
                group.lanes |= 1 << lane;
                group.bounds = group.bounds.union(&Aabb::at(centre));
                picks.ask(lane, centre, &self.lookouts.ranges, query);
            }
        }
        group.bounds = group.bounds.ignoring(self.lookouts.outlook.ignored);
        group
    }

    /// Lists the parties whose filters pass anything in a tree.
    #[inline(always)]
    fn divide<S: Simd>(
        &self,
        simd: S,
        Group { lanes, choices, .. }: &Group,
        tree: TreeView<'a>,
        parties: &mut ArrayVec<Party<'a>, LANES>,
    ) {
        let mut left = *lanes;
        while let Some(lane) = bits::ones(left).next() {
            let lanes =
                left & u32x16::load_array_ref(simd, choices).simd_eq(choices[lane]).to_bitmask();
            let mut scope = self.call.scope(&self.call.filters[choices[lane] as usize]);
            scope.index = self.index();
            if let Some(tree) = scope.narrow(tree) {
                parties.push(Party { lanes: lanes as u32, scope, tree });
            }
            left &= !lanes;
        }
    }

    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        tree: &Reader<impl Form>,
        (group, parties): (&Group, &[Party]),
        squad: &mut Squad,
        work: &mut Work,
    ) {
        let (kind, forest) = (tree.form.kind(), tree.tree.forest);
        let precedes = |a, b| forest.entity(Place(a)) < forest.entity(Place(b));
        let mut probe = Near::new(&Solid { core: group.bounds, radius: squad.reach(simd, kind) });
        let mut forks = Forks::new();
        let mut search = tree.search(simd, &mut forks);
        while let Some((block, lane)) = search.next_in_block(simd, &probe) {
            let lanes = squad.near_box(simd, tree.boxes(block), lane) as u32 & group.lanes as u32;
            if lanes == 0 {
                continue;
            }
            let (leaf, mut takers) = (tree.child(block, lane), u32x16::splat(simd, 0));
            for party in parties {
                let passing =
                    mask32x16::from_bitmask(simd, party.scope.slots(simd, &party.tree, leaf));
                takers = passing.select(takers | party.lanes & lanes, takers);
            }
            let rough = Widened(&probe, Margin { most: 0.0, factor: 0.0 });
            let near = tree.shapes(leaf).rate_shapes(simd, &rough, &[0.0; _]);
            let (slots, mut takers) = (near & !takers.simd_eq(0).to_bitmask(), takers.to_array());
            self.leave_out_askers(group, (tree, leaf), slots, &mut takers);
            squad.meet(
                simd,
                (tree.shapes(leaf), tree.first_place(leaf).0),
                (slots, &takers),
                &precedes,
            );
            probe.set_radius(squad.reach(simd, kind));
            work.shapes += (bits::count(slots) * bits::count(lanes.into())) as u64;
        }
        work.add(&search.work);
    }

    /// No asker takes itself.
    #[inline(always)]
    fn leave_out_askers(
        &self,
        group: &Group,
        (tree, leaf): (&Reader<impl Form>, Child),
        slots: u64,
        takers: &mut [u32; LANES],
    ) {
        let first = tree.first_place(leaf);
        if self.shortlist.is_some() {
            for slot in bits::ones(slots) {
                let own = self.call.space.index.find(tree.tree.forest.entity(first.at(slot)));
                takers[slot] &= !own.map_or(0, |own| own.bit_in(group.first) as u32);
            }
        } else if first == group.first {
            (0..LANES).for_each(|slot| takers[slot] &= !(1 << slot));
        }
    }
}
