/* Two armies meet under fog of war. Each unit asks for the nearest enemy that is in its range and
 * that its team sees. Pikemen charge, and fight what they touch. Archers and catapults shoot further
 * than they see, so they need others to see for them. Near a banner, their shots do double harm. */
#include "options.h"
#include "setup.h"
#include "skirmish_referee.h"
#include "svg.h"

enum { HEALTH = 60, RELOAD = 8, SHOT = 4, UNITS_PER_BANNER = 101 };
#define SPEED 0.25f

static const unit PIKEMAN = {.sight = 8, .range = 10};
static const unit ARCHER = {.sight = 6, .range = 14, .least_range = 2};
static const unit CATAPULT = {.sight = 4, .range = 30, .least_range = 12};

/* Each commander is an observer. A banner's trigger is AURAS plus its bearer's user id. */
static const ambit_observer COMMANDERS[] = {0, 1};
static const uint64_t TEAMS[] = {1, 2};
enum { AURAS = 2 };

static uint32_t count, ticks, shots, clashes, fallen[2];
static const char *svg;
static float side;
static unit *units;
static ambit_entity *entities; /* These keep the handles of the fallen, whose units have 0. */
static uint8_t *skipped;

static ambit_world *world;
static ambit_component place, health;
static ambit_archetype armies[2];
static ambit_interest fog;
static ambit_contacts melee;

static ambit_filter army(uint32_t team) {
    return (ambit_filter){
        .struct_size = sizeof(ambit_filter), .all_of = &armies[team], .all_of_count = 1};
}

static void set_up(void) {
    world = new_world(grid_to(side, side, 0), 1);
    place = new_component(world, "Place", sizeof(vec2), 0);
    health = new_component(world, "Health", sizeof(int32_t), 0);
    ambit_component both[] = {place, health};
    ambit_field_desc body = {.struct_size = sizeof body, .component = place, .radius = BODY,
                             .shape = AMBIT_SHAPE_FIXED_SPHERE, .format = AMBIT_FORMAT_FLOAT2};
    for (uint32_t team = 0; team < 2; team++) {
        ambit_archetype_desc desc = {.struct_size = sizeof desc, .name = team ? "Blue" : "Red",
                                     .field = &body, .components = both, .component_count = 2};
        CHECK(ambit_archetype_register(world, &desc, &armies[team]));
    }

    /* A commander has no viewpoint, and sees what its team does. */
    ambit_interest_desc with_sight = {.struct_size = sizeof with_sight, .flags = AMBIT_INTEREST_SIGHT};
    CHECK(ambit_interest_create(world, &with_sight, &fog));
    CHECK(ambit_interest_set_radius(world, fog, 0, HYSTERESIS));
    CHECK(ambit_observer_add(world, fog, COMMANDERS, 2));
    CHECK(ambit_observer_set_teams(world, fog, COMMANDERS, 2, TEAMS, 0));

    ambit_filter red = army(0), blue = army(1);
    ambit_pairs_desc touching = {.struct_size = sizeof touching, .first = &red, .second = &blue};
    CHECK(ambit_contacts_create(world, &touching, &melee));
}

static void enlist(uint32_t id) {
    unit *u = &units[id];
    uint32_t rank = id / 2 % 8;
    *u = rank < 5 ? PIKEMAN : rank < 7 ? ARCHER : CATAPULT;
    u->team = id % 2;
    u->health = HEALTH;
    u->has_banner = id % UNITS_PER_BANNER == 0;
    float depth = uniform(id, 0, 0, 0.4f * side);
    u->place = (vec2){u->team ? side - depth : depth, uniform(id, 1, 0, side)};
    spawn_numbered(world, armies[u->team], (ambit_column){place, 0, &u->place}, id, &u->entity, 1);
    entities[id] = u->entity;
    CHECK(ambit_interest_set_sight(world, fog, &u->entity, 1, &u->sight, 0, &TEAMS[u->team], 0, NULL));
    if (!u->has_banner) return;

    ambit_filter friends = army(u->team);
    ambit_query_options following = {.struct_size = sizeof following, .askers = &u->entity};
    ambit_spheres aura = {
        .struct_size = sizeof aura, .count = 1, .radius = AURA, .options = &following};
    CHECK(ambit_trigger_set_spheres(world, fog, &(ambit_observer){AURAS + id}, &aura, &friends));
}

static void commit(void) {
    CHECK(ambit_component_write(world, place, entities, count, &units->place, sizeof *units, skipped));
    CHECK(ambit_component_write(world, health, entities, count, &units->health, sizeof *units,
                                skipped));
    CHECK(ambit_world_commit(world, NULL));
}

static void count_foes(const ambit_contact_events *pairs, int32_t change) {
    for (uint32_t i = 0; i < pairs->count; i++) {
        units[pairs->first_user_ids[i]].foes += change;
        units[pairs->second_user_ids[i]].foes += change;
    }
}

/* A death ends a unit's contacts and empties its aura, so it needs no code here. */
static void hear_events(void) {
    ambit_contact_events pairs = {.struct_size = sizeof pairs};
    CHECK(ambit_contacts_get_ended(world, melee, &pairs));
    count_foes(&pairs, -1);
    CHECK(ambit_contacts_get_began(world, melee, &pairs));
    count_foes(&pairs, 1);
    clashes += pairs.count;

    ambit_events events = {.struct_size = sizeof events};
    for (uint32_t id = 0; id < count; id += UNITS_PER_BANNER) {
        CHECK(ambit_interest_get_left(world, fog, AURAS + id, &events));
        for (uint32_t i = 0; i < events.count; i++) units[events.user_ids[i]].banners--;
        CHECK(ambit_interest_get_entered(world, fog, AURAS + id, &events));
        for (uint32_t i = 0; i < events.count; i++) units[events.user_ids[i]].banners++;
    }
}

/* One call for both armies. The dead ask too, and find nothing. */
static void pick_targets(ambit_results *targets) {
    ambit_filter enemies[] = {army(1), army(0)};
    for (uint32_t team = 0; team < 2; team++) {
        enemies[team].sight = fog;
        enemies[team].seen_by = TEAMS[team];
    }
    const ambit_filter *filters[] = {&enemies[0], &enemies[1]};
    ambit_query_options asking = {
        .struct_size = sizeof asking, .askers = entities,
        .ranges = &units->range, .range_stride = sizeof *units,
        .least_ranges = &units->least_range, .least_range_stride = sizeof *units,
        .filters = filters, .filter_count = 2,
        .filter_indices = &units->team, .filter_index_stride = sizeof *units};
    ambit_points askers = {.struct_size = sizeof askers, .count = count,
                           .format = AMBIT_FORMAT_FLOAT2, .options = &asking};
    while (TOO_SMALL(ambit_query_nearest(world, &askers, 1, INFINITY, NULL, NULL, targets)))
        grow_results(targets);
}

static void check(const ambit_results *targets, ambit_results *views, uint64_t *judged_fog) {
    judge_fog(units, count, judged_fog);
    while (TOO_SMALL(ambit_interest_list_visible(world, fog, COMMANDERS, 2, views)))
        grow_results(views);
    for (uint32_t team = 0; team < 2; team++)
        expect(list_digest(views, team) == judge_view(judged_fog, count, team),
               "each commander's view to equal that of brute force");
    for (uint32_t id = 0; id < count; id++) {
        ambit_entity target = targets->counts[id] ? targets->entities[targets->starts[id]] : 0;
        judge_unit(units, count, judged_fog, &units[id], target);
    }
}

static void act(unit *u, unit *target, int is_loaded) {
    if (u->foes > 0) {
        u->health -= u->foes;
    } else if (!target) {
        u->place.x += u->team ? -SPEED : SPEED;
    } else if (u->least_range == 0) {
        float step = SPEED / fmaxf(between_centres(u, target), BODY);
        u->place.x += (target->place.x - u->place.x) * step;
        u->place.y += (target->place.y - u->place.y) * step;
    } else if (is_loaded) {
        target->health -= u->banners > 0 ? 2 * SHOT : SHOT;
        shots++;
    }
}

static void fight(uint32_t tick, const ambit_results *targets) {
    for (uint32_t id = 0; id < count; id++) {
        unit *target = targets->counts[id] ? &units[targets->user_ids[targets->starts[id]]] : NULL;
        if (units[id].entity) act(&units[id], target, (tick + id / 16) % RELOAD == 0);
    }
    for (unit *u = units; u < units + count; u++) {
        if (!u->entity || u->health > 0) continue;
        CHECK(ambit_entity_despawn(world, &u->entity, 1, NULL));
        u->entity = 0;
        fallen[u->team]++;
    }
}

/* What the red commander sees: the lit ground, who aims at whom, and the units. */
static void draw(const ambit_results *views, const ambit_results *targets) {
    float scale = 900 / side;
    FILE *file = svg_begin(svg, 900, 900);
    for (unit *u = units; u < units + count; u += 2)
        if (u->entity)
            svg_disc(file, u->place.x * scale, u->place.y * scale, (float)u->sight * scale, 0x2c3440);
    for (uint32_t id = 0; id < count; id += 2) {
        if (!targets->counts[id] || units[id].least_range == 0) continue;
        vec2 from = units[id].place, to = units[targets->user_ids[targets->starts[id]]].place;
        svg_streak(file, from.x * scale, from.y * scale, (to.x - from.x) * scale,
                   (to.y - from.y) * scale, 0xd8c8a0);
    }
    for (uint32_t i = 0; i < views->counts[0]; i++) {
        const unit *u = &units[views->user_ids[views->starts[0] + i]];
        uint32_t rgb = u->team ? 0x50a0ff : u->has_banner || u->banners > 0 ? 0xffc040 : 0xf05848;
        svg_disc(file, u->place.x * scale, u->place.y * scale, (u->has_banner ? 1 : BODY) * scale, rgb);
    }
    svg_end(file, svg);
}

/* The game's next version loads the battle. There, Health is called Vitals, and also has armour. */
static void load_in_next_version(void) {
    ambit_bytes save = {.struct_size = sizeof save};
    while (TOO_SMALL(ambit_world_save(world, &save)))
        save.bytes = replace(save.bytes, save.capacity = save.total, 1);
    CHECK(ambit_world_destroy(world));

    world = new_world(grid_to(1, 1, 0), 1);
    struct { int32_t health, armour; } value = {0, 3};
    ambit_component vitals;
    ambit_component_desc desc = {
        .struct_size = sizeof desc, .name = "Vitals", .size = sizeof value, .default_value = &value};
    CHECK(ambit_component_register(world, &desc, &vitals));
    ambit_conversion grown = {.name = "Health", .new_name = "Vitals", .how = AMBIT_CONVERT_KEEP_BYTES};
    ambit_load_desc load = {.struct_size = sizeof load, .bytes = save.bytes, .size = save.total,
                            .conversions = &grown, .conversion_count = 1};
    CHECK(ambit_world_load(world, &load));
    free(save.bytes);
    for (unit *u = units; u < units + count; u++) {
        if (!u->entity) continue;
        CHECK(ambit_component_read(world, vitals, &u->entity, 1, &value, 0, NULL));
        expect(value.health == u->health && value.armour == 3, "units to keep health and gain armour");
    }
}

int main(int argc, char **argv) {
    option options[] = {
        {"--entities", "units", 2000, 400, 100000, &count},
        {"--ticks", "ticks to run", 200, 150, 1000000, &ticks},
        {"--svg", "draw what red sees at the end", 0, 0, 0, &svg},
        {0}};
    parse_options(argc, argv, "skirmish: two armies fight under fog of war.", options);
    side = 4 * sqrtf((float)count);
    units = allocate(count, sizeof *units);
    entities = allocate(count, sizeof *entities);
    skipped = allocate(count, sizeof *skipped);
    uint64_t *judged_fog = allocate(count, sizeof *judged_fog); /* Only for the checks. */
    ambit_results targets = new_results(ENTITIES | USER_IDS, count);
    ambit_results views = new_results(USER_IDS, 2);

    set_up();
    for (uint32_t id = 0; id < count; id++) enlist(id);
    for (uint32_t tick = 1; tick <= ticks; tick++) {
        commit();
        CHECK(ambit_interest_resolve(world, fog));
        CHECK(ambit_contacts_resolve(world, melee));
        hear_events();
        pick_targets(&targets);
        check(&targets, &views, judged_fog);
        if (tick < ticks) fight(tick, &targets);
    }
    if (svg) draw(&views, &targets);
    load_in_next_version();

    printf("%" PRIu32 " shots and %" PRIu32 " clashes; red lost %" PRIu32 " and blue %" PRIu32 "\n",
           shots, clashes, fallen[0], fallen[1]);
    printf("every view, target, contact and aura equals that of brute force\n");
    uint64_t checksum = hash(hash(shots, clashes), list_digest(&views, 0));
    for (unit *u = units; u < units + count; u++)
        checksum = hash_floats(checksum + (uint64_t)u->health, u->place.x, u->place.y);
    print_checksum(checksum);

    CHECK(ambit_world_destroy(world));
    free_results(&targets);
    free_results(&views);
    void *arrays[] = {judged_fog, skipped, entities, units};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
    return 0;
}
