//! Bringing committed shapes and cluster bounds up to date, and acting on what that shows.

use fearless_simd::{Level, Simd, dispatch};

use super::cells::siblings;
use super::grid::SLACK;
use super::migration::{Home, Migration};
use super::realm::{Realm, overhang_class};
use super::{Index, flag};
use crate::base::{bits, prefetch};
use crate::error::Fallible;
use crate::geometry::Spare;
use crate::storage::{Cluster, ClusterId, Marks, MaskSet, State, Storage, Table};
use crate::workers::Workers;

/// Up to this many written slots, a cluster is updated slot by slot.
const FEW: usize = 3;

/// The clusters in one job, and the fewest written ones that are worth waking workers for.
const JOB: usize = 512;

/// A cell is sorted anew once its clusters' sizes have grown by this factor.
pub(super) const LOOSENESS: f32 = 1.3;

pub(super) fn size(cluster: &Cluster) -> f32 {
    cluster.bounds.size().element_sum() as f32
}

/// Commits some slots one by one. Returns the invalid ones, and whether the bounds may have shrunk.
fn capture_each(cluster: &mut Cluster, table: &Table, slots: u64) -> (u64, bool) {
    let (mut invalid, mut shrunk) = (0, false);
    for slot in bits::ones(slots) {
        let old = cluster.solid(slot);
        let Some(new) = cluster.capture(table, slot) else {
            invalid |= 1 << slot;
            continue;
        };
        let (bounds, old_radius, old) = (cluster.bounds, old.radius, old.core);
        let left_a_face = old.lo.cmpeq(bounds.lo) & new.core.lo.cmpgt(old.lo)
            | old.hi.cmpeq(bounds.hi) & new.core.hi.cmplt(old.hi);
        shrunk |= left_a_face.any()
            || cluster.kind().arrays() == 4 && (old != new.core || old_radius != new.radius);
        cluster.bounds = bounds.union(&new.core);
    }
    (invalid, shrunk)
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
    let whole = bits::count(slots) > FEW && marked == 0;
    let (invalid, shrunk) = match whole && cluster.capture_all(simd, table) {
        true => (0, true),
        false => capture_each(cluster, table, slots),
    };
    if shrunk || whole {
        cluster.bounds = cluster.lanes().isolated(spare).bounds(simd);
    }
    if invalid != marked & slots {
        cluster.flags |= flag::SUSPECT;
    }
}

/// Flags a cluster with new bounds if the index must act on them.
#[inline(always)]
fn inspect<S: Simd>(simd: S, cluster: &mut Cluster, realm: &Realm, spare: &mut Spare) {
    let overhang = realm.grid.overhang(&cluster.bounds, cluster.key());
    let has_strays = match cluster.kind().is_point() {
        true => overhang > SLACK,
        false => {
            cluster.lanes().isolated(spare).scan(simd, &mut realm.grid.strays(cluster.key())) != 0
        }
    };
    if cluster.flags & flag::SORTED != 0 {
        cluster.sorted_size = size(cluster);
        cluster.flags &= !flag::SORTED;
    }
    if has_strays
        | (overhang_class(overhang) != cluster.overhang)
        | !realm.extent.contains(&cluster.bounds)
        | (size(cluster) > cluster.sorted_size * LOOSENESS)
    {
        cluster.flags |= flag::CHANGED;
    }
}

/// Copies all shapes of a cluster to its lanes, for entities that are in the nursery or come from it.
pub(super) fn capture_newborn(storage: &mut Storage, id: ClusterId, level: Level) {
    let cluster = &mut storage.clusters[id.index()];
    let table = &storage.tables[cluster.table];
    if cluster.is_positioned() && !dispatch!(level, simd => cluster.capture_all(simd, table)) {
        capture_each(cluster, table, cluster.mask());
    }
}

impl Index {
    /// Commits the shapes that were written. `Marks::INVALID` is covered, and the round is placed.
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
        let Storage { clusters, tables, marks, .. } = storage;
        let job =
            if written.clusters() < JOB || workers.count() == 1 { clusters.len() } else { JOB };
        let index = &*self;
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
                    cluster.prefetch_capture(&tables[cluster.table], slots);
                },
                #[inline(always)]
                |clusters, (id, slots)| {
                    let cluster = &mut clusters[id.index() - first];
                    if cluster.state == State::Live && cluster.is_positioned() {
                        capture(simd, cluster, &tables[cluster.table], (slots, marks[Marks::INVALID].get(id)), spare);
                        inspect(simd, cluster, index.realm_of(cluster.realm), spare);
                    }
                },
            ));
        });

        let mut entities = 0;
        for (id, slots) in written.iter() {
            entities += bits::count(slots);
            let cluster = &mut storage.clusters[id.index()];
            if cluster.flags & flag::CHANGED != 0 {
                migration.changed.add(id, 1);
            }
            if cluster.flags & flag::SUSPECT != 0 {
                cluster.flags &= !flag::SUSPECT;
                let (invalid, _) = capture_each(cluster, &storage.tables[cluster.table], slots);
                let others = storage.marks[Marks::INVALID].get(id) & !slots;
                storage.set_mark(Marks::INVALID, id, others | invalid);
            }
        }
        self.earn(entities.div_ceil(32));
    }

    /// Recomputes the bounds of the clusters that a round of moves touched.
    pub(super) fn rebound(&self, storage: &mut Storage, migration: &mut Migration, level: Level) {
        let Migration { touched, changed, .. } = migration;
        let spare = &mut Spare::new();
        dispatch!(level, simd => prefetch::pipeline(
            storage,
            touched.iter(),
            |_, _| (),
            #[inline(always)]
            |storage, (id, _)| storage[id].prefetch_shapes(),
            #[inline(always)]
            |storage, (id, _)| {
                let cluster = &mut storage[id];
                if cluster.state == State::Live && cluster.is_positioned() {
                    cluster.bounds = cluster.lanes().bounds(simd);
                    inspect(simd, cluster, self.realm_of(cluster.realm), spare);
                    if cluster.flags & flag::CHANGED != 0 {
                        changed.add(id, 1);
                    }
                }
            },
        ));
        touched.clear();
    }

    /// Makes walks find the changed clusters where they now reach. With `send_strays`, it also starts
    /// a round that moves on the entities that have left their cells, as far as memory allows.
    pub(super) fn settle(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        level: Level,
        send_strays: bool,
    ) {
        let mut changed = std::mem::replace(&mut migration.changed, MaskSet::new(self.memory));
        changed.drain(|id, _| {
            if storage[id].state == State::Live && storage[id].flags & flag::CHANGED != 0 {
                self.note_bounds(storage, id);
                if send_strays {
                    let _ = self.send_strays(storage, migration, id, level);
                }
            }
        });
        migration.changed = changed;
    }

    fn note_bounds(&mut self, storage: &mut Storage, id: ClusterId) {
        let alone = siblings(storage, id).next().is_none();
        let cluster = &mut storage[id];
        cluster.flags &= !flag::CHANGED;
        let realm = self.realm_mut(cluster.realm);
        realm.extent = realm.extent.union(&cluster.bounds);
        let class = overhang_class(realm.grid.overhang(&cluster.bounds, cluster.key()));
        if class != cluster.overhang {
            let level = &mut realm.levels[usize::from(cluster.key().level)];
            level.count(std::mem::replace(&mut cluster.overhang, class), -1);
            level.count(class, 1);
        }
        if alone {
            cluster.sorted_size = cluster.sorted_size.max(size(cluster));
        } else if size(cluster) > cluster.sorted_size * LOOSENESS
            && cluster.flags & flag::LOOSE == 0
            && self.loose.push(id).is_ok()
        {
            cluster.flags |= flag::LOOSE;
        }
    }

    fn send_strays(
        &mut self,
        storage: &Storage,
        migration: &mut Migration,
        id: ClusterId,
        level: Level,
    ) -> Fallible {
        let cluster = &storage[id];
        let realm = self.realm_mut(cluster.realm);
        let mut test = realm.grid.strays(cluster.key());
        for slot in bits::ones(dispatch!(level, simd => cluster.lanes().scan(simd, &mut test))) {
            let cell = realm.grid.cell_of(cluster.lanes(), slot);
            if cell != cluster.key() {
                migration.send(
                    id.slot(slot),
                    Home { realm: cluster.realm, table: cluster.table, cell },
                )?;
                realm.migrations += 1;
            }
        }
        Ok(())
    }
}
