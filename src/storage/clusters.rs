//! All clusters by id, with the pages that their blocks are cut from.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};

use super::cluster::{Cluster, ClusterState};
use super::location::ClusterId;
use super::pages::{Block, Pool};
use super::table::{Table, TableId, Tables};
use crate::base::error::{Fallible, OutOfMemory};
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::Mirror;
use crate::base::vacancies::Vacancies;
use crate::schema::ArchetypeId;

/// By archetype, the pools for committed entities and for the nursery.
struct Pools(Buffer<[Pool; 2]>);

impl Pools {
    fn of(&mut self, archetype: ArchetypeId, state: ClusterState) -> &mut Pool {
        &mut self.0[usize::from(archetype.0)][usize::from(state == ClusterState::Nursery)]
    }

    fn take(&mut self, table: &Table, state: ClusterState, slots: usize) -> Fallible<Block> {
        let memory = self.0.memory();
        self.0.cover(usize::from(table.archetype.0) + 1, || {
            [memory, memory.scratch()].map(Pool::new)
        })?;
        self.of(table.archetype, state).take(table.row, slots)
    }

    /// Takes the block of a cluster, if it has one, and leaves it vacant.
    fn evict(&mut self, cluster: &mut Cluster) {
        let old = std::mem::replace(cluster, Cluster::vacant());
        if old.state() != ClusterState::Free {
            // SAFETY: the block is from that pool, and its cluster is gone.
            unsafe { self.of(old.archetype(), old.state()).give(old.block()) }
        }
    }
}

pub struct Clusters {
    all: Buffer<Cluster>,
    pools: Pools,
    /// The ids of the free clusters.
    vacancies: Vacancies,
    span: usize,
    /// For `copy_from`: the clusters that need other blocks, each in its new one, and the vacancies.
    rehoused: Buffer<(usize, Cluster)>,
    spare_vacancies: Vacancies,
}

impl Clusters {
    pub fn new(memory: Memory) -> Self {
        Self {
            all: memory.buffer(),
            pools: Pools(memory.buffer()),
            vacancies: Vacancies::new(memory),
            span: 0,
            rehoused: memory.scratch().buffer(),
            spare_vacancies: Vacancies::new(memory),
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
        self.len() - self.vacancies.count()
    }

    /// Adds free clusters until there are so many.
    pub(super) fn cover(&mut self, count: usize) -> Fallible {
        if count > ClusterId::LIMIT {
            return Err(OutOfMemory);
        }
        let before = self.len();
        self.vacancies.cover(count)?;
        self.all.cover(count, Cluster::vacant)?;
        (before..count).for_each(|id| self.vacancies.give(id));
        Ok(())
    }

    /// Gives a free cluster a block: the one with the lowest id, unless an id is given.
    pub(super) fn open(
        &mut self,
        id: Option<ClusterId>,
        table: TableId,
        tables: &Tables,
        state: ClusterState,
        slots: usize,
    ) -> Fallible<ClusterId> {
        let block = self.pools.take(&tables[table], state, slots)?;
        let id = id.map(|id| self.vacancies.claim(id.index())).or_else(|| self.vacancies.take());
        let id = id.expect("a cluster is free");
        // SAFETY: the block was just cut for that table.
        self.all[id] = unsafe { Cluster::new(block, table, &tables[table], state) };
        self.span = self.span.max(id + 1);
        Ok(ClusterId(id as u32))
    }

    pub(super) fn close(&mut self, id: ClusterId) {
        self.pools.evict(&mut self.all[id.index()]);
        self.vacancies.give(id.index());
        self.span -= self.all[..self.span]
            .iter()
            .rev()
            .take_while(|last| last.state() == ClusterState::Free)
            .count();
    }

    /// Gives a cluster the smallest block that holds `slots`. Its entities keep their slots.
    pub(super) fn resize(&mut self, id: ClusterId, tables: &Tables, slots: usize) -> Fallible {
        let cluster = &mut self.all[id.index()];
        let table = &tables[cluster.table()];
        let block = self.pools.take(table, cluster.state(), slots)?;
        // SAFETY: the new block was just cut for that table, and the old one is from the same pool.
        unsafe {
            self.pools.of(table.archetype, cluster.state()).give(cluster.rehouse(table, block))
        };
        Ok(())
    }

    /// Moves the clusters out of pages that hold little, as far as memory allows. This ends all chunks.
    pub fn pack(&mut self, tables: &Tables) {
        let is_live = |cluster: &Cluster| cluster.state() == ClusterState::Live;
        for cluster in self.all.iter().filter(|cluster| is_live(cluster)) {
            self.pools
                .of(cluster.archetype(), cluster.state())
                .tally(cluster.block(), cluster.len());
        }
        self.pools.0.iter_mut().for_each(|[live, _]| live.drain_sparse());
        for id in tables.iter().flat_map(Table::clusters) {
            let cluster = &self.all[id.index()];
            let len = cluster.len();
            if self.pools.of(cluster.archetype(), cluster.state()).is_draining(cluster.block())
                && self.resize(*id, tables, len).is_err()
            {
                break;
            }
        }
        self.release_pages();
    }

    pub fn release_pages(&mut self) {
        self.pools.0.iter_mut().flatten().for_each(Pool::release);
    }

    pub(super) fn release_nurseries(&mut self) {
        self.pools.0.iter_mut().for_each(|[_, nursery]| nursery.release());
    }

    /// Drops the free clusters past the first `count`, and the pages that are empty.
    pub fn shrink_to(&mut self, count: usize) {
        self.all.truncate(count.max(self.span));
        self.all.shrink_to(0);
        self.vacancies.truncate(self.all.len());
        self.vacancies.shrink();
        self.rehoused.release();
        self.spare_vacancies = self.vacancies.blank();
        self.release_pages();
    }

    /// Becomes a copy of the clusters of some tables, or stays as it is.
    pub fn copy_from(&mut self, source: &Self, tables: &Tables) -> Fallible {
        let Self { all, span, vacancies, pools: _, rehoused: _, spare_vacancies: _ } = source;
        self.all.reserve_total(all.len())?;
        self.spare_vacancies.copy_from(vacancies)?;
        if let Err(error) = self.find_blocks(all, tables) {
            self.rehoused.iter_mut().for_each(|(_, cluster)| self.pools.evict(cluster));
            self.rehoused.clear();
            return Err(error);
        }
        self.all.iter_mut().skip(all.len()).for_each(|cluster| self.pools.evict(cluster));
        self.all.truncate(all.len());
        (self.all.len()..all.len()).for_each(|_| self.all.push_reserved(Cluster::vacant()));
        while let Some((id, cluster)) = self.rehoused.pop() {
            self.pools.evict(&mut std::mem::replace(&mut self.all[id], cluster));
        }
        let fresh = self.memory().fresh_edition();
        for (own, source) in self.all.iter_mut().zip(all.iter()) {
            if source.state() != ClusterState::Free {
                own.mirror(source, &tables[source.table()], fresh);
            }
        }
        std::mem::swap(&mut self.vacancies, &mut self.spare_vacancies);
        self.span = *span;
        Ok(())
    }

    fn find_blocks(&mut self, sources: &[Cluster], tables: &Tables) -> Fallible {
        for (id, source) in sources.iter().enumerate() {
            if self.all.get(id).is_some_and(|own| own.is_housed_like(source)) {
                continue;
            }
            self.rehoused.push((id, Cluster::vacant()))?;
            if let (Some((_, cluster)), false) =
                (self.rehoused.last_mut(), source.state() == ClusterState::Free)
            {
                let table = &tables[source.table()];
                let block = self.pools.take(table, source.state(), source.capacity())?;
                // SAFETY: the block was just cut for that table.
                *cluster = unsafe { Cluster::new(block, source.table(), table, source.state()) };
            }
        }
        Ok(())
    }
}

impl Deref for Clusters {
    type Target = [Cluster];

    #[inline(always)]
    fn deref(&self) -> &[Cluster] {
        &self.all
    }
}

impl DerefMut for Clusters {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Cluster] {
        &mut self.all
    }
}
