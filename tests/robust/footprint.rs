//! What things cost in memory, as the allocator sees it.

use crate::allocator::{held, requests};
use crate::game::Game;
use crate::host::*;

#[test]
fn the_stats_agree_with_the_allocator_and_destroy_frees_all() {
    for world in [World::new, || World::with_workers(3, Some(in_turn))] {
        let world = world();
        let before = requests() - world.stats().allocations;
        let mut game = Game::new(world, 3000);
        for frame in 0..12 {
            game.frame();
            if frame % 4 == 3 {
                game.turnover(0);
                ok!(game.world, ambit_world_trim());
            }
            let stats = game.world.stats();
            assert_eq!((stats.bytes + stats.scratch_bytes) as i64, held());
            assert_eq!(stats.allocations, requests() - before);
        }
        drop(game);
        assert_eq!(held(), 0);
    }
}

#[test]
fn a_steady_frame_allocates_nothing() {
    for world in [World::new(), World::with_workers(3, Some(in_turn))] {
        let mut game = Game::new(world, 400);
        game.period = 8;
        (0..200).for_each(|_| game.frame());
        let warm = requests();
        (0..200).for_each(|_| game.frame());
        assert_eq!(requests() - warm, 0);
    }
}

#[test]
fn a_wave_allocates_nothing_however_long_ago_its_like_came() {
    let field = Field::new(World::new());
    let (world, observers) = (&field.world, Vec::from_iter(0..4));
    let interest = create!(world, ambit_interest_create(null()));
    ok!(world, ambit_observer_add(interest, observers.as_ptr(), len(&observers)));
    let places = lattice(5000);
    let wave = |quiet_frames| {
        let (before, all) = (world.stats().allocations, field.populate(&places));
        for frame in 0..quiet_frames {
            world.despawn(if frame == 2 { &all } else { &[] });
            world.commit();
            ok!(world, ambit_interest_resolve(interest));
        }
        world.stats().allocations - before
    };
    (0..3).for_each(|_| _ = wave(5));
    assert_eq!([wave(601), wave(601), wave(5)], [0; 3]);
}

#[test]
fn a_ring_of_snapshots_allocates_nothing_in_a_steady_game() {
    let mut game = Game::new(World::new(), 400);
    game.period = 8;
    let ring: [ambit_snapshot; 4] =
        std::array::from_fn(|_| create!(game.world, ambit_snapshot_create()));
    let mut play = || {
        for &snapshot in ring.iter().cycle().take(240) {
            game.frame();
            assert!(call!(game.world, ambit_world_commit(null())) >= 0);
            ok!(game.world, ambit_snapshot_take(snapshot));
            ok!(game.world, ambit_snapshot_restore(snapshot));
            ok!(game.world, ambit_world_checksum(null(), &mut 0));
        }
        requests()
    };
    play();
    assert_eq!(play(), play());
}

/// The bytes that a world holds once it has given back all that it can.
fn settled(world: &World) -> i64 {
    for _ in 0..3 {
        world.commit();
        ok!(world, ambit_world_trim());
    }
    (world.stats().bytes + world.stats().scratch_bytes) as i64
}

#[test]
fn a_world_that_has_shrunk_holds_about_what_a_new_one_would() {
    const PEAK: usize = 30_000;
    let tiny_cells = ambit_grid_desc { cell_size: 2.0, ..grid() };
    for grid in [grid(), tiny_cells] {
        let [shrunk, new] = [1, 50].map(|step| {
            let Field { world, position, unit } = Field::new(World::new());
            let (realm, set) = (create!(world, ambit_realm_create(&grid)), world.set(c"All"));
            let places = Vec::from_iter(lattice(PEAK).into_iter().step_by(step));
            let all = world.spawn((unit, realm), position, &places, 0);
            let interest = create!(world, ambit_interest_create(null()));
            let selection = &desc!(ambit_selection {});
            let schedule =
                create!(world, ambit_schedule_create(&desc!(ambit_schedule_desc { selection })));
            let (children, count) = (all[all.len() / 2..].as_ptr(), len(&all) / 2);
            ok!(
                world,
                ambit_interest_set_parents(interest, children, count, all.as_ptr(), 0, null_mut())
            );
            ok!(world, ambit_observer_add(interest, &0, 1));
            world.add(set, &all);
            let doomed = Vec::from_iter(
                all.iter().enumerate().filter(|(at, _)| at * step % 50 != 0).map(|(_, &it)| it),
            );
            for tick in 0..6 {
                world.despawn(if tick == 1 { &doomed } else { &[] });
                world.commit();
                ok!(world, ambit_interest_resolve(interest));
                world.advance(schedule);
            }
            settled(&world)
        });
        // Each index of a handle keeps its generation, and a word in each array that goes by it.
        assert!(shrunk < 2 * new + 28 * PEAK as i64, "{shrunk} bytes, against {new}");
    }
}

#[test]
fn a_trim_is_finished_once_a_schedule_has_heard_of_the_despawns() {
    let Field { world, position, unit } = Field::new(World::new());
    let realm = create!(world, ambit_realm_create(&ambit_grid_desc { cell_size: 2.0, ..grid() }));
    let all = world.spawn((unit, realm), position, &lattice(30_000), 0);
    let selection = &desc!(ambit_selection {});
    let schedule = create!(world, ambit_schedule_create(&desc!(ambit_schedule_desc { selection })));
    world.commit();
    world.advance(schedule);
    let peak = held();
    world.despawn(&all);
    world.commit();
    ok!(world, ambit_world_trim());
    world.commit();
    world.advance(schedule);
    world.commit();
    assert!(held() < peak / 8, "{} of {peak} bytes", held());
}

#[test]
fn a_trim_gives_back_the_events_of_a_first_resolve() {
    let field = Field::new(World::new());
    field.populate(&lattice(10_000));
    let (world, observers) = (&field.world, Vec::from_iter(0..50));
    let interest = create!(world, ambit_interest_create(null()));
    ok!(world, ambit_observer_add(interest, observers.as_ptr(), len(&observers)));
    let before = held();
    ok!(world, ambit_interest_resolve(interest));
    let peak = held() - before;
    assert!(peak > 50 * 10_000 * 16, "all were to see everything");
    ok!(world, ambit_world_trim());
    ok!(world, ambit_interest_resolve(interest));
    // The views stay.
    assert!(held() - before < 50 * 10_000 * 10, "{} of {peak} bytes", held() - before);
}

#[test]
fn entities_that_pass_through_all_partitions_leave_nothing_behind() {
    let Field { world, position, .. } = Field::new(World::new());
    let tags = Vec::from_iter((0..AMBIT_MAX_PARTITIONS).map(|number| world.tag(&numbered(number))));
    let (field, components) = (&desc!(ambit_field_desc { component: position }), [position]);
    let desc = ambit_archetype_desc {
        field,
        partition_count: len(&tags),
        partitions: tags.as_ptr(),
        ..archetype(c"Nomad", &components)
    };
    let all = world.spawn(
        (create!(world, ambit_archetype_register(&desc)), 0),
        position,
        &lattice(10_000),
        0,
    );
    let at_first = settled(&world);
    for &tag in &tags {
        ok!(world, ambit_partition_move(tag, all.as_ptr(), len(&all), null_mut()));
        world.commit();
    }
    assert!(world.stats().bytes as i64 <= 3 * at_first);
    let left = settled(&world) - at_first;
    assert!(left < at_first / 4, "{left} more than {at_first} bytes");
}

#[test]
fn trimming_gives_back_the_scratch_memory_of_a_load() {
    let field = Field::new(World::new());
    (0..2).for_each(|_| _ = field.populate(&lattice(25_000)));
    let (scratch, before) = (field.world.stats().scratch_bytes as i64, held());
    ok!(field.world, ambit_world_trim());
    assert!(before - held() > scratch * 9 / 10, "{} of {scratch} bytes", before - held());
    assert_eq!(field.world.near(0, [0.0; 3], 1e9).unwrap().len(), 50_000);
}

#[test]
fn an_empty_realm_costs_about_a_kilobyte_however_wide() {
    let mut game = Game::new(World::new(), 100);
    game.frame();
    let before = held();
    let vast = ambit_grid_desc { min: [-1e6; 3], max: [1e6; 3], cell_size: 2.0, ..grid() };
    for _ in 0..1000 {
        let _: ambit_realm = create!(game.world, ambit_realm_create(&vast));
    }
    game.frame();
    assert!((held() - before) / 1000 <= 1500, "{} bytes each", (held() - before) / 1000);
}

#[test]
fn an_unused_set_costs_nothing_per_entity() {
    let cost_of_sets = |entities| {
        let [without, with] = [0, 256].map(|sets| {
            let (before, field) = (held(), Field::new(World::new()));
            (0..sets).for_each(|number| _ = field.world.set(&numbered(number)));
            field.populate(&lattice(entities));
            held() - before
        });
        with - without
    };
    assert_eq!(cost_of_sets(50_000), cost_of_sets(10));
}

#[test]
fn history_costs_memory_in_proportion_to_what_changed() {
    const ENTITIES: usize = 10_000;
    const TICKS: u32 = 32;
    type Value = [u64; 8];
    let cost = |changing: usize| {
        let (before, world) = (held(), World::new());
        let state = world.component(c"State", size_of::<Value>() as u32, TICKS);
        let thing = create!(world, ambit_archetype_register(&archetype(c"Thing", &[state])));
        let mut values: Vec<Value> = vec![[0; 8]; ENTITIES];
        let entities = world.spawn((thing, 0), state, &values, 0);
        for tick in 1..=2 * u64::from(TICKS) {
            // All are written, but the rest get the bytes that they had.
            values[..changing].fill([tick; 8]);
            world.write(state, &entities, &values);
            let desc = desc!(ambit_commit_desc { flags: AMBIT_COMMIT_TICK, tick });
            ok!(world, ambit_world_commit(&desc));
        }
        ok!(world, ambit_world_trim());
        (held() - before) as usize
    };
    let at_rest = cost(0);
    assert!(at_rest < 5 * ENTITIES * size_of::<Value>(), "{at_rest} bytes at rest");
    for changing in [100, 1000] {
        let (extra, changed) = (cost(changing) - at_rest, changing * TICKS as usize);
        assert!(extra <= 3 * changed * size_of::<Value>(), "{extra} bytes for {changed} values");
    }
}

#[test]
fn fifty_million_pairs_are_counted_or_refused_without_memory_for_them() {
    for workers in [1, 3] {
        let field = Field::new(World::with_workers(workers, (workers > 1).then_some(in_turn)));
        field.populate(&vec![[7.0; 3]; 10_000]);
        let (desc, mut room) = (desc!(ambit_pairs_desc {}), [0; 1000]);
        let mut counted = desc!(ambit_pairs {});
        let mut short = desc!(ambit_pairs { capacity: 1000, first_entities: room.as_mut_ptr() });
        let peak = crate::allocator::peak_of(|| {
            ok!(field.world, ambit_query_pairs(&desc, &mut counted));
            fails!(
                field.world,
                ambit_query_pairs(&desc, &mut short),
                AMBIT_ERROR_TOO_SMALL,
                "49995000"
            );
        });
        assert_eq!([counted.total, short.total], [49_995_000; 2]);
        assert!(peak < 2 << 20, "{peak} bytes");
    }
}
