//! Adding and removing components and tags, and converting.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ambit::*;

use super::geometry::Shape;
use super::world::{Entity, Place, Recorded, World, dimension_of, is_valid};
use super::{REFUSED, Verdict};
use crate::terms::*;

impl Change {
    fn added(&self) -> impl Iterator<Item = u32> {
        self.columns.iter().map(|&(id, _)| id).chain(self.add.iter().copied())
    }

    fn fits(&self, archetype: &Archetype) -> bool {
        let is_partition = |id: u32| dimension_of(archetype, id).is_some();
        self.partitions.iter().all(|&tag| is_partition(tag))
            && !self.added().chain(self.remove.iter().copied()).any(is_partition)
    }
}

/// An entity that the commit under way has begun to change.
pub(super) struct Changing {
    before: Entity,
    /// The components that it has been given, or has gained.
    renewed: BTreeSet<u32>,
    /// The value that counts for each component, also while it lacks that.
    values: BTreeMap<u32, Vec<u8>>,
}

impl Changing {
    pub fn new(before: &Entity) -> Self {
        Self { before: before.clone(), renewed: BTreeSet::new(), values: before.values.clone() }
    }
}

impl World {
    pub fn change(&mut self, change: &Change, handles: &[u64]) -> Verdict {
        let mut verdict = self.screen(handles);
        let is_known = |id| self.components.contains_key(&id) || self.tags.contains(&id);
        let are_known = change.added().chain(change.remove.iter().copied()).all(is_known)
            && (change.archetype == 0 || self.archetypes.contains_key(&change.archetype));
        verdict.require(are_known, AMBIT_ERROR_UNKNOWN);
        verdict
            .require(!change.added().any(|id| change.remove.contains(&id)), AMBIT_ERROR_ARGUMENT);
        for (at, handle) in verdict.kept(handles) {
            let archetype =
                self.archetypes.get(&change.archetype).unwrap_or(self.archetype_of(handle));
            archetype.judge_partitions(&change.partitions, &mut verdict);
            verdict.require_or_any(change.fits(archetype), REFUSED);
            let mut values = change.columns.iter().map(|(id, values)| (*id, &values[at]));
            verdict.require(
                values.all(|(id, value)| is_valid(archetype, id, value)),
                AMBIT_ERROR_ARGUMENT,
            );
        }
        let change = Rc::new(change.clone());
        for (at, handle) in verdict.applied(handles) {
            self.record_change(handle, &change, at, !self.is_on_a_stage);
        }
        verdict
    }

    /// `writes_at_once` says whether values for the components that the entity has are also written.
    pub(super) fn record_change(
        &mut self,
        handle: u64,
        change: &Rc<Change>,
        at: usize,
        writes_at_once: bool,
    ) {
        let recorded = Recorded::Change(handle, change.clone(), at, BTreeSet::new());
        self.requests.push((self.job, recorded));
        for (id, values) in change.columns.iter().filter(|_| writes_at_once) {
            if self.entities[&handle].values.contains_key(id) {
                self.overwrite(*id, handle, values[at].clone());
            }
        }
    }

    /// Returns whether it could.
    pub(super) fn apply_change(
        &mut self,
        handle: u64,
        (change, at): (&Change, usize),
        written_since: &BTreeSet<u32>,
        changing: &mut Changing,
    ) -> bool {
        let entity = self.entities.get_mut(&handle).unwrap();
        let base = if change.archetype == 0 { entity.archetype } else { change.archetype };
        let archetype = &self.archetypes[&base];
        if !change.fits(archetype) {
            return false;
        }
        let (mut ids, mut partitions) = (entity.ids(), entity.place.partitions.to_vec());
        if change.archetype != 0 {
            ids = archetype.components.iter().chain(&archetype.tags).copied().collect();
            (entity.archetype, entity.place.partitions) = (base, archetype.first_partitions());
        }
        partitions.extend(&change.partitions);
        for (tag, dimension) in
            partitions.iter().filter_map(|&tag| Some((tag, dimension_of(archetype, tag)?)))
        {
            entity.place.partitions[dimension] = tag;
        }
        ids.retain(|id| !change.remove.contains(id));
        ids.extend(change.added());
        entity.tags = ids.iter().copied().filter(|id| self.tags.contains(id)).collect();
        entity.values.retain(|id, _| ids.contains(id));
        let gained = self
            .components
            .iter()
            .filter(|(id, _)| ids.contains(id) && !entity.values.contains_key(id));
        let defaults = Vec::from_iter(gained.map(|(&id, component)| (id, &component.default)));
        for (id, value) in
            defaults.into_iter().chain(change.columns.iter().map(|(id, values)| (*id, &values[at])))
        {
            if !written_since.contains(&id) {
                changing.values.insert(id, value.clone());
                changing.renewed.insert(id);
            }
            entity.values.insert(id, changing.values[&id].clone());
        }
        true
    }

    /// Gives a changed entity its shape, or takes back its changes and returns false. `place` is where
    /// it was before the commit.
    pub(super) fn settle_change(
        &mut self,
        handle: u64,
        Changing { before, renewed, .. }: Changing,
        place: &Place,
    ) -> bool {
        let [old, new] = [&before, &self.entities[&handle]]
            .map(|entity| self.field_of(entity).map(|field| Field { mode: 0, ..field }));
        let entity = self.entities.get_mut(&handle).unwrap();
        let Some(field) = new else {
            (entity.shape, entity.is_invalid) = (None, false);
            return true;
        };
        if old != new || renewed.contains(&field.component) {
            (entity.shape, entity.is_invalid) =
                (Shape::read(&field, &entity.values[&field.component], self.flat_axis), false);
        }
        if entity.shape.is_none() {
            let is_lost = before.shape.is_some() && entity.place.realm == AMBIT_REALM_NONE;
            let realm = if is_lost { place.realm } else { entity.place.realm };
            *entity = Entity {
                place: Place { realm, partitions: place.partitions, ..entity.place.clone() },
                ..before
            };
            return false;
        } else if entity.place.realm == AMBIT_REALM_NONE {
            entity.place.realm = 0;
        }
        true
    }
}
