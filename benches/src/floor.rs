//! How far each phase is from its floor: `memcpy` of the bytes that any design must read and write.

use anyhow::Result;
use serde::Serialize;

use crate::race::{Bench, TICK};

const POSITION: f64 = 12.0;
/// A handle or a user id.
const ID: f64 = 8.0;
/// A query's sphere, and the start and the count of its results.
const QUERY: f64 = 16.0 + 8.0;
/// A bit read and a bit written for each entity that an observer can see, within 108 m.
const VIEW: f64 = 2.0 / 8.0 * 0.025 * std::f64::consts::PI * 108.0 * 108.0;

#[derive(Serialize)]
pub struct Floor {
    pub name: String,
    /// `ms` over `memcpy_ms`.
    pub value: f64,
    pub ms: f64,
    pub bytes: f64,
    pub memcpy_ms: f64,
}

/// The bytes read plus the bytes written, by phase. `answers` are hits, or enters and leaves.
fn bytes(workload: &str, entities: f64, answers: f64) -> Vec<(&'static str, f64)> {
    let mut phases =
        vec![("write", entities * (ID + 2.0 * POSITION)), ("commit", entities * 2.0 * POSITION)];
    if workload == "field" {
        phases.push(("query", entities * (POSITION + ID) + entities / 10.0 * QUERY + answers * ID));
    } else {
        phases
            .push(("resolve", entities * POSITION + entities / 100.0 * VIEW + answers * 2.0 * ID));
        phases.push(("read", answers * 2.0 * ID));
    }
    phases
}

pub fn measure(bench: &Bench) -> Result<Vec<Floor>> {
    let mut floors = Vec::new();
    for workload in ["field", "server"] {
        let lane = bench.winners.ambit(workload);
        let probe = bench.trial(std::slice::from_ref(&lane), "")?.remove(0);
        let bytes = bytes(workload, probe.last_round().fact("entities")?, probe.answers);
        let sizes: String =
            bytes.iter().map(|(phase, bytes)| format!(",{phase}={bytes:.0}")).collect();
        let lanes = bench.race_of([lane, format!("{workload}/memcpy{sizes}")], "")?;
        let [ambit, memcpy] = lanes.map(|lane| lane.median_round(TICK).phases(TICK));
        for (((phase, bytes), (_, ms)), (_, memcpy_ms)) in bytes.into_iter().zip(ambit).zip(memcpy)
        {
            let name = format!("{workload}-{phase}");
            floors.push(Floor { name, value: ms / memcpy_ms, ms, bytes: bytes.round(), memcpy_ms });
        }
    }
    Ok(floors)
}
