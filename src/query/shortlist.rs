//! A filter that leaves few clusters is answered from a list of those, and not from the grid.

use super::Space;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{RoughBox, WIDTH};
use crate::grid::{Member, Realm, Shelf, Work};
use crate::storage::{ClusterState, Filter};

/// Where some queries look, and what for.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub space: Space<'a>,
    pub realm_id: u32,
    pub realm: &'a Realm,
    pub filter: &'a Filter,
}

impl Scope<'_> {
    /// The slots of a cluster that pass the filter.
    #[inline(always)]
    pub fn slots(&self, Member { id, table }: Member) -> u64 {
        let storage = self.space.storage;
        match self.filter.passes_table(&storage.tables, table) {
            true => self.filter.narrow(storage, id, storage[id].mask()),
            false => 0,
        }
    }
}

pub struct Shortlist {
    members: Buffer<Member>,
    faces: Buffer<f32>,
    is_made: bool,
    /// The queries that would share the cost of making it.
    sharers: usize,
    /// The filter is known to leave more clusters than this.
    exceeds: usize,
}

impl Shortlist {
    pub fn new(memory: Memory) -> Self {
        Self {
            members: memory.buffer(),
            faces: memory.buffer(),
            is_made: false,
            sharers: 1,
            exceeds: 0,
        }
    }

    /// The scope or the world has changed.
    #[inline]
    pub fn reset(&mut self, sharers: usize) {
        (self.is_made, self.sharers, self.exceeds) = (false, sharers, 0);
    }

    /// The clusters that pass the filter, if looking at them all is quicker than looking into the
    /// cells that `cells` counts.
    #[inline(always)]
    pub fn instead_of(
        &mut self,
        scope: &Scope,
        cells: impl FnOnce() -> usize,
    ) -> Fallible<Option<Shelf<'_>>> {
        if scope.filter.passes_all() { Ok(None) } else { self.weigh(scope, cells()) }
    }

    /// Shows shelves that have every cluster that passes the filter and overlaps a region.
    #[inline(always)]
    pub fn each_shelf(
        &mut self,
        scope: &Scope,
        region: &RoughBox,
        work: &mut Work,
        mut visit: impl FnMut(Shelf) -> Fallible,
    ) -> Fallible {
        if let Some(shelf) = self.instead_of(scope, || scope.realm.cells_near(region))? {
            work.clusters += shelf.members.len() as u64;
            return visit(shelf);
        }
        let mut outcome = Ok(());
        scope.realm.walk(region, |cell| {
            let shelf = scope.space.grids.cells.shelf(cell);
            (work.cells, work.clusters) =
                (work.cells + 1, work.clusters + shelf.members.len() as u64);
            outcome = outcome.and_then(|()| visit(shelf));
        });
        outcome
    }

    /// As `instead_of`, for a search that ends once it has met `wanted` clusters that pass.
    #[inline(always)]
    pub fn instead_of_search(
        &mut self,
        scope: &Scope,
        wanted: usize,
        cells: impl FnOnce() -> usize,
    ) -> Fallible<Option<Shelf<'_>>> {
        // The more clusters pass, the sooner it ends. The two costs meet at about this many cells.
        let most = || 1 + (scope.realm.cells() * wanted / 4).isqrt();
        self.instead_of(scope, || cells().min(most()))
    }

    /// Costs are in vectors of boxes.
    fn weigh(&mut self, scope: &Scope, cells: usize) -> Fallible<Option<Shelf<'_>>> {
        let per_cell = 2 + scope.realm.clusters() / scope.realm.cells().max(1) / 4;
        let budget = cells * per_cell * WIDTH;
        if !self.is_made {
            // Listing a cluster costs as much as a vector.
            let most = budget / (1 + WIDTH.div_ceil(self.sharers));
            if most <= self.exceeds || !self.make(scope, most)? {
                self.exceeds = self.exceeds.max(most);
                return Ok(None);
            }
        }
        let (members, faces) = (&*self.members, &*self.faces);
        Ok((members.len() <= budget).then_some(Shelf { members, faces, stride: members.len() }))
    }

    fn make(&mut self, scope: &Scope, most: usize) -> Fallible<bool> {
        let storage = scope.space.storage;
        self.members.clear();
        let is_short = scope.filter.each_of_few(storage, most, |id| {
            let cluster = &storage[id];
            let is_here = cluster.realm == scope.realm_id && cluster.is_positioned();
            self.members.push_if(
                is_here && cluster.state() == ClusterState::Live,
                Member { id, table: cluster.table() },
            )
        })?;
        self.faces.cover(6 * self.members.len() + WIDTH, || 0.0)?;
        for (lane, member) in self.members.iter().enumerate() {
            let bounds = scope.realm.grid.frame.rough(&storage[member.id].bounds);
            bounds.store(&mut self.faces, self.members.len(), lane);
        }
        self.is_made = is_short;
        Ok(is_short)
    }
}
