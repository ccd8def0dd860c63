//! One round of moves. Entities are first given homes, then `place` finds or makes their clusters,
//! which can fail and be undone, and then `carry_out` moves them, which cannot.

use fearless_simd::Level;
use glam::DVec3;

use super::Grids;
use super::capture::capture_newborn;
use super::filing::flag;
use super::lattice::{CellKey, pack};
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::{bits, prefetch};
use crate::geometry::Solid;
use crate::geometry::split::Spot;
use crate::storage::{ClusterId, ClusterState, Location, MaskSet, Storage, TableId};

/// Where an entity belongs. An unpositioned one has the default cell.
#[derive(Clone, Copy)]
pub struct Home {
    pub realm: u32,
    pub table: TableId,
    pub cell: CellKey,
}

/// A home as two words, which are quick to hash and to compare.
type HomeKey = (u64, u64);

impl Home {
    #[inline(always)]
    fn key(&self) -> HomeKey {
        // An id leaves its top four bits to its kind, which for a realm is 0. `NO_REALM` sets them
        // all, and no grid has that many levels.
        let space = self.realm | u32::from(self.cell.level) << 28;
        (pack(self.cell.coordinates), u64::from(space) << 32 | u64::from(self.table.0))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Arrival {
    /// Its centre relative to `Group::origin`, and its location.
    pub spot: Spot,
    /// The position of its home among the groups.
    pub group: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Group {
    pub home: Home,
    pub count: u32,
    /// Where its arrivals end in `Migration::order`.
    pub end: u32,
    /// The centre of its first arrival.
    pub origin: DVec3,
}

pub struct Migration {
    pub(super) arrivals: Buffer<Arrival>,
    pub(super) groups: DenseMap<HomeKey, Group>,
    /// The arrivals by group.
    pub(super) order: Buffer<Spot>,
    pub(super) spare: Buffer<Spot>,
    /// Each placed entity with its new cluster. Those that go to one are mostly together.
    pub(super) moves: Buffer<(Location, ClusterId)>,
    /// The groups, in the order in which to place them.
    pub(super) sequence: Buffer<(u32, u64, u32)>,
    /// The clusters with room in the home being placed.
    pub(super) roomy: Buffer<ClusterId>,
    /// Clusters that gain entities in this round, and once it is carried out, that lost any.
    pub(super) touched: MaskSet,
    /// Clusters that lost entities in this commit, as far as memory let them be listed.
    pub(super) shrunk: Buffer<ClusterId>,
    /// Clusters that some entity may have to leave for another cell.
    pub(super) strayed: MaskSet,
    /// Committed entities that leave their slots in this round.
    departures: usize,
}

impl Migration {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            arrivals: memory.buffer(),
            groups: DenseMap::new(memory),
            order: memory.buffer(),
            spare: memory.buffer(),
            moves: memory.buffer(),
            sequence: memory.buffer(),
            roomy: memory.buffer(),
            touched: MaskSet::new(memory),
            shrunk: memory.buffer(),
            strayed: MaskSet::new(memory),
            departures: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.arrivals.len()
    }

    pub fn reserve(&mut self, arrivals: usize) -> Fallible {
        self.arrivals.reserve(arrivals)
    }

    /// Makes room for all that a round of so many arrivals keeps for each.
    pub fn reserve_all(&mut self, arrivals: usize) -> Fallible {
        self.arrivals.reserve(arrivals)?;
        self.order.reserve(arrivals)?;
        self.spare.reserve(arrivals)?;
        self.moves.reserve(arrivals)
    }

    #[inline(always)]
    pub(super) fn add(&mut self, from: Location, centre: DVec3, home: Home) -> Fallible {
        self.arrivals.reserve(1)?;
        let new = || Group { home, count: 0, end: 0, origin: centre };
        let position = self.groups.position_or_add(home.key(), new)?;
        let group = self.groups.at_mut(position);
        group.count += 1;
        let spot = Spot::new(centre - group.origin, from.0);
        self.arrivals.push_reserved(Arrival { spot, group: position as u32 });
        Ok(())
    }

    /// Allows for committed entities that will leave their slots.
    pub fn expect_departures(&mut self, count: usize) {
        self.departures += count;
    }

    /// Gets all the memory that carrying out the round needs.
    pub(super) fn reserve_round(&self, storage: &mut Storage) -> Fallible {
        storage.reserve_moves(&self.moves, self.departures)
    }

    /// Makes room for so many clusters in the index.
    #[inline]
    pub fn cover(&mut self, clusters: usize) -> Fallible {
        self.touched.cover(clusters)?;
        self.strayed.cover(clusters)
    }

    pub fn truncate(&mut self, clusters: usize) {
        self.touched.truncate(clusters);
        self.strayed.truncate(clusters);
    }

    /// Gives back all but the sets, which must have room for every cluster in the index.
    pub fn trim(&mut self) {
        let old = std::mem::replace(self, Self::new(self.moves.memory()));
        (self.touched, self.strayed) = (old.touched, old.strayed);
    }

    fn reset(&mut self) {
        self.arrivals.clear();
        self.groups.clear();
        self.moves.clear();
        self.departures = 0;
    }

    /// Makes sure that a cluster has room for more entities, and counts on them.
    #[inline(always)]
    pub(super) fn book(&mut self, storage: &mut Storage, id: ClusterId, count: usize) -> Fallible {
        let needed = storage[id].len() + usize::from(storage[id].filing.incoming) + count;
        if needed > storage[id].capacity() {
            storage.resize(id, needed)?;
        }
        storage[id].filing.incoming += count as u8;
        self.touched.add(id, 1);
        Ok(())
    }

    /// Counts on a cluster to be emptied.
    pub(super) fn drain(&mut self, storage: &mut Storage, id: ClusterId) {
        storage[id].filing.flags |= flag::DRAINING;
        self.touched.add(id, 1);
    }
}

impl Grids {
    /// Sends an entity to its home in a table and a realm: by a new shape, or else by its committed one.
    #[inline(always)]
    pub fn send(
        &self,
        storage: &Storage,
        migration: &mut Migration,
        from: Location,
        table: TableId,
        realm: u32,
        shape: Option<Solid>,
    ) -> Fallible {
        let (cluster, grid) = (&storage[from.cluster()], || &self.realm_of(realm).grid);
        let (centre, cell) = match shape {
            Some(solid) => (solid.centre(), grid().cell_of_solid(&solid)),
            None if storage.tables[table].is_positioned() => {
                (cluster.lanes().centre(from.slot()), grid().cell_of(cluster.lanes(), from.slot()))
            }
            None => Default::default(),
        };
        migration.expect_departures((cluster.state() == ClusterState::Live).into());
        migration.add(from, centre, Home { realm, table, cell })
    }

    /// Sends some entities of a nursery cluster to their homes, and lets `send` see the shapes of all.
    pub fn send_newborns(
        &self,
        storage: &mut Storage,
        migration: &mut Migration,
        id: ClusterId,
        slots: u64,
        level: Level,
    ) -> Fallible {
        capture_newborn(storage, id, level);
        let cluster = &storage[id];
        let (realm, table) = (cluster.realm, cluster.table());
        // In a loop of its own, the arithmetic does not wait for the hash map.
        let mut places = [(DVec3::ZERO, CellKey::default()); SLOTS];
        if cluster.is_positioned() && slots != 0 {
            self.realm_of(realm).grid.place_all(cluster.lanes(), &mut places);
        }
        bits::ones(slots).try_for_each(|slot| {
            let (centre, cell) = places[slot];
            migration.add(id.slot(slot), centre, Home { realm, table, cell })
        })
    }

    /// Drops a round, placed or not. No entity has moved.
    pub fn abandon(&mut self, storage: &mut Storage, migration: &mut Migration) {
        migration.touched.drain(|id, _| self.rechain(storage, id));
        migration.reset();
    }

    /// Moves the placed entities, closes the holes that they and any discarded ones leave, and brings
    /// the bounds of the clusters concerned up to date. `convert` completes the moves between archetypes.
    pub fn carry_out(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        level: Level,
        convert: impl FnOnce(&mut Storage),
    ) {
        storage.transfer_all(&migration.moves);
        convert(storage);
        if !storage.nursery.is_empty() {
            prefetch::pipeline(
                storage,
                migration.touched.iter(),
                |storage, (id, _)| storage[id].prefetch(),
                |storage, (id, _)| {
                    storage[id].prefetch_capture(&storage.tables[storage[id].table()], u64::MAX)
                },
                |storage, (id, _)| capture_newborn(storage, id, level),
            );
        }
        storage.compact(|id| {
            migration.touched.add(id, 1);
            // Merging is optional.
            let _ = migration.shrunk.push(id);
        });
        migration.reset();
        for (id, _) in migration.touched.iter() {
            storage.changes.touch(id.index());
            self.rechain(storage, id);
        }
        self.rebound(storage, migration, level);
    }

    /// Ends a cluster's part in a round.
    #[inline]
    fn rechain(&mut self, storage: &mut Storage, id: ClusterId) {
        storage.sweep_marks(id);
        let cluster = &mut storage[id];
        debug_assert!(cluster.state() == ClusterState::Live);
        cluster.filing.incoming = 0;
        cluster.filing.flags &= !flag::DRAINING;
        let has_room = !cluster.is_positioned() && cluster.len() < SLOTS;
        if cluster.len() == 0 {
            self.close(storage, id);
        } else if has_room && cluster.filing.flags & flag::CHAINED == 0 {
            self.link(storage, id);
        }
    }
}

#[test]
fn homes_that_differ_in_any_part_have_different_keys() {
    let mut keys = std::collections::BTreeSet::new();
    let spaces = [0, 1, (1 << 28) - 1].map(|realm| [(realm, 0), (realm, 1), (realm, 11)]);
    for (realm, level) in spaces.into_iter().flatten().chain([(crate::storage::NO_REALM, 0)]) {
        for table in [0, 1, 1 << 28, u32::MAX].map(TableId) {
            assert!(keys.insert(
                Home { realm, table, cell: CellKey { level, ..Default::default() } }.key()
            ));
        }
    }
}
