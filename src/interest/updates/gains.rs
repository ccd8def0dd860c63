//! What one observer's pairs gain in a turn, by the formula of `docs/exactness.md`.
//!
//! Whole clusters are measured and packed in the order of the pairs. The few that are special are then mended
//! one at a time: those that have moved since the resolve, children, and those with a weight or an owner.

use fearless_simd::Simd;

use super::Pair;
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::base::{bits, prefetch};
use crate::geometry::{Distances, Lister, Squares};
use crate::interest::judge::Judge;
use crate::interest::rules::exception;
use crate::storage::{Cluster, ClusterId, Location, Marked};

/// No distance divides a gain by more, so that what is seen from afar does not starve.
const FAINTEST: f32 = 256.0;

/// Shapes are asked for this many masks before they are measured.
const AHEAD: usize = 4;

/// So few slots of a mask are quicker to pack one at a time.
const FEW: usize = 6;

/// One instruction, which `f32::min` is not.
#[inline(always)]
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// What is known of a cluster during one call.
#[derive(Clone, Copy)]
struct Known {
    id: ClusterId,
    /// By slot, the components that have changed since some time.
    since: u64,
    changed: [u32; SLOTS],
    departed: u64,
    children: u64,
    weights: Marked,
}

/// One worker's scratch memory.
pub struct Gains {
    /// By pair: where its entity is, and after `add` the bits of its priority.
    pub locations: Buffer<u32>,
    pub numbers: Buffer<u32>,
    changed: Buffer<u32>,
    factors: Buffer<f32>,
    /// By cluster: a position in `known` that counts only if that is the cluster's, and what the observer owns.
    clusters: Buffer<(u32, u64)>,
    known: Buffer<Known>,
    distances: Distances,
}

impl Gains {
    pub fn new(memory: Memory) -> Self {
        Self {
            locations: memory.buffer(),
            numbers: memory.buffer(),
            changed: memory.buffer(),
            factors: memory.buffer(),
            clusters: memory.buffer(),
            known: memory.buffer(),
            distances: Distances::new(),
        }
    }

    /// Begins a call in which observers have so many masks in all, and none has more pairs. `add` then cannot fail.
    pub fn reset(&mut self, clusters: usize, masks: usize, pairs: usize) -> Fallible {
        self.known.clear();
        self.known.reserve(masks.min(clusters))?;
        self.clusters.cover(clusters, || (0, 0))?;
        self.factors.cover(pairs, || 1.0)?;
        [&mut self.locations, &mut self.numbers, &mut self.changed]
            .into_iter()
            .try_for_each(|list| list.reserve_total(pairs + 2 * SLOTS))
    }

    /// Adds to the pairs of an observer what has changed, and to those that wait their gains.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, judge: &Judge, pairs: &mut [Pair]) -> Fallible {
        let masks = judge.interest.masks(&judge.observer.outcome.seen);
        prefetch::run(pairs.as_ptr(), size_of_val(pairs));
        masks.iter().for_each(|&(id, _)| self.learn(judge, id));
        self.pack(simd, judge, masks)?;
        self.factors[..pairs.len()].fill(1.0);
        let owned =
            judge.observer.exceptions.iter().filter(|(_, bits)| bits & exception::OWNED != 0);
        let owned = owned.filter_map(|&(entity, _)| judge.space.storage.find_committed(entity));
        owned.clone().for_each(|at| self.clusters[at.cluster().index()].1 |= at.bit());
        masks.iter().fold(0, |start, &(id, slots)| {
            let (position, owned) = self.clusters[id.index()];
            let Known { departed, children, weights, .. } = self.known[position as usize];
            if slots & (owned | departed | children | weights.slots) != 0 {
                self.mend(simd, judge, id, slots, start, pairs);
            }
            start + bits::count(slots)
        });
        owned.for_each(|at| self.clusters[at.cluster().index()].1 = 0);

        let falloff = Some(judge.interest.updates.falloff)
            .filter(|&falloff| falloff > 0.0)
            .unwrap_or(judge.radius / 3.0);
        let scale = (1.0 / (falloff * falloff)).min(f32::MAX.into()) as f32;
        let inputs = self.changed.iter().zip(self.factors.iter());
        for ((pair, number), (changed, factor)) in
            pairs.iter_mut().zip(self.numbers.iter_mut()).zip(inputs)
        {
            let fading = 1.0 + lesser(f32::from_bits(*number), f32::MAX) * scale;
            let gain = factor / lesser(fading, FAINTEST);
            pair.unsent |= changed;
            pair.priority += if pair.unsent != 0 { gain } else { 0.0 };
            *number = pair.priority.to_bits();
        }
        Ok(())
    }

    #[inline(always)]
    fn learn(&mut self, judge: &Judge, id: ClusterId) {
        judge.space.storage[id].prefetch_head();
        let position = self.clusters[id.index()].0 as usize;
        match self.known.get_mut(position).filter(|known| known.id == id) {
            Some(known) if known.since == judge.observer.updated_at => {}
            Some(known) => {
                (known.since, known.changed) = (judge.observer.updated_at, judge.changed_in(id))
            }
            None => {
                self.clusters[id.index()].0 = self.known.len() as u32;
                self.known.push_reserved(judge.known(id));
            }
        }
    }

    /// Lists the location, the changes and the squared distance of each pair, as if none were special.
    #[inline(always)]
    fn pack<S: Simd>(&mut self, simd: S, judge: &Judge, masks: &[(ClusterId, u64)]) -> Fallible {
        let Self { locations, numbers, changed, clusters, known, distances, .. } = self;
        let [mut locations, mut numbers, mut changed] = [locations, numbers, changed].map(|list| {
            list.clear();
            Lister::new(list)
        });
        for (position, &(id, slots)) in masks.iter().enumerate() {
            if let Some(&(later, slots)) = masks.get(position + AHEAD) {
                judge.space.storage[later].prefetch_shapes_of(slots);
            }
            let (cluster, len) = (&judge.space.storage[id], SLOTS - slots.leading_zeros() as usize);
            let known = &known[clusters[id.index()].0 as usize];
            let is_measured =
                slots & !(known.departed | known.children) != 0 && cluster.is_positioned();
            let squares = match is_measured {
                true => judge.squares(simd, cluster, slots, distances),
                false => &[0.0; SLOTS],
            };
            if bits::count(slots) <= FEW {
                for slot in bits::ones(slots) {
                    locations.push(id.slot(slot).0)?;
                    numbers.push(squares[slot].to_bits())?;
                    changed.push(known.changed[slot])?;
                }
                continue;
            }
            locations.add(simd, slots, len, id.slot(0).0)?;
            numbers.pick(simd, slots, len, bytemuck::cast_ref(squares))?;
            changed.pick(simd, slots, len, &known.changed)?;
        }
        Ok(())
    }

    /// Mends the special pairs of one mask, which start at a position.
    #[inline(never)]
    fn mend<S: Simd>(
        &mut self,
        simd: S,
        judge: &Judge,
        id: ClusterId,
        slots: u64,
        start: usize,
        pairs: &mut [Pair],
    ) {
        let (storage, owner_factor) =
            (judge.space.storage, judge.interest.updates.owner_factor as f32);
        let weights = judge.rules.weights.map(|mark| &storage.marks[mark]);
        let (position, owned) = self.clusters[id.index()];
        let Known { departed, children, weights: weighted, .. } = self.known[position as usize];
        let pair = |slot: usize| start + bits::count(slots & ((1 << slot) - 1));
        let stayed = slots & !departed;
        for slot in bits::ones(stayed & weighted.slots) {
            self.factors[pair(slot)] =
                weights.map_or(1.0, |mark| f64::from_bits(mark.values(weighted)[slot]) as f32);
        }
        bits::ones(stayed & owned).for_each(|slot| self.factors[pair(slot)] *= owner_factor);
        for slot in bits::ones(stayed & children) {
            self.numbers[pair(slot)] =
                judge.square_of_root(simd, id.slot(slot), &mut self.distances).to_bits();
        }
        for departure in storage.journal(judge.interest.journal).of(id, slots & departed) {
            let pair = pair(departure.from.slot());
            let Some(at) = storage.records.find(departure.entity) else {
                (pairs[pair], self.changed[pair]) = (Pair::SENT, 0);
                continue;
            };
            let weight = weights
                .and_then(|mark| mark.value(at))
                .map_or(1.0, |bits| f64::from_bits(bits) as f32);
            let is_owned = self.clusters[at.cluster().index()].1 & at.bit() != 0;
            self.factors[pair] = weight * if is_owned { owner_factor } else { 1.0 };
            self.numbers[pair] = judge.square_of_root(simd, at, &mut self.distances).to_bits();
            (self.locations[pair], self.changed[pair]) = (at.0, judge.changed_at(at));
        }
    }
}

impl Judge<'_> {
    #[inline(always)]
    fn known(&self, id: ClusterId) -> Known {
        let (storage, family) = (self.space.storage, &self.rules.family);
        let children = family.kin.map(|mark| &storage.marks[mark]).map_or(0, |mark| {
            let kin = mark.find(id);
            bits::filter(kin.slots, |slot| {
                family.ancestors_of(storage, mark.values(kin)[slot] as u32).next().is_some()
            })
        });
        Known {
            id,
            since: self.observer.updated_at,
            changed: self.changed_in(id),
            departed: storage.journal(self.interest.journal).departed(id),
            children,
            weights: self.rules.weights.map_or(Marked::NONE, |mark| storage.marks[mark].find(id)),
        }
    }

    /// By slot, the components that have changed since the observer's last turn.
    #[inline(always)]
    fn changed_in(&self, id: ClusterId) -> [u32; SLOTS] {
        let (updates, since) = (&self.interest.updates, self.observer.updated_at);
        let mut changed = [updates.restless; SLOTS];
        for (bit, mark) in updates.stamps[..updates.components.len()].iter().enumerate() {
            let Some(mark) = mark.map(|mark| &self.space.storage.marks[mark]) else { continue };
            let stamped = mark.find(id);
            if stamped.slots == 0 {
                continue;
            }
            // Vector instructions compare signed numbers.
            for (slot, (changed, stamp)) in changed.iter_mut().zip(mark.values(stamped)).enumerate()
            {
                let is_later = stamp.cast_signed() > since.cast_signed();
                *changed |= ((stamped.slots >> slot & u64::from(is_later)) as u32) << bit;
            }
        }
        changed
    }

    /// As `changed_in`, for one entity.
    fn changed_at(&self, at: Location) -> u32 {
        let updates = &self.interest.updates;
        let stamps = updates.stamps[..updates.components.len()]
            .iter()
            .map(|&mark| self.space.storage.marks[mark?].value(at));
        stamps.enumerate().fold(updates.restless, |changed, (bit, stamp)| {
            changed | u32::from(stamp > Some(self.observer.updated_at)) << bit
        })
    }

    /// The squared distances of some slots from the nearest viewpoint, or 0 if the observer has none.
    #[inline(always)]
    fn squares<'a, S: Simd>(
        &self,
        simd: S,
        cluster: &Cluster,
        slots: u64,
        spare: &'a mut Distances,
    ) -> &'a [f32; SLOTS] {
        let (lanes, realm, mut earlier) = (cluster.lanes(), cluster.realm, None);
        for (index, point) in self.points_in(realm).enumerate() {
            if index > 0 {
                earlier = Some(*spare.singles());
            }
            lanes.visit(simd, slots, &mut Squares::new(point, self.options.ignored_axis, spare));
            spare.narrow(lanes.kind());
            if let Some(earlier) = &earlier {
                spare
                    .singles()
                    .iter_mut()
                    .zip(earlier)
                    .for_each(|(own, &other)| *own = lesser(*own, other));
            }
        }
        match self.points_in(realm).next() {
            Some(_) => spare.singles(),
            None if self.viewpoints.is_empty() => &[0.0; SLOTS],
            None => &[f32::MAX; SLOTS],
        }
    }

    #[inline(never)]
    fn square_of_root<S: Simd>(&self, simd: S, at: Location, spare: &mut Distances) -> f32 {
        let storage = self.space.storage;
        let root = self
            .rules
            .family
            .ancestors(storage, storage.entity_at(at))
            .last()
            .map_or(at, |(_, at)| at);
        let cluster = &storage[root.cluster()];
        if !cluster.is_positioned() {
            return 0.0;
        }
        simd.vectorize(
            #[inline(always)]
            || self.squares(simd, cluster, root.bit(), spare)[root.slot()],
        )
    }
}
