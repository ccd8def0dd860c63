//! The kernels of a commit: giving a leaf its new shapes, and finding those that may have left
//! their cells.
#![allow(unsafe_code)]

use fearless_simd::prelude::*;
use glam::DVec3;

use super::kernels::{dot, kernel};
use super::kind::{BOX, Kind, SPHERE};
use super::lanes::{LANES, Lanes, LanesMut, Line, Shapes, Test, load};
use super::real::{BothPrecisions, Real, Vector, axes};

/// The layout of one leaf's staged shapes. Each slot is a quad of x, y, z and radius, so that
/// storing a point or a sphere touches one cache line. For boxes, 16 quads of minimum corners are
/// followed by 16 of maximum corners.
pub struct Quads;

impl Quads {
    /// The most lines that any kind needs.
    pub const MOST_LINES: usize = 16;

    #[inline(always)]
    pub fn lines(kind: Kind) -> usize {
        kind.real_size() * if kind.is_box() { 2 } else { 1 }
    }

    /// Stores shape `from` of `shapes` in `slot`.
    #[inline(always)]
    pub fn set(quads: &mut [Line], slot: usize, shapes: Lanes, from: usize) {
        assert!(shapes.kind() != Kind::Unpositioned);
        assert!(quads.len() >= Self::lines(shapes.kind()) && slot < LANES && from < shapes.len());
        match shapes.kind().is_double() {
            // SAFETY: the asserts, and this arm has matched the precision.
            true => unsafe { Self::set_as::<f64>(quads, slot, shapes, from) },
            // SAFETY: the asserts, and this arm has matched the precision.
            false => unsafe { Self::set_as::<f32>(quads, slot, shapes, from) },
        }
    }

    /// # Safety
    /// `shapes` must be positioned and of precision `T`, and the bounds that `set` asserts must
    /// hold.
    #[inline(always)]
    unsafe fn set_as<T: Real>(quads: &mut [Line], slot: usize, shapes: Lanes, from: usize) {
        let quads = quads.as_mut_ptr().cast::<[T; 4]>();
        let arrays = shapes.kind().arrays();
        // SAFETY: the caller has checked the slots and the precision, and the arrays are those of
        // the kind.
        unsafe {
            let number = |array: usize| *shapes.address::<T>(array, from);
            let radius = if arrays == 4 { number(3) } else { T::ZERO };
            write_at_once(quads.add(slot), [number(0), number(1), number(2), radius]);
            if arrays == 6 {
                write_at_once(quads.add(LANES + slot), [number(3), number(4), number(5), T::ZERO]);
            }
        }
    }

    /// Loads the quads from `first` on, transposed into one vector for each of the four numbers.
    #[inline(always)]
    fn load<S: Simd, T: Real>(simd: S, quads: &[Line], first: usize) -> [Vector<S, T>; 4] {
        let width = Vector::<S, T>::LEN;
        assert!((first + width) * size_of::<[T; 4]>() <= size_of_val(quads));
        let numbers = quads.as_ptr().cast::<T>().wrapping_add(4 * first);
        // SAFETY: the assert.
        let [a, b, c, d]: [Vector<S, T>; 4] = unsafe {
            [
                load(simd, numbers),
                load(simd, numbers.add(width)),
                load(simd, numbers.add(2 * width)),
                load(simd, numbers.add(3 * width)),
            ]
        };
        let ((even, odd), (later_even, later_odd)) = (a.deinterleave(b), c.deinterleave(d));
        let ((x, z), (y, fourth)) = (even.deinterleave(later_even), odd.deinterleave(later_odd));
        [x, y, z, fourth]
    }
}

/// Writes a `float` quad with a single store, because each store that misses the cache holds up
/// later ones.
///
/// # Safety
/// `to` must be writable, and aligned to 16 bytes.
#[inline(always)]
unsafe fn write_at_once<T: Real>(to: *mut [T; 4], quad: [T; 4]) {
    // SAFETY: the caller's promise.
    unsafe {
        match size_of::<T>() {
            4 => to.cast::<glam::Vec4>().write(quad.map(|number| number.widen() as f32).into()),
            _ => to.write(quad),
        }
    }
}

/// Merges staged shapes into a leaf, and passes the shapes that moved.
pub struct Stepping<'a> {
    pub quads: &'a [Line],
    /// The slots that `quads` has a shape for.
    pub written: u64,
    /// Receives the whole leaf with its new shapes.
    pub out: LanesMut<'a>,
    /// Receives, for each shape, a bound on how much its distance to any point changes. It is 0 if
    /// the shape did not move.
    pub lengths: &'a mut [f32; LANES],
}

kernel!(Stepping<'_>, |this, simd, old, at| {
    let is_written = <Vector<S, T> as SimdBase<S>>::Mask::from_bitmask(simd, this.written >> at);
    let least = Quads::load::<S, T>(simd, this.quads, at);
    let greatest =
        if SHAPE == BOX { Quads::load::<S, T>(simd, this.quads, LANES + at) } else { least };
    let shifts = axes!(|axis| {
        let lo = is_written.select(least[axis], old.lo[axis]);
        this.out.store::<S, T>(axis, at, lo);
        let mut shift = (lo - old.lo[axis]).abs();
        if SHAPE == BOX {
            let hi = is_written.select(greatest[axis], old.hi[axis]);
            this.out.store::<S, T>(3 + axis, at, hi);
            shift = shift.max((hi - old.hi[axis]).abs());
        }
        shift
    });
    let mut length = dot(shifts, shifts).sqrt();
    let mut any_change = shifts[0] + shifts[1] + shifts[2];
    if SHAPE == SPHERE {
        let radius = is_written.select(least[3], old.radius);
        this.out.store::<S, T>(3, at, radius);
        let growth = (radius - old.radius).abs();
        length += growth;
        any_change += growth;
    }
    // This covers rounding to a `float`, and squares that underflow.
    let moves = any_change.simd_gt(T::ZERO);
    let length = moves.select(
        length * T::round(1.000_002) + T::round(1e-18),
        Vector::<S, T>::splat(simd, T::ZERO),
    );
    for (to, length) in this.lengths[at..].iter_mut().zip(length.as_slice()) {
        *to = length.widen() as f32;
    }
    moves.to_bitmask()
});

/// Passes the shapes that a step may take to another cell: those that are near a face, and those
/// that are wide.
pub struct NearFaces<'a> {
    corner: BothPrecisions<3>,
    cell_size: BothPrecisions<1>,
    axes: [bool; 3],
    lengths: &'a [f32; LANES],
}

impl<'a> NearFaces<'a> {
    /// For a grid with its origin at `corner`, which divides only the axes set in `axes`.
    #[inline(always)]
    pub fn new(corner: DVec3, cell_size: f64, axes: [bool; 3], lengths: &'a [f32; LANES]) -> Self {
        Self {
            corner: BothPrecisions::rounded(corner.into()),
            cell_size: BothPrecisions::rounded([cell_size]),
            axes,
            lengths,
        }
    }
}

kernel!(NearFaces<'_>, |this, _simd, shapes, at| {
    let ([size], half) = (*T::pick(&this.cell_size), T::round(0.5));
    let mut length = shapes.radius;
    for (length, &own) in length.as_mut_slice().iter_mut().zip(&this.lengths[at..]) {
        *length = T::round(own.into());
    }
    let scale = T::round(1.0 / size.widen());
    let mut stays = u64::MAX;
    for axis in 0..3 {
        if this.axes[axis] {
            let corner = T::pick(&this.corner)[axis];
            let (lo, hi) = (shapes.lo[axis], shapes.hi[axis]);
            let rounding = (lo.abs() + hi.abs() + T::round(corner.widen().abs()))
                * T::round(8.0 * T::EPSILON.widen());
            let in_cells = ((lo + hi) * half - corner) * scale;
            let from_middle = (in_cells - in_cells.floor() - half).abs() * size;
            let half_width = (hi - lo) * half + shapes.radius;
            // A NaN counts as leaving the cell.
            let limit = T::round(0.499 * size.widen());
            stays &= ((from_middle + length + rounding).simd_lt(limit)
                & (half_width + length + rounding).simd_lt(limit))
            .to_bitmask();
        }
    }
    !stays & crate::base::bits::first(Vector::<S, T>::LEN)
});
