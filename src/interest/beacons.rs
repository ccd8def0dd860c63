//! Beacons: the few entities with long ranges. A resolve lists them by place, so that they widen nobody's
//! search.

use std::ops::Range;

use fearless_simd::dispatch;

use super::Interest;
use super::order::{self, Order};
use super::ranges::Class;
use super::ruling::Single;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{BoxPage, RoughBox, WIDTH};
use crate::query::Space;
use crate::storage::{ClusterId, Location, Values};

/// A part of an order has at most half as many again, which fit one page of boxes.
const PART: usize = 42;

/// Neighbouring beacons of one class.
pub struct Group {
    realm: u32,
    pub class: Class,
    pub bounds: RoughBox,
    members: Range<usize>,
}

pub struct Beacons {
    /// Each with its range, as found and then by group.
    found: Buffer<(Location, f64)>,
    members: Buffer<(Single, f64)>,
    /// Six arrays for each group.
    faces: Buffer<f32>,
    /// By realm.
    groups: Buffer<Group>,
    /// No beacon has a shorter range.
    pub shortest: f64,
}

impl Beacons {
    pub fn new(memory: Memory) -> Self {
        Self {
            found: memory.buffer(),
            members: memory.buffer(),
            faces: memory.buffer(),
            groups: memory.buffer(),
            shortest: f64::INFINITY,
        }
    }

    pub fn clear(&mut self) {
        self.members.clear();
        self.groups.clear();
        self.shortest = f64::INFINITY;
    }

    /// Adds the members of a class in the slots that `roots` gives, with their ranges, for a cluster.
    pub fn add<'a>(
        &mut self,
        interest: &Interest,
        space: Space,
        class: Class,
        roots: impl Fn(ClusterId) -> (u64, &'a Values),
        order: &mut Order,
    ) -> Fallible {
        let storage = space.storage;
        self.found.clear();
        self.shortest = self.shortest.min(class.shortest);
        for (id, slots) in storage.marks[class.mark].iter() {
            if storage.is_committed(id.slot(0)) && storage[id].is_positioned() {
                let (roots, ranges) = roots(id);
                self.found.extend(
                    bits::ones(slots & roots)
                        .map(|slot| (id.slot(slot), f64::from_bits(ranges[slot]))),
                )?;
            }
        }
        let found = &*self.found;
        order.sort(
            space.grids,
            found.len(),
            PART,
            |beacon| order::Group::of(storage[found[beacon].0.cluster()].realm),
            false,
            |beacon, realm| {
                let lanes = storage[found[beacon].0.cluster()].lanes().only(found[beacon].0.slot());
                Fallible::Ok(
                    realm.grid.frame.rough(&dispatch!(space.level, simd => lanes.bounds(simd))),
                )
            },
        )?;
        for (order::Group { realm, .. }, part) in order.parts.iter() {
            let (items, start) = (&order.items[part.clone()], self.members.len());
            self.members.extend(items.iter().map(|item| {
                let ((at, range), family) = (found[item.index()], &interest.rules.family);
                let entity = storage.entity_at(at);
                (interest.single(storage, at, entity, family.node_of(entity).is_some()), range)
            }))?;
            self.faces.cover(6 * self.members.len() + WIDTH, || 0.0)?;
            let mut bounds = RoughBox::EMPTY;
            for (lane, item) in items.iter().enumerate() {
                item.bounds().store(&mut self.faces[6 * start..], items.len(), lane);
                bounds = bounds.union(&item.bounds());
            }
            self.groups.push(Group {
                realm: *realm,
                class,
                bounds,
                members: start..self.members.len(),
            })?;
        }
        self.groups.sort_unstable_by_key(|group| (group.realm, group.members.start));
        Ok(())
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// The groups in a realm, class by class.
    #[inline(always)]
    pub fn groups(&self, realm: u32) -> &[Group] {
        let first = self.groups.partition_point(|group| group.realm < realm);
        &self.groups[first..self.groups.partition_point(|group| group.realm <= realm)]
    }

    #[inline(always)]
    pub fn members(&self, group: &Group) -> (&[(Single, f64)], BoxPage<'_>) {
        let (faces, len) = (&self.faces[6 * group.members.start..], group.members.len());
        (&self.members[group.members.clone()], BoxPage { faces, stride: len, len })
    }
}
