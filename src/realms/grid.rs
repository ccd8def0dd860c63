//! The arithmetic of a realm's grid.
//!
//! Cells on level 0 have the configured size. Each level above has cells four times as wide, for
//! entities that are too large for the level below. Edge cells extend to infinity, so every point
//! is in a cell.

use fearless_simd::{Level, dispatch};
use glam::{BVec3, DVec3, UVec3};

use crate::base::error::{Error, Result, within};
use crate::base::limits;
use crate::base::wire::wire;
use crate::geometry::{Aabb, LANES, Lanes, NearFaces, Primitive, floor_within};

/// The default number of cells along the longest side of the bounds.
const USUAL_CELLS: f64 = 64.0;

const SIZES: std::ops::RangeInclusive<f64> = 1e-100..=1e100;

/// A cell of a grid.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CellKey {
    pub level: u8,
    pub coordinates: [u32; 3],
}

wire!(CellKey as ([u32; 3], u8), |it| (it.coordinates, it.level), |(coordinates, level)| Self {
    level,
    coordinates
});

#[derive(Clone, Copy)]
pub struct Grid {
    pub bounds: Aabb,
    pub cell_size: f64,
    /// Whether the host has left the cell size to dispatch.
    pub is_automatic: bool,
    /// Cells per world unit.
    scale: f64,
    /// The highest coordinates on level 0.
    last: UVec3,
    /// The level that has a single cell.
    top: u8,
}

impl Grid {
    /// Stands in for the grid of realm 0 until the host configures it.
    pub(super) fn missing() -> Self {
        Self::of(Aabb::at(DVec3::ZERO), 1.0, false)
    }

    /// Validates a grid. A `cell_size` of 0 makes the size automatic.
    pub fn new(min: DVec3, max: DVec3, cell_size: f64) -> Result<Self> {
        if !(min.is_finite() && max.is_finite()) {
            return Err(Error::argument("grid.min or grid.max", "has a NaN or an infinity"));
        } else if min.cmpgt(max).any() {
            return Err(Error::argument("grid.min", "is greater than grid.max on some axis"));
        } else if cell_size != 0.0 && !SIZES.contains(&cell_size) {
            return Err(Error::argument(
                "grid.cell_size",
                "must be 0, or a positive number from 1e-100 to 1e100",
            ));
        }
        let bounds = Aabb { lo: min, hi: max };
        let size = if cell_size == 0.0 { Self::nearest_size(&bounds, None) } else { cell_size };
        let what = "the cells along an axis (the bounds over grid.cell_size)";
        within(what, (bounds.size() / size).ceil().max_element() as usize, limits::CELLS)?;
        Ok(Self::of(bounds, size, cell_size == 0.0))
    }

    fn of(bounds: Aabb, cell_size: f64, is_automatic: bool) -> Self {
        let last = (bounds.size() / cell_size).ceil().max(DVec3::ONE).as_uvec3() - 1;
        let top = (u32::BITS - last.max_element().leading_zeros()).div_ceil(2) as u8;
        Self { bounds, cell_size, is_automatic, scale: 1.0 / cell_size, last, top }
    }

    /// The valid cell size for `bounds` that is nearest to `wanted`, or to the default.
    pub fn nearest_size(bounds: &Aabb, wanted: Option<f64>) -> f64 {
        let side = bounds.size().max_element();
        let size = wanted.unwrap_or(if side > 0.0 { side / USUAL_CELLS } else { 1.0 });
        size.max(2.0 * side / limits::CELLS as f64).clamp(*SIZES.start(), *SIZES.end())
    }

    /// This grid with its cell size adjusted toward `wanted`, if the size is automatic.
    pub fn suited_to(&self, wanted: Option<f64>) -> Self {
        match self.is_automatic {
            true => Self::of(self.bounds, Self::nearest_size(&self.bounds, wanted), true),
            false => *self,
        }
    }

    /// The axes along which the grid has more than one cell.
    #[inline(always)]
    pub fn axes(&self) -> BVec3 {
        self.last.cmpgt(UVec3::ZERO)
    }

    /// The most bits that a coordinate has.
    pub fn coordinate_bits(&self) -> u8 {
        (u32::BITS - self.last.max_element().leading_zeros()) as u8
    }

    #[inline(always)]
    fn size(&self, level: u8) -> f64 {
        self.cell_size * f64::from(1 << (2 * level))
    }

    /// The coordinates of the level 0 cell that contains a point. The rounding is monotonic.
    #[inline(always)]
    fn coordinates(&self, point: DVec3) -> UVec3 {
        floor_within((point - self.bounds.lo) * self.scale, self.last.as_dvec3())
    }

    /// The cell that contains a shape's centre, on the lowest level whose cells are at least as
    /// wide as the shape.
    #[inline(always)]
    pub fn cell_of(&self, primitive: &Primitive) -> CellKey {
        let half = DVec3::select(self.axes(), primitive.half_size(), DVec3::ZERO).max_element();
        let mut level = 0;
        while half > self.size(level) / 2.0 && level < self.top {
            level += 1;
        }
        CellKey { coordinates: (self.coordinates(primitive.centre()) >> (2 * level)).into(), level }
    }

    pub fn has(&self, CellKey { coordinates, level }: CellKey) -> bool {
        level <= self.top && UVec3::from(coordinates).cmple(self.last >> (2 * level)).all()
    }

    /// An upper bound on the rounding error in `cell_bounds`.
    pub fn rounding(&self) -> f64 {
        (self.bounds.lo.abs().max(self.bounds.hi.abs()).max_element() + self.cell_size) * 1e-14
    }

    pub fn cell_bounds(&self, CellKey { coordinates, level }: CellKey) -> Aabb {
        let coordinates = UVec3::from(coordinates);
        let [lo, hi] = [coordinates, coordinates + 1]
            .map(|at| self.bounds.lo + at.as_dvec3() * self.size(level));
        Aabb {
            lo: DVec3::select(coordinates.cmpgt(UVec3::ZERO), lo, DVec3::MIN),
            hi: DVec3::select(coordinates.cmplt(self.last >> (2 * level)), hi, DVec3::MAX),
        }
    }

    /// Returns an estimate of how many cells a region touches, and an iterator that includes every
    /// cell that it touches on the levels up to `coarsest`.
    pub fn cells_in(
        &self,
        region: &Aabb,
        coarsest: u8,
    ) -> (f64, impl Iterator<Item = CellKey> + use<>) {
        let region = region.grown(self.rounding());
        let [first, last] = [region.lo, region.hi].map(|corner| self.coordinates(corner));
        let cells = (0..=coarsest.min(self.top)).flat_map(move |level| {
            let along =
                move |axis: usize| (first[axis] >> (2 * level))..=(last[axis] >> (2 * level));
            let rows = along(2).flat_map(move |z| along(1).map(move |y| (y, z)));
            rows.flat_map(move |(y, z)| {
                along(0).map(move |x| CellKey { level, coordinates: [x, y, z] })
            })
        });
        ((last + 1).saturating_sub(first).as_dvec3().element_product(), cells)
    }

    /// The mask of a leaf's shapes that may have crossed a cell face, given how far each has moved.
    #[inline(never)]
    pub fn near_faces(&self, level: Level, shapes: Lanes, lengths: &[f32; LANES]) -> u64 {
        let mut test = NearFaces::new(self.bounds.lo, self.cell_size, self.axes().into(), lengths);
        dispatch!(level, simd => shapes.scan(simd, &mut test))
    }
}
