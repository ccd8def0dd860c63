//! The arithmetic of a grid. Level 0 has the host's cell size, and each level above has cells four
//! times as wide, for entities too large for the one below. Edge cells extend without end.

use glam::{BVec3, DVec3, UVec3};

use crate::base::error::{Error, Result, within};
use crate::base::limits;
use crate::geometry::{Aabb, Frame, Kind, Lanes, RoughBox, Solid, Strays, floor_within};

/// A node of the pyramid has 64 children.
const NODE_BITS: usize = 6;

/// How far past its cell's face an entity may go before it migrates, in cells.
pub const SLACK: f64 = 1.0 / 32.0;

/// A cell of a realm's grid.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct CellKey {
    pub coordinates: UVec3,
    pub level: u8,
}

/// The first and the last of a box of cells.
pub(super) type CellRange = (UVec3, UVec3);

#[derive(Clone, Copy)]
pub struct Grid {
    pub bounds: Aabb,
    pub cell_size: f64,
    pub frame: Frame,
    /// The highest coordinates on level 0.
    last: UVec3,
    /// A node of the pyramid has `1 << shifts` children along each axis.
    pub(super) shifts: UVec3,
    /// The level that has a single cell.
    pub(super) top: u8,
}

impl Grid {
    /// Stands in for the grid of realm 0 until the host configures it.
    pub(super) fn missing() -> Self {
        Self::new(DVec3::ZERO, DVec3::ZERO, 1.0).expect("these are valid")
    }

    pub fn new(min: DVec3, max: DVec3, cell_size: f64) -> Result<Self> {
        if !(min.is_finite() && max.is_finite()) {
            return Err(Error::argument("grid.min or grid.max", "has a NaN or an infinity"));
        } else if min.cmpgt(max).any() {
            return Err(Error::argument("grid.min", "is greater than grid.max on some axis"));
        } else if !(1e-100..=1e100).contains(&cell_size) {
            return Err(Error::argument(
                "grid.cell_size",
                "must be a positive number, from 1e-100 to 1e100",
            ));
        }
        let cells = ((max - min) / cell_size).ceil().max(DVec3::ONE);
        let what = "the cells along an axis (the bounds over grid.cell_size)";
        within(what, cells.max_element() as usize, limits::CELLS)?;
        let last = cells.as_uvec3() - 1;
        let mut shifts = UVec3::ZERO;
        let gridded = (0..3 * NODE_BITS).map(|turn| turn % 3).filter(|&axis| last[axis] > 0);
        gridded.take(NODE_BITS).for_each(|axis| shifts[axis] += 1);
        let top = (u32::BITS - last.max_element().leading_zeros()).div_ceil(2) as u8;
        let bounds = Aabb { lo: min, hi: max };
        Ok(Self { bounds, cell_size, frame: Frame::new(&bounds, cell_size), last, shifts, top })
    }

    /// The axes that are not flat.
    #[inline(always)]
    pub fn axes(&self) -> BVec3 {
        self.last.cmpgt(UVec3::ZERO)
    }

    #[inline(always)]
    pub fn size(&self, level: u8) -> f64 {
        self.cell_size * f64::from(1 << (2 * level))
    }

    #[inline(always)]
    pub(super) fn last(&self, level: u8) -> UVec3 {
        self.last >> (2 * level)
    }

    /// A point, in cells. Rounding keeps the order of points, which is all that exactness needs.
    #[inline(always)]
    fn scaled(&self, point: DVec3, level: u8) -> DVec3 {
        let on_level_0 = self.frame.in_cells(point);
        if level == 0 { on_level_0 } else { on_level_0 / f64::from(1 << (2 * level)) }
    }

    #[inline(always)]
    fn clamp(&self, scaled: DVec3, level: u8) -> UVec3 {
        floor_within(scaled, self.last(level).as_dvec3())
    }

    /// The cell that one of some shapes is filed in.
    #[inline(always)]
    pub fn cell_of(&self, lanes: Lanes, slot: usize) -> CellKey {
        match lanes.kind().is_point() {
            true => {
                CellKey { coordinates: self.clamp(self.scaled(lanes.centre(slot), 0), 0), level: 0 }
            }
            false => self.cell_of_solid(&lanes.solid(slot)),
        }
    }

    /// The centre and the cell of each of some shapes.
    pub(super) fn place_all(&self, lanes: Lanes, places: &mut [(DVec3, CellKey)]) {
        let places = places[..lanes.len()].iter_mut().enumerate();
        let place = |slot| (lanes.centre(slot), self.cell_of(lanes, slot));
        // The usual kind gets a loop that has no other to allow for.
        match lanes.kind() {
            Kind::Point32 => places.for_each(
                #[inline(always)]
                |(slot, to)| *to = (lanes.centre(slot), self.cell_of(lanes, slot)),
            ),
            _ => places.for_each(|(slot, to)| *to = place(slot)),
        }
    }

    #[inline(always)]
    pub(super) fn cell_of_solid(&self, solid: &Solid) -> CellKey {
        let half = DVec3::select(self.axes(), solid.half_size(), DVec3::ZERO).max_element();
        let mut level = 0;
        while half > self.size(level) / 2.0 && level < self.top {
            level += 1;
        }
        CellKey { coordinates: self.clamp(self.scaled(solid.centre(), level), level), level }
    }

    /// The cells that come within `reach` cells of a box.
    #[inline(always)]
    pub(super) fn range(&self, region: &RoughBox, level: u8, reach: f64) -> CellRange {
        if reach == f64::INFINITY {
            return (UVec3::ZERO, self.last(level));
        }
        let shrink = f64::from_bits(1f64.to_bits() - (u64::from(level) << 53));
        let [lo, hi] =
            [region.lo, region.hi].map(|at| (at.as_dvec3() + self.frame.origin) * shrink);
        (self.clamp(lo - reach, level), self.clamp(hi + reach, level))
    }

    /// How far a box reaches past a cell, in cells.
    #[inline(always)]
    pub(super) fn overhang(&self, bounds: &Aabb, CellKey { coordinates, level }: CellKey) -> f64 {
        let below = coordinates.as_dvec3() - self.scaled(bounds.lo, level);
        let above = self.scaled(bounds.hi, level) - (coordinates + 1).as_dvec3();
        let below = DVec3::select(coordinates.cmpgt(UVec3::ZERO), below, DVec3::ZERO);
        let above = DVec3::select(coordinates.cmplt(self.last(level)), above, DVec3::ZERO);
        below.max(above).max_element()
    }

    /// The space of a cell, and of `reach` cells around it.
    #[inline(always)]
    fn span(&self, CellKey { coordinates, level }: CellKey, reach: f64) -> Aabb {
        let lo = self.bounds.lo + (coordinates.as_dvec3() - reach) * self.size(level);
        let hi = self.bounds.lo + (coordinates.as_dvec3() + (1.0 + reach)) * self.size(level);
        Aabb {
            lo: DVec3::select(coordinates.cmpgt(UVec3::ZERO), lo, DVec3::MIN),
            hi: DVec3::select(coordinates.cmplt(self.last(level)), hi, DVec3::MAX),
        }
    }

    /// The coordinates of the node of the pyramid that a cell is a child of.
    pub fn node_of(&self, key: CellKey) -> UVec3 {
        key.coordinates >> self.shifts
    }

    pub fn cell_bounds(&self, key: CellKey) -> Aabb {
        self.span(key, 0.0)
    }

    /// The test for the shapes in a cell that should move to another.
    #[inline(always)]
    pub(super) fn strays(&self, key: CellKey) -> Strays {
        let half = self.size(key.level) / 2.0;
        // A shape moves down only at half the size that would fit, so that it does not thrash.
        let least = if key.level == 0 { 0.0 } else { half / 8.0 };
        let most = if key.level == self.top { f64::INFINITY } else { half };
        let loose = self.span(key, SLACK);
        Strays::new(&loose, least, most, self.axes().into())
    }
}

/// Coordinates as one word.
#[inline(always)]
pub(super) fn pack(coordinates: UVec3) -> u64 {
    u64::from(coordinates.x) | u64::from(coordinates.y) << 21 | u64::from(coordinates.z) << 42
}

#[inline(always)]
pub(super) fn volume((first, last): CellRange) -> u64 {
    let size = (last + 1).saturating_sub(first);
    u64::from(size.x) * u64::from(size.y) * u64::from(size.z)
}
