//! Batches of points, spheres, boxes, rays and frusta in the host's own arrays.

use std::ffi::c_void;

use super::arguments::*;
use super::basics::*;
use super::options::ambit_query_options;
use crate::base::error::{Error, Result};
use crate::geometry::{BoxForm, BoxLayout, Format};

/// Three floats: x, y, z.
pub const AMBIT_FORMAT_FLOAT3: u32 = 0;
/// Two floats, along the axes of the world's plane (see `ambit_grid_desc.flags`). A query in this
/// format ignores the third axis.
pub const AMBIT_FORMAT_FLOAT2: u32 = 1;
/// Three doubles: x, y, z.
pub const AMBIT_FORMAT_DOUBLE3: u32 = 2;
/// Two doubles, along the axes of the world's plane (see `ambit_grid_desc.flags`). A query in this
/// format ignores the third axis.
pub const AMBIT_FORMAT_DOUBLE2: u32 = 3;

/// A box as its minimum corner, then its maximum corner.
pub const AMBIT_LAYOUT_MIN_MAX: u32 = 1;
/// A box as its centre, then its half-extents, like Unity's `Bounds`.
pub const AMBIT_LAYOUT_CENTRE_HALF: u32 = 2;
/// A box as its minimum corner, then its size, like Godot's `Aabb`.
pub const AMBIT_LAYOUT_MIN_SIZE: u32 = 3;

/// Distance takes all axes into account.
pub const AMBIT_AXIS_NONE: u32 = 0;
/// Distance ignores x.
pub const AMBIT_AXIS_X: u32 = 1;
/// Distance ignores y.
pub const AMBIT_AXIS_Y: u32 = 2;
/// Distance ignores z.
pub const AMBIT_AXIS_Z: u32 = 3;

/// A box may have negative sizes or swapped corners, as from a drag selection or a mirrored sprite.
pub const AMBIT_BOX_ANY_ORDER: u32 = 256;
/// `ambit_rays.directions` holds the end point of each ray, and no length may be given. A ray that
/// ends at its origin tests for overlap there.
pub const AMBIT_RAYS_TO_ENDS: u32 = 512;
/// Removes the filter of an interest or a trigger that is being changed, unless the call gives a
/// new filter. Without this flag, a null or empty filter keeps the old one.
pub const AMBIT_CLEAR_FILTER: u32 = 2048;

/// A batch of points.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_points {
    /// `sizeof(ambit_points)`.
    pub struct_size: u32,
    /// Points in the batch.
    pub count: u32,
    /// An `AMBIT_FORMAT_` value.
    pub format: u32,
    /// The realm of every point, if `realms` is null.
    pub realm: ambit_realm,
    /// Bytes from one point to the next.
    pub point_stride: u32,
    /// Bytes from one realm to the next.
    pub realm_stride: u32,
    /// The first point; null if `options` has askers.
    pub points: *const c_void,
    /// Optional: a realm for each point.
    pub realms: *const ambit_realm,
    /// An `AMBIT_AXIS_` value: the axis that a nearest query ignores. A 2D vector then holds the
    /// other two axes. It must be 0 in other calls.
    pub ignored_axis: u32,
    /// Optional for a query. It must be null in other calls.
    pub options: *const ambit_query_options,
}

/// A batch of spheres.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_spheres {
    /// `sizeof(ambit_spheres)`.
    pub struct_size: u32,
    /// Spheres in the batch.
    pub count: u32,
    /// An `AMBIT_FORMAT_` value, which is also the precision of `radii`.
    pub format: u32,
    /// The realm of every sphere, if `realms` is null.
    pub realm: ambit_realm,
    /// Bytes from one centre to the next.
    pub centre_stride: u32,
    /// Bytes from one radius to the next.
    pub radius_stride: u32,
    /// Bytes from one realm to the next.
    pub realm_stride: u32,
    /// For triggers, `AMBIT_CLEAR_FILTER` or 0. Otherwise 0.
    pub flags: u32,
    /// The first centre; null if `options` has askers.
    pub centres: *const c_void,
    /// Optional: a radius for each sphere, in world units.
    pub radii: *const c_void,
    /// Optional: a realm for each sphere.
    pub realms: *const ambit_realm,
    /// The radius of every sphere, in world units, if `radii` is null.
    pub radius: f64,
    /// An `AMBIT_AXIS_` value: the axis that distances ignore. A 2D vector then holds the other two
    /// axes.
    pub ignored_axis: u32,
    /// Optional: further options for queries or triggers.
    pub options: *const ambit_query_options,
}

/// A batch of axis-aligned boxes, each made of two vectors. An infinite coordinate leaves a box
/// unbounded on that side.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_boxes {
    /// `sizeof(ambit_boxes)`.
    pub struct_size: u32,
    /// Boxes in the batch.
    pub count: u32,
    /// An `AMBIT_FORMAT_` value.
    pub format: u32,
    /// The realm of every box, if `realms` is null.
    pub realm: ambit_realm,
    /// An `AMBIT_LAYOUT_` value. There is no default.
    pub layout: u32,
    /// Bytes from one box to the next; 0 for twice the offset of the second vector.
    pub box_stride: u32,
    /// Bytes from one realm to the next.
    pub realm_stride: u32,
    /// Any of `AMBIT_BOX_ANY_ORDER` and, for triggers only, `AMBIT_CLEAR_FILTER`.
    pub flags: u32,
    /// The first box.
    pub boxes: *const c_void,
    /// Optional: a realm for each box.
    pub realms: *const ambit_realm,
    /// Bytes from the start of a box's first vector to the start of its second; 0 if they are
    /// adjacent.
    pub second_offset: u32,
    /// An `AMBIT_AXIS_` value: the axis along which the boxes are unbounded. A 2D vector then holds
    /// the other two axes.
    pub ignored_axis: u32,
    /// Optional for queries and triggers. It must be null in other calls.
    pub options: *const ambit_query_options,
}

/// A batch of rays.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_rays {
    /// `sizeof(ambit_rays)`.
    pub struct_size: u32,
    /// Rays in the batch.
    pub count: u32,
    /// An `AMBIT_FORMAT_` value, which is also the precision of `lengths` and `radii`.
    pub format: u32,
    /// The realm of every ray, if `realms` is null.
    pub realm: ambit_realm,
    /// Bytes from one origin to the next.
    pub origin_stride: u32,
    /// Bytes from one direction to the next.
    pub direction_stride: u32,
    /// Bytes from one length to the next.
    pub length_stride: u32,
    /// Bytes from one radius to the next.
    pub radius_stride: u32,
    /// Bytes from one realm to the next.
    pub realm_stride: u32,
    /// `AMBIT_RAYS_TO_ENDS` or 0.
    pub flags: u32,
    /// The first origin.
    pub origins: *const c_void,
    /// The first direction, a vector of any length but 0. With `AMBIT_RAYS_TO_ENDS`, the first end
    /// point.
    pub directions: *const c_void,
    /// Optional: a length for each ray, in world units, from 0 to infinity.
    pub lengths: *const c_void,
    /// Optional: a radius for each ray; see `radius`.
    pub radii: *const c_void,
    /// Optional: a realm for each ray.
    pub realms: *const ambit_realm,
    /// The length of every ray, in world units, if `lengths` is null. It must be above 0;
    /// `INFINITY` means no limit. With `AMBIT_RAYS_TO_ENDS` it must be 0.
    pub length: f64,
    /// The radius of every ray, in world units, if `radii` is null. A ray with a radius is a sphere
    /// cast, which is the way to hit entities that are points.
    pub radius: f64,
    /// An `AMBIT_AXIS_` value: the axis that rays and distances ignore. A 2D vector then holds the
    /// other two axes.
    pub ignored_axis: u32,
    /// Optional: further options for the queries.
    pub options: *const ambit_query_options,
}

/// A batch of frusta, each a packed array of planes. A plane is four numbers: an inward normal n of
/// any length but 0, then d. A point p is inside the plane if dot(n, p) + d >= 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_frusta {
    /// `sizeof(ambit_frusta)`.
    pub struct_size: u32,
    /// Frusta in the batch.
    pub count: u32,
    /// `AMBIT_FORMAT_FLOAT3` or `AMBIT_FORMAT_DOUBLE3`.
    pub format: u32,
    /// The realm of every frustum, if `realms` is null.
    pub realm: ambit_realm,
    /// Planes in each frustum, from 1 to `AMBIT_MAX_PLANES`.
    pub plane_count: u32,
    /// Bytes from one frustum to the next.
    pub frustum_stride: u32,
    /// Bytes from one realm to the next.
    pub realm_stride: u32,
    /// No flag is defined yet; must be 0.
    pub flags: u32,
    /// The first plane of the first frustum.
    pub planes: *const c_void,
    /// Optional: a realm for each frustum.
    pub realms: *const ambit_realm,
    /// Optional: further options for the queries.
    pub options: *const ambit_query_options,
}

pub(super) fn format(argument: &'static str, value: u32) -> Result<Format> {
    let formats = [(3, false), (2, false), (3, true), (2, true)];
    choice(argument, value, &formats).map(|(axes, double)| Format { axes, double })
}

pub(super) fn axis(argument: &'static str, value: u32) -> Result<Option<usize>> {
    choice(argument, value, &[None, Some(0), Some(1), Some(2)])
}

pub(super) fn axis_value(axis: Option<usize>) -> u32 {
    axis.map_or(AMBIT_AXIS_NONE, |axis| AMBIT_AXIS_X + axis as u32)
}

/// Decodes how a box is stored. `argument` is the C name of the layout, for messages.
pub(super) fn box_form(
    argument: &'static str,
    format: Format,
    layout: u32,
    second_offset: u32,
    flags: u32,
) -> Result<BoxForm> {
    use BoxLayout::*;
    let layout = choice(argument, layout, &[None, Some(MinMax), Some(CentreHalf), Some(MinSize)])?
        .ok_or(Error::argument(argument, "has no default; give an AMBIT_LAYOUT_ value"))?;
    let second = if second_offset == 0 { format.vector_size() } else { second_offset as usize };
    Ok(BoxForm { layout, second, any_order: flags & AMBIT_BOX_ANY_ORDER != 0 })
}
