//! Bytes that come to a world whose components or interests differ from those of the world that wrote them.

use std::ffi::CStr;

use crate::battle::conversion;
use crate::host::*;

fn load(world: &World, save: &[u8], conversions: &[ambit_conversion]) -> i32 {
    let (bytes, size) = (save.as_ptr().cast(), save.len() as u64);
    let (conversion_count, conversions) = (len(conversions), conversions.as_ptr());
    let desc = desc!(ambit_load_desc { bytes, size, conversions, conversion_count });
    call!(world, ambit_world_load(&desc))
}

fn renaming(name: &CStr, new_name: &CStr, how: u32) -> ambit_conversion {
    ambit_conversion { new_name: new_name.as_ptr(), ..conversion(name, how) }
}

fn supplying<T>(name: &CStr, entities: &[ambit_entity], values: &[T]) -> ambit_conversion {
    let (count, entities, values) = (len(values), entities.as_ptr(), values.as_ptr().cast());
    ambit_conversion { count, entities, values, ..conversion(name, 0) }
}

/// The save of a monster with a Life of 7 in two bytes, and a Mana of 5 in four.
fn old_save() -> (Vec<u8>, Vec<ambit_entity>) {
    let world = World::new();
    let [life, mana] = [world.component(c"Life", 2, 0), world.component(c"Mana", 4, 0)];
    world.component(c"Unused", 4, 0);
    let monster = create!(world, ambit_archetype_register(&archetype(c"Monster", &[life, mana])));
    let orcs = world.spawn((monster, 0), life, &[7u16], 1);
    world.commit();
    world.write(mana, &orcs, &[5u32]);
    world.commit();
    (world.save(), orcs)
}

#[test]
fn a_renamed_component_takes_the_name_of_a_dropped_one() {
    let (save, orcs) = old_save();
    for (dropped, heir, size) in [(c"Life", c"Mana", 4), (c"Mana", c"Life", 2)] {
        for is_registered in [false, true] {
            let world = World::new();
            if is_registered {
                world.component(dropped, size, 0);
            }
            let takeover = [conversion(dropped, AMBIT_CONVERT_DROP), renaming(heir, dropped, 0)];
            world.expect(load(&world, &save, &takeover), AMBIT_OK, &[]);
            world.check();
            let taken = world.find(AMBIT_KIND_COMPONENT, dropped);
            let spare = if size == 4 {
                assert_eq!(world.read::<u32>(taken, &orcs), [5]);
                c"Life (dropped)"
            } else {
                assert_eq!(world.read::<u16>(taken, &orcs), [7]);
                c"Mana (dropped)"
            };
            assert_eq!(world.members(&[world.find(AMBIT_KIND_COMPONENT, spare)]), Ok(vec![]));
        }
    }
}

#[test]
fn a_dropped_component_that_is_given_a_name_in_use_is_refused_with_advice() {
    let world = World::new();
    let clash = [renaming(c"Life", c"Mana", AMBIT_CONVERT_DROP)];
    let status = load(&world, &old_save().0, &clash);
    world.expect(status, AMBIT_ERROR_SCHEMA, &["'Mana'", "another new_name"]);
}

#[test]
fn a_resized_component_needs_no_values_if_no_entity_has_it() {
    let ((save, orcs), world) = (old_save(), World::new());
    world.component(c"Unused", 8, 0);
    world.expect(world.load(&save), AMBIT_ERROR_SCHEMA, &["'Unused'", "another size"]);
    world.expect(load(&world, &save, &[conversion(c"Unused", 0)]), AMBIT_OK, &[]);

    let world = World::new();
    world.component(c"Life", 8, 0);
    let status = load(&world, &save, &[conversion(c"Life", 0)]);
    let handle = format!("{:#x}", orcs[0]);
    world.expect(status, AMBIT_ERROR_SCHEMA, &["'Life'", "another size", &handle]);
}

#[test]
fn an_error_in_a_conversion_gives_its_index() {
    let ((save, orcs), world) = (old_save(), World::new());
    world.component(c"Life", 2, 0);
    let (values, invalid) = ([1u16], AMBIT_ERROR_ARGUMENT);
    let good = supplying(c"Life", &orcs, &values);
    for (bad, status, words) in [
        (conversion(c"Life", 99), invalid, "desc.conversions[1].how"),
        (conversion(c"", 0), invalid, "desc.conversions[1].name"),
        (ambit_conversion { entities: null(), ..good }, invalid, "desc.conversions[1].entities"),
        (ambit_conversion { value_stride: 1, ..good }, invalid, "desc.conversions[1].values"),
        (supplying(c"Gone", &orcs, &values), AMBIT_ERROR_UNKNOWN, "desc.conversions[1]"),
    ] {
        world.expect(load(&world, &save, &[conversion(c"Mana", 0), bad]), status, &[words]);
    }
}

#[test]
fn only_the_shapes_that_are_supplied_are_mended_or_blamed_on_the_conversion() {
    let field = Field::new(World::new());
    let (units, world) = (field.populate(&[[1.0; 3]; 3]), &field.world);
    let (chunk, places) = world.columns::<Point>(field.position)[0];
    slots(&chunk).for_each(|slot| unsafe { *places.add(slot) = [f32::NAN; 3] });
    world.expect(call!(world, ambit_world_commit(null())), AMBIT_WARNING_INVALID_SHAPE, &[]);
    let save = world.save();

    let (nowhere, handle) = ([[f32::INFINITY; 3]], format!("{:#x}", units[1]));
    let spoilt = [conversion(c"Mana", 0), supplying(c"Position", &units[1..], &nowhere)];
    let words = ["desc.conversions[1]", &handle];
    world.expect(load(world, &save, &spoilt), AMBIT_ERROR_ARGUMENT, &words);

    let mended = [supplying(c"Position", &units[1..], &[[9f32; 3]])];
    world.expect(load(world, &save, &mended), AMBIT_OK, &[]);
    world.check();
    assert_eq!(world.near(0, [9.0; 3], 0.0), Ok(vec![(units[1], 1)]));
    assert_eq!(world.near(0, [1.0; 3], 0.0).unwrap().len(), 2);
    assert_eq!(lists!(world, 1, ambit_entity_list_invalid()).unwrap()[0].len(), 2);
}

#[test]
fn sight_settings_are_imported_only_into_an_interest_with_sight() {
    let field = Field::new(World::new());
    let (units, world) = (field.populate(&lattice(2)), &field.world);
    let [foggy, plain] = [AMBIT_INTEREST_SIGHT, 0]
        .map(|flags| create!(world, ambit_interest_create(&desc!(ambit_interest_desc { flags }))));
    ok!(world, ambit_interest_set_sight(foggy, &units[0], 1, &60.0, 0, &1, 0, null_mut()));
    let (before, export) = (world.save(), world.export(&units, &[foggy]));
    let words = ["desc.bytes", "AMBIT_INTEREST_SIGHT"];
    world.expect(world.import(&export, &[plain]), AMBIT_ERROR_STATE, &words);
    assert!(world.save() == before);

    world.expect(world.import(&world.export(&units[1..], &[foggy]), &[plain]), AMBIT_OK, &[]);
    world.expect(world.import(&export, &[foggy]), AMBIT_OK, &[]);
    world.commit();
    world.check();
    let all = Vec::from_iter(world.members(&[]).unwrap().iter().map(|hit| hit.0));
    let eyes = world.sight(foggy, &all).unwrap().into_iter().filter(|eye| eye.1 != 0);
    assert_eq!(Vec::from_iter(eyes), [(60f64.to_bits(), 1); 2]);
}
