/* Rollback netcode. Two peers steer a flock each. Each hears of the other's input up to 8 ticks
 * late, guesses until then, and rolls back when it guessed wrong. A third joins from a save. At the
 * end one peer is tampered with, and checksums trace the difference to its component. */
#include "options.h"
#include "setup.h"
#include "buffers.h"

enum { PLAYERS = 2, PEERS = 3, MOST_DELAY = 8, RING = MOST_DELAY + 1 };

typedef struct { float x, y; } vector;

typedef struct {
    ambit_world *world;
    ambit_component position, drift;
    ambit_archetype bird;
    ambit_snapshot before[RING]; /* The world before tick t is at t % RING. */
    uint32_t heard[PLAYERS];     /* Of each player, the inputs of so many ticks are known. */
    uint32_t rollbacks;
} peer;

static uint32_t count, ticks;
static float side;
static ambit_chunks chunks = {.struct_size = sizeof chunks};
static ambit_results near;

/* The network. */

/* A player holds one of four directions for five ticks. */
static uint32_t input(uint32_t player, uint32_t tick) { return hash(player, tick / 5) % 4; }

static uint32_t arrival(uint32_t to, uint32_t player, uint32_t tick) {
    return to == player ? tick : tick + 1 + hash(to * PLAYERS + player, tick) % MOST_DELAY;
}

/* The input if it is known, or else the last one that is. */
static uint32_t guess(const peer *p, uint32_t player, uint32_t tick) {
    uint32_t heard = p->heard[player];
    return heard == 0 ? 0 : input(player, tick < heard ? tick : heard - 1);
}

/* The game. */

static void hatch(const peer *p, uint32_t id) {
    vector place = {uniform(id, 0, 0, side), uniform(id, 1, 0, side)};
    ambit_entity entity;
    spawn_numbered(p->world, p->bird, (ambit_column){p->position, 0, &place}, id, &entity, 1);
}

/* Sums floats in the order of the hits, so any difference in that order would show. */
static vector push(const peer *p, vector place) {
    ambit_world *world = p->world;
    ambit_spheres around = {.struct_size = sizeof around, .count = 1, .centres = &place,
                            .format = AMBIT_FORMAT_FLOAT2, .radius = 6};
    while (TOO_SMALL(ambit_query_radius(world, &around, NULL, NULL, &near))) grow_results(&near);
    vector sum = {0, 0}, other;
    for (uint32_t i = 0; i < near.total; i++) {
        CHECK(ambit_component_read(world, p->position, &near.entities[i], 1, &other, 0, NULL));
        sum = (vector){sum.x + (place.x - other.x) / 32, sum.y + (place.y - other.y) / 32};
    }
    return sum;
}

static void simulate(const peer *p, uint32_t tick) {
    static const vector headings[] = {{0.5f, 0}, {0, 0.5f}, {-0.5f, 0}, {0, -0.5f}};
    ambit_world *world = p->world;
    CHECK(ambit_snapshot_take(world, p->before[tick % RING]));

    ambit_access columns[] = {{p->position, AMBIT_ACCESS_WRITE}, {p->drift, AMBIT_ACCESS_WRITE}};
    ambit_selection birds = {.struct_size = sizeof birds, .columns = columns, .column_count = 2};
    while (TOO_SMALL(ambit_selection_get_chunks(world, &birds, &chunks))) grow_chunks(&chunks, 2);
    for (uint32_t c = 0; c < chunks.total; c++) {
        vector *places = chunks.columns[2 * c], *drifts = chunks.columns[2 * c + 1];
        for (uint32_t i = 0; i < chunks.chunks[c].count; i++) {
            vector heading = headings[guess(p, chunks.chunks[c].user_ids[i] % PLAYERS, tick)];
            vector *place = &places[i];
            drifts[i] = push(p, *place);
            *place = (vector){place->x + drifts[i].x + heading.x, place->y + drifts[i].y + heading.y};
            if (place->x < 0 || place->x > side || place->y < 0 || place->y > side)
                CHECK(ambit_entity_despawn(world, &chunks.chunks[c].entities[i], 1, NULL));
        }
    }
    hatch(p, count + tick);
    commit_tick(world, tick);
}

/* The netcode. */

/* Takes the inputs that have arrived by `now`, and plays again from the first wrong guess. */
static void listen_to(peer *p, uint32_t me, uint32_t now, uint32_t played) {
    ambit_world *world = p->world;
    uint32_t wrong = played;
    for (uint32_t player = 0; player < PLAYERS; player++) {
        uint32_t guessed = guess(p, player, p->heard[player]);
        for (uint32_t t = p->heard[player]; t < ticks && arrival(me, player, t) <= now; t++) {
            if (input(player, t) != guessed && t < wrong) wrong = t;
            p->heard[player]++;
        }
    }
    if (wrong == played) return;
    CHECK(ambit_snapshot_restore(world, p->before[wrong % RING]));
    for (uint32_t t = wrong; t < played; t++) simulate(p, t);
    p->rollbacks++;
}

static void create_ring(peer *p) {
    ambit_world *world = p->world;
    for (int i = 0; i < RING; i++) CHECK(ambit_snapshot_create(world, &p->before[i]));
}

static void start(peer *p) {
    ambit_world *world = p->world = new_world(grid_to(side, side, 0), 1);
    p->position = new_component(world, "Position", sizeof(vector), 0);
    p->drift = new_component(world, "Drift", sizeof(vector), 0);
    ambit_field_desc field = {
        .struct_size = sizeof field, .component = p->position, .format = AMBIT_FORMAT_FLOAT2};
    ambit_archetype_desc desc = {.struct_size = sizeof desc, .name = "Bird", .field = &field,
                                 .components = (ambit_component[]){p->position, p->drift},
                                 .component_count = 2};
    CHECK(ambit_archetype_register(world, &desc, &p->bird));
    for (uint32_t id = 0; id < count; id++) hatch(p, id);
    CHECK(ambit_world_commit(world, NULL));
    create_ring(p);
}

/* The host saves the oldest state in its ring, which no late input can change any more. */
static void join(peer *p, const peer *host, uint32_t now) {
    ambit_world *world = host->world;
    uint32_t settled = now - MOST_DELAY;
    ambit_bytes save = {.struct_size = sizeof save};
    CHECK(ambit_snapshot_take(world, host->before[now % RING]));
    CHECK(ambit_snapshot_restore(world, host->before[settled % RING]));
    while (TOO_SMALL(ambit_world_save(world, &save)))
        save.bytes = replace(save.bytes, save.capacity = save.total, 1);
    CHECK(ambit_snapshot_restore(world, host->before[now % RING]));

    /* The newcomer registers nothing, and finds its ids by name. */
    world = p->world = new_world(grid_to(1, 1, 0), 1);
    ambit_load_desc load = {.struct_size = sizeof load, .bytes = save.bytes, .size = save.total};
    CHECK(ambit_world_load(world, &load));
    CHECK(ambit_name_find(world, AMBIT_KIND_COMPONENT, "Position", &p->position));
    CHECK(ambit_name_find(world, AMBIT_KIND_COMPONENT, "Drift", &p->drift));
    CHECK(ambit_name_find(world, AMBIT_KIND_ARCHETYPE, "Bird", &p->bird));
    free(save.bytes);
    create_ring(p);
    p->heard[0] = p->heard[1] = settled;
    for (uint32_t t = settled; t < now; t++) simulate(p, t);
}

/* Of everything, or of the values of one component. */
static uint64_t checksum(ambit_world *world, const char *name) {
    ambit_component component;
    ambit_checksum_desc desc = {.struct_size = sizeof desc, .flags = AMBIT_CHECKSUM_COMPONENTS,
                                .components = &component, .component_count = 1};
    uint64_t sum;
    if (name) CHECK(ambit_name_find(world, AMBIT_KIND_COMPONENT, name, &component));
    CHECK(ambit_world_checksum(world, name ? &desc : NULL, &sum));
    return sum;
}

static void tamper(const peer *p) {
    ambit_world *world = p->world;
    select_chunks(world, (ambit_access){p->drift, AMBIT_ACCESS_WRITE}, NULL, 0, &chunks);
    ((vector *)chunks.columns[0])->x += 1;
    CHECK(ambit_world_commit(world, NULL));
}

/* The name of the first component whose values differ. */
static const char *trace(ambit_world *world, ambit_world *other) {
    ambit_id ids[2];
    ambit_ids components = {.struct_size = sizeof components, .ids = ids, .capacity = 2};
    CHECK(ambit_world_list_ids(world, AMBIT_KIND_COMPONENT, &components));
    for (uint32_t i = 0; i < components.total; i++) {
        const char *name;
        CHECK(ambit_name_get(world, ids[i], &name));
        if (checksum(world, name) != checksum(other, name)) return name;
    }
    return "nothing";
}

int main(int argc, char **argv) {
    option options[] = {
        {"--entities", "birds at the start", 2000, 200, 100000, &count},
        {"--ticks", "ticks to run", 300, 40, 100000, &ticks},
        {0}};
    parse_options(argc, argv, "rollback: peers with late inputs stay in step.", options);
    ticks = ticks > RING ? ticks : RING;
    side = 5 * sqrtf((float)count) + 50;
    near = new_results(ENTITIES, 1);
    peer peers[PEERS] = {0};
    start(&peers[0]);
    start(&peers[1]);

    for (uint32_t now = 0; now < ticks; now++) {
        if (now == (ticks + MOST_DELAY) / 2) join(&peers[2], &peers[0], now);
        for (uint32_t me = 0; me < PEERS && peers[me].world; me++) {
            listen_to(&peers[me], me, now, now);
            simulate(&peers[me], now);
        }
    }
    for (uint32_t me = 0; me < PEERS; me++) {
        listen_to(&peers[me], me, ticks + MOST_DELAY, ticks);
        printf("peer %" PRIu32 " rolled back %" PRIu32 " times\n", me, peers[me].rollbacks);
    }
    uint64_t agreed = checksum(peers[0].world, NULL);
    expect(checksum(peers[1].world, NULL) == agreed, "the players to agree");
    expect(checksum(peers[2].world, NULL) == agreed, "the newcomer to agree");

    tamper(&peers[1]);
    const char *culprit = trace(peers[0].world, peers[1].world);
    expect(!strcmp(culprit, "Drift"), "the desync to be traced");
    printf("all three agree, and a planted desync is traced to %s\n", culprit);
    print_checksum(agreed);

    for (uint32_t me = 0; me < PEERS; me++) ambit_world_destroy(peers[me].world);
    free_chunks(&chunks);
    free_results(&near);
    return 0;
}
