//! The rows of the game that has every feature on at once.

use anyhow::Result;

use crate::figure::Figure;
use crate::race::{Bench, Lane, Round, TICK};

/// Views fill, and components have begun to go as well as come.
const WARM_UP: &str = "--warm-up 100";

fn run(bench: &Bench, workload: &str) -> Result<Lane> {
    let lane = bench.winners.ambit("game").replacen("game", workload, 1);
    let [lane] = bench.race_of([lane], WARM_UP)?;
    Ok(lane)
}

fn megabytes(round: &Round) -> Result<f64> {
    Ok((round.fact("bytes")? + round.fact("scratch_bytes")?) / 1e6)
}

pub fn tick(bench: &Bench) -> Result<Figure> {
    let lane = run(bench, "game")?;
    let note = format!("{:.0} MB, with 8 snapshots", megabytes(lane.last_round())?);
    Ok(Figure { value: Some(lane.ms(TICK)), against: None, ..Figure::cost(&lane, &lane, "", TICK) }
        .noting(note))
}

pub fn growth(bench: &Bench) -> Result<Figure> {
    Ok(Figure::cost(&run(bench, "game-10x")?, &run(bench, "game")?, "a tenth", TICK).scaled(0.1))
}

pub fn cells(bench: &Bench) -> Result<Figure> {
    let lanes = [",cell=32", ",cell=96", ",cell=768", ""].map(|cell| format!("game/ambit{cell}"));
    let mut lanes = bench.race_of(lanes, WARM_UP)?;
    let times = lanes.each_ref().map(|lane| format!("{:.1}", lane.ms(TICK))).join(", ");
    lanes.sort_by(|a, b| a.ms(TICK).total_cmp(&b.ms(TICK)));
    let [quickest, .., slowest] = &lanes;
    let note = format!("{times} ms with cells of 32, 96, 768 and none given");
    Ok(Figure::cost(slowest, quickest, "the quickest", TICK).noting(note))
}

pub fn kinds(bench: &Bench) -> Result<Figure> {
    let lane = bench.winners.ambit("game");
    let [few, many] = bench.race_of([format!("{lane},archetypes=2"), lane], WARM_UP)?;
    Ok(Figure::cost(&many, &few, "2 archetypes", TICK))
}

/// A young game takes turns with the old one, so that the machine's own drift cancels.
pub fn drift(bench: &Bench) -> Result<Figure> {
    let lane = bench.winners.ambit("game");
    let [old, young] =
        bench.race_of([format!("{lane},age=10000"), lane], &format!("{WARM_UP} --ticks 100"))?;
    let memory = megabytes(old.last_round())? / megabytes(young.last_round())?;
    let note = format!(
        "memory {memory:.2}; the 99th percentile is {:.2} of the median",
        old.p99_ms / old.median_ms
    );
    Ok(Figure::cost(&old, &young, "young", TICK).noting(note))
}
