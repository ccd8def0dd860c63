//! Steps that keep a world and go back to it, and that read settings back.

use std::collections::BTreeMap;
use std::rc::Rc;

use ambit::*;

use super::dice::{Dice, Seeded};
use super::{ACTIONS, Driver, assert_same};
use crate::host::{Host, Machine};
use crate::reference::Verdict;
use crate::reference::contacts::Contacts;
use crate::reference::dispatch::{Dispatch, Schedule};
use crate::reference::interest::Interest;
use crate::reference::transfer::Export;
use crate::reference::world::World;
use crate::terms::{Exporting, Filter, Selection};

/// The model at one time.
struct Past {
    world: World,
    interests: BTreeMap<u32, Interest>,
    contacts: BTreeMap<u32, Contacts>,
    dispatch: Dispatch,
    schedules: BTreeMap<u32, Schedule>,
    dead: Vec<u64>,
    former_realms: Vec<u32>,
}

#[derive(Default)]
pub struct Keepsakes {
    /// The engine's snapshots, each with the model and the save of the same time.
    snapshots: BTreeMap<u32, Rc<(Past, Vec<u8>)>>,
    pub export: Option<Rc<(Export, Vec<u8>)>>,
}

#[track_caller]
pub(super) fn assert_same_bytes(found: &[u8], expected: &[u8]) {
    // The header and the last bytes are checksums, which would hide where the difference is.
    let at = (32..found.len().max(expected.len())).find(|&at| found.get(at) != expected.get(at));
    assert!(
        found == expected,
        "saves of {} and {} bytes differ at {at:?}",
        found.len(),
        expected.len()
    );
}

impl Driver {
    fn past(&self) -> Past {
        Past {
            world: self.world.clone(),
            interests: self.interests.clone(),
            contacts: self.contacts.clone(),
            dispatch: self.dispatch.clone(),
            schedules: self.schedules.clone(),
            dead: self.dead.clone(),
            former_realms: self.former_realms.clone(),
        }
    }

    fn rewind_to(&mut self, past: &Past) {
        self.world.rewind_to(&past.world);
        self.contacts = past.contacts.clone();
        (self.interests, self.schedules) = (past.interests.clone(), past.schedules.clone());
        (self.dispatch, self.dead, self.former_realms) =
            (past.dispatch.clone(), past.dead.clone(), past.former_realms.clone());
        self.work_as(0, 0);
        self.jobs.clear();
    }

    /// Commits, whatever the dice say, and returns a save.
    pub(super) fn settle(&mut self) -> Vec<u8> {
        let next = self.world.tick.map_or(0, |tick| tick + 1);
        self.commit_as(self.dice.one_in(2).then_some(next));
        self.host.save().unwrap()
    }

    pub(super) fn keep(&mut self) {
        let old = self
            .dice
            .any(self.kept.snapshots.keys().copied())
            .filter(|_| self.kept.snapshots.len() == 3 || self.dice.one_in(2));
        let snapshot = old.unwrap_or_else(|| self.host.create_snapshot());
        if self.world.awaits_a_commit() {
            let refusal = Verdict::requiring(false, AMBIT_ERROR_STATE);
            self.agree(self.host.take(snapshot), &refusal);
            self.agree(self.host.save(), &refusal);
        }
        // Interests and schedules may have gone on since the last commit.
        let save = self.host.save().unwrap_or_else(|_| self.settle());
        self.host.take(snapshot).unwrap();
        self.kept.snapshots.insert(snapshot, Rc::new((self.past(), save)));
    }

    pub(super) fn go_back(&mut self) {
        let Some((&snapshot, kept)) = self.dice.any(&self.kept.snapshots) else {
            return self.keep();
        };
        let (past, save) = &*kept.clone();
        let is_load = self.dice.one_in(2);
        if is_load { self.host.load(save) } else { self.host.restore(snapshot) }.unwrap();
        let (present, interests) = (self.world.clone(), self.interests.clone());
        self.rewind_to(past);
        let has_clients =
            interests.values().flat_map(|it| it.observers.values()).any(|it| it.trigger.is_none());
        let mut is_as_saved = true;
        for (id, interest) in &mut self.interests {
            if !interest.options.rewinds && (has_clients || !is_load) {
                let told = interests.get(id).cloned().unwrap_or_default();
                *interest = told.rolled_back(interest, &present, &self.world);
                is_as_saved = false;
            } else {
                interest.absent.clear();
            }
        }
        let names = |world: &World| {
            [world.components.len(), world.tags.len(), world.sets.len(), world.archetypes.len()]
        };
        if is_as_saved && names(&self.world) == names(&past.world) {
            assert_same_bytes(&self.host.save().unwrap(), save);
        }
        self.read_back();
    }

    /// Takes the same steps twice: then after a restore, or in another world that has loaded a save. The
    /// second time, calls that must change no result come between them.
    pub(super) fn replay(&mut self) {
        // No save has these.
        for (&id, interest) in &mut self.interests {
            let absent = Vec::from_iter(interest.absent.keys().copied());
            assert_eq!(self.host.forget(id, &absent).unwrap(), interest.forget(&absent));
        }
        let start = self.host.save().unwrap_or_else(|_| self.settle());
        let (past, export, digest) = (self.past(), self.kept.export.clone(), self.host.digest());
        let (state, steps, workers) =
            (self.dice.word(), self.dice.pick(&[4, 12, 30]), self.dice.pick(&[0, 0, 1, 2, 7]));
        let snapshot = self.host.create_snapshot();
        self.host.take(snapshot).unwrap();
        let run = |driver: &mut Self, between: fn(&Self)| {
            driver.rewind_to(&past);
            driver.kept.export = export.clone();
            driver.host.replace_digest(digest);
            let dice = std::mem::replace(&mut driver.dice, Dice::new(Seeded { state, steps }));
            driver.take_steps(&[ACTIONS], between);
            let end = driver.settle();
            driver.dice = dice;
            (driver.host.digest(), end)
        };
        (0..4).for_each(|stage| self.host.work_as(stage, 0));
        let (expected, end) = run(self, |_| ());
        if workers == 0 && past.interests.values().all(|it| it.options.rewinds) {
            self.host.restore(snapshot).unwrap();
            self.host.destroy_snapshot(snapshot);
        } else {
            (self.host, self.kept.snapshots) = (
                Host::new(Machine { workers: workers.max(1), hooked: false, ..self.machine }),
                BTreeMap::new(),
            );
            self.host.load(&start).unwrap();
        }
        let (found, again) = run(self, Self::meddle);
        assert_eq!(found, expected, "the replay gave other answers");
        assert_same_bytes(&again, &end);
    }

    fn meddle(&self) {
        let snapshot = self.host.create_snapshot();
        let digest = self.host.digest();
        match self.step.0 % 6 {
            0 => self.host.trim(),
            1 => _ = self.host.take(snapshot),
            2 => _ = self.host.save(),
            3 => _ = self.host.checksum(&Filter::default(), None),
            4 => {
                let all = self.host.select(&Selection::default()).unwrap();
                let all = Vec::from_iter(all.iter().map(|hit| hit.entity));
                _ = self.host.export_with(&all, &Exporting::default());
            }
            _ => {}
        }
        self.host.replace_digest(digest);
        self.host.destroy_snapshot(snapshot);
    }

    pub(super) fn read_back(&mut self) {
        let filter = if self.dice.one_in(2) { self.filter() } else { Default::default() };
        let components =
            self.dice.one_in(2).then(|| self.dice.some(2, self.world.components.keys().copied()));
        if let Some(found) = self.agree(
            self.host.checksum(&filter, components.as_deref()),
            &self.world.judge_filter(&filter),
        ) {
            assert_eq!(found, self.world.checksum(&filter, components.as_deref()));
        }
        let ids = |kind| std::collections::BTreeSet::from_iter(self.host.ids(kind));
        assert!(ids(AMBIT_KIND_REALM).iter().eq(self.world.realms.keys()));
        assert!(ids(AMBIT_KIND_INTEREST).iter().eq(self.interests.keys()));
        assert!(ids(AMBIT_KIND_CONTACTS).iter().eq(self.contacts.keys()));
        assert!(ids(AMBIT_KIND_SCHEDULE).iter().eq(self.schedules.keys()));
        assert_eq!(self.host.ids(AMBIT_KIND_SET), self.world.sets);
        let radii = self.interests.values().map(|it| [it.radius, it.hysteresis]);
        assert_eq!(self.host.describe_all(), Vec::from_iter(radii));
        for (&id, interest) in &self.interests {
            let handles =
                [self.handles(50, |_| true), self.dice.some(2, interest.parents.keys().copied())]
                    .concat();
            let verdict = self.world.screen(&handles);
            if let Some(found) = self.agree(self.host.settings(id, &handles), &verdict) {
                let expected =
                    verdict.kept(&handles).into_iter().map(|(_, handle)| interest.settings(handle));
                assert_same(&found, &Vec::from_iter(expected), |_| String::new());
            }
            let observers = self.host.observers(id);
            assert_eq!(observers.len(), interest.observers.len());
            for observer in observers {
                assert_eq!(
                    self.host.observer_settings(id, observer),
                    interest.observer_settings(observer)
                );
            }
        }
    }
}
