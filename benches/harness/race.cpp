// The order of turns is shuffled in each tick, so that no lane always follows the same other one.

#include "race.hpp"

#include <numeric>

#include "lane.hpp"

namespace {

class Entry {
public:
    Entry(const std::string& name, std::map<std::string, Track>& tracks, const Schedule& schedule) {
        result_.lane = name;
        named_errors([&] {
            std::istringstream parts(name);
            std::string workload, contender, rest;
            std::getline(std::getline(std::getline(parts, workload, '/'), contender, ','), rest);
            track_ = &tracks
                          .try_emplace(workload, WorkloadSpec::named(workload), schedule.seed,
                                       schedule.checked)
                          .first->second;
            Settings settings(rest);
            lane_ = make_lane(contender, *track_, settings);
            settings.refuse_unread();
        });
    }

    void take_turn(Stopwatch& watch) {
        watch.laps.clear();
        named_errors([&] {
            lane_->turn(watch);
            lane_->check();
        });
    }

    void record(const Stopwatch& watch) {
        double tick = 0;
        for (const auto& [name, ms] : watch.laps) {
            auto phase = std::find_if(phases_.begin(), phases_.end(),
                                      [name = name](const Phase& p) { return p.name == name; });
            if (phase == phases_.end()) phase = phases_.insert(phase, {name, 0, 0});
            phase->sum += ms;
            ++phase->laps;
            tick += ms;
        }
        ticks_.push_back(tick);
        if (const auto answers = lane_->answers()) answers_ = answers_.value_or(0) + *answers;
    }

    void end_round() {
        Round& round = result_.rounds.emplace_back();
        for (const Phase& phase : phases_)
            round.ms.emplace_back(phase.name, phase.sum / phase.laps);
        round.facts = lane_->facts();
        phases_.clear();
    }

    // The sample sees few answers, so all of them are counted too.
    void require_agreement(const Entry& other) const {
        if (track_ != other.track_ || !answers_ || !other.answers_) return;
        if (std::abs(*answers_ - *other.answers_) > 4 + lane_->leeway() * *answers_)
            throw std::runtime_error(result_.lane + " gave " + std::to_string(*answers_) +
                                     " answers, but " + other.result_.lane + " gave " +
                                     std::to_string(*other.answers_));
    }

    Result finish() {
        std::sort(ticks_.begin(), ticks_.end());
        result_.median_ms = ticks_[ticks_.size() / 2];
        result_.p99_ms = ticks_[ticks_.size() * 99 / 100];
        result_.answers = double(answers_.value_or(0)) / ticks_.size();
        result_.instructions = lane_->instructions();
        return result_;
    }

private:
    struct Phase {
        std::string name;
        double sum;
        int laps;
    };

    template <class Work>
    void named_errors(Work work) const try {
        work();
    } catch (const std::exception& error) {
        throw std::runtime_error(result_.lane + ": " + error.what());
    }

    Track* track_;
    std::unique_ptr<Lane> lane_;
    std::vector<Phase> phases_;
    std::vector<double> ticks_;
    std::optional<std::int64_t> answers_;
    Result result_;
};

}  // namespace

std::vector<Result> race(const std::vector<std::string>& lanes, const Schedule& schedule) {
    std::map<std::string, Track> tracks;
    std::vector<Entry> entries;
    for (const std::string& lane : lanes) entries.emplace_back(lane, tracks, schedule);

    std::vector<std::size_t> order(entries.size());
    std::iota(order.begin(), order.end(), 0);
    std::mt19937 random(schedule.seed);
    Stopwatch watch(schedule.cpu_time ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC);

    for (int tick = -schedule.warm_up; tick < schedule.rounds * schedule.ticks; ++tick) {
        for (auto& [name, track] : tracks) {
            track.workload.step(tick % schedule.ask_every == 0);
            track.referee.prepare(track.workload.queries());
        }
        std::shuffle(order.begin(), order.end(), random);
        for (const std::size_t i : order) {
            entries[i].take_turn(watch);
            if (tick >= 0) entries[i].record(watch);
        }
        if (tick >= 0 && (tick + 1) % schedule.ticks == 0)
            for (Entry& entry : entries) entry.end_round();
    }

    std::vector<Result> results;
    for (Entry& entry : entries) {
        for (const Entry& other : entries) entry.require_agreement(other);
        results.push_back(entry.finish());
    }
    return results;
}
