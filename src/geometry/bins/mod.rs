//! Shapes of one kind, copied into small bins by a counting sort. A row of bins is one run of lanes.
//!
//! A shape goes to the bin of its first three numbers: a centre, or a box's least corner. A look
//! reaches further by the widest shape, so shapes that are wider than a bin are left out.
#![allow(unsafe_code)]

mod pairs;

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3A};

pub use self::pairs::PairList;
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::base::prefetch;
use crate::geometry::kernels::{Overlaps, kernel};
use crate::geometry::kind::{BOX, Kind, POINT, SPHERE, by_kind};
use crate::geometry::lanes::{Lanes, OVERREAD, Shapes, Test};
use crate::geometry::listing::Lister;
use crate::geometry::real::{Both, Real, Vector, axes};
use crate::geometry::rough::{EPSILON, Frame, RoughBox};
use crate::geometry::shapes::{Aabb, around_spheres, surely_beyond};
use crate::geometry::split::divisions;

/// The shapes in a bin that is as long as it is wide. Starting a run costs about as much as they do.
const POPULATION: usize = 24;

/// Along a row, bins are this many times shorter.
const FINER: usize = 4;

/// So many bins along an axis keep the rounding of a `float` below `TOLERANCE`.
const MOST: usize = 2048;
const TOLERANCE: f32 = 1.0 / 256.0;

/// How a box is cut into bins.
#[derive(Clone, Copy)]
pub struct Lattice {
    pub kind: Kind,
    corner: DVec3,
    /// Bins to a unit, or 0 along an axis that is not cut.
    scale: DVec3,
    last: DVec3,
    /// How the number of a bin grows along each axis.
    strides: [usize; 3],
    /// The axis of the rows, and then the others.
    axes: [usize; 3],
    /// The longest side of a bin, before rows are cut finer.
    pitch: f64,
}

impl Lattice {
    /// For about `count` shapes of a kind in a box, unless that is too large or too small to cut.
    pub fn new(kind: Kind, bounds: &Aabb, count: usize) -> Option<Self> {
        let size = bounds.size();
        let largest = bounds.lo.abs().max(bounds.hi.abs()).max_element();
        if !(largest < 1e18 && size.max_element() > 1e-18) {
            return None;
        }
        let mut counts = divisions(size, count / POPULATION);
        let pitch = (size / DVec3::from(counts.map(|count| count as f64))).max_element();
        let along = size.max_position();
        let axes = [along, (along + 1) % 3, (along + 2) % 3];
        counts[along] *= FINER;
        let (counts, mut strides) = (counts.map(|count| count.min(MOST)), [1; 3]);
        strides[axes[1]] = counts[axes[0]];
        strides[axes[2]] = counts[axes[0]] * counts[axes[1]];
        let counts = DVec3::from(counts.map(|count| count as f64));
        let scale = DVec3::select(counts.cmpgt(DVec3::ONE), counts / size, DVec3::ZERO);
        // The kernel and a look must start from the same numbers.
        let round =
            |numbers: DVec3| if kind.is_double() { numbers } else { numbers.as_vec3().as_dvec3() };
        Some(Self {
            kind,
            corner: round(bounds.lo),
            scale: round(scale),
            last: counts - 1.0,
            strides,
            axes,
            pitch,
        })
    }

    fn bins(&self) -> usize {
        (self.last + 1.0).element_product() as usize
    }

    /// The runs and the share of all shapes that a look at a box of some size takes, on average.
    pub fn look(&self, size: DVec3) -> (f64, f64) {
        let bins = (size.min(DVec3::splat(1e30)) * self.scale + 1.0).min(self.last + 1.0);
        (bins[self.axes[1]] * bins[self.axes[2]], (bins / (self.last + 1.0)).element_product())
    }
}

/// A lattice as a look needs it: in a frame, and allowing for how far shapes reach.
#[derive(Clone, Copy, Default)]
struct Lookup {
    /// What to take from a box's least corner and from its greatest.
    corners: [Vec3A; 2],
    scale: Vec3A,
    last: Vec3A,
    axes: [usize; 3],
    /// From one row to the next, and from one layer to the next.
    strides: [usize; 2],
}

impl Lookup {
    fn new(lattice: &Lattice, frame: &Frame, (below, above): (f64, f64)) -> Self {
        let corner = frame.rough(&Aabb::at(lattice.corner));
        let [lo, hi] =
            [corner.hi + frame.length(above) as f32, corner.lo - frame.length(below) as f32];
        Self {
            corners: [lo + lo.abs() * EPSILON, hi - hi.abs() * EPSILON],
            scale: (lattice.scale / frame.scale).as_vec3a(),
            last: lattice.last.as_vec3a(),
            axes: lattice.axes,
            strides: [1, 2].map(|rank| lattice.strides[lattice.axes[rank]]),
        }
    }

    /// The bin of one corner of a box along each axis, in the low bits of a number.
    #[inline(always)]
    fn bin(&self, corner: Vec3A, which: usize) -> [f32; 4] {
        let offset = (corner - self.corners[which]).max(Vec3A::ZERO).min(Vec3A::splat(1e30));
        let bin = offset * self.scale + [-0.5 - TOLERANCE, -0.5 + TOLERANCE][which];
        // Adding 2^23 leaves the rounded number in the low bits.
        (bin.max(Vec3A::ZERO).min(self.last) + 8_388_608.0).extend(0.0).to_array()
    }
}

/// Passes the shapes that overlap a box and are not wide, and works out the bin of each.
struct Filing {
    overlaps: Overlaps,
    /// By axis: the corner, the scale, the last bin and the stride.
    cuts: [Both<4>; 3],
    /// The greatest radius, or side of a box.
    widest: Both<1>,
    wide: u64,
    bins: [u32; SLOTS],
}

kernel!(Filing, |this, simd, shapes, at| {
    // Adding this leaves a whole number in the low bits.
    let shift = if size_of::<T>() == 4 { 1u64 << 23 } else { 1 << 52 };
    let mut numbered = Vector::<S, T>::splat(simd, T::narrow(shift as f64));
    for axis in 0..3 {
        let [corner, scale, last, stride] = *T::pick(&this.cuts[axis]);
        if scale != T::ZERO {
            numbered +=
                ((shapes.lo[axis] - corner) * scale).max(T::ZERO).min(last).floor() * stride;
        }
    }
    for (bin, number) in this.bins[at % SLOTS..].iter_mut().zip(numbered.as_slice()) {
        *bin = number.low_bits() % (1 << 23);
    }
    let overlapping = this.overlaps.test::<S, T, SHAPE>(simd, shapes, at);
    if SHAPE == POINT {
        return overlapping;
    }
    let [x, y, z] = axes!(|axis| shapes.hi[axis] - shapes.lo[axis]);
    let width = if SHAPE == SPHERE { shapes.radius } else { x.max(y).max(z) };
    let wide = width.simd_gt(T::pick(&this.widest)[0]).to_bitmask();
    this.wide |= wide << at;
    overlapping & !wide
});

/// The first and the last of a box of bins.
#[derive(Clone, Copy, Default)]
pub struct Window([[f32; 4]; 2]);

/// Some lanes to take shapes from.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub lanes: Lanes<'a>,
    pub slots: u64,
    /// Two ids of each shape, and a name that rises from this one.
    pub ids: [&'a [u64]; 2],
    pub first_name: u32,
}

pub struct Bins {
    kind: Kind,
    pub pitch: f64,
    /// How it is cut, and how far apart along an axis the points that two touching shapes are binned by can be.
    lattice: Option<Lattice>,
    breadth: f64,
    lookup: Lookup,
    /// The shapes as they were taken: `source * 64 + slot`, and the bin.
    taken: [Buffer<u32>; 2],
    /// Where each bin starts, and then where the last ends.
    starts: Buffer<u32>,
    /// The shapes by bin: an array for each of their numbers, their names, and the ids that are wanted.
    arrays: Buffer<f64>,
    names: Buffer<u32>,
    ids: [Buffer<u64>; 2],
    len: usize,
}

impl Bins {
    pub fn new(memory: Memory) -> Self {
        Self {
            kind: Kind::Point32,
            pitch: 0.0,
            lattice: None,
            breadth: 0.0,
            lookup: Lookup::default(),
            taken: [memory.buffer(), memory.buffer()],
            starts: memory.buffer(),
            arrays: memory.buffer(),
            names: memory.buffer(),
            ids: [memory.buffer(), memory.buffer()],
            len: 0,
        }
    }

    #[inline(always)]
    pub fn name(&self, position: usize) -> u32 {
        self.names[position]
    }

    #[inline(always)]
    pub fn names(&self) -> &[u32] {
        &self.names[..self.len]
    }

    /// One kind of id of the shapes from a position on, and `OVERREAD` bytes more.
    #[inline(always)]
    pub fn ids(&self, which: usize, position: usize) -> &[u64] {
        &self.ids[which][position..position + SLOTS + OVERREAD / 8]
    }

    /// Takes in what overlaps a region from the sources of the lattice's kind, and leaves them only
    /// their wide shapes. Returns how many shapes share the bin of a typical one.
    #[inline(always)]
    pub fn fill<S: Simd>(
        &mut self,
        simd: S,
        lattice: &Lattice,
        frame: &Frame,
        region: &RoughBox,
        sources: &mut [Source],
        wanted: [bool; 2],
    ) -> Fallible<usize> {
        (self.kind, self.pitch, self.len) = (lattice.kind, lattice.pitch, 0);
        self.take(simd, lattice, &frame.host_box(region), sources, wanted)?;
        let crowding = self.count(lattice.bins())?;
        let reach = by_kind!(self.kind, self.copy(simd, sources, wanted))?;
        (self.lattice, self.breadth) = (Some(*lattice), reach.0 + reach.1);
        self.lookup = Lookup::new(lattice, frame, reach);
        Ok(crowding)
    }

    #[inline(always)]
    fn take<S: Simd>(
        &mut self,
        simd: S,
        lattice: &Lattice,
        region: &Aabb,
        sources: &mut [Source],
        wanted: [bool; 2],
    ) -> Fallible {
        let Lattice { kind, corner, scale, last, strides, pitch, .. } = *lattice;
        let mut filing = Filing {
            overlaps: Overlaps::new(&around_spheres(*region, pitch, kind.is_double())),
            cuts: axes!(|axis| Both::new([
                corner[axis],
                scale[axis],
                last[axis],
                strides[axis] as f64
            ])),
            widest: Both::new([pitch / 2.0]),
            wide: 0,
            bins: [0; SLOTS],
        };
        self.taken.iter_mut().for_each(Buffer::clear);
        let [mut origins, mut bins] = self.taken.each_mut().map(Lister::new);
        for at in 0..sources.len() {
            if let Some(later) = sources.get(at + 12).filter(|later| later.lanes.kind() == kind) {
                later.lanes.prefetch();
                (0..2).for_each(|which| {
                    prefetch::run(
                        later.ids[which].as_ptr(),
                        usize::from(wanted[which]) * 8 * later.lanes.len(),
                    )
                });
            }
            let (first, Source { lanes, slots, ids, .. }) = ((at * SLOTS) as u32, &mut sources[at]);
            if lanes.kind() == kind {
                assert!(ids[0].len().min(ids[1].len()) >= lanes.len());
                let taken = lanes.scan(simd, &mut filing) & *slots;
                origins.add(simd, taken, lanes.len(), first)?;
                bins.pick(simd, taken, lanes.len(), &filing.bins)?;
                *slots &= std::mem::take(&mut filing.wide);
            }
        }
        Ok(())
    }

    /// Leaves the start of each bin one place late. `copy` moves it on to the next as the bin fills.
    #[inline(never)]
    fn count(&mut self, bins: usize) -> Fallible<usize> {
        self.starts.clear();
        self.starts.cover(bins + 2, || 0)?;
        let counts = &mut self.starts[2..];
        self.taken[1].iter().for_each(|&bin| counts[bin as usize] += 1);
        let (mut sum, mut squares) = (0, 0);
        for count in counts {
            squares += u64::from(*count).pow(2);
            sum += *count;
            *count = sum;
        }
        Ok((squares / u64::from(sum.max(1))) as usize)
    }

    /// Returns how far a shape reaches below and above the point that it is binned by.
    #[inline(never)]
    fn copy<S: Simd, T: Real, const SHAPE: u8>(
        &mut self,
        _: S,
        sources: &[Source],
        wanted: [bool; 2],
    ) -> Fallible<(f64, f64)> {
        let (len, arrays) = (self.taken[0].len(), [3, 4, 6][usize::from(SHAPE)]);
        self.arrays.cover((arrays * len * size_of::<T>() + OVERREAD).div_ceil(8), || 0.0)?;
        self.names.cover(len + SLOTS, || 0)?;
        for (ids, wanted) in self.ids.iter_mut().zip(wanted) {
            ids.cover(if wanted { len + SLOTS + OVERREAD / 8 } else { 0 }, || 0)?;
        }
        let (first, names) = (self.arrays.as_mut_ptr().cast::<T>(), self.names.as_mut_ptr());
        let (ids, starts) =
            (self.ids.each_mut().map(|ids| ids.as_mut_ptr()), self.starts[1..].as_mut_ptr());
        let mut widest = T::ZERO;
        for (&origin, &bin) in self.taken[0].iter().zip(self.taken[1].iter()) {
            let (slot, mut shape) = (origin as usize % SLOTS, [T::ZERO; 6]);
            // SAFETY: `take` found this slot in these sources, in lanes of this kind and with ids.
            // `count` has seen this bin, and made its starts stay below `len`.
            unsafe {
                let (source, start) =
                    (sources.get_unchecked(origin as usize / SLOTS), starts.add(bin as usize));
                let to = start.replace(*start + 1) as usize;
                for (array, number) in shape[..arrays].iter_mut().enumerate() {
                    *number = *source.lanes.address::<T>(array, slot);
                }
                (0..arrays).for_each(|array| *first.add(array * len + to) = shape[array]);
                *names.add(to) = source.first_name + slot as u32;
                for which in (0..2).filter(|&which| wanted[which]) {
                    *ids[which].add(to) = *source.ids[which].get_unchecked(slot);
                }
            }
            let widths = if SHAPE == BOX {
                axes!(|axis| shape[3 + axis] - shape[axis])
            } else {
                [shape[3]; 3]
            };
            widest = widths
                .into_iter()
                .fold(widest, |widest, width| if width > widest { width } else { widest });
        }
        self.len = len;
        let widest = surely_beyond(widest.widen());
        Ok((if SHAPE == SPHERE { widest } else { 0.0 }, widest))
    }

    /// The bins that hold all the shapes that overlap a region.
    #[inline(always)]
    pub fn window(&self, region: &RoughBox) -> Window {
        Window([self.lookup.bin(region.lo, 0), self.lookup.bin(region.hi, 1)])
    }

    /// Shows the shapes in some bins as runs, each with the position of its first.
    #[inline(always)]
    pub fn each_run(
        &self,
        window: &Window,
        mut visit: impl FnMut(Lanes, usize) -> Fallible,
    ) -> Fallible {
        let [first, last] = window
            .0
            .each_ref()
            .map(|bin| axes!(|rank| bin[self.lookup.axes[rank] % 4].to_bits() as u16 as usize));
        let ([row_stride, layer_stride], starts) = (self.lookup.strides, &*self.starts);
        // SAFETY: `copy` made the arrays, with `OVERREAD` bytes after the last.
        let all = unsafe { Lanes::new(self.arrays.as_ptr().cast(), self.len, 0, self.kind) };
        for layer in first[2]..last[2] + 1 {
            for row in (first[1]..last[1] + 1).map(|row| layer * layer_stride + row * row_stride) {
                let (mut start, end) = (
                    starts[row + first[0]] as usize,
                    (starts[row + last[0] + 1] as usize).min(self.len),
                );
                while start < end {
                    // SAFETY: the run is within the arrays.
                    visit(unsafe { all.part(start, end) }, start)?;
                    start += SLOTS;
                }
            }
        }
        Ok(())
    }
}
