//! Finding ids and names, and reading back what was registered or created.

use std::ffi::c_char;

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, shared};
use super::shapes::axis_value;
use super::updates::lend_updates;
use super::*;
use crate::base::arena::Arena;
use crate::base::error::{Error, Fallible, Label, Result};
use crate::base::id::IdKind;
use crate::geometry::{BoxForm, Format};
use crate::interest::Interest;
use crate::query::Contacts;
use crate::schema::{FieldShape, FieldSpec};
use crate::storage::{Clause, Filter};

/// The ids of realms.
pub const AMBIT_KIND_REALM: u32 = 1;
/// The ids of components.
pub const AMBIT_KIND_COMPONENT: u32 = 2;
/// The ids of tags.
pub const AMBIT_KIND_TAG: u32 = 3;
/// The ids of archetypes.
pub const AMBIT_KIND_ARCHETYPE: u32 = 4;
/// The ids of sets.
pub const AMBIT_KIND_SET: u32 = 5;
/// The ids of interests.
pub const AMBIT_KIND_INTEREST: u32 = 6;
/// The ids of schedules.
pub const AMBIT_KIND_SCHEDULE: u32 = 7;
/// The ids of snapshots.
pub const AMBIT_KIND_SNAPSHOT: u32 = 8;
/// The ids of contact lists.
pub const AMBIT_KIND_CONTACTS: u32 = 9;

/// A caller-owned buffer for ids. With a capacity of 0, `ids` may be null.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_ids {
    /// `sizeof(ambit_ids)`.
    pub struct_size: u32,
    /// Length of `ids`.
    pub capacity: u32,
    /// Receives the ids.
    pub ids: *mut ambit_id,
    /// Receives the number of ids, on success and on `AMBIT_ERROR_TOO_SMALL`.
    pub total: u64,
}

fn kind(value: u32) -> Result<IdKind> {
    let kind = IdKind::ALL.get((value as usize).wrapping_sub(1));
    kind.copied().ok_or(Error::Enumeration { at: "kind".into(), value })
}

/// Copies a filter into the arena as an `ambit_filter`. `required` is the number of components that
/// a selection added to the filter for its columns, which are left out.
pub(super) fn lend_filter(
    arena: &mut Arena,
    filter: &Filter,
    required: usize,
) -> Fallible<*const ambit_filter> {
    let (all_of, all_of_count) = arena.lend(filter.ids(Clause::All, required))?;
    let (none_of, none_of_count) = arena.lend(filter.ids(Clause::None, required))?;
    let (any_of, any_of_count) = arena.lend(filter.ids(Clause::Any, required))?;
    let &Filter { any_category, no_category, .. } = filter;
    let mode = filter.mode.map_or(0, |mode| 1 + mode as u32);
    arena.lend_one(ambit_filter {
        mode,
        all_of_count,
        none_of_count,
        all_of,
        none_of,
        any_category,
        no_category,
        any_of_count,
        any_of,
        ..sized()
    })
}

fn field_desc(
    FieldSpec { component, offset, shape, format: Format { axes, double }, mode }: FieldSpec,
) -> ambit_field_desc {
    let format = match (axes, double) {
        (2, false) => AMBIT_FORMAT_FLOAT2,
        (2, true) => AMBIT_FORMAT_DOUBLE2,
        (_, false) => AMBIT_FORMAT_FLOAT3,
        (_, true) => AMBIT_FORMAT_DOUBLE3,
    };
    let desc = ambit_field_desc {
        component,
        offset: offset as u32,
        format,
        mode: 1 + mode as u32,
        ..sized()
    };
    match shape {
        FieldShape::Point => desc,
        FieldShape::Sphere { radius_offset } => ambit_field_desc {
            shape: AMBIT_SHAPE_SPHERE,
            radius_offset: radius_offset as u32,
            ..desc
        },
        FieldShape::FixedSphere { radius } => {
            ambit_field_desc { shape: AMBIT_SHAPE_FIXED_SPHERE, radius, ..desc }
        }
        FieldShape::Box(BoxForm { layout, second, any_order }) => ambit_field_desc {
            shape: AMBIT_SHAPE_BOX,
            layout: 1 + layout as u32,
            second_offset: if second == (Format { axes, double }).vector_size() {
                0
            } else {
                second as u32
            },
            flags: if any_order { AMBIT_BOX_ANY_ORDER } else { 0 },
            ..desc
        },
    }
}

/// Lists the world's ids of one kind, which is an `AMBIT_KIND_` value. Interests come in the same
/// order as in a save. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_world_list_ids(
    world: *mut ambit_world,
    kind: u32,
    ids: *mut ambit_ids,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_world_list_ids", |world, _| {
            let kind = self::kind(kind)?;
            let host = descriptor("ids", ids)?;
            output("ids.ids", host.ids, host.capacity as usize)?.write(0, world.ids(kind));
            let total = world.ids(kind).count() as u64;
            write_back(ids, ambit_ids { total, ..host });
            fits("ids", total, host.capacity as usize)
        })
    }
}

/// Looks up a component, tag, archetype or set by name, and stores its id in `*id`. `kind` is an
/// `AMBIT_KIND_` value. A name that is not registered gives `AMBIT_ERROR_UNKNOWN`. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_name_find(
    world: *mut ambit_world,
    kind: u32,
    name: *const c_char,
    id: *mut ambit_id,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_name_find", |world, _| {
            let kind = self::kind(kind)?;
            let name = super::arguments::name("name", name)?;
            world
                .schema
                .count(kind)
                .ok_or(Error::argument("kind", "is of ids that have no names"))?;
            store_id("id", id, || {
                world
                    .schema
                    .named(kind, name)
                    .ok_or(Error::Unnamed { kind: kind.name(), name: Label::new(name) })
            })
        })
    }
}

/// Stores in `*name` a pointer to the name of a component, tag, archetype or set. The world owns
/// the text, which is valid until the world is destroyed. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_name_get(
    world: *mut ambit_world,
    id: ambit_id,
    name: *mut *const c_char,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_name_get", |world, _| {
            let unknown =
                Error::Unknown { at: "id".into(), id, kind: "component, tag, archetype or set" };
            output("name", name, 1)?.set(0, world.schema.name(id).ok_or(unknown)?.as_ptr());
            Ok(())
        })
    }
}

/// Fills `*desc` with the descriptor that would register the component again. The caller sets
/// `struct_size`.
///
/// The following also holds for the other describe functions below. The world owns the memory that
/// the filled descriptor points to. That memory is valid until the next `ambit_world_trim`, or the
/// next such call on the same world pointer or stage. Describing a component or a realm does not
/// invalidate earlier descriptors. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_component_describe(
    world: *mut ambit_world,
    component: ambit_component,
    desc: *mut ambit_component_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_component_describe", |world, _| {
            report("desc", desc, |desc| {
                let index = world.schema.components.index("component", component)?;
                let component = &world.schema.components[index];
                desc.size = component.size() as u32;
                desc.alignment = component.alignment as u32;
                desc.history = component.history as u32;
                desc.name = world.schema.components.name(index).as_ptr();
                desc.default_value = component.default.as_ptr().cast();
                Ok(())
            })
        })
    }
}

/// As `ambit_component_describe`, for an archetype. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_archetype_describe(
    world: *mut ambit_world,
    archetype: ambit_archetype,
    desc: *mut ambit_archetype_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_archetype_describe", |world, stage| {
            report("desc", desc, |desc| {
                let index = world.schema.archetypes.index("archetype", archetype)?;
                let archetype = world.schema.archetype(world.schema.archetypes[index]);
                let arena = stage.arena.reset();
                desc.name = world.schema.archetypes.name(index).as_ptr();
                (desc.components, desc.component_count) =
                    arena.lend(archetype.components.iter().map(|id| id.public()))?;
                (desc.tags, desc.tag_count) = arena.lend(archetype.tags.iter().copied())?;
                (desc.partitions, desc.partition_count) =
                    arena.lend(archetype.partitions.iter().map(|&(tag, _)| tag))?;
                desc.dimensions = arena
                    .lend(archetype.partitions.iter().map(|&(_, dimension)| dimension as u32))?
                    .0;
                desc.field = arena.lend(archetype.field().map(field_desc))?.0;
                desc.categories = archetype.categories;
                Ok(())
            })
        })
    }
}

/// As `ambit_component_describe`, for the grid of a realm. `flags` receives the world's plane, and
/// `cell_size` receives 0 if Ambit chooses the size. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_realm_describe(
    world: *mut ambit_world,
    realm: ambit_realm,
    grid: *mut ambit_grid_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_realm_describe", |world, _| {
            report("grid", grid, |desc| {
                let grid = world.state.realms.space("realm", realm)?.grid;
                desc.min = grid.bounds.lo.into();
                desc.max = grid.bounds.hi.into();
                desc.cell_size = if grid.is_automatic { 0.0 } else { grid.cell_size };
                desc.flags = super::realms::plane_flag(world.plane());
                Ok(())
            })
        })
    }
}

/// As `ambit_component_describe`, for the options of an interest. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_interest_describe(
    world: *mut ambit_world,
    interest: ambit_interest,
    desc: *mut ambit_interest_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_interest_describe", |world, stage| {
            report("desc", desc, |desc| {
                let Interest { options, updates, rewinds, has_sight, .. } =
                    world.state.interests.get(interest)?;
                let arena = stage.arena.reset();
                desc.updates = lend_updates(arena, updates)?;
                desc.flags = if *rewinds { AMBIT_INTEREST_REWINDS } else { 0 };
                desc.flags |= if *has_sight { AMBIT_INTEREST_SIGHT } else { 0 };
                desc.ignored_axis = axis_value(options.ignored_axis);
                desc.viewpointless = (!options.viewpointless_see).into();
                desc.enter_budget = options.enter_budget as u32;
                desc.filter = lend_filter(arena, &options.filter, 0)?;
                (desc.band_distances, desc.band_count) =
                    arena.lend(options.bands.list().iter().map(|band| band.0))?;
                desc.band_periods = arena.lend(options.bands.list().iter().map(|band| band.1))?.0;
                Ok(())
            })
        })
    }
}

/// As `ambit_component_describe`, for a contact list. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_contacts_describe(
    world: *mut ambit_world,
    contacts: ambit_contacts,
    desc: *mut ambit_pairs_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_contacts_describe", |world, stage| {
            report("desc", desc, |desc| {
                let Contacts { spec, filters, .. } = world.state.contacts.get(contacts)?;
                let arena = stage.arena.reset();
                desc.flags = if spec.with_static { AMBIT_PAIRS_STATIC } else { 0 };
                desc.realm = spec.realm;
                desc.ignored_axis = axis_value(spec.ignored);
                desc.distance = spec.distance;
                for (lent, filter) in
                    [&mut desc.first, &mut desc.second].into_iter().zip(filters.iter())
                {
                    *lent = lend_filter(arena, filter, 0)?;
                }
                Ok(())
            })
        })
    }
}

/// As `ambit_component_describe`, for a schedule. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_schedule_describe(
    world: *mut ambit_world,
    schedule: ambit_schedule,
    desc: *mut ambit_schedule_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_schedule_describe", |world, stage| {
            report("desc", desc, |desc| {
                let schedule = world.state.schedules.get(schedule)?;
                let arena = stage.arena.reset();
                let access = |(component, is_written)| ambit_access {
                    component,
                    access: if is_written { AMBIT_ACCESS_WRITE } else { AMBIT_ACCESS_READ },
                };
                let selection = &schedule.selection;
                let (columns, column_count) =
                    arena.lend(schedule.selection.accesses().map(access))?;
                let (flags, realm) =
                    selection.realm.map_or((0, 0), |realm| (AMBIT_SELECT_IN_REALM, realm));
                let filter = lend_filter(arena, &selection.filter, selection.columns.len())?;
                desc.selection = arena.lend_one(ambit_selection {
                    flags,
                    realm,
                    column_count,
                    columns,
                    filter,
                    ..sized()
                })?;
                (desc.flags, desc.reach) =
                    schedule.reach.map_or((0, 0.0), |reach| (AMBIT_SCHEDULE_CHECKERBOARD, reach));
                Ok(())
            })
        })
    }
}

/// As `ambit_component_describe`, for the tiers. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_tiers_describe(
    world: *mut ambit_world,
    desc: *mut ambit_tiers_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_tiers_describe", |world, stage| {
            report("desc", desc, |desc| {
                let config = world.state.tiers.config();
                let arena = stage.arena.reset();
                (desc.periods, desc.count) = arena.lend(config.periods.iter().copied())?;
                desc.distances = arena.lend(config.distances())?.0;
                desc.default_tier = config.default.into();
                desc.hysteresis = config.hysteresis;
                Ok(())
            })
        })
    }
}

/// As `ambit_component_describe`, for the points of `ambit_tiers_set_viewpoints`. They are packed,
/// in `AMBIT_FORMAT_DOUBLE3`, and `realms` has the realm of each. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_tiers_describe_viewpoints(
    world: *mut ambit_world,
    points: *mut ambit_points,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_tiers_describe_viewpoints", |world, stage| {
            report("points", points, |points| {
                let all = world.state.tiers.viewpoints();
                let arena = stage.arena.reset();
                (points.realms, points.count) = arena.lend(all.iter().map(|&(realm, _)| realm))?;
                points.points = arena.lend(all.iter().map(|(_, point)| point.to_array()))?.0.cast();
                points.format = AMBIT_FORMAT_DOUBLE3;
                Ok(())
            })
        })
    }
}

/// As `ambit_component_describe`, for the boxes of `ambit_tiers_paint`. They are packed, in
/// `AMBIT_FORMAT_DOUBLE3` and `AMBIT_LAYOUT_MIN_MAX`, and `realms` has the realm of each. `*tiers`
/// receives a pointer to the tier index of each. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_tiers_describe_paint(
    world: *mut ambit_world,
    boxes: *mut ambit_boxes,
    tiers: *mut *const u32,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_tiers_describe_paint", |world, stage| {
            report("boxes", boxes, |boxes| {
                let all = world.state.tiers.boxes();
                let arena = stage.arena.reset();
                let mut tiers = output("tiers", tiers, 1)?;
                (boxes.realms, boxes.count) = arena.lend(all.iter().map(|&(realm, ..)| realm))?;
                boxes.boxes = arena
                    .lend(all.iter().map(|(_, it, _)| [it.lo.to_array(), it.hi.to_array()]))?
                    .0
                    .cast();
                boxes.format = AMBIT_FORMAT_DOUBLE3;
                boxes.layout = AMBIT_LAYOUT_MIN_MAX;
                tiers.set(0, arena.lend(all.iter().map(|&(.., tier)| u32::from(tier)))?.0);
                Ok(())
            })
        })
    }
}

/// Stores in `*sleep` the `AMBIT_SLEEP_` value of a realm. Shared.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_realm_get_sleep(
    world: *mut ambit_world,
    realm: ambit_realm,
    sleep: *mut u32,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        shared(world, "ambit_realm_get_sleep", |world, _| {
            world.state.realms.realm("realm", realm)?;
            store_id("sleep", sleep, || Ok(world.state.tiers.sleep(realm) as u32))
        })
    }
}
