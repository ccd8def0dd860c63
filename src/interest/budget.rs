//! The enter budget: of the families that would enter by rules 9 and 10, only the nearest do.

use fearless_simd::{Simd, dispatch};
use glam::DVec3;

use super::broods::Broods;
use super::facts::Known;
use super::judge::Judge;
use super::observers::Viewpoint;
use super::queue::{Queue, Waiting};
use super::reason::Reason;
use super::resolver::Resolver;
use super::view::View;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::Buffer;
use crate::geometry::{Ball, Distances, Volume};
use crate::storage::Location;

impl Judge<'_> {
    /// Takes the roots that do not fit out of a view that has no children yet.
    #[inline(never)]
    pub fn apply_budget(&self, resolver: &mut Resolver) -> Fallible {
        let Resolver { view, known, broods, queue, distances, .. } = resolver;
        let (budget, has_families) = (self.options.enter_budget, !self.rules.family.is_empty());
        dispatch!(self.space.level, simd => {
            let roots = self.list_waiting(view, known, queue)?;
            if roots <= if has_families { 1 } else { budget } {
                return Ok(());
            }
            let [sure, enough] = self.measure_nearest(simd, queue, distances)?;
            queue.contenders.clear();
            let mut room = budget;
            for position in 0..queue.waiting.len() {
                let Waiting { id, slots, .. } = queue.waiting[position];
                view.at(id).now &= !slots;
                if position < queue.distances.len() {
                    let admitted = if has_families { 0 } else { queue.within(simd, position, sure) };
                    (view.at(id).now, room) = (view.get(id).now | admitted, room - bits::count(admitted));
                    let contenders = queue.within(simd, position, enough) & !admitted;
                    self.add_contenders(queue, position, contenders)?;
                }
            }
            self.admit(view, broods, queue, room)
        })
    }

    /// Returns how many roots are waiting.
    #[inline(always)]
    fn list_waiting(&self, view: &View, known: &mut Known, queue: &mut Queue) -> Fallible<usize> {
        let mut roots = 0;
        queue.waiting.clear();
        for &id in view.clusters.iter() {
            let entering = view.get(id).now & !view.get(id).before;
            if entering != 0 {
                let ruling = self.rule(known.facts(self, id)?, view.forced(id), entering);
                let slots = ruling.by(Reason::NoViewpoint)
                    | ruling.by(Reason::Ally)
                    | ruling.by(Reason::Distance);
                queue.waiting.push_if(slots != 0, Waiting { id, slots, gap: 0.0 })?;
                roots += bits::count(slots);
            }
        }
        Ok(roots)
    }

    /// Measures clusters, nearest first, until the rest are too far to matter. Returns their `bracket`.
    #[inline(always)]
    fn measure_nearest<S: Simd>(
        &self,
        simd: S,
        queue: &mut Queue,
        spare: &mut Distances,
    ) -> Fallible<[f64; 2]> {
        let counted = self
            .options
            .ignored_axis
            .map_or(DVec3::ONE, |axis| DVec3::ONE - DVec3::AXES[axis])
            .cmpgt(DVec3::ZERO);
        for waiting in queue.waiting.iter_mut() {
            let cluster = &self.space.storage[waiting.id];
            let gap = |point| {
                DVec3::select(counted, cluster.bounds.gap(point), DVec3::ZERO).max_element()
            };
            waiting.gap = self.points_in(cluster.realm).map(gap).fold(f64::INFINITY, f64::min);
        }
        queue.waiting.sort_unstable_by_key(|waiting| (waiting.gap.to_bits() << 1, waiting.id));
        queue.distances.clear();
        let (budget, mut measured, mut reach) = (self.options.enter_budget, 0, None);
        let mut limits = [-1.0, f64::INFINITY];
        while let Some(&Waiting { id, slots, gap }) = queue.waiting.get(queue.distances.len()) {
            if measured >= 2 * budget && reach.is_none() {
                limits = queue.bracket(simd, budget, gap.max(self.radius / 16.0));
                let padded = |viewpoint: &Viewpoint| {
                    Ball { centre: viewpoint.point, radius: limits[1] }.padded(true).radius
                };
                reach = Some(self.viewpoints.iter().map(padded).fold(limits[1], f64::max));
            }
            if reach.is_some_and(|reach| gap > reach) {
                break;
            }
            queue.distances.push([0.0; _])?;
            let last = queue.distances.len() - 1;
            self.measure(simd, id, slots, spare, &mut queue.distances[last]);
            measured += bits::count(slots);
        }
        Ok(queue.bracket(simd, budget, if limits[1].is_finite() { limits[1] } else { self.radius }))
    }

    #[inline(always)]
    fn add_contenders(&self, queue: &mut Queue, position: usize, slots: u64) -> Fallible {
        let (id, distances, budget) =
            (queue.waiting[position].id, &queue.distances[position], self.options.enter_budget);
        let entities = self.space.storage[id].entities();
        queue.contenders.extend(
            bits::ones(slots)
                .map(|slot| (distances[slot].to_bits(), entities[slot], id.slot(slot))),
        )?;
        if queue.contenders.len() > 4 * (budget + SLOTS) {
            queue.contenders.select_nth_unstable(budget);
            queue.contenders.truncate(budget);
        }
        Ok(())
    }

    /// Lets contenders in, in order, while their families fit. The first of all always does.
    fn admit(
        &self,
        view: &mut View,
        broods: &mut Broods,
        queue: &mut Queue,
        mut room: usize,
    ) -> Fallible {
        queue.contenders.sort_unstable();
        for &(_, _, root) in queue.contenders.iter() {
            let size = 1 + self.entering_below(root, view, broods, &mut queue.unvisited)?;
            if size > room && room < self.options.enter_budget {
                break;
            }
            room = room.saturating_sub(size);
            view.at(root.cluster()).now |= root.bit();
        }
        Ok(())
    }

    /// How many descendants would enter with a root.
    fn entering_below(
        &self,
        root: Location,
        view: &View,
        broods: &mut Broods,
        unvisited: &mut Buffer<Location>,
    ) -> Fallible<usize> {
        let mut count = 0;
        unvisited.clear();
        unvisited.push_if(!self.rules.family.is_empty(), root)?;
        while let Some(parent) = unvisited.pop() {
            broods.each(
                self.interest,
                self.space.storage,
                parent.cluster(),
                parent.bit(),
                |child| {
                    let is_seen = self.is_open(child, view.forced(child.at.cluster()));
                    count += usize::from(
                        is_seen && view.get(child.at.cluster()).before & child.at.bit() == 0,
                    );
                    unvisited.push_if(is_seen && child.is_parent, child.at)
                },
            )?;
        }
        Ok(count)
    }
}
