//! A filter that leaves few clusters is answered from a list of those, and not from the grid.

use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{RoughBox, WIDTH};
use crate::grid::{Member, Realm, Shelf};
use crate::query::Space;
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
}

impl Shortlist {
    pub fn new(memory: Memory) -> Self {
        Self { members: memory.buffer(), faces: memory.buffer() }
    }

    /// Shows shelves that have every cluster that passes the filter and overlaps a region.
    #[inline(always)]
    pub fn each_shelf(
        &mut self,
        scope: &Scope,
        region: &RoughBox,
        mut visit: impl FnMut(Shelf) -> Fallible,
    ) -> Fallible {
        if !scope.filter.passes_all() && self.make(scope, scope.realm.cells_near(region))? {
            let (members, faces) = (&*self.members, &*self.faces);
            return visit(Shelf { members, faces, stride: members.len() });
        }
        let mut outcome = Ok(());
        scope.realm.walk(region, |cell| {
            outcome = outcome.and_then(|()| visit(scope.space.grids.cells.shelf(cell)));
        });
        outcome
    }

    /// Lists the clusters that pass the filter, if that is quicker than looking into so many cells.
    fn make(&mut self, scope: &Scope, cells: usize) -> Fallible<bool> {
        // Costs are in vectors of boxes. Listing a cluster costs as much as one.
        let per_cell = 2 + scope.realm.clusters() / scope.realm.cells().max(1) / 4;
        let most = cells * per_cell * WIDTH / (1 + WIDTH);
        if most == 0 {
            return Ok(false);
        }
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
        Ok(is_short)
    }
}
