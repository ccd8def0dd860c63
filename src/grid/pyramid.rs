//! Which cells of one level are occupied. Cells are hashed, and so is each node above them, which
//! has a bit for each of its 64 children. A cell has height 0, and the root has the greatest.

use glam::UVec3;

use super::cells::CellId;
use super::lattice::{CellRange, pack, volume};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Map, Memory};
use crate::base::mirror::mirror;

/// So few cells are quicker to look up one by one.
const FEW_CELLS: u64 = 12;

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    /// Among the nodes of its height.
    pub coordinates: UVec3,
    pub height: u32,
}

impl Node {
    /// Coordinates above the cells leave the top bits free, and the highest bit tells the height.
    #[inline(always)]
    fn key(self) -> u64 {
        pack(self.coordinates) | 1 << (63 - self.height)
    }
}

pub(super) struct Pyramid {
    cells: Map<u64, CellId>,
    nodes: Map<u64, u64>,
    /// A node has `1 << shifts` children along each axis. Their bits run along x first.
    pub shifts: UVec3,
    root: u32,
}

mirror!(Pyramid { cells, nodes, shifts, root });

impl Pyramid {
    /// For cells up to `last`.
    pub fn new(memory: Memory, shifts: UVec3, last: UVec3) -> Self {
        let root = (1..).find(|&height| last >> (shifts * height) == UVec3::ZERO).unwrap_or(1);
        Self { cells: Map::new(memory), nodes: Map::new(memory), shifts, root }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn bytes(&self) -> usize {
        self.cells.bytes() + self.nodes.bytes()
    }

    #[inline(always)]
    pub fn cell(&self, coordinates: UVec3) -> Option<CellId> {
        self.cells.get(pack(coordinates))
    }

    /// The nodes above a cell, from the lowest on, each with the bit that leads to the cell.
    fn ancestors(&self, cell: UVec3) -> impl Iterator<Item = (u64, u64)> + use<> {
        let shifts = self.shifts;
        (1..=self.root).map(move |height| {
            let child = cell >> (shifts * (height - 1));
            let within = child - (child >> shifts << shifts);
            let bit = within.x | (within.y | within.z << shifts.y) << shifts.x;
            (Node { coordinates: child >> shifts, height }.key(), 1 << bit)
        })
    }

    pub fn insert(&mut self, coordinates: UVec3, cell: CellId) -> Fallible {
        self.nodes.reserve(self.root as usize)?;
        self.cells.insert(pack(coordinates), cell)?;
        for (key, bit) in self.ancestors(coordinates) {
            match self.nodes.get_mut(key) {
                Some(children) => {
                    *children |= bit;
                    break;
                }
                None => self.nodes.insert(key, bit)?,
            }
        }
        Ok(())
    }

    pub fn renumber(&mut self, coordinates: UVec3, cell: CellId) {
        *self.cells.get_mut(pack(coordinates)).expect("the cell is occupied") = cell;
    }

    pub fn remove(&mut self, coordinates: UVec3) {
        self.cells.remove(pack(coordinates));
        for (key, bit) in self.ancestors(coordinates) {
            let children = self.nodes.get_mut(key).expect("a cell has all its ancestors");
            *children &= !bit;
            if *children != 0 {
                break;
            }
            self.nodes.remove(key);
        }
    }

    /// The lowest node that holds a range of cells.
    #[inline(always)]
    pub fn above(&self, (first, last): CellRange) -> Node {
        let mut height = 1;
        while (first ^ last) >> (self.shifts * height) != UVec3::ZERO {
            height += 1;
        }
        Node { coordinates: first >> (self.shifts * height), height }
    }

    /// A mask of the occupied children of a node that meet a range of cells.
    #[inline(always)]
    pub fn children(&self, node: Node, (first, last): CellRange) -> u64 {
        // One bit in every 1, 2, 4, 8, 16, 32 and 64.
        const EVERY: [u64; 7] = {
            let (mut every, mut step) = ([1; 7], 0);
            while step < 6 {
                every[step] = u64::MAX / ((1 << (1 << step)) - 1);
                step += 1;
            }
            every
        };
        let (shifts, origin) = (self.shifts, node.coordinates << self.shifts);
        let first = (first >> (shifts * (node.height - 1))).saturating_sub(origin);
        let last =
            ((last >> (shifts * (node.height - 1))) - origin).min((UVec3::ONE << shifts) - 1);
        // The first child of each row in range, and so on. Multiplying lays a copy at each bit.
        let run = |axis: usize, step: u32| {
            let up_to = |count: u32| bits::first((count as usize) << step);
            EVERY[step as usize] & up_to(last[axis] + 1) & !up_to(first[axis])
        };
        let in_range = run(0, 0) * run(1, shifts.x) * run(2, shifts.x + shifts.y);
        self.nodes.get(node.key()).unwrap_or(0) & in_range
    }

    #[inline(always)]
    pub fn child(&self, node: Node, bit: usize) -> Node {
        let (shifts, bit) = (self.shifts, bit as u32);
        let within = UVec3::new(bit, bit >> shifts.x, bit >> (shifts.x + shifts.y));
        let coordinates = (node.coordinates << shifts) + (within & ((UVec3::ONE << shifts) - 1));
        Node { coordinates, height: node.height - 1 }
    }

    /// Shows the occupied cells in a range. Empty space costs next to nothing.
    #[inline(always)]
    pub fn each(&self, (first, last): CellRange, mut visit: impl FnMut(CellId)) {
        if volume((first, last)) > FEW_CELLS {
            return self.each_below(self.above((first, last)), (first, last), &mut visit);
        }
        for z in first.z..last.z + 1 {
            for y in first.y..last.y + 1 {
                (first.x..last.x + 1)
                    .filter_map(|x| self.cell(UVec3::new(x, y, z)))
                    .for_each(&mut visit);
            }
        }
    }

    fn each_below(&self, node: Node, range: CellRange, visit: &mut dyn FnMut(CellId)) {
        for child in bits::ones(self.children(node, range)).map(|bit| self.child(node, bit)) {
            match child.height {
                0 => visit(self.cell(child.coordinates).expect("a bit stands for a cell")),
                _ => self.each_below(child, range, visit),
            }
        }
    }
}

#[test]
fn a_pyramid_shows_exactly_the_cells_in_a_range() {
    for (shifts, last) in
        [([2, 2, 2], [99, 70, 5]), ([3, 0, 3], [999, 0, 80]), ([0, 0, 6], [0, 0, 5000])]
    {
        let (last, mut cells) = (UVec3::from(last), Vec::new());
        let mut pyramid = Pyramid::new(Memory::for_tests(), shifts.into(), last);
        let anywhere = |n: u32| UVec3::new(n * 37, n * n, n * 101) % (last + 1);
        for coordinates in (0..400).map(anywhere) {
            if pyramid.cell(coordinates).is_none() {
                assert!(pyramid.insert(coordinates, CellId(cells.len() as u32)).is_ok());
                cells.push(coordinates);
            }
        }
        cells.drain(200..).for_each(|coordinates| pyramid.remove(coordinates));
        for (a, b) in (0..50).map(|n| (anywhere(n), anywhere(n * 3 + 1))) {
            let mut shown = Vec::new();
            pyramid.each((a.min(b), a.max(b)), |cell| shown.push(cell.0 as usize));
            shown.sort_unstable();
            let within = |&id: &usize| cells[id] == cells[id].clamp(a.min(b), a.max(b));
            assert_eq!(shown, (0..200).filter(within).collect::<Vec<_>>());
        }
    }
}
