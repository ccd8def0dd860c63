//! Selections, and the chunks through which systems work on Ambit's memory.

use std::ffi::c_void;

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, shared};
use super::results::with_results;
use crate::base::error::{Error, Result};
use crate::base::host::Input;
use crate::storage::SelectionSpec;
use crate::storage::{ChunkBuffers, ChunkView};

/// The host only reads the column.
pub const AMBIT_ACCESS_READ: u32 = 1;
/// The host may write the column's selected slots. The next commit treats them as written.
pub const AMBIT_ACCESS_WRITE: u32 = 2;

/// One column of a selection. This struct never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_access {
    /// Only entities that have this component are selected.
    pub component: ambit_component,
    /// An `AMBIT_ACCESS_` value. There is no default.
    pub access: u32,
}

/// Selects only the entities in `ambit_selection.realm`.
pub const AMBIT_SELECT_IN_REALM: u32 = 1;

/// Chooses entities as of the last commit, and the component arrays (columns) that their chunks are
/// to provide.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_selection {
    /// `sizeof(ambit_selection)`.
    pub struct_size: u32,
    /// `AMBIT_SELECT_` flags.
    pub flags: u32,
    /// With `AMBIT_SELECT_IN_REALM`, a realm or `AMBIT_REALM_NONE`. Otherwise 0, for all realms.
    pub realm: ambit_realm,
    /// Length of `columns`.
    pub column_count: u32,
    /// The columns, in the order in which chunks give them.
    pub columns: *const ambit_access,
    /// Optional: only entities that pass this filter are selected.
    pub filter: *const ambit_filter,
}

/// Up to 64 entities of one archetype and partition, as pointers into the world's own memory. Each
/// entity has one slot, which is its index in every array. The pointers are valid until the next
/// commit. This struct never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_chunk {
    /// Bit `i` is set if slot `i` is selected. Never 0; all `count` slots are selected unless a set
    /// or a schedule narrows the chunk.
    pub mask: u64,
    /// Slots in each array.
    pub count: u32,
    /// The registered archetype of the entities. They may have had components or tags added or
    /// removed since.
    pub archetype: ambit_archetype,
    /// The handles.
    pub entities: *const ambit_entity,
    /// The user ids.
    pub user_ids: *const u64,
    /// In a chunk from a schedule, the time since each selected entity last ran, in the unit of the
    /// schedule's step. It is valid until the schedule next advances. In other chunks it is null.
    pub elapsed: *const f64,
}

const _: () = assert!(size_of::<ambit_chunk>() == size_of::<ChunkView>());

/// Caller-owned buffers for chunks. With a capacity of 0 the pointers may be null.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_chunks {
    /// `sizeof(ambit_chunks)`.
    pub struct_size: u32,
    /// Length of `chunks`.
    pub capacity: u32,
    /// Receives the chunks.
    pub chunks: *mut ambit_chunk,
    /// Has room for `capacity` times the selection's `column_count` pointers. Element
    /// `c * column_count + k` receives column `k` of chunk `c`: a packed, aligned array of the
    /// component's values.
    pub columns: *mut *mut c_void,
    /// Receives the number of chunks, on success and on `AMBIT_ERROR_TOO_SMALL`.
    pub total: u64,
}

pub(super) unsafe fn with_selection<R>(
    selection: *const ambit_selection,
    select: impl FnOnce(&SelectionSpec) -> Result<R>,
) -> Result<R> {
    // SAFETY: the contract of every export.
    unsafe {
        let host = descriptor("selection", selection)?;
        let in_realm = flags("selection.flags", host.flags, AMBIT_SELECT_IN_REALM)? != 0;
        if !in_realm && host.realm != 0 {
            return Err(Error::argument("selection.realm", "needs the flag AMBIT_SELECT_IN_REALM"));
        }
        let columns: Input<ambit_access> =
            ids("selection.columns", host.columns, host.column_count)?;
        select(&SelectionSpec {
            filter: filter_spec(host.filter)?,
            realm: in_realm.then_some(host.realm),
            column_count: columns.len(),
            column: &|index| match columns.get(index) {
                ambit_access { component, access: AMBIT_ACCESS_READ } => Ok((component, false)),
                ambit_access { component, access: AMBIT_ACCESS_WRITE } => Ok((component, true)),
                _ => Err(Error::element(
                    "selection.columns",
                    index,
                    "needs an access of AMBIT_ACCESS_READ or AMBIT_ACCESS_WRITE",
                )),
            },
        })
    }
}

/// Lets `fill` write chunks of `width` columns and reports the total that it returns.
pub(super) unsafe fn with_chunks(
    chunks: *mut ambit_chunks,
    width: usize,
    fill: impl FnOnce(ChunkBuffers) -> Result<usize>,
) -> Result<()> {
    // SAFETY: the contract of every export; `ChunkView` has the layout of `ambit_chunk`.
    unsafe {
        let host = descriptor("chunks", chunks)?;
        let capacity = host.capacity as usize;
        let total = fill(ChunkBuffers {
            chunks: output("chunks.chunks", host.chunks.cast(), capacity)?,
            columns: output("chunks.columns", host.columns.cast(), capacity.saturating_mul(width))?,
        })?;
        write_back(chunks, ambit_chunks { total: total as u64, ..host });
        fits("chunks", total as u64, capacity)
    }
}

/// Yields all chunks of a selection, in no particular order. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_selection_get_chunks(
    world: *mut ambit_world,
    selection: *const ambit_selection,
    chunks: *mut ambit_chunks,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_selection_get_chunks", |world, stage| {
            with_selection(selection, |spec| {
                with_chunks(chunks, spec.column_count, |out| world.select(stage, spec, out))
            })
        })
    }
}

/// Lists or counts the entities of a selection, such as the members of a set. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_selection_list(
    world: *mut ambit_world,
    selection: *const ambit_selection,
    results: *mut ambit_results,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_selection_list", |world, stage| {
            with_selection(selection, |spec| {
                with_results(world, stage, results, 1, |stage, out| world.list(stage, spec, out))
            })
        })
    }
}
