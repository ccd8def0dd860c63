//! Where a ray first touches one shape.
//!
//! These tests are in `double`, and use the direction as the host gave it. With whole numbers
//! nothing is rounded before it is compared, so a ray that only grazes a shape still hits it.

use glam::DVec3;

use super::shapes::{Aabb, Primitive, Ray, surely_beyond};

/// Whether `shape` touched `volume` during the straight, non-zero `step` that ended at its current
/// position.
pub fn has_crossed(shape: &Primitive, step: DVec3, volume: &Primitive) -> bool {
    // Cast the shape's centre backwards against the volume grown by the shape's size (their
    // Minkowski sum).
    let half_size = shape.core.size() * 0.5;
    let length = step.length();
    let grown = Aabb { lo: volume.core.lo - half_size, hi: volume.core.hi + half_size };
    let gap = shape.centre() - shape.centre().max(grown.lo).min(grown.hi);
    let reach = surely_beyond(length + shape.radius + volume.radius);
    if gap.length_squared() > reach * reach {
        return false;
    }
    let ray = Ray {
        origin: shape.centre(),
        direction: -step / length,
        heading: -step,
        length,
        radius: shape.radius + volume.radius,
        ignored: None,
    };
    touch_box(&ray, &grown).is_some_and(|distance| distance <= length)
}

pub fn touch_sphere(ray: &Ray, centre: DVec3, radius: f64) -> Option<f64> {
    let mut offset = centre - ray.origin;
    if let Some(axis) = ray.ignored {
        offset[axis] = 0.0;
    }
    let reach = (ray.radius + radius) * (ray.radius + radius);
    if offset.length_squared() <= reach {
        return Some(0.0);
    }
    let speed = ray.heading.length_squared();
    let along = offset.dot(ray.heading);
    let depth = reach * speed - offset.cross(ray.heading).length_squared();
    (depth >= 0.0 && along >= 0.0).then(|| ((along - depth.sqrt()) / speed.sqrt()).max(0.0))
}

pub fn touch_box(ray: &Ray, bounds: &Aabb) -> Option<f64> {
    let bounds = Aabb { lo: bounds.lo - ray.origin, hi: bounds.hi - ray.origin };
    let length = ray.heading.length();
    // A slab test against the box grown by the ray's radius. Times are in multiples of `heading`.
    let mut enter = 0.0f64;
    let mut leave = f64::INFINITY;
    let mut distance = 0.0f64;
    for axis in axes(ray) {
        let faces = [bounds.lo[axis] - ray.radius, bounds.hi[axis] + ray.radius];
        let step = ray.heading[axis];
        if step != 0.0 {
            let [near, far] = in_order(faces, step);
            enter = enter.max(near / step);
            leave = leave.min(far / step);
            distance = distance.max(near * length / step);
        } else if faces[0] > 0.0 || faces[1] < 0.0 {
            return None;
        }
    }
    if enter > leave {
        return None;
    }
    let entry = ray.heading * enter;
    let is_outside = |&axis: &usize| entry[axis] < bounds.lo[axis] || entry[axis] > bounds.hi[axis];
    if ray.radius == 0.0 || axes(ray).filter(is_outside).count() <= 1 {
        return Some(distance);
    }
    touch_rounded(ray, &bounds).map(|time| distance.max(time * length))
}

fn axes(ray: &Ray) -> impl Iterator<Item = usize> {
    (0..3).filter(|&axis| Some(axis) != ray.ignored)
}

/// Two faces, in the order in which a ray passes them.
fn in_order([lo, hi]: [f64; 2], step: f64) -> [f64; 2] {
    if step > 0.0 { [lo, hi] } else { [hi, lo] }
}

/// The time at which a ray from the origin first comes within its radius of a box. The ray is cut
/// at the planes of the faces, since within each piece the nearest feature is a single face, edge
/// or corner.
fn touch_rounded(ray: &Ray, bounds: &Aabb) -> Option<f64> {
    let square = ray.radius * ray.radius;
    let mut start = 0.0;
    while start < f64::INFINITY {
        // The offset to that feature and the ray's heading, both without the axes that the feature
        // extends along.
        let mut offset = DVec3::ZERO;
        let mut heading = DVec3::ZERO;
        let mut end = f64::INFINITY;
        for axis in axes(ray) {
            let step = ray.heading[axis];
            if step == 0.0 {
                offset[axis] = bounds.lo[axis].max(0.0).min(bounds.hi[axis]);
                continue;
            }
            let [near, far] = in_order([bounds.lo[axis], bounds.hi[axis]], step);
            let face = if start < near / step {
                end = end.min(near / step);
                near
            } else if start < far / step {
                end = end.min(far / step);
                continue;
            } else {
                far
            };
            offset[axis] = face;
            heading[axis] = step;
        }
        let speed = heading.length_squared();
        let depth = square * speed - offset.cross(heading).length_squared();
        if speed == 0.0 {
            if offset.length_squared() <= square {
                return Some(start);
            }
        } else if depth >= 0.0 {
            let along = offset.dot(heading);
            let first = (along - depth.sqrt()) / speed;
            let last = (along + depth.sqrt()) / speed;
            if first <= end && start <= last {
                return Some(start.max(first));
            }
        }
        start = end;
    }
    None
}
