//! Whether a sphere or a box reaches the space that is inside all of some planes.

use arrayvec::ArrayVec;
use glam::{DVec3, DVec4, Vec4Swizzles};

use super::shapes::Primitive;
use crate::base::limits::PLANES;

/// Planes are moved outwards by so much of a shape's size, and of the numbers that place it.
const OF_SIZE: f64 = 1e-8;
const OF_PLACE: f64 = 1e-14;

/// A plane whose normal lies this near to those of some others counts as parallel to where they meet.
const PARALLEL: f64 = 1e-9;

/// The planes have unit normals.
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

/// The point nearest to 0 that is inside some planes, among those that can be reached from `point` without
/// moving along the `fixed` directions. If the best so far is outside the next plane, a better one lies on it.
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
