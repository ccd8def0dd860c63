// The reference answers. They use double precision and share no test with the contenders.
#pragma once

#include <map>
#include <set>
#include <type_traits>

#include "world.hpp"

namespace brute_force {

using Triple = std::array<double, 3>;
inline Triple wide(Vec3 v) { return {v.x, v.y, v.z}; }

inline double distance(Triple a, Triple b) {
    const double x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return std::sqrt(x * x + y * y + z * z);
}

// measure() is in metres. For overlap queries it is the gap, which is at most 0 for a hit.
inline double measure(const Sphere& q, const Sphere& s) {
    return distance(wide(q.centre), wide(s.centre)) - q.radius - s.radius;
}

inline double measure(const Box& q, const Sphere& s) {
    Triple closest = wide(s.centre);
    for (int a = 0; a < 3; ++a) closest[a] = std::clamp(closest[a], wide(q.lo)[a], wide(q.hi)[a]);
    return distance(closest, wide(s.centre)) - s.radius;
}

inline double measure(const Box& q, const Box& b) {
    double gap = -kInfinity;
    for (int a = 0; a < 3; ++a)
        gap = std::max({gap, wide(q.lo)[a] - wide(b.hi)[a], wide(b.lo)[a] - wide(q.hi)[a]});
    return gap;
}

inline double outside(const Plane& p, Vec3 point) {
    double inside = p.offset;
    for (int a = 0; a < 3; ++a) inside += wide(p.normal)[a] * wide(point)[a];
    return -inside;
}

inline double measure(const Frustum& q, const Sphere& s) {
    double gap = -kInfinity;
    for (const Plane& p : q.planes) gap = std::max(gap, outside(p, s.centre) - s.radius);
    return gap;
}

inline double measure(const Frustum& q, const Box& b) {
    double gap = -kInfinity;
    for (const Plane& p : q.planes) {
        const Vec3 corner{p.normal.x > 0 ? b.hi.x : b.lo.x, p.normal.y > 0 ? b.hi.y : b.lo.y,
                          p.normal.z > 0 ? b.hi.z : b.lo.z};
        gap = std::max(gap, outside(p, corner));
    }
    return gap;
}

inline double reach(const Plane&, const Sphere& s) { return s.radius; }

inline double reach(const Plane& p, const Box& b) {
    double sum = 0;
    for (int a = 0; a < 3; ++a) sum += std::abs(wide(p.normal)[a]) * (wide(b.hi)[a] - wide(b.lo)[a]) / 2;
    return sum;
}

// Whether a shape that passes each plane may yet be outside a frustum, beside an edge. The peers return those,
// and Ambit does not.
template <class Shape>
bool may_be_outside(const Frustum& q, const Shape& shape) {
    int cutting = 0;
    bool holds_centre = true;
    for (const Plane& p : q.planes) {
        const double gap = outside(p, anchor(shape));
        cutting += gap > -reach(p, shape);
        holds_centre &= gap <= 0;
    }
    return cutting > 1 && !holds_centre;
}

// For nearest and ray queries it is the distance, and infinity for a miss.
inline double measure(const Vec3& q, const Sphere& s) { return distance(wide(q), wide(s.centre)); }

inline double first_inside(const Ray& q, double enter, double leave) {
    enter = std::max(enter, 0.0);
    return enter <= std::min<double>(leave, q.length) ? enter : kInfinity;
}

inline double measure(const Ray& q, const Sphere& s) {
    double a = 0, half_b = 0, c = -double(s.radius) * s.radius;
    for (int i = 0; i < 3; ++i) {
        const double d = wide(q.direction)[i], o = wide(q.origin)[i] - wide(s.centre)[i];
        a += d * d;
        half_b += d * o;
        c += o * o;
    }
    const double discriminant = half_b * half_b - a * c;
    if (discriminant < 0) return kInfinity;
    const double root = std::sqrt(discriminant);
    return first_inside(q, (-half_b - root) / a, (-half_b + root) / a);
}

inline double measure(const Ray& q, const Box& b) {
    double enter = -kInfinity, leave = kInfinity;
    for (int a = 0; a < 3; ++a) {
        const double d = wide(q.direction)[a];
        const double lo = wide(b.lo)[a] - wide(q.origin)[a], hi = wide(b.hi)[a] - wide(q.origin)[a];
        if (d != 0) {
            enter = std::max(enter, std::min(lo / d, hi / d));
            leave = std::min(leave, std::max(lo / d, hi / d));
        } else if (lo > 0 || hi < 0) {
            return kInfinity;
        }
    }
    return first_inside(q, enter, leave);
}

enum Verdict { Same, Rounding, Wrong };  // Rounding: differs only within kTolerance of a tie.
constexpr double kTolerance = 1e-3;

// What one query should return: the shapes whose measure is at most a cutoff.
class Expected {
public:
    template <class Query>
    Expected(const World& world, const Query& query, std::size_t realm) {
        constexpr bool is_ray = std::is_same_v<Query, Ray>;
        constexpr bool is_nearest = std::is_same_v<Query, Vec3>;
        std::vector<std::pair<double, Id>> all;
        const auto add = [&](const auto& layer) {
            const std::size_t each = layer.size() / world.realms;
            for (std::size_t i = realm * each; i < (realm + 1) * each; ++i) {
                const double m = measure(query, layer.shapes[i]);
                if (is_ray || is_nearest ? m != kInfinity : m <= kTolerance)
                    all.emplace_back(m, layer.ids[i]);
                if constexpr (std::is_same_v<Query, Frustum>)
                    if (m <= kTolerance && may_be_outside(query, layer.shapes[i])) optional_.insert(layer.ids[i]);
            }
        };
        add(world.movers);
        if constexpr (!is_nearest && !std::is_same_v<Query, Sphere>) add(world.statics);

        if (is_ray || is_nearest) {
            wanted_ = std::min<std::size_t>(is_ray ? 1 : kNeighbours, all.size());
            std::partial_sort(all.begin(), all.begin() + wanted_, all.end());
            if (wanted_ > 0) cutoff_ = all[wanted_ - 1].first;
        }
        for (const auto& [m, id] : all)
            if (m <= cutoff_ + kTolerance) measures_[id] = m;
        ranked_ = is_ray || is_nearest;
    }

    Verdict judge(std::vector<Id> got) const {
        std::sort(got.begin(), got.end());
        if (std::adjacent_find(got.begin(), got.end()) != got.end()) return Wrong;
        if (ranked_ && got.size() != wanted_) return Wrong;
        for (const Id id : got)
            if (measures_.count(id) == 0) return Wrong;

        Verdict verdict = Same;
        for (const auto& [id, m] : measures_) {
            const bool returned = std::binary_search(got.begin(), got.end(), id);
            if (returned == (m <= cutoff_) || (ranked_ && m == cutoff_) || optional_.count(id)) continue;
            if (m < cutoff_ - kTolerance) return Wrong;
            verdict = Rounding;
        }
        return verdict;
    }

private:
    bool ranked_ = false;  // Nearest and ray queries; exact ties may go either way.
    std::size_t wanted_ = 0;
    double cutoff_ = 0;
    std::map<Id, double> measures_;  // Of every shape that is a hit or nearly one.
    std::set<Id> optional_;
};

}  // namespace brute_force
