//! Which vector code is copied into each loop that uses it, and which is called. Copies are quicker, and make the library
//! larger, so they are kept for what most games run: shapes in `float`, on a processor of the last ten years.

use fearless_simd::Simd;

/// Whether this is x86-64 without AVX2, which is rare and has the longest code.
#[inline(always)]
pub const fn is_legacy_simd<S: Simd>() -> bool {
    cfg!(target_arch = "x86_64") && size_of::<S::f32s>() == 16
}

/// Runs a closure, which must be `#[inline(always)]`, as a function of its own that has the instructions of `simd`. All
/// the places that its enclosing function is inlined into then share it.
#[inline(never)]
pub fn outline<S: Simd, R>(simd: S, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
}
