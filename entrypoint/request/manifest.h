/* Reads the manifest and the settings into a spec. Mistakes become findings, and reading goes on past
 * them, so that one run shows them all and `mode: warn` still counts. */
#pragma once

#include "base/files.h"
#include "verdict/report.h"
#include "verdict/spec.h"

void manifest_read_file(struct spec *spec, struct report *report, const struct root *root, const char *path);
void manifest_read_text(struct spec *spec, struct report *report, const char *name, const char *text,
                        size_t length);

/* SETTING is KEY=VALUE, with dots in the key. This one comes from --set. */
void manifest_read_setting(struct spec *spec, struct report *report, const char *setting);
/* This one comes from CUDAGATE_SET. A whole fleet shares that, with binaries of several releases, so an id
 * that this release does not know only warns. */
void manifest_read_shared_setting(struct spec *spec, struct report *report, const char *setting);
