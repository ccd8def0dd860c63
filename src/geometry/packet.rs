//! A packet of up to 16 nearest-neighbour queries. Unlike the other kernels, it has a query in each
//! SIMD lane, and tests one shape at a time.

#![allow(unsafe_code)]

use fearless_simd::{mask32x16, prelude::*, u32x16};

use super::kernels::{squared_gaps, to_surface};
use super::kind::{BOX, Kind, POINT, SPHERE, by_kind};
use super::lanes::{LANES, Lanes};
use super::real::{BothPrecisions, Real, Vector, axes};
use super::shapes::{ABSOLUTE_ERROR, Aabb, FAR, RELATIVE_ERROR};
use crate::base::bits;

type Mask<S, T> = <Vector<S, T> as SimdBase<S>>::Mask;

pub struct NearestPacket {
    centres: [BothPrecisions<LANES>; 3],
    least_ranges: BothPrecisions<LANES>,
    /// The distance to each lane's best hit, or its range until it has one. Negative in an unused
    /// lane.
    best: BothPrecisions<LANES>,
    ignored: Option<usize>,
    /// The id of each lane's best hit, or `NOTHING`.
    pub found: [u32; LANES],
}

#[inline(always)]
fn load<S: Simd, T: Real>(simd: S, numbers: &BothPrecisions<LANES>, at: usize) -> Vector<S, T> {
    Vector::<S, T>::from_slice(simd, &T::pick(numbers)[at..][..Vector::<S, T>::LEN])
}

/// `shapes::surely_beyond` for a vector.
#[inline(always)]
fn surely_beyond<S: Simd, T: Real>(distances: Vector<S, T>) -> Vector<S, T> {
    distances * T::narrow(1.0 + RELATIVE_ERROR) + T::narrow(ABSOLUTE_ERROR)
}

impl NearestPacket {
    pub const NOTHING: u32 = u32::MAX;

    #[inline(always)]
    pub fn new(
        centres: &[[f64; LANES]; 3],
        least_ranges: [f64; LANES],
        ranges: [f64; LANES],
        ignored: Option<usize>,
    ) -> Self {
        Self {
            centres: axes!(|axis| BothPrecisions::new(centres[axis])),
            least_ranges: BothPrecisions::new(least_ranges),
            best: BothPrecisions::new(ranges),
            ignored,
            found: [Self::NOTHING; _],
        }
    }

    /// The distance to each lane's hit, in the precision of `kind`.
    #[inline(always)]
    pub fn distances(&self, kind: Kind) -> [f64; LANES] {
        let BothPrecisions { single, double } = &self.best;
        // Adding 0 turns -0 into 0.
        match kind.is_double() {
            true => std::array::from_fn(|lane| double[lane] + 0.0),
            false => std::array::from_fn(|lane| f64::from(single[lane]) + 0.0),
        }
    }

    /// The longest remaining range of any lane, in the precision of `kind`.
    #[inline(always)]
    pub fn reach<S: Simd>(&self, simd: S, kind: Kind) -> f64 {
        if kind.is_double() { self.reach_as::<S, f64>(simd) } else { self.reach_as::<S, f32>(simd) }
    }

    #[inline(always)]
    fn reach_as<S: Simd, T: Real>(&self, simd: S) -> f64 {
        let mut most = Vector::<S, T>::splat(simd, T::ZERO);
        for at in (0..LANES).step_by(Vector::<S, T>::LEN) {
            most = most.max(load::<S, T>(simd, &self.best, at));
        }
        most.reduce_max().widen()
    }

    /// A box around the remaining ranges of all lanes. Valid only if every range is below `FAR`.
    #[inline(always)]
    pub fn bounds<S: Simd>(&self, simd: S, kind: Kind) -> Aabb {
        let bounds = match kind.is_double() {
            true => self.bounds_as::<S, f64>(simd),
            false => self.bounds_as::<S, f32>(simd),
        };
        bounds.with_rounding().ignoring(self.ignored)
    }

    #[inline(always)]
    fn bounds_as<S: Simd, T: Real>(&self, simd: S) -> Aabb {
        let most = Vector::<S, T>::splat(simd, T::MAX);
        let (mut lo, mut hi) = ([most; 3], [-most; 3]);
        for at in (0..LANES).step_by(Vector::<S, T>::LEN) {
            let best = load::<S, T>(simd, &self.best, at);
            let is_used = best.simd_ge(T::ZERO);
            let reach = surely_beyond::<S, T>(best);
            for axis in 0..3 {
                let centre = load::<S, T>(simd, &self.centres[axis], at);
                lo[axis] = is_used.select(lo[axis].min(centre - reach), lo[axis]);
                hi[axis] = is_used.select(hi[axis].max(centre + reach), hi[axis]);
            }
        }
        Aabb {
            lo: axes!(|axis| lo[axis].reduce_min().widen()).into(),
            hi: axes!(|axis| hi[axis].reduce_max().widen()).into(),
        }
    }

    /// The queries for which box `lane` of `boxes` may hold a shape at least as near as their best
    /// hit.
    #[inline(always)]
    pub fn near_box<S: Simd>(&self, simd: S, boxes: Lanes, lane: usize) -> u64 {
        assert!(lane < boxes.len());
        match boxes.kind() {
            // SAFETY: this arm has matched the kind, and the lane was asserted.
            Kind::Box32 => unsafe { self.near_box_as::<S, f32>(simd, boxes, lane) },
            // SAFETY: this arm has matched the kind, and the lane was asserted.
            Kind::Box64 => unsafe { self.near_box_as::<S, f64>(simd, boxes, lane) },
            _ => unreachable!("a node has boxes"),
        }
    }

    /// # Safety
    /// `boxes` must be boxes of precision `T`, and `lane` must be less than their length.
    #[inline(always)]
    unsafe fn near_box_as<S: Simd, T: Real>(&self, simd: S, boxes: Lanes, lane: usize) -> u64 {
        // SAFETY: the caller's promise.
        let bounds = unsafe { boxes.splat::<S, T, BOX>(simd, lane) };
        let mut near = 0;
        for at in (0..LANES).step_by(Vector::<S, T>::LEN) {
            let centres = axes!(|axis| load::<S, T>(simd, &self.centres[axis], at));
            let gap = squared_gaps::<S, T, BOX>(simd, &bounds, &centres, self.ignored);
            let best = load::<S, T>(simd, &self.best, at);
            let reach = surely_beyond::<S, T>(best);
            near |= (gap.simd_le(reach * reach) | best.simd_ge(T::narrow(FAR))).to_bitmask() << at;
        }
        near
    }

    /// Tests the shapes whose ids are `numbers`. `eligible` has, for each shape, a mask of the
    /// lanes that may pick it. `shape_of` maps an id to its leaf and slot, and `precedes` breaks
    /// ties in distance.
    #[inline(always)]
    pub fn visit<'a, S: Simd>(
        &mut self,
        simd: S,
        kind: Kind,
        shape_of: impl Fn(u32) -> (Lanes<'a>, usize),
        numbers: &[u32],
        eligible: &[u32],
        precedes: &dyn Fn(u32, u32) -> bool,
    ) {
        // SAFETY: `by_kind!` picks `T` and `SHAPE` from the kind.
        unsafe { by_kind!(kind, self.visit_as(simd, kind, &shape_of, numbers, eligible, precedes)) }
    }

    /// # Safety
    /// `T` and `SHAPE` must match `kind`.
    #[inline(always)]
    unsafe fn visit_as<'a, S: Simd, T: Real, const SHAPE: u8>(
        &mut self,
        simd: S,
        kind: Kind,
        shape_of: &impl Fn(u32) -> (Lanes<'a>, usize),
        numbers: &[u32],
        eligible: &[u32],
        precedes: &dyn Fn(u32, u32) -> bool,
    ) {
        let mut found = u32x16::load_array(simd, self.found);
        for at in (0..LANES).step_by(Vector::<S, T>::LEN) {
            let centres = axes!(|axis| load::<S, T>(simd, &self.centres[axis], at));
            let least = load::<S, T>(simd, &self.least_ranges, at);
            let mut best = load::<S, T>(simd, &self.best, at);
            for (&number, &eligible) in numbers.iter().zip(eligible) {
                let (shapes, slot) = shape_of(number);
                assert!(shapes.kind() == kind && slot < shapes.len());
                // SAFETY: the assert, and the caller's promise about `kind`.
                let shape = unsafe { shapes.splat::<S, T, SHAPE>(simd, slot) };
                let gap = squared_gaps::<S, T, SHAPE>(simd, &shape, &centres, self.ignored);
                let distance = to_surface::<S, T, SHAPE>(simd, &shape, gap);
                let may_take = Mask::<S, T>::from_bitmask(simd, u64::from(eligible >> at))
                    & distance.simd_ge(least);
                let is_nearer = may_take & distance.simd_lt(best);
                let mut taken = is_nearer.to_bitmask() << at;
                let ties = (may_take & distance.simd_eq(best)).to_bitmask() << at;
                if ties != 0 {
                    taken |= break_ties(ties, number, &found.to_array(), precedes);
                }
                best = is_nearer.select(distance, best);
                found =
                    mask32x16::from_bitmask(simd, taken).select(u32x16::splat(simd, number), found);
            }
            best.store_slice(&mut T::pick_mut(&mut self.best)[at..][..Vector::<S, T>::LEN]);
        }
        self.found = found.to_array();
    }
}

/// The `lanes` in which shape `number` wins a tie against the current hit.
#[cold]
#[inline(never)]
fn break_ties(
    lanes: u64,
    number: u32,
    found: &[u32; LANES],
    precedes: &dyn Fn(u32, u32) -> bool,
) -> u64 {
    bits::filter(lanes, |lane| {
        found[lane] == NearestPacket::NOTHING || precedes(number, found[lane])
    })
}
