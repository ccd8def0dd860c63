//! Stages, parallel jobs, workers and collisions. These also run under ThreadSanitizer.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};
use std::thread;

use crate::game::{Game, OBSERVERS};
use crate::host::*;
use crate::view::{View, differences, view};

/// Enough for Ambit to share the work out.
const CROWD: usize = 70_000;

/// A job system with a thread for each task.
unsafe extern "C" fn at_once(_: *mut c_void, task: ambit_task, data: *mut c_void, count: u32) {
    let data = data.expose_provenance();
    thread::scope(|scope| {
        for index in 0..count {
            scope.spawn(move || unsafe {
                task.unwrap()(std::ptr::with_exposed_provenance_mut(data), index)
            });
        }
    });
}

/// Runs jobs on a thread per stage, each thread taking the next job that is free.
fn run_jobs(stages: &[Pointer], jobs: std::ops::Range<u32>, run: impl Fn(&Pointer, u32) + Sync) {
    let next = AtomicU32::new(jobs.start);
    let work = |stage: &Pointer| {
        for job in std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|job| jobs.contains(job))
        {
            ok!(stage, ambit_stage_set_job(job.into()));
            run(stage, job);
            thread::yield_now();
        }
    };
    thread::scope(|scope| stages.iter().for_each(|stage| _ = scope.spawn(|| work(stage))));
}

#[test]
fn readers_see_the_last_commit_while_a_writer_writes() {
    let mut game = Game::new(World::new(), 500);
    let [writer, readers @ ..] = [(); 4].map(|()| game.world.stage());
    game.frame();
    for round in 0..3 {
        let (ids, units, start) = (game.ids, &game.units, Barrier::new(4));
        let from = lattice(20);
        // All but the positions themselves, which the host keeps apart from the writer.
        let look = |stage: &Pointer| {
            (
                lists!(stage, 20, ambit_query_radius(&spheres(&from, 60.0), null(), null())),
                lists!(stage, 20, ambit_query_nearest(&points(&from), 3, 1e9, null(), null())),
                lists!(
                    stage,
                    20,
                    ambit_query_ray(&rays(&from, &from), AMBIT_RAY_ALL, null(), null())
                ),
                [ids.burning, ids.active].map(|group| stage.members(&[group]).unwrap()),
                stage.read::<u32>(ids.health, units),
                (stage.visible(ids.ruled, 1), stage.changes(ids.plain, 0)),
                events(|out| call!(stage, ambit_events_get(AMBIT_EVENT_SPAWNED, out))),
            )
        };
        let committed = look(&game.world);
        thread::scope(|scope| {
            for reader in &readers {
                scope.spawn(|| {
                    start.wait();
                    (0..10).for_each(|_| assert!(look(reader) == committed));
                });
            }
            start.wait();
            for some in units.chunks(10) {
                writer.write(ids.position, some, &lattice(100)[10 * round..][..10]);
                writer.add(ids.burning, some);
                ok!(writer, ambit_partition_move(ids.resting, &some[0], 1, null_mut()));
                for (chunk, places) in writer.columns::<Point>(ids.position) {
                    slots(&chunk).for_each(|slot| unsafe { (*places.add(slot))[2] += 1.0 });
                }
                thread::yield_now();
            }
        });
        game.world.commit();
        assert!(look(&game.world) != committed);
        game.world.check();
    }
}

/// Jobs that write interleaved entities, spawn, and make requests that contradict each other.
fn play_jobs(threads: usize) -> View {
    const JOBS: usize = 16;
    let mut game = Game::new(World::new(), 320);
    let stages = Vec::from_iter((0..threads).map(|_| game.world.stage()));
    game.frame();
    let Game { world, ids, units, .. } = &game;
    for round in 0..4 {
        let mut reserved = [0; 2 * JOBS];
        ok!(world, ambit_entity_reserve(ids.unit, reserved.as_mut_ptr(), len(&reserved)));
        run_jobs(&stages, 0..JOBS as u32, |stage, job| {
            let job = job as usize;
            let own = Vec::from_iter(units.iter().copied().skip(job).step_by(JOBS));
            stage.write(ids.position, &own, &lattice(400)[job * 20 + round..][..own.len()]);
            stage.write(ids.health, &own, &vec![(job + round) as u32; own.len()]);

            let (born, id) = (&reserved[2 * job..][..1], job as u64);
            let desc = desc!(ambit_spawn_desc { archetype: ids.unit, user_ids: &id });
            ok!(stage, ambit_entity_spawn_reserved(&desc, born.as_ptr(), 1));
            stage.write(ids.position, born, &[[job as f32; 3]]);
            stage.add(ids.frozen, born);
            if job.is_multiple_of(5) {
                stage.despawn(born);
            }

            let (contested, side, none) = (units[job..].as_ptr(), job % 2, null_mut());
            ok!(stage, ambit_partition_move([ids.active, ids.resting][side], contested, 4, none));
            ok!(stage, ambit_realm_move([0, ids.dungeon][side], contested, 3, none));
            let change = [ambit_set_add, ambit_set_remove][side];
            ok!(stage, change(ids.burning, contested, 2, none));
            if job == JOBS / 2 {
                ok!(stage, ambit_set_clear(ids.frozen));
            }
        });
        world.commit();
        world.check();
    }
    view(world, ids, OBSERVERS)
}

#[test]
fn parallel_jobs_give_the_same_world_as_jobs_in_order() {
    let in_order = play_jobs(1);
    for threads in [2, 5] {
        assert_eq!(differences(&play_jobs(threads), &in_order), [""; 0]);
    }
}

#[test]
fn only_one_of_two_jobs_can_spawn_into_a_reserved_handle() {
    let Field { world, unit, .. } = &Field::new(World::new());
    let (mut reserved, spawned) = ([0; 100], AtomicUsize::new(0));
    ok!(world, ambit_entity_reserve(*unit, reserved.as_mut_ptr(), len(&reserved)));
    run_jobs(&[world.stage(), world.stage()], 0..200, |stage, job| {
        let desc = desc!(ambit_spawn_desc { archetype: *unit });
        match call!(stage, ambit_entity_spawn_reserved(&desc, &reserved[job as usize / 2], 1)) {
            AMBIT_OK => _ = spawned.fetch_add(1, Relaxed),
            status => stage.expect(status, AMBIT_ERROR_ENTITY, &["entities"]),
        }
    });
    world.commit();
    world.check();
    assert_eq!((spawned.into_inner(), world.stats().positioned_entities), (100, 100));
}

#[test]
fn the_jobs_of_a_phase_write_their_neighbours_without_locks() {
    const REACH: f64 = 6.0;
    let mut game = Game::new(World::new(), 10_000);
    game.world.commit();
    let (Game { world, ids, units, .. }, places) = (&mut game, lattice(10_000));
    let stages = [(); 3].map(|()| world.stage());
    ok!(world, ambit_tiers_configure(&desc!(ambit_tiers_desc { count: 1, periods: &1 })));
    let columns = &ambit_access { component: ids.position, access: AMBIT_ACCESS_READ };
    let selection = &desc!(ambit_selection { column_count: 1, columns });
    let flags = AMBIT_SCHEDULE_CHECKERBOARD;
    let schedule = create!(
        world,
        ambit_schedule_create(&desc!(ambit_schedule_desc { flags, selection, reach: REACH }))
    );
    let neighbours = |on: &Pointer, place: Point| {
        let (at, kind) = ([place], [ids.unit]);
        let found = lists!(on, 1, ambit_query_radius(&spheres(&at, REACH), &all_of(&kind), null()));
        Vec::from_iter(found.unwrap()[0].iter().map(|hit| hit.0))
    };
    let plan = world.advance(schedule);
    let starts =
        unsafe { std::slice::from_raw_parts(plan.phase_starts, plan.phase_count as usize + 1) };
    assert!(plan.job_count > plan.phase_count);
    for phase in starts.windows(2) {
        run_jobs(&stages, phase[0]..phase[1], |stage, job| {
            let due = |out| call!(stage, ambit_schedule_get_chunks(schedule, job, 1, out));
            for (chunk, places) in chunks::<Point>(due) {
                for slot in slots(&chunk) {
                    let near = neighbours(stage, unsafe { *places.add(slot) });
                    let counts = stage.read::<u32>(ids.health, &near);
                    stage.write(ids.health, &near, &Vec::from_iter(counts.iter().map(|n| n + 1)));
                }
            }
        });
    }
    let expected = Vec::from_iter(places.iter().map(|&place| len(&neighbours(world, place))));
    assert_eq!(world.read::<u32>(ids.health, units), expected);
}

#[test]
fn workers_of_any_kind_give_the_same_answers() {
    let play = |world| {
        let mut game = Game::new(world, CROWD);
        let (observers, places) = (Vec::from_iter(10..210), lattice(200));
        game.world.observe(game.ids.plain, &observers, &places);
        (0..2).for_each(|_| game.frame());
        let (world, from) = (&game.world, lattice(2000));
        let found = lists!(world, 2000, ambit_query_radius(&spheres(&from, 3.0), null(), null()));
        world.check();
        (game.answers(), found, [10, 110, 209].map(|who| world.changes(game.ids.plain, who)))
    };
    let alone = play(World::new());
    assert!(play(World::with_workers(3, None)) == alone);
    assert!(play(World::with_workers(3, Some(at_once))) == alone);
}

/// What the job hook does, once, in the middle of a call.
type Intrusion<'a> = Mutex<Option<&'a (dyn Fn() + Sync)>>;

unsafe extern "C" fn intrude(
    context: *mut c_void,
    task: ambit_task,
    data: *mut c_void,
    count: u32,
) {
    if let Some(intrusion) = unsafe { &*context.cast::<Intrusion>() }.lock().unwrap().take() {
        thread::scope(|scope| _ = scope.spawn(intrusion));
    }
    unsafe { in_turn(context, task, data, count) };
}

/// Makes `call` on a world, and meanwhile `others` on that world and a stage, from another thread.
fn collide(
    call: impl Fn(&Field, &[ambit_entity]),
    others: impl Fn(&Pointer, &Pointer, ambit_entity) -> [i32; 5] + Sync,
) -> [i32; 5] {
    let (intrusion, statuses) = (Intrusion::default(), Mutex::new(None));
    let context = (&raw const intrusion).cast_mut().cast();
    let desc = desc!(ambit_world_desc { workers: 2, parallel_for: Some(intrude), context });
    let field = Field::new(World::try_new(&desc).unwrap());
    let (entities, stage) = (field.populate(&lattice(CROWD)), field.world.stage());
    let meanwhile = || *statuses.lock().unwrap() = Some(others(&field.world, &stage, entities[0]));
    *intrusion.lock().unwrap() = Some(&meanwhile);
    call(&field, &entities);
    field.world.commit();
    field.world.check();
    assert_eq!(field.world.stats().positioned_entities, CROWD as u64);
    statuses.lock().unwrap().expect("the call did not use the job hook")
}

#[test]
fn every_call_is_busy_during_an_exclusive_one() {
    let commit = |field: &Field, entities: &[ambit_entity]| {
        field.world.write(field.position, entities, &lattice(2 * CROWD)[..CROWD]);
        field.world.commit();
    };
    let statuses = collide(commit, |world, stage, entity| {
        [
            call!(world, ambit_entity_despawn(&entity, 1, null_mut())),
            call!(world, ambit_world_commit(null())),
            call!(world, ambit_world_destroy()),
            call!(stage, ambit_entity_despawn(&entity, 1, null_mut())),
            call!(stage, ambit_world_trim()),
        ]
    });
    assert_eq!(statuses, [AMBIT_ERROR_BUSY; 5]);
}

#[test]
fn during_a_shared_call_only_shared_calls_on_other_stages_go_ahead() {
    let query = |field: &Field, _: &[ambit_entity]| {
        let (from, mut out) = (lattice(CROWD), desc!(ambit_results {}));
        ok!(field.world, ambit_query_radius(&spheres(&from, 0.0), null(), null(), &mut out));
        assert_eq!(out.total, CROWD as u64);
    };
    let statuses = collide(query, |world, stage, entity| {
        [
            stage.near(0, [0.0; 3], 10.0).err().unwrap_or(AMBIT_OK),
            call!(world, ambit_entity_despawn(&entity, 1, null_mut())),
            call!(world, ambit_world_destroy()),
            call!(stage, ambit_world_commit(null())),
            i32::from(mentions(&stage.message(), "ambit_world_commit")),
        ]
    });
    assert_eq!(statuses, [AMBIT_OK, AMBIT_ERROR_BUSY, AMBIT_ERROR_BUSY, AMBIT_ERROR_BUSY, 1]);
}

#[test]
fn threads_that_collide_at_random_corrupt_nothing() {
    let field = Field::new(World::new());
    field.populate(&lattice(2000));
    let (world, stages) = (&field.world, [(); 2].map(|()| field.world.stage()));
    let (busy, spawned, is_broken) =
        (AtomicUsize::new(0), AtomicUsize::new(0), AtomicBool::new(false));
    let went_ahead = |status| {
        busy.fetch_add(usize::from(status == AMBIT_ERROR_BUSY), Relaxed);
        is_broken.fetch_or(!matches!(status, AMBIT_OK | AMBIT_ERROR_BUSY), Relaxed);
        // A thread that is descheduled inside a call keeps the others out until it runs again.
        if status == AMBIT_ERROR_BUSY {
            thread::yield_now();
        }
        status == AMBIT_OK
    };
    let hammer = |on: &Pointer| {
        while (busy.load(Relaxed) < 100 || spawned.load(Relaxed) < 100) && !is_broken.load(Relaxed)
        {
            let (desc, mut out) =
                (desc!(ambit_spawn_desc { archetype: field.unit }), desc!(ambit_results {}));
            if spawned.load(Relaxed) < 100
                && went_ahead(call!(on, ambit_entity_spawn(&desc, &mut 0, 1)))
            {
                spawned.fetch_add(1, Relaxed);
            }
            went_ahead(call!(on, ambit_world_commit(null())));
            let everywhere = [[0.0; 3]];
            if went_ahead(call!(
                on,
                ambit_query_radius(&spheres(&everywhere, 1e9), null(), null(), &mut out)
            )) {
                is_broken.fetch_or(out.total < 2000, Relaxed);
            }
        }
    };
    // Two of the threads share one pointer.
    thread::scope(|scope| {
        for on in [world, world, &stages[0], &stages[1]] {
            scope.spawn(|| hammer(on));
        }
    });
    assert!(!is_broken.into_inner());
    world.commit();
    world.check();
    assert_eq!(world.stats().positioned_entities as usize, 2000 + spawned.into_inner());
}
