// Handles, ids, errors and filters.
#ifndef AMBIT_BASICS_HPP
#define AMBIT_BASICS_HPP

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "../ambit.h"

// The two ways to fail have different symbols, so one program can have both.
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define AMBIT_HAS_EXCEPTIONS 1
#define AMBIT_FLAVOUR with_exceptions
#else
#define AMBIT_HAS_EXCEPTIONS 0
#define AMBIT_FLAVOUR without_exceptions
#endif

namespace ambit {

// `Entity{}` is never an entity, and `Realm{}` is realm 0.
enum class Entity : ambit_entity {};
enum class Tag : ambit_tag {};
enum class Archetype : ambit_archetype {};
enum class Set : ambit_set {};
enum class Realm : ambit_realm {};
enum class Snapshot : ambit_snapshot {};
using Observer = ambit_observer;

inline constexpr Realm no_realm{AMBIT_REALM_NONE};

enum class Axis : std::uint32_t { none = AMBIT_AXIS_NONE, x = AMBIT_AXIS_X, y = AMBIT_AXIS_Y, z = AMBIT_AXIS_Z };

// What the C API knows a handle, an id or a choice as.
template <class T, std::enable_if_t<std::is_enum_v<T>, int> = 0>
constexpr auto raw(T value) {
    return static_cast<std::underlying_type_t<T>>(value);
}

inline const char *version() { return ambit_version_text(); }

// The outcome of a call: AMBIT_OK, a warning, or without exceptions an error.
struct Status {
    std::int32_t code = AMBIT_OK;

    // Whether the work was done.
    explicit operator bool() const { return code >= 0; }
    const char *text() const { return ambit_status_text(code); }
};

class Error : public std::runtime_error {
public:
    Error(std::int32_t code, const std::string &message) : std::runtime_error(message), status(code) {}

    std::int32_t status;
};

// A component, tag, archetype or set, as filters and events hold them.
struct Id {
    ambit_id value = 0;

    constexpr Id() = default;
    constexpr explicit Id(ambit_id id) : value(id) {}
    constexpr Id(Tag id) : value(raw(id)) {}
    constexpr Id(Archetype id) : value(raw(id)) {}
    constexpr Id(Set id) : value(raw(id)) {}

    friend constexpr bool operator==(Id a, Id b) { return a.value == b.value; }
    friend constexpr bool operator!=(Id a, Id b) { return a.value != b.value; }
};

namespace detail {

template <class Desc>
Desc sized() {
    Desc desc{};
    desc.struct_size = sizeof desc;
    return desc;
}

// A length that is too great stays too great, for the library to refuse.
constexpr std::uint32_t count32(std::size_t count) {
    return count < UINT32_MAX ? static_cast<std::uint32_t>(count) : UINT32_MAX;
}

// Handles and ids are their numbers.
inline const ambit_entity *c(const Entity *entities) { return reinterpret_cast<const ambit_entity *>(entities); }
inline ambit_entity *c(Entity *entities) { return reinterpret_cast<ambit_entity *>(entities); }

template <class T, std::enable_if_t<sizeof(T) == sizeof(ambit_id), int> = 0>
const ambit_id *c(const T *ids) {
    return reinterpret_cast<const ambit_id *>(ids);
}

// Keeps an argument out of template deduction, so that it can be converted.
template <class T>
struct Same { using type = T; };

template <class T>
using Given = typename Same<T>::type;

// A list that owns its items. A short one allocates nothing, and nor does a copy of any.
template <class T>
class ShortList {
public:
    ShortList() {}
    ShortList(const T &item) { push_back(item); }
    ShortList(std::initializer_list<T> items) { append(items); }

    template <class Range, class = decltype(T(*std::data(std::declval<const Range &>())))>
    ShortList(const Range &items) { append(items); }

    ShortList(const ShortList &other) { *this = other; }

    ShortList &operator=(const ShortList &other) {
        count_ = other.count_, many_ = other.many_;
        for (std::size_t i = 0; i < count_ && i < room; ++i) few_[i] = other.few_[i];
        return *this;
    }

    const T *data() const { return many_ ? many_->data() : few_; }
    std::size_t size() const { return count_; }
    const T *begin() const { return data(); }
    const T *end() const { return data() + count_; }

    void push_back(const T &item) {
        if (count_ < room) {
            few_[count_] = item;
        } else {
            // Copies of this list share the old vector, so it must not change.
            auto longer = std::make_shared<std::vector<T>>(begin(), end());
            longer->push_back(item);
            many_ = longer;
        }
        ++count_;
    }

    void push_back_if_new(const T &item) {
        if (std::find(begin(), end(), item) == end()) push_back(item);
    }

private:
    template <class Range>
    void append(const Range &items) {
        for (std::size_t i = 0; i < std::size(items); ++i) push_back(std::data(items)[i]);
    }

    static constexpr std::size_t room = 8;

    T few_[room] = {};
    std::shared_ptr<const std::vector<T>> many_;
    std::size_t count_ = 0;
};

}  // namespace detail

inline namespace AMBIT_FLAVOUR {
class Interest;
}

// Which entities count: `Filter().with(enemy, armed).without(dead)`.
class Filter {
public:
    template <class... Ids>
    Filter &with(Ids... ids) & { return (all_of_.push_back(ids), ...), *this; }

    template <class... Ids>
    Filter &without(Ids... ids) & { return (none_of_.push_back(ids), ...), *this; }

    template <class... Ids>
    Filter &with_any(Ids... ids) & { return (any_of_.push_back(ids), ...), *this; }

    Filter &with_category(std::uint64_t mask) & { return any_category_ |= mask, *this; }
    Filter &without_category(std::uint64_t mask) & { return no_category_ |= mask, *this; }
    Filter &only_static() & { return mode_ = AMBIT_MODE_STATIC, *this; }
    Filter &only_dynamic() & { return mode_ = AMBIT_MODE_DYNAMIC, *this; }

    // For present queries and pairs: what one of some teams saw at the last resolve of an Interest that has sight.
    template <class Sight>
    Filter &seen_by(const Sight &interest, std::uint64_t teams) & {
        static_assert(std::is_same_v<Sight, Interest>, "seen_by takes an Interest");
        sight_ = interest.id();
        seen_by_ = teams;
        return *this;
    }

    // A temporary builder returns a value, since a reference to it would dangle in `const auto &kept = Filter().with(x)`.
    template <class... Ids> Filter with(Ids... ids) && { return with(ids...); }
    template <class... Ids> Filter without(Ids... ids) && { return without(ids...); }
    template <class... Ids> Filter with_any(Ids... ids) && { return with_any(ids...); }
    Filter with_category(std::uint64_t mask) && { return with_category(mask); }
    Filter without_category(std::uint64_t mask) && { return without_category(mask); }
    Filter only_static() && { return only_static(); }
    Filter only_dynamic() && { return only_dynamic(); }
    template <class Sight> Filter seen_by(const Sight &interest, std::uint64_t teams) && { return seen_by(interest, teams); }

    // It points into this filter.
    ambit_filter native() const && = delete;
    ambit_filter native() const & {
        auto it = detail::sized<ambit_filter>();
        it.mode = mode_;
        it.all_of = detail::c(all_of_.data()), it.all_of_count = detail::count32(all_of_.size());
        it.none_of = detail::c(none_of_.data()), it.none_of_count = detail::count32(none_of_.size());
        it.any_of = detail::c(any_of_.data()), it.any_of_count = detail::count32(any_of_.size());
        it.any_category = any_category_, it.no_category = no_category_;
        it.sight = sight_, it.seen_by = seen_by_;
        return it;
    }

private:
    detail::ShortList<Id> all_of_, none_of_, any_of_;
    std::uint64_t any_category_ = 0, no_category_ = 0, seen_by_ = 0;
    ambit_interest sight_ = 0;
    std::uint32_t mode_ = 0;
};

}  // namespace ambit

#endif
