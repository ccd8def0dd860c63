// A lane is one contender on one workload. Lanes that name the same workload share its track.
#pragma once

#include <optional>

#include "referee.hpp"
#include "workloads.hpp"

// The host's result buffers.
struct Buffers {
    explicit Buffers(const Workload& workload)
        : hits(workload.spec().queries ? workload.world().size() : 0),
          changes{Hits(interest_size(workload.world())),
                  Hits(interest_size(workload.world()) / 10)} {}

    Hits hits;
    Changes changes;

private:
    static std::size_t interest_size(const World& w) { return w.observers.empty() ? 0 : w.size(); }
};

struct Track {
    Track(WorkloadSpec spec, std::uint64_t seed, std::size_t sample)
        : workload(spec, seed), referee(workload.world(), sample), buffers(workload) {}

    Workload workload;
    Referee referee;
    Buffers buffers;
};

class Lane {
public:
    virtual ~Lane() = default;

    virtual void turn(Stopwatch&) = 0;  // The workload has just stepped.
    virtual void check() = 0;           // Straight after a turn. Throws if an answer is wrong.

    // Hits, enters and leaves in the last turn, for a lane that answers queries or observers.
    virtual std::optional<std::size_t> answers() const { return {}; }
    // The share of the answers by which two lanes may differ. Rounding moves a few in a million.
    virtual double leeway() const { return 1e-4; }
    virtual std::string instructions() const { return kNativeInstructions; }
    virtual Facts facts() const { return {}; }
};

std::unique_ptr<Lane> make_lane(const std::string& contender, Track&, Settings&);

// For the workloads whose movers the contenders integrate themselves.
std::unique_ptr<Lane> make_system(const std::string& contender, const Workload&, Settings&);

// For the workloads of a battle.
std::unique_ptr<Lane> make_targets(const std::string& contender, const Workload&);
std::unique_ptr<Lane> make_fog(const std::string& contender, const Workload&);
std::unique_ptr<Lane> make_contacts(const std::string& contender, const Workload&);

std::unique_ptr<Lane> make_game(const Workload&, Settings&);
