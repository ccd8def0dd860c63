//! How far entities have moved in one commit. One entity's move is a **step**.
//!
//! The longest step sets the width of the rings that a resolve scans. So an interest chooses a
//! **cut**, and treats the few steps longer than that as **jumps**, which it handles one entity at
//! a time.

use super::scene::RealmShape;
use crate::base::bits;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{LANES, Primitive};
use crate::index::{Index, Mobility, Moves, Place};

/// The histogram of steps has a bucket for each exponent of an `f32`.
const CLASSES: usize = 256;

/// Roughly how many leaves are sampled to choose a cut.
const SAMPLE: usize = 64;

/// Estimated costs of an interest's next resolve, all in the same unit.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    /// The cost of one entity that has jumped.
    pub jump: f64,
    /// The cost of widening the rings by one unit of length. `widest` caps the total.
    pub width: f64,
    pub widest: f64,
}

/// The steps of one leaf of the index.
#[derive(Clone, Copy)]
struct Leaf {
    /// The bits of each slot's step length, which order like the lengths. A static entity that has
    /// moved has an infinite length.
    lengths: [u32; LANES],
    first: Place,
    mobility: Mobility,
    /// The slots that have an entry in `Steps::origins`. `origins` is the position of the first
    /// entry.
    far: u16,
    origins: u32,
}

impl Leaf {
    #[inline(always)]
    fn longer_than(&self, cut: u32) -> u64 {
        self.lengths.iter().rev().fold(0, |slots, &length| 2 * slots + u64::from(length > cut))
    }
}

/// The steps of one commit. They refer to places in the index, so they are valid only until it next
/// gains or loses an entity.
pub struct Steps {
    leaves: Buffer<Leaf>,
    /// The old shapes of the entities that are static or have gone far from their leaves.
    origins: Buffer<Primitive>,
    count: usize,
    is_complete: bool,
}

impl Steps {
    pub fn new(memory: Memory) -> Self {
        Self { leaves: memory.buffer(), origins: memory.buffer(), count: 0, is_complete: true }
    }

    pub fn clear(&mut self) {
        self.leaves.clear();
        self.origins.clear();
        self.count = 0;
        self.is_complete = true;
    }

    pub(super) fn len(&self) -> usize {
        self.count
    }

    /// Whether there was enough memory to record every step.
    pub(super) fn is_complete(&self) -> bool {
        self.is_complete
    }

    #[inline(always)]
    pub fn add(&mut self, moves: &Moves) {
        let mut lengths = moves.lengths.map(f32::to_bits);
        let mut far = moves.jumped;
        if moves.mobility == Mobility::Static {
            far = moves.moved;
            bits::ones(far).for_each(|slot| lengths[slot] = f32::INFINITY.to_bits());
        }
        let leaf = Leaf {
            lengths,
            first: moves.first,
            mobility: moves.mobility,
            far: far as u16,
            origins: self.origins.len() as u32,
        };
        self.is_complete &= self.leaves.push(leaf).is_ok();
        for slot in bits::ones(far) {
            self.is_complete &= self.origins.push(moves.forest.shape(moves.first.at(slot))).is_ok();
        }
        self.count += bits::count(moves.moved);
    }

    /// The numbers of the entities with this mobility that have moved.
    pub(super) fn numbers(&self, mobility: Mobility, index: &Index) -> impl Iterator<Item = u32> {
        let places = self
            .leaves
            .iter()
            .filter(move |leaf| leaf.mobility == mobility)
            .flat_map(|leaf| bits::ones(leaf.longer_than(0)).map(|slot| leaf.first.at(slot)));
        places.map(|place| index.forest_of(place).entity(place) as u32)
    }

    /// Returns the cut that has the lowest estimated cost.
    pub(super) fn best_cut(&self, costs: &Costs) -> f32 {
        let stride = self.leaves.len().div_ceil(SAMPLE).max(1);
        let mut counts = [0u16; CLASSES];
        for length in self.leaves.iter().step_by(stride).flat_map(|leaf| leaf.lengths) {
            counts[(length >> 23) as usize % CLASSES] += u16::from(length != 0);
        }
        let jump = costs.jump * stride as f64;
        let mut jumps = f64::from(counts.iter().sum::<u16>());
        let mut best = 0.0;
        let mut least = jumps * jump;
        for (class, &count) in (0..).zip(&counts[..CLASSES - 2]).filter(|&(_, &count)| count > 0) {
            jumps -= f64::from(count);
            let longest = f32::from_bits((class + 1) << 23);
            let cost = jumps * jump + (f64::from(longest) * costs.width).min(costs.widest);
            if cost <= least {
                (best, least) = (longest, cost);
            }
        }
        best
    }

    /// Visits each entity whose step is longer than `cut`, with a shape that contains its old
    /// shape. Returns the longest of the other steps.
    pub(super) fn each_longer(
        &self,
        cut: f32,
        index: &Index,
        mut visit: impl FnMut(u32, RealmShape),
    ) -> f64 {
        // Vector instructions compare signed numbers.
        let cut = cut.to_bits().cast_signed();
        let mut longest = [0; LANES];
        for leaf in self.leaves.iter() {
            let mut any_longer = false;
            for (longest, length) in longest.iter_mut().zip(leaf.lengths.map(u32::cast_signed)) {
                any_longer |= length > cut;
                *longest = (*longest).max(if length > cut { 0 } else { length });
            }
            if any_longer {
                bits::ones(leaf.longer_than(cut.cast_unsigned()))
                    .for_each(|slot| self.show(leaf, slot, index, &mut visit));
            }
        }
        f32::from_bits(longest.into_iter().fold(0, i32::max).cast_unsigned()).into()
    }

    fn show(
        &self,
        leaf: &Leaf,
        slot: usize,
        index: &Index,
        visit: &mut impl FnMut(u32, RealmShape),
    ) {
        let place = leaf.first.at(slot);
        let far = u64::from(leaf.far);
        let forest = index.forest_of(place);
        let shape = if (far >> slot) & 1 != 0 {
            self.origins[leaf.origins as usize + bits::count(far & bits::first(slot))]
        } else {
            let now = forest.shape(place);
            Primitive { radius: now.radius + f64::from(f32::from_bits(leaf.lengths[slot])), ..now }
        };
        visit(forest.entity(place) as u32, RealmShape { realm: forest.realm(place), shape });
    }
}
