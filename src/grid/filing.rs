//! Putting clusters in the index and taking them out. A positioned one is in a cell, which exists
//! only while it holds a cluster. An unpositioned one is in a chain while it has room.

use super::Grids;
use super::cells::{CellId, Cells, Member};
use super::lattice::CellKey;
use super::realm::{GridLevel, Realm};
use crate::base::error::Fallible;
use crate::geometry::RoughBox;
use crate::storage::{Cluster, ClusterId, Filing, Storage, TableId};

/// The bits of `Filing::flags`.
pub(super) mod flag {
    /// A commit has given it bounds that the index has yet to note.
    pub const CHANGED: u8 = 1;
    /// Its invalid shapes are not those that storage has marked.
    pub const SUSPECT: u8 = 2;
    /// It was just sorted, so its next bounds are the ones to compare later ones with.
    pub const SORTED: u8 = 4;
    /// It is in a chain.
    pub const CHAINED: u8 = 8;
    /// The moves being planned empty it.
    pub const DRAINING: u8 = 16;
}

/// The cell of a positioned cluster.
#[inline(always)]
pub fn cell_of(cluster: &Cluster) -> CellId {
    CellId(cluster.filing.cell)
}

impl Realm {
    /// Adds a cluster to a cell, with an empty box. Returns the cell and the lane there.
    pub(super) fn file(
        &mut self,
        cells: &mut Cells,
        id: ClusterId,
        cluster: &Cluster,
        key: CellKey,
    ) -> Fallible<(CellId, u32)> {
        while self.levels.len() <= key.level.into() {
            self.levels.push(GridLevel::new(
                self.levels.memory(),
                &self.grid,
                self.levels.len() as u8,
            ))?;
        }
        let level = &mut self.levels[usize::from(key.level)];
        let cell = match level.pyramid.cell(key.coordinates) {
            Some(cell) => cell,
            None => {
                let cell = cells.open(key)?;
                level.pyramid.insert(key.coordinates, cell).inspect_err(|_| cells.close(cell))?;
                cell
            }
        };
        let lane = cells.add(cell, Member { id, table: cluster.table() })?;
        level.count(0, 1);
        self.kinds[cluster.kind() as usize] += 1;
        Ok((cell, lane))
    }
}

impl Grids {
    #[inline(always)]
    pub fn key_of(&self, cluster: &Cluster) -> CellKey {
        self.cells[cell_of(cluster)].key
    }

    #[inline]
    pub(super) fn cell_at(&self, realm: u32, key: CellKey) -> Option<CellId> {
        self.realm_of(realm).levels.get(usize::from(key.level))?.pyramid.cell(key.coordinates)
    }

    /// The clusters of one table in a cell.
    #[inline]
    pub(super) fn group(&self, cell: CellId, table: TableId) -> impl Iterator<Item = ClusterId> {
        let members = self.cells.shelf(cell).members.iter();
        members.filter(move |member| member.table == table).map(|member| member.id)
    }

    /// Puts an empty cluster in a cell.
    pub(super) fn file(&mut self, storage: &mut Storage, id: ClusterId, key: CellKey) -> Fallible {
        let cluster = &mut storage[id];
        let realm = self.realms.get_mut(cluster.realm).expect("the realm was checked");
        let (cell, lane) = realm.file(&mut self.cells, id, cluster, key)?;
        (cluster.filing.cell, cluster.filing.lane) = (cell.0, lane);
        Ok(())
    }

    /// Takes an empty cluster out of the index, and gives it back.
    pub(super) fn close(&mut self, storage: &mut Storage, id: ClusterId) {
        self.unlink(storage, id);
        self.loose.set(id, 0);
        let cluster = &storage[id];
        if cluster.is_positioned() {
            let (cell, key, lane) = (cell_of(cluster), self.key_of(cluster), cluster.filing.lane);
            let realm = self.realms.get_mut(cluster.realm).expect("a realm outlives its clusters");
            self.patrol.note_change(realm, &self.cells, cluster, &RoughBox::EMPTY);
            realm.kinds[cluster.kind() as usize] -= 1;
            let level = &mut realm.levels[usize::from(key.level)];
            level.count(cluster.filing.overhang, -1);
            if let Some(moved) = self.cells.remove(cell, lane) {
                storage[moved].filing.lane = lane;
            } else if lane == 0 {
                level.pyramid.remove(key.coordinates);
                self.cells.close(cell);
            }
            if realm.clusters() == 0 {
                (realm.extent, realm.surveyed) = (RoughBox::EMPTY, RoughBox::EMPTY);
            }
        }
        storage.close(id);
    }

    /// Gives the occupied cells the lowest ids, in the same order, if that saves memory. Returns the old cells.
    pub fn pack_cells(&mut self, storage: &mut Storage) -> Option<Cells> {
        let packed = self.cells.packed().ok()??;
        for cell in (0..packed.span() as u32).map(CellId) {
            let (key, members) = (packed[cell].key, packed.members(cell));
            let levels = &mut self.realm_mut(storage[members[0].id].realm).levels;
            levels[usize::from(key.level)].pyramid.renumber(key.coordinates, cell);
            members.iter().for_each(|member| storage[member.id].filing.cell = cell.0);
        }
        Some(std::mem::replace(&mut self.cells, packed))
    }

    /// The start of the chain that an unpositioned cluster belongs in.
    fn head_mut(&mut self, cluster: &Cluster) -> &mut ClusterId {
        self.roomy.get_mut((cluster.realm, cluster.table())).expect("placement starts the chain")
    }

    pub(super) fn link(&mut self, storage: &mut Storage, id: ClusterId) {
        let next = std::mem::replace(self.head_mut(&storage[id]), id);
        if let Some(next) = next.some() {
            storage[next].filing.previous = id;
        }
        let filing = &mut storage[id].filing;
        (filing.previous, filing.next) = (ClusterId::NONE, next);
        filing.flags |= flag::CHAINED;
    }

    pub(super) fn unlink(&mut self, storage: &mut Storage, id: ClusterId) {
        let Filing { previous, next, flags, .. } = storage[id].filing;
        if flags & flag::CHAINED == 0 {
            return;
        }
        match previous.some() {
            Some(previous) => storage[previous].filing.next = next,
            None => *self.head_mut(&storage[id]) = next,
        }
        if let Some(next) = next.some() {
            storage[next].filing.previous = previous;
        }
        storage[id].filing.flags &= !flag::CHAINED;
    }
}
