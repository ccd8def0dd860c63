/* A shooter's server. Each fighter picks the nearest enemy in its cone of vision, and shoots. Both
 * are judged as the shooter saw the arena, 200 ms ago, while the sliding walls count where they are
 * now. A shot passes through the shooter's own hit boxes and vehicle. A hit sets the target on
 * fire, which is a component that comes and goes. arena_clients.h tells the players. */
#include "arena_clients.h"
#include "options.h"
#include "setup.h"

/* At 64 ticks a second, 200 ms ago is 13 ticks back and a fifth of a tick on. */
enum { HISTORY = 16, LAG = 13, RELOAD = 31, BURN = 20, HEALTH = 50, MAGAZINE = 6, SQUAD = 15 };
#define FRACTION 0.2f
#define COVER UINT64_MAX /* The user id of walls and vehicles. */

typedef struct { vec2 eye, direction; uint32_t team, shooter; } shot;

static uint32_t count, ticks, wall_count, vehicle_count, ball_count;
static uint32_t hits, late_hits, blocked, deaths;
static float side;
static fighter *fighters;
static vehicle *vehicles;
static wall *walls;
static ambit_entity *wall_entities;
static ball *earlier; /* By tick, and only for the checks. */

static ambit_world *world;
static ambit_component place, bounds, burning, ammunition;
static ambit_archetype teams[2], arm, truck, scenery;
static ambit_chunks chunks = {.struct_size = sizeof chunks};
static clients net;

/* It has the field's component, and `other` unless that is 0. */
static ambit_archetype new_archetype(const char *name, ambit_field_desc field, ambit_component other) {
    ambit_archetype archetype;
    ambit_component both[] = {field.component, other};
    field.struct_size = sizeof field;
    field.format = AMBIT_FORMAT_FLOAT2;
    ambit_archetype_desc desc = {.struct_size = sizeof desc, .name = name, .field = &field,
                                 .components = both, .component_count = other ? 2 : 1};
    CHECK(ambit_archetype_register(world, &desc, &archetype));
    return archetype;
}

static ambit_field_desc sphere(float radius) {
    return (ambit_field_desc){.component = place, .shape = AMBIT_SHAPE_FIXED_SPHERE, .radius = radius};
}

static ball hit_box(uint32_t id, uint32_t box) {
    const fighter *f = &fighters[id];
    if (box == 0) return (ball){f->boxes[0], f->place, BODY, id % 2};
    return (ball){f->boxes[box], {f->place.x + (box == 1 ? -BODY : BODY), f->place.y}, ARM, NO_TEAM};
}

static void park(uint32_t i) {
    vehicle *v = &vehicles[i];
    v->place = (vec2){uniform(count + i, 2, 0, side), uniform(count + i, 3, 0, side)};
    v->speed = (vec2){uniform(count + i, 4, -12, 12), uniform(count + i, 5, -12, 12)};
    spawn_numbered(world, truck, (ambit_column){place, 0, &v->place}, COVER, &v->entity, 1);
    show_vehicle(world, &net, v);
}

/* The first and the third of each squad, who are of one team, ride in its vehicle. */
static void enter(uint32_t id, uint32_t tick) {
    fighter *f = &fighters[id];
    *f = (fighter){.place = {uniform(id, 4 * tick, 0, side), uniform(id, 4 * tick + 1, 0, side)},
                   .speed = {uniform(id, 4 * tick + 2, -6, 6), uniform(id, 4 * tick + 3, -6, 6)},
                   .health = HEALTH, .rounds = MAGAZINE};
    if (id % SQUAD == 0 || id % SQUAD == 2) f->ride = &vehicles[id / SQUAD];
    for (uint32_t box = 0; box < HIT_BOXES; box++)
        spawn_numbered(world, box ? arm : teams[id % 2], (ambit_column){place, 0, &f->place}, id,
                       &f->boxes[box], 1);
    show_fighter(world, &net, f, id);
}

static void move(uint32_t tick) {
    for (vehicle *v = vehicles; v < vehicles + vehicle_count; v++) {
        travel(&v->place.x, &v->speed.x, 1 / 64.0f, side);
        travel(&v->place.y, &v->speed.y, 1 / 64.0f, side);
        CHECK(ambit_component_write(world, place, &v->entity, 1, &v->place, 0, NULL));
    }
    for (uint32_t id = 0; id < count; id++) {
        fighter *f = &fighters[id];
        if (f->ride) {
            f->place = (vec2){f->ride->place.x, f->ride->place.y + (id % SQUAD ? HULL : -HULL)};
        } else {
            travel(&f->place.x, &f->speed.x, 1 / 64.0f, side);
            travel(&f->place.y, &f->speed.y, 1 / 64.0f, side);
        }
        vec2 places[] = {f->place, hit_box(id, 1).place, hit_box(id, 2).place};
        CHECK(ambit_component_write(world, place, f->boxes, HIT_BOXES, places, 0, NULL));
        CHECK(ambit_component_write(world, ammunition, f->boxes, 1, &f->rounds, 0, NULL));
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
            if (--*left == 0) CHECK(ambit_entity_change(world, &douse, f->boxes, 1, NULL));
            f->health--;
        }
    expect(alight == 0, "all who were set on fire to burn");
    for (uint32_t id = 0; id < count; id++) {
        if (fighters[id].health > 0) continue;
        CHECK(ambit_entity_despawn(world, fighters[id].boxes, HIT_BOXES, NULL));
        enter(id, tick);
        deaths++;
    }
}

static void record(uint32_t tick) {
    ball *next = earlier + tick % HISTORY * ball_count;
    for (uint32_t id = 0; id < count; id++)
        for (uint32_t box = 0; box < HIT_BOXES; box++) *next++ = hit_box(id, box);
    for (vehicle *v = vehicles; v < vehicles + vehicle_count; v++)
        *next++ = (ball){v->entity, v->place, HULL, NO_TEAM};
}

/* `own` is what a ray ignores, or null for a look. */
static void check(const shot *s, const ambit_entity *own, const ambit_results *found, uint32_t list,
                  uint32_t then) {
    const ball *from = earlier + then % HISTORY * ball_count;
    const ball *to = earlier + (then + 1) % HISTORY * ball_count;
    vec2 ahead = unit(s->direction);
    verdict best = {0, RANGE};
    for (uint32_t i = 0; i < ball_count; i++) {
        vec2 gap = minus(from[i].place, s->eye);
        if (dot(gap, gap) > 2 * RANGE * RANGE) continue;
        ball b = between(from[i], to[i], FRACTION);
        int is_own = 0;
        for (uint32_t k = 0; own && k < IGNORED; k++) is_own |= own[k] == b.entity;
        if (own && !is_own) consider(&best, b.entity, ray_to_ball(s->eye, s->direction, b));
        if (!own && b.team == 1 - s->team)
            consider(&best, b.entity, distance_in_view(s->eye, ahead, b.place));
    }
    for (uint32_t i = 0; own && i < wall_count; i++)
        consider(&best, wall_entities[i], ray_to_wall(s->eye, s->direction, walls[i]));
    expect(best.entity == (found->counts[list] ? found->entities[found->starts[list]] : 0),
           "each answer to equal that of brute force");
}

/* An arm burns half as long as a body. A hit box that the fighter no longer has is of a past life. */
static void ignite(fighter *f, ambit_entity box) {
    hits++;
    if (box != f->boxes[0] && box != f->boxes[1] && box != f->boxes[2]) {
        late_hits++;
        return;
    }
    f->burn = box == f->boxes[0] ? BURN : BURN / 2;
    ambit_column column = {burning, 0, &f->burn};
    ambit_change_desc desc = {.struct_size = sizeof desc, .columns = &column, .column_count = 1};
    CHECK(ambit_entity_change(world, &desc, f->boxes, 1, NULL));
}

/* Fighters look for the other team's bodies. A shot stops at anything, and harms only an enemy. */
static void fight(uint32_t tick, shot *shots, ambit_entity *ignored, ambit_results *found,
                  ambit_hit_column *seen) {
    uint32_t n = 0, aimed = 0, then = tick - LAG;
    for (uint32_t id = tick % RELOAD; id < count; id += RELOAD)
        shots[n++] = (shot){fighters[id].place, fighters[id].speed, id % 2, id};
    ambit_query_options lagging = {
        .struct_size = sizeof lagging, .flags = AMBIT_QUERY_PAST | AMBIT_QUERY_PRESENT_SHAPES,
        .tick = then, .fraction = FRACTION, .jump = 1};

    ambit_filter red = {.struct_size = sizeof red, .all_of = &teams[0], .all_of_count = 1};
    ambit_filter blue = {.struct_size = sizeof blue, .all_of = &teams[1], .all_of_count = 1};
    const ambit_filter *enemies[] = {&blue, &red};
    ambit_query_options looking = lagging;
    looking.filters = enemies;
    looking.filter_count = 2;
    looking.filter_indices = &shots->team;
    looking.filter_index_stride = sizeof *shots;
    looking.directions = &shots->direction;
    looking.direction_stride = sizeof *shots;
    looking.half_angle = acos(0.5);
    ambit_points eyes = {.struct_size = sizeof eyes, .count = n, .format = AMBIT_FORMAT_FLOAT2,
                         .points = &shots->eye, .point_stride = sizeof *shots, .options = &looking};
    found->columns = seen;
    found->column_count = 1;
    CHECK(ambit_query_nearest(world, &eyes, 1, RANGE, NULL, NULL, found));
    for (uint32_t i = 0; i < n; i++) {
        check(&shots[i], NULL, found, i, then);
        if (!found->counts[i]) continue;
        shots[i].direction = minus(((vec2 *)seen->values)[found->starts[i]], shots[i].eye);
        fighter *f = &fighters[shots[i].shooter];
        f->rounds = f->rounds > 1 ? f->rounds - 1 : MAGAZINE;
        memcpy(ignored + aimed * IGNORED, f->boxes, sizeof f->boxes);
        ignored[aimed * IGNORED + HIT_BOXES] = f->ride ? f->ride->entity : 0;
        shots[aimed++] = shots[i];
    }

    ambit_rays rays = {
        .struct_size = sizeof rays, .count = aimed, .format = AMBIT_FORMAT_FLOAT2, .length = RANGE,
        .origins = &shots->eye, .origin_stride = sizeof *shots, .directions = &shots->direction,
        .direction_stride = sizeof *shots, .options = &lagging};
    lagging.ignore_count = IGNORED;
    found->column_count = 0;
    CHECK(ambit_query_ray(world, &rays, AMBIT_RAY_FIRST, NULL, ignored, found));
    for (uint32_t i = 0; i < aimed; i++) {
        check(&shots[i], ignored + i * IGNORED, found, i, then);
        if (!found->counts[i]) continue;
        uint64_t id = found->user_ids[found->starts[i]];
        if (id == COVER || id % 2 == shots[i].team) blocked++;
        else ignite(&fighters[id], found->entities[found->starts[i]]);
    }
}

int main(int argc, char **argv) {
    option options[] = {
        {"--entities", "fighters", 2000, 400, 100000, &count},
        {"--ticks", "ticks to run", 640, 200, 1000000, &ticks},
        {0}};
    parse_options(argc, argv, "arena: lagging shots, vehicles and a spectator.", options);
    side = 8 * sqrtf((float)count);
    wall_count = count / 4;
    vehicle_count = (count + SQUAD - 1) / SQUAD;
    ball_count = count * HIT_BOXES + vehicle_count;
    vehicles = allocate(vehicle_count, sizeof *vehicles);
    fighters = allocate(count, sizeof *fighters);
    earlier = allocate((size_t)HISTORY * ball_count, sizeof *earlier);
    walls = allocate(wall_count, sizeof *walls);
    wall_entities = allocate(wall_count, sizeof *wall_entities);

    world = new_world(grid_to(side, side, 0), 1);
    place = new_component(world, "Place", sizeof(vec2), HISTORY);
    bounds = new_component(world, "Bounds", sizeof(wall), 0);
    burning = new_component(world, "Burning", sizeof(uint32_t), 0);
    ammunition = new_component(world, "Ammunition", sizeof(uint32_t), 0);
    teams[0] = new_archetype("Red", sphere(BODY), ammunition);
    teams[1] = new_archetype("Blue", sphere(BODY), ammunition);
    arm = new_archetype("Arm", sphere(ARM), 0);
    truck = new_archetype("Truck", sphere(HULL), 0);
    scenery = new_archetype("Wall", (ambit_field_desc){.component = bounds, .shape = AMBIT_SHAPE_BOX,
                                                       .layout = AMBIT_LAYOUT_MIN_MAX}, 0);
    ambit_filter sent = {
        .struct_size = sizeof sent, .none_of = (ambit_id[]){arm, scenery}, .none_of_count = 2};
    net = new_clients(world, count < MOST_PLAYERS ? count : MOST_PLAYERS, &sent, place, ammunition);
    for (uint32_t i = 0; i < vehicle_count; i++) park(i);
    for (uint32_t id = 0; id < count; id++) enter(id, 0);
    ambit_spawn_desc desc = {.struct_size = sizeof desc, .archetype = scenery,
                             .user_ids = &(uint64_t){COVER}, .user_id_stride = AMBIT_STRIDE_REPEAT};
    CHECK(ambit_entity_spawn(world, &desc, wall_entities, wall_count));

    uint32_t most = count / RELOAD + 1;
    shot *shots = allocate(most, sizeof *shots);
    ambit_entity *ignored = allocate(most * IGNORED, sizeof *ignored);
    ambit_hit_column seen = {.component = place, .values = allocate(2 * most, sizeof(vec2))};
    ambit_results found = new_results(ENTITIES | USER_IDS, most);
    found.total = most;
    grow_results(&found);
    for (uint32_t tick = 0; tick < ticks; tick++) {
        move(tick);
        commit_tick(world, tick);
        record(tick);
        direct_cameras(world, &net, tick);
        send_updates(world, &net, fighters);
        check_views(&net, fighters, count, vehicles, vehicle_count);
        burn(tick + 1);
        if (tick >= LAG) fight(tick, shots, ignored, &found, &seen);
    }

    printf("%" PRIu32 " hits, %" PRIu32 " of them on the dead; cover stopped %" PRIu32
           "; %" PRIu32 " deaths\n", hits, late_hits, blocked, deaths);
    printf("%" PRIu64 " updates, %" PRIu64 " of them with ammunition\n", net.sent, net.sent_ammunition);
    printf("every target, shot and view equals that of brute force\n");
    uint64_t checksum = hash(hash(hits, late_hits), blocked);
    checksum = hash(hash(checksum, net.sent), net.sent_ammunition);
    for (fighter *f = fighters; f < fighters + count; f++)
        checksum = hash_floats(checksum + f->health, f->place.x, f->place.y);
    print_checksum(checksum);

    CHECK(ambit_world_destroy(world));
    free_results(&found);
    free_chunks(&chunks);
    free_clients(&net);
    void *arrays[] = {seen.values, ignored, shots, wall_entities, walls, earlier, fighters, vehicles};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
    return 0;
}
