//! Filling a `MultiMesh`, and the lines of the debug view.

use ambit::*;
use godot::classes::mesh::{ArrayType, PrimitiveType};
use godot::classes::{ArrayMesh, Resource};
use godot::prelude::*;

use crate::batch::Batch;
use crate::entities::listed;
use crate::host::{Host, Outcome, packed, small, zeros};
use crate::lists::within_reach;
use crate::options::{Given, none};
use crate::types::{Type, VECTORS};
use crate::world::AmbitWorld;

#[godot_api(secondary)]
impl AmbitWorld {
    /// Gives a `MultiMesh` an instance for each entity that has the vector component `position` and passes a filter, and
    /// returns how many. It grows to fit. Beside the keys of the filter, the options are:
    ///
    /// - `realm`: the only one to draw.
    /// - `entities`: those to draw, in place of a filter, such as the hits of `query_frustum`.
    /// - `facing`: a vector component that each looks along, with -z in 3D and with x in 2D.
    /// - `color` and `custom_data`: `Color` components, for a `MultiMesh` that uses those.
    /// - `scale`: a number for all.
    #[func]
    fn fill_multimesh(
        &self,
        multimesh: Option<Gd<Resource>>,
        position: i64,
        #[opt(default = &none())] options: Given,
    ) -> i64 {
        let Some(mut mesh) = multimesh.filter(|it| it.is_class("MultiMesh")) else {
            return self.host.run(|_| Err("multimesh is not a MultiMesh".into()));
        };
        let [is_3d, has_color, has_custom] = ["transform_format", "use_colors", "use_custom_data"]
            .map(|name| mesh.get(name).booleanize());
        let filled = self.host.run(|host| {
            instances(
                host,
                small("position", position)?,
                &options,
                Layout { is_3d, has_color, has_custom },
            )
            .map(Some)
        });
        let Some((count, stride, mut numbers)) = filled else { return 0 };
        let room = mesh.get("instance_count").to::<i64>().max(count);
        numbers.resize(room as usize * stride, 0.0);
        mesh.set("instance_count", &room.to_variant());
        mesh.set("visible_instance_count", &count.to_variant());
        if room > 0 {
            mesh.set("buffer", &PackedFloat32Array::from(numbers.as_slice()).to_variant());
        }
        count
    }

    /// A realm as a mesh of coloured lines. `layers` is `LAYER_` constants, joined with `|`.
    #[func]
    fn get_debug_mesh(&self, layers: i64, #[opt(default = 0)] realm: i64) -> Gd<ArrayMesh> {
        let (ends, colors) =
            self.host.run(|host| lines(host, small("layers", layers)?, small("realm", realm)?));
        let (mut mesh, mut arrays) = (ArrayMesh::new_gd(), VarArray::new());
        arrays.resize(ArrayType::MAX.ord() as usize, &Variant::nil());
        arrays.set(ArrayType::VERTEX.ord() as usize, &ends.to_variant());
        arrays.set(ArrayType::COLOR.ord() as usize, &colors.to_variant());
        if !ends.is_empty() {
            mesh.add_surface_from_arrays(PrimitiveType::LINES, &arrays);
        }
        mesh
    }
}

/// What an instance of a `MultiMesh` has.
struct Layout {
    is_3d: bool,
    has_color: bool,
    has_custom: bool,
}

/// The number of instances, the numbers in each, and all their numbers.
fn instances(
    host: &mut Host,
    position: u32,
    options: &Given,
    layout: Layout,
) -> Outcome<(i64, usize, Vec<f32>)> {
    let mut options = options.options()?;
    let (given, scale) = (options.take("entities"), options.get("scale")?.unwrap_or(1.0));
    let (mut filter, realm) = match given {
        Some(_) => Default::default(),
        None => (options.filter()?, options.get("realm")?),
    };
    let [facing, color, custom] =
        [options.id("facing")?, options.id("color")?, options.id("custom_data")?];
    options.finish()?;
    if color != 0 && !layout.has_color || custom != 0 && !layout.has_custom {
        return Err("the MultiMesh needs use_colors for the option color, and use_custom_data for custom_data".into());
    }
    if !layout.is_3d && host.type_of(position)? == Type::Vector3 {
        return Err(
            "position is a Vector3, so the MultiMesh needs the transform_format TRANSFORM_3D"
                .into(),
        );
    }
    filter.all_of.extend([position, facing, color, custom].into_iter().filter(|&id| id != 0));
    let entities = Batch::ints(
        "entities",
        &given.map_or_else(|| listed(host, &filter, realm).map(|it| it.to_variant()), Ok)?,
    )?;
    let mut read = |name, component, kinds| column(host, &entities, (name, component), kinds);
    let (places, facings) = (
        read("position", position, VECTORS)?,
        if facing == 0 { Vec::new() } else { read("facing", facing, VECTORS)? },
    );
    let mut colors =
        |name, id| if id == 0 { Ok(Vec::new()) } else { read(name, id, &[Type::Color]) };
    let extras = [
        (layout.has_color, colors("color", color)?),
        (layout.has_custom, colors("custom_data", custom)?),
    ];

    let (mut places, mut facings) = (places, facings);
    for (id, vectors) in [(position, &mut places), (facing, &mut facings)] {
        if layout.is_3d && id != 0 && host.type_of(id)? == Type::Vector2 {
            lift(host, vectors)?;
        }
    }

    let stride = if layout.is_3d { 12 } else { 8 } + 4 * extras.iter().filter(|it| it.0).count();
    let mut numbers = Vec::with_capacity(places.len() * stride);
    for (index, &[x, y, z, _]) in places.iter().enumerate() {
        let along = facings.get(index).map_or(Vector3::ZERO, |&[x, y, z, _]| Vector3::new(x, y, z));
        if layout.is_3d {
            let back = (-along).try_normalized().unwrap_or(Vector3::BACK);
            let right = Vector3::UP.cross(back).try_normalized().unwrap_or(Vector3::RIGHT);
            let [a, b, c] = [right, back.cross(right), back].map(|axis| axis * scale);
            numbers.extend([a.x, b.x, c.x, x, a.y, b.y, c.y, y, a.z, b.z, c.z, z]);
        } else {
            let a =
                Vector2::new(along.x, along.y).try_normalized().unwrap_or(Vector2::RIGHT) * scale;
            numbers.extend([a.x, -a.y, 0.0, x, a.y, a.x, 0.0, y]);
        }
        for (_, values) in extras.iter().filter(|it| it.0) {
            numbers.extend(values.get(index).unwrap_or(&[1.0; 4]));
        }
    }
    Ok((places.len() as i64, stride, numbers))
}

/// A component of each entity, padded with zeros.
fn column(
    host: &mut Host,
    entities: &Batch,
    (name, component): (&str, u32),
    kinds: &[Type],
) -> Outcome<Vec<[f32; 4]>> {
    if !kinds.contains(&host.type_of(component)?) {
        return Err(format!("{name} must be a component of a type in {kinds:?}"));
    }
    let (mut values, skipped) =
        (zeros::<[f32; 4]>(entities.count() as usize)?, host.skipped(entities.count()));
    call!(
        host,
        ambit_component_read(
            component,
            entities.first(),
            entities.count(),
            values.as_mut_ptr().cast(),
            16,
            skipped
        )
    )?;
    Ok(values)
}

/// Puts 2D vectors in the world's plane.
fn lift(host: &mut Host, vectors: &mut [[f32; 4]]) -> Outcome<()> {
    let mut grid = desc!(ambit_grid_desc {});
    call!(host, ambit_realm_describe(0, &mut grid))?;
    for vector in vectors {
        let [a, b, ..] = *vector;
        *vector = match grid.flags {
            AMBIT_PLANE_YZ => [0.0, a, b, 0.0],
            AMBIT_PLANE_XZ => [a, 0.0, b, 0.0],
            _ => [a, b, 0.0, 0.0],
        };
    }
    Ok(())
}

fn lines(
    host: &mut Host,
    layers: u32,
    realm: u32,
) -> Outcome<(PackedVector3Array, PackedColorArray)> {
    let mut out = desc!(ambit_lines {});
    let status = status!(host, ambit_debug_get_lines(realm, layers, &mut out));
    host.fits(status)?;
    let count = within_reach(out.total as usize)?;
    let (mut exact, mut codes) = (zeros::<[f64; 3]>(2 * count)?, zeros::<u32>(count)?);
    (out.capacity, out.ends, out.colours) =
        (count as u32, exact.as_mut_ptr().cast(), codes.as_mut_ptr());
    call!(host, ambit_debug_get_lines(realm, layers, &mut out))?;
    let (mut ends, mut colors) = (packed(2 * count)?, packed(2 * count)?);
    for (index, (end, color)) in
        ends.as_mut_slice().iter_mut().zip(colors.as_mut_slice()).enumerate()
    {
        *end = Vector3::from_array(exact[index].map(|number| number as f32));
        *color = Color::from_u32_rgba(codes[index / 2] << 8 | 0xFF, ColorChannelOrder::RGBA);
    }
    Ok((ends, colors))
}
