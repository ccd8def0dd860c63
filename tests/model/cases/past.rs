//! Lagging shots.

use ambit::*;

use crate::host::Machine;
use crate::scene::*;
use crate::terms::*;

/// Balls of radius 1, with 4 ticks of history.
fn arena() -> Scene {
    let mut scene = Scene::new(Machine::default(), GRID, Scene::POINT, 0.0);
    scene.history = 4;
    scene.switch_to("Target", Field { form: Form::FixedSphere(1.0), ..Scene::POINT }, 1.0);
    scene
}

fn shot(scene: &Scene, x: f64, tick: u64, fraction: f64) -> Batch {
    let query = Query { tick, fraction, ..ray([x, -10.0, 0.0], [0.0, 1.0, 0.0]) };
    let mut batch = scene.batch(Kind::Ray(AMBIT_RAY_FIRST), &[query]);
    batch.options.past = Some(20.0);
    batch
}

fn shoot(scene: &Scene, x: f64, tick: u64, fraction: f64) -> Vec<u64> {
    entities(&scene.host.query(&shot(scene, x, tick, fraction)).unwrap()[0])
}

#[test]
fn a_shot_hits_one_who_has_since_died_or_teleported_and_none_who_came_later() {
    let scene = arena();
    let targets = scene.add(&[x(0.0), x(100.0), x(200.0)]);
    scene.host.commit(Some(1)).unwrap();
    scene.request(Request::Despawn, targets[0]);
    scene.write(targets[1], x(500.0));
    scene.write(targets[2], x(210.0));
    let late = scene.add_one(x(300.0));
    scene.host.commit(Some(2)).unwrap();

    let hits = scene.host.query(&shot(&scene, 0.0, 1, 0.5)).unwrap();
    assert_eq!(hits, [[Hit { entity: targets[0], user_id: 1000, distance: 9.0 }]]);
    assert_eq!(
        [shoot(&scene, 100.0, 1, 0.5), shoot(&scene, 205.0, 1, 0.5)],
        [[targets[1]], [targets[2]]]
    );
    assert_eq!(
        [shoot(&scene, 200.0, 1, 0.5), shoot(&scene, 300.0, 1, 0.5), shoot(&scene, 0.0, 2, 0.0)],
        [[]; 3]
    );
    assert_eq!(shoot(&scene, 300.0, 2, 0.5), [late]);
}

#[test]
fn a_wall_without_history_stops_a_shot_where_it_is_now() {
    let mut scene = arena();
    let target = scene.add_one(ORIGIN);
    scene.host.commit(Some(1)).unwrap();
    assert_eq!(shoot(&scene, 0.0, 1, 0.0), [target]);
    scene.history = 0;
    scene.switch_to("Wall", Field { form: Form::Box(AMBIT_LAYOUT_MIN_MAX), ..Scene::POINT }, 2.0);
    let wall = scene.add_one([0.0, -5.0, 0.0]);
    assert_eq!(shoot(&scene, 0.0, 1, 0.0), [wall]);
}

#[test]
fn a_tick_outside_the_history_is_refused_with_the_ticks_that_are_kept() {
    let scene = arena();
    scene.add_one(ORIGIN);
    (10..20).for_each(|tick| _ = scene.host.commit(Some(tick)).unwrap());
    for tick in [15, 20] {
        assert_fails(
            scene.host.query(&shot(&scene, 0.0, tick, 0.0)),
            AMBIT_ERROR_HISTORY,
            &["Target", "16", "19"],
        );
    }
}

#[test]
fn a_crowd_that_keeps_moving_is_found_where_it_was_at_every_kept_tick() {
    let mut scene = arena();
    scene.history = 11;
    scene.switch_to("Runner", scene.field, 1.0);
    // All move, but for one in ten, and but for a pause.
    let place = |runner: usize, tick: u64| {
        let steps = if runner.is_multiple_of(10) { 0 } else { tick + 20 - tick.clamp(20, 23) };
        [4.0 * runner as f64, 0.0, steps as f64 / 2.0]
    };
    let places = |tick| Vec::from_iter((0..200).map(|runner| place(runner, tick)));
    let runners = scene.add(&places(0));
    for now in 0..60u64 {
        scene.host.write(scene.field.component, &runners, &scene.shapes(&places(now))).unwrap();
        scene.host.commit(Some(now)).unwrap();
        for tick in now.saturating_sub(10)..now {
            let half_way =
                |runner| per_axis(|k| (place(runner, tick)[k] + place(runner, tick + 1)[k]) / 2.0);
            let above = |runner| per_axis(|k| half_way(runner)[k] + [0.0, 1.5, 0.0][k]);
            let queries = (0..200).map(|runner| Query {
                tick,
                fraction: 0.5,
                radius: 0.5,
                ..at(above(runner))
            });
            let mut batch = scene.batch(Kind::Radius, &Vec::from_iter(queries));
            batch.options.past = Some(20.0);
            assert_eq!(
                entities(&scene.host.query(&batch).unwrap().concat()),
                runners,
                "at {tick} of {now}"
            );
        }
    }
}

#[test]
fn a_query_is_refused_if_the_dead_were_lost_also_once_their_table_is_gone() {
    let scene = arena();
    let target = scene.add_one(ORIGIN);
    scene.host.set_budget(1 << 30);
    scene.host.commit(Some(1)).unwrap();
    scene.host.trim();
    scene.host.set_budget(1);
    scene.request(Request::Despawn, target);
    scene.commit();
    scene.host.set_budget(0);
    for _ in 0..2 {
        let outcome = scene.host.query(&shot(&scene, 0.0, 1, 0.0));
        assert_fails(outcome, AMBIT_ERROR_HISTORY, &["memory"]);
        scene.host.load(&scene.host.save().unwrap()).unwrap();
    }
}

#[test]
fn a_world_without_history_loads_and_saves_one_that_noted_a_departure() {
    let [with, without] = [8, 0].map(|history| {
        let host = crate::host::Host::new(Machine::default());
        host.configure_grid(GRID).unwrap();
        let component = |history| Component { default: vec![0; 12], history, alignment: 4 };
        host.register_component("Versioned", &component(history)).unwrap();
        let component = host.register_component("Position", &component(0)).unwrap();
        let field = Some(Field { component, ..Scene::POINT });
        let archetype = Archetype { components: vec![component], field, ..Archetype::default() };
        let archetype = host.register_archetype("Mover", &archetype).unwrap();
        (host, component, archetype)
    });
    let (host, position, archetype) = with;
    let mover = host.spawn(&Spawn { archetype, user_ids: vec![1], ..Spawn::default() }).unwrap();
    host.commit(Some(1)).unwrap();
    host.write(position, &mover, &[Scene::POINT.encode(x(1.0), ORIGIN)]).unwrap();
    host.commit(None).unwrap();
    host.request(Request::Despawn, &mover).unwrap();
    host.commit(None).unwrap();

    let (other, ..) = without;
    other.load(&host.save().unwrap()).unwrap();
    other.trim();
    let bytes = other.save().unwrap();
    other.load(&bytes).unwrap();
    assert_eq!(other.save().unwrap(), bytes);
}
