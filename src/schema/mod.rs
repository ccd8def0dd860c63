//! What the host has registered: components, tags, archetypes and sets.
//!
//! A **public** id is the `u32` that the host sees, which encodes a kind and an index. Public ids
//! stay valid for the life of the world. Only derived archetypes, and the registrations of a call
//! that failed, are ever removed.

mod archetype;
mod conversion;
mod derived;
mod matching;
mod saving;

use std::ffi::CStr;

pub use self::archetype::{
    Archetype, ArchetypeSpec, Column, FieldSpec, Mode, Partitions, Spatial, Versioned,
};
pub use self::conversion::{Conversion, SavedColumn};
pub use self::matching::Translation;
use crate::base::error::{At, Error, Label, Result, within};
use crate::base::host::Input;
use crate::base::id::IdKind;
use crate::base::limits;
use crate::base::memory::{Buffer, Map, Memory};
pub use crate::geometry::FieldShape;
use crate::geometry::{Field, Plane};

#[derive(Clone, Copy, PartialEq)]
pub struct ComponentId(pub u16);

/// An archetype, registered or derived. The host never sees it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ArchetypeId(pub u16);

#[derive(Clone, Copy, Default, PartialEq)]
pub struct ComponentSet([u64; limits::NAMES / 64]);

impl ComponentSet {
    #[inline]
    pub fn extend(&mut self, ids: &[ComponentId]) {
        ids.iter().for_each(|id| self.0[usize::from(id.0) / 64] |= 1 << (id.0 % 64));
    }

    pub fn union(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    #[inline]
    pub fn contains(&self, id: ComponentId) -> bool {
        (self.0[usize::from(id.0) / 64] >> (id.0 % 64)) & 1 != 0
    }
}

impl ComponentId {
    pub fn public(self) -> u32 {
        IdKind::Component.id(self.0.into())
    }
}

pub struct ComponentSpec<'a> {
    pub name: &'a str,
    pub size: usize,
    pub alignment: usize,
    pub history: usize,
    pub default: Option<&'a [u8]>,
}

/// A filter condition: the entity is visible to some teams in the fog of war of an interest.
#[derive(Clone, Copy, PartialEq)]
pub struct SeenBy {
    pub interest: u32,
    pub teams: u64,
}

#[derive(Clone, Copy)]
pub struct FilterSpec<'a> {
    /// Only the filters of queries can have this.
    pub seen_by: Option<SeenBy>,
    pub all_of: Input<'a, u32>,
    pub none_of: Input<'a, u32>,
    pub any_of: Input<'a, u32>,
    pub any_category: u64,
    pub no_category: u64,
    pub mode: Option<Mode>,
}

impl FilterSpec<'_> {
    /// Whether the filter has no condition, and so passes every entity.
    pub fn is_empty(&self) -> bool {
        self.all_of.len() + self.none_of.len() + self.any_of.len() == 0
            && (self.any_category | self.no_category) == 0
            && self.mode.is_none()
            && self.seen_by.is_none()
    }
}

pub struct Component {
    size: usize,
    pub alignment: usize,
    /// The number of ticks of history to keep. A component with any is **versioned**.
    pub history: usize,
    pub default: Buffer<u8>,
    /// The `Column::prefix` and `Column::part` of this component, indexed by `ArchetypeId`. It may
    /// be shorter than the list of archetypes.
    prefixes: Buffer<Option<(u32, std::num::NonZeroU8)>>,
    /// The number of archetypes that have this component.
    users: usize,
    /// The different spatial fields that archetypes keep in it.
    pub fields: Buffer<Field>,
    /// Whether an interest sends updates of this component, and it has no history to detect
    /// changes.
    is_watched: bool,
}

impl Component {
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size
    }

    #[inline(always)]
    pub fn column(&self, archetype: ArchetypeId) -> Option<Column> {
        let (prefix, part) = (*self.prefixes.get(usize::from(archetype.0))?)?;
        Some(Column { size: self.size as u32, prefix, part })
    }

    /// Whether commit must be told of writes to it.
    pub fn is_tracked(&self) -> bool {
        self.history > 0 || !self.fields.is_empty() || self.is_watched
    }
}

/// A registry of items of one kind, each with a unique name.
pub struct Named<T> {
    kind: IdKind,
    /// Each name ends in a NUL byte, so that it can be handed to C.
    items: Buffer<(Buffer<u8>, T)>,
}

impl<T> Named<T> {
    fn new(kind: IdKind, memory: Memory) -> Self {
        Self { kind, items: memory.buffer() }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Checks a new name and makes room for it, so that `add` cannot fail.
    fn prepare(&mut self, name: &str, what: &'static str) -> Result<Buffer<u8>> {
        if self.named(name).is_some() {
            let problem = "is already registered; names must differ";
            return Err(Error::Named { kind: self.kind.name(), name: Label::new(name), problem });
        }
        within(what, self.len() + 1, limits::NAMES)?;
        self.items.reserve(1)?;
        let mut copy = self.items.memory().buffer();
        copy.reserve(name.len() + 1)?;
        copy.extend(name.bytes().chain([0]))?;
        Ok(copy)
    }

    fn add(&mut self, name: Buffer<u8>, item: T) -> u32 {
        self.items.push_reserved((name, item));
        self.kind.id(self.len() - 1)
    }

    #[inline]
    pub fn find(&self, id: u32) -> Option<usize> {
        self.kind.index(id, self.len())
    }

    #[inline]
    pub fn index(&self, at: impl Into<At>, id: u32) -> Result<usize> {
        self.find(id).ok_or_else(|| self.kind.unknown(at, id))
    }

    pub fn label(&self, index: usize) -> Label {
        Label::new(self.name(index).to_str().unwrap_or_default())
    }

    pub fn name(&self, index: usize) -> &CStr {
        CStr::from_bytes_until_nul(&self.items[index].0).unwrap_or_default()
    }

    /// The index of a name.
    pub fn named(&self, name: &str) -> Option<usize> {
        self.items.iter().position(|(known, _)| known[..known.len() - 1] == *name.as_bytes())
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.items.iter().map(|(_, item)| item)
    }
}

impl<T> std::ops::Index<usize> for Named<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        &self.items[index].1
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SetId(pub u32);

impl SetId {
    pub fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn public(self) -> u32 {
        IdKind::Set.id(self.0 as usize)
    }
}

/// The size of a schema at some time, for `Schema::rewind`.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    /// The numbers of components, tags, archetypes and sets, in the order of `IdKind`.
    names: [usize; 4],
    defined: u64,
}

pub struct Schema {
    /// The plane that 2D spatial fields lie in. It is a copy of the world state's plane.
    plane: Plane,
    memory: Memory,
    pub components: Named<Component>,
    pub tags: Named<()>,
    pub archetypes: Named<ArchetypeId>,
    pub sets: Named<()>,
    /// By `ArchetypeId`.
    all: Buffer<Option<Archetype>>,
    /// The ids of the gaps in `all`, with the lowest last. Its capacity covers every id.
    unused: Buffer<ArchetypeId>,
    /// The number of archetypes that have ever been defined.
    defined: u64,
    /// The derived archetypes, keyed by a hash of their base and ids. On a collision, an archetype
    /// takes the next free key.
    derived: Map<u64, ArchetypeId>,
}

impl Schema {
    pub fn new(memory: Memory) -> Self {
        Self {
            memory,
            components: Named::new(IdKind::Component, memory),
            tags: Named::new(IdKind::Tag, memory),
            archetypes: Named::new(IdKind::Archetype, memory),
            sets: Named::new(IdKind::Set, memory),
            all: memory.buffer(),
            unused: memory.buffer(),
            defined: 0,
            derived: Map::new(memory),
            plane: Plane::default(),
        }
    }

    #[inline]
    pub fn component_id(&self, at: impl Into<At>, id: u32) -> Result<ComponentId> {
        self.components.index(at, id).map(|index| ComponentId(index as u16))
    }

    pub fn archetype_id(&self, at: impl Into<At>, id: u32) -> Result<ArchetypeId> {
        self.archetypes.index(at, id).map(|index| self.archetypes[index])
    }

    #[inline(always)]
    pub fn component(&self, id: ComponentId) -> &Component {
        &self.components[id.0.into()]
    }

    #[inline(always)]
    pub fn archetype(&self, id: ArchetypeId) -> &Archetype {
        self.all[usize::from(id.0)].as_ref().expect("an archetype outlives its tables")
    }

    /// Whether every archetype has a component.
    #[inline]
    pub fn is_everywhere(&self, component: &Component) -> bool {
        component.users == self.all.len() - self.unused.len()
    }

    /// Sets which components interests watch. Returns whether any of them was not tracked before.
    pub fn watch(&mut self, watched: &ComponentSet) -> bool {
        let mut has_new = false;
        for (index, (_, component)) in self.components.items.iter_mut().enumerate() {
            let is_watched = watched.contains(ComponentId(index as _));
            has_new |= is_watched && !component.is_tracked();
            component.is_watched = is_watched;
        }
        has_new
    }

    pub fn add_component(&mut self, spec: &ComponentSpec) -> Result<u32> {
        let bad = |at: &'static str, problem| {
            Err(Error::Definition {
                kind: "component",
                name: Label::new(spec.name),
                at: at.into(),
                problem,
            })
        };
        within("bytes in a component", spec.size, limits::COMPONENT_BYTES)?;
        within("desc.alignment", spec.alignment, limits::ALIGNMENT)?;
        within("ticks of desc.history", spec.history, limits::HISTORY)?;
        let natural = 1 << spec.size.trailing_zeros().min(4);
        let alignment = if spec.alignment == 0 { natural } else { spec.alignment };
        if spec.size == 0 {
            return bad("desc.size", "is 0; register a tag for a name without data");
        } else if !alignment.is_power_of_two() {
            return bad("desc.alignment", "is not a power of two");
        } else if !spec.size.is_multiple_of(alignment) {
            return bad("desc.size", "is not a multiple of the alignment");
        }
        let name = self.components.prepare(spec.name, "the number of components")?;
        let mut default = self.memory.buffer();
        default.cover(spec.size, || 0)?;
        if let Some(value) = spec.default {
            default.copy_from_slice(value);
        }
        let component = Component {
            size: spec.size,
            alignment,
            history: spec.history,
            default,
            prefixes: self.memory.buffer(),
            users: 0,
            fields: self.memory.buffer(),
            is_watched: false,
        };
        Ok(self.components.add(name, component))
    }

    pub fn add_tag(&mut self, name: &str) -> Result<u32> {
        let name = self.tags.prepare(name, "the number of tags")?;
        Ok(self.tags.add(name, ()))
    }

    pub fn add_set(&mut self, name: &str) -> Result<u32> {
        let name = self.sets.prepare(name, "the number of sets")?;
        Ok(self.sets.add(name, ()))
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let names =
            [self.components.len(), self.tags.len(), self.archetypes.len(), self.sets.len()];
        Checkpoint { names, defined: self.defined }
    }

    /// Removes everything that was registered since a checkpoint, after a call has failed. Storage
    /// must no longer refer to any of it.
    pub fn rewind(&mut self, checkpoint: Checkpoint) {
        let Checkpoint { names: [components, tags, archetypes, sets], defined } = checkpoint;
        self.forget(|_, archetype| archetype.serial >= defined);
        self.components.items.truncate(components);
        self.tags.items.truncate(tags);
        self.sets.items.truncate(sets);
        self.archetypes.items.truncate(archetypes);
        for (id, (_, component)) in (0..).map(ComponentId).zip(self.components.items.iter_mut()) {
            let spatials = || self.all.iter().flatten().filter_map(|archetype| archetype.spatial);
            component.fields.retain(|field| {
                spatials().any(|spatial| (spatial.component, spatial.field) == (id, *field))
            });
        }
    }

    /// The number of registered names of a kind, or `None` for a kind that the schema does not
    /// hold.
    pub fn count(&self, kind: IdKind) -> Option<usize> {
        self.checkpoint()
            .names
            .get((kind as usize).wrapping_sub(IdKind::Component as usize))
            .copied()
    }

    pub fn name(&self, id: u32) -> Option<&CStr> {
        let (kind, index) =
            IdKind::of(id).filter(|&(kind, index)| Some(index) < self.count(kind))?;
        Some(match kind {
            IdKind::Component => self.components.name(index),
            IdKind::Tag => self.tags.name(index),
            IdKind::Archetype => self.archetypes.name(index),
            _ => self.sets.name(index),
        })
    }

    pub fn named(&self, kind: IdKind, name: &str) -> Option<u32> {
        let index = match kind {
            IdKind::Component => self.components.named(name),
            IdKind::Tag => self.tags.named(name),
            IdKind::Archetype => self.archetypes.named(name),
            IdKind::Set => self.sets.named(name),
            _ => None,
        };
        index.map(|index| kind.id(index))
    }

    #[inline]
    pub fn check_filter(&self, spec: &FilterSpec) -> Result<()> {
        let known = |id| {
            self.tags
                .find(id)
                .or(self.sets.find(id))
                .or(self.components.find(id))
                .or(self.archetypes.find(id))
        };
        let arguments = ["filter.all_of", "filter.none_of", "filter.any_of"];
        for (argument, ids) in arguments.into_iter().zip([spec.all_of, spec.none_of, spec.any_of]) {
            if let Some(index) = ids.iter().position(|id| known(id).is_none()) {
                let kind = "component, tag, archetype or set";
                return Err(Error::Unknown {
                    at: At::element(argument, index),
                    id: ids.get(index),
                    kind,
                });
            }
        }
        Ok(())
    }

    /// The name of a component, tag, archetype or set.
    pub fn label(&self, id: u32) -> Label {
        Label::new(self.name(id).and_then(|name| name.to_str().ok()).unwrap_or_default())
    }

    pub fn missing_component(
        &self,
        at: At,
        archetype: ArchetypeId,
        component: ComponentId,
    ) -> Error {
        let name = self.components.label(component.0.into());
        if self.archetype(self.archetype(archetype).base).has(component.public()) {
            return Error::Removed { at, name };
        }
        let archetype = self.label(self.archetype(archetype).public);
        Error::Undeclared { at, archetype, name, partition: false }
    }

    /// The dimension in which an archetype declares a partition.
    #[inline]
    pub fn dimension(&self, at: At, archetype: ArchetypeId, partition: u32) -> Result<usize> {
        let tag = self.tags.index(at, partition)?;
        self.archetype(archetype).dimension(partition).ok_or_else(|| Error::Undeclared {
            at,
            archetype: self.label(self.archetype(archetype).public),
            name: self.tags.label(tag),
            partition: true,
        })
    }
}
