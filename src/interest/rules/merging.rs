//! Giving the settings of imported entities to those that they are merged into.

use super::{Rules, exception};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::interest::observers::{Observer, Observers};
use crate::storage::{Entity, Merger, Storage};

/// An imported child whose parent stayed behind.
pub struct Orphan {
    pub(super) entity: Entity,
    pub(super) parent_user_id: u64,
    /// Whether the import has marked it as attached, so that its position does not show it.
    pub(super) is_concealed: bool,
    /// The parent that its heir keeps, for having that user id.
    pub(super) kept_parent: Entity,
}

pub type Orphans = Buffer<Orphan>;

impl Rules {
    /// Does all of `merge` that can fail, and makes room for so many further owners. The clusters of the heirs
    /// must then be swept.
    pub fn prepare_merge(
        &mut self,
        storage: &mut Storage,
        observers: &mut Observers,
        merger: &Merger,
        mut owners: usize,
    ) -> Result<()> {
        for mark in self.plain_marks().into_iter().flatten().chain(self.ranges.marks()) {
            for &(from, to) in if storage.marks[mark].members() > 0 { merger.pairs() } else { &[] }
            {
                if storage.marks[mark].get(from.cluster()) & from.bit() != 0 {
                    storage.admit_mark(mark, to.cluster(), 0)?;
                }
            }
        }
        for observer in observers.present_and_absent() {
            let merged =
                if merger.pairs().is_empty() { 0 } else { imported(observer, merger).count() };
            observer.exceptions.reserve(merged + observer.hidden_ids.len())?;
            owners += merged;
        }
        self.owners.reserve(owners)?;
        self.family.prepare_merge(storage, merger)
    }

    pub fn merge(
        &mut self,
        storage: &mut Storage,
        observers: &mut Observers,
        merger: &Merger,
        orphans: &mut Orphans,
    ) {
        for mark in self.plain_marks().into_iter().flatten() {
            for &(from, to) in if storage.marks[mark].members() > 0 { merger.pairs() } else { &[] }
            {
                storage.put_mark(mark, to, storage.marks[mark].value(from));
            }
        }
        for &(from, to) in merger.pairs() {
            self.ranges.put(storage, to, self.ranges.get(storage, from));
        }
        self.merge_links(storage, merger, orphans);
        for (_, observer) in observers.absent.iter_mut().take_while(|_| !merger.pairs().is_empty())
        {
            for entry in 0..observer.exceptions.len() {
                let (entity, bits) = observer.exceptions[entry];
                if let Some(heir) = merger.heir(entity) {
                    observer.exceptions.get_or_add(heir, || bits).expect("room was reserved");
                }
            }
        }
        for position in 0..if merger.pairs().is_empty() { 0 } else { observers.len() } {
            for entry in 0..observers[position].1.exceptions.len() {
                let (entity, bits) = observers[position].1.exceptions[entry];
                if let Some(heir) = merger.heir(entity) {
                    self.add_exception(observers, position, heir, bits);
                    *observers.all.at_mut(position).exceptions.at_mut(entry) = 0;
                    self.owners.remove(entity);
                }
            }
        }
    }

    fn merge_links(&mut self, storage: &mut Storage, merger: &Merger, orphans: &mut Orphans) {
        for orphan in orphans.iter_mut() {
            let heir = merger.heir(orphan.entity).unwrap_or(Entity::NONE);
            let parent = storage.records.find(self.family.parent(&storage.records, heir));
            if let Some(at) = parent.filter(|&at| storage.user_id_at(at) == orphan.parent_user_id) {
                orphan.kept_parent = storage.entity_at(at);
            }
        }
        self.family.merge(storage, merger);
        for orphan in orphans.iter() {
            let Some(heir) = merger.heir(orphan.entity) else { continue };
            let is_linked = self.family.relink(&storage.records, heir, orphan.kept_parent);
            if let Some(attached) = self.attached.filter(|_| is_linked && orphan.is_concealed) {
                storage.put_mark(attached, storage.records.location(heir), None);
            }
        }
    }

    /// Gives the observer at a position an exception, for which there is room.
    pub fn add_exception(
        &mut self,
        observers: &mut Observers,
        position: usize,
        entity: Entity,
        bits: u8,
    ) {
        const ROOM: &str = "room was reserved";
        if bits & exception::OWNED != 0 {
            self.end_ownership(observers, entity);
            self.owners.insert(entity, observers[position].0).expect(ROOM);
        }
        let own = observers.all.at_mut(position).exceptions.get_or_add(entity, || 0).expect(ROOM);
        *own = bits | *own & if bits > exception::OWNED { exception::OWNED } else { u8::MAX };
        self.pruned_at = None;
    }
}

/// An observer's exceptions for entities that are merged.
fn imported(observer: &Observer, merger: &Merger) -> impl Iterator<Item = Entity> {
    observer.exceptions.iter().filter_map(|&(entity, _)| merger.heir(entity))
}
