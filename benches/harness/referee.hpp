// Works out, by brute force and outside the timed turns, what a sample of each tick's queries and
// observers must be told, and judges the contenders by it.
#pragma once

#include <set>

#include "brute_force.hpp"
#include "contender.hpp"

class Referee {
public:
    // What one sampled observer sees, kept by replaying a contender's enters and leaves.
    using Mirror = std::set<Id>;

    Referee(const World& world, std::size_t sample) : world_(world), sample_(sample) {}

    void prepare(const Queries& queries);

    // These throw if an answer is wrong by more than rounding.
    void judge(const Hits& hits) const;
    void judge(const Changes& changes, std::vector<Mirror>& mirrors) const;

private:
    // An entity that is not listed must not be seen.
    enum class Sight { Seen, AsBefore, Either, AsParent, OnlyWithParent };
    using View = std::map<Index, Sight>;

    std::size_t observer(std::size_t sampled) const {
        return sampled * world_.observers.size() / sample_;
    }
    View view_of(std::size_t observer) const;
    void apply_rules(std::size_t observer, View& view) const;

    const World& world_;
    std::size_t sample_;
    std::vector<brute_force::Expected> expected_;
    std::vector<Id> paired_;  // For pairs, the movers whose company is expected.
    std::vector<View> views_;
};
