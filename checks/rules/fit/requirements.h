/* NVIDIA_REQUIRE_*, as libnvidia-container evaluates it. A space means "or". A comma means "and", and binds
 * tighter. */
#pragma once

#include "base/environment.h"
#include "base/version.h"

/* What is unknown satisfies every term about it. */
struct requirement_host {
    struct version cuda;
    struct version driver;
    struct version capability;
    const char *brand;
};

enum requirement_result { REQUIREMENT_MET, REQUIREMENT_UNMET, REQUIREMENT_MALFORMED };

enum requirement_result requirement_evaluate(const char *expression, const struct requirement_host *host);
/* The NAME=EXPRESSION entries that the legacy hook would evaluate for an image with this environment. */
string_vec requirements_of(const struct environment *environment);
