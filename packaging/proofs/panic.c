/* A panic inside Ambit must come back as a status on this platform, and not end the host.
 *
 * No correct call panics, so this host breaks a rule: from its job hook, it spoils the input of a
 * query that Ambit has already checked. */
#include <ambit.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { QUERIES = 4096 };
static float centres[QUERIES][3];

static void spoil_and_run(void *context, ambit_task task, void *data, uint32_t count) {
    (void)context;
    for (int i = 0; i < QUERIES; i++) centres[i][0] = NAN;
    for (uint32_t i = 0; i < count; i++) task(data, i);
}

int main(void) {
    ambit_world *world;
    ambit_world_desc desc = {.struct_size = sizeof desc, .workers = 2,
                             .parallel_for = spoil_and_run};
    ambit_grid_desc grid = {.struct_size = sizeof grid, .max = {99, 99, 99}, .cell_size = 9};
    if (ambit_world_create(&desc, &world) || ambit_grid_configure(world, &grid)) return 1;

    ambit_points points = {.struct_size = sizeof points, .count = QUERIES, .points = centres};
    ambit_results results = {.struct_size = sizeof results};
    int32_t status = ambit_query_nearest(world, &points, 1, 1, NULL, NULL, &results);
    int is_caught = status == AMBIT_ERROR_INTERNAL &&
                    strstr(ambit_world_message(world), "internal error: the host changed") &&
                    strstr(ambit_world_message(world), ".rs:") &&
                    ambit_world_commit(world, NULL) == AMBIT_ERROR_INTERNAL;
    if (is_caught) printf("a panic is caught\n");
    else printf("expected a caught panic, not status %d\n", (int)status);
    return ambit_world_destroy(world) || !is_caught;
}
