/* A shooter's server. Each fighter picks the nearest enemy in its cone of vision, and shoots. Both
 * are judged as the shooter saw the arena, 200 ms ago, while the sliding walls count where they are
 * now. A hit sets the target on fire, which is a component that comes and goes. */
#include "arena_referee.h"
#include "buffers.h"
#include "options.h"
#include "setup.h"

/* At 64 ticks a second, 200 ms ago is 13 ticks back and a fifth of a tick on. */
enum { HISTORY = 16, LAG = 13, RELOAD = 31, BURN = 20, HEALTH = 50 };
#define FRACTION 0.2f
#define WALL UINT64_MAX

/* A fighter's user id is its position here, and its team is the lowest bit of that. */
typedef struct { ambit_entity entity; vec2 place, speed; uint32_t health, burn; } fighter;
typedef struct { vec2 eye, direction; uint32_t team; } shot;

static uint32_t count, ticks, wall_count, hits, late_hits, blocked, deaths;
static float side;
static fighter *fighters, *earlier; /* The latter, by tick, is only for the checks. */
static wall *walls;
static ambit_entity *wall_entities;

static ambit_world *world;
static ambit_component place, bounds, burning;
static ambit_archetype teams[2], scenery;
static ambit_chunks chunks = {.struct_size = sizeof chunks};

static ambit_archetype new_archetype(const char *name, ambit_field_desc field) {
    ambit_archetype archetype;
    field.struct_size = sizeof field;
    field.format = AMBIT_FORMAT_FLOAT2;
    ambit_archetype_desc desc = {.struct_size = sizeof desc, .name = name, .field = &field,
                                 .components = &field.component, .component_count = 1};
    CHECK(ambit_archetype_register(world, &desc, &archetype));
    return archetype;
}

static void enter(uint32_t id, uint32_t tick) {
    fighter *f = &fighters[id];
    *f = (fighter){.place = {uniform(id, 4 * tick, 0, side), uniform(id, 4 * tick + 1, 0, side)},
                   .speed = {uniform(id, 4 * tick + 2, -6, 6), uniform(id, 4 * tick + 3, -6, 6)},
                   .health = HEALTH};
    spawn_numbered(world, teams[id % 2], (ambit_column){place, 0, &f->place}, id, &f->entity, 1);
}

static void move(uint32_t tick) {
    for (fighter *f = fighters; f < fighters + count; f++) {
        travel(&f->place.x, &f->speed.x, 1 / 64.0f, side);
        travel(&f->place.y, &f->speed.y, 1 / 64.0f, side);
        CHECK(ambit_component_write(world, place, &f->entity, 1, &f->place, 0, NULL));
    }
    for (uint32_t i = 0; i < wall_count; i++) {
        vec2 min = {uniform(count + i, 0, 0, side) + (float)(tick % 64) / 8,
                    uniform(count + i, 1, 0, side)};
        walls[i] = (wall){min, {min.x + 4, min.y + 1}};
    }
    CHECK(ambit_component_write(world, bounds, wall_entities, wall_count, walls, 0, NULL));
}

/* Only those who burn have the component, so only they are visited. */
static void burn(uint32_t tick) {
    uint32_t alight = 0;
    for (uint32_t id = 0; id < count; id++) alight += fighters[id].burn > 0;
    ambit_change_desc douse = {.struct_size = sizeof douse, .remove = &burning, .remove_count = 1};
    select_chunks(world, (ambit_access){burning, AMBIT_ACCESS_WRITE}, NULL, 0, &chunks);
    for (uint32_t c = 0; c < chunks.total; c++)
        for (uint32_t i = 0; i < chunks.chunks[c].count; i++, alight--) {
            fighter *f = &fighters[chunks.chunks[c].user_ids[i]];
            uint32_t *left = (uint32_t *)chunks.columns[c] + i;
            expect(*left == f->burn--, "a fire to last as long as was asked");
            if (--*left == 0) CHECK(ambit_entity_change(world, &douse, &f->entity, 1, NULL));
            f->health--;
        }
    expect(alight == 0, "all who were set on fire to burn");
    for (uint32_t id = 0; id < count; id++) {
        if (fighters[id].health > 0) continue;
        CHECK(ambit_entity_despawn(world, &fighters[id].entity, 1, NULL));
        enter(id, tick);
        deaths++;
    }
}

static void check(const shot *s, const ambit_results *found, uint32_t list, uint32_t then,
                  int is_ray) {
    const fighter *from = earlier + then % HISTORY * count;
    const fighter *to = earlier + (then + 1) % HISTORY * count;
    vec2 along = unit(s->direction);
    verdict best = {0, RANGE};
    for (uint32_t id = !s->team; id < count; id += 2) {
        vec2 at = from[id].place, step = minus(to[id].place, at);
        if (to[id].entity == from[id].entity)
            at = (vec2){at.x + step.x * FRACTION, at.y + step.y * FRACTION};
        consider(&best, from[id].entity, (is_ray ? ray_to_body : distance_in_view)(s->eye, along, at));
    }
    for (uint32_t i = 0; is_ray && i < wall_count; i++)
        consider(&best, wall_entities[i], ray_to_wall(s->eye, along, walls[i]));
    expect(best.entity == (found->counts[list] ? found->entities[found->starts[list]] : 0),
           "each answer to equal that of brute force");
}

static void ignite(ambit_entity entity, uint64_t id) {
    uint32_t time = BURN;
    uint8_t is_dead;
    ambit_column column = {burning, 0, &time};
    ambit_change_desc desc = {.struct_size = sizeof desc, .columns = &column, .column_count = 1};
    CHECK(ambit_entity_change(world, &desc, &entity, 1, &is_dead));
    if (fighters[id].entity == entity) fighters[id].burn = BURN;
    hits++;
    late_hits += is_dead;
}

/* A filter for each team: its enemies, and for a shot, also the walls. */
static void fight(uint32_t tick, shot *shots, ambit_results *found, ambit_hit_column *seen) {
    uint32_t n = 0, aimed = 0, then = tick - LAG;
    for (uint32_t id = tick % RELOAD; id < count; id += RELOAD)
        shots[n++] = (shot){fighters[id].place, fighters[id].speed, id % 2};
    ambit_id foes[2][2] = {{teams[1], scenery}, {teams[0], scenery}};
    ambit_filter red = {.struct_size = sizeof red, .any_of = foes[0], .any_of_count = 1};
    ambit_filter blue = {.struct_size = sizeof blue, .any_of = foes[1], .any_of_count = 1};
    const ambit_filter *filters[] = {&red, &blue};
    ambit_query_options lagging = {
        .struct_size = sizeof lagging, .flags = AMBIT_QUERY_PAST | AMBIT_QUERY_PRESENT_SHAPES,
        .tick = then, .fraction = FRACTION, .jump = 1, .filters = filters, .filter_count = 2,
        .filter_indices = &shots->team, .filter_index_stride = sizeof *shots};

    ambit_query_options looking = lagging;
    looking.directions = &shots->direction;
    looking.direction_stride = sizeof *shots;
    looking.half_angle = acos(0.5);
    ambit_points eyes = {.struct_size = sizeof eyes, .count = n, .format = AMBIT_FORMAT_FLOAT2,
                         .points = &shots->eye, .point_stride = sizeof *shots, .options = &looking};
    found->columns = seen;
    found->column_count = 1;
    CHECK(ambit_query_nearest(world, &eyes, 1, RANGE, NULL, NULL, found));
    for (uint32_t i = 0; i < n; i++) {
        check(&shots[i], found, i, then, 0);
        if (!found->counts[i]) continue;
        shots[i].direction = minus(((vec2 *)seen->values)[found->starts[i]], shots[i].eye);
        shots[aimed++] = shots[i];
    }

    ambit_rays rays = {
        .struct_size = sizeof rays, .count = aimed, .format = AMBIT_FORMAT_FLOAT2, .length = RANGE,
        .origins = &shots->eye, .origin_stride = sizeof *shots, .directions = &shots->direction,
        .direction_stride = sizeof *shots, .options = &lagging};
    red.any_of_count = blue.any_of_count = 2;
    found->column_count = 0;
    CHECK(ambit_query_ray(world, &rays, AMBIT_RAY_FIRST, NULL, NULL, found));
    for (uint32_t i = 0; i < aimed; i++) {
        uint32_t at = found->starts[i];
        check(&shots[i], found, i, then, 1);
        if (found->counts[i] && found->user_ids[at] == WALL) blocked++;
        else if (found->counts[i]) ignite(found->entities[at], found->user_ids[at]);
    }
}

int main(int argc, char **argv) {
    option options[] = {
        {"--entities", "fighters", 4000, 400, 100000, &count},
        {"--ticks", "ticks to run", 640, 200, 1000000, &ticks},
        {0}};
    parse_options(argc, argv, "arena: lagging shots, vision cones and fires.", options);
    side = 8 * sqrtf((float)count);
    wall_count = count / 4;
    fighters = allocate(count, sizeof *fighters);
    earlier = allocate((size_t)HISTORY * count, sizeof *earlier);
    walls = allocate(wall_count, sizeof *walls);
    wall_entities = allocate(wall_count, sizeof *wall_entities);

    world = new_world(grid_to(side, side, 0), 1);
    place = new_component(world, "Place", sizeof(vec2), HISTORY);
    bounds = new_component(world, "Bounds", sizeof(wall), 0);
    burning = new_component(world, "Burning", sizeof(uint32_t), 0);
    ambit_field_desc body = {.component = place, .shape = AMBIT_SHAPE_FIXED_SPHERE, .radius = BODY};
    teams[0] = new_archetype("Red", body);
    teams[1] = new_archetype("Blue", body);
    scenery = new_archetype("Wall", (ambit_field_desc){.component = bounds, .shape = AMBIT_SHAPE_BOX,
                                                       .layout = AMBIT_LAYOUT_MIN_MAX});
    for (uint32_t id = 0; id < count; id++) enter(id, 0);
    ambit_spawn_desc desc = {.struct_size = sizeof desc, .archetype = scenery,
                             .user_ids = &(uint64_t){WALL}, .user_id_stride = AMBIT_STRIDE_REPEAT};
    CHECK(ambit_entity_spawn(world, &desc, wall_entities, wall_count));

    uint32_t most = count / RELOAD + 1;
    shot *shots = allocate(most, sizeof *shots);
    ambit_hit_column seen = {.component = place, .values = allocate(2 * most, sizeof(vec2))};
    ambit_results found = new_results(ENTITIES | USER_IDS, most);
    found.total = most;
    grow_results(&found);
    for (uint32_t tick = 0; tick < ticks; tick++) {
        move(tick);
        commit_tick(world, tick);
        memcpy(earlier + tick % HISTORY * count, fighters, count * sizeof *fighters);
        burn(tick + 1);
        if (tick >= LAG) fight(tick, shots, &found, &seen);
    }

    printf("%" PRIu32 " hits, %" PRIu32 " of them on the dead; walls stopped %" PRIu32
           "; %" PRIu32 " deaths\n", hits, late_hits, blocked, deaths);
    printf("every target and shot equals that of brute force\n");
    uint64_t checksum = hash(hash(hits, late_hits), blocked);
    for (fighter *f = fighters; f < fighters + count; f++)
        checksum = hash_floats(checksum + f->health, f->place.x, f->place.y);
    print_checksum(checksum);

    CHECK(ambit_world_destroy(world));
    free_results(&found);
    free_chunks(&chunks);
    void *arrays[] = {seen.values, shots, wall_entities, walls, earlier, fighters};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
    return 0;
}
