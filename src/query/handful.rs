//! The one nearest of a handful of shapes, as when every monster looks for a hero. It is quicker to let every query meet
//! them all than to sort the queries or to search.

use std::ops::Range;

use fearless_simd::{prelude::*, u32x16};

use super::answers::Answers;
use super::batch::Scratch;
use super::picking::Picks;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::host::Input;
use crate::geometry::LANES;
use crate::geometry::batch::Lookouts;
use crate::index::{Index, Place};
use crate::storage::{Entity, NO_REALM, Records};

/// The most shapes that are a handful.
pub const MOST: usize = 128;

pub struct Handful<'a> {
    /// It has nothing else.
    pub index: &'a Index,
    /// In rising order.
    pub places: &'a [Place],
    /// Where the askers are.
    pub world: &'a Index,
    pub records: &'a Records,
    /// They have been checked, and so have the askers.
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
        Scratch { candidates, work, .. }: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible {
        let count = LANES.min(self.lookouts.realms.len() - first);
        let mut picks = Picks::new();
        let [realms, askers] = self.read(first..first + count, &mut picks);
        let [realms, askers] = [u32x16::load_array(simd, realms), u32x16::load_array(simd, askers)];

        candidates.start(MOST / LANES)?;
        for places in self.places.chunk_by(|a, b| a.forest() == b.forest()) {
            let forest = self.index.forest_of(places[0]);
            for &place in places {
                let is_self = askers.simd_eq(Entity(forest.entity(place)).number());
                let takers = realms.simd_eq(forest.realm(place)) & !is_self;
                candidates.add(place, takers.to_bitmask() as u32);
            }
            let (tree, mut squad) =
                (forest.tree_at(places[0]), picks.squad(self.lookouts.outlook.ignored));
            candidates.meet(simd, &tree, &mut squad);
            picks.merge(simd, self.index, tree.key.kind, &squad);
        }
        work.shapes += (count * self.places.len()) as u64;
        let queries = std::array::from_fn(|lane| (first + lane) as u32);
        picks.close((bits::first(count), &queries), self.wants_distances, work, answers)
    }

    /// Puts some queries in the lanes. Returns the realm of each, and the number of its asker.
    #[inline(always)]
    fn read(&self, queries: Range<usize>, picks: &mut Picks) -> [[u32; LANES]; 2] {
        let Lookouts { points, realms, ranges, .. } = self.lookouts;
        let (mut own_realms, mut numbers) = ([NO_REALM; LANES], [u32::MAX; LANES]);
        picks.set_ranges(ranges, queries.clone());
        for (lane, query) in (0..LANES).zip(queries) {
            let Some(asker) = self.askers.map(|askers| askers.get(query)) else {
                picks.set_centre(lane, points.vector_at(query, 0));
                own_realms[lane] = realms.get(query);
                continue;
            };
            if let Some(place) = self.records.find(asker).and(self.world.place(asker.index())) {
                let forest = self.world.forest_of(place);
                picks.set_centre(lane, forest.shapes_at(place).centre(place.slot()));
                own_realms[lane] = forest.realm(place);
                numbers[lane] = asker.number();
            }
        }
        [own_realms, numbers]
    }
}
