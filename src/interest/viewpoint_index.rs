//! A spatial index of viewpoints, which finds the observers near an entity that has changed.

use fearless_simd::Level;
use glam::DVec3;

use super::scene::RealmShape;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{Aabb, Kind, Primitive, RELATIVE_ERROR};
use crate::index::{Index, Item, Mobility, Tags, TreeKey};

/// A viewpoint. `reach` is the distance within which its observer may see, or may have seen, an
/// entity that has no range of its own.
pub struct IndexedViewpoint {
    /// The position of the observer's viewer.
    pub viewer: u32,
    pub realm: u32,
    pub point: DVec3,
    pub reach: f64,
}

pub struct ViewpointIndex {
    /// A box around each viewpoint. Its entity number is a position in `viewers`.
    index: Index,
    viewers: Buffer<u32>,
    /// An upper bound on the entries in the index.
    indexed: usize,
    ignored_axis: Option<usize>,
    items: Buffer<Item>,
    arrivals: Buffer<Item>,
}

impl ViewpointIndex {
    pub fn new(memory: Memory) -> Self {
        Self {
            index: Index::new(memory),
            viewers: memory.buffer(),
            indexed: 0,
            ignored_axis: None,
            items: memory.scratch().buffer(),
            arrivals: memory.scratch().buffer(),
        }
    }

    /// Replaces all viewpoints.
    pub fn update(
        &mut self,
        all: impl Iterator<Item = IndexedViewpoint>,
        ignored_axis: Option<usize>,
        level: Level,
    ) -> Fallible {
        self.viewers.clear();
        self.items.clear();
        self.ignored_axis = ignored_axis;
        for (number, IndexedViewpoint { viewer, realm, point, reach }) in (0..).zip(all) {
            let rounding = RELATIVE_ERROR * (reach + point.abs().max_element());
            let shape = Primitive {
                core: self.flatten(Aabb::at(point)).grown(reach + rounding),
                radius: 0.0,
            };
            let key = TreeKey::new(realm, Kind::Box32, Mobility::Dynamic);
            self.viewers.push(viewer)?;
            self.items.push(Item {
                key,
                shape,
                entity: number,
                user_id: 0,
                tags: Tags::default(),
                padding: 0.0,
            })?;
        }
        self.indexed = self.indexed.max(self.items.len());
        self.index.replace_all(self.indexed, &self.items, &mut self.arrivals, level)?;
        self.indexed = self.items.len();
        Ok(())
    }

    fn flatten(&self, mut bounds: Aabb) -> Aabb {
        if let Some(axis) = self.ignored_axis {
            bounds.lo[axis] = 0.0;
            bounds.hi[axis] = 0.0;
        }
        bounds
    }

    /// Appends the viewers that may be within their reach plus `distance` of a shape. They may
    /// repeat.
    pub fn near(
        &self,
        at: &RealmShape,
        distance: f64,
        level: Level,
        found: &mut Buffer<u32>,
    ) -> Fallible {
        let near =
            Primitive { core: self.flatten(at.shape.core), radius: at.shape.radius + distance };
        let mut outcome = Ok(());
        self.index.each_near(level, at.realm, near, &|_| true, &mut |forest, place, _| {
            // A failed resolve may have left stale entries in the index.
            let viewer = self.viewers.get(forest.entity(place) as usize);
            outcome = outcome.and_then(|()| found.extend(viewer.copied()));
        });
        outcome
    }
}
