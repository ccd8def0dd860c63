//! Up to 16 queries that each pick the one nearest shape, side by side.

use fearless_simd::{prelude::*, u32x16};
use glam::DVec3;

use super::answers::Answers;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::geometry::batch::Ranges;
use crate::geometry::{Kind, LANES, Squad};
use crate::index::{Index, Place, Work};

/// By lane.
pub struct Picks {
    centres: [[f64; LANES]; 3],
    least_ranges: [f64; LANES],
    /// Once a lane has a hit, this is its distance. It is negative in a lane that is not in use.
    ranges: [f64; LANES],
    hits: [Place; LANES],
}

impl Picks {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            centres: [[0.0; _]; 3],
            least_ranges: [0.0; _],
            ranges: [-1.0; _],
            hits: [Place::NONE; _],
        }
    }

    /// Puts a query of a batch in a lane.
    #[inline(always)]
    pub fn ask(&mut self, lane: usize, centre: DVec3, ranges: &Ranges, query: usize) {
        (0..3).for_each(|axis| self.centres[axis][lane] = centre[axis]);
        self.least_ranges[lane] = ranges.least(query);
        self.ranges[lane] = ranges.most(query);
    }

    /// To search shapes of one kind with.
    #[inline(always)]
    pub fn squad(&self, ignored: Option<usize>) -> Squad {
        Squad::new(&self.centres, self.least_ranges, self.ranges, ignored)
    }

    /// Keeps what a squad has found, where that comes before the hits of earlier ones.
    #[inline(always)]
    pub fn merge<S: Simd>(&mut self, simd: S, index: &Index, kind: Kind, squad: &Squad) {
        let entity = |at: Place| index.forest_of(at).entity(at);
        if self.hits == [Place::NONE; _] {
            const { assert!(Squad::NOTHING == Place::NONE.0) };
            for lane in 0..LANES {
                let is_hit = squad.found[lane] != Squad::NOTHING;
                self.hits[lane] = Place(squad.found[lane]);
                self.ranges[lane] =
                    if is_hit { squad.distance(kind, lane) } else { self.ranges[lane] };
            }
            return;
        }
        let empty = u32x16::load_array_ref(simd, &squad.found).simd_eq(Squad::NOTHING).to_bitmask();
        for lane in bits::ones(!empty & bits::first(LANES)) {
            let (distance, at) = (squad.distance(kind, lane), Place(squad.found[lane]));
            let (known, known_at) = (self.ranges[lane], self.hits[lane]);
            if known_at == Place::NONE || (distance, entity(at)) < (known, entity(known_at)) {
                (self.ranges[lane], self.hits[lane]) = (distance, at);
            }
        }
    }

    /// Answers the queries in some lanes.
    #[inline(always)]
    pub fn close(
        &self,
        (lanes, queries): (u64, &[u32; LANES]),
        wants_distances: bool,
        work: &mut Work,
        answers: &mut Answers,
    ) -> Fallible {
        let hits = bits::ones(lanes).map(|lane| lane % LANES);
        let hits = hits.map(|lane| (queries[lane], self.hits[lane], self.ranges[lane]));
        work.queries += bits::count(lanes) as u64;
        work.hits += answers.close_picks(hits, wants_distances)?;
        Ok(())
    }
}
