//! Bringing committed shapes and cluster bounds up to date, and acting on what that shows.

use fearless_simd::{Level, dispatch};

use super::Grids;
use super::capture::{capture, capture_each};
use super::filing::{cell_of, flag};
use super::lattice::SLACK;
use super::migration::{Home, Migration};
use super::realm::overhang_class;
use crate::base::error::Fallible;
use crate::base::workers::Workers;
use crate::base::{bits, prefetch};
use crate::geometry::Spare;
use crate::storage::{Cluster, ClusterId, ClusterState, MaskSet, Storage};

/// The clusters in one job, and the fewest written ones that are worth waking workers for.
const JOB: usize = 512;

/// Clusters are sorted anew once their sizes have grown by this factor.
pub(super) const LOOSENESS: f32 = 1.3;

/// How far the size that a cluster is compared with may be above one that it has had since.
pub(super) const LENIENCY: f32 = 1.15;

pub(super) fn size(cluster: &Cluster) -> f32 {
    cluster.bounds.size().element_sum().min(1e30) as f32
}

impl Grids {
    /// Commits the shapes that were written. `Storage::invalid` is covered, and the round is placed.
    pub fn refresh(
        &mut self,
        storage: &mut Storage,
        written: &MaskSet,
        migration: &mut Migration,
        level: Level,
        workers: &Workers,
    ) {
        if written.is_empty() {
            return;
        }
        let Storage { clusters, tables, invalid, .. } = storage;
        let job =
            if written.clusters() < JOB || workers.count() == 1 { clusters.len() } else { JOB };
        workers.for_each(clusters, job, |first, clusters| {
            let slots = written.within(first..first + clusters.len());
            let spare = &mut Spare::new();
            dispatch!(level, simd => prefetch::pipeline(
                &mut { clusters },
                slots,
                #[inline(always)]
                |clusters, (id, _)| clusters[id.index() - first].prefetch(),
                #[inline(always)]
                |clusters, (id, slots)| {
                    let cluster = &clusters[id.index() - first];
                    cluster.prefetch_capture(&tables[cluster.table()], slots);
                },
                #[inline(always)]
                |clusters, (id, slots)| {
                    let cluster = &mut clusters[id.index() - first];
                    if cluster.state() == ClusterState::Live && cluster.is_positioned() {
                        capture(simd, cluster, &tables[cluster.table()], slots, invalid.get(id), spare);
                    }
                },
            ));
        });

        let mut entities = 0;
        for (id, slots) in written.iter() {
            entities += bits::count(slots);
            let cluster = &mut storage.clusters[id.index()];
            let flags = cluster.filing.flags;
            cluster.filing.flags &= !(flag::CHANGED | flag::SUSPECT);
            if flags & flag::SUSPECT != 0 {
                let (invalid, _) = capture_each(cluster, &storage.tables[cluster.table()], slots);
                storage.invalid.set(id, storage.invalid.get(id) & !slots | invalid);
            }
            if flags & flag::CHANGED != 0 {
                self.note_bounds(storage, migration, id);
            }
        }
        self.earn(entities.div_ceil(32));
    }

    /// Recomputes the bounds of the clusters that a round of moves touched.
    pub(super) fn rebound(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        level: Level,
    ) {
        let mut touched = std::mem::replace(&mut migration.touched, MaskSet::new(self.memory));
        touched.drain(|id, _| {
            let cluster = &mut storage[id];
            if cluster.state() == ClusterState::Live && cluster.is_positioned() {
                cluster.bounds = dispatch!(level, simd => cluster.lanes().bounds(simd));
                self.note_bounds(storage, migration, id);
            }
        });
        migration.touched = touched;
    }

    /// Makes walks find a cluster where it now reaches.
    #[inline(always)]
    fn note_bounds(&mut self, storage: &mut Storage, migration: &mut Migration, id: ClusterId) {
        let cluster = &mut storage[id];
        let (cell, key) = (cell_of(cluster), self.key_of(cluster));
        let realm = self.realms.get_mut(cluster.realm).expect("a realm outlives its clusters");
        let rough = realm.grid.frame.rough(&cluster.bounds);
        let overhang = realm.grid.overhang(&cluster.bounds, key);
        self.patrol.note_change(realm, &self.cells, cluster, &rough);
        self.cells.set_box(cell, cluster.filing.lane as usize, &rough);
        (realm.extent, realm.surveyed) = (realm.extent.union(&rough), realm.surveyed.union(&rough));

        let (class, size, filing) = (overhang_class(overhang), size(cluster), &mut cluster.filing);
        if class != filing.overhang {
            realm.levels[usize::from(key.level)].reclassify(&mut filing.overhang, class);
        }
        let leniency = if filing.flags & flag::SORTED != 0 { 1.0 } else { LENIENCY };
        filing.sorted_size = filing.sorted_size.min(size * leniency);
        filing.flags &= !flag::SORTED;
        let may_be_too_large = !cluster.kind().is_point() && rough.size().max_element() > 0.99;
        let may_stray = overhang > SLACK || key.level > 0 || may_be_too_large;
        self.note_disorder(storage, migration, id, may_stray);
    }

    /// Notes whether a cluster may have strays, and whether it is loose.
    #[inline(always)]
    pub(super) fn note_disorder(
        &mut self,
        storage: &Storage,
        migration: &mut Migration,
        id: ClusterId,
        may_stray: bool,
    ) {
        if may_stray {
            migration.strayed.add(id, 1);
        }
        if size(&storage[id]) > storage[id].filing.sorted_size * LOOSENESS {
            self.loose.add(id, 1);
        }
    }

    /// Sends on the entities that have left their cells.
    pub(super) fn send_strays(
        &mut self,
        storage: &Storage,
        migration: &mut Migration,
        level: Level,
    ) -> Fallible {
        let mut strayed = std::mem::replace(&mut migration.strayed, MaskSet::new(self.memory));
        let mut outcome = Ok(());
        strayed.drain(|id, _| {
            outcome = outcome.and_then(|()| self.send_strays_of(storage, migration, id, level))
        });
        migration.strayed = strayed;
        outcome
    }

    fn send_strays_of(
        &mut self,
        storage: &Storage,
        migration: &mut Migration,
        id: ClusterId,
        level: Level,
    ) -> Fallible {
        let cluster = &storage[id];
        if cluster.state() != ClusterState::Live {
            return Ok(());
        }
        let (key, realm) = (self.key_of(cluster), self.realm_of(cluster.realm));
        let mut test = realm.grid.strays(key);
        for slot in bits::ones(dispatch!(level, simd => cluster.lanes().scan(simd, &mut test))) {
            let cell = realm.grid.cell_of(cluster.lanes(), slot);
            if cell != key {
                migration.expect_departures(1);
                migration.add(
                    id.slot(slot),
                    cluster.lanes().centre(slot),
                    Home { realm: cluster.realm, table: cluster.table(), cell },
                )?;
            }
        }
        Ok(())
    }
}
