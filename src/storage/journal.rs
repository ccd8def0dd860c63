//! Journals tell schedules which entities have left the slots that they watch.
//!
//! Only the first departure from a slot is recorded, so a journal never has more entries than
//! watched slots, however many commits pass. The memory budget keeps headroom for all of those
//! entries, so that a despawn is never refused.

use super::Storage;
use super::handles::Entity;
use super::location::{ChunkId, Location};
use crate::base::bits;
use crate::base::error::{Fallible, Result};
use crate::base::memory::{Buffer, DenseMap, Headroom, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};

/// An entity that has left the slot where the journal's reader last saw it.
#[derive(Clone, Copy)]
pub struct Departure {
    pub entity: Entity,
    pub from: Location,
}

/// The watched slots of one chunk, split by whether their entities are still there.
#[derive(Clone, Copy)]
struct Watch {
    present: u64,
    departed: u64,
}

pub struct Journal {
    watches: DenseMap<ChunkId, Watch>,
    departures: Buffer<Departure>,
    /// The chunks that have departures. Its capacity covers every watched chunk.
    chunks: Buffer<ChunkId>,
    /// The number of watched slots that still have their entities.
    present: usize,
    headroom: Headroom,
    is_open: bool,
}

mirror!(Journal { watches, departures, chunks as room(|it: &Journal| it.watches.len()), present, headroom, is_open });

#[derive(Clone, Copy)]
pub struct JournalId(usize);

impl JournalId {
    /// The width of `Chunk::watchers`. Journal `n` uses bit `n % BITS`, so journals may share a
    /// bit.
    const BITS: usize = u16::BITS as usize;
}

impl Journal {
    fn new(memory: Memory) -> Self {
        let watches = DenseMap::new(memory);
        let departures = memory.buffer();
        Self {
            watches,
            departures,
            chunks: memory.buffer(),
            present: 0,
            headroom: memory.headroom(),
            is_open: false,
        }
    }

    pub fn departures(&self) -> &[Departure] {
        &self.departures
    }

    pub fn watched(&self) -> usize {
        self.present + self.departures.len()
    }

    /// The slots of a chunk that it watches, whether or not they have been left.
    pub fn watches(&self, id: ChunkId) -> u64 {
        self.watches.get(id).map_or(0, |watch| watch.present | watch.departed)
    }

    /// One more than the highest id of a chunk that it watches.
    pub(super) fn span(&self) -> usize {
        self.watches.iter().map(|(id, _)| id.index() + 1).max().unwrap_or(0)
    }

    /// The extra bytes that the departure list would need to hold `departures` entries.
    fn lacks(&self, departures: usize) -> usize {
        (departures * size_of::<Departure>()).saturating_sub(self.departures.bytes())
    }

    fn update_headroom(&mut self) {
        self.headroom.set(self.lacks(self.departures.len() + self.present));
    }

    /// Reserves enough to watch `chunks` chunks and `slots` slots in all, after the next `clear`.
    pub fn reserve_watches(&mut self, chunks: usize, slots: usize) -> Fallible {
        self.watches.reserve(chunks.saturating_sub(self.watches.len()))?;
        self.chunks.reserve_total(chunks)?;
        self.headroom.raise_to(self.lacks(slots))
    }

    /// Like `reserve_watches`, for one more chunk and `more_slots` more slots.
    #[inline]
    pub fn reserve_watch(&mut self, more_slots: usize) -> Fallible {
        self.reserve_watches(self.watches.len() + 1, self.present + more_slots)
    }

    /// Records a departure if it is the first from a watched slot, and returns whether it was.
    #[inline(always)]
    fn note(&mut self, from: Location, entity: Entity) -> bool {
        let watch = self.watches.get_mut(from.chunk());
        let Some(watch) = watch.filter(|watch| watch.present & from.bit() != 0) else {
            return false;
        };
        if watch.departed == 0 {
            self.chunks.push_reserved(from.chunk());
        }
        watch.present ^= from.bit();
        watch.departed |= from.bit();
        self.departures.push_reserved(Departure { entity, from });
        self.present -= 1;
        true
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        let Self { watches, departures, chunks: _, present: _, headroom: _, is_open: _ } = self;
        out.sorted(
            watches.iter().map(|&(id, watch)| (id, watch.present | watch.departed)),
            |&(id, _)| id,
        )?;
        out.list(departures.iter().map(|&Departure { entity, from }| (from, entity)));
        Ok(())
    }

    /// Drops the departures, once the reader has handled them. Their slots are no longer watched.
    pub fn clear(&mut self) {
        while let Some(id) = self.chunks.pop() {
            match self.watches.get_mut(id) {
                Some(watch) if watch.present != 0 => watch.departed = 0,
                _ => _ = self.watches.remove(id),
            }
        }
        self.departures.clear();
        self.update_headroom();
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
        let watches = input.list::<(ChunkId, u64)>()?;
        let count = input.count(12)?;
        self.journals[id.0].reserve_watches(watches.len(), 0)?;
        self.journals[id.0].departures.reserve(count)?;
        for (chunk, slots) in watches.clone() {
            sound(chunk.index() < self.chunks.len(), "a journal watches an unknown group")?;
            self.watch(id, chunk, slots);
        }
        let journal = &mut self.journals[id.0];
        for _ in 0..count {
            let (from, entity) = input.get()?;
            if input.format == 1 {
                let _user_id: u64 = input.get()?;
            }
            let is_possible = self.records.has_lived(entity) && journal.note(from, entity);
            sound(is_possible, "a journal has an impossible departure")?;
        }
        let is_held =
            |&(id, watch): &(ChunkId, Watch)| watch.present & !self.chunks[id].mask() == 0;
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

    /// Replaces the slots that a journal watches in a chunk. The journal must have room reserved,
    /// and no departures.
    #[inline]
    pub fn watch(&mut self, journal: JournalId, id: ChunkId, slots: u64) {
        self[id].watchers |= 1 << (journal.0 % JournalId::BITS);
        let journal = self.journal_mut(journal);
        let watch = Watch { present: slots, departed: 0 };
        let old = match slots {
            0 => journal.watches.remove(id).map_or(0, |old| old.present),
            _ => {
                let place = journal.watches.get_or_add(id, || Watch { present: 0, ..watch });
                std::mem::replace(place.expect("room was reserved"), watch).present
            }
        };
        journal.present = journal.present + bits::count(slots) - bits::count(old);
    }

    /// Makes room in every journal for `count` more departures.
    pub(super) fn reserve_departures(&mut self, count: usize) -> Fallible {
        self.journals.iter_mut().try_for_each(|journal| {
            journal.departures.reserve(count.min(journal.present))?;
            journal.update_headroom();
            Ok(())
        })
    }

    #[inline(always)]
    pub(super) fn note_departure(&mut self, from: Location) {
        let chunk = &self.chunks[from.chunk()];
        for first in bits::ones(chunk.watchers.into()) {
            for journal in self.journals[first..].iter_mut().step_by(JournalId::BITS) {
                journal.note(from, chunk.entities()[from.slot()]);
            }
        }
    }

    /// Makes each journal hold the budget headroom that it needs, or none if `are_in_use` is false.
    pub fn update_journal_headroom(&mut self, are_in_use: bool) {
        for journal in self.journals.iter_mut() {
            if are_in_use { journal.update_headroom() } else { journal.headroom.set(0) }
        }
    }

    pub fn are_journals_read(&self) -> bool {
        self.journals.iter().all(|journal| journal.departures.is_empty())
    }

    pub(super) fn trim_journals(&mut self) {
        for journal in self.journals.iter_mut().filter(|journal| journal.departures.is_empty()) {
            journal.departures.release();
            journal.update_headroom();
        }
    }
}
