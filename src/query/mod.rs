//! Batched spatial queries against the last commit.
//!
//! `batch` validates a batch, and `tiles` cuts it into **tiles** of queries that are near each
//! other. A **job** answers a few tiles through the `Executor` for that kind of query (`overlap`,
//! `any`, `nearest`, `ordered`, `frustum` or `past`). Hits collect in `answers`, and are then
//! copied to the host's arrays. Neither the jobs nor the positions of their hits depend on the
//! number of workers.
//!
//! Three fast paths skip the tiles: `single`, `brute_force` and `targets`.

mod answers;
mod any;
mod askers;
mod batch;
mod brute_force;
mod executor;
mod frustum;
mod ignore;
mod nearby;
mod nearest;
mod ordered;
mod overlap;
mod pairs;
mod past;
mod picking;
mod ranking;
mod scope;
mod single;
mod targets;
mod tiles;
mod visitors;
mod waves;

use fearless_simd::Level;

pub use self::batch::Queries;
pub use self::executor::Call;
pub use self::ignore::Ignore;
pub use self::pairs::{
    ContactEvents, ContactScratch, Contacts, Offsets, PairOutputs, PairSpec, Pairs,
};
pub use self::past::PastOptions;
pub use self::scope::{Fogs, Scope};
pub use self::single::SingleQuery;
use crate::base::host::Input;
use crate::geometry::Plane;
use crate::geometry::batch::{Batch, Boxes, Frusta, NearestPoints, Rays, Sectors};
use crate::index::Index;
use crate::realms::Realms;
use crate::storage::{Present, Storage};

/// The last commit, as queries and interest see it.
#[derive(Clone, Copy)]
pub struct Space<'a> {
    pub storage: &'a Storage,
    pub index: &'a Index,
    pub realms: &'a Realms,
    pub level: Level,
}

impl<'a> Space<'a> {
    pub fn present(&self) -> Present<'a> {
        Present { storage: self.storage, index: self.index }
    }
    /// The plane that the world's 2D vectors lie in.
    #[inline(always)]
    pub fn plane(&self) -> Plane {
        self.realms.plane.unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum RayMode {
    First,
    Any,
    All,
}

/// The queries of one call, which are all of one kind.
pub enum QueryBatch<'a> {
    Radius(Sectors<'a>),
    Box(Boxes<'a>),
    Ray(Rays<'a>, RayMode),
    Frustum(Frusta<'a>),
    /// The points, and how many shapes to find for each.
    Nearest(NearestPoints<'a>, usize),
}

impl QueryBatch<'_> {
    /// The points, if each query wants only its nearest shape and has no cone.
    fn picks(&self) -> Option<&NearestPoints<'_>> {
        match self {
            Self::Nearest(nearest_points, 1) if nearest_points.sector_options.cones.is_none() => {
                Some(nearest_points)
            }
            _ => None,
        }
    }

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
