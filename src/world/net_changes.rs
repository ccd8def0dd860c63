//! The commit's side of changes: folds each recorded change into the net effect, drops the changes
//! that cannot be applied, and writes the new values once the rows have moved.

use arrayvec::ArrayVec;

use super::conversions::{AssignedValue, Destination, NO_VALUE};
use super::net_effect::NetEffect;
use super::stage::{Change, Requests, Stage};
use crate::base::error::{Fallible, Result};
use crate::base::host::Bytes;
use crate::base::limits::SLOTS;
use crate::geometry::Primitive;
use crate::realms::Realms;
use crate::schema::{Archetype, Partitions, Schema};
use crate::storage::{Histories, Location, NO_REALM, Storage};

/// An entity's partitions after a conversion to `to`. It keeps those that `to` also declares.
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
            let destination = self.moves.at_mut(position);
            let conversions = &mut self.conversions;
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

    /// The shape that an entity's changes give it, or `None` if it keeps its current shape.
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

    /// Drops the changes that have no effect, and those that would leave an entity with an invalid
    /// shape or with a position in a realm that has no grid.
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
            // A merging import may request a realm that is valid only if the conversion happens.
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

    /// Writes the values of the converted entities. Their rows must have been transferred.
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
