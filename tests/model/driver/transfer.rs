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
        let ids = self.dice.some(1, self.interests.keys().copied());
        let interests = Vec::from_iter(ids.iter().map(|id| self.interests[id].clone()));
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
                Shape::read(&field, &entity.values[&field.component]).is_some()
            });
            verdict.require(entity.is_committed && is_valid, AMBIT_ERROR_STATE);
        }
        for id in &observers {
            let is_known = interests
                .iter()
                .any(|it| it.observers.get(id).is_some_and(|it| it.trigger.is_none()));
            verdict.require(is_known, AMBIT_ERROR_UNKNOWN);
        }
        if let Some(bytes) = self.agree(self.host.export_with(&handles, &how), &verdict) {
            let user_ids =
                self.world.entities.iter().map(|(&handle, it)| (handle, it.user_id)).collect();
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
        let is_settled = self.world.entities.values().all(|entity| entity.is_committed);
        let how = Importing {
            realm: self.realm(),
            merges: self.world.entities.len() >= self.terrain.population || self.dice.one_in(2),
            filter: if is_settled && self.dice.one_in(3) {
                self.filter()
            } else {
                Filter::default()
            },
            interests: ids.clone(),
        };
        for &id in ids.iter().filter(|&&id| id != 0 && !self.dice.one_in(12)) {
            let known = self.interests.get_mut(&id).unwrap().forget(&export.observers);
            assert_eq!(self.host.forget(id, &export.observers).unwrap(), known);
        }
        let verdict = export.judge(&self.world, &self.interests, &how);
        let Some((renamed, warned)) = self.agree(self.host.import_with(bytes, &how), &verdict)
        else {
            return;
        };
        let (named, mut is_lacking) = (self.world.import(export, &how, &renamed), false);
        for (id, source) in ids.iter().zip(&export.interests).filter(|(id, _)| **id != 0) {
            let interest = self.interests.get_mut(id).unwrap();
            is_lacking |= interest.import(export, source, &renamed);
            interest.add_emigrants(&self.world, (export, source), how.realm, &named);
        }
        assert_eq!(warned, is_lacking);
    }
}
