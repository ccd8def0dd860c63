//! Writes entities to saves and exports; `docs/format.md` describes the bytes.
//!
//! Each chunk, or the exported part of a chunk, becomes one **saved group**. The format calls that
//! a "group", but it is not the chain of chunks that `groups` manages.

mod reading;
mod whole;

pub use self::reading::SavedGroups;
pub use self::whole::KeptShapes;
use super::location::{ChunkId, Location};
use super::table::TableId;
use super::{MaskSet, Storage};
use crate::base::bits;
use crate::base::error::{Fallible, Result};
use crate::base::memory::{DenseMap, Memory};
use crate::base::sorting::SmallSort;
use crate::base::wire::Writer;
use crate::schema::Schema;

/// The entities to write. In a whole world, a group's number is its chunk's id.
#[derive(Clone, Copy)]
pub enum Subset<'a> {
    Whole,
    /// Masks of slots, by rising chunk id.
    Part(&'a [(ChunkId, u64)]),
}

impl Subset<'_> {
    pub fn contains(self, at: Location) -> bool {
        let Self::Part(groups) = self else { return true };
        let found = groups.binary_search_by_key(&at.chunk(), |&(id, _)| id);
        found.is_ok_and(|group| groups[group].1 & at.bit() != 0)
    }
}

/// The tables of a save or an export, which refers to each table by its position in this list.
pub struct TableList(DenseMap<TableId, ()>);

impl TableList {
    /// Lists the tables of `subset`, followed by the empty tables in `named`, which history refers
    /// to.
    pub fn new(
        storage: &Storage,
        subset: Subset,
        named: impl Iterator<Item = TableId>,
        memory: Memory,
    ) -> Fallible<Self> {
        let tables = &storage.tables;
        let mut list = DenseMap::new(memory);
        let mut add = |id| list.position_or_add(id, || ()).map(drop);
        match subset {
            Subset::Whole => tables.occupied().try_for_each(&mut add)?,
            Subset::Part(groups) => {
                groups.iter().try_for_each(|&(id, _)| add(storage[id].table()))?
            }
        }
        let mut empty = memory.buffer();
        empty.extend(named.filter(|&id| tables[id].chunks().is_empty()))?;
        empty.sort_small_by_key(|&id| &tables[id].ids[..]);
        empty.iter().copied().try_for_each(add)?;
        Ok(Self(list))
    }

    pub fn position(&self, id: TableId) -> u32 {
        self.0.position(id).expect("it is listed") as u32
    }
}

impl Storage {
    pub fn save_entities(
        &self,
        out: &mut Writer,
        schema: &Schema,
        subset: Subset,
        tables: &TableList,
    ) -> Result<()> {
        out.each(tables.0.iter().map(|&(id, ())| &self.tables[id]), |out, it| {
            schema.save_table(out, it.archetype, it.partitions)
        });
        match subset {
            Subset::Whole => out.each((0..self.chunks_named() as u32).map(ChunkId), |out, id| {
                self.save_group(out, schema, id, self[id].mask(), tables)
            }),
            Subset::Part(groups) => out
                .each(groups, |out, &(id, slots)| self.save_group(out, schema, id, slots, tables)),
        }
        Ok(())
    }

    fn save_group(
        &self,
        out: &mut Writer,
        schema: &Schema,
        id: ChunkId,
        slots: u64,
        tables: &TableList,
    ) {
        let chunk = &self[id];
        out.put(bits::count(slots) as u32);
        if slots == 0 {
            return;
        }
        out.put((tables.position(chunk.table()), chunk.realm));
        let is_whole = slots == chunk.mask();
        let mut column = |values: &[u8], size: usize| match is_whole {
            true => out.bytes(values),
            false => bits::ones(slots).for_each(|slot| out.bytes(&values[slot * size..][..size])),
        };
        chunk.ids().into_iter().for_each(|ids| column(bytemuck::cast_slice(ids), 8));
        for &component in schema.archetype(chunk.archetype()).components.iter() {
            let component = schema.component(component);
            column(self.values(id, component).expect("the archetype has it"), component.size());
        }
    }
}

impl MaskSet {
    /// Writes the members that are in `subset`.
    pub fn save(&self, out: &mut Writer, subset: Subset) {
        match subset {
            Subset::Whole => out.list(self.iter()),
            Subset::Part(groups) => {
                let all = (0u32..)
                    .zip(groups)
                    .map(|(number, &(id, chosen))| (number, bits::gather(self.get(id), chosen)));
                out.list(all.filter(|&(_, slots)| slots != 0))
            }
        }
    }
}
