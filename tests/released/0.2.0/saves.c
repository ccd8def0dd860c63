// Opens the save and the export that 0.2.0 wrote in format 1, and checks all that they hold. The argument is their folder.
// With `--write`, it first writes the same scene to an empty folder, in today's format.

#include "../common/base_checks.h"

// By the formula in docs/format.md, over the entities of world.save.
#define CHECKSUM 0x1E59A965EB2CE4B9u

static void write_files(const char *folder) {
    start_base_scene(AMBIT_PLANE_XY);
    play_base_tick(2);
    play_base_tick(3);
    play_last_base_tick();
    save_world(folder);
    const ambit_export_desc *desc = DESC(ambit_export_desc, .flags = AMBIT_EXPORT_DESCENDANTS, .interests = &interest,
                                         .interest_count = 1, .observers = &player, .observer_count = 1);
    write_file(folder, "party.export", EXPORT(desc, BASE_PARTY));
    ambit_world_destroy(world);
}

static void check_save(const char *folder) {
    load_world(folder, CHECKSUM);
    EXPECT(find_all() == UNITS + 5);
    EXPECT(list_ids(AMBIT_KIND_COMPONENT) == 7 && list_ids(AMBIT_KIND_ARCHETYPE) == 6);
    EXPECT(list_ids(AMBIT_KIND_REALM) == 2 && list_ids(AMBIT_KIND_INTEREST) == 1);
    check_base_save();
    ambit_world_destroy(world);
}

static void check_export(const char *folder) {
    const uint64_t size = read_file(folder, "party.export");
    create_destination();
    ambit_imported *imported = DESC(ambit_imported, .capacity = ROOM, .new_entities = found);
    // The party is in two realms, and this world has one.
    const ambit_realm from[] = {0, 2}, to[] = {0, 0};
    OK(ambit_entity_import(world, DESC(ambit_import_desc, .bytes = bytes, .size = size, .interests = &interest, .interest_count = 1,
                                       .from_realms = from, .to_realms = to, .realm_count = 2),
                           imported));
    commit(1);
    EXPECT(imported->total == 15 && find_all() == 15);
    EXPECT(FOUND(BASE_PARTY, SWORD));
    check_base_export();
    ambit_world_destroy(world);
}

int main(int argc, char **argv) {
    if (wants_to_write(argc, argv)) write_files(argv[1]);
    check_save(argv[1]);
    check_export(argv[1]);
    return report();
}
