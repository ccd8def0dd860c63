// Interest is judged one tick at a time, against the contender's own last answer, so that a
// rounding difference at the edge of the range does not grow into a disagreement.

#include "referee.hpp"

namespace {

void require(bool holds, const char* subject, std::size_t number, const char* problem) {
    if (!holds) throw std::runtime_error(subject + (" " + std::to_string(number)) + " " + problem);
}

World as_of(const World& now, std::uint64_t tick, float fraction) {
    World then;
    then.statics = now.statics;
    then.movers = {now.earlier[tick % (kLag + 1)], now.movers.ids};
    for (std::size_t i = 0; i < then.movers.size(); ++i) {
        Vec3& centre = then.movers.shapes[i].centre;
        centre = centre + (now.earlier[(tick + 1) % (kLag + 1)][i].centre - centre) * fraction;
    }
    return then;
}

// A mover, and all that it is paired with.
std::vector<Id> company(const Hits& pairs, Id own) {
    const std::vector<Id> firsts = pairs.of(0), seconds = pairs.of(1);
    std::vector<Id> all{own};
    for (std::size_t i = 0; i < firsts.size(); ++i)
        if (firsts[i] == own || seconds[i] == own) all.push_back(firsts[i] ^ seconds[i] ^ own);
    return all;
}

}  // namespace

// Queries are drawn at random, so the first few of a batch are a random sample of it.
void Referee::prepare(const Queries& queries) {
    expected_.clear();
    const auto expect = [&](const auto& batch) {
        for (std::size_t q = 0; q < std::min(sample_, batch.size()); ++q)
            expected_.emplace_back(world_, batch[q],
                                   queries.realms.empty() ? 0 : queries.realms[q]);
    };
    expect(queries.radius);
    expect(queries.nearest);
    expect(queries.box);
    if (queries.ticks.empty()) expect(queries.ray);
    for (std::size_t q = 0; q < std::min(sample_, queries.ticks.size()); ++q)
        expected_.emplace_back(as_of(world_, queries.ticks[q], queries.fractions[q]),
                               queries.ray[q], 0);
    expect(queries.frustum);

    paired_.clear();
    for (std::size_t s = 0; s < sample_ && !queries.pairs.empty(); ++s) {
        const Index mover = (world_.tick * sample_ + s) % world_.movers.size();
        const auto [centre, radius] = world_.movers.shapes[mover];
        paired_.push_back(world_.movers.ids[mover]);
        expected_.emplace_back(world_, Sphere{centre, radius + queries.pairs[0]}, 0);
    }

    views_.clear();
    for (std::size_t s = 0; s < sample_ && !world_.observers.empty(); ++s)
        views_.push_back(view_of(observer(s)));
}

void Referee::judge(const Hits& hits) const {
    for (std::size_t q = 0; q < expected_.size(); ++q)
        require(expected_[q].judge(paired_.empty() ? hits.of(q) : company(hits, paired_[q])) !=
                    brute_force::Wrong,
                "query", q, "differs from brute force");
}

void Referee::judge(const Changes& changes, std::vector<Mirror>& mirrors) const {
    mirrors.resize(views_.size());
    for (std::size_t s = 0; s < views_.size(); ++s) {
        const auto demand = [&](bool holds, const char* problem) {
            require(holds, "observer", observer(s), problem);
        };
        const Mirror before = mirrors[s];
        Mirror& now = mirrors[s];
        for (const Id id : changes.left.of(observer(s)))
            demand(now.erase(id), "lost what it did not see");
        for (const Id id : changes.entered.of(observer(s)))
            demand(now.insert(id).second && !before.count(id), "gained what it already saw");

        // A family that does not fit may leave a little of the budget unspent.
        const unsigned budget = world_.rules.enter_budget;
        const bool is_full = budget > 0 && changes.entered.of(observer(s)).size() + 8 > budget;
        std::size_t allowed = 0;
        for (const auto& [mover, sight] : views_[s]) {
            const auto in = [&](const Mirror& mirror, Index i) {
                return mirror.count(world_.movers.ids[i]) > 0;
            };
            const bool seen = in(now, mover);
            allowed += seen;
            if (sight == Sight::Seen)
                demand(seen || (is_full && !in(before, mover)), "misses an entity");
            if (sight == Sight::AsBefore) demand(seen == in(before, mover), "has no hysteresis");
            if (sight == Sight::AsParent)
                demand(seen == in(now, world_.rules.parents[mover]),
                       "parts a child from its parent");
            if (sight == Sight::OnlyWithParent)
                demand(!seen || in(now, world_.rules.parents[mover]), "sees a child without its parent");
        }
        demand(allowed == now.size(), "sees an entity that it must not");
    }
}

Referee::View Referee::view_of(std::size_t observer) const {
    using namespace brute_force;
    const Triple eye = wide(world_.viewpoint(observer));
    View view;
    for (Index i = 0; i < world_.movers.size(); ++i) {
        // A child is where its parent is.
        const bool is_child = world_.rules.any() && world_.rules.parents[i] != kNobody;
        const double d = distance(eye, wide(world_.movers.shapes[is_child ? world_.rules.parents[i] : i].centre));
        const double enter = world_.rules.ranges.empty() ? kEnterRadius : world_.rules.ranges[i];
        const double leave = enter + (kLeaveRadius - kEnterRadius);
        if (d > leave + kTolerance) continue;
        const bool close_call = std::abs(d - enter) <= kTolerance || d >= leave - kTolerance;
        view[i] = close_call ? Sight::Either : d < enter ? Sight::Seen : Sight::AsBefore;
    }
    if (world_.rules.any()) apply_rules(observer, view);
    return view;
}

// From the weakest rule to the strongest, so that each overwrites those before it.
void Referee::apply_rules(std::size_t observer, View& view) const {
    const Rules& rules = world_.rules;
    const std::set<Index> hidden(rules.hidden[observer].begin(), rules.hidden[observer].end());
    const auto is_hidden = [&](Index i) {
        return hidden.count(i) || hidden.count(rules.parents[i]);
    };
    const auto shares_team = [&](Index i) {
        return rules.mover_teams[i] & rules.observer_teams[observer];
    };
    for (auto at = view.begin(); at != view.end();)
        at = shares_team(at->first) && !is_hidden(at->first) ? std::next(at) : view.erase(at);

    std::vector<Index> shown = rules.shown[observer];
    shown.push_back(world_.observers[observer]);
    shown.erase(std::remove_if(shown.begin(), shown.end(), is_hidden), shown.end());
    std::set<Index> carriers;
    for (const Index i : shown) view[i] = Sight::Seen, carriers.insert(rules.parents[i]);
    carriers.erase(kNobody);

    // A child without a range of its own is seen with its parent, however far that is.
    for (Index i = 0; i < world_.movers.size() && rules.ranges.empty(); ++i)
        if (std::count(shown.begin(), shown.end(), rules.parents[i]) && shares_team(i) && !is_hidden(i))
            view[i] = Sight::Seen;

    // A parent that is seen only for one child's sake does not reveal the others.
    for (auto at = view.begin(); at != view.end();) {
        const Index parent = rules.parents[at->first];
        const bool is_shown = std::count(shown.begin(), shown.end(), at->first) > 0;
        if (parent != kNobody && !is_shown) {
            if (!view.count(parent)) {
                at = view.erase(at);
                continue;
            }
            const bool is_plain = view[parent] == Sight::Seen || !carriers.count(parent);
            at->second = at->second == Sight::Seen && is_plain ? Sight::AsParent : Sight::OnlyWithParent;
        }
        ++at;
    }
    for (const Index i : carriers) view[i] = Sight::Seen;
}
