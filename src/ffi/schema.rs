//! Registering components, tags, archetypes and sets.

use std::ffi::{c_char, c_void};

use super::arguments::*;
use super::basics::*;
use super::guard::{ambit_world, exclusive};
use super::shapes::{AMBIT_BOX_ANY_ORDER, box_form, format};
use crate::base::error::{Error, Result, within};
use crate::schema::{ArchetypeSpec, ComponentSpec, FieldShape, FieldSpec, Mode};

/// A component: plain bytes, of which each entity that has it holds one value.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_component_desc {
    /// `sizeof(ambit_component_desc)`.
    pub struct_size: u32,
    /// Bytes in a value: at least 1, and a multiple of the alignment.
    pub size: u32,
    /// A power of two; 0 for the largest that divides `size`, up to 16.
    pub alignment: u32,
    /// The number of ticks for which past values are kept, which makes the component versioned; 0
    /// for no history.
    pub history: u32,
    /// Unique among components.
    pub name: *const c_char,
    /// Optional: `size` bytes that a spawn uses when it is given no value. Zeros if null.
    pub default_value: *const c_void,
}

/// A point: one vector.
pub const AMBIT_SHAPE_POINT: u32 = 0;
/// A sphere: a centre, and a radius at `radius_offset` in the same precision.
pub const AMBIT_SHAPE_SPHERE: u32 = 1;
/// A sphere: a centre, and a `radius` that all entities of the archetype share.
pub const AMBIT_SHAPE_FIXED_SPHERE: u32 = 2;
/// An axis-aligned box: two vectors in a stated layout.
pub const AMBIT_SHAPE_BOX: u32 = 3;

/// The spatial field of an archetype: the bytes of a component that hold each entity's shape.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_field_desc {
    /// `sizeof(ambit_field_desc)`.
    pub struct_size: u32,
    /// One of the archetype's components.
    pub component: ambit_component,
    /// Byte offset of the first vector in the component.
    pub offset: u32,
    /// An `AMBIT_SHAPE_` value.
    pub shape: u32,
    /// An `AMBIT_FORMAT_` value.
    pub format: u32,
    /// An `AMBIT_MODE_` value; 0 for dynamic.
    pub mode: u32,
    /// For a box, an `AMBIT_LAYOUT_` value. There is no default.
    pub layout: u32,
    /// For `AMBIT_SHAPE_SPHERE`, the byte offset of the radius in the component.
    pub radius_offset: u32,
    /// For `AMBIT_SHAPE_FIXED_SPHERE`, the radius in world units.
    pub radius: f64,
    /// For a box, bytes from the start of its first vector to the start of its second; 0 if they
    /// are adjacent.
    pub second_offset: u32,
    /// For a box, `AMBIT_BOX_ANY_ORDER` or 0.
    pub flags: u32,
}

/// An archetype: what its entities hold.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ambit_archetype_desc {
    /// `sizeof(ambit_archetype_desc)`.
    pub struct_size: u32,
    /// Length of `components`.
    pub component_count: u32,
    /// Length of `tags`.
    pub tag_count: u32,
    /// Length of `partitions`, and of `dimensions` if that is given.
    pub partition_count: u32,
    /// Unique among archetypes.
    pub name: *const c_char,
    /// Its components, without repeats.
    pub components: *const ambit_component,
    /// Tags that all of its entities have, without repeats.
    pub tags: *const ambit_tag,
    /// Further tags, each naming one partition. An entity is in exactly one partition of each
    /// dimension, by default the first listed.
    pub partitions: *const ambit_tag,
    /// Optional: the dimension of each partition, from 0 to 3. Partitions of one dimension exclude
    /// each other, and dimensions are independent. If this is null, all are in dimension 0.
    pub dimensions: *const u32,
    /// Its spatial field, or null for unpositioned entities.
    pub field: *const ambit_field_desc,
    /// Bits of the host's choosing, for filters.
    pub categories: u64,
}

/// Registers a component and stores its id in `*component`. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_component_register(
    world: *mut ambit_world,
    desc: *const ambit_component_desc,
    component: *mut ambit_component,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_component_register", |world, _| {
            let desc = descriptor("desc", desc)?;
            let size = desc.size as usize;
            within("bytes in a component", size, crate::base::limits::COMPONENT_BYTES)?;
            let default = desc.default_value.cast::<u8>();
            let spec = ComponentSpec {
                name: name("desc.name", desc.name)?,
                size,
                alignment: desc.alignment as usize,
                history: desc.history as usize,
                default: (!default.is_null()).then(|| std::slice::from_raw_parts(default, size)),
            };
            store_id("component", component, || world.register_component(&spec))
        })
    }
}

/// Registers a tag, whose name is unique among tags, and stores its id in `*tag`. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_tag_register(
    world: *mut ambit_world,
    name: *const c_char,
    tag: *mut ambit_tag,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_tag_register", |world, _| {
            store_id("tag", tag, || world.schema.add_tag(super::arguments::name("name", name)?))
        })
    }
}

/// Registers a set, whose name is unique among sets, and stores its id in `*set`. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_set_register(
    world: *mut ambit_world,
    name: *const c_char,
    set: *mut ambit_set,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_set_register", |world, _| {
            store_id("set", set, || world.register_set(super::arguments::name("name", name)?))
        })
    }
}

fn field_spec(desc: ambit_field_desc) -> Result<FieldSpec> {
    let unused = |is_set: bool, argument| match is_set {
        true => Err(Error::argument(argument, "is set, but field.shape has no use for it")),
        false => Ok(()),
    };
    let format = format("field.format", desc.format)?;
    flags("field.flags", desc.flags, AMBIT_BOX_ANY_ORDER)?;
    let shape = match desc.shape {
        AMBIT_SHAPE_POINT => FieldShape::Point,
        AMBIT_SHAPE_SPHERE => FieldShape::Sphere { radius_offset: desc.radius_offset as usize },
        AMBIT_SHAPE_FIXED_SPHERE => FieldShape::FixedSphere { radius: desc.radius },
        AMBIT_SHAPE_BOX => FieldShape::Box(box_form(
            "field.layout",
            format,
            desc.layout,
            desc.second_offset,
            desc.flags,
        )?),
        value => return Err(Error::Enumeration { at: "field.shape".into(), value }),
    };
    if desc.shape == AMBIT_SHAPE_SPHERE && desc.radius != 0.0 {
        let problem = "is set, but AMBIT_SHAPE_SPHERE reads each entity's own; for one radius, use AMBIT_SHAPE_FIXED_SPHERE";
        return Err(Error::argument("field.radius", problem));
    }
    unused(desc.layout != 0 && desc.shape != AMBIT_SHAPE_BOX, "field.layout")?;
    unused(desc.second_offset != 0 && desc.shape != AMBIT_SHAPE_BOX, "field.second_offset")?;
    unused(desc.flags != 0 && desc.shape != AMBIT_SHAPE_BOX, "field.flags")?;
    unused(desc.radius_offset != 0 && desc.shape != AMBIT_SHAPE_SPHERE, "field.radius_offset")?;
    unused(desc.radius != 0.0 && desc.shape != AMBIT_SHAPE_FIXED_SPHERE, "field.radius")?;
    Ok(FieldSpec {
        component: desc.component,
        offset: desc.offset as usize,
        shape,
        format,
        mode: mode("field.mode", desc.mode)?.unwrap_or(Mode::Dynamic),
    })
}

/// Registers an archetype and stores its id in `*archetype`. The world needs a grid before an
/// archetype with a spatial field can be registered. Exclusive.
#[cfg_attr(not(test), unsafe(no_mangle))]
pub unsafe extern "C" fn ambit_archetype_register(
    world: *mut ambit_world,
    desc: *const ambit_archetype_desc,
    archetype: *mut ambit_archetype,
) -> i32 {
    // SAFETY: the contract of every export.
    unsafe {
        exclusive(world, "ambit_archetype_register", |world, _| {
            let desc = descriptor("desc", desc)?;
            let partitions = ids("desc.partitions", desc.partitions, desc.partition_count)?;
            let spec = ArchetypeSpec {
                name: name("desc.name", desc.name)?,
                components: ids("desc.components", desc.components, desc.component_count)?,
                tags: ids("desc.tags", desc.tags, desc.tag_count)?,
                partitions,
                dimensions: strided_or(
                    "desc.dimensions",
                    desc.dimensions,
                    0,
                    partitions.len(),
                    &0,
                )?,
                categories: desc.categories,
                field: match desc.field.is_null() {
                    true => None,
                    false => Some(field_spec(descriptor("field", desc.field)?)?),
                },
            };
            store_id("archetype", archetype, || world.register_archetype(&spec))
        })
    }
}
