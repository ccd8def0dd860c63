// The seeded workloads: how each world is filled, how it moves and what is asked of it.
#pragma once

#include <random>
#include <string>

#include "world.hpp"

enum class Placement { Uniform, Towns, Mixed};
enum class Question { Radius, Nearest, Box, Ray, Frustum, Pairs };

// Bouncing movers stay inside the square. The others are integrated by the contenders themselves.
enum class Motion { Bounce, Drift, Balls };

// The defaults are those of `field`.
// What is timed in a battle.
enum class Task { None, Targets, Fog, Contacts };

struct WorkloadSpec {
    Placement placement = Placement::Uniform;
    Motion motion = Motion::Bounce;
    std::size_t count = 100'000;
    Question question = Question::Radius;
    std::size_t queries = 10'000;
    float radius = 25;
    std::size_t observers = 0;
    std::size_t realms = 1;
    std::size_t kinds = 1;
    std::size_t moving_every = 1;
    float roaming = 0;  // If not 0, queries are anywhere in a square this many times as wide.
    bool every_feature = false, scenery = false, past = false, buffs = false, game = false;
    Task task = Task::None;
    bool melee = false;
    bool rules = false, churn = false, split = false, reloaded = false, one_per_call = false;

    static WorkloadSpec named(const std::string& name);
};

class Workload {
public:
    Workload(WorkloadSpec spec, std::uint64_t seed);

    // Moves the world by one tick, and draws that tick's queries if `ask` is set.
    void step(bool ask);

    const WorkloadSpec& spec() const { return spec_; }
    const World& world() const { return world_; }
    const Queries& queries() const { return queries_; }
    unsigned tick() const { return world_.tick; }

    // The first half are Active from the end of this tick on. At first they are in order.
    const std::vector<Index>& balls() const { return balls_; }

private:
    void fill_movers();
    void fill_statics();
    void draw_rules();
    void place(Index mover);
    void bounce();
    void roll(Index mover);
    void replace_some();
    void roll_balls();
    void draw_query();
    Frustum random_frustum();

    Id id_for(Index index);
    float uniform(float lo, float hi);
    float gaussian();
    Index random_mover();
    Vec3 random_place(float z);
    Vec3 random_heading();

    WorkloadSpec spec_;
    World world_;
    Queries queries_;
    std::vector<Vec3> towns_;
    std::vector<Index> balls_;
    std::mt19937_64 random_;
    std::mt19937_64 lags_{random_};  // Apart, so that rays are the same now and in the past.
};
