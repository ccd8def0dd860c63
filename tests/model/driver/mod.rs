//! Makes the same random calls, valid and not, on the engine and on the reference model, and panics
//! at the first difference.

mod batches;
mod changes;
pub mod damage;
pub mod dice;
mod dispatch;
mod entities;
mod interest;
mod queries;
mod schema;
mod transfer;
mod updates;
mod value;
mod values;

use std::collections::BTreeMap;
use std::fmt::Debug;

use ambit::*;

use self::dice::Dice;
use self::value::Keepsakes;
use self::values::Terrain;
use crate::host::{Habits, Host, Machine, Outcome};
use crate::reference::contacts::Contacts;
use crate::reference::dispatch::{Dispatch, Schedule};
use crate::reference::interest::Interest;
use crate::reference::world::World;
use crate::reference::{REFUSED, Verdict};
use crate::terms::*;

/// The part of the engine that a run spends most of its steps on.
#[derive(Clone, Copy, Debug)]
pub enum Focus {
    Entities,
    Queries,
    Interest,
    Dispatch,
}

pub const FOCI: [Focus; 4] = [Focus::Entities, Focus::Queries, Focus::Interest, Focus::Dispatch];

/// A kind of step: its name, its weight under each focus, and its code.
type Action = (&'static str, [usize; 4], fn(&mut Driver));

const ACTIONS: &[Action] = &[
    ("commit", [16, 14, 14, 14], Driver::commit),
    ("change stage", [6, 1, 1, 1], Driver::change_stage),
    ("change realms", [2, 1, 1, 1], Driver::change_realms),
    ("spawn", [8, 7, 6, 6], Driver::spawn),
    ("reserve", [4, 1, 1, 1], Driver::reserve),
    ("request", [24, 9, 10, 10], Driver::request),
    ("change", [12, 5, 5, 4], Driver::change),
    ("write", [10, 10, 12, 12], Driver::write),
    ("iterate", [7, 3, 2, 2], Driver::iterate),
    ("read", [12, 0, 0, 0], Driver::read),
    ("inspect", [5, 0, 0, 0], Driver::inspect),
    ("survey", [1, 1, 1, 1], Driver::survey),
    ("query", [8, 40, 5, 0], Driver::query),
    ("pairs", [1, 5, 1, 0], Driver::pairs),
    ("contacts", [3, 5, 1, 0], Driver::contacts),
    ("stir", [0, 2, 8, 0], Driver::stir),
    ("change interests", [1, 0, 4, 0], Driver::change_interests),
    ("set observers", [1, 0, 18, 0], Driver::set_observers),
    ("set entities", [1, 0, 16, 0], Driver::set_entities),
    ("resolve", [1, 0, 20, 0], Driver::resolve),
    ("read an interest", [1, 0, 6, 0], Driver::read_interest),
    ("take updates", [1, 0, 14, 0], Driver::take_updates),
    ("return updates", [0, 0, 3, 0], Driver::return_updates),
    ("change tiers", [1, 0, 0, 8], Driver::change_tiers),
    ("change schedules", [1, 0, 0, 1], Driver::change_schedules),
    ("advance", [1, 0, 1, 36], Driver::advance),
    ("export or import", [4, 1, 6, 1], Driver::transfer),
    ("read back", [2, 0, 2, 0], Driver::read_back),
];

/// Steps that a replay leaves out: registering outlasts a restore, and the others would nest.
const ONCE: &[Action] = &[
    ("extend the schema", [2, 1, 1, 1], Driver::extend_schema),
    ("keep the world", [2, 1, 2, 2], Driver::keep),
    ("go back", [1, 1, 1, 1], Driver::go_back),
    ("replay", [1, 1, 1, 1], Driver::replay),
];

pub struct Driver {
    dice: Dice,
    terrain: Terrain,
    host: Host,
    world: World,
    interests: BTreeMap<u32, Interest>,
    contacts: BTreeMap<u32, Contacts>,
    dispatch: Dispatch,
    schedules: BTreeMap<u32, Schedule>,
    /// Some handles that have died, and the ids of destroyed realms.
    dead: Vec<u64>,
    former_realms: Vec<u32>,
    /// The jobs run since the last commit.
    jobs: Vec<u64>,
    kept: Keepsakes,
    /// Whether all interests are part of the simulation.
    rewinds: bool,
    focus: Focus,
    machine: Machine,
    /// For the report of a failure.
    label: String,
    step: (usize, &'static str),
}

/// Runs until the dice are spent, and returns a digest of all that the engine answered.
pub fn run(label: &str, dice: Dice, machine: Machine, focus: Focus) -> u64 {
    play(label, dice, machine, focus).host.digest()
}

fn play(label: &str, dice: Dice, machine: Machine, focus: Focus) -> Driver {
    let mut driver = Driver {
        terrain: Terrain::new(&dice),
        dice,
        host: Host::new(machine),
        world: World::default(),
        interests: BTreeMap::new(),
        contacts: BTreeMap::new(),
        dispatch: Dispatch::new(),
        schedules: BTreeMap::new(),
        dead: Vec::new(),
        former_realms: Vec::new(),
        jobs: Vec::new(),
        kept: Keepsakes::default(),
        rewinds: label.ends_with(['1', '4', '7']),
        focus,
        machine,
        label: format!("{label}, {focus:?}, {machine:?}"),
        step: (0, "set up"),
    };
    driver.set_up();
    driver.take_steps(&[ACTIONS, ONCE], |_| ());
    driver
}

impl Drop for Driver {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let Self { label, step: (step, action), terrain, host, world, .. } = self;
            eprintln!("{label}: failed at step {step} ({action})");
            eprintln!("{terrain:?}\n{:?}\n{:?}", host.habits, world.realms);
        }
    }
}

fn by_handle(mut hits: Vec<Hit>) -> Vec<Hit> {
    hits.sort_by_key(|hit| (hit.entity, hit.user_id));
    hits
}

/// Compares two lists, and reports the first difference in place of both lists.
#[track_caller]
fn assert_same<T: PartialEq + Debug>(engine: &[T], model: &[T], context: impl Fn(&T) -> String) {
    let Some(at) = (0..engine.len().max(model.len())).find(|&at| engine.get(at) != model.get(at))
    else {
        return;
    };
    let show = |list: &[T]| {
        let item = list.get(at).map(|item| format!("{item:?}\n  {}", context(item)));
        format!("{} elements; element {at} is {}", list.len(), item.unwrap_or("missing".into()))
    };
    panic!("the engine has {}\nthe model has {}", show(engine), show(model));
}

impl Driver {
    /// Takes steps until the dice are spent, and calls `between` before each.
    fn take_steps(&mut self, actions: &[&[Action]], between: impl Fn(&Self)) {
        let weighted = actions
            .iter()
            .copied()
            .flatten()
            .flat_map(|action| vec![action; action.1[self.focus as usize]]);
        let weighted: Vec<&Action> = weighted.collect();
        while self.dice.next_step() {
            let &(name, _, action) = self.dice.pick(&weighted);
            self.step = (self.step.0 + 1, name);
            self.change_habits();
            self.dispatch.choose_cell_sizes(&mut self.world, &mut self.schedules);
            between(self);
            action(self);
        }
    }

    /// Checks a call's status and skipped elements. Returns its value if it succeeded.
    #[track_caller]
    fn agree<T>(&self, outcome: Outcome<T>, verdict: &Verdict) -> Option<T> {
        let faults = &verdict.faults;
        match &outcome {
            Err(failure) => {
                assert!(faults.contains(&failure.status), "{failure:?}, not {faults:?}")
            }
            Ok(_) => {
                assert!(verdict.passes(), "the call should have failed with one of {faults:?}")
            }
        }
        if let (Ok(_), Some(skipped), true) = (&outcome, &verdict.skipped, self.world.skips) {
            assert_eq!(&self.host.skipped(), skipped, "the wrong elements were skipped");
        }
        outcome.ok()
    }

    fn about(&self, entity: u64) -> String {
        let entity = self.world.entities.get(&entity);
        format!("{:?}", entity.map(|entity| (entity.archetype, &entity.place, entity.shape)))
    }

    /// Compares a list in no stated order with one in the order of handles.
    #[track_caller]
    fn assert_same_hits(&self, engine: Vec<Hit>, model: &[Hit]) {
        assert_same(&by_handle(engine), model, |hit| self.about(hit.entity));
        self.compare_deliveries(|_| None);
    }

    /// Compares the values that came beside the last lists, given the query and the jump of each that is of the past.
    fn compare_deliveries<'a>(&self, past: impl Fn(usize) -> Option<(&'a Query, f64)>) {
        for delivery @ Delivery { list, entity, component, value } in &self.host.deliveries.take() {
            let expected = self.world.delivery(*entity, *component, past(*list));
            assert_eq!(*value, expected, "{delivery:?} as of {:?}", past(*list));
        }
    }

    fn change_habits(&mut self) {
        self.host.habits = Habits {
            skips: self.dice.one_in(4),
            padding: self.dice.pick(&[0, 0, 4, 13]),
            repeats: self.dice.one_in(2),
            capacity: self.dice.pick(&[0, 7, 100, 4000]),
            fewer_arrays: self.dice.pick(&[
                None,
                None,
                Some(0),
                Some(1),
                Some(2),
                Some(4),
                Some(9),
            ]),
        };
        self.world.skips = self.host.habits.skips;
        let components = self.dice.some(4, &self.world.components).into_iter();
        let columns = components.map(|(&id, component)| (id, component.default.len()));
        self.host.columns = columns.take(self.dice.pick(&[0, 0, 1, 3])).collect();
    }

    /// Goes on as a new job on some stage, or as job 0 on the world itself.
    fn change_stage(&mut self) {
        let stage = self.dice.below(4);
        let mut job = if stage == 0 { 0 } else { 1 + self.dice.below(20) as u64 };
        while job != 0 && self.jobs.contains(&job) {
            job += 1 << 33;
        }
        self.jobs.push(job);
        self.work_as(stage, job);
    }

    fn work_as(&mut self, stage: usize, job: u64) {
        self.host.work_as(stage, job);
        self.world.job = job;
        self.world.is_on_a_stage = stage != 0;
    }

    fn commit(&mut self) {
        let last = self.world.tick;
        if let Some(tick) = last.filter(|_| self.dice.one_in(30)) {
            let faults = [REFUSED, &[AMBIT_ERROR_HISTORY]].concat();
            self.agree(self.host.commit(Some(tick)), &Verdict { faults, skipped: None });
            return;
        }
        let next = last.map_or(0, |tick| tick + 1);
        self.commit_as(self.dice.pick(&[None, Some(next), Some(next), Some(next + 2)]));
    }

    fn commit_as(&mut self, tick: Option<u64>) {
        let kinds =
            if self.dice.one_in(2) { ALL_EVENTS } else { self.dice.word() as u32 & ALL_EVENTS };
        self.host.enable_events(kinds);
        let handles: Vec<u64> =
            self.world.entities.keys().chain(self.world.reserved.keys()).copied().collect();

        let warning = self.host.commit(tick).unwrap();
        let (events, has_dropped) = self.world.commit(tick);
        self.schedules.values_mut().for_each(Schedule::disturb);
        self.interests.values_mut().for_each(|interest| interest.after_commit(&self.world));
        self.dead.extend(handles.iter().filter(|e| !self.world.entities.contains_key(e)).take(20));
        self.work_as(0, 0);
        self.jobs.clear();

        for kind in (0..EVENT_KINDS).map(|bit| 1 << bit).filter(|kind| kinds & kind != 0) {
            let mut found = self.host.events(kind).unwrap();
            found.sort();
            let expected: Vec<Event> = events.iter().filter(|e| e.0 == kind).map(|e| e.1).collect();
            assert_same(&found, &expected, |event| {
                format!("kind {kind}, {}", self.about(event.entity))
            });
        }
        let invalid = self.world.committed().filter(|(_, entity)| entity.is_invalid);
        let invalid: Vec<Hit> = invalid.map(|(handle, _)| self.world.hit(handle)).collect();
        self.assert_same_hits(self.host.list_invalid(), &invalid);
        let expected = has_dropped.then_some(AMBIT_WARNING_DROPPED);
        let expected = expected.or((!invalid.is_empty()).then_some(AMBIT_WARNING_INVALID_SHAPE));
        assert_eq!(warning.as_ref().map(|(status, _)| *status), expected, "{warning:?}");
    }

    /// Compares the counters that do not depend on how the engine files entities, and draws a realm.
    fn survey(&mut self) {
        let (stats, realm) = (self.host.stats(), self.realm());
        let count = |test: &dyn Fn(u32, Vec3) -> bool| {
            let all = self.world.committed();
            all.filter(|(_, e)| e.shape.is_some_and(|s| test(e.place.realm, s.centre()))).count()
                as u64
        };
        assert_eq!(stats.positioned_entities, count(&|_, _| true));
        let all = stats.positioned_entities + stats.unpositioned_entities;
        assert_eq!(all, self.world.committed().count() as u64);

        let verdict =
            Verdict::requiring(self.world.realms.contains_key(&realm), AMBIT_ERROR_UNKNOWN);
        let Some(telemetry) = self.agree(self.host.telemetry(realm), &verdict) else { return };
        let grid = self.world.realms[&realm];
        let is_outside = |at: Vec3| grid.axes().any(|k| at[k] < grid.min[k] || at[k] > grid.max[k]);
        assert_eq!(telemetry.entities, count(&|own, _| own == realm));
        assert_eq!(telemetry.clamped_entities, count(&|own, at| own == realm && is_outside(at)));
        assert!(telemetry.occupied_cells <= telemetry.entities);
        assert!((telemetry.clusters..=16 * telemetry.clusters).contains(&telemetry.entities));

        let (cell_size, _) = self.host.advice(realm).unwrap();
        assert!(cell_size > 0.0 && cell_size.is_finite(), "the advice is a cell of {cell_size}");
        let lines = self.host.lines(realm, self.dice.below(32) as u32).unwrap();
        assert!(lines.iter().all(|(ends, _)| !ends.as_flattened().iter().any(|n| n.is_nan())));
        if self.dice.one_in(2) {
            self.host.trim();
        }
    }
}
