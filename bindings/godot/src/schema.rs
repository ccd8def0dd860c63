//! Registering components, tags, sets and archetypes, and finding them by name.

use std::ptr::null;

use ambit::*;
use godot::prelude::*;

use crate::host::{Host, Outcome, c_name, small};
use crate::options::{Given, Options, none};
use crate::types::Type;
use crate::world::AmbitWorld;

#[godot_api(secondary)]
impl AmbitWorld {
    /// Registers a component, and returns its id. `value_type` is `TYPE_INT`, `TYPE_FLOAT`, `TYPE_VECTOR2`, `TYPE_VECTOR3`,
    /// `TYPE_VECTOR4`, `TYPE_COLOR`, `TYPE_RECT2`, `TYPE_AABB` or `TYPE_PLANE`. Its values are kept for `history` ticks.
    #[func]
    fn add_component(
        &self,
        name: GString,
        value_type: i64,
        #[opt(default = 0)] history: i64,
    ) -> i64 {
        self.host.run(|host| {
            let (name, kind, mut id) = (c_name(&name)?, kind(value_type)?, 0);
            let desc = desc!(ambit_component_desc {
                name: name.as_ptr(),
                size: kind.size() as u32,
                history: small("history", history)?
            });
            call!(host, ambit_component_register(&desc, &mut id))?;
            host.types.insert(id, kind);
            Ok(id.into())
        })
    }

    /// Registers a tag, which can also name a partition, and returns its id.
    #[func]
    fn add_tag(&self, name: GString) -> i64 {
        self.host.run(|host| {
            let (name, mut id) = (c_name(&name)?, 0);
            call!(host, ambit_tag_register(name.as_ptr(), &mut id)).map(|()| id.into())
        })
    }

    /// Registers a set, and returns its id. An entity can be in any number of sets.
    #[func]
    fn add_set(&self, name: GString) -> i64 {
        self.host.run(|host| {
            let (name, mut id) = (c_name(&name)?, 0);
            call!(host, ambit_set_register(name.as_ptr(), &mut id)).map(|()| id.into())
        })
    }

    /// Registers a kind of entity, and returns its id. Its shape, if it has one, is one of these options:
    ///
    /// - `point`: a `Vector2` or `Vector3` component. With a `radius`, all are circles or spheres of that size.
    /// - `circle`: a `Vector3` component, whose z is the radius.
    /// - `sphere`: a `Vector4` component, whose w is the radius.
    /// - `box`: a `Rect2` or `AABB` component.
    ///
    /// The rest are `is_static`, for shapes that rarely move; further `components`; `tags`; `partitions`, which are tags
    /// of which an entity has one, at first the first; and `categories`, a mask for filters.
    #[func]
    fn add_archetype(&self, name: GString, #[opt(default = &none())] options: Given) -> i64 {
        self.host.run(|host| {
            let (name, mut options, mut id) = (c_name(&name)?, options.options()?, 0);
            let field = field(host, &mut options)?;
            let [mut components, tags, partitions] =
                [options.ids("components")?, options.ids("tags")?, options.ids("partitions")?];
            components.extend(
                field.as_ref().map(|field| field.component).filter(|own| !components.contains(own)),
            );
            let desc = desc!(ambit_archetype_desc {
                name: name.as_ptr(),
                components: components.as_ptr(),
                component_count: components.len() as u32,
                tags: tags.as_ptr(),
                tag_count: tags.len() as u32,
                partitions: partitions.as_ptr(),
                partition_count: partitions.len() as u32,
                field: field.as_ref().map_or(null(), |field| field),
                categories: options.or_zero::<i64>("categories")? as u64,
            });
            options.finish()?;
            call!(host, ambit_archetype_register(&desc, &mut id)).map(|()| id.into())
        })
    }

    /// The id of a component. A save does not hold types, so this also tells the type of one that a load registered.
    #[func]
    fn find_component(&self, name: GString, value_type: i64) -> i64 {
        self.host.run(|host| {
            let (id, kind, mut about) = (
                find(host, AMBIT_KIND_COMPONENT, &name)?,
                kind(value_type)?,
                desc!(ambit_component_desc {}),
            );
            call!(host, ambit_component_describe(id, &mut about))?;
            if about.size as usize != kind.size() || *host.types.entry(id).or_insert(kind) != kind {
                return Err(format!("the component '{name}' is not of the type {kind:?}"));
            }
            Ok(id.into())
        })
    }

    /// The id of a tag.
    #[func]
    fn find_tag(&self, name: GString) -> i64 {
        self.host.run(|host| find(host, AMBIT_KIND_TAG, &name)).into()
    }

    /// The id of a set.
    #[func]
    fn find_set(&self, name: GString) -> i64 {
        self.host.run(|host| find(host, AMBIT_KIND_SET, &name)).into()
    }

    /// The id of an archetype.
    #[func]
    fn find_archetype(&self, name: GString) -> i64 {
        self.host.run(|host| find(host, AMBIT_KIND_ARCHETYPE, &name)).into()
    }
}

pub fn find(host: &mut Host, kind: u32, name: &GString) -> Outcome<u32> {
    let (name, mut id) = (c_name(name)?, 0);
    call!(host, ambit_name_find(kind, name.as_ptr(), &mut id)).map(|()| id)
}

fn kind(godot: i64) -> Outcome<Type> {
    let known = godot.try_into().ok().and_then(VariantType::try_from_ord).and_then(Type::of);
    known.ok_or_else(|| format!("a component cannot be of the type {godot}; it holds a number, a vector, a colour, a box or a plane"))
}

fn field(host: &mut Host, options: &mut Options) -> Outcome<Option<ambit_field_desc>> {
    let (mut field, radius) = (None, options.get::<f64>("radius")?);
    let mode = if options.or_zero("is_static")? { AMBIT_MODE_STATIC } else { AMBIT_MODE_DYNAMIC };
    for key in ["point", "circle", "sphere", "box"] {
        let Some(component) = options.get(key)?.map(|id| small(key, id)).transpose()? else {
            continue;
        };
        let kind = host.type_of(component)?;
        let mut it = desc!(ambit_field_desc { component, mode, format: kind.format() });
        match (key, kind, radius) {
            _ if field.is_some() => return Err("an archetype has at most one shape".into()),
            ("point", Type::Vector2 | Type::Vector3, None) => {}
            ("point", Type::Vector2 | Type::Vector3, Some(radius)) => {
                (it.shape, it.radius) = (AMBIT_SHAPE_FIXED_SPHERE, radius)
            }
            (.., Some(_)) if key != "point" => {
                return Err("only a point takes the option radius".into());
            }
            ("circle", Type::Vector3, _) => {
                (it.shape, it.format, it.radius_offset) =
                    (AMBIT_SHAPE_SPHERE, AMBIT_FORMAT_FLOAT2, 8)
            }
            ("sphere", Type::Vector4, _) => (it.shape, it.radius_offset) = (AMBIT_SHAPE_SPHERE, 12),
            ("box", Type::Rect2 | Type::Aabb, _) => {
                (it.shape, it.layout, it.flags) =
                    (AMBIT_SHAPE_BOX, AMBIT_LAYOUT_MIN_SIZE, AMBIT_BOX_ANY_ORDER)
            }
            _ => return Err(format!("a component of the type {kind:?} cannot hold a {key}")),
        }
        field = Some(it);
    }
    if field.is_none() && (radius.is_some() || mode == AMBIT_MODE_STATIC) {
        return Err("the options radius and is_static need a shape".into());
    }
    Ok(field)
}
