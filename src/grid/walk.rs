//! Finding clusters: by a walk over the cells of a region, or by a search that a probe steers.

use fearless_simd::{f32x8, f32x16, mask32x16, prelude::*, u32x8, u32x16};
use glam::{DVec3, UVec3, Vec3};

use super::Grids;
use super::cells::{CellId, Cells, Member, Shelf};
use super::lattice::{CellRange, SLACK, volume};
use super::pyramid::{HEIGHTS, Node};
use super::realm::{Realm, Work};
use crate::base::bits;
use crate::base::limits::SLOTS;
use crate::geometry::{Aabb, EPSILON, Faces, RoughBox, RoughProbe, WIDTH};
use crate::storage::ClusterId;

impl Realm {
    /// The cells of a level that may have a cluster in a region, if any may.
    #[inline(always)]
    fn range(&self, region: &RoughBox, level: usize) -> Option<CellRange> {
        let (region, reach) = (region.intersection(&self.extent), self.levels[level].reach);
        let any = self.levels[level].pyramid.len() > 0 && !region.is_empty();
        any.then(|| self.grid.range(&region, level as u8, reach))
    }

    /// Shows every cell that has a cluster whose bounds overlap a region, and some others.
    #[inline(always)]
    pub fn walk(&self, region: &RoughBox, mut visit: impl FnMut(CellId)) {
        for (number, level) in self.levels.iter().enumerate() {
            if let Some(range) = self.range(region, number) {
                level.pyramid.each(range, &mut visit);
            }
        }
    }

    /// Shows every cell that itself overlaps a region, and some others.
    pub fn each_cell_in(&self, region: &Aabb, mut visit: impl FnMut(CellId)) {
        let region = self.grid.frame.rough(region);
        for (number, level) in (0..).zip(self.levels.iter()) {
            level.pyramid.each(self.grid.range(&region, number, SLACK), &mut visit);
        }
    }

    pub fn each_cell(&self, visit: impl FnMut(CellId)) {
        self.each_cell_in(&Aabb::EVERYTHING, visit);
    }

    /// The most cells that a walk over a region shows.
    pub fn cells_near(&self, region: &RoughBox) -> usize {
        let on_level = |level: usize| {
            let in_range = self.range(region, level).map_or(0, volume);
            in_range.min(self.levels[level].pyramid.len() as u64) as usize
        };
        (0..self.levels.len()).map(on_level).sum()
    }

    /// Tests the space that some children of a node have their clusters in.
    #[inline(always)]
    fn rank_children<S: Simd>(
        &self,
        simd: S,
        level: usize,
        node: Node,
        probe: &impl RoughProbe,
        fork: &mut Fork,
    ) {
        let (children, lanes) =
            (Children::of(self, level, node), u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]));
        let mut rest = std::mem::take(&mut fork.rest);
        // One test of a box around each vector of children may spare several.
        let firsts = lanes * WIDTH as u32;
        let vectors = match bits::count(rest) > 2 * WIDTH {
            true => probe.test(simd, &children.boxes(simd, firsts, firsts + 7)).0,
            false => u64::MAX,
        };
        rest &=
            u64::from_le_bytes(std::array::from_fn(|vector| 255 * (vectors >> vector & 1) as u8));
        while rest != 0 {
            let at = rest.trailing_zeros() as usize & (SLOTS - WIDTH);
            let ways = lanes + at as u32;
            let (passed, keys) = probe.test(simd, &children.boxes(simd, ways, ways));
            keys.store_slice(&mut fork.keys[at..at + WIDTH]);
            fork.rest |= passed << at & rest;
            rest &= !(bits::first(WIDTH) << at);
        }
    }
}

/// Where the children of a node have their clusters.
struct Children {
    /// The box of the first, and from one to the next along each axis.
    lo: Vec3,
    hi: Vec3,
    step: Vec3,
    /// The coordinates of the first, and of the last in the grid.
    first: UVec3,
    last: UVec3,
    shifts: UVec3,
    extent: RoughBox,
}

impl Children {
    #[inline(always)]
    fn of(realm: &Realm, level: usize, node: Node) -> Self {
        let (shifts, cell) = (realm.grid.shifts, f64::from(1 << (2 * level)));
        let (below, first) = (shifts * (node.height - 1), node.coordinates << shifts);
        let step = (UVec3::ONE << below).as_dvec3() * cell;
        let corner = first.as_dvec3() * step - realm.grid.frame.origin;
        let rounding =
            (corner.abs() + step * (UVec3::ONE << shifts).as_dvec3()) * f64::from(2.0 * EPSILON);
        let margin = rounding + DVec3::splat(realm.levels[level].reach * cell);
        let (lo, hi) = ((corner - margin).as_vec3(), (corner + step + margin).as_vec3());
        let last = realm.grid.last(level as u8) >> below;
        Self { lo, hi, step: step.as_vec3(), first, last, shifts, extent: realm.extent }
    }

    /// Boxes that reach from the least corners of some children to the greatest corners of others.
    #[inline(always)]
    fn boxes<S: Simd>(&self, simd: S, from: u32x8<S>, to: u32x8<S>) -> Faces<S> {
        let Self { lo, hi, step, first, last, shifts, extent } = *self;
        let (places, zero) = ([0, shifts.x, shifts.x + shifts.y], f32x8::splat(simd, 0.0));
        let mut boxes = Faces { lo: [zero; 3], hi: [zero; 3] };
        for axis in 0..3 {
            let mask = (1 << shifts[axis]) - 1;
            let (from, to) = (from >> places[axis] & mask, to >> places[axis] & mask);
            let start = from.cast_signed().to_float::<f32x8<S>>() * step[axis] + lo[axis];
            let end = to.cast_signed().to_float::<f32x8<S>>() * step[axis] + hi[axis];
            // Edge cells extend without end.
            let (least, most) =
                (f32x8::splat(simd, extent.lo[axis]), f32x8::splat(simd, extent.hi[axis]));
            boxes.lo[axis] = (from + first[axis]).simd_eq(0).select(least, least.max(start));
            boxes.hi[axis] = (to + first[axis]).simd_ge(last[axis]).select(most, most.min(end));
        }
        boxes
    }
}

impl Grids {
    pub fn each_cluster(&self, realm: &Realm, mut visit: impl FnMut(ClusterId)) {
        realm.each_cell(|cell| {
            self.cells.shelf(cell).members.iter().for_each(|member| visit(member.id))
        });
    }
}

/// Up to 64 ways to go on: the children of a node, or the clusters on a page of a shelf.
#[derive(Clone, Copy)]
struct Fork {
    node: Node,
    rest: u64,
    keys: [f32; SLOTS],
}

impl Fork {
    /// Takes the way with the least key, unless that is past the probe's limit.
    #[inline(always)]
    fn take<S: Simd, P: RoughProbe>(&mut self, simd: S, probe: &P) -> Option<usize> {
        let mut way = self.rest.trailing_zeros() as usize;
        if P::IS_ORDERED && self.rest != 0 {
            // The bits of a number that is not negative are in its order. The lowest make room for
            // the way, which only rounds a key down.
            const KEY: u32 = u32::MAX >> 7 << 6;
            let mut ways = u32x16::load_array(simd, std::array::from_fn(|way| way as u32));
            let (mut least, mut rest) = (u32x16::splat(simd, u32::MAX), self.rest);
            for keys in self.keys.chunks_exact(16) {
                let keys = f32x16::from_slice(simd, keys).bitcast::<u32x16<S>>() & KEY | ways;
                least = mask32x16::from_bitmask(simd, rest).select(least.min(keys), least);
                (ways, rest) = (ways + 16, rest >> 16);
                if rest == 0 {
                    break;
                }
            }
            let least = least.reduce_min();
            way = least as usize % SLOTS;
            if least & KEY > probe.limit().to_bits() {
                self.rest = 0;
            }
        }
        let found = (self.rest != 0).then_some(way);
        self.rest &= !(1 << (way % SLOTS));
        found
    }
}

/// The memory of a search.
pub struct Forks([Fork; HEIGHTS + 1]);

impl Forks {
    pub fn new() -> Self {
        Self([Fork { node: Node::default(), rest: 0, keys: [0.0; SLOTS] }; _])
    }
}

/// Goes down each level's pyramid, first where the probe's key is least. The probe may be narrowed
/// between two clusters.
pub struct Search<'a> {
    realm: &'a Realm,
    cells: &'a Cells,
    /// By height. That at 0 is the page of `shelf` from `first` on.
    forks: &'a mut [Fork; HEIGHTS + 1],
    height: usize,
    shelf: Shelf<'a>,
    first: usize,
    /// The level that is being searched, its cells to search and its highest fork.
    level: usize,
    range: CellRange,
    top: usize,
    /// The levels that come after it.
    levels: std::ops::Range<usize>,
}

impl<'a> Search<'a> {
    /// With a shortlist, only that is searched.
    #[inline(always)]
    pub fn new(
        grids: &'a Grids,
        realm: &'a Realm,
        shortlist: Option<Shelf<'a>>,
        forks: &'a mut Forks,
    ) -> Self {
        forks.0[0].rest = 0;
        Self {
            realm,
            cells: &grids.cells,
            forks: &mut forks.0,
            height: 0,
            shelf: shortlist.unwrap_or(Shelf { members: &[], faces: &[], stride: 0 }),
            first: 0usize.wrapping_sub(SLOTS),
            level: 0,
            range: Default::default(),
            top: 0,
            levels: 0..if shortlist.is_some() { 0 } else { realm.levels.len() },
        }
    }

    /// The next cluster whose box passes the probe, and that box.
    #[inline(always)]
    pub fn next<S: Simd>(
        &mut self,
        simd: S,
        probe: &impl RoughProbe,
        work: &mut Work,
    ) -> Option<(Member, RoughBox)> {
        loop {
            let fork = &mut self.forks[self.height];
            let node = match fork.take(simd, probe) {
                Some(way) if self.height == 0 => {
                    return Some((
                        self.shelf.members[self.first + way],
                        self.shelf.page(self.first).get(way),
                    ));
                }
                Some(way) => self.realm.levels[self.level].pyramid.child(fork.node, way),
                None if self.height == 0
                    && self.first.wrapping_add(SLOTS) < self.shelf.members.len() =>
                {
                    self.first = self.first.wrapping_add(SLOTS);
                    let page = self.shelf.page(self.first);
                    fork.rest = page.rank(simd, probe, &mut fork.keys);
                    work.clusters += page.len as u64;
                    continue;
                }
                None if self.height < self.top => {
                    self.height += 1;
                    continue;
                }
                None => self.next_level(&probe.bounds())?,
            };
            let pyramid = &self.realm.levels[self.level].pyramid;
            self.height = node.height as usize;
            let fork = &mut self.forks[self.height];
            if node.height == 0 {
                let cell = pyramid.cell(node.coordinates).expect("a bit stands for a cell");
                (self.shelf, self.first, fork.rest) =
                    (self.cells.shelf(cell), 0usize.wrapping_sub(SLOTS), 0);
                work.cells += 1;
            } else {
                (fork.node, fork.rest) = (node, pyramid.children(node, self.range));
                self.realm.rank_children(simd, self.level, node, probe, fork);
            }
        }
    }

    /// The node to start the next level from, if there is one.
    #[inline(always)]
    fn next_level(&mut self, region: &RoughBox) -> Option<Node> {
        (self.level, self.range) =
            self.levels.find_map(|level| Some((level, self.realm.range(region, level)?)))?;
        let node = self.realm.levels[self.level].pyramid.above(self.range);
        self.top = node.height as usize;
        Some(node)
    }
}
