/* A game server's tick: write what moved, commit, query, and resolve who is told about what.
 * The host keeps its own array of objects, and an object's index there is its user id. */
#include "buffers.h"
#include "options.h"
#include "setup.h"

#define STEP (1.0f / 30)
#define AREA_RADIUS 25.0f
#define VIEW_RADIUS 96.0f
#define HYSTERESIS 12.0f

typedef struct { float x, y, z; } vec3;
typedef struct { vec3 position, velocity; } object;

static uint32_t count, players, ticks;
static object *objects;
static ambit_entity *entities;

/* Player p is observer p and rides object p. The last observer is a recorder. */
static ambit_observer *observers;

static ambit_world *world;
static ambit_component position;
static ambit_interest interest;

static void set_up(float side) {
    world = new_world(grid_to(side, 0, side), 1);
    position = new_component(world, "Position", sizeof(vec3), 0);
    ambit_archetype unit = new_point_archetype(world, "Unit", AMBIT_FORMAT_FLOAT3, position);
    for (uint32_t i = 0; i < count; i++)
        objects[i] = (object){
            {uniform(i, 0, 0, side), uniform(i, 1, 0, 10), uniform(i, 2, 0, side)},
            {uniform(i, 3, -5, 5), 0, uniform(i, 4, -5, 5)}};
    ambit_column positions = {position, sizeof *objects, &objects->position};
    spawn_numbered(world, unit, positions, 0, entities, count);

    /* The scoreboard has no spatial field, so everybody is told about it. */
    ambit_component score = new_component(world, "Score", sizeof(int32_t), 0);
    ambit_archetype_desc desc = {.struct_size = sizeof desc, .name = "Scoreboard",
                                 .components = &score, .component_count = 1};
    ambit_archetype board;
    ambit_entity scoreboard;
    CHECK(ambit_archetype_register(world, &desc, &board));
    spawn_numbered(world, board, (ambit_column){score, 0, &(int32_t){0}}, count, &scoreboard, 1);

    /* The recorder is given no viewpoint, so it is told about everything. */
    for (uint32_t i = 0; i <= players; i++) observers[i] = i;
    CHECK(ambit_interest_create(world, NULL, &interest));
    CHECK(ambit_interest_set_radius(world, interest, VIEW_RADIUS, HYSTERESIS));
    CHECK(ambit_observer_add(world, interest, observers, players + 1));
    CHECK(ambit_observer_follow(world, interest, 0, observers, entities, players, NULL));
}

static void list_visible(ambit_results *visible) {
    while (TOO_SMALL(ambit_interest_list_visible(world, interest, observers, players + 1, visible)))
        grow_results(visible);
}

static int within(uint32_t a, uint64_t b, float radius) {
    vec3 p = objects[a].position, q = objects[b].position;
    float x = q.x - p.x, y = q.y - p.y, z = q.z - p.z;
    return x * x + y * y + z * z <= radius * radius;
}

/* Scans every object for every observer. Hysteresis needs what was seen the tick `before`. */
static void verify(const ambit_results *hits, const ambit_results *before, const uint64_t *told) {
    ambit_results visible = new_results(USER_IDS, players + 1);
    list_visible(&visible);
    for (uint32_t p = 0; p <= players; p++) {
        int is_player = p < players;
        uint64_t in_area = 0, in_view = mix(count); /* The scoreboard. */
        for (uint32_t i = 0; i < count; i++) {
            if (is_player && within(p, i, AREA_RADIUS)) in_area += mix(i);
            if (!is_player || within(p, i, VIEW_RADIUS)) in_view += mix(i);
        }
        for (uint32_t k = 0; is_player && k < before->counts[p]; k++) {
            uint64_t i = before->user_ids[before->starts[p] + k];
            if (i < count && !within(p, i, VIEW_RADIUS) && within(p, i, VIEW_RADIUS + HYSTERESIS))
                in_view += mix(i);
        }
        expect(!is_player || list_digest(hits, p) == in_area, "area hits to equal brute force");
        expect(list_digest(&visible, p) == in_view, "visible sets to equal brute force");
        expect(told[p] == in_view, "enters and leaves to add up to the visible set");
    }
    free_results(&visible);
}

int main(int argc, char **argv) {
    option options[] = {
        {"--entities", "moving objects", 10000, 2000, 16000000, &count},
        {"--players", "players, each riding an object", 200, 20, 65535, &players},
        {"--ticks", "ticks to run", 300, 150, 1000000, &ticks},
        {0}};
    parse_options(argc, argv, "server: moving objects, area queries and interest.", options);
    if (players > count) {
        fprintf(stderr, "error: --players (%" PRIu32 ") exceeds --entities\n", players);
        return 2;
    }
    objects = allocate(count, sizeof *objects);
    entities = allocate(count, sizeof *entities);
    observers = allocate(players + 1, sizeof *observers);
    float side = sqrtf((float)count * 40);
    set_up(side);

    ambit_spheres areas = {.struct_size = sizeof areas, .count = players, .radius = AREA_RADIUS,
                           .centres = &objects->position, .centre_stride = sizeof *objects};
    ambit_results hits = new_results(USER_IDS, players);
    ambit_results before = new_results(USER_IDS, players + 1);
    uint64_t *told = allocate(players + 1, sizeof *told); /* A digest of what each client holds. */
    uint64_t checksum = 0, hit_count = 0, enters = 0, leaves = 0;
    double at[5], spent[4] = {0};

    for (uint32_t tick = 1; tick <= ticks; tick++) {
        if (tick == ticks) list_visible(&before);
        for (object *o = objects; o < objects + count; o++) {
            travel(&o->position.x, &o->velocity.x, STEP, side);
            travel(&o->position.z, &o->velocity.z, STEP, side);
        }

        at[0] = milliseconds();
        CHECK(ambit_component_write(world, position, entities, count, &objects->position,
                                    sizeof *objects, NULL));
        at[1] = milliseconds();
        CHECK(ambit_world_commit(world, NULL));
        at[2] = milliseconds();
        while (TOO_SMALL(ambit_query_radius(world, &areas, NULL, NULL, &hits))) grow_results(&hits);
        at[3] = milliseconds();
        CHECK(ambit_interest_resolve(world, interest));
        at[4] = milliseconds();
        for (int phase = 0; phase < 4; phase++) spent[phase] += at[phase + 1] - at[phase];

        for (uint32_t p = 0; p <= players; p++) {
            ambit_events left = {.struct_size = sizeof left}, entered = left;
            CHECK(ambit_interest_get_left(world, interest, observers[p], &left));
            CHECK(ambit_interest_get_entered(world, interest, observers[p], &entered));
            /* Here a real server sends despawns and spawns, as replication.c does. */
            told[p] += digest(entered.user_ids, entered.count) - digest(left.user_ids, left.count);
            enters += entered.count;
            leaves += left.count;
            checksum = hash(checksum, told[p] + (p < players ? list_digest(&hits, p) : 0));
        }
        hit_count += hits.total;
    }
    verify(&hits, &before, told);

    ambit_world_stats stats = {.struct_size = sizeof stats};
    CHECK(ambit_world_get_stats(world, &stats));
    printf("%" PRIu32 " objects, %" PRIu32 " players and a recorder, %" PRIu32 " ticks\n", count,
           players, ticks);
    printf("instruction set: %s\n", stats.instruction_set);
    printf("ms per tick: write %.3f, commit %.3f, queries %.3f, interest %.3f\n", spent[0] / ticks,
           spent[1] / ticks, spent[2] / ticks, spent[3] / ticks);
    printf("area hits: %" PRIu64 ", enters: %" PRIu64 ", leaves: %" PRIu64 "\n", hit_count, enters,
           leaves);
    printf("the last tick equals brute force\n");
    print_checksum(checksum);

    CHECK(ambit_world_destroy(world));
    free_results(&hits);
    free_results(&before);
    free(told);
    free(observers);
    free(entities);
    free(objects);
    return 0;
}
