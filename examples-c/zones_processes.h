/* The child processes of zones.c and their temporary folder. None outlasts this program, whether it
 * succeeds, fails or is interrupted. */
#ifndef ZONES_PROCESSES_H
#define ZONES_PROCESSES_H

#include "example.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum { MOST_CHILDREN = 8 };

static pid_t children[MOST_CHILDREN]; /* 0 where there is none. */
static char folder[512];
static volatile sig_atomic_t is_interrupted;

static inline void start_child(uint32_t child, char **arguments) {
    pid_t id;
    int error = posix_spawnp(&id, arguments[0], NULL, NULL, arguments, environ);
    if (error) {
        fprintf(stderr, "error: cannot start %s: %s\n", arguments[0], strerror(error));
        exit(1);
    }
    children[child] = id;
}

static inline void kill_child(uint32_t child) {
    if (children[child] && kill(children[child], SIGKILL) == 0) waitpid(children[child], NULL, 0);
    children[child] = 0;
}

/* Says whether a child has ended or stopped since the last call, and gives its status if so. */
static inline int has_changed(uint32_t child, int *status) {
    expect(!is_interrupted, "not to be interrupted");
    if (!children[child] || waitpid(children[child], status, WNOHANG | WUNTRACED) <= 0) return 0;
    if (!WIFSTOPPED(*status)) children[child] = 0;
    return 1;
}

static inline void pause_briefly(void) { nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL); }

static inline void clean_up(void) {
    for (uint32_t child = 0; child < MOST_CHILDREN; child++) kill_child(child);
    pid_t remover;
    if (!posix_spawn(&remover, "/bin/rm", NULL, NULL, (char *[]){"rm", "-rf", folder, NULL}, environ))
        waitpid(remover, NULL, 0);
}

static inline void interrupt(int number) { is_interrupted = number; }

static inline void prepare_for_children(void) {
    struct sigaction action = {.sa_flags = SA_RESTART};
    action.sa_handler = interrupt;
    const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) sigaction(signals[i], &action, NULL);
    snprintf(folder, sizeof folder, "%s/ambit-zones-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    expect(mkdtemp(folder) != NULL, "a temporary folder");
    atexit(clean_up);
}

#endif
