//! Completing the copies of a tick: where their shapes have gone, and who was born.

use arrayvec::ArrayVec;
use fearless_simd::{Level, Simd, dispatch};

use super::History;
use super::copy::{Header, pack};
use crate::base::bits;
use crate::base::limits::SLOTS;
use crate::geometry::LanesMut;
use crate::storage::cluster::links::{UNBORN, before, run_start};
use crate::storage::{Cluster, ClusterState, Entity, Storage};

impl History {
    /// Gives each shape that was kept since the last tick the one that its entity has now, or else itself again.
    pub(super) fn note_ends(&mut self, storage: &Storage, level: Level) {
        let numbers = self.first_open()..self.copies.end();
        dispatch!(level, simd => for number in numbers.clone() {
            if numbers.contains(&(number + 2)) {
                self.prefetch_end(storage, number + 2);
            }
            if self.copies[number].has_shapes() {
                self.note_end(simd, storage, number);
            }
        })
    }

    #[inline(always)]
    fn prefetch_end(&self, storage: &Storage, number: u64) {
        let copy = self.copy(number);
        if copy.header.has_shapes() {
            copy.prefetch();
            if let Some(cluster) = storage.clusters.get(copy.header.cluster().index()) {
                cluster.prefetch();
            }
        }
    }

    #[inline(always)]
    fn note_end<S: Simd>(&mut self, simd: S, storage: &Storage, number: u64) {
        let (header, component) = (self.copies[number], self.component);
        let len = usize::from(header.len);
        let goes_on = |cluster: &Cluster| {
            cluster.state() == ClusterState::Live
                && (cluster.realm, cluster.kind()) == (header.realm, header.kind)
                && storage.tables[cluster.table()].tracing == Some(component)
        };
        let mut strays = bits::first(len);
        if let Some(cluster) =
            storage.clusters.get(header.cluster().index()).filter(|it| goes_on(it))
            && let Some((_, links)) = cluster.shadows(&storage.tables[cluster.table()], component)
        {
            let (slots, size) = (header.slots & cluster.mask(), header.kind.real_size());
            let arrays = bytemuck::cast_slice_mut(self.parts(number).next_shapes);
            for array in 0..header.kind.arrays() {
                pack(cluster.lanes().array(array), size, slots, &mut arrays[array * len * size..]);
            }
            if slots == strays && run_start(simd, &links[..len]) == Some(number * 64) {
                return;
            }
            strays &= !bits::ones(slots).zip(0..).fold(0, |same, (slot, at)| {
                same | u64::from(u64::from_le_bytes(links[slot]) == number * 64 + at) << at
            });
        }
        for position in bits::ones(strays) {
            let copy = self.copy(number);
            let solid = match storage
                .records
                .find(copy.entity(position))
                .filter(|at| goes_on(&storage[at.cluster()]))
            {
                Some(at) => storage[at.cluster()].solid(at.slot()),
                None => copy.shapes()[0].solid(position),
            };
            LanesMut::packed(self.parts(number).next_shapes, len, header.kind)
                .set(position, &solid);
        }
    }

    /// Gives those that have got the component since the last tick an entry that says so, for which there is room.
    pub(super) fn note_births(&mut self, storage: &mut Storage) {
        let (open, mut born) = (self.first_open() * 64, ArrayVec::<[u64; 2], SLOTS>::new());
        for (id, slots) in storage.unrecorded.iter() {
            let cluster = &mut storage.clusters[id.index()];
            let handles = ArrayVec::<u64, SLOTS>::from_iter(cluster.ids()[0].iter().copied());
            let Some(mut versions) =
                cluster.versions(&storage.tables[cluster.table()], self.component)
            else {
                continue;
            };
            let unborn = slots & !before(versions.links, UNBORN);
            versions.catch_up(unborn);
            for slot in bits::ones(unborn) {
                let mut link = self.graves.get(Entity(handles[slot])).map_or(0, |grave| grave.link);
                if self.ticks.len() > 0 && link < open {
                    born.push([handles[slot], link]);
                    link = self.copies.end() * 64 + born.len() as u64 - 1;
                }
                versions.links[slot] = link.to_le_bytes();
                if born.is_full() {
                    self.append_births(&born.take());
                }
            }
        }
        self.append_births(&born);
        self.births = 0;
    }

    fn append_births(&mut self, born: &[[u64; 2]]) {
        if !born.is_empty() {
            let number = self.append(Header { len: born.len() as u8, ..Header::default() });
            let parts = self.parts(number);
            for (position, &entry) in born.iter().enumerate() {
                [parts.entities[position], parts.older[position]] = entry;
            }
            self.seal(number);
        }
    }
}
