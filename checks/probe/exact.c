#include "probe.h"

/* The fields of an IEEE 754 half-precision number. */
enum { HALF_SIGN = 0x8000, HALF_EXPONENT_MASK = 0x1f, HALF_FRACTION_BITS = 10, HALF_LEADING_ONE = 0x400 };

union stored {
    float singles[EXACT_MAX_VALUES];
    uint16_t halves[EXACT_MAX_VALUES];
};

const char *precision_name(enum precision precision)
{
    static const char *const names[] = {[FP32] = "FP32", [FP16] = "FP16"};
    return names[precision];
}

static size_t size_of(const struct exact_array *array)
{
    static const size_t widths[] = {[FP32] = sizeof(float), [FP16] = sizeof(uint16_t)};
    return array->count * widths[array->precision];
}

int exact_next(uint32_t *seed)
{
    *seed = *seed * 1664525 + 1013904223; /* the generator of Numerical Recipes, whose high bits are best */
    return (int)(*seed >> 16) % 5 - 2;
}

uint16_t half_of(int value)
{
    static const uint16_t from_minus_two[] = {0xc000, 0xbc00, 0x0000, 0x3c00, 0x4000};
    return from_minus_two[value + 2];
}

float value_of_half(uint16_t half)
{
    unsigned exponent = (half >> HALF_FRACTION_BITS) & HALF_EXPONENT_MASK;
    uint64_t units = half & (HALF_LEADING_ONE - 1); /* of 2^-24, the smallest step */
    if (exponent > 0)
        units = (units | HALF_LEADING_ONE) << (exponent - 1);

    float magnitude = (float)units / 0x1p24F;
    if (half & HALF_SIGN)
        return -magnitude;
    return magnitude;
}

void mismatches_check(struct mismatches *mismatches, size_t index, double value, double expected)
{
    if (value == expected)
        return;

    if (mismatches->count == 0)
        *mismatches = (struct mismatches){.first = index, .value = value, .expected = expected};
    mismatches->count++;
}

bool mismatches_are_none(const struct mismatches *mismatches, const char *type, size_t total)
{
    if (mismatches->count == 0)
        return true;
    return command_fails(
        OUTCOME_WRONG_RESULT, 0, "%s: %zu of %zu values are wrong; value %zu is %.10g, not %.10g", type,
        mismatches->count, total, mismatches->first, mismatches->value, mismatches->expected);
}

bool exact_create(struct exact_array *array, enum precision precision, size_t count, uint32_t seed)
{
    union stored stored;
    array->precision = precision;
    array->count = count;

    for (size_t i = 0; i < count; i++) {
        array->values[i] = exact_next(&seed);
        if (precision == FP16)
            stored.halves[i] = half_of(array->values[i]);
        else
            stored.singles[i] = (float)array->values[i];
    }

    return device_allocate(size_of(array), &array->memory) &&
           device_upload(array->memory, &stored, size_of(array));
}

bool exact_allocate_result(const struct exact_array *array, void **memory)
{
    return device_allocate(size_of(array), memory) && device_poison(*memory, size_of(array));
}

bool exact_compare(const char *work, const struct exact_array *expected, void *memory)
{
    union stored stored;
    if (!device_download(work, &stored, memory, size_of(expected)))
        return false;

    struct mismatches mismatches = {0};
    for (size_t i = 0; i < expected->count; i++) {
        float value = expected->precision == FP16 ? value_of_half(stored.halves[i]) : stored.singles[i];
        mismatches_check(&mismatches, i, value, expected->values[i]);
    }

    return mismatches_are_none(&mismatches, precision_name(expected->precision), expected->count) &&
           device_free(memory);
}
