// Boost.Geometry's rtree, packed afresh each tick (it has no refit).

#include "support.hpp"

// The rtree knows no frustum or first-hit query. Overloading intersects() before the rtree is
// included lets it prune its nodes with any test on a box.
template <class Test>
struct BoxTest {
    Test test;
};

template <class BoostBox>
Box from_boost(const BoostBox& b) {
    const auto corner = [](const auto& p) {
        return Vec3{p.template get<0>(), p.template get<1>(), p.template get<2>()};
    };
    return {corner(b.min_corner()), corner(b.max_corner())};
}

namespace boost::geometry {
template <class BoostBox, class Test>
bool intersects(const BoostBox& box, const BoxTest<Test>& query) {
    return query.test(from_boost(box));
}
}  // namespace boost::geometry

#include <boost/geometry.hpp>
#include <boost/geometry/index/rtree.hpp>
#include <boost/iterator/function_output_iterator.hpp>

namespace {

namespace bg = boost::geometry;
namespace bgi = boost::geometry::index;
using Point = bg::model::point<float, 3, bg::cs::cartesian>;
using Bounds = bg::model::box<Point>;

inline Point to_boost(Vec3 p) { return {p.x, p.y, p.z}; }
inline Bounds to_boost(const Box& b) { return {to_boost(b.lo), to_boost(b.hi)}; }

template <class Test>
auto passes(Test test) {
    return bgi::intersects(BoxTest<Test>{test});
}

template <class Tree, class Predicate, class Visit>
void each(const Tree& tree, const Predicate& predicate, Visit visit) {
    tree.query(predicate, boost::make_function_output_iterator(visit));
}

// Packing ignores the balancing algorithm; only the node size matters.
template <class Value, std::size_t NodeSize>
using Tree = bgi::rtree<Value, bgi::linear<NodeSize>>;

template <std::size_t NodeSize>
class Points final : public Contender {
public:
    explicit Points(const World& world) : points_(world.movers), values_(points_.size()) {}

    void commit() override {
        for (std::size_t i = 0; i < values_.size(); ++i)
            values_[i] = {to_boost(points_.shapes[i].centre), points_.ids[i]};
        tree_ = Tree<Value, NodeSize>(values_);
    }

    void radius(const Queries& all, Hits& hits) override {
        const auto& queries = all.radius;
        for (std::size_t q = 0; q < queries.size(); ++q) {
            const Point centre = to_boost(queries[q].centre);
            const float radius2 = queries[q].radius * queries[q].radius;
            Id* out = hits.cursor();
            each(tree_, bgi::intersects(to_boost(bounds(queries[q]))), [&](const Value& v) {
                *out = v.second;
                out += bg::comparable_distance(centre, v.first) <= radius2;
            });
            hits.close(q, out);
        }
    }

    void nearest(const Queries& all, Hits& hits) override {
        const auto& queries = all.nearest;
        for (std::size_t q = 0; q < queries.size(); ++q) {
            Id* out = hits.cursor();
            each(tree_, bgi::nearest(to_boost(queries[q]), kNeighbours),
                 [&](const Value& v) { *out++ = v.second; });
            hits.close(q, out);
        }
    }

private:
    using Value = std::pair<Point, Id>;

    const Layer<Sphere>& points_;
    std::vector<Value> values_;
    Tree<Value, NodeSize> tree_;
};

template <std::size_t NodeSize>
class Shapes final : public Contender {
public:
    Shapes(const World& world, float ray_piece) : movers_(world.movers), ray_piece_(ray_piece) {
        std::vector<Static> values;
        for (std::size_t i = 0; i < world.statics.size(); ++i)
            values.push_back({to_boost(world.statics.shapes[i]), world.statics.ids[i]});
        static_tree_ = Tree<Static, NodeSize>(values);
    }

    void commit() override {
        values_.resize(movers_.size());
        for (std::uint32_t i = 0; i < values_.size(); ++i)
            values_[i] = {to_boost(bounds(movers_.shapes[i])), i};
        mover_tree_ = Tree<Mover, NodeSize>(values_);
    }

    void box(const Queries& all, Hits& hits) override { overlap(all.box, hits); }
    void frustum(const Queries& all, Hits& hits) override { overlap(all.frustum, hits); }

    void ray(const Queries& all, Hits& hits) override {
        const auto& queries = all.ray;
        for (std::size_t q = 0; q < queries.size(); ++q) {
            const RayTester tester(queries[q]);
            const auto cast = [&](float from, FirstHit& best) {
                const auto crossed = passes([&](const Box& b) {
                    return tester.distance(b, from, best.distance) != kInfinity;
                });
                each(static_tree_, crossed, [&](const Static& v) {
                    best.offer(tester.distance(from_boost(v.first)), v.second);
                });
                each(mover_tree_, crossed, [&](const Mover& v) {
                    best.offer(tester.distance(movers_.shapes[v.second]), movers_.ids[v.second]);
                });
            };
            hits.close_with(q, first_hit_in_pieces(queries[q], ray_piece_, cast));
        }
    }

    // In the tree's own order, so that each query finds the last one's nodes in the cache.
    void pairs(float, Hits& hits) override {
        PairWriter writer(movers_, hits);
        for (const Mover& own : mover_tree_)
            each(mover_tree_, bgi::intersects(own.first), [&](const Mover& other) {
                if (own.second < other.second) writer.offer(own.second, other.second);
            });
        writer.close();
    }

private:
    using Static = std::pair<Bounds, Id>;
    using Mover = std::pair<Bounds, std::uint32_t>;

    template <class Query>
    void overlap(const std::vector<Query>& queries, Hits& hits) const {
        for (std::size_t q = 0; q < queries.size(); ++q) {
            const Query query = queries[q];
            const auto touched = passes([&](const Box& b) { return overlaps(query, b); });
            Id* out = hits.cursor();
            each(static_tree_, touched, [&](const Static& v) { *out++ = v.second; });
            each(mover_tree_, touched, [&](const Mover& v) {
                *out = movers_.ids[v.second];
                out += overlaps(query, movers_.shapes[v.second]);
            });
            hits.close(q, out);
        }
    }

    const Layer<Sphere>& movers_;
    float ray_piece_;
    std::vector<Mover> values_;
    Tree<Static, NodeSize> static_tree_;
    Tree<Mover, NodeSize> mover_tree_;
};

template <std::size_t NodeSize>
std::unique_ptr<Contender> make(const World& world, Settings& settings) {
    if (world.only_points()) return std::make_unique<Points<NodeSize>>(world);
    return std::make_unique<Shapes<NodeSize>>(world, settings.number("piece", kInfinity));
}

}  // namespace

std::unique_ptr<Contender> make_boost(const World& world, Settings& settings) {
    return settings.choice<Factory*>("node", {{"4", make<4>},
                                              {"8", make<8>},
                                              {"16", make<16>},
                                              {"32", make<32>},
                                              {"64", make<64>},
                                              {"128", make<128>},
                                              {"256", make<256>}})(world, settings);
}
