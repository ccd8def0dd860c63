//! Journals tell interests and schedules which entities have left the slots that they watch.
//!
//! Only the first departure from a slot is noted, so a journal is bounded by what it watches, however
//! many commits pass. Room for all of that is pledged.

use super::Storage;
use super::cluster::{ClusterId, Location};
use super::handles::Entity;
use crate::base::bits;
use crate::error::Fallible;
use crate::memory::{Buffer, DenseMap, Memory, Pledge};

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
}

#[derive(Clone, Copy)]
pub struct JournalId(usize);

impl JournalId {
    /// A cluster has a bit for the journals that may be watching it. Several share each.
    const BITS: usize = u16::BITS as usize;
}

impl Journal {
    fn new(memory: Memory) -> Self {
        let (watches, departures) = (DenseMap::new(memory), memory.buffer());
        Self { watches, departures, clusters: memory.buffer(), present: 0, pledge: memory.pledge() }
    }

    pub fn departures(&self) -> &[Departure] {
        &self.departures
    }

    pub fn watched(&self) -> usize {
        self.present + self.departures.len()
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
        self.clusters.reserve(clusters.saturating_sub(self.clusters.len()))?;
        self.pledge.raise_to(self.lacks(slots))
    }

    /// As `reserve_watches`, for one more cluster or some more slots of one.
    #[inline]
    pub fn reserve_watch(&mut self, more_slots: usize) -> Fallible {
        self.reserve_watches(self.watches.len() + 1, self.present + more_slots)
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
        let unused = self.journals.iter().position(Option::is_none).unwrap_or(self.journals.len());
        self.journals.cover(unused + 1, || None)?;
        self.journals[unused] = Some(Journal::new(self.journals.memory()));
        Ok(JournalId(unused))
    }

    pub fn close_journal(&mut self, id: JournalId) {
        self.journals[id.0] = None;
    }

    #[inline]
    pub fn journal(&self, id: JournalId) -> &Journal {
        self.journals[id.0].as_ref().expect("the journal is open")
    }

    #[inline]
    pub fn journal_mut(&mut self, id: JournalId) -> &mut Journal {
        self.journals[id.0].as_mut().expect("the journal is open")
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
        self.journals.iter_mut().flatten().try_for_each(|journal| {
            journal.departures.reserve(count.min(journal.present))?;
            journal.settle_pledge();
            Ok(())
        })
    }

    #[inline(always)]
    pub(super) fn note_departure(&mut self, from: Location) {
        let cluster = &self.clusters[from.cluster().index()];
        for first in bits::ones(cluster.watchers.into()) {
            for journal in self.journals[first..].iter_mut().step_by(JournalId::BITS).flatten() {
                let watch = journal.watches.get_mut(from.cluster());
                let Some(watch) = watch.filter(|watch| watch.present & from.bit() != 0) else {
                    continue;
                };
                if watch.departed == 0 {
                    journal.clusters.push_reserved(from.cluster());
                }
                (watch.present, watch.departed) =
                    (watch.present ^ from.bit(), watch.departed | from.bit());
                let earlier = std::mem::replace(&mut watch.newest, journal.departures.len() as u32);
                let (entity, user_id) =
                    (cluster.entities()[from.slot()], cluster.user_id(from.slot()));
                journal.departures.push_reserved(Departure { entity, user_id, from, earlier });
                journal.present -= 1;
            }
        }
    }

    pub(super) fn trim_journals(&mut self) {
        for journal in
            self.journals.iter_mut().flatten().filter(|journal| journal.departures.is_empty())
        {
            journal.departures.release();
            journal.settle_pledge();
        }
    }
}
