// A fleet a million kilometres from the origin, where floats are 64 m apart. The ships stay in the
// host's own structs, and Ambit reads their double fields where they lie.
#include <ambit.hpp>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

namespace {

struct Vec3 { double x, y, z; };

struct Ship {
    std::string name;
    std::uint64_t id; // Its index in the fleet, and its user id.
    Vec3 position, velocity;
    double sensor_range;
};

constexpr double far_away = 1e9, side = 4000, step = 0.1;
constexpr std::uint32_t ship_count = 2000, ticks = 100;

std::vector<Ship> launch() {
    // The standard fixes this generator's numbers, but not those of its distributions.
    std::mt19937 random;
    auto between = [&](double low, double high) { return low + (high - low) * random() / 0x1p32; };
    auto vector = [&](double low, double high) {
        return Vec3{between(low, high), between(low, high), between(low, high)};
    };
    std::vector<Ship> ships;
    for (std::uint64_t id = 0; id < ship_count; id++)
        ships.push_back({"Ship " + std::to_string(id), id, vector(far_away, far_away + side),
                         vector(-20, 20), between(200, 500)});
    return ships;
}

std::vector<std::uint64_t> scan(const std::vector<Ship> &ships, const Ship &from) {
    std::vector<std::uint64_t> sensed;
    for (const Ship &to : ships) {
        auto [x, y, z] = Vec3{to.position.x - from.position.x, to.position.y - from.position.y,
                              to.position.z - from.position.z};
        if (to.id != from.id && x * x + y * y + z * z <= from.sensor_range * from.sensor_range)
            sensed.push_back(to.id);
    }
    return sensed;
}

} // namespace

int main() try {
    using ambit::field;
    std::vector<Ship> ships = launch();
    constexpr double end = far_away + side;
    ambit::World world(ambit::Grid{{far_away, far_away, far_away}, {end, end, end}});
    const auto position = world.add_component<Vec3>("Position");
    const auto kind = world.add_archetype(ambit::Kind("Ship").point(position));
    const auto entities = world.spawn(kind, ships.size(), {position.from(field(ships, &Ship::position))},
                                      ambit::Spawn().ids(field(ships, &Ship::id)));

    ambit::Results<ambit::UserIds> contacts;
    for (std::uint32_t tick = 0; tick < ticks; tick++) {
        for (Ship &ship : ships) {
            ship.position.x += ship.velocity.x * step;
            ship.position.y += ship.velocity.y * step;
            ship.position.z += ship.velocity.z * step;
        }
        world.write(position, entities, field(ships, &Ship::position));
        world.commit();
        world.query_radius(field(ships, &Ship::position), field(ships, &Ship::sensor_range), contacts,
                           ambit::Query().ignoring(entities));
    }

    std::uint64_t checksum = 0;
    for (const Ship &ship : ships) {
        std::vector<std::uint64_t> sensed;
        for (const auto hit : contacts[ship.id]) sensed.push_back(hit.user_id());
        std::sort(sensed.begin(), sensed.end());
        if (sensed != scan(ships, ship))
            throw std::runtime_error(ship.name + " senses other ships than brute force finds");
        for (std::uint64_t id : sensed) checksum = (checksum ^ id) * 0x100000001B3u;
    }
    std::printf("%" PRIu32 " ships have %zu contacts, as brute force finds\n", ship_count,
                contacts.all().size());
    std::printf("checksum: %016" PRIx64 "\n", checksum);
} catch (const std::exception &error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
