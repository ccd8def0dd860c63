/* Partitions and commit events. Balls bounce until they run out of energy, rest for a while, and
 * are launched again. Each system walks only the partition that it has work in. */
#include "options.h"
#include "setup.h"
#include "svg.h"

#define STEP (1.0f / 60)
#define WIDTH 80.0f
#define RADIUS 0.4f
#define GRAVITY 9.8f
#define LEAST_ENERGY 1.0f
#define GREY 0x7d8590u

typedef struct { float x, y, vx, vy, timer; uint32_t rgb; } ball;

static uint32_t count, ticks;
static const char *svg;

static ambit_world *world;
static ambit_component body;
static ambit_tag active, resting;
static ambit_chunks chunks = {.struct_size = sizeof chunks};

/* The rules of one ball. */

static void launch(ball *b, uint64_t id, uint32_t tick) {
    static const uint32_t palette[] = {0xff6b6b, 0xffd166, 0x06d6a0, 0x4cc9f0};
    b->vx = uniform(id, 2 * tick + 2, -4, 4);
    b->vy = uniform(id, 2 * tick + 3, 6, 23);
    b->rgb = palette[id % 4];
}

static void settle(ball *b, uint64_t id) {
    *b = (ball){.x = b->x, .timer = uniform(id, 1, 1, 3), .rgb = GREY};
}

/* Returns whether the ball is spent. */
static int fly(ball *b) {
    travel(&b->x, &b->vx, STEP, WIDTH);
    b->vy -= GRAVITY * STEP;
    b->y += b->vy * STEP;
    if (b->y < 0) {
        b->y = 0;
        b->vx *= 0.6f;
        b->vy *= -0.6f;
    }
    return (b->vx * b->vx + b->vy * b->vy) / 2 + GRAVITY * b->y < LEAST_ENERGY;
}

/* Returns whether the ball's rest is over. */
static int rest(ball *b) { return (b->timer -= STEP) <= 0; }

/* The systems. */

/* Runs a rule over one partition, and asks to move the balls that it picks to the other. */
static void run(ambit_tag partition, int (*rule)(ball *), ambit_tag other) {
    select_chunks(world, (ambit_access){body, AMBIT_ACCESS_WRITE}, &partition, 1, &chunks);
    for (uint32_t c = 0; c < chunks.total; c++) {
        ball *balls = chunks.columns[c];
        ambit_entity picked[AMBIT_MAX_CHUNK];
        uint32_t picks = 0;
        for (uint32_t i = 0; i < chunks.chunks[c].count; i++)
            if (rule(&balls[i])) picked[picks++] = chunks.chunks[c].entities[i];
        /* The move waits for the commit, so the chunks stay as they are. */
        if (picks) CHECK(ambit_partition_move(world, other, picked, picks, NULL));
    }
}

/* Settles or launches each ball that the last commit moved, and returns how many there were. */
static uint32_t react(uint32_t tick) {
    ambit_events moved = {.struct_size = sizeof moved};
    CHECK(ambit_events_get(world, AMBIT_EVENT_PARTITION_MOVED, &moved));
    for (uint32_t i = 0; i < moved.count; i++) {
        ball b;
        CHECK(ambit_component_read(world, body, &moved.entities[i], 1, &b, 0, NULL));
        if (moved.to[i] == resting) settle(&b, moved.user_ids[i]);
        else launch(&b, moved.user_ids[i], tick);
        CHECK(ambit_component_write(world, body, &moved.entities[i], 1, &b, 0, NULL));
    }
    return moved.count;
}

/* Active balls trail a streak. Resting ones lie on a shelf under the floor. */
static void draw(FILE *file, ambit_tag partition) {
    select_chunks(world, (ambit_access){body, AMBIT_ACCESS_READ}, &partition, 1, &chunks);
    for (uint32_t c = 0; c < chunks.total; c++) {
        for (uint32_t i = 0; i < chunks.chunks[c].count; i++) {
            ball b = ((const ball *)chunks.columns[c])[i];
            float x = 10 + b.x * 10, y = partition == active ? 290 - b.y * 10 : 306;
            if (partition == active) svg_streak(file, x, y, b.vx * -2, b.vy * 2, b.rgb);
            svg_disc(file, x, y, RADIUS * 10, b.rgb);
        }
    }
}

static ball first_state(uint64_t id) {
    ball b = {.x = uniform(id, 0, 0, WIDTH)};
    launch(&b, id, 0);
    return b;
}

static void set_up(ambit_entity *entities) {
    world = new_world(grid_to(WIDTH, 32, 0), 1);
    body = new_component(world, "Ball", sizeof(ball), 0);
    CHECK(ambit_tag_register(world, "Active", &active));
    CHECK(ambit_tag_register(world, "Resting", &resting));
    CHECK(ambit_events_configure(world, AMBIT_EVENT_PARTITION_MOVED));

    ambit_field_desc field = {.struct_size = sizeof field, .component = body, .radius = RADIUS,
                              .shape = AMBIT_SHAPE_FIXED_SPHERE, .format = AMBIT_FORMAT_FLOAT2};
    ambit_tag partitions[] = {active, resting};
    ambit_archetype_desc desc = {.struct_size = sizeof desc, .name = "Ball", .field = &field,
                                 .components = &body, .component_count = 1,
                                 .partitions = partitions, .partition_count = 2};
    ambit_archetype archetype;
    CHECK(ambit_archetype_register(world, &desc, &archetype));

    ball *balls = allocate(count, sizeof *balls);
    for (uint32_t id = 0; id < count; id++) balls[id] = first_state(id);
    spawn_numbered(world, archetype, (ambit_column){body, 0, balls}, 0, entities, count);
    free(balls);
    CHECK(ambit_world_commit(world, NULL));
}

/* Plays one ball's whole life with a plain flag, compares it with Ambit's, and returns the flag. */
static int verify(uint32_t id, ambit_entity entity, ball *stored) {
    ball b = first_state(id);
    int is_resting = 0;
    for (uint32_t tick = 1; tick <= ticks; tick++) {
        if (!(is_resting ? rest(&b) : fly(&b))) continue;
        is_resting = !is_resting;
        if (is_resting) settle(&b, id);
        else launch(&b, id, tick);
    }
    ambit_tag partition;
    ambit_descriptions about = {.struct_size = sizeof about, .partitions = &partition};
    CHECK(ambit_entity_describe(world, &entity, 1, &about, NULL));
    CHECK(ambit_component_read(world, body, &entity, 1, stored, 0, NULL));
    expect(partition == (is_resting ? resting : active), "each ball to be in the right partition");
    expect(!memcmp(stored, &b, sizeof b), "each ball to equal a plain simulation");
    return is_resting;
}

int main(int argc, char **argv) {
    option options[] = {
        {"--entities", "balls", 400, 100, 1000000, &count},
        {"--ticks", "ticks to run", 1800, 600, 1000000, &ticks},
        {"--svg", "draw the last frame", 0, 0, 0, &svg},
        {0}};
    parse_options(argc, argv, "balls: bouncing balls in Active and Resting partitions.", options);
    ambit_entity *entities = allocate(count, sizeof *entities);
    set_up(entities);

    uint64_t moves = 0;
    for (uint32_t tick = 1; tick <= ticks; tick++) {
        run(active, fly, resting);  /* Physics. */
        run(resting, rest, active); /* Waking. */
        CHECK(ambit_world_commit(world, NULL));
        moves += react(tick);
    }
    CHECK(ambit_world_commit(world, NULL));

    /* A partition also filters a query. With no arrays, the results only count. */
    ambit_spheres middle = {.struct_size = sizeof middle, .count = 1, .format = AMBIT_FORMAT_FLOAT2,
                            .centres = (float[]){WIDTH / 2, 0}, .radius = 10};
    ambit_filter only_resting = {
        .struct_size = sizeof only_resting, .all_of = &resting, .all_of_count = 1};
    ambit_results nearby = {.struct_size = sizeof nearby};
    CHECK(ambit_query_radius(world, &middle, &only_resting, NULL, &nearby));

    uint64_t checksum = moves;
    uint32_t at_rest = 0, scanned = 0;
    for (uint32_t id = 0; id < count; id++) {
        ball b;
        int is_resting = verify(id, entities[id], &b);
        float gap = b.x - WIDTH / 2;
        at_rest += is_resting;
        scanned += is_resting && gap * gap <= (10 + RADIUS) * (10 + RADIUS);
        checksum = hash_floats(checksum + b.rgb, b.x, b.y);
    }
    expect(nearby.total == scanned, "the query to equal brute force");

    if (svg) {
        FILE *file = svg_begin(svg, 820, 320);
        draw(file, resting);
        draw(file, active);
        svg_end(file, svg);
    }
    printf("%" PRIu32 " active, %" PRIu32 " resting, after %" PRIu64 " moves between partitions\n",
           count - at_rest, at_rest, moves);
    printf("resting within 10 m of the middle: %" PRIu64 "\n", nearby.total);
    printf("every ball equals a plain simulation\n");
    print_checksum(checksum);

    CHECK(ambit_world_destroy(world));
    free_chunks(&chunks);
    free(entities);
    return 0;
}
