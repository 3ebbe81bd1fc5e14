/* Dotted versions, and the constraints that a manifest puts on them. */
#pragma once

#include "base/error.h"

enum { VERSION_MAX_PARTS = 4 };

/* No parts means unknown. */
struct version {
    uint32_t part[VERSION_MAX_PARTS];
    size_t count;
};

#define VERSION(...) ((struct version){{__VA_ARGS__}, array_count(((uint32_t[]){__VA_ARGS__}))})

/* Reads the version that TEXT starts with, its parts joined by SEPARATOR, and returns what follows. */
const char *version_scan(const char *text, char separator, struct version *version);
/* The dotted version that TEXT starts with. TEXT may be NULL. */
struct version version_of(const char *text);
struct version version_cut(struct version version, size_t parts);
const char *version_text(struct version version);

/* Compares the parts that both have, so that a version stands for its whole prefix. */
int version_compare(struct version a, struct version b);
/* False if either is unknown. */
bool version_below(struct version a, struct version b);

/* A comparison such as >= is the set of orders that it admits. */
enum { ADMITS_LOWER = 1, ADMITS_EQUAL = 2, ADMITS_HIGHER = 4 };

struct comparison {
    unsigned admits;
    struct version version;
};

/* All comparisons must hold. With none, nothing was declared. */
struct constraint {
    VEC(struct comparison) comparisons;
    const char *text;
};

/* Reads one of = == != < <= > >=, or nothing, which gives 0. Returns what follows. */
const char *comparison_scan(const char *text, unsigned *admits);
bool comparison_holds(unsigned admits, int order);

bool constraint_parse(const char *text, struct constraint *constraint, struct error *error);
bool constraint_admits(const struct constraint *constraint, struct version version);
