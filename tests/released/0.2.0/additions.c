// A host written against the released header beside it. With saves.c it calls every function that this
// release added, and checks only what that header promises. Add to it; change nothing.

#include "expect.h"

#define UNITS 4

static ambit_component position;
static ambit_set burning;
static ambit_archetype unit;
// Unit i has the user id 100 + i. It stands at x = 10 i, and at z = 0 in tick 1 and z = 8 in tick 2.
static ambit_entity units[UNITS];

static void set_up(void) {
    EXPECT(ambit_abi_version() >= AMBIT_ABI_VERSION);
    OK(ambit_world_create(NULL, &world));
    OK(ambit_grid_configure(world, DESC(ambit_grid_desc, .max = {100, 0, 100}, .cell_size = 16)));
    OK(ambit_component_register(world, DESC(ambit_component_desc, .name = "Position", .size = 12, .history = 4),
                                &position));
    OK(ambit_set_register(world, "Burning", &burning));
    OK(ambit_archetype_register(world,
                                DESC(ambit_archetype_desc, .name = "Unit", .components = &position,
                                     .component_count = 1, .field = DESC(ambit_field_desc, .component = position)),
                                &unit));
    OK(ambit_entity_spawn(world, DESC(ambit_spawn_desc, .archetype = unit, .user_ids = (uint64_t[]){100, 101, 102, 103}),
                          units, UNITS));
    OK(ambit_set_add(world, burning, &units[2], 1, NULL));
    for (int tick = 1; tick <= 2; tick++) {
        for (int i = 0; i < UNITS; i++) {
            const float place[3] = {10.0f * (float)i, 0, 8.0f * (float)(tick - 1)};
            OK(ambit_component_write(world, position, &units[i], 1, place, 0, NULL));
        }
        commit((uint64_t)tick);
    }
}

static void within(float x, float y, float z, double radius, uint32_t axis, const ambit_query_options *options) {
    const float centre[] = {x, y, z};
    OK(ambit_query_radius(
        world, DESC(ambit_spheres, .count = 1, .centres = centre, .radius = radius, .ignored_axis = axis, .options = options),
        NULL, NULL, &results));
}

static void query_options(void) {
    within(10, 500, 8, 1, AMBIT_AXIS_Y, NULL);
    EXPECT(FOUND(101));
    within(15, 0, 8, 99, 0, DESC(ambit_query_options, .directions = (float[]){1, 0, 0}, .half_angle = 0.5));
    EXPECT(FOUND(102, 103));
    within(30, 0, 2, 0.5, 0, DESC(ambit_query_options, .flags = AMBIT_QUERY_PAST, .tick = 1, .fraction = 0.25, .jump = 9));
    EXPECT(FOUND(103));
    const ambit_filter *filters[] = {NULL, DESC(ambit_filter, .any_of = &burning, .any_of_count = 1)};
    within(0, 0, 0, 99, 0,
           DESC(ambit_query_options, .filters = filters, .filter_count = 2, .filter_indices = (uint32_t[]){1}));
    EXPECT(FOUND(102));

    float place[3] = {0};
    const ambit_hit_column column = {.component = position, .values = place};
    OK(ambit_query_nearest(world, DESC(ambit_points, .count = 1, .points = (float[]){28, 0, 0}), 1, INFINITY, NULL, NULL,
                           DESC(ambit_results, .capacity = 1, .columns = &column, .column_count = 1)));
    EXPECT(place[0] == 30 && place[2] == 8);
}

static void pairs(void) {
    double distances[2] = {0};
    ambit_pairs *close = DESC(ambit_pairs, .capacity = 2, .second_user_ids = found_ids, .distances = distances);
    const ambit_filter *on_fire = DESC(ambit_filter, .all_of = &burning, .all_of_count = 1);
    const ambit_filter *any_unit = DESC(ambit_filter, .all_of = &unit, .all_of_count = 1);
    OK(ambit_query_pairs(world, DESC(ambit_pairs_desc, .first = on_fire, .second = any_unit, .distance = 12), close));
    EXPECT(ARE(found_ids, close->total, 101, 103) && distances[0] == 10 && distances[1] == 10);
}

static uint64_t checksum(void) {
    uint64_t sum = 0;
    OK(ambit_world_checksum(world, DESC(ambit_checksum_desc, .flags = AMBIT_CHECKSUM_COMPONENTS, .components = &position,
                                        .component_count = 1), &sum));
    return sum;
}

static void snapshots(void) {
    ambit_snapshot snapshot = 0;
    const uint64_t before = checksum();
    OK(ambit_snapshot_create(world, &snapshot));
    OK(ambit_snapshot_take(world, snapshot));
    OK(ambit_entity_despawn(world, units, 1, NULL));
    OK(ambit_realm_regrid(world, 0, DESC(ambit_grid_desc, .max = {100, 0, 100}, .cell_size = 50)));
    commit(3);
    OUTPUT(ambit_grid_desc, grid);
    OK(ambit_realm_describe(world, 0, &grid));
    EXPECT(checksum() != before && grid.cell_size == 50);

    OK(ambit_snapshot_restore(world, snapshot));
    OK(ambit_realm_describe(world, 0, &grid));
    EXPECT(checksum() == before && grid.cell_size == 16);
    OK(ambit_snapshot_destroy(world, snapshot));
    EXPECT(ambit_snapshot_restore(world, snapshot) == AMBIT_ERROR_UNKNOWN);
}

static void updates(void) {
    const ambit_observer player = 7;
    ambit_interest interest = 0;
    const ambit_updates_desc *kept = DESC(ambit_updates_desc, .components = &position, .component_count = 1, .default_cost = 10);
    OK(ambit_interest_create(world, DESC(ambit_interest_desc, .updates = kept), &interest));
    OK(ambit_observer_add(world, interest, &player, 1));
    OK(ambit_observer_follow(world, interest, 0, &player, units, 1, NULL));
    OK(ambit_interest_resolve(world, interest));

    const ambit_budget *packet = DESC(ambit_budget, .flags = AMBIT_BUDGET_SIZE, .size = 35);
    OK(ambit_interest_take_updates(world, interest, &player, 1, packet, &results, NULL));
    EXPECT(FOUND(100, 101, 102));
    OK(ambit_interest_return_updates(world, interest, &units[1], 1, &player, 0));
    OK(ambit_interest_take_updates(world, interest, &player, 1, packet, &results, NULL));
    EXPECT(FOUND(101, 103));
}

static void merging(void) {
    static char bytes[4096];
    ambit_bytes *exported = DESC(ambit_bytes, .bytes = bytes, .capacity = sizeof bytes);
    const uint64_t before = checksum();
    OK(ambit_entity_export(world, NULL, units, 1, exported, NULL));
    OK(ambit_component_write(world, position, units, 1, (float[]){55, 0, 55}, 0, NULL));
    commit(3);
    OK(ambit_entity_import(world, DESC(ambit_import_desc, .flags = AMBIT_IMPORT_MERGE, .bytes = bytes, .size = exported->total),
                           NULL));
    commit(4);
    EXPECT(checksum() == before);
    EXPECT(ambit_world_load(world, DESC(ambit_load_desc, .bytes = bytes, .size = 40)) == AMBIT_ERROR_SAVE);
}

int main(void) {
    set_up();
    query_options();
    pairs();
    snapshots();
    updates();
    merging();
    ambit_world_destroy(world);
    return report();
}
