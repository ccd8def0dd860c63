// Schedules: selections whose entities run as often as their tiers say.
#ifndef AMBIT_SCHEDULE_HPP
#define AMBIT_SCHEDULE_HPP

#include "stage.hpp"

namespace ambit {
inline namespace AMBIT_FLAVOUR {

// From World::create_schedule. It holds the chunks that were last fetched, and is gone with its world.
template <class... T>
class Schedule : public Caller {
public:
    // The selection must have the columns that the schedule was created with.
    Schedule(const Stage &stage, ambit_schedule id, Selection<T...> selection) : Caller(stage), id_(id), selection_(std::move(selection)) {}

    ambit_schedule id() const { return id_; }

    // The same schedule, for the thread that has a stage.
    Schedule on(const Stage &stage) const { return {stage, id_, selection_}; }

    ambit_plan advance(double step) const { return described<ambit_plan>(ambit_schedule_advance, id_, step); }

    // The chunks of some jobs of the present plan, or of all.
    const Selection<T...> &chunks(std::uint32_t first_job, std::uint32_t job_count = 1) & {
        check(selection_.fetch([&](auto *out) { return ambit_schedule_get_chunks(world_, id_, first_job, job_count, out); }));
        return selection_;
    }

    const Selection<T...> &chunks(const ambit_plan &plan) & { return chunks(0, plan.job_count); }

    // A temporary returns a value, since it is gone before the body of `for (auto chunk : schedule.on(stage).chunks(job))`.
    Selection<T...> chunks(std::uint32_t first_job, std::uint32_t job_count = 1) && { return chunks(first_job, job_count); }
    Selection<T...> chunks(const ambit_plan &plan) && { return chunks(plan); }

    ambit_schedule_desc describe() const { return described<ambit_schedule_desc>(ambit_schedule_describe, id_); }
    Status destroy() const { return call(ambit_schedule_destroy, id_); }

private:
    ambit_schedule id_;
    Selection<T...> selection_;
};

}  // namespace AMBIT_FLAVOUR
}  // namespace ambit

#endif
