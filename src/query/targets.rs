//! The one nearest shape for each of many entities, as when every unit picks a target. The askers of one leaf share a
//! search, whatever their filters and ranges.

use arrayvec::ArrayVec;
use fearless_simd::{mask32x16, prelude::*, u32x16};

use super::answers::Answers;
use super::askers::Neighbours;
use super::batch::Call;
use super::scope::{Scope, Trees};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::geometry::batch::Lookouts;
use crate::geometry::{Aabb, Form, LANES, Margin, Near, Solid, Squad, Widened, with_form};
use crate::index::{Child, Forks, Index, Place, Reader, Sieve, TreeView, Work};

pub struct Targeting<'a> {
    pub call: &'a Call<'a>,
    pub lookouts: &'a Lookouts<'a>,
    /// An index of all that passes the batch's only filter, to search in place of the world's.
    pub shortlist: Option<&'a Index>,
    pub wants_distances: bool,
}

/// The askers of a group that have one filter, as that leaves a tree.
struct Party<'a> {
    lanes: u32,
    scope: Scope<'a>,
    tree: TreeView<'a>,
}

/// The queries of a group, by lane.
struct Asked {
    bounds: Aabb,
    centres: [[f64; LANES]; 3],
    least_ranges: [f64; LANES],
    /// Once a lane has a hit, this is its distance.
    ranges: [f64; LANES],
    choices: [u32; LANES],
    hits: [Place; LANES],
}

impl<'a> Targeting<'a> {
    pub fn index(&self) -> &'a Index {
        self.shortlist.unwrap_or(self.call.space.index)
    }

    #[inline(always)]
    pub fn answer<S: Simd>(
        &self,
        simd: S,
        group: &Neighbours,
        work: &mut Work,
        answers: &mut Answers,
    ) -> Fallible {
        let (mut asked, mut trees) = (self.read(group), Trees::new());
        let realm = self.call.space.index.forest_of(group.first).realm(group.first);
        self.index().each_tree(realm, |tree| trees.push(tree));
        for &tree in &trees {
            let mut parties = ArrayVec::new();
            self.divide(simd, (group, &asked.choices), tree, &mut parties);
            let sieves = parties.iter().map(|party| party.tree.sieve);
            let Some(sieve) = sieves.reduce(|a, b| a.zip(b).map(|(a, b)| Sieve::or(a, b))) else {
                continue;
            };
            let ignored = self.lookouts.outlook.ignored;
            let mut squad = Squad::new(&asked.centres, asked.least_ranges, asked.ranges, ignored);
            with_form!(tree.key.kind, |form| {
                let reader = tree.with_sieve(sieve).reader(form);
                self.search(simd, &reader, (group, &parties), (&asked.bounds, &mut squad), work)
            });
            self.merge(simd, &tree, &squad, &mut asked);
        }
        for lane in bits::ones(group.slots.into()) {
            let hit = Some((asked.hits[lane], asked.ranges[lane])).filter(|it| it.0 != Place::NONE);
            work.queries += 1;
            work.hits += u64::from(hit.is_some());
            answers.close_with(group.queries[lane] as usize, hit, self.wants_distances)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn read(&self, group: &Neighbours) -> Asked {
        let mut asked = Asked {
            bounds: Aabb::EMPTY,
            centres: [[0.0; _]; 3],
            least_ranges: [0.0; _],
            ranges: [-1.0; _],
            choices: [0; _],
            hits: [Place::NONE; _],
        };
        let shapes = self.call.space.index.forest_of(group.first).shapes_at(group.first);
        for lane in bits::ones(group.slots.into()).map(|lane| lane % LANES) {
            let (query, centre) = (group.queries[lane] as usize, shapes.centre(lane));
            asked.bounds = asked.bounds.union(&Aabb::at(centre));
            (0..3).for_each(|axis| asked.centres[axis][lane] = centre[axis]);
            asked.least_ranges[lane] = self.lookouts.ranges.least(query);
            asked.ranges[lane] = self.lookouts.ranges.most(query);
            asked.choices[lane] = self.call.choices.get(query);
        }
        asked.bounds = asked.bounds.ignoring(self.lookouts.outlook.ignored);
        asked
    }

    /// Lists the parties whose filters pass anything in a tree.
    #[inline(always)]
    fn divide<S: Simd>(
        &self,
        simd: S,
        (group, choices): (&Neighbours, &[u32; LANES]),
        tree: TreeView<'a>,
        parties: &mut ArrayVec<Party<'a>, LANES>,
    ) {
        let (space, mut left) = (self.call.space, u64::from(group.slots));
        while let Some(lane) = bits::ones(left).next() {
            let lanes =
                left & u32x16::load_array_ref(simd, choices).simd_eq(choices[lane]).to_bitmask();
            let scope = match self.shortlist {
                Some(index) => Scope::whole(index, space.storage),
                None => self.call.scope(&self.call.filters[choices[lane] as usize]),
            };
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
        (group, parties): (&Neighbours, &[Party]),
        (bounds, squad): (&Aabb, &mut Squad),
        work: &mut Work,
    ) {
        let (kind, forest) = (tree.form.kind(), tree.tree.forest);
        let precedes = |a, b| forest.entity(Place(a)) < forest.entity(Place(b));
        let mut probe = Near::new(&Solid { core: *bounds, radius: squad.reach(simd, kind) });
        let mut forks = Forks::new();
        let mut search = tree.search(simd, &mut forks);
        while let Some((block, lane)) = search.next_in_block(simd, &probe) {
            let lanes =
                squad.near_box(simd, tree.boxes(block), lane) as u32 & u32::from(group.slots);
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
        group: &Neighbours,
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

    /// Keeps what was found in a tree, where that comes before the hits of earlier ones.
    #[inline(always)]
    fn merge<S: Simd>(&self, simd: S, tree: &TreeView, squad: &Squad, asked: &mut Asked) {
        let entity = |at: Place| self.index().forest_of(at).entity(at);
        let empty = u32x16::load_array_ref(simd, &squad.found).simd_eq(Squad::NOTHING).to_bitmask();
        for lane in bits::ones(!empty & bits::first(LANES)) {
            let (distance, at) = (squad.distance(tree.key.kind, lane), Place(squad.found[lane]));
            let (known, known_at) = (asked.ranges[lane], asked.hits[lane]);
            if known_at == Place::NONE || (distance, entity(at)) < (known, entity(known_at)) {
                (asked.ranges[lane], asked.hits[lane]) = (distance, at);
            }
        }
    }
}
