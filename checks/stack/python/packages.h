/* A Python package that has no row of its own: its compiled files, and what its code may load before them. */
#pragma once

#include "stack/python/python.h"

struct package {
    const char *path;
    string_vec files; /* its modules; with none, its plain libraries */
    bool has_modules;
    string_vec preloaded_from; /* library directories of the other wheels that its code imports */
};

struct package package_describe(struct image *image, const struct python *python, const char *path);

/* Whether FILE may be an alternative or an add-on to another of FILES. */
bool package_may_do_without(const struct package *package, const char *file, const string_vec *files);
