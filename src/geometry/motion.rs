//! Shapes on their way from one tick to the next.

use std::ops::{Add, Mul};

use fearless_simd::{Level, dispatch, prelude::*};

use super::kernels::{dot, kernel};
use super::kind::{BOX, Kind, POINT, SPHERE, by_kind};
use super::lanes::{Lanes, LanesMut, OVERREAD, Shapes, Test};
use super::real::{Both, Real, Vector, axes};
use crate::base::bits;
use crate::base::limits::SLOTS;

/// The square of how far the centre or a corner of each shape moves, and how much its radius changes. Its **travel** is
/// the root of the one plus the other.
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

impl Lanes<'_> {
    /// At least the greatest travel from these shapes to the first as many of others.
    #[inline(always)]
    pub fn farthest_travel<S: Simd>(self, simd: S, to: Self) -> f64 {
        assert!(self.kind() == to.kind() && self.len() <= to.len());
        by_kind!(self.kind(), self.farthest_as(simd, to))
    }

    #[inline(always)]
    fn farthest_as<S: Simd, T: Real, const SHAPE: u8>(self, simd: S, to: Self) -> f64 {
        let zero = Vector::<S, T>::splat(simd, T::ZERO);
        let mut most = [zero; 2];
        for at in (0..self.len()).step_by(Vector::<S, T>::LEN) {
            let [square, growth] = change::<S, T, SHAPE>(
                &self.load::<S, T, SHAPE>(simd, at),
                &to.load::<S, T, SHAPE>(simd, at),
            );
            let live = <Vector<S, T> as SimdBase<S>>::Mask::from_bitmask(
                simd,
                bits::first(self.len() - at),
            );
            most = [most[0].max(live.select(square, zero)), most[1].max(live.select(growth, zero))];
        }
        (Vector::<S, T>::splat(simd, most[0].reduce_max()).sqrt() + most[1].reduce_max())[0].widen()
    }
}

struct Blending<'a> {
    to: Lanes<'a>,
    /// The fraction, and the greatest travel.
    numbers: Both<2>,
    out: LanesMut<'a>,
}

kernel!(Blending<'_>, |this, simd, from, at| {
    // A scan may go on past the last shape.
    if at >= this.to.len() {
        return 0;
    }
    let (to, [fraction, jump]) = (this.to.load::<S, T, SHAPE>(simd, at), *T::pick(&this.numbers));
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

/// As `Blending`, where every number takes the same share of its way.
#[inline(always)]
fn glide<T>([from, to]: [Lanes; 2], fraction: T, out: &mut [T])
where
    T: Real + bytemuck::Pod + Add<Output = T> + Mul<Output = T>,
{
    for (array, out) in out.chunks_exact_mut(from.len()).take(from.kind().arrays()).enumerate() {
        let [from, to]: [&[T]; 2] =
            [bytemuck::cast_slice(from.array(array)), bytemuck::cast_slice(to.array(array))];
        out.iter_mut()
            .zip(from.iter().zip(to))
            .for_each(|(out, (&from, &to))| *out = from + (to - from) * fraction);
    }
}

/// Room for shapes between two ticks.
pub struct Blend([u64; 6 * SLOTS + OVERREAD / 8]);

impl Blend {
    pub fn new() -> Self {
        Self([0; _])
    }

    /// Shapes that are a fraction of their way along, but for those that travel further than `jump`. None
    /// travels further than `farthest`.
    #[inline(always)]
    pub fn between(
        &mut self,
        level: Level,
        [from, to]: [Lanes; 2],
        fraction: f64,
        jump: f64,
        farthest: f64,
    ) -> Lanes<'_> {
        let (kind, len) = (from.kind(), from.len());
        assert!((kind, len) == (to.kind(), to.len()));
        let jump = jump.min(f64::MAX);
        match farthest <= jump && !kind.is_box() {
            true if kind.is_double() => {
                glide([from, to], fraction, bytemuck::cast_slice_mut(&mut self.0))
            }
            true => glide([from, to], fraction as f32, bytemuck::cast_slice_mut(&mut self.0)),
            false => {
                let out = LanesMut::packed(&mut self.0, len, kind);
                let mut test = Blending { to, numbers: Both::new([fraction, jump]), out };
                dispatch!(level, simd => from.scan(simd, &mut test));
            }
        }
        Lanes::packed(&self.0, len, kind)
    }
}
