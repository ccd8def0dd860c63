// Interests, their observers and their rules.
#ifndef AMBIT_INTEREST_HPP
#define AMBIT_INTEREST_HPP

#include "stage.hpp"

namespace ambit {

// The settings that an interest keeps for one entity.
struct Rules {
    std::optional<Observer> owner;
    std::optional<double> range;
    Entity parent;
    std::uint64_t teams, allies;
    double weight;
    bool is_global, is_private, is_attached;
    double sight_radius = 0;
    std::uint64_t sight_teams = 0;
};

inline namespace AMBIT_FLAVOUR {

// From World::create_interest. It owns nothing, and is gone with its world.
class Interest : public Caller {
public:
    Interest() = default;
    Interest(const Stage &stage, ambit_interest id) : Caller(stage), id_(id) {}

    ambit_interest id() const { return id_; }

    // The same interest, for the thread that has a stage.
    Interest on(const Stage &stage) const { return {stage, id_}; }

    Status configure(const InterestOptions &options) const { return options.describe([&](auto *desc) { return call(ambit_interest_configure, id_, desc); }); }
    Status set_radius(double radius, double hysteresis) const { return call(ambit_interest_set_radius, id_, radius, hysteresis); }
    Status resolve() const { return call(ambit_interest_resolve, id_); }
    Status destroy() const { return call(ambit_interest_destroy, id_); }

    // Reading

    Events entered(Observer observer) const { return {{}, described<ambit_events>(ambit_interest_get_entered, id_, observer)}; }
    Events left(Observer observer) const { return {{}, described<ambit_events>(ambit_interest_get_left, id_, observer)}; }
    Status list_visible(Batch<Observer> observers, detail::Lists &out) const { return list(ambit_interest_list_visible, observers, out); }
    Status list_due(Batch<Observer> observers, detail::Lists &out) const { return list(ambit_interest_list_due, observers, out); }

    // Their ids are the results' UserIds: of those that see each entity, or of all.
    Status list_observers(Batch<Entity> entities, detail::Lists &out, Skipped *skipped = nullptr) const {
        const detail::Packed<Entity> all(entities);
        std::uint8_t *flags = detail::flags(skipped, all.count);
        return fill(out, all.count, [&](auto *it) { return ambit_interest_list_observers(world_, id_, detail::c(all.first), all.count, it, flags); });
    }

    Status list_observers(detail::Lists &out) const { return fill(out, 1, [&](auto *it) { return ambit_observer_list(world_, id_, it); }); }

    // `teams` is resized, and has the mask of the teams that saw each entity at the last resolve.
    Status read_fog(Batch<Entity> entities, std::vector<std::uint64_t> &teams, Skipped *skipped = nullptr) const {
        teams.resize(entities.count <= AMBIT_MAX_BATCH ? entities.count : 0);
        return Caller::on(entities, skipped, [&](auto first, auto count, auto flags) {
            return ambit_interest_read_fog(world_, id_, first, count, teams.data(), flags);
        });
    }

    ambit_explanation explain(Observer observer, Entity entity) const { return described<ambit_explanation>(ambit_interest_explain, id_, observer, raw(entity)); }
    ambit_interest_stats stats() const { return described<ambit_interest_stats>(ambit_interest_get_stats, id_); }

    // Updates

    Status take_updates(Batch<Observer> observers, detail::Lists &out, const Budget &budget = {}) const {
        const detail::Packed<Observer> all(observers);
        empty(out);
        const Batch<std::uint32_t> &counts = budget.counts, &sizes = budget.sizes;
        if (!fits("the budget's count", counts, all.count) || !fits("the budget's bytes", sizes, all.count)) return refused;
        auto most = detail::sized<ambit_budget>();
        most.flags = (counts.first() ? AMBIT_BUDGET_COUNT : 0) | (sizes.first() ? AMBIT_BUDGET_SIZE : 0);
        most.counts = counts.first(), most.count_stride = counts.stride;
        most.sizes = sizes.first(), most.size_stride = sizes.stride;
        return fill(out, all.count, [&](auto *it) { return ambit_interest_take_updates(world_, id_, all.first, all.count, &most, it, out.arrays.unsent.first()); });
    }

    Status return_updates(Batch<Entity> entities, Batch<Observer> observers) const {
        const detail::Packed<Entity> all(entities);
        if (!fits("observers", observers, all.count)) return refused;
        return call(ambit_interest_return_updates, id_, detail::c(all.first), all.count, observers.first(), observers.stride);
    }

    // Observers

    Status add_observers(Batch<Observer> observers) const { return each(observers, [&](auto... all) { return call(ambit_observer_add, id_, all...); }); }
    Status forget(Batch<Observer> observers) const { return each(observers, [&](auto... all) { return call(ambit_observer_forget, id_, all..., nullptr); }); }

    Status follow(Batch<Observer> observers, Batch<Entity> entities, std::uint32_t viewpoint = 0, Skipped *skipped = nullptr) const {
        if (!fits("entities", entities, observers.count)) return refused;
        const detail::Packed<Entity> targets(entities, observers.count);
        return each(observers, [&](auto first, auto count) {
            return call(ambit_observer_follow, id_, viewpoint, first, detail::c(targets.first), count, detail::flags(skipped, count));
        });
    }

    template <class Points>
    Status set_viewpoints(Batch<Observer> observers, const Points &points, std::uint32_t viewpoint = 0, Batch<Realm> realms = {}) const {
        ambit_points shapes = detail::points(detail::shapes(points), realms);
        if (!fits("points", detail::shapes(points), observers.count) || !fits("realms", realms, observers.count)) return refused;
        return each(observers, [&](auto first, auto count) { return shapes.count = count, call(ambit_observer_set_viewpoints, id_, viewpoint, first, &shapes); });
    }

    Status remove_viewpoints(Batch<Observer> observers, std::uint32_t viewpoint = 0) const {
        return each(observers, [&](auto... all) { return call(ambit_observer_remove_viewpoints, id_, viewpoint, all...); });
    }

    Status set_observer_radii(Batch<Observer> observers, Batch<double> radii) const { return set(ambit_observer_set_radii, observers, radii); }
    Status set_observer_hysteresis(Batch<Observer> observers, Batch<double> hysteresis) const { return set(ambit_observer_set_hysteresis, observers, hysteresis); }
    Status set_observer_teams(Batch<Observer> observers, Batch<std::uint64_t> teams) const { return set(ambit_observer_set_teams, observers, teams); }
    Status set_observer_realms(Batch<Observer> observers, Batch<Realm> realms) const { return set(ambit_observer_set_realms, observers, realms); }
    Status set_observer_factors(Batch<Observer> observers, Batch<double> factors) const { return set(ambit_observer_set_factors, observers, factors); }

    // Each observer sees just what its target does, until AMBIT_SETTING_SPECTATING is unset.
    Status spectate(Batch<Observer> observers, Batch<Observer> targets) const { return set(ambit_observer_spectate, observers, targets); }

    // `settings` is AMBIT_SETTING_ values, as for ambit_observer_unset.
    Status unset_observers(Batch<Observer> observers, std::uint32_t settings) const {
        return each(observers, [&](auto... all) { return call(ambit_observer_unset, id_, settings, all...); });
    }

    // Triggers. Of the options they take the filter, the realms, the ignored axis, the order of corners and the sweep.
    // One that is moved keeps its filter, unless it is given another. An empty `Filter()` clears it. Each call replaces
    // its sweep, and what it follows.

    template <class Centres>
    Status set_trigger_spheres(Batch<Observer> triggers, const Centres &centres, detail::LengthsFor<Centres> radius, const Query &options = {}) const {
        if (!fits("centres", detail::shapes(centres), triggers.count) || !fits("radius", radius.each, triggers.count)) return refused;
        return place(ambit_trigger_set_spheres, triggers, detail::spheres(detail::shapes(centres), radius, options.realms), options);
    }

    // Each trigger follows an entity, and leaves that one out.
    Status set_trigger_spheres_around(Batch<Observer> triggers, Batch<Entity> entities, Lengths<double> radius, const Query &options = {}) const {
        if (!fits("radius", radius.each, triggers.count)) return refused;
        auto shapes = detail::sized<ambit_spheres>();
        shapes.format = AMBIT_FORMAT_DOUBLE3, shapes.realms = detail::c(options.realms.first());
        shapes.radius = radius.all, shapes.radii = radius.each.first(), shapes.radius_stride = radius.each.stride;
        return place(ambit_trigger_set_spheres, triggers, shapes, options, entities);
    }

    template <class Boxes>
    Status set_trigger_boxes(Batch<Observer> triggers, const Boxes &boxes, Layout layout, const Query &options = {}) const {
        return set_trigger_boxes_around(triggers, {}, boxes, layout, options);
    }

    // Each box is measured from the centre of the entity that its trigger follows.
    template <class Boxes>
    Status set_trigger_boxes_around(Batch<Observer> triggers, Batch<Entity> entities, const Boxes &boxes, Layout layout, const Query &options = {}) const {
        if (!fits("boxes", detail::shapes(boxes), triggers.count)) return refused;
        ambit_boxes shapes = detail::boxes(detail::shapes(boxes), layout, options.realms);
        shapes.flags = options.any_order ? AMBIT_BOX_ANY_ORDER : 0;
        return place(ambit_trigger_set_boxes, triggers, shapes, options, entities);
    }

    // Rules

    Status set_owners(Batch<Entity> entities, Batch<Observer> observers, Skipped *skipped = nullptr) const {
        return set(ambit_interest_set_owners, entities, observers, skipped);
    }

    Status set_teams(Batch<Entity> entities, Batch<std::uint64_t> teams, Skipped *skipped = nullptr) const {
        return set(ambit_interest_set_teams, entities, teams, skipped);
    }

    Status set_allies(Batch<Entity> entities, Batch<std::uint64_t> allies, Skipped *skipped = nullptr) const {
        return set(ambit_interest_set_allies, entities, allies, skipped);
    }

    Status set_parents(Batch<Entity> entities, Batch<Entity> parents, Skipped *skipped = nullptr) const {
        return set(ambit_interest_set_parents, entities, parents, skipped);
    }

    Status set_ranges(Batch<Entity> entities, Batch<double> ranges, Skipped *skipped = nullptr) const {
        return set(ambit_interest_set_ranges, entities, ranges, skipped);
    }

    Status set_weights(Batch<Entity> entities, Batch<double> weights, Skipped *skipped = nullptr) const {
        return set(ambit_interest_set_weights, entities, weights, skipped);
    }

    // Each entity sees so far for some teams. A mask of 0 takes its sight away.
    Status set_sight(Batch<Entity> entities, Batch<double> radii, Batch<std::uint64_t> teams, Skipped *skipped = nullptr) const {
        if (!fits("radii", radii, entities.count) || !fits("teams", teams, entities.count)) return refused;
        return Caller::on(entities, skipped, [&](auto first, auto count, auto flags) {
            return ambit_interest_set_sight(world_, id_, first, count, radii.first(), radii.stride, teams.first(), teams.stride, flags);
        });
    }

    Status set_global(Batch<Entity> entities, Batch<bool> is_global, Skipped *skipped = nullptr) const {
        return set(ambit_interest_set_global, entities, is_global, skipped);
    }

    Status set_private(Batch<Entity> entities, Batch<bool> is_private, Skipped *skipped = nullptr) const {
        return set(ambit_interest_set_private, entities, is_private, skipped);
    }

    Status set_attached(Batch<Entity> entities, Batch<bool> is_attached, Skipped *skipped = nullptr) const {
        return set(ambit_interest_set_attached, entities, is_attached, skipped);
    }

    Status set_overrides(Batch<Entity> entities, Batch<Observer> observers, Override mode, Skipped *skipped = nullptr) const {
        if (!fits("observers", observers, entities.count)) return refused;
        return Caller::on(entities, skipped, [&](auto first, auto count, auto flags) {
            return ambit_interest_set_overrides(world_, id_, raw(mode), first, count, observers.first(), observers.stride, flags);
        });
    }

    // `settings` is AMBIT_SETTING_RANGE, AMBIT_SETTING_OWNER or both.
    Status unset(Batch<Entity> entities, std::uint32_t settings, Skipped *skipped = nullptr) const {
        return Caller::on(entities, skipped, [&](auto... rest) { return ambit_interest_unset(world_, id_, settings, rest...); });
    }

    // Reading back the settings

    ambit_interest_desc describe() const { return described<ambit_interest_desc>(ambit_interest_describe, id_); }
    ambit_observer_settings describe(Observer observer) const { return described<ambit_observer_settings>(ambit_observer_describe, id_, observer); }

    // The radius and the hysteresis.
    std::pair<double, double> radius() const {
        std::pair<double, double> both{};
        call(ambit_interest_get_radius, id_, &both.first, &both.second);
        return both;
    }

    Rules rules(Entity entity) const {
        Rules it{};
        std::uint32_t has = 0;
        std::uint8_t is[3] = {};
        Observer owner = 0;
        double range = 0;
        const ambit_entity_settings wanted{sizeof wanted, 0, &has, &owner, &it.teams, detail::c(&it.parent), is, &range,
                                           is + 1, is + 2, &it.allies, &it.weight, &it.sight_radius, &it.sight_teams};
        call(ambit_interest_get_settings, id_, detail::c(&entity), 1, &wanted, nullptr);
        if (has & AMBIT_SETTING_OWNER) it.owner = owner;
        if (has & AMBIT_SETTING_RANGE) it.range = range;
        it.is_global = is[0], it.is_private = is[1], it.is_attached = is[2];
        return it;
    }

private:
    template <class Work>
    static Status each(const Batch<Observer> &observers, Work work) {
        const detail::Packed<Observer> all(observers);
        return work(all.first, all.count);
    }

    template <class Function>
    Status list(Function function, Batch<Observer> observers, detail::Lists &out) const {
        return each(observers, [&](auto first, auto count) { return fill(out, count, [&](auto *it) { return function(world_, id_, first, count, it); }); });
    }

    template <class Native, class T>
    Status set(std::int32_t (*function)(ambit_world *, ambit_interest, const Observer *, std::uint32_t, const Native *, std::uint32_t),
               Batch<Observer> observers, Batch<T> values) const {
        static_assert(sizeof(Native) == sizeof(T));
        if (!fits("the setting", values, observers.count)) return refused;
        return each(observers, [&](auto... all) { return call(function, id_, all..., reinterpret_cast<const Native *>(values.first()), values.stride); });
    }

    template <class Native, class T>
    Status set(std::int32_t (*function)(ambit_world *, ambit_interest, const ambit_entity *, std::uint32_t, const Native *, std::uint32_t, std::uint8_t *),
               Batch<Entity> entities, Batch<T> values, Skipped *skipped) const {
        static_assert(sizeof(Native) == sizeof(T));
        if (!fits("the setting", values, entities.count)) return refused;
        return Caller::on(entities, skipped, [&](auto first, auto count, auto flags) {
            return function(world_, id_, first, count, reinterpret_cast<const Native *>(values.first()), values.stride, flags);
        });
    }

    template <class Function, class Shapes>
    Status place(Function function, Batch<Observer> triggers, Shapes shapes, const Query &options, const Batch<Entity> &followed = {}) const {
        if (!fits("realms", options.realms, triggers.count) || !fits("entities", followed, triggers.count)) return refused;
        if (options.ranges.stride || options.least_ranges.stride || options.least_range != 0)
            return fail(refused.code, "within and beyond are for nearest queries, not triggers");
        if (options.flags || options.directions.stride || !options.ignored.is_absent() || !options.filter_indices.is_absent())
            return fail(refused.code, "a trigger has no cone, no tick, no entity to ignore and one filter");
        const ambit_filter filter = options.filter ? options.filter->native() : detail::sized<ambit_filter>();
        shapes.count = triggers.count, shapes.ignored_axis = raw(options.ignored_axis);
        if (options.filter) shapes.flags |= AMBIT_CLEAR_FILTER;
        auto more = detail::sized<ambit_query_options>();
        more.askers = detail::c(followed.first()), more.asker_stride = followed.stride, more.sweep = options.sweep;
        shapes.options = &more;
        return each(triggers, [&](auto first, auto) { return call(function, id_, first, &shapes, &filter); });
    }

    ambit_interest id_ = 0;
};

}  // namespace AMBIT_FLAVOUR
}  // namespace ambit

#endif
