//! Copying the shapes that a host has written in one cluster to where queries read them.

use fearless_simd::{Level, Simd, dispatch};

use super::filing::flag;
use crate::base::bits;
use crate::geometry::{Kind, Spare};
use crate::storage::{Cluster, ClusterId, Storage, Table};

/// Up to this many written slots, a cluster is updated slot by slot.
const FEW: usize = 3;

/// Commits some slots one by one. Returns the invalid ones, and whether the bounds may have changed.
pub(super) fn capture_each(cluster: &mut Cluster, table: &Table, slots: u64) -> (u64, bool) {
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
pub(super) fn capture<S: Simd>(
    simd: S,
    cluster: &mut Cluster,
    table: &Table,
    slots: u64,
    marked: u64,
    spare: &mut Spare,
) {
    // A vector that is wider than a block waits for the memory of the next.
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if let Level::Avx512(_) = simd.level()
        && let Some(narrower) = simd.level().as_avx2()
        && cluster.capacity() <= 8
    {
        return capture_with(narrower, cluster, table, slots, marked, spare);
    }
    capture_with(simd, cluster, table, slots, marked, spare)
}

#[inline(always)]
fn capture_with<S: Simd>(
    simd: S,
    cluster: &mut Cluster,
    table: &Table,
    slots: u64,
    marked: u64,
    spare: &mut Spare,
) {
    let whole = ((bits::count(slots) > FEW) | (slots == cluster.mask())) && marked == 0;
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
