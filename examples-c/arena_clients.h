/* What the arena's clients are told. Player p is observer p, and owns and follows fighter p. The
 * last observer is a spectator, who watches each player in turn. */
#ifndef ARENA_CLIENTS_H
#define ARENA_CLIENTS_H

#include "arena_referee.h"
#include "buffers.h"

enum { MOST_PLAYERS = 32, TURN = 20, SCOPE = 3 };
enum { AMMUNITION_BIT = 2 }; /* Of the second component of updates. */

/* What a client knows: a digest of the handles that it holds, and its own body and rounds. */
typedef struct { uint64_t held; ambit_entity body; uint32_t rounds; } client;

typedef struct {
    ambit_interest interest;
    uint32_t players;
    ambit_observer observers[MOST_PLAYERS + 1], watched;
    double factors[MOST_PLAYERS];
    client known[MOST_PLAYERS + 1];
    ambit_results updates;
    uint32_t *masks;
    uint64_t sent, sent_ammunition;
} clients;

static inline clients new_clients(ambit_world *world, uint32_t players, const ambit_filter *filter,
                                  ambit_component place, ambit_component ammunition) {
    clients c = {.players = players, .updates = new_results(ENTITIES, players + 1),
                 .masks = allocate(1, sizeof(uint32_t))};
    ambit_component both[] = {place, ammunition};
    ambit_updates_desc updates = {.struct_size = sizeof updates, .components = both,
                                  .component_count = 2, .owner_only = AMMUNITION_BIT};
    ambit_interest_desc desc = {.struct_size = sizeof desc, .filter = filter, .updates = &updates};
    CHECK(ambit_interest_create(world, &desc, &c.interest));
    CHECK(ambit_interest_set_radius(world, c.interest, VIEW, 0));
    for (uint32_t p = 0; p <= players; p++) c.observers[p] = p;
    CHECK(ambit_observer_add(world, c.interest, c.observers, players + 1));
    return c;
}

static inline void free_clients(clients *c) {
    free_results(&c->updates);
    free(c->masks);
}

/* A vehicle is seen from further away than a fighter. */
static inline void show_vehicle(ambit_world *world, clients *c, const vehicle *v) {
    double range = VEHICLE_VIEW;
    CHECK(ambit_interest_set_ranges(world, c->interest, &v->entity, 1, &range, 0, NULL));
}

/* A passenger is a child of its vehicle, so the two are seen together. */
static inline void show_fighter(ambit_world *world, clients *c, const fighter *f, uint32_t id) {
    if (f->ride)
        CHECK(ambit_interest_set_parents(world, c->interest, f->boxes, 1, &f->ride->entity, 0, NULL));
    if (id >= c->players) return;
    CHECK(ambit_interest_set_owners(world, c->interest, f->boxes, 1, &c->observers[id], 0, NULL));
    CHECK(ambit_observer_follow(world, c->interest, 0, &c->observers[id], f->boxes, 1, NULL));
}

/* Each player looks through a scope now and then, and the spectator goes on to the next player. */
static inline void direct_cameras(ambit_world *world, clients *c, uint32_t tick) {
    for (uint32_t p = 0; p < c->players; p++) c->factors[p] = (tick + 7 * p) % 64 < 16 ? SCOPE : 1;
    CHECK(ambit_observer_set_factors(world, c->interest, c->observers, c->players, c->factors, 0));
    c->watched = tick / TURN % c->players;
    CHECK(ambit_observer_spectate(world, c->interest, &c->observers[c->players], 1, &c->watched, 0));
}

/* A real server would write packets here, as replication.c does. */
static inline void send_updates(ambit_world *world, clients *c, const fighter *fighters) {
    ambit_results *updates = &c->updates;
    CHECK(ambit_interest_resolve(world, c->interest));
    while (TOO_SMALL(ambit_interest_take_updates(world, c->interest, c->observers, c->players + 1,
                                                 NULL, updates, c->masks))) {
        grow_results(updates);
        c->masks = replace(c->masks, updates->capacity, sizeof *c->masks);
    }
    c->sent += updates->total;
    for (uint32_t p = 0; p <= c->players; p++) {
        client *known = &c->known[p];
        ambit_events events = {.struct_size = sizeof events};
        CHECK(ambit_interest_get_left(world, c->interest, p, &events));
        known->held -= digest(events.entities, events.count);
        CHECK(ambit_interest_get_entered(world, c->interest, p, &events));
        known->held += digest(events.entities, events.count);
        for (uint32_t i = updates->starts[p]; i < updates->starts[p] + updates->counts[p]; i++) {
            if (!(c->masks[i] & AMMUNITION_BIT)) continue;
            expect(p < c->players && updates->entities[i] == fighters[p].boxes[0],
                   "ammunition to go only to its owner");
            known->body = updates->entities[i];
            known->rounds = fighters[p].rounds;
            c->sent_ammunition++;
        }
    }
}

static inline void check_views(const clients *c, const fighter *fighters, uint32_t count,
                               const vehicle *vehicles, uint32_t vehicle_count) {
    for (uint32_t p = 0; p < c->players; p++) {
        const client *known = &c->known[p];
        const fighter *f = &fighters[p];
        uint64_t view = judge_view(f->place, c->factors[p], fighters, count, vehicles, vehicle_count);
        expect(known->held == view, "each player's view to equal that of brute force");
        expect(known->body == f->boxes[0] && known->rounds == f->rounds,
               "each player to know its ammunition");
    }
    expect(c->known[c->players].held == c->known[c->watched].held,
           "the spectator to see what its player sees");
}

#endif
