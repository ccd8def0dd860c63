//! Parents. Each entity that has a parent or a child has a node. A link counts while both its ends are
//! alive and committed. A resolve looks only at the nodes that have changed or died since the last.

mod merging;
mod saving;

use super::rules::update_marks;
use crate::base::error::{At, Error, Fallible, Result};
use crate::base::host::Input;
use crate::base::limits::DEPTH;
use crate::base::memory::{Buffer, Map, Memory};
use crate::base::mirror::mirror;
use crate::schema::MarkId;
use crate::storage::{Carries, Entity, Handles, Location, Records, Storage};

pub const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Node {
    /// `NONE` for a free node.
    pub entity: Entity,
    parent: u32,
    /// Its parent at the last resolve.
    published: u32,
    pub first_child: u32,
    /// Its siblings, of which `next` was given the parent earlier. It also chains the free nodes.
    pub next: u32,
    previous: u32,
    /// It rises with each link, so it orders siblings.
    link_number: u64,
    /// At least the generations below it.
    height: u8,
    is_pending: bool,
}

/// Where a node is in a family.
#[derive(Clone, Copy)]
struct Place {
    parent: u32,
    previous: u32,
    link_number: u64,
}

impl Node {
    fn place(&self) -> Place {
        Place { parent: self.parent, previous: self.previous, link_number: self.link_number }
    }
}

pub struct Family {
    nodes: Buffer<Node>,
    free: u32,
    by_entity: Map<Entity, u32>,
    /// A bit for each entity index that may be in that. It is far smaller, and most are not.
    indices: Buffer<u64>,
    /// The nodes that the next resolve must look at. It has room for all.
    pending: Buffer<u32>,
    /// Each entity's node.
    pub kin: Option<MarkId>,
    /// The entities whose links counted when a resolve last looked.
    pub children: Option<MarkId>,
    /// The entities that have ever been given a parent.
    pub adopted: Option<MarkId>,
    /// The imported children whose parents stayed behind, each with that one's user id.
    pub orphaned: Option<MarkId>,
    links: u64,
    /// The nodes that the batch under way has given a parent, each with its old place.
    undo: Buffer<(u32, Place)>,
    /// The heirs of the merge under way that keep their parents, with those.
    kept: Buffer<(Entity, Entity)>,
}

mirror!(Family { nodes, free, by_entity, indices, pending as room(|it: &Family| it.nodes.len()), kin, children, adopted, orphaned, links, undo as scratch, kept as scratch });

impl Family {
    pub fn new(memory: Memory) -> Self {
        Self {
            nodes: memory.buffer(),
            free: NONE,
            by_entity: Map::new(memory),
            indices: memory.buffer(),
            pending: memory.buffer(),
            kin: None,
            children: None,
            adopted: None,
            orphaned: None,
            links: 0,
            undo: memory.scratch().buffer(),
            kept: memory.scratch().buffer(),
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.by_entity.len() == 0
    }

    pub fn has_changed(&self) -> bool {
        !self.pending.is_empty()
    }

    /// A node, and those that `step` leads to from it.
    #[inline(always)]
    fn chain(&self, first: u32, step: impl Fn(&Node) -> u32) -> impl Iterator<Item = (u32, &Node)> {
        let at = |id: u32| Some((id, self.nodes.get(id as usize)?));
        std::iter::successors(at(first), move |(_, node)| at(step(node)))
    }

    #[inline(always)]
    pub fn node_of(&self, entity: Entity) -> Option<u32> {
        self.indices
            .get(entity.index() / 64)
            .filter(|&word| word >> (entity.index() % 64) & 1 != 0)?;
        self.by_entity.get(entity)
    }

    #[inline(always)]
    pub fn relatives(&self, node: u32) -> &Node {
        &self.nodes[node as usize]
    }

    /// The living parent of an entity, whether or not the link counts yet.
    pub fn parent(&self, records: &Records, entity: Entity) -> Entity {
        let parent = self.chain(self.node_of(entity).unwrap_or(NONE), |node| node.parent).nth(1);
        parent
            .map(|(_, node)| node.entity)
            .filter(|&parent| records.find(parent).is_some())
            .unwrap_or(Entity::NONE)
    }

    /// The ancestors of a committed entity, from its parent up.
    #[inline(always)]
    pub fn ancestors(
        &self,
        storage: &Storage,
        entity: Entity,
    ) -> impl Iterator<Item = (Entity, Location)> {
        self.ancestors_of(storage, self.node_of(entity).unwrap_or(NONE))
    }

    #[inline(always)]
    pub fn ancestors_of(
        &self,
        storage: &Storage,
        node: u32,
    ) -> impl Iterator<Item = (Entity, Location)> {
        let above = self.chain(node, |node| node.parent).skip(1);
        above.map_while(|(_, node)| Some((node.entity, storage.find_committed(node.entity)?)))
    }

    pub fn each_descendant(&self, storage: &Storage, node: u32, visit: &mut impl FnMut(Location)) {
        for (child, &Node { entity, .. }) in
            self.chain(self.nodes[node as usize].first_child, |node| node.next)
        {
            if let Some(at) = storage.find_committed(entity) {
                visit(at);
                self.each_descendant(storage, child, visit);
            }
        }
    }

    /// More than its parent's, at the last resolve and in the one under way.
    pub fn depths(&self, entity: Entity) -> (u8, u8) {
        let node = self.node_of(entity).unwrap_or(NONE);
        let depth = |step: fn(&Node) -> u32| self.chain(node, step).skip(1).count() as u8;
        (depth(|node| node.published), depth(|node| node.parent))
    }

    /// Its parent, and a number that puts that one's children in the order in which they were given it.
    pub fn birth_order(&self, entity: Entity) -> (Entity, u64) {
        let node = self.node_of(entity).map(|id| &self.nodes[id as usize]);
        let order = node.and_then(|node| {
            Some((self.nodes.get(node.parent as usize)?.entity, node.link_number))
        });
        order.unwrap_or((Entity::NONE, 0))
    }

    pub fn set_parents(
        &mut self,
        storage: &mut Storage,
        handles: &mut Handles,
        parents: Input<Entity>,
    ) -> Result<()> {
        let is_parent =
            |records: &Records, parent| parent == Entity::NONE || records.find(parent).is_some();
        for (index, parent) in
            parents.iter().enumerate().filter(|&(_, parent)| !is_parent(&storage.records, parent))
        {
            handles
                .skip(index, || storage.records.refuse(At::element("parents", index), parent))?;
        }
        self.undo.clear();
        self.undo.reserve(handles.len())?;
        let outcome = handles.entities.iter().zip(parents.iter()).enumerate().try_for_each(
            |(index, (child, parent))| {
                let is_change = parent != Entity::NONE || self.node_of(child).is_some();
                if !(is_change
                    && storage.records.find(child).is_some()
                    && is_parent(&storage.records, parent))
                {
                    return Ok(());
                }
                let (child, parent) =
                    (self.find_or_add(storage, child)?, self.find_or_add(storage, parent)?);
                self.link(&storage.records, At::element("parents", index), child, parent)
            },
        );
        let outcome = outcome.and_then(|()| Ok(self.mark_adopted(storage, handles, parents)?));
        while let Some((child, place)) = self.undo.pop().filter(|_| outcome.is_err()) {
            self.move_to(&storage.records, child, place);
        }
        outcome?;
        for (index, child) in handles.entities.iter().enumerate() {
            if is_parent(&storage.records, parents.get(index)) {
                self.release_orphan(storage, child);
            }
        }
        Ok(())
    }

    /// An entity no longer waits for a parent that stayed behind.
    pub fn release_orphan(&self, storage: &mut Storage, entity: Entity) {
        if let Some((orphaned, at)) = self.orphaned.zip(storage.records.find(entity)) {
            storage.mark(orphaned, at, None).expect("taking a mark off cannot fail");
        }
    }

    /// This includes those whose parents were skipped for being dead.
    fn mark_adopted(
        &mut self,
        storage: &mut Storage,
        handles: &Handles,
        parents: Input<Entity>,
    ) -> Fallible {
        let mark = storage.marks.ready(&mut self.adopted, Carries::Nothing)?;
        let wanted = |index| (parents.get(index) != Entity::NONE).then_some(mark);
        update_marks(
            storage,
            handles,
            |index| [wanted(index)],
            |storage, index, at| {
                if wanted(index).is_some() {
                    storage.put_mark(mark, at, Some(0));
                }
            },
        )
    }

    /// `NONE` for no entity.
    fn find_or_add(&mut self, storage: &mut Storage, entity: Entity) -> Fallible<u32> {
        if entity == Entity::NONE || self.node_of(entity).is_some() {
            return Ok(self.node_of(entity).unwrap_or(NONE));
        }
        let kin = storage.marks.ready(&mut self.kin, Carries::Keys)?;
        storage.marks.ready(&mut self.children, Carries::Nothing)?;
        storage.marks.reserve_key(kin)?;
        self.by_entity.reserve(1)?;
        self.indices.cover(entity.index() / 64 + 1, || 0)?;
        self.nodes.reserve(1)?;
        self.pending.reserve_total(self.nodes.len() + 1)?;
        let id = self.free.min(self.nodes.len() as u32);
        storage.records.find(entity).map_or(Ok(()), |at| storage.mark(kin, at, Some(id.into())))?;
        self.by_entity.insert(entity, id)?;
        self.indices[entity.index() / 64] |= 1 << (entity.index() % 64);
        let node = Node {
            entity,
            parent: NONE,
            published: NONE,
            first_child: NONE,
            next: NONE,
            previous: NONE,
            link_number: 0,
            height: 0,
            is_pending: false,
        };
        match self.nodes.get_mut(id as usize) {
            Some(free) => self.free = std::mem::replace(free, node).next,
            None => self.nodes.push_reserved(node),
        }
        self.note_change(id);
        Ok(id)
    }

    fn note_change(&mut self, id: u32) {
        if !std::mem::replace(&mut self.nodes[id as usize].is_pending, true) {
            self.pending.push_reserved(id);
        }
    }

    fn link(&mut self, records: &Records, at: At, child: u32, parent: u32) -> Result<()> {
        let old = self.nodes[child as usize].place();
        if old.parent != parent {
            self.check_link(records, at, child, parent)?;
            self.undo.push_reserved((child, old));
            self.move_under(records, child, parent);
        }
        Ok(())
    }

    fn check_link(&mut self, records: &Records, at: At, child: u32, parent: u32) -> Result<()> {
        let above = || {
            self.chain(parent, |node| node.parent)
                .take_while(|(_, node)| records.find(node.entity).is_some())
        };
        if above().any(|(ancestor, _)| ancestor == child) {
            return Err(Error::argument(
                at,
                "would make a cycle: the entity would be its own ancestor",
            ));
        }
        let room = DEPTH.checked_sub(above().count());
        if room < Some(self.nodes[child as usize].height.into())
            && room < Some(self.measure_height(records, child).into())
        {
            return Err(Error::TooDeep { at, limit: DEPTH });
        }
        Ok(())
    }

    fn measure_height(&mut self, records: &Records, id: u32) -> u8 {
        let (mut height, mut child) = (0, self.nodes[id as usize].first_child);
        while let Some(&Node { entity, next, .. }) = self.nodes.get(child as usize) {
            if records.find(entity).is_some() {
                height = height.max(1 + self.measure_height(records, child));
            }
            child = next;
        }
        self.nodes[id as usize].height = height;
        height
    }

    /// Makes a node the newest child of another.
    fn move_under(&mut self, records: &Records, id: u32, parent: u32) {
        self.links += 1;
        self.move_to(records, id, Place { parent, previous: NONE, link_number: self.links });
    }

    fn move_to(&mut self, records: &Records, id: u32, place: Place) {
        let Node { parent: old, next, previous, mut height, .. } = self.nodes[id as usize];
        self.note_change(id);
        if let Some(next) = self.nodes.get_mut(next as usize) {
            next.previous = previous;
        }
        if let Some(previous) = self.nodes.get_mut(previous as usize) {
            previous.next = next;
        } else if old != NONE {
            self.nodes[old as usize].first_child = next;
        }
        if old != NONE {
            self.note_change(old);
        }
        let Place { parent, previous, link_number } = place;
        let next = if previous != NONE {
            std::mem::replace(&mut self.nodes[previous as usize].next, id)
        } else if parent != NONE {
            std::mem::replace(&mut self.nodes[parent as usize].first_child, id)
        } else {
            NONE
        };
        if let Some(next) = self.nodes.get_mut(next as usize) {
            next.previous = id;
        }
        self.nodes[id as usize] =
            Node { parent, next, previous, link_number, ..self.nodes[id as usize] };
        let mut above = parent;
        while let Some(node) =
            self.nodes.get_mut(above as usize).filter(|node| records.find(node.entity).is_some())
        {
            node.height = node.height.max(height.saturating_add(1));
            (above, height) = (node.parent, node.height);
        }
    }

    fn cut_the_dead(&mut self, storage: &mut Storage) {
        while let Some(dead) = self.kin.and_then(|kin| storage.marks.take_lost(kin)) {
            self.move_under(&storage.records, dead as u32, NONE);
            while self.nodes[dead as usize].first_child != NONE {
                self.move_under(&storage.records, self.nodes[dead as usize].first_child, NONE);
            }
        }
    }

    /// Drops the free nodes, if they are most, and there is memory to do it with.
    pub fn pack(&mut self, storage: &mut Storage) {
        let mut ids = self.undo.memory().buffer();
        if self.nodes.len() <= 2 * self.by_entity.len() || ids.reserve(self.nodes.len()).is_err() {
            return;
        }
        self.cut_the_dead(storage);
        self.nodes.iter().fold(0, |next, node| {
            ids.push_reserved(next);
            next + u32::from(node.entity != Entity::NONE)
        });
        let renumber = |id: &mut u32| *id = ids.get(*id as usize).copied().unwrap_or(NONE);
        self.nodes.retain(|node| node.entity != Entity::NONE);
        self.pending.iter_mut().for_each(renumber);
        self.free = NONE;
        for (id, Node { entity, parent, published, first_child, next, previous, .. }) in
            (0..).zip(self.nodes.iter_mut())
        {
            [parent, published, first_child, next, previous].into_iter().for_each(renumber);
            self.by_entity.get_mut(*entity).into_iter().for_each(renumber);
            if let Some((kin, at)) = self.kin.zip(storage.records.find(*entity)) {
                storage.put_mark(kin, at, Some(id));
            }
        }
    }

    /// Begins a resolve: cuts the links of the dead, and marks the children whose links count.
    pub fn prepare(&mut self, storage: &mut Storage) -> Fallible {
        let Some(children) = self.children else { return Ok(()) };
        self.cut_the_dead(storage);
        for &id in self.pending.iter() {
            if let Some(at) = storage.find_committed(self.nodes[id as usize].entity) {
                let has_parent = self.ancestors_of(storage, id).next().is_some();
                storage.mark(children, at, has_parent.then_some(0))?;
            }
        }
        Ok(())
    }

    /// Ends a resolve that succeeded. A link that does not count yet stays pending.
    pub fn publish(&mut self, storage: &mut Storage) {
        let Self { nodes, free, by_entity, pending, kin, .. } = self;
        pending.retain(|&id| {
            let Node { entity, parent, first_child, .. } = nodes[id as usize];
            let waits = |entity| storage.find_committed(entity).is_none();
            let is_pending = nodes
                .get(parent as usize)
                .is_some_and(|parent| waits(parent.entity) || waits(entity));
            let node = &mut nodes[id as usize];
            (node.published, node.is_pending) = (parent, is_pending);
            if (parent, first_child) == (NONE, NONE) {
                (node.entity, node.next) = (Entity::NONE, std::mem::replace(free, id));
                by_entity.remove(entity);
                if let Some((kin, at)) = kin.zip(storage.records.find(entity)) {
                    storage.mark(kin, at, None).expect("taking a mark off cannot fail");
                }
            }
            is_pending
        });
    }
}
