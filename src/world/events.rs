//! The events of a commit. They are written to `pending` while the commit is prepared, and swapped
//! into `published` when it succeeds.

use super::conversions::Destination;
use crate::base::error::{Error, Fallible, Result};
use crate::base::id::IdKind;
use crate::base::memory::{Buffer, Headroom, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};
use crate::schema::{Schema, Translation};
use crate::storage::{Entity, Location, Storage};

#[derive(Clone, Copy)]
pub enum EventKind {
    Spawned,
    Despawned,
    PartitionMoved,
    RealmMoved,
    SetEntered,
    SetLeft,
    Converted,
    Added,
    Removed,
}

impl EventKind {
    pub const ALL: [Self; 9] = [
        Self::Spawned,
        Self::Despawned,
        Self::PartitionMoved,
        Self::RealmMoved,
        Self::SetEntered,
        Self::SetLeft,
        Self::Converted,
        Self::Added,
        Self::Removed,
    ];

    /// The kind's `AMBIT_EVENT_` value.
    pub fn bit(self) -> u32 {
        1 << self as u32
    }
}

pub struct EventList {
    pub entities: Buffer<Entity>,
    pub user_ids: Buffer<u64>,
    pub from: Buffer<u32>,
    pub to: Buffer<u32>,
}

mirror!(EventList { entities as lent, user_ids as lent, from as lent, to as lent });

impl EventList {
    const BYTES: usize = 2 * size_of::<u64>() + 2 * size_of::<u32>();

    #[inline(always)]
    fn push(&mut self, entity: Entity, user_id: u64, from: u32, to: u32) -> Fallible {
        self.entities.push(entity)?;
        self.user_ids.push(user_id)?;
        self.from.push(from)?;
        self.to.push(to)
    }
}

pub struct Events {
    pub enabled: u32,
    /// Headroom for the events of despawning every entity.
    headroom: Headroom,
    published: [EventList; EventKind::ALL.len()],
    pending: [EventList; EventKind::ALL.len()],
}

mirror!(Events { enabled, headroom, published as each, pending as spares });

impl Events {
    pub(super) fn new(memory: Memory) -> Self {
        let list = |_| EventList {
            entities: memory.buffer(),
            user_ids: memory.buffer(),
            from: memory.buffer(),
            to: memory.buffer(),
        };
        Self {
            enabled: 0,
            headroom: memory.headroom(),
            published: EventKind::ALL.map(list),
            pending: EventKind::ALL.map(list),
        }
    }

    #[inline(always)]
    pub(super) fn wants(&self, kind: EventKind) -> bool {
        self.enabled & kind.bit() != 0
    }

    pub fn published(&self, kind: EventKind) -> Result<&EventList> {
        match self.wants(kind) {
            true => Ok(&self.published[kind as usize]),
            false => Err(Error::State {
                at: "kind".into(),
                problem: "is not enabled; enable it before the commit",
            }),
        }
    }

    pub(super) fn begin(&mut self) {
        for list in &mut self.pending {
            list.entities.clear();
            list.user_ids.clear();
            list.from.clear();
            list.to.clear();
        }
    }

    /// The bytes of events for despawning `entities` entities with `members` set memberships.
    fn bytes_to_end(&self, entities: usize, members: usize) -> usize {
        let wanted = |kind, count| if self.wants(kind) { count } else { 0 };
        (wanted(EventKind::Despawned, entities) + wanted(EventKind::SetLeft, members))
            * EventList::BYTES
    }

    pub(super) fn raise_headroom(&mut self, entities: usize, members: usize) -> Fallible {
        self.headroom.raise_to(self.bytes_to_end(entities, members))
    }

    pub(super) fn update_headroom(&mut self, entities: usize, members: usize) {
        self.headroom.set(self.bytes_to_end(entities, members));
    }

    /// Makes room for more events of a kind, if the host wants them.
    pub(super) fn reserve(&mut self, kind: EventKind, count: impl FnOnce() -> usize) -> Fallible {
        let count = if self.wants(kind) { count() } else { 0 };
        let list = &mut self.pending[kind as usize];
        list.entities.reserve(count)?;
        list.user_ids.reserve(count)?;
        list.from.reserve(count)?;
        list.to.reserve(count)
    }

    /// Frees the pending lists. The published events stay.
    pub(super) fn trim(&mut self) {
        for list in &mut self.pending {
            list.entities.release();
            list.user_ids.release();
            list.from.release();
            list.to.release();
        }
    }

    /// Records an event for each entity, if the kind is enabled.
    #[inline(always)]
    pub(super) fn note(
        &mut self,
        storage: &Storage,
        kind: EventKind,
        entities: impl IntoIterator<Item = Location>,
        from: u32,
        to: u32,
    ) -> Fallible {
        if !self.wants(kind) {
            return Ok(());
        }
        let list = &mut self.pending[kind as usize];
        entities
            .into_iter()
            .try_for_each(|at| list.push(storage.entity_at(at), storage.user_id_at(at), from, to))
    }

    /// Records the events for a committed entity's change of archetype, realm and partitions.
    #[inline]
    pub(super) fn note_move(
        &mut self,
        schema: &Schema,
        storage: &Storage,
        at: Location,
        to: &Destination,
    ) -> Fallible {
        if self.enabled == 0 {
            return Ok(());
        }
        let from = Destination::of(storage, at);
        let old = schema.archetype(from.archetype);
        let new = schema.archetype(to.archetype);
        let mut note = |kind, from, to| {
            if from == to { Ok(()) } else { self.note(storage, kind, [at], from, to) }
        };
        note(EventKind::Converted, old.public, new.public)?;
        note(EventKind::RealmMoved, from.realm, to.realm)?;
        for (from, to) in
            from.partitions.into_iter().zip(to.partitions).filter(|_| old.base == new.base)
        {
            note(EventKind::PartitionMoved, from, to)?;
        }
        if from.archetype != to.archetype {
            new.beyond(old).try_for_each(|id| note(EventKind::Added, 0, id))?;
            old.beyond(new).try_for_each(|id| note(EventKind::Removed, id, 0))?;
        }
        Ok(())
    }

    pub(super) fn save(&self, out: &mut Writer) {
        let Self { enabled, published, pending: _, headroom: _ } = self;
        out.put(*enabled);
        out.each(published, |out, EventList { entities, user_ids, from, to }| {
            out.list((0..entities.len()).map(|at| (entities[at], user_ids[at], from[at], to[at])));
        });
    }

    pub(super) fn load(&mut self, input: &mut Reader, ids: &Translation) -> Result<()> {
        let (enabled, kinds): (u32, u32) = input.get()?;
        sound(
            enabled >> EventKind::ALL.len() == 0 && kinds as usize == EventKind::ALL.len(),
            "a kind of event is unknown",
        )?;
        let id = |saved| match IdKind::of(saved) {
            None | Some((IdKind::Realm, _)) => Ok(saved),
            _ => ids.any(saved),
        };
        self.enabled = enabled;
        for list in &mut self.published {
            input.list::<(Entity, u64, u32, u32)>()?.try_for_each(
                |(entity, user_id, from, to)| {
                    Result::<_>::Ok(list.push(entity, user_id, id(from)?, id(to)?)?)
                },
            )?;
        }
        Ok(())
    }

    pub(super) fn publish(&mut self) {
        std::mem::swap(&mut self.published, &mut self.pending);
    }
}
