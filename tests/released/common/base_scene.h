// The base scene, which uses everything that format 1 can store. The files of 0.2.0 hold just this scene, and those of
// later releases add to it. It records how stored files were made, so what it builds must never change.
#pragma once

#include "files.h"

// User ids. Unit i has UNIT + i, and stands at x = 10 i, with the number of the tick as its z.
enum { UNIT = 100, UNITS = 100, SHIP = 300, WALL = 400, PIN = 500, PURSE = 600, SWORD = 601, SECRET = 602 };

static const ambit_observer player = 7, pilot = 8, trap = 20, gate = 21;
static const double hull_value[4] = {10, 20, 30, 2.5};
static const float bounds_value[6] = {700, 0, 700, -5, 2, 3};

static ambit_component position, health, age, hull, bounds, flat, poison;
static ambit_tag active, resting, red, blue, living, marked;
static ambit_set burning;
static ambit_archetype unit, ghost, ship, wall, pin, item;
static ambit_realm dungeon;
static ambit_interest interest;
static ambit_schedule schedule;
static ambit_entity handles[SECRET + 1]; // By user id.
static ambit_entity *const units = handles + UNIT;

static ambit_chunk chunk_list[ROOM];
static void *columns[ROOM];
static ambit_chunks chunks = {.struct_size = sizeof chunks, .capacity = ROOM, .chunks = chunk_list, .columns = columns};

// Adds to the age of each entity that is due the time that it is owed.
static void grow_older(void) {
    OUTPUT(ambit_plan, plan);
    OK(ambit_schedule_advance(world, schedule, 0.25, &plan));
    OK(ambit_schedule_get_chunks(world, schedule, 0, plan.job_count, &chunks));
    for (uint64_t c = 0; c < chunks.total; c++)
        for (uint32_t i = 0; i < chunk_list[c].count; i++)
            if (chunk_list[c].mask >> i & 1) ((double *)columns[c])[i] += chunk_list[c].elapsed[i];
}

static void register_all(void) {
#define COMPONENT(id, ...) OK(ambit_component_register(world, DESC(ambit_component_desc, .name = #id, __VA_ARGS__), &id))
    COMPONENT(position, .size = 12, .history = 4);
    COMPONENT(health, .size = 4, .history = 3, .default_value = &(uint32_t){100});
    COMPONENT(age, .size = 8);
    COMPONENT(hull, .size = 32, .alignment = 32);
    COMPONENT(bounds, .size = 24);
    COMPONENT(flat, .size = 8);
    COMPONENT(poison, .size = 4);
#define TAG(id) OK(ambit_tag_register(world, #id, &id))
    TAG(active), TAG(resting), TAG(red), TAG(blue), TAG(living), TAG(marked);
    OK(ambit_set_register(world, "br\xC3\xBBlant", &burning));
#define ARCHETYPE(id, ...) OK(ambit_archetype_register(world, DESC(ambit_archetype_desc, .name = #id, __VA_ARGS__), &id))
#define FIELD(id, ...) .components = &id, .component_count = 1, .field = DESC(ambit_field_desc, .component = id, __VA_ARGS__)
    ARCHETYPE(unit, .components = (ambit_component[]){position, health, age}, .component_count = 3, .tags = &living,
              .tag_count = 1, .partitions = (ambit_tag[]){active, resting, red, blue}, .partition_count = 4,
              .dimensions = (uint32_t[]){0, 0, 1, 1}, .categories = 5,
              .field = DESC(ambit_field_desc, .component = position, .shape = AMBIT_SHAPE_FIXED_SPHERE, .radius = 1));
    ARCHETYPE(ghost, FIELD(position, .shape = AMBIT_SHAPE_POINT));
    ARCHETYPE(ship, FIELD(hull, .shape = AMBIT_SHAPE_SPHERE, .format = AMBIT_FORMAT_DOUBLE3, .radius_offset = 24));
    ARCHETYPE(wall, FIELD(bounds, .shape = AMBIT_SHAPE_BOX, .layout = AMBIT_LAYOUT_CENTRE_HALF, .mode = AMBIT_MODE_STATIC,
                          .flags = AMBIT_BOX_ANY_ORDER));
    ARCHETYPE(pin, FIELD(flat, .format = AMBIT_FORMAT_FLOAT2));
    ARCHETYPE(item, .components = &health, .component_count = 1);
}

static void spawn(uint64_t id, ambit_archetype archetype, ambit_realm realm, ambit_component component, const void *value) {
    const ambit_column column = {component, 0, value};
    OK(ambit_entity_spawn(world, DESC(ambit_spawn_desc, .archetype = archetype, .realm = realm, .user_ids = &id,
                                      .columns = &column, .column_count = 1), &handles[id], 1));
}

static void populate(void) {
    const ambit_grid_desc *cube = DESC(ambit_grid_desc, .min = {-1, -2, -3}, .max = {100, 100, 100}, .cell_size = 20);
    OK(ambit_realm_create(world, cube, &dungeon));
    OK(ambit_realm_destroy(world, dungeon));
    OK(ambit_realm_create(world, cube, &dungeon));
    OK(ambit_events_configure(world, 2 * AMBIT_EVENT_REMOVED - 1));
    for (int i = 0; i < UNITS; i++) spawn((uint64_t)(UNIT + i), unit, 0, position, (float[]){10.0f * (float)i, 0, 1});
    spawn(SHIP, ship, dungeon, hull, hull_value);
    spawn(WALL, wall, 0, bounds, bounds_value);
    spawn(PIN, pin, 0, flat, (float[]){333, 0});
    spawn(PURSE, item, 0, health, &(uint32_t){11});
    spawn(SWORD, item, 0, health, &(uint32_t){12});
    OK(ambit_set_add(world, burning, &units[30], 2, NULL));
    OK(ambit_partition_move(world, blue, &units[3], 1, NULL));
    commit(1);
}

static void look_from(float x) {
    OK(ambit_observer_set_viewpoints(world, interest, 5, &player, DESC(ambit_points, .count = 1, .points = (float[]){x, 0, 4})));
}

static void set_up_interest(void) {
    const ambit_updates_desc *updates =
        DESC(ambit_updates_desc, .components = (ambit_component[]){position, health}, .component_count = 2,
             .archetypes = &unit, .costs = (uint32_t[]){12}, .cost_count = 1, .default_cost = 8, .falloff = 10, .owner_factor = 3);
    OK(ambit_interest_create(
        world,
        DESC(ambit_interest_desc, .ignored_axis = AMBIT_AXIS_Y, .viewpointless = AMBIT_VIEWPOINTLESS_NONE,
             .enter_budget = 50, .band_count = 2, .band_distances = (double[]){15, 40}, .band_periods = (uint32_t[]){1, 2},
             .filter = DESC(ambit_filter, .none_of = &pin, .none_of_count = 1, .no_category = 8), .updates = updates),
        &interest));
    OK(ambit_interest_set_radius(world, interest, 25, 5));
    OK(ambit_observer_add(world, interest, (ambit_observer[]){player, pilot}, 2));
    OK(ambit_observer_follow(world, interest, 0, &player, &units[2], 1, NULL));
    look_from(505);
    OK(ambit_observer_set_radii(world, interest, &player, 1, &(double){15}, 0));
    OK(ambit_observer_set_teams(world, interest, (ambit_observer[]){player, pilot}, 2, (uint64_t[]){1, 2}, 0));
    OK(ambit_observer_set_hysteresis(world, interest, &pilot, 1, &(double){2}, 0));
    OK(ambit_observer_set_realms(world, interest, &pilot, 1, &dungeon, 0));
    OK(ambit_trigger_set_spheres(
        world, interest, &trap,
        DESC(ambit_spheres, .count = 1, .centres = (float[]){300, 99, 0}, .radius = 40, .ignored_axis = AMBIT_AXIS_Y),
        DESC(ambit_filter, .any_of = &burning, .any_of_count = 1)));
    OK(ambit_trigger_set_boxes(
        world, interest, &gate,
        DESC(ambit_boxes, .count = 1, .layout = AMBIT_LAYOUT_MIN_MAX, .boxes = (float[]){595, -1, 0, 615, 1, 9}), NULL));

    const uint8_t yes = 1;
    OK(ambit_interest_set_owners(world, interest, &handles[PURSE], 1, &player, 0, NULL));
    OK(ambit_interest_set_private(world, interest, &handles[PURSE], 1, &yes, 0, NULL));
    OK(ambit_interest_set_parents(world, interest, &handles[SWORD], 1, &units[3], 0, NULL));
    OK(ambit_interest_set_attached(world, interest, &handles[SWORD], 1, &yes, 0, NULL));
    OK(ambit_interest_set_global(world, interest, &handles[WALL], 1, &yes, 0, NULL));
    OK(ambit_interest_set_teams(world, interest, &units[1], 1, &(uint64_t){2}, 0, NULL));
    OK(ambit_interest_set_weights(world, interest, &units[3], 1, &(double){50}, 0, NULL));
    OK(ambit_interest_set_ranges(world, interest, &units[20], 1, &(double){300}, 0, NULL));
    OK(ambit_interest_set_allies(world, interest, &units[70], 1, &(uint64_t){1}, 0, NULL));
    OK(ambit_interest_set_overrides(world, interest, AMBIT_OVERRIDE_HIDE, &units[50], 1, &player, 0, NULL));
    OK(ambit_interest_set_overrides(world, interest, AMBIT_OVERRIDE_SHOW, &units[99], 1, &player, 0, NULL));
}

static void set_up_dispatch(void) {
    OK(ambit_tiers_configure(world, DESC(ambit_tiers_desc, .count = 2, .periods = (uint32_t[]){1, 4},
                                         .distances = (double[]){100, 0}, .default_tier = 1, .hysteresis = 10)));
    OK(ambit_tiers_set_viewpoints(world, DESC(ambit_points, .count = 1, .points = (float[]){1, 2, 3})));
    OK(ambit_tiers_paint(world, DESC(ambit_boxes, .count = 1, .layout = AMBIT_LAYOUT_MIN_MAX,
                                     .boxes = (float[]){900, 0, 0, 990, 0, 9}), &(uint32_t){0}, 0));
    OK(ambit_realm_set_sleep(world, dungeon, AMBIT_SLEEP_UNWATCHED));
    const ambit_selection *aging =
        DESC(ambit_selection, .flags = AMBIT_SELECT_IN_REALM, .columns = &(ambit_access){age, AMBIT_ACCESS_WRITE},
             .column_count = 1, .filter = DESC(ambit_filter, .all_of = &active, .all_of_count = 1));
    OK(ambit_schedule_create(
        world, DESC(ambit_schedule_desc, .flags = AMBIT_SCHEDULE_CHECKERBOARD, .selection = aging, .reach = 5), &schedule));
}

static void march(int tick) {
    grow_older();
    for (int i = 0; i < UNITS; i++)
        OK(ambit_component_write(world, position, &units[i], 1, (float[]){10.0f * (float)i, 0, (float)tick}, 0, NULL));
}

// Tick 4, which has events of every kind.
static void play_last_base_tick(void) {
    march(4);
    OK(ambit_component_write(world, health, &units[3], 1, &(uint32_t){40}, 0, NULL));
    spawn(SECRET, item, 0, health, &(uint32_t){13});
    OK(ambit_entity_despawn(world, &units[99], 1, NULL));
    OK(ambit_entity_change(world, DESC(ambit_change_desc, .add = &poison, .add_count = 1, .column_count = 1,
                                       .columns = &(ambit_column){poison, 0, &(uint32_t){9}}), &units[5], 1, NULL));
    OK(ambit_entity_change(world, DESC(ambit_change_desc, .remove = &health, .remove_count = 1), &units[6], 1, NULL));
    OK(ambit_entity_change(world, DESC(ambit_change_desc, .archetype = ghost), &units[7], 1, NULL));
    OK(ambit_partition_move(world, resting, &units[8], 1, NULL));
    OK(ambit_realm_move(world, dungeon, &units[9], 1, NULL));
    OK(ambit_set_remove(world, burning, &units[30], 1, NULL));
    OK(ambit_set_add(world, burning, &units[32], 1, NULL));
    commit(4);
    OK(ambit_interest_set_private(world, interest, &handles[SECRET], 1, &(uint8_t){1}, 0, NULL));
    OK(ambit_interest_set_overrides(world, interest, AMBIT_OVERRIDE_SHOW, &units[80], 1, &player, 0, NULL));
    look_from(500);
    OK(ambit_interest_resolve(world, interest));
}

// Creates the world and plays tick 1. `plane` is an AMBIT_PLANE_ flag.
static void start_base_scene(uint32_t plane) {
    OK(ambit_world_create(NULL, &world));
    OK(ambit_grid_configure(world, DESC(ambit_grid_desc, .flags = plane, .max = {1000, 0, 1000}, .cell_size = 50)));
    register_all();
    populate();
    set_up_interest();
    set_up_dispatch();
    OK(ambit_entity_change(world, DESC(ambit_change_desc, .add = &marked, .add_count = 1), &units[4], 1, NULL));
    OK(ambit_selection_get_chunks(
        world, DESC(ambit_selection, .columns = &(ambit_access){flat, AMBIT_ACCESS_WRITE}, .column_count = 1), &chunks));
    *(float *)columns[0] = INFINITY;
    EXPECT(ambit_world_commit(world, NULL) == AMBIT_WARNING_INVALID_SHAPE);
}

// Tick 2 or 3.
static void play_base_tick(int tick) {
    march(tick);
    commit((uint64_t)tick);
    OK(ambit_interest_resolve(world, interest));
    OK(ambit_interest_take_updates(world, interest, &player, 1, NULL, &results, NULL));
}

// The user ids of the entities to export. The sword goes too, as a descendant.
#define BASE_PARTY 101, 102, 103, 104, 105, 106, 120, 132, 150, 170, 180, SHIP, WALL, PURSE

// Exports the entities that have the listed user ids, and gives the number of bytes.
#define EXPORT(desc, ...) export_entities(desc, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__}) / sizeof(int))

static uint64_t export_entities(const ambit_export_desc *desc, const int *user_ids, uint32_t count) {
    ambit_entity chosen[ROOM];
    for (uint32_t i = 0; i < count; i++) chosen[i] = handles[user_ids[i]];
    ambit_bytes *out = DESC(ambit_bytes, .bytes = bytes, .capacity = sizeof bytes);
    OK(ambit_entity_export(world, desc, chosen, count, out, NULL));
    return out->total;
}
