//! Turning pairs of locations into the host's arrays.

use glam::DVec3;

use super::joining::Join;
use crate::base::host::{self, Output};
use crate::geometry::Plane;
use crate::storage::Location;

/// The host's array of vectors, as one of its numbers.
pub struct Offsets<'a> {
    pub singles: Output<'a, f32>,
    pub doubles: Output<'a, f64>,
    pub axes: usize,
    /// Where they lie, if they are 2D.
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

impl PairOutputs<'_> {
    /// The same buffers.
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
        // SAFETY: the borrow keeps this one out of use.
        unsafe {
            self.part()
        }
    }

    pub(super) fn room_after(&self, total: u64) -> usize {
        self.capacity.saturating_sub(host::index(total))
    }

    /// Writes pairs from `start` on, as far as they fit.
    pub(super) fn write(&mut self, join: &Join, mut sides: [&[u32]; 2], start: u64) {
        let (clusters, start) = (&*join.sorting.storage.clusters, host::index(start));
        sides.rotate_left(join.is_swapped.into());
        for (which, outputs) in [&mut self.entities, &mut self.user_ids].into_iter().enumerate() {
            for (out, names) in outputs.iter_mut().zip(sides) {
                out.write(
                    start,
                    names.iter().map(|&name| {
                        clusters[Location(name).cluster().index()].ids()[which]
                            [Location(name).slot()]
                    }),
                );
            }
        }
        let Offsets { singles, doubles, axes, plane } = &mut self.offsets;
        let wants_offsets = singles.is_wanted() || doubles.is_wanted();
        let end = if wants_offsets || self.distances.is_wanted() { self.capacity } else { 0 };
        let order = if *axes == 3 { &[0, 1, 2][..] } else { &plane.axes() };
        for (index, (&first, &second)) in (start..end).zip(sides[0].iter().zip(sides[1])) {
            let [(a, is_double), (b, also_double)] = [first, second].map(Location).map(
                #[inline(always)]
                |at| {
                    (
                        clusters[at.cluster().index()].solid(at.slot()),
                        clusters[at.cluster().index()].kind().is_double(),
                    )
                },
            );
            if self.distances.is_wanted() {
                self.distances.set(index, join.closeness.between(&a, &b, is_double || also_double));
            }
            let mut offset: DVec3 = b.centre() - a.centre();
            join.closeness.ignored.into_iter().for_each(|axis| offset[axis] = 0.0);
            for (number, &axis) in order[..if wants_offsets { *axes } else { 0 }].iter().enumerate()
            {
                singles.set(index * *axes + number, offset[axis] as f32);
                doubles.set(index * *axes + number, offset[axis]);
            }
        }
    }
}
