// Times the phases of one turn.
#pragma once

#include <time.h>

#include <vector>

class Stopwatch {
public:
    explicit Stopwatch(clockid_t clock) : clock_(clock) {}

    // What came before this call is not timed.
    void start() { last_ = now(); }

    void lap(const char* phase) {
        const double end = now();
        laps.emplace_back(phase, end - last_);
        start();
    }

    std::vector<std::pair<const char*, double>> laps;  // In milliseconds.

private:
    double now() const {
        timespec time;
        clock_gettime(clock_, &time);
        return time.tv_sec * 1e3 + time.tv_nsec * 1e-6;
    }

    clockid_t clock_;
    double last_ = 0;
};
