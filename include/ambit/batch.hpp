// Views of the host's memory, and components. Nothing here copies, or outlives what it views.
#ifndef AMBIT_BATCH_HPP
#define AMBIT_BATCH_HPP

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>

#include "basics.hpp"

namespace ambit {
namespace detail {

// The elements of a contiguous range, with their constness, or void.
template <class Range, class = void>
struct Elements { using type = void; };

template <class Range>
struct Elements<Range, std::void_t<decltype(std::data(std::declval<Range &>()) + std::size(std::declval<Range &>()))>> {
    using type = std::remove_pointer_t<decltype(std::data(std::declval<Range &>()))>;
};

template <class Range>
using Element = typename Elements<std::remove_reference_t<Range>>::type;

// Whether a range can be seen as one of T.
template <class Range, class T>
using IfRangeOf = std::enable_if_t<std::is_same_v<Element<Range>, T> || std::is_same_v<const Element<Range>, T>, int>;

// Range-for over anything that has `size` and `operator[]`.
template <class View>
struct Cursor {
    const View *view;
    std::size_t index;

    auto operator*() const { return (*view)[index]; }
    Cursor &operator++() { return ++index, *this; }
    bool operator!=(const Cursor &other) const { return index != other.index; }
};

template <class View>
struct Indexed {
    Cursor<View> begin() const { return {static_cast<const View *>(this), 0}; }
    Cursor<View> end() const { return {static_cast<const View *>(this), static_cast<const View *>(this)->size()}; }
    bool empty() const { return static_cast<const View *>(this)->size() == 0; }
};

}  // namespace detail

// A packed array, like std::span.
template <class T>
class Span {
public:
    constexpr Span() = default;
    constexpr Span(T *first, std::size_t count) : first_(first), count_(count) {}

    template <class Range, detail::IfRangeOf<Range, T> = 0>
    constexpr Span(Range &&range) : Span(std::data(range), std::size(range)) {}

    constexpr T *data() const { return first_; }
    constexpr std::size_t size() const { return count_; }
    constexpr bool empty() const { return count_ == 0; }
    constexpr T *begin() const { return first_; }
    constexpr T *end() const { return first_ + count_; }
    constexpr T &operator[](std::size_t index) const { return first_[index]; }

private:
    T *first_ = nullptr;
    std::size_t count_ = 0;
};

// Values at a stride, from `field`, or from a contiguous range. A call writes to them unless T is const.
template <class T>
struct Strided {
    T *first = nullptr;
    std::uint32_t count = 0, stride = 0;

    Strided(T *start, std::size_t length, std::size_t step) : first(start), count(detail::count32(length)), stride(detail::count32(step)) {}

    template <class Range, detail::IfRangeOf<Range, T> = 0>
    Strided(Range &&range) : Strided(std::data(range), std::size(range), sizeof(T)) {}
};

// One member of each struct of a range: `field(ships, &Ship::position)`.
template <class Range, class Item, class Member>
auto field(Range &&items, Member Item::*member) {
    using T = std::remove_reference_t<decltype(std::data(items)->*member)>;
    T *first = std::size(items) ? std::addressof(std::data(items)->*member) : nullptr;
    return Strided<T>(first, std::size(items), sizeof *std::data(items));
}

// One argument of a batched call: a contiguous range, a `field`, a list in braces, or one value. That is a batch of one
// if it sets the length, as entities and centres do, and otherwise stands for every element.
template <class T>
struct Batch {
    const T *first = nullptr;
    std::uint32_t count = 0, stride = 0;

    Batch() = default;
    Batch(const T &value) : first(std::addressof(value)), count(1), stride(AMBIT_STRIDE_REPEAT) {}
    Batch(std::initializer_list<T> values) : Batch(Strided<const T>(values)) {}

    template <class U, std::enable_if_t<std::is_same_v<const U, const T>, int> = 0>
    Batch(Strided<U> values) : first(values.first), count(values.count), stride(values.stride) {}

    template <class Range, detail::IfRangeOf<const Range, const T> = 0>
    Batch(const Range &values) : Batch(Strided<const T>(values)) {}

    bool is_single() const { return stride == AMBIT_STRIDE_REPEAT; }

    // Whether it was left out, which an empty range was not.
    bool is_absent() const { return stride == 0; }
};

// A batch of whole numbers that keeps a single one itself, so that `at(tick - 3)` outlives its statement.
template <class T>
class Numbers {
public:
    Numbers() = default;

    template <class Number, std::enable_if_t<std::is_integral_v<Number>, int> = 0>
    Numbers(Number number) : single_(number > 0 ? T(std::min<std::uint64_t>(std::uint64_t(number), ~T{})) : 0) {}

    template <class Values, std::enable_if_t<!std::is_arithmetic_v<Values> && std::is_constructible_v<Batch<T>, const Values &>, int> = 0>
    Numbers(const Values &values) : each_(values) {}

    Batch<T> batch() const { return single_ ? Batch<T>(*single_) : each_; }

private:
    std::optional<T> single_;
    Batch<T> each_;
};

// Points to the values of one component for a spawn or a change, from `Component::from`.
struct Column {
    ambit_column native;
    std::uint32_t count;
};

// A component whose values are T.
template <class T>
struct Component {
    static_assert(std::is_trivially_copyable_v<T>, "Ambit copies components as bytes");

    ambit_component value = 0;

    constexpr operator Id() const { return Id(value); }
    Column from(Batch<T> values) const { return {{value, values.stride, values.first}, values.count}; }
};

// Pass one to carry on without dead entities. It is resized, and has 1 for each that was left out.
using Skipped = std::vector<std::uint8_t>;

namespace detail {

// A batch for an argument that has no stride in C. It gathers only if it must.
template <class T>
class Packed {
public:
    Packed(Batch<T> batch) : Packed(batch, batch.count) {}

    Packed(Batch<T> batch, std::uint32_t length) : first(batch.first), count(length) {
        if (batch.is_absent() || count <= 1 || count > AMBIT_MAX_BATCH || batch.stride == sizeof(T)) return;
        const std::size_t step = batch.is_single() ? 0 : batch.stride;
        gathered_.resize(count);
        for (std::size_t i = 0; i < count; ++i)
            gathered_[i] = *reinterpret_cast<const T *>(reinterpret_cast<const char *>(batch.first) + i * step);
        first = gathered_.data();
    }

    Packed(const Packed &) = delete;

    const T *first;
    std::uint32_t count;

private:
    std::vector<T> gathered_;
};

inline std::uint8_t *flags(Skipped *skipped, std::uint32_t count) {
    if (!skipped || count > AMBIT_MAX_BATCH) return nullptr;
    skipped->resize(count);
    return skipped->data();
}

}  // namespace detail
}  // namespace ambit

#endif
