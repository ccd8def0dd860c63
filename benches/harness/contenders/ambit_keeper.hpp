// Keeps a world after each tick, in the way that the setting `keep` names.
#pragma once

#include <algorithm>

#include "ambit_host.hpp"

class AmbitKeeper {
public:
    explicit AmbitKeeper(Settings& settings)
        : way_(settings.choice<Way>("keep", {{"no", nullptr},
                                             {"snapshot", &AmbitKeeper::snapshot},
                                             {"restore", &AmbitKeeper::restore},
                                             {"checksum", &AmbitKeeper::checksum},
                                             {"save", &AmbitKeeper::save},
                                             {"load", &AmbitKeeper::load}})) {}

    void keep(const AmbitHost& host, Stopwatch& watch) {
        if (way_) (this->*way_)(host, watch);
    }

    std::size_t save_bytes() const { return saved_.total; }

private:
    using Way = void (AmbitKeeper::*)(const AmbitHost&, Stopwatch&);
    static constexpr std::size_t kRing = 8;

    static std::uint64_t sum(const AmbitHost& host) {
        std::uint64_t checksum;
        host.call(ambit_world_checksum, nullptr, &checksum);
        return checksum;
    }

    // Takes the oldest of the ring, which becomes its first.
    void take(const AmbitHost& host) {
        if (ring_.size() < kRing) ring_.push_back(host.issue(ambit_snapshot_create));
        std::rotate(ring_.begin(), ring_.end() - 1, ring_.end());
        host.call(ambit_snapshot_take, ring_.front());
    }

    void write_save(const AmbitHost& host) {
        while (ambit_world_save(host.world(), &saved_) != AMBIT_OK) {
            if (saved_.total <= saved_.capacity)
                throw std::runtime_error(ambit_world_message(host.world()));
            buffer_.resize(2 * saved_.total);
            saved_.bytes = buffer_.data();
            saved_.capacity = buffer_.size();
        }
    }

    void snapshot(const AmbitHost& host, Stopwatch& watch) {
        watch.start();
        take(host);
        watch.lap("keep");
    }

    // Goes back to the oldest, and then, untimed, to the present.
    void restore(const AmbitHost& host, Stopwatch& watch) {
        take(host);
        watch.start();
        host.call(ambit_snapshot_restore, ring_.back());
        watch.lap("keep");
        host.call(ambit_snapshot_restore, ring_.front());
    }

    void checksum(const AmbitHost& host, Stopwatch& watch) {
        watch.start();
        sum(host);
        watch.lap("keep");
    }

    void save(const AmbitHost& host, Stopwatch& watch) {
        watch.start();
        write_save(host);
        watch.lap("keep");
    }

    void load(const AmbitHost& host, Stopwatch& watch) {
        write_save(host);
        const AmbitHost fresh;
        watch.start();
        ambit_load_desc load{};
        load.struct_size = sizeof load;
        load.bytes = saved_.bytes;
        load.size = saved_.total;
        fresh.call(ambit_world_load, &load);
        watch.lap("keep");
        if (sum(fresh) != sum(host)) throw std::runtime_error("the loaded world differs");
    }

    Way way_;
    std::vector<ambit_snapshot> ring_;
    std::vector<char> buffer_;
    ambit_bytes saved_ = sized<ambit_bytes>();
};
