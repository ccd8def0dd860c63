//! Level queries, cones, boxes as engines store them, sweeps and frusta.

use std::f64::consts::PI;

use ambit::*;

use crate::host::Machine;
use crate::scene::*;
use crate::terms::*;

const RAY: Kind = Kind::Ray(AMBIT_RAY_FIRST);

fn box_scene(layout: u32, boxing: Boxing) -> Scene {
    Scene::new(
        Machine::default(),
        GRID,
        Field { form: Form::Box(layout), boxing, ..Scene::POINT },
        0.0,
    )
}

/// Spawns one entity with a box of two vectors.
fn add_box(scene: &Scene, vectors: [Vec3; 2]) -> crate::host::Outcome<u64> {
    let columns = vec![(scene.field.component, vec![scene.field.boxing.encode(FLOAT3, vectors)])];
    let entities = scene.host.spawn(&Spawn { columns, ..scene.spawn_of(&[ORIGIN]) })?;
    scene.commit();
    Ok(entities[0])
}

#[test]
fn a_padded_box_is_read_past_its_padding() {
    let (boxing, vectors) = (Boxing { gap: 4, any_order: false }, [x(20.0), [3.0, 1.0, 1.0]]);
    let scene = box_scene(AMBIT_LAYOUT_CENTRE_HALF, boxing);
    let entity = add_box(&scene, vectors).unwrap();
    assert_eq!(
        [scene.touching([23.0, 1.0, 1.0]), scene.touching([20.0, 1.5, 0.0])],
        [vec![entity], vec![]]
    );

    let scene = Scene::of_points(GRID);
    let points = scene.add(&[[23.0, 1.0, 1.0], [20.0, 1.5, 0.0]]);
    let (kind, query) =
        (Kind::Box(AMBIT_LAYOUT_CENTRE_HALF), Query { vectors, ..Query::default() });
    assert_eq!(
        entities(&scene.ask_with(kind, query, Options { boxing, ..Options::default() })),
        points[..1]
    );
}

#[test]
fn a_negative_size_is_named_with_the_flag_that_accepts_it() {
    let (vectors, words) =
        ([[9.0, 9.0, 0.0], [-5.0, -5.0, 0.0]], ["negative size", "AMBIT_BOX_ANY_ORDER"]);
    let (kind, query) = (Kind::Box(AMBIT_LAYOUT_MIN_SIZE), Query { vectors, ..Query::default() });
    let scene = box_scene(AMBIT_LAYOUT_MIN_SIZE, Boxing::PLAIN);
    assert_fails(add_box(&scene, vectors), AMBIT_ERROR_ARGUMENT, &words);
    assert_fails(
        scene.host.query(&scene.batch(kind, std::slice::from_ref(&query))),
        AMBIT_ERROR_ARGUMENT,
        &words,
    );

    let boxing = Boxing { gap: 0, any_order: true };
    let scene = box_scene(AMBIT_LAYOUT_MIN_SIZE, boxing);
    let entity = add_box(&scene, vectors).unwrap();
    assert_eq!(
        [scene.touching([4.0, 4.0, 0.0]), scene.touching([9.5, 9.0, 0.0])],
        [vec![entity], vec![]]
    );
    assert_eq!(
        entities(&scene.ask_with(kind, query, Options { boxing, ..Options::default() })),
        [entity]
    );
}

#[test]
fn a_level_query_on_the_x_z_plane_finds_a_unit_at_any_height() {
    let scene = Scene::of_points(Grid { min: ORIGIN, max: [100.0, 0.0, 100.0], cell_size: 8.0 });
    let units = scene.add(&[[31.0, 0.0, 41.0], [31.0, 900.0, 41.0], [31.0, 40.0, 0.0]]);
    for (kind, query) in [
        (Kind::Radius, Query { radius: 4.0, ..at([30.0, 40.0, 0.0]) }),
        (Kind::Nearest { k: 9, range: 4.0 }, at([30.0, 40.0, 0.0])),
        (Kind::Box(AMBIT_LAYOUT_CENTRE_HALF), ray([30.0, 40.0, 0.0], [1.0; 3])),
        (Kind::Ray(AMBIT_RAY_ALL), ray([0.0, 41.0, 0.0], x(1.0))),
    ] {
        let mut batch = Batch::new(kind, FLOAT2, vec![query]);
        batch.options.ignored_axis = AMBIT_AXIS_Y;
        assert_eq!(sorted(entities(&scene.host.query(&batch).unwrap()[0])), units[..2], "{kind:?}");
    }
    let column = ray([30.0, -INFINITY, 40.0], [32.0, INFINITY, 42.0]);
    assert_eq!(sorted(entities(&scene.ask(Kind::Box(AMBIT_LAYOUT_MIN_MAX), column))), units[..2]);
}

#[test]
fn a_cone_goes_by_centres_and_holds_its_apex() {
    in_every_field(1.0, |scene| {
        let all = scene.add(&[ORIGIN, x(5.0), [5.0, 4.0, 0.0], [5.0, 5.5, 0.0], x(-9.0)]);
        for (half_angle, count) in [(0.0, 2), (PI / 4.0, 3), (PI / 2.0, 4), (PI, 5)] {
            let query = Query { radius: 20.0, half_angle, ..ray(ORIGIN, x(3.0)) };
            for kind in [Kind::Radius, ALL] {
                let found = scene.ask_with(
                    kind,
                    query.clone(),
                    Options { has_cones: true, ..Options::default() },
                );
                assert_eq!(sorted(entities(&found)), all[..count], "{half_angle}");
            }
        }
    });
}

#[test]
fn a_sweep_meets_rounded_corners() {
    let scene = box_scene(AMBIT_LAYOUT_MIN_MAX, Boxing::PLAIN);
    add_box(&scene, [[0.8; 3], [2.0; 3]]).unwrap();
    let [away, towards] = [-1.0, 1.0].map(|sign| Query { radius: 1.0, ..ray(ORIGIN, [sign; 3]) });
    assert_eq!(scene.ask(RAY, away), []);
    assert!((scene.ask(RAY, towards)[0].distance - (0.8 * 3f64.sqrt() - 1.0)).abs() < 1e-6);
}

#[test]
fn a_frustum_culls_a_large_box_beyond_its_corner() {
    let scene = box_scene(AMBIT_LAYOUT_MIN_MAX, Boxing::PLAIN);
    add_box(&scene, [[80.0, -5.0, -200.0], [300.0, 5.0, -20.0]]).unwrap();
    let touching = add_box(&scene, [[50.0, -5.0, -200.0], [300.0, 5.0, -20.0]]).unwrap();
    let sides = [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]].map(|[x, y]| [x, y, -1.0, 0.0]);
    let view =
        Query { planes: [&sides[..], &[[0.0, 0.0, 1.0, 50.0]]].concat(), ..Query::default() };
    assert_eq!(entities(&scene.ask(Kind::Frustum, view)), [touching]);
}

#[test]
fn a_tiny_radius_makes_sure_of_a_tangent_ray() {
    in_every_field(5.0, |scene| {
        for step in 1..40 {
            let along = f64::from(step);
            let beside = if scene.is_box() { [-5.0, 5.0] } else { [-4.0, 3.0] };
            let entity = scene.add_one([3.0 * along + beside[0], 4.0 * along + beside[1], 0.0]);
            let tangent =
                Query { radius: 1e-6 * (5.0 * along + 5.0), ..ray(ORIGIN, [3.0, 4.0, 0.0]) };
            assert_eq!(entities(&scene.ask(RAY, tangent)), [entity]);
            scene.request(Request::Despawn, entity);
        }
    });
}
