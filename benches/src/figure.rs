//! What a row measures.

use anyhow::{Context, Result};
use serde::Serialize;

use crate::race::{Lane, Pairs, Phases};

#[derive(Clone, Serialize)]
pub struct Time {
    pub label: String,
    pub ms: f64,
}

/// What a row measured.
#[derive(Default, Serialize)]
pub struct Figure {
    /// Nothing if this machine cannot measure it; `note` then says why.
    pub value: Option<f64>,
    pub ambit_ms: Option<f64>,
    pub against: Option<Time>,
    /// The parts of `ambit_ms`.
    pub phases: Pairs,
    pub note: String,
    /// For a race against peers, its workload and the times of all who ran, Ambit's first.
    pub race: Option<(String, Vec<Time>)>,
}

impl Figure {
    /// The time of `lane` over that of `base`.
    pub fn cost(lane: &Lane, base: &Lane, label: &str, counted: Phases) -> Self {
        let (ms, base_ms) = (lane.ms(counted), base.ms(counted));
        Self {
            value: Some(ms / base_ms),
            ambit_ms: Some(ms),
            against: Some(Time { label: label.into(), ms: base_ms }),
            phases: lane.median_round(counted).phases(counted),
            ..Self::default()
        }
    }

    pub fn unmeasurable(why: &str) -> Self {
        Self::default().noting(why)
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self { value: self.value.map(|value| value * factor), ..self }
    }

    pub fn noting(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    /// The highest of several costs, with a note of them all.
    pub fn worst(cases: Vec<(String, Self)>) -> Result<Self> {
        let value = |figure: &Self| figure.value.unwrap_or(f64::NAN);
        let notes: Vec<_> =
            cases.iter().map(|(case, figure)| format!("{case}: {:.2}", value(figure))).collect();
        let worst = cases
            .into_iter()
            .map(|(_, figure)| figure)
            .max_by(|a, b| value(a).total_cmp(&value(b)));
        Ok(worst.context("there is no case")?.noting(notes.join("; ")))
    }
}
