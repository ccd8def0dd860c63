//! The schema, the entities, and every call on them short of a commit.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use ambit::*;

use super::geometry::Shape;
use super::past::Departure;
use super::{REFUSED, Verdict};
use crate::terms::*;

#[derive(Clone, Debug)]
pub struct Entity {
    pub archetype: u32,
    pub user_id: u64,
    pub values: BTreeMap<u32, Vec<u8>>,
    pub committed_values: BTreeMap<u32, Vec<u8>>,
    pub tags: BTreeSet<u32>,
    pub place: Place,
    pub is_committed: bool,
    pub has_lost_a_position: bool,
    /// Whether its first commit left it with a spatial field in a versioned component.
    pub was_born_versioned: bool,
    /// The last tick before its shape or its realm changed.
    pub moved_after: Option<u64>,
    /// The last good shape that a commit found.
    pub shape: Option<Shape>,
    pub is_invalid: bool,
}

/// What only a commit changes.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub realm: u32,
    /// A tag for each dimension, or 0.
    pub partitions: [u32; 4],
    pub sets: BTreeSet<u32>,
}

#[derive(Clone)]
pub(super) enum Recorded {
    /// With the entity's place in the batch, and the components that have been written since.
    Change(u64, Rc<Change>, usize, BTreeSet<u32>),
    Of(u64, Request),
    Clear(u32),
}

/// Every entity at one tick.
pub(super) type Snapshot = Rc<(u64, BTreeMap<u64, Entity>)>;

#[derive(Clone, Default)]
pub struct World {
    pub components: BTreeMap<u32, Component>,
    pub tags: Vec<u32>,
    pub sets: Vec<u32>,
    pub archetypes: BTreeMap<u32, Archetype>,
    pub realms: BTreeMap<u32, Grid>,
    pub entities: BTreeMap<u64, Entity>,
    /// The archetype of each handle that is reserved and not yet spawned.
    pub reserved: BTreeMap<u64, u32>,
    /// The job that requests are now made by.
    pub job: u64,
    /// Whether they are made on a stage, not on the world pointer.
    pub is_on_a_stage: bool,
    /// The `AMBIT_AXIS_` value that 2D vectors leave out.
    pub flat_axis: u32,
    pub(super) departures: Vec<Departure>,
    /// Whether the host now asks to skip dead handles.
    pub skips: bool,
    pub tick: Option<u64>,
    pub(super) history: BTreeMap<u32, VecDeque<Snapshot>>,
    pub(super) requests: Vec<(u64, Recorded)>,
    pub(super) doomed: BTreeSet<u32>,
    pub(super) has_written: bool,
    /// The components of entities that the last commit found changed, added or removed.
    pub(super) changed: BTreeSet<(u64, u32)>,
    /// A merged entity takes a handle until the commit.
    pub(super) merged: usize,
    /// The realms whose cell sizes were left out.
    pub(super) automatic: BTreeSet<u32>,
    pub(super) ids: BTreeSet<u32>,
    pub(super) handles: BTreeSet<u64>,
    pub(super) most_handles_in_use: usize,
}

impl Archetype {
    /// The first partition of each dimension.
    pub(super) fn first_partitions(&self) -> [u32; 4] {
        let first = |dimension| self.partitions.iter().find(|it| it.1 as usize == dimension);
        std::array::from_fn(|dimension| first(dimension).map_or(0, |&(tag, _)| tag))
    }

    pub(super) fn judge_partitions(&self, partitions: &[u32], verdict: &mut Verdict) {
        let mut dimensions = BTreeSet::new();
        for &partition in partitions {
            let dimension = dimension_of(self, partition);
            verdict.require_or_any(dimension.is_some_and(|d| dimensions.insert(d)), REFUSED);
        }
    }
}

impl Entity {
    /// Its components and tags.
    pub(super) fn ids(&self) -> BTreeSet<u32> {
        self.values.keys().chain(&self.tags).copied().collect()
    }
}

pub(super) fn dimension_of(archetype: &Archetype, partition: u32) -> Option<usize> {
    let declared = archetype.partitions.iter().find(|(tag, _)| *tag == partition);
    declared.map(|&(_, dimension)| dimension as usize)
}

impl World {
    /// Takes note of an id from the engine, which must be unlike all others.
    pub fn new_id(&mut self, id: u32) -> u32 {
        assert!(id != 0 && id != AMBIT_REALM_NONE && self.ids.insert(id), "id {id} is not new");
        id
    }

    pub(super) fn new_handles(&mut self, handles: &[u64]) {
        let in_use = self.entities.len() + self.reserved.len() + self.merged + handles.len();
        self.most_handles_in_use = self.most_handles_in_use.max(in_use);
        for &handle in handles {
            assert!(handle != 0 && self.handles.insert(handle), "handle {handle:#x} is not new");
            assert!(handle as u32 as usize <= self.most_handles_in_use, "{handle:#x} is not dense");
        }
    }

    pub fn archetype_of(&self, handle: u64) -> &Archetype {
        &self.archetypes[&self.entities[&handle].archetype]
    }

    pub fn field_of(&self, entity: &Entity) -> Option<Field> {
        let field = self.archetypes[&entity.archetype].field;
        field.filter(|field| entity.values.contains_key(&field.component))
    }

    pub fn is_positioned(&self, handle: u64) -> bool {
        self.field_of(&self.entities[&handle]).is_some()
    }

    pub fn committed(&self) -> impl Iterator<Item = (u64, &Entity)> {
        let all = self.entities.iter().map(|(&handle, entity)| (handle, entity));
        all.filter(|(_, entity)| entity.is_committed)
    }

    pub fn hit(&self, entity: u64) -> Hit {
        Hit { entity, user_id: self.entities[&entity].user_id, distance: 0.0 }
    }

    pub fn is_realm_or_none(&self, realm: u32) -> bool {
        realm == AMBIT_REALM_NONE || self.realms.contains_key(&realm)
    }

    /// Starts the verdict on a batch whose entities must be alive.
    pub fn screen(&self, handles: &[u64]) -> Verdict {
        let skipped: Vec<bool> = handles.iter().map(|e| !self.entities.contains_key(e)).collect();
        let verdict =
            Verdict::requiring(self.skips || !skipped.contains(&true), AMBIT_ERROR_ENTITY);
        Verdict { skipped: Some(skipped), ..verdict }
    }

    pub fn judge_spawn(&self, spawn: &Spawn) -> Verdict {
        let Some(archetype) = self.archetypes.get(&spawn.archetype) else {
            return Verdict::requiring(false, AMBIT_ERROR_UNKNOWN);
        };
        let mut verdict =
            Verdict::requiring(self.realms.contains_key(&spawn.realm), AMBIT_ERROR_UNKNOWN);
        archetype.judge_partitions(&spawn.partitions, &mut verdict);
        for (component, values) in &spawn.columns {
            verdict.require_or_any(archetype.components.contains(component), REFUSED);
            let are_valid = values.iter().all(|value| is_valid(archetype, *component, value));
            verdict.require(are_valid, AMBIT_ERROR_ARGUMENT);
        }
        verdict
    }

    /// Carries out a spawn that `judge_spawn` passed.
    pub fn spawn(&mut self, spawn: &Spawn, handles: &[u64]) {
        self.reserve(spawn.archetype, handles);
        for (at, &handle) in handles.iter().enumerate() {
            self.give_birth(spawn, at, handle);
            self.placing(spawn)
                .into_iter()
                .for_each(|request| assert!(self.place(handle, request)));
        }
    }

    pub fn reserve(&mut self, archetype: u32, handles: &[u64]) {
        self.new_handles(handles);
        self.reserved.extend(handles.iter().map(|&handle| (handle, archetype)));
    }

    pub fn spawn_reserved(&mut self, spawn: &Spawn, handles: &[u64]) -> Verdict {
        let mut verdict = self.judge_spawn(spawn);
        let mut used = BTreeSet::new();
        for handle in handles {
            let fits = self.reserved.get(handle) == Some(&spawn.archetype) && used.insert(handle);
            verdict.require_or_any(fits, &[AMBIT_ERROR_ENTITY, AMBIT_ERROR_STATE]);
        }
        for (at, handle) in verdict.applied(handles) {
            self.give_birth(spawn, at, handle);
            for request in self.placing(spawn) {
                self.requests.push((self.job, Recorded::Of(handle, request)));
            }
        }
        verdict
    }

    /// Turns a reserved handle into an entity, in no realm and in the first partitions.
    fn give_birth(&mut self, spawn: &Spawn, at: usize, handle: u64) {
        let archetype = &self.archetypes[&spawn.archetype];
        let partitions = archetype.first_partitions();
        let place = Place { realm: AMBIT_REALM_NONE, partitions, sets: BTreeSet::new() };
        let defaults = archetype.components.iter().map(|id| (*id, &self.components[id].default));
        let given = spawn.columns.iter().map(|(id, values)| (*id, &values[at]));
        let entity = Entity {
            archetype: spawn.archetype,
            user_id: spawn.user_ids[at],
            values: defaults.chain(given).map(|(id, value)| (id, value.clone())).collect(),
            tags: archetype.tags.iter().copied().collect(),
            place,
            is_committed: false,
            committed_values: BTreeMap::new(),
            has_lost_a_position: false,
            was_born_versioned: false,
            moved_after: None,
            shape: None,
            is_invalid: false,
        };
        self.reserved.remove(&handle);
        self.entities.insert(handle, entity);
    }

    /// The requests that take a newborn to where its spawn says.
    fn placing(&self, spawn: &Spawn) -> Vec<Request> {
        let is_nowhere = self.archetypes[&spawn.archetype].field.is_none() && spawn.realm == 0;
        let realm = Request::Realm(if is_nowhere { AMBIT_REALM_NONE } else { spawn.realm });
        spawn.partitions.iter().map(|&tag| Request::Partition(tag)).chain([realm]).collect()
    }

    /// Returns whether it could.
    pub(super) fn place(&mut self, handle: u64, request: Request) -> bool {
        let Entity { archetype, place, .. } = self.entities.get_mut(&handle).unwrap();
        match request {
            Request::Despawn => unreachable!("a despawn changes no place"),
            Request::Partition(tag) => match dimension_of(&self.archetypes[archetype], tag) {
                Some(dimension) => place.partitions[dimension] = tag,
                None => return false,
            },
            Request::Realm(realm) => place.realm = realm,
            Request::Join(set) => _ = place.sets.insert(set),
            Request::Leave(set) => _ = place.sets.remove(&set),
        }
        true
    }

    pub fn request(&mut self, request: Request, handles: &[u64]) -> Verdict {
        let mut verdict = self.screen(handles);
        let removes = matches!(request, Request::Despawn | Request::Leave(_));
        if removes && handles.iter().all(|handle| self.handles.contains(handle)) {
            verdict.faults.clear();
        }
        let is_known = match request {
            Request::Despawn => true,
            Request::Partition(tag) => self.tags.contains(&tag),
            Request::Realm(realm) => self.is_realm_or_none(realm),
            Request::Join(set) | Request::Leave(set) => self.sets.contains(&set),
        };
        verdict.require(is_known, AMBIT_ERROR_UNKNOWN);
        for (_, handle) in verdict.kept(handles) {
            let fits = match request {
                Request::Partition(tag) => dimension_of(self.archetype_of(handle), tag).is_some(),
                Request::Realm(AMBIT_REALM_NONE) => !self.is_positioned(handle),
                _ => true,
            };
            verdict.require_or_any(fits, REFUSED);
        }
        for (_, handle) in verdict.applied(handles) {
            self.requests.push((self.job, Recorded::Of(handle, request)));
        }
        verdict
    }

    pub fn clear_set(&mut self, set: u32) -> Verdict {
        self.requests.push((self.job, Recorded::Clear(set)));
        Verdict::requiring(self.sets.contains(&set), AMBIT_ERROR_UNKNOWN)
    }

    pub fn destroy_realm(&mut self, realm: u32) -> Verdict {
        let mut verdict = Verdict::default();
        verdict.require_or_any(realm != 0, REFUSED);
        self.doomed.extend((realm != 0).then_some(realm));
        verdict
    }

    pub fn set_grid(&mut self, realm: u32, grid: Grid) {
        self.realms.insert(realm, grid);
        self.automatic.remove(&realm);
        self.automatic.extend((grid.cell_size == 0.0).then_some(realm));
    }

    pub fn regrid(&mut self, realm: u32, grid: Grid) -> Verdict {
        if !self.realms.contains_key(&realm) {
            return Verdict::requiring(false, AMBIT_ERROR_UNKNOWN);
        }
        self.set_grid(realm, grid);
        Verdict::default()
    }

    fn screen_component(&self, component: u32, handles: &[u64]) -> Verdict {
        let mut verdict = self.screen(handles);
        for (_, handle) in verdict.kept(handles) {
            verdict
                .require(self.entities[&handle].values.contains_key(&component), AMBIT_ERROR_STATE);
        }
        verdict
    }

    pub fn write(&mut self, component: u32, handles: &[u64], values: &[Vec<u8>]) -> Verdict {
        let mut verdict = self.screen_component(component, handles);
        for (at, handle) in verdict.kept(handles) {
            let is_valid = is_valid(self.archetype_of(handle), component, &values[at]);
            verdict.require(is_valid, AMBIT_ERROR_ARGUMENT);
        }
        for (at, handle) in verdict.applied(handles) {
            self.overwrite(component, handle, values[at].clone());
        }
        verdict
    }

    /// Writes a value, which wins over the changes that were asked for before.
    pub(super) fn overwrite(&mut self, component: u32, handle: u64, value: Vec<u8>) {
        self.write_in_place(component, handle, value);
        for (_, request) in &mut self.requests {
            match request {
                Recorded::Change(own, .., written) if *own == handle => {
                    _ = written.insert(component)
                }
                _ => {}
            }
        }
    }

    pub fn write_in_place(&mut self, component: u32, handle: u64, value: Vec<u8>) {
        self.has_written = true;
        self.entities.get_mut(&handle).unwrap().values.insert(component, value);
    }

    /// Reads the latest values, or those as of a tick.
    pub fn read(
        &self,
        component: u32,
        tick: Option<u64>,
        handles: &[u64],
    ) -> (Verdict, Vec<Vec<u8>>) {
        let Some(tick) = tick else {
            let verdict = self.screen_component(component, handles);
            let kept = verdict.kept(handles).into_iter();
            let values =
                kept.filter_map(|(_, handle)| self.entities[&handle].values.get(&component));
            let values = values.cloned().collect();
            return (verdict, values);
        };
        let mut verdict =
            Verdict { skipped: Some(vec![false; handles.len()]), ..Verdict::default() };
        let past = self.history_from(component, tick, &mut verdict).first().copied();
        let mut values = Vec::new();
        for (at, &handle) in handles.iter().enumerate() {
            let status = match self.entities.get(&handle) {
                None => AMBIT_ERROR_ENTITY,
                Some(entity) if entity.values.contains_key(&component) => AMBIT_ERROR_HISTORY,
                Some(_) => AMBIT_ERROR_STATE,
            };
            match past.and_then(|snapshot| value_in(snapshot, handle, component)) {
                Some(value) => values.push(value.clone()),
                None => verdict.reject(at, self.skips, status),
            }
        }
        (verdict, values)
    }

    /// The snapshots from the latest that is not after `tick` on.
    pub(super) fn history_from(
        &self,
        component: u32,
        tick: u64,
        verdict: &mut Verdict,
    ) -> Vec<&Snapshot> {
        verdict.require_or_any(self.components[&component].history > 0, REFUSED);
        let kept: Vec<_> = self.history.get(&component).into_iter().flatten().collect();
        let start = kept.iter().rposition(|snapshot| snapshot.0 <= tick);
        verdict.require(start.is_some() && Some(tick) <= self.tick, AMBIT_ERROR_HISTORY);
        kept[start.unwrap_or(kept.len())..].to_vec()
    }

    pub fn list_changed(&self, component: u32, tick: u64) -> (Verdict, Vec<Hit>) {
        let mut verdict = Verdict::default();
        let snapshots = self.history_from(component, tick, &mut verdict);
        let has_changed = |handle: &&u64| {
            let value = |snapshot| value_in(snapshot, **handle, component);
            self.entities[handle].values.contains_key(&component)
                && snapshots.windows(2).any(|pair| value(pair[0]) != value(pair[1]))
        };
        (
            verdict,
            self.entities.keys().filter(has_changed).map(|&handle| self.hit(handle)).collect(),
        )
    }

    pub fn describe(&self, handle: u64, dimension: u32) -> Description {
        let Entity { user_id, archetype, ref place, .. } = self.entities[&handle];
        let partition = place.partitions[dimension as usize];
        Description { user_id, archetype, realm: place.realm, partition }
    }
}

pub(super) fn value_in(snapshot: &Snapshot, handle: u64, component: u32) -> Option<&Vec<u8>> {
    snapshot.1.get(&handle)?.values.get(&component)
}

pub(super) fn is_valid(archetype: &Archetype, component: u32, value: &[u8]) -> bool {
    let field = archetype.field.filter(|field| field.component == component);
    field.is_none_or(|field| Shape::read(&field, value, AMBIT_AXIS_Z).is_some())
}
