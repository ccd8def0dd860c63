//! The exact test of a sphere or a box against a convex volume bounded by planes.

use arrayvec::ArrayVec;
use glam::{DVec3, DVec4, Vec4Swizzles};

use super::shapes::Primitive;
use crate::base::limits::PLANES;

/// For tolerance, planes move outwards by this fraction of a shape's size, and by `OF_PLACE` times
/// its coordinates.
const OF_SIZE: f64 = 1e-8;
const OF_PLACE: f64 = 1e-14;

/// A plane counts as parallel to the intersection of other planes if the part of its normal that is
/// independent of theirs is shorter than this.
const PARALLEL: f64 = 1e-9;

/// Whether the shape intersects the volume. The planes must have unit normals.
pub fn is_reached(planes: &[DVec4], primitive: &Primitive) -> bool {
    let centre = primitive.centre();
    let half = primitive.half_size();
    let slack = half.max_element() * OF_SIZE + centre.abs().element_sum() * OF_PLACE;
    let mut bounds = ArrayVec::<DVec4, { PLANES + 6 }>::new();
    for plane in planes {
        let height = plane.xyz().dot(centre) + plane.w + slack;
        if height < plane.xyz().abs().dot(half) {
            bounds.push(plane.xyz().extend(height));
        }
    }
    if bounds.len() < 2 {
        return true;
    } else if primitive.radius > 0.0 {
        return nearest(&bounds, DVec3::ZERO, &[])
            .is_some_and(|at| at.length() <= primitive.radius);
    }
    for (axis, half) in DVec3::AXES.into_iter().zip(half.to_array()) {
        bounds.extend([axis, -axis].map(|normal| normal.extend(half + slack)));
    }
    nearest(&bounds, DVec3::ZERO, &[]).is_some()
}

/// The point nearest to the origin that is inside all `planes`, among the points reachable from
/// `point` without moving along a `fixed` direction. It adds one plane at a time: if the best point
/// so far is outside the next plane, the new best lies on that plane.
fn nearest(planes: &[DVec4], point: DVec3, fixed: &[DVec3]) -> Option<DVec3> {
    let mut best = point;
    for (earlier, plane) in planes.iter().enumerate() {
        let height = |at: DVec3| plane.xyz().dot(at) + plane.w;
        if height(best) < -best.abs().element_sum() * OF_PLACE {
            let free =
                fixed.iter().fold(plane.xyz(), |free, &along| free - along * along.dot(free));
            let length = Some(free.length()).filter(|&it| it > PARALLEL && fixed.len() < 3)?;
            let fixed: ArrayVec<_, 3> = fixed.iter().copied().chain([free / length]).collect();
            best = nearest(
                &planes[..earlier],
                point - free * (height(point) / length / length),
                &fixed,
            )?;
        }
    }
    Some(best)
}
