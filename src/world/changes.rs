//! A **change** adds or removes components and tags, or converts entities to another archetype.
//! This module validates the call and records it for the next commit.
#![allow(unsafe_code)]

use super::World;
use super::entities::{Columns, check_shape};
use super::stage::{Change, Request, Stage};
use crate::base::error::{At, Error, OutOfMemory, Result};
use crate::base::host::{Bytes, Input};
use crate::geometry::Field;
use crate::schema::{ArchetypeId, ComponentId};
use crate::storage::Handles;

pub struct ChangeSpec<'a> {
    pub archetype: Option<u32>,
    pub partitions: Input<'a, u32>,
    pub remove: Input<'a, u32>,
    pub add: Input<'a, u32>,
    pub columns: Columns<'a, Bytes<'a>>,
}

impl World {
    /// Records a change. On the world pointer, it also writes the new values of components that the
    /// entities already have.
    ///
    /// # Safety
    /// On the world pointer, no other thread may be using the values that the change replaces.
    pub unsafe fn change(
        &self,
        stage: &mut Stage,
        spec: &ChangeSpec,
        handles: &mut Handles,
    ) -> Result<()> {
        let schema = &self.schema;
        let records = &self.state.storage.records;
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
        let partitions = list(&mut spec.partitions.iter())?;
        let removed = list(&mut spec.remove.iter())?;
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

    /// The components whose values this change may replace. Removed components count too, since a
    /// later change can add them back with new values.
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

    /// Validates the lists of ids and columns. Returns the total size of one entity's values.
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

    /// Validates a change against a registered archetype. If the change has values for the spatial
    /// component, returns the spatial field and those values.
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
