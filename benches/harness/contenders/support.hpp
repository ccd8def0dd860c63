// Small tools that more than one contender needs.
#pragma once

#include "../contender.hpp"

// Counting sort of the items 0..count by key.
class BucketSort {
public:
    // Calls place(item, slot) for every item. Afterwards bucket b is start(b)..start(b + 1).
    template <class Key, class Place>
    void sort(std::size_t count, std::size_t buckets, Key key, Place place) {
        keys_.resize(count);
        starts_.assign(buckets + 2, 0);
        for (std::size_t i = 0; i < count; ++i) keys_[i] = key(i);
        for (const std::uint32_t k : keys_) ++starts_[k + 2];
        std::uint32_t sum = 0;
        for (std::uint32_t& start : starts_) start = sum += start;
        for (std::size_t i = 0; i < count; ++i) place(i, starts_[keys_[i] + 1]++);
    }

    std::uint32_t start(std::size_t bucket) const { return starts_[bucket]; }

private:
    std::vector<std::uint32_t> keys_, starts_;
};

struct FirstHit {
    float distance;
    Id id = kNoHit;

    void offer(float candidate_distance, const Id& candidate) {
        if (candidate_distance < distance) *this = {candidate_distance, candidate};
    }
};

// For trees with no front-to-back traversal: casts a ray one piece at a time, so that an early
// hit saves the rest. cast(from, best) searches the distances from..best.distance.
template <class Cast>
Id first_hit_in_pieces(const Ray& ray, float piece_length, Cast cast) {
    for (float from = 0; from < ray.length; from += piece_length) {
        FirstHit best{std::min(from + piece_length, ray.length)};
        cast(from, best);
        if (best.id != kNoHit) return best.id;
    }
    return kNoHit;
}

// Interest looks this far, a little past the radius at which an entity leaves, so that it meets
// the leavers in the same scan. One that jumped further is missed from a count, and then sought.
constexpr float kSearchRadius = kLeaveRadius + 1;

// Observers in the order of a coarse grid, so that each finds its neighbour's data in the cache.
class ObserverOrder {
public:
    const std::vector<Index>& sort(const World& world) {
        const int across = int(world.side / kEnterRadius) + 1;
        const auto cell = [&](float v) { return std::clamp(int(v / kEnterRadius), 0, across - 1); };
        order_.resize(world.observers.size());
        buckets_.sort(
            order_.size(), across * across,
            [&](std::size_t o) {
                return cell(world.viewpoint(o).y) * across + cell(world.viewpoint(o).x);
            },
            [&](std::size_t o, std::uint32_t slot) { order_[slot] = o; });
        return order_;
    }

private:
    BucketSort buckets_;
    std::vector<Index> order_;
};

// Keeps those of a broad phase's pairs of movers that overlap.
class PairWriter {
public:
    PairWriter(const Layer<Sphere>& movers, Hits& hits) : movers_(movers), hits_(hits) {}

    void offer(Index a, Index b) {
        if (!overlaps(movers_.shapes[a], movers_.shapes[b])) return;
        hits_.firsts()[count_] = movers_.ids[a];
        hits_.seconds()[count_++] = movers_.ids[b];
    }

    void close() { hits_.close_pairs(count_); }

private:
    const Layer<Sphere>& movers_;
    Hits& hits_;
    std::uint32_t count_ = 0;
};
