/* Overlapping sets. A warm wave crosses a grid of particles along x, and a cool wave along y. Each
 * is a set that is refilled every frame, and each effect walks only its members. A particle's look
 * is versioned, so Ambit can say which ones need to be drawn again. */
#include "options.h"
#include "setup.h"
#include "svg.h"

#define HALF_WIDTH 5.0f
enum { GREY = 0x4a525e, ORANGE = 0xff9f43, BLUE = 0x3fa7ff, PURPLE = 0xb56bff };

typedef struct { float x, y, lift, size; uint32_t rgb; } particle;

static uint32_t side, ticks;
static const char *svg;

static ambit_world *world;
static ambit_component look;
static ambit_set waves[2]; /* Warm, then cool. */
static ambit_chunks chunks = {.struct_size = sizeof chunks};

/* Where the middle of a wave is. It moves more than a particle each frame, and wraps. */
static float crest(int wave, uint32_t tick) { return (float)(tick * (5 + wave) % (4 * side)) / 4; }

static float swell(float offset) { return 1 - offset * offset / (HALF_WIDTH * HALF_WIDTH); }

/* The effects. */

static void calm(particle *p, uint32_t tick) {
    (void)tick;
    *p = (particle){p->x, p->y, 0, 1, GREY};
}

static void rise(particle *p, uint32_t tick) {
    p->lift = 4 * swell(p->x - crest(0, tick));
    p->rgb = ORANGE;
}

static void grow(particle *p, uint32_t tick) {
    p->size = 1 + swell(p->y - crest(1, tick));
    p->rgb = BLUE;
}

static void blend(particle *p, uint32_t tick) {
    (void)tick;
    p->rgb = PURPLE;
}

/* Runs an effect on the particles that are in all of the sets. Sets narrow a chunk's mask. */
static void apply(void (*effect)(particle *, uint32_t), const ambit_set *sets, uint32_t set_count,
                  uint32_t tick) {
    select_chunks(world, (ambit_access){look, AMBIT_ACCESS_WRITE}, sets, set_count, &chunks);
    for (uint32_t c = 0; c < chunks.total; c++)
        for (uint32_t i = 0; i < chunks.chunks[c].count; i++)
            if (chunks.chunks[c].mask >> i & 1) effect((particle *)chunks.columns[c] + i, tick);
}

/* Makes each set hold what its wave covers. The commit reports only the net change. */
static void move_waves(uint32_t tick, ambit_results *covered) {
    float x = crest(0, tick), y = crest(1, tick);
    float bands[2][4] = {{x - HALF_WIDTH, 0, x + HALF_WIDTH, (float)side},
                         {0, y - HALF_WIDTH, (float)side, y + HALF_WIDTH}};
    ambit_boxes boxes = {.struct_size = sizeof boxes, .count = 2, .boxes = bands,
                         .format = AMBIT_FORMAT_FLOAT2, .layout = AMBIT_LAYOUT_MIN_MAX};
    while (TOO_SMALL(ambit_query_box(world, &boxes, NULL, NULL, covered))) grow_results(covered);
    for (int w = 0; w < 2; w++) {
        CHECK(ambit_set_clear(world, waves[w]));
        CHECK(ambit_set_add(world, waves[w], covered->entities + covered->starts[w],
                            covered->counts[w], NULL));
    }
    CHECK(ambit_world_commit(world, NULL));
}

static void calm_those_who_left(uint32_t tick) {
    ambit_events left = {.struct_size = sizeof left};
    CHECK(ambit_events_get(world, AMBIT_EVENT_SET_LEFT, &left));
    for (uint32_t i = 0; i < left.count; i++) {
        particle p;
        CHECK(ambit_component_read(world, look, &left.entities[i], 1, &p, 0, NULL));
        calm(&p, tick);
        CHECK(ambit_component_write(world, look, &left.entities[i], 1, &p, 0, NULL));
    }
}

/* What a particle should look like, worked out with no sets. There are no waves at tick 0. */
static particle expected(uint32_t id, uint32_t tick) {
    particle p = {.x = (float)(id % side), .y = (float)(id / side)};
    int is_warm = tick && fabsf(p.x - crest(0, tick)) <= HALF_WIDTH;
    int is_cool = tick && fabsf(p.y - crest(1, tick)) <= HALF_WIDTH;
    calm(&p, tick);
    if (is_warm) rise(&p, tick);
    if (is_cool) grow(&p, tick);
    if (is_warm && is_cool) blend(&p, tick);
    return p;
}

static void draw(const particle *particles) {
    FILE *file = svg_begin(svg, 820, 440);
    float scale = 560.0f / (float)side;
    for (const particle *p = particles; p < particles + side * side; p++)
        svg_disc(file, 20 + (p->x + p->y * 0.4f) * scale, 60 + (p->y * 0.65f - p->lift) * scale,
                 p->size * scale * 0.2f, p->rgb);
    svg_end(file, svg);
}

int main(int argc, char **argv) {
    option options[] = {
        {"--side", "particles along each side", 56, 32, 2000, &side},
        {"--ticks", "frames to run", 244, 40, 1000000, &ticks},
        {"--svg", "draw the last frame", 0, 0, 0, &svg},
        {0}};
    parse_options(argc, argv, "waves: two overlapping sets cross a grid of particles.", options);
    uint32_t count = side * side;
    particle *particles = allocate(count, sizeof *particles);
    ambit_entity *entities = allocate(count, sizeof *entities);
    for (uint32_t id = 0; id < count; id++) particles[id] = expected(id, 0);

    world = new_world(grid_to(side, side, 0), 1);
    look = new_component(world, "Particle", sizeof(particle), 2);
    CHECK(ambit_set_register(world, "Warm", &waves[0]));
    CHECK(ambit_set_register(world, "Cool", &waves[1]));
    CHECK(ambit_events_configure(world, AMBIT_EVENT_SET_LEFT));
    ambit_archetype dot = new_point_archetype(world, "Particle", AMBIT_FORMAT_FLOAT2, look);
    spawn_numbered(world, dot, (ambit_column){look, 0, particles}, 0, entities, count);
    commit_tick(world, 0);

    ambit_results covered = new_results(ENTITIES, 2), changed = new_results(USER_IDS, 1);
    for (uint32_t tick = 1; tick <= ticks; tick++) {
        move_waves(tick, &covered);
        calm_those_who_left(tick);
        apply(rise, &waves[0], 1, tick);
        apply(grow, &waves[1], 1, tick);
        apply(blend, waves, 2, tick);
        commit_tick(world, tick);
    }
    while (TOO_SMALL(ambit_history_list_changed(world, look, ticks - 1, &changed)))
        grow_results(&changed);
    CHECK(ambit_component_read(world, look, entities, count, particles, 0, NULL));

    uint64_t checksum = 0, different = 0;
    uint32_t purple = 0;
    for (uint32_t id = 0; id < count; id++) {
        particle p = particles[id], now = expected(id, ticks), before = expected(id, ticks - 1);
        expect(!memcmp(&p, &now, sizeof p), "each particle to look as its place says");
        if (memcmp(&before, &now, sizeof now)) different += mix(id);
        purple += p.rgb == PURPLE;
        checksum = hash_floats(checksum + p.rgb, p.lift, p.size);
    }
    expect(list_digest(&changed, 0) == different, "the history to list exactly what changed");

    if (svg) draw(particles);
    printf("%" PRIu32 " particles: %" PRIu32 " warm, %" PRIu32 " cool, %" PRIu32 " in both\n",
           count, covered.counts[0], covered.counts[1], purple);
    printf("changed in the last frame: %" PRIu64 "\n", changed.total);
    printf("every particle looks as its place says\n");
    print_checksum(checksum);

    CHECK(ambit_world_destroy(world));
    free_results(&covered);
    free_results(&changed);
    free_chunks(&chunks);
    free(entities);
    free(particles);
    return 0;
}
