//! A small battle with fog of war, contact lists, moving triggers, spectators and updates that have no history. It
//! starts from the save of an older game. The same calls give the same battle.

use std::ffi::CStr;

use crate::host::*;
use crate::view::{View, hash};

const UNITS: usize = 120;
const PLAYERS: [u64; 3] = [0, 1, 2];
const SPECTATOR: u64 = 3;
const AURA: u64 = 4;
const GATE: u64 = 5;

#[derive(Clone, Copy)]
pub struct Ids {
    position: ambit_component,
    health: ambit_component,
    ammo: ambit_component,
    shield: ambit_component,
    unit: ambit_archetype,
    interest: ambit_interest,
    contacts: ambit_contacts,
}

/// Its units have `Life` of 4 bytes, `Ammo` of 2, and `Mana`.
pub struct OldGame {
    save: Vec<u8>,
    scout: Vec<u8>,
    units: Vec<ambit_entity>,
}

pub struct Battle {
    pub world: World,
    pub ids: Ids,
    /// A hash of each answer so far, by user ids.
    pub answers: Vec<u64>,
    units: Vec<ambit_entity>,
    turn: usize,
}

fn register_unit(world: &World, components: &[ambit_component]) -> ambit_archetype {
    ok!(world, ambit_grid_configure(&grid()));
    let field = &desc!(ambit_field_desc { component: components[0] });
    let desc = ambit_archetype_desc { field, ..archetype(c"Unit", components) };
    create!(world, ambit_archetype_register(&desc))
}

pub fn conversion(name: &CStr, how: u32) -> ambit_conversion {
    ambit_conversion { name: name.as_ptr(), how, ..zeroed() }
}

impl OldGame {
    pub fn new() -> Self {
        let world = World::new();
        let components = [(c"Position", 12), (c"Life", 4), (c"Ammo", 2), (c"Mana", 4)]
            .map(|(name, size)| world.component(name, size, 0));
        let unit = register_unit(&world, &components);
        let scout = world.spawn((unit, 0), components[0], &[[1f32, 2.0, 0.0]], 1000);
        let units = world.spawn((unit, 0), components[0], &lattice(UNITS), 0);
        world.commit();
        let export = world.export(&scout, &[]);
        world.despawn(&scout);
        world.commit();
        Self { save: world.save(), scout: export, units }
    }

    fn load_into(&self, world: &World) {
        let conversions = [
            conversion(c"Mana", AMBIT_CONVERT_DROP),
            ambit_conversion {
                new_name: c"Health".as_ptr(),
                ..conversion(c"Life", AMBIT_CONVERT_KEEP_BYTES)
            },
            ambit_conversion {
                entities: self.units.as_ptr(),
                count: len(&self.units),
                values: [30u32].as_ptr().cast(),
                value_stride: AMBIT_STRIDE_REPEAT,
                ..conversion(c"Ammo", AMBIT_CONVERT_KEEP_BYTES)
            },
        ];
        let (conversion_count, conversions) = (len(&conversions), conversions.as_ptr());
        let (bytes, size) = (self.save.as_ptr().cast(), self.save.len() as u64);
        let load = desc!(ambit_load_desc { bytes, size, conversions, conversion_count });
        ok!(world, ambit_world_load(&load));
        let (bytes, size) = (self.scout.as_ptr().cast(), self.scout.len() as u64);
        let import = desc!(ambit_import_desc { bytes, size, conversions, conversion_count });
        ok!(world, ambit_entity_import(&import, null_mut()));
        world.commit();
    }
}

impl Battle {
    pub fn play(world: World, old: &OldGame) -> Self {
        let mut battle = Self::new(world, old);
        battle.frame();
        let (snapshot, units) =
            (create!(battle.world, ambit_snapshot_create()), battle.units.clone());
        ok!(battle.world, ambit_snapshot_take(snapshot));
        battle.frame();
        ok!(battle.world, ambit_snapshot_restore(snapshot));
        battle.units = units;
        battle.frame();

        let mut save = vec![0u8; 1 << 17];
        let mut out = desc!(ambit_bytes { bytes: save.as_mut_ptr().cast(), capacity: 1 << 17 });
        ok!(battle.world, ambit_world_save(&mut out));
        battle.world.expect(battle.world.load(&save[..out.total as usize]), AMBIT_OK, &[]);
        battle.keep_updates_of(&[battle.ids.shield, battle.ids.ammo, battle.ids.position]);
        ok!(battle.world, ambit_world_trim());
        battle.frame();
        battle
    }

    fn new(world: World, old: &OldGame) -> Self {
        let [position, health, ammo, shield] =
            [(c"Position", 12), (c"Health", 8), (c"Ammo", 4), (c"Shield", 4)]
                .map(|(name, size)| world.component(name, size, 0));
        let unit = register_unit(&world, &[position, health, ammo]);
        old.load_into(&world);
        let desc = desc!(ambit_interest_desc { flags: AMBIT_INTEREST_SIGHT });
        let interest = create!(world, ambit_interest_create(&desc));
        let (shielded, everyone) = ([shield], all_of(&[]));
        let desc = desc!(ambit_pairs_desc {
            first: &all_of(&shielded),
            second: &everyone,
            distance: 70.0
        });
        let contacts = create!(world, ambit_contacts_create(&desc));
        ok!(world, ambit_observer_add(interest, [0, 1, 2, SPECTATOR].as_ptr(), 4));
        ok!(world, ambit_observer_set_teams(interest, PLAYERS.as_ptr(), 3, [1, 2, 4].as_ptr(), 0));
        world.observe(interest, &PLAYERS[2..], &[[0.0; 3]]);

        let ids = Ids { position, health, ammo, shield, unit, interest, contacts };
        let battle = Self { world, ids, answers: vec![], units: old.units.clone(), turn: 0 };
        battle.keep_updates_of(&[health, ammo, shield]);
        battle
    }

    /// The second is only for owners.
    fn keep_updates_of(&self, components: &[ambit_component]) {
        let (component_count, components) = (len(components), components.as_ptr());
        let updates = &desc!(ambit_updates_desc { component_count, components, owner_only: 2 });
        let desc = desc!(ambit_interest_desc { updates });
        ok!(self.world, ambit_interest_configure(self.ids.interest, &desc));
    }

    fn frame(&mut self) {
        self.turn += 1;
        self.fight();
        self.set_rules();
        self.set_triggers();
        ok!(self.world, ambit_interest_resolve(self.ids.interest));
        ok!(self.world, ambit_contacts_resolve(self.ids.contacts));
        self.aim();
        self.take_updates();
        self.answers.push(hash(look(&self.world.direct(), &self.ids)));
    }

    fn fight(&mut self) {
        let (world, ids, turn) = (&self.world, self.ids, self.turn);
        let step = |(index, [x, y, z]): (usize, Point)| {
            [x + (turn % 2 * (index % 3) * 35) as f32, y + turn as f32, z]
        };
        let places = Vec::from_iter(lattice(UNITS).into_iter().enumerate().map(step));
        world.write(ids.position, &self.units, &places);
        world.write(ids.ammo, &self.units[..40], &[turn as u32; 40]);
        world.write(ids.health, &self.units[turn..][..5], &[turn as u64; 5]);
        let shield = desc!(ambit_change_desc { add_count: 1, add: &ids.shield });
        ok!(world, ambit_entity_change(&shield, self.units[10 * turn..].as_ptr(), 10, null_mut()));
        world.despawn(&self.units[11 + turn..][..1]);
        let recruit = world.spawn((ids.unit, 0), ids.position, &places[..1], 2000 + turn as u64);
        self.units[11 + turn] = recruit[0];
        world.commit();
    }

    fn set_rules(&self) {
        let (world, interest, turn) = (&self.world, self.ids.interest, self.turn);
        let (eyes, repeat) = (self.units[8 * turn..].as_ptr(), AMBIT_STRIDE_REPEAT);
        let teams: [u64; 24] = std::array::from_fn(|index| ((index + turn) % 3) as u64);
        let none = null_mut();
        ok!(
            world,
            ambit_interest_set_sight(interest, eyes, 24, &60.0, repeat, teams.as_ptr(), 0, none)
        );
        ok!(world, ambit_interest_set_owners(interest, eyes, 4, &PLAYERS[turn % 2], repeat, none));
        ok!(world, ambit_observer_set_factors(interest, &PLAYERS[2], 1, &(turn as f64 / 2.0), 0));
        ok!(world, ambit_observer_spectate(interest, &SPECTATOR, 1, &PLAYERS[turn / 2], 0));
    }

    fn set_triggers(&self) {
        let (world, interest) = (&self.world, self.ids.interest);
        let options = &desc!(ambit_query_options { askers: &self.units[50], sweep: 90.0 });
        let aura = desc!(ambit_spheres { count: 1, radius: 60.0, options });
        ok!(world, ambit_trigger_set_spheres(interest, &AURA, &aura, null()));
        let options = &desc!(ambit_query_options { sweep: 90.0 });
        let corners = [[[0.0, -300.0, -1.0], [1.0, 300.0, 1.0]]];
        let gate = ambit_boxes { options, ..boxes(&corners) };
        ok!(world, ambit_trigger_set_boxes(interest, &GATE, &gate, null()));
    }

    fn aim(&mut self) {
        let (world, count) = (&self.world, len(&self.units));
        let seen = desc!(ambit_filter { sight: self.ids.interest, seen_by: 1 });
        let askers = &desc!(ambit_query_options { askers: self.units.as_ptr() });
        let each = desc!(ambit_points { count, options: askers });
        let any = &ambit_query_options { flags: AMBIT_QUERY_ANY, ..*askers };
        let around = desc!(ambit_spheres { count, radius: 50.0, options: any });
        // Which of several is found may depend on handles, and on tidying that a commit may skip.
        let found = [
            lists!(world, UNITS, ambit_query_nearest(&each, 1, 80.0, &seen, null())),
            lists!(world, UNITS, ambit_query_nearest(&each, 3, 80.0, &seen, null())),
            lists!(world, UNITS, ambit_query_radius(&around, &seen, null())),
        ];
        let counts = found.map(|lists| Vec::from_iter(lists.unwrap().iter().map(Vec::len)));
        self.answers.push(hash(counts));
    }

    fn take_updates(&mut self) {
        for who in 0..=SPECTATOR {
            let (mut user_ids, mut masks) = ([0; 2 * UNITS], [0; 2 * UNITS]);
            let mut out =
                desc!(ambit_results { capacity: len(&masks), user_ids: user_ids.as_mut_ptr() });
            let (interest, unsent) = (self.ids.interest, masks.as_mut_ptr());
            ok!(
                self.world,
                ambit_interest_take_updates(interest, &who, 1, null(), &mut out, unsent)
            );
            let mut updates =
                Vec::from_iter(user_ids.into_iter().zip(masks).take(out.total as usize));
            updates.sort_unstable();
            self.answers.push(hash(updates));
        }
    }

    /// Makes sure that each feature has something to show.
    pub fn check_liveliness(&self) {
        let (world, ids) = (&self.world, &self.ids);
        for who in 0..=GATE {
            let changes = world.changes(ids.interest, who).unwrap();
            assert!(changes.iter().any(|events| !events.is_empty()), "nothing happens to {who}");
        }
        assert!(world.contacts(ids.contacts).unwrap().iter().all(|pairs| !pairs.is_empty()));
    }
}

/// What a host can see of a battle without changing it, by user ids.
pub fn look(world: &Pointer, ids: &Ids) -> View {
    let mut all = world.members(&[]).unwrap();
    all.sort_by_key(|hit| hit.1);
    let (entities, user_ids): (Vec<_>, Vec<_>) = all.into_iter().unzip();
    let names = crate::view::names;
    let sight = |who| {
        let changes = world.changes(ids.interest, who).map(|changes| changes.map(names));
        (world.visible(ids.interest, who).map(names), changes)
    };
    let ammo = (!entities.is_empty()).then(|| world.read::<u32>(ids.ammo, &entities));
    vec![
        ("entities", hash((user_ids, ammo))),
        ("fog", hash(world.fog(ids.interest, &entities))),
        ("sight", hash(world.sight(ids.interest, &entities))),
        ("views", hash(Vec::from_iter((0..=GATE).map(sight)))),
        ("contacts", hash(world.contacts(ids.contacts))),
    ]
}
