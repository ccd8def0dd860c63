/* Runs the four zones of zones.c as child processes, and brings about the failures that were asked for. */
#ifndef ZONES_LAUNCHER_H
#define ZONES_LAUNCHER_H

#include "zones_servers.h"
#include "zones_streams.h"

/* The zone that --kill kills, and that --cluster has pause while a server is killed. */
enum { UNLUCKY_ZONE = 2 };

static char **own_arguments;
static int own_argument_count;
static uint32_t zones_killed, servers_killed;

/* A zone gets this program's own options. Those for failures go only to one that is unlucky. */
static inline void start_zone(uint32_t which, int is_unlucky) {
    char **arguments = allocate((size_t)own_argument_count + 5, sizeof *arguments), **next = arguments;
    for (int i = 0; i < own_argument_count; i++) {
        int is_cluster = !strcmp(own_arguments[i], "--cluster");
        int is_failure = is_cluster || !strcmp(own_arguments[i], "--kill");
        if (is_unlucky || !is_failure) *next++ = is_cluster ? "--pause" : own_arguments[i];
    }
    char number[] = {(char)('0' + which), 0};
    memcpy(next, (const char *[]){"--zone", number, "--url", url}, 4 * sizeof *next);
    start_child(which, arguments);
    free(arguments);
}

/* The unlucky zone has sent to zone 1, and has yet to send to the others. No zone can finish this
 * tick until it goes on, so the server is lost during the run however the processes are scheduled. */
static inline void kill_server_and_resume(void) {
    servers_killed++;
    kill_leader_of(stream_name(UNLUCKY_ZONE, 1).text);
    printf("the server that led the stream from zone %d to zone 1 was killed\n", UNLUCKY_ZONE);
    fflush(stdout);
    kill(children[UNLUCKY_ZONE], SIGCONT);
}

/* Starts a zone again if it was killed. Any other untimely end is the end of all. */
static inline void watch_children(void) {
    watch_servers();
    for (uint32_t which = 1; which <= ZONES; which++) {
        int status;
        if (!has_changed(which, &status)) continue;
        if (WIFSTOPPED(status)) {
            int is_cluster = children[LAST_SERVER] && !servers_killed;
            if (is_cluster && which == UNLUCKY_ZONE && WSTOPSIG(status) == SIGSTOP) kill_server_and_resume();
        } else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
            printf("zone %" PRIu32 " was killed\n", which);
            fflush(stdout);
            zones_killed++;
            start_zone(which, 0);
        } else {
            expect(status == 0, "every zone to succeed");
        }
    }
}

static inline void launch(int argc, char **argv, int is_cluster) {
    own_arguments = argv;
    own_argument_count = argc;
    prepare_for_children();
    start_servers(is_cluster);
    for (uint32_t which = 1; which <= ZONES; which++) start_zone(which, which == UNLUCKY_ZONE);
    while_busy = watch_children;
}

static inline void await_zones(void) {
    for (uint32_t which = 1; which <= ZONES; which++)
        for (; children[which]; pause_briefly()) watch_children();
}

#endif
