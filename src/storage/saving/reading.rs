//! Reads the entities of a save or an export into chunks.
//!
//! `SavedGroups::read` checks the sizes and borrows the bytes. The values are copied later, by
//! `Storage::load` for a save and by `Storage::import` for an export.

use std::ops::Range;

use crate::base::bits;
use crate::base::error::{Error, Result};
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Map, Memory};
use crate::base::wire::{Reader, Wire, sound};
use crate::schema::{
    Archetype, ArchetypeId, Component, ComponentId, Conversion, Partitions, SavedColumn, Schema,
    Translation,
};
use crate::storage::{ChunkId, Entity, NO_REALM, Storage, TableId, Tables};

const NO_TABLE: Error = Error::Damaged("it names a table that it lacks");

/// One saved group. Its bytes hold the handles, the user ids and then each component's values.
#[derive(Clone, Copy)]
pub(super) struct SavedGroup<'a> {
    pub len: usize,
    pub table: usize,
    pub realm: u32,
    bytes: &'a [u8],
}

impl SavedGroup<'_> {
    fn handles(&self) -> impl Iterator<Item = Entity> {
        self.bytes[..8 * self.len].chunks_exact(8).map(Entity::get)
    }
}

/// A saved table that has been matched to an archetype of the world.
#[derive(Clone)]
struct MatchedTable {
    archetype: ArchetypeId,
    partitions: Partitions,
    /// The range of `SavedGroups::columns` that lists its saved components.
    columns: Range<usize>,
    /// The bytes that one entity takes in the save.
    row_bytes: usize,
}

/// The entities of a save or an export, and the chunks that they have been put in.
pub struct SavedGroups<'a> {
    /// The bytes of each saved table. A table is matched only on first use, so that memory stays in
    /// proportion to the size of the save.
    tables: Buffer<(Reader<'a>, Option<MatchedTable>)>,
    columns: Buffer<SavedColumn>,
    conversions: &'a [Conversion<'a>],
    /// Maps a conversion's index and a saved handle to the value that the host supplies.
    supplied: Map<(usize, u64), &'a [u8]>,
    pub(super) groups: Buffer<SavedGroup<'a>>,
    /// For an import, the pending chunk of each group, or `NONE` if the group is empty.
    chunks: Buffer<ChunkId>,
    pub entities: usize,
}

impl<'a> SavedGroups<'a> {
    pub fn read(
        mut input: Reader<'a>,
        ids: &Translation,
        conversions: &'a [Conversion<'a>],
        schema: &mut Schema,
        memory: Memory,
    ) -> Result<Self> {
        let memory = memory.scratch();
        let mut it = Self {
            tables: memory.buffer(),
            columns: memory.buffer(),
            conversions,
            supplied: Map::new(memory),
            groups: memory.buffer(),
            chunks: memory.buffer(),
            entities: 0,
        };
        for _ in 0..input.count(28)? {
            it.tables.push((input.clone(), None))?;
            Schema::skip_table(&mut input)?;
        }
        let count = input.count(4)?;
        sound(count <= ChunkId::LIMIT, "it has too many groups")?;
        it.groups.reserve(count)?;
        for _ in 0..count {
            let mut group =
                SavedGroup { len: input.get::<u32>()? as usize, table: 0, realm: 0, bytes: &[] };
            if group.len > 0 {
                sound(group.len <= SLOTS, "a group is too large")?;
                (group.table, group.realm) = (input.get::<u32>()? as usize, input.get()?);
                group.bytes = input.bytes(group.len.saturating_mul(it.match_table(
                    group.table,
                    ids,
                    schema,
                )?))?;
            }
            it.entities += group.len;
            it.groups.push_reserved(group);
        }
        input.finish()?;
        it.find_supplied_values(schema).map(|()| it)
    }

    /// Indexes the values that the host supplies. It fails if a resized component lacks a value for
    /// some entity, unless its conversion keeps the leading bytes.
    fn find_supplied_values(&mut self, schema: &Schema) -> Result<()> {
        for (conversion, (entities, values)) in
            self.conversions.iter().enumerate().filter_map(|(at, it)| Some((at, it.values?)))
        {
            for (position, handle) in entities.iter().enumerate() {
                self.supplied.insert((conversion, handle), values.get(position))?;
            }
        }
        for group in self.groups.iter().filter(|group| group.len > 0) {
            for &SavedColumn { component, size, conversion, .. } in
                &self.columns[self.table_of(group).columns.clone()]
            {
                let is_resized = size != schema.component(component).size();
                let Some(conversion) =
                    conversion.filter(|&it| is_resized && !self.conversions[it].keeps_bytes)
                else {
                    continue;
                };
                if let Some(Entity(handle)) =
                    group.handles().find(|it| self.supplied.get((conversion, it.0)).is_none())
                {
                    return Err(Error::Unconverted {
                        name: schema.label(component.public()),
                        handle,
                    });
                }
            }
        }
        Ok(())
    }

    /// The index of the conversion that supplied an entity's spatial component, if any did.
    pub(super) fn supplier_of_shape(
        &self,
        number: usize,
        slot: usize,
        schema: &Schema,
    ) -> Option<usize> {
        let group = self.groups.get(number)?;
        let Entity(handle) = group.handles().nth(slot)?;
        let field = self.archetype(schema, group).field()?;
        let column =
            self.columns(number).iter().find(|it| it.component.public() == field.component)?;
        column.conversion.filter(|&conversion| self.supplied.get((conversion, handle)).is_some())
    }

    /// Fails if any of a group's `invalid` shapes came from a value that the host supplied.
    pub(super) fn check_supplied_shapes(
        &self,
        number: usize,
        invalid: u64,
        schema: &Schema,
    ) -> Result<()> {
        for slot in bits::ones(invalid) {
            if let Some(index) = self.supplier_of_shape(number, slot, schema) {
                let Entity(handle) = self.groups[number].handles().nth(slot).expect("it is in use");
                return Err(Error::InvalidConversion { index, handle });
            }
        }
        Ok(())
    }

    /// Converts a group's `saved` values into `values`, by the conversion with the given index.
    fn convert(
        &self,
        group: &SavedGroup,
        conversion: usize,
        component: &Component,
        saved: &[u8],
        values: &mut [u8],
    ) {
        let pairs = saved
            .chunks_exact(saved.len() / group.len)
            .zip(values.chunks_exact_mut(component.size()));
        for (entity, (old, new)) in group.handles().zip(pairs) {
            match self.supplied.get((conversion, entity.0)) {
                Some(supplied) => new.copy_from_slice(supplied),
                None => {
                    let kept = old.len().min(new.len());
                    new[..kept].copy_from_slice(&old[..kept]);
                    new[kept..].copy_from_slice(&component.default[kept..]);
                }
            }
        }
    }

    /// Matches a saved table to an archetype, deriving one if necessary. Returns the bytes that one
    /// of its entities takes in the save.
    pub fn match_table(
        &mut self,
        position: usize,
        ids: &Translation,
        schema: &mut Schema,
    ) -> Result<usize> {
        let (input, matched) = self.tables.get_mut(position).ok_or(NO_TABLE)?;
        if let Some(matched) = matched {
            return Ok(matched.row_bytes);
        }
        let start = self.columns.len();
        let (archetype, partitions) = schema.match_table(input, ids, &mut self.columns)?;
        let row_bytes = self.columns[start..].iter().map(|column| column.size).sum::<usize>() + 16;
        *matched = Some(MatchedTable {
            archetype,
            partitions,
            columns: start..self.columns.len(),
            row_bytes,
        });
        Ok(row_bytes)
    }

    pub(super) fn table_count(&self) -> usize {
        self.tables.len()
    }

    fn matched(&self, position: usize) -> Option<&MatchedTable> {
        self.tables.get(position)?.1.as_ref()
    }

    /// The world's table for a matched table. Two saved tables map to the same table if their
    /// archetype has gained the component or tag in which they differed.
    pub(in crate::storage) fn table(
        &self,
        tables: &mut Tables,
        schema: &Schema,
        position: usize,
    ) -> Result<TableId> {
        let table = self.matched(position).ok_or(NO_TABLE)?;
        Ok(tables.find_or_add(schema, table.archetype, table.partitions)?)
    }

    fn table_of(&self, group: &SavedGroup) -> &MatchedTable {
        self.matched(group.table).expect("a group has adopted its table")
    }

    fn columns(&self, group: usize) -> &[SavedColumn] {
        &self.columns[self.table_of(&self.groups[group]).columns.clone()]
    }

    /// Whether a group takes its values of a component from the bytes.
    pub(in crate::storage) fn has_values(&self, group: usize, component: ComponentId) -> bool {
        self.columns(group).iter().any(|column| column.component == component && !column.is_dropped)
    }

    /// The handles that the entities had when they were saved.
    pub fn handles(&self) -> impl Iterator<Item = Entity> {
        self.groups.iter().flat_map(SavedGroup::handles)
    }

    /// The handles that an import has issued, in the same order as `handles`.
    pub fn new_handles(&self, storage: &Storage) -> impl Iterator<Item = Entity> {
        self.chunks.iter().filter_map(|id| id.some()).flat_map(|id| storage[id].entities()).copied()
    }

    /// The realm of each group that is in one, and whether its entities have positions.
    pub fn realms(&self, schema: &Schema) -> impl Iterator<Item = (u32, bool)> {
        let groups = self.groups.iter().filter(|group| group.len > 0);
        groups
            .map(|group| (group.realm, self.archetype(schema, group).spatial.is_some()))
            .filter(|&(realm, is_positioned)| is_positioned || realm != NO_REALM)
    }

    fn archetype<'s>(&self, schema: &'s Schema, group: &SavedGroup) -> &'s Archetype {
        schema.archetype(self.table_of(group).archetype)
    }

    fn chunk(&self, group: usize) -> ChunkId {
        self.chunks.get(group).copied().unwrap_or(ChunkId(group as u32))
    }

    /// Reads a list of members. `visit` gets each chunk and its slots, and the reader for any
    /// values that follow.
    pub fn each_member(
        &self,
        input: &mut Reader,
        mut visit: impl FnMut(ChunkId, u64, &mut Reader) -> Result<()>,
    ) -> Result<()> {
        for _ in 0..input.count(12)? {
            let (number, slots): (u32, u64) = input.get()?;
            let len = self.groups.get(number as usize).map_or(0, |group| group.len);
            sound(
                slots != 0 && slots & !bits::first(len) == 0,
                "a set or a setting names an empty slot",
            )?;
            visit(self.chunk(number as usize), slots, input)?;
        }
        Ok(())
    }
}

impl Storage {
    /// Reads the `lost_position` flags. Format 1 has none, so there an entity gets the flag if its
    /// archetype lacks the spatial field of its base.
    pub fn load_lost_position(
        &mut self,
        input: &mut Reader,
        groups: &SavedGroups,
        schema: &Schema,
    ) -> Result<()> {
        let mut add = |id, slots| -> Result<()> {
            self.flags.lost_position.cover(self.chunks.len())?;
            self.flags.lost_position.add(id, slots);
            Ok(())
        };
        if input.format > 1 {
            return groups.each_member(input, |id, slots, _| add(id, slots));
        }
        for (number, group) in groups.groups.iter().enumerate().filter(|(_, group)| group.len > 0) {
            let own = groups.archetype(schema, group);
            if own.spatial.is_none() && schema.archetype(own.base).spatial.is_some() {
                add(groups.chunk(number), bits::first(group.len))?;
            }
        }
        Ok(())
    }

    /// Copies a group to an empty chunk, and returns the slots whose shapes are invalid.
    pub(super) fn fill_from(
        &mut self,
        id: ChunkId,
        groups: &SavedGroups,
        number: usize,
        schema: &Schema,
    ) -> u64 {
        let group = &groups.groups[number];
        let saved = groups.columns(number);
        let chunk = &mut self.chunks[id];
        let table = &self.tables[chunk.table()];
        let mut bytes = group.bytes;
        let mut next =
            |size: usize| bytes.split_off(..size * group.len).expect("the length was checked");
        chunk.set_len(group.len);
        chunk.id_bytes().into_iter().for_each(|ids| ids.copy_from_slice(next(8)));
        for column in saved {
            let component = schema.component(column.component);
            let old = next(column.size);
            if column.is_dropped {
                continue;
            }
            let values = chunk.values_mut(table, component).expect("the archetype has it");
            match column.conversion {
                None => values.copy_from_slice(old),
                Some(conversion) => groups.convert(group, conversion, component, old, values),
            }
        }
        let components = &schema.archetype(chunk.archetype()).components;
        let kept = saved.iter().filter(|column| !column.is_dropped).map(|column| column.component);
        let has_all = kept.eq(components.iter().copied());
        for &component in
            components.iter().filter(|&&id| !has_all && !groups.has_values(number, id))
        {
            let component = schema.component(component);
            let values = chunk.values_mut(table, component).expect("the archetype has it");
            values
                .chunks_exact_mut(component.size())
                .for_each(|value| value.copy_from_slice(&component.default));
        }
        let positioned = if chunk.is_positioned() { chunk.mask() } else { 0 };
        bits::filter(positioned, |slot| self.written_shape(id.slot(slot)).is_none())
    }

    /// Puts each group in a pending chunk of its own, with new handles. After a failure, the caller
    /// must call `withdraw`.
    pub fn import(
        &mut self,
        groups: &mut SavedGroups,
        new_realm: impl Fn(u32) -> u32,
        schema: &Schema,
    ) -> Result<()> {
        self.records.make_room(groups.entities)?;
        groups.chunks.cover(groups.groups.len(), || ChunkId::NONE)?;
        for (number, group) in groups.groups.iter().enumerate().filter(|(_, group)| group.len > 0) {
            let table = groups.table(&mut self.tables, schema, group.table)?;
            let is_free = group.realm == NO_REALM && !self.tables[table].is_positioned();
            let id = self.open_pending(
                table,
                if is_free { NO_REALM } else { new_realm(group.realm) },
                group.len,
            )?;
            groups.chunks[number] = id;
            let invalid = self.fill_from(id, groups, number, schema);
            let culprit = bits::ones(invalid).next().map(|slot| self[id].entities()[slot].0);
            for slot in 0..group.len {
                let entity = self.records.issue(id.slot(slot), false);
                self[id].set_entity(slot, entity);
            }
            groups.check_supplied_shapes(number, invalid, schema)?;
            culprit.map_or(Ok(()), |handle| Err(Error::InvalidImport { handle }))?;
        }
        Ok(())
    }

    /// Undoes an import, given the number of pending chunks and the span of the records before it.
    pub fn withdraw(&mut self, pending_chunks: usize, span: usize) {
        self.pending_chunks[pending_chunks..]
            .iter()
            .for_each(|&id| self.flags.carry(id.slot(0), None, SLOTS));
        let chunks = self.pending_chunks[pending_chunks..].iter().map(|&id| &self.chunks[id]);
        self.records.withdraw(chunks.flat_map(|chunk| chunk.entities()).copied(), span);
        self.close_pending_from(pending_chunks);
        // The ids of the import's new archetypes will be reused for other layouts, so their pages
        // must go.
        self.chunks.release_pending_pages();
    }
}
