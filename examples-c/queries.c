/* All five queries, in a town of static buildings and walking agents. Y is up. Some agents are in
 * the sewers, a second realm with the same coordinates, which the town's queries never see. Each
 * answer is compared with a scan on every tick. */
#include "options.h"
#include "setup.h"
#include "svg.h"

#define SIDE 320.0f
#define BLOCK 40.0f
enum { BLOCKS = 8, BUILDINGS = BLOCKS * BLOCKS, NEAREST = 16, LAG = 6 };

typedef struct { float min[3], max[3]; } box;

static uint32_t agents, ticks;
static const char *svg;

/* By user id: the buildings, then the friends, then the enemies. An agent's box is a point. */
static box *boxes;
static uint32_t count, first_enemy;
static const float hero[3] = {160, 1, 100};

static ambit_world *world;
static ambit_component position;
static ambit_archetype building, enemy;
static ambit_results hits, ranked;

static int in_sewers(uint32_t id) { return id >= BUILDINGS && id % 10 == 0; }

/* Agents walk along the streets between the blocks, and wrap round at the edge of town. */
static box agent_at(uint32_t id, uint32_t tick) {
    float along = fmodf(uniform(id, 0, 0, SIDE) + uniform(id, 1, 0.03f, 0.2f) * (float)tick, SIDE);
    float across = floorf(uniform(id, 2, 1, BLOCKS)) * BLOCK + uniform(id, 3, -5, 5);
    float x = id % 2 ? along : across, z = id % 2 ? across : along;
    return (box){{x, 1, z}, {x, 1, z}};
}

static void set_up(ambit_entity *entities) {
    ambit_grid_desc grid = grid_to(SIDE, 0, SIDE);
    world = new_world(grid, 1);
    for (uint32_t id = 0; id < BUILDINGS; id++) {
        float x = (float)(id % BLOCKS) * BLOCK + 20, z = (float)(id / BLOCKS) * BLOCK + 20;
        float w = uniform(id, 0, 7, 14), d = uniform(id, 1, 7, 14);
        boxes[id] = (box){{x - w, 0, z - d}, {x + w, uniform(id, 2, 4, 30), z + d}};
    }
    for (uint32_t id = BUILDINGS; id < count; id++) boxes[id] = agent_at(id, 0);

    ambit_component bounds = new_component(world, "Bounds", sizeof(box), 0);
    ambit_field_desc field = {.struct_size = sizeof field, .component = bounds,
                              .shape = AMBIT_SHAPE_BOX, .layout = AMBIT_LAYOUT_MIN_MAX,
                              .mode = AMBIT_MODE_STATIC};
    ambit_archetype_desc desc = {.struct_size = sizeof desc, .name = "Building", .field = &field,
                                 .components = &bounds, .component_count = 1};
    CHECK(ambit_archetype_register(world, &desc, &building));
    spawn_numbered(world, building, (ambit_column){bounds, 0, boxes}, 0, entities, BUILDINGS);

    position = new_component(world, "Position", sizeof boxes->min, LAG + 1);
    ambit_archetype ally = new_point_archetype(world, "Friend", AMBIT_FORMAT_FLOAT3, position);
    enemy = new_point_archetype(world, "Enemy", AMBIT_FORMAT_FLOAT3, position);
    spawn_numbered(world, ally, (ambit_column){position, sizeof(box), boxes + BUILDINGS}, BUILDINGS,
                   entities + BUILDINGS, first_enemy - BUILDINGS);
    spawn_numbered(world, enemy, (ambit_column){position, sizeof(box), boxes + first_enemy},
                   first_enemy, entities + first_enemy, count - first_enemy);

    ambit_realm sewers;
    CHECK(ambit_realm_create(world, &grid, &sewers));
    for (uint32_t id = 0; id < count; id++)
        if (in_sewers(id)) CHECK(ambit_realm_move(world, sewers, &entities[id], 1, NULL));
    commit_tick(world, 0);
}

/* Brute force, by the formulas of docs/exactness.md. */

static float squared_gap(const box *b) {
    float g[3];
    for (int a = 0; a < 3; a++) g[a] = fmaxf(fmaxf(b->min[a] - hero[a], hero[a] - b->max[a]), 0);
    return g[0] * g[0] + g[1] * g[1] + g[2] * g[2];
}

static int in_radius(const box *b, const float *r) { return squared_gap(b) <= *r * *r; }

static int in_box(const box *b, const float *corners) {
    for (int a = 0; a < 3; a++)
        if (b->max[a] < corners[a] || b->min[a] > corners[3 + a]) return 0;
    return 1;
}

/* The view is as wide to each side as it is deep, so a box's far end decides. */
static int in_view(const box *b, const float *depths) {
    float depth = fminf(b->max[2] - hero[2], depths[1]);
    for (int a = 0; a < 2; a++)
        if (b->min[a] - hero[a] > depth || hero[a] - b->max[a] > depth) return 0;
    return depth >= depths[0] && b->min[2] - hero[2] <= depths[1];
}

/* Whether the way from the hero to `hero + offset` crosses the box. */
static int on_segment(const box *b, const float *offset) {
    double from = 0, to = 1;
    for (int a = 0; a < 3; a++) {
        double s = (b->min[a] - hero[a]) / (double)offset[a];
        double t = (b->max[a] - hero[a]) / (double)offset[a];
        from = fmax(from, fmin(s, t));
        to = fmin(to, fmax(s, t));
    }
    return from <= to;
}

/* The digest of the things in town, with ids from `first` up to `end`, that pass a test. */
static uint64_t scan(uint32_t first, uint32_t end, int (*test)(const box *, const float *),
                     const float *shape) {
    uint64_t sum = 0;
    for (uint32_t id = first; id < end; id++)
        if (!in_sewers(id) && test(&boxes[id], shape)) sum += mix(id);
    return sum;
}

/* The queries. Each returns how many things it found. */

static uint64_t blast(void) {
    float radius = 30;
    ambit_spheres spheres = {
        .struct_size = sizeof spheres, .count = 1, .centres = hero, .radius = radius};
    while (TOO_SMALL(ambit_query_radius(world, &spheres, NULL, NULL, &hits))) grow_results(&hits);
    expect(list_digest(&hits, 0) == scan(0, count, in_radius, &radius), "a blast to equal a scan");
    return hits.total;
}

static uint64_t select_friends(void) {
    float corners[6] = {60, 0, 60, 140, 2, 130};
    ambit_boxes drag = {
        .struct_size = sizeof drag, .count = 1, .boxes = corners, .layout = AMBIT_LAYOUT_MIN_MAX};
    ambit_filter friends = {.struct_size = sizeof friends, .mode = AMBIT_MODE_DYNAMIC,
                            .none_of = &enemy, .none_of_count = 1};
    while (TOO_SMALL(ambit_query_box(world, &drag, &friends, NULL, &hits))) grow_results(&hits);
    expect(list_digest(&hits, 0) == scan(BUILDINGS, first_enemy, in_box, corners),
           "the selection to equal a scan");
    return hits.total;
}

static uint64_t cull(void) {
    /* The hero looks along +z, 90 degrees wide, from 1 m to 129 m. */
    float depths[2] = {1, 129}, depth = 129.0f / 128, planes[24];
    float matrix[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, depth, 1,
                        -hero[0], -hero[1], -depth * (hero[2] + 1), -hero[2]};
    CHECK(ambit_frustum_from_matrix(world, matrix, AMBIT_FORMAT_FLOAT3, AMBIT_DEPTH_ZERO_TO_ONE,
                                    planes));
    ambit_frusta view = {
        .struct_size = sizeof view, .count = 1, .planes = planes, .plane_count = 6};
    while (TOO_SMALL(ambit_query_frustum(world, &view, NULL, NULL, &hits))) grow_results(&hits);
    expect(list_digest(&hits, 0) == scan(0, count, in_view, depths), "the view to equal a scan");
    return hits.total;
}

static uint64_t rank_enemies(void) {
    ambit_points from = {.struct_size = sizeof from, .count = 1, .points = hero};
    ambit_filter enemies = {.struct_size = sizeof enemies, .all_of = &enemy, .all_of_count = 1};
    while (TOO_SMALL(ambit_query_nearest(world, &from, NEAREST, INFINITY, &enemies, NULL, &ranked)))
        grow_results(&ranked);
    uint32_t found = 0;
    for (uint32_t id = first_enemy; id < count; id++) {
        if (in_sewers(id)) continue;
        double distance = sqrtf(squared_gap(&boxes[id]));
        uint32_t rank = 0;
        while (rank < ranked.total && ranked.user_ids[rank] != id) rank++;
        found += rank < ranked.total && ranked.distances[rank] == distance;
        expect(rank < ranked.total || (rank == NEAREST && distance >= ranked.distances[rank - 1]),
               "no nearer enemy to be left out");
    }
    expect(found == ranked.total, "the nearest enemies to be at the distances given");
    return ranked.total;
}

/* One ray to each of the nearest enemies. Any building will do, and only counts are wanted. */
static uint64_t look_at_enemies(void) {
    float offsets[NEAREST][3], lengths[NEAREST];
    uint32_t blocked[NEAREST];
    for (uint32_t i = 0; i < ranked.total; i++) {
        for (int a = 0; a < 3; a++) offsets[i][a] = boxes[ranked.user_ids[i]].min[a] - hero[a];
        lengths[i] = (float)ranked.distances[i];
    }
    ambit_rays rays = {.struct_size = sizeof rays, .count = (uint32_t)ranked.total,
                       .origins = hero, .origin_stride = AMBIT_STRIDE_REPEAT,
                       .directions = offsets, .lengths = lengths};
    ambit_filter walls = {.struct_size = sizeof walls, .all_of = &building, .all_of_count = 1};
    ambit_results counts = {.struct_size = sizeof counts, .counts = blocked};
    CHECK(ambit_query_ray(world, &rays, AMBIT_RAY_ANY, &walls, NULL, &counts));
    for (uint32_t i = 0; i < rays.count; i++)
        expect(blocked[i] == (scan(0, BUILDINGS, on_segment, offsets[i]) != 0),
               "each line of sight to equal a scan");
    return rays.count - counts.total;
}

/* A lagging client aimed at where the nearest enemy was. The versioned position remembers. */
static void rewind_target(void) {
    if (ticks < LAG || !ranked.total) return;
    float then[3];
    CHECK(ambit_history_read(world, position, ticks - LAG, ranked.entities, 1, then, 0, NULL));
    box truth = agent_at((uint32_t)ranked.user_ids[0], ticks - LAG);
    expect(!memcmp(then, truth.min, sizeof then), "the history to hold the earlier position");
    printf("%d ticks ago the nearest enemy was at x %.2f, z %.2f\n", LAG, then[0], then[2]);
}

static void print_telemetry(void) {
    ambit_telemetry t = {.struct_size = sizeof t};
    CHECK(ambit_telemetry_get(world, 0, &t));
    printf("telemetry: %" PRIu64 " entities, %" PRIu64 " clusters %.0f%% full, %"
           PRIu64 " migrations, %.1f entities examined per hit\n", t.entities,
           t.clusters, 100 * t.fill, t.migrations, (double)t.entities_examined / (double)t.hits);
    }

int main(int argc, char **argv) {
    option options[] = {
        {"--entities", "walking agents", 2000, 400, 1000000, &agents},
        {"--ticks", "ticks to run", 300, 20, 1000000, &ticks},
        {"--svg", "draw the grid", 0, 0, 0, &svg},
        {0}};
    parse_options(argc, argv, "queries: the five queries and telemetry, in a small town.", options);
    count = BUILDINGS + agents;
    first_enemy = count - agents / 8;
    boxes = allocate(count, sizeof *boxes);
    ambit_entity *entities = allocate(count, sizeof *entities);
    hits = new_results(USER_IDS, 1);
    ranked = new_results(ENTITIES | USER_IDS | DISTANCES, 1);
    set_up(entities);

    uint64_t (*queries[])(void) = {blast, select_friends, cull, rank_enemies, look_at_enemies};
    const char *labels[] = {"in the blast", "friends selected", "on camera", "nearest enemies",
                            "of them in sight"};
    uint64_t checksum = 0;
    for (uint32_t tick = 1; tick <= ticks; tick++) {
        for (uint32_t id = BUILDINGS; id < count; id++) boxes[id] = agent_at(id, tick);
        CHECK(ambit_component_write(world, position, entities + BUILDINGS, agents,
                                    boxes + BUILDINGS, sizeof(box), NULL));
        commit_tick(world, tick);
        for (int q = 0; q < 5; q++) {
            uint64_t found = queries[q]();
            checksum = hash(checksum, found);
            if (tick == ticks) printf("%s: %" PRIu64 "\n", labels[q], found);
        }
        checksum = hash(checksum, list_digest(&hits, 0) + list_digest(&ranked, 0));
    }
    rewind_target();
    print_telemetry();
    if (svg) svg_save_layers(world, AMBIT_LAYER_CLUSTERS | AMBIT_LAYER_ENTITIES, svg);
    printf("every answer equals a scan\n");
    print_checksum(checksum);

    CHECK(ambit_world_destroy(world));
    free_results(&hits);
    free_results(&ranked);
    free(entities);
    free(boxes);
    return 0;
}
