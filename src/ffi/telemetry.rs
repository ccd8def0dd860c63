//! Telemetry, advice and debug geometry.

use std::ffi::c_char;
use std::fmt::Write;

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive};
use crate::base::error::Result;
use crate::base::host::Text;
use crate::telemetry::{Advice, Layers, Picture};
use crate::world::World;

/// Statistics of one realm's grid and spatial index. The caller sets `struct_size`. The fields from
/// `migrations` on are totals since the realm was created or `ambit_telemetry_reset` was called.
/// Timings are in `ambit_world_stats`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_telemetry {
    /// `sizeof(ambit_telemetry)`.
    pub struct_size: u32,
    /// Entities in the most crowded cell.
    pub most_crowded_cell: u32,
    /// Positioned entities.
    pub entities: u64,
    /// Cells that hold an entity.
    pub occupied_cells: u64,
    /// Clusters: the leaves of the index, each with up to 16 neighbouring shapes.
    pub clusters: u64,
    /// The mean share of a cluster's 16 slots that is in use, from 0 to 1.
    pub fill: f64,
    /// Entities whose centre is outside the bounds, along an axis that is not flat.
    pub clamped_entities: u64,
    /// Entities that are too wide for a cell, and so belong to a coarser level of the grid.
    pub oversized_entities: u64,
    /// Heap bytes in the realm's positioned entities and its part of the index.
    pub bytes: u64,
    /// Times that an entity was reinserted in the index.
    pub migrations: u64,
    /// Times that a block, which is a group of up to 16 clusters, was rebuilt.
    pub repairs: u64,
    /// Queries answered.
    pub queries: u64,
    /// Results that queries gave.
    pub hits: u64,
    /// Blocks of clusters that queries visited; despite the name, these are not grid cells.
    /// Neighbouring queries of a batch share one visit.
    pub cells_examined: u64,
    /// Clusters whose bounding box queries tested.
    pub clusters_examined: u64,
    /// Entities whose shape queries tested.
    pub entities_examined: u64,
}

/// A caller-owned buffer for UTF-8 text. With a capacity of 0, `text` may be null.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_text {
    /// `sizeof(ambit_text)`.
    pub struct_size: u32,
    /// Bytes in `text`.
    pub capacity: u32,
    /// Receives the terminated text.
    pub text: *mut c_char,
    /// Receives the bytes needed, terminator included, on success and on `AMBIT_ERROR_TOO_SMALL`.
    pub total: u64,
}

/// The occupied cells.
pub const AMBIT_LAYER_CELLS: u32 = 1;
/// The bounding box of each cluster, which is a leaf of the spatial index.
pub const AMBIT_LAYER_CLUSTERS: u32 = 2;
/// The occupied cells, coloured by the tier that they had when a schedule last advanced.
pub const AMBIT_LAYER_TIERS: u32 = 4;
/// The radius around each viewpoint, and each trigger, of every interest.
pub const AMBIT_LAYER_OBSERVERS: u32 = 8;
/// The shape of each entity.
pub const AMBIT_LAYER_ENTITIES: u32 = 16;

/// Caller-owned buffers for line segments. With a capacity of 0 the pointers may be null.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_lines {
    /// `sizeof(ambit_lines)`.
    pub struct_size: u32,
    /// Segments that the buffers hold.
    pub capacity: u32,
    /// Receives six numbers per segment: x, y and z of one end, then of the other.
    pub ends: *mut f64,
    /// Optional. Receives a colour per segment, as 0xRRGGBB.
    pub colours: *mut u32,
    /// Receives the number of segments, on success and on `AMBIT_ERROR_TOO_SMALL`.
    pub total: u64,
}

unsafe fn write_text(text: *mut ambit_text, content: &dyn std::fmt::Display) -> Result<()> {
    // SAFETY: the contract of every export.
    unsafe {
        let host = descriptor("text", text)?;
        let mut out = Text::new(output("text.text", host.text.cast(), host.capacity as usize)?);
        // `Text` counts what does not fit, and never fails.
        let _ = write!(out, "{content}");
        let total = out.finish() as u64;
        write_back(text, ambit_text { total, ..host });
        fits("text", total, host.capacity as usize)
    }
}

fn picture(world: &World, realm: ambit_realm, layers: u32) -> Result<Picture<'_>> {
    let has = |layer: u32| layers & layer != 0;
    let known = AMBIT_LAYER_CELLS
        | AMBIT_LAYER_CLUSTERS
        | AMBIT_LAYER_TIERS
        | AMBIT_LAYER_OBSERVERS
        | AMBIT_LAYER_ENTITIES;
    flags("layers", layers, known)?;
    let layers = Layers {
        cells: has(AMBIT_LAYER_CELLS),
        clusters: has(AMBIT_LAYER_CLUSTERS),
        tiers: has(AMBIT_LAYER_TIERS),
        observers: has(AMBIT_LAYER_OBSERVERS),
        entities: has(AMBIT_LAYER_ENTITIES),
    };
    world.picture(realm, layers)
}

/// Fills `*telemetry`, at a cost in proportion to the realm's clusters. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_telemetry_get(
    world: *mut ambit_world,
    realm: ambit_realm,
    telemetry: *mut ambit_telemetry,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_telemetry_get", |world, _| {
            report("telemetry", telemetry, |out| {
                let survey = world.survey(realm)?;
                out.most_crowded_cell = survey.most_crowded_cell as u32;
                out.entities = survey.entities;
                out.occupied_cells = survey.cells;
                out.clusters = survey.clusters;
                out.fill = survey.fill();
                out.clamped_entities = survey.clamped;
                out.oversized_entities = survey.oversized;
                out.bytes = survey.bytes;
                out.migrations = survey.migrations;
                out.repairs = survey.repairs;
                out.queries = survey.work.queries;
                out.hits = survey.work.hits;
                out.cells_examined = survey.work.blocks;
                out.clusters_examined = survey.work.leaves;
                out.entities_examined = survey.work.shapes;
                Ok(())
            })
        })
    }
}

/// Sets the totals in every realm's `ambit_telemetry`, and the times in `ambit_world_stats`, back
/// to 0. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_telemetry_reset(world: *mut ambit_world) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_telemetry_reset", |world, _| {
            world.reset_telemetry();
            Ok(())
        })
    }
}

/// Gives tuning advice for a realm. `*cell_size` receives the suggested cell size in world units,
/// which is the current size if that is good. `text` is optional, and receives a few sentences.
/// Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_telemetry_advise(
    world: *mut ambit_world,
    realm: ambit_realm,
    cell_size: *mut f64,
    text: *mut ambit_text,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_telemetry_advise", |world, _| {
            let mut out = output("cell_size", cell_size, 1)?;
            let advice = Advice::new(world.survey(realm)?);
            out.set(0, advice.cell_size);
            if text.is_null() { Ok(()) } else { write_text(text, &advice) }
        })
    }
}

/// Yields a realm as line segments for an engine's debug drawer. `layers` is `AMBIT_LAYER_` values
/// joined with `|`. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_debug_get_lines(
    world: *mut ambit_world,
    realm: ambit_realm,
    layers: u32,
    lines: *mut ambit_lines,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_debug_get_lines", |world, _| {
            let host = descriptor("lines", lines)?;
            let capacity = host.capacity as usize;
            let mut ends = output("lines.ends", host.ends.cast::<[[f64; 3]; 2]>(), capacity)?;
            let mut colours = optional_output(host.colours, capacity);
            let mut total = 0;
            picture(world, realm, layers)?.lines(&mut |from, to, colour| {
                ends.set(total, [from.into(), to.into()]);
                colours.set(total, colour);
                total += 1;
            });
            write_back(lines, ambit_lines { total: total as u64, ..host });
            fits("lines", total as u64, capacity)
        })
    }
}

/// Draws the same layers as `ambit_debug_get_lines`, as an SVG picture that looks along the grid's
/// thinnest axis. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_debug_get_svg(
    world: *mut ambit_world,
    realm: ambit_realm,
    layers: u32,
    text: *mut ambit_text,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_debug_get_svg", |world, _| {
            write_text(text, &picture(world, realm, layers)?)
        })
    }
}
