// Opens the save and the export that 0.3.0 wrote in format 2, and checks all that they hold. The argument is their folder.
// With `--write`, it first writes the same scene to an empty folder. The expected values follow from scene.h, and never change.

#include "../common/base_checks.h"
#include "scene.h"

// By the formula in docs/format.md, over the entities of world.save.
#define CHECKSUM 0x1FF16F30DA230B53u

// The scout's children go too, as descendants. The rider goes without its parent.
#define ARENA_PARTY SCOUT, LANTERN, RIDER, CRATE, PARCEL

// These are in no realm and have no position, so every observer of the two new interests sees them.
#define BASE_ITEMS PURSE, SWORD, SECRET
// These have no position either, and no settings in `senses`, so all its observers in the arena see them.
#define CARGO ROPE, FLASK, LANTERN

static void write_files(const char *folder) {
    build_scene();
    save_world(folder);
    // The interests are not in the order of their creation, by which an import matches them.
    const ambit_export_desc *desc =
        DESC(ambit_export_desc, .flags = AMBIT_EXPORT_DESCENDANTS, .interests = (ambit_interest[]){fog, interest},
             .interest_count = 2, .observers = (ambit_observer[]){player, captain, fan, sniper, traveller}, .observer_count = 5);
    write_file(folder, "party.export", EXPORT(desc, BASE_PARTY, ARENA_PARTY));
    ambit_world_destroy(world);
}

static ambit_events changes = {.struct_size = sizeof changes};

// Whether an observer sees just these user ids, and whether just these entered or left at the last resolve.
#define SEES(in, observer, ...) (list_visible(in, observer), FOUND(__VA_ARGS__))
#define ENTERED(in, observer, ...) (count_entered(in, observer), ARE(changes.user_ids, changes.count, __VA_ARGS__))
#define LEFT(in, observer, ...) (count_left(in, observer), ARE(changes.user_ids, changes.count, __VA_ARGS__))

static uint64_t list_visible(ambit_interest in, ambit_observer observer) {
    OK(ambit_interest_list_visible(world, in, &observer, 1, &results));
    return results.total;
}

static uint32_t count_entered(ambit_interest in, ambit_observer observer) {
    OK(ambit_interest_get_entered(world, in, observer, &changes));
    return changes.count;
}

static uint32_t count_left(ambit_interest in, ambit_observer observer) {
    OK(ambit_interest_get_left(world, in, observer, &changes));
    return changes.count;
}

static uint32_t reason(ambit_interest in, ambit_observer observer, int id) {
    OUTPUT(ambit_explanation, why);
    OK(ambit_interest_explain(world, in, observer, handles[id], &why));
    return why.reason;
}

static ambit_observer_settings settings_of(ambit_interest in, ambit_observer observer) {
    OUTPUT(ambit_observer_settings, own);
    OK(ambit_observer_describe(world, in, observer, &own));
    return own;
}

static uint64_t teams_that_see(int id) {
    uint64_t teams = 0;
    OK(ambit_interest_read_fog(world, fog, &handles[id], 1, &teams, NULL));
    return teams;
}

static int has_sight(int id, double radius, uint64_t teams) {
    double own_radius = 0;
    uint64_t own_teams = 0;
    OK(ambit_interest_get_settings(world, fog, &handles[id], 1,
                                   DESC(ambit_entity_settings, .sight_radii = &own_radius, .sight_teams = &own_teams), NULL));
    return own_radius == radius && own_teams == teams;
}

static int is_at(int id, float x) { return holds(handles[id], spot, (float[]){x, 0, 0}, 12); }

// Takes an observer's updates, and stores their masks by user id. Returns how many there were.
static uint64_t take_updates(ambit_observer observer, uint32_t unsent[HARE + 1]) {
    uint32_t masks[ROOM];
    OK(ambit_interest_take_updates(world, fog, &observer, 1, NULL, &results, masks));
    memset(unsent, 0, (HARE + 1) * sizeof *unsent);
    for (uint64_t i = 0; i < results.total; i++)
        if (found_ids[i] <= HARE) unsent[found_ids[i]] = masks[i];
    return results.total;
}

// What the save and the export have in common.
static void check_arena_party(void) {
    FIND(COMPONENT, spot), FIND(COMPONENT, ammo), FIND(ARCHETYPE, walker), FIND(ARCHETYPE, cargo);
    EXPECT(has(handles[SCOUT], walker) && is_at(SCOUT, 0) && holds(handles[SCOUT], ammo, &(uint32_t){5}, 4));
    EXPECT(is_at(RIDER, 501) && !has(handles[CRATE], spot));
    for (uint32_t id = ROPE; id <= LANTERN; id++) EXPECT(has(handles[id], cargo) && holds(handles[id], ammo, &id, 4));
    EXPECT(has_sight(SCOUT, 30, RED_TEAM) && has_sight(RIDER, 0, 0));

    ambit_observer_settings own = settings_of(fog, captain);
    EXPECT(own.has_teams && own.teams == RED_TEAM && own.realm == arena && !own.had_viewpoint && own.factor == 1);
    own = settings_of(fog, fan);
    EXPECT(own.settings == AMBIT_SETTING_SPECTATING && own.target == captain && !own.has_teams);
    own = settings_of(fog, sniper);
    EXPECT(own.factor == 4 && own.had_viewpoint && own.viewpoint_count == 1 && own.viewpoints[0].point[0] == 670);
    EXPECT(own.override_count == 1 && own.overridden[0] == handles[RIDER] && own.modes[0] == AMBIT_OVERRIDE_SHOW);
    EXPECT(reason(fog, captain, SCOUT) == AMBIT_REASON_OWNED);

    // The lantern has had a parent, and the crate a position.
    EXPECT(reason(fog, captain, LANTERN) == AMBIT_REASON_DETACHED && reason(fog, captain, CRATE) == AMBIT_REASON_DETACHED);
}

// Resolves with a new observer, to which the scout's children must enter in the order in which they got their parent.
static void check_order_of_children(void) {
    const ambit_observer visitor = 99;
    OK(ambit_observer_add(world, fog, &visitor, 1));
    place_viewpoint(fog, visitor, 0);
    OK(ambit_interest_resolve(world, fog));
    const uint32_t count = count_entered(fog, visitor);
    uint32_t flask = count, rope = count;
    for (uint32_t i = 0; i < count; i++) {
        if (changes.user_ids[i] == FLASK) flask = i;
        if (changes.user_ids[i] == ROPE) rope = i;
    }
    EXPECT(flask < rope && rope < count);
}

static void find_arena(void) {
    EXPECT(list_ids(AMBIT_KIND_COMPONENT) == 10 && list_ids(AMBIT_KIND_ARCHETYPE) == 10);
    FIND(COMPONENT, trail), FIND(ARCHETYPE, post), FIND(ARCHETYPE, flyer), FIND(ARCHETYPE, ghost);
    EXPECT(list_ids(AMBIT_KIND_REALM) == 4);
    arena = listed_ids[2];
    exile = listed_ids[3];
    EXPECT(list_ids(AMBIT_KIND_INTEREST) == 3);
    fog = listed_ids[1];
    senses = listed_ids[2];
    EXPECT(list_ids(AMBIT_KIND_CONTACTS) == 1);
    perches = listed_ids[0];
}

static void check_options(void) {
    OUTPUT(ambit_grid_desc, grid);
    OK(ambit_realm_describe(world, arena, &grid));
    EXPECT(grid.flags == AMBIT_PLANE_YZ && grid.cell_size == 0 && grid.min[0] == -100 && grid.max[2] == 100);

    OUTPUT(ambit_interest_desc, desc);
    OK(ambit_interest_describe(world, senses, &desc));
    EXPECT(desc.flags == AMBIT_INTEREST_REWINDS && !desc.updates);
    OK(ambit_interest_describe(world, fog, &desc));
    EXPECT(desc.flags == AMBIT_INTEREST_SIGHT && desc.updates->owner_only == AMMO_BIT && desc.updates->default_cost == 0);
    EXPECT(desc.updates->component_count == 2 && desc.updates->components[0] == spot && desc.updates->components[1] == ammo);

    OUTPUT(ambit_pairs_desc, pairs);
    OK(ambit_contacts_describe(world, perches, &pairs));
    EXPECT(pairs.flags == AMBIT_PAIRS_STATIC && pairs.realm == arena && pairs.ignored_axis == AMBIT_AXIS_Y && pairs.distance == 3);
    EXPECT(pairs.first->all_of_count == 1 && pairs.first->all_of[0] == walker && pairs.second->mode == AMBIT_MODE_STATIC);
}

// Asks for the entities of one archetype that were within 1 of a point of the arena at a tick.
static int32_t query_past(uint64_t tick, ambit_archetype archetype, float x) {
    return ambit_query_radius(world,
                              DESC(ambit_spheres, .count = 1, .centres = (float[]){x, 0, 0}, .radius = 1, .realm = arena,
                                   .options = DESC(ambit_query_options, .flags = AMBIT_QUERY_PAST, .tick = tick)),
                              DESC(ambit_filter, .all_of = &archetype, .all_of_count = 1), NULL, &results);
}

// A shape that has no history of a tick can be asked for only if it has not moved since.
static void check_past(void) {
    EXPECT(query_past(2, post, 200) == AMBIT_OK && FOUND(TOWER));
    EXPECT(query_past(3, walker, 28) == AMBIT_ERROR_HISTORY);
    EXPECT(query_past(4, walker, 33) == AMBIT_OK && FOUND(WOLF));
    EXPECT(query_past(3, flyer, 401) == AMBIT_OK && FOUND(KITE));
    EXPECT(query_past(2, flyer, 400) == AMBIT_ERROR_HISTORY); // Its history holds only ticks 3 and 4.
    EXPECT(query_past(3, ghost, 415) == AMBIT_OK && FOUND(GLIDER));
}

static uint64_t count_in_exile(const float *point, const ambit_query_options *options, const ambit_filter *filter) {
    OK(ambit_query_radius(world, DESC(ambit_spheres, .count = 1, .centres = point, .realm = exile, .options = options), filter,
                          NULL, &results));
    return results.total;
}

static void check_exile(void) {
    EXPECT(count_in_exile((float[]){420, 0, 0}, NULL, NULL) && FOUND(DESERTER));
    // The pebbles have 2D positions, which the world's plane makes y and z.
    for (int i = 0; i < PEBBLES; i++) EXPECT(count_in_exile((float[]){0, (float)i, 7}, NULL, NULL) == 1);
    // At tick 3 the comet's shape was invalid, so it is found where it was last valid.
    EXPECT(count_in_exile((float[]){5, 0, 0}, DESC(ambit_query_options, .flags = AMBIT_QUERY_PAST, .tick = 3),
                          DESC(ambit_filter, .all_of = &flyer, .all_of_count = 1)) && FOUND(COMET));
    EXPECT(count_in_exile((float[]){50, 0, 0}, NULL, NULL) && FOUND(COMET));
}

static void check_fog(void) {
    uint32_t unsent[HARE + 1];
    EXPECT(has_sight(WOLF, 2, BLUE_TEAM));
    // The secret entered every view at the last resolve, so it has an update too.
    EXPECT(ENTERED(fog, captain, SECRET) && ENTERED(fog, fan, SECRET));
    EXPECT(take_updates(captain, unsent) == 3 && unsent[SCOUT] == AMMO_BIT && unsent[WOLF] == SPOT_BIT);
    EXPECT(take_updates(fan, unsent) == 2 && unsent[WOLF] == SPOT_BIT);

    // The wolf and the deer are equally far from the scout. Only the hysteresis keeps the wolf in sight.
    for (int resolves = 0; resolves < 2; resolves++) {
        if (resolves) OK(ambit_interest_resolve(world, fog));
        EXPECT(teams_that_see(WOLF) == (RED_TEAM | BLUE_TEAM) && teams_that_see(SCOUT) == RED_TEAM && !teams_that_see(DEER));
        EXPECT(SEES(fog, captain, SCOUT, ROPE, FLASK, WOLF, BASE_ITEMS) && SEES(fog, fan, SCOUT, ROPE, FLASK, WOLF, BASE_ITEMS));
        // The sniper sees the boat only for the rider's sake, and so does not see the other passenger.
        EXPECT(SEES(fog, sniper, HUT, BOAT, RIDER, BASE_ITEMS));
    }
    EXPECT(!count_entered(fog, captain) && !count_left(fog, captain) && !count_entered(fog, sniper));

    // That was the traveller's first resolve since its import. It knew of the hut already, but not of the secret.
    EXPECT(SEES(fog, traveller, HUT, BASE_ITEMS) && ENTERED(fog, traveller, SECRET) && !count_left(fog, traveller));
}

// The parcel was imported without its parent, and is hidden from an observer that has yet to be added.
static void check_parcel(void) {
    EXPECT(is_at(PARCEL, 705) && reason(fog, sniper, PARCEL) == AMBIT_REASON_DETACHED);
    OK(ambit_observer_add(world, fog, &latecomer, 1));
    EXPECT(reason(fog, latecomer, PARCEL) == AMBIT_REASON_HIDDEN);
}

// The traveller must remember that an imported entity with the spy's user id is hidden from it. This plays three ticks.
static void check_spy(uint64_t first_tick) {
    spawn_at(SPY, walker, 695);
    commit(first_tick);
    const uint64_t size = EXPORT(NULL, SPY);
    OK(ambit_entity_despawn(world, &handles[SPY], 1, NULL));
    commit(first_tick + 1);
    import_one(SPY, size);
    commit(first_tick + 2);
    EXPECT(reason(fog, traveller, SPY) == AMBIT_REASON_HIDDEN);
}

static void check_senses(void) {
    OUTPUT(ambit_interest_stats, stats);
    OK(ambit_interest_get_stats(world, senses, &stats));
    EXPECT(stats.viewpointless_answers == 1);
    EXPECT(settings_of(senses, blind).had_viewpoint && !settings_of(senses, newcomer).had_viewpoint);
    EXPECT(settings_of(senses, aura).follows == handles[SCOUT] && settings_of(senses, wire).sweep == 50);

    // These are still the results of tick 2, when the hare was alive.
    EXPECT(ENTERED(senses, hound, HARE, PURSE, SWORD, CARGO) && SEES(senses, blind, PURSE, SWORD, CARGO));
    EXPECT(ENTERED(senses, aura, WOLF, DEER) && SEES(senses, snare, HUT) && !list_visible(senses, wire));
}

// Whether the contact list's last resolve began or ended just the pair of this walker and the tower.
static int is_only_contact(int32_t (*get)(ambit_world *, ambit_contacts, ambit_contact_events *), int id) {
    OUTPUT(ambit_contact_events, pairs);
    OK(get(world, perches, &pairs));
    return pairs.count == 1 && pairs.first_user_ids[0] == (uint64_t)id && pairs.first_entities[0] == handles[id] &&
           pairs.second_user_ids[0] == TOWER && pairs.second_entities[0] == handles[TOWER];
}

// Plays ticks 9 and 10, whose results depend on what the save remembers.
static void play_on(void) {
    uint32_t unsent[HARE + 1];
    move_to(ARROW, 310); // Right through the wire.
    move_to(SCOUT, 10);  // The deer is now outside the aura.
    move_to(OWL, 230);
    move_to(MOTH, 199);
    move_to(WOLF, 33); // The value that it had, so no update.
    commit(9);
    resolve_fog_and_perches();
    OK(ambit_interest_resolve(world, senses));
    EXPECT(is_only_contact(ambit_contacts_get_began, MOTH) && is_only_contact(ambit_contacts_get_ended, OWL));
    EXPECT(take_updates(captain, unsent) == 1 && unsent[SCOUT] == SPOT_BIT);
    EXPECT(ENTERED(senses, wire, ARROW) && LEFT(senses, aura, DEER));
    EXPECT(LEFT(senses, snare, HUT) && changes.reasons[0] == AMBIT_REASON_FORGOTTEN);
    EXPECT(LEFT(senses, hound, HARE) && changes.reasons[0] == AMBIT_REASON_DESPAWNED);
    EXPECT(SEES(senses, blind, BASE_ITEMS, CARGO));

    move_to(WOLF, 46); // Beyond the scout's sight and the hysteresis.
    commit(10);
    OK(ambit_interest_resolve(world, fog));
    OK(ambit_interest_resolve(world, senses));
    EXPECT(LEFT(fog, captain, WOLF) && LEFT(fog, fan, WOLF) && teams_that_see(WOLF) == BLUE_TEAM && LEFT(senses, wire, ARROW));
}

static void check_save(const char *folder) {
    load_world(folder, CHECKSUM);
    EXPECT(find_all() == UNITS + 5 + (HARE - 2) + PEBBLES && !handles[SPY] && !handles[HARE]);
    find_arena();
    check_arena_party();
    check_options();
    check_past();
    check_exile();
    check_fog();
    check_parcel();
    check_order_of_children();
    check_senses();
    EXPECT(is_only_contact(ambit_contacts_get_began, BAT) && is_only_contact(ambit_contacts_get_ended, MOTH));
    check_base_save();
    play_on();
    check_spy(11);
    OK(ambit_world_check(world));
    ambit_world_destroy(world);
}

static void check_export(const char *folder) {
    const uint64_t size = read_file(folder, "party.export");
    create_destination();
    OK(ambit_realm_create(world, DESC(ambit_grid_desc, .max = {1000, 0, 1000}), &arena));
    OK(ambit_interest_create(world, DESC(ambit_interest_desc, .flags = AMBIT_INTEREST_SIGHT), &fog));
    // The dungeon was realm 2, and the arena realm 3.
    const ambit_realm from[] = {0, 2, 3}, to[] = {0, 0, arena};
    OK(ambit_entity_import(
        world, DESC(ambit_import_desc, .bytes = bytes, .size = size, .from_realms = from, .to_realms = to, .realm_count = 3), NULL));
    commit(1);
    find_all();
    EXPECT(FOUND(BASE_PARTY, SWORD, ARENA_PARTY, ROPE, FLASK));
    check_base_export();
    check_order_of_children();
    check_arena_party();

    // The observers brought their views along, so they hear only of what stayed behind.
    EXPECT(LEFT(fog, captain, WOLF, SECRET) && LEFT(fog, fan, WOLF, SECRET) && LEFT(fog, sniper, HUT, BOAT, SECRET));
    EXPECT(!count_entered(fog, captain) && teams_that_see(SCOUT) == RED_TEAM);
    place_viewpoint(fog, captain, 501);
    EXPECT(reason(fog, captain, RIDER) == AMBIT_REASON_DETACHED);
    check_parcel();
    check_spy(2);
    ambit_world_destroy(world);
}

int main(int argc, char **argv) {
    if (wants_to_write(argc, argv)) write_files(argv[1]);
    check_save(argv[1]);
    check_export(argv[1]);
    return report();
}
