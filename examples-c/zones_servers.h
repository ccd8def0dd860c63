/* The NATS servers that zones.c starts on 127.0.0.1: one alone, or a cluster. Each picks free ports. */
#ifndef ZONES_SERVERS_H
#define ZONES_SERVERS_H

#include "zones_game.h"
#include "zones_nats.h"
#include "zones_processes.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

/* Among the children, the servers come after the zones. A server's name is its number there. */
enum { FIRST_SERVER = ZONES + 1, LAST_SERVER = ZONES + REPLICAS };

static inline void watch_servers(void) {
    int status;
    for (uint32_t server = FIRST_SERVER; server <= LAST_SERVER; server++)
        expect(!has_changed(server, &status) || WIFSTOPPED(status), "nats-server to keep running");
}

/* `route` is the cluster address of another server, or null for a server that stands alone. */
static inline void start_server(uint32_t server, char *route) {
    char number[] = {(char)('0' + server), 0}, store[sizeof folder + 16], log[sizeof folder + 16];
    snprintf(store, sizeof store, "%s/%s", folder, number);
    snprintf(log, sizeof log, "%s/%s.log", folder, number);
    start_child(server, (char *[]){"nats-server", "-n", number, "-a", "127.0.0.1", "-p", "-1", "-js", "-sd", store,
                                   "-l", log, "--ports_file_dir", folder,
                                   route ? "--routes" : NULL, route, /* A null ends the arguments here. */
                                   "--cluster", "nats://127.0.0.1:-1", "--cluster_name", "zones", NULL});
}

/* Once a server listens, it writes its addresses to a file. `key` is "nats" for clients, or "cluster". */
static inline name await_address(uint32_t server, const char *key) {
    char path[sizeof folder + 64];
    snprintf(path, sizeof path, "%s/nats-server_%ld.ports", folder, (long)children[server]);
    name address, opening;
    snprintf(opening.text, sizeof opening.text, "\"%s\":[\"", key);
    for (double deadline = milliseconds() + 1e3 * patience;; pause_briefly()) {
        expect(milliseconds() < deadline, "nats-server to start in time");
        watch_servers();
        FILE *file = fopen(path, "r");
        if (!file) continue;
        char json[512] = "";
        const char *found = fgets(json, sizeof json, file) ? strstr(json, opening.text) : NULL;
        fclose(file);
        if (found && sscanf(found + strlen(opening.text), "%79[^\"]", address.text) == 1) return address;
    }
}

/* JetStream wants a route even on the first server, which has nobody to join. So that one gets a port
 * that this process holds to its end, and never listens on. */
static inline name unanswered_route(void) {
    struct sockaddr_in address = {.sin_family = AF_INET};
    address.sin_addr.s_addr = inet_addr("127.0.0.1");
    socklen_t size = sizeof address;
    int held = socket(AF_INET, SOCK_STREAM, 0);
    expect(held >= 0 && !bind(held, (struct sockaddr *)&address, size), "a free port");
    expect(!getsockname(held, (struct sockaddr *)&address, &size), "a port to have a number");
    name route;
    snprintf(route.text, sizeof route.text, "nats://127.0.0.1:%d", ntohs(address.sin_port));
    return route;
}

/* Starts the servers, and sets `url` to them. */
static inline void start_servers(int is_cluster) {
    static char urls[REPLICAS * sizeof(name)];
    start_server(FIRST_SERVER, is_cluster ? unanswered_route().text : NULL);
    strcpy(urls, await_address(FIRST_SERVER, "nats").text);
    for (uint32_t server = FIRST_SERVER + 1; is_cluster && server <= LAST_SERVER; server++) {
        start_server(server, await_address(FIRST_SERVER, "cluster").text);
        strcat(urls, ",");
        strcat(urls, await_address(server, "nats").text);
    }
    url = urls;
}

static inline void kill_leader_of(const char *stream) {
    jsStreamInfo *info = describe_stream(stream);
    expect(info->Config->Replicas == REPLICAS && info->Cluster && info->Cluster->Leader,
           "a stream to have three replicas and a leader");
    uint32_t leader = (uint32_t)atoi(info->Cluster->Leader);
    jsStreamInfo_Destroy(info);
    expect(leader >= FIRST_SERVER && leader <= LAST_SERVER && children[leader], "the leader to be running");
    kill_child(leader);
}

#endif
