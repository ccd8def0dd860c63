//! The index in saves. Only placement is stored: bounds, boxes and counts follow from the shapes.

use fearless_simd::dispatch;
use glam::{DVec3, UVec3};

use super::filing::flag;
use super::lattice::{CellKey, Grid};
use super::patrol::Patrol;
use super::realm::{GridLevel, Realm, overhang_class};
use super::{CellId, Grids};
use crate::base::error::{Error, Result};
use crate::base::limits::{self, SLOTS};
use crate::base::wire::{Reader, Writer, sound};
use crate::geometry::RoughBox;
use crate::storage::{Cluster, ClusterId, ClusterState, Storage};

const MISFILED: Error = Error::Damaged("a group is filed wrongly, twice or not at all");

/// In place of a cell, while a cluster is loaded but not filed.
const UNFILED: u32 = u32::MAX;

impl Grids {
    /// Shows the occupied cells of all realms, in an order that does not depend on their ids.
    pub fn each_cell(&self, mut visit: impl FnMut(CellId)) {
        self.realms.iter().for_each(|(_, realm)| realm.each_cell(&mut visit));
    }

    pub fn save(&self, out: &mut Writer, storage: &Storage) -> Result<()> {
        let Self {
            realms,
            cells,
            loose,
            next_loose,
            credit,
            patrol,
            roomy: _,
            doomed: _,
            regridded: _,
            plane: _,
            memory: _,
        } = self;
        patrol.save(out);
        realms.save(out, |out, realm| {
            let Realm {
                grid,
                has_grid,
                levels,
                extent,
                surveyed,
                surveyed_in,
                kinds: _,
                doomed: _,
                counts: _,
            } = realm;
            out.put((*has_grid, grid.bounds, grid.cell_size, levels.len() as u8));
            out.put((*extent, *surveyed, *surveyed_in == patrol.round));
            Ok(())
        })?;
        out.put(cells.occupied() as u32);
        self.each_cell(|cell| {
            out.put((cells[cell].key.coordinates.to_array(), cells[cell].key.level));
            out.list(
                cells
                    .members(cell)
                    .iter()
                    .map(|member| (member.id, storage[member.id].filing.sorted_size)),
            );
        });
        let is_head = |id: &ClusterId| {
            storage[*id].len() < SLOTS && storage[*id].filing.previous == ClusterId::NONE
        };
        let chain = |head| {
            std::iter::successors(Some(head), |&id: &ClusterId| storage[id].filing.next.some())
        };
        out.list(storage.unpositioned_clusters().filter(is_head).flat_map(chain));
        out.list(loose.iter().map(|(id, _)| id));
        out.put((*next_loose as u32, *credit as i32));
        Ok(())
    }

    /// Files the clusters of a storage that was just loaded.
    pub fn load(
        &mut self,
        mut input: Reader,
        storage: &mut Storage,
        level: fearless_simd::Level,
    ) -> Result<()> {
        self.patrol = Patrol::load(&mut input)?;
        self.load_realms(&mut input)?;
        self.load_cells(&mut input, storage, level)?;
        self.load_chains(&mut input, storage)?;
        self.loose.cover(storage.clusters.len())?;
        for id in input.list::<ClusterId>()? {
            live(storage, id)?;
            self.loose.add(id, 1);
        }
        let (next_loose, credit): (u32, i32) = input.get()?;
        sound(credit.unsigned_abs() <= 1 << 16, "the credit for repairs is impossible")?;
        (self.next_loose, self.credit) = (next_loose as usize, credit as isize);
        input.finish()
    }

    fn load_realms(&mut self, input: &mut Reader) -> Result<()> {
        let (memory, round) = (self.memory, self.patrol.round);
        self.realms.load(input, limits::REALMS + 1, |input| {
            let (has_grid, [min, max], cell_size, levels): (bool, [DVec3; 2], f64, u8) =
                input.get()?;
            let grid = has_grid.then(|| Grid::new(min, max, cell_size)).transpose();
            let mut realm =
                Realm::new(memory, grid.map_err(|error| error.in_save("a grid is invalid"))?);
            let (extent, surveyed, is_surveyed): (RoughBox, RoughBox, bool) = input.get()?;
            let has_nan = [extent, surveyed].iter().any(|it| it.lo.is_nan() || it.hi.is_nan());
            sound(levels <= realm.grid.top + u8::from(has_grid) && !has_nan, "a grid is invalid")?;
            realm
                .levels
                .extend((0..levels).map(|level| GridLevel::new(memory, &realm.grid, level)))?;
            Ok(Realm {
                extent,
                surveyed,
                surveyed_in: if is_surveyed { round } else { 0 },
                ..realm
            })
        })?;
        let has_first = self.realms.first().is_some_and(|&(id, _)| id == 0);
        sound(
            has_first && self.realms[1..].iter().all(|(_, realm)| realm.has_grid),
            "a realm is missing, or has no grid",
        )
    }

    fn load_cells(
        &mut self,
        input: &mut Reader,
        storage: &mut Storage,
        level: fearless_simd::Level,
    ) -> Result<()> {
        let mut unfiled = 0;
        for cluster in storage.clusters.iter_mut().filter(|cluster| cluster.is_positioned()) {
            (cluster.filing.cell, unfiled) = (UNFILED, unfiled + 1);
            cluster.bounds = dispatch!(level, simd => cluster.lanes().bounds(simd));
        }
        for _ in 0..input.count(17)? {
            let (coordinates, level): ([u32; 3], u8) = input.get()?;
            let key = CellKey { coordinates: UVec3::from(coordinates), level };
            for (id, sorted_size) in input.list::<(ClusterId, f32)>()? {
                let cluster = live(storage, id)?;
                let realm = self
                    .realms
                    .find(cluster.realm)
                    .filter(|realm| usize::from(level) < realm.levels.len());
                let is_inside =
                    realm.is_some_and(|realm| key.coordinates.cmple(realm.grid.last(level)).all());
                if !(is_inside && cluster.filing.cell == UNFILED && sorted_size >= 0.0) {
                    return Err(MISFILED);
                }
                self.file(storage, id, key)?;
                storage[id].filing.sorted_size = sorted_size;
                self.enclose(id, &mut storage[id]);
                unfiled -= 1;
            }
        }
        if unfiled == 0 { Ok(()) } else { Err(MISFILED) }
    }

    /// Makes walks find a cluster that was just filed, whatever the extents were.
    pub(super) fn enclose(&mut self, id: ClusterId, cluster: &mut Cluster) {
        let (cell, key) = (super::cell_of(cluster), self.key_of(cluster));
        let realm = self.realms.get_mut(cluster.realm).expect("the realm was checked");
        let rough = realm.grid.frame.rough(&cluster.bounds);
        self.cells.set_box(cell, cluster.filing.lane as usize, &rough);
        realm.extent = realm.extent.union(&rough);
        if self.patrol.has_passed(realm, id) {
            realm.surveyed = realm.surveyed.union(&rough);
        }
        let class = overhang_class(realm.grid.overhang(&cluster.bounds, key));
        realm.levels[usize::from(key.level)].reclassify(&mut cluster.filing.overhang, class);
    }

    fn load_chains(&mut self, input: &mut Reader, storage: &mut Storage) -> Result<()> {
        let (chained, mut roomy) = (input.list::<ClusterId>()?, 0);
        for cluster in storage.unpositioned_clusters().map(|id| &storage[id]) {
            self.check_realm_or_none("", cluster.realm).map_err(|_| MISFILED)?;
            self.roomy.insert((cluster.realm, cluster.table()), ClusterId::NONE)?;
            roomy += usize::from(cluster.len() < SLOTS);
        }
        for id in chained.clone().rev() {
            let cluster = live(storage, id)?;
            if cluster.is_positioned()
                || cluster.len() == SLOTS
                || cluster.filing.flags & flag::CHAINED != 0
            {
                return Err(MISFILED);
            }
            self.link(storage, id);
        }
        if chained.len() == roomy { Ok(()) } else { Err(MISFILED) }
    }
}

fn live(storage: &Storage, id: ClusterId) -> Result<&Cluster> {
    storage
        .clusters
        .get(id.index())
        .filter(|cluster| cluster.state() == ClusterState::Live)
        .ok_or(MISFILED)
}
