/* The calls of a first program, and the mistakes that it is likely to make. */
#include <ambit.h>
#include <math.h>
#include <string.h>

#include "tally.h"

enum { COUNT = 100, PLAYER = 7 };

typedef struct {
    uint64_t network_id;
    float position[3];
} unit;

static ambit_world *world;
static ambit_component position;
static ambit_archetype archetype;
static unit units[COUNT];
static ambit_entity entities[COUNT];

static int says(const char *words) { return strstr(ambit_world_message(world), words) != NULL; }

static void set_up(void) {
    ambit_grid_desc grid = {
        sizeof grid, .min = {-1000, 0, -1000}, .max = {1000, 0, 1000}, .cell_size = 48};
    ambit_component_desc component = {sizeof component, .name = "Position", .size = 12};
    EXPECT(ambit_component_register(world, &component, &position) == AMBIT_OK);

    ambit_field_desc field = {sizeof field, .component = position};
    ambit_archetype_desc desc = {
        sizeof desc, .name = "Unit", .components = &position, .component_count = 1, .field = &field};
    EXPECT(ambit_archetype_register(world, &desc, &archetype) == AMBIT_ERROR_STATE);
    EXPECT(says("Unit") && says("grid"));
    EXPECT(ambit_grid_configure(world, &grid) == AMBIT_OK);
    EXPECT(ambit_archetype_register(world, &desc, &archetype) == AMBIT_OK);
}

/* Unit i stands at x = 10 i. */
static void spawn(void) {
    for (int i = 0; i < COUNT; i++) units[i] = (unit){1000 + i, {10.0f * i, 0, 0}};
    ambit_column column = {position, sizeof(unit), units[0].position};
    ambit_spawn_desc desc = {sizeof desc,
                             .archetype = archetype,
                             .columns = &column,
                             .column_count = 1,
                             .user_ids = &units[0].network_id,
                             .user_id_stride = sizeof(unit)};
    units[61].position[1] = NAN;
    EXPECT(ambit_entity_spawn(world, &desc, entities, COUNT) == AMBIT_ERROR_ARGUMENT);
    EXPECT(says("ambit_entity_spawn") && says("61"));
    units[61].position[1] = 0;
    EXPECT(ambit_entity_spawn(world, &desc, NULL, COUNT) == AMBIT_ERROR_ARGUMENT);
    EXPECT(ambit_entity_spawn(world, &desc, entities, COUNT) == AMBIT_OK);
    EXPECT(ambit_world_commit(world, NULL) == AMBIT_OK);
}

static void query(void) {
    uint64_t ids[4] = {0};
    ambit_spheres blast = {sizeof blast, .count = 1, .centres = units[50].position, .radius = 10};
    ambit_results hits = {sizeof hits, .capacity = 2, .user_ids = ids};
    EXPECT(ambit_query_radius(world, &blast, NULL, NULL, &hits) == AMBIT_ERROR_TOO_SMALL);
    EXPECT(hits.total == 3 && ids[2] == 0);
    hits.capacity = 3;
    EXPECT(ambit_query_radius(world, &blast, NULL, NULL, &hits) == AMBIT_OK);
    EXPECT(ids[0] + ids[1] + ids[2] == 1049 + 1050 + 1051 && ids[3] == 0);
}

static void replicate(void) {
    ambit_interest interest;
    ambit_observer player = PLAYER;
    ambit_events events = {.struct_size = sizeof events};
    EXPECT(ambit_interest_create(world, NULL, &interest) == AMBIT_OK);
    EXPECT(ambit_interest_get_entered(world, interest, player, &events) == AMBIT_ERROR_UNKNOWN);
    EXPECT(ambit_observer_add(world, interest, &player, 1) == AMBIT_OK);
    EXPECT(ambit_observer_follow(world, interest, 0, &player, entities, 1, NULL) == AMBIT_OK);
    EXPECT(ambit_interest_resolve(world, interest) == AMBIT_OK);
    EXPECT(ambit_interest_get_entered(world, interest, player, &events) == AMBIT_OK);
    EXPECT(events.count == 10);

    units[3].position[2] = 500;
    EXPECT(ambit_component_write(world, position, entities, COUNT, units[0].position, sizeof(unit),
                                 NULL) == AMBIT_OK);
    EXPECT(ambit_world_commit(world, NULL) == AMBIT_OK);
    EXPECT(ambit_interest_resolve(world, interest) == AMBIT_OK);
    EXPECT(ambit_interest_get_left(world, interest, player, &events) == AMBIT_OK);
    EXPECT(events.count == 1 && events.user_ids[0] == 1003 &&
           events.reasons[0] == AMBIT_REASON_DISTANCE);
}

static void despawn(void) {
    float read[2][3];
    uint8_t skipped[2];
    EXPECT(ambit_entity_despawn(world, entities, 1, NULL) == AMBIT_OK);
    EXPECT(ambit_world_commit(world, NULL) == AMBIT_OK);
    EXPECT(ambit_entity_despawn(world, entities, 1, NULL) == AMBIT_OK);
    EXPECT(ambit_component_read(world, position, entities, 2, read, 0, NULL) == AMBIT_ERROR_ENTITY);
    EXPECT(ambit_component_read(world, position, entities, 2, read, 0, skipped) ==
           AMBIT_WARNING_SKIPPED);
    EXPECT(skipped[0] == 1 && skipped[1] == 0 && read[1][0] == 10);
}

int main(void) {
    EXPECT(ambit_abi_version() == AMBIT_ABI_VERSION);
    EXPECT(ambit_world_commit(NULL, NULL) == AMBIT_ERROR_ARGUMENT);
    if (!EXPECT(ambit_world_create(NULL, &world) == AMBIT_OK)) return finish();
    set_up();
    spawn();
    query();
    replicate();
    despawn();
    EXPECT(ambit_world_check(world) == AMBIT_OK);
    EXPECT(ambit_world_destroy(world) == AMBIT_OK);
    return finish();
}
