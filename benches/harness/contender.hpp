// The interface of a spatial index in a race. To add one, write a file in contenders/ with a
// factory, and list that in lanes.cpp and in the runner's settings.rs.
#pragma once

#include <memory>

#include "settings.hpp"
#include "stopwatch.hpp"
#include "world.hpp"

// The host's result buffer: a list of ids per query. Lists may be written in any order: write ids
// from cursor() onwards, then call close(). There is always room for a list of the whole world.
class Hits {
public:
    explicit Hits(std::size_t world_size) : ids_(20 * world_size), limit_(18 * world_size) {}

    Id* cursor() { return ids_.data() + used_; }
    std::uint32_t room() const { return ids_.size() - used_; }

    void close(std::size_t list, const Id* end) {
        starts[list] = used_;
        counts[list] = end - cursor();
        advance(counts[list]);
    }

    void close_with(std::size_t list, Id first_hit) {
        *cursor() = first_hit;
        close(list, cursor() + (first_hit != kNoHit));
    }

    // For a contender that fills `starts` and `counts` itself.
    void advance(std::size_t count) {
        used_ += count;
        if (used_ > limit_) throw std::length_error("the result buffer is too small");
    }

    // Pairs are two lists, of the first and of the second ids, each with half of the buffer.
    Id* firsts() { return ids_.data(); }
    Id* seconds() { return ids_.data() + ids_.size() / 2; }

    void close_pairs(std::uint32_t count) {
        starts = {0, std::uint32_t(ids_.size() / 2)};
        counts = {count, count};
        advance(2 * count);
    }

    void clear(std::size_t lists) {
        used_ = 0;
        starts.assign(lists, 0);
        counts.assign(lists, 0);
    }

    std::size_t total() const { return used_; }

    std::vector<Id> of(std::size_t list) const {
        const Id* begin = ids_.data() + starts[list];
        return {begin, begin + counts[list]};
    }

    std::vector<std::uint32_t> starts, counts;

private:
    std::vector<Id> ids_;
    std::size_t limit_;
    std::uint32_t used_ = 0;
};

// The host's buffers for interest, with a list per observer.
struct Changes {
    Hits entered, left;
};

// Figures other than times, such as bytes held.
using Facts = std::map<std::string, double>;

// What this harness, and so every peer that is compiled into it, may use.
#if defined(__AVX512F__)
constexpr const char* kNativeInstructions = "AVX-512";
#elif defined(__AVX2__)
constexpr const char* kNativeInstructions = "AVX2";
#else
#error "the benchmarks need an x86-64 processor with AVX2"
#endif

// A contender is constructed, untimed, from a World that outlives it. Each tick calls these in
// order, leaving out the batches and the interest that the workload does not have.
class Contender {
public:
    Contender() = default;
    Contender(const Contender&) = delete;
    Contender& operator=(const Contender&) = delete;
    virtual ~Contender() = default;

    virtual void prepare() {}   // Untimed.
    virtual void write() {}     // For those that keep positions apart from their index.
    virtual void commit() = 0;  // Brings the index up to date with the movers.
    virtual void radius(const Queries&, Hits&) { lacks("radius queries"); }
    virtual void nearest(const Queries&, Hits&) { lacks("nearest queries"); }
    virtual void box(const Queries&, Hits&) { lacks("box queries"); }
    virtual void ray(const Queries&, Hits&) { lacks("ray queries"); }
    virtual void frustum(const Queries&, Hits&) { lacks("frustum queries"); }
    virtual void pairs(float /*distance*/, Hits&) { lacks("pairs"); }  // Of movers.
    virtual void resolve(Changes&) { lacks("interest"); }
    virtual void read(Changes&) {}  // For those that resolve into arrays of their own.
    virtual void collect(Hits&) {}  // Untimed, for a host whose result buffer is another one.
    virtual void keep(Stopwatch&) {}  // Times a snapshot, a save or the like, after the tick.

    virtual std::string instructions() const { return kNativeInstructions; }
    virtual Facts facts() const { return {}; }

private:
    static void lacks(const std::string& what) {
        throw std::invalid_argument("this contender has no " + what);
    }
};

using Factory = std::unique_ptr<Contender>(const World&, Settings&);
Factory make_ambit, make_cpp, make_csharp, make_nanoflann, make_boost, make_bullet,
    make_embree, make_flat_grid, make_flat_interest, make_hash_grid, make_std_hash_grid;

// Lets `inner` see each batch in Morton order.
std::unique_ptr<Contender> presorted(const World&, std::unique_ptr<Contender> inner);
