//! Shapes, and the SIMD code that tests up to 64 of them at once.
//!
//! A **kernel** (`Test`) is an exact test of shapes, by the formulas of `docs/exactness.md`. A
//! **probe** (`Probe`) is a conservative test of boxes. Probes have margins for rounding, so they
//! never cull a shape that a kernel would accept.

pub mod batch;
mod compress;
mod distances;
mod field;
mod form;
mod frustum;
mod gap;
mod kernels;
mod kind;
mod lanes;
mod matrix;
mod motion;
mod outlining;
mod packet;
mod pairing;
mod plane;
mod polytope;
mod probes;
mod ray;
mod real;
mod rings;
mod sector;
mod shapes;
pub mod split;
mod stepping;
mod sweep;
mod volume;

use std::ffi::CStr;

use fearless_simd::Level;

pub use self::compress::{compress, compress_leaf};
pub use self::distances::Distances;
pub use self::field::{Field, FieldShape};
pub(crate) use self::form::with_form;
pub use self::form::{Double, Form, Single};
pub use self::frustum::Frustum;
pub use self::gap::Gap;
pub use self::kernels::{InSight, Measure};
pub use self::kind::{BOX, Kind, POINT, SPHERE};
pub use self::lanes::{LANES, Lanes, LanesMut, Line, OVERREAD, OneShape, Test, floor_within};
pub use self::matrix::{Depth, planes_from_matrix};
pub use self::outlining::{is_legacy_simd, outline};
pub use self::packet::NearestPacket;
pub use self::pairing::PairTest;
pub use self::plane::Plane;
pub use self::probes::{Margin, Near, Probe, Widened};
pub use self::ray::{RayCast, RayProbe};
pub use self::rings::{InRings, Rings, Sightline};
pub use self::sector::{Sector, SectorProbe};
pub use self::shapes::{
    Aabb, Ball, BoxForm, BoxLayout, FAR, Format, Primitive, RELATIVE_ERROR, surely_beyond,
};
pub use self::stepping::{NearFaces, Quads, Stepping};
pub use self::sweep::has_crossed;
pub use self::volume::Volume;

/// A ceiling on the vector instructions.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum InstructionSet {
    Baseline,
    Avx2,
    Avx512,
}

/// The best instructions that the processor has, up to a ceiling.
pub fn detect(ceiling: InstructionSet) -> Level {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let best = match best.as_avx2() {
        None => Level::baseline(),
        Some(avx2) if ceiling == InstructionSet::Avx2 => Level::Avx2(avx2),
        Some(_) => best,
    };
    if ceiling == InstructionSet::Baseline { Level::baseline() } else { best }
}

pub fn name_of(level: Level) -> &'static CStr {
    match level {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx512(_) => c"AVX-512",
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx2(_) => c"AVX2",
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Sse4_2(_) => c"SSE4.2",
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Sse2(_) => c"SSE2",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => c"NEON",
        #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
        Level::WasmSimd128(_) => c"SIMD128",
        _ => c"scalar",
    }
}
