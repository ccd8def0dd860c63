// The units of a battle that touch: as a contact list, and as Ambit's query for the same pairs.

#include "battle.hpp"

namespace {

class Touching : public BattleLane {
public:
    using BattleLane::BattleLane;

    std::string instructions() const final { return "as from C"; }

    void check() final {
        ambit_.world.query_pairs(0, expected_);
        if (answers() != expected_.size()) throw std::runtime_error("the number of contacts is wrong");
    }

protected:
    void prepare() final { ambit_.commit(battle_); }

    BattleWorld ambit_{battle_};

private:
    ambit::Pairs<Vec3, ambit::Entities> expected_;
};

class ContactList final : public Touching {
public:
    using Touching::Touching;

    std::optional<std::size_t> answers() const override { return held_; }

private:
    void work() override {
        contacts_.resolve();
        held_ = held_ + contacts_.began().size() - contacts_.ended().size();
    }

    const ambit::Contacts contacts_ = ambit_.world.create_contacts(0);
    std::size_t held_ = 0;
};

// It asks for the handles alone, which is the quickest way.
class PairQuery final : public Touching {
public:
    using Touching::Touching;

    std::optional<std::size_t> answers() const override { return total_; }

private:
    void work() override {
        ambit_pairs_desc desc{};
        desc.struct_size = sizeof desc;
        ambit_pairs pairs{};
        pairs.struct_size = sizeof pairs;
        pairs.capacity = firsts_.size();
        pairs.first_entities = firsts_.data();
        pairs.second_entities = seconds_.data();
        if (ambit_query_pairs(ambit_.world.native(), &desc, &pairs) != AMBIT_OK)
            throw std::runtime_error("the pairs do not fit");
        total_ = pairs.total;
    }

    std::vector<ambit_entity> firsts_ = std::vector<ambit_entity>(16 * battle_.size()), seconds_ = firsts_;
    std::size_t total_ = 0;
};

}  // namespace

std::unique_ptr<Lane> make_contacts(const std::string& contender, const Workload& workload) {
    if (contender == "ambit") return std::make_unique<ContactList>(workload);
    if (contender == "pairs") return std::make_unique<PairQuery>(workload);
    throw std::runtime_error("the contenders for contacts are ambit and pairs");
}
