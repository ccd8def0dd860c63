//! Spawning. A new entity waits in a **pending** chunk until a commit moves it into its table.
//!
//! Pending chunks have the usual layout, so the entity can be read and written at once. A reserved
//! handle is a pending slot that no job has claimed yet.
#![allow(unsafe_code)]

use super::Storage;
use super::chunk::{ChunkState, copy_value};
use super::handles::Entity;
use super::location::ChunkId;
use super::table::TableId;
use crate::base::error::{At, Error, Fallible, Result};
use crate::base::host::{Bytes, Input, Output};
use crate::base::limits::SLOTS;
use crate::schema::{ArchetypeId, Component};

/// The pending slots of one batch of spawns.
#[derive(Clone, Copy)]
pub struct SpawnRange {
    /// The existing chunk that the batch starts in, and the batch's first slot there.
    shared: Option<(ChunkId, usize)>,
    /// The position in `Storage::pending_chunks` of the first chunk that was opened for the batch.
    own: usize,
}

impl SpawnRange {
    /// Each chunk of the batch, with the batch's first slot in it.
    fn chunks(self, pending_chunks: &[ChunkId]) -> impl Iterator<Item = (ChunkId, usize)> {
        self.shared.into_iter().chain(pending_chunks[self.own..].iter().map(|&id| (id, 0)))
    }
}

impl Storage {
    /// Issues a handle and a pending slot for each user id. The caller writes the values
    /// afterwards.
    pub fn spawn(
        &mut self,
        table: TableId,
        realm: u32,
        reserved: bool,
        user_ids: Input<u64>,
        entities: &mut Output<Entity>,
    ) -> Result<SpawnRange> {
        let count = user_ids.len();
        self.records.check_limit(count)?;
        let before = self.pending_chunks.len();
        let room = self
            .extend_pending(table, realm, count)
            .and_then(|range| self.records.make_room(count).map(|()| range));
        // Free what a refused spawn allocated, so that a smaller spawn can still fit in the budget.
        let range = room.inspect_err(|_| {
            self.close_pending_from(before);
            self.trim();
        })?;
        self.any_reserved |= reserved;
        let mut index = 0;
        let mut newest = ChunkId::NONE;
        for (id, first) in range.chunks(&self.pending_chunks) {
            let chunk = &mut self.chunks[id];
            let slots = first..chunk.capacity().min(first + count - index);
            chunk.set_len(slots.end);
            for slot in slots {
                let entity = self.records.issue(id.slot(slot), reserved);
                chunk.set_entity(slot, entity);
                // SAFETY: `&mut self` keeps other threads away.
                unsafe { chunk.set_user_id(slot, user_ids.get(index)) };
                entities.set(index, entity);
                index += 1;
            }
            newest = id;
        }
        *self.newest.get_or_add((table, realm), || newest).expect("room was reserved") = newest;
        Ok(range)
    }

    /// Opens pending chunks until there is room for `count` more entities of a table and realm.
    fn extend_pending(&mut self, table: TableId, realm: u32, count: usize) -> Fallible<SpawnRange> {
        self.newest.reserve(1)?;
        let last = self.newest.get((table, realm)).copied();
        let range = SpawnRange {
            shared: last.map(|id| (id, self[id].len())),
            own: self.pending_chunks.len(),
        };
        let mut room = last.map_or(0, |id| self[id].capacity() - self[id].len());
        while room < count {
            // Doubling the capacity keeps a series of small spawns from opening many small chunks.
            let slots = (count - room).max(last.map_or(0, |id| 2 * self[id].capacity())).min(SLOTS);
            let id = self.open_pending(table, realm, slots)?;
            room += self[id].capacity();
        }
        Ok(range)
    }

    /// Opens an empty pending chunk with room for `slots` rows.
    pub(super) fn open_pending(
        &mut self,
        table: TableId,
        realm: u32,
        slots: usize,
    ) -> Fallible<ChunkId> {
        self.pending_chunks.reserve(1)?;
        self.cover(self.chunks.in_use() + 1)?;
        let id = self.chunks.open(None, table, &self.tables, ChunkState::Pending, slots)?;
        self[id].realm = realm;
        self.tables[table].pending_chunk_count += 1;
        self.pending_chunks.push_reserved(id);
        Ok(id)
    }

    /// Frees the pending chunks after the first `keep`. No record may still point to them.
    pub fn close_pending_from(&mut self, keep: usize) {
        for position in (keep..self.pending_chunks.len()).rev() {
            self.close(self.pending_chunks[position]);
        }
        self.pending_chunks.truncate(keep);
        if keep == 0 {
            self.newest.clear();
            self.any_reserved = false;
        }
    }

    /// Fills one component of the batch that was spawned last.
    pub fn fill(&mut self, range: SpawnRange, component: &Component, values: Bytes) {
        assert_eq!(values.size(), component.size());
        let mut values = values.elements();
        for (id, first) in range.chunks(&self.pending_chunks) {
            let chunk = &self[id];
            let column = chunk
                .checked_column(self.table_of(id), component)
                .expect("the archetype has the component");
            for (slot, value) in (first..chunk.len()).zip(&mut values) {
                // SAFETY: the column and the slot are the chunk's, and the sizes agree.
                unsafe { copy_value(value, chunk.value(column, slot), component.size()) };
            }
        }
    }

    /// Spawns into reserved handles of an archetype, and stores their user ids. It claims either
    /// all of the handles or none.
    ///
    /// # Safety
    /// Other threads may try to claim the same handles, but must not otherwise use these entities
    /// until this returns: a handle becomes alive before its user id is stored.
    pub unsafe fn claim(
        &self,
        archetype: ArchetypeId,
        entities: Input<Entity>,
        user_ids: Input<u64>,
    ) -> Result<()> {
        let fits = |entity| self[self.records.location(entity).chunk()].archetype() == archetype;
        for (index, entity) in entities.iter().enumerate() {
            if !(self.records.is_reserved(entity) && fits(entity) && self.records.claim(entity)) {
                let problem = match self.records.is_reserved(entity) {
                    true => "which was reserved for another archetype",
                    false => {
                        "which is not reserved, or is spawned already; a commit ends reservations"
                    }
                };
                entities.iter().take(index).for_each(|claimed| self.records.unclaim(claimed));
                return Err(Error::Entity {
                    at: At::element("entities", index),
                    handle: entity.0,
                    problem,
                });
            }
        }
        for (entity, user_id) in entities.iter().zip(user_ids.iter()) {
            let location = self.records.location(entity);
            // SAFETY: no other call won this claim, and the caller keeps readers away.
            unsafe { self[location.chunk()].set_user_id(location.slot(), user_id) };
        }
        Ok(())
    }
}
