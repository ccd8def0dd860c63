//! A good value of each struct of the ABI, with the faults of every field.

use super::probe::{Each, Name, Probe, invalid};
use super::scene::{BATCH, OBSERVERS};
use crate::host::*;

pub const NAN: f32 = f32::NAN;
pub const BAD_POINTS: [Point; 2] = [[0.0, NAN, 0.0], [0.0, 0.0, f32::NEG_INFINITY]];
pub const BAD_DISTANCES: [f64; 3] = [f64::NAN, -1.0, f64::INFINITY];
pub const PLACE: Point = [5.0, 1.0, 0.0];

impl Probe<'_> {
    pub fn observers(&self) -> Each<'_, ambit_observer> {
        self.each("observers", OBSERVERS).bad(&[4242], AMBIT_ERROR_UNKNOWN)
    }

    pub fn observer(&self) -> ambit_observer {
        self.value("observer", OBSERVERS[0], &[4242], AMBIT_ERROR_UNKNOWN)
    }

    pub fn viewpoint(&self) -> u32 {
        self.limited("viewpoint", 0)
    }

    pub fn component(&self, good: ambit_component) -> ambit_component {
        self.id("component", good, &[0])
    }

    pub fn set(&self, good: ambit_set) -> ambit_set {
        self.id("set", good, &[0])
    }

    pub fn tick(&self) -> u64 {
        self.value("tick", 1, &[2, u64::MAX], AMBIT_ERROR_HISTORY)
    }

    pub fn ignore(&self) -> *const ambit_entity {
        let bad = [self.made_up()[1]];
        self.each("ignore", self.scene.others).bad(&bad, AMBIT_ERROR_ENTITY).optional().packed()
    }

    pub fn realms(&self, good: ambit_realm) -> Each<'_, ambit_realm> {
        let bad = [self.scene.stale.dungeon, self.scene.ids.position];
        self.each("realms", [good; BATCH]).bad(&bad, AMBIT_ERROR_UNKNOWN)
    }

    pub fn grid(&self) -> *const ambit_grid_desc {
        let invalid = AMBIT_ERROR_ARGUMENT;
        let grid = desc!(ambit_grid_desc {
            flags: self.flags("flags", 0),
            min: [0.0, self.value("min", 0.0, &[f64::NAN, f64::NEG_INFINITY, 99.0], invalid), 0.0],
            max: [9.0, 9.0, self.value("max", 9.0, &[f64::NAN, f64::INFINITY, -1.0], invalid)],
            cell_size: self.value(
                "cell_size",
                4.0,
                &[1e-200, -4.0, f64::NAN, f64::INFINITY],
                invalid
            ),
        });
        self.descriptor("grid", grid)
    }

    pub fn component_desc(&self) -> *const ambit_component_desc {
        let size = self.value("size", 8, &[0, 6], AMBIT_ERROR_ARGUMENT);
        let desc = desc!(ambit_component_desc {
            size: self.limited("bytes", size),
            alignment: self.value("alignment", 4, &[3], AMBIT_ERROR_ARGUMENT),
            history: self.limited("history", 2),
            name: self.name("name"),
            default_value: self.optional_list("default_value", &[5u64], &[], 0).cast(),
        });
        self.descriptor("desc", desc)
    }

    pub fn archetype_desc(&self) -> *const ambit_archetype_desc {
        let (ids, invalid) = (self.scene.ids, AMBIT_ERROR_ARGUMENT);
        let field = desc!(ambit_field_desc {
            component: self.component(ids.position),
            offset: self.value("offset", 0, &[4, u32::MAX], invalid),
            shape: self.choice("shape", AMBIT_SHAPE_FIXED_SPHERE),
            format: self.choice("format", AMBIT_FORMAT_FLOAT3),
            mode: self.choice("mode", AMBIT_MODE_STATIC),
            layout: self.choice("layout", 0),
            radius_offset: self.choice("radius_offset", 0),
            radius: self.distance("radius", 1.0),
            second_offset: self.choice("second_offset", 0),
            flags: self.choice("flags", 0),
        });
        let desc = desc!(ambit_archetype_desc {
            component_count: self.limited("components", 2),
            tag_count: self.limited("tags", 1),
            partition_count: self.limited("partitions", 2),
            name: self.name("name"),
            components: self.ids("components", &[ids.position, ids.health]),
            tags: self.ids("tags", &[ids.solid]),
            partitions: self.ids("partitions", &[ids.active, ids.resting]),
            dimensions: self.optional_list("dimensions", &[0, 1], &[], 0),
            field: self.optional("field", field),
        });
        self.descriptor("desc", desc)
    }

    pub fn spawn_desc(&self) -> *const ambit_spawn_desc {
        let ids = self.scene.ids;
        let column = ambit_column {
            component: self.component(ids.position),
            values: self.each("values", [PLACE; BATCH]).invalid(&BAD_POINTS).strided(),
            stride: self.stride(),
        };
        let desc = desc!(ambit_spawn_desc {
            archetype: self.id("archetype", ids.unit, &[0]),
            realm: self.realm(ids.dungeon),
            column_count: self.limited("columns", 1),
            partition_count: self.limited("partitions", 1),
            columns: self.list("columns", &[column], &[], 0),
            partitions: self.ids("partitions", &[ids.resting]),
            user_ids: self.each("user_ids", OBSERVERS).optional().strided(),
            user_id_stride: self.stride(),
        });
        self.descriptor("desc", desc)
    }

    pub fn change_desc(&self) -> *const ambit_change_desc {
        let ids = self.scene.ids;
        let column = ambit_column {
            component: self.component(ids.position),
            values: self.each("values", [PLACE; BATCH]).invalid(&BAD_POINTS).strided(),
            stride: self.stride(),
        };
        let desc = desc!(ambit_change_desc {
            archetype: self.id("archetype", ids.unit, &[]),
            remove_count: self.limited("remove", 1),
            add_count: self.limited("add", 2),
            column_count: self.limited("columns", 1),
            partition_count: self.limited("partitions", 1),
            remove: self.ids("remove", &[ids.health]),
            add: self.ids("add", &[ids.solid, ids.disc]),
            columns: self.list("columns", &[column], &[], 0),
            partitions: self.ids("partitions", &[ids.resting]),
        });
        self.descriptor("desc", desc)
    }

    pub fn descriptions(&self) -> *const ambit_descriptions {
        let descriptions = desc!(ambit_descriptions {
            dimension: self.limited("dimension", 0),
            user_ids: self.room::<u64>("user_ids").optional().packed(),
            archetypes: self.room::<u32>("archetypes").optional().packed(),
            realms: self.room::<u32>("realms").optional().packed(),
            partitions: self.room::<u32>("partitions").optional().packed(),
        });
        self.descriptor("descriptions", descriptions)
    }

    /// For all but a query of the present.
    pub fn filter(&self) -> *const ambit_filter {
        self.filter_in(self.value("sight", 0, &[self.scene.foggy], AMBIT_ERROR_ARGUMENT), 0)
    }

    pub fn filter_in_fog(&self) -> *const ambit_filter {
        self.filter_in(self.foggy("sight"), 1)
    }

    fn filter_in(&self, sight: ambit_interest, seen_by: u64) -> *const ambit_filter {
        let ids = self.scene.ids;
        let filter = desc!(ambit_filter {
            sight,
            seen_by,
            reserved: self.flags("reserved", 0),
            mode: self.choice("mode", AMBIT_MODE_DYNAMIC),
            all_of_count: self.limited("all_of", 2),
            none_of_count: self.limited("none_of", 1),
            all_of: self.ids("all_of", &[ids.active, ids.health]),
            none_of: self.ids("none_of", &[ids.frozen]),
            any_of_count: self.limited("any_of", 2),
            any_of: self.ids("any_of", &[ids.burning, ids.unit]),
        });
        self.optional("filter", filter)
    }

    pub fn selection(&self) -> *const ambit_selection {
        let column = |access| ambit_access { component: self.scene.ids.health, access };
        let good = ambit_access { component: self.component(column(0).component), ..column(1) };
        let selection = desc!(ambit_selection {
            flags: self.flags("flags", AMBIT_SELECT_IN_REALM),
            realm: self.realm(0),
            column_count: self.limited("columns", 1),
            columns: self.list("columns", &[good], &[column(0), column(3)], AMBIT_ERROR_ARGUMENT),
            filter: self.filter(),
        });
        self.descriptor("selection", selection)
    }

    /// Buffers for `lists` lists, of which the call finds more than one entry in all.
    pub fn results(&self, lists: usize) -> *mut ambit_results {
        self.results_of(self.capacity("results", 512), lists, false)
    }

    pub fn distances(&self) -> *mut ambit_results {
        self.results_of(self.capacity("results", 512), BATCH, true)
    }

    pub fn results_of(
        &self,
        capacity: usize,
        lists: usize,
        has_distances: bool,
    ) -> *mut ambit_results {
        let distances = |name| match has_distances || self.offer(name, "set", invalid("distances"))
        {
            true => self.outs(name, capacity),
            false => null_mut(),
        };
        let results = desc!(ambit_results {
            capacity: capacity as u32,
            entities: self.outs("results.entities", capacity),
            user_ids: self.outs("results.user_ids", capacity),
            distances: distances("results.distances"),
            squared_distances: distances("results.squared_distances"),
            starts: self.outs("results.starts", lists),
            counts: self.outs("results.counts", lists),
            column_count: self.limited("results.columns", 1),
            columns: self.hit_columns("results.columns", capacity),
        });
        self.descriptor("results", results)
    }

    pub fn hit_columns(&self, name: Name, capacity: usize) -> *const ambit_hit_column {
        let column = ambit_hit_column {
            component: self.value(name, self.scene.ids.health, &[0, 99], AMBIT_ERROR_UNKNOWN),
            stride: self.value(name, 0, &[3, AMBIT_STRIDE_REPEAT], AMBIT_ERROR_ARGUMENT),
            values: self.required(name, self.outs::<u32>(name, capacity)).cast(),
            missing: self.outs(name, capacity),
        };
        self.list(name, &[column], &[], 0)
    }

    pub fn chunks(&self) -> *mut ambit_chunks {
        let capacity = self.value("chunks", 64, &[0], AMBIT_ERROR_TOO_SMALL);
        let chunks = desc!(ambit_chunks {
            capacity: capacity as u32,
            chunks: self.opaque("chunks", capacity),
            columns: self.opaque("columns", capacity),
        });
        self.descriptor("chunks", chunks)
    }

    pub fn text(&self) -> ambit_text {
        let capacity = self.capacity("text", 20_000);
        desc!(ambit_text { capacity: capacity as u32, text: self.opaque("text", capacity) })
    }

    pub fn lines(&self) -> *mut ambit_lines {
        let capacity = self.capacity("lines", 400);
        let ends = self.required("ends", self.outs("ends", 6 * capacity));
        let colours = self.outs("colours", capacity);
        self.descriptor("lines", desc!(ambit_lines { capacity: capacity as u32, ends, colours }))
    }

    pub fn interest_desc(&self) -> *const ambit_interest_desc {
        let (invalid, not_rising) = (AMBIT_ERROR_ARGUMENT, [f64::NAN, -1.0, 5.0]);
        let desc = desc!(ambit_interest_desc {
            ignored_axis: self.choice("ignored_axis", AMBIT_AXIS_X),
            viewpointless: self.choice("viewpointless", AMBIT_VIEWPOINTLESS_NONE),
            band_count: self.limited("count", 2),
            flags: self.flags("flags", 0),
            filter: self.filter(),
            band_distances: self.list("band_distances", &[10.0, 20.0], &not_rising, invalid),
            band_periods: self.list("band_periods", &[1, 2], &[0], invalid),
            updates: self.updates_desc(),
        });
        self.optional("desc", desc)
    }

    fn updates_desc(&self) -> *const ambit_updates_desc {
        let ids = self.scene.ids;
        let desc = desc!(ambit_updates_desc {
            component_count: self.limited("component_count", 1),
            components: self.ids("components", &[ids.position]),
            cost_count: self.limited("archetypes", 1),
            archetypes: self.ids("archetypes", &[ids.unit]),
            costs: self.list("costs", &[20], &[0], AMBIT_ERROR_ARGUMENT),
            falloff: self.distance("falloff", 9.0),
            owner_factor: self.distance("owner_factor", 2.0),
            owner_only: self.value("owner_only", 1, &[2, u32::MAX], AMBIT_ERROR_ARGUMENT),
            reserved: self.flags("reserved", 0),
        });
        self.optional("updates", desc)
    }

    pub fn budget(&self) -> *const ambit_budget {
        let budget = desc!(ambit_budget {
            flags: self.value("flags", 3, &[0, 1, 2, 7], AMBIT_ERROR_ARGUMENT),
            counts: self.each("counts", [3u32; BATCH]).optional().strided(),
            count_stride: self.stride(),
            sizes: self.each("sizes", [2u32; BATCH]).optional().strided(),
            size_stride: self.stride(),
        });
        self.optional("budget", budget)
    }

    pub fn tiers_desc(&self) -> *const ambit_tiers_desc {
        let (invalid, distances) = (AMBIT_ERROR_ARGUMENT, [f64::NAN, -1.0]);
        let desc = desc!(ambit_tiers_desc {
            count: self.limited("count", self.value("count", 2, &[0], invalid)),
            default_tier: self.value("default_tier", 1, &[2, u32::MAX], invalid),
            flags: self.flags("flags", 0),
            periods: self.list("periods", &[1, 1], &[0], invalid),
            distances: self.optional_list("distances", &[10.0, 20.0], &distances, invalid),
            hysteresis: self.distance("hysteresis", 1.0),
        });
        self.descriptor("desc", desc)
    }

    pub fn schedule_desc(&self) -> *const ambit_schedule_desc {
        let desc = desc!(ambit_schedule_desc {
            flags: self.flags("flags", AMBIT_SCHEDULE_CHECKERBOARD),
            selection: self.selection(),
            reach: self.distance("reach", 3.0),
        });
        self.descriptor("desc", desc)
    }

    pub fn commit_desc(&self) -> *const ambit_commit_desc {
        let flags = self.flags("flags", AMBIT_COMMIT_TICK);
        let tick = self.value("tick", 2, &[0, 1], AMBIT_ERROR_ARGUMENT);
        self.optional("desc", desc!(ambit_commit_desc { flags, tick }))
    }
}
