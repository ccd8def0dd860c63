//! A flat list of the leaves near a region. Their boxes are packed for SIMD, so that the queries of
//! a tile can scan the list and need not each walk the tree.

use fearless_simd::{mask32x16, prelude::*, u32x16};

use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Appender, Buffer, Memory};
use crate::geometry::{Form, Kind, LANES, Lanes, Near};
use crate::index::{Child, ShapeArray, TreeReader, Work};

/// The most leaves in the list. Beyond this, one walk for each query is faster.
const MOST: usize = 256;

#[derive(Clone, Copy)]
pub struct NearbyLeaf {
    pub leaf: Child,
    /// The slots that pass the filter. The second mask is for the second filter of a pair query.
    pub slots: [u16; 2],
    /// The leaf's position in walk order, from `TreeReader::order`.
    pub order: u32,
}

pub struct Nearby {
    pub leaves: Buffer<NearbyLeaf>,
    boxes: ShapeArray,
}

impl Nearby {
    pub fn new(memory: Memory) -> Self {
        Self { leaves: memory.buffer(), boxes: ShapeArray::new(memory, Kind::Box32) }
    }

    /// The longest list that is worth gathering for this many queries.
    pub fn most_for(queries: usize) -> usize {
        (16 + 8 * queries).min(MOST)
    }

    /// Lists the leaves of `blocks` that pass `probe` and for which `slots` gives a non-empty mask.
    /// Returns false if there are more than `most`.
    #[inline(always)]
    pub fn gather<S: Simd>(
        &mut self,
        simd: S,
        (tree, blocks): (&TreeReader<impl Form>, &[u32]),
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
            let boxes = tree.boxes(block);
            let first = tree.order(block, 0);
            for lane in bits::ones(tree.rate(simd, block, probe, &mut [0.0; _])) {
                let leaf = tree.child(block, lane);
                let position = self.leaves.len();
                let slots = slots(leaf);
                self.boxes.get_mut_as(position / LANES, kind).copy(position % LANES, boxes, lane);
                let nearby_leaf = NearbyLeaf { leaf, slots, order: first + lane as u32 };
                self.leaves.appender().push_if(slots != [0; 2], nearby_leaf);
            }
            if self.leaves.len() > most {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The group of boxes that holds the box of the leaf at `position`, and its lane there.
    #[inline(always)]
    pub fn box_of(&self, form: impl Form, position: usize) -> (Lanes<'_>, usize) {
        (
            Lanes::in_lines(self.boxes.lines(), position / LANES, form.kind().boxes()),
            position % LANES,
        )
    }

    /// The start of each run of up to 64 leaves, for `passing`.
    #[inline(always)]
    pub fn runs(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.leaves.len()).step_by(64)
    }

    /// Appends `first + position` for each leaf whose box passes `probe`, without branching on the
    /// result. `list` must have room for all leaves and `LANES` more.
    #[inline(always)]
    pub fn append_near<S: Simd>(
        &self,
        simd: S,
        form: impl Form,
        probe: &Near,
        first: u32,
        list: &mut Appender<u32>,
    ) {
        let mut numbers = u32x16::load_array(simd, std::array::from_fn(|lane| lane as u32)) + first;
        let mut at = 0;
        while at < self.leaves.len() {
            let passing = form.rate(simd, self.box_of(form, at).0, probe, &[0.0; _], &mut [0.0; _]);
            let near = passing & bits::first((self.leaves.len() - at).min(LANES));
            let chosen = numbers.compress(mask32x16::from_bitmask(simd, near));
            list.push_first(chosen.to_array(), bits::count(near));
            numbers += LANES as u32;
            at += LANES;
        }
    }

    /// Like `TreeReader::leaves`, but scans this list in place of the tree.
    #[inline(always)]
    pub fn list_near<'l, S: Simd>(
        &self,
        simd: S,
        form: impl Form,
        probe: &Near,
        list: &'l mut Buffer<u32>,
    ) -> Fallible<&'l [u32]> {
        list.clear();
        list.reserve(self.leaves.len() + LANES)?;
        self.append_near(simd, form, probe, 0, &mut list.appender());
        list.iter_mut().for_each(|entry| *entry = self.leaves[*entry as usize].leaf.0);
        Ok(list)
    }

    /// A mask of the leaves whose boxes pass `test`, among the 64 from `first` on.
    #[inline(always)]
    pub fn passing(&self, form: impl Form, first: usize, test: impl Fn(Lanes) -> u64) -> u64 {
        let len = (self.leaves.len() - first).min(64);
        let mut passed = 0;
        let mut at = 0;
        while at < len {
            passed |= test(self.box_of(form, first + at).0) << at;
            at += LANES;
        }
        passed & bits::first(len)
    }
}
