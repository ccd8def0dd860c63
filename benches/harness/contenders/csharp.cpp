// Ambit through the hand-written C# layer. The work is done by csharp/Program.cs.

#include "../command.hpp"
#include "../contender.hpp"

namespace {

class CSharp final : public Contender {
public:
    CSharp(const Guest& guest, const World& world, float cell_size) : guest_(guest) {
        guest_.create(world.movers.shapes.data(), world.movers.ids.data(), world.movers.size(),
                      world.side, cell_size);
    }

    void write() override { guest_.write(); }
    void commit() override { guest_.commit(); }

    void radius(const Queries& all, Hits&) override {
        guest_.radius(all.radius.data(), all.radius.size());
    }

    void collect(Hits& hits) override {
        for (std::size_t q = 0; q < hits.counts.size(); ++q)
            hits.close(q, hits.cursor() + guest_.copy_hits(q, hits.cursor()));
    }

    std::string instructions() const override { return "as from C"; }
    Facts facts() const override { return {{"managed_bytes", guest_.allocated_bytes()}}; }

private:
    const Guest& guest_;
};

}  // namespace

std::unique_ptr<Contender> make_csharp(const World& world, Settings& settings) {
    if (!current_guest) throw std::invalid_argument("this lane runs only from the C# program");
    return std::make_unique<CSharp>(*current_guest, world, settings.number("cell", 0));
}
