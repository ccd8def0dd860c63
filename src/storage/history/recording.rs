//! Appends to a history: the states that a commit is about to overwrite, and the entities that have
//! gained the component.
//!
//! An entity gets at most one entry between two ticks. To **keep** an entity is to give it that
//! entry.

use arrayvec::ArrayVec;
use fearless_simd::{Level, Simd, dispatch};

use super::copy::{Contents, Header, pack, words_of};
use super::{Changes, History, Tombstone};
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::{bits, prefetch};
use crate::geometry::Primitive;
use crate::index::Index;
use crate::storage::chunk::links::{UNBORN, before, link_from, run_start};
use crate::storage::{ChunkId, ChunkState, Entity, MaskSet, Storage};

/// Keeps the states that entities have before a commit changes them.
pub(super) struct Recorder<'a> {
    history: &'a mut History,
    storage: &'a mut Storage,
    index: &'a Index,
    level: Level,
    /// The slots to put in the next copy. `len` counts them.
    waiting: ArrayVec<(ChunkId, u64), SLOTS>,
    len: usize,
    /// The first link of the open tick. An entity whose link is at least this already has its
    /// entry.
    open: u64,
}

impl<'a> Recorder<'a> {
    pub fn new(
        history: &'a mut History,
        storage: &'a mut Storage,
        index: &'a Index,
        level: Level,
    ) -> Self {
        Self {
            open: if history.ticks.len() == 0 { 0 } else { history.first_open() * 64 },
            history,
            storage,
            index,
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
        self.flush()?;
        changes.converted.iter().try_for_each(|(id, slots)| self.keep(id, slots))?;
        changes.regrouped.iter().try_for_each(|(id, slots)| self.keep_sets(id, slots))?;
        let losers = changes.converted.iter().map(|(id, slots)| {
            (id, bits::filter(slots, |slot| (changes.loses)(id.slot(slot), component)))
        });
        self.tombstone(losers)?;
        if self.history.births > 0 { self.history.reserve(&Header::default()) } else { Ok(()) }
    }

    pub fn keep_written(&mut self, changes: &Changes) -> Fallible {
        let component = self.history.component;
        let mut outcome = Ok(());
        if !(changes.is_written)(component) {
            return Ok(());
        }
        dispatch!(self.level, simd => prefetch::pipeline(
            self,
            changes.written.iter(),
            #[inline(always)]
            |this, (id, _)| this.storage[id].prefetch(),
            #[inline(always)]
            |this, (id, slots)| this.storage[id].prefetch_versions(this.storage.table_of(id), component, slots),
            #[inline(always)]
            |this, (id, slots)| if outcome.is_ok() { outcome = this.keep_if_changed(simd, id, slots) },
        ));
        outcome.and_then(|()| self.flush())
    }

    #[inline(always)]
    fn keep_if_changed<S: Simd>(&mut self, simd: S, id: ChunkId, slots: u64) -> Fallible {
        let component = self.history.component;
        let all = self.storage[id].mask();
        let Some(versions) = self.storage.versions(id, component) else { return Ok(()) };
        // An entry that repeats a value is harmless, and copying a whole array is quicker than
        // comparing it.
        let changed =
            if versions.has_mostly_changed(slots) { all } else { versions.changed(slots) };
        if changed == 0 {
            return Ok(());
        }
        let fresh = changed & before(versions.links, self.open);
        if fresh != changed {
            self.storage
                .versions_mut(id, component)
                .expect("the table has it")
                .catch_up(changed & !fresh);
        }
        if self.has_shapes(id) && fresh != 0 {
            self.append(simd, &[(id, fresh)])
        } else {
            self.add(id, fresh)
        }
    }

    pub fn add_tombstones(&mut self, dying: &MaskSet) -> Fallible {
        for (id, slots) in dying.iter() {
            let members =
                self.storage.sets_of(id, slots).fold(0, |all, (_, members)| all | members);
            self.keep_sets(id, members)?;
        }
        self.tombstone(dying.iter())
    }

    /// Keeps entities that are losing the component, and gives each a tombstone.
    fn tombstone(&mut self, entities: impl Iterator<Item = (ChunkId, u64)> + Clone) -> Fallible {
        self.flush()?;
        entities.clone().try_for_each(|(id, slots)| self.keep(id, slots))?;
        self.flush()?;
        for (id, slots) in entities {
            let chunk = &self.storage[id];
            let history = &mut *self.history;
            let Some((_, links)) = self.storage.shadows(id, history.component) else { continue };
            for slot in bits::ones(slots & before(links, UNBORN)) {
                let entity = chunk.entities()[slot];
                let user_id = chunk.user_id(slot);
                history.tombstone_log.push([entity.0, user_id])?;
                history
                    .tombstones
                    .insert(entity, Tombstone { link: u64::from_le_bytes(links[slot]), user_id })?;
            }
        }
        Ok(())
    }

    /// Keeps the sets that some entities are in, if the component holds their spatial fields.
    fn keep_sets(&mut self, id: ChunkId, slots: u64) -> Fallible {
        if !self.has_shapes(id) || self.storage[id].state() != ChunkState::Live {
            return Ok(());
        }
        let since = self.history.newest().map_or(0, |tick| tick.memberships);
        bits::ones(slots).try_for_each(|slot| {
            let sets = self.storage.sets_of(id, 1 << slot).map(|(set, _)| set);
            self.history.memberships.record(self.storage[id].entities()[slot], sets, since)
        })
    }

    #[inline(always)]
    fn has_shapes(&self, id: ChunkId) -> bool {
        self.storage.table_of(id).versioned_spatial == Some(self.history.component)
    }

    /// Keeps the entities in `slots` that have the component, and have no entry since the last
    /// tick.
    fn keep(&mut self, id: ChunkId, slots: u64) -> Fallible {
        match self.storage.shadows(id, self.history.component) {
            Some((_, links)) if slots != 0 => self.add(id, slots & before(links, self.open)),
            _ => Ok(()),
        }
    }

    /// Queues slots for the next copy. They must not be queued already.
    #[inline(always)]
    fn add(&mut self, id: ChunkId, slots: u64) -> Fallible {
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
    #[inline(never)]
    fn flush(&mut self) -> Fallible {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let waiting = self.waiting.take();
        self.len = 0;
        dispatch!(self.level, simd => self.append(simd, &waiting))
    }

    /// Appends one copy of the slots in `sources`. A copy that has shapes comes from a single
    /// chunk.
    #[inline(always)]
    fn append<S: Simd>(&mut self, simd: S, sources: &[(ChunkId, u64)]) -> Fallible {
        let header = self.header(simd, sources);
        self.history.reserve(&header)?;
        let Self { history, storage, index, .. } = self;
        let component = history.component;
        let size = history.size;
        let mut link = history.append(
            header,
            #[inline(always)]
            |parts| {
                let [mut entities, mut older] =
                    [parts.entities, parts.older].map(bytemuck::cast_slice_mut);
                let mut values = parts.values;
                for &(id, slots) in sources {
                    let (shadows, links) =
                        storage.shadows(id, component).expect("the table has it");
                    entities = pack(bytemuck::cast_slice(storage[id].ids()[0]), 8, slots, entities);
                    older =
                        pack(links.as_flattened(), 8, if header.is_run { 0 } else { slots }, older);
                    values = pack(shadows, size, slots, values);
                }
                let (id, slots) = sources[0];
                for (kept, slot) in
                    parts.kept.iter_mut().zip(bits::ones(storage.flags.invalid.get(id) & slots))
                {
                    *kept = words_of(
                        index
                            .item(storage[id].entities()[slot].index())
                            .map_or(Primitive::ORIGIN, |item| item.shape),
                    );
                }
            },
        );
        for &(id, slots) in sources {
            let mut versions = storage.versions_mut(id, component).expect("the table has it");
            versions.catch_up(slots);
            link = link_from(simd, versions.links, slots, link);
        }
        Ok(())
    }

    #[inline(always)]
    fn header<S: Simd>(&self, simd: S, sources: &[(ChunkId, u64)]) -> Header {
        let (id, slots) = sources[0];
        let len = sources.iter().map(|&(_, slots)| slots.count_ones() as u8).sum();
        let chunk = &self.storage[id];
        let mut header = Header { len, contents: Contents::Values, ..Header::default() };
        if self.has_shapes(id) {
            let invalid = self.storage.flags.invalid.get(id);
            header.invalid = if invalid == 0 { 0 } else { bits::gather(invalid, slots) };
            header.table = chunk.table().0;
            header.realm = chunk.realm;
            header.contents = Contents::Shapes;
        }
        if sources.len() == 1
            && slots == chunk.mask()
            && let Some((_, links)) = self.storage.shadows(id, self.history.component)
            && let Some(first) = run_start(simd, links)
        {
            header.earliest = first;
            header.is_run = true;
        }
        header
    }
}

impl History {
    /// Gives each entity that gained the component since the last tick an entry that says it had no
    /// value before. `Histories::prepare` has reserved the room.
    pub(super) fn note_births(&mut self, storage: &mut Storage) {
        let (open, mut born) = (self.first_open() * 64, ArrayVec::<[u64; 2], SLOTS>::new());
        for (id, slots) in storage.flags.unrecorded.iter() {
            let chunk = &mut storage.chunks[id];
            let handles = ArrayVec::<u64, SLOTS>::from_iter(chunk.ids()[0].iter().copied());
            let Some(mut versions) =
                chunk.versions_mut(&storage.tables[chunk.table()], self.component)
            else {
                continue;
            };
            let unborn = slots & !before(versions.links, UNBORN);
            versions.catch_up(unborn);
            for slot in bits::ones(unborn) {
                let mut link = self
                    .tombstones
                    .get(Entity(handles[slot]))
                    .map_or(0, |tombstone| tombstone.link);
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

    /// Appends a copy with no values. Each element of `born` is a handle and its older link.
    fn append_births(&mut self, born: &[[u64; 2]]) {
        if !born.is_empty() {
            self.append(Header { len: born.len() as u8, ..Header::default() }, |parts| {
                for (position, &entry) in born.iter().enumerate() {
                    [parts.entities[position], parts.older[position]] = entry;
                }
            });
        }
    }
}
