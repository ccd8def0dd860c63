//! The rows for snapshots, checksums and saves.

use anyhow::Result;

use crate::figure::{Figure, Time};
use crate::race::{Bench, Phases, Round};
use crate::settings::counted;

const KEEP: Phases = &["keep"];

/// As many snapshots as the harness takes in turn.
const RING: u32 = 8;

pub fn copy(bench: &Bench, way: &str) -> Result<Figure> {
    // The world's own count includes the room for its first resolve, which would flatter the row.
    let held = |lane| settled(bench, lane)?.fact("bytes");
    let ring = held("both/ambit,keep=snapshot")? - held("both/ambit")?;
    over_memcpy(bench, way, ring / f64::from(RING), RING)
}

pub fn checksum(bench: &Bench) -> Result<Figure> {
    // A handle, a user id and three floats.
    over_memcpy(bench, "checksum", 28.0 * settled(bench, "both/ambit")?.fact("entities")?, 1)
}

pub fn save(bench: &Bench) -> Result<Figure> {
    over_memcpy(bench, "save", settled(bench, "both/ambit,keep=save")?.fact("save_bytes")?, 1)
}

pub fn quiet(bench: &Bench) -> Result<Figure> {
    let lane = |workload| format!("{workload}/ambit,keep=snapshot");
    let [quiet, moving] = bench.race_of([lane("scenery"), lane("both")], "")?;
    Ok(Figure::cost(&quiet, &moving, "all moving", KEEP))
}

pub fn load(bench: &Bench) -> Result<Figure> {
    let lanes = ["field/ambit,keep=load", "spawn/ambit,fresh=yes"].map(String::from);
    let [load, spawn] = bench.race_of(lanes, "--warm-up 5")?;
    let against = Time { label: "spawning".into(), ms: spawn.ms(counted("spawn")) };
    Ok(Figure {
        value: Some(load.ms(KEEP) / against.ms),
        ambit_ms: Some(load.ms(KEEP)),
        against: Some(against),
        ..Figure::default()
    })
}

/// A lane's facts after the warm-up.
fn settled(bench: &Bench, lane: &str) -> Result<Round> {
    Ok(bench.trial(&[lane.into()], "--ticks 1")?[0].last_round().clone())
}

fn over_memcpy(bench: &Bench, way: &str, bytes: f64, ring: u32) -> Result<Figure> {
    let lanes =
        [format!("both/ambit,keep={way}"), format!("both/memcpy,keep={},ring={ring}", 2.0 * bytes)];
    let [ambit, memcpy] = bench.race_of(lanes, "")?;
    Ok(Figure::cost(&ambit, &memcpy, "memcpy", KEEP).noting(format!("{:.1} MB", bytes / 1e6)))
}
