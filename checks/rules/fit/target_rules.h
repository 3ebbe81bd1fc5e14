/* The image against hosts that are only described. */
#pragma once

#include "rules/image/image_rules.h"

/* Returns the kind of support that the target's driver gives, in words. */
const char *judge_target(struct report *report, const struct stack *stack, const struct command *command,
                         const struct spec *spec, const struct target *target);

/* The hosts on which the image runs. */
struct envelope {
    const char *lowest_driver, *full_support_driver; /* NULL if unknown */
    int_vec native, through_ptx;                     /* compute capabilities */
    bool has_device_code;
};

struct envelope stack_envelope(const struct stack *stack);
