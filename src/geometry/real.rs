//! The two precisions, so that a kernel is written once for both.

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3A};

use crate::base::host::Plain;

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

pub type Vector<S, T> = <T as SimdFloatElement>::Native<S>;

/// The same numbers as `f32` and `f64`, so that a query converts them once and not for each leaf.
#[derive(Clone, Copy)]
pub struct BothPrecisions<const N: usize> {
    pub(super) single: [f32; N],
    pub(super) double: [f64; N],
}

impl<const N: usize> BothPrecisions<N> {
    #[inline(always)]
    pub fn new(double: [f64; N]) -> Self {
        let mut single = [0.0; N];
        let mut overflows = false;
        for index in 0..N {
            single[index] = double[index] as f32;
            overflows |= single[index].is_infinite() & double[index].is_finite();
        }
        if overflows {
            single = double.map(f32::narrow);
        }
        Self { single, double }
    }

    /// Like `new`, but a number too large for `f32` becomes infinite.
    #[inline(always)]
    pub fn rounded(double: [f64; N]) -> Self {
        let mut single = [0.0; N];
        for index in 0..N {
            single[index] = double[index] as f32;
        }
        Self { single, double }
    }

    #[inline(always)]
    pub fn from_parts(single: [f32; N], double: [f64; N]) -> Self {
        Self { single, double }
    }
}

impl BothPrecisions<3> {
    /// A branch-free `new` for a finite point.
    #[inline(always)]
    pub fn point(point: DVec3) -> Self {
        Self {
            single: point.as_vec3a().max(Vec3A::MIN).min(Vec3A::MAX).into(),
            double: point.into(),
        }
    }
    /// A vector of each coordinate.
    #[inline(always)]
    pub(super) fn splat<S: Simd, T: Real>(&self, simd: S) -> [Vector<S, T>; 3] {
        axes!(|axis| Vector::<S, T>::splat(simd, T::pick(self)[axis]))
    }
}

pub trait Real: SimdFloatElement + Plain + PartialOrd + std::ops::Sub<Output = Self> {
    const ZERO: Self;
    const MAX: Self;
    const EPSILON: Self;
    fn narrow(value: f64) -> Self;
    /// Like `narrow`, but a number that is too large becomes infinite.
    fn round(value: f64) -> Self;
    fn widen(self) -> f64;
    /// The greatest number whose square root is at most `self`, which must not be negative.
    fn greatest_square(self) -> Self;
    fn pick<const N: usize>(both: &BothPrecisions<N>) -> &[Self; N];
    fn pick_mut<const N: usize>(both: &mut BothPrecisions<N>) -> &mut [Self; N];
}

macro_rules! real {
    ($real:ty, $bits:ty, $half:ident) => {
        impl Real for $real {
            const ZERO: Self = 0.0;
            const MAX: Self = <$real>::MAX;
            const EPSILON: Self = <$real>::EPSILON;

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
            fn greatest_square(self) -> Self {
                // At most three consecutive floats have the same square root.
                let square = (self * self).to_bits();
                let infinity = Self::INFINITY.to_bits();
                let fits = |bits| Self::from_bits(bits).sqrt() <= self;
                let more = [square, square + 1, square + 2].map(fits);
                let bits = square + more.into_iter().filter(|&fits| fits).count() as $bits;
                Self::from_bits(if square == infinity { infinity } else { bits - 1 })
            }

            #[inline(always)]
            fn pick<const N: usize>(both: &BothPrecisions<N>) -> &[Self; N] {
                &both.$half
            }

            #[inline(always)]
            fn pick_mut<const N: usize>(both: &mut BothPrecisions<N>) -> &mut [Self; N] {
                &mut both.$half
            }
        }
    };
}
real!(f32, u32, single);
real!(f64, u64, double);
