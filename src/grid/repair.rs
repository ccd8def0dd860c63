//! Tidying after a commit: migrating what left its cell, merging thin clusters, sorting loose
//! ones anew, and keeping their ids low. Each step is a round of moves. One that memory is short for is dropped, and left to
//! the patrol.

use arrayvec::ArrayVec;
use fearless_simd::Level;

use super::Grids;
use super::cells::Member;
use super::filing::{cell_of, flag};
use super::migration::{Home, Migration};
use super::placement::ROOMY;
use super::refresh::{LENIENCY, LOOSENESS, size};
use crate::base::error::Fallible;
use crate::storage::{Cluster, ClusterId, ClusterState, Storage};

/// The most clusters that are sorted together.
const PIECE: usize = 24;

/// The entities that any commit may repair, and the most that unused credit adds up to.
const LEAST_CREDIT: usize = 32;
const MOST_CREDIT: isize = 1024;

/// The loose clusters that any commit may look into, most of which turn out not to be worth a repair.
const LOOKS: isize = 4;

/// Clusters that are far looser than they need be get up to this many times more for their credit.
const URGENCY: f32 = 4.0;

/// The clusters that any commit may give lower ids.
const RENUMBERINGS: usize = 16;

type Piece = ArrayVec<ClusterId, PIECE>;

fn is_idle(cluster: &Cluster) -> bool {
    cluster.state() == ClusterState::Live
        && cluster.filing.incoming == 0
        && cluster.filing.flags & flag::DRAINING == 0
}

impl Grids {
    /// Repairs are paid for by the changes that make them needed, so they never dominate commits.
    pub fn earn(&mut self, entities: usize) {
        let entities = entities as isize;
        self.credit = (self.credit + entities).min(MOST_CREDIT.max(entities).max(self.credit));
    }

    /// `written` is the number of clusters that were written to.
    pub fn tidy(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        level: Level,
        written: usize,
    ) {
        self.earn(LEAST_CREDIT);
        self.patrol(storage, migration, written);
        let renumberings = RENUMBERINGS + migration.shrunk.len();
        for step in
            [Self::plan_regrids, Self::plan_migrations, Self::plan_merges, Self::plan_repairs]
        {
            let planned = step(self, storage, migration, level);
            self.end_step(storage, migration, level, planned);
        }
        if storage.clusters.span() > 3 * storage.clusters.in_use() + 256 {
            let planned = self.plan_renumbering(storage, migration, renumberings);
            self.end_step(storage, migration, level, planned);
        }
        migration.shrunk.clear();
        migration.strayed.clear();
        self.credit = self.credit.min(MOST_CREDIT);
    }

    fn end_step(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        level: Level,
        planned: Fallible,
    ) {
        if planned.inspect_err(|_| self.patrol.hurry()).is_ok() && !migration.moves.is_empty() {
            self.carry_out(storage, migration, level, |_| ());
        } else {
            self.abandon(storage, migration);
        }
    }

    /// Empties the clusters with the highest ids, so that a trim can shorten the arrays that go by cluster.
    fn plan_renumbering(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        most: usize,
    ) -> Fallible {
        let (low, mut end) = (2 * storage.clusters.in_use(), storage.clusters.span());
        for _ in 0..most {
            let Some(id) =
                (low..end).rfind(|&id| storage.clusters[id].state() == ClusterState::Live)
            else {
                break;
            };
            self.place_lower(storage, migration, ClusterId(id as u32))?;
            end = id;
        }
        migration.reserve_round(storage)
    }

    fn plan_migrations(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        level: Level,
    ) -> Fallible {
        self.send_strays(storage, migration, level)?;
        if migration.arrivals.is_empty() { Ok(()) } else { self.place(storage, migration) }
    }

    /// The idle clusters of a cluster's table that lie nearest to it in its cell, nearest first. It is
    /// one of them. Returns whether there are others too.
    fn piece_around(&self, storage: &Storage, id: ClusterId) -> (Piece, bool) {
        let cluster = &storage[id];
        let shelf = self.cells.shelf(cell_of(cluster));
        let own = shelf.page(cluster.filing.lane as usize).get(0);
        let (mut nearest, mut others) = (ArrayVec::<(u32, ClusterId), PIECE>::new(), false);
        for (lane, &Member { id: other, table }) in shelf.members.iter().enumerate() {
            if table != cluster.table() {
                continue;
            }
            // Faces that are near each other mean a like size as well as a like place.
            let bounds = shelf.page(lane).get(0);
            let apart = (bounds.lo - own.lo).abs() + (bounds.hi - own.hi).abs();
            let apart = if other == id {
                0
            } else {
                (apart.x + apart.y + apart.z).min(f32::MAX).to_bits() + 1
            };
            others |= nearest.is_full();
            if (!nearest.is_full() || apart < nearest[PIECE - 1].0) && is_idle(&storage[other]) {
                nearest.truncate(PIECE - 1);
                nearest.insert(
                    nearest.partition_point(|&(before, _)| before <= apart),
                    (apart, other),
                );
            }
        }
        (nearest.iter().map(|&(_, id)| id).collect(), others)
    }

    /// Pours each thin cluster into a neighbour if both then fit, or gives it a smaller block.
    fn plan_merges(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        _: Level,
    ) -> Fallible {
        while let Some(id) = migration.shrunk.pop() {
            let (cluster, len) = (&storage[id], storage[id].len());
            if len > ROOMY / 2 || !is_idle(cluster) {
                continue;
            }
            let neighbours = match cluster.is_positioned() {
                true => self.piece_around(storage, id).0,
                false => [cluster.filing.next, cluster.filing.previous]
                    .into_iter()
                    .filter_map(ClusterId::some)
                    .collect(),
            };
            let fits = |&other: &ClusterId| {
                other != id && len + storage[other].len() <= ROOMY && is_idle(&storage[other])
            };
            let Some(other) = neighbours.into_iter().find(fits) else {
                if len * 4 < cluster.capacity() {
                    storage.resize(id, len * 2)?;
                }
                continue;
            };
            let (from, to) = if len <= storage[other].len() { (id, other) } else { (other, id) };
            let count = storage[from].len();
            migration.book(storage, to, count)?;
            migration.drain(storage, from);
            migration.expect_departures(count);
            migration.moves.extend(storage.locations(from).map(|from| (from, to)))?;
        }
        if migration.moves.is_empty() { Ok(()) } else { migration.reserve_round(storage) }
    }

    fn plan_repairs(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        _: Level,
    ) -> Fallible {
        let mut looks = LOOKS + self.credit / 256;
        while self.credit > 0
            && looks > 0
            && let Some(id) = self.loose.take_from(self.next_loose)
        {
            self.next_loose = id.index();
            let cluster = &storage[id];
            if is_idle(cluster)
                && cluster.is_positioned()
                && size(cluster) > cluster.filing.sorted_size * LOOSENESS
            {
                looks -= 1;
                self.plan_repair(storage, migration, id)?;
            }
        }
        if migration.moves.is_empty() { Ok(()) } else { migration.reserve_round(storage) }
    }

    /// Sorts the piece around a loose cluster anew, if that is likely to pay.
    fn plan_repair(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        id: ClusterId,
    ) -> Fallible {
        let (piece, is_part) = self.piece_around(storage, id);
        let sum = |of: fn(&Cluster) -> f32| piece.iter().map(|&id| of(&storage[id])).sum::<f32>();
        let (now, sorted) = (sum(size), sum(|cluster| cluster.filing.sorted_size));
        if piece.len() == 1 || !is_part && now <= sorted * LOOSENESS {
            if piece.len() == 1 && !is_part {
                storage[id].filing.sorted_size = now;
            }
            return Ok(());
        }
        let urgency = (now / (sorted * LOOSENESS).max(f32::MIN_POSITIVE)).clamp(1.0, URGENCY);
        self.credit -= (sum(|cluster| cluster.len() as f32) / urgency) as isize;
        let cluster = &storage[id];
        let home =
            Home { realm: cluster.realm, table: cluster.table(), cell: self.key_of(cluster) };
        // A part of a cell may need several sortings, with other neighbours, to be as tight as it was.
        let most = if is_part {
            (sorted * LENIENCY).max(now / 8.0) / piece.len() as f32
        } else {
            f32::MAX
        };
        self.place_anew(storage, migration, home, &piece, most)
    }
}
