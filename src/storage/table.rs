//! A table: the clusters of one archetype in one combination of partitions. It is made when an
//! entity first needs it.

use std::ops::{Index, IndexMut};

use super::location::ClusterId;
use super::pages::Row;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::schema::{
    ArchetypeId, Column, ComponentId, Mode, Partitions, Schema, Spatial, Versioned,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableId(pub u32);

pub struct Table {
    pub archetype: ArchetypeId,
    pub partitions: Partitions,
    pub categories: u64,
    pub(super) spatial: Option<Spatial>,
    pub(super) versioned: Buffer<Versioned>,
    /// The component of its spatial field, if that is versioned.
    pub tracing: Option<ComponentId>,
    pub(super) row: Row,
    pub(super) columns: Buffer<Column>,
    /// The public ids of its archetype, components, tags and partitions, sorted.
    ids: Buffer<u32>,
    /// The clusters of its committed entities. They are nearly in the order of their ids, which
    /// is nearly that of their memory.
    pub(super) clusters: Buffer<ClusterId>,
    /// How many of them may be out of order.
    pub(super) disorder: usize,
}

mirror!(Table {
    archetype,
    partitions,
    categories,
    spatial,
    versioned,
    tracing,
    row,
    columns,
    ids,
    clusters,
    disorder
});

impl Table {
    fn new(
        memory: Memory,
        schema: &Schema,
        id: ArchetypeId,
        partitions: Partitions,
    ) -> Fallible<Self> {
        let archetype = schema.archetype(id);
        let (mut columns, mut ids, mut versioned) =
            (memory.buffer(), memory.buffer(), memory.buffer());
        versioned.extend_from_slice(&archetype.versioned)?;
        columns.extend(archetype.columns.iter().map(|&(_, column)| column))?;
        columns.extend(versioned.iter().flat_map(|it| [it.shadows, it.links]))?;
        ids.extend(archetype.ids.iter().copied().chain(partitions).chain([archetype.public]))?;
        ids.sort_unstable();
        Ok(Self {
            archetype: id,
            partitions,
            categories: archetype.categories,
            spatial: archetype.spatial,
            versioned,
            tracing: archetype
                .spatial
                .map(|it| it.component)
                .filter(|&id| schema.component(id).history > 0),
            row: Row {
                kind: archetype.kind(),
                component_bytes: columns.iter().map(|column| column.size as usize).sum(),
                spatial_bytes: archetype.spatial.map_or(0, |spatial| spatial.column.size as usize),
            },
            columns,
            ids,
            clusters: memory.buffer(),
            disorder: 0,
        })
    }

    pub fn has(&self, id: u32) -> bool {
        self.ids.binary_search(&id).is_ok()
    }

    /// The columns of a versioned component, if it has that.
    #[inline]
    pub(super) fn versioned(&self, component: ComponentId) -> Option<&Versioned> {
        self.versioned.iter().find(|it| it.component == component)
    }

    #[inline(always)]
    pub fn is_positioned(&self) -> bool {
        self.spatial.is_some()
    }

    pub fn mode(&self) -> Option<Mode> {
        self.spatial.map(|spatial| spatial.mode)
    }

    #[inline(always)]
    pub fn clusters(&self) -> &[ClusterId] {
        &self.clusters
    }

    pub fn block_bytes(&self, capacity: usize) -> usize {
        self.row.head_bytes(capacity) + capacity * self.row.component_bytes
    }
}

pub struct Tables {
    tables: DenseMap<(ArchetypeId, Partitions), Table>,
}

mirror!(Tables { tables });

impl Tables {
    pub fn new(memory: Memory) -> Self {
        Self { tables: DenseMap::new(memory) }
    }

    pub fn len(&self) -> usize {
        self.tables.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Table> {
        self.tables.iter().map(|(_, table)| table)
    }

    pub fn ids(&self) -> impl Iterator<Item = TableId> + use<> {
        (0..self.len() as u32).map(TableId)
    }

    pub fn find_or_add(
        &mut self,
        schema: &Schema,
        archetype: ArchetypeId,
        partitions: Partitions,
    ) -> Fallible<TableId> {
        let key = (archetype, partitions);
        if let Some(position) = self.tables.position(key) {
            return Ok(TableId(position as u32));
        }
        let table = Table::new(self.tables.memory(), schema, archetype, partitions)?;
        Ok(TableId(self.tables.position_or_add(key, || table)? as u32))
    }

    /// Forgets the newest tables, which no cluster is in.
    pub fn truncate(&mut self, len: usize) {
        while let Some(&(key, _)) = self.tables[len..].last() {
            self.tables.remove(key);
        }
    }
}

impl Index<TableId> for Tables {
    type Output = Table;

    #[inline(always)]
    fn index(&self, id: TableId) -> &Table {
        &self.tables[id.0 as usize].1
    }
}

impl IndexMut<TableId> for Tables {
    #[inline(always)]
    fn index_mut(&mut self, id: TableId) -> &mut Table {
        self.tables.at_mut(id.0 as usize)
    }
}
