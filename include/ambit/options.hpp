// The options of calls. Each setter of a builder has a twin for temporaries, as those of Filter have.
#ifndef AMBIT_OPTIONS_HPP
#define AMBIT_OPTIONS_HPP

#include <limits>
#include <optional>
#include <utility>

#include "geometry.hpp"

namespace ambit {

inline constexpr double unlimited = std::numeric_limits<double>::infinity();

enum class RayMode : std::uint32_t { first = AMBIT_RAY_FIRST, any = AMBIT_RAY_ANY, all = AMBIT_RAY_ALL };
enum class Depth : std::uint32_t { minus_one_to_one = AMBIT_DEPTH_MINUS_ONE_TO_ONE, zero_to_one = AMBIT_DEPTH_ZERO_TO_ONE };
enum class Override : std::uint32_t { none = AMBIT_OVERRIDE_NONE, show = AMBIT_OVERRIDE_SHOW, hide = AMBIT_OVERRIDE_HIDE };
enum class Sleep : std::uint32_t { never = AMBIT_SLEEP_NEVER, unwatched = AMBIT_SLEEP_UNWATCHED, always = AMBIT_SLEEP_ALWAYS };

// Makes a component versioned, and keeps that many ticks of it.
struct History {
    constexpr History() = default;
    explicit constexpr History(std::uint32_t length) : ticks(length) {}

    std::uint32_t ticks = 0;
};

// What an archetype's entities hold: `Kind("Unit").point(position).with(health)`.
class Kind {
public:
    explicit Kind(std::string name) : name_(std::move(name)) {}

    // Components and tags.
    template <class... Parts>
    Kind &with(Parts... parts) & { return (add(parts), ...), *this; }

    // Each call adds a dimension.
    Kind &partitions(std::initializer_list<Tag> tags) & {
        dimensions_.insert(dimensions_.end(), tags.size(), dimensions_.empty() ? 0 : dimensions_.back() + 1);
        return partitions_.insert(partitions_.end(), tags), *this;
    }

    Kind &categories(std::uint64_t mask) & { return categories_ = mask, *this; }
    Kind &rarely_moves() & { return mode_ = AMBIT_MODE_STATIC, *this; }

    // The shape is a whole component, or members of one.
    template <class V>
    Kind &point(Component<V> component) & { return shape(component, AMBIT_SHAPE_POINT, format_of<V>(), 0); }

    template <class T, class V>
    Kind &point(Component<T> component, V T::*at) & { return shape(component, AMBIT_SHAPE_POINT, format_of<V>(), offset(at)); }

    template <class V>
    Kind &sphere(Component<V> component, double radius) & { return point(component).fixed(radius); }

    template <class T, class V>
    Kind &sphere(Component<T> component, V T::*centre, double radius) & { return point(component, centre).fixed(radius); }

    template <class T, class V>
    Kind &sphere(Component<T> component, V T::*centre, decltype(detail::scalar<V>()) T::*radius) & {
        shape(component, AMBIT_SHAPE_SPHERE, format_of<V>(), offset(centre));
        return field_->radius_offset = offset(radius), *this;
    }

    template <class B>
    Kind &box(Component<B> component, Layout layout, bool any_order = false) & { return box_at<B>(component, 0, layout, any_order); }

    template <class T, class B>
    Kind &box(Component<T> component, B T::*at, Layout layout, bool any_order = false) & { return box_at<B>(component, offset(at), layout, any_order); }

    template <class... Parts> Kind with(Parts... parts) && { return std::move(with(parts...)); }
    Kind partitions(std::initializer_list<Tag> tags) && { return std::move(partitions(tags)); }
    Kind categories(std::uint64_t mask) && { return std::move(categories(mask)); }
    Kind rarely_moves() && { return std::move(rarely_moves()); }
    template <class... Arguments> Kind point(Arguments... all) && { return std::move(point(all...)); }
    template <class... Arguments> Kind sphere(Arguments... all) && { return std::move(sphere(all...)); }
    template <class... Arguments> Kind box(Arguments... all) && { return std::move(box(all...)); }

    // Calls `use` with the descriptor.
    template <class Use>
    auto describe(Use use) const {
        ambit_field_desc field = field_.value_or(ambit_field_desc{});
        field.mode = mode_;
        auto it = detail::sized<ambit_archetype_desc>();
        it.name = name_.c_str(), it.field = field_ ? &field : nullptr, it.categories = categories_;
        it.components = components_.data(), it.component_count = detail::count32(components_.size());
        it.tags = detail::c(tags_.data()), it.tag_count = detail::count32(tags_.size());
        it.partitions = detail::c(partitions_.data()), it.dimensions = dimensions_.data();
        it.partition_count = detail::count32(partitions_.size());
        return use(&it);
    }

private:
    template <class T, class Member>
    static std::uint32_t offset(Member T::*member) {
        const detail::Blank<T> blank;
        return blank.offset(&((*blank).*member));
    }

    void add(Tag tag) { tags_.push_back(tag); }

    template <class T>
    void add(Component<T> component) {
        for (const ambit_component earlier : components_)
            if (earlier == component.value) return;
        components_.push_back(component.value);
    }

    template <class T>
    Kind &shape(Component<T> component, std::uint32_t kind, std::uint32_t format, std::uint32_t at) {
        field_ = detail::sized<ambit_field_desc>();
        field_->component = component.value, field_->shape = kind, field_->format = format, field_->offset = at;
        return with(component);
    }

    Kind &fixed(double radius) { return field_->shape = AMBIT_SHAPE_FIXED_SPHERE, field_->radius = radius, *this; }

    template <class B, class T>
    Kind &box_at(Component<T> component, std::uint32_t at, Layout layout, bool any_order) {
        const detail::BoxFormat format = detail::box_format<B>();
        shape(component, AMBIT_SHAPE_BOX, format.format, at);
        field_->layout = raw(layout), field_->second_offset = format.second_offset, field_->flags = any_order ? AMBIT_BOX_ANY_ORDER : 0;
        return *this;
    }

    std::string name_;
    std::vector<ambit_component> components_;
    std::vector<Tag> tags_, partitions_;
    std::vector<std::uint32_t> dimensions_;
    std::optional<ambit_field_desc> field_;
    std::uint64_t categories_ = 0;
    std::uint32_t mode_ = 0;
};

// What a spawn can add: `Spawn().ids(numbers).in(realm)`. Partitions add up over several calls.
struct Spawn {
    Batch<std::uint64_t> user_ids;
    Realm realm{};
    detail::ShortList<Tag> partitions;

    Spawn &ids(const Batch<std::uint64_t> &values) & { return user_ids = values, *this; }
    Spawn &in(Realm place) & { return realm = place, *this; }

    Spawn &in(const Batch<Tag> &tags) & {
        for (std::size_t i = 0; i < tags.count; ++i) partitions.push_back_if_new(tags[i]);
        return *this;
    }

    Spawn ids(const Batch<std::uint64_t> &values) && { return ids(values); }
    Spawn in(Realm place) && { return in(place); }
    Spawn in(const Batch<Tag> &tags) && { return in(tags); }
};

// These apply in their order here. The lists add up over several calls, and a component keeps the values that were set last.
struct Change {
    Archetype archetype{};
    detail::ShortList<Id> removed, added;
    detail::ShortList<Column> columns;
    detail::ShortList<Tag> partitions;

    Change &convert_to(Archetype other) & { return archetype = other, *this; }

    Change &remove(std::initializer_list<Id> ids) & {
        for (const Id id : ids) removed.push_back_if_new(id);
        return *this;
    }

    Change &add(std::initializer_list<Id> ids) & {
        for (const Id id : ids) added.push_back_if_new(id);
        return *this;
    }

    Change &set(std::initializer_list<Column> values) & {
        detail::ShortList<Column> all;
        for (const Column &earlier : columns) {
            const auto replaces = [&](const Column &later) { return later.component == earlier.component; };
            if (std::none_of(values.begin(), values.end(), replaces)) all.push_back(earlier);
        }
        for (const Column &later : values) all.push_back(later);
        return columns = all, *this;
    }

    Change &in(const Batch<Tag> &tags) & {
        for (std::size_t i = 0; i < tags.count; ++i) partitions.push_back_if_new(tags[i]);
        return *this;
    }

    Change convert_to(Archetype other) && { return convert_to(other); }
    Change remove(std::initializer_list<Id> ids) && { return remove(ids); }
    Change add(std::initializer_list<Id> ids) && { return add(ids); }
    Change set(std::initializer_list<Column> values) && { return set(values); }
    Change in(const Batch<Tag> &tags) && { return in(tags); }
};

// What any query can add: `Query(filter).ignoring(shooters).at(tick)`. A filter alone converts to one.
// Setting an option again replaces it.
struct Query {
    std::optional<Filter> filter;
    Batch<Realm> realms;
    Batch<Entity> ignored;
    Axis ignored_axis = Axis::none;
    bool any_order = false;
    Strided<const Filter> filters;
    Batch<std::uint32_t> filter_indices;
    Numbers<std::uint64_t> ticks;

    // Arrays whose format the call checks against that of its shapes.
    struct Formatted : detail::Values<> {
        std::uint32_t format = 0;

        Formatted() {}
        Formatted(const detail::Values<> &values, std::uint32_t its_format) : detail::Values<>(values), format(its_format) {}
    } directions, half_angles, fractions, ranges, least_ranges;
    double half_angle = 0, fraction = 0, jump = 0, least_range = 0, sweep = 0;
    std::uint32_t flags = 0, ignored_each = 1;

    Query() {}
    Query(const Filter &passes) : filter(passes) {}

    Query &in(const Batch<Realm> &places) & { return realms = places, *this; }
    // With `each` above 1, so many entities for one query after another.
    Query &ignoring(const Batch<Entity> &entities, std::uint32_t each = 1) & { return ignored = entities, ignored_each = each, *this; }
    // A radius or box query stops at one hit.
    Query &any() & { return flags |= AMBIT_QUERY_ANY, *this; }
    Query &ignoring(Axis axis) & { return ignored_axis = axis, *this; }
    // With `at`: what has moved since, and has no history of that, is found where it is now. Otherwise it is an error.
    Query &present_shapes() & { return flags |= AMBIT_QUERY_PRESENT_SHAPES, *this; }
    // For triggers: what passes right through one enters it too, unless its move is longer than this.
    Query &swept(double longest_move) & { return sweep = longest_move, *this; }
    Query &corners_in_any_order() & { return any_order = true, *this; }
    Query &each_by(const Strided<const Filter> &choices, const Batch<std::uint32_t> &indices) & { return filters = choices, filter_indices = indices, *this; }
    Query &each_by(std::initializer_list<Filter> choices, const Batch<std::uint32_t> &indices) & { return each_by(std::vector<Filter>(choices), indices); }
    Query &at(const Numbers<std::uint64_t> &tick) & { return flags |= AMBIT_QUERY_PAST, ticks = tick, *this; }

    // How far towards the next tick, for all or for each, and how far a shape can go in a tick without having jumped.
    template <class Fractions>
    Query &between(Fractions &&parts, double longest_step) & {
        one_or_each(std::forward<Fractions>(parts), fraction, fractions);
        return jump = longest_step, *this;
    }

    // A range for each nearest query.
    template <class Ranges>
    Query &within(Ranges &&each) & {
        static_assert(!std::is_arithmetic_v<std::remove_reference_t<Ranges>>, "one range for all is the last argument of the query");
        return ranges = scalars(Batch<detail::Shape<Ranges>>(std::forward<Ranges>(each))), *this;
    }

    // A least range for all nearest queries, or for each.
    template <class Ranges>
    Query &beyond(Ranges &&least) & { return one_or_each(std::forward<Ranges>(least), least_range, least_ranges), *this; }

    // The format of queries that have no vectors of their own.
    std::uint32_t format_or(std::uint32_t fallback) const {
        for (const Formatted *array : {&directions, &ranges, &least_ranges, &fractions})
            if (!array->is_absent()) return array->format;
        return fallback;
    }

    template <class Directions>
    Query &cones(Directions &&facing, const detail::LengthsFor<Directions> &half_angles_in_radians) & {
        using V = detail::Shape<Directions>;
        directions = {Batch<V>(std::forward<Directions>(facing)), format_of<V>()};
        return half_angle = half_angles_in_radians.all, half_angles = scalars(half_angles_in_radians.each), *this;
    }

    Query in(const Batch<Realm> &places) && { return in(places); }
    Query ignoring(const Batch<Entity> &entities, std::uint32_t each = 1) && { return ignoring(entities, each); }
    Query any() && { return any(); }
    Query ignoring(Axis axis) && { return ignoring(axis); }
    Query present_shapes() && { return present_shapes(); }
    Query swept(double longest_move) && { return swept(longest_move); }
    Query corners_in_any_order() && { return corners_in_any_order(); }
    Query each_by(const Strided<const Filter> &choices, const Batch<std::uint32_t> &indices) && { return each_by(choices, indices); }
    Query each_by(std::initializer_list<Filter> choices, const Batch<std::uint32_t> &indices) && { return each_by(choices, indices); }
    Query at(const Numbers<std::uint64_t> &tick) && { return at(tick); }

    template <class Fractions>
    Query between(Fractions &&parts, double longest_step) && { return between(std::forward<Fractions>(parts), longest_step); }

    template <class Ranges>
    Query within(Ranges &&each) && { return within(std::forward<Ranges>(each)); }

    template <class Ranges>
    Query beyond(Ranges &&least) && { return beyond(std::forward<Ranges>(least)); }

    template <class Directions>
    Query cones(Directions &&facing, const detail::LengthsFor<Directions> &half_angles_in_radians) && {
        return cones(std::forward<Directions>(facing), half_angles_in_radians);
    }

private:
    template <class Number>
    static Formatted scalars(const Batch<Number> &values) { return {values, VectorOf<Number, 3>::format}; }

    template <class Values>
    static void one_or_each(Values &&values, double &one, Formatted &each) {
        if constexpr (std::is_arithmetic_v<std::remove_reference_t<Values>>) one = double(values), each = {};
        else one = 0, each = scalars(Batch<detail::Shape<Values>>(std::forward<Values>(values)));
    }
};

struct PairQuery {
    Filter first;
    std::optional<Filter> second;
    Realm realm{};
    Axis ignored_axis = Axis::none;
    bool static_pairs = false;

    // Calls `use` with the descriptor.
    template <class Use>
    auto describe(double distance, Use use) const {
        const ambit_filter first_passes = first.native();
        const ambit_filter second_passes = second ? second->native() : first_passes;
        auto it = detail::sized<ambit_pairs_desc>();
        it.flags = static_pairs ? AMBIT_PAIRS_STATIC : 0;
        it.realm = raw(realm), it.ignored_axis = raw(ignored_axis), it.distance = distance;
        it.first = &first_passes, it.second = second ? &second_passes : nullptr;
        return use(&it);
    }
};

struct UpdateOptions {
    std::vector<Id> components;
    std::vector<std::pair<Archetype, std::uint32_t>> costs;
    std::uint32_t default_cost = 0;  // As in ambit_updates_desc.
    double falloff = 0, owner_factor = 4;
    std::uint32_t owner_only = 0;  // Bit `i` keeps `components[i]` for an entity's owner.
};

struct InterestOptions {
    Filter filter;
    Axis ignored_axis = Axis::none;
    bool viewpointless_see_nothing = false;
    std::uint32_t enter_budget = 0;
    std::vector<std::pair<double, std::uint32_t>> bands;  // Distances and periods.
    std::optional<UpdateOptions> updates;
    std::uint32_t clear = 0;  // `AMBIT_CLEAR_` flags. Without them, `configure` keeps a restriction that is left out.
    bool rewinds = false;     // As AMBIT_INTEREST_REWINDS.
    bool sight = false;       // As AMBIT_INTEREST_SIGHT: fog of war.

    // Calls `use` with the descriptor.
    template <class Use>
    auto describe(Use use) const {
        std::vector<double> distances;
        std::vector<std::uint32_t> periods, archetypes, costs;
        for (const auto &[distance, period] : bands) distances.push_back(distance), periods.push_back(period);
        auto chosen = detail::sized<ambit_updates_desc>();
        if (updates) {
            for (const auto &[archetype, cost] : updates->costs) archetypes.push_back(raw(archetype)), costs.push_back(cost);
            chosen.components = detail::c(updates->components.data()), chosen.component_count = detail::count32(updates->components.size());
            chosen.archetypes = archetypes.data(), chosen.costs = costs.data(), chosen.cost_count = detail::count32(costs.size());
            chosen.default_cost = updates->default_cost, chosen.falloff = updates->falloff, chosen.owner_factor = updates->owner_factor;
            chosen.owner_only = updates->owner_only;
        }
        const ambit_filter passes = filter.native();
        auto it = detail::sized<ambit_interest_desc>();
        it.filter = &passes, it.ignored_axis = raw(ignored_axis), it.enter_budget = enter_budget;
        it.viewpointless = viewpointless_see_nothing ? AMBIT_VIEWPOINTLESS_NONE : AMBIT_VIEWPOINTLESS_ALL;
        it.band_distances = distances.data(), it.band_periods = periods.data(), it.band_count = detail::count32(bands.size());
        it.updates = updates ? &chosen : nullptr;
        it.flags = clear | (rewinds ? AMBIT_INTEREST_REWINDS : 0) | (sight ? AMBIT_INTEREST_SIGHT : 0);
        return use(&it);
    }
};

// The most that each observer gets, for all or for each. What is left out is no limit, and less than 0 is 0.
struct Budget {
    Numbers<std::uint32_t> counts, sizes;

    Budget &count(const Numbers<std::uint32_t> &most) & { return counts = most, *this; }
    Budget &bytes(const Numbers<std::uint32_t> &most) & { return sizes = most, *this; }

    Budget count(const Numbers<std::uint32_t> &most) && { return count(most); }
    Budget bytes(const Numbers<std::uint32_t> &most) && { return bytes(most); }
};

// What has become of a component since some bytes were written, by its name there: `Conversion("Hp").rename("Health")`.
struct Conversion {
    std::string name;
    std::optional<std::string> new_name;
    std::uint32_t how = 0;
    Batch<Entity> entities;
    std::optional<Column> column;

    explicit Conversion(std::string old_name) : name(std::move(old_name)) {}

    Conversion &drop() & { return how |= AMBIT_CONVERT_DROP, *this; }
    Conversion &rename(const std::string &other) & { return new_name = other, *this; }
    // A value of another size keeps its leading bytes, and takes the rest from the default.
    Conversion &keep_bytes() & { return how |= AMBIT_CONVERT_KEEP_BYTES, *this; }
    // New values, from `Component::from`, by the handles that the bytes have.
    Conversion &set(const Batch<Entity> &handles, const Column &values) & { return entities = handles, column = values, *this; }

    Conversion drop() && { return std::move(drop()); }
    Conversion rename(const std::string &other) && { return std::move(rename(other)); }
    Conversion keep_bytes() && { return std::move(keep_bytes()); }
    Conversion set(const Batch<Entity> &handles, const Column &values) && { return std::move(set(handles, values)); }
};

struct Tiers {
    std::vector<std::uint32_t> periods;
    std::vector<double> distances;  // One for each period, or none.
    std::uint32_t default_tier = 0;
    double hysteresis = 0;
};

struct WorldOptions {
    std::uint32_t workers = 1, simd = AMBIT_SIMD_BEST;
    std::uint64_t memory_budget = 0;
    ambit_parallel_for parallel_for = nullptr;
    void *context = nullptr;
};

}  // namespace ambit

#endif
