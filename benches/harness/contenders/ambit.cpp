// Ambit as a host uses it: the shared library's exported functions, positions written by handle
// from the host's array in spawn order, and user ids returned in the host's buffers.

#include <future>
#include <numeric>

#include "ambit_keeper.hpp"
#include "ambit_sender.hpp"

namespace {

class Ambit final : public Contender {
public:
    Ambit(const World& world, Settings& settings)
        : world_(world),
          cell_size_(settings.number("cell", 0)),
          simd_(settings.choice<std::uint32_t>("simd", {{"widest", AMBIT_SIMD_BEST},
                                                        {"avx2", AMBIT_SIMD_AVX2},
                                                        {"sse4.2", AMBIT_SIMD_SSE4_2},
                                                        {"baseline", AMBIT_SIMD_BASELINE}})),
          workers_(std::ceil(settings.number("workers", 1))),
          history_(settings.number("history", 0)),
          single_(settings.flag("single") || world.one_per_call),
          fresh_(settings.flag("fresh")),
          keeper_(settings),
          sender_(world, settings),
          handles_(world.movers.size()) {
        create_world();
        spawn_movers();
        if (!world.only_points()) spawn_statics();
        commit();
        if (!world.observers.empty()) add_observers();
        if (world.rules.any()) add_rules();
        if (world.rules.enter_budget) add_every_feature();
        for (std::size_t i = 0; i < handles_.size(); i += world.moving_every)
            moving_.push_back(handles_[i]);
    }

    // A reloaded world is emptied, which keeps its buffers as the peers keep theirs, or made anew.
    void prepare() override {
        if (!world_.reloaded) return;
        if (fresh_) return create_world();
        host_.call(ambit_entity_despawn, handles_.data(), handles_.size(), nullptr);
        host_.commit();
    }

    void write() override {
        if (world_.reloaded) return spawn_movers();
        if (!world_.replaced.empty()) replace();

        std::vector<std::future<void>> others;
        for (std::size_t part = 1; part < workers_; ++part)
            others.push_back(std::async(std::launch::async, &Ambit::write_part, this, part));
        write_part(0);
        for (auto& other : others) other.get();
    }

    // A history of 1 is only there to find changes, and needs no tick.
    void commit() override {
        const ambit_commit_desc tick{sizeof tick, AMBIT_COMMIT_TICK, world_.tick};
        host_.call(ambit_world_commit, history_ > 1 ? &tick : nullptr);
    }

    void radius(const Queries& all, Hits& hits) override {
        auto spheres = sized<ambit_spheres>();
        spheres.centre_stride = spheres.radius_stride = sizeof(Sphere);
        if (!all.realms.empty()) {
            query_realms_.resize(all.realms.size());
            for (std::size_t q = 0; q < all.realms.size(); ++q)
                query_realms_[q] = places_[all.realms[q]].realm;
        }
        const auto aim = [&](std::size_t first, std::size_t count) {
            spheres.count = count;
            spheres.centres = &all.radius[first].centre;
            spheres.radii = &all.radius[first].radius;
            if (!all.realms.empty()) spheres.realms = &query_realms_[first];
            return &spheres;
        };
        if (!single_) return ask(hits, ambit_query_radius, aim(0, all.radius.size()));

        auto results = sized<ambit_results>();
        for (std::size_t q = 0; q < all.radius.size(); ++q) {
            results.user_ids = hits.cursor();
            results.capacity = hits.room();
            host_.call(ambit_query_radius, aim(q, 1), nullptr, nullptr, &results);
            hits.close(q, hits.cursor() + results.total);
        }
    }

    void nearest(const Queries& all, Hits& hits) override {
        auto points = sized<ambit_points>();
        points.count = all.nearest.size();
        points.points = all.nearest.data();
        ask(hits, ambit_query_nearest, &points, kNeighbours, double{kInfinity});
    }

    void box(const Queries& all, Hits& hits) override {
        auto boxes = sized<ambit_boxes>();
        boxes.count = all.box.size();
        boxes.layout = AMBIT_LAYOUT_MIN_MAX;
        boxes.boxes = all.box.data();
        ask(hits, ambit_query_box, &boxes);
    }

    void ray(const Queries& all, Hits& hits) override {
        auto rays = sized<ambit_rays>();
        rays.count = all.ray.size();
        rays.origins = &all.ray[0].origin;
        rays.directions = &all.ray[0].direction;
        rays.lengths = &all.ray[0].length;
        rays.origin_stride = rays.direction_stride = rays.length_stride = sizeof(Ray);
        auto past = sized<ambit_query_options>();
        past.flags = AMBIT_QUERY_PAST;
        past.ticks = all.ticks.data();
        past.fractions = all.fractions.data();
        past.jump = kInfinity;
        if (!all.ticks.empty()) rays.options = &past;
        ask(hits, ambit_query_ray, &rays, AMBIT_RAY_FIRST);
    }

    void pairs(float distance, Hits& hits) override {
        auto movers = sized<ambit_filter>();
        movers.mode = AMBIT_MODE_DYNAMIC;
        auto desc = sized<ambit_pairs_desc>();
        desc.first = &movers;
        desc.distance = distance;
        auto pairs = sized<ambit_pairs>();
        pairs.first_user_ids = hits.firsts();
        pairs.second_user_ids = hits.seconds();
        pairs.capacity = hits.room() / 2;
        host_.call(ambit_query_pairs, &desc, &pairs);
        hits.close_pairs(pairs.total);
    }

    void frustum(const Queries& all, Hits& hits) override {
        auto frusta = sized<ambit_frusta>();
        frusta.count = all.frustum.size();
        frusta.planes = all.frustum[0].planes.data();
        frusta.plane_count = all.frustum[0].planes.size();
        frusta.frustum_stride = sizeof(Frustum);
        ask(hits, ambit_query_frustum, &frusta);
    }

    void resolve(Changes&) override { host_.call(ambit_interest_resolve, interest_); }

    void read(Changes& changes) override {
        auto events = sized<ambit_events>();
        for (const ambit_observer observer : observers_) {
            const auto copy = [&](auto get, Hits& to) {
                host_.call(get, interest_, observer, &events);
                to.close(observer, std::copy_n(events.user_ids, events.count, to.cursor()));
            };
            copy(ambit_interest_get_left, changes.left);
            copy(ambit_interest_get_entered, changes.entered);
        }
    }

    void keep(Stopwatch& watch) override {
        sender_.send(host_, interest_, observers_, watch);
        keeper_.keep(host_, watch);
    }

    std::string instructions() const override { return host_.stats().instruction_set; }

    Facts facts() const override {
        const ambit_world_stats stats = host_.stats();
        auto counts = sized<ambit_telemetry>();
        host_.call(ambit_telemetry_get, places_[0].realm, &counts);
        const double queries = std::max<std::uint64_t>(counts.queries, 1);
        return {{"boxes_a_query", counts.clusters_examined / queries},
                {"shapes_a_query", counts.entities_examined / queries},
                {"repairs", counts.repairs},
                {"entities", stats.positioned_entities},
                {"bytes", stats.bytes},
                {"scratch_bytes", stats.scratch_bytes},
                {"allocations", stats.allocations},
                {"save_bytes", keeper_.save_bytes()}};
    }

private:
    void create_world() {
        host_ = AmbitHost(simd_, workers_);
        const ambit_grid_desc grid = AmbitHost::flat_grid(world_.side, cell_size_);
        host_.call(ambit_grid_configure, &grid);
        stages_.assign(workers_, host_.world());
        for (std::size_t part = 1; part < workers_; ++part)
            host_.call(ambit_stage_create, &stages_[part]);

        const bool points = world_.only_points();
        shape_ = points ? host_.component<Vec3>("Position", history_)
                        : host_.component<Sphere>("Sphere", history_);
        const auto field =
            AmbitHost::field(shape_, points ? AMBIT_SHAPE_POINT : AMBIT_SHAPE_SPHERE);

        places_.clear();
        if (world_.split) {
            const std::vector<ambit_tag> partitions = host_.active_and_resting();
            for (const char* name : {"A", "B", "C", "D"}) {
                const ambit_archetype archetype =
                    host_.archetype(name, {shape_}, &field, partitions);
                for (const ambit_tag partition : partitions)
                    places_.push_back({archetype, partition});
            }
        } else {
            while (places_.size() < world_.kinds) {
                const std::string name = "Mover" + std::to_string(places_.size());
                places_.push_back({host_.archetype(name.c_str(), {shape_}, &field)});
            }
            while (places_.size() < world_.realms)
                places_.push_back(
                    {places_[0].archetype, 0, host_.issue(ambit_realm_create, &grid)});
        }
    }

    // Each place takes an equal run of the host's array.
    void spawn_movers() {
        if (world_.scenery) return spawn_scenery();
        const std::size_t each = handles_.size() / places_.size();
        for (std::size_t first = 0; first < handles_.size(); first += each)
            host_.spawn(places_[first / each],
                        {{shape_, sizeof(Sphere), &world_.movers.shapes[first]}},
                        &world_.movers.ids[first], &handles_[first], each);
    }

    // Those that never move are of a static archetype.
    void spawn_scenery() {
        ambit_field_desc field = AmbitHost::field(shape_, AMBIT_SHAPE_POINT);
        field.mode = AMBIT_MODE_STATIC;
        const AmbitHost::Place still{host_.archetype("Scenery", {shape_}, &field)};
        for (std::size_t i = 0; i < handles_.size(); ++i)
            host_.spawn(i % world_.moving_every ? still : places_[0],
                        {{shape_, 0, &world_.movers.shapes[i]}}, &world_.movers.ids[i],
                        &handles_[i], 1);
    }

    void spawn_statics() {
        const ambit_component box = host_.component<Box>("Box");
        ambit_field_desc field = AmbitHost::field(box, AMBIT_SHAPE_BOX);
        field.mode = AMBIT_MODE_STATIC;
        std::vector<ambit_entity> handles(world_.statics.size());
        host_.spawn({host_.archetype("Static", {box}, &field)},
                    {{box, 0, world_.statics.shapes.data()}}, world_.statics.ids.data(),
                    handles.data(), handles.size());
    }

    std::vector<ambit_entity> handles_of(const std::vector<Index>& movers) const {
        std::vector<ambit_entity> handles;
        for (const Index i : movers) handles.push_back(i == kNobody ? 0 : handles_[i]);
        return handles;
    }

    void add_observers() {
        auto updates = sized<ambit_updates_desc>();
        updates.components = &shape_;
        updates.component_count = 1;
        auto options = sized<ambit_interest_desc>();
        if (sender_.way == AmbitSender::Way::Call) options.updates = &updates;
        interest_ = host_.issue(ambit_interest_create, &options);
        host_.call(ambit_interest_set_radius, interest_, kEnterRadius, kLeaveRadius - kEnterRadius);
        observers_.resize(world_.observers.size());
        std::iota(observers_.begin(), observers_.end(), 0);
        host_.call(ambit_observer_add, interest_, observers_.data(), observers_.size());
        host_.call(ambit_observer_follow, interest_, 0, observers_.data(),
                   handles_of(world_.observers).data(), observers_.size(), nullptr);
    }

    void add_rules() {
        const Rules& rules = world_.rules;
        host_.call(ambit_observer_set_teams, interest_, observers_.data(), observers_.size(),
                   rules.observer_teams.data(), 0);
        host_.call(ambit_interest_set_teams, interest_, handles_.data(), handles_.size(),
                   rules.mover_teams.data(), 0, nullptr);
        host_.call(ambit_interest_set_parents, interest_, handles_.data(), handles_.size(),
                   handles_of(rules.parents).data(), 0, nullptr);
        host_.call(ambit_interest_set_owners, interest_, handles_of(world_.observers).data(),
                   observers_.size(), observers_.data(), 0, nullptr);
        for (const ambit_observer observer : observers_) {
            const auto set = [&](std::uint32_t mode, const std::vector<Index>& movers) {
                host_.call(ambit_interest_set_overrides, interest_, mode, handles_of(movers).data(),
                           movers.size(), &observer, AMBIT_STRIDE_REPEAT, nullptr);
            };
            set(AMBIT_OVERRIDE_SHOW, rules.shown[observer]);
            set(AMBIT_OVERRIDE_HIDE, rules.hidden[observer]);
        }
    }

    void add_every_feature() {
        const Rules& rules = world_.rules;
        std::vector<ambit_entity> items(rules.items);
        host_.spawn({host_.archetype("Item", {}, nullptr)}, {}, nullptr, items.data(),
                    items.size());
        host_.commit();
        host_.call(ambit_interest_set_ranges, interest_, handles_.data(), handles_.size(),
                   rules.ranges.data(), 0, nullptr);

        const double distances[] = {32, 64, 96};
        const std::uint32_t periods[] = {1, 2, 4};
        auto filter = sized<ambit_filter>();
        filter.all_of = &shape_;
        filter.all_of_count = 1;
        auto options = sized<ambit_interest_desc>();
        options.filter = &filter;
        options.enter_budget = rules.enter_budget;
        options.band_count = std::size(periods);
        options.band_distances = distances;
        options.band_periods = periods;
        host_.call(ambit_interest_configure, interest_, &options);
    }

    void replace() {
        born_.shapes.clear();
        born_.ids.clear();
        turnover_.clear();
        for (const Index i : world_.replaced) {
            born_.shapes.push_back(world_.movers.shapes[i]);
            born_.ids.push_back(world_.movers.ids[i]);
            turnover_.push_back(moving_[i]);
        }
        host_.call(ambit_entity_despawn, turnover_.data(), turnover_.size(), nullptr);
        host_.spawn(places_[0], {{shape_, sizeof(Sphere), born_.shapes.data()}}, born_.ids.data(),
                    turnover_.data(), turnover_.size());
        for (std::size_t k = 0; k < turnover_.size(); ++k)
            moving_[world_.replaced[k]] = turnover_[k];
    }

    void write_part(std::size_t part) const {
        const std::size_t first = moving_.size() * part / workers_,
                          end = moving_.size() * (part + 1) / workers_;
        const std::size_t step = world_.moving_every;
        AmbitHost::call_on(stages_[part], ambit_component_write, shape_, &moving_[first],
                           end - first, &world_.movers.shapes[first * step], step * sizeof(Sphere),
                           nullptr);
    }

    template <class Function, class... Question>
    void ask(Hits& hits, Function query, Question... question) const {
        auto results = sized<ambit_results>();
        results.user_ids = hits.cursor();
        results.capacity = hits.room();
        results.starts = hits.starts.data();
        results.counts = hits.counts.data();
        host_.call(query, question..., nullptr, nullptr, &results);
        hits.advance(results.total);
    }

    const World& world_;
    double cell_size_;
    std::uint32_t simd_, workers_, history_;
    bool single_, fresh_;

    AmbitHost host_;
    AmbitKeeper keeper_;
    AmbitSender sender_;
    std::vector<ambit_world*> stages_;
    ambit_component shape_;
    ambit_interest interest_ = 0;
    std::vector<AmbitHost::Place> places_;
    std::vector<ambit_entity> handles_, moving_;  // As spawned, and those that are written.
    std::vector<ambit_observer> observers_;

    Layer<Sphere> born_;
    std::vector<ambit_entity> turnover_;
    std::vector<ambit_realm> query_realms_;
};

}  // namespace

std::unique_ptr<Contender> make_ambit(const World& world, Settings& settings) {
    return std::make_unique<Ambit>(world, settings);
}
