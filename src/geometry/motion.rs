//! Shapes on their way from one tick to the next.

use fearless_simd::{Level, dispatch, prelude::*};

use super::kernels::{dot, kernel};
use super::kind::{BOX, SPHERE};
use super::lanes::{Lanes, LanesMut, OVERREAD, Shapes, Test};
use super::real::{Both, Real, Vector, axes};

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

struct Blending<'a> {
    to: Lanes<'a>,
    /// The fraction, and the greatest travel.
    numbers: Both<2>,
    out: LanesMut<'a>,
}

kernel!(Blending<'_>, |this, simd, from, at| {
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

/// Room for a shape between two ticks.
pub struct Blend([u64; 6 + OVERREAD / 8]);

impl Blend {
    pub fn new() -> Self {
        Self([0; _])
    }

    /// One shape, a fraction of its way along, unless it travels further than `jump`.
    #[inline(never)]
    pub fn between(
        &mut self,
        level: Level,
        [from, to]: [Lanes; 2],
        fraction: f64,
        jump: f64,
    ) -> Lanes<'_> {
        let kind = from.kind();
        assert!(to.kind() == kind && from.len() == 1 && to.len() == 1);
        let out = LanesMut::packed(&mut self.0, 1, kind);
        let mut test = Blending { to, numbers: Both::new([fraction, jump.min(f64::MAX)]), out };
        dispatch!(level, simd => from.scan(simd, &mut test));
        Lanes::packed(&self.0, 1, kind)
    }
}
