//! Counters, advice and debug geometry.

use std::collections::BTreeSet;

use ambit::*;

use crate::driver::dice::{Dice, Seeded};
use crate::scene::*;
use crate::terms::*;

pub fn scattered(count: usize, half_side: f64, seed: u64) -> Vec<Vec3> {
    let dice = Dice::new(Seeded { state: seed, steps: 0 });
    (0..count).map(|_| [dice.fraction() * half_side, dice.fraction() * half_side, 0.0]).collect()
}

/// The least and the greatest corner of all the segments of some layers.
fn outline(scene: &Scene, layers: u32) -> [Vec3; 2] {
    let lines = scene.host.lines(0, layers).unwrap();
    let ends = |axis: usize| lines.iter().flat_map(move |(ends, _)| ends.map(|end| end[axis]));
    [f64::min, f64::max].map(|pick| per_axis(|axis| ends(axis).reduce(pick).unwrap()))
}

#[test]
fn telemetry_counts_what_a_realm_holds() {
    let mut scene = Scene::of_points(GRID);
    let other = scene.host.create_realm(GRID).unwrap();
    scene.add(&[vec![[5.0; 3]; 100], vec![x(100.0), x(5000.0)]].concat());
    scene.switch_to("Slab", Field { form: Form::Sphere, ..Scene::POINT }, 300.0);
    scene.add_one(ORIGIN);
    let found = scene.telemetry();
    assert_eq!([found.entities, found.occupied_cells, found.clusters], [103, 4, 8]);
    assert_eq!(
        (found.most_crowded_cell, found.clamped_entities, found.oversized_entities),
        (100, 1, 1)
    );
    assert_eq!(found.fill, 103.0 / (8.0 * 16.0));
    assert!(found.bytes > 103 * 12 && found.bytes <= scene.host.stats().bytes);
    assert_eq!(scene.host.telemetry(other).unwrap().entities, 0);
}

#[test]
fn telemetry_sums_work_over_all_stages_until_it_is_reset() {
    let mut scene = Scene::of_points(GRID);
    let all = scene.add(&[[5.0; 3]; 10]);
    scene.put(all[0], x(500.0));
    for stage in [1, 0] {
        scene.host.work_as(stage, 0);
        assert_eq!(scene.within(1.0, [5.0; 3]).len(), 9);
    }
    let found = scene.telemetry();
    assert_eq!([found.repairs, found.queries, found.hits], [1, 2, 18]);
    assert_eq!([found.cells_examined, found.clusters_examined], [2, 2]);
    assert!(scene.host.stats().commit_nanoseconds > 0);

    scene.host.reset_telemetry();
    let found = scene.telemetry();
    assert_eq!([found.repairs, found.queries, found.hits, found.cells_examined], [0; 4]);
    assert_eq!((found.entities, scene.host.stats().commit_nanoseconds), (10, 0));
}

#[test]
fn an_entity_is_filed_anew_when_it_jumps_and_not_when_it_hovers() {
    let scene = Scene::of_points(GRID);
    scene.add(&scattered(2000, 500.0, 1));
    let entity = scene.add_one(x(31.99));
    (0..50).for_each(|step| scene.put(entity, x([32.01, 31.99][step % 2])));
    assert_eq!(scene.telemetry().migrations, 0);
    scene.put(entity, x(-400.0));
    assert_eq!(scene.telemetry().migrations, 1);
}

#[test]
fn a_crowd_that_was_shuffled_is_repaired_so_that_queries_skip_most_of_it() {
    let scene = Scene::of_points(Grid { cell_size: 4096.0, ..GRID });
    let all = scene.add(&scattered(8000, 1000.0, 1));
    let shuffled = scattered(8000, 1000.0, 2);
    scene.host.write(scene.field.component, &all, &scene.shapes(&shuffled)).unwrap();
    for _ in 0..20 {
        scene.commit();
        scene.host.write(scene.field.component, &all, &scene.shapes(&shuffled)).unwrap();
    }
    shuffled[..100].iter().for_each(|&centre| assert!(!scene.within(5.0, centre).is_empty()));
    let found = scene.telemetry();
    assert!(found.repairs > 0);
    assert!(found.entities_examined < 100 * 500, "{} examined", found.entities_examined);
}

#[test]
fn filters_skip_whole_clusters_before_any_geometry() {
    let scene = Scene::of_points(GRID);
    scene.add(&scattered(500, 20.0, 1));
    let filters = [
        Filter { all_of: vec![scene.resting], ..Filter::default() },
        Filter { mode: AMBIT_MODE_STATIC, ..Filter::default() },
        Filter { any_category: 1, ..Filter::default() },
    ];
    for filter in filters {
        for (kind, query) in Scene::probes(x(10.0)) {
            let batch = Batch { filter: filter.clone(), ..scene.batch(kind, &[query]) };
            assert_eq!(scene.host.query(&batch).unwrap(), [[]]);
        }
    }
    assert_eq!(scene.telemetry().entities_examined, 0);
}

/// The cell size that is advised, with tiers from some distance on and a checkerboard of some reach.
fn advised(cell_size: f64, distance: Option<f64>, reach: Option<f64>) -> (f64, String) {
    let scene = Scene::of_points(Grid { cell_size, ..GRID });
    let distances = distance.map(|distance| vec![distance, 4.0 * distance]);
    let tiers = Tiers { periods: vec![1, 4], distances, default_tier: 1, hysteresis: 0.0 };
    scene.host.configure_tiers(&tiers).unwrap();
    scene.host.create_schedule(&Selection::default(), reach).unwrap();
    scene.add(&scattered(100, 500.0, 1));
    scene.host.advice(0).unwrap()
}

#[test]
fn a_cell_size_that_is_left_out_goes_by_the_tiers_and_the_checkerboards() {
    assert_eq!(advised(0.0, Some(100.0), None).0, 50.0);
    assert_eq!(advised(0.0, Some(100.0), Some(3.0)).0, 50.0);
    assert_eq!(advised(0.0, Some(100.0), Some(40.0)).0, 80.0);
    assert_eq!(advised(0.0, None, Some(3.0)).0, 6.0);
    assert_eq!(advised(0.0, None, None).0, 2048.0 / 64.0);
}

#[test]
fn advice_leads_from_a_bad_cell_size_to_a_good_one_and_stays_there() {
    for (size, better, word) in
        [(6.0, 50.0, "small"), (900.0, 50.0, "large"), (50.0, 50.0, "suits"), (96.0, 96.0, "suits")]
    {
        let (suggested, words) = advised(size, Some(100.0), None);
        assert!(suggested == better && words.contains(word), "{suggested}: {words}");
    }
    let (suggested, words) = advised(900.0, None, None);
    assert!(suggested == 900.0 && words.contains("any cell size"), "{words}");
}

#[test]
fn advice_mentions_entities_out_of_bounds() {
    let scene = Scene::of_points(GRID);
    scene.use_cells();
    scene.add(&[x(5000.0); 37]);
    let words = scene.host.advice(0).unwrap().1;
    assert!(words.contains("37") && words.contains("bounds"), "{words}");
}

#[test]
fn debug_lines_outline_cells_clusters_entities_and_observers() {
    let field = Field { form: Form::Box(AMBIT_LAYOUT_MIN_MAX), ..Scene::POINT };
    let scene = Scene::new(Default::default(), GRID, field, 1.0);
    scene.add(&[[40.0; 3], [50.0; 3]]);
    assert_eq!(scene.host.lines(0, 0).unwrap(), []);
    assert_eq!(outline(&scene, AMBIT_LAYER_CELLS), [[32.0; 3], [64.0; 3]]);
    assert_eq!(outline(&scene, AMBIT_LAYER_ENTITIES), [[39.0; 3], [51.0; 3]]);
    assert_eq!(
        outline(&scene, AMBIT_LAYER_CLUSTERS).map(|corner| corner.map(f64::round)),
        [[39.0; 3], [51.0; 3]]
    );
    assert_eq!(
        scene.host.lines(0, AMBIT_LAYER_CELLS | AMBIT_LAYER_ENTITIES).unwrap().len(),
        3 * 12
    );

    let interest = scene.host.create_interest(&InterestOptions::default()).unwrap();
    for setting in
        [ObserverSetting::Add, ObserverSetting::Viewpoint(0, scene.batch(ALL, &[at(x(4.0))]))]
    {
        scene.host.set_observers(interest, &[1], &setting).unwrap();
    }
    assert_eq!(
        outline(&scene, AMBIT_LAYER_OBSERVERS).map(|corner| corner[0].round()),
        [-92.0, 100.0]
    );
}

#[test]
fn debug_lines_colour_cells_by_their_tier() {
    let scene = Scene::of_points(GRID);
    scene.add(&[ORIGIN, x(900.0)]);
    let tiers = Tiers { periods: vec![1, 4], default_tier: 1, ..Tiers::default() };
    scene.host.configure_tiers(&tiers).unwrap();
    scene.host.paint(&scene.batch(Kind::Box(AMBIT_LAYOUT_MIN_SIZE), &[at(ORIGIN)]), &[0]).unwrap();
    let schedule = scene.host.create_schedule(&Selection::default(), None).unwrap();
    scene.host.advance(schedule, &Selection::default(), 1.0).unwrap();
    let lines = scene.host.lines(0, AMBIT_LAYER_TIERS).unwrap();
    assert_eq!(lines.iter().map(|(_, colour)| colour).collect::<BTreeSet<_>>().len(), 2);
}

#[test]
fn the_picture_is_an_svg_that_grows_with_its_layers() {
    in_every_field(1.0, |scene| {
        let empty = scene.host.svg(0, 31).unwrap();
        scene.add(&scattered(20, 200.0, 1));
        let [cells, all] = [AMBIT_LAYER_CELLS, 31].map(|layers| scene.host.svg(0, layers).unwrap());
        assert!(empty.len() < cells.len() && cells.len() < all.len());
        for svg in [empty, cells, all] {
            assert!(svg.starts_with("<svg") && svg.trim_end().ends_with("</svg>"), "{svg}");
            assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
        }
    });
}
