/* Arrays of small integers, held on the GPU as FP32 or FP16. While the magnitudes in a sum add up to at
 * most 2048, FP16, TF32 and FP32 all give it exactly, in any order, so results are compared with ==. */
#pragma once

#include "driver.h"

enum precision { FP32, FP16 };
enum { EXACT_MAX_VALUES = 2048 };

struct exact_array {
    enum precision precision;
    size_t count;
    int values[EXACT_MAX_VALUES];
    void *memory;
};

/* The wrong values of one result: how many there are, and the first of them. */
struct mismatches {
    size_t count;
    size_t first;
    double value;
    double expected;
};

void mismatches_check(struct mismatches *mismatches, size_t index, double value, double expected);
/* If there are any among the TOTAL values of this TYPE, the command fails. */
bool mismatches_are_none(const struct mismatches *mismatches, const char *type, size_t total);

const char *precision_name(enum precision precision);
/* The next of a sequence of values from -2 to 2, and the FP16 form of such a value. */
int exact_next(uint32_t *seed);
uint16_t half_of(int value);
/* Infinity and NaN come out as large numbers, which are just as wrong. */
float value_of_half(uint16_t half);

/* Values from -2 to 2 with no symmetry, so that a transposed or mirrored result is wrong. */
bool exact_create(struct exact_array *array, enum precision precision, size_t count, uint32_t seed);
/* Memory for a result like ARRAY, already spoilt. */
bool exact_allocate_result(const struct exact_array *array, void **memory);
/* Compares the result of the call named WORK, in MEMORY, with EXPECTED. Frees MEMORY. */
bool exact_compare(const char *work, const struct exact_array *expected, void *memory);
