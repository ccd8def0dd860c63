//! Derived archetypes: a registered base with net additions and removals, made on first use. Below their
//! limit no result depends on which exist, so a restore leaves them. Meeting it counts as a refusal of memory.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{ArchetypeId, ArchetypeSpec, Schema};
use crate::base::error::{Error, Result, within};
use crate::base::host::Input;
use crate::base::id::IdKind;
use crate::base::limits;
use crate::base::memory::Buffer;

impl Schema {
    /// The archetype that has the base of another, and its components and tags but for some changes.
    /// `ids` is scratch memory.
    pub fn derive(
        &mut self,
        from: ArchetypeId,
        added: &[u32],
        removed: &[u32],
        ids: &mut Buffer<u32>,
    ) -> Result<ArchetypeId> {
        let (own, base) = (self.archetype(from), self.archetype(from).base);
        added.iter().chain(removed).try_for_each(|&id| self.check_changeable(base, id))?;
        ids.clear();
        ids.extend(own.ids.iter().filter(|id| !removed.contains(id)).chain(added).copied())?;
        ids.sort_unstable();
        let mut last = None;
        ids.retain(|&id| last.replace(id) != Some(id));
        if **ids == *self.archetype(base).ids {
            return Ok(base);
        }
        let is_it = |id| self.archetype(id).base == base && *self.archetype(id).ids == **ids;
        let key = self.key(base, ids, is_it);
        self.derived.get(key).map_or_else(|| self.add_derived(base, ids, key), Ok)
    }

    /// A partition cannot be added or removed as a tag.
    pub fn check_changeable(&self, archetype: ArchetypeId, id: u32) -> Result<()> {
        match self.archetype(archetype).dimension(id) {
            None => Ok(()),
            Some(_) => Err(Error::Named {
                kind: "tag",
                name: self.label(id),
                problem: "is a partition of the entity's archetype; move the entity to another instead",
            }),
        }
    }

    /// The key in `derived` of the archetype that `is_it` accepts, or else the one that it would get.
    fn key(&self, base: ArchetypeId, ids: &[u32], is_it: impl Fn(ArchetypeId) -> bool) -> u64 {
        let mut key = xxh3_64_with_seed(bytemuck::cast_slice(ids), base.0.into());
        while self.derived.get(key).is_some_and(|other| !is_it(other)) {
            key = key.wrapping_add(1);
        }
        key
    }

    #[cold]
    fn add_derived(&mut self, base: ArchetypeId, ids: &[u32], key: u64) -> Result<ArchetypeId> {
        within("the number of derived archetypes", self.derived.len() + 1, limits::DERIVED)
            .map_err(|error| self.memory.refuse(error))?;
        self.derived.reserve(1)?;
        let (own, mut lists) =
            (self.archetype(base), [(); 3].map(|()| self.memory.scratch().buffer()));
        let (components, tags) = ids.split_at(ids.partition_point(|&id| id < IdKind::Tag.id(0)));
        let kept = own.components.iter().map(|id| id.public()).filter(|id| components.contains(id));
        lists[0].extend(kept.chain(components.iter().copied().filter(|&id| !own.has(id))))?;
        lists[1].extend(own.partitions.iter().map(|&(tag, _)| tag))?;
        lists[2].extend(own.partitions.iter().map(|&(_, dimension)| dimension as u32))?;
        let field = own.field().filter(|field| components.contains(&field.component));
        let [components, partitions, dimensions] = lists.each_ref().map(|list| Input::of(list));
        let (tags, categories) = (Input::of(tags), own.categories);
        let spec =
            ArchetypeSpec { name: "", components, tags, partitions, dimensions, categories, field };
        let id = self.define(&spec, Some(base))?;
        self.derived.insert(key, id)?;
        Ok(id)
    }

    /// Forgets all archetypes but the first so many.
    pub(super) fn forget_from(&mut self, count: usize) {
        while self.all.len() > count {
            let id = ArchetypeId(self.all.len() as u16 - 1);
            let key =
                self.key(self.archetype(id).base, &self.archetype(id).ids, |other| other == id);
            self.derived.remove(key);
            self.all.pop();
        }
    }
}
