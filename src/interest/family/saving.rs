//! Families in saves and exports. They are written as if the links of the dead had been cut.

use super::{Family, NONE, Node};
use crate::base::bits;
use crate::base::error::{Error, Result};
use crate::base::limits::DEPTH;
use crate::base::wire::{Reader, Writer, sound};
use crate::interest::saving::Arrivals;
use crate::storage::{Carries, Entity, Storage, Subset};

const IMPOSSIBLE: &str = "a link to a parent is impossible";

impl Family {
    /// Writes each child with its parent. Linking them in that order keeps the order of siblings.
    pub fn save_links(&self, out: &mut Writer, storage: &Storage, subset: Subset) -> Result<()> {
        let Self {
            nodes,
            kin,
            free: _,
            by_entity: _,
            indices: _,
            pending: _,
            children: _,
            adopted: _,
            orphaned: _,
            links: _,
            undo: _,
            kept: _,
        } = self;
        let is_in =
            |node: &Node| storage.records.find(node.entity).is_some_and(|at| subset.contains(at));
        let mut links = out.memory.buffer();
        let mut add = |parent: &Node| {
            let children =
                self.chain(parent.first_child, |node| node.next).filter(|(_, child)| is_in(child));
            links.extend(
                children
                    .zip((0..u32::MAX).rev())
                    .map(|((_, child), rank)| (parent.entity, rank, child.entity)),
            )
        };
        match (subset, kin) {
            (Subset::Part(groups), &Some(kin)) => groups.iter().try_for_each(|&(id, slots)| {
                let kin = &storage.marks[kin];
                kin.values_of(id, slots & kin.get(id))
                    .try_for_each(|node| add(&nodes[node as usize]))
            }),
            _ => nodes
                .iter()
                .filter(|node| node.first_child != NONE && is_in(node))
                .try_for_each(add),
        }?;
        links.sort_unstable();
        out.list(links.iter().map(|&(parent, _, child)| (child, parent)));
        storage.save_members(out, self.adopted, subset, None);
        storage.save_members(out, self.orphaned, subset, self.orphaned);
        out.list(self.orphans(storage, subset));
        Ok(())
    }

    /// The children in an export whose parents are not, each with the user id of its parent.
    fn orphans(&self, storage: &Storage, subset: Subset) -> impl Iterator<Item = (Entity, u64)> {
        let groups = match subset {
            Subset::Part(groups) if !self.is_empty() => groups,
            _ => &[],
        };
        let all =
            groups.iter().flat_map(|&(id, slots)| bits::ones(slots).map(move |slot| id.slot(slot)));
        all.filter_map(move |at| {
            let child = storage.entity_at(at);
            let parent = storage.records.find(self.parent(&storage.records, child))?;
            (!subset.contains(parent)).then(|| (child, storage.user_id_at(parent)))
        })
    }

    pub fn load_links(
        &mut self,
        input: &mut Reader,
        storage: &mut Storage,
        arrivals: &Arrivals,
    ) -> Result<()> {
        for (child, parent) in input.list::<(Entity, Entity)>()? {
            let link = arrivals.find(storage, child).zip(arrivals.find(storage, parent));
            let (child, parent) = link.ok_or(Error::Damaged(IMPOSSIBLE))?;
            if input.format == 1 {
                let adopted = storage.marks.ready(&mut self.adopted, Carries::Nothing)?;
                storage.mark(adopted, storage.records.location(child), Some(0))?;
            }
            let (child, parent) =
                (self.find_or_add(storage, child)?, self.find_or_add(storage, parent)?);
            sound(self.nodes[child as usize].parent == NONE, IMPOSSIBLE)?;
            self.undo.clear();
            self.undo.reserve(1)?;
            self.link(&storage.records, "".into(), child, parent)
                .map_err(|error| error.in_save(IMPOSSIBLE))?;
        }
        if input.format == 1 {
            return Ok(());
        }
        let adopted =
            |storage: &mut Storage| storage.marks.ready(&mut self.adopted, Carries::Nothing);
        storage.load_members(input, arrivals.groups, adopted, |_| Ok(0))?;
        let mut orphaned =
            |storage: &mut Storage| storage.marks.ready(&mut self.orphaned, Carries::Values);
        storage.load_members(input, arrivals.groups, &mut orphaned, |input| input.get())?;
        for (child, parent_user_id) in input.list::<(Entity, u64)>()? {
            let child = arrivals.find(storage, child).ok_or(Error::Damaged(IMPOSSIBLE))?;
            let mark = orphaned(storage)?;
            storage.mark(mark, storage.records.location(child), Some(parent_user_id))?;
        }
        Ok(())
    }

    /// A time that `withdraw` can go back to.
    pub fn progress(&self) -> usize {
        self.pending.len()
    }

    /// Frees the nodes that an import has added since some `progress`. They are linked only to each other.
    pub fn withdraw(&mut self, storage: &mut Storage, progress: usize) {
        for &id in &self.pending[progress..] {
            let (node, next) =
                (&mut self.nodes[id as usize], std::mem::replace(&mut self.free, id));
            self.by_entity.remove(node.entity);
            if let Some((kin, at)) = self.kin.zip(storage.records.find(node.entity)) {
                storage.mark(kin, at, None).expect("taking a mark off cannot fail");
            }
            *node = Node {
                entity: Entity::NONE,
                parent: NONE,
                first_child: NONE,
                next,
                is_pending: false,
                ..*node
            };
        }
        self.pending.truncate(progress);
    }

    /// Writes the nodes that the next resolve must look at: each with its parent at the last one, and whether
    /// its link counted.
    pub fn save_changes(&self, out: &mut Writer, storage: &Storage) -> Result<()> {
        let is_dead = |node: &Node| storage.records.find(node.entity).is_none();
        let has_changed = |node: &&Node| {
            let mut relatives = self
                .chain(node.parent, |_| NONE)
                .chain(self.chain(node.first_child, |node| node.next));
            node.is_pending || is_dead(node) || relatives.any(|(_, relative)| is_dead(relative))
        };
        let change = |node: &Node| {
            let published = self
                .nodes
                .get(node.published as usize)
                .map_or(Entity::NONE, |parent| parent.entity);
            let marked = self.children.zip(storage.records.find(node.entity));
            (
                node.entity,
                published,
                marked.is_some_and(|(mark, at)| storage.marks[mark].value(at).is_some()),
            )
        };
        let used = self.nodes.iter().filter(|node| node.entity != Entity::NONE);
        out.sorted(used.filter(has_changed).map(change), |&(entity, ..)| entity)
    }

    /// Follows `load_links`, for a whole world.
    pub fn load_changes(&mut self, input: &mut Reader, storage: &mut Storage) -> Result<()> {
        self.prepare(storage)?;
        self.publish(storage);
        let changes = input.list::<(Entity, Entity, bool)>()?;
        sound(changes.clone().is_sorted_by(|a, b| a.0 < b.0), IMPOSSIBLE)?;
        for (entity, ..) in changes.clone() {
            sound(storage.records.has_lived(entity), IMPOSSIBLE)?;
            let id = self.find_or_add(storage, entity)?;
            self.note_change(id);
        }
        for (entity, published, counted) in changes {
            let (id, parent) = (self.find_or_add(storage, entity)?, self.node_of(published));
            self.nodes[id as usize].published = parent.unwrap_or(NONE);
            let is_kept = parent.is_none_or(|parent| {
                self.nodes[parent as usize].is_pending || parent == self.nodes[id as usize].parent
            });
            sound(is_kept && parent.is_some() == (published != Entity::NONE), IMPOSSIBLE)?;
            if let Some((children, at)) = self.children.zip(storage.records.find(entity)) {
                storage.mark(children, at, counted.then_some(0))?;
            }
        }
        let is_shallow = |&id: &u32| self.chain(id, |node| node.published).nth(DEPTH + 1).is_none();
        sound(self.pending.iter().all(is_shallow), IMPOSSIBLE)
    }
}
