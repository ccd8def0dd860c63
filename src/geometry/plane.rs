//! The plane that 2D vectors lie in.

use glam::{DVec2, DVec3};

use super::shapes::Aabb;

/// The discriminant is the axis that the plane leaves out.
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Plane {
    Yz,
    Xz,
    #[default]
    Xy,
}

impl Plane {
    pub const ALL: [Self; 3] = [Self::Yz, Self::Xz, Self::Xy];

    /// The plane of the two longest sides of a box, or x and y on a tie.
    pub fn of(bounds: &Aabb) -> Self {
        let size = bounds.hi - bounds.lo;
        if size.x < size.y.min(size.z) {
            Self::Yz
        } else if size.y < size.x.min(size.z) {
            Self::Xz
        } else {
            Self::Xy
        }
    }

    /// The plane that leaves out the ignored axis, or `self` if no axis is ignored.
    #[inline(always)]
    pub fn unless_ignoring(self, ignored: Option<usize>) -> Self {
        ignored.map_or(self, |axis| Self::ALL[axis])
    }

    /// The axis that it leaves out.
    #[inline(always)]
    pub fn normal(self) -> usize {
        self as usize
    }

    #[inline(always)]
    pub fn axes(self) -> [usize; 2] {
        [[1, 2], [0, 2], [0, 1]][self.normal()]
    }

    /// Spreads two numbers over three axes, with `zero` along the third.
    #[inline(always)]
    pub fn spread<T>(self, [a, b]: [T; 2], zero: T) -> [T; 3] {
        match self {
            Self::Yz => [zero, a, b],
            Self::Xz => [a, zero, b],
            Self::Xy => [a, b, zero],
        }
    }

    #[inline(always)]
    pub fn lift(self, vector: DVec2) -> DVec3 {
        self.spread(vector.into(), 0.0).into()
    }
}
