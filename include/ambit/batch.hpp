// Batches and components. A batch points to a range that has a name, and owns whatever else it is given.
#ifndef AMBIT_BATCH_HPP
#define AMBIT_BATCH_HPP

#include <cstddef>
#include <cstring>
#include <functional>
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

// Whether something other than a single number makes a batch.
template <class Each, class Batch>
using IfBatchOf = std::enable_if_t<!std::is_arithmetic_v<std::remove_reference_t<Each>> && std::is_constructible_v<Batch, Each>, int>;

// Whether a range's elements outlive it, as a span's do. Those of a container are inside it, or its destructor frees them.
template <class Range>
bool is_view(const Range &range) {
    const std::less<const void *> before;
    const void *first = std::data(range);
    const bool is_inside = !before(first, std::addressof(range)) && before(first, std::addressof(range) + 1);
    return std::is_trivially_destructible_v<Range> && !is_inside;
}

// Range-for over anything that has `size` and `operator[]`. A cursor holds a copy of a view, which is often a temporary.
template <class Range, bool IsView>
struct Cursor {
    std::conditional_t<IsView, Range, std::reference_wrapper<const Range>> range;
    std::size_t index;

    auto operator*() const { return static_cast<const Range &>(range)[index]; }
    Cursor &operator++() { return ++index, *this; }
    bool operator!=(const Cursor &other) const { return index != other.index; }
};

template <class Range, bool IsView = false>
struct Indexed {
    Cursor<Range, IsView> begin() const & { return {self(), 0}; }
    Cursor<Range, IsView> end() const { return {self(), self().size()}; }
    bool empty() const { return self().size() == 0; }

    Cursor<Range, IsView> begin() const && {
        static_assert(IsView, "this would point into a temporary; keep that in a variable");
        return begin();
    }

private:
    const Range &self() const { return static_cast<const Range &>(*this); }
};

}  // namespace detail

// A packed array, like std::span. It owns nothing, so it cannot be made from a temporary container.
template <class T>
class Span {
public:
    constexpr Span() = default;
    constexpr Span(T *first, std::size_t count) : first_(first), count_(count) {}

    template <class Range, detail::IfRangeOf<Range, T> = 0, std::enable_if_t<std::is_lvalue_reference_v<Range>, int> = 0>
    constexpr Span(Range &&range) : Span(std::data(range), std::size(range)) {}

    template <class U, std::enable_if_t<std::is_same_v<const U, T>, int> = 0>
    constexpr Span(const Span<U> &other) : Span(other.data(), other.size()) {}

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
    std::shared_ptr<const void> owner;  // The container, if that was a temporary.

    Strided() = default;

    // A step of 0 means packed, as in C.
    Strided(T *start, std::size_t length, std::size_t step = 0)
        : first(start), count(detail::count32(length)), stride(detail::count32(step ? step : sizeof(T))) {}

    template <class Range, detail::IfRangeOf<Range, T> = 0>
    Strided(Range &&range) : Strided(std::data(range), std::size(range)) {
        if constexpr (!std::is_lvalue_reference_v<Range>) {
            static_assert(!std::is_same_v<const Range, const std::initializer_list<std::remove_const_t<T>>>,
                          "this would point into a temporary; keep that in a variable");
            if (count == 0 || detail::is_view(range)) return;
            const auto kept = std::make_shared<std::remove_const_t<Range>>(std::move(range));
            first = std::data(*kept), owner = kept;
        }
    }
};

// One member of each struct of a range: `field(ships, &Ship::position)`.
template <class Range, class Item, class Member>
auto field(Range &&items, Member Item::*member) {
    const Strided<detail::Element<Range>> all(std::forward<Range>(items));
    using T = std::remove_reference_t<decltype(all.first->*member)>;
    Strided<T> members(all.count ? std::addressof(all.first->*member) : nullptr, all.count, all.stride);
    members.owner = all.owner;
    return members;
}

namespace detail {

// So many bytes of values fit in a batch itself.
inline constexpr std::size_t batch_room = 128;

// A batch without its type. Its values are in the host's memory, in itself, or in memory that its copies share.
template <std::size_t Room = batch_room>
class Values {
public:
    std::uint32_t count = 0, stride = 0;

    Values() {}
    Values(const Values &other) { assign(other); }

    template <std::size_t OtherRoom>
    Values(const Values<OtherRoom> &other) { assign(other); }

    Values &operator=(const Values &other) {
        if (this != &other) assign(other);
        return *this;
    }

    const void *data() const { return inside_size_ ? inside_ : outside_; }
    bool is_single() const { return stride == AMBIT_STRIDE_REPEAT; }

    // Whether it was left out, which an empty range was not.
    bool is_absent() const { return stride == 0; }

protected:
    void point_to(const void *first, const std::shared_ptr<const void> &owner) { outside_ = first, owner_ = owner, inside_size_ = 0; }

    void copy(const void *first, std::size_t size) {
        if (size > Room) {
            const auto *bytes = static_cast<const unsigned char *>(first);
            const auto kept = std::make_shared<std::vector<unsigned char>>(bytes, bytes + size);
            return point_to(kept->data(), kept);
        }
        point_to(nullptr, nullptr);
        if (size) std::memcpy(inside_, first, size);
        inside_size_ = size;
    }

private:
    template <std::size_t>
    friend class Values;

    template <std::size_t OtherRoom>
    void assign(const Values<OtherRoom> &other) {
        count = other.count, stride = other.stride;
        // Without the `min`, GCC warns of a size that cannot occur.
        if (other.inside_size_) copy(other.inside_, std::min(other.inside_size_, OtherRoom));
        else point_to(other.outside_, other.owner_);
    }

    const void *outside_ = nullptr;
    std::shared_ptr<const void> owner_;
    std::size_t inside_size_ = 0;
    alignas(std::max_align_t) unsigned char inside_[Room];
};

// A packed array that a call uses and does not keep, so that a temporary will do.
template <class T>
struct Borrowed : Span<T> {
    Borrowed() = default;
    Borrowed(T *first, std::size_t count) : Span<T>(first, count) {}

    template <class Range, IfRangeOf<Range, T> = 0>
    Borrowed(Range &&range) : Span<T>(range) {}
};

}  // namespace detail

// One argument of a batched call: a contiguous range, a `field`, a list in braces, or one value. That is a batch of one
// if it sets the length, as entities and centres do, and otherwise stands for every element.
template <class T>
class Batch : public detail::Values<std::max(detail::batch_room, sizeof(T))> {
public:
    using Item = T;

    Batch() {}
    Batch(const T &value) { own(std::addressof(value), 1), this->stride = AMBIT_STRIDE_REPEAT; }
    Batch(std::initializer_list<T> values) { own(values.begin(), values.size()); }

    template <class U, std::enable_if_t<std::is_same_v<const U, const T>, int> = 0>
    Batch(const Strided<U> &values) { share(values); }

    template <class Range, detail::IfRangeOf<Range, const T> = 0>
    Batch(Range &&values) {
        // Copying a small temporary saves an allocation.
        const bool is_small = std::size(values) <= detail::batch_room / sizeof(T);
        if (!std::is_lvalue_reference_v<Range> && is_small && !detail::is_view(values)) own(std::data(values), std::size(values));
        else share(Strided<const T>(std::forward<Range>(values)));
    }

    // A pointer, or an array of another type, would turn into one `true` for every element.
    template <class Pointer, std::enable_if_t<std::is_same_v<T, bool> && std::is_pointer_v<std::decay_t<Pointer>> &&
                                              !std::is_same_v<const detail::Element<Pointer>, const bool>, int> = 0>
    Batch(Pointer &&) = delete;

    const T *first() const { return static_cast<const T *>(this->data()); }

    const T &operator[](std::size_t index) const {
        const std::size_t offset = this->is_single() ? 0 : index * this->stride;
        return *reinterpret_cast<const T *>(static_cast<const char *>(this->data()) + offset);
    }

private:
    void own(const T *values, std::size_t length) {
        this->count = detail::count32(length), this->stride = sizeof(T);
        this->copy(values, length * sizeof(T));
    }

    template <class U>
    void share(const Strided<U> &values) {
        this->count = values.count, this->stride = values.stride;
        this->point_to(values.first, values.owner);
    }
};

// A batch of whole numbers. A single one of any type is clamped to the range of T.
template <class T>
struct Numbers : Batch<T> {
    Numbers() {}

    template <class Number, std::enable_if_t<std::is_integral_v<Number>, int> = 0>
    Numbers(Number number) : Batch<T>(number > 0 ? T(std::min<std::uint64_t>(std::uint64_t(number), ~T{})) : T{}) {}

    template <class Each, detail::IfBatchOf<Each, Batch<T>> = 0>
    Numbers(Each &&values) : Batch<T>(std::forward<Each>(values)) {}
};

// The values of one component for a spawn or a change, from `Component::from`.
struct Column {
    ambit_component component = 0;
    detail::Values<> values;

    Column() {}
    Column(ambit_component id, const detail::Values<> &batch) : component(id), values(batch) {}
};

// A component whose values are T.
template <class T>
struct Component {
    static_assert(std::is_trivially_copyable_v<T>, "Ambit copies components as bytes");

    ambit_component value = 0;

    constexpr operator Id() const { return Id(value); }
    Column from(const Batch<T> &values) const { return {value, values}; }
};

// Pass one to carry on without dead entities. It is resized, and has 1 for each that was left out.
using Skipped = std::vector<std::uint8_t>;

namespace detail {

// A batch that points to the values of another.
template <class T>
Batch<T> view_of(const Batch<T> &values) {
    Batch<T> view = Strided<const T>(values.first(), values.count);
    view.stride = values.stride;
    return view;
}

// A batch for an argument that has no stride in C. It gathers only if it must, and otherwise points into the batch.
template <class T>
class Packed {
public:
    Packed(const Batch<T> &batch) : Packed(batch, batch.count) {}

    Packed(const Batch<T> &batch, std::uint32_t length) : first(batch.first()), count(length) {
        if (batch.is_absent() || count <= 1 || count > AMBIT_MAX_BATCH || batch.stride == sizeof(T)) return;
        gathered_.resize(count);
        for (std::size_t i = 0; i < count; ++i) gathered_[i] = batch[i];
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
