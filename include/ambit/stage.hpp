// The shared calls: those that threads can make at once, each on a stage of its own.
#ifndef AMBIT_STAGE_HPP
#define AMBIT_STAGE_HPP

#include "caller.hpp"
#include "options.hpp"
#include "selection.hpp"

namespace ambit {

struct Description {
    std::uint64_t user_id;
    Archetype archetype;
    Realm realm;
    Tag partition;
};

inline namespace AMBIT_FLAVOUR {

class World;

// From World::create_stage. A world is one too.
class Stage : public Caller {
public:
    Stage() = default;

    // It would outlive the world.
    Stage(const World &&) = delete;

    Status set_job(std::uint64_t job) const { return call(ambit_stage_set_job, job); }

    // Components

    template <class T>
    Status write(Component<T> component, Batch<Entity> entities, detail::Given<Batch<T>> values, Skipped *skipped = nullptr) const {
        if (!fits("values", values, entities.count)) return refused;
        return on(entities, skipped, [&](auto first, auto count, auto flags) {
            return ambit_component_write(world_, component.value, first, count, values.first(), values.stride, flags);
        });
    }

    // With a tick, from the component's history.
    template <class T>
    Status read(Component<T> component, Batch<Entity> entities, detail::Given<Strided<T>> values,
                std::optional<std::uint64_t> tick = {}, Skipped *skipped = nullptr) const {
        if (!fits("values", values, entities.count)) return refused;
        return on(entities, skipped, [&](auto first, auto count, auto flags) {
            return tick ? ambit_history_read(world_, component.value, *tick, first, count, values.first, values.stride, flags)
                        : ambit_component_read(world_, component.value, first, count, values.first, values.stride, flags);
        });
    }

    template <class T>
    T get(Component<T> component, Entity entity, std::optional<std::uint64_t> tick = {}) const {
        T value{};
        read(component, entity, Span<T>(&value, 1), tick);
        return value;
    }

    Status list_changed(Id component, std::uint64_t tick, detail::Lists &out) const {
        return fill(out, 1, [&](auto *it) { return ambit_history_list_changed(world_, component.value, tick, it); });
    }

    // Entities

    Status spawn_reserved(Archetype archetype, Batch<Entity> entities, std::initializer_list<Column> columns = {}, const Spawn &options = {}) const {
        const detail::Packed<Entity> all(entities);
        return spawn_with(ambit_entity_spawn_reserved, archetype, detail::c(all.first), all.count, columns, options);
    }

    Status despawn(Batch<Entity> entities, Skipped *skipped = nullptr) const {
        return on(entities, skipped, [&](auto... rest) { return ambit_entity_despawn(world_, rest...); });
    }

    Status move_to(Tag partition, Batch<Entity> entities, Skipped *skipped = nullptr) const { return request(ambit_partition_move, partition, entities, skipped); }
    Status move_to(Realm realm, Batch<Entity> entities, Skipped *skipped = nullptr) const { return request(ambit_realm_move, realm, entities, skipped); }
    Status add_to(Set set, Batch<Entity> entities, Skipped *skipped = nullptr) const { return request(ambit_set_add, set, entities, skipped); }
    Status remove_from(Set set, Batch<Entity> entities, Skipped *skipped = nullptr) const { return request(ambit_set_remove, set, entities, skipped); }
    Status clear(Set set) const { return call(ambit_set_clear, raw(set)); }

    Status change(Batch<Entity> entities, const Change &what, Skipped *skipped = nullptr) const {
        Columns columns;
        if (!take(columns, what.columns, entities.count)) return refused;
        auto desc = detail::sized<ambit_change_desc>();
        desc.archetype = raw(what.archetype);
        desc.remove = detail::c(what.removed.data()), desc.remove_count = detail::count32(what.removed.size());
        desc.add = detail::c(what.added.data()), desc.add_count = detail::count32(what.added.size());
        desc.columns = columns.first, desc.column_count = detail::count32(what.columns.size());
        desc.partitions = detail::c(what.partitions.data()), desc.partition_count = detail::count32(what.partitions.size());
        return on(entities, skipped, [&](auto... rest) { return ambit_entity_change(world_, &desc, rest...); });
    }

    template <class T>
    Status add(Component<T> component, Batch<Entity> entities, detail::Given<Batch<T>> values, Skipped *skipped = nullptr) const {
        return change(entities, Change().set({component.from(detail::view_of(values))}), skipped);
    }

    Status add(Id component_or_tag, Batch<Entity> entities, Skipped *skipped = nullptr) const { return change(entities, Change().add({component_or_tag}), skipped); }
    Status remove(Id component_or_tag, Batch<Entity> entities, Skipped *skipped = nullptr) const { return change(entities, Change().remove({component_or_tag}), skipped); }

    // Nothing if the entity is dead. The partition is that of one dimension.
    std::optional<Description> describe(Entity entity, std::uint32_t dimension = 0) const {
        std::uint64_t user_id = 0;
        ambit_id archetype = 0, realm = 0, partition = 0;
        std::uint8_t is_dead = 1;
        const ambit_descriptions wanted{sizeof wanted, dimension, &user_id, &archetype, &realm, &partition};
        if (!call(ambit_entity_describe, detail::c(&entity), 1, &wanted, &is_dead) || is_dead) return {};
        return Description{user_id, Archetype{archetype}, Realm{realm}, Tag{partition}};
    }

    bool is_alive(Entity entity) const { return describe(entity).has_value(); }

    // `matches` is resized, and has 1 for each entity that passes.
    Status test(const Filter &filter, Batch<Entity> entities, std::vector<std::uint8_t> &matches, Skipped *skipped = nullptr) const {
        const ambit_filter passes = filter.native();
        return on(entities, skipped, [&](auto first, auto count, auto flags) {
            return ambit_entity_test(world_, &passes, first, count, detail::flags(&matches, count), flags);
        });
    }

    Status list_invalid(detail::Lists &out) const { return fill(out, 1, [&](auto *it) { return ambit_entity_list_invalid(world_, it); }); }

    // `kind` is one AMBIT_EVENT_ value.
    Events events(std::uint32_t kind) const { return {{}, described<ambit_events>(ambit_events_get, kind)}; }

    // Selections

    template <class... T>
    const Selection<T...> &chunks(Selection<T...> &selection) const {
        check(selection.describe([&](auto *desc) { return selection.fetch([&](auto *out) { return ambit_selection_get_chunks(world_, desc, out); }); }));
        return selection;
    }

    template <class... T>
    Status list(const Selection<T...> &selection, detail::Lists &out) const {
        return selection.describe([&](auto *desc) { return fill(out, 1, [&](auto *it) { return ambit_selection_list(world_, desc, it); }); });
    }

    Status list(const Filter &filter, detail::Lists &out) const { return list(Selection<>(filter), out); }

    // Queries. Their shapes are a contiguous range, a `field` or one value, whose type gives the format.

    template <class Centres>
    Status query_radius(const Centres &centres, detail::LengthsFor<Centres> radius, detail::Lists &out, const Query &options = {}) const {
        ambit_spheres shapes = detail::spheres(detail::shapes(centres), radius, options.realms);
        shapes.ignored_axis = raw(options.ignored_axis);
        empty(out);
        if (!fits("radius", radius.each, shapes.count)) return refused;
        return query(shapes, options, out, [&](auto... rest) { return ambit_query_radius(world_, &shapes, rest...); });
    }

    // As `query_radius`, from the centre of each entity and in its realm. Each leaves itself out.
    template <class Radius>
    Status query_radius_around(const Batch<Entity> &askers, const Radius &radius, detail::Lists &out, const Query &options = {}) const {
        auto shapes = detail::sized<ambit_spheres>();
        shapes.count = askers.count, shapes.format = options.format_or(AMBIT_FORMAT_FLOAT3), shapes.ignored_axis = raw(options.ignored_axis);
        shapes.realms = detail::c(options.realms.first());
        empty(out);
        if constexpr (std::is_arithmetic_v<Radius>) shapes.radius = double(radius);
        else {
            const auto each = detail::shapes(radius);
            const std::uint32_t own = VectorOf<detail::Shape<Radius>, 3>::format;
            shapes.format = options.format_or(own), shapes.radii = each.first(), shapes.radius_stride = each.stride;
            if (!fits("radius", each, shapes.count)) return refused;
            if (is_double(own) != is_double(shapes.format)) return fail(refused.code, "radius must have the precision of the options");
        }
        return query(shapes, options, out, [&](auto... rest) { return ambit_query_radius(world_, &shapes, rest...); }, askers);
    }

    template <class Boxes>
    Status query_box(const Boxes &boxes, Layout layout, detail::Lists &out, const Query &options = {}) const {
        ambit_boxes shapes = detail::boxes(detail::shapes(boxes), layout, options.realms);
        shapes.ignored_axis = raw(options.ignored_axis), shapes.flags = options.any_order ? AMBIT_BOX_ANY_ORDER : 0;
        return query(shapes, options, out, [&](auto... rest) { return ambit_query_box(world_, &shapes, rest...); });
    }

    template <class Origins>
    Status query_ray(const Origins &origins, Batch<detail::Shape<Origins>> directions, detail::LengthsFor<Origins> length, detail::Lists &out,
                     const Query &options = {}, RayMode mode = RayMode::first, detail::LengthsFor<Origins> radius = {}) const {
        return cast(detail::shapes(origins), directions, length, radius, 0, mode, out, options);
    }

    // Casts rays between two ends. Equal ends test for overlap.
    template <class Origins>
    Status query_segment(const Origins &origins, Batch<detail::Shape<Origins>> ends, detail::Lists &out, const Query &options = {},
                         RayMode mode = RayMode::first, detail::LengthsFor<Origins> radius = {}) const {
        return cast(detail::shapes(origins), ends, detail::LengthsFor<Origins>{}, radius, AMBIT_RAYS_TO_ENDS, mode, out, options);
    }

    template <class Planes>
    Status query_frustum(const Planes &planes, std::uint32_t planes_each, detail::Lists &out, const Query &options = {}) const {
        using Numbers = detail::Numbers<std::remove_const_t<detail::Element<const Planes>>>;
        static_assert(Numbers::count == 4 && sizeof *std::data(planes) == 4 * sizeof(typename Numbers::Scalar), "a plane is four floats or doubles");
        empty(out);
        if (planes_each == 0 || std::size(planes) % planes_each) return fail(refused.code, "planes does not make whole frusta of planes_each");
        if (options.ignored_axis != Axis::none) return fail(refused.code, "a frustum cannot ignore an axis");
        auto shapes = detail::sized<ambit_frusta>();
        shapes.count = detail::count32(std::size(planes) / planes_each), shapes.format = VectorOf<typename Numbers::Scalar, 3>::format;
        shapes.planes = std::data(planes), shapes.plane_count = planes_each;
        shapes.realms = detail::c(options.realms.first()), shapes.realm_stride = options.realms.stride;
        return query(shapes, options, out, [&](auto... rest) { return ambit_query_frustum(world_, &shapes, rest...); });
    }

    template <class Points>
    Status query_nearest(const Points &points, std::uint32_t k, detail::Lists &out, const Query &options = {}, double range = unlimited) const {
        ambit_points shapes = detail::points(detail::shapes(points), options.realms);
        shapes.ignored_axis = raw(options.ignored_axis);
        return query(shapes, options, out, [&](auto... rest) { return ambit_query_nearest(world_, &shapes, k, range, rest...); });
    }

    // As `query_nearest`, from the centre of each entity and in its realm. Each leaves itself out.
    Status query_nearest_to(const Batch<Entity> &askers, std::uint32_t k, detail::Lists &out, const Query &options = {}, double range = unlimited) const {
        auto shapes = detail::sized<ambit_points>();
        shapes.count = askers.count, shapes.format = options.format_or(AMBIT_FORMAT_FLOAT3), shapes.ignored_axis = raw(options.ignored_axis);
        shapes.realms = detail::c(options.realms.first());
        return query(shapes, options, out, [&](auto... rest) { return ambit_query_nearest(world_, &shapes, k, range, rest...); }, askers);
    }

    template <class V, class... Have>
    Status query_pairs(double distance, Pairs<V, Have...> &pairs, const PairQuery &options = {}) const {
        for (detail::PairArrays &out = pairs.arrays;;) {
            out.distances.grow(out.first.capacity), pairs.offsets.resize(out.first.capacity);
            auto it = detail::sized<ambit_pairs>();
            it.capacity = out.first.capacity, it.distances = out.distances.first();
            it.offset_format = format_of<V>(), it.offsets = pairs.offsets.data();
            it.first_entities = detail::c(out.first.entities.first()), it.first_user_ids = out.first.user_ids.first();
            it.second_entities = detail::c(out.second.entities.first()), it.second_user_ids = out.second.user_ids.first();
            it.first_columns = out.first.lend_columns(), it.second_columns = out.second.lend_columns();
            it.first_column_count = it.second_column_count = detail::count32(out.first.columns.size());
            const std::int32_t status = options.describe(distance, [&](auto *desc) { return ambit_query_pairs(world_, desc, &it); });
            if (status == AMBIT_ERROR_TOO_SMALL && out.first.grow(it.total) && out.second.grow(it.total)) continue;
            out.total = status < 0 ? 0 : it.total;
            return check(status);
        }
    }

    // `matrix` is the first of 16 numbers, as `&view_projection[0][0]` is in GLM.
    template <class Number>
    std::array<Plane<Number>, 6> frustum_from_matrix(const Number *matrix, Depth depth) const {
        std::array<Plane<Number>, 6> planes{};
        call(ambit_frustum_from_matrix, matrix, VectorOf<Number, 3>::format, raw(depth), planes.data());
        return planes;
    }

    // Reflection. What a descriptor points to lasts until the next such call on this stage.

    // Nothing if there is no such name. A component of another size is an error.
    template <class T>
    std::optional<Component<T>> find_component(const std::string &name) const {
        const auto id = find<Component<T>>(AMBIT_KIND_COMPONENT, name);
        if (!id || describe(*id).size == sizeof(T)) return id;
        return fail(refused.code, "the component '" + name + "' does not have the size of this type"), std::nullopt;
    }

    std::optional<Tag> find_tag(const std::string &name) const { return find<Tag>(AMBIT_KIND_TAG, name); }
    std::optional<Set> find_set(const std::string &name) const { return find<Set>(AMBIT_KIND_SET, name); }
    std::optional<Archetype> find_archetype(const std::string &name) const { return find<Archetype>(AMBIT_KIND_ARCHETYPE, name); }

    std::string name_of(Id id) const {
        const char *name = received<const char *>(nullptr, ambit_name_get, id.value);
        return name ? name : "";
    }

    // `kind` is an AMBIT_KIND_ value.
    std::vector<ambit_id> ids(std::uint32_t kind) const {
        std::vector<ambit_id> all;
        fill<ambit_ids>([&](auto &it, auto count) { all.resize(count), it.ids = all.data(); },
                        [&](auto *it) { return ambit_world_list_ids(world_, kind, it); });
        return all;
    }

    template <class T>
    ambit_component_desc describe(Component<T> component) const { return described<ambit_component_desc>(ambit_component_describe, component.value); }
    ambit_archetype_desc describe(Archetype archetype) const { return described<ambit_archetype_desc>(ambit_archetype_describe, raw(archetype)); }
    ambit_grid_desc describe(Realm realm) const { return described<ambit_grid_desc>(ambit_realm_describe, raw(realm)); }
    ambit_tiers_desc describe_tiers() const { return described<ambit_tiers_desc>(ambit_tiers_describe); }
    ambit_points describe_tier_viewpoints() const { return described<ambit_points>(ambit_tiers_describe_viewpoints); }
    Sleep sleep_of(Realm realm) const { return Sleep{received(0u, ambit_realm_get_sleep, raw(realm))}; }

    // The boxes, and the tier of each.
    std::pair<ambit_boxes, const std::uint32_t *> describe_tier_paint() const {
        auto boxes = detail::sized<ambit_boxes>();
        const auto *tiers = received<const std::uint32_t *>(nullptr, ambit_tiers_describe_paint, &boxes);
        return {boxes, tiers};
    }

protected:
    friend class World;

    // Most calls have a few columns, which need no allocation.
    struct Columns {
        ambit_column few[16], *first = few;
        std::vector<ambit_column> many;
    };

    bool take(Columns &out, Span<const Column> columns, std::uint32_t count) const {
        if (columns.size() > std::size(out.few)) out.many.resize(columns.size()), out.first = out.many.data();
        ambit_column *next = out.first;
        for (const Column &column : columns) {
            if (!fits("a column", column.values, count)) return false;
            *next++ = {column.component, column.values.stride, column.values.data()};
        }
        return true;
    }

    template <class Function, class Handles>
    Status spawn_with(Function function, Archetype archetype, Handles entities, std::uint32_t count, Span<const Column> values, const Spawn &options) const {
        Columns columns;
        if (!take(columns, values, count) || !fits("user_ids", options.user_ids, count)) return refused;
        auto desc = detail::sized<ambit_spawn_desc>();
        desc.archetype = raw(archetype), desc.realm = raw(options.realm);
        desc.columns = columns.first, desc.column_count = detail::count32(values.size());
        desc.partitions = detail::c(options.partitions.data()), desc.partition_count = detail::count32(options.partitions.size());
        desc.user_ids = options.user_ids.first(), desc.user_id_stride = options.user_ids.stride;
        return call(function, &desc, entities, count);
    }

private:
    template <class Function, class Target>
    Status request(Function function, Target target, Batch<Entity> entities, Skipped *skipped) const {
        return on(entities, skipped, [&](auto... rest) { return function(world_, raw(target), rest...); });
    }

    template <class Found>
    std::optional<Found> find(std::uint32_t kind, const std::string &name) const {
        ambit_id id = 0;
        const std::int32_t status = ambit_name_find(world_, kind, name.c_str(), &id);
        if (status == AMBIT_ERROR_UNKNOWN || !check(status)) return {};
        return Found{id};
    }

    static bool is_double(std::uint32_t format) { return format == AMBIT_FORMAT_DOUBLE2 || format == AMBIT_FORMAT_DOUBLE3; }

    template <class V, class Number>
    Status cast(const Batch<V> &from, const Batch<V> &directions, const Lengths<Number> &length, const Lengths<Number> &radius, std::uint32_t flags,
                RayMode mode, detail::Lists &out, const Query &options) const {
        auto shapes = detail::sized<ambit_rays>();
        shapes.count = from.is_single() ? directions.count : from.count, shapes.format = format_of<V>(), shapes.flags = flags;
        shapes.origins = from.first(), shapes.origin_stride = from.stride;
        shapes.directions = directions.first(), shapes.direction_stride = directions.stride;
        shapes.length = length.all, shapes.lengths = length.each.first(), shapes.length_stride = length.each.stride;
        shapes.radius = radius.all, shapes.radii = radius.each.first(), shapes.radius_stride = radius.each.stride;
        shapes.realms = detail::c(options.realms.first()), shapes.realm_stride = options.realms.stride;
        shapes.ignored_axis = raw(options.ignored_axis);
        empty(out);
        if (!fits("directions", directions, shapes.count) || !fits("length", length.each, shapes.count) || !fits("radius", radius.each, shapes.count)) return refused;
        return query(shapes, options, out, [&](auto... rest) { return ambit_query_ray(world_, &shapes, raw(mode), rest...); });
    }

    template <class Shapes, class Ask>
    Status query(Shapes &shapes, const Query &options, detail::Lists &out, Ask ask, const Batch<Entity> &askers = {}) const {
        const std::uint32_t count = shapes.count;
        empty(out);
        if (options.ignored_each == 0 || options.ignored_each > AMBIT_MAX_IGNORED) return fail(refused.code, "ignoring needs from 1 to AMBIT_MAX_IGNORED for each");
        const std::uint32_t ignored_count = detail::count32(std::size_t(std::min<std::uint32_t>(count, AMBIT_MAX_BATCH + 1)) * options.ignored_each);
        if (!fits("realms", options.realms, count) || !fits("ignored", options.ignored, ignored_count) || !fits("ticks", options.ticks, count) ||
            !fits("filter_indices", options.filter_indices, count) || !fits("directions", options.directions, count) ||
            !fits("half_angles", options.half_angles, count) || !fits("fractions", options.fractions, count) ||
            !fits("within", options.ranges, count) || !fits("beyond", options.least_ranges, count))
            return refused;
        bool is_mismatched = options.directions.stride && options.directions.format != shapes.format;
        for (const Query::Formatted *numbers : {&options.fractions, &options.ranges, &options.least_ranges})
            is_mismatched |= numbers->stride && is_double(shapes.format) != is_double(numbers->format);
        if (is_mismatched) return fail(refused.code, "cones, ranges and fractions must have the format of the queries");
        if (ignored_count > AMBIT_MAX_BATCH && !options.ignored.is_absent()) return fail(refused.code, "ignored has more than AMBIT_MAX_BATCH entities");
        if (!options.filter_indices.is_absent() && options.filters.count == 0 && count > 0) return fail(refused.code, "each_by has no filters to choose from");
        if (options.ticks.is_absent() && (options.fraction != 0 || !options.fractions.is_absent())) return fail(refused.code, "between needs at");
        if (options.sweep != 0) return fail(refused.code, "swept is for triggers only");

        const Batch<Filter> filters = options.filters;
        std::vector<ambit_filter> choices;
        std::vector<const ambit_filter *> pointers;
        for (std::size_t i = 0; i < filters.count; ++i) choices.push_back(filters[i].native());
        for (const ambit_filter &choice : choices) pointers.push_back(&choice);
        auto more = detail::sized<ambit_query_options>();
        more.flags = options.flags, more.half_angle = options.half_angle, more.fraction = options.fraction, more.jump = options.jump;
        more.filters = pointers.data(), more.filter_count = detail::count32(pointers.size());
        more.filter_indices = options.filter_indices.first(), more.filter_index_stride = options.filter_indices.stride;
        more.directions = options.directions.data(), more.direction_stride = options.directions.stride;
        more.half_angles = options.half_angles.data(), more.half_angle_stride = options.half_angles.stride;
        more.fractions = options.fractions.data(), more.fraction_stride = options.fractions.stride;
        more.ticks = options.ticks.first(), more.tick_stride = options.ticks.stride;
        more.askers = detail::c(askers.first()), more.asker_stride = askers.stride, more.ignore_count = options.ignored_each;
        more.ranges = options.ranges.data(), more.range_stride = options.ranges.stride;
        more.least_range = options.least_range, more.least_ranges = options.least_ranges.data(), more.least_range_stride = options.least_ranges.stride;
        const bool has_ranges = more.ranges || more.least_ranges || more.least_range != 0;
        if (more.flags || more.filter_count || more.directions || more.jump != 0 || more.askers || more.ignore_count > 1 || has_ranges) shapes.options = &more;

        const ambit_filter filter = options.filter ? options.filter->native() : ambit_filter{};
        const detail::Packed<Entity> ignored(options.ignored, ignored_count);
        return fill(out, count, [&](auto *it) { return ask(options.filter ? &filter : nullptr, detail::c(ignored.first), it); });
    }
};

}  // namespace AMBIT_FLAVOUR
}  // namespace ambit

#endif
