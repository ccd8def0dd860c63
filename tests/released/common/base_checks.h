// Checks that a world holds the base scene. They are built against today's header, so they take the changelog's upgrade
// steps, but the values that they expect never change.
#pragma once

#include "base_scene.h"

static ambit_id listed_ids[16];

// Fills `listed_ids` with the world's ids of one kind, oldest first, and returns their number.
static uint64_t list_ids(uint32_t kind) {
    ambit_ids *list = DESC(ambit_ids, .capacity = 16, .ids = listed_ids);
    OK(ambit_world_list_ids(world, kind, list));
    return list->total;
}

// Sets `handles` and the ids that the export has too, and returns the number of entities.
static uint64_t find_all(void) {
#define FIND(kind, id) OK(ambit_name_find(world, AMBIT_KIND_##kind, #id, &id))
    FIND(COMPONENT, position), FIND(COMPONENT, health), FIND(COMPONENT, age), FIND(COMPONENT, hull);
    FIND(COMPONENT, bounds), FIND(COMPONENT, poison);
    FIND(TAG, active), FIND(TAG, resting), FIND(TAG, red), FIND(TAG, blue), FIND(TAG, living), FIND(TAG, marked);
    FIND(ARCHETYPE, unit), FIND(ARCHETYPE, ship), FIND(ARCHETYPE, wall), FIND(ARCHETYPE, item);
    EXPECT(list_ids(AMBIT_KIND_SET) == 1);
    burning = listed_ids[0];
    const char *name = "";
    OK(ambit_name_get(world, burning, &name));
    EXPECT(strcmp(name, "br\xC3\xBBlant") == 0);
    memset(handles, 0, sizeof handles);
    OK(ambit_selection_list(world, DESC(ambit_selection, .flags = 0), &results));
    for (uint64_t i = 0; i < results.total; i++) handles[found_ids[i]] = found[i];
    return results.total;
}

static void schema(void) {
    OUTPUT(ambit_component_desc, value);
    const ambit_component components[] = {position, age, hull, bounds, poison, health};
    const uint32_t sizes[] = {12, 8, 32, 24, 4, 4}, histories[] = {4, 0, 0, 0, 0, 3};
    for (int i = 0; i < 6; i++) {
        OK(ambit_component_describe(world, components[i], &value));
        EXPECT(value.size == sizes[i] && value.history == histories[i] && (components[i] != hull || value.alignment == 32));
    }
    EXPECT(memcmp(value.default_value, &(uint32_t){100}, 4) == 0);

    OUTPUT(ambit_archetype_desc, kind);
    OK(ambit_archetype_describe(world, unit, &kind));
    EXPECT(kind.component_count == 3 && !memcmp(kind.components, (ambit_component[]){position, health, age}, 12));
    EXPECT(kind.partition_count == 4 && !memcmp(kind.partitions, (ambit_tag[]){active, resting, red, blue}, 16));
    EXPECT(!memcmp(kind.dimensions, (uint32_t[]){0, 0, 1, 1}, 16));
    EXPECT(kind.tag_count == 1 && kind.tags[0] == living && kind.categories == 5);
    EXPECT(kind.field->component == position && kind.field->shape == AMBIT_SHAPE_FIXED_SPHERE && kind.field->radius == 1);
    OK(ambit_archetype_describe(world, ship, &kind));
    EXPECT(kind.field->shape == AMBIT_SHAPE_SPHERE && kind.field->format == AMBIT_FORMAT_DOUBLE3);
    EXPECT(kind.field->component == hull && kind.field->radius_offset == 24);
    OK(ambit_archetype_describe(world, wall, &kind));
    EXPECT(kind.field->shape == AMBIT_SHAPE_BOX && kind.field->layout == AMBIT_LAYOUT_CENTRE_HALF);
    EXPECT(kind.field->mode == AMBIT_MODE_STATIC && kind.field->flags == AMBIT_BOX_ANY_ORDER);
    OK(ambit_archetype_describe(world, item, &kind));
    EXPECT(kind.component_count == 1 && kind.components[0] == health && !kind.field);
}

static int holds(ambit_entity entity, ambit_component component, const void *expected, size_t size) {
    char value[32];
    return ambit_component_read(world, component, &entity, 1, value, 0, NULL) == AMBIT_OK && !memcmp(value, expected, size);
}

static int has(ambit_entity entity, ambit_id id) {
    uint8_t matches = 0;
    OK(ambit_entity_test(world, DESC(ambit_filter, .all_of = &id, .all_of_count = 1), &entity, 1, &matches, NULL));
    return matches;
}

static void entities(void) {
    for (int i = 0; i < UNITS; i++) {
        if (!units[i]) continue;
        EXPECT(holds(units[i], position, (float[]){10.0f * (float)i, 0, 4}, 12));
        EXPECT(has(units[i], unit) == (i != 7));
        if (i == 7) continue;
        EXPECT(i == 6 ? !has(units[i], health) : holds(units[i], health, &(uint32_t){i == 3 ? 40 : 100}, 4));
        EXPECT(i == 5 ? holds(units[i], poison, &(uint32_t){9}, 4) : !has(units[i], poison));
        EXPECT(has(units[i], i == 8 ? resting : active) && has(units[i], i == 3 ? blue : red));
        EXPECT(has(units[i], marked) == (i == 4) && has(units[i], burning) == (i == 31 || i == 32));
    }
    EXPECT(holds(handles[SHIP], hull, hull_value, 32) && holds(handles[WALL], bounds, bounds_value, 24));
    EXPECT(holds(handles[PURSE], health, &(uint32_t){11}, 4) && holds(handles[SWORD], health, &(uint32_t){12}, 4));
}

static void settings_of_entities(void) {
    for (int id = 0; id <= SECRET; id++) {
        if (!handles[id]) continue;
        uint32_t set = 0;
        uint64_t owner = 0, teams = 0, parent = 0, allies = 0;
        uint8_t is_global = 0, is_private = 0, is_attached = 0;
        double range = 0, weight = 0;
        OK(ambit_interest_get_settings(
            world, interest, &handles[id], 1,
            DESC(ambit_entity_settings, .settings = &set, .owners = &owner, .teams = &teams, .parents = &parent,
                 .is_global = &is_global, .ranges = &range, .is_private = &is_private, .is_attached = &is_attached,
                 .allies = &allies, .weights = &weight),
            NULL));
        EXPECT(id == PURSE ? set == AMBIT_SETTING_OWNER && owner == player
               : id == UNIT + 20 ? set == AMBIT_SETTING_RANGE && range == 300 : set == 0);
        EXPECT(teams == (id == UNIT + 1 ? 2 : UINT64_MAX) && allies == (id == UNIT + 70));
        EXPECT(parent == (id == SWORD ? units[3] : 0) && is_attached == (id == SWORD));
        EXPECT(is_global == (id == WALL) && is_private == (id == PURSE || id == SECRET));
        EXPECT(weight == (id == UNIT + 3 ? 50 : 1));
    }
}

static void settings_of_the_player(void) {
    OUTPUT(ambit_observer_settings, own);
    OK(ambit_observer_describe(world, interest, player, &own));
    EXPECT(own.trigger == AMBIT_TRIGGER_NONE && own.settings == AMBIT_SETTING_RADIUS && own.radius == 15 && own.teams == 1);
    EXPECT(own.viewpoint_count == 2 && own.override_count == 2);
    for (uint32_t i = 0; i < own.viewpoint_count; i++) {
        const ambit_viewpoint *from = &own.viewpoints[i];
        EXPECT(from->viewpoint ? from->viewpoint == 5 && from->point[0] == 500 && from->point[2] == 4 : from->follows == units[2]);
    }
    for (uint32_t i = 0; i < own.override_count; i++)
        EXPECT(own.overridden[i] == units[own.modes[i] == AMBIT_OVERRIDE_HIDE ? 50 : 80]);
}

static void places(void) {
    OUTPUT(ambit_grid_desc, grid);
    OK(ambit_realm_describe(world, 0, &grid));
    EXPECT(grid.min[0] == 0 && grid.max[1] == 0 && grid.max[2] == 1000 && grid.cell_size == 50);
    OK(ambit_realm_describe(world, dungeon, &grid));
    EXPECT(grid.min[1] == -2 && grid.max[1] == 100 && grid.cell_size == 20);
    const float everywhere[] = {-9, -9, -9, 999, 999, 999}, corner[] = {704, 0, 702}, pinned[] = {333, 0};
    OK(ambit_query_box(world, DESC(ambit_boxes, .count = 1, .layout = AMBIT_LAYOUT_MIN_MAX, .boxes = everywhere, .realm = dungeon),
                       NULL, NULL, &results));
    EXPECT(FOUND(SHIP, UNIT + 9));
    OK(ambit_query_radius(world, DESC(ambit_spheres, .count = 1, .centres = corner), NULL, NULL, &results));
    EXPECT(FOUND(WALL));

    // An invalid shape keeps its bytes, and is found where it was last valid.
    OK(ambit_entity_list_invalid(world, &results));
    EXPECT(FOUND(PIN) && holds(handles[PIN], flat, (float[]){INFINITY, 0}, 8));
    OK(ambit_query_radius(world, DESC(ambit_spheres, .count = 1, .centres = pinned, .format = AMBIT_FORMAT_FLOAT2), NULL, NULL,
                          &results));
    EXPECT(FOUND(PIN));
    EXPECT(has(units[7], ghost) && holds(handles[SECRET], health, &(uint32_t){13}, 4));
}

static void history(void) {
    OUTPUT(ambit_world_stats, stats);
    OK(ambit_world_get_stats(world, &stats));
    EXPECT(stats.has_tick && stats.tick == 4 && stats.event_kinds == 2 * AMBIT_EVENT_REMOVED - 1);
    for (int tick = 1; tick <= 3; tick++) {
        const ambit_query_options *then = DESC(ambit_query_options, .flags = AMBIT_QUERY_PAST, .tick = (uint64_t)tick);
        for (int i = 0; i < UNITS; i++) {
            const float top[] = {10.0f * (float)i, 0.9375f, (float)tick};
            OK(ambit_query_radius(world, DESC(ambit_spheres, .count = 1, .centres = top, .options = then), NULL, NULL, &results));
            EXPECT(FOUND((uint64_t)(UNIT + i)));
        }
    }
    uint32_t points = 0;
    OK(ambit_history_read(world, health, 3, &units[3], 1, &points, 0, NULL));
    EXPECT(points == 100);
    OK(ambit_history_list_changed(world, health, 3, &results));
    EXPECT(FOUND(UNIT + 3, SECRET));
}

static void events(void) {
    const uint32_t kinds[] = {AMBIT_EVENT_SPAWNED,     AMBIT_EVENT_DESPAWNED,   AMBIT_EVENT_PARTITION_MOVED,
                              AMBIT_EVENT_REALM_MOVED, AMBIT_EVENT_SET_ENTERED, AMBIT_EVENT_SET_LEFT,
                              AMBIT_EVENT_CONVERTED,   AMBIT_EVENT_ADDED};
    const uint64_t ids[] = {SECRET, UNIT + 99, UNIT + 8, UNIT + 9, UNIT + 32, UNIT + 30, UNIT + 7, UNIT + 5};
    const ambit_id from[] = {0, unit, active, 0, 0, burning, unit, 0};
    const ambit_id to[] = {item, 0, resting, dungeon, burning, 0, ghost, poison};
    OUTPUT(ambit_events, last);
    OK(ambit_events_get(world, AMBIT_EVENT_REMOVED, &last));
    uint64_t losses[4] = {0}; // As a user id above what was lost.
    for (uint32_t i = 0; i < last.count && i < 4; i++) losses[i] = last.user_ids[i] << 32 | last.from[i];
    EXPECT(ARE(losses, last.count, 106ull << 32 | health, 107ull << 32 | health, 107ull << 32 | age, 107ull << 32 | living));
    for (int i = 0; i < 8; i++) {
        OK(ambit_events_get(world, kinds[i], &last));
        EXPECT(ARE(last.user_ids, last.count, ids[i]) && last.from[0] == from[i] && last.to[0] == to[i]);
    }
}

static void options_of_the_interest(void) {
    OUTPUT(ambit_interest_desc, desc);
    OK(ambit_interest_describe(world, interest, &desc));
    EXPECT(desc.ignored_axis == AMBIT_AXIS_Y && desc.viewpointless == AMBIT_VIEWPOINTLESS_NONE && desc.enter_budget == 50);
    EXPECT(desc.band_count == 2 && desc.band_distances[0] == 15 && desc.band_distances[1] == 40 && desc.band_periods[1] == 2);
    EXPECT(desc.filter->none_of_count == 1 && desc.filter->none_of[0] == pin && desc.filter->no_category == 8);
    const ambit_updates_desc *updates = desc.updates;
    EXPECT(updates->component_count == 2 && updates->components[0] == position && updates->components[1] == health);
    EXPECT(updates->cost_count == 1 && updates->archetypes[0] == unit && updates->costs[0] == 12);
    EXPECT(updates->default_cost == 8 && updates->falloff == 10 && updates->owner_factor == 3);
    double radius = 0, hysteresis = 0;
    OK(ambit_interest_get_radius(world, interest, &radius, &hysteresis));
    EXPECT(radius == 25 && hysteresis == 5);

    OK(ambit_observer_list(world, interest, &results));
    EXPECT(FOUND(player, pilot, trap, gate));
    OUTPUT(ambit_observer_settings, own);
    OK(ambit_observer_describe(world, interest, pilot, &own));
    EXPECT(own.settings == AMBIT_SETTING_HYSTERESIS && own.hysteresis == 2 && own.realm == dungeon && own.teams == 2);
    OK(ambit_observer_describe(world, interest, trap, &own));
    EXPECT(own.trigger == AMBIT_TRIGGER_SPHERE && own.min[0] == 300 && own.radius == 40 && own.ignored_axis == AMBIT_AXIS_Y);
    EXPECT(own.filter->any_of_count == 1 && own.filter->any_of[0] == burning);
    OK(ambit_observer_describe(world, interest, gate, &own));
    EXPECT(own.trigger == AMBIT_TRIGGER_BOX && own.min[0] == 595 && own.max[2] == 9);
}

static void see(ambit_observer observer) { OK(ambit_interest_list_visible(world, interest, &observer, 1, &results)); }

static void views(void) {
    OUTPUT(ambit_events, changed);
    OK(ambit_interest_get_entered(world, interest, player, &changed));
    EXPECT(ARE(changed.user_ids, changed.count, UNIT + 80) && changed.reasons[0] == AMBIT_REASON_SHOWN);
    OK(ambit_interest_get_left(world, interest, player, &changed));
    EXPECT(ARE(changed.user_ids, changed.count, UNIT + 99) && changed.reasons[0] == AMBIT_REASON_DESPAWNED);

    // Of what the player sees, the items and the wall have been sent and have not changed since.
    uint32_t masks[ROOM];
    OK(ambit_interest_take_updates(world, interest, &player, 1, NULL, &results, masks));
    EXPECT(FOUND(102, 103, 120, 149, 151, 152, 170, 180) && found_ids[0] == UNIT + 3);
    for (uint64_t i = 0; i < results.total; i++) EXPECT(masks[i] == (found_ids[i] == 103 || found_ids[i] == 180 ? 3u : 1u));

    // Only the hysteresis keeps unit 52 in view, before a resolve and after.
    for (int resolves = 0; resolves < 2; resolves++) {
        see(player);
        EXPECT(FOUND(102, 103, 120, 149, 151, 152, 170, 180, WALL, PURSE, SWORD));
        see(pilot);
        EXPECT(FOUND(WALL));
        see(trap);
        EXPECT(FOUND(UNIT + 31, UNIT + 32));
        see(gate);
        EXPECT(FOUND(UNIT + 60, UNIT + 61));
        OK(ambit_interest_resolve(world, interest));
    }
}

static void dispatch(void) {
    OUTPUT(ambit_tiers_desc, tiers);
    OK(ambit_tiers_describe(world, &tiers));
    EXPECT(tiers.count == 2 && tiers.periods[1] == 4 && tiers.distances[0] == 100);
    EXPECT(tiers.default_tier == 1 && tiers.hysteresis == 10);
    OUTPUT(ambit_points, viewpoints);
    OK(ambit_tiers_describe_viewpoints(world, &viewpoints));
    EXPECT(viewpoints.count == 1 && !memcmp(viewpoints.points, (double[]){1, 2, 3}, 24));
    OUTPUT(ambit_boxes, paint);
    const uint32_t *painted = NULL;
    OK(ambit_tiers_describe_paint(world, &paint, &painted));
    EXPECT(paint.count == 1 && painted[0] == 0 && !memcmp(paint.boxes, (double[]){900, 0, 0, 990, 0, 9}, 48));
    uint32_t sleep = 0;
    OK(ambit_realm_get_sleep(world, dungeon, &sleep));
    EXPECT(sleep == AMBIT_SLEEP_UNWATCHED);

    OUTPUT(ambit_schedule_desc, desc);
    OK(ambit_schedule_describe(world, schedule, &desc));
    const ambit_selection *aging = desc.selection;
    EXPECT(desc.flags == AMBIT_SCHEDULE_CHECKERBOARD && desc.reach == 5 && aging->flags == AMBIT_SELECT_IN_REALM);
    EXPECT(aging->column_count == 1 && aging->columns[0].component == age && aging->columns[0].access == AMBIT_ACCESS_WRITE);
    EXPECT(aging->filter->all_of_count == 1 && aging->filter->all_of[0] == active);

    // Three steps were taken before the save, of which slow units are still owed some.
    OK(ambit_tiers_configure(world, DESC(ambit_tiers_desc, .count = 2, .periods = (uint32_t[]){1, 1})));
    for (uint64_t tick = 5; tick <= 8; tick++) grow_older(), commit(tick);
    for (int i = 10; i < UNITS - 1; i++) EXPECT(holds(units[i], age, &(double){7 * 0.25}, 8));
}

// Checks a world that has loaded a save, after `find_all`. It plays ticks 5 to 8.
static void check_base_save(void) {
    EXPECT(!units[99]);
    FIND(COMPONENT, flat), FIND(ARCHETYPE, ghost), FIND(ARCHETYPE, pin);
    EXPECT(list_ids(AMBIT_KIND_TAG) == 6);
    EXPECT(list_ids(AMBIT_KIND_REALM) >= 2);
    dungeon = listed_ids[1];
    EXPECT(list_ids(AMBIT_KIND_INTEREST) >= 1);
    interest = listed_ids[0];
    EXPECT(list_ids(AMBIT_KIND_SCHEDULE) == 1);
    schedule = listed_ids[0];
    schema();
    entities();
    settings_of_entities();
    settings_of_the_player();
    places();
    history();
    events();
    options_of_the_interest();
    views();
    dispatch();
}

// Creates a world that is ready to import the party.
static void create_destination(void) {
    OK(ambit_world_create(NULL, &world));
    OK(ambit_grid_configure(world, DESC(ambit_grid_desc, .max = {1000, 0, 1000}, .cell_size = 100)));
    OK(ambit_interest_create(world, NULL, &interest));
}

// Checks a world that has imported the party, after `find_all`.
static void check_base_export(void) {
    schema();
    entities();
    settings_of_entities();
    settings_of_the_player();

    // The player brought its view along, so it hears only of what stayed behind.
    OK(ambit_interest_resolve(world, interest));
    OUTPUT(ambit_events, changed);
    OK(ambit_interest_get_left(world, interest, player, &changed));
    EXPECT(ARE(changed.user_ids, changed.count, 149, 151, 152));
    OK(ambit_interest_get_entered(world, interest, player, &changed));
    EXPECT(changed.count == 0);
}
