//! The leaves of one tree that are near a region, with their boxes side by side, so that many queries can test them.

use fearless_simd::Simd;

use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{Form, Kind, LANES, Lanes, Near};
use crate::index::{Child, Reader, ShapeArray, Work};

/// The most that are gathered. With more, it is quicker to walk for each query.
const MOST: usize = 256;

#[derive(Clone, Copy)]
pub struct Neighbour {
    pub leaf: Child,
    /// Those that pass the filter, or each of two filters.
    pub slots: [u16; 2],
    /// `TreeView::order`.
    pub order: u32,
}

pub struct Nearby {
    pub leaves: Buffer<Neighbour>,
    boxes: ShapeArray,
}

impl Nearby {
    pub fn new(memory: Memory) -> Self {
        Self { leaves: memory.buffer(), boxes: ShapeArray::new(memory, Kind::Box32) }
    }

    /// The most leaves that it pays to gather for so many queries.
    pub fn most_for(queries: usize) -> usize {
        (16 + 8 * queries).min(MOST)
    }

    /// Gathers the leaves of some blocks that a probe passes, and to which `slots` gives any. Returns false if there are
    /// more than `most`.
    #[inline(always)]
    pub fn gather<S: Simd>(
        &mut self,
        simd: S,
        (tree, blocks): (&Reader<impl Form>, &[u32]),
        probe: &Near,
        most: usize,
        work: &mut Work,
        slots: impl Fn(Child) -> [u16; 2],
    ) -> Fallible<bool> {
        self.leaves.clear();
        self.leaves.reserve(most + LANES)?;
        let kind = tree.form.kind().boxes();
        self.boxes.set_kind(kind);
        self.boxes.cover(most / LANES + 2)?;
        for block in blocks.iter().copied().map(Child) {
            work.blocks += 1;
            work.leaves += block.len() as u64;
            let (boxes, first) = (tree.boxes(block), tree.order(block, 0));
            for lane in bits::ones(tree.rate(simd, block, probe, &mut [0.0; _])) {
                let (leaf, position) = (tree.child(block, lane), self.leaves.len());
                let slots = slots(leaf);
                self.boxes.get_mut_as(position / LANES, kind).copy(position % LANES, boxes, lane);
                let neighbour = Neighbour { leaf, slots, order: first + lane as u32 };
                self.leaves.appender().push_if(slots != [0; 2], neighbour);
            }
            if self.leaves.len() > most {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The boxes among which that of a leaf is, and its lane.
    #[inline(always)]
    pub fn box_of(&self, form: impl Form, position: usize) -> (Lanes<'_>, usize) {
        (
            Lanes::in_lines(self.boxes.lines(), position / LANES, form.kind().boxes()),
            position % LANES,
        )
    }

    /// Where each run of up to 64 leaves starts.
    #[inline(always)]
    pub fn runs(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.leaves.len()).step_by(64)
    }

    /// Shows the leaves whose boxes pass a probe.
    #[inline(always)]
    pub fn each_near<S: Simd>(
        &self,
        simd: S,
        form: impl Form,
        probe: &Near,
        mut visit: impl FnMut(&Neighbour),
    ) {
        for (first, leaves) in self.runs().zip(self.leaves.chunks(64)) {
            let near = self.passing(
                form,
                first,
                #[inline(always)]
                |boxes| form.rate(simd, boxes, probe, &[0.0; _], &mut [0.0; _]),
            );
            for position in bits::ones(near) {
                visit(&leaves[position]);
            }
        }
    }

    /// As `Reader::leaves`.
    #[inline(always)]
    pub fn list_near<'l, S: Simd>(
        &self,
        simd: S,
        form: impl Form,
        probe: &Near,
        list: &'l mut Buffer<u32>,
    ) -> Fallible<&'l [u32]> {
        list.clear();
        list.reserve(self.leaves.len() + 1)?;
        let mut appender = list.appender();
        self.each_near(
            simd,
            form,
            probe,
            #[inline(always)]
            |it| appender.push_if(true, it.leaf.0),
        );
        drop(appender);
        Ok(list)
    }

    /// A mask of the leaves of a run whose boxes pass a test.
    #[inline(always)]
    pub fn passing(&self, form: impl Form, first: usize, test: impl Fn(Lanes) -> u64) -> u64 {
        let len = (self.leaves.len() - first).min(64);
        let (mut passed, mut at) = (0, 0);
        while at < len {
            passed |= test(self.box_of(form, first + at).0) << at;
            at += LANES;
        }
        passed & bits::first(len)
    }
}
