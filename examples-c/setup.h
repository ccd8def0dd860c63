/* One-line forms of the set-up calls. Their descriptors have more options than these use. */
#ifndef SETUP_H
#define SETUP_H

#include "example.h"

/* A grid from the origin to (x, y, z). An extent of 0 makes that axis flat. */
static inline ambit_grid_desc grid_to(double x, double y, double z) {
    return (ambit_grid_desc){.struct_size = sizeof(ambit_grid_desc), .max = {x, y, z}};
}

static inline ambit_world *new_world(ambit_grid_desc grid, uint32_t workers) {
    ambit_world *world = NULL;
    ambit_world_desc desc = {.struct_size = sizeof desc, .workers = workers};
    int32_t status = ambit_world_create(&desc, &world);
    CHECK(status);
    CHECK(ambit_grid_configure(world, &grid));
    return world;
}

/* With a `history` above 0, the component is versioned and keeps that many ticks. */
static inline ambit_component new_component(ambit_world *world, const char *name, uint32_t size,
                                            uint32_t history) {
    ambit_component component;
    ambit_component_desc desc = {
        .struct_size = sizeof desc, .name = name, .size = size, .history = history};
    CHECK(ambit_component_register(world, &desc, &component));
    return component;
}

/* An archetype of one component, which starts with a point. */
static inline ambit_archetype new_point_archetype(ambit_world *world, const char *name,
                                                  uint32_t format, ambit_component component) {
    ambit_archetype archetype;
    ambit_field_desc field = {.struct_size = sizeof field, .component = component,
                              .shape = AMBIT_SHAPE_POINT, .format = format};
    ambit_archetype_desc desc = {.struct_size = sizeof desc, .name = name, .field = &field,
                                 .components = &component, .component_count = 1};
    CHECK(ambit_archetype_register(world, &desc, &archetype));
    return archetype;
}

/* Spawns a batch from one host array, with user ids that count up from `first_id`. */
static inline void spawn_numbered(ambit_world *world, ambit_archetype archetype,
                                  ambit_column column, uint64_t first_id, ambit_entity *entities,
                                  uint32_t count) {
    uint64_t *ids = allocate(count, sizeof *ids);
    for (uint32_t i = 0; i < count; i++) ids[i] = first_id + i;
    ambit_spawn_desc desc = {.struct_size = sizeof desc, .archetype = archetype,
                             .columns = &column, .column_count = 1, .user_ids = ids};
    CHECK(ambit_entity_spawn(world, &desc, entities, count));
    free(ids);
}

/* A commit at which versioned components record their values. */
static inline void commit_tick(ambit_world *world, uint64_t tick) {
    ambit_commit_desc desc = {.struct_size = sizeof desc, .flags = AMBIT_COMMIT_TICK, .tick = tick};
    CHECK(ambit_world_commit(world, &desc));
}

#endif
