//! Random runs of the engine against the reference model.
//!
//! `AMBIT_SEEDS=1000` runs seeds 0 to 999, and `AMBIT_SEEDS=17..18` runs seed 17 alone.

use std::ops::Range;

use crate::driver::dice::{Dice, Seeded};
use crate::driver::{self, FOCI, Focus, damage};
use crate::host::Machine;

const STEPS: u32 = 300;

fn seeds(usual: u64) -> Range<u64> {
    let Ok(text) = std::env::var("AMBIT_SEEDS") else { return 0..usual };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| text.parse().expect("AMBIT_SEEDS is a count, or a range like 17..18");
    number(start)..number(end)
}

/// Every instruction set of this processor, on one worker and on three.
fn machines() -> Vec<Machine> {
    let both = |simd| [1, 3].map(|workers| Machine { simd, workers, hooked: false });
    Machine::instruction_sets().into_iter().flat_map(both).collect()
}

fn run(seed: u64, machine: Machine, focus: Focus) -> u64 {
    let dice = Dice::new(Seeded { state: seed * 4 + focus as u64, steps: STEPS });
    driver::run(&format!("seed {seed}"), dice, machine, focus)
}

fn explore(focus: Focus, usual_seeds: u64) {
    let machines = machines();
    for seed in seeds(usual_seeds) {
        run(seed, machines[seed as usize % machines.len()], focus);
    }
}

#[test]
fn entities_events_and_history_match_the_model() {
    explore(Focus::Entities, 64);
}

/// These have a pair with a subnormal point, a pair whose square overflows, and a vast sphere in the past.
#[test]
fn queries_at_the_ends_of_the_range_match_brute_force() {
    for seed in [133, 158, 246] {
        run(seed, Machine::default(), Focus::Queries);
    }
}

#[test]
fn queries_match_brute_force() {
    explore(Focus::Queries, 64);
}

#[test]
fn interest_matches_the_rules_applied_pair_by_pair() {
    explore(Focus::Interest, 64);
}

#[test]
fn schedules_keep_their_promises() {
    explore(Focus::Dispatch, 64);
}

#[test]
fn the_same_calls_give_the_same_answers_in_the_same_order_on_every_machine() {
    for seed in seeds(4) {
        let focus = FOCI[seed as usize % FOCI.len()];
        let expected = run(seed, Machine { workers: 2, hooked: true, ..Machine::default() }, focus);
        for machine in machines() {
            assert_eq!(run(seed, machine, focus), expected, "seed {seed}, {focus:?}, {machine:?}");
        }
    }
}

/// The fuzzer starts from these.
#[test]
fn a_refused_import_of_a_whole_save_changes_nothing() {
    let samples = (0..120).filter_map(|seed| damage::sample(seed, 12_000));
    assert!(samples.filter(|sections| damage::try_out(sections)).count() > 20);
}

#[test]
fn a_save_that_is_changed_under_its_checksum_is_refused_or_gives_a_sound_world() {
    let mut outcomes = [0; 2];
    let mut exports = 0;
    for (seed, sections) in seeds(24).filter_map(|seed| Some((seed, damage::sample(seed, 20_000)?)))
    {
        // An export may have a user id of 0, which a merge refuses.
        let is_taken = damage::try_out(&sections);
        assert!(is_taken || seed % 3 == 2, "seed {seed}");
        exports += usize::from(is_taken && seed % 3 == 2);
        let dice = Dice::new(Seeded { state: seed, steps: 150 });
        while dice.next_step() {
            // Most of a save is the values of components, and its end has the rest.
            let (mut changed, at) =
                (sections.clone(), sections.len() - 1 - dice.below(1 + dice.below(sections.len())));
            changed[at] = dice.pick(&[
                0,
                1,
                255,
                changed[at] ^ 1 << dice.below(8),
                changed[at].wrapping_add(1),
            ]);
            outcomes[usize::from(damage::try_out(&changed))] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 0), "{outcomes:?}");
    assert!(exports > 0 || seeds(24).count() < 24, "no export was taken");
}
