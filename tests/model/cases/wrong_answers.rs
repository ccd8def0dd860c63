//! Calls on the obvious path that could lose data or answer wrongly, with a status of 0.

use ambit::*;

use super::leaks::{Game, PLAYER};
use crate::host::Machine;
use crate::scene::*;
use crate::terms::*;

const FIRST: Kind = Kind::Ray(AMBIT_RAY_FIRST);
const BOX: Field = Field { form: Form::Box(AMBIT_LAYOUT_MIN_MAX), ..Scene::POINT };

fn health(scene: &Scene, entity: u64, tick: Option<u64>) -> u8 {
    scene.host.read((scene.health, 4), tick, &[entity]).unwrap()[0][0]
}

fn set_health(scene: &Scene, entity: u64, value: u8) {
    scene.host.write(scene.health, &[entity], &[vec![value; 4]]).unwrap();
}

fn change_health(scene: &Scene, entity: u64, value: u8) {
    let change =
        Change { columns: vec![(scene.health, vec![vec![value; 4]])], ..Change::default() };
    scene.host.change(&change, &[entity]).unwrap();
}

#[test]
fn of_a_change_and_a_write_the_later_wins_on_any_stages() {
    for [first, second] in [[0, 0], [1, 0], [0, 1], [2, 1]] {
        let mut scene = Scene::of_points(GRID);
        let units = scene.add(&[ORIGIN; 2]);
        scene.host.work_as(first, first as u64);
        change_health(&scene, units[0], 5);
        set_health(&scene, units[1], 5);
        scene.host.work_as(second, second as u64);
        set_health(&scene, units[0], 6);
        change_health(&scene, units[1], 6);
        scene.commit();
        assert_eq!([health(&scene, units[0], None), health(&scene, units[1], None)], [6, 6]);
    }
}

#[test]
fn a_system_goes_on_from_the_value_that_a_change_gave() {
    let scene = Scene::of_points(GRID);
    let unit = scene.add_one(ORIGIN);
    change_health(&scene, unit, 5);
    let selection =
        Selection { columns: vec![(scene.health, AMBIT_ACCESS_WRITE)], ..Selection::default() };
    let chunk = &scene.host.chunks(&selection).unwrap()[0];
    let more = chunk.read(0, chunk.slots[0], 4)[0] + 1;
    chunk.write(0, chunk.slots[0], &[more; 4]);
    scene.commit();
    assert_eq!(health(&scene, unit, None), 6);
}

#[test]
fn a_ball_that_passes_an_edge_by_more_than_its_radius_misses() {
    let scene = Scene::new(Machine::default(), GRID, BOX, 1.0);
    let cube = scene.add_one(ORIGIN);
    let past_the_edge = |radius| Query { radius, ..ray([2.5, 3.0, -9.0], [0.0, 0.0, 1.0]) };
    assert_eq!(scene.ask(FIRST, past_the_edge(2.0)), []);
    assert_eq!(entities(&scene.ask(FIRST, past_the_edge(2.5))), [cube]);
}

#[test]
fn a_ray_in_whole_numbers_that_only_touches_an_edge_hits() {
    for format in [FLOAT3, DOUBLE3] {
        let scene = Scene::new(Machine::default(), GRID, Field { format, ..BOX }, 1.0);
        let cube = scene.add_one([1.0, 1.0, 0.0]);
        for (a, b) in (1..30).flat_map(|a| (1..30).map(move |b| (a as f64, b as f64))) {
            let grazing = ray([-3.0 * a, 3.0 * b, 0.0], [a, -b, 0.0]);
            assert_eq!(entities(&scene.ask(FIRST, grazing)), [cube], "{a} {b}");
            let missing = ray([-999.0 * a, 999.0 * b, 0.0], [999.0 * a - 1.0, -999.0 * b, 0.0]);
            assert_eq!(scene.ask(FIRST, missing), [], "{a} {b}");
        }
    }
}

#[test]
fn a_ray_in_whole_numbers_that_is_tangent_to_a_sphere_hits() {
    for [a, b, c] in [[3.0, 4.0, 5.0], [5.0, 12.0, 13.0], [8.0, 15.0, 17.0], [20.0, 21.0, 29.0]] {
        let scene =
            Scene::new(Machine::default(), GRID, Field { form: Form::Sphere, ..Scene::POINT }, c);
        let ball = scene.add_one(ORIGIN);
        for steps in (1..40).map(f64::from) {
            let tangent = ray([a + b * steps, b - a * steps, 0.0], [-b, a, 0.0]);
            let hits = scene.ask(FIRST, Query { length: c * steps, ..tangent });
            assert_eq!(hits, [Hit { entity: ball, user_id: 1000, distance: c * steps }]);
        }
    }
}

#[test]
fn a_sphere_outside_the_corner_of_a_frustum_misses() {
    let scene =
        Scene::new(Machine::default(), GRID, Field { form: Form::Sphere, ..Scene::POINT }, 5.0);
    let spheres = scene.add(&[[-4.0, -4.0, 0.0], [-3.0, -4.0, 0.0]]);
    let corner =
        Query { planes: vec![[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0]], ..Query::default() };
    assert_eq!(entities(&scene.ask(Kind::Frustum, corner)), [spheres[1]]);
}

#[test]
fn filters_that_admit_only_static_entities_find_their_pairs() {
    let mut scene = Scene::of_points(GRID);
    scene.switch_to("Wall", Field { mode: AMBIT_MODE_STATIC, ..BOX }, 1.0);
    scene.add(&[ORIGIN, x(1.0)]);
    let count = |first, second| {
        scene.host.count_pairs(&Pairing { first, second, ..Pairing::default() }).unwrap()
    };
    let by_mode = Filter { mode: AMBIT_MODE_STATIC, ..Filter::default() };
    let by_archetype = Filter { all_of: vec![scene.archetype], ..Filter::default() };
    assert_eq!(count(by_mode.clone(), None), 1);
    assert_eq!(count(by_archetype, Some(by_mode.clone())), 1);
    assert_eq!(count(by_mode, Some(Filter::default())), 0);
    assert_eq!(count(Filter::default(), None), 0);
}

/// A world with 8 ticks of history, whose scene spawns doors with less.
fn doors(history: u32) -> Scene {
    let mut scene = Scene::of_points(GRID);
    scene.history = 8;
    scene.switch_to("Runner", Scene::POINT, 0.0);
    scene.history = history;
    scene.switch_to("Door", BOX, 1.0);
    scene
}

fn shot(scene: &Scene, tick: u64, fraction: f64) -> Batch {
    let mut batch =
        scene.batch(FIRST, &[Query { tick, fraction, ..ray([10.0, -9.0, 0.0], [0.0, 1.0, 0.0]) }]);
    batch.options.past = Some(INFINITY);
    batch
}

#[test]
fn a_query_of_the_past_refuses_what_has_moved_without_a_history_and_answers_the_rest() {
    for history in [0, 1] {
        let scene = doors(history);
        let [near, far] = scene.add(&[x(10.0), x(500.0)])[..] else { unreachable!() };
        let ask = |batch: Batch| scene.host.query(&batch).map(|lists| entities(&lists[0]));
        for tick in 1..=3 {
            scene.write(near, x(10.0));
            scene.host.commit(Some(tick)).unwrap();
        }
        assert_eq!(ask(shot(&scene, 1, 0.0)).unwrap(), [near]);

        scene.write(far, x(501.0));
        scene.request(Request::Join(scene.set), far);
        scene.host.commit(Some(4)).unwrap();
        scene.host.commit(Some(5)).unwrap();
        assert_fails(ask(shot(&scene, 3, 0.0)), AMBIT_ERROR_HISTORY, &["'Door'", "tick 3"]);
        assert_eq!(ask(shot(&scene, 4, 0.0)).unwrap(), [near]);
        let filter = Filter { none_of: vec![scene.set], ..Filter::default() };
        assert_eq!(ask(Batch { filter, ..shot(&scene, 3, 0.0) }).unwrap(), [near]);
        let mut lenient = shot(&scene, 3, 0.0);
        lenient.options.takes_present_shapes = true;
        assert_eq!(ask(lenient).unwrap(), [near]);

        scene.request(Request::Despawn, far);
        scene.commit();
        assert_fails(ask(shot(&scene, 3, 0.0)), AMBIT_ERROR_HISTORY, &["'Door'"]);
    }
}

#[test]
fn a_query_of_the_past_refuses_what_has_left_its_realm_without_a_history() {
    let scene = doors(0);
    let door = scene.add_one(x(10.0));
    scene.host.commit(Some(1)).unwrap();
    scene.request(Request::Realm(scene.host.create_realm(GRID).unwrap()), door);
    scene.host.commit(Some(2)).unwrap();
    assert_fails(scene.host.query(&shot(&scene, 1, 0.0)), AMBIT_ERROR_HISTORY, &["'Door'"]);
}

#[test]
fn a_hit_between_two_ticks_brings_the_shape_that_was_tested() {
    let mut scene = doors(8);
    let door = scene.add_one(ORIGIN);
    scene.host.commit(Some(3)).unwrap();
    scene.write(door, x(20.0));
    scene.host.commit(Some(4)).unwrap();
    scene.host.columns = vec![(scene.field.component, 24)];
    assert_eq!(entities(&scene.host.query(&shot(&scene, 3, 0.5)).unwrap()[0]), [door]);
    assert_eq!(scene.host.deliveries.take()[0].value, scene.shapes(&[x(10.0)]).pop());
}

#[test]
fn an_update_costs_the_size_of_its_unsent_components() {
    let mut game = Game::new();
    game.scene.history = 1;
    game.scene.switch_to("Runner", Scene::POINT, 0.0);
    let Game { scene, interest, .. } = &game;
    let updates =
        Updates { components: vec![scene.field.component, scene.health], ..Updates::default() };
    let options = InterestOptions { updates: Some(updates), ..InterestOptions::default() };
    scene.host.configure_interest(*interest, &options).unwrap();
    let units = scene.add(&[ORIGIN; 2000]);
    game.seen();
    let take = |sizes| {
        scene.host.take_updates(*interest, &[PLAYER], &Budget { counts: None, sizes }).unwrap()[0]
            .len()
    };
    assert_eq!(take(Some(vec![1200])), 1200 / 16);
    take(None);
    units.iter().for_each(|&unit| set_health(scene, unit, 1));
    scene.commit();
    assert_eq!(take(Some(vec![1200])), 1200 / 4);
}

#[test]
fn what_a_forgotten_trigger_held_leaves_at_the_next_resolve() {
    let game = Game::without_player();
    let Game { scene, interest, .. } = &game;
    let unit = scene.add_one(ORIGIN);
    game.set_player(ObserverSetting::Trigger(scene.batch(Kind::Radius, &[at(ORIGIN)])));
    assert_eq!(game.seen(), [unit]);
    assert_eq!(scene.host.forget(*interest, &[PLAYER; 2]).unwrap(), [true, false]);
    assert_eq!(game.seen(), []);
    let leave =
        Event { entity: unit, user_id: 1000, reason: AMBIT_REASON_FORGOTTEN, ..Event::default() };
    assert_eq!(scene.host.left(*interest, PLAYER).unwrap(), [leave]);
    scene.host.resolve(*interest).unwrap();
    assert_eq!(scene.host.observers(*interest), []);
}

#[test]
fn history_has_the_values_of_the_dead() {
    let scene = Scene::of_points(GRID);
    let unit = scene.add_one(ORIGIN);
    set_health(&scene, unit, 7);
    scene.host.commit(Some(1)).unwrap();
    scene.request(Request::Despawn, unit);
    scene.host.commit(Some(2)).unwrap();
    assert_eq!(health(&scene, unit, Some(1)), 7);
    assert_fails(
        scene.host.read((scene.health, 4), Some(2), &[unit]),
        AMBIT_ERROR_ENTITY,
        &["entities[0]"],
    );
}

#[test]
fn children_enter_in_the_order_in_which_they_were_given_their_parent() {
    let game = Game::new();
    let Game { scene, interest, .. } = &game;
    let [a, b, c, parent] = scene.add(&[ORIGIN; 4])[..] else { unreachable!() };
    [c, a, b].into_iter().for_each(|child| game.set(child, EntitySetting::Parents(vec![parent])));
    let cycle = EntitySetting::Parents(vec![0, parent]);
    assert!(scene.host.set_entities(*interest, &[c, parent], &cycle).is_err());
    let bytes = scene.host.export_with(&[a, b, c, parent], &Exporting::default()).unwrap();
    scene.host.import_with(&bytes, &Importing { merges: true, ..Importing::default() }).unwrap();
    scene.commit();
    scene.host.load(&scene.host.save().unwrap()).unwrap();
    game.seen();
    let entered = scene.host.entered(*interest, PLAYER).unwrap();
    assert_eq!(Vec::from_iter(entered.iter().map(|event| event.entity)), [parent, c, a, b]);
}

#[test]
fn an_extra_spawn_shows_in_a_checksum_that_filters_it_out() {
    let [plain, decorated] = [0, 1].map(|sparks| {
        let mut scene = Scene::of_points(GRID);
        scene.add(&vec![ORIGIN; sparks]);
        scene.switch_to("Soldier", Scene::POINT, 0.0);
        scene.add_one(ORIGIN);
        let soldiers = Filter { all_of: vec![scene.archetype], ..Filter::default() };
        scene.host.checksum(&soldiers, None).unwrap()
    });
    assert_ne!(plain, decorated, "the soldiers have different handles");
}
