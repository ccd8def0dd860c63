//! Up to 16 queries that each pick the one nearest shape, side by side.

use std::ops::Range;

use fearless_simd::{mask32x16, prelude::*, u32x16};
use glam::DVec3;

use super::answers::Answers;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::batch::Ranges;
use crate::geometry::{Form, Kind, LANES, NearestPacket, outline, with_form};
use crate::index::{Index, Place, TreeView, Work};

/// By lane.
pub struct Picks {
    centres: [[f64; LANES]; 3],
    least_ranges: [f64; LANES],
    /// Once a lane has a hit, this is its distance. It is negative in a lane that is not in use.
    ranges: [f64; LANES],
    hits: [Place; LANES],
    /// Whether no squad has been merged yet.
    is_fresh: bool,
}

/// Shapes of one kind that a squad is yet to meet, each with the lanes that may take it.
pub struct Candidates {
    places: Buffer<u32>,
    eligible: Buffer<u32>,
}

impl Candidates {
    pub fn new(memory: Memory) -> Self {
        Self { places: memory.buffer(), eligible: memory.buffer() }
    }

    /// Empties it, and makes room for the shapes of so many leaves.
    pub fn start(&mut self, leaves: usize) -> Fallible {
        self.places.clear();
        self.eligible.clear();
        self.places.reserve(leaves * LANES)?;
        self.eligible.reserve(leaves * LANES)
    }

    #[inline(always)]
    pub fn add(&mut self, place: Place, eligible: u32) {
        self.places.push_reserved(place.0);
        self.eligible.push_reserved(eligible);
    }

    /// Adds some slots of the leaf that starts at a place, and returns how many.
    #[inline(always)]
    pub fn add_leaf<S: Simd>(
        &mut self,
        simd: S,
        first: Place,
        slots: u64,
        eligible: u32x16<S>,
    ) -> usize {
        let places = u32x16::load_array(simd, std::array::from_fn(|slot| slot as u32)) + first.0;
        let chosen = mask32x16::from_bitmask(simd, slots);
        let count = bits::count(slots);
        self.places.appender().push_first(places.compress(chosen).to_array(), count);
        self.eligible.appender().push_first(eligible.compress(chosen).to_array(), count);
        count
    }

    /// Lets a squad meet them all, which are in the forest of a tree, and empties it.
    #[inline(always)]
    pub fn visit<S: Simd>(&mut self, simd: S, tree: &TreeView, packet: &mut NearestPacket) {
        outline(
            simd,
            #[inline(always)]
            move || {
                let precedes = |a, b| tree.forest.entity(Place(a)) < tree.forest.entity(Place(b));
                with_form!(S: tree.key.kind, |form| {
                    let reader = tree.reader(form);
                    let shape_of = |at| (reader.shapes_at(Place(at)), Place(at).slot());
                    packet.visit(simd, form.kind(), shape_of, &self.places, &self.eligible, &precedes)
                });
                self.places.clear();
                self.eligible.clear();
            },
        )
    }
}

impl Picks {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            centres: [[0.0; _]; 3],
            least_ranges: [0.0; _],
            ranges: [-1.0; _],
            hits: [Place::NONE; _],
            is_fresh: true,
        }
    }

    /// Puts a query of a batch in a lane.
    #[inline(always)]
    pub fn ask(&mut self, lane: usize, centre: DVec3, ranges: &Ranges, query: usize) {
        self.set_centre(lane, centre);
        self.least_ranges[lane] = ranges.least(query);
        self.ranges[lane] = ranges.most(query);
    }

    #[inline(always)]
    pub fn set_centre(&mut self, lane: usize, centre: DVec3) {
        (0..3).for_each(|axis| self.centres[axis][lane] = centre[axis]);
    }

    /// Gives the first lanes the ranges of some queries.
    #[inline(always)]
    pub fn set_ranges(&mut self, ranges: &Ranges, queries: Range<usize>) {
        if ranges.are_shared() {
            self.least_ranges = [ranges.least(0); _];
            self.ranges = [ranges.most(0); _];
            return;
        }
        for (lane, query) in (0..LANES).zip(queries) {
            self.least_ranges[lane] = ranges.least(query);
            self.ranges[lane] = ranges.most(query);
        }
    }

    /// To search shapes of one kind with.
    #[inline(always)]
    pub fn packet(&self, ignored: Option<usize>) -> NearestPacket {
        NearestPacket::new(&self.centres, self.least_ranges, self.ranges, ignored)
    }

    /// Keeps what a squad has found, where that comes before the hits of earlier ones.
    #[inline(always)]
    pub fn merge<S: Simd>(&mut self, simd: S, index: &Index, kind: Kind, packet: &NearestPacket) {
        let entity = |at: Place| index.forest_of(at).entity(at);
        let distances = packet.distances(kind);
        if self.is_fresh {
            self.is_fresh = false;
            const { assert!(NearestPacket::NOTHING == Place::NONE.0) };
            self.hits = packet.found.map(Place);
            for ((range, distance), hit) in self.ranges.iter_mut().zip(distances).zip(self.hits) {
                *range = if hit == Place::NONE { *range } else { distance };
            }
            return;
        }
        let empty = u32x16::load_array_ref(simd, &packet.found)
            .simd_eq(NearestPacket::NOTHING)
            .to_bitmask();
        for lane in bits::ones(!empty & bits::first(LANES)) {
            let distance = distances[lane];
            let at = Place(packet.found[lane]);
            let known = self.ranges[lane];
            let known_at = self.hits[lane];
            if known_at == Place::NONE || (distance, entity(at)) < (known, entity(known_at)) {
                (self.ranges[lane], self.hits[lane]) = (distance, at);
            }
        }
    }

    /// Answers the queries in some lanes.
    #[inline(always)]
    pub fn close<S: Simd>(
        &self,
        simd: S,
        lanes: u64,
        queries: &[u32; LANES],
        wants_distances: bool,
        work: &mut Work,
        answers: &mut Answers,
    ) -> Fallible {
        let hits = answers.close_picks(simd, lanes, *queries, self.hits)?;
        if wants_distances {
            answers.distances.extend(bits::ones(hits).map(|lane| self.ranges[lane % LANES]))?;
        }
        work.queries += bits::count(lanes) as u64;
        work.hits += bits::count(hits) as u64;
        Ok(())
    }
}
