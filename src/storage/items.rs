//! What the index is told of an entity.

use super::{Location, Storage, Table};
use crate::geometry::Primitive;
use crate::index::{Item, Mobility, Tags, TreeKey};
use crate::schema::Mode;

impl Table {
    /// The tree for its entities of a realm, if they have a position.
    #[inline(always)]
    pub fn tree_in(&self, realm: u32) -> Option<TreeKey> {
        let mobility =
            if self.mode()? == Mode::Static { Mobility::Static } else { Mobility::Dynamic };
        Some(TreeKey::new(realm, self.kind(), mobility))
    }
}

impl Storage {
    /// The shape that an entity's spatial field holds now, if it has one and that is valid.
    #[inline(always)]
    pub fn written_shape(&self, at: Location) -> Option<Primitive> {
        let chunk = &self[at.chunk()];
        chunk.is_positioned().then(|| chunk.read_shape(&self.tables[chunk.table()], at.slot()))?
    }

    #[inline(always)]
    pub fn tags(&self, at: Location) -> Tags {
        Tags { table: self[at.chunk()].table().0, sets: self.sets.summary(self.entity_at(at)) }
    }

    /// Asks for what `item` reads of a row.
    #[inline(always)]
    pub fn prefetch_item(&self, at: Location) {
        let spatial = self.table_of(at.chunk()).spatial.as_ref().map(|spatial| spatial.column);
        self[at.chunk()].prefetch_row(spatial.as_slice(), at.slot());
    }

    /// For a committed entity, if it has a position. `kept` gives its shape if that in its field is invalid.
    #[inline(always)]
    pub fn item(&self, at: Location, kept: impl FnOnce() -> Option<Primitive>) -> Option<Item> {
        let chunk = &self[at.chunk()];
        let table = &self.tables[chunk.table()];
        Some(Item {
            key: table.tree_in(chunk.realm)?,
            shape: match chunk.read_shape(table, at.slot()) {
                Some(shape) => shape,
                None => kept().unwrap_or(Primitive::ORIGIN),
            },
            entity: self.entity_at(at).0,
            user_id: self.user_id_at(at),
            tags: self.tags(at),
            padding: 0.0,
        })
    }
}
