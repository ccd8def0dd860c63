// The table of workloads, and the random data behind each.

#include "workloads.hpp"

#include <map>
#include <numeric>
#include <stdexcept>

namespace {

constexpr double kDensity = 0.025;  // Per square metre.
constexpr unsigned kTowns = 20;

std::map<std::string, WorkloadSpec> all_workloads() {
    std::map<std::string, WorkloadSpec> all{{"field", {}}};
    const auto derive = [&](const char* name, const char* base) -> WorkloadSpec& {
        return all[name] = all.at(base);
    };
    derive("nearest", "field").question = Question::Nearest;
    derive("kinds", "field").kinds = 50;
    derive("single", "field").one_per_call = true;
    derive("quiet", "field").moving_every = 100;
    derive("realms", "field").realms = 1'000;
    derive("field-1m", "field").count = 1'000'000;
    all["field-1m"].queries = 100'000;

    // The queries of these two only check the answers.
    derive("spawn", "field").reloaded = true;
    all["spawn"].queries  = 100;

    derive("server", "field").observers = 1'000;
    all["server"].queries = 0;
    derive("server-split", "server").split = true;
    derive("server-rules", "server").rules = true;
    derive("server-all", "server-rules").every_feature = true;
    derive("server-kinds", "server").kinds = 50;
    derive("server-small", "server").count = 10'000;
    all["server-small"].observers = 200;
    derive("both", "field").observers = 1'000;
    derive("scenery", "both").scenery = true;
    all["scenery"].moving_every = 10;
    derive("both-1m", "field-1m").observers = 10'000;
    derive("server-1m", "both-1m").queries = 0;

    derive("towns", "field").placement = Placement::Towns;
    all["towns"].radius = 10;
    derive("towns-churn", "towns").churn = true;
    derive("nearest-far", "towns").question = Question::Nearest;
    all["nearest-far"].roaming = 10;

    derive("mixed-box", "field").placement = Placement::Mixed;
    all["mixed-box"].question = Question::Box;
    all["mixed-box"].split = true;
    derive("mixed-ray", "mixed-box").question = Question::Ray;
    derive("mixed-frustum", "mixed-box").question = Question::Frustum;
    all["mixed-frustum"].queries = 100;
    derive("mixed-past", "mixed-ray").past = true;

    derive("pairs", "field").question = Question::Pairs;
    derive("mixed-pairs", "mixed-box").question = Question::Pairs;
    all["pairs"].queries = all["mixed-pairs"].queries = 1;
    all["pairs"].radius = 8;
    all["mixed-pairs"].radius = 0;

    derive("drift", "field").motion = Motion::Drift;
    all["drift"].queries = 0;
    derive("balls", "drift").motion = Motion::Balls;
    derive("buffs", "balls").buffs = true;

    // The battles and the game take only their size and their seed from here.
    derive("front", "drift").task = Task::Targets;
    all["front"].count = 20'000;
    derive("melee", "front").melee = true;
    derive("front-fog", "front").task = Task::Fog;
    derive("melee-fog", "melee").task = Task::Fog;
    derive("melee-contacts", "melee").task = Task::Contacts;
    derive("game", "drift").game = true;
    all["game"].count = 30'000;
    derive("game-10x", "game").count = 300'000;
    return all;
}

}  // namespace

WorkloadSpec WorkloadSpec::named(const std::string& name) {
    std::string names;
    for (const auto& [known, spec] : all_workloads()) {
        if (known == name) return spec;
        names += " " + known;
    }
    throw std::invalid_argument("unknown workload '" + name + "'; choose from:" + names);
}

Workload::Workload(WorkloadSpec spec, std::uint64_t seed) : spec_(spec), random_(seed) {
    world_.side = std::sqrt(spec.count / spec.realms / kDensity);
    world_.realms = spec.realms;
    world_.kinds = spec.kinds;
    world_.one_per_call = spec.one_per_call;
    world_.split = spec.split;
    world_.reloaded = spec.reloaded;
    world_.moving_every = spec.moving_every;
    world_.scenery = spec.scenery;

    if (spec.placement == Placement::Towns)
        while (towns_.size() < kTowns) towns_.push_back(random_place(0));
    fill_movers();
    if (spec.placement == Placement::Mixed) fill_statics();
    for (std::size_t o = 0; o < spec.observers; ++o)
        world_.observers.push_back(o * (spec.count / spec.observers));
    if (spec.rules) draw_rules();
    if (spec.motion == Motion::Balls) {
        balls_.resize(spec.count);
        std::iota(balls_.begin(), balls_.end(), 0);
    }
    if (spec.past) world_.earlier.assign(kLag + 1, world_.movers.shapes);
}

void Workload::step(bool ask) {
    ++world_.tick;
    switch (spec_.motion) {
        case Motion::Bounce: bounce(); break;
        case Motion::Balls: roll_balls(); break;
        case Motion::Drift:
            for (std::size_t i = 0; i < spec_.count; ++i) roll(i);
    }
    if (spec_.churn) replace_some();
    if (spec_.past) world_.earlier[world_.tick % (kLag + 1)] = world_.movers.shapes;
    // Assigning a copy keeps the arrays, as a host would.
    static const Queries kNone;
    queries_ = kNone;
    while (ask && queries_.size() < spec_.queries) draw_query();
}

void Workload::fill_movers() {
    const std::size_t count = spec_.placement == Placement::Mixed ? spec_.count / 2 : spec_.count;
    world_.movers.shapes.resize(count);
    world_.movers.ids.resize(count);
    world_.velocities.resize(count);
    for (Index i = 0; i < count; ++i) place(i);
}

// Whatever the placement, the order of the host's array says nothing about where a mover is.
void Workload::place(Index mover) {
    Sphere shape{random_place(uniform(0, kWorldHeight)), 0};
    Vec3& p = shape.centre;
    float speed = uniform(0, 8);
    if (spec_.placement == Placement::Mixed) {
        shape.radius = uniform(0.3f, 2);
    } else if (spec_.placement == Placement::Towns && mover % 5 != 0) {
        const unsigned town = random_() % kTowns;
        const float sigma = 20 + 180.0f * town / (kTowns - 1);
        p.x = std::clamp(towns_[town].x + sigma * gaussian(), 0.0f, world_.side);
        p.y = std::clamp(towns_[town].y + sigma * gaussian(), 0.0f, world_.side);
    }
    world_.movers.shapes[mover] = shape;
    world_.movers.ids[mover] = id_for(mover);
    world_.velocities[mover] = random_heading() * speed;
}

void Workload::fill_statics() {
    const auto add = [&](Vec3 lo, Vec3 size) {
        world_.statics.ids.push_back(id_for(world_.size()));
        world_.statics.shapes.push_back({lo, lo + size});
    };
    for (std::size_t i = 0; i < spec_.count / 2; ++i) {
        const Vec3 size{uniform(1, 8), uniform(1, 8), uniform(1, 8)};
        add(random_place(0) - size * Vec3{0.5f, 0.5f, 0}, size);
    }
    for (int row = 0; row < 4; ++row)
        for (int column = 0; column < 4; ++column)
            add({column * 500.0f, row * 500.0f, -1}, {500, 500, 1});
}

void Workload::draw_rules() {
    constexpr unsigned kTeams = 4, kChildEvery = 20, kPairs = 10;
    const auto is_child = [](Index i) { return i % kChildEvery == 1; };
    const auto random_team = [&] { return std::uint64_t{1} << random_() % kTeams; };
    const auto draw = [&](auto accept) {
        for (;;)
            if (const Index i = random_mover(); accept(i)) return i;
    };

    Rules& rules = world_.rules;
    for (Index i = 0; i < spec_.count; ++i) {
        rules.mover_teams.push_back(random_() % 2 ? random_team() : ~std::uint64_t{0});
        rules.parents.push_back(is_child(i) ? draw([&](Index p) { return !is_child(p); })
                                            : kNobody);
    }
    if (spec_.every_feature) {
        for (Index i = 0; i < spec_.count; ++i)
            rules.ranges.push_back(i % 100 == 99 ? 500 : kEnterRadius);
        rules.enter_budget = 100;
        rules.items = spec_.count;
    }
    for (std::size_t o = 0; o < spec_.observers; ++o) {
        rules.observer_teams.push_back(random_team());
        // Hiding what is near and showing what is far, so that every pair changes an answer.
        for (const bool near : {true, false}) {
            std::vector<Index>& list = (near ? rules.hidden : rules.shown).emplace_back();
            while (list.size() < kPairs)
                list.push_back(draw([&](Index i) {
                    const Vec3 gap = world_.movers.shapes[i].centre - world_.viewpoint(o);
                    return (length2(gap) < kEnterRadius * kEnterRadius) == near &&
                           std::find(list.begin(), list.end(), i) == list.end();
                }));
        }
    }
}

void Workload::bounce() {
    const auto along = [side = world_.side](float& position, float& velocity) {
        position += velocity * kTickSeconds;
        if (position >= 0 && position <= side) return;
        position = position < 0 ? -position : 2 * side - position;
        velocity = -velocity;
    };
    const bool reverse = spec_.placement == Placement::Towns && world_.tick % 60 == 0;
    for (std::size_t i = 0; i < world_.movers.size(); i += spec_.moving_every) {
        Vec3& p = world_.movers.shapes[i].centre;
        Vec3& v = world_.velocities[i];
        along(p.x, v.x);
        along(p.y, v.y);
        if (reverse) v = v * -1;
    }
}

void Workload::roll(Index mover) {
    Vec3& p = world_.movers.shapes[mover].centre;
    p = p + world_.velocities[mover] * kTickSeconds;
}

// One from each run of 100, so that none is drawn twice.
void Workload::replace_some() {
    world_.replaced.clear();
    for (Index first = 0; first < spec_.count; first += 100) {
        world_.replaced.push_back(first + random_() % 100);
        place(world_.replaced.back());
    }
}

// A partial shuffle of each half picks the balls that change sides.
void Workload::roll_balls() {
    const std::size_t half = balls_.size() / 2;
    for (std::size_t k = 0; k < half; ++k) roll(balls_[k]);

    world_.rested.clear();
    world_.woke.clear();
    for (std::size_t k = 0; k < (spec_.buffs ? balls_.size() : half) / 100; ++k) {
        for (const std::size_t side : {std::size_t{0}, half})
            std::swap(balls_[side + k], balls_[side + k + random_() % (half - k)]);
        world_.rested.push_back(balls_[k]);
        world_.woke.push_back(balls_[half + k]);
        std::swap(balls_[k], balls_[half + k]);
    }
}

void Workload::draw_query() {
    const Index mover = random_mover();
    Vec3 p = world_.movers.shapes[mover].centre;
    if (spec_.roaming > 0) {
        const float margin = world_.side * (spec_.roaming - 1) / 2;
        p = random_place(0) * spec_.roaming + Vec3{-margin, -margin, p.z};
    }
    if (spec_.realms > 1) queries_.realms.push_back(mover / (spec_.count / spec_.realms));
    if (spec_.past) {
        queries_.ticks.push_back(world_.tick - std::min<unsigned>(1 + lags_() % kLag, world_.tick));
        queries_.fractions.push_back((lags_() >> 40) * 0x1p-24f);
    }
    switch (spec_.question) {
        case Question::Pairs: return queries_.pairs.push_back(spec_.radius);
        case Question::Radius: return queries_.radius.push_back({p, spec_.radius});
        case Question::Nearest: return queries_.nearest.push_back(p);
        case Question::Box: return queries_.box.push_back(bounds(Sphere{p, 20}));
        case Question::Ray:
            return queries_.ray.push_back({random_place(uniform(1, 9)), random_heading(), 200});
        case Question::Frustum: return queries_.frustum.push_back(random_frustum());
    }
}

Frustum Workload::random_frustum() {
    const Vec3 eye = random_place(2), forward = random_heading();
    const Vec3 right{forward.y, -forward.x, 0}, up{0, 0, 1};
    const float tan_v = std::tan(kPi / 6), tan_h = tan_v * 16 / 9;
    const auto plane = [&](Vec3 inward, float distance_ahead) {
        const Vec3 n = inward * (1 / std::sqrt(length2(inward)));
        return Plane{n, -dot(n, eye + forward * distance_ahead)};
    };
    return {eye,
            {plane(forward * tan_h + right, 0), plane(forward * tan_h - right, 0),
             plane(forward * -1, 500), plane(forward, 0.1f), plane(forward * tan_v + up, 0),
             plane(forward * tan_v - up, 0)}};
}

// A random tag above the index, so that an id has to be stored or looked up.
Id Workload::id_for(Index index) { return random_() >> 33 << 32 | index; }

float Workload::uniform(float lo, float hi) {
    return lo + (hi - lo) * (random_() >> 40) * 0x1p-24f;
}

float Workload::gaussian() {
    const float magnitude = std::sqrt(-2 * std::log(1 - uniform(0, 1)));
    return magnitude * random_heading().x;
}

Index Workload::random_mover() { return random_() % world_.movers.size(); }

Vec3 Workload::random_place(float z) {
    return {uniform(0, world_.side), uniform(0, world_.side), z};
}

Vec3 Workload::random_heading() {
    const float angle = uniform(0, 2 * kPi);
    return {std::cos(angle), std::sin(angle), 0};
}
