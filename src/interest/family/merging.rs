//! Giving the links of imported entities to those that they are merged into.

use super::{Family, NONE};
use crate::base::error::{Error, Result};
use crate::base::limits::DEPTH;
use crate::storage::{Entity, Merger, Records, Storage};

impl Family {
    pub fn prepare_merge(&mut self, storage: &mut Storage, merger: &Merger) -> Result<()> {
        self.kept.clear();
        for &(from, to) in merger.pairs() {
            let heir = storage.entity_at(to);
            let parent = self.parent(&storage.records, heir);
            let own = storage.records.find(parent).map(|at| storage.user_id_at(at));
            if own.is_some()
                && own == self.orphaned.and_then(|mark| storage.marks[mark].value(from))
            {
                self.kept.push((heir, parent))?;
            }
            let Some(node) = self.node_of(storage.entity_at(from)) else { continue };
            let heir = self.find_or_add(storage, storage.entity_at(to))?;
            let room = DEPTH + 1 - self.chain(node, |node| node.parent).count();
            if room < self.nodes[heir as usize].height.into()
                && room < self.measure_height(&storage.records, heir).into()
            {
                return Err(Error::TooDeep { at: "desc.bytes".into(), limit: DEPTH });
            }
        }
        Ok(())
    }

    /// An heir keeps its parent if the import says that one with that user id stayed behind.
    pub fn merge(&mut self, storage: &mut Storage, merger: &Merger) {
        self.merge_links(storage, merger);
        for position in 0..self.kept.len() {
            let (heir, parent) = self.kept[position];
            if self.relink(&storage.records, heir, parent) {
                self.release_orphan(storage, heir);
            }
        }
    }

    /// All heirs first leave their parents, so that no step makes a cycle.
    fn merge_links(&mut self, storage: &Storage, merger: &Merger) {
        let (records, node) =
            (&storage.records, |this: &Self, at| this.node_of(storage.entity_at(at)));
        for &(_, to) in merger.pairs() {
            node(self, to).into_iter().for_each(|heir| self.move_under(records, heir, NONE));
        }
        for &(from, to) in merger.pairs() {
            let Some((own, heir)) = node(self, from).zip(node(self, to)) else { continue };
            self.move_to(records, heir, self.nodes[own as usize].place());
            self.move_under(records, own, NONE);
            let children = self.chain(self.nodes[own as usize].first_child, |node| node.next);
            let mut oldest = children.last().map_or(NONE, |(id, _)| id);
            while oldest != NONE {
                let younger = self.nodes[oldest as usize].previous;
                self.move_under(records, oldest, heir);
                oldest = younger;
            }
        }
    }

    /// Gives an heir the parent that it had before a merge, unless that is no longer possible.
    fn relink(&mut self, records: &Records, heir: Entity, parent: Entity) -> bool {
        let Some((heir, parent)) = self.node_of(heir).zip(self.node_of(parent)) else {
            return false;
        };
        let is_possible = self.check_link(records, "".into(), heir, parent).is_ok();
        if is_possible {
            self.move_under(records, heir, parent);
        }
        is_possible
    }
}
