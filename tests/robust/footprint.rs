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
