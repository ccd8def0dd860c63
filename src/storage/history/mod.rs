//! The past states of versioned components, kept as an undo log.
//!
//! The first time that an entity's value changes after a tick, the old value is appended to the log
//! as an **entry**. Entries are stored in **copies** of up to 64. If the component holds the
//! spatial field, a copy also has the entities' table and realm, and a change of table, realm or
//! sets counts as a change too.
//!
//! Beside each value, a chunk stores a **shadow**, which is compared with the value to detect a
//! change, and a **link** to the entity's newest entry. Each entry links to the entity's previous
//! entry.
//!
//! ```text
//! ticks    5             6         7      now
//! log     ─┴─[a b c][d]──┴─[a c]───┴─[a]      chunk [a b c d]
//! a's links   ▲─────────────┘▲────────┘▲───────────────┘
//! ```
//!
//! So an entity's state at a tick is in the oldest entry made after that tick, or in its chunk if
//! there is no such entry. Moving between chunks costs history nothing. Entries never change once
//! they are appended, so snapshots share them. The **open** tick is the time since the last tick.

mod copy;
mod entries;
mod memberships;
mod motion;
mod past_index;
mod reading;
mod recording;
mod saving;

use fearless_simd::Level;

use self::copy::Header;
pub use self::entries::{Entry, Present};
use self::memberships::Memberships;
use self::motion::Motion;
pub use self::motion::{Stamped, Stamping};
use self::past_index::PastIndex;
pub use self::past_index::PastProxy;
pub use self::reading::PastTick;
use self::recording::Recorder;
pub use self::saving::Loading;
use super::chunk::UNBORN;
use super::{ChunkId, Entity, Location, MaskSet, Storage};
use crate::base::bits;
use crate::base::error::{Error, Fallible, Result};
use crate::base::log::Log;
use crate::base::memory::{Buffer, Map, Memory};
use crate::base::mirror::mirror;
use crate::base::ring::Ring;
use crate::index::Index;
use crate::schema::{ComponentId, Schema};

/// A tick's number, and the end of each log at that tick.
#[derive(Clone, Copy, Default)]
struct Tick {
    number: u64,
    copies: u64,
    words: u64,
    tombstone_log: u64,
    memberships: u64,
}

/// Stands in for the row of an entity that has been despawned or has lost the component, so that
/// its entries can still be found.
#[derive(Clone, Copy)]
struct Tombstone {
    link: u64,
    user_id: u64,
}

pub struct History {
    component: ComponentId,
    size: usize,
    /// The number of ticks to keep.
    length: usize,
    ticks: Ring<Tick>,
    /// The headers of the copies. A link is 64 times the number of a copy, plus a position in the
    /// copy. No copy has the number 0, so the link 0 means that there is no entry.
    copies: Log<Header>,
    words: Log<u64>,
    memberships: Memberships,
    tombstones: Map<Entity, Tombstone>,
    /// The handle and the user id of each tombstone, in order of creation, for expiring them.
    tombstone_log: Log<[u64; 2]>,
    /// The ticks before this position are incomplete, because memory was refused while a despawn
    /// was being recorded.
    complete_from: u64,
    /// The most entities that the current commit may record as having gained the component.
    births: usize,
}

mirror!(History {
    component,
    size,
    length,
    ticks,
    copies,
    words,
    memberships,
    tombstones,
    tombstone_log,
    complete_from,
    births
});

impl History {
    fn new(memory: Memory, component: ComponentId, size: usize, length: usize) -> Self {
        Self {
            component,
            size,
            length,
            ticks: Ring::new(memory, 0),
            copies: Log::new(memory, 1),
            words: Log::new(memory, Header::most_words(size)),
            memberships: Memberships::new(memory),
            tombstones: Map::new(memory),
            tombstone_log: Log::new(memory, 1),
            complete_from: 0,
            births: 0,
        }
    }

    fn newest(&self) -> Option<&Tick> {
        self.ticks.numbers().next_back().map(|position| &self.ticks[position])
    }

    /// The first copy since the last tick.
    fn first_open(&self) -> u64 {
        self.newest().map_or(self.copies.numbers().start, |tick| tick.copies)
    }

    /// The open tick, if it were to end now.
    fn ends(&self, number: u64) -> Tick {
        Tick {
            number,
            copies: self.copies.end(),
            words: self.words.end(),
            tombstone_log: self.tombstone_log.end(),
            memberships: self.memberships.end(),
        }
    }

    /// Ends the open tick, and drops the data that only expired ticks needed. `ticks` must have
    /// room.
    fn close(&mut self, number: u64) {
        self.ticks.push_reserved(self.ends(number));
        self.ticks.drop_before(self.ticks.end() - self.ticks.len().min(self.length) as u64);
        let oldest = self.ticks[self.ticks.numbers().start];
        for logged in self.tombstone_log.numbers().start..oldest.tombstone_log {
            let entity = Entity(self.tombstone_log[logged][0]);
            if self
                .tombstones
                .get(entity)
                .is_some_and(|tombstone| tombstone.link / 64 < oldest.copies)
            {
                self.tombstones.remove(entity);
            }
        }
        self.copies.drop_before(oldest.copies);
        self.words.drop_before(oldest.words);
        self.tombstone_log.drop_before(oldest.tombstone_log);
        self.memberships.drop_before(oldest.memberships);
    }
}

/// An archetype change after which a different versioned component, or none, holds an entity's
/// spatial field.
#[derive(Clone, Copy)]
pub struct FieldSwitch {
    pub entity: Entity,
    /// The versioned component that held the field before.
    pub was: Option<ComponentId>,
    /// The first tick after the change, or `None` until there is one.
    pub tick: Option<u64>,
}

/// The changes that a commit is about to make to existing entities.
pub struct Changes<'a> {
    pub written: &'a MaskSet,
    pub is_written: &'a dyn Fn(ComponentId) -> bool,
    /// The entities that change their table, realm or sets.
    pub moved: &'a MaskSet,
    /// The entities that change their archetype, or are given values by a request.
    pub converted: &'a MaskSet,
    /// The moved entities whose sets change, or whose spatial field moves to another component.
    pub regrouped: &'a MaskSet,
    /// Whether a converted entity loses a component.
    pub loses: &'a dyn Fn(Location, ComponentId) -> bool,
}

/// The histories of all versioned components.
pub struct Histories {
    histories: Buffer<History>,
    last_tick: Option<u64>,
    /// Oldest first, as far back as any history reaches.
    field_switches: Buffer<FieldSwitch>,
    pub motion: Motion,
    pub past_index: PastIndex,
}

mirror!(Histories { histories, last_tick, field_switches, motion, past_index });

impl Histories {
    pub fn new(memory: Memory) -> Self {
        Self {
            histories: memory.buffer(),
            last_tick: None,
            field_switches: memory.buffer(),
            motion: Motion::new(memory),
            past_index: PastIndex::new(memory),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.histories.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &History> {
        self.histories.iter()
    }

    pub fn of(&self, component: ComponentId) -> Option<&History> {
        self.iter().find(|history| history.component == component)
    }

    /// The history that has the most ticks.
    pub fn longest(&self) -> Option<&History> {
        self.iter().max_by_key(|history| history.ticks.len())
    }

    pub fn last_tick(&self) -> Option<u64> {
        self.last_tick
    }

    /// The oldest tick that any history keeps.
    pub fn oldest_tick(&self) -> Option<u64> {
        self.iter().filter_map(|it| Some(it.ticks[it.ticks.numbers().next()?].number)).min()
    }

    /// The tables that history refers to, possibly with repeats.
    pub fn tables(&self) -> impl Iterator<Item = super::TableId> {
        let headers = self
            .iter()
            .flat_map(|history| history.copies.numbers().map(|number| &history.copies[number]));
        headers.filter_map(Header::table).chain(self.motion.tables())
    }

    pub fn field_switches(&self) -> &[FieldSwitch] {
        &self.field_switches
    }

    /// Creates an empty history for each newly registered versioned component.
    pub fn cover(&mut self, schema: &Schema) -> Fallible {
        let known = self.histories.last().map_or(0, |last| last.component.0 + 1);
        let memory = self.histories.memory();
        let components = (0..).map(ComponentId).zip(schema.components.iter()).skip(known.into());
        let versioned = components.filter(|(_, component)| component.history > 0);
        self.histories
            .extend(versioned.map(|(id, it)| History::new(memory, id, it.size(), it.history)))
    }

    /// Drops the histories of the components that `Schema::rewind` has removed.
    pub fn rewind(&mut self, schema: &Schema) {
        self.histories.retain(|history| usize::from(history.component.0) < schema.components.len());
    }

    pub fn check_next(&self, tick: u64) -> Result<()> {
        match self.last_tick {
            Some(last) if tick <= last => Err(Error::EarlyTick { tick, last }),
            _ => Ok(()),
        }
    }

    /// Records the states that a commit is about to overwrite, and reserves the memory that
    /// `finish` needs. If the commit then fails, the new entries are still correct.
    pub fn prepare(
        &mut self,
        storage: &mut Storage,
        index: &Index,
        changes: &Changes,
        level: Level,
        is_tick: bool,
    ) -> Fallible {
        if !storage.pending_chunks.is_empty() || !changes.converted.is_empty() {
            storage.init_pending_versions()?;
        }
        for history in self.histories.iter_mut() {
            history.ticks.reserve(is_tick.into())?;
            if history.ticks.len() > 0 {
                let has_it = |&(id, _): &(ChunkId, u64)| {
                    storage.tables[storage[id].table()].versioned(history.component).is_some()
                };
                let born = storage.flags.unrecorded.iter().filter(|_| is_tick).filter(has_it);
                let born = born.chain(changes.converted.iter().filter(|_| is_tick));
                history.births = born.map(|(_, slots)| bits::count(slots)).sum();
                Recorder::new(history, storage, index, level).keep_changes(changes)?;
            } else {
                // Before the first tick this records nothing, but it keeps the shadows up to date.
                Recorder::new(history, storage, index, level).keep_written(changes)?;
            }
        }
        Ok(())
    }

    /// Makes room for `count` calls of `note_field_switch`.
    pub fn reserve_field_switches(&mut self, count: usize) -> Fallible {
        self.field_switches.reserve(count)
    }

    pub fn note_field_switch(&mut self, entity: Entity, was: Option<ComponentId>) {
        if self.last_tick.is_some() {
            self.field_switches.push_reserved(FieldSwitch { entity, was, tick: None });
        }
    }

    /// Records the entities that are about to be despawned. A despawn must not fail, so if memory
    /// is refused, the ticks so far are marked incomplete, and `History::complete_at` rejects them.
    pub fn add_tombstones(&mut self, storage: &mut Storage, index: &Index, level: Level) {
        if storage.dying.is_empty() {
            return;
        }
        let dying = std::mem::replace(&mut storage.dying, MaskSet::new(self.histories.memory()));
        for history in self.histories.iter_mut().filter(|history| history.ticks.len() > 0) {
            if Recorder::new(history, storage, index, level).add_tombstones(&dying).is_err() {
                history.complete_from = history.ticks.end();
            }
        }
        storage.dying = dying;
    }

    /// Ends a commit, once every entity is in its final slot. If the commit is a tick, this closes
    /// the open tick.
    pub fn finish(&mut self, storage: &mut Storage, tick: Option<u64>) {
        let Some(tick) = tick else { return };
        self.last_tick = Some(tick);
        for history in self.histories.iter_mut() {
            history.note_births(storage);
            history.close(tick);
        }
        storage.flags.unrecorded.clear();
        storage.tables.tick = Some(tick);
        let open = self.field_switches.iter_mut().rev().take_while(|switch| switch.tick.is_none());
        open.for_each(|switch| switch.tick = Some(tick));
        let oldest = self.oldest_tick();
        self.field_switches.retain(|switch| switch.tick > oldest);
        self.motion.forget_before(oldest);
    }

    pub fn trim(&mut self) {
        self.past_index.pack();
    }
}

impl Storage {
    /// The subset of `slots` whose values of a versioned component have changed since the last
    /// commit.
    #[inline]
    pub fn changed_since_commit(&self, id: ChunkId, component: ComponentId, slots: u64) -> u64 {
        self.versions(id, component).map_or(0, |versions| versions.changed(slots))
    }

    /// An entity's value of a versioned component at the last commit.
    pub fn value_at_commit(&self, at: Location, component: ComponentId) -> Option<&[u8]> {
        let (shadows, links) = self.shadows(at.chunk(), component)?;
        shadows.chunks_exact(shadows.len() / links.len()).nth(at.slot())
    }

    /// Initialises the shadows and links of the entities in the pending chunks.
    fn init_pending_versions(&mut self) -> Fallible {
        self.flags.unrecorded.cover(self.chunks.len())?;
        for &id in self.pending_chunks.iter() {
            let chunk = &mut self.chunks[id];
            let table = &self.tables[chunk.table()];
            for versioned in table.versioned.iter() {
                let mut versions =
                    chunk.versions_mut(table, versioned.component).expect("the table has it");
                versions.links.fill(UNBORN.to_le_bytes());
                versions.catch_up(bits::first(versions.links.len()));
                self.flags.unrecorded.add(id, chunk.mask());
            }
        }
        Ok(())
    }
}
