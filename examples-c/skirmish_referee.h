/* The skirmish's units, and what brute force says of them, in the formulas of docs/exactness.md. */
#ifndef SKIRMISH_REFEREE_H
#define SKIRMISH_REFEREE_H

#include "example.h"

#define BODY 0.5f
#define HYSTERESIS 1.0f
#define AURA 9.0f

typedef struct { float x, y; } vec2;

/* A unit's user id is its position in the array, and its team is the lowest bit of that. */
typedef struct {
    ambit_entity entity;
    vec2 place;
    double sight;
    float range, least_range;
    uint32_t team, has_banner;
    int32_t health;
    int32_t foes, banners; /* How many enemies it touches, and how many auras it is in. */
} unit;

static inline float between_centres(const unit *a, const unit *b) {
    float x = b->place.x - a->place.x;
    float y = b->place.y - a->place.y;
    return sqrtf(x * x + y * y);
}

static inline float to_surface(const unit *from, const unit *to) {
    return fmaxf(between_centres(from, to) - BODY, 0);
}

/* Turns the masks of the teams that saw each unit a tick ago into those that see it now. */
static inline void judge_fog(const unit *units, uint32_t count, uint64_t *fog) {
    for (uint32_t id = 0; id < count; id++) {
        uint64_t before = fog[id];
        fog[id] = 0;
        if (units[id].health <= 0) continue;
        for (const unit *u = units; u < units + count; u++) {
            uint64_t team = 1u << u->team;
            if (u->health <= 0 || (fog[id] & team)) continue;
            double sight = u->sight + ((before & team) ? HYSTERESIS : 0);
            if (to_surface(u, &units[id]) <= (float)sight) fog[id] |= team;
        }
    }
}

/* Checks a unit's target, which is 0 for none, and what events have told it. */
static inline void judge_unit(const unit *units, uint32_t count, const uint64_t *fog,
                              const unit *me, ambit_entity target) {
    ambit_entity nearest = 0;
    float least = me->range;
    int32_t foes = 0, banners = 0;
    for (const unit *u = units; me->health > 0 && u < units + count; u++) {
        if (u == me || u->health <= 0) continue;
        if (u->team == me->team) {
            banners += u->has_banner && to_surface(u, me) <= AURA;
            continue;
        }
        foes += between_centres(me, u) <= 2 * BODY;
        float distance = to_surface(me, u);
        int is_seen = (fog[u - units] >> me->team) & 1;
        if (!is_seen || distance < me->least_range || distance > least) continue;
        if (distance == least && nearest && nearest < u->entity) continue;
        nearest = u->entity;
        least = distance;
    }
    expect(target == nearest, "each target to equal that of brute force");
    expect(me->foes == foes, "contact events to add up to those of brute force");
    expect(me->banners == banners, "aura events to add up to those of brute force");
}

/* The digest of the user ids that a team sees. */
static inline uint64_t judge_view(const uint64_t *fog, uint32_t count, uint32_t team) {
    uint64_t sum = 0;
    for (uint32_t id = 0; id < count; id++)
        if ((fog[id] >> team) & 1) sum += mix(id);
    return sum;
}

#endif
