/* The forms of a result. docs/reports.md describes them. */
#pragma once

#include "output/result.h"
#include "output/table.h"

enum { REPORT_SCHEMA = 1 };

const char *render_text(const struct result *result, enum colouring colouring);
/* The findings alone, as render_text shows them. */
const char *render_findings(const struct result *result, enum colouring colouring);
const char *render_json(const struct result *result);
const char *render_junit(const struct result *result);
const char *render_markdown(const struct result *result);
/* Prometheus' text format. */
const char *render_metrics(const struct result *result);
/* The first finding and its fix, in under 1 KB. There must be a finding. */
const char *render_termination_message(const struct result *result);
