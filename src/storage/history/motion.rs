//! What is known of shapes that have no history of a tick: when each was spawned, and when it last moved. That tells
//! a query of the past whether an entity's present shape is the one that it had.
//!
//! A **stamp** is the number of the last tick before a change.

use super::Histories;
use crate::base::error::{Fallible, Result};
use crate::base::memory::{DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer};
use crate::schema::{ComponentId, MarkId};
use crate::storage::{
    Carries, ClusterId, ClusterState, Groups, Location, NO_REALM, Storage, Subset, TableId,
};

#[derive(Clone, Copy)]
pub enum Stamped {
    Birth,
    Move,
}

pub struct Motion {
    /// Stamps of when entities were spawned with a versioned field, and of when their shapes last changed.
    born: Option<MarkId>,
    moved: Option<MarkId>,
    /// By table and realm, the latest stamp among the entities that have left that realm. `NO_REALM` stands for all.
    departed: DenseMap<(TableId, u32), u64>,
}

mirror!(Motion { born, moved, departed });

impl Motion {
    pub(super) fn new(memory: Memory) -> Self {
        Self { born: None, moved: None, departed: DenseMap::new(memory) }
    }

    /// Stamps some slots of a cluster.
    pub fn stamp(
        &mut self,
        storage: &mut Storage,
        what: Stamped,
        id: ClusterId,
        slots: u64,
        stamp: u64,
    ) -> Fallible {
        let mark = match what {
            Stamped::Birth => &mut self.born,
            Stamped::Move => &mut self.moved,
        };
        let mark = storage.marks.ready(mark, Carries::Values)?;
        storage.mark_all(mark, id, slots, stamp)
    }

    /// Notes that some entities of a cluster are about to leave its realm. Those that only vanish count as moved if
    /// they have a history, since that is expected to know of the dead.
    pub fn stamp_departures(
        &mut self,
        storage: &Storage,
        id: ClusterId,
        slots: u64,
        stamp: u64,
    ) -> Fallible {
        let cluster = &storage[id];
        let moves = self.moved.into_iter().flat_map(|mark| {
            let mark = &storage.marks[mark];
            mark.values_of(id, slots & mark.get(id))
        });
        let vanished = storage.tables[cluster.table()].tracing.map(|_| stamp);
        match moves.chain(vanished).max() {
            Some(latest) => self.depart(cluster.table(), cluster.realm, latest),
            None => Ok(()),
        }
    }

    fn depart(&mut self, table: TableId, realm: u32, stamp: u64) -> Fallible {
        let latest = self.departed.get_or_add((table, realm), || stamp)?;
        *latest = stamp.max(*latest);
        Ok(())
    }

    pub fn was_born_since(&self, storage: &Storage, at: Location, tick: u64) -> bool {
        self.born.and_then(|mark| storage.marks[mark].value(at)) >= Some(tick)
    }

    /// Of each cluster in which an entity has ever moved, those among the slots that `chosen` gives that have since
    /// a tick.
    pub fn moved_since<'a>(
        &self,
        storage: &'a Storage,
        tick: u64,
        chosen: impl Fn(ClusterId) -> u64 + Copy + 'a,
    ) -> impl Iterator<Item = Location> + 'a {
        self.moved.into_iter().flat_map(move |mark| {
            let mark = &storage.marks[mark];
            mark.iter().flat_map(move |(id, slots)| {
                let slots = crate::base::bits::ones(slots & chosen(id));
                slots.map(move |slot| id.slot(slot)).filter(move |&at| mark.value(at) >= Some(tick))
            })
        })
    }

    /// The tables of those that have moved since a tick, and then left a realm.
    pub fn departed_since(&self, realm: u32, tick: u64) -> impl Iterator<Item = TableId> {
        let departed = self.departed.iter();
        departed
            .filter(move |&&((_, own), stamp)| stamp >= tick && (own == realm || own == NO_REALM))
            .map(|&((table, _), _)| table)
    }

    pub(super) fn forget_before(&mut self, tick: u64) {
        self.departed.retain(|_, stamp| *stamp >= tick);
    }

    /// Takes all entities whose field is in a component to have moved, as no stamps were kept of them.
    pub(super) fn distrust(
        &mut self,
        storage: &Storage,
        component: ComponentId,
        stamp: u64,
    ) -> Fallible {
        for id in storage.tables.ids() {
            if storage.tables[id].spatial.is_some_and(|spatial| spatial.component == component) {
                self.depart(id, NO_REALM, stamp)?;
            }
        }
        Ok(())
    }

    pub(super) fn save(&self, out: &mut Writer, storage: &Storage) -> Result<()> {
        let Self { born, moved, departed } = self;
        for mark in [*born, *moved] {
            storage.save_members(out, mark, Subset::Whole, mark);
        }
        let departed = departed.iter().map(|&((table, realm), stamp)| (table.0, realm, stamp));
        out.sorted(departed, |&entry| entry)
    }

    pub(super) fn load(
        &mut self,
        input: &mut Reader,
        storage: &mut Storage,
        loading: &super::Loading,
    ) -> Result<()> {
        let groups: &Groups = loading.groups;
        for mark in [&mut self.born, &mut self.moved] {
            let ready = |storage: &mut Storage| storage.marks.ready(mark, Carries::Values);
            storage.load_members(input, groups, ready, |input| input.get())?;
        }
        for (table, realm, stamp) in input.list::<(u32, u32, u64)>()? {
            let table = groups.table(&mut storage.tables, loading.schema, table as usize)?;
            self.depart(table, realm, stamp)?;
        }
        Ok(())
    }
}

impl Histories {
    /// The stamp of a change that is made now, if any history has a tick to ask about.
    pub fn stamp(&self) -> Option<u64> {
        self.last_tick.filter(|_| self.iter().any(|history| history.ticks.len() > 0))
    }

    /// Whether another history reaches, or will reach, ticks that a component has none of.
    pub(super) fn is_outlasted(&self, component: Option<ComponentId>) -> bool {
        let Some(own) = component.and_then(|id| self.of(id)) else { return true };
        self.iter().any(|other| other.length > own.length || other.ticks.len() > own.ticks.len())
    }

    /// Whether a query of the past may go by the stamps of a table's entities.
    pub fn needs_stamps(&self, storage: &Storage, table: TableId) -> bool {
        let table = &storage.tables[table];
        table.is_positioned() && (!self.recasts.is_empty() || self.is_outlasted(table.tracing))
    }

    /// Notes the entities that are about to die. A despawn is never refused, so if memory is short, queries are.
    pub fn note_deaths(&mut self, storage: &Storage) {
        let Some(stamp) = self.stamp() else { return };
        for (id, slots) in storage.dying.iter() {
            if storage[id].state() == ClusterState::Live
                && self.needs_stamps(storage, storage[id].table())
                && self.motion.stamp_departures(storage, id, slots, stamp).is_err()
            {
                self.histories
                    .iter_mut()
                    .for_each(|history| history.whole_from = history.ticks.end());
            }
        }
    }
}
