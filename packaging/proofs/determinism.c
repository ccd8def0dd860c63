/* One simulation that uses most of Ambit, hashed in the order in which everything is reported. The
 * hash must be the same on every platform, instruction set and worker count. Halfway, it goes on in a
 * new world, from the save that the first run in this folder left.
 *
 * A change to the engine may change an order that is not documented, and with it the hash. Then run
 * `cargo xtask package --verify`, and pin here the value that it prints for this machine. */
#define PINNED_HASH 0x413BEF98FACDA415u

#include <ambit.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UNITS = 6000, SHIPS = 500, WALLS = 400, PLAYERS = 24, PROBES = 96, TICKS = 24 };
enum { CAPACITY = 1 << 17, CHUNKS = 4096 };
#define SIDE 480.0f

typedef struct { float at[3], speed[3]; } unit;
typedef struct { double at[3], radius; } ship;
typedef struct { float centre[3], half[3]; } wall;

static ambit_world *world;
static ambit_component body, hull, bounds, health;
static ambit_tag states[2];
static ambit_set burning;
static ambit_archetype unit_type;
static ambit_realm dungeon;
static ambit_interest interest;
static ambit_schedule schedule;

static ambit_entity units[UNITS], ships[SHIPS], walls[WALLS];
static ambit_observer players[PLAYERS + 1]; /* The last is a trigger. */
static ship fleet[SHIPS];
static unit probes[PROBES];
static uint64_t hash, seed, next_user_id;

#define CHECK(call) check((call), __LINE__)
static void check(int32_t status, int line) {
    if (status == AMBIT_OK) return;
    fprintf(stderr, "determinism.c:%d: %s\n", line, ambit_world_message(world));
    exit(1);
}

/* FNV-1a. Every platform that Ambit supports is little-endian. */
static void absorb(const void *values, uint64_t count, size_t size) {
    for (size_t i = 0; i < count * size; i++)
        hash = (hash ^ ((const unsigned char *)values)[i]) * 0x100000001B3u;
}

/* C leaves the order of arguments open, so no statement draws twice. */
static float draw(float low, float high) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return low + (high - low) * ((float)(seed >> 40) / 16777216.0f);
}

/* One in four is in a crowd, so that the index needs repair. */
static unit new_unit(void) {
    unit made;
    float side = draw(0, 4) < 1 ? 30 : SIDE;
    for (int axis = 0; axis < 3; axis++) {
        made.at[axis] = draw(0, axis == 2 ? 10 : side);
        made.speed[axis] = axis == 2 ? 0 : draw(-30, 30);
    }
    return made;
}

static void spawn(ambit_archetype archetype, ambit_component component, const void *values,
                  ambit_entity *entities, uint32_t count) {
    static uint64_t user_ids[UNITS];
    for (uint32_t i = 0; i < count; i++) user_ids[i] = next_user_id++;
    ambit_column column = {.component = component, .values = values};
    ambit_spawn_desc desc = {.struct_size = sizeof desc, .archetype = archetype,
                             .column_count = 1, .columns = &column, .user_ids = user_ids};
    CHECK(ambit_entity_spawn(world, &desc, entities, count));
    absorb(entities, count, sizeof *entities);
}

static ambit_component add_component(const char *name, uint32_t size, uint32_t history) {
    ambit_component id;
    ambit_component_desc desc = {.struct_size = sizeof desc, .name = name, .size = size,
                                 .history = history};
    CHECK(ambit_component_register(world, &desc, &id));
    return id;
}

static ambit_archetype add_archetype(const char *name, ambit_field_desc field, uint32_t parts) {
    ambit_archetype id;
    ambit_component components[] = {field.component, health};
    field.struct_size = sizeof field;
    ambit_archetype_desc desc = {.struct_size = sizeof desc, .name = name, .field = &field,
                                 .component_count = 2, .components = components,
                                 .partition_count = parts, .partitions = states};
    CHECK(ambit_archetype_register(world, &desc, &id));
    return id;
}

static void populate(void) {
    ambit_grid_desc grid = {.struct_size = sizeof grid, .max = {SIDE, SIDE, 0}, .cell_size = 40};
    CHECK(ambit_grid_configure(world, &grid));
    grid.max[2] = SIDE;
    CHECK(ambit_realm_create(world, &grid, &dungeon));
    body = add_component("Body", sizeof(unit), 0);
    hull = add_component("Hull", sizeof(ship), 4);
    bounds = add_component("Bounds", sizeof(wall), 0);
    health = add_component("Health", sizeof(uint32_t), 4);
    CHECK(ambit_tag_register(world, "Active", &states[0]));
    CHECK(ambit_tag_register(world, "Resting", &states[1]));
    CHECK(ambit_set_register(world, "Burning", &burning));
    CHECK(ambit_events_configure(world, AMBIT_EVENT_SET_LEFT * 2 - 1));

    static unit crowd[UNITS];
    for (int i = 0; i < UNITS; i++) crowd[i] = new_unit();
    unit_type = add_archetype("Unit", (ambit_field_desc){.component = body}, 2);
    spawn(unit_type, body, crowd, units, UNITS);

    for (int i = 0; i < SHIPS; i++) {
        for (int axis = 0; axis < 3; axis++)
            fleet[i].at[axis] = draw(0, axis == 2 ? 30 : SIDE) / 0.9;
        fleet[i].radius = draw(0.5f, 4);
    }
    ambit_field_desc sphere = {.component = hull, .shape = AMBIT_SHAPE_SPHERE,
                               .format = AMBIT_FORMAT_DOUBLE3, .radius_offset = sizeof fleet->at};
    spawn(add_archetype("Ship", sphere, 0), hull, fleet, ships, SHIPS);

    static wall town[WALLS];
    for (int i = 0; i < WALLS; i++) {
        for (int axis = 0; axis < 3; axis++) {
            town[i].centre[axis] = draw(0, axis == 2 ? 5 : SIDE);
            town[i].half[axis] = draw(1, i < 3 && axis < 2 ? 200 : 6);
        }
    }
    ambit_field_desc box = {.component = bounds, .shape = AMBIT_SHAPE_BOX,
                            .mode = AMBIT_MODE_STATIC, .layout = AMBIT_LAYOUT_CENTRE_HALF};
    spawn(add_archetype("Wall", box, 0), bounds, town, walls, WALLS);
    CHECK(ambit_world_commit(world, NULL));
}

static void set_up_interest(void) {
    double bands[] = {20, 60}, range = 300;
    uint32_t periods[] = {1, 4};
    uint64_t teams[] = {1, 2};
    ambit_updates_desc updates = {.struct_size = sizeof updates, .component_count = 2,
                                  .components = (ambit_component[]){hull, health}};
    ambit_interest_desc desc = {.struct_size = sizeof desc, .enter_budget = 150, .band_count = 2,
                                .band_distances = bands, .band_periods = periods,
                                .updates = &updates};
    CHECK(ambit_interest_create(world, &desc, &interest));
    CHECK(ambit_interest_set_radius(world, interest, 50, 6));
    for (int i = 0; i <= PLAYERS; i++) players[i] = (uint64_t)(i + 1) * 0x9E3779B97F4A7C15u;
    CHECK(ambit_observer_add(world, interest, players, PLAYERS));
    CHECK(ambit_observer_follow(world, interest, 0, players, units, PLAYERS, NULL));
    CHECK(ambit_observer_follow(world, interest, 1, players, ships, PLAYERS / 2, NULL));
    CHECK(ambit_observer_set_teams(world, interest, players, 8, teams, AMBIT_STRIDE_REPEAT));
    CHECK(ambit_interest_set_teams(world, interest, ships, 200, teams + 1, AMBIT_STRIDE_REPEAT,
                                   NULL));
    CHECK(ambit_interest_set_owners(world, interest, walls, PLAYERS, players, 0, NULL));
    CHECK(ambit_interest_set_parents(world, interest, units + 100, 300, ships + 100, 0, NULL));
    CHECK(ambit_interest_set_ranges(world, interest, walls + 50, 5, &range, AMBIT_STRIDE_REPEAT,
                                    NULL));
    CHECK(ambit_interest_set_overrides(world, interest, AMBIT_OVERRIDE_SHOW, units + 500, PLAYERS,
                                       players, 0, NULL));
    CHECK(ambit_interest_set_allies(world, interest, walls + 60, 5, teams, AMBIT_STRIDE_REPEAT,
                                    NULL));
    CHECK(ambit_interest_set_weights(world, interest, ships, 50, &range, AMBIT_STRIDE_REPEAT,
                                     NULL));
    float centre[] = {25, 25, 5};
    ambit_spheres gate = {.struct_size = sizeof gate, .count = 1, .centres = centre, .radius = 12};
    CHECK(ambit_trigger_set_spheres(world, interest, players + PLAYERS, &gate, NULL));
}

static void set_up_dispatch(void) {
    uint32_t periods[] = {1, 2, 4};
    double distances[] = {40, 120, 200};
    ambit_tiers_desc tiers = {.struct_size = sizeof tiers, .count = 3, .default_tier = 2,
                              .periods = periods, .distances = distances, .hysteresis = 10};
    CHECK(ambit_tiers_configure(world, &tiers));
    ambit_access column = {body, AMBIT_ACCESS_WRITE};
    ambit_filter active = {.struct_size = sizeof active, .all_of_count = 1, .all_of = states};
    ambit_selection selection = {.struct_size = sizeof selection, .column_count = 1,
                                 .columns = &column, .filter = &active};
    ambit_schedule_desc desc = {.struct_size = sizeof desc, .flags = AMBIT_SCHEDULE_CHECKERBOARD,
                                .selection = &selection, .reach = 8};
    CHECK(ambit_schedule_create(world, &desc, &schedule));
}

static ambit_points probe_points(uint32_t count) {
    return (ambit_points){.struct_size = sizeof(ambit_points), .count = count, .points = probes->at,
                          .point_stride = sizeof *probes};
}

static void move(void) {
    static ambit_chunk chunks[CHUNKS];
    static void *columns[CHUNKS];
    ambit_points viewpoints = probe_points(2);
    CHECK(ambit_tiers_set_viewpoints(world, &viewpoints));
    ambit_plan plan = {.struct_size = sizeof plan};
    CHECK(ambit_schedule_advance(world, schedule, draw(0.05f, 0.15f), &plan));
    absorb(plan.phase_starts, plan.phase_count + 1, sizeof(uint32_t));
    ambit_chunks due = {sizeof due, CHUNKS, chunks, columns, 0};
    CHECK(ambit_schedule_get_chunks(world, schedule, 0, plan.job_count, &due));
    for (uint64_t c = 0; c < due.total; c++) {
        unit *bodies = columns[c];
        for (uint32_t i = 0; i < chunks[c].count; i++) {
            if (!(chunks[c].mask >> i & 1)) continue;
            absorb(&chunks[c].entities[i], 1, sizeof(ambit_entity));
            for (int axis = 0; axis < 2; axis++)
                bodies[i].at[axis] += bodies[i].speed[axis] * (float)chunks[c].elapsed[i];
        }
    }
    for (int i = 0; i < SHIPS; i++) fleet[i].at[i % 2] += 1.1;
    CHECK(ambit_component_write(world, hull, ships, SHIPS, fleet, 0, NULL));
}

static const ambit_entity *some_units(void) { return units + (int)draw(0, UNITS - 400); }

static void churn(uint32_t tick) {
    CHECK(ambit_partition_move(world, states[tick % 2], some_units(), 300, NULL));
    CHECK(ambit_set_add(world, burning, some_units(), 400, NULL));
    CHECK(ambit_set_remove(world, burning, some_units(), 400, NULL));
    CHECK(ambit_realm_move(world, tick % 3 ? 0 : dungeon, some_units(), 100, NULL));
    CHECK(ambit_component_write(world, health, some_units(), 50, &tick, AMBIT_STRIDE_REPEAT, NULL));
    ambit_change_desc change = {.struct_size = sizeof change, .add = &bounds, .remove = &bounds,
                                .add_count = tick % 2, .remove_count = 1 - tick % 2};
    CHECK(ambit_entity_change(world, &change, some_units(), 200, NULL));
    ambit_entity *doomed = units + (int)draw(0, UNITS - PROBES);
    CHECK(ambit_entity_despawn(world, doomed, PROBES, NULL));
    spawn(unit_type, body, probes, doomed, PROBES);
}

static void absorb_events(const ambit_events *events) {
    absorb(&events->count, 1, sizeof events->count);
    absorb(events->entities, events->count, sizeof(ambit_entity));
    absorb(events->user_ids, events->count, sizeof(uint64_t));
    if (events->reasons) absorb(events->reasons, events->count, 1);
}

static ambit_entity found[CAPACITY];
static double distances[CAPACITY];
static uint32_t starts[PROBES], counts[PROBES];
static ambit_results plain = {.struct_size = sizeof plain, .capacity = CAPACITY, .entities = found,
                              .starts = starts, .counts = counts};

/* Takes each list in its order. Where the lists lie in the buffer is not promised. */
static void absorb_lists(const ambit_results *results, uint32_t lists) {
    absorb(counts, lists, sizeof *counts);
    for (uint32_t i = 0; i < lists; i++) {
        absorb(found + starts[i], counts[i], sizeof *found);
        if (results->distances) absorb(distances + starts[i], counts[i], sizeof *distances);
    }
}

static void query(uint32_t tick) {
    ambit_results measured = plain;
    measured.distances = distances;
    ambit_filter unburnt = {.struct_size = sizeof unburnt, .none_of_count = 1, .none_of = &burning};

    ambit_spheres spheres = {.struct_size = sizeof spheres, .count = PROBES, .radius = 14,
                             .centres = probes->at, .centre_stride = sizeof *probes};
    CHECK(ambit_query_radius(world, &spheres, &unburnt, NULL, &measured));
    absorb_lists(&measured, PROBES);

    ambit_points points = probe_points(PROBES);
    CHECK(ambit_query_nearest(world, &points, 9, INFINITY, NULL, NULL, &measured));
    absorb_lists(&measured, PROBES);

    ambit_rays rays = {.struct_size = sizeof rays, .count = PROBES, .length = 150, .radius = 0.5,
                       .origins = probes->at, .origin_stride = sizeof *probes,
                       .directions = probes->speed, .direction_stride = sizeof *probes};
    for (uint32_t mode = AMBIT_RAY_FIRST; mode <= AMBIT_RAY_ALL; mode++) {
        CHECK(ambit_query_ray(world, &rays, mode, NULL, NULL, &measured));
        absorb_lists(&measured, PROBES);
    }

    ambit_query_options past = {.struct_size = sizeof past,
                                .flags = AMBIT_QUERY_PAST | AMBIT_QUERY_PRESENT_SHAPES,
                                .tick = tick - (tick > 1), .fraction = tick > 1 ? 0.3 : 0, .jump = 9,
                                .directions = probes->speed, .direction_stride = sizeof *probes,
                                .half_angle = 1.1};
    spheres.options = &past;
    CHECK(ambit_query_radius(world, &spheres, NULL, NULL, &measured));
    absorb_lists(&measured, PROBES);

    ambit_pairs_desc close = {.struct_size = sizeof close, .distance = 0.5};
    ambit_pairs pairs = {.struct_size = sizeof pairs, .capacity = CAPACITY,
                         .second_entities = found, .distances = distances};
    CHECK(ambit_query_pairs(world, &close, &pairs));
    absorb(found, pairs.total, sizeof *found);
    absorb(distances, pairs.total, sizeof *distances);

    wall area = {{probes->at[0], probes->at[1], 0}, {70, 45, 6}};
    ambit_boxes boxes = {.struct_size = sizeof boxes, .count = 1, .boxes = &area,
                         .layout = AMBIT_LAYOUT_CENTRE_HALF};
    CHECK(ambit_query_box(world, &boxes, NULL, NULL, &plain));
    absorb_lists(&plain, 1);

    /* A camera that looks along x, from a place on the y axis. */
    float planes[24], camera[16] = {0, 0, 1.01f, 1, 1.3f, 0, 0, 0, 0, 1.7f, 0, 0, 0, -8, -2, 0};
    camera[12] = -1.3f * probes->at[1];
    CHECK(ambit_frustum_from_matrix(world, camera, AMBIT_FORMAT_FLOAT3, AMBIT_DEPTH_ZERO_TO_ONE,
                                    planes));
    ambit_frusta frusta = {.struct_size = sizeof frusta, .count = 1, .plane_count = 6,
                           .planes = planes};
    CHECK(ambit_query_frustum(world, &frusta, NULL, NULL, &plain));
    absorb_lists(&plain, 1);
}

static void resolve(void) {
    ambit_events events = {.struct_size = sizeof events};
    CHECK(ambit_interest_resolve(world, interest));
    for (int i = 0; i <= PLAYERS; i++) {
        CHECK(ambit_interest_get_left(world, interest, players[i], &events));
        absorb_events(&events);
        CHECK(ambit_interest_get_entered(world, interest, players[i], &events));
        absorb_events(&events);
    }
    CHECK(ambit_interest_list_due(world, interest, players, PLAYERS + 1, &plain));
    absorb_lists(&plain, PLAYERS + 1);
    ambit_budget budget = {.struct_size = sizeof budget, .flags = AMBIT_BUDGET_COUNT, .count = 20};
    CHECK(ambit_interest_take_updates(world, interest, players, PLAYERS, &budget, &plain, NULL));
    absorb_lists(&plain, PLAYERS);
}

/* Returns whether the save was another run's. */
static int reload(const ambit_world_desc *desc) {
    static unsigned char bytes[1 << 20];
    ambit_bytes save = {.struct_size = sizeof save, .bytes = bytes, .capacity = sizeof bytes};
    CHECK(ambit_world_save(world, &save));
    absorb(bytes, save.total, 1);
    FILE *theirs = fopen("halfway.save", "rb"), *file = theirs ? theirs : fopen("halfway.save", "wb");
    if (theirs) save.total = fread(bytes, 1, sizeof bytes, file);
    else if (!file || fwrite(bytes, 1, (size_t)save.total, file) != save.total) exit(1);
    int is_theirs = theirs != NULL;
    fclose(file);
    CHECK(ambit_world_destroy(world));
    CHECK(ambit_world_create(desc, &world));
    ambit_load_desc load = {.struct_size = sizeof load, .bytes = bytes, .size = save.total};
    CHECK(ambit_world_load(world, &load));
    return is_theirs;
}

static int simulate(const ambit_world_desc *desc) {
    int is_theirs = 0;
    hash = 0xCBF29CE484222325u;
    seed = next_user_id = 1;
    populate();
    set_up_interest();
    set_up_dispatch();
    for (uint32_t tick = 1; tick <= TICKS; tick++) {
        for (int i = 0; i < PROBES; i++) probes[i] = new_unit();
        move();
        churn(tick);
        ambit_commit_desc commit = {sizeof commit, AMBIT_COMMIT_TICK, tick};
        CHECK(ambit_world_commit(world, &commit));
        for (uint32_t kind = AMBIT_EVENT_SPAWNED; kind <= AMBIT_EVENT_SET_LEFT; kind *= 2) {
            ambit_events events = {.struct_size = sizeof events};
            CHECK(ambit_events_get(world, kind, &events));
            absorb_events(&events);
        }
        if (tick > 2) {
            CHECK(ambit_history_list_changed(world, health, tick - 2, &plain));
            absorb_lists(&plain, 1);
        }
        query(tick);
        if (tick % 4) resolve();
        if (tick == TICKS / 2) is_theirs = reload(desc);
    }
    uint64_t checksum;
    CHECK(ambit_world_checksum(world, NULL, &checksum));
    absorb(&checksum, 1, sizeof checksum);
    CHECK(ambit_world_check(world));
    return is_theirs;
}

int main(void) {
#ifdef __EMSCRIPTEN__
    const uint32_t workers[] = {1};
#else
    const uint32_t workers[] = {1, 2, 7};
#endif
    int differs = 0;
    for (size_t i = 0; i < sizeof workers / sizeof *workers; i++) {
        ambit_world_desc desc = {.struct_size = sizeof desc, .workers = workers[i]};
        ambit_world_stats stats = {.struct_size = sizeof stats};
        CHECK(ambit_world_create(&desc, &world));
        const char *whose = simulate(&desc) ? "another run's" : "its own";
        CHECK(ambit_world_get_stats(world, &stats));
        printf("hash 0x%016" PRIX64 " (%s, workers: %" PRIu32 ", from %s save)\n", hash,
               stats.instruction_set, stats.workers, whose);
        CHECK(ambit_world_destroy(world));
        differs |= hash != PINNED_HASH;
    }
    if (differs)
        printf("packaging/proofs/determinism.c pins 0x%016" PRIX64 "\n", (uint64_t)PINNED_HASH);
    return differs;
}
