//! Journals tell interests and schedules which entities have left the slots that they watch.
//!
//! Only the first departure from a slot is noted, so a journal is bounded by what it watches, however
//! many commits pass. Room for all of that is pledged.

use super::Storage;
use super::handles::Entity;
use super::location::{ClusterId, Location};
use crate::base::bits;
use crate::base::error::{Fallible, Result};
use crate::base::memory::{Buffer, DenseMap, Memory, Pledge};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};

const END: u32 = u32::MAX;

/// The entity that a slot held when the reader last looked.
#[derive(Clone, Copy)]
pub struct Departure {
    pub entity: Entity,
    pub user_id: u64,
    pub from: Location,
    /// The one before it from the same cluster.
    earlier: u32,
}

#[derive(Clone, Copy)]
struct Watch {
    present: u64,
    departed: u64,
    newest: u32,
}

pub struct Journal {
    watches: DenseMap<ClusterId, Watch>,
    departures: Buffer<Departure>,
    /// The clusters that they are from. It has room for all that are watched.
    clusters: Buffer<ClusterId>,
    /// The watched slots that still have their entities.
    present: usize,
    pledge: Pledge,
    is_open: bool,
}

mirror!(Journal { watches, departures, clusters as room(|it: &Journal| it.watches.len()), present, pledge, is_open });

#[derive(Clone, Copy)]
pub struct JournalId(usize);

impl JournalId {
    /// A cluster has a bit for the journals that may be watching it. Several share each.
    const BITS: usize = u16::BITS as usize;
}

impl Journal {
    fn new(memory: Memory) -> Self {
        let (watches, departures) = (DenseMap::new(memory), memory.buffer());
        Self {
            watches,
            departures,
            clusters: memory.buffer(),
            present: 0,
            pledge: memory.pledge(),
            is_open: false,
        }
    }

    pub fn departures(&self) -> &[Departure] {
        &self.departures
    }

    pub fn watched(&self) -> usize {
        self.present + self.departures.len()
    }

    /// The slots of a cluster that it watches, whether or not they have been left.
    pub fn watches(&self, id: ClusterId) -> u64 {
        self.watches.get(id).map_or(0, |watch| watch.present | watch.departed)
    }

    /// One more than the highest id of a cluster that it watches.
    pub(super) fn span(&self) -> usize {
        self.watches.iter().map(|(id, _)| id.index() + 1).max().unwrap_or(0)
    }

    /// Each cluster with its `departed` slots, if it has any.
    pub fn clusters(&self) -> impl Iterator<Item = (ClusterId, u64)> {
        self.clusters.iter().map(|&id| (id, self.departed(id)))
    }

    /// The slots of a cluster that have been left.
    #[inline(always)]
    pub fn departed(&self, id: ClusterId) -> u64 {
        if self.departures.is_empty() {
            0
        } else {
            self.watches.get(id).map_or(0, |watch| watch.departed)
        }
    }

    /// The departures from some slots of a cluster.
    pub fn of(&self, id: ClusterId, slots: u64) -> impl Iterator<Item = &Departure> {
        let watch = self.watches.get(id).filter(|watch| watch.departed & slots != 0);
        let at = |position: u32| self.departures.get(position as usize);
        std::iter::successors(at(watch.map_or(END, |watch| watch.newest)), move |later| {
            at(later.earlier)
        })
        .filter(move |departure| departure.from.bit() & slots != 0)
    }

    /// The bytes that it lacks for so many departures in all.
    fn lacks(&self, departures: usize) -> usize {
        (departures * size_of::<Departure>()).saturating_sub(self.departures.bytes())
    }

    fn settle_pledge(&mut self) {
        self.pledge.set(self.lacks(self.departures.len() + self.present));
    }

    /// Makes sure that, once it is cleared, it can watch so many clusters and slots in all.
    pub fn reserve_watches(&mut self, clusters: usize, slots: usize) -> Fallible {
        self.watches.reserve(clusters.saturating_sub(self.watches.len()))?;
        self.clusters.reserve_total(clusters)?;
        self.pledge.raise_to(self.lacks(slots))
    }

    /// As `reserve_watches`, for one more cluster or some more slots of one.
    #[inline]
    pub fn reserve_watch(&mut self, more_slots: usize) -> Fallible {
        self.reserve_watches(self.watches.len() + 1, self.present + more_slots)
    }

    /// Notes that an entity has left a slot, if that is watched and had not been left.
    #[inline(always)]
    fn note(&mut self, from: Location, ids: impl FnOnce() -> (Entity, u64)) -> bool {
        let watch = self.watches.get_mut(from.cluster());
        let Some(watch) = watch.filter(|watch| watch.present & from.bit() != 0) else {
            return false;
        };
        if watch.departed == 0 {
            self.clusters.push_reserved(from.cluster());
        }
        (watch.present, watch.departed) = (watch.present ^ from.bit(), watch.departed | from.bit());
        let earlier = std::mem::replace(&mut watch.newest, self.departures.len() as u32);
        let (entity, user_id) = ids();
        self.departures.push_reserved(Departure { entity, user_id, from, earlier });
        self.present -= 1;
        true
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        let Self { watches, departures, clusters: _, present: _, pledge: _, is_open: _ } = self;
        out.sorted(
            watches.iter().map(|&(id, watch)| (id, watch.present | watch.departed)),
            |&(id, _)| id,
        )?;
        out.list(
            departures
                .iter()
                .map(|&Departure { entity, user_id, from, earlier: _ }| (from, entity, user_id)),
        );
        Ok(())
    }

    /// The reader has looked.
    pub fn clear(&mut self) {
        while let Some(id) = self.clusters.pop() {
            match self.watches.get_mut(id) {
                Some(watch) if watch.present != 0 => (watch.departed, watch.newest) = (0, END),
                _ => _ = self.watches.remove(id),
            }
        }
        self.departures.clear();
        self.settle_pledge();
    }
}

impl Storage {
    pub fn open_journal(&mut self) -> Fallible<JournalId> {
        let unused = self.journals.iter().take_while(|journal| journal.is_open).count();
        let memory = self.journals.memory();
        self.journals.cover(unused + 1, || Journal::new(memory))?;
        self.journals[unused].is_open = true;
        Ok(JournalId(unused))
    }

    /// Fills a new journal with what `Journal::save` wrote.
    pub fn load_journal(&mut self, id: JournalId, input: &mut Reader) -> Result<()> {
        let (watches, departures) =
            (input.list::<(ClusterId, u64)>()?, input.list::<(Location, Entity, u64)>()?);
        self.journals[id.0].reserve_watches(watches.len(), 0)?;
        self.journals[id.0].departures.reserve(departures.len())?;
        for (cluster, slots) in watches.clone() {
            sound(cluster.index() < self.clusters.len(), "a journal watches an unknown group")?;
            self.watch(id, cluster, slots);
        }
        let journal = &mut self.journals[id.0];
        for (from, entity, user_id) in departures {
            let is_possible =
                self.records.has_lived(entity) && journal.note(from, || (entity, user_id));
            sound(is_possible, "a journal has an impossible departure")?;
        }
        let is_held = |&(id, watch): &(ClusterId, Watch)| {
            watch.present & !self.clusters[id.index()].mask() == 0
        };
        sound(journal.watches.iter().all(is_held), "a journal watches an empty slot")
    }

    pub fn close_journal(&mut self, id: JournalId) {
        self.journals[id.0] = Journal::new(self.journals.memory());
    }

    #[inline]
    pub fn journal(&self, id: JournalId) -> &Journal {
        &self.journals[id.0]
    }

    #[inline]
    pub fn journal_mut(&mut self, id: JournalId) -> &mut Journal {
        &mut self.journals[id.0]
    }

    /// Makes these the slots of a cluster that a journal watches. It has room, and no departures.
    #[inline]
    pub fn watch(&mut self, journal: JournalId, id: ClusterId, slots: u64) {
        self[id].watchers |= 1 << (journal.0 % JournalId::BITS);
        let (journal, watch) =
            (self.journal_mut(journal), Watch { present: slots, departed: 0, newest: END });
        let old = match slots {
            0 => journal.watches.remove(id).map_or(0, |old| old.present),
            _ => {
                let place = journal.watches.get_or_add(id, || Watch { present: 0, ..watch });
                std::mem::replace(place.expect("room was reserved"), watch).present
            }
        };
        journal.present = journal.present + bits::count(slots) - bits::count(old);
    }

    /// Makes a journal forget its departures, and watch only some slots, for which it has room.
    pub fn watch_only(&mut self, id: JournalId, slots: impl Iterator<Item = (ClusterId, u64)>) {
        let journal = self.journal_mut(id);
        journal.watches.clear();
        journal.departures.clear();
        journal.clusters.clear();
        journal.present = 0;
        slots.for_each(|(cluster, slots)| self.watch(id, cluster, slots));
        self.journal_mut(id).settle_pledge();
    }

    /// Makes room for so many entities to leave their slots.
    pub(super) fn reserve_departures(&mut self, count: usize) -> Fallible {
        self.journals.iter_mut().try_for_each(|journal| {
            journal.departures.reserve(count.min(journal.present))?;
            journal.settle_pledge();
            Ok(())
        })
    }

    #[inline(always)]
    pub(super) fn note_departure(&mut self, from: Location) {
        let cluster = &self.clusters[from.cluster().index()];
        for first in bits::ones(cluster.watchers.into()) {
            for journal in self.journals[first..].iter_mut().step_by(JournalId::BITS) {
                journal
                    .note(from, || (cluster.entities()[from.slot()], cluster.user_id(from.slot())));
            }
        }
    }

    /// Makes each journal pledge what it lacks, or nothing.
    pub fn pledge_journals(&mut self, are_in_use: bool) {
        for journal in self.journals.iter_mut() {
            if are_in_use { journal.settle_pledge() } else { journal.pledge.set(0) }
        }
    }

    pub fn are_journals_read(&self) -> bool {
        self.journals.iter().all(|journal| journal.departures.is_empty())
    }

    pub(super) fn trim_journals(&mut self) {
        for journal in self.journals.iter_mut().filter(|journal| journal.departures.is_empty()) {
            journal.departures.release();
            journal.settle_pledge();
        }
    }
}
