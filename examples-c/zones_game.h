/* The game of zones.c, which one big world and each zone play alike. Wanderers roam a square, and
 * every tenth carries two items. The first few are players, whose second item is private. */
#ifndef ZONES_GAME_H
#define ZONES_GAME_H

#include "buffers.h"
#include "setup.h"

/* Zones 1 to 4 are the quarters of the square. Zone 0 is the whole, as one big world. */
enum { WHOLE = 0, ZONES = 4, MOST_PLAYERS = 4000 };

#define STEP 0.1f
#define TOP_SPEED 40.0f /* Along each axis. */
#define RADIUS 96.0f
#define HYSTERESIS 12.0f
#define MARGIN 8.0f

typedef struct { float x, y, speed_x, speed_y; } body;
typedef struct { float min[2], max[2]; } box;

static uint32_t entity_count, player_count, zone;
static float side;

static ambit_world *world;
static ambit_component moving, holder; /* An item holds the user id of its wanderer. */
static ambit_tag owned_by[ZONES + 1];  /* Partitions. What another zone owns is a ghost. */
static ambit_set stale;
static ambit_interest interest;
static ambit_chunks chunks = {.struct_size = sizeof(ambit_chunks)};
static ambit_results listed;

/* A zone's part of the square, grown on every side. It has no outer edge. */
static inline box region(uint32_t of, float growth) {
    box it = {{-side, -side}, {2 * side, 2 * side}};
    for (uint32_t axis = 0; axis < 2 && of != WHOLE; axis++) {
        if ((of - 1) >> axis & 1) it.min[axis] = side / 2 - growth;
        else it.max[axis] = side / 2 + growth;
    }
    return it;
}

static inline uint32_t zone_at(body b) {
    return zone == WHOLE ? WHOLE : 1 + (b.x >= side / 2) + 2 * (b.y >= side / 2);
}

/* Registers the same things in the same order in every process, so that all ids agree. */
static inline void create_game(ambit_archetype *wanderer, ambit_archetype *item) {
    side = sqrtf((float)entity_count * 40);
    listed = new_results(ENTITIES | USER_IDS, 1);
    world = new_world(grid_to(side, side, 0), 1);
    moving = new_component(world, "Body", sizeof(body), 0);
    holder = new_component(world, "Holder", sizeof(uint32_t), 0);
    for (uint32_t z = 0; z <= ZONES; z++)
        CHECK(ambit_tag_register(world, (char[]){'Z', (char)('0' + z), 0}, &owned_by[z]));
    CHECK(ambit_set_register(world, "Stale", &stale));
    ambit_field_desc field = {.struct_size = sizeof field, .component = moving,
                              .shape = AMBIT_SHAPE_POINT, .format = AMBIT_FORMAT_FLOAT2};
    ambit_archetype_desc desc = {.struct_size = sizeof desc, .name = "Wanderer", .field = &field,
                                 .components = &moving, .component_count = 1,
                                 .partitions = owned_by, .partition_count = ZONES + 1};
    CHECK(ambit_archetype_register(world, &desc, wanderer));
    desc.name = "Item", desc.field = NULL, desc.components = &holder;
    CHECK(ambit_archetype_register(world, &desc, item));
    CHECK(ambit_interest_create(world, NULL, &interest));
    CHECK(ambit_interest_set_radius(world, interest, RADIUS, HYSTERESIS));
}

static inline ambit_entity spawn(ambit_archetype archetype, ambit_column column, uint64_t id) {
    ambit_entity entity;
    ambit_spawn_desc desc = {.struct_size = sizeof desc, .archetype = archetype, .user_ids = &id,
                             .columns = &column, .column_count = 1,
                             .partitions = &owned_by[zone], .partition_count = 1};
    CHECK(ambit_entity_spawn(world, &desc, &entity, 1));
    return entity;
}

/* Spawns what starts in this zone. User ids start at 1, and those of items follow the wanderers'. */
static inline void populate(ambit_archetype wanderer, ambit_archetype item) {
    uint32_t wanderers = entity_count - entity_count / 12 * 2;
    for (uint32_t n = 0, id = 1; n < wanderers; n++, id++) {
        float top = n < player_count ? TOP_SPEED : 5;
        body b = {uniform(n, 0, 0, side), uniform(n, 1, 0, side), uniform(n, 2, -top, top),
                  uniform(n, 3, -top, top)};
        if (zone_at(b) != zone) continue;
        ambit_entity own[3] = {spawn(wanderer, (ambit_column){moving, 0, &b}, id)};
        uint32_t first_item = wanderers + 1 + n / 10 * 2, items = n % 10 || first_item > entity_count ? 0 : 2;
        for (uint32_t i = 0; i < items; i++)
            own[1 + i] = spawn(item, (ambit_column){holder, 0, &id}, first_item + i);
        CHECK(ambit_interest_set_parents(world, interest, own + 1, items, own, AMBIT_STRIDE_REPEAT, NULL));
        if (n >= player_count) continue;
        ambit_observer player = id;
        CHECK(ambit_observer_add(world, interest, &player, 1));
        CHECK(ambit_observer_follow(world, interest, 0, &player, own, 1, NULL));
        CHECK(ambit_interest_set_owners(world, interest, own, 1 + items, &player, AMBIT_STRIDE_REPEAT, NULL));
        CHECK(ambit_interest_set_private(world, interest, own + 2, items / 2, &(uint8_t){1}, 0, NULL));
    }
    CHECK(ambit_world_commit(world, NULL));
}

/* Runs the next statement for each slot `i` of each chunk `c` with a component that this zone owns. */
#define EACH_OWNED(component, access)                                                   \
    select_chunks(world, (ambit_access){component, access}, &owned_by[zone], 1, &chunks); \
    for (uint32_t c = 0; c < chunks.total; c++)                                         \
        for (uint32_t i = 0; i < chunks.chunks[c].count; i++)                           \
            if (chunks.chunks[c].mask >> i & 1)

/* Moves this zone's wanderers. Those that end past its margin, and their items, get a new owner at
 * the next commit. `heirs` receives the owner of each, by user id. Returns how many entities go. */
static inline uint32_t simulate(uint8_t *heirs) {
    box kept = region(zone, MARGIN);
    uint32_t going = 0;
    EACH_OWNED(moving, AMBIT_ACCESS_WRITE) {
        body *b = (body *)chunks.columns[c] + i;
        travel(&b->x, &b->speed_x, STEP, side);
        travel(&b->y, &b->speed_y, STEP, side);
        int stays = b->x >= kept.min[0] && b->x <= kept.max[0] && b->y >= kept.min[1] && b->y <= kept.max[1];
        uint32_t heir = heirs[chunks.chunks[c].user_ids[i]] = (uint8_t)(stays ? zone : zone_at(*b));
        if (heir == zone) continue;
        CHECK(ambit_partition_move(world, owned_by[heir], chunks.chunks[c].entities + i, 1, NULL));
        going++;
    }
    EACH_OWNED(holder, AMBIT_ACCESS_READ) {
        uint32_t heir = heirs[((const uint32_t *)chunks.columns[c])[i]];
        if (heir == zone) continue;
        CHECK(ambit_partition_move(world, owned_by[heir], chunks.chunks[c].entities + i, 1, NULL));
        going++;
    }
    return going;
}

/* What a zone has after a tick. Those of all zones add up to that of one big world. */
typedef struct {
    uint64_t owned, owned_digest, players, players_digest;
    /* The traffic of the tick. Entities are the ghosts and the hand-overs together. */
    uint64_t entities, entity_bytes, hand_overs, player_hand_overs, player_bytes;
} report;

static inline void add_up(report *sum, report r) {
    *sum = (report){sum->owned + r.owned, sum->owned_digest + r.owned_digest,
                    sum->players + r.players, sum->players_digest + r.players_digest,
                    sum->entities + r.entities, sum->entity_bytes + r.entity_bytes,
                    sum->hand_overs + r.hand_overs, sum->player_hand_overs + r.player_hand_overs,
                    sum->player_bytes + r.player_bytes};
}

/* Fills in what is owned, and for each player what left, what entered and what it sees. */
static inline void resolve_and_report(report *r) {
    CHECK(ambit_interest_resolve(world, interest));
    EACH_OWNED(moving, AMBIT_ACCESS_READ) {
        const body *b = (const body *)chunks.columns[c] + i;
        r->owned++, r->owned_digest += hash_floats(chunks.chunks[c].user_ids[i], b->x, b->y);
    }
    EACH_OWNED(holder, AMBIT_ACCESS_READ) {
        r->owned++, r->owned_digest += mix(chunks.chunks[c].user_ids[i]);
    }
    ambit_observer players[MOST_PLAYERS];
    ambit_results all = {.struct_size = sizeof all, .capacity = MOST_PLAYERS, .user_ids = players};
    CHECK(ambit_observer_list(world, interest, &all));
    for (const ambit_observer *p = players; p < players + all.total; p++) {
        ambit_events left = {.struct_size = sizeof left}, entered = left;
        CHECK(ambit_interest_get_left(world, interest, *p, &left));
        CHECK(ambit_interest_get_entered(world, interest, *p, &entered));
        while (TOO_SMALL(ambit_interest_list_visible(world, interest, p, 1, &listed))) grow_results(&listed);
        uint64_t events = hash(digest(left.user_ids, left.count), digest(entered.user_ids, entered.count));
        r->players++, r->players_digest += hash(hash(*p, events), list_digest(&listed, 0));
    }
}

static inline void destroy_game(void) {
    CHECK(ambit_world_destroy(world));
    free_chunks(&chunks);
    free_results(&listed);
}

#endif
