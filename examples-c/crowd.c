/* Tiers and the checkerboard, on the host's own threads. Agents steer away from their neighbours:
 * on every tick near a player, and less often further off. A job reads its neighbours' latest
 * positions without a lock, because no other job of its phase comes within reach of them. */
#include "options.h"
#include "setup.h"
#include "svg.h"

#include <pthread.h>

#define STEP (1.0 / 32) /* Exact in binary, so that elapsed times add up exactly. */
#define REACH 2.0f
enum { PLAYERS = 4, SLOWEST = 16, MOST_THREADS = 64 };

typedef struct { float x, y, vx, vy; double clock; } agent;

/* What one thread owns: its stage, its buffers and its share of the present phase. */
typedef struct {
    ambit_world *stage;
    ambit_chunks chunks;
    ambit_results nearby;
    agent *neighbours;
    uint32_t first_job, end_job;
} worker;

static uint32_t count, ticks, threads;
static const char *svg;
static float side, players[PLAYERS][2];
static double now;

static ambit_component body;
static ambit_schedule schedule;

static void steer(agent *a, const agent *neighbours, uint32_t neighbour_count, double elapsed) {
    float dx = 0, dy = 0;
    for (const agent *n = neighbours; n < neighbours + neighbour_count; n++) {
        float x = a->x - n->x, y = a->y - n->y, push = 1 / (x * x + y * y + 0.25f);
        dx += x * push;
        dy += y * push;
    }
    a->x += dx * (float)elapsed;
    a->y += dy * (float)elapsed;
    travel(&a->x, &a->vx, (float)elapsed, side);
    travel(&a->y, &a->vy, (float)elapsed, side);
    a->clock += elapsed;
    expect(a->clock == now, "each agent's elapsed times to add up to the clock");
}

static void run_chunk(worker *w, const ambit_chunk *chunk, agent *agents) {
    ambit_world *world = w->stage;
    uint32_t slots[AMBIT_MAX_CHUNK], due = 0;
    float places[AMBIT_MAX_CHUNK][2];
    for (uint32_t i = 0; i < chunk->count; i++) {
        if (!(chunk->mask >> i & 1)) continue;
        places[due][0] = agents[i].x;
        places[due][1] = agents[i].y;
        slots[due++] = i;
    }
    /* Each agent finds itself too, which pushes it nowhere. */
    ambit_spheres around = {.struct_size = sizeof around, .count = due, .centres = places,
                            .format = AMBIT_FORMAT_FLOAT2, .radius = REACH};
    while (TOO_SMALL(ambit_query_radius(world, &around, NULL, NULL, &w->nearby))) {
        grow_results(&w->nearby);
        w->neighbours = replace(w->neighbours, w->nearby.capacity, sizeof(agent));
    }
    for (uint32_t k = 0; k < due; k++) {
        CHECK(ambit_component_read(world, body, w->nearby.entities + w->nearby.starts[k],
                                   w->nearby.counts[k], w->neighbours, 0, NULL));
        steer(&agents[slots[k]], w->neighbours, w->nearby.counts[k], chunk->elapsed[slots[k]]);
    }
}

static void *run_jobs(void *argument) {
    worker *w = argument;
    ambit_world *world = w->stage;
    for (uint32_t job = w->first_job; job < w->end_job; job += threads) {
        while (TOO_SMALL(ambit_schedule_get_chunks(world, schedule, job, 1, &w->chunks)))
            grow_chunks(&w->chunks, 1);
        for (uint32_t c = 0; c < w->chunks.total; c++)
            run_chunk(w, &w->chunks.chunks[c], w->chunks.columns[c]);
    }
    return NULL;
}

/* An engine would hand these jobs to its job system, in place of starting threads. */
static void run_phase(worker *workers, uint32_t first_job, uint32_t end_job) {
    pthread_t ids[MOST_THREADS];
    for (uint32_t t = 0; t < threads; t++) {
        workers[t].first_job = first_job + t;
        workers[t].end_job = end_job;
        if (t) expect(!pthread_create(&ids[t], NULL, run_jobs, &workers[t]), "a thread to start");
    }
    run_jobs(&workers[0]);
    for (uint32_t t = 1; t < threads; t++) pthread_join(ids[t], NULL);
}

static ambit_world *set_up(agent *agents, ambit_entity *entities) {
    /* Ambit's own workers share each commit. The checksum does not depend on their number. */
    /* Tiers go by cells, whose size may be left out. Small ones make tiers follow their distances closely. */
    ambit_grid_desc grid = grid_to(side, side, 0);
    grid.cell_size = 16;
    ambit_world *world = new_world(grid, threads);
    body = new_component(world, "Agent", sizeof(agent), 0);
    ambit_archetype walker = new_point_archetype(world, "Agent", AMBIT_FORMAT_FLOAT2, body);
    for (uint32_t i = 0; i < count; i++)
        agents[i] = (agent){uniform(i, 0, 0, side), uniform(i, 1, 0, side), uniform(i, 2, -1, 1),
                            uniform(i, 3, -1, 1), 0};
    spawn_numbered(world, walker, (ambit_column){body, 0, agents}, 0, entities, count);
    CHECK(ambit_world_commit(world, NULL));

    ambit_tiers_desc tiers = {.struct_size = sizeof tiers, .count = 3, .default_tier = 2,
                              .periods = (uint32_t[]){1, 4, SLOWEST}, .hysteresis = 4,
                              .distances = (double[]){side / 20, side / 8, 0}};
    CHECK(ambit_tiers_configure(world, &tiers));
    ambit_selection all = {.struct_size = sizeof all, .column_count = 1,
                           .columns = &(ambit_access){body, AMBIT_ACCESS_WRITE}};
    ambit_schedule_desc desc = {.struct_size = sizeof desc, .selection = &all,
                                .flags = AMBIT_SCHEDULE_CHECKERBOARD, .reach = REACH};
    CHECK(ambit_schedule_create(world, &desc, &schedule));
    return world;
}

/* Runs one tick and returns how many agents were due. */
static uint64_t run_tick(ambit_world *world, worker *workers) {
    now += STEP;
    for (int p = 0; p < PLAYERS; p++)
        for (int a = 0; a < 2; a++)
            players[p][a] = fmodf(uniform(p, 4 + a, 0.1f, 0.9f) * side + 6 * (float)now, side);
    ambit_points viewpoints = {.struct_size = sizeof viewpoints, .count = PLAYERS,
                               .points = players, .format = AMBIT_FORMAT_FLOAT2};
    CHECK(ambit_tiers_set_viewpoints(world, &viewpoints));

    ambit_plan plan = {.struct_size = sizeof plan};
    CHECK(ambit_schedule_advance(world, schedule, STEP, &plan));
    for (uint32_t phase = 0; phase < plan.phase_count; phase++)
        run_phase(workers, plan.phase_starts[phase], plan.phase_starts[phase + 1]);
    CHECK(ambit_world_commit(world, NULL));
    return plan.entity_count;
}

static void verify(const agent *a) {
    expect(now - a->clock < SLOWEST * STEP, "no agent to wait longer than the slowest period");
    for (int p = 0; p < PLAYERS; p++) {
        float x = a->x - players[p][0], y = a->y - players[p][1];
        expect(sqrtf(x * x + y * y) > side / 25 || a->clock == now, "the full rate near a player");
    }
}

int main(int argc, char **argv) {
    option options[] = {
        {"--entities", "agents", 1000000, 20000, 16000000, &count},
        {"--ticks", "ticks to run", 64, 20, 1000000, &ticks},
        {"--threads", "threads; the checksum is the same for any", 4, 2, MOST_THREADS, &threads},
        {"--svg", "draw the tiers", 0, 0, 0, &svg},
        {0}};
    parse_options(argc, argv, "crowd: agents in tiers and checkerboard phases.", options);
    side = sqrtf((float)count * 4);
    agent *agents = allocate(count, sizeof *agents);
    ambit_entity *entities = allocate(count, sizeof *entities);
    ambit_world *world = set_up(agents, entities);
    worker workers[MOST_THREADS];
    for (worker *w = workers; w < workers + threads; w++) {
        *w = (worker){.chunks.struct_size = sizeof w->chunks,
                      .neighbours = allocate(1, sizeof(agent)),
                      .nearby = new_results(ENTITIES, AMBIT_MAX_CHUNK)};
        CHECK(ambit_stage_create(world, &w->stage));
    }

    uint64_t work = 0, full_rate = (uint64_t)count * ticks, checksum = 0;
    double start = milliseconds();
    for (uint32_t tick = 1; tick <= ticks; tick++) {
        work += run_tick(world, workers);
        fprintf(stderr, "\rtick %" PRIu32 " of %" PRIu32, tick, ticks);
    }
    fprintf(stderr, "\n");
    double spent = milliseconds() - start;

    CHECK(ambit_component_read(world, body, entities, count, agents, 0, NULL));
    for (const agent *a = agents; a < agents + count; a++) {
        verify(a);
        checksum = hash_floats(checksum, a->x, a->y);
    }
    if (svg) svg_save_layers(world, AMBIT_LAYER_TIERS, svg);
    printf("%" PRIu32 " agents on %" PRIu32 " threads, %.1f ms per tick\n", count, threads,
           spent / ticks);
    printf("updates: %" PRIu64 ", against %" PRIu64 " at the full rate (%.1f%%)\n", work, full_rate,
           100.0 * (double)work / (double)full_rate);
    printf("no agent lost time or waited too long\n");
    print_checksum(checksum);

    CHECK(ambit_world_destroy(world));
    for (worker *w = workers; w < workers + threads; w++) {
        free_chunks(&w->chunks);
        free_results(&w->nearby);
        free(w->neighbours);
    }
    free(entities);
    free(agents);
    return 0;
}
