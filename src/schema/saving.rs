//! The schema in saves, and matching a saved one to a world's by name.

use super::{
    Archetype, ArchetypeId, ArchetypeSpec, Component, ComponentId, ComponentSpec, FieldShape,
    FieldSpec, Mode, Named, Partitions, Schema,
};
use crate::base::id::Kind;
use crate::base::wire::{Reader, Writer, sound};
use crate::error::{Error, Label, Result};
use crate::geometry::{BoxLayout, Format};
use crate::host::Input;
use crate::limits::{self, DIMENSIONS};
use crate::memory::{Buffer, DenseMap, Map};

const UNKNOWN: Error = Error::Damaged("it names an id that its schema lacks");

/// What the ids of a save stand for in a world.
pub struct Translation {
    ids: Map<u32, u32>,
    /// By the world's id, where an archetype's columns are, and the bytes that the save has per entity.
    layouts: DenseMap<ArchetypeId, (std::ops::Range<usize>, usize)>,
    /// The components in the save's order, and then those that the save lacks.
    columns: Buffer<(ComponentId, bool)>,
}

impl Translation {
    /// A component, tag, archetype or set.
    pub fn any(&self, saved: u32) -> Result<u32> {
        self.ids.get(saved).ok_or(UNKNOWN)
    }

    /// The index in the world of something of a kind.
    pub fn index(&self, kind: Kind, saved: u32) -> Result<usize> {
        kind.index(self.any(saved)?, limits::NAMES).ok_or(UNKNOWN)
    }

    pub fn component(&self, saved: u32) -> Result<ComponentId> {
        self.index(Kind::Component, saved).map(|index| ComponentId(index as u16))
    }

    /// The world's table for a saved one. A dimension that the save lacks has its first partition.
    pub fn table(
        &self,
        schema: &Schema,
        archetype: u32,
        saved: [u32; DIMENSIONS],
    ) -> Result<(ArchetypeId, Partitions)> {
        let id = ArchetypeId(self.index(Kind::Archetype, archetype)? as u16);
        let (archetype, mut given) = (schema.archetype(id), [false; DIMENSIONS]);
        let mut partitions = archetype.first_partitions;
        for tag in saved.into_iter().filter(|&tag| tag != 0) {
            let dimension = archetype.dimension(self.any(tag)?).ok_or(UNKNOWN)?;
            sound(!std::mem::replace(&mut given[dimension], true), "a table is impossible")?;
            partitions[dimension] = self.any(tag)?;
        }
        Ok((id, partitions))
    }

    fn layout(&self, archetype: ArchetypeId) -> &(std::ops::Range<usize>, usize) {
        self.layouts.get(archetype).expect("a table's archetype is in the save")
    }

    pub fn row_bytes(&self, archetype: ArchetypeId) -> usize {
        self.layout(archetype).1
    }

    /// Each component of an archetype, and whether the save has its values.
    pub fn columns(&self, archetype: ArchetypeId) -> impl Iterator<Item = (ComponentId, bool)> {
        self.columns[self.layout(archetype).0.clone()].iter().copied()
    }
}

impl<T> Named<T> {
    fn save(
        &self,
        out: &mut Writer,
        is_wanted: &impl Fn(u32) -> bool,
        each: impl Fn(&mut Writer, &T),
    ) {
        out.each((0..self.len()).filter(|&index| is_wanted(self.kind.id(index))), |out, index| {
            let name = self.name(index).to_bytes();
            out.put((self.kind.id(index), name.len() as u8));
            out.bytes(name);
            each(out, &self[index]);
        });
    }
}

fn save_field(out: &mut Writer, FieldSpec { component, offset, shape, format, mode }: FieldSpec) {
    let (shape, radius_offset, radius) = match shape {
        FieldShape::Point => (0, 0, 0.0),
        FieldShape::Sphere { radius_offset } => (1, radius_offset as u32, 0.0),
        FieldShape::FixedSphere { radius } => (2, 0, radius),
        FieldShape::Box(layout) => (3 + layout as u8, 0, 0.0),
    };
    out.put((component, offset as u32, radius_offset, radius));
    out.put((shape, format.axes == 2, format.double, mode == Mode::Static));
}

fn load_field(input: &mut Reader, ids: &Translation) -> Result<FieldSpec> {
    use {BoxLayout::*, FieldShape::*};
    let (component, offset, radius_offset, radius): (u32, u32, u32, f64) = input.get()?;
    let sphere = Sphere { radius_offset: radius_offset as usize };
    let shape = input.choice(&[
        Point,
        sphere,
        FixedSphere { radius },
        Box(MinMax),
        Box(CentreHalf),
        Box(MinSize),
    ])?;
    let format = Format { axes: input.choice(&[3, 2])?, double: input.get()? };
    let mode = input.choice(&[Mode::Dynamic, Mode::Static])?;
    Ok(FieldSpec { component: ids.any(component)?, offset: offset as usize, shape, format, mode })
}

/// A definition that no world would have accepted is damage, but too many names in all is not.
fn refused(error: Error) -> Error {
    match error {
        Error::Limit { limit: limits::NAMES, .. } => error,
        _ => error.in_save("a definition is invalid"),
    }
}

impl Schema {
    /// Writes the definitions whose ids are wanted.
    pub fn save(&self, out: &mut Writer, is_wanted: impl Fn(u32) -> bool) {
        let Self { components, tags, archetypes, sets, memory: _ } = self;
        components.save(out, &is_wanted, |out, component| {
            let Component { size, alignment, history, default, prefixes: _, users: _, fields: _ } =
                component;
            out.put([*size, *alignment, *history].map(|number| number as u32));
            out.bytes(default);
        });
        tags.save(out, &is_wanted, |_, ()| ());
        sets.save(out, &is_wanted, |_, ()| ());
        archetypes.save(out, &is_wanted, |out, archetype| {
            let Archetype {
                components,
                tags,
                partitions,
                categories,
                spatial: _,
                columns: _,
                first_partitions: _,
                versioned: _,
            } = archetype;
            out.list(components.iter().map(|id| id.public()));
            out.list(tags.iter().copied());
            out.list(partitions.iter().map(|&(tag, _)| tag));
            out.list(partitions.iter().map(|&(_, dimension)| dimension as u32));
            out.put((*categories, archetype.spatial.is_some()));
            archetype.field().into_iter().for_each(|field| save_field(out, field));
        });
    }

    /// Matches a saved schema, and registers what the world lacks. After a failure, it must be rewound.
    pub fn adopt(&mut self, mut input: Reader) -> Result<Translation> {
        let memory = self.memory.scratch();
        let mut ids = Translation {
            ids: Map::new(memory),
            layouts: DenseMap::new(memory),
            columns: memory.buffer(),
        };
        for kind in [Kind::Component, Kind::Tag, Kind::Set, Kind::Archetype] {
            let count = input.count(6)?;
            sound(count <= limits::NAMES, "it has too many names")?;
            for _ in 0..count {
                let (saved, len): (u32, u8) = input.get()?;
                let name = str::from_utf8(input.bytes(len.into())?).unwrap_or_default();
                sound(!name.is_empty() && !name.contains('\0'), "a name is not text")?;
                sound(
                    kind.index(saved, limits::NAMES).is_some() && ids.any(saved).is_err(),
                    "an id is unknown or is there twice",
                )?;
                let id = match (kind, self.named(kind, name)) {
                    (Kind::Component, _) => self.adopt_component(&mut input, name)?,
                    (Kind::Archetype, _) => self.adopt_archetype(&mut input, name, &mut ids)?,
                    (_, Some(known)) => known,
                    (Kind::Tag, None) => self.add_tag(name)?,
                    (_, None) => self.add_set(name)?,
                };
                ids.ids.insert(saved, id)?;
            }
        }
        input.finish().map(|()| ids)
    }

    fn adopt_component(&mut self, input: &mut Reader, name: &str) -> Result<u32> {
        let [size, alignment, history] = input.get::<[u32; 3]>()?.map(|number| number as usize);
        let default = Some(input.bytes(size)?);
        match self.components.named(name) {
            None => self
                .add_component(&ComponentSpec { name, size, alignment, history, default })
                .map_err(refused),
            Some(index) if self.components[index].size == size => Ok(Kind::Component.id(index)),
            Some(_) => Err(Error::Changed {
                kind: "component",
                name: Label::new(name),
                problem: "has another size than in the save",
            }),
        }
    }

    fn adopt_archetype(
        &mut self,
        input: &mut Reader,
        name: &str,
        ids: &mut Translation,
    ) -> Result<u32> {
        let mut lists = [(); 4].map(|()| self.memory.scratch().buffer());
        for (list, kind) in
            lists.iter_mut().zip([Some(Kind::Component), Some(Kind::Tag), Some(Kind::Tag), None])
        {
            input
                .extend(list, |id| kind.map_or(Ok(id), |kind| Ok(kind.id(ids.index(kind, id)?))))?;
            sound(list.len() <= limits::NAMES, "a definition is invalid")?;
        }
        let [components, tags, partitions, dimensions] =
            lists.each_ref().map(|list| Input::of(list));
        sound(partitions.len() == dimensions.len(), "a definition is invalid")?;
        let (categories, has_field): (u64, bool) = input.get()?;
        let field = has_field.then(|| load_field(input, ids)).transpose()?;
        let spec =
            ArchetypeSpec { name, components, tags, partitions, dimensions, categories, field };
        let public = match self.named(Kind::Archetype, name) {
            Some(known) => known,
            None => self.add_archetype(&spec).map_err(|error| match error {
                Error::Definition { at, .. } if at.0.contains("default") => Error::Changed {
                    kind: "archetype",
                    name: Label::new(name),
                    problem: "has a spatial field whose default value is no valid shape",
                },
                _ => refused(error),
            })?,
        };
        let id = self.archetype_id("", public)?;
        self.check_unchanged(id, &spec)?;
        let (start, mut bytes) = (ids.columns.len(), 0);
        for component in components.iter() {
            let component = self.component_id("", component)?;
            sound(!ids.columns[start..].contains(&(component, true)), "a definition is invalid")?;
            ids.columns.push((component, true))?;
            bytes += self.component(component).size;
        }
        let gained =
            self.archetype(id).components.iter().filter(|id| !lists[0].contains(&id.public()));
        ids.columns.extend(gained.map(|&id| (id, false)))?;
        sound(ids.layouts.position(id).is_none(), "a name is there twice")?;
        ids.layouts.position_or_add(id, || (start..ids.columns.len(), bytes))?;
        Ok(public)
    }

    /// Makes sure that an archetype can hold what a saved one does.
    fn check_unchanged(&self, id: ArchetypeId, saved: &ArchetypeSpec) -> Result<()> {
        let (archetype, name) = (self.archetype(id), Label::new(saved.name));
        let lost = |problem, lost: u32| {
            let lost = self.name(lost).and_then(|name| name.to_str().ok()).unwrap_or_default();
            Err(Error::Lost { archetype: name, problem, name: Label::new(lost) })
        };
        let has = |component| archetype.components.iter().any(|id| id.public() == component);
        // Partitions must share a dimension exactly if they did.
        let mut sources = [None; DIMENSIONS];
        let strayed = saved.partitions.iter().zip(saved.dimensions.iter()).find(|&(tag, then)| {
            archetype.dimension(tag).is_some_and(|now| {
                let is_merged = *sources[now].get_or_insert(then) != then;
                is_merged || sources.iter().filter(|&&source| source == Some(then)).count() > 1
            })
        });
        if let Some(component) = saved.components.iter().find(|&component| !has(component)) {
            lost("has lost the component", component)
        } else if let Some(tag) =
            saved.partitions.iter().find(|&tag| archetype.dimension(tag).is_none())
        {
            lost("has lost the partition", tag)
        } else if let Some((tag, _)) = strayed {
            lost("has moved to another dimension the partition", tag)
        } else if archetype.field() != saved.field {
            Err(Error::Changed {
                kind: "archetype",
                name,
                problem: "has another spatial field than in the save",
            })
        } else {
            Ok(())
        }
    }
}
