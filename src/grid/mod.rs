//! Realms, their sparse grids, and which cluster each entity belongs in. Interest and dispatch go by these cells.
//!
//! Answers never depend on placement. Each level of a grid knows how far its clusters' bounds reach
//! past their cells, and a walk looks that much further. So everything that only improves placement
//! may be skipped when memory is short.

mod capture;
mod cells;
mod check;
mod filing;
mod lattice;
mod migration;
mod patrol;
mod placement;
mod pyramid;
mod realm;
mod refresh;
mod regrid;
mod repair;
mod saving;
mod walk;

pub use self::cells::{CellId, Cells, Member, Shelf};
pub use self::filing::cell_of;
pub use self::lattice::Grid;
pub use self::migration::Migration;
use self::patrol::Patrol;
pub use self::realm::Realm;
use crate::base::error::{At, Error, Result, within};
use crate::base::host::Input;
use crate::base::id::{IdKind, Registry};
use crate::base::limits;
use crate::base::memory::{Buffer, Map, Memory};
use crate::base::mirror::mirror;
use crate::geometry::Plane;
use crate::index::Upkeep;
use crate::storage::{ClusterId, MaskSet, NO_REALM, TableId, Tables};

pub struct Grids {
    memory: Memory,
    pub realms: Registry<Realm>,
    /// Where 2D vectors lie. The first grid decides it.
    pub plane: Option<Plane>,
    pub cells: Cells,
    /// By realm and table, the chain of unpositioned clusters that have room.
    roomy: Map<(u32, TableId), ClusterId>,
    /// Realms that the next commit destroys.
    pub doomed: Buffer<u32>,
    /// Realms whose entities the next commit sorts into the cells of a new grid.
    pub regridded: Buffer<u32>,
    /// Clusters that have grown enough to be sorted anew, and the one that repairs go on from.
    loose: MaskSet,
    next_loose: usize,
    /// Entities that repairs may still move. The last one may have run it into debt.
    credit: isize,
    patrol: Patrol,
}

mirror!(Grids {
    memory,
    realms,
    plane,
    cells,
    roomy,
    doomed,
    regridded,
    loose,
    next_loose,
    credit,
    patrol
});

impl Grids {
    pub fn new(memory: Memory) -> Result<Self> {
        let mut realms = Registry::new(IdKind::Realm, memory);
        realms.add(Realm::new(memory, None))?;
        Ok(Self {
            memory,
            realms,
            plane: None,
            cells: Cells::new(memory),
            roomy: Map::new(memory),
            doomed: memory.buffer(),
            regridded: memory.buffer(),
            loose: MaskSet::new(memory),
            next_loose: 0,
            credit: 0,
            patrol: Patrol::NEW,
        })
    }

    pub fn has_grid(&self) -> bool {
        self.realms.iter().any(|(_, realm)| realm.has_grid)
    }

    /// The plane of the oldest grid that there is.
    pub fn plane_of_first_grid(&self) -> Option<Plane> {
        let with_grids = self.realms.iter().filter(|(_, realm)| realm.has_grid);
        with_grids.min_by_key(|(id, _)| *id).map(|(_, realm)| Plane::of(&realm.grid.bounds))
    }

    pub fn configure(&mut self, grid: Grid) -> Result<()> {
        let realm = self.realms.get_mut(0)?;
        if realm.has_grid {
            let problem = "is set already; change it with ambit_realm_regrid";
            return Err(Error::State { at: "the grid of realm 0".into(), problem });
        }
        (realm.grid, realm.has_grid) = (grid, true);
        Ok(())
    }

    pub fn create_realm(&mut self, grid: Grid) -> Result<u32> {
        within("the number of realms beside realm 0", self.realms.len(), limits::REALMS)?;
        self.realms.add(Realm::new(self.memory, Some(grid)))
    }

    pub fn doom(&mut self, id: u32) -> Result<()> {
        if id == 0 {
            return Err(Error::argument("realm", "is 0, which cannot be destroyed"));
        }
        self.realms.check_issued(id)?;
        if let Ok(realm) = self.realms.get_mut(id)
            && !realm.doomed
        {
            self.doomed.push(id)?;
            realm.doomed = true;
        }
        Ok(())
    }

    pub fn is_doomed(&self, id: u32) -> bool {
        !self.doomed.is_empty() && self.realms.find(id).is_some_and(|realm| realm.doomed)
    }

    /// Removes the doomed realms, which a commit has emptied.
    pub fn destroy_doomed(&mut self, tables: &Tables) {
        while let Some(id) = self.doomed.pop() {
            self.realms.remove(id);
            for table in tables.ids() {
                self.roomy.remove((id, table));
            }
        }
    }

    /// Takes over what telemetry has counted in the realms of the index that it replaces.
    pub fn inherit_counts(&mut self, old: &mut Self) {
        for (id, realm) in self.realms.iter_mut() {
            realm.counts = old
                .realms
                .get_mut(id)
                .map(|old| std::mem::take(&mut old.counts))
                .unwrap_or_default();
        }
    }

    pub fn count_upkeep(&mut self, realm: u32, upkeep: Upkeep) {
        let counts = &mut self.realm_mut(realm).counts.upkeep;
        counts.moves += upkeep.moves;
        counts.sorts += upkeep.sorts;
    }

    /// Keeps room for only so many clusters, which are all that there are.
    pub fn truncate(&mut self, clusters: usize) {
        self.loose.truncate(clusters);
    }

    /// A realm that exists, with or without a grid.
    #[inline]
    pub fn realm(&self, at: impl Into<At>, id: u32) -> Result<&Realm> {
        self.realms.find(id).ok_or_else(|| IdKind::Realm.unknown(at, id))
    }

    /// Checks a realm that unpositioned entities may be in.
    pub fn check_realm_or_none(&self, at: impl Into<At>, id: u32) -> Result<()> {
        if id == NO_REALM { Ok(()) } else { self.realm(at, id).map(drop) }
    }

    /// A realm that positions can be in.
    #[inline]
    pub fn space(&self, at: impl Into<At>, id: u32) -> Result<&Realm> {
        let at = at.into();
        let realm = self.realm(at, id)?;
        let problem = "is realm 0, which has no grid; configure the grid first";
        if realm.has_grid { Ok(realm) } else { Err(Error::State { at, problem }) }
    }

    /// Whether positions can be in a realm.
    #[inline]
    pub fn is_space(&self, id: u32) -> bool {
        self.realms.find(id).is_some_and(|realm| realm.has_grid)
    }

    /// Checks the realms of a batch of shapes.
    #[inline]
    pub fn check_spaces(&self, realms: Input<u32>) -> Result<()> {
        let count = if realms.is_uniform() { realms.len().min(1) } else { realms.len() };
        let Some(index) = realms.iter().take(count).position(|id| !self.is_space(id)) else {
            return Ok(());
        };
        let at = if realms.is_uniform() { "realm".into() } else { At::element("realms", index) };
        self.space(at, realms.get(index)).map(drop)
    }

    /// The realm of a cluster that is filed in a grid.
    #[inline(always)]
    pub fn realm_of(&self, id: u32) -> &Realm {
        self.realms.find(id).expect("a realm outlives its clusters")
    }

    fn realm_mut(&mut self, id: u32) -> &mut Realm {
        self.realms.get_mut(id).expect("a realm outlives its clusters")
    }
}
