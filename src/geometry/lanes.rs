//! Up to 64 shapes as one array per coordinate, and the loop that runs a test over them.
//!
//! Everything that takes a `Simd` is `#[inline(always)]`: that is how it comes to be compiled with
//! the instructions of the `dispatch!` that calls it.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use fearless_simd::prelude::*;
use glam::{DVec3, UVec3};

use super::shapes::{Aabb, Solid, around_spheres};
use crate::base::{bits, prefetch};
use crate::host::Plain;
use crate::limits::SLOTS;

/// Kernels load whole vectors, so this many bytes must be readable past the end of their arrays.
pub const OVERREAD: usize = 256;

pub const POINT: u8 = 0;
pub const SPHERE: u8 = 1;
pub const BOX: u8 = 2;

/// `[f(0), f(1), f(2)]`, without a closure that might not be inlined.
macro_rules! axes {
    (|$axis:ident| $value:expr) => {
        [axes!(@ $axis 0 $value), axes!(@ $axis 1 $value), axes!(@ $axis 2 $value)]
    };
    (@ $axis:ident $index:literal $value:expr) => {{
        let $axis: usize = $index;
        $value
    }};
}
pub(super) use axes;

/// Calls a function that is generic over the instruction set, the precision and the shape.
macro_rules! by_kind {
    ($kind:expr, $this:ident.$function:ident($($argument:expr),*)) => {
        match $kind {
            Kind::Point32 => $this.$function::<S, f32, POINT>($($argument),*),
            Kind::Sphere32 => $this.$function::<S, f32, SPHERE>($($argument),*),
            Kind::Box32 => $this.$function::<S, f32, BOX>($($argument),*),
            Kind::Point64 => $this.$function::<S, f64, POINT>($($argument),*),
            Kind::Sphere64 => $this.$function::<S, f64, SPHERE>($($argument),*),
            Kind::Box64 => $this.$function::<S, f64, BOX>($($argument),*),
            _ => unreachable!("unpositioned entities have no shape"),
        }
    };
}
pub(super) use by_kind;

/// A shape and its precision.
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Kind {
    Point32,
    Sphere32,
    Box32,
    Point64,
    Sphere64,
    Box64,
    #[default]
    Unpositioned,
}

impl Kind {
    pub const POSITIONED: [Self; 6] =
        [Self::Point32, Self::Sphere32, Self::Box32, Self::Point64, Self::Sphere64, Self::Box64];

    #[inline(always)]
    pub fn is_double(self) -> bool {
        matches!(self, Self::Point64 | Self::Sphere64 | Self::Box64)
    }

    #[inline(always)]
    pub fn is_point(self) -> bool {
        matches!(self, Self::Point32 | Self::Point64)
    }

    #[inline(always)]
    pub fn is_box(self) -> bool {
        matches!(self, Self::Box32 | Self::Box64)
    }

    /// The bytes of one number.
    #[inline(always)]
    pub fn real_size(self) -> usize {
        if self.is_double() { 8 } else { 4 }
    }

    /// A number as a shape of this kind would hold it.
    #[inline(always)]
    pub fn round(self, number: f64) -> f64 {
        if self.is_double() { number } else { f32::narrow(number).into() }
    }

    /// The numbers in one shape: x, y and z, then a radius or the greatest corner.
    #[inline(always)]
    pub fn arrays(self) -> usize {
        match self {
            Self::Point32 | Self::Point64 => 3,
            Self::Sphere32 | Self::Sphere64 => 4,
            Self::Box32 | Self::Box64 => 6,
            Self::Unpositioned => 0,
        }
    }

    #[inline(always)]
    pub fn bytes(self) -> usize {
        self.arrays() * self.real_size()
    }
}

/// The same numbers in both precisions, so that a test converts them once and not per cluster.
#[derive(Clone, Copy)]
pub struct Both<const N: usize> {
    single: [f32; N],
    double: [f64; N],
}

impl<const N: usize> Both<N> {
    #[inline(always)]
    pub fn new(double: [f64; N]) -> Self {
        let (mut single, mut overflows) = ([0.0; N], false);
        for index in 0..N {
            single[index] = double[index] as f32;
            overflows |= single[index].is_infinite();
        }
        if overflows {
            single = double.map(f32::narrow);
        }
        Self { single, double }
    }

    #[inline(always)]
    pub fn from_parts(single: [f32; N], double: [f64; N]) -> Self {
        Self { single, double }
    }
}

/// The distances that a test found, by slot.
pub struct Distances(Both<SLOTS>);

impl Distances {
    pub fn new() -> Self {
        Self(Both { single: [0.0; SLOTS], double: [0.0; SLOTS] })
    }

    #[inline(always)]
    pub fn get(&self, kind: Kind, slot: usize) -> f64 {
        // Adding 0 turns -0, which `max` leaves to the instruction set, into 0.
        0.0 + if kind.is_double() { self.0.double[slot] } else { self.0.single[slot].into() }
    }

    pub fn set(&mut self, slot: usize, distance: f64) {
        (self.0.single[slot], self.0.double[slot]) = (distance as f32, distance);
    }

    /// Lowers each of some distances to the one in its slot.
    #[inline(always)]
    pub fn lower(&self, kind: Kind, least: &mut [f64]) {
        let lower = |least: &mut f64, other: f64| {
            *least = 0.0 + if other < *least { other } else { *least }
        };
        match kind.is_double() {
            true => {
                least.iter_mut().zip(&self.0.double).for_each(|(least, &other)| lower(least, other))
            }
            false => least
                .iter_mut()
                .zip(&self.0.single)
                .for_each(|(least, &other)| lower(least, other.into())),
        }
    }

    /// Rounds each to a `float`, for `singles`.
    #[inline(always)]
    pub fn narrow(&mut self, kind: Kind) {
        if kind.is_double() {
            self.0
                .single
                .iter_mut()
                .zip(&self.0.double)
                .for_each(|(single, &double)| *single = double as f32);
        }
    }

    #[inline(always)]
    pub fn singles(&mut self) -> &mut [f32; SLOTS] {
        &mut self.0.single
    }

    /// Of some slots, at least the `count` nearest and few others, if there are so many.
    #[inline(always)]
    pub fn nearest<S: Simd>(&self, simd: S, kind: Kind, slots: u64, count: usize) -> u64 {
        match kind.is_double() {
            true => self.nearest_as::<S, f64>(simd, slots, count),
            false => self.nearest_as::<S, f32>(simd, slots, count),
        }
    }

    #[inline(always)]
    fn nearest_as<S: Simd, T: Real>(&self, simd: S, mut slots: u64, count: usize) -> u64 {
        let (distances, width) = (T::pick(&self.0), Vector::<S, T>::LEN);
        let far = Vector::<S, T>::splat(simd, T::MAX);
        let (mut least, mut most) = (far, -far);
        for (step, some) in distances.chunks_exact(width).enumerate() {
            let some = Vector::<S, T>::from_slice(simd, some);
            let live =
                <Vector<S, T> as SimdBase<S>>::Mask::from_bitmask(simd, slots >> (step * width));
            (least, most) = (least.min(live.select(some, far)), most.max(live.select(some, -far)));
        }
        let (mut below, mut above) = (least.reduce_min().widen(), most.reduce_max().widen());
        // Halving an interval has no branch to guess, as a selection would.
        for _ in 0..4 {
            let (middle, mut within) = (below * 0.5 + above * 0.5, 0);
            for (step, some) in distances.chunks_exact(width).enumerate() {
                let some = Vector::<S, T>::from_slice(simd, some);
                within |= some.simd_le(T::narrow(middle)).to_bitmask() << (step * width);
            }
            let enough = bits::count(within & slots) >= count;
            (below, above, slots) = std::hint::select_unpredictable(
                enough,
                (below, middle, slots & within),
                (middle, above, slots),
            );
        }
        slots
    }

    #[inline(always)]
    pub(super) fn store<S: Simd, T: Real>(&mut self, at: usize, values: Vector<S, T>) {
        values.store_slice(&mut T::pick_mut(&mut self.0)[at..at + Vector::<S, T>::LEN]);
    }
}

/// A mask of the numbers that are at most a limit.
#[inline(always)]
pub fn at_most<S: Simd>(simd: S, numbers: &[f64; SLOTS], limit: f64) -> u64 {
    let mut mask = 0;
    for (step, some) in numbers.chunks_exact(S::f64s::LEN).enumerate() {
        mask |=
            S::f64s::from_slice(simd, some).simd_le(limit).to_bitmask() << (step * S::f64s::LEN);
    }
    mask
}

pub trait Real: SimdFloatElement + Plain + PartialOrd + std::ops::Sub<Output = Self> {
    const ZERO: Self;
    const MAX: Self;
    fn narrow(value: f64) -> Self;
    /// As `narrow`, but it may overflow.
    fn round(value: f64) -> Self;
    fn widen(self) -> f64;
    fn low_bits(self) -> u32;
    /// The greatest number whose square root is at most this one, which is not negative.
    fn greatest_square(self) -> Self;
    fn pick<const N: usize>(both: &Both<N>) -> &[Self; N];
    fn pick_mut<const N: usize>(both: &mut Both<N>) -> &mut [Self; N];
}

macro_rules! real {
    ($real:ty, $bits:ty, $half:ident) => {
        impl Real for $real {
            const ZERO: Self = 0.0;
            const MAX: Self = <$real>::MAX;

            /// Finite values stay finite.
            #[inline(always)]
            fn narrow(value: f64) -> Self {
                #[cold]
                fn saturate(value: f64) -> $real {
                    if value.is_finite() {
                        <$real>::MAX.copysign(value as $real)
                    } else {
                        value as $real
                    }
                }
                let narrowed = value as Self;
                if size_of::<Self>() == 4 && narrowed.is_infinite() {
                    saturate(value)
                } else {
                    narrowed
                }
            }

            #[inline(always)]
            fn round(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn low_bits(self) -> u32 {
                self.to_bits() as u32
            }

            #[inline(always)]
            fn greatest_square(self) -> Self {
                // A square root is the same for at most three numbers in a row.
                let (square, infinity) = ((self * self).to_bits(), Self::INFINITY.to_bits());
                let fits = |bits| Self::from_bits(bits).sqrt() <= self;
                let more = [square, square + 1, square + 2].map(fits);
                let bits = square + more.into_iter().filter(|&fits| fits).count() as $bits;
                Self::from_bits(if square == infinity { infinity } else { bits - 1 })
            }

            #[inline(always)]
            fn pick<const N: usize>(both: &Both<N>) -> &[Self; N] {
                &both.$half
            }

            #[inline(always)]
            fn pick_mut<const N: usize>(both: &mut Both<N>) -> &mut [Self; N] {
                &mut both.$half
            }
        }
    };
}
real!(f32, u32, single);
real!(f64, u64, double);

/// The whole part of each number, held between 0 and `last`. A cast would spend as long again on
/// saturating.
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

pub type Vector<S, T> = <T as SimdFloatElement>::Native<S>;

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

pub trait Test {
    /// A bit for each of the shapes that passes. `at` is the slot of the first.
    fn test<S: Simd, T: Real, const SHAPE: u8>(
        &mut self,
        simd: S,
        shapes: &Shapes<Vector<S, T>>,
        at: usize,
    ) -> u64;
}

/// Room for one shape, and for what a kernel reads past it.
pub struct Spare([f64; 6 + OVERREAD / 8]);

impl Spare {
    pub fn new() -> Self {
        Self([0.0; _])
    }
}

#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    first: *const u8,
    /// Numbers from one array to the next.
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
    /// For `'a`, `kind.arrays()` aligned arrays of `capacity` numbers must be readable at `first`, and
    /// `OVERREAD` bytes after them. `len` must be at most `capacity`, and at most 64.
    #[inline(always)]
    pub unsafe fn new(first: *const u8, capacity: usize, len: usize, kind: Kind) -> Self {
        Self { first, capacity, len, kind, owner: PhantomData }
    }

    /// So many shapes in arrays that follow one another, with `OVERREAD` bytes more.
    #[inline(always)]
    pub fn packed(words: &'a [u64], len: usize, kind: Kind) -> Self {
        assert!(len <= SLOTS && len * kind.bytes() + OVERREAD <= size_of_val(words));
        // SAFETY: the assert.
        unsafe { Self::new(words.as_ptr().cast(), len, len, kind) }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The bytes of one number of each shape.
    #[inline(always)]
    pub fn array(&self, array: usize) -> &'a [u8] {
        assert!(array < self.kind.arrays());
        let size = self.kind.real_size();
        // SAFETY: the array is in range.
        unsafe {
            std::slice::from_raw_parts(
                self.first.add(array * self.capacity * size),
                self.len * size,
            )
        }
    }

    #[inline(always)]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch::run(self.first, self.capacity * self.kind.bytes());
    }

    /// Up to 64 of the shapes in longer arrays.
    ///
    /// # Safety
    /// That of `new`, for arrays of at least `end` numbers.
    #[inline(always)]
    pub(super) unsafe fn part(self, start: usize, end: usize) -> Self {
        let first = self.first.wrapping_add(start << if self.kind.is_double() { 3 } else { 2 });
        Self { first, len: (end - start).min(SLOTS), ..self }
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

    /// The same shapes, but a block of one is copied to `spare`. A vector that is loaded from so
    /// small a block reaches the shapes of the next, which another worker may be storing.
    #[inline(always)]
    pub fn isolated(self, spare: &'a mut Spare) -> Self {
        if self.capacity > 1 {
            return self;
        }
        let first = spare.0.as_mut_ptr().cast::<u8>();
        // SAFETY: the block holds one shape, and the spare has room for the largest.
        unsafe { first.copy_from_nonoverlapping(self.first, self.kind.bytes()) };
        Self { first, ..self }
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
    pub fn solid(&self, slot: usize) -> Solid {
        let lo = DVec3::from(axes!(|axis| self.number(axis, slot)));
        let arrays = self.kind.arrays();
        let hi = if arrays == 6 { axes!(|axis| self.number(3 + axis, slot)).into() } else { lo };
        Solid {
            core: Aabb { lo, hi },
            radius: if arrays == 4 { self.number(3, slot) } else { 0.0 },
        }
    }

    /// `solid(slot).centre()`.
    #[inline(always)]
    pub fn centre(&self, slot: usize) -> DVec3 {
        match self.kind {
            Kind::Point32 => axes!(|axis| self.number(axis, slot)).into(),
            _ => self.solid(slot).centre(),
        }
    }

    /// The shapes from a slot on.
    #[inline(always)]
    pub(super) fn load<S: Simd, T: Real, const SHAPE: u8>(
        &self,
        simd: S,
        at: usize,
    ) -> Shapes<Vector<S, T>> {
        self.read::<S, T, SHAPE, false>(simd, at)
    }

    /// One shape, in every lane.
    #[inline(always)]
    pub(super) fn splat<S: Simd, T: Real, const SHAPE: u8>(
        &self,
        simd: S,
        at: usize,
    ) -> Shapes<Vector<S, T>> {
        self.read::<S, T, SHAPE, true>(simd, at)
    }

    #[inline(always)]
    fn read<S: Simd, T: Real, const SHAPE: u8, const IS_ONE: bool>(
        &self,
        simd: S,
        at: usize,
    ) -> Shapes<Vector<S, T>> {
        macro_rules! array {
            ($index:expr) => {{
                let first = self.address::<T>($index, at);
                // SAFETY: the callers match `T` and `SHAPE` to the kind, and stay within
                // `OVERREAD` of the end of the arrays.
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
        by_kind!(self.kind, self.scan_as(simd, test))
    }

    #[inline(always)]
    fn scan_as<S: Simd, T: Real, const SHAPE: u8>(self, simd: S, test: &mut impl Test) -> u64 {
        let (mut mask, mut at) = (0, 0);
        let width = Vector::<S, T>::LEN;
        if SHAPE == POINT && size_of::<T>() == 4 && width >= 8 && self.len > 48 {
            // A few more vectors cost less than guessing wrong where a loop ends.
            for step in 0..SLOTS / width {
                let shapes = self.load::<S, T, SHAPE>(simd, step * width);
                mask |= test.test::<S, T, SHAPE>(simd, &shapes, step * width) << (step * width);
            }
            at = SLOTS;
        }
        while at < self.len {
            let shapes = self.load::<S, T, SHAPE>(simd, at);
            mask |= test.test::<S, T, SHAPE>(simd, &shapes, at) << at;
            at += Vector::<S, T>::LEN;
        }
        mask & u64::MAX >> ((SLOTS - self.len) % SLOTS)
    }

    /// A box that holds every point at which a kernel could find one of the shapes.
    #[inline(always)]
    pub fn bounds<S: Simd>(self, simd: S) -> Aabb {
        by_kind!(self.kind, self.bounds_as(simd))
    }

    #[inline(always)]
    fn bounds_as<S: Simd, T: Real, const SHAPE: u8>(self, simd: S) -> Aabb {
        let far = Vector::<S, T>::splat(simd, T::MAX);
        let (mut lo, mut hi, mut radius) = ([far; 3], [-far; 3], -far);
        let mut at = 0;
        while at < self.len {
            let shapes = self.load::<S, T, SHAPE>(simd, at);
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
    /// # Safety
    /// The arrays must be writable, and no other thread may use them for `'a`.
    #[inline(always)]
    pub unsafe fn new(lanes: Lanes<'a>) -> Self {
        Self(lanes)
    }

    /// So many shapes in arrays that follow one another.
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

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len
    }

    #[inline(always)]
    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, solid: &Solid) {
        let Lanes { first, capacity, len, kind, .. } = self.0;
        assert!(slot < len);
        let Aabb { lo, hi } = solid.core;
        let fourth = if kind.arrays() == 4 { solid.radius } else { hi.x };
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
