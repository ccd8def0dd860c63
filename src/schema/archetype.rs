//! Archetypes: validating the host's description, and laying out the columns of a page.

use std::cmp::Reverse;
use std::num::NonZeroU8;

use super::{ArchetypeId, ComponentId, FilterSpec, Schema};
use crate::base::error::{At, Error, Label, Result, within};
use crate::base::host::{Bytes, Input};
use crate::base::id;
use crate::base::limits::{self, DIMENSIONS};
use crate::base::memory::Buffer;
use crate::base::sorting::SmallSort;
use crate::geometry::{Field, FieldShape, Format, Kind, Plane};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Dynamic,
    Static,
}

#[derive(Clone, Copy, PartialEq)]
pub struct FieldSpec {
    pub component: u32,
    pub offset: usize,
    pub shape: FieldShape,
    pub format: Format,
    pub mode: Mode,
}

pub struct ArchetypeSpec<'a> {
    pub name: &'a str,
    pub components: Input<'a, u32>,
    pub tags: Input<'a, u32>,
    pub partitions: Input<'a, u32>,
    pub dimensions: Input<'a, u32>,
    pub categories: u64,
    pub field: Option<FieldSpec>,
}

/// Where a component's values lie in a page.
#[derive(Clone, Copy)]
pub struct Column {
    pub size: u32,
    /// The sum of the sizes of the columns before this one.
    pub prefix: u32,
    /// Snapshots track changes to a chunk in up to 32 parts. Part 0 is the ids. If there are more
    /// than 31 columns, some share a part.
    pub part: NonZeroU8,
}

impl Column {
    pub const PARTS: usize = 32;

    /// The column at position `number`, after columns whose sizes add up to `prefix`.
    pub fn new(size: u32, number: usize, prefix: u32) -> Self {
        Self {
            size,
            prefix,
            part: NonZeroU8::MIN.saturating_add((number % (Self::PARTS - 1)) as u8),
        }
    }
}

/// The tag of the partition in each dimension, or 0 where there is none.
pub type Partitions = [u32; DIMENSIONS];

#[derive(Clone, Copy)]
pub struct Spatial {
    pub component: ComponentId,
    pub column: Column,
    pub field: Field,
    pub mode: Mode,
}

/// The columns of a versioned component. The last two are history's, and are not aligned.
#[derive(Clone, Copy)]
pub struct Versioned {
    pub component: ComponentId,
    pub values: Column,
    /// Each value as history last saw it.
    pub shadows: Column,
    /// The link to each entity's newest history entry.
    pub links: Column,
}

pub struct Archetype {
    /// The registered archetype that this one is derived from, or its own id if it is registered.
    pub base: ArchetypeId,
    /// The public id of `base`.
    pub public: u32,
    /// How many archetypes were defined before it.
    pub(super) serial: u64,
    /// Its components and tags, sorted.
    pub ids: Buffer<u32>,
    /// Sorted by falling alignment, which keeps every column aligned without padding.
    pub columns: Buffer<(ComponentId, Column)>,
    /// In the order in which they were given.
    pub components: Buffer<ComponentId>,
    pub tags: Buffer<u32>,
    /// Each partition's tag and dimension.
    pub partitions: Buffer<(u32, usize)>,
    pub first_partitions: Partitions,
    pub categories: u64,
    pub spatial: Option<Spatial>,
    pub versioned: Buffer<Versioned>,
}

impl Archetype {
    #[inline]
    pub fn has(&self, id: u32) -> bool {
        self.ids.binary_search(&id).is_ok()
    }

    /// The components and tags that this archetype has and `other` lacks.
    pub fn beyond(&self, other: &Self) -> impl Iterator<Item = u32> {
        self.ids.iter().copied().filter(|&id| !other.has(id))
    }

    /// The component and the field that its shapes are read from.
    #[inline]
    pub fn shape_source(&self) -> Option<(ComponentId, Field)> {
        self.spatial.map(|spatial| (spatial.component, spatial.field))
    }

    #[inline]
    pub fn dimension(&self, partition: u32) -> Option<usize> {
        self.partitions.iter().find(|&&(tag, _)| tag == partition).map(|&(_, dimension)| dimension)
    }

    pub fn field(&self) -> Option<FieldSpec> {
        let Spatial { component, field: Field { offset, shape, format, plane: _ }, mode, .. } =
            self.spatial?;
        Some(FieldSpec { component: component.public(), offset, shape, format, mode })
    }

    pub fn kind(&self) -> Kind {
        self.spatial.map_or(Kind::Unpositioned, |spatial| spatial.field.kind())
    }
}

impl ArchetypeSpec<'_> {
    fn error(&self, at: impl Into<At>, problem: &'static str) -> Error {
        Error::Definition { kind: "archetype", name: Label::new(self.name), at: at.into(), problem }
    }
}

impl Schema {
    pub fn add_archetype(&mut self, spec: &ArchetypeSpec) -> Result<u32> {
        let name = self.archetypes.prepare(spec.name, "the number of archetypes")?;
        let id = self.define(spec, None)?;
        Ok(self.archetypes.add(name, id))
    }

    /// Sets the plane of all 2D fields, including those that are registered later.
    pub fn set_plane(&mut self, plane: Plane) {
        if std::mem::replace(&mut self.plane, plane) == plane {
            return;
        }
        for spatial in
            self.all.iter_mut().flatten().filter_map(|archetype| archetype.spatial.as_mut())
        {
            spatial.field.plane = plane;
        }
        for (_, component) in self.components.items.iter_mut() {
            component.fields.iter_mut().for_each(|field| field.plane = plane);
        }
    }

    /// Whether any registered archetype has a spatial field of this mode, and could pass the
    /// filter.
    fn may_pass(&self, filter: &FilterSpec, mode: Mode) -> bool {
        self.archetypes.iter().map(|&id| self.archetype(id)).any(|archetype| {
            let has = |id| id == archetype.public || archetype.has(id);
            let may_have =
                |id| has(id) || archetype.dimension(id).is_some() || self.sets.find(id).is_some();
            archetype.spatial.is_some_and(|spatial| spatial.mode == mode)
                && filter.all_of.iter().all(may_have)
                && !filter.none_of.iter().any(has)
                && (filter.any_of.len() == 0 || filter.any_of.iter().any(may_have))
                && (filter.any_category == 0 || filter.any_category & archetype.categories != 0)
                && filter.no_category & archetype.categories == 0
        })
    }

    /// Whether a filter selects only static entities, either by its mode or because the registered
    /// archetypes that can pass it are all static.
    pub fn admits_only_static(&self, filter: &FilterSpec) -> bool {
        match filter.mode {
            Some(mode) => mode == Mode::Static,
            None => {
                !filter.is_empty()
                    && !self.may_pass(filter, Mode::Dynamic)
                    && self.may_pass(filter, Mode::Static)
            }
        }
    }

    /// Validates and adds an archetype. With a `base` it is derived; without one, the caller must
    /// give it a name next.
    pub(super) fn define(
        &mut self,
        spec: &ArchetypeSpec,
        base: Option<ArchetypeId>,
    ) -> Result<ArchetypeId> {
        let id = self.unused.last().copied().unwrap_or(ArchetypeId(self.all.len() as u16));
        let public = base.map_or(id::IdKind::Archetype.id(self.archetypes.len()), |base| {
            self.archetype(base).public
        });
        self.all.reserve(1)?;
        self.unused.reserve_total(self.all.len() + 1)?;
        let columns = self.lay_out(spec)?;
        let spatial = spec.field.as_ref().map(|field| self.spatial(spec, field, &columns));
        let mut archetype = Archetype {
            spatial: spatial.transpose()?,
            base: base.unwrap_or(id),
            public,
            serial: self.defined,
            ids: self.memory.buffer(),
            versioned: self.lay_out_history(&columns)?,
            columns,
            components: self.memory.buffer(),
            tags: self.memory.buffer(),
            partitions: self.memory.buffer(),
            first_partitions: [0; DIMENSIONS],
            categories: spec.categories,
        };
        self.read_tags(spec, &mut archetype)?;
        for id in spec.components.iter() {
            archetype.components.push(self.component_id("desc.components", id)?)?;
        }
        archetype.ids.extend(spec.components.iter().chain(spec.tags.iter()))?;
        archetype.ids.sort_unstable();

        for &(component, _) in archetype.columns.iter() {
            let component = &mut self.components.items[usize::from(component.0)].1;
            component.prefixes.cover(usize::from(id.0) + 1, || None)?;
            component.fields.reserve(archetype.spatial.is_some().into())?;
        }
        for &(component_id, column) in archetype.columns.iter() {
            let component = &mut self.components.items[usize::from(component_id.0)].1;
            component.prefixes[usize::from(id.0)] = Some((column.prefix, column.part));
            component.users += 1;
            if let Some(Spatial { field, .. }) =
                archetype.spatial.filter(|s| s.component == component_id)
                && !component.fields.contains(&field)
            {
                component.fields.push_reserved(field);
            }
        }
        match self.unused.pop() {
            Some(_) => self.all[usize::from(id.0)] = Some(archetype),
            None => self.all.push_reserved(Some(archetype)),
        }
        self.defined += 1;
        Ok(id)
    }

    fn lay_out_history(&self, columns: &[(ComponentId, Column)]) -> Result<Buffer<Versioned>> {
        let mut versioned = self.memory.buffer();
        let mut end = columns.iter().map(|(_, it)| it.size).sum();
        for &(component, values) in columns.iter().filter(|(id, _)| self.component(*id).history > 0)
        {
            let number = columns.len() + 2 * versioned.len();
            let shadows = Column::new(values.size, number, end);
            let links = Column::new(8, number + 1, end + values.size);
            end = links.prefix + links.size;
            versioned.push(Versioned { component, values, shadows, links })?;
        }
        Ok(versioned)
    }

    fn lay_out(&self, spec: &ArchetypeSpec) -> Result<Buffer<(ComponentId, Column)>> {
        let mut columns: Buffer<(ComponentId, Column)> = self.memory.buffer();
        for (index, id) in spec.components.iter().enumerate() {
            let at = At::element("desc.components", index);
            let id = self.component_id(at, id)?;
            if columns.iter().any(|&(known, _)| known == id) {
                return Err(spec.error(at, "is listed twice"));
            }
            columns.push((id, Column::new(self.component(id).size as u32, 0, 0)))?;
        }
        columns.sort_small_by_key(|&(id, _)| (Reverse(self.component(id).alignment), id.0));
        let mut prefix = 0;
        for (number, (_, column)) in columns.iter_mut().enumerate() {
            *column = Column::new(column.size, number, prefix);
            prefix += column.size;
        }
        Ok(columns)
    }

    fn read_tags(&self, spec: &ArchetypeSpec, archetype: &mut Archetype) -> Result<()> {
        let check = |at: At, tag: u32, archetype: &Archetype| {
            self.tags.index(at, tag)?;
            match archetype.tags.contains(&tag) || archetype.dimension(tag).is_some() {
                true => Err(spec.error(at, "is listed twice among the tags and partitions")),
                false => Ok(()),
            }
        };
        for (index, tag) in spec.tags.iter().enumerate() {
            check(At::element("desc.tags", index), tag, archetype)?;
            archetype.tags.push(tag)?;
        }
        let mut counts = [0; DIMENSIONS];
        for (index, tag) in spec.partitions.iter().enumerate() {
            check(At::element("desc.partitions", index), tag, archetype)?;
            let dimension = spec.dimensions.get(index) as usize;
            within("the number of desc.dimensions", dimension.saturating_add(1), DIMENSIONS)?;
            counts[dimension] += 1;
            within("the partitions in one dimension", counts[dimension], limits::PARTITIONS)?;
            if counts[dimension] == 1 {
                archetype.first_partitions[dimension] = tag;
            }
            archetype.partitions.push((tag, dimension))?;
        }
        Ok(())
    }

    fn spatial(
        &self,
        spec: &ArchetypeSpec,
        &FieldSpec { component, offset, shape, format, mode }: &FieldSpec,
        columns: &[(ComponentId, Column)],
    ) -> Result<Spatial> {
        let component = self.component_id("field.component", component)?;
        let Some(&(_, column)) = columns.iter().find(|&&(id, _)| id == component) else {
            return Err(spec.error("field.component", "is not among the archetype's components"));
        };
        let field = Field { offset, shape, format, plane: self.plane };
        let overruns = |offset: usize, size| offset.saturating_add(size) > column.size as usize;
        if overruns(offset, field.size()) {
            return Err(spec.error("field.offset", "makes the spatial field overrun its component"));
        }
        if let FieldShape::Sphere { radius_offset: at } = shape {
            if overruns(at, format.real_size()) {
                return Err(
                    spec.error("field.radius_offset", "makes the radius overrun its component")
                );
            } else if at < offset + field.size() && offset < at + format.real_size() {
                return Err(
                    spec.error("field.radius_offset", "makes the radius overlap the centre")
                );
            }
        }
        if matches!(shape, FieldShape::Box(form) if form.second < format.vector_size()) {
            return Err(spec.error("field.second_offset", "makes the two vectors overlap"));
        }
        if let FieldShape::FixedSphere { radius } = shape {
            crate::base::error::length("field.radius", radius)?;
        }
        let default = Bytes::repeat(&self.component(component).default, 1);
        field
            .read(default, 0)
            .map_err(|problem| spec.error("the default of field.component", problem))?;
        Ok(Spatial { component, column, field, mode })
    }
}
