/* How the processes of zones.c talk: one JetStream stream from each to each, with one message for
 * each tick, in parts. A zone's stream to itself holds its saves. All processes must have the same
 * byte order. */
#ifndef ZONES_STREAMS_H
#define ZONES_STREAMS_H

#include "zones_game.h"

#include <nats/nats.h>

/* A server takes messages of 1 MiB unless it is told otherwise. */
enum { PART_BYTES = 1000000 };

typedef struct { uint32_t tick, part; uint64_t total; } part_header;
typedef struct { char text[64]; } name;

/* Where a zone starts again: the tick of its last whole save, and where to read each stream from. */
typedef struct { uint64_t tick, sequences[ZONES + 1]; } checkpoint;

static const char *url;
static uint32_t patience; /* In seconds. */
static natsConnection *connection;
static jsCtx *jetstream;
static kvStore *checkpoints;
static natsSubscription *inboxes[ZONES + 1];
static checkpoint progress;

static inline void check_nats(natsStatus status) {
    if (status == NATS_OK) return;
    int is_gone = connection && natsConnection_IsClosed(connection);
    const char *problem = is_gone ? "has gone away" : connection ? "refused a request" : "cannot be reached";
    const char *detail = nats_GetLastError(NULL);
    fprintf(stderr, "error: the NATS server at %s %s: %s\n", url, problem, detail ? detail : natsStatus_GetText(status));
    exit(1);
}

/* Games of different sizes do not meet on one server. */
static inline name stream_name(uint32_t from, uint32_t to) {
    name it;
    snprintf(it.text, sizeof it.text, "ZONES_%" PRIu32 "_%" PRIu32 "_FROM_%" PRIu32 "_TO_%" PRIu32,
             entity_count, player_count, from, to);
    return it;
}

/* Connects, and makes what this zone writes to. Each stream is its own subject, and has one maker:
 * a server that is asked for the same one twice at once may refuse. */
static inline void open_streams(void) {
    natsOptions *options;
    check_nats(natsOptions_Create(&options));
    check_nats(natsOptions_SetURL(options, url));
    check_nats(natsOptions_SetAllowReconnect(options, false));
    natsStatus status = natsConnection_Connect(&connection, options);
    natsOptions_Destroy(options);
    check_nats(status);
    check_nats(natsConnection_JetStream(&jetstream, connection, &(jsOptions){.Wait = 1000 * patience}));
    if (zone == WHOLE) return;
    for (uint32_t to = 0; to <= ZONES; to++) {
        name stream = stream_name(zone, to);
        jsStreamConfig config;
        jsStreamConfig_Init(&config);
        config.Name = stream.text;
        check_nats(js_AddStream(NULL, jetstream, &config, NULL, NULL));
    }
    name bucket = stream_name(zone, zone);
    check_nats(js_CreateKeyValue(&checkpoints, jetstream, &(kvConfig){.Bucket = bucket.text}));
}

/* JetStream knows a repeat by its id, and stores it once. Returns the sequence of the first part. */
static inline uint64_t send_to(uint32_t to, uint32_t tick, const void *bytes, uint64_t total) {
    static char message[sizeof(part_header) + PART_BYTES];
    uint64_t first = 0;
    for (part_header h = {tick, 0, total}; (uint64_t)h.part * PART_BYTES < total; h.part++) {
        uint64_t start = (uint64_t)h.part * PART_BYTES, size = total - start < PART_BYTES ? total - start : PART_BYTES;
        memcpy(message, &h, sizeof h);
        memcpy(message + sizeof h, (const char *)bytes + start, size);
        name id;
        snprintf(id.text, sizeof id.text, "%" PRIu32 ".%" PRIu32, tick, h.part);
        jsPubAck *ack;
        check_nats(js_Publish(&ack, jetstream, stream_name(zone, to).text, message, (int)(sizeof h + size),
                              &(jsPubOptions){.MsgId = id.text}, NULL));
        if (h.part == 0) first = ack->Sequence;
        jsPubAck_Destroy(ack);
    }
    return first;
}

/* Subscribes to a zone's stream, if that zone has made it yet. */
static inline void try_to_subscribe(uint32_t from) {
    name stream = stream_name(from, zone);
    jsStreamInfo *info;
    natsStatus status = js_GetStreamInfo(&info, jetstream, stream.text, NULL, NULL);
    if (status == NATS_NOT_FOUND) {
        nats_Sleep(10);
        return;
    }
    check_nats(status);
    jsStreamInfo_Destroy(info);
    jsSubOptions options;
    jsSubOptions_Init(&options);
    options.Ordered = true;
    options.Config.OptStartSeq = progress.sequences[from];
    options.Config.DeliverPolicy = progress.sequences[from] ? js_DeliverByStartSequence : js_DeliverAll;
    check_nats(js_SubscribeSync(&inboxes[from], jetstream, stream.text, NULL, &options, NULL));
}

/* Waits for the next part from a zone. `meanwhile` is optional. */
static inline natsMsg *next_part(uint32_t from, void (*meanwhile)(void)) {
    natsMsg *message = NULL;
    natsStatus status = NATS_TIMEOUT;
    for (double deadline = milliseconds() + 1e3 * patience; status == NATS_TIMEOUT || status == NATS_MISSED_HEARTBEAT;) {
        expect(milliseconds() < deadline, "to hear from every zone in time; --seconds allows more");
        if (meanwhile) meanwhile();
        if (inboxes[from]) status = natsSubscription_NextMsg(&message, inboxes[from], 100);
        else try_to_subscribe(from);
    }
    check_nats(status);
    jsMsgMetaData *about;
    check_nats(natsMsg_GetMetaData(&about, message));
    progress.sequences[from] = about->Sequence.Stream + 1;
    jsMsgMetaData_Destroy(about);
    return message;
}

/* Returns a zone's message for a tick, for the caller to free. JetStream forgets ids after two
 * minutes, so a zone that was down for longer does repeat itself. */
static inline void *receive_from(uint32_t from, uint32_t tick, uint64_t *total, void (*meanwhile)(void)) {
    char *bytes = NULL;
    for (uint64_t have = 0; !bytes || have < *total;) {
        natsMsg *message = next_part(from, meanwhile);
        part_header h;
        expect((size_t)natsMsg_GetDataLength(message) > sizeof h, "a part to have a header");
        memcpy(&h, natsMsg_GetData(message), sizeof h);
        uint64_t size = (uint64_t)natsMsg_GetDataLength(message) - sizeof h, start = (uint64_t)h.part * PART_BYTES;
        if (h.tick > tick || (h.tick == tick && start >= have)) {
            if (!bytes) bytes = allocate(*total = h.total, 1);
            expect(h.tick == tick && start == have && size <= *total - have, "a stream to have no gap");
            memcpy(bytes + have, natsMsg_GetData(message) + sizeof h, size);
            have += size;
        }
        natsMsg_Destroy(message);
    }
    return bytes;
}

/* Stores a save. Only once it is whole does it replace the last one, and the messages before it. */
static inline void store_save(uint32_t tick, const void *bytes, uint64_t total) {
    progress.tick = tick;
    progress.sequences[zone] = send_to(zone, tick, bytes, total);
    check_nats(kvStore_Put(NULL, checkpoints, "last", &progress, sizeof progress));
    for (uint32_t from = 1; from <= ZONES; from++) {
        jsOptions before = {.Wait = 1000 * patience, .Stream.Purge.Sequence = progress.sequences[from]};
        if (progress.sequences[from] > 1)
            check_nats(js_PurgeStream(jetstream, stream_name(from, zone).text, &before, NULL));
    }
}

/* Returns this zone's last save, or null, and sets `progress` to where it was then. */
static inline void *fetch_save(uint64_t *total) {
    kvEntry *entry;
    natsStatus status = kvStore_Get(&entry, checkpoints, "last");
    if (status == NATS_NOT_FOUND) return NULL;
    check_nats(status);
    expect(kvEntry_ValueLen(entry) == sizeof progress, "a checkpoint to be whole");
    memcpy(&progress, kvEntry_Value(entry), sizeof progress);
    kvEntry_Destroy(entry);
    void *bytes = receive_from(zone, (uint32_t)progress.tick, total, NULL);
    natsSubscription_Destroy(inboxes[zone]);
    inboxes[zone] = NULL;
    return bytes;
}

static inline void close_streams(void) {
    for (uint32_t from = 1; from <= ZONES; from++) natsSubscription_Destroy(inboxes[from]);
    kvStore_Destroy(checkpoints);
    jsCtx_Destroy(jetstream);
    natsConnection_Destroy(connection);
    nats_CloseAndWait(1000);
}

#endif
