//! Loading the saves of a game whose components have been dropped, renamed or resized.

use std::ffi::CStr;

use ambit::*;

use crate::host::{Host, Machine};
use crate::scene::*;
use crate::terms::*;

const FORMAT_1: &[u8] = include_bytes!("../../released/0.2.0/world.save");

fn conversion(name: &CStr, how: u32) -> ambit_conversion {
    ambit_conversion { name: name.as_ptr(), how, ..unsafe { std::mem::zeroed() } }
}

fn renaming(name: &CStr, new_name: &CStr, how: u32) -> ambit_conversion {
    ambit_conversion { new_name: new_name.as_ptr(), ..conversion(name, how) }
}

fn supplying<T>(name: &CStr, how: u32, entities: &[u64], values: &[T]) -> ambit_conversion {
    let (count, values) = (values.len() as u32, values.as_ptr().cast());
    ambit_conversion { entities: entities.as_ptr(), count, values, ..conversion(name, how) }
}

/// A world whose monsters have some components, each with a history.
struct Game {
    host: Host,
    monster: u32,
    /// Each with its size.
    components: Vec<(u32, usize)>,
}

impl Game {
    /// Given the names and the defaults.
    fn new(components: &[(&str, &[u8])]) -> Self {
        let host = Host::new(Machine::default());
        let register = |&(name, default): &(&str, &[u8])| {
            let component = Component { default: default.into(), history: 4, alignment: 1 };
            (host.register_component(name, &component).unwrap(), default.len())
        };
        let components = Vec::from_iter(components.iter().map(register));
        let ids = components.iter().map(|it| it.0).collect();
        let monster = Archetype { components: ids, ..Archetype::default() };
        Self { monster: host.register_archetype("Monster", &monster).unwrap(), host, components }
    }

    fn read(&self, component: usize, entities: &[u64]) -> Vec<Vec<u8>> {
        self.host.read(self.components[component], None, entities).unwrap()
    }

    fn holders(&self, component: u32) -> Vec<Hit> {
        let filter = Filter { all_of: vec![component], ..Filter::default() };
        self.host.select(&Selection { filter, ..Selection::default() }).unwrap()
    }
}

/// Two monsters, after two ticks: one with Life 1, 2 and Mana 5, and one with Life 3, 4 and Mana 6. A third has died.
fn old_save() -> (Vec<u8>, Vec<u64>) {
    let Game { host, monster, components } = Game::new(&[("Life", &[0, 0]), ("Mana", &[0])]);
    let spawn = Spawn { archetype: monster, user_ids: vec![1, 2, 3], ..Spawn::default() };
    let mut orcs = host.spawn(&spawn).unwrap();
    host.commit(Some(1)).unwrap();
    host.request(Request::Despawn, &[orcs.remove(0)]).unwrap();
    host.write(components[0].0, &orcs, &[vec![1, 2], vec![3, 4]]).unwrap();
    host.write(components[1].0, &orcs, &[vec![5], vec![6]]).unwrap();
    host.commit(Some(2)).unwrap();
    (host.save().unwrap(), orcs)
}

#[test]
fn a_dropped_component_stays_registered_and_nobody_has_it() {
    let ((save, orcs), game) = (old_save(), Game::new(&[("Mana", &[0])]));
    assert_fails(game.host.load(&save), AMBIT_ERROR_SCHEMA, &["Monster", "Life", "conversions"]);
    game.host.load_with(&save, &[conversion(c"Life", AMBIT_CONVERT_DROP)]).unwrap();
    assert_eq!(game.read(0, &orcs), [[5], [6]]);
    assert_eq!(game.holders(game.host.ids(AMBIT_KIND_COMPONENT)[1]), []);
}

#[test]
fn a_component_that_is_dropped_but_still_in_the_archetype_gets_its_default() {
    let ((save, orcs), game) = (old_save(), Game::new(&[("Life", &[9]), ("Mana", &[0])]));
    game.host.load_with(&save, &[conversion(c"Life", AMBIT_CONVERT_DROP)]).unwrap();
    assert_eq!(game.read(0, &orcs), [[9], [9]]);
    assert_eq!(game.read(1, &orcs), [[5], [6]]);
}

#[test]
fn a_renamed_component_keeps_its_values_and_its_history() {
    let ((save, orcs), game) = (old_save(), Game::new(&[("Mana", &[0]), ("Health", &[9, 9])]));
    game.host.load_with(&save, &[renaming(c"Life", c"Health", 0)]).unwrap();
    assert_eq!(game.read(1, &orcs), [[1, 2], [3, 4]]);
    assert_eq!(game.host.read(game.components[1], Some(1), &orcs).unwrap(), [[0, 0], [0, 0]]);
    assert_eq!(game.host.ids(AMBIT_KIND_COMPONENT).len(), 2);
}

#[test]
fn two_components_can_swap_their_names() {
    let ((save, orcs), game) = (old_save(), Game::new(&[("Life", &[0]), ("Mana", &[0, 0])]));
    let swap = [renaming(c"Life", c"Mana", 0), renaming(c"Mana", c"Life", 0)];
    game.host.load_with(&save, &swap).unwrap();
    assert_eq!(game.read(0, &orcs), [[5], [6]]);
    assert_eq!(game.read(1, &orcs), [[1, 2], [3, 4]]);
}

#[test]
fn a_component_can_take_the_name_of_one_that_is_dropped_under_another() {
    let ((save, orcs), game) = (old_save(), Game::new(&[("Life", &[0])]));
    let takeover =
        [renaming(c"Life", c"OldLife", AMBIT_CONVERT_DROP), renaming(c"Mana", c"Life", 0)];
    game.host.load_with(&save, &takeover).unwrap();
    assert_eq!(game.read(0, &orcs), [[5], [6]]);
}

#[test]
fn a_resized_value_keeps_its_leading_bytes_and_takes_the_rest_from_the_default() {
    let (save, orcs) = old_save();
    let (shorter, longer) = ([vec![1], vec![3]], [vec![1, 2, 9], vec![3, 4, 9]]);
    for (default, expected) in [(&[7][..], shorter), (&[7, 8, 9], longer)] {
        let game = Game::new(&[("Life", default), ("Mana", &[0])]);
        assert_fails(game.host.load(&save), AMBIT_ERROR_SCHEMA, &["Life", "size"]);
        game.host.load_with(&save, &[conversion(c"Life", AMBIT_CONVERT_KEEP_BYTES)]).unwrap();
        assert_eq!(game.read(0, &orcs), expected);

        assert_fails(game.host.read(game.components[0], Some(1), &orcs), AMBIT_ERROR_HISTORY, &[]);
        assert_eq!(game.host.read(game.components[1], Some(1), &orcs).unwrap(), [[0], [0]]);
        game.host.commit(Some(3)).unwrap();
        assert_eq!(game.host.read(game.components[0], Some(3), &orcs).unwrap(), expected);
    }
}

#[test]
fn supplied_values_go_by_handle_and_all_are_needed_unless_the_rest_keep_their_bytes() {
    let ((save, orcs), game) = (old_save(), Game::new(&[("Life", &[7, 8, 9]), ("Mana", &[0])]));
    let (backwards, values) = ([orcs[1], orcs[0]], [[20u8; 3], [10; 3]]);
    let load =
        |how, values| game.host.load_with(&save, &[supplying(c"Life", how, &backwards, values)]);
    assert_fails(load(0, &values[..1]), AMBIT_ERROR_SCHEMA, &["Life", &format!("{:#x}", orcs[0])]);
    assert_eq!(game.holders(game.monster), []);

    load(0, &values).unwrap();
    assert_eq!(game.read(0, &orcs), [[10; 3], [20; 3]]);
    load(AMBIT_CONVERT_KEEP_BYTES, &values[..1]).unwrap();
    assert_eq!(game.read(0, &orcs), [[1, 2, 9], [20; 3]]);
}

#[test]
fn values_of_the_same_size_can_be_replaced_for_some() {
    let ((save, orcs), game) = (old_save(), Game::new(&[("Life", &[0, 0]), ("Mana", &[0])]));
    let unused = conversion(c"Stamina", AMBIT_CONVERT_DROP);
    game.host.load_with(&save, &[unused, supplying(c"Mana", 0, &orcs[1..], &[60u8])]).unwrap();
    assert_eq!(game.read(1, &orcs), [[5], [60]]);
}

#[test]
fn conversions_that_cannot_be_met_are_refused_and_register_nothing() {
    let (save, _) = old_save();
    let host = Host::new(Machine::default());
    let merging = [renaming(c"Life", c"Mana", AMBIT_CONVERT_KEEP_BYTES)];
    assert_fails(host.load_with(&save, &merging), AMBIT_ERROR_SCHEMA, &["Mana", "two components"]);
    let twice = [conversion(c"Life", AMBIT_CONVERT_DROP); 2];
    assert_fails(host.load_with(&save, &twice), AMBIT_ERROR_ARGUMENT, &["conversions[1]"]);
    let spatial = [conversion(c"position", AMBIT_CONVERT_DROP)];
    assert_fails(host.load_with(FORMAT_1, &spatial), AMBIT_ERROR_SCHEMA, &["position", "spatial"]);
    assert_eq!(host.ids(AMBIT_KIND_COMPONENT), []);
}

#[test]
fn a_save_of_format_1_is_converted_and_keeps_its_handles() {
    let everyone = |host: &Host| {
        let mut hits = host.select(&Selection::default()).unwrap();
        hits.sort_by_key(|hit| hit.user_id);
        hits
    };
    let plain = Host::new(Machine::default());
    plain.load(FORMAT_1).unwrap();
    let with_user_id = |id| everyone(&plain).iter().find(|hit| hit.user_id == id).unwrap().entity;
    let (purse, sword, unit) = (with_user_id(600), with_user_id(601), with_user_id(110));

    let host = Host::new(Machine::default());
    let register = |name, default: &[u8]| {
        let component = Component { default: default.into(), history: 4, alignment: 1 };
        (host.register_component(name, &component).unwrap(), default.len())
    };
    let (points, position) = (register("points", &[9; 6]), register("position", &[0; 16]));
    let conversions = [
        conversion(c"age", AMBIT_CONVERT_DROP),
        conversion(c"poison", AMBIT_CONVERT_DROP),
        conversion(c"position", AMBIT_CONVERT_KEEP_BYTES),
        ambit_conversion {
            new_name: c"points".as_ptr(),
            ..supplying(
                c"health",
                AMBIT_CONVERT_KEEP_BYTES,
                std::slice::from_ref(&sword),
                &[[5u8; 6]],
            )
        },
    ];
    host.load_with(FORMAT_1, &conversions).unwrap();
    assert_eq!(everyone(&host), everyone(&plain));
    assert_eq!(host.read(points, None, &[purse, sword]).unwrap(), [[11, 0, 0, 0, 9, 9], [5; 6]]);
    assert_eq!(FLOAT3.decode(&host.read(position, None, &[unit]).unwrap()[0]), 100.0);

    let interest = host.ids(AMBIT_KIND_INTEREST)[0];
    let seen = |host: &Host| {
        host.resolve(interest).unwrap();
        sorted(entities(&host.visible(interest, &[7]).unwrap()[0]))
    };
    assert!(seen(&plain).contains(&purse));
    assert_eq!(seen(&host), seen(&plain));
}
