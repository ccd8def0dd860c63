// The scene that the files of 0.3.0 hold: the base scene, and beside it an arena, which uses the features that
// format 2 added. It records how stored files were made, so what it builds must never change.
#pragma once

#include "../common/base_scene.h"

// User ids. Every entity of the arena that has a position is on the x axis.
enum {
    SCOUT = 1, WOLF, DEER, ROPE, FLASK, LANTERN, // Around x = 0: fog of war and updates.
    TOWER, OWL, MOTH, BAT,                       // Around 200: contacts.
    ARROW,                                       // At 290, before a swept trigger.
    KITE, GLIDER, DESERTER, COMET,               // From 400: history.
    BOAT, RIDER, STRANGER,                       // At 500: a parent and its passengers.
    HUT, PARCEL, SPY,                            // Around 700: a scope, and imports.
    CRATE, HARE                                  // From 800: changes since the last resolve.
};
enum { PEBBLES = 260 }; // Enough for the index to divide a tree. Their user id is 0.
enum { RED_TEAM = 1, BLUE_TEAM = 2 };
enum { SPOT_BIT = 1, AMMO_BIT = 2 }; // In the masks of updates.

// The observers of `fog`, and the observers and triggers of `senses`.
static const ambit_observer captain = 30, fan = 31, sniper = 32, traveller = 33, latecomer = 34;
static const ambit_observer hound = 40, blind = 41, newcomer = 42, aura = 50, wire = 51, snare = 52;

static ambit_component spot, ammo, trail;
static ambit_archetype walker, post, cargo, flyer;
static ambit_realm arena, exile;
static ambit_interest fog, senses;
static ambit_contacts perches;

static void spawn_at(uint64_t id, ambit_archetype archetype, float x) {
    spawn(id, archetype, arena, archetype == flyer ? trail : spot, (float[]){x, 0, 0});
}

static void move_to(int id, float x) {
    OK(ambit_component_write(world, spot, &handles[id], 1, (float[]){x, 0, 0}, 0, NULL));
}

static void set_ammo(int id, uint32_t rounds) {
    OK(ambit_component_write(world, ammo, &handles[id], 1, &rounds, 0, NULL));
}

static void place_viewpoint(ambit_interest in, ambit_observer observer, float x) {
    OK(ambit_observer_set_viewpoints(world, in, 0, &observer,
                                     DESC(ambit_points, .count = 1, .points = (float[]){x, 0, 0}, .realm = arena)));
}

static void set_parent(int child, ambit_entity parent) {
    OK(ambit_interest_set_parents(world, fog, &handles[child], 1, &parent, 0, NULL));
}

static void set_override(uint32_t mode, int id, ambit_observer observer) {
    OK(ambit_interest_set_overrides(world, fog, mode, &handles[id], 1, &observer, 0, NULL));
}

// Imports the one entity that `bytes` holds into the arena.
static void import_one(int id, uint64_t size) {
    OK(ambit_entity_import(world, DESC(ambit_import_desc, .bytes = bytes, .size = size, .realm = arena),
                           DESC(ambit_imported, .capacity = 1, .new_entities = &handles[id])));
}

static void populate_arena(void) {
    // Ambit chooses the cell sizes of these realms.
    OK(ambit_realm_create(world, DESC(ambit_grid_desc, .min = {-100, 0, 0}, .max = {1000, 0, 100}), &arena));
    OK(ambit_realm_create(world, DESC(ambit_grid_desc, .max = {1000, 0, 100}), &exile));
    COMPONENT(spot, .size = 12);
    COMPONENT(ammo, .size = 4);
    COMPONENT(trail, .size = 12, .history = 2); // Shorter than the history of `position`.
    ARCHETYPE(walker, .components = (ambit_component[]){spot, ammo}, .component_count = 2,
              .field = DESC(ambit_field_desc, .component = spot));
    ARCHETYPE(post, FIELD(spot, .mode = AMBIT_MODE_STATIC));
    ARCHETYPE(flyer, FIELD(trail, .shape = AMBIT_SHAPE_POINT));
    ARCHETYPE(cargo, .components = &ammo, .component_count = 1);

    const int walkers[][2] = {{SCOUT, 0},    {WOLF, 28},      {DEER, -33}, {OWL, 201},   {MOTH, 198},
                              {BAT, 220},    {ARROW, 290},    {BOAT, 500}, {RIDER, 501}, {STRANGER, 502},
                              {PARCEL, 705}, {DESERTER, 420}, {SPY, 695},  {CRATE, 800}, {HARE, 905}};
    for (size_t i = 0; i < sizeof walkers / sizeof *walkers; i++) spawn_at((uint64_t)walkers[i][0], walker, (float)walkers[i][1]);
    spawn_at(TOWER, post, 200);
    spawn_at(HUT, post, 700);
    spawn_at(KITE, flyer, 400);
    spawn_at(GLIDER, flyer, 410);
    for (uint32_t id = ROPE; id <= LANTERN; id++) spawn(id, cargo, arena, ammo, &id);
}

// The exile is a further realm, which no observer is in.
static void populate_exile(void) {
    spawn(COMET, flyer, exile, trail, (float[]){5, 0, 0});
    for (int i = 0; i < PEBBLES; i++) spawn(0, pin, exile, flat, (float[]){(float)i, 7});
}

// Only a write in place can make a shape invalid.
static void make_comet_invalid(void) {
    OK(ambit_selection_get_chunks(world,
                                  DESC(ambit_selection, .flags = AMBIT_SELECT_IN_REALM, .realm = exile,
                                       .columns = &(ambit_access){trail, AMBIT_ACCESS_WRITE}, .column_count = 1),
                                  &chunks));
    *(float *)columns[0] = INFINITY;
}

static void create_fog(void) {
    const ambit_updates_desc *updates =
        DESC(ambit_updates_desc, .components = (ambit_component[]){spot, ammo}, .component_count = 2, .owner_only = AMMO_BIT);
    OK(ambit_interest_create(world, DESC(ambit_interest_desc, .flags = AMBIT_INTEREST_SIGHT, .updates = updates), &fog));
    OK(ambit_interest_set_radius(world, fog, 10, 5));
    OK(ambit_observer_add(world, fog, (ambit_observer[]){captain, fan, sniper, traveller, latecomer}, 5));
    OK(ambit_observer_set_realms(world, fog, &captain, 1, &arena, 0));
    OK(ambit_observer_set_teams(world, fog, &captain, 1, &(uint64_t){RED_TEAM}, 0));
    OK(ambit_observer_spectate(world, fog, &fan, 1, &captain, 0));
    OK(ambit_observer_set_factors(world, fog, &sniper, 1, &(double){4}, 0));
    place_viewpoint(fog, sniper, 670);
    place_viewpoint(fog, traveller, 700);

    OK(ambit_interest_set_sight(world, fog, &handles[SCOUT], 1, &(double){30}, 0, &(uint64_t){RED_TEAM}, 0, NULL));
    OK(ambit_interest_set_sight(world, fog, &handles[WOLF], 1, &(double){2}, 0, &(uint64_t){BLUE_TEAM}, 0, NULL));
    OK(ambit_interest_set_owners(world, fog, &handles[SCOUT], 1, &captain, 0, NULL));
    set_parent(FLASK, handles[SCOUT]); // Before the rope, though its handle is higher.
    set_parent(ROPE, handles[SCOUT]);
    set_parent(LANTERN, handles[SCOUT]);
    set_parent(LANTERN, 0);
    set_parent(RIDER, handles[BOAT]);
    set_parent(STRANGER, handles[BOAT]);
    set_parent(PARCEL, handles[BOAT]);
    set_override(AMBIT_OVERRIDE_SHOW, RIDER, sniper);
    set_override(AMBIT_OVERRIDE_HIDE, SPY, traveller);
    set_override(AMBIT_OVERRIDE_HIDE, PARCEL, latecomer);
}

static void create_senses(void) {
    OK(ambit_interest_create(world, DESC(ambit_interest_desc, .flags = AMBIT_INTEREST_REWINDS), &senses));
    OK(ambit_interest_set_radius(world, senses, 10, 0));
    OK(ambit_observer_add(world, senses, (ambit_observer[]){hound, blind, newcomer}, 3));
    OK(ambit_observer_set_realms(world, senses, (ambit_observer[]){blind, newcomer}, 2, (ambit_realm[]){arena, arena}, 0));
    place_viewpoint(senses, hound, 900);
    place_viewpoint(senses, blind, 0);
    OK(ambit_observer_remove_viewpoints(world, senses, 0, &blind, 1));

    const ambit_query_options *following = DESC(ambit_query_options, .askers = &handles[SCOUT]);
    OK(ambit_trigger_set_spheres(world, senses, &aura, DESC(ambit_spheres, .count = 1, .radius = 40, .options = following), NULL));
    OK(ambit_trigger_set_boxes(world, senses, &wire,
                               DESC(ambit_boxes, .count = 1, .layout = AMBIT_LAYOUT_MIN_MAX, .realm = arena,
                                    .boxes = (float[]){299, -1, -1, 301, 1, 1}, .options = DESC(ambit_query_options, .sweep = 50)),
                               NULL));
    OK(ambit_trigger_set_spheres(
        world, senses, &snare, DESC(ambit_spheres, .count = 1, .centres = (float[]){700, 0, 0}, .radius = 1, .realm = arena), NULL));
}

static void create_perches(void) {
    OK(ambit_contacts_create(world,
                             DESC(ambit_pairs_desc, .flags = AMBIT_PAIRS_STATIC, .realm = arena, .ignored_axis = AMBIT_AXIS_Y,
                                  .distance = 3, .first = DESC(ambit_filter, .all_of = &walker, .all_of_count = 1),
                                  .second = DESC(ambit_filter, .mode = AMBIT_MODE_STATIC)),
                             &perches));
}

static void resolve_fog_and_perches(void) {
    OK(ambit_interest_resolve(world, fog));
    OK(ambit_contacts_resolve(world, perches));
}

static void build_scene(void) {
    static char travellers_export[4096];

    start_base_scene(AMBIT_PLANE_YZ); // Not the plane that the first grid would suggest.
    populate_arena();
    populate_exile();
    create_fog();
    create_senses();
    create_perches();
    play_base_tick(2);
    resolve_fog_and_perches();
    OK(ambit_interest_resolve(world, senses)); // Its only resolve, so the save holds changes that it has yet to report.
    OK(ambit_observer_forget(world, senses, &snare, 1, NULL));

    // The traveller leaves the world. The parcel arrives without its parent, hidden from an observer that is not there.
    ambit_bytes *out = DESC(ambit_bytes, .bytes = travellers_export, .capacity = sizeof travellers_export);
    OK(ambit_entity_export(world, DESC(ambit_export_desc, .observers = &traveller, .observer_count = 1), NULL, 0, out, NULL));
    const uint64_t parcel_size = EXPORT(NULL, PARCEL);
    OK(ambit_observer_forget(world, fog, (ambit_observer[]){traveller, latecomer}, 2, NULL));
    OK(ambit_entity_despawn(world, (ambit_entity[]){handles[PARCEL], handles[SPY], handles[HARE]}, 3, NULL));
    import_one(PARCEL, parcel_size);

    // The base scene expects the events of tick 4 to be its own, so all that makes an event happens in tick 3.
    OK(ambit_entity_change(world, DESC(ambit_change_desc, .remove = &spot, .remove_count = 1), &handles[CRATE], 1, NULL));
    OK(ambit_entity_change(world,
                           DESC(ambit_change_desc, .archetype = ghost, .column_count = 1,
                                .columns = &(ambit_column){position, 0, (float[]){415, 0, 0}}),
                           &handles[GLIDER], 1, NULL));
    OK(ambit_realm_move(world, exile, &handles[DESERTER], 1, NULL));
    OK(ambit_component_write(world, trail, &handles[KITE], 1, (float[]){401, 0, 0}, 0, NULL));
    make_comet_invalid();
    play_base_tick(3);
    resolve_fog_and_perches();
    OK(ambit_interest_take_updates(world, fog, (ambit_observer[]){captain, fan}, 2, NULL, &results, NULL));

    move_to(WOLF, 33); // Beyond the scout's sight, but within the hysteresis.
    move_to(MOTH, 220);
    move_to(BAT, 202);
    set_ammo(SCOUT, 5);
    set_ammo(WOLF, 6);
    OK(ambit_component_write(world, trail, &handles[COMET], 1, (float[]){50, 0, 0}, 0, NULL));
    play_last_base_tick();
    resolve_fog_and_perches();

    // The traveller comes back, and has had no resolve since.
    OK(ambit_entity_import(world, DESC(ambit_import_desc, .bytes = travellers_export, .size = out->total), NULL));
}
