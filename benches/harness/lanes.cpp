// The lanes of the spatial workloads, and the list of contenders.

#include <cstring>
#include <future>

#include "lane.hpp"

namespace {

const std::vector<std::pair<std::string, Factory*>> kContenders = {
    {"ambit", make_ambit},
    {"cpp", make_cpp},
    {"csharp", make_csharp},
    {"nanoflann", make_nanoflann},
    {"boost", make_boost},
    {"bullet", make_bullet},
    {"embree", make_embree},
    {"hash", make_hash_grid},
    {"std-hash", make_std_hash_grid},
    {"flat",
     [](const World& world, Settings& settings) {
         return (world.observers.empty() ? make_flat_grid : make_flat_interest)(world, settings);
     }},
};

class SpatialLane final : public Lane {
public:
    SpatialLane(Factory* make, const Track& track, Buffers& buffers, Settings& settings)
        : track_(track),
          world_(track.workload.world()),
          queries_(track.workload.queries()),
          hits_(buffers.hits),
          changes_(buffers.changes),
          contender_(make(world_, settings)) {
        if (settings.flag("presort")) contender_ = presorted(world_, std::move(contender_));
    }

    void turn(Stopwatch& watch) override {
        hits_.clear(queries_.size());
        changes_.entered.clear(world_.observers.size());
        changes_.left.clear(world_.observers.size());
        contender_->prepare();

        watch.start();
        contender_->write();
        watch.lap("write");
        contender_->commit();
        watch.lap("commit");
        if (queries_.size() > 0) {
            ask();
            watch.lap("query");
        }
        if (!world_.observers.empty()) {
            contender_->resolve(changes_);
            watch.lap("resolve");
            contender_->read(changes_);
            watch.lap("read");
        }
        contender_->collect(hits_);
        contender_->keep(watch);
    }

    void check() override {
        track_.referee.judge(hits_);
        track_.referee.judge(changes_, mirrors_);
    }

    std::optional<std::size_t> answers() const override {
        return hits_.total() + changes_.entered.total() + changes_.left.total();
    }
    // The peers also return shapes that lie outside a frustum, beside an edge.
    double leeway() const override {
        return track_.workload.spec().question == Question::Frustum ? 1e-3 : Lane::leeway();
    }
    std::string instructions() const override { return contender_->instructions(); }
    Facts facts() const override { return contender_->facts(); }

private:
    void ask() {
        switch (track_.workload.spec().question) {
            case Question::Radius: return contender_->radius(queries_, hits_);
            case Question::Nearest: return contender_->nearest(queries_, hits_);
            case Question::Box: return contender_->box(queries_, hits_);
            case Question::Ray: return contender_->ray(queries_, hits_);
            case Question::Frustum: return contender_->frustum(queries_, hits_);
            case Question::Pairs: return contender_->pairs(queries_.pairs[0], hits_);
        }
    }

    const Track& track_;
    const World& world_;
    const Queries& queries_;
    Hits& hits_;
    Changes& changes_;
    std::unique_ptr<Contender> contender_;
    std::vector<Referee::Mirror> mirrors_;
};

// Two separate copies of a contender, each on its own thread, that meet only when both are done.
class Twins final : public Lane {
public:
    Twins(Factory* make, Track& track, Settings& settings, Settings copy)
        : buffers_(track.workload),
          here_(make, track, track.buffers, settings),
          there_(make, track, buffers_, copy) {}

    void turn(Stopwatch& watch) override {
        const auto run = [](Lane* lane) {
            Stopwatch unread(CLOCK_MONOTONIC);
            lane->turn(unread);
        };
        watch.start();
        auto other = std::async(std::launch::async, run, &there_);
        run(&here_);
        other.get();
        watch.lap("both");
    }

    void check() override {
        here_.check();
        there_.check();
    }

    std::optional<std::size_t> answers() const override { return there_.answers(); }
    std::string instructions() const override { return here_.instructions(); }

private:
    Buffers buffers_;
    SpatialLane here_, there_;
};

// The floor of a tick. Each phase moves the bytes that its setting gives: half in and half out. It
// writes to a ring of buffers in turn.
class Memcpy final : public Lane {
public:
    explicit Memcpy(Settings& settings) {
        const std::size_t ring = settings.number("ring", 1);
        for (const char* phase : {"write", "commit", "query", "resolve", "read", "keep"})
            if (const std::size_t half = settings.number(phase, 0) / 2)
                copies_.push_back({phase, std::vector<char>(half, 1), std::vector<char>(half * ring, 0)});
    }

    void turn(Stopwatch& watch) override {
        watch.start();
        for (Copy& copy : copies_) {
            std::memcpy(&copy.to[copy.at], copy.from.data(), copy.from.size());
            watch.lap(copy.phase);
            copy.at = (copy.at + copy.from.size()) % copy.to.size();
        }
    }

    void check() override {}
    std::string instructions() const override { return "the C library's choice"; }

private:
    struct Copy {
        const char* phase;
        std::vector<char> from, to;
        std::size_t at = 0;
    };

    std::vector<Copy> copies_;
};

}  // namespace

std::unique_ptr<Lane> make_lane(const std::string& contender, Track& track, Settings& settings) {
    if (contender == "memcpy") return std::make_unique<Memcpy>(settings);
    if (track.workload.spec().task == Task::Targets) return make_targets(contender, track.workload);
    if (track.workload.spec().task == Task::Fog) return make_fog(contender, track.workload);
    if (track.workload.spec().task == Task::Contacts) return make_contacts(contender, track.workload);
    if (contender == "ambit" && track.workload.spec().game) return make_game(track.workload, settings);
    if (track.workload.spec().motion != Motion::Bounce)
        return make_system(contender, track.workload, settings);

    Factory* const make = Settings("contender=" + contender).choice("contender", kContenders);
    if (settings.flag("twins")) return std::make_unique<Twins>(make, track, settings, settings);
    return std::make_unique<SpatialLane>(make, track, track.buffers, settings);
}
