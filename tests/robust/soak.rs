//! A long game with churn in entities, observers, sets and realms. `AMBIT_SOAK_TICKS` sets its
//! length.

use std::collections::BTreeSet;

use crate::allocator::held;
use crate::game::{Game, OBSERVERS, PROPS};
use crate::host::*;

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

#[test]
fn soak() {
    let asked = std::env::var("AMBIT_SOAK_TICKS").map(|ticks| ticks.parse().expect("a number"));
    let ticks = asked.unwrap_or(0).max(SHORTEST);
    let mut game = Game::new(World::new(), UNITS);
    let mut mirrors = vec![BTreeSet::new(); OBSERVERS as usize + 2];
    let (mut peaks, snapshot) = ([0; 2], create!(game.world, ambit_snapshot_create()));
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
            assert!(call!(game.world, ambit_world_commit(null())) >= 0);
            game.world.expect(game.world.load(&game.world.save()), AMBIT_OK, &[]);
            ok!(game.world, ambit_snapshot_take(snapshot));
            ok!(game.world, ambit_snapshot_restore(snapshot));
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
