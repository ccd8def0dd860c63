//! Bringing committed shapes and cluster bounds up to date, and acting on what that shows.

use fearless_simd::{Level, Simd, dispatch};

use super::Index;
use super::filing::{cell_of, flag};
use super::grid::SLACK;
use super::migration::{Home, Migration};
use super::realm::overhang_class;
use crate::base::{bits, prefetch};
use crate::error::Fallible;
use crate::geometry::{Kind, Spare};
use crate::storage::{Cluster, ClusterId, ClusterState, MaskSet, Storage, Table};
use crate::workers::Workers;

/// Up to this many written slots, a cluster is updated slot by slot.
const FEW: usize = 3;

/// The clusters in one job, and the fewest written ones that are worth waking workers for.
const JOB: usize = 512;

/// Clusters are sorted anew once their sizes have grown by this factor.
pub(super) const LOOSENESS: f32 = 1.3;

/// How far the size that a cluster is compared with may be above one that it has had since.
pub(super) const LENIENCY: f32 = 1.15;

pub(super) fn size(cluster: &Cluster) -> f32 {
    cluster.bounds.size().element_sum().min(1e30) as f32
}

/// Commits some slots one by one. Returns the invalid ones, and whether the bounds may have changed.
fn capture_each(cluster: &mut Cluster, table: &Table, slots: u64) -> (u64, bool) {
    let (mut invalid, mut changed) = (0, false);
    for slot in bits::ones(slots) {
        let old = cluster.solid(slot);
        let Some(new) = cluster.capture(table, slot) else {
            invalid |= 1 << slot;
            continue;
        };
        // The bounds of spheres have a margin, so a sphere that sets them does not quite touch them.
        let is_sphere = matches!(cluster.kind(), Kind::Sphere32 | Kind::Sphere64);
        let margin = if is_sphere { cluster.bounds.rounding() } else { 0.0 };
        let (before, after) =
            (old.core.grown(old.radius + margin), new.core.grown(new.radius + margin));
        let (bounds, both) = (cluster.bounds, before.union(&after));
        let faces = both.lo.cmple(bounds.lo) & old.core.lo.cmpne(new.core.lo)
            | both.hi.cmpge(bounds.hi) & old.core.hi.cmpne(new.core.hi);
        changed |= faces.any() || old.radius != new.radius;
    }
    (invalid, changed)
}

/// Commits the written slots of a cluster, and its bounds. `marked` are those known to be invalid.
#[inline(always)]
fn capture<S: Simd>(
    simd: S,
    cluster: &mut Cluster,
    table: &Table,
    (slots, marked): (u64, u64),
    spare: &mut Spare,
) {
    let whole = (bits::count(slots) > FEW || slots == cluster.mask()) && marked == 0;
    let (invalid, changed) = match whole && cluster.capture_all(simd, table) {
        true => (0, true),
        false => capture_each(cluster, table, slots),
    };
    if changed || whole {
        cluster.bounds = cluster.lanes().isolated(spare).bounds(simd);
    }
    // A shape may leave a coarse level by shrinking, whatever the bounds do.
    if changed || whole || !cluster.kind().is_point() {
        cluster.filing.flags |= flag::CHANGED;
    }
    if invalid != marked & slots {
        cluster.filing.flags |= flag::SUSPECT;
    }
}

/// Copies all shapes of a cluster to its lanes, for entities that are in the nursery or come from it.
pub(super) fn capture_newborn(storage: &mut Storage, id: ClusterId, level: Level) {
    let cluster = &mut storage.clusters[id.index()];
    let table = &storage.tables[cluster.table()];
    if cluster.is_positioned() && !dispatch!(level, simd => cluster.capture_all(simd, table)) {
        capture_each(cluster, table, cluster.mask());
    }
}

impl Index {
    /// Commits the shapes that were written. `Storage::invalid` is covered, and the round is placed.
    pub fn refresh(
        &mut self,
        storage: &mut Storage,
        written: &MaskSet,
        migration: &mut Migration,
        (level, workers): (Level, &Workers),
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
                        capture(simd, cluster, &tables[cluster.table()], (slots, invalid.get(id)), spare);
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
        let (key, realm) = (self.key_of(cluster), self.realm_mut(cluster.realm));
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
                realm.counts.migrations += 1;
            }
        }
        Ok(())
    }
}
