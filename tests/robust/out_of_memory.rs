//! Memory runs out, in the system or in the budget, at every point of a game. Each call either
//! does all of its work, or none and says so.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::allocator;
use crate::battle::{self, Battle, OldGame};
use crate::game::{Game, Ids, OBSERVERS};
use crate::host::*;
use crate::reflection::read_back;
use crate::view::{BY_HANDLE, View, differences, view};

/// Enough for the crowd to need several chunks, and repair.
const UNITS: usize = 200;

fn play(world: World) -> Game {
    let mut game = Game::new(world, UNITS);
    // Whose turn it is within a longer period depends on tidying, which a commit may skip.
    game.set_periods([1; 3]);
    (0..2).for_each(|_| game.frame());
    game.turnover(1);
    ok!(game.world, ambit_world_trim());
    game.frame();
    game
}

/// The game as it goes when memory never runs out.
struct Reference {
    ids: Ids,
    before_call: Vec<View>,
    at_end: View,
    answers: u64,
    recollection: Vec<Vec<Hit>>,
}

fn look(world: &Pointer, ids: &Ids) -> View {
    view(world, ids, OBSERVERS + 2)
}

impl Reference {
    fn new() -> Arc<Self> {
        let clean = play(World::new());
        let (ids, views) = (clean.ids, Arc::new(Mutex::new(Vec::new())));
        let recorded = views.clone();
        play(World::new().interposed(Arc::new(move |world, call| {
            recorded.lock().unwrap().push(look(world, &ids));
            call()
        })));
        let before_call = views.lock().unwrap().clone();
        Arc::new(Self {
            ids,
            before_call,
            at_end: look(&clean.world, &ids),
            answers: clean.answers(),
            recollection: clean.recollection.clone(),
        })
    }

    /// Plays the game, with `attempt` making each call. After a refusal the world must look as it
    /// did, and the same call must succeed. Returns the number of refusals.
    fn replay(
        self: &Arc<Self>,
        world: World,
        attempt: impl Fn(&Pointer, &mut dyn FnMut() -> i32) -> i32 + Send + Sync + 'static,
    ) -> usize {
        let (calls, refusals) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
        let (reference, counted) = (self.clone(), refusals.clone());
        let game = play(world.interposed(Arc::new(move |world, call| {
            let (number, status) = (calls.fetch_add(1, Relaxed), attempt(world, call));
            if status != AMBIT_ERROR_MEMORY {
                return status;
            }
            counted.fetch_add(1, Relaxed);
            let message = world.message();
            assert!(message.starts_with("ambit_"), "the call is not named in {message:?}");
            assert_eq!(call!(world, ambit_world_check()), 0, "{} after {message}", world.message());
            let changed = differences(&look(world, &reference.ids), &reference.before_call[number]);
            assert!(changed.is_empty(), "{changed:?} changed in call {number}, {message:?}");
            call()
        })));
        allocator::refuse(0..0);
        let (refusals, world) = (refusals.load(Relaxed), game.world.direct());
        world.check();
        // Once memory has run out, dead entities' indices may be reused in another order.
        match differences(&look(&world, &self.ids), &self.at_end)[..] {
            [] => {
                assert_eq!(game.answers(), self.answers);
                assert!(game.recollection.is_empty() || game.recollection == self.recollection);
            }
            [BY_HANDLE] => {}
            ref changed => panic!("the game ended with other {changed:?}"),
        }
        refusals
    }
}

/// Refuses each allocation of the game in turn, and with it up to `run - 1` more of the same call.
fn refuse_each_allocation(new_world: fn() -> World, run: u64) {
    let (reference, world) = (Reference::new(), new_world());
    let before = allocator::requests();
    let game = play(world);
    let allocations = allocator::requests() - before;
    let mut telemetry = desc!(ambit_telemetry {});
    ok!(game.world, ambit_telemetry_get(0, &mut telemetry));
    let upkeep = [telemetry.repairs, telemetry.migrations];
    assert!(!upkeep.contains(&0), "the game is too tame: {upkeep:?}");
    drop(game);

    let mut refusals = 0;
    for number in 0..allocations {
        let world = new_world();
        let first = allocator::requests() + number;
        allocator::refuse(first..first + run);
        refusals += reference.replay(world, move |_, call| {
            let status = call();
            if allocator::requests() > first {
                allocator::refuse(0..0);
            }
            status
        });
        assert_eq!(allocator::held(), 0, "a leak after refusing allocation {number}");
    }
    // The rest were for tidying that a commit may skip.
    assert!(refusals as u64 > allocations / 2, "{refusals} refusals of {allocations}");
}

#[test]
fn any_one_allocation_can_fail() {
    refuse_each_allocation(World::new, 1);
}

#[test]
fn memory_can_run_out_for_the_rest_of_any_call_with_workers() {
    refuse_each_allocation(|| World::with_workers(3, Some(in_turn)), 1 << 40);
}

/// As `refuse_each_allocation`, for a battle.
fn refuse_each_allocation_of_a_battle(new_world: fn() -> World, run: u64) {
    let (old, world) = (OldGame::new(), new_world());
    let before = allocator::requests();
    let clean = Battle::play(world, &old);
    let (allocations, ids, answers) =
        (allocator::requests() - before, clean.ids, clean.answers.clone());
    clean.check_liveliness();
    drop(clean);

    let (views, refusals) = (Arc::new(Mutex::new(Vec::new())), Arc::new(AtomicUsize::new(0)));
    let recorded = views.clone();
    let recorder: Interposer = Arc::new(move |world, call| {
        recorded.lock().unwrap().push(battle::look(world, &ids));
        call()
    });
    Battle::play(new_world().interposed(recorder), &old);

    for number in 0..allocations {
        let (world, views, counted) = (new_world(), views.clone(), refusals.clone());
        let (calls, first) = (AtomicUsize::new(0), allocator::requests() + number);
        let world = world.interposed(Arc::new(move |world, call| {
            if allocator::requests() <= first {
                allocator::refuse(first..first + run);
            }
            let (position, status) = (calls.fetch_add(1, Relaxed), call());
            allocator::refuse(0..0);
            if status != AMBIT_ERROR_MEMORY {
                return status;
            }
            counted.fetch_add(1, Relaxed);
            let message = world.message();
            assert_eq!(call!(world, ambit_world_check()), 0, "{} after {message}", world.message());
            let changed = differences(&battle::look(world, &ids), &views.lock().unwrap()[position]);
            assert!(changed.is_empty(), "{changed:?} changed by {message:?}");
            call()
        }));
        let battle = Battle::play(world, &old);
        battle.world.direct().check();
        assert_eq!(battle.answers, answers, "after refusing allocation {number}");
        drop(battle);
        assert_eq!(allocator::held(), 0, "a leak after refusing allocation {number}");
    }
    let refusals = refusals.load(Relaxed) as u64;
    assert!(refusals > allocations / 2, "{refusals} refusals of {allocations}");
}

#[test]
fn any_one_allocation_of_a_battle_can_fail() {
    refuse_each_allocation_of_a_battle(World::new, 1);
}

#[test]
fn memory_can_run_out_for_the_rest_of_any_call_of_a_battle_with_workers() {
    refuse_each_allocation_of_a_battle(|| World::with_workers(3, Some(in_turn)), 1 << 40);
}

#[test]
fn no_call_passes_the_budget() {
    let reference = Reference::new();
    for allowance in [0, 100, 1000, 10_000] {
        let refusals = reference.replay(World::new(), move |world, call| {
            let (stats, mut status) = (world.stats(), 0);
            ok!(world, ambit_world_set_budget(stats.bytes + stats.scratch_bytes + allowance));
            let peak = allocator::peak_of(|| status = call());
            assert!(peak <= allowance as i64, "{peak} bytes taken, of {allowance} allowed");
            assert!(status != AMBIT_ERROR_MEMORY || mentions(&world.message(), "budget"));
            ok!(world, ambit_world_set_budget(0));
            status
        });
        assert!(refusals > 0);
    }
}

/// Refuses each allocation of a call in turn, on a game that `prepare` has seen. A refusal must leave the
/// world's save as it was, and the same call must then give what it gives without one.
fn refuse_each_of<T>(prepare: impl Fn(&mut Game) -> T, call: impl Fn(&Game, &T) -> i32) {
    let start = || {
        let mut game = play(World::new());
        game.world.commit();
        let prepared = prepare(&mut game);
        (game, prepared)
    };
    let outcome = |game: &Game| {
        game.world.commit();
        game.world.check();
        game.world.checksum()
    };
    let (game, prepared) = start();
    let (before, first) = (game.world.save(), allocator::requests());
    assert_eq!(call(&game, &prepared), AMBIT_OK, "{}", game.world.message());
    let (allocations, expected) = (allocator::requests() - first, outcome(&game));
    drop(game);
    let mut refusals = 0;
    for number in 0..allocations {
        let (game, prepared) = start();
        assert!(game.world.save() == before);
        allocator::refuse(allocator::requests() + number..u64::MAX);
        let status = call(&game, &prepared);
        allocator::refuse(0..0);
        if status == AMBIT_ERROR_MEMORY {
            game.world.check();
            assert!(game.world.save() == before, "refusing allocation {number} changed the world");
            assert!(game.world.stats().refusals > 0);
            assert_eq!(call(&game, &prepared), AMBIT_OK, "{}", game.world.message());
            refusals += 1;
        }
        assert_eq!(outcome(&game), expected);
        drop(game);
        assert_eq!(allocator::held(), 0, "a leak after refusing allocation {number}");
    }
    assert!(refusals > allocations / 2, "{refusals} refusals of {allocations}");
}

/// A save of a game that has gone further, and has registered more.
fn another_save() -> Vec<u8> {
    let mut other = play(World::new());
    let (mana, cursed) = (other.world.component(c"Mana", 4, 2), other.world.set(c"Cursed"));
    let spell = create!(other.world, ambit_archetype_register(&archetype(c"Spell", &[mana])));
    other.world.add(cursed, &other.world.spawn((spell, 0), mana, &[1, 2], 0));
    (0..2).for_each(|_| other.frame());
    other.world.commit();
    other.world.save()
}

#[test]
fn a_take_that_runs_out_leaves_an_empty_snapshot() {
    refuse_each_of(
        |game| create!(game.world, ambit_snapshot_create()),
        |game, &snapshot| {
            let status = call!(game.world, ambit_snapshot_take(snapshot));
            if status == AMBIT_ERROR_MEMORY {
                fails!(game.world, ambit_snapshot_restore(snapshot), AMBIT_ERROR_STATE, "empty");
            }
            status
        },
    );
}

#[test]
fn a_restore_that_runs_out_leaves_the_world_as_it_was() {
    let prepare = |game: &mut Game| {
        let snapshot = create!(game.world, ambit_snapshot_create());
        ok!(game.world, ambit_snapshot_take(snapshot));
        game.turnover(2);
        game.world.despawn(&game.units[20..]);
        game.world.commit();
        ok!(game.world, ambit_world_trim());
        snapshot
    };
    refuse_each_of(prepare, |game, &snapshot| call!(game.world, ambit_snapshot_restore(snapshot)));
}

#[test]
fn a_load_or_an_import_that_runs_out_leaves_the_world_as_it_was() {
    let save = another_save();
    refuse_each_of(|_| (), |game, ()| game.world.load(&save));
    refuse_each_of(|_| (), |game, ()| game.world.import(&save, &[game.ids.ruled]));
}

#[test]
fn a_hand_over_that_runs_out_leaves_the_world_as_it_was() {
    let mut other = play(World::new());
    (0..2).for_each(|_| other.frame());
    other.world.commit();
    let (units, interests) = (&other.units[1..], &{ other.ids.ruled });
    let desc =
        desc!(ambit_export_desc { interest_count: 1, interests, observer_count: 1, observers: &1 });
    let export = bytes(|out| {
        call!(other.world, ambit_entity_export(&desc, units.as_ptr(), len(units), out, null_mut()))
    });
    drop(other);
    let (flags, size) = (AMBIT_IMPORT_MERGE, export.len() as u64);
    let desc = desc!(ambit_import_desc {
        flags,
        interest_count: 1,
        interests,
        bytes: export.as_ptr().cast(),
        size
    });
    refuse_each_of(
        |game| ok!(game.world, ambit_observer_forget(*interests, &1, 1, null_mut())),
        |game, ()| call!(game.world, ambit_entity_import(&desc, null_mut())),
    );
}

#[test]
fn a_save_or_an_export_can_run_out() {
    let room = |call: &dyn Fn(*mut ambit_bytes) -> i32| {
        let mut bytes = vec![0u8; 1 << 17];
        call(&mut desc!(ambit_bytes { bytes: bytes.as_mut_ptr().cast(), capacity: 1 << 17 }))
    };
    refuse_each_of(|_| (), |game, ()| room(&|out| call!(game.world, ambit_world_save(out))));
    refuse_each_of(
        |_| (),
        |Game { world, units, ids, .. }, ()| {
            let desc = desc!(ambit_export_desc { interest_count: 1, interests: &ids.ruled });
            room(&|out| {
                call!(
                    world,
                    ambit_entity_export(&desc, units.as_ptr(), len(units), out, null_mut())
                )
            })
        },
    );
}

#[test]
fn reading_back_can_run_out_at_any_allocation() {
    let game = play(World::new());
    game.world.commit();
    let burning = [game.ids.burning];
    let desc = desc!(ambit_pairs_desc { first: &all_of(&burning) });
    ok!(game.world, ambit_contacts_create(&desc, &mut 0));
    let (save, refusals) = (game.world.save(), Arc::new(AtomicUsize::new(0)));
    let counted = refusals.clone();
    let world = World::new();
    world.expect(world.load(&save), AMBIT_OK, &[]);
    let world = world.interposed(Arc::new(move |world, call| {
        let attempt = |number| {
            allocator::refuse(allocator::requests() + number..u64::MAX);
            let status = call();
            allocator::refuse(0..0);
            world.check();
            counted.fetch_add(usize::from(status == AMBIT_ERROR_MEMORY), Relaxed);
            status
        };
        (0..).map(attempt).find(|&status| status != AMBIT_ERROR_MEMORY).unwrap()
    }));
    assert_eq!(read_back(&world), read_back(&game.world));
    assert!(refusals.load(Relaxed) > 0);
    let snapshot = create!(world, ambit_snapshot_create());
    assert_eq!(world.ids(AMBIT_KIND_SNAPSHOT), [snapshot]);
    ok!(world, ambit_snapshot_destroy(snapshot));
    assert!(world.ids(AMBIT_KIND_SNAPSHOT).is_empty() && world.save() == save);
}

#[test]
fn a_refused_spawn_leaves_the_budget_for_a_smaller_one() {
    let memory_budget = 1 << 20;
    let Field { world, position, unit } =
        Field::new(World::try_new(&desc!(ambit_world_desc { memory_budget })).unwrap());
    let (places, mut batch) = (lattice(2000), vec![0; 100_000]);
    let peak = allocator::peak_of(|| {
        for _ in 0..20 {
            let desc = desc!(ambit_spawn_desc { archetype: unit });
            let (out, count) = (batch.as_mut_ptr(), len(&batch));
            fails!(world, ambit_entity_spawn(&desc, out, count), AMBIT_ERROR_MEMORY, "budget");
            let entities = world.spawn((unit, 0), position, &places, 0);
            world.commit();
            world.despawn(&entities);
            world.commit();
        }
    });
    assert!(peak <= memory_budget as i64);
    world.check();
}

#[test]
fn creating_a_world_can_fail_at_any_allocation() {
    let hooked = desc!(ambit_world_desc { workers: 3, parallel_for: Some(in_turn) });
    for mut desc in [desc!(ambit_world_desc {}), hooked, desc!(ambit_world_desc { workers: 3 })] {
        let mut message = [0u8; 200];
        (desc.message, desc.message_capacity) = (message.as_mut_ptr().cast(), len(&message));
        let refusals = (0..).take_while(|number| {
            allocator::refuse(allocator::requests() + number..u64::MAX);
            let status = World::try_new(&desc).err();
            assert!(matches!(status, None | Some(AMBIT_ERROR_MEMORY)));
            assert_eq!(allocator::held(), 0);
            status.is_some()
        });
        assert!(refusals.count() > 0 && message.starts_with(b"ambit_world_create"));
    }
    allocator::refuse(0..0);
    let starved = World::try_new(&desc!(ambit_world_desc { memory_budget: 1 }));
    assert_eq!(starved.err(), Some(AMBIT_ERROR_MEMORY));
}
