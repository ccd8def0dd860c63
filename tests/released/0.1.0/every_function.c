// A host written against the released header beside it. It calls every function, and checks only
// what that header promises, so it must pass with every later library. Add to it; change nothing.

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ambit.h"

#define UNITS 8
#define ROOM 64
#define PLAYER 7
#define ZONE 9

// A descriptor with its struct_size set, as an expression.
#define DESC(type, ...) (&(type){.struct_size = sizeof(type), __VA_ARGS__})
#define OUTPUT(type, name) type name = {.struct_size = sizeof(type)}
#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == AMBIT_OK)

static int passed, failed;
static ambit_world *world;
static ambit_component position, health;
static ambit_tag active, resting;
static ambit_set burning;
static ambit_archetype unit;
static ambit_interest interest;

// Unit i stands at x = 10 i, and has the user id 100 + i.
static ambit_entity units[UNITS];
static const float origin[3] = {0, 0, 0};
static const ambit_observer player = PLAYER, zone = ZONE;

static ambit_entity found[ROOM];
static uint64_t found_ids[ROOM];
static ambit_results results = {
    .struct_size = sizeof results, .capacity = ROOM, .entities = found, .user_ids = found_ids};

static void expect(int holds, const char *condition, int line) {
    if (holds) {
        passed++;
        return;
    }
    failed++;
    printf("line %d: %s\n  last message: %s\n", line, condition, ambit_world_message(world));
}

// The units among `results`, as one bit each.
static unsigned found_units(void) {
    unsigned bits = 0;
    for (uint64_t hit = 0; hit < results.total && hit < ROOM; hit++)
        for (unsigned i = 0; i < UNITS; i++)
            if (found[hit] == units[i] && found_ids[hit] == 100 + i) bits |= 1u << i;
    return bits;
}

static void commit(void) { OK(ambit_world_commit(world, NULL)); }

static void run_in_order(void *context, ambit_task task, void *data, uint32_t count) {
    (void)context;
    for (uint32_t i = 0; i < count; i++) task(data, i);
}

static void set_up(void) {
    EXPECT(ambit_abi_version() >= AMBIT_ABI_VERSION);
    EXPECT(strchr(ambit_version_text(), '.') != NULL);
    EXPECT(strcmp(ambit_status_text(AMBIT_OK), ambit_status_text(AMBIT_ERROR_BUSY)) != 0);

    OK(ambit_world_create(DESC(ambit_world_desc, .workers = 2, .parallel_for = run_in_order), &world));
    OK(ambit_grid_configure(
        world, DESC(ambit_grid_desc, .min = {-100, 0, -100}, .max = {100, 0, 100}, .cell_size = 16)));

    const uint32_t full = 100;
    OK(ambit_component_register(world, DESC(ambit_component_desc, .name = "Position", .size = 12), &position));
    OK(ambit_component_register(
        world, DESC(ambit_component_desc, .name = "Health", .size = 4, .history = 4, .default_value = &full),
        &health));
    OK(ambit_tag_register(world, "Active", &active));
    OK(ambit_tag_register(world, "Resting", &resting));
    OK(ambit_set_register(world, "Burning", &burning));
    EXPECT(ambit_set_register(world, "Burning", &(ambit_set){0}) == AMBIT_ERROR_STATE);
    EXPECT(strstr(ambit_world_message(world), "ambit_set_register") != NULL);

    const ambit_component components[] = {position, health};
    const ambit_tag partitions[] = {active, resting};
    OK(ambit_archetype_register(
        world,
        DESC(ambit_archetype_desc, .name = "Unit", .components = components, .component_count = 2,
             .partitions = partitions, .partition_count = 2,
             .field = DESC(ambit_field_desc, .component = position)),
        &unit));
}

static void spawning(void) {
    float places[UNITS][3] = {{0}};
    uint64_t ids[UNITS];
    for (unsigned i = 0; i < UNITS; i++) {
        places[i][0] = 10.0f * (float)i;
        ids[i] = 100 + i;
    }
    const ambit_column column = {position, 0, places};
    OK(ambit_events_configure(world, AMBIT_EVENT_SPAWNED | AMBIT_EVENT_DESPAWNED));
    OK(ambit_entity_spawn(
        world, DESC(ambit_spawn_desc, .archetype = unit, .columns = &column, .column_count = 1, .user_ids = ids),
        units, UNITS));
    OK(ambit_world_commit(world, DESC(ambit_commit_desc, .flags = AMBIT_COMMIT_TICK, .tick = 1)));

    OUTPUT(ambit_events, events);
    OK(ambit_events_get(world, AMBIT_EVENT_SPAWNED, &events));
    EXPECT(events.count == UNITS && events.to[0] == unit);
}

static void components_and_history(void) {
    const uint32_t hurt = 40;
    uint32_t values[2] = {0, 0};
    OK(ambit_component_write(world, health, &units[1], 1, &hurt, AMBIT_STRIDE_REPEAT, NULL));
    OK(ambit_world_commit(world, DESC(ambit_commit_desc, .flags = AMBIT_COMMIT_TICK, .tick = 2)));
    OK(ambit_component_read(world, health, units, 2, values, 0, NULL));
    EXPECT(values[0] == 100 && values[1] == 40);
    OK(ambit_history_read(world, health, 1, units, 2, values, 0, NULL));
    EXPECT(values[0] == 100 && values[1] == 100);
    OK(ambit_history_list_changed(world, health, 1, &results));
    EXPECT(found_units() == 0x02);
}

static void a_job_on_a_stage(void) {
    ambit_world *stage = NULL;
    ambit_entity extra = 0;
    OK(ambit_stage_create(world, &stage));
    OK(ambit_entity_reserve(world, unit, &extra, 1));
    OK(ambit_stage_set_job(stage, 1));
    OK(ambit_entity_spawn_reserved(stage, DESC(ambit_spawn_desc, .archetype = unit), &extra, 1));
    commit();
    OK(ambit_entity_despawn(stage, &extra, 1, NULL));
    commit();

    OUTPUT(ambit_events, events);
    OK(ambit_events_get(world, AMBIT_EVENT_DESPAWNED, &events));
    EXPECT(events.count == 1 && events.entities[0] == extra);
    uint8_t skipped = 0;
    EXPECT(ambit_set_add(world, burning, &extra, 1, NULL) == AMBIT_ERROR_ENTITY);
    EXPECT(ambit_set_add(world, burning, &extra, 1, &skipped) == AMBIT_WARNING_SKIPPED && skipped == 1);
}

static void partitions_and_sets(void) {
    OK(ambit_partition_move(world, resting, &units[7], 1, NULL));
    OK(ambit_set_add(world, burning, units, 3, NULL));
    OK(ambit_set_remove(world, burning, units, 1, NULL));
    commit();

    ambit_tag partition = 0;
    OK(ambit_entity_describe(world, &units[7], 1, DESC(ambit_descriptions, .partitions = &partition), NULL));
    EXPECT(partition == resting);
    const ambit_filter *on_fire = DESC(ambit_filter, .all_of = &burning, .all_of_count = 1);
    uint8_t matches[2] = {9, 9};
    OK(ambit_entity_test(world, on_fire, units, 2, matches, NULL));
    EXPECT(matches[0] == 0 && matches[1] == 1);
    OK(ambit_selection_list(world, DESC(ambit_selection, .filter = on_fire), &results));
    EXPECT(found_units() == 0x06);

    OK(ambit_set_clear(world, burning));
    commit();
    OK(ambit_selection_list(world, DESC(ambit_selection, .filter = on_fire), &results));
    EXPECT(results.total == 0);
}

static void writing_in_place(void) {
    const ambit_access access = {position, AMBIT_ACCESS_WRITE};
    ambit_chunk chunk = {0};
    void *column = NULL;
    ambit_chunks *chunks = DESC(ambit_chunks, .capacity = 1, .chunks = &chunk, .columns = &column);
    OK(ambit_selection_get_chunks(
        world,
        DESC(ambit_selection, .columns = &access, .column_count = 1,
             .filter = DESC(ambit_filter, .all_of = &resting, .all_of_count = 1)),
        chunks));
    EXPECT(chunks->total == 1 && chunk.count == 1 && chunk.mask == 1 && chunk.entities[0] == units[7]);
    if (!column) return;

    *(float *)column = NAN;
    EXPECT(ambit_world_commit(world, NULL) == AMBIT_WARNING_INVALID_SHAPE);
    OK(ambit_entity_list_invalid(world, &results));
    EXPECT(found_units() == 0x80);
    OK(ambit_component_write(world, position, &units[7], 1, (float[]){70, 0, 0}, 0, NULL));
    commit();
}

static void queries(void) {
    const ambit_spheres *sphere = DESC(ambit_spheres, .count = 1, .centres = origin, .radius = 20);
    OK(ambit_query_radius(world, sphere, NULL, &units[0], &results));
    EXPECT(found_units() == 0x06);
    ambit_results *cramped = DESC(ambit_results, .capacity = 1, .entities = found);
    EXPECT(ambit_query_radius(world, sphere, NULL, NULL, cramped) == AMBIT_ERROR_TOO_SMALL);
    EXPECT(cramped->total == 3);

    const double box[] = {35, 0, 0, 5, 1, 1};
    OK(ambit_query_box(
        world,
        DESC(ambit_boxes, .count = 1, .boxes = box, .format = AMBIT_FORMAT_DOUBLE3,
             .layout = AMBIT_LAYOUT_CENTRE_HALF),
        NULL, NULL, &results));
    EXPECT(found_units() == 0x18);

    const float from[] = {65, 0, 0}, west[] = {-2, 0, 0};
    double distance = 0;
    OK(ambit_query_ray(
        world, DESC(ambit_rays, .count = 1, .origins = from, .directions = west, .length = INFINITY, .radius = 1),
        AMBIT_RAY_FIRST, NULL, NULL, DESC(ambit_results, .capacity = 1, .entities = found, .distances = &distance)));
    EXPECT(found[0] == units[6] && distance == 4);

    OK(ambit_query_nearest(world, DESC(ambit_points, .count = 1, .points = (float[]){41, 0, 0}), 2, INFINITY,
                           NULL, NULL, &results));
    EXPECT(results.total == 2 && found[0] == units[4] && found[1] == units[5]);

    // An orthographic view of the cube from -16 to 16.
    const float matrix[16] = {[0] = 0.0625f, [5] = 0.0625f, [10] = 0.0625f, [15] = 1};
    float planes[24];
    OK(ambit_frustum_from_matrix(world, matrix, AMBIT_FORMAT_FLOAT3, AMBIT_DEPTH_MINUS_ONE_TO_ONE, planes));
    OK(ambit_query_frustum(world, DESC(ambit_frusta, .count = 1, .planes = planes, .plane_count = 6), NULL, NULL,
                           &results));
    EXPECT(found_units() == 0x03);
}

// Resolves, and returns the units that an observer or a trigger then holds.
static unsigned seen_by(ambit_observer observer) {
    OK(ambit_interest_resolve(world, interest));
    OK(ambit_interest_list_visible(world, interest, &observer, 1, &results));
    return found_units();
}

static void observers(void) {
    OK(ambit_interest_create(world, NULL, &interest));
    OK(ambit_interest_set_radius(world, interest, 15, 0));
    OK(ambit_observer_add(world, interest, &player, 1));
    OK(ambit_observer_set_viewpoints(world, interest, 0, &player, DESC(ambit_points, .count = 1, .points = origin)));
    EXPECT(seen_by(PLAYER) == 0x03);
    OUTPUT(ambit_events, events);
    OK(ambit_interest_get_entered(world, interest, PLAYER, &events));
    EXPECT(events.count == 2 && events.reasons[0] == AMBIT_REASON_DISTANCE);
    OK(ambit_interest_list_due(world, interest, &player, 1, &results));
    EXPECT(found_units() == 0x03);
    OK(ambit_interest_list_observers(world, interest, &units[1], 1, &results, NULL));
    EXPECT(results.total == 1 && found_ids[0] == PLAYER);

    OK(ambit_observer_set_radii(world, interest, &player, 1, &(double){5}, 0));
    OK(ambit_observer_set_hysteresis(world, interest, &player, 1, &(double){5}, 0));
    EXPECT(seen_by(PLAYER) == 0x03);
    OK(ambit_observer_unset(world, interest, AMBIT_SETTING_HYSTERESIS, &player, 1));
    EXPECT(seen_by(PLAYER) == 0x01);
    OK(ambit_interest_get_left(world, interest, PLAYER, &events));
    EXPECT(events.count == 1 && events.user_ids[0] == 101);

    OK(ambit_observer_follow(world, interest, 1, &player, &units[7], 1, NULL));
    EXPECT(seen_by(PLAYER) == 0x81);
    OK(ambit_observer_remove_viewpoints(world, interest, 1, &player, 1));
    EXPECT(seen_by(PLAYER) == 0x01);
}

static void rules(void) {
    OK(ambit_interest_set_owners(world, interest, &units[1], 1, &player, 0, NULL));
    OK(ambit_interest_set_overrides(world, interest, AMBIT_OVERRIDE_SHOW, &units[2], 1, &player, 0, NULL));
    OK(ambit_interest_set_parents(world, interest, &units[3], 1, &units[0], 0, NULL));
    OK(ambit_interest_set_global(world, interest, &units[4], 1, &(uint8_t){1}, 0, NULL));
    OK(ambit_interest_set_ranges(world, interest, &units[5], 1, &(double){50}, 0, NULL));
    EXPECT(seen_by(PLAYER) == 0x3F);
    OUTPUT(ambit_explanation, why);
    OK(ambit_interest_explain(world, interest, PLAYER, units[1], &why));
    EXPECT(why.seen == 1 && why.reason == AMBIT_REASON_OWNED && why.distance == 10);

    OK(ambit_interest_unset(world, interest, AMBIT_SETTING_OWNER | AMBIT_SETTING_RANGE, units, UNITS, NULL));
    OK(ambit_observer_set_teams(world, interest, &player, 1, &(uint64_t){1}, 0));
    OK(ambit_interest_set_teams(world, interest, &units[4], 1, &(uint64_t){2}, 0, NULL));
    EXPECT(seen_by(PLAYER) == 0x0D);

    uint8_t known = 0;
    OK(ambit_observer_forget(world, interest, &player, 1, &known));
    EXPECT(known == 1);
    OK(ambit_interest_destroy(world, interest));
    EXPECT(ambit_interest_resolve(world, interest) == AMBIT_ERROR_UNKNOWN);
}

static void triggers(void) {
    OK(ambit_interest_create(world, NULL, &interest));
    OK(ambit_trigger_set_spheres(world, interest, &zone,
                                 DESC(ambit_spheres, .count = 1, .centres = origin, .radius = 10), NULL));
    EXPECT(seen_by(ZONE) == 0x03);
    const float box[] = {55, -1, -1, 75, 1, 1};
    OK(ambit_trigger_set_boxes(world, interest, &zone,
                               DESC(ambit_boxes, .count = 1, .boxes = box, .layout = AMBIT_LAYOUT_MIN_MAX), NULL));
    EXPECT(seen_by(ZONE) == 0xC0);
    OUTPUT(ambit_interest_stats, stats);
    OK(ambit_interest_get_stats(world, interest, &stats));
    EXPECT(stats.observers == 1 && stats.positioned_entities == UNITS);
}

// Advances a schedule by half a second, and returns how many entities its chunks then hold.
static unsigned advance(ambit_schedule schedule) {
    OUTPUT(ambit_plan, plan);
    ambit_chunk due[UNITS];
    ambit_chunks *chunks = DESC(ambit_chunks, .capacity = UNITS, .chunks = due);
    OK(ambit_schedule_advance(world, schedule, 0.5, &plan));
    OK(ambit_schedule_get_chunks(world, schedule, 0, plan.job_count, chunks));
    unsigned count = 0;
    for (uint64_t c = 0; c < chunks->total && c < UNITS; c++)
        for (uint32_t slot = 0; slot < due[c].count; slot++)
            if (due[c].mask >> slot & 1) count += due[c].elapsed[slot] == 0.5;
    EXPECT(count == plan.entity_count);
    return count;
}

static void dispatch(void) {
    const uint32_t periods[] = {1, AMBIT_PERIOD_NEVER}, running = 0;
    const double distances[] = {1, 1000};
    OK(ambit_tiers_configure(
        world, DESC(ambit_tiers_desc, .count = 2, .periods = periods, .distances = distances, .default_tier = 1)));
    ambit_schedule schedule = 0;
    OK(ambit_schedule_create(
        world,
        DESC(ambit_schedule_desc, .selection = DESC(ambit_selection, .flags = 0),
             .flags = AMBIT_SCHEDULE_CHECKERBOARD, .reach = 4),
        &schedule));
    EXPECT(advance(schedule) == 0);

    // Unit 2 is alone in its cell, and well inside it.
    OK(ambit_tiers_set_viewpoints(world, DESC(ambit_points, .count = 1, .points = (float[]){20, 0, 0})));
    EXPECT(advance(schedule) == 1);
    const float box[] = {-100, -1, -100, 100, 1, 100};
    OK(ambit_tiers_paint(world, DESC(ambit_boxes, .count = 1, .boxes = box, .layout = AMBIT_LAYOUT_MIN_MAX),
                         &running, 0));
    EXPECT(advance(schedule) == UNITS);
    OK(ambit_realm_set_sleep(world, 0, AMBIT_SLEEP_ALWAYS));
    EXPECT(advance(schedule) == 0);
    OK(ambit_schedule_destroy(world, schedule));
}

static void telemetry(void) {
    OUTPUT(ambit_telemetry, figures);
    OK(ambit_telemetry_get(world, 0, &figures));
    EXPECT(figures.entities == UNITS && figures.queries > 0);

    static char buffer[1 << 16];
    ambit_text *text = DESC(ambit_text, .capacity = sizeof buffer, .text = buffer);
    double cell_size = 0;
    OK(ambit_telemetry_advise(world, 0, &cell_size, text));
    EXPECT(cell_size > 0 && text->total == strlen(buffer) + 1);
    OK(ambit_debug_get_svg(world, 0, AMBIT_LAYER_CELLS | AMBIT_LAYER_ENTITIES, text));
    EXPECT(strstr(buffer, "<svg") != NULL);
    static double ends[1024][6];
    ambit_lines *lines = DESC(ambit_lines, .capacity = 1024, .ends = ends[0]);
    OK(ambit_debug_get_lines(world, 0, AMBIT_LAYER_CELLS, lines));
    EXPECT(lines->total > 0);

    OK(ambit_telemetry_reset(world));
    OK(ambit_telemetry_get(world, 0, &figures));
    EXPECT(figures.entities == UNITS && figures.queries == 0);
}

static void realms(void) {
    ambit_realm dungeon = 0;
    OK(ambit_realm_create(world, DESC(ambit_grid_desc, .max = {64, 64, 64}, .cell_size = 8), &dungeon));
    OK(ambit_realm_move(world, dungeon, units, 2, NULL));
    commit();
    OK(ambit_observer_add(world, interest, &player, 1));
    OK(ambit_observer_set_realms(world, interest, &player, 1, &dungeon, 0));
    EXPECT(seen_by(PLAYER) == 0x03);
    OK(ambit_interest_configure(world, interest, DESC(ambit_interest_desc, .viewpointless = AMBIT_VIEWPOINTLESS_NONE)));
    EXPECT(seen_by(PLAYER) == 0);
    OK(ambit_realm_destroy(world, dungeon));
    commit();
}

static void memory(void) {
    static ambit_entity crowd[100000];
    OK(ambit_world_trim(world));
    OK(ambit_world_set_budget(world, 1));
    EXPECT(ambit_entity_spawn(world, DESC(ambit_spawn_desc, .archetype = unit), crowd, 100000) == AMBIT_ERROR_MEMORY);
    OK(ambit_world_set_budget(world, 0));
    OK(ambit_world_check(world));
    OUTPUT(ambit_world_stats, stats);
    OK(ambit_world_get_stats(world, &stats));
    EXPECT(stats.positioned_entities == UNITS - 2 && stats.workers == 2 && stats.instruction_set != NULL);
}

int main(void) {
    set_up();
    spawning();
    components_and_history();
    a_job_on_a_stage();
    partitions_and_sets();
    writing_in_place();
    queries();
    observers();
    rules();
    triggers();
    dispatch();
    telemetry();
    realms();
    memory();
    const int32_t destroyed = ambit_world_destroy(world);
    world = NULL;
    OK(destroyed);
    printf("%d passed, %d failed\n", passed, failed);
    return failed != 0;
}
