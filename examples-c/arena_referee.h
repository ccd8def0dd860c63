/* The arena's two queries by brute force, in the formulas of docs/exactness.md. */
#ifndef ARENA_REFEREE_H
#define ARENA_REFEREE_H

#include "example.h"

#define BODY 0.5f
#define RANGE 30.0f

typedef struct { float x, y; } vec2;
typedef struct { vec2 min, max; } wall;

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

static inline float ray_to_body(vec2 from, vec2 along, vec2 centre) {
    vec2 to = minus(centre, from);
    float ahead = dot(to, along);
    vec2 aside = {to.x - along.x * ahead, to.y - along.y * ahead};
    if (dot(to, to) <= BODY * BODY) return 0;
    if (dot(aside, aside) > BODY * BODY || ahead < 0) return INFINITY;
    return fmaxf(ahead - sqrtf(BODY * BODY - dot(aside, aside)), 0);
}

static inline float ray_to_wall(vec2 from, vec2 along, wall w) {
    float x0 = (w.min.x - from.x) * (1 / along.x), x1 = (w.max.x - from.x) * (1 / along.x);
    float y0 = (w.min.y - from.y) * (1 / along.y), y1 = (w.max.y - from.y) * (1 / along.y);
    float enter = fmaxf(fmaxf(fminf(x0, x1), fminf(y0, y1)), 0);
    return enter <= fminf(fmaxf(x0, x1), fmaxf(y0, y1)) ? enter : INFINITY;
}

#endif
