//! Applies a commit to the spatial index, and notifies the systems that follow shapes: history,
//! interests and dispatch cells.

use fearless_simd::{Level, dispatch};

use super::{State, World};
use crate::base::error::{Fallible, Result, ensure};
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::base::{bits, prefetch};
use crate::geometry::{Lanes, LanesMut, OVERREAD, Primitive};
use crate::index::{Item, Moves, Source, TreeKey};
use crate::storage::{
    Chunk, ChunkId, ChunkState, Entity, KeptShapes, Location, Stamped, Storage, Table,
};

/// With up to this many written slots, a chunk's shapes are read one by one, without SIMD.
const FEW: usize = 3;

/// The entities that the current commit adds to the index or changes there, other than by a write.
pub struct Indexing {
    /// Entities that are new to the index.
    born: Buffer<Entity>,
    /// Entities that get another tree or another shape, each with its last valid shape.
    refiled: Buffer<(Entity, Option<Primitive>)>,
    /// How many of `born` and `refiled` go to each tree. A tree may repeat.
    counts: Buffer<(TreeKey, usize)>,
    /// Entities that get another table or other sets, or lose their position. An entity may repeat.
    retagged: Buffer<Entity>,
}

impl Indexing {
    pub fn new(memory: Memory) -> Self {
        let memory = memory.scratch();
        Self {
            born: memory.buffer(),
            refiled: memory.buffer(),
            counts: memory.buffer(),
            retagged: memory.buffer(),
        }
    }

    pub fn clear(&mut self) {
        self.born.clear();
        self.refiled.clear();
        self.counts.clear();
        self.retagged.clear();
    }

    /// Queues some slots of a chunk for insertion into a tree.
    pub fn file(&mut self, storage: &Storage, id: ChunkId, slots: u64, to: TreeKey) -> Fallible {
        let entities = bits::ones(slots).map(|slot| storage[id].entities()[slot]);
        self.counts.push((to, bits::count(slots)))?;
        match is_indexed(&storage[id]) {
            true => self.refiled.extend(entities.map(|entity| (entity, None))),
            false => self.born.extend(entities),
        }
    }

    /// Queues some slots of a chunk for an update of their table and sets, or for removal.
    pub fn retag(&mut self, storage: &Storage, id: ChunkId, slots: u64) -> Fallible {
        let slots = if is_indexed(&storage[id]) { slots } else { 0 };
        self.retagged.extend(bits::ones(slots).map(|slot| storage[id].entities()[slot]))
    }
}

/// Presents `born` followed by `refiled` to the index. Each entity must be in its final row.
struct Newcomers<'a> {
    storage: &'a Storage,
    born: &'a [Entity],
    refiled: &'a [(Entity, Option<Primitive>)],
}

impl Newcomers<'_> {
    #[inline(always)]
    fn location(&self, number: usize) -> Location {
        let entity = self
            .born
            .get(number)
            .copied()
            .unwrap_or_else(|| self.refiled[number - self.born.len()].0);
        self.storage.records.location(entity)
    }
}

impl Source for Newcomers<'_> {
    fn item(&self, number: usize) -> Item {
        let kept = || self.refiled[number.checked_sub(self.born.len())?].1;
        self.storage.item(self.location(number), kept).expect("it has a position")
    }

    fn prefetch(&self, numbers: &[u32]) {
        numbers
            .iter()
            .for_each(|&number| self.storage.prefetch_item(self.location(number as usize)));
    }
}

#[inline(always)]
fn is_indexed(chunk: &Chunk) -> bool {
    chunk.state() == ChunkState::Live && chunk.is_positioned()
}

/// A buffer for the shapes of one chunk.
struct Shapes([u64; 6 * SLOTS + OVERREAD / 8]);

impl Shapes {
    /// Reads at least the shapes in `slots`. Also returns the mask of those that are invalid.
    #[inline(always)]
    fn read(&mut self, level: Level, chunk: &Chunk, table: &Table, slots: u64) -> (Lanes<'_>, u64) {
        let mut lanes = LanesMut::packed(&mut self.0, chunk.len(), chunk.kind());
        let mut invalid = 0;
        if bits::count(slots) <= FEW
            || !dispatch!(level, simd => chunk.read_shapes(simd, table, &mut lanes))
        {
            for slot in bits::ones(slots) {
                match chunk.read_shape(table, slot) {
                    Some(shape) => lanes.set(slot, &shape),
                    None => invalid |= 1 << slot,
                }
            }
        }
        (Lanes::packed(&self.0, chunk.len(), chunk.kind()), invalid)
    }
}

impl World {
    pub(super) fn prepare_index(&mut self) -> Fallible {
        let State { storage, index, .. } = &mut self.state;
        index.reserve(self.scratch.indexing.counts.iter().copied(), storage.records.span())
    }

    /// Removes the dying entities from the index, and stores the written shapes. Call it before any
    /// row moves.
    pub(super) fn update_index(&mut self) {
        let State { storage, index, histories, realms, tiers, .. } = &mut self.state;
        let indexes_past = histories.indexes_past();
        let is_traced = |at: &Location| {
            indexes_past && storage.table_of(at.chunk()).versioned_spatial.is_some()
        };
        for (id, slots) in storage.dying.iter().filter(|&(id, _)| is_indexed(&storage[id])) {
            let numbers = bits::ones(slots).map(|slot| storage[id].entities()[slot].index());
            numbers.clone().for_each(|number| index.prefetch_item(number));
            let leaves_proxies = is_traced(&id.slot(0));
            let is_in_cells = storage.table_of(id).grouping.is_by_place();
            for number in numbers {
                if let Some(item) =
                    (leaves_proxies || is_in_cells).then(|| index.item(number)).flatten()
                {
                    tiers.cells.note_departure(&storage.tables, realms, &item);
                    if leaves_proxies {
                        histories.past_index.add_proxy(&item);
                    }
                }
                index.remove(number);
            }
        }
        for at in self.scratch.effect.versioned_moves.locations().filter(is_traced) {
            index
                .item(storage.entity_at(at).index())
                .iter()
                .for_each(|item| histories.past_index.add_proxy(item));
        }
        let has_moves = self.commit_shapes();
        let State { storage, index, interests, realms, tiers, .. } = &mut self.state;
        tiers.cells.apply_cell_changes(storage, realms);
        if has_moves || !storage.dying.is_empty() {
            interests
                .iter_mut()
                .for_each(|(_, interest)| interest.note_steps(index, &self.scratch.steps));
        }
        self.scratch.steps.clear();
    }

    /// Stores the valid written shapes in the index, and flags the invalid ones. Returns whether
    /// any shape moved.
    fn commit_shapes(&mut self) -> bool {
        let Self {
            state: State { storage, index, histories, interests, realms, tiers, .. },
            scratch,
            runtime,
            ..
        } = self;
        let level = runtime.level;
        let stages = &*runtime.stages.all();
        if stages[0].written.is_empty() {
            return false;
        }
        let wants_steps = interests.iter().any(|(_, it)| it.wants_steps());
        let has_cells = tiers.cells.is_watching();
        let indexes_past = histories.indexes_past();
        let stamping = histories.stamping();
        let Storage { chunks, tables, flags, dying, .. } = storage;
        let chunks = &*chunks;
        let tables = &*tables;
        let past_index = &mut histories.past_index;
        let motion = &mut histories.motion;
        let mut has_moves = false;
        let mut report = |moves: &Moves| {
            has_moves = true;
            past_index.note_moves(moves);
            if wants_steps {
                scratch.steps.add(moves);
            }
            if has_cells {
                tiers.cells.note_moves(tables, realms, moves, level);
            }
        };
        let written_components = stages
            .iter()
            .fold(stages[0].written_components, |all, stage| all.union(&stage.written_components));
        let is_written = |chunk: &Chunk| {
            let component = tables[chunk.table()].spatial_component();
            component.is_some_and(|id| written_components.contains(id))
        };
        let mut room = Shapes([0; _]);
        let expected = stages[0].written.iter().map(|(_, slots)| bits::count(slots)).sum();
        index.move_shapes(expected, level, &mut report, |mover| {
            prefetch::pipeline(
                mover,
                stages[0].written.iter(),
                |_, (id, _)| chunks[id].prefetch(),
                |_, (id, slots)| {
                    if is_written(&chunks[id]) {
                        chunks[id].prefetch_shapes(&tables[chunks[id].table()], slots)
                    }
                },
                |mover, (id, slots)| {
                    let chunk = &chunks[id];
                    let slots = slots & chunks[id].mask() & !dying.get(id);
                    if !is_written(chunk) {
                        return;
                    }
                    let table = &tables[chunk.table()];
                    let entities = chunk.entities();
                    let (shapes, invalid) = room.read(level, chunk, table, slots);
                    let unwritten_invalid = flags.invalid.get(id) & !slots;
                    flags.invalid.set(id, unwritten_invalid | invalid);
                    if !is_indexed(chunk) {
                        return;
                    }
                    if let Some(stamp) = stamping.stamp_for(table) {
                        let moved = bits::filter(
                            slots & !invalid & !scratch.effect.converted.get(id),
                            |slot| {
                                mover.index().shape(entities[slot].index())
                                    != Some(shapes.primitive(slot))
                            },
                        );
                        motion.stamp_reserved(
                            &mut flags.stamped,
                            Stamped::Move,
                            (id, entities),
                            moved,
                            stamp,
                        );
                    }
                    mover.set(
                        |slot| entities[slot].index(),
                        shapes,
                        slots & !invalid,
                        indexes_past && table.versioned_spatial.is_some(),
                    );
                },
            )
        });
        has_moves
    }

    /// Inserts and updates the entities in `Indexing`. Call it after the rows have moved.
    pub(super) fn finish_index(&mut self) {
        let State { storage, index, realms, tiers, interests, .. } = &mut self.state;
        let Indexing { born, refiled, retagged, .. } = &mut self.scratch.indexing;
        if born.len() + refiled.len() + retagged.len() == 0 {
            return;
        }
        interests.iter_mut().for_each(|(_, interest)| interest.note_new_index());
        for (entity, kept) in refiled.iter_mut() {
            let item = index.take(entity.index()).expect("it has had a position");
            tiers.cells.note_departure(&storage.tables, realms, &item);
            *kept = Some(item.shape);
        }
        for &entity in retagged.iter() {
            let Some(old) = index.item(entity.index()) else { continue };
            let at = storage.records.location(entity);
            let tags = storage.tags(at);
            if tags.table != old.tags.table {
                tiers.cells.note_arrival(storage, realms, at, &old.shape);
                tiers.cells.note_departure(&storage.tables, realms, &old);
            }
            match storage[at.chunk()].is_positioned() {
                true => index.set_tags(entity.index(), tags),
                false => index.remove(entity.index()),
            }
        }
        let count = born.len() + refiled.len();
        index.insert(count, &Newcomers { storage, born, refiled }, self.runtime.level);
        for number in if tiers.cells.is_watching() { 0..count } else { born.len()..count } {
            let newcomers = Newcomers { storage, born, refiled };
            let at = newcomers.location(number);
            let item = newcomers.item(number);
            tiers.cells.note_arrival(storage, realms, at, &item.shape);
        }
    }
}

impl State {
    fn positioned(&self) -> impl Iterator<Item = Location> {
        self.storage.live_chunks(Table::is_positioned).flat_map(|id| self.storage.locations(id))
    }

    /// Fills an empty index with all positioned entities, for a save that has no index.
    pub(super) fn fill_index(
        &mut self,
        kept: &KeptShapes,
        memory: Memory,
        level: Level,
    ) -> Fallible {
        let mut refiled = memory.scratch().buffer();
        let entities = self.positioned().map(|at| self.storage.entity_at(at));
        refiled.extend(entities.map(|entity| (entity, kept.get(entity.number()))))?;
        let Self { storage, index, .. } = self;
        let all = Newcomers { storage, born: &[], refiled: &refiled };
        index.reserve(
            (0..refiled.len()).map(|number| (all.item(number).key, 1)),
            storage.records.span(),
        )?;
        index.insert(refiled.len(), &all, level);
        index.settle(level, &crate::base::workers::Workers::Alone, &mut |_, _| ());
        Ok(())
    }

    /// Checks that the index agrees with storage. Shapes are compared only if no write awaits a
    /// commit.
    pub(super) fn check_index(&self, has_writes: bool) -> Result<()> {
        ensure(self.index.check()? == self.storage.positioned, "the index miscounts the entities")?;
        self.histories.past_index.proxies().check()?;
        self.positioned().try_for_each(|at| {
            let item = self.index.item(self.storage.entity_at(at).index());
            let own = self.storage.item(at, || Some(item?.shape));
            let is_same = item.zip(own).is_some_and(|(item, own)| {
                item.key.is_like(own.key)
                    && (item.entity, item.user_id, item.tags) == (own.entity, own.user_id, own.tags)
                    && (has_writes || item.shape == own.shape)
            });
            ensure(is_same, "the index has an entity other than it was committed")
        })
    }
}
