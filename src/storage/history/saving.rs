//! Saves and loads histories.
//!
//! Links and the past index are not saved. A load appends each tick's entries again, which rebuilds
//! the links.

use arrayvec::ArrayVec;

use super::copy::{Contents, CopyView, Header, words_of};
use super::{FieldSwitch, Histories, History, Tick, Tombstone};
use crate::base::bits;
use crate::base::error::{Fallible, Result};
use crate::base::host::Bytes;
use crate::base::id::IdKind;
use crate::base::limits::{NAMES, SLOTS};
use crate::base::memory::Map;
use crate::base::sorting::SmallSort;
use crate::base::wire::{Reader, Wire, Writer, sound};
use crate::geometry::{Lanes, OVERREAD, Primitive};
use crate::schema::{ComponentId, Schema, SetId, Translation};
use crate::storage::chunk::links::{UNBORN, before};
use crate::storage::{ChunkId, Entity, SavedGroups, Storage, Table, TableId, TableList};

/// The context that loading a history needs.
pub struct Loading<'a, 'bytes> {
    pub ids: &'a Translation,
    pub schema: &'a mut Schema,
    pub groups: &'a mut SavedGroups<'bytes>,
}

impl Loading<'_, '_> {
    /// The world's table for a position in the save's list of tables. It is created if necessary.
    pub(super) fn table(&mut self, storage: &mut Storage, position: u32) -> Result<TableId> {
        self.groups.match_table(position as usize, self.ids, self.schema)?;
        let table = self.groups.table(&mut storage.tables, self.schema, position as usize)?;
        storage.tables.note_use(table);
        Ok(table)
    }

    fn set(&self, id: u32) -> Result<SetId> {
        self.ids.index(IdKind::Set, id).map(SetId::at)
    }
}

impl CopyView<'_> {
    fn save(&self, out: &mut Writer, storage: &Storage, tables: &TableList) {
        let Header { len, realm, invalid, contents, .. } = *self.header;
        out.put((len, contents as u8));
        out.bytes(bytemuck::cast_slice(self.entities()));
        (0..self.len()).for_each(|position| out.bytes(self.value(position).unwrap_or_default()));
        if let Some((table, spatial)) =
            self.header.table().and_then(|id| Some((id, storage.tables[id].spatial?)))
        {
            out.put((tables.position(table), realm, invalid));
            bits::ones(invalid).for_each(|position| out.put(self.shape(position, &spatial.field)));
        }
    }
}

/// A copy as it is being read.
struct SavedCopy<'a> {
    header: Header,
    entities: ArrayVec<u64, SLOTS>,
    values: &'a [u8],
    kept: ArrayVec<Primitive, SLOTS>,
}

impl History {
    fn save(&self, out: &mut Writer, storage: &Storage, tables: &TableList) {
        let Self {
            component,
            ticks,
            copies,
            tombstone_log,
            memberships,
            complete_from,
            size: _,
            length: _,
            words: _,
            tombstones: _,
            births: _,
        } = self;
        out.put(component.public());
        out.section(|out| {
            let unborn = storage.flags.unrecorded.iter().filter_map(|(id, _)| {
                let (_, links) =
                    storage[id].shadows(&storage.tables[storage[id].table()], *component)?;
                Some((id, storage[id].mask() & !before(links, UNBORN)))
                    .filter(|&(_, slots)| slots != 0)
            });
            out.list(unborn);
            let [copies_start, tombstones_start, memberships_start] =
                [copies.numbers(), tombstone_log.numbers(), memberships.numbers()]
                    .map(|it| it.start);
            let mut start = Tick {
                copies: copies_start,
                tombstone_log: tombstones_start,
                memberships: memberships_start,
                ..Tick::default()
            };
            let mut changes = |out: &mut Writer, end: Tick| {
                out.each(start.copies..end.copies, |out, number| {
                    self.copy(number).save(out, storage, tables)
                });
                out.list(
                    (start.tombstone_log..end.tombstone_log).map(|number| tombstone_log[number]),
                );
                out.each(
                    (start.memberships..end.memberships).map(|number| memberships.get(number)),
                    |out, (entity, sets)| {
                        out.put(entity);
                        out.list(sets.map(SetId::public));
                    },
                );
                start = end;
            };
            out.each(ticks.numbers(), |out, position| {
                out.put((ticks[position].number, position < *complete_from));
                changes(out, ticks[position]);
            });
            changes(out, self.ends(0));
        });
    }

    fn load(
        &mut self,
        mut input: Reader,
        storage: &mut Storage,
        loading: &mut Loading,
        last: Option<u64>,
    ) -> Result<()> {
        storage
            .link_all(self.component, |number| loading.groups.has_values(number, self.component))?;
        let mut previous = None;
        loading.groups.each_member(&mut input, |id, slots, _| {
            sound(previous.replace(id) < Some(id), "groups are out of order")?;
            storage.link(self.component, id, slots, UNBORN);
            Ok(())
        })?;
        for _ in 0..input.count(17)? {
            let (tick, has_lost): (u64, bool) = input.get()?;
            let before = self.newest().map(|tick| tick.number);
            sound(before < Some(tick) && Some(tick) <= last, "ticks are out of order")?;
            self.load_changes(&mut input, storage, loading, true)?;
            self.ticks.reserve(1)?;
            self.close(tick);
            self.complete_from = if has_lost { self.ticks.end() } else { self.complete_from };
        }
        self.load_changes(&mut input, storage, loading, false)?;
        let all = std::mem::replace(&mut self.tombstones, Map::new(storage.chunks.memory()));
        for entity in
            self.tombstone_log.numbers().map(|logged| Entity(self.tombstone_log[logged][0]))
        {
            all.get(entity)
                .map_or(Ok(()), |tombstone| self.tombstones.insert(entity, tombstone))?;
        }
        if self.ticks.len() == 0 {
            storage.link_all(self.component, |_| false)?;
        }
        input.finish()
    }

    /// Reads the copies, tombstones and set memberships that were recorded between two ticks.
    fn load_changes(
        &mut self,
        input: &mut Reader,
        storage: &mut Storage,
        loading: &mut Loading,
        is_closed: bool,
    ) -> Result<()> {
        let count = input.count(10)?;
        let open = self.copies.end();
        sound(
            count <= crate::base::limits::ENTITIES && (count == 0 || self.ticks.len() > 0),
            "a tick has too many copies",
        )?;
        for _ in 0..count {
            let copy = self.read_copy(input, storage, loading, is_closed)?;
            self.load_copy(&copy, storage, open)?;
        }
        for [entity, user_id] in input.list::<[u64; 2]>()? {
            self.tombstone_log.push([entity, user_id])?;
            self.tombstones
                .get_mut(Entity(entity))
                .into_iter()
                .for_each(|tombstone| tombstone.user_id = user_id);
        }
        for _ in 0..if input.format == 1 { 0 } else { input.count(12)? } {
            let (entity, mut sets) = (input.get()?, ArrayVec::<SetId, NAMES>::new());
            for id in input.list::<u32>()? {
                sound(sets.try_push(loading.set(id)?).is_ok(), "an entity was in too many sets")?;
            }
            self.load_sets(entity, &mut sets)?;
        }
        Ok(())
    }

    fn load_sets(&mut self, entity: Entity, sets: &mut [SetId]) -> Fallible {
        sets.sort_small_by_key(|set| set.0);
        self.memberships.record(entity, sets.iter().copied(), self.memberships.end())
    }

    /// Gives an entity a newer link, and returns the one that it had.
    fn relink(&mut self, storage: &mut Storage, entity: Entity, link: u64) -> Fallible<u64> {
        if let Some(at) = storage.records.find(entity) {
            let chunk = &mut storage.chunks[at.chunk()];
            let versions = chunk.versions_mut(&storage.tables[chunk.table()], self.component);
            if let Some(versions) = versions.filter(|versions| versions.link(at.slot()) != UNBORN) {
                return Ok(u64::from_le_bytes(std::mem::replace(
                    &mut versions.links[at.slot()],
                    link.to_le_bytes(),
                )));
            }
        }
        let old = self.tombstones.get(entity).unwrap_or(Tombstone { link: 0, user_id: 0 });
        self.tombstones.insert(entity, Tombstone { link, ..old }).map(|()| old.link)
    }

    /// Appends a loaded copy. `open` is the number of the first copy of the same tick.
    fn load_copy(&mut self, copy: &SavedCopy, storage: &mut Storage, open: u64) -> Result<()> {
        self.reserve(&copy.header)?;
        let mut older = ArrayVec::<u64, SLOTS>::new();
        for (link, &entity) in (self.copies.end() * 64..).zip(&copy.entities) {
            sound(
                storage.records.has_lived(Entity(entity)),
                "history has an entity that never was",
            )?;
            older.push(self.relink(storage, Entity(entity), link)?);
        }
        sound(older.iter().all(|&link| link < open * 64), "an entity has two values at one tick")?;
        self.append(copy.header, |parts| {
            parts.entities.copy_from_slice(&copy.entities);
            parts.older.copy_from_slice(&older);
            parts.values[..copy.values.len()].copy_from_slice(copy.values);
            parts
                .kept
                .iter_mut()
                .zip(&copy.kept)
                .for_each(|(to, &primitive)| *to = words_of(primitive));
        });
        Ok(())
    }

    fn read_copy<'a>(
        &mut self,
        input: &mut Reader<'a>,
        storage: &mut Storage,
        loading: &mut Loading,
        is_closed: bool,
    ) -> Result<SavedCopy<'a>> {
        let (len, contents): (u8, _) =
            (input.get()?, input.choice(&[Contents::Nothing, Contents::Values, Contents::Shapes])?);
        let count = usize::from(len);
        sound((1..=SLOTS).contains(&count), "a copy is empty or too large")?;
        let mut copy = SavedCopy {
            header: Header { len, contents, ..Header::default() },
            entities: input
                .bytes(count * u64::SIZE)?
                .chunks_exact(u64::SIZE)
                .map(u64::get)
                .collect(),
            values: input.bytes(if contents == Contents::Nothing {
                0
            } else {
                count * self.size
            })?,
            kept: ArrayVec::new(),
        };
        if contents != Contents::Shapes {
            return Ok(copy);
        }
        let id = loading.table(storage, input.get()?)?;
        let table = &storage.tables[id];
        sound(
            table.versioned_spatial == Some(self.component),
            "a copy has shapes of another component",
        )?;
        copy.header.table = id.0;
        copy.header.realm = input.get()?;
        if input.format == 1 {
            self.read_sets_of_format_1(input, &copy, loading)?;
            copy.read_shapes_of_format_1(input, table, is_closed)?;
        } else {
            copy.header.invalid = input.get()?;
            sound(
                copy.header.invalid & !bits::first(count) == 0,
                "a kept shape belongs to no entry",
            )?;
            bits::ones(copy.header.invalid)
                .try_for_each(|_| input.get().map(|primitive| copy.kept.push(primitive)))?;
        }
        sound(
            copy.kept.iter().all(|primitive| primitive.is_valid(table.kind().is_double())),
            "a kept shape is invalid",
        )?;
        Ok(copy)
    }

    /// In format 1, each copy lists the members of every set.
    fn read_sets_of_format_1(
        &mut self,
        input: &mut Reader,
        copy: &SavedCopy,
        loading: &Loading,
    ) -> Result<()> {
        let all = input.list::<(u32, u64)>()?;
        sound(all.len() <= NAMES, "a copy has too many sets")?;
        for (position, &entity) in
            copy.entities.iter().enumerate().filter(|_| loading.schema.sets.len() > 0)
        {
            let own = all.clone().filter(|(_, members)| (members >> position) & 1 != 0);
            let mut sets: ArrayVec<_, NAMES> =
                own.map(|(id, _)| loading.set(id)).collect::<Result<_>>()?;
            self.load_sets(Entity(entity), &mut sets)?;
        }
        Ok(())
    }
}

impl SavedCopy<'_> {
    /// In format 1, each copy stores all its shapes and, if its tick is closed, the shapes at the
    /// next tick. Only the shapes of invalid values are needed.
    fn read_shapes_of_format_1(
        &mut self,
        input: &mut Reader,
        table: &Table,
        is_closed: bool,
    ) -> Result<()> {
        let (count, mut words) = (self.entities.len(), [0u64; 6 * SLOTS + OVERREAD / 8]);
        let bytes = input.bytes(count * table.kind().bytes())?;
        input.bytes(if is_closed { bytes.len() } else { 0 })?;
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        let shapes = Lanes::packed(&words, count, table.kind());
        let field = table.spatial.expect("it is traced").field;
        for (position, value) in self.values.chunks_exact(self.values.len() / count).enumerate() {
            if field.read(Bytes::repeat(value, 1), 0).is_err() {
                self.header.invalid |= 1 << position;
                self.kept.push(shapes.primitive(position));
            }
        }
        Ok(())
    }
}

impl Histories {
    pub fn save(&self, out: &mut Writer, storage: &Storage, tables: &TableList) -> Result<()> {
        let Self { histories, last_tick, field_switches, motion, past_index: _ } = self;
        out.put(*last_tick);
        out.list(
            field_switches.iter().map(|it| (it.entity, it.was.map(ComponentId::public), it.tick)),
        );
        out.each(histories.iter(), |out, history| {
            history.save(out, storage, tables);
            out.put(self.is_outlasted(Some(history.component)));
        });
        motion.save(out, storage, tables)
    }

    /// Fills empty histories, each as far back as its component is now registered to reach.
    pub fn load(
        &mut self,
        input: &mut Reader,
        storage: &mut Storage,
        loading: &mut Loading,
    ) -> Result<()> {
        self.last_tick = input.get()?;
        storage.tables.tick = self.last_tick;
        // Format 1 says only whether the field was versioned.
        let mut were_versioned = self.field_switches.memory().scratch().buffer();
        if input.format == 1 {
            input.extend(
                &mut self.field_switches,
                |(entity, was_versioned, tick): (_, bool, _)| {
                    were_versioned.push(was_versioned)?;
                    Ok(FieldSwitch { entity, was: None, tick })
                },
            )?;
        } else {
            input.extend(
                &mut self.field_switches,
                |(entity, was, tick): (_, Option<u32>, _)| {
                    let was = was.map(|id| loading.ids.component(id)).transpose()?;
                    Ok(FieldSwitch { entity, was, tick })
                },
            )?;
        }
        let mut unstamped = ArrayVec::<ComponentId, NAMES>::new();
        let mut is_loaded = [false; NAMES];
        for _ in 0..input.count(12)? {
            let id = loading.ids.component(input.get()?)?;
            let section = input.section()?;
            sound(
                !std::mem::replace(&mut is_loaded[usize::from(id.0)], true),
                "a history is there twice",
            )?;
            match self.histories.iter_mut().find(|history| history.component == id) {
                Some(history) if loading.ids.column(id).is_unchanged() => {
                    history.load(section, storage, loading, self.last_tick)?
                }
                // The history of values that are converted starts anew.
                Some(_) => storage.link_all(id, |_| false)?,
                None => {}
            }
            let has_stamps = input.format > 1 && input.get()?;
            if !has_stamps {
                unstamped.push(id);
            }
        }
        if input.format > 1 {
            self.motion.load(input, storage, loading, self.last_tick)?;
        }
        if self.oldest_tick().is_none() {
            self.motion.forget_before(None);
        }
        let longest = self.longest().map(|history| history.component);
        for (switch, &was_versioned) in self.field_switches.iter_mut().zip(were_versioned.iter()) {
            switch.was = longest.filter(|_| was_versioned);
        }
        for component in unstamped {
            if let Some(stamp) = self.stamp().filter(|_| {
                self.is_outlasted(Some(component)) || !loading.ids.column(component).is_unchanged()
            }) {
                self.motion.assume_moved(storage, component, stamp)?;
            }
        }
        let mut others = self.iter().filter(|history| !is_loaded[usize::from(history.component.0)]);
        Ok(others.try_for_each(|history| storage.link_all(history.component, |_| false))?)
    }
}

impl Storage {
    /// Starts a component's history from the current values. In a chunk for which `has_been` is
    /// false, the entities count as having gained the component after the last tick.
    fn link_all(&mut self, component: ComponentId, has_been: impl Fn(usize) -> bool) -> Fallible {
        self.flags.unrecorded.cover(self.chunks.len())?;
        for id in (0..self.chunks.len() as u32).map(ChunkId) {
            if self[id].len() > 0 {
                self.link(
                    component,
                    id,
                    self[id].mask(),
                    if has_been(id.index()) { 0 } else { UNBORN },
                );
            }
        }
        Ok(())
    }

    fn link(&mut self, component: ComponentId, id: ChunkId, slots: u64, link: u64) {
        let chunk = &mut self.chunks[id];
        if let Some(mut versions) = chunk.versions_mut(&self.tables[chunk.table()], component) {
            versions.catch_up(slots);
            bits::ones(slots).for_each(|slot| versions.links[slot] = link.to_le_bytes());
            self.flags.unrecorded.add(id, if link == UNBORN { slots } else { 0 });
        }
    }
}
