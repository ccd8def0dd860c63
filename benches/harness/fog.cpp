// For every unit of a battle, the teams that see it. Ambit's commit is not timed.

#include "battle.hpp"

namespace {

class Fog : public BattleLane {
public:
    using BattleLane::BattleLane;

protected:
    // Throws unless the teams that see some units are those whose sight reaches them, give or take an error.
    void check_within(double error) {
        for (std::size_t unit = ++checks_ % 5000; unit < battle_.size(); unit += 5000) {
            std::uint64_t surely = 0, perhaps = 0;
            for (std::size_t eye = 0; eye < battle_.size(); ++eye) {
                const double beyond = battle_.gap(eye, unit) - battle_.sights[eye];
                surely |= std::uint64_t(beyond < -error) << battle_.teams[eye];
                perhaps |= std::uint64_t(beyond < error) << battle_.teams[eye];
            }
            if ((surely & ~seen_by_[unit]) || (seen_by_[unit] & ~perhaps))
                throw std::runtime_error("the wrong teams see a unit");
        }
    }

    std::vector<std::uint64_t> seen_by_ = std::vector<std::uint64_t>(battle_.size());

private:
    std::size_t checks_ = 0;
};

class AmbitFog final : public Fog {
public:
    explicit AmbitFog(const Workload& workload) : Fog(workload) {
        ambit::InterestOptions options;
        options.sight = true;
        fog_ = ambit_.world.create_interest(options);
        fog_.set_radius(0, 0);
        std::vector<double> radii(battle_.sights.begin(), battle_.sights.end());
        std::vector<std::uint64_t> masks;
        for (std::uint32_t team : battle_.teams) masks.push_back(1u << team);
        fog_.set_sight(ambit_.units, radii, masks);
    }

    void check() override { check_within(1e-3); }
    std::string instructions() const override { return "as from C"; }

private:
    void prepare() override { ambit_.commit(battle_); }

    void work() override {
        fog_.resolve();
        fog_.read_fog(ambit_.units, seen_by_);
    }

    BattleWorld ambit_{battle_};
    ambit::Interest fog_;
};

// Tiles count the units of each team that see them. A unit is stamped again when it comes to another tile.
class TileFog final : public Fog {
public:
    using Fog::Fog;

    // The eye, its sight and what it sees are each rounded to tiles.
    void check() override { check_within(3 * kTile); }

private:
    static constexpr float kTile = 4;
    static constexpr int kSide = Battle::kWorld / kTile, kUnstamped = -1;

    void work() override {
        for (std::size_t unit = 0; unit < battle_.size(); ++unit) {
            const Vec3 at = battle_.bodies[unit].centre;
            const int tile = int(at.y / kTile) * kSide + int(at.x / kTile);
            if (tile == tiles_[unit]) continue;
            if (tiles_[unit] != kUnstamped) stamp(unit, -1);
            tiles_[unit] = tile;
            stamp(unit, 1);
        }
        for (std::size_t unit = 0; unit < battle_.size(); ++unit) {
            std::uint64_t teams = 0;
            for (int team = 0; team < Battle::kTeams; ++team)
                teams |= std::uint64_t(eyes_[team * kSide * kSide + tiles_[unit]] > 0) << team;
            seen_by_[unit] = teams;
        }
    }

    void stamp(std::size_t unit, int change) {
        const int reach = battle_.sights[unit] / kTile;
        std::uint16_t* centre = &eyes_[battle_.teams[unit] * kSide * kSide + tiles_[unit]];
        for (int y = -reach; y <= reach; ++y) {
            const int half = std::sqrt(float(reach * reach - y * y));
            for (int x = -half; x <= half; ++x) centre[y * kSide + x] += change;
        }
    }

    std::vector<std::uint16_t> eyes_ = std::vector<std::uint16_t>(Battle::kTeams * kSide * kSide);
    std::vector<int> tiles_ = std::vector<int>(battle_.size(), kUnstamped);
};

}  // namespace

std::unique_ptr<Lane> make_fog(const std::string& contender, const Workload& workload) {
    if (contender == "ambit") return std::make_unique<AmbitFog>(workload);
    if (contender == "tiles") return std::make_unique<TileFog>(workload);
    throw std::runtime_error("the contenders for fog are ambit and tiles");
}
