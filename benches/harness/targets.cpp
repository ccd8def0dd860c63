// Every unit of a battle picks its nearest enemy within its own range. Only the picking is timed, and
// not the upkeep of either contender's index.

#include "battle.hpp"

namespace {

class Targets : public Lane {
public:
    explicit Targets(const Workload& workload) : battle_(workload) {}

    void turn(Stopwatch& watch) final {
        battle_.advance();
        index();
        watch.start();
        pick();
        watch.lap("query");
        collect();
    }

    void check() final {
        const auto& teams = battle_.teams;
        for (std::size_t unit = ++checks_ % 5000; unit < battle_.size(); unit += 5000) {
            double least = INFINITY;
            for (std::size_t other = 0; other < battle_.size(); ++other)
                if (teams[other] != teams[unit]) least = std::min(least, battle_.gap(unit, other));
            const std::uint32_t target = battle_.targets[unit];
            const double range = battle_.ranges[unit];
            const bool is_right = target == Battle::kNobody
                                      ? least > range - 1e-3
                                      : teams[target] != teams[unit] &&
                                            battle_.gap(unit, target) < std::min(least, range) + 1e-3;
            if (!is_right) throw std::runtime_error("a unit has picked a wrong target");
        }
    }

    std::optional<std::size_t> answers() const final {
        return battle_.size() - std::count(battle_.targets.begin(), battle_.targets.end(), Battle::kNobody);
    }

protected:
    virtual void index() = 0;
    virtual void pick() = 0;
    virtual void collect() {}

    Battle battle_;

private:
    std::size_t checks_ = 0;
};

class AmbitTargets final : public Targets {
public:
    explicit AmbitTargets(const Workload& workload) : Targets(workload) {
        for (int team = 0; team < Battle::kTeams; ++team)
            for (int other = 0; other < Battle::kTeams; ++other)
                if (other != team) enemies_[team].with_any(ambit_.teams[other]);
    }

    std::string instructions() const override { return "as from C"; }

private:
    void index() override { ambit_.commit(battle_); }

    void pick() override {
        ambit_.world.query_nearest_to(ambit_.units, 1, hits_,
                                      ambit::Query().each_by(enemies_, battle_.teams).within(battle_.ranges));
    }

    void collect() override {
        for (std::size_t unit = 0; unit < battle_.size(); ++unit)
            battle_.targets[unit] = hits_[unit].empty() ? Battle::kNobody : hits_[unit][0].user_id();
    }

    BattleWorld ambit_{battle_};
    ambit::Filter enemies_[Battle::kTeams];
    ambit::Results<ambit::UserIds> hits_;
};

class RingTargets final : public Targets {
public:
    using Targets::Targets;

    std::string instructions() const override { return "scalar"; }

private:
    void index() override { rings_.index(battle_); }
    void pick() override { rings_.pick_targets(battle_); }

    RingSearch rings_;
};

}  // namespace

std::unique_ptr<Lane> make_targets(const std::string& contender, const Workload& workload) {
    if (contender == "ambit") return std::make_unique<AmbitTargets>(workload);
    if (contender == "rings") return std::make_unique<RingTargets>(workload);
    throw std::runtime_error("the contenders for targets are ambit and rings");
}
