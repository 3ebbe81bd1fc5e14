/* `cudagate explain`: the catalogue, for people. */
#pragma once

#include "base/error.h"

/* TOPIC is a finding's id, an exit code, or NULL for the list. NULL if it is none of those. */
const char *explain_topic(const char *topic, struct error *error);
/* The text of docs/findings.md. */
const char *explain_as_markdown(void);
