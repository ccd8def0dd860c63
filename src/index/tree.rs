//! A tree, and the planes that divide its space among its blocks.

use glam::DVec3;

use super::forest::{Child, Forest};
use crate::geometry::{Aabb, Kind};

/// Static shapes have their own trees, so that moving shapes never cause them to be sorted again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mobility {
    Static,
    Dynamic,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TreeKey {
    pub realm: u32,
    pub kind: Kind,
    pub mobility: Mobility,
    /// Shapes that are far wider than their neighbours have a tree of their own, so that they widen
    /// no leaf. The index moves them there itself.
    pub is_wide: bool,
}

impl TreeKey {
    pub fn new(realm: u32, kind: Kind, mobility: Mobility) -> Self {
        Self { realm, kind, mobility, is_wide: false }
    }

    /// Whether two keys are equal apart from `is_wide`, which the index chooses.
    pub fn is_like(self, other: Self) -> bool {
        Self { is_wide: other.is_wide, ..self } == other
    }

    /// Its position among the trees of one kind in one realm.
    pub(super) fn layer(self) -> usize {
        2 * self.mobility as usize + usize::from(self.is_wide)
    }

    /// A sort key for trees.
    pub(super) fn rank(self) -> u64 {
        ((self.kind as u64) << 40) | (u64::from(self.realm) << 8) | self.layer() as u64
    }
}

/// A node of the k-d tree of split planes.
#[derive(Clone, Copy)]
pub(super) enum Link {
    Block(u32),
    Plane(u32),
}

#[derive(Clone, Copy)]
pub(super) struct SplitPlane {
    pub axis: u8,
    pub at: f64,
    /// The side below the plane, and the side above it.
    pub sides: [Link; 2],
}

impl SplitPlane {
    pub const UNUSED: Self = Self { axis: 0, at: 0.0, sides: [Link::Block(0); 2] };

    pub fn is_below(&self, point: DVec3) -> bool {
        point[self.axis.into()] < self.at
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tree {
    pub key: TreeKey,
    pub root: Link,
    /// The root node of the BVH. `height` is the number of levels above the blocks.
    pub top: Child,
    pub height: u8,
    pub len: usize,
    pub blocks: usize,
    /// In a wide tree, a shape that shrinks below this width returns to the normal tree.
    pub narrowest: f64,
    /// The repair budget, in shapes, earned by changes since the tree was last settled.
    pub credit: usize,
    /// Whether it has gained or lost a block since its nodes were made.
    pub is_reshaped: bool,
    /// Whether it may have a block that is loose or thin.
    pub is_untidy: bool,
    /// Whether the remaining repairs can wait until the tree next changes.
    pub can_wait: bool,
    /// Whether it is in `Forest::unsettled`.
    pub is_listed: bool,
}

impl Tree {
    pub fn new(key: TreeKey, root: Link) -> Self {
        Self {
            key,
            root,
            top: Child::default(),
            height: 0,
            len: 0,
            blocks: 0,
            narrowest: f64::INFINITY,
            credit: 0,
            is_reshaped: true,
            is_untidy: false,
            can_wait: false,
            is_listed: false,
        }
    }
}

/// A block, with the region of space that the planes assign to it.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub block: u32,
    pub bounds: Aabb,
    /// The number of planes above the block. `parted_at` is the depth of the plane that separates
    /// it from the previous block.
    pub depth: u8,
    pub parted_at: u8,
}

impl Forest {
    /// Visits the blocks of a tree in walk order.
    pub(super) fn each_region(&self, key: TreeKey, visit: &mut impl FnMut(&Region)) {
        let all = Region { block: 0, bounds: Aabb::EVERYTHING, depth: 0, parted_at: 0 };
        self.each_region_under(self.tree(key).root, all, visit);
    }

    fn each_region_under(&self, link: Link, region: Region, visit: &mut impl FnMut(&Region)) {
        let plane = match link {
            Link::Block(block) => return visit(&Region { block, ..region }),
            Link::Plane(plane) => &self.planes[plane as usize],
        };
        let mut lower = Region { depth: region.depth + 1, ..region };
        let mut upper = Region { parted_at: region.depth, ..lower };
        let axis = usize::from(plane.axis);
        lower.bounds.hi[axis] = plane.at.min(region.bounds.hi[axis]);
        upper.bounds.lo[axis] = plane.at.max(region.bounds.lo[axis]);
        self.each_region_under(plane.sides[0], lower, visit);
        self.each_region_under(plane.sides[1], upper, visit);
    }

    /// Whether `depth` is far more than a balanced tree of this size needs.
    pub(super) fn is_too_deep(&self, key: TreeKey, depth: u8) -> bool {
        u32::from(depth) > 2 * self.tree(key).blocks.ilog2() + 8
    }

    /// The depth of the block whose region contains `point`.
    pub(super) fn depth_at(&self, key: TreeKey, point: DVec3) -> u8 {
        let mut link = self.tree(key).root;
        let mut depth = 0;
        while let Link::Plane(plane) = link {
            let plane = &self.planes[plane as usize];
            link = plane.sides[usize::from(!plane.is_below(point))];
            depth += 1;
        }
        depth
    }

    pub(super) fn add_plane(&mut self, plane: SplitPlane) -> Link {
        let number = self.plane_pool.take();
        self.planes[number as usize] = plane;
        Link::Plane(number)
    }

    /// Unlinks the blocks for which `goes` is true, and gives their regions to their neighbours.
    /// Returns the link that replaces `link`, or `None` if no block is left.
    pub(super) fn unlink(
        &mut self,
        link: Link,
        goes: &mut impl FnMut(u32) -> bool,
    ) -> Option<Link> {
        let number = match link {
            Link::Block(block) => return (!goes(block)).then_some(link),
            Link::Plane(number) => number,
        };
        let [lower, upper] = self.planes[number as usize].sides.map(|side| self.unlink(side, goes));
        if let (Some(lower), Some(upper)) = (lower, upper) {
            self.planes[number as usize].sides = [lower, upper];
            return Some(link);
        }
        self.plane_pool.give(number);
        lower.or(upper)
    }
}
