//! Entity handles, and the records that map them to locations.
//!
//! A handle has a 32-bit index in its low half and a generation in its high half. It is alive
//! exactly when the record at that index stores the same generation, with no flag set.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::location::Location;
use crate::base::error::{At, Error, Fallible, Result, within};
use crate::base::free_list::FreeList;
use crate::base::host::Input;
use crate::base::limits;
use crate::base::memory::Memory;
use crate::base::mirror::mirror;
use crate::base::prefetch;
use crate::base::revisions::{Flat, Tracked};
use crate::base::wire::{Reader, Writer, sound, wire};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Entity(pub u64);

wire!(Entity as u64, |entity| entity.0, Self);

impl Entity {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as u32 as usize
    }

    /// The same value as `index`, as the `u32` that the spatial index and interests use.
    #[inline(always)]
    pub fn number(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn generation(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// A flag on a record's generation: the index is unused, and the generation is the next to issue.
const FREE: u32 = 1 << 31;
/// A flag on a record's generation: the handle is reserved, and has not been spawned yet.
const RESERVED: u32 = 1 << 30;
const GENERATION: u32 = RESERVED - 1;

struct EntityRecord {
    /// Atomic because a parallel job claims a reserved handle.
    generation: AtomicU32,
    location: Location,
}

// SAFETY: a record is two plain 32-bit integers, and owns nothing.
#[allow(unsafe_code)]
unsafe impl Flat for EntityRecord {}

pub struct Records {
    records: Tracked<EntityRecord>,
    /// The free indices. The lowest is issued first, so a batch of spawns gets rising indices, and
    /// later calls with that batch read the records in order.
    reusable: FreeList,
    in_use: usize,
}

mirror!(Records { records, reusable, in_use });

impl Records {
    pub fn new(memory: Memory) -> Self {
        Self { records: Tracked::new(memory), reusable: FreeList::new(memory), in_use: 0 }
    }

    /// One more than the highest index of any handle.
    pub fn span(&self) -> usize {
        self.records.len()
    }

    pub fn in_use(&self) -> usize {
        self.in_use
    }

    #[inline(always)]
    pub fn find(&self, entity: Entity) -> Option<Location> {
        let record = self.records.get(entity.index())?;
        let generation = entity.generation();
        (record.generation.load(Relaxed) == generation && generation <= GENERATION)
            .then_some(record.location)
    }

    /// The location of the living entity at an index, whatever its generation.
    pub fn find_by_index(&self, index: usize) -> Option<Location> {
        let record = self.records.get(index)?;
        (record.generation.load(Relaxed) <= GENERATION).then_some(record.location)
    }

    #[inline(always)]
    pub fn prefetch(&self, entity: Entity) {
        prefetch::line(self.records.as_ptr().wrapping_add(entity.index()));
    }

    /// Fills `locations`, and returns whether every entity is alive. If not, they are meaningless.
    pub(super) fn find_all(&self, entities: Input<Entity>, locations: &mut [Location]) -> bool {
        let records = &*self.records;
        let mut differences = 0;
        let mut flags = 0;
        for (entity, location) in entities.iter_packed().zip(locations) {
            let Some(record) = records.get(entity.index()) else { return false };

            let stored = record.generation.load(Relaxed);
            differences |= stored ^ entity.generation();
            flags |= stored;
            *location = record.location;
        }
        differences == 0 && flags <= GENERATION
    }

    /// The location of a handle that is known to be alive or reserved.
    #[inline(always)]
    pub fn location(&self, entity: Entity) -> Location {
        self.records[entity.index()].location
    }

    pub fn is_reserved(&self, entity: Entity) -> bool {
        let stored = self.records.get(entity.index()).map(|record| record.generation.load(Relaxed));
        entity.generation() <= GENERATION && stored == Some(entity.generation() | RESERVED)
    }

    /// Whether a handle is alive, or once was.
    pub fn has_lived(&self, entity: Entity) -> bool {
        self.find(entity).is_some() || self.was_issued(entity)
    }

    pub(super) fn was_issued(&self, entity: Entity) -> bool {
        let stored =
            self.records.get(entity.index()).map_or(0, |record| record.generation.load(Relaxed));
        (1..stored & GENERATION).contains(&entity.generation()) || self.is_reserved(entity)
    }

    /// The error that explains why a handle is not alive.
    #[cold]
    pub fn refuse(&self, at: At, entity: Entity) -> Error {
        let problem = match self.was_issued(entity) {
            true if self.is_reserved(entity) => "which is reserved but not yet spawned",
            true => "which is dead; it was despawned at an earlier commit",
            false => {
                "which this world never issued as an entity, or whose spawn a restore has undone"
            }
        };
        Error::Entity { at, handle: entity.0, problem }
    }

    pub fn get(&self, at: At, entity: Entity) -> Result<Location> {
        self.find(entity).ok_or_else(|| self.refuse(at, entity))
    }

    pub fn check_limit(&self, count: usize) -> Result<()> {
        within("the number of entities", self.in_use + count, limits::ENTITIES)?;
        let new = count.saturating_sub(self.reusable.count());
        within("the number of entity indices", self.records.len() + new, limits::ENTITY_INDICES)
    }

    pub(super) fn make_room(&mut self, count: usize) -> Fallible {
        let new = count.saturating_sub(self.reusable.count());
        self.records.reserve(new)?;
        self.reusable.cover(self.records.len() + new)
    }

    /// Issues a handle. `make_room` must have been called.
    #[inline]
    pub(super) fn issue(&mut self, location: Location, reserved: bool) -> Entity {
        let index = self.reusable.take().unwrap_or_else(|| {
            self.records.push_reserved(EntityRecord { generation: 1.into(), location });
            self.records.len() - 1
        });
        let record = &mut self.records[index];
        let generation = *record.generation.get_mut() & GENERATION;
        let flag = if reserved { RESERVED } else { 0 };
        *record = EntityRecord { generation: (generation | flag).into(), location };
        self.in_use += 1;
        Entity((u64::from(generation) << 32) | index as u64)
    }

    /// Makes a reserved handle alive. Returns false if it is not reserved, as when another thread
    /// claimed it first.
    pub(super) fn claim(&self, entity: Entity) -> bool {
        let generation = entity.generation();
        let swap = |record: &EntityRecord| {
            record.generation.compare_exchange(generation | RESERVED, generation, Relaxed, Relaxed)
        };
        self.is_reserved(entity) && swap(&self.records[entity.index()]).is_ok()
    }

    pub(super) fn unclaim(&self, entity: Entity) {
        self.records[entity.index()].generation.fetch_or(RESERVED, Relaxed);
    }

    #[inline(always)]
    pub(super) fn relocate(&mut self, entity: Entity, location: Location) {
        self.records[entity.index()].location = location;
    }

    /// Frees a despawned entity's index. An index that has run out of generations is never reused.
    pub(super) fn retire(&mut self, entity: Entity) {
        let record = &mut self.records[entity.index()];
        let next = entity.generation() + 1;
        *record.generation.get_mut() = next | FREE;
        self.in_use -= 1;
        if next < GENERATION {
            self.reusable.give(entity.index());
        }
    }

    /// Takes back handles that the host has not seen, without using up a generation. `span` is the
    /// value of `span()` before they were issued.
    pub(super) fn withdraw(&mut self, entities: impl Iterator<Item = Entity>, span: usize) {
        for entity in entities {
            *self.records[entity.index()].generation.get_mut() |= FREE;
            self.in_use -= 1;
            if entity.index() < span {
                self.reusable.give(entity.index());
            }
        }
        self.records.truncate(span);
    }

    /// Writes the next generation of each index that has no entity.
    pub fn save(&self, out: &mut Writer) {
        let Self { records, reusable: _, in_use } = self;
        let records = if records.len() == *in_use { &[] } else { &records[..] };
        let generations = records.iter().map(|record| record.generation.load(Relaxed));
        out.list(generations.filter(|stored| stored & FREE != 0).map(|stored| stored & GENERATION));
    }

    /// Fills an empty `Records` from a save. `runs` gives the `count` living entities, as slices of
    /// handles, each with the location of its first.
    pub(super) fn load<'a>(
        &mut self,
        input: &mut Reader,
        count: usize,
        runs: impl Iterator<Item = (Location, &'a [Entity])>,
    ) -> Result<()> {
        let mut free = input.list::<u32>()?;
        let span = count + free.len();
        sound(
            count <= limits::ENTITIES && span <= limits::ENTITY_INDICES,
            "it has too many entities",
        )?;
        self.make_room(span)?;
        self.records
            .cover(span, || EntityRecord { generation: 0.into(), location: Location(0) })?;
        let records = self.records.range_mut(0..span);
        for (first, entities) in runs {
            entities
                .iter()
                .for_each(|entity| prefetch::line(records.as_ptr().wrapping_add(entity.index())));
            for (location, entity) in (first.0..).map(Location).zip(entities) {
                let record = records
                    .get_mut(entity.index())
                    .filter(|record| record.generation.load(Relaxed) == 0);
                let record = record.filter(|_| (1..GENERATION).contains(&entity.generation()));
                *record.ok_or(Error::Damaged("a handle is impossible, or is there twice"))? =
                    EntityRecord { generation: entity.generation().into(), location };
            }
        }
        self.in_use = count;
        let records = if free.len() == 0 { &mut [] } else { records };
        let unfilled = records
            .iter_mut()
            .enumerate()
            .filter(|(_, record)| record.generation.load(Relaxed) == 0);
        for ((index, record), next) in unfilled.zip(&mut free) {
            sound((1..=GENERATION).contains(&next), "a generation is impossible")?;
            *record.generation.get_mut() = next | FREE;
            if next < GENERATION {
                self.reusable.give(index);
            }
        }
        Ok(())
    }
}
