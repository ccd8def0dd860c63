//! Realms, which are separate spaces within one world, and their grids.
//!
//! Realm 0 always exists, and has no grid until the host configures one. Every other realm has a
//! grid from its creation. Only dispatch uses the cells of a grid.

mod grid;
mod saving;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use self::grid::{CellKey, Grid};
use crate::base::error::{At, Error, Result, within};
use crate::base::host::Input;
use crate::base::id::{IdKind, Registry};
use crate::base::limits;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::geometry::Plane;
use crate::index::{Upkeep, Work};
use crate::storage::NO_REALM;

/// A realm's counters for telemetry. They are not part of the simulation state.
#[derive(Default)]
pub struct RealmCounters {
    pub upkeep: Upkeep,
    work: Work<AtomicU64>,
}

impl RealmCounters {
    fn blank(&self) -> Self {
        Self::default()
    }

    pub fn add(&self, work: &Work) {
        for (sum, &more) in self.work.each().into_iter().zip(work.each()) {
            sum.fetch_add(more, Relaxed);
        }
    }

    pub fn work(&self) -> Work {
        let [queries, hits, blocks, leaves, shapes] = self.work.each().map(|sum| sum.load(Relaxed));
        Work { queries, hits, blocks, leaves, shapes }
    }
}

pub struct Realm {
    pub grid: Grid,
    pub has_grid: bool,
    /// A checkerboard's tile has `1 << tile_shift` cells along each axis.
    pub tile_shift: u8,
    is_destroy_queued: bool,
    pub counts: RealmCounters,
}

mirror!(Realm { grid, has_grid, tile_shift, is_destroy_queued, counts as manual });

impl Realm {
    fn new(grid: Option<Grid>) -> Self {
        let mut realm = Self {
            grid: Grid::missing(),
            has_grid: false,
            tile_shift: 0,
            is_destroy_queued: false,
            counts: RealmCounters::default(),
        };
        grid.into_iter().for_each(|grid| realm.set_grid(grid));
        realm
    }

    /// Replaces the grid. The whole grid starts as a single checkerboard tile.
    pub fn set_grid(&mut self, grid: Grid) {
        self.grid = grid;
        self.has_grid = true;
        self.tile_shift = grid.coordinate_bits();
    }
}

pub struct Realms {
    pub all: Registry<Realm>,
    /// The plane that 2D vectors lie in, which the first grid decides.
    pub plane: Option<Plane>,
    /// Realms that the next commit destroys.
    pub destroy_queue: Buffer<u32>,
}

mirror!(Realms { all, plane, destroy_queue });

impl Realms {
    pub fn new(memory: Memory) -> Result<Self> {
        let mut all = Registry::new(IdKind::Realm, memory);
        all.add(Realm::new(None))?;
        Ok(Self { all, plane: None, destroy_queue: memory.buffer() })
    }

    pub fn has_grid(&self) -> bool {
        self.all.iter().any(|(_, realm)| realm.has_grid)
    }

    /// The plane of the oldest grid that there is.
    pub fn plane_of_first_grid(&self) -> Option<Plane> {
        let with_grids = self.all.iter().filter(|(_, realm)| realm.has_grid);
        with_grids.min_by_key(|(id, _)| *id).map(|(_, realm)| Plane::of(&realm.grid.bounds))
    }

    pub fn configure(&mut self, grid: Grid) -> Result<()> {
        let realm = self.all.get_mut(0)?;
        if realm.has_grid {
            let problem = "is set already; change it with ambit_realm_regrid";
            return Err(Error::State { at: "the grid of realm 0".into(), problem });
        }
        realm.set_grid(grid);
        Ok(())
    }

    pub fn create_realm(&mut self, grid: Grid) -> Result<u32> {
        within("the number of realms beside realm 0", self.all.len(), limits::REALMS)?;
        self.all.add(Realm::new(Some(grid)))
    }

    pub fn queue_destroy(&mut self, id: u32) -> Result<()> {
        if id == 0 {
            return Err(Error::argument("realm", "is 0, which cannot be destroyed"));
        }
        self.all.check_issued(id)?;
        if let Ok(realm) = self.all.get_mut(id)
            && !realm.is_destroy_queued
        {
            self.destroy_queue.push(id)?;
            realm.is_destroy_queued = true;
        }
        Ok(())
    }

    pub fn is_destroy_queued(&self, id: u32) -> bool {
        !self.destroy_queue.is_empty()
            && self.all.find(id).is_some_and(|realm| realm.is_destroy_queued)
    }

    /// Removes the realms in `destroy_queue`, which the commit has emptied.
    pub fn finish_destroys(&mut self) {
        while let Some(id) = self.destroy_queue.pop() {
            self.all.remove(id);
        }
    }

    /// Moves the telemetry counters over from the realms that these replace.
    pub fn inherit_counts(&mut self, old: &mut Self) {
        for (id, realm) in self.all.iter_mut() {
            realm.counts =
                old.all.get_mut(id).map(|old| std::mem::take(&mut old.counts)).unwrap_or_default();
        }
    }

    pub fn count_upkeep(&mut self, realm: u32, upkeep: Upkeep) {
        let counts = &mut self.realm_mut(realm).counts.upkeep;
        counts.moves += upkeep.moves;
        counts.sorts += upkeep.sorts;
    }

    /// Looks up a realm, which need not have a grid.
    #[inline]
    pub fn realm(&self, at: impl Into<At>, id: u32) -> Result<&Realm> {
        self.all.find(id).ok_or_else(|| IdKind::Realm.unknown(at, id))
    }

    /// Checks a realm that unpositioned entities may be in.
    pub fn check_realm_or_none(&self, at: impl Into<At>, id: u32) -> Result<()> {
        if id == NO_REALM { Ok(()) } else { self.realm(at, id).map(drop) }
    }

    /// Looks up a realm that has a grid, and so can hold positioned entities.
    #[inline]
    pub fn space(&self, at: impl Into<At>, id: u32) -> Result<&Realm> {
        let at = at.into();
        let realm = self.realm(at, id)?;
        let problem = "is realm 0, which has no grid; configure the grid first";
        if realm.has_grid { Ok(realm) } else { Err(Error::State { at, problem }) }
    }

    /// Whether a realm exists and has a grid.
    #[inline]
    pub fn is_space(&self, id: u32) -> bool {
        self.all.find(id).is_some_and(|realm| realm.has_grid)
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

    /// The realm of a committed entity.
    #[inline(always)]
    pub fn realm_of(&self, id: u32) -> &Realm {
        self.all.find(id).expect("a realm outlives its entities")
    }

    pub fn realm_mut(&mut self, id: u32) -> &mut Realm {
        self.all.get_mut(id).expect("a realm outlives its entities")
    }
}
