//! Histories in saves. Links and trails follow from the entries, so a load records each tick again.

use arrayvec::ArrayVec;

use super::copy::{Copied, Header, Values};
use super::{Grave, Histories, History, Recast};
use crate::base::bits;
use crate::base::error::{Fallible, Result};
use crate::base::id::IdKind;
use crate::base::limits::{NAMES, SLOTS};
use crate::base::memory::Map;
use crate::base::wire::{Reader, Wire, Writer, sound};
use crate::geometry::Lanes;
use crate::schema::{ComponentId, MarkId, Schema, Translation};
use crate::storage::cluster::links::{UNBORN, before};
use crate::storage::{ClusterId, Entity, Groups, Storage};

/// What a load reads with.
pub struct Loading<'a> {
    pub ids: &'a Translation,
    pub schema: &'a Schema,
    pub groups: &'a Groups<'a>,
}

impl Copied<'_> {
    fn save(&self, out: &mut Writer, is_closed: bool) {
        let Header { len, table, realm, values, .. } = *self.header;
        out.put((len, u8::from(values != Values::Absent) + u8::from(self.header.has_shapes())));
        out.bytes(bytemuck::cast_slice(self.entities()));
        for position in 0..self.len() {
            out.bytes(self.value(position, &mut [0; _]).unwrap_or_default());
        }
        if self.header.has_shapes() {
            out.put((table, realm));
            out.list(
                self.sets()
                    .iter()
                    .filter_map(|&[mark, members]| Some((MarkId(mark as u32).set()?, members))),
            );
            for lanes in &self.shapes()[..1 + usize::from(is_closed)] {
                (0..lanes.kind().arrays()).for_each(|array| out.bytes(lanes.array(array)));
            }
        }
    }
}

impl History {
    fn save(&self, out: &mut Writer, storage: &Storage) {
        let Self {
            component,
            ticks,
            copies,
            burials,
            whole_from,
            size: _,
            length: _,
            words: _,
            graves: _,
            births: _,
        } = self;
        out.put(component.public());
        out.section(|out| {
            let unborn = storage.unrecorded.iter().filter_map(|(id, _)| {
                let (_, links) =
                    storage[id].shadows(&storage.tables[storage[id].table()], *component)?;
                Some((id, storage[id].mask() & !before(links, UNBORN)))
                    .filter(|&(_, slots)| slots != 0)
            });
            out.list(unborn);
            let mut first = (copies.numbers().start, burials.numbers().start);
            let mut changes = |out: &mut Writer, end: (u64, u64), is_closed| {
                out.each(first.0..end.0, |out, number| self.copy(number).save(out, is_closed));
                out.list((first.1..end.1).map(|number| burials[number]));
                first = end;
            };
            out.each(ticks.numbers(), |out, position| {
                out.put((ticks[position].number, position < *whole_from));
                changes(out, (ticks[position].copies, ticks[position].burials), true);
            });
            changes(out, (copies.end(), burials.end()), false);
        });
    }

    fn load(
        &mut self,
        mut input: Reader,
        storage: &mut Storage,
        loading: &Loading,
        last: Option<u64>,
    ) -> Result<()> {
        storage.link_all(self.component, |number| {
            loading.groups.columns(number).contains(&self.component)
        })?;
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
            self.whole_from = if has_lost { self.ticks.end() } else { self.whole_from };
        }
        self.load_changes(&mut input, storage, loading, false)?;
        let all = std::mem::replace(&mut self.graves, Map::new(storage.clusters.memory()));
        for entity in self.burials.numbers().map(|burial| Entity(self.burials[burial][0])) {
            all.get(entity).map_or(Ok(()), |grave| self.graves.insert(entity, grave))?;
        }
        if self.ticks.len() == 0 {
            storage.link_all(self.component, |_| false)?;
        }
        input.finish()
    }

    /// Reads the copies and the burials between two ticks.
    fn load_changes(
        &mut self,
        input: &mut Reader,
        storage: &mut Storage,
        loading: &Loading,
        is_closed: bool,
    ) -> Result<()> {
        let (count, open) = (input.count(10)?, self.copies.end());
        sound(
            count <= crate::base::limits::ENTITIES && (count == 0 || self.ticks.len() > 0),
            "a tick has too many copies",
        )?;
        for _ in 0..count {
            let number = self.load_copy(input, storage, loading, is_closed)?;
            for position in 0..self.copy(number).len() {
                let entity = self.copy(number).entity(position);
                sound(storage.records.has_lived(entity), "history has an entity that never was")?;
                let older = self.relink(storage, entity, number * 64 + position as u64)?;
                sound(older < open * 64, "an entity has two values at one tick")?;
                self.parts(number).older[position] = older;
            }
            self.seal(number);
        }
        for [entity, user_id] in input.list::<[u64; 2]>()? {
            self.burials.push([entity, user_id])?;
            self.graves
                .get_mut(Entity(entity))
                .into_iter()
                .for_each(|grave| grave.user_id = user_id);
        }
        Ok(())
    }

    /// Gives an entity a newer link, and returns the one that it had.
    fn relink(&mut self, storage: &mut Storage, entity: Entity, link: u64) -> Fallible<u64> {
        if let Some(at) = storage.records.find(entity) {
            let cluster = &mut storage.clusters[at.cluster().index()];
            let versions = cluster.versions(&storage.tables[cluster.table()], self.component);
            if let Some(versions) = versions.filter(|versions| versions.link(at.slot()) != UNBORN) {
                return Ok(u64::from_le_bytes(std::mem::replace(
                    &mut versions.links[at.slot()],
                    link.to_le_bytes(),
                )));
            }
        }
        let old = self.graves.get(entity).unwrap_or(Grave { link: 0, user_id: 0 });
        self.graves.insert(entity, Grave { link, ..old }).map(|()| old.link)
    }

    fn load_copy(
        &mut self,
        input: &mut Reader,
        storage: &mut Storage,
        loading: &Loading,
        is_closed: bool,
    ) -> Result<u64> {
        let len: u8 = input.get()?;
        let (values, has_shapes) = input.choice(&[
            (Values::Absent, false),
            (Values::Stored, false),
            (Values::Stored, true),
        ])?;
        let (count, mut header) = (usize::from(len), Header { len, values, ..Header::default() });
        sound((1..=SLOTS).contains(&count), "a copy is empty or too large")?;
        let entities = input.bytes(count * Entity::SIZE)?;
        let values = input.bytes(if values == Values::Stored { count * self.size } else { 0 })?;
        let (mut sets, mut shapes) = (ArrayVec::<[u64; 2], NAMES>::new(), [&[][..]; 2]);
        if has_shapes {
            let table = loading.groups.table(
                &mut storage.tables,
                loading.schema,
                input.get::<u32>()? as usize,
            )?;
            sound(
                storage.tables[table].tracing == Some(self.component),
                "a copy has shapes of another component",
            )?;
            (header.table, header.kind, header.realm) =
                (table.0, storage.tables[table].row.kind, input.get()?);
            for (set, members) in input.list::<(u32, u64)>()? {
                let set = [MarkId::of_set(loading.ids.index(IdKind::Set, set)?).0.into(), members];
                sound(sets.try_push(set).is_ok(), "a copy has too many sets")?;
            }
            header.sets = sets.len() as u16;
            shapes = [input.bytes(count * header.kind.bytes())?; 2];
            shapes[1] = if is_closed { input.bytes(shapes[0].len())? } else { shapes[0] };
        }
        self.reserve(&header)?;
        let number = self.append(header);
        let parts = self.parts(number);
        parts.sets.copy_from_slice(sets.as_flattened());
        for (words, bytes) in [
            (parts.entities, entities),
            (parts.values, values),
            (parts.shapes, shapes[0]),
            (parts.next_shapes, shapes[1]),
        ] {
            bytemuck::cast_slice_mut(words)[..bytes.len()].copy_from_slice(bytes);
        }
        if has_shapes {
            let is_valid = |lanes: &Lanes| (0..count).all(|slot| lanes.solid(slot).is_valid(true));
            sound(self.copy(number).shapes().iter().all(is_valid), "a kept shape is invalid")?;
        }
        Ok(number)
    }
}

impl Histories {
    pub fn save(&self, out: &mut Writer, storage: &Storage) -> Result<()> {
        let Self { histories, last_tick, recasts, motion, trails: _ } = self;
        out.put(*last_tick);
        out.list(recasts.iter().map(|it| (it.entity, it.was.map(ComponentId::public), it.tick)));
        out.each(histories.iter(), |out, history| {
            history.save(out, storage);
            out.put(self.is_outlasted(Some(history.component)));
        });
        motion.save(out, storage)
    }

    /// Fills empty histories, each as far back as its component is now registered to reach.
    pub fn load(
        &mut self,
        input: &mut Reader,
        storage: &mut Storage,
        loading: &Loading,
    ) -> Result<()> {
        self.last_tick = input.get()?;
        // Format 1 says only whether the field was versioned.
        let mut were_versioned = self.recasts.memory().scratch().buffer();
        if input.format == 1 {
            input.extend(&mut self.recasts, |(entity, was_versioned, tick): (_, bool, _)| {
                were_versioned.push(was_versioned)?;
                Ok(Recast { entity, was: None, tick })
            })?;
        } else {
            input.extend(&mut self.recasts, |(entity, was, tick): (_, Option<u32>, _)| {
                let was = was.map(|id| loading.ids.component(id)).transpose()?;
                Ok(Recast { entity, was, tick })
            })?;
        }
        let mut unstamped = ArrayVec::<ComponentId, NAMES>::new();
        let mut is_loaded = [false; NAMES];
        for _ in 0..input.count(12)? {
            let (id, section) = (loading.ids.component(input.get()?)?, input.section()?);
            sound(
                !std::mem::replace(&mut is_loaded[usize::from(id.0)], true),
                "a history is there twice",
            )?;
            if let Some(history) = self.histories.iter_mut().find(|history| history.component == id)
            {
                history.load(section, storage, loading, self.last_tick)?;
            }
            let has_stamps = input.format > 1 && input.get()?;
            if !has_stamps {
                unstamped.push(id);
            }
        }
        if input.format > 1 {
            self.motion.load(input, storage, loading)?;
        }
        let longest = self.longest().map(|history| history.component);
        for (recast, &was_versioned) in self.recasts.iter_mut().zip(were_versioned.iter()) {
            recast.was = longest.filter(|_| was_versioned);
        }
        for component in unstamped {
            if let Some(stamp) = self.stamp().filter(|_| self.is_outlasted(Some(component))) {
                self.motion.distrust(storage, component, stamp)?;
            }
        }
        let mut others = self.iter().filter(|history| !is_loaded[usize::from(history.component.0)]);
        Ok(others.try_for_each(|history| storage.link_all(history.component, |_| false))?)
    }
}

impl Storage {
    /// Starts the history of a component with the present values. In the groups that `has_been` refuses, it
    /// counts as got since the last tick.
    fn link_all(&mut self, component: ComponentId, has_been: impl Fn(usize) -> bool) -> Fallible {
        self.unrecorded.cover(self.clusters.len())?;
        for table in self.tables.ids() {
            for position in 0..self.tables[table]
                .versioned(component)
                .map_or(0, |_| self.tables[table].clusters.len())
            {
                let id = self.tables[table].clusters[position];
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

    fn link(&mut self, component: ComponentId, id: ClusterId, slots: u64, link: u64) {
        let cluster = &mut self.clusters[id.index()];
        if let Some(mut versions) = cluster.versions(&self.tables[cluster.table()], component) {
            versions.catch_up(slots);
            bits::ones(slots).for_each(|slot| versions.links[slot] = link.to_le_bytes());
            self.unrecorded.add(id, if link == UNBORN { slots } else { 0 });
        }
    }
}
