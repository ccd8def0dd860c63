//! Reads a saved schema, and matches it to a world's schema by name.
//!
//! The ids in a save may differ from the world's, so the rest of a load maps every id through the
//! `Translation` that is built here.

use super::{
    Archetype, ArchetypeId, ArchetypeSpec, ComponentId, ComponentSpec, Conversion, FieldShape,
    FieldSpec, Mode, Partitions, SavedColumn, Schema,
};
use crate::base::error::{Error, Label, Result};
use crate::base::host::Input;
use crate::base::id::IdKind;
use crate::base::limits::{self, DIMENSIONS};
use crate::base::memory::{Buffer, DenseMap, Map};
use crate::base::wire::{Reader, sound};
use crate::geometry::{BoxForm, BoxLayout, Format};

const UNKNOWN: Error = Error::Damaged("it names an id that its schema lacks");

/// Maps the ids of a save to the ids of a world.
pub struct Translation {
    /// Whether any archetype of the save has a 2D spatial field.
    pub has_2d_field: bool,
    ids: Map<u32, u32>,
    /// Each saved component, keyed by its public id in the world.
    saved: Map<u32, SavedColumn>,
    /// For each archetype of the world that the save has, the range of `columns` that lists its
    /// saved components.
    layouts: DenseMap<ArchetypeId, std::ops::Range<usize>>,
    /// The components of each saved archetype, in the order in which the save stores their values.
    columns: Buffer<ComponentId>,
}

impl Translation {
    /// The world's id for a saved component, tag, archetype or set.
    pub fn any(&self, saved: u32) -> Result<u32> {
        self.ids.get(saved).ok_or(UNKNOWN)
    }

    /// The world's index for a saved id, which must be of the given kind.
    pub fn index(&self, kind: IdKind, saved: u32) -> Result<usize> {
        kind.index(self.any(saved)?, limits::NAMES).ok_or(UNKNOWN)
    }

    pub fn component(&self, saved: u32) -> Result<ComponentId> {
        self.index(IdKind::Component, saved).map(|index| ComponentId(index as u16))
    }

    /// How a component was saved. It panics if the save lacks the component.
    pub fn column(&self, component: ComponentId) -> SavedColumn {
        self.saved.get(component.public()).expect("the save has it")
    }

    /// Whether a public id of the world names a component that the load drops.
    fn is_dropped(&self, id: u32) -> bool {
        self.saved.get(id).is_some_and(|column| column.is_dropped)
    }

    /// Translates a saved table's partitions. A dimension that the save lacks gets its first
    /// partition.
    fn partitions(&self, archetype: &Archetype, saved: Partitions) -> Result<Partitions> {
        let mut partitions = archetype.first_partitions;
        let mut given = [false; DIMENSIONS];
        for tag in saved.into_iter().filter(|&tag| tag != 0) {
            let dimension = archetype.dimension(self.any(tag)?).ok_or(UNKNOWN)?;
            sound(!std::mem::replace(&mut given[dimension], true), "a table is impossible")?;
            partitions[dimension] = self.any(tag)?;
        }
        Ok(partitions)
    }
}

fn load_field(input: &mut Reader, ids: &Translation) -> Result<FieldSpec> {
    let (component, offset, second, radius, any_order): (u32, u32, u32, f64, bool) = input.get()?;
    let second = second as usize;
    let boxed = |layout| FieldShape::Box(BoxForm { layout, second, any_order });
    let shape = input.choice(&[
        FieldShape::Point,
        FieldShape::Sphere { radius_offset: second },
        FieldShape::FixedSphere { radius },
        boxed(BoxLayout::MinMax),
        boxed(BoxLayout::CentreHalf),
        boxed(BoxLayout::MinSize),
    ])?;
    let format = Format { axes: input.choice(&[3, 2])?, double: input.get()? };
    let mode = input.choice(&[Mode::Dynamic, Mode::Static])?;
    Ok(FieldSpec { component: ids.any(component)?, offset: offset as usize, shape, format, mode })
}

/// Reports an invalid definition as a damaged save. Exceeding the limit on names keeps its own
/// error, because a valid save can cause that.
fn refused(error: Error) -> Error {
    match error {
        Error::Limit { limit: limits::NAMES, .. } => error,
        _ => error.in_save("a definition is invalid"),
    }
}

impl Schema {
    /// Reads what `save_table` wrote, and returns the world's archetype and partitions for it. It
    /// appends the table's saved components to `columns`.
    pub fn match_table(
        &mut self,
        input: &mut Reader,
        ids: &Translation,
        columns: &mut Buffer<SavedColumn>,
    ) -> Result<(ArchetypeId, Partitions)> {
        let (saved, partitions) = input.get()?;
        let base = self.archetypes[ids.index(IdKind::Archetype, saved)?];
        let partitions = ids.partitions(self.archetype(base), partitions)?;
        let [mut added, mut removed, mut spare] = [(); 3].map(|()| self.memory.scratch().buffer());
        for list in [&mut added, &mut removed] {
            input.extend(list, |id| ids.any(id))?;
            let is_known = |&id: &u32| self.components.find(id).or(self.tags.find(id)).is_some();
            sound(
                list.len() <= 2 * limits::NAMES && list.iter().all(is_known),
                "a table is impossible",
            )?;
        }
        let own = &ids.columns[ids.layouts.get(base).ok_or(UNKNOWN)?.clone()];
        let own = own.iter().copied().filter(|id| !removed.contains(&id.public()));
        let more = added.iter().filter_map(|&id| self.component_id("", id).ok());
        columns.extend(own.chain(more).map(|id| ids.column(id)))?;
        added.retain(|&id| !ids.is_dropped(id));
        let archetype = self.derive(base, &added, &removed, &mut spare).map_err(|error| match error {
            Error::Named { kind, name, .. } => {
                Error::Changed { kind, name, problem: "was added to or removed from entities, and is now a partition of theirs; migrate the save through a second world" }
            }
            error => error,
        })?;
        Ok((archetype, partitions))
    }

    /// Matches a saved schema to this one by name, and registers whatever is missing. After a
    /// failure, the caller must call `rewind`.
    pub fn match_saved(
        &mut self,
        mut input: Reader,
        conversions: &[Conversion],
    ) -> Result<Translation> {
        Conversion::check_all(conversions)?;
        let memory = self.memory.scratch();
        let mut ids = Translation {
            has_2d_field: false,
            ids: Map::new(memory),
            saved: Map::new(memory),
            layouts: DenseMap::new(memory),
            columns: memory.buffer(),
        };
        for kind in [IdKind::Component, IdKind::Tag, IdKind::Set, IdKind::Archetype] {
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
                    (IdKind::Component, _) => {
                        self.match_component(&mut input, name, conversions, &mut ids)?
                    }
                    (IdKind::Archetype, _) => self.match_archetype(&mut input, name, &mut ids)?,
                    (_, Some(known)) => known,
                    (IdKind::Tag, None) => self.add_tag(name)?,
                    (_, None) => self.add_set(name)?,
                };
                ids.ids.insert(saved, id)?;
            }
        }
        input.finish().map(|()| ids)
    }

    fn match_component(
        &mut self,
        input: &mut Reader,
        saved_name: &str,
        conversions: &[Conversion],
        ids: &mut Translation,
    ) -> Result<u32> {
        let [size, alignment, history] = input.get::<[u32; 3]>()?.map(|number| number as usize);
        let default = Some(input.bytes(size)?);
        let position = conversions.iter().position(|it| it.name == saved_name);
        let conversion = position.map(|position| &conversions[position]);
        let spare_name = conversion.and_then(|it| it.spare_name(conversions));
        let name = spare_name.as_deref().or(conversion.map(|it| it.new_name)).unwrap_or(saved_name);
        let is_dropped = conversion.is_some_and(|it| it.drops);
        let id = match self.named(IdKind::Component, name) {
            Some(known) => known,
            None => {
                let history = if is_dropped { 0 } else { history };
                self.add_component(&ComponentSpec { name, size, alignment, history, default })
                    .map_err(refused)?
            }
        };
        let component = self.component_id("", id)?;
        let is_resized = self.component(component).size != size;
        let changed =
            |problem| Err(Error::Changed { kind: "component", name: Label::new(name), problem });
        if ids.saved.get(id).is_some() {
            sound(!conversions.is_empty(), "a name is there twice")?;
            return changed(
                "is the name of two components of the save; give one of them another new_name, even if it is dropped",
            );
        } else if is_resized && conversion.is_none() {
            return changed(
                "has another size than in the save; say in desc.conversions what becomes of it",
            );
        }
        let is_converted =
            !is_dropped && (is_resized || conversion.is_some_and(|it| it.values.is_some()));
        ids.saved.insert(
            id,
            SavedColumn {
                component,
                size,
                is_dropped,
                conversion: position.filter(|_| is_converted),
            },
        )?;
        Ok(id)
    }

    fn match_archetype(
        &mut self,
        input: &mut Reader,
        name: &str,
        ids: &mut Translation,
    ) -> Result<u32> {
        let mut lists = [(); 4].map(|()| self.memory.scratch().buffer());
        for (list, kind) in lists.iter_mut().zip([
            Some(IdKind::Component),
            Some(IdKind::Tag),
            Some(IdKind::Tag),
            None,
        ]) {
            input
                .extend(list, |id| kind.map_or(Ok(id), |kind| Ok(kind.id(ids.index(kind, id)?))))?;
            sound(list.len() <= limits::NAMES, "a definition is invalid")?;
        }
        let mut kept = self.memory.scratch().buffer();
        kept.extend(lists[0].iter().copied().filter(|&id| !ids.is_dropped(id)))?;
        let [components, tags, partitions, dimensions] =
            lists.each_ref().map(|list| Input::of(list));
        sound(partitions.len() == dimensions.len(), "a definition is invalid")?;
        let (categories, has_field): (u64, bool) = input.get()?;
        let field = has_field.then(|| load_field(input, ids)).transpose()?;
        ids.has_2d_field |= field.is_some_and(|field| field.format.axes == 2);
        if let Some(field) = field.filter(|field| ids.is_dropped(field.component)) {
            let problem = "holds a spatial field, and cannot be dropped; migrate the save through a second world";
            return Err(Error::Changed {
                kind: "component",
                name: self.label(field.component),
                problem,
            });
        }
        let spec = ArchetypeSpec {
            name,
            components: Input::of(&kept),
            tags,
            partitions,
            dimensions,
            categories,
            field,
        };
        let public = match self.named(IdKind::Archetype, name) {
            Some(known) => known,
            None => self.add_archetype(&spec).map_err(|error| match error {
                Error::Definition { at, .. } if at.0.contains("default") => Error::Changed {
                    kind: "archetype",
                    name: Label::new(name),
                    problem: "has a spatial field whose default value is no valid shape; register it with another",
                },
                _ => refused(error),
            })?,
        };
        let id = self.archetype_id("", public)?;
        self.check_unchanged(id, &spec)?;
        let start = ids.columns.len();
        for component in components.iter() {
            let component = self.component_id("", component)?;
            sound(!ids.columns[start..].contains(&component), "a definition is invalid")?;
            ids.columns.push(component)?;
        }
        sound(ids.layouts.position(id).is_none(), "a name is there twice")?;
        ids.layouts.position_or_add(id, || start..ids.columns.len())?;
        Ok(public)
    }

    /// Checks that a registered archetype can hold the entities of a saved archetype.
    fn check_unchanged(&self, id: ArchetypeId, saved: &ArchetypeSpec) -> Result<()> {
        let archetype = self.archetype(id);
        let name = Label::new(saved.name);
        let lost = |problem, id, advice| {
            Err(Error::Lost { archetype: name, problem, name: self.label(id), advice })
        };
        const MIGRATE: &str = "migrate the save through a second world";
        // Two partitions must share a dimension now if and only if they did in the save.
        let mut sources = [None; DIMENSIONS];
        let strayed = saved.partitions.iter().zip(saved.dimensions.iter()).find(|&(tag, then)| {
            archetype.dimension(tag).is_some_and(|now| {
                let is_merged = *sources[now].get_or_insert(then) != then;
                is_merged || sources.iter().filter(|&&source| source == Some(then)).count() > 1
            })
        });
        if let Some(component) =
            saved.components.iter().find(|&component| !archetype.has(component))
        {
            lost(
                "has lost the component",
                component,
                "drop or rename that in desc.conversions, whose `name` must be the saved name and `new_name` today's",
            )
        } else if let Some(tag) =
            saved.partitions.iter().find(|&tag| archetype.dimension(tag).is_none())
        {
            lost("has lost the partition", tag, MIGRATE)
        } else if let Some((tag, _)) = strayed {
            lost("has moved to another dimension the partition", tag, MIGRATE)
        } else if archetype.field() != saved.field {
            Err(Error::Changed {
                kind: "archetype",
                name,
                problem: "has another spatial field than in the save; migrate the save through a second world",
            })
        } else {
            Ok(())
        }
    }
}
