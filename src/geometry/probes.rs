//! Probes: the tests that decide which boxes of the index a query looks into.
//!
//! A probe works in the precision of the shapes below the boxes, and rounds a query's numbers as
//! their kernel does. With a small margin, it then passes the box of every shape that the kernel
//! would accept.

#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use super::kernels::dot;
use super::kind::{BOX, Kind, POINT, SPHERE, by_kind};
use super::lanes::{LANES, Lanes, Shapes};
use super::outlining::{is_legacy_simd, outline};
use super::real::{BothPrecisions, Real, Vector, axes};
use super::shapes::{ABSOLUTE_ERROR, FAR, Primitive, RELATIVE_ERROR, surely_beyond};

/// A conservative test of a vector of boxes.
pub trait Probe {
    /// Returns a mask of the boxes that pass, and a sort key for each. A box's key is a lower bound
    /// for every hit inside it.
    fn rate<S: Simd, T: Real>(&self, simd: S, boxes: &Shapes<Vector<S, T>>) -> (u64, Vector<S, T>);

    /// No box with a greater key passes.
    #[inline(always)]
    fn limit(&self) -> f32 {
        f32::INFINITY
    }

    #[inline(always)]
    fn margin(&self) -> Option<Margin> {
        None
    }
}

/// Each box is widened by `min(padding, most) * factor`.
#[derive(Clone, Copy)]
pub struct Margin {
    pub most: f32,
    pub factor: f32,
}

/// Applies another probe to boxes widened by a `Margin`.
pub struct Widened<'a, P>(pub &'a P, pub Margin);

impl<P: Probe> Probe for Widened<'_, P> {
    #[inline(always)]
    fn rate<S: Simd, T: Real>(&self, simd: S, boxes: &Shapes<Vector<S, T>>) -> (u64, Vector<S, T>) {
        self.0.rate::<S, T>(simd, boxes)
    }

    #[inline(always)]
    fn limit(&self) -> f32 {
        self.0.limit()
    }

    #[inline(always)]
    fn margin(&self) -> Option<Margin> {
        Some(self.1)
    }
}

/// Conservative boxes around `shapes`, grown by `margin` and by the kernels' rounding error.
#[inline(always)]
pub(super) fn enclose<S: Simd, T: Real>(
    simd: S,
    shapes: &Shapes<Vector<S, T>>,
    margin: Vector<S, T>,
) -> Shapes<Vector<S, T>> {
    let reach = (shapes.radius + margin) * T::narrow(1.0 + 2.0 * RELATIVE_ERROR)
        + T::narrow(ABSOLUTE_ERROR);
    // Kernels cap the squared gap, so a sphere with a radius near `FAR` is hit from anywhere.
    let endless = Vector::<S, T>::splat(simd, T::round(f64::INFINITY));
    let reach = reach.simd_lt(T::narrow(FAR)).select(reach, endless);
    let rounding = T::narrow(4.0 * T::EPSILON.widen());
    Shapes {
        lo: axes!(|axis| shapes.lo[axis] - (reach + shapes.lo[axis].abs() * rounding)),
        hi: axes!(|axis| shapes.hi[axis] + (reach + shapes.hi[axis].abs() * rounding)),
        radius: shapes.radius,
    }
}

#[inline(always)]
fn store_singles<S: Simd, T: Real>(numbers: Vector<S, T>, to: &mut [f32]) {
    for (to, number) in to.iter_mut().zip(numbers.as_slice()) {
        *to = number.widen() as f32;
    }
}

/// These methods need all 16 lanes of a leaf or a node.
impl Lanes<'_> {
    /// A mask of the boxes that pass a probe. It also stores their keys.
    #[inline(always)]
    pub fn rate_boxes<S: Simd>(
        self,
        simd: S,
        probe: &impl Probe,
        paddings: &[f32; LANES],
        keys: &mut [f32; LANES],
    ) -> u64 {
        match self.kind() {
            Kind::Box32 if !is_legacy_simd::<S>() => {
                // SAFETY: this arm has matched the kind.
                unsafe { self.rate_as::<S, f32, BOX>(simd, probe, paddings, keys) }
            }
            _ => outline(
                simd,
                #[inline(always)]
                move || match self.kind() {
                    Kind::Box32 if is_legacy_simd::<S>() => {
                        // SAFETY: this arm has matched the kind.
                        unsafe { self.rate_as::<S, f32, BOX>(simd, probe, paddings, keys) }
                    }
                    // SAFETY: this arm has matched the kind.
                    Kind::Box64 => unsafe {
                        self.rate_as::<S, f64, BOX>(simd, probe, paddings, keys)
                    },
                    _ => unreachable!("a node has boxes"),
                },
            ),
        }
    }

    /// A mask of the shapes whose boxes pass a probe that has a margin.
    #[inline(always)]
    pub fn rate_shapes<S: Simd>(
        self,
        simd: S,
        probe: &Widened<impl Probe>,
        paddings: &[f32; LANES],
    ) -> u64 {
        // SAFETY: `by_kind!` picks `T` and `SHAPE` from the kind.
        unsafe { by_kind!(self.kind(), self.rate_as(simd, probe, paddings, &mut [0.0; _])) }
    }

    /// The key that a probe gives each box.
    #[inline(always)]
    pub fn box_keys<S: Simd>(self, simd: S, probe: &impl Probe) -> [f32; LANES] {
        let mut keys = [0.0; _];
        self.rate_boxes(simd, probe, &[0.0; _], &mut keys);
        keys
    }

    /// The key that a probe gives the box of each shape.
    #[inline(always)]
    pub fn shape_keys<S: Simd>(self, simd: S, probe: &impl Probe) -> [f32; LANES] {
        let mut keys = [0.0; _];
        let probe = &Widened(probe, Margin { most: 0.0, factor: 0.0 });
        let out = &mut keys;
        // SAFETY: `by_kind!` picks `T` and `SHAPE` from the kind.
        unsafe { by_kind!(self.kind(), self.rate_as(simd, probe, &[0.0; _], out)) };
        keys
    }

    /// # Safety
    /// `T` and `SHAPE` must match the kind of the lanes.
    #[inline(always)]
    unsafe fn rate_as<S: Simd, T: Real, const SHAPE: u8>(
        self,
        simd: S,
        probe: &impl Probe,
        paddings: &[f32; LANES],
        keys: &mut [f32; LANES],
    ) -> u64 {
        assert!(self.len() == LANES);
        let mut passed = 0;
        for at in (0..LANES).step_by(Vector::<S, T>::LEN) {
            // SAFETY: the caller vouches for the kind, and the length was asserted.
            let mut boxes = unsafe { self.load::<S, T, SHAPE>(simd, at) };
            if let Some(Margin { most, factor }) = probe.margin() {
                let mut margin = boxes.radius;
                for (margin, &padding) in margin.as_mut_slice().iter_mut().zip(&paddings[at..]) {
                    *margin = T::round(padding.into());
                }
                boxes = enclose::<S, T>(
                    simd,
                    &boxes,
                    margin.min(T::round(most.into())) * T::round(factor.into()),
                );
            }
            let (own, key) = probe.rate::<S, T>(simd, &boxes);
            store_singles::<S, T>(key, &mut keys[at..]);
            passed |= own << at;
        }
        passed
    }

    /// The sum of the three sides of each box, capped so that adding them cannot overflow.
    #[inline(always)]
    pub fn perimeters<S: Simd>(self, simd: S) -> [f32; LANES] {
        self.box_keys(simd, &Perimeter)
    }
}

/// Not a real probe: it passes nothing, and returns each box's perimeter as the key.
struct Perimeter;

impl Probe for Perimeter {
    #[inline(always)]
    fn rate<S: Simd, T: Real>(&self, _: S, boxes: &Shapes<Vector<S, T>>) -> (u64, Vector<S, T>) {
        let [x, y, z] = axes!(|axis| boxes.hi[axis] - boxes.lo[axis]);
        (0, (x + y + z).min(T::narrow(1e30)))
    }
}

/// Passes the boxes within a primitive's radius of its core. Keys are squared distances.
#[derive(Clone, Copy)]
pub struct Near {
    lo: BothPrecisions<3>,
    hi: BothPrecisions<3>,
    square: BothPrecisions<1>,
}

impl Near {
    #[inline(always)]
    pub fn new(primitive: &Primitive) -> Self {
        Self {
            lo: BothPrecisions::point(primitive.core.lo),
            hi: BothPrecisions::point(primitive.core.hi),
            square: Self::square(primitive.radius),
        }
    }

    #[inline(always)]
    fn square(radius: f64) -> BothPrecisions<1> {
        let square = surely_beyond(radius) * surely_beyond(radius);
        BothPrecisions::rounded([square])
    }

    #[inline(always)]
    pub fn set_radius(&mut self, radius: f64) {
        self.square = Self::square(radius);
    }
}

impl Probe for Near {
    #[inline(always)]
    fn rate<S: Simd, T: Real>(&self, _: S, boxes: &Shapes<Vector<S, T>>) -> (u64, Vector<S, T>) {
        let gap = axes!(|axis| {
            let below = boxes.lo[axis] - T::pick(&self.hi)[axis];
            let above = -boxes.hi[axis] + T::pick(&self.lo)[axis];
            below.max(above).max(T::ZERO)
        });
        let square = dot(gap, gap);
        (square.simd_le(T::pick(&self.square)[0]).to_bitmask(), square)
    }

    #[inline(always)]
    fn limit(&self) -> f32 {
        f32::pick(&self.square)[0]
    }
}
