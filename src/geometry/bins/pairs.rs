//! The pairs within some bins. Each shape is tested against those after it in its row, and against the later half
//! of the rows around, so every pair is met once. Eight neighbours in a row take each step together.

use fearless_simd::prelude::*;

use super::{Bins, TOLERANCE};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::kind::{BOX, Kind, POINT, SPHERE, by_kind};
use crate::geometry::lanes::Lanes;
use crate::geometry::pairing::{Closeness, Side};
use crate::geometry::real::{Real, Vector};
use crate::geometry::shapes::surely_beyond;

/// One step tests so many shapes against as many. In its mask, each of the latter has a byte.
const STEP: usize = 8;

/// The pairs of a step whose second shapes start one after its first, without those that it has twice.
const IN_ORDER: u64 = 0xff7f_3f1f_0f07_0301;

/// Pairs by the names of their shapes.
pub struct PairList {
    names: [Buffer<u32>; 2],
    len: usize,
    /// It lists pairs while it has fewer than this. After that it only counts them.
    pub room: usize,
    pub counted: u64,
}

impl PairList {
    pub fn new(memory: Memory) -> Self {
        Self { names: [memory.buffer(), memory.buffer()], len: 0, room: 0, counted: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn names(&self) -> [&[u32]; 2] {
        self.names.each_ref().map(|names| &names[..self.len])
    }

    pub fn clear(&mut self) {
        (self.len, self.counted) = (0, 0);
    }

    /// Adds the pairs in a mask, whose names go by their bits.
    #[inline(always)]
    pub fn add(&mut self, pairs: u64, names: impl Fn(usize) -> [u32; 2]) -> Fallible {
        let count = bits::count(pairs);
        self.counted += count as u64;
        if pairs != 0 && self.len < self.room {
            self.names.iter_mut().try_for_each(|names| names.cover(self.len + SLOTS, || 0))?;
            let [firsts, seconds] =
                self.names.each_mut().map(|names| &mut names[self.len..][..SLOTS]);
            for (at, bit) in bits::ones(pairs).enumerate() {
                [firsts[at % SLOTS], seconds[at % SLOTS]] = names(bit);
            }
            self.len += count;
        }
        Ok(())
    }
}

/// One row against another, or against itself.
#[derive(Clone, Copy)]
struct Rows {
    /// The first bin of each, and the bins in a row.
    own: usize,
    other: usize,
    length: usize,
    /// How many bins along a row a pair can span.
    reach: usize,
    /// The axis of the rows, and the lattice's corner and scale along it.
    cut: (usize, f64, f64),
}

impl Bins {
    /// Moves all its shapes to 0 along an axis that it is not cut along.
    pub fn flatten(&mut self, axis: usize) {
        let (bytes, size) =
            (bytemuck::cast_slice_mut::<_, u8>(&mut self.arrays), self.len * self.kind.real_size());
        for array in [axis, 3 + axis].into_iter().take(if self.kind.is_box() { 2 } else { 1 }) {
            bytes[array * size..][..size].fill(0);
        }
    }

    /// Adds all pairs of its shapes to a list, which it shows to `drain` between two rows. They must be flat along
    /// an axis that is ignored.
    #[inline(always)]
    pub fn pairs<S: Simd>(
        &self,
        simd: S,
        closeness: &Closeness,
        list: &mut PairList,
        drain: &mut dyn FnMut(&mut PairList),
    ) -> Fallible {
        let Some(lattice) = self.lattice.filter(|_| self.len > 1) else { return Ok(()) };
        let reach = surely_beyond(closeness.distance + self.breadth).min(f64::from(f32::MAX));
        let [counts, spans] = [
            lattice.last + 1.0,
            (lattice.scale * reach + f64::from(1.0 + 2.0 * TOLERANCE)).min(lattice.last),
        ]
        .map(|numbers| lattice.axes.map(|axis| numbers[axis] as usize));
        let [_, row_stride, layer_stride] = lattice.axes.map(|axis| lattice.strides[axis]);
        let cut =
            (lattice.axes[0], lattice.corner[lattice.axes[0]], lattice.scale[lattice.axes[0]]);
        let near = |at: usize, rank: usize| {
            at.saturating_sub(spans[rank])..counts[rank].min(at + spans[rank] + 1)
        };
        for (layer, row) in
            (0..counts[2]).flat_map(|layer| (0..counts[1]).map(move |row| (layer, row)))
        {
            let own = layer * layer_stride + row * row_stride;
            let others = near(layer, 2).flat_map(|layer| {
                near(row, 1).map(move |row| layer * layer_stride + row * row_stride)
            });
            for other in others.filter(|&other| other >= own) {
                let rows = Rows { own, other, length: counts[0], reach: spans[0], cut };
                by_kind!(self.kind, self.pair_rows(simd, closeness, rows, list))?;
                drain(list);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn pair_rows<S: Simd, T: Real, const SHAPE: u8>(
        &self,
        simd: S,
        closeness: &Closeness,
        Rows { own, other, length, reach, cut: (axis, corner, scale) }: Rows,
        list: &mut PairList,
    ) -> Fallible {
        let (closeness, starts) =
            (closeness.with_every_axis(), &self.starts[other..=other + length]);
        // SAFETY: `copy` made the arrays, with `OVERREAD` bytes after the last.
        let all = unsafe { Lanes::new(self.arrays.as_ptr().cast(), self.len, 0, self.kind) };
        let row_end = self.starts[own + length] as usize;
        for first in (self.starts[own] as usize..row_end).step_by(STEP) {
            let count = STEP.min(row_end - first);
            let bin = |position: usize, error: f32| {
                // SAFETY: the position is in the row.
                let place = unsafe { *all.address::<T>(axis, position) }.widen();
                (((place - corner) * scale + f64::from(error)) as u32 as usize).min(length - 1)
            };
            let start =
                (starts[bin(first, -TOLERANCE).saturating_sub(reach)] as usize).max(first + 1);
            let end = starts[length.min(bin(first + count - 1, TOLERANCE) + reach + 1)] as usize;
            let live = bits::first(count) * (u64::MAX / 0xff);
            for second in (start..end.min(self.len)).step_by(STEP) {
                let mut close = 0;
                for lane in (0..STEP).step_by(Vector::<S, T>::LEN) {
                    let firsts = Side {
                        shapes: &all.load::<S, T, SHAPE>(simd, first + lane),
                        is_round: SHAPE == SPHERE,
                        is_box: SHAPE == BOX,
                    };
                    for byte in 0..STEP {
                        let one = all.splat::<S, T, SHAPE>(simd, second + byte);
                        close |= (closeness.holds::<S, T, SHAPE>(simd, firsts, &one) & 0xff)
                            << (STEP * byte + lane);
                    }
                }
                close &= live & bits::first(STEP * STEP.min(end - second));
                let names = [first, second].map(|at| &self.names[at..][..STEP]);
                list.add(close & if second == first + 1 { IN_ORDER } else { u64::MAX }, |bit| {
                    [names[0][bit % STEP], names[1][bit / STEP % STEP]]
                })?;
            }
        }
        Ok(())
    }
}
