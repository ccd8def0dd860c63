//! Choosing a cluster for each entity that arrives in a home.

use glam::{DVec3, Vec3};

use super::Grids;
use super::filing::flag;
use super::migration::{Group, Home, Migration};
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::prefetch;
use crate::geometry::split::{Spot, morton, part_start, split};
use crate::schema::Mode;
use crate::storage::{Cluster, ClusterId, ClusterState, Location, Storage};

/// From this many on, arrivals get clusters of their own and do not join those present.
const CROWD: usize = 32;

/// How full to make a cluster of dynamic entities, which leaves room for some to arrive.
pub(super) const ROOMY: usize = 60;

/// From this many arrivals on, new clusters are made in spatial order, so that neighbours in space
/// are neighbours in memory.
const LOAD: usize = 2048;

fn room(cluster: &Cluster) -> usize {
    SLOTS - cluster.len() - usize::from(cluster.filing.incoming)
}

impl Grids {
    /// Gives every arrival a cluster. After a failure, the round must be abandoned.
    pub fn place(&mut self, storage: &mut Storage, migration: &mut Migration) -> Fallible {
        migration.sort()?;
        for position in 0..migration.sequence.len() {
            let (_, group @ Group { home, .. }) =
                migration.groups[migration.sequence[position].2 as usize];
            let members = (group.end - group.count) as usize..group.end as usize;
            let mut placing = Placing { grids: self, storage, migration, home };
            if !placing.storage.tables[home.table].is_positioned() {
                placing.fill_in_order(members)?;
            } else {
                placing.spatially(members, group.origin)?;
            }
        }
        migration.reserve_round(storage)
    }

    /// Sends all entities of some clusters to new ones in the same home, which count as loose from
    /// a size of `most` on, if not before.
    pub(super) fn place_anew(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        home: Home,
        clusters: &[ClusterId],
        most: f32,
    ) -> Fallible {
        migration.order.clear();
        let origin = storage[clusters[0]].lanes().centre(0);
        for &id in clusters {
            migration.drain(storage, id);
            let lanes = storage[id].lanes();
            migration.expect_departures(lanes.len());
            let spot = |slot| Spot::new(lanes.centre(slot) - origin, id.slot(slot).0);
            migration.order.extend((0..lanes.len()).map(spot))?;
        }
        let members = 0..migration.order.len();
        Placing { grids: self, storage, migration, home }.in_new_clusters(members, most)
    }

    /// Sends the entities of a cluster to a new one in the same home, which has the lowest free id.
    pub(super) fn place_lower(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        old: ClusterId,
    ) -> Fallible {
        let (cluster, len) = (&storage[old], storage[old].len());
        let cell = if cluster.is_positioned() { self.key_of(cluster) } else { Default::default() };
        let home = Home { realm: cluster.realm, table: cluster.table(), cell };
        migration.drain(storage, old);
        migration.expect_departures(len);
        let new = Placing { grids: self, storage, migration, home }.open(len)?;
        storage[new].filing.sorted_size = storage[old].filing.sorted_size;
        migration.book(storage, new, len)?;
        if len == SLOTS {
            self.unlink(storage, new);
        }
        migration.moves.extend(storage.locations(old).map(|from| (from, new)))
    }
}

impl Migration {
    /// Orders the arrivals by group, and the groups for placing.
    fn sort(&mut self) -> Fallible {
        self.order.cover(self.arrivals.len(), Default::default)?;
        self.sequence.clear();
        let in_spatial_order = self.arrivals.len() >= LOAD;
        let mut start = 0;
        for (position, (_, group)) in (0..).zip(self.groups.iter_mut()) {
            let home = group.home;
            group.end = start;
            start += group.count;
            let place = if in_spatial_order { morton(home.cell.coordinates) } else { 0 };
            self.sequence.push((home.realm, place, position))?;
        }
        if in_spatial_order {
            self.sequence.sort_unstable();
        }
        for arrival in self.arrivals.iter() {
            let end = &mut self.groups.at_mut(arrival.group as usize).end;
            prefetch::line(self.order.as_ptr().wrapping_add(*end as usize + 8));
            (self.order[*end as usize], *end) = (arrival.spot, *end + 1);
        }
        Ok(())
    }
}

/// The placing of one home's arrivals.
struct Placing<'a> {
    grids: &'a mut Grids,
    storage: &'a mut Storage,
    migration: &'a mut Migration,
    home: Home,
}

/// A range of `Migration::order`.
type Members = std::ops::Range<usize>;

impl Placing<'_> {
    fn open(&mut self, slots: usize) -> Fallible<ClusterId> {
        let Home { realm, table, cell } = self.home;
        self.migration.cover(self.storage.clusters.len() + 1)?;
        self.grids.loose.cover(self.storage.clusters.len() + 1)?;
        let id = self.storage.open(table, realm, slots.min(SLOTS), ClusterState::Live)?;
        if self.storage[id].is_positioned() {
            self.grids.file(self.storage, id, cell).inspect_err(|_| self.storage.close(id))?;
        } else {
            self.grids.link(self.storage, id);
        }
        self.migration.touched.add(id, 1);
        Ok(id)
    }

    fn assign(&mut self, members: Members, id: ClusterId) -> Fallible {
        self.migration.book(self.storage, id, members.len())?;
        let Migration { order, moves, .. } = &mut *self.migration;
        moves.extend(order[members].iter().map(|spot| (Location(spot.number), id)))
    }

    /// Unpositioned entities fill whichever clusters have room.
    fn fill_in_order(&mut self, mut members: Members) -> Fallible {
        let key = (self.home.realm, self.home.table);
        if self.grids.roomy.get(key).is_none() {
            self.grids.roomy.insert(key, ClusterId::NONE)?;
        }
        let mut next = self.grids.roomy.get(key).and_then(ClusterId::some);
        while !members.is_empty() {
            let id = next.map_or_else(|| self.open(members.len()), Ok)?;
            let count = members.len().min(room(&self.storage[id]));
            self.assign(members.start..members.start + count, id)?;
            members.start += count;
            next = self.storage[id].filing.next.some();
            if room(&self.storage[id]) == 0 {
                self.grids.unlink(self.storage, id);
            }
        }
        Ok(())
    }

    /// Their spots are relative to `origin`.
    fn spatially(&mut self, members: Members, origin: DVec3) -> Fallible {
        let Some(cell) = self.grids.cell_at(self.home.realm, self.home.cell) else {
            return self.in_new_clusters(members, f32::MAX);
        };
        self.migration.roomy.clear();
        let (mut present, mut sorted_size) = (0.0, 0.0);
        let stays = |id: &ClusterId| self.storage[*id].filing.flags & flag::DRAINING == 0;
        for id in self.grids.group(cell, self.home.table).filter(stays) {
            (present, sorted_size) =
                (present + 1.0, sorted_size + self.storage[id].filing.sorted_size);
            self.migration.roomy.push_if(room(&self.storage[id]) > 0, id)?;
        }
        // New clusters that are larger than those present are loose from the start.
        let most = if present == 0.0 { f32::MAX } else { sorted_size / present };
        if present == 0.0 || members.len() >= CROWD {
            return self.in_new_clusters(members, most);
        }
        for member in members.clone() {
            let centre = origin + Vec3::from(self.migration.order[member].at).as_dvec3();
            let id = match self.nearest_with_room(centre) {
                Some(id) => id,
                None => {
                    let id = self.open(members.end - member)?;
                    self.storage[id].filing.sorted_size = most;
                    self.migration.roomy.push(id)?;
                    id
                }
            };
            self.assign(member..member + 1, id)?;
        }
        Ok(())
    }

    fn nearest_with_room(&self, centre: DVec3) -> Option<ClusterId> {
        let mut roomy =
            self.migration.roomy.iter().copied().filter(|&id| room(&self.storage[id]) > 0);
        if self.migration.roomy.len() == 1 {
            return roomy.next();
        }
        // The bits of a number that is not negative are in its order.
        roomy.min_by_key(|&id| self.storage[id].bounds.gap(centre).length_squared().to_bits())
    }

    /// `most` is the greatest size that counts as sorted.
    fn in_new_clusters(&mut self, members: Members, most: f32) -> Fallible {
        let is_static = self.storage.tables[self.home.table].mode() == Some(Mode::Static);
        let parts = match members.len() {
            ..=SLOTS => 1,
            count => count.div_ceil(if is_static { SLOTS } else { ROOMY }),
        };
        let Migration { order, spare, .. } = &mut *self.migration;
        spare.cover(if parts > 1 { members.len() } else { 0 }, Spot::default)?;
        split(&mut order[members.clone()], parts, spare);
        let start = |part| members.start + part_start(members.len(), parts, part);
        for part in (0..parts).map(|part| start(part)..start(part + 1)) {
            let id = self.open(part.len())?;
            let filing = &mut self.storage[id].filing;
            (filing.sorted_size, filing.flags) = (most, flag::SORTED);
            self.assign(part, id)?;
        }
        Ok(())
    }
}
