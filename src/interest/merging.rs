//! The interest's part of a merging import. An imported entity is merged into its **target**, the
//! existing entity with the same user id, which takes over its settings, exceptions and family
//! links.
//!
//! `prepare_merge` does everything that can fail, so `merge` cannot.

use super::Interest;
use super::settings::Settings;
use crate::base::error::{Error, Result};
use crate::base::limits::DEPTH;
use crate::base::memory::Buffer;
use crate::storage::{Entity, Merger, Storage};

/// Pairs of a target and its parent that survive the merge. A link survives when the imported
/// entity was exported without its parent, and the target's parent has that parent's user id.
pub struct KeptLinks(Buffer<(u32, u32)>);

/// Each imported entity that has a target, with the target.
fn pairs(storage: &Storage, merger: &Merger) -> impl Iterator<Item = (Entity, Entity)> {
    merger.pairs().iter().map(|&(from, to)| (storage.entity_at(from), storage.entity_at(to)))
}

impl Interest {
    /// Does the checks and allocations for `merge` and `finish_migration`. `exceptions` is
    /// `MigratingObservers::exceptions`.
    pub fn prepare_merge(
        &mut self,
        storage: &Storage,
        merger: &Merger,
        exceptions: usize,
    ) -> Result<KeptLinks> {
        let records = &storage.records;
        let count = merger.pairs().len();
        let mut kept = self.memory.scratch().buffer();
        let mut named = self.memory.scratch().buffer();
        for (from, target) in pairs(storage, merger) {
            let number = from.number();
            let target = target.number();
            if let Some(parent) = self.family.parent(target)
                && self.settings.lost_parents.get(number)
                    == records.find_by_index(parent as usize).map(|at| storage.user_id_at(at))
            {
                kept.push((target, parent))?;
            }
            if !self.family.fits_under(target, self.family.ancestors(number).count()) {
                return Err(Error::TooDeep { at: "desc.bytes".into(), limit: DEPTH });
            }
            named.extend(self.exceptions_for(from).map(|(id, _)| id))?;
        }
        for (id, observer) in self.observers.iter() {
            named.extend(observer.hidden_ids.iter().map(|_| *id))?;
        }
        self.observers.reserve_exceptions(named.iter().copied())?;
        self.overriders.reserve(named.len() + exceptions)?;
        self.settings.reserve(count + named.len() + exceptions, records)?;
        self.settings.lost_parents.reserve(count.min(self.settings.lost_parents.len()))?;
        self.fog.eyes.reserve(
            count.min(self.fog.eyes.len()),
            if self.fog.eyes.is_empty() { 0 } else { records.span() },
        )?;
        self.family.reserve(if self.family.is_empty() { 0 } else { 2 * count }, records)?;
        Ok(KeptLinks(kept))
    }

    /// Moves each imported entity's settings, exceptions and links to its target.
    pub fn merge(&mut self, storage: &Storage, merger: &Merger, KeptLinks(kept): KeptLinks) {
        for (from, target) in pairs(storage, merger) {
            self.merge_settings(from.number(), target.number());
            loop {
                let Some((id, bits)) = self.exceptions_for(from).next() else { break };
                self.add_exception(id, target, bits);
                self.put_exception(id, from, 0);
            }
            // All targets first leave their parents, so that no later step makes a cycle.
            self.move_under(target.number(), None);
        }
        for (from, target) in pairs(storage, merger) {
            self.merge_links(from.number(), target.number());
        }
        for &(target, parent) in kept.iter() {
            if self.family.check_link("".into(), target, parent).is_ok() {
                self.move_under(target, Some(parent));
                self.edit(target, |settings| settings.is_orphan = false);
            }
        }
    }

    fn merge_settings(&mut self, from: u32, target: u32) {
        self.put_eye(target, self.fog.eyes.get(from).copied());
        let imported = *self.settings.get(from);
        self.edit(target, |own| {
            // An import cannot clear this flag.
            let has_had_parent = imported.has_had_parent || own.has_had_parent;
            *own = Settings {
                owner: own.owner,
                has_overrides: own.has_overrides,
                has_had_parent,
                ..imported
            };
        });
        if let Some(user_id) = self.settings.lost_parents.get(from) {
            self.settings.lost_parents.insert(target, user_id).expect("room was reserved");
        }
    }

    fn merge_links(&mut self, from: u32, target: u32) {
        if self.family.parent(from).is_some() {
            self.relink(target, self.family.link_of(from));
            self.move_under(from, None);
        }
        let mut next = self.family.children(from).last();
        while let Some(child) = next {
            next = self.family.younger_sibling(child);
            self.move_under(child, Some(target));
        }
    }
}
