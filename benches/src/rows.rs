//! The rows: what each one races, how its figure follows from the times, and its target.

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use xtask::dotnet::Dotnet;

use self::Target::{AtLeast, AtMost, Reported};
use crate::figure::{Figure, Time};
use crate::race::{Bench, Lane, Pairs, Phases, Round, TICK};
use crate::settings::{LIBRARIES, counted};
use crate::{game, keeping};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    /// The figure is only of interest.
    Reported,
}

impl Target {
    pub fn is_met(self, value: f64) -> bool {
        match self {
            AtLeast(least) => value >= least,
            AtMost(most) => value <= most,
            Reported => true,
        }
    }
}

#[derive(Serialize)]
pub struct Row {
    pub name: &'static str,
    pub about: &'static str,
    pub target: Target,
    /// A higher aim, for the headline rows.
    pub goal: Option<f64>,
    #[serde(skip)]
    pub measure: fn(&Bench) -> Result<Figure>,
}

impl Row {
    pub const fn new(
        name: &'static str,
        target: Target,
        about: &'static str,
        measure: fn(&Bench) -> Result<Figure>,
    ) -> Self {
        Self { name, about, target, goal: None, measure }
    }

    const fn goal(self, goal: f64) -> Self {
        Self { goal: Some(goal), ..self }
    }
}

const FLAT: &[&str] = &["flat"];
const HASH: &[&str] = &["hash", "std-hash"];

#[rustfmt::skip]
pub const ALL: &[Row] = &[
    Row::new("field-vs-library", AtLeast(8.0), "Speed-up of a field tick over the best library",
        |bench| versus(bench, "field", LIBRARIES)).goal(9.0),
    Row::new("field-vs-flat", AtLeast(1.0), "The same over a hand-vectorised flat grid",
        |bench| versus(bench, "field", FLAT)).goal(1.25),
    Row::new("kinds-vs-flat", AtLeast(1.0), "The same with 50 archetypes",
        |bench| versus(bench, "kinds", FLAT)),
    Row::new("server-vs-hash", AtLeast(4.5), "Speed-up of a server tick over the hash grid",
        |bench| versus(bench, "server", HASH)),
    Row::new("server-vs-flat", AtLeast(1.1), "The same over the flat grid",
        |bench| versus(bench, "server", FLAT)),
    Row::new("server-small-vs-hash", AtLeast(5.0), "Over the hash grid, with 10k entities",
        |bench| versus(bench, "server-small", HASH)),
    Row::new("server-kinds-vs-flat", AtLeast(1.1), "Over the flat grid, with 50 archetypes",
        |bench| versus(bench, "server-kinds", FLAT)),
    Row::new("server-split-cost", AtMost(2.5), "Server tick in 8 partitions, over the plain one",
        |bench| server_cost(bench, "server-split")),
    Row::new("server-rules-cost", AtMost(2.5), "Server tick with rules, over the plain one",
        |bench| server_cost(bench, "server-rules")),
    Row::new("server-all-cost", AtMost(2.5), "The same with every feature of interest",
        |bench| server_cost(bench, "server-all")),
    Row::new("updates-vs-hand", AtLeast(2.0), "Speed-up of choosing 40 updates each over a host's loop",
        updates),
    Row::new("towns-vs-library", AtLeast(8.0), "Speed-up of a towns tick over the best library",
        |bench| versus(bench, "towns", LIBRARIES)),
    Row::new("nearest-vs-library", AtLeast(3.0), "The same for nearest-8 queries alone",
        |bench| versus(bench, "nearest", LIBRARIES)),
    Row::new("nearest-far-vs-library", AtLeast(1.1), "The same from mostly empty space",
        |bench| versus(bench, "nearest-far", LIBRARIES)),
    Row::new("single-vs-library", AtLeast(5.0), "The same for radius queries, one per call",
        |bench| versus(bench, "single", LIBRARIES)),
    Row::new("box-vs-library", AtLeast(6.0), "The same for a mixed tick with box queries",
        |bench| versus(bench, "mixed-box", LIBRARIES)),
    Row::new("ray-vs-library", AtLeast(1.8), "The same with rays",
        |bench| versus(bench, "mixed-ray", LIBRARIES)),
    Row::new("frustum-vs-library", AtLeast(7.0), "The same with frusta",
        |bench| versus(bench, "mixed-frustum", LIBRARIES)),
    Row::new("pairs-vs-library", AtLeast(3.3), "The same with all pairs of overlapping spheres",
        |bench| versus(bench, "mixed-pairs", LIBRARIES)),
    Row::new("pairs-vs-flat", AtLeast(0.8), "All pairs within 8 m in field, over the flat grid",
        |bench| versus(bench, "pairs", FLAT)),
    Row::new("targets-front-vs-hand", AtLeast(1.2), "Speed-up of picking targets on a front, over a ring search",
        |bench| targets(bench, "front")),
    Row::new("targets-melee-vs-hand", AtLeast(5.0), "The same in a melee",
        |bench| targets(bench, "melee")),
    Row::new("fog-cost", AtMost(2.0), "Exact fog of war over stamped tiles, on a front or in a melee, whichever is worse", fog),
    Row::new("contacts-cost", AtMost(1.5), "Resolving a contact list in a melee, over the query for its pairs",
        |bench| battle_cost(bench, "melee-contacts", "pairs")),
    Row::new("history-cost", AtMost(1.6), "Write and commit with 16 ticks of history, over none", history),
    Row::new("past-cost", AtMost(2.0), "Rays between earlier ticks, over the same rays now", past),
    Row::new("game", Reported, "Milliseconds in a tick of a game with every feature on", game::tick),
    Row::new("game-growth", AtMost(2.0), "Its time per entity at ten times the size", game::growth),
    Row::new("game-cell-cost", AtMost(1.3), "Its slowest tick over its quickest, by cell size", game::cells),
    Row::new("game-kinds-cost", AtMost(1.25), "Its tick over the same in 2 archetypes", game::kinds),
    Row::new("game-drift", AtMost(1.2), "Its tick after 10,000 ticks, over that of a young one", game::drift),
    Row::new("growth", AtMost(3.0), "Time per entity at 1M over that at 100k", growth),
    Row::new("quiet-cost", AtMost(0.15), "Write and commit with 1% moving, over all moving",
        |bench| field_cost(bench, "quiet/ambit", "all moving", &["write", "commit"])),
    Row::new("spawn-vs-library", AtLeast(1.5), "Speed-up of spawning over the best bulk build", spawn),
    Row::new("iterate-cost", AtMost(1.4), "Integrating chunks, over plain arrays", iterate),
    Row::new("partition-cost", AtMost(1.0), "Moves between partitions, over hecs",
        |bench| over_hecs(bench, "balls")),
    Row::new("convert-cost", AtMost(1.25), "Adding and removing a component, over hecs",
        |bench| over_hecs(bench, "buffs")),
    Row::new("set-cost", AtMost(7.0), "Time per member of a set, over plain iteration", set),
    Row::new("tier-cost", AtMost(0.8), "Dispatch by tiers, over integrating all", tier),
    Row::new("tier-viewpoints-cost", Reported, "Advancing with 5,000 moving viewpoints, over one",
        tier_viewpoints),
    Row::new("snapshot-cost", AtMost(2.0), "Taking a snapshot, over memcpy of the world's bytes",
        |bench| keeping::copy(bench, "snapshot")),
    Row::new("restore-cost", AtMost(2.0), "The same for restoring one",
        |bench| keeping::copy(bench, "restore")),
    Row::new("snapshot-quiet-cost", AtMost(0.35), "A snapshot with 90% static, over all moving",
        keeping::quiet),
    Row::new("checksum-cost", AtMost(2.0), "A checksum, over memcpy of the bytes covered",
        keeping::checksum),
    Row::new("save-cost", AtMost(5.0), "Saving, over memcpy of the save", keeping::save),
    Row::new("load-cost", AtMost(1.0), "Loading, over spawning and committing", keeping::load),
    Row::new("workers-efficiency", AtLeast(0.8), "Gain of 2 workers over that of 2 worlds", workers),
    Row::new("cpp-cost", AtMost(1.05), "Field tick from C++, over the same from C",
        |bench| field_cost(bench, "field/cpp", "C", TICK)),
    Row::new("csharp-cost", AtMost(1.1), "Field tick from C#, over the same from C", csharp),
    Row::new("avx2-cost", AtMost(1.7), "Tick held to AVX2, over AVX-512", avx2),
    Row::new("tail-cost", AtMost(2.0), "99th-percentile tick over the median, with churn", tail),
    Row::new("single-cost", Reported, "Queries one per call, over a batch",
        |bench| field_cost(bench, "field/ambit,single=yes", "batched", &["query"])),
    Row::new("realms-cost", AtMost(3.0), "Field tick as 1,000 realms, over one",
        |bench| field_cost(bench, "realms/ambit", "one realm", TICK)),
    Row::new("field-bytes", AtMost(110.0), "Heap bytes per entity in field, with scratch", bytes),
];

fn label(contender: &str) -> &str {
    match contender {
        "ambit" => "Ambit",
        "boost" => "Boost R-tree",
        "bullet" => "Bullet",
        "embree" => "Embree",
        "flat" => "flat grid",
        "hash" => "hash grid",
        "std-hash" => "hash grid (std)",
        other => other,
    }
}

/// The speed-up over the fastest of `peers`, in the one race of all who run the workload.
fn versus(bench: &Bench, workload: &str, peers: &[&str]) -> Result<Figure> {
    speed_up(&bench.race(&bench.winners.all(workload), "")?, peers)
}

fn speed_up(lanes: &[Lane], peers: &[&str]) -> Result<Figure> {
    let ambit =
        lanes.iter().find(|lane| lane.contender() == "ambit").context("Ambit has no lane")?;
    let counted = counted(ambit.workload());
    let time = |lane: &Lane| Time { label: label(lane.contender()).into(), ms: lane.ms(counted) };
    let mut others: Vec<_> = lanes.iter().filter(|lane| lane.contender() != "ambit").collect();
    others.sort_by(|a, b| a.ms(counted).total_cmp(&b.ms(counted)));

    let mut rivals = others.iter().filter(|lane| peers.contains(&lane.contender()));
    let best = rivals.next().context("no peer has a lane")?;
    let slower: Vec<_> = rivals
        .map(|lane| {
            format!("{:.2} over {}", lane.ms(counted) / ambit.ms(counted), time(lane).label)
        })
        .collect();
    let times = [ambit].iter().chain(&others).map(|lane| time(lane)).collect();
    Ok(Figure {
        value: Some(best.ms(counted) / ambit.ms(counted)),
        race: Some((ambit.workload().into(), times)),
        note: slower.join("; "),
        ..Figure::cost(ambit, best, label(best.contender()), counted)
    })
}

fn server_cost(bench: &Bench, workload: &str) -> Result<Figure> {
    let [lane, plain] =
        bench.race_of([bench.winners.ambit(workload), bench.winners.ambit("server")], "")?;
    Ok(Figure::cost(&lane, &plain, "plain", TICK))
}

/// Each way counts for all that it adds to a tick without updates, in any phase.
fn updates(bench: &Bench) -> Result<Figure> {
    let lane = bench.winners.ambit("server");
    let lanes = [format!("{lane},history=1,updates=call"), format!("{lane},updates=hand"), lane];
    let [call, hand, plain] = bench.race_of(lanes, "--warm-up 100")?;
    let [call_ms, hand_ms] = [&call, &hand].map(|lane| lane.ms(TICK) - plain.ms(TICK));
    let before: Pairs = plain.median_round(TICK).phases(TICK);
    let added = call.median_round(TICK).phases(TICK).into_iter().map(|(phase, ms)| {
        let base = before.iter().find(|(name, _)| *name == phase).map_or(0.0, |(_, ms)| *ms);
        (phase, (ms - base).max(0.0))
    });
    Ok(Figure {
        value: Some(hand_ms / call_ms),
        ambit_ms: Some(call_ms),
        against: Some(Time { label: "a host's loop".into(), ms: hand_ms }),
        phases: added.collect(),
        note: format!("{:.2} for the call alone", hand.ms(&["updates"]) / call.ms(&["updates"])),
        race: None,
    })
}

fn targets(bench: &Bench, workload: &str) -> Result<Figure> {
    let lanes = ["ambit", "rings"].map(|contender| format!("{workload}/{contender}"));
    let [ambit, rings] = bench.race_of(lanes, "")?;
    let speed_up = rings.ms(TICK) / ambit.ms(TICK);
    Ok(Figure { value: Some(speed_up), ..Figure::cost(&ambit, &rings, "ring search", TICK) })
}

fn fog(bench: &Bench) -> Result<Figure> {
    let front = battle_cost(bench, "front-fog", "tiles")?;
    let melee = battle_cost(bench, "melee-fog", "tiles")?;
    Ok(if front.value > melee.value { front } else { melee })
}

fn battle_cost(bench: &Bench, workload: &str, peer: &str) -> Result<Figure> {
    let lanes = ["ambit", peer].map(|contender| format!("{workload}/{contender}"));
    let [ambit, other] = bench.race_of(lanes, "")?;
    Ok(Figure::cost(&ambit, &other, peer, TICK))
}

fn field_cost(bench: &Bench, lane: &str, label: &str, counted: Phases) -> Result<Figure> {
    let [lane, field] = bench.race_of([lane.into(), bench.winners.ambit("field")], "")?;
    Ok(Figure::cost(&lane, &field, label, counted))
}

fn history(bench: &Bench) -> Result<Figure> {
    let lanes = ["field/ambit,history=16".into(), bench.winners.ambit("field")];
    let [kept, plain] = bench.race_of(lanes, "--warm-up 2000 --checked 1")?;
    Ok(Figure::cost(&kept, &plain, "no history", &["write", "commit"]))
}

fn past(bench: &Bench) -> Result<Figure> {
    let lanes = ["past", "ray"].map(|when| format!("mixed-{when}/ambit,history=16"));
    let [past, now] = bench.race_of(lanes, "")?;
    Ok(Figure::cost(&past, &now, "now", &["query"]))
}

fn growth(bench: &Bench) -> Result<Figure> {
    let case = |workload: &str| {
        let lanes = [bench.winners.ambit(&format!("{workload}-1m")), bench.winners.ambit(workload)];
        let [large, small] = bench.race_of(lanes, "--checked 1")?;
        Ok((workload.into(), Figure::cost(&large, &small, "100k", TICK).scaled(0.1)))
    };
    Figure::worst(["field", "server"].into_iter().map(case).collect::<Result<_>>()?)
}

fn spawn(bench: &Bench) -> Result<Figure> {
    let lanes = [bench.winners.all("spawn"), vec!["spawn/ambit,fresh=yes".into()]].concat();
    let lanes = bench.race(&lanes, "--warm-up 5")?;
    let figure = speed_up(&lanes, LIBRARIES)?;
    let note = format!(
        "{}; into a new world, Ambit takes {:.2} ms",
        figure.note,
        lanes[lanes.len() - 1].ms(counted("spawn"))
    );
    Ok(figure.noting(note))
}

const ITERATION: Phases = &["advance", "fetch", "integrate"];

/// A system's entities have positions only if its lane has a cell size.
fn positioned(lane: &str) -> String {
    format!("{lane},cell=192")
}

fn iterate(bench: &Bench) -> Result<Figure> {
    let [chunks, arrays] = bench.race_of([positioned("balls/ambit"), "balls/arrays".into()], "")?;
    Ok(Figure::cost(&chunks, &arrays, "plain arrays", ITERATION))
}

fn over_hecs(bench: &Bench, workload: &str) -> Result<Figure> {
    let [ambit, hecs] =
        bench.race_of(["ambit", "hecs"].map(|name| format!("{workload}/{name}")), "")?;
    Ok(Figure::cost(&ambit, &hecs, "hecs", &["move", "commit"]))
}

/// The cost of iterating a part of `drift` over that of iterating all, and the share of that part.
fn part_of_all(bench: &Bench, lane: &str, options: &str) -> Result<(Figure, f64)> {
    let [part, all] = bench.race_of([positioned(lane), positioned("drift/ambit")], options)?;
    let share =
        part.median_round(ITERATION).fact("selected")? / all.last_round().fact("selected")?;
    Ok((Figure::cost(&part, &all, "all entities", ITERATION), share))
}

fn set(bench: &Bench) -> Result<Figure> {
    let (figure, share) = part_of_all(bench, "drift/ambit-set", "")?;
    Ok(figure.scaled(1.0 / share).noting(format!("{:.1}% are members", 100.0 * share)))
}

fn tier(bench: &Bench) -> Result<Figure> {
    // A round is a whole number of the slow tier's periods.
    let (figure, share) = part_of_all(bench, "drift/ambit-tiers", "--ticks 64")?;
    Ok(figure.noting(format!("{:.1}% are due in a tick", 100.0 * share)))
}

fn tier_viewpoints(bench: &Bench) -> Result<Figure> {
    let lane = |count: u32| format!("drift/ambit-tiers,cell=48,viewpoints={count}");
    let [many, one] = bench.race_of([lane(5000), lane(1)], "--ticks 64")?;
    Ok(Figure::cost(&many, &one, "one viewpoint", &["advance"]))
}

fn workers(bench: &Bench) -> Result<Figure> {
    if bench.cpu_time || std::thread::available_parallelism()?.get() < 2 {
        return Ok(Figure::unmeasurable("needs two cores and wall-clock time"));
    }
    let lane = bench.winners.ambit("both-1m");
    let lanes = [format!("{lane},workers=2"), format!("{lane},twins=yes"), lane];
    let [shared, twins, alone] = bench.race_of(lanes, "--checked 1")?;
    let (speed_up, gain) =
        (alone.ms(TICK) / shared.ms(TICK), 2.0 * alone.ms(TICK) / twins.ms(TICK));
    let figure = Figure {
        value: Some(speed_up / gain),
        ..Figure::cost(&shared, &alone, "one worker", TICK)
    };
    Ok(figure.noting(format!("two workers gain {speed_up:.2}, and two worlds {gain:.2}")))
}

fn csharp(bench: &Bench) -> Result<Figure> {
    let Some(dotnet) = Dotnet::find()? else {
        return Ok(Figure::unmeasurable(xtask::dotnet::MISSING));
    };
    let lanes = ["field/csharp".into(), bench.winners.ambit("field")];
    let lanes = bench.race_on(bench.harness.csharp_command(&dotnet)?, &lanes, "")?;
    let allocated =
        lanes[0].last_round().fact("managed_bytes")? - lanes[0].rounds[0].fact("managed_bytes")?;
    ensure!(allocated == 0.0, "steady frames allocated {allocated} bytes on the managed heap");
    Ok(Figure::cost(&lanes[0], &lanes[1], "C", TICK).noting("no managed allocation"))
}

fn avx2(bench: &Bench) -> Result<Figure> {
    let mut cases = Vec::new();
    for workload in ["field", "server"] {
        let lane = bench.winners.ambit(workload);
        let [held, widest] = bench.race_of([format!("{lane},simd=avx2"), lane], "")?;
        if widest.instructions != "AVX-512" {
            return Ok(Figure::unmeasurable("Ambit does not use AVX-512 on this machine"));
        }
        cases.push((workload.into(), Figure::cost(&held, &widest, "AVX-512", TICK)));
    }
    Figure::worst(cases)
}

fn tail(bench: &Bench) -> Result<Figure> {
    let [lane] =
        bench.race_of(["towns-churn/ambit".into()], "--rounds 10 --ticks 1000 --checked 1")?;
    let (first, last) = (&lane.rounds[0], lane.last_round());
    let memory = |round: &Round| anyhow::Ok(round.fact("bytes")? + round.fact("scratch_bytes")?);
    let percent = |from: f64, to: f64| 100.0 * (to / from - 1.0);
    Ok(Figure {
        value: Some(lane.p99_ms / lane.median_ms),
        ambit_ms: Some(lane.p99_ms),
        against: Some(Time { label: "median".into(), ms: lane.median_ms }),
        phases: lane.median_round(TICK).phases(TICK),
        note: format!(
            "drift from the first 1,000 ticks to the last: time {:+.1}%, memory {:+.1}%",
            percent(first.ms(TICK), last.ms(TICK)),
            percent(memory(first)?, memory(last)?)
        ),
        race: None,
    })
}

fn bytes(bench: &Bench) -> Result<Figure> {
    let [lane] = bench.race_of([bench.winners.ambit("field")], "")?;
    let end = lane.last_round();
    let entities = end.fact("entities")?;
    let note = format!("{:.1} of them are scratch memory", end.fact("scratch_bytes")? / entities);
    let bytes = end.fact("bytes")? + end.fact("scratch_bytes")?;
    Ok(Figure { value: Some(bytes / entities), note, ..Figure::default() })
}
