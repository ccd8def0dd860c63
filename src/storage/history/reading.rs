//! Reads component values as they were at a past tick.

use super::History;
use crate::base::bits;
use crate::base::error::{Error, Result};
use crate::base::host::{BytesOut, Results};
use crate::schema::Schema;
use crate::storage::chunk::UNBORN;
use crate::storage::{Entity, Handles, Location, Storage};

/// A view of one history at one of the ticks that it keeps.
#[derive(Clone, Copy)]
pub struct PastTick<'a> {
    pub(super) history: &'a History,
    pub(super) position: u64,
    /// The first link that was created after this tick.
    pub(super) cut: u64,
}

impl History {
    /// The latest kept tick whose number is at most `tick`. It is an error if `tick` is outside the
    /// kept range.
    #[inline]
    pub fn at(&self, schema: &Schema, tick: u64) -> Result<PastTick<'_>> {
        let name = || schema.components.label(self.component.0.into());
        let mut range = self.ticks.numbers();
        let newest = self.newest().ok_or_else(|| Error::NoHistory { name: name() })?.number;
        let oldest = self.ticks[range.start].number;
        if !(oldest..=newest).contains(&tick) {
            return Err(Error::History { name: name(), tick, oldest, newest });
        }
        // Tick numbers rise by at least 1, which gives the binary search a lower bound.
        range.start = range.start.max((range.end - 1).saturating_sub(newest - tick));
        while range.end - range.start > 1 && self.ticks[range.start].number != tick {
            let middle = range.start.midpoint(range.end);
            if self.ticks[middle].number <= tick {
                range.start = middle
            } else {
                range.end = middle
            }
        }
        Ok(self.past_tick(range.start))
    }

    /// The tick at a position in `ticks`.
    #[inline]
    pub(super) fn past_tick(&self, position: u64) -> PastTick<'_> {
        PastTick { history: self, position, cut: self.ticks[position].copies * 64 }
    }

    /// Whether any kept tick is incomplete, because memory was refused while recording a despawn.
    #[inline]
    pub fn has_lost_any(&self) -> bool {
        self.complete_from > self.ticks.numbers().start
    }

    /// Like `at`, but fails if the tick is incomplete.
    #[inline]
    pub fn complete_at(&self, schema: &Schema, tick: u64) -> Result<PastTick<'_>> {
        let past_tick = self.at(schema, tick)?;
        match past_tick.position >= self.complete_from {
            true => Ok(past_tick),
            false => Err(Error::Forgotten {
                name: schema.components.label(self.component.0.into()),
                tick,
            }),
        }
    }

    /// Whether the history reaches back as far as `tick`.
    #[inline]
    pub fn reaches(&self, tick: u64) -> bool {
        self.ticks.numbers().next().is_some_and(|oldest| self.ticks[oldest].number <= tick)
    }

    /// The user id of an entity that it has an entry for.
    #[inline]
    pub fn user_id(&self, storage: &Storage, entity: Entity) -> u64 {
        let living = storage.records.find(entity).map(|at| storage.user_id_at(at));
        living
            .or_else(|| self.tombstones.get(entity).map(|tombstone| tombstone.user_id))
            .unwrap_or(0)
    }

    /// An entity's value at the last commit, and its newest link. The value is `None` if the entity
    /// lacks the component, or gained it after the last tick.
    #[inline]
    pub(super) fn latest<'a>(
        &self,
        storage: &'a Storage,
        entity: Entity,
    ) -> (Option<&'a [u8]>, u64) {
        let living = storage.find_committed(entity).and_then(|at| {
            let (shadows, links) = storage.shadows(at.chunk(), self.component)?;
            let link = Some(u64::from_le_bytes(links[at.slot()])).filter(|&link| link != UNBORN)?;
            Some((Some(&shadows[at.slot() * self.size..][..self.size]), link))
        });
        living.unwrap_or_else(|| {
            (None, self.tombstones.get(entity).map_or(0, |tombstone| tombstone.link))
        })
    }

    /// The links of an entity's entries, from `newest` back to `cut`.
    #[inline]
    pub(super) fn links(&self, newest: u64, cut: u64) -> impl Iterator<Item = u64> {
        let older = move |&link: &u64| {
            Some(self.copy(link / 64).older(link as usize % 64)).filter(|&older| older >= cut)
        };
        std::iter::successors(Some(newest).filter(|&link| link >= cut), older)
    }

    #[inline]
    fn value(&self, link: u64) -> Option<&[u8]> {
        self.copy(link / 64).value(link as usize % 64)
    }

    pub(super) fn tick_before_last(&self) -> Option<PastTick<'_>> {
        self.ticks.numbers().nth_back(1).map(|position| self.past_tick(position))
    }
}

impl PastTick<'_> {
    pub fn ticks_since(&self) -> u32 {
        (self.history.ticks.end() - 1 - self.position) as u32
    }

    /// The number that the host gave this tick.
    pub fn tick(&self) -> u64 {
        self.history.ticks[self.position].number
    }

    /// Calls `show` with the value that an entity had at this tick, or `None` if it had none.
    #[inline]
    pub fn with_value<R>(
        &self,
        storage: &Storage,
        entity: Entity,
        show: impl FnOnce(Option<&[u8]>) -> R,
    ) -> R {
        let (latest, link) = self.history.latest(storage, entity);
        show(
            self.history
                .links(link, self.cut)
                .last()
                .map_or(latest, |link| self.history.value(link)),
        )
    }

    /// Whether an entity has the component, and has not changed since.
    #[inline]
    pub fn is_unchanged(&self, storage: &Storage, at: Location) -> bool {
        let shadows = storage.shadows(at.chunk(), self.history.component);
        shadows.is_some_and(|(_, links)| u64::from_le_bytes(links[at.slot()]) < self.cut)
    }

    /// Reads the values that some entities had, even if they are dead now. `lacks` builds the error
    /// for an entity that had no value.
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

    /// Whether an entity's value differs between any two consecutive ticks, from this tick on.
    fn has_changed(&self, storage: &Storage, entity: Entity) -> bool {
        let history = self.history;
        let (latest, link) = history.latest(storage, entity);
        let open = history.first_open() * 64;
        let mut links = history.links(link, self.cut).peekable();
        let at_the_last_tick =
            links.next_if(|&link| link >= open).map_or(latest, |link| history.value(link));
        links.any(|link| history.value(link) != at_the_last_tick)
    }

    pub fn list_changed(&self, storage: &Storage, out: &mut Results) -> u64 {
        let history = self.history;
        let mut total = 0;
        let later = (self.cut / 64..history.first_open()).map(|number| history.copy(number));
        for copy in later.filter(|copy| copy.header.earliest < self.cut) {
            for entity in
                bits::ones(copy.first_after(self.cut)).map(|position| copy.entity(position))
            {
                let Some(at) = storage.records.find(entity) else { continue };
                let table = &storage.tables[storage[at.chunk()].table()];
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
