// Ambit through the header-only C++ layer, with its own growing results.

#include <ambit.hpp>

#include "../contender.hpp"

namespace {

class Cpp final : public Contender {
public:
    Cpp(const World& host, double cell_size)
        : host_(host), world_(ambit::Grid{{}, {host.side, host.side, 0}, cell_size}) {
        const auto mover = world_.add_archetype(ambit::Kind("Mover").point(position_));
        entities_ = world_.spawn(mover, host.movers.size(), {position_.from(centres())},
                                 ambit::Spawn().ids(host.movers.ids));
        world_.commit();
    }

    void write() override { world_.write(position_, entities_, centres()); }
    void commit() override { world_.commit(); }

    void radius(const Queries& all, Hits&) override {
        world_.query_radius(ambit::field(all.radius, &Sphere::centre),
                            ambit::field(all.radius, &Sphere::radius), found_);
    }

    void collect(Hits& hits) override {
        for (std::size_t q = 0; q < hits.counts.size(); ++q) {
            const auto ids = found_[q].user_ids();
            hits.close(q, std::copy(ids.begin(), ids.end(), hits.cursor()));
        }
    }

    std::string instructions() const override { return "as from C"; }

private:
    ambit::Batch<Vec3> centres() const { return ambit::field(host_.movers.shapes, &Sphere::centre); }

    const World& host_;
    ambit::World world_;
    ambit::Component<Vec3> position_ = world_.add_component<Vec3>("Position");
    std::vector<ambit::Entity> entities_;
    ambit::Results<ambit::UserIds> found_;
};

}  // namespace

std::unique_ptr<Contender> make_cpp(const World& world, Settings& settings) {
    return std::make_unique<Cpp>(world, settings.number("cell", 0));
}
