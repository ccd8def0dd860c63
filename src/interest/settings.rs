//! The host's settings for single entities. Only entities that differ from the defaults have an
//! entry.
//!
//! Every setter checks its whole batch and reserves its memory before it changes anything.

use super::Interest;
use super::exceptions::Override;
use super::updates::check_factor;
use crate::base::error::{At, Error, Fallible, Result, length};
use crate::base::host::Input;
use crate::base::memory::{Map, Memory};
use crate::base::mirror::mirror;
use crate::base::sparse::Sparse;
use crate::query::Space;
use crate::storage::{Entity, Handles, Records};

/// The team mask of an entity that has no team.
pub const NO_TEAM: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq)]
#[repr(align(64))]
pub struct Settings {
    pub teams: u64,
    pub allies: u64,
    pub weight: f64,
    pub range: Option<f64>,
    pub owner: Option<u64>,
    pub is_global: bool,
    pub is_private: bool,
    pub is_attached: bool,
    pub has_had_parent: bool,
    /// Whether the entity was imported without its parent, and has not been given another.
    pub is_orphan: bool,
    /// Whether the entity is shown to any observer, or hidden from any.
    pub has_overrides: bool,
}

impl Settings {
    pub const DEFAULT: Self = Self {
        teams: NO_TEAM,
        allies: 0,
        weight: 1.0,
        range: None,
        owner: None,
        is_global: false,
        is_private: false,
        is_attached: false,
        has_had_parent: false,
        is_orphan: false,
        has_overrides: false,
    };
}

/// The settings of the living entities whose settings are not the defaults.
pub struct AllSettings {
    pub(super) own: Sparse<Settings>,
    /// For each orphan, the user id of the parent that was not exported with it.
    pub lost_parents: Map<u32, u64>,
}

mirror!(AllSettings { own, lost_parents });

impl AllSettings {
    pub fn new(memory: Memory) -> Self {
        Self { own: Sparse::new(memory), lost_parents: Map::new(memory) }
    }

    #[inline(always)]
    pub fn get(&self, number: u32) -> &Settings {
        self.own.get(number).unwrap_or(&Settings::DEFAULT)
    }

    /// No result may depend on the order of this iterator.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &Settings)> {
        self.own.iter()
    }

    /// Makes room for `more` entities to have settings.
    pub fn reserve(&mut self, more: usize, records: &Records) -> Fallible {
        self.own.reserve(more, records.span())
    }

    /// Makes room for each of `numbers` to have settings.
    pub fn reserve_for(&mut self, numbers: impl Iterator<Item = u32>) -> Fallible {
        let new = numbers.filter(|&number| self.own.get(number).is_none());
        let (count, end) =
            new.fold((0, 0), |(count, end), number| (count + 1, end.max(number + 1)));
        self.own.reserve(count, end as usize)
    }

    pub fn put(&mut self, number: u32, settings: Settings) {
        if self.get(number).is_orphan && !settings.is_orphan {
            self.lost_parents.remove(number);
        }
        if settings == Settings::DEFAULT {
            self.own.remove(number);
        } else {
            *self.own.get_or_add(number, || settings) = settings;
        }
    }
}

/// A setting that is on or off.
#[derive(Clone, Copy)]
pub enum Flag {
    Global,
    Private,
    Attached,
}

impl Flag {
    /// The name of the C argument, for error messages.
    pub fn argument(self) -> &'static str {
        ["global", "is_private", "attached"][self as usize]
    }

    pub(super) fn set(self, settings: &mut Settings, is_on: bool) {
        match self {
            Self::Global => {
                settings.is_global = is_on;
                settings.is_orphan &= !is_on;
            }
            Self::Private => settings.is_private = is_on,
            Self::Attached => settings.is_attached = is_on,
        }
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
    Sight { radii: Input<'a, f64>, teams: Input<'a, u64> },
    Unset { range: bool, owner: bool },
}

/// The living entities of a batch, each with its index in the batch.
pub(super) fn living<'a>(
    handles: &'a Handles,
    records: &'a Records,
) -> impl Iterator<Item = (usize, Entity)> + Clone {
    handles.alive(records).map(|(index, _)| (index, handles.entities.get(index)))
}

impl Interest {
    pub fn set(
        &mut self,
        space: Space,
        handles: &mut Handles,
        setting: EntitySetting,
    ) -> Result<()> {
        let records = &space.storage.records;
        handles.check(records)?;
        match setting {
            EntitySetting::Owner(ids) => self.set_owners(records, handles, ids),
            EntitySetting::Override(ids, mode) => {
                self.set_overrides(space.storage, handles, ids, mode)
            }
            EntitySetting::Parent(parents) => self.set_parents(records, handles, parents),
            EntitySetting::Sight { radii, teams } => self.set_sight(records, handles, radii, teams),
            EntitySetting::Teams(teams) => {
                self.edit_each(records, handles, &|index, it| it.teams = teams.get(index))
            }
            EntitySetting::Allies(teams) => {
                self.edit_each(records, handles, &|index, it| it.allies = teams.get(index))
            }
            EntitySetting::Weight(weights) => {
                for (index, weight) in weights.iter().enumerate() {
                    check_factor(At::element("weights", index), weight)?;
                }
                self.edit_each(records, handles, &|index, it| it.weight = weights.get(index))
            }
            EntitySetting::Range(ranges) => {
                for (index, range) in ranges.iter().enumerate() {
                    length(At::element("ranges", index), range)?;
                }
                self.edit_each(records, handles, &|index, it| it.range = Some(ranges.get(index)))
            }
            EntitySetting::Flag(flag, values) => {
                if let Some(index) = values.iter().position(|value| value > 1) {
                    return Err(Error::element(flag.argument(), index, "is neither 0 nor 1"));
                }
                self.edit_each(records, handles, &|index, it| flag.set(it, values.get(index) == 1))
            }
            EntitySetting::Unset { range, owner } => {
                for (_, entity) in living(handles, records) {
                    if range {
                        self.edit(entity.number(), |it| it.range = None);
                    }
                    if owner {
                        self.disown(entity);
                    }
                }
                Ok(())
            }
        }
    }

    fn edit_each(
        &mut self,
        records: &Records,
        handles: &Handles,
        edit: &dyn Fn(usize, &mut Settings),
    ) -> Result<()> {
        let needs_room = |&(index, _): &(usize, Entity)| {
            let mut settings = Settings::DEFAULT;
            edit(index, &mut settings);
            settings != Settings::DEFAULT
        };
        self.settings.reserve_for(
            living(handles, records).filter(needs_room).map(|(_, entity)| entity.number()),
        )?;
        for (index, entity) in living(handles, records) {
            self.edit(entity.number(), |settings| edit(index, settings));
        }
        Ok(())
    }

    /// Changes a living entity's settings and records the change. Room must have been reserved.
    pub(super) fn edit(&mut self, number: u32, edit: impl FnOnce(&mut Settings)) {
        let old = *self.settings.get(number);
        let mut new = old;
        edit(&mut new);
        if new == old {
            return;
        }
        // No rule reads the weight.
        if (Settings { weight: old.weight, ..new }) != old {
            self.note_change(number);
        }
        self.settings.put(number, new);
        self.update_ancestors(number);
    }
}
