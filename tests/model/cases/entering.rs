//! The order in which an enter budget admits entities.

use super::leaks::{FAR, Game, PLAYER};
use crate::scene::*;
use crate::terms::*;

/// A player of team 1, among 30 pieces of furniture from 1 to 30 away.
fn furnished(enter_budget: u32) -> (Game, Vec<u64>) {
    let game = Game::new();
    let options = InterestOptions { enter_budget, ..InterestOptions::default() };
    game.scene.host.configure_interest(game.interest, &options).unwrap();
    game.set_player(ObserverSetting::Teams(vec![1]));
    let furniture = game.scene.add(&Vec::from_iter((1..=30).map(|step| x(step.into()))));
    (game, furniture)
}

fn entering(game: &Game) -> Vec<u64> {
    game.scene.host.resolve(game.interest).unwrap();
    let events = game.scene.host.entered(game.interest, PLAYER).unwrap();
    sorted(events.iter().map(|event| event.entity).collect())
}

fn add_weighing(game: &Game, weight: f64, place: Vec3) -> u64 {
    let entity = game.scene.add_one(place);
    game.set(entity, EntitySetting::Weights(vec![weight]));
    entity
}

#[test]
fn a_far_ally_enters_first_and_then_a_heavy_enemy_before_the_furniture() {
    let (game, furniture) = furnished(1);
    let enemy = add_weighing(&game, 1000.0, x(60.0));
    let ally = game.scene.add_one(FAR);
    game.set(ally, EntitySetting::Allies(vec![1]));
    for expected in [ally, enemy, furniture[0], furniture[1]] {
        assert_eq!(entering(&game), [expected]);
    }
}

#[test]
fn a_weight_divides_the_distance() {
    let (game, furniture) = furnished(2);
    let enemy = add_weighing(&game, 24.0, x(60.0));
    assert_eq!(entering(&game), furniture[..2]);
    assert_eq!(entering(&game), [furniture[2], enemy]);
}

#[test]
fn a_tie_goes_to_the_heavier_and_then_to_the_lower_handle() {
    let (game, _) = furnished(1);
    let [light, heavy, twin] = [1.0, 5.0, 5.0].map(|weight| add_weighing(&game, weight, ORIGIN));
    for expected in [heavy, twin, light] {
        assert_eq!(entering(&game), [expected]);
    }
}
