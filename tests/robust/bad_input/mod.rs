//! Every export is called once with good arguments, and then once for each way to spoil one of
//! them, each time on a fresh world. A refusal must name the call, the argument and the element,
//! and change nothing. An odd but valid argument must do just what the plain one does.

mod askers;
mod descriptors;
mod probe;
mod queries;
mod saves;
mod scene;
mod table;
mod worldless;

use std::collections::BTreeSet;

use self::probe::{Expected, Fault, Probe};
use self::table::{Effect, Row, TABLE};
use crate::host::*;
use crate::view::{View, differences};

/// What came of one call.
struct Trial {
    status: i32,
    message: String,
    outputs: Vec<Vec<u8>>,
    future: View,
    is_batched: bool,
    /// What was done to the arguments, unless the row has no such fault.
    fault: Option<(String, Expected)>,
}

fn run(row: &Row, fault: Fault) -> Trial {
    let scene = row.scene();
    let probe = Probe::new(&scene, fault);
    let status = (row.call)(&probe, &scene);
    Trial {
        status,
        message: probe.message(),
        outputs: probe.outputs(row.name),
        is_batched: probe.is_batched(),
        fault: probe.fault(),
        future: scene.future(),
    }
}

fn judge(row: &Row, trial: &Trial, good: &Trial, untouched: &View) -> Result<(), String> {
    let require = |holds: bool, problem: &str| holds.then_some(()).ok_or(problem.to_owned());
    let has_status = |status| require(trial.status == status, &format!("expected status {status}"));
    let leads_to = |future| match differences(&trial.future, future) {
        topics if topics.is_empty() => Ok(()),
        topics => Err(format!("the world differs in {topics:?}")),
    };
    match &trial.fault.as_ref().unwrap().1 {
        Expected::Same => {
            has_status(AMBIT_OK)?;
            require(trial.outputs == good.outputs, "the outputs differ")?;
            leads_to(&good.future)
        }
        Expected::Status(status) => has_status(*status),
        Expected::Skipped => {
            has_status(AMBIT_WARNING_SKIPPED)?;
            require(trial.outputs.contains(&probe::LAST_SKIPPED.to_vec()), "wrong flags")
        }
        Expected::Refused(status, words) => {
            has_status(*status)?;
            for word in words.iter().chain([&row.name]) {
                require(mentions(&trial.message, word), &format!("no {word:?} in the message"))?;
            }
            leads_to(untouched)
        }
    }
}

#[test]
fn every_export_refuses_bad_arguments_and_accepts_odd_ones() {
    let mut problems = Vec::new();
    for row in TABLE {
        let (good, untouched) = (run(row, Fault::None), row.scene().future());
        assert_eq!(good.status, AMBIT_OK, "{}", good.message);
        // Were a call's effect invisible, a refusal could have that effect unnoticed.
        let effect = if good.future == untouched { Effect::Looks } else { Effect::Changes };
        if effect != row.effect {
            problems.push(format!("{} is not listed as {effect:?}", row.name));
        }
        let spoilt = (0..).map(|number| run(row, Fault::Number(number)));
        let empty = good.is_batched.then(|| run(row, Fault::EmptyBatch));
        for trial in spoilt.take_while(|trial| trial.fault.is_some()).chain(empty) {
            if let Err(problem) = judge(row, &trial, &good, &untouched) {
                let Trial { status, message, fault, .. } = trial;
                let (name, fault) = (row.name, fault.unwrap().0);
                problems.push(format!("{name}, {fault}: {problem}; got {status}, {message:?}"));
            }
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn the_table_has_every_export_of_the_header() {
    let header = header();
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let declared: BTreeSet<&str> = header
        .lines()
        .filter(|line| !line.trim_start().starts_with(['/', '*']))
        .filter_map(|line| line.split_once('(')?.0.rsplit(|c| !is_in_name(c)).next())
        .filter(|name| name.starts_with("ambit_"))
        .collect();
    let tested = TABLE.iter().map(|row| row.name).chain(worldless::EXPORTS.iter().copied());
    let tested = BTreeSet::from_iter(tested);
    assert_eq!(Vec::from_iter(declared.symmetric_difference(&tested)), [&""; 0]);
}
