//! Appending to a history what a commit is about to change.

use arrayvec::ArrayVec;
use fearless_simd::{Level, Simd, dispatch};

use super::copy::{Header, Values, pack};
use super::{Changes, Grave, History};
use crate::base::error::Fallible;
use crate::base::limits::{NAMES, SLOTS};
use crate::base::{bits, prefetch};
use crate::geometry::Lanes;
use crate::storage::cluster::links::{UNBORN, before, link_from, run_start};
use crate::storage::{ClusterId, Storage};

#[inline(always)]
fn pack_shapes(lanes: Lanes, slots: u64, to: &mut [u64]) {
    let (kind, to) = (lanes.kind(), bytemuck::cast_slice_mut(to));
    (0..kind.arrays()).fold(to, |to, array| pack(lanes.array(array), kind.real_size(), slots, to));
}

/// Keeps the states that entities have before a commit changes them.
pub(super) struct Recorder<'a> {
    history: &'a mut History,
    storage: &'a mut Storage,
    level: Level,
    /// The entries of the next copy.
    waiting: ArrayVec<(ClusterId, u64), SLOTS>,
    len: usize,
    /// An entity whose link is at least this needs no entry.
    open: u64,
}

impl<'a> Recorder<'a> {
    pub fn new(history: &'a mut History, storage: &'a mut Storage, level: Level) -> Self {
        Self {
            open: history.first_open() * 64,
            history,
            storage,
            level,
            waiting: ArrayVec::new(),
            len: 0,
        }
    }

    pub fn keep_changes(mut self, changes: &Changes) -> Fallible {
        let component = self.history.component;
        self.keep_written(changes)?;
        for (id, slots) in changes.moved.iter() {
            self.keep(id, if self.has_shapes(id) { slots } else { 0 })?;
        }
        changes.converted.iter().try_for_each(|(id, slots)| self.keep(id, slots))?;
        let losers = changes.converted.iter().map(|(id, slots)| {
            (id, bits::filter(slots, |slot| (changes.loses)(id.slot(slot), component)))
        });
        self.bury(losers)?;
        self.history.reserve(&Header::default())
    }

    pub fn keep_written(&mut self, changes: &Changes) -> Fallible {
        let (component, mut outcome) = (self.history.component, Ok(()));
        if !(changes.is_written)(component) {
            return Ok(());
        }
        dispatch!(self.level, simd => prefetch::pipeline(
            self,
            changes.written.iter(),
            #[inline(always)]
            |this, (id, _)| this.storage[id].prefetch(),
            #[inline(always)]
            |this, (id, slots)| {
                let cluster = &this.storage[id];
                cluster.prefetch_versions(&this.storage.tables[cluster.table()], component, slots)
            },
            #[inline(always)]
            |this, (id, slots)| if outcome.is_ok() { outcome = this.keep_if_changed(simd, id, slots) },
        ));
        outcome.and_then(|()| self.flush())
    }

    #[inline(always)]
    fn keep_if_changed<S: Simd>(&mut self, simd: S, id: ClusterId, slots: u64) -> Fallible {
        let (component, all) = (self.history.component, self.storage[id].mask());
        let Some(versions) = self.storage.versions(id, component) else { return Ok(()) };
        // An entry that repeats a value is harmless, and whole arrays are quicker to copy than to compare.
        let changed =
            if versions.has_mostly_changed(slots) { all } else { versions.changed(slots) };
        let sequel = if changed == all { self.bare_sequel(simd, id) } else { None };
        let mut versions = self.storage.versions(id, component).expect("the table has it");
        let Some(header) = sequel else {
            let fresh = changed & before(versions.links, self.open);
            versions.catch_up(changed & !fresh);
            return self.add(id, fresh);
        };
        self.history.reserve(&header)?;
        versions.catch_up(all);
        link_from(simd, versions.links, all, self.history.append(header) * 64);
        Ok(())
    }

    /// The next copy of a whole cluster, if it is a sequel with no part to fill yet. So it is for most that keep moving.
    #[inline(always)]
    fn bare_sequel<S: Simd>(&self, simd: S, id: ClusterId) -> Option<Header> {
        let all = self.storage[id].mask();
        if !self.has_shapes(id) || self.len > 0 || self.sets(id, all).next().is_some() {
            return None;
        }
        let header = self.shaped(simd, id, all);
        let is_bare = header.values == Values::InShapes;
        (is_bare && header.is_sequel && header.earliest < self.open).then_some(header)
    }

    /// The sets that some slots are in, each with its members among them.
    #[inline(always)]
    fn sets(&self, id: ClusterId, slots: u64) -> impl Iterator<Item = [u64; 2]> {
        (self.storage.marks_of(id))
            .filter(move |&(mark, members)| mark.set().is_some() && members & slots != 0)
            .map(move |(mark, members)| [mark.0.into(), bits::gather(members, slots)])
    }

    /// Keeps some entities, and what finds their entries once they no longer have the component.
    pub fn bury(&mut self, entities: impl Iterator<Item = (ClusterId, u64)> + Clone) -> Fallible {
        self.flush()?;
        entities.clone().try_for_each(|(id, slots)| self.keep(id, slots))?;
        self.flush()?;
        for (id, slots) in entities {
            let (cluster, history) = (&self.storage[id], &mut *self.history);
            let Some((_, links)) = self.storage.shadows(id, history.component) else { continue };
            for slot in bits::ones(slots & before(links, UNBORN)) {
                let (entity, user_id) = (cluster.entities()[slot], cluster.user_id(slot));
                history.burials.push([entity.0, user_id])?;
                history
                    .graves
                    .insert(entity, Grave { link: u64::from_le_bytes(links[slot]), user_id })?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn has_shapes(&self, id: ClusterId) -> bool {
        self.storage.tables[self.storage[id].table()].tracing == Some(self.history.component)
    }

    /// Keeps those of some entities that have the component, and no entry since the last tick.
    fn keep(&mut self, id: ClusterId, slots: u64) -> Fallible {
        match self.storage.shadows(id, self.history.component) {
            Some((_, links)) if slots != 0 => self.add(id, slots & before(links, self.open)),
            _ => Ok(()),
        }
    }

    /// None of the slots may be waiting already.
    #[inline(always)]
    fn add(&mut self, id: ClusterId, slots: u64) -> Fallible {
        if slots == 0 {
            return Ok(());
        }
        let has_shapes = self.has_shapes(id);
        if has_shapes || self.len + bits::count(slots) > SLOTS {
            self.flush()?;
        }
        self.waiting.push((id, slots));
        self.len += bits::count(slots);
        if has_shapes { self.flush() } else { Ok(()) }
    }

    /// Makes a copy of the waiting entities.
    fn flush(&mut self) -> Fallible {
        let Some(&(id, slots)) = self.waiting.first() else { return Ok(()) };
        dispatch!(self.level, simd => self.copy_waiting(simd, id, slots))
    }

    /// The first of them are some slots of a cluster.
    #[inline(always)]
    fn copy_waiting<S: Simd>(&mut self, simd: S, id: ClusterId, slots: u64) -> Fallible {
        let mut header =
            Header { len: self.len as u8, values: Values::Stored, ..Header::default() };
        let mut sets = ArrayVec::<[u64; 2], NAMES>::new();
        if self.has_shapes(id) {
            sets.extend(self.sets(id, slots));
            // The order of a cluster's marks is not part of the state.
            sets.sort_unstable();
            header = Header { sets: sets.len() as u16, ..self.shaped(simd, id, slots) };
        }
        self.history.reserve(&header)?;
        let owned = if header.is_sequel { 0 } else { u64::MAX };
        let (number, component, size) =
            (self.history.append(header), self.history.component, self.history.size);
        let parts = self.history.parts(number);
        parts.sets.copy_from_slice(sets.as_flattened());
        if header.has_shapes() && !header.is_sequel {
            pack_shapes(self.storage[id].lanes(), slots, parts.shapes);
        }
        let [mut entities, mut older, mut values] =
            [parts.entities, parts.older, parts.values].map(bytemuck::cast_slice_mut);
        let mut link = number * 64;
        for (id, slots) in self.waiting.drain(..) {
            let handles = bytemuck::cast_slice(self.storage[id].ids()[0]);
            entities = pack(handles, 8, slots & owned, entities);
            let mut versions = self.storage.versions(id, component).expect("the table has it");
            older = pack(versions.links.as_flattened(), 8, slots & owned, older);
            if header.values == Values::Stored {
                values = pack(versions.shadows, size, slots, values);
            }
            versions.catch_up(slots);
            link = link_from(simd, versions.links, slots, link);
        }
        self.len = 0;
        if !header.is_sequel {
            self.history.seal(number);
        }
        Ok(())
    }

    /// The header of a copy with the shapes of some slots.
    #[inline(always)]
    fn shaped<S: Simd>(&self, simd: S, id: ClusterId, slots: u64) -> Header {
        let (cluster, invalid) = (&self.storage[id], self.storage.invalid.get(id) & slots);
        let field = self.storage.tables[cluster.table()].spatial.map(|spatial| spatial.field);
        let is_whole =
            invalid == 0 && field.is_some_and(|field| field.is_whole_of(self.history.size));
        let header = Header {
            slots,
            cluster: id.0,
            table: cluster.table().0,
            realm: cluster.realm,
            kind: cluster.kind(),
            values: if is_whole { Values::InShapes } else { Values::Stored },
            len: bits::count(slots) as u8,
            ..Header::default()
        };
        if slots == cluster.mask()
            && let Some((_, links)) = self.storage.shadows(id, self.history.component)
            && let Some(first) = run_start(simd, links)
            && let Some(sequel) = self.history.sequel(header, first)
        {
            return sequel;
        }
        header
    }
}
