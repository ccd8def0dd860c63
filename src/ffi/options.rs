//! What any batch of queries can add: entities that ask, filters and ranges of their own, cones, and earlier ticks.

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

/// Each radius or box query stops at one hit, whichever is found soonest.
pub const AMBIT_QUERY_ANY: u32 = 8;

/// Further options for a batch of queries. Each array has one element per query, and its numbers are in the
/// batch's format. A batch of triggers takes only `askers` and `sweep`.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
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
    /// Optional, for radius and nearest queries: the entities that ask, in place of the batch's points and realms.
    /// Each asks from its centre at the last commit, in its realm, and leaves itself out. One that was dead or had no
    /// position then finds nothing, and so does 0.
    ///
    /// For triggers: the living entity that each follows and leaves out. A box is then measured from that one's centre.
    pub askers: *const ambit_entity,
    /// Optional, for nearest queries: a range each. The call's own range still holds.
    pub ranges: *const c_void,
    /// Optional, for nearest queries: a least range each.
    pub least_ranges: *const c_void,
    /// Bytes from one asker to the next.
    pub asker_stride: u32,
    /// Bytes from one range to the next.
    pub range_stride: u32,
    /// Bytes from one least range to the next.
    pub least_range_stride: u32,
    /// How many entities the call's `ignore` has for each query, up to `AMBIT_MAX_IGNORED`; 0 for one.
    pub ignore_count: u32,
    /// The least range of all, if `least_ranges` is null. A nearest query passes over shapes that are nearer.
    pub least_range: f64,
    /// For triggers: the longest move that is swept, or 0 for none. An entity that has passed right through a trigger
    /// since the last resolve enters at this one, and leaves at the next. Its move is taken to be straight, and is
    /// measured against the trigger's own. A longer one is a teleport.
    pub sweep: f64,
}
