//! Exceptions, which drive rules 1 to 3: an observer owns an entity, or has an override that shows
//! or hides it.
//!
//! Each observer stores its own exceptions. `Settings::owner`, `Settings::has_overrides` and
//! `Overriders` lead from an entity back to the observers, and `put_exception` keeps both
//! directions in step.

use super::Interest;
use super::family::Summary;
use super::observers::Observer;
use super::settings::living;
use crate::base::error::{Fallible, Result};
use crate::base::host::Input;
use crate::storage::{Entity, Handles, Records, Storage};

/// The bits of an exception. `HIDDEN` and `SHOWN` are never both set.
pub const OWNED: u8 = 1;
pub const HIDDEN: u8 = 2;
pub const SHOWN: u8 = 4;

fn has_override(bits: u8) -> bool {
    bits & (HIDDEN | SHOWN) != 0
}

#[derive(Clone, Copy, PartialEq)]
pub enum Override {
    None = 0,
    Hide = HIDDEN as isize,
    Show = SHOWN as isize,
}

impl Override {
    pub(super) fn of(bits: u8) -> Self {
        match bits & !OWNED {
            HIDDEN => Self::Hide,
            SHOWN => Self::Show,
            _ => Self::None,
        }
    }
}

/// The observers that have an override for one entity.
#[derive(Clone, Copy, Default)]
pub struct Overriders {
    count: u32,
    /// The XOR of their ids. When `count` is 1, this is the observer's id.
    ids: u64,
}

impl Observer {
    #[inline(never)]
    pub(super) fn override_of(&self, entity: Entity) -> Override {
        self.exceptions.get(entity).map_or(Override::None, |&bits| Override::of(bits))
    }

    /// The entities that are shown to this observer or hidden from it.
    pub fn overrides(&self) -> impl Iterator<Item = (Entity, Override)> {
        let all = self.exceptions.iter().map(|&(entity, bits)| (entity, Override::of(bits)));
        all.filter(|&(_, mode)| mode != Override::None)
    }
}

impl Interest {
    /// Checks the flag first, which spares most entities a hash look-up.
    #[inline(always)]
    fn overriders_of(&self, number: u32) -> Option<Overriders> {
        if self.settings.get(number).has_overrides { self.overriders.get(number) } else { None }
    }

    /// Returns the id and exception bits of each observer, present or absent, that has an exception
    /// for an entity. With several overrides, this searches all observers.
    pub(super) fn exceptions_for(&self, entity: Entity) -> impl Iterator<Item = (u64, u8)> {
        let settings = self.settings.get(entity.number());
        let overriders = self.overriders_of(entity.number()).unwrap_or_default();
        let only =
            Some(overriders.ids).filter(|&id| overriders.count == 1 && settings.owner != Some(id));
        let (known, searched) = match overriders.count {
            0 | 1 => ([settings.owner, only], 0),
            _ => ([None; 2], usize::MAX),
        };
        let known = known
            .into_iter()
            .flatten()
            .filter_map(|id| Some((id, self.observers.present_or_absent(id)?)));
        let all = self.observers.iter().chain(self.observers.absent.iter()).take(searched);
        let observers = known.chain(all.map(|(id, observer)| (*id, observer)));
        observers.filter_map(move |(id, observer)| Some((id, *observer.exceptions.get(entity)?)))
    }

    /// What an entity and its descendants add to the summaries of its ancestors.
    pub(super) fn summary_of(&self, number: u32) -> Summary {
        let settings = self.settings.get(number);
        let overriders = match self.overriders_of(number) {
            None => 0,
            Some(Overriders { count: 1, ids }) => Summary::bit_of(ids),
            Some(_) => u64::MAX,
        };
        let own = Summary {
            named: settings.owner.map_or(0, Summary::bit_of) | overriders,
            allies: settings.allies,
        };
        own.union(self.family.summary_below(number))
    }

    /// Sets the exception of an observer, which may be absent, for a living entity. Bits of 0
    /// remove it. Room must have been reserved, and `OWNED` requires that the entity has no other
    /// owner.
    pub(super) fn put_exception(&mut self, id: u64, entity: Entity, bits: u8) {
        const ROOM: &str = "room was reserved";
        let exceptions =
            &mut self.observers.present_or_absent_mut(id).expect("it exists").exceptions;
        let old = match bits {
            0 => exceptions.remove(entity).unwrap_or(0),
            _ => std::mem::replace(exceptions.get_or_add(entity, || 0).expect(ROOM), bits),
        };
        if old == bits {
            return;
        }
        let number = entity.number();
        self.note_change(number);
        let mut overriders = self.overriders.get(number).unwrap_or_default();
        if has_override(old) != has_override(bits) {
            overriders.count =
                if has_override(bits) { overriders.count + 1 } else { overriders.count - 1 };
            overriders.ids ^= id;
            match overriders.count {
                0 => _ = self.overriders.remove(number),
                _ => self.overriders.insert(number, overriders).expect(ROOM),
            }
        }
        self.edit(number, |settings| {
            settings.has_overrides = overriders.count > 0;
            if (old ^ bits) & OWNED != 0 {
                settings.owner = (bits & OWNED != 0).then_some(id);
            }
        });
        self.update_ancestors(number);
        if bits & !old & OWNED != 0 {
            self.note_new_owner(number);
        }
    }

    fn exception(&self, id: u64, entity: Entity) -> u8 {
        let observer = self.observers.present_or_absent(id).expect("it exists");
        observer.exceptions.get(entity).copied().unwrap_or(0)
    }

    /// Adds bits to an exception. `OWNED` takes the entity from its previous owner, and a new
    /// override replaces the old one.
    pub(super) fn add_exception(&mut self, id: u64, entity: Entity, bits: u8) {
        if bits & OWNED != 0 && self.settings.get(entity.number()).owner != Some(id) {
            self.disown(entity);
        }
        let old = self.exception(id, entity);
        self.put_exception(id, entity, bits | if has_override(bits) { old & OWNED } else { old });
    }

    pub(super) fn disown(&mut self, entity: Entity) {
        if let Some(owner) = self.settings.get(entity.number()).owner {
            self.put_exception(owner, entity, self.exception(owner, entity) & !OWNED);
        }
    }

    /// Ends all exceptions for an entity.
    pub(super) fn end_exceptions(&mut self, entity: Entity) {
        self.disown(entity);
        let Some(overriders) = self.overriders_of(entity.number()) else {
            return;
        };
        if overriders.count == 1 {
            self.put_exception(overriders.ids, entity, 0);
        } else {
            for position in 0..self.observers.len() {
                self.put_exception(self.observers[position].0, entity, 0);
            }
            for position in 0..self.observers.absent.len() {
                self.put_exception(self.observers.absent[position].0, entity, 0);
            }
        }
        self.observers.absent.retain(|_, observer| !observer.exceptions.is_empty());
    }

    /// Ends all exceptions of an observer.
    pub(super) fn end_exceptions_of(&mut self, id: u64) {
        while let Some(&(entity, _)) =
            self.observers.all.get(id).and_then(|it| it.exceptions.last())
        {
            self.put_exception(id, entity, 0);
        }
    }

    /// Makes room for each living entity of a batch to get an exception from its observer.
    fn reserve_exceptions(
        &mut self,
        records: &Records,
        handles: &Handles,
        ids: Input<u64>,
    ) -> Fallible {
        self.settings.reserve_for(living(handles, records).map(|(_, entity)| entity.number()))?;
        self.observers.reserve_exceptions(living(handles, records).map(|(index, _)| ids.get(index)))
    }

    pub(super) fn set_owners(
        &mut self,
        records: &Records,
        handles: &Handles,
        ids: Input<u64>,
    ) -> Result<()> {
        self.observers.check(ids)?;
        self.reserve_exceptions(records, handles, ids)?;
        for (index, entity) in living(handles, records) {
            self.add_exception(ids.get(index), entity, OWNED);
        }
        Ok(())
    }

    pub(super) fn set_overrides(
        &mut self,
        storage: &Storage,
        handles: &Handles,
        ids: Input<u64>,
        mode: Override,
    ) -> Result<()> {
        let records = &storage.records;
        self.observers.check(ids)?;
        if mode != Override::None {
            self.reserve_exceptions(records, handles, ids)?;
            self.overriders.reserve(handles.len())?;
        }
        for (index, entity) in living(handles, records) {
            let id = ids.get(index);
            self.put_exception(id, entity, (self.exception(id, entity) & OWNED) | mode as u8);
            if mode != Override::Hide {
                let user_id = storage.user_id_at(records.location(entity));
                self.observers.at(ids, index)?.hidden_ids.retain(|&hidden| hidden != user_id);
            }
        }
        Ok(())
    }
}
