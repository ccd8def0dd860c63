//! A spatial index of the viewpoints that tiers are measured from. It is a cache, so snapshots
//! leave it out.

use fearless_simd::Level;
use glam::DVec3;

use crate::base::error::Fallible;
use crate::base::memory::{Boxed, Buffer, Memory};
use crate::geometry::{Aabb, Kind, Primitive};
use crate::index::{Index, Item, Mobility, Tags, TreeKey};

pub struct Viewpoints {
    index: Option<Boxed<Index>>,
    /// The contents of `index`, if `is_whole` is set.
    items: Buffer<Item>,
    /// All item numbers in `index` are below this.
    indexed: usize,
    /// False if the last rebuild ran out of memory.
    is_whole: bool,
    arrivals: Buffer<Item>,
}

impl Viewpoints {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            index: None,
            items: memory.buffer(),
            indexed: 0,
            is_whole: true,
            arrivals: memory.buffer(),
        }
    }

    pub fn blank(&self) -> Self {
        Self::new(self.items.memory())
    }

    /// Rebuilds the index from `points`, unless it already holds them.
    pub fn prepare(&mut self, points: &[(u32, DVec3)], level: Level) -> Fallible {
        if self.is_whole
            && self
                .items
                .iter()
                .map(|item| (item.key.realm, item.shape.core.lo))
                .eq(points.iter().copied())
        {
            return Ok(());
        }
        self.is_whole = false;
        self.items.clear();
        self.items.extend((0..).zip(points).map(|(number, &(realm, point))| Item {
            key: TreeKey::new(realm, Kind::Point64, Mobility::Dynamic),
            shape: Primitive { core: Aabb::at(point), radius: 0.0 },
            entity: number,
            user_id: 0,
            tags: Tags::default(),
            padding: 0.0,
        }))?;
        let memory = self.items.memory();
        let index = self.index.take().map_or_else(|| memory.boxed(Index::new(memory)), Ok)?;
        self.indexed = self.indexed.max(points.len());
        self.index.insert(index).replace_all(
            self.indexed,
            &self.items,
            &mut self.arrivals,
            level,
        )?;
        self.indexed = points.len();
        self.is_whole = true;
        Ok(())
    }

    /// The distance from a box to the nearest viewpoint in a realm, or infinity if that is more
    /// than `within`.
    pub fn distance(&self, realm: u32, to: &Aabb, within: f64, level: Level) -> f64 {
        let (Some(index), mut least) = (&self.index, f64::INFINITY) else { return f64::INFINITY };
        index.each_near(
            level,
            realm,
            Primitive { core: *to, radius: within.min(f64::MAX) },
            &|_| true,
            &mut |forest, place, radius| {
                least = least.min(to.gap(forest.shape(place).core.lo).length());
                *radius = radius.min(least);
            },
        );
        if least <= within { least } else { f64::INFINITY }
    }
}
