/* Close pairs. Birds fly over the x-z plane at many heights, and steer by their neighbours on that
 * plane. One call gives each pair once, with its offset and both birds' headings. Halfway through,
 * the meadow grows and its realm gets a new grid. */
#include "options.h"
#include "setup.h"
#include "svg.h"

#define SIGHT 3.0f
#define SPEED 0.25f

typedef struct { float x, y, z; } vec3;
typedef struct { float x, z; } vec2;

static uint32_t count, ticks;
static const char *svg;

static ambit_world *world;
static ambit_hit_column beside[2]; /* The headings of the first and of the second birds. */
static ambit_pairs pairs = {.struct_size = sizeof pairs, .offset_format = AMBIT_FORMAT_FLOAT2,
                            .first_columns = &beside[0], .first_column_count = 1,
                            .second_columns = &beside[1], .second_column_count = 1};

static void find_pairs(void) {
    ambit_pairs_desc desc = {
        .struct_size = sizeof desc, .distance = SIGHT, .ignored_axis = AMBIT_AXIS_Y};
    while (TOO_SMALL(ambit_query_pairs(world, &desc, &pairs))) {
        expect(pairs.total < UINT32_MAX / 2, "fewer pairs");
        pairs.capacity = (uint32_t)(pairs.total + pairs.total / 2);
        pairs.first_user_ids = replace(pairs.first_user_ids, pairs.capacity, sizeof(uint64_t));
        pairs.second_user_ids = replace(pairs.second_user_ids, pairs.capacity, sizeof(uint64_t));
        pairs.offsets = replace(pairs.offsets, pairs.capacity, sizeof(vec2));
        for (int side = 0; side < 2; side++)
            beside[side].values = replace(beside[side].values, pairs.capacity, sizeof(vec2));
    }
}

/* Each bird turns away from one that is close, towards one that is far, and the way both fly. */
static void steer(vec2 *turns) {
    const vec2 *offsets = pairs.offsets, *firsts = beside[0].values, *seconds = beside[1].values;
    for (uint32_t i = 0; i < pairs.total; i++) {
        vec2 to = offsets[i];
        float pull = 0.0005f - 0.008f / (to.x * to.x + to.z * to.z + 0.1f);
        float x = to.x * pull + (seconds[i].x - firsts[i].x) * 0.02f;
        float z = to.z * pull + (seconds[i].z - firsts[i].z) * 0.02f;
        vec2 *first = &turns[pairs.first_user_ids[i]], *second = &turns[pairs.second_user_ids[i]];
        *first = (vec2){first->x + x, first->z + z};
        *second = (vec2){second->x - x, second->z - z};
    }
}

static void fly(vec3 *place, vec2 *heading, float side) {
    float scale = SPEED / sqrtf(heading->x * heading->x + heading->z * heading->z + 1e-9f);
    *heading = (vec2){heading->x * scale, heading->z * scale};
    travel(&place->x, &heading->x, 1, side);
    travel(&place->z, &heading->z, 1, side);
}

static void check_pairs(const vec3 *places) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < pairs.total; i++)
        sum += mix(pairs.first_user_ids[i]) * mix(pairs.second_user_ids[i]);
    for (uint32_t a = 0; a < count; a++)
        for (uint32_t b = 0; b < a; b++) {
            float x = places[a].x - places[b].x, z = places[a].z - places[b].z;
            float square = x * x + z * z;
            if (square < 2 * SIGHT * SIGHT && sqrtf(square) <= SIGHT) sum -= mix(a) * mix(b);
        }
    expect(sum == 0, "the pairs to equal those of brute force");
}

static void draw(const vec3 *places, const vec2 *headings, float side) {
    FILE *file = svg_begin(svg, 900, 900);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t red = (uint32_t)(160 + 380 * headings[i].x);
        uint32_t blue = (uint32_t)(160 + 380 * headings[i].z);
        svg_streak(file, places[i].x * 900 / side, places[i].z * 900 / side, headings[i].x * 16,
                   headings[i].z * 16, red << 16 | 0xb000 | blue);
    }
    svg_end(file, svg);
}

int main(int argc, char **argv) {
    option options[] = {
        {"--entities", "birds", 50000, 2000, 1000000, &count},
        {"--ticks", "frames to run", 400, 40, 1000000, &ticks},
        {"--svg", "draw the last frame", 0, 0, 0, &svg},
        {0}};
    parse_options(argc, argv, "flock: birds steer by the pairs that they are in.", options);
    float side = 2 * sqrtf((float)count);
    vec3 *places = allocate(count, sizeof *places);
    vec2 *headings = allocate(count, sizeof *headings);
    ambit_entity *birds = allocate(count, sizeof *birds);
    for (uint32_t i = 0; i < count; i++) {
        places[i] = (vec3){uniform(i, 0, 0, side), uniform(i, 1, 0, 30), uniform(i, 2, 0, side)};
        headings[i] = (vec2){uniform(i, 3, -SPEED, SPEED), uniform(i, 4, -SPEED, SPEED)};
    }

    world = new_world(grid_to(side, 0, side), 1);
    ambit_component place = new_component(world, "Place", sizeof(vec3), 0);
    ambit_component heading = new_component(world, "Heading", sizeof(vec2), 0);
    ambit_component both[] = {place, heading};
    ambit_field_desc field = {.struct_size = sizeof field, .component = place};
    ambit_archetype_desc desc = {.struct_size = sizeof desc, .name = "Bird", .field = &field,
                                 .components = both, .component_count = 2};
    ambit_archetype bird;
    CHECK(ambit_archetype_register(world, &desc, &bird));
    spawn_numbered(world, bird, (ambit_column){place, 0, places}, 0, birds, count);
    beside[0].component = beside[1].component = heading;

    double start = milliseconds();
    for (uint32_t tick = 1; tick <= ticks; tick++) {
        if (tick == ticks / 2) {
            side *= 1.25f;
            ambit_grid_desc wider = grid_to(side, 0, side);
            CHECK(ambit_realm_regrid(world, 0, &wider));
        }
        for (uint32_t i = 0; i < count; i++) fly(&places[i], &headings[i], side);
        CHECK(ambit_component_write(world, place, birds, count, places, 0, NULL));
        CHECK(ambit_component_write(world, heading, birds, count, headings, 0, NULL));
        CHECK(ambit_world_commit(world, NULL));
        find_pairs();
        if (tick < ticks) steer(headings);
    }
    printf("%" PRIu32 " birds in %" PRIu64 " pairs; a frame takes %.2f ms\n", count, pairs.total,
           (milliseconds() - start) / ticks);
    check_pairs(places);
    printf("the pairs equal those of brute force\n");
    if (svg) draw(places, headings, side);
    uint64_t checksum = pairs.total;
    for (uint32_t i = 0; i < count; i++) checksum = hash_floats(checksum, places[i].x, places[i].z);
    print_checksum(checksum);

    CHECK(ambit_world_destroy(world));
    void *arrays[] = {pairs.first_user_ids, pairs.second_user_ids, pairs.offsets, beside[0].values,
                      beside[1].values, birds, headings, places};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
    return 0;
}
