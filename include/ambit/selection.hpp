// Selections, and the chunks through which systems work on Ambit's memory.
#ifndef AMBIT_SELECTION_HPP
#define AMBIT_SELECTION_HPP

#include <array>
#include <tuple>
#include <utility>

#include "batch.hpp"

namespace ambit {

// A column of a selection, which is read if T is const.
template <class T>
struct Access { ambit_component component; };

template <class T>
Access<const T> read(Component<T> component) { return {component.value}; }

template <class T>
Access<T> write(Component<T> component) { return {component.value}; }

// Up to 64 entities in place, until the next commit. A range-for over it gives the selected slots.
template <class... T>
struct Chunk {
    ambit_chunk native;
    std::tuple<T *...> columns;

    struct Slots {
        std::uint64_t mask;
        std::uint32_t slot;

        Slots &settle() {
            for (; mask && !(mask & 1); mask >>= 1) ++slot;
            return *this;
        }
        std::uint32_t operator*() const { return slot; }
        Slots &operator++() { return mask >>= 1, ++slot, settle(); }
        bool operator!=(const Slots &other) const { return mask != other.mask; }
    };

    Slots begin() const { return Slots{native.mask, 0}.settle(); }
    Slots end() const { return {0, 0}; }
    Entity entity(std::uint32_t slot) const { return Entity{native.entities[slot]}; }
    std::uint64_t user_id(std::uint32_t slot) const { return native.user_ids[slot]; }
    Archetype archetype() const { return Archetype{native.archetype}; }

    // From a schedule, the time since an entity last ran; otherwise 0.
    double elapsed(std::uint32_t slot) const { return native.elapsed ? native.elapsed[slot] : 0; }

    // Calls `visit` with each selected entity's values. Where all are selected, the loop is a plain one.
    template <class Visit>
    void each(Visit &&visit) const {
        const std::uint32_t count = native.count;
        const auto at = [&](std::uint32_t slot) { std::apply([&](T *...column) { visit(column[slot]...); }, columns); };
        if (native.mask == ~std::uint64_t{0} >> (64 - count))
            for (std::uint32_t slot = 0; slot < count; ++slot) at(slot);
        else
            for (const std::uint32_t slot : *this) at(slot);
    }
};

// Entities and the columns wanted of them: `Selection moving(filter, write(position), read(velocity))`. It holds the
// chunks that were last fetched, so keep it, and give each thread a copy.
template <class... T>
class Selection : public detail::Indexed<Selection<T...>> {
public:
    explicit Selection(Access<T>... columns) : Selection(Filter(), columns...) {}

    explicit Selection(Filter filter, Access<T>... columns)
        : filter_(std::move(filter)),
          access_{{{columns.component, std::uint32_t(std::is_const_v<T> ? AMBIT_ACCESS_READ : AMBIT_ACCESS_WRITE)}...}} {}

    Selection &in(Realm realm) & { return flags_ = AMBIT_SELECT_IN_REALM, realm_ = realm, *this; }
    Selection in(Realm realm) && { return std::move(in(realm)); }

    std::size_t size() const { return count_; }
    Chunk<T...> operator[](std::size_t index) const { return chunk(index, std::index_sequence_for<T...>()); }

    template <class Visit>
    void each(Visit &&visit) const {
        for (const Chunk<T...> one : *this) one.each(visit);
    }

    // Calls `use` with the descriptor.
    template <class Use>
    auto describe(Use use) const {
        const ambit_filter filter = filter_.native();
        auto it = detail::sized<ambit_selection>();
        it.flags = flags_, it.realm = raw(realm_);
        it.columns = access_.data(), it.column_count = sizeof...(T), it.filter = &filter;
        return use(&it);
    }

    // Has `get` fill the chunks, until they fit, and returns its status.
    template <class Get>
    std::int32_t fetch(Get get) {
        for (;;) {
            auto out = detail::sized<ambit_chunks>();
            out.capacity = detail::count32(chunks_.size()), out.chunks = chunks_.data(), out.columns = columns_.data();
            const std::int32_t status = get(&out);
            count_ = status < 0 ? 0 : std::size_t(out.total);
            if (status != AMBIT_ERROR_TOO_SMALL) return status;
            chunks_.resize(std::size_t(out.total + out.total / 4));
            columns_.resize(chunks_.size() * sizeof...(T));
        }
    }

private:
    template <std::size_t... Column>
    Chunk<T...> chunk(std::size_t index, std::index_sequence<Column...>) const {
        return {chunks_[index], {static_cast<T *>(columns_[index * sizeof...(T) + Column])...}};
    }

    Filter filter_;
    std::array<ambit_access, sizeof...(T)> access_;
    std::uint32_t flags_ = 0;
    Realm realm_{};
    std::vector<ambit_chunk> chunks_;
    std::vector<void *> columns_;
    std::size_t count_ = 0;
};

}  // namespace ambit

#endif
