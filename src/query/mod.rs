//! Batched queries.
//!
//! A batch is checked, put in spatial order and cut into jobs. A job answers its queries alone, or
//! a tile at a time from what lies `Nearby`. It lists its hits as locations, which are then turned
//! into the host's arrays. Jobs do not depend on the number of workers, and nor does where their
//! results go.

mod answers;
mod asker;
mod batch;
mod frustum;
mod job;
mod nearby;
mod nearest;
mod order;
mod overlap;
mod pairs;
mod past;
mod plan;
mod ranking;
mod ray;
mod shortlist;
mod tile;

use fearless_simd::Level;

pub use self::batch::{Call, Queries};
pub use self::nearby::Nearby;
pub use self::order::{Group, Order};
pub use self::pairs::{Offsets, PairOutputs, PairSpec, Pairs};
pub use self::past::Then;
pub use self::shortlist::{Scope, Shortlist};
use crate::base::host::Input;
use crate::geometry::batch::{Batch, Boxes, Frusta, Lookouts, Rays, Sectors};
use crate::geometry::{Aabb, Plane};
use crate::grid::{Grids, Realm};
use crate::storage::Storage;

/// The last commit, as queries and interest see it.
#[derive(Clone, Copy)]
pub struct Space<'a> {
    pub storage: &'a Storage,
    pub grids: &'a Grids,
    pub level: Level,
}

impl Space<'_> {
    /// Where 2D vectors lie.
    #[inline(always)]
    pub fn plane(&self) -> Plane {
        self.grids.plane.unwrap_or_default()
    }

    /// The least box around the clusters of a realm.
    pub fn bounds(&self, realm: &Realm) -> Aabb {
        let mut bounds = Aabb::EMPTY;
        self.grids.each_cluster(realm, |id| bounds = bounds.union(&self.storage[id].bounds));
        bounds
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum RayMode {
    First,
    Any,
    All,
}

pub enum Question<'a> {
    Radius(Sectors<'a>),
    Box(Boxes<'a>),
    Ray(Rays<'a>, RayMode),
    Frustum(Frusta<'a>),
    /// With the number of shapes to find.
    Nearest(Lookouts<'a>, usize),
}

impl Question<'_> {
    #[inline]
    fn realms(&self) -> Input<'_, u32> {
        match self {
            Self::Radius(spheres) => spheres.realms(),
            Self::Box(boxes) => boxes.realms(),
            Self::Ray(rays, _) => rays.realms(),
            Self::Frustum(frusta) => frusta.realms(),
            Self::Nearest(points, _) => points.realms(),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.realms().len()
    }

    pub fn has_distances(&self) -> bool {
        !matches!(self, Self::Box(_) | Self::Frustum(_))
    }
}
