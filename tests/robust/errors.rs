//! Calls whose arguments are each well formed, but do not fit the world. The error names the cause.

use crate::game::{Game, HISTORY};
use crate::host::*;

fn game() -> Game {
    let mut game = Game::new(World::new(), 16);
    game.frame();
    game
}

#[test]
fn a_spatial_archetype_needs_a_grid_and_none_is_made_for_it() {
    let world = World::new();
    let components = [world.component(c"Position", 12, 0)];
    let field = desc!(ambit_field_desc { component: components[0] });
    let desc = ambit_archetype_desc { field: &field, ..archetype(c"Ship", &components) };
    fails!(
        world,
        ambit_archetype_register(&desc, &mut 0),
        AMBIT_ERROR_STATE,
        "Ship",
        "grid",
        "field"
    );
    ok!(world, ambit_grid_configure(&grid()));
    ok!(world, ambit_archetype_register(&desc, &mut 0));
}

#[test]
fn a_duplicate_name_is_quoted() {
    let Game { world, .. } = &game();
    let health = desc!(ambit_component_desc { name: c"Health".as_ptr(), size: 4 });
    let state = AMBIT_ERROR_STATE;
    fails!(world, ambit_component_register(&health, &mut 0), state, "Health");
    fails!(world, ambit_tag_register(c"Active".as_ptr(), &mut 0), state, "Active");
    fails!(world, ambit_set_register(c"Burning".as_ptr(), &mut 0), state, "Burning");
    fails!(world, ambit_archetype_register(&archetype(c"Unit", &[]), &mut 0), state, "Unit");
}

#[test]
fn a_field_must_lie_inside_a_component_of_its_archetype() {
    let Game { world, ids, .. } = &game();
    let (components, component) = ([ids.position], ids.position);
    let (shape, layout) = (AMBIT_SHAPE_BOX, AMBIT_LAYOUT_MIN_MAX);
    for (field, word) in [
        (desc!(ambit_field_desc { component, offset: 4 }), "overrun"),
        (desc!(ambit_field_desc { component, format: AMBIT_FORMAT_DOUBLE2 }), "overrun"),
        (desc!(ambit_field_desc { component, shape, layout }), "overrun"),
        (
            desc!(ambit_field_desc { component, shape: AMBIT_SHAPE_SPHERE, radius_offset: 9 }),
            "overrun",
        ),
        (desc!(ambit_field_desc { component, shape }), "layout"),
        (desc!(ambit_field_desc { component: ids.bounds }), "field.component"),
    ] {
        let desc = ambit_archetype_desc { field: &field, ..archetype(c"Ship", &components) };
        fails!(world, ambit_archetype_register(&desc, &mut 0), AMBIT_ERROR_ARGUMENT, word);
    }
}

#[test]
fn an_archetype_lists_nothing_twice() {
    let Game { world, ids, .. } = &game();
    let (components, tags) = ([ids.health; 2], [ids.solid; 2]);
    let (bare, tags) = (archetype(c"Ship", &[]), tags.as_ptr());
    for desc in [
        archetype(c"Ship", &components),
        ambit_archetype_desc { tag_count: 2, tags, ..bare },
        ambit_archetype_desc { partition_count: 2, partitions: tags, ..bare },
        ambit_archetype_desc { tag_count: 1, tags, partition_count: 1, partitions: tags, ..bare },
    ] {
        fails!(world, ambit_archetype_register(&desc, &mut 0), AMBIT_ERROR_ARGUMENT);
    }
}

#[test]
fn an_undeclared_partition_is_named_with_the_archetype_and_nothing_moves() {
    let Game { world, ids, units, .. } = &game();
    let resting = world.members(&[ids.resting]);
    let batch = [units[0], units[1], world.members(&[ids.wall]).unwrap()[0].0];
    let (state, entities) = (AMBIT_ERROR_STATE, batch.as_ptr());
    fails!(
        world,
        ambit_partition_move(ids.resting, entities, 3, null_mut()),
        state,
        "Resting",
        "Wall"
    );
    let desc =
        desc!(ambit_spawn_desc { archetype: ids.unit, partition_count: 1, partitions: &ids.solid });
    fails!(world, ambit_entity_spawn(&desc, &mut 0, 1), state, "Solid", "Unit");
    world.commit();
    assert_eq!(world.members(&[ids.resting]), resting);
}

#[test]
fn a_missing_component_is_named_with_the_archetype() {
    let Game { world, ids, units, .. } = &game();
    let (mut value, state) = ([1f32; 3], AMBIT_ERROR_STATE);
    let (values, none) = (value.as_mut_ptr().cast(), null_mut());
    fails!(
        world,
        ambit_component_read(ids.disc, &units[0], 1, values, 0, none),
        state,
        "Disc",
        "Unit"
    );
    fails!(
        world,
        ambit_component_write(ids.disc, &units[0], 1, values, 0, none),
        state,
        "Disc",
        "Unit"
    );
    let columns = &ambit_column { component: ids.disc, stride: 0, values };
    let desc = desc!(ambit_spawn_desc { archetype: ids.unit, column_count: 1, columns });
    fails!(world, ambit_entity_spawn(&desc, &mut 0, 1), state, "Disc", "Unit");
}

#[test]
fn a_negative_radius_or_an_inverted_box_refuses_a_write() {
    let Game { world, ids, .. } = &game();
    let [orb, wall] = [ids.orb, ids.wall].map(|kind| world.members(&[kind]).unwrap()[0].0);
    let (disc, bounds) = ([0f32, 0.0, -1.0], [0f64, 0.0, 0.0, 1.0, -1.0, 1.0]);
    for (component, entity, values) in
        [(ids.disc, orb, disc.as_ptr().cast()), (ids.bounds, wall, bounds.as_ptr().cast())]
    {
        let invalid = AMBIT_ERROR_ARGUMENT;
        fails!(world, ambit_component_write(component, &entity, 1, values, 0, null_mut()), invalid);
    }
    world.commit();
}

#[test]
fn a_nan_written_in_place_gets_a_warning_and_loses_nothing() {
    let field = Field::new(World::new());
    let (world, entities) = (&field.world, field.populate(&[[1.0; 3], [2.0; 3], [3.0; 3]]));
    for (chunk, places) in world.columns::<Point>(field.position) {
        for slot in slots(&chunk) {
            let is_victim = unsafe { *chunk.entities.add(slot) } == entities[1];
            unsafe { (*places.add(slot))[0] = if is_victim { f32::NAN } else { 100.0 } };
        }
    }
    let handle = format!("{:#x}", entities[1]);
    fails!(world, ambit_world_commit(null()), AMBIT_WARNING_INVALID_SHAPE, &handle);
    assert_eq!(world.near(0, [2.0; 3], 10.0), Ok(vec![(entities[1], 1)]));
    assert_eq!(world.near(0, [100.0, 0.0, 0.0], 10.0).unwrap().len(), 2);
    assert_eq!(lists!(world, 1, ambit_entity_list_invalid()), Ok(vec![vec![(entities[1], 1)]]));
    world.write(field.position, &entities[1..2], &[[5f32; 3]]);
    world.commit();
    assert_eq!(lists!(world, 1, ambit_entity_list_invalid()), Ok(vec![vec![]]));
}

#[test]
fn asking_past_the_history_names_the_oldest_tick_kept() {
    let mut game = game();
    (1..37 + HISTORY - 1).for_each(|_| game.frame());
    let Game { world, ids, units, .. } = &game;
    let (mut results, mut value) = (desc!(ambit_results {}), [0f32; 3]);
    let (out, past) = (value.as_mut_ptr().cast(), AMBIT_ERROR_HISTORY);
    fails!(world, ambit_history_read(ids.health, 36, &units[0], 1, out, 0, null_mut()), past, "37");
    fails!(world, ambit_history_list_changed(ids.health, 36, &mut results), past, "37");
    ok!(world, ambit_history_list_changed(ids.health, 37, &mut results));
    let plain = AMBIT_ERROR_STATE;
    fails!(world, ambit_history_list_changed(ids.disc, 37, &mut results), plain, "Disc");
}

#[test]
fn a_parent_cycle_refuses_the_whole_batch() {
    let Game { world, ids, units, .. } = &game();
    let set_parents = |children: &[u64], parents: &[u64]| {
        let (count, children, parents) = (len(children), children.as_ptr(), parents.as_ptr());
        call!(world, ambit_interest_set_parents(ids.plain, children, count, parents, 0, null_mut()))
    };
    let [a, b, c] = [units[0], units[1], units[2]];
    world.expect(set_parents(&[a], &[a]), AMBIT_ERROR_ARGUMENT, &["cycle"]);
    world.expect(set_parents(&[a, b, c], &[b, c, a]), AMBIT_ERROR_ARGUMENT, &["cycle", "2"]);
    // Had any link of that batch been made, this would be a cycle too.
    world.expect(set_parents(&[c, b], &[b, a]), AMBIT_OK, &[]);
}

#[test]
fn a_single_radius_length_or_realm_is_checked_like_an_array() {
    let Game { world, .. } = &game();
    let (at, mut out, invalid) = ([[1f32; 3]], desc!(ambit_results {}), AMBIT_ERROR_ARGUMENT);
    for bad in [f64::NAN, -1.0] {
        let sphere = spheres(&at, bad);
        fails!(world, ambit_query_radius(&sphere, null(), null(), &mut out), invalid, "radius");
        let ray = ambit_rays { radius: bad, ..rays(&at, &at) };
        fails!(world, ambit_query_ray(&ray, 0, null(), null(), &mut out), invalid, "radius");
    }
    for length in [f64::NAN, -1.0, 0.0] {
        let ray = ambit_rays { length, ..rays(&at, &at) };
        fails!(world, ambit_query_ray(&ray, 0, null(), null(), &mut out), invalid, "length");
    }
    let nowhere = ambit_spheres { realm: AMBIT_REALM_NONE, ..spheres(&at, 1.0) };
    fails!(
        world,
        ambit_query_radius(&nowhere, null(), null(), &mut out),
        AMBIT_ERROR_UNKNOWN,
        "realm"
    );
}

#[test]
fn realm_0_stays_and_a_positioned_entity_is_always_in_a_realm() {
    let Game { world, units, .. } = &game();
    fails!(world, ambit_realm_destroy(0), AMBIT_ERROR_ARGUMENT, "realm");
    let status = call!(world, ambit_realm_move(AMBIT_REALM_NONE, &units[0], 1, null_mut()));
    world.expect(status, AMBIT_ERROR_ARGUMENT, &["entities[0]", "realm"]);
}

#[test]
fn removing_what_is_gone_is_harmless() {
    let mut game = game();
    let (gone, mut known) = (game.ids, 1);
    game.turnover(0);
    game.world.commit();
    let Game { world, ids, .. } = &game;
    ok!(world, ambit_realm_destroy(gone.dungeon));
    ok!(world, ambit_interest_destroy(gone.plain));
    ok!(world, ambit_schedule_destroy(gone.schedule));
    ok!(world, ambit_observer_forget(ids.plain, &4242, 1, &mut known));
    assert_eq!(known, 0);
    game.frame();
}

#[test]
fn a_commit_ends_the_plan_and_events_must_be_enabled() {
    let Game { world, ids, .. } = &game();
    ok!(world, ambit_events_configure(AMBIT_EVENT_SPAWNED));
    world.commit();
    let (mut chunks, mut events) = (desc!(ambit_chunks {}), desc!(ambit_events {}));
    let state = AMBIT_ERROR_STATE;
    fails!(world, ambit_schedule_get_chunks(ids.schedule, 0, 1, &mut chunks), state, "advance");
    fails!(world, ambit_events_get(AMBIT_EVENT_DESPAWNED, &mut events), state, "enable");
}

#[test]
fn tiers_that_a_painted_box_needs_cannot_be_taken_away() {
    let Game { world, .. } = &game();
    ok!(world, ambit_tiers_paint(&boxes(&[[[0.0; 3]; 2]]), &2, 0));
    let one_tier = desc!(ambit_tiers_desc { count: 1, periods: &1 });
    fails!(world, ambit_tiers_configure(&one_tier), AMBIT_ERROR_STATE, "paint");
}

#[test]
fn a_schedule_that_is_older_than_a_spatial_archetype_still_reports_its_writes() {
    let world = World::new();
    ok!(world, ambit_grid_configure(&grid()));
    let position = [world.component(c"Position", 12, 0)];
    let columns = &ambit_access { component: position[0], access: AMBIT_ACCESS_WRITE };
    let selection = &desc!(ambit_selection { column_count: 1, columns });
    let schedule = create!(world, ambit_schedule_create(&desc!(ambit_schedule_desc { selection })));
    let field = desc!(ambit_field_desc { component: position[0] });
    let desc = ambit_archetype_desc { field: &field, ..archetype(c"Late", &position) };
    let late = create!(world, ambit_archetype_register(&desc));
    let entity = world.spawn((late, 0), position[0], &[[0f32; 3]], 0)[0];
    world.commit();
    world.advance(schedule);
    let due = chunks::<Point>(|out| call!(world, ambit_schedule_get_chunks(schedule, 0, 1, out)));
    unsafe { due[0].1.write([100f32; 3]) };
    world.commit();
    assert_eq!(world.near(0, [100.0; 3], 1.0), Ok(vec![(entity, 0)]));
}

#[test]
fn updates_that_bring_values_and_no_handles_are_not_lost() {
    let field = Field::new(World::new());
    let (world, places) = (&field.world, lattice(3));
    field.populate(&places);
    let updates = desc!(ambit_updates_desc {});
    let desc = desc!(ambit_interest_desc { updates: &updates });
    let interest: ambit_interest = create!(world, ambit_interest_create(&desc));
    ok!(world, ambit_observer_add(interest, &1, 1));
    ok!(world, ambit_interest_resolve(interest));

    // With equal priorities, a second turn would go on to the third entity.
    let (mut ids, mut values) = ([0u64; 3], [[0f32; 3]; 3]);
    let (component, missing) = (field.position, null_mut());
    let column =
        ambit_hit_column { component, stride: 0, values: values.as_mut_ptr().cast(), missing };
    let mut out = desc!(ambit_results {
        capacity: 2,
        user_ids: ids.as_mut_ptr(),
        column_count: 1,
        columns: &column
    });
    let mut roomy = ambit_results { capacity: 3, ..out };
    let budget = desc!(ambit_budget { flags: AMBIT_BUDGET_COUNT, count: 2 });
    // A call that had more room must not lend it to one that has too little.
    ok!(world, ambit_interest_list_visible(interest, &1, 1, &mut roomy));
    let short = AMBIT_ERROR_TOO_SMALL;
    fails!(
        world,
        ambit_interest_take_updates(interest, &1, 1, null(), &mut out, null_mut()),
        short
    );
    ok!(world, ambit_interest_take_updates(interest, &1, 1, &budget, &mut out, null_mut()));
    assert_eq!((out.total, &ids[..2], &values[..2]), (2, &[0, 1][..], &places[..2]));
}

#[test]
fn a_component_that_was_removed_is_not_called_undeclared() {
    let Game { world, units, ids, .. } = game();
    let desc = desc!(ambit_change_desc { remove_count: 1, remove: &ids.health });
    ok!(world, ambit_entity_change(&desc, &units[0], 1, null_mut()));
    world.commit();
    let mut value = 0u32;
    let out = (&raw mut value).cast();
    let read = call!(world, ambit_component_read(ids.health, &units[0], 1, out, 0, null_mut()));
    world.expect(read, AMBIT_ERROR_STATE, &["'Health'", "removed"]);
}

#[test]
fn a_slip_in_a_query_names_what_to_use() {
    let Game { world, .. } = game();
    let (mut out, along) = (desc!(ambit_results {}), [[1.0, 0.0, 0.0]]);
    let (shot, mode) = (rays(&along, &along), AMBIT_RAY_FIRST | AMBIT_BOX_ANY_ORDER);
    fails!(
        world,
        ambit_query_ray(&shot, mode, null(), null(), &mut out),
        AMBIT_ERROR_ARGUMENT,
        "mode"
    );
    let options = &desc!(ambit_query_options { jump: 5.0 });
    let jumpy = ambit_rays { options, ..shot };
    let status = call!(world, ambit_query_ray(&jumpy, AMBIT_RAY_FIRST, null(), null(), &mut out));
    world.expect(status, AMBIT_ERROR_ARGUMENT, &["AMBIT_QUERY_PAST"]);
    let corners = [[[f32::NEG_INFINITY; 3], [f32::INFINITY; 3]]];
    let endless = ambit_boxes { layout: AMBIT_LAYOUT_MIN_SIZE, ..boxes(&corners) };
    let status = call!(world, ambit_query_box(&endless, null(), null(), &mut out));
    world.expect(status, AMBIT_ERROR_ARGUMENT, &["AMBIT_LAYOUT_MIN_MAX"]);
}
