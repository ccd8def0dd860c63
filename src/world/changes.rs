//! Adding and removing components and tags, and converting: recording a request, and working out what the
//! requests of one commit come to.
#![allow(unsafe_code)]

use arrayvec::ArrayVec;

use super::World;
use super::conversions::{AssignedValue, Destination, NO_VALUE};
use super::entities::{Columns, check_shape};
use super::net_effect::NetEffect;
use super::stage::{Change, Request, Requests, Stage};
use crate::base::error::{At, Error, Fallible, OutOfMemory, Result};
use crate::base::host::{Bytes, Input};
use crate::base::limits::SLOTS;
use crate::geometry::{Field, Primitive};
use crate::realms::Realms;
use crate::schema::{Archetype, ArchetypeId, ComponentId, Partitions, Schema};
use crate::storage::{Handles, Histories, Location, NO_REALM, Storage};

pub struct ChangeSpec<'a> {
    pub archetype: Option<u32>,
    pub partitions: Input<'a, u32>,
    pub remove: Input<'a, u32>,
    pub add: Input<'a, u32>,
    pub columns: Columns<'a, Bytes<'a>>,
}

impl World {
    /// # Safety
    /// On the world pointer, no other thread may be using the values that it replaces.
    pub unsafe fn change(
        &self,
        stage: &mut Stage,
        spec: &ChangeSpec,
        handles: &mut Handles,
    ) -> Result<()> {
        let (schema, records) = (&self.schema, &self.state.storage.records);
        let archetype =
            spec.archetype.map(|id| schema.archetype_id("desc.archetype", id)).transpose()?;
        let row_bytes = self.check_lists(spec)?;
        handles.check(records)?;
        let mut checked = None;
        for (index, at) in handles.alive(records) {
            let own = archetype.unwrap_or_else(|| {
                schema.archetype(self.state.storage[at.chunk()].archetype()).base
            });
            let shapes = match checked {
                Some((last, shapes)) if last == own => shapes,
                _ => checked.insert((own, self.check_base(own, spec)?)).1,
            };
            shapes.map_or(Ok(()), |(field, values)| {
                check_shape(&field, "desc.columns.values", values, index)
            })?;
        }

        let storage = &self.state.storage;
        let columns = spec.columns.count;
        let written_at_once = if stage.is_root { columns } else { 0 };
        stage.reserve_writes(storage, written_at_once, written_at_once * handles.len())?;
        let requests = &mut stage.requests;
        requests.reserve(1, handles.len())?;
        requests.changes.reserve(1)?;
        requests
            .ids
            .reserve(spec.partitions.len() + spec.remove.len() + spec.add.len() + columns)?;
        requests.bytes.reserve(row_bytes.checked_mul(handles.len()).ok_or(OutOfMemory)?)?;
        let mut list = |ids: &mut dyn Iterator<Item = u32>| {
            let start = requests.ids.len();
            requests.ids.extend(ids).map(|()| start..requests.ids.len())
        };
        let (partitions, removed) =
            (list(&mut spec.partitions.iter())?, list(&mut spec.remove.iter())?);
        let added = list(&mut (0..columns).map(spec.columns.component).chain(spec.add.iter()))?;
        let values = requests.bytes.len();
        for column in 0..columns {
            let (_, values) = spec.columns.get_once(schema, column)?;
            handles
                .alive(records)
                .try_for_each(|(index, _)| requests.bytes.extend_from_slice(values.get(index)))?;
        }
        requests.record(
            Request::Change(requests.changes.len()),
            handles.alive(records).map(|(_, at)| at),
        );
        let pending = &self.runtime.pending_values;
        let number = pending.add_change(self.replaceable(spec, archetype));
        requests.changes.push_reserved(Change {
            number,
            archetype,
            partitions,
            removed,
            added,
            columns,
            values,
        });
        for column in 0..written_at_once {
            let (id, values) = spec.columns.get_once(schema, column)?;
            let values = handles.alive(records).map(|(index, at)| (at, values.get(index)));
            // SAFETY: the caller's promise.
            unsafe { stage.write_at_once(schema, storage, pending, id, values) };
        }
        Ok(())
    }

    /// The components whose values a change replaces, or takes away so that a later one may.
    fn replaceable(
        &self,
        spec: &ChangeSpec,
        archetype: Option<ArchetypeId>,
    ) -> impl Iterator<Item = ComponentId> {
        let schema = &self.schema;
        let named = (0..spec.columns.count).map(spec.columns.component).chain(spec.remove.iter());
        let lost = archetype.into_iter().flat_map(move |archetype| {
            let all = (0..schema.components.len() as u16).map(ComponentId);
            all.filter(move |&id| schema.component(id).column(archetype).is_none())
        });
        named.filter_map(|id| schema.component_id("", id).ok()).chain(lost)
    }

    /// Returns the bytes of one entity's values.
    fn check_lists(&self, spec: &ChangeSpec) -> Result<usize> {
        let schema = &self.schema;
        for (argument, ids) in [("desc.add", spec.add), ("desc.remove", spec.remove)] {
            if let Some(index) = ids
                .iter()
                .position(|id| schema.components.find(id).or(schema.tags.find(id)).is_none())
            {
                return Err(Error::Unknown {
                    at: At::element(argument, index),
                    id: ids.get(index),
                    kind: "component or tag",
                });
            }
        }
        let added = || (0..spec.columns.count).map(spec.columns.component).chain(spec.add.iter());
        if let Some(index) = spec.remove.iter().position(|id| added().any(|other| other == id)) {
            return Err(Error::element("desc.remove", index, "is also added"));
        }
        (0..spec.columns.count)
            .map(|column| Ok(spec.columns.get_once(schema, column)?.1.size()))
            .sum()
    }

    /// Checks a request for the entities of a registered archetype. Returns its field, if values are given for that.
    fn check_base<'a>(
        &self,
        id: ArchetypeId,
        spec: &ChangeSpec<'a>,
    ) -> Result<Option<(Field, Bytes<'a>)>> {
        self.check_partitions(id, spec.partitions)?;
        spec.add
            .iter()
            .chain(spec.remove.iter())
            .try_for_each(|changed| self.schema.check_changeable(id, changed))?;
        let source = self.schema.archetype(id).shape_source();
        let mut columns = (0..spec.columns.count)
            .filter_map(|column| spec.columns.get_once(&self.schema, column).ok());
        Ok(source.and_then(|(component, field)| {
            Some((field, columns.find(|&(own, _)| own == component)?.1))
        }))
    }
}

/// The partitions in one archetype of an entity that had some in another.
fn carried_over(partitions: Partitions, to: &Archetype) -> Partitions {
    let mut carried = to.first_partitions;
    for (tag, dimension) in partitions.into_iter().filter_map(|tag| Some((tag, to.dimension(tag)?)))
    {
        carried[dimension] = tag;
    }
    carried
}

impl NetEffect {
    pub(super) fn change(
        &mut self,
        schema: &mut Schema,
        storage: &Storage,
        stage: usize,
        requests: &Requests,
        change: &Change,
        entities: &[Location],
    ) -> Fallible {
        self.conversions.outcomes.clear();
        self.conversions.gained.clear();
        self.converted.cover(storage.chunks.len())?;
        let mut last = None;
        for (row, &at) in entities.iter().enumerate() {
            let position = self.destination(storage, at)?;
            let (destination, conversions) = (self.moves.at_mut(position), &mut self.conversions);
            let outcome = match last {
                Some((from, outcome)) if from == destination.archetype => outcome,
                _ => conversions.outcome(schema, destination.archetype, change, &requests.ids)?,
            };
            last = Some((destination.archetype, outcome));
            let (to, [first, end]) = match conversions.outcomes[outcome].1 {
                (Ok(to), gained) => (to, gained),
                (Err(problem), _) => {
                    self.drop_request(storage, at, problem);
                    continue;
                }
            };
            if change.archetype.is_some() {
                destination.partitions = carried_over(destination.partitions, schema.archetype(to));
            }
            for &tag in &requests.ids[change.partitions.clone()] {
                destination.partitions
                    [schema.archetype(to).dimension(tag).expect("the outcome was checked")] = tag;
            }
            let mut give = |component, place| {
                let earlier =
                    std::mem::replace(&mut destination.assigned, conversions.assigned.len() as u32);
                conversions.assigned.push(AssignedValue {
                    component,
                    place,
                    change: change.number,
                    earlier,
                })
            };
            conversions.gained[first..end]
                .iter()
                .try_for_each(|&component| give(component, None))?;
            let mut start = change.values;
            for &id in &requests.ids[change.added.clone()][..change.columns] {
                let component = schema.component_id("", id).expect("the request was checked");
                let size = schema.component(component).size();
                give(component, Some((stage as u16, start + row * size)))?;
                start += entities.len() * size;
            }
            destination.archetype = to;
            self.converted.insert(at);
        }
        Ok(())
    }

    /// The shape that an entity is to have, if that is not simply its own.
    #[inline]
    pub(super) fn new_shape(
        &self,
        schema: &Schema,
        stages: &[Stage],
        storage: &Storage,
        (at, destination): &(Location, Destination),
    ) -> Option<Result<Primitive, &'static str>> {
        let source @ (component, field) = schema.archetype(destination.archetype).shape_source()?;
        let is_same =
            schema.archetype(storage[at.chunk()].archetype()).shape_source() == Some(source);
        let given = self.conversions.value(schema, stages, destination, component);
        let value = given.or_else(|| {
            storage.value_bytes(schema.component(component), *at).filter(|_| !is_same)
        })?;
        Some(field.read(Bytes::repeat(value, 1), 0))
    }

    /// Drops the changes that come to nothing, and those that leave an entity with no place to be.
    pub(super) fn settle(
        &mut self,
        schema: &Schema,
        stages: &[Stage],
        storage: &Storage,
        realms: &Realms,
    ) {
        let has_changes = stages.iter().any(|stage| !stage.requests.changes.is_empty());
        for position in 0..if has_changes { self.moves.len() } else { 0 } {
            let entry @ (at, mut destination) = self.moves[position];
            // A merge may have asked for a realm that suits only what the entity was to become.
            let mut own = Destination::of(storage, at);
            if !storage[at.chunk()].is_positioned() || realms.is_space(destination.realm) {
                own.realm = destination.realm;
            }
            if !self.converted.contains(at) {
                self.moves.at_mut(position).realm = own.realm;
                continue;
            }
            let is_positioned = schema.archetype(destination.archetype).spatial.is_some();
            if is_positioned && destination.realm == NO_REALM {
                destination.realm = 0;
            }
            let problem = match self.new_shape(schema, stages, storage, &entry) {
                Some(Err(_)) => Some("would have an invalid shape in its spatial field"),
                _ if is_positioned && !realms.is_space(destination.realm) => {
                    Some("would have a position in realm 0, which has no grid")
                }
                _ => None,
            };
            if let Some(problem) = problem {
                self.drop_request(storage, at, problem);
                destination = own;
            }
            if (destination.archetype, destination.assigned) == (own.archetype, NO_VALUE) {
                self.converted.remove(at);
            }
            *self.moves.at_mut(position) = destination;
        }
    }

    /// Gives the converted entities their values, once they have been transferred.
    pub(super) fn convert(
        &self,
        schema: &Schema,
        stages: &[Stage],
        storage: &mut Storage,
        histories: &mut Histories,
    ) {
        for some in if self.converted.is_empty() { &[] } else { &self.moves[..] }.chunks(SLOTS) {
            let entries = some.iter().filter(|(at, _)| self.converted.contains(*at));
            let moves: ArrayVec<_, SLOTS> = entries
                .clone()
                .map(|&(at, _)| [at, storage.records.location(storage.entity_at(at))])
                .collect();
            let mut rest = &moves[..];
            while let Some(first) = rest.first() {
                let tables = |ends: &[Location; 2]| ends.map(|at| storage[at.chunk()].table());
                let count = rest.iter().take_while(|ends| tables(ends) == tables(first)).count();
                storage.copy_shared_columns(
                    schema,
                    rest.split_off(..count).expect("so many are left"),
                );
            }
            for (entry, &ends @ [from, to]) in entries.zip(&moves) {
                let has_new_shape = self.new_shape(schema, stages, storage, entry).is_some();
                let given = self.conversions.chain(&entry.1).filter_map(
                    |&AssignedValue { component, .. }| {
                        Some((
                            component,
                            self.conversions.value(schema, stages, &entry.1, component)?,
                        ))
                    },
                );
                storage.convert(schema, ends, given, has_new_shape);
                let [was, is] =
                    ends.map(|at| storage.tables[storage[at.chunk()].table()].versioned_spatial);
                if was != is && storage.is_committed(from) {
                    histories.note_field_switch(storage.entity_at(to), was);
                }
            }
        }
    }
}
