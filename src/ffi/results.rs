//! The host's buffers for lists of entities, and for the values beside them.

use super::arguments::*;
use super::basics::*;
use crate::base::error::{Error, Result};
use crate::base::host::{Input, Results};
use crate::query::Then;
use crate::storage::HitColumn;
use crate::world::{Columns, HitColumns, Stage, World};

/// Shows the host's columns for lists of some capacity.
pub(super) unsafe fn with_hit_columns<R>(
    [argument, values]: [&'static str; 2],
    first: *const ambit_hit_column,
    count: u32,
    capacity: usize,
    show: impl FnOnce(&HitColumns) -> Result<R>,
) -> Result<R> {
    // SAFETY: the contract of every export.
    unsafe {
        let columns: Input<ambit_hit_column> = ids(argument, first, count)?;
        show(&Columns {
            count: columns.len(),
            component: &|column| columns.get(column).component,
            values: &|column, size| {
                let column = columns.get(column);
                let values = bytes_out(values, column.values, column.stride, size, capacity)?;
                Ok(HitColumn { values, missing: optional_output(column.missing, capacity) })
            },
        })
    }
}

/// Lets `fill` write `lists` lists into the host's buffers and reports the total that it returns.
pub(super) unsafe fn with_results(
    world: &World,
    stage: &mut Stage,
    results: *mut ambit_results,
    lists: usize,
    fill: impl FnMut(&mut Stage, &mut Results) -> Result<u64>,
) -> Result<()> {
    // SAFETY: the contract of every export.
    unsafe {
        with_hits(
            world,
            stage,
            results,
            Lists { count: lists, has_distances: false, then: None },
            fill,
        )
    }
}

/// What a call delivers.
pub(super) struct Lists<'a> {
    pub count: usize,
    pub has_distances: bool,
    pub then: Option<&'a Then<'a>>,
}

/// As `with_results`, for a call that may have distances, and may be of the past.
#[inline(always)]
pub(super) unsafe fn with_hits(
    world: &World,
    stage: &mut Stage,
    results: *mut ambit_results,
    Lists { count: lists, has_distances, then }: Lists,
    mut fill: impl FnMut(&mut Stage, &mut Results) -> Result<u64>,
) -> Result<()> {
    // SAFETY: the contract of every export.
    unsafe {
        let host = descriptor("results", results)?;
        let capacity = host.capacity as usize;
        let mut buffers = Results {
            entities: optional_output(host.entities.cast(), capacity),
            user_ids: optional_output(host.user_ids, capacity),
            distances: optional_output(host.distances, capacity),
            squared_distances: optional_output(host.squared_distances, capacity),
            starts: optional_output(host.starts, lists),
            counts: optional_output(host.counts, lists),
        };
        if !has_distances && buffers.wants_distances() {
            return Err(Error::argument("results", "asks for distances, but this call gives none"));
        }
        let total = match host.column_count {
            0 => fill(stage, &mut buffers)?,
            count => with_hit_columns(
                ["results.columns", "results.columns.values"],
                host.columns,
                count,
                capacity,
                |columns| {
                    world.with_values(stage, columns, then, &mut buffers, capacity, &mut fill)
                },
            )?,
        };
        write_back(results, ambit_results { total, ..host });
        if buffers.wants_lists() || host.column_count > 0 {
            fits("results", total, capacity)
        } else {
            Ok(())
        }
    }
}
