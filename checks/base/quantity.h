/* Sizes, rates and durations, as people write them. */
#pragma once

#include "base/error.h"

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)
#define SIZE_UNLIMITED UINT64_MAX

/* Binary with an `i` (64Gi, 64GiB) or as Docker writes it (64g); otherwise decimal (64G, 64 GB). */
bool size_parse(const char *text, uint64_t *bytes, struct error *error);
/* A size followed by /s. */
bool rate_parse(const char *text, uint64_t *bytes_per_second, struct error *error);
/* Bits as in 400Gb/s or 400Gbps, or bytes as in 50GB/s. The prefix is decimal. */
bool link_rate_parse(const char *text, uint64_t *bytes_per_second, struct error *error);
/* 500TFLOP/s, 1.5 PFLOPS. */
bool flops_parse(const char *text, double *per_second, struct error *error);
/* 90% gives 0.9. */
bool share_parse(const char *text, double *share, struct error *error);
/* 90, 90s, 500ms, 2m, 1m30s, 1h. */
bool duration_parse(const char *text, double *seconds, struct error *error);

const char *size_text(uint64_t bytes);
