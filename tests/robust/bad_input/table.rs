//! One good call of each export that takes a world, with arguments that the probe can spoil.

use super::descriptors::{BAD_DISTANCES, BAD_POINTS};
use super::probe::Probe;
use super::scene::{BATCH, OBSERVERS, STRANGERS, Scene};
use crate::host::*;

/// Whether the good call makes a difference to what the scene shows.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Looks,
    Changes,
}

pub struct Row {
    pub name: &'static str,
    pub effect: Effect,
    pub call: fn(&Probe, &Scene) -> i32,
}

impl Row {
    pub fn scene(&self) -> Scene {
        Scene::new(["ambit_snapshot_take", "ambit_world_save"].contains(&self.name))
    }
}

macro_rules! table {
    (|$p:ident, $s:ident| $($effect:ident $export:ident($($argument:expr),*);)*) => {
        &[$(Row {
            name: stringify!($export),
            effect: Effect::$effect,
            call: |$p, #[allow(unused_variables)] $s| unsafe { $export($p.world(), $($argument),*) },
        }),*]
    };
}

const INVALID: i32 = AMBIT_ERROR_ARGUMENT;
const LAYERS: u32 = AMBIT_LAYER_CELLS | AMBIT_LAYER_OBSERVERS;

pub const TABLE: &[Row] = table! { |p, s|
    Changes ambit_world_commit(p.commit_desc());
    Looks ambit_world_set_budget(1 << 30);
    Looks ambit_world_trim();
    Looks ambit_world_get_stats(p.report("stats"));
    Looks ambit_world_check();
    Looks ambit_stage_create(p.opaque("stage", 1));
    Looks ambit_stage_set_job(u64::MAX);

    Changes ambit_component_register(p.component_desc(), p.out("component"));
    Changes ambit_tag_register(p.name("name"), p.out("tag"));
    Changes ambit_set_register(p.name("name"), p.out("set"));
    Changes ambit_archetype_register(p.archetype_desc(), p.out("archetype"));

    Changes ambit_entity_spawn(p.spawn_desc(), p.room::<u64>("entities").packed(), p.count());
    Changes ambit_entity_reserve(
        p.id("archetype", s.ids.unit, &[0]), p.room::<u64>("entities").packed(), p.count());
    Changes ambit_entity_spawn_reserved(
        p.spawn_desc(),
        p.each("entities", s.reserved)
            .bad(&p.made_up(), AMBIT_ERROR_ENTITY)
            .bad(&[s.dead, s.units[0], s.reserved[0]], AMBIT_ERROR_ENTITY)
            .packed(),
        p.count());
    Changes ambit_entity_despawn(p.leavers(), p.count(), p.skipped());
    Changes ambit_entity_change(p.change_desc(), p.entities(), p.count(), p.skipped());
    Looks ambit_entity_describe(p.entities(), p.count(), p.descriptions(), p.skipped());
    Looks ambit_entity_test(
        p.filter(), p.entities(), p.count(), p.room::<u8>("matches").packed(), p.skipped());
    Looks ambit_entity_list_invalid(p.results_of(4, 1, false));
    Changes ambit_component_write(
        p.component(s.ids.position), p.entities(), p.count(),
        p.each("values", [[1.0; 3]; BATCH]).invalid(&BAD_POINTS).strided(), p.stride(), p.skipped());
    Looks ambit_component_read(
        p.component(s.ids.position), p.entities(), p.count(),
        p.room::<Point>("values").strided(), p.stride(), p.skipped());
    Looks ambit_history_read(
        p.component(s.ids.health), p.tick(), p.entities(), p.count(),
        p.room::<u32>("values").strided(), p.stride(), p.skipped());
    Looks ambit_history_list_changed(p.component(s.ids.health), p.tick(), p.results_of(4, 1, false));
    Changes ambit_partition_move(
        p.id("partition", s.ids.resting, &[0]), p.entities(), p.count(), p.skipped());
    Changes ambit_set_add(p.set(s.ids.frozen), p.entities(), p.count(), p.skipped());
    Changes ambit_set_remove(p.set(s.ids.burning), p.leavers(), p.count(), p.skipped());
    Changes ambit_set_clear(p.set(s.ids.burning));

    Changes ambit_events_configure(p.flags("kinds", AMBIT_EVENT_SPAWNED));
    Looks ambit_events_get(p.value("kind", AMBIT_EVENT_SPAWNED, &[0, 3, 512], INVALID), p.report("events"));
    Looks ambit_selection_get_chunks(p.selection(), p.chunks());
    Looks ambit_selection_list(p.selection(), p.results(1));

    Changes ambit_realm_create(p.grid(), p.out("realm"));
    Changes ambit_realm_destroy(p.id("realm", s.ids.dungeon, &[]));
    Changes ambit_realm_regrid(p.realm(0), p.grid());
    Changes ambit_realm_move(p.realm(s.ids.dungeon), p.entities(), p.count(), p.skipped());
    Changes ambit_realm_set_sleep(p.realm(0), p.choice("sleep", AMBIT_SLEEP_ALWAYS));

    Looks ambit_query_radius(p.spheres(p.options(true)), p.filter(), p.ignore(), p.distances());
    Looks ambit_query_box(p.boxes(p.options_with_filters()), null(), p.ignore(), p.results(BATCH));
    Looks ambit_query_ray(
        p.rays(), p.choice("mode", AMBIT_RAY_ALL), p.filter(), p.ignore(), p.distances());
    Looks ambit_query_frustum(p.frusta(), p.filter(), p.ignore(), p.results(BATCH));
    Looks ambit_query_nearest(
        p.points(p.options(true)), p.limited("k", p.value("k", 3, &[0], INVALID)),
        p.value("range", 50.0, &[f64::NAN, -1.0], INVALID), p.filter(), p.ignore(), p.distances());
    Looks ambit_query_radius(p.asked_spheres(), p.filter_in_fog(), p.ignore_two(), p.distances());
    Looks ambit_query_nearest(p.asked_points(), 1, 50.0, p.filter_in_fog(), p.ignore_two(), p.distances());
    Looks ambit_query_ray(p.segments(), AMBIT_RAY_ANY, p.filter_in_fog(), null(), p.distances());
    Looks ambit_query_pairs(p.pairs_desc(Probe::filter_in_fog), p.pairs());
    Looks ambit_frustum_from_matrix(
        p.matrix(), p.value("format", AMBIT_FORMAT_FLOAT3, &[AMBIT_FORMAT_DOUBLE2, 99], INVALID),
        p.value("depth", AMBIT_DEPTH_ZERO_TO_ONE, &[0, 99], INVALID),
        p.out::<[f32; 24]>("planes").cast());

    Changes ambit_contacts_create(p.pairs_desc(Probe::filter), p.out("contacts"));
    Changes ambit_contacts_destroy(p.id("contact", s.contacts, &[0]));
    Changes ambit_contacts_resolve(p.contacts());
    Looks ambit_contacts_get_began(p.contacts(), p.report("events"));
    Looks ambit_contacts_get_ended(p.contacts(), p.report("events"));

    Changes ambit_interest_create(p.interest_desc(), p.out("interest"));
    Changes ambit_interest_destroy(p.id("interest", s.ids.plain, &[0]));
    Changes ambit_interest_configure(p.interest(), p.interest_desc());
    Changes ambit_interest_set_radius(
        p.interest(), p.distance("radius", 1.0), p.distance("hysteresis", 0.0));
    Changes ambit_interest_resolve(p.interest());
    Looks ambit_interest_get_entered(p.interest(), p.observer(), p.report("events"));
    Looks ambit_interest_get_left(p.interest(), p.observer(), p.report("events"));
    Looks ambit_interest_list_visible(
        p.interest(), p.observers().packed(), p.count(), p.results(BATCH));
    Looks ambit_interest_list_due(p.interest(), p.observers().packed(), p.count(), p.results(BATCH));
    Looks ambit_interest_list_observers(
        p.interest(), p.entities(), p.count(), p.results(BATCH), p.skipped());
    Looks ambit_interest_read_fog(
        p.foggy("interest"), p.entities(), p.count(), p.room::<u64>("teams").packed(), p.skipped());
    Looks ambit_interest_explain(
        p.interest(), p.observer(),
        p.value("entity", s.units[0], &[0, s.dead, p.made_up()[1]], AMBIT_ERROR_ENTITY),
        p.report("explanation"));
    Looks ambit_interest_get_stats(p.interest(), p.report("stats"));

    Changes ambit_observer_add(p.interest(), p.each("observers", STRANGERS).packed(), p.count());
    Changes ambit_observer_forget(
        p.interest(), p.each("observers", OBSERVERS).packed(), p.count(),
        p.room::<u8>("known").optional().packed());
    Changes ambit_observer_set_viewpoints(
        p.interest(), p.viewpoint(), p.observers().packed(), p.points(p.no_options()));
    Changes ambit_observer_follow(
        p.interest(), p.viewpoint(), p.observers().packed(), p.entities(), p.count(), p.skipped());
    Changes ambit_observer_remove_viewpoints(
        p.interest(), p.viewpoint(), p.observers().packed(), p.count());
    Changes ambit_observer_set_radii(
        p.interest(), p.observers().packed(), p.count(),
        p.each("radii", [1.0; BATCH]).invalid(&BAD_DISTANCES).strided(), p.stride());
    Changes ambit_observer_set_hysteresis(
        p.interest(), p.observers().packed(), p.count(),
        p.each("hysteresis", [0.0; BATCH]).invalid(&BAD_DISTANCES).strided(), p.stride());
    Changes ambit_observer_set_teams(
        p.interest(), p.observers().packed(), p.count(),
        p.each("teams", [2u64; BATCH]).strided(), p.stride());
    Changes ambit_observer_set_realms(
        p.interest(), p.observers().packed(), p.count(),
        p.realms(s.ids.dungeon).strided(), p.stride());
    Changes ambit_observer_set_factors(
        p.interest(), p.observers().packed(), p.count(),
        p.each("factors", [0.0; BATCH]).invalid(&BAD_DISTANCES).invalid(&[1e-10, 1e10]).strided(), p.stride());
    Changes ambit_observer_spectate(
        p.interest(), p.observers().packed(), p.count(),
        p.each("targets", OBSERVERS).bad(&STRANGERS[..1], AMBIT_ERROR_UNKNOWN).strided(), p.stride());
    Changes ambit_observer_unset(
        p.interest(), p.flags("settings", AMBIT_SETTING_RADIUS), p.observers().packed(), p.count());
    Changes ambit_trigger_set_spheres(
        p.interest(), p.each("triggers", STRANGERS).bad(&OBSERVERS[..1], AMBIT_ERROR_STATE).packed(),
        p.spheres(p.sweep()), p.filter());
    Changes ambit_trigger_set_spheres(p.interest(), p.each("triggers", STRANGERS).packed(), p.auras(), null());
    Changes ambit_trigger_set_boxes(
        p.interest(), p.each("triggers", STRANGERS).bad(&OBSERVERS[..1], AMBIT_ERROR_STATE).packed(),
        p.boxes(p.sweep()), p.filter());

    Changes ambit_interest_set_owners(
        p.interest(), p.entities(), p.count(), p.observers().strided(), p.stride(), p.skipped());
    Changes ambit_interest_set_overrides(
        p.interest(), p.choice("mode", AMBIT_OVERRIDE_HIDE), p.entities(), p.count(),
        p.observers().strided(), p.stride(), p.skipped());
    Changes ambit_interest_set_teams(
        p.interest(), p.entities(), p.count(),
        p.each("teams", [2u64; BATCH]).strided(), p.stride(), p.skipped());
    Changes ambit_interest_set_parents(
        p.interest(), p.entities(), p.count(),
        p.each("parents", s.others).bad(&[s.dead, p.made_up()[1]], AMBIT_ERROR_ENTITY).strided(),
        p.stride(), p.skipped());
    Changes ambit_interest_set_global(
        p.interest(), p.entities(), p.count(),
        p.each("global", [1u8; BATCH]).invalid(&[2]).strided(), p.stride(), p.skipped());
    Changes ambit_interest_set_ranges(
        p.interest(), p.entities(), p.count(),
        p.each("ranges", [1.0; BATCH]).invalid(&BAD_DISTANCES).strided(), p.stride(), p.skipped());
    Changes ambit_interest_set_private(
        p.interest(), p.entities(), p.count(),
        p.each("is_private", [1u8; BATCH]).invalid(&[2]).strided(), p.stride(), p.skipped());
    Changes ambit_interest_set_attached(
        p.interest(), p.entities(), p.count(),
        p.each("attached", [1u8; BATCH]).invalid(&[2]).strided(), p.stride(), p.skipped());
    Changes ambit_interest_set_allies(
        p.interest(), p.entities(), p.count(),
        p.each("allies", [1u64; BATCH]).strided(), p.stride(), p.skipped());
    Changes ambit_interest_set_sight(
        p.foggy("interest"), p.entities(), p.count(),
        p.each("radii", [5.0; BATCH]).invalid(&BAD_DISTANCES).strided(), p.stride(),
        p.each("teams", [2u64; BATCH]).strided(), p.stride(), p.skipped());
    Changes ambit_interest_set_weights(
        p.interest(), p.entities(), p.count(),
        p.each("weights", [2.0; BATCH]).invalid(&BAD_DISTANCES).invalid(&[0.0]).strided(), p.stride(), p.skipped());
    Changes ambit_interest_take_updates(
        p.interest(), p.observers().packed(), p.count(), p.budget(), p.results(BATCH), null_mut());
    Changes ambit_interest_return_updates(
        p.interest(), p.each("entities", s.units).bad(&p.made_up(), AMBIT_ERROR_ENTITY).packed(), p.count(),
        p.observers().strided(), p.stride());
    Changes ambit_interest_unset(
        p.interest(), p.flags("settings", AMBIT_SETTING_RANGE), p.entities(), p.count(), p.skipped());

    Changes ambit_tiers_configure(p.tiers_desc());
    Changes ambit_tiers_set_viewpoints(p.points(p.no_options()));
    Changes ambit_tiers_paint(
        p.boxes(p.no_options()), p.each("tiers", [0u32; BATCH]).invalid(&[3, u32::MAX]).strided(), p.stride());
    Changes ambit_schedule_create(p.schedule_desc(), p.out("schedule"));
    Changes ambit_schedule_destroy(p.id("schedule", s.ids.schedule, &[0]));
    Changes ambit_schedule_advance(p.schedule(), p.distance("step", 0.5), p.report("plan"));
    Looks ambit_schedule_get_chunks(
        p.schedule(), p.value("first_job", 0, &[9999, u32::MAX], INVALID),
        p.value("job_count", s.jobs, &[s.jobs + 1, u32::MAX], INVALID), p.chunks());

    Changes ambit_snapshot_create(p.out("snapshot"));
    Changes ambit_snapshot_destroy(p.id("snapshot", s.snapshot, &[0]));
    Changes ambit_snapshot_take(p.id("snapshot", s.snapshot, &[0]));
    Changes ambit_snapshot_restore(p.id("snapshot", s.snapshot, &[0]));
    Looks ambit_world_checksum(p.checksum_desc(), p.out("checksum"));
    Looks ambit_world_save(p.bytes());
    Changes ambit_world_load(p.load_desc());
    Looks ambit_entity_export(p.export_desc(), p.entities(), p.count(), p.bytes(), p.skipped());
    Changes ambit_entity_import(p.import_desc(), p.imported());

    Looks ambit_world_list_ids(p.value("kind", AMBIT_KIND_TAG, &[0, 10], INVALID), p.id_list());
    Looks ambit_name_find(
        p.value("kind", AMBIT_KIND_TAG, &[0, AMBIT_KIND_REALM, AMBIT_KIND_CONTACTS, 10], INVALID), p.known_name(), p.out("id"));
    Looks ambit_name_get(p.value("id", s.ids.unit, &[0, s.ids.plain], AMBIT_ERROR_UNKNOWN), p.opaque("name", 1));
    Looks ambit_component_describe(p.component(s.ids.health), p.report("desc"));
    Looks ambit_archetype_describe(p.id("archetype", s.ids.unit, &[0]), p.report("desc"));
    Looks ambit_realm_describe(p.realm(s.ids.dungeon), p.report("grid"));
    Looks ambit_realm_get_sleep(p.realm(s.ids.dungeon), p.out("sleep"));
    Looks ambit_interest_describe(p.interest(), p.report("desc"));
    Looks ambit_contacts_describe(p.contacts(), p.report("desc"));
    Looks ambit_schedule_describe(p.schedule(), p.report("desc"));
    Looks ambit_tiers_describe(p.report("desc"));
    Looks ambit_tiers_describe_viewpoints(p.report("points"));
    Looks ambit_tiers_describe_paint(p.report("boxes"), p.opaque("tiers", 1));
    Looks ambit_interest_get_radius(p.interest(), p.out("radius"), p.out("hysteresis"));
    Looks ambit_interest_get_settings(
        p.interest(), p.entities(), p.count(), p.entity_settings(), p.skipped());
    Looks ambit_observer_list(p.interest(), p.results(1));
    Looks ambit_observer_describe(p.interest(), p.observer(), p.report("settings"));

    Looks ambit_telemetry_get(p.realm(0), p.report("telemetry"));
    Looks ambit_telemetry_reset();
    Looks ambit_telemetry_advise(p.realm(0), p.out("cell_size"), p.optional("text", p.text()));
    Looks ambit_debug_get_lines(p.realm(0), p.flags("layers", LAYERS), p.lines());
    Looks ambit_debug_get_svg(p.realm(0), p.flags("layers", LAYERS), p.descriptor("text", p.text()));
};
