/* A small game that uses the workers in every way, and hashes all that it is told. */
#ifndef GAME_H
#define GAME_H

#include <ambit.h>
#include <stddef.h>

enum { COUNT = 20000, ASKED = 600, ROOM = 1 << 17 };

static float places[2][COUNT][3], directions[ASKED][3];
static ambit_entity entities[COUNT], found[ROOM];
static double distances[ROOM];

/* Does all of the host's arithmetic, so that `play` needs none. */
static void lay_out(void) {
    uint32_t state = 1;
    for (int i = 0; i < 2 * COUNT * 3; i++) {
        state = state * 1664525u + 1013904223u;
        places[i % 2][i / 6][i / 2 % 3] = i / 2 % 3 == 1 ? 0 : (float)(state >> 8) / 23456.7f;
    }
    /* Shapes at one point, and a gap whose square is denormal. */
    for (int i = 0; i < 40; i++) places[1][i][0] = places[1][i][2] = i ? 0 : 1e-20f;
    for (int i = 0; i < ASKED; i++) directions[i][0] = 1, directions[i][2] = (float)(i % 7) / 3;
}

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 1099511628211u;
    return hash;
}

/* Plays in a new world. Returns the hash, or 0 if a call fails. */
static uint64_t play(ambit_world *world) {
    ambit_component position;
    ambit_interest interest;
    ambit_grid_desc grid = {sizeof grid, .max = {720, 0, 720}, .cell_size = 19.1};
    ambit_component_desc component = {sizeof component, .name = "Position", .size = 12};
    if (ambit_grid_configure(world, &grid) || ambit_component_register(world, &component, &position))
        return 0;
    ambit_field_desc field = {
        sizeof field, .component = position, .shape = AMBIT_SHAPE_FIXED_SPHERE, .radius = 1e-30};
    ambit_archetype_desc unit = {
        sizeof unit, .name = "Unit", .components = &position, .component_count = 1, .field = &field};
    ambit_column column = {position, 0, places[0]};
    ambit_spawn_desc spawn = {sizeof spawn, .columns = &column, .column_count = 1};
    if (ambit_archetype_register(world, &unit, &spawn.archetype) ||
        ambit_entity_spawn(world, &spawn, entities, COUNT) || ambit_world_commit(world, NULL) ||
        ambit_component_write(world, position, entities, COUNT, places[1], 0, NULL) ||
        ambit_world_commit(world, NULL) || ambit_interest_create(world, NULL, &interest) ||
        ambit_observer_add(world, interest, entities, ASKED) ||
        ambit_observer_follow(world, interest, 0, entities, entities, ASKED, NULL) ||
        ambit_interest_set_radius(world, interest, 20.1, 1) || ambit_interest_resolve(world, interest))
        return 0;

    ambit_spheres spheres = {sizeof spheres, .count = ASKED, .centres = places[1], .radius = 9.9};
    ambit_points points = {sizeof points, .count = ASKED, .points = places[1]};
    ambit_rays rays = {sizeof rays, .count = ASKED, .origins = places[0], .directions = directions,
                       .length = 50, .radius = 0.7};
    uint64_t hash = 1;
    for (int call = 0; call < 4; call++) {
        ambit_results hits = {sizeof hits, ROOM, .entities = found, .distances = call ? distances : NULL};
        if (call == 0   ? ambit_interest_list_visible(world, interest, entities, ASKED, &hits)
            : call == 1 ? ambit_query_radius(world, &spheres, NULL, NULL, &hits)
            : call == 2 ? ambit_query_ray(world, &rays, AMBIT_RAY_ALL, NULL, NULL, &hits)
                        : ambit_query_nearest(world, &points, 3, 1e300, NULL, NULL, &hits))
            return 0;
        if (hits.total < ASKED) return 0;
        hash = hash_bytes(hash, found, hits.total * sizeof *found);
        hash = hash_bytes(hash, distances, call ? hits.total * sizeof *distances : 0);
    }
    return hash;
}

#endif
