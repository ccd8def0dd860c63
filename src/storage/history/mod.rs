//! The earlier values of versioned components.
//!
//! Each entity has a chain of versions, newest first, with one for every tick at which its value
//! changed. Every tick but the oldest lists the versions made at it. When a tick becomes the oldest,
//! the versions that its own replaced can no longer be asked for, and are freed.

mod saving;

use super::Storage;
use super::handles::{Entity, Handles};
use crate::base::editions::Tracked;
use crate::base::mirror::mirror;
use crate::error::{At, Error, Fallible, Label, Result};
use crate::host::{BytesOut, Results};
use crate::memory::{Buffer, Memory};
use crate::schema::{ComponentId, Schema};

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Version {
    /// `NONE` once the entity is despawned, while its tick still lists this.
    entity: Entity,
    tick: u64,
    older: u32,
    /// The next version of the same tick, or the next free one.
    sibling: u32,
}

pub struct History {
    component: ComponentId,
    size: usize,
    length: usize,
    /// The ticks kept, oldest first, each with its first version.
    ticks: Buffer<(u64, u32)>,
    versions: Tracked<Version>,
    values: Tracked<u8>,
    first_free: u32,
    free: usize,
    /// By entity index.
    newest: Tracked<u32>,
}

mirror!(History { component, size, length, ticks, versions, values, first_free, free, newest });

impl History {
    fn new(memory: Memory, component: ComponentId, size: usize, length: usize) -> Self {
        Self {
            component,
            size,
            length,
            ticks: memory.buffer(),
            versions: Tracked::new(memory),
            values: Tracked::new(memory),
            first_free: NONE,
            free: 0,
            newest: Tracked::new(memory),
        }
    }

    fn value(&self, version: u32) -> &[u8] {
        &self.values[version as usize * self.size..][..self.size]
    }

    fn newest(&self, entity: Entity) -> u32 {
        self.newest.get(entity.index()).copied().unwrap_or(NONE)
    }

    fn chain(&self, first: u32, link: fn(&Version) -> u32) -> impl Iterator<Item = u32> {
        let some = |version: u32| (version != NONE).then_some(version);
        std::iter::successors(some(first), move |&at| some(link(&self.versions[at as usize])))
    }

    fn as_of(&self, entity: Entity, tick: u64) -> Option<u32> {
        self.chain(self.newest(entity), |version| version.older)
            .find(|&at| self.versions[at as usize].tick <= tick)
    }

    fn differs(&self, entity: Entity, value: &[u8]) -> bool {
        let newest = self.newest(entity);
        newest == NONE || self.value(newest) != value
    }

    fn release(&mut self, version: u32) {
        self.versions[version as usize].sibling = std::mem::replace(&mut self.first_free, version);
        self.free += 1;
    }

    fn reserve(&mut self, changes: usize, entities: usize) -> Fallible {
        let len = self.versions.len() + changes.saturating_sub(self.free);
        self.ticks.reserve(1)?;
        self.newest.cover(entities, || NONE)?;
        self.values.cover(len.saturating_mul(self.size), || 0)?;
        self.versions.reserve(len - self.versions.len())?;
        while self.versions.len() < len {
            self.versions.push_reserved(Version {
                entity: Entity::NONE,
                tick: 0,
                older: NONE,
                sibling: NONE,
            });
            self.release(self.versions.len() as u32 - 1);
        }
        Ok(())
    }

    fn add(&mut self, entity: Entity, value: &[u8]) {
        let version = self.first_free;
        let (tick, first) = self.ticks.last_mut().expect("a tick has begun");
        self.first_free = self.versions[version as usize].sibling;
        self.free -= 1;
        self.versions[version as usize] = Version {
            entity,
            tick: *tick,
            older: std::mem::replace(&mut self.newest[entity.index()], version),
            sibling: std::mem::replace(first, version),
        };
        let start = version as usize * self.size;
        self.values.range_mut(start..start + self.size).copy_from_slice(value);
    }

    fn expire(&mut self) {
        if self.ticks.len() > self.length {
            self.ticks.remove(0);
        }
        let mut at = std::mem::replace(&mut self.ticks[0].1, NONE);
        while at != NONE {
            let Version { entity, older, sibling, .. } = self.versions[at as usize];
            self.versions[at as usize].older = NONE;
            if older != NONE {
                self.release(older);
            }
            if entity == Entity::NONE {
                self.release(at);
            }
            at = sibling;
        }
    }

    fn forget(&mut self, entity: Entity) {
        let mut at = self.newest(entity);
        if at != NONE {
            self.newest[entity.index()] = NONE;
        }
        while at != NONE {
            let version = &mut self.versions[at as usize];
            version.entity = Entity::NONE;
            let (tick, older) = (version.tick, std::mem::replace(&mut version.older, NONE));
            if tick <= self.ticks[0].0 {
                self.release(at);
            }
            at = older;
        }
    }

    fn check_tick(&self, name: Label, tick: u64) -> Result<()> {
        match (self.ticks.first(), self.ticks.last()) {
            (Some(&(oldest, _)), Some(&(newest, _))) if (oldest..=newest).contains(&tick) => Ok(()),
            (Some(&(oldest, _)), Some(&(newest, _))) => {
                Err(Error::History { name, tick, oldest, newest })
            }
            _ => Err(Error::NoHistory { name }),
        }
    }

    pub fn read(
        &self,
        storage: &Storage,
        tick: u64,
        handles: &mut Handles,
        mut values: BytesOut,
    ) -> Result<()> {
        let entities = handles.entities;
        for (index, _) in handles.alive(&storage.records) {
            if self.as_of(entities.get(index), tick).is_none() {
                handles
                    .skip(index, || Error::Unborn { at: At::element("entities", index), tick })?;
            }
        }
        for (index, _) in handles.alive(&storage.records) {
            if let Some(version) = self.as_of(entities.get(index), tick) {
                values.set(index, self.value(version));
            }
        }
        Ok(())
    }

    pub fn list_changed(&self, storage: &Storage, since: u64, out: &mut Results) -> u64 {
        let later = self.ticks.iter().filter(|&&(tick, _)| tick > since);
        let mut total = 0;
        for at in later.flat_map(|&(_, first)| self.chain(first, |version| version.sibling)) {
            let entity = self.versions[at as usize].entity;
            if let Some(location) =
                storage.records.find(entity).filter(|_| self.newest(entity) == at)
            {
                out.set(total, entity.0, storage.user_id_at(location));
                total += 1;
            }
        }
        out.close(0, 0, total);
        total
    }
}

/// The histories of all versioned components.
pub struct Histories {
    histories: Buffer<History>,
    last_tick: Option<u64>,
    /// The entities that the tick being committed must look at.
    candidates: Buffer<super::Location>,
}

mirror!(Histories { histories, last_tick, candidates as scratch });

impl Histories {
    pub fn new(memory: Memory) -> Self {
        Self { histories: memory.buffer(), last_tick: None, candidates: memory.scratch().buffer() }
    }

    pub fn is_empty(&self) -> bool {
        self.histories.is_empty()
    }

    pub fn last_tick(&self) -> Option<u64> {
        self.last_tick
    }

    /// Gives each versioned component that has none an empty history.
    pub fn cover(&mut self, schema: &Schema) -> Fallible {
        let known = self.histories.last().map_or(0, |last| last.component.0 + 1);
        for (id, component) in
            (0..).map(ComponentId).zip(schema.components.iter()).skip(known.into())
        {
            if component.history > 0 {
                self.histories.push(History::new(
                    self.histories.memory(),
                    id,
                    component.size(),
                    component.history,
                ))?;
            }
        }
        Ok(())
    }

    /// Drops the histories of components that the schema has taken back.
    pub fn rewind(&mut self, schema: &Schema) {
        self.histories.retain(|history| usize::from(history.component.0) < schema.components.len());
    }

    /// The history of a component, if it reaches a tick.
    pub fn reaching(&self, schema: &Schema, component: ComponentId, tick: u64) -> Result<&History> {
        let name = schema.components.label(component.0.into());
        let problem = "is not versioned; register it with a history";
        let history = self.histories.iter().find(|history| history.component == component);
        let history = history.ok_or(Error::Named { kind: "component", name, problem })?;
        history.check_tick(name, tick).map(|()| history)
    }

    pub fn check_next(&self, tick: u64) -> Result<()> {
        match self.last_tick.is_none_or(|last| last < tick) {
            true => Ok(()),
            false => Err(Error::argument("desc.tick", "is not greater than the last tick")),
        }
    }

    /// Makes room for exactly the values that the next `record` will keep.
    pub fn reserve(&mut self, schema: &Schema, storage: &mut Storage) -> Fallible {
        self.candidates.clear();
        self.candidates.extend(storage.unrecorded.locations())?;
        for history in self.histories.iter_mut() {
            let component = schema.component(history.component);
            let changes = self.candidates.iter().filter(|&&location| {
                let entity = storage.entity_at(location);
                storage
                    .value_bytes(component, location)
                    .is_some_and(|value| history.differs(entity, value))
            });
            let changes = changes.count();
            history.reserve(changes, if changes > 0 { storage.records.span() } else { 0 })?;
        }
        Ok(())
    }

    pub fn record(&mut self, schema: &Schema, storage: &mut Storage, tick: u64) {
        self.last_tick = Some(tick);
        for history in self.histories.iter_mut() {
            history.ticks.push_reserved((tick, NONE));
            for &location in self.candidates.iter() {
                let entity = storage.entity_at(location);
                let value = storage.value_bytes(schema.component(history.component), location);
                if let Some(value) = value.filter(|value| history.differs(entity, value)) {
                    history.add(entity, value);
                }
            }
            history.expire();
        }
        storage.unrecorded.clear();
    }

    pub fn forget(&mut self, entity: Entity) {
        self.histories.iter_mut().for_each(|history| history.forget(entity));
    }
}
