//! Reading the sets of the last resolve. Its masks name slots as they were then, so a slot that has
//! been left since is read from the journal.

use fearless_simd::dispatch;

use super::Interest;
use super::observers::Observer;
use crate::base::bits;
use crate::base::error::{At, Result};
use crate::base::host::{self, Input, Results};
use crate::base::memory::{Buffer, Memory};
use crate::query::Space;
use crate::storage::{Entity, Handles, Location, SlotList, Storage};

#[derive(Clone, Copy, PartialEq)]
pub enum List {
    Visible,
    Due,
}

/// A stage's scratch memory for finding who sees entities.
pub struct SightingScratch {
    /// The index in the batch of each entity, by where it is and by where it was.
    now: SlotList<u32>,
    then: SlotList<u32>,
    /// An index in the batch, and the position of an observer.
    sightings: Buffer<(u32, u32)>,
}

impl SightingScratch {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self { now: SlotList::new(memory), then: SlotList::new(memory), sightings: memory.buffer() }
    }
}

impl Interest {
    pub fn list(
        &self,
        space: Space,
        ids: Input<u64>,
        list: List,
        out: &mut Results,
    ) -> Result<u64> {
        let observer =
            |index| self.observers.known(At::element("observers", index), ids.get(index));
        (0..ids.len()).try_for_each(|index| observer(index).map(drop))?;
        let (storage, journal) = (space.storage, space.storage.journal(self.journal));
        let mut total = 0;
        for index in 0..ids.len() {
            let (outcome, start) = (&observer(index)?.outcome, total);
            let masks = self.masks(if list == List::Due { &outcome.due } else { &outcome.seen });
            dispatch!(space.level, simd => for &(id, slots) in masks {
                let stayed = slots & !journal.departed(id);
                storage[id].emit(simd, stayed, out, host::index(total));
                total += bits::count(stayed) as u64;
                for departure in (stayed != slots).then(|| journal.of(id, slots)).into_iter().flatten() {
                    out.set(total, departure.entity.0, departure.user_id);
                    total += 1;
                }
            });
            out.close(index, start, total);
        }
        Ok(total)
    }

    /// Whether an observer saw a living entity at the last resolve.
    pub(super) fn saw(
        &self,
        storage: &Storage,
        observer: &Observer,
        entity: Entity,
        now: Location,
    ) -> bool {
        let journal = storage.journal(self.journal);
        self.masks(&observer.outcome.seen).iter().any(|&(id, slots)| {
            id == now.cluster() && slots & !journal.departed(id) & now.bit() != 0
                || journal.of(id, slots).any(|departure| departure.entity == entity)
        })
    }

    pub fn list_observers(
        &self,
        storage: &Storage,
        sighting: &mut SightingScratch,
        handles: &mut Handles,
        out: &mut Results,
    ) -> Result<u64> {
        handles.check(&storage.records)?;
        let (journal, clusters) = (storage.journal(self.journal), storage.clusters.len());
        let SightingScratch { now, then, sightings } = sighting;
        now.clear();
        then.clear();
        sightings.clear();
        now.reserve(clusters, handles.len())?;
        then.reserve(clusters, handles.len())?;
        for (index, at) in handles.alive(&storage.records) {
            now.attach(at, index as u32);
            if journal.departed(at.cluster()) & at.bit() == 0 {
                then.attach(at, index as u32);
            }
        }
        for departure in journal.departures() {
            for (_, &index) in storage
                .records
                .find(departure.entity)
                .into_iter()
                .flat_map(|at| now.of(at.cluster(), at.bit()))
            {
                then.reserve(clusters, 1)?;
                then.attach(departure.from, index);
            }
        }
        for (position, (_, observer)) in (0..).zip(self.observers.iter()) {
            for &(id, slots) in self.masks(&observer.outcome.seen) {
                sightings.extend(then.of(id, slots).map(|(_, &index)| (index, position)))?;
            }
        }
        sightings.sort_unstable();
        let mut total = 0;
        for (index, entity) in handles.entities.iter().enumerate() {
            let start = total;
            for &(_, position) in
                sightings[start..].iter().take_while(|&&(asked, _)| asked as usize == index)
            {
                out.set(total as u64, entity.0, self.observers[position as usize].0);
                total += 1;
            }
            out.close(index, start as u64, total as u64);
        }
        Ok(total as u64)
    }
}
