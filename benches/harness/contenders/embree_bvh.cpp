// Embree 3, with one scene for the statics and one for the movers. Point queries need user
// geometry. Rays can also meet Embree's own quads and spheres, and go in packets. It has no box or
// frustum query; a box is answered by a point query on its circumscribed sphere.

#include <embree3/rtcore.h>

#include <iostream>
#include <optional>
#include <string_view>

#include "support.hpp"

namespace {

constexpr unsigned kPacket = 8;
enum Geometry : unsigned { kStatics, kMovers };

// What the callbacks need, beside the context that Embree hands back to them.
struct RayContext : RTCIntersectContext {
    explicit RayContext(const RayTester* testers) : testers(testers) {
        rtcInitIntersectContext(this);
    }
    const RayTester* testers;  // By the id of a ray.
    const void* layer = nullptr;
};

RTCRayHit ray_hit(const Ray& ray, unsigned id) {
    const Vec3 o = ray.origin, d = ray.direction;
    RTCRayHit query{};
    query.ray = {o.x, o.y, o.z, 0, d.x, d.y, d.z, 0, ray.length, ~0u, id, 0};
    query.hit.geomID = RTC_INVALID_GEOMETRY_ID;
    return query;
}

template <class Shape>
class Scene {
public:
    // Low and refit quality take effect only in a dynamic scene, which has two levels.
    Scene(RTCDevice device, const Layer<Shape>& layer, RTCBuildQuality quality, bool native)
        : layer_(layer), scene_(rtcNewScene(device)) {
        const bool dynamic = quality == RTC_BUILD_QUALITY_LOW || quality == RTC_BUILD_QUALITY_REFIT;
        rtcSetSceneFlags(
            scene_, (dynamic ? RTC_SCENE_FLAG_DYNAMIC : RTC_SCENE_FLAG_NONE) |
                        (native ? RTC_SCENE_FLAG_CONTEXT_FILTER_FUNCTION : RTC_SCENE_FLAG_NONE));
        rtcSetSceneBuildQuality(scene_, dynamic ? RTC_BUILD_QUALITY_LOW : quality);
        geometry_ = native ? make_native(device, layer.shapes) : make_user(device);
        rtcSetGeometryBuildQuality(geometry_, quality);
        rtcAttachGeometryByID(scene_, geometry_, kGeometry);
        commit();
    }
    Scene(const Scene&) = delete;
    Scene& operator=(const Scene&) = delete;
    ~Scene() {
        rtcReleaseGeometry(geometry_);
        rtcReleaseScene(scene_);
    }

    void commit() {
        if (chord_ > 0) rtcUpdateGeometryBuffer(geometry_, RTC_BUFFER_TYPE_VERTEX, 0);
        rtcCommitGeometry(geometry_);
        rtcCommitScene(scene_);
    }

    // Calls visit(index, radius) on candidates; it returns true if it has reduced the radius.
    template <class Visit>
    void around(Vec3 p, float radius, Visit visit) const {
        RTCPointQuery query{p.x, p.y, p.z, 0, radius};
        RTCPointQueryContext context;
        rtcInitPointQueryContext(&context);
        const auto callback = [](RTCPointQueryFunctionArguments* args) {
            return (*static_cast<Visit*>(args->userPtr))(args->primID, args->query->radius);
        };
        rtcPointQuery(scene_, &query, &context, callback, &visit);
    }

    void cast(RayContext& context, RTCRayHit& query) const {
        rtcIntersect1(scene_, &context, &query);
    }

    void cast(RayContext& context, const int* valid, RTCRayHit8& packet) const {
        rtcIntersect8(valid, scene_, &context, &packet);
    }

    // Embree gives each pair both ways round.
    void collide(PairWriter& writer) const {
        const auto callback = [](void* to, RTCCollision* pairs, unsigned count) {
            for (const RTCCollision* pair = pairs; pair < pairs + count; ++pair)
                if (pair->primID0 < pair->primID1)
                    static_cast<PairWriter*>(to)->offer(pair->primID0, pair->primID1);
        };
        rtcCollide(scene_, scene_, callback, &writer);
    }

    Id id(unsigned primitive) const { return layer_.ids[shape(primitive)]; }

    // Embree's own shapes are hollow, so a ray that starts in one can meet something else before it
    // comes out. This looks for such a shape, if the first hit is so near that there can be one.
    Id around_origin(const Ray& ray, float first_hit) const {
        if (first_hit >= chord_ || first_hit == 0) return kNoHit;
        const RayTester tester(ray);
        RayContext context(&tester);
        context.layer = &layer_;
        context.filter = [](const RTCFilterFunctionNArguments* args) {
            const auto& context = *static_cast<const RayContext*>(args->context);
            const auto& layer = *static_cast<const Layer<Shape>*>(context.layer);
            const unsigned primitive = RTCHitN_primID(args->hit, args->N, 0);
            if (context.testers->distance(layer.shapes[primitive / kFaces]) != 0)
                args->valid[0] = 0;
        };
        RTCRayHit query = ray_hit(ray, 0);
        query.ray.tnear = first_hit * 0.999f;
        query.ray.tfar = chord_;
        cast(context, query);
        return query.hit.geomID == kGeometry ? id(query.hit.primID) : kNoHit;
    }

private:
    static constexpr bool kBoxes = std::is_same_v<Shape, Box>;
    static constexpr unsigned kGeometry = kBoxes ? kStatics : kMovers, kFaces = kBoxes ? 6 : 1;

    unsigned shape(unsigned primitive) const { return chord_ > 0 ? primitive / kFaces : primitive; }

    RTCGeometry make_user(RTCDevice device) {
        const RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_USER);
        rtcSetGeometryUserPrimitiveCount(geometry, layer_.size());
        rtcSetGeometryUserData(geometry, const_cast<Layer<Shape>*>(&layer_));
        rtcSetGeometryBoundsFunction(geometry, write_bounds, nullptr);
        rtcSetGeometryIntersectFunction(geometry, intersect);
        return geometry;
    }

    RTCGeometry make_native(RTCDevice device, const std::vector<Sphere>& spheres) {
        const RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_SPHERE_POINT);
        rtcSetSharedGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT4,
                                   spheres.data(), 0, sizeof(Sphere), spheres.size());
        for (const Sphere& sphere : spheres) chord_ = std::max(chord_, 2.01f * sphere.radius);
        return geometry;
    }

    // A quad is Embree's quickest form of two triangles.
    RTCGeometry make_native(RTCDevice device, const std::vector<Box>& boxes) {
        const RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_QUAD);
        auto* corner = static_cast<Vec3*>(rtcSetNewGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX,
                                                                  0, RTC_FORMAT_FLOAT3,
                                                                  sizeof(Vec3), 8 * boxes.size()));
        auto* index = static_cast<unsigned*>(rtcSetNewGeometryBuffer(
            geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT4, 16, kFaces * boxes.size()));
        for (unsigned i = 0; i < boxes.size(); ++i) {
            const auto [lo, hi] = boxes[i];
            for (int c = 0; c < 8; ++c)
                *corner++ = {c & 1 ? hi.x : lo.x, c & 2 ? hi.y : lo.y, c & 4 ? hi.z : lo.z};
            for (const char c : std::string_view("013245760154237602641375"))
                *index++ = 8 * i + (c - '0');
            // Rays are level, and start above the ground.
            if (hi.z > 0) chord_ = std::max(chord_, 1.01f * std::hypot(hi.x - lo.x, hi.y - lo.y));
        }
        return geometry;
    }

    static void write_bounds(const RTCBoundsFunctionArguments* args) {
        const auto& layer = *static_cast<const Layer<Shape>*>(args->geometryUserPtr);
        const Box b = bounds(layer.shapes[args->primID]);
        *args->bounds_o = {b.lo.x, b.lo.y, b.lo.z, 0, b.hi.x, b.hi.y, b.hi.z, 0};
    }

    static void intersect(const RTCIntersectFunctionNArguments* args) {
        const auto& layer = *static_cast<const Layer<Shape>*>(args->geometryUserPtr);
        const auto& context = *static_cast<RayContext*>(args->context);
        RTCRayN* const rays = RTCRayHitN_RayN(args->rayhit, args->N);
        RTCHitN* const hits = RTCRayHitN_HitN(args->rayhit, args->N);
        for (unsigned lane = 0; lane < args->N; ++lane) {
            if (!args->valid[lane]) continue;
            const RayTester& tester = context.testers[RTCRayN_id(rays, args->N, lane)];
            const float distance = tester.distance(layer.shapes[args->primID]);
            if (!(distance < RTCRayN_tfar(rays, args->N, lane))) continue;
            RTCRayN_tfar(rays, args->N, lane) = distance;
            RTCHitN_geomID(hits, args->N, lane) = kGeometry;
            RTCHitN_primID(hits, args->N, lane) = args->primID;
        }
    }

    const Layer<Shape>& layer_;
    RTCScene scene_;
    RTCGeometry geometry_;
    float chord_ = 0;  // The longest way through one of Embree's own shapes.
};

struct Options {
    RTCBuildQuality quality;
    int period;
    bool native_statics, native_movers, packets;
};

class Bvh final : public Contender {
public:
    // Refitting decays a tree without limit, so the scene is made anew every `period` ticks.
    Bvh(const World& world, Options options)
        : world_(world),
          options_(options),
          device_(rtcNewDevice("threads=1"), rtcReleaseDevice),
          statics_(device_.get(), world.statics, RTC_BUILD_QUALITY_HIGH, options.native_statics) {
        make_mover_scene();
    }

    void commit() override {
        if (options_.quality == RTC_BUILD_QUALITY_REFIT && ++tick_ % options_.period == 0)
            make_mover_scene();
        else movers_->commit();
    }

    void radius(const Queries& all, Hits& hits) override {
        const auto& queries = all.radius;
        for (std::size_t q = 0; q < queries.size(); ++q)
            hits.close(q, collect(*movers_, world_.movers, queries[q], queries[q], hits.cursor()));
    }

    void box(const Queries& all, Hits& hits) override {
        const auto& queries = all.box;
        for (std::size_t q = 0; q < queries.size(); ++q) {
            const Box& b = queries[q];
            const Sphere reach{anchor(b), std::sqrt(length2(b.hi - b.lo)) / 2};
            Id* out = collect(statics_, world_.statics, reach, b, hits.cursor());
            hits.close(q, collect(*movers_, world_.movers, reach, b, out));
        }
    }

    void nearest(const Queries& all, Hits& hits) override {
        const auto& queries = all.nearest;
        for (std::size_t q = 0; q < queries.size(); ++q) {
            std::array<std::pair<float, unsigned>, kNeighbours> best;  // Nearest first.
            best.fill({kInfinity, 0});
            movers_->around(queries[q], kInfinity, [&](unsigned i, float& radius) {
                const float d2 = length2(world_.movers.shapes[i].centre - queries[q]);
                if (d2 >= best.back().first) return false;
                unsigned slot = kNeighbours - 1;
                for (; slot > 0 && best[slot - 1].first > d2; --slot) best[slot] = best[slot - 1];
                best[slot] = {d2, i};
                radius = std::sqrt(best.back().first);
                return radius != kInfinity;
            });
            Id* out = hits.cursor();
            for (const auto& [d2, i] : best)
                if (d2 != kInfinity) *out++ = world_.movers.ids[i];
            hits.close(q, out);
        }
    }

    void ray(const Queries& all, Hits& hits) override {
        const auto& queries = all.ray;
        std::size_t q = 0;
        for (; options_.packets && q + kPacket <= queries.size(); q += kPacket)
            cast_packet(&queries[q], q, hits);
        for (; q < queries.size(); ++q) cast_one(queries[q], q, hits);
    }

    void pairs(float, Hits& hits) override {
        PairWriter writer(world_.movers, hits);
        movers_->collide(writer);
        writer.close();
    }

    // Embree picks its kernels at run time, and says which it has only in its verbose output.
    std::string instructions() const override {
        std::ostringstream report;
        std::streambuf* const console = std::cout.rdbuf(report.rdbuf());
        rtcReleaseDevice(rtcNewDevice("threads=1,verbose=1"));
        std::cout.rdbuf(console);
        const auto lists = [text = report.str()](const std::string& set, const char* suffix) {
            const std::size_t end = text.find(suffix), line = text.rfind('\n', end);
            return end != text.npos && text.find(set, line) < end;
        };
        for (const char* set : {"AVX512", "AVX2", "AVX", "SSE4.2"})
            if (lists(set, "(supported)") && lists(set, "(compile time enabled)"))
                return set == std::string("AVX512") ? "AVX-512" : set;
        return "SSE2";
    }

private:
    void make_mover_scene() {
        movers_.emplace(device_.get(), world_.movers, options_.quality, options_.native_movers);
    }

    void cast_one(const Ray& ray, std::size_t q, Hits& hits) const {
        const RayTester tester(ray);
        RayContext context(&tester);
        RTCRayHit query = ray_hit(ray, 0);
        statics_.cast(context, query);
        movers_->cast(context, query);
        hits.close_with(q, first_hit(ray, query.hit.geomID, query.hit.primID, query.ray.tfar));
    }

    void cast_packet(const Ray* rays, std::size_t first, Hits& hits) {
        alignas(32) static constexpr int kAll[kPacket] = {-1, -1, -1, -1, -1, -1, -1, -1};
        RTCRayHit8 packet{};
        testers_.clear();
        for (unsigned i = 0; i < kPacket; ++i) {
            testers_.emplace_back(rays[i]);
            RTCRay8& to = packet.ray;
            const Vec3 o = rays[i].origin, d = rays[i].direction;
            to.org_x[i] = o.x, to.org_y[i] = o.y, to.org_z[i] = o.z;
            to.dir_x[i] = d.x, to.dir_y[i] = d.y, to.dir_z[i] = d.z;
            to.tfar[i] = rays[i].length, to.mask[i] = ~0u, to.id[i] = i;
            packet.hit.geomID[i] = RTC_INVALID_GEOMETRY_ID;
        }
        RayContext context(testers_.data());
        statics_.cast(context, kAll, packet);
        movers_->cast(context, kAll, packet);
        for (unsigned i = 0; i < kPacket; ++i)
            hits.close_with(first + i, first_hit(rays[i], packet.hit.geomID[i],
                                                 packet.hit.primID[i], packet.ray.tfar[i]));
    }

    Id first_hit(const Ray& ray, unsigned geometry, unsigned primitive, float distance) const {
        if (geometry == RTC_INVALID_GEOMETRY_ID) return kNoHit;
        if (const Id id = statics_.around_origin(ray, distance); id != kNoHit) return id;
        if (const Id id = movers_->around_origin(ray, distance); id != kNoHit) return id;
        return geometry == kStatics ? statics_.id(primitive) : movers_->id(primitive);
    }

    template <class Shape, class Query>
    static Id* collect(const Scene<Shape>& scene, const Layer<Shape>& layer, const Sphere& reach,
                       const Query& query, Id* out) {
        scene.around(reach.centre, reach.radius, [&](unsigned i, float&) {
            *out = layer.ids[i];
            out += overlaps(query, layer.shapes[i]);
            return false;
        });
        return out;
    }

    const World& world_;
    Options options_;
    std::vector<RayTester> testers_;
    int tick_ = 0;
    std::unique_ptr<RTCDeviceTy, void (*)(RTCDevice)> device_;
    Scene<Box> statics_;
    std::optional<Scene<Sphere>> movers_;
};

}  // namespace

std::unique_ptr<Contender> make_embree(const World& world, Settings& settings) {
    const auto quality =
        settings.choice<RTCBuildQuality>("quality", {{"low", RTC_BUILD_QUALITY_LOW},
                                                     {"medium", RTC_BUILD_QUALITY_MEDIUM},
                                                     {"refit", RTC_BUILD_QUALITY_REFIT}});
    const int period = std::ceil(settings.number("ticks", 1));
    const Options options{quality, period, settings.flag("quads"), settings.flag("spheres"),
                          settings.flag("packets")};
    return std::make_unique<Bvh>(world, options);
}
