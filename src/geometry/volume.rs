//! The volumes of radius and box queries, each with its exact test and its rough one.

use glam::DVec3;

use super::kernels::{Overlaps, Within};
use super::lanes::Test;
use super::real::Real;
use super::rough::{Frame, RoughBox, RoughNear, RoughProbe};
use super::shapes::{ABSOLUTE_ERROR, Aabb, Ball, rounding, surely_beyond};

/// A volume that shapes are tested for overlap with.
pub trait Volume: Copy + Sync {
    type Test: Test + Copy;
    type RoughProbe: RoughProbe;

    fn test(&self) -> Self::Test;

    /// As `test`, taking over what it can from that of another.
    #[inline(always)]
    fn test_after(&self, _: &Self::Test) -> Self::Test {
        self.test()
    }

    /// The rough test of a volume that has been padded.
    fn probe(&self, frame: &Frame) -> Self::RoughProbe;

    /// One from only the rough box of that volume.
    #[inline(always)]
    fn probe_in(_: &Frame, bounds: &RoughBox) -> impl RoughProbe {
        *bounds
    }

    /// A volume that overlaps the bounds of every shape that this one's test accepts. `rounded`
    /// says whether a `float` field might round its numbers.
    fn padded(&self, rounded: bool) -> Self;

    fn bounds(&self) -> Aabb;

    /// The point that distances are measured from, and the axis that they ignore.
    fn origin(&self) -> (DVec3, Option<usize>);
}

impl Volume for Ball {
    type Test = Within;
    type RoughProbe = RoughNear;

    #[inline(always)]
    fn probe(&self, frame: &Frame) -> RoughNear {
        RoughNear::new(frame, self, None)
    }

    #[inline(always)]
    fn probe_in(frame: &Frame, bounds: &RoughBox) -> impl RoughProbe {
        RoughNear::inside(frame, bounds)
    }

    #[inline(always)]
    fn test(&self) -> Within {
        Within::new(self)
    }

    #[inline(always)]
    fn test_after(&self, other: &Within) -> Within {
        other.moved_to(self)
    }

    #[inline(always)]
    fn padded(&self, rounded: bool) -> Self {
        let slop = if rounded { rounding(self.centre) } else { 0.0 };
        Self { centre: self.centre, radius: surely_beyond(self.radius + slop) }
    }

    #[inline(always)]
    fn bounds(&self) -> Aabb {
        Aabb::at(self.centre).grown(self.radius)
    }

    #[inline(always)]
    fn origin(&self) -> (DVec3, Option<usize>) {
        (self.centre, None)
    }
}

impl Volume for Aabb {
    type Test = Overlaps;
    type RoughProbe = RoughBox;

    #[inline(always)]
    fn probe(&self, frame: &Frame) -> RoughBox {
        frame.rough(self)
    }

    #[inline(always)]
    fn test(&self) -> Overlaps {
        Overlaps::new(self)
    }

    #[inline(always)]
    fn padded(&self, rounded: bool) -> Self {
        let round = |corner: DVec3| corner.map(|value| f32::narrow(value).widen());
        let float = if rounded { Self { lo: round(self.lo), hi: round(self.hi) } } else { *self };
        self.union(&float).grown(ABSOLUTE_ERROR)
    }

    #[inline(always)]
    fn bounds(&self) -> Aabb {
        *self
    }

    #[inline(always)]
    fn origin(&self) -> (DVec3, Option<usize>) {
        (self.centre(), None)
    }
}
