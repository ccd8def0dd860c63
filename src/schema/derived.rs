//! Derived archetypes: a registered base archetype, with some components and tags added or removed.
//!
//! A derived archetype is created on first use, and reclaimed once no table uses it. Below
//! `limits::DERIVED`, no result depends on which ones exist, so a restore leaves them alone.
//! Reaching that limit counts as a refused allocation.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Archetype, ArchetypeId, ArchetypeSpec, Schema};
use crate::base::error::{Error, Result, within};
use crate::base::host::Input;
use crate::base::id::IdKind;
use crate::base::limits;
use crate::base::memory::Buffer;

impl Schema {
    /// Finds or creates the archetype that results from adding and removing ids in `from`. `ids` is
    /// scratch memory.
    pub fn derive(
        &mut self,
        from: ArchetypeId,
        added: &[u32],
        removed: &[u32],
        ids: &mut Buffer<u32>,
    ) -> Result<ArchetypeId> {
        let own = self.archetype(from);
        let base = self.archetype(from).base;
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

    /// Probes `derived` for the archetype that `is_it` accepts. Returns its key, or the first free
    /// key if it is not there.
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
        let own = self.archetype(base);
        let mut lists = [(); 3].map(|()| self.memory.scratch().buffer());
        let (components, tags) = ids.split_at(ids.partition_point(|&id| id < IdKind::Tag.id(0)));
        let kept = own.components.iter().map(|id| id.public()).filter(|id| components.contains(id));
        lists[0].extend(kept.chain(components.iter().copied().filter(|&id| !own.has(id))))?;
        lists[1].extend(own.partitions.iter().map(|&(tag, _)| tag))?;
        lists[2].extend(own.partitions.iter().map(|&(_, dimension)| dimension as u32))?;
        let field = own.field().filter(|field| components.contains(&field.component));
        let [components, partitions, dimensions] = lists.each_ref().map(|list| Input::of(list));
        let tags = Input::of(tags);
        let categories = own.categories;
        let spec =
            ArchetypeSpec { name: "", components, tags, partitions, dimensions, categories, field };
        let id = self.define(&spec, Some(base))?;
        self.derived.insert(key, id)?;
        Ok(id)
    }

    pub fn derived_count(&self) -> usize {
        self.derived.len()
    }

    /// Forgets the derived archetypes that are not in use. Their ids will be issued again.
    pub fn reclaim(&mut self, is_in_use: impl Fn(ArchetypeId) -> bool) {
        self.forget(|id, archetype| archetype.base != id && !is_in_use(id));
    }

    pub(super) fn forget(&mut self, should_remove: impl Fn(ArchetypeId, &Archetype) -> bool) {
        for (id, place) in (0..).map(ArchetypeId).zip(self.all.iter_mut()) {
            let Some(archetype) = place.take_if(|archetype| should_remove(id, archetype)) else {
                continue;
            };
            for component in archetype.components.iter() {
                let component = &mut self.components.items[usize::from(component.0)].1;
                component.prefixes[usize::from(id.0)] = None;
                component.users -= 1;
            }
        }
        self.all.truncate(self.all.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        self.unused.clear();
        self.derived.clear();
        for id in (0..self.all.len() as u16).rev().map(ArchetypeId) {
            match &self.all[usize::from(id.0)] {
                None => self.unused.push_reserved(id),
                Some(archetype) if archetype.base != id => {
                    let key = self.key(archetype.base, &archetype.ids, |_| false);
                    self.derived.insert(key, id).expect("it held them before");
                }
                Some(_) => {}
            }
        }
    }

    /// Frees the memory of reclaimed archetypes.
    pub fn trim(&mut self) {
        for (_, component) in self.components.items.iter_mut() {
            component.prefixes.truncate(self.all.len());
            component.prefixes.shrink_to(0);
        }
        self.all.shrink_to(0);
        self.unused.shrink_to(self.all.len());
        crate::base::mirror::Mirror::shrink(&mut self.derived);
    }
}
