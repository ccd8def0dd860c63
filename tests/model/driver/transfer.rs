//! Steps that export and import.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ambit::*;

use super::Driver;
use crate::reference::geometry::Shape;
use crate::reference::transfer::Export;
use crate::terms::*;

impl Driver {
    pub(super) fn transfer(&mut self) {
        match self.kept.export.clone().filter(|_| !self.dice.one_in(3)) {
            Some(export) => self.import(&export.0, &export.1),
            None => self.export(),
        }
    }

    /// Which of two namesakes an observer's setting goes by is not stated.
    fn has_distinct_exceptions(&self, observer: u64) -> bool {
        self.interests.values().map(|interest| interest.exceptions(observer)).all(|entities| {
            BTreeSet::from_iter(entities.iter().map(|it| self.world.entities[it].user_id)).len()
                == entities.len()
        })
    }

    fn export(&mut self) {
        let mut handles = self.handles(self.terrain.population / 4, |entity| entity.is_committed);
        let ids = self.dice.some(self.dice.pick(&[1, 3]), self.interests.keys().copied());
        let is_chosen = |id: &u32| ids.is_empty() || ids.contains(id);
        let chosen = self.interests.iter().enumerate().filter(|(_, (id, _))| is_chosen(id));
        let (ages, interests): (Vec<_>, Vec<_>) =
            chosen.map(|(older, (_, it))| (older, it.clone())).unzip();
        let parents = interests
            .iter()
            .flat_map(|it| &it.parents)
            .flat_map(|(&child, &parent)| [child, parent]);
        handles.extend(
            self.dice
                .some(2, parents)
                .into_iter()
                .filter(|handle| self.world.entities[handle].is_committed),
        );
        if !self.dice.one_in(4) {
            let mut named = BTreeSet::from([0]);
            handles.retain(|handle| {
                self.world.entities.get(handle).is_none_or(|it| named.insert(it.user_id))
            });
        }
        let mut observers =
            self.dice.some(3, interests.iter().flat_map(|it| it.observers.keys().copied()));
        observers.retain(|&id| self.has_distinct_exceptions(id));
        observers.truncate(self.dice.pick(&[0, 1, 3]));
        let how = Exporting {
            interests: ids,
            observers: observers.clone(),
            with_descendants: self.dice.one_in(2),
        };

        let mut verdict = self.world.screen(&handles);
        let mut chosen =
            BTreeSet::from_iter(verdict.kept(&handles).into_iter().map(|(_, handle)| handle));
        let below = interests
            .iter()
            .filter(|_| how.with_descendants)
            .flat_map(|it| it.descendants(&self.world, &chosen));
        chosen.extend(Vec::from_iter(below));
        let entities = BTreeMap::from_iter(
            chosen.iter().map(|&handle| (handle, self.world.entities[&handle].clone())),
        );
        for entity in entities.values() {
            let field = self.world.field_of(entity);
            let is_valid = field.is_none_or(|field| {
                Shape::read(&field, &entity.values[&field.component], self.world.flat_axis)
                    .is_some()
            });
            verdict.require(entity.is_committed && is_valid, AMBIT_ERROR_STATE);
        }
        for id in &observers {
            let is_known = interests
                .iter()
                .any(|it| it.observers.get(id).is_some_and(|it| it.trigger.is_none()));
            verdict.require(is_known, AMBIT_ERROR_UNKNOWN);
            let nameless = self.world.committed().filter(|(_, entity)| entity.user_id == 0).count();
            let is_ambiguous =
                nameless > 1 && interests.iter().any(|it| it.names_user_id_0(&self.world, *id));
            verdict.require(!is_ambiguous, AMBIT_ERROR_STATE);
        }
        if let Some(bytes) = self.agree(self.host.export_with(&handles, &how), &verdict) {
            let user_ids =
                self.world.entities.iter().map(|(&handle, it)| (handle, it.user_id)).collect();
            let interests = ages.into_iter().zip(interests).collect();
            self.kept.export =
                Some(Rc::new((Export { entities, interests, observers, user_ids }, bytes)));
        }
    }

    fn import(&mut self, export: &Export, bytes: &[u8]) {
        let mut ids = Vec::from_iter(
            self.interests.keys().map(|&id| if self.dice.one_in(6) { 0 } else { id }),
        );
        if self.dice.one_in(3) {
            ids.reverse();
        }
        ids.truncate(export.interests.len() + usize::from(self.dice.one_in(8)));
        if self.dice.one_in(3) {
            ids.clear();
        }
        let mut realms = export.realms(export.interests.iter().map(|(_, source)| source));
        if self.dice.one_in(3) {
            realms.retain(|_| self.dice.one_in(8));
        }
        let is_settled = self.world.entities.values().all(|entity| entity.is_committed);
        let how = Importing {
            realm: if realms.is_empty() && self.dice.one_in(2) { self.realm() } else { 0 },
            realms: realms.into_iter().map(|realm| (realm, self.realm())).collect(),
            drops_unmatched: self.dice.one_in(2),
            merges: self.world.entities.len() >= self.terrain.population || self.dice.one_in(2),
            filter: if is_settled && self.dice.one_in(3) {
                self.filter()
            } else {
                Filter::default()
            },
            interests: ids,
        };
        let taken = export.taken(&self.interests, &how);
        for &(id, _) in taken.iter().filter(|_| !self.dice.one_in(12)) {
            let known = self.interests.get_mut(&id).unwrap().forget(&export.observers);
            assert_eq!(self.host.forget(id, &export.observers).unwrap(), known);
        }
        let verdict = export.judge(&self.world, &self.interests, &how);
        let Some((renamed, warned)) = self.agree(self.host.import_with(bytes, &how), &verdict)
        else {
            return;
        };
        let realms = export.realm_map(&self.world, &self.interests, &how).unwrap();
        let named = self.world.import(export, &how, &realms, &renamed);
        let mut is_lacking = false;
        for (id, source) in &taken {
            let interest = self.interests.get_mut(id).unwrap();
            is_lacking |= interest.import(&self.world, export, source, &renamed);
            interest.add_emigrants(&self.world, (export, source), &realms, &named);
        }
        assert_eq!(warned, is_lacking);
    }
}
