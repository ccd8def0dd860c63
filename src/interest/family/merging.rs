//! Giving the links of imported entities to those that they are merged into.

use super::{Family, NONE};
use crate::base::error::{Error, Result};
use crate::base::limits::DEPTH;
use crate::storage::{Merger, Storage};

impl Family {
    pub fn prepare_merge(&mut self, storage: &mut Storage, merger: &Merger) -> Result<()> {
        for &(from, to) in merger.pairs() {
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

    /// All heirs first leave their parents, so that no step makes a cycle.
    pub fn merge(&mut self, storage: &Storage, merger: &Merger) {
        let (records, node) =
            (&storage.records, |this: &Self, at| this.node_of(storage.entity_at(at)));
        for &(_, to) in merger.pairs() {
            node(self, to).into_iter().for_each(|heir| self.move_under(records, heir, NONE));
        }
        for &(from, to) in merger.pairs() {
            let Some((own, heir)) = node(self, from).zip(node(self, to)) else { continue };
            let parent = self.nodes[own as usize].parent;
            self.move_under(records, own, NONE);
            self.move_under(records, heir, parent);
            while self.nodes[own as usize].first_child != NONE {
                self.move_under(records, self.nodes[own as usize].first_child, heir);
            }
        }
    }
}
