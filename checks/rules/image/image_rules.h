/* The rules that need only the image. Like all rules, they are pure functions from facts and
 * expectations to findings: no files, environment, clock or printing. */
#pragma once

#include "stack/stack.h"

#include "rules/outcome.h"

/* Whether every workload loads, and suits its framework. */
void judge_libraries(struct report *report, const struct stack *stack, const struct spec *spec);
/* The manifest's pins. */
void judge_versions(struct report *report, const struct stack *stack, const struct spec *spec);

/* The parts of judge_libraries. */
void judge_loading(struct scope scope, const struct workload *workload);
void judge_framework(struct scope scope, const struct workload *workload);

/* SCOPE, for what holds only if the job loads WORKLOAD as it was modelled. */
struct scope workload_scope(struct scope scope, const struct stack *stack, const struct workload *workload);
/* "9.10.2  /path/libcudnn.so.9  (RPATH of train)" */
const char *library_line(const struct library *library);
/* What to give pip for this library, as exactly as the workload's records say. */
const char *package_for(const struct workload *workload, const struct nvidia_library *kind,
                        const char *soname);
