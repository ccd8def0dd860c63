//! The pairs within some bins. Each shape is tested against those after it in its row, and against the later half
//! of the rows around, so every pair is met once.

use fearless_simd::{mask32x8, prelude::*, u32x8};

use super::{Bins, TOLERANCE};
use crate::base::bits;
use crate::error::Fallible;
use crate::geometry::lanes::{
    BOX, Kind, Lanes, POINT, Real, SPHERE, Shapes, Vector, axes, by_kind,
};
use crate::geometry::pairing::Closeness;
use crate::geometry::shapes::surely_beyond;
use crate::memory::{Buffer, Memory};

/// The shapes that one step tests.
const STEP: usize = 8;

/// Pairs by the names of their shapes.
pub struct PairList {
    names: [Buffer<u32>; 2],
    len: usize,
    /// It lists pairs while it has fewer than this. After that it only counts them.
    pub room: usize,
    pub counted: u64,
    /// The bin of each shape of the bins at hand.
    bins: Buffer<u32>,
}

impl PairList {
    pub fn new(memory: Memory) -> Self {
        Self {
            names: [memory.buffer(), memory.buffer()],
            len: 0,
            room: 0,
            counted: 0,
            bins: memory.buffer(),
        }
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

    #[inline(always)]
    fn make_room(&mut self, more: usize) -> Fallible {
        self.names.iter_mut().try_for_each(|names| names.cover(self.len + more + 2 * STEP, || 0))
    }

    /// Adds the pairs of one shape with some others, whose names go by their slots.
    #[inline(always)]
    pub fn add(&mut self, slots: u64, names: impl Fn(usize) -> [u32; 2]) -> Fallible {
        self.counted += bits::count(slots) as u64;
        if slots != 0 && self.len < self.room {
            self.make_room(bits::count(slots))?;
            for slot in bits::ones(slots) {
                [self.names[0][self.len], self.names[1][self.len]] = names(slot);
                self.len += 1;
            }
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
}

impl Bins {
    /// Adds all pairs of its shapes to a list, which it shows to `drain` between two rows.
    #[inline(always)]
    pub fn pairs<S: Simd>(
        &self,
        simd: S,
        closeness: &Closeness,
        list: &mut PairList,
        drain: &mut dyn FnMut(&mut PairList),
    ) -> Fallible {
        let Some(lattice) = self.lattice.filter(|_| self.len > 1) else { return Ok(()) };
        self.number_bins(&mut list.bins, lattice.bins())?;
        let reach = surely_beyond(closeness.distance + self.breadth).min(f64::from(f32::MAX));
        let [counts, spans] = [
            lattice.last + 1.0,
            (lattice.scale * reach + f64::from(1.0 + 2.0 * TOLERANCE)).min(lattice.last),
        ]
        .map(|numbers| lattice.axes.map(|axis| numbers[axis] as usize));
        let [_, row_stride, layer_stride] = lattice.axes.map(|axis| lattice.strides[axis]);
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
                let rows = Rows { own, other, length: counts[0], reach: spans[0] };
                by_kind!(self.kind, self.pair_rows(simd, closeness, rows, list))?;
                drain(list);
            }
        }
        Ok(())
    }

    fn number_bins(&self, numbers: &mut Buffer<u32>, bins: usize) -> Fallible {
        numbers.clear();
        numbers.cover(self.len + 1, || 0)?;
        (0..).zip(&self.starts[..bins]).for_each(|(bin, &start)| numbers[start as usize] = bin);
        numbers.iter_mut().fold(0, |last, bin| {
            *bin = last.max(*bin);
            *bin
        });
        Ok(())
    }

    #[inline(always)]
    fn pair_rows<S: Simd, T: Real, const SHAPE: u8>(
        &self,
        simd: S,
        closeness: &Closeness,
        rows: Rows,
        list: &mut PairList,
    ) -> Fallible {
        let (Rows { own, other, length, reach }, closeness) = (rows, *closeness);
        let starts = &self.starts[other..=other + length];
        // SAFETY: `copy` made the arrays, with `OVERREAD` bytes after the last.
        let all = unsafe { Lanes::new(self.arrays.as_ptr().cast(), self.len, 0, self.kind) };
        for position in self.starts[own] as usize..self.starts[own + length] as usize {
            let bin = list.bins[position] as usize - own;
            let start = (starts[bin.saturating_sub(reach)] as usize).max(position + 1);
            let end = (starts[length.min(bin + reach + 1)] as usize).min(self.len);
            let (first, is_listing) =
                (all.load::<S, T, SHAPE>(simd, position), list.len < list.room);
            let first = Shapes {
                lo: axes!(|axis| Vector::<S, T>::splat(simd, first.lo[axis][0])),
                hi: axes!(|axis| Vector::<S, T>::splat(simd, first.hi[axis][0])),
                radius: Vector::<S, T>::splat(simd, first.radius[0]),
            };
            list.make_room(if is_listing { end.saturating_sub(start) } else { 0 })?;
            let (name, mut at, mut found) = (u32x8::splat(simd, self.names[position]), start, 0);
            let [firsts, seconds] = list.names.each_mut().map(|names| &mut names[list.len..]);
            // Most need two steps or fewer, and taking both costs less than guessing wrong.
            loop {
                let mut close = 0;
                for lane in (0..2 * STEP).step_by(Vector::<S, T>::LEN) {
                    let second = all.load::<S, T, SHAPE>(simd, at + lane);
                    close |= closeness.holds::<S, T, SHAPE>(
                        simd,
                        (&first, SHAPE == SPHERE, SHAPE == BOX),
                        &second,
                    ) << lane;
                }
                close &= bits::first(end.saturating_sub(at).min(2 * STEP));
                for step in [0, STEP] {
                    let chosen = close >> step & 0xff;
                    if is_listing {
                        let names = u32x8::from_slice(simd, &self.names[at + step..][..STEP]);
                        names
                            .compress(mask32x8::from_bitmask(simd, chosen))
                            .store_slice(&mut seconds[found..][..STEP]);
                        name.store_slice(&mut firsts[found..][..STEP]);
                    }
                    found += bits::count(chosen);
                }
                at += 2 * STEP;
                if at >= end {
                    break;
                }
            }
            list.len += if is_listing { found } else { 0 };
            list.counted += found as u64;
        }
        Ok(())
    }
}
