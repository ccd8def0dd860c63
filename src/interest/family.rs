//! Parent and child links. Each living entity that has a parent or a child has a node, keyed by its
//! number.
//!
//! The links never form a cycle, and no entity has more than `DEPTH` ancestors. A node's children
//! are a doubly linked list, in the order in which they were attached.

use super::Interest;
use super::settings::living;
use crate::base::error::{At, Error, Fallible, Result};
use crate::base::host::Input;
use crate::base::limits::DEPTH;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::sparse::Sparse;
use crate::query::Space;
use crate::storage::{Entity, Handles, Records};

const NONE: u32 = u32::MAX;

fn some(number: u32) -> Option<u32> {
    (number != NONE).then_some(number)
}

/// A conservative summary of an entity's descendants, which lets the rules skip most searches
/// through them. It may keep bits that no longer apply.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Summary {
    /// A Bloom filter, by `bit_of`, of the observers that have an exception for a descendant.
    pub named: u64,
    pub allies: u64,
}

impl Summary {
    pub fn bit_of(observer: u64) -> u64 {
        1 << (observer.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58)
    }

    pub fn may_have_exception(self, observer: u64) -> bool {
        self.named & Self::bit_of(observer) != 0
    }

    pub fn union(self, other: Self) -> Self {
        Self { named: self.named | other.named, allies: self.allies | other.allies }
    }
}

/// A node's parent and its place among its siblings.
#[derive(Clone, Copy)]
pub struct Link {
    parent: u32,
    /// The next sibling to have been attached.
    younger: u32,
    /// A serial number, which orders siblings.
    number: u64,
}

#[derive(Clone, Copy)]
struct Node {
    link: Link,
    older: u32,
    youngest_child: u32,
    /// An upper bound on the number of generations below this node.
    height: u8,
    below: Summary,
}

const ALONE: Node = Node {
    link: Link { parent: NONE, younger: NONE, number: 0 },
    older: NONE,
    youngest_child: NONE,
    height: 0,
    below: Summary { named: 0, allies: 0 },
};

pub struct Family {
    nodes: Sparse<Node>,
    links: u64,
    /// Each child that the current batch has moved, with its old link, in case the batch fails.
    undo: Buffer<(u32, Link)>,
}

mirror!(Family { nodes, links, undo as scratch });

impl Family {
    pub fn new(memory: Memory) -> Self {
        Self { nodes: Sparse::new(memory), links: 0, undo: memory.scratch().buffer() }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    #[inline(always)]
    fn node(&self, number: u32) -> &Node {
        self.nodes.get(number).unwrap_or(&ALONE)
    }

    fn node_mut(&mut self, number: u32) -> &mut Node {
        self.nodes.get_or_add(number, || ALONE)
    }

    #[inline(always)]
    pub fn prefetch(&self, number: u32) {
        self.nodes.prefetch_position(number);
    }

    /// The parent, even if it awaits its first commit. The rules use `committed_parent`.
    #[inline(always)]
    pub fn parent(&self, number: u32) -> Option<u32> {
        some(self.node(number).link.parent)
    }

    #[inline(always)]
    pub fn is_parent(&self, number: u32) -> bool {
        self.node(number).youngest_child != NONE
    }

    pub fn ancestors(&self, number: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(self.parent(number), |&child| self.parent(child))
    }

    /// The children, with the most recently attached first.
    #[inline(always)]
    pub fn children(&self, number: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(some(self.node(number).youngest_child), |&child| {
            some(self.node(child).older)
        })
    }

    /// Visits an entity's descendants depth first. When `visit` returns false, that descendant's
    /// subtree is skipped.
    pub fn each_descendant(
        &self,
        number: u32,
        visit: &mut impl FnMut(u32) -> Fallible<bool>,
    ) -> Fallible {
        for child in self.children(number) {
            if visit(child)? {
                self.each_descendant(child, visit)?;
            }
        }
        Ok(())
    }

    pub fn younger_sibling(&self, number: u32) -> Option<u32> {
        some(self.node(number).link.younger)
    }

    /// The parent of a committed entity, if the parent is committed too.
    #[inline(always)]
    pub fn committed_parent(&self, space: Space, number: u32) -> Option<u32> {
        self.parent(number).filter(|&parent| {
            space.storage.pending_chunks.is_empty() || space.location(parent).is_some()
        })
    }

    /// How many ancestors a committed entity has, following `committed_parent`.
    #[inline]
    pub fn depth(&self, space: Space, number: u32) -> u8 {
        std::iter::successors(Some(number), |&child| self.committed_parent(space, child))
            .skip(1)
            .count() as u8
    }

    /// A sort key that groups siblings, in the order in which they were attached.
    pub fn sibling_order(&self, number: u32) -> (u32, u64) {
        let Link { parent, number, .. } = self.node(number).link;
        (parent, number)
    }

    #[inline(always)]
    pub fn summary_below(&self, number: u32) -> Summary {
        self.node(number).below
    }

    /// Makes room for `more` nodes.
    pub fn reserve(&mut self, more: usize, records: &Records) -> Fallible {
        self.nodes.reserve(more, records.span())
    }

    /// Refuses a link that would make a cycle, or too many generations.
    pub fn check_link(&mut self, at: At, child: u32, parent: u32) -> Result<()> {
        if parent == child || self.ancestors(parent).any(|ancestor| ancestor == child) {
            return Err(Error::argument(
                at,
                "would make a cycle: the entity would be its own ancestor",
            ));
        } else if !self.fits_under(child, 1 + self.ancestors(parent).count()) {
            return Err(Error::TooDeep { at, limit: DEPTH });
        }
        Ok(())
    }

    /// Whether an entity can have this many ancestors without its descendants exceeding `DEPTH`.
    pub fn fits_under(&mut self, number: u32, ancestors: usize) -> bool {
        let fits = |height: u8| ancestors + usize::from(height) <= DEPTH;
        fits(self.node(number).height) || fits(self.measure_height(number))
    }

    fn measure_height(&mut self, number: u32) -> u8 {
        let mut height = 0;
        let mut next = some(self.node(number).youngest_child);
        while let Some(child) = next {
            height = height.max(1 + self.measure_height(child));
            next = some(self.node(child).older);
        }
        if let Some(node) = self.nodes.get_mut(number) {
            node.height = height;
        }
        height
    }

    pub fn link_of(&self, number: u32) -> Link {
        self.node(number).link
    }

    /// Makes a link that puts a child last among a parent's children, or that has no parent.
    pub fn new_link(&mut self, parent: Option<u32>) -> Link {
        self.links += 1;
        parent.map_or(ALONE.link, |parent| Link { parent, younger: NONE, number: self.links })
    }

    fn unlink(&mut self, child: u32) {
        let Node { link: Link { parent, younger, .. }, older, .. } = *self.node(child);
        if parent == NONE {
            return;
        }
        if older != NONE {
            self.node_mut(older).link.younger = younger;
        }
        match younger {
            NONE => self.node_mut(parent).youngest_child = older,
            _ => self.node_mut(younger).older = older,
        }
        let node = self.node_mut(child);
        node.link = ALONE.link;
        node.older = NONE;
        self.tidy(child);
        self.tidy(parent);
    }

    /// Resets the height and summary of a childless node, and removes the node if it has no parent
    /// either.
    fn tidy(&mut self, number: u32) {
        let node = self.node_mut(number);
        if node.youngest_child == NONE {
            node.height = 0;
            node.below = Summary::default();
            if node.link.parent == NONE {
                self.nodes.remove(number);
            }
        }
    }

    /// Links a child that has no parent.
    fn link(&mut self, child: u32, link: Link) {
        if link.parent == NONE {
            return;
        }
        let older = match link.younger {
            NONE => std::mem::replace(&mut self.node_mut(link.parent).youngest_child, child),
            younger => std::mem::replace(&mut self.node_mut(younger).older, child),
        };
        if older != NONE {
            self.node_mut(older).link.younger = child;
        }
        let node = self.node_mut(child);
        node.link = link;
        node.older = older;
    }

    /// Adds `summary` to each ancestor of an entity, and raises their heights as needed.
    fn spread_upwards(&mut self, mut number: u32, summary: Summary) {
        while let Some(parent) = self.parent(number) {
            let height = self.node(number).height.saturating_add(1);
            let old = *self.node(parent);
            if old.height >= height && old.below.union(summary) == old.below {
                return;
            }
            let node = self.node_mut(parent);
            node.height = old.height.max(height);
            node.below = old.below.union(summary);
            number = parent;
        }
    }
}

impl Interest {
    /// Call this after an entity's settings or its parent have changed.
    pub(super) fn update_ancestors(&mut self, number: u32) {
        if self.family.parent(number).is_some() {
            self.family.spread_upwards(number, self.summary_of(number));
        }
    }

    /// Moves a child. The link must have been checked, and there must be room for both nodes.
    pub(super) fn relink(&mut self, child: u32, link: Link) {
        self.note_change(child);
        self.family.unlink(child);
        self.family.link(child, link);
        self.update_ancestors(child);
    }

    /// Like `relink`. Makes an entity the newest child of `parent`, or detaches it.
    pub(super) fn move_under(&mut self, child: u32, parent: Option<u32>) {
        if parent.is_some() || self.family.parent(child).is_some() {
            let link = self.family.new_link(parent);
            self.relink(child, link);
        }
    }

    /// Takes an entity out of its family. Its children become roots.
    pub(super) fn cut_links(&mut self, number: u32) {
        while let Some(child) = some(self.family.node(number).youngest_child) {
            self.move_under(child, None);
        }
        self.move_under(number, None);
    }

    pub(super) fn set_parents(
        &mut self,
        records: &Records,
        handles: &mut Handles,
        parents: Input<Entity>,
    ) -> Result<()> {
        let is_dead = |parent| parent != Entity::NONE && records.find(parent).is_none();
        for (index, parent) in parents.iter().enumerate().filter(|&(_, parent)| is_dead(parent)) {
            handles.skip(index, || records.refuse(At::element("parents", index), parent))?;
        }
        let batch = living(handles, records)
            .map(|(index, child)| (index, child.number(), parents.get(index)));
        let adopted = batch.clone().filter(|&(.., parent)| parent != Entity::NONE);
        self.settings.reserve_for(adopted.clone().map(|(_, child, _)| child))?;
        let ends = adopted.flat_map(|(_, child, parent)| [child, parent.number()]);
        let new = ends.filter(|&number| self.family.nodes.get(number).is_none()).count();
        self.family.reserve(new.min(records.in_use()), records)?;
        self.family.undo.clear();
        self.family.undo.reserve(handles.len())?;

        for (index, child, parent) in batch.clone().filter(|&(.., parent)| !is_dead(parent)) {
            let parent = (parent != Entity::NONE).then(|| parent.number());
            if let Err(error) = self.set_parent(At::element("parents", index), child, parent) {
                while let Some((child, link)) = self.family.undo.pop() {
                    self.relink(child, link);
                }
                return Err(error);
            }
        }
        for (_, child, parent) in batch {
            // If the parent was dead and skipped, the child still needs a parent. Otherwise an
            // unpositioned child could become visible to everybody.
            self.edit(child, |settings| {
                settings.has_had_parent |= parent != Entity::NONE;
                settings.is_orphan &= is_dead(parent);
            });
        }
        Ok(())
    }

    fn set_parent(&mut self, at: At, child: u32, parent: Option<u32>) -> Result<()> {
        if self.family.parent(child) != parent {
            parent.map_or(Ok(()), |parent| self.family.check_link(at, child, parent))?;
            self.family.undo.push_reserved((child, self.family.link_of(child)));
            self.move_under(child, parent);
        }
        Ok(())
    }
}
