//! Adding and removing components and tags, and converting between archetypes.

use super::arguments::*;
use super::basics::*;
use super::entities::{ambit_column, with_columns};
use super::guard::{ambit_world, shared};
use crate::world::ChangeSpec;

/// A change to a batch of entities. The archetype is converted first, then `remove` applies, and
/// then `add` and `columns`. The same id cannot be both removed and added.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_change_desc {
    /// `sizeof(ambit_change_desc)`.
    pub struct_size: u32,
    /// The archetype to convert to, or 0 for no conversion. A converted entity has exactly this
    /// archetype's components, tags and spatial field. It keeps the values and partitions that the
    /// old and new archetypes have in common.
    pub archetype: ambit_archetype,
    /// Length of `remove`.
    pub remove_count: u32,
    /// Length of `add`.
    pub add_count: u32,
    /// Length of `columns`.
    pub column_count: u32,
    /// Length of `partitions`.
    pub partition_count: u32,
    /// Components and tags to remove. Removing what an entity lacks is harmless. An entity that
    /// loses the component with its spatial field is unpositioned until that component is added
    /// again.
    pub remove: *const ambit_id,
    /// Components and tags to add. A new component gets its default value, and a component that the
    /// entity already has keeps its value.
    pub add: *const ambit_id,
    /// Further components to add, with a value for each entity. If an entity already has the
    /// component, its value is replaced.
    pub columns: *const ambit_column,
    /// Partitions to move to, at most one per dimension.
    pub partitions: *const ambit_tag,
}

/// Asks the next commit to add or remove components and tags, or to convert entities to another
/// archetype. Entities keep their handles, user ids, realms, sets, history and interest settings.
/// An entity in no realm that gains a position goes to realm 0.
///
/// Several changes to one entity apply in order. If they would leave it with an invalid shape, the
/// commit drops those changes and the entity's partition moves, and returns
/// `AMBIT_WARNING_DROPPED`.
///
/// A later write of a component overrides the value from `desc.columns`. If the entity already has
/// the component, a call on the world pointer writes the value at once, like
/// `ambit_component_write`. A call on a stage holds the value until the commit, so several jobs may
/// change the same entity. It can be called while iterating over chunks. Shared.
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
