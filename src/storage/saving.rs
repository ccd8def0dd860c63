//! Entities in saves and exports. Each cluster, or the chosen part of one, is a **group**.

use fearless_simd::{Level, dispatch};

use super::cluster::ClusterState;
use super::handles::Entity;
use super::location::{ClusterId, Location};
use super::table::{Table, TableId, Tables};
use super::{NO_REALM, Storage};
use crate::base::bits;
use crate::base::error::{Error, Fallible, Result};
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::base::wire::{Reader, Wire, Writer, sound};
use crate::geometry::Solid;
use crate::schema::{Archetype, ArchetypeId, ComponentId, MarkId, Partitions, Schema, Translation};

/// The entities to write. In a whole world, a group's number is its cluster's id.
#[derive(Clone, Copy)]
pub enum Subset<'a> {
    Whole,
    /// By rising id.
    Part(&'a [(ClusterId, u64)]),
}

impl Subset<'_> {
    pub fn contains(self, at: Location) -> bool {
        let Self::Part(groups) = self else { return true };
        let found = groups.binary_search_by_key(&at.cluster(), |&(id, _)| id);
        found.is_ok_and(|group| groups[group].1 & at.bit() != 0)
    }
}

/// A group as it lies in the bytes.
#[derive(Clone, Copy)]
struct Group<'a> {
    len: usize,
    table: usize,
    realm: u32,
    bytes: &'a [u8],
}

/// A table of a save, as the world has it.
struct SavedTable {
    archetype: ArchetypeId,
    partitions: Partitions,
    /// Where the components of its groups are in `Groups::columns`, and the bytes of an entity.
    columns: std::ops::Range<usize>,
    row_bytes: usize,
}

/// The entities of a save or an export, and the clusters that they have been put in.
pub struct Groups<'a> {
    tables: Buffer<SavedTable>,
    columns: Buffer<ComponentId>,
    groups: Buffer<Group<'a>>,
    /// For an import. `NONE` for an empty group.
    clusters: Buffer<ClusterId>,
    pub entities: usize,
}

impl<'a> Groups<'a> {
    pub fn read(
        mut input: Reader<'a>,
        ids: &Translation,
        schema: &mut Schema,
        memory: Memory,
    ) -> Result<Self> {
        let memory = memory.scratch();
        let (mut tables, mut groups, mut entities) = (memory.buffer(), memory.buffer(), 0);
        let mut columns = memory.buffer();
        for _ in 0..input.count(28)? {
            let start = columns.len();
            let (archetype, partitions) = schema.adopt_table(&mut input, ids, &mut columns)?;
            let row_bytes =
                columns[start..].iter().map(|&id| schema.component(id).size()).sum::<usize>() + 16;
            tables.push(SavedTable {
                archetype,
                partitions,
                columns: start..columns.len(),
                row_bytes,
            })?;
        }
        let count = input.count(4)?;
        sound(count <= ClusterId::LIMIT, "it has too many groups")?;
        groups.reserve(count)?;
        for _ in 0..count {
            let mut group =
                Group { len: input.get::<u32>()? as usize, table: 0, realm: 0, bytes: &[] };
            if group.len > 0 {
                (group.table, group.realm) = (input.get::<u32>()? as usize, input.get()?);
                let table = tables.get(group.table).filter(|_| group.len <= SLOTS);
                let table =
                    table.ok_or(Error::Damaged("a group is too large, or is in no table"))?;
                group.bytes = input.bytes(group.len.saturating_mul(table.row_bytes))?;
            }
            entities += group.len;
            groups.push_reserved(group);
        }
        input.finish().map(|()| Self {
            tables,
            columns,
            groups,
            clusters: memory.buffer(),
            entities,
        })
    }

    /// The world's table for a saved one. Two saved ones are the same if an archetype has gained what they differ in.
    pub(super) fn table(
        &self,
        tables: &mut Tables,
        schema: &Schema,
        position: usize,
    ) -> Result<TableId> {
        let table =
            self.tables.get(position).ok_or(Error::Damaged("it names a table that it lacks"))?;
        Ok(tables.find_or_add(schema, table.archetype, table.partitions)?)
    }

    /// The components that the bytes have values of for a group.
    pub(super) fn columns(&self, group: usize) -> &[ComponentId] {
        &self.columns[self.tables[self.groups[group].table].columns.clone()]
    }

    /// The handles that the entities had.
    pub fn handles(&self) -> impl Iterator<Item = Entity> {
        self.groups
            .iter()
            .flat_map(|group| group.bytes[..8 * group.len].chunks_exact(8).map(Entity::get))
    }

    /// The handles that an import has given them, in the same order.
    pub fn new_handles(&self, storage: &Storage) -> impl Iterator<Item = Entity> {
        self.clusters
            .iter()
            .filter_map(|id| id.some())
            .flat_map(|id| storage[id].entities())
            .copied()
    }

    /// The realm of each group that is in one, and whether its entities have positions.
    pub fn realms(&self, schema: &Schema) -> impl Iterator<Item = (u32, bool)> {
        let groups = self.groups.iter().filter(|group| group.len > 0);
        groups
            .map(|group| (group.realm, self.archetype(schema, group).spatial.is_some()))
            .filter(|&(realm, is_positioned)| is_positioned || realm != NO_REALM)
    }

    fn archetype<'s>(&self, schema: &'s Schema, group: &Group) -> &'s Archetype {
        schema.archetype(self.tables[group.table].archetype)
    }

    fn cluster(&self, group: usize) -> ClusterId {
        self.clusters.get(group).copied().unwrap_or(ClusterId(group as u32))
    }

    /// Reads the members of a mark, and shows each group's cluster and slots, and the reader for any values.
    pub fn each_member(
        &self,
        input: &mut Reader,
        mut visit: impl FnMut(ClusterId, u64, &mut Reader) -> Result<()>,
    ) -> Result<()> {
        for _ in 0..input.count(12)? {
            let (number, slots): (u32, u64) = input.get()?;
            let len = self.groups.get(number as usize).map_or(0, |group| group.len);
            sound(
                slots != 0 && slots & !bits::first(len) == 0,
                "a set or a setting names an empty slot",
            )?;
            visit(self.cluster(number as usize), slots, input)?;
        }
        Ok(())
    }
}

impl Storage {
    pub fn save_entities(
        &mut self,
        out: &mut Writer,
        schema: &Schema,
        subset: Subset,
    ) -> Result<()> {
        let save_table =
            |out: &mut Writer, it: &Table| schema.save_table(out, it.archetype, it.partitions);
        let Subset::Part(groups) = subset else {
            out.each(self.tables.iter(), save_table);
            out.each((0..self.clusters_named() as u32).map(ClusterId), |out, id| {
                self.save_group(out, schema, id, self[id].mask(), self[id].table().0 as usize)
            });
            return Ok(());
        };
        let mut tables = crate::base::memory::DenseMap::new(out.memory);
        groups
            .iter()
            .try_for_each(|&(id, _)| tables.position_or_add(self[id].table(), || ()).map(drop))?;
        out.each(tables.iter().map(|&(id, ())| &self.tables[id]), save_table);
        out.each(groups, |out, &(id, slots)| {
            let table = tables.position(self[id].table());
            self.save_group(out, schema, id, slots, table.expect("it was just added"))
        });
        Ok(())
    }

    fn save_group(
        &mut self,
        out: &mut Writer,
        schema: &Schema,
        id: ClusterId,
        slots: u64,
        table: usize,
    ) {
        let cluster = &mut self[id];
        out.put(bits::count(slots) as u32);
        if slots == 0 {
            return;
        }
        out.put((table as u32, cluster.realm));
        let is_whole = slots == cluster.mask();
        let mut column = |values: &[u8], size: usize| match is_whole {
            true => out.bytes(values),
            false => bits::ones(slots).for_each(|slot| out.bytes(&values[slot * size..][..size])),
        };
        cluster.id_bytes().into_iter().for_each(|ids| column(ids, 8));
        for &component in schema.archetype(cluster.archetype()).components.iter() {
            let component = schema.component(component);
            column(cluster.values(component).expect("the archetype has it"), component.size());
        }
    }

    /// Writes which entities have any of some marks, each group before what `values` writes for its slots.
    pub fn save_members(
        &self,
        out: &mut Writer,
        marks: impl IntoIterator<Item = MarkId>,
        subset: Subset,
        values: Option<MarkId>,
    ) {
        let (whole, part) = match subset {
            Subset::Whole => (true, &[][..]),
            Subset::Part(groups) => (false, groups),
        };
        let members = marks
            .into_iter()
            .map(|mark| &self.marks[mark])
            .filter(|mark| mark.members() > 0)
            .flat_map(|mark| {
                let all = mark
                    .iter()
                    .take_while(move |_| whole)
                    .map(|(id, slots)| (id.0, id, slots, slots));
                let some = (0..).zip(part).map(|(number, &(id, chosen))| {
                    (number, id, mark.get(id) & chosen, bits::gather(mark.get(id), chosen))
                });
                all.chain(some.filter(|&(.., slots)| slots != 0))
            });
        out.each(members, |out, (number, id, slots, in_group)| {
            out.put((number, in_group));
            values
                .into_iter()
                .flat_map(|mark| self.marks[mark].values_of(id, slots))
                .for_each(|value| out.put(value));
        });
    }

    /// Gives a mark to the members that `save_members` wrote, with the values that `value` reads and checks.
    pub fn load_members(
        &mut self,
        input: &mut Reader,
        groups: &Groups,
        mut mark: impl FnMut(&mut Self) -> Fallible<MarkId>,
        value: impl Fn(&mut Reader) -> Result<u64>,
    ) -> Result<()> {
        groups.each_member(input, |id, slots, input| {
            let mark = mark(self)?;
            self.admit_mark(mark, id, 0)?;
            bits::ones(slots).try_for_each(|slot| {
                value(input).map(|value| self.put_mark(mark, id.slot(slot), Some(value)))
            })
        })
    }

    /// Reads which entities have lost their position. Format 1 tells only of those whose field was removed.
    pub fn load_unplaced(
        &mut self,
        input: &mut Reader,
        groups: &Groups,
        schema: &Schema,
    ) -> Result<()> {
        if input.format > 1 {
            return self.load_members(input, groups, Self::unplaced_mark, |_| Ok(0));
        }
        for (number, group) in groups.groups.iter().enumerate().filter(|(_, group)| group.len > 0) {
            let own = groups.archetype(schema, group);
            if own.spatial.is_none() && schema.archetype(own.base).spatial.is_some() {
                let mark = self.unplaced_mark()?;
                self.admit_mark(mark, groups.cluster(number), 0)?;
                self.set_mark(mark, groups.cluster(number), bits::first(group.len));
            }
        }
        Ok(())
    }

    /// Writes what a world has beyond its entities and their marks.
    pub fn save(&self, out: &mut Writer) {
        let Self {
            records,
            tables,
            invalid,
            // These are in other sections.
            clusters: _,
            marks: _,
            unplaced: _,
            journals: _,
            // These follow from the rest, or only spare work.
            positioned: _,
            unpositioned: _,
            unrecorded: _,
            changes: _,
            deaths: _,
            // These are empty after a commit.
            disordered: _,
            nursery: _,
            newest: _,
            any_reserved: _,
            despawns: _,
            dying: _,
            vacated: _,
        } = self;
        records.save(out);
        out.list(invalid.locations().map(|at| (at, self[at.cluster()].solid(at.slot()))));
        for table in tables.iter() {
            out.put(table.disorder.min(u32::MAX as usize / 2) as u32);
            out.list(table.clusters().iter().copied());
        }
    }

    /// Fills an empty storage from some groups, and from what `save` wrote.
    pub fn load(
        &mut self,
        mut input: Reader,
        groups: &Groups,
        schema: &Schema,
        level: Level,
    ) -> Result<()> {
        for position in 0..groups.tables.len() {
            groups.table(&mut self.tables, schema, position)?;
        }
        self.cover(groups.groups.len())?;
        for (id, group) in
            (0..).map(ClusterId).zip(groups.groups.iter()).filter(|(_, group)| group.len > 0)
        {
            let table = groups.table(&mut self.tables, schema, group.table)?;
            self.open_as(Some(id), table, group.realm, group.len, ClusterState::Live)?;
            let invalid = self.fill_from(id, groups, id.index(), schema, level);
            if invalid != 0 {
                self.invalid.cover(groups.groups.len())?;
                self.invalid.add(id, invalid);
            }
            *self.population(id) += group.len;
            self.changes.touch(id.index());
        }
        let runs = (0..)
            .map(ClusterId)
            .zip(self.clusters.iter())
            .map(|(id, cluster)| (id.slot(0), cluster.entities()));
        self.records.load(&mut input, groups.entities, runs)?;
        for (at, solid) in input.list::<(Location, Solid)>()? {
            let cluster = self.clusters.get_mut(at.cluster().index()).filter(|cluster| {
                at.slot() < cluster.len()
                    && cluster.is_positioned()
                    && solid.is_valid(cluster.kind().is_double())
            });
            let cluster = cluster
                .ok_or(Error::Damaged("a kept shape is invalid, or belongs to no entity"))?;
            cluster.keep_shape(&self.tables[cluster.table()], at.slot(), &solid);
            self.invalid.cover(groups.groups.len())?;
            self.invalid.insert(at);
        }
        self.disordered.clear();
        self.load_orders(&mut input, groups, schema)?;
        input.finish()
    }

    fn load_orders(&mut self, input: &mut Reader, groups: &Groups, schema: &Schema) -> Result<()> {
        const UNLISTED: u32 = u32::MAX;
        let mut unlisted = self.clusters.in_use();
        self.tables.ids().for_each(|id| self.tables[id].clusters.clear());
        self.clusters.iter_mut().for_each(|cluster| cluster.position = UNLISTED);
        for position in 0..groups.tables.len() {
            let id = groups.table(&mut self.tables, schema, position)?;
            let (table, disorder) = (&mut self.tables[id], input.get::<u32>()?);
            sound(disorder <= u32::MAX / 2, "a table miscounts its groups")?;
            table.disorder = disorder as usize;
            for listed in input.list::<ClusterId>()? {
                let cluster = self.clusters.get_mut(listed.index()).filter(|cluster| {
                    cluster.len() > 0 && (cluster.position, cluster.table()) == (UNLISTED, id)
                });
                cluster.ok_or(Error::Damaged("a table lists a strange group"))?.position =
                    table.clusters.len() as u32;
                table.clusters.push_reserved(listed);
                unlisted -= 1;
            }
        }
        sound(unlisted == 0, "a table miscounts its groups")
    }

    /// Copies a group to an empty cluster, commits its shapes, and returns the slots where those are invalid.
    fn fill_from(
        &mut self,
        id: ClusterId,
        groups: &Groups,
        number: usize,
        schema: &Schema,
        level: Level,
    ) -> u64 {
        let (group, saved) = (&groups.groups[number], groups.columns(number));
        let (cluster, mut bytes) = (&mut self.clusters[id.index()], group.bytes);
        let mut fill = |to: &mut [u8]| {
            to.copy_from_slice(bytes.split_off(..to.len()).expect("the length was checked"))
        };
        cluster.set_len(group.len);
        cluster.id_bytes().into_iter().for_each(&mut fill);
        for &component in saved {
            fill(cluster.values_mut(schema.component(component)).expect("the archetype has it"));
        }
        let components = &schema.archetype(cluster.archetype()).components;
        for &component in
            components.iter().filter(|id| **components != *saved && !saved.contains(id))
        {
            let component = schema.component(component);
            let values = cluster.values_mut(component).expect("the archetype has it");
            values
                .chunks_exact_mut(component.size())
                .for_each(|value| value.copy_from_slice(&component.default));
        }
        let table = &self.tables[cluster.table()];
        if !cluster.is_positioned() || dispatch!(level, simd => cluster.capture_all(simd, table)) {
            return 0;
        }
        (0..group.len).fold(0, |invalid, slot| {
            let is_valid = cluster.capture(table, slot).is_some();
            if !is_valid {
                cluster.keep_shape(table, slot, &Solid::ORIGIN);
            }
            invalid | u64::from(!is_valid) << slot
        })
    }

    /// Puts each group in a nursery cluster of its own, with new handles. After a failure, `withdraw` must follow.
    pub fn import(
        &mut self,
        groups: &mut Groups,
        new_realm: impl Fn(u32) -> u32,
        schema: &Schema,
        level: Level,
    ) -> Result<()> {
        self.records.make_room(groups.entities)?;
        self.nursery.reserve(groups.groups.len())?;
        groups.clusters.cover(groups.groups.len(), || ClusterId::NONE)?;
        for (number, group) in groups.groups.iter().enumerate().filter(|(_, group)| group.len > 0) {
            let table = groups.table(&mut self.tables, schema, group.table)?;
            let is_free = group.realm == NO_REALM && !self.tables[table].is_positioned();
            let id = self.open(
                table,
                if is_free { NO_REALM } else { new_realm(group.realm) },
                group.len,
                ClusterState::Nursery,
            )?;
            self.nursery.push_reserved(id);
            groups.clusters[number] = id;
            let invalid = self.fill_from(id, groups, number, schema, level);
            let culprit = bits::ones(invalid).next().map(|slot| self[id].entities()[slot].0);
            for slot in 0..group.len {
                let entity = self.records.issue(id.slot(slot), false);
                self[id].set_entity(slot, entity);
            }
            culprit.map_or(Ok(()), |handle| Err(Error::InvalidImport { handle }))?;
        }
        Ok(())
    }

    /// Undoes an import, given the lengths of the nursery and of the records before it.
    pub fn withdraw(&mut self, nursery: usize, span: usize) {
        (nursery..self.nursery.len()).for_each(|position| self.clear_marks(self.nursery[position]));
        let clusters = self.nursery[nursery..].iter().map(|id| &self.clusters[id.index()]);
        self.records.withdraw(clusters.flat_map(|cluster| cluster.entities()).copied(), span);
        self.close_nursery_from(nursery);
        // The ids of its new archetypes will be issued again, to others whose rows differ.
        self.clusters.release_nurseries();
    }
}
