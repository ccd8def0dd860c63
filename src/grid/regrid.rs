//! Giving a realm another grid. Its clusters are filed anew at once and as they are, which moves no entity.
//! The next commit sorts the entities into clusters that suit the new cells.

use fearless_simd::Level;

use super::migration::Migration;
use super::realm::Realm;
use super::{Grid, Grids};
use crate::base::error::{Fallible, Result};
use crate::storage::Storage;

impl Grids {
    pub fn regrid(&mut self, storage: &mut Storage, id: u32, grid: Grid) -> Result<()> {
        let (old, mut clusters) = (self.space("realm", id)?, self.memory.scratch().buffer());
        clusters.reserve(old.clusters())?;
        self.each_cluster(old, |id| clusters.push_reserved((id, None)));
        let mut new = Realm {
            surveyed_in: old.surveyed_in,
            doomed: old.doomed,
            ..Realm::new(self.memory, Some(grid))
        };
        self.regridded.reserve(1)?;
        let filed: Fallible = clusters.iter_mut().try_for_each(|(id, place)| {
            let key = grid.cell_of(storage[*id].lanes(), 0);
            new.file(&mut self.cells, *id, &storage[*id], key).map(|found| *place = Some(found))
        });
        if filed.is_ok() {
            let realm = self.realm_mut(id);
            std::mem::swap(realm, &mut new);
            realm.counts = std::mem::take(&mut new.counts);
        }
        new.each_cell(|cell| self.cells.close(cell));
        filed?;

        for (id, (cell, lane)) in clusters.iter().filter_map(|&(id, place)| Some((id, place?))) {
            let filing = &mut storage[id].filing;
            (filing.cell, filing.lane, filing.overhang) = (cell.0, lane, 0);
            self.enclose(id, &mut storage[id]);
            storage.changes.touch(id.index());
        }
        if !self.regridded.contains(&id) {
            self.regridded.push_reserved(id);
        }
        Ok(())
    }

    /// Sends all entities of the realms with new grids to new clusters.
    pub(super) fn plan_regrids(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        _: Level,
    ) -> Fallible {
        if self.regridded.is_empty() {
            return Ok(());
        }
        let (realms, mut outcome) =
            (std::mem::replace(&mut self.regridded, self.memory.buffer()), Ok(()));
        for &realm in realms.iter() {
            self.each_cluster(self.realm_of(realm), |id| {
                migration.drain(storage, id);
                let send = |at| self.send(storage, migration, at, storage[id].table(), realm, None);
                outcome = outcome.and_then(|()| storage.locations(id).try_for_each(send));
            });
        }
        outcome.and_then(|()| self.place(storage, migration))
    }
}
