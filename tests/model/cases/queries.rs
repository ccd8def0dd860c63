//! Boundaries, extremes and ties in queries.

use ambit::*;

use crate::scene::*;
use crate::terms::*;

const RAYS: [Kind; 3] =
    [Kind::Ray(AMBIT_RAY_FIRST), Kind::Ray(AMBIT_RAY_ANY), Kind::Ray(AMBIT_RAY_ALL)];

fn nearest(k: u32) -> Kind {
    Kind::Nearest { k, range: INFINITY }
}

fn hit(entity: u64, distance: f64) -> Hit {
    Hit { entity, user_id: 1000, distance }
}

#[test]
fn a_shape_exactly_at_the_radius_is_a_hit() {
    in_every_field(0.0, |scene| {
        let entity = scene.add_one([3.0, 4.0, 0.0]);
        assert_eq!(
            scene.ask(Kind::Radius, Query { radius: 5.0, ..at(ORIGIN) }),
            [hit(entity, 5.0)]
        );
        assert_eq!(scene.ask(Kind::Nearest { k: 1, range: 5.0 }, at(ORIGIN)), [hit(entity, 5.0)]);
        assert_eq!(scene.within(4.999, ORIGIN), []);
        assert_eq!(scene.ask(Kind::Nearest { k: 1, range: 4.999 }, at(ORIGIN)), []);
    });
}

#[test]
fn both_sides_of_zero_are_found() {
    in_every_field(0.0, |scene| {
        let both = sorted(scene.add(&[x(-0.5), x(0.5)]));
        assert_eq!(scene.within(0.6, ORIGIN), both);
        assert_eq!(scene.in_box([-0.6; 3], [0.6; 3]), both);
        assert_eq!(entities(&scene.ask(nearest(2), at(ORIGIN))), both);
        assert_eq!(sorted(entities(&scene.ask(RAYS[2], ray(x(-0.6), x(1.0))))), both);
    });
}

#[test]
fn a_shape_on_a_cell_face_is_hit_once_from_either_side() {
    in_every_field(0.0, |scene| {
        let entity = scene.add_one([32.0, 64.0, 0.0]);
        assert_eq!(scene.in_box([20.0, 50.0, -1.0], [32.0, 64.0, 0.0]), [entity]);
        assert_eq!(scene.in_box([32.0, 64.0, 0.0], [40.0, 70.0, 1.0]), [entity]);
        assert_eq!(scene.touching([32.0, 64.0, 0.0]), [entity]);
        for side in [-1.0, 1.0] {
            let from = [32.0 + 8.0 * side, 64.0, 0.0];
            assert_eq!(scene.within(8.0, from), [entity]);
            for kind in RAYS {
                let query = Query { length: 8.0, ..ray(from, x(-side)) };
                assert_eq!(scene.ask(kind, query), [hit(entity, 8.0)]);
            }
        }
    });
}

#[test]
fn ignoring_the_only_entity_of_a_cluster_leaves_the_other_hits() {
    in_every_field(0.0, |scene| {
        let added = scene.add(&[x(-20.0), x(20.0), x(21.0)]);
        let query = Query { radius: 50.0, ignore: added[0], ..at(ORIGIN) };
        assert_eq!(sorted(entities(&scene.ask(Kind::Radius, query))), added[1..]);
    });
}

#[test]
fn a_cluster_that_two_planes_cut_counts_as_examined_once() {
    in_every_field(0.0, |scene| {
        let added = scene.add(&[[9.0, 9.0, 0.0], [11.0, 11.0, 0.0], [12.0, 12.0, 0.0]]);
        let planes = vec![[1.0, 0.0, 0.0, -10.0], [0.0, 1.0, 0.0, -10.0]];
        scene.host.reset_telemetry();
        let hits = scene.ask(Kind::Frustum, Query { planes, ..Query::default() });
        assert_eq!(sorted(entities(&hits)), added[1..]);
        assert_eq!(scene.telemetry().entities_examined, 3);
    });
}

#[test]
fn a_huge_query_examines_only_occupied_cells() {
    in_every_field(0.0, |scene| {
        let all = sorted(scene.add(&[x(-900.0), [5.0, 700.0, 0.0], x(900.0)]));
        let queries = [
            (Kind::Radius, Query { radius: 1e30, ..at(ORIGIN) }),
            (Kind::Box(AMBIT_LAYOUT_CENTRE_HALF), ray(ORIGIN, [1e30; 3])),
            (Kind::Frustum, Query { planes: vec![[1.0, 0.0, 0.0, 1e17]], ..Query::default() }),
            (RAYS[2], Query { radius: 1e17, length: 2048.0, ..ray(ORIGIN, x(1.0)) }),
        ];
        for (kind, query) in queries {
            scene.host.reset_telemetry();
            assert_eq!(sorted(entities(&scene.ask(kind, query))), all, "{kind:?}");
            // A ray looks once for each stretch, and its stretches double in length.
            let looks = if kind == RAYS[2] { 8 } else { 1 };
            assert!(scene.telemetry().cells_examined <= 3 * looks, "{kind:?}");
        }
    });
}

#[test]
fn a_shape_out_of_bounds_is_found_where_it_is_and_counted() {
    in_every_field(0.0, |scene| {
        let entity = scene.add_one(x(5000.0));
        assert_eq!(scene.within(1.0, x(5000.0)), [entity]);
        assert_eq!(scene.within(1.0, x(1024.0)), []);
        assert_eq!(scene.touching(x(5000.0)), [entity]);
        assert_eq!(scene.touching(x(1024.0)), []);
        assert_eq!(
            scene.ask(RAYS[0], ray([5000.0, -9000.0, 0.0], [0.0, 1.0, 0.0])),
            [hit(entity, 9000.0)]
        );
        assert_eq!(scene.telemetry().clamped_entities, 1);
    });
}

#[test]
fn a_wide_shape_is_hit_once_far_from_its_centre() {
    in_every_field(250.0, |scene| {
        let entity = scene.add_one(ORIGIN);
        let rim = [250.0, if scene.is_box() { 250.0 } else { 0.0 }, 0.0];
        assert_eq!(scene.within(1.0, rim), [entity]);
        assert_eq!(scene.touching(rim), [entity]);
        assert_eq!(scene.touching([251.0, rim[1], 0.0]), []);
        assert_eq!(scene.within(2000.0, ORIGIN), [entity]);
    });
}

#[test]
fn queries_examine_as_few_cells_after_a_wide_shape_as_before_it() {
    for half in [15.0, 250.0] {
        in_every_field(half, |scene| {
            let wide = scene.spawn_of(&[[31.0, 31.0, 0.0]]);
            scene.switch_to("Dot", Scene::POINT, 0.0);
            let middle = |n: i32| [n % 21, n / 21, 10].map(|k| f64::from(k - 10) * 32.0 + 16.0);
            scene.add(&(0..21 * 21).map(middle).collect::<Vec<_>>());
            let examined = || {
                scene.host.reset_telemetry();
                assert_eq!(scene.within(4.0, [208.0, 208.0, 16.0]).len(), 1);
                scene.telemetry().cells_examined
            };
            let before = examined();
            let entity = scene.host.spawn(&wide).unwrap()[0];
            scene.commit();
            scene.request(Request::Despawn, entity);
            scene.commit();
            assert_eq!(examined(), before);
        });
    }
}

#[test]
fn a_sphere_is_tested_as_a_sphere_and_a_box_as_a_box() {
    in_every_field(1.0, |scene| {
        scene.add_one(ORIGIN);
        let corner = [0.8, 0.8, if scene.field.format.axes == 3 { 0.8 } else { 0.0 }];
        let hits = usize::from(scene.is_box());
        assert_eq!(scene.in_box(corner, [2.0; 3]).len(), hits);
        assert_eq!(scene.within(0.1, corner).len(), hits);
        assert_eq!(scene.ask(RAYS[0], ray([0.8, 0.8, -5.0], [0.0, 0.0, 1.0])).len(), hits);
        let beyond = Query { planes: vec![[1.0, 1.0, 0.0, -1.6]], ..Query::default() };
        assert_eq!(scene.ask(Kind::Frustum, beyond).len(), hits);
    });
}

#[test]
fn a_heap_at_one_position_is_found_whole_and_ties_go_to_the_lower_handle() {
    in_every_field(0.0, |scene| {
        let place = [7.0, 9.0, 0.0];
        let all = sorted(scene.add(&vec![place; 10_000]));
        assert_eq!(scene.within(0.0, place), all);
        assert_eq!(entities(&scene.ask(nearest(3), at(place))), all[..3]);
        assert_eq!(entities(&scene.ask(RAYS[0], ray([0.0, 9.0, 0.0], x(1.0)))), all[..1]);
    });
}

#[test]
fn nearest_gives_fewer_than_k_if_there_are_fewer() {
    in_every_field(0.0, |scene| {
        let both = scene.add(&[x(1.0), x(-200.0)]);
        assert_eq!(entities(&scene.ask(nearest(8), at(ORIGIN))), both);
    });
}

#[test]
fn nearest_and_rays_cross_twenty_empty_cells() {
    in_every_field(0.0, |scene| {
        let entity = scene.add_one(x(21.0 * 32.0));
        assert_eq!(scene.ask(nearest(1), at(ORIGIN)), [hit(entity, 672.0)]);
        assert_eq!(scene.ask(RAYS[0], ray(ORIGIN, x(1.0))), [hit(entity, 672.0)]);
    });
}

#[test]
fn a_ray_along_an_axis_hits_the_near_side_whatever_its_directions_length() {
    in_every_field(1.0, |scene| {
        let entity = scene.add_one(x(5.0));
        for kind in RAYS {
            for length in [1.0, 1e-20, 1e20] {
                assert_eq!(scene.ask(kind, ray(ORIGIN, x(length))), [hit(entity, 4.0)]);
            }
            assert_eq!(scene.ask(kind, ray(ORIGIN, x(-1.0))), []);
        }
    });
}

#[test]
fn the_first_hit_is_the_nearest_and_not_the_first_spawned() {
    in_every_field(1.0, |scene| {
        let centres: Vec<Vec3> = (1..=100).rev().map(|n| x(f64::from(n) * 3.0)).collect();
        let mut row = scene.add(&centres);
        row.reverse();
        assert_eq!(entities(&scene.ask(RAYS[0], ray(ORIGIN, x(1.0)))), row[..1]);
        assert_eq!(entities(&scene.ask(RAYS[2], ray(ORIGIN, x(1.0)))), row);
        assert_eq!(entities(&scene.ask(ALL, at(ORIGIN))), row);
    });
}

#[test]
fn a_query_that_starts_inside_a_shape_hits_it_at_zero() {
    in_every_field(2.0, |scene| {
        let entity = scene.add_one(x(-1.0));
        for kind in RAYS.into_iter().chain([Kind::Radius, ALL]) {
            assert_eq!(scene.ask(kind, ray(ORIGIN, x(1.0))), [hit(entity, 0.0)]);
        }
    });
}

#[test]
fn a_degenerate_query_is_an_error_that_names_its_index() {
    let scene = Scene::of_points(GRID);
    let plane = |plane| Query { planes: vec![plane], ..ray(ORIGIN, x(1.0)) };
    let good = plane([1.0, 0.0, 0.0, 0.0]);
    let mut cases = vec![
        (Kind::Frustum, plane([0.0, 0.0, 0.0, 1.0])),
        (Kind::Radius, Query { radius: -1.0, ..good.clone() }),
        (ALL, at(x(f64::NAN))),
    ];
    cases.extend(RAYS.map(|kind| (kind, ray(ORIGIN, ORIGIN))));
    cases.extend(LAYOUTS.map(|layout| (Kind::Box(layout), ray(ORIGIN, x(-1.0)))));
    for (kind, bad) in cases {
        for format in [FLOAT3, DOUBLE3] {
            let mut batch = Batch { format, ..scene.batch(kind, &vec![good.clone(); 50]) };
            batch.queries[37] = bad.clone();
            assert_fails(scene.host.query(&batch), AMBIT_ERROR_ARGUMENT, &["37"]);
            batch.queries[37] = Query { realm: 999, ..good.clone() };
            assert_fails(scene.host.query(&batch), AMBIT_ERROR_UNKNOWN, &["37"]);
        }
    }
}

#[test]
fn doubles_stay_exact_far_from_the_origin() {
    let around =
        Grid { min: [1e9 - 1024.0, -1024.0, 0.0], max: [1e9 + 1024.0, 1024.0, 0.0], ..GRID };
    for grid in [GRID, around] {
        in_every_field_of(grid, 0.0, |scene| {
            if scene.field.format.double {
                let centres = [x(1e9 - 0.001), x(1e9), x(1e9 + 0.001)];
                for (entity, centre) in scene.add(&centres).into_iter().zip(centres) {
                    assert_eq!(scene.within(0.0005, centre), [entity]);
                    assert_eq!(scene.touching(centre), [entity]);
                }
            }
        });
    }
}

#[test]
fn a_buffer_one_short_reports_the_size_needed_and_is_not_overrun() {
    in_every_field(0.0, |scene| {
        let all = sorted(scene.add(&[ORIGIN; 48]));
        // The host fails a call that writes behind its buffers, or that fits 48 hits into 47. It
        // then calls again with exactly the size that was reported.
        scene.host.habits.capacity = 47;
        assert_eq!(scene.touching(ORIGIN), all);
    });
}

#[test]
fn a_distance_given_back_as_a_radius_finds_its_entity() {
    let lattice: Vec<Vec3> =
        (0..144).map(|n| [f64::from(n % 12), f64::from(n / 12), 0.0]).collect();
    for half in [0.0, 0.3] {
        in_every_field(half, |scene| {
            scene.add(&lattice);
            for hit in scene.ask(ALL, at(ORIGIN)).into_iter().filter(|hit| hit.distance > 0.0) {
                assert!(scene.within(hit.distance, ORIGIN).contains(&hit.entity), "{hit:?}");
                let less = match scene.field.format.double {
                    true => hit.distance.next_down(),
                    false => (hit.distance as f32).next_down().into(),
                };
                assert!(!scene.within(less, ORIGIN).contains(&hit.entity), "{hit:?}");
            }
        });
    }
}

#[test]
fn a_shape_that_outgrows_an_edge_cell_goes_to_a_coarser_level() {
    let field = Field { form: Form::Sphere, ..Scene::POINT };
    let mut scene = Scene::new(Default::default(), Grid { cell_size: 1024.0, ..GRID }, field, 1.0);
    let entity = scene.add_one([-5000.0; 3]);
    scene.half = 900.0;
    scene.put(entity, [-5000.0; 3]);
    assert_eq!(scene.telemetry().oversized_entities, 1);
}

#[test]
fn each_of_a_crowd_picks_the_nearest_of_the_crowd_or_of_a_handful() {
    in_every_field(0.5, |scene| {
        let places = super::telemetry::scattered(1500, 60.0, 3).into_iter();
        let places = Vec::from_iter(places.map(|[x, y, _]| [x.round(), y.round(), 0.0]));
        let all = scene.add(&places);
        let heroes = scene.host.register_set("Heroes").unwrap();
        all[..20].iter().for_each(|&hero| scene.request(Request::Join(heroes), hero));
        scene.commit();

        for (all_of, candidates) in [(vec![], all.len()), (vec![heroes], 20)] {
            let queries = Vec::from_iter(all.iter().map(|&asker| Query { asker, ..at(ORIGIN) }));
            let mut batch = scene.batch(Kind::Nearest { k: 1, range: f64::INFINITY }, &queries);
            batch.options.has_askers = true;
            batch.filter.all_of = all_of;
            for (asker, hits) in scene.host.query(&batch).unwrap().iter().enumerate() {
                // Whole coordinates make these exact, and they rise with the distance.
                let farness = |other: usize| {
                    let sides =
                        [0, 1].map(|axis| (places[asker][axis] - places[other][axis]).abs());
                    let gaps =
                        sides.map(|side| if scene.is_box() { (side - 0.5).max(0.0) } else { side });
                    (4.0 * (gaps[0] * gaps[0] + gaps[1] * gaps[1])) as u64
                };
                let others = (0..candidates).filter(|&other| other != asker);
                let nearest = others.min_by_key(|&other| (farness(other), all[other])).unwrap();
                assert_eq!(entities(hits), [all[nearest]]);
            }
        }
    });
}
