//! Batches of points, spheres, boxes, rays and frusta in the host's own arrays.

use std::ffi::c_void;

use super::arguments::*;
use super::basics::*;
use super::options::ambit_query_options;
use crate::base::error::{Error, Result};
use crate::geometry::{BoxForm, BoxLayout, Format};

/// Three floats: x, y, z.
pub const AMBIT_FORMAT_FLOAT3: u32 = 0;
/// Two floats: the axes of the world's plane, which `ambit_grid_desc` describes. A query ignores the third.
pub const AMBIT_FORMAT_FLOAT2: u32 = 1;
/// Three doubles: x, y, z.
pub const AMBIT_FORMAT_DOUBLE3: u32 = 2;
/// Two doubles: the axes of the world's plane, which `ambit_grid_desc` describes. A query ignores the third.
pub const AMBIT_FORMAT_DOUBLE2: u32 = 3;

/// A box as its least corner, then its greatest.
pub const AMBIT_LAYOUT_MIN_MAX: u32 = 1;
/// A box as its centre, then its half-extents, like Unity's `Bounds`.
pub const AMBIT_LAYOUT_CENTRE_HALF: u32 = 2;
/// A box as its least corner, then its size, like Godot's `Aabb`.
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
/// A batch of rays has their far ends in place of directions and lengths. Equal ends test for overlap.
pub const AMBIT_RAYS_TO_ENDS: u32 = 512;
/// A call that changes an interest or a trigger removes its filter, unless it gives another.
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
    /// The realm of all, if `realms` is null.
    pub realm: ambit_realm,
    /// Bytes from one point to the next.
    pub point_stride: u32,
    /// Bytes from one realm to the next.
    pub realm_stride: u32,
    /// The first point; null if `options` has askers.
    pub points: *const c_void,
    /// Optional: a realm each.
    pub realms: *const ambit_realm,
    /// An `AMBIT_AXIS_` value: the axis that a nearest query ignores. A 2D vector then gives the other two.
    pub ignored_axis: u32,
    /// For a query, optional. Otherwise null.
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
    /// The realm of all, if `realms` is null.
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
    /// Optional: a radius each.
    pub radii: *const c_void,
    /// Optional: a realm each.
    pub realms: *const ambit_realm,
    /// The radius of all, if `radii` is null.
    pub radius: f64,
    /// An `AMBIT_AXIS_` value: the axis that distances ignore. A 2D vector then gives the other two.
    pub ignored_axis: u32,
    /// For queries and triggers, optional. Otherwise null.
    pub options: *const ambit_query_options,
}

/// A batch of axis-aligned boxes, each two vectors. An infinite number makes a face that nothing lies beyond.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_boxes {
    /// `sizeof(ambit_boxes)`.
    pub struct_size: u32,
    /// Boxes in the batch.
    pub count: u32,
    /// An `AMBIT_FORMAT_` value.
    pub format: u32,
    /// The realm of all, if `realms` is null.
    pub realm: ambit_realm,
    /// An `AMBIT_LAYOUT_` value. There is no default.
    pub layout: u32,
    /// Bytes from one box to the next; 0 for twice as far as the second vector is from the first.
    pub box_stride: u32,
    /// Bytes from one realm to the next.
    pub realm_stride: u32,
    /// `AMBIT_BOX_ANY_ORDER`, and for triggers `AMBIT_CLEAR_FILTER`.
    pub flags: u32,
    /// The first box.
    pub boxes: *const c_void,
    /// Optional: a realm each.
    pub realms: *const ambit_realm,
    /// Bytes from a box's first vector to its second; 0 if that follows at once.
    pub second_offset: u32,
    /// An `AMBIT_AXIS_` value: the axis that boxes have no end along. A 2D vector then gives the other two.
    pub ignored_axis: u32,
    /// For queries and triggers, optional. Otherwise null.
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
    /// The realm of all, if `realms` is null.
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
    /// The first direction. Any length but 0 will do. With `AMBIT_RAYS_TO_ENDS`, the first far end.
    pub directions: *const c_void,
    /// Optional: a length each, in world units, from 0 to infinity.
    pub lengths: *const c_void,
    /// Optional: a radius each.
    pub radii: *const c_void,
    /// Optional: a realm each.
    pub realms: *const ambit_realm,
    /// The length of all, if `lengths` is null: above 0, and `INFINITY` for no limit.
    pub length: f64,
    /// The radius of all, if `radii` is null. A ray with a radius hits what a ball that flew along
    /// it would, which is how it hits points.
    pub radius: f64,
    /// An `AMBIT_AXIS_` value: the axis that rays and distances ignore. A 2D vector then gives the other two.
    pub ignored_axis: u32,
    /// For a query, optional. Otherwise null.
    pub options: *const ambit_query_options,
}

/// A batch of frusta, each a packed run of planes. A plane is four numbers: a normal of any length
/// but 0, then d. A point p is inside it if n . p + d >= 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_frusta {
    /// `sizeof(ambit_frusta)`.
    pub struct_size: u32,
    /// Frusta in the batch.
    pub count: u32,
    /// `AMBIT_FORMAT_FLOAT3` or `AMBIT_FORMAT_DOUBLE3`.
    pub format: u32,
    /// The realm of all, if `realms` is null.
    pub realm: ambit_realm,
    /// Planes in each frustum, from 1 to `AMBIT_MAX_PLANES`.
    pub plane_count: u32,
    /// Bytes from one frustum to the next.
    pub frustum_stride: u32,
    /// Bytes from one realm to the next.
    pub realm_stride: u32,
    /// No flag is defined yet: 0.
    pub flags: u32,
    /// The first plane of the first frustum.
    pub planes: *const c_void,
    /// Optional: a realm each.
    pub realms: *const ambit_realm,
    /// Optional.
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

/// `argument` is that of the layout.
pub(super) fn box_form(
    argument: &'static str,
    format: Format,
    [layout, second, flags]: [u32; 3],
) -> Result<BoxForm> {
    use BoxLayout::*;
    let layout = choice(argument, layout, &[None, Some(MinMax), Some(CentreHalf), Some(MinSize)])?
        .ok_or(Error::argument(argument, "has no default; give an AMBIT_LAYOUT_ value"))?;
    let second = if second == 0 { format.vector_size() } else { second as usize };
    Ok(BoxForm { layout, second, any_order: flags & AMBIT_BOX_ANY_ORDER != 0 })
}
