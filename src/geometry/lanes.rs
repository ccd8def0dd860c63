//! Views of up to 64 shapes in structure-of-arrays layout, and the loop that runs a kernel over
//! them.
//!
//! Every function that takes a `Simd` must be `#[inline(always)]`, so that it is compiled with the
//! instruction set of the `dispatch!` that calls it.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use fearless_simd::prelude::*;
use glam::{DVec3, UVec3};

use super::kind::{BOX, Kind, POINT, SPHERE, by_kind};
use super::real::{Real, Vector, axes};
use super::shapes::{Aabb, Primitive, around_spheres};
use crate::base::limits::SLOTS;
use crate::base::{bits, prefetch};

/// Kernels load whole vectors, so this many bytes must be readable past the end of their arrays.
pub const OVERREAD: usize = 256;

/// The shapes in a leaf of the index, and the boxes in a node. No vector has more lanes.
pub const LANES: usize = 16;

/// A cache line of numbers.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Line([u64; 8]);

impl Line {
    /// The number of lines that `LANES` shapes of a kind take.
    #[inline(always)]
    pub fn count_for(kind: Kind) -> usize {
        const COUNTS: [u8; 7] = [3, 4, 6, 6, 8, 12, 0];
        COUNTS[kind as usize].into()
    }
}

/// The floor of each number, clamped between 0 and `last`. A saturating cast would take twice as
/// long.
#[inline(always)]
pub fn floor_within(numbers: DVec3, last: DVec3) -> UVec3 {
    UVec3::from(axes!(|axis| {
        let number = if numbers[axis] < last[axis] { numbers[axis] } else { last[axis] };
        let number = if number > 0.0 { number } else { 0.0 };
        let number = if number < 1e9 { number } else { 1e9 };
        // SAFETY: the number is in range, and the comparisons let no NaN through.
        unsafe { number.to_int_unchecked::<i32>() }.cast_unsigned()
    }))
}

/// # Safety
/// One vector of numbers must be readable at `first`, which need not be aligned.
#[inline(always)]
pub(super) unsafe fn load<S: Simd, V: SimdBase<S>>(simd: S, first: *const V::Element) -> V {
    // SAFETY: the caller's promise.
    V::load_array(simd, unsafe { first.cast::<V::Array>().read_unaligned() })
}

/// One vector of shapes. Points and spheres have `hi == lo`; only spheres have a radius.
pub struct Shapes<V> {
    pub lo: [V; 3],
    pub hi: [V; 3],
    pub radius: V,
}

/// A kernel: an exact test of one vector of shapes.
pub trait Test {
    /// Returns a mask of the shapes that pass. `at` is the slot of the first.
    fn test<S: Simd, T: Real, const SHAPE: u8>(
        &mut self,
        simd: S,
        shapes: &Shapes<Vector<S, T>>,
        at: usize,
    ) -> u64;
}

/// Room for one shape, and for what a kernel reads past it.
pub struct OneShape([u64; 6 + OVERREAD / 8]);

impl OneShape {
    pub fn new() -> Self {
        Self([0; _])
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self, kind: Kind) -> LanesMut<'_> {
        LanesMut::packed(&mut self.0, 1, kind)
    }

    #[inline(always)]
    pub fn lanes(&self, kind: Kind) -> Lanes<'_> {
        Lanes::packed(&self.0, 1, kind)
    }

    #[inline(always)]
    pub fn hold(&mut self, kind: Kind, primitive: &Primitive) -> Lanes<'_> {
        self.lanes_mut(kind).set(0, primitive);
        self.lanes(kind)
    }
}

/// A borrowed view of up to 64 shapes of one kind, with one array per coordinate.
#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    first: *const u8,
    /// The stride between the arrays, in numbers.
    capacity: usize,
    len: usize,
    kind: Kind,
    owner: PhantomData<&'a [u8]>,
}

// SAFETY: lanes are a shared borrow of plain numbers.
unsafe impl Send for Lanes<'_> {}
// SAFETY: as above.
unsafe impl Sync for Lanes<'_> {}

impl<'a> Lanes<'a> {
    /// # Safety
    /// For `'a`, `kind.arrays()` aligned arrays of `capacity` numbers must be readable at `first`,
    /// and one `Line` after them, which covers the widest vector. `len` must be at most `capacity`,
    /// and at most 64.
    #[inline(always)]
    unsafe fn new(first: *const u8, capacity: usize, len: usize, kind: Kind) -> Self {
        Self { first, capacity, len, kind, owner: PhantomData }
    }

    /// A view of `len` shapes in consecutive arrays. `words` must have `OVERREAD` bytes to spare.
    #[inline(always)]
    pub fn packed(words: &'a [u64], len: usize, kind: Kind) -> Self {
        assert!(len <= SLOTS && len * kind.bytes() + OVERREAD <= size_of_val(words));
        // SAFETY: the assert.
        unsafe { Self::new(words.as_ptr().cast(), len, len, kind) }
    }

    /// A view of one group of `LANES` shapes. `lines` must have a spare line after the group.
    #[inline(always)]
    pub fn in_lines(lines: &'a [Line], group: usize, kind: Kind) -> Self {
        let count = Line::count_for(kind) as u64;
        let group = u64::from(group as u32);
        assert!((group + 1) * count < lines.len() as u64);
        let first = lines.as_ptr().wrapping_add((group * count) as usize);
        // SAFETY: the assert leaves a spare line after the group.
        unsafe { Self::new(first.cast(), LANES, LANES, kind) }
    }

    /// Asserts the kind, so that the compiler can specialise the code that follows.
    #[inline(always)]
    pub fn known_as(self, kind: Kind) -> Self {
        assert!(self.kind == kind);
        Self { kind, ..self }
    }

    /// The first `len` shapes.
    #[inline(always)]
    pub fn first(self, len: usize) -> Self {
        Self { len: len.min(self.len), ..self }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch::run(self.first, self.capacity * self.kind.bytes());
    }

    /// The address of a number of the shape in a slot.
    #[inline(always)]
    pub(super) fn address<T: Real>(&self, array: usize, slot: usize) -> *const T {
        self.first.cast::<T>().wrapping_add(array * self.capacity + slot)
    }

    /// One of the shapes, as slot 0.
    #[inline]
    pub fn only(self, slot: usize) -> Self {
        assert!(slot < self.len);
        let offset = slot * self.kind.real_size();
        Self { first: self.first.wrapping_add(offset), len: 1, ..self }
    }

    #[inline(always)]
    fn number(&self, array: usize, slot: usize) -> f64 {
        assert!(array < self.kind.arrays() && slot < self.len);
        let index = array * self.capacity + slot;
        // SAFETY: the array and the slot are in range.
        unsafe {
            match self.kind.is_double() {
                true => *self.first.cast::<f64>().add(index),
                false => (*self.first.cast::<f32>().add(index)).into(),
            }
        }
    }

    #[inline(always)]
    pub fn primitive(&self, slot: usize) -> Primitive {
        let lo = DVec3::from(axes!(|axis| self.number(axis, slot)));
        let arrays = self.kind.arrays();
        let hi = if arrays == 6 { axes!(|axis| self.number(3 + axis, slot)).into() } else { lo };
        Primitive {
            core: Aabb { lo, hi },
            radius: if arrays == 4 { self.number(3, slot) } else { 0.0 },
        }
    }

    /// `primitive(slot).centre()`.
    #[inline(always)]
    pub fn centre(&self, slot: usize) -> DVec3 {
        match self.kind {
            Kind::Point32 | Kind::Sphere32 => axes!(|axis| self.number(axis, slot)).into(),
            _ => self.primitive(slot).centre(),
        }
    }

    /// Loads one vector of shapes, from slot `at` on.
    ///
    /// # Safety
    /// `T` and `SHAPE` must match the kind of the lanes, and `at` must be less than their length.
    #[inline(always)]
    pub(super) unsafe fn load<S: Simd, T: Real, const SHAPE: u8>(
        &self,
        simd: S,
        at: usize,
    ) -> Shapes<Vector<S, T>> {
        // SAFETY: the caller's promise.
        unsafe { self.read::<S, T, SHAPE, false>(simd, at) }
    }

    /// One shape, in every lane.
    ///
    /// # Safety
    /// `T` and `SHAPE` must match the kind of the lanes, and `at` must be less than their length.
    #[inline(always)]
    pub(super) unsafe fn splat<S: Simd, T: Real, const SHAPE: u8>(
        &self,
        simd: S,
        at: usize,
    ) -> Shapes<Vector<S, T>> {
        // SAFETY: the caller's promise.
        unsafe { self.read::<S, T, SHAPE, true>(simd, at) }
    }

    /// # Safety
    /// The same as for `load`.
    #[inline(always)]
    unsafe fn read<S: Simd, T: Real, const SHAPE: u8, const IS_ONE: bool>(
        &self,
        simd: S,
        at: usize,
    ) -> Shapes<Vector<S, T>> {
        macro_rules! array {
            ($index:expr) => {{
                let first = self.address::<T>($index, at);
                // SAFETY: the caller vouches for the kind and the slot, and a whole vector is
                // readable from any slot.
                unsafe {
                    if IS_ONE { Vector::<S, T>::splat(simd, *first) } else { load(simd, first) }
                }
            }};
        }
        let lo = axes!(|axis| array!(axis));
        Shapes {
            lo,
            hi: if SHAPE == BOX { axes!(|axis| array!(3 + axis)) } else { lo },
            radius: if SHAPE == SPHERE { array!(3) } else { Vector::<S, T>::splat(simd, T::ZERO) },
        }
    }

    /// A mask of the shapes that pass a test.
    #[inline(always)]
    pub fn scan<S: Simd>(self, simd: S, test: &mut impl Test) -> u64 {
        // SAFETY: `by_kind!` picks `T` and `SHAPE` from the kind.
        unsafe { by_kind!(self.kind, self.scan_as(simd, test)) }
    }

    /// # Safety
    /// `T` and `SHAPE` must match the kind of the lanes.
    #[inline(always)]
    unsafe fn scan_as<S: Simd, T: Real, const SHAPE: u8>(
        self,
        simd: S,
        test: &mut impl Test,
    ) -> u64 {
        let mut mask = 0;
        let mut at = 0;
        while at < self.len {
            // SAFETY: the caller vouches for the kind, and the loop keeps `at` in range.
            let shapes = unsafe { self.load::<S, T, SHAPE>(simd, at) };
            mask |= test.test::<S, T, SHAPE>(simd, &shapes, at) << at;
            at += Vector::<S, T>::LEN;
        }
        let in_use = u64::MAX >> ((SLOTS - self.len) % SLOTS);
        mask & in_use
    }

    /// A box that holds every point at which a kernel could find one of the shapes.
    #[inline(always)]
    pub fn bounds<S: Simd>(self, simd: S) -> Aabb {
        // SAFETY: `by_kind!` picks `T` and `SHAPE` from the kind.
        unsafe { by_kind!(self.kind, self.bounds_as(simd)) }
    }

    /// # Safety
    /// `T` and `SHAPE` must match the kind of the lanes.
    #[inline(always)]
    unsafe fn bounds_as<S: Simd, T: Real, const SHAPE: u8>(self, simd: S) -> Aabb {
        let far = Vector::<S, T>::splat(simd, T::MAX);
        let mut lo = [far; 3];
        let mut hi = [-far; 3];
        let mut radius = -far;
        let mut at = 0;
        while at < self.len {
            // SAFETY: the caller vouches for the kind, and the loop keeps `at` in range.
            let shapes = unsafe { self.load::<S, T, SHAPE>(simd, at) };
            let live = bits::first(self.len - at);
            let live = <Vector<S, T> as SimdBase<S>>::Mask::from_bitmask(simd, live);
            for axis in 0..3 {
                let (mut least, mut most) = (shapes.lo[axis], shapes.hi[axis]);
                if SHAPE == SPHERE {
                    (least, most) = (least - shapes.radius, most + shapes.radius);
                }
                lo[axis] = live.select(lo[axis].min(least), lo[axis]);
                hi[axis] = live.select(hi[axis].max(most), hi[axis]);
            }
            radius = live.select(radius.max(shapes.radius), radius);
            at += Vector::<S, T>::LEN;
        }
        // Adding 0 turns -0, which `min` and `max` leave to the instruction set, into 0.
        let bounds = Aabb {
            lo: axes!(|axis| lo[axis].reduce_min().widen() + 0.0).into(),
            hi: axes!(|axis| hi[axis].reduce_max().widen() + 0.0).into(),
        };
        match SHAPE {
            SPHERE => around_spheres(bounds, radius.reduce_max().widen(), self.kind.is_double()),
            _ => bounds,
        }
    }
}

/// Lanes that can be written.
pub struct LanesMut<'a>(Lanes<'a>);

impl<'a> LanesMut<'a> {
    /// A view of `len` shapes in consecutive arrays.
    #[inline(always)]
    pub fn packed(words: &'a mut [u64], len: usize, kind: Kind) -> Self {
        assert!(len <= SLOTS && len * kind.bytes() <= size_of_val(words));
        Self(Lanes {
            first: words.as_mut_ptr().cast(),
            capacity: len,
            len,
            kind,
            owner: PhantomData,
        })
    }

    /// `LANES` shapes in some lines.
    #[inline(always)]
    pub fn in_lines(lines: &'a mut [Line], kind: Kind) -> Self {
        assert!(Line::count_for(kind) <= lines.len());
        let first = lines.as_mut_ptr().cast();
        Self(Lanes { first, capacity: LANES, len: LANES, kind, owner: PhantomData })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len
    }

    #[inline(always)]
    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, primitive: &Primitive) {
        let Lanes { first, capacity, len, kind, .. } = self.0;
        assert!(slot < len);
        let Aabb { lo, hi } = primitive.core;
        let fourth = if kind.arrays() == 4 { primitive.radius } else { hi.x };
        for (array, &number) in
            [lo.x, lo.y, lo.z, fourth, hi.y, hi.z][..kind.arrays()].iter().enumerate()
        {
            let index = array * capacity + slot;
            // SAFETY: the array and the slot are in range.
            unsafe {
                match kind.is_double() {
                    true => *first.cast::<f64>().cast_mut().add(index) = number,
                    false => *first.cast::<f32>().cast_mut().add(index) = number as f32,
                }
            }
        }
    }

    /// Stores a box, clamped to the range of the lanes' precision.
    #[inline(always)]
    pub fn set_within_range(&mut self, slot: usize, bounds: &Aabb) {
        let most = DVec3::splat(if self.kind().is_double() { f64::MAX } else { f32::MAX.into() });
        let core = Aabb { lo: bounds.lo.clamp(-most, most), hi: bounds.hi.clamp(-most, most) };
        self.set(slot, &Primitive { core, radius: 0.0 });
    }

    /// Copies a shape of the same kind.
    #[inline(always)]
    pub fn copy(&mut self, slot: usize, from: Lanes, from_slot: usize) {
        assert!(from.kind == self.0.kind && slot < self.0.len && from_slot < from.len);
        for array in 0..from.kind.arrays() {
            // SAFETY: the array and both slots are in range.
            unsafe {
                match from.kind.is_double() {
                    true => {
                        *self.0.address::<f64>(array, slot).cast_mut() =
                            *from.address(array, from_slot)
                    }
                    false => {
                        *self.0.address::<f32>(array, slot).cast_mut() =
                            *from.address(array, from_slot)
                    }
                }
            }
        }
    }

    #[inline(always)]
    pub fn copy_within(&mut self, from: usize, to: usize) {
        self.copy(to, self.0, from);
    }

    /// Stores a vector from slot `at` on, as far as the array reaches.
    #[inline(always)]
    pub(super) fn store<S: Simd, T: Real>(
        &mut self,
        array: usize,
        at: usize,
        values: Vector<S, T>,
    ) {
        let Lanes { first, capacity, kind, .. } = self.0;
        assert!(
            array < kind.arrays() && at < capacity && kind.is_double() == (size_of::<T>() == 8)
        );
        let to = first.cast::<T>().cast_mut().wrapping_add(array * capacity + at);
        let from = values.as_slice();
        // SAFETY: the precision matches, and no more is copied than both sides hold. The constant
        // lengths make each arm a single store.
        unsafe {
            match capacity - at {
                room if room >= from.len() => {
                    to.copy_from_nonoverlapping(from.as_ptr(), from.len())
                }
                8 => to.copy_from_nonoverlapping(from.as_ptr(), 8),
                4 => to.copy_from_nonoverlapping(from.as_ptr(), 4),
                room => to.copy_from_nonoverlapping(from.as_ptr(), room),
            }
        }
    }
}
