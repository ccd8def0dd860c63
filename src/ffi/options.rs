//! Query options: per-query filters and ranges, cones, queries from entities, and past ticks.

use std::ffi::c_void;

use super::basics::*;

/// Queries the world as it was at `ambit_query_options.tick` or `ticks`, as for lag compensation. A
/// number between two ticks means the earlier tick. The history of at least one component must
/// reach back that far.
///
/// If an entity's spatial field has history for the tick, the entity is found where it was, with
/// the archetype, partitions, sets and realm that it had then, even if it is dead now. An entity
/// with a versioned spatial field that was spawned after the tick is not found.
///
/// Any other entity is found as it is now, provided that it has not moved since the tick. If it has
/// moved, and the query's realm and filter admit it, the call fails with `AMBIT_ERROR_HISTORY`.
///
/// In `ambit_results.columns`, a versioned component has its value at the tick, and the spatial
/// field holds the shape that was tested. `AMBIT_RAY_ANY` acts as `AMBIT_RAY_FIRST`.
pub const AMBIT_QUERY_PAST: u32 = 2;
/// With `AMBIT_QUERY_PAST`: an entity that has moved since the tick and has no history for it is
/// found where it is now, and the call does not fail.
pub const AMBIT_QUERY_PRESENT_SHAPES: u32 = 4;

/// Each radius or box query stops after one hit, which need not be the nearest.
pub const AMBIT_QUERY_ANY: u32 = 8;

/// Further options for a batch of queries. Each array has one element per query, unless its field
/// says otherwise. A `void` array holds floats or doubles, as the batch's `format` says. A batch of
/// triggers accepts only `askers`, `asker_stride` and `sweep`.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct ambit_query_options {
    /// `sizeof(ambit_query_options)`.
    pub struct_size: u32,
    /// `AMBIT_QUERY_` flags.
    pub flags: u32,
    /// Length of `filters`. If it is not 0, the call's `filter` argument must be null.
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
    /// `filter_count` filters for the queries to choose from. A null element passes all entities.
    pub filters: *const *const ambit_filter,
    /// Required with `filters`: for each query, the index of its filter.
    pub filter_indices: *const u32,
    /// Optional, for radius and nearest queries: narrows each query to a cone that points in this
    /// direction. The vectors may have any length but 0. A shape is in a cone if its centre is.
    pub directions: *const c_void,
    /// Optional: a half-angle for each cone, in radians from 0 to pi.
    pub half_angles: *const c_void,
    /// Optional, with `AMBIT_QUERY_PAST`: a tick for each query.
    pub ticks: *const u64,
    /// Optional, with `AMBIT_QUERY_PAST`: a fraction for each query; see `fraction`.
    pub fractions: *const c_void,
    /// The half-angle of every cone, if `half_angles` is null: in radians, and above 0.
    pub half_angle: f64,
    /// With `AMBIT_QUERY_PAST`, the tick of every query, if `ticks` is null.
    pub tick: u64,
    /// With `AMBIT_QUERY_PAST`, the fraction of every query, if `fractions` is null. Shapes are
    /// interpolated this far, from 0 to 1, between the tick and the next.
    pub fraction: f64,
    /// Required with a fraction: the longest move between two ticks that is interpolated, in world
    /// units, or `INFINITY` for no limit. A shape that moves further has teleported, and is tested
    /// where it was at the earlier tick. Queries near such a shape search this much wider.
    pub jump: f64,
    /// Optional, for radius and nearest queries: the entity that makes each query, called its
    /// asker. The batch must then give no points and no realms. Each query runs from its asker's
    /// centre and realm as of the last commit, and leaves the asker out of its results. A query
    /// finds nothing if its asker is 0, or was dead or unpositioned at that commit.
    ///
    /// For triggers: the living entity that each trigger follows and leaves out. The coordinates of
    /// a box are then relative to that entity's centre.
    pub askers: *const ambit_entity,
    /// Optional, for nearest queries: a maximum distance for each query, in world units. The call's
    /// `range` argument still applies.
    pub ranges: *const c_void,
    /// Optional, for nearest queries: a minimum distance for each query; see `least_range`.
    pub least_ranges: *const c_void,
    /// Bytes from one asker to the next.
    pub asker_stride: u32,
    /// Bytes from one range to the next.
    pub range_stride: u32,
    /// Bytes from one element of `least_ranges` to the next.
    pub least_range_stride: u32,
    /// The number of entities per query in the call's `ignore` array, up to `AMBIT_MAX_IGNORED`. 0
    /// means 1.
    pub ignore_count: u32,
    /// The minimum distance of every nearest query, in world units, if `least_ranges` is null.
    /// Shapes that are nearer than this are left out.
    pub least_range: f64,
    /// For triggers: the longest move to sweep, in world units, or 0 for no sweeping. With a sweep,
    /// an entity that passes right through a trigger between two resolves enters at the second, and
    /// leaves at the resolve after that. The move is taken to be a straight line, relative to the
    /// trigger's own move. A longer move counts as a teleport, and is not swept.
    pub sweep: f64,
}
