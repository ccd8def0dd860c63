// Bullet's dynamic AABB tree: one for the statics and one for the movers. It has no nearest-k.

#include <BulletCollision/BroadphaseCollision/btDbvt.h>

#include "support.hpp"

namespace {

class BulletDbvt final : public Contender {
public:
    enum class Build {
        Insert,
        Clone,  // Inserted, then cloned, which allocates the nodes in depth-first order.
    };
    enum class Update {
        Reinsert,  // As btDbvtBroadphase does, with leaves stretched `ticks` of travel ahead.
        Refit,     // Tight leaves, bounds merged upwards, and a rebuild every `ticks`.
    };
    struct Tuning {
        Build build;
        Update update;
        int ticks;
        float ray_piece;
    };

    BulletDbvt(const World& world, Tuning tuning) : world_(world), tuning_(tuning) {
        build(static_tree_, world.statics.size(),
              [&](int i) { return to_bullet(world.statics.shapes[i]); });
        build_movers();
    }

    void commit() override {
        if (tuning_.update == Update::Reinsert) {
            for (std::size_t i = 0; i < leaves_.size(); ++i) {
                btDbvtVolume volume = mover_volume(i);
                mover_tree_.update(leaves_[i], volume, travel(i, tuning_.ticks), kMargin);
            }
            mover_tree_.optimizeIncremental(1);
        } else if (++tick_ % tuning_.ticks == 0) {
            build_movers();
        } else {
            refit(mover_tree_.m_root);
        }
    }

    void radius(const Queries& all, Hits& hits) override {
        const auto& queries = all.radius;
        for (std::size_t q = 0; q < queries.size(); ++q) {
            Id* out = hits.cursor();
            auto movers = mover_writer(queries[q], out);
            collide(mover_tree_, bounds(queries[q]), movers);
            hits.close(q, out);
        }
    }

    void box(const Queries& all, Hits& hits) override { overlap(all.box, hits); }
    void frustum(const Queries& all, Hits& hits) override { overlap(all.frustum, hits); }

    void ray(const Queries& all, Hits& hits) override {
        const auto& queries = all.ray;
        for (std::size_t q = 0; q < queries.size(); ++q) {
            const RayTester tester(queries[q]);
            const auto cast = [&](float from, FirstHit& best) {
                cast_ray(static_tree_, world_.statics, tester, from, best);
                cast_ray(mover_tree_, world_.movers, tester, from, best);
            };
            hits.close_with(q, first_hit_in_pieces(queries[q], tuning_.ray_piece, cast));
        }
    }

    void pairs(float, Hits& hits) override {
        OnPair policy({world_.movers, hits});
        mover_tree_.collideTTpersistentStack(mover_tree_.m_root, mover_tree_.m_root, policy);
        policy.writer.close();
    }

    // Traversals are inline. Insertion and removal are in the library, as Debian compiled it.
    std::string instructions() const override {
        return kNativeInstructions + std::string(" in queries, Debian's baseline in insertion");
    }

private:
    static constexpr float kMargin = 0.05f;

    template <class Visit>
    struct OnLeaf final : btDbvt::ICollide {
        explicit OnLeaf(Visit v) : visit(v) {}
        void Process(const btDbvtNode* leaf) override { visit(leaf->dataAsInt); }
        Visit visit;
    };

    struct OnPair final : btDbvt::ICollide {
        explicit OnPair(PairWriter w) : writer(w) {}
        void Process(const btDbvtNode* a, const btDbvtNode* b) override {
            writer.offer(a->dataAsInt, b->dataAsInt);
        }
        PairWriter writer;
    };

    struct LeafTable final : btDbvt::IClone {
        void CloneLeaf(btDbvtNode* leaf) override { leaves[leaf->dataAsInt] = leaf; }
        std::vector<btDbvtNode*> leaves;
    };

    template <class Query>
    struct WriteIfOverlapping {
        const Layer<Sphere>& movers;
        const Query& query;
        Id*& out;

        void operator()(int i) const {
            *out = movers.ids[i];
            out += overlaps(query, movers.shapes[i]);
        }
    };

    static btVector3 to_bullet(Vec3 v) { return {v.x, v.y, v.z}; }
    static btDbvtVolume to_bullet(const Box& b) {
        return btDbvtVolume::FromMM(to_bullet(b.lo), to_bullet(b.hi));
    }

    btDbvtVolume mover_volume(std::size_t i) const {
        return to_bullet(bounds(world_.movers.shapes[i]));
    }
    btVector3 travel(std::size_t i, int ticks) const {
        return to_bullet(world_.velocities[i] * (ticks * kTickSeconds));
    }

    template <class VolumeOf>
    std::vector<btDbvtNode*> build(btDbvt& tree, std::size_t count, VolumeOf volume_of) const {
        tree.clear();
        btDbvt scratch;
        btDbvt& target = tuning_.build == Build::Clone ? scratch : tree;
        LeafTable table;
        for (std::size_t i = 0; i < count; ++i) {
            table.leaves.push_back(target.insert(volume_of(i), nullptr));
            table.leaves.back()->dataAsInt = int(i);
        }
        if (tuning_.build == Build::Clone && count > 0) scratch.clone(tree, &table);
        return std::move(table.leaves);
    }

    void build_movers() {
        leaves_ = build(mover_tree_, world_.movers.size(), [&](int i) {
            btDbvtVolume volume = mover_volume(i);
            // Staggered, as in a long-running game, so that leaves do not all expire on one tick.
            if (tuning_.update == Update::Reinsert)
                volume.SignedExpand(travel(i, i % tuning_.ticks));
            return volume;
        });
    }

    void refit(btDbvtNode* node) const {
        if (node->isleaf()) {
            node->volume = mover_volume(node->dataAsInt);
            return;
        }
        refit(node->childs[0]);
        refit(node->childs[1]);
        Merge(node->childs[0]->volume, node->childs[1]->volume, node->volume);
    }

    template <class Query>
    OnLeaf<WriteIfOverlapping<Query>> mover_writer(const Query& query, Id*& out) const {
        return OnLeaf(WriteIfOverlapping<Query>{world_.movers, query, out});
    }

    template <class Query>
    void overlap(const std::vector<Query>& queries, Hits& hits) {
        for (std::size_t q = 0; q < queries.size(); ++q) {
            Id* out = hits.cursor();
            OnLeaf statics([&](int i) { *out++ = world_.statics.ids[i]; });  // Leaves are exact.
            auto movers = mover_writer(queries[q], out);
            collide(static_tree_, queries[q], statics);
            collide(mover_tree_, queries[q], movers);
            hits.close(q, out);
        }
    }

    template <class Policy>
    void collide(const btDbvt& tree, const Box& box, Policy& policy) {
        tree.collideTVNoStackAlloc(tree.m_root, to_bullet(box), stack_, policy);
    }

    template <class Policy>
    void collide(const btDbvt& tree, const Frustum& frustum, Policy& policy) {
        btVector3 normals[6];
        btScalar offsets[6];
        for (int i = 0; i < 6; ++i) {
            normals[i] = to_bullet(frustum.planes[i].normal);
            offsets[i] = frustum.planes[i].offset;
        }
        btDbvt::collideKDOP(tree.m_root, normals, offsets, 6, policy);
    }

    template <class Shape>
    void cast_ray(const btDbvt& tree, const Layer<Shape>& layer, const RayTester& ray, float from,
                  FirstHit& best) {
        OnLeaf policy([&](int i) { best.offer(ray.distance(layer.shapes[i]), layer.ids[i]); });
        unsigned signs[] = {ray.inverse.x < 0, ray.inverse.y < 0, ray.inverse.z < 0};
        const btVector3 no_extent(0, 0, 0);
        tree.rayTestInternal(tree.m_root, to_bullet(ray.origin + ray.direction * from),
                             to_bullet(ray.origin + ray.direction * best.distance),
                             to_bullet(ray.inverse), signs, best.distance - from, no_extent,
                             no_extent, stack_, policy);
    }

    const World& world_;
    Tuning tuning_;
    btDbvt static_tree_, mover_tree_;
    std::vector<btDbvtNode*> leaves_;
    btNodeStack stack_;
    int tick_ = 0;
};

}  // namespace

std::unique_ptr<Contender> make_bullet(const World& world, Settings& settings) {
    using Build = BulletDbvt::Build;
    using Update = BulletDbvt::Update;
    const BulletDbvt::Tuning tuning{
        settings.choice<Build>("build", {{"insert", Build::Insert}, {"clone", Build::Clone}}),
        settings.choice<Update>("update",
                                {{"refit", Update::Refit}, {"reinsert", Update::Reinsert}}),
        int(std::ceil(settings.number("ticks"))), float(settings.number("piece", kInfinity))};
    return std::make_unique<BulletDbvt>(world, tuning);
}
