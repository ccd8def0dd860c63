/* What zones.c asks of NATS JetStream: to make a stream, and to add, read and purge its messages.
 * Each request is harmless to repeat, and is repeated until it is answered. Reading goes by sequence
 * number and needs no consumer, so the loss of a server takes no reader's place with it. */
#ifndef ZONES_NATS_H
#define ZONES_NATS_H

#include "example.h"

#include <nats/nats.h>

enum { REPLICAS = 3, MOST_URLS = 16, REQUEST_MILLISECONDS = 2000 };

/* The server's max_payload counts NATS's headers too. A request to make a stream must also fit. */
enum { NATS_HEADER_BYTES = 128, LEAST_PAYLOAD = 1024, MOST_PAYLOAD = 1 << 20 };

typedef struct { char text[80]; } name;

static const char *url;          /* Of one server, or of several with commas between. */
static uint32_t patience;        /* In seconds. */
static void (*while_busy)(void); /* If set, it is called after every request. */
static uint32_t message_limit;   /* The most bytes to publish at once. */
static natsConnection *connection;
static jsCtx *jetstream;

static inline void fail_nats(const char *problem, natsStatus status) {
    const char *detail = nats_GetLastError(NULL);
    fprintf(stderr, "error: NATS at %s %s: %s\n", url, problem, detail ? detail : natsStatus_GetText(status));
    exit(1);
}

static inline void check_nats(natsStatus status) {
    if (status != NATS_OK) fail_nats("cannot be used", status);
}

/* Whether a failure may pass: a lost connection, an election, or something that is yet to be written. */
static inline int is_temporary(natsStatus status, jsErrCode code) {
    switch (status) {
    case NATS_TIMEOUT:
    case NATS_NO_RESPONDERS:
    case NATS_NOT_FOUND:
    case NATS_IO_ERROR:
    case NATS_CONNECTION_DISCONNECTED:
    case NATS_INSUFFICIENT_BUFFER:
        return 1;
    case NATS_ERR: /* A leader that has just stepped down refuses a message with no code. */
        return code == 0 || code == JSClusterNotAvailErr || code == JSClusterNoPeersErr ||
               code == JSInsufficientResourcesErr || code == JSStreamNotFoundErr;
    default:
        return 0;
    }
}

/* The tries of one request: `while (must_retry(&it, js_Something(..., &it.code))) {}` */
typedef struct { const char *stream; double started; jsErrCode code; } request;

static inline request new_request(const char *stream) { return (request){stream, milliseconds(), 0}; }

static inline int must_retry(request *it, natsStatus status) {
    double waited = milliseconds() - it->started;
    int is_final = !is_temporary(status, it->code);
    if (status != NATS_OK && (is_final || waited > 1e3 * patience)) {
        if (natsConnection_Status(connection) != NATS_CONN_STATUS_CONNECTED) fail_nats("has gone away", status);
        char problem[200];
        snprintf(problem, sizeof problem, "%s for the stream %s",
                 is_final ? "refused a request" : "had no answer within --seconds", it->stream);
        fail_nats(problem, status);
    }
    if (while_busy) while_busy();
    if (status == NATS_OK) return 0;
    it->code = 0;
    nats_Sleep((int64_t)fmin(1 + waited / 8, 100));
    return 1;
}

/* Tries the servers of `url` from the one at `first`. Later it reconnects to any server of the cluster. */
static inline void connect_to_nats(uint32_t first) {
    char *list = strdup(url);
    expect(list != NULL, "enough memory");
    const char *given[MOST_URLS], *servers[MOST_URLS];
    uint32_t count = 0;
    for (char *next = strtok(list, ","); next; next = strtok(NULL, ",")) {
        expect(count < MOST_URLS, "at most 16 servers in --url");
        given[count++] = next;
    }
    expect(count > 0, "a server in --url");
    for (uint32_t i = 0; i < count; i++) servers[i] = given[(first + i) % count];

    natsOptions *options;
    check_nats(natsOptions_Create(&options));
    check_nats(natsOptions_SetServers(options, servers, (int)count));
    check_nats(natsOptions_SetNoRandomize(options, true));
    check_nats(natsOptions_SetTimeout(options, 1000 * (int64_t)patience));
    check_nats(natsOptions_SetMaxReconnect(options, -1));
    check_nats(natsOptions_SetReconnectWait(options, 250));
    natsStatus status = natsConnection_Connect(&connection, options);
    natsOptions_Destroy(options);
    free(list);
    if (status != NATS_OK) fail_nats("cannot be reached", status);
    check_nats(natsConnection_JetStream(&jetstream, connection, &(jsOptions){.Wait = REQUEST_MILLISECONDS}));

    int64_t payload = natsConnection_GetMaxPayload(connection);
    if (payload < LEAST_PAYLOAD) {
        fprintf(stderr, "error: NATS at %s has a max_payload of %" PRId64 " bytes; raise it to at least %d\n",
                url, payload, LEAST_PAYLOAD);
        exit(1);
    }
    message_limit = (uint32_t)(payload < MOST_PAYLOAD ? payload : MOST_PAYLOAD) - NATS_HEADER_BYTES;
}

/* The caller destroys the result. */
static inline jsStreamInfo *describe_stream(const char *stream) {
    jsStreamInfo *info;
    request it = new_request(stream);
    while (must_retry(&it, js_GetStreamInfo(&info, jetstream, stream, NULL, &it.code))) {}
    return info;
}

/* Asks for the replicas in `config`, and settles for one if the server says that it has no cluster. */
static inline natsStatus add_stream(jsStreamConfig *config, jsErrCode *code) {
    natsStatus status = js_AddStream(NULL, jetstream, config, NULL, code);
    if (*code == JSStreamReplicasNotSupportedErr) {
        config->Replicas = 1;
        status = js_AddStream(NULL, jetstream, config, NULL, code);
    }
    return *code == JSStreamNameExistErr ? NATS_OK : status;
}

/* Makes a stream whose subject is its name. One that exists keeps its settings, if it has enough replicas. */
static inline void make_stream(const char *stream) {
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = stream;
    config.Replicas = REPLICAS;
    request it = new_request(stream);
    while (must_retry(&it, add_stream(&config, &it.code))) {}

    jsStreamInfo *info = describe_stream(stream);
    int64_t replicas = info->Config->Replicas;
    jsStreamInfo_Destroy(info);
    if (replicas >= config.Replicas) return;
    fprintf(stderr, "error: the stream %s needs %d replicas to survive the loss of a server, and has %" PRId64 "\n",
            stream, REPLICAS, replicas);
    exit(1);
}

/* Returns the message's sequence number. JetStream knows a repeat by its id, and stores it once. */
static inline uint64_t publish(const char *stream, const char *id, const void *bytes, size_t size) {
    jsPubAck *ack;
    jsPubOptions options = {.MsgId = id};
    request it = new_request(stream);
    while (must_retry(&it, js_Publish(&ack, jetstream, stream, bytes, (int)size, &options, &it.code))) {}
    uint64_t sequence = ack->Sequence;
    jsPubAck_Destroy(ack);
    return sequence;
}

/* Waits until the message exists. The caller destroys the result. */
static inline natsMsg *read_message(const char *stream, uint64_t sequence) {
    natsMsg *message;
    request it = new_request(stream);
    while (must_retry(&it, js_GetMsg(&message, jetstream, stream, sequence, NULL, &it.code))) {}
    return message;
}

/* The sequence number of a stream's newest message, or 0. */
static inline uint64_t last_sequence(const char *stream) {
    jsStreamInfo *info = describe_stream(stream);
    uint64_t sequence = info->State.LastSeq;
    jsStreamInfo_Destroy(info);
    return sequence;
}

static inline void purge_before(const char *stream, uint64_t sequence) {
    if (sequence <= 1) return; /* To the server, these mean the whole stream. */
    jsOptions options = {.Wait = REQUEST_MILLISECONDS, .Stream.Purge.Sequence = sequence};
    request it = new_request(stream);
    while (must_retry(&it, js_PurgeStream(jetstream, stream, &options, &it.code))) {}
}

static inline void disconnect_from_nats(void) {
    jsCtx_Destroy(jetstream);
    natsConnection_Destroy(connection);
    nats_CloseAndWait(1000);
}

#endif
