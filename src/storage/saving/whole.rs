//! The storage data that a full save has and an export lacks: the generations of free handles, the
//! last valid shapes, and the order and grouping of the chunks.

use super::SavedGroups;
use crate::base::error::{Error, Fallible, Result};
use crate::base::limits::SLOTS;
use crate::base::memory::Map;
use crate::base::wire::{Reader, Writer, sound};
use crate::geometry::Primitive;
use crate::index::Index;
use crate::schema::Schema;
use crate::storage::{Bucket, ChunkId, ChunkState, GroupKey, Location, MoveBatch, Storage};

/// The `position` of a loaded chunk that its table does not list yet.
const UNLISTED: u32 = u32::MAX;
/// The tier of a loaded chunk that is not in a group's chain yet.
const UNGROUPED: u8 = u8::MAX;

/// The last valid shape of each entity whose spatial field is invalid, by entity index.
pub type KeptShapes = Map<u32, Primitive>;

impl Storage {
    pub fn save(&self, out: &mut Writer, index: &Index) {
        let Self {
            records,
            tables,
            last_chunks,
            // These are in other sections, or follow from them.
            chunks: _,
            sets: _,
            flags: _,
            journals: _,
            positioned: _,
            unpositioned: _,
            // These only serve to skip work.
            changes: _,
            deaths: _,
            // These are empty after a commit.
            disordered: _,
            pending_chunks: _,
            newest: _,
            any_reserved: _,
            despawns: _,
            dying: _,
            vacated: _,
        } = self;
        records.save(out);
        out.list(
            self.flags
                .invalid
                .locations()
                .filter_map(|at| Some((at, index.item(self.entity_at(at).index())?.shape))),
        );
        out.each(tables.occupied().map(|id| &tables[id]), |out, table| {
            out.put((table.is_large, table.disorder.min(u32::MAX as usize / 2) as u32));
            out.list(table.chunks().iter().copied());
        });
        let lasts =
            self.live_chunks(|_| true).filter(|&id| last_chunks.get(self[id].group()) == Some(id));
        out.each(lasts, |out, last| {
            out.put(self[last].bucket);
            out.list(self.chain(last));
        });
    }

    /// Fills an empty storage from `groups`, and from the data that `save` wrote. For format 1, the
    /// caller must call `close_gaps` afterwards.
    pub fn load(
        &mut self,
        mut input: Reader,
        groups: &SavedGroups,
        schema: &Schema,
    ) -> Result<KeptShapes> {
        self.cover(groups.groups.len())?;
        for (id, group) in
            (0..).map(ChunkId).zip(groups.groups.iter()).filter(|(_, group)| group.len > 0)
        {
            let table = groups.table(&mut self.tables, schema, group.table)?;
            self.chunks.open(Some(id), table, &self.tables, ChunkState::Live, group.len)?;
            let chunk = &mut self[id];
            chunk.realm = group.realm;
            chunk.position = UNLISTED;
            chunk.bucket = Bucket { tile: id.0.into(), tier: UNGROUPED };
            let invalid = self.fill_from(id, groups, id.index(), schema);
            groups.check_supplied_shapes(id.index(), invalid, schema)?;
            if invalid != 0 {
                self.flags.invalid.cover(groups.groups.len())?;
                self.flags.invalid.add(id, invalid);
            }
            *self.population(id) += group.len;
            self.changes.touch(id.index());
        }
        let runs = (0..)
            .map(ChunkId)
            .zip(self.chunks.iter())
            .map(|(id, chunk)| (id.slot(0), chunk.entities()));
        self.records.load(&mut input, groups.entities, runs)?;

        let mut kept = Map::new(self.chunks.memory().scratch());
        for (at, primitive) in input.list::<(Location, Primitive)>()? {
            if groups.supplier_of_shape(at.chunk().index(), at.slot(), schema).is_some() {
                continue;
            }
            let is_sound = self.flags.invalid.contains(at)
                && primitive.is_valid(self[at.chunk()].kind().is_double());
            sound(is_sound, "a kept shape is invalid, or belongs to no entity")?;
            kept.insert(self.entity_at(at).number(), primitive)?;
        }
        let tables = if input.format == 1 { groups.table_count() } else { input.count(8)? };
        self.load_lists(&mut input, tables)?;
        if input.format > 1 {
            self.load_groups(&mut input)?;
        }
        input.finish().map(|()| kept)
    }

    /// Reads the ordered chunk list of each table.
    fn load_lists(&mut self, input: &mut Reader, tables: usize) -> Result<()> {
        let mut unlisted = self.chunks.in_use();
        for _ in 0..tables {
            let is_large = input.format > 1 && input.get()?;
            let disorder = input.get::<u32>()?;
            let list = input.list::<ChunkId>()?;
            sound(disorder <= u32::MAX / 2, "a table miscounts its groups")?;
            for id in list {
                let chunk = self.chunks.get(id.index()).filter(|chunk| chunk.position == UNLISTED);
                let table = chunk.ok_or(Error::Damaged("a table lists a strange group"))?.table();
                self.reserve_link(table)?;
                self.list_in_table(id);
                self.tables[table].disorder = disorder as usize;
                self.tables[table].is_large = is_large;
                unlisted -= 1;
            }
        }
        sound(unlisted == 0, "a table miscounts its groups")
    }

    fn load_groups(&mut self, input: &mut Reader) -> Result<()> {
        const MISPLACED: &str = "a group of entities is in no chain, or in a wrong one";
        let mut ungrouped = self.chunks.in_use();
        for _ in 0..input.count(13)? {
            let (bucket, mut previous): (Bucket, _) = (input.get()?, None);
            for id in input.list::<ChunkId>()?.rev() {
                let is_new =
                    self.chunks.get(id.index()).is_some_and(|chunk| chunk.bucket.tier == UNGROUPED);
                sound(is_new && bucket.tier != UNGROUPED, MISPLACED)?;
                self[id].bucket = bucket;
                // If two saved tables have become one, their chains collide. A chunk that cannot
                // continue its chain gets a bucket of its own.
                let last = self.last_chunks.get(self[id].group());
                if last != previous || last.is_some_and(|last| self[last].len() < SLOTS) {
                    self[id].bucket = Bucket { tile: id.0.into(), tier: UNGROUPED - 1 };
                    sound(self.last_chunks.get(self[id].group()).is_none(), MISPLACED)?;
                }
                self.last_chunks.reserve(1)?;
                self.link_to_group(id);
                previous = Some(id);
                ungrouped -= 1;
            }
        }
        sound(ungrouped == 0, MISPLACED)
    }

    /// Packs the partly filled chunks of a format 1 save into dense groups. This moves rows, so it
    /// must run after everything that refers to a slot has been loaded.
    pub fn close_gaps(&mut self) -> Fallible {
        let mut batch = MoveBatch::new(self.chunks.memory());
        let mut all = self.chunks.memory().scratch().buffer();
        all.extend(self.live_chunks(|_| true))?;
        self.last_chunks.reserve(all.len())?;
        for &id in all.iter() {
            self.link_to_group(id);
            batch.send(
                id,
                self[id].mask(),
                GroupKey { bucket: Bucket::NONE, ..self[id].group() },
            )?;
        }
        self.place(&mut batch)?;
        self.transfer(&mut batch);
        self.compact();
        self.sort_tables();
        self.chunks.release_pages(|_| true);
        Ok(())
    }
}
