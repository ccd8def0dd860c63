//! What the index is told of an entity.

use super::{Location, Storage, Table};
use crate::index::{Half, Item, Tags, TreeKey, bit};
use crate::schema::{MarkId, Mode};

impl MarkId {
    /// The bit that the index has for the set that it is for.
    #[inline(always)]
    pub fn bit(self) -> u32 {
        bit(self.0 / 2)
    }
}

impl Table {
    /// The tree for its entities of a realm, if they have a position.
    #[inline(always)]
    pub fn tree_in(&self, realm: u32) -> Option<TreeKey> {
        self.is_positioned().then(|| TreeKey::new(realm, self.row.kind, self.half()))
    }

    #[inline(always)]
    pub fn half(&self) -> Half {
        if self.mode() == Some(Mode::Static) { Half::Static } else { Half::Dynamic }
    }
}

impl Storage {
    pub fn sets_of(&self, at: Location) -> impl Iterator<Item = MarkId> {
        let marks = self.marks_of(at.cluster());
        marks
            .filter(move |(mark, slots)| mark.set().is_some() && slots & at.bit() != 0)
            .map(|(mark, _)| mark)
    }

    /// For a committed entity, if it has a position.
    #[inline]
    pub fn item(&self, at: Location) -> Option<Item> {
        let cluster = &self[at.cluster()];
        let key = self.tables[cluster.table()].tree_in(cluster.realm)?;
        Some(Item {
            key,
            shape: cluster.solid(at.slot()),
            entity: self.entity_at(at).0,
            user_id: self.user_id_at(at),
            tags: Tags {
                table: cluster.table().0,
                sets: self.sets_of(at).fold(0, |all, set| all | set.bit()),
            },
            pace: 0.0,
        })
    }
}
