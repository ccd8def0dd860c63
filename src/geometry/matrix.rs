//! The planes of a view-projection matrix.

use glam::{DVec3, DVec4, Vec4Swizzles};

use crate::base::error::{Error, Result};

/// A far plane is dropped if rounding could have moved it by this much of the depth of the view.
const DOUBT: f64 = 1.0 / 8.0;

/// The range of depth in clip space.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    MinusOneToOne,
    ZeroToOne,
}

/// The four side planes of a column-major matrix, then its two depth planes. `epsilon` is the
/// machine epsilon of the host's number type.
pub fn planes_from_matrix(matrix: [f64; 16], depth: Depth, epsilon: f64) -> Result<[[f64; 4]; 6]> {
    let [x, y, z, w] =
        [0, 1, 2, 3].map(|row| DVec4::from([0, 4, 8, 12].map(|at| matrix[at + row])));
    let unit = |plane: DVec4| Some(plane / plane.xyz().length()).filter(|plane| plane.is_finite());
    let shift = if depth == Depth::ZeroToOne { DVec4::ZERO } else { w };
    let mut planes = [w + x, w - x, w + y, w - y, shift + z, w - z];
    let errors = [shift, w].map(|row| (row.abs() + z.abs()) * epsilon);

    // With reversed depth, the far plane comes first. Either way it has the shorter normal.
    let is_reversed = planes[4].xyz().length_squared() < planes[5].xyz().length_squared();
    let (far, near) = if is_reversed { (4, 5) } else { (5, 4) };
    let middle = meeting([x, y, planes[near]]).extend(1.0);
    let is_noise = errors[far - 4].dot(middle.abs()) > DOUBT * planes[far].dot(middle).abs();
    // At infinity a plane has no normal, and everything is inside it.
    let is_infinite = unit(planes[far]).is_none_or(|plane| plane.w > f32::MAX.into());
    if is_noise || is_infinite && planes[far].w > 0.0 {
        planes[far] = planes[near];
    }

    let mut found = [[0.0; 4]; 6];
    for (found, plane) in found.iter_mut().zip(planes) {
        let degenerate = Error::argument("matrix", "has a NaN or an infinity, or is no projection");
        *found = unit(plane).filter(|_| z.is_finite()).ok_or(degenerate)?.into();
    }
    Ok(found)
}

/// The point that lies on three planes.
fn meeting(planes: [DVec4; 3]) -> DVec3 {
    let [a, b, c] = planes.map(|plane| plane.xyz());
    -(b.cross(c) * planes[0].w + c.cross(a) * planes[1].w + a.cross(b) * planes[2].w)
        / a.dot(b.cross(c))
}
