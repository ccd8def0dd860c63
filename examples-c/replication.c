/* Replication to a budget, over a real network library. A server and its bot clients talk through
 * ENet on 127.0.0.1. Enters and leaves are sent reliably. Updates fill what is left of each
 * client's budget, and a tenth of their packets are dropped and later handed back. Bots join,
 * teleport between the overworld and a dungeon, and leave. The server waits for every answer
 * before its next tick, which a real one would not, so that each run is the same. */
#include "buffers.h"
#include "options.h"
#include "replication_client.h"
#include "setup.h"

#define STEP (1.0f / 30)
/* ENet would send a longer packet in reliable fragments. */
enum { MOST_BOTS = 64, MOST_BYTES = 1300, MOST_UPDATES = MOST_BYTES / 9 };

typedef struct { vec2 position, velocity; uint32_t points; } object;

/* What the server knows of a bot: its last answer, and what its last two packets held. */
typedef struct {
    ENetPeer *peer;
    uint32_t answered;
    struct { uint32_t count; ambit_entity entities[MOST_UPDATES]; } sent[2];
} session;

static uint32_t npcs, bots, ticks, budget, seconds;
static client clients[MOST_BOTS];
static session sessions[MOST_BOTS];

/* By user id, which is also the id on the wire: avatars, other objects, and from `purses` on a purse
 * for each bot. Bot b is observer b, and has avatar b while it is online. */
static object *objects;
static ambit_entity *entities;
static uint32_t purses, count;
static float side;

static ambit_world *world;
static ambit_component position, points;
static ambit_archetype unit;
static ambit_realm dungeon;
static ambit_interest interest;
static ambit_results listed;

static ENetHost *server;
static uint32_t tick, requests, joins, teleports, departures, losses;
static uint64_t bytes_sent, bytes_due;

static void set_up(void) {
    ambit_grid_desc grid = grid_to(side, side, 0);
    world = new_world(grid, 1);
    CHECK(ambit_realm_create(world, &grid, &dungeon));
    position = new_component(world, "Position", sizeof(vec2), 1);
    points = new_component(world, "Points", sizeof(uint32_t), 1);
    ambit_component both[] = {position, points}; /* In the order of HAS_POSITION and HAS_POINTS. */
    ambit_field_desc field = {.struct_size = sizeof field, .component = position,
                              .shape = AMBIT_SHAPE_POINT, .format = AMBIT_FORMAT_FLOAT2};
    ambit_archetype purse;
    ambit_archetype_desc kind = {.struct_size = sizeof kind, .name = "Unit", .field = &field,
                                 .components = both, .component_count = 2};
    CHECK(ambit_archetype_register(world, &kind, &unit));
    kind = (ambit_archetype_desc){.struct_size = sizeof kind, .name = "Purse",
                                  .components = &points, .component_count = 1};
    CHECK(ambit_archetype_register(world, &kind, &purse));

    for (uint32_t i = 0; i < purses; i++) {
        objects[i].position = (vec2){uniform(i, 0, 0, side), uniform(i, 1, 0, side)};
        if (i < bots || i % 4 == 0)
            objects[i].velocity = (vec2){uniform(i, 2, -5, 5), uniform(i, 3, -5, 5)};
    }
    spawn_numbered(world, purse, (ambit_column){points, sizeof *objects, &objects[purses].points},
                   purses, entities + purses, bots);
    ambit_column positions = {position, sizeof *objects, &objects[bots].position};
    spawn_numbered(world, unit, positions, bots, entities + bots, npcs);
    CHECK(ambit_realm_move(world, dungeon, entities + bots, npcs / 5, NULL));

    /* A login is spread over a few ticks. The bands serve only for the comparison at the end. */
    ambit_updates_desc updates = {.struct_size = sizeof updates, .default_cost = LONGEST_UPDATE,
                                  .components = both, .component_count = 2, .cost_count = 1,
                                  .archetypes = &purse,
                                  .costs = (uint32_t[]){LONGEST_UPDATE - sizeof(vec2)}};
    ambit_interest_desc desc = {.struct_size = sizeof desc, .enter_budget = 100, .band_count = 3,
                                .band_distances = (double[]){32, 64, 96},
                                .band_periods = (uint32_t[]){1, 2, 4}, .updates = &updates};
    CHECK(ambit_interest_create(world, &desc, &interest));
    CHECK(ambit_interest_set_private(world, interest, entities + purses, bots, &(uint8_t){1},
                                     AMBIT_STRIDE_REPEAT, NULL));
}

/* What the server does when a bot asks. */

/* Players matter more than the rest. They sneak up on the other team, and are on their own's map. */
static void on_join(ambit_observer bot) {
    ambit_entity *avatar = &entities[bot];
    uint64_t team = 1u << bot % 2;
    spawn_numbered(world, unit, (ambit_column){position, 0, &objects[bot].position}, bot, avatar, 1);
    CHECK(ambit_observer_add(world, interest, &bot, 1));
    CHECK(ambit_observer_follow(world, interest, 0, &bot, avatar, 1, NULL));
    CHECK(ambit_observer_set_teams(world, interest, &bot, 1, &team, 0));
    CHECK(ambit_interest_set_owners(world, interest, (ambit_entity[]){*avatar, entities[purses + bot]},
                                    2, &bot, AMBIT_STRIDE_REPEAT, NULL));
    CHECK(ambit_interest_set_weights(world, interest, avatar, 1, &(double){10}, 0, NULL));
    CHECK(ambit_interest_set_ranges(world, interest, avatar, 1, &(double){30}, 0, NULL));
    CHECK(ambit_interest_set_allies(world, interest, avatar, 1, &team, 0, NULL));
    joins++;
}

static void on_teleport(ambit_observer bot) {
    objects[bot].position = (vec2){uniform(tick, 4, 0, side), uniform(tick, 5, 0, side)};
    CHECK(ambit_realm_move(world, ++teleports % 3 ? 0 : dungeon, &entities[bot], 1, NULL));
}

static void on_leave(ambit_observer bot) {
    CHECK(ambit_entity_despawn(world, &entities[bot], 1, NULL));
    CHECK(ambit_observer_forget(world, interest, &bot, 1, NULL));
    departures++;
}

static void on_answer(ambit_observer bot, answer a) {
    session *s = &sessions[bot];
    uint32_t before = a.tick - 1;
    s->answered = a.tick;
    if (a.updated == before || !s->sent[before % 2].count) return;
    CHECK(ambit_interest_return_updates(world, interest, s->sent[before % 2].entities,
                                        s->sent[before % 2].count, &bot, AMBIT_STRIDE_REPEAT));
    losses++;
}

static void server_poll(void) {
    ENetEvent event;
    while (enet_host_service(server, &event, 0) > 0) {
        uint32_t bot = 0;
        while (bot < bots && sessions[bot].peer != event.peer) bot++;
        if (event.type == ENET_EVENT_TYPE_CONNECT && event.data < bots && !sessions[event.data].peer) {
            sessions[event.data] = (session){.peer = event.peer};
            /* Otherwise ENet drops packets of its own whenever a round trip is slow. */
            enet_peer_throttle_configure(event.peer, 5000, ENET_PEER_PACKET_THROTTLE_SCALE, 0);
            on_join(event.data);
        } else if (event.type == ENET_EVENT_TYPE_RECEIVE) {
            answer a;
            get(&(reader){event.packet->data, event.packet->data + event.packet->dataLength}, &a,
                sizeof a);
            enet_packet_destroy(event.packet);
            if (bot < bots) a.tick ? on_answer(bot, a) : on_teleport(bot);
        } else if (event.type == ENET_EVENT_TYPE_DISCONNECT && bot < bots) {
            sessions[bot].peer = NULL;
            on_leave(bot);
        }
    }
}

/* What the server sends. */

static uint8_t *put(uint8_t *next, const void *value, size_t size) {
    return (uint8_t *)memcpy(next, value, size) + size;
}

/* Returns the bytes that it took. */
static uint32_t send_events(ambit_observer bot) {
    ambit_events left = {.struct_size = sizeof left}, entered = left;
    CHECK(ambit_interest_get_left(world, interest, bot, &left));
    CHECK(ambit_interest_get_entered(world, interest, bot, &entered));
    uint32_t size = sizeof(header) + (left.count + entered.count) * sizeof(uint32_t);
    uint8_t *packet = allocate(size, 1);
    uint8_t *next = put(packet, &(header){tick, left.count}, sizeof(header));
    for (uint32_t i = 0; i < left.count + entered.count; i++) {
        uint32_t id = (uint32_t)(i < left.count ? left.user_ids[i] : entered.user_ids[i - left.count]);
        next = put(next, &id, sizeof id);
    }
    send_bytes(sessions[bot].peer, packet, size, ENET_PACKET_FLAG_RELIABLE);
    free(packet);
    return size;
}

/* Returns the bytes that it took, which are within `room` unless one update is not. */
static uint32_t send_updates(ambit_observer bot, uint32_t room) {
    session *s = &sessions[bot];
    uint64_t ids[MOST_UPDATES];
    uint32_t masks[MOST_UPDATES], left = room > sizeof tick ? room - sizeof tick : 0;
    ambit_budget limit = {.struct_size = sizeof limit, .flags = AMBIT_BUDGET_SIZE, .sizes = &left};
    ambit_results taken = {.struct_size = sizeof taken, .capacity = MOST_UPDATES, .user_ids = ids,
                           .entities = s->sent[tick % 2].entities};
    CHECK(ambit_interest_take_updates(world, interest, &bot, 1, &limit, &taken, masks));
    s->sent[tick % 2].count = (uint32_t)taken.total;
    if (!taken.total) return 0;

    uint8_t packet[MOST_BYTES], *next = put(packet, &tick, sizeof tick);
    for (uint32_t i = 0; i < taken.total; i++) {
        const object *o = &objects[ids[i]];
        uint8_t has = masks[i] & (ids[i] >= purses ? HAS_POINTS : HAS_POSITION | HAS_POINTS);
        next = put(put(next, &(uint32_t){(uint32_t)ids[i]}, sizeof(uint32_t)), &has, sizeof has);
        if (has & HAS_POSITION) next = put(next, &o->position, sizeof o->position);
        if (has & HAS_POINTS) next = put(next, &o->points, sizeof o->points);
    }
    uint32_t size = (uint32_t)(next - packet);
    expect(size <= room || taken.total == 1, "updates to keep to the budget");
    if (hash(tick, 2 + bot) % 10) send_bytes(s->peer, packet, size, 0);
    return size;
}

/* Returns whether there was any news, in this tick or in the one before. */
static int send_tick(ambit_observer bot) {
    uint32_t events = send_events(bot);
    bytes_sent += events + send_updates(bot, budget > events ? budget - events : 0);
    while (TOO_SMALL(ambit_interest_list_due(world, interest, &bot, 1, &listed)))
        grow_results(&listed);
    bytes_due += events + sizeof tick + listed.total * (LONGEST_UPDATE - 1);
    return sessions[bot].sent[0].count || sessions[bot].sent[1].count;
}

/* The bots and the lockstep. */

/* All bots join in turn. After that one of them teleports, leaves or comes back now and then. */
static void let_a_bot_act(void) {
    if (tick > bots && tick % 4) return;
    uint32_t bot = tick <= bots ? tick - 1 : (uint32_t)(hash(tick, 0) % bots);
    client *c = &clients[bot];
    if (!c->server) {
        c->server = enet_host_connect(c->host, &server->address, 1, bot);
        expect(c->server != NULL, "a connection to start");
    } else if (hash(tick, 1) % 4 == 0) {
        enet_peer_disconnect(c->server, 0);
    } else {
        send_bytes(c->server, &(answer){0, 0}, sizeof(answer), ENET_PACKET_FLAG_RELIABLE);
    }
    requests++;
}

/* Runs the network until every request is served and every bot online has answered `wanted`. */
static void exchange(uint32_t wanted, double deadline) {
    for (int is_done = 0; !is_done;) {
        expect(milliseconds() < deadline, "to finish in time; --seconds allows more");
        server_poll();
        is_done = joins + teleports + departures == requests;
        for (uint32_t bot = 0; bot < bots; bot++) {
            const session *s = &sessions[bot];
            client_poll(&clients[bot]);
            is_done &= clients[bot].server ? s->peer && s->answered >= wanted : !s->peer;
        }
    }
}

/* A quarter of the objects move, and a few gain a point. All are written, and Ambit finds which
 * have changed. The last argument skips the dead avatars of offline bots. */
static void simulate(uint8_t *skipped) {
    for (uint32_t i = 0; i < count; i++) {
        object *o = &objects[i];
        travel(&o->position.x, &o->velocity.x, STEP, side);
        travel(&o->position.y, &o->velocity.y, STEP, side);
        o->points += hash(i, tick) % 100 == 0;
    }
    CHECK(ambit_component_write(world, position, entities, purses, &objects->position,
                                sizeof *objects, skipped));
    CHECK(ambit_component_write(world, points, entities, count, &objects->points, sizeof *objects,
                                skipped));
}

/* A mirror holds the server's set and no more, with the server's values, and no purse but its own. */
static uint64_t verify(ambit_observer bot) {
    const replica *mirror = clients[bot].mirror;
    while (TOO_SMALL(ambit_interest_list_visible(world, interest, &bot, 1, &listed)))
        grow_results(&listed);
    uint64_t held = 0, checksum = 0;
    for (uint32_t id = 0; id < count; id++) {
        const replica *it = &mirror[id];
        if (id >= purses)
            expect(it->is_held == (id == purses + bot), "a purse to be seen by its owner alone");
        if (!it->is_held) continue;
        expect(!memcmp(&it->position, &objects[id].position, sizeof(vec2)) &&
                   it->points == objects[id].points, "each replica to equal its entity");
        held += mix(id);
        checksum = hash_floats(checksum + id + it->points, it->position.x, it->position.y);
    }
    expect(held == list_digest(&listed, 0), "each mirror to equal the server's set");
    return checksum;
}

int main(int argc, char **argv) {
    option options[] = {
        {"--entities", "objects", 20000, 4000, 1000000, &npcs},
        {"--players", "bot clients", 16, 4, MOST_BOTS, &bots},
        {"--ticks", "ticks before the world stands still", 300, 60, 1000000, &ticks},
        {"--bytes", "each client's budget in a tick", 1200, 600, MOST_BYTES, &budget},
        {"--seconds", "give up after this long", 120, 60, 3600, &seconds},
        {0}};
    parse_options(argc, argv, "replication: a server and bots, over ENet on 127.0.0.1.", options);
    purses = bots + npcs;
    count = purses + bots;
    side = sqrtf((float)count * 40);
    objects = allocate(count, sizeof *objects);
    entities = allocate(count, sizeof *entities);
    uint8_t *skipped = allocate(count, 1);
    listed = new_results(USER_IDS, 1);
    set_up();

    expect(enet_initialize() == 0, "ENet to start");
    server = open_host(2 * bots);
    for (client *c = clients; c < clients + bots; c++)
        *c = (client){.host = open_host(1), .mirror = allocate(count, sizeof(replica)),
                      .id_count = count};

    double deadline = milliseconds() + 1e3 * seconds;
    for (int is_busy = 1; tick < ticks || is_busy;) {
        if (++tick <= ticks) {
            let_a_bot_act();
            exchange(0, deadline);
            simulate(skipped);
        }
        CHECK(ambit_world_commit(world, NULL));
        CHECK(ambit_interest_resolve(world, interest));
        is_busy = 0;
        for (uint32_t bot = 0; bot < bots; bot++)
            if (sessions[bot].peer) is_busy |= send_tick(bot);
        exchange(tick, deadline);
        if (tick != ticks) continue;
        printf("%" PRIu32 " joins, %" PRIu32 " teleports, %" PRIu32 " departures and %" PRIu32
               " lost packets in %" PRIu32 " ticks\n", joins, teleports, departures, losses, ticks);
        printf("payload bytes sent: %" PRIu64 ", against %" PRIu64 " for everything due (%.1f%%)\n",
               bytes_sent, bytes_due, 100.0 * (double)bytes_sent / (double)bytes_due);
    }

    uint64_t checksum = 0;
    for (uint32_t bot = 0; bot < bots; bot++)
        if (sessions[bot].peer) checksum = hash(checksum, verify(bot));
    printf("all %" PRIu32 " mirrors equal the server, %" PRIu32 " ticks after it stood still\n",
           joins - departures, tick - ticks);
    print_checksum(checksum);

    for (client *c = clients; c < clients + bots; c++) {
        enet_host_destroy(c->host);
        free(c->mirror);
    }
    enet_host_destroy(server);
    enet_deinitialize();
    CHECK(ambit_world_destroy(world));
    free_results(&listed);
    free(skipped);
    free(entities);
    free(objects);
    return 0;
}
