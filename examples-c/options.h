/* The command line of an example: its own options, and --small and --help. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include "example.h"

/* An option takes a number from 1 to `most`. If that is 0, `usual` says what it takes instead. */
enum { A_FILE, A_URL, NOTHING };
typedef struct {
    const char *name, *help;
    uint32_t usual, small, most;
    void *value; /* A const char * for text, otherwise a uint32_t. It starts as 0. */
} option;

static inline void print_help(const char *about, const option *options) {
    printf("%s\n\n", about);
    for (const option *o = options; o->name; o++) {
        const char *takes = o->most ? "N" : (const char *[]){"FILE", "URL", ""}[o->usual];
        printf("  %s %-*s %s", o->name, 14 - (int)strlen(o->name), takes, o->help);
        if (o->most && o->usual) printf(" (default %" PRIu32 ")", o->usual);
        printf("\n");
    }
    printf("  --small         use small defaults, for a quick run\n  --help          print this\n");
}

static inline void set_option(const option *o, const char *text) {
    unsigned long long number = strtoull(text, NULL, 10);
    int is_valid = !text[strspn(text, "0123456789")] && number >= 1 && number <= o->most;
    if (o->most && is_valid) {
        *(uint32_t *)o->value = (uint32_t)number;
    } else if (o->most) {
        fprintf(stderr, "error: %s needs a whole number from 1 to %" PRIu32 ", not '%s'\n", o->name,
                o->most, text);
        exit(2);
    } else if (*text) {
        *(const char **)o->value = text;
    } else {
        fprintf(stderr, "error: %s needs a %s\n", o->name, o->usual == A_URL ? "URL" : "file name");
        exit(2);
    }
}

/* `options` ends with a zeroed element. A bad command line ends the program with status 2. */
static inline void parse_options(int argc, char **argv, const char *about, const option *options) {
    int small = 0;
    for (int i = 1; i < argc; i++) {
        const option *o = options;
        while (o->name && strcmp(o->name, argv[i])) o++;
        if (o->name && !o->most && o->usual == NOTHING) {
            *(uint32_t *)o->value = 1;
        } else if (o->name) {
            set_option(o, ++i < argc ? argv[i] : "");
        } else if (!strcmp(argv[i], "--small")) {
            small = 1;
        } else if (!strcmp(argv[i], "--help")) {
            print_help(about, options);
            exit(0);
        } else {
            fprintf(stderr, "error: unknown option '%s'; --help lists the options\n", argv[i]);
            exit(2);
        }
    }
    for (const option *o = options; o->name; o++)
        if (o->most && !*(uint32_t *)o->value) *(uint32_t *)o->value = small ? o->small : o->usual;
}

#endif
