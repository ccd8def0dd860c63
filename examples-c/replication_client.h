/* The wire format of replication.c, and its bot client. A client knows nothing of Ambit: all that
 * it has is a mirror of what the server's packets told it. */
#ifndef REPLICATION_CLIENT_H
#define REPLICATION_CLIENT_H

#include "example.h"

#include <enet/enet.h>

/* Each tick has a reliable packet of events: a header and an id for each leave, then each enter. An
 * unreliable packet of updates follows: the tick, then for each entity its id, a byte of these
 * bits, and the values that they name. Both ends are in one process, so numbers are in its order. */
enum { HAS_POSITION = 1, HAS_POINTS = 2 };
typedef struct { uint32_t tick, leaves; } header;
typedef struct { float x, y; } vec2;
enum { LONGEST_UPDATE = sizeof(uint32_t) + 1 + sizeof(vec2) + sizeof(uint32_t) };

/* A client answers the events of a tick with the last tick whose updates it has. ENet has then
 * delivered those of the tick before, or never will. A tick of 0 asks for a teleport. */
typedef struct { uint32_t tick, updated; } answer;

/* An entity as a client last heard of it. */
typedef struct { int is_held; vec2 position; uint32_t points; } replica;

typedef struct {
    ENetHost *host;
    ENetPeer *server; /* Null while offline. */
    replica *mirror;  /* By id. */
    uint32_t id_count, updated;
} client;

/* Listens on 127.0.0.1 alone, on a port that the system picks. */
static inline ENetHost *open_host(size_t peers) {
    ENetAddress loopback = {.host = ENET_HOST_TO_NET_32(0x7F000001), .port = ENET_PORT_ANY};
    ENetHost *host = enet_host_create(&loopback, peers, 1, 0, 0);
    expect(host != NULL, "a UDP socket on 127.0.0.1");
    return host;
}

static inline void send_bytes(ENetPeer *peer, const void *bytes, size_t size, uint32_t flags) {
    ENetPacket *packet = enet_packet_create(bytes, size, flags);
    expect(packet && enet_peer_send(peer, 0, packet) == 0, "a packet to be queued");
}

typedef struct { const uint8_t *next, *end; } reader;

static inline void get(reader *r, void *value, size_t size) {
    expect(size <= (size_t)(r->end - r->next), "a packet to be whole");
    memcpy(value, r->next, size);
    r->next += size;
}

static inline replica *get_replica(reader *r, client *c) {
    uint32_t id;
    get(r, &id, sizeof id);
    expect(id < c->id_count, "a known id");
    return &c->mirror[id];
}

static inline void apply_events(client *c, reader r) {
    header h;
    get(&r, &h, sizeof h);
    for (uint32_t i = 0; r.next < r.end; i++) {
        replica *it = get_replica(&r, c);
        expect(it->is_held == (i < h.leaves), "leaves of what is held, and enters of what is not");
        *it = (replica){.is_held = !it->is_held};
    }
    send_bytes(c->server, &(answer){h.tick, c->updated}, sizeof(answer), ENET_PACKET_FLAG_RELIABLE);
}

static inline void apply_updates(client *c, reader r) {
    get(&r, &c->updated, sizeof c->updated);
    for (uint8_t has; r.next < r.end;) {
        replica *it = get_replica(&r, c);
        expect(it->is_held, "updates only of what a client holds");
        get(&r, &has, sizeof has);
        if (has & HAS_POSITION) get(&r, &it->position, sizeof it->position);
        if (has & HAS_POINTS) get(&r, &it->points, sizeof it->points);
    }
}

static inline void client_poll(client *c) {
    ENetEvent event;
    while (enet_host_service(c->host, &event, 0) > 0) {
        if (event.type == ENET_EVENT_TYPE_RECEIVE) {
            reader r = {event.packet->data, event.packet->data + event.packet->dataLength};
            (event.packet->flags & ENET_PACKET_FLAG_RELIABLE ? apply_events : apply_updates)(c, r);
            enet_packet_destroy(event.packet);
        } else if (event.type == ENET_EVENT_TYPE_DISCONNECT) {
            c->server = NULL;
            memset(c->mirror, 0, c->id_count * sizeof *c->mirror);
        }
    }
}

#endif
