//! Running races on the harness and reading their results. Rows that need the same race share it.

use std::cell::RefCell;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;
use xtask::shell::Run;

use crate::build::Harness;
use crate::winners::Winners;

/// Names with a number each, in order.
pub type Pairs = Vec<(String, f64)>;

/// The phases that a time counts.
pub type Phases = &'static [&'static str];
/// Counts every phase.
pub const TICK: Phases = &[];

#[derive(Clone, Deserialize)]
pub struct Round {
    ms: Pairs,
    facts: Pairs,
}

impl Round {
    pub fn phases(&self, counted: Phases) -> Pairs {
        let counts = |phase: &str| counted.is_empty() || counted.contains(&phase);
        self.ms.iter().filter(|(phase, _)| counts(phase)).cloned().collect()
    }

    pub fn ms(&self, counted: Phases) -> f64 {
        self.phases(counted).iter().map(|(_, ms)| ms).sum()
    }

    pub fn fact(&self, name: &str) -> Result<f64> {
        let fact = self.facts.iter().find(|(fact, _)| fact == name);
        Ok(fact.with_context(|| format!("the harness did not report `{name}`"))?.1)
    }
}

/// How one contender did on one workload.
#[derive(Clone, Deserialize)]
pub struct Lane {
    /// `WORKLOAD/CONTENDER,key=value,...`
    #[serde(rename = "lane")]
    pub name: String,
    pub instructions: String,
    pub median_ms: f64,
    pub p99_ms: f64,
    /// Hits, enters and leaves in a mean tick.
    pub answers: f64,
    /// At least one.
    pub rounds: Vec<Round>,
}

impl Lane {
    pub fn median_round(&self, counted: Phases) -> &Round {
        let mut rounds: Vec<_> = self.rounds.iter().collect();
        rounds.sort_by(|a, b| a.ms(counted).total_cmp(&b.ms(counted)));
        rounds[rounds.len() / 2]
    }

    pub fn ms(&self, counted: Phases) -> f64 {
        self.median_round(counted).ms(counted)
    }

    pub fn last_round(&self) -> &Round {
        &self.rounds[self.rounds.len() - 1]
    }

    pub fn workload(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    pub fn contender(&self) -> &str {
        self.name.split(['/', ',']).nth(1).unwrap_or_default()
    }
}

/// Everything that a row needs to measure itself.
pub struct Bench {
    pub harness: Harness,
    pub winners: Winners,
    pub cpu_time: bool,
    seed: u64,
    /// The arguments of each race so far, and its lanes.
    finished: RefCell<Vec<(String, Vec<Lane>)>>,
}

impl Bench {
    pub fn new(harness: Harness, winners: Winners, seed: u64, cpu_time: bool) -> Self {
        Self { harness, winners, cpu_time, seed, finished: RefCell::default() }
    }

    /// Races lanes by the standard method, changed by the harness's `options`.
    pub fn race(&self, lanes: &[String], options: &str) -> Result<Vec<Lane>> {
        self.race_on(self.harness.command(), lanes, options)
    }

    /// As `race`, for a fixed number of lanes.
    pub fn race_of<const N: usize>(&self, lanes: [String; N], options: &str) -> Result<[Lane; N]> {
        self.race(&lanes, options)?.try_into().ok().context("the harness left out a lane")
    }

    /// As `race`, in another host of the harness.
    pub fn race_on(&self, host: Command, lanes: &[String], options: &str) -> Result<Vec<Lane>> {
        let key = format!("{options} {lanes:?}");
        if let Some((_, lanes)) = self.finished.borrow().iter().find(|(known, _)| *known == key) {
            return Ok(lanes.clone());
        }
        let lanes = self.run(host, lanes, options)?;
        self.finished.borrow_mut().push((key, lanes.clone()));
        Ok(lanes)
    }

    /// A race that only helps to choose settings, and is left out of the report.
    pub fn trial(&self, lanes: &[String], options: &str) -> Result<Vec<Lane>> {
        self.run(
            self.harness.command(),
            lanes,
            &format!("--cpu-time --rounds 1 --checked 1 {options}"),
        )
    }

    pub fn lanes_run(&self) -> Vec<Lane> {
        self.finished.borrow().iter().flat_map(|(_, lanes)| lanes.clone()).collect()
    }

    fn run(&self, mut host: Command, lanes: &[String], options: &str) -> Result<Vec<Lane>> {
        host.args(["--json", "--seed", &self.seed.to_string()])
            .args(self.cpu_time.then_some("--cpu-time"));
        let output = host.args(options.split_whitespace()).args(lanes).read()?;
        output
            .lines()
            .map(|line| serde_json::from_str(line).with_context(|| line.to_owned()))
            .collect()
    }
}
