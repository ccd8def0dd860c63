//! The host's buffers for lists of entities, and for the component values delivered with them.

use super::arguments::*;
use super::basics::*;
use crate::base::error::{Error, Result};
use crate::base::host::{Input, Results};
use crate::storage::HitColumn;
use crate::world::{Columns, HitColumns, ListContext, Stage, World};

/// Runs `work` with a checked view of the host's output columns, each of `capacity` values. The
/// names are those of the array of columns and of a column's values.
pub(super) unsafe fn with_hit_columns<R>(
    [argument, values]: [&'static str; 2],
    first: *const ambit_hit_column,
    count: u32,
    capacity: usize,
    work: impl FnOnce(&HitColumns) -> Result<R>,
) -> Result<R> {
    // SAFETY: the contract of every export.
    unsafe {
        let columns: Input<ambit_hit_column> = ids(argument, first, count)?;
        work(&Columns {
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
            Lists { count: lists, has_distances: false, context: ListContext::Plain },
            fill,
        )
    }
}

impl ambit_results {
    #[inline(always)]
    pub(super) unsafe fn buffers<'a>(&self, lists: usize) -> Results<'a> {
        let capacity = self.capacity as usize;
        // SAFETY: the contract of every export.
        unsafe {
            Results {
                entities: optional_output(self.entities.cast(), capacity),
                user_ids: optional_output(self.user_ids, capacity),
                distances: optional_output(self.distances, capacity),
                squared_distances: optional_output(self.squared_distances, capacity),
                starts: optional_output(self.starts, lists),
                counts: optional_output(self.counts, lists),
            }
        }
    }

    unsafe fn with_columns<R>(&self, work: impl FnOnce(&HitColumns) -> Result<R>) -> Result<R> {
        let names = ["results.columns", "results.columns.values"];
        let capacity = self.capacity as usize;
        // SAFETY: the contract of every export.
        unsafe { with_hit_columns(names, self.columns, self.column_count, capacity, work) }
    }

    #[inline(always)]
    pub(super) fn wants_only_ids(&self) -> bool {
        self.distances.is_null() && self.squared_distances.is_null() && self.column_count == 0
    }

    /// Stores `total` in the host's struct, of which `self` is a copy, and fails if that many
    /// results do not fit.
    #[inline(always)]
    pub(super) unsafe fn report_total(&self, host: *mut Self, total: u64) -> Result<()> {
        // SAFETY: the contract of every export.
        unsafe { (&raw mut (*host).total).write_unaligned(total) };
        let is_count = self.entities.is_null() && self.user_ids.is_null() && self.wants_only_ids();
        if is_count { Ok(()) } else { fits("results", total, self.capacity as usize) }
    }
}

/// Describes the lists that a call returns.
pub(super) struct Lists<'a> {
    pub count: usize,
    pub has_distances: bool,
    pub context: ListContext<'a>,
}

impl<'a> Lists<'a> {
    /// One list for each of some observers of an interest.
    pub fn for_observers(interest: u32, observers: Input<'a, u64>) -> Self {
        let context = ListContext::Observers { interest, observers };
        Self { count: observers.len(), has_distances: false, context }
    }
}

/// As `with_results`, for lists that have distances or a context.
#[inline(always)]
pub(super) unsafe fn with_hits(
    world: &World,
    stage: &mut Stage,
    results: *mut ambit_results,
    Lists { count: lists, has_distances, context }: Lists,
    mut fill: impl FnMut(&mut Stage, &mut Results) -> Result<u64>,
) -> Result<()> {
    // SAFETY: the contract of every export.
    unsafe {
        let host = descriptor("results", results)?;
        let capacity = host.capacity as usize;
        let mut buffers = host.buffers(lists);
        if !has_distances && buffers.wants_distances() {
            return Err(Error::argument("results", "asks for distances, but this call gives none"));
        }
        let total = match host.column_count {
            0 => fill(stage, &mut buffers)?,
            _ => host.with_columns(|columns| {
                world.with_values(stage, columns, context, &mut buffers, capacity, &mut fill)
            })?,
        };
        host.report_total(results, total)
    }
}
