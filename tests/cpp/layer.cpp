// The C++ layer, which is built both with exceptions and without. Each SLIP must not compile.
#include <ambit.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <glm/glm.hpp>
#include <glm/gtc/matrix_transform.hpp>
#include <random>
#include <set>
#include <thread>

using namespace ambit;
using glm::vec2;
using glm::vec3;

struct Opaque { double numbers[2]; };
template <> struct ambit::Vector<Opaque> : VectorOf<double, 2> {};
struct Unreal { double X, Y, Z; };
struct Swapped { float x, z, y; };
struct Padded { alignas(16) vec3 low; alignas(16) vec3 high; };
struct Ball { int colour; vec3 centre; float radius; };
struct Actor { Entity entity; vec3 place; float reach; };

static_assert(format_of<vec2>() == AMBIT_FORMAT_FLOAT2 && format_of<glm::dvec3>() == AMBIT_FORMAT_DOUBLE3);
static_assert(format_of<Unreal>() == AMBIT_FORMAT_DOUBLE3 && format_of<Opaque>() == AMBIT_FORMAT_DOUBLE2);
static_assert(format_of<float[3]>() == AMBIT_FORMAT_FLOAT3 && format_of<std::array<double, 2>>() == AMBIT_FORMAT_DOUBLE2);
static_assert(Vector<glm::vec4>::axes == 0 && Vector<glm::ivec3>::axes == 0 && Vector<Swapped>::axes == 0);

// A builder that is returned from a function must not point into that function's frame.
extern "C" const char *__asan_default_options() { return "detect_stack_use_after_return=1"; }

// Counts what the C++ layer allocates. Inlined, these would look mismatched to GCC.
static thread_local std::size_t allocations;
[[gnu::noinline]] void *operator new(std::size_t size) { return ++allocations, std::malloc(size); }
[[gnu::noinline]] void operator delete(void *memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void *memory, std::size_t) noexcept { std::free(memory); }

namespace {

int passed, failed;

#define EXPECT(...) expect((__VA_ARGS__), #__VA_ARGS__, __LINE__)

void expect(bool holds, const char *claim, int line) {
    ++(holds ? passed : failed);
    if (!holds) std::printf("line %d: expected %s\n", line, claim);
}

template <class Work>
bool refuses([[maybe_unused]] const Caller &caller, std::int32_t status, const char *words, Work work) {
    std::optional<Error> error;
#if AMBIT_HAS_EXCEPTIONS
    try { work(); } catch (const Error &thrown) { error = thrown; }
#else
    work();
    error = caller.take_error();
#endif
    return error && error->status == status && std::strstr(error->what(), words);
}

using Ids = std::multiset<std::uint64_t>;

template <class Range>
Ids ids(const Range &range) { return {range.begin(), range.end()}; }

// Points with whole coordinates, so that a scan's arithmetic is exact.
struct Scene {
    World world{Grid{{-100, -100, -100}, {100, 100, 100}, 32}};
    Component<vec3> position = world.add_component<vec3>("Position", History(4));
    Component<int> health = world.add_component<int>("Health", 100);
    Tag awake = world.add_tag("Awake"), asleep = world.add_tag("Asleep");
    Set odd = world.add_set("Odd");
    Archetype unit = world.add_archetype(Kind("Unit").point(position).with(health).partitions({awake, asleep}).categories(2));
    std::vector<vec3> places;
    std::vector<Entity> all;
    Results<Entities, UserIds> hits;

    Scene() {
        std::mt19937 random;
        std::vector<std::uint64_t> numbers;
        for (int i = 0; i < 500; ++i) places.push_back({int(random() % 101) - 50, int(random() % 101) - 50, i % 3}), numbers.push_back(i);
        all = world.spawn(unit, places.size(), {position.from(places)}, Spawn().ids(numbers));
        for (std::size_t i = 1; i < all.size(); i += 2) world.add_to(odd, all[i]);
        world.commit(1);
    }

    ~Scene() { EXPECT(world.check_invariants() && !world.take_error()); }

    template <class Test>
    bool found(std::size_t list, Test test) const {
        Ids expected;
        for (std::size_t i = 0; i < places.size(); ++i)
            if (test(places[i], i)) expected.insert(i);
        return !expected.empty() && expected == ids(hits[list].user_ids());
    }
};

float square(vec3 v) { return dot(v, v); }

void entities_ask_within_ranges_of_their_own() {
    Scene s;
    const auto from_first = [&](vec3 p) { return square(p - s.places[0]); };
    s.world.query_radius_around(s.all[0], 20, s.hits);
    EXPECT(s.found(0, [&](vec3 p, auto i) { return i != 0 && from_first(p) <= 400; }));
    s.world.query_radius_around({s.all[1], s.all[0]}, std::vector<double>{1, 30}, s.hits, Query().ignoring({Entity{}, Entity{}, s.all[2], s.all[3]}, 2));
    EXPECT(s.found(1, [&](vec3 p, auto i) { return (i == 1 || i > 3) && from_first(p) <= 900; }));
    s.world.query_nearest_to(s.all, 500, s.hits, Query().within(std::vector<float>(500, 20)).beyond(10));
    EXPECT(s.found(0, [&](vec3 p, auto) { return from_first(p) >= 100 && from_first(p) <= 400; }));
    s.world.query_radius(s.places, 99, s.hits, Query().any());
    EXPECT(s.hits[0].size() == 1 && s.hits[499].size() == 1);
    s.world.query_segment(vec3{-99, 0, 0}, vec3{0, 0, 0}, s.hits, {}, RayMode::all, 3.5);
    EXPECT(s.found(0, [](vec3 p, auto) { return square({std::max(p.x, 0.0f), p.y, p.z}) < 12.25f; }));
    EXPECT(refuses(s.world, AMBIT_ERROR_ARGUMENT, "format", [&] { s.world.query_nearest(s.places, 1, s.hits, Query().within(std::vector<double>(500))); }));
    s.world.query_nearest(std::vector<vec3>(2, s.places[0]), 500, s.hits, Query().beyond(std::vector<float>{0, 15}), 25);
    EXPECT(s.found(1, [&](vec3 p, auto) { return from_first(p) >= 225 && from_first(p) <= 625; }));
    s.world.query_segment(s.places[5], s.places[5], s.hits, {}, RayMode::all, 0.5);
    EXPECT(s.found(0, [&](vec3 p, auto) { return p == s.places[5]; }));
    EXPECT(s.world.query_radius_around(std::vector<Entity>(), 20, s.hits) && s.hits.empty());
    EXPECT(refuses(s.world, AMBIT_ERROR_ARGUMENT, "realm", [&] { s.world.query_nearest_to(s.all, 1, s.hits, Query().in(Realm{})); }));
    EXPECT(refuses(s.world, AMBIT_ERROR_ARGUMENT, "ignored has 2", [&] { s.world.query_radius_around(s.all[0], 1, s.hits, Query().ignoring({s.all[1], s.all[2]}, 3)); }));
#if SLIP == 10  // last argument of the query
    Query().within(20.0);
#endif
}

void queries_equal_a_scan_from_any_kind_of_batch() {
    Scene s;
    const Actor actors[] = {{s.all[0], s.places[0], 20}, {s.all[1], s.places[1], 30}};
    s.world.query_radius(field(actors, &Actor::place), field(actors, &Actor::reach), s.hits, Query().ignoring(field(actors, &Actor::entity)));
    EXPECT(s.hits.size() == 2 && s.found(1, [&](vec3 p, auto i) { return i != 1 && square(p - s.places[1]) <= 900; }));
    s.world.query_radius(vec2{5, 6}, 20, s.hits, Filter().with(s.odd).with_any(s.unit).with_category(2).without_category(1).only_dynamic());
    EXPECT(s.found(0, [](vec3 p, auto i) { return i % 2 && square(p - vec3{5, 6, 0}) <= 400; }));
    s.world.query_radius(std::vector<Opaque>{{{5, 6}}}, std::vector<double>{9}, s.hits, Query().ignoring(Axis::y));
    EXPECT(s.found(0, [](vec3 p, auto) { return square({p.x - 5, 0, p.z - 6}) <= 81; }));
    s.world.query_radius(vec3{0.5f, 0, 0}, 1000, s.hits, Query().cones(vec3{1, 0, 0}, std::acos(0.0)));
    EXPECT(s.found(0, [](vec3 p, auto) { return p.x > 0; }));
    const Filter either[] = {Filter().with(s.odd), Filter().without(s.odd)};
    s.world.query_radius(std::array<vec3, 2>{}, 1000, s.hits, Query().each_by(either, {1u, 0u}));
    EXPECT(s.found(0, [](vec3, auto i) { return i % 2 == 0; }) && s.found(1, [](vec3, auto i) { return i % 2; }));

    const auto in_box = [](vec3 p, auto) { return p.x >= 0 && p.x <= 30 && p.y >= -10 && p.y <= 20 && p.z <= 1; };
    s.world.query_box(Padded{{0, -10, 0}, {30, 20, 1}}, Layout::min_max, s.hits);
    EXPECT(s.found(0, in_box));
    s.world.query_box(std::vector<Box<vec3>>{{{30, 20, 1}, {-30, -30, -1}}}, Layout::min_size, s.hits, Query().corners_in_any_order());
    EXPECT(s.found(0, in_box));
    const glm::mat4 view = glm::ortho(-0.5f, 30.5f, -10.5f, 20.5f, -1.5f, 0.5f);
    s.world.query_frustum(s.world.frustum_from_matrix(&view[0][0], Depth::minus_one_to_one), 6, s.hits);
    EXPECT(s.found(0, in_box));
    s.world.query_ray(vec3{-99, 0, 0}, {vec3{0, 1, 0}, vec3{1, 0, 0}}, unlimited, s.hits, {}, RayMode::all, 3.5);
    EXPECT(s.hits[0].empty() && s.found(1, [](vec3 p, auto) { return square({0, p.y, p.z}) < 12.25f; }));

    Results<UserIds, Distances> nearest;
    s.world.query_nearest(s.places[7], 3, nearest.with(s.health).with(s.position));
    EXPECT(nearest[0].size() == 3 && nearest[0][0].user_id() == 7);
    for (const auto hit : nearest[0])
        EXPECT(*hit.get(s.health) == 100 && float(hit.distance()) == length(*hit.get(s.position) - s.places[7]));
    Results<Counts> counts;
    s.world.query_radius(s.places, 1000, counts);
    EXPECT(counts.size() == 500 && counts[499].size() == 500);
#if SLIP == 1  // not known as a vector
    s.world.query_radius(glm::vec4{}, 1, s.hits);
#elif SLIP == 2  // name it in their type
    s.hits[0][0].distance();
#elif SLIP == 3  // query_radius
    s.world.query_radius(s.places, std::vector<double>(500), s.hits);
#elif SLIP == 4  // write
    s.world.write(s.health, s.all, s.places);
#endif
}

void pairs_and_the_past() {
    Scene s;
    Pairs<vec3, UserIds> pairs;
    s.world.query_pairs(4, pairs.with(s.position));
    std::size_t expected = 0, right = 0;
    for (std::size_t i = 0; i < 500; ++i)
        for (std::size_t j = 0; j < i; ++j) expected += square(s.places[i] - s.places[j]) <= 16;
    for (const auto pair : pairs)
        right += pair.offset == *pair.second.get(s.position) - s.places[pair.first.user_id()] && float(pair.distance) == length(pair.offset);
    EXPECT(expected > 100 && pairs.size() == expected && right == expected);

    const vec3 then = s.places[0], now = then + vec3{0, 0, 50};
    s.world.write(s.position, s.all[0], now);
    s.world.commit(2);
    EXPECT(s.world.get(s.position, s.all[0], 1) == then && s.world.get(s.position, s.all[0]) == now);
    s.world.query_radius(then + vec3{0, 0, 25}, 1, s.hits, Query().at(1).between(std::vector<float>{0.5f}, 60));
    EXPECT(ids(s.hits[0].user_ids()) == Ids{0});
    s.world.list_changed(s.position, 1, s.hits);
    EXPECT(ids(s.hits[0].user_ids()) == Ids{0});
}

void chunks_changes_and_events() {
    Scene s;
    Selection some(Filter().with(s.odd), write(s.health), read(s.position));
    for (const auto chunk : s.world.chunks(some)) {
        const auto [health, place] = chunk.columns;
        for (const std::uint32_t i : chunk) health[i] = place[i] == s.places[chunk.user_id(i)] && chunk.entity(i) == s.all[chunk.user_id(i)];
    }
    Selection every(write(s.health));
    s.world.chunks(every).each([](int &points) { points += 1; });
    s.world.chunks(some).each([](int &points, const vec3 &) { points *= 3; });
    std::vector<int> points(500);
    s.world.read(s.health, s.all, points);
    EXPECT(std::count(points.begin(), points.end(), 6) == 250 && points[0] == 101 && points[1] == 6);

    const auto ball = s.world.add_component<Ball>("Ball");
    const Archetype round = s.world.add_archetype(Kind("Round").sphere(ball, &Ball::centre, &Ball::radius).rarely_moves());
    const Realm cave = s.world.create_realm({{0, 0, 0}, {9, 9, 0}, 4});
    s.world.enable_events(AMBIT_EVENT_PARTITION_MOVED);
    s.world.move_to(s.asleep, {s.all[2], s.all[3]});
    s.world.remove(s.health, s.all[4]);
    s.world.add(ball, s.all[5], Ball{});
    s.world.change(s.all[6], Change().convert_to(round).set({ball.from(Ball{1, {0, 0, 9}, 4})}));
    s.world.move_to(cave, s.all[6]);
    s.world.despawn(s.all[7]);
    s.world.remove_from(s.odd, s.all[1]);
    s.world.commit();
    const Events moved = s.world.events(AMBIT_EVENT_PARTITION_MOVED);
    EXPECT(ids(moved.user_ids()) == Ids{2, 3} && moved[0].from == s.awake && moved[1].to == s.asleep);
    s.world.query_radius(vec3{}, 5, s.hits, Query().in(cave));
    EXPECT(ids(s.hits[0].user_ids()) == Ids{6} && s.world.describe(s.all[6])->archetype == round && !s.world.is_alive(s.all[7]));
    Skipped matches, skipped;
    const Status status = s.world.test(Filter().with_any(ball, s.odd).with(s.health), Span<Entity>(s.all.data(), 8), matches, &skipped);
    EXPECT(status.code == AMBIT_WARNING_SKIPPED && matches == Skipped{0, 0, 0, 1, 0, 1, 0, 0} && skipped[7]);
    s.world.clear(s.odd);
    s.world.commit();
    s.world.list(Filter().with(s.odd), s.hits);
    EXPECT(s.hits.size() == 1 && s.hits[0].empty());
}

void interests_and_hand_overs() {
    Scene s;
    InterestOptions options;
    options.bands = {{10, 1}};
    options.updates = UpdateOptions{{s.position}, {{s.unit, 10}}};
    const Interest interest = s.world.create_interest(options);
    interest.set_radius(20, 2);
    interest.add_observers({7, 8});
    interest.follow(7, s.all[0]);
    interest.set_viewpoints(8, vec2{900, 0});
    interest.set_observer_teams({7, 8}, {1, 2});
    interest.set_allies(s.all[1], 2);
    interest.set_owners(s.all[2], 8);
    interest.set_private(s.all[2], true);
    interest.set_parents(s.all[3], s.all[1]);
    interest.set_overrides(s.all[4], 8, Override::show);
    interest.set_weights(s.all[4], 1e6);
    interest.set_trigger_boxes(9, Box<vec2>{{0, 0}, {20, 20}}, Layout::centre_half, Query().ignoring(Axis::z));
    interest.resolve();
    interest.list_visible({7, 8, 9}, s.hits);
    EXPECT(s.found(0, [&](vec3 p, auto i) { return i != 2 && square((i == 3 ? s.places[1] : p) - s.places[0]) <= 400; }));
    EXPECT(ids(s.hits[1].user_ids()) == Ids{1, 2, 3, 4} && ids(interest.entered(8).user_ids()) == Ids{1, 2, 3, 4});
    EXPECT(s.found(2, [](vec3 p, auto) { return std::abs(p.x) <= 20 && std::abs(p.y) <= 20; }));
    const Rules rules = interest.rules(s.all[2]);
    EXPECT(rules.owner == 8u && rules.is_private && !rules.is_global && !rules.range && rules.weight == 1 && rules.allies == 0);
    EXPECT(interest.explain(8, s.all[1]).reason == AMBIT_REASON_ALLY && interest.radius() == std::pair(20.0, 2.0));

    Results<UserIds, Unsent> updates;
    const Budget overdrawn = Budget().count(10 - 11);
    interest.take_updates(8, updates, overdrawn);
    EXPECT(updates.size() == 1 && updates[0].empty());
    interest.take_updates(8, updates, Budget().bytes(29));
    EXPECT(updates[0].size() == 2 && updates[0][0].user_id() == 4 && updates[0][1].user_id() == 2 && updates[0][0].unsent() == 1);
    interest.return_updates(s.all[4], 8);
    interest.take_updates(8, updates);
    EXPECT(ids(updates[0].user_ids()) == Ids{1, 3, 4});

    Scene other;
    const Interest theirs = other.world.create_interest();
    theirs.set_radius(20, 2);
    Bytes bytes;
    s.world.export_entities(s.all[1], bytes, {{interest}, {8}, true});
    const Imported imported = other.world.import_entities(bytes, {{}, {theirs}, true, {}});
    other.world.commit();
    theirs.resolve();
    theirs.list_visible(8, other.hits);
    EXPECT(imported.new_entities.size() == 2 && theirs.entered(8).empty() && ids(other.hits[0].user_ids()) == Ids{1, 2, 3, 4});
}

void teams_see_and_aim_within_their_sight() {
    Scene s;
    InterestOptions options;
    options.sight = true;
    const Interest fog = s.world.create_interest(options);
    fog.set_sight({s.all[0], s.all[1]}, {20.0, 30.0}, {1, 2});
    fog.add_observers(7);
    fog.set_observer_teams(7, 2);
    fog.resolve();
    const auto first_sees = [&](vec3 p, auto) { return square(p - s.places[0]) <= 400; };
    const auto second_sees = [&](vec3 p, auto) { return square(p - s.places[1]) <= 900; };
    std::vector<std::uint64_t> teams, expected;
    for (const vec3 p : s.places) expected.push_back(first_sees(p, 0) + 2 * second_sees(p, 0));
    fog.read_fog(s.all, teams);
    EXPECT(teams == expected);
    fog.list_visible(7, s.hits);
    EXPECT(s.found(0, second_sees) && fog.explain(7, s.all[1]).reason == AMBIT_REASON_SIGHT);
    EXPECT(fog.rules(s.all[1]).sight_radius == 30 && fog.rules(s.all[1]).sight_teams == 2);

    const Filter seen = Filter().seen_by(fog, 1);
    s.world.query_radius(vec3{}, 1000, s.hits, seen);
    EXPECT(s.found(0, first_sees));
    Pairs<vec3> pairs;
    s.world.query_pairs(1000, pairs, {seen, {}});
    EXPECT(pairs.size() == s.hits[0].size() * (s.hits[0].size() - 1) / 2);

    fog.set_sight(s.all[1], 0, 0);
    s.world.despawn(s.all[2]);
    s.world.commit();
    fog.resolve();
    Skipped skipped;
    fog.read_fog({s.all[0], s.all[2]}, teams, &skipped);
    EXPECT(teams == std::vector<std::uint64_t>{1, 0} && skipped == Skipped{0, 1});
    fog.list_visible(7, s.hits);
    EXPECT(s.hits.size() == 1 && s.hits[0].empty());
    EXPECT(refuses(s.world, AMBIT_ERROR_ARGUMENT, "radii has 2", [&] { fog.set_sight(s.all, {1.0, 2.0}, 1); }));
    EXPECT(refuses(s.world, AMBIT_ERROR_STATE, "SIGHT", [&] { s.world.create_interest().set_sight(s.all[0], 1, 1); }));
    EXPECT(refuses(s.world, AMBIT_ERROR_UNKNOWN, "sight", [&] { s.world.query_radius(vec3{}, 1, s.hits, Filter().seen_by(Interest(), 1)); }));
}

void contacts_keep_a_mirror_equal_to_a_scan() {
    Scene s;
    const Contacts contacts = s.world.create_contacts(5, {Filter().with(s.odd), Filter().without(s.odd)});
    std::set<std::pair<std::uint64_t, std::uint64_t>> mirror;
    std::mt19937 random;
    for (int tick = 0; tick < 4; ++tick) {
        contacts.resolve();
        for (const Contact pair : contacts.ended()) mirror.erase({pair.first_user_id, pair.second_user_id});
        for (const Contact pair : contacts.began())
            if (pair.first == s.all[pair.first_user_id] && pair.second == s.all[pair.second_user_id]) mirror.insert({pair.first_user_id, pair.second_user_id});
        decltype(mirror) expected;
        for (std::size_t i = 1; i < 500; i += 2)
            for (std::size_t j = 0; j < 500; j += 2)
                if (square(s.places[i] - s.places[j]) <= 25) expected.insert({i, j});
        EXPECT(expected.size() > 100 && mirror == expected);
        for (vec3 &place : s.places) place.x += int(random() % 5) - 2;
        s.world.write(s.position, s.all, s.places);
        s.world.commit();
    }
    s.world.despawn(s.all);
    s.world.commit();
    contacts.resolve();
    const ContactEvents ended = contacts.on(s.world.create_stage()).ended();
    EXPECT(contacts.began().empty() && ended.size() == mirror.size() && mirror.count({ended.first_user_ids()[0], ended.second_user_ids()[0]}));
    EXPECT(ended.first_entities()[0] == s.all[ended[0].first_user_id] && ended.second_entities()[0] == s.all[ended[0].second_user_id]);
    EXPECT(contacts.describe().distance == 5 && s.world.ids(AMBIT_KIND_CONTACTS) == std::vector{contacts.id()});
    contacts.destroy();
    EXPECT(refuses(s.world, AMBIT_ERROR_UNKNOWN, "ambit_contacts_resolve", [&] { contacts.resolve(); }));
#if SLIP == 11  // deleted
    World().create_contacts(1);
#elif SLIP == 12  // takes an Interest
    Filter().seen_by(contacts, 1);
#endif
}

void triggers_follow_and_sweep() {
    Scene s;
    const Interest interest = s.world.create_interest();
    interest.set_trigger_spheres_around({1, 2}, s.all[0], std::vector<double>{1, 20});
    interest.set_trigger_boxes_around(3, s.all[0], Box<vec3>{{0, 0, -9}, {20, 20, 9}}, Layout::min_max, Filter().without(s.odd));
    interest.set_trigger_spheres(4, vec3{0, 0, 50}, 1, Query().swept(30));
    interest.set_trigger_spheres(5, vec3{0, 0, 50}, 1, Query().swept(10));
    s.world.write(s.position, s.all[1], s.places[1] = {0, 0, 40});
    s.world.commit();
    interest.resolve();
    s.world.write(s.position, {s.all[0], s.all[1]}, {s.places[0] = {}, s.places[1] = {0, 0, 60}});
    s.world.commit();
    interest.resolve();
    interest.list_visible({2, 3}, s.hits);
    EXPECT(s.found(0, [](vec3 p, auto i) { return i != 0 && square(p) <= 400; }));
    EXPECT(s.found(1, [](vec3 p, auto i) { return i != 0 && i % 2 == 0 && p.x >= 0 && p.x <= 20 && p.y >= 0 && p.y <= 20; }));
    EXPECT(ids(interest.entered(4).user_ids()) == Ids{1} && interest.entered(5).empty());
    EXPECT(interest.describe(2).follows == raw(s.all[0]) && interest.describe(4).sweep == 30);

    s.world.despawn(s.all[0]);
    s.world.commit();
    interest.resolve();
    EXPECT(ids(interest.left(2).user_ids()) == ids(s.hits[0].user_ids()) && ids(interest.left(4).user_ids()) == Ids{1});
    EXPECT(refuses(s.world, AMBIT_ERROR_ARGUMENT, "entities has 500", [&] { interest.set_trigger_spheres_around(1, s.all, 1); }));
    EXPECT(refuses(s.world, AMBIT_ERROR_ARGUMENT, "not triggers", [&] { interest.set_trigger_spheres(1, vec3{}, 1, Query().beyond(1)); }));
    EXPECT(refuses(s.world, AMBIT_ERROR_ARGUMENT, "triggers only", [&] { s.world.query_radius(vec3{}, 1, s.hits, Query().swept(1)); }));
}

void spectators_share_a_scoped_view_but_no_secrets() {
    Scene s;
    InterestOptions options;
    options.updates = UpdateOptions{{s.position, s.health}, {}};
    options.updates->owner_only = 0b10;
    const Interest interest = s.world.create_interest(options);
    interest.set_radius(10, 0);
    interest.add_observers({7, 8});
    interest.follow(7, s.all[0]);
    interest.set_owners(s.all[0], 7);
    interest.set_observer_factors(7, 3);
    interest.spectate(8, 7);
    interest.resolve();
    interest.list_visible({7, 8}, s.hits);
    const auto in_scope = [&](vec3 p, auto) { return square(p - s.places[0]) <= 900; };
    EXPECT(s.found(0, in_scope) && s.found(1, in_scope) && interest.describe(7).factor == 3 && interest.describe(8).target == 7);

    Results<UserIds, Unsent> updates;
    interest.take_updates({7, 8}, updates);
    s.world.write(s.health, s.all, 1);
    s.world.commit();
    interest.take_updates({7, 8}, updates);
    EXPECT(ids(updates[0].user_ids()) == Ids{0} && updates[0][0].unsent() == 0b10 && updates[1].empty());

    interest.unset_observers(8, AMBIT_SETTING_SPECTATING);
    interest.resolve();
    EXPECT(interest.entered(8).size() == 500 - s.hits[1].size());
}

void conversions_open_the_saves_of_an_older_game() {
    Scene s;
    const Bytes saved = s.world.save();
    using Points = std::array<int, 2>;
    const auto register_points = [](const World &world, const char *name) { return world.add_component<Points>(name, Points{0, 9}); };

    World resized;
    const auto health = register_points(resized, "Health");
    EXPECT(refuses(resized, AMBIT_ERROR_SCHEMA, "Health", [&] { resized.load(saved); }));
    const std::vector<Actor> actors{{s.all[1], {}, 0}, {s.all[2], {}, 0}};
    resized.load(saved, {Conversion("Health").keep_bytes().set(field(actors, &Actor::entity), health.from({Points{1, 2}, Points{3, 4}}))});
    EXPECT(resized.get(health, s.all[0]) == Points{100, 9} && resized.get(health, s.all[2]) == Points{3, 4});

    World renamed(Grid{{-100, -100, -100}, {100, 100, 100}});
    const auto life = register_points(renamed, "Life");
    ImportOptions how;
    how.conversions = {Conversion("Health").rename("Life").set(s.all, life.from(Points{5, 6}))};
    const Imported imported = renamed.import_entities(saved, how);
    renamed.commit();
    EXPECT(imported.new_entities.size() == 500 && renamed.get(life, imported.new_entities[499]) == Points{5, 6});

    World dropped;
    dropped.load(saved, {Conversion("Health").drop()});
    dropped.list(Filter().with(*dropped.find_component<int>("Health")), s.hits);
    EXPECT(s.hits[0].empty() && dropped.get(*dropped.find_component<vec3>("Position"), s.all[9]) == s.places[9]);

    // Values for each entity are enough even if there is none.
    World emptied;
    const auto nobodys = register_points(emptied, "Health");
    EXPECT(bool(emptied.load(dropped.save(), {Conversion("Health").set(std::vector<Entity>(), nobodys.from(std::vector<Points>()))})));

    const auto load = [&](const Conversion &conversion) { return [&, conversion] { s.world.load(saved, {conversion}); }; };
    EXPECT(refuses(s.world, AMBIT_ERROR_ARGUMENT, "not those of the component 'Position'", load(Conversion("Position").set(s.all, s.health.from(1)))));
    EXPECT(refuses(s.world, AMBIT_ERROR_ARGUMENT, "column has 2", load(Conversion("Health").set(s.all, s.health.from({1, 2})))));
    EXPECT(refuses(s.world, AMBIT_ERROR_ARGUMENT, "how", load(Conversion("Health").drop().keep_bytes())));
}

void schedules_run_on_stages() {
    Scene s;
    s.world.configure_tiers({{1, 2}, {}, 1});
    s.world.paint_tiers(Box<vec3>{{-999, -999, -999}, {999, 999, 999}}, Layout::min_max, 0);
    const auto schedule = s.world.create_schedule(Selection(write(s.health)), 2.0);
    const ambit_plan plan = schedule.advance(3);
    // Creating a stage is an exclusive call, so it must come before any thread starts.
    const Stage stages[] = {s.world.create_stage(), s.world.create_stage()};
    std::vector<std::thread> threads;
    for (std::uint32_t first = 0; first < 2; ++first)
        threads.emplace_back([&plan, first, own = schedule.on(stages[first])]() mutable {
            for (std::uint32_t job = first; job < plan.job_count; job += 2)
                for (const auto chunk : own.chunks(job))
                    for (const std::uint32_t i : chunk) std::get<0>(chunk.columns)[i] += int(chunk.elapsed(i));
        });
    for (std::thread &thread : threads) thread.join();
    std::vector<int> points(500);
    s.world.read(s.health, s.all, points);
    EXPECT(points == std::vector<int>(500, 103) && s.world.describe_tier_paint().first.count == 1);
}

void snapshots_saves_and_reflection() {
    Scene s;
    const std::uint64_t before = s.world.checksum();
    const Snapshot snapshot = s.world.create_snapshot();
    s.world.take(snapshot);
    World loaded;
    loaded.load(s.world.save());
    s.world.write(s.health, s.all, 1);
    s.world.commit();
    EXPECT(s.world.checksum() != before && s.world.checksum({}, {{s.position}}) == loaded.checksum({}, {{s.position}}));
    s.world.restore(snapshot);
    const World moved = std::move(loaded);
    EXPECT(s.world.checksum() == before && moved.checksum() == before && !loaded);
    EXPECT(moved.get(*moved.find_component<vec3>("Position"), s.all[9]) == s.places[9] && !moved.find_tag("Nothing"));
    EXPECT(moved.name_of(*moved.find_archetype("Unit")) == "Unit" && moved.ids(AMBIT_KIND_TAG).size() == 2);
    EXPECT(moved.stats().positioned_entities == 500 && moved.advise().cell_size > 0 && !moved.advise().text.empty());
    EXPECT(!moved.debug_lines(AMBIT_LAYER_CELLS).ends.empty() && moved.debug_svg(AMBIT_LAYER_CELLS).find("</svg>") != std::string::npos);
}

// A copy of a copy, of which the first is gone.
template <class T>
T copied(const T &original) {
    const auto first = std::make_unique<T>(original);
    T second;
    second = *first;
    return T(std::move(second));
}

void kept_spawns_own_their_values() {
    Scene s;
    const auto spawned_ids = [&](std::size_t count, const Spawn &options) {
        Ids found;
        const std::vector<Entity> entities = s.world.spawn(s.unit, count, {}, options);
        s.world.commit();
        for (const Entity entity : entities) found.insert(s.world.describe(entity)->user_id);
        return found;
    };
    const auto single = Spawn().ids(17);
    const auto &by_reference = Spawn().ids(18).in(s.asleep);
    const auto braces = copied(Spawn().ids({1, 2}));
    const auto long_braces = copied(Spawn().ids({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17}));
    const auto vector = copied(Spawn().ids(std::vector<std::uint64_t>(99, 3)));
    const auto small_array = copied(Spawn().ids(std::array<std::uint64_t, 2>{4, 5}));
    const auto large_array = copied(Spawn().ids(std::array<std::uint64_t, 99>{6}));
    const auto returned = [](std::uint64_t id) { return Spawn().ids(id); }(19);
    EXPECT(spawned_ids(1, single) == Ids{17} && spawned_ids(1, by_reference) == Ids{18} && spawned_ids(1, returned) == Ids{19});
    EXPECT(spawned_ids(2, braces) == Ids{1, 2} && spawned_ids(17, long_braces).count(17) == 1);
    EXPECT(spawned_ids(99, vector).count(3) == 99);
    EXPECT(spawned_ids(2, small_array) == Ids{4, 5} && spawned_ids(99, large_array).count(6) == 1);

    // A range that has a name is not copied, and nor is a view of one.
    std::vector<std::uint64_t> numbers{0, 0};
    const auto named = Spawn().ids(numbers), viewed = Spawn().ids(Span<std::uint64_t>(numbers));
    numbers[1] = 8;
    EXPECT(spawned_ids(2, named) == Ids{0, 8} && spawned_ids(2, viewed) == Ids{0, 8});

    using Large = std::array<int, 99>;
    const auto large = s.world.add_component<Large>("Large");
    const auto &kind = Kind("Heavy").point(s.position).with(s.health, large);
    const Column points = s.health.from(42), heavy = copied(large.from(Large{7, 8}));
    const Column places = s.position.from(field(std::vector<Actor>{{{}, {1, 2, 3}, 0}}, &Actor::place));
    const Entity entity = s.world.spawn_one(s.world.add_archetype(kind), {points, heavy, places});
    s.world.commit();
    EXPECT(s.world.get(s.health, entity) == 42 && s.world.get(large, entity) == Large{7, 8} && s.world.get(s.position, entity) == vec3{1, 2, 3});
}

void kept_changes_own_their_lists_which_add_up() {
    Scene s;
    const Tag red = s.world.add_tag("Red"), blue = s.world.add_tag("Blue"), green = s.world.add_tag("Green");
    const auto &paint = Change().add({red}).add({blue, green}).set({s.health.from(1), s.position.from(vec3{9})}).set({s.health.from(2)}).in(s.asleep);
    const auto strip = copied(Change().remove({red}).remove({blue}));
    s.world.change({s.all[0], s.all[1]}, paint);
    s.world.commit();
    s.world.change(s.all[1], strip);
    s.world.commit();
    EXPECT(s.world.get(s.health, s.all[0]) == 2 && s.world.get(s.position, s.all[1]) == vec3{9});
    s.world.list(Filter().with(red, blue, green, s.asleep), s.hits);
    EXPECT(ids(s.hits[0].user_ids()) == Ids{0});
    s.world.list(Filter().with(green).without(red, blue), s.hits);
    EXPECT(ids(s.hits[0].user_ids()) == Ids{1});

    const Archetype flag = s.world.add_archetype(Kind("Flag").partitions({s.awake, s.asleep}).partitions({s.world.add_tag("Up"), s.world.add_tag("Down")}));
    const Tag down = *s.world.find_tag("Down");
    const Entity entity = s.world.spawn_one(flag, {}, Spawn().in(s.asleep).in(down));
    s.world.commit();
    EXPECT(s.world.describe(entity, 0)->partition == s.asleep && s.world.describe(entity, 1)->partition == down);

    // More columns than a change has room for in itself.
    std::vector<Component<int>> parts;
    Change many;
    for (int i = 0; i < 20; ++i) parts.push_back(s.world.add_component<int>("Part" + std::to_string(i))), many.set({parts.back().from(i)});
    s.world.change(s.all[2], copied(many));
    s.world.commit();
    for (int i = 0; i < 20; ++i) EXPECT(s.world.get(parts[i], s.all[2]) == i);
}

void kept_queries_own_their_filters_and_values() {
    Scene s;
    const auto odd = copied(Query(Filter().with(s.odd)).in(Realm{}).ignoring(Entity(s.all[1])).at(1).cones(vec3{1, 0, 0}, std::acos(0.0)));
    s.world.query_radius(vec3{0.5f, 0, 0}, 1000, s.hits, odd);
    EXPECT(s.found(0, [](vec3 p, auto i) { return i % 2 && i != 1 && p.x > 0; }));

    const auto &each = Query().each_by({Filter().with(s.odd), Filter().without(s.odd)}, {1u, 0u})
                           .cones(std::vector<vec3>{{1, 0, 0}, {-1, 0, 0}}, std::vector<float>(2, std::acos(0.0f)));
    const Batch<vec3> centres{{0.5f, 0, 0}, {0.5f, 0, 0}};
    const Lengths<float> radii = std::vector<float>{1000, 1000};
    s.world.query_radius(centres, radii, s.hits, each);
    EXPECT(s.found(0, [](vec3 p, auto i) { return i % 2 == 0 && p.x > 0; }) && s.found(1, [](vec3 p, auto i) { return i % 2 && p.x <= 0; }));

    // Copies of a long filter share their ids, but not what is added later.
    Filter any;
    for (int i = 0; i < 12; ++i) any.with_any(s.world.add_tag("Unused" + std::to_string(i)));
    const Query none = any;
    s.world.query_radius(vec3{}, 1000, s.hits, any.with_any(s.odd));
    EXPECT(s.hits[0].size() == 250);
    s.world.query_radius(vec3{}, 1000, s.hits, none);
    EXPECT(s.hits[0].empty());

    s.world.write(s.position, s.all[0], s.places[0] + vec3{0, 0, 40});
    s.world.commit(2);
    auto past = Query().at(std::vector<std::uint64_t>{1}).between(std::vector<float>{0.5f}, 60);
    s.world.query_radius(s.places[0] + vec3{0, 0, 20}, 1, s.hits, past);
    EXPECT(ids(s.hits[0].user_ids()) == Ids{0});
    s.world.query_radius(s.places[0] + vec3{0, 0, 30}, 1, s.hits, past.between(0.75, 60));
    EXPECT(ids(s.hits[0].user_ids()) == Ids{0});

    InterestOptions options;
    options.updates = UpdateOptions{};
    const Interest interest = s.world.create_interest(options);
    interest.add_observers({7, 8});
    interest.resolve();
    const auto &budget = Budget().count(std::vector<std::uint32_t>{2, 3});
    interest.take_updates({7, 8}, s.hits, budget);
    EXPECT(s.hits[0].size() == 2 && s.hits[1].size() == 3);
}

void views_outlive_temporaries_or_do_not_compile() {
    Scene s;
    const auto schedule = s.world.create_schedule(Selection(write(s.health)));
    const Stage stage = s.world.create_stage();
    const ambit_plan plan = schedule.advance(1);
    for (const auto chunk : schedule.on(stage).chunks(plan)) chunk.each([](int &points) { ++points; });
    const auto first = schedule.on(stage).chunks(plan)[0];
    EXPECT(s.world.get(s.health, first.entity(0)) == 101 && s.world.get(s.health, s.all[499]) == 101);

    s.world.query_nearest(s.places[7], 1, s.hits);
    const auto cursor = s.hits[0].begin();
    EXPECT((*cursor).user_id() == 7);

    Actor actors[2] = {};
    s.world.read(s.position, {s.all[3], s.all[4]}, field(Span<Actor>(actors), &Actor::place));
    EXPECT(actors[1].place == s.places[4]);
    static_assert(!std::is_constructible_v<Span<const int>, std::vector<int>> && std::is_constructible_v<Span<const int>, Span<int>>);
    static_assert(!std::is_constructible_v<Stage, World> && std::is_constructible_v<Stage, World &>);
    static_assert(!std::is_constructible_v<Batch<bool>, std::uint8_t (&)[2]> && std::is_constructible_v<Batch<bool>, bool (&)[2]>);
#if SLIP == 5  // deleted
    for (const auto hit : Results<>()[0]) hit.entity();
#elif SLIP == 6  // deleted
    Pairs<vec3>()[0];
#elif SLIP == 7  // keep that in a variable
    Results<>().begin();
#elif SLIP == 8  // deleted
    Filter().with(s.odd).native();
#elif SLIP == 9  // deleted
    World().create_interest();
#endif
}

void a_steady_frame_allocates_nothing() {
    Scene s;
    using Large = std::array<int, 99>;
    const auto large = s.world.add_component<Large>("Large");
    Filter wide;
    for (int i = 0; i < 12; ++i) wide.without(s.world.add_tag("Unused" + std::to_string(i)));
    const auto frame = [&] {
        const Entity entity = s.world.spawn_one(s.unit, {s.position.from(vec3{}), s.health.from(1)}, Spawn().ids(17).in(s.asleep));
        s.world.write(s.position, s.all, s.places);
        s.world.add(large, s.all[0], Large{});
        s.world.change({s.all[1], s.all[2]}, Change().set({s.health.from({3, 4})}).in(s.asleep));
        s.world.commit();
        s.world.write(large, s.all[0], Large{1});
        s.world.query_radius(s.places, 9, s.hits, Query(Filter().with(s.odd)).ignoring(s.all).cones(vec3{1, 0, 0}, 1));
        s.world.query_radius(Span<vec3>(s.places), 9, s.hits, wide);
        s.world.despawn(entity);
    };
    frame();
    const std::size_t before = allocations;
    frame();
    EXPECT(before > 0 && allocations == before);
}

void slips_are_errors() {
    Scene s;
    const World &world = s.world;
    std::vector<Entity> no_room;
    std::vector<int> none;
    EXPECT(refuses(world, AMBIT_ERROR_ARGUMENT, "has 500 elements, but the batch has 0", [&] { world.spawn(s.unit, no_room, {s.position.from(s.places)}); }));
    EXPECT(refuses(world, AMBIT_ERROR_ARGUMENT, "values has 0 elements", [&] { world.read(s.health, s.all, none); }));
    EXPECT(refuses(world, AMBIT_ERROR_ARGUMENT, "values has 0 elements", [&] { world.write(s.health, s.all, none); }));
    EXPECT(refuses(world, AMBIT_ERROR_ARGUMENT, "radius has 0 elements", [&] { world.query_radius(s.places, std::vector<float>(), s.hits); }));
    EXPECT(refuses(world, AMBIT_ERROR_ARGUMENT, "format", [&] { world.query_radius(vec3{}, 1, s.hits, Query().cones(vec2{1, 0}, 1)); }));
    EXPECT(refuses(world, AMBIT_ERROR_ARGUMENT, "no filters", [&] { world.query_radius(vec3{}, 1, s.hits, Query().each_by(std::vector<Filter>(), 0)); }));
    EXPECT(refuses(world, AMBIT_ERROR_ARGUMENT, "needs at", [&] { world.query_radius(vec3{}, 1, s.hits, Query().between(0.5, 9)); }));
    EXPECT(refuses(world, AMBIT_ERROR_ARGUMENT, "values has 1 elements", [&] { world.write(s.position, s.all, Strided<vec3>(s.places.data(), 1, 0)); }));
    EXPECT(refuses(world, AMBIT_ERROR_ARGUMENT, "size of this type", [&] { world.find_component<double>("Health"); }));
    EXPECT(refuses(world, AMBIT_ERROR_ENTITY, "entities[0]", [&] { world.get(s.health, Entity{12345}); }));
    EXPECT(refuses(world, AMBIT_ERROR_SAVE, "ambit_world_load", [&] { world.load(Bytes(99)); }));
    EXPECT(refuses(world, AMBIT_ERROR_LIMIT, "ambit_entity_spawn", [&] { world.spawn(s.unit, std::size_t(-1)); }));
    world.query_radius(vec3{}, 1000, s.hits);
    EXPECT(refuses(world, AMBIT_ERROR_ARGUMENT, "ambit_query_radius", [&] { world.query_radius(vec3{NAN, 0, 0}, 1, s.hits); }));
    EXPECT(s.hits.empty() && s.hits[0].empty() && s.hits.all().empty());
    World bad;
    EXPECT(refuses(bad, AMBIT_ERROR_ARGUMENT, "cell_size", [&] { bad = World(Grid{{}, {}, -1}); }));
}

void defaults_are_safe_until_the_host_departs_from_them() {
    const Grid level{{0, 0, 0}, {1000, 0, 1000}, 48};
    World world(level);
    const auto trail = world.add_component<vec3>("Trail", History(4));
    const auto place = world.add_component<vec3>("Place");
    const Entity runner = world.spawn_one(world.add_archetype(Kind("Runner").point(trail)));
    const Entity door = world.spawn_one(world.add_archetype(Kind("Door").point(place)));
    world.commit(1);
    world.write(place, door, vec3{30, 0, 40});
    world.commit(2);
    Results hits;
    EXPECT(refuses(world, AMBIT_ERROR_HISTORY, "Door", [&] { world.query_radius(vec2{30, 40}, 1, hits, Query().at(1)); }));
    world.query_radius(vec2{30, 40}, 1, hits, Query().at(1).present_shapes());
    EXPECT(hits[0].size() == 1 && hits[0][0].entity() == door);
    EXPECT(World(Grid{level.min, level.max, 48, WorldPlane::xy}).describe(Realm{}).flags == AMBIT_PLANE_XY);

    InterestOptions options;
    options.filter = Filter().with(place);
    const Interest interest = world.create_interest(options);
    interest.add_observers(7);
    interest.configure({});
    interest.set_trigger_spheres(8, vec3{}, 99, Query(options.filter));
    interest.set_trigger_spheres(8, vec3{}, 99);
    interest.resolve();
    EXPECT(interest.entered(7).size() == 1 && interest.entered(8).size() == 1);
    options = {};
    options.clear = AMBIT_CLEAR_FILTER;
    interest.configure(options);
    interest.set_trigger_spheres(8, vec3{}, 99, Query(Filter()));
    interest.resolve();
    EXPECT(interest.entered(7).size() == 1 && interest.entered(8).size() == 1);

    const Realm dungeon = world.create_realm(level);
    world.move_to(dungeon, door);
    interest.set_private(door, true);
    world.commit();
    Bytes bytes;
    world.export_entities({runner, door}, bytes);
    World other(level);
    ImportOptions how;
    EXPECT(refuses(other, AMBIT_ERROR_STATE, "interest", [&] { other.import_entities(bytes, how); }));
    how.drop_unmatched = true;
    EXPECT(refuses(other, AMBIT_ERROR_STATE, "realm", [&] { other.import_entities(bytes, how); }));
    how.realms = {{Realm{}, Realm{}}, {dungeon, Realm{}}};
    EXPECT(other.import_entities(bytes, how).new_entities.size() == 2);
}

}  // namespace

int main() {
    defaults_are_safe_until_the_host_departs_from_them();
    queries_equal_a_scan_from_any_kind_of_batch();
    entities_ask_within_ranges_of_their_own();
    pairs_and_the_past();
    chunks_changes_and_events();
    interests_and_hand_overs();
    teams_see_and_aim_within_their_sight();
    contacts_keep_a_mirror_equal_to_a_scan();
    triggers_follow_and_sweep();
    spectators_share_a_scoped_view_but_no_secrets();
    conversions_open_the_saves_of_an_older_game();
    schedules_run_on_stages();
    snapshots_saves_and_reflection();
    kept_spawns_own_their_values();
    kept_changes_own_their_lists_which_add_up();
    kept_queries_own_their_filters_and_values();
    views_outlive_temporaries_or_do_not_compile();
    a_steady_frame_allocates_nothing();
    slips_are_errors();
    std::printf("%d passed, %d failed\n", passed, failed);
    return failed != 0;
}
