// The lanes that run a system over stored components: Ambit's chunks, plain arrays, and hecs.
// Each integrates its own copy of the movers, which is checked against the workload's.

#include "contenders/ambit_host.hpp"
#include "lane.hpp"

// hecs/src/lib.rs
extern "C" {
struct HecsBalls;
HecsBalls* hecs_create(const Sphere*, const Vec3* velocities, std::uint64_t* handles,
                       std::size_t count, bool buffs);
void hecs_destroy(HecsBalls*);
void hecs_integrate(HecsBalls*, float seconds);
void hecs_move(HecsBalls*, const std::uint64_t* to_rest, const std::uint64_t* to_wake,
               std::size_t count);
void hecs_buff(HecsBalls*, const std::uint64_t* to_add, const std::uint64_t* to_remove,
               std::size_t count);
void hecs_position(const HecsBalls*, std::uint64_t handle, Vec3* position);
}

namespace {

// The one loop that plain arrays and full chunks both run.
void integrate(Vec3* __restrict positions, const Vec3* __restrict velocities, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i)
        positions[i] = positions[i] + velocities[i] * kTickSeconds;
}

class System : public Lane {
public:
    explicit System(const Workload& workload) : workload_(workload), world_(workload.world()) {}

    void check() override {
        // A step at the far edge of the world rounds by up to half of this.
        const float tolerance = 2.5e-4f * workload_.tick();
        for (std::size_t i = workload_.tick() % 997; i < world_.movers.size(); i += 997) {
            const Vec3 missing = world_.movers.shapes[i].centre - position(i);
            const Vec3 step = world_.velocities[i] * kTickSeconds;
            const auto [least, most] = ticks_behind(i);
            float error = kInfinity;
            for (int ticks = least; ticks <= most; ++ticks)
                error = std::min(error, length2(missing - step * ticks));
            if (error > tolerance * tolerance)
                throw std::runtime_error("mover " + std::to_string(i) + " is in the wrong place");
        }
    }

protected:
    virtual Vec3 position(Index mover) const = 0;
    virtual std::pair<int, int> ticks_behind(Index) const { return {0, 0}; }

    // Which handles to move is the host's choice, and is made before the clock starts.
    void choose_moves() {
        to_rest_.clear();
        to_wake_.clear();
        for (const Index i : world_.rested) to_rest_.push_back(handles_[i]);
        for (const Index i : world_.woke) to_wake_.push_back(handles_[i]);
    }

    const Workload& workload_;
    const World& world_;
    std::vector<std::uint64_t> handles_ = std::vector<std::uint64_t>(world_.movers.size());
    std::vector<std::uint64_t> to_rest_, to_wake_;
};

// The Active balls are the first half of two arrays.
class Arrays final : public System {
public:
    explicit Arrays(const Workload& workload) : System(workload), velocities_(world_.velocities) {
        for (Index i = 0; i < handles_.size(); ++i) {
            positions_.push_back(world_.movers.shapes[i].centre);
            handles_[i] = i;
        }
    }

    void turn(Stopwatch& watch) override {
        watch.start();
        integrate(positions_.data(), velocities_.data(), positions_.size() / 2);
        watch.lap("integrate");
        for (std::size_t k = 0; k < world_.rested.size(); ++k) {
            std::uint64_t &a = handles_[world_.rested[k]], &b = handles_[world_.woke[k]];
            std::swap(positions_[a], positions_[b]);
            std::swap(velocities_[a], velocities_[b]);
            std::swap(a, b);
        }
    }

private:
    Vec3 position(Index mover) const override { return positions_[handles_[mover]]; }

    std::vector<Vec3> positions_, velocities_;
};

class Hecs final : public System {
public:
    explicit Hecs(const Workload& workload)
        : System(workload),
          balls_(hecs_create(world_.movers.shapes.data(), world_.velocities.data(), handles_.data(),
                             handles_.size(), workload.spec().buffs),
                 hecs_destroy) {}

    void turn(Stopwatch& watch) override {
        choose_moves();
        watch.start();
        hecs_integrate(balls_.get(), kTickSeconds);
        watch.lap("integrate");
        const auto move = workload_.spec().buffs ? hecs_buff : hecs_move;
        move(balls_.get(), to_rest_.data(), to_wake_.data(), to_rest_.size());
        watch.lap("move");
    }

private:
    Vec3 position(Index mover) const override {
        Vec3 p;
        hecs_position(balls_.get(), handles_[mover], &p);
        return p;
    }

    std::unique_ptr<HecsBalls, decltype(&hecs_destroy)> balls_;
};

// Integrates one selection. Without a cell size, the entities are unpositioned.
class AmbitSystem : public System {
public:
    AmbitSystem(const Workload& workload, double cell_size) : System(workload) {
        const ambit_field_desc field = AmbitHost::field(position_, AMBIT_SHAPE_POINT);
        const ambit_grid_desc grid = AmbitHost::flat_grid(world_.side, cell_size);
        if (cell_size > 0) host_.call(ambit_grid_configure, &grid);
        if (workload.spec().motion == Motion::Balls && !workload.spec().buffs)
            partitions_ = host_.active_and_resting();
        const ambit_archetype archetype = host_.archetype(
            "Ball", {position_, velocity_}, cell_size > 0 ? &field : nullptr, partitions_);

        const std::size_t each = handles_.size() / std::max<std::size_t>(partitions_.size(), 1);
        for (std::size_t first = 0; first < handles_.size(); first += each)
            host_.spawn({archetype, partitions_.empty() ? 0 : partitions_[first / each]},
                        {{position_, sizeof(Sphere), &world_.movers.shapes[first]},
                         {velocity_, 0, &world_.velocities[first]}},
                        &world_.movers.ids[first], &handles_[first], each);
        host_.commit();

        selection_.columns = access_;
        selection_.column_count = 2;
        selection_.filter = &filter_;
        out_.capacity = chunks_.size();
        out_.chunks = chunks_.data();
        out_.columns = columns_.data();
        if (!partitions_.empty()) select_only(&partitions_[0]);
    }

    void turn(Stopwatch& watch) override {
        choose_moves();
        fetch_and_integrate(watch);
        if (!partitions_.empty()) {
            host_.call(ambit_partition_move, partitions_[1], to_rest_.data(), to_rest_.size(),
                       nullptr);
            host_.call(ambit_partition_move, partitions_[0], to_wake_.data(), to_wake_.size(),
                       nullptr);
            watch.lap("move");
        }
        host_.commit();
        watch.lap("commit");
    }

    std::string instructions() const override { return host_.stats().instruction_set; }

    Facts facts() const override {
        double selected = 0;
        for (std::size_t c = 0; c < out_.total; ++c)
            selected += __builtin_popcountll(chunks_[c].mask);
        return {{"chunks", out_.total}, {"selected", selected}};
    }

protected:
    void select_only(const ambit_id* id) {
        filter_.all_of = id;
        filter_.all_of_count = 1;
    }

    void fetch_and_integrate(Stopwatch& watch) {
        watch.start();
        host_.call(ambit_selection_get_chunks, &selection_, &out_);
        watch.lap("fetch");
        each_chunk([](const ambit_chunk& chunk, Vec3* positions, const Vec3* velocities) {
            if (__builtin_popcountll(chunk.mask) == int(chunk.count))
                return integrate(positions, velocities, chunk.count);
            for (std::uint64_t mask = chunk.mask; mask; mask &= mask - 1)
                integrate(positions + __builtin_ctzll(mask), velocities + __builtin_ctzll(mask), 1);
        });
        watch.lap("integrate");
    }

    template <class Visit>
    void each_chunk(Visit visit) const {
        for (std::size_t c = 0; c < out_.total; ++c)
            visit(chunks_[c], static_cast<Vec3*>(columns_[2 * c]),
                  static_cast<const Vec3*>(columns_[2 * c + 1]));
    }

    Vec3 position(Index mover) const override {
        Vec3 p;
        host_.call(ambit_component_read, position_, &handles_[mover], 1, &p, 0, nullptr);
        return p;
    }

    AmbitHost host_;
    const ambit_component position_ = host_.component<Vec3>("Position");
    const ambit_component velocity_ = host_.component<Vec3>("Velocity");
    ambit_selection selection_ = sized<ambit_selection>();
    ambit_chunks out_ = sized<ambit_chunks>();
    ambit_filter filter_ = sized<ambit_filter>();

private:
    std::vector<ambit_tag> partitions_;
    const ambit_access access_[2] = {{position_, AMBIT_ACCESS_WRITE},
                                     {velocity_, AMBIT_ACCESS_READ}};
    std::vector<ambit_chunk> chunks_ = std::vector<ambit_chunk>(handles_.size());
    std::vector<void*> columns_ = std::vector<void*>(2 * handles_.size());
};

// The resting balls are those with a further component.
class Buffed final : public AmbitSystem {
public:
    explicit Buffed(const Workload& workload) : AmbitSystem(workload, 0) {
        filter_.none_of = &buff_;
        filter_.none_of_count = 1;
        to_rest_.assign(handles_.begin() + handles_.size() / 2, handles_.end());
        change();
        host_.commit();
    }

    void turn(Stopwatch& watch) override {
        choose_moves();
        fetch_and_integrate(watch);
        change();
        watch.lap("move");
        host_.commit();
        watch.lap("commit");
    }

private:
    void change() {
        const float strength = 1;
        const ambit_column column{buff_, AMBIT_STRIDE_REPEAT, &strength};
        auto add = sized<ambit_change_desc>(), remove = add;
        add.columns = &column;
        add.column_count = remove.remove_count = 1;
        remove.remove = &buff_;
        host_.call(ambit_entity_change, &add, to_rest_.data(), to_rest_.size(), nullptr);
        host_.call(ambit_entity_change, &remove, to_wake_.data(), to_wake_.size(), nullptr);
    }

    const ambit_component buff_ = host_.component<float>("Buff");
};

// Integrates a set that holds the middle tenth of the square. Between turns, untimed, the rest of
// the field catches up and the set is brought up to date.
class Band final : public AmbitSystem {
public:
    Band(const Workload& workload, double cell_size) : AmbitSystem(workload, cell_size) {
        select_only(&set_);
        catch_up();
    }

    void turn(Stopwatch& watch) override { fetch_and_integrate(watch); }

    void check() override {
        AmbitSystem::check();
        catch_up();
    }

private:
    std::pair<int, int> ticks_behind(Index i) const override { return {!member_[i], !member_[i]}; }

    void catch_up() {
        std::vector<ambit_entity> joined, left;
        for (Index i = 0; i < handles_.size(); ++i) {
            const bool inside =
                std::abs(world_.movers.shapes[i].centre.x / world_.side - 0.5f) < 0.05f;
            if (inside != member_[i]) (inside ? joined : left).push_back(handles_[i]);
            member_[i] = inside;
        }
        host_.call(ambit_set_add, set_, joined.data(), joined.size(), nullptr);
        host_.call(ambit_set_remove, set_, left.data(), left.size(), nullptr);
        host_.call(ambit_component_write, position_, handles_.data(), handles_.size(),
                   world_.movers.shapes.data(), sizeof(Sphere), nullptr);
        host_.commit();
    }

    const ambit_set set_ = host_.issue(ambit_set_register, "Band");
    std::vector<bool> member_ = std::vector<bool>(handles_.size());
};

// Integrates what a schedule finds due, each entity by its own elapsed time.
class Tiered final : public AmbitSystem {
public:
    Tiered(const Workload& workload, double cell_size, std::size_t viewpoints)
        : AmbitSystem(workload, cell_size), viewpoints_(viewpoints) {
        const double distances[] = {100, 0};
        const std::uint32_t periods[] = {1, kSlowPeriod}, fast_tier = 0;
        auto tiers = sized<ambit_tiers_desc>();
        tiers.count = 2;
        tiers.periods = periods;
        tiers.distances = distances;
        tiers.default_tier = 1;
        host_.call(ambit_tiers_configure, &tiers);

        // A box claims whole cells, so this is the smallest squarish block with a tenth of the
        // area.
        const float cell = cell_size, across = world_.side / cell, first = std::floor(across / 4);
        const float wanted = 0.1f * across * across;
        const auto columns_for = [&](float rows) { return std::ceil(wanted / rows); };
        float rows = std::ceil(std::sqrt(wanted));
        for (float fewer = rows - 1; 2 * fewer * fewer >= wanted; --fewer)
            if (fewer * columns_for(fewer) < rows * columns_for(rows)) rows = fewer;
        const float columns = columns_for(rows);
        const Box fast{Vec3{first + 0.5f, first + 0.5f, 0} * cell,
                       Vec3{first + columns - 0.5f, first + rows - 0.5f, 0} * cell};
        auto boxes = sized<ambit_boxes>();
        boxes.count = 1;
        boxes.layout = AMBIT_LAYOUT_MIN_MAX;
        boxes.boxes = &fast;
        host_.call(ambit_tiers_paint, &boxes, &fast_tier, 0);

        auto schedule = sized<ambit_schedule_desc>();
        schedule.selection = &selection_;
        schedule_ = host_.issue(ambit_schedule_create, &schedule);
    }

    void turn(Stopwatch& watch) override {
        auto plan = sized<ambit_plan>();
        auto points = sized<ambit_points>();
        points.count = viewpoints_;
        points.points = world_.movers.shapes.data();
        points.point_stride = sizeof(Sphere);
        watch.start();
        if (viewpoints_ > 0) host_.call(ambit_tiers_set_viewpoints, &points);
        host_.call(ambit_schedule_advance, schedule_, kTickSeconds, &plan);
        watch.lap("advance");
        host_.call(ambit_schedule_get_chunks, schedule_, 0, plan.job_count, &out_);
        watch.lap("fetch");
        each_chunk([](const ambit_chunk& chunk, Vec3* __restrict positions,
                      const Vec3* __restrict velocities) {
            const auto step = [&](std::size_t i) {
                positions[i] = positions[i] + velocities[i] * float(chunk.elapsed[i]);
            };
            if (__builtin_popcountll(chunk.mask) == int(chunk.count))
                for (std::size_t i = 0; i < chunk.count; ++i) step(i);
            else
                for (std::uint64_t mask = chunk.mask; mask; mask &= mask - 1)
                    step(__builtin_ctzll(mask));
        });
        watch.lap("integrate");
        host_.commit();
        watch.lap("commit");
    }

private:
    static constexpr int kSlowPeriod = 16;

    std::pair<int, int> ticks_behind(Index) const override { return {0, kSlowPeriod - 1}; }

    std::size_t viewpoints_;  // Each rides a mover.
    ambit_schedule schedule_;
};

}  // namespace

std::unique_ptr<Lane> make_system(const std::string& contender, const Workload& workload,
                                  Settings& settings) {
    const bool balls = workload.spec().motion == Motion::Balls;
    if (workload.spec().buffs && contender == "ambit") return std::make_unique<Buffed>(workload);
    if (contender == "ambit")
        return std::make_unique<AmbitSystem>(workload, settings.number("cell", 0));
    if (balls && contender == "arrays") return std::make_unique<Arrays>(workload);
    if (balls && contender == "hecs") return std::make_unique<Hecs>(workload);
    if (!balls && contender == "ambit-set")
        return std::make_unique<Band>(workload, settings.number("cell"));
    if (!balls && contender == "ambit-tiers")
        return std::make_unique<Tiered>(workload, settings.number("cell"),
                                        settings.number("viewpoints", 0));
    throw std::invalid_argument(balls ? "choose from: ambit arrays hecs"
                                      : "choose from: ambit ambit-set ambit-tiers");
}
