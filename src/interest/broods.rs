//! The children of the entities in some clusters, as one worker has listed them in this resolve.

use super::Interest;
use super::family::NONE;
use super::rules::NO_TEAM;
use super::ruling::Single;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::{bits, prefetch};
use crate::schema::MarkId;
use crate::storage::{ClusterId, Entity, Location, Marked, Storage};

#[derive(Clone, Copy)]
struct Entry {
    id: ClusterId,
    /// Its first parent's position in `Broods::starts`.
    first: u32,
    /// The slots that have relatives.
    kin: Marked,
}

pub struct Broods {
    /// By cluster, a position in `entries`. It counts only if the entry there is that cluster's.
    positions: Buffer<u32>,
    entries: Buffer<Entry>,
    /// For each of those slots, where its children start, and last where they all end.
    starts: Buffer<u32>,
    children: Buffer<Single>,
    /// The work of `learn`: nodes to look at and the children found, each after its parent's position.
    queue: Buffer<(u32, u32)>,
    found: Buffer<(u32, Entity, Option<Location>, bool)>,
}

impl Interest {
    /// For an entity that passes the filter.
    #[inline(always)]
    pub(super) fn single(
        &self,
        storage: &Storage,
        at: Location,
        entity: Entity,
        is_parent: bool,
    ) -> Single {
        let value = |mark: Option<MarkId>| storage.marks[mark?].value(at);
        let teams = value(self.rules.private).map(|_| 0).or_else(|| value(self.rules.teams));
        Single {
            at,
            teams: teams.unwrap_or(NO_TEAM),
            is_parent,
            turns: self.options.bands.turns(entity),
        }
    }
}

impl Broods {
    pub fn new(memory: Memory) -> Self {
        Self {
            positions: memory.buffer(),
            entries: memory.buffer(),
            starts: memory.buffer(),
            children: memory.buffer(),
            queue: memory.buffer(),
            found: memory.buffer(),
        }
    }

    pub fn forget(&mut self) {
        self.entries.clear();
        self.starts.clear();
        self.children.clear();
    }

    #[inline(always)]
    fn entry(&self, id: ClusterId) -> Option<&Entry> {
        self.entries.get(*self.positions.get(id.index())? as usize).filter(|entry| entry.id == id)
    }

    /// Lists the children of some clusters. Each step is a loop of its own, in which cache misses overlap.
    #[inline(never)]
    pub fn learn(
        &mut self,
        interest: &Interest,
        storage: &Storage,
        clusters: impl Iterator<Item = ClusterId>,
    ) -> Fallible {
        let family = &interest.rules.family;
        let Some(mark) = family.kin.map(|mark| &storage.marks[mark]) else { return Ok(()) };
        self.positions.cover(storage.clusters.len(), || u32::MAX)?;
        self.starts.pop();
        let (known, first) = (self.entries.len(), self.starts.len());
        let mut end = first;
        for id in clusters {
            if self.entry(id).is_none() {
                let kin = mark.find(id);
                self.positions[id.index()] = self.entries.len() as u32;
                self.entries.push(Entry { id, first: end as u32, kin })?;
                end += bits::count(kin.slots);
            }
        }
        self.queue.clear();
        self.queue.reserve(end - first + 1)?;
        let mut nodes = self.queue.appender();
        for &Entry { kin, .. } in &self.entries[known..] {
            bits::ones(kin.slots).for_each(|slot| prefetch::line(&mark.values(kin)[slot]));
        }
        for &Entry { kin, .. } in &self.entries[known..] {
            bits::ones(kin.slots)
                .for_each(|slot| nodes.push_if(true, (0, mark.values(kin)[slot] as u32)));
        }
        drop(nodes);
        for (parent, (position, node)) in (first as u32..).zip(self.queue.iter_mut()) {
            (*position, *node) = (parent, family.relatives(*node).first_child);
        }
        self.found.clear();
        self.queue.retain(|&(_, node)| node != NONE);
        while !self.queue.is_empty() {
            self.found.extend(self.queue.iter_mut().map(|(parent, node)| {
                let child = family.relatives(*node);
                *node = child.next;
                (*parent, child.entity, None, child.first_child != NONE)
            }))?;
            self.queue.retain(|&(_, node)| node != NONE);
        }
        self.found.iter().for_each(|&(_, entity, ..)| storage.records.prefetch(entity));
        self.starts.cover(end + 1, || 0)?;
        for (parent, entity, at, _) in self.found.iter_mut() {
            *at = storage
                .find_committed(*entity)
                .filter(|&at| interest.options.filter.passes(storage, at));
            self.starts[*parent as usize] += u32::from(at.is_some());
        }
        let total =
            self.starts[first..].iter_mut().fold(self.children.len() as u32, |end, count| {
                *count += end;
                *count
            });
        self.children.cover(total as usize, || Single {
            at: Location(0),
            teams: 0,
            is_parent: false,
            turns: 0,
        })?;
        for &(parent, entity, at, is_parent) in self.found.iter() {
            if let Some(at) = at {
                let start = &mut self.starts[parent as usize];
                *start -= 1;
                self.children[*start as usize] = interest.single(storage, at, entity, is_parent);
            }
        }
        Ok(())
    }

    /// Shows the children of some slots, as far as they pass the filter.
    #[inline(always)]
    pub fn each(
        &mut self,
        interest: &Interest,
        storage: &Storage,
        id: ClusterId,
        slots: u64,
        mut visit: impl FnMut(&Single) -> Fallible,
    ) -> Fallible {
        if self.entry(id).is_none() {
            self.learn(interest, storage, std::iter::once(id))?;
        }
        let Some(&Entry { first, kin: Marked { slots: kin, .. }, .. }) = self.entry(id) else {
            return Ok(());
        };
        let start = |slots_before: u64| {
            self.starts[first as usize + bits::count(kin & slots_before)] as usize
        };
        // Slots without relatives do not break a run.
        let mut rest = slots & kin;
        while rest != 0 {
            let before = rest ^ (rest - 1);
            let unseen = kin & !slots & !before;
            let run = (unseen & unseen.wrapping_neg()).wrapping_sub(1);
            for child in &self.children[start(before >> 1)..start(run)] {
                visit(child)?;
            }
            rest &= !run;
        }
        Ok(())
    }
}
