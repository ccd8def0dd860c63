//! Finds each query's nearest shape when very few pass the filter, as when every monster looks for
//! a hero. Testing every query against every shape is then faster than tiling or searching.

use std::ops::Range;

use fearless_simd::{prelude::*, u32x16};

use super::answers::Answers;
use super::askers::asker_position;
use super::executor::Scratch;
use super::picking::Picks;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::geometry::LANES;
use crate::geometry::batch::NearestPoints;
use crate::index::{Index, Place, TreeView};
use crate::storage::NO_REALM;

/// The most shapes for which brute force is used.
pub const MOST: usize = 128;

/// A shape that passes the filter.
#[derive(Clone, Copy)]
pub struct Target {
    /// Its place in the shortlist's index.
    pub place: Place,
    pub place_in_world: Place,
    pub realm: u32,
}

pub struct BruteForce<'a> {
    /// The shortlist's index, which holds only the targets.
    pub index: &'a Index,
    /// The targets in each forest, with any one tree of that forest.
    pub forests: &'a [(TreeView<'a>, &'a [Target])],
    /// The world's index, which holds the askers.
    pub world: &'a Index,
    /// The queries, already validated.
    pub nearest_points: &'a NearestPoints<'a>,
    pub askers: Option<&'a [Place]>,
    pub wants_distances: bool,
}

impl BruteForce<'_> {
    /// Answers up to 16 queries, from `first` on.
    #[inline(always)]
    pub fn answer<S: Simd>(
        &self,
        simd: S,
        first: usize,
        Scratch { candidates, work, .. }: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible {
        let count = LANES.min(self.nearest_points.realms.len() - first);
        let mut picks = Picks::new();
        let [realms, askers] = self.read(first..first + count, &mut picks);
        let [realms, askers] = [u32x16::load_array(simd, realms), u32x16::load_array(simd, askers)];

        candidates.start(MOST / LANES)?;
        for (tree, targets) in self.forests {
            for target in *targets {
                let eligible =
                    realms.simd_eq(target.realm) & !askers.simd_eq(target.place_in_world.0);
                candidates.add(target.place, eligible.to_bitmask() as u32);
            }
            let mut packet = picks.packet(self.nearest_points.sector_options.ignored);
            candidates.visit(simd, tree, &mut packet);
            picks.merge(simd, self.index, tree.key.kind, &packet);
            work.shapes += (count * targets.len()) as u64;
        }
        let queries = std::array::from_fn(|lane| (first + lane) as u32);
        picks.close(simd, bits::first(count), &queries, self.wants_distances, work, answers)
    }

    /// Loads `queries` into the lanes. Returns the realm of each, and the place of its asker.
    #[inline(always)]
    fn read(&self, queries: Range<usize>, picks: &mut Picks) -> [[u32; LANES]; 2] {
        let NearestPoints { points, realms, ranges, .. } = self.nearest_points;
        let mut own_realms = [NO_REALM; LANES];
        let mut places = [Place::NONE.0; LANES];
        picks.set_ranges(ranges, queries.clone());
        match self.askers {
            Some(askers) => {
                for (lane, query) in (0..LANES).zip(queries) {
                    let (centre, realm) = asker_position(self.world, askers, query);
                    picks.set_centre(lane, centre);
                    own_realms[lane] = realm;
                    places[lane] = askers[query].0;
                }
            }
            None => {
                for (lane, query) in (0..LANES).zip(queries) {
                    picks.set_centre(lane, points.vector_at(query, 0));
                    own_realms[lane] = realms.get(query);
                }
            }
        }
        [own_realms, places]
    }
}
