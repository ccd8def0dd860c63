// Calls the C API, checks the lengths of batches, grows results and reports errors.
#ifndef AMBIT_CALLER_HPP
#define AMBIT_CALLER_HPP

#include <optional>
#include <utility>

#include "results.hpp"

namespace ambit {
inline namespace AMBIT_FLAVOUR {

// A pointer to a world or a stage, which owns nothing. Use one from one thread at a time.
class Caller {
public:
    ambit_world *native() const { return world_; }

    // Any function of the C API, without its first argument.
    template <class Function, class... Arguments>
    Status call(Function function, Arguments... arguments) const { return check(function(world_, arguments...)); }

    // The text of the last warning or error, until the next call.
    const char *message() const { return ambit_world_message(world_); }

    // Without exceptions, the first error since this was last called.
    std::optional<Error> take_error() const { return error_ ? std::exchange(*error_, std::nullopt) : std::nullopt; }

protected:
    Status check(std::int32_t status) const { return status < 0 ? fail(status, message()) : Status{status}; }

    Status fail(std::int32_t status, const std::string &text) const {
#if AMBIT_HAS_EXCEPTIONS
        throw Error(status, text);
#else
        if (error_ && !*error_) error_->emplace(status, text);
        return {status};
#endif
    }

    static constexpr Status refused{AMBIT_ERROR_ARGUMENT};

    // Whether an argument has a value for each element of a call.
    template <class Values>
    bool fits(const char *name, const Values &values, std::uint32_t count) const {
        if (values.count == count || values.stride == 0 || values.stride == AMBIT_STRIDE_REPEAT) return true;
        return bool(fail(refused.code, std::string(name) + " has " + std::to_string(values.count) + " elements, but the batch has " + std::to_string(count)));
    }

    // For a call whose last argument receives a value.
    template <class T, class Function, class... Arguments>
    T received(T value, Function function, Arguments... arguments) const { return call(function, arguments..., &value) ? value : T{}; }

    // For a call that fills a descriptor.
    template <class Desc, class Function, class... Arguments>
    Desc described(Function function, Arguments... arguments) const { return received(detail::sized<Desc>(), function, arguments...); }

    // For a call that ends with entities, their count, some more arguments and `skipped`.
    template <class Work>
    Status on(const Batch<Entity> &entities, Skipped *skipped, Work work) const {
        const detail::Packed<Entity> all(entities);
        return check(work(detail::c(all.first), all.count, detail::flags(skipped, all.count)));
    }

    static void empty(detail::Lists &out) { out.counts.clear(), out.total = 0; }

    // Has `ask` fill some lists, until they fit.
    template <class Ask>
    Status fill(detail::Lists &out, std::uint32_t lists, Ask ask) const {
        out.starts.resize(lists <= AMBIT_MAX_BATCH ? lists : 0), out.counts.resize(out.starts.size());
        for (detail::Arrays &arrays = out.arrays;;) {
            auto it = detail::sized<ambit_results>();
            it.capacity = arrays.capacity, it.starts = out.starts.data(), it.counts = out.counts.data();
            it.entities = detail::c(arrays.entities.first()), it.user_ids = arrays.user_ids.first();
            it.distances = arrays.distances.first(), it.squared_distances = arrays.squares.first();
            it.columns = arrays.lend_columns(), it.column_count = detail::count32(arrays.columns.size());
            const std::int32_t status = ask(&it);
            if (status == AMBIT_ERROR_TOO_SMALL && arrays.grow(it.total)) continue;
            out.total = it.total;
            if (status < 0) empty(out);
            return check(status);
        }
    }

    // Has `ask` fill a descriptor that has a `capacity` and a `total`, until that fits. `lend` makes room for so many.
    template <class Desc, class Lend, class Ask>
    Status fill(Lend lend, Ask ask) const {
        auto it = detail::sized<Desc>();
        std::int32_t status = ask(&it);
        if (status == AMBIT_ERROR_TOO_SMALL) {
            lend(it, std::size_t(it.total));
            it.capacity = decltype(it.capacity)(it.total);
            status = ask(&it);
        }
        lend(it, status < 0 ? 0 : std::size_t(it.total));
        return check(status);
    }

    ambit_world *world_ = nullptr;
    std::optional<Error> *error_ = nullptr;
};

}  // namespace AMBIT_FLAVOUR
}  // namespace ambit

#endif
