//! Interpolates a shape between two ticks.

#![allow(unsafe_code)]

use fearless_simd::{Level, dispatch, prelude::*};

use super::kernels::{dot, kernel};
use super::kind::{BOX, Kind, SPHERE};
use super::lanes::{Lanes, LanesMut, OneShape, Shapes, Test};
use super::real::{BothPrecisions, Real, Vector, axes};
use super::shapes::Primitive;

/// The squared distance that each shape's centre, or a box's further-moving corner, moves, and the
/// change in its radius. A shape's **travel** is that distance plus that change.
#[inline(always)]
fn change<S: Simd, T: Real, const SHAPE: u8>(
    from: &Shapes<Vector<S, T>>,
    to: &Shapes<Vector<S, T>>,
) -> [Vector<S, T>; 2] {
    let (lo, hi) =
        (axes!(|axis| to.lo[axis] - from.lo[axis]), axes!(|axis| to.hi[axis] - from.hi[axis]));
    [
        if SHAPE == BOX { dot(lo, lo).max(dot(hi, hi)) } else { dot(lo, lo) },
        (to.radius - from.radius).abs(),
    ]
}

struct Blending<'a> {
    to: Lanes<'a>,
    /// The fraction to interpolate by, and the longest travel that is interpolated.
    numbers: BothPrecisions<2>,
    out: LanesMut<'a>,
}

kernel!(Blending<'_>, |this, simd, from, at| {
    // SAFETY: `blend` gives `to` the kind and the length of the lanes that are scanned.
    let to = unsafe { this.to.load::<S, T, SHAPE>(simd, at) };
    let [fraction, jump] = *T::pick(&this.numbers);
    let [square, growth] = change::<S, T, SHAPE>(from, &to);
    let glides = (square.sqrt() + growth).simd_le(jump);
    macro_rules! blend {
        ($($part:tt)*) => {
            glides.select(from.$($part)* + (to.$($part)* - from.$($part)*) * fraction, from.$($part)*)
        };
    }
    for axis in 0..3 {
        let lo = blend!(lo[axis]);
        this.out.store::<S, T>(axis, at, lo);
        if SHAPE == BOX {
            this.out.store::<S, T>(3 + axis, at, blend!(hi[axis]).max(lo));
        }
    }
    if SHAPE == SPHERE {
        this.out.store::<S, T>(3, at, blend!(radius));
    }
    0
});

impl OneShape {
    /// Interpolates between two shapes. If the travel exceeds `jump`, the result is `from`.
    #[inline(never)]
    pub fn blend(
        &mut self,
        level: Level,
        kind: Kind,
        [from, to]: &[Primitive; 2],
        fraction: f64,
        jump: f64,
    ) -> Lanes<'_> {
        let (mut start, mut end) = (Self::new(), Self::new());
        let (from, to) = (start.hold(kind, from), end.hold(kind, to));
        let numbers = BothPrecisions::new([fraction, jump.min(f64::MAX)]);
        let mut test = Blending { to, numbers, out: self.lanes_mut(kind) };
        dispatch!(level, simd => from.scan(simd, &mut test));
        self.lanes(kind)
    }
}
