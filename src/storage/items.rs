//! Builds the `Item` that the spatial index stores for an entity.

use super::{Location, Storage, Table};
use crate::geometry::Primitive;
use crate::index::{Item, Mobility, Tags, TreeKey};
use crate::schema::Mode;

impl Table {
    /// The index tree for this table's entities in a realm, or `None` if they have no position.
    #[inline(always)]
    pub fn tree_in(&self, realm: u32) -> Option<TreeKey> {
        let mobility =
            if self.mode()? == Mode::Static { Mobility::Static } else { Mobility::Dynamic };
        Some(TreeKey::new(realm, self.kind(), mobility))
    }
}

impl Storage {
    /// The shape in an entity's spatial field, including uncommitted writes. Returns `None` if the
    /// entity has no spatial field, or the shape is invalid.
    #[inline(always)]
    pub fn written_shape(&self, at: Location) -> Option<Primitive> {
        let chunk = &self[at.chunk()];
        chunk.is_positioned().then(|| chunk.read_shape(&self.tables[chunk.table()], at.slot()))?
    }

    #[inline(always)]
    pub fn tags(&self, at: Location) -> Tags {
        Tags { table: self[at.chunk()].table().0, sets: self.sets.summary(self.entity_at(at)) }
    }

    /// Prefetches the parts of a row that `item` reads.
    #[inline(always)]
    pub fn prefetch_item(&self, at: Location) {
        let spatial = self.table_of(at.chunk()).spatial.as_ref().map(|spatial| spatial.column);
        self[at.chunk()].prefetch_row(spatial.as_slice(), at.slot());
    }

    /// The index item of a committed entity, or `None` if it has no position. If its spatial field
    /// is invalid, `kept` supplies the last valid shape.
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
