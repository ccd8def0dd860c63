//! Updates the shapes of many entities. New shapes arrive in any order and are staged by leaf, so
//! that one kernel can store a whole leaf and measure how far each shape moved.

use fearless_simd::{Level, Simd, dispatch};

use super::forest::{Forest, Leaf, Place, Stale};
use super::{Index, Item, Mobility};
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::{bits, prefetch};
use crate::geometry::{
    Form, Kind, LANES, Lanes, LanesMut, Line, OneShape, Quads, Stepping, with_form,
};

const NONE: u32 = u32::MAX;

/// The prefetch distance, in leaves.
const AHEAD: usize = 6;

/// A leaf that has new shapes.
#[derive(Clone, Copy, Default)]
struct Written {
    leaf: u32,
    /// The low 16 bits are the slots with a new shape. The high 16 are the slots whose padding must
    /// grow to cover the move.
    slots: u32,
}

/// The new shapes of one forest.
pub struct Staging {
    /// Whether `leaves` is indexed by leaf number, which pays when many moves are expected.
    /// Otherwise it is packed, and `positions` maps into it.
    is_dense: bool,
    /// By leaf, its position in `leaves`, or `NONE`.
    positions: Buffer<u32>,
    /// The first `len` are in use. The rest have `slots == 0`.
    leaves: Buffer<Written>,
    len: usize,
    quads: Buffer<Line>,
}

impl Staging {
    pub fn new(memory: Memory) -> Self {
        Self {
            is_dense: false,
            positions: memory.buffer(),
            leaves: memory.buffer(),
            len: 0,
            quads: memory.buffer(),
        }
    }

    #[inline(always)]
    fn reserve(&mut self, forest: &Forest, more: usize, expected: usize) -> Fallible {
        let all = forest.leaves.len();
        if self.len == 0 {
            self.is_dense = expected >= 4 * all;
        }
        let room = if self.is_dense { all } else { (self.len + more).min(all) + 1 };
        self.positions.cover(all, || NONE)?;
        self.leaves.cover(room, Written::default)?;
        self.quads.cover(room * Quads::lines(forest.kind), Line::default)
    }
}

/// The moves in one leaf, reported just before they are stored. `forest` still has the old shapes.
pub struct Moves<'a> {
    pub forest: &'a Forest,
    /// The first slot of the leaf.
    pub first: Place,
    pub mobility: Mobility,
    pub new: Lanes<'a>,
    pub moved: u64,
    /// The moved slots that jumped: see `Forest::is_jump`.
    pub jumped: u64,
    /// The moved slots that were set with `is_padded`.
    pub padded: u64,
    /// For each slot, a bound on how much the distance from any point to the shape changes.
    pub lengths: &'a [f32; LANES],
}

type Report<'a> = &'a mut dyn FnMut(&Moves);

/// Accepts new shapes. Each entity must already be in the index, with a shape of the same kind.
pub struct Mover<'a> {
    index: &'a mut Index,
    expected: usize,
    level: Level,
    report: Report<'a>,
}

impl Index {
    /// Stores the shapes that `give` sets. It may set each entity at most once, and `expected`
    /// estimates how many it sets. `report` is called for each leaf in which a shape moves.
    pub fn move_shapes<R>(
        &mut self,
        expected: usize,
        level: Level,
        report: Report,
        give: impl FnOnce(&mut Mover) -> R,
    ) -> R {
        let mut mover = Mover { index: self, expected, level, report };
        let result = give(&mut mover);
        mover.finish();
        result
    }

    /// Replaces the contents, which are entities `0..before`, by `items`, whose numbers must be
    /// their positions. An item that is near the old shape with its number keeps that leaf.
    /// `arrivals` is scratch memory.
    pub fn replace_all(
        &mut self,
        before: usize,
        items: &[Item],
        arrivals: &mut Buffer<Item>,
        level: Level,
    ) -> Fallible {
        arrivals.clear();
        arrivals.reserve(items.len())?;
        for number in 0..before.max(items.len()) {
            let realm = self.place(number).map(|place| self.forest_of(place).realm(place));
            if realm != items.get(number).map(|item| item.key.realm) {
                self.remove(number);
                items.get(number).into_iter().for_each(|&item| arrivals.push_reserved(item));
            }
        }
        self.move_shapes(items.len(), level, &mut |_| (), |mover| {
            let mut room = OneShape::new();
            for item in items {
                if mover.index().place(item.number()).is_some() {
                    mover.set(|_| item.number(), room.hold(item.key.kind, &item.shape), 1, false);
                }
            }
        });
        let outcome = self.insert_all(arrivals, level);
        self.settle(level, &crate::base::workers::Workers::Alone, &mut |_, _| ());
        outcome
    }
}

impl Mover<'_> {
    /// The index, which may still have the old shapes.
    pub fn index(&self) -> &Index {
        self.index
    }

    /// Stages the shapes in `slots`. `number` maps a slot to its entity. With `is_padded`, each
    /// padding is raised to the length of the move, unless the move is a jump.
    #[inline(always)]
    pub fn set(
        &mut self,
        number: impl Fn(usize) -> usize,
        shapes: Lanes,
        slots: u64,
        is_padded: bool,
    ) {
        let kind = shapes.kind();
        let first_slot = 1 | (u32::from(is_padded) << LANES);
        let Index { forests, places, scratch } = &mut *self.index;
        let staging = &mut scratch.staging[kind as usize];
        if staging.reserve(&forests[kind as usize], bits::count(slots), self.expected).is_err() {
            return bits::ones(slots)
                .for_each(|slot| self.set_at_once(number(slot), shapes, slot, first_slot));
        }
        let Staging { is_dense, positions, leaves, len, quads } = staging;
        let is_dense = *is_dense;
        let places = &**places;
        let positions = &mut **positions;
        let leaves = &mut **leaves;
        let quads = &mut **quads;
        let mut count = if is_dense { forests[kind as usize].leaves.len() } else { *len } as u32;
        with_form!(kind, |form| {
            let shapes = shapes.known_as(form.kind());
            let lines = Quads::lines(form.kind());
            for slot in bits::ones(slots) {
                let place = places[number(slot)];
                let mut position = place.leaf() as u32;
                if !is_dense {
                    position = positions[place.leaf()].min(count);
                    positions[place.leaf()] = position;
                    count += u32::from(position == count);
                    leaves[position as usize].leaf = place.leaf() as u32;
                }
                leaves[position as usize].slots |= first_slot << place.slot();
                Quads::set(&mut quads[position as usize * lines..], place.slot(), shapes, slot);
            }
        });
        *len = count as usize;
    }

    /// Stores one shape immediately, when there is no memory to stage it.
    #[cold]
    fn set_at_once(&mut self, number: usize, shapes: Lanes, slot: usize, first_slot: u32) {
        let place = self.index.places[number];
        let mut quads = [Line::default(); Quads::MOST_LINES];
        Quads::set(&mut quads, place.slot(), shapes, slot);
        self.apply(
            shapes.kind(),
            &[Written { leaf: place.leaf() as u32, slots: first_slot << place.slot() }],
            &quads,
        );
    }

    fn finish(mut self) {
        for kind in Kind::POSITIONED {
            let own = &mut self.index.scratch.staging[kind as usize];
            if own.len == 0 {
                continue;
            }
            let mut staging = std::mem::replace(own, Staging::new(own.quads.memory()));
            let leaves = &mut staging.leaves[..std::mem::take(&mut staging.len)];
            if staging.is_dense {
                (0..).zip(&mut *leaves).for_each(|(leaf, written)| written.leaf = leaf);
            }
            self.apply(kind, leaves, &staging.quads);
            for written in leaves {
                staging.positions[std::mem::take(written).leaf as usize] = NONE;
            }
            self.index.scratch.staging[kind as usize] = staging;
        }
    }

    #[inline(never)]
    fn apply(&mut self, kind: Kind, leaves: &[Written], quads: &[Line]) {
        let forest = &mut self.index.forests[kind as usize];
        let jumped = &mut self.index.scratch.jumped;
        let mut new = [Line::default(); 13];
        with_form!(kind, |form| dispatch!(self.level, simd => {
            let lines = Quads::lines(form.kind());
            let staged = leaves.iter().zip(quads.chunks_exact(lines));
            for (position, (&written, quads)) in staged.enumerate() {
                if let Some(later) = leaves.get(position + AHEAD).filter(|later| later.slots != 0) {
                    forest.prefetch_leaf(later);
                }
                if written.slots == 0 {
                    continue;
                }
                let displaced = forest.move_leaf(simd, form, written, quads, &mut new, self.report);
                for slot in bits::ones(displaced) {
                    // If this fails, the shape is reinserted when its block is next sorted.
                    let _ = jumped.push(forest.ids[0][written.leaf as usize].0[slot] as u32);
                }
            }
        }));
    }
}

/// Rounds a length up to a few significant bits, so that a steady speed seldom changes the padding.
#[inline(always)]
pub fn round_padding(length: f32) -> f32 {
    if length == 0.0 {
        0.0
    } else {
        f32::from_bits((length.to_bits() | 0xf_ffff).min(f32::MAX.to_bits()))
    }
}

/// A bit for each length that is above its limit.
#[inline(always)]
fn above<S: Simd>(simd: S, lengths: &[f32; LANES], limits: &[f32; LANES]) -> u64 {
    use fearless_simd::{f32x16, prelude::*};
    f32x16::from_slice(simd, lengths).simd_gt(f32x16::from_slice(simd, limits)).to_bitmask()
}

impl Forest {
    #[inline(always)]
    fn prefetch_leaf(&self, &Written { leaf, slots }: &Written) {
        self.shapes.prefetch(leaf as usize);
        prefetch::line(&self.leaves[leaf as usize]);
        if slots >> LANES != 0 {
            prefetch::line(&self.details[leaf as usize].paddings);
        }
    }

    /// Stores the staged shapes of one leaf, and returns the slots that may need another leaf.
    /// `new` is scratch memory.
    #[inline(always)]
    fn move_leaf<S: Simd>(
        &mut self,
        simd: S,
        form: impl Form,
        Written { leaf, slots }: Written,
        quads: &[Line],
        new: &mut [Line],
        report: Report,
    ) -> u64 {
        let kind = form.kind();
        let leaf = leaf as usize;
        let mut lengths = [0.0; LANES];
        let written = u64::from(slots as u16);
        let count = Line::count_for(kind);
        let mut stepping =
            Stepping { quads, written, out: LanesMut::in_lines(new, kind), lengths: &mut lengths };
        let moved = written
            & form.scan(simd, Lanes::in_lines(self.shapes.lines(), leaf, kind), &mut stepping);
        // Compare the bits too. A change in the sign of a zero must be stored, since a load takes
        // the shape from storage and must give the same index.
        if moved == 0 && new[..count] == self.shapes.lines()[leaf * count..][..count] {
            return 0;
        }
        let Leaf { block, lane, longest_step, is_wide, mobility, .. } = self.leaves[leaf];
        let jumped = moved & above(simd, &lengths, &[longest_step; _]);
        let padded = moved & u64::from(slots >> LANES);
        let first = Place::first(kind, super::Child::new(leaf as u32, 0));
        if moved != 0 {
            report(&Moves {
                forest: self,
                first,
                mobility,
                new: Lanes::in_lines(new, 0, kind),
                moved,
                jumped,
                padded,
                lengths: &lengths,
            });
        }
        self.shapes.group_mut(leaf, kind).copy_from_slice(&new[..count]);
        self.mark_stale(block, Stale { boxes: 1 << lane, details: 0 });
        if padded != 0 {
            for slot in
                bits::ones(padded & !jumped & above(simd, &lengths, &self.details[leaf].paddings))
            {
                self.set_padding(first.at(slot), round_padding(lengths[slot]));
            }
        }
        if is_wide {
            jumped | bits::filter(moved, |slot| self.is_too_narrow(first.at(slot)))
        } else {
            jumped
        }
    }
}
