/* The arena's pieces, and what brute force says of them, in the formulas of docs/exactness.md. */
#ifndef ARENA_REFEREE_H
#define ARENA_REFEREE_H

#include "example.h"

#define BODY 0.5f
#define ARM 0.25f
#define HULL 1.5f
#define RANGE 30.0f
#define VIEW 25.0
#define VEHICLE_VIEW 45.0

/* A fighter has three hit boxes: its body, which stands for it, and two arms. */
enum { HIT_BOXES = 3, IGNORED = HIT_BOXES + 1, NO_TEAM = 2 };

typedef struct { float x, y; } vec2;
typedef struct { vec2 min, max; } wall;
typedef struct { ambit_entity entity; vec2 place, speed; } vehicle;

/* A fighter's user id is its position in the array, and its team is the lowest bit of that. */
typedef struct {
    ambit_entity boxes[HIT_BOXES];
    vec2 place, speed;
    uint32_t health, burn, rounds;
    const vehicle *ride; /* Null on foot. */
} fighter;

/* A hit box or a vehicle at one tick. Only bodies have a team, and are aimed at. */
typedef struct { ambit_entity entity; vec2 place; float radius; uint32_t team; } ball;

/* The nearest so far. Ties go to the lower handle. */
typedef struct { ambit_entity entity; float distance; } verdict;

static inline void consider(verdict *best, ambit_entity entity, float distance) {
    if (distance < best->distance || (distance == best->distance && entity - 1 < best->entity - 1))
        *best = (verdict){entity, distance};
}

static inline float dot(vec2 a, vec2 b) { return a.x * b.x + a.y * b.y; }

static inline vec2 minus(vec2 a, vec2 b) { return (vec2){a.x - b.x, a.y - b.y}; }

static inline vec2 unit(vec2 v) {
    double largest = fmaxf(fabsf(v.x), fabsf(v.y)), x = v.x / largest, y = v.y / largest;
    return (vec2){(float)(x / sqrt(x * x + y * y)), (float)(y / sqrt(x * x + y * y))};
}

/* To a body whose centre is within 60 degrees of a unit vector. */
static inline float distance_in_view(vec2 eye, vec2 ahead, vec2 centre) {
    vec2 to = minus(centre, eye);
    float length = sqrtf(dot(to, to));
    return length * 0.5f <= dot(to, ahead) ? fmaxf(length - BODY, 0) : INFINITY;
}

static inline float ray_to_ball(vec2 from, vec2 along, ball b) {
    double x = (double)b.place.x - from.x, y = (double)b.place.y - from.y;
    double square = (double)along.x * along.x + (double)along.y * along.y;
    double ahead = x * along.x + y * along.y;
    double aside = x * along.y - y * along.x;
    double inside = b.radius * b.radius * square - aside * aside;
    if (x * x + y * y <= b.radius * b.radius) return 0;
    if (inside < 0 || ahead < 0) return INFINITY;
    return (float)fmax((ahead - sqrt(inside)) / sqrt(square), 0);
}

static inline float ray_to_wall(vec2 from, vec2 along, wall w) {
    double length = sqrt((double)along.x * along.x + (double)along.y * along.y);
    double x0 = ((double)w.min.x - from.x) * length / along.x;
    double x1 = ((double)w.max.x - from.x) * length / along.x;
    double y0 = ((double)w.min.y - from.y) * length / along.y;
    double y1 = ((double)w.max.y - from.y) * length / along.y;
    double enter = fmax(fmax(fmin(x0, x1), fmin(y0, y1)), 0);
    return enter <= fmin(fmax(x0, x1), fmax(y0, y1)) ? (float)enter : INFINITY;
}

/* A ball on its way to the next tick. One that is gone by then stays where it was. */
static inline ball between(ball from, ball to, float fraction) {
    if (to.entity != from.entity) return from;
    from.place.x += (to.place.x - from.place.x) * fraction;
    from.place.y += (to.place.y - from.place.y) * fraction;
    return from;
}

static inline int is_within(vec2 eye, vec2 centre, float radius, double range) {
    vec2 to = minus(centre, eye);
    return sqrtf(dot(to, to)) - radius <= (float)range;
}

/* The digest of the handles that a player sees. A passenger is seen just when its vehicle is. */
static inline uint64_t judge_view(vec2 eye, double factor, const fighter *fighters, uint32_t count,
                                  const vehicle *vehicles, uint32_t vehicle_count) {
    uint64_t sum = 0;
    for (const vehicle *v = vehicles; v < vehicles + vehicle_count; v++)
        if (is_within(eye, v->place, HULL, VEHICLE_VIEW * factor)) sum += mix(v->entity);
    for (const fighter *f = fighters; f < fighters + count; f++) {
        int is_seen = f->ride ? is_within(eye, f->ride->place, HULL, VEHICLE_VIEW * factor)
                              : is_within(eye, f->place, BODY, VIEW * factor);
        if (is_seen) sum += mix(f->boxes[0]);
    }
    return sum;
}

#endif
