//! Controls which SIMD code is inlined and which is called. Inlining is faster but makes the
//! library larger, so it is kept for what most games run: `float` shapes, on a processor of the
//! last ten years.

use fearless_simd::Simd;

/// Whether `S` is x86-64 without AVX2, which few machines need and which has the longest code.
#[inline(always)]
pub const fn is_legacy_simd<S: Simd>() -> bool {
    cfg!(target_arch = "x86_64") && size_of::<S::f32s>() == 16
}

/// Runs `work` out of line, with the instruction set of `simd`, so that all inlined copies of the
/// caller share its code. The closure must be `#[inline(always)]`. Use this and not
/// `Simd::vectorize` directly.
#[inline(never)]
pub fn outline<S: Simd, R>(simd: S, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
}
