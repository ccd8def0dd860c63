//! Spawn and move times for shapes that history does not cover.
//!
//! A query of a past tick may meet an entity whose spatial field has no history for that tick.
//! These times tell the query whether the entity's current shape is also the shape that it had
//! then. A **stamp** is the number of the last tick before a change.

use super::Histories;
use crate::base::bits;
use crate::base::error::{Fallible, Result};
use crate::base::memory::{DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::base::revisions::Tracked;
use crate::base::wire::{Reader, Writer, sound};
use crate::schema::{ComponentId, ComponentSet};
use crate::storage::{
    ChunkId, ChunkState, Entity, Location, MaskSet, NO_REALM, Storage, Table, TableId, TableList,
};

#[derive(Clone, Copy)]
pub enum Stamped {
    /// When an entity was spawned with a versioned field.
    Birth,
    /// When its shape last changed.
    Move,
}

pub struct Motion {
    /// Indexed by `Stamped`, and then by entity index. A stamp is valid only if the entity's bit is
    /// set in `Flags::stamped`.
    stamps: [Tracked<u64>; 2],
    /// For each table and realm, the latest stamp among the entities that have left that realm.
    /// `NO_REALM` stands for every realm.
    departed: DenseMap<(TableId, u32), u64>,
}

mirror!(Motion { stamps as each, departed });

impl Motion {
    pub(super) fn new(memory: Memory) -> Self {
        Self {
            stamps: [Tracked::new(memory), Tracked::new(memory)],
            departed: DenseMap::new(memory),
        }
    }

    /// Makes room to stamp any entity.
    pub fn reserve(&mut self, storage: &mut Storage, what: Stamped) -> Fallible {
        self.stamps[what as usize].cover(storage.records.span(), || 0)?;
        storage.flags.stamped[what as usize].cover(storage.chunks.len())
    }

    /// Stamps some slots of a chunk.
    pub fn stamp(
        &mut self,
        storage: &mut Storage,
        what: Stamped,
        id: ChunkId,
        slots: u64,
        stamp: u64,
    ) -> Fallible {
        self.reserve(storage, what)?;
        self.stamp_reserved(
            &mut storage.flags.stamped,
            what,
            (id, storage.chunks[id].entities()),
            slots,
            stamp,
        );
        Ok(())
    }

    /// Like `stamp`, after `reserve`. It borrows only the flags and the chunk's handles.
    #[inline]
    pub fn stamp_reserved(
        &mut self,
        flags: &mut [MaskSet; 2],
        what: Stamped,
        (id, entities): (ChunkId, &[Entity]),
        slots: u64,
        stamp: u64,
    ) {
        flags[what as usize].add(id, slots);
        bits::ones(slots)
            .for_each(|slot| self.stamps[what as usize][entities[slot].index()] = stamp);
    }

    fn get(&self, storage: &Storage, what: Stamped, at: Location) -> Option<u64> {
        storage.flags.stamped[what as usize]
            .contains(at)
            .then(|| self.stamps[what as usize][storage.entity_at(at).index()])
    }

    /// Notes that some entities of a chunk are about to leave its realm. If their spatial field is
    /// versioned, leaving counts as a move even if they never moved, because queries expect history
    /// to include entities that have gone.
    pub fn stamp_departures(
        &mut self,
        storage: &Storage,
        id: ChunkId,
        slots: u64,
        stamp: u64,
    ) -> Fallible {
        let chunk = &storage[id];
        let moves =
            bits::ones(slots).filter_map(|slot| self.get(storage, Stamped::Move, id.slot(slot)));
        let vanished = storage.tables[chunk.table()].versioned_spatial.map(|_| stamp);
        match moves.chain(vanished).max() {
            Some(latest) => self.depart(chunk.table(), chunk.realm, latest),
            None => Ok(()),
        }
    }

    fn depart(&mut self, table: TableId, realm: u32, stamp: u64) -> Fallible {
        let latest = self.departed.get_or_add((table, realm), || stamp)?;
        *latest = stamp.max(*latest);
        Ok(())
    }

    pub fn was_born_since(&self, storage: &Storage, at: Location, tick: u64) -> bool {
        self.get(storage, Stamped::Birth, at) >= Some(tick)
    }

    /// The entities that have moved since `tick`, among the slots that `chosen` returns for each
    /// chunk.
    pub fn moved_since(
        &self,
        storage: &Storage,
        tick: u64,
        chosen: impl Fn(ChunkId) -> u64,
    ) -> impl Iterator<Item = Location> {
        let stamped = storage.flags.stamped[Stamped::Move as usize].iter();
        let all = stamped.flat_map(move |(id, slots)| {
            bits::ones(slots & chosen(id)).map(move |slot| id.slot(slot))
        });
        all.filter(move |&at| self.get(storage, Stamped::Move, at) >= Some(tick))
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = TableId> {
        self.departed.iter().map(|&((table, _), _)| table)
    }

    /// The tables of the entities that have moved since `tick`, and then left `realm`.
    pub fn departed_since(&self, realm: u32, tick: u64) -> impl Iterator<Item = TableId> {
        let departed = self.departed.iter();
        departed
            .filter(move |&&((_, own), stamp)| stamp >= tick && (own == realm || own == NO_REALM))
            .map(|&((table, _), _)| table)
    }

    /// Drops the departures before `oldest`, the oldest tick that any history keeps.
    pub(super) fn forget_before(&mut self, oldest: Option<u64>) {
        self.departed.retain(|_, stamp| oldest.is_some_and(|tick| *stamp >= tick));
    }

    /// Treats every entity whose spatial field is in `component` as moved, for a save that has no
    /// stamps for them.
    pub(super) fn assume_moved(
        &mut self,
        storage: &Storage,
        component: ComponentId,
        stamp: u64,
    ) -> Fallible {
        for id in storage.tables.in_use() {
            if storage.tables[id].spatial_component() == Some(component) {
                self.depart(id, NO_REALM, stamp)?;
            }
        }
        Ok(())
    }

    pub(super) fn save(
        &self,
        out: &mut Writer,
        storage: &Storage,
        tables: &TableList,
    ) -> Result<()> {
        let Self { stamps, departed } = self;
        for (stamps, flag) in stamps.iter().zip(&storage.flags.stamped) {
            out.each(flag.iter(), |out, (id, slots)| {
                out.put((id, slots));
                bits::ones(slots)
                    .for_each(|slot| out.put(stamps[storage[id].entities()[slot].index()]));
            });
        }
        let departed =
            departed.iter().map(|&((table, realm), stamp)| (tables.position(table), realm, stamp));
        out.sorted(departed, |&entry| entry)
    }

    pub(super) fn load(
        &mut self,
        input: &mut Reader,
        storage: &mut Storage,
        loading: &mut super::Loading,
        last_tick: Option<u64>,
    ) -> Result<()> {
        let checked = |stamp| {
            sound(Some(stamp) <= last_tick, "something moved after the last tick").map(|()| stamp)
        };
        for what in [Stamped::Birth, Stamped::Move] {
            loading.groups.each_member(input, |id, slots, input| {
                bits::ones(slots).try_for_each(|slot| {
                    Ok(self.stamp(storage, what, id, 1 << slot, checked(input.get()?)?)?)
                })
            })?;
        }
        for (table, realm, stamp) in input.list::<(u32, u32, u64)>()? {
            let table = loading.table(storage, table)?;
            sound(storage.tables[table].is_positioned(), "something without a position moved")?;
            self.depart(table, realm, checked(stamp)?)?;
        }
        Ok(())
    }
}

/// Decides which tables need stamps during one commit.
pub struct Stamping {
    stamp: Option<u64>,
    /// The versioned components whose fields need none.
    exempt: ComponentSet,
}

impl Stamping {
    /// The stamp for a change made now, or `None` if no query needs stamps for this table.
    #[inline]
    pub fn stamp_for(&self, table: &Table) -> Option<u64> {
        self.stamp.filter(|_| {
            table.is_positioned()
                && !table.versioned_spatial.is_some_and(|id| self.exempt.contains(id))
        })
    }
}

impl Histories {
    /// The stamp of a change that is made now, if any history has a tick to ask about.
    pub fn stamp(&self) -> Option<u64> {
        self.last_tick.filter(|_| self.iter().any(|history| history.ticks.len() > 0))
    }

    /// Whether another history keeps, or will keep, ticks that this component's history does not.
    /// It is also true if the component has no history.
    pub(super) fn is_outlasted(&self, component: Option<ComponentId>) -> bool {
        let Some(own) = component.and_then(|id| self.of(id)) else { return true };
        self.iter().any(|other| other.length > own.length || other.ticks.len() > own.ticks.len())
    }

    pub fn stamping(&self) -> Stamping {
        let mut exempt = ComponentSet::default();
        for history in self
            .iter()
            .filter(|it| self.field_switches.is_empty() && !self.is_outlasted(Some(it.component)))
        {
            exempt.extend(&[history.component]);
        }
        Stamping { stamp: self.stamp(), exempt }
    }

    /// Stamps the departure of the entities that are about to be despawned. A despawn must not
    /// fail, so if memory is refused, the ticks so far are marked incomplete.
    pub fn note_deaths(&mut self, storage: &Storage) {
        if storage.dying.is_empty() {
            return;
        }
        let stamping = self.stamping();
        for (id, slots) in storage.dying.iter() {
            if storage[id].state() == ChunkState::Live
                && let Some(stamp) = stamping.stamp_for(storage.table_of(id))
                && self.motion.stamp_departures(storage, id, slots, stamp).is_err()
            {
                self.histories
                    .iter_mut()
                    .for_each(|history| history.complete_from = history.ticks.end());
            }
        }
    }
}
