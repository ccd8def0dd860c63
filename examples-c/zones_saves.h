/* How a zone of zones.c starts again after a crash. Its stream to itself holds its saves, and one
 * more stream holds a checkpoint for each save that is whole. */
#ifndef ZONES_SAVES_H
#define ZONES_SAVES_H

#include "zones_streams.h"

/* The tick of a save, and how far each stream had been read by then. */
typedef struct { uint64_t tick, last_read[ZONES + 1]; } checkpoint;

/* This is no key-value bucket, since any replica may answer for one, even with an outdated value. */
static inline name checkpoint_stream(void) {
    name purpose;
    snprintf(purpose.text, sizeof purpose.text, "CHECKPOINTS_%" PRIu32, zone);
    return name_in_run(purpose.text);
}

/* Stores a save. Only once it is whole does it replace the last one, and the messages before it. */
static inline void store_save(uint32_t tick, const void *bytes, uint64_t total) {
    last_read[zone] = send_to(zone, tick, bytes, total) - 1;
    checkpoint point = {.tick = tick};
    memcpy(point.last_read, last_read, sizeof last_read);
    name stream = checkpoint_stream(), id;
    snprintf(id.text, sizeof id.text, "%" PRIu32, tick);
    purge_before(stream.text, publish(stream.text, id.text, &point, sizeof point));
    for (uint32_t from = 1; from <= ZONES; from++) purge_before(stream_name(from, zone).text, last_read[from] + 1);
}

/* Returns this zone's last save for the caller to free, or null. Reading goes on from where it was then. */
static inline void *fetch_save(uint32_t *tick, uint64_t *total) {
    name stream = checkpoint_stream();
    make_stream(stream.text);
    uint64_t newest = last_sequence(stream.text);
    if (!newest) return NULL;
    natsMsg *message = read_message(stream.text, newest);
    checkpoint point;
    expect(natsMsg_GetDataLength(message) == sizeof point, "a checkpoint to be whole");
    memcpy(&point, natsMsg_GetData(message), sizeof point);
    natsMsg_Destroy(message);
    memcpy(last_read, point.last_read, sizeof last_read);
    *tick = (uint32_t)point.tick;
    return receive_from(zone, *tick, total);
}

#endif
