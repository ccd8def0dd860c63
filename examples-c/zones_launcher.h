/* Starting and stopping the processes of zones.c: a nats-server on 127.0.0.1, and the four zones. */
#ifndef ZONES_LAUNCHER_H
#define ZONES_LAUNCHER_H

#include "zones_streams.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

static char **own_arguments, folder[512];
static int own_argument_count;
static pid_t children[ZONES + 1]; /* The server, then the zones. */
static uint32_t restarts;
static volatile sig_atomic_t is_interrupted;

static inline pid_t start(char **arguments) {
    pid_t child;
    int error = posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ);
    if (!error) return child;
    fprintf(stderr, "error: cannot start %s: %s\n", arguments[0], strerror(error));
    exit(1);
}

static inline void interrupt(int number) { is_interrupted = number; }

static inline void stop_all(void) {
    for (int i = ZONES; i >= 0; i--)
        if (children[i] && kill(children[i], SIGKILL) == 0) waitpid(children[i], NULL, 0);
    pid_t remover;
    if (!posix_spawn(&remover, "/bin/rm", NULL, NULL, (char *[]){"rm", "-rf", folder, NULL}, environ))
        waitpid(remover, NULL, 0);
}

/* A zone gets this program's own options, but for --kill unless it is to die. */
static inline void start_zone(uint32_t which, int is_doomed) {
    char **arguments = allocate((size_t)own_argument_count + 5, sizeof *arguments), **next = arguments;
    for (int i = 0; i < own_argument_count; i++)
        if (is_doomed || strcmp(own_arguments[i], "--kill")) *next++ = own_arguments[i];
    char number[] = {(char)('0' + which), 0};
    memcpy(next, (const char *[]){"--zone", number, "--url", url}, 4 * sizeof *next);
    children[which] = start(arguments);
    free(arguments);
}

/* Starts a zone again if it was killed. Any other untimely end is the end of all. */
static inline void watch_children(void) {
    expect(!is_interrupted, "not to be interrupted");
    for (uint32_t i = 0; i <= ZONES; i++) {
        int status;
        if (!children[i] || waitpid(children[i], &status, WNOHANG) <= 0) continue;
        children[i] = 0;
        expect(i > 0, "nats-server to keep running");
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
            printf("zone %" PRIu32 " was killed\n", i);
            fflush(stdout);
            restarts++;
            start_zone(i, 0);
        } else {
            expect(status == 0, "every zone to succeed");
        }
    }
}

static inline void pause_briefly(void) { nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL); }

/* The server picks a free port, and names it in a file once it listens. */
static inline void launch(int argc, char **argv) {
    static char found[64];
    own_arguments = argv, own_argument_count = argc;
    snprintf(folder, sizeof folder, "%s/ambit-zones-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    expect(mkdtemp(folder) != NULL, "a temporary folder");
    atexit(stop_all);
    signal(SIGINT, interrupt);
    signal(SIGTERM, interrupt);
    char path[sizeof folder + 64];
    snprintf(path, sizeof path, "%s/log", folder);
    children[0] = start((char *[]){"nats-server", "-a", "127.0.0.1", "-p", "-1", "-js", "-sd", folder,
                                   "--ports_file_dir", folder, "-l", path, NULL});
    snprintf(path, sizeof path, "%s/nats-server_%ld.ports", folder, (long)children[0]);
    for (double deadline = milliseconds() + 1e3 * patience; !url; pause_briefly()) {
        expect(milliseconds() < deadline, "nats-server to start in time");
        watch_children();
        FILE *ports = fopen(path, "r");
        if (ports && fscanf(ports, "{\"nats\":[\"%63[^\"]", found) == 1) url = found;
        if (ports) fclose(ports);
    }
    for (uint32_t which = 1; which <= ZONES; which++) start_zone(which, which == 2);
}

static inline void await_zones(void) {
    for (uint32_t which = 1; which <= ZONES; which++)
        for (; children[which]; pause_briefly()) watch_children();
}

#endif
