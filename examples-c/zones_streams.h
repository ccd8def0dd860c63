/* How the processes of zones.c talk: one stream from each to each, with one message for each
 * tick, in parts that fit the server. All processes must have the same byte order. */
#ifndef ZONES_STREAMS_H
#define ZONES_STREAMS_H

#include "zones_game.h"
#include "zones_nats.h"

#include <unistd.h>

/* A part holds the bytes from `start` on, of the `total` that its tick has. */
typedef struct { uint64_t tick, start, total; } part_header;

static uint32_t run_number;
static uint64_t last_read[ZONES + 1]; /* A sequence number in the stream from each process. */

/* Different runs, and games of different sizes, do not meet on one server. */
static inline name name_in_run(const char *purpose) {
    name it;
    snprintf(it.text, sizeof it.text, "ZONES_%" PRIu32 "_%" PRIu32 "_RUN_%" PRIu32 "_%.32s", entity_count,
             player_count, run_number, purpose);
    return it;
}

static inline name stream_name(uint32_t from, uint32_t to) {
    name purpose;
    snprintf(purpose.text, sizeof purpose.text, "FROM_%" PRIu32 "_TO_%" PRIu32, from, to);
    return name_in_run(purpose.text);
}

/* A process makes the streams that it reads, since nats-server 2.9.10 can crash when one is read
 * while it is being made. A writer that comes too early just tries again. */
static inline void make_streams(void) {
    for (uint32_t from = 0; from <= ZONES; from++) make_stream(stream_name(from, zone).text);
}

/* Returns the sequence number of the first part. */
static inline uint64_t send_to(uint32_t to, uint32_t tick, const void *bytes, uint64_t total) {
    static char part[MOST_PAYLOAD];
    uint64_t first = 0, room = message_limit - sizeof(part_header);
    for (part_header h = {tick, 0, total}; h.start < total; h.start += room) {
        uint64_t size = total - h.start < room ? total - h.start : room;
        memcpy(part, &h, sizeof h);
        memcpy(part + sizeof h, (const char *)bytes + h.start, size);
        /* A replay under another max_payload cuts other parts, which must not pass for repeats. */
        name id;
        snprintf(id.text, sizeof id.text, "%" PRIu32 ".%" PRIu64 ".%" PRIu64, tick, h.start, room);
        uint64_t sequence = publish(stream_name(zone, to).text, id.text, part, sizeof h + size);
        if (h.start == 0) first = sequence;
    }
    return first;
}

/* Returns a process's message for a tick, for the caller to free. JetStream forgets ids after two
 * minutes, so repeats can be stored, and are passed over here. */
static inline void *receive_from(uint32_t from, uint32_t tick, uint64_t *total) {
    char *bytes = NULL;
    for (uint64_t have = 0; !bytes || have < *total;) {
        natsMsg *part = read_message(stream_name(from, zone).text, ++last_read[from]);
        part_header h;
        expect((size_t)natsMsg_GetDataLength(part) > sizeof h, "a part to have a header");
        memcpy(&h, natsMsg_GetData(part), sizeof h);
        uint64_t size = (uint64_t)natsMsg_GetDataLength(part) - sizeof h;
        int is_repeat = h.tick < tick || (h.tick == tick && h.start + size <= have);
        if (!is_repeat) {
            expect(h.tick == tick && h.start <= have, "a stream to have no gap");
            if (!bytes) bytes = allocate(*total = h.total, 1);
            have = h.start + size;
            expect(have <= *total, "a part to lie within its message");
            memcpy(bytes + h.start, natsMsg_GetData(part) + sizeof h, size);
        }
        natsMsg_Destroy(part);
    }
    return bytes;
}

/* The check starts a run with a message for tick 0, and no zone plays before that. It sends one to
 * itself first. If it reads that one back, and not an earlier check's, all reports will be new. */
static inline void start_run(void) {
    const uint64_t token[] = {(uint64_t)time(NULL), (uint64_t)getpid(), (uint64_t)(milliseconds() * 1e3)};
    send_to(WHOLE, 0, token, sizeof token);
    uint64_t size = 0;
    void *first = receive_from(WHOLE, 0, &size);
    int is_own = size == sizeof token && !memcmp(first, token, sizeof token);
    free(first);
    if (!is_own) {
        fprintf(stderr, "error: run %" PRIu32 " was started before on this server; give the check and the zones "
                        "another --run\n", run_number);
        exit(1);
    }
    for (uint32_t to = 1; to <= ZONES; to++) send_to(to, 0, token, sizeof token);
}

static inline void await_start(void) {
    uint64_t size = 0;
    free(receive_from(WHOLE, 0, &size));
}

#endif
