/* The rules that need only the image. Like all rules, they are pure functions from facts and
 * expectations to findings: no files, environment, clock or printing. */
#pragma once

#include "stack/stack.h"
#include "verdict/report.h"
#include "verdict/spec.h"

void judge_command(struct report *report, const struct command *command);
/* Whether every workload loads, and suits its framework. */
void judge_libraries(struct report *report, const struct stack *stack, const struct spec *spec);
/* The manifest's pins. */
void judge_versions(struct report *report, const struct stack *stack, const struct spec *spec);

/* The parts of judge_libraries. */
void judge_loading(struct report *report, const struct workload *workload, const struct spec *spec);
void judge_framework(struct report *report, const struct workload *workload, const struct spec *spec);

/* Makes warnings of the findings from FIRST on, if they rest on a guess about what the job loads. */
void soften_if_guessed(struct report *report, size_t first, const struct stack *stack,
                       const struct workload *workload, const struct spec *spec);
/* "9.10.2  /path/libcudnn.so.9  (RPATH of train)" */
const char *library_line(const struct library *library);
/* What to give pip for this library, as exactly as the workload's records say. */
const char *package_for(const struct workload *workload, const struct nvidia_library *kind,
                        const char *soname);
