/* The reports, and where they go. */
#pragma once

#include "gate/gate.h"
#include "request/options.h"

struct result {
    const struct options *options;
    const struct report *report;
    const struct gate *gate; /* NULL if the checks did not get that far */
    enum mode mode;
    double seconds;
    pid_t pid;    /* of the first process, which becomes the job */
    int job_exit; /* -1 until a supervised job has ended */
};

/* Writes the report file, the termination log, and the report in the chosen format. */
void output_result(const struct result *result);
void output_text(int fd, const char *text);
bool output_wants_colour(int fd);

const char *render_text(const struct result *result, bool colour);
/* The cause and its fix, in under 1 KB. */
const char *render_termination_message(const struct result *result);
const char *render_json(const struct result *result);
const char *render_junit(const struct result *result);
const char *render_inspection(const struct gate *gate, bool colour);
const char *render_pinned_manifest(const struct gate *gate);

/* One line for each part of a finding. */
string_vec finding_lines(const struct finding *finding);
/* Why a target got its verdict. */
const char *target_reason(const struct report *report, const struct target_result *target);
