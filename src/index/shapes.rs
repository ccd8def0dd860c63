//! An array of groups of 16 shapes: those of leaves, or the boxes of nodes.

use crate::base::error::Fallible;
use crate::base::memory::Memory;
use crate::base::mirror::mirror;
use crate::base::prefetch;
use crate::base::revisions::Tracked;
use crate::geometry::{Kind, Lanes, LanesMut, Line};

pub struct ShapeArray {
    /// One spare line follows the last group, as `Lanes::in_lines` requires.
    lines: Tracked<Line>,
    kind: Kind,
    /// The number of lines in a group.
    stride: usize,
}

mirror!(ShapeArray { lines, kind, stride });

impl ShapeArray {
    pub fn new(memory: Memory, kind: Kind) -> Self {
        Self { lines: Tracked::new(memory), kind, stride: Line::count_for(kind) }
    }

    /// Changes the kind of shape, which invalidates the contents.
    pub fn set_kind(&mut self, kind: Kind) {
        self.kind = kind;
        self.stride = Line::count_for(kind);
    }

    pub fn cover(&mut self, groups: usize) -> Fallible {
        self.lines.cover(groups * self.stride + 1, Line::default)
    }

    pub(super) fn truncate(&mut self, groups: usize) {
        self.lines.truncate(if groups == 0 { 0 } else { groups * self.stride + 1 });
    }

    pub(super) fn stride(&self) -> usize {
        self.stride
    }

    #[inline(always)]
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    #[inline(always)]
    pub fn prefetch(&self, group: usize) {
        let first = self.lines.as_ptr().wrapping_add(group * self.stride);
        (0..self.stride).for_each(|line| prefetch::line(first.wrapping_add(line)));
    }

    /// All 16 lanes of a group, whether or not they are in use.
    #[inline(always)]
    pub fn get(&self, group: usize) -> Lanes<'_> {
        Lanes::in_lines(&self.lines, group, self.kind)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, group: usize) -> LanesMut<'_> {
        self.get_mut_as(group, self.kind)
    }

    /// Like `get_mut`. Passing the kind lets the compiler specialise when it is a constant.
    #[inline(always)]
    pub fn get_mut_as(&mut self, group: usize, kind: Kind) -> LanesMut<'_> {
        LanesMut::in_lines(self.group_mut(group, kind), kind)
    }

    /// The lines of a group. `kind` must be the array's own.
    #[inline(always)]
    pub(super) fn group_mut(&mut self, group: usize, kind: Kind) -> &mut [Line] {
        let stride = Line::count_for(kind);
        self.lines.range_mut(group * stride..(group + 1) * stride)
    }

    /// The lines of all groups.
    pub(super) fn lines_mut(&mut self) -> &mut [Line] {
        self.lines.range_mut(0..self.lines.len() - 1)
    }

    pub(super) fn copy(&mut self, from: usize, to: usize) {
        for line in 0..self.stride {
            self.lines[to * self.stride + line] = self.lines[from * self.stride + line];
        }
    }
}
