//! All pairs of entities that are close.

use std::ffi::c_void;
use std::ptr::null_mut;

use arrayvec::ArrayVec;

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, shared};
use super::results::with_hit_columns;
use super::shapes::{axis, format};
use crate::base::error::Result;
use crate::geometry::Plane;
use crate::query::{Offsets, PairOutputs, PairSpec};

/// Also finds pairs in which both entities are static. Without this flag such pairs are left out,
/// unless the filters admit only static entities, either by `ambit_filter.mode` or because the
/// archetypes that they admit were all registered as static.
pub const AMBIT_PAIRS_STATIC: u32 = 1;

/// Which pairs to find.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_pairs_desc {
    /// `sizeof(ambit_pairs_desc)`.
    pub struct_size: u32,
    /// `AMBIT_PAIRS_` flags.
    pub flags: u32,
    /// The realm to look in.
    pub realm: ambit_realm,
    /// An `AMBIT_AXIS_` value: the axis that distances and offsets ignore.
    pub ignored_axis: u32,
    /// Optional: the filter that the first entity of a pair must pass.
    pub first: *const ambit_filter,
    /// The filter that the second entity must pass. If this is null, `first` is used for both; give
    /// an empty filter to pass any entity.
    pub second: *const ambit_filter,
    /// The greatest distance between the two surfaces, in world units; 0 for shapes that touch or
    /// overlap.
    pub distance: f64,
}

/// Caller-owned arrays with one element per pair. Every pointer is optional. If there is no array
/// and no column, the call only counts and ignores `capacity`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_pairs {
    /// `sizeof(ambit_pairs)`.
    pub struct_size: u32,
    /// Length of each array.
    pub capacity: u32,
    /// An `AMBIT_FORMAT_` value, for `offsets`. A 2D offset holds the two axes that are not
    /// ignored, or the axes of the world's plane if none is ignored.
    pub offset_format: u32,
    /// Length of `first_columns`.
    pub first_column_count: u32,
    /// Length of `second_columns`.
    pub second_column_count: u32,
    /// No flag is defined yet; must be 0.
    pub flags: u32,
    /// Receives the handles of the first entities.
    pub first_entities: *mut ambit_entity,
    /// Receives the handles of the second entities.
    pub second_entities: *mut ambit_entity,
    /// Receives the user ids of the first entities.
    pub first_user_ids: *mut u64,
    /// Receives the user ids of the second entities.
    pub second_user_ids: *mut u64,
    /// Receives the distances between the surfaces, in world units; 0 for shapes that overlap.
    pub distances: *mut f64,
    /// Receives packed vectors from the first entity's centre to the second's.
    pub offsets: *mut c_void,
    /// Components whose values are delivered for the first entities.
    pub first_columns: *const ambit_hit_column,
    /// Components whose values are delivered for the second entities.
    pub second_columns: *const ambit_hit_column,
    /// Receives the number of pairs, on success and on `AMBIT_ERROR_TOO_SMALL`.
    pub total: u64,
}

impl ambit_pairs_desc {
    pub(super) fn spec(&self) -> Result<PairSpec> {
        Ok(PairSpec {
            realm: self.realm,
            distance: self.distance,
            ignored: axis("desc.ignored_axis", self.ignored_axis)?,
            with_static: flags("desc.flags", self.flags, AMBIT_PAIRS_STATIC)? != 0,
        })
    }

    /// The first filter, and the second if it is given.
    pub(super) fn filters(&self) -> impl Iterator<Item = *const ambit_filter> {
        [self.first, self.second].into_iter().take(if self.second.is_null() { 1 } else { 2 })
    }
}

impl ambit_pairs {
    fn only_counts(&self) -> bool {
        let ids =
            [self.first_entities, self.second_entities, self.first_user_ids, self.second_user_ids];
        ids.iter().all(|ids| ids.is_null())
            && self.distances.is_null()
            && self.offsets.is_null()
            && (self.first_column_count, self.second_column_count) == (0, 0)
    }

    unsafe fn outputs<'a>(&self, plane: Plane) -> Result<PairOutputs<'a>> {
        flags("pairs.flags", self.flags, 0)?;
        let format = format("pairs.offset_format", self.offset_format)?;
        let capacity = if self.only_counts() { 0 } else { self.capacity as usize };
        let numbers = capacity.saturating_mul(format.axes);
        let offsets = |double| if format.double == double { self.offsets } else { null_mut() };
        // SAFETY: the contract of every export.
        unsafe {
            Ok(PairOutputs {
                capacity,
                entities: [self.first_entities, self.second_entities]
                    .map(|first| optional_output(first, capacity)),
                user_ids: [self.first_user_ids, self.second_user_ids]
                    .map(|first| optional_output(first, capacity)),
                distances: optional_output(self.distances, capacity),
                offsets: Offsets {
                    singles: optional_output(offsets(false).cast(), numbers),
                    doubles: optional_output(offsets(true).cast(), numbers),
                    axes: format.axes,
                    plane,
                },
            })
        }
    }
}

/// Finds all pairs of entities in a realm whose surfaces are within a distance, as of the last
/// commit and in no particular order. Each pair is reported once, even if both of its entities pass
/// both filters. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_query_pairs(
    world: *mut ambit_world,
    desc: *const ambit_pairs_desc,
    pairs: *mut ambit_pairs,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_query_pairs", |world, stage| {
            let desc = descriptor("desc", desc)?;
            let host = descriptor("pairs", pairs)?;
            let spec = desc.spec()?;
            let filters: ArrayVec<_, 2> =
                desc.filters().map(|it| query_filter_spec(it)).collect::<Result<_>>()?;
            let mut out = host.outputs(world.plane().unless_ignoring(spec.ignored))?;
            let filters = &filters[..];
            let capacity = out.capacity;
            let names = [
                ["pairs.first_columns", "pairs.first_columns.values"],
                ["pairs.second_columns", "pairs.second_columns.values"],
            ];
            let total = with_hit_columns(
                names[0],
                host.first_columns,
                host.first_column_count,
                capacity,
                |first| {
                    with_hit_columns(
                        names[1],
                        host.second_columns,
                        host.second_column_count,
                        capacity,
                        |second| {
                            world.with_pair_values(stage, first, second, &mut out, |stage, out| {
                                world.pairs(stage, &spec, filters, out)
                            })
                        },
                    )
                },
            )?;
            write_back(pairs, ambit_pairs { total, ..host });
            if host.only_counts() { Ok(()) } else { fits("pairs", total, capacity) }
        })
    }
}
