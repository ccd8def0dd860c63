// The owner of everything, with the exclusive calls.
#ifndef AMBIT_WORLD_HPP
#define AMBIT_WORLD_HPP

#include <list>

#include "contacts.hpp"
#include "interest.hpp"
#include "schedule.hpp"

namespace ambit {

using Bytes = std::vector<std::uint8_t>;

// The handles of an import, side by side.
struct Imported {
    Status status;
    std::vector<Entity> old_entities, new_entities;
};

struct Advice {
    double cell_size = 0;
    std::string text;
};

struct DebugLines {
    std::vector<std::array<double, 6>> ends;
    std::vector<std::uint32_t> colours;
};

inline namespace AMBIT_FLAVOUR {

struct ExportOptions {
    std::vector<Interest> interests;  // With none, all are meant.
    std::vector<Observer> observers;
    bool descendants = false;
};

struct ImportOptions {
    Realm realm{};
    std::vector<Interest> interests;  // `Interest()` leaves one out. With none, they match in the order of their creation.
    bool merge = false;
    Filter filter;
    bool drop_unmatched = false;
    std::vector<std::pair<Realm, Realm>> realms{};  // In place of `realm`: each of the bytes, and the one that it goes to.
    std::vector<Conversion> conversions{};
};

// It can be moved, and what it made stays valid.
class World : public Stage {
public:
    explicit World(const WorldOptions &options = {}) {
        error_ = &errors_.emplace_back();
        char message[256] = "the library is of another release than ambit.h; rebuild with its header";
        auto desc = detail::sized<ambit_world_desc>();
        desc.simd = options.simd, desc.workers = options.workers, desc.memory_budget = options.memory_budget;
        desc.parallel_for = options.parallel_for, desc.context = options.context;
        desc.message = message, desc.message_capacity = sizeof message;
        const std::int32_t status = ambit_abi_version() != AMBIT_ABI_VERSION ? AMBIT_ERROR_VERSION : ambit_world_create(&desc, &world_);
        if (status < 0) fail(status, message);
    }

    explicit World(const Grid &grid, const WorldOptions &options = {}) : World(options) {
        if (!configure_grid(grid)) ambit_world_destroy(std::exchange(world_, nullptr));
    }

    World(World &&other) noexcept { swap(other); }
    World &operator=(World &&other) noexcept { return swap(other), *this; }
    ~World() { ambit_world_destroy(world_); }

    // Without exceptions, whether it was created.
    explicit operator bool() const { return world_ != nullptr; }

    Stage create_stage() & {
        Stage stage;
        stage.error_ = &errors_.emplace_back();
        call(ambit_stage_create, &stage.world_);
        return stage;
    }

    // Registering

    template <class T>
    Component<T> add_component(const std::string &name, History history) const { return add_component<T>(name, T{}, history); }

    template <class T>
    Component<T> add_component(const std::string &name, const T &default_value = {}, History history = {}) const {
        auto desc = detail::sized<ambit_component_desc>();
        desc.name = name.c_str(), desc.size = sizeof(T), desc.alignment = alignof(T), desc.history = history.ticks, desc.default_value = &default_value;
        return {issue(ambit_component_register, &desc)};
    }

    Tag add_tag(const std::string &name) const { return Tag{issue(ambit_tag_register, name.c_str())}; }
    Set add_set(const std::string &name) const { return Set{issue(ambit_set_register, name.c_str())}; }
    Archetype add_archetype(const Kind &kind) const { return Archetype{kind.describe([&](auto *desc) { return issue(ambit_archetype_register, desc); })}; }

    // Entities

    std::vector<Entity> spawn(Archetype archetype, std::size_t count, std::initializer_list<Column> columns = {}, const Spawn &options = {}) const {
        std::vector<Entity> entities(count <= AMBIT_MAX_BATCH ? count : 0);
        if (!spawn_with(ambit_entity_spawn, archetype, detail::c(entities.data()), detail::count32(count), columns, options)) entities.clear();
        return entities;
    }

    // Spawns as many as `entities` has room for.
    Status spawn(Archetype archetype, detail::Borrowed<Entity> entities, std::initializer_list<Column> columns = {}, const Spawn &options = {}) const {
        return spawn_with(ambit_entity_spawn, archetype, detail::c(entities.data()), detail::count32(entities.size()), columns, options);
    }

    Entity spawn_one(Archetype archetype, std::initializer_list<Column> columns = {}, const Spawn &options = {}) const {
        Entity entity{};
        spawn(archetype, Span<Entity>(&entity, 1), columns, options);
        return entity;
    }

    Status reserve(Archetype archetype, detail::Borrowed<Entity> entities) const {
        return call(ambit_entity_reserve, raw(archetype), detail::c(entities.data()), detail::count32(entities.size()));
    }

    Status commit(std::optional<std::uint64_t> tick = {}) const {
        const ambit_commit_desc desc{sizeof desc, AMBIT_COMMIT_TICK, tick.value_or(0)};
        return call(ambit_world_commit, tick ? &desc : nullptr);
    }

    // `kinds` is AMBIT_EVENT_ values, joined with `|`.
    Status enable_events(std::uint32_t kinds) const { return call(ambit_events_configure, kinds); }

    // Realms

    Status configure_grid(const Grid &grid) const { return with(grid, [&](auto *desc) { return call(ambit_grid_configure, desc); }); }
    Status regrid(const Grid &grid, Realm realm = {}) const { return with(grid, [&](auto *desc) { return call(ambit_realm_regrid, raw(realm), desc); }); }
    Realm create_realm(const Grid &grid) const { return Realm{with(grid, [&](auto *desc) { return issue(ambit_realm_create, desc); })}; }
    Status destroy(Realm realm) const { return call(ambit_realm_destroy, raw(realm)); }

    // Interests, contact lists and dispatch

    Interest create_interest(const InterestOptions &options = {}) const & {
        return {*this, options.describe([&](auto *desc) { return issue(ambit_interest_create, desc); })};
    }

    // It keeps the pairs that `query_pairs` would find.
    Contacts create_contacts(double distance, const PairQuery &options = {}) const & {
        return {*this, options.describe(distance, [&](auto *desc) { return issue(ambit_contacts_create, desc); })};
    }

    // With a reach, its jobs come in checkerboard phases.
    template <class... T>
    Schedule<T...> create_schedule(const Selection<T...> &selection, std::optional<double> reach = {}) const & {
        auto desc = detail::sized<ambit_schedule_desc>();
        desc.flags = reach ? AMBIT_SCHEDULE_CHECKERBOARD : 0, desc.reach = reach.value_or(0);
        return {*this, selection.describe([&](auto *it) { return desc.selection = it, issue(ambit_schedule_create, &desc); }), selection};
    }

    // These would outlive a temporary world.
    template <class... Arguments> void create_interest(const Arguments &...) const && = delete;
    template <class... Arguments> void create_contacts(const Arguments &...) const && = delete;
    template <class... Arguments> void create_schedule(const Arguments &...) const && = delete;

    Status configure_tiers(const Tiers &tiers) const {
        auto desc = detail::sized<ambit_tiers_desc>();
        desc.count = detail::count32(tiers.periods.size()), desc.default_tier = tiers.default_tier, desc.hysteresis = tiers.hysteresis;
        desc.periods = tiers.periods.data(), desc.distances = tiers.distances.empty() ? nullptr : tiers.distances.data();
        if (desc.distances && !fits("distances", Batch<double>(tiers.distances), desc.count)) return refused;
        return call(ambit_tiers_configure, &desc);
    }

    template <class Points>
    Status set_tier_viewpoints(const Points &points, Batch<Realm> realms = {}) const {
        const ambit_points shapes = detail::points(detail::shapes(points), realms);
        return fits("realms", realms, shapes.count) ? call(ambit_tiers_set_viewpoints, &shapes) : refused;
    }

    template <class Boxes>
    Status paint_tiers(const Boxes &boxes, Layout layout, Batch<std::uint32_t> tiers, Batch<Realm> realms = {}) const {
        const ambit_boxes shapes = detail::boxes(detail::shapes(boxes), layout, realms);
        if (!fits("tiers", tiers, shapes.count) || !fits("realms", realms, shapes.count)) return refused;
        return call(ambit_tiers_paint, &shapes, tiers.first(), tiers.stride);
    }

    Status set_sleep(Realm realm, Sleep sleep) const { return call(ambit_realm_set_sleep, raw(realm), raw(sleep)); }

    // Snapshots and saves

    Snapshot create_snapshot() const { return Snapshot{issue(ambit_snapshot_create)}; }
    Status take(Snapshot snapshot) const { return call(ambit_snapshot_take, raw(snapshot)); }
    Status restore(Snapshot snapshot) const { return call(ambit_snapshot_restore, raw(snapshot)); }
    Status destroy(Snapshot snapshot) const { return call(ambit_snapshot_destroy, raw(snapshot)); }

    // With `components`, only their values count.
    std::uint64_t checksum(const Filter &filter = {}, const std::optional<std::vector<Id>> &components = {}) const {
        const ambit_filter passes = filter.native();
        auto desc = detail::sized<ambit_checksum_desc>();
        desc.filter = &passes;
        if (components) {
            desc.flags = AMBIT_CHECKSUM_COMPONENTS;
            desc.components = detail::c(components->data()), desc.component_count = detail::count32(components->size());
        }
        return received(std::uint64_t{}, ambit_world_checksum, &desc);
    }

    // A buffer that is passed again is filled in one pass.
    Status save(Bytes &bytes) const { return write_to(bytes, [&](auto *out) { return ambit_world_save(world_, out); }); }

    Bytes save() const {
        Bytes bytes;
        save(bytes);
        return bytes;
    }

    Status load(detail::Borrowed<const std::uint8_t> bytes, const std::vector<Conversion> &conversions = {}) const {
        NativeConversions converted;
        if (!convert(converted, conversions)) return refused;
        auto desc = detail::sized<ambit_load_desc>();
        desc.bytes = bytes.data(), desc.size = bytes.size();
        desc.conversions = converted.all.data(), desc.conversion_count = detail::count32(converted.all.size());
        return call(ambit_world_load, &desc);
    }

    Status export_entities(Batch<Entity> entities, Bytes &bytes, const ExportOptions &options = {}, Skipped *skipped = nullptr) const {
        const detail::Packed<Entity> all(entities);
        const std::vector<ambit_interest> interests = ids_of(options.interests);
        auto desc = detail::sized<ambit_export_desc>();
        desc.flags = options.descendants ? AMBIT_EXPORT_DESCENDANTS : 0;
        desc.interests = interests.data(), desc.interest_count = detail::count32(interests.size());
        desc.observers = options.observers.data(), desc.observer_count = detail::count32(options.observers.size());
        std::uint8_t *flags = detail::flags(skipped, all.count);
        return write_to(bytes, [&](auto *out) { return ambit_entity_export(world_, &desc, detail::c(all.first), all.count, out, flags); });
    }

    Imported import_entities(detail::Borrowed<const std::uint8_t> bytes, const ImportOptions &options = {}) const {
        NativeConversions converted;
        if (!convert(converted, options.conversions)) return {refused, {}, {}};
        const std::vector<ambit_interest> interests = ids_of(options.interests);
        const ambit_filter filter = options.filter.native();
        auto desc = detail::sized<ambit_import_desc>();
        std::vector<ambit_realm> from_realms, to_realms;
        for (const auto &[from, to] : options.realms) {
            from_realms.push_back(raw(from));
            to_realms.push_back(raw(to));
        }
        desc.flags = (options.merge ? AMBIT_IMPORT_MERGE : 0) | (options.drop_unmatched ? AMBIT_IMPORT_DROP_UNMATCHED : 0);
        desc.realm = raw(options.realm), desc.filter = &filter;
        desc.from_realms = from_realms.data(), desc.to_realms = to_realms.data(), desc.realm_count = detail::count32(to_realms.size());
        desc.interests = interests.data(), desc.interest_count = detail::count32(interests.size());
        desc.bytes = bytes.data(), desc.size = bytes.size();
        desc.conversions = converted.all.data(), desc.conversion_count = detail::count32(converted.all.size());

        // The bytes hold a handle and a user id of each entity.
        const std::size_t most = bytes.size() / (2 * sizeof(Entity));
        Imported it{{}, std::vector<Entity>(most), std::vector<Entity>(most)};
        ambit_imported out{sizeof out, detail::count32(most), detail::c(it.old_entities.data()), detail::c(it.new_entities.data()), 0};
        it.status = call(ambit_entity_import, &desc, &out);
        it.old_entities.resize(it.status ? std::size_t(out.total) : 0), it.new_entities.resize(it.old_entities.size());
        return it;
    }

    // Memory and diagnostics

    Status set_budget(std::uint64_t bytes) const { return call(ambit_world_set_budget, bytes); }
    Status trim() const { return call(ambit_world_trim); }
    Status check_invariants() const { return call(ambit_world_check); }
    ambit_world_stats stats() const { return described<ambit_world_stats>(ambit_world_get_stats); }
    ambit_telemetry telemetry(Realm realm = {}) const { return described<ambit_telemetry>(ambit_telemetry_get, raw(realm)); }
    Status reset_telemetry() const { return call(ambit_telemetry_reset); }

    Advice advise(Realm realm = {}) const {
        Advice it;
        it.text = text([&](auto *out) { return ambit_telemetry_advise(world_, raw(realm), &it.cell_size, out); });
        return it;
    }

    // `layers` is AMBIT_LAYER_ values, joined with `|`.
    DebugLines debug_lines(std::uint32_t layers, Realm realm = {}) const {
        DebugLines lines;
        const auto lend = [&](ambit_lines &it, std::size_t count) {
            lines.ends.resize(count), lines.colours.resize(count);
            it.ends = reinterpret_cast<double *>(lines.ends.data()), it.colours = lines.colours.data();
        };
        fill<ambit_lines>(lend, [&](auto *out) { return ambit_debug_get_lines(world_, raw(realm), layers, out); });
        return lines;
    }

    std::string debug_svg(std::uint32_t layers, Realm realm = {}) const {
        return text([&](auto *out) { return ambit_debug_get_svg(world_, raw(realm), layers, out); });
    }

private:
    void swap(World &other) noexcept { std::swap(world_, other.world_), std::swap(error_, other.error_), errors_.swap(other.errors_); }

    template <class Function, class... Arguments>
    ambit_id issue(Function function, Arguments... arguments) const { return received(ambit_id{}, function, arguments...); }

    template <class Use>
    static std::invoke_result_t<Use, const ambit_grid_desc *> with(const Grid &grid, Use use) {
        const ambit_grid_desc desc = grid.native();
        return use(&desc);
    }

    static std::vector<ambit_interest> ids_of(const std::vector<Interest> &interests) {
        std::vector<ambit_interest> all;
        for (const Interest &interest : interests) all.push_back(interest.id());
        return all;
    }

    struct NativeConversions {
        std::vector<ambit_conversion> all;
        std::list<detail::Packed<Entity>> entities;
    };

    bool convert(NativeConversions &out, const std::vector<Conversion> &conversions) const {
        for (const Conversion &conversion : conversions) {
            const std::string &new_name = conversion.new_name ? *conversion.new_name : conversion.name;
            ambit_conversion it{};
            it.name = conversion.name.c_str();
            it.new_name = conversion.new_name ? new_name.c_str() : nullptr;
            it.how = conversion.how;
            if (const auto &column = conversion.column) {
                if (!fits("a conversion's column", column->values, conversion.entities.count)) return false;
                // The library reads values of the size of the component that has this name.
                if (name_of(Id(column->component)) != new_name)
                    return bool(fail(refused.code, "the values of a conversion are not those of the component '" + new_name + "'"));
                const auto &entities = out.entities.emplace_back(conversion.entities);
                it.entities = detail::c(entities.first), it.count = entities.count;
                it.values = column->values.data();
                it.value_stride = column->values.stride;
            }
            out.all.push_back(it);
        }
        return true;
    }

    template <class Write>
    Status write_to(Bytes &bytes, Write write) const {
        bytes.resize(bytes.capacity());
        const auto ask = [&](ambit_bytes *out) { return out->bytes = bytes.data(), out->capacity = bytes.size(), write(out); };
        return fill<ambit_bytes>([&](auto &, auto size) { bytes.resize(size); }, ask);
    }

    template <class Write>
    std::string text(Write write) const {
        std::string all;
        fill<ambit_text>([&](auto &it, auto size) { all.resize(size), it.text = all.data(); }, write);
        return all.c_str();
    }

    std::list<std::optional<Error>> errors_;  // The world's, and then each stage's.
};

}  // namespace AMBIT_FLAVOUR
}  // namespace ambit

#endif
