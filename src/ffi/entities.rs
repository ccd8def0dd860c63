//! Spawning, despawning, reading and writing by handle, partitions and sets.

use std::ffi::c_void;

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive, shared};
use super::results::with_results;
use crate::base::error::Result;
use crate::base::host::{Bytes, Input};
use crate::world::{Columns, Descriptions, SpawnSpec};

/// The values of one component for a batch of spawns or changes. This struct never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_column {
    /// The component.
    pub component: ambit_component,
    /// Bytes from one value to the next.
    pub stride: u32,
    /// The first value.
    pub values: *const c_void,
}

/// The archetype and initial values of a batch of new entities.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_spawn_desc {
    /// `sizeof(ambit_spawn_desc)`.
    pub struct_size: u32,
    /// The archetype of every entity in the batch.
    pub archetype: ambit_archetype,
    /// The realm to spawn in. For unpositioned entities, 0 means no realm; use `ambit_realm_move`
    /// to put them in realm 0.
    pub realm: ambit_realm,
    /// Length of `columns`.
    pub column_count: u32,
    /// Length of `partitions`.
    pub partition_count: u32,
    /// Bytes from one user id to the next.
    pub user_id_stride: u32,
    /// Values for any of the components; the rest get their defaults.
    pub columns: *const ambit_column,
    /// The partitions to start in, at most one per dimension. In any other dimension, entities
    /// start in the archetype's first partition.
    pub partitions: *const ambit_tag,
    /// Optional: a user id for each entity, which is any value that the host chooses and never
    /// changes. If this is null, the user ids are 0.
    pub user_ids: *const u64,
}

/// Caller-owned arrays that describe a batch of entities. Each is optional, and as long as the
/// batch.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_descriptions {
    /// `sizeof(ambit_descriptions)`.
    pub struct_size: u32,
    /// The dimension that `partitions` reports.
    pub dimension: u32,
    /// Receives the user ids.
    pub user_ids: *mut u64,
    /// Receives the archetypes.
    pub archetypes: *mut ambit_archetype,
    /// Receives the realms, or `AMBIT_REALM_NONE`.
    pub realms: *mut ambit_realm,
    /// Receives the partitions, or 0 where the archetype has none in that dimension.
    pub partitions: *mut ambit_tag,
}

/// Runs `work` with a checked view of the host's input columns, each of `count` values.
pub(super) unsafe fn with_columns<R>(
    first: *const ambit_column,
    column_count: u32,
    count: usize,
    work: impl for<'a> FnOnce(Columns<'a, Bytes<'a>>) -> Result<R>,
) -> Result<R> {
    // SAFETY: the contract of every export.
    unsafe {
        let columns: Input<ambit_column> = ids("desc.columns", first, column_count)?;
        work(Columns {
            count: columns.len(),
            component: &|column| columns.get(column).component,
            values: &|column, size| {
                let ambit_column { values, stride, .. } = columns.get(column);
                bytes("desc.columns.values", values, stride, size, count)
            },
        })
    }
}

unsafe fn with_spawn<R>(
    desc: *const ambit_spawn_desc,
    count: u32,
    spawn: impl FnOnce(&SpawnSpec) -> Result<R>,
) -> Result<R> {
    // SAFETY: the contract of every export.
    unsafe {
        let desc = descriptor("desc", desc)?;
        let count = batch(count)?;
        with_columns(desc.columns, desc.column_count, count, |columns| {
            spawn(&SpawnSpec {
                archetype: desc.archetype,
                realm: desc.realm,
                count,
                partitions: ids("desc.partitions", desc.partitions, desc.partition_count)?,
                user_ids: strided_or(
                    "desc.user_ids",
                    desc.user_ids,
                    desc.user_id_stride,
                    count,
                    &0,
                )?,
                columns,
            })
        })
    }
}

/// Spawns `count` entities and stores their handles in `entities`. They can be read, written,
/// moved, put in sets and given interest settings at once; queries and selections see them after
/// the next commit. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_entity_spawn(
    world: *mut ambit_world,
    desc: *const ambit_spawn_desc,
    entities: *mut ambit_entity,
    count: u32,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_entity_spawn", |world, _| {
            with_spawn(desc, count, |spec| {
                world.spawn(spec, output("entities", entities.cast(), spec.count)?)
            })
        })
    }
}

/// Reserves `count` handles of an archetype for `ambit_entity_spawn_reserved`, and stores them in
/// `entities`. A reserved handle counts as dead until it is spawned, and the next commit discards
/// any that are still unused. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_entity_reserve(
    world: *mut ambit_world,
    archetype: ambit_archetype,
    entities: *mut ambit_entity,
    count: u32,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_entity_reserve", |world, _| {
            world.reserve(archetype, output("entities", entities.cast(), batch(count)?)?)
        })
    }
}

/// Spawns entities into handles that `ambit_entity_reserve` reserved for the same archetype. This
/// is how a parallel job spawns. The next commit applies the realm and the partitions; until then,
/// `ambit_entity_describe` reports the first partitions and no realm. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_entity_spawn_reserved(
    world: *mut ambit_world,
    desc: *const ambit_spawn_desc,
    entities: *const ambit_entity,
    count: u32,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_entity_spawn_reserved", |world, stage| {
            with_spawn(desc, count, |spec| {
                world.spawn_reserved(stage, spec, packed("entities", entities.cast(), count)?)
            })
        })
    }
}

/// Asks the next commit to despawn entities. A despawn overrides every other request for the
/// entity. A dead handle is harmless, and a handle that was never issued is an error; `skipped`, if
/// given, flags both. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_entity_despawn(
    world: *mut ambit_world,
    entities: *const ambit_entity,
    count: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_entity_despawn", |world, _| {
            with_handles(entities, count, skipped, |handles| world.despawn(handles))
        })
    }
}

/// Reports the user ids, archetypes, realms and partitions of entities, as of the last commit, or
/// as spawned for entities that are newer. To test only which entities are alive, pass `skipped`
/// and leave every array in `descriptions` null. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_entity_describe(
    world: *mut ambit_world,
    entities: *const ambit_entity,
    count: u32,
    descriptions: *const ambit_descriptions,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_entity_describe", |world, _| {
            let host = descriptor("descriptions", descriptions)?;
            with_handles(entities, count, skipped, |handles| {
                let descriptions = Descriptions {
                    dimension: host.dimension as usize,
                    user_ids: optional_output(host.user_ids, handles.len()),
                    archetypes: optional_output(host.archetypes, handles.len()),
                    realms: optional_output(host.realms, handles.len()),
                    partitions: optional_output(host.partitions, handles.len()),
                };
                world.describe(handles, descriptions)
            })
        })
    }
}

/// Stores in `matches` 1 for each entity that passes the filter and 0 for the rest. Use it to test
/// membership of a set or a partition. It accepts entities that await their first commit. Moves,
/// set changes and the partitions given to `ambit_entity_spawn_reserved` count only once they are
/// committed. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_entity_test(
    world: *mut ambit_world,
    filter: *const ambit_filter,
    entities: *const ambit_entity,
    count: u32,
    matches: *mut u8,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_entity_test", |world, stage| {
            with_handles(entities, count, skipped, |handles| {
                let matches = output("matches", matches, handles.len())?;
                world.test(stage, &filter_spec(filter)?, handles, matches)
            })
        })
    }
}

/// Lists the entities whose shape was invalid at the last commit, having been written through a
/// chunk. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_entity_list_invalid(
    world: *mut ambit_world,
    results: *mut ambit_results,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_entity_list_invalid", |world, stage| {
            with_results(world, stage, results, 1, |_, out| Ok(world.list_invalid(out)))
        })
    }
}

/// Writes one component of each entity from `values`. If an entity appears twice, the later value
/// wins. If any value holds an invalid shape, the call fails and writes nothing. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_component_write(
    world: *mut ambit_world,
    component: ambit_component,
    entities: *const ambit_entity,
    count: u32,
    values: *const c_void,
    stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_component_write", |world, stage| {
            let component = world.schema.component_id("component", component)?;
            let size = world.schema.component(component).size();
            with_handles(entities, count, skipped, |handles| {
                let values = bytes("values", values, stride, size, handles.len())?;
                world.write(stage, component, handles, values)
            })
        })
    }
}

/// Reads the latest written value of one component of each entity into `values`. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_component_read(
    world: *mut ambit_world,
    component: ambit_component,
    entities: *const ambit_entity,
    count: u32,
    values: *mut c_void,
    stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_component_read", |world, _| {
            let component = world.schema.component_id("component", component)?;
            let size = world.schema.component(component).size();
            with_handles(entities, count, skipped, |handles| {
                let values = bytes_out("values", values, stride, size, handles.len())?;
                world.read(component, handles, values)
            })
        })
    }
}

/// Reads a versioned component as it was at the latest tick that is not after `tick`. The entities
/// may have died since. A tick before the oldest that is kept, or after the newest, gives
/// `AMBIT_ERROR_HISTORY`. So does an entity that did not exist yet, unless `skipped` is given.
/// Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_history_read(
    world: *mut ambit_world,
    component: ambit_component,
    tick: u64,
    entities: *const ambit_entity,
    count: u32,
    values: *mut c_void,
    stride: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_history_read", |world, _| {
            let component = world.schema.component_id("component", component)?;
            let size = world.schema.component(component).size();
            with_handles(entities, count, skipped, |handles| {
                let values = bytes_out("values", values, stride, size, handles.len())?;
                world.read_history(component, tick, handles, values)
            })
        })
    }
}

/// Lists, once each, the living entities that gained a versioned component, or whose value of it
/// changed, at a tick after `tick`. The history must reach back to `tick`. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_history_list_changed(
    world: *mut ambit_world,
    component: ambit_component,
    tick: u64,
    results: *mut ambit_results,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_history_list_changed", |world, stage| {
            let component = world.schema.component_id("component", component)?;
            with_results(world, stage, results, 1, |_, out| {
                world.list_changed(component, tick, out)
            })
        })
    }
}

/// Asks the next commit to move entities to a partition, which their archetypes must declare. Their
/// partitions in other dimensions do not change. It can be called while iterating over chunks.
/// Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_partition_move(
    world: *mut ambit_world,
    partition: ambit_tag,
    entities: *const ambit_entity,
    count: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_partition_move", |world, stage| {
            with_handles(entities, count, skipped, |handles| {
                world.move_to_partition(stage, partition, handles)
            })
        })
    }
}

/// Asks the next commit to add entities to a set. Adding a member is harmless. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_set_add(
    world: *mut ambit_world,
    set: ambit_set,
    entities: *const ambit_entity,
    count: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_set_add", |world, stage| {
            with_handles(entities, count, skipped, |handles| world.add_to_set(stage, set, handles))
        })
    }
}

/// Asks the next commit to remove entities from a set. Non-members and dead handles are harmless,
/// and a handle that was never issued is an error. `skipped`, if given, flags the handles that are
/// dead or were never issued. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_set_remove(
    world: *mut ambit_world,
    set: ambit_set,
    entities: *const ambit_entity,
    count: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_set_remove", |world, stage| {
            with_handles(entities, count, skipped, |handles| {
                world.remove_from_set(stage, set, handles)
            })
        })
    }
}

/// Asks the next commit to empty a set. Entities that are added after this call stay in the set.
/// Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_set_clear(world: *mut ambit_world, set: ambit_set) -> i32 {
    // SAFETY: the contract of every export.
    unsafe { shared(world, "ambit_set_clear", |world, stage| world.clear_set(stage, set)) }
}
