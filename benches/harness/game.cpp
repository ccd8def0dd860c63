// A whole game with every feature on at once, through the C++ layer. It has no peer: its phases are
// compared with themselves, at another size and later on.

#include <ambit.hpp>
#include <numeric>
#include <set>
#include <unordered_set>

#include "lane.hpp"

namespace {

using ambit::Entity;

constexpr int kStaticsPerMover = 5, kMoversPerPlayer = 100, kRing = 8;
constexpr float kSight = 30, kHalfAngle = 0.8f;

class Game final : public Lane {
public:
    Game(const Workload& workload, double cell_size, int archetypes)
        : half_(archetypes / 2),
          movers_(workload.spec().count),
          players_(movers_.size() / kMoversPerPlayer),
          side_(std::sqrt(40.0f * movers_.size() * (1 + kStaticsPerMover))),
          random_(workload.world().movers.ids[0]),
          world_(ambit::Grid{{}, {side_, side_, 0}, cell_size}) {
        world_.enable_events(AMBIT_EVENT_SPAWNED | AMBIT_EVENT_DESPAWNED | AMBIT_EVENT_ADDED);
        world_.configure_tiers({{1, 2, 4}, {100, 250, 0}, 2, 10});
        std::iota(players_.begin(), players_.end(), 0);
        add_scenery();
        add_movers();
        add_players();
        world_.commit(tick_);
        for (ambit::Snapshot& snapshot : ring_) snapshot = world_.create_snapshot();
    }

    void turn(Stopwatch& watch) override {
        choose();
        watch.start();
        simulate();
        watch.lap("schedules");
        change();
        watch.lap("changes");
        world_.commit(++tick_);
        watch.lap("commit");
        world_.read(position_, part(movers_, lookers()), places_);
        world_.read(velocity_, part(movers_, lookers()), facings_);
        world_.query_radius(places_, kSight, seen_, ambit::Query(units_).cones(facings_, kHalfAngle));
        watch.lap("cones");
        world_.query_ray(part(places_, players_.size()), part(facings_, players_.size()), 200, shots_,
                         ambit::Query().at(lags_).between(0.5, 5).ignoring(part(movers_, players_.size())));
        watch.lap("past rays");
        world_.query_pairs(2, pairs_, close_);
        watch.lap("pairs");
        interest_.resolve();
        for (const ambit::Observer player : players_)
            events_ += interest_.left(player).size() + interest_.entered(player).size();
        watch.lap("resolve");
        interest_.take_updates(players_, updates_, ambit::Budget().bytes(1200));
        for (std::size_t p = tick_ % 20; p < players_.size(); p += 20)
            interest_.return_updates(updates_[p].entities(), players_[p]);
        watch.lap("updates");
        world_.take(ring_[tick_ % kRing]);
        watch.lap("snapshot");
    }

    // One player's events add up to its view, and now and then one cone equals a scan.
    void check() override {
        for (const Entity entity : interest_.left(0).entities()) mirror_.erase(entity);
        for (const Entity entity : interest_.entered(0).entities()) mirror_.insert(entity);
        ambit::Results visible;
        interest_.list_visible(0, visible);
        bool is_right = visible[0].size() == mirror_.size();
        for (const auto hit : visible[0]) is_right &= mirror_.count(hit.entity()) > 0;
        if (tick_ % 50 == 0) is_right &= cone_equals_a_scan(tick_ % lookers());
        if (!is_right) throw std::runtime_error("the game has a wrong answer");
    }

    std::string instructions() const override { return world_.stats().instruction_set; }

    Facts facts() const override {
        const ambit_world_stats stats = world_.stats();
        return {{"bytes", stats.bytes}, {"scratch_bytes", stats.scratch_bytes},
                {"allocations", stats.allocations}, {"clusters", world_.telemetry().clusters},
                {"seen", mirror_.size()}, {"updates", updates_.all().size()}, {"pairs", pairs_.size()}};
    }

private:
    template <class T>
    static ambit::Span<const T> part(const std::vector<T>& all, std::size_t count) { return {all.data(), count}; }

    std::size_t lookers() const { return movers_.size() / 10; }
    float uniform(float low, float high) { return std::uniform_real_distribution(low, high)(random_); }
    Vec3 place() { return {uniform(0, side_), uniform(0, side_), uniform(0, kWorldHeight)}; }
    Vec3 heading() { return {uniform(-5, 5), uniform(-5, 5), 0}; }
    std::size_t npc() { return players_.size() + random_() % (movers_.size() - players_.size()); }

    // One in a hundred is a landmark, seen from afar.
    void add_scenery() {
        std::vector<ambit::Archetype> kinds;
        for (int k = 0; k < half_; ++k) {
            ambit::Kind kind("Scenery" + std::to_string(k));
            kinds.push_back(world_.add_archetype(kind.box(bounds_, ambit::Layout::centre_half).rarely_moves()));
        }
        for (std::size_t i = 0; i < kStaticsPerMover * movers_.size(); ++i) {
            const Box box{place(), Vec3{1, 1, 1} * uniform(0.3f, 3)};
            const Entity entity = world_.spawn_one(kinds[kind_(random_)], {bounds_.from(box)});
            if (i % 100 == 0) interest_.set_ranges(entity, 300.0);
            if (i < 10) interest_.set_global(entity, true);
        }
    }

    void add_movers() {
        for (int k = 0; k < half_; ++k) {
            ambit::Kind kind("Unit" + std::to_string(k));
            kind.sphere(position_, 0.4 + 0.05 * k).with(velocity_, health_).partitions({active_, resting_});
            kinds_.push_back(world_.add_archetype(kind));
        }
        for (std::size_t i = 0; i < movers_.size(); ++i) spawn(i);
    }

    // Half are on a team, and one in twenty carries an item.
    void spawn(std::size_t i) {
        movers_[i] = world_.spawn_one(kinds_[kind_(random_)], {position_.from(place()), velocity_.from(heading())});
        if (i % 2) interest_.set_teams(movers_[i], 3ull << i / 2 % 3);
        if (i % 20 == 0) items_[i / 20] = give(movers_[i]);
    }

    Entity give(Entity holder) {
        const Entity item = world_.spawn_one(item_);
        interest_.set_parents(item, holder);
        interest_.set_attached(item, true);
        return item;
    }

    // Each has a purse and a trap, and is seen by its own team from anywhere and by the rest from close by.
    void add_players() {
        interest_.add_observers(players_);
        interest_.follow(players_, part(movers_, players_.size()));
        for (const ambit::Observer player : players_) {
            const Entity avatar = movers_[player], purse = give(avatar);
            const std::uint64_t squad = 1ull << (4 + player % 60);
            interest_.set_observer_teams(player, 1ull << player % 4 | squad);
            interest_.set_owners({avatar, purse}, player);
            interest_.set_private(purse, true);
            interest_.set_allies(avatar, player < 300 ? squad : 0);
            interest_.set_ranges(avatar, 40.0);
            interest_.set_weights(avatar, 8.0);
            interest_.set_overrides(movers_[npc()], player, ambit::Override::show);
            interest_.set_overrides(movers_[npc()], player, ambit::Override::hide);
            interest_.set_trigger_spheres(players_.size() + player, place(), 10, units_);
        }
    }

    // What the host decides by itself is not timed.
    void choose() {
        const auto some = [&](std::vector<Entity>& chosen, std::size_t one_in) {
            chosen.resize(movers_.size() / one_in);
            for (Entity& entity : chosen) entity = movers_[npc()];
        };
        some(lit_, 300), some(rested_, 1000), some(woken_, 300);
        for (std::uint64_t& lag : lags_) lag = tick_ - std::min<std::uint64_t>(tick_, random_() % kLag);
        doomed_.clear();
        while (doomed_.size() < movers_.size() / 1000) doomed_.insert(npc());
    }

    void simulate() {
        world_.read(position_, part(movers_, players_.size()), viewpoints_);
        world_.set_tier_viewpoints(viewpoints_);
        for (const auto chunk : moving_.chunks(moving_.advance(kTickSeconds))) {
            const auto [at, velocity] = chunk.columns;
            for (const std::uint32_t i : chunk) {
                at[i] = at[i] + velocity[i] * float(chunk.elapsed(i));
                if (at[i].x < 0 || at[i].x > side_) velocity[i].x = std::copysign(velocity[i].x, 1 - at[i].x);
                if (at[i].y < 0 || at[i].y > side_) velocity[i].y = std::copysign(velocity[i].y, 1 - at[i].y);
            }
        }
        healing_.chunks(healing_.advance(kTickSeconds)).each([](int& health) { health += health < 100; });
        cooled_.clear();
        for (const auto chunk : burning_.chunks(burning_.advance(kTickSeconds))) {
            const auto [health, left] = chunk.columns;
            for (const std::uint32_t i : chunk) {
                health[i] -= 1;
                if ((left[i] -= chunk.elapsed(i)) <= 0) cooled_.push_back(chunk.entity(i));
            }
        }
    }

    void change() {
        world_.remove(burn_, cooled_);
        world_.add(burn_, lit_, 1.0f);
        world_.add_to(alert_, lit_);
        world_.remove_from(alert_, cooled_);
        world_.move_to(resting_, rested_);
        world_.move_to(active_, woken_);
        for (const std::size_t i : doomed_) {
            world_.despawn(movers_[i]);
            if (i % 20 == 0) world_.despawn(items_[i / 20]);
            spawn(i);
        }
    }

    // Rounding may move a shape that is at the very edge.
    bool cone_equals_a_scan(std::size_t looker) const {
        std::vector<Vec3> all(movers_.size());
        world_.read(position_, movers_, all);
        std::size_t least = 0, most = 0;
        for (const Vec3 at : all) {
            const Vec3 to = at - places_[looker], facing = facings_[looker];
            const float distance = std::sqrt(length2(to)), inside = dot(to, facing) / std::sqrt(length2(facing)) - distance * std::cos(kHalfAngle);
            least += distance <= kSight && inside > 1e-3f;
            most += distance <= kSight + 2 && inside > -1e-3f;
        }
        return least <= seen_[looker].size() && seen_[looker].size() <= most;
    }

    ambit::InterestOptions interest_options() const {
        ambit::InterestOptions options;
        options.enter_budget = 100;
        options.bands = {{32, 1}, {64, 2}, {96, 4}};
        options.updates = ambit::UpdateOptions{{position_, health_}, {{item_, 10}}, 22};
        return options;
    }

    // Half of the archetypes are scenery and half are units. The nth of each has a share of 1 / n.
    const int half_;
    std::discrete_distribution<int> kind_{std::size_t(half_), 1, half_ + 1.0, [](double n) { return 1 / std::floor(n); }};
    std::vector<Entity> movers_, items_ = std::vector<Entity>(movers_.size() / 20);
    std::vector<ambit::Observer> players_;
    float side_;
    std::mt19937_64 random_;
    std::uint64_t tick_ = 0, events_ = 0;

    ambit::World world_;
    const ambit::Component<Vec3> position_ = world_.add_component<Vec3>("Position", ambit::History(16)),
                                 velocity_ = world_.add_component<Vec3>("Velocity");
    const ambit::Component<int> health_ = world_.add_component<int>("Health", 100, ambit::History(1));
    const ambit::Component<float> burn_ = world_.add_component<float>("Burn");
    const ambit::Component<Box> bounds_ = world_.add_component<Box>("Bounds");
    const ambit::Tag active_ = world_.add_tag("Active"), resting_ = world_.add_tag("Resting");
    const ambit::Set alert_ = world_.add_set("Alert");
    const ambit::Archetype item_ = world_.add_archetype(ambit::Kind("Item").with(health_));
    const ambit::Filter units_ = ambit::Filter().with(position_);
    const ambit::PairQuery close_{units_, {}};
    const ambit::Interest interest_ = world_.create_interest(interest_options());
    ambit::Schedule<Vec3, Vec3> moving_ = world_.create_schedule(ambit::Selection(ambit::write(position_), ambit::write(velocity_)), 8.0);
    ambit::Schedule<int> healing_ = world_.create_schedule(ambit::Selection(ambit::Filter().with(resting_), ambit::write(health_)));
    ambit::Schedule<int, float> burning_ = world_.create_schedule(ambit::Selection(ambit::write(health_), ambit::write(burn_)));
    std::vector<ambit::Archetype> kinds_;
    ambit::Snapshot ring_[kRing];

    std::vector<Entity> lit_, cooled_, rested_, woken_;
    std::set<std::size_t> doomed_;
    std::vector<std::uint64_t> lags_ = std::vector<std::uint64_t>(players_.size());
    std::vector<Vec3> viewpoints_ = std::vector<Vec3>(players_.size()), places_ = std::vector<Vec3>(lookers()), facings_ = places_;
    ambit::Results<> seen_, shots_;
    ambit::Results<ambit::Entities, ambit::Unsent> updates_;
    ambit::Pairs<Vec3> pairs_;
    std::unordered_set<Entity> mirror_;
};

}  // namespace

std::unique_ptr<Lane> make_game(const Workload& workload, Settings& settings) {
    auto game = std::make_unique<Game>(workload, settings.number("cell", 0), settings.number("archetypes", 60));
    for (int age = settings.number("age", 0); age > 0; --age) {
        Stopwatch unread(CLOCK_MONOTONIC);
        game->turn(unread);
        game->check();
    }
    return game;
}
