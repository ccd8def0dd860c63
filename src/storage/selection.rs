//! Selections, and the chunks that hand a cluster's columns to the host.

use super::Storage;
use super::cluster::Cluster;
use super::filter::Filter;
use super::handles::Entity;
use super::location::ClusterId;
use super::masks::MaskSet;
use crate::base::error::{At, Fallible, Result};
use crate::base::host::Output;
use crate::base::limits;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};
use crate::schema::{ArchetypeId, Column, ComponentId, FilterSpec, Schema, Translation};

/// `ambit_chunk`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Chunk {
    mask: u64,
    count: u32,
    archetype: u32,
    entities: *const Entity,
    user_ids: *const u64,
    elapsed: *const f64,
}

pub struct ChunkBuffers<'a> {
    pub chunks: Output<'a, Chunk>,
    pub columns: Output<'a, *mut u8>,
}

pub struct SelectionSpec<'a> {
    pub filter: FilterSpec<'a>,
    pub realm: Option<u32>,
    pub column_count: usize,
    /// The component of a column, and whether it is written.
    pub column: &'a dyn Fn(usize) -> Result<(u32, bool)>,
}

pub struct Selection {
    /// It requires the columns too.
    pub filter: Filter,
    pub realm: Option<u32>,
    pub columns: Buffer<ComponentId>,
    pub written: Buffer<ComponentId>,
    /// Whether it writes a column that commit must look at.
    pub tracked: bool,
}

mirror!(Selection { filter, realm, columns, written, tracked });

impl Selection {
    pub fn new(memory: Memory) -> Self {
        Self {
            filter: Filter::new(memory),
            realm: None,
            columns: memory.buffer(),
            written: memory.buffer(),
            tracked: false,
        }
    }

    /// After an error it must be assigned again.
    pub fn assign(&mut self, schema: &Schema, spec: &SelectionSpec) -> Result<()> {
        self.realm = spec.realm;
        self.written.clear();
        self.columns.clear();
        for index in 0..spec.column_count {
            let (component, written) = (spec.column)(index)?;
            let component =
                schema.component_id(At::element("selection.columns", index), component)?;
            self.written.push_if(written, component)?;
            self.columns.push(component)?;
        }
        self.update_tracking(schema);
        self.filter.assign(
            schema,
            &spec.filter,
            self.columns.iter().map(|component| component.public()),
        )
    }

    /// The component of each column, and whether it is written.
    pub fn accesses(&self) -> impl Iterator<Item = (u32, bool)> {
        self.columns.iter().map(|component| (component.public(), self.written.contains(component)))
    }

    pub fn save(&self, out: &mut Writer) {
        let Self { filter, realm, columns, written: _, tracked: _ } = self;
        out.put(*realm);
        out.list(self.accesses());
        filter.save(out, columns.len());
    }

    pub fn load(
        input: &mut Reader,
        ids: &Translation,
        schema: &Schema,
        memory: Memory,
    ) -> Result<Self> {
        let (realm, mut columns, mut selection) =
            (input.get()?, memory.scratch().buffer(), Self::new(memory));
        input.extend(&mut columns, |(component, is_written)| {
            Ok((ids.component(component)?.public(), is_written))
        })?;
        sound(columns.len() <= limits::NAMES, "a selection has too many columns")?;
        Filter::load(input, ids, memory, |filter, _| {
            selection.assign(
                schema,
                &SelectionSpec {
                    filter,
                    realm,
                    column_count: columns.len(),
                    column: &|index| Ok(columns[index]),
                },
            )
        })?;
        Ok(selection)
    }

    /// A component becomes tracked when an archetype first keeps its spatial field in it.
    pub fn update_tracking(&mut self, schema: &Schema) {
        self.tracked = self.written.iter().any(|&id| schema.component(id).is_tracked());
    }

    /// The selected slots of a cluster whose table passes.
    #[inline(always)]
    fn slots(&self, storage: &Storage, id: ClusterId, cluster: &Cluster) -> u64 {
        match self.realm {
            Some(realm) if realm != cluster.realm => 0,
            _ => self.filter.narrow(storage, id, cluster.mask()),
        }
    }

    /// The selected slots of any cluster.
    pub fn all_slots(&self, storage: &Storage, id: ClusterId) -> u64 {
        let passes = self.filter.passes_table(&storage.tables, storage[id].table());
        if passes { self.slots(storage, id, &storage[id]) } else { 0 }
    }

    /// Shows each cluster with a selected slot. With a required set, only its clusters are looked at.
    #[inline(always)]
    pub fn each(&self, storage: &Storage, mut visit: impl FnMut(ClusterId, &Cluster, u64)) {
        let passes = |table| self.filter.passes_table(&storage.tables, table);
        if let Some(clusters) = self.filter.clusters_in_sets(storage) {
            clusters.clone().for_each(|id| storage[id].prefetch());
            clusters
                .filter(|&id| passes(storage[id].table()))
                .for_each(|id| self.offer(storage, id, &mut visit));
        } else {
            for table in storage.tables.ids().filter(|&table| passes(table)) {
                storage.each_cluster(
                    table,
                    |_| (),
                    #[inline(always)]
                    |id| self.offer(storage, id, &mut visit),
                );
            }
        }
    }

    #[inline(always)]
    fn offer(
        &self,
        storage: &Storage,
        id: ClusterId,
        visit: &mut impl FnMut(ClusterId, &Cluster, u64),
    ) {
        let cluster = &storage[id];
        let slots = self.slots(storage, id, cluster);
        if slots != 0 {
            visit(id, cluster, slots);
        }
    }
}

/// Hands out a selection's chunks, as far as the host's buffers reach, and counts them.
pub struct ChunkWriter<'a> {
    selection: &'a Selection,
    schema: &'a Schema,
    out: ChunkBuffers<'a>,
    /// It covers all clusters if the selection is tracked.
    written: &'a mut MaskSet,
    /// Where the selection's columns are in the archetype of the last chunk.
    columns: &'a mut [Column],
    archetype: Option<ArchetypeId>,
    /// The id of its base.
    public: u32,
    pub total: usize,
}

impl<'a> ChunkWriter<'a> {
    pub fn new(
        schema: &'a Schema,
        storage: &Storage,
        selection: &'a Selection,
        out: ChunkBuffers<'a>,
        written: &'a mut MaskSet,
        columns: &'a mut Buffer<Column>,
    ) -> Fallible<Self> {
        written.cover(if selection.tracked { storage.clusters.len() } else { 0 })?;
        columns.cover(selection.columns.len(), || Column { size: 0, prefix: 0 })?;
        let columns = &mut columns[..selection.columns.len()];
        Ok(Self { selection, schema, out, written, columns, archetype: None, public: 0, total: 0 })
    }

    /// The components that it has handed out for writing.
    pub fn written_components(&self) -> &[ComponentId] {
        if self.total.min(self.out.chunks.len()) > 0 { &self.selection.written } else { &[] }
    }

    #[inline(always)]
    pub fn write(&mut self, id: ClusterId, cluster: &Cluster, mask: u64, elapsed: *const f64) {
        let position = self.total;
        self.total += 1;
        if position >= self.out.chunks.len() {
            return;
        }
        if self.archetype.replace(cluster.archetype()) != Some(cluster.archetype()) {
            self.public = self.schema.archetype(cluster.archetype()).public;
            for (column, &component) in self.columns.iter_mut().zip(self.selection.columns.iter()) {
                let found = self.schema.component(component).column(cluster.archetype());
                *column = found.expect("the filter requires the column");
            }
        }
        let chunk = Chunk {
            mask,
            count: cluster.len() as u32,
            archetype: self.public,
            entities: cluster.entities().as_ptr(),
            user_ids: cluster.user_ids(),
            elapsed,
        };
        self.out.chunks.set(position, chunk);
        for (at, &column) in (position * self.columns.len()..).zip(&*self.columns) {
            self.out.columns.set(at, cluster.value(column, 0));
        }
        if !self.selection.written.is_empty() {
            cluster.note_write();
        }
        if self.selection.tracked {
            self.written.add(id, mask);
        }
    }
}
