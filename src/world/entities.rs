//! The calls that spawn, write, move and despawn entities. Each validates its whole batch and
//! reserves memory before it changes anything.
#![allow(unsafe_code)]

use fearless_simd::dispatch;

use super::World;
use super::stage::{Request, Stage};
use crate::base::error::{At, Error, Result};
use crate::base::host::{Bytes, Input, Output};
use crate::base::limits::DIMENSIONS;
use crate::geometry::Field;
use crate::schema::{ArchetypeId, ComponentId, Partitions, Schema};
use crate::storage::{Entity, Handles, Location, NO_REALM};

pub struct SpawnSpec<'a> {
    pub archetype: u32,
    pub realm: u32,
    pub count: usize,
    pub partitions: Input<'a, u32>,
    pub user_ids: Input<'a, u64>,
    pub columns: Columns<'a, Bytes<'a>>,
}

/// The archetype, partitions and realm of a batch of spawns.
struct SpawnTarget {
    archetype: ArchetypeId,
    partitions: Partitions,
    realm: u32,
}

/// The host's arrays for some components.
#[derive(Clone, Copy)]
pub struct Columns<'a, T> {
    pub count: usize,
    /// Returns the component id of a column.
    pub component: &'a dyn Fn(usize) -> u32,
    /// Validates and returns the array of a column, given the column and the size of a value.
    pub values: &'a dyn Fn(usize, usize) -> Result<T>,
}

impl<T> Columns<'_, T> {
    /// Validates a column, and returns its component and array.
    pub(super) fn get(&self, schema: &Schema, at: At, column: usize) -> Result<(ComponentId, T)> {
        let component = schema.component_id(at, (self.component)(column))?;
        Ok((component, (self.values)(column, schema.component(component).size())?))
    }

    /// Like `get`, but also refuses a component that an earlier column has.
    pub(super) fn get_once(&self, schema: &Schema, column: usize) -> Result<(ComponentId, T)> {
        let at = At::element("desc.columns", column);
        match (0..column).any(|earlier| (self.component)(earlier) == (self.component)(column)) {
            true => Err(Error::argument(at, "gives a component for the second time")),
            false => self.get(schema, at, column),
        }
    }
}

impl World {
    fn all_valid(&self, field: &Field, values: Bytes) -> bool {
        dispatch!(self.runtime.level, simd => field.all_valid(simd, values))
    }

    /// Validates the partitions in a descriptor. Dimensions that it leaves out get their first
    /// partition.
    pub(super) fn check_partitions(
        &self,
        id: ArchetypeId,
        given: Input<u32>,
    ) -> Result<Partitions> {
        let mut partitions = self.schema.archetype(id).first_partitions;
        let mut named = [false; DIMENSIONS];
        for (index, partition) in given.iter().enumerate() {
            let at = At::element("desc.partitions", index);
            let dimension = self.schema.dimension(at, id, partition)?;
            if std::mem::replace(&mut named[dimension], true) {
                return Err(Error::argument(at, "is a second partition of one dimension"));
            }
            partitions[dimension] = partition;
        }
        Ok(partitions)
    }

    fn check_spawn(&self, spec: &SpawnSpec) -> Result<SpawnTarget> {
        let id = self.schema.archetype_id("desc.archetype", spec.archetype)?;
        let archetype = self.schema.archetype(id);
        let realm = match archetype.spatial {
            Some(_) => self.state.realms.space("desc.realm", spec.realm).map(|_| spec.realm)?,
            None if spec.realm == 0 => NO_REALM,
            None => self
                .state
                .realms
                .check_realm_or_none("desc.realm", spec.realm)
                .map(|()| spec.realm)?,
        };
        let partitions = self.check_partitions(id, spec.partitions)?;
        for column in 0..spec.columns.count {
            let (component, values) = spec.columns.get_once(&self.schema, column)?;
            if self.schema.component(component).column(id).is_none() {
                return Err(self.schema.missing_component(
                    At::element("desc.columns", column),
                    id,
                    component,
                ));
            }
            if let Some(spatial) =
                archetype.spatial.filter(|spatial| spatial.component == component)
                && !self.all_valid(&spatial.field, values)
            {
                (0..spec.count).try_for_each(|index| {
                    check_shape(&spatial.field, "desc.columns.values", values, index)
                })?;
            }
        }
        Ok(SpawnTarget { archetype: id, partitions, realm })
    }

    /// The values for one component in a validated batch of spawns.
    fn spawn_values<'a>(&self, spec: &SpawnSpec<'a>, component: ComponentId) -> Option<Bytes<'a>> {
        let column = (0..spec.columns.count)
            .find(|&column| (spec.columns.component)(column) == component.public())?;
        (spec.columns.values)(column, self.schema.component(component).size()).ok()
    }

    pub fn spawn(&mut self, spec: &SpawnSpec, entities: Output<Entity>) -> Result<()> {
        let target = self.check_spawn(spec)?;
        self.issue(target, Some(spec), spec.user_ids, entities)
    }

    pub fn reserve(&mut self, archetype: u32, entities: Output<Entity>) -> Result<()> {
        let id = self.schema.archetype_id("archetype", archetype)?;
        let partitions = self.schema.archetype(id).first_partitions;
        let target = SpawnTarget { archetype: id, partitions, realm: NO_REALM };
        self.issue(target, None, Input::repeat(&0, entities.len()), entities)
    }

    /// Issues handles and fills in their initial values. With no `spec`, the handles are only
    /// reserved.
    fn issue(
        &mut self,
        SpawnTarget { archetype, partitions, realm }: SpawnTarget,
        spec: Option<&SpawnSpec>,
        user_ids: Input<u64>,
        mut entities: Output<Entity>,
    ) -> Result<()> {
        if user_ids.len() == 0 {
            return Ok(());
        }
        let table = self.state.storage.tables.find_or_add(&self.schema, archetype, partitions)?;
        // Raise the headroom now. If the commit had to, its failure would also block the despawns
        // that could free memory.
        let population = self.state.storage.records.in_use() + user_ids.len();
        let spawned = self
            .state
            .events
            .raise_headroom(population, self.state.storage.sets.memberships())
            .map_err(Into::into)
            .and_then(|()| {
                self.state.storage.spawn(table, realm, spec.is_none(), user_ids, &mut entities)
            });
        self.state.update_event_headroom();
        let range = spawned?;
        for &(id, _) in self.schema.archetype(archetype).columns.iter() {
            let component = self.schema.component(id);
            let given = spec.and_then(|spec| self.spawn_values(spec, id));
            self.state.storage.fill(
                range,
                component,
                given.unwrap_or(Bytes::repeat(&component.default, user_ids.len())),
            );
        }
        Ok(())
    }

    /// Spawns into reserved handles.
    ///
    /// # Safety
    /// No other thread may read or write the values of these entities until the call returns.
    pub unsafe fn spawn_reserved(
        &self,
        stage: &mut Stage,
        spec: &SpawnSpec,
        entities: Input<Entity>,
    ) -> Result<()> {
        let SpawnTarget { archetype, realm, .. } = self.check_spawn(spec)?;
        let runs = 1 + spec.partitions.len();
        stage.requests.reserve(runs, runs * spec.count)?;
        // SAFETY: the caller's promise.
        unsafe { self.state.storage.claim(archetype, entities, spec.user_ids)? };
        let handles = Handles::new(entities, Output::unwanted());
        for &(id, _) in self.schema.archetype(archetype).columns.iter() {
            if let Some(values) = self.spawn_values(spec, id) {
                // SAFETY: `claim` excludes other spawns into these handles, and the caller excludes
                // other uses of the values.
                unsafe {
                    self.state.storage.write(self.schema.component(id), &handles, values, None)
                };
            }
        }
        for request in spec.partitions.iter().map(Request::Partition).chain([Request::Realm(realm)])
        {
            stage.requests.record(
                request,
                handles.alive(&self.state.storage.records).map(|(_, location)| location),
            );
        }
        Ok(())
    }

    /// Checks that every entity of a batch is either skipped, or is alive and has the component.
    pub(super) fn check_holders(&self, id: ComponentId, handles: &mut Handles) -> Result<()> {
        let component = self.schema.component(id);
        let storage = &self.state.storage;
        if self.schema.is_everywhere(component) {
            return handles.check(&storage.records);
        }
        let has_it = |at: Location| component.column(storage[at.chunk()].archetype()).is_some();
        if handles
            .entities
            .iter_packed()
            .all(|entity| storage.records.find(entity).is_some_and(has_it))
        {
            handles.skip_none();
            return Ok(());
        }
        handles.check(&storage.records)?;
        let mut archetypes = handles
            .alive(&self.state.storage.records)
            .map(|(index, at)| (index, self.state.storage[at.chunk()].archetype()));
        match archetypes.find(|&(_, archetype)| component.column(archetype).is_none()) {
            Some((index, archetype)) => {
                Err(self.schema.missing_component(At::element("entities", index), archetype, id))
            }
            None => Ok(()),
        }
    }

    /// # Safety
    /// No other thread may be using this component's values for these entities.
    pub unsafe fn write(
        &self,
        stage: &mut Stage,
        id: ComponentId,
        handles: &mut Handles,
        values: Bytes,
    ) -> Result<()> {
        let component = self.schema.component(id);
        // `locate` only speeds up large writes, so ignore its failure to get memory.
        let located =
            stage.scatter.locate(&self.state.storage, component, handles.entities).unwrap_or(None);
        match located {
            Some(_) => handles.skip_none(),
            None => self.check_holders(id, handles)?,
        }
        if !component.fields.iter().all(|field| self.all_valid(field, values)) {
            for (index, at) in handles.alive(&self.state.storage.records) {
                let spatial =
                    self.schema.archetype(self.state.storage[at.chunk()].archetype()).spatial;
                if let Some(spatial) = spatial.filter(|spatial| spatial.component == id) {
                    check_shape(&spatial.field, "values", values, index)?;
                }
            }
        }
        if component.is_tracked() {
            stage.written.cover(self.state.storage.chunks.len())?;
        }
        let pending = &self.runtime.pending_values;
        if pending.may_replace(id) {
            let entities = handles.alive(&self.state.storage.records).map(|(_, at)| at);
            stage.requests.overwrites.reserve(1, handles.len())?;
            stage.requests.overwrites.record(pending, id, entities);
        }
        let written = component.is_tracked().then_some(&mut stage.written);
        stage.written_components.extend(&[id][..handles.len().min(1)]);
        // SAFETY: the caller's promise.
        unsafe {
            match located {
                Some(located) => located.write(values, written),
                None => self.state.storage.write(component, handles, values, written),
            }
        }
        Ok(())
    }

    fn request(&self, stage: &mut Stage, request: Request, handles: &Handles) -> Result<()> {
        stage.requests.reserve(1, handles.len())?;
        stage.requests.record(
            request,
            handles.alive(&self.state.storage.records).map(|(_, location)| location),
        );
        Ok(())
    }

    pub fn despawn(&self, handles: &mut Handles) -> Result<()> {
        handles.check_issued(&self.state.storage.records)?;
        handles
            .alive(&self.state.storage.records)
            .for_each(|(_, at)| self.state.storage.despawns.record(at));
        Ok(())
    }

    pub fn move_to_partition(
        &self,
        stage: &mut Stage,
        partition: u32,
        handles: &mut Handles,
    ) -> Result<()> {
        self.schema.tags.index("partition", partition)?;
        handles.check(&self.state.storage.records)?;
        let mut declared = None;
        for (index, at) in handles.alive(&self.state.storage.records) {
            let archetype = self.state.storage[at.chunk()].archetype();
            if declared.replace(archetype) != Some(archetype) {
                self.schema.dimension(At::element("entities", index), archetype, partition)?;
            }
        }
        self.request(stage, Request::Partition(partition), handles)
    }

    pub fn move_to_realm(
        &self,
        stage: &mut Stage,
        realm: u32,
        handles: &mut Handles,
    ) -> Result<()> {
        self.state.realms.check_realm_or_none("realm", realm)?;
        handles.check(&self.state.storage.records)?;
        if let Some((index, _)) = handles
            .alive(&self.state.storage.records)
            .find(|&(_, at)| self.state.storage[at.chunk()].is_positioned())
        {
            if realm == NO_REALM {
                return Err(Error::element(
                    "entities",
                    index,
                    "has a position, so it must be in a realm",
                ));
            }
            self.state.realms.space("realm", realm)?;
        }
        self.request(stage, Request::Realm(realm), handles)
    }

    pub fn add_to_set(&self, stage: &mut Stage, set: u32, handles: &mut Handles) -> Result<()> {
        self.schema.sets.index("set", set)?;
        handles.check(&self.state.storage.records)?;
        self.request(stage, Request::Add(set), handles)
    }

    pub fn remove_from_set(
        &self,
        stage: &mut Stage,
        set: u32,
        handles: &mut Handles,
    ) -> Result<()> {
        self.schema.sets.index("set", set)?;
        handles.check_issued(&self.state.storage.records)?;
        self.request(stage, Request::Remove(set), handles)
    }

    pub fn clear_set(&self, stage: &mut Stage, set: u32) -> Result<()> {
        self.schema.sets.index("set", set)?;
        stage.requests.reserve(1, 0)?;
        stage.requests.record(Request::Clear(set), std::iter::empty());
        Ok(())
    }
}

pub(super) fn check_shape(
    field: &Field,
    argument: &'static str,
    values: Bytes,
    index: usize,
) -> Result<()> {
    field.read(values, index).map(drop).map_err(|problem| Error::element(argument, index, problem))
}
