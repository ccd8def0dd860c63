/* One world across four servers, as docs/zones.md explains. Each zone is a process with a world of
 * its own, and they talk through NATS JetStream. A fifth process plays the same game as one big
 * world, and checks every tick of the zones against it. */
#define _DARWIN_C_SOURCE /* Without it, macOS hides mkdtemp from a POSIX program. */

#include "options.h"
#include "zones_launcher.h"
#include "zones_saves.h"

/* How far beyond its border a zone needs ghosts. */
#define REACH (RADIUS + HYSTERESIS + MARGIN + TOP_SPEED * STEP)
enum { TICKS_PER_SAVE = 16 };

static uint32_t ticks, kills, pauses, is_cluster;
static uint8_t *heirs;
static ambit_bytes buffer = {.struct_size = sizeof(ambit_bytes)};

static void grow_buffer(void) {
    buffer.capacity = buffer.total + buffer.total / 2;
    buffer.bytes = replace(buffer.bytes, buffer.capacity, 1);
}

static void list_entities(ambit_filter filter) {
    filter.struct_size = sizeof filter;
    ambit_selection selection = {.struct_size = sizeof selection, .filter = &filter};
    while (TOO_SMALL(ambit_selection_list(world, &selection, &listed))) grow_results(&listed);
}

/* Sends a neighbour all that this zone has simulated within its reach. Each entity's partition says
 * whether it is a ghost there or is handed over. A player that is handed over takes its observer. */
static void send_to_neighbour(uint32_t to, uint32_t tick, report *r) {
    box within = region(to, REACH);
    ambit_boxes query = {.struct_size = sizeof query, .count = 1, .boxes = &within,
                         .format = AMBIT_FORMAT_FLOAT2, .layout = AMBIT_LAYOUT_MIN_MAX};
    ambit_filter fresh = {.struct_size = sizeof fresh, .none_of = &stale, .none_of_count = 1};
    while (TOO_SMALL(ambit_query_box(world, &query, &fresh, NULL, &listed))) grow_results(&listed);

    ambit_observer players[MOST_PLAYERS];
    ambit_export_desc desc = {.struct_size = sizeof desc, .flags = AMBIT_EXPORT_DESCENDANTS,
                              .interests = &interest, .interest_count = 1, .observers = players};
    uint32_t count = (uint32_t)listed.total;
    for (const uint64_t *id = listed.user_ids; id < listed.user_ids + count; id++)
        if (*id <= player_count && heirs[*id] == to) players[desc.observer_count++] = *id;
    while (TOO_SMALL(ambit_entity_export(world, &desc, listed.entities, count, &buffer, NULL))) grow_buffer();
    send_to(to, tick, buffer.bytes, buffer.total);

    /* For the figures alone: the size without the observers. */
    ambit_bytes plain = {.struct_size = sizeof plain, .total = buffer.total};
    uint32_t leaving = desc.observer_count;
    desc.observer_count = 0;
    if (leaving) TOO_SMALL(ambit_entity_export(world, &desc, listed.entities, count, &plain, NULL));
    add_up(r, (report){.entity_bytes = plain.total, .player_hand_overs = leaving,
                       .player_bytes = buffer.total - plain.total});
    CHECK(ambit_observer_forget(world, interest, players, leaving, NULL));
}

/* A merge keeps the handle of a ghost that is already here, and takes it out of the stale set. */
static void receive_from_neighbour(uint32_t from, uint32_t tick, report *r) {
    ambit_import_desc desc = {.struct_size = sizeof desc, .flags = AMBIT_IMPORT_MERGE,
                              .interests = &interest, .interest_count = 1};
    void *bytes = receive_from(from, tick, &desc.size);
    desc.bytes = bytes;
    ambit_imported imported = {.struct_size = sizeof imported};
    CHECK(ambit_entity_import(world, &desc, &imported));
    r->entities += imported.total;
    free(bytes);
}

/* The failures that were asked for come in the middle of a tick's hand-overs. */
static void fail_on_purpose(uint32_t tick) {
    if (pauses && tick >= ticks / 3) {
        pauses = 0;
        raise(SIGSTOP);
    }
    if (kills && tick >= ticks * 2 / 3) raise(SIGKILL);
}

static void step_zone(uint32_t tick) {
    report r = {0};
    list_entities((ambit_filter){.none_of = &owned_by[zone], .none_of_count = 1});
    CHECK(ambit_set_add(world, stale, listed.entities, (uint32_t)listed.total, NULL));
    r.hand_overs = simulate(heirs);
    CHECK(ambit_world_commit(world, NULL));

    for (uint32_t to = 1; to <= ZONES; to++) {
        if (to == zone) continue;
        send_to_neighbour(to, tick, &r);
        if (r.hand_overs) fail_on_purpose(tick);
    }
    for (uint32_t from = 1; from <= ZONES; from++)
        if (from != zone) receive_from_neighbour(from, tick, &r);
    CHECK(ambit_world_commit(world, NULL));

    /* A ghost that no neighbour has mentioned is out of reach, or dead. */
    list_entities((ambit_filter){.all_of = &stale, .all_of_count = 1});
    CHECK(ambit_entity_despawn(world, listed.entities, (uint32_t)listed.total, NULL));
    CHECK(ambit_world_commit(world, NULL));
    resolve_and_report(&r);
    send_to(WHOLE, tick, &r, sizeof r);
}

/* After a load the same calls give the same bytes, so a replay sends only repeats. */
static void run_zone(ambit_archetype wanderer, ambit_archetype item) {
    printf("zone %" PRIu32 " is ready\n", zone);
    fflush(stdout);
    await_start();
    ambit_load_desc desc = {.struct_size = sizeof desc};
    uint32_t saved_tick = 0;
    void *save = fetch_save(&saved_tick, &desc.size);
    if ((desc.bytes = save)) {
        CHECK(ambit_world_load(world, &desc));
        printf("zone %" PRIu32 " starts again from its save of tick %" PRIu32 "\n", zone, saved_tick);
        fflush(stdout);
    } else {
        populate(wanderer, item);
    }
    free(save);
    for (uint32_t tick = saved_tick + 1; tick <= ticks; tick++) {
        step_zone(tick);
        if (tick % TICKS_PER_SAVE) continue;
        while (TOO_SMALL(ambit_world_save(world, &buffer))) grow_buffer();
        store_save(tick, buffer.bytes, buffer.total);
    }
}

static double per(uint64_t amount, uint64_t count) { return count ? (double)amount / (double)count : 0; }

static void run_whole(void) {
    start_run();
    report all = {0};
    for (uint32_t tick = 1; tick <= ticks; tick++) {
        report whole = {0}, zones = {0};
        simulate(heirs);
        CHECK(ambit_world_commit(world, NULL));
        resolve_and_report(&whole);
        for (uint32_t from = 1; from <= ZONES; from++) {
            uint64_t size = 0;
            report *r = receive_from(from, tick, &size);
            expect(size == sizeof *r, "a report to be whole");
            add_up(&zones, *r);
            free(r);
        }
        expect(zones.owned == entity_count && zones.owned_digest == whole.owned_digest,
               "each entity to be in one zone, and where the big world has it");
        expect(zones.players == player_count && zones.players_digest == whole.players_digest,
               "each player to see what the big world shows, with the same enters and leaves");
        add_up(&all, zones);
    }
    await_zones();
    expect(zones_killed >= kills, "a zone to be killed, which takes a hand-over");
    expect(servers_killed == is_cluster, "a server to be killed during the run, which takes a hand-over");
    printf("in all %" PRIu32 " ticks, %" PRIu32 " players saw what one big world shows, and each of %"
           PRIu32 " entities was in one zone\n", ticks, player_count, entity_count);
    printf("%" PRIu64 " hand-overs, %" PRIu64 " of them of players; %.0f ghosts in a zone\n", all.hand_overs,
           all.player_hand_overs, per(all.entities - all.hand_overs, (uint64_t)ZONES * ticks));
    printf("%.1f bytes for each ghost in a tick or hand-over, and %.0f more for a player's\n",
           per(all.entity_bytes, all.entities), per(all.player_bytes, all.player_hand_overs));
    print_checksum(hash(all.owned_digest, all.players_digest));
}

int main(int argc, char **argv) {
    option options[] = {
        {"--entities", "wanderers and their items", 200000, 8000, 10000000, &entity_count},
        {"--players", "how many of the wanderers are players", 400, 40, MOST_PLAYERS, &player_count},
        {"--ticks", "ticks to run", 300, 60, 1000000, &ticks},
        {"--kill", "kill a zone in the middle of its hand-overs", NOTHING, 0, 0, &kills},
        {"--cluster", "start three NATS servers, and kill one during hand-overs", NOTHING, 0, 0, &is_cluster},
        {"--url", "start nothing, and use these NATS servers, with commas between", A_URL, 0, 0, &url},
        {"--run", "with --url: a number that no earlier run there has had", 1, 1, UINT32_MAX, &run_number},
        {"--zone", "with --url: be this zone, from 1 to 4, instead of checking them", 0, 0, ZONES, &zone},
        {"--pause", "with --zone: stop in the middle of hand-overs, until a SIGCONT", NOTHING, 0, 0, &pauses},
        {"--seconds", "the longest wait for another process or for NATS", 120, 120, 86400, &patience},
        {0}};
    parse_options(argc, argv, "zones: one world across four servers, over NATS JetStream.", options);
    const char *problem = zone && !url                      ? "--zone needs --url"
                          : kills && url && !zone           ? "--kill with --url needs --zone"
                          : pauses && !zone                 ? "--pause needs --zone"
                          : is_cluster && url               ? "--cluster starts its own servers, so it takes no --url"
                          : player_count > entity_count / 2 ? "--players may be at most half of --entities"
                                                            : NULL;
    if (problem) return fprintf(stderr, "error: %s\n", problem), 2;

    if (!url) launch(argc, argv, (int)is_cluster);
    connect_to_nats(zone); /* That spreads the zones over the servers. */
    make_streams();
    ambit_archetype wanderer, item;
    create_game(&wanderer, &item);
    heirs = allocate(entity_count + 1, sizeof *heirs);
    if (zone == WHOLE) {
        populate(wanderer, item);
        run_whole();
    } else {
        run_zone(wanderer, item);
    }
    disconnect_from_nats();
    destroy_game();
    free(buffer.bytes);
    free(heirs);
    return 0;
}
