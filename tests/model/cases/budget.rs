//! A world at its memory budget can always shrink.

use ambit::*;

use super::telemetry::scattered;
use crate::scene::*;
use crate::terms::*;

const BUDGET: u64 = 3 << 20;

#[test]
fn despawns_succeed_within_a_budget_that_refuses_all_else() {
    for at_once in [usize::MAX, 4000, 300] {
        let scene = Scene::of_points(Grid { cell_size: 128.0, ..GRID });
        let (host, selection) = (&scene.host, Selection::default());
        host.set_budget(BUDGET);
        let interest = host.create_interest(&InterestOptions::default()).unwrap();
        host.set_observers(interest, &[1], &ObserverSetting::Add).unwrap();
        host.configure_tiers(&Tiers { periods: vec![4], ..Tiers::default() }).unwrap();
        let schedule = host.create_schedule(&selection, None).unwrap();
        let mut all: Vec<u64> = Vec::new();
        let mut grow = |count: usize| {
            let new = host.spawn(&scene.spawn_of(&scattered(count, 300.0, all.len() as u64)))?;
            if let Err(failure) = host.commit(None) {
                host.request(Request::Despawn, &new).unwrap();
                scene.commit();
                return Err(failure);
            }
            all.extend(&new);
            host.set_entities(
                interest,
                &new[1..],
                &EntitySetting::Parents(vec![new[0]; count - 1]),
            )?;
            host.resolve(interest)?;
            host.advance(schedule, &selection, 1.0).map(drop)
        };
        let first = grow(1000).and_then(|()| grow(1000));
        assert!(first.is_ok());
        for count in [500, 20, 1] {
            while grow(count).is_ok() {}
        }
        assert!(all.len() > 5000);

        all.sort_by_key(|entity| entity.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        for some in all.chunks(at_once) {
            host.request(Request::Despawn, some).unwrap();
            scene.commit();
            assert_eq!(host.events(AMBIT_EVENT_DESPAWNED).unwrap().len(), some.len());
            host.set_budget(0);
            assert!(host.stats().bytes + host.stats().scratch_bytes <= BUDGET);
            host.set_budget(BUDGET);
        }
        assert_eq!(host.stats().positioned_entities, 0);
    }
}

#[test]
fn room_for_leaving_sets_is_set_aside_when_they_are_joined() {
    let scene = Scene::of_points(GRID);
    let all = scene.add(&scattered(2000, 100.0, 1));
    scene.commit();
    scene.host.trim();
    scene.host.set_budget(BUDGET);
    let before = scene.host.stats().bytes;
    scene.request(Request::Join(scene.set), all[0]);
    scene.host.request(Request::Join(scene.set), &all).unwrap();
    scene.commit();
    scene.commit();
    scene.host.trim();
    let stats = scene.host.stats();
    assert!(stats.bytes > before);
    scene.host.set_budget(stats.bytes + stats.scratch_bytes);
    scene.host.request(Request::Despawn, &all).unwrap();
    scene.commit();
    assert_eq!(scene.host.events(AMBIT_EVENT_SET_LEFT).unwrap().len(), all.len());
    scene.host.set_budget(0);
    let after = scene.host.stats();
    assert!(after.bytes + after.scratch_bytes <= stats.bytes + stats.scratch_bytes);
}

#[test]
fn a_despawn_is_not_refused_by_a_history_that_has_kept_nothing_yet() {
    let scene = Scene::of_points(GRID);
    let all = scene.add(&scattered(200, 100.0, 1));
    scene.host.set_budget(BUDGET);
    scene.host.commit(Some(1)).unwrap();
    scene.host.trim();
    let stats = scene.host.stats();
    scene.host.set_budget(stats.bytes + stats.scratch_bytes);
    scene.host.request(Request::Despawn, &all).unwrap();
    scene.commit();
    assert_eq!(scene.host.stats().positioned_entities, 0);
}
