//! Frusta: the exact test, and a conservative one for boxes.

use arrayvec::ArrayVec;
use fearless_simd::{prelude::*, u16x32};
use glam::{DVec4, Vec4Swizzles};

use super::batch::Frusta;
use super::form::Form;
use super::kernels::{dot, kernel};
use super::kind::{BOX, SPHERE};
use super::lanes::{LANES, Lanes, Shapes, Test};
use super::polytope;
use super::probes::Probe;
use super::real::{BothPrecisions, Real, Vector, axes};
use crate::base::bits;
use crate::base::limits::PLANES;

/// Covers products that underflow.
const TINY: f64 = 1e-37;

/// A bound on the rounding error of a plane equation, here and in the kernel, in epsilons of its
/// terms.
const ERROR: f64 = 8.0;

/// As a probe, it passes the boxes that are not wholly outside a plane.
pub struct Frustum {
    /// The four numbers of each plane, and the length of its normal.
    planes: ArrayVec<BothPrecisions<5>, PLANES>,
}

/// Boxes as centres and half-sizes, widened to cover rounding error.
struct Extents<V> {
    centre: [V; 3],
    half_size: [V; 3],
}

#[inline(always)]
fn extents<S: Simd, T: Real>(shapes: &Shapes<Vector<S, T>>) -> Extents<Vector<S, T>> {
    let half = T::narrow(0.5);
    let error = T::narrow(ERROR * T::EPSILON.widen());
    let centre = axes!(|axis| shapes.lo[axis] * half + shapes.hi[axis] * half);
    let half_size = axes!(|axis| {
        let half_size = (shapes.hi[axis] * half - shapes.lo[axis] * half) + shapes.radius;
        half_size + (centre[axis].abs() + half_size) * error
    });
    Extents { centre, half_size }
}

/// Masks of the boxes that are certainly outside a plane, and certainly inside it. A NaN gives
/// neither.
#[inline(always)]
fn sides<S: Simd, T: Real>(
    simd: S,
    plane: &BothPrecisions<5>,
    boxes: &Extents<Vector<S, T>>,
) -> [u64; 2] {
    let plane = T::pick(plane);
    let normal = axes!(|axis| Vector::<S, T>::splat(simd, plane[axis]));
    let slack = T::round(plane[3].widen().abs() * (ERROR * T::EPSILON.widen()) + TINY);
    let height = dot(normal, boxes.centre) + plane[3];
    let reach = dot(axes!(|axis| normal[axis].abs()), boxes.half_size) + slack;
    [height.simd_lt(-reach).to_bitmask(), height.simd_gt(reach).to_bitmask()]
}

/// How the planes of a frustum cut 16 boxes.
pub struct Cuts {
    pub outside: u64,
    /// For each plane, a mask of the boxes that may not be wholly inside it.
    cut: [u16; PLANES],
}

impl Cuts {
    /// A mask of the planes that cut the box in `lane`.
    #[inline(always)]
    pub fn planes_of<S: Simd>(&self, simd: S, lane: usize) -> u64 {
        let bit = 1 << (lane % LANES);
        (u16x32::load_array_ref(simd, &self.cut) & bit).simd_eq(bit).to_bitmask()
    }
}

impl Frustum {
    pub fn new() -> Self {
        Self { planes: ArrayVec::new() }
    }

    #[inline(always)]
    pub fn set(&mut self, frusta: &Frusta, index: usize) {
        self.planes.clear();
        for plane in (0..frusta.plane_count).map(|plane| frusta.plane(index, plane)) {
            let length = plane.xyz().length();
            self.planes.push(BothPrecisions::new([plane.x, plane.y, plane.z, plane.w, length]));
        }
    }

    #[inline(always)]
    pub fn all_planes(&self) -> u64 {
        bits::first(self.planes.len())
    }

    /// Classifies the lanes of a leaf or a node against the planes in the mask `chosen`.
    #[inline(always)]
    pub fn cuts<S: Simd>(&self, simd: S, form: impl Form, lanes: Lanes, chosen: u64) -> Cuts {
        assert!(lanes.len() <= LANES);
        let mut test = Cutting { planes: &self.planes, chosen, cut: [0; _] };
        Cuts { outside: form.scan(simd, lanes, &mut test), cut: test.cut }
    }

    /// The `slots` whose shapes intersect the frustum. The shapes must be wholly inside every plane
    /// that is not in `chosen`.
    #[inline(always)]
    pub fn holds<S: Simd>(
        &self,
        simd: S,
        form: impl Form,
        lanes: Lanes,
        slots: u64,
        chosen: u64,
    ) -> u64 {
        let slots = slots & form.scan(simd, lanes, &mut Inside { planes: &self.planes, chosen });
        if slots == 0 || lanes.kind().is_point() || bits::count(chosen) < 2 {
            return slots;
        }
        // A shape can pass every plane and still miss the frustum only if at least two planes cut
        // it.
        let cuts = self.cuts(simd, form, lanes, chosen);
        let (mut once, mut twice) = (0, 0);
        for cut in bits::ones(chosen).map(|plane| u64::from(cuts.cut[plane % PLANES])) {
            twice |= once & cut;
            once |= cut;
        }
        match slots & twice {
            0 => slots,
            doubtful => (slots & !doubtful) | self.reached(lanes, doubtful, chosen),
        }
    }

    #[inline(never)]
    fn reached(&self, lanes: Lanes, slots: u64, chosen: u64) -> u64 {
        let unit = |plane: usize| {
            let [x, y, z, offset, length] = self.planes[plane].double;
            DVec4::new(x, y, z, offset) / length
        };
        let planes: ArrayVec<_, PLANES> = bits::ones(chosen).map(unit).collect();
        bits::filter(slots, |slot| polytope::is_reached(&planes, &lanes.primitive(slot)))
    }
}

impl Probe for Frustum {
    #[inline(always)]
    fn rate<S: Simd, T: Real>(&self, simd: S, boxes: &Shapes<Vector<S, T>>) -> (u64, Vector<S, T>) {
        let zero = Vector::<S, T>::splat(simd, T::ZERO);
        let boxes = extents::<S, T>(&Shapes { radius: zero, ..*boxes });
        let mut inside = bits::first(Vector::<S, T>::LEN);
        for plane in &self.planes {
            inside &= !sides::<S, T>(simd, plane, &boxes)[0];
        }
        (inside, zero)
    }
}

/// Shapes whose boxes are wholly outside one of some planes.
struct Cutting<'a> {
    planes: &'a [BothPrecisions<5>],
    chosen: u64,
    cut: [u16; PLANES],
}

kernel!(Cutting<'_>, |this, simd, shapes, at| {
    let boxes = extents::<S, T>(shapes);
    let mut all_outside = 0;
    for plane in bits::ones(this.chosen) {
        let [outside, inside] = sides::<S, T>(simd, &this.planes[plane], &boxes);
        all_outside |= outside;
        this.cut[plane % PLANES] |= ((inside ^ bits::first(Vector::<S, T>::LEN)) << at) as u16;
    }
    all_outside
});

/// Shapes that are not wholly outside any of some planes.
struct Inside<'a> {
    planes: &'a [BothPrecisions<5>],
    chosen: u64,
}

kernel!(Inside<'_>, |this, simd, shapes, _| {
    let mut inside = bits::first(Vector::<S, T>::LEN);
    for plane in bits::ones(this.chosen) {
        let plane = T::pick(&this.planes[plane]);
        let normal = axes!(|axis| Vector::<S, T>::splat(simd, plane[axis]));
        let corner = axes!(|axis| match SHAPE == BOX {
            true => normal[axis].simd_gt(T::ZERO).select(shapes.hi[axis], shapes.lo[axis]),
            false => shapes.lo[axis],
        });
        let mut height = dot(normal, corner) + plane[3];
        if SHAPE == SPHERE {
            height += shapes.radius * plane[4];
        }
        inside &= Vector::<S, T>::splat(simd, T::ZERO).simd_le(height).to_bitmask();
    }
    inside
});
