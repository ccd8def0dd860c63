//! Saves, exports and imports.

use std::ffi::{c_char, c_void};

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive};
use crate::base::error::{Error, Label, Result, within};
use crate::base::host::{self, Output};
use crate::base::limits::{OBSERVERS, REALMS};
use crate::base::memory::Buffer;
use crate::schema::{Conversion, Schema};
use crate::world::{ExportSpec, ImportSpec, RealmMap, World};

/// A caller-owned buffer for a save or an export. With a capacity of 0, `bytes` may be null.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_bytes {
    /// `sizeof(ambit_bytes)`.
    pub struct_size: u32,
    /// No flag is defined yet; must be 0.
    pub flags: u32,
    /// Receives the bytes. They are valid only if all of them fit.
    pub bytes: *mut c_void,
    /// Bytes in `bytes`.
    pub capacity: u64,
    /// Receives the bytes needed, on success and on `AMBIT_ERROR_TOO_SMALL`.
    pub total: u64,
}

/// Lets `fill` write to the host's buffer, and reports the length that it returns.
unsafe fn with_bytes(
    bytes: *mut ambit_bytes,
    fill: impl FnOnce(Output<u8>) -> Result<u64>,
) -> Result<()> {
    // SAFETY: the contract of every export.
    unsafe {
        let host = descriptor("bytes", bytes)?;
        flags("bytes.flags", host.flags, 0)?;
        let capacity = size("bytes.capacity", host.capacity)?;
        let total = fill(output("bytes.bytes", host.bytes.cast(), capacity)?)?;
        write_back(bytes, ambit_bytes { total, ..host });
        fits("bytes", total, capacity)
    }
}

fn size(argument: &'static str, bytes: u64) -> Result<usize> {
    let size = Some(host::index(bytes)).filter(|&size| size <= isize::MAX as usize);
    size.ok_or(Error::argument(argument, "is more than any buffer can have"))
}

unsafe fn input_bytes<'a>(bytes: *const c_void, count: u64) -> Result<&'a [u8]> {
    match size("desc.size", count)? {
        0 => Ok(&[]),
        _ if bytes.is_null() => Err(Error::argument("desc.bytes", "is null")),
        // SAFETY: the contract of every export.
        size => Ok(unsafe { std::slice::from_raw_parts(bytes.cast(), size) }),
    }
}

/// Writes the world's state and everything that is registered, as bytes that are the same on every
/// platform. Like `ambit_snapshot_take`, it fails while anything awaits a commit. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_world_save(world: *mut ambit_world, bytes: *mut ambit_bytes) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_world_save", |world, _| with_bytes(bytes, |out| world.save(out)))
    }
}

/// Discards the component's saved values. Its name stays registered, so that a filter or a schedule
/// that refers to it still loads. If another component is renamed to that name, the dropped
/// component is registered with ` (dropped)` appended.
pub const AMBIT_CONVERT_DROP: u32 = 1;
/// If the component's size has changed, each value keeps its leading bytes and takes any further
/// bytes from the component's default.
pub const AMBIT_CONVERT_KEEP_BYTES: u32 = 2;

/// Tells a load or an import how a component has changed since the save was written. A conversion
/// for a component that the save lacks is checked, but has no effect. A component that is resized
/// or given new values loses its history. This struct never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_conversion {
    /// The component's name in the save.
    pub name: *const c_char,
    /// Optional: the component's name in this world, if it has been renamed.
    pub new_name: *const c_char,
    /// Optional: the entities that get new values, by their handles in the save. If the component's
    /// size has changed, list every entity that has it, unless `how` is `AMBIT_CONVERT_KEEP_BYTES`.
    pub entities: *const ambit_entity,
    /// A value for each of `entities`. The world must already have the component registered, and
    /// the values have its registered size. A spatial field in a value must hold a valid shape,
    /// which replaces the saved shape even if that was invalid.
    pub values: *const c_void,
    /// An `AMBIT_CONVERT_` value, or 0.
    pub how: u32,
    /// Length of `entities` and of `values`.
    pub count: u32,
    /// Bytes from one value to the next.
    pub value_stride: u32,
    /// Reserved; must be 0.
    pub reserved: u32,
}

impl ambit_conversion {
    unsafe fn view<'a>(&self, index: usize, schema: &Schema) -> Result<Conversion<'a>> {
        flags("desc.conversions[].reserved", self.reserved, 0)?;
        let how = choice(
            "desc.conversions[].how",
            self.how,
            &[0, AMBIT_CONVERT_DROP, AMBIT_CONVERT_KEEP_BYTES],
        )?;
        let drops = how == AMBIT_CONVERT_DROP;
        let keeps_bytes = how == AMBIT_CONVERT_KEEP_BYTES;
        let has_values = self.count > 0;
        if drops && has_values {
            return Err(Error::argument(
                "desc.conversions[].values",
                "is given beside AMBIT_CONVERT_DROP",
            ));
        }
        // SAFETY: the contract of every export.
        unsafe {
            let old_name = name("desc.conversions[].name", self.name)?;
            let new_name = if self.new_name.is_null() {
                old_name
            } else {
                name("desc.conversions[].new_name", self.new_name)?
            };
            let values = || {
                let unnamed = Error::UnknownConverted { index, name: Label::new(new_name) };
                let size =
                    schema.components[schema.components.named(new_name).ok_or(unnamed)?].size();
                let entities = packed("desc.conversions[].entities", self.entities, self.count)?;
                let values = bytes(
                    "desc.conversions[].values",
                    self.values,
                    self.value_stride,
                    size,
                    entities.len(),
                );
                values.map(|values| (entities, values))
            };
            Ok(Conversion {
                name: old_name,
                new_name,
                drops,
                keeps_bytes,
                values: has_values.then(values).transpose()?,
            })
        }
    }
}

unsafe fn conversions<'a>(
    world: &World,
    first: *const ambit_conversion,
    count: u32,
) -> Result<Buffer<Conversion<'a>>> {
    let mut all = world.runtime.memory.scratch().buffer();
    // SAFETY: the contract of every export.
    unsafe {
        for (index, conversion) in ids("desc.conversions", first, count)?.iter().enumerate() {
            let view = conversion.view(index, &world.schema);
            all.push(view.map_err(|error| error.in_element(index))?)?;
        }
    }
    Ok(all)
}

/// What to load.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_load_desc {
    /// `sizeof(ambit_load_desc)`.
    pub struct_size: u32,
    /// No flag is defined yet; must be 0.
    pub flags: u32,
    /// A save of a whole world.
    pub bytes: *const c_void,
    /// Bytes in `bytes`.
    pub size: u64,
    /// Length of `conversions`.
    pub conversion_count: u32,
    /// Optional: the components that have been dropped, renamed or resized.
    pub conversions: *const ambit_conversion,
}

/// Replaces the world's state with a save, as `ambit_snapshot_restore` does with a snapshot. Entity
/// handles stay as saved, and so do the ids of realms, interests, contact lists and schedules.
/// Components, tags, archetypes and sets are matched by name, and any that the world lacks are
/// registered. Any bytes at all are safe to pass; set a memory budget to limit what untrusted bytes
/// can allocate. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_world_load(
    world: *mut ambit_world,
    desc: *const ambit_load_desc,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_world_load", |world, _| {
            let desc = descriptor("desc", desc)?;
            flags("desc.flags", desc.flags, 0)?;
            let conversions = conversions(world, desc.conversions, desc.conversion_count)?;
            world.load(input_bytes(desc.bytes, desc.size)?, &conversions)
        })
    }
}

/// Also exports each entity's descendants, according to the parents set in the exported interests.
pub const AMBIT_EXPORT_DESCENDANTS: u32 = 1;

/// What to export in addition to the entities' components, user ids, partitions and sets.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_export_desc {
    /// `sizeof(ambit_export_desc)`.
    pub struct_size: u32,
    /// `AMBIT_EXPORT_` flags.
    pub flags: u32,
    /// Length of `interests`. With 0, all interests are exported, in the order of their creation.
    pub interest_count: u32,
    /// Length of `observers`.
    pub observer_count: u32,
    /// The interests whose settings for the entities are exported. A child that is exported without
    /// its parent is not seen after the import until it is given a parent.
    pub interests: *const ambit_interest,
    /// Observers of those interests to export too. Each takes along its settings, its view as of
    /// the last resolve, and the entities that it follows, owns, is shown or has hidden from it.
    /// The export refers to those entities by user id, so each needs a user id other than 0. The
    /// observers stay in this world until the host forgets them.
    pub observers: *const ambit_observer,
}

/// Writes committed entities, each once, in the format of a save. The export has the latest values
/// of their components, and their partitions and sets as of the last commit. The call fails if any
/// entity's shape is invalid. `desc` may be null. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_entity_export(
    world: *mut ambit_world,
    desc: *const ambit_export_desc,
    entities: *const ambit_entity,
    count: u32,
    bytes: *mut ambit_bytes,
    skipped: *mut u8,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_entity_export", |world, _| {
            let desc = optional_descriptor("desc", desc)?;
            flags("desc.flags", desc.flags, AMBIT_EXPORT_DESCENDANTS)?;
            within("the length of desc.observers", desc.observer_count as usize, OBSERVERS)?;
            let spec = ExportSpec {
                interests: ids("desc.interests", desc.interests, desc.interest_count)?,
                observers: packed("desc.observers", desc.observers, desc.observer_count)?,
                with_descendants: desc.flags & AMBIT_EXPORT_DESCENDANTS != 0,
            };
            with_handles(entities, count, skipped, |handles| {
                with_bytes(bytes, |out| world.export(handles, &spec, out))
            })
        })
    }
}

/// If an entity in the world has the same user id as an imported entity, updates the existing
/// entity and spawns nothing. The existing entity keeps its handle and stays in every view.
///
/// It takes the imported interest settings, and the values of components that it already has, at
/// once. It takes the imported archetype, other values, partitions, sets and realm at the next
/// commit. It keeps an owner or an override that the import does not mention. If the imported
/// entity's parent was left out of the export, the existing entity keeps its own parent, provided
/// that the two parents have the same user id.
///
/// The imported user ids must all differ, and none may be 0, which is the user id of every entity
/// that was spawned without one.
pub const AMBIT_IMPORT_MERGE: u32 = 1;
/// Discards saved interest settings that match no interest of this world, which may make private
/// entities public. Without this flag, such settings are an error.
pub const AMBIT_IMPORT_DROP_UNMATCHED: u32 = 2;

/// What to import, and where to.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_import_desc {
    /// `sizeof(ambit_import_desc)`.
    pub struct_size: u32,
    /// `AMBIT_IMPORT_` flags.
    pub flags: u32,
    /// If the saved entities are all in one realm, the realm to put them in. With 0 and
    /// `AMBIT_IMPORT_MERGE`, they keep their saved realm id if this world has that realm.
    ///
    /// If the entities are in several realms, this must be 0, and they keep their saved realm ids,
    /// which must exist. With 0, observers that are imported without any entity also keep their
    /// realm ids. `from_realms` and `to_realms` give full control.
    pub realm: ambit_realm,
    /// Length of `interests`: at most the number of interests in the export or the save.
    pub interest_count: u32,
    /// Optional: for each saved interest, in the saved order, the interest of this world that takes
    /// its settings, or 0 to discard them. Without this list, interests are matched in the order of
    /// their creation.
    pub interests: *const ambit_interest,
    /// Optional: limits the entities among which user ids are looked up, for a merge and for
    /// imported observers. Such an import visits every entity that passes. If several have the same
    /// user id, the lowest handle is used.
    pub filter: *const ambit_filter,
    /// An export, or a save of a whole world.
    pub bytes: *const c_void,
    /// Bytes in `bytes`.
    pub size: u64,
    /// Length of `from_realms` and of `to_realms`.
    pub realm_count: u32,
    /// Reserved; must be 0.
    pub reserved: u32,
    /// Optional, in place of `realm`: saved realm ids, including every realm that holds a saved
    /// entity or observer.
    pub from_realms: *const ambit_realm,
    /// For each of `from_realms`, the realm of this world that it maps to. Several may map to the
    /// same realm.
    pub to_realms: *const ambit_realm,
    /// Length of `conversions`.
    pub conversion_count: u32,
    /// Optional: the components that have been dropped, renamed or resized.
    pub conversions: *const ambit_conversion,
}

/// Caller-owned parallel arrays that map saved handles to new handles. If both are null, `capacity`
/// is ignored.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_imported {
    /// `sizeof(ambit_imported)`.
    pub struct_size: u32,
    /// Length of each array.
    pub capacity: u32,
    /// Optional. Receives the handle that each entity had when it was saved.
    pub old_entities: *mut ambit_entity,
    /// Optional. Receives the handle that each entity has in this world.
    pub new_entities: *mut ambit_entity,
    /// Receives the number of entities, on success and on `AMBIT_ERROR_TOO_SMALL`, in which case
    /// nothing is imported.
    pub total: u64,
}

/// Spawns the entities of an export or a save, with new handles. Registered names are matched as in
/// `ambit_world_load`. The entities appear in queries, and enter their sets, at the next commit.
/// The host must rewrite any handles that are stored inside components, using `imported`, which may
/// be null.
///
/// Nothing is imported if any entity has an invalid shape, or has a sight radius for an interest
/// that lacks `AMBIT_INTEREST_SIGHT`.
///
/// Exported observers are added, and must not exist already. Their next resolve reports only how
/// their views differ from the exported views. An entity that they saw and that this world lacks
/// leaves with `AMBIT_REASON_DESPAWNED` and a handle of 0. An entity that was hidden from an
/// observer stays hidden, whichever of the two is imported first. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_entity_import(
    world: *mut ambit_world,
    desc: *const ambit_import_desc,
    imported: *mut ambit_imported,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_entity_import", |world, stage| {
            let desc = descriptor("desc", desc)?;
            let host = optional_descriptor("imported", imported)?;
            flags("desc.flags", desc.flags, AMBIT_IMPORT_MERGE | AMBIT_IMPORT_DROP_UNMATCHED)?;
            flags("desc.reserved", desc.reserved, 0)?;
            within("desc.realm_count", desc.realm_count as usize, REALMS + 1)?;
            let spec = ImportSpec {
                conversions: &conversions(world, desc.conversions, desc.conversion_count)?,
                merges: desc.flags & AMBIT_IMPORT_MERGE != 0,
                filter: filter_spec(desc.filter)?,
                bytes: input_bytes(desc.bytes, desc.size)?,
                realms: RealmMap {
                    only: desc.realm,
                    stays: desc.flags & AMBIT_IMPORT_MERGE != 0,
                    from: packed("desc.from_realms", desc.from_realms, desc.realm_count)?,
                    to: packed("desc.to_realms", desc.to_realms, desc.realm_count)?,
                },
                drops_unmatched: desc.flags & AMBIT_IMPORT_DROP_UNMATCHED != 0,
                interests: ids("desc.interests", desc.interests, desc.interest_count)?,
                stage,
            };
            world.import(&spec, |count| {
                let outputs = [host.old_entities, host.new_entities]
                    .map(|first| optional_output(first.cast(), host.capacity as usize));
                if !imported.is_null() {
                    write_back(imported, ambit_imported { total: count as u64, ..host });
                }
                if outputs.iter().any(Output::is_wanted) {
                    fits("imported", count as u64, host.capacity as usize)?;
                }
                Ok(outputs)
            })
        })
    }
}
