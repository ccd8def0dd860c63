//! What a player must not be told of under default settings. It stands at the origin, and sees 96 far.

use ambit::*;

use crate::scene::*;
use crate::terms::*;

pub const PLAYER: u64 = 7;
pub const FAR: Vec3 = [700.0, 0.0, 0.0];

pub struct Game {
    pub scene: Scene,
    pub interest: u32,
    item: u32,
}

impl Game {
    pub fn without_player() -> Self {
        let scene = Scene::of_points(GRID);
        let interest = scene.host.create_interest(&InterestOptions::default()).unwrap();
        let item = scene.host.register_archetype("Item", &Archetype::default()).unwrap();
        Self { scene, interest, item }
    }

    pub fn new() -> Self {
        let game = Self::without_player();
        game.add_player();
        game
    }

    pub fn add_player(&self) {
        self.set_player(ObserverSetting::Add);
        self.set_player(ObserverSetting::Viewpoint(0, self.scene.batch(ALL, &[at(ORIGIN)])));
    }

    pub fn set_player(&self, setting: ObserverSetting) {
        self.scene.host.set_observers(self.interest, &[PLAYER], &setting).unwrap();
    }

    pub fn set(&self, entity: u64, setting: EntitySetting) {
        self.scene.host.set_entities(self.interest, &[entity], &setting).unwrap();
    }

    pub fn hide(&self, entity: u64) {
        self.set(entity, EntitySetting::Overrides(AMBIT_OVERRIDE_HIDE, vec![PLAYER]));
    }

    /// An unpositioned entity.
    pub fn add_item(&self, user_id: u64, realm: u32) -> u64 {
        let spawn =
            Spawn { archetype: self.item, realm, user_ids: vec![user_id], ..Spawn::default() };
        let item = self.scene.host.spawn(&spawn).unwrap()[0];
        self.scene.commit();
        item
    }

    pub fn add_item_of(&self, holder: u64) -> u64 {
        let item = self.add_item(1, 0);
        self.set(item, EntitySetting::Parents(vec![holder]));
        item
    }

    /// Resolves, and gives all that the player sees.
    pub fn seen(&self) -> Vec<u64> {
        self.scene.host.resolve(self.interest).unwrap();
        sorted(entities(&self.scene.host.visible(self.interest, &[PLAYER]).unwrap()[0]))
    }

    fn configure(&self, options: InterestOptions) {
        self.scene.host.configure_interest(self.interest, &options).unwrap();
    }

    fn kill(&self, entity: u64) {
        self.scene.request(Request::Despawn, entity);
        self.scene.commit();
    }
}

#[test]
fn an_item_whose_holder_dies_is_seen_only_by_its_owner_until_it_is_made_global() {
    let game = Game::new();
    let holder = game.scene.add_one(FAR);
    let [lost, owned] = [(); 2].map(|()| game.add_item_of(holder));
    game.kill(holder);
    assert_eq!(game.seen(), []);
    assert_eq!(
        game.scene.host.explain(game.interest, PLAYER, lost).unwrap().reason,
        AMBIT_REASON_DETACHED
    );
    game.set(owned, EntitySetting::Owners(vec![PLAYER]));
    assert_eq!(game.seen(), [owned]);
    game.set(lost, EntitySetting::Global(vec![1]));
    assert_eq!(game.seen(), [lost, owned]);
}

#[test]
fn an_item_is_not_seen_before_its_holder_is_committed() {
    let game = Game::new();
    let item = game.add_item(1, 0);
    assert_eq!(game.seen(), [item]);
    let holder = game.scene.host.spawn(&game.scene.spawn_of(&[ORIGIN])).unwrap()[0];
    game.set(item, EntitySetting::Parents(vec![holder]));
    assert_eq!(game.seen(), []);
    game.scene.commit();
    assert_eq!(game.seen(), [item, holder]);
}

#[test]
fn an_item_whose_dead_holder_was_skipped_is_not_seen() {
    let mut game = Game::new();
    let holder = game.scene.add_one(FAR);
    game.kill(holder);
    game.scene.host.habits.skips = true;
    game.add_item_of(holder);
    assert_eq!(game.seen(), []);
}

#[test]
fn an_entity_that_loses_its_position_is_not_seen_even_in_a_later_interest() {
    let mut game = Game::new();
    let coin = game.scene.add_one(FAR);
    let pick_up = Change { remove: vec![game.scene.field.component], ..Change::default() };
    game.scene.host.change(&pick_up, &[coin]).unwrap();
    game.scene.commit();
    assert_eq!(game.seen(), []);
    game.interest = game.scene.host.create_interest(&InterestOptions::default()).unwrap();
    game.add_player();
    assert_eq!(game.seen(), []);
}

#[test]
fn a_player_with_no_team_sees_only_what_has_none() {
    let game = Game::new();
    let [scout, mine, tree] = game.scene.add(&[FAR, x(5.0), x(9.0)])[..] else { unreachable!() };
    game.set(scout, EntitySetting::Allies(vec![1]));
    game.set(mine, EntitySetting::Teams(vec![1]));
    assert_eq!(game.seen(), [tree]);
    game.set_player(ObserverSetting::Teams(vec![1]));
    assert_eq!(game.seen(), [scout, mine, tree]);
    game.set_player(ObserverSetting::Unset(AMBIT_SETTING_TEAMS));
    assert_eq!(game.seen(), [tree]);
}

#[test]
fn a_player_that_has_lost_its_viewpoint_sees_nothing_of_any_realm() {
    let game = Game::new();
    let near = game.scene.add_one(x(5.0));
    let banner = game.add_item(1, 0);
    let score = game.add_item(2, game.scene.host.create_realm(GRID).unwrap());
    game.set_player(ObserverSetting::RemoveViewpoint(0));
    assert_eq!(game.seen(), [banner]);
    assert_eq!(game.scene.host.interest_stats(game.interest).viewpointless_answers, 0);
    game.set_player(ObserverSetting::Unset(AMBIT_SETTING_VIEWPOINTS));
    assert_eq!(game.seen(), [near, banner, score]);
    assert_eq!(game.scene.host.interest_stats(game.interest).viewpointless_answers, 1);
}

#[test]
fn a_player_whose_dead_avatar_was_skipped_sees_nothing() {
    let mut game = Game::without_player();
    let avatar = game.scene.add(&[ORIGIN, FAR])[0];
    game.kill(avatar);
    game.scene.host.habits.skips = true;
    game.set_player(ObserverSetting::Add);
    game.set_player(ObserverSetting::Follow(0, vec![avatar]));
    assert_eq!(game.seen(), []);
}

#[test]
fn a_hidden_thief_is_not_revealed_by_the_purse_that_it_carries() {
    let game = Game::new();
    let thief = game.scene.add_one(FAR);
    let purse = game.add_item_of(thief);
    game.set(purse, EntitySetting::Owners(vec![PLAYER]));
    assert_eq!(game.seen(), [thief, purse]);
    game.hide(thief);
    assert_eq!(game.seen(), []);
}

#[test]
fn what_restricts_a_view_stays_until_a_flag_clears_it() {
    let game = Game::without_player();
    let units = game.scene.add(&[x(1.0), x(2.0), x(3.0)]);
    game.scene.request(Request::Join(game.scene.set), units[0]);
    game.scene.commit();
    let filter = Filter { none_of: vec![game.scene.set], ..Filter::default() };
    let viewpointless = AMBIT_VIEWPOINTLESS_NONE;
    game.configure(InterestOptions { filter, viewpointless, ..InterestOptions::default() });
    game.configure(InterestOptions { enter_budget: 1, ..InterestOptions::default() });
    game.configure(InterestOptions::default());
    game.set_player(ObserverSetting::Add);
    assert_eq!(game.seen(), []);
    game.configure(InterestOptions {
        clears: AMBIT_CLEAR_VIEWPOINTLESS,
        ..InterestOptions::default()
    });
    assert_eq!(game.seen(), [units[1]]);
    let clears = AMBIT_CLEAR_FILTER | AMBIT_CLEAR_ENTER_BUDGET;
    game.configure(InterestOptions { clears, ..InterestOptions::default() });
    assert_eq!(game.seen(), units);
}

#[test]
fn a_trigger_that_is_moved_keeps_its_filter_until_a_flag_clears_it() {
    let game = Game::without_player();
    let unit = game.scene.add_one(ORIGIN);
    let mut area = game.scene.batch(Kind::Radius, &[Query { radius: 5.0, ..at(ORIGIN) }]);
    let filter = Filter { all_of: vec![game.scene.set], ..Filter::default() };
    game.set_player(ObserverSetting::Trigger(Batch { filter, ..area.clone() }));
    game.set_player(ObserverSetting::Trigger(area.clone()));
    assert_eq!(game.seen(), []);
    area.options.clears_filter = true;
    game.set_player(ObserverSetting::Trigger(area));
    assert_eq!(game.seen(), [unit]);
}
