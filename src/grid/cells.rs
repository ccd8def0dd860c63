//! The occupied cells of all realms. Each has a run of lanes in two shared arrays, with a cluster
//! and its rough box in each lane.
//!
//! ```text
//! members   | a b c . |                                     a run of 4 lanes, 3 in use
//! faces     | a b c . | a b c . | a b c . | ... six in all  least x, y, z, then greatest x, y, z
//! ```

use super::lattice::CellKey;
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::geometry::{BoxPage, RoughBox, WIDTH};
use crate::storage::{ClusterId, TableId};

const NONE: u32 = u32::MAX;

/// A cell among those of all realms. It is reused once the cell has emptied.
#[derive(Clone, Copy, PartialEq)]
pub struct CellId(pub u32);

/// A cluster, with the table that filters go by.
#[derive(Clone, Copy, PartialEq)]
pub struct Member {
    pub id: ClusterId,
    pub table: TableId,
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub key: CellKey,
    /// Tells the cells apart that have had this id.
    pub serial: u32,
    /// Its first lane, or the next free cell.
    start: u32,
    len: u32,
    /// A power of two.
    capacity: u32,
}

/// Some clusters and their boxes.
#[derive(Clone, Copy)]
pub struct Shelf<'a> {
    pub members: &'a [Member],
    /// Six arrays that are `stride` apart.
    pub faces: &'a [f32],
    pub stride: usize,
}

impl<'a> Shelf<'a> {
    /// Up to 64 boxes, from a lane on.
    #[inline(always)]
    pub fn page(&self, first: usize) -> BoxPage<'a> {
        BoxPage {
            faces: &self.faces[first..],
            stride: self.stride,
            len: (self.members.len() - first).min(SLOTS),
        }
    }
}

pub struct Cells {
    all: Buffer<Cell>,
    first_free: u32,
    made: u32,
    occupied: usize,
    members: Buffer<Member>,
    faces: Buffer<f32>,
    /// By the logarithm of their capacity, the free runs. Each names the next in its first member.
    free_runs: [u32; 32],
}

mirror!(Cells { all, first_free, made, occupied, members, faces, free_runs });

impl Cells {
    pub(super) fn new(memory: Memory) -> Self {
        Self {
            all: memory.buffer(),
            first_free: NONE,
            made: 0,
            occupied: 0,
            members: memory.buffer(),
            faces: memory.buffer(),
            free_runs: [NONE; _],
        }
    }

    /// One more than the highest id.
    pub fn span(&self) -> usize {
        self.all.len()
    }

    pub fn occupied(&self) -> usize {
        self.occupied
    }

    pub fn bytes(&self, id: CellId) -> usize {
        size_of::<Cell>()
            + self[id].capacity as usize * (size_of::<Member>() + size_of::<[f32; 6]>())
    }

    #[inline(always)]
    pub fn shelf(&self, id: CellId) -> Shelf<'_> {
        let Cell { start, len, capacity, .. } = self[id];
        Shelf {
            members: &self.members[start as usize..][..len as usize],
            faces: &self.faces[6 * start as usize..],
            stride: capacity as usize,
        }
    }

    /// The clusters of a cell, which may have been closed.
    pub fn members(&self, id: CellId) -> &[Member] {
        if self[id].len == 0 { &[] } else { self.shelf(id).members }
    }

    #[inline(always)]
    pub(super) fn set_box(&mut self, id: CellId, lane: usize, bounds: &RoughBox) {
        let Cell { start, capacity, .. } = self[id];
        bounds.store(&mut self.faces[6 * start as usize..], capacity as usize, lane);
    }

    /// If most of its memory is unused, a copy in which the occupied cells have the lowest ids, in the same order.
    pub(super) fn packed(&self) -> Fallible<Option<Self>> {
        let occupied = || (0..self.span() as u32).map(CellId).filter(|&id| self[id].len > 0);
        let lanes: usize = occupied().map(|id| self[id].capacity as usize).sum();
        if self.span() <= 2 * self.occupied && self.members.len() <= 2 * lanes {
            return Ok(None);
        }
        let mut packed =
            Self { made: self.made, occupied: self.occupied, ..Self::new(self.all.memory()) };
        for id in occupied() {
            let (shelf, cell) =
                (self.shelf(id), Cell { start: packed.take_run(self[id].capacity)?, ..self[id] });
            packed.all.push(cell)?;
            packed.members[cell.start as usize..][..shelf.members.len()]
                .copy_from_slice(shelf.members);
            packed.faces[6 * cell.start as usize..][..6 * shelf.stride]
                .copy_from_slice(&shelf.faces[..6 * shelf.stride]);
        }
        Ok(Some(packed))
    }

    /// Makes an empty cell with room for one cluster.
    pub(super) fn open(&mut self, key: CellKey) -> Fallible<CellId> {
        let fresh = self.first_free == NONE;
        self.all.reserve(fresh.into())?;
        let start = self.take_run(1)?;
        self.made = self.made.wrapping_add(1);
        self.occupied += 1;
        let cell = Cell { key, serial: self.made, start, len: 0, capacity: 1 };
        if fresh {
            self.all.push_reserved(cell);
            return Ok(CellId(self.all.len() as u32 - 1));
        }
        let id = self.first_free;
        self.first_free = std::mem::replace(&mut self.all[id as usize], cell).start;
        Ok(CellId(id))
    }

    pub(super) fn close(&mut self, id: CellId) {
        self.give_run(id);
        self.all[id.0 as usize].len = 0;
        self.all[id.0 as usize].start = std::mem::replace(&mut self.first_free, id.0);
        self.occupied -= 1;
    }

    /// Adds a cluster with an empty box, and returns its lane.
    pub(super) fn add(&mut self, id: CellId, member: Member) -> Fallible<u32> {
        let Cell { len, capacity, .. } = self[id];
        if len == capacity {
            self.resize(id, 2 * capacity)?;
        }
        self.all[id.0 as usize].len += 1;
        self.put(id, len as usize, member, &RoughBox::EMPTY);
        Ok(len)
    }

    /// Empties a lane, and returns the cluster that takes it over, if one does.
    pub(super) fn remove(&mut self, id: CellId, lane: u32) -> Option<ClusterId> {
        let (shelf, last) = (self.shelf(id), self[id].len as usize - 1);
        let (member, bounds) = (shelf.members[last], shelf.page(last).get(0));
        self.put(id, lane as usize, member, &bounds);
        self.all[id.0 as usize].len -= 1;
        if last > 0 && last * 8 <= self[id].capacity as usize {
            // A smaller run is optional.
            let _ = self.resize(id, self[id].capacity / 4);
        }
        (lane as usize != last).then_some(member.id)
    }

    fn put(&mut self, id: CellId, lane: usize, member: Member, bounds: &RoughBox) {
        let start = self[id].start as usize;
        self.members[start + lane] = member;
        self.set_box(id, lane, bounds);
    }

    fn resize(&mut self, id: CellId, capacity: u32) -> Fallible {
        let (start, old) = (self.take_run(capacity)?, self[id]);
        let [from, to, len] = [old.start, start, old.len].map(|number| number as usize);
        self.members.copy_within(from..from + len, to);
        for face in 0..6 {
            let from = 6 * from + face * old.capacity as usize;
            self.faces.copy_within(from..from + len, 6 * to + face * capacity as usize);
        }
        self.give_run(id);
        self.all[id.0 as usize] = Cell { start, capacity, ..old };
        Ok(())
    }

    fn take_run(&mut self, capacity: u32) -> Fallible<u32> {
        let free = &mut self.free_runs[capacity.ilog2() as usize];
        if let Some(next) = self.members.get(*free as usize) {
            return Ok(std::mem::replace(free, next.id.0));
        }
        let (start, end) = (self.members.len(), self.members.len() + capacity as usize);
        self.faces.cover(6 * end + WIDTH, || 0.0)?;
        self.members.cover(end, || Member { id: ClusterId::NONE, table: TableId(0) })?;
        Ok(start as u32)
    }

    fn give_run(&mut self, id: CellId) {
        let Cell { start, capacity, .. } = self[id];
        let next = std::mem::replace(&mut self.free_runs[capacity.ilog2() as usize], start);
        self.members[start as usize].id = ClusterId(next);
    }
}

impl std::ops::Index<CellId> for Cells {
    type Output = Cell;

    #[inline(always)]
    fn index(&self, id: CellId) -> &Cell {
        &self.all[id.0 as usize]
    }
}
