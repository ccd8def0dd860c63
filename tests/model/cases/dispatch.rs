//! Elapsed time, tiers and the checkerboard.

use std::collections::BTreeMap;

use ambit::*;

use super::telemetry::scattered;
use crate::driver::dice::{Dice, Seeded};
use crate::reference::dispatch::{Dispatch, Schedule};
use crate::reference::geometry::Shape;
use crate::reference::world::World;
use crate::scene::*;
use crate::terms::*;

/// A schedule of the Active entities.
struct Clock<'a> {
    scene: &'a Scene,
    selection: Selection,
    schedule: u32,
}

impl<'a> Clock<'a> {
    fn new(scene: &'a Scene, tiers: Tiers, reach: Option<f64>) -> Self {
        scene.host.configure_tiers(&tiers).unwrap();
        let filter = Filter { all_of: vec![scene.active], ..Filter::default() };
        let selection = Selection { filter, ..Selection::default() };
        Self { scene, schedule: scene.host.create_schedule(&selection, reach).unwrap(), selection }
    }

    fn phases(&self, step: f64) -> Vec<Vec<Job>> {
        self.scene.host.advance(self.schedule, &self.selection, step).unwrap().phases()
    }

    /// Advances, and returns the elapsed time of each entity that ran.
    fn tick(&self, step: f64) -> Vec<f64> {
        self.phases(step).concat().concat().iter().map(|&(_, elapsed)| elapsed).collect()
    }

    fn watch_from(&self, point: Vec3) {
        self.scene.host.set_tier_viewpoints(&self.scene.batch(ALL, &[at(point)])).unwrap();
    }
}

fn every(period: u32) -> Tiers {
    Tiers { periods: vec![period], ..Tiers::default() }
}

/// A period of 1 within 100 of a viewpoint, and another elsewhere.
fn near_or(period: u32) -> Tiers {
    Tiers {
        periods: vec![1, period],
        distances: Some(vec![100.0, 0.0]),
        default_tier: 1,
        hysteresis: 50.0,
    }
}

#[test]
fn an_entity_that_crosses_a_cell_on_every_tick_neither_starves_nor_loses_time() {
    in_every_field(0.0, |scene| {
        let (clock, entity) = (Clock::new(scene, every(4), None), scene.add_one(ORIGIN));
        let (mut now, mut simulated, mut waited) = (0.0, 0.0, 0);
        for tick in 0..60 {
            scene.put(entity, x(f64::from(tick) * 32.0 - 1000.0));
            let step = f64::from(1 + tick * 7 % 5) / 64.0;
            (now, waited) = (now + step, waited + 1);
            if let [elapsed] = clock.tick(step)[..] {
                (simulated, waited) = (simulated + elapsed, 0);
                assert_eq!(simulated, now);
            }
            assert!(waited < 4);
        }
    });
}

#[test]
fn an_entity_that_comes_into_a_fast_tier_runs_at_once_with_the_time_it_missed() {
    for moves_itself in [true, false] {
        in_every_field(0.0, |scene| {
            let (clock, entity) = (Clock::new(scene, near_or(8), None), scene.add_one(x(900.0)));
            clock.watch_from(ORIGIN);
            assert!((0..8).any(|_| !clock.tick(0.5).is_empty()));
            (0..3).for_each(|_| assert_eq!(clock.tick(0.5), []));
            if moves_itself {
                scene.put(entity, ORIGIN)
            } else {
                clock.watch_from(x(900.0))
            }
            assert_eq!([clock.tick(0.5), clock.tick(0.5)], [[2.0], [0.5]]);
        });
    }
}

const FLAT: Grid = Grid { min: [-1024.0, -1024.0, 0.0], max: [1024.0, 1024.0, 0.0], ..GRID };

/// Fills a block of cells with so many points that no two cells are worth joining into one job.
/// Without them, a small test would pass by running as one job per phase.
fn add_ballast(scene: &mut Scene, cells: [u32; 3]) {
    let (field, half, archetype) = (scene.field, scene.half, scene.archetype);
    scene.switch_to("Ballast", Scene::POINT, 0.0);
    let middles = (0..cells.iter().product()).map(|n: u32| {
        [n % cells[0], n / cells[0] % cells[1], n / cells[0] / cells[1]]
            .map(|k| f64::from(k) * 32.0 + 16.0)
    });
    for middle in middles {
        scene.host.spawn(&scene.spawn_of(&[middle; 1024])).unwrap();
    }
    scene.commit();
    (scene.field, scene.half, scene.archetype) = (field, half, archetype);
}

/// Asserts that none of the entities is within reach of two of them in different jobs of a phase.
fn assert_jobs_are_apart(scene: &Scene, reach: f64, placed: &[(u64, Vec3)]) {
    let phases = Clock::new(scene, every(1), Some(reach)).phases(1.0);
    assert!(phases.iter().any(|jobs| jobs.len() > 1), "nothing runs in parallel at {reach}");
    let shapes: BTreeMap<u64, Shape> = placed
        .iter()
        .map(|&(entity, at)| {
            (entity, Shape::read(&scene.field, &scene.shapes(&[at])[0], AMBIT_AXIS_Z).unwrap())
        })
        .collect();
    for jobs in phases {
        let members = |job: &Job| job.iter().filter_map(|(entity, _)| shapes.get(entity)).collect();
        let jobs: Vec<Vec<&Shape>> = jobs.iter().map(members).collect();
        for shape in shapes.values() {
            let reaches = |job: &&Vec<&Shape>| job.iter().any(|own| own.separation(shape) <= reach);
            assert!(
                jobs.iter().filter(reaches).count() <= 1,
                "two jobs reach {shape:?} at {reach}"
            );
        }
    }
}

#[test]
fn neighbours_across_a_corner_are_in_one_job_or_in_different_phases() {
    for (grid, cells) in [(GRID, [3, 3, 3]), (FLAT, [4, 4, 1])] {
        let mut scene = Scene::of_points(grid);
        add_ballast(&mut scene, cells);
        let corners = (0..8).map(|n| [n % 2, n / 2 % 2, n / 4].map(|k| f64::from(k + 1) * 32.0));
        let pairs = corners.flat_map(|corner| [-0.28, 0.28].map(|side| corner.map(|n| n + side)));
        let pairs: Vec<Vec3> = pairs.collect();
        let placed: Vec<_> = scene.add(&pairs).into_iter().zip(pairs).collect();
        assert_jobs_are_apart(&scene, 5.0, &placed);
    }
}

#[test]
fn the_checkerboard_allows_for_overhang_and_for_the_width_of_a_bystander() {
    let dice = Dice::new(Seeded { state: 1, steps: 0 });
    let forms = [(Form::Point, 0.0), (Form::Sphere, 3.0), (Form::Box(LAYOUTS[0]), 15.9)];
    for (axis, (form, half)) in forms.into_iter().enumerate() {
        let mut scene = Scene::new(Default::default(), GRID, Field { form, ..Scene::POINT }, half);
        let cells = per_axis(|k| if k == axis { 18 } else { 1 });
        add_ballast(&mut scene, cells);
        let place = |_| cells.map(|cells| (dice.fraction() + 1.0) * 16.0 * f64::from(cells));
        let starts: Vec<Vec3> = (0..900).map(place).collect();
        let mut placed: Vec<_> = scene.add(&starts).into_iter().zip(starts).collect();
        // A small step leaves some entities just outside the cells that they are filed in.
        for (entity, at) in &mut placed {
            at[axis] += dice.fraction() * 2.0;
            scene.write(*entity, *at);
        }
        scene.commit();
        for reach in [0.0, 5.0, 14.0, 15.5, 16.0, 31.5, 40.0] {
            assert_jobs_are_apart(&scene, reach, &placed);
        }
    }
}

#[test]
fn a_checkerboard_keeps_jobs_apart_in_large_and_small_tables_as_they_move_and_grow() {
    const REACH: f64 = 12.0;
    let mut scene = Scene::of_points(Grid { cell_size: 0.0, ..FLAT });
    let (mut places, mut components) = (BTreeMap::new(), BTreeMap::new());
    for (number, count) in [9000, 150, 40].into_iter().enumerate() {
        scene.switch_to(&format!("Kind{number}"), Scene::POINT, 0.0);
        let starts = scattered(count, 500.0, number as u64);
        places.extend(scene.add(&starts).into_iter().zip(starts));
        components.insert(*places.keys().last().unwrap(), scene.field.component);
    }
    let clock = Clock::new(&scene, every(1), Some(REACH));
    for tick in 0..8 {
        // The last table grows large.
        let starts = scattered(if tick == 3 { 12_000 } else { 5 }, 500.0, 10 + tick);
        places.extend(scene.add(&starts).into_iter().zip(starts));
        places.values_mut().for_each(|at| *at = [(at[0] + 540.0) % 1000.0 - 500.0, at[1], 0.0]);
        let (entities, centres): (Vec<u64>, Vec<Vec3>) = places.iter().unzip();
        let component_of = |entity: &u64| {
            components.range(entity..).next().map_or(scene.field.component, |(_, &id)| id)
        };
        for some in entities.chunk_by(|a, b| component_of(a) == component_of(b)) {
            let centres = Vec::from_iter(some.iter().map(|entity| places[entity]));
            scene.host.write(component_of(&some[0]), some, &scene.shapes(&centres)).unwrap();
        }
        scene.commit();

        let phases = clock.phases(1.0);
        let ran = sorted(phases.concat().concat().iter().map(|run| run.0).collect());
        assert_eq!(ran, entities);
        assert!(phases.iter().any(|jobs| jobs.len() > 1), "nothing runs in parallel");
        for jobs in phases {
            let jobs: Vec<Vec<Vec3>> =
                jobs.iter().map(|job| job.iter().map(|run| places[&run.0]).collect()).collect();
            for at in centres.iter().step_by(20).chain(&centres[9000..9190]) {
                let is_near = |own: &Vec3| {
                    (own[0] - at[0]).powi(2) + (own[1] - at[1]).powi(2) <= REACH * REACH
                };
                assert!(
                    jobs.iter().filter(|job| job.iter().any(is_near)).count() <= 1,
                    "two jobs reach {at:?}"
                );
            }
        }
    }
}

#[test]
fn time_spent_outside_the_selection_or_asleep_does_not_accrue() {
    let pauses: [fn(&Scene, u64, bool); 3] = [
        |scene, ball, rests| {
            scene.request(
                Request::Partition(if rests { scene.resting } else { scene.active }),
                ball,
            );
        },
        |scene, _, rests| {
            let sleep = if rests { AMBIT_SLEEP_ALWAYS } else { AMBIT_SLEEP_UNWATCHED };
            scene.host.set_sleep(0, sleep).unwrap();
        },
        |scene, ball, rests| scene.write(ball, x(if rests { 900.0 } else { 0.0 })),
    ];
    for pause in pauses {
        in_every_field(0.0, |scene| {
            let clock = Clock::new(scene, near_or(AMBIT_PERIOD_NEVER), None);
            let ball = scene.add_one(ORIGIN);
            clock.watch_from(ORIGIN);
            assert_eq!(clock.tick(0.25), [0.25]);
            pause(scene, ball, true);
            scene.commit();
            (0..60).for_each(|_| assert_eq!(clock.tick(10.0), []));
            pause(scene, ball, false);
            scene.commit();
            assert_eq!(clock.tick(0.25), [0.25]);
        });
    }
}

#[test]
fn a_cell_keeps_its_tier_until_the_viewpoint_is_past_the_hysteresis() {
    let scene = Scene::of_points(GRID);
    let clock = Clock::new(&scene, near_or(AMBIT_PERIOD_NEVER), None);
    scene.add_one([16.0; 3]);
    let runs = [120.0, 100.0, 150.0, 151.0, 120.0].map(|distance| {
        clock.watch_from([-distance, 16.0, 16.0]);
        clock.tick(1.0).len()
    });
    assert_eq!(runs, [0, 1, 1, 0, 0]);
}

#[test]
fn a_tier_runs_each_entity_once_a_period_and_spreads_the_load() {
    let scene = Scene::of_points(GRID);
    let clock = Clock::new(&scene, every(8), None);
    let places = (0..16_384).map(|n| [n % 128, n / 128, 0].map(|k| f64::from(k) * 8.0));
    scene.add(&places.collect::<Vec<_>>());
    (0..8).for_each(|_| _ = clock.tick(1.0));
    for _ in 0..16 {
        let ran = clock.tick(1.0);
        assert!(ran.iter().all(|&elapsed| elapsed == 8.0));
        assert!((1536..=2560).contains(&ran.len()), "{} of 16,384 ran", ran.len());
    }
}

#[test]
#[should_panic(expected = "runs too often")]
fn the_judge_refuses_an_engine_that_runs_everything_on_every_tick() {
    let (mut world, mut dispatch) = (World::default(), Dispatch::new());
    world.archetypes.insert(1, Archetype::default());
    world.spawn(&Spawn { archetype: 1, user_ids: vec![0], ..Spawn::default() }, &[1 << 32]);
    world.commit(None);
    assert!(dispatch.configure(&every(4)).passes());
    let mut schedule = Schedule::new(Selection::default(), None);
    (0..8).for_each(|_| schedule.judge(&world, &dispatch, 1.0, &[vec![vec![(1 << 32, 1.0)]]]));
}

#[test]
fn a_schedule_has_an_even_load_whatever_else_is_spawned_and_despawned() {
    for period in [3, 4, 16] {
        let mut scene = Scene::of_points(Grid { cell_size: 128.0, ..GRID });
        let mine = scene.spawn_of(&scattered(12_000, 500.0, 1));
        let all = scene.host.spawn(&mine).unwrap();
        for number in 0..3 {
            scene.switch_to(&format!("Other{number}"), Scene::POINT, 0.0);
            let partitions = vec![scene.resting];
            scene
                .host
                .spawn(&Spawn { partitions, ..scene.spawn_of(&scattered(3000, 500.0, 2)) })
                .unwrap();
        }
        scene.commit();
        let clock = Clock::new(&scene, every(period), None);
        let busiest = || (0..period).map(|_| clock.tick(1.0).len() as u32).max().unwrap();
        assert!(busiest() * period < 12_000 * 5 / 4);
        let one_tick: Vec<u64> =
            clock.phases(1.0).concat().concat().iter().map(|run| run.0).collect();
        scene.host.request(Request::Despawn, &one_tick).unwrap();
        scene.commit();
        busiest();
        assert!(busiest() * period < (all.len() - one_tick.len()) as u32 * 5 / 4);
    }
}

#[test]
fn a_schedule_costs_memory_by_its_selection() {
    let scene = Scene::of_points(GRID);
    let resting =
        Spawn { partitions: vec![scene.resting], ..scene.spawn_of(&scattered(30_000, 500.0, 1)) };
    let crowd = scene.host.spawn(&resting).unwrap();
    scene.add(&scattered(10, 500.0, 2));
    let held = || {
        scene.host.trim();
        scene.host.stats().bytes
    };
    let (without, clock) = (held(), Clock::new(&scene, every(2), None));
    clock.tick(1.0);
    assert!(held() - without < 10_000, "{} bytes", held() - without);
    scene
        .host
        .write(scene.field.component, &crowd, &scene.shapes(&scattered(30_000, 500.0, 3)))
        .unwrap();
    scene.commit();
    let with = held();
    scene.host.destroy_schedule(clock.schedule).unwrap();
    assert!(with - held() < 10_000, "{} bytes", with - held());
}

#[test]
fn cells_take_the_tier_of_the_nearest_of_many_moving_viewpoints() {
    let scene =
        Scene::of_points(Grid { min: [-1024.0, -1024.0, 0.0], max: [1024.0, 1024.0, 0.0], ..GRID });
    let centres: Vec<Vec3> = (0..1024)
        .map(|n| [n % 32, n / 32, 0].map(|cell| f64::from(cell) * 64.0 - 1008.0))
        .collect();
    let all = scene.add(&centres);
    let tiers =
        Tiers { distances: Some(vec![40.0, 0.0]), hysteresis: 0.0, ..near_or(AMBIT_PERIOD_NEVER) };
    let clock = Clock::new(&scene, tiers, None);
    for (seed, shift) in [(1, 0.0), (1, 9.0), (1, 9.0), (1, 700.0), (2, 0.0)] {
        let points: Vec<Query> = scattered(300, 700.0, seed)
            .iter()
            .map(|&[x, y, _]| at([x.round() + shift, y.round(), 5.0]))
            .collect();
        scene.host.set_tier_viewpoints(&scene.batch(ALL, &points)).unwrap();
        let is_near = |centre: &Vec3, point: &Query| {
            let gap = |axis: usize| ((centre[axis] - point.vectors[0][axis]).abs() - 16.0).max(0.0);
            gap(0) * gap(0) + gap(1) * gap(1) <= 1600.0
        };
        let near = all
            .iter()
            .zip(&centres)
            .filter(|(_, centre)| points.iter().any(|point| is_near(centre, point)));
        let ran = clock.phases(1.0).concat().concat().iter().map(|run| run.0).collect();
        assert_eq!(sorted(ran), near.map(|(&entity, _)| entity).collect::<Vec<_>>());
    }
}

#[test]
fn a_step_is_exact_after_one_that_dwarfs_it() {
    let scene = Scene::of_points(GRID);
    scene.add_one(ORIGIN);
    let clock = Clock::new(&scene, every(1), None);
    for step in [0.1, 1e300, 0.1, f64::MAX, f64::MAX, 1e-9, 0.3] {
        assert_eq!(clock.tick(step), [step]);
    }
}

#[test]
fn painting_reaches_every_chunk_of_a_cell_in_which_one_has_just_changed() {
    let mut scene = Scene::of_points(GRID);
    scene.add_one(ORIGIN);
    scene.switch_to("Other", Scene::POINT, 0.0);
    let clock = Clock::new(&scene, Tiers { distances: None, ..near_or(AMBIT_PERIOD_NEVER) }, None);
    assert_eq!(clock.tick(1.0), []);
    scene.add_one(ORIGIN);
    scene.host.paint(&scene.batch(Kind::Box(AMBIT_LAYOUT_MIN_SIZE), &[at(ORIGIN)]), &[0]).unwrap();
    assert_eq!(clock.tick(1.0), [1.0, 1.0]);
}
