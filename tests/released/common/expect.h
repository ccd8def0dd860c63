// The assertions that the scenes and their checks use, and the one world that they work on.
#pragma once

#include <ambit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROOM 512

// A descriptor with its struct_size set, as an expression.
#define DESC(type, ...) (&(type){.struct_size = sizeof(type), __VA_ARGS__})
#define OUTPUT(type, name) type name = {.struct_size = sizeof(type)}
#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == AMBIT_OK)
// Whether an array holds just these user ids, in any order.
#define ARE(ids, count, ...) are(ids, count, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / 8)
#define FOUND(...) ARE(found_ids, results.total, __VA_ARGS__)

static int passed, failed;
static ambit_world *world;
static ambit_entity found[ROOM];
static uint64_t found_ids[ROOM];
static ambit_results results = {
    .struct_size = sizeof results, .capacity = ROOM, .entities = found, .user_ids = found_ids};

static void expect(int holds, const char *condition, int line) {
    if (holds) {
        passed++;
        return;
    }
    failed++;
    printf("line %d: %s\n  last message: %s\n", line, condition, ambit_world_message(world));
}

static int are(const uint64_t *ids, uint64_t count, const uint64_t *expected, uint64_t expected_count) {
    for (uint64_t i = 0; i < expected_count; i++) {
        int times = 0;
        for (uint64_t j = 0; j < count; j++) times += ids[j] == expected[i];
        if (times != 1) return 0;
    }
    return count == expected_count;
}

// An invalid shape is a warning, for as long as it lasts.
static void commit(uint64_t tick) {
    EXPECT(ambit_world_commit(world, DESC(ambit_commit_desc, .flags = AMBIT_COMMIT_TICK, .tick = tick)) >= AMBIT_OK);
}

static int report(void) {
    printf("%d passed, %d failed\n", passed, failed);
    return failed != 0;
}
