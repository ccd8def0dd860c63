// The host's data: the arrays that contenders index, and one tick's queries.
#pragma once

#include <cstdint>
#include <vector>

#include "geometry.hpp"

// The low half of an id is the entity's place in the host's arrays.
using Id = std::uint64_t;
using Index = std::uint32_t;
constexpr Id kNoHit = ~Id{0};
constexpr Index kNobody = ~Index{0};

constexpr float kTickSeconds = 1.0f / 30;
constexpr float kWorldHeight = 10;
constexpr unsigned kNeighbours = 8, kLag = 12;
constexpr float kEnterRadius = 96, kLeaveRadius = 108;

template <class Shape>
struct Layer {
    std::vector<Shape> shapes;
    std::vector<Id> ids;

    std::size_t size() const { return shapes.size(); }
};

// What interest weighs beside distance. Each observer also owns the mover that it rides.
struct Rules {
    std::vector<std::uint64_t> mover_teams, observer_teams;
    std::vector<Index> parents;                     // By mover. No parent has a parent.
    std::vector<std::vector<Index>> shown, hidden;  // By observer.

    // With every feature on: a range for each mover, bands, an enter budget, and items to filter
    // out.
    std::vector<double> ranges;
    unsigned enter_budget = 0;
    std::size_t items = 0;

    bool any() const { return !parents.empty(); }
};

struct World {
    float side = 0;
    Layer<Sphere> movers;          // Points, unless there are statics.
    std::vector<Vec3> velocities;  // Of the movers.
    Layer<Box> statics;            // Never change.
    std::vector<Index> observers;  // The mover that each one rides.
    Rules rules;

    std::size_t realms = 1;     // Each holds an equal run of the movers.
    std::size_t kinds = 1;      // Ambit gives an equal run of them to each of so many archetypes.
    bool one_per_call = false;  // Queries are asked singly, in the order given.
    bool split = false;         // Ambit spreads the movers over 4 archetypes of 2 partitions.
    bool reloaded = false;      // Every tick indexes the movers from nothing.
    std::size_t moving_every = 1;  // Only movers whose index is a multiple of this move.
    bool scenery = false;          // Ambit is told that the others are static.

    unsigned tick = 0;
    std::vector<std::vector<Sphere>> earlier;  // If rays are of the past, the movers by tick.

    std::vector<Index> replaced;      // Died in this tick; new movers have their places.
    std::vector<Index> rested, woke;  // Balls that change partition at the end of this tick.

    std::size_t size() const { return movers.size() + statics.size(); }
    bool only_points() const { return statics.size() == 0; }
    Vec3 viewpoint(std::size_t observer) const { return movers.shapes[observers[observer]].centre; }
};

// At most one batch is filled. Radius and nearest queries are asked only of points.
struct Queries {
    std::vector<Sphere> radius;
    std::vector<Vec3> nearest;
    std::vector<Box> box;
    std::vector<Ray> ray;
    std::vector<Frustum> frustum;
    std::vector<float> pairs;   // One distance.
    std::vector<Index> realms;  // By query, if the world has several.

    // By ray, if they are of the past.
    std::vector<std::uint64_t> ticks;
    std::vector<float> fractions;

    std::size_t size() const {
        return radius.size() + nearest.size() + box.size() + ray.size() + frustum.size() +
               pairs.size();
    }
};
