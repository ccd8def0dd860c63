// Four armies, in which every unit picks its nearest enemy within its own range. Only the picking is
// timed, and not the upkeep of either contender's index.

#include <ambit.hpp>
#include <numeric>

#include "lane.hpp"

namespace {

constexpr int kTeams = 4, kKinds = 24;
constexpr float kWorld = 1024, kQuarter = 175, kWidest = 1, kStep = 0.12f;
constexpr float kRanges[] = {2, 2, 6, 12, 25, 50};
constexpr std::uint32_t kNobody = ~0u;

class Armies : public Lane {
public:
    explicit Armies(const Workload& workload) : targets_(workload.spec().count) {
        std::mt19937 random(workload.world().movers.ids[0]);
        std::uniform_real_distribution<float> offset(0, kQuarter);
        for (std::uint32_t unit = 0; unit < targets_.size(); ++unit) {
            const std::uint32_t team = unit % kTeams, kind = random() % kKinds;
            const std::uint32_t quarter = workload.spec().melee ? random() % 4 : team;
            const float x = offset(random) * (quarter & 1 ? 1 : -1);
            const float y = offset(random) * (quarter & 2 ? 1 : -1);
            bodies_.push_back({{kWorld / 2 + x, kWorld / 2 + y, 0}, 0.4f + 0.2f * (kind / 6)});
            teams_.push_back(team);
            kinds_.push_back(kind);
            ranges_.push_back(kRanges[kind % 6]);
        }
    }

    void turn(Stopwatch& watch) final {
        advance();
        index();
        watch.start();
        pick();
        watch.lap("query");
        collect();
    }

    void check() final {
        for (std::size_t unit = ++checks_ % 5000; unit < targets_.size(); unit += 5000) {
            double least = INFINITY;
            for (std::size_t other = 0; other < targets_.size(); ++other)
                if (teams_[other] != teams_[unit]) least = std::min(least, gap(unit, other));
            const std::uint32_t target = targets_[unit];
            const bool is_right = target == kNobody
                                      ? least > ranges_[unit] - 1e-3
                                      : teams_[target] != teams_[unit] &&
                                            gap(unit, target) < std::min<double>(least, ranges_[unit]) + 1e-3;
            if (!is_right) throw std::runtime_error("a unit has picked a wrong target");
        }
    }

    std::optional<std::size_t> answers() const final {
        return targets_.size() - std::count(targets_.begin(), targets_.end(), kNobody);
    }

protected:
    virtual void index() = 0;
    virtual void pick() = 0;
    virtual void collect() {}

    std::vector<Sphere> bodies_;
    std::vector<std::uint32_t> teams_, kinds_, targets_;
    std::vector<float> ranges_;

private:
    // Whoever has no target goes towards the middle.
    void advance() {
        for (std::size_t unit = 0; unit < targets_.size(); ++unit) {
            if (targets_[unit] != kNobody) continue;
            Vec3& at = bodies_[unit].centre;
            const float x = kWorld / 2 - at.x, y = kWorld / 2 - at.y;
            const float share = kStep / (std::sqrt(x * x + y * y) + 1);
            at.x += x * share;
            at.y += y * share;
        }
    }

    double gap(std::size_t from, std::size_t to) const {
        const Vec3 a = bodies_[from].centre, b = bodies_[to].centre;
        return std::max(0.0, std::hypot(double(a.x) - b.x, double(a.y) - b.y) - bodies_[to].radius);
    }

    std::size_t checks_ = 0;
};

class AmbitArmies final : public Armies {
public:
    explicit AmbitArmies(const Workload& workload) : Armies(workload) {
        std::vector<ambit::Archetype> kinds;
        for (int kind = 0; kind < kKinds; ++kind)
            kinds.push_back(world_.add_archetype(
                ambit::Kind("Kind " + std::to_string(kind)).sphere(body_, &Sphere::centre, &Sphere::radius)));
        std::vector<ambit::Set> teams;
        for (int team = 0; team < kTeams; ++team) teams.push_back(world_.add_set("Team " + std::to_string(team)));
        for (int team = 0; team < kTeams; ++team)
            for (int other = 0; other < kTeams; ++other)
                if (other != team) enemies_[team].with_any(teams[other]);
        for (std::uint64_t unit = 0; unit < bodies_.size(); ++unit) {
            units_.push_back(world_.spawn(kinds[kinds_[unit]], 1, {body_.from(bodies_[unit])}, ambit::Spawn().ids(unit))[0]);
            world_.add_to(teams[teams_[unit]], units_.back());
        }
    }

    std::string instructions() const override { return "as from C"; }

private:
    void index() override {
        world_.write(body_, units_, bodies_);
        world_.commit();
    }

    void pick() override {
        world_.query_nearest_to(units_, 1, hits_, ambit::Query().each_by(enemies_, teams_).within(ranges_));
    }

    void collect() override {
        for (std::size_t unit = 0; unit < units_.size(); ++unit)
            targets_[unit] = hits_[unit].empty() ? kNobody : hits_[unit][0].user_id();
    }

    ambit::World world_{ambit::Grid{{}, {kWorld, kWorld, 0}}};
    const ambit::Component<Sphere> body_ = world_.add_component<Sphere>("Body");
    ambit::Filter enemies_[kTeams];
    std::vector<ambit::Entity> units_;
    ambit::Results<ambit::UserIds> hits_;
};

// A grid of 8 m, whose cells know their teams. Each unit searches it ring by ring.
class RingArmies final : public Armies {
public:
    using Armies::Armies;

    std::string instructions() const override { return "scalar"; }

private:
    static constexpr float kCell = 8;
    static constexpr int kSide = kWorld / kCell;

    struct Unit {
        float x, y, radius;
        std::uint32_t number : 24, team : 8;
    };

    static int cell_of(float x, float y) { return int(y / kCell) * kSide + int(x / kCell); }

    void index() override {
        starts_.assign(kSide * kSide + 2, 0);
        present_.assign(kSide * kSide, 0);
        sorted_.resize(bodies_.size());
        for (std::size_t unit = 0; unit < bodies_.size(); ++unit) {
            const int cell = cell_of(bodies_[unit].centre.x, bodies_[unit].centre.y);
            ++starts_[cell + 2];
            present_[cell] |= 1 << teams_[unit];
        }
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        for (std::uint32_t unit = 0; unit < bodies_.size(); ++unit) {
            const auto [at, radius] = bodies_[unit];
            sorted_[starts_[cell_of(at.x, at.y) + 1]++] = {at.x, at.y, radius, unit, teams_[unit]};
        }
    }

    void pick() override {
        for (const Unit& unit : sorted_) targets_[unit.number] = nearest(unit, ranges_[unit.number]);
    }

    std::uint32_t nearest(const Unit& asker, float best) const {
        std::uint32_t found = kNobody;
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
        for (int ring = 1; (ring - 1) * kCell - kWidest <= best; ++ring) {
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

}  // namespace

std::unique_ptr<Lane> make_armies(const std::string& contender, const Workload& workload) {
    if (contender == "ambit") return std::make_unique<AmbitArmies>(workload);
    if (contender == "rings") return std::make_unique<RingArmies>(workload);
    throw std::runtime_error("the armies' contenders are ambit and rings");
}
