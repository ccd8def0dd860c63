//! Batched queries.
//!
//! A batch is checked, and cut into **tiles** of queries that are near each other. A **job** answers some tiles, and its
//! hits then go to the host's arrays. Jobs do not depend on the number of workers, and nor does where their hits go.

mod answers;
mod any;
mod askers;
mod batch;
mod brute_force;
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

pub use self::batch::{Call, Queries};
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
    /// Where 2D vectors lie.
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

pub enum QueryBatch<'a> {
    Radius(Sectors<'a>),
    Box(Boxes<'a>),
    Ray(Rays<'a>, RayMode),
    Frustum(Frusta<'a>),
    /// With the number of shapes to find.
    Nearest(NearestPoints<'a>, usize),
}

impl QueryBatch<'_> {
    /// If each query picks the one nearest shape, all around it.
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
