// Buffers for hits and pairs, which grow to fit, and views of events.
#ifndef AMBIT_RESULTS_HPP
#define AMBIT_RESULTS_HPP

#include "geometry.hpp"

namespace ambit {

// What results can have, as in `Results<UserIds, Distances>`. With none named, they have entities.
struct Entities {};
struct UserIds {};
struct Distances {};
struct SquaredDistances {};
struct Unsent {};  // The masks of Interest::take_updates.
struct Counts {};  // Alone: only the lengths of the lists.

namespace detail {

template <class One, class... Have>
inline constexpr bool has = (std::is_same_v<One, Have> || ...) || (sizeof...(Have) == 0 && std::is_same_v<One, Entities>);

// An array that is not wanted stays empty. One that is wanted never is, since the library would only count.
template <class T>
struct Wanted {
    std::vector<T> items;

    explicit Wanted(bool is_wanted) : items(is_wanted) {}
    void grow(std::size_t capacity) { if (!items.empty()) items.resize(capacity); }
    T *first() { return items.empty() ? nullptr : items.data(); }
};

// The arrays beside a list of entities.
struct Arrays {
    struct alignas(AMBIT_MAX_ALIGNMENT) Line { unsigned char bytes[AMBIT_MAX_ALIGNMENT]; };
    struct Values {
        ambit_component component;
        std::size_t size;
        std::vector<Line> lines;
        std::vector<std::uint8_t> missing;
    };

    Wanted<Entity> entities;
    Wanted<std::uint64_t> user_ids;
    Wanted<double> distances, squares;
    Wanted<std::uint32_t> unsent;
    std::vector<Values> values = {};
    std::vector<ambit_hit_column> columns = {};
    std::uint32_t capacity = 1;

    template <class... Have>
    static Arrays of() {
        return {Wanted<Entity>(has<Entities, Have...>), Wanted<std::uint64_t>(has<UserIds, Have...>),
                Wanted<double>(has<Distances, Have...>), Wanted<double>(has<SquaredDistances, Have...>),
                Wanted<std::uint32_t>(has<Unsent, Have...>)};
    }

    // False if no call could fill so many.
    bool grow(std::uint64_t total) {
        if (total > UINT32_MAX / 2) return false;
        capacity = std::uint32_t(total + total / 4);
        entities.grow(capacity), user_ids.grow(capacity), distances.grow(capacity), squares.grow(capacity), unsent.grow(capacity);
        return true;
    }

    template <class T>
    void bring(Component<T> component) {
        for (const Values &each : values)
            if (each.component == component.value) return;
        values.push_back({component.value, sizeof(T), {}, {}});
    }

    const ambit_hit_column *lend_columns() {
        columns.clear();
        for (Values &each : values) {
            each.lines.resize(capacity * each.size / sizeof(Line) + 1);
            each.missing.resize(capacity);
            columns.push_back({each.component, 0, each.lines.data(), each.missing.data()});
        }
        return columns.data();
    }

    template <class T>
    const T *find(Component<T> component, std::size_t index) const {
        for (const Values &each : values)
            if (each.component == component.value && index < each.missing.size() && !each.missing[index])
                return reinterpret_cast<const T *>(each.lines.data()) + index;
        return nullptr;
    }
};

// What calls fill, whatever it has.
struct Lists {
    Arrays arrays;
    std::vector<std::uint32_t> starts = {}, counts = {};
    std::uint64_t total = 0;
};

struct PairArrays {
    Arrays first, second;
    Wanted<double> distances;
    std::uint64_t total = 0;
};

}  // namespace detail

// One entity of some results. Asking for what they do not have does not compile.
template <class... Have>
class Hit {
public:
    Hit(const detail::Arrays &arrays, std::size_t index) : arrays_(&arrays), index_(index) {}

    Entity entity() const { return at<Entities>(arrays_->entities); }
    std::uint64_t user_id() const { return at<UserIds>(arrays_->user_ids); }
    double distance() const { return at<Distances>(arrays_->distances); }
    double squared_distance() const { return at<SquaredDistances>(arrays_->squares); }
    std::uint32_t unsent() const { return at<Unsent>(arrays_->unsent); }

    // A component that was asked for by `with`. Otherwise null, as it is if the entity lacks it or is dead.
    template <class T>
    const T *get(Component<T> component) const { return arrays_->find(component, index_); }

private:
    template <class One, class T>
    T at(const detail::Wanted<T> &array) const {
        static_assert(detail::has<One, Have...>, "these results do not have that; name it in their type");
        return array.items[index_];
    }

    const detail::Arrays *arrays_;
    std::size_t index_;
};

// One list of some results, until they are next filled.
template <class... Have>
class List : public detail::Indexed<List<Have...>, true> {
public:
    List(const detail::Arrays &arrays, std::size_t start, std::size_t count) : arrays_(&arrays), start_(start), count_(count) {}

    std::size_t size() const { return count_; }
    Hit<Have...> operator[](std::size_t index) const { return {*arrays_, start_ + index}; }

    Span<const Entity> entities() const { return part<Entities>(arrays_->entities); }
    Span<const std::uint64_t> user_ids() const { return part<UserIds>(arrays_->user_ids); }
    Span<const double> distances() const { return part<Distances>(arrays_->distances); }

private:
    template <class One, class T>
    Span<const T> part(const detail::Wanted<T> &array) const {
        static_assert(detail::has<One, Have...>, "these results do not have that; name it in their type");
        return {array.items.data() + (count_ ? start_ : 0), count_};
    }

    const detail::Arrays *arrays_;
    std::size_t start_, count_;
};

// A list for each element of a batch. They grow to fit, and then allocate nothing: keep them, one for each thread. After
// a failure there are no lists, and any that is asked for is empty.
template <class... Have>
class Results : public detail::Indexed<Results<Have...>> {
public:
    std::size_t size() const { return lists_.counts.size(); }

    List<Have...> operator[](std::size_t list) const & {
        return list < size() ? List<Have...>(lists_.arrays, lists_.starts[list], lists_.counts[list]) : List<Have...>(lists_.arrays, 0, 0);
    }

    // All lists as one, in any order.
    List<Have...> all() const & { return {lists_.arrays, 0, std::size_t(lists_.total)}; }

    // A list would outlive temporary results.
    void operator[](std::size_t) const && = delete;
    void all() const && = delete;

    // From the next call on, each hit brings this component too.
    template <class T>
    Results &with(Component<T> component) & { return lists_.arrays.bring(component), *this; }

    template <class T>
    Results with(Component<T> component) && { return std::move(with(component)); }

    operator detail::Lists &() { return lists_; }

private:
    detail::Lists lists_{detail::Arrays::of<Have...>()};
};

template <class V, class... Have>
struct Pair {
    Hit<Have...> first, second;
    double distance;  // Between their surfaces.
    V offset;         // From the first's centre to the second's.
};

// Pairs, with offsets in the vector type V, and of each side its Entities, its UserIds or both. They grow as Results do.
template <class V, class... Have>
class Pairs : public detail::Indexed<Pairs<V, Have...>> {
    static_assert(!detail::has<Distances, Have...> && !detail::has<SquaredDistances, Have...> && !detail::has<Unsent, Have...>,
                  "a side of a pair has Entities or UserIds; the pair itself always has its distance");
    using Offset = std::array<decltype(detail::scalar<V>()), Vector<V>::axes>;

public:
    std::size_t size() const { return std::size_t(arrays.total); }

    // A pair would outlive temporary pairs.
    void operator[](std::size_t) const && = delete;

    Pair<V, Have...> operator[](std::size_t index) const & {
        Pair<V, Have...> pair{{arrays.first, index}, {arrays.second, index}, arrays.distances.items[index], {}};
        std::memcpy(static_cast<void *>(&pair.offset), &offsets[index], sizeof(Offset));
        return pair;
    }

    // From the next call on, both sides bring this component too.
    template <class T>
    Pairs &with(Component<T> component) & { return arrays.first.bring(component), arrays.second.bring(component), *this; }

    template <class T>
    Pairs with(Component<T> component) && { return std::move(with(component)); }

    // For Stage::query_pairs.
    detail::PairArrays arrays{detail::Arrays::of<Have...>(), detail::Arrays::of<Have...>(), detail::Wanted<double>(true)};
    std::vector<Offset> offsets;
};

struct Event {
    Entity entity;
    std::uint64_t user_id;
    std::uint8_t reason;  // For an interest, an AMBIT_REASON_ value.
    Id from, to;          // For a commit.
};

// The world's own arrays of events, until the next commit or resolve.
struct Events : detail::Indexed<Events, true> {
    ambit_events native = detail::sized<ambit_events>();

    std::size_t size() const { return native.count; }
    Span<const Entity> entities() const { return {reinterpret_cast<const Entity *>(native.entities), size()}; }
    Span<const std::uint64_t> user_ids() const { return {native.user_ids, size()}; }

    Event operator[](std::size_t i) const {
        return {Entity{native.entities[i]}, native.user_ids[i], native.reasons ? native.reasons[i] : std::uint8_t{},
                Id(native.from ? native.from[i] : 0), Id(native.to ? native.to[i] : 0)};
    }
};

}  // namespace ambit

#endif
