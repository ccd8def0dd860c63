//! Hysteresis, reused slots and the rules of interest.

use ambit::*;

use crate::scene::*;
use crate::terms::*;

const PLAYER: u64 = 7;
const ENTERS: &str = "enters";
const LEAVES: &str = "leaves";

/// An interest with its default radius and hysteresis, and one observer at the origin.
struct Watch<'a> {
    scene: &'a Scene,
    interest: u32,
}

impl<'a> Watch<'a> {
    fn new(scene: &'a Scene) -> Self {
        let interest = scene.host.create_interest(&InterestOptions::default()).unwrap();
        let watch = Self { scene, interest };
        watch.set(ObserverSetting::Add);
        watch.set(ObserverSetting::Viewpoint(0, scene.batch(ALL, &[at(ORIGIN)])));
        watch
    }

    fn set(&self, setting: ObserverSetting) {
        self.scene.host.set_observers(self.interest, &[PLAYER], &setting).unwrap();
    }

    fn set_entities(&self, entities: &[u64], setting: EntitySetting) {
        self.scene.host.set_entities(self.interest, entities, &setting).unwrap();
    }

    /// Resolves, and returns the leaves and then the enters, each with its entity and reason.
    fn resolve(&self) -> Vec<(&'static str, u64, u32)> {
        let Self { scene: Scene { host, .. }, interest } = *self;
        host.resolve(interest).unwrap();
        let lists =
            [(LEAVES, host.left(interest, PLAYER)), (ENTERS, host.entered(interest, PLAYER))];
        let events = lists.into_iter().flat_map(|(verb, events)| {
            events.unwrap().into_iter().map(move |event| (verb, event.entity, event.reason))
        });
        events.collect()
    }

    /// Adds an entity in range, and lets it be seen.
    fn add_seen(&self) -> u64 {
        let entity = self.scene.add_one(x(50.0));
        assert_eq!(self.resolve(), [(ENTERS, entity, AMBIT_REASON_DISTANCE)]);
        entity
    }

    /// Puts an entity's surface at each distance in turn, and returns what each resolve says.
    fn walk(&self, distances: &[f64]) -> Vec<String> {
        let entity = self.scene.add_one(x(1000.0));
        let step = |distance: &f64| {
            self.scene.put(entity, x(distance + self.scene.half));
            self.resolve().iter().map(|event| event.0).collect()
        };
        distances.iter().map(step).collect()
    }
}

#[test]
fn an_entity_that_hovers_at_the_radius_does_not_flicker() {
    for half in [0.0, 2.0, 250.0] {
        in_every_field(half, |scene| {
            let watch = Watch::new(scene);
            scene.host.set_radius(watch.interest, 100.0, 10.0).unwrap();
            let said = watch.walk(&[105.0, 99.0, 105.0, 99.0, 111.0, 105.0]);
            assert_eq!(said, ["", ENTERS, "", "", LEAVES, ""]);
        });
    }
}

#[test]
fn both_ends_of_the_band_are_inclusive() {
    for half in [0.0, 2.0, 250.0] {
        in_every_field(half, |scene| {
            assert_eq!(Watch::new(scene).walk(&[96.0, 108.0, 108.01]), [ENTERS, "", LEAVES]);
        });
    }
}

#[test]
fn a_newcomer_in_a_dead_entitys_slot_does_not_inherit_its_hysteresis() {
    in_every_field(0.0, |scene| {
        let watch = Watch::new(scene);
        let old = watch.add_seen();
        scene.put(old, x(100.0));
        assert_eq!(watch.resolve(), []);
        scene.request(Request::Despawn, old);
        scene.commit();
        assert_eq!(scene.add_one(x(100.0)) as u32, old as u32, "the test needs the index reused");
        assert_eq!(watch.resolve(), [(LEAVES, old, AMBIT_REASON_DESPAWNED)]);
    });
}

#[test]
fn an_entity_in_the_band_stays_seen_through_changes_of_cell_partition_and_chunk() {
    in_every_field(0.0, |scene| {
        let watch = Watch::new(scene);
        let entity = watch.add_seen();
        for place in [x(100.0), x(-100.0), [0.0, 100.0, 0.0]] {
            scene.put(entity, place);
            assert_eq!(watch.resolve(), []);
        }
        scene.request(Request::Partition(scene.resting), entity);
        scene.commit();
        assert_eq!(watch.resolve(), []);

        let crowd: Vec<Vec3> =
            (0..500).map(|n| [f64::from(n % 25), f64::from(99 + n / 25), 0.0]).collect();
        let crowd = Spawn { partitions: vec![scene.resting], ..scene.spawn_of(&crowd) };
        let crowd = scene.host.spawn(&crowd).unwrap();
        scene.commit();
        assert_eq!(watch.resolve(), []);
        scene.host.request(Request::Despawn, &crowd).unwrap();
        scene.commit();
        assert_eq!(watch.resolve(), []);
    });
}

#[test]
fn going_out_of_range_and_dying_in_one_commit_is_one_leave() {
    in_every_field(0.0, |scene| {
        let watch = Watch::new(scene);
        let entity = watch.add_seen();
        scene.request(Request::Despawn, entity);
        scene.put(entity, x(900.0));
        assert_eq!(watch.resolve(), [(LEAVES, entity, AMBIT_REASON_DESPAWNED)]);
        assert_eq!(watch.resolve(), []);
    });
}

#[test]
fn going_out_and_coming_back_between_resolves_is_no_event() {
    in_every_field(0.0, |scene| {
        let watch = Watch::new(scene);
        let entity = watch.add_seen();
        scene.put(entity, x(900.0));
        scene.put(entity, x(-100.0));
        assert_eq!(watch.resolve(), []);
    });
}

#[test]
fn an_avatar_that_teleports_with_its_observer_never_leaves() {
    in_every_field(0.0, |scene| {
        let watch = Watch::new(scene);
        let avatar = watch.add_seen();
        scene.put(avatar, x(1000.0));
        watch.set(ObserverSetting::Viewpoint(0, scene.batch(ALL, &[at(x(1000.0))])));
        assert_eq!(watch.resolve(), []);

        watch.set(ObserverSetting::Follow(0, vec![avatar]));
        for realm in [0, scene.host.create_realm(GRID).unwrap()] {
            scene.request(Request::Realm(realm), avatar);
            scene.put(avatar, x(-1000.0));
            assert_eq!(watch.resolve(), []);
        }
    });
}

#[test]
fn a_shown_entity_enters_from_any_distance() {
    in_every_field(0.0, |scene| {
        let (watch, entity) = (Watch::new(scene), scene.add_one(x(5000.0)));
        assert_eq!(watch.resolve(), []);
        watch.set_entities(&[entity], EntitySetting::Overrides(AMBIT_OVERRIDE_SHOW, vec![PLAYER]));
        assert_eq!(watch.resolve(), [(ENTERS, entity, AMBIT_REASON_SHOWN)]);
    });
}

#[test]
fn a_child_in_range_is_not_seen_without_its_parent() {
    in_every_field(0.0, |scene| {
        let watch = Watch::new(scene);
        let [child, parent] = scene.add(&[x(1.0), x(500.0)])[..] else { panic!() };
        watch.set_entities(&[child], EntitySetting::Parents(vec![parent]));
        assert_eq!(watch.resolve(), []);
        scene.put(parent, x(90.0));
        let expected =
            [(ENTERS, parent, AMBIT_REASON_DISTANCE), (ENTERS, child, AMBIT_REASON_PARENT)];
        assert_eq!(watch.resolve(), expected);
    });
}

#[test]
fn the_deepest_family_enters_top_down_and_leaves_bottom_up() {
    let scene = Scene::of_points(GRID);
    let (watch, chain) = (Watch::new(&scene), scene.add(&[ORIGIN; AMBIT_MAX_DEPTH as usize + 1]));
    watch.set_entities(&chain[..chain.len() - 1], EntitySetting::Parents(chain[1..].to_vec()));
    assert!(watch.resolve().iter().map(|event| &event.1).eq(chain.iter().rev()));
    scene.host.request(Request::Despawn, &chain).unwrap();
    scene.commit();
    assert!(watch.resolve().iter().map(|event| &event.1).eq(&chain));
}

#[test]
fn a_child_is_in_the_update_band_of_its_root() {
    let scene = Scene::of_points(GRID);
    let watch = Watch::new(&scene);
    let options = InterestOptions { bands: vec![(32.0, 1), (96.0, 4)], ..Default::default() };
    scene.host.configure_interest(watch.interest, &options).unwrap();
    let family = scene.add(&[x(900.0), x(1.0)]);
    watch.set_entities(&family[..1], EntitySetting::Parents(vec![family[1]]));
    for _ in 0..4 {
        watch.resolve();
        assert_eq!(scene.host.due(watch.interest, &[PLAYER]).unwrap()[0].len(), 2);
    }
}

#[test]
fn a_new_child_of_a_parent_held_by_hysteresis_is_explained_as_waiting() {
    let scene = Scene::of_points(GRID);
    let watch = Watch::new(&scene);
    let (parent, child) = (watch.add_seen(), scene.add_one(x(900.0)));
    scene.put(parent, x(100.0));
    watch.set_entities(&[child], EntitySetting::Parents(vec![parent]));
    let explanation = scene.host.explain(watch.interest, PLAYER, child).unwrap();
    assert_eq!((explanation.seen, explanation.reason), (false, AMBIT_REASON_WAITING));
}

#[test]
fn update_bands_spread_their_load_evenly() {
    let scene = Scene::of_points(GRID);
    let watch = Watch::new(&scene);
    let options =
        InterestOptions { bands: vec![(32.0, 1), (96.0, 4)], ..InterestOptions::default() };
    scene.host.configure_interest(watch.interest, &options).unwrap();
    scene.add(&[x(60.0); 1000]);
    for _ in 0..8 {
        watch.resolve();
        let due = scene.host.due(watch.interest, &[PLAYER]).unwrap()[0].len();
        assert!((200..=300).contains(&due), "{due} of 1000 are due");
    }
}

#[test]
fn a_sneak_is_seen_by_its_allies_from_afar_and_by_others_only_from_close_by() {
    let scene = Scene::of_points(GRID);
    let (watch, sneak) = (Watch::new(&scene), scene.add_one(x(50.0)));
    watch.set_entities(&[sneak], EntitySetting::Ranges(vec![5.0]));
    watch.set_entities(&[sneak], EntitySetting::Allies(vec![0b10]));
    watch.set(ObserverSetting::Teams(vec![0b01]));
    assert_eq!(watch.resolve(), []);
    scene.put(sneak, x(900.0));
    watch.set(ObserverSetting::Teams(vec![0b10]));
    assert_eq!(watch.resolve(), [(ENTERS, sneak, AMBIT_REASON_ALLY)]);
    watch.set_entities(&[sneak], EntitySetting::Private(vec![1]));
    assert_eq!(watch.resolve(), [(LEAVES, sneak, AMBIT_REASON_PRIVATE)]);
}

#[test]
fn a_change_is_sent_once_however_long_it_waits_and_again_if_it_is_handed_back() {
    let scene = Scene::of_points(GRID);
    let (watch, host, both) = (Watch::new(&scene), &scene.host, scene.add(&[x(90.0), x(1.0)]));
    let updates = Some(Updates { components: vec![scene.health], ..Updates::default() });
    host.configure_interest(
        watch.interest,
        &InterestOptions { updates, ..InterestOptions::default() },
    )
    .unwrap();
    let take = |count| {
        let budget = Budget { counts: Some(vec![count]), sizes: None };
        Vec::from_iter(
            host.take_updates(watch.interest, &[PLAYER], &budget).unwrap()[0]
                .iter()
                .map(|(hit, mask)| (hit.entity, *mask)),
        )
    };
    watch.resolve();
    assert_eq!([take(1), take(1), take(1)], [vec![(both[1], 1)], vec![(both[0], 1)], vec![]]);
    host.write(scene.health, &both, &[vec![1; 4], vec![100; 4]]).unwrap();
    for tick in 0..20 {
        host.commit(Some(tick)).unwrap();
        watch.resolve();
        assert_eq!(take(0), []);
    }
    assert_eq!([take(9), take(9)], [vec![(both[0], 1)], vec![]]);
    host.return_updates(watch.interest, &both[1..], &[PLAYER]).unwrap();
    assert_eq!(take(9), [(both[1], 1)]);
}

#[test]
fn a_player_who_is_handed_over_is_told_only_what_has_changed() {
    let [here, there] = [(); 2].map(|()| Scene::of_points(GRID));
    let [watch, other] = [&here, &there].map(Watch::new);
    there.host.forget(other.interest, &[PLAYER]).unwrap();
    let own = here.add(&[x(10.0), x(90.0), x(20.0)]);
    watch.resolve();
    let ghosts = there.add(&[x(10.0), x(100.0)]);
    here.put(own[0], x(30.0));

    let how = Exporting {
        interests: vec![watch.interest],
        observers: vec![PLAYER],
        with_descendants: false,
    };
    let export = here.host.export_with(&own[..1], &how).unwrap();
    let how = Importing { interests: vec![other.interest], merges: true, ..Importing::default() };
    assert_eq!(there.host.import_with(&export, &how).unwrap().0[&own[0]], ghosts[0]);
    there.commit();
    assert_eq!((there.event_kinds(), there.touching(x(30.0))), (vec![], vec![ghosts[0]]));
    // The second stays by hysteresis, and the third is not there.
    assert_eq!(other.resolve(), [(LEAVES, 0, AMBIT_REASON_DESPAWNED)]);
    assert_eq!(
        sorted(entities(&there.host.visible(other.interest, &[PLAYER]).unwrap()[0])),
        ghosts
    );
}
