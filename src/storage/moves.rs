//! Moves entities between slots, along with their records, set memberships and flags.
//!
//! A batch of moves runs in this order: `place`, which is the only step that can fail; `transfer`
//! and `discard_dying`, which leave holes; and `compact`, which fills the holes. Before `compact`,
//! only the entities in the batch change slots.
#![allow(unsafe_code)]

use arrayvec::ArrayVec;

use super::chunk::{Chunk, ChunkState, UNBORN};
use super::location::{ChunkId, Location};
use super::{MaskSet, MoveBatch, Storage};
use crate::base::bits;
use crate::base::limits::SLOTS;
use crate::schema::{ComponentId, Schema};

/// The number of runs of rows that are prefetched together.
const BATCH: usize = 16;

impl Storage {
    /// Appends the entities of a placed batch to their new groups. An entity that changes archetype
    /// takes only its ids, sets and flags along; `copy_shared_columns` copies its values
    /// afterwards.
    pub fn transfer(&mut self, batch: &mut MoveBatch) {
        // A run is consecutive rows of one chunk that go to the same chunk.
        let is_run = |&(from, to): &(Location, ChunkId), &(next, next_to): &(Location, ChunkId)| {
            from.0 + 1 == next.0 && to == next_to && next.slot() > 0
        };
        self.count_disorder(batch);
        let mut runs = batch.moves.chunk_by(is_run);
        loop {
            let some: ArrayVec<_, BATCH> = runs.by_ref().take(BATCH).collect();
            if some.is_empty() {
                break;
            }
            for &(from, to) in some.iter().map(|run| &run[0]) {
                self[from.chunk()].prefetch();
                self[to].prefetch();
            }
            for &(from, to) in some.iter().map(|run| &run[0]) {
                self.prefetch_row(from);
                self.prefetch_row(to.slot(self[to].len()));
            }
            some.iter().for_each(|run| self.append(run[0].0, run[0].1, run.len()));
        }
        batch.clear();
    }

    #[inline(always)]
    fn prefetch_row(&self, at: Location) {
        let chunk = &self[at.chunk()];
        chunk.prefetch_row(&self.tables[chunk.table()].columns, at.slot());
    }

    /// Moves `count` consecutive rows to the end of a chunk.
    #[inline(always)]
    fn append(&mut self, from: Location, to: ChunkId, count: usize) {
        let first = self[to].len();
        self[to].set_len(first + count);
        match self[from.chunk()].state() {
            ChunkState::Live => self.vacated.add(from.chunk(), bits::first(count) << from.slot()),
            _ => *self.population(to) += count,
        }
        self.shift(from, to.slot(first), count);
    }

    /// Copies the components that both archetypes have, for up to 64 entities that `transfer` has
    /// just moved from one table to one other table. Each move is `[from, to]`.
    #[inline]
    pub fn copy_shared_columns(&mut self, schema: &Schema, moves: &[[Location; 2]]) {
        let ends: ArrayVec<_, SLOTS> =
            moves.iter().map(|ends| ends.map(|at| (&self[at.chunk()], at.slot()))).collect();
        let tables @ [source, target] = ends[0].map(|(chunk, _)| &self.tables[chunk.table()]);
        let shared =
            schema.archetype(target.archetype).columns.iter().filter_map(|&(component, column)| {
                let old = schema.component(component).column(source.archetype)?;
                assert!(source.contains_column(old) && target.contains_column(column));
                assert!(old.size == column.size);
                Some([old, column])
            });
        // SAFETY: the asserts check each pair of columns, and `&mut self` excludes other access.
        unsafe { Chunk::copy_shared_columns(&ends, tables, shared) }
    }

    /// Completes an archetype change after `copy_shared_columns`: writes the `given` values, and
    /// updates the entity counts and the history columns.
    #[inline]
    pub fn convert<'a>(
        &mut self,
        schema: &Schema,
        [from, to]: [Location; 2],
        given: impl Iterator<Item = (ComponentId, &'a [u8])>,
        has_new_shape: bool,
    ) {
        if self[from.chunk()].state() == ChunkState::Live {
            *self.population(from.chunk()) -= 1;
            *self.population(to.chunk()) += 1;
        }
        if has_new_shape || !self[to.chunk()].is_positioned() {
            self.flags.invalid.remove(to);
        }

        let target = &mut self.chunks[to.chunk()];
        let table = &self.tables[target.table()];
        for (id, value) in given {
            let Some(values) = target.values_mut(table, schema.component(id)) else { continue };
            values[to.slot() * value.len()..][..value.len()].copy_from_slice(value);
        }
        for versioned in table.versioned.iter() {
            let mut versions =
                target.versions_mut(table, versioned.component).expect("the table has it");
            versions.catch_up(to.bit());
            if versions.link(to.slot()) == UNBORN {
                self.flags.unrecorded.insert(to);
            }
        }
    }

    /// Removes the entities and unclaimed reservations in `dying`, leaving holes.
    pub fn discard_dying(&mut self) {
        let mut dying = std::mem::replace(&mut self.dying, MaskSet::new(self.chunks.memory()));
        dying.drain(|id, slots| bits::ones(slots).for_each(|slot| self.discard(id.slot(slot))));
        self.dying = dying;
        self.despawns.clear();
    }

    fn discard(&mut self, at: Location) {
        if self[at.chunk()].state() == ChunkState::Live {
            *self.population(at.chunk()) -= 1;
            self.vacated.insert(at);
        }
        let entity = self.entity_at(at);
        self.note_departure(at);
        self.flags.carry(at, None, 1);
        self.sets.carry(entity, at, None);
        self.records.retire(entity);
        self.deaths += 1;
    }

    /// Fills each hole with the last row of its group. Pending chunks are not compacted, because
    /// the commit closes them.
    pub fn compact(&mut self) {
        let mut next = 0;
        while let Some(id) = self.vacated.first_from(next) {
            self.fill_holes(id);
            next = id.index() + 1;
        }
    }

    fn fill_holes(&mut self, id: ChunkId) {
        let mut last = self.last_chunks.get(self[id].group()).expect("a live chunk is in a group");
        while self.vacated.get(id) != 0 {
            // Holes at the end of the last chunk need no filling.
            let remaining = self[last].mask() & !self.vacated.get(last);
            let mut len = SLOTS - remaining.leading_zeros() as usize;
            self.vacated.set(last, self.vacated.get(last) & bits::first(len));
            if let Some(hole) = bits::ones(self.vacated.get(id)).next().filter(|_| len > 0) {
                len -= 1;
                self.vacated.remove(id.slot(hole));
                // This marks the chunk as changed, for snapshots.
                let chunk = &mut self[id];
                chunk.set_len(chunk.len());
                self.shift(last.slot(len), id.slot(hole), 1);
            }
            self[last].set_len(len);
            self.changes.touch(last.index());
            if len == 0 {
                let previous = self[last].previous;
                self.close(std::mem::replace(&mut last, previous));
            }
        }
    }

    /// The entity count that a chunk's rows belong to.
    pub(super) fn population(&mut self, id: ChunkId) -> &mut usize {
        if self[id].is_positioned() { &mut self.positioned } else { &mut self.unpositioned }
    }

    /// Moves `count` consecutive rows to consecutive slots. Every change of slot goes through here.
    #[inline(always)]
    fn shift(&mut self, from: Location, to: Location, count: usize) {
        let rows = (0..count as u32).map(|row| (Location(from.0 + row), Location(to.0 + row)));
        if self[from.chunk()].watchers != 0 {
            rows.clone().for_each(|(from, _)| self.note_departure(from));
        }
        let source = &self.chunks[from.chunk()];
        let target = &self.chunks[to.chunk()];
        assert!(from.slot() + count <= source.len() && to.slot() + count <= target.len());
        let columns = if source.archetype() == target.archetype() {
            &self.tables[target.table()].columns[..]
        } else {
            &[]
        };
        // SAFETY: the assert keeps the slots in range, `columns` is empty unless the chunks share
        // its archetype, and `&mut self` excludes any other access to the blocks.
        unsafe { target.copy(to.slot(), source, from.slot(), count, columns) };
        for ((from, to), &entity) in rows.zip(&target.entities()[to.slot()..]) {
            self.records.relocate(entity, to);
            self.sets.carry(entity, from, Some(to));
        }
        self.flags.carry(from, Some(to), count);
        self.changes.touch(to.chunk().index());
    }
}
