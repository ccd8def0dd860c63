//! What clients are told after a rollback, and what they see of passengers.

use ambit::*;

use super::leaks::{FAR, Game, PLAYER};
use crate::scene::*;
use crate::terms::*;

impl Game {
    fn spawn_at(&self, place: Vec3, user_id: u64) -> u64 {
        let spawn = Spawn { user_ids: vec![user_id], ..self.scene.spawn_of(&[place]) };
        let entity = self.scene.host.spawn(&spawn).unwrap()[0];
        self.scene.commit();
        entity
    }

    fn take_snapshot(&self) -> u32 {
        let snapshot = self.scene.host.create_snapshot();
        self.scene.host.take(snapshot).unwrap();
        snapshot
    }

    /// Resolves, and gives the user ids of what has left and of what has entered.
    fn news(&self) -> [Vec<u64>; 2] {
        let host = &self.scene.host;
        host.resolve(self.interest).unwrap();
        [host.left(self.interest, PLAYER), host.entered(self.interest, PLAYER)]
            .map(|events| sorted(events.unwrap().iter().map(|event| event.user_id).collect()))
    }

    fn updates(&self) -> Vec<u64> {
        let all = Budget { counts: Some(vec![100]), sizes: None };
        let lists = self.scene.host.take_updates(self.interest, &[PLAYER], &all).unwrap();
        sorted(lists[0].iter().map(|(hit, _)| hit.user_id).collect())
    }
}

#[test]
fn a_rollback_brings_a_client_right() {
    const WOUNDED: u64 = 1;
    const REVIVED: u64 = 2;
    const UNDONE: u64 = 3;
    const UNTOUCHED: u64 = 4;
    for is_load in [false, true] {
        let game = Game::new();
        let Scene { host, health, .. } = &game.scene;
        let updates = Some(Updates { components: vec![*health], ..Updates::default() });
        host.configure_interest(game.interest, &InterestOptions { updates, ..Default::default() })
            .unwrap();
        let [wounded, revived, _] =
            [WOUNDED, REVIVED, UNTOUCHED].map(|id| game.spawn_at(ORIGIN, id));
        game.news();
        game.updates();
        let (snapshot, save) = (game.take_snapshot(), host.save().unwrap());

        host.write(*health, &[wounded], &[vec![1; 4]]).unwrap();
        game.scene.request(Request::Despawn, revived);
        game.spawn_at(ORIGIN, UNDONE);
        assert_eq!(game.news(), [[REVIVED], [UNDONE]]);
        assert_eq!(game.updates(), [WOUNDED, UNDONE]);

        if is_load { host.load(&save) } else { host.restore(snapshot) }.unwrap();
        assert_eq!(game.news(), [[UNDONE], [REVIVED]]);
        assert_eq!(game.updates(), [WOUNDED, REVIVED]);
    }
}

#[test]
fn a_handle_that_is_issued_again_leaves_and_enters() {
    let game = Game::new();
    let snapshot = game.take_snapshot();
    let first = game.spawn_at(ORIGIN, 1);
    game.news();
    game.scene.host.restore(snapshot).unwrap();
    assert_eq!(game.spawn_at(ORIGIN, 2), first);
    assert_eq!(game.news(), [[1], [2]]);
}

#[test]
fn an_observer_that_is_added_again_keeps_what_it_was_told() {
    for resolves_meanwhile in 0..3 {
        let game = Game::without_player();
        game.spawn_at(ORIGIN, 1);
        let snapshot = game.take_snapshot();
        game.add_player();
        game.spawn_at(ORIGIN, 2);
        assert_eq!(game.news(), [vec![], vec![1, 2]]);
        game.scene.host.restore(snapshot).unwrap();
        (0..resolves_meanwhile).for_each(|_| game.scene.host.resolve(game.interest).unwrap());
        game.add_player();
        assert_eq!(game.news(), [vec![2], vec![]]);
    }
}

#[test]
fn a_passenger_keeps_its_own_range() {
    let game = Game::new();
    let [vehicle, sneak] = [x(90.0), ORIGIN].map(|place| game.spawn_at(place, 0));
    game.set(sneak, EntitySetting::Ranges(vec![5.0]));
    game.set(sneak, EntitySetting::Parents(vec![vehicle]));
    assert_eq!(game.seen(), [vehicle]);
    game.set_player(ObserverSetting::Viewpoint(0, game.scene.batch(ALL, &[at(x(86.0))])));
    assert_eq!(game.seen(), [vehicle, sneak]);
}

#[test]
fn an_ally_is_seen_with_its_vehicle_but_not_with_the_enemies_in_that() {
    let game = Game::new();
    let [vehicle, ally, enemy] = [0; 3].map(|_| game.spawn_at(FAR, 0));
    let paint = game.add_item_of(vehicle);
    game.set_player(ObserverSetting::Teams(vec![1]));
    game.set(ally, EntitySetting::Allies(vec![1]));
    for passenger in [ally, enemy] {
        game.set(passenger, EntitySetting::Parents(vec![vehicle]));
    }
    assert_eq!(game.seen(), [vehicle, ally, paint]);
    let why = game.scene.host.explain(game.interest, PLAYER, vehicle).unwrap();
    assert_eq!(why.reason, AMBIT_REASON_ALLY);
}
