//! Reading a history as of a tick.

use super::copy::{Copied, Spare};
use super::{Histories, History};
use crate::base::bits;
use crate::base::error::{Error, Result};
use crate::base::host::{BytesOut, Results};
use crate::geometry::{Field, Solid};
use crate::schema::Schema;
use crate::storage::cluster::UNBORN;
use crate::storage::{Cluster, ClusterId, ClusterState, Entity, Handles, Storage};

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

    /// An entity's entries from some link back to another, each with its link.
    #[inline]
    fn entries(&self, newest: u64, cut: u64) -> impl Iterator<Item = (u64, Copied<'_>)> {
        let entry = move |link: u64| (link >= cut).then(|| (link, self.copy(link / 64)));
        std::iter::successors(entry(newest), move |(link, copy)| {
            entry(copy.older(*link as usize % 64))
        })
    }
}

impl Histories {
    /// A recent tick after which every shape of a cluster has an entry, if there is one.
    pub fn all_changed_since(&self, storage: &Storage, cluster: &Cluster) -> Option<u64> {
        let table =
            (cluster.state() == ClusterState::Live).then(|| &storage.tables[cluster.table()])?;
        let History { component, ticks, .. } = self.of(table.tracing?)?;
        if self.is_outlasted(table.tracing) {
            return None;
        }
        let oldest = cluster
            .shadows(table, *component)?
            .1
            .iter()
            .map(|&link| u64::from_le_bytes(link))
            .min()?;
        let mut recent = ticks.numbers().rev().take(4).map(|position| &ticks[position]);
        recent.find(|tick| tick.copies * 64 <= oldest).map(|tick| tick.number)
    }
}

impl<'a> Moment<'a> {
    pub fn history(&self) -> &'a History {
        self.history
    }

    /// The number that the host gave it.
    pub fn tick(&self) -> u64 {
        self.history.ticks[self.position].number
    }

    /// An entity's spatial field, and its shape a fraction of the way to the next tick, unless that is the one that
    /// it had at this tick.
    pub fn shape_between(
        &self,
        storage: &Storage,
        entity: Entity,
        between: impl FnOnce(&Copied, usize) -> Solid,
    ) -> Option<(Field, Solid)> {
        let History { ticks, .. } = self.history;
        let (_, newest) = self.history.latest(storage, entity);
        let (link, copy) = self.history.entries(newest, self.cut).last()?;
        let next = self.position + 1;
        let changed_before_next = next < ticks.end() && link / 64 < ticks[next].copies;
        if !changed_before_next || !copy.header.has_shapes() {
            return None;
        }
        let position = link as usize % 64;
        let shape = between(&copy, position);
        let field = storage.tables[copy.table()].spatial?.field;
        (shape != copy.shapes()[0].solid(position)).then_some((field, shape))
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
        match self.history.entries(link, self.cut).last() {
            Some((link, copy)) => show(copy.value(link as usize % 64, &mut [0; _])),
            None => show(latest),
        }
    }

    /// Those of some slots of a cluster with the component whose entities have not changed since.
    #[inline]
    pub fn unchanged(&self, storage: &Storage, id: ClusterId, slots: u64) -> u64 {
        storage.shadows(id, self.history.component).map_or(0, |(_, links)| {
            bits::filter(slots, |slot| u64::from_le_bytes(links[slot]) < self.cut)
        })
    }

    /// The entries of a later copy that hold the states of this tick.
    #[inline(always)]
    pub fn entries_in(&self, copy: &Copied) -> u64 {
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
