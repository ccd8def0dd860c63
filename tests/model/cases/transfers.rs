//! What is secret or apart stays so when it is exported and imported.

use ambit::*;

use super::leaks::{FAR, Game, PLAYER};
use crate::host::Outcome;
use crate::scene::*;
use crate::terms::*;

fn export(game: &Game, entities: &[u64]) -> Vec<u8> {
    game.scene.host.export_with(entities, &Exporting::default()).unwrap()
}

/// Imports, commits, and gives the new handles in the order of the old ones.
fn import(game: &Game, bytes: &[u8], how: &Importing) -> Outcome<Vec<u64>> {
    let (renamed, _) = game.scene.host.import_with(bytes, how)?;
    game.scene.commit();
    Ok(renamed.into_values().collect())
}

fn merge() -> Importing {
    Importing { merges: true, ..Importing::default() }
}

#[test]
fn settings_travel_by_default_and_are_not_dropped_unasked() {
    let game = Game::new();
    let secret = game.scene.add_one(ORIGIN);
    game.set(secret, EntitySetting::Private(vec![1]));
    let bytes = export(&game, &[secret]);
    import(&game, &bytes, &Importing::default()).unwrap();
    assert_eq!(game.seen(), []);

    game.scene.host.destroy_interest(game.interest).unwrap();
    let refusal = import(&game, &bytes, &Importing::default());
    assert_fails(refusal, AMBIT_ERROR_STATE, &["interest number 1", "AMBIT_IMPORT_DROP_UNMATCHED"]);
    let dropping = Importing { drops_unmatched: true, ..Importing::default() };
    assert_eq!(import(&game, &bytes, &dropping).unwrap().len(), 1);
}

#[test]
fn interests_match_by_age_also_if_only_the_second_was_exported() {
    let mut game = Game::new();
    game.interest = game.scene.host.create_interest(&InterestOptions::default()).unwrap();
    game.add_player();
    let secret = game.scene.add_one(ORIGIN);
    game.set(secret, EntitySetting::Private(vec![1]));
    let how = Exporting { interests: vec![game.interest], ..Exporting::default() };
    let bytes = game.scene.host.export_with(&[secret], &how).unwrap();
    import(&game, &bytes, &Importing::default()).unwrap();
    assert_eq!(game.seen(), []);
}

#[test]
fn a_child_that_goes_without_its_parent_stays_unseen() {
    let game = Game::new();
    let [holder, rider] = game.scene.add(&[FAR, ORIGIN])[..] else { unreachable!() };
    game.set(rider, EntitySetting::Parents(vec![holder]));
    let item = game.add_item_of(holder);
    let bytes = export(&game, &[rider, item]);
    assert_eq!(import(&game, &bytes, &merge()).unwrap(), [rider, item]);
    import(&game, &bytes, &Importing::default()).unwrap();
    assert_eq!(game.seen(), []);
    game.scene.put(holder, ORIGIN);
    assert_eq!(game.seen(), [holder, rider, item]);
}

#[test]
fn a_child_that_goes_alone_and_comes_back_keeps_its_parent() {
    let (home, abroad) = (Game::new(), Game::new());
    let [holder, rider] = home.scene.add(&[ORIGIN, ORIGIN])[..] else { unreachable!() };
    home.set(rider, EntitySetting::Parents(vec![holder]));
    home.set(rider, EntitySetting::Global(vec![1]));
    let ghost = import(&abroad, &export(&home, &[rider]), &merge()).unwrap();
    assert_eq!(abroad.seen(), []);
    import(&home, &export(&abroad, &ghost), &merge()).unwrap();
    assert_eq!(home.seen(), [holder, rider]);

    abroad.set(ghost[0], EntitySetting::Parents(vec![0]));
    assert_eq!(abroad.seen(), ghost);
}

#[test]
fn a_ghost_that_leaves_and_returns_is_still_hidden() {
    let source = Game::new();
    let thief = source.scene.add_one(ORIGIN);
    source.hide(thief);
    let how = Exporting { observers: vec![PLAYER], ..Exporting::default() };
    let observer = source.scene.host.export_with(&[], &how).unwrap();
    source.scene.host.forget(source.interest, &[PLAYER]).unwrap();

    let game = Game::without_player();
    import(&game, &observer, &Importing::default()).unwrap();
    for _ in 0..2 {
        let ghost = import(&game, &export(&source, &[thief]), &merge()).unwrap();
        assert_eq!(game.seen(), []);
        game.scene.request(Request::Despawn, ghost[0]);
        game.scene.commit();
    }
}

#[test]
fn a_merge_leaves_an_entity_in_its_realm() {
    let game = Game::new();
    let dungeon = game.scene.host.create_realm(GRID).unwrap();
    let unit = game.scene.add_one(ORIGIN);
    game.scene.request(Request::Realm(dungeon), unit);
    game.scene.commit();
    import(&game, &export(&game, &[unit]), &merge()).unwrap();
    assert_eq!(game.seen(), []);
}

#[test]
fn an_entity_stays_hidden_whether_it_or_its_observer_arrives_first() {
    let source = Game::new();
    let thief = source.scene.add_one(ORIGIN);
    source.hide(thief);
    let entity = export(&source, &[thief]);
    let how = Exporting { observers: vec![PLAYER], ..Exporting::default() };
    let observer = source.scene.host.export_with(&[], &how).unwrap();
    source.scene.host.forget(source.interest, &[PLAYER]).unwrap();
    let entity_afterwards = export(&source, &[thief]);

    let first = Game::without_player();
    import(&first, &entity, &Importing::default()).unwrap();
    first.scene.host.load(&first.scene.host.save().unwrap()).unwrap();
    first.add_player();
    assert_eq!(first.seen(), []);

    let second = Game::without_player();
    import(&second, &observer, &Importing::default()).unwrap();
    import(&second, &entity_afterwards, &Importing::default()).unwrap();
    assert_eq!(second.seen(), []);
}

#[test]
fn an_observer_cannot_name_one_of_several_entities_that_have_no_user_id() {
    let game = Game::new();
    let items = [game.add_item(0, 0), game.add_item(0, 0)];
    game.hide(items[1]);
    let how = Exporting { observers: vec![PLAYER], ..Exporting::default() };
    assert_fails(
        game.scene.host.export_with(&items, &how),
        AMBIT_ERROR_STATE,
        &["observers[0]", "user id"],
    );
}

#[test]
fn two_realms_stay_apart_unless_the_host_maps_them_to_one() {
    let game = Game::new();
    let dungeon = game.scene.host.create_realm(GRID).unwrap();
    let units = game.scene.add(&[ORIGIN, ORIGIN]);
    game.scene.request(Request::Realm(dungeon), units[1]);
    game.scene.commit();
    let bytes = export(&game, &units);
    let realms = |game: &Game, how: Importing| {
        let described = game.scene.host.describe(&import(game, &bytes, &how)?, 0)?;
        Outcome::Ok(Vec::from_iter(described.iter().map(|it| it.realm)))
    };
    assert_eq!(realms(&game, merge()).unwrap(), [0, dungeon]);
    assert_eq!(realms(&game, Importing::default()).unwrap(), [0, dungeon]);
    let mixing = Importing { realm: dungeon, ..Importing::default() };
    assert_fails(realms(&game, mixing), AMBIT_ERROR_STATE, &["mixed", "desc.to_realms"]);

    let other = Game::new();
    assert_fails(realms(&other, Importing::default()), AMBIT_ERROR_STATE, &["realm 1", "lacks"]);
    let mapped = Importing { realms: vec![(0, 0), (dungeon, 0)], ..Importing::default() };
    assert_eq!(realms(&other, mapped).unwrap(), [0, 0]);
}

#[test]
fn a_write_after_a_merge_wins() {
    let game = Game::new();
    let unit = game.scene.add_one(x(5.0));
    game.scene.host.import_with(&export(&game, &[unit]), &merge()).unwrap();
    game.scene.put(unit, x(6.0));
    assert_eq!(game.scene.touching(x(6.0)), [unit]);
}
