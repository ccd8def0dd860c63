// Reading and writing the stored files, through one buffer.
#pragma once

#include "expect.h"

static char bytes[1 << 17];

static FILE *open_file(const char *folder, const char *name, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, mode);
    if (!file) perror(path), exit(1);
    return file;
}

static uint64_t read_file(const char *folder, const char *name) {
    FILE *file = open_file(folder, name, "rb");
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return size;
}

static void write_file(const char *folder, const char *name, uint64_t size) {
    FILE *file = open_file(folder, name, "wbx"); // Never over a stored save.
    EXPECT(fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static void save_world(const char *folder) {
    ambit_bytes *out = DESC(ambit_bytes, .bytes = bytes, .capacity = sizeof bytes);
    OK(ambit_world_save(world, out));
    write_file(folder, "world.save", out->total);
}

// Loads the stored save into a new world, and compares its checksum.
static void load_world(const char *folder, uint64_t expected_checksum) {
    const uint64_t size = read_file(folder, "world.save");
    OK(ambit_world_create(NULL, &world));
    OK(ambit_world_load(world, DESC(ambit_load_desc, .bytes = bytes, .size = size)));
    uint64_t checksum = 0;
    OK(ambit_world_checksum(world, NULL, &checksum));
    EXPECT(checksum == expected_checksum);
}

// Whether the arguments ask for the files to be written. Exits if they name no folder.
static int wants_to_write(int argc, char **argv) {
    if (argc < 2) {
        puts("usage: saves FOLDER [--write]");
        exit(1);
    }
    return argc > 2 && !strcmp(argv[2], "--write");
}
