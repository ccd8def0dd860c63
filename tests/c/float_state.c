/* A host's floating-point state changes no answer, and Ambit leaves it as it was: in calls, on its
 * own workers, and around and inside the host's job hook. */
#define _GNU_SOURCE
#include <fenv.h>
#include <math.h>

#include "game.h"
#include "tally.h"

/* All of the state that vector arithmetic has, flags included. */
#if defined __x86_64__
#include <xmmintrin.h>
static uint64_t state(void) { return _mm_getcsr(); }
static void flush_denormals(void) { _mm_setcsr(_mm_getcsr() | 0x8040); }
#else
static uint64_t state(void) { return (uint64_t)__builtin_aarch64_get_fpcr() << 32 | __builtin_aarch64_get_fpsr(); }
static void flush_denormals(void) { __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24); }
#endif

static uint64_t hosts_state;
static int tasks, disturbed;

/* Runs each task under another state than that of the call, as another thread would have. */
static void in_turn(void *context, ambit_task task, void *data, uint32_t count) {
    (void)context;
    disturbed += state() != hosts_state;
    int rounding = fegetround();
    fesetround(FE_DOWNWARD);
    for (uint32_t i = 0; i < count; i++, tasks++) {
        uint64_t before = state();
        task(data, i);
        disturbed += state() != before;
    }
    fesetround(rounding);
}

static uint64_t play_with(uint32_t workers, ambit_parallel_for hook) {
    ambit_world *world;
    ambit_world_desc desc = {sizeof desc, .workers = workers, .parallel_for = hook};
    feclearexcept(FE_ALL_EXCEPT);
    hosts_state = state();
    if (!EXPECT(ambit_world_create(&desc, &world) == AMBIT_OK)) return 0;
    uint64_t hash = play(world);
    ambit_points none = {.struct_size = sizeof none};
    ambit_results hits = {.struct_size = sizeof hits};
    EXPECT(ambit_query_nearest(world, &none, 1, NAN, NULL, NULL, &hits) == AMBIT_ERROR_ARGUMENT);
    EXPECT(ambit_world_destroy(world) == AMBIT_OK);
    EXPECT(state() == hosts_state);
    return hash;
}

int main(void) {
    lay_out();
    uint64_t expected = play_with(1, NULL);
    EXPECT(expected != 0);
    const int roundings[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    for (int turn = 0; turn < 5; turn++) {
        fesetenv(FE_DFL_ENV);
        fesetround(roundings[turn]);
        if (turn < 4) feenableexcept(FE_ALL_EXCEPT);
        else flush_denormals();
        EXPECT(play_with(1, NULL) == expected);
        EXPECT(play_with(3, NULL) == expected);
        EXPECT(play_with(3, in_turn) == expected);
    }
    fesetenv(FE_DFL_ENV);
    EXPECT(tasks > 0 && disturbed == 0);
    return finish();
}
