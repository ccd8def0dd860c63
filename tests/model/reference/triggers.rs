//! Where a trigger is, and what it holds. A swept one tries every point of each entity's move.

use std::collections::{BTreeMap, BTreeSet};

use ambit::*;

use super::Verdict;
use super::geometry::{Shape, dot};
use super::interest::Observer;
use super::is_extent;
use super::world::World;
use crate::terms::*;

/// What a swept trigger remembers of the last resolve.
#[derive(Clone)]
pub(super) struct Surroundings {
    realm: u32,
    centre: Vec3,
    /// The centre of each entity within its sweep.
    entities: BTreeMap<u64, Vec3>,
}

/// A sphere or a box in a realm. It is level, and in `double`.
struct Area {
    realm: u32,
    shape: Shape,
    ignored_axis: u32,
}

impl Area {
    fn finds(&self, shape: &Shape, margin: f64) -> bool {
        let ([lo, hi], shape) = (self.shape.corners, shape.level(self.ignored_axis));
        match self.shape.is_box() {
            true => shape.overlaps([
                lo.map(|n| (n - margin).max(f64::MIN)),
                hi.map(|n| (n + margin).min(f64::MAX)),
            ]),
            false => {
                shape.is_within((self.shape.radius + margin).min(f64::MAX), lo, AMBIT_AXIS_NONE)
            }
        }
    }

    /// Whether a shape has touched it on a step. `None` if rounding decides.
    fn is_crossed(&self, shape: &Shape, step: Vec3) -> Option<bool> {
        let shape = shape.level(self.ignored_axis);
        let at = |back: f64| {
            let corners = shape.corners.map(|it| per_axis(|axis| it[axis] - step[axis] * back));
            Shape { corners, ..shape }.separation(&self.shape)
        };
        let (mut start, mut end) = (0.0, 1.0);
        for _ in 0..100 {
            let third = (end - start) / 3.0;
            if at(start + third) < at(end - third) { end -= third } else { start += third }
        }
        let numbers =
            [&shape.corners.concat()[..], &step, &[shape.radius, self.shape.radius]].concat();
        let size = numbers.iter().fold(0.0, |most: f64, number| most.max(number.abs()));
        let (least, rounding) = (at(start), 1e-6 * size);
        let is_clear = least.abs() > rounding || self.is_deep(&shape, step, rounding);
        (is_clear && (1e-100..1e100).contains(&size)).then_some(least <= rounding)
    }

    /// Whether a shape overlaps its box by more than some depth, somewhere on a step.
    fn is_deep(&self, shape: &Shape, step: Vec3, depth: f64) -> bool {
        let [lo, hi] = self.shape.corners;
        (0..=64).any(|part| {
            (0..3).all(|axis| {
                let back = step[axis] * f64::from(part) / 64.0;
                let margin =
                    if AMBIT_AXIS_X + axis as u32 == self.ignored_axis { 0.0 } else { depth };
                shape.corners[0][axis] - back + margin <= hi[axis]
                    && shape.corners[1][axis] - back - margin >= lo[axis]
            })
        })
    }
}

impl World {
    pub(super) fn judge_triggers(&self, batch: &Batch) -> Verdict {
        let (mut plain, follows) = (batch.clone(), batch.options.has_askers);
        plain.options.has_askers = false;
        for query in plain.queries.iter_mut().filter(|_| follows) {
            query.realm = *self.realms.keys().next().unwrap();
            if batch.kind == Kind::Radius {
                query.vectors[0] = [0.0; 3];
            }
        }
        let mut verdict = self.judge_batch(&plain);
        verdict.require(is_extent(batch.options.sweep), AMBIT_ERROR_ARGUMENT);
        for Query { asker, .. } in batch.queries.iter().filter(|_| follows) {
            verdict.require(self.entities.contains_key(asker), AMBIT_ERROR_ENTITY);
            verdict.require(
                !self.entities.contains_key(asker) || self.is_positioned(*asker),
                AMBIT_ERROR_STATE,
            );
        }
        verdict
    }
}

impl Observer {
    /// The entity that a trigger follows, or 0.
    pub(super) fn followed(&self) -> u64 {
        self.trigger.as_ref().filter(|it| it.options.has_askers).map_or(0, |it| it.queries[0].asker)
    }

    fn area(&self, world: &World) -> Option<Area> {
        let batch = self.trigger.as_ref().filter(|_| self.forgotten_for.is_none())?;
        let (query, ignored_axis) = (batch.level(&batch.queries[0]), batch.options.ignored_axis);
        let (form, corners) = match batch.corners(&query) {
            Some(corners) => (Form::Box(AMBIT_LAYOUT_MIN_MAX), corners),
            None if batch.options.has_askers => (Form::Sphere, [[0.0; 3]; 2]),
            None => (Form::Sphere, [query.vectors[0]; 2]),
        };
        let radius = if form == Form::Sphere { query.radius } else { 0.0 };
        let mut area = Area {
            realm: query.realm,
            shape: Shape { form, double: true, corners, radius },
            ignored_axis,
        };
        if batch.options.has_askers {
            let followed = world.entities.get(&query.asker)?;
            let centre = followed.shape?.level(ignored_axis).centre();
            let moved = |n: f64, by: f64| {
                if n.abs() == f64::MAX { n } else { (n + by).clamp(f64::MIN, f64::MAX) }
            };
            area.realm = followed.place.realm;
            area.shape.corners =
                corners.map(|corner| per_axis(|axis| moved(corner[axis], centre[axis])));
        }
        Some(area)
    }

    /// Whether a trigger overlaps a committed entity, once it is grown by a margin, and why.
    pub(super) fn overlaps(&self, world: &World, handle: u64, margin: f64) -> (bool, u32) {
        let entity = &world.entities[&handle];
        let Some(area) = self.area(world) else { return (false, AMBIT_REASON_FORGOTTEN) };
        if handle == self.followed()
            || !world.passes(&self.trigger.as_ref().unwrap().filter, entity)
        {
            (false, AMBIT_REASON_FILTERED)
        } else if entity.place.realm != area.realm {
            (false, AMBIT_REASON_REALM)
        } else {
            (entity.shape.is_some_and(|shape| area.finds(&shape, margin)), AMBIT_REASON_DISTANCE)
        }
    }

    /// The entities that have passed right through a swept trigger. Where rounding decides, they are those of `reported`.
    pub(super) fn crossers(&self, world: &World, reported: &BTreeSet<u64>) -> Vec<u64> {
        let Some((area, before)) = self.area(world).zip(self.surroundings.as_ref()) else {
            return Vec::new();
        };
        let (sweep, [lo, hi]) = (self.trigger.as_ref().unwrap().options.sweep, area.shape.corners);
        let has_crossed = |&(&handle, was): &(&u64, &Vec3)| {
            let Some(shape) = world.entities.get(&handle).and_then(|it| it.shape) else {
                return false;
            };
            let step = per_axis(|axis| {
                let is_ignored = AMBIT_AXIS_X + axis as u32 == area.ignored_axis
                    || (lo[axis], hi[axis]) == (f64::MIN, f64::MAX);
                if is_ignored {
                    0.0
                } else {
                    shape.centre()[axis]
                        - was[axis]
                        - (area.shape.centre()[axis] - before.centre[axis])
                }
            });
            let length = dot(step, step).sqrt();
            (before.realm == area.realm
                && length > 0.0
                && length <= sweep
                && !self.seen.contains_key(&handle))
                && self.overlaps(world, handle, 0.0) == (false, AMBIT_REASON_DISTANCE)
                && area.is_crossed(&shape, step).unwrap_or(reported.contains(&handle))
        };
        before.entities.iter().filter(has_crossed).map(|(&handle, _)| handle).collect()
    }

    pub(super) fn look_around(&self, world: &World) -> Option<Surroundings> {
        let (area, sweep) = (self.area(world)?, self.trigger.as_ref()?.options.sweep);
        let near = world
            .committed()
            .filter(|&(handle, _)| sweep > 0.0 && self.overlaps(world, handle, sweep).0);
        let entities =
            near.map(|(handle, entity)| (handle, entity.shape.unwrap().centre())).collect();
        Some(Surroundings { realm: area.realm, centre: area.shape.centre(), entities })
    }
}
