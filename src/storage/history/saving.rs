//! Histories in saves. A history is loaded, and packed, by recording its ticks again.

use super::{Histories, History, NONE};
use crate::base::wire::{Reader, Wire, Writer, sound};
use crate::error::{Error, Fallible, Result};
use crate::schema::{Schema, Translation};
use crate::storage::{Entity, Storage};

impl History {
    /// The living entities' versions at the oldest tick, or else those made at a later one, newest first.
    fn versions_at(&self, position: usize) -> impl Iterator<Item = (Entity, &[u8])> {
        let (tick, first) = self.ticks[position];
        let newest = if position == 0 { &self.newest[..] } else { &[] };
        let oldest = newest.iter().filter_map(move |&newest| {
            self.chain(newest, |version| version.older)
                .find(|&at| self.versions[at as usize].tick <= tick)
        });
        let versions = oldest.chain(self.chain(first, |version| version.sibling));
        let versions = versions.map(|at| (self.versions[at as usize].entity, self.value(at)));
        versions.filter(|&(entity, _)| entity != Entity::NONE)
    }

    /// Records a tick with what `versions_at` gave.
    fn replay<'a>(
        &mut self,
        tick: u64,
        versions: impl DoubleEndedIterator<Item = (Entity, &'a [u8])> + ExactSizeIterator + Clone,
    ) -> Result<()> {
        let span = versions.clone().map(|(entity, _)| entity.index() + 1).max();
        self.reserve(versions.len(), span.unwrap_or(0))?;
        self.ticks.push_reserved((tick, NONE));
        for (entity, value) in versions.rev() {
            let newest = self.versions.get(self.newest(entity) as usize);
            sound(
                newest.is_none_or(|newest| newest.tick < tick),
                "an entity has two values at one tick",
            )?;
            self.add(entity, value);
        }
        self.expire();
        Ok(())
    }

    /// The same history, without free versions.
    fn packed(&self) -> Result<Self> {
        let memory = self.ticks.memory();
        let (mut packed, mut versions) =
            (Self::new(memory, self.component, self.size, self.length), memory.scratch().buffer());
        for (position, &(tick, _)) in self.ticks.iter().enumerate() {
            versions.clear();
            versions.extend(self.versions_at(position))?;
            packed.replay(tick, versions.iter().copied())?;
        }
        Ok(packed)
    }
}

impl Histories {
    /// Gives back the memory of free versions, if they are many and there is memory to do it with.
    pub fn pack(&mut self) {
        for history in
            self.histories.iter_mut().filter(|history| 3 * history.free > history.versions.len())
        {
            if let Ok(packed) = history.packed() {
                *history = packed;
            }
        }
    }

    pub fn save(&self, out: &mut Writer) {
        let Self { histories, last_tick, candidates: _ } = self;
        out.put(*last_tick);
        out.each(histories.iter(), |out, history| {
            let History {
                component,
                ticks,
                size: _,
                length: _,
                versions: _,
                values: _,
                first_free: _,
                free: _,
                newest: _,
            } = history;
            out.put(component.public());
            out.each(ticks.iter().enumerate(), |out, (position, &(tick, _))| {
                out.put(tick);
                out.each(history.versions_at(position), |out, (entity, value)| {
                    out.put(entity);
                    out.bytes(value);
                });
            });
        });
    }

    /// Fills empty histories, each as far back as its component is now registered to reach.
    pub fn load(
        &mut self,
        input: &mut Reader,
        ids: &Translation,
        schema: &Schema,
        storage: &mut Storage,
    ) -> Result<()> {
        self.last_tick = input.get()?;
        for _ in 0..input.count(8)? {
            let id = ids.component(input.get()?)?;
            let (component, width) =
                (schema.component(id), Entity::SIZE + schema.component(id).size());
            let mut history = self.histories.iter_mut().find(|history| history.component == id);
            for _ in 0..input.count(12)? {
                let (tick, count) = (input.get()?, input.count(width)?);
                let versions = input
                    .bytes(count * width)?
                    .chunks_exact(width)
                    .map(|bytes| bytes.split_at(Entity::SIZE));
                let versions = versions.map(|(entity, value)| (Entity::get(entity), value));
                let Some(history) = &mut history else { continue };
                let before = history.ticks.last().map(|&(before, _)| before);
                sound(
                    before < Some(tick) && Some(tick) <= self.last_tick,
                    "ticks are out of order",
                )?;
                for (entity, _) in versions.clone() {
                    let value = storage
                        .records
                        .find(entity)
                        .and_then(|at| storage.value_bytes(component, at));
                    value.ok_or(Error::Damaged(
                        "history is kept for an entity without the component",
                    ))?;
                }
                history.replay(tick, versions)?;
            }
        }
        if !self.is_empty() {
            storage.doubt_all_recorded()?;
        }
        Ok(())
    }
}

impl Storage {
    /// The next tick compares every versioned value with its history, and so finds what has changed.
    fn doubt_all_recorded(&mut self) -> Fallible {
        self.unrecorded.cover(self.clusters.len())?;
        for &id in
            self.tables.iter().filter(|table| table.versioned).flat_map(|table| table.clusters())
        {
            self.unrecorded.add(id, self.clusters[id.index()].mask());
        }
        Ok(())
    }
}
