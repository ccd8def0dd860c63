//! Where entities live: handles, tables, clusters, and all that belongs to a slot.
//!
//! Slots change only in `moves`, which only a commit calls. Between commits, a `Location` is as good
//! as a handle.

mod access;
mod check;
mod cluster;
mod despawns;
mod filter;
mod handles;
mod history;
mod journal;
mod marks;
mod masks;
mod moves;
mod nursery;
mod pages;
mod scatter;
mod selection;
mod table;

use std::ops::{Index, IndexMut};

pub use self::cluster::{Cluster, ClusterId, Filing, Location, State};
use self::despawns::Despawns;
pub use self::filter::Filter;
pub use self::handles::{Entity, Handles, Records};
pub use self::history::Histories;
pub use self::journal::{Departure, Journal, JournalId};
use self::marks::Marks;
pub use self::marks::{Carries, Marked, Values};
pub use self::masks::{MaskSet, SlotList};
pub use self::scatter::Scatter;
pub use self::selection::{Chunk, ChunkBuffers, Dealer, Selection};
pub use self::table::{Table, TableId, Tables};
use crate::base::stamps::Stamps;
use crate::base::{bits, prefetch};
use crate::error::{Fallible, OutOfMemory};
use crate::memory::{Buffer, DenseMap, Memory};

/// The realm of an unpositioned entity that is confined to none.
pub const NO_REALM: u32 = u32::MAX;

pub struct Storage {
    pub records: Records,
    pub tables: Tables,
    pub clusters: Buffer<Cluster>,
    /// Chained through `Cluster::position`.
    free_clusters: ClusterId,
    /// Tables whose lists of clusters are worth sorting again.
    disordered: Buffer<TableId>,
    /// The clusters of entities that await their first commit, oldest first.
    pub nursery: Buffer<ClusterId>,
    /// By table and realm, the newest of them.
    newest: DenseMap<(TableId, u32), ClusterId>,
    /// Whether any of them was made for reservations.
    pub any_reserved: bool,
    pub marks: Marks,
    /// Entities whose spatial field held an invalid shape when a commit last looked.
    pub invalid: MaskSet,
    /// Entities whose versioned components may have changed since the last tick.
    pub unrecorded: MaskSet,
    journals: Buffer<Option<Journal>>,
    pub despawns: Despawns,
    /// Those, and the others that the commit under way ends.
    pub dying: MaskSet,
    /// When each cluster last gained or lost an entity, or a member of a set.
    pub changes: Stamps,
    /// Slots that the moves under way have emptied.
    vacated: MaskSet,
    pub positioned: usize,
    pub unpositioned: usize,
    /// How many entities have ever been despawned.
    pub deaths: u64,
}

impl Storage {
    pub fn new(memory: Memory) -> Self {
        Self {
            records: Records::new(memory),
            tables: Tables::new(memory),
            clusters: memory.buffer(),
            free_clusters: ClusterId::NONE,
            disordered: memory.buffer(),
            nursery: memory.buffer(),
            newest: DenseMap::new(memory.scratch()),
            any_reserved: false,
            marks: Marks::new(memory),
            invalid: MaskSet::new(memory),
            unrecorded: MaskSet::new(memory),
            journals: memory.buffer(),
            despawns: Despawns::new(memory),
            dying: MaskSet::new(memory),
            changes: Stamps::new(memory),
            vacated: MaskSet::new(memory),
            positioned: 0,
            unpositioned: 0,
            deaths: 0,
        }
    }

    /// Makes an empty cluster with room for `slots`.
    pub fn open(
        &mut self,
        table: TableId,
        realm: u32,
        slots: usize,
        state: State,
    ) -> Fallible<ClusterId> {
        let fresh = self.free_clusters == ClusterId::NONE;
        let id = if fresh { ClusterId(self.clusters.len() as u32) } else { self.free_clusters };
        if id.index() >= ClusterId::LIMIT {
            return Err(OutOfMemory);
        }
        self.clusters.reserve(fresh.into())?;
        self.cover(id.index() + 1)?;
        self.tables[table].clusters.reserve((state == State::Live).into())?;
        let block = self.tables[table].take_block(state, slots)?;
        let mut cluster = Cluster::new(block, table, &self.tables[table], realm, state);
        if state == State::Live {
            let list = &mut self.tables[table].clusters;
            cluster.position = list.len() as u32;
            let in_order = list.last().is_none_or(|&last| last < id);
            list.push_reserved(id);
            self.disorder(table, (!in_order).into());
        }
        if fresh {
            self.clusters.push_reserved(cluster);
        } else {
            self.free_clusters = ClusterId(self[id].position);
            self[id] = cluster;
        }
        Ok(id)
    }

    /// Makes the arrays that go by cluster so long. Despawns then need no memory for them.
    fn cover(&mut self, clusters: usize) -> Fallible {
        for set in [&mut self.invalid, &mut self.unrecorded] {
            set.cover(if set.has_room() { clusters } else { 0 })?;
        }
        self.despawns.cover(clusters)?;
        self.dying.cover(clusters)?;
        self.vacated.cover(clusters)?;
        self.changes.cover(clusters)
    }

    /// Gives back an empty cluster.
    pub fn close(&mut self, id: ClusterId) {
        self.sweep_marks(id);
        let Cluster { table, state, position, .. } = self[id];
        if state == State::Live {
            let list = &mut self.tables[table].clusters;
            list.swap_remove(position as usize);
            if let Some(&moved) = list.get(position as usize) {
                self[moved].position = position;
                self.disorder(table, 1);
            }
        }
        let cluster = &mut self.clusters[id.index()];
        self.tables[table].give_block(state, cluster.block());
        cluster.free();
        cluster.position = std::mem::replace(&mut self.free_clusters, id).0;
    }

    /// Counts clusters that are out of order in a table's list. Sorting it is optional.
    fn disorder(&mut self, id: TableId, count: usize) {
        const LISTED: usize = usize::MAX;
        let table = &mut self.tables[id];
        if table.disorder != LISTED {
            table.disorder += count;
            if table.disorder > 8 + table.clusters.len() / 4 && self.disordered.push(id).is_ok() {
                table.disorder = LISTED;
            }
        }
    }

    /// Sorts the lists of clusters that have got out of order.
    pub fn sort_tables(&mut self) {
        while let Some(id) = self.disordered.pop() {
            let table = &mut self.tables[id];
            table.disorder = 0;
            table.clusters.sort_unstable();
            for (position, id) in (0..).zip(table.clusters.iter()) {
                self.clusters[id.index()].position = position;
            }
        }
    }

    /// The location of an entity that a commit has made visible.
    #[inline]
    pub fn find_committed(&self, entity: Entity) -> Option<Location> {
        self.records.find(entity).filter(|&location| self.is_committed(location))
    }

    #[inline(always)]
    pub fn is_committed(&self, location: Location) -> bool {
        self.nursery.is_empty() || self[location.cluster()].state == State::Live
    }

    #[inline(always)]
    pub fn entity_at(&self, location: Location) -> Entity {
        self[location.cluster()].entities()[location.slot()]
    }

    #[inline(always)]
    pub fn user_id_at(&self, location: Location) -> u64 {
        self[location.cluster()].user_id(location.slot())
    }

    /// Every slot of a cluster.
    pub fn locations(&self, id: ClusterId) -> impl Iterator<Item = Location> + use<> {
        bits::ones(self[id].mask()).map(move |slot| id.slot(slot))
    }

    /// Shows the clusters of a table, each to `ahead` well before `visit`.
    #[inline(always)]
    pub fn each_cluster(
        &self,
        table: TableId,
        ahead: impl Fn(ClusterId),
        mut visit: impl FnMut(ClusterId),
    ) {
        let clusters = self.tables[table].clusters();
        for (position, &id) in clusters.iter().enumerate() {
            if let Some(&later) = clusters.get(position + 24) {
                prefetch::line(self.clusters.as_ptr().wrapping_add(later.index()));
                ahead(later);
            }
            visit(id);
        }
    }

    /// The clusters of committed entities without a position.
    pub fn unpositioned_clusters(&self) -> impl Iterator<Item = ClusterId> {
        let tables = self.tables.iter().filter(|table| table.spatial.is_none());
        tables.flat_map(Table::clusters).copied()
    }

    /// Gives back the memory of journals and of the nursery, unless something is waiting in it.
    pub fn trim(&mut self) {
        self.trim_journals();
        if self.nursery.is_empty() {
            self.tables.release_nurseries();
        }
    }
}

impl Index<ClusterId> for Storage {
    type Output = Cluster;

    #[inline(always)]
    fn index(&self, id: ClusterId) -> &Cluster {
        &self.clusters[id.index()]
    }
}

impl IndexMut<ClusterId> for Storage {
    #[inline(always)]
    fn index_mut(&mut self, id: ClusterId) -> &mut Cluster {
        &mut self.clusters[id.index()]
    }
}
