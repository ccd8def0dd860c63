// Formats, taken from the host's types, and the descriptors of shapes.
#ifndef AMBIT_GEOMETRY_HPP
#define AMBIT_GEOMETRY_HPP

#include <array>
#include <cstddef>
#include <cstring>

#include "batch.hpp"

namespace ambit {

// A type that starts with 2 or 3 floats or doubles.
template <class Number, int Axes>
struct VectorOf {
    static_assert((std::is_same_v<Number, float> || std::is_same_v<Number, double>) && (Axes == 2 || Axes == 3),
                  "a vector is 2 or 3 floats or doubles");
    using Scalar = Number;
    static constexpr int axes = Axes;
    static constexpr std::uint32_t format = sizeof(Number) == 4 ? (Axes == 2 ? AMBIT_FORMAT_FLOAT2 : AMBIT_FORMAT_FLOAT3)
                                                                : (Axes == 2 ? AMBIT_FORMAT_DOUBLE2 : AMBIT_FORMAT_DOUBLE3);
};

namespace detail {

// Counts the leading members of a struct that have some names, one type and no gaps.
#define AMBIT_AXES(count, X, Y, Z, W)                                                                             \
    template <class V, class S = decltype(V::X), class = decltype(V::Y)>                                          \
    constexpr auto count(char, char) {                                                                            \
        return Found<S, std::is_same_v<S, decltype(V::Y)> && offsetof(V, X) == 0 && offsetof(V, Y) == sizeof(S) ? 2 : 0>{}; \
    }                                                                                                             \
    template <class V, class S = decltype(V::Z), class Two = decltype(count<V>('0', '0'))>                        \
    constexpr auto count(int, char) {                                                                             \
        return Found<S, std::is_same_v<Two, Found<S, 2>> && offsetof(V, Z) == 2 * sizeof(S) ? 3 : 0>{};           \
    }                                                                                                             \
    template <class V, class S = decltype(V::W), class Three = decltype(count<V>(0, '0'))>                        \
    constexpr auto count(int, int) {                                                                              \
        return Found<S, std::is_same_v<Three, Found<S, 3>> ? 4 : 0>{};                                            \
    }

template <class Number, std::size_t Count>
struct Found {
    using Scalar = Number;
    static constexpr std::size_t count = std::is_floating_point_v<Number> ? Count : 0;
};

AMBIT_AXES(lower_axes, x, y, z, w)
AMBIT_AXES(upper_axes, X, Y, Z, W)
#undef AMBIT_AXES

template <class V>
auto numbers(const V *, int) -> decltype(lower_axes<V>(0, 0));
template <class V>
auto numbers(const V *, long) -> decltype(upper_axes<V>(0, 0));
template <class S, std::size_t N>
Found<S, N> numbers(const std::array<S, N> *, int);
template <class S, std::size_t N>
Found<S, N> numbers(const S (*)[N], int);
Found<void, 0> numbers(...);

template <class V>
using Numbers = decltype(numbers(static_cast<const V *>(nullptr), 0));

struct NoVector {
    static constexpr int axes = 0;
};

}  // namespace detail

// Arrays, and structs that start with x, y and perhaps z or with X, Y and Z, are known as vectors, unless they have a w.
// For another type, write `template <> struct ambit::Vector<Mine> : ambit::VectorOf<float, 3> {};`.
template <class V>
struct Vector : std::conditional_t<detail::Numbers<V>::count == 2 || detail::Numbers<V>::count == 3,
                                   VectorOf<typename detail::Numbers<V>::Scalar, int(detail::Numbers<V>::count)>, detail::NoVector> {};

template <class V>
constexpr std::uint32_t format_of() {
    static_assert(Vector<V>::axes != 0, "this type is not known as a vector; pass a field of it, or specialise ambit::Vector");
    return Vector<V>::format;
}

// Any struct of just two vectors is a box, in a stated layout. This one is for hosts that have none.
template <class V>
struct Box { V first, second; };

enum class Layout : std::uint32_t { min_max = AMBIT_LAYOUT_MIN_MAX, centre_half = AMBIT_LAYOUT_CENTRE_HALF, min_size = AMBIT_LAYOUT_MIN_SIZE };

// A point p is inside if (x, y, z) . p + w >= 0. Any such struct or array of four serves too.
template <class Number>
struct Plane { Number x, y, z, w; };

// Radii, lengths or angles: one number for all, or one each in the precision of the vectors.
template <class Number>
struct Lengths {
    double all = 0;
    Batch<Number> each;

    Lengths() {}
    Lengths(double number) : all(number) {}

    template <class Each, detail::IfBatchOf<Each, Batch<Number>> = 0>
    Lengths(Each &&values) : each(std::forward<Each>(values)) {}
};

// The grid of a realm. Bounds no thicker than a cell make that axis flat.
// Where the 2D vectors of a world lie. Its first grid decides.
enum class WorldPlane : std::uint32_t { longest_sides = 0, yz = AMBIT_PLANE_YZ, xz = AMBIT_PLANE_XZ, xy = AMBIT_PLANE_XY };

struct Grid {
    std::array<double, 3> min, max;
    double cell_size = 0;  // Only tiers and checkerboards use cells. With 0, Ambit chooses.
    WorldPlane plane = WorldPlane::longest_sides;

    ambit_grid_desc native() const {
        auto it = detail::sized<ambit_grid_desc>();
        std::memcpy(it.min, min.data(), sizeof it.min);
        std::memcpy(it.max, max.data(), sizeof it.max);
        it.cell_size = cell_size;
        it.flags = raw(plane);
        return it;
    }
};

namespace detail {

// The vectors, boxes or planes of an argument that may be a batch, a range or one of them. It points into the argument.
template <class T>
Batch<T> shapes(const Batch<T> &values) { return view_of(values); }

template <class T>
Batch<std::remove_const_t<T>> shapes(const Strided<T> &values) { return values; }

template <class Shapes>
auto shapes(const Shapes &values) {
    using Item = std::remove_const_t<Element<const Shapes>>;
    if constexpr (std::is_void_v<Item> || Vector<Shapes>::axes != 0)
        return Batch<Shapes>(Strided<const Shapes>(std::addressof(values), 1, AMBIT_STRIDE_REPEAT));
    else return Batch<Item>(Strided<const Item>(values));
}

template <class Shapes>
using Shape = typename decltype(shapes(std::declval<const Shapes &>()))::Item;

template <class V>
constexpr auto scalar() {
    if constexpr (format_of<V>() == AMBIT_FORMAT_FLOAT2 || format_of<V>() == AMBIT_FORMAT_FLOAT3) return float{};
    else return double{};
}

template <class Shapes>
using LengthsFor = Lengths<decltype(scalar<Shape<Shapes>>())>;

// Memory in the shape of a T, to take the offsets of its members from.
template <class T>
struct Blank {
    alignas(T) unsigned char bytes[sizeof(T)] = {};

    const T &operator*() const { return *reinterpret_cast<const T *>(bytes); }
    std::uint32_t offset(const void *member) const { return std::uint32_t(static_cast<const unsigned char *>(member) - bytes); }
};

struct BoxFormat { std::uint32_t format, second_offset; };

template <class B>
BoxFormat box_format() {
    const Blank<B> blank;
    const auto &[first, second] = *blank;
    static_assert(std::is_same_v<decltype(first), decltype(second)>, "a box is a struct of two vectors of one type");
    return {format_of<std::remove_const_t<decltype(first)>>(), blank.offset(&second)};
}

template <class V>
ambit_points points(const Batch<V> &at, const Batch<Realm> &realms) {
    auto it = sized<ambit_points>();
    it.count = at.count, it.format = format_of<V>();
    it.points = at.first(), it.point_stride = at.stride;
    it.realms = c(realms.first()), it.realm_stride = realms.stride;
    return it;
}

template <class V, class Number>
ambit_spheres spheres(const Batch<V> &centres, const Lengths<Number> &radius, const Batch<Realm> &realms) {
    auto it = sized<ambit_spheres>();
    it.count = centres.count, it.format = format_of<V>();
    it.centres = centres.first(), it.centre_stride = centres.stride;
    it.radius = radius.all, it.radii = radius.each.first(), it.radius_stride = radius.each.stride;
    it.realms = c(realms.first()), it.realm_stride = realms.stride;
    return it;
}

template <class B>
ambit_boxes boxes(const Batch<B> &areas, Layout layout, const Batch<Realm> &realms) {
    const BoxFormat shape = box_format<B>();
    auto it = sized<ambit_boxes>();
    it.count = areas.count, it.format = shape.format, it.second_offset = shape.second_offset, it.layout = raw(layout);
    it.boxes = areas.first(), it.box_stride = areas.stride;
    it.realms = c(realms.first()), it.realm_stride = realms.stride;
    return it;
}

}  // namespace detail
}  // namespace ambit

#endif
