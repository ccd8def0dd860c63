//! A ball that is swept against the rounded edges and corners of a box.

use glam::DVec3;

use super::shapes::Aabb;
use super::shapes::{PARALLEL, Ray};

/// Where a ray first comes within its radius of a box. It is followed from one plane of a face to the
/// next, since between two the nearest part of the box is one face, edge or corner.
pub fn first_touch(ray: &Ray, bounds: &Aabb) -> Option<f64> {
    let (lo, hi, direction) = (bounds.lo - ray.origin, bounds.hi - ray.origin, ray.direction);
    let square = ray.radius * ray.radius;
    let mut start = 0.0;
    while start < f64::INFINITY {
        // To that part, and the ray's direction, without the axes that the part runs along.
        let (mut offset, mut heading, mut end) = (DVec3::ZERO, DVec3::ZERO, f64::INFINITY);
        for axis in (0..3).filter(|&axis| Some(axis) != ray.ignored) {
            let (faces, step) = ([lo[axis], hi[axis]], direction[axis]);
            if step.abs() < PARALLEL {
                offset[axis] = faces[0].max(0.0).min(faces[1]);
                continue;
            }
            let [first, last] = if step > 0.0 { faces } else { [faces[1], faces[0]] };
            let (face, until) = match [first / step, last / step] {
                [enters, _] if start < enters => (Some(first), enters),
                [_, leaves] if start < leaves => (None, leaves),
                _ => (Some(last), f64::INFINITY),
            };
            (offset[axis], heading[axis]) = face.map_or((0.0, 0.0), |face| (face, step));
            end = end.min(until);
        }
        let speed = heading.length_squared();
        let nearest = if speed == 0.0 { start } else { offset.dot(heading) / speed };
        let across = (offset - heading * nearest).length_squared();
        let half = if speed == 0.0 { 0.0 } else { ((square - across) / speed).sqrt() };
        if across <= square && nearest - half <= end && start <= nearest + half {
            return Some(start.max(nearest - half));
        }
        start = end;
    }
    None
}
