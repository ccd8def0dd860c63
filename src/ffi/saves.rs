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
    /// No flag is defined yet: 0.
    pub flags: u32,
    /// Receives the bytes. They mean nothing unless all fit.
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

unsafe fn stored<'a>(bytes: *const c_void, count: u64) -> Result<&'a [u8]> {
    match size("desc.size", count)? {
        0 => Ok(&[]),
        _ if bytes.is_null() => Err(Error::argument("desc.bytes", "is null")),
        // SAFETY: the contract of every export.
        size => Ok(unsafe { std::slice::from_raw_parts(bytes.cast(), size) }),
    }
}

/// Writes all that a snapshot holds, and what is registered, as bytes that are the same on every platform.
/// Like a snapshot, it is refused while anything awaits a commit. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_world_save(world: *mut ambit_world, bytes: *mut ambit_bytes) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_world_save", |world, _| with_bytes(bytes, |out| world.save(out)))
    }
}

/// The component's values are left out. Its name stays registered, so a filter or a schedule that names it still loads.
/// If another is renamed to that name, it is registered with ` (dropped)` after it.
pub const AMBIT_CONVERT_DROP: u32 = 1;
/// A value of another size keeps its leading bytes, and takes the rest from the component's default.
pub const AMBIT_CONVERT_KEEP_BYTES: u32 = 2;

/// What has become of a component since some bytes were written. One that they lack is checked, and has no
/// effect. The history of a component that is resized or given values starts anew. This struct never grows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_conversion {
    /// Its name in the bytes.
    pub name: *const c_char,
    /// Optional: its name in the world, if that is another.
    pub new_name: *const c_char,
    /// Optional: the handles that the bytes have for the entities that get new values. If the size has changed, all
    /// that have the component are needed, unless the others keep their bytes.
    pub entities: *const ambit_entity,
    /// A value for each of those, of the size that the world has registered, so it must have the component. A spatial
    /// field in it must hold a valid shape, which also mends one that was saved invalid.
    pub values: *const c_void,
    /// An `AMBIT_CONVERT_` value, or 0.
    pub how: u32,
    /// Length of `entities` and of `values`.
    pub count: u32,
    /// Bytes from one value to the next.
    pub value_stride: u32,
    /// Not used yet: 0.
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
        let (drops, keeps_bytes) = (how == AMBIT_CONVERT_DROP, how == AMBIT_CONVERT_KEEP_BYTES);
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
    /// No flag is defined yet: 0.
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

/// Replaces the world's state by a save, as a restore would. Handles survive, and so do the ids of realms,
/// interests and schedules. Components, tags, archetypes and sets are matched by name, and those that the
/// world lacks are registered. Any bytes at all are safe to pass, and a budget bounds what they take.
/// Exclusive.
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
            world.load(stored(desc.bytes, desc.size)?, &conversions)
        })
    }
}

/// The descendants of each entity in the exported interests go too.
pub const AMBIT_EXPORT_DESCENDANTS: u32 = 1;

/// What to export beside the entities' components, user ids, partitions and sets.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_export_desc {
    /// `sizeof(ambit_export_desc)`.
    pub struct_size: u32,
    /// `AMBIT_EXPORT_` flags.
    pub flags: u32,
    /// Length of `interests`; 0 for all, in the order of their creation.
    pub interest_count: u32,
    /// Length of `observers`.
    pub observer_count: u32,
    /// The interests whose settings of the entities go too. A child that goes without its parent arrives
    /// unseen, until it is given one.
    pub interests: *const ambit_interest,
    /// Observers of those interests that go too: their settings, what they follow, own, are shown and have hidden,
    /// and what they saw at the last resolve. They name entities by user id, so those need one. Forgetting them here
    /// is up to the host.
    pub observers: *const ambit_observer,
}

/// Writes committed entities, each once, in the format of a save. They have their components' present
/// values, and the partitions and sets of the last commit. An entity whose shape is invalid refuses the
/// batch. `desc` may be null. Exclusive.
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

/// An entity whose user id one in the world already has is not spawned. That one keeps its handle and stays in every
/// view, and at the next commit takes the other's archetype, values, partitions, sets and realm. It takes its settings,
/// and the values of components that it has already, at once. It keeps the owner and the overrides that the bytes say
/// nothing of, and its parent if one with that user id stayed behind. The user ids in the bytes must all differ, and
/// none may be 0, which is that of every entity that was given none.
pub const AMBIT_IMPORT_MERGE: u32 = 1;
/// Settings that no interest takes are left out, so what was private may be public. Without this, they are an error.
pub const AMBIT_IMPORT_DROP_UNMATCHED: u32 = 2;

/// What to import, and where to.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_import_desc {
    /// `sizeof(ambit_import_desc)`.
    pub struct_size: u32,
    /// `AMBIT_IMPORT_` flags.
    pub flags: u32,
    /// Where the entities go, if they were all in one realm. With 0, a merge keeps that realm's id if the world has
    /// it. Entities of several realms keep their ids, which must exist; this must then be 0. With 0, so do observers
    /// that come alone.
    pub realm: ambit_realm,
    /// Length of `interests`: at most that of the export, or the number of interests in the save.
    pub interest_count: u32,
    /// Optional: for each interest that the bytes have settings of, in their order, the interest that takes them, or
    /// 0 to leave them out. Otherwise the first that a world created matches the first of the other, and so on.
    pub interests: *const ambit_interest,
    /// Optional: the entities among which user ids are looked up, for a merge and for observers. Such an import looks
    /// at each of those once. Of several with one user id, the lowest handle counts.
    pub filter: *const ambit_filter,
    /// An export, or a save of a whole world.
    pub bytes: *const c_void,
    /// Bytes in `bytes`.
    pub size: u64,
    /// Length of `from_realms` and of `to_realms`.
    pub realm_count: u32,
    /// Not used yet: 0.
    pub reserved: u32,
    /// Optional, in place of `realm`: every realm that the bytes have an entity or an observer in.
    pub from_realms: *const ambit_realm,
    /// For each of those, the realm that it goes to. Several may go to one.
    pub to_realms: *const ambit_realm,
    /// Length of `conversions`.
    pub conversion_count: u32,
    /// Optional: as in a load.
    pub conversions: *const ambit_conversion,
}

/// Caller-owned buffers for the handles of an import, side by side. With neither, `capacity` is not used.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_imported {
    /// `sizeof(ambit_imported)`.
    pub struct_size: u32,
    /// Length of each array.
    pub capacity: u32,
    /// Optional. Receives the handle that each entity had when it was written.
    pub old_entities: *mut ambit_entity,
    /// Optional. Receives the handle that it has now.
    pub new_entities: *mut ambit_entity,
    /// Receives the number of entities, on success and on `AMBIT_ERROR_TOO_SMALL`, which imports none.
    pub total: u64,
}

/// Spawns the entities of an export or a save, with new handles. The schema is matched as in a load. Like
/// all spawns they are visible from the next commit on, when they also enter their sets. Handles within
/// components are the host's to rewrite. An entity whose shape is invalid refuses them all, and so does one with a sight
/// radius, if the interest that takes its settings lacks `AMBIT_INTEREST_SIGHT`. Exported observers are
/// added, and must be new. Their next resolve reports only how their views differ from those that they had; what
/// this world lacks leaves as despawned, with a handle of 0. An entity stays hidden from an observer whichever of the
/// two arrives first. `imported` may be null. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_entity_import(
    world: *mut ambit_world,
    desc: *const ambit_import_desc,
    imported: *mut ambit_imported,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_entity_import", |world, stage| {
            let (desc, host) =
                (descriptor("desc", desc)?, optional_descriptor("imported", imported)?);
            flags("desc.flags", desc.flags, AMBIT_IMPORT_MERGE | AMBIT_IMPORT_DROP_UNMATCHED)?;
            flags("desc.reserved", desc.reserved, 0)?;
            within("desc.realm_count", desc.realm_count as usize, REALMS + 1)?;
            let spec = ImportSpec {
                conversions: &conversions(world, desc.conversions, desc.conversion_count)?,
                merges: desc.flags & AMBIT_IMPORT_MERGE != 0,
                filter: filter_spec(desc.filter)?,
                bytes: stored(desc.bytes, desc.size)?,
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
