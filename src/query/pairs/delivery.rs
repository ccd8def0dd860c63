//! Writes the pairs of a job to the host's arrays, with their distances and offsets.

use glam::DVec3;

use super::join::{Join, PairList};
use crate::base::host::{self, Output};
use crate::geometry::Plane;
use crate::index::Place;

/// The host's array of offset vectors, viewed as numbers. At most one precision is wanted.
pub struct Offsets<'a> {
    pub singles: Output<'a, f32>,
    pub doubles: Output<'a, f64>,
    pub axes: usize,
    /// The plane of the vectors, if they are 2D.
    pub plane: Plane,
}

/// The host's buffers for pairs.
pub struct PairOutputs<'a> {
    /// How many pairs are wanted: 0 if they are only counted.
    pub capacity: usize,
    pub entities: [Output<'a, u64>; 2],
    pub user_ids: [Output<'a, u64>; 2],
    pub distances: Output<'a, f64>,
    pub offsets: Offsets<'a>,
}

impl<'a> PairOutputs<'a> {
    /// Outputs for handles only. The two arrays must have the same length.
    pub(super) fn of_entities(entities: [&'a mut [u64]; 2]) -> Self {
        let (singles, doubles) = (Output::unwanted(), Output::unwanted());
        Self {
            capacity: entities[0].len(),
            entities: entities.map(Output::over),
            user_ids: [Output::unwanted(), Output::unwanted()],
            distances: Output::unwanted(),
            offsets: Offsets { singles, doubles, axes: 3, plane: Plane::default() },
        }
    }
    /// An alias of the same buffers, for one job.
    ///
    /// # Safety
    /// Parts that are in use at once must be written at different positions.
    #[allow(unsafe_code)]
    pub(super) unsafe fn part(&self) -> Self {
        let Offsets { singles, doubles, axes, plane } = &self.offsets;
        // SAFETY: the caller's promise.
        unsafe {
            Self {
                capacity: self.capacity,
                entities: self.entities.each_ref().map(|out| out.alias()),
                user_ids: self.user_ids.each_ref().map(|out| out.alias()),
                distances: self.distances.alias(),
                offsets: Offsets {
                    singles: singles.alias(),
                    doubles: doubles.alias(),
                    axes: *axes,
                    plane: *plane,
                },
            }
        }
    }

    pub fn borrowed(&mut self) -> PairOutputs<'_> {
        #[allow(unsafe_code)]
        // SAFETY: the result borrows `self` mutably, so only one of the two can be in use.
        unsafe {
            self.part()
        }
    }

    /// Writes pairs from `start` on, as far as they fit.
    pub(super) fn write(&mut self, join: &Join, list: &PairList, start: u64) {
        let sides = &list.sides;
        let start = host::index(start);
        for (column, outputs) in [&mut self.entities, &mut self.user_ids].into_iter().enumerate() {
            for ((out, places), index) in outputs.iter_mut().zip(sides).zip(join.indices) {
                let id = |at: Place| index.forest_of(at).ids(column)[at.leaf()].0[at.slot()];
                out.write(start, places.iter().copied().map(Place).map(id));
            }
        }
        let Offsets { singles, doubles, axes, plane } = &mut self.offsets;
        let wants_offsets = singles.is_wanted() || doubles.is_wanted();
        let end = if wants_offsets || self.distances.is_wanted() { self.capacity } else { 0 };
        let order = if *axes == 3 { &[0, 1, 2][..] } else { &plane.axes() };
        let is_double = join.trees.iter().any(|tree| tree.key.kind.is_double());
        for (index, (&first, &second)) in (start..end).zip(sides[0].iter().zip(sides[1].iter())) {
            let a = join.indices[0].forest_of(Place(first)).shape(Place(first));
            let b = join.indices[1].forest_of(Place(second)).shape(Place(second));
            if self.distances.is_wanted() {
                self.distances.set(index, join.pair_test.between(&a, &b, is_double));
            }
            let mut offset: DVec3 = b.centre() - a.centre();
            join.pair_test.ignored.into_iter().for_each(|axis| offset[axis] = 0.0);
            for (number, &axis) in order[..if wants_offsets { *axes } else { 0 }].iter().enumerate()
            {
                singles.set(index * *axes + number, offset[axis] as f32);
                doubles.set(index * *axes + number, offset[axis]);
            }
        }
    }
}
