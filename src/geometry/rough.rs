//! The rough side of geometry: boxes in `float` that hold clusters or cells, tested eight at a time.
//!
//! They are measured in a grid's cells, so one precision serves every world. Each step here rounds
//! outwards, so a probe passes the box of every shape that its kernel would accept.

use fearless_simd::{f32x8, prelude::*};
use glam::{DVec3, Vec3A};

use super::real::axes;
use super::shapes::{Aabb, Ball, FAR, RELATIVE_ERROR};
use crate::base::bits;
use crate::base::limits::SLOTS;

/// Covers a few roundings in `float`.
pub const EPSILON: f32 = 1.0 / (1 << 22) as f32;

/// Differences of coordinates up to this cannot overflow.
const HUGE: f64 = 1e30;

/// The boxes in one vector.
pub const WIDTH: usize = 8;

/// The coordinates that rough boxes have: cells, from the point of the grid that is nearest to 0.
#[derive(Clone, Copy)]
pub struct Frame {
    corner: DVec3,
    /// Cells to a unit of the host's.
    pub scale: f64,
    /// In cells from the corner.
    pub origin: DVec3,
    /// Bounds the rounding in `point` that is not relative to its result.
    pub(super) error: f64,
}

impl Frame {
    pub fn new(bounds: &Aabb, cell_size: f64) -> Self {
        let (corner, scale) = (bounds.lo, 1.0 / cell_size);
        let origin = (DVec3::ZERO.clamp(bounds.lo, bounds.hi) - corner) * scale;
        Self { corner, scale, origin, error: origin.element_sum() * (8.0 * f64::EPSILON) + 1e-18 }
    }

    /// A point, in cells from the corner. Rounding keeps the order of points.
    #[inline(always)]
    pub fn in_cells(&self, point: DVec3) -> DVec3 {
        (point - self.corner) * self.scale
    }

    /// A point, and a bound on how far that is from the true one.
    #[inline(always)]
    pub fn point(&self, point: DVec3) -> (Vec3A, f64) {
        let exact = self.in_cells(point) - self.origin;
        let slop = exact.abs().element_sum() * f64::from(EPSILON) + self.error;
        let held = exact.max(DVec3::splat(-HUGE)).min(DVec3::splat(HUGE));
        (held.as_vec3a(), if slop < 1e18 { slop } else { f64::INFINITY })
    }

    #[inline(always)]
    pub fn rough(&self, bounds: &Aabb) -> RoughBox {
        let lo = (self.in_cells(bounds.lo) - (self.origin + self.error)).min(DVec3::splat(HUGE));
        let hi = (self.in_cells(bounds.hi) - (self.origin - self.error)).max(DVec3::splat(-HUGE));
        let (lo, hi) = (lo.as_vec3a(), hi.as_vec3a());
        RoughBox { lo: lo - lo.abs() * EPSILON, hi: hi + hi.abs() * EPSILON }
    }

    /// A length, rounded up.
    #[inline(always)]
    pub fn length(&self, length: f64) -> f64 {
        length * self.scale * (1.0 + 4.0 * f64::from(EPSILON))
    }
}

/// A box in a frame. Its faces may be infinite.
#[derive(Clone, Copy, PartialEq)]
pub struct RoughBox {
    pub lo: Vec3A,
    pub hi: Vec3A,
}

crate::base::wire::wire!(RoughBox as [Vec3A; 2], |it| [it.lo, it.hi], |[lo, hi]| Self { lo, hi });

impl Default for RoughBox {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl RoughBox {
    pub const EMPTY: Self = Self { lo: Vec3A::INFINITY, hi: Vec3A::NEG_INFINITY };

    #[inline(always)]
    pub fn union(&self, other: &Self) -> Self {
        Self { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi) }
    }

    #[inline(always)]
    pub fn intersection(&self, other: &Self) -> Self {
        Self { lo: self.lo.max(other.lo), hi: self.hi.min(other.hi) }
    }

    #[inline(always)]
    pub fn contains(&self, other: &Self) -> bool {
        (self.lo.cmple(other.lo) & other.hi.cmple(self.hi)).all()
    }

    /// Its sides, as far as they are finite.
    #[inline(always)]
    pub fn size(&self) -> Vec3A {
        (self.hi - self.lo).min(Vec3A::splat(HUGE as f32))
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.lo.cmpgt(self.hi).any()
    }

    /// Writes it to one lane of six arrays that are `stride` apart.
    #[inline(always)]
    pub fn store(&self, faces: &mut [f32], stride: usize, lane: usize) {
        let faces = &mut faces[lane..=lane + 5 * stride];
        for axis in 0..3 {
            (faces[axis * stride], faces[(3 + axis) * stride]) = (self.lo[axis], self.hi[axis]);
        }
    }
}

/// One vector of boxes.
#[derive(Clone, Copy)]
pub struct Faces<S: Simd> {
    pub lo: [f32x8<S>; 3],
    pub hi: [f32x8<S>; 3],
}

/// A rough test.
pub trait RoughProbe {
    /// A bit for each box that passes, and for each a key that no hit in it comes before.
    fn test<S: Simd>(&self, simd: S, boxes: &Faces<S>) -> (u64, f32x8<S>);

    /// No box with a greater key passes.
    fn limit(&self) -> f32 {
        f32::INFINITY
    }

    /// Overlaps every box that passes.
    fn bounds(&self) -> RoughBox;
}

/// Up to 64 boxes, as six arrays that are `stride` apart. A vector can be read past the last.
#[derive(Clone, Copy)]
pub struct BoxPage<'a> {
    pub faces: &'a [f32],
    pub stride: usize,
    pub len: usize,
}

impl BoxPage<'_> {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> RoughBox {
        let corner = |first| axes!(|axis| self.faces[(first + axis) * self.stride + lane]).into();
        RoughBox { lo: corner(0), hi: corner(3) }
    }

    /// A mask of the boxes that pass a probe.
    #[inline(always)]
    pub fn scan<S: Simd>(&self, simd: S, probe: &impl RoughProbe) -> u64 {
        self.rank(simd, probe, &mut [0.0; SLOTS])
    }

    /// As `scan`, and stores their keys.
    #[inline(always)]
    pub fn rank<S: Simd>(&self, simd: S, probe: &impl RoughProbe, keys: &mut [f32; SLOTS]) -> u64 {
        let (mut mask, mut at, len) = (0, 0, self.len.min(SLOTS));
        while at < len {
            let faces = &self.faces[at..at + 5 * self.stride + WIDTH];
            let boxes = Faces {
                lo: axes!(|axis| f32x8::from_slice(simd, &faces[axis * self.stride..][..WIDTH])),
                hi: axes!(|axis| {
                    f32x8::from_slice(simd, &faces[(3 + axis) * self.stride..][..WIDTH])
                }),
            };
            let (passed, found) = probe.test(simd, &boxes);
            found.store_slice(&mut keys[at & !(WIDTH - 1)..][..WIDTH]);
            mask |= passed << at;
            at += WIDTH;
        }
        mask & bits::first(len)
    }
}

impl RoughProbe for RoughBox {
    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, boxes: &Faces<S>) -> (u64, f32x8<S>) {
        let [x, y, z] = axes!(|axis| {
            boxes.lo[axis].simd_le(self.hi[axis]) & boxes.hi[axis].simd_ge(self.lo[axis])
        });
        ((x & y & z).to_bitmask(), f32x8::splat(simd, 0.0))
    }

    #[inline(always)]
    fn bounds(&self) -> RoughBox {
        *self
    }
}

/// Passes the boxes that come within a distance of a point. A key is a squared distance.
#[derive(Clone, Copy)]
pub struct RoughNear {
    centre: Vec3A,
    /// 1 for each axis that counts, and 0 for one that is ignored.
    weights: Vec3A,
    slop: f64,
    reach: f32,
}

impl RoughNear {
    /// The ball has been padded for its kernel.
    #[inline(always)]
    pub fn new(frame: &Frame, ball: &Ball, ignored: Option<usize>) -> Self {
        let (centre, slop) = frame.point(ball.centre);
        let weights = ignored.map_or(Vec3A::ONE, |axis| Vec3A::ONE - Vec3A::AXES[axis]);
        Self { centre, weights, slop, reach: 0.0 }.reaching(frame, ball.radius)
    }

    #[inline(always)]
    pub fn reaching(self, frame: &Frame, radius: f64) -> Self {
        Self { reach: (frame.length(radius) + self.slop) as f32, ..self }
    }

    /// The probe for boxes that lie wholly within a radius, so surely that a kernel would agree.
    /// `slop` is how far its rounding may move the centre.
    #[inline(always)]
    pub fn enclosing(self, frame: &Frame, radius: f64, slop: f64) -> Enclosed {
        let sure = radius.min(FAR) * (1.0 - 2.0 * RELATIVE_ERROR) - slop - 1.0 / FAR;
        let sure = (sure * frame.scale).min(FAR) - self.slop;
        Enclosed { near: self, limit: if sure > 1e-18 { (sure * sure) as f32 } else { -1.0 } }
    }

    #[inline(always)]
    fn squared<S: Simd>(&self, gap: [f32x8<S>; 3]) -> f32x8<S> {
        let [x, y, z] = axes!(|axis| gap[axis] * self.weights[axis] * gap[axis]);
        x + y + z
    }
}

impl RoughProbe for RoughNear {
    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, boxes: &Faces<S>) -> (u64, f32x8<S>) {
        let key = self.squared(axes!(|axis| {
            let centre = f32x8::splat(simd, self.centre[axis]);
            centre - centre.max(boxes.lo[axis]).min(boxes.hi[axis])
        }));
        (key.simd_le(self.limit()).to_bitmask(), key)
    }

    #[inline(always)]
    fn limit(&self) -> f32 {
        self.reach * self.reach
    }

    #[inline(always)]
    fn bounds(&self) -> RoughBox {
        let counts = self.weights.cmpgt(Vec3A::ZERO);
        let reach = Vec3A::select(counts, Vec3A::splat(self.reach), Vec3A::INFINITY);
        RoughBox { lo: self.centre - reach, hi: self.centre + reach }
    }
}

pub struct Enclosed {
    near: RoughNear,
    limit: f32,
}

impl RoughProbe for Enclosed {
    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, boxes: &Faces<S>) -> (u64, f32x8<S>) {
        let key = self.near.squared(axes!(|axis| {
            let centre = f32x8::splat(simd, self.near.centre[axis]);
            (centre - boxes.lo[axis]).max(boxes.hi[axis] - centre)
        }));
        (key.simd_le(self.limit).to_bitmask(), key)
    }

    fn bounds(&self) -> RoughBox {
        self.near.bounds()
    }
}
