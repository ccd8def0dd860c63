//! A long game with churn in entities, observers, sets and realms. `AMBIT_SOAK_TICKS` sets its
//! length.

use std::collections::BTreeSet;

use crate::allocator::held;
use crate::game::{Game, OBSERVERS, PROPS};
use crate::host::*;
use crate::reflection::read_back;

const UNITS: usize = 100;
const SHORTEST: u64 = 8000;

/// Checks the engine's invariants, its count of entities, and a query against a scan.
fn audit(game: &Game) {
    let (world, ids) = (&game.world, game.ids);
    world.check();
    let stats = world.stats();
    assert_eq!((stats.positioned_entities + stats.unpositioned_entities) as usize, UNITS + PROPS);
    assert_eq!((stats.bytes + stats.scratch_bytes) as i64, held());

    let places = world.read::<Point>(ids.position, &game.units);
    let is_near = |[x, y, _]: Point| x * x + y * y <= 25.0 * 25.0;
    let scanned = game.units.iter().zip(places).filter(|(_, place)| is_near(*place));
    let found = [0, ids.dungeon].map(|realm| world.near(realm, [0.0; 3], 25.0).unwrap()).concat();
    let found = found.iter().map(|hit| &hit.0).filter(|entity| game.units.contains(entity));
    assert_eq!(BTreeSet::from_iter(found), scanned.map(|(unit, _)| unit).collect());
}

/// Saves and loads the world, merges some units with themselves, and rewinds a massacre. None changes what it holds.
fn go_there_and_back(Game { world, units, ids, .. }: &Game) {
    let commit = || assert!(call!(world, ambit_world_commit(null())) >= 0);
    commit();
    let before = read_back(world);
    world.expect(world.load(&world.save()), AMBIT_OK, &[]);

    // The first unit has the user id 0, the first eight have parents, and an import is into one realm.
    let away = world.near(ids.dungeon, [0.0; 3], 1e9).unwrap();
    let mut some = units[8..40].to_vec();
    some.retain(|&unit| away.iter().all(|hit| hit.0 != unit));
    let export = world.export(&some, &[ids.ruled]);
    let desc = desc!(ambit_import_desc {
        flags: AMBIT_IMPORT_MERGE,
        interest_count: 1,
        interests: &ids.ruled,
        bytes: export.as_ptr().cast(),
        size: export.len() as u64,
    });
    ok!(world, ambit_entity_import(&desc, null_mut()));
    commit();

    let snapshot = create!(world, ambit_snapshot_create());
    ok!(world, ambit_snapshot_take(snapshot));
    world.despawn(units);
    commit();
    ok!(world, ambit_snapshot_restore(snapshot));
    ok!(world, ambit_snapshot_destroy(snapshot));
    assert_eq!(read_back(world), before);
}

#[test]
fn soak() {
    let asked = std::env::var("AMBIT_SOAK_TICKS").map(|ticks| ticks.parse().expect("a number"));
    let ticks = asked.unwrap_or(0).max(SHORTEST);
    let mut game = Game::new(World::new(), UNITS);
    let mut mirrors = vec![BTreeSet::new(); OBSERVERS as usize + 2];
    let mut peaks = [0; 2];
    for tick in 1..=ticks {
        game.frame();
        for (who, mirror) in (0..).zip(&mut mirrors) {
            let [entered, left] = game.world.changes(game.ids.ruled, who).unwrap();
            assert!(left.iter().all(|hit| mirror.remove(hit)), "a leave without an enter");
            assert!(entered.into_iter().all(|hit| mirror.insert(hit)), "two enters in a row");
            if tick % 16 == 0 {
                assert!(mirror.iter().eq(&game.world.visible(game.ids.ruled, who).unwrap()));
            }
        }
        if tick % 16 == 0 {
            audit(&game);
        }
        if tick % 101 == 0 {
            go_there_and_back(&game);
        }
        if tick % 23 == 0 {
            let who = tick / 23 % OBSERVERS;
            game.turnover(who);
            mirrors[who as usize].clear();
        }
        let half = usize::from(tick > ticks / 2);
        peaks[half] = peaks[half].max(held());
    }
    println!("{ticks} ticks; most bytes held in each half: {peaks:?}");
    assert!(peaks[1] <= peaks[0] + peaks[0] / 10, "memory grew: {peaks:?}");
    drop(game);
    assert_eq!(held(), 0);
}
