//! The volumes of radius and box queries, and of triggers.

use glam::DVec3;

use super::kernels::{Overlaps, Within};
use super::lanes::Test;
use super::probes::{Near, Probe};
use super::shapes::{Aabb, Ball, Primitive};

/// A volume that shapes are tested for overlap with.
pub trait Volume: Copy + Sync {
    type Test: Test + Copy;

    fn test(&self) -> Self::Test;

    /// Like `test`, but may reuse work from the test of the previous volume.
    #[inline(always)]
    fn test_after(&self, _: &Self::Test) -> Self::Test {
        self.test()
    }

    /// A primitive that contains the volume.
    fn bounding_primitive(&self) -> Primitive;

    #[inline(always)]
    fn probe(&self) -> impl Probe {
        Near::new(&self.bounding_primitive())
    }

    /// The point that distances are measured from, and the axis that they ignore.
    fn origin(&self) -> (DVec3, Option<usize>);
}

impl Volume for Ball {
    type Test = Within;

    #[inline(always)]
    fn test(&self) -> Within {
        Within::new(self)
    }

    #[inline(always)]
    fn test_after(&self, other: &Within) -> Within {
        other.moved_to(self)
    }

    #[inline(always)]
    fn bounding_primitive(&self) -> Primitive {
        Primitive { core: Aabb::at(self.centre), radius: self.radius }
    }

    #[inline(always)]
    fn origin(&self) -> (DVec3, Option<usize>) {
        (self.centre, None)
    }
}

impl Volume for Aabb {
    type Test = Overlaps;

    #[inline(always)]
    fn test(&self) -> Overlaps {
        Overlaps::new(self)
    }

    #[inline(always)]
    fn bounding_primitive(&self) -> Primitive {
        Primitive { core: *self, radius: 0.0 }
    }

    #[inline(always)]
    fn origin(&self) -> (DVec3, Option<usize>) {
        (self.centre(), None)
    }
}
