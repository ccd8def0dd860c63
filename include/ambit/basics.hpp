// Handles, ids, errors and filters.
#ifndef AMBIT_BASICS_HPP
#define AMBIT_BASICS_HPP

#include <cstdint>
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

}  // namespace detail

// Which entities count: `Filter().with(enemy, armed).without(dead)`. Build it once, and keep it.
class Filter {
public:
    template <class... Ids>
    Filter &with(Ids... ids) { return (all_of_.push_back(ids), ...), *this; }

    template <class... Ids>
    Filter &without(Ids... ids) { return (none_of_.push_back(ids), ...), *this; }

    template <class... Ids>
    Filter &with_any(Ids... ids) { return (any_of_.push_back(ids), ...), *this; }

    Filter &with_category(std::uint64_t mask) { return any_category_ |= mask, *this; }
    Filter &without_category(std::uint64_t mask) { return no_category_ |= mask, *this; }
    Filter &only_static() { return mode_ = AMBIT_MODE_STATIC, *this; }
    Filter &only_dynamic() { return mode_ = AMBIT_MODE_DYNAMIC, *this; }

    // It points into this filter.
    ambit_filter native() const {
        auto it = detail::sized<ambit_filter>();
        it.mode = mode_;
        it.all_of = detail::c(all_of_.data()), it.all_of_count = detail::count32(all_of_.size());
        it.none_of = detail::c(none_of_.data()), it.none_of_count = detail::count32(none_of_.size());
        it.any_of = detail::c(any_of_.data()), it.any_of_count = detail::count32(any_of_.size());
        it.any_category = any_category_, it.no_category = no_category_;
        return it;
    }

private:
    std::vector<Id> all_of_, none_of_, any_of_;
    std::uint64_t any_category_ = 0, no_category_ = 0;
    std::uint32_t mode_ = 0;
};

}  // namespace ambit

#endif
