// Contact lists: pair queries that the world keeps, and the pairs that begin and end in them.
#ifndef AMBIT_CONTACTS_HPP
#define AMBIT_CONTACTS_HPP

#include "stage.hpp"

namespace ambit {

struct Contact {
    Entity first, second;
    std::uint64_t first_user_id, second_user_id;
};

// The world's own arrays of pairs, until their list's next resolve.
struct ContactEvents : detail::Indexed<ContactEvents, true> {
    ambit_contact_events native = detail::sized<ambit_contact_events>();

    std::size_t size() const { return native.count; }
    Span<const Entity> first_entities() const { return {reinterpret_cast<const Entity *>(native.first_entities), size()}; }
    Span<const Entity> second_entities() const { return {reinterpret_cast<const Entity *>(native.second_entities), size()}; }
    Span<const std::uint64_t> first_user_ids() const { return {native.first_user_ids, size()}; }
    Span<const std::uint64_t> second_user_ids() const { return {native.second_user_ids, size()}; }

    Contact operator[](std::size_t i) const {
        return {Entity{native.first_entities[i]}, Entity{native.second_entities[i]}, native.first_user_ids[i], native.second_user_ids[i]};
    }
};

inline namespace AMBIT_FLAVOUR {

// From World::create_contacts. It owns nothing, and is gone with its world.
class Contacts : public Caller {
public:
    Contacts() = default;
    Contacts(const Stage &stage, ambit_contacts id) : Caller(stage), id_(id) {}

    ambit_contacts id() const { return id_; }

    // The same list, for the thread that has a stage.
    Contacts on(const Stage &stage) const { return {stage, id_}; }

    Status resolve() const { return call(ambit_contacts_resolve, id_); }
    Status destroy() const { return call(ambit_contacts_destroy, id_); }

    ContactEvents began() const { return {{}, described<ambit_contact_events>(ambit_contacts_get_began, id_)}; }
    ContactEvents ended() const { return {{}, described<ambit_contact_events>(ambit_contacts_get_ended, id_)}; }

    ambit_pairs_desc describe() const { return described<ambit_pairs_desc>(ambit_contacts_describe, id_); }

private:
    ambit_contacts id_ = 0;
};

}  // namespace AMBIT_FLAVOUR
}  // namespace ambit

#endif
