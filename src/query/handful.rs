//! The one nearest of a handful of shapes, as when every monster looks for a hero. It is quicker to let every query meet
//! them all than to sort the queries or to search.

use fearless_simd::{prelude::*, u32x16};

use super::answers::Answers;
use super::picking::Picks;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::host::Input;
use crate::geometry::LANES;
use crate::geometry::batch::Lookouts;
use crate::index::{Index, Place, Work};
use crate::storage::{Entity, NO_REALM};

/// The most shapes that are a handful.
pub const MOST: usize = 128;

pub struct Handful<'a> {
    /// It has nothing else.
    pub index: &'a Index,
    /// In rising order.
    pub places: &'a [Place],
    /// They have been checked.
    pub lookouts: &'a Lookouts<'a>,
    pub askers: Option<Input<'a, Entity>>,
    pub wants_distances: bool,
}

impl Handful<'_> {
    /// Answers up to 16 queries from one on.
    #[inline(always)]
    pub fn answer<S: Simd>(
        &self,
        simd: S,
        first: usize,
        work: &mut Work,
        answers: &mut Answers,
    ) -> Fallible {
        let Lookouts { points, realms, ranges, outlook } = self.lookouts;
        let (count, mut picks) = (LANES.min(realms.len() - first), Picks::new());
        let (mut own_realms, mut askers) = ([NO_REALM; LANES], [u32::MAX; LANES]);
        for (lane, query) in (0..count).zip(first..) {
            picks.ask(lane, points.vector_at(query, 0), ranges, query);
            own_realms[lane] = realms.get(query);
            askers[lane] = self.askers.map_or(u32::MAX, |askers| askers.get(query).number());
        }
        let [own_realms, askers] = [own_realms, askers].map(|it| u32x16::load_array(simd, it));

        for places in self.places.chunk_by(|a, b| a.forest() == b.forest()) {
            let (forest, mut squad) =
                (self.index.forest_of(places[0]), picks.squad(outlook.ignored));
            let precedes = |a, b| forest.entity(Place(a)) < forest.entity(Place(b));
            for leaf in places.chunk_by(|a, b| a.leaf() == b.leaf()) {
                let (mut slots, mut takers) = (0, [0; LANES]);
                let are_there = own_realms.simd_eq(forest.realm(leaf[0]));
                for &place in leaf {
                    let is_self = askers.simd_eq(Entity(forest.entity(place)).number());
                    takers[place.slot()] = (are_there & !is_self).to_bitmask() as u32;
                    slots |= 1 << place.slot();
                }
                let shapes = (forest.shapes_at(leaf[0]), leaf[0].first_of_leaf().0);
                squad.meet(simd, shapes, (slots, &takers), &precedes);
            }
            picks.merge(simd, self.index, forest.shapes_at(places[0]).kind(), &squad);
        }
        work.shapes += (count * self.places.len()) as u64;
        let queries = std::array::from_fn(|lane| (first + lane) as u32);
        picks.close((bits::first(count), &queries), self.wants_distances, work, answers)
    }
}
