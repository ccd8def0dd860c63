//! What stays when components come and go.

use ambit::*;

use crate::scene::*;
use crate::terms::*;

#[test]
fn a_buff_keeps_the_handle_the_history_the_sets_and_the_view() {
    let scene = Scene::of_points(GRID);
    let (host, entity) = (&scene.host, scene.add_one(x(5.0)));
    let buff = host
        .register_component("Buff", &Component { default: vec![3], ..Component::default() })
        .unwrap();
    let interest = host.create_interest(&InterestOptions::default()).unwrap();
    host.set_observers(interest, &[1], &ObserverSetting::Add).unwrap();
    scene.request(Request::Join(scene.set), entity);
    scene.request(Request::Partition(scene.resting), entity);
    host.commit(Some(1)).unwrap();
    host.resolve(interest).unwrap();

    host.write(scene.health, &[entity], &[vec![7; 4]]).unwrap();
    host.change(&Change { add: vec![buff], ..Change::default() }, &[entity]).unwrap();
    host.commit(Some(2)).unwrap();
    host.resolve(interest).unwrap();
    assert_eq!(scene.event_kinds(), [AMBIT_EVENT_ADDED]);
    assert_eq!([host.entered(interest, 1).unwrap(), host.left(interest, 1).unwrap()], [[], []]);
    assert_eq!(host.read((buff, 1), None, &[entity]).unwrap(), [[3]]);
    assert_eq!(host.read((scene.health, 4), Some(1), &[entity]).unwrap(), [[100; 4]]);
    let all_of = vec![scene.archetype, buff, scene.set, scene.resting];
    assert_eq!(host.test(&Filter { all_of, ..Filter::default() }, &[entity]).unwrap(), [true]);
    assert_eq!(scene.touching(x(5.0)), [entity]);
}

#[test]
fn a_request_that_can_never_apply_is_dropped_and_blocks_no_commit() {
    let scene = Scene::of_points(GRID);
    let (host, entity) = (&scene.host, scene.add_one(x(5.0)));
    let archetype = host.register_archetype("Ghost", &Archetype::default()).unwrap();
    host.change(&Change { archetype, ..Change::default() }, &[entity]).unwrap();
    scene.request(Request::Partition(scene.resting), entity);
    let (status, message) = host.commit(None).unwrap().unwrap();
    assert!(status == AMBIT_WARNING_DROPPED && message.contains("partition"), "{message}");
    assert_eq!(host.describe(&[entity], 0).unwrap()[0].archetype, archetype);
    assert_eq!(scene.touching(x(5.0)), []);
    scene.commit();
}

#[test]
fn a_newborn_whose_shape_a_change_made_invalid_is_reported() {
    let scene = Scene::of_points(GRID);
    let (host, component) = (&scene.host, scene.field.component);
    let unplaced = Archetype { components: vec![component], ..Archetype::default() };
    let archetype = host.register_archetype("Unplaced", &unplaced).unwrap();
    let entity = host.spawn(&scene.spawn_of(&[x(5.0)])).unwrap();
    let columns = vec![(component, scene.shapes(&[x(f64::NAN)]))];
    host.change(&Change { archetype, columns, ..Change::default() }, &entity).unwrap();
    host.change(&Change { archetype: scene.archetype, ..Change::default() }, &entity).unwrap();
    let warning = host.commit(None).unwrap();
    assert!(warning.is_some());
    host.load(&host.save().unwrap()).unwrap();
    assert_eq!(host.commit(None).unwrap(), warning);
}
