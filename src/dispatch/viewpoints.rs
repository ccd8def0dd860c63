//! The viewpoints that tiers measure from, in a tree of boxes for each realm. The trees only speed up
//! searches, and change no tier.

use std::ops::Range;

use glam::DVec3;

use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::geometry::Aabb;

const LEAF: usize = 12;

#[derive(Clone)]
struct Node {
    bounds: Aabb,
    /// A range of `order`.
    points: Range<usize>,
    /// Its first child follows it. A leaf has 0.
    second_child: usize,
}

pub struct Viewpoints {
    /// As the host gave them, each with its realm.
    points: Buffer<(u32, DVec3)>,
    order: Buffer<u32>,
    nodes: Buffer<Node>,
    /// Each realm that has any, rising, with its first node.
    roots: Buffer<(u32, usize)>,
    /// The sum of the sizes of the leaves when the trees were built, unless they must be built anew.
    built_size: Option<f64>,
    has_moved: bool,
}

mirror!(Viewpoints { points, order, nodes, roots, built_size, has_moved });

/// The distance between two boxes.
#[inline(always)]
fn distance(a: &Aabb, b: &Aabb) -> f64 {
    (a.lo - b.hi).max(b.lo - a.hi).max(DVec3::ZERO).length()
}

impl Viewpoints {
    pub fn new(memory: Memory) -> Self {
        Self {
            points: memory.buffer(),
            order: memory.buffer(),
            nodes: memory.buffer(),
            roots: memory.buffer(),
            built_size: Some(0.0),
            has_moved: false,
        }
    }

    pub fn reserve(&mut self, count: usize) -> Fallible {
        self.points.reserve_total(count)
    }

    /// Returns whether they differ from those before.
    pub fn set(&mut self, points: impl ExactSizeIterator<Item = (u32, DVec3)>) -> Fallible<bool> {
        let (mut moved, mut regrouped) = (false, points.len() != self.points.len());
        self.points.cover(points.len(), Default::default)?;
        self.points.truncate(points.len());
        for (old, new) in self.points.iter_mut().zip(points) {
            (moved, regrouped) = (moved | (old.1 != new.1), regrouped | (old.0 != new.0));
            *old = new;
        }
        self.built_size.take_if(|_| regrouped);
        self.has_moved |= moved;
        Ok(moved || regrouped)
    }

    /// Brings the trees up to date. While viewpoints move little, new boxes are enough.
    pub fn refresh(&mut self) -> Fallible {
        if std::mem::take(&mut self.has_moved)
            && self.built_size.is_some_and(|built| self.refit() > 1.5 * built)
        {
            self.built_size = None;
        }
        if self.built_size.is_none() {
            self.order.clear();
            self.nodes.clear();
            self.roots.clear();
            self.order.extend(0..self.points.len() as u32)?;
            let realm_of = |points: &[(u32, DVec3)], point: u32| points[point as usize].0;
            self.order.sort_unstable_by_key(|&point| realm_of(&self.points, point));
            let mut start = 0;
            while let Some(realm) =
                self.order.get(start).map(|&first| realm_of(&self.points, first))
            {
                let end =
                    self.order.partition_point(|&point| realm_of(&self.points, point) <= realm);
                self.roots.push((realm, self.nodes.len()))?;
                self.build(std::mem::replace(&mut start, end)..end)?;
            }
            self.built_size = Some(self.refit());
        }
        Ok(())
    }

    fn point(&self, point: u32) -> Aabb {
        Aabb::at(self.points[point as usize].1)
    }

    fn bounds_of(&self, points: Range<usize>) -> Aabb {
        self.order[points]
            .iter()
            .fold(Aabb::EMPTY, |bounds, &point| bounds.union(&self.point(point)))
    }

    fn build(&mut self, points: Range<usize>) -> Fallible {
        let (node, bounds) = (self.nodes.len(), self.bounds_of(points.clone()));
        self.nodes.push(Node { bounds, points: points.clone(), second_child: 0 })?;
        if points.len() > LEAF {
            let (axis, middle) = (bounds.size().max_position(), points.start + points.len() / 2);
            let place = |&point: &u32| self.points[point as usize].1[axis];
            self.order[points.clone()]
                .select_nth_unstable_by(points.len() / 2, |a, b| place(a).total_cmp(&place(b)));
            self.build(points.start..middle)?;
            self.nodes[node].second_child = self.nodes.len();
            self.build(middle..points.end)?;
        }
        Ok(())
    }

    /// Gives every node its box, and returns the sum of the sizes of the leaves.
    fn refit(&mut self) -> f64 {
        let mut size = 0.0;
        for node in (0..self.nodes.len()).rev() {
            let Node { points, second_child, .. } = self.nodes[node].clone();
            let bounds = match second_child {
                0 => self.bounds_of(points),
                second => self.nodes[node + 1].bounds.union(&self.nodes[second].bounds),
            };
            self.nodes[node].bounds = bounds;
            size += if second_child == 0 { bounds.size().element_sum() } else { 0.0 };
        }
        size
    }

    pub fn realms(&self) -> impl Iterator<Item = u32> {
        self.roots.iter().map(|&(realm, _)| realm)
    }

    fn root(&self, realm: u32) -> Option<usize> {
        self.roots.binary_search_by_key(&realm, |&(realm, _)| realm).ok().map(|at| self.roots[at].1)
    }

    pub fn any_in(&self, realm: u32) -> bool {
        self.root(realm).is_some()
    }

    /// Shows boxes that hold all viewpoints of a realm. One of several is cut up unless `is_tight`
    /// accepts it with their number.
    pub fn each_box(
        &self,
        realm: u32,
        is_tight: &impl Fn(&Aabb, usize) -> bool,
        visit: &mut impl FnMut(Aabb),
    ) {
        self.root(realm).into_iter().for_each(|root| self.each_box_under(root, is_tight, visit));
    }

    fn each_box_under(
        &self,
        node: usize,
        is_tight: &impl Fn(&Aabb, usize) -> bool,
        visit: &mut impl FnMut(Aabb),
    ) {
        let Node { bounds, points, second_child } = self.nodes[node].clone();
        match second_child {
            _ if is_tight(&bounds, points.len()) => visit(bounds),
            0 => self.order[points].iter().for_each(|&point| visit(self.point(point))),
            second => [node + 1, second]
                .into_iter()
                .for_each(|child| self.each_box_under(child, is_tight, visit)),
        }
    }

    /// The distance from a viewpoint to a box, if it exists and is in the realm.
    #[inline(always)]
    pub fn distance(&self, point: u32, realm: u32, to: &Aabb) -> Option<f64> {
        let &(_, point) = self.points.get(point as usize).filter(|&&(own, _)| own == realm)?;
        Some(to.gap(point).length())
    }

    /// Some viewpoint of a realm that is within a distance of a box.
    pub fn find(&self, realm: u32, to: &Aabb, within: f64) -> Option<u32> {
        let root =
            self.root(realm).filter(|&root| distance(&self.nodes[root].bounds, to) <= within)?;
        self.find_under(root, to, within)
    }

    fn find_under(&self, node: usize, to: &Aabb, within: f64) -> Option<u32> {
        let Node { points, second_child, .. } = self.nodes[node].clone();
        if second_child == 0 {
            let points =
                self.order[points].iter().map(|&point| (point, distance(&self.point(point), to)));
            let (nearest, distance) = points.min_by_key(|(_, distance)| distance.to_bits())?;
            return (distance <= within).then_some(nearest);
        }
        let mut children =
            [node + 1, second_child].map(|child| (distance(&self.nodes[child].bounds, to), child));
        if children[1].0 < children[0].0 {
            children.reverse();
        }
        children
            .into_iter()
            .filter(|&(distance, _)| distance <= within)
            .find_map(|(_, child)| self.find_under(child, to, within))
    }
}
