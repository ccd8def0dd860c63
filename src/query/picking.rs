//! The state of up to 16 queries that each want only their nearest shape, one query to a SIMD lane.
//! `brute_force` and `targets` share it.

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

/// Each lane's query and its best hit so far, across all kinds of shape.
pub struct Picks {
    centres: [[f64; LANES]; 3],
    least_ranges: [f64; LANES],
    /// The distance to the lane's hit, or its range until it has one. Negative in an unused lane.
    ranges: [f64; LANES],
    hits: [Place; LANES],
    /// True until the first `merge`.
    is_fresh: bool,
}

/// A queue of shapes of one kind to test against a packet, each with a mask of the lanes that may
/// pick it.
pub struct Candidates {
    places: Buffer<u32>,
    eligible: Buffer<u32>,
}

impl Candidates {
    pub fn new(memory: Memory) -> Self {
        Self { places: memory.buffer(), eligible: memory.buffer() }
    }

    /// Empties the queue, and reserves room for the shapes of `leaves` leaves.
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

    /// Adds `slots` of the leaf that starts at `first`, and returns how many it added.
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

    /// Tests all queued shapes against `packet`, and empties the queue. The shapes must be in the
    /// forest of `tree`.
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
                    let kind = form.kind();
                    packet.visit(simd, kind, shape_of, &self.places, &self.eligible, &precedes)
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

    /// Loads the ranges of `queries` into the first lanes.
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

    /// A packet of these queries, for searching shapes of one kind.
    #[inline(always)]
    pub fn packet(&self, ignored: Option<usize>) -> NearestPacket {
        NearestPacket::new(&self.centres, self.least_ranges, self.ranges, ignored)
    }

    /// Keeps each hit of `packet` that beats the lane's hit so far. The lower handle wins a tie.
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

    /// Writes the results of the queries in `lanes` to `answers`.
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
