//! Where the entities are that have left the slots in which they were seen.

use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::storage::{ClusterId, Journal, Location, Storage};

pub enum Landing {
    Alive(Location),
    /// With its position in the journal.
    Dead(usize),
}

pub struct Moves {
    /// By cluster, those slots.
    departed: Buffer<u64>,
    /// By cluster, which of them held entities that are dead, and where they start in `landings`.
    details: Buffer<(u64, u32)>,
    clusters: Buffer<ClusterId>,
    landings: Buffer<u32>,
}

impl Moves {
    pub fn new(memory: Memory) -> Self {
        Self {
            departed: memory.buffer(),
            details: memory.buffer(),
            clusters: memory.buffer(),
            landings: memory.buffer(),
        }
    }

    pub fn update(&mut self, storage: &Storage, journal: &Journal) -> Fallible {
        self.clusters.iter().for_each(|id| self.departed[id.index()] = 0);
        self.clusters.clear();
        self.departed.cover(storage.clusters.len(), Default::default)?;
        self.details.cover(storage.clusters.len(), Default::default)?;
        self.landings.cover(journal.departures().len(), Default::default)?;
        for departure in journal.departures() {
            storage.records.prefetch(departure.entity);
            let slots = &mut self.departed[departure.from.cluster().index()];
            self.clusters.push_if(*slots == 0, departure.from.cluster())?;
            *slots |= departure.from.bit();
        }
        self.clusters.iter().fold(0, |start, id| {
            self.details[id.index()] = (0, start);
            start + self.departed[id.index()].count_ones()
        });
        for (position, departure) in (0..).zip(journal.departures()) {
            let (landing, now) =
                (self.position(departure.from), storage.records.find(departure.entity));
            self.landings[landing] = now.map_or(position, |at| at.0);
            self.details[departure.from.cluster().index()].0 |=
                u64::from(now.is_none()) << departure.from.slot();
        }
        Ok(())
    }

    #[inline(always)]
    fn position(&self, from: Location) -> usize {
        self.details[from.cluster().index()].1 as usize
            + bits::count(self.departed(from.cluster()) & (from.bit() - 1))
    }

    #[inline(always)]
    pub fn departed(&self, id: ClusterId) -> u64 {
        self.departed[id.index()]
    }

    #[inline(always)]
    pub fn landing(&self, from: Location) -> Landing {
        let landing = self.landings[self.position(from)];
        match self.details[from.cluster().index()].0 & from.bit() {
            0 => Landing::Alive(Location(landing)),
            _ => Landing::Dead(landing as usize),
        }
    }
}
