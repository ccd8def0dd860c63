// Choosing each observer's updates after a resolve: by Ambit's call, or by a host's own loop over
// the visible lists. Both give a waiting pair the same gain, and take the 40 of the highest
// priority.
#pragma once

#include <cstring>
#include <optional>
#include <unordered_map>
#include <utility>

#include "ambit_host.hpp"
#include "support.hpp"

constexpr std::uint32_t kUpdates = 40;

inline float update_gain(Vec3 entity, Vec3 viewpoint) {
    constexpr float kScale = 9 / (kEnterRadius * kEnterRadius);
    return 1 / (1 + length2(entity - viewpoint) * kScale);
}

// Each observer keeps last tick's list with its priorities. They are spread over one array by
// entity, which also has the positions, and gathered again in the order of the new list.
// Neighbours take turns one after another, so that this array is mostly in the cache, and last
// tick's cut keeps most pairs out of the sort.
class HandLoop {
public:
    explicit HandLoop(const World& world)
        : world_(world), entities_(world.movers.size()), lists_(world.observers.size()) {}

    void choose(const AmbitHost& host, ambit_interest interest, Hits& chosen) {
        for (std::size_t i = 0; i < entities_.size(); ++i) {
            Entity& entity = entities_[i];
            const Vec3 now = world_.movers.shapes[i].centre;
            changed_[i] = std::memcmp(&entity.position, &now, sizeof now) != 0;
            entity = {now, kUnseen};
        }
        for (const ambit_observer observer : order_.sort(world_)) {
            auto visible = sized<ambit_results>();
            visible.user_ids = visible_.data();
            visible.capacity = visible_.size();
            host.call(ambit_interest_list_visible, interest, &observer, 1, &visible);
            List& list = lists_[observer];
            accumulate(list, visible.total, world_.viewpoint(observer));
            chosen.close(observer, take(list, chosen.cursor()));
        }
    }

private:
    static constexpr float kUnseen = -1;

    struct Entity {
        Vec3 position;
        float priority;
    };

    struct List {
        std::vector<Index> movers;
        std::vector<float> priorities;
        float cut = 0;
    };

    void accumulate(List& list, std::size_t count, Vec3 viewpoint) {
        Entity* __restrict entities = entities_.data();
        for (std::size_t k = 0; k < list.movers.size(); ++k)
            entities[list.movers[k]].priority = list.priorities[k];
        list.priorities.resize(count);
        movers_.resize(count);
        float* __restrict priorities = list.priorities.data();
        for (std::size_t k = 0; k < count; ++k) {
            const Index i = movers_[k] = Index(visible_[k]);
            const Entity entity = entities[i];
            const bool waits = changed_[i] | (entity.priority != 0);
            priorities[k] =
                std::max(entity.priority, 0.0f) + waits * update_gain(entity.position, viewpoint);
        }
        for (const Index i : list.movers) entities[i].priority = kUnseen;
        list.movers.assign(movers_.begin(), movers_.end());
    }

    Id* take(List& list, Id* out) {
        const std::size_t size = list.movers.size();
        std::size_t count = 0;
        for (const float cut : {0.97f * list.cut, 0.8f * list.cut, 0.0f}) {
            count = 0;
            for (std::size_t k = 0; k < size; ++k) {
                places_[count] = k;
                count += list.priorities[k] > cut;
            }
            if (count >= kUpdates) break;
        }
        for (std::size_t k = 0; k < count; ++k) {
            std::uint32_t bits;
            std::memcpy(&bits, &list.priorities[places_[k]], sizeof bits);
            keys_[k] = std::uint64_t(~bits) << 32 | places_[k];
        }
        const auto end = keys_.begin() + std::min<std::size_t>(count, kUpdates);
        if (count > 2 * kUpdates) std::nth_element(keys_.begin(), end, keys_.begin() + count);
        std::sort(keys_.begin(), count > 2 * kUpdates ? end : keys_.begin() + count);
        for (auto key = keys_.begin(); key != end; ++key) {
            list.cut = std::exchange(list.priorities[Index(*key)], 0);
            *out++ = visible_[Index(*key)];
        }
        return out;
    }

    const World& world_;
    std::vector<Entity> entities_;
    std::vector<std::uint8_t> changed_ = std::vector<std::uint8_t>(entities_.size());
    std::vector<List> lists_;
    std::vector<Id> visible_ = std::vector<Id>(entities_.size());
    std::vector<std::uint64_t> keys_ = std::vector<std::uint64_t>(entities_.size());
    std::vector<Index> movers_, places_ = std::vector<Index>(entities_.size());
    ObserverOrder order_;
};

class AmbitSender {
public:
    enum class Way { None, Call, Hand };

    AmbitSender(const World& world, Settings& settings)
        : way(settings.choice<Way>("updates",
                                   {{"no", Way::None}, {"call", Way::Call}, {"hand", Way::Hand}})),
          world_(world),
          chosen_(way == Way::None ? 0 : world.size()) {
        if (way == Way::Hand) hand_.emplace(world);
    }

    void send(const AmbitHost& host, ambit_interest interest,
              const std::vector<ambit_observer>& observers, Stopwatch& watch) {
        if (way == Way::None) return;
        chosen_.clear(observers.size());
        watch.start();
        if (hand_) {
            hand_->choose(host, interest, chosen_);
        } else {
            auto budget = sized<ambit_budget>();
            budget.flags = AMBIT_BUDGET_COUNT;
            budget.count = kUpdates;
            auto results = sized<ambit_results>();
            results.user_ids = chosen_.cursor();
            results.capacity = chosen_.room();
            results.starts = chosen_.starts.data();
            results.counts = chosen_.counts.data();
            host.call(ambit_interest_take_updates, interest, observers.data(), observers.size(),
                      &budget, &results, nullptr);
        }
        watch.lap("updates");
        for (std::size_t k = 0; k < checked_.size(); ++k)
            check(host, interest, k * observers.size() / checked_.size(), checked_[k]);
    }

    const Way way;

private:
    struct Pair {
        double priority;
        Vec3 position;
    };
    using Priorities = std::unordered_map<Id, Pair>;

    // Rounding may swap two pairs whose priorities are nearly equal.
    void check(const AmbitHost& host, ambit_interest interest, ambit_observer observer,
               Priorities& kept) const {
        auto visible = sized<ambit_results>();
        host.call(ambit_interest_list_visible, interest, &observer, 1, &visible);
        std::vector<Id> ids(visible.capacity = visible.total);
        visible.user_ids = ids.data();
        host.call(ambit_interest_list_visible, interest, &observer, 1, &visible);
        Priorities now;
        for (const Id id : ids) {
            const Vec3 at = world_.movers.shapes[Index(id)].centre;
            const bool waits =
                !kept.count(id) || kept[id].priority > 0 || length2(kept[id].position - at) > 0;
            now[id] = {kept[id].priority + waits * update_gain(at, world_.viewpoint(observer)), at};
        }
        bool is_right = chosen_.counts[observer] == std::min<std::size_t>(kUpdates, ids.size());
        for (const Id id : chosen_.of(observer)) {
            const double priority = std::exchange(now.at(id).priority, 0);
            for (const auto& other : now) is_right &= other.second.priority <= priority * 1.0001;
        }
        if (!is_right) throw std::runtime_error("the updates are not those of the highest priority");
        kept = std::move(now);
    }

    const World& world_;
    Hits chosen_;
    std::optional<HandLoop> hand_;
    std::array<Priorities, 4> checked_;
};
