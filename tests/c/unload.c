/* Loads the library, works with a world that has workers, and unloads it, over and over, as an
 * editor does with a plugin. Nothing may stay behind. It reads Linux's /proc.
 * The one argument is the path of the shared library, which must not be linked. */
#define _GNU_SOURCE
#include <ambit.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "tally.h"

enum { ROUNDS = 100, WORKERS = 4, SIDE = 128, COUNT = SIDE * SIDE, OBSERVERS = 256 };

static void *library;
static float places[COUNT][3];
static ambit_entity entities[COUNT];

/* Calls an export through dlsym, with the type that the header gives it. */
#define CALL(name, ...) (__extension__(__typeof__(&name)) dlsym(library, #name))(__VA_ARGS__)

static int count_threads(void) {
    char line[256];
    int threads = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status)) sscanf(line, "Threads: %d", &threads);
    if (status) fclose(status);
    return threads;
}

/* The kernel may still count a thread for a moment after it has been joined. */
static int threads_fall_to(int threads) {
    for (int tries = 0; tries < 100000 && count_threads() != threads; tries++) sched_yield();
    return count_threads() == threads;
}

/* The lowest thread-local key that is free. */
static pthread_key_t free_key(void) {
    pthread_key_t key = 0;
    if (EXPECT(pthread_key_create(&key, NULL) == 0)) pthread_key_delete(key);
    return key;
}

static int is_mapped(const char *path) {
    char line[4352];
    int found = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps)) found |= strstr(line, path) != NULL;
    if (maps) fclose(maps);
    return found;
}

/* A commit, a query batch and a resolve, each large enough for the workers, and an error. */
static int work(ambit_world *world) {
    ambit_component position;
    ambit_interest interest;
    ambit_grid_desc grid = {sizeof grid, .max = {SIDE, SIDE, 0}, .cell_size = 8};
    ambit_component_desc component = {sizeof component, .name = "Position", .size = 12};
    if (CALL(ambit_grid_configure, world, &grid) ||
        CALL(ambit_component_register, world, &component, &position))
        return 0;

    ambit_field_desc field = {sizeof field, .component = position};
    ambit_archetype_desc unit = {
        sizeof unit, .name = "Unit", .components = &position, .component_count = 1, .field = &field};
    ambit_spawn_desc spawn = {.struct_size = sizeof spawn};
    ambit_spheres spheres = {sizeof spheres, .count = COUNT, .centres = places, .radius = 0.5};
    ambit_points points = {sizeof points, .count = OBSERVERS, .points = places};
    ambit_results hits = {.struct_size = sizeof hits}, seen = hits;
    return !CALL(ambit_archetype_register, world, &unit, &spawn.archetype) &&
           !CALL(ambit_entity_spawn, world, &spawn, entities, COUNT) &&
           !CALL(ambit_world_commit, world, NULL) &&
           !CALL(ambit_component_write, world, position, entities, COUNT, places, 0, NULL) &&
           !CALL(ambit_world_commit, world, NULL) &&
           !CALL(ambit_query_radius, world, &spheres, NULL, NULL, &hits) &&
           !CALL(ambit_interest_create, world, NULL, &interest) &&
           !CALL(ambit_interest_set_radius, world, interest, 0.5, 0) &&
           !CALL(ambit_observer_add, world, interest, entities, OBSERVERS) &&
           !CALL(ambit_observer_set_viewpoints, world, interest, 0, entities, &points) &&
           !CALL(ambit_interest_resolve, world, interest) &&
           !CALL(ambit_interest_list_visible, world, interest, entities, OBSERVERS, &seen) &&
           CALL(ambit_set_clear, world, 0) == AMBIT_ERROR_UNKNOWN && hits.total == COUNT &&
           seen.total == OBSERVERS;
}

static void load_work_and_unload(const char *path) {
    int threads = count_threads();
    pthread_key_t key = free_key();
    ambit_world *world;
    ambit_world_desc desc = {sizeof desc, .workers = WORKERS};
    library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!EXPECT(library && is_mapped(path))) return;
    if (!EXPECT(CALL(ambit_world_create, &desc, &world) == AMBIT_OK)) return;
    if (!EXPECT(work(world))) puts(CALL(ambit_world_message, world));
    EXPECT(count_threads() == threads + WORKERS - 1);
    EXPECT(CALL(ambit_world_destroy, world) == AMBIT_OK);
    EXPECT(dlclose(library) == 0);
    EXPECT(threads_fall_to(threads));
    EXPECT(!is_mapped(path));
    EXPECT(free_key() == key);
}

int main(int argc, char **argv) {
    char *path = argc == 2 ? realpath(argv[1], NULL) : NULL;
    if (!path) {
        fprintf(stderr, "usage: %s PATH-OF-THE-SHARED-LIBRARY\n", argv[0]);
        return 2;
    }
    for (int i = 0; i < COUNT; i++) {
        places[i][0] = (float)(i % SIDE);
        places[i][1] = (float)(i / SIDE);
    }
    for (int round = 0; round < ROUNDS && !failed; round++) load_work_and_unload(path);
    free(path);
    return finish();
}
