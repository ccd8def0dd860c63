//! An interest's settings for entities. Most are marks in storage, which follow their entities. Those
//! that concern one observer are kept with that, by handle. Nothing is allocated until it is first used.

mod merging;
mod saving;

use super::family::Family;
use super::observers::{Observer, Observers};
use super::ranges::Ranges;
use super::updates::check_factor;
use crate::base::error::{At, Error, Fallible, Result};
use crate::base::host::Input;
use crate::base::memory::{Map, Memory};
use crate::base::mirror::mirror;
use crate::schema::MarkId;
use crate::storage::{Carries, Entity, Handles, Location, Marked, Records, Storage};

/// The team mask of an entity that has no team.
pub const NO_TEAM: u64 = u64::MAX;

/// What may be true of an observer and one entity.
pub mod exception {
    pub const OWNED: u8 = 1;
    pub const HIDDEN: u8 = 2;
    pub const SHOWN: u8 = 4;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Override {
    None = 0,
    Hide = exception::HIDDEN as isize,
    Show = exception::SHOWN as isize,
}

/// A setting that is on or off.
#[derive(Clone, Copy)]
pub enum Flag {
    Global,
    Private,
    Attached,
}

impl Flag {
    /// The name of the host's array.
    pub fn argument(self) -> &'static str {
        ["global", "is_private", "attached"][self as usize]
    }
}

#[derive(Clone, Copy)]
pub enum EntitySetting<'a> {
    Owner(Input<'a, u64>),
    Override(Input<'a, u64>, Override),
    Teams(Input<'a, u64>),
    Parent(Input<'a, Entity>),
    Flag(Flag, Input<'a, u8>),
    Allies(Input<'a, u64>),
    Weight(Input<'a, f64>),
    Range(Input<'a, f64>),
    Unset { range: bool, owner: bool },
}

/// All that is set for one entity, but its overrides.
pub struct EntitySettings {
    pub owner: Option<u64>,
    pub teams: u64,
    pub parent: Entity,
    pub is_global: bool,
    pub is_private: bool,
    pub is_attached: bool,
    pub allies: u64,
    pub weight: f64,
    pub range: Option<f64>,
}

pub struct Rules {
    pub family: Family,
    pub ranges: Ranges,
    owners: Map<Entity, u64>,
    pub global: Option<MarkId>,
    pub private: Option<MarkId>,
    pub attached: Option<MarkId>,
    /// The team masks that are not all ones.
    pub teams: Option<MarkId>,
    /// The masks of allies that are not 0, and the bits of the weights that are not 1.
    pub allies: Option<MarkId>,
    pub weights: Option<MarkId>,
    /// `Storage::deaths` when the exceptions were last pruned, unless one has been ended since.
    pruned_at: Option<u64>,
}

mirror!(Rules {
    family,
    ranges,
    owners,
    global,
    private,
    attached,
    teams,
    allies,
    weights,
    pruned_at
});

/// Changes the marks of all living entities of a batch, or of none. `put` may put on each those that
/// `wanted` names for its index.
pub(super) fn update_marks<const N: usize>(
    storage: &mut Storage,
    handles: &Handles,
    wanted: impl Fn(usize) -> [Option<MarkId>; N],
    mut put: impl FnMut(&mut Storage, usize, Location),
) -> Fallible {
    let mut each = |act: &mut dyn FnMut(&mut Storage, usize, Location) -> Fallible| {
        handles.entities.iter().enumerate().try_for_each(|(index, entity)| {
            storage.records.find(entity).map_or(Ok(()), |at| act(storage, index, at))
        })
    };
    let admitted = each(&mut |storage, index, at| {
        wanted(index)
            .into_iter()
            .flatten()
            .try_for_each(|mark| storage.admit_mark(mark, at.cluster(), 0))
    });
    if admitted.is_ok() {
        each(&mut |storage, index, at| {
            put(storage, index, at);
            Ok(())
        })?;
    }
    each(&mut |storage, _, at| {
        storage.sweep_marks(at.cluster());
        Ok(())
    })?;
    admitted
}

/// Gives the entities of a batch one mark with a value, or takes it off those whose value is the `usual` one.
fn set_mark(
    storage: &mut Storage,
    handles: &Handles,
    mark: &mut Option<MarkId>,
    carries: Carries,
    usual: u64,
    value: impl Fn(usize) -> u64,
) -> Result<()> {
    let (mark, value) = (storage.marks.ready(mark, carries)?, |index| {
        Some(value(index)).filter(|&value| value != usual)
    });
    let wanted = |index| [value(index).map(|_| mark)];
    Ok(update_marks(storage, handles, wanted, |storage, index, at| {
        storage.put_mark(mark, at, value(index))
    })?)
}

impl Rules {
    pub fn new(memory: Memory) -> Self {
        Self {
            family: Family::new(memory),
            ranges: Ranges::NONE,
            owners: Map::new(memory),
            global: None,
            private: None,
            attached: None,
            teams: None,
            allies: None,
            weights: None,
            pruned_at: None,
        }
    }

    /// The marks of the settings that are nothing but a mark.
    fn plain_marks(&self) -> [Option<MarkId>; 8] {
        [
            self.global,
            self.private,
            self.attached,
            self.teams,
            self.allies,
            self.weights,
            self.family.adopted,
            self.family.orphaned,
        ]
    }

    pub fn destroy(self, storage: &mut Storage) {
        let marks = self.plain_marks().into_iter().chain([self.family.kin, self.family.children]);
        marks.flatten().chain(self.ranges.marks()).for_each(|mark| storage.destroy_mark(mark));
    }

    /// Whether any entity has a setting that the rules go by, other than a range.
    pub fn are_in_use(&self, storage: &Storage) -> bool {
        [self.global, self.private, self.attached, self.teams, self.allies, self.family.kin]
            .into_iter()
            .chain([self.family.adopted, self.family.orphaned, storage.unplaced])
            .flatten()
            .any(|mark| storage.marks[mark].members() > 0)
    }

    /// The slots of a cluster that have no team, or share one with an observer. A mask of 0 sees neither.
    #[inline(always)]
    pub fn teammates(&self, storage: &Storage, teamed: Marked, teams: Option<u64>) -> u64 {
        let teamless = if teams == Some(0) { 0 } else { !teamed.slots };
        let teams = teams.unwrap_or(0);
        teamless
            | self
                .teams
                .filter(|_| teamed.slots != 0)
                .map_or(0, |mark| storage.marks[mark].having(teamed, teams))
    }

    pub fn get(&self, storage: &Storage, at: Location) -> EntitySettings {
        let (entity, value) =
            (storage.entity_at(at), |mark: Option<MarkId>| storage.marks[mark?].value(at));
        EntitySettings {
            owner: self.owners.get(entity),
            teams: value(self.teams).unwrap_or(NO_TEAM),
            parent: self.family.parent(&storage.records, entity),
            is_global: value(self.global).is_some(),
            is_private: value(self.private).is_some(),
            is_attached: value(self.attached).is_some(),
            allies: value(self.allies).unwrap_or(0),
            weight: value(self.weights).map_or(1.0, f64::from_bits),
            range: self.ranges.get(storage, at),
        }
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
                self.set_overrides(storage, observers, handles, ids, mode)
            }
            EntitySetting::Teams(teams) => {
                set_mark(storage, handles, &mut self.teams, Carries::Bits, NO_TEAM, |index| {
                    teams.get(index)
                })
            }
            EntitySetting::Allies(teams) => {
                set_mark(storage, handles, &mut self.allies, Carries::Bits, 0, |index| {
                    teams.get(index)
                })
            }
            EntitySetting::Weight(weights) => {
                weights.iter().enumerate().try_for_each(|(index, weight)| {
                    check_factor(At::element("weights", index), weight)
                })?;
                set_mark(
                    storage,
                    handles,
                    &mut self.weights,
                    Carries::Values,
                    1f64.to_bits(),
                    |index| weights.get(index).to_bits(),
                )
            }
            EntitySetting::Parent(parents) => self.family.set_parents(storage, handles, parents),
            EntitySetting::Flag(flag, values) => self.set_flag(storage, handles, flag, values),
            EntitySetting::Range(ranges) => self.ranges.set(storage, handles, ranges),
            EntitySetting::Unset { range, owner } => {
                for entity in handles.entities.iter() {
                    if let Some(at) = storage.records.find(entity).filter(|_| range) {
                        self.ranges.put(storage, at, None);
                        storage.sweep_marks(at.cluster());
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
        let owner = self.owners.get(entity).and_then(|owner| observers.all.get_mut(owner));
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
        storage: &Storage,
        observers: &mut Observers,
        handles: &Handles,
        ids: Input<u64>,
        mode: Override,
    ) -> Result<()> {
        self.reserve_exceptions(&storage.records, observers, handles, ids)?;
        for (index, at) in handles.alive(&storage.records) {
            let observer = observers.at(ids, index)?;
            let bits = observer.exceptions.get_or_add(handles.entities.get(index), || 0)?;
            *bits = *bits & exception::OWNED | mode as u8;
            if mode != Override::Hide {
                observer.hidden_ids.retain(|&user_id| user_id != storage.user_id_at(at));
            }
        }
        Ok(())
    }

    fn set_flag(
        &mut self,
        storage: &mut Storage,
        handles: &Handles,
        flag: Flag,
        values: Input<u8>,
    ) -> Result<()> {
        if let Some(index) = values.iter().position(|value| value > 1) {
            return Err(Error::element(flag.argument(), index, "is neither 0 nor 1"));
        }
        let mark = match flag {
            Flag::Global => &mut self.global,
            Flag::Private => &mut self.private,
            Flag::Attached => &mut self.attached,
        };
        set_mark(storage, handles, mark, Carries::Nothing, 0, |index| values.get(index).into())?;
        for (entity, value) in handles.entities.iter().zip(values.iter()) {
            if matches!(flag, Flag::Global) && value == 1 {
                self.family.release_orphan(storage, entity);
            }
        }
        Ok(())
    }

    /// Drops the exceptions that have been ended, and all that is kept by handle for dead entities.
    pub fn prune(&mut self, storage: &Storage, observers: &mut Observers) {
        if self.pruned_at.replace(storage.deaths) == Some(storage.deaths) {
            return;
        }

        for observer in observers.present_and_absent() {
            observer.exceptions.retain(|entity, bits| {
                let alive = storage.records.find(entity).is_some();
                if !alive {
                    self.owners.remove(entity);
                }
                alive && *bits != 0
            });
        }
        observers.absent.retain(|_, observer| !observer.exceptions.is_empty());
    }
}
