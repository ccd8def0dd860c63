// Owns an Ambit world and shortens the set-up calls. A status other than success throws.
#pragma once

#include <ambit.h>

#include "../contender.hpp"

// A zeroed descriptor with its size set.
template <class Descriptor>
Descriptor sized() {
    Descriptor descriptor{};
    descriptor.struct_size = sizeof descriptor;
    return descriptor;
}

class AmbitHost {
public:
    explicit AmbitHost(std::uint32_t simd = AMBIT_SIMD_BEST, std::uint32_t workers = 1) {
        auto desc = sized<ambit_world_desc>();
        desc.simd = simd;
        desc.workers = workers;
        ambit_world* world;
        if (const int status = ambit_world_create(&desc, &world))
            throw std::runtime_error(ambit_status_text(status));
        world_.reset(world);
    }

    template <class Function, class... Arguments>
    static void call_on(ambit_world* stage, Function function, Arguments... arguments) {
        if (function(stage, arguments...) != AMBIT_OK)
            throw std::runtime_error(ambit_world_message(stage));
    }

    template <class Function, class... Arguments>
    void call(Function function, Arguments... arguments) const {
        call_on(world(), function, arguments...);
    }

    // For the calls whose last argument receives a new id.
    template <class Function, class... Arguments>
    ambit_id issue(Function function, Arguments... arguments) const {
        ambit_id id;
        call(function, arguments..., &id);
        return id;
    }

    ambit_world* world() const { return world_.get(); }
    void commit() const { call(ambit_world_commit, nullptr); }

    static ambit_grid_desc flat_grid(float side, double cell_size) {
        auto grid = sized<ambit_grid_desc>();
        grid.max[0] = grid.max[1] = side;
        grid.cell_size = cell_size;
        return grid;
    }

    template <class Value>
    ambit_component component(const char* name, std::uint32_t history = 0) const {
        auto desc = sized<ambit_component_desc>();
        desc.name = name;
        desc.size = sizeof(Value);
        desc.history = history;
        return issue(ambit_component_register, &desc);
    }

    static ambit_field_desc field(ambit_component component, std::uint32_t shape) {
        auto field = sized<ambit_field_desc>();
        field.component = component;
        field.shape = shape;
        if (shape == AMBIT_SHAPE_SPHERE) field.radius_offset = sizeof(Vec3);
        if (shape == AMBIT_SHAPE_BOX) field.layout = AMBIT_LAYOUT_MIN_MAX;
        return field;
    }

    std::vector<ambit_tag> active_and_resting() const {
        return {issue(ambit_tag_register, "Active"), issue(ambit_tag_register, "Resting")};
    }

    ambit_archetype archetype(const std::string& name,
                              const std::vector<ambit_component>& components,
                              const ambit_field_desc* field,
                              const std::vector<ambit_tag>& partitions = {}) const {
        auto desc = sized<ambit_archetype_desc>();
        desc.name = name.c_str();
        desc.components = components.data();
        desc.component_count = components.size();
        desc.partitions = partitions.data();
        desc.partition_count = partitions.size();
        desc.field = field;
        return issue(ambit_archetype_register, &desc);
    }

    // Where a batch is spawned. A partition of 0 is the archetype's first, if it has any.
    struct Place {
        ambit_archetype archetype;
        ambit_tag partition = 0;
        ambit_realm realm = 0;
    };

    void spawn(const Place& place, std::initializer_list<ambit_column> columns, const Id* ids,
               ambit_entity* entities, std::size_t count) const {
        auto desc = sized<ambit_spawn_desc>();
        desc.archetype = place.archetype;
        desc.realm = place.realm;
        desc.partitions = &place.partition;
        desc.partition_count = place.partition != 0;
        desc.columns = columns.begin();
        desc.column_count = columns.size();
        desc.user_ids = ids;
        call(ambit_entity_spawn, &desc, entities, count);
    }

    ambit_world_stats stats() const {
        auto stats = sized<ambit_world_stats>();
        call(ambit_world_get_stats, &stats);
        return stats;
    }

private:
    std::unique_ptr<ambit_world, decltype(&ambit_world_destroy)> world_{nullptr,
                                                                        ambit_world_destroy};
};
