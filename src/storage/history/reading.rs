//! Reading a history as of a tick.

use fearless_simd::Level;

use super::History;
use super::copy::{Copied, Spare};
use crate::base::bits;
use crate::base::error::{Error, Result};
use crate::base::host::{BytesOut, Results};
use crate::geometry::{Blend, Field, Kind, Lanes, Solid};
use crate::schema::{MarkId, Schema};
use crate::storage::cluster::UNBORN;
use crate::storage::{Entity, Filter, Handles, Location, Storage, TableId};

/// A tick that a history keeps.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub(super) history: &'a History,
    pub(super) position: u64,
    /// The least link that was made after it.
    pub(super) cut: u64,
}

impl History {
    /// The latest tick that is not after some number, if it reaches that.
    #[inline]
    pub fn at(&self, schema: &Schema, tick: u64) -> Result<Moment<'_>> {
        let (name, mut range) =
            (|| schema.components.label(self.component.0.into()), self.ticks.numbers());
        let newest = self.newest().ok_or_else(|| Error::NoHistory { name: name() })?.number;
        let oldest = self.ticks[range.start].number;
        if !(oldest..=newest).contains(&tick) {
            return Err(Error::History { name: name(), tick, oldest, newest });
        }
        // Tick numbers rise by at least 1.
        range.start = range.start.max((range.end - 1).saturating_sub(newest - tick));
        while range.end - range.start > 1 && self.ticks[range.start].number != tick {
            let middle = range.start.midpoint(range.end);
            if self.ticks[middle].number <= tick {
                range.start = middle
            } else {
                range.end = middle
            }
        }
        Ok(Moment {
            history: self,
            position: range.start,
            cut: self.ticks[range.start].copies * 64,
        })
    }

    /// As `at`, if it still knows those that have died since.
    #[inline]
    pub fn whole_at(&self, schema: &Schema, tick: u64) -> Result<Moment<'_>> {
        let moment = self.at(schema, tick)?;
        match moment.position >= self.whole_from {
            true => Ok(moment),
            false => Err(Error::Forgotten {
                name: schema.components.label(self.component.0.into()),
                tick,
            }),
        }
    }

    /// Whether a tick that is not after the last is among those that it keeps.
    #[inline]
    pub fn reaches(&self, tick: u64) -> bool {
        self.ticks.numbers().next().is_some_and(|oldest| self.ticks[oldest].number <= tick)
    }

    /// The user id of an entity that it has an entry for.
    #[inline]
    pub fn user_id(&self, storage: &Storage, entity: Entity) -> u64 {
        let living = storage.records.find(entity).map(|at| storage.user_id_at(at));
        living.or_else(|| self.graves.get(entity).map(|grave| grave.user_id)).unwrap_or(0)
    }

    /// An entity's value at the last commit, unless it has had that at no tick, and its newest link.
    #[inline]
    fn latest<'a>(&self, storage: &'a Storage, entity: Entity) -> (Option<&'a [u8]>, u64) {
        let living = storage.find_committed(entity).and_then(|at| {
            let (shadows, links) = storage.shadows(at.cluster(), self.component)?;
            let link = Some(u64::from_le_bytes(links[at.slot()])).filter(|&link| link != UNBORN)?;
            Some((Some(&shadows[at.slot() * self.size..][..self.size]), link))
        });
        living.unwrap_or_else(|| (None, self.graves.get(entity).map_or(0, |grave| grave.link)))
    }

    /// The link of the last of `entries`.
    #[inline]
    fn oldest_entry(&self, newest: u64, cut: u64) -> Option<u64> {
        let mut link = Some(newest).filter(|&link| link >= cut)?;
        loop {
            let (copy, position) = (self.copy(link / 64), link % 64);
            let older = match copy.header.is_sequel && copy.header.original >= cut {
                true => copy.header.original + position,
                false => copy.older(position as usize),
            };
            if older < cut {
                return Some(link);
            }
            link = older;
        }
    }

    /// An entity's entries from some link back to another, each with its link.
    #[inline]
    fn entries(&self, newest: u64, cut: u64) -> impl Iterator<Item = (u64, Copied<'_>)> {
        let entry = move |link: u64| (link >= cut).then(|| (link, self.copy(link / 64)));
        std::iter::successors(entry(newest), move |(link, copy)| {
            entry(copy.older(*link as usize % 64))
        })
    }
}

impl History {
    pub(super) fn tick_before_last(&self) -> Option<Moment<'_>> {
        let position = self.ticks.numbers().nth_back(1)?;
        Some(Moment { history: self, position, cut: self.ticks[position].copies * 64 })
    }

    /// The entries with shapes that were made between two ticks, of which the earlier is so many before the last.
    pub(super) fn shapes_replaced(&self, lag: usize) -> impl Iterator<Item = Entry<'_>> {
        let end = |lag: usize| {
            self.ticks.numbers().nth_back(lag).map(|position| self.ticks[position].copies)
        };
        let later = lag.checked_sub(1).and_then(end).unwrap_or(self.copies.end());
        let copies = (end(lag).unwrap_or(later)..later).map(|number| self.copy(number));
        copies.filter(|copy| copy.header.has_shapes()).flat_map(move |copy| {
            (0..copy.len()).map(move |position| Entry {
                history: self,
                copy,
                position,
                goes_on: lag > 0,
            })
        })
    }
}

/// What an entity with a spatial field was at some tick.
pub struct Entry<'a> {
    history: &'a History,
    copy: Copied<'a>,
    position: usize,
    /// Whether it was replaced before the next tick, and so has that tick's shape too.
    goes_on: bool,
}

impl Entry<'_> {
    pub fn entity(&self) -> Entity {
        self.copy.entity(self.position)
    }

    pub fn user_id(&self, storage: &Storage) -> u64 {
        self.history.user_id(storage, self.entity())
    }

    pub fn table(&self) -> TableId {
        self.copy.table()
    }

    pub fn realm(&self) -> u32 {
        self.copy.header.realm
    }

    pub(super) fn kind(&self) -> Kind {
        self.copy.header.kind
    }

    pub(super) fn sets(&self) -> impl Iterator<Item = MarkId> {
        let sets = self.copy.sets().iter().filter(|[_, members]| members >> self.position & 1 != 0);
        sets.map(|&[set, _]| MarkId(set as u32))
    }

    pub fn passes(&self, filter: &Filter, storage: &Storage) -> bool {
        let table = || &storage.tables[self.table()];
        filter.passes_table(&storage.tables, self.table())
            && filter.narrow_by(table, |set| self.copy.members(set), 1 << self.position) != 0
    }

    /// Its shape, and that at the next tick.
    pub fn solids(&self) -> [Solid; 2] {
        let shapes = self.copy.shapes();
        [0, usize::from(self.goes_on)].map(|tick| shapes[tick].solid(self.position))
    }

    /// Its shape a fraction of the way to the next tick, unless it goes further than `jump` until then.
    #[inline]
    pub fn shape_at<'s>(
        &'s self,
        blend: &'s mut Blend,
        level: Level,
        fraction: f64,
        jump: f64,
    ) -> Lanes<'s> {
        let shapes = self.copy.shapes().map(|shapes| shapes.only(self.position));
        if self.goes_on && fraction > 0.0 {
            blend.between(level, shapes, fraction, jump)
        } else {
            shapes[0]
        }
    }

    pub fn field(&self, storage: &Storage) -> Field {
        storage.tables[self.table()].spatial.expect("the entry has a shape").field
    }
}

impl<'a> Moment<'a> {
    pub fn ticks_since(&self) -> u32 {
        (self.history.ticks.end() - 1 - self.position) as u32
    }

    /// The number that the host gave it.
    pub fn tick(&self) -> u64 {
        self.history.ticks[self.position].number
    }

    fn entry(&self, link: u64) -> Option<Entry<'a>> {
        let History { ticks, .. } = self.history;
        let (copy, next) = (self.history.copy(link / 64), self.position + 1);
        let goes_on = next < ticks.end() && link / 64 < ticks[next].copies;
        let entry = Entry { history: self.history, copy, position: link as usize % 64, goes_on };
        copy.header.has_shapes().then_some(entry)
    }

    /// What an entity was, if the component held its spatial field, and it has changed since.
    #[inline]
    pub fn shape_of(&self, storage: &Storage, entity: Entity) -> Option<Entry<'a>> {
        let (_, newest) = self.history.latest(storage, entity);
        self.entry(self.history.oldest_entry(newest, self.cut)?)
    }

    /// All that `shape_of` can give.
    pub fn shapes(&self) -> impl Iterator<Item = Entry<'a>> {
        let moment = *self;
        (self.cut / 64..self.history.copies.end()).flat_map(move |number| {
            let positions = bits::ones(moment.entries_in(&moment.history.copy(number)));
            positions.filter_map(move |position| moment.entry(number * 64 + position as u64))
        })
    }

    /// Shows the value that an entity had, if it had one.
    #[inline]
    pub fn with_value<R>(
        &self,
        storage: &Storage,
        entity: Entity,
        show: impl FnOnce(Option<&[u8]>) -> R,
    ) -> R {
        let (latest, link) = self.history.latest(storage, entity);
        match self.history.oldest_entry(link, self.cut) {
            Some(link) => show(self.history.copy(link / 64).value(link as usize % 64, &mut [0; _])),
            None => show(latest),
        }
    }

    /// Whether an entity has the component, and has not changed since.
    #[inline]
    pub fn is_unchanged(&self, storage: &Storage, at: Location) -> bool {
        let shadows = storage.shadows(at.cluster(), self.history.component);
        shadows.is_some_and(|(_, links)| u64::from_le_bytes(links[at.slot()]) < self.cut)
    }

    /// The entries of a later copy that hold the states of this tick.
    #[inline(always)]
    fn entries_in(&self, copy: &Copied) -> u64 {
        copy.first_after(self.cut)
    }

    /// Reads the values that some entities had, be they alive or not. `lacks` gives the error for one that had none.
    pub fn read(
        &self,
        storage: &Storage,
        handles: &mut Handles,
        mut values: BytesOut,
        lacks: impl Fn(usize) -> Error,
    ) -> Result<()> {
        let entities = handles.entities;
        handles.skip_none();
        for (index, entity) in entities.iter().enumerate() {
            if self.with_value(storage, entity, |value| value.is_none()) {
                handles.skip(index, || lacks(index))?;
            }
        }
        for (index, entity) in entities.iter().enumerate() {
            self.with_value(storage, entity, |value| value.map(|value| values.set(index, value)));
        }
        Ok(())
    }

    /// Whether an entity's value differs between any two ticks in a row, from this one on.
    fn has_changed(&self, storage: &Storage, entity: Entity) -> bool {
        let (history, [mut later, mut earlier]): (_, [Spare; 2]) = (self.history, [[0; _]; 2]);
        let ((latest, link), open) = (history.latest(storage, entity), history.first_open() * 64);
        let mut entries = history.entries(link, self.cut).peekable();
        let at_the_last_tick = match entries.next_if(|&(link, _)| link >= open) {
            Some((link, copy)) => copy.value(link as usize % 64, &mut later),
            None => latest,
        };
        entries.any(|(link, copy)| copy.value(link as usize % 64, &mut earlier) != at_the_last_tick)
    }

    pub fn list_changed(&self, storage: &Storage, out: &mut Results) -> u64 {
        let (history, mut total) = (self.history, 0);
        let later = (self.cut / 64..history.first_open()).map(|number| history.copy(number));
        for copy in later.filter(|copy| copy.header.earliest < self.cut) {
            for entity in bits::ones(self.entries_in(&copy)).map(|position| copy.entity(position)) {
                let Some(at) = storage.records.find(entity) else { continue };
                let table = &storage.tables[storage[at.cluster()].table()];
                if table.versioned(history.component).is_some() && self.has_changed(storage, entity)
                {
                    out.set(total, entity.0, storage.user_id_at(at));
                    total += 1;
                }
            }
        }
        out.close(0, 0, total);
        total
    }
}
