// The scene of the armies' workloads: four teams of units, which advance until they have targets.
#pragma once

#include <ambit.hpp>
#include <numeric>

#include "lane.hpp"

class Battle {
public:
    static constexpr int kTeams = 4, kKinds = 24;
    static constexpr float kWorld = 1024, kWidest = 1;
    static constexpr std::uint32_t kNobody = ~0u;

    std::vector<Sphere> bodies;
    std::vector<std::uint32_t> teams, kinds, targets;
    std::vector<float> ranges, sights;

    explicit Battle(const Workload& workload) : targets(workload.spec().count) {
        std::mt19937 random(workload.world().movers.ids[0]);
        std::uniform_real_distribution<float> offset(0, kQuarter);
        for (std::uint32_t unit = 0; unit < size(); ++unit) {
            const std::uint32_t team = unit % kTeams, kind = random() % kKinds;
            const std::uint32_t quarter = workload.spec().melee ? random() % 4 : team;
            const float x = offset(random) * (quarter & 1 ? 1 : -1);
            const float y = offset(random) * (quarter & 2 ? 1 : -1);
            bodies.push_back({{kWorld / 2 + x, kWorld / 2 + y, 0}, 0.4f + 0.2f * (kind / 6)});
            teams.push_back(team);
            kinds.push_back(kind);
            ranges.push_back(kRanges[kind % 6]);
            sights.push_back(kSights[kind % 6]);
        }
    }

    std::size_t size() const { return targets.size(); }

    // Whoever has no target goes towards the middle.
    void advance() {
        for (std::size_t unit = 0; unit < size(); ++unit) {
            if (targets[unit] != kNobody) continue;
            Vec3& at = bodies[unit].centre;
            const float x = kWorld / 2 - at.x, y = kWorld / 2 - at.y;
            const float share = kStep / (std::sqrt(x * x + y * y) + 1);
            at.x += x * share;
            at.y += y * share;
        }
    }

    // From the centre of one unit to the edge of another.
    double gap(std::size_t from, std::size_t to) const {
        const Vec3 a = bodies[from].centre, b = bodies[to].centre;
        return std::max(0.0, std::hypot(double(a.x) - b.x, double(a.y) - b.y) - bodies[to].radius);
    }

private:
    static constexpr float kQuarter = 175, kStep = 0.12f;
    static constexpr float kRanges[] = {2, 2, 6, 12, 25, 50}, kSights[] = {20, 20, 24, 32, 40, 60};
};

// A battle in Ambit. Its teams are sets.
struct BattleWorld {
    ambit::World world{ambit::Grid{{}, {Battle::kWorld, Battle::kWorld, 0}}};
    const ambit::Component<Sphere> body = world.add_component<Sphere>("Body");
    std::vector<ambit::Set> teams;
    std::vector<ambit::Entity> units;

    explicit BattleWorld(const Battle& battle) {
        std::vector<ambit::Archetype> kinds;
        for (int kind = 0; kind < Battle::kKinds; ++kind)
            kinds.push_back(world.add_archetype(
                ambit::Kind("Kind " + std::to_string(kind)).sphere(body, &Sphere::centre, &Sphere::radius)));
        for (int team = 0; team < Battle::kTeams; ++team) teams.push_back(world.add_set("Team " + std::to_string(team)));
        for (std::uint64_t unit = 0; unit < battle.size(); ++unit) {
            const ambit::Archetype kind = kinds[battle.kinds[unit]];
            units.push_back(world.spawn(kind, 1, {body.from(battle.bodies[unit])}, ambit::Spawn().ids(unit))[0]);
            world.add_to(teams[battle.teams[unit]], units.back());
        }
    }

    void commit(const Battle& battle) {
        world.write(body, units, battle.bodies);
        world.commit();
    }
};

// A grid of 8 m, whose cells know their teams. Each unit searches it ring by ring.
class RingSearch {
public:
    void index(const Battle& battle) {
        starts_.assign(kSide * kSide + 2, 0);
        present_.assign(kSide * kSide, 0);
        sorted_.resize(battle.size());
        for (std::size_t unit = 0; unit < battle.size(); ++unit) {
            const int cell = cell_of(battle.bodies[unit].centre.x, battle.bodies[unit].centre.y);
            ++starts_[cell + 2];
            present_[cell] |= 1 << battle.teams[unit];
        }
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        for (std::uint32_t unit = 0; unit < battle.size(); ++unit) {
            const auto [at, radius] = battle.bodies[unit];
            sorted_[starts_[cell_of(at.x, at.y) + 1]++] = {at.x, at.y, radius, unit, battle.teams[unit]};
        }
    }

    void pick_targets(Battle& battle) const {
        for (const Unit& unit : sorted_) battle.targets[unit.number] = nearest(unit, battle.ranges[unit.number]);
    }

private:
    static constexpr float kCell = 8;
    static constexpr int kSide = Battle::kWorld / kCell;

    struct Unit {
        float x, y, radius;
        std::uint32_t number : 24, team : 8;
    };

    static int cell_of(float x, float y) { return int(y / kCell) * kSide + int(x / kCell); }

    std::uint32_t nearest(const Unit& asker, float best) const {
        std::uint32_t found = Battle::kNobody;
        const auto search = [&](int cell) {
            if (!(present_[cell] & ~(1 << asker.team))) return;
            for (std::uint32_t i = starts_[cell]; i < starts_[cell + 1]; ++i) {
                const Unit& other = sorted_[i];
                if (other.team == asker.team) continue;
                const float x = other.x - asker.x, y = other.y - asker.y;
                const float gap = std::max(0.0f, std::sqrt(x * x + y * y) - other.radius);
                if (gap > best) continue;
                best = gap;
                found = other.number;
            }
        };
        const int home = cell_of(asker.x, asker.y);
        search(home);
        for (int ring = 1; (ring - 1) * kCell - Battle::kWidest <= best; ++ring) {
            for (int x = -ring; x <= ring; ++x) {
                search(home + x - ring * kSide);
                search(home + x + ring * kSide);
            }
            for (int y = 1 - ring; y < ring; ++y) {
                search(home + y * kSide - ring);
                search(home + y * kSide + ring);
            }
        }
        return found;
    }

    std::vector<std::uint32_t> starts_;
    std::vector<std::uint8_t> present_;
    std::vector<Unit> sorted_;
};

// A lane that times something other than the picking of targets, which it leaves to the ring search.
class BattleLane : public Lane {
public:
    explicit BattleLane(const Workload& workload) : battle_(workload) {}

    void turn(Stopwatch& watch) final {
        battle_.advance();
        rings_.index(battle_);
        rings_.pick_targets(battle_);
        prepare();
        watch.start();
        work();
        watch.lap("query");
    }

protected:
    virtual void prepare() {}
    virtual void work() = 0;

    Battle battle_;

private:
    RingSearch rings_;
};
