//! What queries and commits cost, by counts: it follows what is asked for, and goes with its cause.

use ambit::*;

use super::telemetry::scattered;
use crate::scene::*;
use crate::terms::*;

const FLAT: Grid = Grid { min: [-500.0, -500.0, 0.0], max: [500.0, 500.0, 0.0], cell_size: 90.0 };

fn field(count: usize) -> (Scene, Vec<u64>) {
    let scene = Scene::of_points(FLAT);
    let entities = scene.add(&scattered(count, 500.0, 1));
    (scene, entities)
}

/// The cells, boxes and shapes that each query of a batch looks at.
fn work(scene: &Scene, batch: &Batch) -> u64 {
    scene.host.reset_telemetry();
    scene.host.query(batch).unwrap();
    let cost = scene.host.telemetry(batch.queries[0].realm).unwrap();
    (cost.cells_examined + cost.clusters_examined + cost.entities_examined) / cost.queries
}

fn balls(scene: &Scene, count: usize, radius: f64) -> Batch {
    let ball = |centre| Query { radius, ..at(centre) };
    scene.batch(Kind::Radius, &Vec::from_iter(scattered(count, 500.0, 2).into_iter().map(ball)))
}

fn idle(scene: &Scene) {
    (0..100).for_each(|_| scene.commit());
}

#[test]
fn a_large_batch_costs_about_the_same_in_many_archetypes() {
    let [one, many] = [1, 100].map(|archetypes| {
        let mut scene = Scene::of_points(Grid { cell_size: 250.0, ..FLAT });
        for number in 0..archetypes {
            scene.switch_to(&format!("Kind{number}"), Scene::POINT, 0.0);
            scene.add(&scattered(25_000 / archetypes, 500.0, 10 + number as u64));
        }
        work(&scene, &balls(&scene, 2500, 25.0))
    });
    assert!(many < 2 * one, "{many} against {one}");
}

#[test]
fn a_small_frustum_costs_by_its_own_size() {
    let (scene, _) = field(25_000);
    let mut planes = vec![[1.0, 1.0, 0.0, 0.0], [1.0, -1.0, 0.0, 0.0], [-1.0, 0.0, 0.0, 40.0]];
    planes.extend([[1.0, 0.0, 1.0, 0.0], [1.0, 0.0, -1.0, 0.0]]);
    let frustum =
        work(&scene, &scene.batch(Kind::Frustum, &[Query { planes, ..Query::default() }]));
    let ball = work(&scene, &scene.batch(Kind::Radius, &[Query { radius: 57.0, ..at(ORIGIN) }]));
    assert!(frustum < 2 * ball, "{frustum} against {ball}");
}

#[test]
fn a_filter_that_leaves_few_entities_costs_by_those() {
    let (mut scene, all) = field(25_000);
    scene.switch_to("Shop", Scene::POINT, 0.0);
    scene.add(&scattered(5, 500.0, 3));
    scene.host.request(Request::Join(scene.set), &all[..5]).unwrap();
    scene.commit();
    let wide = Query { radius: 2000.0, ..ray(x(-500.0), x(1.0)) };
    for kind in [Kind::Nearest { k: 1, range: INFINITY }, Kind::Radius, Kind::Ray(AMBIT_RAY_ALL)] {
        for (few, most) in [(scene.archetype, 5 * 34), (scene.set, 5 * 34)] {
            let filter = Filter { all_of: vec![few], ..Filter::default() };
            let cost =
                work(&scene, &Batch { filter, ..scene.batch(kind, std::slice::from_ref(&wide)) });
            assert!(cost <= most, "{kind:?} costs {cost}");
        }
    }
}

#[test]
fn a_nearest_query_crosses_empty_space_in_a_few_steps() {
    let scene = Scene::of_points(Grid { min: [-1e5; 3], max: [1e5; 3], cell_size: 32.0 });
    scene.add(&scattered(25_000, 500.0, 1));
    let far = scene.batch(Kind::Nearest { k: 8, range: INFINITY }, &[at([9e4, 7e4, 0.0])]);
    assert!(work(&scene, &far) < 400);
}

#[test]
fn an_outlier_costs_nothing_once_it_is_gone() {
    let (scene, all) = field(25_000);
    let rays = scene.batch(Kind::Ray(AMBIT_RAY_FIRST), &[ray([0.0, 0.0, 2.0], [0.3, 0.2, 0.5])]);
    let batches = [rays, balls(&scene, 50, 10.0)];
    let before = batches.each_ref().map(|batch| work(&scene, batch));
    scene.put(all[0], [1e20, 0.0, 1e20]);
    scene.request(Request::Despawn, all[0]);
    idle(&scene);
    for (batch, before) in batches.iter().zip(before) {
        assert!(work(&scene, batch) <= before + before / 10);
    }
}

#[test]
fn a_float_entity_costs_a_far_double_world_nothing_once_it_is_gone() {
    let far = |[x, y, z]: Vec3| [x + 1.5e11, y, z];
    let grid = Grid { min: far(FLAT.min), max: far(FLAT.max), ..FLAT };
    let mut scene =
        Scene::new(Default::default(), grid, Field { format: DOUBLE3, ..Scene::POINT }, 0.0);
    scene.add(&Vec::from_iter(scattered(10_000, 500.0, 1).into_iter().map(far)));
    let ball = scene.batch(Kind::Radius, &[Query { radius: 25.0, ..at(far(ORIGIN)) }]);
    let before = work(&scene, &ball);
    scene.switch_to("Speck", Scene::POINT, 0.0);
    scene.request(Request::Despawn, scene.add_one(far(ORIGIN)));
    idle(&scene);
    assert_eq!(work(&scene, &ball), before);
}

#[test]
fn a_few_bullets_cost_the_past_of_the_others_little() {
    let [calm, with_bullets] = [0.1, 30.0].map(|speed| {
        let mut scene = Scene::of_points(FLAT);
        scene.history = 16;
        scene.switch_to("Runner", Scene::POINT, 0.0);
        let mut places = scattered(10_000, 500.0, 1);
        let all = scene.add(&places);
        for tick in 1..=12 {
            for (number, place) in places.iter_mut().enumerate() {
                place[0] += if number % 100 == 0 { speed } else { 0.1 };
            }
            scene.host.write(scene.field.component, &all, &scene.shapes(&places)).unwrap();
            scene.host.commit(Some(tick)).unwrap();
        }
        let mut batch = balls(&scene, 200, 10.0);
        batch.queries.iter_mut().for_each(|query| query.tick = 2);
        batch.options.past = Some(INFINITY);
        work(&scene, &batch)
    });
    assert!(with_bullets < 3 * calm, "{with_bullets} against {calm}");
}

#[test]
fn moves_that_were_refused_memory_are_made_up_for() {
    let (scene, all) = field(25_000);
    let batch = balls(&scene, 500, 10.0);
    let before = work(&scene, &batch);
    scene.put(all[0], ORIGIN);
    scene
        .host
        .write(scene.field.component, &all[..9000], &scene.shapes(&scattered(9000, 500.0, 5)))
        .unwrap();
    let held = scene.host.stats();
    scene.host.set_budget(held.bytes + held.scratch_bytes + 20_000);
    scene.commit();
    scene.host.set_budget(0);
    assert!(work(&scene, &batch) > 5 * before, "the budget refused nothing");
    (0..4).for_each(|_| idle(&scene));
    assert!(work(&scene, &batch) < 2 * before, "{} against {before}", work(&scene, &batch));
}

#[test]
fn the_order_of_spawns_and_sets_that_hold_little_cost_no_memory() {
    let [grouped, mixed] = [|n: usize| n / 3000, |n: usize| n % 2].map(|kind_of| {
        let mut scene = Scene::of_points(FLAT);
        let first = scene.spawn_of(&[ORIGIN]);
        scene.switch_to("Other", Scene::POINT, 0.0);
        let spawns = [first, scene.spawn_of(&[ORIGIN])];
        let all: Vec<u64> =
            (0..6000).map(|n| scene.host.spawn(&spawns[kind_of(n)]).unwrap()[0]).collect();
        (0..2).for_each(|_| scene.commit());
        scene.host.trim();
        let bare = scene.host.stats().bytes;
        for (number, &entity) in all[..50].iter().enumerate() {
            scene.request(
                Request::Join(scene.host.register_set(&format!("Set{number}")).unwrap()),
                entity,
            );
        }
        (0..2).for_each(|_| scene.commit());
        scene.host.trim();
        // A set takes at most two bits for each entity, and all together take four bytes for each.
        let more = scene.host.stats().bytes - bare;
        assert!(more < 50 * (6000 / 4 + 600) + 4 * 6000, "{more}");
        bare
    });
    assert!(mixed < grouped + grouped / 10, "{mixed} against {grouped}");
}
