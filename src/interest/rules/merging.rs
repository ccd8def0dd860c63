//! Giving the settings of imported entities to those that they are merged into.

use super::{Rules, exception};
use crate::base::error::Result;
use crate::interest::observers::{Observer, Observers};
use crate::storage::{Entity, Merger, Storage};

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

    pub fn merge(&mut self, storage: &mut Storage, observers: &mut Observers, merger: &Merger) {
        for mark in self.plain_marks().into_iter().flatten() {
            for &(from, to) in if storage.marks[mark].members() > 0 { merger.pairs() } else { &[] }
            {
                // One that has had a parent has had one, whatever the bytes say.
                let own =
                    storage.marks[mark].value(to).filter(|_| Some(mark) == self.family.adopted);
                storage.put_mark(mark, to, storage.marks[mark].value(from).or(own));
            }
        }
        for &(from, to) in merger.pairs() {
            self.ranges.put(storage, to, self.ranges.get(storage, from));
        }
        self.family.merge(storage, merger);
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
