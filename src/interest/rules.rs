//! An interest's settings for entities. Teams and the global mark are marks in storage, which follow
//! their entities; the rest is keyed by handle. Nothing is allocated until it is first used.

use arrayvec::ArrayVec;

use super::family::Family;
use super::observers::{Observer, Observers};
use crate::base::bits;
use crate::error::{At, Error, Fallible, Result, length};
use crate::host::Input;
use crate::memory::{DenseMap, Map, Memory};
use crate::schema::MarkId;
use crate::storage::{ClusterId, Entity, Handles, Location, Records, Storage};

/// What may be true of an observer and one entity.
pub mod exception {
    pub const OWNED: u8 = 1;
    pub const HIDDEN: u8 = 2;
    pub const SHOWN: u8 = 4;
}

#[derive(Clone, Copy)]
pub enum Override {
    None = 0,
    Hide = exception::HIDDEN as isize,
    Show = exception::SHOWN as isize,
}

#[derive(Clone, Copy)]
pub enum EntitySetting<'a> {
    Owner(Input<'a, u64>),
    Override(Input<'a, u64>, Override),
    Teams(Input<'a, u64>),
    Parent(Input<'a, Entity>),
    Global(Input<'a, u8>),
    Range(Input<'a, f64>),
    Unset { range: bool, owner: bool },
}

pub struct Rules {
    pub family: Family,
    pub ranges: DenseMap<Entity, f64>,
    owners: Map<Entity, u64>,
    pub global: Option<MarkId>,
    /// Entities whose team mask is not all ones.
    teamed: Option<MarkId>,
    /// For each bit, those of them that have it.
    teams: [Option<MarkId>; 64],
    teams_in_use: u64,
    /// `Storage::deaths` when the exceptions were last pruned, unless one has been ended since.
    pruned_at: Option<u64>,
}

/// A mark that is made on first use.
fn ready(storage: &mut Storage, mark: &mut Option<MarkId>) -> Fallible<MarkId> {
    Ok(*mark.insert(mark.map_or_else(|| storage.marks.create(), Ok)?))
}

/// Puts each of some marks on the entities of a batch that `has` it, and takes it off the others.
fn set_marks(
    storage: &mut Storage,
    handles: &Handles,
    marks: impl Iterator<Item = (usize, MarkId)> + Clone,
    has: impl Fn(usize, usize) -> bool,
) -> Fallible {
    let each = |storage: &mut Storage, act: &dyn Fn(&mut Storage, usize, Location) -> Fallible| {
        handles.entities.iter().enumerate().try_for_each(|(index, entity)| {
            storage.records.find(entity).map_or(Ok(()), |at| act(storage, index, at))
        })
    };
    let outcome = each(storage, &|storage, index, at| {
        let mut wanted = marks.clone().filter(|&(name, _)| has(index, name));
        wanted.try_for_each(|(_, mark)| storage.admit_mark(mark, at.cluster(), at.bit()))
    });
    if outcome.is_ok() {
        each(storage, &|storage, index, at| {
            marks.clone().for_each(|(name, mark)| storage.put_mark(mark, at, has(index, name)));
            Ok(())
        })?;
    }
    each(storage, &|storage, _, at| {
        storage.sweep_marks(at.cluster());
        Ok(())
    })?;
    outcome
}

impl Rules {
    pub fn new(memory: Memory) -> Self {
        Self {
            family: Family::new(memory),
            ranges: DenseMap::new(memory),
            owners: Map::new(memory),
            global: None,
            teamed: None,
            teams: [None; 64],
            teams_in_use: 0,
            pruned_at: None,
        }
    }

    pub fn destroy(self, storage: &mut Storage) {
        let marks = self.teams.into_iter().chain([self.global, self.teamed]);
        marks.flatten().for_each(|mark| storage.destroy_mark(mark));
    }

    pub fn has_teams(&self) -> bool {
        self.teamed.is_some()
    }

    /// The slots of a cluster whose team masks share a bit with an observer's, and unused slots.
    #[inline(always)]
    pub fn teammates(&self, storage: &Storage, id: ClusterId, teams: u64) -> u64 {
        let mut slots = if teams == 0 { 0 } else { u64::MAX };
        if let Some(teamed) = self.teamed {
            slots &= !storage.marks[teamed].get(id);
            for team in bits::ones(teams & self.teams_in_use) {
                slots |= self.teams[team].map_or(0, |mark| storage.marks[mark].get(id));
            }
        }
        slots
    }

    pub fn set(
        &mut self,
        storage: &mut Storage,
        observers: &mut Observers,
        handles: &mut Handles,
        setting: EntitySetting,
    ) -> Result<()> {
        handles.check(&storage.records)?;
        match setting {
            EntitySetting::Owner(ids) => self.set_owners(&storage.records, observers, handles, ids),
            EntitySetting::Override(ids, mode) => {
                self.set_overrides(&storage.records, observers, handles, ids, mode)
            }
            EntitySetting::Teams(teams) => Ok(self.set_teams(storage, handles, teams)?),
            EntitySetting::Parent(parents) => {
                self.family.set_parents(&storage.records, handles, parents)
            }
            EntitySetting::Global(values) => self.set_global(storage, handles, values),
            EntitySetting::Range(ranges) => self.set_ranges(&storage.records, handles, ranges),
            EntitySetting::Unset { range, owner } => {
                for entity in handles.entities.iter() {
                    if range {
                        self.ranges.remove(entity);
                    }
                    if owner {
                        self.disown(observers, entity);
                    }
                }
                Ok(())
            }
        }
    }

    /// Gives each pair an entry, which means nothing until a bit of it is set.
    fn reserve_exceptions(
        &mut self,
        records: &Records,
        observers: &mut Observers,
        handles: &Handles,
        ids: Input<u64>,
    ) -> Result<()> {
        observers.check(ids)?;
        self.pruned_at = None;
        for (index, _) in handles.alive(records) {
            observers.at(ids, index)?.exceptions.get_or_add(handles.entities.get(index), || 0)?;
        }
        Ok(())
    }

    fn set_owners(
        &mut self,
        records: &Records,
        observers: &mut Observers,
        handles: &Handles,
        ids: Input<u64>,
    ) -> Result<()> {
        self.reserve_exceptions(records, observers, handles, ids)?;
        self.owners.reserve(handles.len())?;
        for (index, _) in handles.alive(records) {
            let entity = handles.entities.get(index);
            self.end_ownership(observers, entity);
            self.owners.insert(entity, ids.get(index))?;
            *observers.at(ids, index)?.exceptions.get_or_add(entity, || 0)? |= exception::OWNED;
        }
        Ok(())
    }

    fn end_ownership(&mut self, observers: &mut Observers, entity: Entity) {
        let owner = self.owners.get(entity).and_then(|owner| observers.0.get_mut(owner));
        if let Some(exception) = owner.and_then(|owner| owner.exceptions.get_mut(entity)) {
            *exception &= !exception::OWNED;
            self.pruned_at = None;
        }
    }

    fn disown(&mut self, observers: &mut Observers, entity: Entity) {
        self.end_ownership(observers, entity);
        self.owners.remove(entity);
    }

    /// An observer has been forgotten.
    pub fn disown_all(&mut self, observer: &Observer) {
        for &(entity, _) in
            observer.exceptions.iter().filter(|(_, bits)| bits & exception::OWNED != 0)
        {
            self.owners.remove(entity);
        }
    }

    fn set_overrides(
        &mut self,
        records: &Records,
        observers: &mut Observers,
        handles: &Handles,
        ids: Input<u64>,
        mode: Override,
    ) -> Result<()> {
        self.reserve_exceptions(records, observers, handles, ids)?;
        for (index, _) in handles.alive(records) {
            let bits = observers
                .at(ids, index)?
                .exceptions
                .get_or_add(handles.entities.get(index), || 0)?;
            *bits = *bits & exception::OWNED | mode as u8;
        }
        Ok(())
    }

    fn set_teams(
        &mut self,
        storage: &mut Storage,
        handles: &Handles,
        teams: Input<u64>,
    ) -> Fallible {
        let teamed = ready(storage, &mut self.teamed)?;
        let named = teams.iter().filter(|&mask| mask != u64::MAX).fold(0, |all, mask| all | mask);
        for team in bits::ones(named | self.teams_in_use) {
            ready(storage, &mut self.teams[team])?;
        }
        self.teams_in_use |= named;
        let marks = self.teams.into_iter().enumerate();
        let marks: ArrayVec<_, 65> =
            marks.filter_map(|(team, mark)| Some((team, mark?))).chain([(64, teamed)]).collect();
        set_marks(storage, handles, marks.iter().copied(), |index, team| {
            teams.get(index) != u64::MAX && (team == 64 || teams.get(index) >> team & 1 != 0)
        })
    }

    fn set_global(
        &mut self,
        storage: &mut Storage,
        handles: &Handles,
        values: Input<u8>,
    ) -> Result<()> {
        if let Some(index) = values.iter().position(|value| value > 1) {
            return Err(Error::element("global", index, "is neither 0 nor 1"));
        }
        let global = ready(storage, &mut self.global)?;
        Ok(set_marks(storage, handles, std::iter::once((0, global)), |index, _| {
            values.get(index) == 1
        })?)
    }

    fn set_ranges(
        &mut self,
        records: &Records,
        handles: &Handles,
        ranges: Input<f64>,
    ) -> Result<()> {
        ranges
            .iter()
            .enumerate()
            .try_for_each(|(index, range)| length(At::element("ranges", index), range).map(drop))?;
        self.ranges.reserve(
            handles
                .entities
                .iter()
                .filter(|&entity| self.ranges.position(entity).is_none())
                .count(),
        )?;
        for (index, _) in handles.alive(records) {
            *self.ranges.get_or_add(handles.entities.get(index), || 0.0)? = ranges.get(index);
        }
        Ok(())
    }

    /// Drops the exceptions that have been ended, and all that is kept by handle for dead entities.
    pub fn prune(&mut self, storage: &Storage, observers: &mut Observers) {
        if self.pruned_at.replace(storage.deaths) == Some(storage.deaths) {
            return;
        }
        self.ranges.retain(|entity, _| storage.records.find(entity).is_some());
        for (_, observer) in observers.0.iter_mut() {
            observer.exceptions.retain(|entity, bits| {
                let alive = storage.records.find(entity).is_some();
                if !alive {
                    self.owners.remove(entity);
                }
                alive && *bits != 0
            });
        }
    }
}
