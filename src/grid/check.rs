//! The invariants of the index.

use fearless_simd::Level;

use super::cells::Member;
use super::filing::{cell_of, flag};
use super::realm::{Realm, overhang_class};
use super::{CellId, Grids};
use crate::base::error::{Result, ensure};
use crate::base::limits::SLOTS;
use crate::geometry::Kind;
use crate::storage::{ClusterState, Storage};

impl Grids {
    pub fn check(&self, storage: &Storage) -> Result<()> {
        let (mut cells, mut entities, mut outcome) = (0, 0, Ok(()));
        for (id, realm) in self.realms.iter() {
            let (mut kinds, before) = ([0; Kind::POSITIONED.len()], cells);
            realm.each_cell(|cell| {
                cells += 1;
                outcome = outcome.and_then(|()| self.check_cell(storage, *id, realm, cell));
            });
            outcome?;
            self.each_cluster(realm, |id| {
                kinds[storage[id].kind() as usize] += 1;
                entities += storage[id].len();
            });
            let counted: usize = realm.levels.iter().map(|level| level.clusters()).sum();
            ensure(
                counted == realm.clusters() && kinds == realm.kinds,
                "a realm miscounts its clusters",
            )?;
            ensure(cells - before == realm.cells(), "a cell is not in the pyramid")?;
        }
        ensure(cells == self.cells.occupied(), "cells are miscounted")?;
        ensure(entities == storage.positioned, "a positioned entity is in no cell")?;
        for id in storage.unpositioned_clusters() {
            let cluster = &storage[id];
            let chained = cluster.filing.flags & flag::CHAINED != 0;
            ensure(chained == (cluster.len() < SLOTS), "room among unpositioned entities is lost")?;
            ensure(
                self.check_realm_or_none("", cluster.realm).is_ok(),
                "an entity outlived its realm",
            )?;
        }
        Ok(())
    }

    fn check_cell(
        &self,
        storage: &Storage,
        realm_id: u32,
        realm: &Realm,
        cell: CellId,
    ) -> Result<()> {
        let (shelf, key) = (self.cells.shelf(cell), self.cells[cell].key);
        ensure(!shelf.members.is_empty(), "an empty cell is kept")?;
        ensure(self.cell_at(realm_id, key) == Some(cell), "a cell is misfiled")?;
        for (lane, &Member { id, table }) in shelf.members.iter().enumerate() {
            let (cluster, filing) = (&storage[id], storage[id].filing);
            let filed = cell_of(cluster) == cell && filing.lane as usize == lane;
            let belongs = (cluster.realm, cluster.table()) == (realm_id, table);
            ensure(
                filed && belongs && cluster.state() == ClusterState::Live,
                "a cluster is misfiled",
            )?;
            ensure(filing.flags == 0 && filing.incoming == 0, "a commit was left unfinished")?;
            let held =
                (0..cluster.len()).all(|slot| cluster.bounds.contains(&cluster.solid(slot).core));
            ensure(held, "a shape is outside its cluster's bounds")?;
            let tight =
                fearless_simd::dispatch!(Level::baseline(), simd => cluster.lanes().bounds(simd));
            ensure(cluster.bounds == tight, "a cluster's bounds are not those of its shapes")?;
            let rough = realm.grid.frame.rough(&cluster.bounds);
            ensure(
                shelf.page(lane).get(0) == rough && realm.extent.contains(&rough),
                "a cluster is outside its box",
            )?;
            let class = overhang_class(realm.grid.overhang(&cluster.bounds, key));
            ensure(class == filing.overhang, "a cluster reaches further than walks look")?;
        }
        Ok(())
    }
}
