//! Splits points into equal, spatially compact parts, such as the leaves of a block.
//!
//! The points are cut into slabs along their longest axis by a counting sort, and each slab in the
//! same way. Which points a part gets, and in what order, is the same on every platform.

use glam::{DVec3, UVec3, Vec3A};

/// A position, with a number that identifies it to the caller.
#[derive(Clone, Copy, Default)]
pub struct NumberedPoint {
    pub at: [f32; 3],
    pub number: u32,
}

impl NumberedPoint {
    /// Beyond this, differences could overflow.
    const FARTHEST: f64 = 1e30;

    #[inline(always)]
    pub fn new(at: DVec3, number: u32) -> Self {
        let held = at.max(DVec3::splat(-Self::FARTHEST)).min(DVec3::splat(Self::FARTHEST));
        Self { at: held.as_vec3().into(), number }
    }
}

/// The most slabs in one cut. This limits the harm that a distant outlier can do.
const SLABS: usize = 8;
const BUCKETS: usize = 512;

/// Where one of `parts` even parts of `count` things starts.
#[inline]
pub fn part_start(count: usize, parts: usize, part: usize) -> usize {
    part * (count / parts) + part.min(count % parts)
}

/// How many times to cut each side of a box, for at least `parts` parts that are nearly cubes.
pub fn divisions(size: DVec3, parts: usize) -> [usize; 3] {
    let mut counts = [1; 3];
    let mut sides = size;
    while counts[0] * counts[1] * counts[2] < parts {
        let axis = sides.max_position();
        counts[axis] += counts[axis] / 8 + 1;
        sides[axis] = size[axis] / counts[axis] as f64;
    }
    counts
}

/// Interleaves the bits of some coordinates, so that places near in space are near in order.
pub fn morton(coordinates: UVec3) -> u64 {
    let spread = |value: u32| {
        let steps = [
            (32, 0x001f_0000_0000_ffff),
            (16, 0x001f_0000_ff00_00ff),
            (8, 0x100f_00f0_0f00_f00f),
            (4, 0x10c3_0c30_c30c_30c3),
            (2, 0x1249_2492_4924_9249),
        ];
        steps.iter().fold(u64::from(value), |bits, &(shift, mask)| (bits | bits << shift) & mask)
    };
    spread(coordinates.x) | spread(coordinates.y) << 1 | spread(coordinates.z) << 2
}

/// Estimates the size of the box around some points from a sample, discounting outliers.
pub fn spread(count: usize, point: impl Fn(usize) -> DVec3) -> DVec3 {
    const SAMPLES: usize = 16;
    let (mut lowest, mut second_lowest) = (DVec3::MAX, DVec3::MAX);
    let (mut highest, mut second_highest) = (DVec3::MIN, DVec3::MIN);
    let samples = count.min(SAMPLES);
    for at in (0..samples).map(|sample| point(part_start(count, samples, sample))) {
        second_lowest = second_lowest.min(lowest.max(at));
        lowest = lowest.min(at);
        second_highest = second_highest.max(highest.min(at));
        highest = highest.max(at);
    }
    let outer = highest - lowest;
    let inner = second_highest - second_lowest;
    if samples == SAMPLES && inner.max_element() > 0.0 { outer.min(2.0 * inner) } else { outer }
}

/// Reorders `points` so that each of `parts` equal runs is compact. `spare` must be at least as
/// long.
pub fn split(points: &mut [NumberedPoint], parts: usize, spare: &mut [NumberedPoint]) {
    if parts <= 1 {
        return;
    }
    let (lo, hi) = bounds(points);
    let usual = 2.0 * spread(points.len(), |position| Vec3A::from(points[position].at).as_dvec3());
    let size = (hi - lo).as_dvec3().min(if usual.max_element() > 0.0 { usual } else { DVec3::MAX });
    let axis = size.max_position();
    let slabs = divisions(size, parts)[axis].clamp(2, SLABS).min(parts);
    let count = points.len();
    let mut cuts = [0; SLABS + 1];
    for (slab, cut) in cuts[..=slabs].iter_mut().enumerate() {
        *cut = part_start(count, parts, part_start(parts, slabs, slab));
    }
    cut_along(points, axis, (lo[axis], hi[axis]), &cuts[1..slabs], spare);
    for slab in 0..slabs {
        let share = part_start(parts, slabs, slab + 1) - part_start(parts, slabs, slab);
        split(&mut points[cuts[slab]..cuts[slab + 1]], share, spare);
    }
}

fn bounds(points: &[NumberedPoint]) -> (Vec3A, Vec3A) {
    let points = points.iter().map(|point| Vec3A::from(point.at));
    points.fold((Vec3A::MAX, Vec3A::MIN), |(lo, hi), point| (lo.min(point), hi.max(point)))
}

/// Orders points so that none before a cut lies further along an axis than any after it.
fn cut_along(
    points: &mut [NumberedPoint],
    axis: usize,
    (lo, hi): (f32, f32),
    cuts: &[usize],
    spare: &mut [NumberedPoint],
) {
    let buckets = points.len().min(BUCKETS);
    let scale = (buckets - 1) as f32 / (hi - lo);
    if !scale.is_finite() {
        return;
    }
    // Adding 2^23 leaves the rounded number in the low bits.
    let bucket = |point: &NumberedPoint| {
        ((point.at[axis] - lo) * scale + 8_388_608.0).to_bits() as usize % BUCKETS
    };
    let mut ends = [0u32; BUCKETS];
    let spare = &mut spare[..points.len()];
    for (point, copy) in points.iter().zip(spare.iter_mut()) {
        ends[bucket(point)] += 1;
        *copy = *point;
    }
    ends[..buckets].iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    for point in spare.iter() {
        let end = &mut ends[bucket(point)];
        points[*end as usize] = *point;
        *end += 1;
    }
    let mut cuts = cuts;
    while let Some(&cut) = cuts.first() {
        let last = ends[..buckets].partition_point(|&end| end as usize <= cut);
        let (start, end) =
            (last.checked_sub(1).map_or(0, |before| ends[before] as usize), ends[last] as usize);
        let within;
        (within, cuts) = cuts.split_at(cuts.partition_point(|&cut| cut < end));
        let shared = &mut points[start..end];
        if shared.len() <= 24 {
            shared.sort_unstable_by_key(|point| (rising(point.at[axis]), point.number));
        } else {
            let within: arrayvec::ArrayVec<_, SLABS> =
                within.iter().map(|cut| cut - start).collect();
            let (lo, hi) = bounds(shared);
            cut_along(shared, axis, (lo[axis], hi[axis]), &within, spare);
        }
    }
}

/// Maps a float to an integer with the same sort order.
fn rising(number: f32) -> u32 {
    let bits = number.to_bits();
    bits ^ ((bits.cast_signed() >> 31).cast_unsigned() | 1 << 31)
}

#[test]
fn parts_are_compact_even_beside_a_far_outlier() {
    let lattice = (0..1600)
        .map(|n| NumberedPoint::new(DVec3::new(f64::from(n * 7 % 40), 0.0, f64::from(n / 40)), n));
    let mut points: Vec<_> =
        lattice.chain([NumberedPoint::new(DVec3::splat(1e300), 1600)]).collect();
    split(&mut points, 25, &mut [NumberedPoint::default(); 1601]);
    assert_eq!(points.iter().map(|point| point.number).sum::<u32>(), 1600 * 1601 / 2);
    let sides = (0..25).map(|part| {
        let (lo, hi) = bounds(&points[part_start(1601, 25, part)..part_start(1601, 25, part + 1)]);
        (hi - lo).max_element()
    });
    assert!(sides.filter(|&side| side > 20.0).count() <= 3);
}
