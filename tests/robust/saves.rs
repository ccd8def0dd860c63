//! Saves that are damaged or from another version of a game, and what may not await a snapshot.

use std::ffi::CStr;

use xxhash_rust::xxh3::xxh3_64;

use crate::allocator::peak_of;
use crate::game::Game;
use crate::host::*;

pub fn played() -> Game {
    let mut game = Game::new(World::new(), 12);
    (0..5).for_each(|_| game.frame());
    game.world.commit();
    game
}

/// Makes the checksums of a changed save right again.
fn reseal(mut save: Vec<u8>) -> Vec<u8> {
    for end in [24, save.len() - 8] {
        let check = xxh3_64(&save[..end]).to_le_bytes();
        save[end..end + 8].copy_from_slice(&check);
    }
    save
}

#[track_caller]
fn refuses(world: &World, bytes: &[u8], status: i32, words: &[&str]) {
    world.expect(world.load(bytes), status, words);
    world.expect(world.import(bytes, &[]), status, words);
}

#[test]
fn a_save_that_is_cut_short_or_has_any_byte_changed_is_refused_with_its_cause() {
    let Game { world, .. } = played();
    let save = world.save();
    for at in 0..save.len() {
        refuses(&world, &save[..at], AMBIT_ERROR_SAVE, &["cut short"]);
        let mut changed = save.clone();
        changed[at] ^= 1 << (at % 8);
        refuses(
            &world,
            &changed,
            AMBIT_ERROR_SAVE,
            &[if at < 8 { "not a save" } else { "damaged" }],
        );
    }
    refuses(&world, &[&save[..], b"\n"].concat(), AMBIT_ERROR_SAVE, &["ends after"]);
    assert!(world.save() == save);
}

#[test]
fn a_newer_format_and_an_export_are_told_from_damage() {
    let Game { world, units, .. } = played();
    let mut save = world.save();
    save[8] = 3;
    refuses(&world, &reseal(save), AMBIT_ERROR_VERSION, &["newer version"]);
    world.expect(world.load(&world.export(&units, &[])), AMBIT_ERROR_SAVE, &["export"]);
}

#[test]
fn a_small_save_that_claims_huge_counts_takes_little_memory() {
    let save = played().world.save();
    let usual = peak_of(|| assert_eq!(World::new().load(&save), AMBIT_OK));
    for at in 32..save.len() - 12 {
        let mut changed = save.clone();
        changed[at..at + 4].copy_from_slice(&(1u32 << 24).to_le_bytes());
        let changed = reseal(changed);
        let peak = peak_of(|| _ = World::new().load(&changed));
        assert!(peak < 2 * usual, "{peak} bytes for a change at {at}");
    }
}

#[test]
fn a_take_says_what_awaits_a_commit() {
    type Act = fn(&Game);
    let acts: [(&str, Act); 7] = [
        ("writes", |it| it.world.write(it.ids.health, &it.units[..1], &[1])),
        ("fetched for writing", |it| _ = it.world.columns::<u32>(it.ids.health)),
        ("spawns", |it| _ = it.world.spawn((it.ids.score, 0), it.ids.health, &[1], 0)),
        ("despawns", |it| it.world.despawn(&it.units[..1])),
        ("reserved", |it| ok!(it.world, ambit_entity_reserve(it.ids.unit, &mut 0, 1))),
        ("sets", |it| it.world.stage().add(it.ids.frozen, &it.units)),
        ("realm", |it| ok!(it.world, ambit_realm_destroy(it.ids.dungeon))),
    ];
    for (word, act) in acts {
        let game = played();
        let (snapshot, save) = (create!(game.world, ambit_snapshot_create()), game.world.save());
        ok!(game.world, ambit_snapshot_take(snapshot));
        act(&game);
        fails!(game.world, ambit_snapshot_take(snapshot), AMBIT_ERROR_STATE, word, "commit first");
        ok!(game.world, ambit_snapshot_restore(snapshot));
        assert!(game.world.save() == save, "{word}");
    }
}

/// How some version of a game registers its one archetype.
#[derive(Clone, Copy)]
struct Version {
    /// Each name, size and history, in the order of registration.
    components: &'static [(&'static std::ffi::CStr, u32, u32)],
    partitions: &'static [&'static std::ffi::CStr],
    /// Of the first partitions, or else 0.
    dimensions: &'static [u32],
    format: u32,
}

const FIRST: Version = Version {
    components: &[(c"Place", 12, 0), (c"Health", 4, 3)],
    partitions: &[c"Awake", c"Asleep"],
    dimensions: &[],
    format: AMBIT_FORMAT_FLOAT3,
};

impl Version {
    fn world(self) -> World {
        let world = World::new();
        ok!(world, ambit_grid_configure(&grid()));
        let register = |&(name, size, history): &(&std::ffi::CStr, u32, u32)| {
            let default_value = [9u8; 16].as_ptr().cast();
            create!(
                world,
                ambit_component_register(&desc!(ambit_component_desc {
                    name: name.as_ptr(),
                    size,
                    history,
                    default_value
                }))
            )
        };
        let components = Vec::from_iter(self.components.iter().map(register));
        let tags = Vec::from_iter(self.partitions.iter().map(|name| world.tag(name)));
        let mut dimensions = self.dimensions.to_vec();
        dimensions.resize(tags.len(), 0);
        let field = &desc!(ambit_field_desc {
            component: world.find(AMBIT_KIND_COMPONENT, c"Place"),
            format: self.format
        });
        let desc = ambit_archetype_desc {
            field,
            partition_count: len(&tags),
            partitions: tags.as_ptr(),
            dimensions: dimensions.as_ptr(),
            ..archetype(c"Unit", &components)
        };
        let _: ambit_archetype = create!(world, ambit_archetype_register(&desc));
        world
    }
}

/// Three units, of which the first is asleep and cursed, and whose health has been the tick for five.
fn first_version() -> (World, Vec<ambit_entity>) {
    let world = FIRST.world();
    let [place, health] = [c"Place", c"Health"].map(|name| world.find(AMBIT_KIND_COMPONENT, name));
    let units = world.spawn((world.find(AMBIT_KIND_ARCHETYPE, c"Unit"), 0), place, &lattice(3), 0);
    ok!(
        world,
        ambit_partition_move(world.find(AMBIT_KIND_TAG, c"Asleep"), &units[0], 1, null_mut())
    );
    world.add(world.set(c"Cursed"), &units[..1]);
    for tick in 1..=5 {
        world.write(health, &units, &[tick as u32; 3]);
        ok!(
            world,
            ambit_world_commit(&desc!(ambit_commit_desc { flags: AMBIT_COMMIT_TICK, tick }))
        );
    }
    (world, units)
}

#[test]
fn a_later_version_of_a_game_finds_all_by_name() {
    let (old, units) = first_version();
    let reordered = Version {
        components: &[(c"Health", 4, 3), (c"Place", 12, 0)],
        partitions: &[c"Dazed", c"Asleep", c"Awake"],
        ..FIRST
    };
    let world = reordered.world();
    world.expect(world.load(&old.save()), AMBIT_OK, &[]);
    assert_eq!(world.checksum(), old.checksum());

    let world = Version {
        components: &[(c"Mana", 4, 0), (c"Health", 4, 2), (c"Place", 12, 0)],
        ..reordered
    }
    .world();
    world.expect(world.load(&old.save()), AMBIT_OK, &[]);
    let [mana, health] = [c"Mana", c"Health"].map(|name| world.find(AMBIT_KIND_COMPONENT, name));
    assert_eq!(world.read::<[u8; 4]>(mana, &units), [[9; 4]; 3]);
    let special = [world.find(AMBIT_KIND_TAG, c"Asleep"), world.find(AMBIT_KIND_SET, c"Cursed")];
    assert_eq!(world.members(&special), Ok(vec![(units[0], 0)]));
    let as_of = |tick| {
        let mut value = 0u32;
        (
            call!(
                world,
                ambit_history_read(
                    health,
                    tick,
                    &units[2],
                    1,
                    (&raw mut value).cast(),
                    0,
                    null_mut()
                )
            ),
            value,
        )
    };
    assert_eq!([3, 4, 5].map(as_of), [(AMBIT_ERROR_HISTORY, 0), (AMBIT_OK, 4), (AMBIT_OK, 5)]);
}

#[test]
fn a_change_that_would_lose_data_is_named_and_registers_nothing() {
    let save = first_version().0.save();
    for (version, words) in [
        (
            Version { components: &[(c"Place", 12, 0), (c"Health", 8, 3)], ..FIRST },
            ["'Health'", "size"],
        ),
        (Version { components: &[(c"Place", 12, 0)], ..FIRST }, ["'Health'", "'Unit' has lost"]),
        (Version { partitions: &[c"Awake"], ..FIRST }, ["'Asleep'", "'Unit' has lost"]),
        (Version { dimensions: &[0, 1], ..FIRST }, ["'Asleep'", "another dimension"]),
        (Version { format: AMBIT_FORMAT_FLOAT2, ..FIRST }, ["'Unit'", "spatial field"]),
    ] {
        let world = version.world();
        let before = world.save();
        refuses(&world, &save, AMBIT_ERROR_SCHEMA, &words);
        assert!(world.save() == before);
    }
}

#[test]
fn dimensions_that_have_become_one_are_named() {
    let save = Version { dimensions: &[0, 1], ..FIRST }.world().save();
    refuses(&FIRST.world(), &save, AMBIT_ERROR_SCHEMA, &["'Asleep'", "another dimension"]);
}

#[test]
fn an_import_warns_only_of_settings_that_are_lost() {
    let (world, units) = first_version();
    let [ours, theirs] = [(); 2].map(|()| create!(world, ambit_interest_create(null())));
    ok!(world, ambit_observer_add(ours, &7, 1));
    ok!(world, ambit_interest_set_owners(ours, units.as_ptr(), 1, &7, 0, null_mut()));
    let owned = world.save();
    world.despawn(&units[..1]);
    world.commit();
    let orphaned = world.save();
    assert_eq!(world.import(&owned, &[theirs]), AMBIT_WARNING_NO_OBSERVER);
    assert_eq!(world.import(&orphaned, &[theirs]), AMBIT_OK);
}

#[test]
fn a_schedule_drops_the_entities_whose_archetype_has_gained_what_it_excludes() {
    let Game { world: old, ids, .. } = played();
    let world = World::new();
    let health = world.component(c"Health", 4, 0);
    let (components, tags) = ([health], &world.tag(c"Resting"));
    let desc = ambit_archetype_desc { tag_count: 1, tags, ..archetype(c"Score", &components) };
    let _: ambit_archetype = create!(world, ambit_archetype_register(&desc));
    world.expect(world.load(&old.save()), AMBIT_OK, &[]);
    assert_eq!(
        world.advance(ids.schedule).entity_count + 1,
        old.advance(ids.schedule).entity_count
    );
}

#[test]
fn swapping_two_values_changes_the_checksum_and_the_grid_does_not() {
    let checksum = |cell_size, places: [Point; 2]| {
        let world = World::new();
        let realm: ambit_realm =
            create!(world, ambit_realm_create(&ambit_grid_desc { cell_size, ..grid() }));
        let Field { world, position, unit } = Field::new(world);
        world.spawn((unit, realm), position, &places, 0);
        world.commit();
        world.checksum()
    };
    let [a, b] = [[1.0, 2.0, 0.0], [90.0, 2.0, 0.0]];
    assert_eq!(checksum(4.0, [a, b]), checksum(400.0, [a, b]));
    assert_ne!(checksum(4.0, [a, b]), checksum(4.0, [b, a]));
}

#[test]
fn a_refused_import_leaves_no_page_for_the_next_archetype() {
    let kind = |world: &World, name: &CStr, size: u32| {
        let component = world.component(name, size, 0);
        let desc = archetype(c"Kind", std::slice::from_ref(&component));
        let id: ambit_archetype = create!(world, ambit_archetype_register(&desc));
        ((id, 0), component)
    };
    let other = World::new();
    let (small, component) = kind(&other, c"Small", 4);
    let entities = other.spawn(small, component, &[7u32], 1);
    other.commit();

    let Field { world, position, unit } = Field::new(World::new());
    world.spawn((unit, 0), position, &lattice(1), 0);
    let status = world.import(&other.export(&entities, &[]), &[0]);
    world.expect(status, AMBIT_ERROR_ARGUMENT, &["interest_count"]);
    let (big, component) = kind(&world, c"Big", 4096);
    let entities = world.spawn(big, component, &[[9u8; 4096]], 0);
    world.commit();
    world.check();
    assert_eq!(world.read::<[u8; 4096]>(component, &entities), [[9; 4096]]);
}

/// Where a section's length is, counting sections from 1 as the format does.
fn section(save: &[u8], number: usize) -> usize {
    (1..number).fold(32, |at, _| at + 8 + u64_at(save, at) as usize)
}

fn u64_at(save: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(save[at..at + 8].try_into().unwrap())
}

/// Replaces the only place where a section has some bytes.
fn forge(save: &[u8], number: usize, old: &[u8], new: &[u8]) -> Vec<u8> {
    let (start, end) = (section(save, number), section(save, number + 1));
    let places = Vec::from_iter((start..end).filter(|&at| save[at..end].starts_with(old)));
    assert_eq!(places.len(), 1, "{old:?} in {:?}", &save[start..end]);
    let mut forged = [&save[..places[0]], new, &save[places[0] + old.len()..]].concat();
    for at in [16, start] {
        let length = u64_at(save, at) + new.len() as u64 - old.len() as u64;
        forged[at..at + 8].copy_from_slice(&length.to_le_bytes());
    }
    reseal(forged)
}

#[test]
fn tables_that_hold_nothing_cost_a_load_memory_only_by_their_bytes() {
    let world = World::new();
    let big = [world.component(c"Big", 4096, 0)];
    let archetype = create!(world, ambit_archetype_register(&archetype(c"Kind", &big)));
    let tags = [c"A", c"B", c"C", c"D", c"E", c"F", c"G", c"H", c"I", c"J", c"K", c"L"]
        .map(|name| world.tag(name));
    let mut tables = vec![4095];
    for number in 1..4096 {
        let added =
            Vec::from_iter((0..12).filter(|bit| number >> bit & 1 != 0).map(|bit| tags[bit]));
        tables.extend([&[archetype, 0, 0, 0, 0, len(&added)][..], &added, &[0]].concat());
    }
    let old = [8u64, 0].map(u64::to_le_bytes).concat();
    let new = Vec::from_iter(tables.iter().chain(&[0]).flat_map(|word| word.to_le_bytes()));
    let forged = forge(&world.save(), 2, &old, &[&old[..8], &new].concat());
    let peak = peak_of(|| world.expect(world.load(&forged), AMBIT_OK, &[]));
    assert!(peak < 4 * forged.len() as i64, "{peak} bytes for a save of {}", forged.len());
}

#[test]
fn a_view_that_has_an_entity_twice_is_refused() {
    let field = Field::new(World::new());
    field.populate(&[[1.0; 3]; 2]);
    let world = &field.world;
    let interest = create!(world, ambit_interest_create(null()));
    world.observe(interest, &[1], &[[0.0; 3]]);
    ok!(world, ambit_interest_resolve(interest));
    let view = |[first, second]: [u8; 2]| [2, 0, 0, 0, first, 0, 0, 0, 0, second, 0, 0, 0, 0];
    let forged = forge(&world.save(), 8, &view([0, 1]), &view([1, 1]));
    world.expect(world.load(&forged), AMBIT_ERROR_SAVE, &["cannot have"]);
}

#[test]
fn a_history_of_an_entity_that_never_was_is_refused() {
    let (world, units) = first_version();
    let health = world.find(AMBIT_KIND_COMPONENT, c"Health");
    world.write(health, &units[2..], &[77u32]);
    world.commit();
    let copy = |handle: u64| [&[1, 1][..], &handle.to_le_bytes()].concat();
    let forged = forge(&world.save(), 7, &copy(units[2]), &copy(units[2] + 1));
    world.expect(world.load(&forged), AMBIT_ERROR_SAVE, &["never was"]);
}

#[test]
fn a_clock_that_went_back_owes_nothing() {
    let (world, _) = first_version();
    ok!(world, ambit_tiers_configure(&desc!(ambit_tiers_desc { count: 1, periods: &4 })));
    let columns = &ambit_access {
        component: world.find(AMBIT_KIND_COMPONENT, c"Health"),
        access: AMBIT_ACCESS_READ,
    };
    let selection = &desc!(ambit_selection { column_count: 1, columns });
    let schedule = create!(world, ambit_schedule_create(&desc!(ambit_schedule_desc { selection })));
    world.advance(schedule);
    // The journal follows the schedule's own clock, and has one group.
    let clock = |time: f64| [&time.to_le_bytes()[..], &[0; 8], &2u32.to_le_bytes()].concat();
    world.expect(world.load(&forge(&world.save(), 10, &clock(0.25), &clock(-1e6))), AMBIT_OK, &[]);
    let mut elapsed = vec![];
    for _ in 0..4 {
        let jobs = world.advance(schedule).job_count;
        let due =
            chunks::<u32>(|out| call!(world, ambit_schedule_get_chunks(schedule, 0, jobs, out)));
        elapsed.extend(due.iter().map(|(chunk, _)| unsafe { *chunk.elapsed }));
    }
    assert!(!elapsed.is_empty() && elapsed.iter().all(|&time| time >= 0.0), "{elapsed:?}");
}

#[test]
fn updates_of_a_component_that_has_lost_its_history_still_follow_its_changes() {
    let (old, _) = first_version();
    let components = &old.find(AMBIT_KIND_COMPONENT, c"Health");
    let updates = &desc!(ambit_updates_desc { component_count: 1, components });
    let interest = create!(old, ambit_interest_create(&desc!(ambit_interest_desc { updates })));
    ok!(old, ambit_observer_add(interest, &1, 1));
    ok!(old, ambit_interest_resolve(interest));
    let new = Version { components: &[(c"Place", 12, 0), (c"Health", 4, 0)], ..FIRST }.world();
    new.expect(new.load(&old.save()), AMBIT_OK, &[]);
    let sent = |world: &World| {
        let take = |out| {
            call!(world, ambit_interest_take_updates(interest, &1, 1, null(), out, null_mut()))
        };
        gather(1, take).unwrap()[0].len()
    };
    assert_eq!([&old, &old, &new, &new].map(sent), [3, 0, 3, 0]);
    let health = new.find(AMBIT_KIND_COMPONENT, c"Health");
    new.write(health, &[new.members(&[health]).unwrap()[0].0], &[4242u32]);
    new.commit();
    assert_eq!([&new, &new].map(sent), [1, 0]);
}

/// `saves.c` beside the save checks its contents.
#[test]
fn a_save_of_format_1_is_saved_again_in_format_2_and_then_stays_the_same() {
    let world = World::new();
    assert_eq!(world.load(include_bytes!("../released/0.2.0/world.save")), AMBIT_OK);
    let migrated = world.save();
    assert_eq!(migrated[8], 2);
    let again = World::new();
    assert_eq!(again.load(&migrated), AMBIT_OK);
    assert!(again.save() == migrated);
}
