//! Cuts a batch into tiles. The queries of a tile have the same filter and realm, and are near each
//! other. The cut depends only on the batch.

use std::ops::Range;

use glam::{DVec3, Vec3A};

use crate::base::error::{Fallible, Result};
use crate::base::host::Input;
use crate::base::limits::BATCH;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::batch::Batch;
use crate::geometry::split::{NumberedPoint, divisions, part_start, split};

/// The number of queries in a typical tile. `MOST` is the limit.
const USUAL: usize = 32;
pub const MOST: usize = 64;

#[derive(Clone)]
pub struct Tile {
    pub filter: u32,
    pub realm: u32,
    /// The tile's part of `Tiles::queries`.
    pub range: Range<usize>,
}

pub struct Tiles {
    /// The tiles, sorted by filter and then by realm.
    pub all: Buffer<Tile>,
    /// The position and the number of each query, tile by tile.
    pub queries: Buffer<NumberedPoint>,
    spare: Buffer<NumberedPoint>,
    /// Sort keys of filter, realm and query number. Used only if filters or realms differ.
    keys: Buffer<u64>,
    /// The grid cell of each query. `ends` has the end of each cell's queries.
    cells: Buffer<u32>,
    ends: Buffer<u32>,
}

impl Tiles {
    pub fn new(memory: Memory) -> Self {
        Self {
            all: memory.buffer(),
            queries: memory.buffer(),
            spare: memory.buffer(),
            keys: memory.buffer(),
            cells: memory.buffer(),
            ends: memory.buffer(),
        }
    }

    /// Validates the queries of a batch and cuts it into tiles. Their realms must exist. `filters`
    /// has the position of each query's filter.
    #[inline(always)]
    pub fn cut(&mut self, batch: &impl Batch, filters: Input<u32>) -> Result<()> {
        let realms = batch.realms();
        let count = filters.len();
        self.all.clear();
        self.queries.cover(count, NumberedPoint::default)?;
        self.spare.cover(count, NumberedPoint::default)?;
        let mut origin = DVec3::ZERO;
        for (query, point) in self.spare[..count].iter_mut().enumerate() {
            let place = batch.place(query, &batch.get(query)?);
            // Positions are stored as `float` offsets from the first query, unless it is so far out
            // that the others would lose all precision.
            if query == 0 && place.abs().max_element() < 1e15 {
                origin = place;
            }
            *point = NumberedPoint::new(place - origin, query as u32);
        }
        Ok(self.cut_groups(filters, realms)?)
    }

    #[inline(never)]
    fn cut_groups(&mut self, filters: Input<u32>, realms: Input<u32>) -> Fallible {
        let count = filters.len();
        let group = |query: usize| (filters.get(query), realms.get(query));
        let is_uniform = filters.is_uniform() && realms.is_uniform();
        if !is_uniform && (1..count).any(|query| group(query) != group(0)) {
            // Filter and realm ids fit in 28 bits.
            let key = |query| {
                ((u64::from(filters.get(query)) << 28) | u64::from(realms.get(query)))
                    * BATCH as u64
            };
            self.keys.clear();
            self.keys.extend((0..count).map(|query| key(query) + query as u64))?;
            self.keys.sort_unstable();
            for (point, &key) in self.queries.iter_mut().zip(self.keys.iter()) {
                *point = self.spare[(key % BATCH as u64) as usize];
            }
            std::mem::swap(&mut self.queries, &mut self.spare);
        }
        let mut start = 0;
        while start < count {
            let group_at = |position: usize| group(self.spare[position].number as usize);
            let own @ (filter, realm) = group_at(start);
            let differs = |&position: &usize| group_at(position) != own;
            let end =
                if is_uniform { count } else { (start..count).find(differs).unwrap_or(count) };
            self.cut_group(Tile { filter, realm, range: start..end })?;
            start = end;
        }
        Ok(())
    }

    /// Moves the queries of one filter and realm from `spare` to `queries`, with a counting sort by
    /// grid cell.
    fn cut_group(&mut self, group: Tile) -> Fallible {
        let (from, to) = (&self.spare[group.range.clone()], &mut self.queries[group.range.clone()]);
        if from.len() <= USUAL {
            to.copy_from_slice(from);
            return self.all.push(group);
        }
        let places = || from.iter().map(|point| Vec3A::from(point.at));
        let lo = places().fold(Vec3A::MAX, Vec3A::min);
        let size = (places().fold(Vec3A::MIN, Vec3A::max) - lo).max(Vec3A::splat(1e-20));
        let [x, y, z] = divisions(size.as_dvec3(), from.len() / USUAL);
        let counts = Vec3A::new(x as f32, y as f32, z as f32);
        let scale = counts / size;
        let strides = Vec3A::new(1.0, counts.x, counts.x * counts.y);
        // Adding 2^23 rounds a number, and leaves it in the low bits.
        const SHIFT: f32 = 8_388_608.0;
        self.cells.clear();
        self.cells.extend(places().map(|place| {
            let cell = ((place - lo) * scale - 0.5).clamp(Vec3A::ZERO, counts - 1.0);
            ((cell + SHIFT - SHIFT).dot(strides) + SHIFT).to_bits() - SHIFT.to_bits()
        }))?;

        self.ends.clear();
        self.ends.cover(x * y * z, || 0)?;
        self.cells.iter().for_each(|&cell| self.ends[cell as usize] += 1);
        self.ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for (point, &cell) in from.iter().zip(self.cells.iter()) {
            let end = &mut self.ends[cell as usize];
            to[*end as usize] = *point;
            *end += 1;
        }
        let mut start = group.range.start;
        for cell in 0..self.ends.len() {
            let end = group.range.start + self.ends[cell] as usize;
            self.add_cell(Tile { range: start..end, ..group })?;
            start = end;
        }
        Ok(())
    }

    /// Adds the queries of one cell as a tile, or as several if there are more than `MOST`.
    fn add_cell(&mut self, cell: Tile) -> Fallible {
        let start = cell.range.start;
        let count = cell.range.len();
        let parts = if count > MOST { count.div_ceil(USUAL) } else { count.min(1) };
        split(&mut self.queries[cell.range.clone()], parts, &mut self.spare[cell.range.clone()]);
        let bound = |part| start + part_start(count, parts, part);
        self.all.extend((0..parts).map(|part| Tile { range: bound(part)..bound(part + 1), ..cell }))
    }
}
