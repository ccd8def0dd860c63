//! Selections, and handing their chunks to the host.
//!
//! A **selection** is a filter, an optional realm and a list of component columns. Handing out a
//! column for writing counts as a write, since storage cannot see what the host does with it.

use super::Storage;
use super::chunk::Chunk;
use super::filter::Filter;
use super::handles::Entity;
use super::location::ChunkId;
use super::masks::MaskSet;
use crate::base::error::{At, Fallible, Result};
use crate::base::host::Output;
use crate::base::limits;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};
use crate::schema::{ArchetypeId, Column, ComponentId, FilterSpec, Schema, Translation};

/// Has the layout of `ambit_chunk` in the C header.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ChunkView {
    mask: u64,
    count: u32,
    archetype: u32,
    entities: *const Entity,
    user_ids: *const u64,
    elapsed: *const f64,
}

pub struct ChunkBuffers<'a> {
    pub chunks: Output<'a, ChunkView>,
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
    /// The host's filter, with the columns added as required components.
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

    /// Compiles `spec`. After an error, the selection must be assigned again before it is used.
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
        let realm = input.get()?;
        let mut columns = memory.scratch().buffer();
        let mut selection = Self::new(memory);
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

    /// Recomputes `tracked`. A component can become tracked later, when an archetype first keeps
    /// its spatial field in it or an interest watches it.
    pub fn update_tracking(&mut self, schema: &Schema) {
        self.tracked = self.written.iter().any(|&id| schema.component(id).is_tracked());
    }

    /// The selected slots of a chunk whose table passes.
    #[inline(always)]
    fn slots(&self, storage: &Storage, id: ChunkId, chunk: &Chunk) -> u64 {
        match self.realm {
            Some(realm) if realm != chunk.realm => 0,
            _ => self.filter.narrow(storage, id, chunk.mask()),
        }
    }

    /// The selected slots of any chunk.
    pub fn all_slots(&self, storage: &Storage, id: ChunkId) -> u64 {
        let passes = self.filter.passes_table(&storage.tables, storage[id].table());
        if passes { self.slots(storage, id, &storage[id]) } else { 0 }
    }

    /// Visits each chunk that has a selected slot. If the filter requires a set, only the chunks of
    /// that set are examined.
    #[inline(always)]
    pub fn each(&self, storage: &Storage, mut visit: impl FnMut(ChunkId, &Chunk, u64)) {
        let passes = |table| self.filter.passes_table(&storage.tables, table);
        if let Some(chunks) = self.filter.chunks_in_sets(storage) {
            chunks.clone().for_each(|id| storage[id].prefetch());
            chunks
                .filter(|&id| passes(storage[id].table()))
                .for_each(|id| self.offer(storage, id, &mut visit));
        } else {
            for table in storage.tables.occupied().filter(|&table| passes(table)) {
                storage.each_chunk(
                    table,
                    #[inline(always)]
                    |id| self.offer(storage, id, &mut visit),
                );
            }
        }
    }

    #[inline(always)]
    fn offer(&self, storage: &Storage, id: ChunkId, visit: &mut impl FnMut(ChunkId, &Chunk, u64)) {
        let chunk = &storage[id];
        let slots = self.slots(storage, id, chunk);
        if slots != 0 {
            visit(id, chunk, slots);
        }
    }
}

/// Writes a selection's chunks to the host's buffers, and keeps counting once those are full.
pub struct ChunkWriter<'a> {
    selection: &'a Selection,
    schema: &'a Schema,
    storage: &'a Storage,
    out: ChunkBuffers<'a>,
    /// Collects the slots that were handed out for writing, if the selection is tracked.
    written: &'a mut MaskSet,
    /// Where the selection's columns are in the archetype of the last chunk.
    columns: &'a mut [Column],
    archetype: Option<ArchetypeId>,
    /// The `Chunk::part` bits of the written columns.
    parts: u32,
    /// The public id of `archetype`.
    public: u32,
    pub total: usize,
}

impl<'a> ChunkWriter<'a> {
    pub fn new(
        schema: &'a Schema,
        storage: &'a Storage,
        selection: &'a Selection,
        out: ChunkBuffers<'a>,
        written: &'a mut MaskSet,
        columns: &'a mut Buffer<Column>,
    ) -> Fallible<Self> {
        written.cover(if selection.tracked { storage.chunks.len() } else { 0 })?;
        columns.cover(selection.columns.len(), || Column::new(0, 0, 0))?;
        let columns = &mut columns[..selection.columns.len()];
        Ok(Self {
            selection,
            schema,
            storage,
            out,
            written,
            columns,
            archetype: None,
            parts: 0,
            public: 0,
            total: 0,
        })
    }

    /// The components that it has handed out for writing.
    pub fn written_components(&self) -> &[ComponentId] {
        if self.total.min(self.out.chunks.len()) > 0 { &self.selection.written } else { &[] }
    }

    #[inline(always)]
    pub fn write(&mut self, id: ChunkId, chunk: &Chunk, mask: u64, elapsed: *const f64) {
        let position = self.total;
        self.total += 1;
        if position >= self.out.chunks.len() {
            return;
        }
        if self.archetype.replace(chunk.archetype()) != Some(chunk.archetype()) {
            self.public = self.schema.archetype(chunk.archetype()).public;
            for (column, &component) in self.columns.iter_mut().zip(self.selection.columns.iter()) {
                let found = self.schema.component(component).column(chunk.archetype());
                *column = found.expect("the filter requires the column");
            }
            let written = self
                .selection
                .written
                .iter()
                .filter_map(|&id| self.schema.component(id).column(chunk.archetype()));
            self.parts = written.fold(0, |parts, column| parts | Chunk::part(column));
        }
        let view = ChunkView {
            mask,
            count: chunk.len() as u32,
            archetype: self.public,
            entities: chunk.entities().as_ptr(),
            user_ids: chunk.user_ids(),
            elapsed,
        };
        self.out.chunks.set(position, view);
        for (at, &column) in (position * self.columns.len()..).zip(&*self.columns) {
            self.out.columns.set(at, chunk.value(column, 0));
        }
        self.storage.chunks.note_write(id, self.parts);
        if self.selection.tracked {
            self.written.add(id, mask);
        }
    }
}
