//! Handles, and requests that meet in one commit.

use ambit::*;

use crate::scene::*;
use crate::terms::*;

fn health(scene: &Scene, entity: u64) -> Vec<u8> {
    scene.host.read((scene.health, 4), None, &[entity]).unwrap().remove(0)
}

fn selected(scene: &Scene, all_of: &[u32]) -> Vec<u64> {
    let filter = Filter { all_of: all_of.to_vec(), ..Filter::default() };
    sorted(entities(&scene.host.select(&Selection { filter, ..Selection::default() }).unwrap()))
}

#[test]
fn one_bad_shape_refuses_a_whole_spawn_or_write_and_is_named() {
    in_every_field(0.0, |scene| {
        for bad in [f64::NAN, INFINITY] {
            let mut centres = vec![x(1.0); 1000];
            centres[617][1] = bad;
            assert_fails(
                scene.host.spawn(&scene.spawn_of(&centres)),
                AMBIT_ERROR_ARGUMENT,
                &["617"],
            );
            scene.commit();
            assert_eq!(selected(scene, &[]), []);

            let all = scene.add(&[ORIGIN; 1000]);
            let written = scene.host.write(scene.field.component, &all, &scene.shapes(&centres));
            assert_fails(written, AMBIT_ERROR_ARGUMENT, &["617"]);
            scene.commit();
            assert_eq!(scene.within(0.0, ORIGIN).len(), 1000);
            scene.host.request(Request::Despawn, &all).unwrap();
        }
    });
}

#[test]
fn a_nan_written_in_place_is_a_warning_and_the_entity_keeps_its_place() {
    in_every_field(0.0, |scene| {
        let [spoiled, moved] = scene.add(&[x(1.0), x(2.0)])[..] else { panic!() };
        let columns = vec![(scene.field.component, AMBIT_ACCESS_WRITE)];
        for chunk in scene.host.chunks(&Selection { columns, ..Selection::default() }).unwrap() {
            for &slot in &chunk.slots {
                let centre = x(if slot.entity == spoiled { f64::NAN } else { 300.0 });
                chunk.write(0, slot, &scene.shapes(&[centre])[0]);
            }
        }
        let (_, warning) = scene.host.commit(None).unwrap().unwrap();
        let names = [format!("{spoiled:x}"), spoiled.to_string()];
        assert!(names.iter().any(|name| warning.contains(name)), "{warning}");
        assert_eq!(entities(&scene.host.list_invalid()), [spoiled]);
        assert_eq!([scene.touching(x(1.0)), scene.touching(x(300.0))], [[spoiled], [moved]]);

        scene.put(spoiled, x(500.0));
        assert_eq!((scene.host.list_invalid(), scene.touching(x(500.0))), (vec![], vec![spoiled]));
    });
}

#[test]
fn a_stale_handle_cannot_touch_the_entity_in_its_slot() {
    in_every_field(0.0, |scene| {
        let a = scene.add_one(ORIGIN);
        (0..2).for_each(|_| scene.request(Request::Despawn, a));
        scene.commit();
        let b = scene.add_one(ORIGIN);
        assert!(a != b && a as u32 == b as u32, "the test needs the index to be reused");
        scene.request(Request::Despawn, a);
        scene.commit();
        assert_eq!(scene.touching(ORIGIN), [b]);
        assert_fails(scene.host.read((scene.health, 4), None, &[a]), AMBIT_ERROR_ENTITY, &[]);
    });
}

#[test]
fn an_entity_spawned_and_despawned_in_one_commit_leaves_no_trace() {
    in_every_field(0.0, |scene| {
        let entity = scene.host.spawn(&scene.spawn_of(&[ORIGIN])).unwrap()[0];
        assert_eq!(scene.touching(ORIGIN), []);
        for request in
            [Request::Join(scene.set), Request::Despawn, Request::Partition(scene.resting)]
        {
            scene.request(request, entity);
        }
        scene.commit();
        assert_eq!((scene.touching(ORIGIN), selected(scene, &[])), (vec![], vec![]));
        assert_eq!(scene.event_kinds(), []);
    });
}

#[test]
fn the_later_of_two_values_in_one_write_stands() {
    in_every_field(0.0, |scene| {
        let entity = scene.add_one(ORIGIN);
        let shapes = scene.shapes(&[x(100.0), x(200.0)]);
        scene.host.write(scene.field.component, &[entity; 2], &shapes).unwrap();
        scene.host.write(scene.health, &[entity; 2], &[vec![1; 4], vec![2; 4]]).unwrap();
        scene.commit();
        assert_eq!((scene.touching(x(100.0)), scene.touching(x(200.0))), (vec![], vec![entity]));
        assert_eq!(health(scene, entity), [2; 4]);
    });
}

#[test]
fn a_new_cell_partition_and_set_in_one_commit_all_hold() {
    in_every_field(0.0, |scene| {
        let entity = scene.add_one(ORIGIN);
        scene.host.write(scene.health, &[entity], &[vec![1, 2, 3, 4]]).unwrap();
        scene.request(Request::Partition(scene.resting), entity);
        scene.request(Request::Join(scene.set), entity);
        scene.put(entity, x(100.0));
        assert_eq!(scene.touching(x(100.0)), [entity]);
        assert_eq!(selected(scene, &[]), [entity]);
        assert_eq!(selected(scene, &[scene.resting, scene.set]), [entity]);
        assert_eq!(health(scene, entity), [1, 2, 3, 4]);
        assert_eq!(scene.event_kinds(), [AMBIT_EVENT_PARTITION_MOVED, AMBIT_EVENT_SET_ENTERED]);
    });
}

#[test]
fn a_move_there_and_back_in_one_commit_is_no_event() {
    in_every_field(0.0, |scene| {
        use Request::*;
        let (entity, realm) = (scene.add_one(ORIGIN), scene.host.create_realm(GRID).unwrap());
        let there = [Partition(scene.resting), Realm(realm), Join(scene.set)];
        let back = [Partition(scene.active), Realm(0), Leave(scene.set)];
        there.into_iter().chain(back).for_each(|request| scene.request(request, entity));
        scene.commit();
        assert_eq!(selected(scene, &[scene.active]), [entity]);
        assert_eq!(scene.event_kinds(), []);
    });
}

#[test]
fn an_undeclared_partition_is_an_error_that_names_it_and_the_archetype() {
    let scene = Scene::of_points(GRID);
    let request = Request::Partition(scene.host.register_tag("Flying").unwrap());
    let outcome = scene.host.request(request, &[scene.add_one(ORIGIN)]);
    assert_fails(outcome, AMBIT_ERROR_STATE, &["Flying", "Unit"]);
}

#[test]
fn a_spatial_archetype_without_a_grid_is_an_error_that_says_what_to_do() {
    let host = crate::host::Host::new(Default::default());
    let position = Component { default: vec![0; 12], ..Component::default() };
    let component = host.register_component("Position", &position).unwrap();
    let field = Some(Field { component, ..Scene::POINT });
    let archetype = Archetype { components: vec![component], field, ..Archetype::default() };
    assert_fails(
        host.register_archetype("Ship", &archetype),
        AMBIT_ERROR_STATE,
        &["Ship", "grid", "field"],
    );
}

#[test]
fn a_read_from_before_the_history_names_the_oldest_tick() {
    let scene = Scene::of_points(GRID);
    let entity = scene.add_one(ORIGIN);
    for tick in 700..710 {
        scene.host.write(scene.health, &[entity], &[vec![tick as u8; 4]]).unwrap();
        scene.host.commit(Some(tick)).unwrap();
    }
    let as_of = |tick| scene.host.read((scene.health, 4), Some(tick), &[entity]);
    assert_eq!(as_of(706).unwrap(), [[706_u64 as u8; 4]]);
    assert_fails(as_of(705), AMBIT_ERROR_HISTORY, &["706"]);
}

#[test]
fn an_entity_that_leaves_a_realm_as_it_is_destroyed_lives() {
    in_every_field(0.0, |scene| {
        let realm = scene.host.create_realm(GRID).unwrap();
        let both = scene.host.spawn(&Spawn { realm, ..scene.spawn_of(&[ORIGIN; 2]) }).unwrap();
        scene.commit();
        scene.host.destroy_realm(realm).unwrap();
        scene.request(Request::Realm(0), both[0]);
        scene.commit();
        assert_eq!((scene.touching(ORIGIN), selected(scene, &[])), (vec![both[0]], vec![both[0]]));
        assert_eq!(scene.event_kinds(), [AMBIT_EVENT_DESPAWNED, AMBIT_EVENT_REALM_MOVED]);
    });
}

#[test]
fn a_moved_entity_is_found_at_its_new_place_only_even_if_static() {
    in_every_field(0.0, |scene| {
        let entity = scene.add_one(ORIGIN);
        for [from, to] in [[0.0, 1.0], [1.0, 700.0]] {
            scene.write(entity, x(to));
            assert_eq!((scene.touching(x(from)), scene.touching(x(to))), (vec![entity], vec![]));
            scene.commit();
            assert_eq!((scene.touching(x(from)), scene.touching(x(to))), (vec![], vec![entity]));
        }
    });
}

#[test]
fn chunks_are_full_and_rows_stay_as_entities_move_through_space() {
    let scene = Scene::of_points(Grid { cell_size: 1.0, ..GRID });
    let rows = || {
        let chunks = scene.host.chunks(&Selection::default()).unwrap();
        Vec::from_iter(
            chunks.iter().map(|chunk| Vec::from_iter(chunk.slots.iter().map(|slot| slot.entity))),
        )
    };
    let mut all = scene.add(&super::telemetry::scattered(200, 900.0, 1));
    assert!(rows().iter().eq(all.chunks(64)));
    scene
        .host
        .write(
            scene.field.component,
            &all,
            &scene.shapes(&super::telemetry::scattered(200, 900.0, 2)),
        )
        .unwrap();
    scene.commit();
    assert!(rows().iter().eq(all.chunks(64)));
    scene.request(Request::Despawn, all.swap_remove(70));
    scene.commit();
    assert!(rows().iter().eq(all.chunks(64)));
}

fn assert_walk_leaves_nothing_behind(scene: &Scene, cells: u32) {
    let entity = scene.add_one(ORIGIN);
    scene.use_cells();
    let bytes_after = |cells: std::ops::Range<u32>| {
        cells.for_each(|cell| scene.put(entity, x(f64::from(cell) * 32.0 + 16.0)));
        let stats = scene.host.stats();
        assert_eq!(stats.occupied_cells, 1);
        stats.bytes + stats.scratch_bytes
    };
    let early = bytes_after(0..300);
    assert!(bytes_after(300..cells) <= early);
}

#[test]
fn a_walk_through_many_cells_leaves_one_cell_and_no_memory_behind() {
    let grid = Grid { max: [32.0 * 100_000.0, 1024.0, 1024.0], ..GRID };
    assert_walk_leaves_nothing_behind(&Scene::of_points(grid), 100_000);
    in_every_field_of(grid, 1.0, |scene| assert_walk_leaves_nothing_behind(scene, 1000));
}
