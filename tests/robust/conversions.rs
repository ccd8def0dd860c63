//! Conversions that a host may give by mistake or on purpose, in loads and in imports.

use std::ffi::CStr;

use crate::battle::conversion;
use crate::host::*;
use crate::saves::played;

fn load(world: &World, save: &[u8], conversions: &[ambit_conversion]) -> i32 {
    let (bytes, size) = (save.as_ptr().cast(), save.len() as u64);
    let (conversion_count, conversions) = (len(conversions), conversions.as_ptr());
    let desc = desc!(ambit_load_desc { bytes, size, conversions, conversion_count });
    call!(world, ambit_world_load(&desc))
}

fn import(world: &World, flags: u32, export: &[u8], conversions: &[ambit_conversion]) -> i32 {
    let (bytes, size) = (export.as_ptr().cast(), export.len() as u64);
    let (conversion_count, conversions) = (len(conversions), conversions.as_ptr());
    let desc = desc!(ambit_import_desc { flags, bytes, size, conversions, conversion_count });
    call!(world, ambit_entity_import(&desc, null_mut()))
}

fn supplying<T>(name: &CStr, entities: &[ambit_entity], values: &[T]) -> ambit_conversion {
    let (count, entities, values) = (len(values), entities.as_ptr(), values.as_ptr().cast());
    ambit_conversion { count, entities, values, ..conversion(name, 0) }
}

/// A world whose monsters have components of these names and sizes.
fn monsters<const N: usize>(
    components: [(&CStr, u32); N],
) -> (World, ambit_archetype, [ambit_component; N]) {
    let world = World::new();
    let components = components.map(|(name, size)| world.component(name, size, 0));
    let monster = create!(world, ambit_archetype_register(&archetype(c"Monster", &components)));
    (world, monster, components)
}

/// All entities, by rising user id.
fn everyone(world: &World) -> Vec<ambit_entity> {
    let mut hits = world.members(&[]).unwrap();
    hits.sort_by_key(|hit| hit.1);
    hits.iter().map(|hit| hit.0).collect()
}

#[test]
fn an_import_converts_by_the_handles_of_the_bytes_also_when_it_merges() {
    let (old, monster, [life, ..]) = monsters([(c"Life", 2), (c"Gold", 1), (c"Mana", 4)]);
    let orcs = old.spawn((monster, 0), life, &[11u16, 12, 13], 1);
    old.commit();
    let export = old.export(&orcs[1..], &[]);
    let conversions = [
        conversion(c"Mana", AMBIT_CONVERT_DROP),
        ambit_conversion {
            new_name: c"Health".as_ptr(),
            ..conversion(c"Life", AMBIT_CONVERT_KEEP_BYTES)
        },
        supplying(c"Gold", &orcs, &[100u64, 200, 300]),
    ];
    for (flags, expected) in [(0, &[7, 12, 13][..]), (AMBIT_IMPORT_MERGE, &[12, 13])] {
        let (world, monster, [health, gold]) = monsters([(c"Health", 4), (c"Gold", 8)]);
        world.spawn((monster, 0), health, &[7u32], if flags == 0 { 1 } else { 2 });
        world.commit();
        let before = world.save();
        let refusal = import(&world, flags, &export, &conversions[..2]);
        world.expect(refusal, AMBIT_ERROR_SCHEMA, &["Gold", "desc.conversions"]);
        assert!(world.save() == before);

        world.expect(import(&world, flags, &export, &conversions), AMBIT_OK, &[]);
        world.commit();
        world.check();
        let all = everyone(&world);
        assert_eq!(world.read::<u32>(health, &all), expected);
        assert_eq!(world.read::<u64>(gold, &all[all.len() - 2..]), [200, 300]);
        assert_eq!(world.members(&[world.find(AMBIT_KIND_COMPONENT, c"Mana")]), Ok(vec![]));
    }
}

#[test]
fn supplied_positions_move_the_entities_of_a_game_under_way() {
    let mut game = played();
    let (save, places) = (game.world.save(), lattice(game.units.len()));
    let moved = [supplying(c"Position", &game.units, &places)];
    game.world.expect(load(&game.world, &save, &moved), AMBIT_OK, &[]);
    game.world.check();
    let realms = [0, game.ids.dungeon];
    for (&unit, place) in game.units.iter().zip(places) {
        let found = realms.map(|realm| game.world.near(realm, place, 0.0).unwrap()).concat();
        assert!(found.iter().any(|hit| hit.0 == unit));
    }
    let tick = desc!(ambit_commit_desc { flags: AMBIT_COMMIT_TICK, tick: game.tick + 1 });
    ok!(game.world, ambit_world_commit(&tick));
    game.tick += 1;
    (0..3).for_each(|_| game.frame());
    game.world.check();
}

#[test]
fn a_supplied_shape_that_is_invalid_is_refused_and_blamed_on_the_conversion() {
    let field = Field::new(World::new());
    let (units, world) = (field.populate(&lattice(3)), &field.world);
    let (save, export) = (world.save(), world.export(&units, &[]));
    let nowhere = [supplying(c"Position", &units, &[[f32::NAN; 3]])];
    world.expect(load(world, &save, &nowhere), AMBIT_ERROR_ARGUMENT, &["desc.conversions"]);
    world.expect(import(world, 0, &export, &nowhere), AMBIT_ERROR_ARGUMENT, &["desc.conversions"]);
    assert!(world.save() == save);
}

#[test]
fn a_supplied_shape_mends_one_that_was_saved_invalid() {
    let field = Field::new(World::new());
    let (units, world) = (field.populate(&[[0.0; 3]]), &field.world);
    unsafe { *world.columns::<Point>(field.position)[0].1 = [f32::NAN; 3] };
    world.expect(call!(world, ambit_world_commit(null())), AMBIT_WARNING_INVALID_SHAPE, &[]);
    let mended = [supplying(c"Position", &units, &[[9f32; 3]])];
    world.expect(load(world, &world.save(), &mended), AMBIT_OK, &[]);
    world.check();
    assert_eq!(world.near(0, [9.0; 3], 0.0), Ok(vec![(units[0], 0)]));
    assert_eq!(lists!(world, 1, ambit_entity_list_invalid()), Ok(vec![vec![]]));
}

#[test]
fn a_game_goes_on_without_a_component_that_its_history_updates_and_schedule_name() {
    let game = played();
    let world = World::new();
    let dropped = [conversion(c"Health", AMBIT_CONVERT_DROP)];
    world.expect(load(&world, &game.world.save(), &dropped), AMBIT_OK, &[]);
    world.check();
    assert_eq!(world.members(&[world.find(AMBIT_KIND_COMPONENT, c"Health")]), Ok(vec![]));
    assert_eq!(world.members(&[]), game.world.members(&[]));
    ok!(world, ambit_interest_resolve(game.ids.ruled));
    assert_eq!(world.advance(game.ids.schedule).entity_count, 0);
    world.commit();
    let again = World::new();
    again.expect(again.load(&world.save()), AMBIT_OK, &[]);
    assert_eq!(again.checksum(), world.checksum());
}
