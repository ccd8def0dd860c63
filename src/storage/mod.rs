//! Where entities live: handles, tables, clusters, and all that belongs to a slot.
//!
//! Slots change only in `moves`, which only a commit calls. Between commits, a `Location` is as good
//! as a handle.

mod access;
mod check;
mod cluster;
mod clusters;
mod despawns;
mod filter;
mod handles;
mod history;
mod items;
mod journal;
mod location;
mod marks;
mod masks;
mod merger;
mod moves;
mod nursery;
mod pages;
mod saving;
mod scatter;
mod selection;
mod table;
mod values;

use std::ops::{Index, IndexMut};

pub use self::cluster::{Cluster, ClusterState, Filing};
use self::clusters::Clusters;
use self::despawns::Despawns;
pub use self::filter::{Clause, Filter, TableBits};
pub use self::handles::{Entity, Handles, Records};
pub use self::history::{Changes, Entry, Ghost, Histories, History, Loading, Moment, Stamped};
pub use self::journal::{Departure, Journal, JournalId};
pub use self::location::{ClusterId, Location};
use self::marks::Marks;
pub use self::marks::{Carries, Marked, Values};
pub use self::masks::{MaskSet, SlotList};
pub use self::merger::Merger;
pub use self::saving::{Groups, Subset};
pub use self::scatter::Scatter;
pub use self::selection::{Chunk, ChunkBuffers, ChunkWriter, Selection, SelectionSpec};
pub use self::table::{Table, TableId, Tables};
pub use self::values::HitColumn;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::base::stamps::Stamps;
use crate::base::{bits, prefetch};
use crate::schema::MarkId;

/// The realm of an unpositioned entity that is confined to none.
pub const NO_REALM: u32 = u32::MAX;

pub struct Storage {
    pub records: Records,
    pub tables: Tables,
    pub clusters: Clusters,
    /// Tables whose lists of clusters are worth sorting again.
    disordered: Buffer<TableId>,
    /// The clusters of entities that await their first commit, oldest first.
    pub nursery: Buffer<ClusterId>,
    /// By table and realm, the newest of them.
    newest: DenseMap<(TableId, u32), ClusterId>,
    /// Whether any of them was made for reservations.
    pub any_reserved: bool,
    pub marks: Marks,
    /// The entities that have ever lost their position.
    pub unplaced: Option<MarkId>,
    /// Entities whose spatial field held an invalid shape when a commit last looked.
    pub invalid: MaskSet,
    /// Entities that may have got a versioned component since the last tick.
    pub unrecorded: MaskSet,
    journals: Buffer<Journal>,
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

mirror!(Storage {
    records, tables, clusters as apart, disordered, nursery, newest, any_reserved, marks, unplaced, invalid, unrecorded, journals, despawns, dying, changes, vacated, positioned, unpositioned, deaths,
});

impl Storage {
    pub fn new(memory: Memory) -> Self {
        Self {
            records: Records::new(memory),
            tables: Tables::new(memory),
            clusters: Clusters::new(memory),
            disordered: memory.buffer(),
            nursery: memory.buffer(),
            newest: DenseMap::new(memory.scratch()),
            any_reserved: false,
            marks: Marks::new(memory),
            unplaced: None,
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
        state: ClusterState,
    ) -> Fallible<ClusterId> {
        self.cover(self.clusters.in_use() + 1)?;
        self.open_as(None, table, realm, slots, state)
    }

    /// As `open`, with a choice of the id. A cluster is free.
    fn open_as(
        &mut self,
        id: Option<ClusterId>,
        table: TableId,
        realm: u32,
        slots: usize,
        state: ClusterState,
    ) -> Fallible<ClusterId> {
        self.tables[table].clusters.reserve((state == ClusterState::Live).into())?;
        let id = self.clusters.open(id, table, &self.tables, state, slots)?;
        self[id].realm = realm;
        if state == ClusterState::Live {
            let list = &mut self.tables[table].clusters;
            self.clusters[id.index()].position = list.len() as u32;
            let in_order = list.last().is_none_or(|&last| last < id);
            list.push_reserved(id);
            self.disorder(table, (!in_order).into());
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
        self.changes.cover(clusters)?;
        self.clusters.cover(clusters)
    }

    /// Gives back an empty cluster.
    pub fn close(&mut self, id: ClusterId) {
        self.sweep_marks(id);
        let (table, position) = (self[id].table(), self[id].position);
        if self[id].state() == ClusterState::Live {
            let list = &mut self.tables[table].clusters;
            list.swap_remove(position as usize);
            if let Some(&moved) = list.get(position as usize) {
                self[moved].position = position;
                self.disorder(table, 1);
            }
        }
        self.clusters.close(id);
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
        self.nursery.is_empty() || self[location.cluster()].state() == ClusterState::Live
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
        let tables = self.tables.iter().filter(|table| !table.is_positioned());
        tables.flat_map(Table::clusters).copied()
    }

    /// Gives back the memory of journals and of the nursery, unless something is waiting in it.
    pub fn trim(&mut self) {
        self.trim_journals();
        if self.nursery.is_empty() {
            self.clusters.release_nurseries();
        }
    }

    /// One more than the highest id of a cluster that is in use, or that a journal remembers.
    pub fn clusters_named(&self) -> usize {
        self.journals.iter().map(Journal::span).fold(self.clusters.span(), usize::max)
    }

    /// Shortens the arrays that go by cluster, and gives back empty pages.
    pub fn drop_free_clusters(&mut self) {
        self.clusters.shrink_to(self.clusters_named());
        let count = self.clusters.len();
        for set in [&mut self.invalid, &mut self.unrecorded, &mut self.dying, &mut self.vacated] {
            set.truncate(count);
        }
        self.despawns.truncate(count);
        self.changes.truncate(count);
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
