//! Appending to a history: what a commit is about to change, and at a tick what has become of it.

use arrayvec::ArrayVec;
use fearless_simd::{Level, dispatch};

use super::copy::{Header, Values, before};
use super::{Changes, Frames, Grave, History};
use crate::base::error::Fallible;
use crate::base::limits::{NAMES, SLOTS};
use crate::base::{bits, prefetch};
use crate::geometry::{Kind, Lanes, LanesMut, farthest_travel};
use crate::storage::cluster::UNBORN;
use crate::storage::{Cluster, ClusterId, ClusterState, Entity, Storage};

/// Copies the items in some slots side by side, and returns the rest of `to`.
#[inline(always)]
fn pack<'a>(items: &[u8], size: usize, slots: u64, to: &'a mut [u8]) -> &'a mut [u8] {
    let (to, rest) = to.split_at_mut(size * bits::count(slots));
    let mut each = |size: usize| {
        for (to, slot) in to.chunks_exact_mut(size).zip(bits::ones(slots)) {
            to.copy_from_slice(&items[slot * size..][..size]);
        }
    };
    match size {
        _ if slots & slots.wrapping_add(1) == 0 => to.copy_from_slice(&items[..to.len()]),
        4 => each(4),
        8 => each(8),
        _ => each(size),
    }
    rest
}

#[inline(always)]
fn pack_shapes(lanes: Lanes, slots: u64, to: &mut [u64]) {
    let (kind, to) = (lanes.kind(), bytemuck::cast_slice_mut(to));
    (0..kind.arrays()).fold(to, |to, array| pack(lanes.array(array), kind.real_size(), slots, to));
}

/// The first of some links, if each of the others is the next.
#[inline(always)]
fn run_start(links: &[[u8; 8]]) -> Option<u64> {
    let first = u64::from_le_bytes(*links.first()?);
    let errors =
        links.iter().zip(0..).map(|(&link, at)| u64::from_le_bytes(link) ^ first.wrapping_add(at));
    (errors.fold(0, |all, error| all | error) == 0).then_some(first)
}

/// Keeps the states that entities have before a commit changes them.
pub(super) struct Recorder<'a> {
    history: &'a mut History,
    storage: &'a mut Storage,
    frames: Frames<'a>,
    /// The entries of the next copy.
    waiting: ArrayVec<(ClusterId, u64), SLOTS>,
    len: usize,
    /// An entity whose link is at least this needs no entry.
    open: u64,
}

impl<'a> Recorder<'a> {
    pub fn new(history: &'a mut History, storage: &'a mut Storage, frames: Frames<'a>) -> Self {
        Self {
            open: history.first_open() * 64,
            history,
            storage,
            frames,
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
        prefetch::pipeline(
            self,
            changes.written.iter(),
            |this, (id, _)| this.storage[id].prefetch(),
            |this, (id, slots)| {
                let cluster = &this.storage[id];
                cluster.prefetch_versions(&this.storage.tables[cluster.table()], component, slots)
            },
            |this, (id, slots)| outcome = outcome.and_then(|()| this.keep_if_changed(id, slots)),
        );
        outcome.and_then(|()| self.flush())
    }

    #[inline(always)]
    fn keep_if_changed(&mut self, id: ClusterId, slots: u64) -> Fallible {
        let cluster = &mut self.storage.clusters[id.index()];
        let table = &self.storage.tables[cluster.table()];
        let Some(mut versions) = cluster.versions(table, self.history.component) else {
            return Ok(());
        };
        // An entry that repeats a value is harmless, and whole arrays are quicker to copy than to compare.
        let changed = match versions.has_mostly_changed(slots) {
            true => bits::first(versions.links.len()),
            false => versions.changed(slots),
        };
        let fresh = changed & before(versions.links, self.open);
        versions.catch_up(changed & !fresh);
        self.add(id, fresh)
    }

    /// Keeps some entities, and what finds their entries once they no longer have the component.
    pub fn bury(&mut self, entities: impl Iterator<Item = (ClusterId, u64)> + Clone) -> Fallible {
        self.flush()?;
        entities.clone().try_for_each(|(id, slots)| self.keep(id, slots))?;
        self.flush()?;
        for (id, slots) in entities {
            let (cluster, history) = (&self.storage[id], &mut *self.history);
            let table = &self.storage.tables[cluster.table()];
            let Some((_, links)) = cluster.shadows(table, history.component) else { continue };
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
        let cluster = &self.storage[id];
        match cluster.shadows(&self.storage.tables[cluster.table()], self.history.component) {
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
        dispatch!(self.frames.level, _ => self.copy_waiting(id, slots))
    }

    /// The first of them are some slots of a cluster.
    #[inline(always)]
    fn copy_waiting(&mut self, id: ClusterId, slots: u64) -> Fallible {
        let mut header =
            Header { len: self.len as u8, values: Values::Stored, ..Header::default() };
        let mut sets = ArrayVec::<[u64; 2], NAMES>::new();
        if self.has_shapes(id) {
            let marks = self
                .storage
                .marks_of(id)
                .filter(|&(mark, members)| mark.set().is_some() && members & slots != 0);
            sets.extend(marks.map(|(mark, members)| [mark.0.into(), bits::gather(members, slots)]));
            // The order of a cluster's marks is not part of the state.
            sets.sort_unstable();
            header = Header { sets: sets.len() as u16, ..self.shaped(header, id, slots) };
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
            let cluster = &mut self.storage.clusters[id.index()];
            entities = pack(bytemuck::cast_slice(cluster.ids()[0]), 8, slots & owned, entities);
            let mut versions = cluster
                .versions(&self.storage.tables[cluster.table()], component)
                .expect("the table has it");
            older = pack(versions.links.as_flattened(), 8, slots & owned, older);
            if header.values == Values::Stored {
                values = pack(versions.shadows, size, slots, values);
            }
            versions.catch_up(slots);
            link = versions.link_from(slots, link);
        }
        self.len = 0;
        if !header.is_sequel {
            self.history.seal(number);
        }
        if header.has_shapes() && header.bounds.is_empty() {
            self.history.measure(number, self.frames);
        }
        Ok(())
    }

    /// The header of a copy with the shapes of some slots.
    #[inline(always)]
    fn shaped(&self, header: Header, id: ClusterId, slots: u64) -> Header {
        let (cluster, invalid) = (&self.storage[id], self.storage.invalid.get(id) & slots);
        let field = self.storage.tables[cluster.table()].spatial.map(|spatial| spatial.field);
        let is_whole =
            invalid == 0 && field.is_some_and(|field| field.is_whole_of(self.history.size));
        let bounds = (self.frames.of)(cluster.realm)
            .filter(|_| slots == cluster.mask())
            .map(|frame| frame.rough(&cluster.bounds));
        let header = Header {
            slots,
            cluster: id.0,
            table: cluster.table().0,
            realm: cluster.realm,
            bounds: bounds.unwrap_or_default(),
            kind: cluster.kind(),
            values: if is_whole { Values::InShapes } else { Values::Stored },
            ..header
        };
        let links = cluster.shadows(&self.storage.tables[cluster.table()], self.history.component);
        let first =
            links.filter(|_| slots == cluster.mask()).and_then(|(_, links)| run_start(links));
        first.and_then(|first| self.history.sequel(header, first)).unwrap_or(header)
    }
}

impl History {
    /// Gives the copies from a number on that have none yet the box of their shapes.
    pub(super) fn measure(&mut self, first: u64, frames: Frames) {
        for number in first..self.copies.end() {
            let Header { realm, bounds, kind, .. } = self.copies[number];
            if let Some(frame) =
                (frames.of)(realm).filter(|_| kind != Kind::Unpositioned && bounds.is_empty())
            {
                let lanes = self.copy(number).shapes()[0];
                self.copies[number].bounds =
                    frame.rough(&dispatch!(frames.level, simd => lanes.bounds(simd)));
            }
        }
    }

    /// Gives each shape that was kept since the last tick the one that its entity has now, or else itself again.
    pub(super) fn note_ends(&mut self, storage: &Storage, level: Level) {
        for number in self.first_open()..self.copies.end() {
            let header = self.copies[number];
            if !header.has_shapes() {
                continue;
            }
            let (component, len) = (self.component, usize::from(header.len));
            let goes_on = |cluster: &Cluster| {
                cluster.state() == ClusterState::Live
                    && (cluster.realm, cluster.kind()) == (header.realm, header.kind)
                    && storage.tables[cluster.table()].tracing == Some(component)
            };
            let mut strays = bits::first(len);
            if let Some(cluster) =
                storage.clusters.get(header.cluster().index()).filter(|it| goes_on(it))
                && let Some((_, links)) =
                    cluster.shadows(&storage.tables[cluster.table()], component)
            {
                let (slots, size) = (header.slots & cluster.mask(), header.kind.real_size());
                let arrays = bytemuck::cast_slice_mut(self.parts(number).next_shapes);
                for (array, to) in
                    arrays.chunks_exact_mut(len * size).take(header.kind.arrays()).enumerate()
                {
                    pack(cluster.lanes().array(array), size, slots, to);
                }
                strays &= !match slots == strays && run_start(&links[..len]) == Some(number * 64) {
                    true => slots,
                    false => bits::ones(slots).zip(0..).fold(0, |same, (slot, at)| {
                        same | u64::from(u64::from_le_bytes(links[slot]) == number * 64 + at) << at
                    }),
                };
            }
            for position in bits::ones(strays) {
                let copy = self.copy(number);
                let solid = match storage
                    .records
                    .find(copy.entity(position))
                    .filter(|at| goes_on(&storage[at.cluster()]))
                {
                    Some(at) => storage[at.cluster()].solid(at.slot()),
                    None => copy.shapes()[0].solid(position),
                };
                LanesMut::packed(self.parts(number).next_shapes, len, header.kind)
                    .set(position, &solid);
            }
            self.note_travel(number, level);
        }
    }

    /// Measures how far the shapes of a copy go.
    pub(super) fn note_travel(&mut self, number: u64, level: Level) {
        let travel = farthest_travel(level, self.copy(number).shapes());
        self.copies[number].travel = (travel as f32).next_up();
    }

    /// Gives those that have got the component since the last tick an entry that says so, for which there is room.
    pub(super) fn note_births(&mut self, storage: &mut Storage) {
        let (open, mut born) = (self.first_open() * 64, ArrayVec::<[u64; 2], SLOTS>::new());
        for (id, slots) in storage.unrecorded.iter() {
            let cluster = &mut storage.clusters[id.index()];
            let handles = ArrayVec::<u64, SLOTS>::from_iter(cluster.ids()[0].iter().copied());
            let Some(mut versions) =
                cluster.versions(&storage.tables[cluster.table()], self.component)
            else {
                continue;
            };
            let unborn = slots & !before(versions.links, UNBORN);
            versions.catch_up(unborn);
            for slot in bits::ones(unborn) {
                let mut link = self.graves.get(Entity(handles[slot])).map_or(0, |grave| grave.link);
                if self.ticks.len() > 0 && link < open {
                    born.push([handles[slot], link]);
                    link = self.copies.end() * 64 + born.len() as u64 - 1;
                }
                versions.links[slot] = link.to_le_bytes();
                if born.is_full() {
                    self.append_births(&born.take());
                }
            }
        }
        self.append_births(&born);
        self.births = 0;
    }

    fn append_births(&mut self, born: &[[u64; 2]]) {
        if !born.is_empty() {
            let number = self.append(Header { len: born.len() as u8, ..Header::default() });
            let parts = self.parts(number);
            for (position, &entry) in born.iter().enumerate() {
                [parts.entities[position], parts.older[position]] = entry;
            }
            self.seal(number);
        }
    }
}
