//! What any batch of queries can add: filters of their own, cones, and earlier ticks.

use std::ffi::c_void;

use super::basics::*;

/// The queries are as of `tick`, or of `ticks`, which resolves as in `ambit_history_read`. Some history must reach it.
///
/// An entity whose spatial field has a history of that tick is found where it was, with the archetype, partitions,
/// sets and realm that it had, even if it is dead now. Any other is found as it is now, if it has not moved since.
/// If it has, and the query's realm and filter admit it, the call fails with `AMBIT_ERROR_HISTORY`. What was spawned
/// since with a versioned field is not found. Values with the hits are of that tick if their component is versioned, and hold the shape
/// that was tested. `AMBIT_RAY_ANY` gives the first hit.
pub const AMBIT_QUERY_PAST: u32 = 2;
/// With `AMBIT_QUERY_PAST`: an entity that has moved since the tick, and has no history of it, is found where it is now.
pub const AMBIT_QUERY_PRESENT_SHAPES: u32 = 4;

/// Further options for a batch of queries. Each array has one element per query, and its numbers are in the
/// batch's format.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_query_options {
    /// `sizeof(ambit_query_options)`.
    pub struct_size: u32,
    /// `AMBIT_QUERY_` flags.
    pub flags: u32,
    /// Length of `filters`. Unless it is 0, the call's own filter must be null.
    pub filter_count: u32,
    /// Bytes from one filter index to the next.
    pub filter_index_stride: u32,
    /// Bytes from one direction to the next.
    pub direction_stride: u32,
    /// Bytes from one half-angle to the next.
    pub half_angle_stride: u32,
    /// Bytes from one tick to the next.
    pub tick_stride: u32,
    /// Bytes from one fraction to the next.
    pub fraction_stride: u32,
    /// The filters to choose from. A null one passes all.
    pub filters: *const *const ambit_filter,
    /// With `filters`, the position there of each query's.
    pub filter_indices: *const u32,
    /// Optional, for radius and nearest queries: the direction of each one's cone, of any length but 0. A shape
    /// is in a cone if its centre is.
    pub directions: *const c_void,
    /// Optional: a half-angle for each cone, in radians from 0 to pi.
    pub half_angles: *const c_void,
    /// Optional, with `AMBIT_QUERY_PAST`: a tick each.
    pub ticks: *const u64,
    /// Optional, with `AMBIT_QUERY_PAST`: a fraction each.
    pub fractions: *const c_void,
    /// The half-angle of all cones, if `half_angles` is null: above 0.
    pub half_angle: f64,
    /// The tick of all, if `ticks` is null.
    pub tick: u64,
    /// The fraction of all, if `fractions` is null: from 0 to 1, how far shapes have come towards the next tick.
    pub fraction: f64,
    /// Needed with a fraction: a shape that goes further than this until the next tick has jumped, and stays
    /// where it was. Queries near one that goes further look this much wider. `INFINITY` for no limit.
    pub jump: f64,
}
