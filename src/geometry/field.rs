//! Reading shapes out of the component values that hold them.
#![allow(unsafe_code)]

use fearless_simd::prelude::*;
use glam::DVec3;

use super::batch::Reals;
use super::kind::{BOX, Kind, POINT, SPHERE, by_kind};
use super::lanes::{LanesMut, load};
use super::plane::Plane;
use super::real::{Real, Vector, axes};
use super::shapes::{Aabb, BoxForm, BoxLayout, Format, Primitive};
use crate::base::bits;
use crate::base::host::Bytes;

#[derive(Clone, Copy, PartialEq)]
pub enum FieldShape {
    Point,
    Sphere { radius_offset: usize },
    FixedSphere { radius: f64 },
    Box(BoxForm),
}

/// Where in a component's value a shape lies. The schema has checked that it fits.
#[derive(Clone, Copy, PartialEq)]
pub struct Field {
    pub offset: usize,
    pub shape: FieldShape,
    pub format: Format,
    /// The plane of its shapes, if they are 2D.
    pub plane: Plane,
}

impl Field {
    /// `capture` reads whole vectors, so this many values must be readable past the end of a
    /// column.
    pub const OVERREAD: usize = 15;

    pub fn kind(&self) -> Kind {
        let kinds = match self.shape {
            FieldShape::Point => [Kind::Point32, Kind::Point64],
            FieldShape::Box(_) => [Kind::Box32, Kind::Box64],
            _ => [Kind::Sphere32, Kind::Sphere64],
        };
        kinds[usize::from(self.format.double)]
    }

    /// The size in bytes of the field's vector, or the span of a box's two vectors.
    pub fn size(&self) -> usize {
        let before_last = if let FieldShape::Box(form) = self.shape { form.second } else { 0 };
        self.format.vector_size().saturating_add(before_last)
    }

    /// The shape in one value, or what is wrong with it.
    #[inline(always)]
    pub fn read(&self, values: Bytes, index: usize) -> Result<Primitive, &'static str> {
        let reals = Reals { argument: "", bytes: values, format: self.format, plane: self.plane };
        let first = reals.vector_at(index, self.offset);
        let radius = match self.shape {
            FieldShape::Point => 0.0,
            FieldShape::Sphere { radius_offset } => reals.real_at(index, radius_offset),
            FieldShape::FixedSphere { radius } if self.format.double => radius,
            FieldShape::FixedSphere { radius } => f32::narrow(radius).widen(),
            FieldShape::Box(form) => {
                let second = reals.vector_at(index, self.offset + form.second);
                let core = form.corners(first, second, self.format.double)?;
                return Ok(Primitive { core, radius: 0.0 });
            }
        };
        match (DVec3::is_finite(first), (0.0..f64::INFINITY).contains(&radius)) {
            (false, _) => Err("has a position with a NaN or an infinity"),
            (true, false) => Err("has a radius that is negative, NaN or infinite"),
            (true, true) => Ok(Primitive { core: Aabb::at(first), radius }),
        }
    }

    /// Puts a shape in a value, and leaves its other bytes alone.
    pub fn write(&self, value: &mut [u8], Primitive { core: Aabb { lo, hi }, radius }: Primitive) {
        let size = self.format.real_size();
        let mut put = |offset: usize, number: f64| match self.format.double {
            true => value[offset..][..size].copy_from_slice(&number.to_le_bytes()),
            false => value[offset..][..size].copy_from_slice(&f32::narrow(number).to_le_bytes()),
        };
        if let FieldShape::Sphere { radius_offset } = self.shape {
            put(radius_offset, radius);
        }
        let mut put_vector = |offset: usize, vector: DVec3| {
            let axes = if self.format.axes == 3 { &[0, 1, 2][..] } else { &self.plane.axes() };
            for (position, &axis) in axes.iter().enumerate() {
                put(self.offset + offset + position * size, vector[axis]);
            }
        };
        let FieldShape::Box(form) = self.shape else { return put_vector(0, lo) };
        let [first, second] = match form.layout {
            BoxLayout::MinMax => [lo, hi],
            BoxLayout::CentreHalf => [lo * 0.5 + hi * 0.5, hi * 0.5 - lo * 0.5],
            BoxLayout::MinSize => [lo, hi - lo],
        };
        put_vector(0, first);
        put_vector(form.second, second);
    }

    /// Whether every value holds a valid shape.
    #[inline(always)]
    pub fn all_valid<S: Simd>(&self, simd: S, values: Bytes) -> bool {
        if matches!(self.shape, FieldShape::Box(_)) {
            return (0..values.len()).all(|index| self.read(values, index).is_ok());
        }
        let packed = values.as_packed().filter(|_| values.size() == self.size());
        let finite = match (packed, self.format.double, self.format.axes) {
            // SAFETY: a packed array is readable throughout.
            (Some((first, bytes @ 64..)), false, _) => unsafe {
                all_finite::<S, f32>(simd, first.cast(), bytes / 4)
            },
            // SAFETY: as above.
            (Some((first, bytes @ 64..)), true, _) => unsafe {
                all_finite::<S, f64>(simd, first.cast(), bytes / 8)
            },
            (_, false, 3) => each_finite::<f32, 3>(values, self.offset),
            (_, false, _) => each_finite::<f32, 2>(values, self.offset),
            (_, true, 3) => each_finite::<f64, 3>(values, self.offset),
            (_, true, _) => each_finite::<f64, 2>(values, self.offset),
        };
        let FieldShape::Sphere { radius_offset } = self.shape else { return finite };
        finite
            && match self.format.double {
                true => each_a_radius::<f64>(values, radius_offset),
                false => each_a_radius::<f32>(values, radius_offset),
            }
    }

    /// Copies the shapes of a whole column into lanes. Returns false, with only some copied, if
    /// one is invalid.
    ///
    /// # Safety
    /// `column` must be a packed array of the values that hold this field, one for each lane, with
    /// `OVERREAD` more readable after them. The lanes must be of this field's kind.
    #[inline(always)]
    pub unsafe fn capture<S: Simd>(&self, simd: S, column: Bytes, lanes: &mut LanesMut) -> bool {
        // SAFETY: the caller's promise.
        unsafe { by_kind!(lanes.kind(), self.capture_as(simd, column, lanes)) }
    }

    /// # Safety
    /// The same as for `capture`, and `T` and `SHAPE` must match the kind of `lanes`.
    #[inline(always)]
    unsafe fn capture_as<S: Simd, T: Real, const SHAPE: u8>(
        &self,
        simd: S,
        column: Bytes,
        lanes: &mut LanesMut,
    ) -> bool {
        let zero = Vector::<S, T>::splat(simd, T::ZERO);
        let mut at = 0;
        while at < lanes.len() {
            let values = Values { first: column.element(at), stride: column.size() };
            // SAFETY: the field lies within each value, and a whole vector of values is readable.
            let first = unsafe { values.vectors::<S, T>(simd, self.offset, self) };
            let mut lo = first;
            let mut hi = first;
            let mut radius = zero;
            let mut valid = zero.simd_le(zero);
            match self.shape {
                FieldShape::Sphere { radius_offset } if SHAPE == SPHERE => {
                    // SAFETY: as above.
                    radius = unsafe { values.numbers::<S, T>(simd, radius_offset) };
                    valid = zero.simd_le(radius) & radius.is_finite();
                }
                FieldShape::FixedSphere { radius: fixed } if SHAPE == SPHERE => {
                    radius = Vector::<S, T>::splat(simd, T::narrow(fixed));
                }
                FieldShape::Box(BoxForm { layout, second, any_order }) if SHAPE == BOX => {
                    let offset = self.offset + second;
                    // SAFETY: as above.
                    let second = unsafe { values.vectors::<S, T>(simd, offset, self) };
                    for axis in 0..3 {
                        let (a, b) = (first[axis], second[axis]);
                        let least;
                        (lo[axis], hi[axis], least) = match layout {
                            BoxLayout::MinMax => (a, b, a),
                            BoxLayout::CentreHalf => (a - b, a + b, zero),
                            BoxLayout::MinSize => (a, a + b, zero),
                        };
                        let is_ordered = least.simd_le(b);
                        if any_order {
                            (lo[axis], hi[axis]) = (
                                is_ordered.select(lo[axis], hi[axis]),
                                is_ordered.select(hi[axis], lo[axis]),
                            );
                        } else {
                            valid &= is_ordered;
                        }
                        valid &= hi[axis].is_finite();
                    }
                }
                _ => {}
            }
            valid &= lo[0].is_finite() & lo[1].is_finite() & lo[2].is_finite();
            if !valid.to_bitmask() & bits::first(Vector::<S, T>::LEN.min(lanes.len() - at)) != 0 {
                return false;
            }
            for axis in 0..3 {
                lanes.store::<S, T>(axis, at, lo[axis]);
                if SHAPE == BOX {
                    lanes.store::<S, T>(3 + axis, at, hi[axis]);
                }
            }
            if SHAPE == SPHERE {
                lanes.store::<S, T>(3, at, radius);
            }
            at += Vector::<S, T>::LEN;
        }
        true
    }
}

/// # Safety
/// `count` numbers must be readable at `first`, which need not be aligned.
#[inline(always)]
unsafe fn all_finite<S: Simd, T: Real>(simd: S, first: *const T, count: usize) -> bool {
    let Some(last) = count.checked_sub(Vector::<S, T>::LEN) else { return false };
    // SAFETY: each vector ends at or before the last number.
    unsafe {
        let mut finite = load::<S, Vector<S, T>>(simd, first.add(last)).is_finite();
        let mut at = 0;
        while at < last {
            finite &= load::<S, Vector<S, T>>(simd, first.add(at)).is_finite();
            at += Vector::<S, T>::LEN;
        }
        finite.all_true()
    }
}

/// Whether the `N` numbers at an offset are finite in every value.
#[inline(never)]
fn each_finite<T: Real, const N: usize>(values: Bytes, offset: usize) -> bool {
    // Adding one to an exponent that is all ones carries into the sign. A word holds two floats.
    let (exponents, ones, signs): (u64, u64, u64) = match size_of::<T>() {
        4 => (0x7f80_0000_7f80_0000, 0x0080_0000_0080_0000, 0x8000_0000_8000_0000),
        _ => (0x7ff << 52, 1 << 52, 1 << 63),
    };
    let size = size_of::<[T; N]>();
    let mut carries = 0;
    const { assert!(size_of::<[T; N]>() >= 8) };
    assert!(offset + size <= values.size());
    for value in values.elements() {
        for word in 0..size.div_ceil(8) {
            // SAFETY: the word is within the numbers, which are within the value.
            let bits = unsafe {
                value.add(offset + (8 * word).min(size - 8)).cast::<u64>().read_unaligned()
            };
            carries |= (bits & exponents) + ones;
        }
    }
    carries & signs == 0
}

/// Whether the number at an offset is finite and not negative in every value.
#[inline(never)]
fn each_a_radius<T: Real>(values: Bytes, offset: usize) -> bool {
    let radii = (0..values.len()).map(|index| values.read::<T>(index, offset));
    radii.fold(true, |valid, radius| valid & (T::ZERO <= radius) & (radius <= T::MAX))
}

/// A plan for deinterleaving three SIMD vectors of packed x, y, z. For each axis it has a mask of
/// that axis's lanes in each vector, and the byte shuffle that puts them in order. No vector width
/// is a multiple of 3, so the three masks never overlap.
const fn unpacking(lanes: usize, size: usize) -> [([u64; 3], [u8; 64]); 3] {
    let mut plans = [([0; 3], [0; 64]); 3];
    let mut number = 0;
    while number < 3 * lanes {
        let plan = &mut plans[number % 3];
        let lane = number % lanes;
        plan.0[number / lanes] |= 1 << lane;
        let mut byte = 0;
        while byte < size {
            plan.1[number / 3 * size + byte] = (lane * size + byte) as u8;
            byte += 1;
        }
        number += 1;
    }
    plans
}

/// As many component values as a SIMD vector has lanes.
#[derive(Clone, Copy)]
struct Values {
    first: *const u8,
    stride: usize,
}

impl Values {
    /// # Safety
    /// A `T` must be readable at `offset` in as many values as a vector has lanes.
    #[inline(always)]
    unsafe fn numbers<S: Simd, T: Real>(self, simd: S, offset: usize) -> Vector<S, T> {
        let mut numbers = Vector::<S, T>::splat(simd, T::ZERO);
        for lane in 0..Vector::<S, T>::LEN {
            // SAFETY: the caller promises a number at this offset in each value.
            numbers[lane] =
                unsafe { self.first.add(lane * self.stride + offset).cast::<T>().read_unaligned() };
        }
        numbers
    }

    /// # Safety
    /// A vector in the format of `field`, whose precision is `T`, must be readable at `offset` in
    /// as many values as a SIMD vector has lanes.
    #[inline(always)]
    unsafe fn vectors<S: Simd, T: Real>(
        self,
        simd: S,
        offset: usize,
        field: &Field,
    ) -> [Vector<S, T>; 3] {
        let size = size_of::<T>();
        // SAFETY: the caller promises a vector of the field at this offset in each value.
        unsafe {
            if field.format.axes == 2 {
                let first = self.numbers::<S, T>(simd, offset);
                let second = self.numbers::<S, T>(simd, offset + size);
                return field.plane.spread([first, second], Vector::<S, T>::splat(simd, T::ZERO));
            }
            if self.stride == 3 * size {
                let lanes = Vector::<S, T>::LEN;
                let [a, b, c] = axes!(|third| load::<S, Vector<S, T>>(
                    simd,
                    self.first.cast::<T>().add(third * lanes)
                ));
                return axes!(|axis| {
                    let (masks, order) =
                        &const { unpacking(Vector::<S, T>::LEN, size_of::<T>()) }[axis];
                    let [_, in_b, in_c] =
                        axes!(|third| <Vector<S, T> as SimdBase<S>>::Mask::from_bitmask(
                            simd,
                            masks[third]
                        ));
                    let order = <Vector<S, T> as SimdBase<S>>::ByteVector::from_slice(
                        simd,
                        &order[..lanes * size],
                    );
                    in_c.select(c, in_b.select(b, a)).swizzle_dyn(order)
                });
            }
            axes!(|axis| self.numbers::<S, T>(simd, offset + axis * size))
        }
    }
}
