//! Each limit works at its value. Just past it comes an error that names it, at almost no cost.

use std::ffi::CString;

use crate::allocator::peak_of;
use crate::host::*;

/// `attempt` must succeed with the limit, and be refused with one more.
macro_rules! at_most {
    ($world:expr, $limit:ident, $attempt:expr) => {{
        let attempt: &mut dyn FnMut(u32) -> i32 = &mut $attempt;
        refused($world, $limit, || attempt($limit + 1));
        $world.expect(attempt($limit), AMBIT_OK, &[]);
    }};
}

/// `add` is given 0, 1, 2 and so on, and must succeed just as often as the limit says.
macro_rules! fills_at {
    ($world:expr, $limit:ident, $add:expr) => {{
        let add: &mut dyn FnMut(u32) -> i32 = &mut $add;
        (0..$limit).for_each(|number| $world.expect(add(number), AMBIT_OK, &[]));
        refused($world, $limit, || add($limit));
    }};
}

#[track_caller]
fn refused(world: &Pointer, limit: u32, call: impl FnOnce() -> i32) {
    let mut status = 0;
    let peak = peak_of(|| status = call());
    world.expect(status, AMBIT_ERROR_LIMIT, &["limit", &limit.to_string()]);
    assert!(peak < 64 << 10, "the refusal took {peak} bytes");
}

// The least that the limits may ever be.
const _: () = assert!(
    AMBIT_MAX_ENTITIES >= 16_000_000
        && AMBIT_MAX_NAMES >= 1024
        && AMBIT_MAX_COMPONENT_BYTES >= 4096
        && AMBIT_MAX_REALMS >= 65_535
        && AMBIT_MAX_CELLS >= 1_000_000
        && AMBIT_MAX_OBSERVERS >= 65_535
        && AMBIT_MAX_NEAREST >= 4096
        && AMBIT_MAX_DEPTH >= 64
);

fn register(world: &Pointer, desc: ambit_component_desc, id: &mut ambit_component) -> i32 {
    call!(
        world,
        ambit_component_register(&ambit_component_desc { name: c"Data".as_ptr(), ..desc }, id)
    )
}

/// An archetype of that one component.
fn holder(world: &Pointer, component: ambit_component) -> (ambit_archetype, ambit_realm) {
    (create!(world, ambit_archetype_register(&archetype(c"Holder", &[component]))), 0)
}

#[test]
fn entities_in_a_world_and_in_a_batch() {
    let world = World::new();
    let bare = create!(world, ambit_archetype_register(&archetype(c"Bare", &[])));
    let desc = desc!(ambit_spawn_desc { archetype: bare });
    let mut entities = vec![0; AMBIT_MAX_BATCH as usize + 1];
    let out = entities.as_mut_ptr();
    at_most!(&world, AMBIT_MAX_BATCH, |count| call!(world, ambit_entity_spawn(&desc, out, count)));
    world.commit();
    assert_eq!(world.stats().unpositioned_entities, u64::from(AMBIT_MAX_ENTITIES));
    refused(&world, AMBIT_MAX_ENTITIES, || call!(world, ambit_entity_spawn(&desc, &mut 0, 1)));
    refused(&world, AMBIT_MAX_ENTITIES, || call!(world, ambit_entity_reserve(bare, &mut 0, 1)));
    world.despawn(&[entities[AMBIT_MAX_ENTITIES as usize - 1]]);
    world.commit();
    ok!(world, ambit_entity_spawn(&desc, &mut 0, 1));
}

#[test]
fn components_tags_sets_and_archetypes() {
    let world = World::new();
    let names: Vec<CString> = (0..=AMBIT_MAX_NAMES).map(numbered).collect();
    let [mut components, mut tags, mut sets, mut kinds] = [(); 4].map(|()| vec![0; names.len()]);
    fills_at!(&world, AMBIT_MAX_NAMES, |n| {
        let desc = desc!(ambit_component_desc { name: names[n as usize].as_ptr(), size: 1 });
        call!(world, ambit_component_register(&desc, &mut components[n as usize]))
    });
    fills_at!(&world, AMBIT_MAX_NAMES, |n| {
        call!(world, ambit_tag_register(names[n as usize].as_ptr(), &mut tags[n as usize]))
    });
    fills_at!(&world, AMBIT_MAX_NAMES, |n| {
        call!(world, ambit_set_register(names[n as usize].as_ptr(), &mut sets[n as usize]))
    });
    let all = AMBIT_MAX_NAMES as usize;
    fills_at!(&world, AMBIT_MAX_NAMES, |n| {
        let count = if n as usize == all - 1 { all } else { 1 };
        let desc = archetype(&names[n as usize], &components[..count]);
        let desc = ambit_archetype_desc { tag_count: count as u32, tags: tags.as_ptr(), ..desc };
        call!(world, ambit_archetype_register(&desc, &mut kinds[n as usize]))
    });

    let entity = world.spawn((kinds[all - 1], 0), components[all - 1], &[7u8], 0);
    sets[..all].iter().for_each(|&set| world.add(set, &entity));
    world.commit();
    world.check();
    assert_eq!(world.read::<u8>(components[all - 1], &entity), [7]);
    for ids in [components, tags, sets] {
        assert_eq!(world.members(&ids[..all]), Ok(vec![(entity[0], 0)]));
        refused(&world, AMBIT_MAX_NAMES, || world.members(&ids).unwrap_err());
    }
}

#[test]
fn bytes_in_a_name() {
    let world = World::new();
    at_most!(&world, AMBIT_MAX_NAME_BYTES, |bytes| {
        let name = CString::new("n".repeat(bytes as usize)).unwrap();
        call!(world, ambit_tag_register(name.as_ptr(), &mut 0))
    });
}

#[test]
fn bytes_in_a_component() {
    type Value = [u8; AMBIT_MAX_COMPONENT_BYTES as usize];
    let (world, mut data) = (World::new(), 0);
    at_most!(&world, AMBIT_MAX_COMPONENT_BYTES, |size| {
        register(&world, desc!(ambit_component_desc { size }), &mut data)
    });
    let values: Vec<Value> = (0..70).map(|n| std::array::from_fn(|at| (at + n) as u8)).collect();
    let entities = world.spawn(holder(&world, data), data, &values, 0);
    world.commit();
    assert!(world.read::<Value>(data, &entities) == values);
}

#[test]
fn alignment_and_entities_in_a_chunk() {
    let (world, mut data) = (World::new(), 0);
    at_most!(&world, AMBIT_MAX_ALIGNMENT, |alignment: u32| {
        let alignment = alignment.next_power_of_two();
        register(&world, desc!(ambit_component_desc { size: alignment, alignment }), &mut data)
    });
    world.spawn(holder(&world, data), data, &[[0u8; 64]; AMBIT_MAX_CHUNK as usize + 1], 0);
    world.commit();
    let chunks = world.columns::<u8>(data);
    assert!(chunks.iter().all(|(_, column)| column.addr() % AMBIT_MAX_ALIGNMENT as usize == 0));
    assert_eq!(chunks.iter().map(|(chunk, _)| chunk.count).max(), Some(AMBIT_MAX_CHUNK));
}

#[test]
fn ticks_of_history() {
    let (world, mut data) = (World::new(), 0);
    at_most!(&world, AMBIT_MAX_HISTORY, |history| {
        register(&world, desc!(ambit_component_desc { size: 8, history }), &mut data)
    });
    let entity = world.spawn(holder(&world, data), data, &[0u64], 0);
    for tick in 1..=u64::from(AMBIT_MAX_HISTORY) + 1 {
        world.write(data, &entity, &[tick]);
        ok!(
            world,
            ambit_world_commit(&desc!(ambit_commit_desc { flags: AMBIT_COMMIT_TICK, tick }))
        );
    }
    let mut value = 0u64;
    let (entity, out) = (&entity[0], (&raw mut value).cast());
    ok!(world, ambit_history_read(data, 2, entity, 1, out, 0, null_mut()));
    assert_eq!(value, 2);
    fails!(world, ambit_history_read(data, 1, entity, 1, out, 0, null_mut()), AMBIT_ERROR_HISTORY);
}

#[test]
fn dimensions_and_partitions() {
    let world = World::new();
    let all = AMBIT_MAX_DIMENSIONS * AMBIT_MAX_PARTITIONS;
    let tags: Vec<ambit_tag> = (0..all).map(|number| world.tag(&numbered(number))).collect();
    let mut kind = 0;
    let mut declare = |name, dimensions: Vec<u32>| {
        let mut desc = archetype(name, &[]);
        (desc.partition_count, desc.partitions) = (len(&dimensions), tags.as_ptr());
        desc.dimensions = dimensions.as_ptr();
        call!(world, ambit_archetype_register(&desc, &mut kind))
    };
    at_most!(&world, AMBIT_MAX_DIMENSIONS, |count| declare(c"Deep", (0..count).collect()));
    at_most!(&world, AMBIT_MAX_PARTITIONS, |count| declare(c"Wide", vec![0; count as usize]));
    let both = (0..all).map(|number| number % AMBIT_MAX_DIMENSIONS).collect();
    let peak = peak_of(|| world.expect(declare(c"Both", both), AMBIT_OK, &[]));
    assert!(peak < 1 << 20, "combinations that hold nothing took {peak} bytes");

    let mut entity = 0;
    ok!(world, ambit_entity_spawn(&desc!(ambit_spawn_desc { archetype: kind }), &mut entity, 1));
    let last = &tags[(all - AMBIT_MAX_DIMENSIONS) as usize..];
    last.iter().for_each(|&tag| ok!(world, ambit_partition_move(tag, &entity, 1, null_mut())));
    world.commit();
    assert_eq!(world.members(last), Ok(vec![(entity, 0)]));
}

#[test]
fn realms() {
    let (Field { world, position, unit }, mut realm) = (Field::new(World::new()), 0);
    let mut last = 0;
    fills_at!(&world, AMBIT_MAX_REALMS, |_| {
        last = realm;
        call!(world, ambit_realm_create(&grid(), &mut realm))
    });
    let entity = world.spawn((unit, last), position, &[[0f32; 3]], 0)[0];
    world.commit();
    assert_eq!(world.near(last, [0.0; 3], 1.0), Ok(vec![(entity, 0)]));
    ok!(world, ambit_realm_destroy(last));
    world.commit();
    ok!(world, ambit_realm_create(&grid(), &mut realm));
    assert_ne!(realm, last);
    world.check();
}

#[test]
fn cells_along_an_axis() {
    let (Field { world, position, unit }, mut realm) = (Field::new(World::new()), 0);
    at_most!(&world, AMBIT_MAX_CELLS, |cells| {
        let max = [f64::from(AMBIT_MAX_CELLS), f64::from(cells), f64::from(AMBIT_MAX_CELLS)];
        call!(
            world,
            ambit_realm_create(&desc!(ambit_grid_desc { max, cell_size: 1.0 }), &mut realm)
        )
    });
    let far = AMBIT_MAX_CELLS as f32 - 0.5;
    let corners: Vec<Point> =
        (0..8).map(|n| [1, 2, 4].map(|bit| far * f32::from(n & bit != 0))).collect();
    let entities = world.spawn((unit, realm), position, &corners, 0);
    let (selection, flags) = (&desc!(ambit_selection {}), AMBIT_SCHEDULE_CHECKERBOARD);
    create!(world, ambit_schedule_create(&desc!(ambit_schedule_desc { selection, flags })));
    world.commit();
    assert_eq!(world.stats().occupied_cells, 8);
    for (id, (&corner, entity)) in (0..).zip(corners.iter().zip(entities)) {
        assert_eq!(world.near(realm, corner, 1.0), Ok(vec![(entity, id)]));
    }
    assert_eq!(world.near(realm, [0.0; 3], 1e9).unwrap().len(), 8);
}

#[test]
fn planes_and_nearest_neighbours() {
    let field = Field::new(World::new());
    field.populate(&Vec::from_iter((0..5000).map(|x| [x as f32 / 32.0, 0.0, 0.0])));
    let (world, mut out) = (&field.world, desc!(ambit_results {}));
    at_most!(world, AMBIT_MAX_PLANES, |count| {
        // Each plane cuts off more than the one before.
        let planes = Vec::from_iter((1..=count).map(|x| [1.0, 0.0, 0.0, -(x as f32)]));
        call!(world, ambit_query_frustum(&frustum(&planes), null(), null(), &mut out))
    });
    assert_eq!(out.total, 5000 - 32 * u64::from(AMBIT_MAX_PLANES));
    at_most!(world, AMBIT_MAX_NEAREST, |k| {
        call!(world, ambit_query_nearest(&points(&[[0.0; 3]]), k, 1e9, null(), null(), &mut out))
    });
    assert_eq!(out.total, u64::from(AMBIT_MAX_NEAREST));
}

#[test]
fn interests_schedules_and_stages() {
    let world = World::new();
    let everything = desc!(ambit_selection {});
    let desc = desc!(ambit_schedule_desc { selection: &everything });
    let (interest, schedule) = (create!(world, ambit_interest_create(null())), &mut 0);
    ok!(world, ambit_schedule_create(&desc, schedule));
    // Only those that are alive count.
    ok!(world, ambit_interest_destroy(interest));
    ok!(world, ambit_schedule_destroy(*schedule));
    fills_at!(&world, AMBIT_MAX_INTERESTS, |_| call!(world, ambit_interest_create(null(), &mut 0)));
    fills_at!(&world, AMBIT_MAX_SCHEDULES, |_| call!(world, ambit_schedule_create(&desc, &mut 0)));
    fills_at!(&world, AMBIT_MAX_STAGES, |_| call!(world, ambit_stage_create(&mut null_mut())));
    world.commit();
    world.check();
}

#[test]
fn contact_lists_and_ignored_entities() {
    let field = Field::new(World::new());
    let (world, all) = (&field.world, field.populate(&lattice(40)));
    let desc = desc!(ambit_pairs_desc {});
    // Only those that are alive count.
    let gone = create!(world, ambit_contacts_create(&desc));
    ok!(world, ambit_contacts_destroy(gone));
    fills_at!(world, AMBIT_MAX_CONTACT_LISTS, |_| call!(
        world,
        ambit_contacts_create(&desc, &mut 0)
    ));

    let mut out = desc!(ambit_results {});
    at_most!(world, AMBIT_MAX_IGNORED, |ignore_count| {
        let options = &desc!(ambit_query_options { ignore_count, askers: &all[39] });
        let around = desc!(ambit_spheres { count: 1, radius: 1e9, options });
        call!(world, ambit_query_radius(&around, null(), all.as_ptr(), &mut out))
    });
    assert_eq!(out.total, 39 - u64::from(AMBIT_MAX_IGNORED));
}

#[test]
fn chains_of_spectators() {
    let field = Field::new(World::new());
    field.populate(&[[0.0; 3]]);
    let (world, interest) = (&field.world, create!(field.world, ambit_interest_create(null())));
    let chain = Vec::from_iter(0..u64::from(AMBIT_MAX_DEPTH) + 2);
    world.observe(interest, &chain, &vec![[0.0; 3]; chain.len()]);
    let (spectators, count) = (chain[1..].as_ptr(), len(&chain) - 1);
    ok!(world, ambit_observer_spectate(interest, spectators, count, chain.as_ptr(), 0));
    ok!(world, ambit_interest_resolve(interest));
    let seen = |who: u32| world.visible(interest, who.into()).unwrap().len();
    assert_eq!([AMBIT_MAX_DEPTH, AMBIT_MAX_DEPTH + 1].map(seen), [1, 0]);
}

#[test]
fn observers() {
    let field = Field::new(World::new());
    let (world, entity) = (&field.world, field.populate(&[[0.0; 3]])[0]);
    let interest = create!(world, ambit_interest_create(null()));
    let observers = Vec::from_iter(0..u64::from(AMBIT_MAX_OBSERVERS));
    world.observe(interest, &observers, &vec![[0.0; 3]; observers.len()]);
    let (one_more, limit) = (u64::MAX, AMBIT_MAX_OBSERVERS);
    refused(world, limit, || call!(world, ambit_observer_add(interest, &one_more, 1)));
    refused(world, limit, || {
        call!(
            world,
            ambit_trigger_set_spheres(interest, &one_more, &spheres(&[[0.0; 3]], 1.0), null())
        )
    });
    ok!(world, ambit_observer_add(interest, &0, 1));
    ok!(world, ambit_interest_resolve(interest));
    assert_eq!(world.visible(interest, observers[observers.len() - 1]), Ok(vec![(entity, 0)]));

    let (empty, too_many) =
        (create!(world, ambit_interest_create(null())), [&observers[..], &[one_more]].concat());
    refused(world, limit, || {
        call!(world, ambit_observer_add(empty, too_many.as_ptr(), len(&too_many)))
    });
}

#[test]
fn viewpoints() {
    let (field, places) = (Field::new(World::new()), lattice(AMBIT_MAX_VIEWPOINTS as usize + 1));
    field.populate(&places);
    let (world, interest) = (&field.world, create!(field.world, ambit_interest_create(null())));
    ok!(world, ambit_interest_set_radius(interest, 1.0, 0.0));
    ok!(world, ambit_observer_add(interest, &0, 1));
    fills_at!(world, AMBIT_MAX_VIEWPOINTS, |n| {
        call!(world, ambit_observer_set_viewpoints(interest, n, &0, &points(&[places[n as usize]])))
    });
    ok!(world, ambit_interest_resolve(interest));
    assert_eq!(len(&world.visible(interest, 0).unwrap()), AMBIT_MAX_VIEWPOINTS);
}

#[test]
fn depth_of_parents() {
    let field = Field::new(World::new());
    let chain = field.populate(&lattice(AMBIT_MAX_DEPTH as usize + 2));
    let (world, interest) = (&field.world, create!(field.world, ambit_interest_create(null())));
    let link = |child: u32, parent: u32| {
        let (child, parent) = (&chain[child as usize], &chain[parent as usize]);
        call!(world, ambit_interest_set_parents(interest, child, 1, parent, 0, null_mut()))
    };
    fills_at!(world, AMBIT_MAX_DEPTH, |n| link(n + 1, n));
    // A parent for the root would deepen all that is below it.
    refused(world, AMBIT_MAX_DEPTH, || link(0, AMBIT_MAX_DEPTH + 1));
    ok!(world, ambit_interest_set_radius(interest, 1.0, 0.0));
    world.observe(interest, &[0], &lattice(chain.len())[..1]);
    ok!(world, ambit_interest_resolve(interest));
    assert_eq!(len(&world.visible(interest, 0).unwrap()), AMBIT_MAX_DEPTH + 1);
}

#[test]
fn bands_tiers_and_their_periods() {
    let field = Field::new(World::new());
    field.populate(&lattice(100));
    let (world, interest) = (&field.world, create!(field.world, ambit_interest_create(null())));
    let distances: [f64; 16] = std::array::from_fn(|n| 10.0 * (n + 1) as f64);
    let bands = |band_count, period| {
        let (periods, band_distances) = ([period; 16], distances.as_ptr());
        let band_periods = periods.as_ptr();
        let desc = desc!(ambit_interest_desc { band_count, band_distances, band_periods });
        call!(world, ambit_interest_configure(interest, &desc))
    };
    at_most!(world, AMBIT_MAX_PERIOD, |period| bands(1, period));
    at_most!(world, AMBIT_MAX_BANDS, |count| bands(count, 1));
    let versioned = Vec::from_iter((0..40).map(|number| world.component(&numbered(number), 4, 1)));
    at_most!(world, AMBIT_MAX_UPDATE_COMPONENTS, |component_count| {
        let updates =
            &desc!(ambit_updates_desc { component_count, components: versioned.as_ptr() });
        call!(world, ambit_interest_configure(interest, &desc!(ambit_interest_desc { updates })))
    });
    world.observe(interest, &[0], &[[0.0; 3]]);
    ok!(world, ambit_interest_resolve(interest));
    let due = lists!(world, 1, ambit_interest_list_due(interest, &0, 1)).unwrap();
    assert_eq!(due[0], world.near(0, [0.0; 3], 96.0).unwrap());

    let tiers = |count: u32, period| {
        let periods = [period; 16];
        let desc =
            desc!(ambit_tiers_desc { count, default_tier: count - 1, periods: periods.as_ptr() });
        call!(world, ambit_tiers_configure(&desc))
    };
    at_most!(world, AMBIT_MAX_TIERS, |count| tiers(count, 1));
    at_most!(world, AMBIT_MAX_PERIOD, |period| tiers(AMBIT_MAX_TIERS, period));
    let everything = desc!(ambit_selection {});
    let schedule = create!(
        world,
        ambit_schedule_create(&desc!(ambit_schedule_desc { selection: &everything }))
    );
    let runs: u64 = (0..AMBIT_MAX_PERIOD).map(|_| world.advance(schedule).entity_count).sum();
    assert_eq!(runs, 100);
}

#[test]
fn derived_archetypes() {
    let world = World::new();
    let data = world.component(c"Data", 1, 0);
    let entities =
        world.spawn(holder(&world, data), data, &vec![0u8; AMBIT_MAX_DERIVED as usize + 2], 0);
    let tags = Vec::from_iter((0..=AMBIT_MAX_DERIVED.ilog2()).map(|bit| world.tag(&numbered(bit))));
    // Each entity gets the tags that spell its number.
    let tag = |number: usize| {
        let own = Vec::from_iter(
            (0..tags.len()).filter(|bit| number >> bit & 1 == 1).map(|bit| tags[bit]),
        );
        let desc = desc!(ambit_change_desc { add_count: len(&own), add: own.as_ptr() });
        ok!(world, ambit_entity_change(&desc, &entities[number], 1, null_mut()));
    };
    (0..entities.len() - 1).for_each(tag);
    world.commit();
    tag(entities.len() - 1);
    fails!(world, ambit_world_commit(null()), AMBIT_WARNING_DROPPED, "AMBIT_MAX_DERIVED");
    assert!(world.stats().refusals > 0);
    assert_eq!(world.members(&tags[tags.len() - 1..]).unwrap().len(), 1);
    // Only those that are in use count.
    world.despawn(&entities[1..2]);
    world.commit();
    tag(entities.len() - 1);
    ok!(world, ambit_world_commit(null()));
    assert_eq!(world.members(&tags[tags.len() - 1..]).unwrap().len(), 2);
    world.check();
}

#[test]
fn workers() {
    let mut message = [0u8; 200];
    let (out, workers) = (message.as_mut_ptr().cast(), AMBIT_MAX_WORKERS + 1);
    let desc = desc!(ambit_world_desc { workers, message: out, message_capacity: len(&message) });
    assert!(
        peak_of(|| assert_eq!(World::try_new(&desc).err(), Some(AMBIT_ERROR_LIMIT))) < 64 << 10
    );
    assert!(mentions(&String::from_utf8_lossy(&message), &AMBIT_MAX_WORKERS.to_string()));

    let (field, places) =
        (Field::new(World::with_workers(AMBIT_MAX_WORKERS, None)), lattice(20_000));
    field.populate(&places);
    let mut out = desc!(ambit_results {});
    ok!(field.world, ambit_query_radius(&spheres(&places, 0.0), null(), null(), &mut out));
    assert_eq!((field.world.stats().workers, out.total), (AMBIT_MAX_WORKERS, 20_000));
}

#[test]
fn every_limit_in_the_header_is_tried_here() {
    let header = header();
    let limits = header.lines().filter_map(|line| line.strip_prefix("#define ")?.split(' ').next());
    let limits = Vec::from_iter(limits.filter(|name| name.starts_with("AMBIT_MAX_")));
    assert!(!limits.is_empty());
    limits.iter().for_each(|limit| assert!(include_str!("limits.rs").contains(limit), "{limit}"));
}
