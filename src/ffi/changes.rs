//! Adding and removing components and tags, and converting between archetypes.

use super::arguments::*;
use super::basics::*;
use super::entities::{ambit_column, with_columns};
use super::guard::{ambit_world, shared};
use crate::world::ChangeSpec;

/// What to change in a batch of entities: first the archetype, then what is removed, then what is added. No id may
/// be both.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_change_desc {
    /// `sizeof(ambit_change_desc)`.
    pub struct_size: u32,
    /// The archetype to convert to, or 0. They then have just its components, tags and spatial field, and keep
    /// the values and partitions that they had of those.
    pub archetype: ambit_archetype,
    /// Length of `remove`.
    pub remove_count: u32,
    /// Length of `add`.
    pub add_count: u32,
    /// Length of `columns`.
    pub column_count: u32,
    /// Length of `partitions`.
    pub partition_count: u32,
    /// Components and tags. One that an entity lacks is harmless. The component that holds the spatial field
    /// takes the field along, and brings it back when it is added again.
    pub remove: *const ambit_id,
    /// Components and tags. A new component gets its default, and one that an entity has keeps its value.
    pub add: *const ambit_id,
    /// Further components to add, with values. These also replace the values of an entity that has them.
    pub columns: *const ambit_column,
    /// Partitions to move to, at most one per dimension.
    pub partitions: *const ambit_tag,
}

/// Asks the next commit to change what entities have. They keep their handles, user ids, realms, sets, history
/// and interest settings; one in no realm that gains a position goes to realm 0. The changes asked of one entity
/// apply in order. If those would leave it without a valid shape, they and its partition moves are dropped, and the
/// commit returns `AMBIT_WARNING_DROPPED`.
///
/// A later write of a component wins over the value that a change gives it. On the world pointer, a value for a
/// component that the entity has already is a write, and is read back at once. On a stage it waits for the commit,
/// so several jobs may give one. Shared, so it can be called while iterating.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_entity_change(
    world: *mut ambit_world,
    desc: *const ambit_change_desc,
    entities: *const ambit_entity,
    count: u32,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_entity_change", |world, stage| {
            let desc = descriptor("desc", desc)?;
            with_columns(desc.columns, desc.column_count, batch(count)?, |columns| {
                let spec = ChangeSpec {
                    archetype: Some(desc.archetype).filter(|&id| id != 0),
                    partitions: ids("desc.partitions", desc.partitions, desc.partition_count)?,
                    remove: ids("desc.remove", desc.remove, desc.remove_count)?,
                    add: ids("desc.add", desc.add, desc.add_count)?,
                    columns,
                };
                with_handles(entities, count, skipped, |handles| {
                    world.change(stage, &spec, handles)
                })
            })
        })
    }
}
