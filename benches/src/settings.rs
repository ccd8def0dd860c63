//! The settings that each contender can choose from, and the sweep that finds the best.

use anyhow::{Result, ensure};
use xtask::shell;

use crate::race::{Bench, Phases, TICK};
use crate::winners::{FILE, parts};

pub const LIBRARIES: &[&str] = &["nanoflann", "boost", "bullet", "embree"];

/// What the contenders on a workload are compared by.
pub fn counted(workload: &str) -> Phases {
    match workload {
        "nearest" | "nearest-far" | "single" => &["query"],
        "spawn" => &["write", "commit"],
        _ => TICK,
    }
}

/// Settings of which a contender takes one. The first is used until the sweep reaches this axis.
type Axis = Vec<String>;

fn axis(key: &str, values: &str) -> Axis {
    values.split(' ').map(|value| format!("{key}={value}")).collect()
}

/// Ticks between two rebuilds. Each divides the 180 that a race or a trial measures.
const PERIODS: &str = "10 15 30 60 90 180";

fn axes(workload: &str, contender: &str) -> Vec<Axis> {
    // One row fixes the cell size for the grids, and another times only a build from nothing.
    let cells = |sizes| axis("cell", if workload == "server-small" { "32" } else { sizes });
    let builds_only = workload == "spawn";
    let mut axes = match contender {
        "ambit" if workload == "game" => vec![cells("96 256 384 512 768 1024")],
        "flat" if workload == "pairs" => vec![cells("8 9 10 12 16"), axis("simd", "widest avx2")],
        "flat" => vec![cells("4 6 9 13 18 25 35 50"), axis("simd", "widest avx2")],
        "hash" => vec![cells("16 24 32 48 64 96"), axis("load", "0.5 0.25 0.85")],
        "std-hash" => vec![cells("32 48 64 96 128 192"), axis("load", "0.5 0.25 1")],
        "nanoflann" => vec![axis("leaf", "4 6 10 16 32 64 128 256 512 1024")],
        "boost" => vec![axis("node", "4 8 16 32 64 128 256")],
        "embree" if builds_only => vec![axis("quality", "low medium")],
        "embree" => {
            vec![[axis("quality", "low medium"), axis("quality=refit,ticks", PERIODS)].concat()]
        }
        "bullet" => vec![
            [axis("update=refit,ticks", PERIODS), axis("update=reinsert,ticks", "8 30 90")]
                .concat(),
            axis("build", "clone insert"),
        ],
        _ => Vec::new(),
    };
    if workload == "mixed-ray" && matches!(contender, "boost" | "bullet") {
        axes.push(axis("piece", "50 25 100 200"));
    }
    if workload == "mixed-ray" && contender == "embree" {
        axes.extend(["quads", "spheres", "packets"].map(|key| axis(key, "no yes")));
    }
    if LIBRARIES.contains(&contender)
        && !builds_only
        && !matches!(workload, "single" | "mixed-pairs")
    {
        axes.insert(0, axis("presort", "yes no"));
    }
    axes
}

/// Settles one axis after another, each by a race of its settings against each other.
fn best_lane(bench: &Bench, workload: &str, contender: &str) -> Result<String> {
    let axes = axes(workload, contender);
    let lane =
        |chosen: &[&str]| [&[&*format!("{workload}/{contender}")], chosen].concat().join(",");
    let mut chosen: Vec<_> = axes.iter().map(|axis| axis[0].as_str()).collect();
    let options = match LIBRARIES.contains(&contender) {
        true => "--warm-up 6 --ticks 180 --ask-every 12",
        false => "--ticks 180",
    };
    for (at, axis) in axes.iter().enumerate().filter(|(_, axis)| axis.len() > 1) {
        let with = |setting| [&chosen[..at], &[setting], &chosen[at + 1..]].concat();
        let lanes: Vec<_> = axis.iter().map(|setting| lane(&with(setting))).collect();
        let mut best = f64::INFINITY;
        for (setting, result) in axis.iter().zip(bench.trial(&lanes, options)?) {
            let ms = result.ms(counted(workload));
            eprintln!("{ms:10.3} ms  {}", result.name);
            if ms < best {
                (best, chosen[at]) = (ms, setting);
            }
        }
    }
    Ok(lane(&chosen))
}

/// Sweeps the lanes that contain `text`, and records each winner as soon as it is known.
pub fn sweep(bench: &mut Bench, text: &str) -> Result<()> {
    let mut swept = false;
    for (at, line) in bench.winners.0.clone().iter().enumerate() {
        if let Some((workload, contender)) = parts(line).filter(|_| line.contains(text)) {
            shell::step(format_args!("Sweeping {contender} on {workload}"));
            bench.winners.0[at] = best_lane(bench, workload, contender)?;
            shell::write(FILE, bench.winners.0.join("\n") + "\n")?;
            swept = true;
        }
    }
    ensure!(swept, "no lane in {FILE} contains `{text}`");
    Ok(())
}
