//! Forgetting observers that have spectators.

use std::time::{Duration, Instant};

use crate::host::*;

fn with_observers(count: u64) -> (World, ambit_interest) {
    let (world, ids) = (World::new(), Vec::from_iter(0..count));
    let interest = create!(world, ambit_interest_create(&desc!(ambit_interest_desc {})));
    ok!(world, ambit_observer_add(interest, ids.as_ptr(), len(&ids)));
    (world, interest)
}

fn spectate(world: &World, interest: ambit_interest, spectator: u64, target: u64) {
    ok!(world, ambit_observer_spectate(interest, &spectator, 1, &target, 0));
}

fn forget(world: &World, interest: ambit_interest, id: u64) {
    ok!(world, ambit_observer_forget(interest, &id, 1, null_mut()));
}

fn target(world: &World, interest: ambit_interest, id: u64) -> u64 {
    let mut settings = desc!(ambit_observer_settings {});
    ok!(world, ambit_observer_describe(interest, id, &mut settings));
    settings.target
}

#[test]
fn a_forgotten_observer_loses_just_its_own_spectators_however_they_came_to_the_world() {
    let (world, interest) = with_observers(7);
    (2..7).for_each(|id| spectate(&world, interest, id, 0));
    spectate(&world, interest, 4, 1);
    forget(&world, interest, 6);
    let (save, snapshot) = (world.save(), create!(world, ambit_snapshot_create()));
    ok!(world, ambit_snapshot_take(snapshot));
    let desc = desc!(ambit_export_desc { observer_count: 4, observers: [2, 3, 4, 5].as_ptr() });
    let export = bytes(|out| call!(world, ambit_entity_export(&desc, null(), 0, out, null_mut())));
    let check = |world: &World, interest| {
        let targets = || [2, 3, 4, 5].map(|id| target(world, interest, id));
        assert_eq!(targets(), [0, 0, 1, 0]);
        forget(world, interest, 0);
        assert_eq!(targets(), [2, 3, 1, 5]);
    };
    check(&world, interest);
    ok!(world, ambit_snapshot_restore(snapshot));
    check(&world, interest);
    world.expect(world.load(&save), AMBIT_OK, &[]);
    check(&world, interest);
    let (other, interest) = with_observers(0);
    other.expect(other.import(&export, &[]), AMBIT_OK, &[]);
    check(&other, interest);
}

#[test]
fn forgetting_an_observer_takes_no_longer_among_many() {
    let time = |count| -> Duration {
        let (world, interest) = with_observers(count);
        (0..count).step_by(2).for_each(|id| spectate(&world, interest, id + 1, id));
        let rounds = (0..10).map(|round| {
            let start = Instant::now();
            (0..40).for_each(|id| forget(&world, interest, 40 * round + id));
            start.elapsed()
        });
        rounds.min().unwrap()
    };
    let (few, many) = (time(400), time(60_000));
    assert!(many < 20 * few, "{many:?} among many, and {few:?} among few");
}
