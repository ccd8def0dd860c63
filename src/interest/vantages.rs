//! An index of viewpoints, by which an entity that has changed finds the observers near it.

use fearless_simd::{Level, dispatch};
use glam::DVec3;

use super::scene::Whereabouts;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::workers::Workers;
use crate::geometry::{
    Aabb, BOX, Form, Kind, Lanes, LanesMut, Near, OVERREAD, RELATIVE_ERROR, Single, Solid,
};
use crate::index::{Child, Half, Index, Item, Tags, TreeKey, Work};

/// A viewpoint, with the distance within which its observer may see or have seen an entity that has no range.
pub struct Vantage {
    /// The position of its observer among the viewers.
    pub viewer: u32,
    pub realm: u32,
    pub point: DVec3,
    pub reach: f64,
}

pub struct Vantages {
    /// The box around each, under its position in `viewers`.
    index: Index,
    viewers: Buffer<u32>,
    ignored_axis: Option<usize>,
    arrivals: Buffer<Item>,
}

impl Vantages {
    pub fn new(memory: Memory) -> Self {
        Self {
            index: Index::new(memory),
            viewers: memory.buffer(),
            ignored_axis: None,
            arrivals: memory.scratch().buffer(),
        }
    }

    /// Replaces them all. One that is near its namesake of the last call keeps that one's leaf.
    pub fn update(
        &mut self,
        all: impl Iterator<Item = Vantage>,
        ignored_axis: Option<usize>,
        level: Level,
    ) -> Fallible {
        let before = self.viewers.len();
        self.viewers.clear();
        self.arrivals.clear();
        self.ignored_axis = ignored_axis;
        let mut outcome = all.into_iter().try_for_each(|vantage| self.push(&vantage));
        for number in self.viewers.len()..before {
            self.index.remove(number);
        }
        outcome = outcome.and_then(|()| self.index.insert_all(&self.arrivals, level));
        self.index.settle(level, &Workers::Alone, &mut |_, _| ());
        outcome
    }

    fn push(&mut self, &Vantage { viewer, realm, point, reach }: &Vantage) -> Fallible {
        let number = self.viewers.len();
        let rounding = RELATIVE_ERROR * (reach + point.abs().max_element());
        let shape =
            Solid { core: self.flatten(Aabb::at(point)).grown(reach + rounding), radius: 0.0 };
        self.viewers.push(viewer)?;
        if self
            .index
            .place(number)
            .is_some_and(|place| self.index.forest_of(place).realm(place) == realm)
        {
            let mut words = [0; 3 + OVERREAD / 8];
            LanesMut::packed(&mut words, 1, Kind::Box32).set(0, &shape);
            self.index.update(number, Lanes::packed(&words, 1, Kind::Box32), 0);
            return Ok(());
        }
        self.index.remove(number);
        let key = TreeKey::new(realm, Kind::Box32, Half::Dynamic);
        self.arrivals.push(Item {
            key,
            shape,
            entity: number as u64,
            user_id: 0,
            tags: Tags::default(),
            pace: 0.0,
        })
    }

    fn flatten(&self, mut bounds: Aabb) -> Aabb {
        if let Some(axis) = self.ignored_axis {
            bounds.lo[axis] = 0.0;
            bounds.hi[axis] = 0.0;
        }
        bounds
    }

    /// Appends at least the viewers whose reach comes within some distance of a shape. They may repeat.
    pub fn near(
        &self,
        at: &Whereabouts,
        distance: f64,
        level: Level,
        list: &mut Buffer<u32>,
        found: &mut Buffer<u32>,
    ) -> Fallible {
        let probe = Near::new(&Solid {
            core: self.flatten(at.shape.core),
            radius: at.shape.radius + distance,
        });
        let mut outcome = Ok(());
        self.index.each_tree(at.realm, |tree| {
            let reader = tree.reader(Single::<BOX>);
            outcome = outcome.and_then(|()| dispatch!(level, simd => {
                let leaves = reader.leaves(simd, &probe, usize::MAX, list, &mut Work::default())?;
                for leaf in leaves.unwrap_or_default().iter().copied().map(Child) {
                    let near = reader.form.rate(simd, reader.shapes(leaf), &probe, &[0.0; _], &mut [0.0; _]);
                    let numbers = &tree.forest.ids(0)[leaf.number()].0;
                    found.extend(bits::ones(near & leaf.lanes()).map(|slot| self.viewers[numbers[slot] as usize]))?;
                }
                Ok(())
            }));
        });
        outcome
    }
}
