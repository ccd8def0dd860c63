//! How far entities have moved in one commit. Every step widens the rings that a resolve scans, so an interest treats
//! the few longest as jumps, and looks at those entities one by one.

use super::scene::Whereabouts;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::Solid;
use crate::index::Step;
use crate::query::Space;

/// A step's length is along one axis, and all three may have had one as long.
const DIAGONAL: f64 = 1.7321;

/// Steps are counted by the exponents of their lengths in `float`.
const CLASSES: usize = 256;

/// What an interest's next resolve is likely to spend, in any one unit.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    /// On an entity that has jumped.
    pub jump: f64,
    /// On rings that are wider by one unit of length, and at most on wider rings.
    pub width: f64,
    pub widest: f64,
}

pub struct Steps {
    /// The number of each entity that has moved, with how far at most. That is infinite for a static one.
    all: Buffer<(u32, f32)>,
    /// What those were that the index has found far from their leaves. Each comes after its position in `all`.
    origins: Buffer<(usize, Solid)>,
    counts: [u32; CLASSES],
    are_whole: bool,
}

#[inline(always)]
fn class_of(length: f32) -> usize {
    (length.to_bits() >> 23) as usize % CLASSES
}

impl Steps {
    pub fn new(memory: Memory) -> Self {
        Self { all: memory.buffer(), origins: memory.buffer(), counts: [0; _], are_whole: true }
    }

    pub fn clear(&mut self) {
        if !self.all.is_empty() {
            self.counts.fill(0);
        }
        self.all.clear();
        self.origins.clear();
        self.are_whole = true;
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty() && self.are_whole
    }

    /// Whether there was memory to note them all.
    pub(super) fn are_whole(&self) -> bool {
        self.are_whole
    }

    /// A static entity comes with the shape that it had.
    #[inline(always)]
    pub fn add(&mut self, number: u32, step: &Step, static_shape: Option<Solid>) {
        let length = match static_shape {
            Some(_) => f32::INFINITY,
            None => ((DIAGONAL * step.length) as f32).max(f32::MIN_POSITIVE),
        };
        if let Some(origin) = static_shape.or(step.jumped_from) {
            self.are_whole &= self.origins.push((self.all.len(), origin)).is_ok();
        }
        self.are_whole &= self.all.push((number, length)).is_ok();
        self.counts[class_of(length)] += 1;
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = u32> {
        self.all.iter().map(|&(number, _)| number)
    }

    /// The length above which it costs least to treat steps as jumps.
    pub(super) fn best_cut(&self, costs: &Costs) -> f64 {
        let mut jumps = self.all.len() as f64;
        let (mut best, mut least) = (0, jumps * costs.jump);
        for (class, &count) in
            self.counts[..CLASSES - 1].iter().enumerate().filter(|&(_, &count)| count > 0)
        {
            jumps -= f64::from(count);
            let longest = f64::from(f32::from_bits((class as u32 + 1) << 23));
            let cost = jumps * costs.jump + (longest * costs.width).min(costs.widest);
            if cost <= least {
                (best, least) = (class, cost);
            }
        }
        // The bits of a number that is not negative are in its order.
        let lengths = self.all.iter().map(|(_, length)| length.to_bits());
        let kept = lengths.map(|bits| if bits >> 23 <= best as u32 { bits } else { 0 });
        f32::from_bits(kept.max().unwrap_or(0)).into()
    }

    /// Shows the entities whose steps are longer than a cut, each with a shape that holds what it was.
    pub(super) fn each_longer(
        &self,
        cut: f64,
        space: Space,
        mut visit: impl FnMut(u32, Whereabouts),
    ) {
        if self.counts[class_of(cut as f32) + 1..].iter().all(|&count| count == 0) {
            return;
        }
        for (position, &(number, length)) in
            self.all.iter().enumerate().filter(|(_, step)| step.1 > cut as f32)
        {
            let now = space.whereabouts(number).expect("it has just moved");
            let shape =
                match self.origins.binary_search_by_key(&position, |&(position, _)| position) {
                    Ok(found) => self.origins[found].1,
                    Err(_) => Solid { radius: now.shape.radius + f64::from(length), ..now.shape },
                };
            visit(number, Whereabouts { shape, ..now });
        }
    }
}
