//! What is read back is enough to set up the same world again.

use crate::host::*;
use crate::saves::played;

/// Calls an export whose last argument is a struct to fill, and gives that.
macro_rules! described {
    ($on:expr, $type:ident, $export:ident($($argument:expr),*)) => {{
        let mut out = desc!($type {});
        ok!($on, $export($($argument,)* &raw mut out));
        out
    }};
}

/// Reads back all that can be, and gives a number from each answer.
pub fn read_back(world: &Pointer) -> Vec<u64> {
    let (mut all, mut radii) = (vec![], [0.0; 2]);
    for kind in [AMBIT_KIND_COMPONENT, AMBIT_KIND_TAG, AMBIT_KIND_ARCHETYPE, AMBIT_KIND_SET] {
        for id in world.ids(kind) {
            let name = create!(world, ambit_name_get(id));
            all.push(create!(world, ambit_name_find(kind, name)));
        }
    }
    for id in world.ids(AMBIT_KIND_COMPONENT) {
        all.push(described!(world, ambit_component_desc, ambit_component_describe(id)).size);
    }
    for id in world.ids(AMBIT_KIND_ARCHETYPE) {
        all.push(described!(world, ambit_archetype_desc, ambit_archetype_describe(id)).tag_count);
    }
    for id in world.ids(AMBIT_KIND_REALM) {
        all.push(described!(world, ambit_grid_desc, ambit_realm_describe(id)).max[0] as u32);
        all.push(create!(world, ambit_realm_get_sleep(id)));
    }
    for id in world.ids(AMBIT_KIND_SCHEDULE) {
        all.push(described!(world, ambit_schedule_desc, ambit_schedule_describe(id)).flags);
    }
    for id in world.ids(AMBIT_KIND_CONTACTS) {
        all.push(described!(world, ambit_pairs_desc, ambit_contacts_describe(id)).flags);
    }
    let mut entities = Vec::from_iter(world.members(&[]).unwrap().iter().map(|hit| hit.0));
    entities.sort();
    for id in world.ids(AMBIT_KIND_INTEREST) {
        all.push(described!(world, ambit_interest_desc, ambit_interest_describe(id)).band_count);
        ok!(world, ambit_interest_get_radius(id, &mut radii[0], &mut radii[1]));
        all.extend(radii.map(|radius| radius as u32));
        for (_, who) in lists!(world, 1, ambit_observer_list(id)).unwrap().remove(0) {
            let it = described!(world, ambit_observer_settings, ambit_observer_describe(id, who));
            all.extend([it.viewpoint_count, it.override_count]);
        }
        let mut settings = vec![0; entities.len()];
        let out = desc!(ambit_entity_settings { settings: settings.as_mut_ptr() });
        let (first, count) = (entities.as_ptr(), len(&entities));
        ok!(world, ambit_interest_get_settings(id, first, count, &out, null_mut()));
        all.extend(settings);
    }
    all.push(described!(world, ambit_tiers_desc, ambit_tiers_describe()).count);
    all.push(described!(world, ambit_points, ambit_tiers_describe_viewpoints()).count);
    let (mut boxes, mut tiers) = (desc!(ambit_boxes {}), null());
    ok!(world, ambit_tiers_describe_paint(&mut boxes, &mut tiers));
    all.into_iter().map(u64::from).chain([boxes.count.into(), world.checksum()]).collect()
}

/// A world with no entity, and with all else that another says that it has.
fn copy_of(source: &Pointer) -> World {
    let world = World::new();
    let same = |expected: ambit_id, id: ambit_id| assert_eq!(id, expected);
    for id in source.ids(AMBIT_KIND_REALM) {
        let grid = described!(source, ambit_grid_desc, ambit_realm_describe(id));
        if id == 0 {
            ok!(world, ambit_grid_configure(&grid))
        } else {
            same(id, create!(world, ambit_realm_create(&grid)))
        }
        let sleep = create!(source, ambit_realm_get_sleep(id));
        ok!(world, ambit_realm_set_sleep(id, sleep));
    }
    for id in source.ids(AMBIT_KIND_COMPONENT) {
        let desc = described!(source, ambit_component_desc, ambit_component_describe(id));
        same(id, create!(world, ambit_component_register(&desc)));
    }
    for (kind, register) in [
        (AMBIT_KIND_TAG, ambit_tag_register as unsafe extern "C" fn(_, _, _) -> _),
        (AMBIT_KIND_SET, ambit_set_register),
    ] {
        for id in source.ids(kind) {
            let name = create!(source, ambit_name_get(id));
            same(id, create!(world, register(name)));
        }
    }
    for id in source.ids(AMBIT_KIND_ARCHETYPE) {
        let desc = described!(source, ambit_archetype_desc, ambit_archetype_describe(id));
        same(id, create!(world, ambit_archetype_register(&desc)));
    }
    for id in source.ids(AMBIT_KIND_SCHEDULE) {
        let desc = described!(source, ambit_schedule_desc, ambit_schedule_describe(id));
        same(id, create!(world, ambit_schedule_create(&desc)));
    }
    for id in source.ids(AMBIT_KIND_CONTACTS) {
        let desc = described!(source, ambit_pairs_desc, ambit_contacts_describe(id));
        same(id, create!(world, ambit_contacts_create(&desc)));
    }
    for id in source.ids(AMBIT_KIND_INTEREST) {
        let (desc, mut radius, mut hysteresis) =
            (described!(source, ambit_interest_desc, ambit_interest_describe(id)), 0.0, 0.0);
        same(id, create!(world, ambit_interest_create(&desc)));
        ok!(source, ambit_interest_get_radius(id, &mut radius, &mut hysteresis));
        ok!(world, ambit_interest_set_radius(id, radius, hysteresis));
        for (_, who) in lists!(source, 1, ambit_observer_list(id)).unwrap().remove(0) {
            let it = described!(source, ambit_observer_settings, ambit_observer_describe(id, who));
            let (format, corners) = (AMBIT_FORMAT_DOUBLE3, [it.min, it.max]);
            let (first, radius) = (corners.as_ptr().cast(), it.radius);
            let (options, layout) =
                (&desc!(ambit_query_options { sweep: it.sweep }), AMBIT_LAYOUT_MIN_MAX);
            let sphere = desc!(ambit_spheres { count: 1, format, centres: first, radius, options });
            let cube = desc!(ambit_boxes { count: 1, format, boxes: first, layout, options });
            match it.trigger {
                AMBIT_TRIGGER_SPHERE => {
                    ok!(world, ambit_trigger_set_spheres(id, &who, &sphere, it.filter))
                }
                AMBIT_TRIGGER_BOX => {
                    ok!(world, ambit_trigger_set_boxes(id, &who, &cube, it.filter))
                }
                _ => {
                    ok!(world, ambit_observer_add(id, &who, 1));
                    ok!(world, ambit_observer_set_factors(id, &who, 1, &it.factor, 0));
                }
            }
            if it.settings & AMBIT_SETTING_SPECTATING != 0 {
                ok!(world, ambit_observer_spectate(id, &who, 1, &it.target, 0));
            }
            for number in 0..it.viewpoint_count as usize {
                let ambit_viewpoint { viewpoint, realm, point, .. } =
                    unsafe { *it.viewpoints.add(number) };
                let points =
                    desc!(ambit_points { count: 1, format, realm, points: point.as_ptr().cast() });
                ok!(world, ambit_observer_set_viewpoints(id, viewpoint, &who, &points));
            }
        }
    }
    let desc = described!(source, ambit_tiers_desc, ambit_tiers_describe());
    ok!(world, ambit_tiers_configure(&desc));
    let points = described!(source, ambit_points, ambit_tiers_describe_viewpoints());
    ok!(world, ambit_tiers_set_viewpoints(&points));
    let (mut boxes, mut tiers) = (desc!(ambit_boxes {}), null());
    ok!(source, ambit_tiers_describe_paint(&mut boxes, &mut tiers));
    ok!(world, ambit_tiers_paint(&boxes, tiers, 0));
    ok!(world, ambit_events_configure(source.stats().event_kinds));
    world
}

#[test]
fn a_world_that_is_set_up_from_descriptions_has_the_same_save() {
    let (world, ids) = crate::game::Game::bare(World::new());
    let (places, filter) = (
        [[1.0, 2.0, 0.0], [-3.0, 40.0, 0.0]],
        desc!(ambit_filter { mode: AMBIT_MODE_STATIC, any_category: 6, no_category: 1 }),
    );
    world.observe(ids.ruled, &[0, 1], &places);
    ok!(world, ambit_trigger_set_spheres(ids.ruled, &7, &spheres(&places[..1], 5.0), &filter));
    ok!(
        world,
        ambit_trigger_set_boxes(
            ids.ruled,
            &8,
            &boxes(&[[[0.0; 3], [1.0, 2.0, 3.0]]]),
            &all_of(&[ids.burning, ids.solid])
        )
    );
    let options = &desc!(ambit_query_options { sweep: 12.0 });
    let swept = ambit_spheres { options, ..spheres(&places[1..], 2.0) };
    ok!(world, ambit_trigger_set_spheres(ids.ruled, &9, &swept, null()));
    ok!(world, ambit_observer_set_factors(ids.ruled, &1, 1, &2.5, 0));
    ok!(world, ambit_observer_spectate(ids.ruled, &3, 1, &1, 0));

    let components = [ids.health, ids.disc];
    let updates = &desc!(ambit_updates_desc {
        component_count: 2,
        components: components.as_ptr(),
        owner_only: 2
    });
    let foggy = desc!(ambit_interest_desc { flags: AMBIT_INTEREST_SIGHT, updates });
    ok!(world, ambit_interest_create(&foggy, &mut 0));
    for second in [null(), &all_of(&[]) as *const _] {
        let (realm, ignored_axis) = (ids.dungeon, AMBIT_AXIS_Z);
        let desc =
            desc!(ambit_pairs_desc { first: &filter, second, realm, ignored_axis, distance: 3.0 });
        ok!(world, ambit_contacts_create(&desc, &mut 0));
    }
    ok!(world, ambit_tiers_set_viewpoints(&points(&places)));
    ok!(world, ambit_tiers_paint(&boxes(&[[[1.0; 3], [2.0; 3]]]), &1, 0));
    assert!(copy_of(&world).save() == world.save());
}

#[test]
fn a_new_world_finds_the_ids_and_the_tick_of_a_save() {
    let (game, world) = (played(), World::new());
    assert_eq!(world.stats().has_tick, 0);
    world.expect(world.load(&game.world.save()), AMBIT_OK, &[]);
    assert_eq!((world.stats().has_tick, world.stats().tick), (1, game.tick));
    assert_eq!(world.find(AMBIT_KIND_ARCHETYPE, c"Orb"), game.ids.orb);
    assert_eq!(world.ids(AMBIT_KIND_INTEREST), [game.ids.ruled, game.ids.plain]);
}
