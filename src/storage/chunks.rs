//! The array of all chunks, indexed by `ChunkId`, and the pools that their memory comes from.
//!
//! Every chunk that is not free owns one block from the pool of its archetype. Every change to a
//! chunk invalidates the revision of its stretch, so that snapshots can skip unchanged stretches.
#![allow(unsafe_code)]

use std::ops::{Deref, Index, IndexMut, Range};

use super::Table;
use super::chunk::{Chunk, ChunkState};
use super::location::ChunkId;
use super::pages::{Block, Pool};
use super::table::{TableId, Tables};
use crate::base::error::{Fallible, OutOfMemory};
use crate::base::free_list::FreeList;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::Mirror;
use crate::base::revisions::Revision;
use crate::schema::ArchetypeId;

/// The number of consecutive chunks that share one revision.
const STRETCH: usize = 32;

/// Two pools for each archetype: one for committed entities and one for pending spawns.
struct Pools(Buffer<[Pool; 2]>);

impl Pools {
    fn of(&mut self, archetype: ArchetypeId, state: ChunkState) -> &mut Pool {
        &mut self.0[usize::from(archetype.0)][usize::from(state == ChunkState::Pending)]
    }

    fn take(&mut self, table: &Table, state: ChunkState, slots: usize) -> Fallible<Block> {
        let memory = self.0.memory();
        self.0.cover(usize::from(table.archetype.0) + 1, || {
            [memory, memory.scratch()].map(Pool::new)
        })?;
        self.of(table.archetype, state).take(table.row, slots)
    }

    /// Returns a chunk's block, if it has one, to its pool, and marks the chunk free.
    fn evict(&mut self, chunk: &mut Chunk) {
        let old = std::mem::replace(chunk, Chunk::vacant());
        if old.state() != ChunkState::Free {
            // SAFETY: the block came from this pool, and the only chunk that used it is gone.
            unsafe { self.of(old.archetype(), old.state()).give(old.block()) }
        }
    }
}

pub struct Chunks {
    all: Buffer<Chunk>,
    revisions: Buffer<Revision>,
    pools: Pools,
    /// The ids of the free chunks.
    free_list: FreeList,
    span: usize,
    /// Scratch for `copy_from`: new chunks, with blocks of the right layout, and the ids that they
    /// will replace.
    replacements: Buffer<(usize, Chunk)>,
    spare_free_list: FreeList,
}

impl Chunks {
    pub fn new(memory: Memory) -> Self {
        Self {
            all: memory.buffer(),
            revisions: memory.buffer(),
            pools: Pools(memory.buffer()),
            free_list: FreeList::new(memory),
            span: 0,
            replacements: memory.scratch().buffer(),
            spare_free_list: FreeList::new(memory),
        }
    }

    pub fn memory(&self) -> Memory {
        self.all.memory()
    }

    pub fn blank(&self) -> Self {
        Self::new(self.memory())
    }

    /// One more than the highest id in use. Unlike the length, this does not depend on trims.
    pub fn span(&self) -> usize {
        self.span
    }

    pub fn in_use(&self) -> usize {
        self.len() - self.free_list.count()
    }

    /// Must be called for each write through `Chunk::value`, with the `Chunk::part` of the columns.
    #[inline(always)]
    pub(super) fn note_write(&self, id: ChunkId, parts: u32) {
        if self[id].note_write(parts) {
            self.revisions[id.index() / STRETCH].invalidate();
        }
    }

    /// Adds free chunks until there are `count` chunks in all.
    pub(super) fn cover(&mut self, count: usize) -> Fallible {
        if count > ChunkId::LIMIT {
            return Err(OutOfMemory);
        }
        let before = self.len();
        self.free_list.cover(count)?;
        self.revisions.cover(count.div_ceil(STRETCH), Revision::default)?;
        self.all.cover(count, Chunk::vacant)?;
        for id in before..count {
            self.free_list.give(id);
            self.revisions[id / STRETCH].invalidate();
        }
        Ok(())
    }

    /// Puts a free chunk into use, with room for at least `slots` rows. It takes the lowest free
    /// id, unless `id` is given.
    pub(super) fn open(
        &mut self,
        id: Option<ChunkId>,
        table: TableId,
        tables: &Tables,
        state: ChunkState,
        slots: usize,
    ) -> Fallible<ChunkId> {
        let block = self.pools.take(&tables[table], state, slots)?;
        let id = id.map(|id| self.free_list.claim(id.index())).or_else(|| self.free_list.take());
        let id = ChunkId(id.expect("a chunk is free") as u32);
        // SAFETY: the block was just cut for that table.
        self[id] = unsafe { Chunk::new(block, table, &tables[table], state) };
        self.span = self.span.max(id.index() + 1);
        Ok(id)
    }

    pub(super) fn close(&mut self, id: ChunkId) {
        self.revisions[id.index() / STRETCH].invalidate();
        self.pools.evict(&mut self.all[id.index()]);
        self.free_list.give(id.index());
        self.span -= self.all[..self.span]
            .iter()
            .rev()
            .take_while(|last| last.state() == ChunkState::Free)
            .count();
    }

    /// Gives a chunk the smallest block that holds `slots`. Its entities keep their slots.
    pub(super) fn resize(&mut self, id: ChunkId, tables: &Tables, slots: usize) -> Fallible {
        let table = &tables[self[id].table()];
        let state = self[id].state();
        let block = self.pools.take(table, state, slots)?;
        // SAFETY: the new block was just cut for that table, and the old one is from the same pool.
        unsafe {
            let old = self[id].move_to_block(table, block);
            self.pools.of(table.archetype, state).give(old);
        }
        Ok(())
    }

    /// Moves chunks out of sparsely used pages, as far as memory allows, and frees those pages.
    /// This invalidates the host's pointers into chunks.
    pub fn pack(&mut self, tables: &Tables) {
        for chunk in self.all.iter().filter(|chunk| chunk.state() == ChunkState::Live) {
            self.pools.of(chunk.archetype(), chunk.state()).tally(chunk.block(), chunk.len());
        }
        self.pools.0.iter_mut().for_each(|[live, _]| live.drain_sparse());
        for &id in tables.occupied().flat_map(|table| tables[table].chunks()) {
            let chunk = &self.all[id.index()];
            let len = chunk.len();
            if self.pools.of(chunk.archetype(), chunk.state()).is_draining(chunk.block())
                && self.resize(id, tables, len).is_err()
            {
                break;
            }
        }
        self.release_pages(|_| true);
    }

    /// Frees the empty pages of the archetypes that `is_wanted` accepts.
    pub fn release_pages(&mut self, is_wanted: impl Fn(ArchetypeId) -> bool) {
        let pools = (0..).map(ArchetypeId).zip(self.pools.0.iter_mut());
        pools.filter(|&(id, _)| is_wanted(id)).flat_map(|(_, pools)| pools).for_each(Pool::release);
    }

    pub(super) fn release_pending_pages(&mut self) {
        self.pools.0.iter_mut().for_each(|[_, pending_chunks]| pending_chunks.release());
    }

    /// Drops the free chunks past the first `count`, and the pages that are empty.
    pub fn shrink_to(&mut self, count: usize) {
        self.truncate(count.max(self.span));
        self.all.shrink_to(0);
        self.revisions.shrink_to(0);
        self.free_list.truncate(self.all.len());
        self.free_list.shrink();
        self.replacements.release();
        self.spare_free_list = self.free_list.blank();
        self.release_pages(|_| true);
        let used = self.all.iter().map(|chunk| usize::from(chunk.archetype().0) + 1).max();
        self.pools.0.truncate(used.unwrap_or(0));
        self.pools.0.shrink_to(0);
    }

    fn truncate(&mut self, len: usize) {
        if len < self.len() {
            self.all[len..].iter_mut().for_each(|chunk| self.pools.evict(chunk));
            self.all.truncate(len);
            self.revisions[len / STRETCH].invalidate();
            self.revisions.truncate(len.div_ceil(STRETCH));
        }
    }

    /// The chunk ids in one stretch of `source`, or an empty range if the revisions show that this
    /// array already has the same contents there.
    fn differing(&self, source: &Self, stretch: usize) -> Range<usize> {
        let is_same =
            self.revisions.get(stretch).is_some_and(|own| own.is_same(&source.revisions[stretch]));
        stretch * STRETCH..if is_same { 0 } else { source.len().min((stretch + 1) * STRETCH) }
    }

    /// Copies `source`, whose tables are `tables`. All allocation comes first, so a failure leaves
    /// the chunks unchanged.
    ///
    /// # Safety
    /// No other thread may be using `source`, because its revisions are updated. `tables` must be
    /// the tables of `source`, or a copy of them.
    pub unsafe fn copy_from(&mut self, source: &Self, tables: &Tables) -> Fallible {
        let Self { all, revisions, span, free_list, pools: _, replacements: _, spare_free_list: _ } =
            source;
        let stretches = all.len().div_ceil(STRETCH);
        self.all.reserve_total(all.len())?;
        self.revisions.cover(stretches, Revision::default)?;
        self.spare_free_list.copy_from(free_list)?;
        if let Err(error) = self.find_blocks(source, tables) {
            self.replacements.iter_mut().for_each(|(_, chunk)| self.pools.evict(chunk));
            self.replacements.clear();
            return Err(error);
        }
        self.truncate(all.len());
        (self.all.len()..all.len()).for_each(|_| self.all.push_reserved(Chunk::vacant()));
        while let Some((id, chunk)) = self.replacements.pop() {
            self.pools.evict(&mut std::mem::replace(&mut self.all[id], chunk));
        }
        let fresh = self.memory().fresh_revision();
        for stretch in 0..stretches {
            for id in
                self.differing(source, stretch).filter(|&id| all[id].state() != ChunkState::Free)
            {
                // SAFETY: the caller's promise.
                unsafe { self.all[id].mirror(&all[id], &tables[all[id].table()], fresh) };
            }
            self.revisions[stretch].follow(&revisions[stretch], fresh);
        }
        std::mem::swap(&mut self.free_list, &mut self.spare_free_list);
        self.span = *span;
        Ok(())
    }

    /// Allocates a replacement for each chunk whose block has another layout than in `source`.
    fn find_blocks(&mut self, source: &Self, tables: &Tables) -> Fallible {
        for stretch in 0..source.len().div_ceil(STRETCH) {
            for id in self.differing(source, stretch) {
                let model = &source.all[id];
                if self.all.get(id).is_some_and(|own| own.has_same_layout(model)) {
                    continue;
                }
                self.replacements.reserve(1)?;
                let mut chunk = Chunk::vacant();
                if model.state() != ChunkState::Free {
                    let table = &tables[model.table()];
                    let block = self.pools.take(table, model.state(), model.capacity())?;
                    // SAFETY: the block was just cut for that table.
                    chunk = unsafe { Chunk::new(block, model.table(), table, model.state()) };
                }
                self.replacements.push_reserved((id, chunk));
            }
        }
        Ok(())
    }
}

impl Deref for Chunks {
    type Target = [Chunk];

    #[inline(always)]
    fn deref(&self) -> &[Chunk] {
        &self.all
    }
}

impl Index<ChunkId> for Chunks {
    type Output = Chunk;

    #[inline(always)]
    fn index(&self, id: ChunkId) -> &Chunk {
        &self.all[id.index()]
    }
}

impl IndexMut<ChunkId> for Chunks {
    #[inline(always)]
    fn index_mut(&mut self, id: ChunkId) -> &mut Chunk {
        self.revisions[id.index() / STRETCH].invalidate();
        &mut self.all[id.index()]
    }
}
